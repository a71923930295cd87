"""Systems for the analysis tests: seeded random ones with G = 1, and a planet at 1 au."""

import numpy as np

from nbsim import Body, System, in_orbit, simulate
from nbsim.constants import AU, EARTH_MASS, KM, SUN_MASS, SUN_RADIUS, YEAR


def sample_log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def place_in_random_orbit(rng, body, around, semi_major_axis, max_eccentricity, max_inclination):
    angles = dict(
        zip(["node", "periapsis_angle", "mean_anomaly"], rng.uniform(0, 360, 3), strict=True)
    )
    elements = {
        "eccentricity": rng.uniform(0, max_eccentricity),
        "inclination": rng.uniform(0, max_inclination),
    }
    body = in_orbit(body, around, semi_major_axis, G=1, **elements, **angles)
    return body.copy(position=[*body.position, 0][:3], velocity=[*body.velocity, 0][:3])


def make_star(name="Star", mass=1, **options):
    return Body(name, mass, (0, 0, 0), **{"radius": 0.005} | options)


def generate_planets(rng, max_inclination, fixed=False):
    bodies = [make_star(fixed=fixed)]
    for k in range(rng.integers(1, 5)):
        planet = Body(
            f"Planet {k}",
            sample_log_uniform(rng, 1e-7, 3e-3),
            radius=sample_log_uniform(rng, 1e-4, 1e-2),
        )
        max_eccentricity = rng.choice([0.05, 0.3, 0.99])
        bodies.append(
            place_in_random_orbit(
                rng,
                planet,
                bodies[0],
                sample_log_uniform(rng, 0.7, 4),
                max_eccentricity,
                max_inclination,
            )
        )
    return bodies, sample_log_uniform(rng, 1, 25)


def generate_fixed_bodies(rng, max_inclination):
    bodies, duration = generate_planets(rng, max_inclination, fixed=True)
    for body in bodies[1:]:
        body.velocity *= rng.choice([1, rng.uniform(0, 1.8)])
    if rng.random() < 0.3:
        bodies.append(make_star("Post", rng.uniform(0.05, 1), fixed=True).copy(position=(6, 1, 0)))
    return bodies, duration / 3


def generate_moons(rng, max_inclination):
    sun, mass = make_star(), sample_log_uniform(rng, 3e-6, 3e-3)
    hill_radius = (mass / 3) ** (1 / 3)
    planet = place_in_random_orbit(
        rng, Body("Planet", mass, radius=hill_radius / 100), sun, 1, 0.1, max_inclination
    )
    bodies = [sun, planet]
    for k in range(rng.integers(1, 3)):
        moon = Body(
            f"Moon {k}", mass * sample_log_uniform(rng, 1e-6, 0.02), radius=hill_radius / 400
        )
        bodies.append(
            place_in_random_orbit(
                rng, moon, planet, hill_radius * rng.uniform(0.1, 0.8), 0.3, max_inclination
            )
        )
    return bodies, sample_log_uniform(rng, 0.1, 5)


def generate_binary(rng, max_inclination):
    primary = make_star()
    secondary = place_in_random_orbit(
        rng, make_star("Partner", rng.uniform(0.1, 1)), primary, 1, 0.6, max_inclination
    )
    planet = Body("Planet", sample_log_uniform(rng, 1e-7, 1e-3), radius=5e-4)
    if rng.random() < 0.6:
        planet = place_in_random_orbit(
            rng, planet, [primary, secondary], sample_log_uniform(rng, 2, 10), 0.3, max_inclination
        )
    else:
        planet = place_in_random_orbit(
            rng, planet, primary, sample_log_uniform(rng, 0.08, 0.4), 0.3, max_inclination
        )
    return [primary, secondary, planet], sample_log_uniform(rng, 1, 15)


def generate_triple(rng, max_inclination):
    primary = make_star()
    secondary = place_in_random_orbit(
        rng, make_star("B", rng.uniform(0.2, 1)), primary, 1, 0.6, max_inclination
    )
    tertiary = make_star("C", sample_log_uniform(rng, 0.2, 4))
    tertiary = place_in_random_orbit(
        rng, tertiary, [primary, secondary], sample_log_uniform(rng, 2, 15), 0.6, max_inclination
    )
    return [primary, secondary, tertiary], sample_log_uniform(rng, 2, 50)


def generate_flyby(rng, max_inclination):
    """Aim a body at a planet or its star, so that it collides, passes or is captured."""
    sun = make_star()
    planet = place_in_random_orbit(
        rng,
        Body("Planet", sample_log_uniform(rng, 3e-6, 1e-3), radius=4e-4),
        sun,
        1,
        0.2,
        max_inclination,
    )
    target, distance = (planet, 0.05) if rng.random() < 0.5 else (sun, 6)
    direction, offset = rng.normal(size=(2, 3)) * [1, 1, max_inclination > 0]
    direction /= np.linalg.norm(direction)
    speed = sample_log_uniform(rng, 0.3, 3)
    position = (
        target.position
        - distance * direction
        + offset * distance * sample_log_uniform(rng, 1e-3, 0.5)
    )
    mass = rng.choice([0, 1e-12, 0.5 if target is sun else 1e-8])
    visitor = Body("Visitor", mass, position, target.velocity + speed * direction)
    return [sun, planet, visitor], distance / speed * sample_log_uniform(rng, 0.05, 5)


def generate_fast_group(rng, max_inclination):
    speed, axis_mask = sample_log_uniform(rng, 0.5, 6), [1, 1, max_inclination > 0]
    bodies = [
        Body(f"Star {k}", rng.uniform(0.3, 1), rng.normal(size=3) * axis_mask, radius=0.005)
        for k in range(rng.integers(2, 7))
    ]
    for body in bodies:
        body.velocity = speed * rng.normal(size=3) * axis_mask
    return bodies, sample_log_uniform(rng, 0.3, 30)


# Each returns a list of bodies and a duration.
GENERATORS = [
    generate_planets,
    generate_moons,
    generate_binary,
    generate_triple,
    generate_flyby,
    generate_fast_group,
    generate_fixed_bodies,
]


def generate_random_system(seed):
    """Return a `System`. Half of the seeds give two dimensions, and half give three."""
    rng, generator = np.random.default_rng(seed), GENERATORS[seed % len(GENERATORS)]
    max_inclination = rng.choice([0, 0, 30, 180])
    bodies, duration = generator(rng, max_inclination)
    if not max_inclination:
        bodies = [
            body.copy(position=body.position[:2], velocity=body.velocity[:2]) for body in bodies
        ]
    return System(bodies, G=1, duration=duration, title=f"{generator.__name__} {seed}")


def simulate_launch(speed_km_s, duration=YEAR, mass=EARTH_MASS, **options):
    """Return the run of a planet launched tangentially at 1 au from a fixed Sun."""
    sun = Body("Sun", SUN_MASS, radius=SUN_RADIUS, fixed=True)
    return simulate([sun, Body("Planet", mass, (AU, 0), (0, speed_km_s * KM))], duration, **options)
