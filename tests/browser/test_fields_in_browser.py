"""The lab's field lines, probe, tilt and turning frame."""

import re

import numpy as np
import pytest

from nbsim.constants import AU, SUN_MASS, G
from nbsim.text_parsing import parse_number
from support.panel_driver import PanelDriver, count_changed_pixels, locate_marker

SUN, PLANET = (255, 165, 0), (255, 64, 255)


@pytest.fixture(scope="module")
def notebook(new_notebook):
    with new_notebook(has_touch=True) as opened:
        yield opened


@pytest.fixture
def panel(notebook):
    return PanelDriver.of(notebook, "mine = lab(pair, 'all', velocities=False)\nmine")


def get_tilt(panel):
    return panel.notebook.evaluate_python("mine._player.scene.options.tilt")


@pytest.mark.parametrize("option", ["field", "potential"])
def test_field_lines_follow_dragged_body(notebook, option):
    panel = PanelDriver.of(notebook, f"lab([sun], ['drag', '{option}'], extent=AU)")
    baseline_pixels = panel.pixels()
    x, y = locate_marker(baseline_pixels, SUN).round().astype(int)
    panel.toggle_checkbox(option)
    before = panel.pixels()[y - 70 : y - 30, x - 60 : x + 60]
    assert count_changed_pixels(baseline_pixels[y - 70 : y - 30, x - 60 : x + 60], before) > 80
    panel.drag((x, y), (x - 48, y + 24))
    after = panel.pixels()
    old_region, new_region = (
        after[y - 70 : y - 30, x - 60 : x + 60],
        after[y - 46 : y - 6, x - 108 : x + 12],
    )
    assert count_changed_pixels(before, new_region) < count_changed_pixels(before, old_region) / 2


def test_probe_reads_field_and_potential(panel):
    initial_pixels = panel.pixels()
    sun, planet = locate_marker(initial_pixels, SUN), locate_marker(initial_pixels, PLANET)
    panel.toggle_checkbox("probe")
    panel.drag(*panel.get_handle_positions("probe"), 2 * sun - planet + (4, 0))
    panel.canvas.press("ArrowLeft")
    panel.wait_until_idle()
    g, v = re.search("g = (.*?) N/kg, V = (.*?) J/kg", panel.get_description()).groups()
    assert parse_number(g) == pytest.approx(G * SUN_MASS / AU**2, rel=0.03)
    assert parse_number(v) == pytest.approx(-G * SUN_MASS / AU, rel=0.02)
    assert (
        count_changed_pixels(initial_pixels, panel.pixels()) > 2000
    )  # its words are on the picture


def test_tilt_by_mouse_keyboard_menu_and_touch(panel):
    panel.touch_drag((150, 150), (150, 140))  # from above, a finger scrolls the page
    assert get_tilt(panel) == 0
    panel.drag((150, 200), (150, 120))
    assert get_tilt(panel) == 40
    panel.canvas.press("PageUp")
    panel.wait_until_idle()
    assert get_tilt(panel) == 45
    panel.select_option("tilt", "60°")
    panel.touch_drag((150, 200), (150, 100))
    assert get_tilt(panel) == 90 and panel.notebook.evaluate_python("mine.system == pair")


def test_drag_and_tape_are_correct_when_tilted(panel):
    initial_pixels = panel.pixels()
    sun, planet = locate_marker(initial_pixels, SUN), locate_marker(initial_pixels, PLANET)
    target = sun - (0, (planet - sun)[0] / 2)  # 1 au, foreshortened
    panel.select_option("tilt", "60°")
    panel.drag(planet, target)
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(target, abs=1.5)
    position = panel.notebook.evaluate_python("mine.system['Planet'].position")
    assert position == pytest.approx([0, AU], abs=0.03 * AU)
    panel.toggle_checkbox("tape")
    for end, pixel in zip(panel.get_handle_positions("tape"), (sun, target), strict=True):
        panel.drag(end, pixel)
    ends = np.array(panel.notebook.evaluate_python("mine._model.instruments['tape']"))
    assert ends == pytest.approx(np.array([(0, 0), position]), abs=0.03 * AU)


def test_rotating_frame_keeps_planet_stationary(panel):
    panel.select_option("turn with", "Planet")
    initial_position = locate_marker(panel.pixels(), PLANET)
    panel.seek_to(0.2)
    assert locate_marker(panel.pixels(), PLANET) == pytest.approx(initial_position, abs=1)
    panel.select_option("turn with", "nothing")
    assert locate_marker(panel.pixels(), PLANET)[0] < locate_marker(panel.pixels(), SUN)[0]
