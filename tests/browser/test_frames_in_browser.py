"""Frames are sent as differences, yet the page shows only complete, correct frames."""

import numpy as np

from nbsim.widgets.frame_stream import MAX_COLOR_ERROR
from support.panel_driver import PanelDriver, decode_png, wait_for_condition

# Keeps every fifth picture that is painted.
CAPTURE_SCRIPT = """canvas => {
    window.shots = [];
    spy.onPaint = painted => painted == canvas && canvas.painted % 5 == 0 && shots.length < 12
        && shots.push(canvas.toDataURL());
}"""
LAB = "mine = lab(pair, seconds=300, names=False)\nmine"
RECORD_FRAMES_SOURCE = """
import io, base64, PIL.Image
kept, answer = [], mine._player.render_frame
def keep(*fps):
    state, frame = answer(*fps)
    kept.append(frame[::2, ::2, :3].copy())
    return state, frame
mine._player.render_frame = keep
def compute_min_error(url):
    shown = PIL.Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))
    shown = np.asarray(shown, np.int16)[::2, ::2, :3]
    return min(int(abs(shown - one).max()) for one in kept if one.shape == shown.shape)
"""
DROP_PACKET_SOURCE = """
channel, send = mine._panel.controls, mine._panel.controls.send
channel.send = lambda *message: setattr(channel, "send", send)
"""


def matches_kernel_frame(panel):
    panel.wait_until_idle()
    return np.array_equal(panel.pixels(), decode_png(panel.notebook.evaluate_python("drawn(mine)")))


def wait_for_frames(panel, frames=10):
    before = panel.frames
    wait_for_condition(lambda: panel.frames > before + frames)


def test_every_frame_shown_during_interaction_matches_a_rendered_frame(notebook):
    panel = PanelDriver.of(notebook, LAB)
    notebook.run_cell(2, RECORD_FRAMES_SOURCE)
    panel.root.scroll_into_view_if_needed()
    panel.canvas.evaluate(CAPTURE_SCRIPT)
    page, time_slider = panel.page, panel.root.get_by_label("Time", exact=True)
    actions = [
        lambda: time_slider.fill("400"),
        lambda: panel.button("Zoom in").click(),
        lambda: panel.handle("speed").press("ArrowLeft"),
        lambda: page.set_viewport_size({"width": 1203, "height": 768}),
        lambda: notebook.evaluate_python(f"exec({DROP_PACKET_SOURCE!r})"),
        lambda: time_slider.fill("100"),
    ]
    panel.button("Play").click()
    for action in actions:
        action()
        wait_for_frames(panel)
    panel.button("Pause").click()
    assert matches_kernel_frame(panel)
    screenshots = page.evaluate("(spy.onPaint = () => {}, shots)")
    assert len(screenshots) == 12
    assert (
        max(
            notebook.evaluate_python(f"compute_min_error({screenshot!r})")
            for screenshot in screenshots
        )
        <= MAX_COLOR_ERROR
    )
    panel.button("Step").click()
    assert matches_kernel_frame(panel)
    page.set_viewport_size({"width": 1366, "height": 768})
    notebook.run_cell(2, "")


def test_lost_packet_triggers_key_frame(notebook):
    panel = PanelDriver.of(notebook, LAB)
    notebook.evaluate_python(f"exec({DROP_PACKET_SOURCE!r})")
    panel.type("speed", "20")
    assert not matches_kernel_frame(panel)
    panel.type("speed", "20.01")
    assert matches_kernel_frame(panel)


def test_second_view_attaches_during_playback(notebook):
    first_view = PanelDriver.of(notebook, LAB)
    first_view.button("Play").click()
    wait_for_frames(first_view)
    notebook.select(1)
    notebook.run_command("notebook:create-output-view")
    view = notebook.page.locator(".jp-LinkedOutputView")
    view.locator(".nbsim-alive canvas").wait_for()
    first_view.button("Pause").click()
    second_view = PanelDriver(notebook, view)
    for active_view, passive_view in (second_view, first_view), (first_view, second_view):
        active_view.root.scroll_into_view_if_needed()
        active_view.button("Play").click()
        wait_for_frames(active_view)
        active_view.button("Pause").click()
        first_view.canvas.focus()  # so that the notebook is the current tab
        assert matches_kernel_frame(active_view) and matches_kernel_frame(passive_view)
