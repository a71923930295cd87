"""Widgets under rapid input, failing functions, slow kernels and no kernel."""

import json

import nbformat
import numpy as np
import pytest
from nbconvert import HTMLExporter

from nbsim.constants import AU
from support.jupyterlab_driver import PANEL
from support.panel_driver import (
    PanelDriver,
    count_changed_pixels,
    locate_marker,
    wait_for_condition,
)

PLANET = (255, 64, 255)
SLIDERS = "mine = sliders(launch, speed_km_s=(0, 45), sun_mass_suns=(0.01, 10))\nmine"

# At every screen refresh: the output's height, and how bright the middle of the Sun is.
MONITOR_SCRIPT = """panel => {
    const seen = window.seen = {heights: new Set(), suns: [], on: true};
    const copy = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const look = () => {
        seen.heights.add(panel.closest(".jp-OutputArea").offsetHeight);
        copy.clearRect(0, 0, 1, 1);
        copy.drawImage(panel.querySelector("canvas"), -window.sun[0], -window.sun[1]);
        seen.suns.push(copy.getImageData(0, 0, 1, 1).data[0]);
        if (seen.on) requestAnimationFrame(look);
    };
    look();
}"""


def test_sliders_start_at_defaults_and_show_stdout(notebook):
    panel = PanelDriver.of(notebook, SLIDERS.replace("(0, 45)", "(0.03, 45)"))
    labels = panel.root.locator(".nbsim-slider label").all_inner_texts()
    assert labels == ["speed (km/s)", "sun mass (Suns)"]
    assert notebook.evaluate_python("mine.values") == {"speed_km_s": 15, "sun_mass_suns": 1}
    assert panel.notes.inner_text() == "Launched at 15.0 km/s"
    assert notebook.cell(1).locator(".nbsim-still").is_hidden()


def test_rapid_changes_coalesce_without_flicker_or_resize(notebook):
    source = """
import time
calls = []
def slowish(speed_km_s=15):
    calls.append(speed_km_s)
    time.sleep(0.1)
    print("line\\n" * len(calls) * 20)
    return launch(speed_km_s)
sliders(slowish, speed_km_s=(0, 45))"""
    panel = PanelDriver.of(notebook, source)
    sun = locate_marker(panel.pixels(), (255, 165, 0)).round().tolist()
    panel.page.evaluate("sun => window.sun = sun", sun)
    panel.root.evaluate(MONITOR_SCRIPT)
    panel.handle("speed").evaluate("""async handle => {
        for (let k = 0; k < 50; k++) {
            handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
            await new Promise(done => setTimeout(done, 2));
        }
        window.paintedByThen = handle.closest(".nbsim-panel").querySelector("canvas").painted;
    }""")
    panel.wait_until_idle()
    assert notebook.evaluate_python("calls[-1]") == 20 and panel.box("speed").input_value() == "20"
    assert panel.notes.inner_text().endswith("Launched at 20.0 km/s")
    assert panel.frames - panel.page.evaluate("paintedByThen") <= 3
    heights, sun_brightness = panel.page.evaluate(
        "(seen.on = false, [[...seen.heights], seen.suns])"
    )
    assert len(heights) == 1 and len(sun_brightness) > 3 and min(sun_brightness) > 200


def test_errors_and_timeouts_are_shown_then_cleared(notebook):
    source = """
def fragile(speed_km_s=15):
    if speed_km_s == 1:
        simulate(pair, 1e7 * YEAR)
    while speed_km_s == 2:
        pass
    return launch(speed_km_s + 0 / speed_km_s)
sliders(fragile, speed_km_s=(0, 45))"""
    panel = PanelDriver.of(notebook, source)
    box = panel.root.bounding_box()
    for speed, message in [("0", "ZeroDivisionError"), ("1", "too long"), ("2", "too long")]:
        panel.type("speed", speed)
        assert message in panel.problem.inner_text()
        assert panel.root.bounding_box() == box
        before = panel.pixels()
        panel.type("speed", f"3{speed}")
        assert panel.problem.is_hidden() and count_changed_pixels(before, panel.pixels()) > 100
    assert notebook.get_errors() == []


def test_paused_or_hidden_lab_requests_no_frames(notebook):
    notebook.run_cell(2, "print('\\n' * 200)")
    panel = PanelDriver.of(notebook, "lab(pair, seconds=1000)")

    def is_idle():
        panel.wait_until_idle()
        frame_count = panel.frames
        panel.page.wait_for_timeout(500)
        return panel.frames == frame_count

    assert is_idle()
    frame_count = panel.frames
    panel.button("Play").click()
    wait_for_condition(lambda: panel.frames > frame_count + 5)
    notebook.cell(2).evaluate("e => e.scrollIntoView({block: 'end'})")
    assert is_idle()
    frame_count = panel.frames
    panel.root.scroll_into_view_if_needed()
    wait_for_condition(lambda: panel.frames > frame_count + 5)
    panel.click("Pause")
    assert is_idle()
    notebook.run_cell(2, "")


def test_slow_kernel_drops_frames_to_keep_time(notebook):
    source = """
import time
mine = lab(pair, seconds=2)
draw_frame = mine._player.scene.render_frame
mine._player.scene.render_frame = lambda *when: time.sleep(0.25) or draw_frame(*when)
mine"""
    panel = PanelDriver.of(notebook, source)
    frame_count = panel.frames
    panel.button("Play").click()
    wait_for_condition(lambda: "t = 2.00 years" in panel.get_description())
    assert panel.frames - frame_count < 16  # of the 120 that a quick one shows


def test_reruns_leak_nothing_and_stop_old_widgets(notebook):
    counter_source = """
import gc, tracemalloc, ipywidgets, matplotlib.figure
def census():
    gc.collect()
    kinds = matplotlib.figure.Figure, ipywidgets.Widget, Run
    counts = [sum(issubclass(type(thing), kind) for thing in gc.get_objects()) for kind in kinds]
    return counts, __import__("psutil").Process().memory_info().rss"""
    notebook.run_cell(2, counter_source)
    source = "lab(pair, seconds=1000)"
    for _ in range(3):
        panel = PanelDriver.of(notebook, source)
    counts, memory = notebook.evaluate_python("census()")
    for _ in range(20):
        notebook.run_cell(1)
        panel.button("Play").click()
    notebook.run_cell(1)
    panel = PanelDriver(notebook, notebook.cell(1))
    later_counts, later_memory = notebook.evaluate_python("census()")
    assert later_counts == counts
    assert later_memory - memory < 15e6  # twenty figures would be 70 MB
    arrived = panel.page.evaluate("spy.arrived")
    panel.page.wait_for_timeout(500)
    assert panel.page.evaluate("spy.arrived") == arrived


def test_two_labs_are_independent(notebook):
    first_lab = PanelDriver.of(notebook, "one = lab(pair)\none")
    initial_pixels = first_lab.pixels()
    second_lab = PanelDriver.of(notebook, "two = lab(pair)\ntwo", cell=2)
    second_lab.type("speed", "10")
    second_lab.seek_to(0.3)
    first_lab.click("Fit")
    assert (
        count_changed_pixels(initial_pixels, first_lab.pixels())
        == 0
        < count_changed_pixels(initial_pixels, second_lab.pixels())
    )
    assert notebook.evaluate_python("one.system == pair != two.system")
    notebook.run_cell(2, "")
    first_lab.type("speed", "20")
    assert notebook.evaluate_python("[lab.system[1].velocity[1] for lab in (one, two)]") == [
        20e3,
        10e3,
    ]


def test_touch_on_hidpi_dark_theme(new_notebook):
    dark = {"@jupyterlab/apputils-extension:themes": {"theme": "JupyterLab Dark"}}
    with new_notebook(settings=dark, device_scale_factor=2, has_touch=True) as notebook:
        panel = PanelDriver.of(notebook, "mine = lab(pair)\nmine")
        assert panel.pixels().shape[1] == 2 * panel.canvas.bounding_box()["width"]
        for part in (panel.notes, panel.button("Step"), panel.slider("mass").locator("label")):
            assert part.evaluate("e => getComputedStyle(e).color").count("255") == 3

        planet = locate_marker(panel.pixels(), PLANET) / 2
        panel.touch_drag(planet + 9, planet + (9, 9 - 43))  # a finger is never exact
        assert notebook.evaluate_python("mine.system[1].position[1]") > 0.4 * AU
        assert locate_marker(panel.pixels(), PLANET) / 2 == pytest.approx(planet - (0, 43), abs=1)

        panel.box("speed").tap()
        panel.page.keyboard.press("Control+a")
        panel.wait_until_idle()
        assert panel.page.locator(".lm-Menu").count() == 0
        panel.page.keyboard.type("12")
        assert panel.box("speed").input_value() == "12"


def test_still_has_alt_text_even_in_untrusted_notebook(jupyterlab, notebook):
    notebook.run_cell(1, "draw(simulate(pair))")
    image = notebook.cell(1).get_by_role("img", name="Planet orbits every 365 days")
    assert image.bounding_box()["width"] == 720
    cell = nbformat.from_dict(notebook.page.evaluate(f"{PANEL}.model.toJSON().cells[1]"))
    cell.metadata.pop("trusted", None)
    document = nbformat.read(jupyterlab.directory / (name := jupyterlab.write("")), 4)
    document.cells = [cell]
    nbformat.write(document, jupyterlab.directory / name)
    with jupyterlab.open(name) as untrusted:
        assert not untrusted.page.evaluate(f"{PANEL}.model.cells.get(0).trusted")
        untrusted.cell(0).get_by_role("img", name="Planet orbits every 365 days").wait_for()


@pytest.mark.parametrize("source", [SLIDERS, "lab(pair)"])
def test_changed_verdict_reaches_one_live_region(notebook, source):
    panel = PanelDriver.of(notebook, source)
    panel.seek_to(0.1)  # no verdict is due, and the regions must already exist
    regions = panel.root.get_by_role("status").element_handles()
    panel.type("speed", "44")
    assert sum("Planet escapes" in region.text_content() for region in regions) == 1


def test_error_covers_neither_code_nor_copy_button(notebook):
    panel = PanelDriver.of(notebook, "lab(pair, 'all')")
    panel.click("Code")
    panel.type("speed", "-1")
    error_top = panel.problem.bounding_box()["y"]
    for part in (panel.button("Copy"), panel.root.locator(".nbsim-code")):
        assert part.bounding_box()["y"] + part.bounding_box()["height"] <= error_top + 1
    panel.click("Copy")


def test_drag_on_subshell_thread_while_cell_plots(new_notebook):
    setup_source = """
import io, threading, matplotlib.pyplot as plt
def plot():
    plt.plot([1, 3, 2]); plt.title("$x^2$")
    plt.savefig(file := io.BytesIO(), format="raw"); plt.close()
    return file.getvalue()
expected, plots, threads = plot(), [], set()
def noisy(body, other):
    threads.add(threading.get_ident())
    arrow = other.position - body.position
    return G * body.mass * other.mass * arrow / length(arrow) ** 3
mine = lab(pair, force=noisy, duration=YEAR / 2)
mine"""
    loop_source = """
while mine.system[1].position[1] < 0.6 * AU:
    plots.append(plot() == expected)
    print("plot")"""
    subshell_settings = {"commsOverSubshells": "perCommTarget"}
    settings = {"@jupyterlab/apputils-extension:kernels-settings": subshell_settings}
    with new_notebook(settings=settings) as notebook:
        panel = PanelDriver.of(notebook, setup_source)
        planet, mouse = locate_marker(panel.pixels(), PLANET), notebook.page.mouse
        notebook.select(2, loop_source)
        notebook.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
        printed = notebook.cell(2).locator(".jp-OutputArea-output")
        printed.wait_for()
        panel.root.evaluate("e => e.scrollIntoView()")
        mouse.move(*panel.to_page_coordinates(planet))
        mouse.down()
        for offset in range(5, 60, 5):
            frame_count = panel.frames
            mouse.move(*panel.to_page_coordinates(planet - (0, offset)))
            wait_for_condition(lambda: panel.frames > frame_count)  # noqa: B023
        mouse.up()
        wait_for_condition(
            lambda: np.allclose(locate_marker(panel.pixels(), PLANET), planet - (0, 55), atol=1)
        )

        plots = notebook.evaluate_python("plots")
        assert notebook.evaluate_python("len(threads)") == 2 and len(plots) > 1 and all(plots)
        outputs = "jupyterapp.shell.currentWidget.model.toJSON().cells[2].outputs"
        assert json.dumps(notebook.page.evaluate(outputs)).count("plot") == len(plots)
        assert panel.problem.is_hidden() and "plot" not in panel.notes.inner_text()
        assert notebook.get_errors() == [] and notebook.evaluate_python("plt.get_fignums()") == []
        # The last frame drawn during the plotting equals one drawn by an idle kernel.
        dragged, frame_count = panel.pixels(), panel.frames
        panel.button("Fit").click()
        wait_for_condition(lambda: panel.frames > frame_count)
        assert count_changed_pixels(dragged, panel.pixels()) == 0


def test_still_image_replaces_widget_without_kernel(jupyterlab, new_notebook):
    with new_notebook() as notebook:
        PanelDriver.of(notebook, SLIDERS)
        output, page = notebook.cell(1).locator(".jp-OutputArea"), notebook.page
        live_height = output.bounding_box()["height"]
        notebook.run_command("docmanager:save")
        name = page.evaluate("jupyterapp.shell.currentWidget.context.path")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        output.locator("img").wait_for()
        assert output.bounding_box()["height"] == pytest.approx(live_height, abs=2)

        page.reload()
        notebook.wait_for_kernel()
        output.locator("img").wait_for()
        assert "Planet orbits" in output.locator("img").get_attribute("alt")
        assert "Launched at 15" in output.inner_text() and "widget" not in output.inner_text()

        converted, _ = HTMLExporter().from_notebook_node(
            nbformat.read(jupyterlab.directory / name, 4)
        )
        reader = page.context.new_page()
        reader.route("**/*", lambda route: route.abort())
        reader.set_content(converted)
        still = reader.locator(".nbsim-still img")
        assert still.is_visible() and still.evaluate("e => e.naturalWidth") == 620
