"""Sliders and the lab in a real JupyterLab, beside the two usual ways to make a plot respond."""

import statistics
import tempfile
from pathlib import Path

from timing import print_comparison, print_machine
from support.jupyterlab_driver import JupyterLab
from support.panel_driver import (
    INSTRUMENT_SCRIPT,
    PanelDriver,
)
from support.slow_link import SlowLink

TESTS = Path(__file__).parents[1] / "tests"
ROUNDS, PRESSES = 2, 11
SLOW_LINK = 5e6, 0.05  # bits a second; seconds there and back
INNER_PLANETS = "systems.inner_planets()"
SCENES = {
    "inner planets": INNER_PLANETS,
    "Sun and Earth": f"System(list({INNER_PLANETS})[::3], duration=2 * YEAR)",
}
PLAYBACK_SCENES = {
    "inner planets": INNER_PLANETS,
    "following Earth": f"{INNER_PLANETS}, follow='Earth'",
    "equipotentials": f"{INNER_PLANETS}, potential=True",
    "both": f"{INNER_PLANETS}, follow='Earth', potential=True",
    "1,000 bodies": "systems.star_cluster(1000)",
}

# All four use nbsim's physics, and draw the bodies with their paths, names and a verdict.
SETUP = """
import ipywidgets, matplotlib.pyplot as plt
from nbsim import *
from nbsim.constants import *

def planets(speed_km_s=30):
    system = scene.copy()
    system["Earth"].velocity *= speed_km_s * KM / length(system["Earth"].velocity)
    return simulate(system)

def plot(run):
    figure, ax = plt.subplots(figsize=(6.2, 4.4), dpi=100)
    ax.set(xlim=(-2.7, 2.7), ylim=(-1.9, 1.9), aspect=1, xlabel="x (au)", ylabel="y (au)")
    ax.set_title(run.summary)
    lines = []
    for body in run.system:
        lines += ax.plot(*run[body.name].position[:, :2].T / AU, color=body.color)
        ax.plot(*body.position[:2] / AU, "o", color=body.color)
        ax.annotate(body.name, body.position[:2] / AU)
    return figure, ax, lines
"""
INTERACT = """
%matplotlib inline
@ipywidgets.interact(speed_km_s=(20.0, 40.0, 0.1))
def usual(speed_km_s=30):
    plot(planets(speed_km_s))
    plt.show()
"""
IPYMPL = """
%matplotlib widget
with plt.ioff():
    figure, ax, lines = plot(planets())

def update(change):
    run = planets(change.new)
    for name, line in zip(run.names, lines):
        line.set_data(*run[name].position[:, :2].T / AU)
    ax.set_title(run.summary)
    figure.canvas.draw_idle()

slider = ipywidgets.FloatSlider(30, min=20, max=40, description="speed")
slider.observe(update, "value")
ipywidgets.VBox([slider, figure.canvas])
"""
INTERFACES = {
    "sliders": "sliders(planets, speed_km_s=(20, 40))",
    "lab": "lab(scene, body='Earth')",
    "interact": INTERACT,
    "ipympl": IPYMPL,
}

# Each key press is timed until its picture has been decoded and handed to the page.
TIME_PRESSES = """async (handle, presses) => {
    let shown = () => {};
    const context = CanvasRenderingContext2D.prototype, drawImage = context.drawImage;
    context.drawImage = function (...all) { drawImage.apply(this, all); shown(); };
    spy.onPaint = () => shown();
    const loaded = event => event.target.decode?.().then(() => shown());
    document.addEventListener("load", loaded, true);
    const times = [];
    for (let k = 0; k < presses; k++) {
        await new Promise(done => setTimeout(done, 150));
        const began = performance.now();
        await new Promise(done => {
            shown = done;
            handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
        });
        times.push((performance.now() - began) / 1000);
    }
    context.drawImage = drawImage;
    document.removeEventListener("load", loaded, true);
    return times;
}"""
# In playback every frame is new, so a press is timed until the words that come with its own change.
PRINTING = "sliders(lambda speed=30: print(speed) or planets(speed), speed=(20, 40))"
TIME_PRESSES_IN_PLAYBACK = """async (handle, presses) => {
    const notes = handle.closest(".nbsim-panel").querySelector(".nbsim-notes"), times = [];
    for (let k = 0; k < presses; k++) {
        await new Promise(done => setTimeout(done, 400 + 17 * k));
        const began = performance.now();
        await new Promise(done => {
            new MutationObserver(done).observe(notes, {childList: true});
            handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
        });
        times.push((performance.now() - began) / 1000);
    }
    return times;
}"""
# Plays until the last picture is on show, with its description. It counts the screen refreshes
# that have a new frame, and finds the longest wait for one.
TIME_PLAYBACK = """async button => {
    const canvas = button.closest(".nbsim-panel").querySelector("canvas");
    const began = performance.now(), words = canvas.ariaLabel;
    let fresh = 0, last = canvas.painted, lastAt = began, wait = 0;
    button.click();
    while (canvas.ariaLabel == words) {
        await new Promise(requestAnimationFrame);
        if (canvas.painted == last) continue;
        wait = Math.max(wait, performance.now() - lastAt);
        [fresh, last, lastAt] = [fresh + 1, canvas.painted, performance.now()];
    }
    return [fresh, (performance.now() - began) / 1000, wait];
}"""


def time_presses(notebook, source):
    notebook.run_cell(1, source)
    slider = notebook.cell(1).locator(".widget-slider", has_text="speed")
    slider.scroll_into_view_if_needed()
    notebook.page.wait_for_timeout(700)
    return slider.get_by_role("slider").evaluate(TIME_PRESSES, PRESSES)[1:]


def time_presses_in_playback(notebook):
    panel = PanelDriver.of(notebook, PRINTING)
    panel.button("Play").click()
    return panel.handle("speed").evaluate(TIME_PRESSES_IN_PLAYBACK, PRESSES)


def compare_latencies(notebook, scene):
    """The median time from key to picture for each interface, interleaved."""
    notebook.run_cell(1, f"scene = {SCENES[scene]}")
    times = {name: [] for name in INTERFACES}
    for _ in range(ROUNDS):
        for name, source in INTERFACES.items():
            times[name] += time_presses(notebook, source)
    for interface in ("sliders", "lab"):
        for baseline in ("interact", "ipympl"):
            medians = (statistics.median(times[name]) for name in (interface, baseline))
            print_comparison(f"Key to picture, {scene}: {interface}, {baseline}", *medians)


def measure_playback(notebook, link, scene):
    """The bits are all that the server sends, with Jupyter's own messages."""
    panel = PanelDriver.of(notebook, f"lab({PLAYBACK_SCENES[scene]}, seconds=8)")
    before = link.down.bytes
    frames, seconds, longest_gap_ms = panel.button("Play").evaluate(TIME_PLAYBACK)
    rate = 8 * (link.down.bytes - before) / seconds / 1e6
    figures = f"{frames / seconds:.1f} frames a second, longest wait {longest_gap_ms:.0f} ms"
    print(f"  Playing 8 s, {scene:<20}{rate:>6.2f} Mbit/s, {figures}, over in {seconds:.2f} s")


def measure_throttled_link(notebook, link):
    link.limit(*SLOW_LINK)
    print(f" With {SLOW_LINK[0] / 1e6:g} Mbit/s, and {SLOW_LINK[1] * 1e3:g} ms there and back")
    for scene in "inner planets", "1,000 bodies", "both":
        measure_playback(notebook, link, scene)
    latencies = {name: time_presses(notebook, INTERFACES[name]) for name in ("sliders", "lab")}
    latencies["while playing"] = time_presses_in_playback(notebook)
    for name, times in latencies.items():
        median, worst = statistics.median(times) * 1e3, max(times) * 1e3
        print(f"  Key to picture, {name:<17}{median:>6.0f} ms, at worst {worst:.0f} ms", flush=True)
    link.limit()


def open_notebook(server, ratio):
    notebook = server.new(f"{SETUP}\nscene = {INNER_PLANETS}", "", device_scale_factor=ratio)
    notebook.run_cell(0)
    notebook.page.evaluate(INSTRUMENT_SCRIPT)
    return notebook


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as directory, JupyterLab(directory) as server:
        with open_notebook(server, 1) as notebook:
            for scene in SCENES:
                compare_latencies(notebook, scene)
        with SlowLink(server.url) as link:
            server.url = link.url
            for ratio in 1, 2:
                print(f"Pixel ratio {ratio}")
                with open_notebook(server, ratio) as notebook:
                    for scene in PLAYBACK_SCENES:
                        measure_playback(notebook, link, scene)
                    measure_throttled_link(notebook, link)


if __name__ == "__main__":
    main()
