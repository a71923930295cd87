"""Find the statements of a lesson on which a check depends, by static backward slicing."""

import ast
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, cast

_FUNCTION_NODES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSION_NODES = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_SCOPE_NODES = _FUNCTION_NODES | _COMPREHENSION_NODES | ast.ClassDef
# These statements always rebind their names, so that earlier values are irrelevant.
_BINDING_NODES = ast.Assign | ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
# A method call whose result is discarded is assumed to mutate its object, except for these.
_OUTPUT_METHODS = {"save", "savefig", "show", "to_csv"}
# These mutate their object even though their result is used.
_MUTATING_METHODS = {
    *("pop", "popitem", "setdefault", "random", "rand", "randn", "randint", "integers"),
    *("uniform", "normal", "standard_normal", "gauss", "choice", "sample", "permutation"),
}


@dataclass(frozen=True)
class Definition:
    """A statement of the form `define_check(id, exercise, marks=...)`."""

    id: str
    exercise: ast.expr
    marks: float


def parse_check_definition(statement: ast.stmt) -> Definition | None:
    """Return the check that `statement` defines, if its id and marks are literals."""
    match statement:
        case ast.Expr(ast.Call(ast.Name("define_check"), [ast.Constant(str(id)), exercise], [])):
            return Definition(id, exercise, 1)
        case ast.Expr(
            ast.Call(
                ast.Name("define_check"),
                [ast.Constant(str(id)), exercise],
                [ast.keyword("marks", ast.Constant(int(marks) | float(marks)))],
            )
        ):
            return Definition(id, exercise, marks)
    return None


def split_import(statement: ast.stmt) -> list[ast.stmt]:
    """Split an import into one per name, so that a check loads only what it uses."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return [statement]
    return [
        cast(Any, type(statement))(**dict(vars(statement), names=[alias]))
        for alias in statement.names
    ]


def find_dependencies(target_index: int, statements: Sequence[ast.stmt]) -> list[int]:
    """Return the indices of the earlier statements on which statement `target_index` depends."""
    bound_names, modified_names = _find_effects(tuple(statements))
    visited: set[tuple[int, int]] = set()

    def find_writers(names: set[str], end_index: int) -> Iterator[int]:
        for name in names:
            for index in reversed(range(end_index)):
                if name in modified_names[index] or "*" in bound_names[index]:
                    yield index
                if name in bound_names[index]:
                    break

    def visit_statement(index: int, call_index: int) -> None:
        # A function resolves its globals when it is called, which may be long after its definition.
        if (index, call_index) in visited:
            return
        visited.add((index, call_index))
        immediate_names, deferred_names = _find_immediate_and_deferred_names(statements[index])
        for writer_index in find_writers(deferred_names, call_index):
            visit_statement(writer_index, call_index)
        for writer_index in find_writers(immediate_names, index):
            visit_statement(writer_index, index)
            visit_statement(writer_index, call_index)

    visit_statement(target_index, target_index)
    return sorted({index for index, _ in visited} - {target_index})


def find_assigned_names(*nodes: ast.AST) -> set[str]:
    """Return the names that `nodes` may bind in their own scope."""
    names = set()
    for node in _walk_scope(*nodes):
        match node:
            case (
                ast.Name(name, ast.Store())
                | ast.FunctionDef(name)
                | ast.ClassDef(name)
                | ast.ExceptHandler(name=str(name))
            ):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
    return names


def find_free_names(*nodes: ast.AST) -> set[str]:
    """Return the names that `nodes` read from the enclosing scope."""
    names = set()
    for node in nodes:
        inner_names = find_free_names(*ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                names |= inner_names - _find_local_names(node) | find_free_names(
                    *_get_header_nodes(node)
                )
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                targets = find_assigned_names(*(generator.target for generator in node.generators))
                names |= inner_names - targets | find_free_names(node.generators[0].iter)
            case ast.For(target, iterable):
                names |= inner_names - find_assigned_names(target) | find_free_names(iterable)
            case ast.Name(name, ast.Load() | ast.Del()):
                names.add(name)
            case _:
                names |= inner_names | (
                    find_assigned_names(node.target) if isinstance(node, ast.AugAssign) else set()
                )
    return names


@functools.lru_cache(maxsize=1024)
def _find_immediate_and_deferred_names(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """Return the names that `statement` reads as it runs, and those it may read when called."""
    has_function = any(isinstance(node, _FUNCTION_NODES) for node in ast.walk(statement))
    nodes = _get_header_nodes(statement) if isinstance(statement, ast.FunctionDef) else [statement]
    return find_free_names(*nodes), find_free_names(statement) if has_function else set()


@functools.lru_cache(maxsize=8)  # all of a lesson's checks share the same statements
def _find_effects(statements: tuple[ast.stmt, ...]) -> tuple[list[set[str]], list[set[str]]]:
    """Return, for each statement, the names it always binds, and those it may bind or mutate."""
    bound_names, modified_names, functions = [], [], {}
    for statement in statements:
        if isinstance(statement, ast.FunctionDef):
            functions[statement.name] = statement
        bound_names.append(
            find_assigned_names(statement) if isinstance(statement, _BINDING_NODES) else set()
        )
        modified_names.append(
            find_assigned_names(statement) | _find_mutated_names([statement], functions)
        )
    return bound_names, modified_names


def _find_mutated_names(
    nodes: Sequence[ast.AST], functions: dict[str, ast.FunctionDef]
) -> set[str]:
    """Return the names of objects that are changed in place, as by `sun.mass = 2` or `append`."""
    names = set()
    for node in _walk_scope(*nodes, boundary=_FUNCTION_NODES):
        match node:
            case ast.Attribute(owner, _, ast.Store() | ast.Del()) | ast.Subscript(
                owner, _, ast.Store() | ast.Del()
            ):
                names |= _find_base_name(owner)
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method not in _OUTPUT_METHODS:
                names |= _find_base_name(owner)
            case ast.Call(ast.Attribute(owner, method)) if method in _MUTATING_METHODS:
                names |= _find_base_name(owner)
            case ast.For(target, iterable, body) if _find_mutated_names(
                body, functions
            ) & find_assigned_names(target):
                names |= find_free_names(iterable)
            case ast.Global(global_names):
                names.update(global_names)
            case ast.Call(ast.Name(name), arguments, keywords) if function := functions.get(name):
                other_functions = {key: value for key, value in functions.items() if key != name}
                mutated_names = _find_mutated_names(function.body, other_functions)
                names |= mutated_names - _find_local_names(function)
                if mutated_names & _get_parameter_names(function):
                    unchanged = _find_unchanged_arguments(function, arguments, mutated_names)
                    names |= find_free_names(*set(arguments) - unchanged, *keywords)
    return names


def _find_unchanged_arguments(
    function: ast.FunctionDef, arguments: list[ast.expr], mutated_names: set[str]
) -> set[ast.expr]:
    """Return the positional `arguments` whose parameters are known not to be in `mutated_names`."""
    unstarred = itertools.takewhile(lambda node: not isinstance(node, ast.Starred), arguments)
    pairs = zip(unstarred, function.args.posonlyargs + function.args.args, strict=False)
    return {argument for argument, parameter in pairs if parameter.arg not in mutated_names}


def _walk_scope(*nodes: ast.AST, boundary: UnionType = _SCOPE_NODES) -> Iterator[ast.AST]:
    """Like `ast.walk`, but do not descend into a node of a `boundary` type."""
    for node in nodes:
        yield node
        if not isinstance(node, boundary):
            yield from _walk_scope(*ast.iter_child_nodes(node), boundary=boundary)


def _find_base_name(node: ast.AST) -> set[str]:
    """Return {"a"} for an expression such as `a.b[0].c`, or an empty set if it has no such name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _get_header_nodes(function: _FUNCTION_NODES) -> list[ast.AST]:
    """Return the parts of a function that are evaluated when it is defined."""
    signature_nodes = [function.args, getattr(function, "returns", None)]
    return [*filter(None, signature_nodes), *getattr(function, "decorator_list", [])]


def _get_parameter_names(function: _FUNCTION_NODES) -> set[str]:
    return {node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)}


def _find_local_names(function: _FUNCTION_NODES) -> set[str]:
    body = [function.body] if isinstance(function, ast.Lambda) else function.body
    global_names = {
        name for node in _walk_scope(*body) if isinstance(node, ast.Global) for name in node.names
    }
    return _get_parameter_names(function) | find_assigned_names(*body) - global_names
