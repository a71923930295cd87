"""Compare an answer's numbers with the expected ones, and describe how they differ.

No description reveals the expected value.
"""

import inspect
import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from nbsim.checks.feedback import Blank, Wrong
from nbsim.constants import AU, KM
from nbsim.physics.bodies import Body

_MAX_SHOWN_ITEMS = 10
# By the ratio of the actual value to the expected one.
_SCALE_MESSAGES = {
    -1: "The size is right, but the sign is wrong: it is the opposite of what it should be.",
    1 / KM: "That is about 1,000 times too small, as when a number is in km and not in metres.",
    KM: "That is about 1,000 times too large, as when km and metres are mixed up.",
    1 / AU: "That is too small by a factor of AU, as when a number is in au and not in metres.",
    AU: "That is too large by a factor of AU, as when a number is in metres and not in au.",
    AU**2: "That is too large by AU times AU, as when you multiply by AU in place of dividing.",
    AU**-2: "That is too small by AU times AU, as when you divide by AU in place of multiplying.",
}
# By the expected shape and the actual shape.
_SHAPE_MESSAGES: dict[tuple, str] = {
    ((2,), ()): "The direction is missing.",
    ((), (2,)): "length(...) gives the size of a vector.",
}


def as_numbers(answer: Any, like: Any) -> Any:
    """Convert an answer to floats with the same shape as `like`.

    Parameters
    ----------
    answer : object
        The student's value.
    like : float, array_like or tuple
        A value of the expected shape. A tuple stands for several separate results, so pass a
        vector as a list or an array.

    Returns
    -------
    ndarray or tuple
        A float array with the shape of `like`, which is `()` for a number. If `like` is a tuple,
        a tuple of such arrays.

    Raises
    ------
    Blank
        If `answer` is or contains `...`.
    Wrong
        If it has another shape, or contains anything but finite real numbers.

    Examples
    --------
    >>> from nbsim.checks import as_numbers
    >>> print(as_numbers((3, 4), [0, 0]))
    [3. 4.]
    """
    if isinstance(like, tuple) and answer is not ...:
        if not isinstance(answer, Sequence | np.ndarray) or len(answer) != len(like):
            raise Wrong(f"I expected {len(like)} results, with commas between them.", "shape")
        return tuple(map(as_numbers, answer, like))
    if isinstance(answer, str):
        raise Wrong("That is text. Give a number, with no quotes and no unit.", "text")
    items = np.array(answer, dtype=object)
    if any(item is ... for item in items.flat):
        raise Blank
    if any(isinstance(item, complex) for item in items.flat):
        raise Wrong("That is not a real number, as when you take the root of a negative one.")
    expected_shape = np.shape(like)
    expectation = f"I expected {_describe_shape(expected_shape)}"
    if non_numbers := [item for item in items.flat if not isinstance(item, numbers.Real)]:
        kind = "whole_body" if isinstance(non_numbers[-1], Body) else ""
        raise Wrong(f"{expectation}, but found a {type(non_numbers[-1]).__name__}.", kind)
    if items.shape != expected_shape:
        hint = _SHAPE_MESSAGES.get((expected_shape, items.shape), "")
        match answer:
            case tuple([first, *_]) if not expected_shape and type(first) is int and first:
                hint = "A comma splits a number. Write 36700 for 36,700, and 1.5 for 1,5."
        raise Wrong(
            f"{expectation}, but this is {_describe_shape(items.shape)}. {hint}".strip(), "shape"
        )
    if not np.isfinite(floats := items.astype(float)).all():
        raise Wrong(
            "The result holds nan or inf, as when code divides by zero or takes the root of a "
            "negative number.",
            "divides_by_zero",
        )
    return floats


def convert_types(value: Any, like: Any) -> Any:
    """Return `value` with the array, list, tuple and integer types that `like` has."""
    match like:
        case _ if isinstance(value, np.ndarray) and not value.ndim:  # as from np.where
            return convert_types(value.item(), like)
        case np.ndarray() if np.iterable(value):
            return np.asarray(value, dtype=float)
        case [_, *_] if type(like) in (list, tuple) and np.iterable(value):
            # A list's length may depend on a function's arguments.
            return type(like)(map(convert_types, value, itertools.cycle(like)))
        case int() if isinstance(value, float) and value.is_integer():
            return int(value)
    return value


def close(got: Any, expected: Any, tolerance: float, scale: float = 1) -> bool:
    """Return whether numbers or vectors agree within a relative tolerance.

    Each row of a 2-D array is compared as a vector, so a small row counts as much as a large one.

    Parameters
    ----------
    got : float, array_like or tuple
        The actual value, such as the result of `as_numbers`.
    expected : float, array_like or tuple
        The expected value. A tuple stands for several results, which are compared separately.
    tolerance : float
        The largest error, as a fraction of the length of each expected number or vector.
    scale : float, default 1
        A factor by which to multiply `expected` first, such as -1 to detect a wrong sign.

    Returns
    -------
    bool
        False if any error is too large, or if the shapes differ.

    Examples
    --------
    >>> from nbsim.checks import close
    >>> close([3.0, 4.02], [3, 4], 0.01)
    True
    >>> close(-9.8, 9.8, 0.01), close(-9.8, 9.8, 0.01, scale=-1)
    (False, True)
    """
    if isinstance(expected, tuple):
        return all(close(*pair, tolerance, scale) for pair in zip(got, expected, strict=True))
    return np.shape(got) == np.shape(expected) and bool(
        _compare_rows(got, expected, tolerance, scale).all()
    )


def find_scale_mistake(actual: tuple, expected: tuple, tolerance: float) -> Wrong | None:
    """Return the wrong sign, unit or constant factor that explains all results, if one does."""
    for scale, message in _SCALE_MESSAGES.items():
        if close(actual, expected, tolerance, scale):
            return Wrong(message, "sign" if scale < 0 else "unit")
    # Any single result is off by some factor, so this needs results of different magnitudes.
    expected_norms = set(map(_compute_norm, expected))
    factor = max(map(_compute_norm, actual)) / max(expected_norms) if len(expected_norms) > 1 else 0
    if not 0 < factor < np.inf or not close(actual, expected, 1e-6, factor):
        return None
    direction = "large" if factor > 1 else "small"
    return Wrong(
        f"In every try, the result is {abs(factor - 1):.2%} too {direction}, "
        "as when a constant is rounded."
        if abs(factor - 1) < 0.05
        else f"In every try, the result is {max(factor, 1 / factor):,.5g} times too {direction}."
    )


def describe_difference(actual: Any, expected: Any, tolerance: float) -> str:
    """Return a sentence on the first wrong part of `actual`, which has the shape of `expected`."""
    if isinstance(expected, tuple) or np.ndim(expected) > 1:
        if isinstance(expected, tuple):
            noun = "Result"
            matches = [close(*pair, tolerance) for pair in zip(actual, expected, strict=True)]
        else:
            noun, matches = "Row", [row.all() for row in _compare_rows(actual, expected, tolerance)]
        index = matches.index(False)
        detail = describe_difference(actual[index], expected[index], tolerance)
        return f"{noun} {index + 1} is {format_value(actual[index])}. {detail}"
    if np.ndim(expected) == 0:
        return f"That {_describe_error(float(actual), float(expected))}."
    actual_norm, expected_norm = math.hypot(*actual), math.hypot(*expected)
    if not actual_norm:
        return "That should not be all zeros."
    if expected_norm and close(actual, expected, tolerance, actual_norm / expected_norm):
        return (
            "The proportions are right, but the size "
            f"{_describe_error(actual_norm, expected_norm)}."
        )
    index = int(np.argmax(np.abs(actual - expected)))
    component = f"{'xy'[index]} part" if len(actual) == 2 else f"number {index + 1}"
    return f"Its {component} {_describe_error(float(actual[index]), float(expected[index]))}."


def format_arguments(function: Any, arguments: tuple) -> str:
    """Format `arguments` with the parameter names of `function`, as in "mass=2, distance=3"."""
    try:
        bound_arguments = inspect.signature(function).bind(*arguments).arguments
    except (TypeError, ValueError):  # a built-in function may have no signature
        return ", ".join(map(format_value, arguments))
    return ", ".join(f"{name}={format_value(value)}" for name, value in bound_arguments.items())


def format_value(value: Any) -> str:
    """Format `value` briefly, as a student would type it."""
    match value:
        case np.ndarray():
            return format_value(value.tolist())
        case Body():
            nonzero_fields = [
                f"{name}={format_value(getattr(value, name))}"
                for name in ("mass", "position", "velocity")
                if np.any(getattr(value, name))
            ]
            return f"Body({', '.join([repr(value.name), *nonzero_fields])})"
        case list() | tuple():
            items = [*map(format_value, value[:_MAX_SHOWN_ITEMS])]
            items += [f"and {len(value) - _MAX_SHOWN_ITEMS} more"] * (len(value) > _MAX_SHOWN_ITEMS)
            return f"({', '.join(items)})" if isinstance(value, tuple) else f"[{', '.join(items)}]"
        case numbers.Real() if not isinstance(value, bool):
            return f"{float(value) + 0.0:.5g}".replace("e+", "e")  # adding 0.0 turns -0.0 into 0.0
    return (
        f"<{inspect.getdoc(value) or 'a function'}>" if inspect.isfunction(value) else repr(value)
    )


def _compare_rows(actual: Any, expected: Any, tolerance: float, scale: float = 1) -> np.ndarray:
    """Return `close` for each row of two arrays of the same shape."""
    target = scale * np.atleast_2d(np.asarray(expected, dtype=float))
    norms = np.hypot.reduce(target, axis=-1, initial=0)  # a sum of squares could overflow
    errors = np.hypot.reduce(np.atleast_2d(actual) - target, axis=-1, initial=0)
    # The second term allows rounding error in a row that should cancel to zero.
    return errors <= tolerance * norms + 1e-12 * norms.max(initial=0)


def _compute_norm(result: Any) -> float:
    parts = map(_compute_norm, result) if isinstance(result, tuple) else np.ravel(result)
    return math.hypot(*parts)


def _describe_shape(shape: tuple[int, ...]) -> str:
    if len(shape) > 1:
        return f"{shape[0]} {'row' if shape[0] == 1 else 'rows'} of {shape[1]} numbers"
    short_forms = {0: "an empty list", 1: "a list of one number", 2: "a pair, (x, y)"}
    return short_forms.get(shape[0], f"a list of {shape[0]} numbers") if shape else "one number"


def _describe_error(actual: float, expected: float) -> str:
    if not actual:
        return "should not be zero"
    if actual * expected < 0:
        return "has the wrong sign"
    ratio = actual / expected if expected else np.inf
    degree = "a little " if 0.9 < ratio < 1.1 else "" if 0.01 < ratio < 100 else "far "
    if actual > 0:
        return f"is {degree}too {'large' if actual > expected else 'small'}"
    return f"is {degree}too {'negative' if actual < expected else 'near zero'}"
