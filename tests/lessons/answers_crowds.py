"""Right and wrong answers to lesson 20, as students might write them.

Symbols: M is a mass and r a radius, as in v² = G M / r. An asteroid completes p orbits while a
planet, with the semi-major axis a, completes q.
"""

import math

import numpy as np

from nbsim import Body, in_orbit, length
from nbsim.constants import AU, KM, PARSEC, SUN_MASS, G

SUN = Body("Sun", SUN_MASS)
BINS = {"bins": 60, "range": (2.1, 3.6)}


def make_asteroid(number, size, mass=0):
    return in_orbit(Body(f"Asteroid {number}", mass), SUN, size, mean_anomaly=137.5 * number)


def make_belt_builder(space_sizes, build_asteroid=make_asteroid):
    return lambda count, inner, outer: [
        build_asteroid(number, size)
        for number, size in enumerate(space_sizes(inner, outer, count), 1)
    ]


def get_sizes(run, time):
    return run.get_orbits("Sun", time).semi_major_axis / AU


def plot_bars(ax, run, time):
    counts, edges = np.histogram(get_sizes(run, time), **BINS)
    ax.bar((edges[:-1] + edges[1:]) / 2, counts, width=0.02)


CORRECT_ANSWERS = {
    "crowds.resonance": [lambda p, q, a: math.cbrt(a**3 * q**2 / p**2)],
    "crowds.belt": [
        make_belt_builder(
            lambda inner, outer, count: [
                outer - n * (outer - inner) / (count - 1) for n in range(count)
            ]
        )
    ],
    "crowds.histogram": [
        lambda ax, run, time: ax.hist(get_sizes(run, time), np.linspace(2.1, 3.6, 61)),
        lambda ax, run, time: ax.stairs(*np.histogram(get_sizes(run, time), **BINS)),
        plot_bars,
    ],
    "crowds.speed": [lambda M, r: math.sqrt(6.67e-11 * M * 1.99e30 / (r * 3.09e19)) / 1000],
    "crowds.halo": [lambda r, M, edge: M * min(1, r / edge)],
    "crowds.halo_mass": [4, 1.7e11 / 42.9e9, 2e11 / 42.9e9],
}

INCORRECT_ANSWERS = {
    "crowds.resonance": [
        (lambda p, q, a: a * (p / q) ** (2 / 3), "upside down"),
        (lambda p, q, a: a * q / p, "ratio of the periods"),
        (lambda p, q, a: a * (q / p) ** (3 / 2), "swapped"),
        (lambda p, q, a: (q / p) ** (2 / 3), "Now use planet_size"),
    ],
    "crowds.belt": [
        (lambda count, inner, outer: make_asteroid(1, inner), "one asteroid"),
        (lambda count, inner, outer: np.linspace(inner, outer, count), "list of the asteroids"),
        (lambda count, inner, outer: [make_asteroid(1, inner)], "your list has 1"),
        (make_belt_builder(np.linspace, lambda _, size: make_asteroid(1, size)), "own number"),
        (make_belt_builder(np.linspace, lambda n, size: make_asteroid(n, size, 1)), "have mass"),
        (make_belt_builder(np.linspace, lambda n, size: make_asteroid(n, size * AU)), "already"),
        (
            make_belt_builder(lambda *limits: np.linspace(*limits, endpoint=False)),
            "2, 2.2, 2.4, 2.6, 2.8 au",
        ),
    ],
    "crowds.histogram": [
        (lambda ax, run, time: ax.hist(get_sizes(run, time) * AU, **BINS), "in au"),
        (lambda ax, run, time: ax.hist(get_sizes(run, 0), **BINS), "another time"),
        (lambda ax, run, time: ax.hist(get_sizes(run, run.duration), **BINS), "another time"),
        (lambda ax, run, time: ax.hist(get_sizes(run, time), bins=60), "60 bins from"),
        (lambda ax, run, time: ax.hist(get_sizes(run, time), range=(2.1, 3.6)), "60 bins from"),
        (lambda ax, run, time: ax.plot(get_sizes(run, time)), "no histogram"),
        (
            lambda ax, run, time: ax.hist(length(run.state_at(time).positions) / AU, **BINS),
            "distances from the Sun",
        ),
    ],
    "crowds.speed": [
        (lambda M, r: math.sqrt(G * M * SUN_MASS / (r * 1000 * PARSEC)), "in m/s"),
        (lambda M, r: math.sqrt(G * M * SUN_MASS / (r * PARSEC)) / KM, "only one parsec"),
        (lambda M, r: math.sqrt(G * M / (r * 1000 * PARSEC)) / KM, "still in Suns"),
        (lambda M, r: G * M * SUN_MASS / (r * 1000 * PARSEC) / KM, "square root"),
    ],
    "crowds.halo": [
        (lambda r, M, edge: M * r / edge, "beyond its edge"),
        (lambda r, M, edge: M * (r / edge) ** 3 if r < edge else M, "equally dense"),
        (lambda r, M, edge: M * r / edge if r < edge else 0, "still has the halo"),
    ],
    "crowds.halo_mass": [
        (1.8e11, "halo's mass"),
        (42.9 / 180, "upside down"),
        (149 / 65, "too small"),
        (5.3, "too large"),
    ],
}
