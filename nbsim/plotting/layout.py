"""The matplotlib figure: its size, the positions of axes and graphs, and the axes' style and ticks.

Ticks are labelled in a unit that suits the view, but data coordinates stay in the run's units,
so that `ax.plot(xs, ys)` takes positions unchanged.
"""

import io
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, Locator, NullLocator
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from nbsim.physics.vectors import Array
from nbsim.plotting.formatting import format_axis_label, format_tick, list_round_numbers
from nbsim.plotting.options import Box, Options, Size, to_bounds, to_box
from nbsim.plotting.rendering import DPI, POINTS_PER_PIXEL, measure_text_width
from nbsim.plotting.theme import Theme, blend_colors
from nbsim.units import Unit, choose_unit

# JupyterLab leaves about 950 x 500 pixels on a projector of 1366 x 768.
NARROW_SIZE, DEFAULT_SIZE, WIDE_SIZE = (560, 460), (720, 460), (940, 460)
MAX_FIGURE_SIZE = 920, 640

# In layout pixels.
STACKED_HEIGHT = 360  # of each of two stacked panels or graphs
HEADER_HEIGHT, TICK_ROW_HEIGHT, FOOTER_ROW_HEIGHT = 31, 22, 23
FIGURE_MARGIN, GRAPH_TICK_WIDTH, COLOR_BAR_MARGIN = 14, 54, 74
TICK_FONT_SIZE, TICK_SPACING, TICK_LABEL_GAP = 13, 48, 12
Y_TITLE_WIDTH = 32  # with the tick marks and padding

_FONT_STYLE = {"fontfamily": "DejaVu Sans", "fontweight": "normal", "usetex": False}


class Layout(NamedTuple):
    """Boxes are in layout pixels, each of which is `zoom` pixels of the picture."""

    size: Size
    zoom: float
    axes_boxes: tuple[Box, ...]
    graph_boxes: tuple[Box, ...]
    has_side_graph: bool  # the title and verdict then extend across the graph


def choose_picture_size(
    options: Options, panel_count: int, default: Size = DEFAULT_SIZE, wide: Size = WIDE_SIZE
) -> Size:
    return options.size or (wide if options.graph or panel_count > 1 else default)


def choose_figure_size(figure: Figure) -> Size:
    """Return the size of the user's `figure` in pixels, reduced if need be to fit a cell."""
    size = figure.get_size_inches() * DPI
    width, height = np.round(size * min(1, *(MAX_FIGURE_SIZE / size)) / 2).astype(int).tolist()
    return 2 * width, 2 * height  # a widget's canvas has even sides


def has_shared_title(options: Options, panel_count: int) -> bool:
    """Return whether one title spans two panels."""
    return panel_count > 1 and isinstance(options.title, str) and bool(options.title)


def _compute_zoom(options: Options, panel_count: int, size: Size) -> float:
    """Text and markers grow with a large picture, but shrink only in a very small one."""
    base_size = WIDE_SIZE if options.graph or panel_count > 1 else NARROW_SIZE
    min_size = WIDE_SIZE if panel_count > 1 else NARROW_SIZE
    if size[1] > size[0] and panel_count > 1:
        panel_height = NARROW_SIZE[1] if options.graph else STACKED_HEIGHT
        base_size = min_size = NARROW_SIZE[0], 2 * panel_height
    elif size[1] > size[0] and options.graph:
        base_size = NARROW_SIZE[0], 2 * STACKED_HEIGHT
    base_ratio, min_ratio = (
        min(size[0] / width, size[1] / height) for width, height in (base_size, min_size)
    )
    return base_ratio if base_ratio > 1 else min(1, min_ratio / 0.7)


def _split_figure(count: int, width: float, height: float, is_stacked: bool) -> list[Box]:
    """Return the region of each of `count` panels."""
    if is_stacked and count == 2:
        return [(0, width, height / 2, height), (0, width, 0, height / 2)]
    return [(width * k / count, width * (k + 1) / count, 0, height) for k in range(count)]


def _snap_to_pixels(box: Box, zoom: float) -> Box:
    left, right, bottom, top = (round(edge * zoom) / zoom for edge in box)
    return left, max(right, left + 10), bottom, max(top, bottom + 10)


def compute_layout(options: Options, panel_count: int, size: Size, view: Box, si: bool) -> Layout:
    """Return the layout with the narrowest margin that holds the y axis labels of `view`.

    The margin sets the aspect, and so the labels. It has coarse steps, so zooming seldom moves it.
    """
    for label_width in itertools.count(36, 12):
        layout = _arrange_boxes(options, panel_count, size, Y_TITLE_WIDTH + label_width)
        left, right, bottom, top = layout.axes_boxes[0]
        limits = _expand_to_aspect(view, (right - left) / (top - bottom))
        unit = _choose_axis_unit(limits, si)
        step = _choose_tick_step(limits, right - left, unit)
        values = _list_multiples(step, *limits[2:]) / unit.size
        if _measure_widest_label([format_tick(y, step / unit.size) for y in values]) <= label_width:
            break
    return layout


def _arrange_boxes(options: Options, panel_count: int, size: Size, y_axis_width: float) -> Layout:
    zoom = _compute_zoom(options, panel_count, size)
    width, height = size[0] / zoom, size[1] / zoom
    has_side_graph = bool(options.graph) and panel_count == 1 and width > height
    row_count = (options.caption is not None) + (options.axes or has_side_graph)
    row_count += has_side_graph and options.verdict and options.axes
    footer_height = (
        TICK_ROW_HEIGHT + FOOTER_ROW_HEIGHT * row_count + 3 if row_count else FIGURE_MARGIN
    )
    min_indent = GRAPH_TICK_WIDTH if options.graph and not has_side_graph else FIGURE_MARGIN
    indent = y_axis_width if options.axes else min_indent
    panel_height = height - HEADER_HEIGHT * has_shared_title(options, panel_count)
    bar_width = COLOR_BAR_MARGIN * bool(options.color_by)
    axes_boxes: list[Box] = []
    graph_boxes: list[Box] = []
    for left, right, bottom, top in _split_figure(panel_count, width, panel_height, height > width):
        left, right, top = left + indent, right - FIGURE_MARGIN, top - HEADER_HEIGHT
        if not options.graph:
            axes_boxes.append((left, right - bar_width, bottom + footer_height, top))
        elif has_side_graph:
            split_x, bottom = 0.6 * width, bottom + footer_height
            axes_boxes.append((left, split_x - bar_width, bottom, top))
            graph_boxes.append((split_x + GRAPH_TICK_WIDTH, right, bottom, top - HEADER_HEIGHT))
        else:
            bottom = bottom + TICK_ROW_HEIGHT + FOOTER_ROW_HEIGHT + 3
            split_y = bottom + 0.36 * (top - footer_height - bottom - HEADER_HEIGHT)
            axes_boxes.append(
                (left, right - bar_width, split_y + HEADER_HEIGHT + footer_height, top)
            )
            graph_boxes.append((left, right, bottom, split_y))
    return Layout(
        size,
        zoom,
        tuple(_snap_to_pixels(box, zoom) for box in axes_boxes),
        tuple(_snap_to_pixels(box, zoom) for box in graph_boxes),
        has_side_graph,
    )


def create_figure(panel_count: int, theme: Theme) -> Figure:
    """Return a figure with one Axes per panel. It bypasses pyplot, so it needs no closing."""
    figure = Figure(facecolor=theme.figure_background, frameon=True)
    figure.set_layout_engine("none")
    for _ in range(panel_count):
        figure.add_axes((0, 0, 1, 1))
    return figure


def apply_layout(figure: Figure, layout: Layout, pixel_ratio: float) -> None:
    """Set the size and resolution of `figure`, and the positions of its Axes."""
    figure.set_dpi(DPI * layout.zoom * pixel_ratio)
    # 1e-6 is added because matplotlib rounds a figure's pixel size down.
    width, height = ((round(side * pixel_ratio) + 1e-6) / figure.dpi for side in layout.size)
    figure.set_size_inches(width, height)
    width, height = (side / layout.zoom for side in layout.size)
    for ax, (left, right, bottom, top) in zip(figure.axes, layout.axes_boxes, strict=False):
        ax.set_position(
            (left / width, bottom / height, (right - left) / width, (top - bottom) / height)
        )


def _choose_axis_unit(limits: Box, si: bool) -> Unit:
    return choose_unit("length", max(map(abs, limits)), si)


def _choose_tick_step(limits: Box, axes_width: float, unit: Unit) -> float:
    """Return a round step, the same for both axes so that the grid is square."""
    width, height = abs(limits[1] - limits[0]), abs(limits[3] - limits[2])
    # A round step is under 2.5 times the minimum, so a fifth of a side gives it two ticks.
    min_step = min(TICK_SPACING * width / axes_width, width / 5, height / 5) / unit.size
    return unit.size * min(step for step in list_round_numbers(min_step) if step >= min_step)


def _list_multiples(step: float, start: float, end: float) -> Array:
    lower, upper = sorted([start / step, end / step])
    return np.arange(np.ceil(lower), np.floor(upper) + 1)[:100] * step


def _measure_widest_label(labels: Sequence[str]) -> float:
    return max((measure_text_width(label, TICK_FONT_SIZE) for label in labels), default=0)


@dataclass(eq=False)
class _UnitLocator(Locator):
    """Ticks at round multiples of `unit`. They adapt to limits that the user sets."""

    unit: Unit

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        ax = axis.axes
        axes_width = ax.bbox.width * DPI / ax.figure.dpi
        step = _choose_tick_step((*ax.get_xlim(), *ax.get_ylim()), axes_width, self.unit)
        return _list_multiples(step, *axis.get_view_interval()).tolist()


@dataclass(eq=False)
class _UnitFormatter(Formatter):
    """Tick labels in a unit. Those of x are thinned to fit, and never cross the figure's edge."""

    unit: Unit

    def __call__(self, x: float, pos: int | None = None) -> str:
        return format_tick(x / self.unit.size, abs(x) / self.unit.size / 100 or 1)

    def format_ticks(self, values: list[float]) -> list[str]:
        if len(values) < 2 or values[0] == values[1]:
            return [self(value) for value in values]
        step = abs(values[1] - values[0])
        labels = [format_tick(value / self.unit.size, step / self.unit.size) for value in values]
        ax = self.axis.axes  # type: ignore[union-attr]
        if self.axis is not ax.xaxis:
            return labels
        tick_pixels = ax.get_xaxis_transform().transform([(value, 0) for value in values])[:, 0]
        edge_distances = (ax.figure.bbox.x1 - tick_pixels) * DPI / ax.figure.dpi
        spacing = abs(edge_distances[1] - edge_distances[0])
        stride = math.ceil((_measure_widest_label(labels) + TICK_LABEL_GAP) / spacing)
        return [
            label
            if round(value / step) % stride == 0 and _measure_widest_label([label]) / 2 < distance
            else ""
            for value, label, distance in zip(values, labels, edge_distances, strict=True)
        ]


def style_axes(ax: Axes, theme: Theme, margin_theme: Theme, has_grid: bool) -> None:
    """Set every relevant style explicitly, so that the user's rcParams have no effect."""
    pixel = POINTS_PER_PIXEL
    ax.set(facecolor=theme.background, axisbelow=True)
    ax.set_prop_cycle(color=[theme.palette[index] for index in (7, 4, 3, 5, 6)])
    ax.title.set_color(margin_theme.foreground)
    ax.spines[:].set(color=margin_theme.border, linewidth=pixel, zorder=0.6, visible=True)
    ax.tick_params(
        color=margin_theme.border,
        direction="out",
        length=4 * pixel,
        width=pixel,
        pad=3 * pixel,
        top=False,
        right=False,
        labelcolor=margin_theme.muted,
        labelsize=TICK_FONT_SIZE * pixel,
        labelfontfamily="DejaVu Sans",
    )
    grid_color = blend_colors(theme.background, theme.border, 0.7)
    ax.grid(color=grid_color, linewidth=pixel, linestyle="-", alpha=1)
    ax.grid(has_grid)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_locator(NullLocator())
        axis.label.set(color=margin_theme.muted, fontsize=TICK_FONT_SIZE * pixel, **_FONT_STYLE)
        for tick in axis.majorTicks:
            tick.label1.set(**_FONT_STYLE)


def _expand_to_aspect(view: Box, aspect: float) -> Box:
    """Return the smallest box around `view` whose width is `aspect` times its height."""
    left, right, bottom, top = view
    x, y = (left + right) / 2, (bottom + top) / 2
    half_height = max((right - left) / aspect, top - bottom, 1e-12 * max(abs(x), abs(y))) / 2
    return x - half_height * aspect, x + half_height * aspect, y - half_height, y + half_height


def render_figure(figure: Figure, size: Size, pixel_ratio: float) -> NDArray[np.uint8]:
    """Return the RGBA image of the user's `figure`, scaled to fit `size`.

    As in a notebook, it includes any label or legend that extends beyond the figure's edge.
    """
    figure.draw_without_rendering()  # runs any layout engine
    bounds = Bbox.union([figure.bbox_inches, figure.get_tightbbox().padded(0.03)]).get_points()
    width, height = (round(side * pixel_ratio) for side in size)
    bounds = to_bounds(_expand_to_aspect(to_box(bounds), width / height))
    dpi = (width + 1e-6) / np.ptp(bounds[:, 0])  # matplotlib rounds a figure's pixel size down
    settings: dict[str, Any] = {"transparent": False, "facecolor": "auto"}
    figure.savefig(
        file := io.BytesIO(), format="rgba", dpi=dpi, bbox_inches=Bbox(bounds), **settings
    )
    return np.frombuffer(file.getbuffer(), np.uint8).reshape(height, width, 4)


def set_axes_view(ax: Axes, view: Box, si: bool, axis_names: tuple[str, str]) -> None:
    """Set limits that contain `view` at equal aspect, with ticks and labels to match."""
    position, figure_box = ax.get_position(original=True), ax.figure.bbox
    width, height = position.width * figure_box.width, position.height * figure_box.height
    limits = _expand_to_aspect(view, width / height)
    ax.set(xlim=limits[:2], ylim=limits[2:], aspect="equal", adjustable="box")
    unit = _choose_axis_unit(limits, si)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(_UnitLocator(unit))
        axis.set_major_formatter(_UnitFormatter(unit))
    x_label, y_label = (format_axis_label(name, unit.name) for name in axis_names)
    ax.set_ylabel(y_label, loc="top", labelpad=3 * POINTS_PER_PIXEL)
    is_rotated = len(y_label) > 1
    ax.yaxis.label.set(rotation=90 if is_rotated else 0, va="bottom" if is_rotated else "top")
    x_label_pad = (TICK_ROW_HEIGHT + FOOTER_ROW_HEIGHT / 2 - 27) * POINTS_PER_PIXEL
    ax.set_xlabel(x_label, loc="right", labelpad=x_label_pad)
