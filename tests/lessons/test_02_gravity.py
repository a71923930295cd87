"""The figures in the text and teacher's notes of lesson 2 match its runs."""

import pytest
from pytest import approx

from figures import make_lesson_fixture
from nbsim import length, simulate
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, HOUR, KM, G
from reference_integrator import integrate_four_planets

lesson = make_lesson_fixture("02_gravity")

PLANETS = ["Mercury", "Venus", "Earth", "Mars"]


def test_weights_and_accelerations(lesson):
    assert lesson.on_ground == approx(9.8, abs=0.05)
    earth_acceleration = length(lesson.towards_sun(lesson.earth.position))
    assert earth_acceleration == approx(0.00593, abs=5e-6)
    assert earth_acceleration / lesson.sun_acceleration == approx(333_000, abs=500)
    lesson.assert_figures("G is a constant, # N", G)
    lesson.assert_figures("with an acceleration of # m/s²", earth_acceleration)
    lesson.assert_figures("That is ~ km on the first day", lesson.metres_moved / KM)
    lesson.assert_figures(
        "acceleration is ~ times as large", earth_acceleration / lesson.sun_acceleration
    )
    lesson.assert_figures("has ~ times the Earth's mass", lesson.sun.mass / lesson.earth.mass)
    lesson.assert_figures("# kg bag of sugar", lesson.sugar.mass)
    lesson.assert_figures("each from # au", length(lesson.sugar.position) / AU)
    lesson.assert_figures(
        "Draw the #-#-# vector", *lesson.here_to_there, length(lesson.here_to_there)
    )
    depth, height = lesson.read_figures("centre, # km down, so # km more")
    assert depth == approx(EARTH_RADIUS / KM, abs=0.5)
    assert lesson.in_station == lesson.pull(1, EARTH_MASS, EARTH_RADIUS + height * KM)


def test_exam_question_astronaut_weight(lesson):
    mass, weight = lesson.read_figures("a # kg astronaut weighs # N")
    lesson.assert_figures("astronaut weighs ~ N", mass * lesson.on_ground)
    force_at_altitude = lesson.pull(mass, EARTH_MASS, 2 * EARTH_RADIUS)
    force_ratio = mass * lesson.on_ground / force_at_altitude
    lesson.assert_figures("the pull is # / #, or about ~ N", weight, force_ratio, force_at_altitude)
    lesson.assert_figures("the same force, ~ N", force_at_altitude)
    lesson.assert_figures("Twice the distance gives a # of the force", force_ratio)


def test_free_fall_is_independent_of_mass(lesson):
    run = lesson.race
    assert run.distance("Sugar", "Sun") == approx(run.distance("Earth", "Sun"), abs=1e-5 * AU)
    assert not run.spoiled


def test_collision_order_and_times(lesson):
    events = lesson.crash.events
    assert [event.bodies[1] for event in events] == PLANETS
    assert [event.time / DAY for event in events] == approx([15.5, 39.7, 64.6, 121.5], abs=0.05)


def test_user_step_matches_reference_program(lesson):
    run = lesson.no_rule
    assert (
        length(run.positions[365] - integrate_four_planets(365, launched=False)).max() < 1e-8 * AU
    )


@pytest.mark.parametrize("dt", [DAY, HOUR])
def test_close_encounter_ejects_planets_without_collisions(lesson, dt):
    run = simulate(lesson.no_rule.system, dt=dt)
    assert all(run.distance(name, "Sun")[-1] > 60 * AU for name in PLANETS)
    assert run.spoiled
