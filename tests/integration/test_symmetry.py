"""Translating, rotating, permuting or rescaling a system transforms its run in the same way."""

import numpy as np
import pytest

from nbsim import Body, simulate

pytestmark = [
    pytest.mark.parametrize("seed", range(8)),
    pytest.mark.parametrize("method", ["accurate", "euler", "euler_cromer", "leapfrog", "rk4"]),
]


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


@pytest.fixture
def bodies(rng):
    """Some are massless, and some are large enough to collide."""
    return [
        Body(
            f"Body {k}",
            mass=rng.uniform(0.2, 2) * (k != 2),
            position=rng.normal(size=3),
            velocity=rng.normal(size=3) / 3,
            radius=rng.uniform(0.05, 0.3),
        )
        for k in range(6)
    ]


def simulate_positions(bodies, method, time_scale=1):
    dt = None if method == "accurate" else 0.01 * time_scale
    return simulate(bodies, time_scale, G=1, method=method, dt=dt, samples=11).positions


def is_close(actual, expected):
    return np.abs(actual - expected).max() < 1e-9


def test_run_is_invariant_under_translation_and_boost(bodies, method, rng):
    shift, boost = rng.normal(size=(2, 3)) * 100
    translated = [
        body.copy(position=body.position + shift, velocity=body.velocity + boost) for body in bodies
    ]
    frame_origin = shift + np.linspace(0, 1, 11)[:, None, None] * boost
    assert is_close(
        simulate_positions(translated, method) - frame_origin, simulate_positions(bodies, method)
    )


def test_run_is_invariant_under_rotation(bodies, method, rng):
    rotation, _ = np.linalg.qr(rng.normal(size=(3, 3)))
    rotated = [
        body.copy(position=body.position @ rotation, velocity=body.velocity @ rotation)
        for body in bodies
    ]
    assert is_close(
        simulate_positions(rotated, method), simulate_positions(bodies, method) @ rotation
    )


def test_run_is_invariant_under_permutation(bodies, method, rng):
    order = rng.permutation(len(bodies))
    assert is_close(
        simulate_positions([bodies[k] for k in order], method),
        simulate_positions(bodies, method)[:, order],
    )


def test_run_is_invariant_under_rescaling(bodies, method, rng):
    length_scale, time_scale = 10 ** rng.uniform(-8, 12), 10 ** rng.uniform(-6, 9)
    scaled = [
        body.copy(
            mass=body.mass * length_scale**3 / time_scale**2,
            position=body.position * length_scale,
            velocity=body.velocity * length_scale / time_scale,
            radius=body.radius * length_scale,
        )
        for body in bodies
    ]
    assert is_close(
        simulate_positions(scaled, method, time_scale) / length_scale,
        simulate_positions(bodies, method),
    )
