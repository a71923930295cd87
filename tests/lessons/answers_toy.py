"""Right and wrong answers to lesson 7, as students might write them.

Symbols: r1 and r2 are the apsides, as in v² = mass (2/r1 - 2/(r1 + r2)).
"""

import math


def compute_force_by_angle(x, y, sun_mass, planet_mass):
    magnitude, angle = sun_mass * planet_mass / (x * x + y * y), math.atan2(-y, -x)
    return magnitude * math.cos(angle), magnitude * math.sin(angle)


def make_signed_force(x_sign, y_sign):
    def compute_components(*arguments):
        fx, fy = compute_force_by_angle(*arguments)
        return x_sign * fx, y_sign * fy

    return compute_components


def compute_speed_unsimplified(mass, r1, r2):
    return math.sqrt(2 * mass * (1 / r1 - 1 / r2) / (1 - r1**2 / r2**2))


CORRECT_ANSWERS = {
    "toy.components": [
        compute_force_by_angle,
        lambda *arguments: list(compute_force_by_angle(*arguments)),
    ],
    "toy.energy": [
        lambda speed, distance, sun_mass, planet_mass: (
            0.5 * planet_mass * speed * speed + -sun_mass * planet_mass / distance
        ),
        lambda speed, distance, sun_mass, planet_mass: (
            planet_mass * (speed**2 / 2 - sun_mass / distance)
        ),
    ],
    "toy.escape": [lambda mass, distance: math.sqrt(2) * math.sqrt(mass / distance)],
    "toy.reach": [
        compute_speed_unsimplified,
        lambda mass, r1, r2: math.sqrt(mass * (2 / r1 - 2 / (r1 + r2))),
    ],
}

INCORRECT_ANSWERS = {
    "toy.components": [
        (make_signed_force(-1, -1), "away from the Sun"),
        (make_signed_force(1, -1), "fy has the wrong sign"),
        (
            lambda x, y, sun_mass, planet_mass: compute_force_by_angle(y, x, sun_mass, planet_mass),
            "swapped",
        ),
        (
            lambda *arguments: math.hypot(*compute_force_by_angle(*arguments)),
            "direction is missing",
        ),
    ],
    "toy.energy": [
        (
            lambda speed, distance, sun_mass, planet_mass: (
                0.5 * planet_mass * speed**2 + sun_mass * planet_mass / distance
            ),
            "negative",
        ),
        (
            lambda speed, distance, sun_mass, planet_mass: (
                0.5 * planet_mass * speed**2 - sun_mass * planet_mass / distance**2
            ),
            "not r squared",
        ),
        (
            lambda speed, distance, sun_mass, planet_mass: (
                0.5 * planet_mass * speed ^ 2 - sun_mass * planet_mass / distance
            ),
            "Write **",
        ),
    ],
    "toy.escape": [
        (lambda mass, distance: math.sqrt(mass / distance), "circle"),
        (lambda mass, distance: 2 * mass / distance, "square root"),
        (lambda mass, distance: (2 * mass / distance) ** 1 / 2, "x**0.5"),
        (lambda mass, distance: (-2 * mass / distance) ** 0.5, "negative"),
    ],
    "toy.reach": [
        (lambda mass, r1, r2: compute_speed_unsimplified(mass, r2, r1), "other end"),
        (lambda mass, r1, r2: abs(2 * mass * (1 / r1 - 1 / r2)) ** 0.5, "kinetic energy"),
    ],
}
