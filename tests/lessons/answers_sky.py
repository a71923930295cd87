"""Right and wrong answers to lesson 14, as students might write them."""

import math

import numpy as np

from nbsim import length, simulate, systems
from nbsim.constants import YEAR


def compute_bearing(observer, target):
    angle = math.atan2(target[1] - observer[1], target[0] - observer[0]) * 180 / math.pi
    return angle + 360 if angle < 0 else angle


def simulate_without(name, duration=10 * YEAR):
    others = [body for body in systems.solar_system() if body.name != name]
    return simulate(others, duration, samples=2)


def compute_angle_degrees(first, second):
    return math.degrees(math.acos(first @ second / length(first) / length(second))) * np.sign(
        np.cross(first, second)[2]
    )


CORRECT_ANSWERS = {
    "sky.light": [lambda observer, target: math.dist(observer, target) / (3e8 * 60)],
    "sky.direction": [compute_bearing],
    "sky.backwards": [lambda directions: (np.diff(directions) < 0).sum()],
    "sky.nearest": [np.argmin],
    "sky.without": [simulate_without],
    "sky.arcseconds": [lambda first, second: compute_angle_degrees(first, second) * 60 * 60],
}

INCORRECT_ANSWERS = {
    "sky.light": [
        (lambda observer, target: length(target - observer) / 3e8, "in seconds"),
        (lambda observer, target: length(target - observer) / 3e5 / 60, "km"),
    ],
    "sky.direction": [
        (lambda observer, target: np.degrees(np.arctan2(*(target - observer)[1::-1])), "negative"),
        (
            lambda observer, target: np.degrees(np.arctan2(*(target - observer)[:2])) % 360,
            "y comes first",
        ),
    ],
    "sky.backwards": [
        (
            lambda directions: sum(
                directions[day] < directions[day - 1] for day in range(len(directions))
            ),
            "Start from day 1",
        ),
        (lambda directions: (np.diff(directions) > 0).sum(), "forwards"),
    ],
    "sky.nearest": [(min, "smallest distance"), (np.argmax, "farthest")],
    "sky.without": [
        (lambda name: simulate_without("Neptune"), "still there"),
        (lambda name: simulate_without(name, 10), "Use YEAR"),
        (lambda name: systems.solar_system(), "Return the run"),
    ],
    "sky.arcseconds": [
        (compute_angle_degrees, "in degrees"),
        (lambda first, second: compute_angle_degrees(second, first) * 3600, "sign"),
    ],
}
