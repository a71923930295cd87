"""The figures in the text and teacher's notes of lesson 4 match its runs."""

import math

from pytest import approx

from figures import find_threshold, get_outcome, make_lesson_fixture
from nbsim import length, simulate
from nbsim.constants import DAY, KM, YEAR

lesson = make_lesson_fixture("04_orbits")


def test_period_depends_on_speed_not_planet_mass(lesson):
    def measure_period_years(**settings):
        return lesson.launch(**settings).run.orbit("Planet").period / YEAR

    assert measure_period_years(speed_km_s=29.78) == approx(1, abs=0.001)
    assert measure_period_years(speed_km_s=lesson.probe_speed / KM) == approx(3, abs=0.02)
    assert measure_period_years(planet_mass_earths=100) == approx(
        measure_period_years(planet_mass_earths=0.1)
    )
    assert measure_period_years(speed_km_s=29.79 * math.sqrt(2)) == math.inf
    years = measure_period_years(speed_km_s=lesson.probe_speed / KM)
    lesson.assert_figures("brings it back after # years", years)
    lesson.assert_figures("makes the year # times as long", years)
    assert lesson.probe_speed / length(lesson.earth.velocity) < 1 + 1 / lesson.read_figures(
        "Under a # more"
    )
    lesson.assert_figures("but faster: # km/s", length(lesson.fast.velocity) / KM)
    mass_factor = lesson.read_figures("give the planet # times its mass")
    assert measure_period_years(planet_mass_earths=mass_factor) == approx(measure_period_years())
    lesson.assert_figures("# times as hard", mass_factor)


def test_escape_speed_is_sqrt_2_times_circular_speed(lesson):
    escape_speed = find_threshold(lambda v: get_outcome(lesson.launch(v)) == "escapes", 41, 43)
    circular_orbit = simulate([lesson.sun, lesson.earth], DAY).orbit("Earth")
    speed = 2 * math.pi * circular_orbit.semi_major_axis / circular_orbit.period / KM
    ratio_squared = (escape_speed / speed) ** 2
    lesson.assert_figures(
        "circle needs # km/s and escape # km/s; the ratio squared is #",
        speed,
        escape_speed,
        ratio_squared,
    )
    lesson.assert_figures(r"At \sqrt{#} times the circular speed", ratio_squared)
    picture = lesson.launch(lesson.read_figures("Try # km/s, and read"))
    assert get_outcome(picture) == "orbits"
    assert picture.run["Planet"].position[:, 0].min() < picture.options["extent"][0]
