"""Right and wrong answers to lesson 19, as students might write them."""

import math

import numpy as np

from nbsim.constants import DAY, G

AU = 1.496e11  # the lesson's own value


def make_draw(*style, scale=AU, **overrides):
    def draw(self, ax):
        options = {"color": self.color, "markersize": self.size} | overrides
        ax.plot(self.position[0] / scale, self.position[1] / scale, *style, **options)

    return draw


def draw_with_scatter(self, ax):
    ax.scatter(*self.position / AU, s=self.size**2, c=self.color)


def draw_after_clear(self, ax):
    ax.clear()
    draw_with_scatter(self, ax)


def draw_after_scaling_in_place(self, ax):
    self.position /= AU
    ax.plot(*self.position, "o", color=self.color, markersize=self.size)


def compute_force(self, other, power=3, constant=G):
    displacement = other.position - self.position
    return constant * self.mass * other.mass * displacement / math.hypot(*displacement) ** power


def compute_force_from_angle(self, other):
    x, y = other.position - self.position
    size, angle = G * self.mass * other.mass / (x * x + y * y), math.atan2(y, x)
    return size * math.cos(angle), size * math.sin(angle)


def compute_force_in_place(self, other):
    force = compute_force(self, other)
    other.position -= self.position
    return force


def make_velocity(compute_speed):
    def circle_velocity(self, sun):
        x, y = self.position - sun.position
        distance = math.hypot(x, y)
        return compute_speed(self, sun, distance) * np.array([-y, x]) / distance

    return circle_velocity


def wipe(ax):
    ax.clear()
    ax.set(xlim=(-2, 2), ylim=(-2, 2))
    ax.axis("off")


def make_update(*stages, step_count=5, dt=DAY):
    def update(frame, bodies, step, ax):
        actions = {
            "step": lambda: [step(bodies, dt) for _ in range(step_count)],
            "step each": lambda: [step(body, dt) for body in bodies],
            "wipe": lambda: wipe(ax),
            "clear": ax.clear,
            "draw": lambda: [body.draw(ax) for body in bodies],
        }
        for stage in stages:
            actions[stage]()

    return update


def make_trail(get_arguments, **overrides):
    def draw_trail(self, ax):
        ax.plot(*get_arguments(np.array(self.path) / AU), **{"color": self.color} | overrides)

    return draw_trail


def sum_forces(body, bodies):
    return sum(body.attraction(other) for other in bodies if other != body)


def step_forces_first(bodies, dt):
    forces = {body: sum_forces(body, bodies) for body in bodies}
    for body in bodies:
        body.velocity += forces[body] * dt / body.mass
        body.move(dt)


def step_pair_by_pair(bodies, dt):
    for index, body in enumerate(bodies):
        for other in bodies[:index]:
            impulse = body.attraction(other) * dt
            body.velocity += impulse / body.mass
            other.velocity -= impulse / other.mass
    for body in bodies:
        body.move(dt)


def step_body_by_body(bodies, dt):
    for body in bodies:
        body.velocity += sum_forces(body, bodies) / body.mass * dt
        body.move(dt)


def step_euler(bodies, dt):
    for body, force in [(body, sum_forces(body, bodies)) for body in bodies]:
        body.move(dt)
        body.velocity += force / body.mass * dt


def step_with_self_force(bodies, dt):
    for body in bodies:
        body.velocity += sum(map(body.attraction, bodies)) / body.mass * dt


def step_without_moving(bodies, dt):
    for body in bodies:
        body.velocity += sum_forces(body, bodies) / body.mass * dt


def step_without_path(bodies, dt):
    step_without_moving(bodies, dt)
    for body in bodies:
        body.position = body.position + body.velocity * dt


CORRECT_ANSWERS = {
    "own.draw": [make_draw("o"), make_draw(marker="*"), draw_with_scatter],
    "own.attraction": [compute_force, compute_force_from_angle],
    "own.velocity": [
        make_velocity(lambda self, sun, distance: (G * sun.mass / distance) ** 0.5),
        make_velocity(
            lambda self, sun, distance: math.sqrt(
                math.hypot(*self.attraction(sun)) * distance / self.mass
            )
        ),
    ],
    "own.update": [make_update("wipe", "step", "draw"), make_update("wipe", "draw", "step")],
    "own.trail": [
        make_trail(lambda points: points.T, linewidth=0.5, alpha=0.6),
        make_trail(lambda points: ([x for x, _ in points], [y for _, y in points], ":")),
    ],
    "own.step": [step_forces_first, step_pair_by_pair],
    "own.plan": [11, 10.992],
}

INCORRECT_ANSWERS = {
    "own.draw": [
        (make_draw("o", scale=1), "still in metres"),
        (make_draw("o", scale=-AU), "Its dot is at (1, -0.2)"),
        (make_draw(), "Ask for a dot"),
        (make_draw("o", color="orange"), "own colour"),
        (make_draw("o", markersize=30), "own size"),
        (lambda self, ax: ax.plot(self.position / AU, "o"), "more than one point"),
        (lambda self, ax: None, "Nothing is drawn"),
        (draw_after_clear, "wipes away"),
        (draw_after_scaling_in_place, "must not change"),
    ],
    "own.attraction": [
        (lambda self, other: compute_force(other, self), "pushes the planets apart"),
        (lambda self, other: compute_force(self, other, power=2), "1/r."),
        (lambda self, other: compute_force(self, other) / self.mass, "acceleration"),
        (lambda self, other: math.hypot(*compute_force(self, other)), "direction is missing"),
        (lambda self, other: compute_force(self, other, constant=6.67e-11), "is rounded"),
        (compute_force_in_place, "changes what it was given"),
    ],
    "own.velocity": [
        (make_velocity(lambda self, sun, distance: G * sun.mass / distance), "square root"),
        (make_velocity(lambda self, sun, distance: (G * self.mass / distance) ** 0.5), "own mass"),
        (make_velocity(lambda self, sun, distance: 29_780), "I tried self=a planet of"),
    ],
    "own.update": [
        (make_update("step", "draw"), "still there"),
        (make_update("wipe", "draw"), "never calls step"),
        (make_update("step", "draw", "wipe"), "dots at the end: 0"),
        (make_update("step", "clear", "draw"), "Use wipe"),
        (make_update("step each", "wipe", "draw"), "whole list"),
        (make_update("step", "wipe", "draw", step_count=1), "1, and not 5"),
        (make_update("step", "wipe", "draw", step_count=1, dt=5 * DAY), "one step of five days"),
        (make_update("step", "wipe", "draw", dt=1), "in seconds"),
    ],
    "own.trail": [
        (make_trail(lambda points: [points]), "several lines"),
        (make_trail(lambda points: points[:2]), "your line has 2"),
        (make_trail(lambda points: points.T[::-1]), "wrong way round"),
        (make_trail(lambda points: points.T * AU), "in au"),
        (make_trail(lambda points: points.T, color="white"), "own colour"),
    ],
    "own.step": [
        (step_body_by_body, "moves before the force on the next"),
        (lambda bodies, dt: step_forces_first(bodies[1:], dt), "still pinned"),
        (step_euler, "old velocities"),
        (step_with_self_force, "on itself"),
        (step_without_moving, "position of A"),
        (step_without_path, "Use the move method"),
        (lambda bodies, dt: step_forces_first(bodies, 2 * dt), "velocity of A"),
    ],
    "own.plan": [(2748, "whole film"), (2.75, "days in each frame"), (275, "each second")],
}
