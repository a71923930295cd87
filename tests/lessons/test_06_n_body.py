"""The figures in the text and teacher's notes of lesson 6 match its runs."""

import numpy as np

from figures import make_lesson_fixture
from nbsim import length, simulate
from nbsim.constants import AU, DAY, KM

lesson = make_lesson_fixture("06_n_body")


def test_sun_reflex_motion(lesson):
    lesson.assert_figures(
        "Jupiter goes round #?", lesson.free.duration / lesson.free.orbit("Jupiter").period
    )
    lesson.assert_figures("The Sun's # m/s", length(lesson.sun_velocity))
    ratio = lesson.sun.mass / lesson.jupiter.mass
    lesson.assert_figures("about a ~ times Jupiter's mass, so it moves a ~ as far", ratio, ratio)


def test_total_momentum_is_conserved(lesson):
    totals = np.array([lesson.total_momentum(system) for system in lesson.moments])
    momenta_of_a = np.array([lesson.total_momentum([system["A"]]) for system in lesson.moments])
    assert np.ptp(totals, axis=0).max() < 1e-9 * np.ptp(momenta_of_a, axis=0).min()


def test_update_order_bug_needs_similar_masses(lesson):
    measure_drift, stars = lesson.false_kick, [lesson.a, lesson.b]
    assert measure_drift(lesson.hasty_step, stars) > 10
    assert measure_drift(lesson.hasty_step, [lesson.sun, lesson.jupiter]) < 0.001
    assert measure_drift(lesson.careful_step, stars) < 1e-6


def test_update_order_demo_duration(lesson):
    steps = []
    lesson.false_kick(lambda bodies, dt: steps.append(dt), [lesson.a, lesson.b])
    lesson.assert_figures("runs a step for # days", sum(steps) / DAY)


def test_perturbation_diverges_late(lesson):
    trio = lesson.trio
    perturbed = trio.copy()
    perturbed["C"].velocity *= 1 + lesson.read_figures("by just # km/s") * KM / length(
        trio["C"].velocity
    )
    first, second = (simulate(system, samples=11).positions for system in (trio, perturbed))
    separations = length(first - second).max(axis=1)
    assert separations[1] < 0.1 * AU
    assert separations.max() > 3 * AU
    mass_divisor = lesson.read_figures("Make C a # times lighter")
    lesson.assert_figures("times lighter: # kg", trio["C"].mass / mass_divisor)


def test_pair_counts(lesson):
    lesson.assert_figures("Start with #, in random", len(lesson.ten.names))
    star_count, next_star_count = 3, 4
    lesson.assert_figures(
        "Three stars make # pairs, and four stars make #",
        lesson.pairs(star_count),
        lesson.pairs(next_star_count),
    )
    large_count, small_count = lesson.read_figures("With # stars in place of #,")
    lesson.assert_figures(
        "formula: # stars make # pairs", next_star_count, lesson.pairs(next_star_count)
    )
    lesson.assert_figures("~ times as many", large_count / small_count)
    lesson.assert_figures(
        "which grows about ~ times", lesson.pairs(large_count) / lesson.pairs(small_count)
    )
    lesson.assert_figures(
        "# times the stars, each with about ~ times",
        large_count / small_count,
        (large_count - 1) / (small_count - 1),
    )
    lesson.assert_figures(
        "about a ~ times the work", lesson.pairs(large_count) / lesson.pairs(small_count)
    )
    lesson.assert_figures(
        "makes about ~ times the work", lesson.pairs(large_count) / lesson.pairs(small_count)
    )
    lesson.assert_figures("film has # stars", len(lesson.crowd.names))
    lesson.assert_figures("film of # stars", len(lesson.crowd.names))
    lesson.assert_figures("The timing, and # stars", len(lesson.crowd.names))
    assert (
        1
        < lesson.crowd.duration / lesson.crowd.system.dt / lesson.read_figures("and over # steps")
        < 1.2
    )


def test_exam_question_binary_momentum(lesson):
    heavy_mass, light_mass = lesson.read_figures("Two stars, of # and # solar masses")
    speed = lesson.read_figures("the lighter star moves at # km/s")
    lesson.assert_figures(
        r"#v = # \times #, so v = # km/s",
        heavy_mass,
        light_mass,
        speed,
        light_mass * speed / heavy_mass,
    )
