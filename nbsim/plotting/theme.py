"""Colour themes, and contrast adjustment of body colours."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from matplotlib.colors import CSS4_COLORS, is_color_like, to_rgb

from nbsim.validation import make_unknown_name_error

Color = tuple[float, float, float]


class Theme(NamedTuple):
    is_dark: bool
    figure_background: Color  # outside the axes
    background: Color  # inside the axes
    foreground: Color
    muted: Color  # tick labels, guides
    border: Color  # spines, grid
    velocity: Color
    force: Color
    warning: Color
    minor_body: Color
    palette: tuple[Color, ...]
    is_monochrome: bool = False  # marker and dash patterns replace colour


def _make_theme(is_dark: bool, role_codes: str, palette_codes: str) -> Theme:
    """Build a theme from hex codes. `role_codes` are in the order of the fields of `Theme`."""
    colors: list[Any] = [to_rgb(f"#{code}") for code in role_codes.split()]
    colors.append(tuple(to_rgb(f"#{code}") for code in palette_codes.split()))
    return Theme(is_dark, *colors)


# The palettes follow Okabe and Ito's colours, which colour-blind readers can distinguish.
THEMES = {
    "dark": _make_theme(
        True,
        "141a29 090d18 eef2fa a3aec6 303a52 5cf2c0 ff7ab8 ffc247 cfe0ff",
        "f0a202 56b4e9 f2f2f2 e8622c 12b886 f0e442 6f86ff cc79a7",
    ),
    "light": _make_theme(
        False,
        "ffffff fbfcfe 161b26 535d73 cdd3df 00805c c2186b 9a4a00 27467f",
        "e69f00 0072b2 333333 d55e00 009e73 56b4e9 882255 cc79a7",
    ),
    "print": _make_theme(
        False, "ffffff ffffff 000000 000000 222222 000000 000000 000000 000000", "000000 " * 8
    )._replace(is_monochrome=True),
}


@lru_cache(maxsize=1024)
def blend_colors(start: Color, end: Color, fraction: float) -> Color:
    """Interpolate linearly from `start` (`fraction` 0) to `end` (`fraction` 1)."""
    red, green, blue = (a + (b - a) * fraction for a, b in zip(start, end, strict=True))
    return red, green, blue


def _compute_luminance(color: Color) -> float:
    """Return the relative luminance of an sRGB colour."""
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in color)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def compute_contrast(first: Color, second: Color) -> float:
    """Return the WCAG contrast ratio, from 1 to 21. Text needs 4.5."""
    darker, lighter = sorted([_compute_luminance(first), _compute_luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


def choose_theme(background: Any) -> Theme:
    """Return the theme whose foreground contrasts most with the matplotlib colour `background`."""
    return max(
        THEMES["dark"],
        THEMES["light"],
        key=lambda theme: compute_contrast(theme.foreground, to_rgb(background)),
    )


@lru_cache(maxsize=16384)
def ensure_contrast(color: Color, is_dark: bool, min_contrast: float) -> Color:
    """Lighten or darken `color` until its contrast with the background reaches `min_contrast`."""
    background = THEMES["dark" if is_dark else "light"].background
    target = (0.75, 0.92, 1.0) if is_dark and color[2] > color[0] else (float(is_dark),) * 3
    shades = (blend_colors(color, target, step / 20) for step in range(21))
    return next(shade for shade in shades if compute_contrast(shade, background) >= min_contrast)


@lru_cache(maxsize=16384)
def parse_color(text: str) -> Color:
    """Parse a colour such as "red", "Light Blue" or "#3080ff"."""
    for candidate in (text, text.lower().replace(" ", "")):
        if is_color_like(candidate):
            return to_rgb(candidate)
    raise make_unknown_name_error("colour", text, CSS4_COLORS)


def sort_palette(theme: Theme, used_colors: Iterable[Color]) -> list[Color]:
    """Return the palette, with the colours that resemble `used_colors` moved to the end."""
    adjusted_colors = [ensure_contrast(color, theme.is_dark, 4.5) for color in used_colors]
    return sorted(
        theme.palette,
        key=lambda color: any(math.dist(color, used) < 0.4 for used in adjusted_colors),
    )
