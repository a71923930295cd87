"""The figures in the text and teacher's notes of lesson 0 match its runs."""

from pytest import approx

from figures import make_lesson_fixture
from nbsim.constants import AU, EARTH_MASS, KM, MINUTE, MOON_MASS

lesson = make_lesson_fixture("00_setup")


def test_earth_is_smaller_than_a_pixel(lesson):
    assert AU / (2 * lesson.earth.radius) == approx(11_740, abs=5)
    assert lesson.sun.radius / lesson.earth.radius == approx(109, abs=0.5)
    assert 2 * lesson.earth.radius / AU * lesson.model_distance == approx(0.002, rel=0.01)
    lesson.assert_figures("Nearly ~ Earths would fit", AU / (2 * lesson.earth.radius))
    lesson.assert_figures("make the Earth # pixels wide", lesson.earth.size)
    lesson.assert_figures("We chose size=# to", lesson.earth.size)
    lesson.assert_figures(
        "it is # times as wide as the Earth", lesson.sun.radius / lesson.earth.radius
    )


def test_stated_masses_and_distances(lesson):
    lesson.assert_figures(
        "Earth's mass is about # kg, and you type that as #", EARTH_MASS, EARTH_MASS
    )
    lesson.assert_figures("and # means #", EARTH_MASS, EARTH_MASS)
    lesson.assert_figures("Moon's mass is about # kg", lesson.moon_mass)
    lesson.assert_figures("Moon's mass is about # kg", MOON_MASS)
    lesson.assert_figures("about ~ million km from the Sun", AU / KM / 1e6)
    lesson.assert_figures("KM holds #", KM)
    lesson.assert_figures("position that is # au to the left", -lesson.earth_position[0] / AU)
    lesson.assert_figures("Python gives #, since", 7 * 10 ^ 22)


def test_football_scale_model(lesson):
    scale = lesson.model_distance / AU
    lesson.assert_figures("with a radius of # m", scale * lesson.sun.radius)
    lesson.assert_figures("from sun.radius to #,", scale * lesson.sun.radius)
    width_mm = 2000 * lesson.earth.radius * scale
    lesson.assert_figures("the Earth is # mm wide", width_mm)
    lesson.assert_figures("about # m, with an Earth # mm wide", lesson.model_distance, width_mm)


def test_exam_question_light_travel_time(lesson):
    lesson.assert_figures("Light travels at # m/s, and 1 au is # m", 299_792_458, AU)
    speed, distance = lesson.read_figures("Light travels at # m/s, and 1 au is # m")
    time = distance / speed
    lesson.assert_figures(
        "speed = # / (#) = # s (1), which is # minutes", distance, speed, time, time / MINUTE
    )
