"""Right and wrong answers to lesson 9, as students might write them.

Symbols: F = m1 m2 / r² is the force, before r is clamped.
"""

import math

import numpy as np


def compute_clamped_force(mass, other_mass, distance):
    if distance < 5:
        clamped_distance = 5
    elif distance > 25:
        clamped_distance = 25
    else:
        clamped_distance = distance
    return mass * other_mass / clamped_distance**2


def make_bounce_function(reflect_at_far_wall):
    def reflect_at_walls(position, velocity, width):
        if position < 0:
            return -position, -velocity
        if position > width:
            return reflect_at_far_wall(position, velocity, width)
        return position, velocity

    return reflect_at_walls


CORRECT_ANSWERS = {
    "swarms.clamp": [compute_clamped_force, lambda m1, m2, r: m1 * m2 / np.clip(r, 5, 25) ** 2],
    "swarms.stronger": [41, 40, compute_clamped_force(8, 8, 160) / (64 / 160**2)],
    "swarms.stop": [lambda speed, mass: 312.5 * speed * speed / mass],
    "swarms.bounce": [
        make_bounce_function(
            lambda position, velocity, width: (width - (position - width), -velocity)
        ),
        make_bounce_function(
            lambda position, velocity, width: [width - position % width, -abs(velocity)]
        ),
    ],
    "swarms.ring": [
        lambda radius: math.sqrt(0.8 * radius),
        lambda radius: math.sqrt(0.4 * 1250 * radius) / 25,
    ],
}

INCORRECT_ANSWERS = {
    "swarms.clamp": [
        (lambda m1, m2, r: m1 * m2 / max(min(r, 5), 25) ** 2, "always 25"),
        (lambda m1, m2, r: m1 * m2 / max(r, 5) ** 2, "long ones are not clamped"),
        (lambda m1, m2, r: m1 * m2 / (5 if r < 5 else 25) ** 2, "some inputs"),
    ],
    "swarms.stronger": [(6.4, "squares"), (0.0244, "upside down"), (100, "too large")],
    "swarms.stop": [
        (lambda speed, mass: speed**2 / (mass / 625), "lost 2"),
        (lambda speed, mass: -(speed**2) / (2 * mass / 625), "sign"),
    ],
    "swarms.bounce": [
        (
            make_bounce_function(lambda position, velocity, width: (-position, -velocity)),
            "wall at 0",
        ),
        (make_bounce_function(lambda position, velocity, width: (width, -velocity)), "on the wall"),
        (
            make_bounce_function(lambda position, velocity, width: (1280 - position, -velocity)),
            "width=360",
        ),
        (make_bounce_function(lambda position, velocity, width: 2 * width - position), "2 results"),
    ],
    "swarms.ring": [
        (lambda radius: math.sqrt(500 / radius), "Newton's law"),
        (lambda radius: 0.8 * radius, "square root"),
        (lambda radius: math.sqrt(500 / 25), "real radius"),
    ],
}
