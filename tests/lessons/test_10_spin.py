"""The figures in the text and teacher's notes of lesson 10 match its runs."""

import math

import numpy as np
from pytest import approx

from figures import make_lesson_fixture
from nbsim.constants import DAY

lesson = make_lesson_fixture("10_spin")


def test_game_spin_rule(lesson):
    lesson.assert_figures("# squares move round", len(lesson.squares) - 1)
    lesson.assert_figures("adds a # of the square's", 0.01 / lesson.game_spin(0, 0.01))
    lesson.assert_figures(
        "clamps the spin between # and #", lesson.game_spin(-9, 0), lesson.game_spin(9, 0)
    )
    lesson.assert_figures(
        "min(spin, #) is never more than #", lesson.game_spin(9, 0), lesson.game_spin(9, 0)
    )
    lesson.assert_figures(
        "never be below # or above #", lesson.game_spin(-9, 0), lesson.game_spin(9, 0)
    )


def test_game_spin_depends_on_axes(lesson):
    assert lesson.drop.distance("Left", "Centre") == approx(lesson.drop.distance("Above", "Centre"))
    assert lesson.game_angles(lesson.drop["Left"])[-1] > 2 * np.pi
    assert not any(lesson.game_angles(lesson.drop["Above"]))


def measure_libration_days(lesson, tilt):
    tilts = lesson.tilts(lesson.moon_angles(tilt, 1))
    zero_crossings = np.flatnonzero((tilts[:-1] > 0) & (tilts[1:] <= 0))
    return np.diff(lesson.orbit.times[zero_crossings]).mean() / DAY


def test_libration_period_matches_theory(lesson):
    """A rod's libration frequency is sqrt(3) times its orbital frequency."""
    assert (
        lesson.tidal_torque(np.array([-lesson.R, 0]), lesson.arm) < 0
    )  # the picture's turns clockwise
    assert measure_libration_days(lesson, 1) == approx(lesson.MONTH / DAY / 3**0.5, rel=0.003)
    assert [round(measure_libration_days(lesson, tilt)) for tilt in (1, 40)] == [16, 18]
    assert max(abs(lesson.tilts(lesson.tilted)[-200:])) == approx(40, abs=0.1)
    assert max(abs(lesson.tilts(lesson.moon_angles(0, 1)))) < 1e-3
    tilt = lesson.tilts(lesson.tilted)[0]
    lesson.assert_figures("starts tilted by #°", tilt)
    lesson.assert_figures('"stay" at #°', tilt)
    template = "A small swing takes # days, and one of #° takes #"
    lesson.assert_figures(
        template, measure_libration_days(lesson, 1), tilt, measure_libration_days(lesson, tilt)
    )
    lesson.assert_figures("centre round # orbits", lesson.orbit.duration / lesson.MONTH)
    locked_angles = lesson.moon_angles(0, lesson.read_figures("No tilt and # turn gives"))
    assert max(abs(lesson.tilts(locked_angles))) < 1e-3


def test_tumbling_threshold(lesson):
    assert lesson.start(0, 2.7).options["caption"].startswith("It is caught")
    assert lesson.start(0, 2.75).options["caption"].startswith("It tumbles")
    rotation_counts = lesson.start(0, 4).options["caption"].partition(": ")[2].split(", ")
    assert [float(count) for count in rotation_counts] == approx(
        [3.7] * 4, abs=0.11
    )  # it never settles
    lesson.assert_figures(
        "Tumbling begins at about # turns", math.ceil((1 + 3**0.5) / 0.05) * 0.05
    )  # by slider


def test_tidal_friction_locks_rotation(lesson):
    assert lesson.spins[0] / lesson.ORBIT_RATE == approx(4, abs=0.1)
    assert lesson.spins[-100:] / lesson.ORBIT_RATE == approx(1, abs=0.1)
    assert np.cos(np.radians(lesson.tilts(lesson.locking)[-100:])) == approx(1, abs=0.002)
    lesson.assert_figures("young moon turns # times", lesson.spins[0] / lesson.ORBIT_RATE)
    lesson.assert_figures("# turn per orbit", lesson.spins[-1] / lesson.ORBIT_RATE)
