"""Right and wrong answers to lesson 15, as students might write them.

Symbols: V1 and V2 are the potentials at radii r1 and r2, as in g = -(V2 - V1) / (r2 - r1).
"""

import math

import numpy as np

from nbsim import System, length
from nbsim.constants import EARTH_MASS, EARTH_RADIUS, KM, G

GM = G * EARTH_MASS


def compute_field(source, point, power=3):
    displacement = source.position - point
    return G * source.mass * displacement / length(displacement) ** power


def compute_potential(bodies, point, power=1):
    return -G * sum(body.mass / math.dist(body.position, point) ** power for body in bodies)


def make_work_function(force, make_grid=np.geomspace):
    def compute_work(start, end):
        radii = make_grid(start, end, 1001)
        return sum(force((radii[1:] + radii[:-1]) / 2) * np.diff(radii))

    return compute_work


CORRECT_ANSWERS = {
    "fields.strength": [
        compute_field,
        lambda source, point: System([source], G=6.67e-11).field_at(point),
    ],
    "fields.add": [lambda bodies, point: sum(compute_field(body, point) for body in bodies)],
    "fields.balance": [346_000 * KM, 345_000 * KM, 0.9 * 3.844e8],
    "fields.inside": [
        lambda mass, radius, distance: G * mass * distance / radius**3,
        lambda mass, radius, distance: G * mass / radius**2 * (distance / radius),
    ],
    "fields.lift": [
        make_work_function(lambda distance: 6.67e-11 * 5.97e24 / distance**2),
        lambda start, end: GM / start - GM / end,
    ],
    "fields.potential": [compute_potential],
    "fields.slope": [lambda r1, V1, r2, V2: (V1 - V2) / (r2 - r1)],
    "fields.escape": [
        lambda start_potential, end_potential: math.sqrt(2 * end_potential - 2 * start_potential),
        lambda start_potential, end_potential: np.sqrt((end_potential - start_potential) / 0.5),
    ],
}

INCORRECT_ANSWERS = {
    "fields.strength": [
        (lambda source, point: -compute_field(source, point), "points away"),
        (lambda source, point: compute_field(source, point, power=2), "1/r"),
        (lambda source, point: length(compute_field(source, point)), "direction is missing"),
    ],
    "fields.add": [
        (lambda bodies, point: compute_field(bodies[-1], point), "last body"),
        (
            lambda bodies, point: (
                np.zeros(2) + sum(length(compute_field(body, point)) for body in bodies)
            ),
            "the sizes",
        ),
    ],
    "fields.balance": [
        (192_200 * KM, "half way"),
        (38_400 * KM, "from the Moon"),
        (384_400 * KM * 81 / 82, "square"),
        (346_000, "1,000 times too small"),
    ],
    "fields.inside": [
        (lambda mass, radius, distance: G * mass / distance**2, "whole mass"),
        (lambda mass, radius, distance: G * (mass * distance / radius) / distance**2, "volume"),
        (lambda mass, radius, distance: mass * distance**3 / radius**3, "Now find its field"),
    ],
    "fields.lift": [
        (make_work_function(lambda distance: GM / EARTH_RADIUS**2), "mgh"),
        (make_work_function(lambda distance: GM / distance), "squared"),
        (make_work_function(lambda distance: -GM / distance**2), "sign is wrong"),
    ],
    "fields.potential": [
        (lambda bodies, point: -compute_potential(bodies, point), "below zero"),
        (lambda bodies, point: compute_potential(bodies, point, power=2), "r squared"),
        (lambda bodies, point: compute_potential(bodies[-1:], point), "last body"),
    ],
    "fields.slope": [
        (lambda r1, V1, r2, V2: (V2 - V1) / (r2 - r1), "uphill"),
        (lambda r1, V1, r2, V2: -(r2 - r1) / (V2 - V1), "upside down"),
    ],
    "fields.escape": [
        (
            lambda start_potential, end_potential: 2 * (end_potential - start_potential),
            "speed squared",
        ),
        (
            lambda start_potential, end_potential: math.sqrt(-2 * start_potential),
            "change in potential",
        ),
        (
            lambda start_potential, end_potential: (2 * (start_potential - end_potential)) ** 0.5,
            "root of a negative",
        ),
    ],
}
