"""Cell output in a real kernel with no browser, so that any version of ipywidgets can be tested."""

import nbformat

from lesson_files import execute_cells

LAB_SOURCE = "lab(systems.toy_planet(), 'all')"
COUNT_WIDGETS_SOURCE = """
import gc, ipywidgets
print(sum(issubclass(type(w), ipywidgets.Widget) and bool(w.comm) for w in gc.get_objects()))"""


def test_cell_displays_still_and_widget_and_rerun_closes_previous(tmp_path):
    sources = [
        "from nbsim import *",
        LAB_SOURCE,
        COUNT_WIDGETS_SOURCE,
        LAB_SOURCE,
        COUNT_WIDGETS_SOURCE,
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(source) for source in sources]
    )
    execute_cells(notebook, tmp_path)
    cells = notebook.cells
    still, widget = (output.data for output in cells[1].outputs)
    assert still["text/plain"].startswith("<Lab of") and "Problem" not in still["text/plain"]
    assert {"image/png", "text/html"} < still.keys()
    assert "application/vnd.jupyter.widget-view+json" in widget
    assert 0 < int(cells[2].outputs[0].text) == int(cells[4].outputs[0].text) < 60
