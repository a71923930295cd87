"""A body: a star, a planet, a spacecraft or a ball."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nbsim.errors import NbsimError
from nbsim.physics.vectors import Array, validate_vector
from nbsim.validation import (
    make_unknown_name_error,
    reject_unknown_keywords,
    validate_choice,
    validate_color,
    validate_flag,
    validate_number,
    validate_text,
)

MAX_BODIES = 10_000
SHAPES = ("circle", "square", "ellipse")

# For each attribute, the function that validates an assigned value and converts it.
_VALIDATORS: dict[str, Callable[[str, Any], Any]] = {
    "name": validate_text,
    "mass": lambda label, value: validate_number(label, value, at_least=0),
    "position": validate_vector,
    "velocity": validate_vector,
    "radius": lambda label, value: validate_number(label, value, at_least=0),
    "color": lambda label, value: None if value is None else validate_color(label, value),
    "fixed": validate_flag,
    "pull": validate_number,
    "size": lambda label, value: None if value is None else validate_number(label, value, above=0),
    "shape": lambda label, value: validate_choice("shape", value, SHAPES),
}
_DEFAULTS = {"radius": 0, "color": None, "fixed": False, "pull": 1, "size": None, "shape": "circle"}


class Body:
    """A mass with a position and a velocity.

    Numbers are plain floats in SI, or have no units in a toy universe (`G=1`). Each parameter is
    also an attribute, which is validated on assignment too.

    Parameters
    ----------
    name : str
        Identifies the body in a system or a run.
    mass : float
        In kg; required. A body of mass 0 feels gravity and pulls on nothing.
    position, velocity : array_like, shape (2,) or (3,), default zero
        In m and m/s, stored as float arrays. In a system with a moving body that has three
        components, those with two get z = 0.
    radius : float, default 0
        The real size, in m, for collisions.
    color : str or tuple, optional
        Any matplotlib colour for its dot, such as "red", `(1, 0, 0)` or `cmap(0.5)`. Numbers are
        stored as text, "#ff0000", without any alpha.
    fixed : bool, default False
        If True, it never moves, whatever its `velocity` says.
    pull : float, default 1
        Multiplies the force that it exerts on others: -1 repels them, and 0 leaves them alone.
        Free bodies with different `pull` break Newton's third law, so energy and momentum are
        not conserved.
    size : float, optional
        The width of its dot, in pixels.
    shape : {"circle", "square", "ellipse"}, default "circle"
        The shape of its dot.

    Examples
    --------
    >>> from nbsim import Body
    >>> ball = Body("Ball", mass=2, position=(0, 10))
    >>> ball.velocity = (3, 0)
    >>> ball
    Body('Ball', mass=2.0, position=(0.0, 10.0), velocity=(3.0, 0.0))
    """

    name: str
    mass: float
    position: Array
    velocity: Array
    radius: float
    color: str | None
    fixed: bool
    pull: float
    size: float | None
    shape: str

    @reject_unknown_keywords
    def __init__(
        self,
        name: str,
        mass: float | None = None,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        *,
        radius: float = 0,
        color: str | ArrayLike | None = None,
        fixed: bool = False,
        pull: float = 1,
        size: float | None = None,
        shape: str = "circle",
    ) -> None:
        self.name = name
        if mass is None:
            raise NbsimError(f"{name} has no mass. Add one, such as mass=6e24.")
        self._set_attributes(
            mass=mass, radius=radius, color=color, fixed=fixed, pull=pull, size=size, shape=shape
        )
        vectors = {"position": position, "velocity": velocity}
        self._set_attributes(**{key: value for key, value in vectors.items() if value is not None})
        # An omitted vector is zero, with as many components as the other.
        dimensions = len(vars(self).get("position", vars(self).get("velocity", (0, 0))))
        for key in vectors:
            vars(self).setdefault(key, np.zeros(dimensions))

    def __setattr__(self, attribute: str, value: Any) -> None:
        if attribute not in _VALIDATORS:
            raise make_unknown_name_error("property of a body", attribute, _VALIDATORS)
        label = f"The {attribute} of {vars(self).get('name', 'a body')}"
        vars(self)[attribute] = _VALIDATORS[attribute](label, value)

    def _set_attributes(self, **values: Any) -> None:
        for attribute, value in values.items():
            setattr(self, attribute, value)

    def copy(self, **changes: Any) -> Self:
        """Return an independent copy, with any attributes changed.

        Parameters
        ----------
        **changes
            New values for any parameters of `Body`.

        Returns
        -------
        Body
            It shares no array with the original.

        Examples
        --------
        >>> from nbsim import Body
        >>> ball = Body("Ball", mass=2)
        >>> ball.copy(name="Heavy ball", mass=5).mass, ball.mass
        (5.0, 2.0)
        """
        clone = object.__new__(type(self))
        vars(clone).update(vars(self), position=self.position.copy(), velocity=self.velocity.copy())
        clone._set_attributes(**changes)
        return clone

    def _to_dict(self) -> dict[str, Any]:
        """Return the attributes, with the vectors as tuples so that they compare and print."""
        vectors = {key: tuple(getattr(self, key).tolist()) for key in ("position", "velocity")}
        return {key: vars(self)[key] for key in _VALIDATORS} | vectors

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Body) and self._to_dict() == other._to_dict()

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        arguments = [
            f"{key}={value!r}"
            for key, value in self._to_dict().items()
            if key != "name" and (key not in _DEFAULTS or value != _DEFAULTS[key])
        ]
        return f"Body({self.name!r}, {', '.join(arguments)})"
