"""Fitting a power law or a potential to a user's `force(body, other)`, for energy and orbits.

A fit must reproduce every call that the integration recorded, for every pair. Energy and forecasts
also depend on distances that no body reached, so a force that the record shows to be central is
evaluated there too. A failure there is not an error: it only means that there is no fit.
"""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from nbsim.errors import NbsimError
from nbsim.integration.callbacks import ForceRecord, evaluate_pair_force, project_force
from nbsim.integration.config import SimulationConfig
from nbsim.integration.trajectory import Trajectory
from nbsim.physics.gravity import POWER_RANGE, Gravity
from nbsim.physics.vectors import Array, Indices, length


@dataclass(frozen=True, eq=False)
class TabulatedPotential:
    """The potential energy V of two 1 kg masses under a central attraction F, against u = 1 / r.

    dV/du = -F r^2, which is constant under Newton's law, so the trapezoidal rule is exact there.
    """

    u: Array  # increasing
    strengths: Array  # F r^2
    energies: Array  # V

    def __call__(self, distances: Array) -> Array:
        u = 1 / distances
        row = np.clip(self.u.searchsorted(u) - 1, 0, len(self.u) - 1)
        mean_strength = (self.strengths[row] + np.interp(u, self.u, self.strengths)) / 2
        return self.energies[row] - mean_strength * (u - self.u[row])

    def compute_force_over_distance(self, distances: Array) -> Array:
        return np.interp(1 / distances, self.u, self.strengths) / distances**3


class ForceFitter:
    """Compares the `record` of a central user force with its values for the closest pair."""

    def __init__(self, config: SimulationConfig, record: ForceRecord) -> None:
        self._config, (self._distances, self._strengths) = config, record.table
        x = config.start.positions
        sources = np.flatnonzero(config.start.masses * config.pull_factors).tolist()
        self._pairs = [(i, j) for i, j in product(range(len(x)), sources) if i != j]
        # Ties are broken by name, so that the order of the bodies changes nothing.
        self._initial_distance, _, _, *self._pair = min(
            (math.dist(x[i], x[j]), config.names[i], config.names[j], i, j)
            for i, j in self._pairs
            if config.free_mask[i]
        )

    def _evaluate_strength(self, distance: float) -> float:
        """Return F r² / (m₁ m₂) at `distance`; NaN if the force fails there or is not central."""
        (i, j), (x, v, masses, radii, _) = self._pair, self._config.start
        positions = np.outer([distance / self._initial_distance, 0], x[i] - x[j])
        try:
            force = evaluate_pair_force(self._config, (i, j), positions, v[[i, j]], masses, radii)
        except NbsimError:
            return math.nan
        attraction, is_central = project_force(force, x[j] - x[i])
        return attraction * distance**2 / ((masses[i] or 1) * masses[j]) if is_central else math.nan

    def _reproduces_rows(self, rows: Indices, tolerances: Array) -> bool:
        return all(
            abs(self._evaluate_strength(self._distances[row]) - self._strengths[row]) <= tolerance
            for row, tolerance in zip(rows, tolerances, strict=True)
        )

    def is_repeatable(self) -> bool:
        """Return whether three recorded calls repeat, which spares a stateful force many more."""
        rows = np.linspace(0, len(self._distances) - 1, 3).astype(np.intp)
        return self._reproduces_rows(rows, np.full(3, 1e-6 * abs(self._strengths[rows]).max()))

    def fit_power_law(self) -> SimulationConfig | None:
        """Return the config with the `G` and `Gravity(power)` that equal the force, if any do."""
        r = self._initial_distance * np.logspace(-3, 3, 7)
        strengths = np.array([self._evaluate_strength(distance) for distance in r])
        with np.errstate(all="ignore"):
            slope = np.log10(strengths[3] / strengths[4]) if strengths.any() else 0
        if not POWER_RANGE[0] <= (power := round(2 + float(slope), 9)) <= POWER_RANGE[1]:
            return None
        G = float(strengths[3] * r[3] ** (power - 2))
        r, strengths = np.append(r, self._distances), np.append(strengths, self._strengths)
        is_fit = (abs(strengths * r ** (power - 2) - G) <= 1e-8 * abs(G)).all()
        return replace(self._config, G=G, force=Gravity(power)) if is_fit else None

    def _integrate_force(self, radii: Array) -> TabulatedPotential:
        u, strengths = 1 / radii, np.array([self._evaluate_strength(r) for r in radii])
        areas = np.diff(u) * (strengths[1:] + strengths[:-1]) / 2
        return TabulatedPotential(u, strengths, -np.cumulative_sum(areas, include_initial=True))

    def _matches_table(self, table: TabulatedPotential) -> bool:
        """Return whether each recorded call is between its neighbours in `table`, or repeats."""
        columns = table.u.searchsorted(1 / self._distances)
        rows = np.flatnonzero((columns > 0) & (columns < len(table.u)))
        low, high = np.sort(table.strengths[[columns[rows] - 1, columns[rows]]], axis=0)
        tolerances, strengths = 1e-6 * np.maximum(-low, high), self._strengths[rows]
        is_outside = (strengths < low - tolerances) | (strengths > high + tolerances)
        return self._reproduces_rows(rows[is_outside], tolerances[is_outside])

    def tabulate_potential(self, trajectory: Trajectory) -> TabulatedPotential | None:
        """Return the potential of the force, if that depends only on masses and distance.

        It is 0 at infinity or, if that integral diverges, at the closest pair's initial distance.
        """
        x = trajectory.positions
        distances = (length(x[:, i] - x[:, j]) for i, j in self._pairs)
        ranges = np.array([(r[r > 0].min(), r.max()) for r in distances if r.any()])
        r_min, r_max = 0.99 * ranges.min(), 1.01 * ranges.max()
        point_count = min(20 + int(200 * math.log(r_max / r_min)), 1500)
        table = self._integrate_force(np.geomspace(r_max, r_min, point_count))
        if not (np.isfinite(table.energies).all() and self._matches_table(table)):
            return None
        tail = self._integrate_force(r_max * 1e6 ** np.linspace(1, 0, 101) ** 3)  # densest inside
        outer_work, inner_work = np.abs(tail.strengths * tail.u)[[0, -1]]  # F r
        if outer_work <= 1e-3 * inner_work and np.isfinite(tail.energies[-1]):
            # Richardson extrapolation of the trapezoidal rule, plus an inverse-square remainder.
            coarse = -np.trapezoid(tail.strengths[::2], tail.u[::2])
            offset = (4 * tail.energies[-1] - coarse) / 3 - tail.strengths[0] * tail.u[0]
        else:
            offset = -table(np.array([self._initial_distance]))[0]
        return replace(table, energies=table.energies + offset)
