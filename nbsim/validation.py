"""Validation of arguments, with errors that name the parameter, its value and the fix."""

import difflib
import inspect
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from nbsim.errors import NbsimError

P = ParamSpec("P")
R = TypeVar("R")


def make_unknown_name_error(category: str, name: object, choices: Iterable[str]) -> NbsimError:
    """Return the error for a `name` that is not among `choices`, suggesting the closest match."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if matches := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1):
        hint = f"Did you mean {by_lower_case[matches[0]]!r}?"
    else:
        quoted = [repr(choice) for choice in by_lower_case.values()]
        hint = f"Choose from {', '.join(quoted[:30])}{', ...' if len(quoted) > 30 else '.'}"
    return NbsimError(f"There is no {category} called {name!r}. {hint}")


def validate_choice(category: str, value: Any, choices: Iterable[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise make_unknown_name_error(category, value, choices)
    return value


def reject_unknown_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Wrap `function` so that an unknown keyword raises an error that suggests the nearest name."""
    label = f"option of {function.__qualname__.removesuffix('.__init__')}"
    names = [name for name in inspect.signature(function).parameters if name != "self"]

    @wraps(function)
    def check_keywords(*args: P.args, **kwargs: P.kwargs) -> R:
        for keyword in kwargs:
            validate_choice(label, keyword, names)
        return function(*args, **kwargs)

    return check_keywords


def validate_number(
    label: str, value: Any, *, at_least: float | None = None, above: float | None = None
) -> float:
    """Return `value` as a finite float. `label` opens any message, as in "The mass of Earth"."""
    if isinstance(value, str):
        raise NbsimError(
            f"{label} is the text {value!r}. Type a number such as 6e24, with no quotes or unit."
        )
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise NbsimError(f"{label} is {reprlib.repr(value)}. Type one number, such as 6e24.")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise NbsimError(
            f"{label} is {number}. Use an ordinary number, and check the sum that gave this one."
        )
    if at_least is not None and number < at_least:
        raise NbsimError(f"{label} is {number:g}. Use {at_least:g} or more.")
    if above is not None and number <= above:
        raise NbsimError(f"{label} is {number:g}. Use a number above {above:g}.")
    return number


def validate_flag(label: str, value: Any) -> bool:
    """Return `value` as a bool."""
    if not isinstance(value, bool | np.bool_):
        raise NbsimError(f"{label} is {reprlib.repr(value)}. Type True or False, with no quotes.")
    return bool(value)


def validate_text(label: str, value: Any) -> str:
    """Return `value` as a string that is not blank."""
    if not isinstance(value, str) or not value.strip():
        raise NbsimError(f"{label} is {reprlib.repr(value)}. Type a word in quotes.")
    return str(value)


def validate_color(label: str, value: Any) -> str:
    """Return a matplotlib colour as text, which a file can hold. A name is checked when drawn."""
    color = value[0] if isinstance(value, tuple) and len(value) == 2 else value  # (color, alpha)
    if isinstance(color, str):
        return validate_text(label, color)
    channels = np.array(color, object).squeeze()
    if channels.shape not in [(3,), (4,)] or not all(
        isinstance(channel, numbers.Real) and 0 <= float(channel) <= 1 for channel in channels
    ):
        raise NbsimError(
            f"{label} is {reprlib.repr(value)}. Type a name such as 'red', or red, green and blue "
            "from 0 to 1, such as (1, 0.5, 0)."
        )
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels[:3])


def validate_rectangle(label: str, value: Any) -> tuple[float, float, float, float]:
    """Return `value` as (left, right, bottom, top), with a positive width and height."""
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 4:
        raise NbsimError(f"{label} is {reprlib.repr(value)}. Give (left, right, bottom, top).")
    left = validate_number(f"The left edge of {label}", value[0])
    right = validate_number(f"The right edge of {label}", value[1], above=left)
    bottom = validate_number(f"The bottom edge of {label}", value[2])
    top = validate_number(f"The top edge of {label}", value[3], above=bottom)
    return left, right, bottom, top
