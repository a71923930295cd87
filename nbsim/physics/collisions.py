"""Collisions between two bodies: merging, and elastic bouncing.

Both conserve momentum, so m₁ Δv₁ + m₂ Δv₂ = 0. When their relative velocity changes, body 1
therefore takes the fraction m₂ / (m₁ + m₂) of the change, and body 2 the rest, in the opposite
direction: the lighter body recoils more.
"""

import numpy as np

from nbsim.physics.vectors import Array


def compute_recoil_fractions(masses: Array, is_free: Array) -> Array:
    """Return the fraction of a change in relative motion that each of two bodies takes.

    `masses` (kg) and `is_free` have one entry for each body. `is_free` is 0 for a fixed body,
    which takes none of the change, and otherwise 1.
    """
    if not is_free.all():
        return is_free
    m1, m2 = masses
    return np.array([m2, m1]) / (m1 + m2) if m1 + m2 else np.array([0.5, 0.5])


def compute_merged_vector(v1: Array, v2: Array, recoil_fractions: Array) -> Array:
    """Return the velocity of two bodies after they merge: (m₁ v₁ + m₂ v₂) / (m₁ + m₂).

    Given their positions, the same formula returns the merged position, their centre of mass.
    """
    return v1 + recoil_fractions[0] * (v2 - v1)


def compute_merged_radius(r1: float, r2: float) -> float:
    """Return the radius of a sphere with the volume of both: r³ = r₁³ + r₂³."""
    return np.cbrt(r1**3 + r2**3) if r2 else r1


def compute_elastic_bounce(
    relative_velocity: Array, normal: Array, recoil_fractions: Array
) -> tuple[Array, Array]:
    """Return Δv₁ and Δv₂, the changes of velocity in an elastic bounce.

    `relative_velocity` is v₂ - v₁, and `normal` is the unit vector n from one centre to the other.
    Kinetic energy is conserved if the part of v₂ - v₁ along n is reversed, which means
    subtracting 2 ((v₂ - v₁) · n) n.
    """
    reversal = 2 * (relative_velocity @ normal)[..., None] * normal
    return recoil_fractions[0] * reversal, -recoil_fractions[1] * reversal
