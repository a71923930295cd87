"""The lab's direct manipulation tools: for bodies, burns, instruments and the view's tilt.

Every drag is applied as a displacement, so that a handle neither jumps when it is grabbed nor
runs away from a camera that follows it.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nbsim.constants import DAY, YEAR
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, length, pad_to_3d
from nbsim.plotting.formatting import format_centre
from nbsim.plotting.layers.labels import draw_point_label
from nbsim.plotting.layers.overlays import draw_cross
from nbsim.plotting.options import Options, to_bounds
from nbsim.plotting.projection import MIN_FORESHORTENING
from nbsim.plotting.rendering import CIRCLE
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import SceneData
from nbsim.simulation.run import BurnEvent, Run
from nbsim.simulation.system import System
from nbsim.units import Unit, add_article, choose_unit, describe, rounded
from nbsim.widgets.lab.model import LabModel

NUDGE_PIXELS = 4  # for one press of an arrow key, as in input.js
TILT_DEGREES_PER_PIXEL = 0.5
# The initial points of each instrument, as fractions of the axes from their bottom left.
INSTRUMENTS = {"tape": [(0.5, 0.25), (0.8, 0.25)], "probe": [(0.3, 0.68)]}
TAPE_END_RADIUS = 6  # pixels
KNOB_RADIUS = 7  # pixels
# As fractions of the picture's height: half a track, for a burn as large as the body's speed; and
# the least distance from a track to the edge, which is also its least length.
TRACK_LENGTH, TRACK_MARGIN = 0.4, 0.03
MAX_TARGET_COUNT = 12  # the heaviest bodies, which are searched for a close approach


class Handle(NamedTuple):
    """A point that can be grabbed, in pixels."""

    part: str
    number: int  # which body, burn or end of the tape
    position: Array
    radius: float = 0


class Tool:
    """One way of changing `model` with the pointer and the keyboard.

    Every tool is told of every grab and drag, and responds to its own `part` names.
    """

    def __init__(self, model: LabModel) -> None:
        self.model = model

    def get_handles(self, scene: Scene) -> list[Handle]:
        return []

    def paint_overlay(self, context: DrawContext) -> None:
        """Paint on the frame."""

    def start_drag(self, scene: Scene, part: str, index: int) -> None:
        """Respond to a pointerdown on a handle."""

    def drag_handle(self, scene: Scene, part: str, index: int, offset: Array, delta: Array) -> None:
        """Respond to a move: `offset` pixels since the grab, and `delta` since the last move."""

    @abstractmethod
    def handle_nudge(self, scene: Scene, part: str, delta: Array) -> bool:
        """Respond to a key that moves by `delta` pixels. Return whether it was consumed."""


def to_displacement(scene: Scene, pixels: ArrayLike) -> Array:
    """Convert a displacement from pixels to the coordinates of the axes."""
    return scene.to_data(pixels) - scene.to_data((0, 0))


class TiltTool(Tool):
    """Tilts the view when the background is dragged."""

    _initial_tilt = 0.0

    def start_drag(self, scene: Scene, part: str, index: int) -> None:
        self._initial_tilt = scene.options.tilt

    def drag_handle(self, scene: Scene, part: str, index: int, offset: Array, delta: Array) -> None:
        if part == "background":
            self._change_tilt(scene, self._initial_tilt, -offset[1] * TILT_DEGREES_PER_PIXEL)

    def handle_nudge(self, scene: Scene, part: str, delta: Array) -> bool:
        if part == "background":
            self._change_tilt(scene, scene.options.tilt, delta[1])
        return part == "background"

    def _change_tilt(self, scene: Scene, initial_tilt: float, degrees: float) -> None:
        """Clamp to the two views that matter: from above (0), and edge on (90)."""
        tilt = min(max(round(initial_tilt + degrees), min(initial_tilt, 0)), max(initial_tilt, 90))
        if tilt != scene.options.tilt:
            self.model.set_option("tilt", tilt)


class BodyTool(Tool):
    """Moves a body, or the tip of its velocity arrow."""

    def get_handles(self, scene: Scene) -> list[Handle]:
        if self.model.selected_burn_event:  # an accidental drag would make that time the start
            return []
        handles, scene_data = scene.get_handles(self.model.player.time), scene.panel_data[0]
        body_indices = scene_data.resolve_body_indices(True)
        tip_indices = scene_data.resolve_body_indices(scene.options.velocities)
        return [
            *(Handle("body", k, handles.bodies[k], handles.radii[k]) for k in body_indices),
            *(Handle("tip", k, handles.tips[k]) for k in tip_indices),
        ]

    def start_drag(self, scene: Scene, part: str, index: int) -> None:
        if part in ("body", "tip") and index < len(self.model.system):
            self.model.select_body(self.model.system.names[index])

    def drag_handle(self, scene: Scene, part: str, index: int, offset: Array, delta: Array) -> None:
        self._move_part(scene, part, delta, "drag")

    def handle_nudge(self, scene: Scene, part: str, delta: Array) -> bool:
        self._move_part(scene, part, delta, ("nudge", part))
        return True

    def _move_part(self, scene: Scene, part: str, pixels: Array, gesture: object) -> None:
        if part == "body":
            self._add_to_vector(scene, "position", to_displacement(scene, pixels), gesture)
        elif part == "tip" and not self.model.selected_body.fixed:
            self._add_to_vector(scene, "velocity", scene.to_velocity(pixels), gesture)

    def _add_to_vector(self, scene: Scene, attribute: str, change: Array, gesture: object) -> None:
        """Add `change`, in the current view's axes, to the selected body's position or velocity."""
        model, time = self.model, self.model.player.time
        change = scene.panel_data[0].get_snapshot(time).camera.unproject_displacement(change)

        def modify_system(system: System) -> System:
            if model.run and time:  # the state that was grabbed becomes the initial state
                system = model.run.system_at(time)
                start_time = describe("time", time, system.si)
                model.status_message = f"The run now starts from t = {start_time}."
            getattr(system[model.selected_name], attribute)[:] += change
            return system

        model.player.seek_to(0)
        model.edit_system(modify_system, gesture)


class InstrumentTool(Tool):
    """Moves the tape and the probe. They lie in the x-y plane, so a tilt changes no reading."""

    _view_key: object = None

    def get_handles(self, scene: Scene) -> list[Handle]:
        return [
            Handle(name, index, position, TAPE_END_RADIUS)
            for name, points in self.model.instruments.items()
            for index, position in enumerate(scene.to_pixels(_from_plane(scene.options, points)))
        ]

    def paint_overlay(self, context: DrawContext) -> None:
        view_key, readings = (context.limits.tolist(), context.options.viewpoint), {}
        for name, points in self.model.instruments.items():
            if view_key != self._view_key and not _is_usable(context, points):
                points[:] = _get_initial_points(name, context.limits, context.options)
                _set_reset_notice(self.model, name, is_shown=True)
            positions = context.to_layout(_from_plane(context.options, points))
            if all(map(context.is_in_view, positions)):
                paint = _paint_tape if name == "tape" else _paint_probe
                readings[name] = paint(context, points, positions), positions.mean(axis=0)
            else:  # only if the plane is edge on
                readings[name] = f"{name}: the x-y plane is out of view", positions[0]
        self._view_key = view_key
        for name, (text, position) in readings.items():  # last, so that they avoid both instruments
            draw_point_label(context, name, text, position, is_reading=True)

    def start_drag(self, scene: Scene, part: str, index: int) -> None:
        self._initial_points = np.copy(self.model.instruments.get(part, []))

    def drag_handle(self, scene: Scene, part: str, index: int, offset: Array, delta: Array) -> None:
        if part in self.model.instruments:
            self._move_point(scene, part, index, self._initial_points[index], offset)

    def handle_nudge(self, scene: Scene, part: str, delta: Array) -> bool:
        if self.model.selected_burn or not self.model.instruments:
            return False
        name, points = list(self.model.instruments.items())[-1]  # the most recently enabled
        index = (part == "tip") % len(points)
        self._move_point(scene, name, index, points[index], delta)
        return True

    def _move_point(self, scene: Scene, name: str, index: int, point: Array, pixels: Array) -> None:
        """Set handle `index` of instrument `name` to `point` plus `pixels`, clipped to the axes."""
        start, bounds = _from_plane(scene.options, point), to_bounds(scene.limits)
        inner_bounds = bounds + (bounds[::-1] - bounds) / 200
        end = np.clip(start + to_displacement(scene, pixels), *inner_bounds)
        self.model.instruments[name][index] = point + _to_plane(scene.options, end - start)
        _set_reset_notice(self.model, name, is_shown=False)


def set_instrument(model: LabModel, name: str, is_enabled: bool) -> None:
    """Remove the instrument `name`, or put it at its initial position."""
    model.instruments.pop(name, None)
    _set_reset_notice(model, name, is_shown=False)
    if is_enabled and (scene := model.player.scene):
        model.instruments[name] = _get_initial_points(name, to_bounds(scene.limits), scene.options)


def _get_initial_points(name: str, bounds: Array, options: Options) -> Array:
    return _to_plane(options, bounds[0] + (bounds[1] - bounds[0]) * INSTRUMENTS[name])


def _is_usable(context: DrawContext, points: Array) -> bool:
    """Return whether each of an instrument's handles is in view, and clear of the other."""
    positions = context.to_layout(_from_plane(context.options, points))
    is_apart = length(np.diff(positions, axis=0)) > 2 * TAPE_END_RADIUS
    return all(map(context.is_in_view, positions)) and bool(is_apart.all())


def _set_reset_notice(model: LabModel, name: str, is_shown: bool) -> None:
    """Add or remove the notice that instrument `name` was reset. Other status text is kept."""
    notice = f"The {name} did not fit the new view, so it was reset. Move it to measure again."
    model.status_message = (
        f"{model.status_message.replace(notice, '').strip()} {notice * is_shown}".strip()
    )


def _from_plane(options: Options, points: Array) -> Array:
    """Project points from the view's x-y plane onto the axes."""
    return points * (1, math.cos(math.radians(options.tilt)))


def _to_plane(options: Options, points: Array) -> Array:
    """Invert `_from_plane`. If the plane is edge on, y is 0."""
    cosine = math.cos(math.radians(options.tilt))
    return points * (1, 0 if abs(cosine) < MIN_FORESHORTENING else 1 / cosine)


def read_probe(scene_data: SceneData, time: float, point: Array) -> tuple[list[str], Array]:
    """Return the lines of the probe's label, and the field vector projected onto the view."""
    if not isinstance(scene_data.system.force, Gravity):
        return ["no reading for your own force"], np.zeros(2)
    state = scene_data.get_snapshot(time)
    field = scene_data.compute_field(state)  # the one that is drawn, if any is
    vector, potential = field.evaluate_points(pad_to_3d(point))
    lines = [
        f"g = {rounded(float(length(vector)))}{' N/kg' * scene_data.si}",
        f"V = {rounded(float(potential)).replace('-', '−')}{' J/kg' * scene_data.si}",
        *(["with the centrifugal part"] if field.angular_speed_squared else []),
    ]
    return lines, state.camera.tilt[:2] @ vector


def _paint_probe(context: DrawContext, points: Array, positions: Array) -> str:
    """Paint the probe at `positions` (1, 2), and return its reading."""
    lines, field = read_probe(context.scene_data, context.time, points[0])
    direction = field / length(field) if 0 < length(field) < np.inf else np.zeros(2)
    context.draw_arrow(positions[0], positions[0] + 30 * direction, context.theme.warning, 2)
    draw_cross(context, positions[0], context.theme.warning)
    return "\n".join(lines)


def _paint_tape(context: DrawContext, points: Array, positions: Array) -> str:
    """Paint the tape between `positions` (2, 2), and return its reading."""
    color, scale = context.theme.warning, (TAPE_END_RADIUS, TAPE_END_RADIUS)
    context.painter.draw_line(positions, color, 2)
    for position in positions:
        context.painter.draw_line(CIRCLE, color, 2, origin=position, scale=scale)
        context.reserve_square(position, TAPE_END_RADIUS + 1)
    context.reserve_line(*positions)
    return describe("length", length(points[1] - points[0]), context.scene_data.si)


class BurnTool(Tool):
    """Selects burns, and sizes the selected one with a knob on a track along its velocity."""

    _initial_event: BurnEvent | None = None

    def get_handles(self, scene: Scene) -> list[Handle]:
        events = self.model.burn_events if "burn" in self.model.visible_controls else {}
        handles = [
            Handle("burn", k, scene.to_pixels(_locate_on_track(scene, event, event.velocity, 0)))
            for k, event in events.items()
        ]
        if event := self.model.selected_burn_event:
            handles.append(Handle("knob", 0, locate_knob(scene, event), KNOB_RADIUS))
        return handles

    def paint_overlay(self, context: DrawContext) -> None:
        if (event := self.model.selected_burn_event) and (scene := self.model.player.scene):
            _paint_knob(context, scene, event)

    def start_drag(self, scene: Scene, part: str, index: int) -> None:
        if part == "burn" and index < len(self.model.system.burns):
            self.model.select_burn(index)
        self._initial_event = self.model.selected_burn_event

    def drag_handle(self, scene: Scene, part: str, index: int, offset: Array, delta: Array) -> None:
        if part == "knob" and self._initial_event:
            self.model.update_burn(
                "drag", forward=compute_dragged_delta_v(scene, self._initial_event, offset)
            )

    def handle_nudge(self, scene: Scene, part: str, delta: Array) -> bool:
        if burn := self.model.selected_burn:
            time_steps, speed_steps = delta * (1, -1) / NUDGE_PIXELS
            time = max(burn.time + time_steps * get_time_step(self.model.system), 0)
            event = self.model.selected_burn_event
            speed_step = get_fine_step(event.delta_v_scale) if event and event.velocity.any() else 0
            self.model.update_burn(
                "nudge", time=time, forward=burn.forward + speed_steps * speed_step
            )
        return burn is not None


def get_fine_step(magnitude: float) -> float:
    """Return the power of ten that divides `magnitude` into 1,000 to 10,000 steps."""
    return 10.0 ** (math.floor(math.log10(magnitude)) - 3)


def choose_time_unit(system: System) -> Unit:
    """Return the unit of burn times: the clock's, except that missions are planned in days."""
    duration = system.duration or 1.0
    typical_time = min(duration, 10 * DAY) if duration < 20 * YEAR else duration
    return choose_unit("time", typical_time, system.si)


def get_time_step(system: System) -> float:
    """Return the resolution of burn times."""
    unit_size = choose_time_unit(system).size
    return unit_size * get_fine_step((system.duration or 1.0) / unit_size)


def _locate_on_track(scene: Scene, event: BurnEvent, direction: Array, fraction: float) -> Array:
    """Return the point at `fraction` of a track from the burn, which ends inside the view."""
    scene_data, limits = scene.panel_data[0], scene.limits
    state, height = scene_data.get_snapshot(event.burn.time), limits[3] - limits[2]
    origin = state.positions[scene_data.system.index(event.burn.body)]
    # Rounding leaves no direction for a vector that points at the viewer, as a normal burn may.
    direction = state.camera.project_vectors(direction / (length(direction) or 1))[:2].round(12)
    direction = direction / (length(direction) or 1)
    max_lengths = [
        (edges[int(component > 0)] - start) / component - TRACK_MARGIN * height / abs(component)
        for edges, start, component in zip((limits[:2], limits[2:]), origin, direction, strict=True)
        if component
    ]
    track_length = max(min([TRACK_LENGTH * height, *max_lengths]), TRACK_MARGIN * height)
    return origin + fraction * track_length * direction


def _locate_delta_v(scene: Scene, event: BurnEvent, direction: Array, delta_v: float) -> Array:
    """The track's scale is a square root, since most burns are small and need fine control."""
    fraction = math.sqrt(abs(delta_v) / event.delta_v_scale)
    return _locate_on_track(scene, event, math.copysign(1, delta_v) * direction, fraction)


def locate_knob(scene: Scene, event: BurnEvent) -> Array:
    """Return the knob's position in pixels."""
    return scene.to_pixels(_locate_delta_v(scene, event, event.velocity, event.burn.forward))


def compute_dragged_delta_v(scene: Scene, event: BurnEvent, offset: Array) -> float:
    """Return the burn's `forward` after its knob has moved by `offset` pixels."""
    origin, front, back = scene.to_pixels(
        [_locate_delta_v(scene, event, event.velocity, k * event.delta_v_scale) for k in (0, 1, -1)]
    )
    distance = (
        (locate_knob(scene, event) + offset - origin)
        @ (front - origin)
        / (math.dist(front, origin) or 1)
    )
    fraction = distance / (math.dist(back if distance < 0 else front, origin) or 1)
    step = get_fine_step(event.delta_v_scale)
    return float(f"{round(fraction * abs(fraction) * event.delta_v_scale / step) * step:.9g}")


def _paint_knob(context: DrawContext, scene: Scene, event: BurnEvent) -> None:
    """The knob shows the forward component, and the thick arrow the whole change of velocity."""
    painter, color, velocity = context.painter, context.theme.warning, event.velocity
    back, origin, neck, front = (
        context.to_layout(_locate_on_track(scene, event, np.sign(k) * velocity, abs(k)))
        for k in (-1, 0, 0.95, 1)
    )
    painter.draw_line([back, front], color, 1, (2, 5))
    painter.draw_arrow(neck, front, color, 1.5)  # marks the forward direction
    tip = _locate_delta_v(scene, event, event.delta_v, float(length(event.delta_v)))
    painter.draw_arrow(origin, context.to_layout(tip), color, 3)
    centre = context.to_layout(_locate_delta_v(scene, event, velocity, event.burn.forward))
    painter.fill_path(CIRCLE, centre, (KNOB_RADIUS, KNOB_RADIUS), color, alpha=0.45, edge=color)


# The text that accompanies burns


def _format_speed(speed: float, si: bool) -> str:
    return f"{rounded(speed, 4)}{' m/s' * si}"


def describe_delta_v(events: list[BurnEvent], si: bool) -> str:
    total = _format_speed(sum(float(length(event.delta_v)) for event in events), si)
    return f"Total change of speed: {total}, in {len(events)} burn{'s' * (len(events) != 1)}."


def describe_arrival(scene_data: SceneData) -> str:
    """Say what the selected body orbits at the end, if that differs from its initial primary."""
    names = [scene_data.names[k] for k in scene_data.captures.get(scene_data.body_index or 0, ())]
    return f"It ends in orbit round {format_centre(names)}." if names else ""


def describe_burn(event: BurnEvent, si: bool) -> str:
    old_speed, new_speed = length(np.array([event.velocity, event.velocity + event.delta_v]))
    quantity = f"speed relative to {format_centre(event.centre)}" if event.centre else "speed"
    text = (
        f"This one takes its {quantity} "
        f"from {rounded(old_speed, 4)} to {_format_speed(new_speed, si)}."
    )
    if event.burn.forward and event.burn.outward:
        forward, outward = (vector / length(vector) for vector in (event.velocity, event.position))
        angle = math.degrees(math.acos(np.clip(forward @ outward, -1, 1)))
        text += (
            f" Forward and outward are {angle:.0f}° apart here, "
            f"so its parts add up to {_format_speed(float(length(event.delta_v)), si)}."
        )
    return text


def describe_next_approach(run: Run, event: BurnEvent) -> str:
    """Give the closest approach after `event` to a body that is not its centre, for aiming."""
    system, name = run.system, event.burn.body
    heaviest_indices = np.argsort(-system.masses, kind="stable")[:MAX_TARGET_COUNT]
    approaches = [
        (distance, target)
        for target in (system.names[k] for k in heaviest_indices)
        if target not in (name, *event.centre)
        and event.burn.time < (distance := run.nearest(name, target)).time < run.duration
    ]
    if not approaches:
        return ""
    (distance, target), unit = min(approaches), choose_time_unit(system)
    time = f"{rounded(distance.time / unit.size, 5)} {unit.name}".strip()
    return (
        f"Nearest to {add_article(target)}: "
        f"{describe('length', distance, system.si)}, at t = {time}."
    )
