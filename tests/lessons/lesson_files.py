"""Find, read and run the notebooks."""

import ast
import contextlib
import functools
import tempfile
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import nbformat
from nbclient import NotebookClient

import nbsim
from forked_kernels import make_kernel_manager
from nbsim import draw
from short_films import limit_frame_count, patch_animation_and_interact

LESSON_TESTS_DIRECTORY = Path(__file__).parent
NOTEBOOKS = LESSON_TESTS_DIRECTORY.parents[1] / "notebooks"
SOLUTIONS = sorted((NOTEBOOKS / "solutions").glob("*.ipynb"))
# At Python's usual threshold, a fifth of a new process's time goes on looking for garbage.
GC_THRESHOLD = 100_000


def read_notebook(path):
    return nbformat.read(path, as_version=4)


def execute_cells(notebook, directory):
    """Run every cell, in a fresh kernel that works in `directory`. An error raises."""
    client = NotebookClient(
        notebook,
        km=make_kernel_manager(),
        timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(directory)}},
    )
    client.comm_open_handlers["jupyter.widget"] = lambda message: None  # as in execute_notebook
    client.execute(cleanup_kc=True)
    for cell in notebook.cells:
        if problems := find_widget_errors(cell.get("outputs", [])):
            raise RuntimeError(problems[0])


def make_setup_code(directory):
    """What a test's kernel runs before a lesson: work in `directory`, and keep films short."""
    return (
        f"__import__('gc').set_threshold({GC_THRESHOLD})\n"
        f"__import__('os').chdir({str(directory)!r})\n"
        f"__import__('sys').path.append({str(LESSON_TESTS_DIRECTORY)!r})\n"
        "%load_ext short_films"
    )


def join_stream_outputs(outputs):
    return "".join(output["text"] for output in outputs if output["output_type"] == "stream")


def find_widget_errors(outputs):
    """Sliders show a failure of their function beside the controls, and raise nothing."""
    texts = [output.get("data", {}).get("text/plain", "") for output in outputs]
    return [text for text in texts if "Problem:" in text]


def find_check_calls(source):
    """The (id, answer's name) of each call of `check` in a cell."""
    return [
        (node.args[0].value, ast.unparse(node.args[1]))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "check"
    ]


def has_nbgrader_role(cell, name):
    """Whether nbgrader takes this for a "solution", "grade" or "task" cell."""
    return cell.metadata.get("nbgrader", {}).get(name, False)


def _draw_and_keep_options(*arguments, **options):
    picture = draw(*arguments, **options)
    picture.options = options  # so that a test can read its caption
    return picture


@functools.cache
def run_solution(lesson):
    """Run a solution's code in this process, showing nothing, and return its variables.

    The extra variable `shown_figures` lists the figures that it passed to `plt.show`.
    """
    variables = {"shown_figures": []}

    def record_figure():
        variables["shown_figures"].append(plt.gcf())
        plt.close("all")

    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.chdir(directory),
        mock.patch("matplotlib.pyplot.show", record_figure),
        mock.patch("nbsim.animate", limit_frame_count(nbsim.animate)),
        mock.patch("nbsim.draw", _draw_and_keep_options),
        patch_animation_and_interact(),
    ):
        plt.switch_backend("agg")
        for cell in read_notebook(NOTEBOOKS / "solutions" / f"{lesson}.ipynb").cells:
            if cell.cell_type == "code":
                exec(cell.source, variables)
    return variables
