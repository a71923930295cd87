"""The orbital hierarchy at one time: which body orbits which."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from nbsim.integration.config import SimulationConfig, State
from nbsim.integration.force_law import compute_escape_energy, compute_gravity, get_force_law
from nbsim.integration.kernels.forces import compute_force_over_distance
from nbsim.physics.vectors import Array, compute_centre_of_mass, length

Centre = tuple[int, ...]  # the indices of bodies that act as one mass, the heaviest first
MethodT = TypeVar("MethodT", bound=Callable[..., Any])

# No body orbits a free one with less than this fraction of its own mass.
MIN_PRIMARY_MASS_RATIO = 0.1
MAX_PAIR_PERTURBATION = 0.25  # two bodies are a pair while their relative perturbation is smaller
HILL_SPHERE_PERTURBATION = 0.6  # about the largest relative perturbation inside a Hill sphere
# A companion within the first fraction of an orbit's radius joins the orbit's centre, if it gives
# the primary a reflex speed above the second fraction of the orbital speed.
MAX_COMPANION_DISTANCE_RATIO = 2 / 3
MIN_REFLEX_SPEED_RATIO = 0.005


def memoize_method(method: MethodT) -> MethodT:
    """Memoize `method` per instance, keyed by its arguments."""

    @wraps(method)
    def call_memoized(self: "OrbitHierarchy", *arguments: Any) -> Any:
        if (key := (method, arguments)) not in self._cache:
            self._cache[key] = method(self, *arguments)
        return self._cache[key]

    return cast(MethodT, call_memoized)


class OrbitHierarchy:
    """Finds what each body orbits in one `state`. `i` is always a body's index."""

    def __init__(self, config: SimulationConfig, state: State) -> None:
        self.config, self.state, self.law = config, state, get_force_law(config)
        self.free_mask, self.source_masses = config.free_mask, state.masses * config.pull_factors
        self._cache: dict[Any, Any] = {}

    @cached_property
    def accelerations(self) -> Array:
        """The gravitational accelerations (N, D), in m/s²."""
        x, _, masses, _, present = self.state
        return compute_gravity(self.config, x[None], masses, present)[0] * self.free_mask[:, None]

    def compute_pair_masses(self, i: int) -> Array:
        """Return the M of Kepler's third law for i with each body (N,), allowing for fixed ones."""
        return self.source_masses * self.free_mask[i] + self.source_masses[i] * self.free_mask

    def compute_pair_mass(self, i: int, centre: Centre) -> float:
        """Return the M of Kepler's third law for i and `centre`."""
        centre_mass = sum(self.source_masses[k] for k in centre)
        is_centre_free = all(self.free_mask[k] for k in centre)
        return float(centre_mass * self.free_mask[i] + self.source_masses[i] * is_centre_free)

    def compute_centre_vector(self, vectors: Array, centre: Centre) -> Array:
        """Return the mass-weighted mean (..., D) of `vectors` (..., N, D) over `centre`."""
        if len(centre) == 1:
            return cast(Array, vectors.take(centre[0], axis=-2))
        return compute_centre_of_mass(vectors.take(centre, axis=-2), self.state.masses.take(centre))

    def subtract_centre(self, vectors: Array, i: int, centre: Centre) -> Array:
        """Return i's vector (..., D) among `vectors` (..., N, D), relative to that of `centre`."""
        return vectors[..., i, :] - self.compute_centre_vector(vectors, centre)

    @memoize_method
    def get_relative_state(self, i: int, centre: Centre) -> tuple[Array, Array]:
        """Return the position and velocity of i relative to `centre`."""
        x, v = self.state[:2]
        return self.subtract_centre(x, i, centre), self.subtract_centre(v, i, centre)

    def _compute_perturbations(self, r: Array, a: Array, masses: Array | float) -> Array:
        """Return |a - a₀| / |a₀| for pairs with the relative position r and acceleration a.

        a₀ is the relative acceleration that each pair would have in isolation.
        """
        with np.errstate(all="ignore"):
            scale = np.asarray(masses * compute_force_over_distance(np.vecdot(r, r), self.law))
            a0 = -scale[..., None] * r
            return np.fmin(np.divide(length(a - a0), length(a0)), np.inf)

    def compute_perturbation(self, i: int, centre: Centre) -> float:
        """Return the fraction by which other bodies change i's acceleration towards `centre`."""
        r, a = (
            self.subtract_centre(vectors, i, centre)
            for vectors in (self.state.positions, self.accelerations)
        )
        return float(self._compute_perturbations(r, a, self.compute_pair_mass(i, centre)))

    @memoize_method
    def find_primary(self, i: int) -> int | None:
        """Return the one body whose gravity best explains i's motion, if there is one."""
        x, masses = self.state.positions, self.state.masses
        is_candidate = (masses > 0) & (
            (masses >= MIN_PRIMARY_MASS_RATIO * masses[i]) | (self.free_mask == 0)
        )
        is_candidate[i] = False
        candidates = np.flatnonzero(is_candidate)
        if not len(candidates) or not self.free_mask[i]:
            return None
        if len(candidates) == 1:
            return int(candidates[0])
        r, a = x[i] - x[candidates], self.accelerations[i] - self.accelerations[candidates]
        perturbations = self._compute_perturbations(r, a, self.compute_pair_masses(i)[candidates])
        # Prefer the nearest body whose Hill sphere holds i: the Sun attracts a distant moon more
        # strongly than its planet does.
        distances = np.where(perturbations < HILL_SPHERE_PERTURBATION, length(r), np.inf)
        return int(candidates[np.lexsort((-masses[candidates], perturbations, distances))[0]])

    @memoize_method
    def find_centre(self, i: int) -> Centre:
        """Return what i orbits: its primary, with any close bound companions that move it."""
        if (primary := self.find_primary(i)) is None:
            return ()
        x, v, masses, _, _ = self.state
        distances = length(x - x[primary])
        is_inside = (distances < MAX_COMPANION_DISTANCE_RATIO * distances[i]) & (distances > 0)
        companions = np.flatnonzero(
            is_inside & (self.source_masses * self.source_masses[primary] > 0)
        )
        if len(companions):
            # Circular speed scales as 1 / sqrt(r), and the primary's reflex speed as m / M of it.
            reflex = masses[companions] / masses[primary]
            reflex *= (
                np.sqrt(distances[i] / distances[companions]) if self.free_mask[primary] else 1
            )
            companions = companions[reflex > MIN_REFLEX_SPEED_RATIO]
        if not len(companions):
            return (primary,)
        escape_energies = compute_escape_energy(
            self.law, masses[companions] + masses[primary], distances[companions]
        )
        is_bound = length(v[companions] - v[primary]) ** 2 / 2 < escape_energies
        return tuple(sorted([primary, *companions[is_bound].tolist()], key=lambda k: -masses[k]))
