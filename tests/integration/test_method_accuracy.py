"""The integration methods against analytic solutions and published values."""

import numpy as np
import pytest

from nbsim import Body, Gravity, length, simulate, systems
from nbsim.constants import YEAR
from nbsim.physics.orbits import compute_state_vectors

# The input of the Computer Language Benchmarks Game's n-body program, with its Sun's recoil.
OUTER_PLANETS = [
    Body(
        "Sun",
        39.47841760435743,
        (0.0, 0.0, 0.0),
        (-0.00038766340719874267, -0.0032753590371765707, 2.3935734080003e-05),
    ),
    Body(
        "Jupiter",
        0.03769367487038949,
        (4.841431442464721, -1.1603200440274284, -0.10362204447112311),
        (0.606326392995832, 2.81198684491626, -0.02521836165988763),
    ),
    Body(
        "Saturn",
        0.011286326131968767,
        (8.34336671824458, 4.124798564124305, -0.4035234171143214),
        (-1.0107743461787924, 1.8256623712304119, 0.008415761376584154),
    ),
    Body(
        "Uranus",
        0.0017237240570597112,
        (12.894369562139131, -15.111151401698631, -0.22330757889265573),
        (1.0827910064415354, 0.8687130181696082, -0.010832637401363636),
    ),
    Body(
        "Neptune",
        0.0020336868699246304,
        (15.379697114850917, -25.919314609987964, 0.17925877295037118),
        (0.979090732243898, 0.5946989986476762, -0.034755955504078104),
    ),
]


def make_kepler_system(e):
    sun = Body("Sun", 1, (0, 0, 0), fixed=True)
    return [sun, Body("Planet", 1e-3, *compute_state_vectors(1, 1, e))]


def compute_kepler_position(e, time):
    return compute_state_vectors(1, 1, e, mean_anomaly=np.degrees(time))[0]


def compute_relative_drift(values):
    return np.abs(values / values[0] - 1).max()


@pytest.mark.parametrize(("e", "tolerance"), [(0, 1e-9), (0.5, 1e-9), (0.9, 1e-9), (0.99, 1e-8)])
def test_accurate_method_matches_keplers_equation_over_100_orbits(e, tolerance):
    run = simulate(make_kepler_system(e), 200 * np.pi, G=1, samples=701)
    expected = [compute_kepler_position(e, time) for time in run.times]
    assert length(run["Planet"].position - expected).max() < tolerance


@pytest.mark.parametrize("samples", [None, 1000])
def test_inner_planets_conserve_energy_for_1000_years(samples):
    run = simulate(systems.inner_planets(), 1000 * YEAR, samples=samples)
    assert compute_relative_drift(run.energy) < 1e-12
    assert compute_relative_drift(run.angular_momentum) < 1e-12


def test_pythagorean_problem_conserves_energy_during_close_encounters():
    assert compute_relative_drift(simulate(systems.pythagorean(), 100).energy) < 1e-9


def test_euler_cromer_matches_benchmarks_game_energies():
    run = simulate(OUTER_PLANETS, 10, G=1, method="euler_cromer", dt=0.01)
    assert len(run.times) == 1001
    assert [f"{energy:.9f}" for energy in run.energy[[0, -1]]] == ["-0.169075164", "-0.169087605"]


@pytest.mark.parametrize(
    ("method", "order"),
    [("euler", 1), ("euler_cromer", 1), ("constant_acceleration", 1), ("leapfrog", 2), ("rk4", 4)],
)
def test_fixed_step_method_has_textbook_order(method, order):
    final_positions = [
        simulate(make_kepler_system(0.3), 2, G=1, method=method, dt=dt).positions[-1, 1]
        for dt in (4e-3, 2e-3)
    ]
    coarse_error, fine_error = length(final_positions - compute_kepler_position(0.3, 2))
    assert np.log2(coarse_error / fine_error) == pytest.approx(order, abs=0.1)


def test_last_step_is_truncated_to_duration():
    run = simulate([Body("Ball", 1, velocity=(2, 0))], 1, method="euler", dt=0.4)
    assert run.times == pytest.approx([0, 0.4, 0.8, 1])
    assert run.positions[-1, 0] == pytest.approx([2, 0])


@pytest.mark.parametrize("seed", range(3))
def test_clamped_law_conserves_energy(seed):
    rng = np.random.default_rng(seed)
    bodies = [Body(f"{k}", rng.uniform(0.1, 5), rng.uniform(0, 300, 2)) for k in range(10)]
    assert (
        compute_relative_drift(simulate(bodies, 2000, G=0.4, force=Gravity(clamp=(5, 25))).energy)
        < 1e-4
    )


@pytest.mark.parametrize(
    "force",
    [Gravity(1), Gravity(2.5), Gravity(0), Gravity(-1), Gravity(softening=0.3), Gravity(3, 0.5)],
    ids=repr,
)
@pytest.mark.parametrize("G", [1, -1])
def test_non_newtonian_laws_conserve_energy_and_momentum(force, G):
    bodies = [Body("A", 1, (0, 0), (0, -0.2)), Body("B", 0.2, (1, 0), (0, 1)), Body("C", 0, (0, 3))]
    run = simulate(bodies, 3, G=G, force=force)
    assert np.ptp(run.energy) < 1e-10 * run.kinetic_energy.max()
    assert np.abs(run.momentum).max() < 1e-13


@pytest.mark.parametrize(
    ("force", "distance", "expected"),
    [
        (Gravity(), 4, 1 / 16),
        (Gravity(3), 4, 1 / 64),
        (Gravity(softening=3), 4, 4 / 125),
        (Gravity(clamp=(5, 25)), 4, 1 / 25),
        (Gravity(clamp=(5, 25)), 10, 1 / 100),
        (Gravity(clamp=(5, 25)), 40, 1 / 625),
    ],
)
def test_force_magnitude_matches_law(force, distance, expected):
    run = simulate([Body("A", 2), Body("B", 3, (distance, 0), fixed=True)], 1, G=5, force=force)
    assert run.forces[0] == pytest.approx(30 * expected * np.array([[1, 0], [-1, 0]]))
    assert run.accelerations[0] == pytest.approx(15 * expected * np.array([[1, 0], [0, 0]]))
    assert not run["B"].velocity.any()


@pytest.mark.parametrize("method_options", [{}, {"method": "rk4", "dt": 0.01}])
def test_pull_scales_exerted_force_only(method_options):
    bodies = [Body("Pusher", 1, (-1, 0), pull=-1), Body("Inert", 1, (1, 0), pull=0)]
    pusher_velocity, inert_velocity = simulate(bodies, 1, G=1, **method_options).velocities[-1]
    assert not pusher_velocity.any()
    assert inert_velocity[0] == pytest.approx(0.24, abs=0.01)


def test_linear_law_oscillates_through_centre():
    bodies = [Body("Anchor", 4, fixed=True), Body("Bob", 1, (1, 0))]
    run = simulate(bodies, 10, G=1, force=Gravity(power=-1))
    assert run["Bob"].position[:, 0] == pytest.approx(np.cos(2 * run.times), abs=1e-11)


def test_equilibrium_between_two_stars_does_not_stall_step_size():
    stars = [Body("A", 1, (0.1, 0.3), fixed=True), Body("B", 1, (0.7, 1.1), fixed=True)]
    run = simulate([*stars, Body("Planet", 0, (0.4, 0.7))], 2, G=1)
    assert len(run.times) < 5000
    assert length(run["Planet"].position[-1] - (0.4, 0.7)) < 1e-9


@pytest.mark.parametrize("position", [(0, 1), (-1e4, 1)])
def test_brief_encounter_is_resolved_in_long_run(position):
    bodies = [Body("Star", 1, fixed=True), Body("Comet", 0, position, (3, 0))]
    run = simulate(bodies, 1e12, G=1)
    initial_orbit, final_orbit = (run.orbit("Comet", "Star", at=time) for time in (0, 1e12))
    assert final_orbit.semi_major_axis == pytest.approx(initial_orbit.semi_major_axis, rel=1e-9)
    assert run["Comet"].velocity[-1, 1] < -0.1
