"""Labels of bodies and points: collision-free placement, and animation between frames."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from nbsim.analysis.reference_frames import CENTRE_OF_MASS
from nbsim.plotting.formatting import format_centre, format_distance
from nbsim.plotting.layers.bodies import SELECTION_RING_GAP
from nbsim.plotting.options import Box, to_bounds
from nbsim.plotting.rendering import ARROWHEAD, Point, measure_text_width, truncate_text
from nbsim.plotting.rendering.context import (
    DrawContext,
    Playback,
    compute_box_distance,
    is_box_free,
)
from nbsim.plotting.theme import Color, compute_contrast

MAX_LABEL_COUNT = 40  # for names=True

# In layout pixels.
FONT_SIZE, POINT_FONT_SIZE, LINE_HEIGHT, MAX_NAME_WIDTH = 14, 13, 16, 190
TARGET_PADDING = 6  # around the box that an animated label is moving to
MIN_VISIBLE_RADIUS = 1.5  # a smaller marker gets an arrow from its label
MAX_EXTERNAL_LABEL_RADIUS = 40  # a larger marker can contain its label
_CANDIDATE_GAPS = (3, 20, 42, 70, 105, 150)
_CANDIDATE_ANGLES = [math.radians(k) for k in (0, 35, -35, 70, -70, 105, -105, 140, -140, 180)]
# For an offscreen indicator that text would cover, shortest first.
_INDICATOR_SHIFTS = np.kron(np.arange(0, 240, 2)[:, None], [(0, 1), (0, -1), (1, 0), (-1, 0)])

MAX_LABEL_SPEED = 210  # layout pixels per second, relative to the marker
RETURN_DELAY_SECONDS = 0.4  # for which a better placement must be free before a label returns to it
MAX_TRACKED_ANGULAR_SPEED = 5  # rad/s of playback

Placement = tuple[float, float]  # the gap from the marker, and the angle from the preferred one
Marker = tuple[float, float, float, float]  # x, y, radius and the preferred angle of its label


class LabelAnchor(NamedTuple):
    """The marker that a label belongs to, and the label's size."""

    bounds: Box  # of the axes
    x: float
    y: float
    radius: float
    preferred_angle: float
    half_width: float
    half_height: float

    def iter_placements(self) -> Iterator[Placement]:
        """Yield the candidates, best first. A tiny marker needs a gap for the arrow."""
        gaps = _CANDIDATE_GAPS[self.radius < MIN_VISIBLE_RADIUS :]
        return itertools.product(gaps, _CANDIDATE_ANGLES)

    def iter_free_placements(self, is_free: Callable[[Box], bool]) -> Iterator[Placement]:
        return (item for item in self.iter_placements() if is_free(self.compute_box(*item)))

    def compute_box(self, gap: float, angle: float) -> Box:
        distance = self.radius + gap
        cos, sin = math.cos(self.preferred_angle + angle), math.sin(self.preferred_angle + angle)
        # The maximum norm puts a corner towards the marker on a diagonal, clear of the trail.
        norm = max(abs(cos), abs(sin))
        x = self.x + (self.half_width + distance) * cos / norm
        y = self.y + (self.half_height + distance) * sin / norm
        return _clamp_box(self.bounds, x, y, self.half_width, self.half_height)


def _clamp_box(bounds: Box, x: float, y: float, half_width: float, half_height: float) -> Box:
    """Return the box centred as near to (x, y) as `bounds` allow."""
    x = min(max(x, bounds[0] + half_width + 2), bounds[1] - half_width - 2)
    y = min(max(y, bounds[2] + half_height + 2), bounds[3] - half_height - 2)
    return x - half_width, x + half_width, y - half_height, y + half_height


def _pad_box(box: Box, padding: float) -> Box:
    return box[0] - padding, box[1] + padding, box[2] - padding, box[3] + padding


def _get_centre(box: Box) -> complex:
    return complex(box[0] + box[1], box[2] + box[3]) / 2


def _move_towards(start: complex, target: complex, max_step: float) -> complex:
    distance = abs(target - start)
    return target if distance <= max_step else start + (target - start) * max_step / distance


def compute_overlap(box: Box, other_boxes: list[Box]) -> float:
    """Return the greatest penetration depth of `box` into any of `other_boxes`."""
    left, right, bottom, top = box
    depths = (
        min(right - other[0], other[1] - left, top - other[2], other[3] - bottom)
        for other in other_boxes
    )
    return max([0, *depths])


class LabelAnimation:
    """A label's position in the last frame, and the placement that it is moving to."""

    def __init__(self, anchor: LabelAnchor, target: Placement) -> None:
        self.target = target
        self._gap, self._angle = target[0], anchor.preferred_angle + target[1]
        self._offset: complex | None = None  # of the label's centre, from the marker
        self._suboptimal_frame_count = 0
        self._stable_angle = self._last_preferred_angle = anchor.preferred_angle

    def stabilise_anchor(self, anchor: LabelAnchor, fps: float) -> LabelAnchor:
        """Freeze the preferred angle while it rotates too fast to track."""
        change = math.remainder(anchor.preferred_angle - self._last_preferred_angle, math.tau)
        if abs(change) * fps < MAX_TRACKED_ANGULAR_SPEED:
            self._stable_angle = anchor.preferred_angle
        self._last_preferred_angle = anchor.preferred_angle
        return anchor._replace(preferred_angle=self._stable_angle)

    def update_target(
        self, anchor: LabelAnchor, best: Placement, is_free: Callable[[Box], bool], fps: float
    ) -> None:
        """Switch to `best` after a delay, or to the nearest free placement if obstructed."""
        is_best = best == self.target
        self._suboptimal_frame_count = 0 if is_best else self._suboptimal_frame_count + 1
        if self._suboptimal_frame_count > RETURN_DELAY_SECONDS * fps:
            self.target, self._suboptimal_frame_count = best, 0
        elif not is_best and not is_free(anchor.compute_box(*self.target)):
            centre = _get_centre(self._compute_current_box(anchor))
            self.target = min(
                itertools.islice(anchor.iter_free_placements(is_free), len(_CANDIDATE_ANGLES)),
                key=lambda item: abs(_get_centre(anchor.compute_box(*item)) - centre) + item[0],
            )

    def _compute_current_box(self, anchor: LabelAnchor) -> Box:
        return anchor.compute_box(self._gap, self._angle - anchor.preferred_angle)

    def step_to_target(self, anchor: LabelAnchor, fps: float) -> Box:
        """Advance one frame in polar coordinates, so that the label goes around the marker."""
        max_step = MAX_LABEL_SPEED / fps
        self._gap = _move_towards(self._gap, self.target[0], max_step).real
        rotation = math.remainder(anchor.preferred_angle + self.target[1] - self._angle, math.tau)
        radius = anchor.radius + self._gap + (anchor.half_width + anchor.half_height) / 2
        self._angle += _move_towards(0, rotation, max_step / radius).real
        return self.step_to_box(self._compute_current_box(anchor), anchor, fps)

    def step_to_box(self, box: Box, anchor: LabelAnchor, fps: float) -> Box:
        """Advance one frame in a straight line towards `box`."""
        # The centre of a large marker may be far outside the axes.
        origin = _get_centre(_clamp_box(anchor.bounds, anchor.x, anchor.y, 0, 0))
        target_offset = _get_centre(box) - origin
        start_offset = target_offset if self._offset is None else self._offset
        offset = _move_towards(start_offset, target_offset, MAX_LABEL_SPEED / fps)
        if offset != target_offset:
            centre, half_size = origin + offset, (anchor.half_width, anchor.half_height)
            box = _clamp_box(anchor.bounds, centre.real, centre.imag, *half_size)
        self._offset = _get_centre(box) - origin
        return box


def list_body_labels(context: DrawContext) -> dict[int, list[str]]:
    """Return the lines of each label in this frame, by body index."""
    options, scene_data, snapshot = context.options, context.scene_data, context.snapshot
    names, max_count = (True, 0) if options.names is None else (options.names, MAX_LABEL_COUNT)
    labels = {
        index: [truncate_text(scene_data.names[index], FONT_SIZE, MAX_NAME_WIDTH)]
        for index in scene_data.resolve_body_indices(names, max_count)
        if snapshot.present[index]
    }
    for index, origin in scene_data.list_distances(snapshot):
        barycentre = scene_data.compute_barycentre(origin, snapshot.world_positions)
        text = format_distance(
            math.dist(snapshot.world_positions[index], barycentre), scene_data.si
        )
        if options.distances is True and index in scene_data.captures:  # its origin changes
            text += f" from {format_centre([scene_data.names[k] for k in origin])}"
        labels.setdefault(index, []).append(text)
    return labels


def draw_stationary_labels(context: DrawContext, labels: dict[int, list[str]]) -> None:
    """Draw and remove a star's label before the markers, or it would move for each planet."""
    for index in list(labels):
        if (
            context.marker_radii[index] <= MAX_EXTERNAL_LABEL_RADIUS
            and context.is_in_view(context.marker_positions[index])
            and _is_stationary(context, index)
            and context.scene_data.run
            and not context.is_camera_moving
        ):
            _draw_label(context, index, labels.pop(index), _locate_anchor(context, index))


def draw_remaining_labels(
    context: DrawContext, labels: dict[int, list[str]], indicate_unlabelled: bool
) -> None:
    """`indicate_unlabelled` also points to each offscreen body that has no label."""
    indices = list(labels)
    if indicate_unlabelled and not context.styles.is_large_system:
        indices = context.snapshot.present.nonzero()[0].tolist()
    # Every indicator is drawn first, so that the labels avoid them all.
    markers = {index: _locate_anchor(context, index) for index in indices}
    for index, lines in labels.items():
        _draw_label(context, index, lines, markers[index])


def _is_stationary(context: DrawContext, index: int) -> bool:
    """Return whether a body is the followed one or, if none is, the central one."""
    follow = context.options.follow
    if follow in (None, CENTRE_OF_MASS):
        return context.styles.is_central(index)
    return follow == context.styles.bodies[index].name


def _get_animation(
    playback: Playback, key: Hashable, anchor: LabelAnchor, initial: Placement | None
) -> LabelAnimation:
    animation = LabelAnimation(anchor, initial or next(anchor.iter_placements()))
    return playback.label_animations.setdefault(key, animation)


def place_beside_marker(context: DrawContext, key: Hashable, anchor: LabelAnchor) -> Box | None:
    """Return the best free box beside the marker. Failing that, avoid only the other text."""
    playback, text_boxes = context.playback, context.text_boxes
    if playback and key in playback.label_animations:
        anchor = playback.label_animations[key].stabilise_anchor(anchor, playback.fps)
    # A disc that contains the marker is no obstacle: a long leader line would look like a tether.
    discs = [
        disc
        for disc in context.reserved_discs
        if math.dist(disc[:2], (anchor.x, anchor.y)) + anchor.radius + 1 > disc[2]
    ]
    for obstacles in ((context.reserved_boxes + text_boxes, discs), (text_boxes, [])):
        is_free = partial(is_box_free, *obstacles)
        if best := next(anchor.iter_free_placements(is_free), None):
            break
    if not playback:
        return best and anchor.compute_box(*best)
    animation = _get_animation(playback, key, anchor, best)
    if best:
        animation.update_target(anchor, best, is_free, playback.fps)
    # Reserve the target with padding, since other labels need time to move away.
    text_boxes.append(_pad_box(anchor.compute_box(*animation.target), TARGET_PADDING))
    return animation.step_to_target(anchor, playback.fps)


def _place_inside_marker(
    anchor: LabelAnchor, lines: list[str], text_boxes: list[Box]
) -> Box | None:
    """Return a box inside a large marker, as central as the axes allow, if it fits and is free."""
    if anchor.radius <= MAX_EXTERNAL_LABEL_RADIUS:
        return None
    half_width = max(measure_text_width(line, FONT_SIZE, bold=True) for line in lines) / 2
    box = _clamp_box(
        _pad_box(anchor.bounds, -8), anchor.x, anchor.y, half_width, anchor.half_height
    )
    distance = max(math.dist((anchor.x, anchor.y), (x, y)) for x in box[:2] for y in box[2:])
    return box if distance <= anchor.radius and is_box_free(text_boxes, [], box) else None


def _draw_label(context: DrawContext, index: int, lines: list[str], marker: Marker) -> None:
    theme, playback, earlier_boxes = context.theme, context.playback, context.text_boxes[:]
    half_width = max(measure_text_width(line, FONT_SIZE) for line in lines) / 2 + 2
    half_height = len(lines) * LINE_HEIGHT / 2
    anchor = LabelAnchor(context.box, *marker, half_width, half_height)
    box = inner_box = _place_inside_marker(anchor, lines, earlier_boxes)
    if not inner_box:
        box = place_beside_marker(context, index, anchor)
    elif playback:
        animation = _get_animation(playback, index, anchor, None)
        box = animation.step_to_box(inner_box, anchor, playback.fps)
    if box is None:
        return
    if box == inner_box:
        fill_color = theme.background if theme.is_monochrome else context.styles.colors[index]
        color = max(theme.background, theme.foreground, key=partial(compute_contrast, fill_color))
    else:
        color = context.styles.get_text_color(index)
        _draw_leader_line(context, box, anchor, color)
        # The background turns opaque over another label or its own marker, to stay legible.
        marker_overlap = max(anchor.radius - compute_box_distance(box, anchor.x, anchor.y), 0)
        extra_alpha = compute_overlap(box, earlier_boxes) / 30 + marker_overlap / 10
        context.painter.fill_box(box, theme.background, alpha=min(0.6 + extra_alpha, 1))
    _draw_lines(context, lines, box, FONT_SIZE, color, bold=box == inner_box)


def _draw_lines(
    context: DrawContext, lines: list[str], box: Box, font_size: float, color: Color, bold: bool
) -> None:
    context.text_boxes.append(box)
    for row, line in enumerate(lines):
        position = (box[0] + box[1]) / 2, box[3] - (row + 0.5) * LINE_HEIGHT
        context.painter.draw_text(line, position, font_size, color, align=0.5, bold=bold)


def draw_point_label(
    context: DrawContext, key: Hashable, text: str, point: Point, is_reading: bool = False
) -> None:
    """Label a point that is no body. `key` identifies it between frames.

    An instrument's reading is bold on an opaque plate.
    """
    theme, lines = context.theme, text.split("\n")
    half_width = max(measure_text_width(line, POINT_FONT_SIZE, is_reading) for line in lines) / 2
    half_size = half_width + 3, len(lines) * LINE_HEIGHT / 2
    anchor = LabelAnchor(context.box, point[0], point[1], 7, math.pi / 2, *half_size)
    box = place_beside_marker(context, key, anchor) or anchor.compute_box(3, 0)
    color, fill = (
        (theme.background, theme.warning) if is_reading else (theme.warning, theme.background)
    )
    _draw_leader_line(context, box, anchor, theme.warning)
    context.painter.fill_box(box, fill, alpha=1 if is_reading else 0.7)
    _draw_lines(context, lines, box, POINT_FONT_SIZE, color, bold=is_reading)


def _draw_leader_line(context: DrawContext, box: Box, anchor: LabelAnchor, color: Color) -> None:
    """Connect a label to its marker, if they are far apart."""
    x, y, radius = anchor.x, anchor.y, anchor.radius
    label_point = min(max(x, box[0]), box[1]), min(max(y, box[2]), box[3])
    distance = math.dist(label_point, (x, y))
    if distance > radius + 12:
        fraction = (radius + 3) / distance
        marker_point = x + (label_point[0] - x) * fraction, y + (label_point[1] - y) * fraction
        if radius < MIN_VISIBLE_RADIUS:  # a plain line would be mistaken for the body
            context.painter.draw_arrow(label_point, marker_point, context.theme.muted, 1)
        else:
            context.painter.draw_line(
                [marker_point, label_point], context.fade_color(color, 0.75), 1
            )


def _locate_anchor(context: DrawContext, index: int) -> Marker:
    """Return the body's marker, or else draw an offscreen indicator and return that."""
    (x, y), radius = context.marker_positions[index].tolist(), float(context.marker_radii[index])
    if compute_box_distance(context.box, x, y) > radius:
        return _draw_offscreen_indicator(context, index)
    radius += SELECTION_RING_GAP * (index == context.selected_index)
    vx, vy = context.snapshot.velocities[index].tolist()
    if _is_stationary(context, index) or not context.scene_data.run or vx == vy == 0:
        return x, y, radius, -math.pi / 2
    # Prefer the outside of the curve, which is free of the trail and the arrows.
    normal_angle = math.pi / 2 if context.scene_data.is_clockwise[index] else -math.pi / 2
    return x, y, radius, math.atan2(vy, vx) + normal_angle


def _draw_offscreen_indicator(context: DrawContext, index: int) -> Marker:
    """Draw an arrowhead at the edge that points to a body, and return it as an anchor."""
    scene_data, bounds = context.scene_data, to_bounds(context.box)
    origin = bounds.mean(axis=0)  # of the ray to the body
    is_fixed_view = scene_data.run and not context.is_camera_moving
    if is_fixed_view and (primaries := scene_data.get_primaries(index)):
        barycentre = scene_data.compute_barycentre(primaries, context.marker_positions)
        origin = barycentre if context.is_in_view(barycentre, margin=-20) else origin
    offset = context.marker_positions[index] - origin
    overshoot = (offset / (bounds + [[3], [-3]] - origin)).max()
    direction, angle = offset / math.hypot(*offset), math.atan2(offset[1], offset[0])
    candidates = origin + offset / overshoot - 7 * direction + _INDICATOR_SHIFTS
    free_points = (
        point
        for point in candidates
        if context.is_in_view(point)
        and all(compute_box_distance(box, *point) > 8 for box in context.text_boxes)
    )
    centre, color = next(free_points, candidates[0]), context.styles.get_line_color(index)
    context.painter.fill_path(ARROWHEAD, centre + 7 * direction, (13, 13), color, angle=angle)
    context.reserve_square(centre, 7)
    return float(centre[0]), float(centre[1]), 8, angle + math.pi
