"""Scanning students' home directories for the live report. test_hub.py tests the served page."""

import json
import multiprocessing
import os
import shutil
import sys
import threading
import time
from pathlib import PurePosixPath

import pytest

if sys.platform != "linux":
    pytest.skip("the school server runs Linux", allow_module_level=True)
pytest.importorskip("jupyterhub", reason="needs the hub extra")

from nbsim.classroom.authoring import create_lesson  # noqa: E402
from nbsim.classroom.hub import live_report  # noqa: E402
from nbsim.classroom.report import render_report  # noqa: E402
from nbsim.classroom.submissions.lessons import Lesson  # noqa: E402
from nbsim.errors import NbsimError  # noqa: E402
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY  # noqa: E402

FILE_NAME = "03_initial_velocity.ipynb"


@pytest.fixture(scope="module")
def scanner():
    return live_report.ClassScanner()


@pytest.fixture
def course_directory(tmp_path):
    (tmp_path / "ann" / "my-course").mkdir(parents=True)
    return tmp_path / "ann" / "my-course"


@pytest.fixture
def client(tmp_path, monkeypatch):
    """A client of the reader, which runs on a thread here."""
    homes = {"students": ["ann", "bob"], "teachers": ["teacher"]}
    monkeypatch.setattr(
        live_report, "_get_homes", lambda group: {name: tmp_path / name for name in homes[group]}
    )
    client_connection, reader_connection = multiprocessing.Pipe()
    reader = threading.Thread(target=live_report.serve_files, args=[reader_connection, *homes])
    reader.start()
    with reader_connection:
        with client_connection:
            yield live_report.FileClient(client_connection)
        reader.join()


@pytest.fixture
def scan_votes(scanner, client):
    """A function that returns the first prediction's votes, and the excluded files' names."""
    scanner.scan_files({}, {})  # clears the previous test's cache entries

    def scan_votes():
        collection = scanner.scan_files(*client.list_files())
        render_report(collection, is_teacher=True).encode()
        votes = {
            submission.student: submission.notebook.answers["launch.sideways"].text
            for submissions in collection.submissions.values()
            for submission in submissions
        }
        return votes, {excluded.file.path.name for excluded in collection.excluded_files}

    return scan_votes


def write_vote(path, choice):
    text = (NOTEBOOKS_DIRECTORY / FILE_NAME).read_text(encoding="utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text.replace(r"throw_guess = \"...", rf"throw_guess = \"{choice}")
    path.write_text(content, encoding="utf-8")
    return path


def test_scan_selects_latest_answered_copy_of_started_lesson(
    course_directory, scan_votes, tmp_path
):
    shutil.copy(NOTEBOOKS_DIRECTORY / "index.ipynb", course_directory)
    write_vote(course_directory / FILE_NAME, "...")
    write_vote(tmp_path / "bob" / "my-course" / FILE_NAME, "...")
    assert scan_votes() == ({}, set())
    write_vote(course_directory / FILE_NAME, "one")
    assert scan_votes() == ({"ann": "one", "bob": ""}, set())
    write_vote(course_directory / "old" / "mine.ipynb", "two")
    write_vote(course_directory / "fresh.ipynb", "...")
    write_vote(course_directory / ".ipynb_checkpoints" / FILE_NAME, "three")
    assert scan_votes()[0]["ann"] == "two"
    shutil.rmtree(course_directory / "old")
    assert scan_votes()[0]["ann"] == "one"


def test_scan_prefers_whole_notebook_to_newer_fragment(course_directory, scan_votes):
    write_vote(course_directory / FILE_NAME, "one")
    notebook = json.loads(write_vote(course_directory / "fragment.ipynb", "two").read_bytes())
    notebook["cells"] = [cell for cell in notebook["cells"] if "throw_guess" in str(cell["source"])]
    (course_directory / "fragment.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    assert scan_votes() == ({"ann": "one"}, set())


def test_scan_excludes_symlinks_fifos_and_oversized_files(course_directory, scan_votes, tmp_path):
    private_path = write_vote(tmp_path / "private" / FILE_NAME, "secret")
    (course_directory / "link.ipynb").symlink_to(private_path)
    (course_directory / "directory").symlink_to(private_path.parent)
    (tmp_path / "bob").mkdir()
    (tmp_path / "bob" / "my-course").symlink_to(private_path.parent)
    os.mkfifo(course_directory / "pipe.ipynb")
    (course_directory / "huge.ipynb").touch()
    os.truncate(course_directory / "huge.ipynb", 10**11)
    (course_directory / os.fsdecode(b"\xff.ipynb")).write_bytes(b"[" * 100_000)
    write_vote(course_directory / FILE_NAME, "mine")
    excluded_names = {"link.ipynb", "pipe.ipynb", "huge.ipynb", "\ufffd.ipynb", "my-course"}
    assert scan_votes() == ({"ann": "mine"}, excluded_names)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change a file's owner")
def test_scan_excludes_hard_link_to_other_users_file(course_directory, scan_votes, tmp_path):
    private_path = write_vote(tmp_path / FILE_NAME, "secret")
    os.chown(private_path, 12345, 12345)
    (course_directory / FILE_NAME).hardlink_to(private_path)
    assert scan_votes() == ({}, {FILE_NAME})


@pytest.mark.parametrize("replacement", ["symlink", "fifo", "directory"])
def test_file_replaced_after_listing_is_not_read(course_directory, tmp_path, replacement):
    private_path = write_vote(tmp_path / "private" / FILE_NAME, "secret")
    student_path = write_vote(course_directory / FILE_NAME, "mine")
    (file,) = live_report.list_notebooks(course_directory.parent, course_directory.name)
    student_path.unlink()
    if replacement == "symlink":
        student_path.symlink_to(private_path)
    elif replacement == "fifo":
        os.mkfifo(student_path)
    else:
        course_directory.rmdir()
        course_directory.symlink_to(private_path.parent)
    with pytest.raises(NbsimError):
        file.read_bytes()


def test_parse_error_excludes_only_that_notebook(course_directory, scan_votes):
    cell = {"cell_type": "code", "source": "", "execution_count": float("inf")}
    (course_directory / "odd.ipynb").write_text(json.dumps({"cells": [cell]}), encoding="utf-8")
    write_vote(course_directory / FILE_NAME, "mine")
    assert scan_votes() == ({"ann": "mine"}, {"odd.ipynb"})


def test_truncated_notebook_keeps_cached_answers_during_grace_period(
    course_directory, scan_votes, monkeypatch
):
    monkeypatch.setattr(live_report, "SAVE_GRACE_SECONDS", 600)
    write_vote(course_directory / FILE_NAME, "one")
    scan_votes()
    os.truncate(course_directory / FILE_NAME, 100)
    assert scan_votes() == ({"ann": "one"}, set())
    monkeypatch.setattr(live_report, "SAVE_GRACE_SECONDS", 0)
    assert scan_votes() == ({}, {FILE_NAME})


def test_cpu_and_entry_limits_do_not_affect_other_students(
    course_directory, scan_votes, tmp_path, monkeypatch
):
    write_vote(tmp_path / "bob" / "my-course" / FILE_NAME, "two")
    scan_votes()
    monkeypatch.setattr(live_report, "FILE_CPU_SECONDS", 0.01)
    monkeypatch.setattr(live_report, "MAX_ENTRY_COUNT", 5)
    large_notebook = json.loads(write_vote(course_directory / FILE_NAME, "slow").read_bytes())
    large_notebook["cells"] += [{"cell_type": "code", "source": "x = 1\n" * 100}] * 1900
    (course_directory / FILE_NAME).write_text(json.dumps(large_notebook), encoding="utf-8")
    (course_directory / "flood").mkdir()
    for index in range(6):
        (course_directory / "flood" / str(index)).touch()
    assert scan_votes() == ({"bob": "two"}, {FILE_NAME, "flood"})


def test_scan_loads_custom_lesson_from_teacher_home(course_directory, client, tmp_path):
    source_path = tmp_path / "teacher" / "my-course" / "my-lessons" / "moon.ipynb"
    source_path.parent.mkdir(parents=True)
    create_lesson(source_path)
    text = json.dumps({"cells": Lesson(source_path, is_custom=True).cells})
    answered_json = text.replace("moon_speed = ...", "moon_speed = 3")
    (course_directory / source_path.name).write_text(answered_json, encoding="utf-8")
    scanner, (students, teachers) = live_report.ClassScanner(), client.list_files()
    (excluded,) = scanner.scan_files(students, {}).excluded_files
    assert excluded.reason.endswith("Put your moon.ipynb in your directory my-course/my-lessons.")
    assert not scanner.scan_files(students, {}).submissions
    (lesson,) = scanner.scan_files(students, teachers).submissions
    assert lesson.title == "Does the Moon fall?"


def test_reader_returns_only_listed_notebooks(course_directory, client):
    listed_path = write_vote(course_directory / FILE_NAME, "mine")
    unlisted_paths = [course_directory / "diary.txt", course_directory.parent / FILE_NAME]
    for path in unlisted_paths:
        write_vote(path, "secret")
    client.list_files()
    root = course_directory.parents[1]
    content = client.open_file(PurePosixPath(listed_path.relative_to(root))).read()
    assert content == listed_path.read_bytes()
    for path in [*unlisted_paths, *(path.relative_to(root) for path in unlisted_paths)]:
        with pytest.raises(OSError, match="not a listed notebook"):
            client.open_file(PurePosixPath(path))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_cpu_timeout_is_raised_again_after_finalizer_discards_it():
    def use_cpu(*_):
        deadline = time.process_time() + 2
        while time.process_time() < deadline:
            pass

    with pytest.raises(live_report._CpuTimeout), live_report._limit_cpu_time(0.05):
        type("SlowFinalizer", (), {"__del__": use_cpu})()
        use_cpu()
