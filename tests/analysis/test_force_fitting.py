"""A user's function is judged from the calls that the run recorded, for every body."""

from itertools import product

import numpy as np
import pytest

from nbsim import Body, NbsimError, System, in_orbit, length, simulate, systems
from nbsim.constants import AU, DAY, KM, SUN_MASS, YEAR, G
from nbsim.integration import callbacks
from nbsim.integration.config import FIXED_STEP_METHODS

SUN = Body("Sun", SUN_MASS, fixed=True)
PROBE = Body("Probe", 1000, (AU, 0), (0, 29.8 * KM))


def compute_gravity(body, other):
    displacement = other.position - body.position
    return G * body.mass * other.mass * displacement / length(displacement) ** 3


@pytest.mark.parametrize("index", range(6))
def test_sail_is_found_at_any_index(index):
    def compute_force(body, other):
        return compute_gravity(body, other) * (0.3 if (body.name, other.name) == pair else 1)

    bodies, pair = list(systems.inner_planets()), ("Sail", "Sun")
    sail = in_orbit(Body("Sail", 100), bodies[0], 1.2 * AU)
    expected = 0.3 * length(compute_gravity(sail, bodies[0]))
    bodies.insert(index, sail)
    run = simulate(bodies, YEAR / 10, force=compute_force)
    assert length(run["Sail"].force[0]) == pytest.approx(expected, rel=1e-3)
    assert run.verdict("Sail").text.startswith("ends")
    with pytest.raises(NbsimError, match="no potential energy"):
        _ = run.energy


@pytest.mark.parametrize("call_index", [None, 0, 137, 2500, 4999])
def test_one_deviant_call_survives_compaction_of_record(call_index, monkeypatch):
    monkeypatch.setattr(callbacks, "MAX_RECORDED_CALLS", 200)
    monkeypatch.setattr(callbacks, "_MAX_PENDING_BYTES", 4000)
    call_indices = iter(range(10**6))

    def compute_force(body, other):
        return compute_gravity(body, other) * (1.01 if next(call_indices) == call_index else 1)

    run = simulate([SUN, PROBE], 5000 * DAY, force=compute_force, method="euler_cromer", dt=DAY)
    if call_index is None:
        assert run.orbit("Probe").period == pytest.approx(YEAR, rel=0.01)
    else:
        with pytest.raises(NbsimError, match="inverse-square"):
            run.orbit("Probe")


def test_law_that_changes_beyond_visited_distances_gets_no_forecast():
    def compute_force(body, other):
        return compute_gravity(body, other) * (length(body.position - other.position) < 3 * AU)

    run = simulate([SUN, PROBE.copy(velocity=(0, 40 * KM))], 30 * DAY, force=compute_force)
    assert run.verdict("Probe").kind == "wanders"


@pytest.mark.parametrize("option_name", ["force", "extra_force"])
@pytest.mark.parametrize("samples", [None, 7])
def test_engine_that_counts_fuel_is_called_once_in_each_step(option_name, samples):
    class Engine:
        fuel = 100

    def compute_force(body, other):
        Engine.fuel -= 1
        thrust = (Engine.fuel >= 0) * body.velocity / length(body.velocity)
        return thrust + (compute_gravity(body, other) if option_name == "force" else 0)

    options = {option_name: compute_force, "method": "euler_cromer", "dt": DAY, "samples": samples}
    run = simulate([SUN, PROBE], 600 * DAY, **options)
    assert (run.spoiled, Engine.fuel) == (None, -500)


def test_spoiled_under_extra_force_has_no_false_positives():
    results = set()
    for method, seed in product(FIXED_STEP_METHODS, range(6)):
        rng = np.random.default_rng(seed)
        (forward, outward), start = rng.normal(0, [0.01, 0.1]), rng.uniform(0, 10)

        def apply_thrust(body, time, forward=forward, outward=outward, start=start):
            radial = outward * body.position / length(body.position) ** 3
            return radial + forward * body.velocity * (start < time < start + 5)

        bodies = [Body("Star", 1, fixed=True), Body("Ship", 1, (1, 0), (0, rng.uniform(0.9, 1.1)))]
        system = System(bodies, G=1, duration=30, extra_force=apply_thrust)
        run = simulate(system, method=method, dt=[0.01, 0.1, 1][seed % 3])
        actual, expected = (each.farthest("Ship", "Star") for each in (run, simulate(system)))
        results.add((bool(run.spoiled), abs(actual / expected - 1) > 0.02))
    assert (True, False) not in results
    assert (True, True) in results
