"""Every way to ask a run for one time, against a short run that ends there."""

import pickle

import numpy as np
import pytest

from nbsim import Body, Burn, NbsimError, System, in_orbit, length, simulate, systems
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, KM, MINUTE, SUN_MASS, YEAR
from nbsim.integration import sample_buffer
from nbsim.integration.config import FIXED_STEP_METHODS
from support.random_systems import generate_random_system

METHODS = ["accurate", *FIXED_STEP_METHODS]
SUN = Body("Sun", SUN_MASS, fixed=True)


def generate_eventful_system(seed):
    """Return planets with burns, and rocks that fall onto the star at random times."""
    rng, method = np.random.default_rng(seed), METHODS[seed % len(METHODS)]
    star = Body("Star", 1, radius=0.1, fixed=bool(rng.integers(2)))
    bodies, duration = [star], rng.uniform(60, 150)
    for k in range(3):
        elements = {"eccentricity": rng.uniform(0, 0.2), "mean_anomaly": rng.uniform(0, 360)}
        elements["inclination"] = rng.uniform(0, 30) * (seed % 4 == 0)
        planet = Body(f"Planet {k}", rng.choice([0, 1e-6]))
        bodies.append(in_orbit(planet, star, 2.2**k, G=1, **elements))
    for k in range(rng.integers(4)):
        angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(5, 15)
        bodies.append(Body(f"Rock {k}", 1e-7, distance * np.array([np.cos(angle), np.sin(angle)])))
    burns = [
        Burn(f"Planet {rng.integers(3)}", rng.uniform(0, duration), *rng.normal(0, 0.02, 2))
        for _ in range(rng.integers(5))
    ]
    dt = None if method == "accurate" else rng.uniform(0.005, 0.02)
    return System(bodies, G=1, duration=duration, burns=burns, method=method, dt=dt)


def choose_times(run, rng):
    """Return random times, and times just around events, but none in a step with a contact.

    Such a step is a straight line, whereas the short run takes a partial step.
    """
    dt = run.system.dt or 1e-9
    near_events = [event.time + shift for event in run.events for shift in (-0.03, 0, 1e-3, 0.03)]
    contact_steps = {event.time // dt for event in run.events if event.kind != "burn"}
    times = [*rng.uniform(0, run.duration, 3), *rng.permutation(near_events)[:5], run.duration]
    return [time for time in times if 0 < time <= run.duration and time // dt not in contact_steps]


@pytest.mark.parametrize(
    "seeds", [range(6), pytest.param(range(6, 60), marks=pytest.mark.slow)], ids=["quick", "all"]
)
def test_every_lookup_in_thinned_run_matches_short_run(seeds, monkeypatch):
    event_kinds = set()
    for seed in seeds:
        system, rng = generate_eventful_system(seed), np.random.default_rng([seed, 1])
        monkeypatch.setattr(sample_buffer, "MAX_PATH_SAMPLES", int(rng.integers(12, 80)))
        run = simulate(system, samples=rng.choice([None, 7]))
        assert len(run.smooth.times) < 80
        event_kinds |= {event.kind for event in run.events}
        for time in choose_times(run, rng):
            short_run = simulate(system, time, samples=2)
            present = short_run.present[-1]
            expected = np.array([short_run.positions[-1], short_run.velocities[-1]])
            sampled, restart = run.at(time), run.system_at(time)
            for actual in [
                (sampled.positions[0], sampled.velocities[0]),
                run.state_at(time)[:2],
                run.state_at(time, exact=False)[:2],  # as stills and films ask
            ]:
                assert np.array(actual) == pytest.approx(expected, abs=1e-9), (seed, time)
            actual = np.array([restart.positions, restart.velocities])
            assert actual == pytest.approx(expected[:, present], abs=1e-9), (seed, time)
            assert restart.masses.tolist() == short_run.masses[-1, present].tolist()
            assert run.forces_at(time) == pytest.approx(short_run.forces[-1], rel=1e-7, abs=1e-15)
            if present[1]:
                orbits = (each.orbit("Planet 0", "Star", at=time) for each in (run, short_run))
                assert np.ptp([orbit.eccentricity for orbit in orbits]) < 1e-8
    assert event_kinds == {"burn", "merge"}


@pytest.mark.parametrize("method", METHODS)
def test_lookup_under_extra_force_matches_short_run(method, monkeypatch):
    monkeypatch.setattr(sample_buffer, "MAX_PATH_SAMPLES", 20)
    system = generate_eventful_system(METHODS.index(method))[:3].copy(
        extra_force=lambda body, time: -1e-3 * body.mass * body.velocity, duration=8
    )
    # These two are interpolated by a cubic, which is within the error of one of their steps.
    run, tolerance = simulate(system), {"leapfrog": 1e-4, "rk4": 1e-6}.get(method, 1e-8)
    for time in np.random.default_rng(0).uniform(0, 8, 3):
        short_run = simulate(system, time, samples=2)
        expected = np.array([short_run.positions[-1], short_run.velocities[-1]])
        assert np.array(run.state_at(time)[:2]) == pytest.approx(expected, abs=tolerance)
        assert run.at(time).positions[0] == pytest.approx(expected[0], abs=tolerance)


def test_belt_stays_circular_between_thinned_samples():
    belt = [in_orbit(Body(f"Rock {k}", 0), SUN, 3 * AU, mean_anomaly=k) for k in range(1000)]
    run = simulate([SUN, *belt], 1000 * YEAR, method="leapfrog", dt=15 * DAY, collisions="ignore")
    for exact in (True, False):
        radii = length(run.state_at(364 * YEAR, exact=exact).positions[1:]) / AU
        assert radii == pytest.approx(3, abs=0.01)
    assert run.orbit("Rock 0", at=364 * YEAR).eccentricity < 0.002
    assert np.ptp(np.diff(run.times[:-1])) == 0


def test_burn_between_thinned_samples_is_kept():
    earth = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
    satellite = in_orbit(Body("Sat", 1000), earth, 7000 * KM)
    run = simulate([earth, satellite], YEAR, burns=[Burn("Sat", 3 * DAY, forward=300)])
    expected = (1 + 300 / length(satellite.velocity)) ** 2 - 1
    for delay in np.linspace(0, 5 * MINUTE, 11):
        assert run.orbit("Sat", at=3 * DAY + delay).eccentricity == pytest.approx(expected)
    assert simulate(run.system_at(3 * DAY + MINUTE), 1).orbit("Sat").eccentricity == pytest.approx(
        expected
    )


def test_default_samples_give_time_average():
    run = simulate([SUN, Body("Planet", 0, (AU, 0), (0, 10 * KM))], YEAR)
    orbit = run.orbit("Planet")
    run = simulate(run.system, 3 * orbit.period)
    assert np.diff(run.times) == pytest.approx(run.times[1])
    expected = orbit.semi_major_axis * (1 + orbit.eccentricity**2 / 2)
    assert run.distance("Planet", "Sun").mean() == pytest.approx(expected, rel=1e-3)
    assert np.ptp(np.diff(run.smooth.times)) > run.times[1]


@pytest.mark.parametrize("max_samples", [37, 64, 200_000])
def test_default_samples_of_fixed_step_are_its_steps(max_samples, monkeypatch):
    monkeypatch.setattr(sample_buffer, "MAX_PATH_SAMPLES", max_samples)
    for seed in (1, 2, 3, 4, 5):
        run = simulate(generate_eventful_system(seed))
        steps = run.times[:-1] / run.system.dt
        assert np.allclose(steps, np.arange(len(steps)) * round(steps[1]))
        assert run.times[-1] == run.duration
        assert len(steps) < max_samples
        assert abs(run.positions - run.at(run.times).positions).max() < 1e-12


@pytest.mark.parametrize("options", [{}, {"method": "euler", "dt": 1}])
def test_run_with_user_code_is_refused_past_sample_limit(options, monkeypatch):
    monkeypatch.setattr(sample_buffer, "MAX_USER_BODY_SAMPLES", 400)
    bodies = [Body("Star", 1, fixed=True), Body("Planet", 1, (1, 0), (0, 1))]
    with pytest.raises(NbsimError, match="more than 200 samples.*system_at"):
        simulate(bodies, 500, G=1, extra_force=lambda body, time: (0, 0), **options)


def compute_gravity(body, other):
    displacement = other.position - body.position
    return body.mass * other.mass * displacement / length(displacement) ** 3


def compute_softened_gravity(body, other):
    displacement = other.position - body.position
    return body.mass * other.mass * displacement / (displacement @ displacement + 1e-4) ** 1.5


def measure_run(run, names):
    """Return the verdicts, and the numbers, of the bodies with these `names`."""
    verdicts = [run.verdict(name) for name in names]
    numbers = [run.nearest(*names[:2]), run.farthest(*names[:2]), run.swept_area(*names[:2])]
    for name in names:
        numbers += [run[name].speed[-1], length(run[name].force[0]) / (run[name].mass[0] or 1)]
    return verdicts, numbers


@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 60), marks=pytest.mark.slow)], ids=["quick", "all"]
)
def test_order_of_bodies_changes_no_measurement_or_verdict(seeds):
    for seed in seeds:
        system, rng = generate_random_system(seed), np.random.default_rng([seed, 2])
        sail_name = system.names[-1]

        def compute_gravity_with_sail(body, other, sail_name=sail_name):
            return compute_gravity(body, other) * (0.7 if body.name == sail_name else 1)

        forces = [
            system.force,
            compute_gravity,
            compute_softened_gravity,
            compute_gravity_with_sail,
        ]
        system = system.copy(force=forces[seed % 4], duration=min(system.duration, 2))
        reordered = System([system[i] for i in rng.permutation(len(system))], **system.settings)
        (verdicts, numbers), (expected_verdicts, expected_numbers) = (
            measure_run(simulate(each), system.names) for each in (reordered, system)
        )
        assert verdicts == expected_verdicts, seed
        assert numbers == pytest.approx(expected_numbers, rel=1e-5), seed


def test_accelerations_in_moving_frame_are_derivative_of_velocities():
    bodies = [
        Body("Star", 1, radius=0.1),
        Body("Planet", 0.1, (2, 0), (0, 0.7)),
        Body("Rock", 1e-3, (0, 0.3)),
    ]
    for origin in ("Planet", "Rock", "centre of mass"):
        run = simulate(bodies, 5, G=1).seen_from(origin).at([3 - 1e-4, 3, 3 + 1e-4])
        assert not run.present[0, 2]
        expected = (run.velocities[2] - run.velocities[0]) / 2e-4
        assert run.accelerations[1] == pytest.approx(expected, abs=1e-7)


def test_measured_run_can_be_pickled():
    run = simulate(systems.inner_planets(), burns=[Burn("Mars", DAY, 10)]).seen_from("Earth")
    expected = measure_run(run, run.names), run.orbit("Mars", at=YEAR / 2).period
    restored = pickle.loads(pickle.dumps(run))
    actual = measure_run(restored, run.names), restored.orbit("Mars", at=YEAR / 2).period
    assert (actual, restored.events) == (expected, run.events)
    assert not restored.positions.flags.writeable


def test_masses_after_many_mergers_match_replay_of_events():
    rng = np.random.default_rng(0)
    bodies = [Body(f"B{k}", rng.uniform(1, 2), rng.normal(size=2), radius=0.04) for k in range(60)]
    run = simulate(bodies, 0.4, G=1, method="leapfrog", dt=1e-3, samples=40)
    assert len(run.events) > 40
    for row, time in enumerate(run.times):
        masses = {body.name: body.mass for body in bodies}
        for event in run.events:
            if event.time <= time:
                masses[event.bodies[0]] += masses.pop(event.bodies[1])
        assert run.masses[row].tolist() == [masses.get(name, 0) for name in run.names]
        assert run.state_at(time).positions == pytest.approx(run.positions[row], abs=1e-9)
