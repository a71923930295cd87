"""Execution of a notebook in a fresh kernel, up to the first cell that fails."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from nbsim.classroom.authoring.source_notebook import get_code_cells
from nbsim.errors import NbsimError

CELL_TIMEOUT_SECONDS = 300
_DISABLE_DISPLAY_CODE = "get_ipython().ast_node_interactivity = 'none'"


class CellFailedError(Exception):
    """`cell` failed with `message`. `error_name` is the exception's type, if there was one."""

    def __init__(self, cell: NotebookNode, message: str, error_name: str = "") -> None:
        super().__init__(message)
        self.cell, self.error_name = cell, error_name


def execute_notebook(
    notebook: NotebookNode,
    working_directory: Path,
    *,
    display_results: bool = True,
    timeout_seconds: int = CELL_TIMEOUT_SECONDS,
    **kernel_options: Any,
) -> None:
    """Execute each code cell, and store its outputs in it. The timeout is in seconds per cell.

    With `display_results=False`, the value of a cell's last line is not displayed.
    """
    # With no kernel directories, Jupyter starts this interpreter, which is sure to have nbsim.
    spec_manager = KernelSpecManager(kernel_dirs=[])
    client = NotebookClient(
        NotebookNode(notebook, cells=[new_code_cell()], metadata=NotebookNode()),
        km=AsyncKernelManager(kernel_name="python3", kernel_spec_manager=spec_manager),
        timeout=timeout_seconds,
        allow_errors=True,
        shutdown_kernel="immediate",
        coalesce_streams=True,
        store_widget_state=False,
        skip_cells_with_tag="",
    )
    # nbclient's imitation of an Output widget, as in `interact`, needs store_widget_state.
    # Without it the widget's outputs, and so its errors, go to the cell.
    client.comm_open_handlers["jupyter.widget"] = lambda message: None
    client.reset_execution_trackers()
    with client.setup_kernel(
        cleanup_kc=True,
        cwd=str(working_directory),
        env=os.environ | {"NBSIM_PROGRESS": "0"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **kernel_options,
    ):
        if not display_results:
            client.execute_cell(new_code_cell(_DISABLE_DISPLAY_CODE), 0, store_history=False)
        for cell in get_code_cells(notebook):
            _execute_cell(cell, client)


def get_printed_text(cell: NotebookNode) -> str:
    """Return the text that `cell` printed, without ANSI styles."""
    text = "".join(output.get("text", "") for output in cell.outputs)
    return re.sub(r"\x1b\[[\d;]*m", "", text).strip()


def _execute_cell(cell: NotebookNode, client: NotebookClient) -> None:
    cell.outputs = []
    try:
        outputs = client.execute_cell(cell, 0).outputs
    except CellTimeoutError:
        raise CellFailedError(
            cell,
            f"It is still running after {client.timeout} seconds. Does a loop in it never end?",
        ) from None
    except DeadKernelError:
        raise CellFailedError(
            cell, "Python itself stopped. Does the cell call exit(), or use too much memory?"
        ) from None
    for output in outputs:
        if output.output_type == "error":
            raise CellFailedError(cell, f"{output.ename}: {output.evalue}", output.ename)
    for output in outputs:  # sliders and labs raise nothing, but report in their output metadata
        if message := output.get("metadata", {}).get("nbsim", {}).get("error"):
            raise CellFailedError(cell, f"{NbsimError.__name__}: {message}", NbsimError.__name__)
