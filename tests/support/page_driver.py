"""Drive the sliders of a saved page or of the site, and compare their picture with `draw`'s."""

import base64
import contextlib
import io

import nbformat
import numpy as np
from PIL import Image
from selenium.webdriver import Keys

from support.browsers import wait_until

# The start of whatever runs off a phone's screen, or out of a box that hides or scrolls it.
OVERFLOW_SCRIPT = """return [...document.querySelectorAll("article *")].filter(part => {
    if (part.closest("svg, mjx-assistive-mml")) return false;
    const hides = getComputedStyle(part).overflowX != "visible";
    const box = part.getBoundingClientRect();
    return hides && part.scrollWidth > part.clientWidth + 1 || box.right > 391 || box.left < -1;
}).map(part => `${part.tagName}.${part.className}: ${part.textContent.slice(0, 60)}`)"""


def load_first_sliders(lesson):
    """Return the first `sliders` widget in a notebook, and the namespace of the cells above it."""
    namespace = {}
    for cell in nbformat.read(lesson, as_version=4).cells:
        if cell.cell_type == "code":
            setup_source, separator, call = cell.source.partition("\nsliders(")
            with contextlib.redirect_stdout(io.StringIO()):
                exec(setup_source, namespace)
            if separator:
                return eval(separator + call, namespace), namespace
    raise LookupError(f"{lesson} has no sliders")


def emulate_phone(chromium):
    phone = {"width": 390, "height": 750, "deviceScaleFactor": 2, "mobile": True}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    chromium.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})


def render_pixels(picture, directory):
    """Return the pixels that `picture.save` writes."""
    picture.save(directory / "drawn.png")
    return np.array(Image.open(directory / "drawn.png").convert("RGB"), int)


def is_same_image(actual, expected):
    """A page rounds the colours of smooth edges, by at most 8 in 255."""
    return actual.shape == expected.shape and np.abs(actual - expected).max() <= 8


class PageSliders:
    def __init__(self, browser, root):
        self.browser, self.root = browser, root
        wait_until(browser, "arguments[0].querySelector('canvas[aria-label]')", root)

    def find(self, selector, index=0):
        return self.root.find_elements("css selector", selector)[index]

    def text(self, name):
        return self.find(f".nbsim-{name}").get_property("textContent")

    def button(self, label):
        xpath = f".//button[text()='{label}' or @aria-label='{label}']"
        return self.root.find_element("xpath", xpath)

    def range(self, index=0):
        return self.find("[type=range]", index)

    def type(self, index, text):
        box = self.find("[type=text]", index)
        self.browser.execute_script("arguments[0].focus(); arguments[0].select()", box)
        self.browser.switch_to.active_element.send_keys(Keys.BACKSPACE, text, Keys.ENTER)

    def expect(self, *values):
        """Wait until the page says that its picture is of this setting."""
        condition = "[...arguments[0].querySelectorAll('[aria-valuetext]')]"
        condition += ".map(range => range.getAttribute('aria-valuetext')).join() == arguments[1]"
        wait_until(self.browser, condition, self.root, ",".join(f"{value:g}" for value in values))
        boxes = self.root.find_elements("css selector", "[type=text]")
        assert [float(box.get_property("value")) for box in boxes] == list(values)

    @property
    def pixels(self):
        url = self.browser.execute_script("return arguments[0].toDataURL()", self.find("canvas"))
        file = io.BytesIO(base64.b64decode(url.partition(",")[2]))
        return np.array(Image.open(file).convert("RGB"), int)
