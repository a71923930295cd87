"""`System.field_at` and `System.potential_at`, against analytic results."""

import numpy as np
import pytest

from nbsim import Body, Gravity, NbsimError, System, length, simulate
from nbsim.constants import EARTH_MASS, EARTH_RADIUS, G

LAWS = [Gravity(power) for power in (2, 1, 0, -1, 2.5)]
LAWS += [Gravity(softening=0.3), Gravity(clamp=(0.5, 1.5)), Gravity(3, softening=0.2)]
EARTH = System([Body("Earth", EARTH_MASS, radius=EARTH_RADIUS)])


def make_random_sources(law, dimensions=3):
    rng = np.random.default_rng(dimensions)
    bodies = [
        Body(f"{n}", rng.uniform(1, 5), position, 0 * position, radius=0.3 * (n % 3), pull=pull)
        for n, pull in enumerate([1, 1, -1, 0.5, 0])
        for position in [rng.normal(size=dimensions)]
    ]
    return System(bodies, G=1.5, force=law, collisions="ignore")


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_field_is_negative_gradient_of_potential(law, dimensions):
    system = make_random_sources(law, dimensions)
    points = np.random.default_rng(1).normal(size=(300, 1, dimensions))
    offsets = 1e-6 * np.eye(dimensions)
    gradient = (
        system.potential_at(points + offsets) - system.potential_at(points - offsets)
    ) / 2e-6
    assert system.field_at(points[:, 0]) == pytest.approx(-gradient, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_field_does_no_work_along_closed_loop(law):
    angles = np.linspace(0, 2 * np.pi, 200_001)
    loop = np.column_stack([np.cos(angles), np.sin(2 * angles) + 0.3, np.sin(angles) / 2])
    work = np.vecdot(
        make_random_sources(law).field_at((loop[1:] + loop[:-1]) / 2), np.diff(loop, axis=0)
    )
    assert abs(work.sum()) < 1e-7 * np.abs(work).sum()


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_field_and_potential_match_simulated_test_particle(law):
    sources = make_random_sources(law)
    for body in sources:
        body.fixed, body.radius = True, 0
    probe = simulate(sources + Body("Probe", 0, (3, 2, 1), (0, 1, 0)), 0.3)["Probe"]
    assert probe.acceleration == pytest.approx(sources.field_at(probe.position))
    assert np.ptp(probe.speed**2 / 2 + sources.potential_at(probe.position)) < 1e-6


def make_shell(radius, mass, name):
    """Return point masses on a sphere, with Gauss-Legendre quadrature weights."""
    heights, weights = np.polynomial.legendre.leggauss(20)
    return [
        Body(f"{name} {z} {phi}", mass * weight / 80, radius * position, (0, 0, 0))
        for z, weight in zip(heights, weights, strict=True)
        for phi in np.arange(40) * np.pi / 20
        for position in [
            np.array([(1 - z * z) ** 0.5 * np.cos(phi), (1 - z * z) ** 0.5 * np.sin(phi), z])
        ]
    ]


def test_field_satisfies_shell_theorem():
    shell = System(make_shell(1, 3, "Shell"), G=1)
    assert length(shell.field_at((0.2, 0.1, -0.3))) < 1e-10
    assert shell.potential_at((0.2, 0.1, -0.3)) == pytest.approx(-3)
    assert shell.field_at((0, 3, 4)) == pytest.approx(np.array([0, -0.6, -0.8]) * 3 / 25)


def test_field_inside_body_matches_uniform_sphere():
    r = np.linspace(0, 3, 31) * EARTH_RADIUS
    points, R, mu = np.outer(r, (0.6, 0.8)), EARTH_RADIUS, G * EARTH_MASS
    enclosed_fraction = np.minimum(r / R, 1) ** 3
    assert length(EARTH.field_at(points[1:])) == pytest.approx(
        mu * enclosed_fraction[1:] / r[1:] ** 2
    )
    expected = np.where(r < R, -mu * (3 * R**2 - r**2) / (2 * R**3), -mu / np.maximum(r, R))
    assert EARTH.potential_at(points) == pytest.approx(expected)


def test_single_point_returns_one_vector_and_one_float():
    assert EARTH.field_at((EARTH_RADIUS, 0)) == pytest.approx([-9.820, 0], abs=1e-3)
    assert EARTH.field_at([0, 0, EARTH_RADIUS]) == pytest.approx([0, 0, -9.820], abs=1e-3)
    assert type(EARTH.potential_at((EARTH_RADIUS, 0))) is float
    system_3d = make_random_sources(Gravity())
    assert system_3d.field_at((1, 2)).tolist() == system_3d.field_at((1, 2, 0)).tolist()


def test_field_at_point_mass_excludes_that_mass():
    system = System([Body("A", 1), Body("B", 8, (2, 0)), Body("Dust", 0, (1, 0))], G=1)
    assert system.field_at((0, 0)).tolist() == [2, 0]
    assert system.potential_at([(0, 0), (1, 0)]).tolist() == [-np.inf, -9]


@pytest.mark.parametrize(
    "points", [7e6, "Earth", [1, 2, 3, 4], [(1, 2), (3,)], [], (np.nan, 0), None, EARTH[0]]
)
def test_field_at_rejects_invalid_points(points):
    with pytest.raises(NbsimError, match="Give its x and y"):
        EARTH.field_at(points)


def test_potential_at_rejects_user_force():
    with pytest.raises(NbsimError, match="your own force is not known"):
        EARTH.copy(force=lambda body, other: (0, 0)).potential_at((1, 0))
