"""What every lesson must be like. nbval runs them; see nbval_rules.py."""

import re
import shutil

import nbformat
import pytest

from lesson_files import (
    NOTEBOOKS,
    SOLUTIONS,
    find_check_calls,
    has_nbgrader_role,
    join_stream_outputs,
    read_notebook,
)
from nbsim import NbsimError
from nbsim.checks import Prediction, find_exercise
from nbsim.classroom.authoring import source_notebook
from nbsim.classroom.authoring.derivation import make_grading_copy, make_student_copy
from nbsim.classroom.authoring.source_notebook import (
    apply_site_markers,
    is_notebook_only,
    parse_site_values,
)
from nbsim.classroom.publish import derive_course_files, filter_text_outputs

# A period holds about 900 words and 12 code cells, with about 40 words to a cell.
MAX_PART_WORDS = 1050
MAX_PART_CODE_CELLS = 14
MAX_CELL_WORDS = 90
MAX_CELL_LINES = 15
TEACHER_HEADINGS = [
    "Aims",
    "Plan for the period",
    "What to cut",
    "Wrong predictions and what to say",
    "Leaving question",
]
# What only a notebook can do. A page plays just its starting setting, so "Press play" comes first.
NOTEBOOK_INSTRUCTION = re.compile(
    r"\b(?:[Rr]e?un (?:\w+ ){1,2}cells?|Shift \+|Ctrl \+|[Dd]rag (?:the|a|its?|[A-Z])|[Cc]lick|Tick"
    r"|(?:your|the) mouse|menu|Undo|[Ss]ave|[Pp]ress \*\*|[Tt]ype your|Add (?:a|another) burn)"
    r"(?:\b|(?<=[+*]))|(?<!^)(?<!^1\. )[Pp]ress play",
    re.MULTILINE,
)
SIDE_REFERENCE = re.compile(r"On the (?:left|right)\b")  # on a phone, two runs stack
EDIT_INSTRUCTION = re.compile(r"\b(?:Change|[Tt]ry(?: each)?) (?:`|the tilt to)")

LESSONS = [path for path in SOLUTIONS if path.name[0].isdigit()]
every_solution = pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def count_words(cell):
    """Count the words of prose, without hints or code listings. A formula is one word."""
    text = re.sub(r"(?s)<details><summary>(?!Predict first).*?</details>", "", cell.source)
    text = re.sub(r"(?s)```python.*?```", "", text)
    text = re.sub(r"<details><summary>.*?</summary>|</details>", "", text)
    text = re.sub(r"\$+[^$]+\$+", "formula", text)
    return sum(any(letter.isalnum() for letter in word) for word in text.split())


def is_prediction(cell):
    return has_nbgrader_role(cell, "solution") and not find_check_calls(cell.source)


def find_exercise_checks(cell):
    return [
        pair
        for pair in find_check_calls(cell.source)
        if not isinstance(find_exercise(pair[0]), Prediction)
    ]


def test_derived_files_are_current():
    files = derive_course_files(NOTEBOOKS)
    stale = [
        name for name in files if (NOTEBOOKS / name).read_text("utf-8") != files[name].decode()
    ]
    assert not stale, "run python -m nbsim.classroom.publish"
    assert {f"checks/{path.name}" for path in NOTEBOOKS.glob("checks/*.py")} <= set(files)


def test_published_id_cannot_be_removed(tmp_path):
    shutil.copytree(NOTEBOOKS, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "solutions" / "03_initial_velocity.ipynb"
    path.write_bytes(path.read_bytes().replace(b"launch.ways", b"launch.renamed"))
    with pytest.raises(NbsimError, match="put them back.*launch.ways"):
        derive_course_files(tmp_path)


def test_every_notebook_has_solution_and_index_entry():
    names = {path.name for path in SOLUTIONS}
    assert {path.name for path in NOTEBOOKS.glob("*.ipynb")} == names | {"index.ipynb"}
    index = "".join(cell.source for cell in read_notebook(NOTEBOOKS / "index.ipynb").cells)
    assert set(re.findall(r"\]\((\w+\.ipynb)\)", index)) == names


@every_solution
def test_solution_stores_only_text_outputs(path):
    notebook = read_notebook(path)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("attachments") for cell in notebook.cells)
    for cell in get_code_cells(notebook):
        assert cell.execution_count, "run python -m nbsim.classroom.publish"
        assert cell.outputs == filter_text_outputs(cell.outputs)
        assert not any(output.get("name") == "stderr" for output in cell.outputs)
        assert "Built-in version" not in join_stream_outputs(cell.outputs)


@every_solution
def test_cell_length_limits(path):
    solution = read_notebook(path)
    student = make_student_copy(solution)
    for cell in get_code_cells(student):
        assert len(cell.source.splitlines()) <= MAX_CELL_LINES, cell.source
    for cell in student.cells:
        assert cell.cell_type == "code" or count_words(cell) <= MAX_CELL_WORDS, cell.source


@every_lesson
def test_part_length_limits(path):
    parts = [[]]
    for cell in make_student_copy(read_notebook(path)).cells:
        parts[-1].append(cell)
        if "**A good place to stop.**" in cell.source:
            parts.append([])
    for part in parts:
        word_count = sum(count_words(cell) for cell in part if cell.cell_type == "markdown")
        code_cell_count = sum(cell.cell_type == "code" and not is_prediction(cell) for cell in part)
        assert word_count <= MAX_PART_WORDS
        assert code_cell_count <= MAX_PART_CODE_CELLS


@every_lesson
def test_lesson_has_required_sections(path):
    notebook = make_student_copy(read_notebook(path))
    text = "\n".join(cell.source for cell in notebook.cells)
    assert notebook.cells[0].source.startswith("# ")
    assert "?" in notebook.cells[0].source, "open with a question"
    opening_text = "\n".join(cell.source for cell in notebook.cells[:3])
    assert re.search(r"\b(draw|animate|sliders|lab|show)\(", opening_text), "show a picture early"
    assert sum(bool(find_exercise_checks(cell)) for cell in get_code_cells(notebook)) >= 3
    assert any(is_prediction(cell) for cell in get_code_cells(notebook))
    for section in ("<summary>Hint", "## Key points", "## Exam-style question"):
        assert section in text
    links = re.findall(r"\]\((\w+\.ipynb)\)", notebook.cells[-1].source)
    assert links, "close with a link to the next lesson"
    assert all((NOTEBOOKS / link).exists() for link in links)


@every_solution
def test_teacher_notes_have_headings_and_are_stripped(path):
    notes = [
        cell
        for cell in read_notebook(path).cells
        if source_notebook.get_cell_role(cell) == "teacher"
    ]
    text = "\n".join(map(source_notebook.strip_role_heading, notes))
    assert re.findall(r"^### (.+)$", text, flags=re.M) == TEACHER_HEADINGS
    for derive in make_student_copy, make_grading_copy:
        assert not any(
            TEACHER_HEADINGS[-1] in cell.source for cell in derive(read_notebook(path)).cells
        )


@every_solution
def test_source_notebook_has_no_grading_metadata_and_folds_checks(path):
    for cell in read_notebook(path).cells:
        assert "nbgrader" not in cell.metadata
        if source_notebook.get_cell_role(cell) == "check":
            assert cell.metadata.jupyter.source_hidden


@every_solution
def test_every_exercise_has_grading_cells(path):
    cells = make_grading_copy(read_notebook(path)).cells
    ids = [cell.metadata.nbgrader.grade_id for cell in cells if "nbgrader" in cell.metadata]
    assert len(set(ids)) == len(ids)
    for cell, next_cell in zip(cells, cells[1:], strict=False):
        if cell.cell_type != "code":
            continue
        assert ("### BEGIN SOLUTION" in cell.source) == has_nbgrader_role(cell, "solution"), (
            cell.source
        )
        assert ("### BEGIN HIDDEN TESTS" in cell.source) == has_nbgrader_role(cell, "grade"), (
            cell.source
        )
        for id, name in find_exercise_checks(cell) if has_nbgrader_role(cell, "solution") else []:
            assert f'assert check("{id}", {name})' in next_cell.source
    for cell in make_student_copy(read_notebook(path)).cells:
        assert not re.search(
            "SOLUTION|HIDDEN TESTS|TEACHER|MODEL ANSWER|INDEX|define_check|SITE|ONLY|<span|<!--",
            cell.source,
        )


def iter_site_markdown(cells):
    """Yield the site's text for each Markdown cell, with the adjacent cells."""
    cells = [
        cell
        for cell in cells
        if source_notebook.get_cell_role(cell) == "shared" and not is_notebook_only(cell.source)
    ]
    for index, cell in enumerate(cells):
        if cell.cell_type == "markdown":
            # An exercise says that it needs the notebook, and a place to stop loses its advice.
            text = re.split(
                r"### Exercise|\*\*A good place to stop", apply_site_markers(cell.source)
            )[0]
            yield text, cells[max(0, index - 1) : index + 2]


@every_solution
def test_site_text_needs_no_notebook(path):
    for text, adjacent_cells in iter_site_markdown(read_notebook(path).cells):
        match = NOTEBOOK_INSTRUCTION.search(text) or SIDE_REFERENCE.search(text)
        assert not match, f"Reword or mark '{match[0]}', as docs/pages.md says: {text}"
        if EDIT_INSTRUCTION.search(text):
            assert any(parse_site_values(cell.source) for cell in adjacent_cells), (
                f"Add SITE VALUES: {text}"
            )


@pytest.mark.parametrize(
    "sentence",
    [
        "Press **+** to look closely.",
        "1. Press **Add burn**.",
        "Try other starts, and press play.",
        "2. Press play.",
        "Try more speeds, or drag C.",
        "Set it to 2, and run the cell again.",
    ],
)
def test_pattern_detects_notebook_instruction(sentence):
    assert NOTEBOOK_INSTRUCTION.search(sentence)


@every_solution
def test_cells_save_under_new_names(path):
    for cell in get_code_cells(read_notebook(path)):
        assert not re.search(r"\.(save|savefig)\((?!new_name\()", cell.source), cell.source
