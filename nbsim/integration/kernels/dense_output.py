"""The integrator's state, and its dense output: one step of any method as a polynomial in time.

At the fraction s of a step, with coefficients c[k] for k = 0 to 7:

    velocity = v + Σ c[k] s^(k + 1)
    position = x + drift s + curve_scale Σ c[k] s^(k + 2) / (k + 2)

For Gauss-Legendre collocation `curve_scale` is the step size, so that the position is the integral
of the velocity. For a fixed-step method it is 0, and the state changes linearly within a step. The
two ends define that line, so no coefficients are computed.
"""

from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from nbsim.integration.kernels.jit import compile_helper, compile_kernel
from nbsim.integration.kernels.simd import LANES, load_lanes, sum_lanes
from nbsim.physics.vectors import Array

# The rows of a state array (4, 3, N). Sums are compensated: each LOW row holds the low-order part
# that rounding dropped from the row before it.
X, X_LOW, V, V_LOW = range(4)

# The status with which a kernel returns to the driver.
RUNNING, STOP_REACHED, CONTACT, BUFFER_FULL, DIVERGED, CALLBACK_FAILED = range(6)

EXPONENTS = np.arange(float(LANES))  # k
POSITION_FACTORS = 1 / (EXPONENTS + 2)


class IntegratorState(np.void):  # type: ignore[misc]
    """The scalars of an integration: a NumPy record, so that kernels can modify them.

    Times are in seconds, and flags are 0 or 1.
    """

    duration: float
    stop_time: float  # no step passes it: the next burn or force switch, or the end
    time: float  # at the start of the current step
    time_low: float  # its low-order part
    end_time: float  # of the current step
    end_time_low: float
    step_size: float  # of the current step
    curve_scale: float
    dt: float  # the size of the next step
    jump_tolerance: float  # the relative velocity error allowed at a discontinuity of the force
    step_count: int  # completed so far
    dimensions: int
    is_step_pending: int  # the dense output is computed, but not yet traversed to its end
    contact_fraction: float  # of the step, at which `contact_body` touches `contact_target`
    contact_body: int
    contact_target: int  # another body or, if negative, the wall with index -1 - contact_target
    callback_failed: int  # a user function has just returned no usable result
    has_user_physics: int  # a user step has changed a velocity by more than the forces explain
    path_count: int  # samples in the path
    requested_count: int  # requested times that have their sample
    min_samples_per_step: int  # of a curved step
    step_sample_index: int  # the next of the current step's path samples
    stride: int  # the path keeps one sample in this many
    stride_phase: int


def _make_field_property(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


for _name in IntegratorState.__annotations__:  # np.record does the same, ten times as slowly
    setattr(IntegratorState, _name, _make_field_property(_name))

_STATE_DTYPE = np.dtype((IntegratorState, list(IntegratorState.__annotations__.items())))


def make_integrator_state(**fields: float) -> IntegratorState:
    """Return a record with these `fields`, and 0 in all others."""
    values = dict.fromkeys(IntegratorState.__annotations__, 0.0) | fields
    return np.array([tuple(values.values())], _STATE_DTYPE)[0]


class DenseOutput(NamedTuple):
    """The polynomial of the current step."""

    start: Array  # (4, 3, N): the state at s = 0
    end: Array  # (4, 3, N): the state at s = 1
    coefficients: Array  # (3, N, 8), in m/s; all 0 for a fixed-step method
    scratch: Array  # (8,): workspace for one SIMD vector


def make_dense_output(start: Array, end: Array) -> DenseOutput:
    """Return a dense output that owns these two states, with a polynomial of zero."""
    return DenseOutput(start, end, np.zeros((*start.shape[1:], LANES)), np.zeros(LANES))


@compile_helper
def compute_drift(start: Array, end: Array, curve_scale: float, axis: int, i: int) -> float:
    """Return the linear coefficient (m) of one coordinate of body i, given the step's two ends."""
    return curve_scale * start[V, axis, i] if curve_scale else end[X, axis, i] - start[X, axis, i]


@compile_helper
def add_compensated(a: float, b: float) -> tuple[float, float]:
    """Return a + b rounded, and its exact rounding error (Knuth's two-sum)."""
    rounded_sum = a + b
    rounded_b = rounded_sum - a
    return rounded_sum, (a - (rounded_sum - rounded_b)) + (b - rounded_b)


@compile_helper
def compute_powers(s: float, scratch: Array) -> Any:
    """Return (1, s, s², ... s⁷) as a SIMD vector."""
    power = 1.0
    for k in range(LANES):
        scratch[k] = power
        power *= s
    return load_lanes(scratch)


@compile_kernel()
def evaluate_state(
    dense_output: DenseOutput, integrator: IntegratorState, s: float, out: Array
) -> None:
    """Write the state at the fraction `s` of the step to `out` (4, 3, N)."""
    start, end, curve_scale = dense_output.start, dense_output.end, integrator.curve_scale
    powers = compute_powers(s, dense_output.scratch)
    position_weights = powers * load_lanes(POSITION_FACTORS) * (s * s * curve_scale)
    for axis in range(integrator.dimensions):
        for i in range(start.shape[2]):
            deflection, slope = 0.0, end[V, axis, i] - start[V, axis, i]
            if curve_scale:
                c = load_lanes(dense_output.coefficients[axis, i])
                deflection, slope = sum_lanes(c * position_weights), sum_lanes(c * powers)
            dx = (
                start[X_LOW, axis, i]
                + deflection
                + s * compute_drift(start, end, curve_scale, axis, i)
            )
            dv = start[V_LOW, axis, i] + s * slope
            out[X, axis, i], out[X_LOW, axis, i] = add_compensated(start[X, axis, i], dx)
            out[V, axis, i], out[V_LOW, axis, i] = add_compensated(start[V, axis, i], dv)
