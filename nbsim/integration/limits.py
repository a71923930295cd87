"""What `simulate` refuses to start, and when it stops a run that would not end.

This module does not load numba, so invalid input is reported at once.
"""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np

from nbsim import constants
from nbsim.errors import NbsimError
from nbsim.integration.config import SimulationConfig, Walls
from nbsim.integration.trajectory import Event, Merger
from nbsim.physics.gravity import NEWTON, Gravity
from nbsim.physics.vectors import Array, length
from nbsim.runtime.progress import (
    SimulationTimeoutError,
    is_past_deadline,
    make_progress_bar,
)
from nbsim.units import add_article, describe, describe_time
from nbsim.validation import make_unknown_name_error

if TYPE_CHECKING:
    from nbsim.integration.kernels.dense_output import IntegratorState

MAX_ACCURATE_BODIES = 2_000
MAX_STEPS = 10**9
MAX_BODY_SAMPLES = 30_000_000  # 1.2 GB in two dimensions
MAX_EVENTS = 100_000
MAX_NUMBER = 1e60
MAX_MINUTES = 10

# A unit vector that is oblique to every axis, so that no row or grid of bodies projects to a point.
SWEEP_DIRECTION = np.array([np.pi, 2**0.5, 1]) / math.hypot(np.pi, 2**0.5, 1)

CHUNK_SECONDS = 0.03  # in a kernel, which cannot be interrupted
FORECAST_INTERVAL_SECONDS = 3.0  # of CPU time between forecasts of the time still needed
_RETURN_COST_IN_STEPS = 10  # of returning to Python, as for a bounce

_MIN_CLUSTER_SIZE = 20  # bodies
_MAX_DENSITY = 20_000  # kg/m³: no planet or ordinary star is much denser
_MIN_PLANET_MASS = 1e20  # kg


def validate_config(config: SimulationConfig) -> None:
    """Raise `NbsimError` if `config` cannot be run, or can only be a mistake."""
    _check_settings(config)
    magnitudes = np.abs(np.column_stack([*config.start[:4], config.pull_factors])).max(axis=1)
    if magnitudes.max() > MAX_NUMBER:
        body = config.bodies[magnitudes.argmax()]
        raise NbsimError(
            f"{body.name} has a number beyond {MAX_NUMBER:g}.",
            f"Check its powers of ten: {body!r}",
        )
    check_distinct_positions(config)
    _check_burns(config)
    if abs(config.G / constants.G - 1) < 0.01:
        _check_units(config)
    if config.walls:
        _check_inside_walls(config, config.walls)
    if config.collisions == "bounce":
        _check_no_overlap(config)


def _check_settings(config: SimulationConfig) -> None:
    if not config.duration:
        raise NbsimError("Say how long to run for, such as simulate(bodies, duration=YEAR).")
    if config.is_accurate:
        if config.dt is not None:
            raise NbsimError(
                f"dt={config.dt:g} needs a method, since the accurate one picks its own steps. "
                'Add method="leapfrog" or method="euler_cromer", or leave dt out.'
            )
        if len(config.names) > MAX_ACCURATE_BODIES:
            raise NbsimError(
                f"The accurate method takes up to {MAX_ACCURATE_BODIES:,} bodies, and here are "
                f"{len(config.names):,}. {get_speed_hint(config)}"
            )
    elif config.dt is None:
        raise NbsimError("This method needs the length of its step. Add one, such as dt=DAY.")
    elif config.duration / config.dt > MAX_STEPS:
        raise NbsimError(
            f"A step of {config.dt:g} makes {config.duration / config.dt:.3g} steps, and the "
            f"limit is {MAX_STEPS:,}.",
            "Use a longer dt or a shorter duration.",
        )


def check_sample_count(sample_count: int, body_count: int) -> None:
    """Raise `NbsimError` if the samples would need too much memory."""
    if sample_count * body_count > MAX_BODY_SAMPLES:
        raise NbsimError(
            f"{sample_count:,} samples of {body_count:,} bodies need too much memory. "
            f"Ask for at most {MAX_BODY_SAMPLES // body_count:,}."
        )


def check_distinct_positions(config: SimulationConfig) -> None:
    """Raise `NbsimError` if two bodies share a position and can attract or hit each other."""
    is_solid = config.start.radii * (config.collisions != "ignore") > 0
    interacts = (config.start.masses * config.pull_factors != 0) | is_solid
    index_by_position: dict[tuple[float, ...], int] = {}
    for j, position in enumerate(map(tuple, config.start.positions.tolist())):
        i = index_by_position.setdefault(position, j)
        if i != j and (interacts[i] or interacts[j]):
            raise NbsimError(
                f"{config.names[i]} and {config.names[j]} are both at {position}. Give each its "
                "own position. (Small things can share one if both have pull=0 and no radius.)"
            )


def _check_burns(config: SimulationConfig) -> None:
    max_speed = constants.LIGHT_SPEED if config.si else MAX_NUMBER
    is_free = dict(zip(config.names, config.free_mask, strict=True)) if config.burns else {}
    for burn in config.burns:
        for name in (burn.body, burn.around or burn.body):
            if name not in is_free:
                raise NbsimError(
                    f"{burn} cannot happen. {make_unknown_name_error('body', name, config.names)}"
                )
        if not is_free[burn.body]:
            raise NbsimError(f"{burn.body} is fixed, so no burn can move it. Take out fixed=True.")
        if math.hypot(burn.forward, burn.outward, burn.normal) >= max_speed:
            raise NbsimError(f"{burn} is impossibly fast. Check its units and powers of ten.")


def _check_units(config: SimulationConfig) -> None:
    """With the real G, reject a state that suggests a value in km or au instead of metres."""
    positions, velocities, masses, radii, _ = config.start
    speeds = length(velocities)
    if speeds.max() >= constants.LIGHT_SPEED:
        raise NbsimError(
            f"{config.names[speeds.argmax()]} moves at {speeds.max():.3g} m/s, faster than light.",
            "Are its units right? Write 30 * KM for 30 km/s, and 1.5 * AU for an orbit of 1.5 au.",
        )
    if config.force != NEWTON and isinstance(config.force, Gravity):
        return
    heaviest = masses.argmax()
    mass, name = masses[heaviest], add_article(config.names[heaviest])
    distances = length(positions - positions[heaviest])
    distances[distances == 0] = np.inf
    if distances.min() < 2 * config.G * mass / constants.LIGHT_SPEED**2:  # the Schwarzschild radius
        raise NbsimError(
            f"{config.names[distances.argmin()]} is only {describe('length', distances.min())} "
            f"from {name}, of mass {mass:.3g} kg. Not even light could leave from there.",
            "Are the units right? Positions are in metres: write 1.5 * AU for 1.5 au. "
            "For a toy universe, add G=1.",
        )
    if mass < _MIN_PLANET_MASS or (radii[heaviest] and config.collisions == "ignore"):
        return
    # Deep inside the heaviest body, at under a tenth of the circular speed there.
    radius = radii[heaviest] or np.cbrt(mass / (4 / 3 * np.pi * _MAX_DENSITY))
    is_slow = length(velocities - velocities[heaviest]) ** 2 < 0.01 * config.G * mass / distances
    for i in np.flatnonzero(is_slow & (distances < 0.9 * radius)):
        radius_hint = (
            "" if radii[heaviest] else f" If {name} really is that small, give it a radius."
        )
        raise NbsimError(
            f"{config.names[i]} starts only {describe('length', distances[i])} from the centre of "
            f"{name}, which is inside it.",
            "Is its position in km? Positions are in metres: write "
            f"{distances[i]:.4g} * KM.{radius_hint}",
        )


def get_centre_bounds(walls: Walls, name: str, radius: float) -> Array:
    """Return the left, right, bottom and top limits of a body's centre between the `walls`."""
    bounds = np.array(walls) + radius * np.array([1, -1, 1, -1])
    if (bounds[::2] >= bounds[1::2]).any():
        raise NbsimError(
            f"{name}, with radius {radius:g}, is too wide to move between the walls {walls}. "
            "Move the walls out."
        )
    return bounds


def _check_inside_walls(config: SimulationConfig, walls: Walls) -> None:
    for body in config.bodies:
        (x, y), bounds = body.position[:2], get_centre_bounds(walls, body.name, body.radius)
        if not (bounds[0] <= x <= bounds[1] and bounds[2] <= y <= bounds[3]):
            raise NbsimError(
                f"{body.name}, at ({x:g}, {y:g}) with radius {body.radius:g}, is not inside the "
                f"walls {walls}. Move it in, or move the walls out."
            )


def _check_no_overlap(config: SimulationConfig) -> None:
    """Compare each body with those within its diameter along `SWEEP_DIRECTION`.

    That finds every overlap from the larger body's side.
    """
    positions, radii = config.start.positions, config.start.radii
    keys = positions @ SWEEP_DIRECTION[: positions.shape[1]]
    order = np.argsort(keys)
    firsts, stops = (
        keys[order].searchsorted(keys + 2 * sign * radii, side)
        for sign, side in ((-1, "left"), (1, "right"))
    )
    for i in np.flatnonzero(radii * (stops - firsts > 1)):
        near = order[firsts[i] : stops[i]]
        overlaps = length(positions[near] - positions[i]) < (radii[near] + radii[i]) * (1 - 1e-9)
        for j in near[overlaps]:
            if i != j and (config.free_mask[i] or config.free_mask[j]):
                raise NbsimError(
                    f"{config.names[j]} starts inside {add_article(config.names[i])}, "
                    "so they cannot bounce. "
                    f"Put their centres at least {radii[i] + radii[j]:g} apart."
                )


def check_bounce_count(events: list[Event], config: SimulationConfig) -> None:
    """Raise `NbsimError` if the run has reached `MAX_EVENTS`, or is sure to.

    A body resting on another, or on a wall, would bounce for ever without time passing. Only a
    single repeated bounce keeps a constant rate that can be extrapolated: a ball that is squeezed
    between a block and a wall speeds up and then stops.
    """
    if not events or len(events) % 500:
        return
    last_event, window = events[-1], events[-500:]
    window_time = last_event.time - window[0].time
    will_exceed_limit = 500 * (config.duration - last_event.time) > 5 * MAX_EVENTS * window_time
    kinds, pairs = {event.kind for event in window}, {event.bodies for event in window}
    fixed_names = {body.name for body in config.bodies if body.fixed}
    free_names = [name for pair in pairs for name in pair if name not in fixed_names]
    is_periodic = kinds <= {"bounce", "wall"} and len(set(free_names)) == len(free_names)
    if len(events) >= MAX_EVENTS or (will_exceed_limit and is_periodic):
        raise NbsimError(
            f"{' and '.join(last_event.bodies)} would bounce more than {MAX_EVENTS:,} times, the "
            "limit. Start with a gap between the things that touch, or use a shorter duration."
        )


def make_divergence_error(config: SimulationConfig, run_time: float) -> NbsimError:
    hint = "Check the masses, distances and force law."
    return NbsimError(
        f"The numbers grow too large to compute with {describe_time(run_time, config.si)}.",
        hint if config.dt is None else f"Use a shorter dt, or softening. {hint}",
    )


def make_singularity_error(
    config: SimulationConfig, target_name: str, body_name: str, run_time: float
) -> NbsimError:
    return NbsimError(
        f"{add_article(body_name, capitalize=True)} reaches the very centre of "
        f"{add_article(target_name)} {describe_time(run_time, config.si)}. "
        "The pull there is infinite, so nobody can say what "
        'comes next. Use collisions="merge", or force=Gravity(softening=...).'
    )


def get_speed_hint(config: SimulationConfig) -> str:
    """Return the change that is most likely to make this run faster."""
    if not isinstance(config.force, Gravity):
        return "Use a shorter duration, or the built-in force, which is far faster than Python."
    if not config.is_accurate:
        return "Use a longer dt, a shorter duration or fewer bodies."
    if config.extra_force:
        return 'Use a shorter duration. If your force keeps flipping, use method="rk4" and a dt.'
    if len(config.names) >= _MIN_CLUSTER_SIZE:
        return (
            "In a crowd, tight pairs hold everything up. Use softening and a simple method: "
            'force=Gravity(softening=...), method="leapfrog", dt=...'
        )
    return "Use a shorter duration, or move apart the bodies that circle each other fastest."


class ProgressMonitor(ExitStack):
    """Sizes the chunks of a run, shows its progress, and stops it if it would take too long.

    A run with a finite `max_steps` ends by itself, so it gets no progress bar and no forecast.
    """

    def __init__(self, config: SimulationConfig, max_steps: float, mergers: list[Merger]) -> None:
        super().__init__()
        self._config, self.remaining_steps, self._mergers = config, max_steps, mergers
        self._chunk_size = 1 if config.has_user_code else 20_000 // len(config.names) ** 2 + 1
        self._progress_bar: Any = None
        # The CPU time, simulation time and merge count at the last forecast, or else after the
        # first chunk, in which a user function may import or compile something.
        self._checkpoint: tuple[float, ...] = ()

    def run_chunk(self, run_steps: Callable[[int], int], integrator: "IntegratorState") -> int:
        """Call `run_steps` with enough steps for about `CHUNK_SECONDS`, and return its status."""
        if self._checkpoint and is_past_deadline():
            raise SimulationTimeoutError("This takes too long.", get_speed_hint(self._config))
        if self._checkpoint and self.remaining_steps == math.inf:
            self._update_progress(float(integrator.time), float(integrator.duration))
        start_time, previous_count = time.perf_counter(), integrator.step_count
        max_steps = math.ceil(min(self._chunk_size, self.remaining_steps))
        status = run_steps(max_steps)
        self._checkpoint = self._checkpoint or (
            time.thread_time(),
            float(integrator.time),
            len(self._mergers),
        )
        step_count = integrator.step_count - previous_count
        # The budget is in steps, not seconds, so that every machine stops at the same point.
        returned_early = bool(integrator.contact_fraction <= 1 or integrator.callback_failed)
        self.remaining_steps -= step_count + _RETURN_COST_IN_STEPS * returned_early
        if step_count >= max_steps:
            steps_per_second = max_steps / max(time.perf_counter() - start_time, 1e-6)
            self._chunk_size = max(1, min(int(steps_per_second * CHUNK_SECONDS), 10 * max_steps))
        return status

    def _update_progress(self, run_time: float, duration: float) -> None:
        cpu_seconds = time.thread_time() - self._checkpoint[0]
        simulated_seconds = run_time - self._checkpoint[1]
        if self._progress_bar is None and cpu_seconds > CHUNK_SECONDS:
            self._progress_bar = self.enter_context(make_progress_bar(1, "Simulating"))
        if self._progress_bar is not None:
            self._progress_bar.update(run_time / duration - self._progress_bar.n)
        if cpu_seconds > FORECAST_INTERVAL_SECONDS:
            # Merges are progress too: many may happen at one instant, but each removes a body.
            merged_fraction = (len(self._mergers) - self._checkpoint[2]) / len(self._config.names)
            progress = simulated_seconds + merged_fraction * (duration - run_time)
            if cpu_seconds * (duration - run_time) > progress * MAX_MINUTES * 60:
                raise SimulationTimeoutError(
                    f"This would take more than {MAX_MINUTES} minutes, so it was stopped "
                    f"{run_time / duration:.1%} of the way through.",
                    get_speed_hint(self._config),
                )
            self._checkpoint = time.thread_time(), run_time, len(self._mergers)
