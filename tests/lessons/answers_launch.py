"""Right and wrong answers to lesson 3, as students might write them."""

import math

import numpy as np

import answers_gravity
from nbsim import length
from nbsim.constants import KM, G


def compute_velocity_by_angle(star, planet):
    x, y = planet.position - star.position
    angle = math.atan2(y, x) + math.pi / 2
    speed = math.sqrt(G * star.mass / math.hypot(x, y))
    return [speed * math.cos(angle), speed * math.sin(angle)]


def compute_clockwise_velocity(star, planet):
    return -np.array(compute_velocity_by_angle(star, planet))


CORRECT_ANSWERS = {
    "launch.law": answers_gravity.CORRECT_ANSWERS["gravity.force"],
    "launch.by_slider": [21 * KM, 21_100, 20.7e3],
    "launch.speed": [
        lambda mass, distance: math.sqrt(G * mass / distance),
        lambda mass, distance: np.sqrt(6.67e-11 * mass / distance),
        lambda mass, distance: (distance * G * mass / distance**2) ** (1 / 2),
    ],
    "launch.velocity": [
        compute_velocity_by_angle,
        lambda star, planet: tuple(compute_velocity_by_angle(star, planet)),
    ],
}

INCORRECT_ANSWERS = {
    "launch.law": [
        (answers_gravity.make_force_law(2), "1/r. Keep"),
        (lambda body, other: answers_gravity.compute_force_by_angle(other, body), "pushes"),
    ],
    "launch.by_slider": [(21, "km"), (29.8 * KM, "for 1 au"), (25 * KM, "too large")],
    "launch.speed": [
        (lambda mass, distance: G * mass / distance, "square root"),
        (lambda mass, distance: (G * mass / distance) ** 1 / 2, "x**0.5"),
        (lambda mass, distance: (G * mass / distance) ^ 0.5, "Write **"),
        (lambda mass, distance: print(math.sqrt(G * mass / distance)), "prints"),
        (lambda mass, distance: math.sqrt(G * mass / distance) / KM, "km"),
    ],
    "launch.velocity": [
        (compute_clockwise_velocity, "clockwise"),
        (
            lambda star, planet: length(compute_velocity_by_angle(star, planet)),
            "direction is missing",
        ),
        (
            lambda star, planet: (0, length(compute_velocity_by_angle(star, planet))),
            "always points up",
        ),
    ],
}
