"""Kepler orbits: conversion between orbital elements and a position and velocity.

Two bodies alone follow an ellipse, a parabola or a hyperbola. The formulas use these symbols:

    mu  the gravitational parameter G M, in m³/s², so that the acceleration is mu / r²
    r   the distance from the centre, in m
    a   the semi-major axis, in m
    e   the eccentricity
    h   the angular momentum per kg, |position × velocity|, in m²/s
"""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nbsim import constants
from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.gravity import NEWTON, Gravity
from nbsim.physics.vectors import Array, get_mass_weights, length, make_rotation_matrix, pad_to_3d
from nbsim.validation import reject_unknown_keywords, validate_number

ROUNDING_TOLERANCE = 1e-12  # an eccentricity or sin(inclination) below this counts as 0

SIZE_ELEMENTS = ("semi_major_axis", "period", "periapsis")
ANGLE_ELEMENTS = ("inclination", "node", "periapsis_angle", "mean_anomaly")


@dataclass(frozen=True, eq=False)
class Orbit:
    """The two-body (osculating) orbit at one time, as `Run.orbit` returns it.

    It is the path that a body would follow round its centre if nothing else pulled on them. The
    elements have the names and meanings that they have in `in_orbit`. From `Run.get_orbits`, each
    is an array with a value for each body.

    Attributes
    ----------
    semi_major_axis : float
        Half the longest width, in m. Distances are between centres, not altitudes. Negative
        if the orbit is unbound.
    eccentricity : float
        0 for a circle, below 1 for an ellipse, 1 for a parabola, and above 1 for a hyperbola.
    period : float
        The time for one revolution, in s. Infinite if the orbit is unbound.
    periapsis, apoapsis : float
        The nearest and farthest distances, in m. The apoapsis is infinite if the orbit is unbound.
    inclination : float
        The tilt from the x-y plane, in degrees. 180 is flat and clockwise.
    node : float
        The longitude of the ascending node, in degrees. A flat orbit has no node, so this is 0
        and `periapsis_angle` counts from the x axis.
    periapsis_angle : float
        The argument of periapsis, in degrees. A circle has no periapsis, so this is 0 and
        `mean_anomaly` counts from the node.
    mean_anomaly : float
        The phase, in degrees: 0 at the periapsis, and growing evenly with time.
    bound : bool
        Whether the orbital energy is negative, so that the body comes back.
    eccentricity_vector : ndarray, shape (D,)
        Points from the centre towards the periapsis, with length `eccentricity`.

    Examples
    --------
    >>> from nbsim import Body, simulate
    >>> star = Body("Star", mass=1, fixed=True)
    >>> planet = Body("Planet", mass=0, position=(1, 0), velocity=(0, 1.2))
    >>> orbit = simulate([star, planet], 1, G=1).orbit("Planet")
    >>> print(orbit.bound, round(orbit.eccentricity, 2), round(orbit.apoapsis, 2))
    True 0.44 2.57
    """

    # Each is a Python scalar for one orbit, and an array for many.
    semi_major_axis: Any
    eccentricity: Any
    period: Any
    periapsis: Any
    apoapsis: Any
    inclination: Any
    node: Any
    periapsis_angle: Any
    mean_anomaly: Any
    bound: Any
    eccentricity_vector: Array = field(repr=False)

    @property
    def empty_focus(self) -> Array | None:
        """The vector from the centre to the ellipse's other focus.

        Returns
        -------
        ndarray of shape (D,), or None
            In m. None if the orbit is unbound; in an array of orbits, NaN.

        Examples
        --------
        >>> from nbsim import Body, in_orbit, simulate
        >>> star = Body("Star", mass=1, fixed=True)
        >>> planet = in_orbit(Body("Planet", mass=0), star, periapsis=1, apoapsis=3, G=1)
        >>> print(simulate([star, planet], 1, G=1).orbit("Planet").empty_focus[0].round(6))
        -2.0
        """
        a = np.where(self.bound, self.semi_major_axis, np.nan)
        return -2 * a[..., None] * self.eccentricity_vector if a.ndim or self.bound else None


@np.errstate(all="ignore")  # np.where evaluates every formula, also for the other kinds of orbit
def compute_orbit(mu: float | Array, position: Array, velocity: Array) -> Orbit:
    """Return the orbit through a `position` (m) and `velocity` (m/s) relative to the centre.

    Vectors (..., D) give elements (...), which are NaN where the position is NaN.
    """
    # Transposing puts the components first, and unpacks one vector into fast scalars.
    (x, y, z), (vx, vy, vz), mu = pad_to_3d(position).T, pad_to_3d(velocity).T, np.transpose(mu)[()]
    r, speed_squared = np.sqrt(x * x + y * y + z * z), vx * vx + vy * vy + vz * vz
    r_dot_v = x * vx + y * vy + z * vz  # r times the radial velocity
    hx, hy, hz = y * vz - z * vy, z * vx - x * vz, x * vy - y * vx
    h, h_xy = np.sqrt(hx * hx + hy * hy + hz * hz), np.sqrt(hx * hx + hy * hy)
    energy = speed_squared / 2 - mu / r  # per kg
    eccentricity_vector = (speed_squared / mu - 1 / r) * position.T - r_dot_v / mu * velocity.T
    bound = energy < -1e-14 * mu / r  # escape speed, within rounding error, is unbound
    is_parabola = (abs(energy) <= 1e-14 * mu / r) & (h > 0)
    e = np.where(is_parabola, 1, np.sqrt(sum(eccentricity_vector**2)))[()]
    a = abs(mu / (2 * energy)) * (2 * bound - 1)

    inclination = np.arctan2(h_xy, hz + 0.0)
    node = np.where(h_xy <= ROUNDING_TOLERANCE * h, 0, np.arctan2(hx, -hy))
    # Rotate the axes so that x points at the ascending node, and measure the angle from there.
    x, y = x * np.cos(node) + y * np.sin(node), y * np.cos(node) - x * np.sin(node)
    angle_from_node = np.arctan2(y * np.cos(inclination) + z * np.sin(inclination), x)
    true_anomaly = np.where(
        e < ROUNDING_TOLERANCE, angle_from_node, np.arctan2(h * r_dot_v, h * h - mu * r)
    )
    e_sin = r_dot_v / np.sqrt(mu * abs(a))  # e sin E, or on a hyperbola e sinh H
    eccentric_anomaly = true_anomaly - 2 * np.arctan2(e_sin, h / np.sqrt(mu * a) + r / a)
    unbound_anomaly = np.where(
        is_parabola,
        r_dot_v / h + (r_dot_v / h) ** 3 / 3,  # Barker's equation: tan(true anomaly / 2) = r·v / h
        e_sin - np.arcsinh(e_sin / np.maximum(e, 1)),
    )
    elements = {
        "semi_major_axis": a,
        "eccentricity": e,
        "period": np.where(a < 0, np.inf, math.tau * a * np.sqrt(a / mu)),
        "periapsis": h * h / (mu * (1 + e)),
        "apoapsis": np.where(a < 0, np.inf, a * (1 + e)),
        "inclination": np.degrees(inclination),
        "node": _to_wrapped_degrees(node),
        "periapsis_angle": _to_wrapped_degrees(angle_from_node - true_anomaly),
        "mean_anomaly": np.where(  # Kepler's equation
            bound, _to_wrapped_degrees(eccentric_anomaly - e_sin), np.degrees(unbound_anomaly)
        ),
        "bound": bound,
        "eccentricity_vector": eccentricity_vector,
    }
    return Orbit(
        **{key: value.T if value.ndim else value.item() for key, value in elements.items()}
    )


def _to_wrapped_degrees(radians: Any) -> Any:
    """Return the angle in degrees from 0 to 360. Rounding error never turns a 0 into a 360."""
    degrees = np.degrees(radians)
    return degrees - 360 * np.floor((degrees + 1e-9) / 360) + 0.0


def compute_state_vectors(
    mu: float,
    a: float,
    e: float,
    inclination: float = 0,
    node: float = 0,
    periapsis_angle: float = 0,
    mean_anomaly: float = 0,
) -> tuple[Array, Array]:
    """Return the position (m) and velocity (m/s) relative to the centre, each of shape (3,).

    Angles are in degrees. A hyperbola has e > 1 and a < 0. A parabola has e = 1 and an infinite
    semi-major axis, so its `a` is the periapsis.
    """
    if e == 1:
        # D = tan(true anomaly / 2) solves Barker's equation, M = D + D³ / 3.
        D = 2 * math.sinh(math.asinh(1.5 * math.radians(mean_anomaly)) / 3)
        position = a * np.array([1 - D * D, 2 * D, 0])
        velocity = math.sqrt(2 * mu / a) / (1 + D * D) * np.array([-D, 1, 0])
    else:
        E = _solve_keplers_equation(e, mean_anomaly)
        sin, cos = (math.sin, math.cos) if e < 1 else (math.sinh, math.cosh)
        # This is 1 - cos E, in a form with no cancellation near the periapsis of a long orbit.
        versine = math.copysign(2, 1 - e) * sin(E / 2) ** 2
        r, axis_ratio = a * (1 - e + e * versine), math.sqrt(abs(1 - e) * (1 + e))
        position = np.array([a * (1 - e - versine), abs(a) * axis_ratio * sin(E), 0])
        velocity = math.sqrt(mu * abs(a)) / r * np.array([-sin(E), axis_ratio * cos(E), 0])
    rotation = (
        make_rotation_matrix(node, "z")
        @ make_rotation_matrix(inclination, "x")
        @ make_rotation_matrix(periapsis_angle, "z")
    )
    return rotation @ position, rotation @ velocity


def _solve_keplers_equation(e: float, mean_anomaly: float) -> float:
    """Solve Kepler's equation M = E - e sin E for E, or M = e sinh H - H for H on a hyperbola.

    `mean_anomaly` is M in degrees. The result is in radians.
    """
    signed_anomaly = math.radians(math.remainder(mean_anomaly, 360) if e < 1 else mean_anomaly)
    M = abs(signed_anomaly)
    # Both functions are convex and these initial values are above the root, so Newton's method
    # decreases monotonically until rounding error stops it.
    anomaly, previous_anomaly = math.pi if e < 1 else math.asinh(M / (e - 1)), math.inf
    while anomaly < previous_anomaly:
        previous_anomaly = anomaly
        if e < 1:
            anomaly -= (anomaly - e * math.sin(anomaly) - M) / (1 - e * math.cos(anomaly))
        else:
            anomaly -= (e * math.sinh(anomaly) - anomaly - M) / (e * math.cosh(anomaly) - 1)
    return math.copysign(anomaly, signed_anomaly)


@reject_unknown_keywords
def in_orbit(
    body: Body,
    around: Body | Iterable[Body],
    semi_major_axis: float | None = None,
    *,
    period: float | None = None,
    periapsis: float | None = None,
    apoapsis: float | None = None,
    eccentricity: float = 0,
    inclination: float = 0,
    node: float = 0,
    periapsis_angle: float = 0,
    mean_anomaly: float = 0,
    G: float | None = None,
) -> Body:
    """Return a copy of `body` with the position and velocity for an orbit.

    Give exactly one of `semi_major_axis`, `period` and `periapsis`. `Run.orbit` returns the
    elements under the same names. The central body is left as it is, so the pair drifts a little:
    `System([...]).centred()` stops that.

    Parameters
    ----------
    body : Body
        The orbiting body, which must not be fixed.
    around : Body, or list of Body, or System
        The central body, moving or fixed; or several, for an orbit round their centre of mass.
        A `System` also supplies its `force`. Only Newton's law has ellipses, so under any other
        `Gravity` the orbit must be a circle, given by its `semi_major_axis`.
    semi_major_axis : float, optional
        Half the longest width, in m. Distances are between centres, not altitudes. Negative
        for a hyperbola.
    period : float, optional
        The time for one revolution, in s.
    periapsis : float, optional
        The nearest distance, in m.
    apoapsis : float, optional
        The farthest distance, in m. With a `periapsis`, it replaces `eccentricity`.
    eccentricity : float, default 0
        0 for a circle, and below 1 for an ellipse. 1 is a parabola, which needs a `periapsis`.
        Above 1 is a hyperbola, which needs a `periapsis` or a negative `semi_major_axis`.
    inclination : float, default 0
        The tilt from the x-y plane, in degrees. 180 is flat and clockwise.
    node : float, default 0
        The angle from the x axis to where the body rises through that plane, in degrees: the
        longitude of the ascending node.
    periapsis_angle : float, default 0
        The angle onward from there to where it comes nearest, in degrees: the argument of
        periapsis.
    mean_anomaly : float, default 0
        Where it starts, in degrees: 0 is nearest, 180 is farthest, and it grows evenly with time.
        On a parabola or a hyperbola, a negative value is on the way in.
    G : float, optional
        For a toy universe. By default, the real G, or that of `around` if that is a `System`.

    Returns
    -------
    Body
        On a flat orbit it has as many components as the central body. On an inclined one it has
        three, and flat bodies in the same system then lie at z = 0.

    Raises
    ------
    NbsimError
        If the elements give no orbit, or if the body would start inside a central body's `radius`.

    Examples
    --------
    >>> from nbsim import Body, in_orbit, length
    >>> from nbsim.constants import AU, EARTH_MASS, KM, SUN_MASS
    >>> sun = Body("Sun", mass=SUN_MASS)
    >>> earth = in_orbit(Body("Earth", mass=EARTH_MASS), sun, semi_major_axis=AU)
    >>> round(length(earth.velocity) / KM, 1)
    29.8
    """
    centres = list(around) if isinstance(around, Iterable) else [around]
    if not centres or not all(isinstance(argument, Body) for argument in [body, *centres]):
        invalid_argument = around if isinstance(body, Body) else body
        raise NbsimError(
            f"{reprlib.repr(invalid_argument)} is not a Body. Give the body and then what it goes "
            "round, with no quotes, such as in_orbit(moon, earth, period=27.3 * DAY)."
        )
    # A System has its own G.
    G = validate_number("G", getattr(around, "G", constants.G) if G is None else G)
    mu = G * compute_kepler_mass(body, centres)
    if not mu > 0:
        raise NbsimError(
            f"Nothing pulls {body.name} towards {centres[0].name}, so there is no orbit. "
            f"Give {centres[0].name} a mass, and keep its pull and G above 0."
        )
    e = validate_number(f"The eccentricity of {body.name}", eccentricity, at_least=0)
    if apoapsis is not None:
        if periapsis is None or e:
            raise NbsimError(f"With the apoapsis of {body.name}, give a periapsis and no more.")
        periapsis = validate_number(f"The periapsis of {body.name}", periapsis, above=0)
        apoapsis = validate_number(f"The apoapsis of {body.name}", apoapsis, at_least=periapsis)
        e = (apoapsis - periapsis) / (apoapsis + periapsis)
    a = _compute_semi_major_axis(body.name, mu, e, semi_major_axis, period, periapsis)
    if (force := getattr(around, "force", NEWTON)) != NEWTON:
        if e or period is not None or not isinstance(force, Gravity):
            raise NbsimError(
                "This system's force is not Newton's law, so Kepler's laws do not give the orbit "
                f"of {body.name}. With a Gravity, give only a semi_major_axis, for a circle. "
                "To start it as under Newton's law, pass list(system) and G=system.G."
            )
        # A circle needs only the force at its radius: use the mu that gives that force there.
        r = math.hypot(a, force.softening)
        mu *= a**3 / r / np.clip(r, *force.clamp or (0, math.inf)) ** force.power
    angles = zip(ANGLE_ELEMENTS, (inclination, node, periapsis_angle, mean_anomaly), strict=True)
    degrees = [validate_number(f"The {name} of {body.name}", angle) for name, angle in angles]
    position, velocity = compute_state_vectors(mu, a, e, *degrees)

    # Add the centre's own motion. Normalising the weights first keeps a single centre exact.
    weights = get_mass_weights(np.array([centre.mass for centre in centres]))
    weights = weights / weights.sum()
    position += weights @ [pad_to_3d(centre.position) for centre in centres]
    velocity += weights @ [pad_to_3d(centre.velocity * (not centre.fixed)) for centre in centres]
    for centre in centres:
        if (distance := length(position - pad_to_3d(centre.position))) < centre.radius * (1 - 1e-9):
            raise NbsimError(
                f"{body.name} would start inside {centre.name}: {distance:.4g} from its centre, "
                f"where its radius is {centre.radius:.4g}. Distances are between centres, so add "
                "the radius to an altitude. Check the units too: in SI, use metres and seconds."
            )
    dimensions = 3 if inclination % 180 else max(len(centre.position) for centre in centres)
    return body.copy(position=position[:dimensions], velocity=velocity[:dimensions])


def compute_kepler_mass(body: Body, centres: list[Body]) -> float:
    """Return the M (kg) of Kepler's third law. The body's mass counts if the centre can move."""
    if body.fixed:
        raise NbsimError(f"{body.name} is fixed, so it cannot go round. Give it fixed=False.")
    if any(centre is body for centre in centres):
        raise NbsimError(f"{body.name} cannot go round itself. Give another body for it to orbit.")
    body_mass = 0 if any(centre.fixed for centre in centres) else body.mass * body.pull
    return sum(centre.mass * centre.pull for centre in centres) + body_mass


def _compute_semi_major_axis(
    name: str, mu: float, e: float, a: Any, period: Any, periapsis: Any
) -> float:
    """Return the semi-major axis (m) from whichever of `a`, `period` and `periapsis` is given.

    For a parabola, return its periapsis, as `compute_state_vectors` expects.
    """
    if sum(size is not None for size in (a, period, periapsis)) != 1:
        raise NbsimError(
            f"The orbit of {name} needs one size: a semi_major_axis, a period or a periapsis. "
            "Give just one, since it determines the others."
        )
    if periapsis is not None:
        return validate_number(f"The periapsis of {name}", periapsis, above=0) / ((1 - e) or 1)
    if period is not None:
        seconds = validate_number(f"The period of {name}", period, above=0)
        a = math.cbrt(mu * (seconds / math.tau) * (seconds / math.tau))  # Kepler's third law
    a = validate_number(f"The semi_major_axis of {name}", a)
    if a * (1 - e) <= 0:
        raise NbsimError(
            f"The eccentricity of {name} is {e:g}, and its semi_major_axis is {a:g}. An ellipse "
            "needs an eccentricity below 1, and a semi_major_axis above 0. For a parabola (1) or "
            "a hyperbola (above 1), which never comes back, give the periapsis instead."
        )
    return a
