"""Rules that derive a hint from a runtime error.

Each rule yields hints for one family of mistakes, best first. Only the first of all is used.
"""

import ast
import builtins
import contextlib
import inspect
import numbers
import traceback
from collections.abc import Iterator
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from nbsim.errors import NbsimError
from nbsim.hints.failure import Failure, find_failure
from nbsim.hints.hint import Hint
from nbsim.hints.names import explain_misspelling, explain_shadowed_function, explain_undefined_name
from nbsim.hints.notation import is_xor, rewrite_caret_lines
from nbsim.physics.bodies import Body

PLACEHOLDER_KIND = "unfinished"  # the kind of hint for a `...` that the student has yet to replace
_TYPE_DESCRIPTIONS = {Body: "a whole body", np.ndarray: "an array", str: "text", type(None): "None"}


def get_hint(error: BaseException) -> Hint:
    """Return the first hint that a rule yields for `error`. Its text is empty if there is none."""
    failure = None if isinstance(error, NbsimError) else find_failure(error)
    rules = (rule for error_type, rule in _RULES if failure and isinstance(error, error_type))
    return next((hint for rule in rules for hint in rule(error, failure)), Hint(""))


def _explain_argument(error: Exception, failure: Failure) -> Iterator[Hint]:
    if not failure.is_verified:
        return
    message = f"{failure.frame.f_code.co_name} itself is right. Look at what your line passes in."
    if (name := getattr(getattr(failure.node, "func", None), "id", "")) in failure.parameters:
        yield Hint(f"{message} {name} must be a function: pass its name, with no brackets.")
    facts = {
        f" {node.id} is {description}.": None
        for node in ast.walk(failure.node)
        if isinstance(node, ast.Name)
        and node.id in failure.parameters
        and (description := _TYPE_DESCRIPTIONS.get(type(failure.infer_value(node))))
    }
    yield Hint(message + "".join(facts))


def _explain_placeholder(error: Exception, failure: Failure) -> Iterator[Hint]:
    message = "still has ... in it. Replace that with your own code."
    for node in ast.walk(failure.node):
        match node:
            case ast.Name() | ast.Constant() if _has_ellipsis(failure.infer_value(node)):
                yield Hint(f"It {message}", kind=PLACEHOLDER_KIND)
            case ast.Call(function) if node is not failure.node and (
                inspect.isfunction(callee := failure.infer_value(function))
                and _has_ellipsis(callee.__code__.co_consts)
            ):
                yield Hint(f"{callee.__name__} {message}", kind=PLACEHOLDER_KIND)


def _has_ellipsis(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = list(value.flat)
    return value is ... or (isinstance(value, list | tuple) and any(item is ... for item in value))


def _explain_operator(error: TypeError, failure: Failure) -> Iterator[Hint]:
    node: Any = failure.node
    values = [value for _, value in failure.get_operands()]
    match node, values:
        case _ if is_xor(node) and not {set, frozenset, bool} & {*map(type, values)}:
            code = rewrite_caret_lines(node, failure.source.text)
            instruction = "Write ** instead" if "**" in code else "Type"
            yield Hint(f"In Python, ^ does not mean a power. {instruction}:", code)
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr(), parent=ast.Compare()), _:  # type: ignore[misc]
            yield Hint("To join two comparisons, write and in place of &, and or in place of |.")
        case ast.BinOp(_, ast.Add(), right), [list(), Body()]:
            yield Hint(f"+ joins two lists. Write [{failure.get_source(right)}], in brackets.")
        case ast.AugAssign(target), [
            np.ndarray(dtype=np.dtype(kind="i")),
            float() | np.ndarray(dtype=np.dtype(kind="f")),
        ]:
            yield Hint(
                f"{failure.get_source(target)} holds whole numbers only. "
                "Write a = a + b, not a += b."
            )
        case ast.Subscript(target), _ if inspect.isroutine(failure.infer_value(target)) and (
            " [" not in failure.get_source(node)  # a comma may be missing instead
        ):
            yield Hint(f"{failure.get_source(target)} is a function. Use round brackets.")


def _explain_operand_type(error: TypeError, failure: Failure) -> Iterator[Hint]:
    # A list can be an operand, so it is blamed only if the other operand is not.
    for text, value in sorted(failure.get_operands(), key=lambda pair: type(pair[1]) is list):
        match value:
            case None:
                yield Hint(f"{text} is None, as is the result of a function that has no return.")
            case _ if inspect.isroutine(value):
                yield Hint(
                    f"You have used the function {text} as if it were a number. "
                    "Call it, with its inputs in brackets.",
                    kind="function_as_number",
                )
            case str():
                yield Hint(f"{text} is text, not a number. Type a number with no quotes or unit.")
            case _ if inspect.getattr_static(value, "position", None) is not None:  # or a track
                yield Hint(f"{text} is a whole body. Use a part of it, such as its .position.")
            case [_, _] | [_, _, _] if not {Body, str} & {*map(type, value)}:
                yield Hint(
                    f"{text} is several numbers. To calculate with a vector, make it "
                    "np.array([x, y]). If it is one number, type a point: 1.5, not 1,5."
                )


def _explain_array_error(error: ValueError, failure: Failure) -> Iterator[Hint]:
    match failure.node:
        case ast.AugAssign(ast.Subscript(target) | target) | ast.Subscript(target, _, ast.Store()):
            if isinstance(array := failure.infer_value(target), np.ndarray) and (
                not array.flags.writeable
            ):
                yield Hint("Your code must not change the bodies. Write arrow = a - b, not a -= b.")
    match failure.get_operands():
        case [(left, np.ndarray(shape=[left_size])), (right, np.ndarray(shape=[right_size]))] if (
            left_size != right_size and min(left_size, right_size) > 1
        ):
            yield Hint(
                f"{left} has {left_size} components and {right} has {right_size}. "
                "Give them the same number."
            )


def _explain_call(error: TypeError, failure: Failure) -> Iterator[Hint]:
    if not isinstance(call := failure.node, ast.Call):
        return
    text, callee = failure.get_source(call.func), failure.infer_value(call.func)
    argument_types = {type(failure.infer_value(argument)) for argument in call.args}
    match callee:
        case _ if not callable(callee) and callable(failure.namespace.get(text.title())):
            yield from explain_misspelling(text, [text.title()])
        case _ if isinstance(callee, numbers.Number | np.ndarray) or type(call.func) is ast.BinOp:
            yield Hint(
                "A number or a vector has brackets straight after it. To multiply, put a * "
                f"between. If {text} is all that you want, leave the brackets off.",
                kind="number_as_function",
            )
        case builtins.range if argument_types & {float, np.float64}:
            yield Hint("range needs whole numbers. Put round(...) round the number.")
        case BuiltinFunctionType(__module__="math", __name__=name) if (
            hasattr(np, name) and np.ndarray in argument_types
        ):
            yield Hint(f"{text} takes one number. For an array, use np.{name}.")
        case _ if (parameters := _find_unmatched_parameters(callee, call)) is not None:
            for keyword in {keyword.arg or "" for keyword in call.keywords} - {*parameters}:
                yield from explain_misspelling(keyword, parameters)
            is_argument = isinstance(call.parent, ast.Call | ast.keyword)  # type: ignore[attr-defined]
            yield Hint(
                f"{text} takes these inputs: {', '.join(parameters) or 'none at all'}."
                + " To pass the function itself, write its name with no brackets." * is_argument
            )


def _find_unmatched_parameters(callee: Any, call: ast.Call) -> list[str] | None:
    """Return the parameters of `callee`, if the arguments of `call` are seen not to match them."""
    keywords = {keyword.arg or "": None for keyword in call.keywords}
    if "" not in keywords and ast.Starred not in map(type, call.args):
        with contextlib.suppress(TypeError, ValueError):  # `callee` may have no signature
            signature = inspect.signature(callee)
            try:
                signature.bind(*call.args, **keywords)
            except TypeError:
                return list(signature.parameters)
    return None


def _explain_error_type(error: Exception, failure: Failure) -> Iterator[Hint]:
    code = failure.frame.f_code
    match error, failure.node:
        case UnboundLocalError(), ast.Name(name):
            yield Hint(f"Your function uses {name} before it has given {name} a value.")
        case ZeroDivisionError(), _:
            yield Hint(
                "Your code divides by zero. Can a distance be zero, as from a body to itself?",
                kind="divides_by_zero",
            )
        case RecursionError(), _ if (
            sum(frame.f_code == code for frame, _ in traceback.walk_tb(error.__traceback__)) > 20
        ):
            yield Hint(f"{code.co_name} calls itself without end. Work the result out directly.")
        case AttributeError(obj=None, name="append"), _:
            yield Hint(
                "append changes the list itself, and gives nothing back. Put no = in front of it."
            )
        case AttributeError(obj=type()), ast.Attribute(ast.Name(name)):  # Body, for body
            yield from explain_misspelling(name, {name.lower()} & failure.namespace.keys())
        case AttributeError(obj=owner, name=str(name)), _ if not failure.is_verified:
            yield from explain_misspelling(name, dir(owner))


# In order of priority, each with the type of error that it explains.
_RULES: list[tuple[Any, Any]] = [
    (TypeError | AttributeError, _explain_placeholder),
    (TypeError | UnboundLocalError, explain_shadowed_function),
    (Exception, _explain_error_type),
    (NameError, explain_undefined_name),
    (Exception, _explain_argument),
    (TypeError, _explain_operator),
    (TypeError, _explain_operand_type),
    (TypeError, _explain_call),
    (ValueError, _explain_array_error),
]
