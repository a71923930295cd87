"""The figures in the text and teacher's notes of lesson 7 match its runs."""

import math

from pytest import approx

from figures import make_lesson_fixture
from nbsim import length

lesson = make_lesson_fixture("07_toy_universe")


def test_toy_orbit_elements(lesson):
    assert lesson.orbit.eccentricity == approx(0.863, abs=5e-4)
    assert lesson.orbit.period == approx(31_053, abs=0.5)
    farthest = lesson.run.farthest("Planet", "Sun")
    assert farthest == approx(681, abs=0.5)
    assert 2 * farthest.time == approx(31_053, rel=1e-3)
    assert lesson.run.distance("Planet", "Sun")[2000] > 5 * 50
    step_count, distance_ratio = lesson.read_figures("After # steps it was over # times as far")
    assert step_count == len(lesson.xs) - 1
    assert distance_ratio == lesson.run.distance("Planet", "Sun")[int(step_count)] // length(
        lesson.planet.position
    )
    lesson.assert_figures("G is #, and each step of time is #", lesson.G, lesson.run.system.dt)
    lesson.assert_figures("Give the planet a mass of #,", lesson.heavy.mass)
    for template in ("# times stronger", "# times the mass to move"):
        lesson.assert_figures(template, lesson.heavy.mass / lesson.planet.mass)


def test_energy_predicts_crash_circle_and_escape(lesson):
    def get_outcome(speed):
        return lesson.throw(speed).run.verdict("Planet").kind

    grazing_speed, escape_speed = lesson.speed_to_reach(2, 50, 14), lesson.escape_speed(2, 50)
    assert (grazing_speed, escape_speed) == approx((0.1323, 0.2828), abs=5e-5)
    assert [get_outcome(grazing_speed * 0.999), get_outcome(grazing_speed * 1.001)] == [
        "crashes",
        "orbits",
    ]
    assert [get_outcome(escape_speed * 0.999), get_outcome(escape_speed * 1.001)] == [
        "orbits",
        "escapes",
    ]
    assert lesson.total_energy(escape_speed, 50, 2, 1) == approx(0)
    assert lesson.throw(0.2).run.distance("Planet", "Sun") == approx(50)
    assert 0.273 / escape_speed == approx(0.97, abs=0.005)
    start_distance, speed = length(lesson.planet.position), length(lesson.planet.velocity)
    lesson.assert_figures(
        "From a distance of # that is #. Our planet had only #", start_distance, escape_speed, speed
    )
    lesson.assert_figures("It has #% of the escape speed", 100 * speed / escape_speed)
    radii = lesson.sun.radius, lesson.planet.radius
    lesson.assert_figures("their centres are # + # = # apart", *radii, sum(radii))
    grazing_setting, escape_setting = (
        math.ceil(1000 * speed) / 1000 for speed in (grazing_speed, escape_speed)
    )  # by slider
    circular_speed = lesson.speed_to_reach(lesson.sun.mass, start_distance, start_distance)
    lesson.assert_figures(
        "slowest miss is #, the circle needs #, and escape begins at #",
        grazing_setting,
        circular_speed,
        escape_setting,
    )
    lesson.assert_figures("explains the factor of #", (escape_speed / circular_speed) ** 2)
