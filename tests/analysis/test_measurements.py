"""Orbits, distances, areas and states measured from a run, and their independence of sampling."""

import numpy as np
import pytest

from nbsim import Body, Gravity, NbsimError, length, simulate, systems
from nbsim.constants import AU, DAY, KM, SUN_MASS, SUN_RADIUS, YEAR
from nbsim.integration import sample_buffer
from nbsim.physics.orbits import compute_state_vectors
from support.random_systems import simulate_launch

PERIOD = 2 * np.pi * (2**3 / 4) ** 0.5


def make_binary():
    """Return a pair with a = 2 and e = 0.6, a quarter of a period after periapsis."""
    state = compute_state_vectors(4, 2, 0.6, 30, 40, 50, mean_anomaly=90)
    return [Body("Star", 3, (0, 0, 0)), Body("Companion", 1, *state)]


@pytest.mark.parametrize("samples", [None, 2, 7, 5000])
def test_measurements_are_independent_of_sample_count(samples):
    run = simulate(make_binary(), PERIOD, G=1, samples=samples)
    orbit = run.orbit("Companion", around="Star", at=1.234)
    assert (orbit.semi_major_axis, orbit.eccentricity, orbit.period, orbit.inclination) == (
        pytest.approx((2, 0.6, PERIOD, 30), rel=1e-11)
    )
    nearest, farthest = run.nearest("Companion", "Star"), run.farthest("Star", "Companion")
    assert (nearest, farthest) == pytest.approx((0.8, 3.2), rel=1e-11)
    assert (nearest.time, farthest.time) == pytest.approx((0.75 * PERIOD, 0.25 * PERIOD), rel=1e-5)
    ellipse_area = np.pi * 2 * 1.6
    assert run.swept_area("Companion") == pytest.approx(ellipse_area, rel=1e-7)
    assert run.swept_area("Companion", "Star", 1, 3) == pytest.approx(
        2 * ellipse_area / PERIOD, rel=1e-7
    )
    assert run.verdict("Companion").text == "orbits every 8.89 units of time"


def test_thinned_run_is_measured_at_full_resolution(monkeypatch):
    full_run = simulate(make_binary(), 100 * PERIOD, G=1)
    monkeypatch.setattr(sample_buffer, "MAX_PATH_SAMPLES", 150)
    thinned_run = simulate(make_binary(), 100 * PERIOD, G=1)
    assert len(thinned_run.smooth.times) <= 150 < len(full_run.smooth.times)
    assert (thinned_run.times[0], thinned_run.times[-1]) == (0, 100 * PERIOD)
    assert thinned_run.nearest("Star", "Companion") == pytest.approx(0.8, rel=1e-9)
    assert thinned_run.swept_area("Companion") == pytest.approx(
        full_run.swept_area("Companion"), rel=1e-12
    )
    assert thinned_run.state_at(77.7).positions == pytest.approx(
        full_run.at(77.7).positions[0], rel=1e-9
    )


def test_sampling_does_not_change_chaotic_trajectory():
    run = simulate(systems.pythagorean(), 70)
    sampled_run = simulate(systems.pythagorean(), 70, samples=15)
    assert (sampled_run.positions[-1] == run.positions[-1]).all()
    assert (run.at(sampled_run.times[:9]).positions == sampled_run.positions[:9]).all()


@pytest.mark.parametrize("options", [{}, {"method": "euler", "dt": 0.05}])
def test_state_at_matches_resampled_run(options):
    run = simulate(make_binary(), PERIOD, G=1, **options)
    reference = run.at(np.linspace(0.01, 8, 50))
    for time, positions in zip(reference.times, reference.positions, strict=True):
        assert run.state_at(time).positions == pytest.approx(positions, abs=2e-7)


@pytest.mark.parametrize("method", ["euler_cromer", "leapfrog", "rk4"])
def test_sample_between_steps_equals_partial_step(method):
    run = simulate(make_binary(), 3, G=1, method=method, dt=0.07, samples=11)
    for time, positions in zip(run.times[1:], run.positions[1:], strict=True):
        truncated_run = simulate(make_binary(), time, G=1, method=method, dt=0.07)
        assert positions == pytest.approx(truncated_run.positions[-1], abs=1e-13)


def test_primary_of_distant_moon_is_its_planet():
    sun, earth = simulate_launch(29.8).system
    moon = Body("Moon", 1, earth.position + (1e6 * KM, 0), earth.velocity + (0, -700))
    assert simulate([sun, earth, moon], DAY).primary("Moon") == "Planet"


def test_smooth_samples_turn_by_under_five_degrees():
    displacements = np.diff(simulate(systems.comet()).smooth["Comet"].position, axis=0)
    turn_angles = np.diff(np.unwrap(np.arctan2(displacements[:, 1], displacements[:, 0])))
    assert np.degrees(np.abs(turn_angles).max()) < 5


def test_system_at_continues_same_trajectory():
    run = simulate(make_binary(), 5, G=1)
    assert simulate(run.system_at(2), 3).positions[-1] == pytest.approx(
        run.positions[-1], abs=1e-11
    )


def test_seen_from_subtracts_origin_motion():
    run = simulate(make_binary(), 5, G=1, samples=20)
    barycentric, star_frame = run.seen_from("centre of mass"), run.seen_from("Star")
    assert length(run.momentum).min() > 1
    assert np.abs([barycentric.momentum, barycentric.centre_of_mass]).max() < 1e-13
    assert not star_frame["Star"].position.any()
    assert not star_frame.at([1.5])["Star"].position.any()
    assert not star_frame.state_at(1.5).velocities[0].any()
    assert length(star_frame["Companion"].position) == pytest.approx(
        run.distance("Star", "Companion")
    )


def test_measurements_stop_at_merger():
    run = simulate_launch(1, samples=3)
    assert run.nearest("Planet", "Sun") == pytest.approx(SUN_RADIUS)
    assert run.farthest("Planet", "Sun") == AU
    with pytest.raises(NbsimError, match="has crashed by then"):
        run.orbit("Planet", at=YEAR)


@pytest.mark.parametrize("radius", [0, SUN_RADIUS])
@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("sun_mass", [1e-6 * SUN_MASS, SUN_MASS, 1e3 * SUN_MASS])
@pytest.mark.parametrize("mass", [0, 1, 6e24, 10 * SUN_MASS])
def test_measurements_are_consistent_at_extreme_masses_and_speeds(mass, sun_mass, fixed, radius):
    sun = Body("Sun", sun_mass, radius=radius, fixed=fixed)
    for speed in (0, 1e-4, 0.1, 3, 30, 42.2, 1000, 2e5):
        run = simulate([sun, Body("Planet", mass, (AU, 0), (0, speed * KM))], 2 * YEAR)
        for values in (run.positions, run.velocities, run.energy, run.angular_momentum):
            assert np.isfinite(values).all()
        orbit, nearest = run.orbit("Planet", "Sun"), run.nearest("Planet", "Sun")
        # The closest encounters last 1e-15 of the run, so allow for rounding.
        assert nearest >= max(orbit.periapsis, radius) * 0.999
        if run.events:
            assert orbit.periapsis <= max(radius, 2e-9 * AU)
            continue
        final_orbit = run.orbit("Planet", "Sun", at=2 * YEAR)
        assert final_orbit.semi_major_axis == pytest.approx(orbit.semi_major_axis, rel=1e-4)
        assert ("escape" in run.summary) == (not orbit.bound)


def test_circumbinary_orbit_is_measured_about_both_stars():
    run = simulate(systems.binary_with_planet())
    assert run.centre("Planet") == run.system.centre("Planet") == ("Star A", "Star B")
    assert run.primary("Planet") == "Star A"
    for orbit in (run.orbit("Planet"), run.orbit("Planet", around="centre of mass")):
        assert orbit.period == pytest.approx(232 * DAY, rel=0.03)
        assert orbit.eccentricity < 0.05


def test_barycentric_orbit_matches_recorded_positions():
    run = simulate(systems.binary_stars())
    orbit = run.orbit("Light", around="centre_of_mass", at=YEAR)
    assert (orbit.semi_major_axis, orbit.eccentricity) == pytest.approx((2 * AU, 0.5))
    positions = run["Light"].position
    assert length(positions) + length(positions - orbit.empty_focus) == pytest.approx(4 * AU)
    assert run.nearest("Light", "centre of mass") == pytest.approx(AU)
    area = run.swept_area("Light", "centre of mass", end=orbit.period)
    assert area == pytest.approx(np.pi * (2 * AU) ** 2 * 0.75**0.5, rel=1e-6)


def test_orbit_requires_negligible_softening():
    bodies = [Body("Star", 1, fixed=True), Body("Planet", 0, (1, 0), (0, 1.3))]
    run = simulate(bodies, 1, G=1, force=Gravity(softening=1))
    assert run.verdict("Planet").kind == "escapes"
    with pytest.raises(NbsimError, match="inverse-square"):
        run.orbit("Planet")
    assert simulate(bodies, 1, G=1, force=Gravity(softening=1e-3)).orbit("Planet").bound


def test_orbit_of_body_at_centre_of_mass_suggests_another_time():
    run = simulate(systems.figure_eight())
    with pytest.raises(NbsimError, match=f"exactly at the centre.*at={run.duration / 10:g}"):
        run.orbit("C", "centre of mass")
    assert run.orbit("C", "centre of mass", at=run.duration / 10).periapsis > 0


def test_nearest_is_zero_for_bodies_that_pass_through_each_other():
    bodies = [Body("A", 1), Body("B", 1, (-1, 0), (1, 0))]
    distance = simulate(bodies, 2, G=0, collisions="ignore").nearest("A", "B")
    assert distance == 0
    assert distance.time == pytest.approx(1)
