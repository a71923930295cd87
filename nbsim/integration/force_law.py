"""The built-in force applied to a run's arrays, and the characteristic scales that it sets."""

import math
from typing import NamedTuple

import numpy as np

from nbsim.integration.config import SimulationConfig
from nbsim.integration.kernels.forces import (
    ForceLaw,
    Sources,
    compute_force_over_distance,
    compute_pair_potential,
    find_neighbour_distances,
    sum_sample_accelerations,
)
from nbsim.physics.gravity import NEWTON, Gravity
from nbsim.physics.vectors import Array, Indices, Mask, length
from nbsim.runtime.progress import start_call

# Point masses touch at this fraction of their initial distance from the nearest body that they
# attract or are attracted by.
CORE_FRACTION = 1e-9
# A user force receives rounded positions, so it cannot be followed as close.
USER_FORCE_CORE_FRACTION = 1e-7


def get_force_law(config: SimulationConfig) -> ForceLaw:
    """Return the config's law for the kernels. Newton's is the placeholder for a user force."""
    gravity = config.force if isinstance(config.force, Gravity) else NEWTON
    low, high = gravity.clamp or (0.0, math.inf)
    # A non-singular law has no direction at r = 0. A tiny softening gives 0 there, and not NaN.
    softening = gravity.softening or (0.0 if gravity.is_singular else 1e-40)
    is_inverse_square = gravity.power == 2 and not gravity.clamp
    return ForceLaw(config.G, gravity.power, softening**2, low, high, is_inverse_square)


def to_kernel_layout(vectors: Array) -> Array:
    """Convert from a run's (T, N, D) to the kernels' (T, 3, N)."""
    time_count, body_count, dimensions = vectors.shape
    transposed = np.zeros((time_count, 3, body_count))
    transposed[:, :dimensions] = vectors.transpose(0, 2, 1)
    return transposed


def sort_sources_first(source_masses: Array, indices: Indices) -> tuple[Indices, int]:
    """Return `indices` with the test particles last, as the kernels need, and the source count."""
    is_test_particle = source_masses[indices] == 0
    source_count = len(indices) - int(np.count_nonzero(is_test_particle))
    return indices[np.argsort(is_test_particle, kind="stable")], source_count


def compute_gravity(
    config: SimulationConfig, positions: Array, masses: Array, present: Mask
) -> Array:
    """Return the force per unit mass (N/kg) at `positions` (T, N, D), on fixed bodies too."""
    source_masses = masses * config.pull_factors
    order, source_count = sort_sources_first(source_masses, np.flatnonzero(present))
    kernel_positions = to_kernel_layout(positions[:, order])
    kernel_result, accelerations = np.empty_like(kernel_positions), np.zeros(positions.shape)
    sources = Sources(source_masses[order], source_count, np.ones(len(order)))
    sum_sample_accelerations(kernel_positions, get_force_law(config), sources, kernel_result)
    kernel_result[~np.isfinite(kernel_result)] = 0  # no direction where two centres coincide
    accelerations[:, order] = kernel_result[:, : positions.shape[-1]].transpose(0, 2, 1)
    return accelerations


def sum_gravity_halves(law: ForceLaw, sources: Sources, halves: Array, _: float) -> bool:
    """Serve `Forces.halves_address`, with the even sources on one thread and the odd on another.

    The split is fixed, so the result does not depend on the number of cores.
    """
    even, odd = (sources._replace(first=first, stride=2) for first in (0, 1))
    future = start_call(sum_sample_accelerations, halves[:1], law, even, halves[1:2])
    sum_sample_accelerations(halves[:1], law, odd, halves[2:])
    future.result()
    return True


def compute_escape_energy(law: ForceLaw, masses: Array | float, distances: Array | float) -> Array:
    """Return the specific escape energy (J/kg) at `distances`; 0 if the force is repulsive."""
    is_attractive = law.G * np.asarray(masses) > 0
    if law.power <= 1 or law.clamp_high < math.inf:  # the potential diverges at infinity
        return np.where(is_attractive, np.inf, 0.0) + np.zeros_like(distances)
    with np.errstate(all="ignore"):
        return np.where(
            is_attractive, -masses * compute_pair_potential(np.square(distances), law), 0.0
        )


class Scales(NamedTuple):
    """What counts as a small distance, acceleration and time in a system, whatever its units."""

    core_radii: Array  # (N,): the collision radius of each body as a point mass
    acceleration_floor: float  # weaker accelerations need no relative accuracy
    first_step_size: float  # short enough that no body leaves its neighbourhood within it


def estimate_scales(config: SimulationConfig) -> Scales:
    """Estimate the scales from each body's motion relative to the heaviest other body."""
    present, core_radii = config.start.present, np.zeros(len(config.names))
    positions, velocities, masses, radii = (array[present] for array in config.start[:4])
    if len(masses) == 1:
        return Scales(core_radii, 1e-300, np.inf)
    heaviest, second_heaviest = np.argsort(-masses, kind="stable")[:2]
    primaries = np.where(np.arange(len(masses)) == heaviest, second_heaviest, heaviest)
    distances = length(positions - positions[primaries]) + 1e-60  # two may start at one point
    speeds = length(velocities - velocities[primaries])
    core_fraction, accelerations = USER_FORCE_CORE_FRACTION, np.zeros(len(masses))
    if isinstance(config.force, Gravity):
        core_fraction = CORE_FRACTION * config.force.is_singular
        accelerations = (
            abs(masses * config.pull_factors[present])[primaries]
            * distances
            * abs(compute_force_over_distance(distances**2, get_force_law(config)))
        )
    if core_fraction and (config.G or config.has_user_force or not radii.all()):
        source_masses = config.start.masses * config.pull_factors
        order, source_count = sort_sources_first(source_masses, np.flatnonzero(present))
        kernel_positions = to_kernel_layout(config.start.positions.take(order, axis=0)[None])[0]
        squared_distances = np.full(len(order), np.inf if source_count else 0.0)
        find_neighbour_distances(kernel_positions, source_count, squared_distances)
        core_radii[order] = np.sqrt(squared_distances) * core_fraction / 2
    floor = 1e-3 * np.min(accelerations, where=accelerations > 0, initial=accelerations.max())
    # v / r is the reciprocal of the crossing time, and sqrt(a / r) that of the free-fall time.
    rates = (speeds + np.sqrt(accelerations * distances)) / distances
    max_rate = float(np.max(rates, where=distances > 1e-60, initial=0))
    return Scales(core_radii, float(floor) + 1e-300, 0.4 / max_rate if max_rate else np.inf)
