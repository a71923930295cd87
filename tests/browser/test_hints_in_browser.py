"""Under `nbsim start`: verdicts and graphs reach a screen reader, and hints link to cells."""

import pytest
from playwright.sync_api import expect

from support.jupyterlab_driver import PANEL, JupyterLab

SPEED_CELL = """\
def circular_speed(star_mass, distance):
    return (G * star_mass / distance) ** 0.5
check("launch.speed", circular_speed)"""


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    with JupyterLab(tmp_path_factory.mktemp("hints"), program=("nbsim", "start", ".")) as server:
        yield server


def test_changed_verdict_reaches_live_region(server):
    with server.new("from nbsim import check", "") as notebook:
        region = notebook.page.get_by_role("log").and_(notebook.page.locator("[aria-live=polite]"))
        expect(region).to_be_attached()
        notebook.run_cell(0)
        for mass in "7e21", "7e21", "7e22":
            notebook.run_cell(1, f"check('setup.moon_mass', {mass})")
        expect(region.locator("p")).to_contain_text(["Not yet.", "Right."])
        assert region.locator("p").count() == 2


def test_pyplot_graph_has_alt_text(server):
    source = """import matplotlib.pyplot as plt
plt.plot([0, 1], [2, 5], label='"Mars" <b>')
plt.ylabel("Speed")
plt.show()"""
    with server.new("") as notebook:
        widths = []
        for prefix in "", "%config InlineBackend.figure_format = 'retina'\n":
            notebook.run_cell(0, prefix + source)
            image = notebook.cell(0).locator(".jp-OutputArea img")
            expect(image).to_have_attribute(
                "alt", 'Graph of Speed. "Mars" <b>: starts at 2, ends at 5.'
            )
            widths.append(image.evaluate("image => image.decode().then(() => image.width)"))
        assert widths[1] == pytest.approx(widths[0], abs=5)


def test_unchecked_answer_links_to_broken_cell(server):
    cells = ["from nbsim import check", "mass = 7x10^22", "from nbsim.constants import G"]
    with server.new(*cells, *["pass\n" * 10] * 6, SPEED_CELL) as notebook:
        notebook.run_cell(0)
        notebook.run_cell(9)
        notebook.cell(9).get_by_role("button", name="run this cell and all above it").click()
        link = notebook.cell(9).get_by_role("link", name="Go to that cell")
        link.wait_for()
        expect(notebook.cell(9)).to_contain_text("Cannot check.")
        link.scroll_into_view_if_needed()
        expect(notebook.cell(1)).not_to_be_in_viewport()
        link.click()
        expect(notebook.cell(1)).to_be_in_viewport()
        assert notebook.page.evaluate(f"{PANEL}.content.activeCellIndex") == 1
