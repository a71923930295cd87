"""The "accurate" method: Gauss-Legendre collocation with eight stages, of order 16.

Over a step of size h, each acceleration is approximated by the polynomial through its values a[k]
at the eight Gauss-Legendre nodes c[k], the stages. With the quadrature weights b[k]:

    v(t + h) = v + h Σ b[k] a[k]
    x(t + h) = x + h v + h² Σ b[k] (1 - c[k]) a[k]

The a[k] are implicit, and are found by fixed-point iteration: predict them, integrate twice for the
stage positions, evaluate the forces there, and repeat until they converge. The polynomial's highest
Legendre coefficient is the error estimate that sets the step size. Each stage is one SIMD lane.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Legendre, Polynomial, legendre

from nbsim.integration.kernels.collision_detection import Colliders
from nbsim.integration.kernels.dense_output import (
    CALLBACK_FAILED,
    DIVERGED,
    EXPONENTS,
    RUNNING,
    V_LOW,
    X_LOW,
    DenseOutput,
    IntegratorState,
    V,
    X,
    add_compensated,
)
from nbsim.integration.kernels.forces import (
    CallbackData,
    Forces,
    evaluate_user_forces,
    sum_stage_accelerations,
)
from nbsim.integration.kernels.jit import compile_helper, compile_inline, compile_kernel
from nbsim.integration.kernels.sampling import Sampler, traverse_step
from nbsim.integration.kernels.simd import LANES, load_lanes, store_lanes, sum_lanes
from nbsim.physics.vectors import Array

_roots, _weights = legendre.leggauss(LANES)
NODES, WEIGHTS = (_roots + 1) / 2, _weights / 2  # c and b, on the interval from 0 to 1
POSITION_WEIGHTS = WEIGHTS * NODES[::-1]  # b (1 - c), since the nodes are symmetric
_BASIS = [Legendre.basis(k, domain=[0, 1]) for k in range(LANES)]

# These matrices multiply a row vector from the right: row k is the contribution of input k.
STAGES_TO_LEGENDRE = np.ascontiguousarray(np.linalg.inv(legendre.legvander(_roots, LANES - 1)).T)
LEGENDRE_TO_DENSE = np.array(
    [np.pad(p.convert(kind=Polynomial).coef, (0, LANES - 1 - p.degree())) for p in _BASIS]
) / (EXPONENTS + 1)
ERROR_WEIGHTS = STAGES_TO_LEGENDRE[:, -1].copy()


def _build_tableau(fractions: Array) -> Array:
    """Return the matrices (4, 8, 8) that evaluate the stage polynomial at eight step `fractions`.

    They give its value, its integral and its double integral. The fourth repeats `fractions`.
    """
    integrals = [[p.integ(order, lbnd=0)(fractions) for p in _BASIS] for order in range(3)]
    return np.array([*(STAGES_TO_LEGENDRE @ integrals), np.tile(fractions, (LANES, 1))])


ACCELERATION, VELOCITY, POSITION, FRACTIONS = range(4)  # the matrices of a tableau
STAGE_TABLEAU = _build_tableau(NODES)
ENDPOINT_TABLEAU = _build_tableau(np.repeat([1e-9, 1 - 1e-9], LANES // 2))

# numba would compile a function anew for each literal int that it is called with.
_STAGE_COUNT, _ENDPOINT_COUNT = np.intp(LANES), np.intp(2)

MAX_ITERATIONS = 12
MAX_STEP_ATTEMPTS = 400

# A step across a discontinuity of the force is accepted once it changes no velocity wrongly by more
# than rounding does. But a body that moves along the discontinuity crosses it in every such step,
# and so does one among many of them. So each rejection raises `jump_tolerance`, which passes 1e-15
# after about 85 of them, until a step's size is set by a smooth force again.
MAX_JUMP_TOLERANCE = 1e-7


class Stages(NamedTuple):
    """The method's workspace, four arrays of shape (3, N, 8), and its tolerances."""

    offsets: Array  # each body's displacement from the start of the step, in m
    accelerations: Array  # in m/s²
    previous_accelerations: Array  # from the previous iteration
    endpoint_accelerations: Array  # at the two ends of the step
    check_endpoints: bool  # the force may have a kink or a jump, which the nodes could miss
    error_tolerance: float  # for the error estimate, relative to the largest acceleration
    iteration_tolerance: float  # for the change that one more iteration would make, likewise
    acceleration_floor: float  # replaces the largest acceleration where all forces cancel
    max_step_size: float


@compile_helper
def _multiply_matrix(row: Array, matrix: Array) -> Any:
    """Return `row` (8,) @ `matrix` (8, 8) as a SIMD vector."""
    product = row[0] * load_lanes(matrix[0])
    for k in range(1, LANES):
        product += row[k] * load_lanes(matrix[k])
    return product


@compile_helper
def _predict_stages(
    dense_output: DenseOutput, integrator: IntegratorState, stages: Stages, start_fraction: float
) -> None:
    """Extrapolate the last step's accelerations, from its `start_fraction`, by Horner's rule."""
    s = start_fraction + load_lanes(NODES) * (integrator.dt / integrator.step_size)
    for axis in range(integrator.dimensions):
        for i in range(dense_output.coefficients.shape[1]):
            derivative = s * 0.0
            for k in range(LANES - 1, -1, -1):
                derivative = derivative * s + dense_output.coefficients[axis, i, k] * (k + 1)
            store_lanes(stages.accelerations[axis, i], derivative * (1 / integrator.step_size))


@compile_helper
def _integrate_offsets(
    dense_output: DenseOutput, integrator: IntegratorState, stages: Stages, tableau: Array
) -> None:
    """Integrate the accelerations twice for `stages.offsets`, and save them as the previous."""
    h, start = integrator.dt, dense_output.start
    for axis in range(integrator.dimensions):
        for i in range(start.shape[2]):
            a, s = stages.accelerations[axis, i], load_lanes(tableau[FRACTIONS, 0])
            offset_over_h = s * start[V, axis, i] + h * _multiply_matrix(a, tableau[POSITION])
            store_lanes(stages.offsets[axis, i], start[X_LOW, axis, i] + h * offset_over_h)
            store_lanes(stages.previous_accelerations[axis, i], load_lanes(a))


@compile_helper
def _sum_speed(v: Array, i: int) -> float:
    """Return body i's 1-norm of `v`, with a floor so that no step size underflows at rest."""
    return abs(v[0, i]) + abs(v[1, i]) + abs(v[2, i]) + 1e-60


@compile_helper
def _measure_residual(v: Array, integrator: IntegratorState, stages: Stages) -> tuple[float, float]:
    """Return the largest acceleration, and the last iteration's largest change relative to it.

    The change is infinite if any acceleration is not finite. Changes within `jump_tolerance` of the
    velocities `v` (3, N) are ignored, since a stage may alternate between the sides of a jump.
    """
    scale, change, magnitude_sum = stages.acceleration_floor, 0.0, 0.0
    rate = integrator.jump_tolerance / integrator.dt
    for i in range(v.shape[1]):
        threshold = rate * _sum_speed(v, i)
        for axis in range(integrator.dimensions):
            a = load_lanes(stages.accelerations[axis, i])
            magnitude = sum_lanes(abs(a)) / LANES
            scale, magnitude_sum = max(scale, magnitude), magnitude_sum + magnitude
            difference = (
                sum_lanes(abs(a - load_lanes(stages.previous_accelerations[axis, i]))) / LANES
            )
            change = max(change, difference if difference > threshold else 0.0)
    return scale, change / scale if math.isfinite(magnitude_sum) else math.inf


@compile_helper
def _estimate_error(
    dense_output: DenseOutput, integrator: IntegratorState, stages: Stages
) -> float:
    """Return the largest last Legendre coefficient, or mismatch at the endpoints, in m/s².

    An error too small to change a velocity is ignored, or no step could cross a jump in the force.
    """
    max_error, v, tolerance = 0.0, dense_output.start[V], max(integrator.jump_tolerance, 1e-15)
    for i in range(v.shape[1]):
        threshold = tolerance * _sum_speed(v, i) / integrator.dt
        for axis in range(integrator.dimensions):
            a = stages.accelerations[axis, i]
            error = abs(sum_lanes(load_lanes(a) * load_lanes(ERROR_WEIGHTS)))
            if stages.check_endpoints:
                actual = load_lanes(stages.endpoint_accelerations[axis, i])
                mismatch = actual - _multiply_matrix(a, ENDPOINT_TABLEAU[ACCELERATION])
                error = max(error, sum_lanes(abs(mismatch)) / LANES)
            if error > threshold:
                max_error = max(max_error, error)
    return max_error


@compile_helper
def _fit_dense_output(
    dense_output: DenseOutput, integrator: IntegratorState, stages: Stages
) -> None:
    """Compute the step's polynomial and its end state from the converged stages."""
    h, start, end = integrator.dt, dense_output.start, dense_output.end
    for axis in range(integrator.dimensions):
        for i in range(start.shape[2]):
            a = stages.accelerations[axis, i]
            store_lanes(dense_output.scratch, _multiply_matrix(a, STAGES_TO_LEGENDRE))
            coefficients = h * _multiply_matrix(dense_output.scratch, LEGENDRE_TO_DENSE)
            store_lanes(dense_output.coefficients[axis, i], coefficients)
            mean_dv = h * sum_lanes(load_lanes(a) * load_lanes(POSITION_WEIGHTS))
            deflection = h * (start[V_LOW, axis, i] + mean_dv)
            dx = h * start[V, axis, i] + (deflection + start[X_LOW, axis, i])
            dv = h * sum_lanes(load_lanes(a) * load_lanes(WEIGHTS)) + start[V_LOW, axis, i]
            end[X, axis, i], end[X_LOW, axis, i] = add_compensated(start[X, axis, i], dx)
            end[V, axis, i], end[V_LOW, axis, i] = add_compensated(start[V, axis, i], dv)
    integrator.step_size = integrator.curve_scale = h
    integrator.end_time, integrator.end_time_low = add_compensated(
        integrator.time, h + integrator.time_low
    )


@compile_inline
def _evaluate_stages(
    dense_output: DenseOutput,
    integrator: IntegratorState,
    stages: Stages,
    tableau: Array,
    time_count: int,
    forces: Forces,
    out: Array,
) -> None:
    """Write the accelerations at the `time_count` fractions of `tableau` to `out` (3, N, 8)."""
    _integrate_offsets(dense_output, integrator, stages, tableau)
    sum_stage_accelerations(dense_output.start[X], stages.offsets, forces.law, forces.sources, out)
    if forces.user.force_address:
        _add_user_forces(dense_output, integrator, stages, tableau, time_count, forces.user, out)


@compile_helper
def _add_user_forces(
    dense_output: DenseOutput,
    integrator: IntegratorState,
    stages: Stages,
    tableau: Array,
    time_count: int,
    user: CallbackData,
    out: Array,
) -> None:
    """Add the user forces to `out` (3, N, 8). The `tableau` has `time_count` distinct fractions."""
    start, stride = dense_output.start, LANES // time_count
    for k in range(time_count):
        user.times[k] = integrator.time + integrator.dt * tableau[FRACTIONS, 0, k * stride]
    for axis in range(integrator.dimensions):
        for i in range(start.shape[2]):
            a = stages.previous_accelerations[axis, i]
            store_lanes(
                dense_output.scratch, integrator.dt * _multiply_matrix(a, tableau[VELOCITY])
            )
            for k in range(time_count):
                user.states[k, i, 0, axis] = start[X, axis, i] + stages.offsets[axis, i, k * stride]
                user.states[k, i, 1, axis] = start[V, axis, i] + dense_output.scratch[k * stride]
    evaluate_user_forces(user, time_count, integrator)
    for axis in range(integrator.dimensions):
        for i in range(start.shape[2]):
            for lane in range(LANES):
                out[axis, i, lane] += user.accelerations[lane // stride, i, axis]


@compile_inline
def _solve_stages(
    dense_output: DenseOutput, integrator: IntegratorState, stages: Stages, forces: Forces
) -> float:
    """Iterate the stages to convergence. Return the factor for the step size, or 0 on failure.

    The error estimate is a coefficient of degree 7, so it scales as h⁷.
    """
    previous_residual = math.inf
    for iteration in range(MAX_ITERATIONS):
        _evaluate_stages(
            dense_output,
            integrator,
            stages,
            STAGE_TABLEAU,
            _STAGE_COUNT,
            forces,
            stages.accelerations,
        )
        scale, residual = _measure_residual(dense_output.start[V], integrator, stages)
        if residual == math.inf or integrator.callback_failed:
            return 0.0
        # Convergence is linear: each iteration cuts the residual by about the same factor.
        next_residual = residual if iteration < 2 else residual * residual / previous_residual
        if next_residual <= stages.iteration_tolerance or (
            residual >= previous_residual and residual < stages.error_tolerance
        ):
            if stages.check_endpoints:
                _evaluate_stages(
                    dense_output,
                    integrator,
                    stages,
                    ENDPOINT_TABLEAU,
                    _ENDPOINT_COUNT,
                    forces,
                    stages.endpoint_accelerations,
                )
            relative_error = _estimate_error(dense_output, integrator, stages) / scale
            return (stages.error_tolerance / max(relative_error, 1e-30)) ** (1 / 7)
        if (
            iteration >= 2
            and residual > 0.1 * previous_residual
            and residual > stages.error_tolerance
        ):
            break
        previous_residual = residual
    return 0.0


@compile_inline
def step_gauss_legendre(
    dense_output: DenseOutput, integrator: IntegratorState, stages: Stages, forces: Forces
) -> int:
    """Compute one adaptive step, retrying with smaller sizes until it is accepted."""
    remaining_time = (integrator.stop_time - integrator.time) - integrator.time_low
    integrator.dt = min(integrator.dt, remaining_time, stages.max_step_size)
    for _ in range(MAX_STEP_ATTEMPTS):
        _predict_stages(dense_output, integrator, stages, min(integrator.contact_fraction, 1.0))
        size_factor = _solve_stages(dense_output, integrator, stages, forces)
        if integrator.callback_failed:
            return CALLBACK_FAILED
        if size_factor > 0.6:
            _fit_dense_output(dense_output, integrator, stages)
            if integrator.dt == remaining_time:
                integrator.end_time, integrator.end_time_low = integrator.stop_time, 0.0
            integrator.dt *= min(size_factor, 2.0)
            integrator.jump_tolerance *= size_factor > 2.0
            integrator.step_count, integrator.is_step_pending = integrator.step_count + 1, 1
            return RUNNING
        integrator.dt *= max(size_factor, 0.1)
        integrator.jump_tolerance = min(1.5 * integrator.jump_tolerance + 1e-30, MAX_JUMP_TOLERANCE)
    return DIVERGED


@compile_kernel()
def run_steps(
    dense_output: DenseOutput,
    integrator: IntegratorState,
    colliders: Colliders,
    sampler: Sampler,
    forces: Forces,
    stages: Stages,
    max_steps: int,
) -> int:
    """Take up to `max_steps` steps, and return the status."""
    for _ in range(max_steps):
        status = (
            RUNNING
            if integrator.is_step_pending
            else step_gauss_legendre(dense_output, integrator, stages, forces)
        )
        if status == RUNNING:
            status = traverse_step(dense_output, integrator, colliders, sampler)
        if status != RUNNING:
            return status
    return RUNNING
