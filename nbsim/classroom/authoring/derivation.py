"""Derive files from a source notebook: the students' copy, nbgrader's copy and the checks file.

`id_prefix` is a handout's name, which qualifies each check id. It is empty for the course itself.
"""

import ast
import copy
import itertools
import re
from urllib.parse import unquote

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell

from nbsim.checks.dependencies import find_dependencies, parse_check_definition, split_import
from nbsim.checks.source_inspection import SOLUTION_PATTERN
from nbsim.classroom.authoring.source_notebook import (
    Question,
    find_questions,
    get_cell_role,
    get_code_cells,
    parse_cell,
    parse_written_marks,
    quote_string,
    replace_check_ids,
    strip_site_markers,
    transform_ipython_syntax,
)

CODE_STUB = "...  # your code here"
TEXT_STUB = "*Double-click here, press Enter, and type your answer.*"
# Stored notebooks and handouts hold this earlier placeholder.
RELEASED_TEXT_STUB = "*Double-click here, and type your answer.*"
# Replaces the author's metadata, which may name a kernel that students do not have.
NOTEBOOK_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}

_HIDDEN_TESTS = re.compile(r"### BEGIN HIDDEN TESTS\n.*?### END HIDDEN TESTS", re.DOTALL)
_PLACEHOLDER_ASSIGNMENT = re.compile(r"""^[^#]*=\s*["']?\.\.\.""")  # such as `speed = ...`


def make_student_copy(source_notebook: NotebookNode, id_prefix: str = "") -> NotebookNode:
    """Return the lesson without its answers, check definitions, teacher's notes and outputs."""
    notebook = make_grading_copy(source_notebook, id_prefix)
    for cell in notebook.cells:
        if stub := {"answer": CODE_STUB, "written": TEXT_STUB}.get(get_cell_role(cell)):
            cell.source = _remove_solutions(cell.source, stub)
        cell.source = _HIDDEN_TESTS.sub("", cell.source).strip()
        _remove_unused_attachments(cell)
    notebook.cells = [cell for cell in notebook.cells if cell.source]
    return notebook


def make_grading_copy(source_notebook: NotebookNode, id_prefix: str = "") -> NotebookNode:
    """Return the lesson with its answers, and with nbgrader's metadata and hidden tests."""
    notebook = _make_base_copy(source_notebook, id_prefix)
    all_questions = find_questions(source_notebook)
    cells: list[NotebookNode] = []
    written_numbers, unchecked_numbers = itertools.count(1), itertools.count(1)
    for cell in notebook.cells:
        if get_cell_role(cell) == "check":
            defined = [question for question in all_questions if question.check_cell.id == cell.id]
            for index, question in enumerate(defined):
                cell_id = f"{cell.id}--{index}" if index else cell.id
                _append_check(cells, question, id_prefix, cell_id)
            continue
        answered = [question for question in all_questions if question.answer_cell.id == cell.id]
        if answered:
            _set_grading_metadata(cell, _make_grade_id(answered[0]))
        elif get_cell_role(cell) == "written" and "nbgrader" not in cell.metadata:
            grade_id = f"written-{next(written_numbers)}"
            _set_grading_metadata(cell, grade_id, points=parse_written_marks(cell))
        elif get_cell_role(cell) == "answer" and "nbgrader" not in cell.metadata:
            _set_grading_metadata(cell, f"answer-{next(unchecked_numbers)}")
        cells.append(cell)
    notebook.cells = cells
    _deduplicate_grade_ids(cells)
    return notebook


def make_solved_copy(source_notebook: NotebookNode, id_prefix: str) -> NotebookNode:
    """Return the students' copy with the model answers. A check that does not pass raises."""
    notebook = _make_base_copy(source_notebook, id_prefix)
    all_questions = find_questions(source_notebook)
    for cell in notebook.cells:
        if get_cell_role(cell) == "check":
            cell.source = "\n".join(
                f"{_format_check_call(question, id_prefix)}.expect(right=True)"
                for question in all_questions
                if question.check_cell.id == cell.id
            )
    return notebook


def make_blank_copy(source_notebook: NotebookNode, id_prefix: str) -> NotebookNode:
    """Return the students' copy with no answers. A check that passes raises."""
    notebook = make_student_copy(source_notebook, id_prefix)
    calls = {
        _format_check_call(question, id_prefix) for question in find_questions(source_notebook)
    }
    for cell in get_code_cells(notebook):
        cell.source = "\n".join(
            f"{line}.expect(right=False)" if line in calls else line
            for line in cell.source.split("\n")
        )
    return notebook


def insert_model_answer(source: str, *, markers: bool = False) -> str:
    """Return an answer cell's source with the model answer instead of its placeholders.

    `markers` keeps the solution markers inside a function, by which a check identifies the lines
    that the student was given.
    """
    parts, offset = [], 0
    for region in SOLUTION_PATTERN.finditer(source):
        preceding_lines = source[offset : region.start()].splitlines(keepends=True)
        while preceding_lines and _PLACEHOLDER_ASSIGNMENT.search(preceding_lines[-1]):
            preceding_lines.pop()
        parts += [*preceding_lines, region[0] if markers and region["indent"] else region["answer"]]
        offset = region.end()
    return "".join([*parts, source[offset:]])


def get_qualified_id(question: Question, id_prefix: str) -> str:
    """Return the check id as it appears in the students' copy."""
    return f"{id_prefix}/{question.id}" if id_prefix else question.id


def _make_base_copy(source_notebook: NotebookNode, id_prefix: str) -> NotebookNode:
    """Return a copy with qualified check ids, and without outputs or teacher's notes."""
    notebook = copy.deepcopy(source_notebook)
    notebook.metadata = from_dict(NOTEBOOK_METADATA)
    notebook.cells = [
        cell for cell in notebook.cells if get_cell_role(cell) not in ("teacher", "index")
    ]
    new_ids = {
        question.id: get_qualified_id(question, id_prefix)
        for question in find_questions(source_notebook)
    }
    for cell in notebook.cells:
        cell.source = replace_check_ids(strip_site_markers(cell.source), new_ids)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.metadata.pop("execution", None)
    return notebook


def _format_check_call(question: Question, id_prefix: str) -> str:
    return f"check({quote_string(get_qualified_id(question, id_prefix))}, {question.answer_name})"


def _append_check(
    cells: list[NotebookNode], question: Question, id_prefix: str, cell_id: str
) -> None:
    """Append the `check` call, to the answer cell if that is last, and then a hidden test."""
    call = _format_check_call(question, id_prefix)
    last_cell = next(cell for cell in reversed(cells) if not _HIDDEN_TESTS.fullmatch(cell.source))
    if last_cell.id == question.answer_cell.id and not question.is_prediction:
        code = last_cell.source.rstrip()
        ends_indented = code.rpartition("\n")[2][:1].isspace()
        last_cell.source = code + ("\n\n\n" if ends_indented else "\n") + call
    else:
        cells.append(new_code_cell(call, id=cell_id))
    if not question.is_prediction:
        # The import is repeated because a student may have rebound the name `check`.
        test_cell = new_code_cell(
            f"### BEGIN HIDDEN TESTS\nfrom nbsim import check\nassert {call}\n### END HIDDEN TESTS",
            id=f"{cell_id}-test",
        )
        grade_id = f"{_make_grade_id(question)}-test"
        _set_grading_metadata(test_cell, grade_id, points=question.marks, is_solution=False)
        cells.append(test_cell)


def _make_grade_id(question: Question) -> str:
    label = f"predict-{question.answer_name}" if question.is_prediction else question.id
    return re.sub(r"[^A-Za-z0-9_]", "-", label)


def _set_grading_metadata(
    cell: NotebookNode, grade_id: str, points: float | None = None, is_solution: bool = True
) -> None:
    cell.metadata["nbgrader"] = NotebookNode(
        grade_id=grade_id,
        solution=is_solution,
        grade=points is not None,
        locked=not is_solution,
        task=False,
        schema_version=3,
    )
    if points is not None:
        cell.metadata.nbgrader.points = int(points) if points == int(points) else points


def _deduplicate_grade_ids(cells: list[NotebookNode]) -> None:
    seen_ids = set()
    for metadata in filter(None, (cell.metadata.get("nbgrader") for cell in cells)):
        while metadata.get("grade_id", "") in seen_ids:
            metadata.grade_id = metadata.get("grade_id", "") + "-again"
        seen_ids.add(metadata.get("grade_id", ""))


def _remove_unused_attachments(cell: NotebookNode) -> None:
    """An image pasted into an answer is stored as an attachment, and would outlive its text."""
    used_attachments = {
        name: bundle
        for name, bundle in cell.pop("attachments", {}).items()
        if f"attachment:{name}" in unquote(cell.source)
    }
    if used_attachments:
        cell.attachments = used_attachments


def _remove_solutions(source: str, stub: str) -> str:
    """Replace each solution region by `stub`, or all of `source` if it marks no region."""

    def replace_region(region: re.Match) -> str:
        # After a placeholder assignment, the student already has somewhere to type.
        previous_line = source[: region.start()].rstrip().rpartition("\n")[2]
        has_placeholder = _PLACEHOLDER_ASSIGNMENT.search(previous_line)
        return "" if has_placeholder else f"{region['indent']}{stub}\n"

    return SOLUTION_PATTERN.sub(replace_region, source) if SOLUTION_PATTERN.search(source) else stub


# The checks file: each check definition, with only the statements that it depends on.


_CHECKS_FILE_HEADER = """\
# The checks for {name}. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.
"""


def generate_checks_file(source_notebook: NotebookNode, notebook_name: str) -> str:
    """Return the Python source of the checks file. `notebook_name` is quoted in its header."""
    # An import of several names is split, so that each can be kept or dropped separately.
    statements: list[ast.stmt] = []
    origins: list[tuple[int, str, ast.stmt]] = []  # cell index, cell code, unsplit statement
    for cell_index, cell in enumerate(get_code_cells(source_notebook)):
        parse_cell(source_notebook, cell)  # reports a syntax error with the cell's number
        code = transform_ipython_syntax(insert_model_answer(cell.source, markers=True))
        code = code if get_cell_role(cell) == "check" else _inline_model_answers(code)
        for original in ast.parse(code).body:
            for statement in split_import(original):
                statements.append(statement)
                origins.append((cell_index, code, original))
    required_indices = {
        index
        for check_index, statement in enumerate(statements)
        if parse_check_definition(statement)
        for index in [check_index, *find_dependencies(check_index, statements)]
    }
    sections = [_CHECKS_FILE_HEADER.format(name=notebook_name)]
    for _, indices in itertools.groupby(sorted(required_indices), lambda i: origins[i][0]):
        sources = [
            _format_statement(code, original, [statements[i] for i in group])
            for (_, code, original), group in itertools.groupby(indices, lambda i: origins[i])
        ]
        sections.append(_join_statements(sources))
    return "\n\n".join(sections)


def _format_statement(code: str, original: ast.stmt, required_parts: list[ast.stmt]) -> str:
    """Return `original` as typed, with its comments. An import keeps only the required names."""
    if isinstance(original, ast.Import | ast.ImportFrom):
        pruned_import = copy.copy(original)
        pruned_import.names = [
            node for part in required_parts for node in ast.walk(part) if type(node) is ast.alias
        ]
        return ast.unparse(pruned_import)
    decorators = [f"@{ast.unparse(node)}\n" for node in getattr(original, "decorator_list", [])]
    last_line, *following_lines = code.encode().splitlines()[(original.end_lineno or 1) - 1 :]
    trailer = last_line[original.end_col_offset :].decode()  # ast's column offsets count bytes
    comments = trailer if trailer.lstrip().startswith("#") else ""
    if following_lines and following_lines[0].lstrip().startswith(b"### END SOLUTION"):
        comments += f"\n{following_lines[0].decode()}"
    return "".join([*decorators, ast.get_source_segment(code, original) or "", comments])


def _join_statements(sources: list[str]) -> str:
    """Join statements, with a blank line on both sides of each multi-line one."""
    text = sources[0]
    for previous, current in itertools.pairwise(sources):
        text += ("\n\n" if "\n" in previous + current else "\n") + current
    return text + "\n"


def _inline_model_answers(code: str) -> str:
    """Replace each `mine_or_built_in(id, answer)` by `answer`, which here is the model answer."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(ast.Name("mine_or_built_in"), [_, answer]):
                call = ast.get_source_segment(code, node) or ""
                argument = answer.id if isinstance(answer, ast.Name) else f"({ast.unparse(answer)})"
                return _inline_model_answers(code.replace(call, argument))
    return code
