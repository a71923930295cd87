"""Each body's outcome: proved from the final state, found by integrating further, or unknown."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from nbsim.analysis.measurements import RevolutionTimer, measure_period
from nbsim.analysis.outcome_proofs import PERIOD_TOLERANCE, VELOCITY_PERTURBATION, OutcomeProver
from nbsim.integration.config import State
from nbsim.integration.driver import Integration, estimate_step_budget
from nbsim.integration.hierarchy import HILL_SPHERE_PERTURBATION, MAX_PAIR_PERTURBATION, Centre
from nbsim.integration.trajectory import Trajectory
from nbsim.physics.gravity import NEWTON
from nbsim.physics.orbits import compute_orbit
from nbsim.physics.vectors import Mask, length

_HORIZON_FACTOR = 20  # a run plus its continuation lasts this many times the run's duration
_CONTINUATION_WORK_LIMIT = 30_000  # a few milliseconds
_MAX_STABLE_PERIOD_ERROR = 0.1  # an orbit that is perturbed by less is not about to be disrupted
_MAX_PREDICTABLE_STEPS = 40  # about one encounter, in which no error can grow much

OutcomeKind = Literal[
    "fixed", "confined", "heaviest", "isolated", "at_rest", "absorbs",
    "absorbed", "bounces", "escapes", "orbits", "perturbed", "unknown",
]  # fmt: skip


@dataclass(frozen=True)
class Outcome:
    """What happens to one body."""

    kind: OutcomeKind
    partners: Centre = ()  # the bodies that it collides with, orbits or ends near
    contact_time: float | None = None  # of a collision within the run
    period: float | None = None
    is_predicted: bool = False  # it has not begun by the end of the run
    predicted_time: float | None = field(default=None, compare=False)  # of a later collision


def determine_outcomes(
    prover: OutcomeProver, trajectory: Trajectory, indices: list[int], unpredictable: Mask | None
) -> list[Outcome]:
    """Return the outcomes of the bodies in `indices`. `prover` has the trajectory's final state.

    `unpredictable` marks the bodies that user code or a later burn acts on. It is None if the
    built-in law alone determines the future.
    """
    outcomes = {i: _find_recorded_outcome(prover, trajectory, i) for i in indices}
    pending = [i for i in indices if outcomes[i] is None]
    if unpredictable is not None:
        outcomes |= {i: _observe_outcome(prover, trajectory, i, unpredictable) for i in pending}
    else:
        outcomes |= {i: _prove_outcome(prover, i) for i in pending}
        if any(outcomes[i] is None for i in pending):
            outcomes |= _predict_outcomes(prover, trajectory, {i: outcomes[i] for i in pending})
    return [outcomes[i] or Outcome("unknown") for i in indices]


def _find_recorded_outcome(prover: OutcomeProver, trajectory: Trajectory, i: int) -> Outcome | None:
    """Return the outcome that the recorded events or the configuration already settle."""
    names = prover.config.names
    for merger in trajectory.mergers:
        if merger.absorbed == i:
            return Outcome("absorbed", (merger.survivor,), merger.time)
    if not prover.free_mask[i]:
        return Outcome("fixed")
    for time, kind, pair in trajectory.events:
        if kind == "bounce" and names[i] in pair:
            return Outcome("bounces", (names.index(pair[pair[0] == names[i]]),), time)
    return Outcome("confined") if prover.config.walls else None


def _observe_outcome(
    prover: OutcomeProver, trajectory: Trajectory, i: int, unpredictable: Mask
) -> Outcome:
    """Return only what the run has shown, since user code may do anything next."""
    if not (centre := prover.find_centre(i)):
        is_lone_forced_body = unpredictable[i] and len(unpredictable) == 1
        return Outcome("unknown") if is_lone_forced_body else _classify_without_primary(prover, i)
    is_predictable = not unpredictable[[i, *prover.find_perturbers(i)]].any()
    period = prover.find_stable_period(i) if is_predictable else None
    period = period or measure_period(prover, trajectory, i, centre)
    return Outcome("orbits" if period else "unknown", centre, period=period)


def _classify_without_primary(prover: OutcomeProver, i: int) -> Outcome:
    is_heaviest = np.count_nonzero(prover.state.present) > 1 and prover.state.masses[i] > 0
    return Outcome("heaviest" if is_heaviest else "isolated")


def _prove_outcome(prover: OutcomeProver, i: int) -> Outcome | None:
    """Return the outcome that follows from the prover's state, or None if none does."""
    perturbers, masses = prover.find_perturbers(i), prover.state.masses
    if prover.find_primary(i) is None and (masses[i] or not len(perturbers)):
        return _classify_without_primary(prover, i)
    j = int(perturbers[0]) if len(perturbers) == 1 else None
    if j is not None and (not prover.free_mask[j] or set(prover.find_perturbers(j)) <= {i}):
        # From 1/r^3 up a circular orbit is unstable, and rounding must not decide its outcome.
        if prover.law.power >= 3 and prover.is_circular(i, j):
            return Outcome("orbits", (j,))
        if prover.will_collide(i, j):
            if prover.config.collisions == "bounce":
                return Outcome("bounces", (j,), is_predicted=True)
            survives = prover.free_mask[j] and (-masses[i], i) < (-masses[j], j)
            return Outcome("absorbs" if survives else "absorbed", (j,), is_predicted=True)
        if prover.is_confined(i, j):
            mu = prover.law.G * prover.compute_pair_mass(i, (j,))
            orbit = prover.config.force == NEWTON and compute_orbit(
                mu, *prover.get_relative_state(i, (j,))
            )
            return Outcome("orbits", (j,), period=orbit.period if orbit else None)
    elif len(perturbers):
        if period := prover.find_stable_period(i):
            return Outcome("orbits", prover.find_centre(i), period=period)
        if not prover.will_escape(i):
            return None
    return Outcome("at_rest" if _is_at_rest(prover, i) else "escapes")


def _is_at_rest(prover: OutcomeProver, i: int) -> bool:
    return not prover.state.velocities[i].any() and not prover.accelerations[i].any()


def _estimate_dynamical_time(prover: OutcomeProver, i: int) -> float:
    """Return the Kepler period of body `i`, or else 2 pi times its crossing time of the system."""
    if not (centre := prover.find_centre(i)):
        return 0.0
    x, v = prover.get_relative_state(i, centre)
    mu = prover.law.G * prover.compute_pair_mass(i, centre)
    if prover.config.force == NEWTON and mu > 0 and (orbit := compute_orbit(mu, x, v)).bound:
        return orbit.period
    speed_squared = v @ v + length(x) * length(prover.accelerations[i])  # present plus circular
    positions = prover.state.positions
    system_size = np.max(length(positions - positions[i])[prover.state.present])
    return math.tau * system_size / math.sqrt(speed_squared) if speed_squared else 0.0


def _predict_outcomes(
    prover: OutcomeProver, trajectory: Trajectory, proved: dict[int, Outcome | None]
) -> dict[int, Outcome]:
    """Return the outcomes found by integrating beyond the end of the run.

    Chaotic motion depends on the last digits of the state, so a prediction is kept only if a
    second integration with perturbed velocities agrees with it.
    """
    unproved = [i for i, outcome in proved.items() if outcome is None]
    horizon = 4.5 * max(_estimate_dynamical_time(prover, i) for i in unproved)
    if not horizon or any(
        prover.estimate_kepler_period(i)[1] > _MAX_STABLE_PERIOD_ERROR for i in unproved
    ):
        horizon = max(horizon, (_HORIZON_FACTOR - 1) * prover.config.duration)
    continuation = _Continuation(prover, prover.state, horizon)
    outcomes = {i: continuation.classify_body(trajectory, i, proved[i]) for i in proved}
    predictions = {i: outcome for i, outcome in outcomes.items() if outcome.is_predicted}
    if predictions and continuation.step_count > _MAX_PREDICTABLE_STEPS:
        ranks = np.argsort(np.argsort(prover.config.names))  # the same in any order of the bodies
        factors = 1 + VELOCITY_PERTURBATION * np.cos(ranks)[:, None]
        perturbed_state = prover.state._replace(velocities=prover.state.velocities * factors)
        perturbed_continuation = _Continuation(prover, perturbed_state, horizon)
        for i, outcome in predictions.items():
            perturbed = perturbed_continuation.classify_body(trajectory, i, proved[i])
            if perturbed != outcome:
                outcomes[i] = _classify_undetermined(prover, i)
            elif outcome.predicted_time and not math.isclose(
                outcome.predicted_time, perturbed.predicted_time or 0, rel_tol=PERIOD_TOLERANCE
            ):
                outcomes[i] = replace(outcome, predicted_time=None)
    return outcomes


def _classify_undetermined(prover: OutcomeProver, i: int) -> Outcome:
    centre = prover.find_centre(i)
    source_count = np.count_nonzero(prover.source_masses[prover.find_perturbers(i)] * prover.law.G)
    is_perturbed = (
        source_count > 1
        and centre
        and prover.compute_perturbation(i, centre) > MAX_PAIR_PERTURBATION / 10
    )
    return Outcome("perturbed" if is_perturbed else "unknown", centre)


class _Continuation:
    """An accurate integration from the end of a run, up to `horizon` or to the work limit."""

    def __init__(self, prover: OutcomeProver, start: State, horizon: float) -> None:
        integration = Integration(
            prover.config.make_continuation(start, horizon), for_analysis=True
        )
        if (max_steps := estimate_step_budget(_CONTINUATION_WORK_LIMIT, integration.config)) >= 2:
            integration.run_until_error(max_steps)
        self.trajectory = integration.get_path()
        self.step_count = integration.integrator.step_count
        self.is_complete = self.trajectory.times[-1] >= horizon
        self.initial_prover = prover
        self.final_prover = (
            OutcomeProver(prover.config, self.trajectory.get_state(-1))
            if self.step_count
            else prover
        )

    def classify_body(self, run_trajectory: Trajectory, i: int, initial: Outcome | None) -> Outcome:
        """Return the outcome of body `i`. `initial` is what was proved at the end of the run."""
        prover, final_prover = self.initial_prover, self.final_prover
        config, centre = prover.config, prover.find_centre(i)
        final = _find_recorded_outcome(final_prover, self.trajectory, i) or _prove_outcome(
            final_prover, i
        )
        if final and final.kind in ("absorbed", "bounces"):
            if config.collisions == "ignore":  # motion through a singularity is undefined
                return Outcome("unknown", centre)
            time = None if final.contact_time is None else config.duration + final.contact_time
            return replace(final, contact_time=None, is_predicted=True, predicted_time=time)
        if final and final.kind == "escapes":
            return replace(final, is_predicted=bool(centre) and prover.is_bound(i, centre))
        if initial and initial.kind != "orbits":
            return initial
        if final and final.kind != "orbits":  # it has become the heaviest, perhaps by merging
            for merger in self.trajectory.mergers:
                if merger.survivor == i:
                    return Outcome("absorbs", (merger.absorbed,), is_predicted=True)
            return _classify_undetermined(prover, i)
        if _is_at_rest(prover, i) and _is_at_rest(final_prover, i):
            return Outcome("at_rest")
        if (
            initial
            and final
            and math.isclose(initial.period or 0, final.period or 0, rel_tol=PERIOD_TOLERANCE)
        ):
            return initial
        timer = centre and RevolutionTimer(prover, [run_trajectory, self.trajectory], i, centre)
        if timer and timer.start_time <= config.duration and (final or self._is_orbiting(i, timer)):
            _, relative_error = final_prover.estimate_kepler_period(i)
            if not (self.is_complete or relative_error < _MAX_STABLE_PERIOD_ERROR):
                return Outcome("orbits", centre)
            return Outcome(
                "orbits", centre, period=timer.compute_period(final_prover.find_stable_period(i))
            )
        if final:
            return Outcome("orbits", final_prover.find_centre(i), is_predicted=True)
        return _classify_undetermined(prover, i)

    def _is_orbiting(self, i: int, timer: RevolutionTimer) -> bool:
        """Return whether body `i` is in an orbit, and not in a transient pair of similar masses."""
        if timer.revolution_count >= 5:
            return True
        if timer.revolution_count < 1 and not self.initial_prover.law.is_inverse_square:
            return False  # under a force that decays slowly, being bound is weak evidence
        max_perturbation = (
            HILL_SPHERE_PERTURBATION if timer.revolution_count >= 2 else MAX_PAIR_PERTURBATION
        )
        return all(
            prover.compute_perturbation(i, self.initial_prover.find_centre(i)) < max_perturbation
            for prover in (self.initial_prover, self.final_prover)
        )
