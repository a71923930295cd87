"""A student's first minute with lesson 3."""

import shutil
from pathlib import Path

import pytest

from support.panel_driver import (
    INSTRUMENT_SCRIPT,
    PanelDriver,
    count_changed_pixels,
    wait_for_condition,
)

LESSON = Path(__file__).parents[2] / "notebooks" / "03_initial_velocity.ipynb"
SNAPSHOT = """video => {
    const canvas = Object.assign(document.createElement("canvas"), {width: 360, height: 230});
    canvas.getContext("2d").drawImage(video, 0, 0, 360, 230);
    return canvas.toDataURL();
}"""


def test_lesson_3_slider_updates_and_film_plays(jupyterlab):
    shutil.copy(LESSON, jupyterlab.directory)
    with jupyterlab.open(LESSON.name) as notebook:
        page = notebook.page
        page.evaluate(INSTRUMENT_SCRIPT)
        notebook.run_all()
        assert notebook.get_errors() == []

        cell = page.locator(".jp-Cell", has=page.locator(".nbsim-slider", has_text="speed")).first
        scroller = page.locator(".jp-NotebookPanel .jp-WindowedPanel-outer")
        cell.locator("canvas").wait_for(state="attached")
        initial_height = scroller.evaluate("e => e.scrollHeight")
        panel = PanelDriver(notebook, cell)
        assert scroller.evaluate("e => e.scrollHeight") == pytest.approx(initial_height, abs=100)
        before = panel.pixels()
        panel.drag_slider("speed", 0.8)
        assert count_changed_pixels(before, panel.pixels()) > 300 and panel.problem.is_hidden()

        film = page.locator(".jp-Cell video").first
        film.scroll_into_view_if_needed()
        wait_for_condition(lambda: film.evaluate("video => !video.paused && video.currentTime > 0"))
        frame = film.evaluate(SNAPSHOT)
        wait_for_condition(lambda: film.evaluate(SNAPSHOT) != frame)


# Every height that each picture or film has while it is on the page. One that has been taken off
# is reported as 0, and on a busy machine that report may come much later.
HEIGHTS = """cell => {
    const heights = window.heights = new Set();
    const note = media => media.isConnected && heights.add(media.offsetHeight);
    const sizes = new ResizeObserver(changes => changes.forEach(change => note(change.target)));
    new MutationObserver(() => {
        for (const media of cell.querySelectorAll(".jp-OutputArea :is(img, video)")) {
            note(media);
            sizes.observe(media);
        }
    }).observe(cell, {childList: true, subtree: true});
}"""


@pytest.mark.parametrize("source", ["draw(pair)", "animate(simulate(pair), seconds=0.2)"])
def test_media_height_is_set_before_load(notebook, source):
    notebook.run_cell(1, "")
    notebook.cell(1).evaluate(HEIGHTS)
    notebook.run_cell(1, source)
    media = notebook.cell(1).locator(".jp-OutputArea :is(img, video)")
    wait_for_condition(lambda: media.evaluate("e => e.naturalWidth || e.videoWidth"))
    assert set(notebook.page.evaluate("[...heights]")) == {media.bounding_box()["height"]} == {460}
