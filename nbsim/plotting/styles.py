"""The style of each body: its colour, marker size and, for the print theme, its patterns."""

import itertools
from functools import cached_property

import numpy as np
from matplotlib import colormaps
from matplotlib.path import Path

from nbsim.constants import SUN_MASS
from nbsim.physics.vectors import Array, Indices
from nbsim.plotting.options import BodySelection, Options
from nbsim.plotting.rendering import CIRCLE, SQUARE, Dashes
from nbsim.plotting.theme import THEMES, Color, Theme, ensure_contrast, parse_color, sort_palette
from nbsim.simulation.system import System
from nbsim.units import Unit

MAX_MAJOR_BODIES = 12  # a major body has a label and a full trail by default
LARGE_SYSTEM_THRESHOLD = 100  # above this body count, minor bodies are drawn as points
MIN_PATTERN_RADIUS = 5.5  # layout pixels; a smaller pattern would be illegible in print
STAR_MASS_RATIO = 30  # on the scale of a star, a body this much lighter has the minimum size
MAX_PLANET_FRACTION = 0.65  # of the star's diameter
COLOR_LEVEL_COUNT = 16  # each level is one batch of points


def _scale_path(path: Path, x_scale: float, y_scale: float) -> Path:
    return Path(np.multiply(path.vertices, (x_scale, y_scale)), path.codes)


MARKER_SHAPES = {"circle": CIRCLE, "square": SQUARE, "ellipse": _scale_path(CIRCLE, 1, 0.55)}

# In the print theme, a pattern index selects one of each of the following in place of a colour.
_DASH_PATTERNS: list[Dashes] = [  # round caps draw a dash of 0.1 as a dot
    *((), (7, 5.5), (0.1, 4.5), (11, 5, 0.1, 5), (2.5, 5), (20, 6)),
    *((11, 4.5, 0.1, 4.5, 0.1, 4.5), (0.1, 4, 0.1, 10)),
]
_PLUS = Path.make_compound_path(_scale_path(SQUARE, 1, 0.2), _scale_path(SQUARE, 0.2, 1))
_FILL_PATTERNS = [  # the filled part of a marker; None is all of it
    None,
    Path(np.zeros((1, 2))),
    Path.wedge(90, 270),
    _PLUS,
    Path.make_compound_path(Path.wedge(0, 90), Path.wedge(180, 270)),
    _scale_path(SQUARE, 1, 0.25),
    _scale_path(CIRCLE, 0.3, 0.3),  # reserved for the central body: the solar symbol
]
EMPTY_PATTERN, CENTRAL_PATTERN = 1, -1
# The shape and magnification for each group of points.
POINT_MARKERS = [(CIRCLE, 1.0), (_PLUS, 1.8), (Path.unit_regular_polygon(3), 1.8), (SQUARE, 1.2)]


def get_dash_pattern(pattern_index: int) -> Dashes:
    return _DASH_PATTERNS[pattern_index % len(_DASH_PATTERNS)]


def get_fill_pattern(pattern_index: int) -> Path | None:
    if pattern_index == CENTRAL_PATTERN:
        return _FILL_PATTERNS[CENTRAL_PATTERN]
    return _FILL_PATTERNS[pattern_index % (len(_FILL_PATTERNS) - 1)]


class ColorScale:
    """Maps the values of `color_by` to `colors`. The last colour is for a missing value."""

    def __init__(
        self, name: str, unit: Unit, samples: Array, is_logarithmic: bool, theme: Theme
    ) -> None:
        """`limits` enclose the finite `samples`, in `unit` or else as exponents of ten."""
        self.name, self.unit, self.is_logarithmic = name, unit, is_logarithmic
        samples = self._transform_values(samples)
        samples = samples[np.isfinite(samples)]
        lower, upper = (samples.min(), samples.max()) if samples.size else (0, 1)
        if is_logarithmic:
            lower, upper = np.floor(lower), np.floor(upper) + 1
        elif upper - lower <= 1e-6 * abs(upper):  # constant, but for rounding error
            lower, upper = sorted([0, 2 * upper or 1])
        self.limits = float(lower), float(upper)
        # Lightness changes monotonically along plasma, so it needs no colour vision. The end that
        # would vanish against the background is omitted.
        start, end = (0.3, 1) if theme.is_dark else (0, 0.75)
        name = "gray" if theme.is_monochrome else "plasma"
        rgba = colormaps[name](np.linspace(start, end, COLOR_LEVEL_COUNT))
        self.colors: list[Color] = [(r, g, b) for r, g, b, _ in rgba.tolist()]
        self.colors.append(theme.background if theme.is_monochrome else (0.55, 0.55, 0.55))

    def _transform_values(self, values: Array) -> Array:
        values = values / self.unit.size
        return np.log10(np.where(values > 0, values, np.nan)) if self.is_logarithmic else values

    def get_levels(self, values: Array) -> Indices:
        """Return the index in `colors` of each of `values`."""
        values, (lower, upper) = self._transform_values(values), self.limits
        levels = (COLOR_LEVEL_COUNT * (values - lower) / (upper - lower)).clip(
            0, COLOR_LEVEL_COUNT - 1
        )
        return np.where(np.isnan(values), COLOR_LEVEL_COUNT, levels).astype(np.intp)


class BodyStyles:
    """The styles of the bodies of one system, by body index."""

    def __init__(
        self, system: System, options: Options, theme: Theme, final_masses: Array | float
    ) -> None:
        self.system, self._options, self._theme = system, options, theme
        self.bodies = list(system)
        self.masses = system.masses
        self._max_masses = np.maximum(self.masses, final_masses)  # mergers add mass
        self._total_mass = self.masses.sum()
        self.is_small_system = len(system) <= MAX_MAJOR_BODIES
        self.is_large_system = len(system) > LARGE_SYSTEM_THRESHOLD
        self.arrow_weight = 1 if self.is_small_system else 0.7  # of the line width
        self.major_indices = self._find_major_bodies()
        self._hues = self._assign_colors(THEMES["light"] if theme.is_monochrome else theme)
        self.colors = [theme.foreground] * len(system) if theme.is_monochrome else self._hues

    def __str__(self) -> str:
        count = len(self.bodies)
        return f"{count:,} bodies" if count > 6 else ", ".join(self.system.names)

    def _find_major_bodies(self) -> list[int]:
        """Return all bodies of a small system, or else those far above the median mass."""
        if self.is_small_system:
            return list(range(len(self.bodies)))
        heaviest = np.argsort(-self.masses, kind="stable")[: MAX_MAJOR_BODIES + 1]
        indices = heaviest[self.masses[heaviest] > 10 * np.median(self.masses)]
        if len(indices) > MAX_MAJOR_BODIES:
            indices = indices[self.masses[indices] > 10 * self.masses[indices[-1]]]
        return sorted(indices.tolist())

    def _assign_colors(self, theme: Theme) -> list[Color]:
        if self._options.color_by:  # trails and labels are then neutral
            return [theme.muted] * len(self.bodies)
        user_colors = {body.color: parse_color(body.color) for body in self.bodies if body.color}
        palette = itertools.cycle(
            sort_palette(theme, list(user_colors.values())[:MAX_MAJOR_BODIES])
        )
        adjusted_colors = {
            text: ensure_contrast(color, theme.is_dark, 5 if theme.is_dark else 1)
            for text, color in user_colors.items()
        }
        colored_indices = self.major_indices if self.is_large_system else range(len(self.bodies))
        return [
            adjusted_colors[body.color]
            if body.color
            else (next(palette) if index in colored_indices else theme.minor_body)
            for index, body in enumerate(self.bodies)
        ]

    @cached_property
    def pattern_indices(self) -> list[int]:
        """For each body, the pattern that replaces its colour in the print theme."""
        patterns = np.full(len(self.bodies), CENTRAL_PATTERN)
        orbiting_indices = [index for index in self.major_indices if not self.is_central(index)]
        patterns[orbiting_indices] = range(len(orbiting_indices))
        for pattern_index, (_, _, members) in enumerate(self.minor_groups, len(orbiting_indices)):
            patterns[members] = pattern_index
        return patterns.tolist()

    def get_dashes(self, index: int) -> Dashes:
        """Return the dashes of a body's trail in the print theme."""
        return get_dash_pattern(self.pattern_indices[index])

    def get_line_color(self, index: int) -> Color:
        min_contrast = 6 if self._theme.is_dark else 3
        return ensure_contrast(self.colors[index], self._theme.is_dark, min_contrast)

    def get_text_color(self, index: int) -> Color:
        min_contrast = 7 if self._theme.is_dark else 4.5
        return ensure_contrast(self.colors[index], self._theme.is_dark, min_contrast)

    def resolve_selection(
        self, selection: BodySelection | None, max_count: int = LARGE_SYSTEM_THRESHOLD
    ) -> list[int]:
        """Return the indices that an option such as `forces=True` or `names=["Sun"]` selects.

        None selects the major bodies, and so does True if there are over `max_count` bodies.
        """
        if isinstance(selection, tuple):
            return [self.system.index(name) for name in selection]
        if selection is False:
            return []
        count = len(self.bodies)
        return list(range(count)) if selection and count <= max_count else self.major_indices

    def is_central(self, index: int) -> bool:
        """Return whether a body has nearly all the mass, so that the others orbit it."""
        return self.masses[index] > 0.9 * self._total_mass

    def has_glow(self, index: int) -> bool:
        """Return whether a body is drawn as a star."""
        if not self._theme.is_dark or index not in self.major_indices:
            return False
        return self.masses[index] > 0.05 * SUN_MASS if self.system.si else self.is_central(index)

    @cached_property
    def _marker_diameters(self) -> Array:
        """Logarithmic in mass, which spans many orders of magnitude. `Body.size` overrides it."""
        max_mass = self.masses.max() or 1.0
        decades = np.log10(np.maximum(self.masses / max_mass, 1e-30))[self.major_indices]
        max_diameter = 22 if max_mass > 0.75 * self._total_mass else 17
        min_diameter = 2 * MIN_PATTERN_RADIUS if self._theme.is_monochrome else 8
        count = len(self.bodies)
        diameters = np.full(count, np.interp(np.log10(count), [1, 2, 3, 3.7], [11, 6, 3, 2.2]))
        diameters[self.major_indices] = np.maximum(max_diameter + 2.1 * decades, min_diameter)
        user_diameters = np.array([body.size or 0.0 for body in self.bodies])
        return np.where(user_diameters, user_diameters, diameters)

    @cached_property
    def _planet_masses(self) -> tuple[float, float] | None:
        """In a crowd, the median and the maximum of the masses below the first wide gap."""
        masses = np.sort(self.masses[self.masses > 0])
        gaps = np.flatnonzero(masses[1:] >= STAR_MASS_RATIO * masses[:-1])
        if self.is_small_system or not len(gaps):
            return None
        planet_masses = masses[: gaps[-1] + 1]
        return np.median(planet_masses), self._max_masses[self.masses <= planet_masses[-1]].max()

    def compute_marker_radii(self, masses: Array, true_radii: Array) -> Array:
        """Return radii of at least `true_radii`. Both are in layout pixels."""
        if self._options.true_scale:
            return true_radii
        diameters = self._marker_diameters
        if self._options.size_by_mass:  # area proportional to mass
            count_factor = min(1, (MAX_MAJOR_BODIES / len(masses)) ** 0.3)
            max_diameter = max(10, 40 * count_factor, diameters.max())
            mass_diameters = max_diameter * np.sqrt(masses / (self.masses.max() or 1.0))
            min_diameter = min(4, diameters.min())
            if self._planet_masses:  # the median planet is no larger than without `size_by_mass`
                limits = np.median(diameters), MAX_PLANET_FRACTION * max_diameter
                scale = np.min(limits / np.sqrt(self._planet_masses))
                planet_diameters = np.minimum(scale * np.sqrt(masses), limits[1])
                mass_diameters, min_diameter = np.maximum(mass_diameters, planet_diameters), 2
            diameters = np.maximum(mass_diameters, min_diameter)
        return np.maximum(diameters / 2, true_radii)

    @cached_property
    def minor_groups(self) -> list[tuple[Color, str, Indices]]:
        """The minor bodies, grouped by colour and shape."""
        groups: dict[tuple[Color, str], list[int]] = {}
        for index, (body, color) in enumerate(zip(self.bodies, self._hues, strict=True)):
            if index not in self.major_indices:
                groups.setdefault((color, body.shape), []).append(index)
        return [
            (self.colors[members[0]], shape, np.array(members))
            for (_, shape), members in groups.items()
        ]

    @cached_property
    def trail_groups(self) -> list[tuple[Color, Indices]]:
        """The bodies that have trails. Each group is drawn as one path."""
        options = self._options
        has_minor_trails = options.trails or not self.is_large_system
        groups = [members for _, _, members in self.minor_groups if has_minor_trails]
        groups += [
            np.array([index])
            for index in self.major_indices
            if options.follow or options.turn_with or not self.bodies[index].fixed
        ]
        return [(self.get_line_color(members[0]), members) for members in groups]
