"""Every solution runs as a student runs it: in an ordinary kernel, with whole films.

The other lesson tests fork their kernels and shorten films, which could hide a fault.
"""

import pytest
from nbclient import NotebookClient

from lesson_files import SOLUTIONS, find_widget_errors, join_stream_outputs, read_notebook

pytestmark = [pytest.mark.slow, pytest.mark.unpatched]


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
def test_solution_prints_stored_output(path, tmp_path):
    notebook = read_notebook(path)
    client = NotebookClient(notebook, timeout=300, store_widget_state=False)
    client.comm_open_handlers["jupyter.widget"] = lambda message: None  # as in execute_notebook
    client.execute(cwd=str(tmp_path))
    cells = get_code_cells(notebook)
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.outputs)
    for cell, stored in zip(cells, get_code_cells(read_notebook(path)), strict=True):
        assert not find_widget_errors(cell.outputs)
        if "nbval-ignore-output" not in cell.metadata.get("tags", []):
            assert join_stream_outputs(cell.outputs) == join_stream_outputs(stored.outputs)
