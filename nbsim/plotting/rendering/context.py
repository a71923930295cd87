"""The state that layers share while they draw one frame, and the state kept between frames."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nbsim.physics.vectors import Array
from nbsim.plotting.options import Box, to_bounds
from nbsim.plotting.rendering import Painter, Point, measure_text_width
from nbsim.plotting.scene_data import SceneData, Snapshot
from nbsim.plotting.theme import Color, Theme, blend_colors

Disc = tuple[float, ...]  # x, y and radius


@dataclass
class Playback:
    """The state of a film or a playing widget. A still picture has none."""

    fps: float
    clock_step: float  # the smallest time step that the clock must resolve, or 0
    is_camera_moving: bool  # nothing inside the axes can then be cached
    slowdown: float = 1  # of this frame, relative to the fastest part of the film
    is_outcome_revealed: bool = False
    label_animations: dict[Hashable, Any] = field(default_factory=dict)  # by body index or key
    is_film: bool = True

    @classmethod
    def continue_in_widget(cls, previous: "Playback | None", fps: float) -> "Playback | None":
        """Continue the label animations of `previous` in a widget. Return None if `fps` is 0."""
        animations = previous.label_animations if previous else {}
        return cls(fps, 0, False, label_animations=animations, is_film=False) if fps else None


def compute_box_distance(box: Box, x: float, y: float) -> float:
    """Return the distance from the point (x, y) to `box`; 0 if it is inside."""
    return math.hypot(max(box[0] - x, 0, x - box[1]), max(box[2] - y, 0, y - box[3]))


def is_box_free(obstacle_boxes: Iterable[Box], obstacle_discs: Iterable[Disc], box: Box) -> bool:
    left, right, bottom, top = box
    for other in obstacle_boxes:
        if left < other[1] and other[0] < right and bottom < other[3] and other[2] < top:
            return False
    return all(compute_box_distance(box, x, y) > radius for x, y, radius in obstacle_discs)


@dataclass
class DrawContext:
    """One panel in one frame. Boxes, discs and markers are in layout pixels."""

    painter: Painter
    scene_data: SceneData
    theme: Theme
    box: Box  # of the axes
    origin: Array  # layout position = origin + scale * view position
    scale: Array
    time: float
    has_whole_paths: bool  # whether future paths are drawn too
    selected_index: int | None  # the body that has a selection ring
    playback: Playback | None = None
    text_boxes: list[Box] = field(default_factory=list)  # labels avoid these
    reserved_boxes: list[Box] = field(default_factory=list)  # and these, wherever there is space
    reserved_discs: list[Disc] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.options, self.styles = self.scene_data.options, self.scene_data.styles
        self.is_camera_moving = bool(self.playback and self.playback.is_camera_moving)
        self.pixels_per_unit = abs(self.scale[0])

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.scene_data.get_snapshot(self.time)

    @cached_property
    def marker_positions(self) -> Array:
        return self.to_layout(self.snapshot.positions)

    @cached_property
    def marker_radii(self) -> Array:
        true_radii = self.snapshot.radii * self.pixels_per_unit
        return self.styles.compute_marker_radii(self.snapshot.masses, true_radii)

    @property
    def limits(self) -> Array:
        """The corners [(left, bottom), (right, top)] of the axes, in view coordinates."""
        return (to_bounds(self.box) - self.origin) / self.scale

    def to_layout(self, positions: Array) -> Array:
        """Convert `positions` (..., 2) from view coordinates to layout pixels."""
        return self.origin + self.scale * positions

    def is_in_view(self, point: Point, margin: float = 0) -> bool:
        """Return whether `point` is inside the axes, expanded by `margin`."""
        left, right, bottom, top = self.box
        x, y = point[0], point[1]
        return left - margin <= x <= right + margin and bottom - margin <= y <= top + margin

    def fade_color(self, color: Color, opacity: float) -> Color:
        """Return the opaque colour that looks like `color` at `opacity` on the background."""
        return blend_colors(self.theme.background, color, opacity)

    def reserve_square(self, centre: Point, half_width: float) -> None:
        x, y = float(centre[0]), float(centre[1])
        self.reserved_boxes.append((x - half_width, x + half_width, y - half_width, y + half_width))

    def reserve_line(self, start: Array, end: Array) -> None:
        """Reserve squares along a line. Their count is limited, since it may end far offscreen."""
        count = min(math.ceil(math.dist(start, end) / 14), 40)
        for k in range(count):
            self.reserve_square(end + (start - end) * (k / count), 4)

    def draw_arrow(self, tail: Array, tip: Array, *style: Any) -> None:
        """Draw an arrow that labels avoid. `style` is as in `Painter.draw_arrow`."""
        self.painter.draw_arrow(tail, tip, *style)
        self.reserve_line(tail, tip)

    def draw_backed_text(
        self,
        text: str,
        position: Point,
        font_size: float,
        color: Color,
        alpha: float = 0.7,
        align: float = 0,
        bold: bool = False,
        indent: float = 0,
    ) -> float:
        """Draw and reserve `text` on the background colour, and return the width that it takes.

        The background also covers `indent`, which leaves space for a symbol before the text.
        """
        (x, y), width = position, indent + measure_text_width(text, font_size, bold)
        left, half_height = x - align * width, (font_size + 5) / 2
        self.text_boxes.append((left - 3, left + width + 3, y - half_height, y + half_height))
        self.painter.fill_box(self.text_boxes[-1], self.theme.background, alpha)
        self.painter.draw_text(text, (left + indent, y), font_size, color, bold=bold)
        return width
