"""Right and wrong answers to lesson 16, as students might write them."""

import math

import numpy as np

from nbsim import length
from nbsim.constants import EARTH_MASS, EARTH_RADIUS, G

GM = G * EARTH_MASS


def compute_angular_momentum_by_angle(body):
    (x, y), (vx, vy) = body.position, body.velocity
    angle = math.atan2(vy, vx) - math.atan2(y, x)
    return body.mass * math.hypot(x, y) * math.hypot(vx, vy) * math.sin(angle)


def compute_drag_by_components(body, time):
    speed = length(body.velocity)
    return [1e-7 * body.mass * speed * -component / speed for component in body.velocity]


CORRECT_ANSWERS = {
    "satellites.period": [
        lambda radius: 2 * math.pi * math.sqrt(radius**3 / GM),
        lambda radius: 2 * 3.14 * radius / (6.67e-11 * 5.97e24 / radius) ** 0.5,
    ],
    "satellites.radius": [
        lambda period: np.cbrt(GM * (period / math.tau) ** 2),
        lambda period: (6.67e-11 * 5.97e24 * period * period / 4 / 3.14**2) ** (1 / 3),
    ],
    "satellites.mars": [1.7e7, 17_020_000],
    "satellites.energies": [
        lambda mass, radius: (0.5 * mass * math.sqrt(GM / radius) ** 2, mass * (-GM / radius)),
        lambda mass, radius: [3.99e14 * mass / radius / 2, -3.99e14 * mass / radius],
    ],
    "satellites.angular_momentum": [compute_angular_momentum_by_angle],
    "satellites.drag": [
        compute_drag_by_components,
        lambda body, time: body.velocity * body.mass / -1e7,
    ],
    "satellites.heat": [5.2e8, 500 * (7729**2 - 7661**2)],
}

INCORRECT_ANSWERS = {
    "satellites.period": [
        (lambda radius: math.sqrt(GM / radius), "That is the speed"),
        (lambda radius: math.pi * radius / math.sqrt(GM / radius), "half of the circle"),
        (lambda radius: math.tau * math.sqrt((radius + EARTH_RADIUS) ** 3 / GM), "Add nothing"),
    ],
    "satellites.radius": [
        (lambda period: (GM * period**2 / (4 * math.pi**2)) ** 1 / 3, "brackets round the 1/3"),
        (lambda period: (GM * period**2 / 4 * math.pi**2) ** (1 / 3), "multiply by π squared"),
        (lambda period: (GM * period**2 / (2 * math.pi**2)) ** (1 / 3), "The 2 is inside"),
    ],
    "satellites.mars": [
        (2.04e7, "from the centre of Mars"),
        (20_418_000 - 3390, "3390 * KM"),
        (17_000, "km"),
        (3.955e7, "Earth's"),
    ],
    "satellites.energies": [
        (lambda mass, radius: (GM * mass / radius / 2, GM * mass / radius), "must be negative"),
        (lambda mass, radius: (GM * mass / 2 * radius, -GM * mass / radius), "brackets"),
        (lambda mass, radius: (GM * mass / radius / 2, -GM / radius), "mass is missing"),
    ],
    "satellites.angular_momentum": [
        (lambda body: body.mass * length(body.position) * length(body.velocity), "whole speed"),
        (lambda body: -compute_angular_momentum_by_angle(body), "wrong way round"),
        (lambda body: abs(compute_angular_momentum_by_angle(body)), "Keep the sign"),
    ],
    "satellites.drag": [
        (lambda body, time: 1e-7 * body.mass * body.velocity, "as an engine does"),
        (lambda body, time: -1e-7 * body.mass * length(body.velocity), "A force is a vector"),
        (lambda body, time: -1e-7 * body.velocity, "acceleration"),
    ],
    "satellites.heat": [
        (1.033e9, "potential energy"),
        (-5.17e8, "positive"),
        (1.843e11, "heights"),
    ],
}
