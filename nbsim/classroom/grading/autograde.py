"""`nbsim mark`: grade each submission into nbgrader's gradebook, and export the whole gradebook."""

import copy
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path, PurePath
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, BaseConverter, GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import select
from traitlets.config import Config, PyFileConfigLoader

from nbsim.checks.registry import CHECKS_FILE_SUFFIX
from nbsim.classroom.authoring.derivation import TEXT_STUB, generate_checks_file
from nbsim.classroom.authoring.handout import read_referenced_files
from nbsim.classroom.authoring.source_notebook import serialize_notebook
from nbsim.classroom.course import NBGRADER_CONFIG_NAME, has_content, write_file
from nbsim.classroom.grading import MEMORY_MESSAGE
from nbsim.classroom.grading.gradebook import (
    INTERRUPTED_NOTE,
    Record,
    Roster,
    add_excluded_files,
    exclude_submission,
    has_same_questions,
    hash_value,
    remove_directory,
    synchronize_records,
    write_grades,
)
from nbsim.classroom.grading.preprocessors import (
    add_saved_results,
    copy_outputs,
    find_tested_item,
    restore_cells,
)
from nbsim.classroom.grading.sandbox import CappedExecute, find_sandbox_problem, warm_cache_once
from nbsim.classroom.launcher import add_scripts_to_path
from nbsim.classroom.submissions import Collection, ExcludedFile, Submission
from nbsim.classroom.submissions.answers import StudentNotebook
from nbsim.errors import NbsimError
from nbsim.runtime.environment import format_python_command, quote_argument

_LOG_NAME = "nbgrader.log"
_MAX_KERNEL_COUNT = 4  # at once, since each may reach the memory limit
_SAVED_RESULTS_NOTE = "No code was run: the exercises are marked from their saved results."


def grade_collection(
    collection: Collection, root: Path, output_directory: Path, *, use_sandbox: bool = True
) -> None:
    """Grade `collection` in nbgrader's course directory `root`, and write grades.csv."""
    add_scripts_to_path()
    config = _load_config(root)
    if not use_sandbox:
        config.CappedExecute.use_sandbox = False
    sandbox_problem = find_sandbox_problem() if CappedExecute(config=config).use_sandbox else ""
    course = CourseDirectory(config=config)
    logger = logging.Logger("nbgrader", logging.WARNING)
    excluded_files = list(collection.excluded_files)
    refused_files: list[ExcludedFile] = []  # of lessons that cannot be graded
    with (
        closing(logging.FileHandler(root / _LOG_NAME, "w", encoding="utf-8")) as handler,
        Gradebook(course.db_url, course.course_id) as gradebook,
        warnings.catch_warnings(action="ignore"),  # about nbgrader's use of its database
    ):
        logger.addHandler(handler)
        synchronize_records(gradebook, root)
        for lesson, submissions in collection.submissions.items():
            _print_line(f"Marking {lesson.title}: {len(submissions)} handed in.")
            assignment = _Assignment(Roster(lesson, gradebook, collection.source), config, logger)
            try:
                assignment.generate_release()
            except NbsimError as error:
                _print_line(f"  Not marked. {error}")
                refused_files += [exclude_submission(one, str(error)) for one in submissions]
                continue
            selected, rejected_files = assignment.roster.select_against_records(submissions)
            excluded_files += rejected_files
            assignment.merge_renamed(selected)
            assignment.grade_submissions(selected, should_execute=not sandbox_problem)
        records = gradebook.db.scalars(select(Record).order_by(Record.lesson_name, Record.id))
        rows = [record.make_row(gradebook) for record in records]
    for excluded in excluded_files:
        _print_line(f"Left out: {excluded.file.path}. {excluded.reason}")
    noted_files = [file for file in excluded_files if not file.is_superseded] + refused_files
    add_excluded_files(rows, noted_files, {lesson.name for lesson in collection.submissions})
    write_grades(rows, output_directory / "grades.csv")
    _print_line(f"Wrote grades.csv in {output_directory}.")
    if sandbox_problem:
        _print_line(
            f"{_SAVED_RESULTS_NOTE} {sandbox_problem}\n"
            "To run the students' code with access to all of your files, add --no-sandbox."
        )
    if pending_count := sum(bool(row.get("marks_waiting")) for row in rows):
        command = format_python_command(f"nbsim start {quote_argument(str(root.parent))} --teacher")
        _print_line(
            f"Notebooks with answers that wait for you: {pending_count}. Run\n    {command}\n"
            "Then choose Nbgrader > Formgrader > Manual Grading. Afterwards, mark again."
        )


def _print_line(text: str) -> None:
    """Print `text`. If the reader has gone, as `head` does, grading continues without output."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _load_config(root: Path) -> Config:
    try:
        config = PyFileConfigLoader(NBGRADER_CONFIG_NAME, str(root)).load_config()
    except ImportError as error:
        if not (error.name or "").startswith("nbsim"):
            raise
        # An earlier version's file imports internal modules, and is not replaced once edited.
        raise NbsimError(
            f"'{root / NBGRADER_CONFIG_NAME}' was written for an earlier version of nbsim: "
            f"{error}.\n"
            "Rename it to nbgrader_config.old and run this command again, which writes a new one. "
            "Then copy any settings that you had changed to the end of the new file. "
            "The gradebook and your manual grades are kept."
        ) from error
    config.CourseDirectory.root = str(root)
    return config


class _Assignment:
    """One lesson, in nbgrader's directories and gradebook."""

    def __init__(self, roster: Roster, config: Config, logger: logging.Logger) -> None:
        self.roster, self.config, self.logger = roster, config, logger
        self.id, self.gradebook = roster.id, roster.gradebook
        self.lesson = lesson = roster.lesson
        self.root = Path(config.CourseDirectory.root)
        self.file_name = f"{lesson.name}.ipynb"
        checks = generate_checks_file(lesson.source_notebook, self.file_name)
        # Students' code can read these, so they exclude what only a teacher's note refers to.
        cells = [*lesson.cells, new_code_cell(checks)]
        self.student_files = read_referenced_files(cells, lesson.path.parent)
        if lesson.is_custom:
            self.student_files[lesson.name + CHECKS_FILE_SUFFIX] = checks.encode()

    def generate_release(self) -> None:
        """Run nbgrader's generate_assignment, unless the lesson's files are unchanged."""
        source_directory = self.root / "source" / self.id
        release_directory = self.root / "release" / self.id
        source_notebook = copy.deepcopy(self.lesson.source_notebook)
        source_notebook.metadata["text_stub"] = TEXT_STUB  # nbgrader's checksums depend on it
        files = self.student_files | {self.file_name: serialize_notebook(source_notebook)}
        is_unchanged = all(has_content(source_directory / name, files[name]) for name in files)
        if (release_path := release_directory / self.file_name).exists():
            if is_unchanged:
                return
            is_graded = any(record.find_entry(self.gradebook) for record in self.roster.records)
            released_cells = nbformat.read(release_path, 4).cells
            if is_graded and not has_same_questions(released_cells, self.lesson.cells):
                raise NbsimError(
                    f"Questions in {self.file_name} were added, removed or reordered after it was "
                    "marked. Your manual marks are kept. Undo that change, or, for a class that "
                    "was given the new version, add --course with a new directory."
                )
        for record in self.roster.records:
            record.is_lesson_changed = True
        self.gradebook.db.commit()
        remove_directory(release_directory)
        for name, content in files.items():
            write_file(source_directory / name, content)
        if not self._run_converter(GenerateAssignment, "*"):
            raise NbsimError(
                f"nbgrader refused the lesson, and '{self.root / _LOG_NAME}' says why. Your manual "
                "marks are kept. If its questions have changed since it was marked, add --course "
                "with a new directory."
            )

    def merge_renamed(self, submissions: list[Submission]) -> None:
        """Give each of `submissions` the manual grades that it got under another name."""
        for submission in submissions:
            if old := self.roster.find_renamed_record(submission):
                _print_line(f"  {submission.name} takes over the row of {old.name}: {old.file}.")
                self.roster.merge_record(old, submission, self.root)

    def grade_submissions(self, submissions: list[Submission], *, should_execute: bool) -> None:
        """Grade and print each submission. Those that have changed are executed, in parallel."""
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_KERNEL_COUNT))
        try:
            jobs = [self._start_job(one, pool if should_execute else None) for one in submissions]
            for job in jobs:
                self._finish_job(*job, is_executed=should_execute)
        finally:
            pool.shutdown(cancel_futures=True)

    def _start_job(
        self, submission: Submission, pool: ThreadPoolExecutor | None
    ) -> tuple[Submission, Record, NotebookNode, str, Future | None]:
        """Return the arguments of `_finish_job`. Without `pool`, no code is executed."""
        record, notebook = self.roster.get_record(submission), restore_cells(submission.notebook)
        executor = CappedExecute(config=self.config, log=self.logger)
        saved_results = [(one.state, one.text) for one in submission.notebook.answers.values()]
        limits = [executor.timeout, executor.memory_gb]
        input_hash = hash_value([notebook, limits if pool else saved_results])
        is_current = (
            record.input_hash == input_hash
            and not record.is_lesson_changed
            and record.get_path(self.root, "autograded").exists()
            and record.find_entry(self.gradebook)
        )
        future: Future | None = None
        if pool and not is_current:
            warm_cache_once()  # before any other thread needs it
            future = pool.submit(self._execute_notebook, executor, copy.deepcopy(notebook))
        elif not is_current:
            future = Future()
            future.set_result(add_saved_results(copy.deepcopy(notebook), submission.notebook))
        return submission, record, notebook, input_hash, future

    def _execute_notebook(
        self, executor: CappedExecute, notebook: NotebookNode
    ) -> NotebookNode | None:
        """Return `notebook` with its outputs, or None if its kernel died or stopped replying."""
        with tempfile.TemporaryDirectory() as directory:
            for name, content in self.student_files.items():
                write_file(Path(directory, name), content)
            try:
                return executor.preprocess(notebook, {"metadata": {"path": directory}})[0]
            except Exception:  # whatever one student's kernel sends, the others are graded
                self.logger.exception("A notebook could not be executed.")
                return None

    def _finish_job(
        self,
        submission: Submission,
        record: Record,
        notebook: NotebookNode,
        input_hash: str,
        future: Future | None,
        *,
        is_executed: bool,
    ) -> None:
        is_replaced = future and PurePath(record.file).name not in ("", submission.file.path.name)
        replacement = f"It replaces {record.file}. " if is_replaced else ""
        record.rank, record.origin = submission.rank, self.roster.get_origin(submission)
        if future:
            self._store_result(record, notebook, future.result(), input_hash, submission.file.path)
        if record.input_hash:
            graded = nbformat.read(record.get_path(self.root, "autograded"), 4)
            notes = _generate_notes(submission.notebook, graded)
            record.note = " ".join([*([] if is_executed else [_SAVED_RESULTS_NOTE]), *notes])
        record.file = str(submission.file.path)
        self.gradebook.db.commit()
        row = record.make_row(self.gradebook)
        summary = f"{row['score']:g} of {row['max_score']:g}" if "score" in row else ""
        if row.get("marks_waiting"):
            summary += f", with {row['marks_waiting']:g} waiting for you"
        summary = summary and f"{summary}. "
        _print_line(f"  {record.name}: {summary}{replacement}{row['note']}".rstrip())

    def _store_result(
        self,
        record: Record,
        notebook: NotebookNode,
        result: NotebookNode | None,
        input_hash: str,
        path: PurePath,
    ) -> None:
        """Grade `result`, the executed `notebook`. An interruption at any line loses nothing."""
        for step in "autograded", "feedback":  # first, so that the old text can get no new grade
            remove_directory(record.get_path(self.root, step).parent)
        entry = record.find_entry(self.gradebook)
        record.replace_answers(notebook, entry)
        for grade in entry.grades if entry else []:
            grade.auto_score = None
        record.file, record.input_hash, record.is_lesson_changed = str(path), "", False
        record.note = INTERRUPTED_NOTE
        self.gradebook.db.commit()
        write_file(record.get_path(self.root, "submitted"), serialize_notebook(notebook))
        if result is None:
            record.note = (
                f"Not marked. Python crashed, or a cell could not be stopped: see {_LOG_NAME}."
            )
            return
        preprocessors = [
            (lambda sanitized, resources: (copy_outputs(result, sanitized), resources))
            if preprocessor is CappedExecute
            else preprocessor
            for preprocessor in self.config.Autograde.autograde_preprocessors
        ]
        if not self._run_converter(
            Autograde, record.student_id, autograde_preprocessors=preprocessors
        ):
            record.note = f"Not marked. nbgrader refused it: see {_LOG_NAME}."
            return
        entry = record.find_entry(self.gradebook)
        for grade in entry.grades if entry else []:
            if grade.name in result.metadata.get("unchecked_ids", []):
                grade.auto_score = None
            grade.needs_manual_grade = grade.manual_score is None and grade.auto_score is None
        record.input_hash = input_hash

    def _run_converter(
        self, converter_class: type[BaseConverter], student_id: str, **options: Any
    ) -> bool:
        """Run one nbgrader step, and return whether it succeeded."""
        course = CourseDirectory(config=self.config, assignment_id=self.id, student_id=student_id)
        converter = converter_class(
            coursedir=course, config=self.config, log=self.logger, force=True
        )
        for name, value in options.items():  # its constructor would reset them from the config
            setattr(converter, name, value)
        try:
            converter.start()
        except NbGraderException:
            return False
        finally:
            self.gradebook.db.expire_all()  # the converter has its own connection
        return True


def _generate_notes(submitted: StudentNotebook, graded: NotebookNode) -> Iterator[str]:
    """Yield the warnings that qualify a score."""
    if not submitted.answer_count:
        yield "No question is answered: it may be the untouched handout."
    outputs = [output for cell in graded.cells for output in cell.get("outputs", [])]
    error_names = {output.get("ename") for output in outputs}
    if "CellTimeoutError" in error_names:
        yield "A cell ran for too long, and was stopped."
    if "MemoryError" in error_names or any(
        MEMORY_MESSAGE in one.get("text", "") for one in outputs
    ):
        yield MEMORY_MESSAGE
    failed_items = [
        find_tested_item(cell, submitted.lesson.items)
        for cell in graded.cells
        if any(output.output_type == "error" for output in cell.get("outputs", []))
    ]
    for item in submitted.lesson.items:
        state = submitted.answers[item.id].state
        has_failed = item.kind == "written" or item in failed_items
        if state == "missing" and has_failed:
            yield f'It has no cell for "{item.title}", which is worth {item.points:g}.'
        elif state == "right" and has_failed:
            yield f'"{item.title}" was right when saved, but not when run from the top.'
