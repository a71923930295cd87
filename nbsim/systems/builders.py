"""Helpers shared by the presets: the colour palette, tangential orbits and seeded randomness."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nbsim.errors import NbsimError
from nbsim.physics.bodies import MAX_BODIES
from nbsim.physics.vectors import Array
from nbsim.validation import validate_number

# The colours differ in lightness as well as hue, so they stay distinct with red-green or
# blue-yellow colour blindness. Each is visible on both white and black.
ORANGE = "#e37804"
GREY = "#b8b8b8"
YELLOW = "#ecc53c"
BLUE = "#4d66dd"
RED = "#c43d2a"
GREEN = "#14a479"
CYAN = "#59d0ff"
PINK = "#b77bb0"
PALETTE = (ORANGE, CYAN, GREEN, PINK, YELLOW, BLUE, RED, GREY)


def compute_tangential_states(
    radii: Array, speeds: ArrayLike, angles: Array
) -> tuple[Array, Array]:
    """Return (N, 2) positions and anticlockwise tangential velocities. `angles` are in radians."""
    radial = np.column_stack([np.cos(angles), np.sin(angles)])
    tangential = np.column_stack([-np.sin(angles), np.cos(angles)])
    return radial * radii[:, None], tangential * np.reshape(speeds, (-1, 1))


def validate_integer(label: str, value: Any, minimum: int, maximum: int = MAX_BODIES) -> int:
    """Return `value` as an int. An integral float, such as a slider's 300.0, is accepted."""
    number = validate_number(label, value)
    if not (number.is_integer() and minimum <= number <= maximum):
        raise NbsimError(
            f"{label} is {number:g}. Use a whole number from {minimum:,} to {maximum:,}."
        )
    return int(number)


def make_rng(seed: Any) -> np.random.RandomState:
    """Return a `RandomState`: unlike a `Generator`'s, its stream is the same in every NumPy."""
    return np.random.RandomState(validate_integer("The seed", seed, 0, 2**32 - 1))
