"""Right and wrong answers to lesson 18, as students might write them.

Symbols: r and R are radii, as in dip = r² / R². In density = M (u / v) / (4/3 π R³), M is the
mass of the star, u its speed, and v the speed of the planet.
"""

import math

from nbsim import Body, in_orbit
from nbsim.constants import DAY, EARTH_MASS, EARTH_RADIUS, SUN_MASS, G

STAR = Body("Star", 0.81 * SUN_MASS)


def make_planet_builder(put_in_orbit):
    return lambda name, mass, radius, days, eccentricity: put_in_orbit(
        Body(name, mass * EARTH_MASS, radius=radius * EARTH_RADIUS), days, eccentricity
    )


def compute_brightness(separation, is_in_front, r, R):
    if not is_in_front or separation >= R:
        return 1.0
    return (math.pi * R**2 - math.pi * r**2) / (math.pi * R**2)


CORRECT_ANSWERS = {
    "worlds.build": [
        make_planet_builder(
            lambda planet, days, eccentricity: in_orbit(
                planet, STAR, eccentricity=eccentricity, period=days * 24 * 3600
            )
        ),
        make_planet_builder(
            lambda planet, days, eccentricity: in_orbit(
                planet, STAR, period=days * DAY, eccentricity=eccentricity, node=40
            )
        ),
    ],
    "worlds.tilt": [84, 84.5, 85],
    "worlds.dip": [compute_brightness],
    "worlds.radius": [lambda dip, R: math.sqrt(dip * R * R)],
    "worlds.orbit": [
        lambda period, star_mass: math.cbrt(6.67e-11 * star_mass * (period / 2 / 3.14) ** 2)
    ],
    "worlds.density": [lambda M, u, v, R: 3 * M * u / (4 * 3.14 * v * R**3)],
}

INCORRECT_ANSWERS = {
    "worlds.build": [
        (make_planet_builder(lambda planet, days, eccentricity: planet), "has not moved"),
        (
            make_planet_builder(
                lambda planet, days, eccentricity: in_orbit(
                    planet, STAR, period=days, eccentricity=eccentricity
                )
            ),
            "in days",
        ),
        (
            make_planet_builder(
                lambda planet, days, eccentricity: in_orbit(planet, STAR, period=days * DAY)
            ),
            "found 0.00",
        ),
        (
            make_planet_builder(
                lambda planet, days, eccentricity: in_orbit(STAR, planet, period=days * DAY)
            ),
            "before the star",
        ),
        (
            make_planet_builder(
                lambda planet, days, eccentricity: in_orbit(
                    planet.copy(radius=0), STAR, period=days * DAY, eccentricity=eccentricity
                )
            ),
            "name and radius",
        ),
    ],
    "worlds.tilt": [(90, "very middle"), (87, "well onto"), (83, "small gap"), (80, "too small")],
    "worlds.dip": [
        (
            lambda separation, is_in_front, r, R: (
                1 - r / R if is_in_front and separation < R else 1
            ),
            "area",
        ),
        (
            lambda separation, is_in_front, r, R: compute_brightness(separation, True, r, R),
            "behind",
        ),
        (
            lambda separation, is_in_front, r, R: compute_brightness(0, is_in_front, r, R),
            "to one side",
        ),
        (
            lambda separation, is_in_front, r, R: (
                r**2 / R**2 if is_in_front and separation < R else 1
            ),
            "light that is left",
        ),
    ],
    "worlds.radius": [
        (lambda dip, R: dip * R, "compares areas"),
        (lambda dip, R: math.sqrt(dip * R), "Only the dip"),
    ],
    "worlds.orbit": [
        (lambda period, star_mass: G * star_mass * period**2 / (4 * math.pi**2), "cube root"),
        (
            lambda period, star_mass: (G * star_mass * period**2 / (4 * math.pi**2)) ** 1 / 3,
            "round 1 / 3",
        ),
        (
            lambda period, star_mass: (G * star_mass * period**2 / 4 * math.pi**2) ** (1 / 3),
            "π squared",
        ),
    ],
    "worlds.density": [
        (lambda M, u, v, R: M * u / v, "planet's mass"),
        (lambda M, u, v, R: M * u / v / 4 / 3 * math.pi * R**3, "brackets"),
        (lambda M, u, v, R: M * v / u / (4 / 3 * math.pi * R**3), "heavier than the star"),
    ],
}
