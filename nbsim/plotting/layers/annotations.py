"""Text around and over the axes: title, clock, notices, legend and scale bar."""

import numpy as np

from nbsim.plotting.formatting import (
    compute_ticks,
    format_axis_label,
    format_clock,
    list_round_numbers,
)
from nbsim.plotting.layout import FIGURE_MARGIN, HEADER_HEIGHT
from nbsim.plotting.rendering import (
    MIN_FONT_SCALE,
    Dashes,
    Painter,
    Point,
    build_outline,
    measure_text_width,
    truncate_text,
    wrap_text,
)
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.styles import COLOR_LEVEL_COUNT, ColorScale
from nbsim.plotting.theme import Color
from nbsim.units import Unit, choose_unit, describe, floor_to_power_of_ten, rounded

# In layout pixels.
FONT_SIZE, SMALL_FONT_SIZE, SCALE_BAR_FONT_SIZE = 15, 13, 14
NOTICE_ROW_HEIGHT, LEGEND_ROW_HEIGHT = 20, 18
MAX_SCALE_BAR_LENGTH, MAX_LEGEND_ARROW_LENGTH, SCALE_BAR_HEIGHT = 130, 52, 37
COLOR_BAR_WIDTH, MAX_COLOR_TICK_WIDTH = 12, 40
GRID_FADE_START, GRID_FADE_END = 40, 65  # line spacings between which the grid fades in

SLOWDOWN_FADE_START, SLOWDOWN_FADE_END = 1.15, 1.5  # factors between which the notice fades in


def draw_text_row(
    painter: Painter, text: str, position: Point, max_width: float, color: Color
) -> None:
    """Draw `text` as one line or, if that exceeds `max_width`, as two small lines."""
    if (measure_text_width(text, FONT_SIZE) + 1) * MIN_FONT_SCALE < max_width:
        painter.draw_fitted_text(text, position, max_width, FONT_SIZE, color)
        return
    font_size = FONT_SIZE * MIN_FONT_SCALE
    first_line, *other_lines = wrap_text(text, font_size, max_width) or [""]
    second_line = truncate_text(" ".join(other_lines), font_size, max_width)
    painter.draw_text(first_line, (position[0], position[1] + 6), font_size, color)
    painter.draw_text(second_line, (position[0], position[1] - 6), font_size, color)


def _get_clock_text(context: DrawContext, time: float) -> str:
    scene_data = context.scene_data
    if not (scene_data.run and context.options.clock):
        return ""
    time_step = context.playback.clock_step if context.playback else 0
    return format_clock(time, scene_data.duration, scene_data.si, time_step)


def draw_title(context: DrawContext, title: str, right: float, color: Color) -> None:
    left, _, _, top = context.box
    clock_width = measure_text_width(
        _get_clock_text(context, context.scene_data.duration), FONT_SIZE
    )
    position, max_width = (left, top + HEADER_HEIGHT / 2), right - left - clock_width - 16
    context.painter.draw_fitted_text(title, position, max_width, 16, color, bold=True)


def draw_shared_title(context: DrawContext, title: str, figure_width: float) -> None:
    """Draw a title above that of the first of two panels, which may extend across both."""
    left, _, _, top = context.box
    position, max_width = (left, top + 1.4 * HEADER_HEIGHT), figure_width - left - 2 * FIGURE_MARGIN
    context.painter.draw_fitted_text(
        title, position, max_width, 18, context.theme.foreground, bold=True
    )


def draw_clock(context: DrawContext, right: float, color: Color) -> None:
    text = _get_clock_text(context, context.snapshot.time)
    context.painter.draw_text(
        text, (right, context.box[3] + HEADER_HEIGHT / 2), FONT_SIZE, color, align=1
    )


def _draw_slowdown_notice(context: DrawContext, y: float) -> float:
    """Draw the slow motion factor, and return the width that it uses."""
    slowdown = context.playback.slowdown if context.playback else 1
    if slowdown < SLOWDOWN_FADE_START:
        return 0
    factor = f"{slowdown:.1f}" if slowdown < 2 else rounded(round(slowdown), 2)
    opacity = round(float(np.interp(slowdown, [SLOWDOWN_FADE_START, SLOWDOWN_FADE_END], [0, 1])), 2)
    position, color = (context.box[1] - 8, y), context.fade_color(context.theme.warning, opacity)
    return 16 + context.draw_backed_text(
        f"{factor}× slower", position, FONT_SIZE, color, 0.7 * opacity, align=1, bold=True
    )


def draw_notices(context: DrawContext, verdict: str, warning: str) -> None:
    """Draw notices at the top of the axes, where a paused video's controls cannot cover them."""
    left, right, _, top = context.box
    y = top - 14
    right -= _draw_slowdown_notice(context, y)
    for text, font_size, color in (
        (verdict, FONT_SIZE, context.theme.foreground),
        (warning and f"⚠ {warning}", FONT_SIZE - 1, context.theme.warning),
    ):
        for line in wrap_text(text, font_size, right - left - 16):
            context.draw_backed_text(line, (left + 8, y), font_size, color)
            y -= NOTICE_ROW_HEIGHT


def draw_color_bar(context: DrawContext, scale: ColorScale, color: Color) -> None:
    """Draw the bar to the right of the axes, then its ticks and its title."""
    painter, (_, right, bottom, top), (lower, upper) = context.painter, context.box, scale.limits
    left, right = right + 8, right + 8 + COLOR_BAR_WIDTH
    edges = np.linspace(bottom, top, COLOR_LEVEL_COUNT, endpoint=False)
    for edge, level_color in zip(edges, scale.colors, strict=False):  # overlaps hide the seams
        painter.fill_box((left, right, edge, top), level_color)
    ticks = compute_ticks(lower, upper, (top - bottom) / 45)
    if scale.is_logarithmic:
        ticks = [(y, rounded(10**y).removeprefix("1×")) for y, _ in ticks if not y % 1]
    for value, label in ticks:
        y = bottom + (top - bottom) * (value - lower) / (upper - lower)
        painter.draw_line([(right, y), (right + 3, y)], color, 1)
        position = right + 6, min(max(y, bottom + 5), top - 5)
        painter.draw_fitted_text(label, position, MAX_COLOR_TICK_WIDTH, SMALL_FONT_SIZE, color)
    tick_width = max(measure_text_width(label, SMALL_FONT_SIZE) for _, label in ticks)
    title = format_axis_label(scale.name, scale.unit.name)
    path, width = build_outline(truncate_text(title, SMALL_FONT_SIZE, top - bottom))
    x = right + 22 + min(tick_width, MAX_COLOR_TICK_WIDTH)
    origin = round(x), (bottom + top - width * SMALL_FONT_SIZE) / 2
    painter.fill_path(path, origin, (SMALL_FONT_SIZE,) * 2, color, angle=np.pi / 2)


class Legend:
    """The legend in the bottom left corner. Each row is drawn as it is added, above the last."""

    def __init__(self, context: DrawContext) -> None:
        self._context = context
        self._x = context.box[0] + 9
        self._y = (
            context.box[2]
            + (4 if context.options.axes else SCALE_BAR_HEIGHT)
            - LEGEND_ROW_HEIGHT / 2
        )

    def add_text(self, text: str, color: Color | None = None, indent: float = 0) -> None:
        context = self._context
        self._y += LEGEND_ROW_HEIGHT
        text = truncate_text(text, SMALL_FONT_SIZE, context.box[1] - self._x - indent)
        context.draw_backed_text(
            text, (self._x, self._y), SMALL_FONT_SIZE, color or context.theme.muted, indent=indent
        )

    def add_symbol_row(self, text: str, color: Color | None = None) -> Point:
        """Add an indented row, and return the position at which to draw its symbol."""
        self.add_text(text, color, indent=18)
        return self._x + 6, self._y

    def add_line(self, text: str, color: Color, dashes: Dashes = ()) -> None:
        """Add a line style, identified by its colour or, in the print theme, by a sample."""
        self.add_text(text, color, indent=36 * self._context.theme.is_monochrome)
        if self._context.theme.is_monochrome:
            self._context.painter.draw_line(
                [(self._x, self._y), (self._x + 30, self._y)], color, 1, dashes
            )

    def add_arrow(
        self,
        label: str,
        quantity: str,
        scale: float,
        color: Color,
        width: float,
        head_color: Color | None,
    ) -> None:
        """Add a reference arrow of a round magnitude. `scale` is in layout pixels per unit."""
        limit = MAX_LEGEND_ARROW_LENGTH / scale
        magnitude = max(x for x in list_round_numbers(limit, (0.5, 1, 2, 3, 5)) if x <= limit)
        text = f"{label}: {describe(quantity, magnitude, self._context.scene_data.si)}"
        self.add_text(text, color, indent=magnitude * scale + 7)
        tail, tip = (self._x, self._y), (self._x + magnitude * scale, self._y)
        self._context.painter.draw_arrow(tail, tip, color, width, (), head_color)


def _choose_scale_bar_length(context: DrawContext) -> tuple[float, Unit]:
    """Return the longest round length that fits, as a number and its unit."""
    axes_width = context.box[1] - context.box[0]
    limit = min(MAX_SCALE_BAR_LENGTH, axes_width / 3) / context.pixels_per_unit
    unit = choose_unit("length", limit, context.scene_data.si)
    return max(x for x in list_round_numbers(limit / unit.size) if x * unit.size <= limit), unit


def draw_scale_bar(context: DrawContext) -> None:
    value, unit = _choose_scale_bar_length(context)
    text, color = f"{rounded(value)} {unit.name}".strip(), context.theme.muted
    left, y = context.box[0] + 9, context.box[2] + 12
    right = left + value * unit.size * context.pixels_per_unit
    context.text_boxes.append((left - 3, right + 3, y - 5, y + 6))
    context.draw_backed_text(text, (left, y + 15), SCALE_BAR_FONT_SIZE, color)
    context.painter.draw_line([(left, y + 4), (left, y), (right, y), (right, y + 4)], color, 1.6)


def draw_grid(context: DrawContext) -> None:
    """Draw the grid for `axes=False`. Dense lines fade out, so that zooming is continuous."""
    _, unit = _choose_scale_bar_length(context)
    scale, ranges = context.pixels_per_unit, np.reshape(context.box, (2, 2))
    decade = floor_to_power_of_ten(GRID_FADE_START / scale / unit.size) * unit.size * scale
    # Each spacing is a multiple of the one before, so that their lines coincide.
    spacings = [decade * k for k in (5, 10, 50) if decade * k > GRID_FADE_START]
    for spacing in spacings[: 1 if spacings[0] >= GRID_FADE_END else 2]:
        opacity = min((spacing - GRID_FADE_START) / (GRID_FADE_END - GRID_FADE_START), 1)
        color = context.fade_color(context.theme.border, round(0.7 * opacity, 2))
        for axis, (lower, upper) in enumerate(ranges):
            coordinates = np.arange(
                lower + (context.origin[axis] - lower) % spacing, upper, spacing
            )
            lines = np.full((len(coordinates), 3, 2), np.nan)
            lines[:, :2, axis], lines[:, :2, 1 - axis] = coordinates[:, None], ranges[1 - axis]
            context.painter.draw_line(lines.reshape(-1, 2), color, 1)
