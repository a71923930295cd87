"""`Run.get_orbits`, against REBOUND and against `Run.orbit`."""

import dataclasses
import math

import numpy as np
import pytest
from pytest import approx

from nbsim import Body, Gravity, NbsimError, System, in_orbit, simulate
from nbsim.constants import AU, PARSEC
from nbsim.physics.orbits import ANGLE_ELEMENTS
from support.random_systems import generate_random_system

SEED_COUNT = 28
STAR = Body("Star", 1, radius=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_elements_match_rebound_at_each_time(seed):
    rebound = pytest.importorskip("rebound")
    rng = np.random.default_rng(seed)
    bodies = [
        Body(f"Body {k}", rng.choice([0, 1e-4]), rng.normal(0, 5, 3), rng.normal(0, 0.3, 3))
        for k in range(100)
    ]
    run = simulate([STAR, *bodies], 2, G=1, collisions="ignore", samples=3)
    orbits = run.get_orbits(around="Star")
    assert orbits.period.shape == (3, 101) and 0.2 < orbits.bound.mean() < 0.8
    for row in range(3):
        reference = rebound.Simulation()
        for mass, x, v in zip(
            run.masses[row], run.positions[row], run.velocities[row], strict=True
        ):
            reference.add(m=mass, x=x[0], y=x[1], z=x[2], vx=v[0], vy=v[1], vz=v[2])
        for index, expected in enumerate(reference.orbits(primary=reference.particles[0]), 1):
            actual = {name: values[row, index] for name, values in vars(orbits).items()}
            a, e = expected.a, expected.e
            assert actual["semi_major_axis"] == approx(a, rel=1e-9)
            assert actual["periapsis"] == approx(a * (1 - e), rel=1e-9)
            assert actual["eccentricity"] == approx(e, rel=1e-9)
            vector = [getattr(expected.evec, axis) for axis in "xyz"]
            assert actual["eccentricity_vector"] == approx(vector, abs=1e-9)
            assert actual["bound"] == (e < 1)
            assert (actual["period"], actual["apoapsis"]) == approx(
                (expected.P, a * (1 + e)) if e < 1 else (math.inf, math.inf), rel=1e-9
            )
            angles = expected.inc, expected.Omega, expected.omega, expected.M
            for name, radians in zip(ANGLE_ELEMENTS, angles, strict=True):
                assert abs(math.remainder(actual[name] - math.degrees(radians), 360)) < 1e-6


def assert_matches_single_orbits(run, around, time):
    """Assert that each body has the elements that `Run.orbit` gives, or NaN if that raises."""
    orbits = run.get_orbits(around, at=time)
    for index, name in enumerate(run.names):
        actual = {key: values[index] for key, values in vars(orbits).items()}
        try:
            expected = run.orbit(name, around, at=time)
        except NbsimError:
            assert not actual.pop("bound")
            assert all(np.isnan(value).all() for value in actual.values())
            continue
        for key, value in dataclasses.asdict(expected).items():
            assert actual[key] == approx(value, rel=1e-5, abs=1e-6), (name, key)
        if expected.bound:
            assert orbits.empty_focus[index] == approx(expected.empty_focus, rel=1e-5, abs=1e-6)
        else:
            assert np.isnan(orbits.empty_focus[index]).all()


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_elements_match_single_orbits(seed):
    run = simulate(generate_random_system(seed), samples=3)
    assert_matches_single_orbits(run, None, 0)
    for around in (*run.names, "centre of mass"):
        assert_matches_single_orbits(run, around, run.duration)
    for around in (None, run.names[0], "centre of mass"):
        rows = [run.get_orbits(around, at=time).periapsis for time in run.times]
        moving_run = run.seen_from(run.names[-1])
        assert moving_run.get_orbits(around).periapsis == approx(
            np.array(rows), rel=1e-5, nan_ok=True
        )


def test_absorbed_body_has_no_orbit_and_is_no_centre():
    planet = in_orbit(Body("Planet", 0.1), STAR, 30, G=1)
    run = simulate([STAR, Body("Rock", 0.5, (1, 0)), planet], 2, G=1, samples=2)
    assert np.isnan(run.get_orbits("Star").periapsis).tolist() == [[1, 0, 0], [1, 1, 0]]
    assert np.isnan(run.get_orbits("Rock").periapsis).tolist() == [[0, 1, 0], [1, 1, 1]]
    for around in run.names:
        assert_matches_single_orbits(run, around, 2)


def test_massless_bodies_have_no_orbits():
    run = simulate([Body("A", 0), Body("B", 0, (1, 0))], 1, G=1)
    for around in (None, "A", "centre of mass"):
        assert_matches_single_orbits(run, around, 1)


def test_softening_removes_only_orbits_that_it_changes():
    planets = [in_orbit(Body(f"Planet {a}", 0), STAR, a, G=1) for a in (0.2, 5)]
    run = simulate(System([STAR, *planets], G=1, force=Gravity(softening=0.05)), 0.1)
    assert run.get_orbits(at=0).semi_major_axis == approx([np.nan, np.nan, 5], nan_ok=True)


def test_invalid_arguments_and_other_force_laws_are_rejected():
    bodies = [STAR, Body("Planet", 0, (1, 0), (0, 1))]
    with pytest.raises(NbsimError, match="Did you mean 'Star'"):
        simulate(bodies, 1, G=1).get_orbits("Stra")
    with pytest.raises(NbsimError, match="outside this run"):
        simulate(bodies, 1, G=1).get_orbits(at=2)
    with pytest.raises(NbsimError, match="inverse-square"):
        simulate(bodies, 1, G=1, force=Gravity(power=1)).get_orbits()


def test_accelerations_follow_chain_of_mergers():
    bodies = [Body("A", 1, radius=0.2), Body("B", 0.1, (0.5, 0)), Body("C", 3, (0, 3), radius=0.2)]
    run = simulate([*bodies, Body("D", 1, (40, 0))], 5, G=1, samples=21)
    assert [event.bodies for event in run.events] == [("A", "B"), ("C", "A")]
    is_coincident = (run.positions[:, :, None] == run.positions[:, None]).all(axis=-1)
    is_equal = (run.accelerations[:, :, None] == run.accelerations[:, None]).all(axis=-1)
    assert (is_equal == is_coincident).all() and run.accelerations.any(axis=-1).all()


def test_parsec_is_distance_of_one_arcsecond_parallax():
    assert math.degrees(AU / PARSEC) * 3600 == approx(1, rel=1e-14)
