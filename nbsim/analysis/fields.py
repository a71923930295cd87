"""The gravitational field and potential of bodies at one time, and their Lagrange points."""

import reprlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbsim.errors import NbsimError
from nbsim.integration.config import SimulationConfig
from nbsim.integration.force_law import get_force_law
from nbsim.integration.kernels.forces import (
    ForceLaw,
    compute_field_at_points,
    compute_force_over_distance,
    trace_field_lines,
)
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, length


@dataclass(frozen=True, eq=False)
class Field:
    """The gravity of uniform spheres, plus the centrifugal term in a frame that rotates about z."""

    law: ForceLaw
    spheres: Array  # one row per source: x, y, z, source mass, radius
    angular_speed_squared: float = 0.0  # the square of the frame's angular speed
    rotation_centre: tuple[float, float] = (0.0, 0.0)

    @property
    def cache_key(self) -> Any:
        """A value that is equal for equal fields."""
        return self.law, self.spheres.tobytes(), self.angular_speed_squared, self.rotation_centre

    @property
    def _centred_spheres(self) -> Array:
        return self.spheres - (*self.rotation_centre, 0, 0, 0)

    def trace_lines(self, starts: Array, step_sizes: Array, bounds: Any, max_points: int) -> Array:
        """Return field lines (L, max_points, 2) in the plane z = 0.

        Each is padded with NaN after it ends or leaves `bounds`, (left, right, bottom, top).
        """
        points = np.full((len(starts), max_points, 2), np.nan)
        points[:, 0] = starts - self.rotation_centre
        trace_field_lines(
            points,
            step_sizes,
            np.subtract(bounds, np.repeat(self.rotation_centre, 2)),
            self._centred_spheres,
            self.law,
            self.angular_speed_squared,
        )
        return points + self.rotation_centre

    def evaluate_points(self, points: Array) -> tuple[Array, Array]:
        """Return the field (..., D) and the potential (...) at `points` (..., D)."""
        *shape, dimensions = points.shape
        coordinates = np.zeros((3, points.size // dimensions))
        coordinates[:dimensions] = points.reshape(-1, dimensions).T
        coordinates[:2] -= np.array(self.rotation_centre)[:, None]
        result = np.empty((4, coordinates.shape[1]))
        compute_field_at_points(
            coordinates, self._centred_spheres, self.law, self.angular_speed_squared, result
        )
        return result[:dimensions].T.reshape(points.shape), result[3].reshape(shape)


def get_builtin_law(config: SimulationConfig) -> ForceLaw:
    """Return the built-in force law of `config`. A user force has no field, and raises an error."""
    if not isinstance(config.force, Gravity):
        raise NbsimError(
            "The field of your own force is not known: it may depend on more than mass and "
            "distance. For the field of a built-in law, use system.copy(force=Gravity())."
        )
    return get_force_law(config)


def build_field(law: ForceLaw, positions: Array, source_masses: Array, radii: Array) -> Field:
    """Return the field of these bodies. A source mass is a body's `mass` times its `pull`."""
    spheres = np.zeros((len(positions), 5))
    spheres[:, : positions.shape[1]], spheres[:, 3], spheres[:, 4] = positions, source_masses, radii
    return Field(law, spheres[source_masses * law.G != 0])


def add_centrifugal_term(
    field: Field, central_mass: float, rotation_centre: Array, position: Array, separation: Array
) -> Field:
    """Return `field` in the frame that co-rotates with a circular orbit through `position`.

    omega^2 r equals the acceleration towards `central_mass`, which is `separation` away, where r is
    the distance from `rotation_centre`.
    """
    r = length(position - rotation_centre)
    if not (r and separation.any()):
        return field
    acceleration = (
        central_mass
        * compute_force_over_distance(separation @ separation, field.law)
        * length(separation)
    )
    return Field(
        field.law,
        field.spheres,
        max(float(acceleration / r), 0.0),
        (rotation_centre[0], rotation_centre[1]),
    )


def find_lagrange_points(field: Field, direction: int) -> dict[str, Array]:
    """Return the equilibrium points of a rotating `field`, whose last sphere is the secondary.

    `direction` is the sign of the secondary's motion along y. Pass 0 if a body is fixed, since
    there is then no L4 or L5.
    """
    *primaries, (x, y, _, mass, _) = field.spheres
    if not (
        field.angular_speed_squared and primaries and (field.spheres[:, 3] * field.law.G > 0).all()
    ):
        return {}
    primary_x = np.average(primaries, axis=0, weights=field.spheres[:-1, 3])[0]
    primary = primary_x, y, 0, field.spheres[:-1, 3].sum(), 0
    pair_field = replace(field, spheres=np.array([primary, (x, y, 0, mass, 0)]))
    separation = x - primary_x
    brackets = {
        "L1": (primary_x, x),
        "L2": (x, x + 3 * separation),
        "L3": (primary_x - 3 * separation, primary_x),
    }
    low, high = np.array(list(brackets.values())).T + [[1e-9 * separation], [-1e-9 * separation]]
    has_root, rows = np.ones(3, bool), np.arange(3)
    # Grid refinement: the field's x component goes from negative to positive once in each bracket.
    for _ in range(4):
        grid = np.linspace(low, high, 200, axis=1)
        is_positive = (
            pair_field.evaluate_points(np.stack([grid, y + 0 * grid], axis=-1))[0][..., 0] > 0
        )
        crossings = is_positive[:, 1:] & ~is_positive[:, :-1]
        has_root &= crossings.any(axis=1)
        low, high = grid[rows, crossings.argmax(axis=1)], grid[rows, crossings.argmax(axis=1) + 1]
    points = {name: np.array([low[k], y]) for k, name in enumerate(brackets) if has_root[k]}
    if direction:  # L4 and L5 form equilateral triangles with the two masses
        midpoint, height = (primary_x + x) / 2, direction * separation * 3**0.5 / 2
        points |= {"L4": np.array([midpoint, y + height]), "L5": np.array([midpoint, y - height])}
    return points


def evaluate_initial_field(config: SimulationConfig, points: Any) -> tuple[Array, Any]:
    """Return the field and the potential of the initial state, at `points` as a user gives them."""
    positions, _, masses, radii, _ = config.start
    radii = radii * (config.collisions != "ignore")  # otherwise the integrator sees point masses
    field = build_field(get_builtin_law(config), positions, masses * config.pull_factors, radii)
    points = _validate_points(points)
    padding = max(0, positions.shape[1] - points.shape[-1])  # in 3D, (x, y) means z = 0
    vectors, potentials = field.evaluate_points(
        np.pad(points, [(0, 0)] * (points.ndim - 1) + [(0, padding)])
    )
    return vectors, potentials if potentials.ndim else float(potentials)


def _validate_points(value: Any) -> Array:
    try:
        points = np.asarray(value, float)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[-1:] not in [(2,), (3,)] or not np.isfinite(points).all():
        raise NbsimError(
            f"points is {reprlib.repr(value)}, which is not a point. Give its x and y in brackets, "
            "such as (7e6, 0), or a list of such points."
        )
    return points
