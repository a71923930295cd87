"""The view options that `draw`, `animate`, `sliders` and `lab` share: help text and parsing."""

import inspect
import re
import reprlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from nbsim.analysis.reference_frames import resolve_frame
from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.vectors import Array
from nbsim.plotting.theme import THEMES
from nbsim.validation import (
    make_unknown_name_error,
    validate_choice,
    validate_flag,
    validate_number,
    validate_rectangle,
    validate_text,
)

# The options whose values can contain body names.
BODY_OPTIONS = (
    "names",
    "velocities",
    "forces",
    "foci",
    "distances",
    "swept_areas",
    "follow",
    "turn_with",
    "body",
)
RUN_OPTIONS = ("graph", "foci", "swept_areas")  # require a run
FILM_OPTIONS = ("start", "end", "slow_motion", "keep_in_view")  # only `animate` accepts them
COLOR_QUANTITIES = ("speed", "mass")
GRAPH_KINDS = ("energy", "total energy", "distance", "speed")
MIN_SIDE_PIXELS, MAX_SIDE_PIXELS = 100, 4096
DEFAULT_SECTOR_COUNT, MAX_SECTOR_COUNT = 12, 100

Box = tuple[float, float, float, float]  # left, right, bottom, top
Size = tuple[int, int]  # width and height, in pixels
BodySelection = bool | tuple[str, ...]  # all bodies, none, or those named
GraphFunction = Callable[[Any, Any, float], object]  # takes the Axes, the run and the time
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def to_bounds(box: Box) -> Array:
    """Convert `box` to its corners, [(left, bottom), (right, top)]."""
    return np.reshape(box, (2, 2)).T


def to_box(bounds: Array) -> Box:
    """Invert `to_bounds`."""
    return bounds[0, 0], bounds[1, 0], bounds[0, 1], bounds[1, 1]


@dataclass(frozen=True, eq=False)
class Options:
    """Validated view options. None leaves the choice to the scene.

    `add_view_options` copies the entries below into the help of the public functions.

    Attributes
    ----------
    trails : bool or float, optional
        Draw the paths. A number is their length in time (s). By default they are complete for
        up to 12 bodies, short for up to 100, and above that drawn only for the major bodies:
        those, 12 at most, with over ten times the median mass.
    names : bool, str or list of str, optional
        The bodies to label. By default all of up to 12 bodies, and above that only the major
        bodies. True labels up to 40.
    distances : bool or str, default False
        Show each body's distance from what it orbits, or from the named body. If it ends in orbit
        round another body, its label says which it is measured from.
    velocities : bool, str or list of str, default False
        The bodies that get a velocity arrow, with a hollow head, all to the scale in the legend.
        True covers up to 100 bodies.
    forces : bool, str or list of str, default False
        The bodies that get a force arrow, with a solid head, as for `velocities`. An arrow too
        long to fit is dashed, and one too short to see is a bare arrowhead.
    centre_of_mass : bool, default False
        Mark the centre of mass with a cross.
    grid : bool, default False
        Draw grid lines.
    field : bool, default False
        Draw gravitational field lines.
    potential : bool, default False
        Draw equipotentials at equal, labelled steps. With `turn_with`, also mark the Lagrange
        points.
    true_scale : bool, default False
        Draw each body at its real `radius`, however small. Otherwise it is a dot, or its real
        size if that is larger.
    foci : bool, str or list of str, default False
        The bodies whose orbit, as it is drawn, shows its empty focus and the lines from the body
        to both foci. Requires a run.
    swept_areas : bool, int or str, default False
        Divide one orbit into slices of equal time: 12 for True or a name, or a number up to 100.
        The orbit is that of the named body, or of `body`, or else of the first body that orbits
        another. Requires a run.
    body : str, optional
        The body that `graph` and `swept_areas` describe. It is added to any names, arrows and
        foci, and arrows are scaled so that its own are visible.
    follow : str, optional
        A body's name, or "centre of mass". Trails, velocities and axes are relative to it.
    turn_with : str, optional
        A body's name. Trails, arrows and axes are in the frame that rotates with its orbit.
    tilt : float, default 0
        The viewing angle in degrees, from -180 to 180: 0 is from above, and 90 is edge on.
    extent : float or (left, right, bottom, top), optional
        The minimum region to show (m). One number is a half-width. By default the view contains
        every path, except the distant part of an escape.
    circles : float or list of float, default ()
        Radii (m) of dashed circles around the origin.
    size_by_mass : bool, default False
        Make the area of each dot proportional to the mass, down to a minimum size. Among over 12
        bodies, those below a gap of 30 times in mass, such as a star's planets, have a larger
        scale of their own.
    color_by : {"speed", "mass"}, array of shape (N,) or (T, N), or dict, optional
        Colour the bodies by a quantity, with a colour bar. An array has a column for each body,
        and may have a row for each of the T `run.times`. `{"eccentricity": array}` labels its
        bar. NaN is grey. The lab takes no array.
    angles : dict or array of shape (T, N), optional
        Rotate the bodies' shapes: `{name: angles}`, or a column for each body. Angles are in
        radians anticlockwise, one for each of the T `run.times`.
    graph : {"energy", "total energy", "distance", "speed"} or callable, optional
        Add a graph against time, with a cursor. Without a `body` that can move, the energy is
        the total, and each labelled body has a distance or speed. A body's kinetic energy is
        relative to the rest, if they attract it and none is fixed. The tip of a very tall spike
        is clipped. If a custom force has no potential energy, the graph says so. A function
        `(ax, run, time)` draws your own: it is called for each frame, with empty matplotlib Axes.
        Requires a run.
    title : str or (str, str), optional
        A line above the picture, or one for each of two runs. By default the system's title.
    caption : str or (str, str), optional
        A line below the picture, or one for each of two runs.
    verdict : bool, default True
        State the outcome of the run. The warning that a fixed-step method has spoiled a run
        cannot be hidden.
    clock : bool, default True
        Show the time.
    axes : bool, default True
        Draw the axes. False replaces them with a scale bar.
    theme : {"dark", "light", "print"}, optional
        By default "dark". A colour with too little contrast is lightened or darkened. "print"
        is black on white, for a photocopier: bodies have patterns, and trails and equipotentials
        have dashes.
    size : (int, int), optional
        Width and height, each 100 to 4096 pixels. By default 720 x 460, or 940 x 460 with a
        graph or two runs. Text and dots scale with it. If it is taller than it is wide, two runs
        or a graph are stacked.
    """

    trails: bool | float | None = None
    names: BodySelection | None = None
    distances: bool | str = False
    velocities: BodySelection = False
    forces: BodySelection = False
    centre_of_mass: bool = False
    grid: bool = False
    field: bool = False
    potential: bool = False
    true_scale: bool = False
    foci: BodySelection = False
    swept_areas: int | str = False
    body: str | None = None
    follow: str | None = None
    turn_with: str | None = None
    tilt: float = 0
    extent: Box | None = None
    circles: tuple[float, ...] = ()
    size_by_mass: bool = False
    color_by: str | tuple[str, Array] | None = None  # an array has its label
    angles: Any = None
    graph: str | GraphFunction | None = None
    title: str | tuple[str, ...] | None = None
    caption: str | tuple[str, ...] | None = None
    verdict: bool = True
    clock: bool = True
    axes: bool = True
    theme: str | None = None
    size: Size | None = None

    @property
    def viewpoint(self) -> tuple[str | None, str | None, float]:
        return self.follow, self.turn_with, self.tilt

    @property
    def has_field_map(self) -> bool:
        return self.field or self.potential


def add_view_options(exclude: Collection[str] = ()) -> Callable[[FunctionT], FunctionT]:
    """Return a decorator that lists the view options in a function's signature and docstring.

    The options replace `**options` in the signature, and a line that contains only `**options`
    in the docstring. Those in `exclude`, and those that the function declares, are omitted.
    The function is not wrapped, so it still receives only the options that the caller passed.
    """

    def decorate_function(function: Any) -> Any:
        signature = inspect.signature(function)
        omitted_names = {*exclude, *signature.parameters}
        *parameters, _ = signature.parameters.values()
        parameters += [
            inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for option in fields(Options)
            if option.name not in omitted_names
        ]
        function.__signature__ = signature.replace(parameters=parameters)
        entries = re.findall(r"(?m)^((\w+) : .*(?:\n .*)+)", inspect.getdoc(Options) or "")
        help_text = "\n".join(entry for entry, name in entries if name not in omitted_names)
        docstring = inspect.getdoc(function) or ""
        function.__doc__ = docstring.replace("\n**options\n", f"\n{help_text}\n")
        return function

    return decorate_function


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, tuple | list | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _make_option_error(option: str, value: Any, fix: str) -> NbsimError:
    return NbsimError(f"{option} is {reprlib.repr(value)}. {fix}")


def _parse_body_name(option: str, value: Any) -> str:
    return validate_text(f"The body name in {option}", getattr(value, "name", value))


def parse_body_selection(option: str, value: Any) -> BodySelection:
    if _is_flag(value):
        return bool(value)
    bodies = value if _is_sequence(value) else [value]
    return tuple(_parse_body_name(option, body) for body in bodies)


def _parse_swept_areas(option: str, value: Any) -> int | str:
    if isinstance(value, str | Body):
        return _parse_body_name(option, value)
    if _is_flag(value):
        return DEFAULT_SECTOR_COUNT if value else 0
    if validate_number(option, value, at_least=0) % 1 or value > MAX_SECTOR_COUNT:
        raise _make_option_error(
            option, value, f"Give a whole number of slices, up to {MAX_SECTOR_COUNT}."
        )
    return int(value)


def _parse_extent(option: str, value: Any) -> Box:
    if _is_sequence(value):
        return validate_rectangle(option, tuple(value))
    half_width = validate_number(option, value, above=0)
    return -half_width, half_width, -half_width, half_width


def _parse_tilt(option: str, value: Any) -> float:
    if _is_flag(value) or abs(degrees := validate_number(option, value)) > 180:
        raise _make_option_error(
            option, value, "Give degrees from −180 to 180: 0 is from above, 90 edge on."
        )
    return degrees


def _parse_circles(option: str, value: Any) -> tuple[float, ...]:
    radii = value if _is_sequence(value) else [value]
    return tuple(validate_number(f"A radius in {option}", radius, at_least=0) for radius in radii)


def _parse_graph(option: str, value: Any) -> str | GraphFunction | None:
    if isinstance(value, str) or value is False:
        return None if value is False else validate_choice(option, value, GRAPH_KINDS)
    try:
        inspect.signature(value).bind("ax", "run", "time")
    except (TypeError, ValueError):
        raise _make_option_error(
            option,
            getattr(value, "__name__", value),
            "Give a name such as 'energy', or a function of three arguments: "
            "def plot(ax, run, time), and then graph=plot.",
        ) from None
    return value


def _parse_color_by(option: str, value: Any) -> str | tuple[str, Array] | None:
    """`ColorScale` validates an array's shape against the run."""
    if isinstance(value, str) or value is False:
        return None if value is False else validate_choice(option, value, COLOR_QUANTITIES)
    try:
        ((label, values),) = value.items() if isinstance(value, Mapping) else [("value", value)]
        return str(label), np.array(values, float)
    except (TypeError, ValueError):
        raise _make_option_error(
            option, value, "Give 'speed', 'mass', an array of numbers, or {'label': array}."
        ) from None


def _parse_text(option: str, value: Any) -> str | tuple[str, ...]:
    if value is False:
        return ""
    if isinstance(value, str):
        return value
    if _is_sequence(value) and len(value) == 2 and all(isinstance(item, str) for item in value):
        return tuple(value)
    raise _make_option_error(
        option, value, "Type it in quotes. Two runs can have a pair: ('One', 'Two')."
    )


def _parse_size(option: str, value: Any) -> Size:
    if not _is_sequence(value) or len(value) != 2:
        raise _make_option_error(
            option, value, "Give the width and height in pixels, such as (720, 720)."
        )
    width, height = (round(validate_number(option, side)) for side in value)
    if not MIN_SIDE_PIXELS <= min(width, height) <= max(width, height) <= MAX_SIDE_PIXELS:
        raise _make_option_error(
            option, value, f"Use {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS} pixels for each side."
        )
    return width, height


# For each option, a function from its name and the user's value to the stored value.
_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(["centre_of_mass", "grid", "true_scale", "size_by_mass"], validate_flag),
    **dict.fromkeys(["field", "potential", "verdict", "clock", "axes"], validate_flag),
    **dict.fromkeys(["names", "velocities", "forces", "foci"], parse_body_selection),
    "trails": lambda option, value: (
        bool(value) if _is_flag(value) else validate_number(option, value, at_least=0) or False
    ),
    "distances": lambda option, value: (
        bool(value) if _is_flag(value) else _parse_body_name(option, value)
    ),
    "swept_areas": _parse_swept_areas,
    **dict.fromkeys(
        ["follow", "turn_with"],
        lambda option, value: None if value is False else _parse_body_name(option, value),
    ),
    "tilt": _parse_tilt,
    "body": _parse_body_name,
    "extent": _parse_extent,
    "circles": _parse_circles,
    "angles": lambda option, value: value,  # SceneData validates its shape against the run
    "color_by": _parse_color_by,
    "graph": _parse_graph,
    "title": _parse_text,
    "caption": _parse_text,
    "theme": lambda option, value: validate_choice(option, value, THEMES),
    "size": _parse_size,
}
OPTION_NAMES = tuple(_PARSERS)


def parse_view_options(raw_options: Mapping[str, Any], body_names: Collection[str]) -> Options:
    """Validate `raw_options` for the bodies in `body_names`. None selects the default."""
    for option in raw_options:
        if option in FILM_OPTIONS:
            raise NbsimError(f"{option} is for films. Type animate(run, {option}=...).")
        validate_choice("option", option, [*_PARSERS, *FILM_OPTIONS])
    parsed = {
        option: _PARSERS[option](option, value)
        for option, value in raw_options.items()
        if value is not None
    }
    for option in parsed.keys() & BODY_OPTIONS:
        if missing_names := _find_missing_bodies(option, parsed[option], body_names):
            raise make_unknown_name_error("body", missing_names[0], body_names)
    parsed["follow"] = resolve_frame(parsed.get("follow"), list(body_names))
    return Options(**parsed)


def _find_missing_bodies(option: str, value: Any, body_names: Collection[str]) -> list[str]:
    """Return the names in the parsed `value` that are not in `body_names`."""
    if option == "follow":
        with suppress(NbsimError):
            resolve_frame(value, list(body_names))
            return []
    requested = [value] if isinstance(value, str) else value if isinstance(value, tuple) else []
    return [name for name in requested if name not in body_names]


def remove_missing_bodies(
    raw_options: Mapping[str, Any], body_names: Collection[str]
) -> dict[str, Any]:
    """Return `raw_options` without any reference to a body that is not in `body_names`."""
    result = dict(raw_options)
    for option in (option for option in BODY_OPTIONS if raw_options.get(option) is not None):
        value = _PARSERS[option](option, raw_options[option])
        if not _find_missing_bodies(option, value, body_names):
            continue
        if option == "follow":
            result |= {"follow": None, "extent": None}  # the extent was relative to that body
        elif isinstance(value, tuple):
            result[option] = [name for name in value if name in body_names]
        else:
            result[option] = None if option in ("body", "turn_with") else True
    return result


def merge_view_options(
    system_view: Mapping[str, Any], overrides: Mapping[str, Any], body_names: Collection[str]
) -> dict[str, Any]:
    """Return `system_view` updated with `overrides`. A change of frame discards its `extent`."""
    defaults = remove_missing_bodies(system_view, body_names)
    if "follow" in overrides:
        old_frame, new_frame = (
            resolve_frame(
                _PARSERS["follow"]("follow", source.get("follow") or False), list(body_names)
            )
            for source in (defaults, overrides)
        )
        if old_frame != new_frame:
            defaults["extent"] = None
    if overrides.get("turn_with") and _is_sequence(defaults.get("extent")):
        defaults["extent"] = None  # its edges were measured along other axes
    return defaults | dict(overrides)
