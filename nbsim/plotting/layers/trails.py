"""The bodies' trails.

A full trail is drawn in chunks of a fixed size. A completed chunk never changes, so it can be
cached in the background, and a frame late in a long run costs no more than an early one.
Given a `sphere`, a function draws only the parts that pass in front of it.
"""

import numpy as np
from matplotlib.path import Path

from nbsim.physics.vectors import Array, Indices, length
from nbsim.plotting.layers.bodies import Sphere, clip_to_sphere, find_crossing_candidates
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.scene_data import SceneData

POINTS_PER_CHUNK, MAX_CHUNK_COUNT = 800, 64
SHORT_TRAIL_LENGTH = 45  # layout pixels, for a body at the median speed


def _has_full_trails(context: DrawContext) -> bool:
    trails, styles = context.options.trails, context.styles
    # By default, a large system has trails only for its few major bodies.
    return trails is True or (trails is None and (styles.is_small_system or styles.is_large_system))


def _get_chunk_size(scene_data: SceneData) -> int:
    body_count, sample_count = len(scene_data.system), len(scene_data.times)
    return max(1, POINTS_PER_CHUNK // body_count, sample_count // MAX_CHUNK_COUNT)


def _count_samples_until(scene_data: SceneData, time: float) -> int:
    return int(scene_data.times.searchsorted(time, side="right"))


def _get_opacity_and_width(context: DrawContext) -> tuple[float, float]:
    if context.styles.is_large_system and context.options.trails:
        return 0.35, 0.6
    return 0.8, 1.8 if context.styles.is_small_system else 1.2


def _break_at_gaps(scene_data: SceneData, paths: Array, first_row: int, members: Indices) -> Array:
    """Return the `paths` (T, N, D) of `members`, with a dot for each segment that is a gap."""
    if not scene_data.is_undersampled:
        return paths
    rows = np.arange(first_row, first_row + len(paths)).clip(max=len(scene_data.times) - 1)
    is_gap = scene_data.gaps[np.ix_(rows, members)][..., None]
    ends = paths + np.where(is_gap, 1e-4, 1) * np.diff(
        paths, axis=0, append=paths[-1:]
    )  # a round cap makes this a dot
    return np.hstack([paths, ends, np.where(is_gap, np.nan, ends)]).reshape(-1, *paths.shape[1:])


def _draw_trails(
    context: DrawContext,
    segments: list[Array],
    first_row: int,
    opacity: float,
    width: float,
    sphere: Sphere | None = None,
) -> None:
    """Draw the concatenation of `segments`, each (T, N, D), which starts at sample `first_row`."""
    groups, row_count = context.styles.trail_groups, sum(map(len, segments))
    if sphere:
        may_cross = find_crossing_candidates(context, sphere)
        groups = [(color, members) for color, members in groups if may_cross[members].any()]
    if row_count < 2 or not groups:
        return
    remaining_counts, dimensions = (
        context.scene_data.sample_counts - first_row,
        segments[0].shape[-1],
    )
    has_absorbed = remaining_counts.min() < min(
        row_count, len(context.scene_data.times) - first_row
    )
    for color, members in groups:
        # NaN breaks the line: after each body's path, and from where the body is absorbed.
        separator = np.full((1, len(members), dimensions), np.nan)
        paths = np.concatenate([*(rows.take(members, axis=1) for rows in segments), separator])
        if has_absorbed:
            paths[np.arange(row_count + 1)[:, None] >= remaining_counts[members]] = np.nan
        paths = _break_at_gaps(context.scene_data, paths, first_row, members)
        line = clip_to_sphere(paths.swapaxes(0, 1).reshape(-1, dimensions)[:-1], sphere)
        if (
            len(line)
            and context.theme.is_monochrome
            and len(members) == 1
            and not context.scene_data.is_undersampled
        ):
            _draw_dashed_trail(context, members[0], context.to_layout(line), first_row, width)
        elif len(line):
            color = context.fade_color(color, opacity)
            context.painter.draw_line(
                line, color, width, origin=context.origin, scale=context.scale
            )


def _draw_dashed_trail(
    context: DrawContext, index: int, points: Array, first_row: int, width: float
) -> None:
    """Draw part of one body's trail in the print theme, continuing its dash pattern.

    Each half turn erases what is under it, or a second orbit would fill the gaps of the first.
    """
    weight = 1.7 if context.options.has_field_map else 1  # to contrast with the field's lines
    dashes = [dash * weight for dash in context.styles.get_dashes(index)]
    prior_length = length(np.diff(context.scene_data.paths[: first_row + 1, index], axis=0)).sum()
    steps = np.nan_to_num(np.diff(points, axis=0))
    arc_lengths = prior_length * context.pixels_per_unit + np.append(0, np.cumsum(length(steps)))
    headings = np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
    half_turns = np.cumsum(np.abs(np.diff(headings, prepend=headings[:1]))) // np.pi
    starts = np.flatnonzero(np.diff(half_turns, prepend=-1))
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        path, color = Path(points[start : end + 1]), context.theme.foreground
        context.painter.erase_line(path, context.theme.background, width * weight + 1)
        context.painter.draw_line(
            path, color, width * weight, dashes, dash_offset=arc_lengths[start]
        )


def count_completed_chunks(context: DrawContext) -> int:
    if context.has_whole_paths or not _has_full_trails(context) or context.is_camera_moving:
        return 0
    sample_count = _count_samples_until(context.scene_data, context.time)
    return (sample_count - 1) // _get_chunk_size(context.scene_data)


def draw_chunks(context: DrawContext, chunk_indices: range) -> None:
    chunk_size = _get_chunk_size(context.scene_data)
    with context.painter.clip_to_box(context.box):
        for first_row in (index * chunk_size for index in chunk_indices):
            points = context.scene_data.paths[first_row : first_row + chunk_size + 1]
            _draw_trails(context, [points], first_row, *_get_opacity_and_width(context))


def draw_whole_paths(context: DrawContext, sphere: Sphere | None = None) -> None:
    """Draw past and future paths, if enabled. They are faint if the trails are short."""
    has_faint_paths = context.options.trails is not False and not context.styles.is_large_system
    if context.has_whole_paths and (_has_full_trails(context) or has_faint_paths):
        opacity, width = _get_opacity_and_width(context) if _has_full_trails(context) else (0.3, 1)
        _draw_trails(context, [context.scene_data.trajectories], 0, opacity, width, sphere)


def draw_previous_paths(context: DrawContext, previous_run: SceneData) -> None:
    color = context.fade_color(context.theme.muted, 0.45)
    with context.painter.clip_to_box(context.box):
        for index in previous_run.styles.major_indices:
            paths = previous_run.paths[: previous_run.sample_counts[index], index, None]
            path = _break_at_gaps(previous_run, paths, 0, np.array([index]))[:, 0]
            context.painter.draw_line(path, color, 1.2, origin=context.origin, scale=context.scale)


def draw_dynamic_trails(context: DrawContext, sphere: Sphere | None = None) -> None:
    """Draw what follows the completed chunks or, over a `sphere`, the whole trails."""
    scene_data = context.scene_data
    if not scene_data.run or context.options.trails is False:
        return
    if not _has_full_trails(context):
        _draw_fading_trails(context, sphere)
    elif not context.has_whole_paths:
        first_row = 0 if sphere else count_completed_chunks(context) * _get_chunk_size(scene_data)
        end_row = _count_samples_until(scene_data, context.time)
        segments = [
            scene_data.trajectories[first_row:end_row],
            context.snapshot.view_positions[None],
        ]
        _draw_trails(context, segments, first_row, *_get_opacity_and_width(context), sphere)


def _draw_fading_trails(context: DrawContext, sphere: Sphere | None) -> None:
    scene_data, snapshot = context.scene_data, context.snapshot
    duration = context.options.trails or SHORT_TRAIL_LENGTH / (
        scene_data.median_speed * context.pixels_per_unit or 1.0
    )
    shade_count = 6 if context.styles.is_small_system else 3
    times = np.linspace(snapshot.time - duration, snapshot.time, shade_count + 1).clip(0)
    endpoints = [scene_data.interpolate_positions(time) for time in times[:-1]] + [
        snapshot.view_positions
    ]
    _, base_width = _get_opacity_and_width(context)
    for k in np.flatnonzero(np.diff(times)):
        start, end = (_count_samples_until(scene_data, time) for time in times[k : k + 2])
        segments = [endpoints[k][None], scene_data.trajectories[start:end], endpoints[k + 1][None]]
        fraction = (k + 1) / shade_count
        opacity, width = 0.1 + 0.8 * fraction, base_width * (0.7 + 0.5 * fraction)
        _draw_trails(context, segments, start - 1, opacity, width, sphere)
