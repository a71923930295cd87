"""Blitting: each frame restores a cached background, and draws only what has changed."""

import operator
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from nbsim.plotting.layers import Panel
from nbsim.plotting.layers.trails import count_completed_chunks, draw_chunks, draw_previous_paths
from nbsim.plotting.rendering import Painter
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.scene_data import SceneData

Pixels = NDArray[np.uint8]  # (height, width, 4), RGBA


class Blitter:
    """Caches three images: the empty axes, those with the previous run, and all static content."""

    def __init__(self, figure: Figure, panels: list[Panel]) -> None:
        self._figure, self._panels = figure, panels
        self._canvas = FigureCanvasAgg(figure)
        self._previous_run_cache: tuple[SceneData | None, Any] = None, None
        self.invalidate_background()

    def invalidate_background(self) -> None:
        self._has_whole_paths: bool | None = None  # None matches no frame
        self._chunk_counts: list[int] = []  # for each panel, the trail chunks in the background

    def render_frame(self) -> Pixels:
        _ = self._axes_image  # drawing it fixes the positions of the axes
        painter = Painter(self._canvas.get_renderer())
        contexts = [panel.make_context(painter) for panel in self._panels]
        self._restore_background(contexts)
        for panel, context in zip(self._panels, contexts, strict=True):
            panel.draw_dynamic_layers(context)
        return np.array(self._canvas.buffer_rgba())

    @cached_property
    def _axes_image(self) -> Any:
        with ExitStack() as stack:
            for artist in (artist for panel in self._panels for artist in panel.artists):
                artist.set_visible(False)
                stack.callback(artist.set_visible, True)
            self._canvas.draw()
        return self._canvas.copy_from_bbox(self._figure.bbox)

    def _restore_previous_run(self, context: DrawContext) -> None:
        panel, (cached_run, image) = self._panels[0], self._previous_run_cache
        is_cached = panel.previous_run and panel.previous_run is cached_run
        self._canvas.restore_region(image if is_cached else self._axes_image)
        if panel.previous_run and not is_cached:
            draw_previous_paths(context, panel.previous_run)
            self._previous_run_cache = (
                panel.previous_run,
                self._canvas.copy_from_bbox(self._figure.bbox),
            )

    def _restore_background(self, contexts: list[DrawContext]) -> None:
        """Restore the static content, and add the trail chunks completed since it was cached."""
        chunk_counts = [count_completed_chunks(context) for context in contexts]
        cached_counts, has_whole_paths = self._chunk_counts, contexts[0].has_whole_paths
        if has_whole_paths == self._has_whole_paths and all(
            map(operator.le, cached_counts, chunk_counts)
        ):
            self._canvas.restore_region(self._background_image)
            if cached_counts == chunk_counts:
                return
        else:
            cached_counts = [0] * len(contexts)
            self._restore_previous_run(contexts[0])
            for panel, context in zip(self._panels, contexts, strict=True):
                panel.draw_static_layers(context)
            if contexts[0].is_camera_moving:  # the next frame could not reuse this background
                return
        for context, start, end in zip(contexts, cached_counts, chunk_counts, strict=True):
            draw_chunks(context, range(start, end))
        self._background_image: Any = self._canvas.copy_from_bbox(self._figure.bbox)
        self._has_whole_paths, self._chunk_counts = has_whole_paths, chunk_counts
