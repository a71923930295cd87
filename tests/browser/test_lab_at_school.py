"""A student loses nothing in the lab, and can read it on a small screen."""

import pytest

from nbsim import load, systems
from support.panel_driver import PanelDriver, wait_for_condition

LAB = "mine = lab(systems.inner_planets(), 'all', body='Earth')\nmine"
# Returns the text of each element that clips it.
CLIPPED_TEXT_SCRIPT = """panel => [...panel
    .querySelectorAll(".nbsim-notes, label, button, .widget-checkbox")]
    .filter(e => e.offsetWidth && getComputedStyle(e).display != "inline")
    .filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 4)
    .map(e => e.textContent)"""


@pytest.fixture(scope="module")
def notebook(new_notebook):
    with new_notebook(has_touch=True) as opened:
        yield opened


def get_masses(notebook):
    return notebook.evaluate_python("{body.name: body.mass for body in mine.system}")


@pytest.mark.parametrize("input_method", ["mouse", "touch", "menu"])
def test_unconfirmed_input_applies_to_previously_selected_body(notebook, input_method):
    panel = PanelDriver.of(notebook, LAB)
    before = get_masses(notebook)
    mars = panel.to_page_coordinates(
        notebook.evaluate_python("mine._player.scene.get_handles(0).bodies[4]")
    )
    panel.box("mass").click(click_count=3)
    panel.page.keyboard.type("2e29")
    if input_method == "menu":
        panel.root.get_by_label("body", exact=True).focus()
        panel.select_option("body", "Mars")
    else:
        (panel.page.touchscreen.tap if input_method == "touch" else panel.page.mouse.click)(*mars)
    panel.wait_until_idle()
    assert get_masses(notebook) == before | {"Earth": 2e29}
    assert float(panel.box("mass").input_value()) == pytest.approx(before["Mars"], rel=1e-3)


def test_undo_restores_system_after_rerun_and_kernel_restart(new_notebook):
    with new_notebook() as notebook:
        panel = PanelDriver.of(notebook, LAB)
        panel.type("mass", "2e29")
        panel.click("Add")
        expected_code = notebook.evaluate_python("mine.code()")

        def assert_undo_restores():
            wait_for_condition(lambda: "Press Undo" in panel.notes.inner_text())
            assert notebook.evaluate_python("mine.system == systems.inner_planets()")
            panel.click("Undo")
            assert notebook.evaluate_python("mine.code()") == expected_code

        panel.canvas.press("Shift+Enter")
        assert_undo_restores()
        notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        notebook.wait_for_kernel()
        notebook.run_all()
        assert_undo_restores()


def test_save_and_open(notebook, jupyterlab):
    panel = PanelDriver.of(notebook, LAB)
    panel.type("mass", "2e29")
    panel.click("Save")
    assert load(jupyterlab.directory / "my_system_1.csv")["Earth"].mass == 2e29
    panel.select_option("system", "comet")
    panel.click("Open")
    panel.select_option("file", "my_system_1.csv")
    assert get_masses(notebook)["Earth"] == 2e29 and notebook.get_errors() == []


@pytest.mark.parametrize("width, height", [(1024, 768), (1280, 720)])
def test_lab_fits_small_viewport_beside_file_browser(new_notebook, width, height):
    with new_notebook(viewport={"width": width, "height": height}) as notebook:
        page = notebook.page
        assert page.locator("#filebrowser").is_visible()
        panel = PanelDriver.of(
            notebook, "mine = lab(systems.halley(), 'all', graph='distance')\nmine"
        )
        window = page.locator(".jp-NotebookPanel .jp-WindowedPanel-outer").bounding_box()
        box, picture = panel.root.bounding_box(), panel.canvas.bounding_box()
        assert box["height"] < window["height"]
        assert box["x"] + box["width"] < window["x"] + window["width"]
        # Drawn at the size that it is shown, with text at its full size.
        assert picture["width"] > 500
        assert panel.pixels().shape[1::-1] == pytest.approx(
            (picture["width"], picture["height"]), abs=1.5
        )
        assert notebook.evaluate_python("mine._player.scene.figure.dpi") == 100
        assert (
            systems.halley().note in panel.notes.inner_text()
            and panel.root.evaluate(CLIPPED_TEXT_SCRIPT) == []
        )

        panel.click("Whole screen")
        wait_for_condition(lambda: panel.pixels().shape[0] > height - 60)
        assert panel.root.evaluate(CLIPPED_TEXT_SCRIPT) == [] and panel.button("Undo").is_visible()
        panel.click("Whole screen")
        wait_for_condition(
            lambda: panel.pixels().shape[0] == pytest.approx(picture["height"], abs=1.5)
        )
