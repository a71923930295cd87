"""Rendering and encoding of every planned setting, as the data that `static/sliders.js` shows.

Each image stores only the pixels that differ from one shared background. That is about as small as
H.264, and a fifth of WebP's size. It needs no video decoder, whose seeking differs between
browsers, and it blurs nothing.

Images are grouped in chunks. A chunk is one zlib stream: a line of JSON, and then three arrays.
They hold the lengths of the runs of pixels to skip, the lengths of the runs to paint, and each
painted pixel's palette index. An array is stored as three byte planes, the least significant first.
"""

import base64
import itertools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from nbsim.errors import NbsimError
from nbsim.plotting.animation import DEFAULT_PLAYBACK_SECONDS
from nbsim.plotting.formatting import describe_figure
from nbsim.plotting.framing import choose_view
from nbsim.plotting.layout import choose_figure_size, render_figure
from nbsim.plotting.options import Box, Size
from nbsim.plotting.picture import Picture
from nbsim.plotting.rendering.blitting import Pixels
from nbsim.plotting.scene import Scene
from nbsim.runtime.progress import make_progress_bar
from nbsim.widgets.export.grid import PageSlider, Setting, plan_settings
from nbsim.widgets.frame_stream import EXACT_COLOR_FRACTION, Colors, Integers, compress_sections
from nbsim.widgets.panel import SliderScale, format_literal
from nbsim.widgets.player import (
    DEFAULT_SIZE,
    FIRST_RUN_TIMEOUT_SECONDS,
    TIMEOUT_SECONDS,
    WIDE_SIZE,
    run_with_timeout,
)

FILM_FRAME_COUNT = 201
MAX_MINUTES = 20
CHUNK_SIZE = 24  # images; larger chunks compress better, but take longer to seek in
QUANTIZATION_STEP = 17  # antialiased edges are rounded to a multiple of this, out of 255
_SAMPLE_COUNT = 7  # settings from which the background and the total time are estimated

Image = tuple[Colors | None, dict[str, str]]  # flat pixels (None if drawing failed), and texts
Delta = tuple[Integers, Colors]  # run lengths, alternately to skip and to paint; painted colours


class PageSource(NamedTuple):
    """What a widget provides for a page."""

    draw_picture: Callable[..., Picture | Figure]  # takes one value for each slider
    sliders: list[PageSlider]
    is_lab: bool = False  # a lab shows the initial state with the whole path ahead


def _get_default_size(picture: Picture) -> Size:
    return picture.choose_size(DEFAULT_SIZE, WIDE_SIZE)


class SettingRenderer:
    """Renders as `draw` does, except that arrows and equipotentials keep their scale in a view."""

    def __init__(
        self, source: PageSource, get_size: Callable[[Picture], Size] = _get_default_size
    ) -> None:
        self._source, self._get_size = source, get_size
        self.scene: Scene | None = None
        self.size: Size | None = None
        self.timeout_seconds = FIRST_RUN_TIMEOUT_SECONDS
        self._view: Box | None = None

    def render_setting(self, setting: Setting) -> Image:
        """Return the image for `setting`, with what was printed and any error message."""
        images: list[Image] = []
        stdout, error_message = run_with_timeout(
            lambda: images.append(self._draw_image(setting)), self.timeout_seconds
        )
        if error_message:
            self.scene = None  # it may be partly updated
            return None, {"stdout": stdout, "error": error_message}
        pixels, texts = images[0]
        return pixels, texts | {"stdout": stdout}

    def _draw_image(self, setting: Setting) -> Image:
        picture = self._source.draw_picture(*setting)
        if isinstance(picture, Figure):
            self.scene, self.size = None, self.size or choose_figure_size(picture)
            pixels = render_figure(picture, self.size, 1)
            return pixels.view("<u4").ravel(), {"description": describe_figure(picture)}
        self.size = self.size or self._get_size(picture)
        scene = picture.get_widget_scene(self.scene, None, self.size, 1)
        view = choose_view(scene.panel_data, False)
        if not scene.has_user_artists and (scene is not self.scene or view != self._view):
            scene.set_view(view)
        self.scene, self._view = scene, view
        if self._source.is_lab:
            return _make_image(scene, scene.render_frame(0, whole_path=True))
        frame_time = scene.duration if picture.time is None else picture.time
        return _make_image(scene, scene.render_frame(frame_time, is_still=True))


def _make_image(scene: Scene, pixels: Pixels, **texts: str) -> Image:
    """Pair `pixels` with their text, which the page repeats where the picture is too small."""
    texts |= {
        "verdict": "\n".join(scene.describe_outcomes()),
        "description": scene.describe_frame(),
    }
    return pixels.view("<u4").ravel(), texts


def _compute_delta(background: Colors, pixels: Colors) -> Delta:
    is_changed = pixels != background
    boundaries = np.flatnonzero(np.diff(is_changed, prepend=False, append=False))
    return np.diff(boundaries, prepend=0), pixels[is_changed]


def _encode_chunk(
    deltas: Sequence[Delta], texts: Sequence[Any] = (), lossless: bool = False
) -> str:
    """Return some images and the texts of each, in base64."""
    run_lengths, pixels = (np.concatenate(arrays) for arrays in zip(*deltas, strict=True))
    colors, color_indices, counts = np.unique(pixels, return_inverse=True, return_counts=True)
    channels = (colors.view(np.uint8) / QUANTIZATION_STEP).round() * QUANTIZATION_STEP
    is_exact = lossless | (counts >= EXACT_COLOR_FRACTION * len(pixels))
    quantized = np.where(is_exact, colors, channels.astype(np.uint8).view(colors.dtype))
    palette, mapping = np.unique(quantized, return_inverse=True)
    header = {
        "texts": texts,
        "palette": palette.tolist(),
        "runCounts": [len(lengths) // 2 for lengths, _ in deltas],
        "pixelCounts": [len(painted) for _, painted in deltas],
    }
    planes = [
        (array >> shift).astype(np.uint8).tobytes()
        for array in (run_lengths[::2], run_lengths[1::2], mapping[color_indices])
        for shift in (0, 8, 16)
    ]
    sections = [json.dumps(header, separators=(",", ":")).encode() + b"\n", *planes]
    return base64.b64encode(compress_sections(sections, level=7)).decode("ascii")


def _encode_chunks(images: Iterator[Image], background: Colors) -> Iterator[str]:
    entries = (
        (_compute_delta(background, background if pixels is None else pixels), texts)
        for pixels, texts in images
    )
    while chunk := list(itertools.islice(entries, CHUNK_SIZE)):
        yield _encode_chunk([delta for delta, _ in chunk], [texts for _, texts in chunk])


def _get_track_position(scale: SliderScale, value: float) -> float:
    """Return the position of `value` along its slider, from 0 to 1."""
    low, value, high = (np.array if scale.step else np.log)([scale.low, value, scale.high])
    return round(float((value - low) / (high - low)), 7)


def _estimate_background(
    renderer: SettingRenderer, initial_setting: Setting, settings: list[Setting]
) -> Colors:
    """Return the per-pixel median of a few images from across `settings`.

    This also sets the renderer's timeout, and raises if the page would fail or take too long.
    """
    images = [renderer.render_setting(initial_setting)]  # not timed, since it may compile
    indices = np.linspace(0, len(settings) - 1, _SAMPLE_COUNT + 1)[1:-1].astype(int)
    cpu_seconds, max_seconds = 0.0, MAX_MINUTES * 60 * len(indices) / len(settings)
    for index in indices:
        start_time = time.thread_time()
        images.append(renderer.render_setting(settings[index]))
        cpu_seconds += time.thread_time() - start_time
        if cpu_seconds > max_seconds:
            mean_seconds = cpu_seconds / (len(images) - 1)
            raise NbsimError(
                f"A setting takes about {mean_seconds:.2g} s, so {len(settings):,} of them would "
                f"pass the limit of {MAX_MINUTES} minutes. Shorten the run, or ask for fewer: "
                f"settings={max(3, int(MAX_MINUTES * 30 / mean_seconds))}."
            )
    renderer.timeout_seconds = max(TIMEOUT_SECONDS, cpu_seconds)
    if not (samples := [pixels for pixels, _ in images if pixels is not None]):
        raise NbsimError(f"The function fails, so there is no page.\n{images[0][1]['error']}")
    return np.sort(samples, axis=0)[len(samples) // 2]


def prerender_page(
    source: PageSource, max_count: float, get_size: Callable[[Picture], Size] = _get_default_size
) -> dict[str, Any]:
    """Return page data for at most `max_count` settings. The initial one has a film."""
    coarse_values, fine_values, settings = plan_settings(source.sliders, max_count)
    renderer = SettingRenderer(source, get_size)
    initial_setting = tuple(slider.initial_value for slider in source.sliders)
    background = _estimate_background(renderer, initial_setting, settings)
    renderer.scene = None  # so that the initial setting fixes the scale of the arrows
    initial_image = renderer.render_setting(initial_setting)
    scene, film = renderer.scene, None
    title = scene.panels[0].title if scene and len(scene.panels) == 1 else ""
    if scene and scene.duration:
        film_images = (
            _make_image(scene, scene.render_frame(frame_time), stdout=initial_image[1]["stdout"])
            for frame_time in np.linspace(0, scene.duration, FILM_FRAME_COUNT).tolist()
        )
        film = {
            "frameCount": FILM_FRAME_COUNT,
            "seconds": DEFAULT_PLAYBACK_SECONDS,
            "stillFrame": round((FILM_FRAME_COUNT - 1) * scene.panels[0].time / scene.duration),
            "chunks": list(_encode_chunks(film_images, background)),
        }

    def render_images() -> Iterator[Image]:
        with make_progress_bar(len(settings), "Drawing the settings") as progress_bar:
            for setting in settings:
                is_initial = setting == initial_setting
                yield initial_image if is_initial else renderer.render_setting(setting)
                progress_bar.update()

    indices = [{value: index for index, value in enumerate(values)} for values in fine_values]
    background_delta = _compute_delta(np.zeros_like(background), background)
    return {
        "title": title,
        "size": renderer.size,
        "sliders": [
            {
                "label": slider.label,
                "kind": "checkbox"
                if slider.is_checkbox
                else "dropdown"
                if slider.choices
                else "range",
                "values": [*slider.choices]
                or [format_literal(value, 12) for value in fine_values[k]],
                "positions": [_get_track_position(slider.scale, value) for value in fine_values[k]],
                "coarse": [indices[k][value] for value in coarse_values[k]],
                "start": indices[k][slider.initial_value],
            }
            for k, slider in enumerate(source.sliders)
        ],
        "settings": [[indices[k][value] for k, value in enumerate(row)] for row in settings],
        "background": _encode_chunk([background_delta], lossless=True),
        "chunkSize": CHUNK_SIZE,
        "chunks": list(_encode_chunks(render_images(), background)),
        "film": film,
    }
