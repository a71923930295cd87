"""`nbsim new` and `nbsim handout`, from the source notebook to the feedback that students get."""

import re
import shutil
import unicodedata
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from forked_kernels import make_kernel_manager
from lesson_files import NOTEBOOKS, SOLUTIONS, read_notebook
from nbsim import NbsimError, check
from nbsim.checks import registry
from nbsim.classroom.authoring import execution, handout
from nbsim.classroom.authoring.derivation import (
    CODE_STUB,
    TEXT_STUB,
    make_grading_copy,
    make_student_copy,
)
from nbsim.classroom.authoring.source_notebook import find_questions, read_source_notebook
from nbsim.classroom.grading.preprocessors import add_grading_metadata
from nbsim.cli import main

IMPORT_CELL = (
    "from nbsim import check\nfrom nbsim.checks import Value, define_check, mine_or_built_in"
)
CHECK_CELL = 'define_check("x", Value(x, mistakes={"Halved.": x / 2}))'


def make_answer_source(code, placeholder="x = ..."):
    return f"{placeholder}\n### BEGIN SOLUTION\n{code}\n### END SOLUTION"


def write_source_notebook(name, *cells):
    cells = [
        new_code_cell(cell) if isinstance(cell, str) else cell for cell in (IMPORT_CELL, *cells)
    ]
    nbformat.write(new_notebook(cells=cells), f"{name}.ipynb")
    return Path(f"{name}.ipynb")


def get_exit_message(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(arguments))
    return str(exit_info.value)


def list_files(directory):
    paths = (path for path in Path(directory).rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory).as_posix() for path in paths}


@pytest.fixture(autouse=True)
def isolate_checks_and_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "DEFINED_EXERCISES", {})


@pytest.fixture(autouse=True)
def use_forked_kernels(monkeypatch):
    """Each handout starts three kernels, and a real one takes a second to import nbsim."""
    monkeypatch.setattr(execution, "AsyncKernelManager", make_kernel_manager)


@pytest.fixture
def skip_verification(monkeypatch):
    """Skip the three runs, which take seconds, in tests that only inspect the files."""
    monkeypatch.setattr(
        handout,
        "build_verified_handout",
        lambda notebook, name, _: handout.derive_handout_files(notebook, name),
    )


def test_handout_of_new_lesson_gives_feedback(monkeypatch, capsys):
    monkeypatch.setattr(handout, "_SLOW_CHECK_SECONDS", -1)
    main(["new", "Marée haute.ipynb"])
    source = Path("Marée haute.ipynb").read_bytes()
    main(["handout", "Marée haute", "out"])
    assert capsys.readouterr().out.count("keeps a student waiting") == 3
    assert Path("Marée haute.ipynb").read_bytes() == source
    assert list_files("out") == {"Marée haute.ipynb", "Marée haute.checks.py"}
    text = "\n".join(cell.source for cell in read_notebook("out/Marée haute.ipynb").cells)
    assert not re.search(
        r'SOLUTION|TEACHER|define_check|= "loops"|EARTH_MASS / r|sideways \(1', text
    )
    assert 'check("Marée haute/speed", moon_speed)' in text
    monkeypatch.chdir("out")
    assert check("Marée haute/speed", 1024) and check("speed", 1024)
    assert "along its radius" in check("Marée haute/speed", 163).text
    assert "must be squared" in check("Marée haute/acceleration", lambda r: 3.986e14 / r).text
    assert "take energy away" in check("Marée haute/half_speed", "Spirals").text
    Path("Marée haute.checks.py").rename(unicodedata.normalize("NFD", "Marée haute.checks.py"))
    assert check("Marée haute/speed", 1024)
    monkeypatch.chdir("..")
    assert "'Marée haute.checks.py', which came with it" in check("Marée haute/speed", 1024).text


def test_new_rejects_existing_file_and_unportable_name():
    Path("mine.ipynb").write_text("work")
    assert "already" in get_exit_message("new", "mine")
    assert Path("mine.ipynb").read_text() == "work"
    for name in "", ".ipynb", "why?", 'a"b':
        assert "cannot be a lesson's name" in get_exit_message("new", name)
    assert "no lesson called '99'" in get_exit_message("new", "other", "--from", "99")
    assert list_files(".") == {"mine.ipynb"}


@pytest.mark.parametrize("is_manual_copy", [False, True])
def test_handout_of_course_lesson_has_separate_checks(
    is_manual_copy, skip_verification, monkeypatch
):
    if is_manual_copy:
        shutil.copy(NOTEBOOKS / "solutions" / "03_initial_velocity.ipynb", "launch.ipynb")
    else:
        main(["new", "launch", "--from", "03"])
    source_path = Path("launch.ipynb")
    source_path.write_bytes(source_path.read_bytes().replace(b"21.1 * KM", b"50 * KM"))
    main(["copy"])
    main(["handout", "launch.ipynb", "my-course"])
    monkeypatch.chdir("my-course")
    text = "\n".join(cell.source for cell in read_notebook("launch.ipynb").cells)
    check_ids = re.findall(r'(?:check|mine_or_built_in)\("(.*?)"', text)
    assert all(check_id.startswith("launch/") for check_id in check_ids)
    (modified_id,) = {check_id for check_id in check_ids if check_id.endswith("by_slider")}
    assert check(modified_id, 50e3) and not check(modified_id, 21e3)
    assert check("launch.by_slider", 21e3) and not check("launch.by_slider", 50e3)


def test_handouts_share_directory_and_update_without_restart(
    skip_verification, tmp_path, monkeypatch
):
    def write_handout_with_answer(name, value):
        source = write_source_notebook(
            tmp_path / name, make_answer_source(f"x = {value}"), CHECK_CELL
        )
        main(["handout", str(source), str(tmp_path / "out")])

    write_handout_with_answer("A", 10)
    write_handout_with_answer("B", 30)
    monkeypatch.chdir("out")
    assert check("A/x", 10) and check("B/x", 30)
    assert check("x", 10).label == "Cannot check."
    edited_content = Path("A.ipynb").read_bytes().replace(b"x = ...", b"x = 11")
    Path("A.ipynb").write_bytes(edited_content)
    write_handout_with_answer("A", 20)
    assert check("A/x", 10).text == "Halved."
    assert Path("A.ipynb").read_bytes() == edited_content
    Path("A.checks.py").write_text("define_check(")
    assert "damaged" in check("A/x", 20).text


def test_handout_overwrites_neither_source_nor_untracked_file(skip_verification):
    original_content = write_source_notebook(
        "A", make_answer_source("x = 1"), CHECK_CELL
    ).read_bytes()
    assert "would replace A.ipynb" in get_exit_message("handout", "A.ipynb", ".")
    for number, name in enumerate(["A.ipynb", "A.checks.py"]):
        Path(str(number)).mkdir()
        Path(str(number), name).write_text("mine")
        assert f"holds a different {name}" in get_exit_message("handout", "A.ipynb", str(number))
        assert list_files(str(number)) == {name} and Path(str(number), name).read_text() == "mine"
    assert Path("A.ipynb").read_bytes() == original_content


def test_grading_rejects_modified_copy_of_course_lesson():
    copy_path = Path(shutil.copy(NOTEBOOKS / "solutions" / "03_initial_velocity.ipynb", "."))
    resources = {"metadata": {"path": "."}, "nbgrader": {"notebook": copy_path.stem}}
    assert 'assert check("launch.by_slider"' in str(
        add_grading_metadata(read_notebook(copy_path), resources)[0]
    )
    copy_path.write_bytes(copy_path.read_bytes().replace(b"21.1 * KM", b"50 * KM"))
    with pytest.raises(NbsimError, match="from its handout"):
        add_grading_metadata(read_notebook(copy_path), resources)


def test_handout_includes_only_required_data_files(capsys):
    required_files = {"n.txt", "data/1.txt", "my map.png", "helper.py"}
    private_files = {"marks.csv", "key.png", "graph.png", "result.txt", "Pictures/a.png", "B.ipynb"}
    for name in required_files | private_files | {"grades.csv"}:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("3")
    write_source_notebook(
        "A",
        new_markdown_cell("![](my%20map.png) [Next](B.ipynb) `n.txt` counts for `grades.csv`."),
        'import helper\ntitle = "Pictures"\nn = int(open(f"data/{1}.txt").read())',
        make_answer_source('x = n * int(open("n.txt").read())'),
        CHECK_CELL,
        'with open("result.txt", "w") as file:\n    print(x, file=file)',
        '### TEACHER ONLY\nopen("marks.csv").read()',
        new_markdown_cell("### TEACHER ONLY\n![](key.png)"),
        new_markdown_cell("### MODEL ANSWER\n![](graph.png)"),
    )
    main(["handout", "A.ipynb", "out"])
    assert list_files("out") == {"A.ipynb", "A.checks.py", *required_files}
    assert Path("result.txt").read_text() == "3"
    assert re.findall(r"Left out (\S+),", capsys.readouterr().out) == ["grades.csv"]


@pytest.mark.parametrize(
    ("cells", "number", "expected_text"),
    [
        (["from nbsim import sliders\nsliders(lambda a=1: a / 0, a=(0, 2))"], 2, "ZeroDivision"),
        (["from ipywidgets import interact\ninteract(lambda a: a / 0, a=1)"], 2, "ZeroDivision"),
        (
            [
                "import random",
                make_answer_source("x = random.random()"),
                'define_check("x", Value(x, tolerance=1e-9))',
            ],
            4,
            "a seed",
        ),
        (
            [make_answer_source("x = 1"), f"y = 2\n{CHECK_CELL}", "print(y)"],
            4,
            "a name from a check's cell",
        ),
        (
            [make_answer_source("x = 1"), CHECK_CELL, "print(x + 1)"],
            4,
            "while the exercises are blank",
        ),
        (
            [make_answer_source("x = 1") + "\nassert x == 1", CHECK_CELL],
            2,
            "while the exercises are blank",
        ),
        # None of the rest needs a kernel.
        (["x = (1]"], 2, "SyntaxError"),
        (["x = ...\n### BEGIN SOLUTON\nx = 1\n### END SOLUTION"], 2, "needs one ### END"),
        (["x = 1", CHECK_CELL], 3, "the name of the model answer"),
        ([make_answer_source("x = 1"), CHECK_CELL, CHECK_CELL], 4, "'x' is taken"),
        (
            [make_answer_source("x = 1") + '\ncheck("x", x)', CHECK_CELL],
            2,
            "needs no check(...) line",
        ),
        ([make_answer_source("x = 1") + f"\n{CHECK_CELL}"], 2, "a cell of its own"),
        ([make_answer_source("x = 1"), f"if True:\n    {CHECK_CELL}"], 3, "with no indent"),
        ([make_answer_source("x = 1"), 'check("y", x)'], 3, "No cell has define_check('y'"),
        (
            [new_markdown_cell("### TEACHER ONLY"), new_markdown_cell("It is 42.")],
            2,
            "only its own cell",
        ),
        ([new_markdown_cell("Why?\n### Model answer\nBecause.")], 2, "Start a new cell"),
        ([f"open({__file__!r})"], 2, "Students will not have"),
        (
            ["### TEACHER ONLY\nk = 2  # Ann's", make_answer_source("x = k"), CHECK_CELL],
            2,
            "in the checks file",
        ),
        (["### MODEL ANSWER\nx = 42"], 2, "would get its line: ### MODEL ANSWER"),
    ],
)
def test_error_identifies_cell_and_writes_nothing(cells, number, expected_text):
    first_line = (
        read_notebook(write_source_notebook("A", *cells)).cells[number - 1].source.splitlines()[0]
    )
    message = get_exit_message("handout", "A.ipynb", "out")
    assert f"Cell {number}, which starts with: {first_line}\n" in message
    assert expected_text in message
    assert not Path("out").exists()


def test_error_identifies_cell_in_real_kernel(monkeypatch):
    monkeypatch.setattr(execution, "AsyncKernelManager", AsyncKernelManager)
    cells = [new_markdown_cell("Hello"), "y = 1 / 0"]
    test_error_identifies_cell_and_writes_nothing(cells, 3, "ZeroDivisionError")


@pytest.mark.parametrize(
    "content", [b"", b"print(1)", b"[1]", b"{}", b"\xff\xfe", b'{"nbformat": 4}']
)
def test_invalid_notebook_file_is_rejected(content):
    Path("A.ipynb").write_bytes(content)
    with pytest.raises(NbsimError, match="is not a notebook"):
        read_source_notebook(Path("A.ipynb"))


def test_student_copy_contains_no_answer():
    nbgrader_metadata = {"nbgrader": {"solution": True}}
    source = write_source_notebook(
        "A",
        make_answer_source("x = 42") + "\nprint(x)",
        "def f():\r\n\t# begin solution\r\n\treturn 42\r\n\t#END SOLUTION  ",
        new_markdown_cell("## Model answer: 2 marks\nIt is 42."),
        new_markdown_cell("Your turn:\n### BEGIN SOLUTION\n42\n### END SOLUTION"),
        new_markdown_cell("### Teacher only\nTell them 42."),
        "# TEACHER ONLY\nprint(42)",
        # As version 0.1 marked its cells.
        new_code_cell("y = 42", metadata=nbgrader_metadata, execution_count=3),
        "### BEGIN HIDDEN TESTS\nassert x == 42\n### END HIDDEN TESTS",
        new_markdown_cell("It is 42.", metadata=nbgrader_metadata),
        new_markdown_cell("Tell them 42.", metadata={"tags": ["teacher"]}),
    )
    assert [cell.source for cell in make_student_copy(read_source_notebook(source)).cells[1:]] == [
        "x = ...\nprint(x)",
        f"def f():\n\t{CODE_STUB}",
        TEXT_STUB,
        f"Your turn:\n{TEXT_STUB}",
        CODE_STUB,
        TEXT_STUB,
    ]


def test_student_copy_drops_only_attachments_of_answer():
    cell = new_markdown_cell(
        make_answer_source("![](attachment:key.png)", placeholder="![](attachment:my%20map.png)")
    )
    cell.attachments = {name: {"image/png": "AAAA"} for name in ("my map.png", "key.png")}
    assert [
        *make_student_copy(read_source_notebook(write_source_notebook("A", cell)))
        .cells[1]
        .attachments
    ] == ["my map.png"]


def test_questions_may_share_answer_cell_or_variable_name():
    prediction_cell = make_answer_source('guess = "a"', 'guess = "..."')
    check_template = 'define_check("{}", Prediction(guess, replies=dict(a="Yes.", b="No.")))'
    two_answer_cells = (
        make_answer_source("x, y = 1, 2", "x = y = ..."),
        f'{CHECK_CELL}\ndefine_check("y", Value(y), marks=2)',
    )
    source_notebook = read_source_notebook(
        write_source_notebook(
            "A",
            *two_answer_cells,
            prediction_cell,
            check_template.format(1),
            prediction_cell,
            check_template.format(2),
        )
    )
    actual = [
        (question.id, question.is_prediction, source_notebook.cells.index(question.answer_cell))
        for question in find_questions(source_notebook)
    ]
    assert actual == [("x", False, 1), ("y", False, 1), ("1", True, 3), ("2", True, 5)]
    assert (
        make_student_copy(source_notebook).cells[1].source
        == 'x = y = ...\ncheck("x", x)\ncheck("y", y)'
    )
    nbformat.validate(grading_copy := make_grading_copy(source_notebook))
    grade_ids = [
        cell.metadata.nbgrader.grade_id
        for cell in grading_copy.cells
        if "nbgrader" in cell.metadata
    ]
    assert len(set(grade_ids)) == len(grade_ids) == 5


def test_handout_rejects_answer_outside_solution_markers():
    write_source_notebook("A", make_answer_source("x = 8", placeholder="x = 8"), CHECK_CELL)
    assert "Right before a student has typed" in get_exit_message("handout", "A", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "line", ["**Model answer** (2 marks)", "### TEACHER NOTES", "## Answer (2 marks)", "Solution:"]
)
def test_handout_rejects_malformed_role_heading(line):
    write_source_notebook("A", new_markdown_cell(f"{line}\nIt falls."))
    assert "Students would get this cell" in get_exit_message("handout", "A", "out")


PRIVATE_LINES = [
    "**Teacher note:** it is 42.",
    "*Teacher's notes* - it is 42.",
    "> Note for the teacher: it is 42.",
    "### Teacher notes",
    "Why? (Teacher: it is 42.)",
    "Why? [TEACHER ONLY] It is 42.",
    "<!-- teacher: it is 42 -->",
    "**Model answer** (2 marks)",
    "Mark scheme: 1 for 42.",
    "**Answer:** 42",
]


@pytest.mark.parametrize("line", PRIVATE_LINES)
def test_handout_rejects_private_line_inside_cell(line):
    for cell in new_markdown_cell(f"It falls.\n\n{line}\n\nGo on."), f"y = 1\nz = 2  # {line}":
        if isinstance(cell, str) and line.startswith("**Answer"):
            continue  # an ordinary comment
        write_source_notebook("A", cell)
        message = get_exit_message("handout", "A", "out")
        assert "Cell 2" in message and line in message
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "cells",
    [
        [make_answer_source("x = 1  # Teacher note: Ann failed this"), CHECK_CELL],
        [make_answer_source("x = 1"), f"{CHECK_CELL}  # Teacher note: Ann failed this"],
    ],
)
def test_handout_rejects_teacher_note_in_checks_file(cells):
    write_source_notebook("A", *cells)
    assert "checks file would have the line" in get_exit_message("handout", "A", "out")


def test_leak_check_accepts_ordinary_text():
    text = "Ask your teacher: she has one. Your\nteacher has the mark scheme.\n\nAnswer:"
    answer_cell = make_answer_source("x = 1  # Model answer")
    cells = new_markdown_cell(text), "### TEACHER ONLY\nk = 2", answer_cell, CHECK_CELL
    handout._reject_leaks(read_source_notebook(write_source_notebook("A", *cells)))


@pytest.mark.slow
@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
def test_copy_of_course_lesson_has_no_leak_or_link_to_other_lesson(path):
    main(["new", "mine", "--from", path.stem])
    notebook = read_source_notebook(Path("mine.ipynb"))
    handout._reject_leaks(notebook)
    text = "\n".join(cell.source for cell in make_student_copy(notebook).cells)
    assert not re.findall(r"\]\([^)]*\.ipynb|\*\*Next:", text)
