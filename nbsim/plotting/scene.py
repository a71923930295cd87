"""The scene: the figure, view and panels behind pictures, films, sliders and the lab."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nbsim.analysis.reference_frames import CENTRE_OF_MASS
from nbsim.physics.vectors import Array
from nbsim.plotting import layout
from nbsim.plotting.formatting import get_axis_names, make_alt_text
from nbsim.plotting.framing import TimeRange, choose_view, compute_arrow_scale
from nbsim.plotting.layers import Panel
from nbsim.plotting.layers.graph import Graph, share_y_limits
from nbsim.plotting.options import Box, Options, Size, to_bounds, to_box
from nbsim.plotting.rendering.blitting import Blitter, Pixels
from nbsim.plotting.rendering.context import DrawContext, Playback
from nbsim.plotting.scene_data import SceneData
from nbsim.plotting.theme import choose_theme


class Handles(NamedTuple):
    """The draggable points, in pixels from the top left. NaN marks those that do not exist."""

    bodies: Array  # (N, 2)
    tips: Array  # (N, 2), of the velocity arrows
    radii: Array  # (N,), of the markers


def _get_panel_text(text: str | tuple[str, ...], panel_index: int) -> str:
    """Return a panel's item of a pair of titles or captions. A single one goes to panel 0."""
    return text[panel_index] if isinstance(text, tuple) else "" if panel_index else text


def _get_panel_titles(panel_data: list[SceneData]) -> list[str]:
    """Return the `title` option, or else the systems' titles, or their methods if those differ."""
    options, systems = panel_data[0].options, [scene_data.system for scene_data in panel_data]
    if options.title is not None and not layout.has_shared_title(options, len(systems)):
        return [_get_panel_text(options.title, index) for index in range(len(systems))]
    methods = [getattr(system.method, "__name__", str(system.method)) for system in systems]
    titles = [system.title for system in systems]
    return methods if len(set(titles)) < len(set(methods)) else titles


class Scene:
    """Renders one run, or two side by side, in its own figure or in the user's Axes `ax`."""

    def __init__(
        self,
        panel_data: list[SceneData],
        size: Size | None = None,
        pixel_ratio: float = 1,
        ax: Axes | None = None,
        fit_circular_orbits: bool = False,
        time_range: TimeRange | None = None,
    ) -> None:
        self.panel_data, self._user_axes, self._time_range = panel_data, ax, time_range
        self.size = size or layout.choose_picture_size(self.options, len(panel_data))
        self.pixel_ratio = pixel_ratio  # frame pixels per pixel of `size`
        # A lab also has a ring around `body`, and an arrowhead for every offscreen body.
        self.paint_lab_overlay: Callable[[DrawContext], None] | None = None
        self.has_user_artists = False  # whether the user may have added artists
        self._previous_run: SceneData | None = None
        self._figure_key: Any = None
        self.fit_view(fit_circular_orbits)

    @property
    def options(self) -> Options:
        return self.panel_data[0].options

    @property
    def duration(self) -> float:
        return max(scene_data.duration for scene_data in self.panel_data)

    @property
    def limits(self) -> Box:
        """The visible region, in view coordinates."""
        return (*self.panels[0].ax.get_xlim(), *self.panels[0].ax.get_ylim())

    def set_data(self, panel_data: list[SceneData], previous_run: SceneData | None = None) -> None:
        """Replace the runs and options. The paths of `previous_run` are drawn for comparison.

        The view is kept, unless `extent`, `follow`, `turn_with` or the unit system changes.
        """
        old_key, new_key = (
            (data.options.extent, data.options.follow, data.options.turn_with, data.si)
            for data in (self.panel_data[0], panel_data[0])
        )
        old_body = self.options.body
        self.panel_data, self._previous_run = panel_data, previous_run
        if old_key != new_key:
            self.fit_view()
            return
        if old_body != self.options.body:
            self._rescale_arrows()
        self._update_figure()

    def _rescale_arrows(self) -> None:
        """Adapt to a new `body`, with hysteresis: the user may be dragging its arrow."""
        for arrow_kind, scale in self._arrow_scales.items():
            new_scale = compute_arrow_scale(self.panel_data, arrow_kind, self.limits)
            if not scale / 2 <= new_scale <= scale * 1.3:
                self._arrow_scales[arrow_kind] = new_scale

    def resize(self, size: Size, pixel_ratio: float) -> None:
        if (size, pixel_ratio) != (self.size, self.pixel_ratio):
            self.size, self.pixel_ratio = size, pixel_ratio
            if self.limits != self._applied_limits:  # the user has called ax.set_xlim
                self._view = self.limits
            self._update_figure()

    def fit_view(self, fit_circular_orbits: bool = False) -> None:
        """Choose the view automatically. `fit_circular_orbits` leaves space for later runs."""
        self.set_view(choose_view(self.panel_data, fit_circular_orbits))

    def set_view(self, view: Box) -> None:
        """Show at least `view`, and recompute the arrow scales."""
        self._view = view
        self._arrow_scales: dict[str, float] = {}
        self._view_key: Any = None
        self._update_figure()

    def expand_view_to_body(self, index: int) -> None:
        """Expand the view if the body at `index` starts outside it."""
        (x, y), (left, right, bottom, top) = self.panel_data[0].paths[0, index], self.limits
        if not (left < x < right and bottom < y < top):
            padding = max(left - x, x - right, bottom - y, y - top) + 0.1 * (top - bottom)
            self.set_view((left - padding, right + padding, bottom - padding, top + padding))

    def zoom_view(self, factor: float) -> None:
        """Magnify about the heaviest body or, with `follow`, about `body` or the origin."""
        corners, scene_data = to_bounds(self._view), self.panel_data[0]
        positions = scene_data.get_snapshot(self.panels[0].time).positions
        selected = None if self.paint_lab_overlay else scene_data.body_index
        index = selected if self.options.follow else scene_data.styles.masses.argmax()
        centre = np.zeros(2) if index is None else positions[index]
        if not np.all((corners[0] < centre) & (centre < corners[1])):
            centre = corners.mean(axis=0)
        self._view = to_box(centre + (corners - centre) / factor)
        self._update_figure()

    def _update_figure(self) -> None:
        """Update the figure. The slow steps are skipped while their cache keys are unchanged."""
        options, panel_data = self.options, self.panel_data
        theme = panel_data[0].theme
        self._layout = layout.compute_layout(
            options, len(panel_data), self.size, self._view, panel_data[0].si
        )
        figure_key = len(panel_data), theme, options.grid, options.axes, self._is_frameless
        if self._figure_key != figure_key:
            self._figure_key, self._view_key = figure_key, None
            self._create_panels()
        view_key = self._layout, self._view, self.pixel_ratio, get_axis_names(options)
        if self._view_key != view_key:
            self._view_key = view_key
            self._apply_view()
        for arrow_kind in ("velocities", "forces"):
            if getattr(options, arrow_kind):
                self._get_arrow_scale(arrow_kind)  # fills the dict that the panels share
        titles = _get_panel_titles(panel_data)
        for index, panel in enumerate(self.panels):
            panel.set_data(
                panel_data[index], self._layout.graph_boxes[index] if options.graph else None
            )
            panel.arrow_scales = self._arrow_scales
            panel.has_side_graph = self._layout.has_side_graph
            panel.title = titles[index]
            panel.caption = _get_panel_text(options.caption or "", index)
        share_y_limits([panel.graph for panel in self.panels if isinstance(panel.graph, Graph)])
        has_shared_title = layout.has_shared_title(options, len(panel_data))
        self.panels[0].shared_title = str(options.title) if has_shared_title else ""
        self.panels[0].previous_run = self._project_previous_run()
        if not self._user_axes:
            self._blitter.invalidate_background()

    @property
    def _is_frameless(self) -> bool:
        """Whether the figure contains only one panel with hidden axes, which needs no spines."""
        options = self.options
        return not (options.axes or options.graph or self._user_axes or self.panel_data[1:])

    def _create_panels(self) -> None:
        theme = margin_theme = self.panel_data[0].theme
        if self._user_axes:
            axes_list = [self._user_axes]
            margin_theme = choose_theme(self._user_axes.figure.get_facecolor())
        else:
            if self._is_frameless:
                margin_theme = theme._replace(figure_background=theme.background)
            self.figure = layout.create_figure(len(self.panel_data), margin_theme)
            axes_list = self.figure.axes
        for ax in axes_list:
            layout.style_axes(ax, theme, margin_theme, self.options.grid)
            if not self.options.axes:
                ax.xaxis.set_visible(False)
                ax.yaxis.set_visible(False)
                ax.spines[:].set_visible(not self._is_frameless)
        self.panels: list[Panel] = [
            Panel(ax, scene_data, margin_theme)
            for ax, scene_data in zip(axes_list, self.panel_data, strict=True)
        ]

    def _apply_view(self) -> None:
        if not self._user_axes:
            layout.apply_layout(self.figure, self._layout, self.pixel_ratio)
            self._blitter: Blitter = Blitter(self.figure, self.panels)
        axis_names = get_axis_names(self.options)
        for panel in self.panels:
            layout.set_axes_view(panel.ax, self._view, self.panel_data[0].si, axis_names)
        self._applied_limits: Box = self.limits

    def _project_previous_run(self) -> SceneData | None:
        """Return the previous run from the current viewpoint, if it has the bodies for that."""
        (follow, turn_with, tilt), previous_run = self.options.viewpoint, self._previous_run
        if previous_run is None or self.options.trails is False:
            return None
        if not {follow, turn_with} <= {None, CENTRE_OF_MASS, *previous_run.names}:
            return None
        if previous_run.options.viewpoint == self.options.viewpoint:
            return previous_run
        options = Options(follow=follow, turn_with=turn_with, tilt=tilt)
        return SceneData(previous_run.source, options, self.panel_data[0].theme)

    def _get_arrow_scale(self, arrow_kind: str) -> float:
        if not self._arrow_scales.get(arrow_kind):
            self._arrow_scales[arrow_kind] = compute_arrow_scale(
                self.panel_data, arrow_kind, self.limits, self._time_range
            )
        return self._arrow_scales[arrow_kind]

    def set_time(self, time: float, whole_path: bool = False, is_still: bool = False) -> None:
        """Set what the next draw of the figure shows. `whole_path` includes the future paths."""
        for panel in self.panels:
            panel.time, panel.has_whole_paths, panel.is_still = time, whole_path, is_still
        self.panels[0].paint_lab_overlay = self.paint_lab_overlay

    def render_frame(self, time: float, whole_path: bool = False, is_still: bool = False) -> Pixels:
        """Return the RGBA image at `time`. The arguments are those of `set_time`."""
        self.set_time(time, whole_path, is_still)
        return self._blitter.render_frame()

    @contextmanager
    def attach_playbacks(self, playbacks: list[Playback]) -> Iterator[None]:
        """Attach one playback to each panel, so that frames in this block form a sequence."""
        for panel, playback in zip(self.panels, playbacks, strict=True):
            panel.playback = playback
        self._blitter.invalidate_background()
        try:
            yield
        finally:
            for panel in self.panels:
                panel.playback = None
            self._blitter.invalidate_background()

    def move_camera(self, view: Box) -> None:
        """Show `view`, and keep the arrow scales. It needs the same aspect, and `axes=False`."""
        for panel in self.panels:
            panel.ax.viewLim.set_points(to_bounds(view))
        self._blitter.invalidate_background()

    def to_pixels(self, points: ArrayLike) -> Array:
        """Convert view coordinates to pixels from the top left of the picture."""
        pixels = self.panels[0].ax.transData.transform(np.asarray(points, float)[..., :2])
        return (0, self.size[1]) + pixels * (1, -1) / self.pixel_ratio

    def to_data(self, pixels: ArrayLike) -> Array:
        """Invert `to_pixels`. With `follow`, the result is relative to the followed body."""
        display = (np.asarray(pixels, float) - (0, self.size[1])) * (1, -1) * self.pixel_ratio
        return self.panels[0].ax.transData.inverted().transform(display)

    def get_handles(self, time: float) -> Handles:
        snapshot, styles = self.panel_data[0].get_snapshot(time), self.panel_data[0].styles
        ax, zoom = self.panels[0].ax, self._layout.zoom
        bodies = np.where(snapshot.present[:, None], self.to_pixels(snapshot.positions), np.nan)
        tips = bodies + snapshot.velocities * (1, -1) * self._get_arrow_scale("velocities") * zoom
        tips[[body.fixed for body in styles.bodies]] = np.nan
        scale = ax.bbox.width / np.ptp(ax.get_xlim()) / self.pixel_ratio / zoom
        radii = styles.compute_marker_radii(snapshot.masses, snapshot.radii * scale)
        return Handles(bodies, tips, radii * zoom)

    def to_velocity(self, pixels: Array) -> Array:
        """Return the change of velocity, in view coordinates, that moves a tip by `pixels`."""
        return pixels * (1, -1) / (self._get_arrow_scale("velocities") * self._layout.zoom or 1)

    def describe_outcomes(self) -> list[str]:
        """Return the verdicts, captions and warnings for the time that was last set."""
        lines = []
        for panel in self.panels:
            verdict, warning = panel.scene_data.get_notices(panel.reveal_time)
            prefix = f"{panel.title}: " if panel.title and len(self.panels) > 1 else ""
            lines += [prefix + message for message in (verdict, panel.caption, warning) if message]
        return lines

    def describe_frame(self) -> str:
        """Return the alt text for the time that was last set."""
        return " ".join(
            make_alt_text(panel.scene_data, panel.time, panel.reveal_time) for panel in self.panels
        )
