"""Right and wrong answers to lesson 6, as students might write them."""

import math

from nbsim import length
from nbsim.constants import G


def compute_force(body, other):
    displacement = other.position - body.position
    return G * body.mass * other.mass * displacement / length(displacement) ** 3


def sum_forces_by_name(body, bodies):
    return sum(compute_force(body, other) for other in bodies if other.name != body.name)


def step_forces_first(bodies, dt):
    forces = [sum_forces_by_name(body, bodies) for body in bodies]
    for body, force in zip(bodies, forces, strict=True):
        body.velocity += force / body.mass * dt
        body.position += body.velocity * dt


def step_euler(bodies, dt):
    forces = [sum_forces_by_name(body, bodies) for body in bodies]
    for body, force in zip(bodies, forces, strict=True):
        body.position += body.velocity * dt
        body.velocity += force / body.mass * dt


def step_leapfrog(bodies, dt):
    for body in bodies:
        body.position += body.velocity * dt / 2
    for body in bodies:
        body.velocity += sum_forces_by_name(body, bodies) / body.mass * dt
    for body in bodies:
        body.position += body.velocity * dt / 2


def step_body_by_body(bodies, dt):
    for body in bodies:
        force = sum_forces_by_name(body, bodies)
        body.velocity += force / body.mass * dt
        body.position += body.velocity * dt


def step_with_nested_loop(bodies, dt):
    for body in bodies:
        body.velocity += sum_forces_by_name(body, bodies) / body.mass * dt
        for other in bodies:
            other.position += other.velocity * dt


def step_with_last_force(bodies, dt):
    for body in bodies:
        force = sum_forces_by_name(body, bodies)
    for body in bodies:
        body.velocity += force / body.mass * dt
        body.position += body.velocity * dt


CORRECT_ANSWERS = {
    "nbody.total_force": [
        sum_forces_by_name,
        lambda body, bodies: sum(compute_force(body, other) for other in bodies if other != body),
    ],
    "nbody.momentum": [lambda bodies: tuple(sum(body.velocity * body.mass for body in bodies))],
    "nbody.no_drift": [(0, -12.5), [0, -13]],
    "nbody.pairs": [
        lambda count: math.comb(count, 2),
        lambda count: sum(range(count)),
        lambda count: (count * count - count) / 2,
    ],
    "nbody.step": [step_forces_first, step_euler, step_leapfrog],
}

INCORRECT_ANSWERS = {
    "nbody.total_force": [
        (lambda body, bodies: sum(compute_force(body, other) for other in bodies), "on itself"),
        (lambda body, bodies: -sum_forces_by_name(body, bodies), "pull of body on the others"),
    ],
    "nbody.momentum": [
        (
            lambda bodies: sum(body.mass * length(body.velocity) for body in bodies),
            "direction is missing",
        ),
        (lambda bodies: bodies[0].mass * bodies[0].velocity, "after the loop"),
    ],
    "nbody.no_drift": [
        ((0, 12.5), "other way"),
        (-12.5, "direction"),
        ((0, -13070), "momentum"),
        ((0, -13.07), "Jupiter's speed in km/s"),
    ],
    "nbody.pairs": [
        (lambda count: count * (count - 1), "twice"),
        (lambda count: 3, "never uses count"),
    ],
    "nbody.step": [
        (step_body_by_body, "moves before the force on the next"),
        (step_with_nested_loop, "position of A"),
        (lambda bodies, dt: step_forces_first(bodies, 2 * dt), "size is too large"),
        (step_with_last_force, "velocity of A"),
        (lambda bodies, dt: step_body_by_body(bodies[::-1], dt), "momentum still changes"),
    ],
}
