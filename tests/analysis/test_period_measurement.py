"""A reported period is that of a body's final orbit, however late the orbit changed."""

import math

import numpy as np
import pytest

from nbsim import Body, Burn, in_orbit, length, simulate, systems
from nbsim.constants import DAY, EARTH_MASS, EARTH_RADIUS, HOUR, KM, MINUTE, YEAR, G

EARTH = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
MU = G * EARTH_MASS
SECONDS_PER_UNIT = {"minutes": MINUTE, "hours": HOUR, "days": DAY, "years": YEAR}


def parse_reported_period(run, name="Probe"):
    *words, number, unit = ["", *run.verdict(name).text.split()]
    return float(number) * SECONDS_PER_UNIT[unit] if "every" in words else None


def compute_kepler_period(x, v):
    """Return the period, or None unless the orbit is an ellipse above the surface."""
    if length(x) < EARTH_RADIUS:
        return None
    energy, h = v @ v / 2 - MU / length(x), x[0] * v[1] - x[1] * v[0]
    periapsis = h**2 / (MU + math.sqrt(max(MU**2 + 2 * energy * h**2, 0)))
    if energy >= 0 or periapsis < 0.99 * EARTH_RADIUS:
        return None
    return math.tau * MU / (-2 * energy) ** 1.5


def simulate_orbit_change(seed):
    """Return a run with one random impulse, its accurate reference, and the time after it."""
    rng = np.random.default_rng(seed)
    periapsis, eccentricity = rng.uniform(6700, 12_000) * KM, rng.choice([0, 0.1, 0.6])
    speed = math.sqrt(MU * (1 + eccentricity) / periapsis)
    probe = Body("Probe", 1000, (periapsis, 0), (0, speed))
    initial_period = compute_kepler_period(probe.position, probe.velocity)
    impulse_time, coast_time = (
        rng.uniform(0.1, 25) * initial_period,
        10 ** rng.uniform(-1.5, 1.2) * initial_period,
    )
    delta_v, angle = speed * 10 ** rng.uniform(-3, -0.3), rng.integers(8) * math.tau / 8

    def compute_thrust(body, time):
        x, y = body.velocity / length(body.velocity)
        direction = np.array([[x, -y], [y, x]]) @ (math.cos(angle), math.sin(angle))
        return (
            direction
            * body.mass
            * delta_v
            / (0.03 * initial_period)
            * (0 < time - impulse_time < 0.03 * initial_period)
        )

    def compute_weak_drag(body, time):
        return -1e-12 * body.velocity

    burns = [Burn("Probe", impulse_time, delta_v * rng.choice([-1, 1]))]
    options = [
        {"extra_force": compute_thrust},
        {"extra_force": compute_weak_drag, "burns": burns},
        {"method": "leapfrog", "dt": initial_period / 400, "burns": burns},
    ][seed % 3]
    run = simulate([EARTH, probe], impulse_time + coast_time, **options)
    return (
        run,
        simulate([EARTH, probe], impulse_time + coast_time, burns=burns)
        if "dt" in options
        else run,
        coast_time,
    )


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(18), id="quick"),
        pytest.param(range(18, 200), id="sample", marks=pytest.mark.slow),
        pytest.param(range(900), id="all", marks=[pytest.mark.slow, pytest.mark.exhaustive]),
    ],
)
def test_period_after_impulse_matches_final_orbit_or_is_omitted(seeds):
    measurable_count = unreported_count = 0
    for seed in seeds:
        run, reference, coast_time = simulate_orbit_change(seed)
        expected = compute_kepler_period(reference.positions[-1, 1], reference.velocities[-1, 1])
        reported = parse_reported_period(run)
        assert reported is None or (expected and reported == pytest.approx(expected, rel=0.02)), (
            seed
        )
        if expected and coast_time > 4 * expected:
            measurable_count, unreported_count = (
                measurable_count + 1,
                unreported_count + (reported is None),
            )
    assert unreported_count <= 0.05 * measurable_count and measurable_count


def test_period_is_reported_after_aerocapture():
    def compute_drag(body, time):
        return -1e-4 * length(body.velocity) * body.velocity * (time < 100)

    probe = Body("Probe", 1000, (7000 * KM, 0), (0, 11 * KM))
    run = simulate([EARTH, probe], 3 * DAY, extra_force=compute_drag)
    expected = compute_kepler_period(run.positions[-1, 1], run.velocities[-1, 1])
    assert compute_kepler_period(probe.position, probe.velocity) is None
    assert parse_reported_period(run) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("thrust", [2, 6, 20])
def test_period_is_omitted_until_low_thrust_ends(thrust):
    def compute_thrust(body, time):
        return thrust * 2e-4 * body.mass * body.velocity / length(body.velocity) * (time < 4 * DAY)

    bodies = [EARTH, in_orbit(Body("Probe", 1000), EARTH, 7000 * KM)]
    assert parse_reported_period(simulate(bodies, 4 * DAY, extra_force=compute_thrust)) is None
    run = simulate(bodies, 12 * DAY, extra_force=compute_thrust)
    expected = compute_kepler_period(run.positions[-1, 1], run.velocities[-1, 1])
    assert parse_reported_period(run) == pytest.approx(expected, rel=0.01)


def test_period_uses_orbit_after_late_burn_with_three_bodies():
    system, duration = systems.sun_earth_moon(), 12 * YEAR
    burns = [Burn("Moon", duration - DAY, -30, around="Earth")]
    run = simulate(system, duration, burns=burns)
    continuation = simulate(run.system_at(duration), 2 * YEAR)
    x, y = (continuation.positions[:, 2, :2] - continuation.positions[:, 1, :2]).T
    expected = 2 * YEAR * math.tau / np.ptp(np.unwrap(np.arctan2(y, x)))
    assert expected < 26 * DAY
    assert parse_reported_period(run, "Moon") == pytest.approx(expected, rel=0.02)


def test_period_is_unchanged_by_negligible_extra_force():
    run = simulate(systems.sun_earth_moon(), YEAR, extra_force=lambda body, time: body.velocity)
    assert parse_reported_period(run, "Moon") == pytest.approx(27.3 * DAY, rel=0.02)
