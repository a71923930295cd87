"""Assessment of a run: which outcomes to report, and whether truncation error has spoiled them.

A fixed-step run is compared with its reference: the same start, integrated by the accurate method.
A run with an extra force or many bodies has no reference, so its proxy is assessed too: the same
run without the extra force, and with only the sources and the test particles they accelerate most.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nbsim.analysis.measurements import measure_period
from nbsim.analysis.outcome_proofs import MAX_ANALYSED_BODIES, OutcomeProver
from nbsim.analysis.outcomes import Outcome, determine_outcomes
from nbsim.analysis.solution import Solution
from nbsim.analysis.verdicts import Verdict, format_body_count, format_summary, make_verdict
from nbsim.integration.hierarchy import MAX_PAIR_PERTURBATION, OrbitHierarchy
from nbsim.integration.trajectory import Trajectory, interpolate_path
from nbsim.physics.vectors import Indices, Mask, length
from nbsim.units import add_article

_MATCH_TOLERANCE = 0.01  # of each orbit's size; a run this close to its reference is as good
_ERROR_THRESHOLD = 0.12  # of an orbit's size, of its period, or of the system's energy scale
_PROXY_TOLERANCE = 0.04  # likewise; an error in a proxy this close to the run is the run's too
_PROXY_PARTICLE_COUNT = 5


class DetectedError(NamedTuple):
    """Evidence that truncation error has spoiled a run."""

    time: float  # by which it is visible
    message: str


class RunAssessment:
    """The verdicts of a solution, and any error detected in it. Each is computed on first use."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._config = solution.builtin_config or solution.config
        self._start = OrbitHierarchy(self._config, self._config.start)
        self._indices = range(len(self._config.names))
        self._is_large = len(self._indices) > MAX_ANALYSED_BODIES
        self._outcome_cache: dict[tuple[Trajectory, int], Outcome] = {}

    # Outcomes

    @cached_property
    def _final_prover(self) -> OutcomeProver:
        """Shared by all verdicts, since it sums the forces between all pairs."""
        return OutcomeProver(self._config, self._solution.trajectory.get_state(-1))

    def _get_outcome(self, trajectory: Trajectory, i: int) -> Outcome:
        """Return the outcome of body `i`. In a small system, all are determined together."""
        if (trajectory, i) not in self._outcome_cache:
            indices = [i] if self._is_large else list(self._indices)
            prover = self._final_prover
            if trajectory is not self._solution.trajectory:
                prover = OutcomeProver(self._config, trajectory.get_state(-1))
            outcomes = determine_outcomes(prover, trajectory, indices, self._unpredictable)
            is_fixed_step = trajectory is self._solution.trajectory and not self._config.is_accurate
            for k, outcome in zip(indices, outcomes, strict=True):
                # A fixed-step method does not keep the law's period, so its revolutions are timed.
                if outcome.period and is_fixed_step:
                    period = measure_period(self._start, trajectory, k, outcome.partners)
                    outcome = replace(outcome, period=period)
                self._outcome_cache[trajectory, k] = outcome
        return self._outcome_cache[trajectory, i]

    @cached_property
    def _unpredictable(self) -> Mask | None:
        """The bodies that user code or a burn after the end acts on; None if there is neither."""
        solution, config = self._solution, self._config
        late_burn_names = [burn.body for burn in config.burns if burn.time > config.duration]
        if solution.is_predictable and not late_burn_names:
            return None
        affects_all = solution.has_user_physics or not solution.builtin_config
        return np.isin(config.names, late_burn_names) | solution.extra_force_mask | affects_all

    def _select_outcome(self, i: int) -> Outcome:
        """Return the outcome to report for body `i`: the run's, or that of a matching reference."""
        # Near a separatrix, the small error in a good run's final state could change a prediction.
        reference = self._complete_reference
        if (
            reference
            and self._matches_reference
            and (outcome := self._get_outcome(reference, i)).contact_time is None
        ):
            return outcome
        return self._get_outcome(self._solution.trajectory, i)

    def get_verdict(self, i: int) -> Verdict:
        """Return the verdict of body `i`."""
        return make_verdict(self._start, self._final_prover.state, i, self._select_outcome(i))

    @cached_property
    def summary(self) -> str:
        """All verdicts in one line."""
        end = self._final_prover.state
        if self._is_large:
            return format_body_count(end.present)
        return format_summary(self._start, end, {i: self._select_outcome(i) for i in self._indices})

    def get_summary_at(self, time: float) -> str:
        """Return the collisions up to `time`, or the whole summary at the end of the run."""
        if time >= self._config.duration:
            return self.summary
        trajectory = self._solution.trajectory
        if not any(event.time <= time and len(event.bodies) == 2 for event in trajectory.events):
            return ""
        if self._is_large:
            return format_body_count(trajectory.get_body_properties(np.array([time]))[2][0])
        collisions = {
            i: outcome
            for i, outcome in enumerate(map(self._select_outcome, self._indices))
            if outcome.contact_time is not None and outcome.contact_time <= time
        }
        return format_summary(self._start, self._final_prover.state, collisions)

    # Comparison with the reference

    @cached_property
    def _complete_reference(self) -> Trajectory | None:
        """The reference, if it covers the whole run with no samples dropped."""
        reference = None if self._config.is_accurate else self._solution.reference
        if reference and reference.times[-1] >= self._config.duration and not reference.is_thinned:
            return reference
        return None

    @cached_property
    def _matches_reference(self) -> bool:
        """Whether the mergers are the same, and every position is within `_MATCH_TOLERANCE`."""
        trajectory, reference = self._solution.trajectory, self._complete_reference
        if not reference or _list_merged_pairs(trajectory) != _list_merged_pairs(reference):
            return False
        rows = trajectory.get_evenly_spaced_rows(300)
        expected = interpolate_path(reference, trajectory.times[rows], accurate=True)[0]
        errors = trajectory.positions[rows] - expected
        system_size = np.ptp(expected, axis=(0, 1)).max()
        for i in self._indices:
            error, scale = errors[:, i], system_size
            if centre := self._start.find_centre(i):
                error = self._start.subtract_centre(errors, i, centre)
                scale = length(self._start.subtract_centre(expected, i, centre)).max()
            if length(error).max() > _MATCH_TOLERANCE * scale:
                return False
        return True

    @cached_property
    def detected_error(self) -> DetectedError | None:
        """The clearest evidence of error, with the earliest time at which any is visible."""
        if self._config.is_accurate or self._solution.has_user_physics or self._matches_reference:
            return None
        checks = (
            self._check_outcomes,
            self._check_radial_ranges,
            self._check_energy,
            self._check_proxy,
        )
        errors = [error for check in checks if (error := check())]
        return errors[0]._replace(time=min(errors).time) if errors else None

    def _check_outcomes(self) -> DetectedError | None:
        """Detect an outcome that differs from the reference's."""
        trajectory, reference = self._solution.trajectory, self._solution.reference
        if not reference:
            return None
        if not self._complete_reference:
            absorbed = {merger.absorbed for merger in reference.mergers}
            for merger in trajectory.mergers:
                if merger.absorbed not in absorbed and merger.time < 0.9 * reference.times[-1]:
                    name = add_article(self._config.names[merger.absorbed])
                    return _make_error(merger.time, f"the steps have made {name} crash")
            return None
        for i in self._indices:
            actual, expected = self._get_outcome(trajectory, i), self._get_outcome(reference, i)
            if _is_conflicting(actual, expected):
                time = self._config.duration if actual.contact_time is None else actual.contact_time
                name, _, text = make_verdict(self._start, reference.get_state(-1), i, expected)
                return _make_error(time, f"with accurate steps, {add_article(name)} {text}")
        return None

    def _check_radial_ranges(self) -> DetectedError | None:
        """Detect a body whose range of distances from its centre differs from the reference's."""
        trajectory, reference = self._solution.trajectory, self._solution.reference
        if not reference or reference.is_thinned or len(reference.times) < 2:
            return None
        row_count = int(trajectory.times.searchsorted(reference.times[-1], side="right"))
        rows = np.append(np.arange(0, row_count, row_count // 1000 + 1), row_count - 1)
        times, positions = trajectory.times[rows], trajectory.positions[rows]
        reference_positions, _, _ = interpolate_path(reference, times, accurate=True)
        end = OrbitHierarchy(self._config, reference.get_state(-1))
        error_times = {}
        for i in self._indices:
            if not _has_dominant_centre(self._start, end, i):
                continue
            actual, expected = (
                length(self._start.subtract_centre(vectors, i, self._start.find_centre(i)))
                for vectors in (positions, reference_positions)
            )
            low, high = expected.min(), expected.max()
            margin = _ERROR_THRESHOLD * high
            if (is_outside := (actual > high + margin) | (actual < low - margin)).any():
                error_times[i] = times[is_outside.argmax()]
            elif actual.max() < high - margin or actual.min() > low + margin:
                error_times[i] = times[-1]
        if not error_times:
            return None
        first, count = min(error_times, key=lambda i: error_times[i]), len(error_times)
        subject = add_article(self._config.names[first]) if count <= 2 else f"{count} bodies"
        return _make_error(error_times[first], f"the steps have changed the path of {subject}")

    def _select_proxy_bodies(self) -> Indices | None:
        """Return the indices of the proxy's bodies, or None if no proxy would be simpler."""
        start, count = self._start, len(self._indices)
        if self._is_large:
            count = int(np.count_nonzero(start.source_masses)) + _PROXY_PARTICLE_COUNT
        if not (self._config.extra_force or self._is_large) or count > MAX_ANALYSED_BODIES:
            return None
        accelerations = np.where(start.source_masses, np.inf, length(start.accelerations))
        return np.sort(np.argsort(-accelerations)[:count])

    def _check_proxy(self) -> DetectedError | None:
        """Detect an error in the proxy, if the proxy stays close to this run until then."""
        config, start = self._config, self._start
        proxy_config = replace(config, extra_force=None)
        if proxy_config.has_user_code or (indices := self._select_proxy_bodies()) is None:
            return None
        proxy_config = proxy_config.restrict_to_bodies(indices)
        proxy = Solution(proxy_config, proxy_config)
        if not (error := RunAssessment(proxy).detected_error):
            return None
        # Compare just before the error shows, or before a crash that comes a little sooner.
        crash_times = [merger.time for merger in self._solution.trajectory.mergers]
        time = math.nextafter(
            min([error.time, *(t for t in crash_times if t > 0.9 * error.time)]), 0
        )
        actual = self._solution.compute_state(time).positions[indices]
        expected = proxy.compute_state(time).positions
        distances = length(expected[:, None] - expected)
        scales = np.min(
            distances, axis=1, where=distances * start.source_masses[indices] != 0, initial=np.inf
        )
        if (length(actual - expected) > _PROXY_TOLERANCE * scales).any():
            return None
        return _make_error(error.time, "the steps are too long") if config.extra_force else error

    def _check_energy(self) -> DetectedError | None:
        """Detect a drift in total energy, from a few samples, apart from burns and mergers."""
        solution, config, trajectory = self._solution, self._config, self._solution.trajectory
        # Unequal `pull` breaks Newton's third law, so even the exact solution does not keep energy.
        has_unequal_pulls = (
            len(set(config.pull_factors[config.free_mask * config.start.masses > 0])) > 1
        )
        if config.extra_force or not solution.has_energy or has_unequal_pulls:
            return None
        rows = trajectory.get_evenly_spaced_rows(8 if self._is_large else 60)
        # Skip the last steps before a merger, which no fixed step resolves.
        merger_rows = trajectory.times.searchsorted([merger.time for merger in trajectory.mergers])
        is_resolved = merger_rows.searchsorted(rows + 10) == merger_rows.searchsorted(rows + 1)
        rows = rows[is_resolved | (rows == 0)]
        samples = trajectory.select_rows(rows)
        masses, _, present = trajectory.get_body_properties(samples.times)
        potential_energies = solution.compute_potential_energy(samples)
        kinetic_energies = np.vecdot(masses, np.vecdot(samples.velocities, samples.velocities)) / 2
        changes = np.diff(kinetic_energies + potential_energies)
        # A merger changes the energy, but in a large system it never adds much, so gains count.
        has_merger = np.diff(present.sum(axis=1)) < 0
        changes[has_merger] = np.maximum(changes[has_merger], 0) * self._is_large
        burn_counts = np.searchsorted([burn.time for burn in config.burns], samples.times, "right")
        changes[np.diff(burn_counts) > 0] = 0
        # By the virial theorem, half the potential energy is the mean kinetic energy.
        min_scale = max(abs(potential_energies[0]) / 2, float(np.median(kinetic_energies)), 1e-300)
        scales = np.maximum(min_scale, np.maximum.accumulate(kinetic_energies)[1:])
        errors = np.abs(np.cumsum(changes)) / scales
        if not self._is_large:  # a close encounter causes a transient error, so require two samples
            errors = np.minimum(errors, np.append(errors[1:], np.inf))
        error_times = samples.times[1:][errors > _ERROR_THRESHOLD]
        if not len(error_times):
            return None
        return _make_error(error_times[0], "the steps have changed the total energy")


def _make_error(time: float, reason: str) -> DetectedError:
    return DetectedError(float(time), f"Computer error, not nature: {reason}.")


def _list_merged_pairs(trajectory: Trajectory) -> list[tuple[int, int]]:
    return [(merger.survivor, merger.absorbed) for merger in trajectory.mergers]


def _has_dominant_centre(start: OrbitHierarchy, end: OrbitHierarchy, i: int) -> bool:
    """Return whether one centre dominates the motion of body `i`.

    Otherwise the motion may be chaotic, and then any two methods diverge.
    """
    centre = start.find_centre(i)
    # A clamped force reverses discontinuously at every pass through a body.
    if not centre or (start.law.clamp_low and len(start.free_mask) > 2):
        return False
    return not end.state.present[[i, *centre]].all() or all(
        hierarchy.compute_perturbation(i, centre) < MAX_PAIR_PERTURBATION
        for hierarchy in (start, end)
    )


def _is_conflicting(actual: Outcome, expected: Outcome) -> bool:
    """Compare only what is known of both outcomes, except that a crash or escape always counts."""
    if actual.kind == expected.kind == "orbits":
        if not set(actual.partners) & set(expected.partners):
            return True
        return bool(
            actual.period
            and expected.period
            and not math.isclose(actual.period, expected.period, rel_tol=_ERROR_THRESHOLD)
        )
    is_different = (actual.kind, actual.partners) != (expected.kind, expected.partners)
    return is_different and bool({actual.kind, expected.kind} & {"absorbed", "escapes"})
