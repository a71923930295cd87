"""The figures in the text and teacher's notes of the playground match its runs."""

import math

import pytest
from pytest import approx

from figures import find_threshold, make_lesson_fixture
from nbsim import Burn, System, check, draw, lab, length
from nbsim.constants import AU, DAY, EARTH_MASS, KM, MINUTE, SUN_MASS, YEAR, G

lesson = make_lesson_fixture("playground")


@pytest.mark.parametrize(
    ("project", "function"),
    [
        ("satellite", "satellite"),
        ("comet", "comet"),
        ("mars", "to_mars"),
        ("mars_orbit", "stay_at_mars"),
        ("two_suns", "two_suns"),
        ("free_return", "to_moon"),
        ("far_moon", "far_moon"),
        ("ring", "ring"),
        ("asteroid", "change_plane"),
    ],
)
def test_project_defaults_do_not_pass(lesson, project, function):
    assert check(f"project.{project}", getattr(lesson, function)()).state == "wrong"


@pytest.mark.parametrize(
    ("answer", "function", "template"),
    [
        ("my_satellite", "satellite", "Lesson 3 | # km, # km/s |"),
        ("my_comet", "comet", "or 11 | # au, # km/s |"),
        ("my_trip", "to_mars", "Lesson 11 | # km/s, #° |"),
        ("my_planet", "two_suns", "Lesson 6 | # au, # km/s |"),
        ("my_voyage", "to_moon", "Lesson 13 | # km/s, #° |"),
        ("my_moon", "far_moon", "Lesson 6 | # km, # km/s |"),
    ],
)
def test_answers_in_notes_match_solutions(lesson, answer, function, template):
    from_notes, from_solution = (
        getattr(lesson, function)(*lesson.read_figures(template)),
        getattr(lesson, answer),
    )
    assert (from_notes.run.positions[0] == from_solution.run.positions[0]).all()
    assert (from_notes.run.velocities[0] == from_solution.run.velocities[0]).all()


def find_marginal_run(project, mission, passing_value, failing_value):
    """Return the run that only just passes, by bisection between two values."""
    threshold = find_threshold(
        lambda x: not check(f"project.{project}", mission(x)), passing_value, failing_value
    )
    return mission(threshold).run


def test_check_accepts_run_system_picture_or_lab(lesson):
    run = lesson.my_satellite.run
    for mission in (run, run.system, draw(run.system), lab(run.system)):
        assert check("project.satellite", mission)


def test_geostationary_tolerances(lesson):
    semi_major_axis = lesson.my_satellite.run.orbit("Satellite", "Earth").semi_major_axis
    day = 1 / (1 / DAY + 1 / YEAR) / MINUTE  # against the stars
    lesson.assert_figures("turns once in # hours # minutes (# minutes)", *divmod(day, 60), day)

    def launch_circular(km):
        return lesson.satellite(km, math.sqrt(G * EARTH_MASS / (km * KM)) / KM)

    def launch_elliptical(e):
        speed = math.sqrt(G * EARTH_MASS / semi_major_axis * (1 - e) / (1 + e))
        return lesson.satellite(semi_major_axis * (1 + e) / KM, speed / KM)

    marginal = find_marginal_run("satellite", launch_circular, semi_major_axis / KM, 43_000).orbit(
        "Satellite"
    )
    lesson.assert_figures("to within # minutes", marginal.period / MINUTE - day)
    most_eccentric = find_marginal_run("satellite", launch_elliptical, 0, 0.03).orbit("Satellite")
    lesson.assert_figures("an eccentricity below #", most_eccentric.eccentricity)


def test_comet_period_tolerance(lesson):
    runs = (
        find_marginal_run("comet", lambda au: lesson.comet(au, 0.9), 35.3, end) for end in (33, 38)
    )
    min_period, max_period = (run.orbit("Comet").period / YEAR for run in runs)
    goal = "returns every # years, to within # years"
    lesson.assert_figures(goal, (min_period + max_period) / 2, (max_period - min_period) / 2)


def test_mars_flyby_figures(lesson):
    marginal = find_marginal_run("mars", lambda degrees: lesson.to_mars(32.75, degrees), 44.5, 48)
    lesson.assert_figures(
        "pass within # million km of Mars", marginal.nearest("Probe", "Mars") / KM / 1e6
    )
    top_speed = lesson.read_figures("can raise that to # km/s")
    lesson.assert_figures("cannot give more than # km/s", top_speed)
    run = lesson.my_trip.run
    miss_distance = run.nearest("Probe", "Mars")
    lesson.assert_figures("left the Earth, # au from", run.distance("Probe", "Sun")[0] / AU)
    lesson.assert_figures("The trip takes about # months", 12 * miss_distance.time / YEAR)
    lesson.assert_figures("the Earth's # km/s", 2 * math.pi * AU / YEAR / KM)
    synodic_months = 12 / (1 - YEAR / run.orbit("Mars").period)
    lesson.assert_figures("every # months", synodic_months)
    lesson.assert_figures("Every # months", synodic_months)


def test_mars_capture_figures(lesson):
    stay = lesson.stay_at_mars
    from_notes = stay(*lesson.read_figures("Lesson 17 | # km/s, #°, # m/s |")).run
    assert (from_notes.positions[-1] == lesson.my_capture.run.positions[-1]).all()
    assert check("project.mars", lesson.my_capture)
    assert not check("project.mars_orbit", lesson.my_trip)
    max_delta_v = lesson.read_figures("burn, and you have fuel for # m/s")
    assert check("project.mars_orbit", stay(32.75, 45, max_delta_v))
    assert not check("project.mars_orbit", stay(32.75, 45, max_delta_v + 1))
    assert not check("project.mars_orbit", stay(brake_m_s=max_delta_v)), (
        "the brake alone is not enough"
    )
    lesson.assert_figures("dashed circle at # km", lesson.my_capture.options["circles"][0] / KM)
    assert check("project.mars_orbit", stay(*lesson.read_figures("try # km/s, #° and # m/s")))


def test_circumbinary_planet_figures(lesson):
    run = lesson.my_planet.run
    lesson.assert_figures("each other, # au apart", run.distance("Star A", "Star B")[0] / AU)
    min_distance, max_distance = lesson.read_figures("stays between # au and # au")
    lesson.assert_figures("their centre for # years", run.duration / YEAR)
    assert lesson.my_planet.options["circles"] == approx([min_distance * AU, max_distance * AU])
    retrograde = lesson.two_suns(*lesson.read_figures("Yes: try # au and # km/s"))
    assert check("project.two_suns", retrograde)
    assert length(retrograde.run["Planet"].position).max() < length(run["Planet"].position).min()


def test_free_return_figures(lesson):
    run = lesson.my_voyage.run
    height = run.distance("Ship", "Earth")[0] - lesson.earth.radius
    lesson.assert_figures("starts # km above the ground", height / KM)
    lesson.assert_figures("Start # km above", height / KM)
    marginal = find_marginal_run(
        "free_return", lambda angle: lesson.to_moon(10.94, angle), 130, 128
    )
    goal = lesson.read_figures("pass within # km of the Moon's")
    assert marginal.nearest("Ship", "Moon") / KM == approx(goal, abs=10)
    lesson.assert_figures("back on the Earth within # days", run.duration / DAY)
    lesson.assert_figures("Our Moon is ~ km away", run.distance("Moon", "Earth")[0] / KM)


def test_distant_moon_figures(lesson):
    min_distance, max_distance = lesson.my_moon.options["circles"]
    goal = "stays between # km and # million km from the Earth for # years"
    lesson.assert_figures(
        goal, min_distance / KM, max_distance / KM / 1e6, lesson.my_moon.run.duration / YEAR
    )


def test_ring_speed_and_later_instability(lesson):
    speed = math.sqrt((1 / 4 + 1 / math.sqrt(2)) * G * SUN_MASS / AU) / KM
    assert speed == approx(29.14, abs=0.005)
    assert length(lesson.ring(speed, years=10).run.positions).max() > 1.1 * AU
    lesson.assert_figures("Lesson 6 | # km/s, from", speed)
    ring_run = lesson.my_ring.run
    lesson.assert_figures("each # au from the centre", length(ring_run.positions[0, 0]) / AU)
    lesson.assert_figures("of that circle for # years", ring_run.duration / YEAR)
    marginal_run = find_marginal_run("ring", lesson.ring, speed, 30)
    lesson.assert_figures(
        "stay within #% of", 100 * (length(marginal_run.positions).max() / AU - 1)
    )


def test_plane_change_figures(lesson):
    a, e, inclination = 1.458 * AU, 0.2227, math.radians(10.83)
    # Both nodes of Eros are within about 1° of its apsides.
    slow, fast = (math.sqrt(G * SUN_MASS / a * (1 - k) / (1 + k)) for k in (e, -e))
    day, normal = lesson.read_figures("Day #, # m/s |")
    assert -normal == approx(slow * math.tan(inclination), abs=10)
    lesson.assert_figures("the turn needs ~ m/s", fast * math.tan(inclination))
    assert check("project.asteroid", lesson.change_plane(day, normal))
    max_delta_v = lesson.read_figures("to the orbit, and you have fuel for # m/s")
    assert check("project.asteroid", lesson.change_plane(day, -max_delta_v))
    assert not check("project.asteroid", lesson.change_plane(day, -max_delta_v - 1))
    marginal = find_marginal_run("asteroid", lambda x: lesson.change_plane(day, x), normal, -3000)
    lesson.assert_figures("a tilt below #°", marginal.orbit("Probe", at=YEAR).inclination)


def test_normal_burn_uses_fuel_at_mars(lesson):
    system = lesson.my_capture.run.system
    bodies = [b.copy(position=[*b.position, 0], velocity=[*b.velocity, 0]) for b in system]
    mission = System(bodies, burns=[*system.burns, Burn("Probe", 360 * DAY, normal=200)])
    assert "2,400 m/s" in str(check("project.mars_orbit", mission))
