"""Field lines, equipotentials and Lagrange points, in the x-y plane of the reference frame.

Here `box` is the visible part of that plane, and `pixel_size` is the length of a layout pixel.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from nbsim.analysis.fields import Field, find_lagrange_points
from nbsim.physics.vectors import Array, cross, length
from nbsim.plotting.formatting import format_potential, list_round_numbers
from nbsim.plotting.layers.annotations import Legend
from nbsim.plotting.layers.bodies import Sphere, clip_to_sphere
from nbsim.plotting.layers.labels import draw_point_label
from nbsim.plotting.layers.overlays import draw_cross, make_box_outline
from nbsim.plotting.options import Box
from nbsim.plotting.rendering import ARROWHEAD, Dashes, measure_text_width
from nbsim.plotting.rendering.context import DrawContext, is_box_free
from nbsim.plotting.styles import MAX_MAJOR_BODIES
from nbsim.plotting.theme import Color, ensure_contrast
from nbsim.units import join_names

TOTAL_LINE_COUNT, MIN_LINES_PER_BODY = 32, 6  # the total is divided in proportion to mass
MAX_LINE_STEPS, MAX_LEVEL_COUNT, MAX_LABEL_COUNT = 700, 120, 14
MAX_STEP_RATIO = 30  # a contour step that is this many times too large or small is replaced

# In layout pixels.
LINE_STEP, EDGE_SEED_SPACING, MIN_SEED_RADIUS = 2.5, 48, 9
GRID_CELL_SIZE, TARGET_CONTOUR_SPACING, MIN_CONTOUR_SPACING = 4, 30, 4
MIN_SHADING_WIDTH = 10  # thinner shading around a body has no legend entry
FONT_SIZE = 12
CONTOUR_DASHES, SADDLE_DASHES = (2.5, 3), (14, 3)  # in the print theme

_NO_POINTS = np.empty((0, 2))


def _trace_field_lines(field: Field, box: Box, pixel_size: float) -> Array:
    """Return lines (L, P, 2), each ordered along the field and padded with NaN."""
    is_repulsive = field.law.G * field.spheres[:, 3].sum() < 0
    if len(field.spheres) > MAX_MAJOR_BODIES or is_repulsive:  # trace inwards from the edge
        flux_sign = 1 if is_repulsive else -1
        seeds = _seed_on_edge(field, box, pixel_size, flux_sign)
        steps = np.full(len(seeds), -flux_sign * LINE_STEP * pixel_size)
        return field.trace_lines(seeds, steps, box, MAX_LINE_STEPS)[:, ::-flux_sign]
    centres, body_seeds, signs = _seed_around_bodies(field, box, pixel_size)
    edge_seeds = _seed_on_edge(field, box, pixel_size, 1)  # for bodies outside the box
    signs = np.append(signs, -np.ones(len(edge_seeds)))
    seeds = np.vstack([body_seeds, edge_seeds])
    lines = field.trace_lines(seeds, signs * LINE_STEP * pixel_size, box, MAX_LINE_STEPS)
    lines = np.concatenate([np.vstack([centres, edge_seeds])[:, None], lines], axis=1)
    lines[signs < 0] = lines[signs < 0, ::-1]
    return lines


def _seed_around_bodies(field: Field, box: Box, pixel_size: float) -> tuple[Array, Array, Array]:
    """Return each line's body centre, its seed point, and -1 if the field points inwards."""
    x, y, _, masses, radii = field.spheres.T
    is_visible = (box[0] < x) & (x < box[1]) & (box[2] < y) & (y < box[3])
    mass_fractions = np.abs(masses) * is_visible / (np.abs(masses[is_visible]).sum() or 1)
    even_counts = 2 * np.round(mass_fractions * TOTAL_LINE_COUNT / 2)
    counts = np.maximum(even_counts, MIN_LINES_PER_BODY).astype(int) * is_visible
    indices = np.repeat(np.arange(len(x)), counts)  # of each line's body
    ranks = np.arange(len(indices)) - (counts.cumsum() - counts)[indices]
    angles = 2 * np.pi * ((ranks + 0.5) / counts[indices])
    if len(x) > 1:  # one line faces the heaviest other body, to show the null point between them
        heaviest, second_heaviest = np.argsort(-np.abs(masses), kind="stable")[:2]
        targets = np.where(indices == heaviest, second_heaviest, heaviest)
        bearings = np.arctan2(y[targets] - y[indices], x[targets] - x[indices])
        angles += bearings - np.pi / counts[indices]
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    centres = field.spheres[indices, :2]
    seeds = centres + normals * np.maximum(radii[indices], MIN_SEED_RADIUS * pixel_size)[:, None]
    vectors, signs = field.evaluate_points(seeds)[0], -np.sign(masses[indices] * field.law.G)
    # A body that does not dominate the field even at its seeds has no lines.
    is_deflected = signs * np.vecdot(vectors, normals) <= 0.3 * length(vectors)
    is_kept = ~np.isin(indices, indices[is_deflected])
    return centres[is_kept], seeds[is_kept], signs[is_kept]


def _seed_on_edge(field: Field, box: Box, pixel_size: float, flux_sign: int) -> Array:
    """Return seeds where the field exits (1) or enters (-1), at equal angles from its source."""
    corners = make_box_outline(box)
    points = np.linspace(corners[:-1], corners[1:], 200, endpoint=False, axis=1).reshape(-1, 2)
    segments = np.roll(points, -1, axis=0) - points
    midpoints = points + segments / 2
    vectors = field.evaluate_points(midpoints)[0]
    # The signed width of each segment, measured perpendicular to the field.
    widths = flux_sign * cross(vectors, segments) / np.maximum(length(vectors), 1e-300)
    sources, centre = field.spheres[:, :2], corners[:4].mean(axis=0)
    distances = np.maximum(length(sources - centre), (box[3] - box[2]) / 2)
    dominant = np.argmax(np.abs(field.spheres[:, 3]) / distances**field.law.power)
    angles = np.maximum(widths, 0) / np.maximum(length(midpoints - sources[dominant]), pixel_size)
    order = np.roll(np.arange(len(points)), -np.argmin(widths))  # start where no line crosses
    cumulative_angles = np.append(0, angles[order].cumsum())
    angle_step = EDGE_SEED_SPACING * pixel_size / distances[dominant]
    half_count = np.floor(cumulative_angles[-1] / 2 / angle_step + 0.5)
    offsets = angle_step * (np.arange(-half_count, half_count) + 0.5)
    seed_angles = cumulative_angles[-1] / 2 + offsets
    loop = points[np.append(order, order[0])]
    return np.column_stack([np.interp(seed_angles, cumulative_angles, values) for values in loop.T])


class Equipotentials(NamedTuple):
    """Contours at equal steps of potential, so that their spacing shows the field strength."""

    lines: dict[float, Array]  # by level, with rows of NaN between the loops
    dense_regions: list[Path]  # where further contours would merge
    saddle_lines: Array  # the contours through L1, L2 and L3


def _make_grid(box: Box, cell_size: float) -> Array:
    x, y = (
        np.linspace(lower, upper, min(round((upper - lower) / cell_size), 400) + 2)
        for lower, upper in (box[:2], box[2:])
    )
    return np.stack(np.meshgrid(x, y), axis=-1)


def _find_exterior_points(field: Field, grid: Array) -> Any:
    """Return whether each grid point is outside every body that is larger than a cell."""
    is_exterior = np.ones(grid.shape[:2], bool)
    for x, y, z, _, radius in field.spheres[field.spheres[:, 4] > np.ptp(grid[0, :2, 0])]:
        is_exterior &= (grid[..., 0] - x) ** 2 + (grid[..., 1] - y) ** 2 + z**2 > radius**2
    return is_exterior


def _estimate_contour_step(field: Field, box: Box, pixel_size: float) -> float:
    """Return a round step that spaces most contours legibly, or 0 if there is no field."""
    grid = _make_grid(box, 5 * GRID_CELL_SIZE * pixel_size)
    strengths = length(field.evaluate_points(grid)[0])[_find_exterior_points(field, grid)]
    # In a rotating frame, the region of interest is the ring where the field is weak.
    strength = (
        np.quantile(strengths, 0.2 if field.angular_speed_squared else 0.6) if len(strengths) else 0
    )
    ideal_step = strength * TARGET_CONTOUR_SPACING * pixel_size
    if not 0 < ideal_step < math.inf:
        return 0.0
    return min(list_round_numbers(ideal_step), key=lambda step: abs(math.log(step / ideal_step)))


def _compute_equipotentials(
    field: Field, box: Box, pixel_size: float, step: float, saddle_levels: Array
) -> Equipotentials:
    # The saddle contours enclose thin regions, which need a finer grid.
    grid = _make_grid(box, GRID_CELL_SIZE * pixel_size / (2 if len(saddle_levels) else 1))
    vectors, potential = field.evaluate_points(grid)
    finite_values = potential[np.isfinite(potential)]
    potential = np.clip(potential, finite_values.min(), finite_values.max())
    is_exterior = _find_exterior_points(field, grid)
    # Without the factor, contours would fill the far field of a rotating frame.
    min_spacing = MIN_CONTOUR_SPACING * pixel_size * (1.5 if field.angular_speed_squared else 1)
    is_resolved = vectors[..., 0] ** 2 + vectors[..., 1] ** 2 < (step / min_spacing) ** 2
    generator: Any = contour_generator(
        grid[..., 0], grid[..., 1], potential, line_type="ChunkCombinedNan", fill_type="OuterCode"
    )

    def trace_contour(level: float) -> Array:
        points = generator.lines(level)[0][0]
        return np.vstack([_NO_POINTS if points is None else points, (np.nan, np.nan)])

    levels, dense_bands = np.empty(0), [(-np.inf, np.inf)] * bool(is_exterior.any())
    if len(resolved_values := potential[is_exterior & is_resolved]):
        max_multiple = math.floor(resolved_values.max() / step)
        min_multiple = max(math.ceil(resolved_values.min() / step), max_multiple - MAX_LEVEL_COUNT)
        levels = step * np.arange(min_multiple, max_multiple + 1)
        lower, upper = min_multiple * step, max_multiple * step
        dense_bands = [(-np.inf, lower)] * bool(potential[is_exterior].min() < lower - step)
        dense_bands += [(upper, np.inf)] * bool(potential[is_exterior].max() > upper + step)
    return Equipotentials(
        {level: trace_contour(level) for level in levels.tolist()},
        [
            Path(vertices, codes)
            for band in dense_bands
            for vertices, codes in zip(*generator.filled(*band), strict=True)
        ],
        np.vstack([_NO_POINTS, *map(trace_contour, saddle_levels)]),
    )


class FieldMap:
    """The field layer. It caches the contour step, and the lines until field or view changes."""

    def __init__(self) -> None:
        self.contour_step = 0.0
        self.field_lines: Array | None = None
        self.contours: Equipotentials | None = None
        self.lagrange_positions: dict[str, Array] = {}
        self._step_key: tuple[Any, Any] = None, None
        self._geometry_key: Any = None

    def update_geometry(self, context: DrawContext) -> None:
        options, camera = context.options, context.snapshot.camera
        field = context.scene_data.compute_field(context.snapshot)
        if camera.is_edge_on or not len(field.spheres):
            self.field_lines = self.contours = self._geometry_key = None
            self.lagrange_positions = {}
            return
        cos_tilt = camera.tilt[1, 1]
        left, right, bottom, top = (
            np.sort(context.limits / (1, cos_tilt), axis=0).T.ravel().tolist()
        )
        box, pixel_size = (left, right, bottom, top), 1 / context.pixels_per_unit
        if options.potential:
            untilted_box = left, right, bottom * abs(cos_tilt), top * abs(cos_tilt)
            self._update_contour_step(context, untilted_box, pixel_size)
        key = field.cache_key, box, self.contour_step, options.field, options.potential
        if key == self._geometry_key:
            return
        self._geometry_key, self.contours, self.lagrange_positions = key, None, {}
        self._is_rotating = bool(field.angular_speed_squared)
        self.field_lines = _trace_field_lines(field, box, pixel_size) if options.field else None
        if options.potential and self.contour_step:
            self._update_contours(context, field, box, pixel_size)

    def _update_contour_step(self, context: DrawContext, box: Box, pixel_size: float) -> None:
        """Choose the step from the start of the first run. Keep it during a film or a drag."""
        reference = context.scene_data.scale_reference or context.scene_data
        view_key = float(f"{pixel_size:.3g}"), context.options.turn_with
        if self._step_key == (view_key, reference):
            return
        field, old_step = reference.compute_field(reference.get_snapshot(0)), self.contour_step
        new_step = _estimate_contour_step(field, box, pixel_size)
        is_zoomed = view_key != self._step_key[0] and not context.is_camera_moving
        if is_zoomed or not old_step / MAX_STEP_RATIO < new_step < old_step * MAX_STEP_RATIO:
            self.contour_step = new_step or old_step
        self._step_key = view_key, reference

    def _update_contours(
        self, context: DrawContext, field: Field, box: Box, pixel_size: float
    ) -> None:
        if (frame := context.scene_data.rotating_frame) and len(field.spheres) == len(
            frame.members
        ):
            rotation_sign = -1 if (context.snapshot.camera.angular_velocity or 0) < 0 else 1
            l4_sign = 0 if frame.fixed_weights.any() else rotation_sign
            self.lagrange_positions = find_lagrange_points(field, l4_sign)
        saddles = [point for name, point in self.lagrange_positions.items() if name <= "L3"]
        levels = field.evaluate_points(np.reshape(saddles, (-1, 2)))[1]
        self.contours = _compute_equipotentials(field, box, pixel_size, self.contour_step, levels)

    def draw_lines(self, context: DrawContext, sphere: Sphere | None = None) -> None:
        """Draw the contours and field lines, or only their parts in front of `sphere`."""
        painter, theme, camera = context.painter, context.theme, context.snapshot.camera
        if sphere and not context.options.tilt:  # from above, no part of the plane is in front
            return

        def draw_polyline(points: Array, color: Color, width: float, dashes: Dashes = ()) -> None:
            color, dashes = (theme.foreground, dashes) if theme.is_monochrome else (color, ())
            if context.options.tilt:
                points = clip_to_sphere(camera.project_plane_points(points), sphere)
            painter.draw_line(
                points, color, width, dashes, origin=context.origin, scale=context.scale
            )

        if self.contours:
            color = _get_contour_color(context)
            for region in () if sphere else self.contours.dense_regions:
                path = Path(
                    camera.project_plane_points(np.asarray(region.vertices))[:, :2], region.codes
                )
                painter.fill_path(
                    path, context.origin, context.scale, color, 0.2, hatched=theme.is_monochrome
                )
            points = np.vstack([_NO_POINTS, *self.contours.lines.values()])
            draw_polyline(points, context.fade_color(color, 0.55), 1, CONTOUR_DASHES)
            saddle_color = context.fade_color(theme.warning, 0.7)
            draw_polyline(self.contours.saddle_lines, saddle_color, 1, SADDLE_DASHES)
        if (lines := self.field_lines) is not None:
            color, is_valid = context.fade_color(theme.force, 0.65), ~np.isnan(lines[..., 0])
            # Join the lines into one, with a single row of NaN after each.
            padded_lines = np.pad(lines, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
            padded_mask = np.pad(is_valid, [(0, 0), (0, 1)], constant_values=True)
            draw_polyline(padded_lines[padded_mask], color, 1.1)
            for line, mask in () if sphere else zip(lines, is_valid, strict=True):
                _draw_arrowhead(context, line[mask], color)

    def _format_level(self, context: DrawContext, level: float) -> tuple[str, ...]:
        step, levels = self.contour_step, self.contours.lines if self.contours else {}
        max_level = max(map(abs, levels), default=step)
        return format_potential(level, step, max_level, context.scene_data.si)

    def add_legend_entries(self, context: DrawContext, legend: Legend) -> None:
        if self.contours:
            color = _get_contour_color(context)
            if len(self.contours.saddle_lines):
                legend.add_line("those through L1, L2 and L3", context.theme.warning, SADDLE_DASHES)
            if any(_is_shading_visible(context, path) for path in self.contours.dense_regions):
                legend.add_text("shaded: too close to draw", color)
            step_text = " ".join(self._format_level(context, self.contour_step))
            legend.add_line(f"equipotentials every {step_text}", color, CONTOUR_DASHES)
        if self.field_lines is not None:
            legend.add_line("field lines", context.theme.force)
        if self.field_lines is None and not self.contours:
            is_edge_on = context.snapshot.camera.is_edge_on
            legend.add_text("the field's plane is edge on" if is_edge_on else "no field to show")
        elif self._is_rotating:
            legend.add_text("centrifugal part included")

    def draw_lagrange_points(self, context: DrawContext, legend: Legend) -> None:
        frame, color, covered_names = context.scene_data.rotating_frame, context.theme.warning, []
        for name, point in self.lagrange_positions.items():
            position = _plane_to_layout(context, point)
            if frame and (
                length(position - context.marker_positions[frame.index])
                < context.marker_radii[frame.index]
            ):
                covered_names.append(name)
            elif context.is_in_view(position):
                draw_cross(context, position, color)
                draw_point_label(context, name, name, position)
        if covered_names:
            legend.add_text(f"zoom in to see {join_names(covered_names)}", color)

    def draw_contour_labels(self, context: DrawContext) -> None:
        """Label each contour where it is closest in angle to one ray, so that the labels align."""
        lines = self.contours.lines if self.contours else {}
        left, right, bottom, top = context.box
        origin = context.marker_positions[context.styles.masses.argmax()]
        origin = (
            origin
            if context.is_in_view(origin)
            else np.array([left + 0.7 * (right - left), bottom])
        )
        ray = np.array([0.87, 0.5]) if origin[1] > bottom else np.array([0.0, 1.0])
        label_count = 0
        for level in sorted(lines, reverse=True):
            points = _plane_to_layout(context, lines[level][::3])
            x, y = points.T
            points = points[(left + 30 < x) & (x < right - 30) & (bottom + 9 < y) & (y < top - 9)]
            if not len(points):
                continue
            offsets = points - origin
            x, y = points[np.argmax(offsets @ ray / (length(offsets) + 1e-9))].tolist()
            text = self._format_level(context, level)[0]
            half_width = measure_text_width(text, FONT_SIZE) / 2 + 2
            padded_box = x - half_width - 3, x + half_width + 3, y - 9, y + 9
            if is_box_free(
                context.reserved_boxes + context.text_boxes, context.reserved_discs, padded_box
            ):
                context.draw_backed_text(
                    text, (x, y), FONT_SIZE, _get_contour_color(context), 0.85, align=0.5
                )
                if (label_count := label_count + 1) == MAX_LABEL_COUNT:
                    break


def _get_contour_color(context: DrawContext) -> Color:
    return ensure_contrast(context.theme.palette[1], context.theme.is_dark, 7)


def _plane_to_layout(context: DrawContext, points: Array) -> Array:
    return context.to_layout(context.snapshot.camera.project_plane_points(points)[..., :2])


def _is_shading_visible(context: DrawContext, region: Path) -> bool:
    """Return whether `region` extends `MIN_SHADING_WIDTH` beyond the heaviest bodies' markers."""
    vertices = _plane_to_layout(context, np.asarray(region.vertices))
    indices = np.argsort(-np.abs(context.snapshot.masses))[:MAX_MAJOR_BODIES]
    distances = length(vertices[:, None] - context.marker_positions[indices])
    return bool((distances > context.marker_radii[indices] + MIN_SHADING_WIDTH).all(axis=1).any())


def _draw_arrowhead(context: DrawContext, line: Array, color: Color) -> None:
    if len(line) > 12:
        middle = len(line) // 2
        tail, tip = _plane_to_layout(context, line[middle - 1 : middle + 1])
        dx, dy = tip - tail
        context.painter.fill_path(ARROWHEAD, tip, (8, 8), color, angle=math.atan2(dy, dx))
