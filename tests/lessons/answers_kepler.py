"""Right and wrong answers to lesson 11, as students might write them.

Symbols: a is the semi-major axis and T the period, as in M = 4 π² a³ / (G T²).
"""

import math

import numpy as np

from nbsim import length
from nbsim.constants import DAY, KM, G


def compute_area_by_heron(start, end):
    sides = length(start), length(end), length(start - end)
    semiperimeter = sum(sides) / 2
    return math.sqrt(semiperimeter * math.prod(semiperimeter - side for side in sides))


def compute_central_mass(a, T):
    return (2 * math.pi * a / T) ** 2 * a / G


CORRECT_ANSWERS = {
    "kepler.string": [
        lambda point, focus_1, focus_2: math.dist(focus_1, point) + math.dist(point, focus_2)
    ],
    "kepler.focus": [3, 2.98, 3.03],
    "kepler.triangle": [
        compute_area_by_heron,
        lambda start, end: 0.5 * np.abs(np.linalg.det([start, end])),
    ],
    "kepler.speed": [lambda speed, apoapsis, periapsis: 2 * (0.5 * apoapsis * speed) / periapsis],
    "kepler.rule": [lambda a: math.sqrt(a**3), lambda a: a * a**0.5, lambda a: a**1.495],
    "kepler.mass": [compute_central_mass, lambda a, T: 4 * 3.14**2 * a**3 / 6.67e-11 / T**2],
    "kepler.jupiter": [
        1.9e27,
        compute_central_mass(422_000 * KM, 1.8 * DAY),
        compute_central_mass(1.88e9, 17 * DAY),
    ],
}

INCORRECT_ANSWERS = {
    "kepler.string": [
        (lambda point, focus_1, focus_2: length(point - focus_1), "only one piece"),
        (
            lambda point, focus_1, focus_2: length((point - focus_1) + (point - focus_2)),
            "added the vectors",
        ),
        (lambda point, focus_1, focus_2: (point - focus_1) + (point - focus_2), "one number"),
    ],
    "kepler.focus": [
        (1.5, "centre"),
        (1, "Read the slider"),
        (5, "length of the string"),
        (4.49e11, "in au"),
    ],
    "kepler.triangle": [
        (lambda start, end: (start[0] * end[1] - end[0] * start[1]) / 2, "abs"),
        (lambda start, end: abs(start[0] * end[1] - end[0] * start[1]), "half"),
    ],
    "kepler.speed": [
        (lambda speed, apoapsis, periapsis: speed * periapsis / apoapsis, "upside down"),
        (
            lambda speed, apoapsis, periapsis: speed * math.sqrt(apoapsis / periapsis),
            "two different circles",
        ),
    ],
    "kepler.rule": [
        (lambda a: a**2, "above"),
        (lambda a: a**3 / 2, "brackets"),
        (lambda a: a**1.4, "too small"),
        (lambda a: a ^ 1.5, "Write **"),
    ],
    "kepler.mass": [
        (lambda a, T: 2 * math.pi * a**3 / (G * T**2), "is not squared"),
        (lambda a, T: 4 * math.pi**2 * a**3 / G * T**2, "brackets"),
        (lambda a, T: (2 * math.pi * a / T) ** 2 / G, "One a is missing"),
    ],
    "kepler.jupiter": [
        (compute_central_mass(1_880_000, 16.7 * DAY), "still in km"),
        (compute_central_mass(1.88e9, 16.7), "still in days"),
        (compute_central_mass(1.88e9, 7.15 * DAY), "one moon's distance and period"),
    ],
}
