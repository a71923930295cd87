"""`sliders`: the user's function, called again whenever a slider moves."""

from __future__ import annotations

import inspect
import math
import numbers
import os
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import ipywidgets
import numpy as np
from matplotlib.figure import Figure

from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.plotting import Picture, draw
from nbsim.plotting.formatting import describe_figure, format_axis_label
from nbsim.plotting.layout import choose_figure_size, render_figure
from nbsim.plotting.picture import open_output
from nbsim.plotting.rendering.blitting import Pixels
from nbsim.simulation.run import Run
from nbsim.simulation.system import System
from nbsim.units import Unit
from nbsim.validation import make_unknown_name_error, validate_number
from nbsim.widgets import CellOutput
from nbsim.widgets.export import render_html
from nbsim.widgets.export.grid import DEFAULT_SETTING_COUNT, PageSlider, add_required_values
from nbsim.widgets.export.prerendering import PageSource, prerender_page
from nbsim.widgets.panel import NumberSlider, Panel, SliderScale, format_literal
from nbsim.widgets.player import DEFAULT_SIZE, WIDE_SIZE, Player

MIN_LOGARITHMIC_RATIO = 1000  # high / low
STEPS_PER_DECADE, MAX_SLIDER_STEPS = 30, 1_000_000

# The first suffix that matches is used, so "km_s" must come before "s".
_UNITS_BY_SUFFIX = {
    "km_s": "km/s",
    "m_s2": "m/s²",
    "m_s": "m/s",
    "deg": "degrees",
    **{name: name.title() for name in ("suns", "earths", "jupiters", "moons")},
    **{name: name for name in ("kg", "au", "km", "m", "s", "degrees", "percent")},
    **{name: name for name in ("seconds", "minutes", "hours", "days", "years")},
}


class Choices(NamedTuple):
    """The entries of a dropdown, or False and True for a checkbox."""

    labels: tuple[str, ...]
    values: tuple[Any, ...]
    initial_index: int
    is_checkbox: bool = False


Control = SliderScale | Choices


def parse_label(keyword: str) -> tuple[str, str]:
    """Split a keyword such as speed_km_s into a name and a unit."""
    suffix = next((key for key in _UNITS_BY_SUFFIX if keyword.lower().endswith(f"_{key}")), "")
    name = keyword[: -len(suffix) - 1] if suffix else keyword
    if name.endswith(("_of", "_per")):  # number_of_moons
        name, suffix = keyword, ""
    return name.removesuffix("_in").replace("_", " ").strip(), _UNITS_BY_SUFFIX.get(suffix, "")


def parse_range(keyword: str, bounds: Any) -> SliderScale:
    """Parse `bounds`, which is (low, high) or (low, high, step)."""
    if not isinstance(bounds, tuple) or len(bounds) not in (2, 3):
        raise NbsimError(
            f"{keyword} is {reprlib.repr(bounds)}. Give the two ends of its slider, "
            f"such as {keyword}=(0, 45), or (0, 45, 5) to go in steps of 5. "
            "A list in square brackets makes a dropdown, and True or False a checkbox."
        )
    low = validate_number(f"The low end of {keyword}", bounds[0])
    high = validate_number(f"The high end of {keyword}", bounds[1], above=low)
    if len(bounds) == 3:
        step = validate_number(
            f"The step of {keyword}", bounds[2], at_least=(high - low) / MAX_SLIDER_STEPS
        )
    elif low > 0 and high / low >= MIN_LOGARITHMIC_RATIO * (1 - 1e-9):
        step_count = round(STEPS_PER_DECADE * math.log10(high / low))
        return SliderScale(low, high, step_count, None)
    else:
        step = 10.0 ** math.floor(math.log10((high - low) / 100) + 1e-9)
    is_integer = len(bounds) == 3 and all(isinstance(bound, numbers.Integral) for bound in bounds)
    step_count = math.ceil((high - low) / step - 1e-6)
    return SliderScale(low, high, step_count, step, is_integer)


def _to_choice(item: Any) -> tuple[Any, Any]:
    """Return the label and the value of an item in a dropdown's list."""
    is_labelled = isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)
    return item if is_labelled else (getattr(item, "__name__", item), item)


def _parse_control(keyword: str, argument: Any, default: Any) -> tuple[Control, Any]:
    """Return the control that `argument` abbreviates, as in `interact`, and its initial value."""
    if isinstance(argument, bool | np.bool_):
        return Choices(("off", "on"), (False, True), int(argument), True), bool(argument)
    if not isinstance(argument, list | Mapping | range):
        label, scale = f"The default of {keyword}", parse_range(keyword, argument)
        if default is inspect.Parameter.empty:
            default = scale.get_value(scale.step_count // 2)
        return scale, scale.validate_value(label, validate_number(label, default))
    pairs = [*(argument.items() if isinstance(argument, Mapping) else map(_to_choice, argument))]
    if len(pairs) < 2:
        raise NbsimError(f"{keyword} is {reprlib.repr(argument)}. Give two or more choices.")
    labels, values = zip(*pairs, strict=True)
    comparisons = [value is default or value == default for value in values]
    matches = [isinstance(result, bool | np.bool_) and bool(result) for result in comparisons]
    index = int(np.argmax(matches))  # 0 if the default is not among them
    return Choices(tuple(map(str, labels)), values, index), values[index]


def _get_defaults(function: Any, ranges: dict[str, Any]) -> dict[str, Any]:
    """Check the keywords of `ranges` against the signature, and return the default of each."""
    if not callable(function) or isinstance(function, type):
        raise NbsimError(
            "sliders needs the name of your function, with no brackets after it: "
            "sliders(launch, speed_km_s=(0, 45))."
        )
    name = getattr(function, "__name__", "your function")
    parameters = inspect.signature(function).parameters.values()
    has_var_keyword = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    defaults = {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    for keyword in ranges:
        if keyword not in defaults and not has_var_keyword:
            if not defaults:
                raise NbsimError(f"{name} takes no arguments. Write def {name}({keyword}=...):")
            raise make_unknown_name_error(f"argument of {name}", keyword, defaults)
    for keyword, default in defaults.items():
        if keyword not in ranges and default is inspect.Parameter.empty:
            raise NbsimError(f"{name} needs {keyword}. Give it a slider: {keyword}=(low, high).")
    if not ranges:
        raise NbsimError(f"Name a slider and its ends: sliders({name}, speed_km_s=(0, 45)).")
    return {keyword: defaults.get(keyword, inspect.Parameter.empty) for keyword in ranges}


class FunctionPlayer(Player):
    """Plays what `function` returns for the current `values`."""

    def __init__(self, function: Callable[..., Any], values: dict[str, Any]) -> None:
        super().__init__()
        self._figure: Figure | None = None  # if the function returned one, in place of `scene`
        self._figure_frames: dict[Any, Pixels] = {}  # by size and pixel ratio
        self._function, self.values = function, values
        self.function_name = getattr(function, "__name__", "your function")
        self._is_size_fixed = False  # only the first call chooses the size
        self.build_first_scene()
        self._is_size_fixed = True

    def set_value(self, keyword: str, value: Any, gesture: object) -> None:
        if self.track_gesture(gesture):
            self.store_previous_run()
        self.values[keyword] = value
        self.run_action(self.rebuild_scene)
        self.is_stale = bool(self.error_message)

    def rebuild_scene(self) -> None:
        picture = self.draw_picture(self.values)
        if isinstance(picture, Figure):
            if not self._is_size_fixed:
                self.size, self.can_zoom = choose_figure_size(picture), False
            key = self.render_size, self.pixel_ratio
            self._figure_frames = {key: render_figure(picture, *key)}  # any error arises here
            self._figure, self.scene = picture, None
            return
        if not self._is_size_fixed:
            self.size = picture.choose_size(DEFAULT_SIZE, WIDE_SIZE)
        self.scene = picture.get_widget_scene(
            self.scene, self.previous_run, self.render_size, self.pixel_ratio
        )
        self.is_previewing, self._figure = True, None
        if picture.time is not None and self.scene.duration:
            self.seek_to(picture.time / self.scene.duration)

    def render_frame(self, fps: float = 0) -> tuple[dict[str, Any], Pixels | None]:
        state, frame = super().render_frame(fps)
        if not self._figure:
            return state, frame
        if (key := (self.render_size, self.pixel_ratio)) not in self._figure_frames:
            self._figure_frames = {key: render_figure(self._figure, *key)}
        return state | {"description": describe_figure(self._figure)}, self._figure_frames[key]

    def release_memory(self) -> None:
        super().release_memory()
        self._figure, self._figure_frames = None, {}

    def draw_picture(self, values: dict[str, Any]) -> Picture | Figure:
        result = self._function(**values)
        if isinstance(result, Figure):
            if result.canvas.manager:  # pyplot would keep it, and display it below the cell
                from matplotlib import pyplot

                pyplot.close(result)
            return result
        if not isinstance(result, Picture | Run | System | Body | list | tuple):
            raise NbsimError(
                f"{self.function_name} returns "
                f"{'nothing' if result is None else reprlib.repr(result)}. "
                "End it with a line such as: return draw(run), or, for matplotlib: return fig"
            )
        return result if isinstance(result, Picture) else draw(result)


class Sliders(CellOutput):
    """A function with sliders, as returned by `sliders`. It shows as the last line of a cell.

    Examples
    --------
    >>> from nbsim import Body, sliders
    >>> def make_star(mass_kg=2):
    ...     return Body("Star", mass_kg)
    >>> widget = sliders(make_star, mass_kg=(1, 5))
    >>> print(widget)
    <Sliders for make_star(mass_kg=2)>
    """

    _player: FunctionPlayer

    def __init__(self, function: Callable[..., Any], ranges: dict[str, Any]) -> None:
        self._ranges: dict[str, Control] = {}
        self._initial_values: dict[str, Any] = {}
        for keyword, default in _get_defaults(function, ranges).items():
            control, value = _parse_control(keyword, ranges[keyword], default)
            self._ranges[keyword], self._initial_values[keyword] = control, value
        super().__init__(FunctionPlayer(function, dict(self._initial_values)))

    @property
    def values(self) -> dict[str, Any]:
        """The current value of each control, by keyword, in the function's own units.

        Examples
        --------
        >>> from nbsim import Body, sliders
        >>> sliders(lambda mass=2: Body("Star", mass), mass=(1, 5, 1)).values
        {'mass': 2}
        """
        return dict(self._player.values)

    def save(
        self,
        path: str | os.PathLike[str],
        settings: int = DEFAULT_SETTING_COUNT,
        including: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a web page on which the sliders work with no Python and no network.

        The pictures are drawn in advance, and the page selects among them.

        Parameters
        ----------
        path : str or path-like
            The file to write. It ends in `.html` or `.htm`.
        settings : int, default 1001
            The maximum number of combinations of values to draw, up to 10,000.
        including : dict, optional
            Values that the page must offer, by keyword: `{"speed_km_s": [29.8, 42.1]}`.

        Examples
        --------
        >>> from pathlib import Path
        >>> from nbsim import Body, sliders
        >>> widget = sliders(lambda mass=1: Body("Star", mass), mass=(1, 2, 1))
        >>> widget.save("star.html")
        >>> Path("star.html").exists()
        True
        """
        with open_output(path, (".html", ".htm")) as (file, _):
            page_data = prerender_page(self.to_page_source(including), settings)
            page = render_html(page_data, self._player.function_name.replace("_", " "))
            file.write_text(page, encoding="utf-8", errors="replace")

    def to_page_source(self, including: Mapping[str, Any] | None = None) -> PageSource:
        """Return the input of `prerender_page`. For internal use; `including` is as in `save`."""

        def draw_picture(*setting: float) -> Picture | Figure:
            values = {
                keyword: control.values[int(value)]
                if isinstance(control, Choices)
                else control.validate_value(keyword, value)
                for (keyword, control), value in zip(self._ranges.items(), setting, strict=True)
            }
            return self._player.draw_picture(values)

        page_sliders = [self._to_page_slider(keyword) for keyword in self._ranges]
        return PageSource(draw_picture, add_required_values(page_sliders, including))

    def _to_page_slider(self, keyword: str) -> PageSlider:
        """On a page, a dropdown or a checkbox is a slider over its indices."""
        label, control = format_axis_label(*parse_label(keyword)), self._ranges[keyword]
        if not isinstance(control, Choices):
            return PageSlider(label, control, self._initial_values[keyword], keyword)
        indices = tuple(range(len(control.values)))
        scale = parse_range(keyword, (0, indices[-1], 1))
        return PageSlider(
            label,
            scale,
            control.initial_index,
            keyword,
            indices,
            control.labels,
            control.is_checkbox,
        )

    def _build_controls(self, panel: Panel) -> list[Any]:
        widgets = []
        for keyword, control in self._ranges.items():
            if isinstance(control, Choices):
                widgets.append(self._create_selector(panel, keyword, control))
                continue
            slider = NumberSlider(panel, control, partial(self._set_value, keyword))
            name, unit_name = parse_label(keyword)
            slider.set_label(name, Unit(1, unit_name))
            slider.set_value(self._player.values[keyword])
            widgets += slider.widgets
        return widgets

    def _create_selector(self, panel: Panel, keyword: str, choices: Choices) -> Any:
        """Return a dropdown or a checkbox. It holds an index, since values may not compare."""
        index = [value is self._player.values[keyword] for value in choices.values].index(True)
        widget_class, traits = (
            (ipywidgets.Checkbox, {"value": bool(index), "indent": False})
            if choices.is_checkbox
            else (
                ipywidgets.Dropdown,
                {"value": index, "options": [(text, k) for k, text in enumerate(choices.labels)]},
            )
        )
        return panel.create_widget(
            widget_class,
            "nbsim-row",
            lambda index: self._set_value(keyword, choices.values[index], None),
            description=format_axis_label(*parse_label(keyword)),
            **traits,
        )

    def _set_value(self, keyword: str, value: Any, gesture: object) -> None:
        if isinstance(scale := self._ranges[keyword], SliderScale):
            value = scale.validate_value(f"The {parse_label(keyword)[0]}", value)
        self._player.set_value(keyword, value, gesture)

    def __repr__(self) -> str:
        values = ", ".join(
            f"{key}={format_literal(value) if isinstance(value, float) else reprlib.repr(value)}"
            for key, value in self.values.items()
        )
        return f"<Sliders for {self._player.function_name}({values})>"


def sliders(function: Callable[..., Any], /, **ranges: Any) -> Sliders:
    """Make sliders for the arguments of your function, and draw its result whenever one moves.

    Parameters
    ----------
    function : callable
        Returns bodies, a run or `draw(...)`, which is how it sets view options.
        `draw(run, time=...)` opens at that time, and what you add to the picture's `ax` shows too.
        It may return a matplotlib figure instead. What it prints appears beside the picture.
    **ranges : tuple, list, dict or bool
        One control for each keyword, which names an argument of `function`. It starts at that
        argument's default, or else in the middle of a slider or at the top of a dropdown.

        - `name=(low, high)`: logarithmic if both ends are positive and `high / low` is 1,000 or
          more, and otherwise linear.
        - `name=(low, high, step)`: linear, with that step. If all three are integers, the function
          gets an `int`.
        - `name=["euler", "rk4"]`: a dropdown. A dict, or a list of (label, value) pairs, gives the
          values labels.
        - `name=True` or `name=False`: a checkbox, which starts at that value.

        The label is the keyword in words, with the unit that it ends in: `speed_km_s` gives
        "speed (km/s)", and `sun_mass_suns` gives "sun mass (Suns)". Values are not converted. The
        units are `km_s`, `m_s`, `m_s2`, `m`, `km`, `au`, `kg`, `suns`, `earths`, `jupiters`,
        `moons`, `s`, `seconds`, `minutes`, `hours`, `days`, `years`, `deg`, `degrees` and
        `percent`.

    Returns
    -------
    Sliders
        It shows when it is the last line of a cell.

    Examples
    --------
    >>> from nbsim import Body, draw, sliders
    >>> from nbsim.constants import AU, EARTH_MASS, SUN_MASS
    >>> def draw_planet(distance_au=1):
    ...     planet = Body("Planet", EARTH_MASS, position=(distance_au * AU, 0))
    ...     return draw([Body("Sun", SUN_MASS), planet], extent=3 * AU, forces=True)
    >>> widget = sliders(draw_planet, distance_au=(0.5, 2.5))
    >>> widget.values
    {'distance_au': 1.0}
    """
    return Sliders(function, ranges)
