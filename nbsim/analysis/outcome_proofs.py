"""Outcomes that follow from one state, by conservation of energy and angular momentum.

The tests for an isolated pair are exact, apart from their grids of distances. With more bodies
they are perturbation estimates with safety factors, which the tests compare with REBOUND.

Symbols: x and v are a relative position and velocity, r = |x|, mu = G M, E is the specific orbital
energy, h the specific angular momentum, P the period, a the semi-major axis, q the periapsis and
Q the apoapsis. In all of `analysis`, i, j and k are body indices.
"""

import math
from functools import cached_property

import numpy as np

from nbsim.integration.force_law import compute_escape_energy
from nbsim.integration.hierarchy import (
    MAX_COMPANION_DISTANCE_RATIO,
    MIN_PRIMARY_MASS_RATIO,
    MIN_REFLEX_SPEED_RATIO,
    Centre,
    OrbitHierarchy,
    memoize_method,
)
from nbsim.integration.kernels.forces import compute_force_over_distance, compute_pair_potential
from nbsim.physics.gravity import NEWTON, Gravity
from nbsim.physics.orbits import compute_orbit
from nbsim.physics.vectors import Array, Indices, compute_centre_of_mass, cross, length

PERIOD_TOLERANCE = 0.01  # the largest relative uncertainty of a reported period
MAX_ANALYSED_BODIES = 50  # above this count, all other bodies are treated as one group
VELOCITY_PERTURBATION = 1e-6  # relative; larger than the error of a run and of its continuation
_NEGLIGIBLE_MASS_RATIO = 1e-9
# Multiples of a pair's separation at which the effective potential is evaluated.
_OUTWARD_GRID = np.geomspace(1.001, 1e13, 120)
_INWARD_GRID = np.geomspace(0.999, 1e-9, 120)


class OutcomeProver(OrbitHierarchy):
    """Tests for collision, a stable period and escape, from a single state."""

    @cached_property
    def collision_radii(self) -> Array:
        return self.state.radii * (self.config.collisions != "ignore")

    @memoize_method
    def find_perturbers(self, i: int) -> Indices:
        """Return the bodies that can change the motion of body `i`, by force or by collision."""
        masses, radii = self.state.masses, self.collision_radii
        interacts = (self.source_masses * self.law.G != 0) | (radii + radii[i] > 0)
        interacts[i] = False
        is_massive = (masses >= _NEGLIGIBLE_MASS_RATIO * masses[i]) | (self.free_mask == 0)
        return np.flatnonzero(interacts & is_massive & self.state.present)

    @memoize_method
    def is_bound(self, i: int, centre: Centre) -> bool:
        """Return whether body `i` is below the escape speed of `centre`, by more than rounding."""
        x, v = self.get_relative_state(i, centre)
        escape_energy = compute_escape_energy(
            self.law, self.compute_pair_mass(i, centre), length(x)
        )
        return bool(v @ v / 2 < escape_energy * (1 - 1e-14))

    # An isolated pair

    def _has_potential_barrier(self, i: int, j: int, distances: Array) -> bool:
        """Return whether the effective potential exceeds the pair's energy along `distances`.

        E = (dr/dt)^2 / 2 + h^2 / (2 r^2) + V(r), so the pair cannot reach or cross a separation
        at which the last two terms exceed E. If the force is steeper than 1/r^3, their sum has a
        maximum where r^3 F(r) falls below h^2, which may lie between two of `distances`.
        """
        (x, v), mass = self.get_relative_state(i, (j,)), self.compute_pair_mass(i, (j,))
        energy = v @ v / 2 + mass * compute_pair_potential(x @ x, self.law)
        h = length(np.atleast_1d(cross(x, v)))
        if self.law.power > 3:
            r = np.sort(np.append(distances, length(x)))
            for _ in range(2):  # subdivide the interval that holds the maximum, if there is one
                is_rising = mass * compute_force_over_distance(r**2, self.law) * r**4 > h**2
                rows = np.flatnonzero(is_rising[:-1] & ~is_rising[1:])
                r = np.linspace(r[rows], r[rows + 1], 500, axis=1).ravel()
            distances = np.append(distances, r)
        effective_potential = h**2 / (2 * distances**2) + mass * compute_pair_potential(
            distances**2, self.law
        )
        return bool((effective_potential > energy).any())

    def is_confined(self, i: int, j: int) -> bool:
        """Return whether the pair's separation is bounded.

        If the force is steeper than 1/r^3, the centrifugal barrier can confine a pair with E > 0.
        """
        distances = math.dist(*self.state.positions[[i, j]]) * _OUTWARD_GRID
        return self.is_bound(i, (j,)) or (
            self.law.power > 3 and self._has_potential_barrier(i, j, distances)
        )

    def is_circular(self, i: int, j: int) -> bool:
        """Return whether the radial speed is 0 and the centripetal acceleration is v^2 / r."""
        x, v = self.get_relative_state(i, (j,))
        circular_speed_squared = x @ (self.accelerations[j] - self.accelerations[i])
        return bool(abs(x @ v) < VELOCITY_PERTURBATION * length(x) * length(v)) and math.isclose(
            v @ v, circular_speed_squared, rel_tol=VELOCITY_PERTURBATION
        )

    def will_collide(self, i: int, j: int) -> bool:
        """Return whether the pair approaches, now or later, with no barrier before contact."""
        contact_distance = self.collision_radii[i] + self.collision_radii[j]
        force = self.config.force
        is_singular = isinstance(force, Gravity) and force.is_singular  # point masses collide too
        if self.config.collisions == "ignore" or not (contact_distance or is_singular):
            return False
        x, v = self.get_relative_state(i, (j,))
        distances = np.maximum(length(x) * _INWARD_GRID, contact_distance)
        return not self._has_potential_barrier(i, j, distances) and bool(
            x @ v < 0 or self.is_confined(i, j)
        )

    # Weakly perturbed Kepler orbits

    @memoize_method
    def _find_bound_primary(self, k: int) -> int | None:
        """Return the primary of body `k`, if `k` is bound to it."""
        primary = self.find_primary(k)
        return primary if primary is not None and self.is_bound(k, (primary,)) else None

    @memoize_method
    def _compute_radial_ranges(self, centre: Centre) -> Array:
        """Return each body's minimum and maximum future distance from `centre`, shape (2, N).

        These are the apsides of its osculating conic. With mu e = sqrt(mu^2 + 2 E h^2),
        q = h^2 / (mu + mu e) and Q = (mu + mu e) / (-2 E). A satellite follows the conic of its
        pair's centre of mass, with a margin of twice the pair's present separation, which
        covers the pair's apoapsis at any phase if its eccentricity is at most 1/3.
        """
        positions, velocities = (
            rows - self.compute_centre_vector(rows, centre) for rows in self.state[:2]
        )
        x, v, margins = positions.copy(), velocities.copy(), np.zeros(len(positions))
        for k in np.flatnonzero(self.state.present).tolist():
            primary = self._find_bound_primary(k)
            if primary is not None and primary not in centre and k not in centre:
                margin = 2 * math.dist(positions[k], positions[primary])
                if margin < length(positions[primary]):
                    x[k], v[k] = (
                        self.compute_centre_vector(rows, (k, primary))
                        for rows in (positions, velocities)
                    )
                    margins[k] = margin
        mu = self.law.G * (
            self.compute_pair_masses(centre[0]) + self.source_masses[list(centre[1:])].sum()
        )
        r, x_dot_v = length(x), np.vecdot(x, v)
        with np.errstate(all="ignore"):
            energy = np.vecdot(v, v) / 2 - mu / r
            h_squared = np.maximum(np.vecdot(v, v) * r**2 - x_dot_v**2, 0)
            mu_e = np.sqrt(np.maximum(mu**2 + 2 * energy * h_squared, 0))
            q = np.where((energy >= 0) & (x_dot_v >= 0), r, h_squared / (mu + mu_e))
            Q = np.where(energy < 0, (mu + mu_e) / (-2 * energy), np.inf)
        q, Q = np.where(self.free_mask, [np.fmin(q, r), np.fmax(Q, r)], r)
        return np.array([q - margins, Q + margins])

    @memoize_method
    def estimate_kepler_period(self, i: int) -> tuple[float, float]:
        """Return the Kepler period of body `i`, and the relative change that perturbers can cause.

        The change is infinite unless the orbit is an ellipse that clears its primary. Since
        E = -mu / (2 a) and P is proportional to a^(3/2), dP / P = 3 a dE / mu. Each perturber k
        contributes the smaller of two estimates of dE:

        - Tidal (quadrupole) limit, for an orbit that stays `gap` from that of k. Only the
          difference of k's potential across a distance `extent` does work, so
          dE = (G m_k / gap) (extent / gap)^2. If gap < extent the power is 1: force times distance.
        - Impulse limit, for a light k at any distance. An encounter at relative speed u is at most
          an elastic reversal, dv <= 2 u m_k / m_i, and dE = v dv. Taking both u and v as the escape
          speed at periapsis gives dE = 4 (m_k / m_i) mu / q. A faster k can exceed this.
        """
        primary, masses, radii = self.find_primary(i), self.state.masses, self.collision_radii
        if (
            primary is None
            or self.config.force != NEWTON
            or len(masses) > MAX_ANALYSED_BODIES
            or not self.is_bound(i, self.find_centre(i))
            or (self.source_masses < 0).any()
        ):
            return math.nan, math.inf

        # Jacobi coordinates: the body and its satellites orbit the primary and the interior bodies.
        perturbers = [k for k in self.find_perturbers(i).tolist() if k != primary]
        satellites = [k for k in perturbers if self._find_bound_primary(k) == i]
        _, apoapses = self._compute_radial_ranges((primary,))
        interior_radius = MAX_COMPANION_DISTANCE_RATIO * math.dist(
            *self.state.positions[[i, primary]]
        )
        interior = [
            k
            for k in perturbers
            if apoapses[k] < interior_radius and self.free_mask[primary] and k not in satellites
        ]
        centre = (primary, *interior)
        x, v = (
            self.compute_centre_vector(rows, (i, *satellites))
            - self.compute_centre_vector(rows, centre)
            for rows in self.state[:2]
        )
        mass = (
            self.compute_pair_mass(i, centre)
            + self.source_masses[satellites].sum() * self.free_mask[primary]
        )
        if not mass * self.law.G > 0:
            return math.nan, math.inf
        orbit = compute_orbit(self.law.G * mass, x, v)
        a, q, Q = orbit.semi_major_axis, orbit.periapsis, orbit.apoapsis
        if not orbit.bound or q < 1.05 * (radii[i] + radii[primary]):
            return math.nan, math.inf

        displaces_primary = (
            self.free_mask[primary] and masses[i] > MIN_REFLEX_SPEED_RATIO * masses[primary]
        )
        ranges = self._compute_radial_ranges((primary, i) if displaces_primary else (primary,))
        relative_error = 0.0
        for k in perturbers:
            mass_ratio, extent = self.source_masses[k] / mass, Q
            if k in satellites:
                # The pair's quadrupole has the factor m_i m_k / (m_i + m_k)^2, at most 1/4.
                extent = 2 * math.dist(*self.state.positions[[i, k]])
                gap, mass_ratio = q - extent, min(masses[k] / masses[i], 0.25)
            elif k in interior:
                gap, extent = q - apoapses[k], apoapses[k]
            else:
                gap = max(ranges[0, k] - Q, q - ranges[1, k])
            tidal_limit = (
                3 * mass_ratio * a / gap * min(extent / gap, (extent / gap) ** 2)
                if gap > radii[i] + radii[k]
                else np.inf
            )
            impulse_limit = (
                12 * masses[k] / masses[i] * a / q
                if masses[i] and q and self.free_mask[k]
                else np.inf
            )
            relative_error += min(tidal_limit, impulse_limit)
        return orbit.period, relative_error

    def find_stable_period(self, i: int) -> float | None:
        """Return the Kepler period of body `i`, if perturbers change it by under the tolerance."""
        period, relative_error = self.estimate_kepler_period(i)
        return float(period) if relative_error < PERIOD_TOLERANCE else None

    # Escape

    @cached_property
    def _bound_groups(self) -> list[list[int]]:
        """The bodies, clustered by repeatedly merging the closest two groups that are bound."""
        groups = [[int(k)] for k in np.flatnonzero(self.state.present)]
        while len(groups) > 1:
            x, v, source_masses, _ = self._reduce_to_point_masses(groups)
            distances = _compute_distance_matrix(x)
            escape_energies = compute_escape_energy(
                self.law, source_masses[:, None] + source_masses, distances
            )
            bound = (length(v[:, None] - v) ** 2 / 2 < escape_energies) & (distances < np.inf)
            if not bound.any():
                break
            first, second = sorted(divmod(int(np.where(bound, distances, np.inf).argmin()), len(x)))
            groups[first] += groups.pop(second)
        return groups

    def _reduce_to_point_masses(self, groups: list[list[int]]) -> tuple[Array, Array, Array, Array]:
        """Return each group's position, velocity, source mass, and (maximum, mean) radius."""
        positions, velocities, masses, _, _ = self.state
        indices, radii = [group[0] for group in groups], self.collision_radii
        x, v, source_masses = positions[indices], velocities[indices], self.source_masses[indices]
        group_radii = np.array([radii[indices], np.zeros(len(groups))])
        for n, group in enumerate(groups):
            if len(group) > 1:
                centre = tuple([k for k in group if not self.free_mask[k]] or group)
                x[n], v[n] = (
                    self.compute_centre_vector(positions, centre),
                    self.compute_centre_vector(velocities, centre),
                )
                source_masses[n] = self.source_masses[group].sum()
                distances = length(positions[group] - x[n])
                interacts = (self.source_masses[group] != 0) | (radii[group] > 0)
                group_radii[0, n] = np.max((distances + radii[group]) * interacts)
                group_radii[1, n] = compute_centre_of_mass(distances[:, None], masses[group])[0]
        return x, v, source_masses, group_radii

    def will_escape(self, i: int) -> bool:
        """Return whether body `i`, with its satellites, leaves every group above escape speed.

        The two-body escape energy is increased by two margins:

        - Quadrupole. A group whose members lie at distances s <= r / 2 from its centre deepens the
          potential by a fraction of at most 2 <s^2> / r^2 (the multipole series, summed as a
          geometric one), and <s^2> <= mean(s) max(s). So r is reduced by 3 mean(s) max(s) / r.
        - Third bodies. Leaving their potential, of depth W at the two groups together, costs up to
          W. The factor of 4 on it is a safety factor, and does not bound a gravity assist.
        """
        masses, present = self.state.masses, np.flatnonzero(self.state.present)
        if self.find_centre(i) and self.is_bound(i, self.find_centre(i)):
            return False
        groups = (
            self._bound_groups
            if len(present) <= MAX_ANALYSED_BODIES
            else [[i], [int(k) for k in present if k != i]]
        )
        m = next(n for n, group in enumerate(groups) if i in group)  # m and n index the groups
        if any(k != i and masses[k] >= MIN_PRIMARY_MASS_RATIO * masses[i] for k in groups[m]):
            return False
        x, v, source_masses, (max_radii, mean_radii) = self._reduce_to_point_masses(groups)
        distances = _compute_distance_matrix(x)
        potential_depths = np.where(
            distances < np.inf, compute_escape_energy(self.law, source_masses, distances), 0
        )
        perturbers = set(self.find_perturbers(i).tolist())
        for n, group in enumerate(groups):
            if n == m or perturbers.isdisjoint(group):
                continue
            r, velocity = distances[m, n], v[m] - v[n]
            if (x[m] - x[n]) @ velocity <= 0 or r < 2 * (max_radii[m] + max_radii[n]):
                return False
            quadrupole = mean_radii[m] * max_radii[m] + mean_radii[n] * max_radii[n]
            escape_energy = compute_escape_energy(
                self.law, source_masses[m] + source_masses[n], r - 3 * quadrupole / r
            )
            third_body_depth = np.delete(potential_depths[m] + potential_depths[n], [m, n]).sum()
            if not velocity @ velocity / 2 > escape_energy + 4 * third_body_depth:
                return False
        return len(groups) > 1


def _compute_distance_matrix(positions: Array) -> Array:
    """Return the pairwise distances, with infinity on the diagonal."""
    return length(positions[:, None] - positions) + np.diag(np.full(len(positions), np.inf))
