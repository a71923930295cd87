"""`nbsim report`: summarize a class's submissions as two HTML pages and a CSV file.

The pages' layout and wording are in the template page.html.
"""

import csv
import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html.entities import html5
from pathlib import Path

import jinja2

from nbsim.classroom.submissions import Collection, Submission
from nbsim.classroom.submissions.answers import Answer, AnswerState
from nbsim.classroom.submissions.lessons import Item, Lesson
from nbsim.runtime.files import back_up_file, write_atomically

_STATE_LABELS: dict[AnswerState, str] = {
    "right": "right",
    "wrong": "wrong",
    "unchecked": "not checked",
    "blank": "not yet there",
    "missing": "no cell",
    "written": "written",
}
# A prediction's prompt lists each choice as: - `"choice"`: description
_CHOICE_LIST_ITEM = re.compile(r"""^[-*] +`?["']([^"'\n]+)["']`?[:.]? *(.*)""", re.MULTILINE)
_INLINE_MARKUP = re.compile(
    r"`([^`]+)`|\$\$?([^$]+)\$\$?|\*\*(.+?)\*\*|\*(\S.*?)\*|\[([^]]+)\]\([^)]*\)"
)
_TEX_GROUP = r"\{([^{}]*)\}"
_TEX_SUBSTITUTIONS = [
    (r"\\[,;: ]", " "),
    (r"\\left|\\right|\\!", ""),
    (rf"\\(?:text|mathrm|vec){_TEX_GROUP}", r"\1"),
    (rf"\^(?:{_TEX_GROUP}|(\w))", r"<sup>\1\2</sup>"),
    (rf"_(?:{_TEX_GROUP}|(\w))", r"<sub>\1\2</sub>"),
    (r"\\[td]?frac(\d)(\d)", r"\1/\2 "),
    (rf"\\[td]?frac{_TEX_GROUP}{_TEX_GROUP}", r"(\1)/(\2)"),
    (rf"\\sqrt{_TEX_GROUP}", r"√(\1)"),
    (r"\((\w+)\)(?=/)|(?<=/)\((\w)\)", r"\1\2"),
    (_TEX_GROUP, r"\1"),
]


def write_report(collection: Collection, output_directory: Path) -> None:
    """Write the projector's page, the teacher's page and report.csv, and print a summary."""
    for name, is_teacher in ("report.html", False), ("report-teacher.html", True):
        with write_atomically(output_directory / name) as page_path:
            page_path.write_text(render_report(collection, is_teacher=is_teacher), encoding="utf-8")
    write_csv(output_directory / "report.csv", _generate_rows(collection), backup=True)
    for lesson, submissions in collection.submissions.items():
        print(f"{lesson.title}: {len(submissions)} handed in.")
    if collection.excluded_files:
        print(f"Files left out: {len(collection.excluded_files)}. report-teacher.html says why.")
    print(
        "Wrote report.html for the projector, and report-teacher.html and report.csv, which have "
        f"the students' names, in {output_directory}."
    )


def _generate_rows(collection: Collection) -> Iterator[list[str]]:
    yield ["student", "lesson", "kind", "id", "question", "result", "detail", "file", "key"]
    for lesson, submissions in collection.submissions.items():
        for submission in submissions:
            for item in lesson.items:
                answer = submission.notebook.answers[item.id]
                detail = "" if (item.kind, answer.state) == ("exercise", "right") else answer.text
                result = [_STATE_LABELS[answer.state], detail, str(submission.file.path)]
                question = [lesson.name, item.kind, item.id, item.title]
                yield [submission.name, *question, *result, submission.student]
    for excluded in collection.excluded_files:
        result = ["left out", excluded.reason, str(excluded.file.path)]
        yield [excluded.name, "", "file", "", "", *result, excluded.student]


def write_csv(path: Path, rows: Iterable[Sequence[str | float]], *, backup: bool = False) -> None:
    """Write `rows` for a spreadsheet. With `backup`, keep a copy of a different file at `path`."""
    with write_atomically(path) as temporary_path:
        # Excel decodes a file as UTF-8 only if it starts with a byte order mark.
        with temporary_path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(map(_format_csv_field, row) for row in rows)
        if backup and (backup_path := back_up_file(path, temporary_path)):
            relative_path = backup_path.relative_to(path.parent)
            print(f"The {path.name} that was there is kept as {relative_path}.")


def _format_csv_field(value: str | float) -> str:
    """Return `value` on one line, escaped against formula injection."""
    if not isinstance(value, str):
        return f"{value:g}"
    # Also after a semicolon, which is the field separator in many European locales.
    return re.sub(r"""(^|;)(?=[ "]*[=+\-@])""", r"\1'", " ".join(value.split()))


def render_report(collection: Collection, *, is_teacher: bool, is_live: bool = False) -> str:
    """Return the teacher's page or the projector's, with the last modified lesson expanded.

    A live page has no link to the other, since its frame has one.
    """
    modified_times = {
        lesson: max(submission.file.modified_time for submission in submissions)
        for lesson, submissions in collection.submissions.items()
    }
    return _ENVIRONMENT.get_template("page.html").render(
        collection=collection,
        is_teacher=is_teacher,
        is_live=is_live,
        latest_lesson=max(modified_times, key=modified_times.__getitem__, default=None),
    )


def _label_items(lesson: Lesson) -> list[tuple[str, Item]]:
    """Return each item with its column label, such as E1 or P2."""
    return [
        (f"{kind[0].upper()}{number}", item)
        for kind in ("exercise", "prediction", "written")
        for number, item in enumerate((item for item in lesson.items if item.kind == kind), 1)
    ]


def _get_answers(item: Item, submissions: list[Submission]) -> dict[str, Answer]:
    """Return the answers to `item`, by student."""
    return {submission.name: submission.notebook.answers[item.id] for submission in submissions}


@dataclass
class _VoteTally:
    question: str  # the prompt, without its list of choices
    descriptions: dict[str, str]  # by choice
    voters: dict[str, list[str]]  # by choice, in the prompt's order
    invalid_votes: list[str]  # as "student: text"


def _count_votes(item: Item, answers: dict[str, Answer]) -> _VoteTally:
    descriptions = {choice.lower(): text for choice, text in _CHOICE_LIST_ITEM.findall(item.prompt)}
    return _VoteTally(
        question=_CHOICE_LIST_ITEM.sub("", item.prompt),
        descriptions=descriptions,
        voters={
            choice: [student for student, answer in answers.items() if answer.text == choice]
            for choice in [*descriptions, *sorted(item.replies)]
            if choice in item.replies
        },
        invalid_votes=[
            f"{student}: {answer.text}"
            for student, answer in answers.items()
            if answer.text and answer.text not in item.replies
        ],
    )


def _count_states(answers: dict[str, Answer]) -> dict[AnswerState, int]:
    """Return the nonzero counts, in the legend's order."""
    counts = Counter(answer.state for answer in answers.values())
    return {state: counts[state] for state in _STATE_LABELS if counts[state]}


def _group_mistakes(
    item: Item, answers: dict[str, Answer], is_teacher: bool
) -> list[tuple[str, list[str]]]:
    """Return each feedback message and the students who received it, most frequent first."""
    students_by_message = defaultdict(list)
    for student, answer in answers.items():
        if answer.state == "wrong" or is_teacher and answer.state == "unchecked" and answer.text:
            students_by_message[answer.text].append(student)
    # A message that only one student received may quote their code, so it is not projected.
    mistakes = [
        (message, students)
        for message, students in students_by_message.items()
        if is_teacher or len(students) > 1 or message in item.literal_messages
    ]
    return sorted(
        mistakes, key=lambda mistake: (-len(mistake[1]), mistake[0] not in item.literal_messages)
    )


def _split_paragraphs(markdown: str) -> list[str]:
    """Return the paragraphs, list items and table rows of `markdown`, without its hints."""
    text = re.sub(r"<details>.*?</details>", "", markdown, flags=re.DOTALL)
    return list(filter(None, map(str.strip, re.split(r"\n\s*\n|\n(?=- |\d\. |\|)", text))))


def _render_markdown(markdown: str) -> str:
    """Convert the inline Markdown and TeX that prompts use to escaped HTML that needs no script."""
    return _INLINE_MARKUP.sub(_render_markup, html.escape(markdown, quote=False))


def _render_markup(match: re.Match) -> str:
    code, tex, bold, italic, link = match.groups()
    if code:
        return f"<code>{code}</code>"
    if tex:
        for pattern, replacement in _TEX_SUBSTITUTIONS:
            tex = re.sub(pattern, replacement, tex)
        # Most TeX symbols, such as \pi, have an HTML entity of the same name.
        tex = re.sub(r"\\([A-Za-z]+)", lambda symbol: html5.get(f"{symbol[1]};", symbol[1]), tex)
        return f"<var>{tex}</var>"
    tag = "b" if bold else "i" if italic else "span"
    return f"<{tag}>{_INLINE_MARKUP.sub(_render_markup, bold or italic or link)}</{tag}>"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(render_markdown=_render_markdown, split_paragraphs=_split_paragraphs)
_ENVIRONMENT.globals.update(
    STATE_LABELS=_STATE_LABELS,
    count_states=_count_states,
    count_votes=_count_votes,
    get_answers=_get_answers,
    group_mistakes=_group_mistakes,
    label_items=_label_items,
)
