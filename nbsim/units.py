"""Formatting of quantities, in units that suit their magnitude."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nbsim.constants import AU, DAY, EARTH_MASS, HOUR, KM, LIGHT_YEAR, MINUTE, SUN_MASS, YEAR
from nbsim.validation import validate_choice


class Unit(NamedTuple):
    """A display unit: its `size` in SI, and the `name` that follows a number."""

    size: float
    name: str


NO_UNIT = Unit(1.0, "")

# For each quantity: (threshold, unit) pairs, in descending order of threshold.
_UNITS_BY_QUANTITY: dict[str, list[tuple[float, Unit]]] = {
    "length": [
        (5e4 * AU, Unit(LIGHT_YEAR, "light-years")),
        (0.03 * AU, Unit(AU, "au")),
        (2e9, Unit(1e9, "million km")),
        (5 * KM, Unit(KM, "km")),
        (0, Unit(1, "m")),
    ],
    "time": [
        (2e6 * YEAR, Unit(1e6 * YEAR, "million years")),
        (1.5 * YEAR, Unit(YEAR, "years")),
        (2 * DAY, Unit(DAY, "days")),
        (3 * HOUR, Unit(HOUR, "hours")),
        (15 * MINUTE, Unit(MINUTE, "minutes")),
        (0, Unit(1, "s")),
    ],
    "speed": [(KM, Unit(KM, "km/s")), (0, Unit(1, "m/s"))],
    "mass": [
        (0.01 * SUN_MASS, Unit(SUN_MASS, "Suns")),
        (0.001 * EARTH_MASS, Unit(EARTH_MASS, "Earths")),
        (0, Unit(1, "kg")),
    ],
    "force": [(0, Unit(1, "N"))],
    "energy": [(0, Unit(1, "J"))],
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def choose_unit(quantity: str, amount: float, si: bool = True) -> Unit:
    """Return the display unit for `amount` of a `quantity`, or `NO_UNIT` if `si` is False."""
    if not si:
        return NO_UNIT
    return next(
        unit for threshold, unit in _UNITS_BY_QUANTITY[quantity] if abs(amount) >= threshold
    )


def rounded(value: float, digits: int = 3) -> str:
    """Format a number as a textbook prints it: 0.387, 384,000 or 3.54×10²².

    Parameters
    ----------
    value : float
        The number.
    digits : int, default 3
        The number of significant digits.

    Returns
    -------
    str
        In scientific notation if the magnitude is below 0.001, or 10 million or more.

    Examples
    --------
    >>> from nbsim.units import rounded
    >>> print(rounded(384_400), rounded(3.5432e22, digits=2))
    384,000 3.5×10²²
    """
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -4 < int(exponent) < 7:
        return f"{float(f'{mantissa}e{exponent}'):,.15g}"
    return f"{float(mantissa):.15g}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def describe(quantity: str, amount: float, si: bool = True, digits: int = 3) -> str:
    """Format an amount in a unit that suits its magnitude.

    Parameters
    ----------
    quantity : {"length", "time", "speed", "mass", "force", "energy"}
        What `amount` measures.
    amount : float
        The value, in SI.
    si : bool, default True
        False in a toy universe, whose numbers have no units.
    digits : int, default 3
        The number of significant digits.

    Returns
    -------
    str
        The rounded number and its unit.

    Examples
    --------
    >>> from nbsim.constants import DAY
    >>> from nbsim.units import describe
    >>> describe("time", 687 * DAY)
    '1.88 years'
    """
    unit = choose_unit(validate_choice("quantity", quantity, _UNITS_BY_QUANTITY), amount, si)
    return f"{rounded(amount / unit.size, digits)} {unit.name}".strip()


# Phrases that verdicts and error messages share.


def add_article(name: str, capitalize: bool = False) -> str:
    """Return a body's name with the definite article, if English gives it one."""
    return f"{'The' if capitalize else 'the'} {name}" if name in ("Sun", "Moon") else name


def join_names(names: Sequence[str]) -> str:
    """Return the names as a list in a sentence: "A, B and C"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def describe_time(time: float, si: bool) -> str:
    """Return a phrase for a simulation time, such as "after 64.6 days", in the clock's units."""
    if time == 0:
        return "at the start"
    if not si:
        return f"at time {rounded(time)}"
    return f"after {describe('time', time)}"


def floor_to_power_of_ten(value: float) -> float:
    """Return the largest power of ten that does not exceed the positive `value`."""
    return 10.0 ** math.floor(math.log10(value))
