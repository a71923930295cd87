"""The lab in Firefox, and in WebKit, which iPads use."""

import numpy as np
import pytest
from selenium.webdriver import ActionChains

from nbsim.constants import AU
from support.browsers import open_browser, wait_until
from support.jupyterlab_driver import EVALUATE_SCRIPT, KERNEL, PANEL, Server, evaluate_in_kernel
from support.panel_driver import (
    INSTRUMENT_SCRIPT,
    IS_IDLE_SCRIPT,
    PRELUDE,
    count_changed_pixels,
    decode_png,
    locate_marker,
    wait_for_condition,
)

SUN, PLANET = (255, 165, 0), (255, 64, 255)


class SeleniumLab:
    def __init__(self, browser):
        self.browser = browser
        self.call_script(INSTRUMENT_SCRIPT)
        self.call_script(
            "async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }"
        )
        self.canvas = wait_until(browser, "document.querySelector('.nbsim-alive canvas')")
        self.call_script("canvas => canvas.scrollIntoView({block: 'center'})", self.canvas)
        self.wait_until_idle()

    def call_script(self, function, *arguments):
        return self.browser.execute_script(f"return ({function})(...arguments)", *arguments)

    def evaluate_python(self, expression):
        return evaluate_in_kernel(expression, lambda text: self.call_script(EVALUATE_SCRIPT, text))

    def wait_until_idle(self):
        wait_for_condition(lambda: self.call_script(IS_IDLE_SCRIPT))

    def pixels(self):
        return decode_png(self.call_script("canvas => canvas.toDataURL()", self.canvas))

    def matches_kernel_frame(self):
        self.wait_until_idle()
        return np.array_equal(self.pixels(), decode_png(self.evaluate_python("drawn(mine)")))

    def click(self, selector):
        self.browser.find_element("css selector", f".nbsim-panel {selector}").click()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("notebooks")) as started:
        yield started


@pytest.fixture(scope="module", params=["firefox", "webkit"])
def lab(request, server):
    with open_browser(request.param, size=(1366, 1000)) as browser:
        browser.get(server.make_url(server.write(PRELUDE, "mine = lab(pair, seconds=600)\nmine")))
        wait_until(browser, f"{KERNEL}?.connectionStatus == 'connected'")
        wait_until(browser, f"Promise.all([jupyterapp.restored, {KERNEL}.info]).then(() => true)")
        wait_until(browser, "!document.querySelector('#jupyterlab-splash')")
        wait_until(browser, f"{PANEL}.content.widgets.every(cell => cell.node.isConnected)")
        yield SeleniumLab(browser)
        browser.execute_script(f"return {PANEL}.sessionContext.shutdown()")


def test_canvas_matches_kernel_frame(lab):
    assert lab.matches_kernel_frame()
    initial_pixels = lab.pixels()
    lab.click("[name=in]")
    assert lab.matches_kernel_frame() and count_changed_pixels(initial_pixels, lab.pixels()) > 300
    lab.click("[name=out]")
    assert lab.matches_kernel_frame()


def test_drag_moves_planet(lab):
    lab.wait_until_idle()
    initial_pixels = lab.pixels()
    sun, planet = locate_marker(initial_pixels, SUN), locate_marker(initial_pixels, PLANET)
    centre_offset = (
        (planet - np.divide(initial_pixels.shape[1::-1], 2)).round().astype(int).tolist()
    )
    actions = ActionChains(lab.browser).move_to_element_with_offset(lab.canvas, *centre_offset)
    actions.click_and_hold().move_by_offset(0, -20).move_by_offset(0, -20).release().perform()
    # WebKit's driver returns before the page has had the events.
    wait_for_condition(
        lambda: np.allclose(locate_marker(lab.pixels(), PLANET), planet - (0, 40), atol=1)
    )
    assert lab.matches_kernel_frame()
    height = lab.evaluate_python("mine.system['Planet'].position[1]") / AU
    assert height == pytest.approx(40 / (planet[0] - sun[0]), abs=0.02)


def test_paused_frame_matches_kernel_frame(lab):
    lab.wait_until_idle()
    start, frames = (
        locate_marker(lab.pixels(), PLANET),
        lab.call_script("canvas => canvas.painted", lab.canvas),
    )
    lab.click("[name=play]")
    wait_until(lab.browser, f"arguments[0].painted > {frames} + 30", lab.canvas)
    wait_for_condition(lambda: np.hypot(*locate_marker(lab.pixels(), PLANET) - start) > 3)
    lab.click("[name=play]")
    wait_until(lab.browser, "document.querySelector('[name=play]').textContent == 'Play'")
    assert lab.matches_kernel_frame() and lab.evaluate_python("mine._player.time") > 0
