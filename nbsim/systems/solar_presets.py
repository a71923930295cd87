"""Presets in the solar system: planets, moons, comets, asteroids and spacecraft."""

from functools import cache

import numpy as np

from nbsim.constants import AU, DAY, HOUR, JUPITER_MASS, KM, MINUTE, YEAR, G
from nbsim.physics.bodies import Body
from nbsim.physics.orbits import in_orbit
from nbsim.physics.vectors import length
from nbsim.simulation.system import System
from nbsim.systems.builders import (
    CYAN,
    GREEN,
    GREY,
    ORANGE,
    RED,
    YELLOW,
    make_rng,
    validate_integer,
)
from nbsim.systems.ephemeris import solar_system


def _make_body_at_origin(name: str) -> Body:
    """Return the solar system's body called `name`, at rest at the origin in two dimensions."""
    return solar_system()[name].copy(position=(0, 0), velocity=(0, 0))


def _merge_earth_and_moon(system: System) -> System:
    """Replace the Earth and the Moon by their barycentre, whose orbit has no monthly term."""
    earth, moon = system["Earth"], system["Moon"]
    # `compute_centre_of_mass` rounds differently, which would change the presets' last digits.
    mass_fraction = moon.mass / (earth.mass + moon.mass)
    earth.position += mass_fraction * (moon.position - earth.position)
    earth.velocity += mass_fraction * (moon.velocity - earth.velocity)
    earth.mass += moon.mass
    system.remove(moon)
    return system


def _rotate_into_plane(body: Body, primary: Body, primary_2d: Body) -> Body:
    """Return `body` with its orbit about `primary` rotated into the x-y plane, about `primary_2d`.

    A projection would change the orbit's shape. The rotation is about the line of nodes, and takes
    the orbit's unit normal n to z. It maps a vector v in the orbit to v_xy - n_xy v_z / (1 + n_z).
    """
    relative_state = body.position - primary.position, body.velocity - primary.velocity
    normal = np.cross(*relative_state)
    normal /= length(normal)
    position, velocity = (
        vector[:2] - normal[:2] * vector[2] / (1 + normal[2]) for vector in relative_state
    )
    return body.copy(
        position=primary_2d.position + position, velocity=primary_2d.velocity + velocity
    )


def inner_planets() -> System:
    """Return the Sun, Mercury, Venus, Earth and Mars on 1 January 2000, in two dimensions.

    Shows that inner planets move faster: Mercury completes 8 orbits while Mars completes one.

    The states are from JPL's DE421. Each orbit is rotated into the x-y plane, which preserves its
    size and shape. The Earth is placed at the centre of mass of the Earth and the Moon.

    Returns
    -------
    System
        Sun, Mercury, Venus, Earth and Mars, with a duration of 2 years.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.inner_planets()
    >>> system.names
    ['Sun', 'Mercury', 'Venus', 'Earth', 'Mars']
    """
    return _build_inner_planets().copy()


@cache  # building takes as long as simulating, and sliders call the preset at every move
def _build_inner_planets() -> System:
    system_3d, sun = _merge_earth_and_moon(solar_system()), _make_body_at_origin("Sun")
    system_3d["Earth"].mass = _make_body_at_origin("Earth").mass
    return System(
        [sun, *(_rotate_into_plane(planet, system_3d["Sun"], sun) for planet in system_3d[1:5])],
        duration=2 * YEAR,
        title="The inner planets",
        note="The nearer the Sun, the faster: Mercury goes round 8 times while Mars goes once.",
    ).centred()


def sun_earth_moon() -> System:
    """Return the Sun, the Earth and the Moon on 1 January 2000, in two dimensions.

    Shows how the Sun perturbs the Moon's orbit, in a view that follows the Earth. The states are
    from JPL's DE421, with each orbit rotated into the x-y plane.

    Returns
    -------
    System
        Sun, Earth and Moon, with a duration of 1 year.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> from nbsim.constants import KM
    >>> system = systems.sun_earth_moon()
    >>> round(length(system["Moon"].position - system["Earth"].position) / KM)
    402449
    """
    system_3d, sun = solar_system(), _make_body_at_origin("Sun")
    earth = _rotate_into_plane(system_3d["Earth"], system_3d["Sun"], sun).copy(size=22)
    moon = _rotate_into_plane(system_3d["Moon"], system_3d["Earth"], earth).copy(size=10)
    return System(
        [sun, earth, moon],
        duration=YEAR,
        title="Sun, Earth and Moon",
        note="The Sun, far out of view, pulls on the Moon too, so no two months are the same.",
        view={"follow": "Earth", "extent": 480_000 * KM},
    ).centred()


def space_station() -> System:
    """Return a space station on a circular orbit 420 km above the Earth.

    Shows a low orbit, with a period of 93 minutes. The altitude and the mass, 420 tonnes, are round
    figures for the International Space Station.

    Returns
    -------
    System
        Earth and Station, in two dimensions, with a duration of 186 minutes.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> system = systems.space_station()
    >>> round(length(system["Station"].velocity))
    7661
    """
    earth = _make_body_at_origin("Earth")
    station = in_orbit(Body("Station", 420_000, color=YELLOW), earth, earth.radius + 420 * KM)
    return System(
        [earth, station],
        duration=186 * MINUTE,
        title="The space station",
        note="The station is just above the ground, and falls all the way round in 93 minutes.",
    )


def flyby() -> System:
    """Return a fictional asteroid that passes the Earth on a hyperbola.

    Shows that the Earth deflects the asteroid but cannot capture it. The asteroid starts at
    (-150,000, -35,000) km, moving at 3.8 km/s along x.

    Returns
    -------
    System
        Earth and Asteroid, in two dimensions, with a duration of 19 hours.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.flyby()
    >>> system["Asteroid"].velocity.tolist()
    [3800.0, 0.0]
    """
    asteroid = Body("Asteroid", 1e10, (-150_000 * KM, -35_000 * KM), (3.8 * KM, 0), color=ORANGE)
    return System(
        [_make_body_at_origin("Earth"), asteroid],
        duration=19 * HOUR,
        title="An asteroid flies by",
        note="The Earth turns the asteroid but cannot keep it. It leaves as fast as it came.",
        view={"extent": 170_000 * KM},
    )


def comet() -> System:
    """Return a fictional comet on an eccentric orbit, with the Earth for scale.

    Shows Kepler's second law: the comet is 19 times as fast at perihelion, 0.3 au, as at aphelion,
    5.7 au, where it starts. Its semi-major axis is 3 au and its eccentricity is 0.9.

    Returns
    -------
    System
        Sun, Earth and Comet, in two dimensions, with a duration of 5.2 years.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> from nbsim.constants import AU
    >>> system = systems.comet()
    >>> round(length(system["Comet"].position) / AU, 1)
    5.7
    """
    sun = _make_body_at_origin("Sun")
    return System(
        [
            sun,
            in_orbit(_make_body_at_origin("Earth"), sun, AU, mean_anomaly=90),
            in_orbit(
                Body("Comet", 1e13, color=CYAN), sun, 3 * AU, eccentricity=0.9, mean_anomaly=180
            ),
        ],
        duration=5.2 * YEAR,
        title="A comet",
        note="The comet crawls far from the Sun, then rushes round it 19 times as fast.",
        view={"body": "Comet"},
    ).centred()


def halley() -> System:
    """Return Halley's comet, the Sun and the eight planets at noon on 1 January 2000.

    Shows the comet reaching aphelion beyond Neptune, and perihelion on 28 July 2061.

    The Sun's and the planets' states are from JPL's DE421, with the Earth and the Moon as one body.
    The comet's is JPL Horizons' orbit for 17 February 1994, propagated to 2000.

    Returns
    -------
    System
        The Sun, the eight planets and Halley, in three dimensions, with a duration of 76 years.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> from nbsim.constants import AU
    >>> system = systems.halley()
    >>> round(length(system["Halley"].position) / AU, 1)
    25.5
    """
    planets = _merge_earth_and_moon(solar_system())
    planets.remove("Pluto")
    for body, size in zip(planets, (12, 2, 3, 3, 3, 9, 9, 9, 9), strict=True):
        body.size = size
    # JPL Horizons' orbit for 17 February 1994, propagated to J2000 with the planets' gravity.
    position = (-2601973172181.83, 2539632351462.093, -1133619704113.249)
    velocity = (-2081.5326228541016, 3781.2503095903207, -1197.0140130601042)
    return System(
        [*planets, Body("Halley", 2e14, position, velocity, color=RED, size=11)],
        duration=76 * YEAR,
        title="Halley's comet",
        note="Halley turns beyond Neptune, and is back at the Sun in 61.6 years: on 28 July 2061.",
        view={"body": "Halley", "names": ["Halley", "Jupiter", "Saturn", "Uranus", "Neptune"]},
    )


def slingshot() -> System:
    """Return a fictional probe that gets a gravity assist from Jupiter.

    The probe starts at 1 au at 39.5 km/s, which is below escape speed. It passes just behind
    Jupiter, and gains enough speed to leave the solar system.

    Returns
    -------
    System
        Sun, Jupiter and Probe, in two dimensions, with a duration of 5 years.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> system = systems.slingshot()
    >>> round(length(system["Probe"].velocity - system["Sun"].velocity))
    39500
    """
    sun = _make_body_at_origin("Sun")
    jupiter = in_orbit(_make_body_at_origin("Jupiter"), sun, 5.2 * AU, mean_anomaly=102)
    return System(
        [sun, jupiter, Body("Probe", 800, (AU, 0), (0, 39.5 * KM), color=CYAN)],
        duration=5 * YEAR,
        title="A slingshot past Jupiter",
        note="The probe is too slow to leave the Sun, until it takes some speed from Jupiter.",
    ).centred()


def trojans(seed: int = 1) -> System:
    """Return Jupiter on a circular orbit, with fictional asteroids near L4 and L5.

    Shows that these two Lagrange points are stable: twenty asteroids stay about 60° ahead of
    Jupiter, and twenty 60° behind. The asteroids have `pull=0`, so they attract nothing.

    Parameters
    ----------
    seed : int, default 1
        Seed for the asteroids' orbits, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Sun, Jupiter, Ahead 1 to 20 and Behind 1 to 20, in two dimensions, with a duration of 48
        years.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.trojans(seed=2)
    >>> system.names[:4]
    ['Sun', 'Jupiter', 'Ahead 1', 'Ahead 2']
    """
    rng, sun = make_rng(seed), _make_body_at_origin("Sun")
    bodies = [sun, in_orbit(_make_body_at_origin("Jupiter"), sun, 5.2 * AU)]
    for group, group_longitude, color in (("Ahead", 60, CYAN), ("Behind", -60, GREEN)):
        for number in range(1, 21):
            semi_major_axis, eccentricity = rng.uniform(5.16, 5.24) * AU, rng.uniform(0, 0.05)
            longitude, periapsis_angle = group_longitude + rng.uniform(-10, 10), rng.uniform(0, 360)
            bodies.append(
                in_orbit(
                    Body(f"{group} {number}", 1e18, color=color, pull=0, size=5),
                    sun,
                    semi_major_axis,
                    eccentricity=eccentricity,
                    periapsis_angle=periapsis_angle,
                    mean_anomaly=longitude - periapsis_angle,
                )
            )
    return System(
        bodies,
        duration=48 * YEAR,
        title="Jupiter's Trojan asteroids",
        note="Two groups share Jupiter's orbit. One stays about 60° ahead, and one 60° behind.",
        view={"trails": 0.5 * YEAR, "extent": 6.2 * AU, "circles": [5.2 * AU]},
    ).centred()


def belt(asteroids: int = 1000, seed: int = 1) -> System:
    """Return a fictional asteroid belt, inside a Jupiter of 3 times its real mass.

    Shows Kirkwood gaps opening at the 3:1 and 2:1 resonances, at 2.50 and 3.28 au, in a histogram
    of `run.get_orbits(around="Sun").semi_major_axis`. The asteroids start on circles, evenly spaced
    from 2.1 to 3.6 au. They have `pull=0`, so they attract nothing.

    Jupiter's extra mass, and an eccentricity of 0.1 for the real 0.048, open the gaps sooner. They
    partly refill later, since nothing removes the asteroids. Collisions are ignored. The method is
    RK4, because leapfrog's error makes the orbits precess, which opens false gaps in a long run.

    Parameters
    ----------
    asteroids : int, default 1000
        Number of asteroids, from 1 to 9,998.
    seed : int, default 1
        Seed for their angles, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Sun, Jupiter, then Asteroid 1, Asteroid 2 and so on outwards, in two dimensions, with a
        duration of 300 years.

    Examples
    --------
    >>> from nbsim import systems
    >>> systems.belt(asteroids=2).names
    ['Sun', 'Jupiter', 'Asteroid 1', 'Asteroid 2']
    """
    count, rng = validate_integer("The number of asteroids", asteroids, 1, 9_998), make_rng(seed)
    sun, jupiter = _make_body_at_origin("Sun"), _make_body_at_origin("Jupiter")
    jupiter.mass *= 3
    bodies = [sun, in_orbit(jupiter, sun, period=11.86 * YEAR, eccentricity=0.1)]
    for number, radius in enumerate(np.linspace(2.1 * AU, 3.6 * AU, count), 1):
        asteroid = Body(f"Asteroid {number}", 1e18, color=GREY, pull=0, size=3)
        bodies.append(in_orbit(asteroid, sun, radius, mean_anomaly=rng.uniform(0, 360)))
    return System(
        bodies,
        method="rk4",
        dt=25 * DAY,
        duration=300 * YEAR,
        collisions="ignore",
        title="An asteroid belt",
        note="Jupiter, with 3 times its mass and twice its eccentricity, stirs the belt.",
        view={"extent": 6 * AU, "trails": False},
    ).centred()


def jupiter_moons() -> System:
    """Return Jupiter and its four Galilean moons, on circular orbits.

    Shows the 4:2:1 resonance of Io, Europa and Ganymede. The masses and radii are from NAIF's
    tables, and each orbit's radius is the moon's mean distance.

    Returns
    -------
    System
        Jupiter, Io, Europa, Ganymede and Callisto, in two dimensions, with a duration of 17 days.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.jupiter_moons()
    >>> system.names
    ['Jupiter', 'Io', 'Europa', 'Ganymede', 'Callisto']
    """
    # Name, GM (m³/s²), radius (km), orbital radius (km), mean anomaly (degrees) and colour.
    moon_parameters = [
        ("Io", 5.959916e12, 1821.5, 421_800, 180, YELLOW),
        ("Europa", 3.202739e12, 1560.8, 671_100, 0, CYAN),
        ("Ganymede", 9.887834e12, 2631.2, 1_070_400, 0, GREEN),
        ("Callisto", 7.179289e12, 2410.3, 1_882_700, 120, GREY),
    ]
    total_moon_mass = sum(gm for _, gm, *_ in moon_parameters) / G
    jupiter = _make_body_at_origin("Jupiter").copy(mass=JUPITER_MASS - total_moon_mass, size=30)
    moons = [
        in_orbit(
            Body(name, gm / G, radius=radius_km * KM, color=color),
            jupiter,
            orbital_radius_km * KM,
            mean_anomaly=mean_anomaly,
        )
        for name, gm, radius_km, orbital_radius_km, mean_anomaly, color in moon_parameters
    ]
    return System(
        [jupiter, *moons],
        duration=17 * DAY,
        title="Jupiter's moons",
        note="While Ganymede goes round once, Europa goes twice and Io four times.",
    ).centred()


def planets_in_a_row() -> System:
    """Return a fixed Sun and four planets on the x axis, as a first program often has them.

    The planets have their mean distances and speeds, and all start towards +y. The Earth and Mars
    start at negative x, so they orbit in the opposite direction to Mercury and Venus.

    G is 6.67408e-11, and the method is Euler-Cromer with a step of one day. Pass
    `method="accurate"` to `simulate` to remove the step error.

    Returns
    -------
    System
        Sun (fixed), Mercury, Venus, Earth and Mars, in two dimensions, with a duration of 2 years.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.planets_in_a_row()
    >>> system["Earth"].velocity.tolist()
    [0.0, 29780.0]
    """
    system_3d = solar_system()
    # Mass (kg), x (au), vy (m/s) and dot size (pixels).
    body_parameters = {
        "Sun": (1.98892e30, 0, 0, 30),
        "Mercury": (3.285e23, 0.387, 47_362, 8),
        "Venus": (4.867e24, 0.723, 35_020, 10),
        "Earth": (5.972e24, -1, 29_780, 16),
        "Mars": (6.39e23, -1.524, 24_077, 12),
    }
    bodies = [
        system_3d[name].copy(
            mass=mass, position=(x * AU, 0), velocity=(0, vy), size=size, fixed=name == "Sun"
        )
        for name, (mass, x, vy, size) in body_parameters.items()
    ]
    return System(
        bodies,
        G=6.67408e-11,
        method="euler_cromer",
        dt=DAY,
        duration=2 * YEAR,
        title="Four planets in a row",
        note="All set off upwards, so Earth and Mars go round the other way to Mercury and Venus.",
    )
