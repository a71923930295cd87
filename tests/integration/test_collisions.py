"""Collision detection and response, between bodies and with walls."""

import numpy as np
import pytest

from nbsim import Body, Gravity, NbsimError, length, simulate
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, SUN_MASS, YEAR, G

parametrize_methods = pytest.mark.parametrize(
    "method_options",
    [{}, *({"method": name, "dt": 0.3} for name in ("euler", "euler_cromer", "leapfrog", "rk4"))],
    ids=lambda options: options.get("method", "accurate"),
)


def make_balls():
    return [
        Body("Light", 1, (-5, 0), (3, 0), radius=1),
        Body("Heavy", 3, (5, 0), (-1, 0), radius=1),
    ]


@parametrize_methods
def test_merge_conserves_mass_momentum_and_volume(method_options):
    run = simulate(make_balls(), 5, G=0, **method_options)
    [(time, kind, bodies)] = run.events
    assert (time, kind, bodies) == (pytest.approx(2), "merge", ("Heavy", "Light"))
    assert run.masses[-1].tolist() == [0, 4]
    assert run.present[-1].tolist() == [False, True]
    assert run.radii[-1, 1] == pytest.approx(2 ** (1 / 3))
    assert np.abs(run.momentum).max() < 1e-14
    assert np.abs(run.centre_of_mass - (2.5, 0)).max() < 1e-13
    assert (run.positions[-1, 0] == run.positions[-1, 1]).all()
    assert (np.diff(run.times) > 0).all()


@parametrize_methods
def test_bounce_is_elastic(method_options):
    run = simulate(make_balls(), 5, G=0, collisions="bounce", **method_options)
    assert [event.kind for event in run.events] == ["bounce"]
    assert run.velocities[-1, :, 0] == pytest.approx([-3, 1])
    assert run.positions[-1, :, 0] == pytest.approx([-8, 6])


@parametrize_methods
def test_ignored_collisions_pass_through(method_options):
    run = simulate(make_balls(), 5, G=0, collisions="ignore", **method_options)
    assert not run.events
    assert run.positions[-1, :, 0] == pytest.approx([10, 0], abs=1e-12)


@parametrize_methods
@pytest.mark.parametrize(("impact_parameter", "event_count"), [(0.999e-3, 1), (1.001e-3, 0)])
def test_fast_body_does_not_tunnel_through_target(method_options, impact_parameter, event_count):
    bodies = [
        Body("Target", 1e-9, radius=1e-3),
        Body("Bullet", 0, (-1234.5, impact_parameter), (1e5, 0)),
    ]
    assert len(simulate(bodies, 3, G=1, **method_options).events) == event_count


@pytest.mark.parametrize(("radius", "event_count"), [(0.100001, 1), (0.099999, 0)])
def test_grazing_contact_is_detected_on_curved_path(radius, event_count):
    speed = (2 * 0.1 / 1.1) ** 0.5  # from 1, down to 0.1
    bodies = [Body("Star", 1, radius=radius, fixed=True), Body("Comet", 0, (1, 0), (0, speed))]
    assert len(simulate(bodies, 10, G=1).events) == event_count


def test_fixed_body_survives_merge_with_heavier_body():
    light, heavy = make_balls()
    run = simulate([light.copy(fixed=True), heavy], 20, G=0)
    assert run.events[0].bodies == ("Light", "Heavy")
    assert (run["Light"].position == light.position).all()


def make_radial_infall(offset=0):
    position = offset + AU * np.array([0.6, 0.8])
    return [Body("Sun", SUN_MASS, (offset, offset)), Body("Rock", 1, position)]


@pytest.mark.parametrize("offset", [0, 3.3 * AU])
def test_point_masses_collide_head_on(offset):
    run = simulate(make_radial_infall(offset), YEAR)
    assert run.events[0].time == pytest.approx(
        np.pi * (AU**3 / (8 * G * SUN_MASS)) ** 0.5, rel=1e-10
    )
    energy_before_merge = run.energy[run.present[:, 1]]
    assert np.abs(energy_before_merge / energy_before_merge[0] - 1).max() < 1e-3


def test_point_masses_collide_under_fixed_step_method():
    run = simulate(make_radial_infall(), YEAR, method="euler_cromer", dt=DAY)
    assert str(run.verdict("Rock")) == "Rock hits the Sun after 64.1 days"
    assert run.spoiled is None


def test_ignored_collision_at_singularity_raises():
    with pytest.raises(NbsimError, match="Rock reaches the very centre of the Sun after 64.6 days"):
        simulate(make_radial_infall(), YEAR, collisions="ignore")


@pytest.mark.parametrize("force", [Gravity(softening=0.1), Gravity(clamp=(0.1, 5))], ids=repr)
def test_softened_point_masses_pass_through(force):
    run = simulate([Body("A", 1, (-1, 0)), Body("B", 1, (1, 0))], 20, G=1, force=force)
    assert not run.events
    assert run["A"].position[:, 0].max() == pytest.approx(1, abs=1e-3)


def test_overlapping_bodies_merge_at_time_zero():
    run = simulate([Body("Big", 5, radius=2), Body("Small", 1, (1, 0), (9, 0))], 1, G=1)
    assert run.verdict("Small").text == "hits Big at the start"
    assert run.velocities[-1, 0] == pytest.approx([1.5, 0])


@pytest.mark.parametrize(
    ("velocity", "landing_time"), [((100, 0), 20.6), ((0, 8000), None), ((0, 0), 0)]
)
def test_surface_launch_lands_at_expected_time(velocity, landing_time):
    earth = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
    run = simulate([earth, Body("Ball", 1, (EARTH_RADIUS, 0), velocity)], 3000)
    assert [event.time for event in run.events] == pytest.approx(
        [] if landing_time is None else [landing_time], abs=0.3
    )


@parametrize_methods
def test_repeated_merges_conserve_mass_and_momentum(method_options):
    rng = np.random.default_rng(1)
    bodies = [
        Body(f"{k}", 1, rng.normal(size=2), rng.normal(size=2), radius=0.1) for k in range(60)
    ]
    run = simulate(bodies, 3, G=0.1, **method_options)
    assert len(run.events) == 60 - run.present[-1].sum() > 30
    assert run.masses.sum(axis=1) == pytest.approx(60)
    assert np.ptp(run.momentum, axis=0).max() < 1e-10


@parametrize_methods
def test_walls_reflect_path(method_options):
    ball = Body("Ball", 1, (5, 5), (7, -3), radius=1)
    run = simulate([ball], 10, G=1, walls=(0, 10, 0, 10), **method_options)
    unfolded = (4 + run.times[:, None] * ball.velocity) % 16
    assert run["Ball"].position == pytest.approx(1 + np.minimum(unfolded, 16 - unfolded))
    assert {event.kind for event in run.events} == {"wall"}


def test_hard_sphere_gas_conserves_energy_without_overlap():
    rng = np.random.default_rng(2)
    bodies = [Body(f"{k}", 1 + k, (1 + k, 5), rng.normal(size=2), radius=0.4) for k in range(8)]
    run = simulate(bodies, 30, G=0.05, collisions="bounce", walls=(0, 10, 0, 10))
    assert len(run.events) > 50
    assert np.ptp(run.energy) < 1e-9
    distances = length(run.positions[:, :, None] - run.positions[:, None]) + np.eye(8)
    assert distances.min() > 0.8 - 1e-9


def test_resting_contact_raises_bounce_limit():
    bodies = [Body("Earth", 1, radius=1, fixed=True), Body("Ball", 1, (1, 0))]
    with pytest.raises(NbsimError, match="Start with a gap"):
        simulate(bodies, 10, G=1, collisions="bounce")


@pytest.mark.parametrize("separation", [0.01, 100])
def test_core_radius_is_independent_of_distant_body(separation):
    station = Body("Station", 4e5, (AU, 0), (0, 3e4))
    astronaut = station.copy(
        name="Astronaut", mass=80, position=(AU + separation, 0), velocity=(1, 3e4)
    )
    assert not simulate([Body("Sun", SUN_MASS), station, astronaut], 60).events


@pytest.mark.parametrize(("mass", "bounce_count"), [(1e4, 314), (1e6, 3141)])
def test_colliding_blocks_count_digits_of_pi(mass, bounce_count):
    blocks = [Body("Small", 1, (3, 5), radius=1), Body("Big", mass, (7, 5), (-1, 0), radius=1)]
    run = simulate(blocks, 1e4, G=0, collisions="bounce", walls=(0, 1e5, 0, 10))
    assert len(run.events) == bounce_count


@parametrize_methods
@pytest.mark.parametrize("seed", range(5))
def test_merged_body_stays_inside_walls(method_options, seed):
    rng = np.random.default_rng(seed)
    bodies = [Body(f"{k}", 1, (1 + 2.1 * k, 1), rng.normal(size=2), radius=1) for k in range(4)]
    run = simulate(bodies, 9, G=1, walls=(0, 9, 0, 4), samples=200, **method_options)
    clearance = np.minimum(run.positions, (9, 4) - run.positions).min(axis=2) - run.radii
    assert not run.present[-1].all()
    assert clearance[run.present].min() > -1e-9


@pytest.mark.parametrize("ball_options", [{"mass": 0}, {"mass": 10, "pull": 0}])
@pytest.mark.parametrize("method_options", [{}, {"method": "leapfrog", "dt": 1}])
def test_non_pulling_bodies_may_share_initial_position(ball_options, method_options):
    earth = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
    launch_position = (0, 1.1 * EARTH_RADIUS)
    balls = [
        Body(f"{v}", position=launch_position, velocity=(v * 1000, 0), **ball_options)
        for v in (3, 7.5, 12)
    ]
    run = simulate([earth, *balls], 6000, **method_options)
    assert [run.verdict(ball.name).kind for ball in balls] == ["crashes", "orbits", "escapes"]
    assert [event.bodies for event in run.events] == [("Earth", "3")]
    assert np.isfinite([run.energy, run["12"].energy, run["12"].force[:, 0]]).all()
    assert simulate(balls, 2, G=1).positions[-1, :, 0] == pytest.approx([6000, 15_000, 24_000])
