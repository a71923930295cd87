"""Locate the expression that raised an error, and evaluate its parts without running user code.

`executing` and `pure_eval` are imported on first use, to keep `import nbsim` fast.
"""

import ast
import contextlib
import functools
import inspect
import re
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import numpy as np

from nbsim.runtime.environment import format_source_line, is_user_frame, is_user_module

# Functions that are known to be right: a lesson's own, and answers that have passed a check.
VERIFIED_CODE: set[CodeType | None] = set()

_Entry = tuple[FrameType, traceback.FrameSummary]
_UNKNOWN = object()
_CONTAINER_NODES = ast.Slice | ast.Tuple | ast.List | ast.Set
_EVALUABLE_NODES = (
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, _CONTAINER_NODES),
    *(ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.expr_context),
)


class Failure:
    """The innermost operation of the user's code in a traceback.

    `location` is its line. If that is in `VERIFIED_CODE`, it is the line that made the call.
    """

    def __init__(self, entry: _Entry, blamed_entry: _Entry) -> None:
        import executing

        self.frame, summary = entry
        self.location = format_source_line(blamed_entry[0], blamed_entry[1].lineno or 0)
        self.is_verified = entry is not blamed_entry
        self.parameters = inspect.getargs(self.frame.f_code).args
        self.namespace = {**self.frame.f_builtins, **self.frame.f_globals, **self.frame.f_locals}
        self.source: Any = executing.Source.for_frame(self.frame)
        # `Source.executing` is not used. It finds no node where a cell's line has two statements,
        # as `if a: b` has, and it attributes an error in a loop's iterable to the whole loop.
        span = summary.lineno, summary.end_lineno, summary.colno, summary.end_colno
        nodes = [
            node
            for node in ast.walk(self.source.tree or ast.Pass())  # no tree if edited since it ran
            if isinstance(node, ast.expr | ast.AugAssign)
            and (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) == span
        ]
        self.node: ast.AST = nodes[-1] if nodes else ast.Pass()

    def get_source(self, node: ast.AST) -> str:
        """Return the source of `node`, on one line."""
        return format_node(node, self.source.text)

    def get_operands(self) -> list[tuple[str, Any]]:
        """Return the source and value of each operand of the operator that failed."""
        match self.node:
            case (
                ast.BinOp()
                | ast.AugAssign()
                | ast.UnaryOp(ast.USub())
                | ast.Compare(_, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()])
            ):
                return [
                    (self.get_source(operand), self.infer_value(operand))
                    for operand in ast.iter_child_nodes(self.node)
                    if isinstance(operand, ast.expr)
                ]
        return []

    def infer_value(self, node: ast.expr) -> Any:
        """Return the value of `node`, or a sentinel that matches no rule if it is unknown."""
        match node:
            case ast.Tuple(elements) | ast.List(elements):
                return [self.infer_value(element) for element in elements]
            case ast.Call(ast.Name("tuple" | "list"), [argument, *_]):
                items = self.infer_value(argument)
                return list(items) if isinstance(items, np.ndarray | list | tuple) else _UNKNOWN
            case ast.Call(function) if _has_no_return(self.infer_value(function)):
                return None
        if all(isinstance(part, _EVALUABLE_NODES) for part in ast.walk(node)):
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                return self._evaluate_node(node)
        return _UNKNOWN

    def _evaluate_node(self, node: ast.expr) -> Any:
        """Return the value of `node`. Raise if that fails, or would run the user's code."""
        from pure_eval import CannotEval, Evaluator

        with contextlib.suppress(CannotEval):
            return Evaluator(self.namespace)[node]
        # pure_eval supports only built-in types and stored attributes. Hints also need NumPy's
        # arithmetic and nbsim's properties, as in `2 * run["Earth"].position[0]`.
        participants = [self._evaluate_node(operand) for operand in _iter_operands(node)]
        if isinstance(node, ast.Attribute):
            # The descriptor runs or, if there is none, the owner's __getattr__.
            participants = [inspect.getattr_static(participants[0], node.attr, participants[0])]
        if any(map(_has_user_hooks, participants)):
            raise CannotEval
        return eval(ast.unparse(node), self.namespace)


def find_failure(error: BaseException) -> Failure | None:
    """Return where `error` last passed through the user's code, or None if it never did."""
    summaries = traceback.extract_tb(error.__traceback__, sys.maxsize)  # ignore sys.tracebacklimit
    entries = [
        (frame, summary)
        for (frame, _), summary in zip(
            traceback.walk_tb(error.__traceback__), summaries, strict=True
        )
        if is_user_frame(frame) or frame.f_code in VERIFIED_CODE
    ]
    # A model answer's line is never quoted. A verified function's is, if nothing else is left.
    candidates = sorted(
        (entry for entry in entries if is_user_frame(entry[0])),
        key=lambda entry: entry[0].f_code not in VERIFIED_CODE,
    )
    return Failure(entries[-1], candidates[-1]) if candidates else None


def format_node(node: ast.AST, source: str) -> str:
    """Return the segment of `source` that `node` spans, on one line."""
    return " ".join((ast.get_source_segment(source, node) or "").split())


def _iter_operands(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the child expressions of `node`, with slices and container literals flattened."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _CONTAINER_NODES):
            yield from _iter_operands(child)
        elif isinstance(child, ast.expr):
            yield child


def _has_user_hooks(value: Any) -> bool:
    """Return whether `value` is a property, or has a special method, that the user defined."""
    match value:
        case property(fget=getter) | functools.cached_property(func=getter):
            hooks: list[Any] = [getter]
        case _:
            methods = inspect.getmembers_static(type(value), inspect.isfunction)
            hooks = [method for name, method in methods if re.fullmatch(r"__(?!init)\w+__", name)]
    return any(is_user_module(hook.__module__, hook.__code__.co_filename) for hook in hooks)


def _has_no_return(function: Any) -> bool:
    """Return whether `function` is a plain function whose source can only return None."""
    with contextlib.suppress(OSError):
        return inspect.isfunction(function) and not re.search(
            r"\b(return|yield|lambda|async)\b|^@", inspect.getsource(function)
        )
    return False
