"""Each control and each drag, judged by the values in the kernel and the pixels in the page."""

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from nbsim.constants import AU, EARTH_MASS, YEAR
from support.panel_driver import (
    PanelDriver,
    count_changed_pixels,
    locate_marker,
    wait_for_condition,
)

SUN, PLANET = (255, 165, 0), (255, 64, 255)


@pytest.fixture
def panel(notebook):
    return PanelDriver.of(notebook, "mine = lab(pair, 'all')\nmine")


def get_initial_value(panel, attribute, name="Planet"):
    """Return a body's mass, position or velocity at the start of the lab's run."""
    return panel.notebook.evaluate_python(f"mine.run[{name!r}].{attribute}[0]")


def find_arrow_tip(pixels, body):
    """Return the tip of the green arrow that starts at `body`."""
    green = np.argwhere((pixels[..., 1] > 180) & (pixels[..., 0] < 130))[:, ::-1]
    distances = np.hypot(*(green - body).T)
    return green[np.where(distances < 110, distances, 0).argmax()]


def test_default_controls_expand_with_more_button(notebook):
    panel = PanelDriver.of(notebook, "lab(pair)")
    assert panel.root.get_by_role("checkbox").count() == 0
    height = panel.root.bounding_box()["height"]
    panel.click("More")
    expect(panel.root.get_by_role("checkbox")).to_have_count(14)
    assert panel.root.bounding_box()["height"] == height

    window = notebook.page.locator(".jp-NotebookPanel .jp-WindowedPanel-outer").bounding_box()
    box = panel.root.bounding_box()
    assert box["height"] < 500 and box["x"] + box["width"] < window["x"] + window["width"]
    assert panel.canvas.bounding_box()["width"] == panel.pixels().shape[1]  # not scaled


def test_only_requested_controls_are_shown(notebook):
    panel = PanelDriver.of(notebook, "mine = lab(pair, ['speed'])\nmine")
    assert panel.root.locator(".nbsim-slider label").all_inner_texts() == ["initial speed (km/s)"]
    assert panel.root.get_by_role("button").all_inner_texts() == [
        "Play",
        "Step",
        "",
    ]  # and whole screen
    position = locate_marker(panel.pixels(), PLANET)
    panel.drag(position, position + 30)
    assert get_initial_value(panel, "position") == [AU, 0]


def test_sliders_and_text_inputs_update_run_with_fixed_view(panel):
    initial = panel.pixels()
    assert "Planet orbits every 365 days" in panel.notes.inner_text()
    panel.drag_slider("speed", 0.9)
    assert get_initial_value(panel, "velocity") == pytest.approx([0, 45_000], abs=500)
    assert "Planet escapes" in panel.notes.inner_text()
    escape_pixels = panel.pixels()
    assert count_changed_pixels(initial, escape_pixels) > 300
    assert (
        count_changed_pixels(initial[:, :60], escape_pixels[:, :60]) == 0
    )  # the y axis has not moved

    # The far side of the old circle is still there, but faint.
    x, y = (2 * locate_marker(initial, SUN) - locate_marker(initial, PLANET)).astype(int)
    original_brightness, previous_run_brightness = (
        pixels[y, x - 3 : x + 4].max() for pixels in (initial, escape_pixels)
    )
    assert escape_pixels[y, x - 20].max() + 20 < previous_run_brightness < original_brightness - 50

    panel.type("speed", "0")
    assert "hits the Sun after 64.6 days" in panel.notes.inner_text()
    panel.type("direction", "180")
    panel.type("speed", "12,5 km/s")
    assert get_initial_value(panel, "velocity") == pytest.approx([-12_500, 0])
    panel.drag_slider("direction", 0.75)
    assert get_initial_value(panel, "velocity") == pytest.approx([0, -12_500], abs=500)
    panel.type("duration", "3")
    assert panel.notebook.evaluate_python("mine.run.duration") == 3 * YEAR

    panel.drag_slider("mass", 0.5)  # half way from 1e22 to 1e31 on a log scale
    assert np.log10(get_initial_value(panel, "mass")) == pytest.approx(26.5, abs=0.1)
    panel.type("mass", "heavy")
    assert "'heavy'. That is not a number" in panel.problem.inner_text()
    panel.select_option("body", "Sun")
    assert panel.box("speed").is_disabled()
    panel.type("mass", "4e30")
    assert get_initial_value(panel, "mass", "Sun") == 4e30 and panel.problem.is_hidden()


def test_drag_body_and_velocity_then_undo_and_reset(panel):
    initial = panel.pixels()
    sun, planet = locate_marker(initial, SUN), locate_marker(initial, PLANET)
    au = planet[0] - sun[0]

    panel.page.mouse.move(*panel.to_page_coordinates(planet))
    panel.page.mouse.down()
    panel.page.mouse.move(*panel.to_page_coordinates(planet + (au / 2, 0)), steps=5)
    panel.wait_until_idle()
    assert "orbits every 5." in panel.notes.inner_text()  # before the button is let go
    panel.page.mouse.up()
    assert get_initial_value(panel, "position") == pytest.approx([1.5 * AU, 0], abs=0.02 * AU)
    moved = locate_marker(panel.pixels(), PLANET)
    assert moved == pytest.approx(planet + (au / 2, 0), abs=1.5)

    tip = find_arrow_tip(panel.pixels(), moved)
    panel.drag(tip, moved + (tip[1] - moved[1], 0))  # a quarter turn
    assert get_initial_value(panel, "velocity") == pytest.approx([-29_780, 0], abs=2500)
    assert float(panel.box("direction").input_value()) == pytest.approx(180, abs=5)

    panel.click("Undo")  # a whole drag at a time
    assert get_initial_value(panel, "velocity") == [0, 29_780]
    assert get_initial_value(panel, "position")[0] > 1.4 * AU
    panel.click("Reset")
    assert panel.notebook.evaluate_python("mine.system == pair")
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(planet, abs=0.5)
    panel.click("Undo")
    assert get_initial_value(panel, "position")[0] > 1.4 * AU


def test_add_remove_and_choose_preset(panel):
    initial = panel.pixels()
    panel.click("Add")
    assert panel.notebook.evaluate_python("mine.run.orbit('Body 1').eccentricity") < 0.01
    assert count_changed_pixels(initial, panel.pixels()) > 300
    panel.select_option("body", "Planet")
    panel.select_option("follow", "Planet")
    panel.click("Remove")
    assert panel.notebook.evaluate_python("mine.run.names") == ["Sun", "Body 1"]
    assert panel.problem.is_hidden()
    panel.select_option("system", "figure eight")
    assert panel.notebook.evaluate_python("mine.system == systems.figure_eight()")
    assert panel.get_description().startswith("3 bodies")
    # A toy universe has no units.
    assert panel.slider("speed").inner_text().strip() == "initial speed"
    panel.click("Undo")
    assert panel.notebook.evaluate_python("mine.run.names") == ["Sun", "Body 1"]


def test_playback_controls_do_not_resimulate(panel):
    initial = panel.pixels()
    sun, planet = locate_marker(initial, SUN), locate_marker(initial, PLANET)
    panel.notebook.run_cell(2, "before = mine.run")
    panel.seek_to(0.25)  # half a year
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(2 * sun - planet, abs=2)
    panel.click("Step")
    assert "t = 0.51 years" in panel.get_description()

    panel.root.get_by_label("Playback speed").select_option("0.1")
    frames = panel.frames
    panel.button("Play").click()
    wait_for_condition(lambda: panel.frames > frames + 5)
    panel.click("Pause")
    assert 255 < int(panel.root.get_by_label("Time", exact=True).input_value()) < 1000

    panel.root.get_by_label("Playback speed").select_option("4")
    panel.button("Play").click()
    wait_for_condition(lambda: "t = 2.00 years" in panel.get_description())
    assert panel.button("Play").is_visible()
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(planet, abs=2)
    assert panel.notebook.evaluate_python("mine.run is before")


def test_zoom_fit_and_follow(panel):
    def measure_separation():
        pixels = panel.pixels()
        return locate_marker(pixels, PLANET)[0] - locate_marker(pixels, SUN)[0]

    initial = measure_separation()
    panel.click("Zoom in")
    assert measure_separation() == pytest.approx(initial * 1.5, abs=2)
    panel.click("Fit")
    panel.click("Zoom out")
    assert measure_separation() == pytest.approx(initial / 1.5, abs=2)

    panel.select_option("follow", "Planet")
    initial_position, initial = locate_marker(panel.pixels(), PLANET), measure_separation()
    panel.seek_to(0.25)
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(initial_position, abs=1)
    assert measure_separation() == pytest.approx(-initial, abs=2)
    panel.select_option("follow", "centre of mass")
    assert "seen from the centre of mass" in panel.get_description()


def test_each_overlay_toggles(panel):
    panel.type("speed", "35")
    baseline_pixels = panel.pixels()
    for name in panel.root.locator(".widget-checkbox").all_inner_texts():
        panel.toggle_checkbox(name.strip())
        overlay_pixels = panel.pixels()
        assert (np.abs(overlay_pixels - baseline_pixels).max(axis=2) > 12).sum() > 100, name
        panel.toggle_checkbox(name.strip())
        assert count_changed_pixels(baseline_pixels, panel.pixels()) == 0, name


def test_tape_endpoints_and_graph_cursor(panel):
    initial = panel.pixels()
    panel.toggle_checkbox("tape")
    for end, color in zip(panel.get_handle_positions("tape"), (SUN, PLANET), strict=True):
        panel.drag(end, locate_marker(initial, color))
    ends = panel.notebook.evaluate_python("mine._model.instruments['tape']")
    assert np.array(ends) == pytest.approx(np.array([(0, 0), (AU, 0)]), abs=0.02 * AU)
    assert count_changed_pixels(initial, panel.pixels()) > 300

    graphs = []
    for graph in ("energy", "distance", "speed"):
        panel.select_option("graph", graph)
        graphs.append(panel.pixels()[:, 400:])
    assert (
        count_changed_pixels(graphs[0], graphs[1])
        > 100
        < count_changed_pixels(graphs[1], graphs[2])
    )
    cursors = []
    for fraction in (0.25, 0.5, 0.75):
        panel.seek_to(fraction)
        cursors.append(panel.pixels()[100:340, 440:600].sum(axis=(0, 2)).argmax())
    assert np.diff(cursors) == pytest.approx([45, 45], abs=3)


def test_generated_code_rebuilds_system_and_copies(panel):
    panel.type("speed", "20")
    panel.click("Code")
    code = panel.root.locator("textarea").input_value()
    panel.notebook.run_cell(2, code)
    assert panel.notebook.evaluate_python("system == mine.system != pair")
    panel.page.context.grant_permissions(["clipboard-read"])
    panel.click("Copy")
    assert panel.page.evaluate("navigator.clipboard.readText()") == code
    panel.root.locator("textarea").click()
    panel.page.keyboard.press("Control+a")
    assert panel.root.locator("textarea").evaluate("e => e.selectionEnd - e.selectionStart") == len(
        code
    )
    assert panel.page.locator(".jp-mod-multiSelected").count() == 0
    panel.click("Picture")
    assert panel.root.locator("textarea").is_hidden()


@pytest.mark.parametrize("kind, name", [("MP4 video", "orbits.mp4"), ("GIF", "orbits.gif")])
def test_exported_film_matches_view_and_playback_speed(notebook, kind, name):
    # A film lifts its verdict, and slides its names.
    panel = PanelDriver.of(notebook, "lab(pair, 'all', verdict=False, names=False)")
    panel.toggle_checkbox("grid")
    panel.select_option("tilt", "45°")
    panel.click("Zoom in")
    panel.root.get_by_label("Playback speed").select_option("4")
    panel.button("Film").click()
    with panel.page.expect_download() as download:
        panel.button(kind).click()
    assert download.value.suggested_filename == name
    with av.open(str(download.value.path())) as film:
        frames = [frame.to_image() for frame in film.decode(video=0)]
        assert film.duration / av.time_base == pytest.approx(8 / 4, abs=0.05)
    assert len(frames) == 60
    panel.seek_to(1)
    screen = panel.pixels()
    middle, last = (np.asarray(frames[k].resize(screen.shape[1::-1]), int) for k in (20, -1))
    for color in (SUN, PLANET):
        assert locate_marker(last, color) == pytest.approx(locate_marker(screen, color), abs=1.5)
    assert count_changed_pixels(middle, last) > 100
    # Blurred, since an MP4 is drawn twice as sharp.
    blurred = [Image.fromarray(pixels.astype("uint8")).reduce(4) for pixels in (last, screen)]
    assert count_changed_pixels(*np.array(blurred, int)) < 20


def test_keyboard_operates_every_control(panel):
    keyboard, initial = panel.page.keyboard, panel.pixels()
    assert "Planet is at x = 1 au, y = 0 m, moving at 29.8 km/s" in panel.get_description()
    panel.canvas.click(position={"x": 100, "y": 100})
    for key in ["ArrowUp"] * 3 + ["Shift+ArrowLeft"] * 2:
        keyboard.press(key)
    panel.wait_until_idle()
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(
        locate_marker(initial, PLANET) - (0, 12), abs=1
    )
    assert get_initial_value(panel, "velocity")[0] < -2000
    keyboard.press("Enter")
    panel.wait_until_idle()
    assert "fixed" in panel.slider("speed").inner_text()
    keyboard.press("Enter")
    keyboard.press(".")
    panel.wait_until_idle()
    assert "t = 0.01 years" in panel.get_description()
    keyboard.press("Space")
    expect(panel.button("Pause")).to_be_visible()
    keyboard.press("Space")
    panel.wait_until_idle()

    focusable = panel.root.locator(
        ":is(button, input, select, [role=slider]):enabled:visible, [role=slider]"
    )
    focusable.evaluate_all("all => all.forEach(e => e.onfocus = () => e.reached = true)")
    for _ in range(focusable.count()):
        keyboard.press("Tab")
    assert focusable.evaluate_all("all => all.filter(e => !e.reached).map(e => e.outerHTML)") == []
    panel.root.get_by_role("slider", name="mass (kg)").press("ArrowRight")
    panel.wait_until_idle()
    assert 1 < get_initial_value(panel, "mass") / EARTH_MASS < 1.2
    panel.button("Undo").press("Enter")
    panel.wait_until_idle()
    assert get_initial_value(panel, "mass") == EARTH_MASS
    panel.root.get_by_label("graph").press("d")  # twice, it is JupyterLab's key to delete a cell
    keyboard.press("d")
    panel.wait_until_idle()
    assert panel.notebook.evaluate_python("mine._player.scene.options.graph") == "distance"
    assert panel.root.is_visible()


def test_user_force_drives_lab(notebook):
    source = """
def twice(body, other):
    if body.name == "Planet" and body.mass > 1e29:
        raise ValueError("far too heavy")
    arrow = other.position - body.position
    return 2 * G * body.mass * other.mass * arrow / length(arrow) ** 3
mine = lab(pair, force=twice, duration=YEAR / 2)
mine"""
    panel = PanelDriver.of(notebook, source)
    panel.type("speed", "42.12")  # circular under this law; Newton's would let it escape
    assert notebook.evaluate_python("mine.run.farthest('Sun', 'Planet')") == pytest.approx(
        AU, rel=1e-3
    )
    panel.type("mass", "1e30")
    assert "far too heavy" in panel.problem.inner_text()
    panel.click("Undo")
    assert panel.problem.is_hidden() and "orbits" in panel.notes.inner_text()


def test_swarm_follows_pointer(notebook):
    source = """
swarm = systems.mouse_swarm()
swarm["Mouse"].color = "#ffa500"
mine = lab(swarm, pointer="Mouse")
mine"""
    panel = PanelDriver.of(notebook, source)
    centre_expression = "np.average(mine.system.positions[:10, 0], weights=mine.system.masses[:10])"
    initial_centre = notebook.evaluate_python(centre_expression)
    for position, has_followed in [
        ((540, 200), lambda x: x > initial_centre + 120),
        ((120, 250), lambda x: x < initial_centre - 60),
    ]:
        panel.page.mouse.move(*panel.to_page_coordinates(position), steps=3)
        wait_for_condition(lambda: has_followed(notebook.evaluate_python(centre_expression)))  # noqa: B023
        assert locate_marker(panel.pixels(), SUN) == pytest.approx(
            position, abs=12
        )  # dots may cover part
    panel.click("Pause")
    assert notebook.evaluate_python("mine.system['Mouse'].position[0]") < 200
    panel.click("Reset")
    assert notebook.evaluate_python("mine.system == swarm")
