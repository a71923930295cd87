"""The state behind a widget: its scene, its playback clock, and the output of the user's code."""

import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from nbsim.errors import NbsimError
from nbsim.hints import explain_error
from nbsim.plotting.animation import DEFAULT_PLAYBACK_SECONDS, encode_scene
from nbsim.plotting.options import MAX_SIDE_PIXELS, MIN_SIDE_PIXELS, Size
from nbsim.plotting.rendering.blitting import Pixels
from nbsim.plotting.rendering.context import DrawContext, Playback
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import SceneData
from nbsim.runtime.progress import limit_simulation_time
from nbsim.runtime.timeouts import limit_call_time

DEFAULT_SIZE, WIDE_SIZE = (620, 440), (920, 380)  # with their controls, these fit on 1366 x 768
TIMEOUT_SECONDS, FIRST_RUN_TIMEOUT_SECONDS = 3.0, 60.0
DEFAULT_STEP_COUNT, MAX_STEP_COUNT = 200, 1000  # presses of Step that cover a run
MAX_STDOUT_LENGTH = 4000  # characters
_BUSY_DELAY_SECONDS = 0.4
_GRACE_SECONDS = 0.5  # lets `simulate` time out first, since its message is more specific

# JupyterLab may deliver widget messages on other threads than the one that runs cells.
LOCK = threading.RLock()

Message = Mapping[str, Any]


class _ThreadStdoutCapture:
    """A replacement for `sys.stdout` that captures one thread's output and forwards the rest."""

    text = ""

    def __enter__(self) -> None:
        self._thread_id: int | None = threading.get_ident()
        self._stdout, sys.stdout = sys.stdout, self

    def __exit__(self, *exception_info: object) -> None:
        self._thread_id = None
        if sys.stdout is self:  # a cell on another thread may have replaced it since
            sys.stdout = self._stdout

    def write(self, text: str) -> int:
        if threading.get_ident() != self._thread_id:
            return self._stdout.write(text)
        if len(self.text) <= MAX_STDOUT_LENGTH:
            self.text += text
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stdout, name)


def run_with_timeout(
    action: Callable[[], object], timeout_seconds: float, on_busy: Callable[[], None] = lambda: None
) -> tuple[str, str]:
    """Call `action`, and return what it printed and its error message ("" if it succeeded).

    `on_busy` is called from a timer thread if `action` does not return promptly.
    """
    capture, error_message = _ThreadStdoutCapture(), ""
    busy_timer = threading.Timer(_BUSY_DELAY_SECONDS, on_busy)
    busy_timer.start()
    try:
        with (
            LOCK,
            capture,
            limit_call_time(timeout_seconds + _GRACE_SECONDS),
            limit_simulation_time(timeout_seconds),
        ):
            action()
    except Exception as error:
        error_message = explain_error(error)
    finally:
        busy_timer.cancel()
        busy_timer.join()
    ellipsis = "…" if len(capture.text) > MAX_STDOUT_LENGTH else ""
    return capture.text[:MAX_STDOUT_LENGTH].rstrip() + ellipsis, error_message


class Player:
    """Handles the browser's requests and renders frames. It does not depend on ipywidgets.

    A subclass supplies the scene, in `rebuild_scene`.
    """

    is_live = False  # whether time advances without end
    keyboard_help = "Space plays and pauses."

    def __init__(self) -> None:
        self.scene: Scene | None = None
        self.previous_run: SceneData | None = None  # drawn faintly, for comparison
        self.size, self.pixel_ratio = DEFAULT_SIZE, 1.0
        self.playback_seconds = float(DEFAULT_PLAYBACK_SECONDS)
        self.can_zoom = True
        self.stdout = self.error_message = ""
        self.is_stale = False  # whether the scene predates a change that failed
        self.time_fraction = 0.0  # of the run's duration
        self.seek_count = 0  # counts calls of `seek_to`; a request with an older count cannot seek
        self.is_previewing = True  # from a change until the user next plays or seeks
        self.timeout_seconds = TIMEOUT_SECONDS
        self.on_busy: Callable[[], None] = lambda: None
        self._canvas_size: Size | None = None  # as laid out by the browser
        self._playback_rate = 1.0
        self._gesture: object = None

    @abstractmethod
    def rebuild_scene(self) -> None:
        """Compute the content from the current inputs, and put it in `scene`."""

    def paint_overlay(self, context: DrawContext) -> None:
        """Paint on each frame of a lab, before the bodies' labels are placed."""

    def attach_to_cell(self, cell_id: str) -> None:
        """Respond to being displayed in a notebook cell."""

    def release_memory(self) -> None:
        """Drop the large objects, since IPython keeps every cell's result indefinitely."""
        self.scene = self.previous_run = None

    # Changes

    def run_action(
        self, action: Callable[[], object], timeout_seconds: float | None = None
    ) -> None:
        """Call `action`, and keep its output and error message for the next frame."""
        self.stdout, self.error_message = run_with_timeout(
            action, timeout_seconds or self.timeout_seconds, self.on_busy
        )

    def build_first_scene(self) -> None:
        """Build the scene under a long timeout, and scale later timeouts to the time it took."""
        start_time = time.monotonic()
        self.run_action(self.rebuild_scene, FIRST_RUN_TIMEOUT_SECONDS)
        elapsed_seconds = 0 if self.error_message else time.monotonic() - start_time
        self.timeout_seconds = max(TIMEOUT_SECONDS, 2 * elapsed_seconds)

    def track_gesture(self, gesture: object) -> bool:
        """Return whether a change starts a new gesture, such as one drag.

        Consecutive changes with equal `gesture` keys are one gesture. None always starts a new one.
        """
        is_new, self._gesture = gesture is None or gesture != self._gesture, gesture
        return is_new

    def store_previous_run(self) -> None:
        """Keep the displayed run, so that its paths are drawn behind the next one."""
        if self.scene and len(self.scene.panel_data) == 1 and self.scene.panel_data[0].run:
            self.previous_run = self.scene.panel_data[0]

    def seek_to(self, time_fraction: float) -> None:
        """Set the clock, and invalidate the frames that the browser has already requested."""
        self.time_fraction, self.seek_count = time_fraction, self.seek_count + 1

    # Requests from the browser

    def apply_request(self, request: Message) -> None:
        """Apply the clock, canvas size and input events of `request`."""
        self._playback_rate = request.get("rate", 1.0)
        if request["seekCount"] == self.seek_count:
            self.update_clock(request["fraction"])
        if all(request["size"]):  # a hidden canvas has size 0
            # H.264 needs even dimensions.
            width, height = (
                2 * (min(max(side, MIN_SIDE_PIXELS), MAX_SIDE_PIXELS) // 2)
                for side in request["size"]
            )
            self._canvas_size = width, height
            self.pixel_ratio = min(
                max(request["ratio"], 1), 3, MAX_SIDE_PIXELS / max(width, height)
            )
            if self.scene:
                self.scene.resize(self._canvas_size, self.pixel_ratio)
        for event in request["events"]:
            if self.scene:
                self.handle_event(self.scene, event)

    def update_clock(self, time_fraction: float) -> None:
        self.time_fraction = time_fraction

    def handle_event(self, scene: Scene, event: Message) -> None:
        match event["kind"]:
            case "seek":
                self.is_previewing = False
            case "zoom":
                scene.zoom_view(event["factor"])
            case "fit":
                scene.fit_view()

    # Responses

    @property
    def render_size(self) -> Size:
        return self._canvas_size or self.size

    @property
    def time(self) -> float:
        """The simulation time of the current frame."""
        return self.time_fraction * self.scene.duration if self.scene else 0.0

    @property
    def is_whole_path_visible(self) -> bool:
        return self.is_previewing or not self.time_fraction

    @property
    def step_fraction(self) -> float:
        """One press of Step as a fraction of the run: one `dt`, unless that is too short."""
        system = self.scene.panel_data[0].system if self.scene else None
        if system and system.dt and system.duration:
            return max(system.dt / system.duration, 1 / MAX_STEP_COUNT)
        return 1 / DEFAULT_STEP_COUNT

    def describe_frame(self) -> str:
        """Return the alt text of the current frame."""
        return self.scene.describe_frame() if self.scene else "There is no picture yet."

    def get_extra_state(self) -> dict[str, Any]:
        """Return the entries of a frame's state that this kind of widget adds or overrides."""
        return {}

    def render_frame(self, fps: float = 0) -> tuple[dict[str, Any], Pixels | None]:
        """Return the current frame's state and its pixels, if any. `fps` is 0 while paused."""
        is_playable = self.scene and (self.scene.duration or self.is_live)
        state: dict[str, Any] = {
            "error": self.error_message,
            "stale": self.is_stale,
            "step": self.step_fraction,
            "fraction": self.time_fraction,
            "seekCount": self.seek_count,
            "size": self.render_size,
            "seconds": self.playback_seconds if is_playable else 0,
            "notes": self.stdout,
            "outcomes": [],
            "handles": [],
            "code": "",
        }
        frame = None
        try:
            if self.scene:
                for panel in self.scene.panels:
                    panel.playback = Playback.continue_in_widget(panel.playback, fps)
                frame = self.scene.render_frame(self.time, self.is_whole_path_visible)
                state["outcomes"] = self.scene.describe_outcomes()
            state |= self.get_extra_state() | {"description": "" if fps else self.describe_frame()}
        except Exception as error:  # force arrows and graphs call the user's force too
            state |= {"error": self.error_message or explain_error(error), "stale": True}
        return state, frame

    def encode_film(self, suffix: str) -> bytes:
        """Return the whole playback as the bytes of an ".mp4" or a ".gif" file."""
        if not (self.scene and self.scene.duration):
            raise NbsimError("There is no run to film. Undo the change that stopped it.")
        scene, self.previous_run = self.scene, None
        scene.set_data(scene.panel_data)
        width, height = scene.size
        is_hidpi = suffix == ".mp4" and width < 1000  # a HiDPI GIF would be too large to share
        scene.resize((width + width % 2, height + height % 2), 2 if is_hidpi else 1)
        try:
            return encode_scene(scene, self.playback_seconds / self._playback_rate, suffix)
        finally:
            scene.resize((width, height), self.pixel_ratio)
