"""The figures in the text and teacher's notes of lesson 15 match its runs."""

import math

import numpy as np
from pytest import approx

from figures import LessonText, find_threshold, make_lesson_fixture
from nbsim import Body, System, length, simulate
from nbsim.constants import DAY, EARTH_MASS, EARTH_RADIUS, KM, MINUTE, MOON_MASS, G

lesson = make_lesson_fixture("15_fields")
MJ = 1e6


def test_student_field_and_potential_match_system(lesson):
    bodies = [lesson.earth, lesson.moon]
    for point in np.random.default_rng(1).uniform(1e7, 3e8, (20, 2)):
        assert lesson.total_field(bodies, point) == approx(System(bodies).field_at(point))
        assert lesson.total_potential(bodies, point) == approx(System(bodies).potential_at(point))
    for r in np.linspace(1e3, EARTH_RADIUS, 9):
        expected = length(System([lesson.earth]).field_at((r, 0)))
        assert lesson.strength_inside(EARTH_MASS, EARTH_RADIUS, r) == approx(expected)


def test_field_is_nearly_uniform_near_surface(lesson):
    def compute_field_strength(km):
        return length(lesson.field_of(lesson.earth, lesson.ground + (0, km * KM)))

    lesson.assert_figures("It gives # N/kg", compute_field_strength(0))
    lesson.assert_figures("the centre is # km away", EARTH_RADIUS / KM)
    fraction = lesson.read_figures("keeps #% of its strength") / 100
    lesson.assert_figures(
        "of its strength up to # km",
        find_threshold(
            lambda km: compute_field_strength(km) < fraction * compute_field_strength(0), 0, 100
        ),
    )
    LessonText(lesson.zoom(420).options["caption"]).assert_figures(
        "g is #%", 100 * compute_field_strength(420) / compute_field_strength(0)
    )
    lesson.assert_figures(
        "g is # as strong",
        compute_field_strength(0)
        / lesson.strength_inside(EARTH_MASS, EARTH_RADIUS, EARTH_RADIUS / 2),
    )


def test_stones_fall_away_from_null_point(lesson):
    null_distance, separation = lesson.balance_distance, lesson.moon.position[0]
    assert length(System([lesson.earth, lesson.moon]).field_at((null_distance, 0))) < 1e-15
    lesson.assert_figures("Algebra gives # km", null_distance / KM)
    lesson.assert_figures("The Moon is # km away", separation / KM)
    for template in ["the Earth has # times its mass", "field is # times the Moon's"]:
        lesson.assert_figures(template, EARTH_MASS / MOON_MASS)
    lesson.assert_figures(
        "# times as far from the Earth", null_distance / (separation - null_distance)
    )
    for km, body in [(20_000, "Earth"), (346_000, "Earth"), (347_000, "Moon"), (380_000, "Moon")]:
        picture = lesson.let_go(km)
        assert picture.run.events[0].bodies == (body, "Stone")
        assert picture.options["caption"].endswith(body)


def test_tunnel_time_is_half_harmonic_period(lesson):
    time = lesson.trip.times[lesson.lowest]
    assert time == approx(math.pi * math.sqrt(EARTH_RADIUS**3 / (G * EARTH_MASS)), abs=1)
    lesson.assert_figures("The tunnel takes # minutes", time / MINUTE)
    stone = lesson.trip["Stone"]
    assert length(stone.position[stone.speed.argmax()]) < 10 * KM


def test_summed_work_equals_potential(lesson):
    surface_potential = lesson.total_potential([lesson.earth], lesson.ground)
    assert lesson.work_to_lift(1e6 * EARTH_RADIUS, EARTH_RADIUS) == approx(
        surface_potential, rel=1e-4
    )
    lesson.assert_figures("which is # MJ/kg at the ground", surface_potential / MJ)
    lesson.assert_figures("that # MJ is enough", -surface_potential / MJ)
    height = lesson.read_figures("To # km it is") * KM
    work = lesson.work_to_lift(EARTH_RADIUS, EARTH_RADIUS + height)
    lesson.assert_figures("it is # MJ, against # by mgh", work / MJ, lesson.ground_g * height / MJ)


def test_potential_maximum_is_at_null_point(lesson):
    assert lesson.xs[lesson.Vs.argmax()] == approx(lesson.balance_distance, abs=100 * KM)
    lesson.assert_figures("whose top is at # MJ/kg", lesson.Vs.max() / MJ)
    assert lesson.from_slope == approx(lesson.added, rel=1e-3) and lesson.added > 0


def test_work_is_path_independent(lesson):
    straight, spiral = lesson.routes.values()
    assert spiral[[0, -1]] == approx(straight[[0, -1]], abs=1e-3)
    lesson.assert_figures("to a point # Earth radii", length(spiral[-1]) / EARTH_RADIUS)
    assert lesson.work == approx(lesson.work_to_lift(*straight[[0, -1], 0]), rel=1e-5)


def test_minimum_speeds_to_escape_and_reach_moon(lesson):
    def simulate_launch(speed, *bodies):
        return simulate([*bodies, lesson.thrown.copy(velocity=(speed, 0))], 30 * DAY)

    escape_speed, moon_speed = lesson.escape_speed, lesson.moon_speed
    lesson.assert_figures(
        "Escape takes # km/s, and the Moon needs #%",
        escape_speed / KM,
        100 * moon_speed / escape_speed,
    )
    for speed_offset, body in [(-1, "Earth"), (1, "Moon")]:
        assert simulate_launch(escape_speed + speed_offset, lesson.earth).orbit("Stone").bound == (
            speed_offset < 0
        )
        assert (
            simulate_launch(moon_speed + speed_offset, lesson.earth, lesson.moon)
            .events[0]
            .bodies[0]
            == body
        )


def test_potential_is_constant_on_circle(lesson):
    initial_reading, tangential_reading, radial_reading = (
        LessonText(lesson.probe(*position).options["caption"]).read_figures(
            "V = # MJ/kg, and g = #"
        )
        for position in [(20_000, 30), (20_000, 200), (10_000, 30)]
    )
    assert tangential_reading == initial_reading
    assert radial_reading == approx((2 * initial_reading[0], 4 * initial_reading[1]), rel=0.01)


def test_exam_question_mars_potential(lesson):
    mass, km = lesson.read_figures("Mars has a mass of # kg and a radius of # km")
    probe_mass, height = lesson.read_figures(
        "lift a # kg probe from the surface to a height of # km"
    )
    mars = System([Body("Mars", mass)])
    low, high = mars.potential_at([(km * KM, 0), ((km + height) * KM, 0)])
    lesson.assert_figures("(1), gives # N/kg", length(mars.field_at((km * KM, 0))))
    lesson.assert_figures("GM/r gives # J/kg", low)
    lesson.assert_figures(r"\Delta V is # J/kg", high - low)
    lesson.assert_figures(r"\Delta V is # J (1)", probe_mass * (high - low))
