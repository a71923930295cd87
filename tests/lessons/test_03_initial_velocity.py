"""The figures in the text and teacher's notes of lesson 3 match its runs."""

import numpy as np
import pytest
from pytest import approx

from figures import find_threshold, get_outcome, make_lesson_fixture
from nbsim import length
from nbsim.constants import AU, DAY, KM, YEAR
from reference_integrator import integrate_four_planets

lesson = make_lesson_fixture("03_initial_velocity")


def find_circular_speed(launch, **settings):
    """Return the launch speed, in km/s, above which the planet climbs from its start."""

    def exceeds_start_distance(speed):
        run = launch(speed, **settings).run
        return run.farthest("Planet", "Sun") > (1 + 1e-6) * run.distance("Planet", "Sun")[0]

    return find_threshold(exceeds_start_distance, 20, 29.9)


def test_four_planets_match_reference_program(lesson):
    run = lesson.four_planets
    assert run.times[730] == 730 * DAY
    assert length(run.positions[730] - integrate_four_planets(730)).max() < 1e-11 * AU


@pytest.mark.parametrize(
    ("speed", "expected_kind"),
    [(2.8, "crashes"), (2.9, "orbits"), (42.0, "orbits"), (42.2, "escapes")],
)
def test_speed_slider_reaches_every_outcome(lesson, speed, expected_kind):
    run = lesson.launch(speed).run
    assert run.verdict("Planet").kind == expected_kind


def test_grazing_circular_and_escape_speeds(lesson):
    launch = lesson.launch
    lesson.assert_figures("starts with a velocity of # km/s", length(lesson.planet.velocity) / KM)
    assert lesson.day_30.positions == approx(
        lesson.throw.system_at(lesson.read_figures("On day # we set") * DAY).positions
    )
    lesson.assert_figures(
        "slowest miss is about # km/s",
        find_threshold(lambda v: get_outcome(launch(v)) != "crashes", 2, 4),
    )
    lesson.assert_figures("the circle needs # km/s", find_circular_speed(launch))
    lesson.assert_figures(
        "from about # km/s the planet escapes",
        find_threshold(lambda v: get_outcome(launch(v)) == "escapes", 41, 43),
    )
    circular_speed = find_circular_speed(
        launch, distance_au=lesson.read_figures("a circle at # au")
    )
    assert lesson.speed_at_2_au / KM == approx(circular_speed, abs=0.05)


def test_launch_uses_student_force_function(lesson):
    assert lesson.launch().run.system.force.__wrapped__ is lesson.gravity


def test_only_inverse_square_orbit_is_closed(lesson):
    def measure_apsidal_angle(power):
        """Return the angle in degrees from the start to the next apoapsis."""
        run = lesson.break_the_law(power).run.at(np.linspace(0, YEAR, 20_000))
        x, y = run["Planet"].position.T
        is_receding = np.diff(np.hypot(x, y)) > 0
        return np.degrees(np.unwrap(np.arctan2(y, x)))[
            np.argmax(is_receding[:-1] & ~is_receding[1:])
        ]

    assert measure_apsidal_angle(2) == approx(360, abs=0.5)
    assert (
        measure_apsidal_angle(1) < measure_apsidal_angle(1.9) < 350
        and measure_apsidal_angle(2.1) > 370
    )


def test_outcomes_under_other_force_powers(lesson):
    launch_with_power = lesson.break_the_law
    assert [get_outcome(launch_with_power(1, speed)) for speed in (20, 45)] == ["orbits", "orbits"]
    assert [get_outcome(launch_with_power(3, speed)) for speed in (20, 29, 31)] == [
        "crashes",
        "crashes",
        "escapes",
    ]


def test_orbit_directions_before_and_after_exercise(lesson):
    def get_orbit_directions(system):
        (x, y), (vx, vy) = system.positions[1:].T, system.velocities[1:].T
        return np.sign(x * vy - y * vx).tolist()

    assert get_orbit_directions(lesson.system) == [1, 1, -1, -1]
    assert get_orbit_directions(lesson.one_way) == [1, 1, 1, 1]
