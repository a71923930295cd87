"""The fixed-step methods from class: Euler, Euler-Cromer, leapfrog, constant acceleration and RK4.

Each `step_` function advances the positions `x` (m) and velocities `v` (m/s), both (3, N), in
place by `dt` seconds, with `a` as workspace for the accelerations.
`add_scaled(x, v, dt)` means x += v * dt.
"""

import math

import numpy as np

from nbsim.integration.kernels.collision_detection import Colliders, find_contact
from nbsim.integration.kernels.dense_output import (
    CALLBACK_FAILED,
    DIVERGED,
    RUNNING,
    DenseOutput,
    IntegratorState,
    V,
    X,
    evaluate_state,
)
from nbsim.integration.kernels.forces import (
    CallbackData,
    Forces,
    evaluate_user_forces,
    invoke_callback,
    sum_accelerations,
)
from nbsim.integration.kernels.jit import (
    compile_formula,
    compile_helper,
    compile_inline,
    compile_kernel,
)
from nbsim.integration.kernels.sampling import Sampler, traverse_step, write_sample
from nbsim.physics.vectors import Array

MAX_MAGNITUDE = 1e100  # squares of larger numbers soon overflow

# In the order of config.FIXED_STEP_METHODS.
EULER, EULER_CROMER, LEAPFROG, CONSTANT_ACCELERATION, RK4, USER_STEP = range(6)

# The rows of the workspace (5, 3, N).
A, TRIAL_X, TRIAL_V, MIN_A, MAX_A = range(5)


@compile_inline
def step_euler(
    x: Array, v: Array, a: Array, dt: float, integrator: IntegratorState, forces: Forces
) -> None:
    """Explicit Euler, of order 1: the position moves with the old velocity."""
    compute_acceleration(x, v, integrator.time, integrator, forces, a)
    add_scaled(x, v, dt)
    add_scaled(v, a, dt)


@compile_inline
def step_euler_cromer(
    x: Array, v: Array, a: Array, dt: float, integrator: IntegratorState, forces: Forces
) -> None:
    """Euler-Cromer (semi-implicit Euler), of order 1: the position moves with the new velocity."""
    compute_acceleration(x, v, integrator.time, integrator, forces, a)
    add_scaled(v, a, dt)
    add_scaled(x, v, dt)


@compile_inline
def step_leapfrog(
    x: Array,
    v: Array,
    a: Array,
    mid_v: Array,
    dt: float,
    integrator: IntegratorState,
    forces: Forces,
) -> None:
    """Leapfrog, of order 2: drift for half a step, kick for a whole one, and drift again."""
    add_scaled(x, v, dt / 2)
    compute_acceleration(x, v, integrator.time + dt / 2, integrator, forces, a)
    if forces.user.force_address:  # drag depends on the velocity, so it needs the midpoint's too
        extrapolate_into(mid_v, v, a, dt / 2)
        compute_acceleration(x, mid_v, integrator.time + dt / 2, integrator, forces, a)
    add_scaled(v, a, dt)
    add_scaled(x, v, dt / 2)


@compile_inline
def step_constant_acceleration(
    x: Array,
    v: Array,
    a: Array,
    mean_v: Array,
    dt: float,
    integrator: IntegratorState,
    forces: Forces,
) -> None:
    """s = ut + at²/2 and v = u + at, as if the force were constant over the step. Of order 1."""
    compute_acceleration(x, v, integrator.time, integrator, forces, a)
    extrapolate_into(mean_v, v, a, dt / 2)
    add_scaled(x, mean_v, dt)
    add_scaled(v, a, dt)


@compile_inline
def step_rk4(
    x: Array,
    v: Array,
    start: Array,
    workspace: Array,
    dt: float,
    integrator: IntegratorState,
    forces: Forces,
) -> None:
    """Classical Runge-Kutta, of order 4: a weighted mean of four slopes.

    Each slope is evaluated at a trial state, reached from the state `start` along the one before.
    """
    a, trial_x, trial_v = workspace[A], workspace[TRIAL_X], workspace[TRIAL_V]
    for node, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        extrapolate_into(trial_x, start[X], trial_v, node * dt)
        extrapolate_into(trial_v, start[V], a, node * dt)
        compute_acceleration(trial_x, trial_v, integrator.time + node * dt, integrator, forces, a)
        add_scaled(x, trial_v, weight * dt)
        add_scaled(v, a, weight * dt)


@compile_helper
def take_step(
    method: int,
    start: Array,
    end: Array,
    dt: float,
    integrator: IntegratorState,
    forces: Forces,
    workspace: Array,
) -> None:
    """Advance the state `end`, a copy of `start`, by one step of `method`."""
    x, v, a, trial_v = end[X], end[V], workspace[A], workspace[TRIAL_V]
    if method == EULER:
        step_euler(x, v, a, dt, integrator, forces)
    elif method == EULER_CROMER:
        step_euler_cromer(x, v, a, dt, integrator, forces)
    elif method == LEAPFROG:
        step_leapfrog(x, v, a, trial_v, dt, integrator, forces)
    elif method == CONSTANT_ACCELERATION:
        step_constant_acceleration(x, v, a, trial_v, dt, integrator, forces)
    elif method == RK4:
        step_rk4(x, v, start, workspace, dt, integrator, forces)
    else:
        _call_user_step(start, end, dt, integrator, forces, workspace)


@compile_helper
def extrapolate_into(out: Array, value: Array, rate: Array, dt: float) -> None:
    """Set out = value + rate * dt. numba would compile each NumPy expression anew, and slowly."""
    for axis in range(3):
        for i in range(value.shape[1]):
            out[axis, i] = value[axis, i] + rate[axis, i] * dt


@compile_helper
def add_scaled(value: Array, rate: Array, dt: float) -> None:
    """Add rate * dt to `value`, in place."""
    for axis in range(3):  # `extrapolate_into` would not vectorise, since its arrays would overlap
        for i in range(value.shape[1]):
            value[axis, i] += rate[axis, i] * dt


@compile_helper
def compute_acceleration(
    x: Array, v: Array, time: float, integrator: IntegratorState, forces: Forces, out: Array
) -> None:
    """Write the total acceleration (m/s²), from gravity and any user forces, to `out` (3, N)."""
    if forces.halves_address:
        extrapolate_into(forces.halves[0], x, x, 0.0)
        integrator.callback_failed |= not invoke_callback(forces.halves_address, 0.0)
        extrapolate_into(out, forces.halves[1], forces.halves[2], 1.0)
    else:
        sum_accelerations(x, forces.law, forces.sources, out)
    if forces.user.force_address:
        _add_user_forces(x, v, time, integrator, forces.user, out)


@compile_helper
def _add_user_forces(
    x: Array, v: Array, time: float, integrator: IntegratorState, user: CallbackData, out: Array
) -> None:
    user.times[0] = time
    for axis in range(integrator.dimensions):
        for i in range(x.shape[1]):
            user.states[0, i, 0, axis], user.states[0, i, 1, axis] = x[axis, i], v[axis, i]
    evaluate_user_forces(user, np.intp(1), integrator)
    for axis in range(integrator.dimensions):
        for i in range(x.shape[1]):
            out[axis, i] += user.accelerations[0, i, axis]


@compile_kernel()
def compute_trial_acceleration(
    integrator: IntegratorState, forces: Forces, workspace: Array
) -> None:
    """Serve a user step's call of `acceleration(positions)`, and track the range of the results."""
    a = workspace[A]
    compute_acceleration(
        workspace[TRIAL_X], workspace[TRIAL_V], integrator.time, integrator, forces, a
    )
    for axis in range(3):
        for i in range(workspace.shape[2]):
            workspace[MIN_A, axis, i] = min(workspace[MIN_A, axis, i], a[axis, i])
            workspace[MAX_A, axis, i] = max(workspace[MAX_A, axis, i], a[axis, i])


@compile_helper
def _call_user_step(
    start: Array,
    end: Array,
    dt: float,
    integrator: IntegratorState,
    forces: Forces,
    workspace: Array,
) -> None:
    """Call the user's step, and detect whether it applies physics of its own.

    A numerical method changes a velocity by some weighted mean of the accelerations that it
    evaluated. Any other change, such as a burn, is deliberate and is no error of the method.
    """
    for axis in range(3):
        for i in range(workspace.shape[2]):
            workspace[MIN_A, axis, i], workspace[MAX_A, axis, i] = MAX_MAGNITUDE, -MAX_MAGNITUDE
    if not invoke_callback(forces.user.step_address, dt):
        integrator.callback_failed = 1
    for axis in range(integrator.dimensions):
        for i in range(workspace.shape[2]):
            old_v, new_v = start[V, axis, i], end[V, axis, i]
            min_dv, max_dv = workspace[MIN_A, axis, i] * dt, workspace[MAX_A, axis, i] * dt
            tolerance = 2 * (max_dv - min_dv) + 1e-12 * (abs(old_v) + abs(new_v))
            if not forces.sources.free_mask[i]:
                end[X, axis, i], end[V, axis, i] = start[X, axis, i], 0.0
            elif not min_dv - tolerance <= new_v - old_v <= max_dv + tolerance:
                integrator.has_user_physics = 1


@compile_formula
def _is_bounded(x: Array, v: Array) -> bool:
    """Return whether the sum of the magnitudes of `x` and `v` is below `MAX_MAGNITUDE`."""
    norm = 0.0
    for axis in range(3):
        for i in range(x.shape[1]):
            norm += abs(x[axis, i]) + abs(v[axis, i])
    return norm < MAX_MAGNITUDE


@compile_helper
def _prepare_partial_step(
    dense_output: DenseOutput, integrator: IntegratorState, colliders: Colliders, sampler: Sampler
) -> float:
    """Return the time to the next requested sample within this step, or 0 if there is none.

    Such a sample gets a partial step, from the copy of the step's start left in `sampler.state`.
    Linear interpolation would cut the corner, and show an error that the method has not made.
    A step with a contact is left to `traverse_step`.
    """
    while integrator.requested_count < len(sampler.requested.times):
        partial_dt = sampler.requested.times[integrator.requested_count] - integrator.time
        if partial_dt > (1 - 1e-9) * integrator.step_size:
            break
        find_contact(dense_output, integrator, colliders)
        if integrator.contact_fraction < 1:
            break
        evaluate_state(dense_output, integrator, 0.0, sampler.state)
        if partial_dt > 1e-9 * integrator.step_size:
            return partial_dt
        write_sample(sampler.state, sampler.requested, integrator.requested_count, sampler.columns)
        integrator.requested_count += 1
    return 0.0


@compile_helper
def _begin_step(integrator: IntegratorState) -> float:
    """Set the next step's end, and return its size.

    The step is truncated at a burn, and at the end of the run. A remainder that is only rounding
    error joins the last step.
    """
    dt, index, stop_time = integrator.dt, integrator.step_count, integrator.stop_time
    is_last = index + 1 >= math.ceil(integrator.duration / dt * (1 - 1e-12))
    grid_time = integrator.duration if is_last else (index + 1) * dt
    is_full_step = integrator.time == index * dt and grid_time <= stop_time and not is_last
    integrator.step_count += grid_time <= stop_time
    integrator.end_time, integrator.is_step_pending = min(grid_time, stop_time), 1
    integrator.step_size = integrator.end_time - integrator.time
    return dt if is_full_step else integrator.step_size


@compile_kernel()
def run_steps(
    dense_output: DenseOutput,
    integrator: IntegratorState,
    colliders: Colliders,
    sampler: Sampler,
    forces: Forces,
    method: int,
    workspace: Array,
    max_steps: int,
) -> int:
    """Take up to `max_steps` steps of `method`, and return the status."""
    for _ in range(max_steps):
        if not integrator.is_step_pending:
            dt = _begin_step(integrator)
            take_step(
                method, dense_output.start, dense_output.end, dt, integrator, forces, workspace
            )
            if integrator.callback_failed:
                return CALLBACK_FAILED
            if not _is_bounded(dense_output.end[X], dense_output.end[V]):
                return DIVERGED
            while integrator.requested_count < len(sampler.requested.times):
                dt = _prepare_partial_step(dense_output, integrator, colliders, sampler)
                if not dt:
                    break
                take_step(
                    method, dense_output.start, sampler.state, dt, integrator, forces, workspace
                )
                write_sample(
                    sampler.state, sampler.requested, integrator.requested_count, sampler.columns
                )
                integrator.requested_count += 1
        status = traverse_step(dense_output, integrator, colliders, sampler)
        if status != RUNNING:
            return status
    return RUNNING
