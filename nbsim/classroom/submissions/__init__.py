"""Collect submitted files into one submission per student and lesson. No student code is run."""

import io
import os
import re
import time
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from nbsim.classroom.authoring.source_notebook import find_check_ids
from nbsim.classroom.course import NBGRADER_CONFIG_NAME
from nbsim.classroom.submissions.answers import StudentNotebook, parse_cells
from nbsim.classroom.submissions.layouts import Owner, identify_owners, parse_copy_number
from nbsim.classroom.submissions.lessons import Lesson, has_solutions, load_lessons
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY
from nbsim.runtime.files import BACKUP_DIRECTORY

MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 10_000_000_000
MAX_FILE_COUNT = 20_000
_MAX_ARCHIVE_DEPTH = 2  # the learning platform's archive, and a student's inside it
_READ_ERRORS = OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error
_OUTPUT_FILE = re.compile(
    rf"report(-teacher)?\.html|({BACKUP_DIRECTORY}/)?(report|grades)(-\d+)?\.csv"
)
_LESSON_OPTION_HINT = 'Add --lesson "{}", with the path to your notebook.'
# The modification times of files that were extracted or copied together imply no order.
_TIME_TOLERANCE_SECONDS = 10


@dataclass
class SubmittedFile:
    """A file on disk or in an archive, which is opened only when it is read."""

    path: PurePosixPath  # relative to the input directory; an archive counts as a directory
    modified_time: float = 0  # seconds since the epoch
    size: int = 0  # bytes
    open_stream: Callable[[], IO[bytes]] = io.BytesIO
    error_message: str = ""  # set if the listing already shows that it must not be read

    def read_bytes(self, size: int = -1) -> bytes:
        """Return the first `size` bytes, or all of them. Raise `NbsimError` if unreadable."""
        if self.error_message:
            raise NbsimError(self.error_message)
        if size < 0 and self.size > MAX_FILE_BYTES:
            raise NbsimError(f"It is larger than {MAX_FILE_BYTES // 10**6} MB. Clear its films.")
        try:
            with self.open_stream() as stream:
                return stream.read(size)
        except _READ_ERRORS as error:
            raise NbsimError("It is damaged or locked, and cannot be opened.") from error


@dataclass
class Submission:
    student: str  # the key, which is unique within a lesson
    file: SubmittedFile
    notebook: StudentNotebook
    name: str  # for display
    attempt: tuple[int, ...] = ()  # the sort key of the platform's attempt, if the path has one
    platform_name: str = ""  # `name` as a platform's export has it; "" for a plain name
    # The student's other keys in earlier versions' gradebooks, where each attempt had one.
    former_keys: list[str] = field(default_factory=list)

    @property
    def rank(self) -> list[int]:
        """The order of platform attempts in `_select_latest_copy`. Empty without `attempt`."""
        completeness = [self.notebook.answer_count > 0, not self.notebook.is_fragment]
        return [*completeness, *self.attempt] if self.attempt else []


@dataclass
class ExcludedFile:
    student: str
    file: SubmittedFile
    reason: str
    name: str
    is_superseded: bool = False  # by another copy from the same student


@dataclass
class Collection:
    """A class's work: the input of both the report and grading."""

    submissions: dict[Lesson, list[Submission]]  # only for lessons that a student has started
    excluded_files: list[ExcludedFile]
    source: Path = Path()  # the directory or archive to which the files' paths are relative


def collect_submissions(
    source: Path, lesson_paths: Iterable[Path] = (), layout: str | None = None
) -> Collection:
    """Read the submissions in the directory or zip archive `source`.

    Custom lessons are those in `lesson_paths`, and those in the working directory unless it is
    inside `source`. `layout` says how the paths name the students, where that is ambiguous.
    """
    working_directory = Path.cwd().resolve()  # like `source`: a Windows network drive has two names
    is_inside_source = working_directory.is_relative_to(source)
    candidate_paths = [] if is_inside_source else sorted(working_directory.glob("*.ipynb"))
    with _open_submitted_files(source) as files:
        collection = _build_collection(
            [file for file in files if not _OUTPUT_FILE.fullmatch(str(file.path))],
            load_lessons(lesson_paths, candidate_paths),
            source,
            layout,
        )
    if not collection.submissions and not collection.excluded_files:
        raise NbsimError(f"There is no notebook in '{source}' that a student has worked in.")
    return collection


def _build_collection(
    files: list[SubmittedFile], lessons: list[Lesson], source: Path, layout: str | None
) -> Collection:
    notebooks: list[tuple[SubmittedFile, StudentNotebook]] = []
    errors: list[tuple[SubmittedFile, str]] = []
    other_files: list[SubmittedFile] = []
    for file in files:
        try:
            if not _is_notebook_candidate(file):
                other_files.append(file)
            elif notebook := read_student_notebook(file, lessons, _LESSON_OPTION_HINT):
                notebooks.append((file, notebook))
        except NbsimError as error:
            errors.append((file, str(error)))

    lesson_names = {file.path: notebook.lesson.name for file, notebook in notebooks}
    readers = {file.path: file.read_bytes for file in files}
    owners = identify_owners(readers, lesson_names, source.name, layout)
    candidates = [
        Submission(owner.key, file, notebook, owner.name, owner.attempt, owner.platform_name)
        for file, notebook in notebooks
        if (owner := owners.get(file.path))
    ]
    candidates.sort(key=_make_natural_sort_key)
    started_lessons = {item.notebook.lesson for item in candidates if item.notebook.answer_count}
    started_lessons = started_lessons or {item.notebook.lesson for item in candidates}
    submissions, excluded_files = select_submissions(
        candidates, [lesson for lesson in lessons if lesson in started_lessons]
    )
    for selected in submissions.values():
        _add_former_keys(selected, candidates, owners)

    # Other files from a student who has a notebook are the films and tables that it saved.
    students = {candidate.student for candidate in candidates}
    errors += [
        (file, "It is not a notebook.")
        for file in other_files
        if file.path in owners and owners[file.path].key not in students
    ]
    excluded_files += [
        ExcludedFile(owner.key, file, message, owner.name)
        for file, message in errors
        if (owner := owners.get(file.path))
    ]
    return Collection(submissions, sorted(excluded_files, key=_make_natural_sort_key), source)


def _add_former_keys(
    submissions: list[Submission], candidates: list[Submission], owners: dict[PurePosixPath, Owner]
) -> None:
    """Give each of one lesson's `submissions` the former keys that no other student shares."""
    paths = [item.file.path for item in [*submissions, *candidates]]
    students_by_key = defaultdict(set)
    for owner in map(owners.__getitem__, paths):
        students_by_key[owner.former_key].add(owner.key)
        students_by_key[owner.key].add(owner.key)
    for submission in submissions:
        submission.former_keys = [
            key
            for key, students in students_by_key.items()
            if students == {submission.student} and key not in ("", submission.student)
        ]


def select_submissions(
    candidates: list[Submission], lessons: list[Lesson]
) -> tuple[dict[Lesson, list[Submission]], list[ExcludedFile]]:
    """Return the one candidate that counts for each student in each of `lessons`, and the rest.

    The report, grading and the live report all use this rule. Students keep their order.
    """
    groups: dict[tuple[Lesson, str], list[Submission]] = defaultdict(list)
    for candidate in candidates:
        groups[candidate.notebook.lesson, candidate.student].append(candidate)
    submissions: dict[Lesson, list[Submission]] = {lesson: [] for lesson in lessons}
    duplicates = []
    for (lesson, student), copies in groups.items():
        if lesson in submissions:
            selected = _select_latest_copy(copies)
            submissions[lesson].append(selected)
            reason = (
                f"{selected.file.path} counts instead. "
                "If this is not the same student's, give each a directory."
            )
            duplicates += [
                ExcludedFile(student, copy.file, reason, copy.name, is_superseded=True)
                for copy in copies
                if copy is not selected
            ]
    return submissions, duplicates


def _select_latest_copy(copies: list[Submission]) -> Submission:
    """Return the newest copy, but never a blank copy or a fragment in place of real work."""
    copies = [copy for copy in copies if copy.notebook.answer_count] or copies
    copies = [copy for copy in copies if not copy.notebook.is_fragment] or copies
    last_attempt = max(copy.attempt for copy in copies)  # an export's times are the download's
    copies = [copy for copy in copies if copy.attempt in ((), last_attempt)]
    cutoff_time = max(copy.file.modified_time for copy in copies) - _TIME_TOLERANCE_SECONDS
    return max(
        (copy for copy in copies if copy.file.modified_time > cutoff_time),
        key=lambda copy: (
            parse_copy_number(copy.file.path),
            copy.notebook.answer_count,
            copy.file.modified_time,
        ),
    )


def _is_notebook_candidate(file: SubmittedFile) -> bool:
    """Test the name and the content, since a platform or browser may add or remove a suffix."""
    return ".ipynb" in file.path.name.lower() or bool(
        re.search(rb'"(cells|nbformat)"\s*:', file.read_bytes(200))
    )


def read_student_notebook(
    file: SubmittedFile, lessons: list[Lesson], unknown_lesson_hint: str
) -> StudentNotebook | None:
    """Match `file` to one of `lessons` by its check ids. Return None for the course's index page.

    Raise `NbsimError` with the reason if the file must be excluded. `unknown_lesson_hint` tells
    the teacher how to add a custom lesson, and has `{}` for its file name.
    """
    cells = parse_cells(file.read_bytes())
    if has_solutions(cells):
        raise NbsimError("It is a teacher's notebook, with the answers in it.")
    check_ids = {check_id for cell in cells for check_id in find_check_ids(cell)}
    notebook_ids = check_ids or {cell.id for cell in cells}
    lesson = max(lessons, key=lambda lesson: len(lesson.ids & notebook_ids))
    match_count = len(lesson.ids & notebook_ids)
    unknown_ids = sorted(check_ids.difference(*(lesson.ids for lesson in lessons)))
    handout_names = [check_id.partition("/")[0] for check_id in unknown_ids if "/" in check_id]
    if len(handout_names) > match_count:
        hint = unknown_lesson_hint.format(f"{handout_names[0]}.ipynb")
        raise NbsimError(f"It is from a lesson of your own. {hint}")
    if match_count:
        return StudentNotebook(cells, lesson)
    index_cells = parse_cells((NOTEBOOKS_DIRECTORY / "index.ipynb").read_bytes())
    if cells and cells[0].source.partition("\n")[0] == index_cells[0].source.partition("\n")[0]:
        return None
    raise NbsimError("It has no exercise of any lesson in it.")


def _make_natural_sort_key(item: Submission | ExcludedFile) -> str:
    """Return a key that sorts student2 before student10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), item.name.casefold())


# Listing the files of a directory or zip archive.


@contextmanager
def _open_submitted_files(source: Path) -> Iterator[list[SubmittedFile]]:
    """Yield every file in the directory or archive `source`. Nothing is extracted to disk."""
    if not source.exists():
        raise NbsimError(f"There is no directory or zip archive called '{source}'.")
    with ExitStack() as archives:
        disk_files = _walk_directory(source) if source.is_dir() else [_stat_file(source)]
        files, total_bytes = [], 0
        for file in (member for item in disk_files for member in _expand_archive(item, archives)):
            files.append(file)
            total_bytes += file.size if file.size <= MAX_FILE_BYTES else 0
            if len(files) > MAX_FILE_COUNT or total_bytes > MAX_TOTAL_BYTES:
                raise NbsimError(
                    f"'{source}' contains more than {MAX_FILE_COUNT:,} files or "
                    f"{MAX_TOTAL_BYTES // 10**9} GB. Pass a directory with only the students' work."
                )
        yield sorted(files, key=lambda file: file.path)


def _walk_directory(root: Path) -> Iterator[SubmittedFile]:
    errors: list[OSError] = []
    for parent, directory_names, file_names in os.walk(root, onerror=errors.append):
        if NBGRADER_CONFIG_NAME in file_names:  # nbgrader's directory duplicates graded work
            directory_names.clear()
            continue
        directory_names[:] = [name for name in directory_names if not _is_hidden(name)]
        symlink_names = [name for name in directory_names if Path(parent, name).is_symlink()]
        for name in file_names + symlink_names:
            if not _is_hidden(name):
                yield _stat_file(Path(parent, name), root)
    for error in errors:
        path = _normalize_path(Path(error.filename).relative_to(root).as_posix())
        yield SubmittedFile(path, error_message="This directory cannot be opened.")


def _stat_file(path: Path, root: Path | None = None) -> SubmittedFile:
    """Describe the file at `path`, relative to `root` or else to its own directory."""
    relative_path = _normalize_path(path.relative_to(root or path.parent).as_posix())
    if path.is_symlink() or not path.is_file():  # a symlink may point to another student's work
        return SubmittedFile(relative_path, error_message="It is a link, and not an ordinary file.")
    return SubmittedFile(
        relative_path, path.stat().st_mtime, path.stat().st_size, lambda: path.open("rb")
    )


def _expand_archive(
    file: SubmittedFile, archives: ExitStack, depth: int = 0
) -> Iterator[SubmittedFile]:
    """Yield the members of `file` if it is a zip archive, and otherwise `file` itself."""
    if file.path.suffix.lower() != ".zip" or file.error_message or depth == _MAX_ARCHIVE_DEPTH:
        yield file
        return
    try:
        stream = archives.enter_context(file.open_stream())
        archive = archives.enter_context(zipfile.ZipFile(stream))
    except _READ_ERRORS:
        yield SubmittedFile(
            file.path, error_message="This zip is damaged or locked, and cannot be opened."
        )
        return
    for entry in archive.infolist():
        entry_path = _normalize_path(entry.filename.replace("\\", "/").lstrip("/"))
        if not entry.is_dir() and not any(map(_is_hidden, entry_path.parts)):
            member = SubmittedFile(
                path=file.path.with_suffix("") / entry_path,
                modified_time=time.mktime((*entry.date_time, 0, 0, -1)),
                size=entry.file_size,
                open_stream=partial(archive.open, entry),
            )
            yield from _expand_archive(member, archives, depth + 1)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def _normalize_path(path: str) -> PurePosixPath:
    """Return `path` in Unicode NFC, with undecodable characters replaced."""
    return PurePosixPath(unicodedata.normalize("NFC", path.encode(errors="replace").decode()))
