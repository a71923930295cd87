"""A saved page of sliders: its size, and its delay beside `interact` in a real JupyterLab."""

import statistics
import tempfile
from pathlib import Path

from timing import measure_seconds, print_comparison, print_machine
from widgets import INTERACT, PRESSES, ROUNDS, TESTS, TIME_PRESSES, JupyterLab, open_notebook

from support.page_driver import load_first_sliders  # isort: skip (importing widgets puts it on the path)

LESSON = TESTS.parent / "notebooks" / "03_initial_velocity.ipynb"

# Each jump lands in a pack of pictures that is not yet unpacked, which is the slowest case.
TIME_JUMPS = """async (range, jumps) => {
    let shown;
    const context = CanvasRenderingContext2D.prototype, put = context.putImageData;
    context.putImageData = function (...all) { put.apply(this, all); shown(); };
    const times = [];
    for (let k = 0; k < jumps; k++) {
        await new Promise(done => setTimeout(done, 150));
        const began = performance.now();
        await new Promise(done => {
            shown = done;
            range.value = k / (jumps - 1);
            range.dispatchEvent(new Event("input"));
        });
        times.push((performance.now() - began) / 1000);
    }
    return times;
}"""


def time_lesson_page(file):
    sliders = load_first_sliders(LESSON)[0]
    elapsed, size = measure_seconds(lambda: sliders.save(file)), file.stat().st_size / 1e6
    print(f"Lesson 3's page: {elapsed:.1f} s to save, {size:.2f} MB")


def measure_latencies(server):
    """The median time from input to picture, for the page and for `interact`. They take turns."""
    notebook = open_notebook(server, 1)
    notebook.run_cell(1, 'sliders(planets, speed_km_s=(20, 40)).save("page.html")')
    page, page_times, interact_times = server.browser.new_context(offline=True).new_page(), [], []
    for _ in range(ROUNDS):
        page.goto((server.directory / "page.html").as_uri())
        page.locator("canvas[aria-label]").wait_for()
        page_times += page.get_by_role("slider").first.evaluate(TIME_JUMPS, 8)
        notebook.run_cell(1, INTERACT)
        notebook.page.wait_for_timeout(700)
        interact_times += notebook.cell(1).get_by_role("slider").evaluate(TIME_PRESSES, PRESSES)[1:]
    notebook.close()
    return statistics.median(page_times), statistics.median(interact_times)


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        time_lesson_page(Path(directory, "launch.html"))
        with JupyterLab(directory) as server:
            print_comparison(
                "Input to picture, a saved page against interact", *measure_latencies(server)
            )


if __name__ == "__main__":
    main()
