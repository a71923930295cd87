"""Read a lesson's questions from its source notebook, without executing it."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from nbformat import NotebookNode

from nbsim.checks.exercises import normalize_choice
from nbsim.classroom.authoring.derivation import (
    get_qualified_id,
    insert_model_answer,
    make_student_copy,
)
from nbsim.classroom.authoring.source_notebook import (
    Question,
    find_questions,
    get_cell_role,
    get_lesson_name,
    list_source_paths,
    read_source_notebook,
    strip_role_heading,
    transform_ipython_syntax,
)
from nbsim.errors import NbsimError

_HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
# By kind, for an item with no heading of its own.
_DEFAULT_TITLES = {
    "exercise": "{name}",
    "prediction": "Prediction {number}",
    "written": "Written answer {number}",
}


@dataclass
class Item:
    """One thing that a student answers: a prediction, an exercise or a written question."""

    kind: Literal["prediction", "exercise", "written"]
    id: str  # the check id in the student notebook; for a written question, the cell id
    stub_cell: NotebookNode  # the answer cell, as distributed
    points: float
    title: str = ""
    prompt: str = ""  # Markdown
    name: str = ""  # of the variable or function that the student defines
    solution: str = ""  # the correct choice, or the mark scheme
    replies: dict[str, str] = field(default_factory=dict)  # the feedback for each choice
    # The literals in its check. Unlike a formatted message, none can quote a student.
    literal_messages: set[str] = field(default_factory=set)


class Lesson:
    """A source notebook and its items. A custom lesson is a teacher's, not the course's."""

    def __init__(self, path: Path, *, is_custom: bool) -> None:
        self.path = path
        self.name = get_lesson_name(path)
        self.is_custom = is_custom
        self.source_notebook = read_source_notebook(path)
        self.id_prefix = self.name if is_custom else ""
        self._questions = find_questions(self.source_notebook)
        self._written_cells = {
            cell.id: cell for cell in self.source_notebook.cells if get_cell_role(cell) == "written"
        }
        check_ids = {get_qualified_id(question, self.id_prefix) for question in self._questions}
        # These identify a student's notebook as this lesson.
        self.ids = check_ids or set(self._written_cells)

    @cached_property
    def cells(self) -> list[NotebookNode]:
        """The cells of the student notebook, as distributed."""
        return make_student_copy(self.source_notebook, self.id_prefix).cells

    @cached_property
    def title(self) -> str:
        match = _HEADING.match(self.cells[0].source)
        return match[1] if match and self.cells[0].cell_type == "markdown" else self.name

    @cached_property
    def items(self) -> list[Item]:
        """The items, in notebook order."""
        items: list[Item] = []
        heading = prompt = ""
        for cell in self.cells:
            cell_items = self._make_items(cell)
            if not cell_items and cell.cell_type == "markdown":
                heading = [heading, *_HEADING.findall(cell.source)][-1]
                prompt = _HEADING.split(cell.source)[-1].strip()
            for item in cell_items:
                number = 1 + sum(previous.kind == item.kind for previous in items)
                item.title = heading or _DEFAULT_TITLES[item.kind].format(
                    name=item.name, number=number
                )
                item.prompt = prompt
                heading = ""  # a heading applies only to the first item below it
                items.append(item)
        return items

    def _make_items(self, cell: NotebookNode) -> list[Item]:
        """Return the items that are answered in `cell`."""
        if cell.id in self._written_cells:
            points = cell.metadata.nbgrader.get("points", 0)
            scheme = re.sub(
                r"### \w+ SOLUTION", "", strip_role_heading(self._written_cells[cell.id])
            )
            return [Item("written", cell.id, cell, points, solution=scheme)]
        return [
            self._make_checked_item(question, cell)
            for question in self._questions
            if question.answer_cell.id == cell.id
        ]

    def _make_checked_item(self, question: Question, stub_cell: NotebookNode) -> Item:
        item = Item(
            "prediction" if question.is_prediction else "exercise",
            get_qualified_id(question, self.id_prefix),
            stub_cell,
            question.marks,
            name=question.answer_name,
            literal_messages={
                " ".join(_get_literal(node).split()) for node in ast.walk(question.exercise_node)
            },
        )
        if question.is_prediction:
            item.solution = parse_choice(
                insert_model_answer(question.answer_cell.source), question.answer_name
            )
            item.replies = _parse_replies(question) or {item.solution: ""}
        return item


def _parse_replies(prediction: Question) -> dict[str, str]:
    """Return the `replies` argument: a dict, or a name that the check's cell binds to one."""
    keywords = prediction.exercise_node.keywords
    argument = next((keyword.value for keyword in keywords if keyword.arg == "replies"), None)
    for node in ast.walk(ast.parse(transform_ipython_syntax(prediction.check_cell.source))):
        match node, argument:
            case ast.Assign([ast.Name(target)], value), ast.Name(name) if target == name:
                argument = value
    match argument:
        case ast.Dict(keys, values):
            return {
                normalize_choice(_get_literal(key)): _get_literal(value)
                for key, value in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Name("dict"), [], keywords):
            return {
                normalize_choice(keyword.arg): _get_literal(keyword.value) for keyword in keywords
            }
    return {}


def _get_literal(node: ast.AST | None) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ""


def parse_choice(source: str, name: str) -> str:
    """Return the last choice that `source` assigns to `name`, even with missing or curly quotes."""
    pattern = rf"""^[ \t]*{name}[ \t]*=[ \t]*("[^"\n]*"|[^#\n]*)"""
    values = re.findall(pattern, source, re.MULTILINE)
    choices = [normalize_choice(value.strip("“”‘’ \t")) for value in values]
    return next(filter(None, reversed(choices)), "")


def load_lessons(
    custom_paths: Iterable[Path] = (), candidate_paths: Iterable[Path] = ()
) -> list[Lesson]:
    """Return the course's lessons, then the teacher's.

    Each of `custom_paths` must be a source notebook. Any of `candidate_paths` that is not one is
    skipped.
    """
    lessons = [Lesson(path, is_custom=False) for path in list_source_paths()]
    lessons += map(_load_custom_lesson, custom_paths)
    for path in candidate_paths:
        with suppress(NbsimError):
            lessons.append(_load_custom_lesson(path))
    return lessons


def _load_custom_lesson(path: Path) -> Lesson:
    lesson = Lesson(path, is_custom=True)
    if not has_solutions(lesson.source_notebook.cells):
        raise NbsimError(f"'{path}' has no answers in it. Pass the teacher's notebook to --lesson.")
    return lesson


def has_solutions(cells: list[NotebookNode]) -> bool:
    """Return whether `cells` are those of a source notebook.

    A student's heading may resemble a `###` marker, so it takes a check or two markers.
    """
    roles = [get_cell_role(NotebookNode(cell, metadata={})) for cell in cells]
    return "check" in roles or roles.count("teacher") + roles.count("written") > 1
