"""Missions for the playground's projects, built without the playground's own functions."""

import cmath
import math

from nbsim import Body, Burn, System, in_orbit
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, KM, MOON_MASS, SUN_MASS

SUN, EARTH = Body("Sun", SUN_MASS), Body("Earth", EARTH_MASS)


def make_body(name, mass, distance, speed_km_s, degrees=0):
    direction = cmath.exp(1j * math.radians(degrees))
    position, velocity = distance * direction, 1j * speed_km_s * KM * direction
    return Body(name, mass, (position.real, position.imag), (velocity.real, velocity.imag))


def make_satellite_system(distance_km, speed):
    return [EARTH, make_body("Satellite", 1, distance_km * KM, speed, 70)]


def make_comet_system(distance_au, speed):
    return [SUN, make_body("Comet", 1e12, distance_au * AU, speed, 200)]


def make_mars_transfer(speed, degrees, mars_speed=24.13):
    return [
        SUN,
        make_body("Mars", 6.4e23, 1.524 * AU, mars_speed, degrees),
        make_body("Probe", 1, AU, speed),
    ]


def make_mars_capture(day, delta_v, degrees=45, body_name="Probe"):
    burn = Burn(
        body_name, day * DAY, forward=-delta_v, around="Mars" if body_name == "Probe" else "Sun"
    )
    return System(make_mars_transfer(32.75, degrees, mars_speed=24.127), burns=[burn])


def make_binary_system(distance_au, speed):
    stars = [
        make_body(f"Star {letter}", SUN_MASS, AU / 2, 21.06, 180 * i)
        for i, letter in enumerate("AB")
    ]
    return [*stars, make_body("Planet", EARTH_MASS, distance_au * AU, speed)]


def make_lunar_transfer(speed, degrees, height=200 * KM):
    moon = make_body("Moon", MOON_MASS, 384_400 * KM, 1.018, degrees)
    return [EARTH, moon, make_body("Ship", 1e4, EARTH_RADIUS + height, speed)]


def make_distant_moon_system(distance_km, speed):
    moon = make_body("Moon", MOON_MASS, AU + distance_km * KM, 29.785 + speed)
    return [SUN, make_body("Earth", EARTH_MASS, AU, 29.785), moon]


def make_ring(speed):
    return [make_body(name, SUN_MASS, AU, speed, 45 + 90 * i) for i, name in enumerate("ABCD")]


def make_plane_change(day, normal):
    angles = {
        "inclination": 10.83,
        "node": 304.27,
        "periapsis_angle": 178.91,
        "mean_anomaly": 86.67,
    }
    probe = in_orbit(Body("Probe", 1000), SUN, 1.458 * AU, eccentricity=0.2227, **angles)
    return System([SUN, probe], burns=[Burn("Probe", day * DAY, normal=normal)])


CORRECT_ANSWERS = {
    "project.asteroid": [make_plane_change(165, -3800)],
    "project.satellite": [
        make_satellite_system(42_164, 3.07),
        System(make_satellite_system(42_100, 3.08)),
    ],
    "project.comet": [
        make_comet_system(35, 1.1),
        make_comet_system(35.6, -0.5),
        make_comet_system(0.586, 54.572),
    ],
    "project.mars": [make_mars_transfer(33, 44.5), make_mars_transfer(32.8, 45)],
    "project.mars_orbit": [make_mars_capture(242.3, 2300), make_mars_capture(242, 2250)],
    "project.two_suns": [make_binary_system(2.2, 28.4), make_binary_system(1.6, -33.3)],
    "project.free_return": [make_lunar_transfer(10.95, 132), make_lunar_transfer(10.93, 124.4)],
    "project.far_moon": [
        make_distant_moon_system(800_000, -0.75),
        make_distant_moon_system(1_200_000, -0.61),
    ],
    "project.ring": [make_ring(29.1), make_ring(-29.16)],
}

INCORRECT_ANSWERS = {
    "project.asteroid": [
        (make_plane_change(60, -3800), "tilt of"),
        (make_plane_change(170, -4100), "fuel for 4,000"),
    ],
    "project.satellite": [
        (make_satellite_system(20_000, 4), "eccentricity is 0.197"),
        (make_satellite_system(20_000, 4.464), "takes 7 h 49 min"),
        (make_satellite_system(42_164, -3.075), "same way"),
        (make_satellite_system(20_000, 1), "Satellite hits"),
        (make_satellite_system(20_000, 8), "escapes"),
        ((42_164, 3.075), "Give a mission"),
        (make_satellite_system, "Give a mission"),
        (make_comet_system(35, 1), "just these bodies: Earth, Satellite"),
        (
            [EARTH.copy(mass=1e25), make_satellite_system(42_164, 3.075)[1]],
            "Keep the mass of Earth",
        ),
    ],
    "project.comet": [
        (make_comet_system(15, 4), "no nearer than 2.35 au"),
        (make_comet_system(30, 1), "every 59.6 years"),
        (make_comet_system(35.8, 0), "hit the Sun"),
    ],
    "project.mars": [
        (make_mars_transfer(31, 44), "falls back"),
        (make_mars_transfer(32.8, 90), "misses Mars"),
        (make_mars_transfer(36, 44), "33 km/s"),
        (make_mars_transfer(32.8, 45, mars_speed=10), "Keep Mars on its circle"),
    ],
    "project.mars_orbit": [
        (make_mars_capture(242.3, 1000), "after day 300 it is up to"),
        (make_mars_capture(242.3, 2700), "fuel for 2,300"),
        (make_mars_capture(242.3, 2300, degrees=90), "misses Mars"),
        (make_mars_capture(242.3, 2300, body_name="Mars"), "Only the probe"),
        (make_mars_transfer(32.75, 45), "no burn"),
    ],
    "project.two_suns": [
        (make_binary_system(3, 24.3), "too far"),
        (make_binary_system(1.4, -35.6), "too near"),
        (
            [*make_binary_system(2, 0)[:2], Body("Planet", EARTH_MASS, (0, 2 * AU), fixed=True)],
            "too near",
        ),
    ],
    "project.free_return": [
        (make_lunar_transfer(10.9, 110), "no nearer"),
        (make_lunar_transfer(10.94, 131.6), "hits the Moon"),
        (make_lunar_transfer(10.94, 134), "not home"),
        (make_lunar_transfer(10.94, 130, height=5000 * KM), "200 km"),
    ],
    "project.far_moon": [
        (make_distant_moon_system(900_000, 1), "too far"),
        (make_distant_moon_system(400_000, 1), "too near"),
    ],
    "project.ring": [(make_ring(20), "too near"), (make_ring(29.785), "too far")],
}
