"""The formulas of physics/collisions.py, against the conservation laws."""

import numpy as np
import pytest

from nbsim.physics import collisions


@pytest.mark.parametrize("seed", range(5))
def test_merge_conserves_momentum_and_bounce_also_conserves_energy(seed):
    rng = np.random.default_rng(seed)
    masses, velocities = rng.uniform(0.1, 10, 2), rng.normal(size=(2, 3))
    normal = rng.normal(size=3)
    normal /= np.linalg.norm(normal)
    fractions = collisions.compute_recoil_fractions(masses, np.ones(2))

    merged_velocity = collisions.compute_merged_vector(*velocities, fractions)
    assert masses.sum() * merged_velocity == pytest.approx(masses @ velocities)

    changes = collisions.compute_elastic_bounce(velocities[1] - velocities[0], normal, fractions)
    new_velocities = velocities + changes
    assert np.abs(changes).max() > 0
    assert masses @ new_velocities == pytest.approx(masses @ velocities)
    assert (masses @ new_velocities**2).sum() == pytest.approx((masses @ velocities**2).sum())


@pytest.mark.parametrize(
    ("masses", "is_free", "expected"),
    [((1, 3), (1, 1), [0.75, 0.25]), ((1, 3), (0, 1), [0, 1]), ((0, 0), (1, 1), [0.5, 0.5])],
)
def test_recoil_fractions_allow_for_fixed_and_massless_bodies(masses, is_free, expected):
    fractions = collisions.compute_recoil_fractions(np.array(masses), np.array(is_free))
    assert fractions.tolist() == expected
