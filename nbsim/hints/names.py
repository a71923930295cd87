"""Explain a name that is undefined, or that no longer has its original value.

The evidence is the notebook as last saved, and the cells that this kernel has executed.
"""

import ast
import builtins
import contextlib
import difflib
import inspect
import itertools
import json
import math
import os
import re
import symtable
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from nbsim import constants
from nbsim.hints.failure import Failure
from nbsim.hints.hint import Hint
from nbsim.runtime.environment import get_shell

_current_cell = SimpleNamespace(raw_cell="", cell_id=None)
# By cell id, or else by source: whether the cell failed for a reason that a rerun would not fix.
_cell_failures: dict[str, bool] = {}
# The latest function that each global name has had as its value.
_functions = {name: value for name, value in vars(builtins).items() if callable(value)}


def set_current_cell(info: Any) -> None:
    """Store IPython's `ExecutionInfo`, so that a hint in mid-cell can locate the cell."""
    vars(_current_cell).update(vars(info))


def record_cell(has_failed: bool) -> None:
    """Store the outcome of the current cell, and the functions that now exist."""
    _cell_failures[_current_cell.cell_id or _current_cell.raw_cell] = has_failed
    _functions.update(
        (name, value)
        for name, value in get_shell().user_ns.items()
        if name[0] != "_" and callable(value)
    )


def is_replaced(value: Any, original: Any) -> bool:
    """Return whether `original` is a function and `value` is not, or is a different number."""
    if isinstance(original, int | float):  # a rounded copy of a constant is harmless
        return not isinstance(value, int | float) or abs(value - original) > abs(original) / 1000
    return callable(original) and not callable(value)


def explain_replacements(source: str) -> list[Hint]:
    """Return a hint for each function or constant that the cell `source` has replaced."""
    namespace = get_shell().user_ns
    return [
        explain_replaced_name(name)
        for name in sorted(_find_defined_names(source) & namespace.keys())
        if is_replaced(namespace[name], _get_original_value(name))
    ]


def explain_replaced_name(name: str) -> Hint:
    """Return a hint that quotes the line that replaced the global `name`, and restores it."""
    line = _find_binding_line(name, _get_history())
    message = (
        f"{name} has been replaced{line and f' by the line `{line}`'}. "
        f"Use another name for your own value. Then, to get {name} back, run"
    )
    if statement := _find_executed_import(name):
        return Hint(f"{message}:", statement)
    if hasattr(builtins, name):
        return Hint(f"{message}:", f"del {name}")
    return Hint(f"{message} the cell that first made it.")


def explain_shadowed_function(error: Exception, failure: Failure) -> Iterator[Hint]:
    """Yield a hint if the name that failed, or was called, hides a function."""
    name, frame = getattr(getattr(failure.node, "func", failure.node), "id", ""), failure.frame
    if callable(failure.namespace.get(name)) and not isinstance(error, UnboundLocalError):
        return
    if name in frame.f_code.co_varnames:
        if callable(frame.f_globals.get(name, frame.f_builtins.get(name))):
            yield Hint(
                f"{name} is a function, but {frame.f_code.co_name} also uses that name for a "
                "value, which hides the function. Use another name for the value."
            )
    elif callable(_get_original_value(name)):
        yield explain_replaced_name(name)


def explain_misspelling(name: str, known_names: Iterable[str]) -> Iterator[Hint]:
    """Yield a hint if `name` is a near miss of a public name among `known_names`."""
    candidates = {
        known.lower(): known
        for known in known_names
        if known != name and known[:1] != "_"
        # A name with an extra word, as x_position has over position, is another variable.
        if not any(
            f"_{short}_".lower() in f"_{long}_".lower() and len(short) < len(long)
            for short, long in [(name, known), (known, name)]
        )
    }
    cutoff = max(0.8, 1 - 1.5 / (len(name) or 1))  # about 3 unmatched characters at most
    for match in difflib.get_close_matches(name.lower(), candidates, n=1, cutoff=cutoff):
        case_note = " Capital letters matter." if match == name.lower() else ""
        yield Hint(f"Did you mean {candidates[match]}, in place of {name}?{case_note}")


def explain_undefined_name(error: NameError, failure: Failure) -> Iterator[Hint]:
    """Yield hints, best first, for the name that `error` reports."""
    if not (name := error.name):
        return
    cells_above, cells_below = _read_surrounding_cells()
    yield from _explain_skipped_cell(name, cells_above)
    parent = getattr(failure.node, "parent", None)  # set by `executing`
    if isinstance(parent, ast.Assign) and parent is failure.source.tree.body[-1]:
        yield Hint(  # the cell does nothing else with the value, as in a prediction
            f"Python reads {name} as a name, and has none such. If it is a word, put it in quotes:",
            f'{failure.get_source(parent).removesuffix(name)}"{name}"',
        )
    for function, statement in itertools.pairwise(getattr(failure.source.tree, "body", [])):
        if (
            isinstance(function, ast.FunctionDef)
            and failure.node in ast.walk(statement)
            and not failure.parameters
            and any(
                name in scope.get_locals()  # type: ignore[attr-defined]
                for scope in symtable.symtable(ast.unparse(function), "cell", "exec").get_children()
            )
        ):
            yield Hint(
                f"{name} exists only inside {function.name}. "
                "A line that belongs to that function must be indented."
            )
    imports, is_notebook_known = _get_import_statements(), cells_above or cells_below
    is_called = getattr(parent, "func", None) is failure.node
    is_variable = name[1:].islower() and name.lower() in failure.namespace  # as Run is, for run
    if name in imports and (is_called or not is_variable):
        verb = "Put" if is_notebook_known else "If no cell above does that, put"
        yield Hint(f"{name} has to be imported. {verb} this at the top of the cell:", imports[name])
    if name == "sqrt":
        yield Hint("For a square root, write (...)**0.5.")
    numpy_name = {"π": "pi", "ln": "log"}.get(name, name)
    if len(numpy_name) > 1 and hasattr(math, numpy_name) and hasattr(np, numpy_name):
        yield Hint(f"{name} is in NumPy. Write np.{numpy_name}, after import numpy as np.")
    is_text = name.istitle() and not (
        is_called or isinstance(parent, ast.BinOp | ast.UnaryOp | ast.AugAssign | ast.Attribute)
    )
    for hint in explain_misspelling(name, _list_usable_names(name, failure, parent, is_called)):
        yield Hint(hint.text + f' Or is it the text "{name}", in quotes?' * is_text)
    if get_shell() and name in _find_defined_names(_current_cell.raw_cell):
        yield Hint(f"This cell uses {name} before it has given {name} a value.")
    # These names are undefined too, and each has its own hint once it is typed.
    pending_names = {*filter(str.isupper, imports)}.union(
        *map(_find_defined_names, cells_above.values())
    )
    yield from explain_misspelling(name, pending_names - failure.namespace.keys() - {"G"})
    if parameters := [*filter(str.isidentifier, failure.parameters)]:  # not a comprehension's .0
        yield Hint(
            f"{name} has no value here. "
            f"The names that your function is given are: {', '.join(parameters)}."
        )
    if line := _find_binding_line(name, reversed(cells_below.values())):
        yield Hint(f"{name} is not made until a later cell, in this line:", line)
    advice = "" if is_notebook_known else f", and run any cell that makes {name}"
    is_whole_value = isinstance(parent, ast.Assign | ast.keyword) or failure.node in (
        *(parent.args if isinstance(parent, ast.Call) else ()),
        getattr(parent, "slice", None),
    )
    yield Hint(
        f"{name} has no value. Check the spelling{advice}."
        + f' If it is a word, put it in quotes: "{name}".' * is_whole_value
    )


def _explain_skipped_cell(name: str, cells_above: dict[str, str]) -> Iterator[Hint]:
    failure_hints = []
    for cell_id, source in cells_above.items():
        # A rerun stops at the first error, so that must be fixed first.
        if _cell_failures.get(cell_id, _cell_failures.get(source)):
            message = (
                f"{name} has not been made, because a cell above stopped with an error. "
                "First mend the cell that starts with this line:"
            )
            first_line = source.strip().partition("\n")[0]
            failure_hints.append(Hint(message, first_line, needs_rerun=True, cell_id=cell_id))
        if name in _find_defined_names(source):
            yield from failure_hints
            yield Hint(f"{name} is made in a cell above, which needs to be run.", needs_rerun=True)


def _list_usable_names(name: str, failure: Failure, parent: Any, is_called: bool) -> list[str]:
    """Return the names whose values can do what the node `parent` does with `name`."""
    return [
        known
        for known, value in failure.namespace.items()
        # Few built-ins are of any use unless they are called.
        if (callable(value) if is_called else not hasattr(builtins, known) or known == name.title())
        if not isinstance(parent, ast.Attribute)
        or inspect.getattr_static(value, parent.attr, parent) is not parent
    ]


def _get_import_statements() -> dict[str, str]:
    """Return the import statement for each name that a lesson may import."""
    return {
        "np": "import numpy as np",
        "plt": "import matplotlib.pyplot as plt",
        "mine_or_built_in": "from nbsim.checks import mine_or_built_in",
        **{name: f"import {name}" for name in ("math", "nbsim", "numpy", "random")},
        **{name: f"from nbsim import {name}" for name in sys.modules["nbsim"].__all__},
        **{
            name: f"from nbsim.constants import {name}" for name in dir(constants) if name.isupper()
        },
    }


def _read_surrounding_cells() -> tuple[dict[str, str], dict[str, str]]:
    """Return the sources of the code cells above and below the current one, by id."""
    try:  # only Jupyter provides the notebook's path
        saved_cells = json.loads(Path(os.environ["JPY_SESSION_NAME"]).read_bytes())["cells"]
    except (KeyError, OSError, ValueError):
        return {}, {}
    cells = [
        (saved.get("id", str(index)), "".join(saved["source"]))
        for index, saved in enumerate(saved_cells)
        if saved["cell_type"] == "code" and get_shell()  # a script inherits the variable
    ]
    indices = {key: index for index, cell in enumerate(cells) for key in cell}
    # A cell that has not been saved yet counts as the last.
    index = indices.get(_current_cell.cell_id, indices.get(_current_cell.raw_cell, len(cells)))
    return dict(cells[:index]), dict(cells[index + 1 :])


def _find_defined_names(source: str) -> set[str]:
    """Return the global names that a cell binds, approximately if it has a syntax error."""
    source = re.sub(  # symtable does not expand a *
        r"(?m)^(from nbsim\S* import )\*.*",
        lambda match: "\n".join(
            line for line in _get_import_statements().values() if line.startswith(match[1])
        ),
        source,
    )
    with contextlib.suppress(SyntaxError):
        symbols = symtable.symtable(get_shell().transform_cell(source), "", "exec").get_symbols()
        return {item.get_name() for item in symbols if item.is_assigned() or item.is_imported()}
    targets = re.findall(r"(?im)(?<=def )\w+|^[\w, ]+(?==)|(?<=import ).*", source)
    return set(re.findall(r"\w+", " ".join(targets)))


def _find_binding_line(name: str, sources: Iterable[str]) -> str:
    """Return the last line that binds `name`, of those cells that bind it globally, or ""."""
    code = "\n".join(source for source in sources if name in _find_defined_names(source))
    pattern = rf"(?m)^ *((?:def {name}\(|(?:for )?(?:\w+, *)*{name}(?:, *\w+)*(?: *=[^=]| in )).*)"
    return ["", *re.findall(pattern, code)][-1]


def _get_history() -> list[str]:
    """Return the source of each cell that has been executed, in order."""
    return get_shell().history_manager.input_hist_raw if get_shell() else []


def _find_executed_import(name: str) -> str:
    """Return the statement that imports `name` from nbsim, if a cell has done so, or ""."""
    statement = _get_import_statements().get(name, "")
    pattern = rf"(?m)^{statement.removesuffix(name)}(\*|(\([^)]*|[^#\n]*)\b{name}\b)"
    is_executed = statement.startswith("from") and re.search(pattern, "\n".join(_get_history()))
    return statement if is_executed else ""


def _get_original_value(name: str) -> Any:
    """Return the value with which `name` was imported, or else its latest function, or None."""
    statement = _find_executed_import(name)
    return getattr(sys.modules[statement.split()[1]], name) if statement else _functions.get(name)
