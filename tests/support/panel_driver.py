"""Use a lab or sliders in a real notebook, as a student would, and read its pixels."""

import base64
import io
import time

import numpy as np
from PIL import Image

from support.jupyterlab_driver import TIMEOUT_SECONDS

PRELUDE = """
import numpy as np
from nbsim import *
from nbsim.constants import *

sun = Body("Sun", SUN_MASS, radius=SUN_RADIUS, color="#ffa500", fixed=True)
planet = Body("Planet", EARTH_MASS, (AU, 0), (0, 29.78 * KM), color="#ff40ff", size=14)
pair = System([sun, planet], duration=2 * YEAR, view={"extent": 2 * AU})

def launch(speed_km_s=15, sun_mass_suns=1):
    star = sun.copy(mass=sun_mass_suns * SUN_MASS)
    run = simulate([star, planet.copy(velocity=(0, speed_km_s * KM))], 2 * YEAR)
    print(f"Launched at {speed_km_s} km/s")
    return draw(run, extent=2 * AU)

def drawn(widget):  # what the page should show
    import io, PIL.Image, nbsim.runtime.files
    PIL.Image.fromarray(widget._player.render_frame()[1]).save(file := io.BytesIO(), "png")
    return nbsim.runtime.files.make_data_url("image/png", file.getvalue())
"""

# Counts frames as they arrive and as they are painted, and keeps the widgets' messages that the
# kernel has not finished with, all without the product's help.
INSTRUMENT_SCRIPT = """() => {
    if (window.spy) return;
    window.spy = {arrived: 0, decoded: 0, onPaint: () => {}, sent: 0, unanswered: new Set()};
    const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
    kernel.anyMessage.connect((_, {msg: {header}, direction}) => {
        if (direction != "send" || header.msg_type != "comm_msg") return;
        spy.sent++;
        spy.unanswered.add(header.msg_id);
    });
    kernel.iopubMessage.connect((_, {content, parent_header}) => {
        if (content.execution_state == "idle") spy.unanswered.delete(parent_header.msg_id);
    });
    kernel.statusChanged.connect((_, status) => status == "restarting" && spy.unanswered.clear());
    const Inflater = DecompressionStream, context = CanvasRenderingContext2D.prototype;
    window.DecompressionStream = function (format) {
        const {readable, writable} = new Inflater(format), reader = readable.getReader();
        spy.arrived++;
        reader.closed.finally(() => spy.decoded++);
        return {readable: {getReader: () => reader}, writable};
    };
    const paint = context.putImageData;
    context.putImageData = function (...all) {
        paint.apply(this, all);
        this.canvas.painted = (this.canvas.painted ?? 0) + 1;
        spy.onPaint(this.canvas);
    };
}"""
# A change of size or of what is in sight is noticed only as the browser next draws the page.
IS_IDLE_SCRIPT = """async () => {
    const isIdle = () => !spy.unanswered.size && spy.arrived == spy.decoded, sent = spy.sent;
    if (!isIdle()) return false;
    for (const _ of [1, 2]) await new Promise(go => requestAnimationFrame(() => setTimeout(go)));
    return isIdle() && spy.sent == sent;
}"""


def wait_for_condition(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition did not become true before the timeout"
        time.sleep(0.05)


def decode_png(data_url):
    png = base64.b64decode(data_url.split(",")[1])
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)


def count_changed_pixels(before, after):
    """Count the pixels in which a channel differs by more than 40."""
    return int((np.abs(before - after).max(axis=2) > 40).sum())


def locate_marker(pixels, color):
    """Return the centroid (x, y) of the marker of `color`, ignoring thin lines."""
    is_match = np.abs(pixels - color).max(axis=2) < 45
    is_solid = np.lib.stride_tricks.sliding_window_view(is_match, (4, 4)).all(axis=(2, 3))
    assert is_solid.any(), f"no dot of {color}"
    return np.argwhere(is_solid).mean(axis=0)[::-1] + 2


class PanelDriver:
    def __init__(self, notebook, cell):
        self.notebook, self.page = notebook, notebook.page
        self.root = cell.locator(".nbsim-panel")
        self.canvas = self.root.locator("canvas")
        self.problem = self.root.locator(".nbsim-problem")
        self.notes = self.root.locator(".nbsim-notes")
        self.page.evaluate(INSTRUMENT_SCRIPT)
        cell.scroll_into_view_if_needed()
        self.canvas.wait_for()
        self.root.evaluate("e => e.scrollIntoView({block: 'center'})")
        self.wait_until_idle()

    @classmethod
    def of(cls, notebook, source, cell=1):
        """Run `source` in a cell that remembers no earlier lab."""
        notebook.page.evaluate(INSTRUMENT_SCRIPT)
        notebook.run_cell(cell, "pass")
        notebook.evaluate_python(
            "__import__('shutil').rmtree('.ipynb_checkpoints', ignore_errors=True)"
        )
        notebook.run_cell(cell, source)
        assert notebook.get_errors() == []
        return cls(notebook, notebook.cell(cell))

    def wait_until_idle(self):
        """Wait until every message has been answered and painted, and has led to no other."""
        wait_for_condition(lambda: self.page.evaluate(IS_IDLE_SCRIPT))

    @property
    def frames(self):
        return self.canvas.evaluate("e => e.painted ?? 0")

    def pixels(self):
        return decode_png(self.canvas.evaluate("e => e.toDataURL()"))

    def get_description(self):
        return self.canvas.get_attribute("aria-label")

    def get_handle_positions(self, part):
        """Return where the lab in the variable `mine` has its handles for `part`."""
        handles = self.notebook.evaluate_python("mine._player.get_extra_state()['handles']")
        return [np.array([item["x"], item["y"]]) for item in handles if item["part"] == part]

    def to_page_coordinates(self, position):
        box = self.canvas.bounding_box()
        return box["x"] + float(position[0]), box["y"] + float(position[1])

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def slider(self, name):
        return self.root.locator(".nbsim-slider", has_text=name)

    def box(self, name):
        return self.slider(name).locator("xpath=following-sibling::*[1]//input")

    def handle(self, name):
        return self.slider(name).get_by_role("slider")

    def click(self, name):
        self.button(name).click()
        self.wait_until_idle()

    def type(self, name, text):
        self.box(name).fill(text)
        self.box(name).press("Enter")
        self.wait_until_idle()

    def drag_slider(self, name, fraction):
        """Drag a slider's handle to this fraction of its track."""
        handle = self.handle(name).bounding_box()
        track = self.slider(name).locator(".noUi-base").bounding_box()
        y = handle["y"] + handle["height"] / 2
        self._drag(
            (handle["x"] + handle["width"] / 2, y), (track["x"] + fraction * track["width"], y)
        )

    def drag(self, start, end):
        self._drag(self.to_page_coordinates(start), self.to_page_coordinates(end))

    def _drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()
        self.wait_until_idle()

    def touch_drag(self, start, end):
        session = self.page.context.new_cdp_session(self.page)
        for kind, fraction in [("Start", 0), ("Move", 0.5), ("Move", 1), ("End", 1)]:
            x, y = self.to_page_coordinates(np.add(start, fraction * np.subtract(end, start)))
            touch = {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}] * (kind != "End")}
            session.send("Input.dispatchTouchEvent", touch)
        self.wait_until_idle()

    def select_option(self, menu, choice):
        select = self.root.locator(f".widget-dropdown:has(label:text-is('{menu}')) select")
        select.select_option(value=choice)
        self.wait_until_idle()

    def toggle_checkbox(self, name):
        self.root.get_by_label(name, exact=True).click()
        self.wait_until_idle()

    def seek_to(self, fraction):
        self.root.get_by_label("Time", exact=True).fill(str(round(fraction * 1000)))
        self.wait_until_idle()
