"""The figures in the text and teacher's notes of lesson 17 match its runs."""

import math

import numpy as np
from pytest import approx

from figures import find_threshold, make_lesson_fixture
from nbsim import Body, Burn, in_orbit, length, simulate
from nbsim.constants import AU, DAY, HOUR, KM, MINUTE, SUN_MASS, YEAR, G

lesson = make_lesson_fixture("17_missions")


def test_single_burn_raises_apoapsis(lesson):
    (burn,) = lesson.one_burn.system.burns
    lesson.assert_figures("makes the ship # m/s faster", burn.forward)
    orbit = lesson.one_burn.orbit("Ship", at=2 * HOUR)
    assert orbit.periapsis == approx(lesson.LOW) and orbit.apoapsis < lesson.HIGH
    assert burn.time + orbit.period < lesson.one_burn.duration


def test_hohmann_transfer_reaches_geostationary_orbit(lesson):
    run, (first, second) = lesson.lifted, lesson.both
    transfer_orbit, final_orbit = (
        run.orbit("Ship", at=time) for time in (first.time + HOUR, run.duration)
    )
    assert (final_orbit.periapsis, final_orbit.apoapsis, final_orbit.period) == approx(
        [42_164e3, 42_164e3, 86_164], 1e-5
    )
    figures = first.forward, second.forward, transfer_orbit.period / 2 / HOUR
    lesson.assert_figures("The burns are # and # m/s, and the coast takes # hours", *figures)
    assert run["Ship"].speed[-1] < length(lesson.ship.velocity)


def test_early_second_burn_gives_smaller_circle(lesson):
    hours, forward, outward = lesson.read_figures(
        "one at # hours needs # m/s forward and # m/s outward"
    )
    burns = [Burn("Ship", 0, lesson.first), Burn("Ship", hours * HOUR, forward, outward)]
    orbit = simulate([lesson.earth, lesson.ship], DAY, burns=burns).orbit("Ship", at=DAY)
    assert orbit.eccentricity < 0.002 and orbit.apoapsis < 0.98 * lesson.HIGH


def test_only_prograde_burn_reaches_mars_orbit(lesson):
    prograde_run, radial_run = lesson.forward, lesson.aimed
    lesson.assert_figures("that of Mars at # au", prograde_run.farthest("Probe", "Sun") / AU)
    lesson.assert_figures(
        "gets only # au from the Sun", radial_run.orbit("Probe", at=DAY).apoapsis / AU
    )
    lesson.assert_figures("the Earth's # km/s sideways", prograde_run["Earth"].speed[0] / KM)
    lesson.assert_figures(
        "add # km/s to # km/s", lesson.leave / KM, prograde_run["Earth"].speed[0] / KM
    )
    assert prograde_run.nearest("Probe", "Mars") > 0.3 * AU


def test_mars_rendezvous(lesson):
    run, (first, second) = lesson.voyage, lesson.out_and_stay
    assert [event.kind for event in run.events] == ["burn", "burn"]
    assert run.distance("Probe", "Mars")[run.times >= second.time].max() < KM
    figures = first.forward, second.forward, run.orbit("Probe", at=DAY).period / 2 / DAY
    lesson.assert_figures("the burns are # and # m/s, and the trip takes # days", *figures)
    x, y = run["Mars"].position[0]
    lesson.assert_figures("Mars must be #° ahead", math.degrees(math.atan2(y, x)))


def test_launch_windows(lesson):
    def measure_miss_distance(day):
        return lesson.window(day).run.distance("Probe", "Mars")[-1]

    days = lesson.read_figures("The windows are on days # and #")
    for day in days:
        assert measure_miss_distance(day) < min(
            measure_miss_distance(day - 1), measure_miss_distance(day + 1), 1e6 * KM
        )
        captions = [lesson.window(day + day_offset).options["caption"] for day_offset in (-2, 0, 2)]
        assert ["You meet it" in caption for caption in captions] == [False, True, False]
    earth, mars = (lesson.waiting.orbit(name).period / DAY for name in ("Earth", "Mars"))
    for synodic_period in days[1] - days[0], 1 / (1 / earth - 1 / mars):
        lesson.assert_figures("which are # days apart", synodic_period)
    lead_angle = lesson.read_figures("Mars is #° ahead of the Earth on day 0")
    assert lesson.window().options["caption"].startswith(f"Mars starts {lead_angle:.0f}° ahead")


def test_retrograde_burn_catches_station(lesson):
    run = lesson.chase().run
    separation = run.distance("Ship", "Station")
    lesson.assert_figures("about ~ km ahead of you", separation[0] / KM)
    lesson.assert_figures("towards it, by # m/s", run.system.burns[0].forward)
    lesson.assert_figures(
        "gains for only about # minutes", run.nearest("Ship", "Station").time / MINUTE
    )
    lesson.assert_figures("and by only # km", (separation[0] - separation.min()) / KM)
    assert separation[-1] > 1.5 * separation[0]
    rendezvous_run = lesson.chase(lesson.read_figures("A burn of # m/s closes the gap")).run
    assert rendezvous_run.distance("Ship", "Station")[-1] < KM and len(rendezvous_run.events) == 1
    assert rendezvous_run.farthest("Ship", "Earth") == approx(lesson.LOW)


def test_telescope_at_null_point_falls_to_earth(lesson):
    run = lesson.no_pull
    lesson.assert_figures("About ~ km from us", run.distance("Telescope", "Earth")[0] / KM)
    assert length(run["Telescope"].acceleration[0]) < 1e-12
    assert [event.bodies for event in run.events] == [("Earth", "Telescope")]


def test_lagrange_point_distances(lesson):
    def is_drifting_away(d, side):
        run = simulate(lesson.parked(side * d), 10 * DAY)
        return run.distance("Telescope", "Earth")[-1] > d

    l1, l2 = (
        find_threshold(lambda d, s=side: is_drifting_away(d, s), 1.4e9, 1.6e9) for side in (-1, 1)
    )
    lesson.assert_figures(
        "L1 is # million km from the Earth, and L2 is # million km", l1 / 1e9, l2 / 1e9
    )
    assert lesson.places_km == approx((l1 / KM, l2 / KM), abs=1000)
    assert approx(l2, abs=200 * KM) == lesson.L2
    for distance in l1, l2:
        lesson.assert_figures("nearly # times as far", distance / lesson.cancel)


def test_station_keeping_intervals_and_costs(lesson):
    distances = length(lesson.coasting.at(np.array([0, 60, 90]) * DAY)["Telescope"].position)
    errors = distances - AU - lesson.L2
    lesson.assert_figures("Ours is # km too far out", errors[0] / KM)
    lesson.assert_figures("doubles about every # days", 30 / math.log2(errors[2] / errors[1]))

    def measure_drift(days):
        return np.ptp(lesson.hold(days).run.distance("Telescope", "Earth"))

    def sum_delta_v(days):
        return sum(abs(burn.outward) for burn in lesson.hold(days).run.system.burns)

    stable_days, unstable_days = lesson.read_figures(
        "a wait of # days holds the telescope, and # days does not"
    )
    assert measure_drift(stable_days) < 5000 * KM and measure_drift(unstable_days) > 100_000 * KM
    assert np.ptp(lesson.hold().run.distance("Telescope", "Earth")) > 100_000 * KM
    for template in (
        "A burn every # days costs # m/s",
        "one every # days costs # m/s",
        "A wait of # days costs # m/s",
    ):
        days, _ = lesson.read_figures(template)
        lesson.assert_figures(template, days, sum_delta_v(days))
    burns = {days: lesson.hold(days).run.system.burns for days in (10, 20, 30)}
    lesson.assert_figures("Why do # burns need less fuel than #?", len(burns[20]), len(burns[30]))
    assert (
        burns[10][1].outward > 0.7 * (sum_delta_v(10) - sum_delta_v(20)) > 0
    )  # the first correction


def test_exam_question_jupiter_transfer(lesson):
    assert_figures = lesson.assert_figures
    mass, inner_radius = lesson.read_figures("A # kg probe circles the Sun at # m")
    outer_radius, years = lesson.read_figures("orbit, at # m. Jupiter's period is # years")
    assert_figures("For the Sun, GM = # N", G * SUN_MASS)
    sun = Body("Sun", lesson.read_figures("For the Sun, GM = # N") / G, fixed=True)
    probe = in_orbit(Body("Probe", mass), sun, inner_radius)
    burn = Burn("Probe", DAY, forward=lesson.transfer(sun.mass, inner_radius, outer_radius)[0])
    run = simulate([sun, probe], 2 * DAY, burns=[burn])
    orbit, (before, after) = run.orbit("Probe", at=2 * DAY), run["Probe"].energy[[0, -1]]
    assert_figures("The ellipse has a = # m", orbit.semi_major_axis)
    assert_figures("rises from # J to # J (1), a gain of # J", before, after, after - before)
    assert_figures("a^3/GM} = # s", orbit.period)
    transfer_years = orbit.period / 2 / YEAR
    assert_figures("the trip takes about # years", transfer_years)
    assert_figures("half of that, which is # years", transfer_years)
    assert_figures("Jupiter moves through #°", 360 * transfer_years / years)
    assert_figures("so it must be #° ahead", lesson.head_start(transfer_years, years))
