"""`nbsim handout`: collect a lesson's notebook, checks and data files, and verify them together."""

import ast
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from nbsim.checks.feedback import UnexpectedFailureError, UnexpectedPassError
from nbsim.checks.registry import CHECKS_FILE_SUFFIX, list_course_ids
from nbsim.classroom.authoring.derivation import (
    generate_checks_file,
    make_blank_copy,
    make_solved_copy,
    make_student_copy,
)
from nbsim.classroom.authoring.execution import CellFailedError, execute_notebook, get_printed_text
from nbsim.classroom.authoring.source_notebook import (
    describe_cell,
    find_check_ids,
    find_private_line,
    find_questions,
    get_cell_role,
    get_code_cells,
    get_lesson_name,
    has_malformed_role_heading,
    make_cell_error,
    read_source_notebook,
    serialize_notebook,
    transform_ipython_syntax,
)
from nbsim.classroom.course import install_files, reject_conflicts, write_file
from nbsim.errors import NbsimError

_SLOW_CHECK_SECONDS = 5

_MISSING_FILE_HINT = (
    "Keep each data file beside the notebook or in a subdirectory. In a cell that students get, "
    'type its name in quotes, or its directory\'s name with a /, as in "data/".'
)
_FAILED_CHECK_HINT = (
    "The lesson runs, but this check fails in the students' copy. There it reruns only the "
    "statements that it depends on. Give random numbers a seed, set values with =, and keep lines "
    "that start with % out of the cells that it needs."
)
_HIDDEN_DEPENDENCY_HINT = (
    "This fails in the students' copy. Does it use a name from a check's cell, or from a cell that "
    "is TEACHER ONLY? Import check in the first cell."
)
_ANSWER_DEPENDENCY_HINT = (
    "This fails while the exercises are blank, so it would stop a student. Put a line such as "
    "answer = ... above ### BEGIN SOLUTION. Use the answer only in later cells, through "
    'mine_or_built_in("id", answer).'
)
_LEAKED_ANSWER_HINT = (
    "This is Right before a student has typed anything, so the answer is in their copy. "
    "Students get all that is outside ### BEGIN SOLUTION and ### END SOLUTION."
)
_MALFORMED_HEADING_HINT = (
    "Students would get this cell. To hide it, start it with ### MODEL ANSWER or ### TEACHER ONLY. "
    "If it is meant for them, give it another first line."
)
_PRIVATE_LINE_HINT = (
    "Move a note to a cell that starts with ### TEACHER ONLY, and an answer in code to between "
    "### BEGIN SOLUTION and ### END SOLUTION. If the line is meant for students, reword it."
)
_PRIVATE_DEPENDENCY_HINT = (
    "A check uses a statement in this cell, which students could then read in the checks file. "
    "Move that statement, without any private comment, into the check's cell."
)


def write_handout(source_path: Path, output_directory: Path) -> None:
    """Verify the lesson at `source_path`, and install the students' files in `output_directory`."""
    name = get_lesson_name(source_path)
    source_notebook = read_source_notebook(source_path)
    manifest_name = f".nbsim-handout-{name}.json"
    output_path = output_directory / source_path.name
    if output_path.exists() and output_path.samefile(source_path):
        raise NbsimError(
            f"The students' copy would replace {source_path.name}. Choose another directory."
        )
    # Look for conflicts before the slow runs, and again once the data files are known.
    reject_conflicts(derive_handout_files(source_notebook, name), output_directory, manifest_name)
    files = build_verified_handout(source_notebook, name, source_path.parent)
    reject_conflicts(files, output_directory, manifest_name)
    modified_names = install_files(files, output_directory, manifest_name)["kept"]
    print(f"Give students these files from {output_directory}, and have them keep them together:")
    print(*(f"  {file_name}" for file_name in files), sep="\n")
    prose = "\n".join(cell.source for cell in make_student_copy(source_notebook).cells)
    for file_name in sorted(set(re.findall(r"`([^`\n]+\.\w+)`", prose)) - set(files)):
        if _resolve_reference(file_name, source_path.parent):
            print(f"Left out {file_name}, which is only named. To include it, link to it.")
    for file_name in modified_names:
        print(
            f"Kept the {file_name} that was there, since somebody has worked in it. "
            "To get the newer one too, rename that one and run this again."
        )


def derive_handout_files(source_notebook: NotebookNode, name: str) -> dict[str, bytes]:
    """Return the students' notebook and the checks file of lesson `name`. No cell is run."""
    files = {f"{name}.ipynb": serialize_notebook(make_student_copy(source_notebook, name))}
    if find_questions(source_notebook):
        files[name + CHECKS_FILE_SUFFIX] = generate_checks_file(
            source_notebook, f"{name}.ipynb"
        ).encode()
    return files


def build_verified_handout(
    source_notebook: NotebookNode, name: str, source_directory: Path
) -> dict[str, bytes]:
    """Return all files of the handout, after running the source, solved and blank notebooks.

    The first run stores its outputs in `source_notebook`.
    """
    files = derive_handout_files(source_notebook, name)
    blank_copy = make_blank_copy(source_notebook, name)
    solved_copy = make_solved_copy(source_notebook, name)
    _validate_cells(source_notebook)
    _reject_leaks(source_notebook)

    print("Running the lesson ...", flush=True)
    data_files = read_referenced_files(source_notebook.cells, source_directory)
    # A file that the lesson writes is a result, and may reveal an answer.
    input_names = _run_isolated(source_notebook, source_notebook, data_files, display_results=True)
    student_cells = [
        *blank_copy.cells,
        *(cell for cell in solved_copy.cells if get_cell_role(cell) == "answer"),
        new_code_cell(files.get(name + CHECKS_FILE_SUFFIX, b"").decode()),
    ]
    files |= {
        path: content
        for path, content in read_referenced_files(student_cells, source_directory).items()
        if path in input_names
    }

    print("Running the students' copy, with the model answers ...", flush=True)
    _run_isolated(solved_copy, source_notebook, files, default_hint=_HIDDEN_DEPENDENCY_HINT)
    _report_slow_checks(solved_copy, source_notebook)
    print("Running the students' copy, with no answers ...", flush=True)
    _run_isolated(blank_copy, source_notebook, files, default_hint=_ANSWER_DEPENDENCY_HINT)
    return files


def _validate_cells(source_notebook: NotebookNode) -> None:
    """Raise for the mistakes that can be found without running the notebook."""
    defined_ids = {
        *(question.id for question in find_questions(source_notebook)),
        *list_course_ids(),
    }
    for cell in source_notebook.cells:
        if get_cell_role(cell) != "teacher" and (path := find_absolute_path(cell)):
            raise make_cell_error(
                source_notebook, cell, f"Students will not have '{path}'. {_MISSING_FILE_HINT}"
            )
        if has_malformed_role_heading(cell):
            raise make_cell_error(source_notebook, cell, _MALFORMED_HEADING_HINT)
        if undefined_ids := find_check_ids(cell) - defined_ids:
            raise make_cell_error(
                source_notebook,
                cell,
                f"No cell has define_check({min(undefined_ids)!r}, ...). "
                "Add one, or use the teacher's notebook.",
            )


def _reject_leaks(source_notebook: NotebookNode) -> None:
    """Raise if anything that is marked as the teacher's would be in the students' files."""
    checks_source = generate_checks_file(source_notebook, "")
    for cell in get_code_cells(source_notebook):
        if get_cell_role(cell) == "teacher":
            other_cells = [other for other in source_notebook.cells if other is not cell]
            if generate_checks_file(NotebookNode(cells=other_cells), "") != checks_source:
                raise make_cell_error(source_notebook, cell, _PRIVATE_DEPENDENCY_HINT)
    for cell in make_student_copy(source_notebook).cells:
        if line := find_private_line(cell.source):
            message = f"Students would get its line: {line}\n{_PRIVATE_LINE_HINT}"
            raise make_cell_error(source_notebook, cell, message)
    if line := find_private_line(checks_source, allow_answers=True):
        raise NbsimError(f"The checks file would have the line: {line}\n{_PRIVATE_LINE_HINT}")


def _run_isolated(
    notebook: NotebookNode,
    source_notebook: NotebookNode,
    files: dict[str, bytes],
    default_hint: str = "",
    display_results: bool = False,
) -> set[str]:
    """Run `notebook` in a temporary directory of `files`, and return the names of those unmodified.

    It can therefore neither use nor change the author's other files. A failure is reported at the
    corresponding cell of `source_notebook`, with a hint for the exception's type.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        paths = {name: Path(directory, name) for name in files}
        for name, path in paths.items():
            write_file(path, files[name])
        initial_mtimes = {name: path.stat().st_mtime_ns for name, path in paths.items()}
        try:
            execute_notebook(notebook, Path(directory), display_results=display_results)
        except CellFailedError as failure:
            # The second and later checks of one source cell have ids with a suffix.
            source_cell = NotebookNode(id=re.sub(r"--\d+$", "", failure.cell.id))
            message = {
                UnexpectedFailureError.__name__: (
                    f"{get_printed_text(failure.cell)}\n{_FAILED_CHECK_HINT}"
                ),
                UnexpectedPassError.__name__: _LEAKED_ANSWER_HINT,
                FileNotFoundError.__name__: f"{failure}\n{_MISSING_FILE_HINT}",
            }.get(failure.error_name, f"{failure}\n{default_hint}")
            raise make_cell_error(source_notebook, source_cell, message.strip()) from None
        return {
            name
            for name, path in paths.items()
            if path.exists() and path.stat().st_mtime_ns == initial_mtimes[name]
        }


def _report_slow_checks(solved_copy: NotebookNode, source_notebook: NotebookNode) -> None:
    check_cell_ids = {question.check_cell.id for question in find_questions(source_notebook)}
    for cell in (cell for cell in solved_copy.cells if cell.id in check_cell_ids):
        start_time, end_time = (
            datetime.fromisoformat(cell.metadata.execution[f"iopub.status.{state}"])
            for state in ("busy", "idle")
        )
        if (seconds := (end_time - start_time).total_seconds()) > _SLOW_CHECK_SECONDS:
            print(
                f"{describe_cell(source_notebook, cell)}\nThis check keeps a student waiting for "
                f"{seconds:.0f} seconds, since it repeats any long run that it uses. If you can, "
                "type that run's result as a number in the model answer."
            )


# Data files: the tables, images and modules that a notebook's cells refer to.


# The target of a link or image, in Markdown or HTML. A name in backticks may be private.
_MARKDOWN_FILE_REFERENCE = re.compile(
    r"""\]\(<([^>]+)>|\]\(([^)\n]+?)(?: "[^"]*")?\)|(?:src|href)=["']([^"']+)"""
)


def read_referenced_files(cells: Iterable[NotebookNode], directory: Path) -> dict[str, bytes]:
    """Return the content of each file in `directory` that `cells` refer to, by relative path.

    A directory name with a / refers to all its files, and modules are searched recursively.
    Notebooks are excluded, since one may be another lesson's source notebook.
    """
    files: dict[str, bytes] = {}
    references = [reference for cell in cells for reference in _find_cell_references(cell)]
    while references:
        for path in _resolve_reference(references.pop(), directory):
            name = path.relative_to(directory).as_posix()
            if name not in files and not name.endswith((".ipynb", CHECKS_FILE_SUFFIX)):
                files[name] = path.read_bytes()
                references += _find_code_references(files[name]) if path.suffix == ".py" else []
    return dict(sorted(files.items()))


def find_absolute_path(cell: NotebookNode) -> str | None:
    """Return an absolute path of an existing file in the cell's code. No student would have it."""
    for reference in _find_cell_references(cell) if cell.cell_type == "code" else []:
        # A reference is any string. Unlike os.path, pathlib raises on an unknown ~ or a long one.
        path = os.path.expanduser(reference)  # noqa: PTH111
        if Path(path).is_absolute() and os.path.isfile(path):  # noqa: PTH113
            return reference
    return None


def _resolve_reference(reference: str, directory: Path) -> list[Path]:
    """Return the files below `directory` that `reference` denotes."""
    parts, target = Path(reference).parts, directory / reference
    if not parts or Path(reference).anchor or ".." in parts or not os.path.lexists(target):
        return []
    # Without a /, a string such as "Pictures" may be only a title.
    descendants = target.rglob("*") if "/" in reference and target.is_dir() else []
    return [
        path
        for path in [target, *descendants]
        if not _is_hidden(path.relative_to(target)) and path.is_file()
    ]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in path.parts)


def _find_cell_references(cell: NotebookNode) -> Iterable[str]:
    if cell.cell_type == "code":
        return _find_code_references(transform_ipython_syntax(cell.source))
    return [unquote("".join(groups)) for groups in _MARKDOWN_FILE_REFERENCE.findall(cell.source)]


def _find_code_references(code: str | bytes) -> Iterator[str]:
    """Yield each string literal, and the file name of each imported module."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return  # executing the code will report it
    for node in ast.walk(tree):
        match node:
            case ast.Constant(str(text)):
                yield text
            case ast.Import(aliases):
                yield from (f"{alias.name.replace('.', '/')}.py" for alias in aliases)
            case ast.ImportFrom(str(module)):
                yield f"{module.replace('.', '/')}.py"
