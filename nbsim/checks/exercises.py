"""The types of exercise, and how each one marks an answer."""

from __future__ import annotations

import functools
import inspect
import re
import reprlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from nbsim.checks.calling import call, guard_user_code, perturb_cases
from nbsim.checks.comparison import (
    as_numbers,
    close,
    convert_types,
    describe_difference,
    find_scale_mistake,
    format_arguments,
    format_value,
)
from nbsim.checks.feedback import (
    MISTAKE_KINDS,
    UNCHECKED_LABEL,
    Blank,
    Feedback,
    KnownMistake,
    Wrong,
)
from nbsim.checks.source_inspection import (
    describe_unused_inputs,
    find_given_code,
    find_helpers,
    find_placeholder,
    find_replaced_globals,
    generate_fixes,
    has_added_code,
    relabel_given_line,
)
from nbsim.errors import NbsimError
from nbsim.hints import explain_error, get_hint
from nbsim.hints.failure import VERIFIED_CODE
from nbsim.hints.hint import Hint
from nbsim.hints.names import explain_replaced_name
from nbsim.hints.rules import PLACEHOLDER_KIND
from nbsim.text_parsing import normalize_text
from nbsim.validation import validate_choice

# A value that is further than this from a known mistake may have another cause.
_MAX_MISTAKE_TOLERANCE = 0.02
# The exercise that each function answers, because a later answer may call that function.
_exercises_by_answer: WeakKeyDictionary[Callable, Exercise] = WeakKeyDictionary()


@dataclass
class Exercise:
    """The base class of the types of exercise."""

    model_answer: Any
    praise: str = field(default="", kw_only=True)
    instead: dict[str, str] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        for kind in self.instead:
            validate_choice("kind of mistake", kind, MISTAKE_KINDS)

    def mark(self, answer: Any) -> Feedback:
        """Return the feedback for an answer, without printing it.

        Parameters
        ----------
        answer : object
            The student's answer.

        Returns
        -------
        Feedback
            As `check` returns.

        Examples
        --------
        >>> from nbsim.checks import Value
        >>> Value(9.8).mark(12).text
        'I found 12. That is too large.'
        """
        if inspect.isfunction(answer):
            VERIFIED_CODE.update(find_given_code(answer, self.model_answer))
        problem = Blank() if answer is ... else self._find_problem(answer)
        if inspect.isfunction(answer):
            if answer.__name__ == getattr(self.model_answer, "__name__", None):
                _exercises_by_answer[answer] = self
            VERIFIED_CODE.update(
                [] if problem else [getattr(inspect.unwrap(answer), "__code__", None)]
            )
            problem = problem and self._find_cause(problem, answer)
        match problem:
            case None:
                return Feedback("right", self.praise)
            case Blank():
                return Feedback(
                    "blank", "Put your answer in place of the ... and run the cell again."
                )
            case Wrong(hint=Hint(needs_rerun=True) as hint):
                return Feedback("wrong", "Your answer needs a cell above.", UNCHECKED_LABEL, hint)
        return Feedback("wrong", self.instead.get(problem.kind, str(problem)))

    def validate_definition(self) -> None:
        """Raise `NbsimError` if this exercise would mislead a student."""
        if not (feedback := self.mark(self.model_answer)):
            raise NbsimError(f"The model answer does not pass its own check. {feedback.text}")

    def _convert_answer(self, answer: Any) -> Any:
        """Return a right `answer` with the types of the model answer, which later cells assume."""
        return convert_types(answer, self.model_answer)

    def _verify_answer(self, answer: Any) -> None:
        """Raise `Wrong` or `Blank` unless `answer` is right."""
        raise NotImplementedError

    def _find_problem(self, answer: Any) -> Blank | Wrong | None:
        try:
            with warnings.catch_warnings(action="ignore"), guard_user_code():
                self._verify_answer(answer)
        except (Blank, Wrong) as problem:
            return problem
        except NotImplementedError:  # from nbgrader's stub
            return Blank()
        except Exception as error:
            hint = get_hint(error)
            message = relabel_given_line(explain_error(error), self.model_answer)
            return Blank() if hint.kind == PLACEHOLDER_KIND else Wrong(message, hint.kind, hint)
        return None

    def _find_cause(self, problem: Blank | Wrong, function: Callable) -> Blank | Wrong:
        """Return the cause of `problem` in the source of `function`, or else `problem` itself."""
        is_started = has_added_code(function, self.model_answer)
        if placeholder := find_placeholder(function, self.model_answer):
            message = (
                f"You have made a start, but a ... is still in the way: {placeholder}\n"
                "Put your code in its place, with the same indent. If you need no such line, "
                "delete it."
            )
            return Wrong(message) if is_started else Blank()
        if isinstance(problem, Wrong) and problem.hint.needs_rerun:
            return problem
        for name, original in find_replaced_globals(function, self.model_answer).items():
            if self._is_right_with_global(function, name, original):
                return Wrong(f"Your function is right, but {explain_replaced_name(name)}")
        for helper in find_helpers(function):
            exercise = _exercises_by_answer.get(helper)
            if exercise._find_problem(helper) if exercise else find_placeholder(helper):
                return Wrong(
                    f"{function.__name__} uses your {helper.__name__}, which is not right yet. "
                    "Finish that first, and run its cell. Then run this one again."
                )
        if isinstance(problem, Blank):
            message = "You have made a start, but a ... is still used in place of a value."
            return Wrong(message) if is_started else problem
        # A fix that works is stronger evidence than results that match a known mistake's.
        mistaken_answer = problem.mistaken_answer if isinstance(problem, KnownMistake) else None
        for fix, fixed_function in generate_fixes(function, self.model_answer, mistaken_answer):
            remaining_problem = self._find_problem(fixed_function)
            is_improved = isinstance(remaining_problem, KnownMistake) and mistaken_answer is None
            if remaining_problem is None or (fix.is_likely and is_improved):
                return Wrong(fix.message)
        return problem

    def _is_right_with_global(self, function: Callable, name: str, value: Any) -> bool:
        """Set the global itself, and not a copy, because the function's helpers read it too."""
        namespace = function.__globals__
        previous_value, namespace[name] = namespace[name], value
        try:
            return self._find_problem(function) is None
        finally:
            namespace[name] = previous_value


@dataclass(kw_only=True)
class _NumericalExercise(Exercise):
    """An exercise whose numbers are compared with the model answer's."""

    tolerance: float = 0.01
    mistakes: dict[str, Any] = field(default_factory=dict)
    hint: str = ""

    def validate_definition(self) -> None:
        if not isinstance(self.tolerance, int | float) or not 0 <= self.tolerance < 1:
            raise NbsimError(
                f"tolerance={self.tolerance!r} is not a fraction from 0 to below 1. "
                "For 5%, type tolerance=0.05."
            )
        if not isinstance(self.mistakes, dict) or any(
            type(key) is not str for key in self.mistakes
        ):
            raise NbsimError(
                f"mistakes is {reprlib.repr(self.mistakes)}. "
                'Each mistake starts with its message, as in {"Halved.": x / 2}.'
            )
        super().validate_definition()
        for message, mistaken_answer in self.mistakes.items():
            if (feedback := self.mark(mistaken_answer)).text != message:
                raise NbsimError(
                    f"A student who makes the mistake {message!r} would be told this instead: "
                    f"{feedback.label} {feedback.text}\nEach mistake must work, and must differ "
                    "from the right answer and from the other mistakes by more than the tolerance."
                )

    def _format_hint(self) -> str:
        """Label `hint` as general, so that it does not read as a finding about this answer."""
        return self.hint and f"\nGeneral hint: {self.hint}"


@dataclass(kw_only=True)
class Value(_NumericalExercise):
    """An exercise whose answer is a number, a vector or an array.

    Parameters
    ----------
    model_answer : float, array_like or tuple
        A right answer. A tuple stands for several separate results, so pass a vector as
        `list(position)`.
    tolerance : float, default 0.01
        The largest relative error of each number, vector or row, from 0 to below 1.
    mistakes : dict of str to value, optional
        Maps a message to the wrong value that gets it. An answer must match that value within
        `tolerance`, and within 2% at most.
    hint : str, optional
        Shown as a "General hint" when no mistake is identified.
    praise : str, optional
        Follows "Right.", to say what the answer shows.
    instead : dict of str to str, optional
        Maps a kind of mistake that every exercise detects, such as `"sign"` or `"unit"`, to a
        message that replaces the general one.

    Examples
    --------
    >>> from nbsim.checks import Value
    >>> exercise = Value(19.6, mistakes={"The half is missing.": 39.2})
    >>> exercise.mark(19.62).state
    'right'
    >>> exercise.mark(39.2).text
    'The half is missing.'
    """

    def _verify_answer(self, answer: Any) -> None:
        actual, expected = as_numbers(answer, self.model_answer), self.model_answer
        if close(actual, expected, self.tolerance):
            return
        for message, mistaken_answer in self.mistakes.items():
            if close(actual, mistaken_answer, min(self.tolerance, _MAX_MISTAKE_TOLERANCE)):
                raise KnownMistake(message, mistaken_answer)
        raise find_scale_mistake((actual,), (expected,), self.tolerance) or Wrong(
            f"I found {format_value(actual)}. "
            f"{describe_difference(actual, expected, self.tolerance)}{self._format_hint()}"
        )


@dataclass(kw_only=True)
class Function(_NumericalExercise):
    """An exercise whose answer is a function that returns numbers, vectors or arrays.

    Parameters
    ----------
    model_answer : callable
        A right function. If it returns a tuple, that stands for several separate results.
    cases : sequence of tuple
        The positional arguments of each test call. They should differ in every argument, with
        both signs and no special values.
    tolerance : float, default 0.001
        The largest relative error of each number, vector or row, from 0 to below 1. The default
        admits G = 6.67e-11.
    mistakes : dict of str to callable, optional
        Maps a message to a function that makes that mistake. An answer must match that function
        on every case, and on 12 perturbed cases.
    hint : str, optional
        Shown as a "General hint" when no mistake is identified.
    may_change_inputs : bool, default False
        Whether the function may modify its arguments in place.
    praise : str, optional
        Follows "Right.", to say what the answer shows.
    instead : dict of str to str, optional
        Maps a kind of mistake that every exercise detects, such as `"sign"` or `"unit"`, to a
        message that replaces the general one.

    Examples
    --------
    >>> from nbsim.checks import Function
    >>> def kinetic_energy(mass, speed):
    ...     return mass * speed**2 / 2
    >>> exercise = Function(kinetic_energy, cases=[(2.0, 3.0), (5.0, -7.0)])
    >>> exercise.mark(lambda m, v: 0.5 * m * v * v).state
    'right'
    >>> exercise.mark(lambda m, v: m * v * v).text
    'In every try, the result is 2 times too large.'
    """

    cases: Sequence[tuple]
    tolerance: float = 1e-3
    may_change_inputs: bool = False

    def validate_definition(self) -> None:
        if not len(self.cases) or not all(isinstance(case, tuple | list) for case in self.cases):
            raise NbsimError(
                f"cases is {reprlib.repr(self.cases)}. "
                "Each case holds a call's inputs in brackets, as in [(1,), (2,)]."
            )
        super().validate_definition()

    def _verify_answer(self, answer: Any) -> None:
        # Shortest first, so that a student can follow the case that is shown.
        cases = sorted(self.cases, key=lambda case: len(format_value(case)))
        expected = tuple(self._call_function(self.model_answer, case) for case in cases)
        actual = tuple(
            self._compute_result(answer, *pair) for pair in zip(cases, expected, strict=True)
        )
        matches = [close(*pair, self.tolerance) for pair in zip(actual, expected, strict=True)]
        if all(matches):
            return
        # A few results can agree by chance, so each suspected mistake is confirmed on more cases.
        for message, mistaken_answer in self.mistakes.items():
            mistaken_results = tuple(self._call_function(mistaken_answer, case) for case in cases)
            if close(actual, mistaken_results, self.tolerance) and all(
                result is not None and close(result, reference_result, self.tolerance)
                for result, reference_result in self._run_perturbed(answer, mistaken_answer, cases)
            ):
                raise KnownMistake(message, mistaken_answer)
        if find_scale_mistake(actual, expected, self.tolerance):
            all_actual, all_expected = zip(
                *zip(actual, expected, strict=True),
                *self._run_perturbed(answer, self.model_answer, cases),
                strict=True,
            )
            if all(result is not None for result in all_actual) and (
                mistake := find_scale_mistake(all_actual, all_expected, self.tolerance)
            ):
                raise mistake
        index = matches.index(False)
        example = (
            f"{self._describe_case(cases[index])}Your function gives {format_value(actual[index])}."
            f" {describe_difference(actual[index], expected[index], self.tolerance)}"
        )
        if cause := describe_unused_inputs(answer, self.model_answer):
            raise Wrong(f"{example}\n{cause}")
        note = " Your function is right for some inputs." if any(matches) else ""
        raise Wrong(f"{example}{note}{self._format_hint()}")

    def _convert_answer(self, answer: Any) -> Any:
        like = self._call_function(self.model_answer, self.cases[0])

        @functools.wraps(answer)
        def convert_result(*arguments: Any, **keywords: Any) -> Any:
            return convert_types(answer(*arguments, **keywords), like)

        return convert_result

    def _call_function(self, function: Any, case: tuple) -> Any:
        return call(function, *case, may_change_inputs=self.may_change_inputs)

    def _describe_case(self, case: tuple) -> str:
        return f"I tried {format_arguments(self.model_answer, case)}.\n" if case else ""

    def _compute_result(self, answer: Any, case: tuple, expected: Any) -> Any:
        """Return the answer's result as floats. A mistake that may depend on `case` names it."""
        try:
            return as_numbers(self._call_function(answer, case), expected)
        except Wrong as problem:
            if problem.kind in ("shape", "divides_by_zero", "no_return"):
                raise Wrong(f"{self._describe_case(case)}{problem}", problem.kind) from None
            raise

    def _run_perturbed(self, answer: Any, reference: Any, cases: list[tuple]) -> Iterator[tuple]:
        """Yield both functions' results on perturbed cases, with None where `answer` fails."""
        for case in perturb_cases(cases):
            # A perturbed case may be outside the domain of `reference`.
            if (expected := self._try_case(reference, case)) is not None:
                yield self._try_case(answer, case, like=expected), expected

    def _try_case(self, function: Any, case: tuple, like: Any = None) -> Any:
        try:
            result = self._call_function(function, case)
            return as_numbers(result, result if like is None else like)
        except Exception:
            return None


@dataclass(kw_only=True)
class Custom(Exercise):
    """An exercise with its own test, for an answer of any type.

    Parameters
    ----------
    model_answer : object
        A right answer.
    test : callable
        Called as `test(answer)`. It raises `Wrong(message)` unless the answer is right, or `Blank`
        if it is unfinished. If it returns False, the student gets a general message. It can use
        `call`, `as_numbers` and `close`.
    praise : str, optional
        Follows "Right.", to say what the answer shows.
    instead : dict of str to str, optional
        Maps a kind of mistake that every exercise detects, such as `"shape"` or `"text"`, to a
        message that replaces the general one.

    Examples
    --------
    >>> from nbsim.checks import Custom, Wrong, as_numbers
    >>> def test_speed(speed):
    ...     if as_numbers(speed, 1.0) < 11_200:
    ...         raise Wrong("At that speed, it falls back.")
    >>> Custom(12_000, test=test_speed).mark(8_000).text
    'At that speed, it falls back.'
    """

    test: Callable[[Any], object]

    def _verify_answer(self, answer: Any) -> None:
        result = self.test(answer)
        if isinstance(result, bool | np.bool_) and not result:  # from a test such as `x > 0`
            raise Wrong("Read the question again, and compare your answer with it.")


@dataclass(kw_only=True)
class Prediction(Exercise):
    """A choice that the student makes before a run, and that is checked after it.

    Choices are compared without case, surrounding quotes and full stops, or a leading "the".
    Numbers are compared by value, with or without a per cent sign. Full-width characters count as
    their ASCII equivalents.

    Parameters
    ----------
    model_answer : str
        The right choice, which must be a key of `replies`.
    replies : dict of str to str
        Maps each choice, of two or more, to the message to show after the run.
    praise, instead
        Accepted as by the other types of exercise, and unused.

    Examples
    --------
    >>> from nbsim.checks import Prediction
    >>> replies = {"heavy": "They land together.", "same": "Mass cancels out."}
    >>> Prediction("same", replies=replies).mark("The same.").text
    'Mass cancels out.'
    """

    replies: dict[str, str]

    def validate_definition(self) -> None:
        if not isinstance(self.replies, dict):
            raise NbsimError(
                f"replies is {reprlib.repr(self.replies)}. "
                'Give each choice its reply, as in {"up": "No.", "down": "Yes."}.'
            )
        choices = set(map(normalize_choice, self.replies))
        if (
            len(choices) < max(2, len(self.replies))
            or normalize_choice(self.model_answer) not in choices
        ):
            raise NbsimError(
                "replies needs two or more different choices, and one of them must be the model "
                f"answer, {self.model_answer!r}."
            )

    def mark(self, answer: Any) -> Feedback:
        normalized = "" if answer is ... else normalize_choice(answer)
        for choice, reply in self.replies.items():
            if normalize_choice(choice) == normalized == normalize_choice(self.model_answer):
                return Feedback("right", reply, "✓ As you predicted.")
            if normalize_choice(choice) == normalized:
                return Feedback("wrong", reply, f'A surprise! You said "{choice}".')
        *others, last = (f'"{choice}"' for choice in self.replies)
        message = (
            f"Type {', '.join(others)} or {last} in the prediction's cell, run it, then this."
            + (" Type the quotes too." if normalized and not isinstance(answer, str) else "")
        )
        if normalized:
            return Feedback("wrong", message, "That is not one of the choices.")
        return Feedback("blank", message, "○ No prediction yet.")


def normalize_choice(choice: Any) -> str:
    """Return the canonical form of a prediction's choice, for comparison."""
    text = normalize_text(str(choice).strip("…")).lower().strip(" ()\"'“”‘。")
    if number := re.fullmatch(r"(-?\d*\.?\d+) *(%|per ?cent)?\.?", text):
        return repr(float(number[1]))
    return " ".join(text.strip(" .()\"'").split()).removeprefix("the ")
