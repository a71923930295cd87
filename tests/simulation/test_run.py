"""`Run` is immutable, and its forces and energies are correct under a user force."""

import inspect
import math

import numpy as np
import pytest

from nbsim import Body, NbsimError, System, in_orbit, length, simulate, systems
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, KM, SUN_MASS, YEAR, G

SUN = Body("Sun", SUN_MASS, fixed=True)
PLANET = in_orbit(Body("Planet", EARTH_MASS), SUN, AU)
EARTH = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS)


def compute_newtonian_force(body, other):
    displacement = other.position - body.position
    return G * body.mass * other.mass * displacement / length(displacement) ** 3


def collect_results(run):
    midpoint_time = run.duration / 2
    return [
        *(run.summary, run.spoiled, run.farthest("Planet", "Sun"), run.swept_area("Planet")),
        *(
            run.forces.tolist(),
            run.forces_at(midpoint_time).tolist(),
            run.system_at(midpoint_time)[1],
        ),
        *(
            run.at([midpoint_time]).positions.tolist(),
            run.smooth.positions.tolist(),
            run.energy.tolist(),
        ),
    ]


@pytest.mark.parametrize("samples", [None, 7])
@pytest.mark.parametrize("method", [{}, {"method": "leapfrog", "dt": DAY}])
@pytest.mark.parametrize("option_name", ["force", "extra_force"])
def test_user_function_is_not_called_after_simulate(option_name, method, samples):
    strength = 1
    functions = {
        "force": lambda body, other: strength * compute_newtonian_force(body, other),
        "extra_force": lambda body, time: (strength - 1) * compute_newtonian_force(body, SUN),
    }
    options = {option_name: functions[option_name], "samples": samples, **method}
    immediate_run, deferred_run = (simulate([SUN, PLANET], 3 * YEAR, **options) for _ in range(2))
    expected = collect_results(immediate_run)
    strength = None  # any call would now fail
    assert collect_results(deferred_run) == expected
    assert deferred_run.summary == "Planet orbits every 365 days"


def test_stateful_force_is_called_only_by_integration():
    tank = {"fuel": 1000}

    def compute_thrust(body, time):
        tank["fuel"] -= 1
        return body.velocity * 1e16 * (tank["fuel"] > 900)

    run = simulate(
        [SUN, PLANET], 200 * DAY, extra_force=compute_thrust, method="euler_cromer", dt=DAY
    )
    assert run.at([50 * DAY]).positions[0] == pytest.approx(run.positions[50])
    power = np.vecdot(
        run["Planet"].force - compute_newtonian_force(PLANET, SUN), run["Planet"].velocity
    )
    assert power[0] == pytest.approx(1e16 * run["Planet"].speed[0] ** 2)
    assert (run.spoiled, tank["fuel"]) == (None, 800)


def test_arguments_retained_by_user_function_are_not_mutated():
    recorded_positions = []

    def record_position(body, time):
        recorded_positions.append(body.position)
        return 0, 0

    run = simulate([SUN, PLANET], 5 * DAY, extra_force=record_position, method="euler", dt=DAY)
    assert np.array(recorded_positions) == pytest.approx(run["Planet"].position[:-1])


def test_mutating_returned_values_does_not_change_run():
    run, control_run = (simulate([SUN, PLANET], YEAR, samples=5) for _ in range(2))
    run.system["Sun"].mass, run.system.G = 1, 5
    run.system["Planet"].position[0] = 0
    run.names.reverse()
    assert collect_results(run) == collect_results(control_run)


@pytest.mark.parametrize("method", [{}, {"method": "rk4", "dt": DAY / 4}])
def test_central_user_force_has_analytic_potential_energy(method):
    def compute_relativistic_force(body, other):
        return compute_newtonian_force(body, other) * (
            1 + 1.1e-8 * AU**2 / length(body.position - other.position) ** 2
        )

    mercury = in_orbit(Body("Mercury", 3.3e23), SUN, 0.387 * AU, eccentricity=0.206)
    run = simulate([SUN, mercury], 2 * YEAR, force=compute_relativistic_force, **method)
    r = run.distance("Mercury", "Sun")
    expected = -G * SUN_MASS * 3.3e23 / r * (1 + 1.1e-8 * AU**2 / r**2 / 3)
    assert run.potential_energy == pytest.approx(expected, rel=1e-9)
    assert run["Mercury"].energy == pytest.approx(run.energy[0], rel=1e-7)
    assert length(run["Sun"].force) == pytest.approx(G * SUN_MASS * 3.3e23 / r**2, rel=1e-6)


def test_spring_potential_is_zero_at_initial_distance():
    def compute_spring_force(body, other):
        displacement = other.position - body.position
        return 3 * (length(displacement) - 1) * displacement / length(displacement)

    run = simulate([Body("A", 1), Body("B", 2, (2, 0), (0, 1))], 9, G=1, force=compute_spring_force)
    assert run.potential_energy == pytest.approx(
        1.5 * ((run.distance("A", "B") - 1) ** 2 - 1), abs=1e-4
    )


def compute_force_with_drag(body, other):
    altitude = length(body.position - other.position) - EARTH_RADIUS
    drag = math.exp(-altitude / 8500) * length(body.velocity) * body.velocity / 4
    return compute_newtonian_force(body, other) - drag


def test_force_fitting_tolerates_overflow_at_unvisited_distances():
    run = simulate(
        [EARTH.copy(fixed=True), Body("Diver", 80, (0, 1.1 * EARTH_RADIUS))],
        DAY,
        force=compute_force_with_drag,
    )
    assert run.verdict("Diver").kind == "crashes"
    assert run.smooth["Diver"].speed[run.smooth.present[:, 1]][-1] == pytest.approx(56, abs=1)


def test_energy_is_undefined_for_force_with_brief_drag(tmp_path):
    ship = in_orbit(
        Body("Ship", 5000),
        EARTH,
        periapsis=EARTH_RADIUS + 90 * KM,
        eccentricity=0.9,
        mean_anomaly=180,
    )
    run = simulate([EARTH.copy(fixed=True), ship], 2 * DAY, force=compute_force_with_drag)
    with pytest.raises(NbsimError, match="extra_force"):
        _ = run.energy
    run.save(tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_text(encoding="utf-8").splitlines()[1].endswith("5000.0,")


def test_forces_are_finite_when_user_force_fails_on_fixed_body():
    def compute_force_with_thrust(body, other):
        return compute_newtonian_force(body, other) + 1e20 * body.velocity / length(body.velocity)

    run = simulate([SUN, PLANET], YEAR, force=compute_force_with_thrust)
    assert run.farthest("Planet", "Sun") > 1.02 * AU
    assert np.isfinite(run.forces).all()


def test_point_masses_do_not_merge_under_softened_user_force():
    def compute_softened_force(body, other):
        displacement = other.position - body.position
        return displacement / (displacement @ displacement + 0.01) ** 1.5

    run = simulate(
        [Body("A", 1, (-1, 0)), Body("B", 1, (1, 0))], 8, G=1, force=compute_softened_force
    )
    assert not run.events
    assert run["A"].position[:, 0].max() == pytest.approx(1, abs=1e-3)


def test_system_at_clears_title_after_start():
    run = simulate(systems.solar_system(), YEAR)
    assert "2000" in run.system_at(0).title
    assert run.system_at(YEAR).title == ""


@pytest.mark.parametrize("screening_length", [0.3, 1, 5, 100])
def test_yukawa_force_has_analytic_potential_energy(screening_length):
    def compute_yukawa_force(body, other):
        displacement = other.position - body.position
        r = length(displacement)
        return (
            body.mass
            * other.mass
            * displacement
            / r**3
            * (1 + r / screening_length)
            * np.exp(-r / screening_length)
        )

    pair = [Body("A", 1, fixed=True), Body("B", 1, (1, 0), (0, 0.8))]
    run = simulate(pair, 1, G=1, force=compute_yukawa_force)
    assert run.potential_energy[0] == pytest.approx(-np.exp(-1 / screening_length), rel=5e-5)


def test_arrays_are_read_only_and_input_is_not_modified():
    system = systems.pythagorean()
    run = simulate(system, 1, collisions="ignore")
    assert system == systems.pythagorean()
    system[0].mass = 99
    assert run.system[0].mass == 3
    for name in ("times", "positions", "velocities", "masses", "energy", "momentum", "forces"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(run, name)[0] = 0


@pytest.mark.parametrize("function", [simulate, System])
def test_unknown_keyword_gets_suggestion_without_variadic_signature(function):
    with pytest.raises(NbsimError, match="Did you mean 'collisions'"):
        function([SUN, PLANET], colisions="bounce")
    assert "**" not in str(inspect.signature(function))
