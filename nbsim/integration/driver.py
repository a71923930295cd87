"""The integration loop: it runs the kernels in chunks, and handles burns and contacts in between.

A body has an index, its position in the config, and a column in the kernels' arrays, which list
the sources of gravity, then other bodies with a radius, then points, and drop absorbed bodies.

A contact changes `states` (2, 4, 3, N): the state at the contact, and the state at the end of the
step. The second changes in the same way as the first, so that a fixed step can continue.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from nbsim.errors import NbsimError
from nbsim.integration import limits
from nbsim.integration.callbacks import (
    Callback,
    ForceRecord,
    UserForces,
    UserStep,
    evaluate_pair_force,
    make_read_only_view,
    validate_signatures,
)
from nbsim.integration.config import FIXED_STEP_METHODS, SimulationConfig, State
from nbsim.integration.force_law import (
    estimate_scales,
    get_force_law,
    sum_gravity_halves,
    to_kernel_layout,
)
from nbsim.integration.hierarchy import OrbitHierarchy
from nbsim.integration.kernels import fixed_step, gauss_legendre
from nbsim.integration.kernels.collision_detection import Chords, Colliders
from nbsim.integration.kernels.dense_output import (
    CONTACT,
    DIVERGED,
    V_LOW,
    X_LOW,
    V,
    X,
    evaluate_state,
    make_dense_output,
    make_integrator_state,
)
from nbsim.integration.kernels.forces import Forces, Sources, make_callback_data
from nbsim.integration.kernels.simd import LANES
from nbsim.integration.sample_buffer import SampleBuffer
from nbsim.integration.trajectory import BurnRecord, Event, Merger, Trajectory
from nbsim.physics import collisions
from nbsim.physics.burns import Burn
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, Indices, length
from nbsim.runtime.progress import SimulationTimeoutError
from nbsim.runtime.timeouts import limit_call_time

# The accurate method's error tolerance and iteration tolerance.
DEFAULT_TOLERANCES = 1e-10, 1e-16
USER_FORCE_TOLERANCES = 1e-6, 1e-12  # a user force receives rounded positions
ANALYSIS_TOLERANCES = 1e-4, 1e-9  # verdicts need only about eight digits
MIN_EXTRA_FORCE_STEPS = 32  # an extra force may act where gravity would allow one long step
MIN_THREADED_PAIRS = 2_000_000  # sources times bodies: their sum then outlasts a thread's start

_NO_CALLBACKS = make_callback_data(0, [], [], 0, 0)


class Integration:
    """One integration of `config` in progress, sampled at any `requested_times`.

    A run that only serves a verdict has `for_analysis` set: its tolerances are looser, and point
    masses that meet always merge.
    """

    def __init__(
        self,
        config: SimulationConfig,
        requested_times: Array | None = None,
        *,
        for_analysis: bool = False,
    ) -> None:
        self.config, self._is_for_analysis = config, for_analysis
        self._scales = estimate_scales(config)
        validate_signatures(config)
        self._masses, self._radii = config.start.masses.copy(), config.start.radii.copy()
        self.extra_force_mask = np.zeros(len(config.names), bool)  # set once it acts on a body
        self._pending_burns = deque(enumerate(config.burns))
        self._is_finished = False
        self._user_forces: UserForces | None = None

        self.integrator = make_integrator_state(
            dimensions=config.start.positions.shape[1],
            duration=config.duration,
            step_size=config.duration,
            dt=config.dt or min(config.duration, self._scales.first_step_size),
            stride=1,
            min_samples_per_step=20 if config.has_user_force else 8,
        )
        self.buffer = SampleBuffer(config, self.integrator, requested_times)
        self.force_record = ForceRecord()

        states = np.zeros((2, 4, 3, len(config.names)))
        states[:, X], states[:, V] = to_kernel_layout(np.array(config.start[:2]))
        self._indices = np.arange(len(config.names))  # of the body in each column
        self._build_kernel_arrays(states, np.flatnonzero(config.start.present))

    def _build_kernel_arrays(self, states: Array, kept_columns: Indices) -> None:
        """Allocate all that the kernels need, for the `kept_columns` of `states`."""
        config = self.config
        self._update_extra_force_mask()
        source_masses = (self._masses * config.pull_factors)[self._indices]
        is_point = (self._radii[self._indices] == 0) | (config.collisions == "ignore")
        groups = ((source_masses == 0) * (np.int8(1) + is_point))[kept_columns]
        source_count, collider_count = (int(np.count_nonzero(groups < k)) for k in (1, 2))
        kept_columns = kept_columns[np.argsort(groups, kind="stable")]
        self._indices, source_masses = self._indices[kept_columns], source_masses[kept_columns]
        self.buffer.select_columns(kept_columns)
        self._dense = make_dense_output(*states.take(kept_columns, axis=-1))
        self._colliders = self._build_colliders(source_masses, collider_count)

        law, callback_data = get_force_law(config), _NO_CALLBACKS
        if config.has_user_force:
            bodies = [
                make_read_only_view(
                    config.bodies[i], mass=self._masses.item(i), radius=self._radii.item(i)
                )
                for i in self._indices.tolist()
            ]
            self._user_forces = UserForces(config, bodies, self.integrator, self.force_record)
            callback_data = self._user_forces.data
        has_gravity = config.G and isinstance(config.force, Gravity)
        sources = Sources(
            source_masses, source_count if has_gravity else 0, self._colliders.free_mask
        )
        self._forces = Forces(law, sources, callback_data, 0, np.empty((3, 3, len(self._indices))))
        self._callbacks: list[Callback] = []  # kernels hold only their addresses

        if config.is_accurate:
            self._stages = self._build_stages()
            return
        self._workspace = np.zeros((5, 3, len(self._indices)))
        if sources.source_count * len(self._indices) >= MIN_THREADED_PAIRS:
            self._callbacks.append(
                Callback(partial(sum_gravity_halves, law, sources, self._forces.halves))
            )
            self._forces = self._forces._replace(halves_address=self._callbacks[-1].address)
        if callable(config.method):
            user_step = UserStep(
                config.method,
                np.argsort(self._indices),
                self._dense,
                self.integrator,
                self._forces,
                self._workspace,
            )
            self._callbacks.append(user_step.callback)
            self._forces = self._forces._replace(
                user=callback_data._replace(step_address=user_step.callback.address)
            )

    def _build_colliders(self, source_masses: Array, collider_count: int) -> Colliders:
        config, column_count = self.config, len(self._indices)
        radii, core_radii = self._radii[self._indices], self._scales.core_radii[self._indices]
        walls = np.empty((0, column_count))
        if config.walls:
            walls = np.array(config.walls)[:, None] + np.outer([1, -1, 1, -1], radii)
        if config.collisions != "ignore":
            radii = np.maximum(radii, core_radii)
        else:  # the accurate method still has to stop where a force is infinite
            radii = core_radii * (source_masses != 0) * (config.is_accurate and config.G != 0)
        if not radii.any():
            radii, collider_count = radii[:0], 0
        return Colliders(
            radii=radii,
            free_mask=config.free_mask[self._indices],
            merge_overlaps=config.collisions != "bounce",
            walls=walls,
            sweep_direction=limits.SWEEP_DIRECTION,
            margins=radii.copy(),
            intervals=np.empty((2, column_count)),
            sweep_order=np.argsort(
                limits.SWEEP_DIRECTION @ self._dense.start[X, :, :collider_count]
            ),
            sorted_chords=Chords._make(
                [*np.empty((2, 3, collider_count)), np.empty(collider_count)]
            ),
        )

    def _build_stages(self) -> gauss_legendre.Stages:
        config, law = self.config, self._forces.law
        tolerances = USER_FORCE_TOLERANCES if config.has_user_force else DEFAULT_TOLERANCES
        return gauss_legendre.Stages._make(
            [
                *np.zeros((4, 3, len(self._indices), LANES)),
                bool(config.has_user_force or law.clamp_low or law.power <= 0),  # may not be smooth
                *(ANALYSIS_TOLERANCES if self._is_for_analysis else tolerances),
                self._scales.acceleration_floor,
                config.duration / MIN_EXTRA_FORCE_STEPS if config.extra_force else math.inf,
            ]
        )

    def _update_extra_force_mask(self) -> None:
        if self._user_forces:
            self.extra_force_mask[self._indices] |= self._user_forces.data.extra_force_mask > 0

    def run(self, max_steps: float = math.inf) -> "Integration":
        """Integrate to the end, or for about `max_steps`, thinning the path whenever it is full."""
        for _ in self.run_until_full(max_steps):
            self.buffer.thin_path()
        return self

    def run_until_error(self, max_steps: float) -> None:
        """Like `run`, but stop silently at any `NbsimError` other than a timeout."""
        try:
            self.run(max_steps)
        except NbsimError as error:
            if isinstance(error, SimulationTimeoutError):
                raise

    def get_path(self) -> Trajectory:
        """Return the samples at the method's own times, up to the current state."""
        self.buffer.end_path(self._dense.start)
        return self.buffer.copy_path()

    def get_samples(self) -> Trajectory:
        """Return the samples at the requested times."""
        return self.buffer.get_requested_samples(self._dense.start)

    def run_until_full(self, max_steps: float = math.inf) -> Iterator[None]:
        """Integrate, yielding whenever the caller must free some of the sample buffer."""
        config, integrator = self.config, self.integrator
        call_timeout = limit_call_time() if config.has_user_code else nullcontext()
        monitor = limits.ProgressMonitor(config, max_steps, self.buffer.mergers)
        with monitor, call_timeout, np.errstate(all="ignore"):
            while not self._is_finished and monitor.remaining_steps > 0:
                if integrator.time >= integrator.stop_time:
                    self._handle_stop()
                else:
                    status = monitor.run_chunk(self._run_steps, integrator)
                    if integrator.callback_failed:
                        self._handle_callback_failure()
                    if status == DIVERGED:
                        raise limits.make_divergence_error(config, integrator.time)
                    if status == CONTACT:
                        self._handle_contact()
                    self._is_finished = self.buffer.is_complete()
                if self.buffer.is_full() and not self.buffer.grow_path():
                    yield
        self._update_extra_force_mask()

    def _run_steps(self, max_steps: int) -> int:
        arguments = self._dense, self.integrator, self._colliders, self.buffer.sampler
        if self.config.is_accurate:
            return gauss_legendre.run_steps(*arguments, self._forces, self._stages, max_steps)
        method = (
            fixed_step.USER_STEP
            if callable(self.config.method)
            else FIXED_STEP_METHODS.index(self.config.method)
        )
        return fixed_step.run_steps(*arguments, self._forces, method, self._workspace, max_steps)

    def _handle_callback_failure(self) -> None:
        """Raise the user function's error, unless a shorter step may avoid it.

        An adaptive step that is too long evaluates the force at positions that no body reaches.
        """
        integrator = self.integrator
        error = self._user_forces.pop_error() if self._user_forces else None
        error = error or next((each.errors.pop() for each in self._callbacks if each.errors), None)
        integrator.callback_failed = 0
        if error is None:
            return
        can_retry = isinstance(error, NbsimError) and not isinstance(error, SimulationTimeoutError)
        if not (
            can_retry and self.config.is_accurate and integrator.dt > 1e-10 * integrator.duration
        ):
            raise error
        integrator.dt /= 10

    def _handle_stop(self) -> None:
        """Handle the start, a burn, a switch of the extra force or the end; set the next stop."""
        integrator, burns, time = self.integrator, self._pending_burns, float(self.integrator.time)
        self._is_finished = time >= integrator.duration
        if (burns and burns[0][1].time <= time) or not self._is_finished:
            self.buffer.append_sample_before(self._dense.start, time)
        while burns and burns[0][1].time <= time:
            self._apply_burn(*burns.popleft(), time)
        if self._user_forces and self._user_forces.switch_time <= time:
            self._user_forces.switch_time = math.inf
        self.buffer.append_sample(self._dense.start, time)
        burn_time = burns[0][1].time if burns else math.inf
        switch_time = self._user_forces.switch_time if self._user_forces else math.inf
        integrator.stop_time = min(burn_time, switch_time, integrator.duration)

    def _apply_burn(self, burn_index: int, burn: Burn, time: float) -> None:
        """Change the body's velocity and record the burn, unless the body has been absorbed."""
        names, columns, state = self.config.names, self.buffer.sampler.columns, self._dense.start
        i, present = names.index(burn.body), np.isin(np.arange(len(names)), self._indices)
        if not present[i]:
            return
        x, v = (state[row, : self.integrator.dimensions].T[columns] for row in (X, V))
        hierarchy = OrbitHierarchy(self.config, State(x, v, self._masses, self._radii, present))
        centre = hierarchy.find_centre(i) if burn.around is None else (names.index(burn.around),)
        position, velocity = hierarchy.get_relative_state(i, centre) if centre else (0 * x[i], v[i])
        state[V, : len(velocity), columns[i]] += burn.compute_delta_v(position, velocity)
        self._dense.end[:] = state

        record = BurnRecord(time, "burn", (burn.body,))
        record.burn_index, record.centre = burn_index, tuple(names[k] for k in centre)
        record.position, record.velocity = position, velocity
        self.buffer.events.append(record)

    def _handle_contact(self) -> None:
        """Resolve the contact that the kernel found, and resume the integration from there."""
        config, integrator, s = self.config, self.integrator, self.integrator.contact_fraction
        states = np.stack([self._dense.start, self._dense.end])
        evaluate_state(self._dense, integrator, s, states[0])
        elapsed = integrator.time_low + s * integrator.step_size
        time = min(float(integrator.time + elapsed), integrator.end_time)
        if not config.is_accurate:
            states[0, 1::2] = 0  # no low-order parts: round as a student's loop would
        self.buffer.append_sample_before(states[0], time)

        i, j = int(integrator.contact_body), int(integrator.contact_target)
        if j < 0:
            self._bounce_off_wall(states, i, -1 - j, time)
        elif self._can_pass_through(states[0], i, j):
            self._scales.core_radii[:] = 0
            self._build_kernel_arrays(states, np.arange(len(self._indices)))
        else:
            self._resolve_collision(states, self._indices[[i, j]].tolist(), time)
        limits.check_bounce_count(self.buffer.events, config)
        self.buffer.append_sample(self._dense.start, time)

        integrator.time, integrator.time_low = time, 0.0
        if time >= integrator.end_time:
            integrator.is_step_pending, self._dense.end[:] = 0, self._dense.start
        elif config.is_accurate:
            integrator.is_step_pending, integrator.dt = 0, integrator.step_size
        else:
            integrator.step_size = integrator.end_time - time

    def _bounce_off_wall(self, states: Array, column: int, wall: int, time: float) -> None:
        axis, limit = wall // 2, self._colliders.walls[wall, column]
        states[0, X, axis, column], states[0, X_LOW, axis, column] = limit, 0
        states[1, X, axis, column] = 2 * limit - states[1, X, axis, column]
        states[:, [V, V_LOW], axis, column] *= -1
        self._dense.start[:], self._dense.end[:] = states
        self.buffer.events.append(Event(time, "wall", (self.config.names[self._indices[column]],)))

    def _can_pass_through(self, state: Array, i: int, j: int) -> bool:
        """Return whether columns i and j are point masses under a user force that is bounded there.

        It counts as bounded if it is at most twice as strong as at 1,000 times the distance.
        """
        config = self.config
        is_solid = config.collisions != "ignore" and self._radii[self._indices[[i, j]]].any()
        if is_solid or isinstance(config.force, Gravity):
            return False
        columns = sorted((i, j), key=lambda k: -config.free_mask[self._indices[k]])
        x, v = (
            (state[row] + state[row + 1])[: self.integrator.dimensions, columns].T for row in (X, V)
        )
        masses, radii = self._masses.tolist(), self._radii.tolist()
        shift = (x[1] - x[0]) * [[0], [1]]  # moves only the second body
        with suppress(NbsimError):
            near, far = (
                evaluate_pair_force(
                    config, self._indices[columns].tolist(), x + k * shift, v, masses, radii
                )
                for k in (0, 999)
            )
            return length(near) <= 2 * length(far)
        return False

    def _resolve_collision(self, states: Array, indices: list[int], time: float) -> None:
        """Bounce or merge the two bodies with these `indices`."""
        config = self.config
        # The survivor comes first: the fixed body, else the heavier, else the first one listed.
        a, b = indices = sorted(indices, key=lambda k: (config.free_mask[k], -self._masses[k], k))
        names = config.names[a], config.names[b]
        if config.collisions == "ignore" and not self._is_for_analysis:
            raise limits.make_singularity_error(config, *names, time)
        fractions = collisions.compute_recoil_fractions(
            self._masses[indices], config.free_mask[indices]
        )
        if config.collisions == "bounce":
            _bounce_columns(states, self.buffer.sampler.columns[indices], fractions)
            self._dense.start[:], self._dense.end[:] = states
            self.buffer.events.append(Event(time, "bounce", names))
        else:
            self._merge_bodies(states, a, b, fractions, time)
            self.buffer.events.append(Event(time, "merge", names))

    def _merge_bodies(
        self, states: Array, survivor: int, absorbed: int, fractions: Array, time: float
    ) -> None:
        config, columns = self.config, self.buffer.sampler.columns
        i, j = columns[[survivor, absorbed]]
        states[..., i] = collisions.compute_merged_vector(states[..., i], states[..., j], fractions)
        mass = float(self._masses[survivor] + self._masses[absorbed])
        radius = float(collisions.compute_merged_radius(*self._radii[[survivor, absorbed]]))
        self._masses[survivor], self._masses[absorbed], self._radii[survivor] = mass, 0, radius
        if config.walls and config.free_mask[survivor]:  # it may have grown into a wall
            bounds = limits.get_centre_bounds(config.walls, config.names[survivor], radius)
            position = states[0, X, :2, i]
            states[:, X, :2, i] += np.clip(position, bounds[::2], bounds[1::2]) - position
        self.buffer.mergers.append(Merger(time, survivor, absorbed, mass, radius))
        columns[columns == j] = i
        self._build_kernel_arrays(states, np.delete(np.arange(len(self._indices)), j))


def _bounce_columns(states: Array, columns: Indices, recoil_fractions: Array) -> None:
    """Bounce two bodies elastically, in place.

    The displacement from the contact to the end of the step is reflected like a velocity.
    """
    i, j = columns
    relative = states[..., j] - states[..., i]
    separation = relative[0, X] + relative[0, X_LOW]
    relative[:, X] -= relative[0, X].copy()
    relative[:, X_LOW] = 0
    normal = separation / length(separation)
    change_i, change_j = collisions.compute_elastic_bounce(relative, normal, recoil_fractions)
    states[..., i] += change_i
    states[..., j] += change_j


def iterate_path_chunks(config: SimulationConfig) -> Iterator[Trajectory]:
    """Yield the unthinned path in chunks, each starting with the last sample of the one before."""
    integration = Integration(config)
    for _ in integration.run_until_full():
        yield integration.buffer.copy_path()
        integration.buffer.keep_rows(slice(-1, None))
    yield integration.get_path()


def estimate_step_budget(cost: float, config: SimulationConfig) -> float:
    """Return how many accurate steps fit in `cost`, of which 10,000 units take about 1 ms."""
    source_count = np.count_nonzero(config.start.masses * config.pull_factors)
    pair_cost = 1 if get_force_law(config).is_inverse_square else 8
    return cost / (config.start.present.sum() * (12 + source_count * pair_cost))


def integrate_reference_solution(config: SimulationConfig, max_steps: float) -> Trajectory:
    """Integrate the same initial state with the accurate method, for up to `max_steps`."""
    reference = Integration(replace(config, method="accurate", dt=None), for_analysis=True)
    reference.run_until_error(max_steps)
    return reference.get_path()
