"""The figures in the text and teacher's notes of lesson 11 match its runs."""

import math

import numpy as np
from pytest import approx

from figures import make_lesson_fixture
from nbsim import simulate, systems
from nbsim.constants import AU, DAY, EARTH_MASS, JUPITER_MASS, KM, SUN_MASS, YEAR, G

lesson = make_lesson_fixture("11_keplers_laws")


def test_string_length_is_constant_only_at_focus(lesson):
    place_pin = lesson.place_pin
    assert place_pin(3).options["caption"] == "Shortest string 5.00 au, longest 5.00 au"
    assert place_pin().options["caption"] == "Shortest string 3.50 au, longest 6.50 au"
    periapsis, apoapsis = lesson.nearest / AU, lesson.farthest / AU
    lesson.assert_figures(
        "The pin belongs at # au. The string is then # au",
        apoapsis - periapsis,
        apoapsis + periapsis,
    )
    lesson.assert_figures("at the centre, # au from the Sun", (apoapsis - periapsis) / 2)


def test_daily_swept_areas_are_equal(lesson):
    areas = list(map(lesson.triangle_area, lesson.places, lesson.places[1:]))
    assert areas == approx([4 * 9.42 * KM * DAY / AU / 2] * len(areas), rel=1e-4)
    lesson.assert_figures("more area in # days", len(lesson.days))
    lesson.assert_figures("add up # of your triangles", len(lesson.days))


def test_comet_time_fraction_beyond_semi_major_axis(lesson):
    lesson.assert_figures(
        "About # km/s gives a circle", math.sqrt(G * SUN_MASS / lesson.farthest) / KM
    )
    picture = lesson.slices(lesson.read_figures("At # km/s, about"))
    orbit = picture.run.orbit("Comet")
    distances = picture.run.at(np.linspace(0, orbit.period, 500)).distance("Comet", "Sun")
    sector_count = picture.options["swept_areas"]
    lesson.assert_figures(
        "about # of the # slices",
        sector_count * np.mean(distances > orbit.semi_major_axis),
        sector_count,
    )


def test_third_law_exponent(lesson):
    semi_major_axes, periods = lesson.sizes, lesson.periods
    assert periods * 365.25 == approx([87.97, 224.7, 365.26, 686.98, 4332.6, 10_759], rel=1e-3)
    assert np.polyfit(np.log(semi_major_axes), np.log(periods), 1)[0] == approx(1.5, abs=0.001)
    assert lesson.central_mass(semi_major_axes * AU, periods * YEAR) == approx(SUN_MASS, rel=0.005)
    power = np.polyfit(np.log(semi_major_axes), np.log(periods), 1)[0]
    lesson.assert_figures("The search for n = #", power)
    numerator, denominator = lesson.read_figures("The power is #/#")
    assert numerator / denominator == approx(power, abs=0.001)
    semi_major_axis = lesson.read_figures("orbit is # times the size")
    lesson.assert_figures("The path is # times as long", semi_major_axis)
    lesson.assert_figures("So it takes # times as long", lesson.period_in_years(semi_major_axis))
    lesson.assert_figures(
        "path # times as long, it takes # times",
        semi_major_axis,
        lesson.period_in_years(semi_major_axis),
    )
    lesson.assert_figures("The pull is # times weaker", semi_major_axis**2)
    lesson.assert_figures(
        "moves at # the speed", lesson.period_in_years(semi_major_axis) / semi_major_axis
    )
    assert float(lesson.period_guess) == lesson.period_in_years(semi_major_axis)


def test_jupiter_mass_from_callisto(lesson):
    orbit = simulate(systems.jupiter_moons()).orbit("Callisto")
    assert (orbit.semi_major_axis, orbit.period) == approx((1.88e9, 16.7 * DAY), rel=0.002)
    assert lesson.jupiter_mass == approx(JUPITER_MASS, rel=0.01)
    template = "Callisto is # million km out and takes # days, which gives # kg"
    lesson.assert_figures(
        template, orbit.semi_major_axis / KM / 1e6, orbit.period / DAY, lesson.jupiter_mass
    )
    lesson.assert_figures("about a ~ of the Sun's mass", SUN_MASS / lesson.jupiter_mass)
    assert 1 < lesson.jupiter_mass / EARTH_MASS / lesson.read_figures("or over # Earths") < 1.1


def test_exam_question_galactic_centre_mass(lesson):
    years, semi_major_axis = lesson.read_figures(
        "period is about # years, and its semi-major axis is about # au"
    )
    mass_suns = lesson.central_mass(semi_major_axis * AU, years * YEAR) / SUN_MASS
    lesson.assert_figures(
        "M = #^3 / #^2 (1), which is about # million Suns", semi_major_axis, years, mass_suns / 1e6
    )
