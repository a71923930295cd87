"""Continuous collision detection: the first time in a step at which a body touches anything.

Sweep and prune selects candidate pairs, and a bound on the distance between their chords rejects
most of those. Conservative advancement then moves along the dense output, never further than a gap
could close. Here time is the step fraction s, so that speeds and accelerations are derivatives with
respect to s, in metres.

The first M bodies are the colliders: they have a radius or exert a force. The rest are points that
can only hit a collider, so they are never sorted or compared with each other.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nbsim.integration.kernels.dense_output import (
    EXPONENTS,
    POSITION_FACTORS,
    X_LOW,
    DenseOutput,
    IntegratorState,
    X,
    compute_drift,
    compute_powers,
)
from nbsim.integration.kernels.jit import compile_formula, compile_helper
from nbsim.integration.kernels.simd import LANES, load_lanes, sum_lanes
from nbsim.physics.vectors import Array, Indices

NO_CONTACT = 2.0  # a step fraction beyond the end of the step
CONTACT_TOLERANCE = 1e-9  # a relative overlap or approach speed below this is only touching


class Chords(NamedTuple):
    """The straight lines between the two ends of a step, for K bodies."""

    starts: Array  # (3, K)
    ends: Array  # (3, K)
    margins: Array  # (K,): the greatest distance of the body's surface from its point on the chord


class Colliders(NamedTuple):
    """The collision geometry, and the workspace for sweep and prune."""

    radii: Array  # (N,), or empty if bodies pass through each other
    free_mask: Array  # (N,)
    merge_overlaps: bool  # whether an overlap is a contact even if the bodies are separating
    walls: Array  # (4, N): left, right, bottom and top limits of each centre; (0, N) without walls
    sweep_direction: Array  # (3,): a unit vector
    margins: Array  # (N,): workspace for those of `Chords`, initialised to `radii`
    intervals: Array  # (2, N): workspace for the range that each covers along it
    sweep_order: Indices  # (M,): the colliders by increasing lower bound
    sorted_chords: Chords  # workspace for their chords in that order


@compile_helper
def _bound_time_to_contact(gap: float, rate: float, max_acceleration: float) -> float:
    """Return a lower bound on the step fraction before `gap`, growing at `rate`, reaches 0.

    It is the positive root of gap + rate s - max_acceleration s² / 2, in the form that avoids
    cancellation, plus 1e-16 so that the search always advances.
    """
    root = math.sqrt(rate * rate + 2 * max_acceleration * gap)
    if rate < 0:
        return 2 * gap / (root - rate) + 1e-16
    return (rate + root) / max_acceleration + 1e-16 if max_acceleration > 0 else NO_CONTACT


@compile_helper
def _evaluate_coordinate(
    x: float, drift: float, c: Any, powers: Any, s: float
) -> tuple[float, float]:
    """Return a coordinate and its derivative at `s`. The coefficients `c` include `curve_scale`."""
    terms = c * powers
    position = x + s * (drift + s * sum_lanes(terms * load_lanes(POSITION_FACTORS)))
    return position, drift + s * sum_lanes(terms)


@compile_helper
def _bound_acceleration(c: Any) -> float:
    """Return Σ (k + 1) |c[k]|, which bounds the second derivative Σ (k + 1) c[k] s^k for s ≤ 1."""
    return sum_lanes(abs(c) * (load_lanes(EXPONENTS) + 1.0))


@compile_helper
def _get_relative_polynomial(
    dense_output: DenseOutput, curve_scale: float, axis: int, i: int, j: int
) -> tuple[float, float, Any]:
    """Return the start, drift and coefficients of one coordinate of body j relative to body i."""
    start, end = dense_output.start, dense_output.end
    x, x_low = start[X, axis], start[X_LOW, axis]
    c = load_lanes(dense_output.coefficients[axis, j]) - load_lanes(
        dense_output.coefficients[axis, i]
    )
    drift = compute_drift(start, end, curve_scale, axis, j) - compute_drift(
        start, end, curve_scale, axis, i
    )
    return (x[j] - x[i]) + (x_low[j] - x_low[i]), drift, c * curve_scale


@compile_helper
def _find_pair_contact(
    dense_output: DenseOutput,
    curve_scale: float,
    i: int,
    j: int,
    radius_sum: float,
    merge_overlaps: bool,
) -> float:
    """Return the step fraction at which bodies i and j first touch, or `NO_CONTACT`."""
    x0, drift_x, c_x = _get_relative_polynomial(dense_output, curve_scale, 0, i, j)
    y0, drift_y, c_y = _get_relative_polynomial(dense_output, curve_scale, 1, i, j)
    z0, drift_z, c_z = _get_relative_polynomial(dense_output, curve_scale, 2, i, j)
    max_acceleration = _bound_acceleration(abs(c_x) + abs(c_y) + abs(c_z))
    s = 0.0
    while s < 1:
        powers = compute_powers(s, dense_output.scratch)
        x, vx = _evaluate_coordinate(x0, drift_x, c_x, powers, s)
        y, vy = _evaluate_coordinate(y0, drift_y, c_y, powers, s)
        z, vz = _evaluate_coordinate(z0, drift_z, c_z, powers, s)
        distance = math.sqrt(x * x + y * y + z * z)
        gap, rate = distance - radius_sum, (x * vx + y * vy + z * vz) / distance
        is_closing = rate < -CONTACT_TOLERANCE * (abs(vx) + abs(vy) + abs(vz))
        if (gap <= 0 and is_closing) or (merge_overlaps and gap < -CONTACT_TOLERANCE * radius_sum):
            return s
        s += _bound_time_to_contact(max(gap, 0.0) + 1e-13 * radius_sum, rate, max_acceleration)
    return NO_CONTACT


@compile_helper
def _find_wall_contact(
    dense_output: DenseOutput, curve_scale: float, i: int, wall: int, walls: Array
) -> float:
    """Return the step fraction at which body i first touches a wall, or `NO_CONTACT`."""
    axis, normal = wall // 2, 1.0 - 2 * (wall % 2)  # the normal points inward
    x0, drift = (
        dense_output.start[X, axis, i] - walls[wall, i],
        compute_drift(dense_output.start, dense_output.end, curve_scale, axis, i),
    )
    c = load_lanes(dense_output.coefficients[axis, i]) * curve_scale
    tolerance = 1e-14 * (walls[2 * axis + 1, i] - walls[2 * axis, i])
    s = 0.0
    while s < 1:
        x, v = _evaluate_coordinate(x0, drift, c, compute_powers(s, dense_output.scratch), s)
        if x * normal <= 0 and v * normal < 0:
            return s
        gap = max(x * normal, 0.0) + tolerance
        s += _bound_time_to_contact(gap, v * normal, _bound_acceleration(c))
    return NO_CONTACT


@compile_helper
def _sort_colliders(dense_output: DenseOutput, curve_scale: float, colliders: Colliders) -> None:
    """Fill the workspace of `colliders` for the current step."""
    x0, x1, order = dense_output.start[X], dense_output.end[X], colliders.sweep_order
    lower, upper, chords = colliders.intervals[0], colliders.intervals[1], colliders.sorted_chords
    c = dense_output.coefficients
    for i in range(len(colliders.radii) if curve_scale else len(order)):
        margin, first, last = colliders.radii[i], 0.0, 0.0
        if curve_scale:  # |s^(k + 2) - s| / (k + 2) is below 0.13 for every k
            magnitudes = (
                abs(load_lanes(c[0, i])) + abs(load_lanes(c[1, i])) + abs(load_lanes(c[2, i]))
            )
            margin += 0.13 * curve_scale * sum_lanes(magnitudes)
        for axis in range(3):
            margin += 1e-15 * (abs(x0[axis, i]) + abs(x1[axis, i]))  # for rounding
            first += colliders.sweep_direction[axis] * x0[axis, i]
            last += colliders.sweep_direction[axis] * x1[axis, i]
        colliders.margins[i] = margin
        lower[i], upper[i] = min(first, last) - margin, max(first, last) + margin
    for rank in range(1, len(order)):  # insertion sort: the order barely changes in one step
        i, k = order[rank], rank
        while k > 0 and lower[order[k - 1]] > lower[i]:
            order[k] = order[k - 1]
            k -= 1
        order[k] = i
    for rank, i in enumerate(order):
        chords.margins[rank] = colliders.margins[i]
        for axis in range(3):
            chords.starts[axis, rank], chords.ends[axis, rank] = x0[axis, i], x1[axis, i]


@compile_formula
def _search_chords(
    dense_output: DenseOutput,
    integrator: IntegratorState,
    colliders: Colliders,
    i: int,
    chords: Chords,
    first: int,
    stop: int,
) -> None:
    """Store any earlier contact of collider i with the bodies of `chords[first:stop]`.

    With displacements d₀ and d₁ at the two ends, the squared distance along a pair of chords is a
    weighted mean of d₀ · d₀, d₀ · d₁ and d₁ · d₁, so it is at least the smallest of those.
    """
    x0, x1, margin = dense_output.start[X], dense_output.end[X], colliders.margins[i]
    radii, order = colliders.radii, colliders.sweep_order

    def is_near(k: Any) -> Any:
        d00 = d01 = d11 = 0.0
        for axis in range(3):
            d0, d1 = chords.starts[axis, k] - x0[axis, i], chords.ends[axis, k] - x1[axis, i]
            d00, d01, d11 = d00 + d0 * d0, d01 + d0 * d1, d11 + d1 * d1
        limit = (margin + chords.margins[k]) * (margin + chords.margins[k])
        return (d00 <= limit) | (d01 <= limit) | (d11 <= limit)

    near_count = 0
    for k in range(np.uintp(first), np.uintp(stop)):  # with no branch, so that it vectorises
        near_count += is_near(k)
    for k in range(first, stop if near_count else first):
        j = order[k] if k < len(order) else k
        if (
            is_near(k)
            and radii[i] + radii[j] > 0
            and (colliders.free_mask[i] or colliders.free_mask[j])
        ):
            s = _find_pair_contact(
                dense_output,
                integrator.curve_scale,
                i,
                j,
                radii[i] + radii[j],
                colliders.merge_overlaps,
            )
            _store_contact(integrator, s, i, j)


@compile_helper
def _store_contact(integrator: IntegratorState, s: float, body: int, target: int) -> None:
    """Store a contact at the step fraction `s`, if it is the earliest so far."""
    if s < integrator.contact_fraction:
        integrator.contact_fraction = s
        integrator.contact_body, integrator.contact_target = body, target


@compile_helper
def find_contact(
    dense_output: DenseOutput, integrator: IntegratorState, colliders: Colliders
) -> None:
    """Store the step's first contact in the `contact_` fields of `integrator`."""
    integrator.contact_fraction, curve_scale = NO_CONTACT, integrator.curve_scale
    for wall in range(colliders.walls.shape[0]):
        for i in range(colliders.walls.shape[1]):
            s = _find_wall_contact(dense_output, curve_scale, i, wall, colliders.walls)
            _store_contact(integrator, s, i, -1 - wall)

    _sort_colliders(dense_output, curve_scale, colliders)
    order, lower, upper = colliders.sweep_order, colliders.intervals[0], colliders.intervals[1]
    all_chords = Chords(dense_output.start[X], dense_output.end[X], colliders.margins)
    for rank, i in enumerate(order):
        stop = rank + 1
        while stop < len(order) and lower[order[stop]] <= upper[i]:
            stop = min(stop + LANES, len(order))
        if stop > rank + 1:  # the colliders whose intervals may overlap this one's
            _search_chords(
                dense_output, integrator, colliders, i, colliders.sorted_chords, rank + 1, stop
            )
        if len(order) < len(colliders.radii):  # the points
            _search_chords(
                dense_output, integrator, colliders, i, all_chords, len(order), len(colliders.radii)
            )
