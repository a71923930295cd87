"""`in_orbit`, against REBOUND and against the orbit that a run then measures."""

import math

import numpy as np
import pytest

from nbsim import Body, Gravity, NbsimError, System, in_orbit, length, simulate
from nbsim.physics.orbits import ANGLE_ELEMENTS, compute_orbit

STAR = Body("Star", 3, (0, 0, 0))
PLANET = Body("Planet", 1)
ELEMENT_NAMES = ("semi_major_axis", "eccentricity", *ANGLE_ELEMENTS)


def generate_random_elements(count=2000):
    """Ellipses and hyperbolas, of which some are circles, some flat, and some both."""
    rng = np.random.default_rng(14)
    for _ in range(count):
        e = rng.choice([0, rng.uniform(0.01, 0.99), rng.uniform(1.01, 6)])
        inclination = rng.choice([0, 180, rng.uniform(1, 179), rng.uniform(1, 179)])
        yield {
            "semi_major_axis": math.copysign(10 ** rng.uniform(-3, 12), 1 - e),
            "eccentricity": e,
            "inclination": inclination,
            "node": rng.uniform(0, 360),
            "periapsis_angle": rng.uniform(0, 360),
            "mean_anomaly": rng.uniform(0, 360) if e < 1 else rng.uniform(-700, 700),
        }


def compute_relative_error(body, position, velocity):
    return max(
        length(body.position - position) / length(position),
        length(body.velocity - velocity) / length(velocity),
    )


def test_random_elements_match_rebound():
    rebound = pytest.importorskip("rebound")
    for elements in generate_random_elements():
        a, e, *angles = elements.values()
        reference = rebound.Simulation()
        reference.add(m=STAR.mass)
        radians = dict(zip(("inc", "Omega", "omega", "M"), np.radians(angles), strict=True))
        reference.add(m=PLANET.mass, a=a, e=e, **radians)
        particle = reference.particles[1]
        assert (
            compute_relative_error(
                in_orbit(PLANET, STAR, **elements, G=1), particle.xyz, particle.vxyz
            )
            < 1e-12
        )


def test_random_elements_round_trip():
    for elements in generate_random_elements():
        planet = in_orbit(PLANET, STAR, **elements, G=1)
        orbit = compute_orbit(4, planet.position, planet.velocity)
        actual = {name: getattr(orbit, name) for name in ELEMENT_NAMES}
        assert (
            compute_relative_error(
                in_orbit(PLANET, STAR, **actual, G=1), planet.position, planet.velocity
            )
            < 1e-12
        )
        if elements["inclination"] in (0, 180):  # there is no node, so periapsis_angle includes it
            sign = 1 if elements["inclination"] == 0 else -1
            angle = elements["periapsis_angle"] + sign * elements["node"]
            elements |= {"node": 0, "periapsis_angle": angle % 360}
        if elements["eccentricity"] == 0:
            angle = elements["mean_anomaly"] + elements["periapsis_angle"]
            elements |= {"periapsis_angle": 0, "mean_anomaly": angle % 360}
        assert actual == pytest.approx(elements, rel=1e-12, abs=1e-10)


@pytest.mark.parametrize("planet_changes", [{}, {"mass": 0}, {"pull": 0}])
@pytest.mark.parametrize(
    "star_changes",
    [{}, {"velocity": (3, -1, 2)}, {"velocity": (3, -1, 2), "fixed": True}, {"pull": 2}],
)
def test_run_measures_same_elements_and_closes_after_one_period(star_changes, planet_changes):
    star = STAR.copy(position=(5, 6, 7), **star_changes)
    elements = dict(zip(("period", *ELEMENT_NAMES[1:]), (7, 0.4, 25, 310, 100, 200), strict=True))
    run = simulate([star, in_orbit(PLANET.copy(**planet_changes), star, **elements, G=2)], 7, G=2)
    orbit = run.orbit("Planet", around="Star")
    assert {name: getattr(orbit, name) for name in elements} == pytest.approx(elements)
    displacements = run["Planet"].position - run["Star"].position
    assert displacements[-1] == pytest.approx(displacements[0], abs=1e-9)


def test_massless_centre_uses_mass_of_orbiting_body():
    planet = in_orbit(PLANET, STAR.copy(mass=0), 4, G=1)
    assert planet.velocity == pytest.approx([0, 0.5, 0])


def test_system_centre_supplies_centre_of_mass_and_g():
    pair = System([Body("A", 3, (0, 0), (0, 1)), Body("B", 1, (4, 0), (0, 5))], G=25)
    planet = in_orbit(PLANET.copy(mass=0), pair, 100)
    assert [*planet.position, *planet.velocity] == pytest.approx([101, 0, 0, 3])


@pytest.mark.parametrize("inclination, dimensions", [(0, 2), (180, 2), (1, 3)])
def test_dimensions_follow_centre_unless_inclined(inclination, dimensions):
    planet = in_orbit(PLANET, Body("Flat", 1), 1, inclination=inclination, node=30)
    assert len(planet.position) == len(planet.velocity) == dimensions
    assert Body("Planet", 1) == PLANET


@pytest.mark.parametrize("e", [0, 0.5, 1 - 1e-9, 1, 1 + 1e-9, 30])
def test_zero_mean_anomaly_is_periapsis(e):
    planet = in_orbit(PLANET, STAR, periapsis=2, eccentricity=e, G=1)
    assert compute_relative_error(planet, (2, 0, 0), (0, math.sqrt(2 * (1 + e)), 0)) < 1e-14


@pytest.mark.parametrize(
    "body, around, elements, message",
    [
        (PLANET, STAR, {}, "needs one size"),
        (PLANET, STAR, {"period": 1, "semi_major_axis": 1}, "just one"),
        (PLANET, STAR, {"period": 1, "eccentricity": 9.3}, "is 9.3.*below 1.*hyperbola"),
        (PLANET, STAR, {"semi_major_axis": -1}, "above 0.*hyperbola"),
        (PLANET, STAR, {"semi_major_axis": 1, "eccentricity": 1}, "parabola.*periapsis"),
        (PLANET, STAR, {"period": 1, "node": "5"}, "node of Planet is the text"),
        (PLANET, STAR, {"period": 1, "eccentricty": 0}, "Did you mean 'eccentricity'"),
        (PLANET, "Star", {"period": 1}, "'Star' is not a Body"),
        (PLANET, PLANET, {"period": 1}, "round itself"),
        (PLANET.copy(fixed=True), STAR, {"period": 1}, "is fixed"),
        (PLANET, STAR.copy(mass=0, fixed=True), {"period": 1}, "Nothing pulls"),
    ],
)
def test_invalid_elements_raise_specific_error(body, around, elements, message):
    with pytest.raises(NbsimError, match=message):
        in_orbit(body, around, **elements)


def test_periapsis_and_apoapsis_define_orbit():
    planet = in_orbit(PLANET, STAR, periapsis=2, apoapsis=5, G=1)
    orbit = simulate([STAR, planet], 1, G=1).orbit("Planet")
    assert (orbit.periapsis, orbit.apoapsis) == pytest.approx((2, 5))
    for invalid_elements in (
        {"period": 3},
        {"periapsis": 6},
        {"periapsis": 2, "eccentricity": 0.1},
    ):
        with pytest.raises(NbsimError, match="apoapsis of Planet"):
            in_orbit(PLANET, STAR, apoapsis=5, G=1, **invalid_elements)


def test_distance_in_au_is_rejected():
    with pytest.raises(NbsimError, match="1.5 . AU"):
        simulate([sun := Body("Sun", 2e30), in_orbit(PLANET, sun, 1.52)], 1)


@pytest.mark.parametrize("mean_anomaly", [-700, -30, 0.01, 45, 5000])
def test_parabola_reaches_periapsis_at_barkers_time(mean_anomaly):
    star = STAR.copy(fixed=True)
    elements = {"periapsis": 2, "eccentricity": 1, "inclination": 30, "node": 40}
    first, last = (
        in_orbit(PLANET, star, **elements, mean_anomaly=anomaly, G=1)
        for anomaly in sorted([0, mean_anomaly])
    )
    duration = abs(math.radians(mean_anomaly)) * math.sqrt(2 * 2**3 / star.mass)
    path = simulate([star, first], duration, G=1)["Planet"]
    assert compute_relative_error(last, path.position[-1], path.velocity[-1]) < 1e-10
    planet = last if mean_anomaly > 0 else first
    orbit = compute_orbit(star.mass, planet.position, planet.velocity)
    assert (orbit.eccentricity, orbit.bound) == (1, False)
    assert (orbit.periapsis, orbit.mean_anomaly) == pytest.approx((2, mean_anomaly))


@pytest.mark.parametrize(
    "force",
    [Gravity(softening=1.5), Gravity(power=1), Gravity(2.5, softening=1), Gravity(clamp=(0.5, 1))],
)
@pytest.mark.parametrize("fixed", [False, True])
def test_circle_follows_force_law_of_system(force, fixed):
    system = System([STAR.copy(fixed=fixed)], G=2, force=force)
    run = simulate(system + [in_orbit(PLANET, system, 2, mean_anomaly=50)], 20)
    assert run.distance("Planet", "Star") == pytest.approx(2, rel=1e-8)


@pytest.mark.parametrize(
    "force, elements",
    [
        (Gravity(softening=1), {"periapsis": 2, "apoapsis": 3}),
        (Gravity(power=1), {"period": 5}),
        (lambda body, other: (0, 0, 0), {"semi_major_axis": 2}),
    ],
)
def test_keplers_laws_are_rejected_under_other_force(force, elements):
    with pytest.raises(NbsimError, match="not Newton's law"):
        in_orbit(PLANET, System([STAR], G=1, force=force), **elements)


def test_only_start_inside_central_body_is_rejected():
    star = STAR.copy(radius=2)
    with pytest.raises(NbsimError, match="start inside Star: 1 from its centre.*altitude"):
        in_orbit(PLANET, star, periapsis=1, apoapsis=5, G=1)
    falling = in_orbit(PLANET, star, periapsis=1, apoapsis=5, mean_anomaly=180, G=1)
    skimming = in_orbit(PLANET, star, 2, mean_anomaly=33, G=1)
    assert length([falling.position, skimming.position]) == pytest.approx([5, 2])
