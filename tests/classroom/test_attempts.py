"""Which of a student's attempts at an exercise counts, and which saved checks are believed."""

import itertools

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output

from lesson_files import NOTEBOOKS
from nbsim.checks.feedback import RESULT_METADATA_KEY, compute_hash
from nbsim.classroom.authoring.derivation import RELEASED_TEXT_STUB, TEXT_STUB
from nbsim.classroom.submissions.answers import StudentNotebook, parse_cells
from nbsim.classroom.submissions.lessons import Lesson
from support.synthetic_class import LESSON_NAME, SLIDER_ID, WRITTEN_ID, get_cell, make_notebook

LESSON = Lesson(NOTEBOOKS / "solutions" / f"{LESSON_NAME}.ipynb", is_custom=False)
CHECK_ID = "launch.by_slider"
CHECK = f'check("{CHECK_ID}", speed_at_2_au)'
BUILT_IN = f'mine_or_built_in("{CHECK_ID}", 0)'


def make_cell(source, state, execution_count):
    cell = new_code_cell(source, execution_count=execution_count)
    record = {"id": CHECK_ID, "state": state, "text": "", "cell": compute_hash(source)}
    if state:
        cell.outputs = [new_output("display_data", data={}, metadata={RESULT_METADATA_KEY: record})]
    return cell


def parse_answers(notebook):
    return StudentNotebook(parse_cells(nbformat.writes(notebook).encode()), LESSON).answers


def get_state(*cells):
    """Return the exercise's state, with `cells` in place of its own."""
    notebook = make_notebook()
    index = notebook.cells.index(get_cell(notebook, SLIDER_ID))
    notebook.cells[index : index + 1] = cells
    return parse_answers(notebook)[CHECK_ID].state


@pytest.mark.parametrize(("wrong_count", "right_count"), [(4, 2), (2, 4), (3, 3)])
def test_right_attempt_counts_in_any_order_of_cells_and_execution(wrong_count, right_count):
    wrong = make_cell(f"speed_at_2_au = 1\n{CHECK}", "wrong", wrong_count)
    right = make_cell(f"speed_at_2_au = 21100\n{CHECK}", "right", right_count)
    assert {get_state(*cells) for cells in itertools.permutations([wrong, right])} == {"right"}


@pytest.mark.parametrize(("state", "stale_state"), [("right", "wrong"), ("wrong", "right")])
def test_attempts_own_check_outranks_separate_check_of_another_kernel(state, stale_state):
    attempt = make_cell(f"speed_at_2_au = 1\n{CHECK}", state, 2)
    assert get_state(attempt, make_cell(CHECK, stale_state, 9)) == state


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (CHECK, "right"),
        (f"{CHECK}\nspeed = {BUILT_IN}", "right"),
        (f'check("{CHECK_ID}", {BUILT_IN})', "unchecked"),
        (f'speed = {BUILT_IN}\ncheck("{CHECK_ID}", speed)', "unchecked"),
    ],
)
def test_separate_check_counts_unless_given_built_in_answer(source, expected):
    attempt = make_cell("speed_at_2_au = 1", "", 2)
    assert get_state(attempt, make_cell(source, "right", 3)) == expected


def test_built_in_answer_under_the_exercises_name_is_not_right():
    assert get_state(make_cell(f"speed_at_2_au = {BUILT_IN}\n{CHECK}", "right", 2)) == "unchecked"


@pytest.mark.parametrize("stub", [TEXT_STUB, RELEASED_TEXT_STUB])
@pytest.mark.parametrize("text", ["", "It misses."])
def test_placeholder_is_not_part_of_written_answer(stub, text):
    notebook = make_notebook()
    get_cell(notebook, WRITTEN_ID).source = text + stub
    answer = parse_answers(notebook)[WRITTEN_ID]
    assert (answer.state, answer.text) == ("written" if text else "blank", text)
