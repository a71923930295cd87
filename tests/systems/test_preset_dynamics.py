"""Each preset's simulation shows what its `note` claims."""

import numpy as np
import pytest
from pytest import approx

from nbsim import Gravity, length, simulate, systems
from nbsim.constants import AU, DAY, KM, MINUTE, YEAR


def compute_phases(run, name, around):
    """Return the unwrapped anticlockwise angle of `name` at each time, in revolutions."""
    x, y = (run[name].position - run[around].position).T[:2]
    return np.unwrap(np.arctan2(y, x)) / (2 * np.pi)


def count_revolutions(run, name, around):
    return np.diff(compute_phases(run, name, around)[[0, -1]]).item()


def compute_median_radii(run):
    """Return the bodies' median distance from their centre of mass at each time."""
    return np.median(length(run.positions - run.centre_of_mass[:, None]), axis=1)


def test_inner_planets_orbit_counts_and_eccentricities():
    run = simulate(systems.inner_planets())
    assert run.positions.shape[1:] == (5, 2)
    assert (
        int(count_revolutions(run, "Mercury", "Sun")),
        int(count_revolutions(run, "Mars", "Sun")),
    ) == (8, 1)
    assert run.orbit("Mercury", "Sun").eccentricity == approx(0.2056, abs=1e-4)
    assert run.orbit("Earth", "Sun").eccentricity == approx(0.0167, abs=1e-4)
    assert run.nearest("Earth", "Sun").time % YEAR < 5 * DAY


def test_solar_system_duration_is_one_jupiter_period():
    assert count_revolutions(simulate(systems.solar_system()), "Jupiter", "Sun") == approx(
        1, abs=0.02
    )


def test_sun_earth_moon_month_length_varies():
    run = simulate(systems.sun_earth_moon())
    phases = compute_phases(run, "Moon", "Earth")
    month_lengths = np.diff(np.interp(phases[0] + np.arange(14), phases, run.times)) / DAY
    assert month_lengths.mean() == approx(27.32, abs=0.02)
    assert np.ptp(month_lengths) > 0.1


def test_space_station_period_is_93_minutes():
    run = simulate(systems.space_station())
    assert run.orbit("Station").period == approx(93 * MINUTE, abs=MINUTE / 2)


def test_jupiter_moons_are_in_4_2_1_resonance():
    run = simulate(systems.jupiter_moons())
    io_revolutions, europa_revolutions, ganymede_revolutions = (
        count_revolutions(run, name, "Jupiter") for name in run.names[1:4]
    )
    assert (
        io_revolutions / ganymede_revolutions,
        europa_revolutions / ganymede_revolutions,
    ) == approx((4, 2), rel=0.015)
    assert run.duration / io_revolutions == approx(1.769 * DAY, rel=1e-3)


def test_comet_speed_ratio_is_19():
    speeds = simulate(systems.comet())["Comet"].speed
    assert speeds.max() / speeds.min() == approx(19, rel=0.01)


def test_halley_passes_neptune_and_returns_in_61_years():
    run = simulate(systems.halley())
    assert run.farthest("Halley", "Sun") > run.farthest("Neptune", "Sun")
    assert run.nearest("Halley", "Sun").time / YEAR == approx(61.6, abs=0.05)


def test_flyby_deflects_asteroid_without_capture():
    run = simulate(systems.flyby())
    initial_velocity, final_velocity = run["Asteroid"].velocity[[0, -1]]
    assert run.verdict("Asteroid").kind == "escapes"
    assert length(final_velocity) == approx(length(initial_velocity), rel=0.02)
    assert final_velocity[1] > final_velocity[0]


def test_slingshot_probe_escapes_only_with_jupiter():
    system = systems.slingshot()
    assert simulate(system).verdict("Probe").kind == "escapes"
    system.remove("Jupiter")
    assert simulate(system).verdict("Probe").kind == "orbits"


def test_trojans_stay_near_lagrange_points_for_1000_years():
    run = simulate(systems.trojans(), 1000 * YEAR, samples=2000)
    for name in run.names[2:]:
        lead_angles = (
            (compute_phases(run, name, "Sun") - compute_phases(run, "Jupiter", "Sun")) * 360 + 180
        ) % 360 - 180
        assert lead_angles == approx(60 if name.startswith("Ahead") else -60, abs=25)


def test_binary_stars_orbit_radii_are_inverse_to_mass():
    run = simulate(systems.binary_stars())
    assert length(run["Light"].position) == approx(2 * length(run["Heavy"].position))


def test_circumbinary_orbit_is_stable_for_100_years():
    run = simulate(systems.binary_with_planet(), 100 * YEAR, samples=2000)
    assert length(run["Planet"].position) == approx(0.7 * AU, rel=0.1)


def test_four_stars_binaries_stay_bound():
    run = simulate(systems.four_stars(), 100 * YEAR)
    assert max(run.farthest("A", "B"), run.farthest("C", "D")) < 1.1 * AU
    assert 10 < count_revolutions(run, "A", "C") < count_revolutions(run, "A", "B") / 5


def test_trappist_1_distances_match_published_values():
    run = simulate(systems.trappist_1())
    expected = [0.01154, 0.0158, 0.02227, 0.02925, 0.03849, 0.04683, 0.06189]
    actual = [run.distance(name, "TRAPPIST-1").mean() / AU for name in "bcdefgh"]
    assert actual == approx(expected, rel=0.003)


@pytest.mark.parametrize("preset", [systems.figure_eight, systems.butterfly, systems.moth])
def test_periodic_orbit_returns_to_initial_state(preset):
    run = simulate(preset())
    assert np.abs(run.positions[-1] - run.positions[0]).max() < 1e-7
    assert np.abs(run.velocities[-1] - run.velocities[0]).max() < 1e-7


def test_pythagorean_outcome_matches_reference():
    run = simulate(systems.pythagorean(), 100, samples=1001)
    assert run.energy == approx(-769 / 60, rel=1e-9)
    # These values were computed with REBOUND's IAS15.
    assert run["Mass 3"].position[300] == approx([0.8563404989, 2.2870936637], abs=1e-6)
    binary_orbit = run.orbit("Mass 4", "Mass 5", at=100)
    assert (binary_orbit.semi_major_axis, binary_orbit.eccentricity) == approx(
        (0.5526, 0.9887), abs=2e-3
    )
    assert run.verdict("Mass 3").kind == "escapes"
    x, y = run["Mass 3"].position[-1]
    assert np.degrees(np.arctan2(y, x)) == approx(71.3, abs=0.1)


def test_star_cluster_median_radius_is_constant():
    median_radii = compute_median_radii(simulate(systems.star_cluster(), samples=20))
    assert median_radii == approx(median_radii[0], rel=0.15)


@pytest.mark.parametrize(("retrograde", "low", "high"), [(False, 0.1, 0.5), (True, 0, 0.01)])
def test_only_prograde_galaxies_lose_stars_to_tidal_tails(retrograde, low, high):
    run = simulate(systems.galaxies(retrograde=retrograde), samples=2)
    centre_distances = length(run.positions[:, 2:, None] - run.positions[:, None, :2]).min(axis=2)
    assert low <= np.mean(centre_distances[-1] > 1.5 * centre_distances[0].max()) < high


def test_belt_opens_gaps_at_resonances():
    run = simulate(systems.belt(), samples=2)
    periods = run.get_orbits(around="Sun").period
    for ratio, half_width in (3, 0.025), (2, 0.05):  # each gap is on the side of longer periods
        is_in_gap = abs(periods[:, [1]] / periods - (ratio - half_width)) < half_width
        initial_count, final_count = is_in_gap.sum(axis=1)
        assert final_count < 0.5 * initial_count


def test_planets_in_a_row_orbit_in_opposite_directions():
    run = simulate(systems.planets_in_a_row())
    assert [np.sign(count_revolutions(run, name, "Sun")) for name in run.names[1:]] == [
        1,
        1,
        -1,
        -1,
    ]
    assert run["Earth"].velocity[0, 1] == 29.78 * KM


def test_toy_planet_is_bound_with_expected_period():
    run = simulate(systems.toy_planet())
    assert run.farthest("Planet", "Sun") == approx(681, abs=1)
    assert run.orbit("Planet").period == approx(31_053, abs=1)
    assert count_revolutions(run, "Planet", "Sun") > 1


def test_drifting_pair_drift_velocity_and_period():
    run = simulate(systems.drifting_pair())
    assert run.centre_of_mass[-1, 0] / run.duration == approx(0.2198, abs=1e-4)
    assert run.orbit("Light").period == approx(261.7, abs=0.05)


def test_clamped_pair_is_bound_only_with_clamp():
    assert simulate(systems.clamped_pair()).distance("A", "B") == approx(160, rel=0.03)
    assert not simulate(systems.clamped_pair(), force=Gravity()).orbit("A", "B").bound


def test_clamped_trio_stays_bounded():
    run = simulate(systems.clamped_trio(), 20_000, method="accurate")
    assert length(run.positions - run.centre_of_mass[:, None]).max() < 400


def test_swarm_contracts_then_expands():
    median_radii = compute_median_radii(simulate(systems.swarm()))
    assert median_radii.min() < median_radii[0] / 2 < median_radii[median_radii.argmin() :].max()


def test_mouse_swarm_moves_towards_mouse():
    system = systems.mouse_swarm()
    system["Mouse"].position = (1000, 180)
    assert (simulate(system, 300).velocities[-1, :10, 0] > 0).sum() >= 8


def test_swarm_in_a_box_is_confined_only_by_walls():
    system = systems.swarm_in_a_box()
    assert np.abs(simulate(system).positions - (320, 180)).max(axis=(0, 1)) == approx(
        (320, 180), abs=1
    )
    assert compute_median_radii(simulate(system.copy(walls=None)))[-1] > 1000


def test_radii_vary_in_whirl_but_not_in_ring():
    for preset, min_variation, max_variation in ((systems.whirl, 0.3, 2), (systems.ring, 0, 0.15)):
        radii = length(simulate(preset()).positions[:, 1:])
        assert min_variation < np.median(np.ptp(radii, axis=0) / radii[0]) < max_variation


def test_square_trajectory_is_independent_of_mass():
    modified = systems.squares()
    modified["Square 1"].mass *= 10
    assert simulate(modified, 100).positions == approx(simulate(systems.squares(), 100).positions)
