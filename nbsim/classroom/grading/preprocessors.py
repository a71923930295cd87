"""Convert source notebooks and students' notebooks to the form that nbgrader requires.

A preprocessor takes and returns `(notebook, resources)`, as nbconvert's do.
"""

import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from nbsim.checks.registry import CHECKS_FILE_SUFFIX
from nbsim.classroom.authoring.derivation import (
    NOTEBOOK_METADATA,
    generate_checks_file,
    make_grading_copy,
)
from nbsim.classroom.authoring.source_notebook import (
    find_questions,
    get_lesson_name,
    quote_string,
    read_source_notebook,
)
from nbsim.classroom.submissions.answers import (
    Answer,
    StudentNotebook,
    find_defined_names,
    make_built_in_pattern,
)
from nbsim.classroom.submissions.lessons import Item
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY

_FALLBACK_TAG = "nbsim-stand-in"  # of a cell that is executed for grading, and then removed
# In a hidden test's metadata: the check id whose built-in answer no earlier cell may use.
WITHHELD_ID_KEY = "nbsim_withheld_id"


def add_grading_metadata(notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
    """Derive nbgrader's metadata and hidden tests, which a source notebook does not store."""
    path = Path(resources["metadata"]["path"], f"{resources['nbgrader']['notebook']}.ipynb")
    source_notebook = read_source_notebook(path)
    checks_path = path.with_name(path.stem + CHECKS_FILE_SUFFIX)
    if not find_questions(source_notebook):
        return notebook, resources  # a plain nbgrader notebook
    if checks_path.exists():
        return make_grading_copy(source_notebook, get_lesson_name(path)), resources
    # An edited copy of a course lesson must not be graded by the course's checks.
    course_checks = (
        file.read_text(encoding="utf-8") for file in NOTEBOOKS_DIRECTORY.glob("checks/*.py")
    )
    if generate_checks_file(source_notebook, path.name) not in course_checks:
        raise NbsimError(
            f"{path.name} is not one of the course's current solutions. If it is your own, "
            f"copy {checks_path.name} from its handout into '{path.parent}'."
        )
    return make_grading_copy(source_notebook), resources


def remove_fallback_cells(notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
    """Remove the cells that `restore_cells` added only to be executed."""
    notebook.cells = [
        cell for cell in notebook.cells if _FALLBACK_TAG not in cell.metadata.get("tags", [])
    ]
    return notebook, resources


def find_tested_item(cell: NotebookNode, items: list[Item]) -> Item | None:
    """Return the exercise of which `cell` is the hidden test, if there is one."""
    is_test = cell.metadata.get("nbgrader", {}).get("locked")
    matches = (item for item in items if f"assert check({quote_string(item.id)}," in cell.source)
    return next(matches, None) if is_test else None


def restore_cells(submitted: StudentNotebook) -> NotebookNode:
    """Return a notebook of each lesson cell in order, as the student left it, and added cells."""
    cells = list(_generate_cells(submitted))
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    return new_notebook(cells=cells, metadata=from_dict(NOTEBOOK_METADATA))


def _generate_cells(submitted: StudentNotebook) -> Iterator[NotebookNode]:
    lesson = submitted.lesson
    stub_cells = {cell.id: cell for cell in copy.deepcopy(lesson.cells)}
    # Added cells that hold a written answer are merged into its cell.
    merged_identities = {id(cell) for answer in submitted.answers.values() for cell in answer.cells}
    added_cells = {
        cell_id: [_copy_source(cell) for cell in cells if id(cell) not in merged_identities]
        for cell_id, cells in submitted.added_cells.items()
    }
    pending_cells = added_cells[""]  # deferred until after the previous lesson cell's hidden tests
    preceding_source = ""  # of the lesson's own cells
    for cell in make_grading_copy(lesson.source_notebook, lesson.id_prefix).cells:
        if cell.id not in stub_cells:  # a hidden test, which nbgrader overwrites from its database
            if item := find_tested_item(cell, lesson.items):
                yield from _generate_retry_cells(submitted, item)
                if not re.search(make_built_in_pattern(item.id), preceding_source):
                    cell.metadata[WITHHELD_ID_KEY] = item.id
            yield cell
            continue
        yield from pending_cells
        stub_cell, pending_cells = stub_cells[cell.id], added_cells[cell.id]
        preceding_source += stub_cell.source
        items = [item for item in lesson.items if item.stub_cell.id == cell.id]
        if items and items[0].kind == "written":
            yield _fill_written_cell(stub_cell, submitted.answers[items[0].id])
            continue
        attempts = submitted.get_attempts(stub_cell)
        yield from map(_copy_source, attempts[:-1])
        if not attempts or stub_cell.cell_type != "code":
            yield _copy_source(attempts[-1]) if attempts else stub_cell
            continue
        yield new_code_cell(attempts[-1].source, metadata=stub_cell.metadata)
        # If the attempt raises, a fallback defines the names that later cells use.
        if items:
            # The answer may call a function that is defined just below it, before the test.
            names = {item.name for item in items}
            while pending_cells and names.isdisjoint(find_defined_names(pending_cells[0])):
                yield pending_cells.pop(0)
            pending_cells[:0] = [
                _make_fallback_cell(f"{item.name!r} not in globals()", stub_cell) for item in items
            ]
        else:
            yield _make_fallback_cell("not get_ipython().last_execution_succeeded", stub_cell)
    yield from pending_cells


def _generate_retry_cells(submitted: StudentNotebook, item: Item) -> Iterator[NotebookNode]:
    """Yield cells that execute the other attempts at `item` again, until one is right."""
    exercise = f"__import__('nbsim').checks.find_exercise({item.id!r})"
    for attempt in reversed(submitted.get_attempts(item.stub_cell)[:-1]):
        yield _make_fallback_cell(f"not {exercise}.mark(globals().get({item.name!r}))", attempt)


def _fill_written_cell(cell: NotebookNode, answer: Answer) -> NotebookNode:
    """Put the text and the attachments of `answer` into `cell`, and return it."""
    cell.source = answer.text or cell.source
    return _copy_attachments(answer.cells, cell)


def _copy_attachments(sources: list[NotebookNode], cell: NotebookNode) -> NotebookNode:
    """Give `cell` the attachments of `sources`, and return it."""
    bundles = [source.attachments for source in sources if isinstance(source.attachments, dict)]
    if bundles and cell.cell_type != "code":
        cell.attachments = {name: image for bundle in bundles for name, image in bundle.items()}
    return cell


def _copy_source(cell: NotebookNode) -> NotebookNode:
    """Return a new cell with the source of `cell`, and no metadata or outputs."""
    make_cell = new_code_cell if cell.cell_type == "code" else new_markdown_cell
    return _copy_attachments([cell], make_cell(cell.source))


def _make_fallback_cell(condition: str, cell: NotebookNode) -> NotebookNode:
    """Return a cell that executes `cell` if the Python expression `condition` is true."""
    return new_code_cell(
        f"if {condition}:\n    get_ipython().run_cell({cell.source!r})",
        metadata=from_dict({"tags": [_FALLBACK_TAG]}),
    )


def add_saved_results(notebook: NotebookNode, submitted: StudentNotebook) -> NotebookNode:
    """Fail each test whose answer was not saved as right, and list those with no saved result."""
    unchecked_ids = notebook.metadata["unchecked_ids"] = []
    for cell in notebook.cells:
        metadata = cell.metadata.get("nbgrader", {})
        if metadata.get("grade") and not metadata.get("solution"):
            item = find_tested_item(cell, submitted.lesson.items)
            state = submitted.answers[item.id].state if item else "unchecked"
            if state == "unchecked":
                unchecked_ids.append(metadata.grade_id)
            if state != "right":
                message = (
                    f"Saved result: {state}. {submitted.answers[item.id].text if item else ''}"
                )
                cell.outputs = [new_output("error", ename="", evalue="", traceback=[message])]
    return notebook


def copy_outputs(source: NotebookNode, target: NotebookNode) -> NotebookNode:
    """Give each code cell of `target` the outputs that it has in `source`, and return `target`."""
    for source_cell, cell in zip(source.cells, target.cells, strict=True):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = source_cell.outputs, source_cell.execution_count
    return target
