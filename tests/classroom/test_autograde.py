"""`nbsim mark` gives the expected scores, and nbgrader's own commands accept the solutions."""

import contextlib
import csv
import functools
import itertools
import json
import os
import random
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import DeadKernelError
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

from forked_kernels import make_kernel_manager, start_fork_server
from lesson_files import SOLUTIONS
from nbsim.checks.feedback import RESULT_METADATA_KEY, compute_hash
from nbsim.classroom.authoring.derivation import CODE_STUB, TEXT_STUB
from nbsim.classroom.authoring.handout import derive_handout_files
from nbsim.classroom.authoring.source_notebook import read_source_notebook
from nbsim.classroom.course import prepare_grading_directory
from nbsim.classroom.submissions import lessons
from nbsim.cli import main
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY
from support.jupyterlab_driver import CHROMIUM, JupyterLab
from support.synthetic_class import (
    LESSON_NAME,
    PIXEL_PNG,
    SLIDER_ID,
    SPEED_ID,
    make_notebook,
    write_class,
)

nbgrader_api = pytest.importorskip("nbgrader.api", reason="needs the marking extra")
get_alembic_version = functools.cache(nbgrader_api.get_alembic_version)  # it takes seconds
autograde = pytest.importorskip("nbsim.classroom.grading.autograde")
sandbox = pytest.importorskip("nbsim.classroom.grading.sandbox")
pytestmark = pytest.mark.slow
needs_sandbox = pytest.mark.skipif(
    "CI" not in os.environ and bool(sandbox.find_sandbox_problem()), reason="needs bubblewrap"
)

SEQUENCE_COUNT, STEP_COUNT = 1, 24  # of the stateful test
ASSIGNMENT_ID = "My_moon-02dfe6"
RIGHT_SPEED, RIGHT_ACCELERATION = "moon_speed = 1024", "return G * EARTH_MASS / r**2"


@pytest.fixture(autouse=True)
def grading_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nbgrader.api.get_alembic_version", get_alembic_version)
    # nbgrader makes an engine for each step, and each new engine compiles every query again.
    monkeypatch.setattr("nbgrader.api.create_engine", functools.cache(nbgrader_api.create_engine))
    return tmp_path / "my-course" / "marking"


def run_nbgrader(working_directory, *arguments):
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    }
    command = [sys.executable, "-m", "nbgrader", *arguments]
    subprocess.run(command, cwd=working_directory, env=environment, check=True)


def generate_assignment(grading_directory, assignment, solutions):
    (grading_directory / "source" / assignment).mkdir(parents=True)
    for solution in solutions:
        shutil.copy(solution, grading_directory / "source" / assignment)
    run_nbgrader(grading_directory, "generate_assignment", assignment)


def read_rows():
    with Path("grades.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({(row["id"], row["lesson"]) for row in rows}) == len(rows)
    return rows


def run_mark(source="in", *options):
    """Run `nbsim mark`. Return the rows by student."""
    main(["mark", source, *options])
    return {row["student"]: row for row in read_rows()}


def open_gradebook():
    return nbgrader_api.Gradebook(f"sqlite:///{Path.cwd()}/my-course/marking/gradebook.db")


def give_manual_grade(student_id, grade_id, score, comment=None):
    """Change the gradebook as the Formgrader does."""
    with open_gradebook() as gradebook:
        key = "My moon", ASSIGNMENT_ID, student_id
        grade = gradebook.find_grade(grade_id, *key)
        grade.manual_score, grade.needs_manual_grade = score, False
        gradebook.find_comment(grade_id.removesuffix("-test"), *key).manual_comment = comment
        gradebook.db.commit()


@pytest.fixture
def without_sandbox(monkeypatch):
    monkeypatch.setattr(autograde, "find_sandbox_problem", lambda: "The sandbox needs Linux.")


def get_scores(rows):
    return {student: float(row["score"]) if row["score"] else None for student, row in rows.items()}


def test_generate_assignment_strips_solutions(grading_directory):
    main(["copy", "--teacher"])
    generate_assignment(grading_directory, "all", SOLUTIONS)
    for solution in SOLUTIONS:
        text = (grading_directory / "release" / "all" / solution.name).read_text(encoding="utf-8")
        assert not re.search(
            "SOLUTION|assert check|define_check|Leaving question|NotImplementedError", text
        )


@pytest.fixture
def forked_kernels(monkeypatch):
    """Fork each kernel, to skip its imports, unless the sandbox must handle a loop or a crash."""
    create_confined_manager = sandbox.CappedExecute.create_kernel_manager

    def create_kernel_manager(executor):
        if any(re.search(r"while True|os\._exit", cell.source) for cell in executor.nb.cells):
            return create_confined_manager(executor)
        manager, executor._environment = make_kernel_manager(), {}
        manager.kernel_options = executor.extra_arguments
        return manager

    start_fork_server()
    monkeypatch.setattr(sandbox.CappedExecute, "create_kernel_manager", create_kernel_manager)


@needs_sandbox
def test_mark_gives_expected_scores_for_synthetic_class(grading_directory, forked_kernels):
    expected_by_student = write_class(Path("in"))
    prepare_grading_directory(grading_directory.parent, Path("in"))
    with (grading_directory / "nbgrader_config.py").open("a", encoding="utf-8") as config_file:
        config_file.write(
            "c.Execute.timeout_func = lambda cell: 2 if 'while True' in cell.source else 60\n"
        )
    rows = run_mark()
    assert get_scores(rows) == {
        student: expected.score for student, expected in expected_by_student.items()
    }
    for student, expected in expected_by_student.items():
        assert rows[student]["note"].startswith("Not marked.") == (expected.score is None)
        pending_points = {None: "", 0: "0"}.get(expected.score, "3")
        assert rows[student]["marks_waiting"] == pending_points, student
    labels = "E1", "E2", "E3", "E4", "W1"
    assert [rows["student05"][label] for label in labels] == ["1", "0", "0", "2", ""]
    assert len(read_rows()) == 30
    assert "no cell for" in rows["student12"]["note"]
    assert "too long" in rows["student15"]["note"]
    with open_gradebook() as gradebook:
        graded_students = {
            submission.student.id for submission in gradebook.assignment_submissions(LESSON_NAME)
        }
    assert graded_students == {
        student for student, expected in expected_by_student.items() if expected.score is not None
    }

    run_nbgrader(grading_directory, "generate_feedback", LESSON_NAME, "--student", "student11")
    for path in [
        *grading_directory.glob("autograded/*/*/*.ipynb"),
        next(grading_directory.glob("feedback/*/*/*.html")),
    ]:
        text = path.read_text(encoding="utf-8")
        assert not re.search("Leaving question|Plan for the|nothing balances it|run_cell", text)
        assert "[38;5;" not in text, "the Formgrader shows ANSI codes verbatim"


@needs_sandbox
def test_memory_limit_fails_only_offending_exercise(grading_directory):
    # Each loop ends at about 3 GB, so that a broken limit cannot exhaust the machine's memory.
    allocation_loop = "for _ in range(30_000): xs.append(b'x' * 100_000)"
    overrides_by_student = {
        "cell": {SLIDER_ID: f"0\nxs = []\n{allocation_loop}"},
        "function": {SPEED_ID: f"xs = []\n    {allocation_loop}"},
        "allocation": {SLIDER_ID: "21.1 * KM + 0 * len(b'x' * 3_000_000_000)"},
    }
    Path("in").mkdir()
    for student, overrides in overrides_by_student.items():
        nbformat.write(make_notebook(overrides), Path("in", f"{student} - {LESSON_NAME}.ipynb"))
    rows = run_mark()
    assert get_scores(rows) == dict.fromkeys(overrides_by_student, 4)
    assert all("too much memory" in row["note"] for row in rows.values())


@pytest.fixture
def student_json(grading_directory, monkeypatch):
    """The student notebook of a short custom lesson, which is the only lesson that is loaded."""
    monkeypatch.setattr(lessons, "list_source_paths", list)
    main(["new", "My moon"])
    return derive_handout_files(read_source_notebook(Path("My moon.ipynb")), "My moon")[
        "My moon.ipynb"
    ].decode()


def fill_notebook(
    student_json, speed=RIGHT_SPEED, acceleration=RIGHT_ACCELERATION, text=TEXT_STUB, first_cells=()
):
    notebook = nbformat.reads(student_json, 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("moon_speed = ...", speed).replace(TEXT_STUB, text)
        cell.source = cell.source.replace(CODE_STUB, acceleration)
    notebook.cells[:0] = map(new_code_cell, first_cells)
    return notebook


def find_cell(notebook, text):
    return next(cell for cell in notebook.cells if text in cell.source)


def write_submission(student, notebook, directory="in"):
    Path(directory).mkdir(exist_ok=True)
    nbformat.write(notebook, Path(directory, f"{student} - My moon.ipynb"))


def rename_submission(old, new, directory="in"):
    Path(directory, f"{old} - My moon.ipynb").rename(Path(directory, f"{new} - My moon.ipynb"))


def read_graded_notebook(student_id):
    path = Path("my-course/marking/autograded", student_id, ASSIGNMENT_ID, "My moon.ipynb")
    return nbformat.read(path, 4) if path.exists() else None


@needs_sandbox
def test_careless_notebook_changes_nothing_outside_and_is_marked(
    grading_directory, student_json, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TEACHER_SETTING", "private")
    Path("notes.txt").write_text("private", encoding="utf-8")
    with zipfile.ZipFile(wheel := tmp_path / "tiny-1-py3-none-any.whl", "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Name: tiny\nVersion: 1")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    private_paths = [
        *(tmp_path / name for name in ("notes.txt", "My moon.ipynb", "in/other - My moon.ipynb")),
        grading_directory / "gradebook.db",
        NOTEBOOKS_DIRECTORY / "solutions" / f"{LESSON_NAME}.ipynb",
    ]
    write_submission("other", fill_notebook(student_json, speed="moon_speed = 1"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        cells = [
            "import os, socket, sysconfig, nbsim\nfrom pathlib import Path",
            f"print('visible:', *filter(os.path.exists, {list(map(str, private_paths))}))",
            "print('setting:', os.environ.get('TEACHER_SETTING'))",
            "paths = sysconfig.get_path('purelib'), nbsim.__path__[0]\n"
            "print('writable:', [os.access(path, os.W_OK) for path in paths])",
            "Path('~/notes.txt').expanduser().write_text('mine')",
            "Path('../results.txt').write_text('mine')",
            f"Path({wheel.name!r}).write_bytes({wheel.read_bytes()!r})",
            f"%pip install --no-index --target ~/packages {wheel.name}",
            f"socket.create_connection({server.getsockname()})",
            "input('Your name? ')",
            "exit()",
            "for _ in range(5000): print('x' * 1000, flush=_ % 100 == 0)",
        ]
        write_submission("careless", fill_notebook(student_json, first_cells=cells))
        assert get_scores(run_mark()) == {"careless": 3, "other": 2}
        server.setblocking(False)
        pytest.raises(BlockingIOError, server.accept)
    outputs = json.dumps([cell.get("outputs") for cell in read_graded_notebook("careless").cells])
    for expected in (
        r"visible:\n",
        "setting: None",
        "writable: [False, False]",
        "Successfully installed tiny",
        "ConnectionRefusedError",
    ):
        assert expected in outputs
    assert Path("notes.txt").read_text(encoding="utf-8") == "private"
    assert not [*tmp_path.rglob("results.txt"), *tmp_path.glob("packages")]

    # nbgrader's own command, which the Formgrader's button also runs, is confined too.
    run_nbgrader(grading_directory, "autograde", ASSIGNMENT_ID, "--student=careless", "--force")
    assert find_cell(read_graded_notebook("careless"), "visible").outputs[0].text == "visible:\n"
    assert Path("notes.txt").read_text(encoding="utf-8") == "private"


def test_code_runs_unconfined_only_with_flag(student_json, tmp_path, monkeypatch):
    for module in autograde, sandbox:
        monkeypatch.setattr(module, "find_sandbox_problem", lambda: "The sandbox needs Linux.")
    notebook = fill_notebook(student_json, first_cells=[f"open({str(tmp_path / 'ran')!r}, 'w')"])
    write_submission("unrun", notebook)
    save_result(find_cell(notebook, RIGHT_SPEED), "speed", "wrong")
    save_result(find_cell(notebook, RIGHT_ACCELERATION), "acceleration", "right")
    write_submission("saved", notebook)
    rows = run_mark()
    assert not Path("ran").exists()
    assert all(row["note"].startswith("No code was run") for row in rows.values())
    columns = "score", "marks_waiting", "E1", "E2"
    assert [rows["saved"][column] for column in columns] == ["2", "0", "0", "2"]
    assert [rows["unrun"][column] for column in columns] == ["0", "3", "", ""]
    Path("in/unrun - My moon.ipynb").unlink()
    row = run_mark("in", "--no-sandbox")["saved"]
    assert (row["score"], row["note"], Path("ran").exists()) == ("3", "", True)


def save_result(cell, check_id, state):
    record = {"id": f"My moon/{check_id}", "state": state, "text": ""}
    metadata = {RESULT_METADATA_KEY: record | {"cell": compute_hash(cell.source)}}
    cell.outputs = [nbformat.v4.new_output("display_data", data={}, metadata=metadata)]


@needs_sandbox
def test_score_follows_the_students_own_answer(student_json):
    noisy = f"import sys; print(r, file=sys.stderr)\n    {RIGHT_ACCELERATION}"
    notebook = fill_notebook(student_json, "moon_speed = 1", noisy)
    # Neither attempt has a saved result, and the right one is above, with the lower count.
    wrong_cell = find_cell(notebook, "moon_speed = 1")
    right_cell = new_code_cell(wrong_cell.source.replace("= 1", "= 1024"), execution_count=2)
    wrong_cell.execution_count = 4
    notebook.cells.insert(notebook.cells.index(wrong_cell), right_cell)
    write_submission("right", notebook)
    write_submission(
        "borrowed",
        fill_notebook(
            student_json,
            'moon_speed = mine_or_built_in("speed", 0)',
            'return mine_or_built_in("My moon/acceleration", ...)(r)',
        ),
    )
    assert get_scores(run_mark()) == {"right": 3, "borrowed": 0}


def execute_or_crash(executor, notebook, resources):
    if any("os._exit" in cell.source for cell in notebook.cells):
        raise DeadKernelError("Kernel died")
    return notebook, resources


def interrupt_after(patch, step_count):
    """Raise KeyboardInterrupt at a commit or file operation, after `step_count` of them."""
    counter = itertools.count()

    def wrap(function):
        def call(*arguments, **options):
            if next(counter) == step_count:
                raise KeyboardInterrupt
            return function(*arguments, **options)

        return call

    for owner, name in (
        (autograde, "write_file"),
        (autograde, "remove_directory"),
        (sys.modules[autograde.Roster.__module__], "remove_directory"),
        (pytest.importorskip("sqlalchemy.orm").Session, "commit"),
    ):
        patch.setattr(owner, name, wrap(getattr(owner, name)))


@pytest.mark.parametrize("seed", range(SEQUENCE_COUNT))
def test_manual_grade_stays_with_its_text_through_random_history(student_json, monkeypatch, seed):
    monkeypatch.setattr(autograde, "find_sandbox_problem", str)
    monkeypatch.setattr(sandbox.CappedExecute, "preprocess", execute_or_crash)
    rng, students = random.Random(seed), ["ann", "bob"]
    expected = {}  # (student, grade id, the text on the teacher's screen): (score, comment)
    notebooks = {}  # by the same key: a notebook with that text

    def get_visible_keys(student):
        notebook = read_graded_notebook(student)
        cells = notebook.cells if notebook else []
        texts = {cell.metadata.get("nbgrader", {}).get("grade_id"): cell.source for cell in cells}
        return [
            (student, grade_id, texts[grade_id.removesuffix("-test")])
            for grade_id in ("written-1", "speed-test")
            if grade_id in texts
        ]

    def assert_visible_grades():
        with open_gradebook() as gradebook:
            for key in itertools.chain(*map(get_visible_keys, students)):
                location = "My moon", ASSIGNMENT_ID, key[0]
                score = gradebook.find_grade(key[1], *location).manual_score
                comment = gradebook.find_comment(key[1].removesuffix("-test"), *location)
                assert (score, comment.manual_comment) == expected.get(key, (None, None))

    def rename_student(old, new):
        students[students.index(old)] = new
        for directory, class_notebooks in submitted.items():
            if old in class_notebooks:
                class_notebooks[new] = class_notebooks.pop(old)
                rename_submission(old, new, directory)
        for key in [key for key in expected if key[0] == old]:
            expected[new, *key[1:]] = expected.pop(key)
            notebooks[new, *key[1:]] = notebooks.pop(key)
        return new

    submitted = {}  # by directory, then student
    for step in range(STEP_COUNT):
        directory, student = rng.choice(["9A", "9B"]), rng.choice(students)
        action = rng.choice([*["submit"] * 3, "crash", "withdraw", "interrupt", "rename"])
        notebook = fill_notebook(
            student_json,
            speed=f"moon_speed = {rng.choice([1, 1024])}",
            text=rng.choice([TEXT_STUB, "It misses.", "Magic."]),
            first_cells=["import os; os._exit(0)"] * (action == "crash"),
        )
        notebook.cells += [new_code_cell("# sorry this is late")] * (rng.random() < 0.25)
        class_notebooks = submitted.setdefault(directory, {})
        if action == "withdraw" and len(class_notebooks) > 1:
            del class_notebooks[student]
            Path(directory, f"{student} - My moon.ipynb").unlink()
        else:
            class_notebooks[student] = notebook
            write_submission(student, notebook, directory)
        if action == "rename":
            run_mark(directory)
            student = rename_student(student, f"name{step}")
        if action in ("interrupt", "rename") and step:
            with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
                interrupt_after(patch, rng.randrange(20))
                run_mark(directory)
            assert_visible_grades()
        rows = run_mark(directory)
        assert_visible_grades()
        assert {key[0] for key in expected} | set(class_notebooks) <= set(rows) <= set(students)
        for key, (score, comment) in expected.items():
            row = rows[key[0]]
            if f"{score:g}" != row["W1" if key[1] == "written-1" else "E1"]:
                assert f"Set aside: your mark of {score:g} " in row["note"]
                assert f'comment "{comment}"' in row["note"]
        for key in get_visible_keys(student) if student in class_notebooks else []:
            if rng.random() < 0.6:
                # Each score is unique, so that none can stand for another.
                expected[key] = (step + 1) / 1000 + (key[1] == "written-1"), f"Comment {step}"
                notebooks[key] = class_notebooks[student]
                give_manual_grade(student, key[1], *expected[key])

    assert len(expected) > 3
    for index, key in enumerate(expected):
        if key not in get_visible_keys(key[0]):
            write_submission(key[0], notebooks[key], f"again-{index}")
            run_mark(f"again-{index}")
        assert key in get_visible_keys(key[0])
        assert_visible_grades()


def test_grades_file_covers_every_directory_with_one_row_each(student_json, without_sandbox):
    notebook = fill_notebook(student_json, text="It misses.")
    write_submission("=s, [1]", notebook)
    assert run_mark()["'=s, [1]"]["marks_waiting"] == "5"
    write_submission("bob", notebook, "late")
    nbformat.write(notebook, "late/bob - My moon (1).ipynb")
    Path("late/cy - My moon.ipynb").write_text("{", encoding="utf-8")
    run_mark("late")
    assert [(row["student"], row["max_score"]) for row in read_rows()] == [
        ("'=s, [1]", "5"),
        ("bob", "5"),
        ("cy", ""),
    ]
    assert "bob" not in Path("earlier", "grades-1.csv").read_text(encoding="utf-8")


def get_written_grades(rows):
    return {student: row["W1"] for student, row in rows.items()}


def test_same_work_under_another_name_takes_over_its_row(student_json, without_sandbox):
    notebook = fill_notebook(student_json, text="It misses.")
    write_submission("homework", notebook)
    run_mark()
    give_manual_grade("homework", "written-1", 1.5, "Good")
    rename_submission("homework", "ann")
    assert get_written_grades(run_mark()) == {"ann": "1.5"}
    write_submission("Ann Lee", notebook, "late")
    rows = run_mark("late")
    assert get_written_grades(rows) == {"Ann Lee": "1.5"} and "aside" not in rows["Ann Lee"]["note"]
    with open_gradebook() as gradebook:
        (entry,) = gradebook.notebook_submissions("My moon", ASSIGNMENT_ID)
        assert entry.student.last_name == "Lee"
        assert "Good" in [comment.manual_comment for comment in entry.comments]


def test_renamed_file_joins_existing_row_with_both_marks(student_json, without_sandbox):
    for student, text, score in ("homework", "It misses.", 1.5), ("ann", "Magic.", 0.5):
        write_submission(student, fill_notebook(student_json, text=text), student)
        run_mark(student)
        give_manual_grade(student, "written-1", score)
    rename_submission("homework", "ann", "homework")
    assert get_written_grades(run_mark("homework")) == {"ann": "1.5"}
    assert get_written_grades(run_mark("ann")) == {"ann": "0.5"}
    assert "Set aside: your mark of 1.5" in read_rows()[0]["note"]


def test_partners_with_identical_files_keep_their_rows(student_json, without_sandbox):
    def submit(student, directory):
        write_submission(student, fill_notebook(student_json, text="It misses."), directory)
        os.utime(Path(directory, f"{student} - My moon.ipynb"), (1.7e9, 1.7e9))  # as in one zip

    submit("ann", "in")
    submit("ann b", "in")
    run_mark()
    give_manual_grade("ann", "written-1", 1.5)
    Path("in/ann - My moon.ipynb").unlink()
    run_mark()
    submit("bob", "late")
    assert get_written_grades(run_mark("late")) == {"ann": "1.5", "ann b": "", "bob": ""}


def test_records_without_origin_column_open_whole(student_json, without_sandbox):
    write_submission("ann", fill_notebook(student_json, text="It misses."))
    run_mark()
    give_manual_grade("ann", "written-1", 1.5)
    with contextlib.closing(sqlite3.connect("my-course/marking/gradebook.db")) as connection:
        connection.execute("ALTER TABLE nbsim_record DROP COLUMN origin")
    assert get_written_grades(run_mark()) == {"ann": "1.5"}


def write_upload(directory, prefix, notebook):
    """Write `notebook` as Canvas names it. `prefix` is the name, user id and upload id."""
    Path(directory).mkdir(exist_ok=True)
    nbformat.write(notebook, Path(directory, f"{prefix}_My moon.ipynb"))


def test_later_attempt_counts_whichever_download_is_marked_last(student_json, without_sandbox):
    write_upload("in", "ben_4103_208495", fill_notebook(student_json, text="Magic."))
    write_upload("second", "ben_LATE_4103_208700", fill_notebook(student_json, text="It misses."))
    write_upload("blank", "ben_LATE_4103_208900", nbformat.reads(student_json, 4))
    assert "No question is answered" in run_mark("blank")["ben"]["note"]
    assert "208495" in run_mark()["ben"]["file"]
    assert "No question is answered" not in run_mark("second")["ben"]["note"]
    give_manual_grade("ben_4103", "written-1", 1.5)
    for directory in "in", "blank":
        row = run_mark(directory)["ben"]
        assert (row["W1"], row["file"]) == ("1.5", "ben_LATE_4103_208700_My moon.ipynb")
        assert f"{row['file']} counts instead" in row["note"]


@pytest.mark.parametrize("directories", [("in", "late"), ("late", "in")])
def test_plain_name_shares_row_of_platform_student(
    student_json, without_sandbox, capsys, directories
):
    notebook = fill_notebook(student_json, text="It misses.")
    write_upload("in", "pateldev_4105_208500", notebook)
    write_submission("PatelDev", fill_notebook(student_json, text="Magic."), "late")
    for directory in directories:
        run_mark(directory)
    assert [row["id"] for row in read_rows()] == ["pateldev_4105"]
    assert capsys.readouterr().out.count("It replaces") == 1


def test_plain_name_of_two_platform_students_is_left_out(student_json, without_sandbox):
    for prefix in "leeann_4102_208490", "leeann_4109_208491":
        write_upload("in", prefix, fill_notebook(student_json))
    run_mark()
    write_submission("leeann", fill_notebook(student_json), "late")
    row = run_mark("late")["leeann"]
    assert row["score"] == "" and "'leeann_4102' or 'leeann_4109'" in row["note"]


def test_superseded_copy_is_printed(student_json, without_sandbox, capsys):
    for prefix in "ben_4103_208495", "ben_4103_208700":
        write_upload("in", prefix, fill_notebook(student_json))
    run_mark("in", "--layout", "canvas")
    assert "Left out: ben_4103_208495_My moon.ipynb." in capsys.readouterr().out


def test_reordered_written_questions_are_refused_once(student_json, without_sandbox, capsys):
    lesson = nbformat.read("My moon.ipynb", 4)
    lesson.cells += map(
        nbformat.v4.new_markdown_cell, ["Why?", "### MODEL ANSWER (3 marks)\n\nSo."]
    )
    nbformat.write(lesson, "My moon.ipynb")
    handout = derive_handout_files(read_source_notebook(Path("My moon.ipynb")), "My moon")
    for student in "ann", "bob":
        write_submission(student, fill_notebook(handout["My moon.ipynb"].decode(), text="Magic."))
    run_mark()
    give_manual_grade("ann", "written-1", 1.5)
    expected_rows = run_mark()
    cells = lesson.cells
    moved = [*cells[:-4], *cells[-2:], *cells[-4:-2]]
    pasted = [{**cell, "id": f"new-{index}"} for index, cell in enumerate(moved)]
    retyped = [{**cell, "id": old.id} for cell, old in zip(moved, cells, strict=True)]
    reworded = [{**cell, "source": f"{cell.source}\n# Edited"} for cell in moved]
    for edited_cells in moved, pasted, retyped, reworded:
        nbformat.write(nbformat.from_dict({**lesson, "cells": edited_cells}), "My moon.ipynb")
        capsys.readouterr()
        row = run_mark()["ann"]
        assert capsys.readouterr().out.count("Your manual marks are kept") == 1
        assert (row["W1"], row["W2"]) == ("1.5", "") and "reordered" in row["note"]
    nbformat.write(lesson, "My moon.ipynb")
    assert run_mark() == expected_rows


def test_edited_lesson_keeps_manual_grades_and_rows(student_json, without_sandbox):
    for student, directory in ("ann", "in"), ("bob", "late"):
        write_submission(student, fill_notebook(student_json, text="It misses."), directory)
        run_mark(directory)
        give_manual_grade(student, "written-1", 1.5)
    lesson = nbformat.read("My moon.ipynb", 4)
    lesson.cells[0].source += " Reworded."
    nbformat.write(lesson, "My moon.ipynb")
    rows = run_mark()
    assert ["lesson has changed" in row["note"] for row in rows.values()] == [False, True]
    lesson.cells.append(nbformat.v4.new_markdown_cell("### MODEL ANSWER (1 mark)\n\nNew."))
    nbformat.write(lesson, "My moon.ipynb")
    rows = run_mark()
    assert "add --course" in rows["ann"]["note"]
    assert [row["W1"] for row in rows.values()] == ["1.5", "1.5"]
    with open_gradebook() as gradebook:
        gradebook.remove_student("bob")
    assert list(run_mark()) == ["ann"]


@needs_sandbox
@pytest.mark.parametrize("is_config_edited", [False, True])
def test_gradebook_of_earlier_version_opens_whole(tmp_path, is_config_edited):
    # Version 410942c wrote all of this. It has marks and comments for Ann B and Cy D.
    shutil.unpack_archive(Path(__file__).with_name("marking_410942c.zip"), tmp_path)
    config_path = Path("my-course/marking/nbgrader_config.py")
    if is_config_edited:
        config_path.write_bytes(config := config_path.read_bytes() + b"c.Execute.timeout = 90\n")
        with pytest.raises(SystemExit, match="Rename it to nbgrader_config.old"):
            run_mark()
        assert config_path.read_bytes() == config
        config_path.rename(config_path.with_suffix(".old"))
        Path("in/Cy D - My moon.ipynb").unlink()
        Path("in/blank - My moon.ipynb").unlink()
    released_rows = list(csv.reader(Path("grades.csv").read_text("utf-8-sig").splitlines()))
    run_mark()
    assert sorted(list(row.values())[:5] for row in read_rows()) == sorted(
        row[:5] for row in released_rows[1:]
    )
    assert not any("Set aside" in row["note"] for row in read_rows())
    with open_gradebook() as gradebook:
        comments = [
            comment.manual_comment
            for entry in gradebook.notebook_submissions("My moon", ASSIGNMENT_ID)
            for comment in entry.comments
        ]
        assert sorted(filter(None, comments)) == ["Good", "Say why"]
        assert gradebook.find_student("Ann_B-1923ef").first_name == "Ann"


def test_reserved_and_case_colliding_names_get_distinct_directories(
    grading_directory, student_json, without_sandbox
):
    notebook = fill_notebook(student_json, acceleration=CODE_STUB)
    save_result(find_cell(notebook, RIGHT_SPEED), "speed", "right")
    content = nbformat.writes(notebook)
    Path("in").mkdir()
    with zipfile.ZipFile("in/class.zip", "w") as archive:
        for student in "Con", "Ann", "ann", "Łucja":
            archive.writestr(f"{student} - My moon.ipynb", content)
    for _ in range(2):
        assert get_scores(run_mark()) == dict.fromkeys(["Con", "Ann", "ann", "Łucja"], 1)
        directory_names = [path.name.upper() for path in grading_directory.glob("submitted/*")]
        assert (
            len(set(directory_names)) == len(directory_names) == 4 and "CON" not in directory_names
        )


def test_mark_rejects_input_inside_grading_directory(grading_directory, student_json):
    write_submission("student01", fill_notebook(student_json))
    grading_directory.mkdir(parents=True)
    with pytest.raises(SystemExit, match="Move the students' work out"):
        main(["mark", str(Path("in").rename(grading_directory / "submitted"))])


def test_mark_finishes_after_its_reader_has_gone(student_json):
    write_submission("student01", fill_notebook(student_json))
    read_end, write_end = os.pipe()
    os.close(read_end)
    # The path is that of an environment that is not activated, on a computer without bubblewrap.
    process = subprocess.run(
        [sys.executable, "-m", "nbsim", "mark", "in"],
        env=os.environ | {"PATH": str(Path.cwd())},
        stdout=write_end,
        stderr=subprocess.PIPE,
    )
    os.close(write_end)
    assert (process.returncode, process.stderr) == (0, b"")
    assert read_rows()[0]["note"].startswith("No code was run")


@needs_sandbox
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_formgrader_score_is_exported_to_csv(grading_directory, student_json):
    script = "<script>window.hasRun = true</script>"
    text = f"It moves sideways, and misses.\n- 590/2**2 = G*M*m/r**2\n\n{script}"
    notebook = fill_notebook(
        student_json, text=f"{text}![sketch](attachment:a.png)", first_cells=[f"%%html\n{script}"]
    )
    find_cell(notebook, text).attachments = {"a.png": {"image/png": PIXEL_PNG}}
    write_submission("Ann Lee", notebook)
    assert run_mark()["Ann Lee"]["marks_waiting"] == "2"
    with JupyterLab(Path.cwd(), ("nbsim", "start", "my-course", "--teacher")) as lab:
        page = lab.open("index.ipynb").page
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Formgrader").click()
        formgrader = page.frame_locator("iframe")
        for link in "Manual Grading", "My_moon", "My moon", "Submission #1":
            formgrader.get_by_role("link", name=link).first.click()
        answer = formgrader.get_by_text("It moves sideways, and misses.")
        expect(answer).to_be_visible(timeout=60_000)
        assert answer.inner_text().strip() == text
        expect(answer.get_by_alt_text("sketch")).to_have_js_property("naturalWidth", 1)
        expect(formgrader.locator("a.name-shown")).to_have_text("Lee, Ann")
        assert not formgrader.locator("body").evaluate("() => window.hasRun")
        score = formgrader.locator("input#written-1")
        expect(score).to_have_class(re.compile("needs_manual_grade"), timeout=60_000)
        with page.expect_response(
            lambda response: response.request.method == "PUT" and "/grade/" in response.url
        ):
            score.fill("1.5")
            score.blur()
    row = run_mark()["Ann Lee"]
    assert (row["score"], row["max_score"], row["marks_waiting"]) == ("4.5", "5", "0")
