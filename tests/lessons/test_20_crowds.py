"""The figures in the text and teacher's notes of lesson 20 match its runs and its sources."""

import math

import numpy as np
import pytest
from pytest import approx

from figures import LessonText, make_lesson_fixture
from nbsim import check, length
from nbsim.constants import AU, JUPITER_MASS, KM, LIGHT_YEAR, PARSEC, SUN_MASS, SUN_RADIUS, YEAR, G

lesson = make_lesson_fixture("20_crowds")

# Rows of NGC3198_rotmod.dat, from SPARC (Lelli, McGaugh and Schombert 2016, CC BY 4.0): the radius
# (kpc), then in km/s the observed speed, its error, and the circular speeds due to the gas and to
# the stars, at one solar mass per solar luminosity.
SPARC_ROWS = np.array(
    [
        (4.17, 117, 5.21, 1.52, 115.51),
        (8.04, 147, 3, 16.39, 135.68),
        (12.05, 156, 2, 30.11, 124.98),
        (16.07, 153, 2, 36.43, 108.22),
        (20.05, 154, 2, 39.83, 96.40),
        (24.03, 150, 2, 41.77, 87.03),
        (28.16, 148, 2, 45.41, 79.06),
        (32.14, 147, 2, 44.56, 73.27),
        (36.12, 148, 2, 45.90, 68.62),
        (40.10, 150, 2, 47.48, 64.84),
        (44.08, 149, 3, 47.84, 61.63),
    ]
)
MASS_TO_LIGHT_RATIO = 0.5
KIRKWOOD_GAPS_AU = {"3:1": 2.50, "5:2": 2.82, "2:1": 3.28}  # of the real belt


def get_line_values(figure):
    return {line.get_label(): np.array(line.get_ydata()) for line in figure.axes[0].lines}


def get_final_sizes(lesson):
    return lesson.belt.get_orbits("Sun", at=lesson.belt.duration).semi_major_axis[2:]


def count_bins(values):
    return np.histogram(values / AU, bins=60, range=(2.1, 3.6))[0]


def assert_has_gaps(semi_major_axes):
    """Assert that the emptiest bin near each resonance is within 0.06 au of it, and half empty."""
    counts, centres = count_bins(semi_major_axes), np.linspace(2.1125, 3.5875, 60)
    for ratio in "3:1", "2:1":
        offsets = abs(centres - KIRKWOOD_GAPS_AU[ratio])
        index = np.where(offsets < 0.2, counts, np.inf).argmin()
        assert offsets[index] < 0.06 and counts[index] < 0.5 * len(semi_major_axes) / 60


def test_resonant_asteroid_gains_most_eccentricity(lesson):
    inner, middle, outer = lesson.run.get_orbits("Sun").eccentricity[:, 2:].max(axis=0)
    lesson.assert_figures("reaches an eccentricity of #,", middle)
    assert max(inner, outer) < lesson.read_figures("other two stay below #")
    pictures = [lesson.one_asteroid(size) for size in np.arange(2.9, 3.51, 0.1)]
    picture = max(pictures, key=lambda p: p.run.get_orbits("Sun").eccentricity[:, 2].max())
    lap_count = LessonText(picture.options["caption"]).read_figures("does # laps")
    lesson.assert_figures("greatest near # laps", lap_count)
    assert lap_count == approx(2, abs=0.03)


def test_resonances_match_real_gaps(lesson):
    assert lesson.marks == approx(KIRKWOOD_GAPS_AU, abs=0.005)
    lesson.assert_figures("It gives #, # and # au", *lesson.marks.values())
    lesson.assert_figures("round the Sun at # au", lesson.run.orbit("Jupiter").semi_major_axis / AU)
    a, e = lesson.read_figures("of size # au and eccentricity # runs")
    lesson.assert_figures("runs from # to # au", a * (1 - e), a * (1 + e))


def test_gaps_open_at_resonances_and_leave_no_empty_ring(lesson):
    lesson.assert_figures(
        "has # times its real mass, and # its eccentricity",
        lesson.giant.mass / JUPITER_MASS,
        lesson.belt.orbit("Jupiter", "Sun").eccentricity / 0.048,
    )
    lesson.assert_figures("and we have #.", lesson.belt.duration / YEAR)
    sizes, x = get_final_sizes(lesson), lesson.belt.positions[-1]
    assert_has_gaps(sizes)
    assert count_bins(length(x - x[0])).min() > 5  # no ring is empty
    early_counts = count_bins(lesson.belt.get_orbits("Sun", at=100 * YEAR).semi_major_axis)
    assert early_counts[45:52].min() < 25 < early_counts[:40].min()  # the 2:1 gap opens first
    assert count_bins(sizes)[25:33].min() > 25  # the 5:2 gap has hardly begun


def test_rebound_opens_same_gaps(lesson):
    rebound = pytest.importorskip("rebound")
    reference = rebound.Simulation()
    reference.G, reference.integrator, reference.dt = G, "whfast", YEAR / 5
    for body in lesson.belt.system:
        (x, y), (vx, vy) = body.position, body.velocity
        reference.add(m=body.mass, x=x, y=y, vx=vx, vy=vy)
    reference.N_active = 2
    reference.integrate(lesson.belt.duration)
    expected = np.array([orbit.a for orbit in reference.orbits(primary=reference.particles[0])[1:]])
    assert_has_gaps(expected)
    assert np.percentile(abs(get_final_sizes(lesson) - expected), 90) < 0.005 * AU


def test_galaxy_table_matches_sparc(lesson):
    radii, speeds, errors, gas_speeds, star_speeds = SPARC_ROWS.T
    assert lesson.radii == approx(radii, abs=0.051)
    assert (lesson.measured == speeds).all() and (lesson.errors == errors.round()).all()
    visible_speeds = np.sqrt(gas_speeds**2 + MASS_TO_LIGHT_RATIO * star_speeds**2)
    lines = get_line_values(lesson.shown_figures[-1])
    assert lines["From the visible mass"] == approx(visible_speeds, rel=0.005)
    assert speeds[-1] > 2 * visible_speeds[-1]
    lesson.assert_figures("hardly changes: # km/s, and then # km/s", speeds[3], speeds[-1])
    lesson.assert_figures("predicts # km/s at 44 kpc, against #", visible_speeds[-1], speeds[-1])
    lesson.assert_figures("or about ~ light-years", 1000 * PARSEC / LIGHT_YEAR)


def test_halo_fits_outer_points_and_is_too_heavy_inside(lesson):
    def compute_residuals(halo_mass):
        return get_line_values(lesson.weigh(halo_mass))["With your halo"] - lesson.measured

    halo_masses = np.arange(15, 23) * 1e10
    best_mass = min(halo_masses, key=lambda mass: length(compute_residuals(mass)[-5:]))
    lesson.assert_figures("best fit is # Suns, or # times", best_mass, best_mass / 42.9e9)
    assert lesson.times_heavier == approx(best_mass / lesson.visible[-1])
    residuals = compute_residuals(best_mass) / lesson.errors
    assert abs(residuals[-5:]).max() < 2 and residuals[:2].min() > 5
    total_mass = (149 * KM) ** 2 * 44.08e3 * PARSEC / G / SUN_MASS
    assert check("crowds.halo_mass", total_mass / lesson.visible[-1] - 1)
    assert 1 - lesson.visible[-1] / total_mass == approx(4 / 5, abs=0.02)


def test_only_prograde_discs_grow_tails_of_slow_stars(lesson):
    for run, low, high in (lesson.against_swing, 0, 0.03), (lesson.with_swing, 0.1, 0.5):
        positions = run.positions[[0, -1]]
        distances = length(positions[:, 2:, None] - positions[:, None, :2]).min(axis=2)
        is_lost = distances[-1] > 1.5 * distances[0].max()
        assert low <= is_lost.mean() < high
    speeds = length(run.velocities[-1, 2:])
    assert np.median(speeds[is_lost]) < np.median(speeds[~is_lost])


def test_collision_probability(lesson):
    probability = 100e9 * (2 * SUN_RADIUS / (10_000 * PARSEC)) ** 2
    assert lesson.targets / lesson.disc == approx(probability)
    lesson.assert_figures("about 1 in ~ billion", 1e-9 / probability)
    lesson.assert_figures("would be ~ km off", 0.01 * PARSEC / (2 * SUN_RADIUS) / KM)


def test_exam_question_dark_mass(lesson):
    speed_km_s, radius = lesson.read_figures("galaxy at # km/s, on a circle of radius # m")
    mass = (speed_km_s * KM) ** 2 * radius / G
    lesson.assert_figures("which is # kg (1)", mass)
    lesson.assert_figures("so the speed is # km/s", math.sqrt(G * mass / (2 * radius)) / KM)
    measured_speed = lesson.read_figures("measured speed there is # km/s") * KM
    lesson.assert_figures("so another # kg", measured_speed**2 * 2 * radius / G - mass)
