"""The lab's buttons, dropdowns, checkboxes and sliders, and their binding to the model."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import ipywidgets
import numpy as np

from nbsim.analysis.reference_frames import CENTRE_OF_MASS
from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.vectors import Array, length
from nbsim.plotting.animation.encoders import IS_BROWSER
from nbsim.plotting.formatting import list_round_numbers
from nbsim.plotting.options import GRAPH_KINDS, Options
from nbsim.simulation.system import System
from nbsim.systems import PRESETS
from nbsim.units import NO_UNIT, Unit, choose_unit, floor_to_power_of_ten
from nbsim.widgets.lab import tools
from nbsim.widgets.lab.model import LabModel
from nbsim.widgets.panel import NumberSlider, Panel, SliderScale
from nbsim.widgets.player import FIRST_RUN_TIMEOUT_SECONDS

_FIELD_OVERLAYS = ("field", "potential")
_STATE_OVERLAYS = ("trails", "names", "distances", "velocities", "forces", "grid", "centre_of_mass")
OVERLAYS = (*_FIELD_OVERLAYS, "true_scale", "foci", "swept_areas", *_STATE_OVERLAYS)
DEFAULT_CONTROLS = ("mass", "speed", "direction", "drag", "undo", "reset", "zoom")
ALL_CONTROLS = (
    *DEFAULT_CONTROLS,
    *("duration", "add", "remove", "burn", "preset", "follow", "turn_with", "tilt", "graph"),
    *("code", "film", "save", "open"),
    *tools.INSTRUMENTS,
    *OVERLAYS,
)
LIVE_CONTROLS = ("mass", "reset", "zoom", "code", *_FIELD_OVERLAYS, *_STATE_OVERLAYS)
MAX_DROPDOWN_BODIES = 100
SLIDER_STEP_COUNT = 250

_BODY_SLIDERS = ("mass", "speed", "direction")
_BURN_SLIDER_LABELS = {"time": "time of burn", "forward": "burn forward", "outward": "burn outward"}
_DIRECTION_SCALE = SliderScale(0, 360, 360, 1)
# In Pyodide only a cell can wait for the H.264 encoder, and a click handler cannot.
_FILM_LABELS = ({} if IS_BROWSER else {".mp4": "MP4 video"}) | {".gif": "GIF"}
_NO_BURN = -1  # in the dropdown, where None would show as a blank


class Controls:
    """Each control is created when it is first shown, so that a lab opens few widgets."""

    def __init__(self, panel: Panel, model: LabModel, names: Collection[str] | None) -> None:
        self._panel, self._model = panel, model
        self._widgets: dict[str, Any] = {}
        self._enabled_names = {*DEFAULT_CONTROLS, "more"} if names is None else {*names}
        if model.history:  # Undo restores what was here before the cell ran again
            self._enabled_names.add("undo")
        self._body_sliders = BodySliders(model)
        self._graph_labels: dict[Any, str] = {False: "none", **{kind: kind for kind in GRAPH_KINDS}}
        self._checkbox_row: Any = None  # a flex box, so that each takes only its own width
        panel.on_change = self._sync_with_model

    def _get_visible_names(self) -> set[str]:
        names = set(self._enabled_names)
        if names & {*_BODY_SLIDERS, "remove", "burn"}:
            names.add("body")
        if "burn" in names:
            names |= {"add burn", "remove burn"}
        if self._model.selected_burn:
            names = names - {*_BODY_SLIDERS} | {*_BURN_SLIDER_LABELS}
        return names

    def build_widgets(self) -> list[Any]:
        """Return the visible widgets in page order, with the model's values."""
        widgets: list[Any] = []
        self._model.visible_controls = self._get_visible_names()
        for name, create_control in self._get_factories().items():
            if name in self._model.visible_controls:
                control = self._widgets[name] = self._widgets.get(name) or create_control()
                widgets += control.widgets if isinstance(control, NumberSlider) else [control]
        if checkboxes := [widget for widget in widgets if isinstance(widget, ipywidgets.Checkbox)]:
            self._checkbox_row = self._checkbox_row or self._panel.create_widget(
                ipywidgets.Box, "nbsim-checkboxes"
            )
            self._checkbox_row.children = checkboxes
            widgets[-len(checkboxes) :] = [self._checkbox_row]
        self._refresh_values()
        return widgets

    def _get_factories(self) -> dict[str, Callable[[], Any]]:
        """Return the function that creates each control, in page order."""
        model = self._model

        def define_control(
            widget_class: Any, label: str, action: Any, classes: str = "", **traits: Any
        ) -> Callable[[], Any]:
            return lambda: self._panel.create_widget(
                widget_class, classes, action, description=label, **traits
            )

        button = partial(define_control, ipywidgets.Button)
        dropdown = partial(define_control, ipywidgets.Dropdown)
        checkbox = partial(define_control, ipywidgets.Checkbox, indent=False)
        presets = [("as in the cell", ""), *((name.replace("_", " "), name) for name in PRESETS)]
        return {
            "preset": dropdown("system", self._load_preset, "nbsim-row", options=presets),
            "undo": button("Undo", model.undo_edit),
            "reset": button("Reset", model.reset_to_baseline),
            "more": button("More", self._enable_all),
            "code": button("Code", self._toggle_code),
            "film": button("Film", self._toggle_film_buttons),
            "save": button("Save", model.save_file),
            "open": button("Open", self._show_files),
            "file": dropdown("file", self._open_file, "nbsim-row"),
            **{
                suffix: button(label, partial(self._send_film, suffix), "nbsim-half nbsim-pauses")
                for suffix, label in _FILM_LABELS.items()
            },
            "body": dropdown("body", model.select_body),
            "add": button("Add", model.add_body, "nbsim-quarter"),
            "remove": button("Remove", model.remove_body, "nbsim-quarter"),
            "burn": dropdown(
                "burn",
                lambda index: model.select_burn(None if index == _NO_BURN else index),
                "nbsim-third",
            ),
            "add burn": button(
                "Add burn",
                lambda: model.add_burn(tools.get_time_step(model.system)),
                "nbsim-third nbsim-pauses",
            ),
            "remove burn": button("Remove burn", model.remove_burn, "nbsim-third"),
            **{
                name: partial(_create_burn_slider, self._panel, model, name)
                for name in _BURN_SLIDER_LABELS
            },
            **{
                name: partial(self._body_sliders.create_slider, self._panel, name)
                for name in (*_BODY_SLIDERS, "duration")
            },
            "follow": dropdown("follow", partial(model.set_option, "follow")),
            "turn_with": dropdown("turn with", partial(model.set_option, "turn_with")),
            "tilt": dropdown("tilt", partial(model.set_option, "tilt")),
            "graph": dropdown("graph", partial(model.set_option, "graph")),
            **{
                name: checkbox(name, partial(tools.set_instrument, model, name))
                for name in tools.INSTRUMENTS
            },
            **{
                name: checkbox(name.replace("_", " "), partial(model.set_overlay, name))
                for name in OVERLAYS
            },
        }

    # Actions

    def _enable_all(self) -> None:
        self._enabled_names = {*ALL_CONTROLS}

    def _load_preset(self, name: str) -> None:
        if name:
            self._model.load_system(PRESETS[name](), name)
        else:
            self._model.reset_to_initial()

    def _show_files(self) -> None:
        if not (file_names := sorted(path.name for path in Path().glob("*.[cC][sS][vV]"))):
            raise NbsimError("There is no .csv file beside this notebook. Save makes one.")
        self._enabled_names.add("file")
        self._sync_with_model()
        self._set_dropdown("file", [("choose…", ""), *_to_choices(file_names)], "")

    def _open_file(self, file_name: str) -> None:
        self._widgets["file"].value = ""
        self._model.open_file(file_name)

    def _toggle_code(self) -> None:
        self._model.is_code_visible = not self._model.is_code_visible
        self._widgets["code"].description = "Picture" if self._model.is_code_visible else "Code"

    def _toggle_film_buttons(self) -> None:
        self._enabled_names ^= {*_FILM_LABELS}

    def _send_film(self, suffix: str) -> None:
        player, channel = self._model.player, self._panel.controls
        self._model.select_burn(None)  # so that its knob is not in the film
        player.run_action(
            lambda: channel.send({"film": f"orbits{suffix}"}, [player.encode_film(suffix)]),
            FIRST_RUN_TIMEOUT_SECONDS,
        )

    # Updates from the model

    def _sync_with_model(self) -> None:
        if self._model.visible_controls != self._get_visible_names():
            self._panel.controls.children = self.build_widgets()
        else:
            self._refresh_values()

    def _refresh_values(self) -> None:
        model = self._model
        names = [*model.system.names[:MAX_DROPDOWN_BODIES], model.selected_name]
        self._set_dropdown("body", _to_choices(names), model.selected_name)
        burns = [(str(k), index) for k, index in enumerate(model.body_burn_indices, 1)]
        burn_index = model.selected_burn_index if model.selected_burn else _NO_BURN
        self._set_dropdown("burn", [("none", _NO_BURN), *burns], burn_index)
        instruments = {name: name in model.instruments for name in tools.INSTRUMENTS}
        self._set_trait("value", {"preset": model.baseline.preset_name, **instruments})
        self._set_trait(
            "disabled",
            {
                "undo": not model.history,
                "remove": len(model.system) == 1,
                "add burn": model.selected_body.fixed or not model.run,
                "remove burn": not model.selected_burn,
                **dict.fromkeys(_FIELD_OVERLAYS, not model.has_field),
            },
        )
        if model.player.scene:
            self._refresh_view_options(model.player.scene.options)
        self._body_sliders.refresh_sliders(self._widgets)
        _refresh_burn_sliders(model, self._widgets)

    def _refresh_view_options(self, options: Options) -> None:
        bodies = list(islice(self._model.system, MAX_DROPDOWN_BODIES))
        names_by_option = {
            "follow": [CENTRE_OF_MASS, *(body.name for body in bodies)],
            "turn_with": [body.name for body in bodies if len(bodies) > 1 and not body.fixed],
        }
        for option, names in names_by_option.items():
            name = getattr(options, option)
            self._set_dropdown(
                option, [("nothing", False), *_to_choices([*names, name])], name or False
            )
        tilts = sorted({*range(0, 91, 15), options.tilt})
        self._set_dropdown("tilt", [(f"{tilt:g}°", tilt) for tilt in tilts], options.tilt)
        if self._model.run or self._model.player.is_live:  # a failed run overrides some options
            overlays = {name: getattr(options, name) not in (False, 0) for name in OVERLAYS}
            self._set_trait("value", overlays)
            graph = options.graph or False  # the user's function stays among the choices
            self._graph_labels.setdefault(graph, getattr(graph, "__name__", "your own"))
            self._set_dropdown("graph", [item[::-1] for item in self._graph_labels.items()], graph)

    def _set_trait(self, trait: str, values_by_name: dict[str, Any]) -> None:
        """Set `trait` of each control in `values_by_name` that has been created."""
        for name in self._widgets.keys() & values_by_name:
            setattr(self._widgets[name], trait, values_by_name[name])

    def _set_dropdown(self, name: str, choices: list[tuple[str, Any]], value: Any) -> None:
        """Update the dropdown `name`, if it has been created."""
        if dropdown := self._widgets.get(name):
            with dropdown.hold_sync():
                if list(dropdown.options) != choices:
                    dropdown.options = choices
                dropdown.value = value


def _to_choices(names: Iterable[str | None]) -> list[tuple[str, Any]]:
    """Return the (label, value) pairs of a dropdown, without duplicates or None."""
    return [(name, name) for name in dict.fromkeys(names) if name]


def _round_up(value: float) -> float:
    """Round up to 1, 2.5 or 5 times a power of ten."""
    return min(x for x in list_round_numbers(value, (1, 2.5, 5, 10)) if x >= value * (1 - 1e-9))


def _make_mass_scale(system: System, body: Body) -> SliderScale:
    """Return a scale from far below the body's mass to above that of every body."""
    max_mass = system.masses.max() or 1.0
    low = floor_to_power_of_ten((body.mass or max_mass / 1e6) / 100)
    return SliderScale(low, 10.0 ** math.ceil(math.log10(max_mass * 5)), SLIDER_STEP_COUNT, None)


def _make_speed_scale(system: System, body: Body, speed: float, unit_size: float) -> SliderScale:
    """Return a scale from rest to above the escape speed, which is 1.41 times the circular one."""
    distances = length(system.positions - body.position)
    is_other = distances > 0
    circular = np.sqrt(abs(system.G) * system.masses[is_other] / distances[is_other]).max(initial=0)
    max_speed = 1.5 * max(speed, circular if not speed or circular < 5 * speed else 0)
    high = _round_up((max_speed or 1.0) / unit_size)
    return SliderScale(0, high, SLIDER_STEP_COUNT, high / SLIDER_STEP_COUNT)


def _to_unit_vector(degrees: float) -> Array:
    return np.round([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))], 15)


class BodySliders:
    """The selected body's mass, speed and direction, and the run's duration.

    Their scales change with the selection, and so never during a drag.
    """

    def __init__(self, model: LabModel) -> None:
        self._model = model
        self._scale_key: object = None
        self._direction = 90.0  # stored, since a body at rest has none

    def create_slider(self, panel: Panel, name: str) -> NumberSlider:
        setters: dict[str, Callable[[float, object], None]] = {
            "mass": partial(self._model.set_body_attribute, "mass"),
            "speed": self._set_speed,
            "direction": self._set_direction,
            "duration": self._model.set_duration,
        }
        scale = SliderScale(0, SLIDER_STEP_COUNT, SLIDER_STEP_COUNT, 1)  # until `_update_scales`
        self._scale_key = None
        return NumberSlider(panel, scale, setters[name], digits=4)

    def _get_reference_body(self) -> Body | None:
        """Return the followed body if it moves. Like arrows, speeds are relative to it."""
        model = self._model
        name = model.player.scene.options.follow if model.player.scene else None
        if name == model.selected_name or name not in model.system or model.system[name].fixed:
            return None
        return model.system[name]

    def _get_velocity(self) -> Array:
        body, reference = self._model.selected_body, self._get_reference_body()
        return (body.velocity - (reference.velocity if reference else 0)) * (not body.fixed)

    def _set_velocity(self, velocity: Array, gesture: object) -> None:
        reference = self._get_reference_body()
        velocity = velocity + (reference.velocity if reference else 0)
        self._model.set_body_attribute("velocity", velocity, gesture)

    def _set_speed(self, speed: float, gesture: object) -> None:
        if speed < 0:
            raise NbsimError("A speed cannot be below 0. To turn round, change the direction.")
        velocity = self._get_velocity()
        if not velocity.any():
            velocity[:2] = _to_unit_vector(self._direction)
        self._set_velocity(velocity / length(velocity) * speed, gesture)

    def _set_direction(self, degrees: float, gesture: object) -> None:
        self._direction, velocity = degrees, self._get_velocity()
        velocity[:2] = length(velocity[:2]) * _to_unit_vector(degrees)
        self._set_velocity(velocity, gesture)

    def refresh_sliders(self, widgets: dict[str, Any]) -> None:
        model, velocity = self._model, self._get_velocity()
        scale_key = model.baseline, model.selected_name, self._get_reference_body() is None
        if scale_key != self._scale_key:
            self._scale_key = scale_key
            self._update_scales(widgets, length(velocity))
        rotation = math.degrees(math.atan2(velocity[1], velocity[0])) - self._direction
        if velocity[:2].any() and abs(math.remainder(rotation, 360)) > 1e-6:
            self._direction = (self._direction + rotation) % 360
        values = {
            "mass": model.selected_body.mass,
            "speed": length(velocity),
            "direction": self._direction,
            "duration": model.system.duration or 0,
        }
        for name in widgets.keys() & values:
            widgets[name].sync_value(values[name])

    def _update_scales(self, widgets: dict[str, Any], speed: float) -> None:
        system, body = self._model.system, self._model.selected_body
        speed_unit = choose_unit("speed", _make_speed_scale(system, body, speed, 1).high, system.si)
        time_unit = choose_unit("time", system.duration or 1.0, system.si)
        duration = (system.duration or 1.0) / time_unit.size
        duration_bounds = _round_up(duration / 50), _round_up(duration * 20)
        units_and_scales = {
            "mass": (Unit(1, "kg" * system.si), _make_mass_scale(system, body)),
            "speed": (speed_unit, _make_speed_scale(system, body, speed, speed_unit.size)),
            "direction": (Unit(1, "degrees"), _DIRECTION_SCALE),
            "duration": (time_unit, SliderScale(*duration_bounds, SLIDER_STEP_COUNT, None)),
        }
        for name in widgets.keys() & units_and_scales:
            slider, (unit, scale) = widgets[name], units_and_scales[name]
            slider.set_scale(scale)
            if name not in ("speed", "direction"):
                slider.set_label(name, unit)
            elif body.fixed:
                slider.set_label(f"{name}: this body is fixed", NO_UNIT, disabled=True)
            else:
                relative = "relative " * bool(self._get_reference_body())
                slider.set_label(f"initial {relative}{name}", unit)


def _make_burn_scale(max_value: float, is_signed: bool) -> SliderScale:
    step = tools.get_fine_step(max_value)
    count = math.ceil(max_value / step - 1e-6)
    return SliderScale(-count * step * is_signed, count * step, count * (1 + is_signed), step)


def _create_burn_slider(panel: Panel, model: LabModel, name: str) -> NumberSlider:
    """Return the slider for the attribute `name` of the selected burn."""

    def set_value(value: float, gesture: object) -> None:
        if name == "time" and value < 0:
            raise NbsimError("A burn cannot come before the start. Type a time of 0 or more.")
        model.update_burn(gesture, **{name: value})

    return NumberSlider(panel, _make_burn_scale(1, name != "time"), set_value)


def _refresh_burn_sliders(model: LabModel, widgets: dict[str, Any]) -> None:
    """The scales depend on the state just before the burn, and so never change during a drag."""
    if not (burn := model.selected_burn):
        return
    for name in widgets.keys() & _BURN_SLIDER_LABELS:
        slider, unit, has_direction = widgets[name], Unit(1, "m/s" * model.system.si), True
        if name == "time":
            unit = tools.choose_time_unit(model.system)
            slider.set_scale(_make_burn_scale((model.system.duration or 1) / unit.size, False))
        elif event := model.selected_burn_event:
            slider.set_scale(_make_burn_scale(event.delta_v_scale, True))
            has_direction = bool((event.velocity if name == "forward" else event.position).any())
        slider.set_label(_BURN_SLIDER_LABELS[name], unit, disabled=not has_direction)
        slider.sync_value(getattr(burn, name))
