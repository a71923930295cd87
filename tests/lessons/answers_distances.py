"""Right and wrong answers to lesson 5, as students might write them."""

import math

import numpy as np

from nbsim import length
from nbsim.constants import AU


def compute_distance_by_pythagoras(body, other):
    (x1, y1), (x2, y2) = body.position, other.position
    return math.sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2) / AU


def compute_eccentricity_by_sorting(distances):
    distances.sort()
    return (distances[-1] - distances[0]) / (distances[-1] + distances[0])


CORRECT_ANSWERS = {
    "distances.between": [
        compute_distance_by_pythagoras,
        lambda body, other: math.dist(body.position / AU, other.position / AU),
    ],
    "distances.eccentricity": [
        lambda distances: np.ptp(distances) / (np.max(distances) + np.min(distances)),
        compute_eccentricity_by_sorting,
    ],
    "distances.halley": [35, 34.93],
}

INCORRECT_ANSWERS = {
    "distances.between": [
        (lambda body, other: length(body.position - other.position), "in metres"),
        (lambda body, other: (body.position - other.position) / AU, "one number"),
        (lambda body, other: length(body.position) / AU, "both bodies"),
        (lambda body, other: length(body.position - other.position) / 1.5e11, "0.27% too small"),
        (
            lambda body, other: length(body.position - other.position) * AU,
            "multiply by AU in place of dividing",
        ),
    ],
    "distances.eccentricity": [
        (
            lambda distances: max(distances) - min(distances) / max(distances) + min(distances),
            "brackets",
        ),
        (
            lambda distances: (min(distances) - max(distances)) / (max(distances) + min(distances)),
            "wrong way round",
        ),
    ],
    "distances.halley": [(17.8, "half-way"), (34.93 * AU, "in au"), (1.15, "too small")],
}
