"""The figures in the text and teacher's notes of lesson 5 match its runs."""

from pytest import approx

from figures import find_threshold, make_lesson_fixture
from nbsim import simulate
from nbsim.constants import AU, DAY, KM, YEAR

lesson = make_lesson_fixture("05_distances")


def test_eccentricities(lesson):
    eccentricity = lesson.eccentricity
    assert eccentricity(lesson.mercury_distances) == approx(0.206, abs=5e-4)
    assert eccentricity([lesson.nearest, lesson.farthest]) == approx(0.0167, abs=5e-5)
    assert lesson.nearest.time < 7 * DAY
    coarse_run = simulate(lesson.model, YEAR)
    assert eccentricity(coarse_run.distance("Earth", "Sun")) == approx(0.0086, abs=5e-5)
    assert eccentricity(lesson.test.distance("Earth", "Sun")) == approx(0.0005, abs=5e-5)
    lesson.assert_figures("so most of the # was", eccentricity(coarse_run.distance("Earth", "Sun")))
    change_percent = 100 * (1 - lesson.nearest / lesson.farthest)
    lesson.assert_figures("about #% nearer", change_percent)
    lesson.assert_figures("the change is about #%", change_percent)
    lesson.assert_figures("changes by about #%", change_percent)


def test_mercury_and_mars_orbital_elements(lesson):
    run = lesson.run
    mercury = run.orbit("Mercury", "Sun")
    lesson.assert_figures("we put Mercury at # au", mercury.semi_major_axis / AU)
    lesson.assert_figures("period from the graph: # days", mercury.period / DAY)
    template = "Mars is # au from the Sun at its nearest, and # au"
    lesson.assert_figures(
        template, run.nearest("Mars", "Sun") / AU, run.farthest("Mars", "Sun") / AU
    )
    periapsis, apoapsis = lesson.read_figures(template)
    e = lesson.eccentricity([periapsis, apoapsis])
    lesson.assert_figures(
        "e = (# - #) / (# + #) (1) = #", apoapsis, periapsis, apoapsis, periapsis, e
    )


def test_two_speeds_give_apsis_ratio_of_three(lesson):
    def measure_eccentricity(speed):
        pair = lesson.pair.copy()
        pair["Planet"].velocity = (0, speed * KM)
        return simulate(pair, DAY).orbit("Planet", "Sun").eccentricity

    target_eccentricity = lesson.eccentricity(
        [1, lesson.read_figures("farthest distance # times the nearest")]
    )
    low_speed, high_speed = (
        find_threshold(lambda v: measure_eccentricity(v) < target_eccentricity, 15, 25),
        find_threshold(lambda v: measure_eccentricity(v) > target_eccentricity, 33, 40),
    )
    lesson.assert_figures(
        "About # km/s and about # km/s both give e = #", low_speed, high_speed, target_eccentricity
    )


def test_halley_apoapsis(lesson):
    periapsis, e = lesson.read_figures("within # au of the Sun, and its eccentricity is #")
    assert lesson.halley_farthest == approx(periapsis * (1 + e) / (1 - e))
    lesson.assert_figures("Do you get #?", e)
    lesson.assert_figures("(about # au, beyond Neptune)", lesson.halley_farthest)
