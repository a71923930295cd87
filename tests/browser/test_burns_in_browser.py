"""Planning a flight with burns: by mouse, by touch, by keyboard and by typing."""

import pytest

from nbsim.constants import DAY
from support.panel_driver import (
    PanelDriver,
    count_changed_pixels,
    locate_marker,
    wait_for_condition,
)

PLANET = (255, 64, 255)
TO_MARS = """
mars = in_orbit(Body("Mars", 6.417e23), sun, semi_major_axis=1.524 * AU, mean_anomaly=44.4)
probe = planet.copy(name="Probe", mass=1000, velocity=(0, 29_785))
mine = lab([sun, mars, probe], ["burn", "undo"], body="Probe", duration=2 * YEAR)
mine"""


@pytest.fixture(scope="module")
def notebook(new_notebook):
    """Handle widget messages on a subshell thread, as some versions of JupyterLab do."""
    subshell_settings = {"commsOverSubshells": "perCommTarget"}
    settings = {"@jupyterlab/apputils-extension:kernels-settings": subshell_settings}
    with new_notebook(has_touch=True, settings=settings) as opened:
        yield opened


def get_burns(panel):
    return panel.notebook.evaluate_python(
        "[(burn.time, burn.forward) for burn in mine.system.burns]"
    )


@pytest.mark.parametrize("drag_method", ["drag", "touch_drag"])
def test_burn_handle_sets_delta_v_and_updates_path(notebook, drag_method):
    panel = PanelDriver.of(notebook, "mine = lab(pair, 'all')\nmine")
    panel.seek_to(0.25)  # on the left, going down
    initial_pixels = panel.pixels()
    position = locate_marker(initial_pixels, PLANET)
    panel.click("Add burn")
    getattr(panel, drag_method)(position, position + (5, 40))
    ((time, forward),) = get_burns(panel)
    assert time == pytest.approx(182.6 * DAY) and 1500 < forward < 3500
    assert (
        count_changed_pixels(initial_pixels[:, 400:], panel.pixels()[:, 400:]) > 100
    )  # the far side of the orbit
    assert f"Total change of speed: {forward:,.0f} m/s" in panel.notes.inner_text()
    getattr(panel, drag_method)(position + (0, 40), position - (0, 40))
    assert get_burns(panel) == [[time, pytest.approx(-forward, abs=20)]]
    panel.click("Undo")
    assert get_burns(panel) == [[time, forward]]
    panel.click("Remove burn")
    assert (
        notebook.evaluate_python("mine.system == pair") and "Total" not in panel.notes.inner_text()
    )


def test_burn_added_during_playback_uses_displayed_time(notebook):
    panel = PanelDriver.of(notebook, "mine = lab(pair, 'all', seconds=200)\nmine")
    panel.seek_to(0.5)
    frame_count = panel.frames
    panel.button("Play").click()
    wait_for_condition(lambda: panel.frames > frame_count + 20)
    panel.click("Add burn")
    ((time, _),) = get_burns(panel)
    assert panel.button("Play").is_visible() and time > 365.3 * DAY
    assert notebook.evaluate_python("mine._player.time") == pytest.approx(time)


def test_burn_time_follows_time_slider_on_slow_kernel(notebook):
    source = """
import time
mine = lab(pair, ["burn"])
draw_frame = mine._player.scene.render_frame
mine._player.scene.render_frame = lambda *when: time.sleep(0.5) or draw_frame(*when)
mine"""
    panel = PanelDriver.of(notebook, source)
    panel.root.evaluate("""panel => {
        const bar = panel.querySelector("[name=time]");
        for (bar.value of [100, 400]) bar.dispatchEvent(new Event("input"));
        panel.querySelector(".nbsim-pauses").click();
    }""")
    panel.wait_until_idle()
    assert get_burns(panel) == [[pytest.approx(0.4 * 730.5 * DAY), 0]]


def test_mars_transfer_by_keyboard(notebook):
    panel = PanelDriver.of(notebook, TO_MARS)
    panel.button("Add burn").press("Enter")
    panel.type("burn forward", "2920")
    panel.handle("burn forward").press("ArrowRight")
    panel.wait_until_idle()
    for key in ["ArrowUp"] * 3 + ["ArrowDown"]:
        panel.canvas.press(key)
    panel.wait_until_idle()
    assert get_burns(panel) == [[0, 2950]] and "Nearest to Mars: 1" in panel.notes.inner_text()
    panel.seek_to(0.35)
    panel.click("Add burn")
    panel.type("time of burn", "256.9")
    panel.canvas.press("ArrowRight")
    panel.wait_until_idle()
    panel.type("burn forward", "-2400")
    assert get_burns(panel)[1] == pytest.approx([257 * DAY, -2400])
    assert "It ends in orbit round Mars" in panel.notes.inner_text()
