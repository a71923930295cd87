"""The solar system on any date, from JPL's DE421, optionally with bodies from JPL Horizons."""

import csv
import datetime
import math
from functools import cache
from pathlib import Path

import numpy as np

from nbsim.constants import AU, YEAR, G
from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.vectors import Array, compute_centre_of_mass, length
from nbsim.simulation import simulate
from nbsim.simulation.system import System
from nbsim.systems.builders import (
    BLUE,
    CYAN,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    YELLOW,
    validate_integer,
)
from nbsim.tables.horizons import J2000, StateVector
from nbsim.text_parsing import parse_datetime

TABULATED_YEARS = range(-100, 102)  # after J2000, one for each row of the yearly table
YEARLY_STATES_PATH = Path(__file__).with_name("de421_yearly.npy")
_J2000_STATES_PATH = Path(__file__).with_name("de421_j2000.csv")
_BODY_COLORS = (ORANGE, GREY, YELLOW, BLUE, GREY, RED, PINK, YELLOW, CYAN, GREEN, GREY)

_PLANETS = ("Mercury", "Venus", "Earth", "Mars", "Jupiter", "Saturn", "Uranus", "Neptune", "Pluto")
# The bodies that each Horizons code refers to. 4 is the barycentre of Mars and its moons, and 499
# is Mars alone. 0 is the solar system's barycentre, which is the origin.
_NAMES_BY_CODE: dict[int | None, list[str]] = {
    **{code: [name] for i, name in enumerate(_PLANETS, 1) for code in (i, 100 * i + 99)},
    0: [],
    3: ["Earth", "Moon"],
    10: ["Sun"],
    301: ["Moon"],
}
# Jupiter to Pluto have a large reflex motion from their moons. Here each body is a barycentre,
# so the velocity of the planet alone would put it on the wrong orbit.
_REFLEX_MOTION_CODES = (599, 699, 799, 899, 999)


@cache
def _load_j2000_bodies() -> tuple[Body, ...]:
    _, *rows = csv.reader(_J2000_STATES_PATH.read_text(encoding="utf-8").splitlines())
    bodies = []
    for (name, *cells), color in zip(rows, _BODY_COLORS, strict=True):
        gm, radius, *state = map(float, cells)
        bodies.append(Body(name, gm / G, state[:3], state[3:], radius=radius, color=color))
    return tuple(bodies)


@cache
def _load_yearly_states() -> Array:
    """Return positions and velocities in SI, with shape (years, bodies, 6)."""
    return np.load(YEARLY_STATES_PATH)


def _set_states(system: System, positions: Array, velocities: Array) -> None:
    for body, position, velocity in zip(system, positions, velocities, strict=True):
        body.position, body.velocity = position, velocity


def _format_title(epoch: datetime.datetime) -> str:
    return f"The solar system from {epoch.day} {epoch:%B %Y}"


def jpl_solar_system(years: int = 0) -> System:
    """Return JPL's own state of the solar system, a whole number of years after J2000.

    Nothing is simulated, so this is a reference to compare a simulation with. The states are from
    JPL's DE421 (Folkner, Williams and Boggs, 2009), in the same frame as `solar_system`.

    Parameters
    ----------
    years : int, default 0
        Years of 365.25 days after J2000, which is noon on 1 January 2000. From -100 to 101.

    Returns
    -------
    System
        The same bodies and settings as `solar_system`.

    Examples
    --------
    >>> from nbsim import systems
    >>> systems.jpl_solar_system(10).title
    'The solar system from 1 January 2010'
    """
    years = validate_integer(
        "The number of years after 2000", years, TABULATED_YEARS[0], TABULATED_YEARS[-1]
    )
    system = System(
        [body.copy() for body in _load_j2000_bodies()],
        duration=12 * YEAR,
        title=_format_title(J2000 + datetime.timedelta(seconds=years * YEAR)),
        note="Jupiter goes round once in 12 years. Zoom out for the planets beyond it.",
        view={"extent": 6 * AU},
    )
    system["Moon"].size = 4  # the default dot would hide the Earth's
    if years:
        _set_states(system, *np.hsplit(_load_yearly_states()[TABULATED_YEARS.index(years)], 2))
    return system


def solar_system(date: str | datetime.date | None = None) -> System:
    """Return the Sun, the planets, the Moon and Pluto on a date from 1900 to 2100.

    The nearest yearly state from JPL's DE421 (Folkner, Williams and Boggs, 2009) is simulated
    forward or backward to the date. The origin is the solar system's centre of mass, and the x-y
    plane is the ecliptic. From Mars outward, each body stands for the planet and its moons.

    Parameters
    ----------
    date : str, datetime.date or datetime.datetime, optional
        A date such as `"2010-05-17"` or `"17 May 2010"`. One that is ambiguous, such as
        `"05/06/2010"`, is rejected. A date alone means 00:00. A time may follow it: `18:30`,
        `18.30` or `6:30 pm` at Greenwich, or `18:30+02:00` elsewhere. The time scale is TDB, which
        is now about 69 s ahead of UTC. The default is J2000, noon on 1 January 2000, for which
        the states are exactly JPL's.

    Returns
    -------
    System
        Sun, Mercury, Venus, Earth, Moon, Mars, Jupiter, Saturn, Uranus, Neptune and Pluto, in
        three dimensions, with a duration of 12 years: about one orbit of Jupiter.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> from nbsim.constants import AU
    >>> system = systems.solar_system("2010-05-17")
    >>> round(length(system["Mars"].position - system["Earth"].position) / AU, 2)
    1.43
    """
    epoch = J2000 if date is None else parse_datetime(date)
    if not 1900 <= epoch.year <= 2100:
        raise NbsimError(f"The year is {epoch.year}. Choose a date from 1900 to 2100.")
    seconds_after_j2000 = (epoch - J2000).total_seconds()
    years = round(seconds_after_j2000 / YEAR)
    system = jpl_solar_system(years)
    if time_offset := seconds_after_j2000 - years * YEAR:
        # Gravity is time-reversible: to go backward, negate the velocities before and after.
        direction = np.sign(time_offset)
        _set_states(system, system.positions, direction * system.velocities)
        run = simulate(system, abs(time_offset), samples=2)
        _set_states(system, run.positions[-1], direction * run.velocities[-1])
    system.title = _format_title(epoch)
    return system


def build_horizons_system(state_vectors: list[StateVector]) -> System:
    """Return the solar system at the epoch of `state_vectors`, with each target at its state.

    A target that is not in the solar system is added, with no mass.
    """
    epoch = state_vectors[0].epoch
    if any(vector.epoch != epoch for vector in state_vectors):
        raise NbsimError("Its tables start at different times. In Horizons, give all one start.")
    system = solar_system(epoch)
    # Existing bodies move first, since a new target may be given relative to one of them.
    for vector in sorted(state_vectors, key=lambda item: item.target.code not in _NAMES_BY_CODE):
        _apply_state_vector(system, vector)
    last_target = state_vectors[-1].target
    names = _NAMES_BY_CODE.get(last_target.code, [last_target.name])
    if names and names[0] != "Sun":
        _focus_view(system, system[names[0]])
    return system


def _compute_barycentre_state(system: System, names: list[str]) -> Array:
    """Return the position and velocity of the named bodies' barycentre, with shape (2, 3)."""
    if not names:
        return np.zeros((2, 3))
    indices = [system.index(name) for name in names]
    states = np.array([system.positions[indices], system.velocities[indices]])
    return compute_centre_of_mass(states, system.masses[indices])


def _apply_state_vector(system: System, vector: StateVector) -> None:
    """Add the target of `vector` to `system`, or move it if it is already there."""
    target, centre = vector.target, vector.centre
    if centre.code not in _NAMES_BY_CODE:
        raise NbsimError(
            f"It measures from {centre.name}, which is not in nbsim's solar system. "
            "In Horizons, set Coordinate Center to @sun."
        )
    state = _compute_barycentre_state(system, _NAMES_BY_CODE[centre.code]) + vector.state
    if target.code not in _NAMES_BY_CODE:
        if target.name in system:
            raise NbsimError(f"It has two tables for {target.name}. Delete one.")
        system.add(Body(target.name, 0, *state, color=GREEN))
    elif target.code not in _REFLEX_MOTION_CODES:
        names = _NAMES_BY_CODE[target.code]
        position_offset, velocity_offset = state - _compute_barycentre_state(system, names)
        if names == ["Earth"] and "Moon" not in _NAMES_BY_CODE[centre.code]:
            names = ["Earth", "Moon"]  # preserves the Moon's orbit
        for name in names:
            system[name].position += position_offset
            system[name].velocity += velocity_offset


def _focus_view(system: System, body: Body) -> None:
    """Set a view and a duration for the orbit of `body`, about the Sun, a planet or the Moon."""
    primary = system["Sun"]
    for name in (*_PLANETS, "Moon"):
        candidate, parent = system[name], system["Earth" if name == "Moon" else "Sun"]
        separation = length(candidate.position - parent.position)
        hill_radius = separation * math.cbrt(candidate.mass / parent.mass / 3)
        if 0 < length(body.position - candidate.position) < hill_radius:
            primary = candidate
    distance = length(body.position - primary.position)
    circular_period = math.tau * math.sqrt(distance**3 / (G * primary.mass))
    extent = max(1.5 * distance, 2 * AU) if primary.name == "Sun" else 1.5 * distance
    system.duration = float(f"{min(2 * circular_period, 12 * YEAR):.2g}")
    system.view = {"body": body.name, "extent": float(f"{extent:.2g}")}
    if primary.name != "Sun":
        system.view["follow"] = primary.name
    system.note = f"{body.name} starts where JPL has it. From then on, only gravity moves it."
