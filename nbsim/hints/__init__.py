"""Explain an error in a student's code: Python's message, their line, and what to type.

Python's messages change between versions, so none is parsed. A hint is based on the exception's
type, the expression that failed and the values in it. Without evidence there is no hint.
In IPython a hook shows hints below each cell. It rewrites no cell and hides no error.
"""

import contextlib
import inspect
import re
from typing import Any

from nbsim.errors import NbsimError
from nbsim.hints import names
from nbsim.hints.failure import find_failure
from nbsim.hints.hint import Hint
from nbsim.hints.notation import explain_syntax_error, find_silent_mistakes
from nbsim.hints.rules import get_hint
from nbsim.runtime.environment import get_shell

__all__ = ["explain_error", "get_hint", "register_cell_hook", "show_hints"]

_AUTOMAGIC_CALL = re.compile(r"get_ipython\(\)\.run_line_magic\('(load|run)'")


def explain_error(error: BaseException) -> str:
    """Return Python's message, the student's line that led to `error` and any hint, one a line."""
    if isinstance(error, NbsimError):
        return str(error)
    lines = [f"{type(error).__name__}: {error}".removesuffix(": ")]
    if failure := find_failure(error):
        lines += [failure.location, str(get_hint(error))]
    return "\n".join(filter(None, lines))


def register_cell_hook() -> None:
    """In IPython, show hints after each cell from now on. Elsewhere, do nothing."""
    shell = get_shell()
    if shell and show_hints not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", names.set_current_cell)
        shell.events.register("post_run_cell", show_hints)


def show_hints(result: Any) -> None:
    """Display any hints for `result`, IPython's `ExecutionResult` of a cell."""
    with contextlib.suppress(Exception):  # a bug here must not obscure the student's error
        names.set_current_cell(result.info)  # the cell that imports nbsim had no pre_run_cell hook
        hints = _find_hints(result)
        names.record_cell(not result.success and not any(hint.needs_rerun for hint in hints))
        for hint in hints:
            hint.display()


def _find_hints(result: Any) -> list[Hint]:
    shell, error, source = get_shell(), result.error_in_exec, result.info.raw_cell
    with contextlib.suppress(IndentationError):
        source = shell.transform_cell(source)
    if error and "%" not in result.info.raw_cell and (magic := _AUTOMAGIC_CALL.match(source)):
        # IPython's automagic has treated an undefined name as a magic command.
        error = NameError(name=magic[1]).with_traceback(error.__traceback__)
    if isinstance(result.error_before_exec, SyntaxError):
        return explain_syntax_error(source, shell.user_ns)
    hints = [hint] if error and (hint := get_hint(error)).text else find_silent_mistakes(source)
    # A check on the cell's last line may have suggested the same code already.
    feedback_text = str(inspect.getattr_static(result.result, "text", ""))
    return [
        hint
        for hint in dict.fromkeys(names.explain_replacements(source) + hints)
        if f"\n    {hint.code}\n" not in f"{feedback_text}\n"
    ]
