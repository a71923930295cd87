"""The figures in the text and teacher's notes of lesson 14 match its runs."""

import datetime
import math

import numpy as np
import pytest
from pytest import approx

from figures import make_lesson_fixture
from nbsim import NbsimError, systems
from nbsim.constants import (
    AU,
    DAY,
    EARTH_RADIUS,
    KM,
    MINUTE,
    SUN_MASS,
    YEAR,
    G,
)

lesson = make_lesson_fixture("14_real_solar_system")


def test_speed_of_light(lesson):
    lesson.assert_figures(
        "Light travels at # m/s", 1 / MINUTE / lesson.light_minutes(np.zeros(3), np.eye(3)[0])
    )
    lesson.assert_figures("Light travels at # m/s", 299_792_458)


def test_mars_retrograde_dates(lesson):
    retrograde_days = np.flatnonzero(np.diff(lesson.directions) < 0)
    first, last = (
        datetime.date(2026, 10, 1) + datetime.timedelta(int(day))
        for day in retrograde_days[[0, -1]]
    )
    assert (f"{first:%B %Y}", f"{last:%Y}", len(retrograde_days)) == ("January 2027", "2027", 81)


def test_stated_date_range_is_accepted(lesson):
    first, last = map(int, lesson.read_figures("Any date from # to # works"))
    for date in (f"{first}-01-01", f"{last}-12-31"):
        systems.solar_system(date)
    for date in (f"{first - 1}-12-31", f"{last + 1}-01-02"):
        with pytest.raises(NbsimError):
            systems.solar_system(date)


def test_halley_return_date_with_and_without_planets(lesson):
    day, sun_only_day = (
        getattr(lesson, run).distance("Halley", "Sun").argmin()
        for run in ("with_planets", "sun_only")
    )
    assert datetime.date(2000, 1, 1) + datetime.timedelta(int(day)) == datetime.date(2061, 7, 28)
    assert (sun_only_day - day) / 30.4 == approx(5, abs=0.2)
    assert lesson.halley.masses[1:].sum() < 0.002 * SUN_MASS
    return_date = datetime.date(2000, 1, 1) + datetime.timedelta(int(day))
    lesson.assert_figures(f"expect it on # {return_date:%B} #", return_date.day, return_date.year)
    lesson.assert_figures(f"they will be in {return_date:%B} #", return_date.year)
    lesson.assert_figures("and lasts # days", lesson.with_planets.duration / DAY)
    lesson.assert_figures("the date by about # months", (sun_only_day - day) / 30.4)
    lesson.assert_figures("for over ~ years", day * DAY / YEAR)
    lesson.assert_figures("in over ~ years", day * DAY / YEAR)
    lesson.assert_figures(
        "add up over ~ years, to about # months", day * DAY / YEAR, (sun_only_day - day) / 30.4
    )
    lesson.assert_figures(
        "by under #%. But what is #% of # years",
        *2 * [math.ceil(100 * (sun_only_day / day - 1))],
        day * DAY // YEAR,
    )
    lesson.assert_figures(
        "less than #% of the Sun's",
        math.ceil(1000 * lesson.halley.masses[1:].sum() / SUN_MASS) / 10,
    )


def test_earth_position_error_against_jpl(lesson):
    assert lesson.miss_km(lesson.newton, "Earth") == approx(12_742 / 20, rel=0.1)
    error_km, years = lesson.miss_km(lesson.newton, "Earth"), lesson.newton.duration / YEAR
    path_length_km = 2 * math.pi * AU / KM * years
    lesson.assert_figures(
        "Newton's law for # years, and compare with JPL's figures for #", years, 2000 + years
    )
    lesson.assert_figures("travels over # billion km", path_length_km // 1e9)
    lesson.assert_figures("about a ~ of the Earth's own width", 2 * EARTH_RADIUS / KM / error_km)
    assert (
        1
        < path_length_km / error_km / 1e6 / lesson.read_figures("less than one part in # million")
        < 2
    )


def test_mercury_precession_matches_general_relativity(lesson):
    orbit = lesson.century.orbit("Mercury", "Sun")
    semi_latus_rectum = orbit.semi_major_axis * (1 - orbit.eccentricity**2)
    precession_per_orbit = 6 * math.pi * G * SUN_MASS / (299_792_458**2 * semi_latus_rectum)
    relativistic_arcseconds = 3600 * math.degrees(precession_per_orbit) * 100 * YEAR / orbit.period
    assert lesson.arcseconds_turned(lesson.by_newton, lesson.by_jpl) == approx(
        relativistic_arcseconds, abs=0.3
    )
    lesson.assert_figures("an extra # arcseconds", relativistic_arcseconds)
    lesson.assert_figures("and the # arcseconds", relativistic_arcseconds)
    first = lesson.century.orbit("Mercury", "Sun", at=0).eccentricity_vector
    assert (
        1
        < lesson.arcseconds_turned(first, lesson.by_newton)
        / lesson.read_figures("over # arcseconds")
        < 1.1
    )
    lesson.assert_figures("with JPL's, after # years", lesson.century.duration / YEAR)
    lesson.assert_figures(
        "# of them make one degree",
        lesson.arcseconds_turned(np.array([1, 0, 0]), np.array([1, 1, 0])) / 45,
    )
    hair_angle = lesson.read_figures("A hair # mm wide, half a metre") / 500
    assert 3600 * math.degrees(hair_angle) == approx(relativistic_arcseconds, rel=0.1)
