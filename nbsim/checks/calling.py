"""Call a student's function safely, on an exercise's cases or on perturbed copies of them."""

import ast
import builtins
import contextlib
import copy
import io
import random
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn
from unittest import mock

import numpy as np

from nbsim.checks.feedback import Wrong
from nbsim.checks.source_inspection import has_node
from nbsim.physics.bodies import Body
from nbsim.runtime.environment import get_shell
from nbsim.runtime.progress import SimulationTimeoutError, limit_simulation_time
from nbsim.runtime.timeouts import CALL_TIMEOUT_SECONDS, limit_call_time

_PERTURBED_CASE_COUNT = 12


class _NullOutput(io.StringIO):
    """Records that something was printed, and discards it, because it may be unbounded."""

    has_output = False

    def write(self, text: str) -> int:
        self.has_output = self.has_output or bool(text)
        return len(text)


def call(function: Any, *arguments: Any, may_change_inputs: bool = False) -> Any:
    """Call a student's function on deep copies of `arguments`, and return its result.

    Whatever the function prints is discarded.

    Parameters
    ----------
    function : callable
        The student's answer.
    *arguments
        Its positional arguments.
    may_change_inputs : bool, default False
        Whether the function may modify its arguments in place.

    Returns
    -------
    object
        The function's result, which is never None.

    Raises
    ------
    Wrong
        If `function` is not callable, returns None, modifies its arguments, calls `input` or
        `exit`, or starts a simulation that takes more than 5 s of CPU time.
    NbsimError
        If the function itself takes more than 5 s of CPU time. `check` reports this, and any
        error that the function raises, as a wrong answer.

    Examples
    --------
    >>> from nbsim.checks import call
    >>> call(lambda mass, speed: mass * speed, 2, 3)
    6
    """
    if not callable(function):
        raise Wrong("Give check the function itself: its name, with no brackets after it.")
    copies = copy.deepcopy(arguments)
    try:
        with guard_user_code() as stdout, limit_simulation_time(CALL_TIMEOUT_SECONDS):
            result = function(*copies)
    except SimulationTimeoutError:
        raise Wrong(
            "Your function starts a simulation that takes too long, so I stopped it. "
            "Look at its duration, and at any dt. Both are in seconds."
        ) from None
    if result is None:
        raise Wrong(_explain_missing_result(function, stdout.has_output), "no_return")
    if not may_change_inputs and not _is_unchanged(copies, arguments):
        hint = " On an array, += and -= change the original, so write a = a + b instead."
        raise Wrong(
            f"Your function changes what it was given.{hint * has_node(function, ast.AugAssign)}",
            "changes_inputs",
        )
    return result


@contextlib.contextmanager
def guard_user_code() -> Iterator[_NullOutput]:
    """Stop the code in this block from hanging, flooding the output or shutting the kernel down."""
    is_nested = isinstance(sys.stdout, _NullOutput)
    with contextlib.redirect_stdout(_NullOutput()) as stdout:
        if is_nested:  # a check makes hundreds of calls, and each time limit starts a thread
            yield stdout
            return
        shell = get_shell()
        try:
            with (
                mock.patch.object(builtins, "input", _reject_input),
                mock.patch.object(sys, "stdin", io.StringIO()),  # exit() closes it
                mock.patch.object(shell, "ask_exit", sys.exit, create=True)
                if shell
                else contextlib.nullcontext(),
                limit_call_time(),
            ):
                yield stdout
        except SystemExit:
            raise Wrong(
                "Your function tries to close Python. To end it, use return, not exit() or quit()."
            ) from None


def perturb_cases(cases: Sequence[tuple]) -> list[tuple]:
    """Return more cases, with each float scaled at random. Signs, zeros and integers are kept."""
    rng = random.Random(0)
    return [_perturb_value(cases[i % len(cases)], rng, {}) for i in range(_PERTURBED_CASE_COUNT)]


def _perturb_value(value: Any, rng: random.Random, bodies_by_id: dict[int, Body]) -> Any:
    match value:
        case float():
            return value * rng.uniform(0.7, 1.4)
        case np.ndarray() if value.dtype.kind == "f":
            return np.array(_perturb_value(value.tolist(), rng, bodies_by_id))
        case [*items] if type(value) in (list, tuple):
            return type(value)(_perturb_value(item, rng, bodies_by_id) for item in items)
        case Body():  # a body that is passed twice must keep its identity
            changes = {
                name: _perturb_value(getattr(value, name), rng, {})
                for name in ("mass", "position", "velocity")
            }
            return bodies_by_id.setdefault(id(value), value.copy(**changes))
    return value


def _reject_input(prompt: object = "") -> NoReturn:
    raise Wrong("Your function waits for typing. Take out input(), and use what it is given.")


def _explain_missing_result(function: Any, has_printed: bool) -> str:
    if has_node(function, ast.Return):
        return (
            "Your function has a return, but it gives nothing back here. Either it never reaches "
            "that line, as when a condition is never true, or what it returns is None."
        )
    if has_printed:
        return "Your function prints, but gives nothing back. Use return, so that code can have it."
    return "Your function gives nothing back. End it with a line that starts with return."


def _is_unchanged(copied: Any, original: Any) -> bool:
    """Return whether a deep copy still equals its original, as far as they can be compared."""
    match original:
        case dict():
            return _is_unchanged([*copied.items()], [*original.items()])
        case tuple() | list():
            return len(copied) == len(original) and all(map(_is_unchanged, copied, original))
        case np.ndarray():
            return np.shape(copied) == original.shape and bool(
                ((copied == original) | (original != original)).all()  # NaN is unequal to itself
            )
    # An object that compares by identity, such as a Run, never equals its copy.
    return copied is original or type(original).__eq__ is object.__eq__ or copied == original
