"""Automatic choice of the view limits and of the arrow scales."""

import math
from collections.abc import Sequence

import numpy as np

from nbsim.physics.vectors import Array, length
from nbsim.plotting.options import Box, to_bounds, to_box
from nbsim.plotting.scene_data import SceneData
from nbsim.plotting.styles import MAX_MAJOR_BODIES

MARGIN_FACTOR = 1.22  # leaves space for labels and arrows
OUTLIER_FACTOR = 3  # a body stays in view until it is this many times as far out as the others
TYPICAL_ARROW_LENGTH = 58  # layout pixels
MIN_SELECTED_ARROW_LENGTH = 24  # for `options.body`

TimeRange = tuple[float, float]

# In this module, `bounds` is an array [(left, bottom), (right, top)].


def _compute_bounds(*point_sets: Array) -> Array:
    points = point_sets[0] if len(point_sets) == 1 else np.vstack(point_sets)
    return np.array([points.min(axis=0), points.max(axis=0)])


def _get_longest_side(bounds: Array) -> float:
    return float((bounds[1] - bounds[0]).max())


def _make_square_bounds(centre: Array, half_width: float) -> Array:
    return np.array([centre - half_width, centre + half_width])


def _select_nearby_points(points: Array, bounds: Array, max_distance: float) -> Array:
    return points[length(points - bounds.mean(axis=0)) <= max_distance]


def _compute_small_system_bounds(scene_data: SceneData) -> Array:
    """Enclose every path, except the distant parts of those that escape."""
    run = scene_data.run
    initial_bounds = _compute_bounds(scene_data.paths[0])
    max_size = OUTLIER_FACTOR * _get_longest_side(initial_bounds)
    # Column-major copies make the reductions over time fast.
    paths = [np.asfortranarray(path) for path in scene_data.paths.swapaxes(0, 1)]
    path_bounds = np.array([_compute_bounds(path) for path in paths])
    full_bounds = _compute_bounds(path_bounds.reshape(-1, 2))
    if not run or max_size == 0 or _get_longest_side(full_bounds) <= max_size:
        return full_bounds
    is_outlier = np.array([run.verdict(name).kind == "escapes" for name in run.names])
    sizes = np.array(
        [_get_longest_side(_compute_bounds(initial_bounds, bounds)) for bounds in path_bounds]
    )
    if len(sizes) > 2:  # a bound body that is ejected far enough counts as escaping
        is_outlier |= sizes > 4 * OUTLIER_FACTOR * np.sort(sizes)[-2]
    if not is_outlier.any():
        return full_bounds
    if sizes[scene_data.styles.masses.argmax()] > max_size:  # the remaining bodies recoil
        is_outlier |= sizes > max_size
    core_bounds = _compute_bounds(initial_bounds, *path_bounds[~is_outlier])
    max_distance = max(max_size, _get_longest_side(core_bounds)) * 0.8
    return _compute_bounds(
        core_bounds, *(_select_nearby_points(path, core_bounds, max_distance) for path in paths)
    )


def _compute_quantile_bounds(scene_data: SceneData) -> Array:
    """Enclose most of the bodies for most of the time."""
    rows = np.searchsorted(scene_data.times, np.linspace(0, scene_data.times[-1], 24))
    positions = scene_data.paths[rows]
    initial_bounds = np.quantile(positions[0], [0.02, 0.98], axis=0)
    major_positions = _select_nearby_points(
        positions[:, scene_data.styles.major_indices].reshape(-1, 2),
        initial_bounds,
        OUTLIER_FACTOR * _get_longest_side(initial_bounds),
    )
    core_bounds = _compute_bounds(initial_bounds, major_positions)
    core_size = _get_longest_side(core_bounds)
    quantile_bounds = np.clip(
        np.quantile(positions.reshape(-1, 2), [0.04, 0.96], axis=0),
        *_make_square_bounds(core_bounds.mean(axis=0), OUTLIER_FACTOR * core_size / 2 or math.inf),
    )
    initial_positions = _select_nearby_points(positions[0], core_bounds, core_size)
    return _compute_bounds(core_bounds, quantile_bounds, initial_positions)


def _list_overlay_bounds(scene_data: SceneData, fit_circular_orbits: bool) -> list[Array]:
    """Return the squares that the view must contain besides the bodies and their paths."""
    options, styles, initial = scene_data.options, scene_data.styles, scene_data.get_snapshot(0)
    heaviest_index = int(styles.masses.argmax())
    origin, heaviest_position = np.zeros(2), initial.positions[heaviest_index]
    squares = [(origin, radius) for radius in options.circles if radius]
    if options.has_field_map:
        if scene_data.rotating_frame and not options.follow:  # include the Lagrange points
            separation = scene_data.rotating_frame.compute_separation(initial.view_positions)
            centre, half_width = origin, 1.1 * length(separation)
        else:
            centre, half_width = heaviest_position, 3.5 * initial.radii[heaviest_index]
        squares += [(centre, half_width)] if half_width else []
    if fit_circular_orbits and styles.is_small_system and styles.is_central(heaviest_index):
        star_position = scene_data.paths[0, heaviest_index]
        squares.append((star_position, 1.15 * length(scene_data.paths[0] - star_position).max()))
    return [_make_square_bounds(*square) for square in squares]


def _compute_view_bounds(scene_data: SceneData, fit_circular_orbits: bool) -> Array:
    walls = scene_data.system.walls
    if walls and not any(scene_data.options.viewpoint):
        bounds = to_bounds(walls)
        return bounds.mean(axis=0) + (bounds - bounds.mean(axis=0)) * 1.06
    if scene_data.styles.is_small_system:
        bounds = _compute_small_system_bounds(scene_data)
    else:
        bounds = _compute_quantile_bounds(scene_data)
    initial = scene_data.get_snapshot(0)
    is_inside = np.all((bounds[0] <= initial.positions) & (initial.positions <= bounds[1]), axis=1)
    positions, radii = initial.positions[is_inside], initial.radii[is_inside, None]
    overlay_bounds = _list_overlay_bounds(scene_data, fit_circular_orbits)
    bounds = _compute_bounds(bounds, positions - radii, positions + radii, *overlay_bounds)
    centre = bounds.mean(axis=0)
    half_size = (bounds[1] - centre) * MARGIN_FACTOR
    if not half_size.any():
        half_size += np.abs(centre).max() or (1.5e11 if scene_data.si else 1)
    half_size = np.maximum(half_size, half_size.max() * 0.3)  # for collinear bodies
    half_size[0] *= 1.08  # labels are wider than they are tall
    warning_height = 0.3 * half_size[1] if scene_data.run and scene_data.run.spoiled else 0
    return np.array([centre - half_size, centre + half_size + (0, warning_height)])


def choose_view(panel_data: Sequence[SceneData], fit_circular_orbits: bool = False) -> Box:
    """Return the view that the panels share.

    `fit_circular_orbits` leaves space for a circular orbit from each planet's initial position.
    """
    if extent := panel_data[0].options.extent:
        return extent
    return to_box(
        _compute_bounds(*(_compute_view_bounds(data, fit_circular_orbits) for data in panel_data))
    )


def compute_enclosing_view(scene_data: SceneData, time: float) -> Box:
    """Return a view that contains every body at `time`."""
    bounds = _compute_bounds(scene_data.get_snapshot(time).positions)
    margin = (_get_longest_side(bounds) or 1.0) * 0.1
    return to_box(bounds + [[-margin], [margin]])


def _select_visible_bodies(scene_data: SceneData, view: Box, indices: Sequence[int]) -> list[int]:
    """Return the `indices` of bodies that start in `view`, or all of them if none does."""
    left, right, bottom, top = view
    x, y = scene_data.paths[0].T
    return [k for k in indices if left <= x[k] <= right and bottom <= y[k] <= top] or list(indices)


def _estimate_max_magnitude(magnitudes: Array) -> float:
    """Return a robust maximum of `magnitudes` (T, N), which ignores close encounters."""
    is_small_system = magnitudes.shape[1] <= MAX_MAJOR_BODIES
    maxima = magnitudes.max(axis=1) if is_small_system else np.quantile(magnitudes, 0.9, axis=1)
    return float(max(maxima[0], np.median(maxima)) or maxima.max())


def _estimate_orbital_speed(scene_data: SceneData, indices: list[int]) -> float:
    size = _get_longest_side(_compute_bounds(scene_data.paths[0, indices]))
    max_mass = scene_data.styles.masses[indices].max()
    return math.sqrt(abs(scene_data.system.G) * max_mass / size) / 2 if size else 0


def _compute_typical_magnitude(
    scene_data: SceneData, arrow_kind: str, view: Box, time_range: TimeRange | None = None
) -> float:
    """Return the speed or force that an arrow of `TYPICAL_ARROW_LENGTH` represents."""
    start, end = time_range or (0, scene_data.duration)
    times = np.linspace(start, end, 9 if scene_data.run else 1)
    is_force = arrow_kind == "forces"
    if is_force:
        times = times[:1] if scene_data.styles.is_large_system else times
        magnitudes = length(np.array([scene_data.get_forces(time) for time in times]))
    else:
        magnitudes = length(np.array([scene_data.get_snapshot(time).velocities for time in times]))
    all_indices = range(len(scene_data.names))
    selected = (
        scene_data.resolve_body_indices(getattr(scene_data.options, arrow_kind)) or all_indices
    )
    nonzero = [k for k in selected if magnitudes[:, k].any()]
    visible = _select_visible_bodies(scene_data, view, nonzero or selected)
    typical = _estimate_max_magnitude(magnitudes[:, visible])
    if not is_force and not time_range:  # a body at rest can be dragged up to orbital speed
        indices = _select_visible_bodies(scene_data, view, all_indices)
        typical = max(typical, _estimate_orbital_speed(scene_data, indices))
    index = scene_data.body_index
    if index not in visible or scene_data.styles.is_central(index):
        return typical
    # Long force arrows are truncated. Velocity arrows are not, and are dragged at time 0.
    magnitude = (
        _estimate_max_magnitude(magnitudes[:, [index]]) if is_force else magnitudes[0, index]
    )
    lower_limit = 0 if is_force else typical / 4
    upper_limit = max(magnitude * TYPICAL_ARROW_LENGTH / MIN_SELECTED_ARROW_LENGTH, lower_limit)
    return min(typical, upper_limit) if magnitude else typical


def compute_arrow_scale(
    panel_data: Sequence[SceneData], arrow_kind: str, view: Box, time_range: TimeRange | None = None
) -> float:
    """Return layout pixels per unit of "velocities" or "forces", or 0 if they are all zero.

    Pictures of one run share a scale, unless `time_range` needs one over 4 times different.
    """
    typical = max(_compute_typical_magnitude(data, arrow_kind, view) for data in panel_data)
    if time_range:
        typical_in_range = max(
            _compute_typical_magnitude(data, arrow_kind, view, time_range) for data in panel_data
        )
        if typical_in_range and not 1 / 4 <= typical / typical_in_range <= 4:
            typical = typical_in_range
    density_factor = 1 if panel_data[0].styles.is_small_system else 0.6
    return density_factor * TYPICAL_ARROW_LENGTH / typical if typical else 0.0
