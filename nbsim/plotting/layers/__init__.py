"""The layers of a picture, and the `Panel` that draws them in order on one matplotlib Axes."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.transforms import Bbox

from nbsim.plotting.formatting import describe_viewpoint
from nbsim.plotting.layers import annotations, bodies, labels, overlays, trails
from nbsim.plotting.layers.graph import Graph, UserGraph
from nbsim.plotting.layout import (
    COLOR_BAR_MARGIN,
    FOOTER_ROW_HEIGHT,
    HEADER_HEIGHT,
    TICK_ROW_HEIGHT,
)
from nbsim.plotting.options import Box
from nbsim.plotting.rendering import DPI, Painter, measure_text_width
from nbsim.plotting.rendering.context import DrawContext, Playback
from nbsim.plotting.scene_data import SceneData
from nbsim.plotting.theme import Theme
from nbsim.units import describe

if TYPE_CHECKING:
    from nbsim.plotting.layers.fields import FieldMap


class _PanelArtist(Artist):
    """The matplotlib artist through which `panel` draws some of its layers."""

    def __init__(
        self, panel: "Panel", draw_layers: Callable[[DrawContext], None], zorder: float
    ) -> None:
        super().__init__()
        self._panel, self._draw_layers = panel, draw_layers
        self.set(zorder=zorder, clip_on=False)

    def draw(self, renderer: RendererBase) -> None:
        if self.get_visible():
            self._draw_layers(self._panel.make_context(Painter(renderer)))

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        """Include the header, footer and colour bar, so that layout engines leave space."""
        ax, row_count = self._panel.ax, 1 + (self._panel.scene_data.options.caption is not None)
        bar_width = COLOR_BAR_MARGIN * bool(self._panel.scene_data.color_scale)
        padding = np.array(
            [(0, -TICK_ROW_HEIGHT - row_count * FOOTER_ROW_HEIGHT), (bar_width, HEADER_HEIGHT)]
        )
        return Bbox(ax.bbox.get_points() + padding * ax.figure.dpi / DPI)


class Panel:
    """One run on one Axes. The scene sets its attributes.

    From the bottom up it draws the previous run, the static layers, the completed trail chunks
    and the dynamic layers. The blitter caches all but the last.
    """

    def __init__(self, ax: Axes, scene_data: SceneData, margin_theme: Theme) -> None:
        self.ax, self.scene_data = ax, scene_data
        self._text_color = margin_theme.foreground  # for text outside the axes
        self.title = self.shared_title = self.caption = ""
        self.time, self.has_whole_paths, self.is_still = 0.0, False, False
        self.previous_run: SceneData | None = None
        self.graph: Graph | UserGraph | None = None
        self.playback: Playback | None = None
        self.has_side_graph = False
        self.paint_lab_overlay: Callable[[DrawContext], None] | None = None
        self.field_map: FieldMap | None = None
        self.arrow_scales: dict[str, float] = {}
        self.swept_areas: overlays.SweptAreas | None = None
        # Lines that the user adds with ax.plot have zorder 2, between these.
        self.artists = [
            ax.add_artist(_PanelArtist(self, self._draw_background, 1.5)),
            ax.add_artist(_PanelArtist(self, self.draw_dynamic_layers, 2.9)),
        ]

    def set_data(self, scene_data: SceneData, graph_box: Box | None) -> None:
        """Replace the run. Any field map stays, so that its contours keep their levels."""
        self.scene_data, self.swept_areas = scene_data, overlays.make_swept_areas(scene_data)
        if graph_box and callable(function := scene_data.options.graph):
            self.graph = UserGraph(function, scene_data, graph_box)
        else:
            self.graph = Graph(scene_data, graph_box) if graph_box else None
        if scene_data.options.has_field_map:
            from nbsim.plotting.layers.fields import FieldMap  # imports numba

            self.field_map = self.field_map or FieldMap()
        else:
            self.field_map = None

    @property
    def reveal_time(self) -> float:
        """The time up to which text reports events. In motion, text must not precede the image."""
        is_revealed = self.playback and self.playback.is_outcome_revealed
        return math.inf if self.has_whole_paths or self.is_still or is_revealed else self.time

    @property
    def _is_verdict_in_footer(self) -> bool:
        """Otherwise it is a notice inside the axes."""
        return self.scene_data.options.axes and not (self.playback and self.playback.is_film)

    def make_context(self, painter: Painter) -> DrawContext:
        matrix = self.ax.transData.get_affine().get_matrix() / painter.zoom
        (left, bottom), (right, top) = (self.ax.bbox.get_points() / painter.zoom).tolist()
        return DrawContext(
            painter,
            self.scene_data,
            self.scene_data.theme,
            box=(left, right, bottom, top),
            origin=matrix[:2, 2],
            scale=matrix.diagonal()[:2],
            time=self.time,
            has_whole_paths=self.has_whole_paths,
            selected_index=self.scene_data.body_index if self.paint_lab_overlay else None,
            playback=self.playback,
        )

    def _get_text_right_edge(self, context: DrawContext) -> float:
        return self.graph.box[1] if self.graph and self.has_side_graph else context.box[1]

    def _draw_footer(self, context: DrawContext, text: str, row: int) -> None:
        """Draw a verdict or caption. Row 0 is shared with the label of the x axis."""
        left, right, bottom, _ = context.box
        label_left = right - measure_text_width(self.ax.get_xlabel(), 14) - 14
        max_width = (self._get_text_right_edge(context) if row else label_left) - left
        position = left, bottom - TICK_ROW_HEIGHT - (row + 0.5) * FOOTER_ROW_HEIGHT
        annotations.draw_text_row(context.painter, text, position, max_width, self._text_color)

    def _draw_background(self, context: DrawContext) -> None:
        if self.previous_run:
            trails.draw_previous_paths(context, self.previous_run)
        self.draw_static_layers(context)
        trails.draw_chunks(context, range(trails.count_completed_chunks(context)))

    def draw_static_layers(self, context: DrawContext) -> None:
        options, right = context.options, self._get_text_right_edge(context)
        annotations.draw_title(context, self.title, right, self._text_color)
        if self.shared_title:
            figure_width = self.ax.figure.bbox.width / context.painter.zoom
            annotations.draw_shared_title(context, self.shared_title, figure_width)
        if self.caption:
            has_verdict = bool(
                self.scene_data.run and options.verdict and self._is_verdict_in_footer
            )
            self._draw_footer(context, self.caption, self.has_side_graph + has_verdict)
        if self.scene_data.color_scale:
            annotations.draw_color_bar(context, self.scene_data.color_scale, self._text_color)
        if isinstance(self.graph, Graph):
            self.graph.draw_static_content(context.painter)
        with context.painter.clip_to_box(context.box):
            if options.grid and not options.axes:
                annotations.draw_grid(context)
            overlays.draw_circles(context)
            trails.draw_whole_paths(context)

    def draw_dynamic_layers(self, context: DrawContext) -> None:
        options, right = context.options, self._get_text_right_edge(context)
        annotations.draw_clock(context, right, self._text_color)
        verdict, warning = self.scene_data.get_notices(self.reveal_time)
        if self._is_verdict_in_footer:
            self._draw_footer(context, verdict, int(self.has_side_graph))
        if self.graph:
            self.graph.draw_dynamic_content(context.painter, context.snapshot.time)
        with context.painter.clip_to_box(context.box):
            if field_map := self.field_map:
                field_map.update_geometry(context)
                field_map.draw_lines(context)
            if self.swept_areas:
                self.swept_areas.draw_sectors(context)
            trails.draw_dynamic_trails(context)
            overlays.draw_walls(context)
            overlays.draw_distance_lines(context)
            has_foci = overlays.draw_foci(context)
            pending_labels = labels.list_body_labels(context)
            if not self.is_still:
                labels.draw_stationary_labels(context, pending_labels)
            bodies.draw_bodies(context, self._draw_lines_over_sphere)
            if not options.axes:
                annotations.draw_scale_bar(context)
            legend = self._draw_legend(context, has_foci)
            annotations.draw_notices(
                context, "" if self._is_verdict_in_footer else verdict, warning
            )
            if field_map:
                field_map.add_legend_entries(context, legend)
                field_map.draw_lagrange_points(context, legend)
            overlays.draw_burns(context, legend)
            if options.forces:
                overlays.draw_force_arrows(context, self.arrow_scales["forces"], legend)
            if options.velocities:
                overlays.draw_velocity_arrows(context, self.arrow_scales["velocities"], legend)
            if options.centre_of_mass:
                overlays.draw_centre_of_mass(context)
            if self.paint_lab_overlay:
                self.paint_lab_overlay(context)
            labels.draw_remaining_labels(
                context, pending_labels, indicate_unlabelled=bool(self.paint_lab_overlay)
            )
            if field_map:
                field_map.draw_contour_labels(context)

    def _draw_lines_over_sphere(self, context: DrawContext, sphere: bodies.Sphere) -> None:
        """Lines are drawn before bodies, so redraw the parts that are in front of `sphere`."""
        if self.field_map:
            self.field_map.draw_lines(context, sphere)
        overlays.draw_circles(context, sphere)
        trails.draw_whole_paths(context, sphere)
        trails.draw_dynamic_trails(context, sphere)
        overlays.draw_distance_lines(context, sphere)

    def _draw_legend(self, context: DrawContext, has_foci: bool) -> annotations.Legend:
        legend, options = annotations.Legend(context), context.options
        for phrase in describe_viewpoint(self.scene_data):
            legend.add_text(phrase)
        if options.trails is not False and self.scene_data.is_undersampled:
            legend.add_text("dots: too many orbits to trace")
        if options.true_scale:
            legend.add_text("bodies at true scale")
        if self.swept_areas:
            interval = describe("time", self.swept_areas.boundary_times[1], self.scene_data.si)
            legend.add_text(f"each slice takes {interval}")
        elif options.swept_areas:
            legend.add_text("no orbit, so no slices")
        if has_foci:
            overlays.draw_cross(context, legend.add_symbol_row("empty focus"), context.theme.muted)
        elif options.foci:
            legend.add_text("no ellipse, so no empty focus")
        if options.centre_of_mass:
            color = context.theme.foreground
            overlays.draw_cross(context, legend.add_symbol_row("centre of mass", color), color)
        return legend
