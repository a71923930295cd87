"""Grading with nbgrader: the entry points for its configuration file and for a student's kernel.

Every such kernel imports this module, so it must not import nbgrader at the top.
"""

from __future__ import annotations

import _thread
import gc
import html
import re
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil
from traitlets.config import Config

from nbsim import checks
from nbsim.checks import mine_or_built_in
from nbsim.checks.registry import find_exercise
from nbsim.classroom.launcher import KERNEL_ENCRYPTION
from nbsim.runtime.environment import get_shell

MEMORY_MESSAGE = "A cell took too much memory, and was stopped."
_PASTED_PICTURE = re.compile(r"!\[[^\]\n]*\]\(attachment:([^)\s]+)\)")
_MEMORY_POLL_SECONDS = 0.02
_MAX_FILE_BYTES = 200_000_000

_withheld_ids: list[str] = []


def configure(config: Config, root: str | Path) -> None:
    """Configure nbgrader to grade nbsim lessons. Call it from `nbgrader_config.py`.

    `nbsim mark` and `nbsim copy --teacher` write such a file. It needs the `marking` extra.

    Parameters
    ----------
    config : traitlets.config.Config
        The result of `get_config()`, which is modified in place. Assignments after the call
        override it. `Execute.timeout` is the limit for one cell: 60 seconds.
        `CappedExecute.memory_gb` is the limit for one notebook: 2 GiB. A cell is interrupted once
        it has taken half of what was left. `CappedExecute.use_sandbox = False` runs students'
        code unconfined.
    root : str or pathlib.Path
        nbgrader's course directory, which holds `gradebook.db`.

    Examples
    --------
    An `nbgrader_config.py` that allows two minutes per cell:

    >>> from pathlib import Path
    >>> from nbsim.classroom.grading import configure
    >>> c = get_config()  # doctest: +SKIP
    >>> configure(c, Path(__file__).parent)  # doctest: +SKIP
    >>> c.Execute.timeout = 120  # doctest: +SKIP
    """
    from jinja2 import pass_context
    from nbgrader.converters import Autograde
    from nbgrader.preprocessors import Execute

    from nbsim.classroom.authoring.derivation import CODE_STUB, TEXT_STUB
    from nbsim.classroom.grading.preprocessors import add_grading_metadata, remove_fallback_cells
    from nbsim.classroom.grading.sandbox import CappedExecute

    config.CourseDirectory.course_id = "gravity"
    config.CourseDirectory.root = str(root)
    config.GenerateAssignment.preprocessors.prepend([add_grading_metadata])
    config.Autograde.autograde_preprocessors = [
        CappedExecute if preprocessor is Execute else preprocessor
        for preprocessor in [*Autograde.autograde_preprocessors.default(), remove_fallback_cells]
    ]

    # The notebooks that `nbsim start` distributes have no test cells. This restores them.
    config.OverwriteCells.add_missing_cells = True

    # nbgrader's default stub raises, which would stop a lesson at its first blank exercise.
    config.ClearSolutions.code_stub = {"python": CODE_STUB}
    config.ClearSolutions.text_stub = TEXT_STUB

    config.HTMLExporter.filters = {"markdown2html": pass_context(_render_markdown)}

    config.KernelManager.transport_encryption = KERNEL_ENCRYPTION
    config.Execute.timeout = 60
    config.Execute.iopub_timeout = 30  # an interrupted cell is slow to reply on a busy machine
    config.Execute.shutdown_kernel = "immediate"
    config.Execute.store_widget_state = False
    config.Execute.extra_arguments = [
        # No score depends on a film, and rendering them would take most of the time.
        "--InteractiveShell.ast_node_interactivity=none",
        "--InteractiveShell.colors=nocolor",  # the Formgrader shows ANSI codes verbatim
        "--HistoryManager.hist_file=:memory:",
    ]


def _render_markdown(context: Any, source: str) -> str:
    """Render Markdown with its HTML escaped, since the Formgrader has the teacher's rights.

    A written answer is shown as typed, but for its pasted pictures, as editing.js shows it.
    """
    from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

    cell = context.get("cell", {})
    attachments = cell.get("attachments", {})
    renderer = IPythonRenderer(escape=True, allow_harmful_protocols=False, attachments=attachments)
    markdown = MarkdownWithMath(renderer=renderer)
    if cell.get("source") == source and cell.metadata.get("nbgrader", {}).get("solution"):
        markup = _PASTED_PICTURE.sub(
            lambda match: markdown.render(match[0]) if match[1] in attachments else match[0],
            html.escape(source, quote=False),
        )
        return f'<div style="white-space: pre-wrap">{markup}</div>'
    markup = markdown.render(source)
    return re.sub(r"&lt;(/?(?:details|summary))&gt;", r"<\1>", markup)  # the lessons' hints


def limit_kernel(memory_bytes: int) -> None:
    """Limit this kernel's memory and files, and make `exit()` stop only its cell."""
    get_shell().ask_exit = sys.exit
    gc.set_threshold(50_000)  # at the default, collection slows the import of numba and matplotlib
    if sys.platform == "linux":
        psutil.Process().rlimit(psutil.RLIMIT_DATA, (memory_bytes, memory_bytes))
        psutil.Process().rlimit(psutil.RLIMIT_FSIZE, (_MAX_FILE_BYTES, _MAX_FILE_BYTES))
    signal.signal(signal.SIGTERM, _raise_memory_error)
    threading.Thread(target=_monitor_memory, args=[memory_bytes], daemon=True).start()


def _monitor_memory(limit_bytes: int) -> None:
    """Interrupt a cell that takes half of the remaining memory, so that later cells have some."""
    process, baseline_bytes = psutil.Process(), limit_bytes
    while True:
        used_bytes = process.memory_info().rss
        baseline_bytes = min(baseline_bytes, used_bytes)
        if used_bytes > (baseline_bytes + limit_bytes) / 2:
            baseline_bytes = used_bytes
            _thread.interrupt_main(signal.SIGTERM)
        time.sleep(_MEMORY_POLL_SECONDS)


def _raise_memory_error(*_: object) -> None:
    print(MEMORY_MESSAGE, file=sys.stderr)  # for the row's note, since `check` catches the error
    raise MemoryError


def withhold_model_answers(check_ids: list[str]) -> None:
    """Make `mine_or_built_in` return the student's own answer to `check_ids`, in this kernel."""
    _withheld_ids[:] = check_ids
    checks.mine_or_built_in = _select_answer


def _select_answer(id: Any, answer: Any) -> Any:
    is_withheld = any(find_exercise(id) is find_exercise(other) for other in _withheld_ids)
    return answer if is_withheld else mine_or_built_in(id, answer)
