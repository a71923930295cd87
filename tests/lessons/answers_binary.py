"""Right and wrong answers to lesson 8, as students might write them.

Symbols: x is position, and u and v are the old and new velocity, as in x + u dt + a dt² / 2.
"""

import math

import numpy as np

from nbsim.constants import AU, G


def step_with_mean_velocity(x, u, acceleration, dt):
    v = u + acceleration(x) * dt
    return x + (u + v) / 2 * dt, v


def step_euler_cromer(x, u, acceleration, dt):
    v = u + acceleration(x) * dt
    return x + v * dt, v


CORRECT_ANSWERS = {
    "binary.step": [
        step_with_mean_velocity,
        lambda x, u, acceleration, dt: (
            x + u * dt + 0.5 * acceleration(x) * dt**2,
            u + acceleration(x) * dt,
        ),
    ],
    "binary.drift": [
        lambda body, other: np.average(
            [body.velocity, other.velocity], axis=0, weights=[body.mass, other.mass]
        )
    ],
    "binary.balance": [lambda mass, other_mass, separation: separation / (1 + mass / other_mass)],
    "binary.distance": [0.051 * AU, 0.05 * AU, 0.052 * AU, 7.7e9],
    "binary.weigh": [
        lambda mass, speed, radius, period: mass * speed / (2 * 3.14 * radius / period),
        lambda mass, speed, radius, period: mass * speed * period / (2 * math.pi * radius),
    ],
}

INCORRECT_ANSWERS = {
    "binary.step": [
        (step_euler_cromer, "half"),
        (
            lambda x, u, acceleration, dt: (
                u * dt + acceleration(x) * dt**2 / 2,
                u + acceleration(x) * dt,
            ),
            "old positions",
        ),
        (
            lambda x, u, acceleration, dt: (
                x + u * dt + acceleration(x) * dt ^ 2 / 2,
                u + acceleration(x) * dt,
            ),
            "Write **",
        ),
    ],
    "binary.drift": [
        (lambda body, other: (body.velocity + other.velocity) / 2, "count for more"),
        (
            lambda body, other: body.mass * body.velocity + other.mass * other.velocity,
            "total momentum",
        ),
        (lambda body, other: 0.2198, "direction is missing"),
    ],
    "binary.balance": [
        (
            lambda mass, other_mass, separation: separation * mass / (mass + other_mass),
            "other body's",
        ),
        (lambda mass, other_mass, separation: separation * other_mass / mass, "whole distance"),
    ],
    "binary.distance": [(0.051, "in au"), (0.3 * AU, "slider began"), (0.04 * AU, "too small")],
    "binary.weigh": [
        (lambda mass, speed, radius, period: mass * speed / (radius / period), "round the circle"),
        (
            lambda mass, speed, radius, period: mass * (2 * math.pi * radius / period) / speed,
            "heavier",
        ),
        (lambda mass, speed, radius, period: speed**2 * radius / G, "never uses mass or period"),
    ],
}
