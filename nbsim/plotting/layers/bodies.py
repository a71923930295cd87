"""The bodies' markers, in depth order, and the occlusion of points and lines by them."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path

from nbsim.physics.vectors import Array, Indices, Mask, length
from nbsim.plotting.options import to_bounds
from nbsim.plotting.rendering import CIRCLE, SQUARE, Point
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.styles import (
    EMPTY_PATTERN,
    LARGE_SYSTEM_THRESHOLD,
    MARKER_SHAPES,
    POINT_MARKERS,
    get_fill_pattern,
)
from nbsim.plotting.theme import blend_colors

GLOW_RADII = (1.3, 1.65, 2.05)  # relative to the marker

# In layout pixels.
SELECTION_RING_GAP = 4.5
MIN_SPHERE_RADIUS = 8.5  # lines are not redrawn over a smaller marker
MAX_DOT_RADIUS = 24  # a larger marker is a body at its real size, with no glow or fill pattern
HORIZON_RADIUS = 5000  # a larger body appears as a horizon


class Sphere(NamedTuple):
    """A body at the size of its marker, in view coordinates."""

    centre: Array
    radius: float


def draw_bodies(
    context: DrawContext, draw_lines_over: Callable[[DrawContext, Sphere], None]
) -> None:
    """Draw from back to front. `draw_lines_over` adds the lines that pass in front of a body."""
    snapshot, positions, radii = context.snapshot, context.marker_positions, context.marker_radii
    is_point = np.zeros_like(snapshot.present)  # points are drawn in batches
    if context.styles.is_large_system and not context.scene_data.angles:
        is_point = snapshot.present & (radii <= MAX_DOT_RADIUS)
        is_point[context.styles.major_indices] = False
    (lower, upper), margins = to_bounds(context.box), 2 * radii[:, None]  # for a star's glow
    is_in_view = ((lower - margins <= positions) & (positions <= upper + margins)).all(axis=1)
    draw_order = np.flatnonzero(snapshot.present & ~is_point & is_in_view & (radii > 0))
    draw_order = draw_order[np.argsort(-radii[draw_order], kind="stable")]
    covered_indices = np.full(len(radii), -1)  # for each point, the last body that it covers
    if has_depth := context.scene_data.has_depth:
        occluders = draw_order[:LARGE_SYSTEM_THRESHOLD]  # the largest
        depth_keys = _compute_depth_keys(context, draw_order, occluders)
        draw_order = draw_order[np.argsort(depth_keys, kind="stable")]
        for index in draw_order.tolist() if is_point.any() else ():
            is_overlapping = length(positions - positions[index]) < radii + radii[index]
            points = np.flatnonzero(is_overlapping & is_point)
            is_nearer = (
                _compute_depth_keys(context, points, occluders) >= snapshot.view_positions[index, 2]
            )
            covered_indices[points[is_nearer]] = index
    levels = context.scene_data.get_color_levels(snapshot)
    _draw_points(context, is_point & (covered_indices < 0), levels)
    for index in draw_order.tolist():
        _draw_body(context, index, levels[index])
        if has_depth:
            if _is_sphere(context, index):
                sphere = Sphere(
                    snapshot.view_positions[index], radii[index] / context.pixels_per_unit
                )
                draw_lines_over(context, sphere)
            _draw_points(context, covered_indices == index, levels)
    selected = context.selected_index
    if selected is not None and snapshot.present[selected] and radii[selected] < HORIZON_RADIUS:
        centre, radius = positions[selected], radii[selected] + SELECTION_RING_GAP
        context.painter.draw_line(
            CIRCLE, context.theme.foreground, 1.5, origin=centre, scale=(radius,) * 2
        )
        context.reserved_discs.append((*centre, radius))


def _is_sphere(context: DrawContext, index: int) -> bool:
    """Return whether lines may cross a marker. Without tilt, it must be at its real size."""
    radius = context.marker_radii[index]
    is_real_size = context.snapshot.radii[index] * context.pixels_per_unit >= radius
    return bool(
        (context.options.tilt or is_real_size)
        and radius >= MIN_SPHERE_RADIUS
        and context.is_in_view(context.marker_positions[index], radius)
    )


def _draw_points(context: DrawContext, mask: Mask, levels: Indices) -> None:
    """Draw a batch for each radius and colour. `levels` are those of `color_by`."""
    if not mask.any():
        return
    # Points are translucent, so that dense regions look brighter.
    # With a colour bar they are opaque, so that they match it.
    radii, scale = np.round(context.marker_radii * 8) / 8, context.scene_data.color_scale
    alpha = 1 if scale else float(np.interp(len(mask), [100, 1000, 5000], [0.95, 0.8, 0.6]))
    for group_index, (color, shape, members) in enumerate(context.styles.minor_groups):
        indices, path, magnification = members[mask[members]], MARKER_SHAPES[shape], 1.0
        if context.theme.is_monochrome and group_index:
            path, magnification = POINT_MARKERS[group_index % len(POINT_MARKERS)]
        indices = indices[radii[indices] > 0]
        indices = indices[np.lexsort([levels[indices], radii[indices]])]
        starts = np.flatnonzero(
            np.diff(levels[indices], prepend=-1) | (np.diff(radii[indices], prepend=0) != 0)
        )
        positions = context.marker_positions[indices]
        for start, end in itertools.pairwise([*starts.tolist(), len(indices)]):
            radius, level = radii[indices[start]] * magnification, levels[indices[start]]
            batch_color = scale.colors[level] if scale else color
            context.painter.draw_markers(path, positions[start:end], radius, batch_color, alpha)


def _draw_body(context: DrawContext, index: int, level: int) -> None:
    painter, styles, theme = context.painter, context.styles, context.theme
    centre, radius = context.marker_positions[index].tolist(), float(context.marker_radii[index])
    scale, shape = context.scene_data.color_scale, styles.bodies[index].shape
    color = scale.colors[level] if scale else styles.colors[index]
    if radius < MAX_DOT_RADIUS and not context.options.true_scale and styles.has_glow(index):
        for factor in GLOW_RADII:
            painter.fill_path(CIRCLE, centre, (radius * factor,) * 2, color, alpha=0.2 / factor**2)
    path, angle = MARKER_SHAPES[shape], context.scene_data.get_angle(index, context.snapshot)
    if radius > HORIZON_RADIUS:
        path, angle = SQUARE if shape == "square" else _make_horizon(context, centre, radius), 0
    has_spot = index in context.scene_data.angles and shape != "square" and radius <= HORIZON_RADIUS
    if theme.is_monochrome and not scale:
        pattern_index = EMPTY_PATTERN if has_spot else styles.pattern_indices[index]
        _draw_patterned_marker(context, path, centre, radius, angle, pattern_index)
    else:
        edge = None
        if 2 < radius <= HORIZON_RADIUS and not context.options.true_scale:
            edge = (
                theme.background if theme.is_dark else blend_colors(color, theme.foreground, 0.45)
            )
            radius += 0.6 * theme.is_dark  # compensate for the half of the edge that is inside
        painter.fill_path(path, centre, (radius, radius), color, angle=angle, edge=edge)
    if has_spot:  # it shows the orientation
        x = centre[0] + 0.6 * radius * math.cos(angle)
        y = centre[1] + 0.6 * radius * math.sin(angle)
        spot_color = theme.foreground if theme.is_monochrome else theme.background
        painter.fill_path(CIRCLE, (x, y), (0.2 * radius,) * 2, spot_color)
    if MAX_DOT_RADIUS < radius <= HORIZON_RADIUS and shape != "square":
        context.reserved_discs.append((*centre, radius))
    elif radius <= HORIZON_RADIUS and (not styles.is_large_system or index in styles.major_indices):
        context.reserve_square(centre, radius)


def _draw_patterned_marker(
    context: DrawContext, path: Path, centre: Point, radius: float, angle: float, pattern_index: int
) -> None:
    painter, color, pattern = (
        context.painter,
        context.theme.foreground,
        get_fill_pattern(pattern_index),
    )
    if radius > MAX_DOT_RADIUS:  # a pattern would waste toner
        tint = context.fade_color(color, 0.1)
        painter.fill_path(path, centre, (radius, radius), tint, angle=angle, edge=color)
    elif pattern is None or radius < 2:
        painter.fill_path(path, centre, (radius, radius), color, angle=angle)
    else:
        painter.fill_path(
            path, centre, (radius, radius), context.theme.background, angle=angle, edge=color
        )
        scale = radius * np.abs(path.vertices).max(axis=0)
        painter.fill_path(pattern, centre, scale, color, angle=angle)


def _make_horizon(context: DrawContext, centre: Point, radius: float) -> Path:
    """Return a unit circle as a polygon that is fine only in view. Agg stalls on huge curves."""
    left, right, bottom, top = context.box
    view_angle = math.atan2((bottom + top) / 2 - centre[1], (left + right) / 2 - centre[0])
    half_angle = min(1, math.hypot(right - left, top - bottom) / radius)
    offsets = np.union1d(np.linspace(-1, 1, 65) * half_angle, np.linspace(-np.pi, np.pi, 65))
    angles = view_angle + offsets
    return Path(np.column_stack([np.cos(angles), np.sin(angles)]), closed=True)


def _compute_occlusion_matrix(context: DrawContext, points: Array, occluders: Indices) -> Mask:
    """Return whether each of `points` (rows) is behind each occluder's real sphere (columns)."""
    offsets, radii = (
        points[:, None] - context.snapshot.view_positions[occluders],
        context.snapshot.radii[occluders],
    )
    return (length(offsets[..., :2]) < radii) & (offsets[..., 2] < 0) & (length(offsets) > radii)


def find_occluded_points(context: DrawContext, points: Array) -> Mask:
    """Return whether each of `points` is behind a body that is drawn at its real size."""
    if not (context.scene_data.has_depth and len(points)):
        return np.zeros(len(points), bool)
    occluders = np.flatnonzero(
        context.snapshot.radii * context.pixels_per_unit >= context.marker_radii
    )
    return np.logical_or.reduce(_compute_occlusion_matrix(context, points, occluders), axis=1)


def _compute_depth_keys(context: DrawContext, indices: Indices, occluders: Indices) -> Array:
    """Return sort keys for the bodies at `indices`, smallest for the farthest.

    A marker is far larger than its body, so a body inside a larger marker is not put behind it.
    """
    positions, radii = context.snapshot.view_positions, context.marker_radii
    distances = length(positions[indices, None] - positions[occluders]) * context.pixels_per_unit
    is_inside = (distances <= radii[occluders]) & (radii[indices, None] < radii[occluders])
    is_inside &= ~_compute_occlusion_matrix(context, positions[indices], occluders)
    enclosing_z = np.where(is_inside, positions[occluders, 2], -np.inf).max(axis=1, initial=-np.inf)
    return np.maximum(positions[indices, 2], enclosing_z)


def find_crossing_candidates(context: DrawContext, sphere: Sphere) -> Mask:
    """Return whether each trajectory may pass in front of `sphere`, by a bounding box test."""
    lower, upper = (
        (corners - sphere.centre) / sphere.radius for corners in context.scene_data.bounding_boxes
    )
    overlaps_x, overlaps_y = ((lower[..., k] <= 1) & (upper[..., k] >= -1) for k in (0, 1))
    rows, indices = np.nonzero(overlaps_x & overlaps_y & (upper[..., 2] > 0))
    is_partly_outside = length(np.maximum(-lower[rows, indices], upper[rows, indices])) > 1
    return np.bincount(indices[is_partly_outside], minlength=lower.shape[1]) > 0


def clip_to_sphere(line: Array, sphere: Sphere | None) -> Array:
    """Return the 2D segments of `line` (P, D) in front of `sphere`, separated by rows of NaN.

    If `sphere` is None, return the whole line.
    """
    if sphere is None:
        return line[:, :2]
    is_candidate = np.ones(max(len(line) - 1, 0), bool)
    for values, centre in zip(line.T[:2], sphere.centre, strict=False):
        for is_inside in (values >= centre - sphere.radius, values <= centre + sphere.radius):
            is_candidate &= is_inside[:-1] | is_inside[1:]
    if not len(rows := np.flatnonzero(is_candidate)):
        return np.empty((0, 2))
    start, end = ((line[k] - sphere.centre) / sphere.radius for k in (rows, rows + 1))
    direction = end - start
    with np.errstate(all="ignore"):
        # Each segment has up to two intervals of t: inside the disc, and outside the sphere.
        t_min, t_max = _intersect_unit_sphere(start[:, :2], direction[:, :2])
        t_min, t_max = np.maximum(t_min, 0), np.minimum(t_max, 1)
        t_entry, t_exit = _intersect_unit_sphere(start, direction)
        intervals = np.array([[t_min, np.maximum(t_min, t_exit)], [np.fmin(t_max, t_entry), t_max]])
        midpoint_z = start[:, 2] + direction[:, 2] * intervals.mean(axis=0)
        is_visible = (intervals[0] < intervals[1]) & (midpoint_z > 0)
    rows = is_visible.nonzero()[1]
    t = np.column_stack([*intervals[:, is_visible], rows * np.nan])[..., None]
    segments = start[rows, None, :2] + t * direction[rows, None, :2]
    return sphere.centre[:2] + sphere.radius * segments.reshape(-1, 2)


def _intersect_unit_sphere(start: Array, direction: Array) -> tuple[Array, Array]:
    """Return the roots t of |start + t * direction| = 1, or NaN where there are none."""
    squared_length = np.vecdot(direction, direction)
    t_closest = -np.vecdot(start, direction) / squared_length
    half_chord = np.sqrt(t_closest**2 + (1 - np.vecdot(start, start)) / squared_length)
    return t_closest - half_chord, t_closest + half_chord
