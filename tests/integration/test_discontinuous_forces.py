"""The accurate method's step control where a user force jumps."""

import numpy as np
import pytest

from nbsim import Body, NbsimError, in_orbit, length, simulate
from nbsim.constants import EARTH_MASS, EARTH_RADIUS, KM
from nbsim.integration import limits

EARTH = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
SEED_COUNT = 4


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_circle_that_starts_on_boundary_of_density_table_decays(seed):
    rng = np.random.default_rng(seed)
    height = (rng.integers(60, 140) if seed else 125) * KM
    calls = iter(range(60_000))  # a stalled run needs millions

    def apply_drag(body, time):
        next(calls)
        layer = (length(body.position) - EARTH_RADIUS) // KM
        return -0.012 * np.exp(-layer / 7.5) * body.mass * length(body.velocity) * body.velocity

    bodies = [EARTH, in_orbit(Body("Capsule", 100), EARTH, EARTH_RADIUS + height)]
    position = simulate(bodies, 100, extra_force=apply_drag).positions[-1, 1]
    expected = simulate(bodies, 100, extra_force=apply_drag, method="rk4", dt=0.02).positions[-1, 1]
    assert length(position - expected) < 1e-4 * length(expected - bodies[1].position)
    assert length(position) < EARTH_RADIUS + height


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_speed_after_many_jumps_equals_work_done(seed):
    forces = np.random.default_rng(seed).uniform(-0.2, 1, 200)

    def apply_force(body, time):
        layer = int(body.position[0] // 1)
        return (forces[layer] if 0 <= layer < len(forces) else 0, 0)

    run = simulate([Body("Cart", 1, velocity=(2, 0))], 60, G=1, extra_force=apply_force)
    assert run.velocities[-1, 0, 0] == pytest.approx(np.sqrt(4 + 2 * forces.sum()), rel=1e-5)


def test_force_that_reverses_for_ever_is_refused_with_fix(monkeypatch):
    monkeypatch.setattr(limits, "FORECAST_INTERVAL_SECONDS", 0.5)
    with pytest.raises(NbsimError, match='keeps flipping, use method="rk4"'):
        simulate(
            [Body("Block", 1, velocity=(1, 0))],
            3,
            G=1,
            extra_force=lambda body, time: -np.sign(body.velocity),
        )
