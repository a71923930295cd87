"""Reference frames: an origin that follows a body or the centre of mass, and rotating axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nbsim.physics.vectors import Array, compute_centre_of_mass, cross, length, pad_to_3d
from nbsim.validation import make_unknown_name_error

CENTRE_OF_MASS = "centre of mass"


def resolve_frame(origin: Any, names: Sequence[str]) -> str | None:
    """Return `origin` as one of `names`, CENTRE_OF_MASS (in any spelling), or None if inertial."""
    name = getattr(origin, "name", origin)
    if name is None or name in names:
        return name
    if str(name).lower().replace("_", " ").replace("center", "centre") == CENTRE_OF_MASS:
        return CENTRE_OF_MASS
    raise make_unknown_name_error("body", name, [*names, CENTRE_OF_MASS])


def compute_origin(frame: str | None, names: Sequence[str], vectors: Array, masses: Array) -> Array:
    """Return the position or velocity (..., D) of the origin, from the bodies' (..., N, D)."""
    if frame is None:
        return np.zeros_like(vectors[..., 0, :])
    if frame in names:
        return vectors[..., names.index(frame), :]
    return compute_centre_of_mass(vectors, masses)


def compute_orbital_plane(position: Array, velocity: Array) -> Array:
    """Return the smallest rotation (3, 3) that takes this orbit into the xy plane.

    This is Rodrigues' formula for the rotation of the unit normal (x, y, z) on to the z axis.
    """
    normal = np.cross(pad_to_3d(position), pad_to_3d(velocity))
    if not normal[:2].any():
        return np.eye(3)
    x, y, z = normal / np.copysign(length(normal), normal[2])
    tilt = np.array([(x, y)])
    return np.block([[np.eye(2) - tilt.T @ tilt / (1 + z), -tilt.T], [tilt, np.array([[z]])]])


def compute_rotating_axes(plane: Array, separation: Array, velocity: Array) -> tuple[Array, Array]:
    """Return axes (..., 3, 3) that rotate in `plane` with x along `separation`, and their rad/s."""
    x, v = (pad_to_3d(vectors) @ plane[:2].T for vectors in (separation, velocity))
    angle, r_squared = np.arctan2(x[..., 1], x[..., 0]), np.vecdot(x, x)
    cos, sin = np.cos(angle)[..., None], np.sin(angle)[..., None]
    axes = cos * plane[0] + sin * plane[1], cos * plane[1] - sin * plane[0], 0 * cos + plane[2]
    return np.stack(axes, axis=-2), cross(x, v) / np.where(r_squared > 0, r_squared, 1)
