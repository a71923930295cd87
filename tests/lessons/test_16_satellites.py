"""The figures in the text and teacher's notes of lesson 16 match its runs."""

import math

import numpy as np
from pytest import approx

from figures import find_threshold, make_lesson_fixture
from nbsim import Body, check, in_orbit, length, simulate
from nbsim.constants import DAY, EARTH_RADIUS, HOUR, KM, MINUTE, YEAR, G

lesson = make_lesson_fixture("16_satellites")


def has_landed(picture):
    return bool(picture.run.events)


def test_cannon_threshold_speeds(lesson):
    cannon, assert_figures = lesson.cannon, lesson.assert_figures
    assert_figures("Our mountain is # km high", (length(lesson.top) - EARTH_RADIUS) / KM)
    assert [event.bodies[1] for event in lesson.shots.events] == ["4 km/s", "6 km/s", "7 km/s"]
    assert has_landed(cannon()) and cannon(12).run.verdict("Ball").kind == "escapes"
    assert_figures(
        "never lands is about # km/s", find_threshold(lambda v: not has_landed(cannon(v)), 7, 7.2)
    )
    launch_radius = length(lesson.top)
    circular_speed = find_threshold(
        lambda v: cannon(v).run.nearest("Ball", "Earth") > launch_radius, 7.2, 7.5
    )
    assert_figures("far side. The circle needs # km/s", circular_speed)
    assert has_landed(cannon(circular_speed, mountain_km=0))


def test_orbit_radii_and_periods(lesson):
    assert_figures, surface_run, run = lesson.assert_figures, lesson.skim, lesson.one_turn
    speed, period = surface_run["Satellite"].speed[-1], surface_run.orbit("Satellite").period
    assert_figures("the circle needs # km/s and takes # minutes", speed / KM, period / MINUTE)
    assert not surface_run.events
    sidereal_day = 1 / (1 / DAY + 1 / YEAR)  # against the stars
    assert approx(sidereal_day, abs=0.5) == lesson.TURN
    assert_figures("turns once in # hours # minutes", *divmod(sidereal_day / MINUTE, 60))
    assert_figures("| Low | # minutes |", run.orbit("Low").period / MINUTE)
    radii = [run.distance(name, "Earth")[-1] / KM for name in ("Navigation", "Geostationary")]
    assert_figures("a radius of # km, and the geostationary one # km", *radii)
    x, y = run["Geostationary"].position.T
    assert np.unwrap(np.arctan2(y, x)) == approx(math.tau * run.times / sidereal_day, abs=1e-4)
    assert_figures("moves at about # km/s", run["Geostationary"].speed[-1] / KM)
    assert 2 < run["Low"].speed[-1] / run["Geostationary"].speed[-1] < 3


def test_inclined_ground_track_is_symmetric(lesson):
    latitudes, longitudes = lesson.north, lesson.east
    lesson.assert_figures("London is #° north", latitudes[0])
    assert (latitudes.min(), latitudes[-1], longitudes[-1]) == approx(
        (-latitudes[0], latitudes[0], 0), abs=1e-6
    )


def test_areostationary_height(lesson):
    template = "a mass of # kg and a radius of # km. It turns once in # hours"
    mass, radius, hours = lesson.read_figures(template)
    mars = Body("Mars", mass, fixed=True)
    relay = in_orbit(lesson.satellite, mars, radius * KM + lesson.mars_height)
    assert simulate([mars, relay], HOUR).orbit("Satellite").period == approx(hours * HOUR)
    lesson.assert_figures("The height is ~ km", lesson.mars_height / KM)


def test_energy_increases_with_orbit_radius(lesson):
    low, high = (lesson.one_turn[name] for name in ("Low", "Geostationary"))
    totals = low.energy[-1], high.energy[-1]
    lesson.assert_figures("has # J in total, and the geostationary one # J", *totals)
    lesson.assert_figures("greater on the graph, # or #", totals[1] / 1e10, totals[0] / 1e10)
    lesson.assert_figures("each have a mass of # kg", low.mass[-1])
    potential_gain = high.potential_energy[-1] - low.potential_energy[-1]
    lesson.assert_figures(
        "gains # joules", potential_gain / (low.kinetic_energy[-1] - high.kinetic_energy[-1])
    )
    for body in lesson.fleet:
        track = lesson.one_turn[body.name]
        measured = track.kinetic_energy[-1], track.potential_energy[-1]
        assert lesson.energies(body.mass, length(body.position)) == approx(measured)


def test_angular_momentum_is_conserved(lesson):
    bodies = [lesson.ellipse.system_at(hour * HOUR)["Satellite"] for hour in range(5)]
    expected = lesson.ellipse["Satellite"].angular_momentum[0]
    assert list(map(lesson.angular_momentum, bodies)) == approx([expected] * 5, rel=1e-6)
    for body in bodies[0], bodies[-1]:  # the rows that the notes multiply
        assert body.mass * length(body.position) * length(body.velocity) == approx(
            expected, rel=0.01
        )


def test_drag_increases_speed(lesson):
    assert_figures, run = lesson.assert_figures, lesson.sinking
    height, track = (run.distance("Satellite", "Earth") - EARTH_RADIUS) / KM, run["Satellite"]
    endpoints = height[0], track.speed[0], height[-1], track.speed[-1]
    assert_figures("from # km and # m/s to # km and # m/s", *endpoints)
    assert_figures("on a circle, # km up", height[0])
    assert_figures("sank from # km to # km above", height[0], height[-1])
    drag_speed_change = -1e-7 * track.speed.mean() * DAY
    assert_figures(
        "speeds it up # as much as the air", 1 - (endpoints[3] - endpoints[1]) / drag_speed_change
    )
    first_hour = run.at(np.arange(0, HOUR, 10))
    assert_figures("for the first # minutes", first_hour["Satellite"].speed.argmin() * 10 / MINUTE)
    assert track.angular_momentum[-1] < track.angular_momentum[0]
    assert check("satellites.heat", track.energy[0] - track.energy[-1])  # not quite a circle
    assert_figures("Exercise 7, which gives # J", lesson.heat)


def test_drag_strength_thresholds(lesson):
    def get_relative_speeds(strength):
        track = lesson.thicker_air(strength).run["Satellite"]
        return track.speed[track.mass > 0] / track.speed[0]

    assert not has_landed(lesson.thicker_air())
    min_strength = lesson.read_figures("From a strength of about # it spirals")
    assert has_landed(lesson.thicker_air(min_strength + 1)) and not has_landed(
        lesson.thicker_air(min_strength - 1)
    )
    lesson.assert_figures(
        "lands at about # its first speed", get_relative_speeds(min_strength + 1)[-1]
    )
    dominant_strength = lesson.read_figures("From about # the air wins")
    assert (
        get_relative_speeds(1.1 * dominant_strength).min()
        < 0.5
        < get_relative_speeds(0.9 * dominant_strength).min()
    )
    steep_run = lesson.thicker_air(5000).run
    assert steep_run.events[0].time > 0.9 * steep_run.duration  # so the flight fills the graph


def test_exam_question_weather_satellite(lesson):
    assert_figures = lesson.assert_figures
    mass, height = lesson.read_figures("of mass # kg is in a circular orbit, # km above")
    radius, GM = lesson.read_figures("The Earth's radius is # km, and GM = # N")
    assert_figures(
        "The Earth's radius is ~ km, and GM = # N", EARTH_RADIUS / KM, G * lesson.earth.mass
    )
    earth, r = lesson.earth.copy(mass=GM / G), (radius + height) * KM
    run = simulate([earth, in_orbit(Body("Weather", mass), earth, r)], HOUR)
    track, period = run["Weather"], run.orbit("Weather").period
    assert_figures(r"r = # m, so v = \sqrt{GM/r} = ~ m/s", r, track.speed[-1])
    assert_figures("r / v = ~ s, or # minutes", period, period / MINUTE)
    assert_figures("(1), which is # J", track.energy[-1])
    assert_figures("L = mvr = # kg", track.angular_momentum[-1])
