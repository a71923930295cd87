"""Presets beyond the solar system: multiple stars, exoplanets, a star cluster and galaxies."""

import math

import numpy as np

from nbsim.constants import (
    AU,
    DAY,
    EARTH_MASS,
    EARTH_RADIUS,
    JUPITER_MASS,
    LIGHT_YEAR,
    SUN_MASS,
    SUN_RADIUS,
    YEAR,
    G,
)
from nbsim.physics.bodies import Body
from nbsim.physics.gravity import Gravity
from nbsim.physics.orbits import in_orbit
from nbsim.physics.vectors import Array, length
from nbsim.simulation.system import System
from nbsim.systems.builders import (
    BLUE,
    CYAN,
    ORANGE,
    PALETTE,
    RED,
    YELLOW,
    compute_tangential_states,
    make_rng,
    validate_integer,
)
from nbsim.validation import validate_flag


def _make_star(name: str, solar_masses: float, solar_radii: float, color: str) -> Body:
    return Body(name, solar_masses * SUN_MASS, radius=solar_radii * SUN_RADIUS, color=color)


def binary_stars() -> System:
    """Return two fictional stars of 2 and 1 solar masses.

    Shows that both orbit their centre of mass, the lighter on an orbit twice as wide. Their
    relative orbit has a semi-major axis of 3 au and an eccentricity of 0.5.

    Returns
    -------
    System
        Heavy and Light, in two dimensions, with a duration of 6 years.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.binary_stars()
    >>> system["Heavy"].mass / system["Light"].mass
    2.0
    """
    primary = _make_star("Heavy", 2, 1.7, CYAN)
    secondary = _make_star("Light", 1, 1, ORANGE)
    return System(
        [primary, in_orbit(secondary, primary, 3 * AU, eccentricity=0.5, mean_anomaly=180)],
        duration=6 * YEAR,
        title="Binary stars",
        note="Both go round their centre of mass. Half the mass means an orbit twice as wide.",
        view={"centre_of_mass": True},
    ).centred()


def binary_with_planet() -> System:
    """Return a planet that orbits two stars, with round figures like those of Kepler-16.

    Shows a stable circumbinary orbit. The stars have 0.69 and 0.2 solar masses and a semi-major
    axis of 0.22 au. The planet starts on a circle of radius 0.7 au.

    Returns
    -------
    System
        Star A, Star B and Planet, in two dimensions, with a duration of 2 years.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.binary_with_planet()
    >>> system.names
    ['Star A', 'Star B', 'Planet']
    """
    primary = _make_star("Star A", 0.69, 0.65, ORANGE)
    secondary = _make_star("Star B", 0.2, 0.23, RED)
    stars = [primary, in_orbit(secondary, primary, 0.22 * AU, eccentricity=0.16)]
    planet = Body("Planet", JUPITER_MASS / 3, radius=8.3 * EARTH_RADIUS, color=CYAN)
    return System(
        [*stars, in_orbit(planet, stars, 0.7 * AU, mean_anomaly=90)],
        duration=2 * YEAR,
        title="A planet with two suns",
        note="From far enough away, two stars pull almost like one, and the planet is safe.",
    ).centred()


def four_stars() -> System:
    """Return two fictional binaries that orbit each other.

    Shows a stable hierarchical system. Each star has one solar mass, each binary is 1 au wide, and
    the binaries are 5 au apart.

    Returns
    -------
    System
        A, B, C and D, in two dimensions, with a duration of 11 years.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> from nbsim.constants import AU
    >>> system = systems.four_stars()
    >>> round(length(system["A"].position - system["B"].position) / AU, 3)
    1.0
    """
    # Two masses m that are d apart follow circles at a speed of √(G m / 2d).
    inner_speed = math.sqrt(G * SUN_MASS / (2 * AU))
    outer_speed = math.sqrt(G * SUN_MASS / (5 * AU))
    stars = [("A", -1, -1, ORANGE), ("B", -1, 1, YELLOW), ("C", 1, -1, BLUE), ("D", 1, 1, CYAN)]
    return System(
        [
            _make_star(name, 1, 1, color).copy(
                position=((2.5 * outer_sign + 0.5 * inner_sign) * AU, 0),
                velocity=(0, outer_speed * outer_sign + inner_speed * inner_sign),
            )
            for name, outer_sign, inner_sign, color in stars
        ],
        duration=11 * YEAR,
        title="A dance of four stars",
        note="Each star circles its partner, while the two pairs circle each other.",
        view={"trails": 2 * YEAR},
    ).centred()


def trappist_1() -> System:
    """Return the red dwarf TRAPPIST-1 and its seven planets, on circular orbits.

    Shows seven Earth-sized planets, all far closer to their star than Mercury is to the Sun. The
    figures are from Agol and others (2021).

    Returns
    -------
    System
        TRAPPIST-1 and b to h, in two dimensions, with a duration of 19 days.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.trappist_1()
    >>> system.names
    ['TRAPPIST-1', 'b', 'c', 'd', 'e', 'f', 'g', 'h']
    """
    # Name, mass (Earths), radius (Earths), period (days) and the time of one transit (days).
    planet_parameters = [
        ("b", 1.374, 1.116, 1.510826, 7257.55044),
        ("c", 1.308, 1.097, 2.421937, 7258.58728),
        ("d", 0.388, 0.788, 4.049219, 7257.06768),
        ("e", 0.692, 0.920, 6.101013, 7257.82771),
        ("f", 1.039, 1.045, 9.207540, 7257.07426),
        ("g", 1.321, 1.129, 12.352446, 7257.71462),
        ("h", 0.326, 0.755, 18.772866, 7249.60676),
    ]
    start_day = 7258
    bodies = [_make_star("TRAPPIST-1", 0.0898, 0.1192, RED)]
    colors = [color for color in PALETTE if color != RED]
    for (name, mass, radius, period_days, transit_day), color in zip(
        planet_parameters, colors, strict=True
    ):
        planet = Body(name, mass * EARTH_MASS, radius=radius * EARTH_RADIUS, color=color)
        mean_anomaly = 360 * (start_day - transit_day) / period_days
        bodies.append(in_orbit(planet, bodies, period=period_days * DAY, mean_anomaly=mean_anomaly))
    return System(
        bodies,
        duration=19 * DAY,
        title="TRAPPIST-1",
        note="Seven Earth-sized planets, all far nearer to their star than Mercury is to the Sun.",
    ).centred()


def _sample_isotropic_vectors(rng: np.random.RandomState, magnitudes: Array) -> Array:
    """Return (N, 3) vectors with the given `magnitudes` and uniformly random directions."""
    vectors = rng.normal(size=(len(magnitudes), 3))
    return vectors * (magnitudes / length(vectors))[:, None]


def star_cluster(stars: int = 300, seed: int = 2) -> System:
    """Return a spherical star cluster in equilibrium, from the model of Plummer (1911).

    Shows that the cluster keeps its size although every star moves. Each star has one solar mass,
    and the Plummer radius is 3 light-years.

    Gravity is softened and the method is leapfrog, because close pairs stall the accurate method.
    Collisions are ignored.

    Parameters
    ----------
    stars : int, default 300
        Number of stars, from 2 to 10,000.
    seed : int, default 2
        Seed for the positions and velocities, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Star 1, Star 2 and so on, in three dimensions, with a duration of 20 crossing times.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.star_cluster(stars=50)
    >>> system.positions.shape
    (50, 3)
    """
    star_count, rng = validate_integer("The number of stars", stars, 2), make_rng(seed)
    plummer_radius, mu = 3 * LIGHT_YEAR, G * star_count * SUN_MASS
    # Inverse transform sampling: the fraction of the mass within r is (1 + a² / r²)^(-3/2).
    mass_fractions = rng.uniform(0, 0.95, star_count)  # omits the distant outliers
    radii = plummer_radius / np.sqrt(mass_fractions ** (-2 / 3) - 1)
    # q = speed / escape speed has a density of q² (1 - q²)^(7/2), so q² is Beta(3/2, 9/2).
    escape_speeds = np.sqrt(2 * mu / np.hypot(radii, plummer_radius))
    speeds = escape_speeds * np.sqrt(rng.beta(1.5, 4.5, star_count))
    positions = _sample_isotropic_vectors(rng, radii)
    velocities = _sample_isotropic_vectors(rng, speeds)
    crossing_time = math.sqrt(plummer_radius**3 / mu)
    return System(
        [
            Body(f"Star {i + 1}", SUN_MASS, positions[i], velocities[i], size=4)
            for i in range(star_count)
        ],
        force=Gravity(softening=plummer_radius / 10),
        method="leapfrog",
        dt=crossing_time / 50,
        duration=20 * crossing_time,
        collisions="ignore",
        title="A star cluster",
        note="Every star moves, yet the ball keeps its size. (Softened gravity, leapfrog steps.)",
        view={"extent": 5 * plummer_radius, "trails": False, "names": False},
    ).centred()


def galaxies(stars: int = 1000, seed: int = 1, *, retrograde: bool = False) -> System:
    """Return two disc galaxies on a parabolic encounter, after Toomre and Toomre (1972).

    Shows tides drawing out two tails and a bridge. Only the two centres, of 1e11 solar masses each,
    attract: the stars have `pull=0`. Each disc has a radius of 30,000 light-years.

    Gravity is softened and the method is leapfrog, because close pairs stall the accurate method.
    Collisions are ignored.

    Parameters
    ----------
    stars : int, default 1000
        Total number of stars in the two discs, from 2 to 9,998.
    seed : int, default 1
        Seed for the stars' positions, from 0 to 2**32 - 1.
    retrograde : bool, default False
        The centres pass each other anticlockwise. If True the discs spin clockwise, against that
        motion, and grow no long tails.

    Returns
    -------
    System
        Galaxy A and Galaxy B, then the stars A 1, A 2, ... and B 1, B 2, ..., in two dimensions,
        with a duration of 320 million years.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.galaxies(stars=4)
    >>> system.names
    ['Galaxy A', 'Galaxy B', 'A 1', 'A 2', 'B 1', 'B 2']
    """
    star_count, rng = validate_integer("The number of stars", stars, 2, 9_998), make_rng(seed)
    mass, disc_radius = 1e11 * SUN_MASS, 30_000 * LIGHT_YEAR
    softening, periapsis, separation = disc_radius / 10, 1.7 * disc_radius, 4.5 * disc_radius
    # The relative orbit is a parabola with its periapsis q on the y axis. At a distance r and a
    # true anomaly f, the tangential fraction of the speed is cos(f / 2) = √(q / r).
    speed, tangential_fraction = (
        math.sqrt(4 * G * mass / separation),
        math.sqrt(periapsis / separation),
    )
    angle = math.pi / 2 - 2 * math.acos(tangential_fraction)
    (position,), (velocity,) = compute_tangential_states(
        np.array([separation]), speed * tangential_fraction, np.array([angle])
    )
    velocity -= speed * math.sqrt(1 - tangential_fraction**2) * position / separation
    centres, disc_stars = [], []
    spin_sign = -1 if validate_flag("retrograde", retrograde) else 1
    for name, sign, color, count in (
        ("A", 1, BLUE, star_count // 2),
        ("B", -1, ORANGE, star_count - star_count // 2),
    ):
        centre = Body(
            f"Galaxy {name}", mass, sign * position / 2, sign * velocity / 2, color=color, size=12
        )
        centres.append(centre)
        radii = disc_radius * np.sqrt(rng.uniform(0.04, 1, count))
        circular_speeds = radii * np.sqrt(G * mass / np.hypot(radii, softening) ** 3)
        positions, velocities = compute_tangential_states(
            radii, spin_sign * circular_speeds, rng.uniform(0, math.tau, count)
        )
        states = zip(centre.position + positions, centre.velocity + velocities, strict=True)
        disc_stars += [
            Body(f"{name} {number}", SUN_MASS, *state, color=color, pull=0, size=3)
            for number, state in enumerate(states, 1)
        ]
    outcome = (
        "Discs that spin against the pass keep their stars."
        if retrograde
        else "Tides draw out two tails and a bridge of stars."
    )
    return System(
        centres + disc_stars,
        force=Gravity(softening=softening),
        method="leapfrog",
        dt=5e5 * YEAR,
        duration=3.2e8 * YEAR,
        collisions="ignore",
        title="Two galaxies passing",
        note=f"{outcome} (Softened gravity, leapfrog steps.)",
        view={
            "extent": (-5 * disc_radius, 5 * disc_radius, -3.3 * disc_radius, 3.3 * disc_radius),
            "trails": False,
            "names": False,
        },
    )
