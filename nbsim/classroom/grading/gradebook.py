"""nbsim's part of the gradebook: one record for each student and lesson, and its row of grades.csv.

A record keeps each manual grade with the text that it was given for.
"""

import hashlib
import itertools
import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_notebook
from nbgrader.api import Gradebook, MissingEntry, SubmittedNotebook
from nbgrader.utils import is_grade, is_solution, rmtree
from sqlalchemy import DDL, JSON, inspect, select
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from nbsim.classroom.authoring.derivation import RELEASED_TEXT_STUB, TEXT_STUB
from nbsim.classroom.grading.preprocessors import restore_cells
from nbsim.classroom.report import write_csv
from nbsim.classroom.submissions import ExcludedFile, Submission, select_submissions
from nbsim.classroom.submissions.lessons import Lesson
from nbsim.runtime.files import WINDOWS_DEVICE_NAME

_COLUMNS = ["student", "lesson", "score", "max_score", "marks_waiting", "note", "file", "id"]
INTERRUPTED_NOTE = "Not marked. Marking was interrupted."

_Row = dict[str, Any]  # of grades.csv, by heading


class _Table(DeclarativeBase):
    pass


class Record(_Table):
    """What nbgrader does not store about one student's lesson.

    It is a table in the gradebook, so that one transaction changes an answer and its manual grade.
    """

    __tablename__ = "nbsim_record"
    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[str]
    lesson_name: Mapped[str]
    student_id: Mapped[str]
    student: Mapped[str] = mapped_column(default="")  # `Submission.student`; "" if imported
    name: Mapped[str] = mapped_column(default="")
    platform_name: Mapped[str] = mapped_column(default="")  # `Submission.platform_name`
    file: Mapped[str] = mapped_column(default="")
    rank: Mapped[list[int]] = mapped_column(JSON, default=list)  # `Submission.rank` of `file`
    origin: Mapped[list] = mapped_column(JSON, default=list)  # `Roster.get_origin` of `file`
    note: Mapped[str] = mapped_column(default="")
    input_hash: Mapped[str] = mapped_column(default="")  # of what was graded; "" if nothing was
    is_lesson_changed: Mapped[bool] = mapped_column(default=False)
    # By grade id, in notebook order: the text to which its manual grade and comment apply.
    answers: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    labels: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)  # by grade id, such as "W1"
    set_aside: Mapped[list[dict]] = mapped_column(JSON, default=list)  # those of other texts

    def find_entry(self, gradebook: Gradebook) -> SubmittedNotebook | None:
        with suppress(MissingEntry):
            return gradebook.find_submission_notebook(
                self.lesson_name, self.assignment_id, self.student_id
            )
        return None

    def has_key(self, *names: str) -> bool:
        """Return whether any of `names` is the student's key or platform name, in any case."""
        keys = {self.student.casefold(), self.platform_name.casefold()} - {""}
        return not keys.isdisjoint(map(str.casefold, names))

    def get_path(self, root: Path, step: str) -> Path:
        return root / step / self.student_id / self.assignment_id / f"{self.lesson_name}.ipynb"

    def replace_answers(self, notebook: NotebookNode, entry: SubmittedNotebook | None) -> None:
        """Set aside the manual grades of changed answers, and restore those of returning ones."""
        answers, labels = _read_answers(notebook)
        set_aside = list(self.set_aside)
        fields: dict[str, list[tuple[Any, str]]] = defaultdict(list)
        for grade in entry.grades if entry else []:
            fields[grade.name] += [(grade, "manual_score"), (grade, "extra_credit")]
        for comment in entry.comments if entry else []:
            fields[comment.name].append((comment, "manual_comment"))
        for grade_id, attributes in fields.items():
            old_key, new_key = (
                [grade_id, texts.get(grade_id)] for texts in (self.answers, answers)
            )
            values = {name: getattr(row, name) for row, name in attributes}
            if any(value not in (None, "") for value in values.values()):
                set_aside.append({"key": old_key, "file": self.file, **values})
            restored: dict = next(
                (item for item in reversed(set_aside) if item["key"] == new_key), {}
            )
            set_aside = [item for item in set_aside if item is not restored]
            for row, name in attributes:
                setattr(row, name, restored.get(name))
        self.answers, self.labels, self.set_aside = answers, labels, set_aside

    def make_row(self, gradebook: Gradebook) -> _Row:
        """Return the row of grades.csv. Ungraded work has no numbers but its manual grades."""
        entry = self.find_entry(gradebook)
        grades = {grade.name: grade for grade in entry.grades} if entry else {}
        notes = [self.note, *map(self._describe_set_aside, self.set_aside)]
        if self.is_lesson_changed:
            notes.append("The lesson has changed since this was marked.")
        row: _Row = {
            "student": self.name,
            "lesson": self.lesson_name,
            "note": " ".join(filter(None, notes)),
            "file": self.file,
            "id": self.student or self.student_id,
        }
        pending_ids = {
            name
            for name, grade in grades.items()
            if grade.manual_score is None and grade.auto_score is None
        }
        for grade_id in grades.keys() & self.labels.keys():
            row[self.labels[grade_id]] = "" if grade_id in pending_ids else grades[grade_id].score
        if entry and self.input_hash:
            pending_points = sum(grades[grade_id].max_score for grade_id in pending_ids)
            row.update(score=entry.score, max_score=entry.max_score, marks_waiting=pending_points)
        return row

    def _describe_set_aside(self, item: dict) -> str:
        formats = {
            "manual_score": "mark of {:g}",
            "extra_credit": "extra credit of {:g}",
            "manual_comment": 'comment "{}"',
        }
        parts = [
            text.format(item[key])
            for key, text in formats.items()
            if item.get(key) not in (None, "")
        ]
        grade_id = item["key"][0]  # an exercise's comment is on its cell, and its grade on its test
        question = self.labels.get(grade_id) or self.labels.get(f"{grade_id}-test", grade_id)
        source = item["file"] and f" in {item['file']}"
        return f"Set aside: your {' and '.join(parts)} for another answer to {question}{source}."


def _read_answers(notebook: NotebookNode) -> tuple[dict[str, str], dict[str, str]]:
    """Return, by grade id, the text that is graded and the label of each cell that has points."""
    answers: dict[str, str] = {}
    labels: dict[str, str] = {}
    code, counts = "", Counter[str]()
    for cell in filter(lambda cell: is_solution(cell) or is_grade(cell), notebook.cells):
        grade_id = cell.metadata.nbgrader.get("grade_id", "")
        if is_solution(cell):
            images = cell.get("attachments")
            text = cell.source.replace(RELEASED_TEXT_STUB, TEXT_STUB)
            answers[grade_id] = text + (hash_value(images) if images else "")
            code += cell.source if cell.cell_type == "code" else ""
        else:  # a test that is named after no answer cell may depend on any earlier one
            answers[grade_id] = answers.get(grade_id.removesuffix("-test"), code)
        if is_grade(cell):
            letter = "W" if is_solution(cell) else "E"
            counts[letter] += 1
            labels[grade_id] = f"{letter}{counts[letter]}"
    return answers, labels


def _index_written_cells(cells: list[NotebookNode]) -> dict[str, set[str]]:
    """Return the grade ids of the written answers, by both cell id and question text.

    Either may change alone: JupyterLab gives a pasted Markdown cell a new id.
    """
    grade_ids, question = defaultdict(set), ""
    for cell in cells:
        if is_solution(cell) and is_grade(cell):
            for key in cell.get("id", ""), question:
                grade_ids[key].add(cell.metadata.nbgrader.grade_id)
        elif cell.cell_type == "markdown":
            question = cell.source.strip()
    return grade_ids


def has_same_questions(old_cells: list[NotebookNode], new_cells: list[NotebookNode]) -> bool:
    """Return whether each grade id still names its question. A written one's id is its index."""
    old_ids, new_ids = (
        {cell.metadata.nbgrader.grade_id for cell in filter(is_solution, cells)}
        for cells in (old_cells, new_cells)
    )
    old_index, new_index = map(_index_written_cells, (old_cells, new_cells))
    shared_keys = old_index.keys() & new_index.keys()
    return old_ids == new_ids and all(old_index[key] & new_index[key] for key in shared_keys)


def synchronize_records(gradebook: Gradebook, root: Path) -> None:
    """Import the work that an earlier version graded, and forget the students who were removed."""
    _Table.metadata.create_all(gradebook.engine)
    columns = inspect(gradebook.engine).get_columns(Record.__tablename__)
    if all(column["name"] != "origin" for column in columns):
        gradebook.db.execute(DDL("ALTER TABLE nbsim_record ADD COLUMN origin JSON DEFAULT '[]'"))
    student_ids, recorded_keys = {student.id for student in gradebook.students}, set()
    for record in gradebook.db.scalars(select(Record)).all():
        recorded_keys.add((record.assignment_id, record.lesson_name, record.student_id))
        if record.student_id not in student_ids:
            gradebook.db.delete(record)
    for entry in sorted(gradebook.db.query(SubmittedNotebook), key=lambda entry: entry.student.id):
        student_id = entry.student.id
        if (entry.assignment.name, entry.name, student_id) in recorded_keys:
            continue
        name = student_id.rpartition("-")[0].replace("_", " ")  # its hash confirms or refutes this
        record = Record(
            assignment_id=entry.assignment.name,
            lesson_name=entry.name,
            student_id=student_id,
            name=name if _sanitize_id(name) == student_id else student_id,
            input_hash="imported",
        )
        paths = [record.get_path(root, step) for step in ("autograded", "submitted")]
        if path := next(filter(Path.exists, paths), None):
            record.answers, record.labels = _read_answers(nbformat.read(path, 4))
        gradebook.db.add(record)
        _name_student(gradebook, record)
    gradebook.db.commit()


def _name_student(gradebook: Gradebook, record: Record) -> None:
    """Give the Formgrader a name to show as "last, first", unless it has one or the id is one."""
    student = gradebook.update_or_create_student(record.student_id)
    if student.last_name is None and record.name != record.student_id:
        name = record.name.translate(str.maketrans("<>", "‹›"))  # one page does not escape it
        first, _, last = name.partition(", ")[::-1] if ", " in name else name.rpartition(" ")
        student.first_name, student.last_name = first or " ", last or " "


class Roster:
    """One lesson's records, and which of them each submission belongs to."""

    def __init__(self, lesson: Lesson, gradebook: Gradebook, source: Path) -> None:
        self.lesson, self.gradebook, self.source = lesson, gradebook, source
        self.id = _sanitize_id(lesson.name)
        self.records = list(gradebook.db.scalars(select(Record).filter_by(assignment_id=self.id)))
        self._matched_records: set[Record] = set()  # those that have a submission in this run

    def select_against_records(
        self, submissions: list[Submission]
    ) -> tuple[list[Submission], list[ExcludedFile]]:
        """Return those to grade and the rest, given the students and attempts of earlier runs."""
        candidates, rejected_files = [], []
        for submission in submissions:
            records = self._match_plain_name(submission)
            if len(records) > 1:
                choices = " or ".join(f"'{record.student}'" for record in records)
                reason = f"In its path, replace '{submission.student}' by {choices}."
                rejected_files.append(exclude_submission(submission, reason))
                continue
            for record in records:
                submission = replace(
                    submission,
                    student=record.student,
                    name=record.name,
                    platform_name=record.platform_name,
                )
            candidates.append(submission)
        by_lesson, duplicates = select_submissions(candidates, [self.lesson])
        selected = []
        for submission in by_lesson[self.lesson]:
            record = self.get_record(submission)
            if submission.rank and submission.rank < record.rank:
                reason = f"{record.file} counts instead, as the later or more complete attempt."
                rejected_files.append(exclude_submission(submission, reason))
            else:
                selected.append(submission)
        return selected, rejected_files + duplicates

    def get_origin(self, submission: Submission) -> list:
        """Return the file's size, input directory and modification time, which a rename keeps."""
        return [submission.file.size, str(self.source), submission.file.modified_time]

    def find_renamed_record(self, submission: Submission) -> Record | None:
        """Return the record of the same work under another name, which is not in this run.

        Partners hand in identical work, so that is not enough. Either it is the very file that was
        graded, or its student is new, and one of the two names has every word of the other.
        """
        own, origin = self.get_record(submission), self.get_origin(submission)
        is_new_work = submission.notebook.answer_count and not own.answers
        matches = [
            record
            for record in self.records
            if record not in self._matched_records
            and record.origin[:1] == origin[:1]
            and (
                record.origin == origin != own.origin
                or (is_new_work and _is_name_variant(record.student, own.student))
            )
            and record.answers == _read_answers(restore_cells(submission.notebook))[0]
        ]
        return matches[0] if len(matches) == 1 else None

    def merge_record(self, old: Record, submission: Submission, root: Path) -> None:
        """Delete `old`, and set its manual grades aside for `submission`. Grading restores them."""
        own = self.get_record(submission)
        self.gradebook.update_or_create_submission(self.id, own.student_id)
        for step in "autograded", "feedback", "submitted":
            remove_directory(old.get_path(root, step).parent)
        old.replace_answers(new_notebook(), entry := old.find_entry(self.gradebook))
        own.set_aside, own.input_hash = old.set_aside + own.set_aside, ""
        self.records.remove(old)
        self.gradebook.db.delete(old)
        if entry:  # its first commit includes the changes above
            self.gradebook.remove_submission(self.id, old.student_id)

    def _match_plain_name(self, submission: Submission) -> list[Record]:
        """Return the records that may own `submission`, unless a platform has identified it."""
        records = [] if submission.platform_name else self.records
        return [record for record in records if record.student == submission.student] or [
            record
            for record in records
            if record.platform_name and record.has_key(submission.student)
        ]

    def get_record(self, submission: Submission) -> Record:
        """Return the student's record: their own, an imported one, a plain name's, or a new one."""
        has_namesake = submission.name != submission.platform_name or any(
            record.platform_name == submission.name for record in self.records
        )
        plain_records = [
            record
            for record in self.records
            if not (has_namesake or record.platform_name)
            and record.has_key(submission.student, submission.name)
        ]
        imported = {record.student_id: record for record in self.records if not record.student}
        former_keys = [submission.student, f"{submission.student} ", *submission.former_keys]
        candidates = [
            *(record for record in self.records if record.student == submission.student),
            *filter(None, (imported.get(_sanitize_id(key)) for key in former_keys)),
            *(plain_records if len(plain_records) == 1 else []),
        ]
        record = candidates[0] if candidates else self._add_record(submission.student)
        record.student, record.name = submission.student, submission.name
        record.platform_name = submission.platform_name
        self._matched_records.add(record)
        _name_student(self.gradebook, record)
        self.gradebook.db.commit()
        return record

    def _add_record(self, student: str) -> Record:
        """Return a new record, whose id is unique even on a case-insensitive file system."""
        known_ids = {known.id for known in self.gradebook.students}
        used_ids = {record.student_id for record in self.records}
        # Each added space gives another hash suffix.
        student_id = next(
            candidate
            for candidate in (_sanitize_id(student + " " * count) for count in itertools.count())
            if candidate not in used_ids
            and candidate.upper() not in map(str.upper, known_ids - {candidate})
        )
        record = Record(
            assignment_id=self.id,
            lesson_name=self.lesson.name,
            student_id=student_id,
            note=INTERRUPTED_NOTE,
        )
        self.gradebook.db.add(record)
        self.records.append(record)
        return record


def _is_name_variant(*names: str) -> bool:
    """Return whether one of two `names` has every word of the other, as "Ann Lee" has of "ann"."""
    first, second = (set(re.findall(r"[^\W_]+", name.casefold())) for name in names)
    return bool(first & second) and (first <= second or second <= first)


def exclude_submission(submission: Submission, reason: str) -> ExcludedFile:
    return ExcludedFile(submission.student, submission.file, reason, submission.name)


def add_excluded_files(rows: list[_Row], files: list[ExcludedFile], lesson_names: set[str]) -> None:
    """Note each of `files` in its student's rows for `lesson_names`, or else in a new row."""
    for excluded in files:
        path = str(excluded.file.path)
        note = f"Not marked: {path}. {excluded.reason}"
        student_rows = [
            row
            for row in rows
            if row["id"] == excluded.student and row["lesson"] in {*lesson_names, ""}
        ]
        for row in student_rows:
            row["note"] = f"{row['note']} {note}".strip()
        if not student_rows:
            row = {"student": excluded.name, "lesson": "", "id": excluded.student, "file": path}
            rows.append(row | {"note": f"Not marked. {excluded.reason}"})


def write_grades(rows: list[_Row], path: Path) -> None:
    """Write `rows` as CSV, with a column for each question, after backing up any earlier file."""
    labels = sorted(set().union(*rows) - set(_COLUMNS), key=lambda key: (key[0], int(key[1:])))
    table = [[row.get(column, "") for column in _COLUMNS + labels] for row in rows]
    write_csv(path, [_COLUMNS + labels, *table], backup=True)


def hash_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _sanitize_id(name: str) -> str:
    """Return `name` in a form that nbgrader can put, unescaped, in paths, globs and URLs."""
    slug = re.sub(r"[^\w-]+", "_", name)[:60]
    if slug == name and not WINDOWS_DEVICE_NAME.fullmatch(name):
        return name
    return f"{slug}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def remove_directory(directory: Path) -> None:
    if directory.exists():
        rmtree(directory)  # nbgrader's version, which removes the read-only files that it leaves
