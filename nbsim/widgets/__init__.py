"""The base of `sliders` and `lab`: a cell's output, until the cell runs again or is deleted.

A `Player` holds the scene and the playback clock, and a `Panel` connects it to ipywidgets and to
the JavaScript in `static/`, which receives frames through a `FrameStream`.
"""

import gc
import html
import io
from abc import abstractmethod
from typing import Any

from IPython import get_ipython
from IPython.display import display
from PIL import Image

from nbsim.hints.hint import RERUN_BUTTON_HTML
from nbsim.plotting.animation import STABLE_LAYOUT_STYLE
from nbsim.plotting.picture import make_image_bundle
from nbsim.widgets.panel import Panel
from nbsim.widgets.player import LOCK, Player

_WIDGET_VIEW_MEDIA_TYPE = "application/vnd.jupyter.widget-view+json"
_ERROR_PREFIX = "\nProblem: "
_cell_ids: dict["CellOutput", str] = {}  # of the outputs that are displayed

# As tall as the panel, so that the page does not shift when one replaces the other. The style
# hides JupyterLab's error about the missing widget model that follows in a reopened notebook.
_STILL_TEMPLATE = """<div class="nbsim-still {css_class} tex2jax_ignore mathjax_ignore"
style="display: flex; flex-wrap: wrap; column-gap: 12px; margin: 0"><style>
.jp-OutputArea-child:has(.{css_class}) + .jp-OutputArea-child:not(:has(.nbsim-alive)) \
{{ display: none }}
</style><div style="line-height: 0">{image}
<div style="line-height: 34px">A still picture. For the controls, {resume_hint}</div>
</div><div style="flex: 1 200px; min-height: 86px; white-space: pre-wrap">{text}</div></div>"""


def _get_execute_request() -> dict[str, Any]:
    return get_ipython().kernel.get_parent()


def _get_cell_id() -> str:
    """Return the running cell's id, or its source if the front end sends no id."""
    metadata = _get_execute_request().get("metadata", {})
    cell_id = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
    return cell_id or _get_execute_request().get("content", {}).get("code", "")


def _close_replaced_outputs(*_: object) -> None:
    deleted_ids = _get_execute_request().get("metadata", {}).get("deletedCells", [])
    stale_ids = [_get_cell_id(), *deleted_ids]
    replaced_outputs = [output for output, cell_id in _cell_ids.items() if cell_id in stale_ids]
    for output in replaced_outputs:
        output.close()
    if replaced_outputs:
        gc.collect()  # figures are reference cycles, and the collector does not know their size


class CellOutput:
    """Displays as a still picture and a panel. The panel hides the still at its first frame."""

    _css_classes = ""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._panel: Panel | None = None
        self._is_closed = False

    @abstractmethod
    def _build_controls(self, panel: Panel) -> list[Any]:
        """Return the widgets that go beside the picture."""

    def _ipython_display_(self) -> None:
        shell = get_ipython()
        if not hasattr(shell, "kernel"):
            print(f"{self!r} works in a notebook. Here, use draw(...).save('picture.png').")
            return
        with LOCK:
            if self._panel:  # it moves here from the cell that displayed it before
                self._panel.close()
            if self._is_closed:
                self._is_closed = False
                self._player.build_first_scene()
            _cell_ids[self] = _get_cell_id()
            self._player.attach_to_cell(_cell_ids[self])
            self._panel = panel = Panel(self._player, self._build_controls, self._css_classes)
            if _close_replaced_outputs not in shell.events.callbacks["pre_run_cell"]:
                shell.events.register("pre_run_cell", _close_replaced_outputs)
            # A widget raises nothing, so a program that runs the notebook reads the error here.
            still = self._render_still(panel.still_class)
            error_message = still["text/plain"].partition(_ERROR_PREFIX)[2]
            metadata = {"nbsim": {"error": error_message}} if error_message else {}
            # Two outputs, since in one a widget with no kernel would take priority over the image.
            display(still, raw=True, metadata=metadata)
            view = {"version_major": 2, "version_minor": 0, "model_id": panel.root.model_id}
            display({_WIDGET_VIEW_MEDIA_TYPE: view, "text/plain": ""}, raw=True)

    def _render_still(self, css_class: str) -> dict[str, str]:
        """Return the MIME bundle that is shown when there is no kernel."""
        state, frame = self._player.render_frame()
        error_line = _ERROR_PREFIX + state["error"] if state["error"] else ""
        bundle = {"text/plain": f"{self!r}{error_line}"}
        if frame is not None:
            Image.fromarray(frame).convert("RGB").save(png := io.BytesIO(), "png", compress_level=3)
            bundle |= make_image_bundle(
                png.getvalue(), state.get("description", ""), *state["size"]
            )
        bundle["text/html"] = STABLE_LAYOUT_STYLE + _STILL_TEMPLATE.format(
            css_class=css_class,
            image=bundle.get("text/html", ""),
            text=html.escape(f"{state['notes']}{error_line}".strip()),
            resume_hint=RERUN_BUTTON_HTML,
        )
        return bundle

    def get_error(self, *, render: bool = False) -> str:
        """Return the error message that is shown above the picture, or "" if there is none.

        Parameters
        ----------
        render : bool, default False
            Draw the current frame first, so that an error in drawing is included.

        Examples
        --------
        >>> from nbsim import sliders
        >>> widget = sliders(lambda mass=0: 1 / mass, mass=(0, 1))
        >>> "ZeroDivisionError" in widget.get_error()
        True
        """
        return self._player.render_frame()[0]["error"] if render else self._player.error_message

    def close(self) -> None:
        """Remove the controls and free their memory. The still picture stays.

        This happens automatically when the cell runs again. The values can still be read.

        Examples
        --------
        >>> from nbsim import Body, sliders
        >>> widget = sliders(lambda mass=2: Body("Star", mass), mass=(1, 5))
        >>> widget.close()
        >>> widget.values
        {'mass': 2.0}
        """
        with LOCK:
            _cell_ids.pop(self, None)
            if self._panel:
                self._panel.close()
            self._panel, self._is_closed = None, True
            self._player.release_memory()
