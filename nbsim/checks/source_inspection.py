"""Find the cause of a wrong answer in its source: a placeholder, an unused parameter or a fix.

The solution markers of the model answer show which lines the student was given.
"""

import ast
import builtins
import dis
import functools
import inspect
import itertools
import math
import re
import textwrap
import time
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from nbsim.checks.dependencies import find_assigned_names
from nbsim.hints.failure import VERIFIED_CODE
from nbsim.hints.names import is_replaced

_MARKER_PATTERN = re.compile(
    r"^([ \t]*)#+[ \t]*(BEGIN|END)[ \t]+SOLUTION\b.*", re.IGNORECASE | re.MULTILINE
)
# A region between two normalized markers.
SOLUTION_PATTERN = re.compile(
    r"^(?P<indent>[ \t]*)### BEGIN SOLUTION\n"
    r"(?P<answer>(?:(?![ \t]*### \w+ SOLUTION$).*\n)*)"
    r"[ \t]*### END SOLUTION$\n?",
    re.MULTILINE,
)
_MAX_FIXES, _FIX_TIMEOUT_SECONDS = 40, 3  # each fix costs a whole check, which may simulate

# By pattern, in the output of `ast.unparse`: a replacement, and the message if that helps.
_SUBSTITUTIONS = {
    r"(?ms)^( {8,})return [^\n]*(?=.*^    return )": (
        r"\1pass",
        "A return inside your loop stops it early. Keep only the one after it.",
    ),
    r"(?m)^( +)(\w+) (?=[-+*/]+ )": (
        r"\1\2 = \2 ",
        "One of your lines works out a value, and then throws it away. To keep it, start the "
        "line with a name and =, as in a = a + b.",
    ),
    r"[\w.]*\b(?:arc|a)tan\((.*?) / ": (
        r"_atan2(\1, ",
        "y / x is the same for opposite directions, so its arctan cannot tell them apart. "
        "np.arctan2(y, x) can.",
    ),
    " & ": (" and ", "To join two comparisons, write and in place of &."),
}


class Fix(NamedTuple):
    """A candidate correction of a student's function."""

    message: str
    source: str
    is_likely: bool = False  # if not, it is reported only if it makes the function right


def normalize_markers(source: str) -> str:
    """Return `source` with its solution markers in the exact form that nbgrader requires."""
    return _MARKER_PATTERN.sub(lambda match: f"{match[1]}### {match[2].upper()} SOLUTION", source)


def has_stray_marker(source: str) -> bool:
    """Return whether `source` has a solution marker that is not one of a pair."""
    return bool(_MARKER_PATTERN.search(SOLUTION_PATTERN.sub("", source)))


def has_node(function: Any, node_type: type[ast.AST]) -> bool:
    """Return whether the source of `function` is available and has a node of `node_type`."""
    return any(isinstance(node, node_type) for node in _list_nodes(function))


def has_added_code(function: Any, model_answer: Any) -> bool:
    """Return whether `function` has code beyond the template. False if there is no template."""
    template_lines = _get_template_lines(model_answer)
    return bool(template_lines and _normalize_lines(_get_source(function)) - template_lines)


def find_placeholder(function: Any, model_answer: Any = None) -> str:
    """Return the first line with a `...` that affects the result, or with an empty body, or "".

    If `function` is still the template that was handed out, every `...` counts.
    """
    nodes = _list_nodes(function)
    is_template = _normalize_lines(_get_source(function)) <= _get_template_lines(model_answer)
    statements = (node for node in nodes if isinstance(node, ast.stmt))
    for statement in sorted(statements, key=lambda node: node.lineno):
        match statement:
            # `...` or `speed = ...` may be left above the line that replaces it.
            case ast.Expr(ast.Constant()) | ast.Assign([ast.Name()], ast.Constant()) if not (
                is_template or _is_read_next(statement, nodes)
            ):
                pass
            case ast.For(iter=header) | ast.While(header) | ast.If(header) if _has_ellipsis(header):
                return ast.unparse(statement).splitlines()[0]
            case (
                ast.FunctionDef(body=body)
                | ast.For(body=body)
                | ast.While(_, body)
                | ast.If(_, body)
            ) if all(
                isinstance(line, ast.Expr) and type(line.value) is ast.Constant for line in body
            ):
                return f"{ast.unparse(statement).splitlines()[0]} ..."
            case ast.Assign() | ast.AugAssign() | ast.Return() | ast.Expr() if _has_ellipsis(
                statement
            ):
                return ast.unparse(statement)
    return ""


def describe_unused_inputs(function: Any, model_answer: Any) -> str:
    """Name the inputs that only `model_answer` reads, and any globals that `function` reads."""
    if not (inspect.isfunction(function) and inspect.isfunction(model_answer)):
        return ""
    usage = dict(_get_parameter_usage(function))
    pairs = zip(usage.items(), _get_parameter_usage(model_answer), strict=False)
    names = [name for (name, is_read), (_, is_needed) in pairs if is_needed and not is_read]
    extra_globals, missing_locals = _compare_read_values(function, model_answer)
    # A whole body that is passed on may have any of its parts read.
    readable = {name for name in usage if usage[name]} - _find_read_values(function).keys()
    names += [name for name in missing_locals if extra_globals and name.split(".")[0] in readable]
    cause = f"\nIt uses {' and '.join(extra_globals)} from outside it, whatever its inputs are."
    return (
        f"Your function never uses {' or '.join(names)}.{cause if extra_globals else ''}"
        if names
        else ""
    )


def find_helpers(function: Any) -> Iterator[Callable]:
    """Return the unverified functions of the same notebook to which `function` refers."""
    namespace = function.__globals__
    return (
        value
        for node in _list_nodes(function)
        if isinstance(node, ast.Name) and inspect.isfunction(value := namespace.get(node.id))
        if value is not function and value.__globals__ is namespace
        if value.__code__ not in VERIFIED_CODE
    )


def find_given_code(function: Any, model_answer: Any) -> Iterator[CodeType]:
    """Yield the code of the lesson's functions, and of their unchanged copies beside `function`."""
    namespace = getattr(model_answer, "__globals__", {})
    for name, given in namespace.items():
        # In a teacher's notebook, which is the model answer's own, any function may be at fault.
        if getattr(given, "__globals__", None) is namespace is not function.__globals__:
            yield from (
                inspect.unwrap(candidate).__code__
                for candidate in (given, function.__globals__.get(name))
                if _unparse_function(candidate) == _unparse_function(given) != ""
            )


def find_replaced_globals(function: Any, model_answer: Any) -> dict[str, Any]:
    """Return the original value of each function or number that the student's notebook replaced."""
    originals = vars(builtins) | getattr(model_answer, "__globals__", {})
    return {
        name: originals[name]
        for name, value in function.__globals__.items()
        if name[0] != "_" and is_replaced(value, originals.get(name))
    }


def relabel_given_line(message: str, model_answer: Any) -> str:
    """Say so if the line that an error `message` quotes is one that was handed out."""
    return re.sub(
        r"(?m)^in \w+: (.*)",
        lambda match: (
            f"A given line cannot use the values that your code makes: {match[1]}"
            if _normalize_lines(match[1]) & _get_template_lines(model_answer)
            else match[0]
        ),
        message,
    )


def generate_fixes(
    function: Any, model_answer: Any, mistaken_answer: Any
) -> Iterator[tuple[Fix, Callable]]:
    """Yield candidate fixes for `function`, each with the function that results.

    `mistaken_answer` is the exercise's known mistake that `function` behaves as, or None.
    """
    tree = _parse_function(function)
    if not tree or tree.decorator_list or function is mistaken_answer:
        return
    source, deadline = ast.unparse(tree), time.monotonic() + _FIX_TIMEOUT_SECONDS
    fixes = itertools.chain(
        _fix_statements(source, model_answer, mistaken_answer),
        _fix_indentation(source, _unparse_function(model_answer)),
        _fix_precedence(source),
        () if mistaken_answer else _fix_hardcoded_values(function, model_answer),
    )
    for fix in itertools.islice(fixes, _MAX_FIXES):
        namespace = {
            **function.__globals__,
            **inspect.getclosurevars(function).nonlocals,
            "_atan2": math.atan2,
        }
        try:
            exec(compile(fix.source, "<fixed>", "exec"), namespace)
        except Exception:  # a textual fix may be invalid Python
            continue
        yield fix, namespace[tree.name]
        if time.monotonic() > deadline:
            return


def _get_source(function: Any) -> str:
    """Return the source of a function that was defined with `def`, or ""."""
    is_def = inspect.isfunction(function) and function.__name__.isidentifier()
    return _read_source(function) if is_def else ""


@functools.lru_cache(maxsize=256)  # one check reads it a dozen times, and inspect is slow
def _read_source(function: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function))
    except OSError:
        return ""


def _parse_function(function: Any) -> ast.FunctionDef | None:
    """Return a new syntax tree of `function`, or None if its source is unavailable."""
    try:
        statements = ast.parse(_get_source(function)).body
    except SyntaxError:
        return None
    return next((node for node in statements if isinstance(node, ast.FunctionDef)), None)


def _unparse_function(function: Any) -> str:
    return ast.unparse(tree) if (tree := _parse_function(function)) else ""


def _list_nodes(function: Any) -> list[ast.AST]:
    return list(ast.walk(tree)) if (tree := _parse_function(function)) else []


def _get_template_lines(model_answer: Any) -> set[str]:
    """Return the lines outside the solution markers, or none if there are no markers."""
    # `inspect` drops a final END marker, so `split` is used instead of matching pairs.
    parts = _MARKER_PATTERN.split(_get_source(model_answer))[:: _MARKER_PATTERN.groups + 1]
    return _normalize_lines("".join(parts[::2])) if len(parts) > 1 else set()


def _normalize_lines(source: str) -> set[str]:
    """Return the lines of `source` without whitespace, comments, docstrings or placeholders."""
    lines = {"".join(line.partition("#")[0].split()) for line in source.splitlines()}
    return {line for line in lines if line and not re.fullmatch(r'([\w,]+=)?\.\.\.|""".*', line)}


def _is_read_next(statement: ast.stmt, nodes: list[ast.AST]) -> bool:
    """Return whether a variable that `statement` assigns is read before it is reassigned."""
    accesses = [
        (node.lineno, isinstance(node.ctx, ast.Store), isinstance(node.ctx, ast.Load))
        for node in nodes
        if isinstance(node, ast.Name)
        and node.id in find_assigned_names(statement)
        and node.lineno > statement.lineno
    ]
    return bool(accesses) and min(accesses)[-1]


def _has_ellipsis(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return node.value is ...
    # In a subscript such as `rows[..., 0]`, it is NumPy syntax.
    return not isinstance(node, ast.Subscript) and any(
        map(_has_ellipsis, ast.iter_child_nodes(node))
    )


def _get_parameter_usage(function: Any) -> list[tuple[str, bool]]:
    """Return the name of each positional parameter, and whether the bytecode reads it."""
    code = function.__code__
    operands = [item.argval for item in dis.get_instructions(code) if "LOAD_FAST" in item.opname]
    # Since Python 3.13, one instruction may load two names.
    read_names = set(code.co_cellvars).union(*map(np.atleast_1d, operands))
    return [(name, name in read_names) for name in code.co_varnames[: code.co_argcount]]


def _fix_statements(source: str, *references: Any) -> Iterator[Fix]:
    """Yield the result of each substitution that changes `source` and none of `references`."""
    for pattern, (replacement, message) in _SUBSTITUTIONS.items():
        # The model answer may have the same pattern, or a known mistake with its own message.
        is_excluded = any(re.search(pattern, _unparse_function(item)) for item in references)
        if not is_excluded and re.search(pattern, source):
            yield Fix(message, re.sub(pattern, replacement, source), is_likely=True)


def _fix_indentation(source: str, model_source: str) -> Iterator[Fix]:
    """Move each line into a block that ends just above it, or out of a block that it ends."""
    lines = source.splitlines()
    indents = [len(line) - len(line.lstrip()) for line in lines] + [4]
    for index, code in enumerate(map(str.strip, lines)):
        old, is_return = indents[index], code.startswith("return")
        # A `while` loop that loses a line may never end.
        min_indent = old if "while " in source and not is_return else indents[index + 1]
        for new in {*range(min_indent, max(indents[index - 1], old) + 1, 4)} - {old}:
            header = dict(zip(indents, lines[:index], strict=False)).get(min(old, new), "").strip()
            message = (
                f"`{code}` is outside `{header}`. Indent it, so that it is inside."
                if new > old
                else f"`{code}` is inside `{header}`. Line it up with that line's first word."
            )
            is_early = is_return and new == 4 and header.startswith(("for ", "while "))
            new_lines = [" " * old + "pass"] * (new < old) + [" " * new + code]
            yield Fix(
                f"Your return is inside the loop, so the loop stops early. {message}"
                if is_early
                else message,
                "\n".join([*lines[:index], *new_lines, *lines[index + 1 :]]),
                # The model answer may return from inside its loop too.
                is_likely=is_early and "        return" not in model_source,
            )


def _fix_hardcoded_values(function: Any, model_answer: Any) -> Iterator[Fix]:
    """Replace a global, such as `EARTH_MASS`, with a local value that only the model reads."""
    for old, new in itertools.product(*_compare_read_values(function, model_answer)):
        variable, source = new.partition(".")[0], _unparse_function(function)
        yield Fix(
            f"Your function always uses {old}, whatever {variable} is. Get that from {variable}.",
            re.sub(rf"(?<![\w.]){re.escape(old)}\b", new, source),
        )


def _compare_read_values(function: Any, model_answer: Any) -> tuple[list[str], list[str]]:
    """Return the globals that only `function` reads, and the locals that only the model does."""
    actual, expected = _find_read_values(function), _find_read_values(model_answer)
    extra_globals = [
        name
        for name in actual
        if not actual[name] and name not in expected and name.split(".")[0] in function.__globals__
        if not isinstance(function.__globals__[name.split(".")[0]], FunctionType | ModuleType)
    ]
    return extra_globals, [name for name in expected if expected[name] and name not in actual]


def _find_read_values(function: Any) -> dict[str, bool]:
    """Map each value that `function` reads, such as `G` or `body.mass`, to whether it is local."""
    nodes = _list_nodes(function)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local_names = find_assigned_names(*names) | {
        node.arg for node in nodes if isinstance(node, ast.arg)
    }
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    attributes = {node.value: node for node in nodes if isinstance(node, ast.Attribute)}
    return {
        ast.unparse(attributes.get(name, name)): name.id in local_names
        for name in names
        if isinstance(name.ctx, ast.Load) and attributes.get(name, name) not in callees
    }


def _fix_precedence(source: str) -> Iterator[Fix]:
    """Add parentheses to `source`, which must be formatted by `ast.unparse`."""
    exponent_fixes = [
        Fix(
            f"Python does a power before a division. Put brackets round {exponent}.",
            re.sub(rf"(?<=\*\* ){re.escape(exponent)}(?![\d.])", f"({exponent})", source),
        )
        for exponent in dict.fromkeys(re.findall(r"(?<=\*\* )-?[\d.]+ / [\d.]+", source))
    ]
    yield from exponent_fixes
    yield from _parenthesize_fractions(source)
    yield from (
        Fix(f"{first.message} {second.message}", second.source)
        for first in exponent_fixes
        for second in _parenthesize_fractions(first.source)
    )


def _parenthesize_fractions(source: str) -> Iterator[Fix]:
    for slash in re.finditer(" / ", source):
        prefix, suffix = source[: slash.start()], source[slash.end() :]
        left, right = prefix.rpartition("\n")[2], suffix.partition("\n")[0]
        tails = [left[match.start() :] for match in re.finditer(r"(?<=[ (\[=-])[^ ]", left)]
        heads = [right[: match.start()] for match in re.finditer(r"[ )\],:]|$", right)]
        numerators = [text for text in reversed(tails) if _is_operation(text, ast.Add, ast.Sub)]
        denominators = [text for text in heads if _is_operation(text, ast.Add, ast.Sub, ast.Mult)]
        for numerator, denominator in itertools.product(["", *numerators], ["", *denominators]):
            if parts := [part for part in (numerator, denominator) if part]:
                reason = (
                    "Python divides before it adds or subtracts."
                    if numerator
                    else "Python divides only by what comes straight after the /."
                )
                yield Fix(
                    f"{reason} Put brackets round {', and round '.join(parts)}.",
                    f"{prefix.removesuffix(numerator)}{numerator and f'({numerator})'} / "
                    f"{denominator and f'({denominator})'}{suffix.removeprefix(denominator)}",
                    is_likely=len(parts) == 2,
                )


def _is_operation(source: str, *operators: type[ast.operator]) -> bool:
    """Return whether `source` is an unparenthesized operation with one of `operators` outermost."""
    try:
        node = ast.parse(source, mode="eval").body
    except SyntaxError:
        return False
    return isinstance(node, ast.BinOp) and node.col_offset == 0 and isinstance(node.op, operators)
