"""The graph beside the axes: energy, distance or speed against time, or the user's own."""

import pickle
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.spines import Spine
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Affine2D, Transform

from nbsim.errors import NbsimError
from nbsim.hints import explain_error
from nbsim.physics.vectors import Array, compute_centre_of_mass, length
from nbsim.plotting.formatting import compute_ticks, format_axis_label, format_centre, format_clock
from nbsim.plotting.layers.annotations import draw_text_row
from nbsim.plotting.layout import (
    FIGURE_MARGIN,
    FOOTER_ROW_HEIGHT,
    GRAPH_TICK_WIDTH,
    HEADER_HEIGHT,
    TICK_ROW_HEIGHT,
    style_axes,
)
from nbsim.plotting.options import Box, GraphFunction, to_bounds
from nbsim.plotting.rendering import (
    CIRCLE,
    DPI,
    SQUARE,
    Dashes,
    Painter,
    measure_text_width,
    truncate_text,
    wrap_text,
)
from nbsim.plotting.scene_data import SceneData
from nbsim.plotting.styles import get_dash_pattern
from nbsim.plotting.theme import Color, Theme, blend_colors, ensure_contrast
from nbsim.runtime.timeouts import limit_call_time
from nbsim.simulation.run import Run
from nbsim.units import Unit, choose_unit, floor_to_power_of_ten, rounded

FONT_SIZE, ROW_HEIGHT = 13, 18  # layout pixels
LINE_SAMPLE_WIDTH = 36  # before each legend entry
FALLBACK_CURVE_COUNT = 5  # if no body is selected or labelled

# Left, right, bottom and top, in layout pixels.
_BOX_PADDING = np.array(
    [GRAPH_TICK_WIDTH, FIGURE_MARGIN, TICK_ROW_HEIGHT + FOOTER_ROW_HEIGHT, HEADER_HEIGHT]
)
_Y_LABEL_WIDTH = 16  # layout pixels; a built-in graph has a heading instead
_MAX_MARGIN = 0.4  # of the figure, so that text far outside the limits cannot flatten the axes
_TICK_COUNT = 9  # on each axis of the template; matplotlib creates any more that it needs
_BLACK, _WHITE = (0, 0, 0), (1, 1, 1)


class Curve(NamedTuple):
    name: str
    color: Color
    dashes: Dashes
    values: Array  # from time 0, for as long as the body exists


GraphData = tuple[str, str, list[Curve]]  # the heading, the physical quantity and the curves


def _compute_graph_data(scene_data: SceneData) -> GraphData:
    run, index = scene_data.samples, scene_data.body_index
    match scene_data.options.graph:
        case "distance":
            return _compute_distance_curves(scene_data, run)
        case "speed":
            return _compute_speed_curves(scene_data, run)
        case "energy" if index is not None and not scene_data.system[index].fixed:
            return _compute_body_energy_curves(scene_data, run, index)
        case _:
            curves = _make_energy_curves(scene_data.theme, run.kinetic_energy, run.potential_energy)
            return "Energy", "energy", curves


def _make_energy_curves(theme: Theme, kinetic: Array, potential: Array) -> list[Curve]:
    orange, blue = (ensure_contrast(color, theme.is_dark, 4.5) for color in theme.palette[:2])
    return [
        Curve("kinetic", orange, get_dash_pattern(1), kinetic),
        Curve("potential", blue, get_dash_pattern(2), potential),
        Curve("total", theme.foreground, (), kinetic + potential),
    ]


def _compute_relative_kinetic_energy(scene_data: SceneData, run: Run, index: int) -> Array:
    """Return μv²/2 for a body and the rest, with their reduced mass μ and relative velocity v."""
    masses = run.masses * scene_data.config.pull_factors
    rest_mass = np.delete(masses, index, axis=1).sum(axis=1)
    # The speed about the centre of mass is the fraction rest / total of the relative speed.
    speed = length(run.velocities[:, index] - compute_centre_of_mass(run.velocities, masses))
    return (
        run.masses[:, index]
        * speed**2
        / 2
        * masses.sum(axis=1)
        / np.where(rest_mass, rest_mass, np.inf)
    )


def _compute_body_energy_curves(scene_data: SceneData, run: Run, index: int) -> GraphData:
    """The potential energy is shared with the rest, so their recoil counts in the kinetic energy.

    Only then is the total conserved for a pair, and positive if they part.
    """
    track, rows = run[index], run.present[:, index]
    if not track.mass.any():
        raise NbsimError(f"{track.name} has no mass, so no energy. Give it some, such as 1.")
    heading, kinetic, potential = (
        f"Energy of {track.name}",
        track.kinetic_energy,
        track.potential_energy,
    )
    if (
        scene_data.config.free_mask.all() and -potential.min() > 1e-3 * kinetic.max()
    ):  # gravity matters
        kinetic = _compute_relative_kinetic_energy(scene_data, run, index)
        if np.abs(kinetic - track.kinetic_energy).max() > 0.01 * kinetic.max():
            heading += " relative to the rest"
    return heading, "energy", _make_energy_curves(scene_data.theme, kinetic[rows], potential[rows])


def _make_magnitude_curves(
    scene_data: SceneData, series: list[tuple[int, str, Array]]
) -> list[Curve]:
    """Return a curve for each body index, suffix to its name, and vectors (T, D)."""
    styles, present = scene_data.styles, scene_data.samples.present
    return [
        Curve(
            scene_data.names[index] + suffix,
            styles.get_text_color(index),
            # In print a body's curve has the dashes of its trail. A second one of its own cannot.
            styles.get_dashes(index)
            if scene_data.theme.is_monochrome and not suffix
            else get_dash_pattern(order),
            length(vectors[present[:, index]]),
        )
        for order, (index, suffix, vectors) in enumerate(series)
    ]


def _compute_distance_curves(scene_data: SceneData, run: Run) -> GraphData:
    body_count = len(scene_data.names)
    if body_count == 1:
        curves = _make_magnitude_curves(scene_data, [(0, "", run.positions[:, 0])])
        return "Distance from the origin", "length", curves
    candidates = [k for k in range(body_count) if not scene_data.is_distance_origin(k)] or [1]
    selected = [k for k in scene_data.selected_indices if not scene_data.is_distance_origin(k)]
    series, all_origins = [], set()
    for index in selected or scene_data.distance_origins or candidates[:FALLBACK_CURVE_COUNT]:
        others = tuple(k for k in range(body_count) if k != index)
        origins = dict.fromkeys(
            scene_data.get_distance_origin(index, time) or others for time in (0, run.duration)
        )
        for origin in origins:  # two, for a body that is captured
            centre = format_centre([scene_data.names[k] for k in origin])
            vectors = run.positions[:, index] - scene_data.compute_barycentre(origin, run.positions)
            series.append((index, f" from {centre}" * (len(origins) > 1), vectors))
            all_origins.add(origin)
    first_origin, *other_origins = all_origins
    heading = "Distance"
    if not other_origins and len(first_origin) <= 2:
        heading = f"Distance from {' and '.join(scene_data.names[index] for index in first_origin)}"
    elif all(len(origin) == body_count - 1 for origin in all_origins):
        heading = "Distance from the rest"
    return heading, "length", _make_magnitude_curves(scene_data, series)


def _compute_speed_curves(scene_data: SceneData, run: Run) -> GraphData:
    camera = scene_data.make_camera(run.positions, run.velocities, run.masses)
    velocities = camera.project_velocities(run.positions, run.velocities)
    labelled = scene_data.styles.resolve_selection(scene_data.options.names or None)
    fallback = list(range(min(FALLBACK_CURVE_COUNT, len(run.names))))
    for candidates in (scene_data.selected_indices, labelled, fallback):
        if moving := [index for index in candidates if velocities[:, index].any()]:
            break
    curves = _make_magnitude_curves(
        scene_data, [(k, "", velocities[:, k]) for k in moving or fallback]
    )
    return "Speed on the turning axes" if scene_data.rotating_frame else "Speed", "speed", curves


class Graph:
    """A graph in `box`. If its curves cannot be computed, it shows `error_message`."""

    def __init__(self, scene_data: SceneData, box: Box) -> None:
        self._scene_data, self._theme, self.box = scene_data, scene_data.theme, box
        self.error_message = ""
        try:
            self._heading, self._quantity, self.curves = _compute_graph_data(scene_data)
        except NbsimError as error:  # a custom force may have no potential energy
            self.error_message, self.curves = str(error), []
        self.curves = [curve for curve in self.curves if len(curve.values)]
        self.y_limits = self._compute_y_limits()
        self._sample_width = LINE_SAMPLE_WIDTH * (len(self.curves) > 1)

    def _compute_y_limits(self) -> tuple[float, float]:
        """Include zero, and clip a spike that would flatten the rest of the curves."""
        times = self._scene_data.times
        uniform_rows = times.searchsorted(np.linspace(0, times[-1], 200))
        lower = upper = typical = 0.0
        for values in (curve.values[np.isfinite(curve.values)] for curve in self.curves):
            if len(values):
                lower, upper = min(lower, values.min()), max(upper, values.max())
                samples = values[uniform_rows[uniform_rows < len(values)]]
                typical = max(typical, np.quantile(np.abs(samples), 0.9))
        if typical:
            lower, upper = max(lower, -12 * typical), min(upper, 12 * typical)
        return (lower, upper) if upper > lower else (0.0, 1.0)

    def _lay_out_legend(self) -> list[tuple[Curve, str, float, int]]:
        """Return each curve with its label, indent and row."""
        max_width, indent, row, entries = self.box[1] - self.box[0] - 16, 0.0, 0, []
        for curve in self.curves:
            label = truncate_text(curve.name, FONT_SIZE, max_width - self._sample_width)
            if (
                indent
                and indent + self._sample_width + measure_text_width(label, FONT_SIZE) > max_width
            ):
                indent, row = 0, row + 1
            entries.append((curve, label, indent, row))
            indent += self._sample_width + measure_text_width(label, FONT_SIZE) + 14
        return [
            entry for entry in entries if entry[3] < (self.box[3] - self.box[2]) / 2 // ROW_HEIGHT
        ]

    def draw_static_content(self, painter: Painter) -> None:
        """Draw everything but the cursor."""
        theme, times, (left, right, bottom, top) = self._theme, self._scene_data.times, self.box
        if self.error_message:
            left -= 44  # there are no tick labels
            painter.fill_box((left, right, bottom, top), theme.background)
            lines = wrap_text(self.error_message, FONT_SIZE - 1, right - left - 12)
            for row, line in enumerate(lines[: int((top - bottom - 8) / ROW_HEIGHT)]):
                position = left + 6, top - 13 - row * ROW_HEIGHT
                painter.draw_text(line, position, FONT_SIZE - 1, theme.warning)
            return
        legend, (lower, upper) = self._lay_out_legend(), self.y_limits
        data_bottom = bottom + (8 if lower < 0 else 0)
        legend_height = ROW_HEIGHT * (legend[-1][3] + 1 if legend else 0)
        data_top = max(top - 12 - legend_height, data_bottom + 10)
        self._scale = np.array(
            [(right - left) / self._scene_data.duration, (data_top - data_bottom) / (upper - lower)]
        )
        self._origin = np.array([left, data_bottom - lower * self._scale[1]])
        painter.fill_box(self.box, theme.background)
        self._draw_axes(painter, data_top - data_bottom)
        with painter.clip_to_box((left, right, bottom, data_top + 4)):
            for _, color, dashes, values in self.curves:
                points = np.column_stack([times[: len(values)], values])
                painter.draw_line(
                    points, color, 1.8, dashes, origin=self._origin, scale=self._scale
                )
        for curve, label, indent, row in legend:
            x, y = left + 8 + indent, top - 13 - row * ROW_HEIGHT
            if self._sample_width:
                sample_line = [(x, y), (x + self._sample_width - 6, y)]
                painter.draw_line(sample_line, curve.color, 1.8, curve.dashes)
            painter.draw_text(label, (x + self._sample_width, y), FONT_SIZE, curve.color)
        x, y = (left + right) / 2, (bottom + top) / 2
        painter.draw_line(SQUARE, theme.border, 1, origin=(x, y), scale=(right - x, top - y))

    def _choose_y_unit(self) -> Unit:
        max_magnitude = max(map(abs, self.y_limits))
        unit = choose_unit(self._quantity, max_magnitude, self._scene_data.si)
        power = floor_to_power_of_ten(max_magnitude / unit.size)
        if 1e-2 <= power <= 1e3:
            return unit
        factor = rounded(power).removeprefix("1×")
        return Unit(unit.size * power, f"{factor} {unit.name}" if unit.name else f"× {factor}")

    def _draw_axes(self, painter: Painter, data_height: float) -> None:
        theme, duration = self._theme, self._scene_data.duration
        left, right, bottom, top = self.box
        unit, time_unit = self._choose_y_unit(), choose_unit("time", duration, self._scene_data.si)
        lower, upper = (limit / unit.size for limit in self.y_limits)
        for value, label in compute_ticks(lower, upper, data_height / 40):
            y = self._origin[1] + value * unit.size * self._scale[1]
            color = blend_colors(theme.background, theme.border, 0.6) if value else theme.muted
            painter.draw_line([(left, y), (right, y)], color, 0.8)
            painter.draw_text(label, (left - 6, y), FONT_SIZE, theme.muted, align=1)
        for value, label in compute_ticks(0, duration / time_unit.size, (right - left) / 60):
            x = left + value * time_unit.size * self._scale[0]
            painter.draw_line([(x, bottom), (x, bottom - 4)], theme.border, 1)
            x = min(x, right + 10 - measure_text_width(label, FONT_SIZE) / 2)
            painter.draw_text(label, (x, bottom - 13), FONT_SIZE, theme.muted, align=0.5)
        position = right, bottom - TICK_ROW_HEIGHT - FOOTER_ROW_HEIGHT / 2
        painter.draw_text(
            format_axis_label("time", time_unit.name), position, FONT_SIZE, theme.muted, align=1
        )
        heading, y = format_axis_label(self._heading, unit.name), top + HEADER_HEIGHT / 2
        draw_text_row(painter, heading, (left - 40, y), right - left + 48, theme.foreground)

    def draw_dynamic_content(self, painter: Painter, time: float) -> None:
        """Draw the cursor."""
        if self.error_message:
            return
        times, (lower, upper) = self._scene_data.times, self.y_limits
        x, top = self._origin[0] + time * self._scale[0], self._origin[1] + upper * self._scale[1]
        painter.draw_line([(x, self.box[2]), (x, top)], self._theme.muted, 1)
        is_in_gap = self._scene_data.gaps[times.searchsorted(time, side="right") - 1].any()
        for _, color, _, values in () if is_in_gap else self.curves:
            value = np.interp(time, times[: len(values)], values)
            if time <= times[len(values) - 1] and lower <= value <= upper:
                painter.fill_path(
                    CIRCLE, (x, self._origin[1] + value * self._scale[1]), (4, 4), color
                )


def share_y_limits(graphs: list[Graph]) -> None:
    """Give graphs side by side the same limits, so that they can be compared."""
    graphs = [graph for graph in graphs if graph.curves]
    limits = [limit for graph in graphs for limit in graph.y_limits]
    for graph in graphs:
        graph.y_limits = min(limits), max(limits)


class _Bar(Rectangle):
    """A rectangle without the chains of transforms that matplotlib builds for a rotated one."""

    def get_patch_transform(self) -> Transform:
        if self.angle:
            return super().get_patch_transform()
        left, bottom, right, top = self._convert_units()  # type: ignore[attr-defined]
        return Affine2D.from_values(right - left, 0, 0, top - bottom, left, bottom)

    def set_clip_path(self, path: Any, transform: Any = None) -> None:
        if self.axes and path is self.axes.patch:
            self.set_clip_box(self.axes.bbox)
        else:
            super().set_clip_path(path, transform)


class _GraphAxes(Axes):
    """Axes whose `bar`, and so `hist`, has the usual result in a fraction of the time."""

    _bar_corners: list[Any] | None = None  # a list only during a call of `bar`

    def bar(self, *args: Any, **kwargs: Any) -> Any:
        self._bar_corners = []
        try:
            return super().bar(*args, **kwargs)
        finally:
            self._bar_corners = None

    def add_container(self, container: Any) -> Any:
        """`bar` calls this after its last patch, and before it reads the limits."""
        self.update_datalim(np.reshape(self._bar_corners or [], (-1, 2)))
        return super().add_container(container)

    def add_patch(self, p: Any) -> Patch:
        if self._bar_corners is not None and not (p.is_transform_set() or p.get_angle()):
            p.__class__ = _Bar
        return super().add_patch(p)

    def _update_patch_limits(self, patch: Any) -> None:
        if self._bar_corners is None or not isinstance(patch, _Bar):
            super()._update_patch_limits(patch)  # type: ignore[misc]
        elif patch.get_width() or patch.get_height():
            self._bar_corners.append(patch._convert_units())  # type: ignore[attr-defined]


class _TickLabel(Text):
    """A text whose layout is cached. Matplotlib computes a tick label's three times a frame."""

    def _get_layout(self, renderer: Any) -> Any:
        font = hash(self.get_fontproperties()), self.get_usetex(), self.get_parse_math()
        alignment = self.get_horizontalalignment(), self.get_verticalalignment()
        rotation = self.get_rotation(), self.get_rotation_mode()
        key: Any = self.get_text(), font, alignment, rotation, self.figure.dpi, type(renderer)
        # Several lines have further properties, such as their spacing.
        layouts = [] if "\n" in self.get_text() else _get_cached_layouts(key)
        if not layouts:
            layouts.append(super()._get_layout(renderer))  # type: ignore[misc]
        return layouts[0]


@lru_cache(maxsize=1024)
def _get_cached_layouts(key: Hashable) -> list[Any]:
    """Return the list that holds the layout for `key`. It is empty at first."""
    return []


@cache
def _build_template(theme: Theme) -> tuple[bytes, Figure]:
    """Return a pickle of empty themed axes, which loads faster than they can be built.

    The figure is cached too: its copies index their transforms by the `id` of the originals.
    """
    figure = Figure(frameon=False)
    figure.set_layout_engine("none")
    ax = figure.add_subplot(axes_class=_GraphAxes)
    style_axes(ax, theme, theme, has_grid=False)
    if theme.is_monochrome:
        ax.set_prop_cycle(color=theme.palette[:4], linestyle=["-", "--", ":", "-."])
    else:
        ax.set_prop_cycle(color=[ensure_contrast(c, theme.is_dark, 3) for c in theme.palette])
    for axis in (ax.xaxis, ax.yaxis):
        for tick in axis.get_major_ticks(_TICK_COUNT):
            tick.label1.__class__ = _TickLabel
    return pickle.dumps(figure), figure


def _replace_color(artist: Any, name: str, old_color: Any, new_color: Any) -> None:
    *color, alpha = to_rgba(getattr(artist, f"get_{name}")())
    if alpha and tuple(color) == old_color:
        getattr(artist, f"set_{name}")((*new_color, alpha))


def _apply_theme(figure: Figure, theme: Theme) -> None:
    """Replace matplotlib's defaults: black text and lines, and white axes and legends.

    `rcParams` cannot hold the theme, since a cell may be plotting on another thread.
    """
    for artist in figure.findobj():
        if isinstance(artist, Line2D):
            _replace_color(artist, "markeredgecolor", _BLACK, theme.foreground)  # of a tick
        if isinstance(artist, Line2D) or (isinstance(artist, Text) and not artist.get_bbox_patch()):
            _replace_color(artist, "color", _BLACK, theme.foreground)
        if isinstance(artist, Annotation) and artist.arrow_patch:
            _replace_color(artist.arrow_patch, "edgecolor", _BLACK, theme.foreground)
        elif isinstance(artist, Spine):
            _replace_color(artist, "edgecolor", _BLACK, theme.border)
        elif isinstance(artist, Axes | Legend):
            patch = artist.patch if isinstance(artist, Axes) else artist.get_frame()
            _replace_color(patch, "facecolor", _WHITE, theme.background)


def _get_margin_key(ax: Axes) -> tuple[Any, ...]:
    """Return what decides the space that `ax` needs around it. Measuring that is slow."""
    labels = ax.yaxis.get_major_formatter().format_ticks(ax.get_yticks().tolist())
    line_counts = (len(text.splitlines()) for text in (ax.get_title(), ax.get_xlabel()))
    part_counts = len(ax.child_axes), bool(ax.get_legend())
    return max(map(len, labels), default=0), ax.get_ylabel(), *part_counts, *line_counts


class UserGraph:
    """Calls `function(ax, run, time)` for each frame, and draws its axes in about `box`.

    Each frame has a new figure, since `Axes.clear` keeps twin axes, spines and tick settings.
    """

    def __init__(self, function: GraphFunction, scene_data: SceneData, box: Box) -> None:
        self._function, self._scene_data, self.box = function, scene_data, box
        self._bounds = to_bounds(box + _BOX_PADDING * (-1, 1, -1, 1))
        self._sides = np.ptp(self._bounds, axis=0).repeat(2)  # of which margins are fractions
        self._margins = np.add(_BOX_PADDING, (_Y_LABEL_WIDTH, 0, 0, 0)) / self._sides
        self._margins = self._margins.clip(max=_MAX_MARGIN)
        self._margin_keys: set[Any] = set()

    def draw_dynamic_content(self, painter: Painter, time: float) -> None:
        scene_data = self._scene_data
        figure = pickle.loads(_build_template(scene_data.theme)[0])
        figure.set_dpi(DPI * painter.zoom)
        # An offset figure draws directly on the scene's renderer, so SVG and PDF stay vectors.
        figure.bbox_inches.set_points(self._bounds / DPI)
        FigureCanvasAgg(figure)
        try:
            with limit_call_time():
                self._function(figure.axes[0], scene_data.run, time)
            _apply_theme(figure, scene_data.theme)
            self._fit_margins(figure)
            painter.draw_artist(figure)
        except Exception as error:
            # A picture is drawn as it is displayed, after the hook that explains a cell's error.
            clock = format_clock(time, scene_data.duration, scene_data.si)
            raise NbsimError(f"The graph fails at {clock}.\n{explain_error(error)}") from error

    def _fit_margins(self, figure: Figure) -> None:
        """Make space for the labels. Margins only grow, so that the axes stay still in a film."""
        if (key := tuple(map(_get_margin_key, figure.axes))) not in self._margin_keys:
            self._margin_keys.add(key)
            figure.tight_layout(pad=0)  # it would misjudge a padding, since the figure is offset
            edges = figure.subplotpars
            margins = (edges.left, 1 - edges.right, edges.bottom, 1 - edges.top) + 5 / self._sides
            self._margins = np.clip(margins, self._margins, _MAX_MARGIN)
        left, right, bottom, top = self._margins
        figure.subplots_adjust(left, bottom, 1 - right, 1 - top)
