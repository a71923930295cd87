"""Traversal of a step's dense output, to its end or its first contact, recording samples."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbsim.integration.kernels.collision_detection import Colliders, find_contact
from nbsim.integration.kernels.dense_output import (
    BUFFER_FULL,
    CONTACT,
    EXPONENTS,
    RUNNING,
    STOP_REACHED,
    X_LOW,
    DenseOutput,
    IntegratorState,
    V,
    X,
    compute_powers,
    evaluate_state,
)
from nbsim.integration.kernels.jit import compile_helper, compile_kernel
from nbsim.integration.kernels.simd import load_lanes, sum_lanes
from nbsim.physics.vectors import Array, Indices

MIN_PATH_SAMPLES = 400  # in a whole run of curved steps
RESERVED_ROWS = 4  # kept free for one more sample, the two sides of an event, and the end


class SampleArrays(NamedTuple):
    """Storage for T samples: `times` is (T,), the rest (T, N, D). An empty array is not filled."""

    times: Array
    positions: Array
    positions_low: NDArray[np.float32]  # the low-order part, which close pairs need
    velocities: Array
    accelerations: Array


class Sampler(NamedTuple):
    """Where the kernels write samples."""

    path: SampleArrays  # at the method's own times, which the kernels fill in
    requested: SampleArrays  # at times that the caller has filled in
    columns: Indices  # (N,): the state's column for each body, or for the one that absorbed it
    state: Array  # (4, 3, N): workspace
    acceleration: Array  # (3, N), at the step fraction that was last evaluated


@compile_kernel()
def write_sample(state: Array, samples: SampleArrays, row: int, columns: Indices) -> None:
    """Copy `state` (4, 3, N) to one `row` of `samples`, in the user's order of bodies."""
    for i in range(len(columns)):
        for axis in range(samples.positions.shape[2]):
            samples.positions[row, i, axis] = state[X, axis, columns[i]]
            samples.positions_low[row, i, axis] = state[X_LOW, axis, columns[i]]
            samples.velocities[row, i, axis] = state[V, axis, columns[i]]


@compile_kernel()
def extend_path(state: Array, time: float, integrator: IntegratorState, sampler: Sampler) -> None:
    """Append `state` to the path, or replace the last sample if `time` rounds to no later."""
    path, row = sampler.path, integrator.path_count
    if row > 0 and time <= path.times[row - 1]:
        row -= 1
    else:
        path.times[row] = time
    write_sample(state, path, row, sampler.columns)
    for i in range(len(sampler.columns) if len(path.accelerations) else 0):
        for axis in range(integrator.dimensions):
            path.accelerations[row, i, axis] = sampler.acceleration[axis, sampler.columns[i]]
    integrator.path_count = row + 1


@compile_helper
def _evaluate_acceleration(
    dense_output: DenseOutput, integrator: IntegratorState, s: float, sampler: Sampler
) -> None:
    """Set `sampler.acceleration` to the velocity's derivative at `s`, if the path records it."""
    if len(sampler.path.accelerations):
        derivatives = compute_powers(s, dense_output.scratch) * (load_lanes(EXPONENTS) + 1.0)
        weights = derivatives * (1 / integrator.step_size)
        for axis in range(integrator.dimensions):
            for i in range(dense_output.coefficients.shape[1]):
                sampler.acceleration[axis, i] = (
                    sum_lanes(load_lanes(dense_output.coefficients[axis, i]) * weights)
                    if integrator.curve_scale
                    else (dense_output.end[V, axis, i] - dense_output.start[V, axis, i])
                    * (1 / integrator.step_size)
                )


@compile_helper
def traverse_step(
    dense_output: DenseOutput, integrator: IntegratorState, colliders: Colliders, sampler: Sampler
) -> int:
    """Record the step's samples up to any contact, or else commit the step. Return a status.

    After `BUFFER_FULL`, free some rows of the path and call it again.
    """
    find_contact(dense_output, integrator, colliders)
    end_fraction = min(integrator.contact_fraction, 1.0)
    path, requested = sampler.path, sampler.requested

    while integrator.requested_count < len(requested.times):
        time = requested.times[integrator.requested_count]
        s = max(((time - integrator.time) - integrator.time_low) / integrator.step_size, 0.0)
        if s >= end_fraction or time >= integrator.stop_time:
            break
        evaluate_state(dense_output, integrator, s, sampler.state)
        write_sample(sampler.state, requested, integrator.requested_count, sampler.columns)
        integrator.requested_count += 1
    if not len(path.times) and integrator.requested_count == len(requested.times):
        return STOP_REACHED

    sample_count = 1
    if integrator.curve_scale:
        uniform_count = math.ceil(MIN_PATH_SAMPLES * integrator.step_size / integrator.duration)
        sample_count = max(integrator.min_samples_per_step, uniform_count)
    while len(path.times) and integrator.step_sample_index / sample_count < end_fraction:
        if integrator.path_count + RESERVED_ROWS > len(path.times):
            return BUFFER_FULL
        s = integrator.step_sample_index / sample_count
        integrator.step_sample_index += 1
        integrator.stride_phase = (integrator.stride_phase + 1) % integrator.stride
        if not (integrator.stride_phase and integrator.path_count):
            evaluate_state(dense_output, integrator, s, sampler.state)
            _evaluate_acceleration(dense_output, integrator, s, sampler)
            time = integrator.time + (integrator.time_low + s * integrator.step_size)
            extend_path(sampler.state, time, integrator, sampler)
    integrator.step_sample_index = 0
    _evaluate_acceleration(dense_output, integrator, end_fraction, sampler)
    if end_fraction < 1:
        return CONTACT

    for row in range(0, 4, 1 if integrator.curve_scale else 2):  # a fixed step has no LOW parts
        for axis in range(integrator.dimensions):
            for i in range(dense_output.start.shape[2]):
                dense_output.start[row, axis, i] = dense_output.end[row, axis, i]
    integrator.time, integrator.time_low = integrator.end_time, integrator.end_time_low
    integrator.is_step_pending = 0
    return STOP_REACHED if integrator.time >= integrator.stop_time else RUNNING
