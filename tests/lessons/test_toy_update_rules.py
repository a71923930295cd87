"""Lessons 7 to 10 against their programs, written out again in plain Python.

A position or a velocity is a complex number here, so these rules share no code with nbsim.
"""

import numpy as np
import pytest

from lesson_files import run_solution
from nbsim import simulate

RELATIVE_TOLERANCE = 1e-10  # as a fraction of the system's size


def to_complex(vectors):
    return vectors[..., 0] + 1j * vectors[..., 1]


def assert_positions_match(run, expected):
    """`expected` holds every body's position after each of the first steps."""
    positions = to_complex(run.positions[1 : len(expected) + 1])
    assert np.abs(positions - expected).max() < RELATIVE_TOLERANCE * np.abs(expected).max()


def get_initial_state(run):
    system = run.system
    return (
        to_complex(system.positions).tolist(),
        to_complex(system.velocities).tolist(),
        system.masses,
    )


def compute_clamped_acceleration(displacement, gm):
    """Return the clamped acceleration towards a mass at `displacement`."""
    return (
        gm / min(max(abs(displacement), 5), 25) ** 2 * displacement / abs(displacement)
        if displacement
        else 0
    )


def integrate_reference(
    x, v, masses, G, step_count, external_field=lambda position: 0, apply_walls=None
):
    """Yield the positions after each Euler-Cromer step, under mutual and external forces."""
    for _ in range(step_count):
        for i in range(len(x)):
            v[i] += external_field(x[i]) + sum(
                compute_clamped_acceleration(x[j] - x[i], G * m) for j, m in enumerate(masses)
            )
        for i in range(len(x)):
            x[i], v[i] = apply_walls(x[i] + v[i], v[i]) if apply_walls else (x[i] + v[i], v[i])
        yield list(x)


def test_toy_planet_matches_reference():
    lesson = run_solution("07_toy_universe")
    x, y, vx, vy, expected = 50, 0, 0, 0.273, []
    for _ in range(32_000):
        r = (x * x + y * y) ** 0.5
        force = 2 * 0.001 / r**2
        vx, vy = vx - force * x / r / 0.001, vy - force * y / r / 0.001
        x, y = x + vx, y + vy
        expected.append([0, complex(x, y)])
    assert_positions_match(lesson["run"], expected)
    assert [body.radius for body in lesson["run"].system] == [10, 4]
    for planet_mass in (0.001, 2):
        xs, ys = lesson["fly"](planet_mass, 2000)
        assert complex(xs[-1], ys[-1]) == pytest.approx(expected[1999][1], rel=RELATIVE_TOLERANCE)


def test_drifting_pair_matches_reference():
    x, v, dt, expected = [0, 400j], [0.2, 2.2], 0.01, []
    for _ in range(78_500):
        field = 6.67259e-11 * (x[1] - x[0]) / abs(x[1] - x[0]) ** 3
        for i, a in enumerate([1e12 * field, -1e14 * field]):
            x[i] += (v[i] + a * dt / 2) * dt
            v[i] += a * dt
        expected.append(list(x))
    lesson = run_solution("08_two_bodies")
    assert_positions_match(lesson["mine"], expected[:3000])
    assert_positions_match(lesson["stepped"], expected)


def test_clamped_pair_matches_reference():
    expected = integrate_reference([320 + 40j, 320 + 200j], [1, -1], [8, 8], G=1, step_count=1000)
    assert_positions_match(run_solution("09_swarms")["game"], list(expected))


def test_clamped_trio_matches_reference():
    expected = integrate_reference(
        [320 + 40j, 320 + 200j, 320 + 320j], [1, -1, 0], [8, 8, 8], G=1, step_count=400
    )
    assert_positions_match(run_solution("09_swarms")["trio"], list(expected))


def test_attracting_swarm_matches_reference():
    run = run_solution("09_swarms")["ten"]
    x, _, masses = get_initial_state(run)
    assert len(x) == 10
    assert all(0.1 <= mass <= 5 for mass in masses)
    assert all(0 <= position.real <= 640 and 0 <= position.imag <= 360 for position in x)
    assert_positions_match(
        run, list(integrate_reference(x, [0] * 10, masses, G=0.4, step_count=200))
    )


def test_repelling_swarm_with_fixed_attractor_matches_reference():
    lesson = run_solution("09_swarms")
    run = simulate(lesson["pushers"] + [lesson["mouse"]])
    (*x, mouse), _, masses = get_initial_state(run)
    expected = integrate_reference(
        x,
        [0] * 10,
        masses[:10],
        -0.4,
        200,
        lambda position: compute_clamped_acceleration(mouse - position, 0.4 * 20),
    )
    assert_positions_match(run, [[*row, mouse] for row in expected])


def test_swarm_with_walls_matches_reference():
    bounces = []

    def reflect_component(x, v, width):
        if 0 <= x <= width:
            return x, v
        bounces.append(x)
        return -x % width, -v

    def apply_walls(x, v):
        horizontal, vertical = (
            reflect_component(x.real, v.real, 640),
            reflect_component(x.imag, v.imag, 360),
        )
        return complex(horizontal[0], vertical[0]), complex(horizontal[1], vertical[1])

    run = run_solution("09_swarms")["box"]
    x, _, masses = get_initial_state(run)
    assert_positions_match(
        run,
        list(
            integrate_reference(
                x, [0] * 10, masses, G=-0.4, step_count=400, apply_walls=apply_walls
            )
        ),
    )
    assert len(bounces) > 10
    assert not run.events, "the student's bounce must do the work, and not the built-in walls"


@pytest.mark.parametrize(
    ("name", "speed", "G"),
    [("whirl", lambda r: 15, 0.4), ("game_ring", lambda r: (0.8 * r) ** 0.5, 0)],
)
def test_ring_with_fixed_centre_matches_reference(name, speed, G):
    run = run_solution("09_swarms")[name]
    (_, *x), _, _ = get_initial_state(run)
    assert all(50 <= abs(position) <= 200 for position in x)
    v = [1j * position / abs(position) * speed(abs(position)) for position in x]
    expected = integrate_reference(
        x,
        v,
        [5] * 30,
        G,
        100,
        external_field=lambda position: compute_clamped_acceleration(-position, 1 * 500),
    )
    assert_positions_match(run, [[0, *row] for row in expected])


def test_spinning_squares_match_reference():
    lesson = run_solution("10_spin")
    run = lesson["run"]
    assert len(run.names) == 21
    for square in run.system[1:]:
        assert 0.1 <= square.mass <= 2
        assert (square.shape, square.size) == ("square", 16 * square.mass)
        assert max(abs(square.velocity)) <= 1
        assert max(abs(square.position - 200)) <= 200
        x, v, spin, angle = complex(*square.position), complex(*square.velocity), 0, 0
        for step in range(1, 401):
            a = compute_clamped_acceleration(200 + 200j - x, 0.4 * 20)
            v += a
            x += v
            spin = min(max(spin + a.real / 10, -0.1), 0.1)
            angle += spin
            assert abs(complex(*run[square.name].position[step]) - x) < RELATIVE_TOLERANCE * 400
            assert abs(lesson["angles"][square.name][step] - angle) < RELATIVE_TOLERANCE * 40
