"""The search for contacts against brute force over all pairs, and the cost-saving rules in it."""

import itertools

import numpy as np
import pytest

from nbsim import Body, NbsimError, length, simulate
from nbsim.integration import limits

SEED_COUNT = 20


def make_crowd(rng, count):
    """Return bodies of every kind, in a cloud, a plane or a line, with no overlap."""
    dimensions = rng.integers(2, 4)
    extents = rng.permutation([1, *rng.choice([0, 1], dimensions - 1, p=[0.25, 0.75])])
    offset, bodies = rng.choice([0, 1e4]), []
    while len(bodies) < count:
        position = offset + rng.uniform(-1, 1, dimensions) * extents
        radius = rng.choice([0, 0.002, 0.02, 0.2], p=[0.4, 0.3, 0.28, 0.02])
        if all(length(position - other.position) > radius + other.radius for other in bodies):
            velocity = rng.normal(size=dimensions) * rng.choice([0.1, 1, 10]) * extents
            mass, is_fixed = rng.choice([0, 0.01]), bool(rng.random() < 0.1)
            bodies.append(
                Body(f"{len(bodies)}", mass, position, velocity, radius=radius, fixed=is_fixed)
            )
    return bodies


def find_first_contact(positions, velocities, radii, can_collide):
    """Return the time and indices of the first contact in uniform motion, from each quadratic."""
    x, v = positions[:, None] - positions, velocities[:, None] - velocities
    a, b, c = np.vecdot(v, v), np.vecdot(x, v), np.vecdot(x, x) - (radii[:, None] + radii) ** 2
    with np.errstate(all="ignore"):
        times = c / (np.sqrt(b * b - a * c) - b)
    times = np.where(can_collide & (b < 0) & np.isfinite(times), np.maximum(times, 0), np.inf)
    return times.min(), np.unravel_index(times.argmin(), times.shape)


def list_merges(bodies, duration):
    """Return the time and pair of each merge without gravity, by an event-driven simulation."""
    x, v, masses, radii, is_free = (
        np.array(values, float)
        for values in zip(
            *[
                (b.position, b.velocity * (not b.fixed), b.mass, b.radius, not b.fixed)
                for b in bodies
            ],
            strict=True,
        )
    )
    present, time, merges = np.ones(len(bodies), bool), 0, []
    while True:
        can_collide = np.outer(present, present) & (is_free[:, None] + is_free > 0)
        can_collide &= (radii[:, None] + radii > 0) & ~np.eye(len(bodies), dtype=bool)
        delay, pair = find_first_contact(x, v, radii, can_collide)
        overlaps = np.argwhere(can_collide & (length(x[:, None] - x) < radii[:, None] + radii))
        if len(overlaps) > 2:  # several at one instant, which may be merged in any order
            return merges, time
        if len(overlaps):
            delay, pair = 0, overlaps[0]
        if (time := time + delay) > duration:
            return merges, np.inf
        x += v * delay
        i, j = sorted(pair, key=lambda k: (is_free[k], -masses[k], k))
        total = masses[i] + masses[j]
        weight = is_free[i] * (masses[j] / total if total else 0.5)
        x[i], v[i] = x[i] + weight * (x[j] - x[i]), v[i] + weight * (v[j] - v[i])
        masses[i], radii[i], present[j] = total, np.cbrt(radii[i] ** 3 + radii[j] ** 3), False
        merges.append((time, (bodies[i].name, bodies[j].name)))


@pytest.mark.parametrize("method_options", [{}, {"method": "leapfrog", "dt": 0.03}], ids=str)
def test_merges_without_gravity_match_event_driven_oracle(method_options):
    merge_count = 0
    for seed in range(SEED_COUNT):
        # A massive point has a core, which the oracle lacks, so each massive body has a radius.
        bodies = [
            body if body.radius else body.copy(mass=0)
            for body in make_crowd(np.random.default_rng(seed), 80)
        ]
        expected, valid_until = list_merges(bodies, 0.5)
        events = simulate(bodies, 0.5, G=0, samples=2, **method_options).events
        events = events[: len(expected)] if valid_until < np.inf else events
        assert [event.bodies for event in events] == [pair for _, pair in expected], seed
        assert [event.time for event in events] == pytest.approx(
            [time for time, _ in expected], abs=1e-5
        )
        merge_count += len(expected)
    assert merge_count > 5 * SEED_COUNT


@pytest.mark.parametrize("method_options", [{}, {"method": "rk4", "dt": 0.01}], ids=str)
def test_no_overlap_is_missed_under_gravity(method_options):
    merge_count = 0
    for seed in range(SEED_COUNT):
        bodies = make_crowd(np.random.default_rng(seed), 30)
        run = simulate(bodies, 0.3, G=30, **method_options)
        is_free = np.array([not body.fixed for body in bodies])
        # A merged body may overlap others for an instant, so the times of events are left out.
        event_times = [event.time for event in run.events]
        for time in run.times if method_options else np.linspace(0, 0.3, 30):
            x, _, _, radii, present = run.state_at(time)
            is_pair = np.triu(np.outer(present, present) & (is_free[:, None] | is_free), 1)
            gaps = length(x[:, None] - x) - (radii[:, None] + radii) * (1 - 1e-6)
            assert time in event_times or gaps[is_pair].min(initial=0) >= 0, seed
        merge_count += len(run.events)
    assert merge_count > 3 * SEED_COUNT


def test_grazing_contact_is_found_among_test_particles():
    rng = np.random.default_rng(0)
    periapses = 0.1 * (1 + rng.choice([-1e-6, 1e-6], 300))
    bodies = [Body("Star", 1, radius=0.1, fixed=True)]
    for k, (periapsis, angle) in enumerate(zip(periapses, rng.uniform(0, 7, 300), strict=True)):
        x, y, speed = np.cos(angle), np.sin(angle), (2 * periapsis / (1 + periapsis)) ** 0.5
        bodies.append(Body(f"{k}", 0, (x, y), (-speed * y, speed * x)))
    assert (simulate(bodies, 2, G=1, samples=2).present[-1, 1:] == (periapses > 0.1)).all()


@pytest.mark.parametrize(
    ("options", "event_count"),
    [
        ({"mass": 0}, 0),
        ({"mass": 1, "pull": 0}, 0),
        ({"mass": 1}, 1),
        ({"mass": 0, "radius": 0.1}, 1),
    ],
)
def test_points_collide_only_with_body_that_has_radius_or_gravity(options, event_count):
    bodies = [Body("A", 0, (-1, 0), (1, 0)), Body("B", position=(1, 0), **options)]
    assert len(simulate([*bodies, Body("Far", 1, (0, 9))], 3, G=0).events) == event_count


def test_simultaneous_merges_are_not_forecast_as_stall(monkeypatch):
    monkeypatch.setattr(limits, "FORECAST_INTERVAL_SECONDS", 0.05)
    bodies = [
        Body(f"{k} {side}", 1, (side, 9 * k), (-side, 0), radius=0.3)
        for k in range(400)
        for side in (-1, 1)
    ]
    assert len(simulate(bodies, 1.5, G=0, method="leapfrog", dt=0.25, samples=2).events) == 400


def test_initial_overlap_check_matches_brute_force():
    outcomes = set()
    for seed in range(10 * SEED_COUNT):
        rng = np.random.default_rng(seed)
        positions = rng.uniform(-1, 1, (12, rng.integers(2, 4)))
        radii = rng.choice([0, 0.02, 0.3], 12, p=[0.4, 0.5, 0.1])
        bodies = [Body(f"{k}", 1, positions[k], radius=radii[k]) for k in range(12)]
        has_overlap = any(
            length(a.position - b.position) < a.radius + b.radius
            for a, b in itertools.combinations(bodies, 2)
        )
        outcomes.add(has_overlap)
        if has_overlap:
            with pytest.raises(NbsimError, match="starts inside"):
                simulate(bodies, 1, G=0, collisions="bounce")
        else:
            simulate(bodies, 1, G=0, collisions="bounce", samples=2)
    assert outcomes == {False, True}
