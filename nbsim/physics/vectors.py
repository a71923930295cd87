"""Vectors as NumPy arrays, whose last axis holds the two or three components."""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nbsim.errors import NbsimError
from nbsim.validation import validate_number

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def length(arrow: ArrayLike) -> Any:
    """Return the length of a vector, or of each row of an array, by Pythagoras' theorem.

    Parameters
    ----------
    arrow : array_like, shape (D,) or (..., D)
        One vector with D components, or rows of them.

    Returns
    -------
    float or ndarray of shape (...)
        The length of each vector, in the unit of its components.

    Examples
    --------
    >>> from nbsim import length
    >>> length((3, 4))
    5.0
    >>> length([(3, 4), (5, 12)]).tolist()
    [5.0, 13.0]
    """
    try:
        v = np.asarray(arrow, dtype=float)
        return np.sqrt(np.vecdot(v, v)) if v.ndim > 1 else float(v @ v) ** 0.5
    except (TypeError, ValueError):
        raise NbsimError(
            f"length() needs a vector such as (3, 4) or earth.position, not {reprlib.repr(arrow)}."
        ) from None


def validate_vector(label: str, value: Any) -> Array:
    """Return `value` as a new array of two or three finite floats."""
    components = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(components, tuple | list) or len(components) not in (2, 3):
        raise NbsimError(
            f"{label} is {reprlib.repr(value)}. Give its x and y in brackets, such as (1.5e11, 0)."
        )
    by_axis = zip("xyz", components, strict=False)
    return np.array([validate_number(f"{label} along {axis}", number) for axis, number in by_axis])


def cross(a: Array, b: Array) -> Array:
    """Return the cross product a × b. In 2D it is one number, positive for anticlockwise."""
    if a.shape[-1] == 2:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return np.cross(a, b)


def get_mass_weights(masses: Array) -> Array:
    """Return each body's weight in the centre of mass: its mass, or 1 if all are massless."""
    return masses if masses.any() else np.ones_like(masses)


def compute_centre_of_mass(vectors: Array, masses: Array) -> Array:
    """Return Σ m x / Σ m for positions or velocities (..., N, D) and `masses` (..., N)."""
    weights = get_mass_weights(masses)
    return np.einsum("...n,...nd->...d", weights, vectors) / weights.sum(axis=-1)[..., None]


def pad_to_3d(vectors: Array) -> Array:
    """Return `vectors` with three components, adding z = 0 if they have two."""
    if vectors.shape[-1] == 3:
        return vectors
    return np.concatenate([vectors, np.zeros_like(vectors[..., :1])], axis=-1)


def make_rotation_matrix(degrees: float, axis: str) -> Array:
    """Return the 3×3 matrix that rotates a vector anticlockwise about `axis`, "x" or "z"."""
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees)) if degrees % 180 else 0.0  # keeps z = 0 exact
    if axis == "x":
        return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
