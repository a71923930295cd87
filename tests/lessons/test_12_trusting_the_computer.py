"""The figures in the text and teacher's notes of lesson 12 match its runs."""

import numpy as np
from pytest import approx

from figures import make_lesson_fixture
from nbsim import simulate
from nbsim.constants import DAY, HOUR, MINUTE, YEAR

lesson = make_lesson_fixture("12_trusting_the_computer")


def run_reference_program(step_count):
    """Integrate the drifting pair without nbsim, with complex numbers as vectors."""
    G, dt, masses, x, v = 6.67259e-11, 0.01, (1e14, 1e12), [0j, 400j], [0.2, 2.2]
    for _ in range(step_count):
        field = G * (x[1] - x[0]) / abs(x[1] - x[0]) ** 3
        for i, a in enumerate([field * masses[1], -field * masses[0]]):
            x[i] += (v[i] + a * dt / 2) * dt
            v[i] += a * dt
    return np.array([(position.real, position.imag) for position in x])


def test_pair_matches_reference_program(lesson):
    final_positions = lesson.tiny_steps.state_at(2600).positions
    assert final_positions == approx(run_reference_program(260_000), abs=1e-6)


def test_student_step_matches_reference_program(lesson):
    run = simulate(lesson.pair, 20, method=lesson.textbook, dt=0.01)
    assert run.positions[-1] == approx(run_reference_program(2000), abs=1e-10)


def test_energy_gain_over_ten_orbits(lesson):
    assert lesson.ten_orbits == approx(2617, abs=0.5)
    assert lesson.percent_gained(lesson.without_drift.energy) == approx(15, abs=0.5)
    run = lesson.tiny_steps
    lesson.assert_figures(
        "two bodies, # m apart, in steps of # s", run.distance("Light", "Heavy")[0], run.system.dt
    )
    period = simulate(lesson.pair).orbit("Light", "Heavy").period
    lesson.assert_figures("That is over ~ steps to each orbit", period / run.system.dt)
    lesson.assert_figures("one ellipse, drawn # times", run.duration / period)


def test_textbook_step_has_half_of_euler_error(lesson):
    first_year = [getattr(lesson, run).energy[:30] for run in ("textbook_run", "euler_run")]
    textbook, euler = map(lesson.percent_gained, first_year)
    assert textbook / euler == approx(0.5, abs=0.02)
    lesson.assert_figures("removes only # of Euler's gain", euler / (euler - textbook))


def test_rk4_energy_drifts_and_leapfrog_is_bounded(lesson):
    leapfrog = simulate(lesson.run.system, method="leapfrog", dt=10 * DAY)
    assert np.ptp(leapfrog.energy) < 1e-4 * abs(leapfrog.energy[0])
    assert lesson.percent_gained(lesson.run.energy) == approx(-3.1, abs=0.05)
    lesson.assert_figures(
        "run for # years, in steps of # days",
        lesson.run.duration / YEAR,
        lesson.run.system.dt / DAY,
    )


def test_convergence_orders_and_step_sizes(lesson):
    error_km = lesson.error_km
    ratios = [
        error_km(method, 2 * DAY) / error_km(method, DAY) for method in lesson.methods.values()
    ]
    assert np.log2(ratios) == approx(lesson.orders, abs=0.05)
    assert error_km("leapfrog", lesson.longest_step_hours * HOUR) == approx(100, rel=0.01)
    assert error_km("euler", 4) == approx(100, rel=0.1)
    lesson.assert_figures("The errors fall by #, #, # and # times", *ratios)
    lesson.assert_figures("so the orders are #, #, # and #", *np.log2(ratios))
    tolerance_km = lesson.read_figures("to within # km")
    lesson.assert_figures("close to # km", tolerance_km)
    assert error_km("leapfrog", lesson.longest_step_hours * HOUR) == approx(tolerance_km, rel=0.005)
    lesson.assert_figures("Exercise 7: about # hours", lesson.longest_step_hours)
    lesson.assert_figures(
        "would need steps of about # seconds", MINUTE * tolerance_km / error_km("euler", MINUTE)
    )
    days = lesson.read_figures("after # days")
    assert simulate([lesson.sun, lesson.earth], days * DAY)["Earth"].position[-1] == approx(
        lesson.right_place
    )


def test_euler_step_for_five_percent_error(lesson):
    euler = lesson.side_by_side(1.5).run
    assert lesson.percent_gained(euler.energy) == approx(5, abs=0.2)
    lesson.assert_figures("Euler's gain below #%", lesson.percent_gained(euler.energy))
    lesson.assert_figures(
        "about an hour and a half to gain under #%", lesson.percent_gained(euler.energy)
    )
    lesson.assert_figures("the Earth, for # years", euler.duration / YEAR)


def test_exam_question_significant_digits(lesson):
    periods = (
        lesson.read_figures("gives a period of # days"),
        lesson.read_figures("it gives # days"),
    )
    for period in periods:
        lesson.assert_figures('Only "about ~ days"', period)


def test_only_large_error_is_reported(lesson):
    assert lesson.euler_run.spoiled.startswith("Computer error, not nature")
    lesson.assert_figures('When a picture says "Computer error, not nature"')
    assert not lesson.cromer_run.spoiled and lesson.error_km("euler_cromer", DAY) > 1e6
