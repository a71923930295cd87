"""Lines, shapes and text, drawn directly on a matplotlib renderer (Agg, SVG or PDF).

Positions and widths are in layout pixels from the bottom left. A layout pixel is one pixel at
the default picture size. Text is drawn from cached glyph outlines, which is several times faster
than matplotlib's `Text` and never treats `$` as mathtext. For Agg their pixels are cached too.
"""

import itertools
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path as FilePath
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager, get_data_path
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.ft2font import FT2Font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from nbsim.physics.vectors import Array
from nbsim.plotting.options import Box
from nbsim.plotting.theme import Color

DPI = 100  # at which one layout pixel is one device pixel
POINTS_PER_PIXEL = 72 / DPI
CIRCLE = Path.unit_circle()
SQUARE = Path([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)], closed=True)
ARROWHEAD = Path([(0, 0), (-1, 0.48), (-0.8, 0), (-1, -0.48), (0, 0)], closed=True)

_FONT_DIRECTORY = FilePath(get_data_path(), "fonts", "ttf")
REGULAR_FONT = str(_FONT_DIRECTORY / "DejaVuSans.ttf")
BOLD_FONT = str(_FONT_DIRECTORY / "DejaVuSans-Bold.ttf")
CAP_HEIGHT = 0.73  # relative to the font size
SUBPIXEL_COUNT = 4  # horizontal positions within a pixel, at which a token is rasterised
MIN_FONT_SCALE = 0.75  # the limit on shrinking text to fit
MAX_TEXT_LENGTH = 300  # characters; more could never fit in a picture
_reported_characters: set[str] = set()  # missing glyphs that have had a warning
# Chinese, Japanese and their full-width forms, in which a line may break after any character.
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_UNBREAKABLE_PATTERN = re.compile(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)[、。，：；！？）」』]* ?")

Point = Sequence[float] | Array
Dashes = Sequence[float]  # alternating on and off lengths; empty for a solid line


class Painter:
    def __init__(self, renderer: RendererBase) -> None:
        self._renderer = renderer
        self.zoom = float(np.asarray(renderer.points_to_pixels(POINTS_PER_PIXEL)))
        self._gc = renderer.new_gc()
        self._gc.set_snap(False)
        self._gc.set_joinstyle("round")
        self._gc.set_capstyle("round")
        self._transform = Affine2D()  # reused, since creating one for each path is slow

    @contextmanager
    def clip_to_box(self, box: Box) -> Iterator[None]:
        """Clip everything that this block draws to `box`."""
        left, right, bottom, top = (edge * self.zoom for edge in box)
        self._gc.set_clip_rectangle(Bbox([[left, bottom], [right, top]]))
        yield
        self._gc.set_clip_rectangle(None)

    def _set_transform(self, origin: Point, scale: Point, angle: float = 0) -> Affine2D:
        cos, sin = self.zoom * math.cos(angle), self.zoom * math.sin(angle)
        x_row = scale[0] * cos, -scale[1] * sin, origin[0] * self.zoom
        y_row = scale[0] * sin, scale[1] * cos, origin[1] * self.zoom
        self._transform.set_matrix(np.array([x_row, y_row, (0, 0, 1)]))
        return self._transform

    def _set_stroke(
        self, color: Color, width: float, dashes: Dashes = (), dash_offset: float = 0
    ) -> None:
        self._gc.set_foreground((*color, 1.0), isRGBA=True)
        self._gc.set_linewidth(width * POINTS_PER_PIXEL)
        offset = dash_offset % sum(dashes) * POINTS_PER_PIXEL if dashes else 0
        self._gc.set_dashes(offset, [dash * POINTS_PER_PIXEL for dash in dashes] or None)

    def draw_line(
        self,
        points: Any,
        color: Color,
        width: float,
        dashes: Dashes = (),
        *,
        origin: Point = (0, 0),
        scale: Point = (1, 1),
        dash_offset: float = 0,
    ) -> None:
        """Draw a polyline through `origin + scale * points`. A row of NaN breaks it."""
        path = points if isinstance(points, Path) else Path(points)
        self._set_stroke(color, width, dashes, dash_offset)
        self._renderer.draw_path(self._gc, path, self._set_transform(origin, scale))

    def draw_artist(self, artist: Artist) -> None:
        artist.draw(self._renderer)

    def erase_line(self, path: Path, background: Color, width: float) -> None:
        """Overdraw `path` with butt caps, which leave the adjoining segments intact."""
        self._gc.set_capstyle("butt")
        self.draw_line(path, background, width)
        self._gc.set_capstyle("round")

    def fill_path(
        self,
        path: Path,
        origin: Point,
        scale: Point,
        color: Color,
        alpha: float = 1,
        angle: float = 0,
        edge: Color | None = None,
        hatched: bool = False,
    ) -> None:
        """Fill `path`, scaled, rotated by `angle` and moved to `origin`. `edge` outlines it."""
        self._set_stroke(edge or color, 1.2 if edge else 0)
        transform = self._set_transform(origin, scale, angle)
        if hatched:  # a pale tint may not survive a photocopier
            self._gc.set_hatch("...")
            self._gc.set_hatch_color((*color, 1.0))
            self._gc.set_hatch_linewidth(0)
            self._renderer.draw_path(self._gc, path, transform, None)
            self._gc.set_hatch(None)
        else:
            self._renderer.draw_path(self._gc, path, transform, (*color, alpha))

    def fill_box(self, box: Box, color: Color, alpha: float = 1) -> None:
        left, right, bottom, top = box
        centre = (left + right) / 2, (bottom + top) / 2
        self.fill_path(SQUARE, centre, (right - centre[0], top - centre[1]), color, alpha)

    def draw_markers(
        self, shape: Path, positions: Array, radius: float, color: Color, alpha: float
    ) -> None:
        """Draw `shape` at many `positions`. This is fast, but snaps them to whole pixels."""
        self._set_stroke(color, 0)
        half_pixel = 0.5 / self.zoom  # Agg rounds, then shifts by half a pixel
        self._renderer.draw_markers(
            self._gc,
            shape,
            Affine2D().scale(radius * self.zoom),
            Path(positions),
            self._set_transform((-half_pixel, half_pixel), (1, 1)),
            (*color, alpha),
        )

    def draw_arrow(
        self,
        tail: Point,
        tip: Point,
        color: Color,
        width: float,
        dashes: Dashes = (),
        head_color: Color | None = None,
    ) -> None:
        """`head_color` fills an outlined arrowhead, in place of a solid one."""
        dx, dy = tip[0] - tail[0], tip[1] - tail[1]
        length = math.hypot(dx, dy)
        if length == 0:
            return
        head_size = min(5 + 2.4 * width, max(length, 5))
        if length > head_size:
            shaft_fraction = 1 - 0.7 * head_size / length
            shaft_end = tail[0] + shaft_fraction * dx, tail[1] + shaft_fraction * dy
            self.draw_line([tail, shaft_end], color, width, dashes)
        scale, edge = (head_size + 2 * bool(head_color),) * 2, head_color and color
        self.fill_path(
            ARROWHEAD, tip, scale, head_color or color, angle=math.atan2(dy, dx), edge=edge
        )

    def draw_text(
        self,
        text: str,
        position: Point,
        font_size: float,
        color: Color,
        align: float = 0,
        bold: bool = False,
    ) -> None:
        """Draw `text` centred vertically on `position`. `align` is 0 for left and 1 for right."""
        x = position[0] - align * measure_text_width(text, font_size, bold)
        y = position[1] - CAP_HEIGHT * font_size / 2
        x, y, size = round(x * self.zoom), round(y * self.zoom), font_size * self.zoom  # no blur
        if isinstance(self._renderer, RendererAgg):
            for path, width in _list_text_outlines(text, bold):
                column, phase = divmod(round(x * SUBPIXEL_COUNT), SUBPIXEL_COUNT)
                image, left, bottom = _rasterise_outline(path, size, tuple(color), phase)
                self._renderer.draw_image(self._gc, column + left, y + bottom, image)
                x += width * size
        elif len(path := build_outline(text, bold).path):
            self.fill_path(path, (x / self.zoom, y / self.zoom), (font_size, font_size), color)

    def draw_fitted_text(
        self,
        text: str,
        position: Point,
        max_width: float,
        font_size: float,
        color: Color,
        bold: bool = False,
    ) -> None:
        """Draw one line of `text`, shrunk and then truncated as needed to fit `max_width`."""
        font_scale = max_width / (measure_text_width(text, font_size, bold) + 1)
        font_size *= min(max(font_scale, MIN_FONT_SCALE), 1)
        text = truncate_text(text, font_size, max_width, bold)
        self.draw_text(text, position, font_size, color, bold=bold)


class TextOutline(NamedTuple):
    """Text of font size 1, starting at the origin."""

    path: Path
    width: float


@cache
def _list_system_fonts() -> list[str]:
    """Search the system, since matplotlib's list misses fonts installed after its first run."""

    def rank_font(font_path: str) -> tuple[bool, bool, int, str]:
        name = FilePath(font_path).stem.lower()
        return "sans" not in name, "regular" not in name, len(name), font_path

    return sorted(font_manager.findSystemFonts(), key=rank_font)


@cache
def _read_code_points(font_path: str) -> frozenset[int]:
    try:
        font = FT2Font(font_path)
    except (OSError, RuntimeError):  # unreadable, or bitmap-only as emoji fonts are
        return frozenset()
    is_usable = font.scalable and "lastresort" not in font.family_name.lower().replace(" ", "")
    return frozenset(font.get_charmap() if is_usable else ())


@cache
def find_font(character: str, preferred_font: str) -> str | None:
    """Return the path of a font that has a glyph for `character`, if one is installed."""

    def search_fonts(font_paths: list[str]) -> str | None:
        return next(
            (path for path in font_paths if ord(character) in _read_code_points(path)), None
        )

    return search_fonts([preferred_font, REGULAR_FONT]) or search_fonts(_list_system_fonts())


@lru_cache(maxsize=4096)
def _build_single_font_outline(text: str, font_path: str) -> TextOutline:
    font = font_manager.FontProperties(fname=font_path, size=1)
    vertices, codes = text_to_path.get_text_path(font, text, ismath=False)
    path = Path(np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE, np.array(codes, np.uint8))
    # Matplotlib measures the glyphs' bounding box. Enclosing bars add the side bearings.
    enclosed_width, bars_width = (
        text_to_path.get_text_width_height_descent(f"|{content}|", font, ismath=False)[0]
        for content in (text, "")
    )
    return TextOutline(path, enclosed_width - bars_width)


@lru_cache(maxsize=4096)
def _build_token_outlines(token: str, preferred_font: str) -> list[TextOutline]:
    """Return an outline for each run of characters that use the same font."""
    missing = "".join(char for char in token if find_font(char, preferred_font) is None)
    if not _reported_characters.issuperset(missing):
        _reported_characters.update(missing)
        warnings.warn_explicit(
            f"No font on this computer can draw {missing!r}, so pictures show □ in its place. "
            "Install one that can, such as Noto Sans, and restart the kernel.",
            UserWarning,
            filename="nbsim",
            lineno=0,
        )
    token = "".join("□" if char in missing else char for char in token)
    font_runs = itertools.groupby(token, lambda char: find_font(char, preferred_font))
    return [_build_single_font_outline("".join(run), font_path) for font_path, run in font_runs]


@lru_cache(maxsize=2048)
def _rasterise_outline(path: Path, size: float, color: Color, phase: int) -> tuple[Any, int, int]:
    """Return an RGBA image, bottom row first, and its offset in pixels from the path's origin."""
    vertices = np.vstack([(0, 0), path.vertices]) * size
    left, bottom = map(math.floor, vertices.min(axis=0))
    width, height = map(math.ceil, np.ptp(vertices, axis=0) + 2)
    renderer = RendererAgg(width, height, DPI)
    origin = phase / SUBPIXEL_COUNT - left, -bottom
    Painter(renderer).fill_path(path, origin, (size, size), color)
    return np.asarray(renderer.buffer_rgba())[::-1].copy(), left, bottom


@lru_cache(maxsize=1024)
def _list_text_outlines(text: str, bold: bool) -> list[TextOutline]:
    """Return the outlines of the tokens of `text` as one line, with no markup interpreted."""
    text = unicodedata.normalize("NFC", re.sub(r"[\s\x00-\x1f\x7f]", " ", text[:MAX_TEXT_LENGTH]))
    # Each digit is a token, so that a changing number hits the cache. Other scripts stay in whole
    # phrases, since their letters may join or run from right to left.
    tokens = re.findall(r"[\d.,]|[A-Za-z]+ ?|[^\d.,A-Za-z]+", text)
    font_path = BOLD_FONT if bold else REGULAR_FONT
    return [outline for token in tokens for outline in _build_token_outlines(token, font_path)]


@lru_cache(maxsize=1024)
def build_outline(text: str, bold: bool = False) -> TextOutline:
    """Return the outline of `text` as one path."""
    if not (outlines := _list_text_outlines(text, bold)):
        return TextOutline(Path(np.empty((0, 2))), 0)
    offsets = list(itertools.accumulate((outline.width for outline in outlines), initial=0.0))
    paths = [outline.path for outline in outlines]
    vertices = np.concatenate([path.vertices for path in paths])
    vertices[:, 0] += np.repeat(offsets[:-1], [len(path) for path in paths])
    codes = np.hstack([np.asarray(path.codes) for path in paths])
    return TextOutline(Path(vertices, codes), offsets[-1])


def measure_text_width(text: str, font_size: float, bold: bool = False) -> float:
    return sum(outline.width for outline in _list_text_outlines(text, bold)) * font_size


def truncate_text(text: str, font_size: float, max_width: float, bold: bool = False) -> str:
    """Return `text`, truncated with an ellipsis if it is wider than `max_width`."""
    count = min(len(text), MAX_TEXT_LENGTH)
    while count and (width := measure_text_width(text, font_size, bold)) > max_width:
        count = max(0, min(count - 1, int(count * max_width / width)))
        text = text[:count] + "…"
    return text


def wrap_text(text: str, font_size: float, max_width: float) -> list[str]:
    """Break `text` into lines no wider than `max_width`. A word is split only if it is wider."""
    lines, line_width = list[str](), math.inf
    for word in _UNBREAKABLE_PATTERN.findall(" ".join(text.split())):
        for part in [word] if measure_text_width(word.rstrip(), font_size) <= max_width else word:
            if line_width + measure_text_width(part.rstrip(), font_size) > max_width:
                lines, line_width = [*lines, ""], 0
            lines[-1] += part
            line_width += measure_text_width(part, font_size)
    return [line.rstrip() for line in lines]
