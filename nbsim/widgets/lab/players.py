"""The lab's two modes: playback of a finished run, and live simulation under the pointer."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from nbsim.physics.vectors import Array
from nbsim.plotting.formatting import make_alt_text
from nbsim.plotting.framing import compute_enclosing_view
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import build_panel_data
from nbsim.simulation import simulate
from nbsim.simulation.run import Run
from nbsim.simulation.system import ShiftedForce, System
from nbsim.widgets.lab import tools
from nbsim.widgets.lab.model import LabModel
from nbsim.widgets.lab.systems import generate_code
from nbsim.widgets.player import DEFAULT_STEP_COUNT, Message, Player

LIVE_STEPS_PER_SECOND = 60  # as in games
MAX_TRAIL_POINTS = 100_000  # samples times bodies, in the live mode
_KEYBOARD_HELP = {
    "drag": "Enter chooses the next body. The arrow keys move it, or with Shift its velocity. "
    "While the probe or the tape is out they move that.",
    "burn": "While a burn is chosen, Up and Down change its size, and Left and Right its time.",
    "tilt": "Page Up and Page Down tilt the view.",
}
_BACKUP_WARNING = "No backup can be written, so running the cell again loses this."


def _get_text_state(model: LabModel, messages: list[str]) -> dict[str, Any]:
    """Return the text beside the picture, and the source code if that is visible."""
    return {
        "notes": "\n".join(filter(None, [*messages, model.player.stdout, model.system.note])),
        "code": generate_code(model.system) if model.is_code_visible else "",
    }


class LabPlayer(Player):
    """Plays the model's run, and routes pointer and key events to the tools."""

    def __init__(
        self, system: System, body_name: str, options: dict[str, Any], controls: Collection[str]
    ) -> None:
        super().__init__()
        defaults = {"velocities": True} if "drag" in controls else {}
        self.model = model = LabModel(self, system, body_name, defaults | options)
        # In order of priority for a key.
        self._tools = [tools.TiltTool(model), tools.InstrumentTool(model), tools.BurnTool(model)]
        if "drag" in controls:
            self._tools.append(tools.BodyTool(model))
        self.keyboard_help += "".join(
            f" {text}" for control, text in _KEYBOARD_HELP.items() if control in controls
        )
        self._grabbed_handle: tuple[str, int] | None = None
        self._drag_offset = np.zeros(2)  # pixels, since the grab

    def rebuild_scene(self) -> None:
        self.model.update_run()

    def attach_to_cell(self, cell_id: str) -> None:
        if not self.model.backups:
            self.model.load_backups(cell_id)

    def paint_overlay(self, context: DrawContext) -> None:
        for tool in self._tools:
            tool.paint_overlay(context)

    def handle_event(self, scene: Scene, event: Message) -> None:
        match event["kind"]:
            case "grab":
                self._grabbed_handle = event["part"], event["index"]
                self._drag_offset = np.zeros(2)
                self.track_gesture(None)
                for tool in self._tools:
                    tool.start_drag(scene, *self._grabbed_handle)
            case "drag" if self._grabbed_handle:
                offset = np.array(event["offset"], float)
                delta, self._drag_offset = offset - self._drag_offset, offset
                for tool in self._tools:
                    tool.drag_handle(scene, *self._grabbed_handle, offset, delta)
            case "nudge":
                for tool in self._tools:
                    if tool.handle_nudge(scene, event["part"], np.array(event["offset"], float)):
                        break
            case "next":
                names = self.model.system.names
                next_index = (names.index(self.model.selected_name) + 1) % len(names)
                self.model.select_body(names[next_index])
            case _:
                super().handle_event(scene, event)

    def describe_frame(self) -> str:
        text = super().describe_frame()
        if self.scene and "probe" in self.model.instruments:
            point = self.model.instruments["probe"][0]
            lines, _ = tools.read_probe(self.scene.panel_data[0], self.time, point)
            text += f" The probe reads {', '.join(lines)}."
        return text

    def get_extra_state(self) -> dict[str, Any]:
        model, scene = self.model, self.scene
        handles = [handle for tool in self._tools if scene for handle in tool.get_handles(scene)]
        backup_warning = _BACKUP_WARNING if model.backups and model.backups.has_failed else ""
        is_verdict_due = bool(scene and scene.options.verdict) and (
            self.is_whole_path_visible or self.time_fraction >= 1
        )
        outcome = model.get_cached(
            (model.selected_name, model.selected_burn_index, is_verdict_due),
            lambda: " ".join(filter(None, self._describe_outcome(is_verdict_due))),
        )
        origin = model.baseline.file_name and f"Opened from {model.baseline.file_name}."
        messages = [outcome, origin, model.status_message, backup_warning]
        return _get_text_state(model, messages) | {
            "canTilt": "tilt" in model.visible_controls,
            "isTilted": bool(scene and scene.options.tilt),
            "handles": [
                {
                    "part": part,
                    "index": index,
                    "x": round(float(x), 1),
                    "y": round(float(y), 1),
                    "radius": round(float(radius), 1),
                }
                for part, index, (x, y), radius in handles
                if math.isfinite(x + y)
            ],
        }

    def _describe_outcome(self, is_verdict_due: bool) -> Iterator[str]:
        """Yield the sentences about the selected body's verdict and burns."""
        model, run, si = self.model, self.model.run, self.model.system.si
        if not (run and self.scene):
            return
        if is_verdict_due:
            yield f"{run.verdict(model.selected_name)}."
        if not (indices := model.body_burn_indices):
            return
        if is_verdict_due:
            yield tools.describe_arrival(self.scene.panel_data[0])
        yield tools.describe_delta_v(
            [model.burn_events[k] for k in indices if k in model.burn_events], si
        )
        if event := model.selected_burn_event:
            yield from (tools.describe_burn(event, si), tools.describe_next_approach(run, event))
        elif model.selected_burn:
            yield "This one never happens: by then the run is over, or the body has crashed."


class LivePlayer(Player):
    """One body follows the pointer, and the rest are simulated as time passes.

    `model.system` is the current state, and `model.run` is the recent past, for the trails.
    """

    is_live = True
    is_whole_path_visible = False
    keyboard_help = "Space plays and pauses. The arrow keys move the body that follows the pointer."

    def __init__(
        self, system: System, body_name: str, options: dict[str, Any], pointer_name: str
    ) -> None:
        super().__init__()
        system[pointer_name].fixed = True
        self.model = LabModel(self, system, body_name, options | {"clock": False, "verdict": False})
        self._pointer_name, self._duration = pointer_name, system.duration or 1.0
        if system.dt:
            self.playback_seconds = self._duration / system.dt / LIVE_STEPS_PER_SECOND
        self._pending_time = 0.0  # has passed in the browser, but is not simulated yet
        self._elapsed_time = 0.0  # for an extra force that depends on the time
        self._samples: list[Array] = []  # times, positions and velocities

    @property
    def time(self) -> float:
        return self.model.run.duration if self.model.run else 0.0

    @property
    def step_fraction(self) -> float:
        dt = self.model.system.dt
        return dt / self._duration if dt else 1 / DEFAULT_STEP_COUNT

    def rebuild_scene(self) -> None:
        self.model.run, self.previous_run, self._samples, self._pending_time = None, None, [], 0.0
        self.model.update_scene()

    def seek_to(self, time_fraction: float) -> None:
        super().seek_to(time_fraction)
        self._elapsed_time = 0.0  # only Reset seeks in this mode

    def update_clock(self, time_fraction: float) -> None:
        self._pending_time += time_fraction * self._duration

    def apply_request(self, request: Message) -> None:
        super().apply_request(request)
        dt = self.model.system.dt
        # Whole steps only, so that the frame rate does not change the physics.
        interval = dt * int(self._pending_time / dt + 1e-9) if dt else self._pending_time
        if interval > 0:
            self._pending_time -= interval
            self.run_action(lambda: self._advance_system(interval))

    def _offset_clock(self, start_time: float) -> System:
        """Return the system with `start_time` added to the time that its extra force is given."""
        if not (force := self.model.system.extra_force):
            return self.model.system
        return self.model.system.copy(extra_force=ShiftedForce(force, start_time))

    def _advance_system(self, interval: float) -> None:
        model = self.model
        chunk = simulate(self._offset_clock(self._elapsed_time), interval)
        self._elapsed_time += interval
        model.system = chunk.system_at(interval).copy(
            duration=self._duration,
            title=model.system.title,
            note=model.system.note,
            extra_force=model.system.extra_force,
        )
        if model.selected_name not in model.system:
            model.selected_name = self._pointer_name
        if len(model.system) < len(chunk.names):  # after a merge, the trails start again
            self.rebuild_scene()
        else:
            self._extend_trails(chunk.smooth)

    def _extend_trails(self, chunk: Run) -> None:
        samples = [chunk.times, chunk.positions, chunk.velocities]
        if self._samples:
            samples[0] = samples[0] + self._samples[0][-1]
            samples = [
                np.concatenate([old, new[1:]])
                for old, new in zip(self._samples, samples, strict=True)
            ]
        times, trails = samples[0], self.model.view_options.get("trails")
        trail_duration = self._duration / 8 if isinstance(trails, bool | None) else trails
        start_index = max(
            0,
            int(np.searchsorted(times, times[-1] - trail_duration)) - 1,
            len(times) - MAX_TRAIL_POINTS // len(self.model.system),
        )
        # A burn has two samples at one time. The later one is kept.
        indices = start_index + np.flatnonzero(np.diff(times[start_index:], append=np.inf))
        times, positions, velocities = self._samples = [array[indices] for array in samples]
        # With a fixed-step method, the pointer's work would be reported as integration error.
        system = self._offset_clock(self._elapsed_time - np.ptp(times))
        system = system.copy(method="accurate", dt=None)
        self.model.run = Run.from_samples(system, times - times[0], positions, velocities)
        self.model.update_scene()

    def handle_event(self, scene: Scene, event: Message) -> None:
        camera = scene.panel_data[0].get_snapshot(0).camera
        match event["kind"]:
            case "point":
                self._move_pointer_body(camera.unproject_point(scene.to_data(event["at"]))[:2])
            case "nudge":
                change = camera.unproject_displacement(
                    tools.to_displacement(scene, 3 * np.array(event["offset"]))
                )
                position = self.model.system[self._pointer_name].position
                self._move_pointer_body((position + change)[:2])
            case "fit":  # fit the current positions, since the past does not bound the future
                scene.set_view(compute_enclosing_view(scene.panel_data[0], self.time))
            case _:
                super().handle_event(scene, event)

    def _move_pointer_body(self, position: Array) -> None:
        self.model.system = self.model.system.copy()
        body = self.model.system[self._pointer_name]
        if walls := self.model.system.walls:
            low, high = np.add(walls[::2], body.radius), np.subtract(walls[1::2], body.radius)
            position = np.clip(position, low, high)
        body.position[:2] = position
        if not self.model.run:
            self.model.update_scene()

    def describe_frame(self) -> str:
        return make_alt_text(build_panel_data(self.model.system, {})[0], 0, 0)

    def get_extra_state(self) -> dict[str, Any]:
        prompt = f"Move the pointer over the picture, and {self._pointer_name} follows it."
        fit_hint = " Fit finds any body that has left." if self.can_zoom else ""
        return _get_text_state(self.model, [prompt + fit_hint])
