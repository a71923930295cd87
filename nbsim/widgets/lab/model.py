"""The lab's model: the system, the selection, the view options, the run and the undo history."""

import math
from collections import deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from nbsim.errors import NbsimError
from nbsim.loading import load
from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn
from nbsim.physics.gravity import NEWTON, Gravity
from nbsim.physics.vectors import Array
from nbsim.plotting.options import merge_view_options, remove_missing_bodies
from nbsim.plotting.picture import draw
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import build_panel_data
from nbsim.runtime.files import new_name
from nbsim.simulation import simulate
from nbsim.simulation.run import BurnEvent, Run, get_burn_events
from nbsim.simulation.system import System
from nbsim.widgets.lab.systems import (
    BackupStore,
    choose_body_name,
    create_body,
    estimate_duration,
    get_user_functions,
    write_system,
)
from nbsim.widgets.player import FIRST_RUN_TIMEOUT_SECONDS, Player

MAX_UNDO_COUNT = 100
# Overrides for the view options that need a run.
NO_RUN_OPTIONS: dict[str, Any] = dict.fromkeys(["graph", "foci", "swept_areas", "forces"], False)
_SYSTEM_SPECIFIC_OPTIONS = ("follow", "turn_with", "extent", "circles", "title", "caption", "body")

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Baseline:
    """The system that edits start from, and that Reset restores."""

    system: System
    preset_name: str | None  # "" for the cell's own system, and None for a file
    file_name: str = ""


class _Snapshot(NamedTuple):
    system: System
    selected_name: str
    options: dict[str, Any]
    baseline: Baseline


class LabModel:
    """The state that controls and tools change. It shows each change in `player`.

    An edit replaces `system` with a modified copy, so snapshots in `history` never change.
    """

    def __init__(
        self, player: Player, system: System, selected_name: str, options: dict[str, Any]
    ) -> None:
        self.player = player
        self.system, self.selected_name, self.options = system, selected_name, options
        self.baseline = Baseline(system, "")
        self.run: Run | None = None
        self.history: deque[_Snapshot] = deque(maxlen=MAX_UNDO_COUNT)
        self.instruments: dict[str, Array] = {}  # the points of those that are enabled
        self.visible_controls: Collection[str] = ()
        self.is_code_visible = False
        self.status_message = ""
        self.backups: BackupStore | None = None
        self._initial_snapshot = self._take_snapshot()
        self._burn_index: int | None = None
        self._run_cache: dict[Hashable, Any] = {}

    @property
    def selected_body(self) -> Body:
        return self.system[self.selected_name]

    @property
    def has_field(self) -> bool:
        """False for the user's own force, whose field is unknown."""
        return isinstance(self.system.force, Gravity)

    @property
    def view_options(self) -> dict[str, Any]:
        """The system's view, overridden by `options`."""
        names = self.system.names
        options = remove_missing_bodies(self.options, names) | {"body": self.selected_name}
        view = merge_view_options(self.system.view, options, names)
        if not self.has_field:
            view |= {"field": False, "potential": False}
        if len(names) == 1:  # there is no orbit to turn with
            view["turn_with"] = None
        if view.get("velocities") is True and isinstance(view.get("names"), list | tuple):
            view["velocities"] = view["names"]  # unlabelled bodies are only background
        return view

    # The run and its scene

    def update_run(self) -> None:
        self.run, self._run_cache = None, {}
        if self.backups and self.system is not self.baseline.system:
            self.backups.schedule_write(self.system, self.baseline)
        try:
            self.run = simulate(self.system)
        finally:
            self.update_scene()

    def update_scene(self) -> None:
        """Show the run or, if it failed, the bodies alone, so that they can still be dragged."""
        options = self.view_options | ({} if self.run else NO_RUN_OPTIONS)
        scene_data, player = build_panel_data(self.run or self.system, options), self.player
        if player.scene:
            player.scene.set_data(scene_data, player.previous_run)
        else:
            player.scene = Scene(
                scene_data, player.render_size, player.pixel_ratio, fit_circular_orbits=True
            )
            player.scene.paint_lab_overlay = player.paint_overlay
        player.is_previewing = True

    def get_cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, memoized by `key` until the run changes."""
        if key not in self._run_cache:
            self._run_cache[key] = compute()
        return self._run_cache[key]

    def release_memory(self) -> None:
        if self.backups:
            self.backups.flush()
        self.run, self._run_cache = None, {}
        self.history.clear()

    # Selection and view options

    def select_body(self, name: str) -> None:
        self._burn_index = None
        self.player.track_gesture(None)
        if name != self.selected_name:
            self.selected_name = name
            self._refresh_view()

    def set_option(self, option: str, value: Any) -> None:
        self.options = self.options | {option: value}
        self._refresh_view()

    def set_overlay(self, option: str, is_enabled: bool) -> None:
        """Turn `option` off, or back to its initial value, such as a length of trails."""
        is_initial = self.baseline is self._initial_snapshot.baseline
        initial_options = self.system.view | (self._initial_snapshot.options if is_initial else {})
        self.set_option(option, is_enabled and (initial_options.get(option) or True))

    def _refresh_view(self) -> None:
        """Show the same run with the current options."""
        player = self.player
        was_previewing, stdout, error_message = (
            player.is_previewing,
            player.stdout,
            player.error_message,
        )
        player.run_action(self.update_scene)
        player.is_previewing, player.stdout = was_previewing, stdout
        if not (self.run or player.is_live):  # keep the reason why there is no run
            player.error_message = error_message

    # Edits

    def edit_system(
        self,
        modify: Callable[[System], System | None],
        gesture: object = None,
        timeout_seconds: float | None = None,
    ) -> None:
        """Apply `modify`, which mutates a copy of the system or returns a replacement."""
        if self.player.track_gesture(gesture):
            self.history.append(self._take_snapshot())
            self.player.store_previous_run()
            self.status_message = ""

        def apply_edit() -> None:
            system = self.system.copy(note="")  # the note may not hold for the edited system
            self.system = modify(system) or system
            self.selected_name = choose_body_name(self.system, self.selected_name)
            try:
                self.player.rebuild_scene()
            except NbsimError as error:
                if not error.hint:
                    raise
                # The hint is about code, but this value came from a control or a drag.
                raise NbsimError(error.problem, "Change it back, or try something else.") from None

        self.player.run_action(apply_edit, timeout_seconds)

    def set_body_attribute(self, attribute: str, value: Any, gesture: object) -> None:
        self.selected_body.copy(**{attribute: value})  # validates before anything changes
        self.edit_system(
            lambda system: setattr(system[self.selected_name], attribute, value), gesture
        )

    def set_duration(self, duration: float, gesture: object) -> None:
        system = self.system.copy(duration=duration)  # validates, and keeps the note
        self.edit_system(lambda _: system, gesture)

    def add_body(self) -> None:
        def append_body(system: System) -> None:
            assert scene
            camera_position = scene.panel_data[0].get_snapshot(0).camera.origin[:2]
            system.add(create_body(system, scene.limits, scene.options.follow, camera_position))
            self.selected_name = system[-1].name

        scene = self.player.scene
        self.player.seek_to(0)
        self.edit_system(append_body, timeout_seconds=FIRST_RUN_TIMEOUT_SECONDS)
        if scene:
            scene.expand_view_to_body(self.system.index(self.selected_name))

    def remove_body(self) -> None:
        def remove_selected(system: System) -> None:
            system.remove(self.selected_name)
            system.view = remove_missing_bodies(system.view, system.names)

        if len(self.system) > 1:
            self.edit_system(remove_selected)

    # Burns. Each is identified by its index in `system.burns`, which does not depend on its time.

    @property
    def body_burn_indices(self) -> list[int]:
        """The indices of the selected body's burns, in order of time."""
        burns = self.system.burns
        indices = (index for index, burn in enumerate(burns) if burn.body == self.selected_name)
        return sorted(indices, key=lambda index: burns[index].time)

    @property
    def selected_burn_index(self) -> int | None:
        return self._burn_index if self._burn_index in self.body_burn_indices else None

    @property
    def selected_burn(self) -> Burn | None:
        return None if (index := self.selected_burn_index) is None else self.system.burns[index]

    @property
    def burn_events(self) -> dict[int, BurnEvent]:
        """The burns that happen in the run, by index."""
        return self.get_cached("burns", lambda: get_burn_events(self.run) if self.run else {})

    @property
    def selected_burn_event(self) -> BurnEvent | None:
        return None if (index := self.selected_burn_index) is None else self.burn_events.get(index)

    def select_burn(self, index: int | None) -> None:
        if index is not None:
            self.select_body(self.system.burns[index].body)
            self._seek_to_burn(self.system.burns[index])
        self._burn_index = index

    def add_burn(self, time_step: float) -> None:
        """Select the burn at the current time, to within `time_step`. If none, add a zero burn."""
        burns, name = self.system.burns, self.selected_name
        time = min(round(self.player.time / time_step) * time_step, self.system.duration or 0)
        if self.run and not self.run.state_at(time).present[self.system.index(name)]:
            raise NbsimError(f"{name} has crashed by now. Go back to an earlier time.")
        matches = [k for k in self.body_burn_indices if abs(burns[k].time - time) < time_step / 2]
        if not matches:
            self._set_burns([*burns, Burn(name, time)])
        self.select_burn(matches[0] if matches else len(burns))

    def remove_burn(self) -> None:
        index = self.selected_burn_index
        self._set_burns([burn for k, burn in enumerate(self.system.burns) if k != index])
        self._burn_index = None

    def update_burn(self, gesture: object, **changes: Any) -> None:
        if (index := self.selected_burn_index) is not None:
            burns = list(self.system.burns)
            burns[index] = replace(burns[index], **changes)
            self._seek_to_burn(burns[index])
            self._set_burns(burns, gesture)

    def _set_burns(self, burns: list[Burn], gesture: object = None) -> None:
        self.edit_system(lambda system: setattr(system, "burns", burns), gesture)

    def _seek_to_burn(self, burn: Burn) -> None:
        self.player.seek_to(min(burn.time / (self.system.duration or 1), 1))
        self.player.is_previewing = True

    # History

    def undo_edit(self) -> None:
        if self.history:
            self._restore_snapshot(self.history.pop())

    def reset_to_baseline(self) -> None:
        if self.baseline.preset_name == "":
            self.reset_to_initial()
        else:
            self._switch_to_snapshot(self._take_snapshot()._replace(system=self.baseline.system))

    def reset_to_initial(self) -> None:
        self._switch_to_snapshot(self._initial_snapshot)

    def _take_snapshot(self) -> _Snapshot:
        return _Snapshot(self.system, self.selected_name, self.options, self.baseline)

    def _switch_to_snapshot(self, snapshot: _Snapshot) -> None:
        """Restore `snapshot` as a step that can be undone."""
        self.history.append(self._take_snapshot())
        if snapshot.baseline is self.baseline:
            name = choose_body_name(snapshot.system, self.selected_name)
            snapshot = snapshot._replace(selected_name=name)
        self._restore_snapshot(snapshot)

    def _restore_snapshot(self, snapshot: _Snapshot) -> None:
        self.player.track_gesture(None)
        self.player.seek_to(0)
        self.system, self.selected_name = snapshot.system, snapshot.selected_name
        self.status_message = ""
        if snapshot.baseline is self.baseline:
            self.player.store_previous_run()
            self.player.run_action(self.player.rebuild_scene)
        else:
            self.options, self.baseline, self.instruments = snapshot.options, snapshot.baseline, {}
            self.player.scene = self.player.previous_run = None
            self.player.build_first_scene()

    # Presets, files and backups

    def load_system(self, system: System, preset_name: str | None, file_name: str = "") -> None:
        """Make `system` the baseline, with the user's own functions where they are compatible."""
        initial_system = self._initial_snapshot.system
        user_functions = get_user_functions(initial_system)
        is_compatible = system.force == NEWTON and math.isclose(
            system.G, initial_system.G, rel_tol=0.01
        )
        # An extra force or a step function is written for one system, which is never a preset.
        applies = {
            "force": is_compatible,
            "extra_force": is_compatible and not preset_name,
            "method": is_compatible and not preset_name and system.dt,
        }
        inherited = {key: function for key, function in user_functions.items() if applies[key]}
        system = system.copy(**inherited, duration=system.duration or estimate_duration(system))
        name = self.selected_name
        keeps_selection = not preset_name and name in system and not system[name].fixed
        name = choose_body_name(system, name if keeps_selection else None)
        baseline = Baseline(system, preset_name, file_name)
        self._switch_to_snapshot(
            _Snapshot(system, name, self._get_portable_options(system), baseline)
        )
        if "force" in user_functions and not is_compatible:
            self.status_message = "This system has another G or law, so your force is not used."
        elif "extra_force" in user_functions.keys() - inherited.keys():
            self.status_message = "Your extra force is not used on this system."

    def _get_portable_options(self, system: System) -> dict[str, Any]:
        """Return the options that carry over to `system`. Its own view takes precedence."""
        return {
            option: value
            for option, value in self.options.items()
            if option not in (*_SYSTEM_SPECIFIC_OPTIONS, *system.view)
            and isinstance(value, bool | str)
        }

    def save_file(self) -> None:
        path = Path(new_name("my_system.csv"))
        write_system(self.system, path)
        self.status_message = f"Saved as {path.name}, beside this notebook."
        if get_user_functions(self.system):
            self.status_message += " A file cannot hold your own functions, so keep their cells."

    def open_file(self, file_name: str) -> None:
        system = load(file_name)
        draw(system)  # rejects what cannot be drawn, before the model changes
        self.load_system(system, None, file_name)

    def load_backups(self, cell_id: str) -> None:
        """Start keeping backups, and put those of the cell's earlier labs in the undo history."""
        initial = self._initial_snapshot
        self.backups = BackupStore(cell_id)
        for system in self.backups.load_systems(get_user_functions(initial.system)):
            is_variation = system.title in ("", initial.system.title)
            options = initial.options if is_variation else self._get_portable_options(system)
            name = choose_body_name(system, initial.selected_name)
            self.history.append(_Snapshot(system, name, options, Baseline(system, "")))
            self.status_message = "Press Undo to bring back what you made here before."
