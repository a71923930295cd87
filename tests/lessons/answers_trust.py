"""Right and wrong answers to lesson 12, as students might write them.

Symbols: x is position and v is velocity, as in x + v dt + a dt² / 2.
"""

import numpy as np


def step_euler_in_place(x, v, acceleration, dt):
    old_acceleration = acceleration(x)
    x += v * dt
    v += old_acceleration * dt
    return x, v


def step_euler_cromer(x, v, acceleration, dt):
    v = v + dt * acceleration(x)
    return [x + dt * v, v]


def step_with_mean_velocity(x, v, acceleration, dt):
    new_v = v + acceleration(x) * dt
    return x + (v + new_v) / 2 * dt, new_v


def step_leapfrog_in_place(x, v, acceleration, dt):
    x += 0.5 * dt * v
    v += dt * acceleration(x)
    x += 0.5 * dt * v
    return x, v


def step_with_second_drift_from_start(x, v, acceleration, dt):
    new_v = v + acceleration(x + v * dt / 2) * dt
    return x + new_v * dt / 2, new_v


CORRECT_ANSWERS = {
    "trust.euler": [step_euler_in_place],
    "trust.gain": [lambda energies: np.diff(energies).sum() / np.abs(energies[0]) * 100],
    "trust.cromer": [step_euler_cromer],
    "trust.textbook": [step_with_mean_velocity],
    "trust.leapfrog": [step_leapfrog_in_place],
    "trust.orders": [(1, 1, 2, 4), np.log2([1.93, 2.0, 3.99, 16.6])],
    "trust.step": [3, 3.02, 2.9],
}

INCORRECT_ANSWERS = {
    "trust.euler": [
        (step_euler_cromer, "old ones"),
        (lambda *arguments: step_euler_in_place(*arguments)[::-1], "positions first"),
    ],
    "trust.gain": [
        (lambda energies: (energies[-1] - energies[0]) / energies[0] * 100, "comes out as a loss"),
        (lambda energies: (energies[-1] - energies[0]) / abs(energies[0]), "percentage"),
        (lambda energies: abs((energies[-1] - energies[0]) / energies[0]) * 100, "A loss"),
    ],
    "trust.cromer": [(step_euler_in_place, "still Euler")],
    "trust.textbook": [
        (step_euler_cromer, "half is missing"),
        (
            lambda x, v, acceleration, dt: (
                x + v * dt + acceleration(x) * dt / 2,
                v + acceleration(x) * dt,
            ),
            "squared",
        ),
        (
            lambda x, v, acceleration, dt: (x + v * dt + acceleration(x) * (dt ^ 2) / 2, v),
            "Write **",
        ),
    ],
    "trust.leapfrog": [
        (step_with_mean_velocity, "at the halfway point"),
        (step_with_second_drift_from_start, "starts from the halfway point"),
    ],
    "trust.orders": [([2, 2, 4, 16], "factors"), ([1, 2, 2, 4], "Euler-Cromer"), (4, "4 results")],
    "trust.step": [(24 / 63.3, "far shorter"), (0.126, "in days"), (6, "too large")],
}
