"""The solution of a simulation: states, accelerations and potential energy at any time.

A user function may read a variable that changes later, or count its own calls. So `solve_system`
obtains everything that is needed from it, and it is never called again. Such a run cannot be
replayed, so it keeps every sample. Any other may be thinned, and is replayed between its samples.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from nbsim.analysis.force_fitting import ForceFitter, TabulatedPotential
from nbsim.analysis.outcome_proofs import MAX_ANALYSED_BODIES
from nbsim.errors import NbsimError
from nbsim.integration.callbacks import ForceRecord, compute_initial_user_accelerations
from nbsim.integration.config import SimulationConfig, State
from nbsim.integration.driver import (
    Integration,
    estimate_step_budget,
    integrate_reference_solution,
    iterate_path_chunks,
)
from nbsim.integration.force_law import compute_gravity, get_force_law, to_kernel_layout
from nbsim.integration.kernels.forces import compute_pair_potential, sum_potential_energies
from nbsim.integration.limits import check_distinct_positions
from nbsim.integration.trajectory import Trajectory, interpolate_path
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, Indices, Mask, length
from nbsim.runtime.timeouts import limit_call_time

_MIN_DEFAULT_SAMPLES = 1001  # of the accurate method
_REFERENCE_WORK_LIMIT = 60_000
_REFERENCE_CALL_LIMIT = 10_000  # of a user function, which a step calls about 50 times per pair


@dataclass(eq=False)
class Solution:
    """The motion of every body, independent of how a `Run` samples it."""

    config: SimulationConfig
    builtin_config: SimulationConfig | None  # with the pair force as a `Gravity`, if it is one
    stored_trajectory: Trajectory | None = None
    tabulated_potential: TabulatedPotential | None = None  # of a force that is not a `Gravity`
    stored_reference: Trajectory | None = None
    has_user_physics: bool = False  # a user step changed velocities by more than the forces explain
    extra_force_mask: Mask | bool = False  # the bodies on which `extra_force` acted

    @cached_property
    def trajectory(self) -> Trajectory:
        """The states at the integrator's own times, which are dense enough to draw."""
        return self.stored_trajectory or Integration(self.config).run().get_path()

    @property
    def is_predictable(self) -> bool:
        """Whether only a built-in law moves the bodies."""
        return bool(
            self.builtin_config and not self.config.extra_force and not self.has_user_physics
        )

    @cached_property
    def reference(self) -> Trajectory | None:
        """The accurate method's trajectory from the same start, if it can be computed."""
        if not (self.builtin_config and self.is_predictable):
            return self.stored_reference
        if len(self.config.names) > MAX_ANALYSED_BODIES:
            return None
        # An accurate step costs about 20 fixed steps, and replaces many more.
        fixed_step_count = self.config.duration / (self.config.dt or np.inf)
        budget = estimate_step_budget(_REFERENCE_WORK_LIMIT, self.builtin_config)
        return integrate_reference_solution(self.builtin_config, budget + fixed_step_count / 20)

    @cached_property
    def _replay_config(self) -> SimulationConfig | None:
        """A config without user code that reproduces this solution, if there is one."""
        if not self.config.has_user_code:
            return self.config
        config = self.builtin_config
        if not config or config.has_user_code or config.is_accurate:
            return None
        positions = self.trajectory.positions
        replayed = Integration(config, self.trajectory.times[-1:]).run().get_samples().positions[0]
        error = np.abs(replayed - positions[-1]).max()
        return config if error < 1e-12 * np.abs(positions).max() else None

    @cached_property
    def default_times(self) -> Array:
        """Evenly spaced times: a fixed-step method's steps, or as many as `trajectory` has."""
        config, trajectory = self.config, self.trajectory
        if not config.dt:
            return np.linspace(0, config.duration, max(len(trajectory.times), _MIN_DEFAULT_SAMPLES))
        step_count = math.ceil(config.duration / config.dt * (1 - 1e-12))
        return np.append(np.arange(0, step_count, trajectory.stride) * config.dt, config.duration)

    @cached_property
    def default_samples(self) -> Trajectory:
        """The states at `default_times`."""
        trajectory, times = self.trajectory, self.default_times
        rows = trajectory.times.searchsorted(times)
        if not np.array_equal(trajectory.times[rows], times):
            return self.sample_trajectory(times)
        return trajectory if len(rows) == len(trajectory.times) else trajectory.select_rows(rows)

    def _interpolate_trajectory(self, times: Array) -> tuple[Array, Array, Array | None]:
        return interpolate_path(self.trajectory, times, accurate=self.config.is_accurate)

    def sample_trajectory(self, times: Array) -> Trajectory:
        """Return the states at `times`: by replay if possible, and otherwise by interpolation."""
        if self._replay_config:
            return Integration(self._replay_config, times).run().get_samples()
        x, v, _ = self._interpolate_trajectory(times)
        return replace(
            self.trajectory,
            times=times,
            positions=x,
            positions_low=np.zeros(x.shape, np.float32),
            velocities=v,
            accelerations=None,
        )

    def iterate_chunks(self) -> Iterable[Trajectory]:
        """Return the trajectory in chunks, with any dropped samples restored."""
        return iterate_path_chunks(self.config) if self.trajectory.is_thinned else [self.trajectory]

    @cached_property
    def _restart_rows(self) -> Indices:
        """The rows from which a replay takes the same steps: for a fixed step, its grid."""
        times, dt = self.trajectory.times, self.config.dt
        return np.flatnonzero(np.round(times / dt) * dt == times) if dt else np.arange(len(times))

    def compute_state(self, time: float, exact: bool = True) -> State:
        """Return the state at `time`, by replay from an earlier sample if that is possible.

        Without `exact`, a trajectory that has all its samples is interpolated, which is faster.
        """
        trajectory = self.trajectory
        row = int(trajectory.times.searchsorted(time, side="right")) - 1
        if trajectory.times[row] == time:
            return trajectory.get_state(row)
        if not ((exact or trajectory.is_thinned) and self._replay_config):
            x, v, _ = self._interpolate_trajectory(np.array([time]))
            return trajectory.make_state(time, x[0], v[0])
        row = self._restart_rows[self._restart_rows.searchsorted(row, side="right") - 1]
        start_time = trajectory.times.item(row)
        config = self._replay_config.make_restart(trajectory.get_state(row), start_time)
        sample = Integration(config, np.array([time - start_time])).run().get_samples()
        indices = trajectory.find_survivors(time)
        return trajectory.make_state(
            time, sample.positions[0, indices], sample.velocities[0, indices]
        )

    def _compute_pair_gravity(self, positions: Array, masses: Array, present: Mask) -> Array:
        """Return the pair force per unit mass (T, N, D), as far as its law is known.

        The integration records a tabulated force on the free bodies, so only the rest get it here.
        """
        result, config = np.zeros(positions.shape), self.config
        if self.builtin_config:
            start_rows = np.flatnonzero(np.diff(present.sum(axis=1), prepend=-1))
            for start, stop in pairwise([*start_rows, len(positions)]):  # between mergers
                result[start:stop] = compute_gravity(
                    self.builtin_config, positions[start:stop], masses[start], present[start]
                )
        elif self.tabulated_potential:
            for i in np.flatnonzero(config.free_mask == 0):
                displacements = positions - positions[:, [i]]
                r = length(displacements)
                scales = self.tabulated_potential.compute_force_over_distance(np.where(r, r, 1))
                weights = scales * masses * config.pull_factors
                result[:, i] = np.einsum("tn,tnd->td", weights, displacements)
        return result

    def compute_specific_forces(
        self, times: Array, positions: Array, masses: Array, present: Mask
    ) -> Array:
        """Return force / mass (T, N, D), for fixed bodies too, given the states at `times`."""
        result = self._compute_pair_gravity(positions, masses, present)
        if self.config.extra_force or not self.builtin_config:
            _, _, recorded = self._interpolate_trajectory(times)
            assert recorded is not None
            is_recorded = self.config.free_mask * (
                self.extra_force_mask | (not self.builtin_config)
            )
            result = np.where(is_recorded[:, None], recorded, result) * present[..., None]
        return result

    @property
    def has_energy(self) -> bool:
        """Whether the pair force has a known potential."""
        return bool(self.builtin_config or self.tabulated_potential)

    def compute_potential_energy(self, samples: Trajectory, index: int | None = None) -> Array:
        """Return the potential energy (T,) of the system, or of the body at `index`."""
        if not self.has_energy:
            raise NbsimError(
                "Your force has no potential energy, since it depends on more than the two masses "
                "and their distance. Keep gravity in force=, and give drag or thrust as "
                "extra_force=your_function, which takes (body, time)."
            )
        if index is not None:
            return self._compute_pair_energies(samples, index).sum(axis=1)
        if self.builtin_config:
            return _compute_builtin_energy(self.builtin_config, samples)
        # Each pair counts once: half for each body, or all for a free body beside a fixed one.
        weights = 0.5 + (self.config.free_mask[:, None] - self.config.free_mask) / 2
        energies = [self._compute_pair_energies(samples, i) @ row for i, row in enumerate(weights)]
        return np.sum(energies, axis=0)

    def _compute_pair_energies(self, samples: Trajectory, i: int) -> Array:
        """Return the potential energy (T, N) of body `i` in the field of each other body."""
        masses = samples.get_body_properties(samples.times)[0]
        x, x_low = samples.positions, samples.positions_low
        energies = masses[:, [i]] * masses * self.config.pull_factors
        energies[:, i] = 0
        interacts = energies != 0
        r = length(x - x[:, [i]] + (x_low - x_low[:, [i]]))[interacts]
        energies[interacts] *= (
            self.tabulated_potential(r)
            if self.tabulated_potential
            else compute_pair_potential(r**2, get_force_law(self.builtin_config or self.config))
        )
        return energies


def _compute_builtin_energy(config: SimulationConfig, samples: Trajectory) -> Array:
    """Return the total potential energy (T,), in chunks short enough to allow an interrupt."""
    masses = samples.get_body_properties(samples.times)[0]
    law, totals = get_force_law(config), np.empty(len(masses))
    chunk_size = max(1, min(10**7 // len(config.names) ** 2, 4096))
    for start in range(0, len(masses), chunk_size):
        rows = slice(start, start + chunk_size)
        chunk_masses = np.array(masses[rows], order="C")
        body_energies = np.zeros(chunk_masses.shape)
        sum_potential_energies(
            to_kernel_layout(samples.positions[rows]),
            to_kernel_layout(samples.positions_low[rows]),
            chunk_masses,
            chunk_masses * config.pull_factors,
            config.free_mask,
            law,
            body_energies,
        )
        totals[rows] = body_energies.sum(axis=1)
    return totals


def solve_system(
    config: SimulationConfig, times: Array | None
) -> tuple[Solution, Trajectory | None]:
    """Integrate, and return the solution with its samples at any requested `times`."""
    builtin_config = config if isinstance(config.force, Gravity) else None
    if times is not None and not config.has_user_code:  # the trajectory is replayed when needed
        return Solution(config, builtin_config), Integration(config, times).run().get_samples()
    # A sample within a step would take a partial step, whose calls a user function might count.
    integration = Integration(config).run()
    solution = Solution(
        config,
        builtin_config,
        integration.get_path(),
        has_user_physics=bool(integration.integrator.has_user_physics),
        extra_force_mask=integration.extra_force_mask,
    )
    if not builtin_config:
        with limit_call_time():
            _analyse_user_force(solution, integration.force_record)
    return solution, None if times is None else solution.sample_trajectory(times)


def _analyse_user_force(solution: Solution, record: ForceRecord) -> None:
    """Store the fitted law of a pair force, or else its tabulated potential and the reference."""
    config = solution.config
    record.flush()
    if not record.table.size:  # no body was acted on
        solution.builtin_config = replace(config, force=Gravity())
    elif record.is_central and (fitter := ForceFitter(config, record)).is_repeatable():
        solution.builtin_config = fitter.fit_power_law()
        if not solution.builtin_config:
            solution.tabulated_potential = fitter.tabulate_potential(solution.trajectory)
    if (
        solution.tabulated_potential
        and config.dt
        and len(config.names) <= MAX_ANALYSED_BODIES
        and not (config.extra_force or solution.has_user_physics)
    ):
        call_count = config.free_mask.sum() * len(config.names)
        max_steps = (_REFERENCE_CALL_LIMIT / call_count + config.duration / config.dt) / 50
        solution.stored_reference = integrate_reference_solution(config, max_steps)


def compute_initial_forces(config: SimulationConfig) -> Array:
    """Return the total force (N, D) on each body at the start."""
    check_distinct_positions(config)
    positions, _, masses, _, present = config.start
    forces = np.zeros(positions.shape)
    if isinstance(config.force, Gravity):
        forces += masses[:, None] * compute_gravity(config, positions[None], masses, present)[0]
    if config.has_user_force:
        with limit_call_time():
            forces += masses[:, None] * compute_initial_user_accelerations(config)
    return forces


def build_sampled_solution(
    config: SimulationConfig, times: Array, positions: Array, velocities: Array
) -> Solution:
    """Return a solution that consists of the given samples, for drawing."""
    accelerations = np.gradient(velocities, times, axis=0) if config.has_user_force else None
    positions_low = np.zeros(positions.shape, np.float32)
    return Solution(
        config,
        config if isinstance(config.force, Gravity) else None,
        Trajectory(config.start, times, positions, positions_low, velocities, accelerations),
        has_user_physics=True,
        extra_force_mask=True,
    )
