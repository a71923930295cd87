"""Right and wrong answers to lesson 2, as students might write them.

Symbols: F = G m1 m2 / r² is the force, x is position and v is velocity.
"""

import math

from nbsim import length
from nbsim.constants import AU, DAY, SUN_MASS, G


def compute_force_by_angle(body, other):
    dx, dy = other.position - body.position
    magnitude, angle = G * body.mass * other.mass / (dx * dx + dy * dy), math.atan2(dy, dx)
    return magnitude * math.cos(angle), magnitude * math.sin(angle)


def make_force_law(power):
    def compute_force(body, other):
        displacement = other.position - body.position
        return G * body.mass * other.mass * displacement / length(displacement) ** power

    return compute_force


def compute_force_mutating_other(body, other):
    displacement = other.position
    displacement -= body.position
    return G * body.mass * other.mass * displacement / length(displacement) ** 3


def compute_without_return(mass_1, mass_2, distance):
    G * mass_1 * mass_2 / distance**2


def step_in_place(positions, velocities, acceleration, dt):
    velocities += acceleration(positions) * dt
    positions += velocities * dt
    return positions, velocities


def simulate_fall(days, dt=DAY):
    x, v = AU, 0
    for _ in range(days):
        v -= G * SUN_MASS / x**2 * dt
        x += v * dt
    return x


CORRECT_ANSWERS = {
    "gravity.size": [
        lambda m1, m2, r: 6.67e-11 * m1 * m2 / (r * r),
        lambda m1, m2, r: G * m1 * m2 * r**-2,
    ],
    "gravity.force": [compute_force_by_angle, make_force_law(3)],
    "gravity.sun_acceleration": [1.8e-8, 3.54e22 / SUN_MASS],
    "gravity.by_hand": [512 * 86400, 4.4e7],
    "gravity.step": [
        step_in_place,
        lambda x, v, acceleration, dt: [
            x + v * dt + acceleration(x) * dt**2,
            v + dt * acceleration(x),
        ],
    ],
    "gravity.loop": [simulate_fall],
}

INCORRECT_ANSWERS = {
    "gravity.size": [
        (lambda m1, m2, r: G * m1 * m2 / r, "squared"),
        (lambda m1, m2, r: G * m1 * m2 / r ^ 2, "Write **"),
        (lambda m1, m2, r: G * m1 * m2 / r * r, "brackets"),
        (lambda m1, m2, r: -G * m1 * m2 / r**2, "sign"),
        (compute_without_return, "return"),
    ],
    "gravity.force": [
        (lambda body, other: compute_force_by_angle(other, body), "pushes"),
        (make_force_law(2), "1/r"),
        (lambda body, other: length(compute_force_by_angle(body, other)), "direction is missing"),
        (lambda body, other: 1 / (other.position - body.position) ** 2, "by its length"),
        (compute_force_mutating_other, "changes what it was given"),
    ],
    "gravity.sun_acceleration": [
        (0.00593, "Earth's acceleration"),
        (3.54e22, "the force"),
        ((1.8e-8, 0), "length("),
    ],
    "gravity.by_hand": [(512, "new velocity"), (2.21e7, "good physics"), (44_267, "km")],
    "gravity.step": [
        (lambda x, v, acceleration, dt: (x + v * dt, v + acceleration(x) * dt), "old velocities"),
        (lambda *arguments: step_in_place(*arguments)[::-1], "positions first"),
        (lambda x, v, acceleration, dt: x + v * dt, "I expected"),
        (lambda x, v, acceleration, dt: (x, v + acceleration * dt), "is a function"),
    ],
    "gravity.loop": [
        (lambda days: simulate_fall(days, dt=1), "hardly moves"),
        (lambda days: simulate_fall(days + 1), "too small"),
        (lambda days: simulate_fall(days) / AU, "in au"),
    ],
}
