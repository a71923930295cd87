"""`Run.spoiled` for fixed-step methods, against the accurate method from the same start."""

import re
from collections import Counter

import numpy as np
import pytest

from nbsim import Body, Burn, in_orbit, length, simulate, systems
from nbsim.constants import AU, DAY, EARTH_MASS, HOUR, KM, SUN_MASS, YEAR
from nbsim.integration.config import FIXED_STEP_METHODS
from support.random_systems import generate_random_system, sample_log_uniform, simulate_launch

TERMINAL_KINDS = {"crashes", "escapes"}


def compare_with_reference(seed):
    """Return whether the run is flagged, an outcome differs, and it stays within 1%."""
    system, rng = generate_random_system(seed), np.random.default_rng([seed, 1])
    dt = system.duration / sample_log_uniform(rng, 10, 20_000)
    run, reference = (
        simulate(system, method=str(rng.choice(FIXED_STEP_METHODS)), dt=dt),
        simulate(system),
    )
    kinds = [
        {each_run.verdict(name).kind for each_run in (run, reference)} for name in system.names
    ]
    differs = any(len(pair) == 2 and pair & TERMINAL_KINDS for pair in kinds)
    differs |= (run.present[-1] != reference.present[-1]).any()
    sampled = run.at(run.times[:: len(run.times) // 500 + 1])
    sampled_reference = reference.at(sampled.times)
    is_close = (run.present[-1] == reference.present[-1]).all()
    for name in system.names:
        if primary := system.primary(name):
            actual, expected = (
                each_run[name].position - each_run[primary].position
                for each_run in (sampled, sampled_reference)
            )
            is_close &= length(actual - expected).max() < 0.01 * length(expected).max()
    return bool(run.spoiled), bool(differs), bool(is_close)


@pytest.mark.parametrize(
    "seeds", [range(28), pytest.param(range(500), marks=pytest.mark.slow)], ids=["quick", "all"]
)
def test_spoiled_has_no_false_negatives_or_false_positives(seeds):
    results = {seed: compare_with_reference(seed) for seed in seeds}
    print(Counter(results.values()))
    assert [
        seed for seed, (is_flagged, differs, _) in results.items() if differs and not is_flagged
    ] == []
    assert [
        seed for seed, (is_flagged, _, is_close) in results.items() if is_close and is_flagged
    ] == []
    assert all(np.any(list(results.values()), axis=0))


@pytest.mark.parametrize(
    ("method", "dt"), [("euler_cromer", 60), ("euler_cromer", 300), ("rk4", 600), ("leapfrog", 900)]
)
def test_spoiled_reports_spurious_crash(method, dt):
    run = simulate(systems.space_station(), DAY, method=method, dt=dt)
    assert run.verdict("Station").kind == "crashes"
    assert "with accurate steps, Station orbits every 92.8 minutes" in run.spoiled


def test_spoiled_reports_spurious_loss_of_moon():
    run = simulate(systems.sun_earth_moon(), method="euler_cromer", dt=7 * DAY)
    assert "with accurate steps, the Moon orbits every 27.3 days" in run.spoiled
    assert run.spoiled_since < 30 * DAY


@pytest.mark.parametrize("years", [18, 19, 50])
def test_spoiled_persists_at_longer_durations(years):
    assert simulate(systems.solar_system(), years * YEAR, method="euler", dt=HOUR).spoiled


SUN_AND_PROBE = [Body("Sun", SUN_MASS, fixed=True), Body("Probe", 1000, (AU, 0), (0, 29.8 * KM))]


def compute_thrust(body, time):
    return 0.2 * body.velocity / length(body.velocity)


def test_spoiled_distinguishes_thrust_from_truncation_error():
    assert (
        simulate(
            SUN_AND_PROBE, 2 * YEAR, extra_force=compute_thrust, method="leapfrog", dt=DAY
        ).spoiled
        is None
    )
    assert simulate(
        SUN_AND_PROBE, 2 * YEAR, extra_force=compute_thrust, method="euler", dt=10 * DAY
    ).spoiled


def test_thrust_inside_user_force_is_not_spoiled():
    def compute_force(body, other):
        displacement = other.position - body.position
        return 6.6743e-11 * body.mass * other.mass * displacement / length(
            displacement
        ) ** 3 + compute_thrust(body, 0)

    assert (
        simulate(SUN_AND_PROBE, 2 * YEAR, force=compute_force, method="leapfrog", dt=DAY).spoiled
        is None
    )


def test_run_with_burns_is_not_spoiled():
    burns = [Burn("Probe", 0, 2946), Burn("Probe", 259 * DAY, 2650)]
    assert (
        simulate(SUN_AND_PROBE, 3 * YEAR, burns=burns, method="euler_cromer", dt=DAY).spoiled
        is None
    )


@pytest.mark.parametrize("delta_v", [0, 3000])
def test_user_step_with_impulses_is_not_assessed(delta_v):
    step_indices = iter(range(10**6))

    def step_euler(positions, velocities, acceleration, dt):
        new_velocities = velocities + acceleration(positions) * dt
        if next(step_indices) in (10, 260):
            new_velocities[1] *= 1 + delta_v / length(new_velocities[1])
        return positions + velocities * dt, new_velocities

    assert bool(simulate(SUN_AND_PROBE, 2 * YEAR, method=step_euler, dt=DAY).spoiled) == (
        not delta_v
    )


def test_fixed_step_period_is_measured_from_its_trajectory():
    star, reported_count = Body("Star", 1, fixed=True), 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        planet = in_orbit(Body("Planet", 0), star, 1, eccentricity=rng.uniform(0, 0.4), G=1)
        method, dt = str(rng.choice(FIXED_STEP_METHODS)), sample_log_uniform(rng, 0.01, 0.7)
        run = simulate([star, planet], rng.uniform(20, 60), G=1, method=method, dt=dt)
        if match := re.search(r"every ([\d.]+)", run.summary):
            x, y = run["Planet"].position.T
            revolutions = np.unwrap(np.arctan2(y, x)) / (2 * np.pi)
            period = np.interp(int(revolutions[-1]), revolutions, run.times) / int(revolutions[-1])
            assert float(match[1]) == pytest.approx(period, rel=0.02), seed
            reported_count += 1
    assert reported_count > 20


@pytest.mark.parametrize("mass", [EARTH_MASS, 0])
def test_spoiled_reports_ejection_and_euler_drift(mass):
    ejected_run = simulate_launch(
        0.5, mass=mass, method="euler_cromer", dt=DAY, collisions="ignore"
    )
    assert "with accurate steps, Planet orbits every 129 days" in ejected_run.spoiled
    assert simulate_launch(30, mass=mass, method="euler", dt=DAY).spoiled
    assert simulate_launch(30, mass=mass, method="euler_cromer", dt=DAY).spoiled is None


def test_gravity_assist_is_not_spoiled():
    assert simulate(systems.slingshot(), method="rk4", dt=DAY / 20).spoiled is None


def test_spoiled_is_detected_in_thinned_run():
    pair, duration = systems.drifting_pair(), 2617  # ten orbits
    assert simulate(pair, duration, method="constant_acceleration", dt=0.01).spoiled
    assert simulate(pair, duration, method="euler_cromer", dt=0.01).spoiled is None


def test_spoiled_reports_energy_drift_in_large_system():
    cluster = systems.star_cluster(100)
    assert simulate(cluster).spoiled is None
    assert "total energy" in simulate(cluster, method="euler", dt=cluster.dt * 10).spoiled


@pytest.mark.parametrize("method", FIXED_STEP_METHODS)
@pytest.mark.parametrize("dt", [10, 120, 600])
def test_inactive_extra_force_and_more_test_particles_do_not_change_spoiled(method, dt):
    earth, station = systems.space_station()
    satellites = [
        in_orbit(Body(f"Satellite {k}", 0), earth, length(station.position), mean_anomaly=6 * k)
        for k in range(60)
    ]
    options = {"duration": 6 * HOUR, "method": method, "dt": dt}
    runs = [
        simulate([earth, satellites[0]], **options),
        simulate([earth, satellites[0]], extra_force=lambda body, time: (0, 0), **options),
        simulate([earth, *satellites], **options),
    ]
    assert len({bool(run.spoiled) for run in runs}) == 1
