"""`nbsim report` parses submissions in realistic layouts, and gives the expected results."""

import csv
import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell

from lesson_files import NOTEBOOKS, SOLUTIONS, read_notebook
from nbsim.checks.feedback import RESULT_METADATA_KEY, compute_hash
from nbsim.classroom import submissions
from nbsim.classroom.authoring.derivation import TEXT_STUB
from nbsim.classroom.authoring.handout import derive_handout_files
from nbsim.classroom.authoring.source_notebook import read_source_notebook
from nbsim.classroom.grading.preprocessors import restore_cells
from nbsim.classroom.submissions.answers import StudentNotebook, parse_cells
from nbsim.classroom.submissions.lessons import Lesson
from nbsim.cli import main
from support.jupyterlab_driver import CHROMIUM, JupyterLab
from support.synthetic_class import (
    EXERCISE_IDS,
    INJECTION_TEXT,
    LESSON_NAME,
    RESULT_LABELS,
    SLIDER_ID,
    SPEED_ID,
    SQUARED_SPEED,
    VOTE_ID,
    WRITTEN_ID,
    delete_cells,
    get_cell,
    insert_cell,
    make_notebook,
    write_class,
)

FILE_NAME = f"{LESSON_NAME}.ipynb"
CORRECT_NOTEBOOK_JSON = nbformat.writes(make_notebook())


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_submissions(contents):
    for name, content in contents.items():
        (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")


def run_report(source="in", *options):
    main(["report", str(source), *options])
    with Path("report.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def parse_page(name="report-teacher.html"):
    return BeautifulSoup(Path(name).read_text(encoding="utf-8"), "html.parser")


def list_students(rows):
    return list(dict.fromkeys(row["student"] for row in rows if row["kind"] != "file"))


@pytest.mark.slow
def test_report_matches_expected_results_for_directory_and_zip():
    expected_by_student = write_class(Path("in"))
    assert len(expected_by_student) == 30
    for source in "in", shutil.make_archive("class", "zip", ".", "in"):
        rows = run_report(source)
        for student, expected in expected_by_student.items():
            rows_by_id = {row["id"]: row for row in rows if row["student"] == student}
            if expected.results is None:
                assert [row["result"] for row in rows_by_id.values()] == ["left out"]
                continue
            results = [rows_by_id[check_id]["result"] for check_id in EXERCISE_IDS]
            assert results == [RESULT_LABELS[letter] for letter in expected.results], student
            assert rows_by_id["launch.sideways"]["detail"].lstrip("'") == expected.vote, student
            assert (rows_by_id[WRITTEN_ID]["result"] == "written") == (expected.score != 0), student
    votes = parse_page("report.html").select(".projector .prediction")[0].select(".vote > b")
    assert [vote.text for vote in votes] == ["1", "6", "17"]
    top_mistake = parse_page().select(".teacher .exercise")[2].li.get_text(" ")
    assert top_mistake.startswith("3 That is v squared.")
    assert top_mistake.endswith("student04, student05, student30")
    assert not re.search(r"student\d|<script", Path("report.html").read_text(encoding="utf-8"))


def test_projector_page_source_has_no_name_written_answer_or_mark_scheme():
    notebook = make_notebook({VOTE_ID: '"my own choice"', WRITTEN_ID: "My own sentence."})
    write_submissions({f"Zelda/{FILE_NAME}": nbformat.writes(notebook), "Quentin.ipynb": "{"})
    run_report()
    (written_item,) = (
        item
        for item in Lesson(NOTEBOOKS / "solutions" / FILE_NAME, is_custom=False).items
        if item.id == WRITTEN_ID
    )
    scheme_text = max(re.findall("[a-z ]+", written_item.solution), key=len).strip()
    for text in "Zelda", "Quentin", "my own choice", "My own sentence", scheme_text:
        assert text in Path("report-teacher.html").read_text(encoding="utf-8")
        assert text not in Path("report.html").read_text(encoding="utf-8")


def test_edited_csv_is_backed_up_and_outputs_are_not_read_as_submissions(monkeypatch):
    write_submissions({"s1.ipynb": CORRECT_NOTEBOOK_JSON})
    monkeypatch.chdir("in")
    rows = run_report(".")
    Path("report.csv").write_text("my notes")
    assert run_report(".") == run_report(".") == rows
    assert [path.read_text() for path in Path("earlier").iterdir()] == ["my notes"]


def test_report_executes_no_code_and_escapes_student_text():
    notebook = make_notebook(
        {VOTE_ID: '"-1;=2"', WRITTEN_ID: INJECTION_TEXT, SLIDER_ID: "open('ran', 'w')"}
    )
    write_submissions(
        {f"@s1/{FILE_NAME}": nbformat.writes(notebook), f"s2/{FILE_NAME}": CORRECT_NOTEBOOK_JSON}
    )
    rows = run_report()
    assert not Path("ran").exists()
    fields = [field for row in rows for value in row.values() for field in value.split(";")]
    assert "'" + INJECTION_TEXT in fields
    assert not [field for field in fields if field.startswith(tuple("=+-@"))]
    assert not parse_page().select("script, img")
    assert INJECTION_TEXT in parse_page().select_one(".teacher .written dl").text


@pytest.mark.slow
def test_custom_lesson_is_found_in_working_directory_or_by_option():
    main(["new", "Moon"])
    student_json = derive_handout_files(read_source_notebook(Path("Moon.ipynb")), "Moon")[
        "Moon.ipynb"
    ].decode()
    write_submissions({"s1.ipynb": student_json.replace('= \\"...\\"', '= \\"hits\\"')})
    shutil.copy("Moon.ipynb", "in/s2.ipynb")
    rows = run_report()
    assert [(row["result"], row["detail"]) for row in rows][1] == ("wrong", "hits")
    assert (rows[-1]["student"], rows[-1]["result"]) == ("s2", "left out")
    Path("mine").mkdir()
    shutil.move("Moon.ipynb", "mine")
    assert '--lesson "Moon.ipynb"' in run_report()[0]["detail"]
    assert run_report("in", "--lesson", "mine/Moon.ipynb") == rows


@pytest.mark.slow
def test_report_omits_lessons_without_answers():
    main(["copy", "in/s1"])
    write_submissions({f"s2/{FILE_NAME}": CORRECT_NOTEBOOK_JSON})
    rows = run_report()
    assert {row["lesson"] for row in rows} == {LESSON_NAME}
    assert list_students(rows) == ["s1", "s2"]


WRITTEN_ANSWER = "It is pulled sideways"


@pytest.mark.parametrize(
    ("source", "is_answer"),
    [
        *(
            (text, True)
            for text in (
                WRITTEN_ANSWER,
                f"# {WRITTEN_ANSWER}",
                f'"""{WRITTEN_ANSWER}"""',
                "It is falling",
            )
        ),
        (f"if it slows, {WRITTEN_ANSWER} (F = ma).", True),
        *((code, False) for code in ("x = 1 # a try", "print(1 if x else 2)", "x = (1", "x", "")),
        *((code, False) for code in ("%time f()", "import math", "def f(): pass")),
    ],
)
def test_written_answer_is_found_in_added_code_cell(source, is_answer):
    notebook = insert_cell(
        make_notebook({WRITTEN_ID: TEXT_STUB}), WRITTEN_ID, new_code_cell(source)
    )
    write_submissions({f"student01/{FILE_NAME}": nbformat.writes(notebook)})
    (row,) = (row for row in run_report() if row["id"] == WRITTEN_ID)
    expected = ["written", source] if is_answer else ["not yet there", ""]
    assert [row["result"], row["detail"]] == expected


def test_written_answer_is_found_appended_to_question():
    notebook = make_notebook({WRITTEN_ID: TEXT_STUB})
    question_index = notebook.cells.index(get_cell(notebook, WRITTEN_ID)) - 1
    notebook.cells[question_index].source += f"\n\n{WRITTEN_ANSWER}"
    write_submissions({f"student01/{FILE_NAME}": nbformat.writes(notebook)})
    assert [row["detail"] for row in run_report() if row["id"] == WRITTEN_ID] == [WRITTEN_ANSWER]


def test_unchecked_record_shows_its_reason():
    speed_cell = get_cell(notebook := make_notebook(), SPEED_ID)
    record = {"id": "launch.speed", "state": "unchecked", "text": "A file is missing."}
    metadata = {RESULT_METADATA_KEY: record | {"cell": compute_hash(speed_cell.source)}}
    speed_cell.outputs = [nbformat.v4.new_output("display_data", metadata=metadata)]
    write_submissions({f"student01/{FILE_NAME}": nbformat.writes(notebook)})
    assert [row["result"] for row in run_report() if row["id"] == "launch.speed"] == ["not checked"]
    assert "A file is missing." in parse_page().select(".teacher .exercise")[2].text


def test_prediction_is_found_in_merged_cell():
    notebook = make_notebook()
    get_cell(notebook, SPEED_ID).source += "\n" + get_cell(notebook, VOTE_ID).source
    write_submissions({"s1.ipynb": nbformat.writes(delete_cells(notebook, VOTE_ID))})
    assert run_report()[0]["detail"] == "loops"


def test_size_limits_and_corrupt_archive_are_reported(monkeypatch):
    write_submissions({"s1.ipynb": CORRECT_NOTEBOOK_JSON, "s2.zip": "half a zip"})
    with zipfile.ZipFile("in/s3.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(FILE_NAME, CORRECT_NOTEBOOK_JSON + " " * 100_000)
    monkeypatch.setattr(submissions, "MAX_FILE_BYTES", 100_000)
    reasons = [row["detail"] for row in run_report() if row["kind"] == "file"]
    assert ["damaged" in reasons[0], "larger than" in reasons[1]] == [True, True]
    monkeypatch.setattr(submissions, "MAX_FILE_COUNT", 2)
    with pytest.raises(SystemExit, match="more than 2 files"):
        run_report()
    with pytest.raises(SystemExit, match="no directory or zip"):
        run_report("elsewhere")


@pytest.mark.slow
def test_fuzzed_notebook_is_parsed_or_excluded():
    legacy_json = (
        Path(__file__).with_name("lesson_3_from_version_0.1.json").read_text(encoding="utf-8")
    )
    rng = random.Random(1)
    for number in range(400):
        notebook = json.loads(legacy_json)
        container = rng.choice(notebook["cells"])
        while True:
            key = rng.choice(
                list(container) if isinstance(container, dict) else range(len(container))
            )
            if not (
                container[key] and isinstance(container[key], dict | list) and rng.random() < 0.7
            ):
                break
            container = container[key]
        container[key] = rng.choice([None, 1.5, 1e999, "\ud800", [], [3], {"a": 1}, True])
        write_submissions({f"s{number}.ipynb": json.dumps(notebook)})
    assert len({row["student"] for row in run_report()}) == 400


@pytest.mark.slow
@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
def test_shuffled_cells_are_aligned_and_restored(path):
    lesson = Lesson(path, is_custom=False)
    for item in lesson.items:
        assert item.kind != "prediction" or len(item.replies) > 1 and item.replies[item.solution]
    notebook = read_notebook(NOTEBOOKS / path.name)
    random.Random(1).shuffle(notebook.cells)
    submitted = StudentNotebook(parse_cells(nbformat.writes(notebook).encode()), lesson)
    assert {answer.state for answer in submitted.answers.values()} == {"blank"}
    restored_sources = [
        cell.source for cell in restore_cells(submitted).cells if "HIDDEN TESTS" not in cell.source
    ]
    assert restored_sources == [cell.source for cell in lesson.cells]


@pytest.mark.browser
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_report_shows_results_saved_by_jupyterlab():
    notebook = make_notebook(
        {SPEED_ID: SQUARED_SPEED, VOTE_ID: '"hits"', WRITTEN_ID: INJECTION_TEXT}
    )
    import_cell = new_code_cell("from nbsim import check\nfrom nbsim.constants import G, KM")
    notebook.cells = [
        import_cell,
        *(get_cell(notebook, cell_id) for cell_id in (SLIDER_ID, SPEED_ID, VOTE_ID, WRITTEN_ID)),
    ]
    write_submissions({f"student01/{FILE_NAME}": nbformat.writes(notebook)})
    with JupyterLab(Path("in/student01").absolute()) as lab:
        editor = lab.open(FILE_NAME)
        for index in range(3):
            editor.run_cell(index)
        assert editor.page.locator(".jp-OutputArea-output").count() == 2  # records are invisible
        panel = "jupyterapp.shell.currentWidget"
        edit = "sharedModel.updateSource(0, 0, 'KM = 1; ')"
        editor.page.evaluate(f"{panel}.model.cells.get(1).{edit}; {panel}.context.save()")
        results = {row["id"]: row["result"] for row in run_report()}
        assert [results["launch.by_slider"], results["launch.speed"]] == ["not checked", "wrong"]

        report_page = lab.browser.new_page()
        report_page.goto(Path("report.html").absolute().as_uri())

        def get_visible_text():
            return report_page.inner_text("body")

        def get_bar_colours():
            bars = report_page.locator(".projector .prediction").first.locator(".vote i")
            return set(
                bars.evaluate_all("bars => bars.map(bar => getComputedStyle(bar).background)")
            )

        assert not re.search("student01|✓|misses|v squared|Mark scheme", get_visible_text())
        assert len(get_bar_colours()) == 1
        report_page.get_by_text("Show the answer").first.click()
        assert "✓ loops" in get_visible_text() and len(get_bar_colours()) == 2
        report_page.get_by_text("Teacher: names").click()
        report_page.wait_for_url("**/report-teacher.html")
        assert "student01" in get_visible_text() and INJECTION_TEXT in get_visible_text()
        assert report_page.title() == "The class at a glance"
