"""Every lesson's checks, against the right and wrong answers in its answers_PREFIX.py."""

import importlib
import numbers

import pytest

from lesson_files import LESSON_TESTS_DIRECTORY
from nbsim.checks import Prediction, check, find_exercise
from nbsim.checks.registry import list_course_ids

EXERCISES = {id: find_exercise(id) for id in list_course_ids()}
ANSWER_MODULES = [
    importlib.import_module(path.stem)
    for path in sorted(LESSON_TESTS_DIRECTORY.glob("answers_*.py"))
]
RIGHT_ANSWERS = [
    (id, answer)
    for module in ANSWER_MODULES
    for id, answers in module.CORRECT_ANSWERS.items()
    for answer in answers
]
WRONG_ANSWERS = [
    (id, *pair)
    for module in ANSWER_MODULES
    for id, pairs in module.INCORRECT_ANSWERS.items()
    for pair in pairs
]
# Exercises that ask for the same function in two lessons.
EQUIVALENT_IDS = [
    ("gravity.force", "launch.law"),
    ("gravity.step", "trust.cromer"),
    ("binary.step", "trust.textbook"),
]
NUMBER_IDS = [id for id in EXERCISES if isinstance(EXERCISES[id].model_answer, numbers.Real)]
PREDICTION_IDS = [id for id, exercise in EXERCISES.items() if isinstance(exercise, Prediction)]


@pytest.mark.parametrize(("id", "answer"), RIGHT_ANSWERS, ids=[id for id, _ in RIGHT_ANSWERS])
def test_right_answer_passes(id, answer):
    assert check(id, answer)


@pytest.mark.parametrize(
    ("id", "answer", "expected_text"), WRONG_ANSWERS, ids=[id for id, *_ in WRONG_ANSWERS]
)
def test_wrong_answer_gets_expected_feedback(id, answer, expected_text):
    feedback = check(id, answer)
    assert feedback.state == "wrong"
    assert expected_text in feedback.text


@pytest.mark.parametrize("id", sorted(EXERCISES.keys() - PREDICTION_IDS))
def test_exercise_distinguishes_right_blank_and_wrong(id):
    assert id in {id for id, _ in RIGHT_ANSWERS} & {id for id, *_ in WRONG_ANSWERS}, (
        "add it to answers_PREFIX.py"
    )
    exercise = find_exercise(id)
    assert check(id, exercise.model_answer)
    assert check(id, ...).state == "blank"
    for invalid_answer in (None, "text", object(), [], {}, float("nan"), lambda: 0, 10**400):
        assert check(id, invalid_answer).state == "wrong"
    for message, mistaken_answer in getattr(exercise, "mistakes", {}).items():
        assert check(id, mistaken_answer).text == message


@pytest.mark.parametrize("id", PREDICTION_IDS)
def test_prediction_has_one_right_choice_and_distinct_replies(id):
    replies = find_exercise(id).replies
    assert sum(bool(check(id, choice)) for choice in replies) == 1
    assert len({check(id, choice).text for choice in replies}) == len(replies)


@pytest.mark.parametrize("id", NUMBER_IDS)
def test_negated_number_is_wrong(id):
    assert check(id, -EXERCISES[id].model_answer).state == "wrong"


def test_negative_speed_gets_same_feedback_in_lessons_3_and_4():
    assert check("launch.by_slider", -21_100).text == check("orbits.three_years", -36_700).text


@pytest.mark.parametrize("ids", EQUIVALENT_IDS, ids=" and ".join)
def test_equivalent_exercises_give_same_verdicts(ids):
    for id, answer, *_ in [*RIGHT_ANSWERS, *WRONG_ANSWERS]:
        if id in ids:
            assert check(ids[0], answer).state == check(ids[1], answer).state, answer
