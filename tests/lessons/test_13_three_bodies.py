"""The figures in the text and teacher's notes of lesson 13 match its runs."""

import math

import numpy as np
import pytest
from pytest import approx

from figures import find_threshold, make_lesson_fixture
from nbsim import length, simulate, systems
from nbsim.constants import (
    YEAR,
)

lesson = make_lesson_fixture("13_three_bodies")


@pytest.mark.parametrize(
    ("template", "is_stable"),
    [("Try #%. The picture turns", True), ("Up to about #%", True), ("By #% the stars", False)],
)
def test_figure_eight_stability_range(lesson, template, is_stable):
    """On the eight, the stars take turns to be the middle one when all three line up."""
    stars = lesson.eight.copy()
    stars["A"].velocity *= 1 + lesson.read_figures(template) / 100
    x = simulate(stars, 21 * stars.duration, samples=20_000).positions
    collinear_positions = x[np.flatnonzero(np.diff(np.linalg.det(x[:, 1:] - x[:, :1]) > 0))]
    middle_star = length(
        collinear_positions[:, [1, 2, 0]] - collinear_positions[:, [2, 0, 1]]
    ).argmax(axis=1)
    assert (len(set(np.diff(middle_star) % 3)) == 1) == is_stable


def test_slider_starts_after_stated_period_count(lesson):
    period_count = lesson.read_figures("We wait for # laps")
    final_positions = simulate(lesson.eight, period_count * lesson.eight.duration).positions[-1]
    assert lesson.disturb(0).run.positions[0] == approx(final_positions, abs=1e-9)


def test_lightest_star_is_ejected(lesson):
    assert lesson.original.verdict("Mass 3").kind == "escapes"
    x = lesson.triangle.positions
    lesson.assert_figures("Stars of mass #, # and # are", *lesson.triangle.masses)
    lesson.assert_figures("a #-#-# triangle", *sorted(length(x - np.roll(x, 1, axis=0))))


def test_perturbation_divergence_time(lesson):
    first, second = (run.at(lesson.times).positions for run in (lesson.original, lesson.twin))
    separations = length(second - first).max(axis=1)
    lesson.assert_figures("wrong by just #,", separations[0])
    lesson.assert_figures("at a time of about ~", lesson.times[np.argmax(separations > 0.5)])


def test_forecast_horizon_grows_logarithmically(lesson):
    horizons = [
        lesson.forecast_ends(lesson.times, separations, 1) for separations in lesson.gaps.values()
    ]
    assert np.diff(horizons) == approx([11, 11], abs=1)
    assert horizons[-1] / horizons[0] < 2
    large_error, medium_error, small_error = lesson.gaps
    lesson.assert_figures(
        "Each factor of # adds about # to", large_error / medium_error, np.diff(horizons).mean()
    )
    lesson.assert_figures("we divide the error by #,", large_error / medium_error)
    lesson.assert_figures("we divide it by #,", large_error / medium_error)
    lesson.assert_figures("measure the start # times more", large_error / small_error)


@pytest.mark.parametrize(
    ("start_degrees", "template"),
    [(60, "60°, greatest 60°"), (120, "29°, greatest 120°"), (20, "17°, greatest 343°")],
)
def test_coorbital_angle_ranges(lesson, start_degrees, template):
    assert template in lesson.share(start_degrees).options["caption"]


def test_coorbital_figures_in_notes(lesson):
    def measure_excursion(degrees):
        bodies = [lesson.sun, lesson.jupiter, lesson.on_orbit(lesson.asteroid, degrees)]
        run = simulate(bodies, lesson.read_figures("wanders in # years") * YEAR, samples=2000)
        run = run.seen_from("Sun")
        angles = [lesson.degrees_ahead(positions[2], positions[1]) for positions in run.positions]
        return np.ptp(angles), np.ptp(run.distance("Asteroid", "Sun")) / lesson.RADIUS

    period = 2 * math.pi * lesson.RADIUS / length(lesson.jupiter.velocity) / YEAR
    lesson.assert_figures("years, or # orbits", lesson.read_figures("wanders in # years") / period)
    assert measure_excursion(lesson.read_figures("At #° the three bodies"))[0] < 0.5
    stable_angle, unstable_angle = (
        lesson.read_figures("From #° the path is a horseshoe"),
        lesson.read_figures("From #° the asteroid"),
    )
    lesson.assert_figures("Start at #°, then at #°", stable_angle, unstable_angle)
    angle, distance = measure_excursion(stable_angle)
    assert 300 < angle < 350 and distance < 0.2
    assert measure_excursion(unstable_angle)[1] > 0.4
    lesson.assert_figures("Here are # made-up ones", len(systems.trojans()) - 2)


def test_slingshot_slider_covers_gain_and_loss(lesson):
    def get_final_orbit(degrees):
        run = lesson.aim(degrees).run
        return run.orbit("Probe", "Sun", at=run.duration)

    assert [get_final_orbit(degrees).bound for degrees in (101.75, 102, 102.25)] == [
        True,
        False,
        True,
    ]
    assert "in front of" in lesson.aim(101.5).options["caption"]
    assert "behind" in lesson.aim(102).options["caption"]
    assert get_final_orbit(101.5).period < 5 * YEAR < get_final_orbit(103.5).period

    def is_escaping(degrees):
        return not lesson.aim(degrees).run.events and not get_final_orbit(degrees).bound

    first, last = (
        find_threshold(is_escaping, 101.75, 102),
        find_threshold(lambda d: not is_escaping(d), 102, 102.25),
    )
    lesson.assert_figures(
        "only near #°, a window of about a # of a degree", (first + last) / 2, 1 / (last - first)
    )
    degrees, years = lesson.read_figures(
        "Near #° it passes in front, and its period falls below # years"
    )
    assert "in front of" in lesson.aim(degrees).options["caption"]
    assert years == math.ceil(get_final_orbit(degrees).period / YEAR)
    lesson.assert_figures("and gains # km/s", lesson.after - lesson.before)
