"""A float for the simulation time that detects when a user's comparisons with it will switch."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_SCALAR = (float, int, np.number)  # in the hot loop, `|` would build a new union for each test


class TracedTime(float):
    """The time, or a linear function of it such as `time / DAY - 3`, which reports comparisons.

    `if 3 * DAY < time < 3 * DAY + 60` is true for a minute, and a step may last a week. So an extra
    force receives this as its `time`, and each comparison reports when its result will change. The
    integrator then ends a step there.
    """

    __slots__ = ("on_switch", "slope", "time")

    time: float  # the simulation time at which it has this value
    slope: float  # its derivative with respect to the time
    on_switch: Callable[[float], None]

    def report_crossing(self, threshold: Any) -> None:
        """Call `on_switch` with each time at which this value equals `threshold`."""
        if isinstance(threshold, np.ndarray):
            for element in threshold.flat:
                self.report_crossing(element)
        elif isinstance(threshold, _SCALAR) and (slope := self.slope - _get_slope(threshold)):
            self.on_switch(self.time + (float(threshold) - float(self)) / slope)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self * math.copysign(1, self)

    def __mod__(self, period: Any) -> Any:
        if not isinstance(period, _SCALAR):
            return float(self) % period
        remainder = make_traced_time(
            float(self) % float(period), self.time, self.slope, self.on_switch
        )
        remainder.report_crossing(period if self.slope > 0 else 0)
        return remainder

    def __floordiv__(self, period: Any) -> Any:
        if np.all(np.abs(period) > abs(self.slope)):  # a stop at every second would take too long
            _ = self % period
        return float(self) // period

    def __floor__(self) -> int:
        return int(self // 1)

    def __int__(self) -> int:
        return math.floor(self) if float(self) >= 0 else -math.floor(-self)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        """Send NumPy's versions of the operators to those of this class."""
        side = next(k for k, operand in enumerate(operands) if operand is self)
        if ufunc in _UFUNC_METHODS and method == "__call__" and not options:
            others = operands[:side] + operands[side + 1 :]
            return getattr(self, f"__{_UFUNC_METHODS[ufunc][side]}__")(*others)
        return getattr(ufunc, method)(*map(_remove_trace, operands), **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)


# The method for a `TracedTime` on the left, and for one on the right.
_UFUNC_METHODS = {
    np.less: ("lt", "gt"),
    np.less_equal: ("le", "ge"),
    np.greater: ("gt", "lt"),
    np.greater_equal: ("ge", "le"),
    np.add: ("add", "radd"),
    np.subtract: ("sub", "rsub"),
    np.multiply: ("mul", "rmul"),
    np.absolute: ("abs",),
    np.negative: ("neg",),
}


def _get_slope(value: Any) -> float:
    return value.slope if type(value) is TracedTime else 0.0


def _remove_trace(value: Any) -> Any:
    return float(value) if type(value) is TracedTime else value


def make_traced_time(
    value: float, time: float, slope: float, on_switch: Callable[[float], None]
) -> TracedTime:
    traced = TracedTime(value)
    traced.time, traced.slope, traced.on_switch = time, slope, on_switch
    return traced


def _make_comparison_method(comparison: Callable[[Any, Any], Any]) -> Any:
    def compare_time(traced: TracedTime, other: Any) -> Any:
        traced.report_crossing(other)
        return comparison(float(traced), _remove_trace(other))

    return compare_time


def _make_arithmetic_method(operation: Callable[[Any, Any], Any], is_additive: bool) -> Any:
    def apply_operation(traced: TracedTime, other: Any) -> Any:
        value = operation(float(traced), _remove_trace(other))
        if not isinstance(other, _SCALAR) or (_get_slope(other) and not is_additive):
            return value  # an array, or not linear in the time
        slope = operation(traced.slope, _get_slope(other) if is_additive else float(other))
        return make_traced_time(value, traced.time, slope, traced.on_switch)

    return apply_operation


for _name in ("lt", "le", "gt", "ge"):
    setattr(TracedTime, f"__{_name}__", _make_comparison_method(getattr(operator, _name)))
for _name, _operation, _is_additive in [
    ("add", operator.add, True),
    ("radd", operator.add, True),
    ("sub", operator.sub, True),
    ("rsub", lambda time, other: other - time, True),
    ("mul", operator.mul, False),
    ("rmul", operator.mul, False),
    ("truediv", operator.truediv, False),
]:
    setattr(TracedTime, f"__{_name}__", _make_arithmetic_method(_operation, _is_additive))
