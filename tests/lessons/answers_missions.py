"""Right and wrong answers to lesson 17, as students might write them.

Symbols: M is the central mass, r the distance and a the semi-major axis, as in v² = GM (2/r - 1/a).
"""

import math

from nbsim.constants import AU, EARTH_MASS, MOON_MASS, SUN_MASS, G


def compute_speed_by_energy(M, r, a):
    kinetic_energy = G * M / r - G * M / (2 * a)
    return math.sqrt(2 * kinetic_energy)


def compute_hohmann_burns(M, inner, outer):
    inner_fraction = inner / (inner + outer)
    return [
        math.sqrt(G * M / inner) * (math.sqrt(2 - 2 * inner_fraction) - 1),
        math.sqrt(G * M / outer) * (1 - math.sqrt(2 * inner_fraction)),
    ]


def compute_burns_without_parentheses(M, inner, outer):
    a = inner + outer / 2
    first_burn = compute_speed_by_energy(M, inner, a) - compute_speed_by_energy(M, inner, inner)
    return first_burn, compute_speed_by_energy(M, outer, outer) - compute_speed_by_energy(
        M, outer, a
    )


def compute_gravity_by_cases(offset, side, mass=EARTH_MASS + MOON_MASS):
    if side == 1:
        return G * (SUN_MASS / (AU + offset) ** 2 + mass / offset**2)
    return G * (SUN_MASS / (AU - offset) ** 2 - mass / offset**2)


CORRECT_ANSWERS = {
    "missions.speed": [compute_speed_by_energy],
    "missions.transfer": [compute_hohmann_burns],
    "missions.window": [
        lambda transfer_time, period: math.degrees(math.pi - math.tau / period * transfer_time),
        lambda transfer_time, period: (0.5 - transfer_time / period) * 360,
    ],
    "missions.needed": [
        lambda radius, period: (math.tau / period) ** 2 * radius,
        lambda radius, period: 39.4784 * radius / period / period,
    ],
    "missions.given": [compute_gravity_by_cases],
    "missions.lagrange": [(1_496_000, 1_510_000), (1.4976e6, 1.5077e6)],
    "missions.hold": [lambda error, drift, interval: -(error + drift * interval) / interval],
}

INCORRECT_ANSWERS = {
    "missions.speed": [
        (lambda M, r, a: math.sqrt(G * M / r - G * M / (2 * a)), "Double both sides"),
        (lambda M, r, a: 2 * G * M / r - G * M / a, "square root"),
        (lambda M, r, a: math.sqrt(2 * G * M / r + G * M / a), "minus sign"),
    ],
    "missions.transfer": [
        (
            lambda M, inner, outer: (
                compute_hohmann_burns(M, inner, outer)[0],
                -compute_hohmann_burns(M, inner, outer)[1],
            ),
            "slows the ship",
        ),
        (
            lambda M, inner, outer: [
                compute_speed_by_energy(M, radius, (inner + outer) / 2) for radius in (inner, outer)
            ],
            "change of speed",
        ),
        (
            lambda M, inner, outer: [-burn for burn in compute_hohmann_burns(M, inner, outer)],
            "Both burns are backwards",
        ),
        (compute_burns_without_parentheses, "brackets round inner + outer"),
    ],
    "missions.window": [
        (lambda transfer_time, period: 360 * transfer_time / period, "Where must it start"),
        (lambda transfer_time, period: math.pi - math.tau * transfer_time / period, "radians"),
    ],
    "missions.needed": [
        (lambda radius, period: math.tau * radius / period, "That is the speed"),
        (lambda radius, period: 4 * 3.14**2 * radius / period**2, "np.pi"),
    ],
    "missions.given": [
        (lambda offset, side: compute_gravity_by_cases(offset, side, mass=0), "Add the Earth's"),
        (
            lambda offset, side: compute_gravity_by_cases(offset, side, mass=EARTH_MASS),
            "leaves out the Moon",
        ),
    ],
    "missions.lagrange": [
        ((1_508_000, 1_498_000), "wrong way round"),
        ((1_498_000, 1_498_000), "Set side to 1"),
        ((1.498e9, 1.508e9), "in metres"),
    ],
    "missions.hold": [
        (lambda error, drift, interval: -error / interval, "already drifting"),
        (lambda error, drift, interval: error / interval + drift, "burn inwards"),
    ],
}
