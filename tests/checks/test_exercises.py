"""The types of exercise, and `check`, `mine_or_built_in` and `define_check`."""

from dataclasses import replace

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

from nbsim import Body, NbsimError, simulate, systems
from nbsim.checks import Custom, Function, Prediction, Value, check, define_check, mine_or_built_in
from nbsim.checks.feedback import FEEDBACK_MUTED, MISTAKE_KINDS
from nbsim.constants import G

DOUBLING_EXERCISE = Function(
    lambda vector: 2 * vector, cases=[(np.array([1.0, 2]),), (np.array([-3.0, 1]),)]
)


def compute_speed(star_mass, distance):
    return (G * star_mass / distance) ** 0.5


def double_with_empty_body(vector):
    """Return twice the vector."""


def double_with_placeholder(vector):
    factor = ...
    return factor * vector


def double_with_empty_loop(vector):
    for _ in range(2):
        ...
    return vector


def raise_not_implemented(vector):
    raise NotImplementedError


def double_without_return(vector):
    vector = 2 * vector


def double_in_place(vector):
    vector *= 2
    return vector


@pytest.mark.parametrize(
    "function",
    [
        double_with_empty_body,
        double_with_placeholder,
        double_with_empty_loop,
        raise_not_implemented,
    ],
)
def test_unfinished_function_is_blank(function):
    assert DOUBLING_EXERCISE.mark(function).state == "blank"


@pytest.mark.parametrize(
    ("function", "expected_text"),
    [
        (double_without_return, "return"),
        (double_in_place, "changes what it was given"),
        (lambda vector: vector ^ 2, "Write **"),
        (lambda vector: -2 * vector, "sign"),
        (lambda vector: 2.0 * tuple(vector), "np.array"),
        (lambda vector: tuple(vector) / 0.5, "np.array"),
        (lambda vector: 2.0, "direction is missing"),
        (lambda vector: (2, 4), "never uses vector"),
        (lambda vector: vector / 0, "divides by zero"),
        (lambda vector: vectr, "Did you mean vector"),  # noqa: F821
        (lambda vector: sqrt(4) * vector, "**0.5"),  # noqa: F821
        (lambda vector: compute_speed * 2, "Call it"),
        (lambda vector: vector(2), "put a *"),
        (lambda vector: [].append(1).append(2), "gives nothing back"),
        (lambda: 1, "TypeError"),
        ((2, 4), "no brackets"),
    ],
)
def test_common_mistake_is_detected_by_default(function, expected_text):
    feedback = DOUBLING_EXERCISE.mark(function)
    assert feedback.state == "wrong"
    # Feedback may quote the lambda's source line, which contains `expected_text` itself.
    assert expected_text in feedback.text.replace(f'"{expected_text}"', "")


def test_function_cannot_mutate_cases():
    DOUBLING_EXERCISE.mark(double_in_place)
    assert DOUBLING_EXERCISE.cases[0][0].tolist() == [1, 2]


def test_tolerance_applies_to_each_row():
    exercise = Value(np.array([[1e22, 0], [0, 1e15]]))
    assert exercise.mark([(1e22, 0), (0, 1e15)])
    assert not exercise.mark([(1e22, 0), (0, 2e15)])


def test_reported_row_ignores_rounding_error():
    assert "Row 2 is" in Value(np.array([[0, 0], [3, 4]])).mark([(1e-16, 0), (3, 5)]).text


def test_cases_accept_arguments_of_any_type():
    def compute_product(run, masses, readings):
        return run.times[-1] * masses["Sun"][0] * np.nanmax(readings)

    def mutate_masses(run, masses, readings):
        masses["Sun"] *= 2
        return 0

    run = simulate(systems.comet(), samples=2)
    exercise = Function(compute_product, cases=[(run, {"Sun": np.ones(2)}, np.array([1, np.nan]))])
    assert exercise.mark(compute_product)
    assert "changes what it was given" in exercise.mark(mutate_masses).text


@pytest.mark.parametrize("value", [1e200, -1e-200])
def test_comparison_avoids_overflow_and_underflow(value):
    assert Value(value).mark(value) and not Value(value).mark(5 * value)


def test_custom_test_returning_false_is_wrong():
    exercise = Custom(1, test=lambda answer: np.sign(answer) > 0)
    assert exercise.mark(2) and not exercise.mark(-2)


def test_check_prints_once_and_displays_nothing(capsys):
    feedback = check("launch.speed", compute_speed)
    assert capsys.readouterr().out.count("Right") == 1
    assert DisplayFormatter().format(feedback) == ({}, {})


def test_muted_check_returns_feedback_without_printing(capsys):
    FEEDBACK_MUTED.set()
    try:
        assert check("launch.speed", compute_speed)
    finally:
        FEEDBACK_MUTED.clear()
    assert capsys.readouterr().out == ""


def test_check_does_not_raise_for_invalid_id(capsys):
    assert not check("lanch.speed", compute_speed)
    assert "Did you mean 'launch.speed'?" in capsys.readouterr().out
    assert not check(compute_speed)


@pytest.mark.parametrize("submitted", ["loops", " Loops ", "LOOPS.", "...loops"])
def test_prediction_ignores_case_and_punctuation(submitted):
    assert check("launch.sideways", submitted)


@pytest.mark.parametrize(
    ("submitted", "state"), [("...", "blank"), ("", "blank"), ("lops", "wrong")]
)
def test_invalid_prediction_lists_choices(submitted, state):
    feedback = check("launch.sideways", submitted)
    assert feedback.state == state
    assert feedback.text.startswith('Type "hits", "spirals" or "loops"')


def test_mine_or_built_in_returns_answer_only_if_right(capsys):
    assert mine_or_built_in("launch.speed", compute_speed).__wrapped__ is compute_speed
    assert "uses your compute_speed" in capsys.readouterr().out
    assert mine_or_built_in("launch.speed", double_with_empty_body)(2e30, 1e11) == compute_speed(
        2e30, 1e11
    )
    assert "Built-in version" in capsys.readouterr().out


@pytest.mark.parametrize("container", [tuple, list, np.array])
def test_mine_or_built_in_converts_answer_to_model_types(container):
    double = mine_or_built_in(DOUBLING_EXERCISE, lambda vector: container(2 * vector))
    assert (double(vector=np.array([1.0, 2, 3])) / 2).tolist() == [1, 2, 3]
    assert mine_or_built_in(Value([1.5, 2.5]), container([1.5, 2.5])) + [3] == [1.5, 2.5, 3]
    exercise = Function(lambda count: [np.ones(2)] * count, cases=[(1,), (2,)])
    rows = mine_or_built_in(exercise, lambda count: container([(1, 1)] * count))(3)
    assert type(rows) is list and [type(row) for row in rows] == [np.ndarray] * 3


def test_mine_or_built_in_returns_index_as_integer():
    exercise = Function(lambda count: count // 2, cases=[(4,), (6,)])
    halve = mine_or_built_in(exercise, lambda count: np.float64(count / 2))
    assert "abc"[halve(4)] == "c" and halve(3) == 1.5


def test_mine_or_built_in_returns_zero_dimensional_array_as_number():
    speed = mine_or_built_in("launch.speed", lambda *inputs: np.array(compute_speed(*inputs)))
    assert type(speed(2e30, 1e11)) is type(mine_or_built_in(Value(9.8), np.array(9.8))) is float


def test_reassigned_placeholder_does_not_hide_mistake():
    def double_with_wrong_sign(vector):
        factor = ...
        factor = -2
        return factor * vector

    assert "sign" in DOUBLING_EXERCISE.mark(double_with_wrong_sign).text


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("sign", lambda vector: -2 * vector),
        ("unit", lambda vector: 2000 * vector),
        ("shape", lambda vector: 2.0),
        ("text", lambda vector: "two"),
        ("whole_body", lambda vector: Body("Ball", 1)),
        ("divides_by_zero", lambda vector: vector / 0),
        ("divides_by_zero", lambda vector: 1 / 0),
        ("no_return", double_without_return),
        ("changes_inputs", double_in_place),
        ("function_as_number", lambda vector: compute_speed * 2),
        ("number_as_function", lambda vector: vector(2)),
    ],
)
def test_instead_overrides_each_mistake_kind(kind, function):
    exercise = replace(
        DOUBLING_EXERCISE, instead={name: f"It is {name}." for name in MISTAKE_KINDS}
    )
    assert exercise.mark(function).text == f"It is {kind}."


def test_instead_rejects_unknown_kind():
    with pytest.raises(NbsimError, match="Did you mean 'divides_by_zero'"):
        Value(1, instead={"divides by zero": "Oh."})


def test_exercise_is_accepted_as_id():
    assert check(Value(9.8), 9.81) and not check(Value(9.8), 12)
    assert mine_or_built_in(Value(9.8), ...) == 9.8


@pytest.mark.parametrize(
    ("exercise", "expected_text"),
    [
        (Value(9.8, mistakes={"Rounded.": 9.81}), "'Rounded.' would be told this instead"),
        (replace(DOUBLING_EXERCISE, mistakes={"Halved.": lambda: 1}), "'Halved.' would be told"),
        (Function(compute_speed, cases=[(1, 0)]), "does not pass its own check"),
        (Prediction("up", replies={"down": "No.", "still": "No."}), "the model answer, 'up'"),
        (Value(9.8, tolerance=5), "tolerance=0.05"),
        (replace(DOUBLING_EXERCISE, cases=[1, 2]), "inputs in brackets"),
        (Value(9.8, tolerance="5%"), "tolerance=0.05"),
        (Value(9.8, mistakes=["Halved."]), "starts with its message"),
        (Prediction("up", replies=["up", "down"]), "each choice its reply"),
        (replace(DOUBLING_EXERCISE, cases=[]), "inputs in brackets"),
        (Value(9.8, mistakes={4.9: "Halved."}), "starts with its message"),
        (9.8, "then an exercise"),
    ],
)
def test_define_check_rejects_invalid_exercise(exercise, expected_text):
    with pytest.raises(NbsimError, match=expected_text):
        define_check("example", exercise)


def test_unmodified_template_is_blank():
    def compute_odd_number(index):
        doubled = 2 * index
        ### BEGIN SOLUTION
        return doubled + 1
        ### END SOLUTION

    def make_template():
        def compute_odd_number(index):
            doubled = 2 * index  # noqa: F841
            ...  # noqa: PIE790

        return compute_odd_number

    assert check(Function(compute_odd_number, cases=[(1,)]), make_template()).state == "blank"


@pytest.mark.parametrize("submitted", ["36,700", "1,5 * 1000.0", "150,000,000"])
def test_comma_in_number_is_distinguished_from_vector(submitted, capsys):
    assert not check(Value(9.8), eval(submitted))
    assert "A comma splits a number" in capsys.readouterr().out
    for vector in np.array([3, 4]), (0, 4):
        assert "length(...)" in check(Value(9.8), vector).text
    assert "an empty list" in check(Value(9.8), ()).text


def test_prediction_ignores_leading_article():
    prediction = Prediction("same", replies={"same": "Yes.", "later": "No."})
    assert check(prediction, "The same") and not check(prediction, "not the same")


def test_prediction_mentions_quotes_only_if_answer_is_not_string():
    prediction = Prediction("same", replies={"same": "Yes.", "earth": "No."})
    assert "quotes" in prediction.mark(Body("Earth", 1)).text
    assert all("quotes" not in prediction.mark(answer).text for answer in ("mars", "...", ...))
