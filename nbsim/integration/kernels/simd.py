"""A numba type for a SIMD vector of eight floats, with lane-wise arithmetic.

Gauss-Legendre collocation evaluates eight stages in each step. numba does not vectorise a loop that
short, and the force on a pair would take several times as long.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
# Untyped, because callers omit an intrinsic's first parameter.
define_intrinsic: Callable[[Any], Any] = intrinsic
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LLVM_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    """The numba type of a SIMD vector."""


_vector = _VectorType("SimdVector")
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_VECTOR)
)


def _emit_broadcast(builder: Any, value: Any) -> Any:
    """Return `value` as a vector, copying a scalar to every lane."""
    if value.type == _LLVM_VECTOR:
        return value
    if isinstance(value.type, ir.IntType):
        value = builder.sitofp(value, _LLVM_VECTOR.element)
    vector = builder.insert_element(_LLVM_VECTOR(None), value, _LLVM_INDEX(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LLVM_INDEX, LANES)(None))


def _make_call_emitter(name: str) -> Callable[..., Any]:
    """Return a code generator for a call to the LLVM intrinsic `name`."""

    def emit_call(builder: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v8f64")
        return builder.call(function, operands)

    return emit_call


def _make_instruction_emitter(name: str, *fastmath: str) -> Callable[..., Any]:
    """Return a code generator for the binary LLVM instruction `name`."""
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract", *fastmath])


def _register_overload(function: Any, emitter: Callable[..., Any], *signatures: Any) -> None:
    """Make `function` act lane-wise in compiled code, for each tuple of argument types."""
    type_callable(function)(
        lambda context: lambda a, b=None: _vector if (a, b)[: 2 if b else 1] in signatures else None
    )
    for signature in signatures:
        lower_builtin(function, *signature)(
            lambda context, builder, _, operands: emitter(
                builder, *[_emit_broadcast(builder, operand) for operand in operands]
            )
        )


_BINARY_SIGNATURES = [(_vector, _vector), (_vector, types.float64), (types.float64, _vector)]
for _function, _emitter in [
    (operator.add, _make_instruction_emitter("fadd")),
    (operator.iadd, _make_instruction_emitter("fadd")),
    (operator.sub, _make_instruction_emitter("fsub")),
    (operator.mul, _make_instruction_emitter("fmul")),
    # With these flags, a / b / c needs one division.
    (operator.truediv, _make_instruction_emitter("fdiv", "reassoc", "arcp")),
    (np.minimum, _make_call_emitter("minnum")),
    (np.maximum, _make_call_emitter("maxnum")),
]:
    _register_overload(_function, _emitter, *_BINARY_SIGNATURES)
_register_overload(
    operator.pow, _make_call_emitter("pow"), *_BINARY_SIGNATURES, (_vector, types.int64)
)
_register_overload(np.sqrt, _make_call_emitter("sqrt"), (_vector,))
_register_overload(abs, _make_call_emitter("fabs"), (_vector,))


def _emit_pointer(context: Any, builder: Any, array_type: Any, row: Any) -> Any:
    data_pointer = context.make_array(array_type)(context, builder, row).data
    return builder.bitcast(data_pointer, _LLVM_VECTOR.as_pointer())


@define_intrinsic
def load_lanes(typing_context: Any, row: Any) -> Any:
    """Return the eight floats of a contiguous `row` as a vector."""

    def emit_load(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = _emit_pointer(context, builder, row, arguments[0])
        return builder.load(pointer, align=8, typ=_LLVM_VECTOR)

    return (_vector(row), emit_load) if row.layout == "C" else None


@define_intrinsic
def store_lanes(typing_context: Any, row: Any, vector: Any) -> Any:
    """Write a `vector`, or one float eight times, to a contiguous `row`."""

    def emit_store(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = _emit_pointer(context, builder, row, arguments[0])
        builder.store(_emit_broadcast(builder, arguments[1]), pointer, align=8)
        return context.get_dummy_value()

    return (types.none(row, vector), emit_store) if row.layout == "C" else None


@define_intrinsic
def sum_lanes(typing_context: Any, vector: Any) -> Any:
    """Return the pairwise sum of the lanes."""

    def emit_sum(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        terms = [builder.extract_element(arguments[0], _LLVM_INDEX(k)) for k in range(LANES)]
        while half := len(terms) // 2:
            terms = [builder.fadd(a, b) for a, b in zip(terms[:half], terms[half:], strict=True)]
        return terms[0]

    return types.float64(vector), emit_sum
