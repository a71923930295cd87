"""User force and step functions."""

import numpy as np
import pytest

from nbsim import Body, Gravity, NbsimError, System, length, simulate

SYSTEM = System(
    [
        Body("Dust", 0, (0, 3), (0.6, 0)),
        Body("Star", 1, fixed=True),
        Body("Planet", 0.01, (1, 0), (0, 1.1)),
    ],
    G=1,
    duration=5,
)


def compute_gravity(body, other):
    displacement = other.position - body.position
    return body.mass * other.mass * displacement / length(displacement) ** 3


def step_euler_cromer(positions, velocities, acceleration, dt):
    velocities += acceleration(positions) * dt
    return positions + velocities * dt, velocities


@pytest.mark.parametrize("method_options", [{}, {"method": "leapfrog", "dt": 0.1}])
def test_user_gravity_matches_built_in_force(method_options):
    actual = simulate(SYSTEM, force=compute_gravity, samples=9, **method_options)
    expected = simulate(SYSTEM, samples=9, **method_options)
    for name in ("positions", "forces", "energy"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name), abs=1e-9)
    assert actual.summary == expected.summary


@pytest.mark.parametrize("force", [Gravity(), compute_gravity])
def test_user_step_matches_built_in_method(force):
    actual = simulate(SYSTEM, method=step_euler_cromer, dt=0.1, force=force)
    expected = simulate(SYSTEM, method="euler_cromer", dt=0.1)
    assert actual.positions == pytest.approx(expected.positions, abs=1e-12)


def test_energy_and_orbit_use_user_force_law():
    scaled_run = simulate(SYSTEM, force=lambda body, other: 1.5 * compute_gravity(body, other))
    assert scaled_run.orbit("Planet").period == pytest.approx(
        simulate(SYSTEM, G=1.5).orbit("Planet").period
    )

    def compute_inverse_distance_force(body, other):
        return compute_gravity(body, other) * length(other.position - body.position)

    run = simulate(SYSTEM, force=compute_inverse_distance_force)
    assert np.ptp(run.energy) < 1e-9
    with pytest.raises(NbsimError, match="inverse-square"):
        run.orbit("Planet")


def test_user_force_may_depend_on_velocity():
    bodies = [Body("Air", 1, fixed=True), Body("Ball", 1, (1, 0), (0, 1))]
    run = simulate(bodies, 3, G=1, force=lambda body, other: -body.velocity)
    assert run["Ball"].speed == pytest.approx(np.exp(-run.times), abs=1e-7)
    with pytest.raises(NbsimError, match="no potential energy.*extra_force"):
        _ = run.energy
    assert run.verdict("Ball").text == "ends 1.38 from Air"


def test_point_masses_collide_under_user_force():
    run = simulate([Body("A", 1, (3, 3)), Body("B", 1, (4, 3))], 2, G=1, force=compute_gravity)
    assert run.events[0].time == pytest.approx(np.pi / 4)


def omit_return(body, other):
    compute_gravity(body, other)


def use_caret_as_power(body, other):
    return body.mass / length(other.position - body.position) ^ 2


def mutate_position(body, other):
    other.position[0] -= 1


@pytest.mark.parametrize(
    ("force", "message"),
    [
        (omit_return, "omit_return gives nothing back"),
        (
            use_caret_as_power,
            r"(?s)use_caret_as_power failed for .*in use_caret_as_power: .*\^ 2.*[wW]rite \*\*",
        ),
        (mutate_position, "must not change the bodies"),
        (lambda body, other: 5.0, "one number, with no direction"),
        (lambda body, other: (1, 2, 3), "2 components"),
        (lambda body, other: "far", "gives back 'far'"),
        (lambda body, other: body.position / 0, "infinite or NaN"),
        (lambda body: 0, r"must take 2 arguments: \(body, other\)"),
        (
            lambda body, other: compute_gravity(body, other) if body.position[1] >= 0 else None,
            "nothing",
        ),
    ],
)
def test_invalid_force_raises_specific_error(force, message):
    with pytest.raises(NbsimError, match=message):
        simulate(SYSTEM, force=force)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x, v, a, dt: None, "gives nothing back"),
        (lambda x, v, a, dt: x, "the new positions, the new velocities"),
        (lambda x, v, a, dt: (x, v + a * dt), "failed to take a step"),
        (lambda x, v, a, dt: (x, a(x[0])), "all the bodies at once"),
        (lambda x, v, dt: (x, v), "must take 4 arguments"),
    ],
)
def test_invalid_step_raises_specific_error(step, message):
    with pytest.raises(NbsimError, match=message):
        simulate(SYSTEM, method=step, dt=0.1)
