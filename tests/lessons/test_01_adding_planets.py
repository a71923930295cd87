"""The figures in the text and teacher's notes of lesson 1 match its runs."""

from pytest import approx

from figures import make_lesson_fixture
from nbsim import length, simulate, systems
from nbsim.constants import AU, YEAR

lesson = make_lesson_fixture("01_adding_planets")


def test_bodies_match_planets_in_a_row_preset(lesson):
    lesson_system, preset = lesson.all_five, systems.planets_in_a_row()
    for body, preset_body in zip(lesson_system, preset, strict=True):
        assert (body.name, body.mass, body.size) == (
            preset_body.name,
            preset_body.mass,
            preset_body.size,
        )
        assert body.position == approx(preset_body.position)
    for body in (lesson.venus, lesson.mars):
        row = f"| {body.name} | # | # | {body.color} | # |"
        lesson.assert_figures(row, body.mass, body.position[0] / AU, body.size)


def test_outer_planet_distances(lesson):
    neptune, mars = length(lesson.neptune.position), length(lesson.mars.position)
    lesson.assert_figures("the farthest planet, is # au", neptune / AU)
    lesson.assert_figures("a ~ of the way", neptune / mars)
    lesson.assert_figures("Neptune is # times as far out as Mars", neptune / mars)
    lesson.assert_figures("Put it exactly # au", length(lesson.my_planet.position) / AU)
    line_cm = lesson.read_figures("Draw a line # cm long")
    lesson.assert_figures("It is # cm along", line_cm * mars / neptune)
    solar_system_run = simulate(systems.solar_system(), 30 * YEAR)
    for name in ("Jupiter", "Saturn"):
        semi_major_axis = (
            solar_system_run.nearest(name, "Sun") + solar_system_run.farthest(name, "Sun")
        ) / 2
        lesson.assert_figures(f"{name} is at # au", semi_major_axis / AU)


def test_exam_question_poster_scale(lesson):
    neptune, mercury = (length(body.position) / AU for body in (lesson.neptune, lesson.mercury))
    lesson.assert_figures("Neptune (# au from the Sun)", neptune)
    lesson.assert_figures("Mercury (# au)", mercury)
    length_cm = lesson.read_figures("is drawn # cm from")
    lesson.assert_figures("The scale is # / # = # cm", length_cm, neptune, length_cm / neptune)
    lesson.assert_figures("Mercury is # cm from", mercury * length_cm / neptune)
