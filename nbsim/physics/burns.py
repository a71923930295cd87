"""An impulsive burn: an engine fired so briefly that only the velocity changes."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.orbits import ROUNDING_TOLERANCE
from nbsim.physics.vectors import Array, length
from nbsim.validation import reject_unknown_keywords, validate_number


@dataclass(frozen=True, init=False)
class Burn:
    """An instantaneous change of one body's velocity, for `simulate(burns=[...])`.

    Every method ends a step exactly at the burn, and a sample at that time shows the new
    velocity. A burn is dropped if its body is removed or absorbed. Each parameter is also a
    read-only attribute, with a body stored as its name.

    Parameters
    ----------
    body : str or Body
        The body whose velocity changes.
    time : float
        In s from the start of the run. A burn after its end is not applied, and the verdict
        then states only where the body ends.
    forward : float, default 0
        The change along the body's velocity relative to its centre, in m/s. `forward=-100`
        slows it by 100 m/s.
    outward : float, default 0
        The change directly away from its centre, in m/s. A negative value is inward.
    around : str or Body, optional
        The centre. By default, whatever the body orbits at that moment.
    normal : float, default 0
        The change at right angles to the orbit's plane, along its angular momentum, in m/s. It
        tilts the orbit, so a flat system becomes three-dimensional. For an anticlockwise orbit in
        the x-y plane, a positive value is along +z.

    Examples
    --------
    >>> from nbsim import Body, Burn, simulate
    >>> ship = Body("Ship", mass=1000, velocity=(10, 0))
    >>> run = simulate([ship], 60, burns=[Burn("Ship", time=30, forward=5)])
    >>> print(round(run["Ship"].speed[-1], 6))
    15.0
    """

    body: str
    time: float
    forward: float
    outward: float
    normal: float
    around: str | None

    @reject_unknown_keywords
    def __init__(
        self,
        body: str | Body,
        time: float,
        forward: float = 0,
        outward: float = 0,
        around: str | Body | None = None,
        *,
        normal: float = 0,
    ) -> None:
        vars(self).update(
            body=_get_body_name(body),
            time=validate_number("The time of a burn", time, at_least=0),
            forward=validate_number("forward", forward),
            outward=validate_number("outward", outward),
            normal=validate_number("normal", normal),
            around=None if around is None else _get_body_name(around),
        )
        if self.around == self.body:
            raise NbsimError(
                f"{self.body} cannot go round itself.", "Name another body for around."
            )

    def __repr__(self) -> str:
        keywords = [
            f"{key}={value!r}"
            for key, value in vars(self).items()
            if key == "time" or (value and key != "body")
        ]
        return f"Burn({self.body!r}, {', '.join(keywords)})"

    def compute_delta_v(self, position: Array, velocity: Array) -> Array:
        """Return Δv (m/s), given the body's `position` and `velocity` relative to its centre."""
        if self.forward and not velocity.any():
            raise NbsimError(
                f"{self.body} is at rest at the time of {self}, so no way is forward.",
                "Use outward=, or give it a velocity.",
            )
        if self.outward and not position.any():
            raise NbsimError(
                f"{self.body} goes round nothing at the time of {self}, so no way is outward.",
                "Name a body, as in around='Earth'.",
            )
        prograde, radial = (vector / (length(vector) or 1) for vector in (velocity, position))
        delta_v = self.forward * prograde + self.outward * radial
        if not self.normal:
            return delta_v
        pole = np.cross(radial, prograde)  # along the angular momentum, r × v
        if length(pole) < ROUNDING_TOLERANCE:
            raise NbsimError(
                f"{self.body} has no orbital plane at the time of {self}, so no way is normal.",
                "Give it a sideways velocity, and name its centre, as in around='Earth'.",
            )
        return delta_v + self.normal * pole / length(pole)


def _get_body_name(body: Any) -> str:
    name = body.name if isinstance(body, Body) else body
    if not isinstance(name, str):
        raise NbsimError(
            f"A burn needs a body's name in quotes, not {reprlib.repr(body)}.",
            "Write it like Burn('Probe', time=0, forward=100).",
        )
    return name


def list_remaining_burns(burns: Iterable[Burn], time: float) -> tuple[Burn, ...]:
    """Return the burns after `time`, for a run that starts then."""
    return tuple(replace(burn, time=burn.time - time) for burn in burns if burn.time > time)
