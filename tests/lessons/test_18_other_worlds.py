"""The figures in the text and teacher's notes of lesson 18 match its runs."""

import math

import numpy as np
from pytest import approx

from figures import LessonText, find_threshold, make_lesson_fixture
from nbsim import Body, in_orbit, length, simulate
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, JUPITER_MASS, SUN_MASS, SUN_RADIUS

lesson = make_lesson_fixture("18_other_worlds")

# From the Open Exoplanet Catalogue. The lesson is given none of the first two lines.
SIZES_AU = {"b": 0.03876, "c": 0.06530, "f": 0.1463, "d": 0.2370}
TILT_OF_B, PARSECS = 85.05, 6.546
JUPITERS = {"b": 0.01491, "c": 0.01372, "f": 0.02297, "d": 0.050877}


def find_transits(lesson, run, tilt):
    """Return the day and the depth of each transit."""
    flux = lesson.light_curve(run, tilt)
    starts = np.flatnonzero(np.diff(flux) < 0) + 1
    return run.times[starts] / DAY, 1 - flux[starts]


def test_table_matches_catalogue(lesson):
    for name, size in SIZES_AU.items():
        assert lesson.run.orbit(name).semi_major_axis / AU == approx(size, rel=0.002)
        assert lesson.system[name].mass / JUPITER_MASS == approx(JUPITERS[name], rel=0.002)
    lesson.assert_figures("it is # light-years away", PARSECS * 3.2616)
    lesson.assert_figures("the tilt of b's orbit is #°", TILT_OF_B)


def test_diffraction_limit_exceeds_every_orbit(lesson):
    assert lesson.blur / AU == approx(math.degrees(550e-9 / 2.4) * 3600 * PARSECS, rel=0.005)
    assert lesson.run.farthest("d", "Star") < lesson.blur


def test_transit_needs_near_edge_on_view(lesson):
    min_inclination = {}
    for name in "bc":
        two_body_run = simulate(
            [lesson.star, lesson.build(*lesson.table["bc".index(name)])], 7 * DAY
        )
        transit_run = two_body_run.at(np.linspace(0.7, 0.8, 200) * two_body_run.orbit(name).period)
        min_inclination[name] = find_threshold(
            lambda t, transit_run=transit_run: lesson.light_curve(transit_run, t).min() < 1, 80, 90
        )
    lesson.assert_figures("Planet b needs #°, and c needs #°", *min_inclination.values())
    assert (
        lesson.least_tilt == approx(min_inclination["b"], abs=0.05)
        and min_inclination["b"] < TILT_OF_B
    )
    lesson.assert_figures(
        "astronomers, #% for b", 100 * math.cos(math.radians(min_inclination["b"]))
    )
    assert lesson.lucky.mean() == approx(lesson.star.radius / (SIZES_AU["d"] * AU), rel=0.03)


def test_transits_vanish_as_inclination_falls(lesson):
    days, depths = find_transits(lesson, lesson.watched, lesson.tilt)
    is_b = depths == depths.max()
    periods = np.diff(days[is_b]).mean(), np.diff(days[~is_b]).mean()
    lesson.assert_figures("deeper, and come every # days, against # for c", *periods)
    single_transit_tilt, no_transit_tilt = lesson.read_figures(
        "At a tilt of #° only b shows, and at #°"
    )
    assert (
        find_transits(lesson, lesson.watched, single_transit_tilt)[1].tolist()
        == depths[is_b].tolist()
    )
    assert not find_transits(lesson, lesson.watched, no_transit_tilt)[1].size


def test_transit_depth_is_area_ratio(lesson):
    def read_depth_percent(earths, suns):
        return LessonText(lesson.cover(earths, suns).options["caption"]).read_figures(
            "The dip is #%"
        )

    assert read_depth_percent(10.9, 1) == approx(1, abs=0.01)
    assert read_depth_percent(10.9, 0.5) == approx(float(lesson.dip_guess), abs=0.03)
    lesson.assert_figures("The Earth dims the Sun by #%", read_depth_percent(1, 1))


def test_derived_planet_matches_published_values(lesson):
    lesson.assert_figures("that is lost | #", lesson.dip)
    lesson.assert_figures("repeats | # days", lesson.period / DAY)
    lesson.assert_figures("lesson 8 | # m/s", lesson.wobble)
    radius = lesson.radius / EARTH_RADIUS
    assert radius == approx(1.606, abs=0.086)  # Motalebi and others (2015)
    lesson.assert_figures("They give # Earth radii and # au", radius, lesson.distance / AU)
    lesson.assert_figures("which gives ~ kg/m³", lesson.density)
    lesson.assert_figures("about # times as dense as water", lesson.density / 1000)
    density, error = lesson.read_figures("discoverers found #, give or take #")
    assert lesson.density == approx(density, abs=error)
    earths, error = lesson.read_figures("discoverers gave # Earths, give or take #")
    assert lesson.found.mass / EARTH_MASS == approx(earths, abs=error)
    assert lesson.found.mass < lesson.system["b"].mass


def test_model_reproduces_measurements(lesson):
    days, depths = find_transits(lesson, lesson.model, 90)
    assert depths == approx(lesson.dip)
    assert np.diff(days) == approx(lesson.period / DAY, abs=0.003)
    radial_velocity = lesson.model["Star"].velocity[:, 1]
    assert radial_velocity.max() == approx(lesson.wobble, rel=0.001)
    assert (
        abs(radial_velocity[lesson.light_curve(lesson.model, 90) < 1]).max() < 0.1 * lesson.wobble
    )


def test_exam_question_gas_giant_density(lesson):
    mass, radius = lesson.read_figures("has a mass of # kg and a radius of # m")
    days, percent = lesson.read_figures("Every # days, a planet blocks #%")
    lesson.assert_figures(
        "a mass of # kg and a radius of # m", 1.148 * SUN_MASS, 1.146 * SUN_RADIUS
    )
    lesson.assert_figures("a planet blocks #%", 100 * (1.38 * 69_911e3 / radius) ** 2)
    lesson.assert_figures("The planet's mass is # kg", 0.714 * JUPITER_MASS)
    size = lesson.radius_from_dip(percent / 100, radius)
    lesson.assert_figures("of the star's, or # m", size)
    orbit = length(in_orbit(Body("b", 0), Body("Star", mass), period=days * DAY).position)
    lesson.assert_figures("The period is # s (1), so r is # m", days * DAY, orbit)
    volume = 4 / 3 * math.pi * size**3
    lesson.assert_figures(
        "density is about ~ kg/m³", lesson.read_figures("The planet's mass is # kg") / volume
    )


def test_light_curve_uses_star_of_its_run(lesson):
    dwarf = Body("Dwarf", 0.09 * SUN_MASS, radius=0.12 * SUN_RADIUS)
    planet = in_orbit(Body("b", EARTH_MASS, radius=EARTH_RADIUS), dwarf, period=1.5 * DAY)
    _, depths = find_transits(lesson, simulate([planet, dwarf], 1.5 * DAY, samples=1001), 90)
    assert depths.tolist() == approx([(planet.radius / dwarf.radius) ** 2])
