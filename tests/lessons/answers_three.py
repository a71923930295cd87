"""Right and wrong answers to lesson 13, as students might write them."""

import cmath
import math

import numpy as np

from nbsim import length


def compute_lead_by_phase(asteroid, planet):
    return math.degrees(cmath.phase(complex(*asteroid) / complex(*planet))) % 360


def compute_lead_by_arctan(asteroid, planet):
    (x1, y1), (x2, y2) = asteroid, planet
    return np.degrees(np.arctan(y1 / x1) - np.arctan(y2 / x2)) % 360


def find_first_time_over(times, separations, limit):
    return min(
        time for time, separation in zip(times, separations, strict=True) if separation > limit
    )


CORRECT_ANSWERS = {
    "three.balance": [
        lambda first, second, third: list(
            (-first.velocity * first.mass - second.velocity * second.mass) / third.mass
        )
    ],
    "three.gaps": [
        lambda path, other_path: list(map(math.dist, path, other_path)),
        lambda path, other_path: length(path - other_path),
    ],
    "three.forecast": [find_first_time_over],
    "three.ahead": [compute_lead_by_phase],
    "three.trojan": [60, 59, 61.5],
    "three.bounce": [lambda probe, planet: 2 * planet + probe],
}

INCORRECT_ANSWERS = {
    "three.balance": [
        (lambda first, second, third: -first.velocity - second.velocity, "equal masses"),
        (
            lambda first, second, third: (
                (first.mass * first.velocity + second.mass * second.velocity) / third.mass
            ),
            "cancel",
        ),
    ],
    "three.gaps": [
        (lambda path, other_path: length(other_path) - length(path), "Subtract the places first"),
        (lambda path, other_path: other_path - path, "1 row of 2"),
    ],
    "three.forecast": [
        (
            lambda times, separations, limit: next(
                separation for separation in separations if separation > limit
            ),
            "That is the gap",
        ),
        (
            lambda times, separations, limit: np.argmax(np.array(separations) > limit),
            "place in the list",
        ),
        (
            lambda times, separations, limit: find_first_time_over(times, separations, 0.35),
            "never uses limit",
        ),
    ],
    "three.ahead": [
        (
            lambda asteroid, planet: compute_lead_by_phase(asteroid[::-1], planet[::-1]),
            "y comes first",
        ),
        (
            lambda asteroid, planet: np.degrees(
                np.arctan2(*asteroid[::-1]) - np.arctan2(*planet[::-1])
            ),
            "negative",
        ),
        (compute_lead_by_arctan, "opposite directions"),
    ],
    "three.trojan": [(180, "far side"), (90, "too large")],
    "three.bounce": [
        (lambda probe, planet: probe + planet, "seen from the planet"),
        (lambda probe, planet: probe, "stood still"),
    ],
}
