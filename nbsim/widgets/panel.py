"""The ipywidgets that control a `Player`: the panel, its canvas and its sliders."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import ipywidgets
import traitlets

from nbsim.errors import NbsimError
from nbsim.plotting.formatting import format_axis_label
from nbsim.text_parsing import parse_number
from nbsim.units import NO_UNIT, Unit
from nbsim.widgets.frame_stream import FrameStream
from nbsim.widgets.player import LOCK, Message, Player

STATIC_DIRECTORY = Path(__file__).with_name("static")
MAX_SIDE_BY_SIDE_WIDTH = 680  # pixels; a wider picture has its controls underneath
_NO_REQUEST: Message = {"viewId": None, "prefetch": [], "seekCount": None}


class FrameView(anywidget.AnyWidget):
    """The canvas and the playback bar."""

    _esm = "".join(
        (STATIC_DIRECTORY / f"{name}.js").read_text(encoding="utf-8")
        for name in ("frame_stream", "frame_queue", "input", "dom", "view")
    )
    _css = (STATIC_DIRECTORY / "panel.css").read_text(encoding="utf-8")
    view_config = traitlets.Dict().tag(sync=True)


def _skip_cell_hooks_off_main_thread(comm: Any) -> None:
    """Stop a message that arrives on another thread from closing a running cell's figure.

    IPython runs its post-execute hooks after each message, and one closes all of pyplot's figures.
    """
    handle_with_hooks = comm.handle_msg

    def handle_message(message: Any) -> None:
        is_main_thread = threading.current_thread() is threading.main_thread()
        (handle_with_hooks if is_main_thread else comm._msg_callback)(message)

    comm.handle_msg = handle_message


class Panel:
    """Creates widgets, responds to their changes with frames, and closes them all at the end."""

    def __init__(
        self, player: Player, build_controls: Callable[["Panel"], list[Any]], classes: str = ""
    ) -> None:
        self.player = player
        self.on_change: Callable[[], None] = lambda: None
        self._is_suppressed = False
        self._stream = FrameStream()
        self._fps = 0.0  # 0 while paused
        self._layout = ipywidgets.Layout()
        hidden_layout = ipywidgets.Layout(display="none")  # CSS overrides it at the first frame
        self._widgets: list[Any] = [self._layout, hidden_layout]
        self._styles: dict[type, Any] = {}

        with self._suppress_actions():
            self.controls = self.create_widget(
                ipywidgets.Box, "nbsim-controls", children=build_controls(self)
            )
        self.controls.on_msg(lambda _, request, buffers: self.handle_request(request))
        self.still_class = f"nbsim-still-{self.controls.model_id}"
        config = {
            "channel": self.controls.model_id,
            "stillClass": self.still_class,
            "keyboardHelp": player.keyboard_help,
            "size": player.size,
            "isLive": player.is_live,
            "canZoom": player.can_zoom,
        }
        if player.size[0] > MAX_SIDE_BY_SIDE_WIDTH:
            classes += " nbsim-wide"
        grid = self.create_widget(
            ipywidgets.Box,
            f"nbsim-panel {self.still_class}-panel {classes}",
            children=[self.create_widget(FrameView, view_config=config), self.controls],
        )
        # The outer box is the CSS query container, and the element that goes fullscreen.
        self.root = self.create_widget(
            ipywidgets.Box, "nbsim-container", children=[grid], layout=hidden_layout
        )
        player.on_busy = lambda: self.controls.send({"busy": True})

    def create_widget(
        self,
        widget_class: Any,
        classes: str = "",
        action: Callable[..., object] | None = None,
        **traits: Any,
    ) -> Any:
        """Return a new widget. `action` is called when the user clicks it, or with its new value.

        Layouts and styles are shared, since each of those is a widget too.
        """
        if style_class := getattr(getattr(widget_class, "style", None), "klass", None):
            if style_class not in self._styles:
                self._styles[style_class] = style_class()
                self._widgets.append(self._styles[style_class])
            traits["style"] = self._styles[style_class]
        widget = widget_class(**{"layout": self._layout, "_dom_classes": classes.split()} | traits)
        _skip_cell_hooks_off_main_thread(widget.comm)
        self._widgets.append(widget)
        if action and widget_class is ipywidgets.Button:
            widget.on_click(lambda _: self._handle_action(action))
        elif action:
            widget.observe(lambda change: self._handle_action(action, change["new"]), "value")
        return widget

    @contextmanager
    def _suppress_actions(self) -> Iterator[None]:
        """Ignore changes to the widgets, so that actions and `build_controls` can set them."""
        was_suppressed, self._is_suppressed = self._is_suppressed, True
        try:
            yield
        finally:
            self._is_suppressed = was_suppressed

    def _handle_action(self, action: Callable[..., object], *arguments: Any) -> None:
        with LOCK:
            if self._is_suppressed or not self._widgets:
                return
            with self._suppress_actions():
                try:
                    action(*arguments)
                except NbsimError as error:
                    self.player.error_message = str(error)
                finally:
                    self.on_change()
                    self._send_frames()

    def handle_request(self, request: Message) -> None:
        """Respond to a message from `static/view.js`."""
        with LOCK, self._suppress_actions():
            if not self._widgets:
                return
            if not request:  # an empty message reports a pointerdown on a slider
                self.player.track_gesture(None)
                return
            self._fps = 1 / request["frameInterval"] if request["playing"] else 0
            if request["needsKeyFrame"]:
                self._stream.request_keyframe()
            try:
                self.player.apply_request(request)
                if request["events"]:
                    self.on_change()
            finally:
                self._send_frames(request)

    def _send_frames(self, request: Message = _NO_REQUEST) -> None:
        """Send the frames that `request` prefetches for playback, or else the current frame."""
        player, start_time = self.player, time.perf_counter()
        prefetch_fractions = (
            request["prefetch"] if request["seekCount"] == player.seek_count else []
        )

        def render_frames() -> Iterator[Any]:
            current_fraction = player.time_fraction
            for player.time_fraction in prefetch_fractions or [current_fraction]:
                yield player.render_frame(self._fps)
            player.time_fraction = current_fraction

        message, packet = self._stream.encode_packet(render_frames(), lossless=not self._fps)
        message |= {
            "viewId": request["viewId"],
            "generation": request["generation"] if prefetch_fractions else None,
            "requestTime": request.get("requestTime"),
            "renderSeconds": time.perf_counter() - start_time,
        }
        self.controls.send(message, [packet])

    def close(self) -> None:
        self.player.on_busy = lambda: None
        self._stream.request_keyframe()  # frees the previous frame
        while self._widgets:
            self._widgets.pop().close()


class SliderScale(NamedTuple):
    """Maps a slider's step indices, from 0 to `step_count`, to values from `low` to `high`."""

    low: float
    high: float
    step_count: int
    step: float | None  # None for a logarithmic scale
    is_integer: bool = False

    def validate_value(self, label: str, value: float) -> float:
        """Return `value`, as an int if `is_integer`. `label` starts the error message."""
        if not self.low <= value <= self.high or (self.is_integer and value % 1):
            raise NbsimError(
                f"{label} is {format_literal(value)}, but its slider takes "
                f"{'whole numbers' if self.is_integer else 'numbers'} "
                f"from {format_literal(self.low)} to {format_literal(self.high)}."
            )
        return int(value) if self.is_integer else value

    def get_value(self, index: int) -> float:
        if index in (0, self.step_count):
            return self.high if index else self.low
        if self.step is None:
            return float(f"{self.low * (self.high / self.low) ** (index / self.step_count):.3g}")
        return round(self.low + index * self.step, 9 - math.floor(math.log10(self.step)))

    def get_index(self, value: float) -> int:
        if not self.low < value < self.high:
            return 0 if value <= self.low else self.step_count
        if self.step is None:
            return round(self.step_count * math.log(value / self.low, self.high / self.low))
        return round((value - self.low) / self.step)


def format_literal(value: float, digits: int = 6) -> str:
    """Format `value` as it would be typed in Python: 29.78 or 5.97e24."""
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{float(f'{value + 0:.{digits}g}'):.{max(digits, 6)}g}")


class NumberSlider:
    """A slider and a text box for one number.

    The slider holds a step index, since the browser would round a float and send it back.
    `on_change(value, gesture)` is called for each new value, and may raise NbsimError to reject it.
    """

    def __init__(
        self,
        panel: Panel,
        scale: SliderScale,
        on_change: Callable[[float, object], None],
        digits: int = 6,
    ) -> None:
        self._player, self._on_change, self._digits = panel.player, on_change, digits
        self._scale, self._value, self._unit = scale, scale.low, NO_UNIT
        self._slider = panel.create_widget(
            ipywidgets.IntSlider,
            "nbsim-slider",
            self._handle_slider,
            max=scale.step_count,
            readout=False,
        )
        self._text_box = panel.create_widget(
            ipywidgets.Text, action=self._handle_text, continuous_update=False
        )
        self.widgets = [self._slider, self._text_box]

    def set_label(self, name: str, unit: Unit, disabled: bool = False) -> None:
        """The scale and the text are in `unit`. `on_change` and `sync_value` use SI."""
        self._unit = unit
        self._slider.description = format_axis_label(name, unit.name)
        self._slider.disabled = self._text_box.disabled = disabled

    def set_value(self, value: float) -> None:
        self._value = value
        self._text_box.value = format_literal(value, self._digits)
        self._slider.value = self._scale.get_index(value)

    def set_scale(self, scale: SliderScale) -> None:
        if scale != self._scale:
            self._scale, self._value = scale, math.nan  # so that `sync_value` sets it again
            self._slider.max = scale.step_count

    def sync_value(self, value: float) -> None:
        """Set `value` only if it has changed, so that a drag in progress is not disturbed."""
        if not math.isclose(self._value, value / self._unit.size, rel_tol=1e-9):
            self.set_value(value / self._unit.size)

    def _handle_slider(self, index: int) -> None:
        self._value = self._scale.get_value(index)
        self._text_box.value = format_literal(self._value, self._digits)
        self._on_change(self._value * self._unit.size, self)

    def _handle_text(self, text: str) -> None:
        try:
            value = parse_number(text, self._unit.name)
            self._on_change(value * self._unit.size, None)
        except NbsimError as error:
            self._player.error_message, value = str(error), self._value
        self.set_value(value)
