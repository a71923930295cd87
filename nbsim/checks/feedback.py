"""The result of a check, and how it is printed and recorded."""

import hashlib
import re
import sys
import textwrap
import threading
import unicodedata
from dataclasses import dataclass
from typing import Literal

from nbsim.hints.hint import Hint
from nbsim.runtime.environment import get_shell

State = Literal["right", "wrong", "blank"]

STATE_LABELS = {"right": "✓ Right.", "wrong": "✗ Not yet.", "blank": "○ Not tried yet."}
UNCHECKED_LABEL = "Cannot check."
# The mistakes that every exercise detects, and whose messages `instead` can override.
MISTAKE_KINDS = (
    *("sign", "unit", "shape", "text", "whole_body", "divides_by_zero"),
    *("no_return", "changes_inputs", "function_as_number", "number_as_function"),
)
RESULT_METADATA_KEY = "nbsim_check"  # the key of a check's result in output metadata
FEEDBACK_MUTED = threading.Event()  # set it where nobody can answer, as on a web page
_ANSI_STYLES = {"right": "1;32", "wrong": "1;31", "blank": "1"}


class Wrong(Exception):
    """Raised by a `Custom` test to reject an answer.

    Parameters
    ----------
    message : str
        The feedback. It should name the mistake, and not give the answer.
    kind : str, optional
        A kind of mistake, such as `"sign"`, by which an exercise's `instead` can override
        `message`.
    hint : Hint, optional
        Set by `check`, for an answer that raised an error.

    Examples
    --------
    >>> from nbsim.checks import Custom, Wrong
    >>> def test_mass(mass):
    ...     if mass <= 0:
    ...         raise Wrong("A mass must be above zero.")
    >>> Custom(5, test=test_mass).mark(-5).text
    'A mass must be above zero.'
    """

    def __init__(self, message: str, kind: str = "", hint: Hint = Hint("")) -> None:  # noqa: B008
        super().__init__(message)
        self.kind, self.hint = kind, hint


class KnownMistake(Wrong):
    """An answer matches `mistaken_answer`, one of the exercise's `mistakes`."""

    def __init__(self, message: str, mistaken_answer: object) -> None:
        super().__init__(message)
        self.mistaken_answer = mistaken_answer


class Blank(Exception):
    """Raised by a `Custom` test if an answer is unfinished. `check` then prints "Not tried yet".

    Examples
    --------
    >>> from nbsim.checks import Blank, Custom
    >>> def test_masses(masses):
    ...     if ... in masses:
    ...         raise Blank
    >>> Custom([1, 2], test=test_masses).mark([1, ...]).state
    'blank'
    """


class UnexpectedFailureError(Exception):
    """A check that was expected to pass has failed."""


class UnexpectedPassError(Exception):
    """A check has passed on a blank exercise."""


@dataclass
class Feedback:
    """The result of checking an answer. It is true only if the answer is right.

    Attributes
    ----------
    state : {"right", "wrong", "blank"}
        The verdict.
    text : str
        The message for the student.
    """

    state: State
    text: str
    label: str = ""  # the highlighted label before `text`; by default, that of `state`
    hint: Hint | None = None  # what to do first, if the answer cannot be checked yet

    def __post_init__(self) -> None:
        self.label = self.label or STATE_LABELS[self.state]

    def __bool__(self) -> bool:
        return self.state == "right"

    def expect(self, right: bool) -> None:
        """Raise unless the verdict equals `right`. The trial runs of `nbsim handout` call this."""
        if bool(self) != right:
            raise UnexpectedFailureError if right else UnexpectedPassError

    def _ipython_display_(self) -> None:
        """Display nothing, because `check` has already printed the message."""


def print_feedback(
    text: str, label: str = "", state: State = "blank", record: dict | None = None
) -> None:
    """Print `label` in the style of `state`, followed by `text`.

    In a kernel, also store `record` in output metadata, for `nbsim report`, and for the
    JupyterLab extension that announces it to a screen reader.
    """
    if FEEDBACK_MUTED.is_set():
        return
    # JupyterLab would wrap a long line in the middle of a word.
    paragraphs = f"{label} {text}".strip().splitlines()
    wrapped = "\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in paragraphs)
    styled_label = f"\x1b[{_ANSI_STYLES[state]}m{label}\x1b[0m" if label else ""
    encoding = sys.stdout.encoding or "utf-8"  # a Windows console may be unable to encode ✓
    print((styled_label + wrapped.removeprefix(label)).encode(encoding, "replace").decode(encoding))
    if record and hasattr(shell := get_shell(), "kernel"):
        source = shell.get_parent().get("content", {}).get("code", "")
        shell.display_pub.publish(
            {}, {RESULT_METADATA_KEY: record | {"label": label, "cell": compute_hash(source)}}
        )


def parse_printed_feedback(output: str) -> tuple[str, str] | None:
    """Return the state and text of the last feedback in `output`, identified by its ANSI style."""
    states = {style: state for state, style in _ANSI_STYLES.items()}
    *parts, text = re.split(rf"\x1b\[({'|'.join(states)})m[^\x1b]*\x1b\[0m", output)
    return (states[parts[-1]], text) if parts else None


def compute_hash(source: str) -> str:
    """Return a hash of a cell's source, which shows whether it has been edited since it ran."""
    lines = filter(None, map(str.rstrip, unicodedata.normalize("NFC", source).splitlines()))
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:12]
