"""`Run.verdict` and `Run.summary`, including cases where the final state alone is misleading."""

import numpy as np
import pytest

from nbsim import Body, Burn, Gravity, System, in_orbit, length, simulate, systems
from nbsim.constants import (
    AU,
    DAY,
    EARTH_MASS,
    EARTH_RADIUS,
    HOUR,
    KM,
    SUN_MASS,
    YEAR,
    G,
)
from support.random_systems import simulate_launch

SUN = Body("Sun", SUN_MASS)
EARTH = in_orbit(Body("Earth", EARTH_MASS, radius=EARTH_RADIUS), SUN, AU)


def test_unbound_equal_masses_all_escape():
    directions = np.exp(2j * np.pi * np.arange(3) / 3)
    suns = [
        Body(
            name, SUN_MASS, AU * np.array([z.real, z.imag]), 100 * KM * np.array([-z.imag, z.real])
        )
        for name, z in zip("ABC", directions, strict=True)
    ]
    for duration in (HOUR, YEAR, 100 * YEAR):
        assert simulate(suns, duration).summary == "A, B and C escape"


def test_planets_without_primary_escape():
    assert simulate(systems.inner_planets()[1:]).summary == "Mercury, Venus, Earth and Mars escape"


def test_collision_is_predicted_for_unbound_asteroid():
    rock = Body("Rock", 1e9, EARTH.position - (0, 2e9), EARTH.velocity + (0, 20 * KM))
    predicted, recorded = (
        simulate([SUN, EARTH, rock], time).verdict("Rock") for time in (HOUR, 2 * DAY)
    )
    assert str(predicted) == "Rock will hit Earth after 27.6 hours"
    assert str(recorded) == "Rock hits Earth after 27.6 hours"
    assert "hits Earth after 27.6 hours" in simulate([SUN, EARTH, rock], 2 * DAY).summary


@pytest.mark.parametrize("law", [Gravity(1), Gravity(0.5), Gravity(-1), Gravity(clamp=(0.1, 1e9))])
@pytest.mark.parametrize("speed", [3, 30, 1e4])
@pytest.mark.parametrize("count", [2, 3])
def test_no_escape_from_unbounded_potential(law, speed, count):
    bodies = [Body("Star", 1), Body("Fast", 1e-3, (1, 0), (0, speed)), Body("Third", 0.1, (0, 2))]
    run = simulate(bodies[:count], 1, G=1, force=law, collisions="ignore")
    assert run.verdict("Fast").kind != "escapes"


@pytest.mark.parametrize("G", [0, G])
def test_bounce_is_not_reported_as_crash(G):
    balls = [Body(name, 1, (2.01 * k, 0), radius=1) for k, name in enumerate("ABCD")]
    balls[0].position, balls[0].velocity = (-3, 0), (1, 0)
    run = simulate(balls, 10, G=G, collisions="bounce")
    assert run.summary == "A, B, C and D bounce"
    assert run.verdict("D").kind == "bounces"


def test_extra_force_disables_prediction():
    fixed_earth = EARTH.copy(position=(0, 0), velocity=(0, 0), fixed=True)
    diver = Body("Diver", 80, (0, EARTH_RADIUS + 4 * KM))

    def compute_drag(body, time):
        return -0.25 * length(body.velocity) * body.velocity

    assert (
        simulate([fixed_earth, diver], 30, extra_force=compute_drag).summary
        == "Diver ends 6,370 km from the centre of Earth"
    )
    assert (
        simulate([fixed_earth, diver], 99, extra_force=compute_drag).summary
        == "Diver hits Earth after 75.3 s"
    )


def test_outward_spiral_has_no_period():
    def compute_thrust(body, time):
        return 1e-4 * body.mass * body.velocity / length(body.velocity)

    run = simulate([SUN.copy(fixed=True), EARTH], 4 * YEAR, extra_force=compute_thrust)
    assert run.summary == f"Earth ends {run.distance('Earth', 'Sun')[-1] / AU:.3g} au from the Sun"


@pytest.mark.parametrize("days", [30, 100, 365])
def test_probe_near_l2_is_not_given_osculating_period(days):
    probe = Body("Probe", 1000, EARTH.position * 1.01, EARTH.velocity * 1.01)
    text = simulate([SUN, EARTH, probe], days * DAY).verdict("Probe").text
    assert text == "orbits every 365 days" or "every" not in text


def test_burn_after_end_disables_prediction():
    bodies = [SUN, EARTH.copy(velocity=(0, 50 * KM))]
    assert simulate(bodies, DAY).verdict("Earth").kind == "escapes"
    assert (
        simulate(bodies, DAY, burns=[Burn("Earth", YEAR, -2e4)]).verdict("Earth").kind == "wanders"
    )


def test_summary_at_reports_only_past_collisions():
    system_at_rest = System([body.copy(velocity=(0, 0)) for body in systems.planets_in_a_row()[:3]])
    run = simulate(system_at_rest, 30 * DAY)
    assert run.summary_at(0) == run.summary_at(15 * DAY) == ""
    assert run.summary_at(20 * DAY) == "Mercury hits the Sun after 15.5 days"
    assert (
        run.summary_at(30 * DAY) == "Mercury hits the Sun after 15.5 days; Venus will hit the Sun"
    )


def test_solar_system_periods_match_known_values():
    run = simulate(systems.solar_system(), YEAR)
    periods = {name: run.verdict(name).text for name in ("Mercury", "Moon", "Jupiter", "Neptune")}
    assert [text.removeprefix("orbits every ") for text in periods.values()] == [
        "88 days",
        "27.3 days",
        "11.9 years",
        "165 years",
    ]


@pytest.mark.parametrize("power", [3, 4])
def test_unstable_circular_orbit_is_reported_as_orbit(power):
    pair = [Body("S", 1, fixed=True), Body("P", 1e-3, (1, 0), (0, 1))]
    assert simulate(pair, 5, G=1, force=Gravity(power)).summary == "P orbits S"


def test_verdict_names_new_primary_of_escaped_moon():
    moon = in_orbit(Body("Moon", 1e18), EARTH, 9e8)
    run = simulate([SUN, EARTH.copy(radius=0), moon], 3 * YEAR)
    assert run.verdict("Moon").text.startswith("now orbits the Sun")
    assert run.verdict("Earth").text == "orbits every 365 days"


@pytest.mark.parametrize(
    ("speed", "duration", "kind", "text"),
    [
        (0, YEAR, "crashes", "hits the Sun after 64.6 days"),
        (2, DAY, "crashes", "will hit the Sun"),
        (3, YEAR, "orbits", "orbits every 130 days"),
        (29.785, DAY, "orbits", "orbits every 365 days"),
        (42.1, YEAR, "orbits", "orbits every 10,500 years"),
        (42.2, DAY, "escapes", "escapes"),
        (30_000, YEAR, "escapes", "escapes"),
    ],
)
def test_two_body_verdict_depends_on_launch_speed(speed, duration, kind, text):
    run = simulate_launch(speed, duration)
    assert run.verdict("Planet") == ("Planet", kind, text)
    assert run.summary == f"Planet {text}"


@pytest.mark.parametrize(
    ("options", "speed", "kind"),
    [
        ({"G": -1}, 0.1, "escapes"),
        ({"G": 0}, 1, "escapes"),
        ({"force": Gravity(1)}, 3, "orbits"),
        ({"force": Gravity(clamp=(0.1, 2))}, 3, "orbits"),
        ({"force": Gravity(3)}, 0.99, "crashes"),
        ({"force": Gravity(3)}, 1.01, "escapes"),
    ],
)
def test_verdict_depends_on_force_law(options, speed, kind):
    bodies = [Body("Star", 1, fixed=True), Body("Planet", 0, (1, 0), (0, speed))]
    assert simulate(bodies, 0.1, **{"G": 1} | options).verdict("Planet").kind == kind


def test_verdicts_of_many_body_presets():
    moon_run = simulate(systems.sun_earth_moon())
    assert [moon_run.primary(name) for name in moon_run.names] == [None, "Sun", "Earth"]
    assert simulate(systems.inner_planets()).summary == "Mercury, Venus, Earth and Mars orbit"
    assert simulate(systems.binary_with_planet()).verdict("Planet").kind == "orbits"
    assert simulate(systems.pythagorean(), 100).summary == "Mass 3 escapes; Mass 4 and Mass 5 orbit"
    for duration in np.linspace(1, 7, 25):
        figure_eight_run = simulate(systems.figure_eight(), duration)
        assert figure_eight_run.summary == "A, B and C pull each other about"


def make_encounter(radius, angular_momentum, radial_speed):
    """Return a fixed unit mass, and a test particle at `radius` with this motion."""
    velocity = radial_speed, angular_momentum / radius
    return [Body("Star", 1, radius=0.3, fixed=True), Body("Rock", 0, (radius, 0), velocity)]


def test_narrow_centrifugal_barrier_prevents_collision():
    radius, energy = 3.7, 0.165  # the barrier's maximum is 1/6, at r = 1
    radial_speed = -np.sqrt(2 * energy - 1 / radius**2 + 2 / (3 * radius**3))
    bodies = make_encounter(radius, 1, radial_speed)
    for duration in (0.01, 100):
        assert simulate(bodies, duration, G=1, force=Gravity(4)).verdict("Rock").kind == "escapes"


@pytest.mark.parametrize("softening", [0, 0.1])
@pytest.mark.parametrize("is_inside", [False, True])
def test_verdict_near_barrier_maximum_agrees_with_long_run(softening, is_inside):
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(20):
        power, h = rng.uniform(3.5, 6), rng.uniform(0.9, 1.1)
        r = np.geomspace(0.4, 20, 100_000)
        potential = h**2 / (2 * r**2) - np.hypot(r, softening) ** (1 - power) / (power - 1)
        peak = potential.argmax()
        energy = potential[peak] * (1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-6, -2))
        row = r.searchsorted(r[peak] * (rng.uniform(0.7, 0.85) if is_inside else rng.uniform(2, 5)))
        radial_speed = np.sqrt(2 * (energy - potential[row])) * (1 if is_inside else -1)
        bodies = make_encounter(r[row], h, radial_speed)
        short_run, long_run = (
            simulate(bodies, duration, G=1, force=Gravity(power, softening))
            for duration in (0.001, 500)
        )
        expected = "crashes" if long_run.events else "escapes"
        assert long_run.events or long_run.distance("Rock", "Star")[-1] > 50
        assert short_run.verdict("Rock").kind == expected
        kinds.add(expected)
    assert kinds == {"crashes", "escapes"}
