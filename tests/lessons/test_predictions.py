"""Neither the order of a prediction's choices nor the text beside it gives the answer away."""

import itertools
import re
from collections import Counter

import pytest

from lesson_files import SOLUTIONS
from nbsim.checks import find_exercise
from nbsim.classroom.authoring.derivation import make_student_copy
from nbsim.classroom.authoring.source_notebook import find_questions, read_source_notebook

# By check id, a pattern for statements of the answer. Model-labelled, from reading each lesson.
SPOILER_PATTERNS = {
    "gravity.stronger": r"equal forces|forces are equal",
    "gravity.no_rule": r"went wrong|is wrong|jumps past",
    "launch.sideways": r"misses",
    "launch.broken": r"only 2 closes",
    "launch.ways": r"real planets all go|all the same way",
    "nbody.free_sun": r"Sun swings|Sun moves",
    "nbody.steady": r"never changes",
    "own.dots": r"nothing in a film moves|stills|from an empty sky",
    "own.library": r"no secret|same sums|agree",
    "own.frames": r"sets how accurate|same 180",
    "toy.fate": r"period|eccentricity",
    "binary.pair": r"drifting|bodies in orbit",
    "binary.heavy": r"one ellipse",
    "swarms.law": r"game's orbit|no escape",
    "spin.face": r"matches its orbit",
    "spin.rock": r"rocks|rocking",
    "spin.lock": r"rocking",
    "trust.spiral": r"from nowhere|climbs",
    "trust.looks_exact": r"looks exact",
    "trust.long_run": r"even leapfrog",
    "three.slingshot": r"for nothing|is a \*\*slingshot",
    "sky.mars": r"backwards|smaller than",
    "fields.ground": r"V = -",
    "fields.route": r"any route",
    "satellites.london": r"cross to the south",
    "satellites.after_drag": r"speeds up",
    "missions.one_burn": r"to stay up",
    "missions.aim": r"not aim|one probe reached",
    "missions.chase": r"stop gaining",
    "missions.cancel": r"not\*\* cancel",
    "missions.drift": r"unstable|adrift|grows",
    "worlds.seen": r"whole table",
    "crowds.stirred": r"resonan|special",
    "crowds.picture": r"empty ring",
    "crowds.outer": r"flat|dark matter|measured =",
    "crowds.spin": r"keep pace",
    "crowds.hits": r"miss each other|empty space",
}
# About one 768-pixel screen of cells that have not run.
VISIBLE_CELL_COUNT = 4


def list_predictions():
    """Yield each prediction's check id, its lesson's cells, and the index of its answer cell."""
    for path in SOLUTIONS:
        source_notebook = read_source_notebook(path)
        cells = make_student_copy(source_notebook).cells
        cell_ids = [cell.id for cell in cells]
        for question in find_questions(source_notebook):
            if question.is_prediction:
                yield question.id, (cells, cell_ids.index(question.answer_cell.id))


PREDICTIONS = dict(list_predictions())


def classify_right_choice(check_id):
    prediction = find_exercise(check_id)
    first, *_, last = prediction.replies
    return {first: "first", last: "last"}.get(prediction.model_answer, "middle")


@pytest.mark.parametrize("check_id", PREDICTIONS)
def test_replies_follow_order_of_question(check_id):
    """The site's buttons and the "No prediction yet" message are in the order of `replies`."""
    cells, index = PREDICTIONS[check_id]
    choices = re.findall(r'`"([^"]+)"`', cells[index - 1].source)
    assert choices == list(find_exercise(check_id).replies)


def test_position_does_not_predict_right_choice():
    positions = list(map(classify_right_choice, PREDICTIONS))
    counts = Counter(positions)
    assert len(counts) == 3 and max(counts.values()) <= 0.4 * len(positions), counts
    assert abs(counts["first"] - counts["last"]) <= 0.1 * len(positions), counts
    assert max(len(list(run)) for _, run in itertools.groupby(positions)) <= 3


@pytest.mark.parametrize("check_id", SPOILER_PATTERNS)
def test_answer_is_not_visible_beside_prediction(check_id):
    """The site lists a lesson's headings beside it, and the notebook shows the next few cells."""
    cells, index = PREDICTIONS[check_id]
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    next_cells = cells[index + 1 : index + 1 + VISIBLE_CELL_COUNT]
    visible_texts = [
        cells[0].source,
        *re.findall(r"^#+ .*", text, re.MULTILINE),
        *(re.sub(r"(?s)<details>.*?</details>", "", cell.source) for cell in next_cells),
    ]
    assert not re.findall(SPOILER_PATTERNS[check_id], "\n".join(visible_texts), re.IGNORECASE)
