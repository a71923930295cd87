"""Parse a source notebook: the one file that holds a lesson with its answers, checks and notes.

Plain-text markers give each cell its role, and say where the site differs from the notebook.
The markers around a solution are nbgrader's.
"""

import ast
import functools
import re
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from nbsim.checks.dependencies import find_assigned_names, find_free_names, parse_check_definition
from nbsim.checks.source_inspection import SOLUTION_PATTERN, has_stray_marker, normalize_markers
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY

_ROLE_HEADING = re.compile(
    r"^[ \t]*#+[ \t]*(?P<role>TEACHER ONLY|MODEL ANSWER|INDEX ROW)\b"
    r"[ \t:(]*(?P<marks>\d+(?:[.,]\d+)?)?.*\n*",
    re.IGNORECASE | re.MULTILINE,
)
_MALFORMED_ROLE_HEADING = re.compile(
    r"[#*_\s]*(teacher|(notes? )?for (the )?teacher|model answer|mark scheme"
    r"|(answer|solution)s?[ *_]*[:(\n])",
    re.IGNORECASE,
)
# A label starts a line, comment, sentence or bracket, and is followed by punctuation or nothing.
_LABEL = r"(?:^|[#(\[]|<!--|[.?!] )[-#*_> \t]*(?:{})[*_ \t]*(?:[:(\]–—]|- |-->|$)"
_TEACHER_NOTE = re.compile(
    "teachers?[ -]only|"
    + _LABEL.format("(?:(?:notes? )?(?:for|to) (?:the )?)?teacher['’s]*(?: notes?)?"),
    re.IGNORECASE,
)
_ANSWER_NOTE = re.compile(
    r"(?-i:MODEL ANSWER)|^[*_ \t]*(?:answer|solution)[*_]*:[*_ \t]*[\w$]|"
    + _LABEL.format("model answers?|mark scheme"),
    re.IGNORECASE,
)
_ROLE_BY_HEADING = {"TEACHER ONLY": "teacher", "MODEL ANSWER": "written", "INDEX ROW": "index"}
_DEFINE_CHECK_CALL = re.compile(r"^[^#\n]*\bdefine_check\s*\(", re.MULTILINE)
_CHECK_ID_ARGUMENT = re.compile(
    r"""\b(?:check|define_check|mine_or_built_in)\(\s*(?P<literal>"[^"\n]*"|'[^'\n]*')"""
)


@dataclass
class Question:
    """An exercise or a prediction."""

    id: str
    answer_name: str  # of the variable or function that holds the answer
    is_prediction: bool
    marks: float
    answer_cell: NotebookNode  # has the same cell id in the students' copy
    check_cell: NotebookNode
    exercise_node: ast.Call  # the second argument of `define_check`


def list_source_paths(course_directory: Path = NOTEBOOKS_DIRECTORY) -> list[Path]:
    """Return the paths of the course's source notebooks, in lesson order."""
    return sorted(course_directory.glob("solutions/*.ipynb"))


def read_source_notebook(path: Path) -> NotebookNode:
    """Read a source notebook, and normalize and validate its markers."""
    try:
        notebook = nbformat.v4.upgrade(nbformat.read(path, as_version=4))  # adds missing cell ids
    except OSError as error:
        raise NbsimError(f"Cannot read '{path}': {error.strerror}.") from error
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise NbsimError(f"'{path}' is not a notebook. Save it from JupyterLab.") from error
    for cell in notebook.cells:
        cell.source = normalize_markers(cell.source.replace("\r\n", "\n"))
        if has_stray_marker(cell.source):
            raise make_cell_error(
                notebook, cell, "Each ### BEGIN SOLUTION needs one ### END SOLUTION below."
            )
        if (heading := _find_role_heading(cell)) and cell.source[: heading.start()].strip():
            raise make_cell_error(
                notebook, cell, f"Start a new cell at the line {heading[0].strip()}"
            )
        if heading and not strip_role_heading(cell):
            raise make_cell_error(
                notebook, cell, "This line hides only its own cell. Put the text below it."
            )
    return notebook


def get_lesson_name(source_path: Path) -> str:
    """Return the name that qualifies a handout's check ids."""
    return unicodedata.normalize("NFC", source_path.stem)


def serialize_notebook(notebook: NotebookNode) -> bytes:
    """Return the content of an .ipynb file."""
    return (nbformat.writes(notebook) + "\n").encode()


def get_code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def get_cell_role(cell: NotebookNode) -> str:
    """Return "shared", "teacher", "index", "check", "answer" (code) or "written" (Markdown)."""
    if heading := _find_role_heading(cell):
        return _ROLE_BY_HEADING[heading["role"].upper()]
    if "teacher" in cell.metadata.get("tags", []):
        return "teacher"
    if cell.cell_type == "code" and _DEFINE_CHECK_CALL.search(cell.source):
        return "check"
    if SOLUTION_PATTERN.search(cell.source) or cell.metadata.get("nbgrader", {}).get("solution"):
        return "answer" if cell.cell_type == "code" else "written"
    return "shared"


def _find_role_heading(cell: NotebookNode) -> re.Match | None:
    for heading in _ROLE_HEADING.finditer(cell.source):
        # In a code cell, "# Model answer" is an ordinary comment.
        if cell.cell_type != "code" or _ROLE_BY_HEADING[heading["role"].upper()] == "teacher":
            return heading
    return None


def has_malformed_role_heading(cell: NotebookNode) -> bool:
    """Return whether Markdown that students would receive starts like a teacher's note."""
    return (
        cell.cell_type != "code"
        and get_cell_role(cell) == "shared"
        and bool(_MALFORMED_ROLE_HEADING.match(cell.source))
    )


def find_private_line(source: str, *, allow_answers: bool = False) -> str:
    """Return the first line that is labelled as a teacher's note or as an answer, or ""."""
    patterns = [_TEACHER_NOTE] if allow_answers else [_TEACHER_NOTE, _ANSWER_NOTE]
    lines = map(str.strip, source.splitlines())
    return next((line for line in lines if any(pattern.search(line) for pattern in patterns)), "")


def strip_role_heading(cell: NotebookNode) -> str:
    """Return the cell's source without a line such as ### TEACHER ONLY."""
    return _ROLE_HEADING.sub("", cell.source, count=1).strip()


def parse_written_marks(cell: NotebookNode) -> float:
    """Return the number in a heading such as ### MODEL ANSWER (3 marks). The default is 1."""
    heading = _find_role_heading(cell)
    return float(heading["marks"].replace(",", ".")) if heading and heading["marks"] else 1


def find_questions(notebook: NotebookNode) -> list[Question]:
    """Return the exercises and predictions in the order of their checks. No cell is run."""
    question_by_id: dict[str, Question] = {}
    answer_cell_by_name: dict[str, NotebookNode] = {}
    first_use_by_id: dict[str, NotebookNode] = {}
    for cell in get_code_cells(notebook):
        if get_cell_role(cell) == "answer":
            answer_cell_by_name |= dict.fromkeys(
                find_assigned_names(*parse_cell(notebook, cell).body), cell
            )
        if not _DEFINE_CHECK_CALL.search(cell.source):
            first_use_by_id = dict.fromkeys(find_check_ids(cell), cell) | first_use_by_id
            continue
        for question in _parse_check_cell(notebook, cell, answer_cell_by_name):
            if question.id in question_by_id:
                raise make_cell_error(
                    notebook, cell, f"The id {question.id!r} is taken. Choose another."
                )
            if question.id in first_use_by_id:
                raise make_cell_error(
                    notebook,
                    first_use_by_id[question.id],
                    f"This uses {question.id!r} above the cell that defines it. Move it below. "
                    "An exercise needs no check(...) line: the students' copy gets one.",
                )
            question_by_id[question.id] = question
    return list(question_by_id.values())


def _parse_check_cell(
    notebook: NotebookNode, cell: NotebookNode, answer_cell_by_name: dict[str, NotebookNode]
) -> Iterator[Question]:
    if SOLUTION_PATTERN.search(cell.source) or get_cell_role(cell) != "check":
        raise make_cell_error(
            notebook, cell, "Put define_check in a cell of its own, with no ### line."
        )
    for statement in parse_cell(notebook, cell).body:
        if definition := parse_check_definition(statement):
            exercise = definition.exercise
            name = _find_answer_name(exercise, answer_cell_by_name)
            if name is None or not isinstance(exercise, ast.Call):
                raise make_cell_error(
                    notebook,
                    cell,
                    f"The check {definition.id!r} must start with the name of the model answer, as "
                    "in Value(speed). Give that name its value in a cell above, between "
                    "### BEGIN SOLUTION and ### END SOLUTION.",
                )
            is_prediction = find_free_names(exercise.func) == {"Prediction"}
            yield Question(
                id=definition.id,
                answer_name=name,
                is_prediction=is_prediction,
                marks=0 if is_prediction else definition.marks,
                answer_cell=answer_cell_by_name[name],
                check_cell=cell,
                exercise_node=exercise,
            )
        elif _DEFINE_CHECK_CALL.search(ast.unparse(statement)):
            raise make_cell_error(
                notebook,
                cell,
                'Type it in the form define_check("id", exercise, marks=2), with no indent.',
            )


def _find_answer_name(exercise: ast.expr, answer_names: Container[str]) -> str | None:
    """Return the first of `answer_names` that the first argument of `exercise` mentions."""
    nodes = ast.walk(exercise.args[0]) if isinstance(exercise, ast.Call) and exercise.args else ()
    names = (node.id for node in nodes if isinstance(node, ast.Name))
    return next((name for name in names if name in answer_names), None)


def find_check_ids(cell: NotebookNode) -> set[str]:
    """Return the ids that a cell passes to `check`, `define_check` or `mine_or_built_in`."""
    lines = cell.source.splitlines() if cell.cell_type == "code" else []
    code = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    return {match["literal"][1:-1] for match in _CHECK_ID_ARGUMENT.finditer(code)}


def replace_check_ids(source: str, new_ids: dict[str, str]) -> str:
    """Return `source` with each check id that is a key of `new_ids` replaced by its value."""

    def replace_match(match: re.Match) -> str:
        new_id = new_ids.get(match["literal"][1:-1])
        if new_id is None:
            return match[0]
        return match[0].replace(match["literal"], quote_string(new_id))

    return _CHECK_ID_ARGUMENT.sub(replace_match, source)


def quote_string(text: str) -> str:
    """Return a Python string literal, in double quotes where possible."""
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


@functools.lru_cache(maxsize=4096)  # IPython is slow, and each derived copy repeats the calls
def transform_ipython_syntax(source: str) -> str:
    """Return a cell's source with IPython syntax, such as `%time`, translated to plain Python."""
    return TransformerManager().transform_cell(source)


def parse_cell(notebook: NotebookNode, cell: NotebookNode) -> ast.Module:
    """Return the AST of a code cell. A syntax error is reported with the cell's number."""
    try:
        return ast.parse(transform_ipython_syntax(cell.source))
    except SyntaxError as error:
        raise make_cell_error(
            notebook, cell, f"SyntaxError in its line {error.lineno}: {error.msg}"
        ) from None


def describe_cell(notebook: NotebookNode, cell: NotebookNode) -> str:
    """Identify a cell by its number in JupyterLab's status bar, and by its first line."""
    index = [other_cell.id for other_cell in notebook.cells].index(cell.id)
    first_line = notebook.cells[index].source.strip().partition("\n")[0]
    return f"Cell {index + 1}, which starts with: {first_line}"


def make_cell_error(notebook: NotebookNode, cell: NotebookNode, message: str) -> NbsimError:
    """Return an error that identifies `cell` and then gives `message`."""
    return NbsimError(f"{describe_cell(notebook, cell)}\n{message}")


# Markers that say where the site differs from the notebook.


_NOTEBOOK_TEXT = re.compile(r"""<span\s+class=["']?notebook["']?\s*>(.*?)</span>""", re.I | re.S)
_SITE_TEXT = re.compile(r"<!--\s*site:\s*(.*?)\s*-->", re.I | re.S)
_NOTEBOOK_ONLY_LINE = re.compile(r"^[ \t]*#{3}[ \t]*NOTEBOOK ONLY[ \t]*$\n*", re.I | re.M)
_SITE_VALUES_LINE = re.compile(r"^[ \t]*#{3}[ \t]*SITE VALUES\b:?(.*)\n?", re.I | re.M)
_EMPTY_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*]|\d+\.)[ \t]*$\n?", re.M)


def strip_site_markers(source: str) -> str:
    """Return a cell's source for the students' notebook."""
    for pattern in _SITE_TEXT, _NOTEBOOK_ONLY_LINE, _SITE_VALUES_LINE:
        source = pattern.sub("", source)
    return _NOTEBOOK_TEXT.sub(r"\1", source)


def apply_site_markers(markdown: str) -> str:
    """Return a Markdown cell's source for the site."""
    return _EMPTY_LIST_ITEM.sub("", _SITE_TEXT.sub(r"\1", _NOTEBOOK_TEXT.sub("", markdown))).strip()


def is_notebook_only(source: str) -> bool:
    """Return whether the site omits this cell."""
    return bool(_NOTEBOOK_ONLY_LINE.search(source))


def parse_site_values(source: str) -> dict[str, list[str]]:
    """Return the expressions in the ### SITE VALUES lines, by name. Raise ValueError if invalid."""
    expressions: dict[str, list[str]] = {}
    for line in _SITE_VALUES_LINE.findall(source):
        error = ValueError(f"Cannot read '{line.strip()}'. Type it as: ### SITE VALUES x=[1, 2]")
        try:
            call = ast.parse(code := f"values({line}\n)", mode="eval").body
        except SyntaxError:
            raise error from None
        if not isinstance(call, ast.Call) or call.args or not call.keywords:
            raise error
        for keyword in call.keywords:
            if not keyword.arg or not isinstance(keyword.value, ast.List):
                raise error
            expressions.setdefault(keyword.arg, []).extend(
                str(ast.get_source_segment(code, element)) for element in keyword.value.elts
            )
    return expressions


def partition_at_value(source: str, name: str) -> tuple[str, str, str]:
    """Split `source` around the value in its only `name = value` or `f(name=value)`."""
    value_nodes = [
        node.value
        for node in ast.walk(ast.parse(source))
        if (isinstance(node, ast.keyword) and node.arg == name)
        or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name)
    ]
    if len(value_nodes) != 1:
        raise ValueError(f"For SITE VALUES, this cell must give {name} a value exactly once.")
    (node,) = value_nodes
    encoded = source.encode()  # ast's column offsets count bytes
    start = len(b"".join(encoded.splitlines(keepends=True)[: node.lineno - 1])) + node.col_offset
    expression = str(ast.get_source_segment(source, node))
    return encoded[:start].decode(), expression, encoded[start:].decode().removeprefix(expression)
