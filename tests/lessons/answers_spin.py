"""Right and wrong answers to lesson 10, as students might write them.

Symbols: omega is angular velocity, and alpha = torque / inertia is angular acceleration.
"""

import math

import numpy as np

from nbsim import length
from nbsim.constants import EARTH_MASS, MOON_MASS, G


def compute_torque_by_angle(arm, force):
    angle = math.atan2(force[1], force[0]) - math.atan2(arm[1], arm[0])
    return length(arm) * length(force) * math.sin(angle)


def compute_end_torque(arm, position):
    return compute_torque_by_angle(
        arm, -G * EARTH_MASS * MOON_MASS / 2 * position / length(position) ** 3
    )


CORRECT_ANSWERS = {
    "spin.game": [
        lambda omega, alpha: np.clip(omega + 0.1 * alpha, -0.1, 0.1),
        lambda omega, alpha: max(-0.1, min(0.1, omega + alpha / 10)),
    ],
    "spin.torque": [compute_torque_by_angle, lambda arm, force: np.linalg.det([arm, force])],
    "spin.tidal": [
        lambda centre, arm: (
            compute_end_torque(arm, centre + arm) + compute_end_torque(-arm, centre - arm)
        ),
        lambda centre, arm: (
            compute_end_torque(arm, centre + arm) - compute_end_torque(arm, centre - arm)
        ),
    ],
    "spin.step": [
        lambda angle, omega, torque, inertia, dt: (
            angle + omega * dt + torque * dt**2 / inertia,
            omega + dt * torque / inertia,
        )
    ],
}

INCORRECT_ANSWERS = {
    "spin.game": [
        (lambda omega, alpha: omega + alpha / 10, "Now clamp"),
        (lambda omega, alpha: min(omega + alpha / 10, 0.1), "negative side"),
        (lambda omega, alpha: np.clip(alpha / 10, -0.1, 0.1), "old spin"),
    ],
    "spin.torque": [
        (lambda arm, force: compute_torque_by_angle(force, arm), "clockwise as positive"),
        (lambda arm, force: arm[0] * force[0] + arm[1] * force[1], "not a distance x"),
        (lambda arm, force: arm * force, "one number"),
    ],
    "spin.tidal": [
        (
            lambda centre, arm: (
                compute_end_torque(arm, centre + arm) + compute_end_torque(arm, centre - arm)
            ),
            "not the opposite",
        ),
        (
            lambda centre, arm: (
                compute_end_torque(arm, centre + arm) - compute_end_torque(arm, centre + arm)
            ),
            "cancel exactly",
        ),
    ],
    "spin.step": [
        (
            lambda angle, omega, torque, inertia, dt: (
                angle + omega * dt,
                omega + torque / inertia * dt,
            ),
            "old spin",
        ),
        (
            lambda angle, omega, torque, inertia, dt: (
                angle + (omega + torque * dt) * dt,
                omega + torque * dt,
            ),
            "inertia is missing",
        ),
    ],
}
