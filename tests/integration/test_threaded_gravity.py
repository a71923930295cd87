"""Gravity in a large system is summed on two threads."""

import math
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nbsim import Body, Gravity, simulate
from nbsim.integration import driver, force_law
from nbsim.runtime import progress


def step_euler_cromer(positions, velocities, acceleration, dt):
    velocities = velocities + acceleration(positions) * dt
    return positions + velocities * dt, velocities


def simulate_cluster(seed, method="leapfrog"):
    """Return the positions of stars that merge, with test particles and fixed stars among them."""
    rng = np.random.default_rng(seed)
    bodies = [
        Body(f"{k}", 1e-3 * bool(k % 9), *rng.normal(size=(2, 3)), radius=0.01, fixed=k < 5)
        for k in range(1800)
    ]
    run = simulate(
        bodies, 0.05, G=1, force=Gravity(softening=0.05), method=method, dt=0.01, samples=4
    )
    assert run.events
    return run.positions


@pytest.mark.parametrize("method", ["leapfrog", "rk4", step_euler_cromer])
def test_two_halves_match_single_sum(monkeypatch, method):
    positions = simulate_cluster(0, method)
    monkeypatch.setattr(driver, "MIN_THREADED_PAIRS", math.inf)
    assert 0 < np.abs(positions - simulate_cluster(0, method)).max() < 1e-13


def test_result_is_identical_without_threads_and_in_concurrent_runs(monkeypatch):
    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(simulate_cluster, range(3)))
    monkeypatch.setattr(progress, "HAS_THREADS", False)
    assert np.array_equal(results, [simulate_cluster(seed) for seed in range(3)])


@pytest.mark.skipif(sys.platform != "linux", reason="other platforms do not fork by default")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_result_is_identical_after_fork():
    expected = simulate_cluster(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(simulate_cluster, [0]).get(120), expected)


@pytest.mark.parametrize("successful_call_count", range(4))
def test_interrupt_in_any_step_or_partial_step_is_raised(monkeypatch, successful_call_count):
    functions = iter([progress.start_call] * successful_call_count)

    def start_or_interrupt(*arguments):
        for start_call in functions:
            return start_call(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(force_law, "start_call", start_or_interrupt)
    monkeypatch.setattr(driver, "MIN_THREADED_PAIRS", 0)
    bodies = [Body("A", 1), Body("B", 1, (9, 0))]
    with pytest.raises(KeyboardInterrupt):  # two steps, with two samples inside them
        simulate(bodies, 2, G=1, method="leapfrog", dt=1, samples=5)
