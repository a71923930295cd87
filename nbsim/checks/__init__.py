"""Feedback on exercises and predictions. Each lesson defines its checks with `define_check`."""

from __future__ import annotations

from typing import Any

from nbsim.checks import registry
from nbsim.checks.calling import call
from nbsim.checks.comparison import as_numbers, close
from nbsim.checks.exercises import Custom, Exercise, Function, Prediction, Value
from nbsim.checks.feedback import (
    STATE_LABELS,
    UNCHECKED_LABEL,
    Blank,
    Feedback,
    Wrong,
    print_feedback,
)
from nbsim.checks.registry import find_exercise
from nbsim.errors import NbsimError
from nbsim.validation import validate_number

__all__ = [
    "Blank",
    "Custom",
    "Function",
    "Prediction",
    "Value",
    "Wrong",
    "as_numbers",
    "call",
    "check",
    "close",
    "define_check",
    "mine_or_built_in",
]


def check(id: str | Exercise, answer: Any = ...) -> Feedback:
    """Print whether an answer is right, and name its mistake if it is not.

    The message starts with "Right", "Not yet" or "Not tried yet", or replies to a prediction.
    `check` never raises: for an unknown `id`, or an answer that needs a cell that has not run, it
    prints "Cannot check" and the reason. In a notebook, the result is also stored in the cell's
    output metadata, for `nbsim report`.

    Parameters
    ----------
    id : str or exercise
        The exercise's id, such as `"launch.speed"`, or a `Value`, `Function`, `Custom` or
        `Prediction` itself.
    answer : object, optional
        A number, a vector, a choice or whatever else the exercise asks for. Pass a function by its
        name, with no brackets. The default, `...`, counts as not tried yet.

    Returns
    -------
    Feedback
        True only if the answer is right. Its `state` is `"right"`, `"wrong"` or `"blank"`, and its
        `text` is the message. As a cell's last line it displays nothing more.

    Examples
    --------
    >>> import contextlib, io
    >>> from nbsim import check
    >>> with contextlib.redirect_stdout(io.StringIO()):  # hides the coloured message
    ...     right = check("setup.moon_mass", 7e22)
    ...     blank = check("setup.moon_mass", ...)
    >>> bool(right), right.state
    (True, 'right')
    >>> print(blank.text)
    Put your answer in place of the ... and run the cell again.
    """
    try:
        feedback = find_exercise(id).mark(answer)
    except NbsimError as error:
        feedback = Feedback("wrong", str(error), UNCHECKED_LABEL)
    state = "unchecked" if feedback.label == UNCHECKED_LABEL else feedback.state
    record = {"id": id, "state": state, "text": feedback.text} if isinstance(id, str) else None
    print_feedback(feedback.text, feedback.label, feedback.state, record)
    if feedback.hint:
        feedback.hint.display()
    return feedback


def mine_or_built_in(id: str | Exercise, answer: Any) -> Any:
    """Return the student's answer if it is right, and otherwise the model answer. Print which.

    Later cells use the result, never the student's own variable, so that the rest of a lesson runs
    whether or not the exercise is done.

    Parameters
    ----------
    id : str or exercise
        The exercise's id, or the exercise itself, as for `check`.
    answer : object
        The student's answer.

    Returns
    -------
    object
        `answer` or the model answer. Where the model answer is or returns an array, a list or a
        tuple, `answer` is converted to do the same, so that every accepted form works alike.

    Examples
    --------
    >>> from nbsim.checks import Value, mine_or_built_in
    >>> mine_or_built_in(Value(9.8), 9.81)
    This uses your answer.
    9.81
    """
    exercise = find_exercise(id)
    subject = f"your {getattr(answer, '__name__', 'answer')}"
    if feedback := exercise.mark(answer):
        print_feedback(f"This uses {subject}.")
        return exercise._convert_answer(answer)
    status = {
        STATE_LABELS["blank"]: "not finished",
        UNCHECKED_LABEL: "waiting for a cell above",
    }.get(feedback.label, "not right yet")
    print_feedback(
        f"This uses nbsim's own, because {subject} is {status}. "
        "When its check says Right, run this cell again.",
        "Built-in version.",
    )
    return exercise.model_answer


def define_check(id: str, exercise: Exercise, *, marks: float = 1) -> None:
    """Register an exercise under an id, validate it, and print the feedback for a right answer.

    In the students' copy, `check(id, ...)` replaces the cell that calls this.

    Parameters
    ----------
    id : str
        The name by which `check` finds the exercise. It cannot be empty or contain `/`.
    exercise : Value, Function, Custom or Prediction
        The exercise. Pass it the model answer by the name that it has in the exercise's cell.
    marks : float, default 1
        The points that the exercise is worth to `nbsim mark`, 0 or more. A prediction is worth 0.

    Raises
    ------
    NbsimError
        If the model answer fails the check, or one of `mistakes` does not get its own message.

    Examples
    --------
    >>> import contextlib, io
    >>> from nbsim.checks import Value, check, define_check
    >>> fall_time = (2 * 20 / 9.8) ** 0.5
    >>> with contextlib.redirect_stdout(io.StringIO()):  # hides the coloured messages
    ...     define_check("fall_time", Value(fall_time), marks=2)
    ...     feedback = check("fall_time", 2.02)
    >>> feedback.state
    'right'
    """
    if not isinstance(id, str) or not id or "/" in id or not isinstance(exercise, Exercise):
        raise NbsimError(
            f"define_check got id={id!r} and an exercise of type {type(exercise).__name__}. "
            'Give an id with no / in it, then an exercise, as in define_check("time", Value(time)).'
        )
    validate_number("marks", marks, at_least=0)
    exercise.validate_definition()
    registry.DEFINED_EXERCISES[id] = exercise
    feedback = exercise.mark(exercise.model_answer)
    print_feedback(feedback.text, feedback.label, feedback.state)
