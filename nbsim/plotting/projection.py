"""Orthographic projection from world to view coordinates, for `follow`, `turn_with` and `tilt`.

World coordinates are the run's. View coordinates are right, up and, unless everything is
two-dimensional, towards the viewer. The frame plane is the x-y plane of the reference frame.
"""

from typing import NamedTuple

import numpy as np

from nbsim.analysis.reference_frames import compute_orbital_plane, compute_rotating_axes
from nbsim.physics.vectors import Array, compute_centre_of_mass, pad_to_3d
from nbsim.simulation.system import System

MIN_FORESHORTENING = 0.1  # below this the frame plane is edge on: too thin to pick or draw in


class Camera(NamedTuple):
    """The projection at one time or, with a leading axis on each array but `tilt`, at many."""

    origin: Array
    velocity: Array
    tilt: Array  # rotation from frame to view coordinates
    axes: Array | None = None  # rotation from world to view coordinates; None is the identity
    angular_velocity: Array | None = None  # of the frame, about its z axis

    @property
    def is_edge_on(self) -> bool:
        return abs(self.tilt[1, 1]) < MIN_FORESHORTENING

    def project_vectors(self, vectors: Array) -> Array:
        """Rotate `vectors` (..., N, D) from world to view coordinates."""
        if self.axes is None:
            return vectors
        return vectors @ self.axes[..., : vectors.shape[-1]].swapaxes(-1, -2)

    def project_positions(self, positions: Array) -> Array:
        return self.project_vectors(positions - self.origin[..., None, :])

    def project_velocities(self, positions: Array, velocities: Array) -> Array:
        relative_velocities = self.project_vectors(velocities - self.velocity[..., None, :])
        if self.angular_velocity is None:
            return relative_velocities
        omega = self.angular_velocity[..., None, None] * self.tilt[:, 2]
        return relative_velocities - np.cross(omega, self.project_positions(positions))

    def project_plane_points(self, points: Array) -> Array:
        """Return the view coordinates of `points` (..., 2) in the frame plane."""
        return points @ self.tilt[:, :2].T

    def unproject_displacement(self, displacement: Array) -> Array:
        """Return the world vector (D,) in the frame plane that projects to (right, up).

        If the plane is edge on, up is ignored. This also serves for a change of velocity.
        """
        stretch_factor = 0 if self.is_edge_on else 1 / self.tilt[1, 1]
        view_vector = self.project_plane_points(np.multiply(displacement, (1, stretch_factor)))
        world_vector = view_vector if self.axes is None else view_vector @ self.axes
        return world_vector[..., : len(self.origin)]

    def unproject_point(self, view_point: Array) -> Array:
        """Return the world position in the frame plane that projects to `view_point`."""
        return self.origin + self.unproject_displacement(view_point)


class RotatingFrame:
    """The frame whose x axis points from the `primaries` to the body at `index`."""

    def __init__(
        self, system: System, index: int, primaries: tuple[int, ...], trajectory: Array
    ) -> None:
        """`trajectory` holds the positions (T, N, D) throughout the run."""
        self.index, self.primaries, self.members = index, primaries, [*primaries, index]
        self._primary_masses = system.masses[list(primaries)]
        self._source_factors = np.array([abs(system[k].pull) for k in self.members])
        self.fixed_weights = np.array([float(system[k].fixed) for k in self.members])
        self._plane = compute_orbital_plane(
            self.compute_separation(system.positions), self.compute_separation(system.velocities)
        )
        separations = self.compute_separation(trajectory)
        self._last_separation = separations[np.flatnonzero(separations.any(axis=1)).max(initial=0)]

    def compute_separation(self, vectors: Array) -> Array:
        """Return the body's position or velocity relative to the primaries' centre of mass."""
        centre = compute_centre_of_mass(vectors[..., self.primaries, :], self._primary_masses)
        return vectors[..., self.index, :] - centre

    def compute_pivot(self, vectors: Array, masses: Array) -> Array:
        """Return the centre of rotation: the members' centre of mass, unless one is fixed."""
        source_masses = masses[..., self.members] * self._source_factors
        weights = self.fixed_weights if self.fixed_weights.any() else source_masses
        return compute_centre_of_mass(vectors[..., self.members, :], weights)

    def compute_axes(self, positions: Array, velocities: Array) -> tuple[Array, Array]:
        """Return the rotation from world to frame coordinates, and the angular velocity."""
        separation = pad_to_3d(self.compute_separation(positions))
        is_separate = separation.any(axis=-1, keepdims=True)  # the axes stop after a merger
        x_direction = np.where(is_separate, separation, pad_to_3d(self._last_separation))
        return compute_rotating_axes(self._plane, x_direction, self.compute_separation(velocities))
