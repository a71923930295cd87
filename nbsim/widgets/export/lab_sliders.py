"""The sliders that replace a lab on a page, where nothing can be dragged."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from nbsim.physics.burns import Burn
from nbsim.physics.vectors import length
from nbsim.plotting.formatting import format_axis_label
from nbsim.plotting.options import Box
from nbsim.plotting.picture import Picture, draw
from nbsim.simulation import simulate
from nbsim.simulation.run import get_burn_events
from nbsim.simulation.system import System
from nbsim.units import choose_unit
from nbsim.widgets.export.grid import PageSlider, add_required_values
from nbsim.widgets.export.prerendering import PageSource
from nbsim.widgets.lab.model import LabModel
from nbsim.widgets.lab.tools import describe_arrival, describe_delta_v, describe_next_approach
from nbsim.widgets.sliders import parse_range

Parameter = tuple[PageSlider, Callable[[System, float], None]]  # with the setter of its value

_MAX_SLIDER_COUNT = 3  # more would leave too few values for each
_VIEW_SLIDERS = {
    "tilt": ("tilt", "degrees", (0, 90, 15)),
    "field": ("field lines", "1 is on", (0, 1, 1)),
    "potential": ("equipotentials", "1 is on", (0, 1, 1)),
}


def make_lab_source(
    model: LabModel, control_names: Collection[str], including: Mapping[str, Any] | None
) -> PageSource:
    """Return sliders for the selected body, for its burns, or for the pointer's position."""
    assert model.player.scene
    name, view, limits = model.selected_name, model.view_options, model.player.scene.limits
    if view.get("extent") is None:  # the view must not move with the sliders
        view["extent"] = limits
    if model.player.is_live:
        parameters = _make_pointer_parameters(model, limits)
    else:
        parameters = _make_body_parameters(model, control_names or ["mass", "drag"])
        if not parameters and "burn" in control_names:
            parameters = make_burn_parameters(model.system, name)
    sliders = [slider for slider, _ in parameters]
    for option, (label, unit, bounds) in _VIEW_SLIDERS.items():
        if option in control_names and len(sliders) < _MAX_SLIDER_COUNT:
            sliders.append(_make_slider(option, label, unit, view.get(option) or 0, *bounds))

    def draw_picture(*setting: float) -> Picture:
        system, options = model.system.copy(), dict(view)
        for index, (slider, value) in enumerate(zip(sliders, setting, strict=True)):
            if value == slider.initial_value:  # that is rounded, and the lab's own value is not
                continue
            if index < len(parameters):
                parameters[index][1](system, value)
            else:
                options[slider.keyword] = value if slider.keyword == "tilt" else bool(value)
        run = simulate(system)
        if view.get("verdict", True) and (verdict := str(run.verdict(name))) not in run.summary:
            print(f"{verdict}.")
        picture = draw(run, **options)
        if events := [event for event in get_burn_events(run).values() if event.burn.body == name]:
            sentences = [
                describe_arrival(picture.panel_data[0]),
                describe_delta_v(events, system.si),
                describe_next_approach(run, max(events, key=lambda event: event.burn.time)),
            ]
            print(*filter(None, sentences))
        return picture

    return PageSource(draw_picture, add_required_values(sliders, including), is_lab=True)


def _make_slider(
    keyword: str, label: str, unit: str, initial_value: float, *bounds: float
) -> PageSlider:
    scale = parse_range(label, bounds)
    return PageSlider(format_axis_label(label, unit), scale, float(f"{initial_value:.4g}"), keyword)


def _make_body_parameters(model: LabModel, control_names: Collection[str]) -> list[Parameter]:
    name, body, initial_system = model.selected_name, model.selected_body, model.system
    followed_name = model.view_options.get("follow")
    frame_velocity = (
        initial_system[followed_name].velocity * (followed_name != name)
        if followed_name in initial_system.names
        else 0
    )
    velocity = body.velocity - frame_velocity
    speed, unit = length(velocity), choose_unit("speed", length(velocity), initial_system.si)

    def set_speed(system: System, value: float) -> None:
        system[name].velocity = frame_velocity + velocity / speed * value * unit.size

    def set_direction(system: System, degrees: float) -> None:
        rotated, angle = system[name].velocity - frame_velocity, math.radians(degrees)
        rotated[:2] = length(rotated[:2]) * np.array([math.cos(angle), math.sin(angle)])
        system[name].velocity = frame_velocity + rotated

    parameters: list[Parameter] = []
    is_moving = speed and not body.fixed
    if is_moving and ("speed" in control_names or "drag" in control_names):
        bounds = 0, float(f"{2 * speed / unit.size:.1g}")
        label = f"initial speed of {name}"
        slider = _make_slider("speed", label, unit.name, speed / unit.size, *bounds)
        parameters.append((slider, set_speed))
    if is_moving and "direction" in control_names:
        direction = math.degrees(math.atan2(velocity[1], velocity[0])) % 360
        slider = _make_slider("direction", "initial direction", "degrees", direction, 0, 360)
        parameters.append((slider, set_direction))
    if "mass" in control_names and body.mass > 0:
        low = float(f"1e{math.floor(math.log10(body.mass)) - 3}")
        high = float(f"1e{math.ceil(math.log10(max(initial_system.masses))) + 1}")
        slider = _make_slider(
            "mass", f"mass of {name}", "kg" * initial_system.si, body.mass, low, high
        )
        parameters.append((slider, lambda system, mass: setattr(system[name], "mass", mass)))
    return parameters


def make_burn_parameters(initial_system: System, name: str) -> list[Parameter]:
    """Return two forward burns of the body `name`, timed as in a Hohmann transfer.

    A slider for a burn's time would leave too few settings for its size.
    """
    if initial_system[name].fixed:
        return []
    primary_name = initial_system.primary(name)
    primary_velocity = initial_system[primary_name].velocity if primary_name else 0
    speed = length(initial_system[name].velocity - primary_velocity) or 1.0

    def add_first_burn(system: System, delta_v: float) -> None:
        system.burns = [*system.burns, Burn(name, 0, delta_v)]

    def add_second_burn(system: System, delta_v: float) -> None:
        run = simulate(system)
        half_period = run.orbit(name, at=run.duration * 1e-9).period / 2  # after the first burn
        if half_period < run.duration and run.state_at(half_period).present[system.index(name)]:
            system.burns = [*system.burns, Burn(name, half_period, delta_v)]
        else:
            print(f"There is no second burn, since {name} does not get half way round.")

    def make_burn_slider(keyword: str, timing: str, max_ratio: float, divisor: int) -> PageSlider:
        low, high = float(f"{-0.1 * speed:.1g}"), float(f"{max_ratio * speed:.2g}")
        step, unit = 10.0 ** round(math.log10(speed / divisor)), "m/s" * initial_system.si
        return _make_slider(keyword, f"burn forward {timing}", unit, 0, low, high, step)

    # From a circular orbit, sqrt(2) - 1 = 0.41 of the speed escapes, and the second burn of an
    # outward transfer is at most 0.19 of it.
    parameters: list[Parameter] = [
        (make_burn_slider("burn", "at the start", 0.42, 1000), add_first_burn),
        (make_burn_slider("second_burn", "half an orbit later", 0.21, 100), add_second_burn),
    ]
    return parameters if primary_name else parameters[:1]


def _make_pointer_parameters(model: LabModel, limits: Box) -> list[Parameter]:
    name, axis_limits = model.selected_name, np.reshape(limits, (2, 2))
    unit = choose_unit("length", np.abs(axis_limits).max(), model.system.si)
    step = 10.0 ** round(math.log10(np.ptp(axis_limits, axis=1).max() / unit.size / 20))

    def set_coordinate(axis: int, system: System, value: float) -> None:
        system[name].position[axis] = value * unit.size

    parameters: list[Parameter] = []
    for axis, keyword in enumerate("xy"):
        coordinate = model.selected_body.position[axis] / unit.size
        step_indices = np.append(axis_limits[axis] / unit.size, coordinate) / step
        bounds = math.floor(step_indices.min()) * step, math.ceil(step_indices.max()) * step, step
        label = f"{keyword} of {name}, held still"
        slider = _make_slider(keyword, label, unit.name, coordinate, *bounds)
        parameters.append((slider, partial(set_coordinate, axis)))
    return parameters
