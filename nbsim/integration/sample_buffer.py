"""What an integration records: its samples and events."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from nbsim.errors import NbsimError
from nbsim.integration.config import SimulationConfig
from nbsim.integration.kernels.dense_output import IntegratorState
from nbsim.integration.kernels.sampling import (
    RESERVED_ROWS,
    SampleArrays,
    Sampler,
    extend_path,
    write_sample,
)
from nbsim.integration.trajectory import Event, Merger, Trajectory
from nbsim.physics.vectors import Array, Indices

# The limits on the path: its number of times, and that number multiplied by the body count.
MAX_PATH_SAMPLES = 200_000
MAX_PATH_BODY_SAMPLES = 2_000_000
# A run with user code cannot be replayed, so its path is never thinned.
MAX_USER_BODY_SAMPLES = 10_000_000


def _allocate_samples(
    times: Array, sample_shape: tuple[int, ...], has_accelerations: bool
) -> SampleArrays:
    shape = len(times), *sample_shape
    accelerations = np.empty(shape if has_accelerations else (0, 0, 0))
    return SampleArrays(
        times, np.empty(shape), np.empty(shape, np.float32), np.empty(shape), accelerations
    )


class SampleBuffer:
    """Holds the events, the path at the method's own times, and samples at any requested times."""

    def __init__(
        self, config: SimulationConfig, integrator: IntegratorState, requested_times: Array | None
    ) -> None:
        self.config, self.integrator = config, integrator
        body_count, _ = shape = config.start.positions.shape
        self.max_rows = min(MAX_PATH_SAMPLES, MAX_PATH_BODY_SAMPLES // body_count)
        if config.has_user_code:
            self.max_rows = MAX_USER_BODY_SAMPLES // body_count
            if config.duration > self.max_rows * (config.dt or math.inf):
                raise self._make_overflow_error()
        self.events: list[Event] = []
        self.mergers: list[Merger] = []
        self.keeps_path = requested_times is None
        path_times = np.empty(min(self.max_rows, 2048) * self.keeps_path)
        times = np.empty(0) if requested_times is None else requested_times.copy()
        self.sampler = Sampler(
            path=_allocate_samples(path_times, shape, config.has_user_force),
            requested=_allocate_samples(times, shape, has_accelerations=False),
            columns=np.arange(body_count),
            state=np.empty(0),
            acceleration=np.zeros((3, body_count)),
        )

    def select_columns(self, kept_columns: Indices) -> None:
        """Match the kernels' state, which now holds only `kept_columns`, in that order."""
        new_columns = np.zeros(self.sampler.acceleration.shape[1], np.intp)
        new_columns[kept_columns] = np.arange(len(kept_columns))
        self.sampler = self.sampler._replace(
            columns=new_columns[self.sampler.columns],
            state=np.zeros((4, 3, len(kept_columns))),
            acceleration=self.sampler.acceleration.take(kept_columns, axis=1),
        )

    def is_full(self) -> bool:
        required_rows = self.integrator.path_count + RESERVED_ROWS
        return self.keeps_path and required_rows > len(self.sampler.path.times)

    def is_complete(self) -> bool:
        """Return whether no later step can add a sample that is needed."""
        requested_count = len(self.sampler.requested.times)
        return not self.keeps_path and self.integrator.requested_count == requested_count

    def grow_path(self) -> bool:
        """Enlarge the path, or return False at `max_rows`. Unwritten rows use no memory."""
        path = self.sampler.path
        if len(path.times) >= self.max_rows:
            return False
        times = np.empty(min(16 * len(path.times), self.max_rows))
        new_path = _allocate_samples(times, path.positions.shape[1:], self.config.has_user_force)
        array_pairs: Iterable[Any] = zip(new_path, path, strict=True)
        for new_array, old_array in array_pairs:
            new_array[: len(old_array)] = old_array
        self.sampler = self.sampler._replace(path=new_path)
        return True

    def keep_rows(self, rows: slice) -> None:
        """Drop all other samples from the path."""
        for array in self.sampler.path:
            kept_rows = array[: self.integrator.path_count][rows].copy()
            array[: len(kept_rows)] = kept_rows
        self.integrator.path_count = len(range(self.integrator.path_count)[rows])

    def thin_path(self) -> None:
        """Drop every other sample, and halve the sampling rate from now on."""
        if self.config.has_user_code:
            raise self._make_overflow_error()
        integrator = self.integrator
        if integrator.path_count % 2 == 0:  # the last sample is dropped, so the next comes sooner
            integrator.stride_phase += integrator.stride
        self.keep_rows(slice(None, None, 2))
        integrator.stride *= 2

    def _make_overflow_error(self) -> NbsimError:
        return NbsimError(
            f"A run with your own function records every step, and this one needs more than "
            f"{self.max_rows:,} samples, the limit for {len(self.config.names):,} bodies.",
            "Use a shorter duration or a longer dt. To go further, simulate "
            "run.system_at(run.duration).",
        )

    def append_sample(self, state: Array, time: float) -> None:
        if self.keeps_path:
            extend_path(state, time, self.integrator, self.sampler)

    def append_sample_before(self, state: Array, event_time: float) -> None:
        """Append the last instant before an event, so that nothing is interpolated across it."""
        time, count = math.nextafter(event_time, 0), self.integrator.path_count
        if count and time > self.sampler.path.times[count - 1]:
            self.append_sample(state, time)

    def end_path(self, state: Array) -> None:
        """Append the current `state`, unless the path already ends with it."""
        count = self.integrator.path_count
        if not count or self.integrator.time > self.sampler.path.times[count - 1]:
            self.append_sample(state, float(self.integrator.time))

    def copy_path(self) -> Trajectory:
        count = self.integrator.path_count
        return self._build_trajectory([array[:count].copy() for array in self.sampler.path])

    def get_requested_samples(self, final_state: Array) -> Trajectory:
        """Return the samples at the requested times. Any not yet written get `final_state`."""
        requested = self.sampler.requested
        for row in range(self.integrator.requested_count, len(requested.times)):
            write_sample(final_state, requested, row, self.sampler.columns)
        return self._build_trajectory(requested)

    def _build_trajectory(self, arrays: Iterable[Any]) -> Trajectory:
        times, positions, positions_low, velocities, accelerations = arrays
        return Trajectory(
            self.config.start,
            times,
            positions,
            positions_low,
            velocities,
            accelerations if len(accelerations) else None,
            tuple(self.events),
            tuple(self.mergers),
            int(self.integrator.stride),
        )
