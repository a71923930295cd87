"""The JupyterHub service that serves the report to teachers, from the students' home directories.

    python -m nbsim.classroom.hub.live_report STUDENT_GROUP TEACHER_GROUP

The hub starts it as root. It forks a process that only lists and reads notebooks, and then becomes
`nobody` to parse them and serve HTTP.

A student can change their directory at any moment, so the reader trusts no path.
Each path component is opened relative to its parent's descriptor, and never through a symlink.
"""

import asyncio
import grp
import io
import multiprocessing
import os
import pwd
import resource
import secrets
import signal
import socket
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import jinja2
from jupyterhub.services.auth import HubOAuthCallbackHandler, HubOAuthenticated
from tornado import httpserver, netutil, web

from nbsim.classroom.course import write_file
from nbsim.classroom.report import render_report
from nbsim.classroom.submissions import (
    Collection,
    ExcludedFile,
    Submission,
    SubmittedFile,
    read_student_notebook,
    select_submissions,
)
from nbsim.classroom.submissions.answers import Answer, StudentNotebook
from nbsim.classroom.submissions.lessons import Lesson, load_lessons
from nbsim.errors import NbsimError

COURSE_DIRECTORY = "my-course"
CUSTOM_LESSON_DIRECTORY = f"{COURSE_DIRECTORY}/my-lessons"
MAX_ENTRY_COUNT = 2000  # directory entries per student
MAX_DIRECTORY_DEPTH = 2  # below the course directory
MAX_ANSWER_LENGTH = 5000
MAX_MEMORY_BYTES = 2**30  # a notebook that takes more to parse is excluded
# One student's files must not delay the others'.
FILE_CPU_SECONDS = 3.0
STUDENT_CPU_SECONDS = 0.5  # per scan
SAVE_GRACE_SECONDS = 5.0  # Jupyter saves in place, so a file this new may be partly written

Listing = dict[str, list[SubmittedFile]]  # by account name


def list_notebooks(home: Path, directory_name: str) -> list[SubmittedFile]:
    """Return the notebooks below `home / directory_name`, with paths relative to `home`."""
    files, directories, remaining_count = [], [PurePosixPath(directory_name)], MAX_ENTRY_COUNT
    for directory in directories:  # breadth first: the loop appends to the list
        try:
            entries = _stat_entries(home, directory, remaining_count + 1)
        except FileNotFoundError:
            continue
        except OSError:
            files.append(SubmittedFile(directory, error_message="It is not an ordinary directory."))
            continue
        for name, status in entries[:remaining_count]:
            if name.startswith("."):
                continue
            path = directory / name
            if stat.S_ISDIR(status.st_mode):
                directories += [path] if len(directory.parts) <= MAX_DIRECTORY_DEPTH else []
            elif name.endswith(".ipynb"):
                open_stream = partial(_read_owned_file, home, path, status.st_size)
                # Unlike st_mtime, st_ctime cannot be set by the student.
                file = SubmittedFile(path, status.st_ctime, status.st_size, open_stream)
                if not _is_owned_file(status, home):
                    file.error_message = "It is a link, or is not an ordinary file of their own."
                files.append(file)
        remaining_count -= len(entries)
        if remaining_count < 0:
            message = f"There are over {MAX_ENTRY_COUNT:,} files, so some were not read."
            return [*files, SubmittedFile(directory, error_message=message)]
    return files


def _stat_entries(
    home: Path, directory: PurePosixPath, max_count: int
) -> list[tuple[str, os.stat_result]]:
    entries = []
    with _open_without_symlinks(home, directory) as descriptor, os.scandir(descriptor) as listing:
        for entry in islice(listing, max_count):
            with suppress(FileNotFoundError):  # each save creates a backup, and removes it
                entries.append((entry.name, entry.stat(follow_symlinks=False)))
    return entries


def _is_owned_file(status: os.stat_result, home: Path) -> bool:
    """Test the owner too, since a hard link to another user's file is a regular file."""
    return stat.S_ISREG(status.st_mode) and status.st_uid == home.stat().st_uid


def _read_owned_file(home: Path, path: PurePosixPath, size: int) -> io.BytesIO:
    with _open_without_symlinks(home, path) as descriptor:
        if not _is_owned_file(os.fstat(descriptor), home):
            raise OSError(f"'{path}' has been replaced since it was listed")
        return io.BytesIO(os.read(descriptor, size))


@contextmanager
def _open_without_symlinks(home: Path, path: PurePosixPath) -> Iterator[int]:
    with ExitStack() as stack:
        descriptor = os.open(home, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        for name in path.parts:
            # Without O_NONBLOCK, opening a FIFO blocks until it has a writer.
            descriptor = os.open(
                name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor
            )
            stack.callback(os.close, descriptor)
        yield descriptor


def _get_homes(group_name: str) -> dict[str, Path]:
    """Return each group member's home directory, in order of account creation."""
    group = grp.getgrnam(group_name)
    return {
        account.pw_name: Path(account.pw_dir)
        for account in pwd.getpwall()
        if account.pw_name in group.gr_mem or account.pw_gid == group.gr_gid
    }


def serve_files(connection: Connection, student_group: str, teacher_group: str) -> None:
    """Answer a `FileClient` until it disconnects. This alone runs as root.

    A request is empty, for a listing, or names a file in the last listing. It is only compared,
    so the client can neither open another path nor have this process unpickle anything.
    """
    files: dict[bytes, SubmittedFile] = {}
    with suppress(EOFError, ConnectionError):
        while True:
            if request := connection.recv_bytes():
                try:
                    connection.send(files[request].read_bytes())
                except (KeyError, NbsimError):
                    connection.send(None)
                continue
            member_homes, teacher_homes = _get_homes(student_group), _get_homes(teacher_group)
            students = {
                name: list_notebooks(home, COURSE_DIRECTORY)
                for name, home in member_homes.items()
                if name not in teacher_homes
            }
            teachers = {
                name: list_notebooks(home, CUSTOM_LESSON_DIRECTORY)
                for name, home in teacher_homes.items()
            }
            files = {
                os.fsencode(name / file.path): file
                for name, listed_files in (students | teachers).items()
                for file in listed_files
            }
            connection.send([students, teachers])


@dataclass
class FileClient:
    """The unprivileged end of the connection to `serve_files`."""

    connection: Connection

    def list_files(self) -> list[Listing]:
        """Return the students' notebooks, and the teachers' custom lessons."""
        self.connection.send_bytes(b"")
        return [
            {
                name: [
                    replace(file, open_stream=partial(self.open_file, name / file.path))
                    for file in files
                ]
                for name, files in listing.items()
            }
            for listing in self.connection.recv()
        ]

    def open_file(self, path: PurePosixPath) -> io.BytesIO:
        """Return the content at `path`, which starts with the account's name."""
        self.connection.send_bytes(os.fsencode(path))
        if (content := self.connection.recv()) is None:
            raise OSError(f"'{path}' is not a listed notebook, or cannot be read")
        return io.BytesIO(content)


@dataclass
class _CacheEntry:
    """The result of reading `file`. The course's index page has neither of the other fields."""

    file: SubmittedFile
    notebook: StudentNotebook | None = None
    error_message: str = ""


class ClassScanner:
    """Collects the class's current work, and rereads a notebook only when it has changed."""

    def __init__(self) -> None:
        self._lessons = load_lessons()
        self._custom_lesson_times: dict[PurePosixPath, float] = {}
        self._cache: dict[str, dict[PurePosixPath, _CacheEntry]] = {}  # by student, then path

    def scan_files(self, students: Listing, teachers: Listing) -> Collection:
        """Return the class's work. It installs a signal handler, so call it on the main thread."""
        self._update_lessons(teachers)
        self._cache = {name: self._scan_student(name, files) for name, files in students.items()}
        candidates, excluded_files = [], []
        for student, entries in self._cache.items():
            for entry in sorted(entries.values(), key=lambda entry: entry.file.modified_time):
                # A file name need not be valid UTF-8.
                path = PurePosixPath(student, os.fsencode(entry.file.path).decode(errors="replace"))
                if entry.notebook:
                    # A fresh copy's time must not decide which lesson the report expands.
                    modified_time = entry.file.modified_time if entry.notebook.answer_count else 0
                    file = SubmittedFile(path, modified_time)
                    candidates.append(Submission(student, file, entry.notebook, student))
                elif entry.error_message:
                    file = SubmittedFile(path)
                    excluded_files.append(ExcludedFile(student, file, entry.error_message, student))
        started_lessons = {
            candidate.notebook.lesson for candidate in candidates if candidate.notebook.answer_count
        }
        submissions, _ = select_submissions(
            candidates, [lesson for lesson in self._lessons if lesson in started_lessons]
        )
        return Collection(submissions, excluded_files)

    def _update_lessons(self, teachers: Listing) -> None:
        files = {name / file.path: file for name in teachers for file in teachers[name]}
        modified_times = {path: file.modified_time for path, file in files.items()}
        if modified_times == self._custom_lesson_times:
            return
        # A lesson is loaded from a path, and this process cannot enter the teacher's home.
        with tempfile.TemporaryDirectory() as directory:
            for path, file in files.items():
                with suppress(NbsimError):
                    write_file(Path(directory, path), file.read_bytes())
            self._lessons = load_lessons(candidate_paths=[Path(directory, path) for path in files])
        self._custom_lesson_times, self._cache = modified_times, {}

    def _scan_student(
        self, student: str, files: list[SubmittedFile]
    ) -> dict[PurePosixPath, _CacheEntry]:
        """Read changed files, newest first. Those past the deadline wait for the next scan."""
        cached_entries, entries = self._cache.get(student, {}), {}
        deadline = time.process_time() + STUDENT_CPU_SECONDS
        for file in sorted(files, key=lambda file: -file.modified_time):
            cached = cached_entries.get(file.path)
            is_changed = not cached or (
                (cached.file.modified_time, cached.file.size) != (file.modified_time, file.size)
            )
            if is_changed and time.process_time() < deadline:
                entry = _read_entry(file, self._lessons)
                is_recent = time.time() - file.modified_time < SAVE_GRACE_SECONDS
                entries[file.path] = (
                    cached if cached and entry.error_message and is_recent else entry
                )
            elif cached:
                entries[file.path] = cached
        return entries


def _read_entry(file: SubmittedFile, lessons: list[Lesson]) -> _CacheEntry:
    hint = f"Put your {{}} in your directory {CUSTOM_LESSON_DIRECTORY}."
    try:
        # Read first, since a timeout between a request and its reply would misalign later replies.
        buffered_file = replace(file, open_stream=partial(io.BytesIO, file.read_bytes()))
        with _limit_cpu_time(FILE_CPU_SECONDS):
            notebook = read_student_notebook(buffered_file, lessons, hint)
        return _CacheEntry(file, _discard_cells(notebook) if notebook else None)
    except NbsimError as error:
        message = str(error)
    except (_CpuTimeout, MemoryError):
        message = "It is too large to read quickly. Clear its outputs."
    except Exception as error:  # whatever one file contains, the rest of the class is still shown
        message = f"It could not be read ({type(error).__name__})."
    return _CacheEntry(file, error_message=message)


def _discard_cells(notebook: StudentNotebook) -> StudentNotebook:
    """Return a copy with only the answers, so that the cache does not grow with file size."""
    summary = StudentNotebook([], notebook.lesson)
    summary.answers = {
        item_id: Answer(answer.state, answer.text[:MAX_ANSWER_LENGTH])
        for item_id, answer in notebook.answers.items()
    }
    return summary


class _CpuTimeout(BaseException):
    """Not an `Exception`, so that the parser does not report it as a corrupt file."""


@contextmanager
def _limit_cpu_time(seconds: float) -> Iterator[None]:
    def raise_timeout(*_: object) -> None:
        raise _CpuTimeout

    signal.signal(signal.SIGPROF, raise_timeout)
    # It repeats, because Python ignores an exception that is raised inside a finalizer.
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class _TeacherHandler(HubOAuthenticated, web.RequestHandler):
    """The hub authenticates each request, and rejects a user without the teacher role."""

    @property
    def is_teacher_view(self) -> bool:
        """The projector's view is the default, since the screen may already be projected."""
        return self.get_query_argument("view", "") == "teacher"

    def set_default_headers(self) -> None:
        self.nonce = secrets.token_hex()
        self.set_header(
            "Content-Security-Policy",
            "default-src 'none'; style-src 'unsafe-inline'; connect-src 'self'; "
            f"script-src 'nonce-{self.nonce}'; frame-ancestors 'none'",
        )
        self.set_header("Cache-Control", "no-store")  # a student may use this computer next


class _FrameHandler(_TeacherHandler):
    """Serves the outer page, which polls for the report."""

    @web.authenticated
    def get(self) -> None:
        source = Path(__file__).with_name("frame.html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True)
        token = self.xsrf_token.decode()
        self.write(
            template.render(nonce=self.nonce, xsrf_token=token, is_teacher=self.is_teacher_view)
        )


class _ReportHandler(_TeacherHandler):
    @web.authenticated
    def get(self) -> None:
        collection = self.settings["scanner"].scan_files(*self.settings["client"].list_files())
        self.write(render_report(collection, is_teacher=self.is_teacher_view, is_live=True))


async def _serve_report(sockets: list[socket.socket], client: FileClient) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    prefix = os.environ["JUPYTERHUB_SERVICE_PREFIX"]
    application = web.Application(
        [
            (prefix, _FrameHandler),
            (f"{prefix}report", _ReportHandler),
            (f"{prefix}oauth_callback", HubOAuthCallbackHandler),
        ],
        cookie_secret=secrets.token_bytes(),
        compress_response=True,
        client=client,
        scanner=ClassScanner(),
    )
    httpserver.HTTPServer(application).add_sockets(sockets)
    await asyncio.Event().wait()


def run_service(student_group: str, teacher_group: str) -> None:
    """Fork the reader, bind the privileged port, and then serve the report without privileges."""
    os.chdir("/")  # only root can enter the hub's directory
    client_connection, reader_connection = multiprocessing.Pipe()
    if not os.fork():
        client_connection.close()
        serve_files(reader_connection, student_group, teacher_group)
        sys.exit()
    reader_connection.close()
    url, account = urlsplit(os.environ["JUPYTERHUB_SERVICE_URL"]), pwd.getpwnam("nobody")
    sockets = netutil.bind_sockets(url.port or 80, url.hostname)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    asyncio.run(_serve_report(sockets, FileClient(client_connection)))


if __name__ == "__main__":
    run_service(*sys.argv[1:])
