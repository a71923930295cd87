"""Presets in toy universes: three-body solutions, first programs, and gravity as in games."""

import math
from typing import Any

import numpy as np

from nbsim.physics.bodies import Body
from nbsim.physics.gravity import Gravity
from nbsim.simulation.system import System
from nbsim.systems.builders import CYAN, GREEN, ORANGE, PALETTE, compute_tangential_states, make_rng

# Solutions of the three-body problem


def _make_symmetric_system(x: float, y: float, vx: float, vy: float, **settings: Any) -> System:
    """Return unit masses at (x, y), (-x, -y) and the origin, with zero total momentum."""
    return System(
        [
            Body("A", 1, (x, y), (vx, vy), color=ORANGE),
            Body("B", 1, (-x, -y), (vx, vy), color=CYAN),
            Body("C", 1, (0, 0), (-2 * vx, -2 * vy), color=GREEN),
        ],
        G=1,
        **settings,
    )


def figure_eight() -> System:
    """Return the figure-eight solution of the three-body problem.

    Shows three equal masses following one closed path. The orbit is that of Chenciner and
    Montgomery (2000), with Simó's initial conditions.

    Returns
    -------
    System
        A, B and C, each of mass 1, in two dimensions, with G = 1 and a duration of one period.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.figure_eight()
    >>> system.duration
    6.32591398
    """
    return _make_symmetric_system(
        *(0.97000436, -0.24308753, 0.466203685, 0.43236573),
        duration=6.32591398,
        title="The figure eight",
        note="Three equal masses chase each other along one path, and end where they began.",
    )


def butterfly() -> System:
    """Return butterfly I, a periodic solution of the three-body problem.

    Shows three bodies that almost collide many times, yet return to their initial state. The orbit
    is from Šuvakov and Dmitrašinović (2013), with the digits of Li and Liao (2017).

    Returns
    -------
    System
        A, B and C, each of mass 1, in two dimensions, with G = 1 and a duration of one period.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.butterfly()
    >>> system.duration
    6.2346748391
    """
    return _make_symmetric_system(
        *(-1, 0, 0.3068934205, 0.125506567),
        duration=6.2346748391,
        title="The butterfly",
        note="The three all but collide, again and again, yet each ends exactly where it began.",
    )


def moth() -> System:
    """Return moth I, a periodic solution of the three-body problem.

    Shows paths that look irregular, yet close after one period. The orbit is from Šuvakov and
    Dmitrašinović (2013), with the digits of Li and Liao (2017).

    Returns
    -------
    System
        A, B and C, each of mass 1, in two dimensions, with G = 1 and a duration of one period.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.moth()
    >>> system.duration
    14.8943051743
    """
    return _make_symmetric_system(
        *(-1, 0, 0.4644451728, 0.3960600146),
        duration=14.8943051743,
        title="The moth",
        note="The paths look like a tangle, but each body ends exactly where it began.",
    )


def pythagorean() -> System:
    """Return the Pythagorean three-body problem of Burrau (1913).

    Masses of 3, 4 and 5 start at rest at the corners of a 3-4-5 triangle. Two form a binary and
    eject the lightest, as Szebehely and Peters (1967) found.

    Returns
    -------
    System
        Mass 3, Mass 4 and Mass 5, in two dimensions, with G = 1 and a duration of 70.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.pythagorean()
    >>> system.masses.tolist()
    [3.0, 4.0, 5.0]
    """
    return System(
        [
            Body("Mass 3", 3, (1, 3), color=ORANGE),
            Body("Mass 4", 4, (-2, -1), color=CYAN),
            Body("Mass 5", 5, (1, -1), color=GREEN),
        ],
        G=1,
        duration=70,
        title="The Pythagorean problem",
        note="Masses of 3, 4 and 5 fall from rest. Two end as a pair, and throw the lightest out.",
        view={"extent": (-8, 8, -8, 7)},
    )


# First programs


def toy_planet() -> System:
    """Return a planet and a fixed sun with G = 1, as a first program often has them.

    Shows a planet just below escape speed, which seems to escape but returns. The masses are 2 and
    0.001, the distance is 50 and the speed is 0.273.

    The method is Euler-Cromer with a step of 1. Pass `method="accurate"` to `simulate` to remove
    the step error.

    Returns
    -------
    System
        Sun (fixed) and Planet, in two dimensions, with a duration of 32,000.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.toy_planet()
    >>> system["Planet"].velocity.tolist()
    [0.0, 0.273]
    """
    return System(
        [
            Body("Sun", 2, radius=10, color=ORANGE, fixed=True),
            Body("Planet", 0.001, (50, 0), (0, 0.273), radius=4, color=CYAN),
        ],
        G=1,
        method="euler_cromer",
        dt=1,
        duration=32_000,
        title="A toy planet",
        note="The planet seems to escape, but it is just too slow, and comes back.",
    )


def drifting_pair() -> System:
    """Return two bodies whose centre of mass drifts, as a first program often has them.

    Shows that the drift turns an orbit into loops, which close in a view that follows the centre of
    mass. The masses are 1e14 and 1e12 kg. They start 400 m apart, at 0.2 and 2.2 m/s along x. G is
    6.67259e-11.

    Returns
    -------
    System
        Heavy and Light, in two dimensions, with a duration of 1,300 s.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.drifting_pair()
    >>> system.velocities.tolist()
    [[0.2, 0.0], [2.2, 0.0]]
    """
    return System(
        [
            Body("Heavy", 1e14, (0, 0), (0.2, 0), color=ORANGE),
            Body("Light", 1e12, (0, 400), (2.2, 0), color=CYAN),
        ],
        G=6.67259e-11,
        duration=1300,
        title="A drifting pair",
        note="The pair drifts, so the orbit draws loops. Follow the centre of mass to close them.",
        view={"trails": 600},
    )


# Clamped gravity, after Daniel Shiffman's "The Nature of Code". One step is one frame.

_GAME_SETTINGS: dict[str, Any] = {
    "force": Gravity(clamp=(5, 25)),
    "method": "euler_cromer",
    "dt": 1,
    "collisions": "ignore",
}


def _get_dot_color(index: int) -> str:
    """Cycle through the palette, except orange, which is reserved for the central body."""
    return PALETTE[1 + index % (len(PALETTE) - 1)]


def clamped_pair() -> System:
    """Return two equal masses under clamped gravity.

    Masses of 8 start at (320, 40) and (320, 200), at a speed of 1 in opposite directions. Under
    Newton's law they would escape. Here the force stops decreasing with distance, and they orbit.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 1, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Returns
    -------
    System
        A and B, in two dimensions, with a duration of 1,000.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.clamped_pair()
    >>> system.force.clamp
    (5.0, 25.0)
    """
    return System(
        [
            Body("A", 8, (320, 40), (1, 0), color=ORANGE),
            Body("B", 8, (320, 200), (-1, 0), color=CYAN),
        ],
        G=1,
        duration=1000,
        title="A pair with clamped gravity",
        note="Newton's law would let them escape. Here the pull stops weakening, and they circle.",
        **_GAME_SETTINGS,
    )


def clamped_trio() -> System:
    """Return `clamped_pair` with a third mass of 8 at rest at (320, 320).

    Shows that a third body makes the motion irregular, although none can escape.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 1, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Returns
    -------
    System
        A, B and C, in two dimensions, with a duration of 1,000.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.clamped_trio()
    >>> system.names
    ['A', 'B', 'C']
    """
    return (clamped_pair() + Body("C", 8, (320, 320), color=GREEN)).copy(
        title="Three with clamped gravity",
        note="One more body, and the pattern is gone. But under this law none can escape.",
    )


def swarm(seed: int = 14) -> System:
    """Return ten random masses at rest, under clamped gravity.

    The masses are from 0.1 to 5, in an area of 640 by 360. They fall together, pass through each
    other, and oscillate.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 0.4, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Parameters
    ----------
    seed : int, default 14
        Seed for the masses and positions, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Dot 1 to 10, in two dimensions, with a duration of 1,000.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.swarm(seed=3)
    >>> len(system)
    10
    """
    rng = make_rng(seed)
    return System(
        [
            Body(
                f"Dot {i + 1}",
                rng.uniform(0.1, 5),
                rng.rand(2) * (640, 360),
                color=_get_dot_color(i),
            )
            for i in range(10)
        ],
        G=0.4,
        duration=1000,
        title="A swarm",
        note="Ten bodies fall together from rest, pass through each other, and swing back.",
        view={"names": False, "trails": 80, "size_by_mass": True, "verdict": False},
        **_GAME_SETTINGS,
    )


def mouse_swarm(seed: int = 14) -> System:
    """Return a `swarm` whose bodies repel each other, with a fixed mass that attracts them.

    The ten have `pull=-1`, and Mouse has a mass of 20. In `lab(system, pointer="Mouse")` they
    follow the pointer.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 0.4, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Parameters
    ----------
    seed : int, default 14
        Seed for the masses and positions, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Dot 1 to 10 and Mouse (fixed), in two dimensions, with a duration of 1,000.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.mouse_swarm()
    >>> system["Dot 1"].pull, system["Mouse"].pull
    (-1.0, 1.0)
    """
    system = swarm(seed).copy(
        title="A swarm round the mouse",
        note="The ten push each other away, and the big one pulls them all. Move it: they follow.",
    )
    system.view["extent"] = (-80, 720, -70, 430)
    for body in system:
        body.pull = -1
    system.add(Body("Mouse", 20, (320, 180), color=ORANGE, fixed=True))
    return system


def swarm_in_a_box(seed: int = 14) -> System:
    """Return a `swarm` whose bodies repel each other, inside walls.

    The ten have `pull=-1`, so only the walls confine them.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 0.4, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Parameters
    ----------
    seed : int, default 14
        Seed for the masses and positions, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Dot 1 to 10, in two dimensions, with a duration of 1,000.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.swarm_in_a_box()
    >>> system.walls
    (0.0, 640.0, 0.0, 360.0)
    """
    system = mouse_swarm(seed).copy(
        walls=(0, 640, 0, 360),
        title="A swarm in a box",
        note="The ten push each other away, and only the walls keep them in.",
    )
    system.remove("Mouse")
    del system.view["extent"]
    return system


def whirl(seed: int = 1) -> System:
    """Return thirty bodies that orbit a fixed centre, all starting at the same speed.

    Shows that one speed does not give a circle at every distance. Masses of 5 start at distances of
    50 to 200 from a mass of 1,250, at a tangential speed of 15.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 0.4, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Parameters
    ----------
    seed : int, default 1
        Seed for the positions, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Centre (fixed) and Dot 1 to 30, in two dimensions, with a duration of 400.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> system = systems.whirl()
    >>> round(length(system["Dot 1"].velocity))
    15
    """
    rng = make_rng(seed)
    states = compute_tangential_states(rng.uniform(50, 200, 30), 15, rng.uniform(0, math.tau, 30))
    dots = [
        Body(f"Dot {i + 1}", 5, *state, color=_get_dot_color(i), size=9)
        for i, state in enumerate(zip(*states, strict=True))
    ]
    # With this G, a mass of 1,250 has the same GM as one of 500 with G = 1.
    return System(
        [Body("Centre", 1250, color=ORANGE, fixed=True, size=30), *dots],
        G=0.4,
        duration=400,
        title="A whirl",
        note="One speed does not suit every distance, so the thirty swing out and in.",
        view={"names": False, "trails": 8, "extent": 340},
        **_GAME_SETTINGS,
    )


def ring(seed: int = 1) -> System:
    """Return a `whirl` with each body at its circular speed.

    Shows that under clamped gravity the circular speed, √(0.8 r), increases with the distance r.
    The thirty have `pull=0`, so they do not perturb each other.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 0.4, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Parameters
    ----------
    seed : int, default 1
        Seed for the positions, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Centre (fixed) and Dot 1 to 30, in two dimensions, with a duration of 400.

    Examples
    --------
    >>> from nbsim import length, systems
    >>> system = systems.ring()
    >>> round(length(system["Dot 1"].velocity) ** 2 / length(system["Dot 1"].position), 3)
    0.8
    """
    system = whirl(seed).copy(
        title="A ring",
        note="Each has the speed for a circle. Under this law, the outer ones need more.",
    )
    system.view["extent"] = 230
    for body in system[1:]:
        body.velocity *= math.sqrt(0.8 * np.hypot(*body.position)) / 15
        body.pull = 0
    return system


def squares(seed: int = 1) -> System:
    """Return twenty squares that orbit a fixed mass, for the view option `angles` to rotate.

    Shows that a body's acceleration does not depend on its own mass. The squares have masses from
    0.1 to 2 and `pull=0`, and start in an area of 400 by 400, with a mass of 20 at its centre.

    After Daniel Shiffman's *The Nature of Code*: distances are in pixels, G is 0.4, the force is
    `Gravity(clamp=(5, 25))`, the method is Euler-Cromer with a step of 1, and collisions are
    ignored.

    Parameters
    ----------
    seed : int, default 1
        Seed for the masses, positions and velocities, from 0 to 2**32 - 1.

    Returns
    -------
    System
        Centre (fixed) and Square 1 to 20, in two dimensions, with a duration of 1,500.

    Examples
    --------
    >>> from nbsim import systems
    >>> system = systems.squares()
    >>> system["Square 1"].shape
    'square'
    """
    rng = make_rng(seed)
    bodies = [Body("Centre", 20, (200, 200), color=ORANGE, fixed=True, size=30)]
    for i in range(20):
        mass, state = rng.uniform(0.1, 2), (rng.uniform(0, 400, 2), rng.uniform(-1, 1, 2))
        bodies.append(
            Body(
                f"Square {i + 1}",
                mass,
                *state,
                pull=0,
                color=_get_dot_color(i),
                size=16 * mass,
                shape="square",
            )
        )
    return System(
        bodies,
        G=0.4,
        duration=1500,
        title="Twenty squares",
        note="Only the centre pulls. Large and small squares move alike, since mass cancels.",
        view={"names": False, "trails": False, "extent": [-100, 500, -100, 500]},
        **_GAME_SETTINGS,
    )
