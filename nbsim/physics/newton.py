"""Newton's law of gravitation. Every simulation with the built-in force runs this very function."""

from typing import Any


def newtons_law(G: float, m1: float, m2: float, r: Any) -> Any:
    """Return the force, in newtons, between masses of m1 and m2 kilograms, r metres apart."""
    return G * m1 * m2 / r**2
