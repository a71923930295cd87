"""Accelerations, energies and fields: the built-in law over all pairs, and calls to user forces."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from nbsim.integration.kernels.dense_output import IntegratorState
from nbsim.integration.kernels.jit import compile_formula, compile_helper, compile_kernel
from nbsim.integration.kernels.simd import LANES, define_intrinsic, load_lanes, store_lanes
from nbsim.physics.newton import newtons_law
from nbsim.physics.vectors import Array, Indices

compile_formula(newtons_law)

NO_SOURCE = -1  # the source index of an extra force, which has no other body


class ForceLaw(NamedTuple):
    """G and a `Gravity`, as scalars that kernels can take."""

    G: float
    power: float
    softening_squared: float
    clamp_low: float  # the clamp's lower distance, or 0
    clamp_high: float  # its upper distance, or inf
    is_inverse_square: bool


class Sources(NamedTuple):
    """The bodies that exert gravity. They come first, so no loop visits two test particles."""

    masses: Array  # (N,): each mass times the body's `pull`
    source_count: int
    free_mask: Array  # (N,): 1 for a body that can move, 0 for a fixed one
    first: int = 0  # `sum_accelerations` takes the sources in range(first, source_count, stride)
    stride: int = 1


class CallbackData(NamedTuple):
    """What kernels exchange with user functions: P force calls at each of up to eight times."""

    force_address: int  # of a callback that fills `forces`, or 0
    step_address: int  # of a callback that takes a step, or 0
    pairs: Indices  # (P, 2): the body that each force acts on, and its source
    weights: Array  # (P,): the factor from each force to an acceleration, in 1/kg
    times: Array  # (8,)
    states: Array  # (8, N, 2, D): positions and velocities
    forces: Array  # (8, P, D)
    accelerations: Array  # (8, N, D)
    extra_force_mask: Array  # (N,): 1 once an extra force has acted on the body


class Forces(NamedTuple):
    """Everything that accelerates the bodies."""

    law: ForceLaw
    sources: Sources
    user: CallbackData
    # For a large system, a callback sums gravity in two halves. It reads the positions from
    # `halves[0]`, and writes accelerations to `halves[1]` and `halves[2]`.
    halves_address: int  # or 0
    halves: Array  # (3, 3, N)


def make_callback_data(
    force_address: int, pairs: Any, weights: Any, body_count: int, dimensions: int
) -> CallbackData:
    """Allocate the buffers for calling user forces on these `pairs` of bodies."""
    return CallbackData(
        force_address=force_address,
        step_address=0,
        pairs=np.array(pairs, np.intp).reshape(-1, 2),
        weights=np.array(weights, float),
        times=np.zeros(LANES),
        states=np.zeros((LANES, body_count, 2, dimensions)),
        forces=np.zeros((LANES, len(pairs), dimensions)),
        accelerations=np.zeros((LANES, body_count, dimensions)),
        extra_force_mask=np.zeros(body_count),
    )


# The force law


@compile_formula
def compute_force_over_distance(distance_squared: Any, law: ForceLaw) -> Any:
    """Return F(r) / r for two masses of 1 kg, which is G / r³ under Newton's law.

    Times a source's mass and the displacement to it, that is the acceleration towards it.
    `distance_squared` (m²) is a float, an array or a SIMD vector.
    """
    r = np.sqrt(distance_squared + law.softening_squared)
    if law.is_inverse_square:
        return newtons_law(law.G, 1.0, 1.0, r) / r
    return law.G / np.minimum(np.maximum(r, law.clamp_low), law.clamp_high) ** law.power / r


@compile_helper
def compute_pair_potential(distance_squared: Any, law: ForceLaw) -> Any:
    """Return the potential energy (J) of two masses of 1 kg: the integral of F(r) over r.

    Outside a clamp the force is constant, so the energy continues linearly.
    """
    r = np.sqrt(distance_squared + law.softening_squared)
    if law.is_inverse_square:
        return -law.G / r
    clamped = np.minimum(np.maximum(r, law.clamp_low), law.clamp_high)
    integral = np.log(clamped) if law.power == 1 else clamped ** (1 - law.power) / (1 - law.power)
    return law.G * (integral + (r - clamped) / clamped**law.power)


# Sums over pairs of bodies


@compile_kernel(reorder_sums=True)
def sum_accelerations(positions: Array, law: ForceLaw, sources: Sources, out: Array) -> None:
    """Write the accelerations (m/s²) at `positions` (3, N) to `out` (3, N), by direct summation.

    a[i] = Σ m[j] (x[j] - x[i]) F(r) / r. Each pair is visited once, and acts on both its bodies.
    """
    x, y, z, m = positions[0], positions[1], positions[2], sources.masses
    ax, ay, az = out[0], out[1], out[2]
    for i in range(len(x)):
        ax[i] = ay[i] = az[i] = 0.0
    for i in range(sources.first, sources.source_count, sources.stride):
        xi, yi, zi, m_i = x[i], y[i], z[i], m[i]
        sum_x = sum_y = sum_z = 0.0
        for j in range(np.uintp(i + 1), np.uintp(len(x))):  # unsigned: no check for x[-1]
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            force_over_r = compute_force_over_distance(dx * dx + dy * dy + dz * dz, law)
            scale_i, scale_j = m[j] * force_over_r, m_i * force_over_r
            sum_x, sum_y, sum_z = sum_x + scale_i * dx, sum_y + scale_i * dy, sum_z + scale_i * dz
            ax[j], ay[j], az[j] = ax[j] - scale_j * dx, ay[j] - scale_j * dy, az[j] - scale_j * dz
        ax[i], ay[i], az[i] = ax[i] + sum_x, ay[i] + sum_y, az[i] + sum_z
    for i in range(len(x)):
        if not sources.free_mask[i]:
            ax[i] = ay[i] = az[i] = 0.0


@compile_kernel()
def sum_sample_accelerations(positions: Array, law: ForceLaw, sources: Sources, out: Array) -> None:
    """Apply `sum_accelerations` at each of T times. `positions` and `out` are (T, 3, N)."""
    for row in range(len(positions)):
        sum_accelerations(positions[row], law, sources, out[row])


@compile_helper
def sum_stage_accelerations(
    x: Array, offsets: Array, law: ForceLaw, sources: Sources, out: Array
) -> None:
    """Write the accelerations at eight stages, one in each SIMD lane, to `out` (3, N, 8).

    The positions are `x` (3, N) plus `offsets` (3, N, 8). Subtracting the two parts separately
    avoids cancellation for a close pair far from the origin.
    """
    body_count, m = x.shape[1], sources.masses
    for i in range(body_count):
        for axis in range(3):
            store_lanes(out[axis, i], 0.0)
    for i in range(sources.source_count):
        sum_x, sum_y, sum_z = load_lanes(out[0, i]), load_lanes(out[1, i]), load_lanes(out[2, i])
        for j in range(i + 1, body_count):
            dx = (x[0, j] - x[0, i]) + (load_lanes(offsets[0, j]) - load_lanes(offsets[0, i]))
            dy = (x[1, j] - x[1, i]) + (load_lanes(offsets[1, j]) - load_lanes(offsets[1, i]))
            dz = (x[2, j] - x[2, i]) + (load_lanes(offsets[2, j]) - load_lanes(offsets[2, i]))
            force_over_r = compute_force_over_distance(dx * dx + dy * dy + dz * dz, law)
            scale_i, scale_j = m[j] * force_over_r, m[i] * sources.free_mask[j] * force_over_r
            sum_x, sum_y, sum_z = sum_x + scale_i * dx, sum_y + scale_i * dy, sum_z + scale_i * dz
            store_lanes(out[0, j], load_lanes(out[0, j]) - scale_j * dx)
            store_lanes(out[1, j], load_lanes(out[1, j]) - scale_j * dy)
            store_lanes(out[2, j], load_lanes(out[2, j]) - scale_j * dz)
        store_lanes(out[0, i], sum_x * sources.free_mask[i])
        store_lanes(out[1, i], sum_y * sources.free_mask[i])
        store_lanes(out[2, i], sum_z * sources.free_mask[i])


@compile_kernel(reorder_sums=True)
def find_neighbour_distances(positions: Array, source_count: int, out: Array) -> None:
    """Lower each of `out` (N,) to the least squared distance of that body's pairs with a source."""
    x, y, z = positions[0], positions[1], positions[2]
    for i in range(source_count):
        for j in range(np.uintp(i + 1), np.uintp(len(x))):
            r_squared = (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 + (z[j] - z[i]) ** 2
            out[i], out[j] = min(out[i], r_squared), min(out[j], r_squared)


@compile_kernel()
def sum_potential_energies(
    positions: Array,
    positions_low: Array,
    masses: Array,
    source_masses: Array,
    free_mask: Array,
    law: ForceLaw,
    out: Array,
) -> None:
    """Add each pair's potential energy (J) to `out` (T, N), at the higher of its two indices.

    `positions` and their low-order parts are (T, 3, N). `source_masses` (T, N) is `masses` times
    `pull`. If a pair's `pull` differs, the energy is that of the body that can move, or else the
    mean of the two.
    """

    def add_sample(t: int, law: ForceLaw) -> None:
        x, x_low, m, source_m = positions[t], positions_low[t], masses[t], source_masses[t]
        energies = out[t]
        for i in range(len(m)):
            for j in range(np.uintp(i + 1), np.uintp(len(m) if m[i] else 0)):
                dx = (x[0, j] - x[0, i]) + (x_low[0, j] - x_low[0, i])
                dy = (x[1, j] - x[1, i]) + (x_low[1, j] - x_low[1, i])
                dz = (x[2, j] - x[2, i]) + (x_low[2, j] - x_low[2, i])
                weight = 0.5 + (free_mask[i] - free_mask[j]) / 2
                mass_product = weight * m[i] * source_m[j] + (1 - weight) * m[j] * source_m[i]
                padding = 0.0 if mass_product else 1.0  # an absorbed body is at r = 0: 0 * inf
                r_squared = dx * dx + dy * dy + dz * dz + padding
                energies[j] += mass_product * compute_pair_potential(r_squared, law)

    for t in range(len(positions)):
        if law.is_inverse_square:  # as constants, or SIMD would evaluate the other laws' powers too
            add_sample(t, ForceLaw(law.G, 2.0, law.softening_squared, 0.0, np.inf, True))
        else:
            add_sample(t, law)


# The field at points in space


@compile_kernel(reorder_sums=True)
def compute_field_at_points(
    points: Array, spheres: Array, law: ForceLaw, omega_squared: float, out: Array
) -> None:
    """Write the field (N/kg, three rows) and potential (J/kg) at `points` (3, P) to `out` (4, P).

    Each row of `spheres` (N, 5) is x, y, z, mass and radius. The frame rotates about z at ω rad/s,
    which adds the centrifugal field ω² (x, y, 0) and the potential -ω² (x² + y²) / 2.
    """
    x, y, z = points[0], points[1], points[2]
    gx, gy, gz, potentials = out[0], out[1], out[2], out[3]
    for k in range(len(x)):
        gx[k], gy[k], gz[k] = omega_squared * x[k], omega_squared * y[k], 0.0
        potentials[k] = -omega_squared * (x[k] ** 2 + y[k] ** 2) / 2
    for i in range(len(spheres)):
        xi, yi, zi, mass, radius = spheres[i]
        for k in range(len(x)):
            dx, dy, dz = xi - x[k], yi - y[k], zi - z[k]
            r_squared = dx * dx + dy * dy + dz * dz
            # Below the surface, the field is proportional to the distance from the centre.
            clamped = max(r_squared, radius * radius)
            scale = mass * compute_force_over_distance(clamped, law) if clamped else 0.0
            gx[k], gy[k], gz[k] = gx[k] + scale * dx, gy[k] + scale * dy, gz[k] + scale * dz
            potentials[k] += (
                mass * compute_pair_potential(clamped, law) - scale * (clamped - r_squared) / 2
            )


@compile_helper
def _compute_field_direction(
    x: float, y: float, spheres: Array, law: ForceLaw, omega_squared: float
) -> tuple[float, float]:
    """Return the unit vector along the field's projection on the plane z = 0."""
    gx, gy = omega_squared * x, omega_squared * y
    for i in range(len(spheres)):
        dx, dy, dz = spheres[i, 0] - x, spheres[i, 1] - y, spheres[i, 2]
        clamped = max(dx * dx + dy * dy + dz * dz, spheres[i, 4] ** 2)
        scale = spheres[i, 3] * compute_force_over_distance(clamped, law)
        gx, gy = gx + scale * dx, gy + scale * dy
    magnitude = (gx * gx + gy * gy) ** 0.5
    return gx / magnitude, gy / magnitude


@compile_kernel()
def trace_field_lines(
    lines: Array, steps: Array, bounds: Array, spheres: Array, law: ForceLaw, omega_squared: float
) -> None:
    """Trace field lines by the midpoint method, from the first point of each of `lines` (L, P, 2).

    `steps` (L,) are in m, and a negative one goes against the field. A line ends where it leaves
    `bounds` (left, right, bottom, top) or reverses; its remaining points are left unchanged.
    """
    for n in range(len(lines)):
        x, y, h = lines[n, 0, 0], lines[n, 0, 1], steps[n]
        last_u = last_v = 0.0
        for k in range(1, lines.shape[1]):
            u, v = _compute_field_direction(x, y, spheres, law, omega_squared)
            mid_u, mid_v = _compute_field_direction(
                x + u * h / 2, y + v * h / 2, spheres, law, omega_squared
            )
            if not (u * mid_u + v * mid_v > 0.5 and u * last_u + v * last_v >= 0):
                break  # the field reverses at a body, or at an equilibrium point
            x, y, last_u, last_v = x + mid_u * h, y + mid_v * h, mid_u, mid_v
            lines[n, k, 0], lines[n, k, 1] = x, y
            if not (bounds[0] <= x <= bounds[1] and bounds[2] <= y <= bounds[3]):
                break


# Calls to user functions


@define_intrinsic
def invoke_callback(typing_context: Any, address: Any, argument: Any) -> Any:
    """Call the C function `int f(double)` at `address`."""

    def emit_call(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        signature = ir.FunctionType(ir.IntType(32), [ir.DoubleType()])
        return builder.call(builder.inttoptr(arguments[0], signature.as_pointer()), arguments[1:])

    return types.int32(types.intp, types.float64), emit_call


@compile_kernel()
def evaluate_user_forces(user: CallbackData, time_count: int, integrator: IntegratorState) -> None:
    """Fill `user.accelerations` for the first `time_count` of `user.times` and `user.states`."""
    if integrator.callback_failed or not invoke_callback(user.force_address, time_count):
        integrator.callback_failed = 1
        return
    for k in range(time_count):
        for axis in range(integrator.dimensions):
            for i in range(len(user.extra_force_mask)):
                user.accelerations[k, i, axis] = 0.0
            for pair_index in range(len(user.weights)):
                i, force = user.pairs[pair_index, 0], user.forces[k, pair_index, axis]
                user.accelerations[k, i, axis] += user.weights[pair_index] * force
                if not math.isfinite(force):
                    integrator.callback_failed = 1
                elif force and user.pairs[pair_index, 1] == NO_SOURCE:
                    user.extra_force_mask[i] = 1.0
