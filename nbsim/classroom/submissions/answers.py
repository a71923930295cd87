"""Extract a student's answers from a notebook's source and saved outputs, without executing it."""

import ast
import difflib
import itertools
import json
import re
import unicodedata
import warnings
from dataclasses import dataclass, field
from typing import Any, Literal

from nbformat import NotebookNode

from nbsim.checks.feedback import RESULT_METADATA_KEY, compute_hash, parse_printed_feedback
from nbsim.classroom.authoring.derivation import RELEASED_TEXT_STUB, TEXT_STUB
from nbsim.classroom.authoring.source_notebook import find_check_ids
from nbsim.classroom.submissions.lessons import Item, Lesson, parse_choice
from nbsim.errors import NbsimError

_PARSE_ERRORS = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError
_MAX_CELL_COUNT = 2000
_MAX_SOURCE_LENGTH = 100_000
_OUTPUT_TAIL_LENGTH = 5000  # a check's feedback is the last thing that a cell prints
_ATTEMPT_RANKS = {"unchecked": 1, "right": 2}  # of the states that outrank a wrong or blank attempt

# "unchecked": no result is saved for the answer's current source. "missing": its cell is deleted.
AnswerState = Literal["right", "wrong", "blank", "unchecked", "missing", "written"]


@dataclass
class Answer:
    state: AnswerState
    text: str = ""  # the choice, the check's feedback, or the written answer
    cells: list[NotebookNode] = field(default_factory=list)  # those that hold a written answer


def parse_cells(content: bytes) -> list[NotebookNode]:
    """Return a notebook's cells, without rich outputs.

    The schema is not validated, since editors deviate from it.
    """
    try:
        cells = [_parse_cell(cell) for cell in json.loads(content)["cells"][: _MAX_CELL_COUNT + 1]]
    except _PARSE_ERRORS as error:
        raise NbsimError("It is damaged, or is not a notebook.") from error
    if len(cells) > _MAX_CELL_COUNT or any(len(cell.source) > _MAX_SOURCE_LENGTH for cell in cells):
        raise NbsimError(
            f"It has over {_MAX_CELL_COUNT:,} cells, "
            f"or a cell of over {_MAX_SOURCE_LENGTH:,} characters."
        )
    return cells


def _parse_cell(cell: dict[str, Any]) -> NotebookNode:
    metadata, outputs = cell.get("metadata") or {}, cell.get("outputs") or []
    nbgrader_metadata = metadata.get("nbgrader") or {}
    records = filter(
        None, ((output.get("metadata") or {}).get(RESULT_METADATA_KEY) for output in outputs)
    )
    output_text = "".join(_join_lines(output["text"]) for output in outputs if "text" in output)
    source = unicodedata.normalize("NFC", _join_lines(cell["source"])).replace("\r\n", "\n")
    return NotebookNode(
        id=str(cell.get("id") or metadata.get("id", "")),  # Colab stores it in the metadata
        cell_type=str(cell["cell_type"]),
        source=source.replace(RELEASED_TEXT_STUB, TEXT_STUB),
        attachments=cell.get("attachments"),
        grade_id=str(nbgrader_metadata.get("grade_id", "")),
        is_test_or_task=bool(
            nbgrader_metadata.get("locked")
            and nbgrader_metadata.get("grade")
            or nbgrader_metadata.get("task")
        ),
        execution_count=int(cell.get("execution_count") or 0),
        output_text=output_text[-_OUTPUT_TAIL_LENGTH:],
        error_name=next(
            (_join_lines(output["ename"]) for output in outputs if "ename" in output), ""
        ),
        check_records={
            _join_lines(record["id"]): [
                _join_lines(record[key]) for key in ("state", "text", "cell")
            ]
            for record in records
        },
    )


def _join_lines(lines: str | list[str]) -> str:
    """Return a notebook's multiline string as text, with lone surrogates replaced."""
    return "".join(lines).encode(errors="replace").decode()


def find_defined_names(cell: NotebookNode) -> set[str]:
    """Return the top-level functions and variables of `cell`, even if it has a syntax error."""
    matches = re.findall(r"^(?:def +(\w+)|(\w+) *=(?!=))", cell.source, re.MULTILINE)
    return {function or variable for function, variable in matches if cell.cell_type == "code"}


def make_built_in_pattern(check_id: str) -> str:
    """Return a regular expression for the start of a `mine_or_built_in` call for `check_id`."""
    local_id = re.escape(check_id.rpartition("/")[2])  # a handout's name may be omitted
    return rf"""mine_or_built_in\(\s*["'](?:[^\n/]{{1,255}}/)?{local_id}["']"""


def _is_text_cell(cell: NotebookNode) -> bool:
    """Return whether `cell` holds natural language.

    A new cell is a code cell, so students type sentences in one: bare, quoted or as comments.
    """
    if cell.cell_type != "code":
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(cell.source))
    except (SyntaxError, MemoryError, *_PARSE_ERRORS):
        return not find_defined_names(cell) and not cell.source.lstrip().startswith(("%", "!"))
    side_effect_types = ast.Call | ast.Store | ast.alias | ast.FunctionDef
    has_words = bool(re.search(r"\w \w", cell.source))
    return has_words and not any(isinstance(node, side_effect_types) for node in nodes)


class StudentNotebook:
    """A student's cells, aligned with the lesson's, and the answer to each item."""

    def __init__(self, cells: list[NotebookNode], lesson: Lesson) -> None:
        self.lesson = lesson
        # Both are keyed by a lesson cell's id: the student's versions of that cell, and the cells
        # that the student added below it. The key "" is the top of the notebook.
        self.versions: dict[str, list[NotebookNode]] = {cell.id: [] for cell in lesson.cells}
        self.added_cells: dict[str, list[NotebookNode]] = {key: [] for key in ["", *self.versions]}
        self._cells = [cell for cell in cells if not cell.is_test_or_task]
        self._indices = {id(cell): index for index, cell in enumerate(self._cells)}
        self._built_in_names: dict[str, set[str]] = {}  # by check id
        self._align_cells()
        self._find_merged_cells()
        self.answers = {item.id: self._extract_answer(item) for item in lesson.items}

    @property
    def answer_count(self) -> int:
        return sum(answer.state not in ("blank", "missing") for answer in self.answers.values())

    @property
    def is_fragment(self) -> bool:
        """Whether at least half of the items have no cell."""
        missing_count = sum(answer.state == "missing" for answer in self.answers.values())
        return 2 * missing_count >= len(self.answers)

    def get_attempts(self, stub_cell: NotebookNode) -> list[NotebookNode]:
        """Return the edited versions of `stub_cell`. The last one counts.

        They are ordered by saved result, then by position. Execution counts give no order, since
        each kernel restarts them.
        """
        stub_hash = compute_hash(stub_cell.source)
        exercises = [
            item
            for item in self.lesson.items
            if item.kind == "exercise" and item.stub_cell.id == stub_cell.id
        ]
        return sorted(
            (
                cell
                for cell in self.versions[stub_cell.id]
                if compute_hash(cell.source) != stub_hash
            ),
            key=lambda cell: sum(
                _ATTEMPT_RANKS.get(self._find_check_result(item, cell).state, 0)
                for item in exercises
            ),
        )

    def _match_cells(self) -> list[str | None]:
        """Return, for each of the student's cells, the id of the lesson cell that it matches."""
        id_by_source = {cell.source: cell.id for cell in self.lesson.cells}
        id_by_grade_id = {
            cell.metadata.nbgrader.grade_id: cell.id
            for cell in self.lesson.cells
            if "nbgrader" in cell.metadata
        }
        cell_ids = [
            (cell.id if cell.id in self.versions else "")
            or id_by_grade_id.get(cell.grade_id)
            or id_by_source.get(cell.source.strip())
            for cell in self._cells
        ]
        matches = list(zip(self._cells, cell_ids, strict=True))
        edited_ids = {
            cell_id for cell, cell_id in matches if cell.source.strip() not in id_by_source
        }
        return [cell_id or self._match_by_name(cell, edited_ids) for cell, cell_id in matches]

    def _match_by_name(self, cell: NotebookNode, edited_ids: set[str | None]) -> str:
        """Return the id of the only answer cell whose name the new `cell` defines, or "".

        If that answer cell is in `edited_ids`, a new value without a check is only an experiment.
        """
        names = find_defined_names(cell)
        items = [item for item in self.lesson.items if item.name in names]
        checked_ids = {item.stub_cell.id for item in items if item.id in find_check_ids(cell)}
        cell_ids = checked_ids or {item.stub_cell.id for item in items} - edited_ids
        return cell_ids.pop() if len(cell_ids) == 1 else ""

    def _align_cells(self) -> None:
        """Put each of the student's cells in `versions` or in `added_cells`."""
        cell_ids = self._match_cells()
        # An added cell is anchored to the last lesson cell above it that has not been moved.
        matcher = difflib.SequenceMatcher(None, cell_ids, list(self.versions), autojunk=False)
        unmoved_indices = {
            index
            for start, _, size in matcher.get_matching_blocks()
            for index in range(start, start + size)
        }
        anchor_id = ""
        for index, (cell, cell_id) in enumerate(zip(self._cells, cell_ids, strict=True)):
            (self.versions[cell_id] if cell_id else self.added_cells[anchor_id]).append(cell)
            anchor_id = cell_id if cell_id and index in unmoved_indices else anchor_id

    def _find_merged_cells(self) -> None:
        """Look for each missing answer cell inside the others, since it may have been merged."""
        names = [item.name for item in self.lesson.items]
        for item in self.lesson.items:
            is_unique_prediction = item.kind == "prediction" and names.count(item.name) == 1
            self.versions[item.stub_cell.id] = self.versions[item.stub_cell.id] or [
                cell
                for cell in self._cells
                if item.name in find_defined_names(cell)
                and (item.id in find_check_ids(cell) or is_unique_prediction)
            ]

    def _extract_answer(self, item: Item) -> Answer:
        attempts = self.get_attempts(item.stub_cell)
        if item.kind == "exercise" and attempts:
            return self._find_check_result(item, attempts[-1])
        if item.kind == "prediction":
            source = "\n".join(cell.source for cell in attempts)
            if choice := parse_choice(source, item.name):
                return Answer("right" if choice == item.solution else "wrong", choice)
        if item.kind == "written" and (answer := self._find_written_answer(item.stub_cell)).text:
            return answer
        return Answer("blank" if self.versions[item.stub_cell.id] else "missing")

    def _find_check_result(self, item: Item, attempt: NotebookNode) -> Answer:
        """Return the saved result of checking `attempt`: its own, or else a later cell's."""
        if (
            attempt.error_name
            and item.id not in attempt.check_records
            and not parse_printed_feedback(attempt.output_text)
        ):
            return Answer("wrong", f"The cell stops with {attempt.error_name}.")
        later_cells = itertools.takewhile(
            lambda cell: item.name not in find_defined_names(cell),
            self._cells[self._indices[id(attempt)] + 1 :],
        )
        # A lower count means an earlier execution or another kernel: either way, another attempt.
        check_cells = [
            cell for cell in later_cells if cell.execution_count > attempt.execution_count > 0
        ]
        unchecked_reason = ""
        for cell in [attempt, *reversed(check_cells)]:
            if item.id in cell.check_records:
                state, text, source_hash = cell.check_records[item.id]
                if source_hash != compute_hash(cell.source):
                    break
            elif find_check_ids(cell) == {item.id} and re.search(r"\bcheck\(", cell.source):
                # Version 0.1 saved no record, and an editor may drop one.
                state, text = parse_printed_feedback(cell.output_text) or ("", "")
            else:
                continue
            if state == "right" and self._is_built_in_checked(item, cell):
                state, text = "unchecked", "The check was given the built-in answer."
            if state in ("right", "wrong", "blank"):
                return Answer(state, " ".join(text.split()))
            unchecked_reason = unchecked_reason or " ".join(text.split())
        return Answer("unchecked", unchecked_reason)

    def _is_built_in_checked(self, item: Item, cell: NotebookNode) -> bool:
        """Return whether `cell` checks `item` on a result of `mine_or_built_in`."""
        call = make_built_in_pattern(item.id)
        if item.id not in self._built_in_names:
            lesson_sources = {lesson_cell.source for lesson_cell in self.lesson.cells}
            self._built_in_names[item.id] = {
                name
                for other in self._cells
                for name in re.findall(rf"\b(\w+) *= *{call}", other.source)
                if name != item.name or other.source not in lesson_sources
            }
        argument = "|".join([call, *(rf"{name}\s*\)" for name in self._built_in_names[item.id])])
        return bool(re.search(rf"\bcheck\([^\n,]{{1,300}},\s*(?:{argument})", cell.source))

    def _find_written_answer(self, stub_cell: NotebookNode) -> Answer:
        """Return the text in `stub_cell`, in adjacent new cells, and appended to the question."""
        cell_ids = list(self.added_cells)
        previous_id = cell_ids[cell_ids.index(stub_cell.id) - 1]
        adjacent_cells = [*self.added_cells[previous_id], *self.added_cells[stub_cell.id]]
        cells = [*self.versions[stub_cell.id], *filter(_is_text_cell, adjacent_cells)]
        sources = [
            version.source.partition(question.source)[2]
            for question in self.lesson.cells
            if question.id == previous_id and question.cell_type != "code"
            for version in self.versions[previous_id]
        ]
        sources += [cell.source for cell in cells if cell.source.strip() != stub_cell.source]
        unique_texts = dict.fromkeys(source.replace(TEXT_STUB, "").strip() for source in sources)
        return Answer("written", "\n\n".join(filter(None, unique_texts)), cells)
