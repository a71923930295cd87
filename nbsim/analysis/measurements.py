"""Measurements of a trajectory: orbits, extreme distances, swept areas and periods.

They use the integrator's own steps, so none depends on the `samples` of a run.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from nbsim.analysis.outcome_proofs import PERIOD_TOLERANCE
from nbsim.analysis.reference_frames import CENTRE_OF_MASS
from nbsim.analysis.solution import Solution
from nbsim.errors import NbsimError
from nbsim.integration.config import State
from nbsim.integration.force_law import compute_escape_energy
from nbsim.integration.hierarchy import Centre, OrbitHierarchy
from nbsim.integration.kernels.forces import compute_pair_potential
from nbsim.integration.trajectory import (
    Distance,
    Trajectory,
    find_extreme_distance,
    integrate_swept_area,
)
from nbsim.physics.orbits import Orbit, compute_orbit
from nbsim.physics.vectors import Array, compute_centre_of_mass, cross, length

_NOT_KEPLERIAN_MESSAGE = (
    "Only an inverse-square force makes ellipses, so this run has no such orbit. "
    "Measure the path with run.nearest() and run.farthest()."
)


class Measurements:
    """The geometry of body `i` relative to `around`.

    `around` is a body's name, CENTRE_OF_MASS, or None for the centre that body `i` orbits.
    """

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._config = config = solution.builtin_config or solution.config
        has_initial_burn = any(burn.time == 0 for burn in config.burns)
        self.initial_hierarchy = OrbitHierarchy(
            config, solution.compute_state(0) if has_initial_burn else config.start
        )

    def _resolve_centre(
        self, hierarchy: OrbitHierarchy, i: int, around: str | None
    ) -> tuple[Centre, float]:
        """Return the reference bodies, and the fraction of the way to them at which the origin is.

        The fraction is 1, except for the centre of mass, where it is 1 - m_i / M.
        """
        names, masses = self._config.names, hierarchy.state.masses
        if around == names[i]:
            raise NbsimError(f"{around} is named twice. Name two different bodies.")
        if around in names:
            return (names.index(around),), 1.0
        others = tuple(k for k in np.flatnonzero(masses).tolist() if k != i)
        centre = others if around == CENTRE_OF_MASS else hierarchy.find_centre(i)
        if not centre:
            raise NbsimError(f"{names[i]} orbits no other body. Pass one's name as around=.")
        return centre, 1 - masses[i] / masses.sum() if around else 1.0

    def measure_orbit(self, i: int, around: str | None, time: float) -> Orbit:
        """Return the osculating orbit at `time`."""
        hierarchy = self.initial_hierarchy
        if time:
            hierarchy = OrbitHierarchy(self._config, self._solution.compute_state(time))
        names, law, present = self._config.names, hierarchy.law, hierarchy.state.present
        centre, scale = self._resolve_centre(
            hierarchy if present[i] else self.initial_hierarchy, i, around
        )
        pair = f"{names[i]} and {names[centre[0]] if len(centre) == 1 else 'the rest'}"
        if not present[[i, *centre]].all():
            mergers = self._solution.trajectory.mergers
            crash_time = min(merger.time for merger in mergers if merger.absorbed in (i, *centre))
            raise NbsimError(
                f"One of {pair} has crashed by then. Use a time before at={crash_time:g}."
            )
        self._require_inverse_square()
        mu = law.G * hierarchy.compute_pair_mass(i, centre)
        if not mu > 0:
            raise NbsimError(f"Nothing pulls {pair} together, so they have no orbit.")
        # The barycentric orbit is the relative one scaled, with the same period: mu goes as a^3.
        x, v = hierarchy.get_relative_state(i, centre)
        if not (x * scale).any():
            raise NbsimError(
                f"{names[i]} is exactly at the centre of its orbit when at={time:g}. "
                f"Use another time, such as at={self._config.duration / 10:g}, or name another "
                "body for around."
            )
        orbit = compute_orbit(mu * scale**3, x * scale, v * scale)
        if self._is_softened(orbit, x * scale, scale):
            raise NbsimError(_NOT_KEPLERIAN_MESSAGE)
        return orbit

    def _require_inverse_square(self) -> None:
        if not self._solution.builtin_config or not self.initial_hierarchy.law.is_inverse_square:
            raise NbsimError(_NOT_KEPLERIAN_MESSAGE)

    def _is_softened(self, orbit: Orbit, x: Array, scale: Array | float) -> Any:
        """Return whether softening changes `orbit` through `x`, both multiplied by `scale`."""
        # Softening s changes the force at periapsis by about s^2 / q^2 and the energy by
        # s^2 a / r^3, as fractions. Both must be under about 1e-3.
        return self.initial_hierarchy.law.softening_squared * scale**2 > 1e-3 * np.minimum(
            orbit.periapsis**2, length(x) ** 3 / abs(orbit.semi_major_axis)
        )

    @cached_property
    def _indices_by_centre(self) -> dict[Centre, list[int]]:
        """The bodies that orbit each centre at the start."""
        groups: dict[Centre, list[int]] = {}
        for i in range(len(self._config.names)):
            if centre := self.initial_hierarchy.find_centre(i):
                groups.setdefault(centre, []).append(i)
        return groups

    def _group_by_centre(self, around: str | None, masses: Array) -> dict[Centre, Any]:
        """Map each centre that `around` stands for to the indices of the bodies that orbit it."""
        if around in self._config.names:
            return {(self._config.names.index(around),): slice(None)}
        if around == CENTRE_OF_MASS:
            return {tuple(np.flatnonzero(np.atleast_2d(masses).any(axis=0))): slice(None)}
        return self._indices_by_centre

    @np.errstate(all="ignore")
    def measure_orbits(self, around: str | None, state: State) -> Orbit:
        """Return every body's orbit in `state`, whose arrays may have a leading axis for time."""
        self._require_inverse_square()
        law, free_mask = self.initial_hierarchy.law, self._config.free_mask
        positions, velocities, masses, _, present = state
        sources = masses * self._config.pull_factors
        x, v = np.zeros((2, *positions.shape))
        mu, scale = np.zeros((2, *masses.shape))
        for centre, i in self._group_by_centre(around, masses).items():
            # A body may be a member of its own centre, so each sum leaves out its share.
            is_member = np.isin(np.arange(len(free_mask)), centre)
            centre_mass, centre_source, fixed_count = (
                (shares.sum(axis=-1, keepdims=True) - shares)[..., i]
                for shares in (masses * is_member, sources * is_member, (1 - free_mask) * is_member)
            )
            pair_mass = centre_source * free_mask[i] + sources[..., i] * (fixed_count == 0)
            mu[..., i] = law.G * pair_mass * present[..., centre].any(axis=-1, keepdims=True)
            scale[..., i] = np.where(is_member[i], centre_mass / (centre_mass + masses[..., i]), 1)
            for relative, vectors in (x, positions), (v, velocities):
                origin = compute_centre_of_mass(vectors[..., centre, :], masses[..., centre])
                relative[..., i, :] = vectors[..., i, :] - origin[..., None, :]
        mu *= scale**3
        x[~(present & (mu > 0) & x.any(axis=-1))] = np.nan
        if law.softening_squared:
            x[self._is_softened(compute_orbit(mu, x, v), x, scale)] = np.nan
        return compute_orbit(mu, x, v)

    def _compute_weights(self, i: int, around: str | None) -> Array:
        """Return the weights w (N,) for which the relative position is sum(w_k (x_i - x_k))."""
        centre, scale = self._resolve_centre(self.initial_hierarchy, i, around)
        masses, weights = self.initial_hierarchy.state.masses, np.zeros(len(self._config.names))
        weights[list(centre)] = masses[list(centre)] if len(centre) > 1 else 1
        return weights * scale / weights.sum()

    def measure_extreme_distance(self, i: int, around: str | None, sign: int) -> Distance:
        """Return the minimum (`sign` 1) or maximum (-1) distance, up to any merger."""
        solution, weights = self._solution, self._compute_weights(i, around)
        is_linear = not self._config.is_accurate
        bodies = [i, *np.flatnonzero(weights)] if np.count_nonzero(weights) == 1 else [i]
        end_time = min(
            (merger.time for merger in solution.trajectory.mergers if merger.absorbed in bodies),
            default=math.inf,
        )
        estimate = find_extreme_distance(
            solution.iterate_chunks(), i, weights, is_linear, sign, end_time
        )
        if is_linear or not 0 < estimate.time < math.nextafter(end_time, 0):
            return estimate
        x = solution.compute_state(estimate.time).positions
        refined = length(weights @ (x[i] - x))
        # In a very close encounter, rounding error in the time or the positions exceeds the error
        # of the cubic interpolant.
        is_consistent = abs(refined - estimate) < 1e-6 * estimate
        return Distance(refined, estimate.time) if is_consistent else estimate

    def measure_swept_area(self, i: int, around: str | None, start: float, end: float) -> float:
        """Return the area swept between the times `start` and `end`."""
        weights, is_linear = self._compute_weights(i, around), not self._config.is_accurate
        return integrate_swept_area(
            self._solution.iterate_chunks(), i, weights, is_linear, start, end
        )


def measure_period(
    hierarchy: OrbitHierarchy, trajectory: Trajectory, i: int, centre: Centre
) -> float | None:
    """Return the period of the final revolutions of body `i` in `trajectory`, if it is stable."""
    return RevolutionTimer(hierarchy, [trajectory], i, centre, conservative=False).compute_period()


class RevolutionTimer:
    """The revolutions of body `i` about `centre` on its final orbit, over consecutive trajectories.

    If the motion is `conservative`, that orbit starts when the body was last unbound or reversed
    its direction. Otherwise it may have changed at any time, so the revolutions are compared.
    """

    def __init__(
        self,
        hierarchy: OrbitHierarchy,
        trajectories: list[Trajectory],
        i: int,
        centre: Centre,
        conservative: bool = True,
    ) -> None:
        law, mass = hierarchy.law, hierarchy.compute_pair_mass(i, centre)
        times, x, v = _collect_since_last_impulse(hierarchy, trajectories, i, centre)
        h, end_time = cross(x, v).reshape(len(x), -1), times[-1]
        is_off_orbit = np.append(np.vecdot(h[1:], h[:-1]) <= 0, False)
        if conservative:
            is_off_orbit |= np.vecdot(v, v) / 2 >= compute_escape_energy(law, mass, length(x))
        first_row = int(np.flatnonzero(is_off_orbit).max(initial=-1)) + 1
        times, x, v = times[first_row:], x[first_row:], v[first_row:]
        self.start_time = times[0] if len(times) else math.inf
        sines = length(cross(x[:-1], x[1:]).reshape(len(x[1:]), h.shape[1]))
        angles = np.cumulative_sum(
            np.arctan2(sines, np.vecdot(x[:-1], x[1:])), include_initial=True
        )
        self._total_revolutions = angles[-1] // math.tau
        if not conservative and self._total_revolutions:
            energy = np.vecdot(v, v) / 2 + mass * compute_pair_potential(np.vecdot(x, x), law)
            first_row = _find_final_orbit_start(angles, x, v, energy)
            times, angles = times[first_row:], angles[first_row:] - angles[first_row]
        # On an eccentric, precessing orbit the period depends on the phase, so time four phases.
        quarter_angles = np.arange(0, angles[-1] + 1e-9, math.tau / 4)
        crossing_times = np.interp(quarter_angles, angles, times) if len(times) else np.zeros(1)
        self.revolution_count = (len(crossing_times) - 1) // 4
        self._periods = crossing_times[4:] - crossing_times[:-4]
        self._incomplete_duration = end_time - crossing_times[max(len(crossing_times) - 4, 0)]

    def compute_period(self, kepler_period: float | None = None) -> float | None:
        """Return the mean period, if it is stable and agrees with any `kepler_period`."""
        periods, count = self._periods, self.revolution_count
        if count < 2 or self._incomplete_duration > 1.02 * periods.max():
            return None
        mean, middle = float(periods.mean()), len(periods) // 2
        estimates = [periods[:middle].mean(), periods[middle:].mean(), kepler_period or mean]
        # Extrapolate to all revolutions, since the last few of a slow spiral are similar too.
        drift = np.ptp(estimates) * self._total_revolutions / count
        # Like a standard error: the mean is precise even if each period varies, as the Moon's does.
        uncertainty = np.ptp(periods) / math.sqrt(count)
        return mean if max(drift, uncertainty) < PERIOD_TOLERANCE * mean else None


def _collect_since_last_impulse(
    hierarchy: OrbitHierarchy, trajectories: list[Trajectory], i: int, centre: Centre
) -> list[Array]:
    """Return times, relative positions and relative velocities since the last burn or merger."""
    chunks, time_offset = [], 0.0
    for trajectory in trajectories:
        # The samples of a thinned trajectory may be revolutions apart.
        rows = slice(-1 if trajectory.is_thinned else 0, None)
        x, v = (
            hierarchy.subtract_centre(vectors[rows], i, centre)
            for vectors in (trajectory.positions, trajectory.velocities)
        )
        chunks.append((time_offset + trajectory.times[rows], x, v))
        time_offset += trajectory.times[-1]
    columns = [np.concatenate(parts) for parts in zip(*chunks, strict=True)]
    names = {hierarchy.config.names[k] for k in (i, *centre)}
    impulse_times = [
        event.time
        for event in trajectories[0].events
        if event.kind in ("burn", "merge") and event.bodies[0] in names
    ]
    first_row = max(columns[0].searchsorted(max(impulse_times, default=0), side="right") - 1, 0)
    return [column[first_row:] for column in columns]


def _find_final_orbit_start(angles: Array, x: Array, v: Array, energy: Array) -> int:
    """Return the row from which every whole revolution matches the last one.

    The ranges of energy, angular momentum and radial speed are compared. On a Kepler orbit
    dP / P = 3 dE / v_c^2, where v_c = sqrt(v_min v_max) is the circular speed for the same period.
    """
    start_angles = np.arange(angles[-1] % math.tau, angles[-1] - math.pi, math.tau)
    start_rows = angles.searchsorted(start_angles, side="right") - 1
    h, speeds = length(cross(x, v).reshape(len(x), -1)), length(v[start_rows[-1] :])
    quantities = np.column_stack([energy, h, np.vecdot(x, v) / length(x)])
    minima = np.minimum.reduceat(quantities, start_rows)
    maxima = np.maximum.reduceat(quantities, start_rows)
    v_c = math.sqrt(speeds.min() * speeds.max())
    # What oscillates within each revolution, as under a third body, also varies between them.
    oscillation = np.minimum(maxima - minima, maxima[-1] - minima[-1])
    tolerances = PERIOD_TOLERANCE * np.array([v_c**2 / 3, h[-1], v_c]) + oscillation / 2
    differences = np.maximum(abs(minima - minima[-1]), abs(maxima - maxima[-1]))
    is_different = (differences > tolerances).any(axis=1)
    return int(start_rows[np.flatnonzero(is_different).max(initial=-1) + 1])
