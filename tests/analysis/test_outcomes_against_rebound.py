"""Verdicts of random systems, against a REBOUND integration at least twenty times as long."""

import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from nbsim import length, simulate
from support.random_systems import generate_random_system

rebound = pytest.importorskip("rebound")
HORIZON_FACTOR = 20


class ReboundOracle:
    """Positions, velocities and masses after every one of IAS15's steps."""

    def __init__(self, system, start_time=0):
        self.system, self.masses = system, system.masses
        self.remaining_indices, self.merge_times = list(range(len(system))), {}
        self.times, self.states = [], []
        self.simulation = rebound.Simulation()
        self.simulation.t = start_time
        for body in system:
            (x, y, z), (vx, vy, vz) = [*body.position, 0][:3], [*body.velocity, 0][:3]
            self.simulation.add(m=body.mass, r=body.radius, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
        self.simulation.collision = "line"
        self.simulation.collision_resolve = self._record_collision
        self.simulation.dt, self.collision = 1e-5, None
        if any(body.fixed for body in system):
            self.simulation.additional_forces = self._pin_fixed_bodies
        self._record_state()

    def _pin_fixed_bodies(self, _):
        for particle_index, body_index in enumerate(self.remaining_indices):
            if self.system[body_index].fixed:
                particle = self.simulation.particles[particle_index]
                particle.ax = particle.ay = particle.az = 0

    def _record_collision(self, _, collision):
        self.collision = collision.p1, collision.p2
        return 0

    def _merge_particles(self, *particle_indices):
        particles, self.collision = self.simulation.particles, None
        survivor_index, absorbed_index = sorted(
            particle_indices,
            key=lambda k: (not self.system[self.remaining_indices[k]].fixed, -particles[k].m),
        )
        survivor, absorbed = particles[survivor_index], particles[absorbed_index]
        mass_fraction = (
            0
            if self.system[self.remaining_indices[survivor_index]].fixed
            else absorbed.m / (survivor.m + absorbed.m)
        )
        survivor.xyz = np.add(survivor.xyz, mass_fraction * np.subtract(absorbed.xyz, survivor.xyz))
        survivor.vxyz = np.add(
            survivor.vxyz, mass_fraction * np.subtract(absorbed.vxyz, survivor.vxyz)
        )
        survivor.m, survivor.r = survivor.m + absorbed.m, np.cbrt(survivor.r**3 + absorbed.r**3)
        self.masses[self.remaining_indices[survivor_index]] = survivor.m
        self.merge_times[self.remaining_indices.pop(absorbed_index)] = self.simulation.t
        self.simulation.remove(absorbed_index)

    def _record_state(self):
        coordinates, state = (
            np.empty((len(self.remaining_indices), 6)),
            np.zeros((len(self.system), 7)),
        )
        self.simulation.serialize_particle_data(xyzvxvyvz=coordinates)
        state[self.remaining_indices] = np.column_stack(
            [coordinates, self.masses[self.remaining_indices]]
        )
        self.times.append(self.simulation.t)
        self.states.append(state)

    def integrate_to(self, time, max_steps=60_000):
        while self.simulation.t < time and len(self.times) < max_steps:
            self.simulation.steps(1)
            if self.collision:
                self._merge_particles(*self.collision)
            self._record_state()

    def integrate_until(self, condition):
        """Double the time, up to 12 times, until `condition()` holds, and return its value."""
        for _ in range(12):
            if not condition():
                self.integrate_to(2 * self.simulation.t)
        return condition()

    def list_centres(self, i):
        others = [j for j in range(len(self.system)) if j != i and self.system[j].mass]
        groups = [list(group) for n in range(5) for group in combinations(others, n + 1)]
        return [group for group in groups if self.states[-1][group, 6].sum() >= self.masses[i] / 10]

    def compute_relative_state(self, i, centre, states):
        """Return the state of body `i` relative to `centre`, and whether it is bound."""
        masses = states[..., centre, 6:]
        mean = (masses * states[..., centre, :]).sum(axis=-2) / masses.sum(axis=-2)
        state, mass = states[..., i, :] - mean, masses.sum(axis=(-1, -2)) + states[..., i, 6]
        return state, length(state[..., 3:6]) ** 2 / 2 < mass / length(state[..., :3])

    def has_escaped(self, i):
        if i in self.merge_times:
            return False
        system_size = np.ptp(self.states[0][:, :3], axis=0).max()
        for centre in self.list_centres(i):
            state, is_bound = self.compute_relative_state(i, centre, self.states[-1])
            if (len(centre) == 1 or len(centre) == len(self.system) - 1) and (
                is_bound or length(state[:3]) < 5 * system_size * (len(centre) == 1)
            ):
                return False
        return bool(self.list_centres(i))

    def measure_periods(self, i):
        """Return the mean period after the run's end, about each centre that binds body `i`."""
        rows = slice(
            *np.searchsorted(self.times, [self.system.duration, self.merge_times.get(i, np.inf)])
        )
        times, states, periods = self.times[rows], np.array(self.states[rows]), []
        for centre in self.list_centres(i) if len(times) > 2 else []:
            state, is_bound = self.compute_relative_state(i, centre, states)
            x = state[:, :3]
            sines = length(np.cross(x[:-1], x[1:]))
            revolutions = np.cumsum(np.arctan2(sines, np.vecdot(x[:-1], x[1:]))) / (2 * np.pi)
            if is_bound.all() and revolutions[-1] >= 2:
                revolution_count = int(revolutions[-1])
                periods.append(
                    (np.interp(revolution_count, revolutions, times[1:]) - times[0])
                    / revolution_count
                )
        return periods


def is_chaotic(run):
    """Return whether `run` amplifies a change of 1e-12 in one velocity over a billion times."""
    system = run.system
    system[-1].velocity *= 1 + 1e-12
    return np.abs(simulate(system).positions[-1] - run.positions[-1]).max() > 1e-3


def check_verdicts(seed):
    """Return counts of the verdicts by category, and a list of the false ones."""
    system = generate_random_system(seed)
    run, oracle = simulate(system), ReboundOracle(system)
    counts, false_claims = compare_with_oracle(run, oracle)
    if false_claims and not run.events and is_chaotic(run):
        # Chaos has amplified rounding errors, which differ between processors, so REBOUND has
        # followed another trajectory. A verdict describes the future of the run's own final state.
        restarted_oracle = ReboundOracle(run.system_at(run.duration), run.duration)
        _, false_claims = compare_with_oracle(run, restarted_oracle)
    return counts, false_claims


def compare_with_oracle(run, oracle):
    system = run.system
    oracle.integrate_to(HORIZON_FACTOR * system.duration)
    verdicts = [run.verdict(name) for name in system.names]
    counts, false_claims = Counter(), []
    periods = [oracle.measure_periods(i) for i in range(len(system))]
    is_decidable = [
        i in oracle.merge_times or oracle.has_escaped(i) or bool(body_periods)
        for i, body_periods in enumerate(periods)
    ]
    for i, verdict in enumerate(verdicts):
        counts["decidable"] += is_decidable[i]
        counts["undecided"] += is_decidable[i] and verdict.kind == "wanders"
        counts[verdict.kind] += 1
        is_correct = True
        if verdict.kind == "crashes":
            is_correct = oracle.integrate_until(lambda i=i: i in oracle.merge_times)
        elif verdict.kind == "escapes":
            is_correct = oracle.integrate_until(lambda i=i: oracle.has_escaped(i))
        elif match := re.match(r"orbits every ([\d.,]+) ", verdict.text):
            counts["periods"] += 1
            if not periods[i]:
                oracle.integrate_until(lambda i=i: oracle.measure_periods(i))
            period = float(match[1].replace(",", ""))
            is_correct = any(
                abs(period / expected - 1) < 0.02
                for expected in periods[i] or oracle.measure_periods(i)
            )
        if not is_correct:
            false_claims.append(f"{system.title}: {verdict}")
    return counts, false_claims


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(21), id="quick"),
        pytest.param(range(21, 150), id="sample", marks=pytest.mark.slow),
        pytest.param(range(1000), id="all", marks=[pytest.mark.slow, pytest.mark.exhaustive]),
    ],
)
def test_verdicts_agree_with_rebound_and_few_are_undecided(seeds):
    results = [check_verdicts(seed) for seed in seeds]
    counts = sum((seed_counts for seed_counts, _ in results), Counter())
    print(dict(counts))
    assert [claim for _, false_claims in results for claim in false_claims] == []
    assert counts["undecided"] <= 0.05 * counts["decidable"]
    assert min(counts[kind] for kind in ("escapes", "crashes", "periods")) > 0
