"""`System`: a list of bodies with the settings of their simulation, and its validation."""

from __future__ import annotations

import copy
import numbers
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nbsim import constants
from nbsim.errors import NbsimError
from nbsim.integration.config import (
    FIXED_STEP_METHODS,
    ExtraForce,
    Force,
    Method,
    SimulationConfig,
    State,
    Walls,
)
from nbsim.physics.bodies import MAX_BODIES, Body
from nbsim.physics.burns import Burn
from nbsim.physics.gravity import NEWTON, Gravity
from nbsim.physics.vectors import Array, pad_to_3d, validate_vector
from nbsim.tables.saving import save_system
from nbsim.validation import (
    make_unknown_name_error,
    reject_unknown_keywords,
    validate_choice,
    validate_number,
    validate_rectangle,
)


def _validate_force(value: Any) -> Force:
    if value is Gravity or not (isinstance(value, Gravity) or callable(value)):
        raise NbsimError(
            f"force is {reprlib.repr(value)}. Give Gravity(), or the name of your own function "
            "with no brackets or quotes, such as force=gravity."
        )
    return value


def _validate_burns(value: Any) -> tuple[Burn, ...]:
    burns = tuple(value) if isinstance(value, Iterable) else () if value is None else (value,)
    if not all(isinstance(burn, Burn) for burn in burns):
        raise NbsimError(
            f"burns is {reprlib.repr(value)}. Give a list like [Burn('Probe', time=0, forward=9)]."
        )
    return burns


def _validate_type(label: str, value: Any, expected_type: Any, fix: str) -> Any:
    if not isinstance(value, expected_type):
        raise NbsimError(f"{label} is {reprlib.repr(value)}. {fix}")
    return value


# For each setting, the function that checks an assigned value and returns what to store.
_VALIDATORS: dict[str, Callable[[Any], Any]] = {
    "G": lambda value: validate_number("G", value),
    "force": _validate_force,
    "extra_force": lambda value: _validate_type(
        "extra_force",
        value,
        Callable | None,
        "Give the name of your own function, which takes (body, time), with no brackets or "
        "quotes: extra_force=drag.",
    ),
    "burns": _validate_burns,
    "method": lambda value: (
        value
        if callable(value)
        else validate_choice("method", value, ("accurate", *FIXED_STEP_METHODS))
    ),
    "dt": lambda value: None if value is None else validate_number("dt", value, above=0),
    "duration": lambda value: (
        None if value is None else validate_number("The duration", value, above=0)
    ),
    "collisions": lambda value: validate_choice(
        "kind of collision", value, ("merge", "bounce", "ignore")
    ),
    "walls": lambda value: None if value is None else validate_rectangle("walls", value),
    "title": lambda value: _validate_type("title", value, str, "Type it in quotes."),
    "note": lambda value: _validate_type("note", value, str, "Type it in quotes."),
    "view": lambda value: copy.deepcopy(
        dict(_validate_type("view", value, Mapping, "Give options, such as {'follow': 'Earth'}."))
    ),
}


class ShiftedForce:
    """An extra force whose clock reads `offset` seconds at the start of the run."""

    def __init__(self, function: ExtraForce, offset: float) -> None:
        if isinstance(function, ShiftedForce):  # nested calls would grow with each continuation
            offset, function = function.offset + offset, function.function
        self.function: ExtraForce = function
        self.offset: float = offset
        self.__name__ = getattr(function, "__name__", "extra_force")

    def __call__(self, body: Body, time: float) -> Any:
        return self.function(body, time + self.offset)


class _PaddedBody(Body):
    """A view at z = 0 of a two-dimensional body, whose attributes it shares."""

    def __init__(self, body: Body) -> None:
        object.__setattr__(self, "__dict__", vars(body))

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name not in ("position", "velocity") or len(value) == 3:
            return value
        if np.shape(value.base) != (3,):  # share memory, for edits such as `position[0] = 1`
            vars(self)[name] = value = pad_to_3d(value)[:2]
        return value.base


class System(Sequence[Body]):
    """A list of bodies that carries the settings for `simulate`.

    `system["Earth"]` and `system[0]` return a body. `system[1:]` and `system + [body]` return a
    new `System` with the same settings; a sum of two systems has the burns of both. Every parameter
    except `bodies` is also an attribute, which is validated when it is assigned.

    Parameters
    ----------
    bodies : list of Body, optional
        Up to 10,000 bodies, with distinct names. As with a list, they are shared and not copied.
    G, force, extra_force, burns, method, dt, duration, collisions, walls : optional
        As for `simulate`, whose arguments override them.
    title : str, optional
        The system's name.
    note : str, optional
        What to look for in its motion.
    view : dict, optional
        Default options of `draw` and `animate`, such as `{"follow": "Earth"}`.

    Examples
    --------
    >>> from nbsim import Body, System, simulate
    >>> star = Body("Star", 1, fixed=True)
    >>> planet = Body("Planet", 0, position=(1, 0), velocity=(0, 1))
    >>> system = System([star, planet], G=1, duration=10)
    >>> print(system["Planet"].position.tolist())
    [1.0, 0.0]
    >>> print(simulate(system).summary)
    Planet orbits every 6.28 units of time
    """

    G: float
    force: Force
    extra_force: ExtraForce | None
    burns: Sequence[Burn]
    method: Method
    dt: float | None
    duration: float | None
    collisions: str
    walls: Walls | None
    title: str
    note: str
    view: dict[str, Any]
    _bodies: list[Body]
    _indices: dict[str, int]  # by name; only a cache, since a body can be renamed

    @reject_unknown_keywords
    def __init__(
        self,
        bodies: Iterable[Body] | Body = (),
        *,
        G: float = constants.G,
        force: Force = NEWTON,
        extra_force: ExtraForce | None = None,
        burns: Iterable[Burn] = (),
        method: Method = "accurate",
        dt: float | None = None,
        duration: float | None = None,
        collisions: str = "merge",
        walls: Walls | None = None,
        title: str = "",
        note: str = "",
        view: Mapping[str, Any] | None = None,
    ) -> None:
        self._set_bodies([])
        self._update_settings(
            G=G,
            force=force,
            extra_force=extra_force,
            burns=burns,
            method=method,
            dt=dt,
            duration=duration,
            collisions=collisions,
            walls=walls,
            title=title,
            note=note,
            view=view or {},
        )
        self._set_bodies(_validate_bodies(bodies, self.burns))

    def _set_bodies(self, bodies: list[Body]) -> None:
        vars(self).update(_bodies=bodies, _indices={body.name: i for i, body in enumerate(bodies)})

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = _VALIDATORS[validate_choice("setting", name, _VALIDATORS)](value)
        if name == "burns" and any(burn.normal for burn in self.burns):
            self._set_bodies(_validate_bodies(self._bodies, self.burns))

    def _update_settings(self, **settings: Any) -> None:
        for name, value in settings.items():
            setattr(self, name, value)

    @property
    def settings(self) -> dict[str, Any]:
        """Every parameter except `bodies`, as a dict of keyword arguments for `System`.

        Examples
        --------
        >>> from nbsim import System, systems
        >>> System([], **systems.toy_planet().settings).method
        'euler_cromer'
        """
        return {name: vars(self)[name] for name in _VALIDATORS}

    def __len__(self) -> int:
        return len(self._bodies)

    def __iter__(self) -> Iterator[Body]:
        return iter(self._bodies)

    def __contains__(self, body: object) -> bool:
        return self._find_index(body) is not None if isinstance(body, str) else body in self._bodies

    def _find_index(self, name: Any) -> int | None:
        index = self._indices.get(str(name), len(self))
        if index < len(self) and self._bodies[index].name == name:
            return index
        self._set_bodies(self._bodies)
        return self._indices.get(name) if isinstance(name, str) else None

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return make_subsystem(self, self._bodies[key])
        return self._bodies[self.index(key)]

    def index(self, body: str | int | Body) -> int:  # type: ignore[override]
        """Return the index of a body.

        Parameters
        ----------
        body : str, int or Body
            The body, its name, or its index, which may be negative.

        Returns
        -------
        int
            From 0 to N - 1.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.sun_earth_moon().index("Moon")
        2
        """
        if isinstance(body, numbers.Integral):
            if not -len(self) <= int(body) < len(self):
                raise NbsimError(
                    f"There is no body {body}. Use an index from 0 to {len(self) - 1}."
                )
            return int(body) % len(self)
        name = body.name if isinstance(body, Body) else body
        if (index := self._find_index(name)) is None:
            raise make_unknown_name_error("body", name, self.names)
        return index

    def add(self, body: Body) -> None:
        """Add a body to this system, in place. `append` is the same method.

        Parameters
        ----------
        body : Body
            A body whose name is not yet in the system.

        Examples
        --------
        >>> from nbsim import Body, System
        >>> system = System([Body("Sun", 2e30)])
        >>> system.add(Body("Rock", 1, position=(1e11, 0)))
        >>> system.names
        ['Sun', 'Rock']
        """
        # Validation with the last body is enough, unless this one may affect the others.
        is_independent = (
            isinstance(body, Body)
            and body.name not in self._indices
            and 0 < len(self) < MAX_BODIES
            and (len(body.position) == len(self[-1].position) or _is_moving_in_3d(self[-1]))
        )
        checked = slice(-1 if is_independent else 0, None)
        self._bodies[checked] = _validate_bodies([*self._bodies[checked], body], self.burns)
        self._indices[body.name] = len(self) - 1

    append = add

    def remove(self, body: str | int | Body) -> None:
        """Remove a body and its burns from this system, in place.

        Parameters
        ----------
        body : str, int or Body
            The body, its name or its index.

        Examples
        --------
        >>> from nbsim import systems
        >>> system = systems.sun_earth_moon()
        >>> system.remove("Moon")
        >>> system.names
        ['Sun', 'Earth']
        """
        self.burns = _remove_burns(self.burns, {self._bodies.pop(self.index(body)).name})

    def __add__(self, other: Iterable[Body] | Body) -> System:
        burns = [*self.burns, *(other.burns if isinstance(other, System) else ())]
        return System([*self, *_validate_bodies(other)], **self.settings).copy(burns=burns)

    def __radd__(self, other: Iterable[Body] | Body) -> System:
        return System([*_validate_bodies(other), *self], **self.settings).copy()

    def copy(self, **changes: Any) -> Self:
        """Return an independent system, with copies of the bodies.

        Parameters
        ----------
        **changes
            New values for any parameters of `System` except `bodies`.

        Returns
        -------
        System

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.figure_eight().copy(G=2).G
        2.0
        """
        result = object.__new__(type(self))
        vars(result).update(vars(self))
        result._set_bodies([body.copy() for body in self])
        result._update_settings(**{"view": self.view} | changes)  # assigning a view copies it
        return result

    def centred(self) -> Self:
        """Return a copy whose centre of mass is at rest at the origin, so that it does not drift.

        A fixed body defines what is at rest, so a system that has one keeps its velocities.

        Returns
        -------
        System

        Examples
        --------
        >>> from nbsim import Body, System
        >>> system = System([Body("A", 1), Body("B", 1, position=(2, 0))], G=1)
        >>> system.centred().positions.tolist()
        [[-1.0, 0.0], [1.0, 0.0]]
        """
        if not self.masses.any():
            raise NbsimError("Bodies without mass have no centre of mass. Give one a mass.")
        position = np.average(self.positions, axis=0, weights=self.masses)
        velocity = np.average(self.velocities, axis=0, weights=self.masses)
        velocity *= not any(body.fixed for body in self)
        result = self.copy()
        for body in result:
            body.position, body.velocity = body.position - position, body.velocity - velocity
        return result

    @property
    def names(self) -> list[str]:
        """The names of the N bodies, as a list.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.sun_earth_moon().names
        ['Sun', 'Earth', 'Moon']
        """
        return [body.name for body in self]

    @property
    def masses(self) -> Array:
        """The masses in kg, as a new array of shape (N,).

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.pythagorean().masses.tolist()
        [3.0, 4.0, 5.0]
        """
        return np.array([body.mass for body in self])

    @property
    def positions(self) -> Array:
        """The positions in m, as a new array of shape (N, D), where D is 2 or 3.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.sun_earth_moon().positions.shape
        (3, 2)
        """
        return self._stack_vectors("position")

    @property
    def velocities(self) -> Array:
        """The velocities in m/s, as a new array of shape (N, D), where D is 2 or 3.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.sun_earth_moon().velocities.shape
        (3, 2)
        """
        return self._stack_vectors("velocity")

    def _stack_vectors(self, attribute: str) -> Array:
        _check_dimensions(self._bodies)
        vectors = np.array([getattr(body, attribute) for body in self])
        if not np.isfinite(vectors).all():  # `body.position[0] = ...` is not validated
            for body, vector in zip(self, vectors, strict=True):
                validate_vector(f"The {attribute} of {body.name}", vector)
        return vectors

    @property
    def si(self) -> bool:
        """Whether the numbers are in metres, kilograms and seconds. A toy universe has no units.

        True if `G` is smaller than 1e-6 or, when `G` is 0, if any mass is above 1e9.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.comet().si, systems.figure_eight().si
        (True, False)
        """
        return abs(self.G) < 1e-6 if self.G else any(body.mass > 1e9 for body in self)

    def forces(self) -> Array:
        """Return the total force on each body.

        Returns
        -------
        ndarray, shape (N, D)
            In N, including any `extra_force` at time 0.

        Examples
        --------
        >>> from nbsim import Body, System
        >>> system = System([Body("A", 2), Body("B", 6, position=(2, 0))], G=1)
        >>> system.forces()[:, 0].round(6).tolist()
        [3.0, -3.0]
        """
        from nbsim.analysis.solution import compute_initial_forces

        return compute_initial_forces(build_config(self))

    def field_at(self, points: ArrayLike) -> Array:
        """Return the gravitational field of all the bodies: the force per kilogram.

        `force` must be a `Gravity`, and `extra_force` is not included. Inside a body's `radius`
        its field is proportional to the distance from its centre, which under Newton's law is a
        uniform sphere. With `collisions="ignore"` every body is a point mass, as it is in a run.
        At a point mass, its own field is 0.

        Parameters
        ----------
        points : array_like, shape (D,) or (..., D)
            One point or an array of points, in m. In three dimensions, (x, y) means z = 0.

        Returns
        -------
        ndarray, shape (D,) or (..., D)
            A vector for each point, in N/kg.

        Examples
        --------
        >>> from nbsim import Body, System
        >>> from nbsim.constants import EARTH_MASS, EARTH_RADIUS
        >>> field = System([Body("Earth", EARTH_MASS)]).field_at((EARTH_RADIUS, 0))
        >>> print(f"{field[0]:.2f}")
        -9.82
        """
        from nbsim.analysis.fields import evaluate_initial_field

        return evaluate_initial_field(build_config(to_system(self)), points)[0]

    def potential_at(self, points: ArrayLike) -> Any:
        """Return the gravitational potential of all the bodies: the potential energy per kilogram.

        Its negative gradient is `field_at`. It is 0 at infinity, and minus infinity at a point
        mass. If the force is clamped, or decays no faster than 1/r, only differences have meaning.

        Parameters
        ----------
        points : array_like, shape (D,) or (..., D)
            One point or an array of points, in m. In three dimensions, (x, y) means z = 0.

        Returns
        -------
        float, or ndarray of shape (...)
            A number for each point, in J/kg.

        Examples
        --------
        >>> from nbsim import Body, System
        >>> System([Body("Star", 8)], G=1).potential_at([(2, 0), (0, 4)]).round(6).tolist()
        [-4.0, -2.0]
        """
        from nbsim.analysis.fields import evaluate_initial_field

        return evaluate_initial_field(build_config(to_system(self)), points)[1]

    def centre(self, name: str | int | Body) -> tuple[str, ...]:
        """Return the names of the bodies whose centre of mass a body orbits.

        Parameters
        ----------
        name : str, int or Body
            The body, its name or its index.

        Returns
        -------
        tuple of str
            The heaviest first. Empty if the body orbits nothing.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.binary_with_planet().centre("Planet")
        ('Star A', 'Star B')
        """
        from nbsim.integration.hierarchy import OrbitHierarchy

        config = build_config(self)
        indices = OrbitHierarchy(config, config.start).find_centre(self.index(name))
        return tuple(config.names[k] for k in indices)

    def primary(self, name: str | int | Body) -> str | None:
        """Return the name of the heaviest body in `centre(name)`.

        Parameters
        ----------
        name : str, int or Body
            The body, its name or its index.

        Returns
        -------
        str or None
            None if the body orbits nothing.

        Examples
        --------
        >>> from nbsim import systems
        >>> systems.sun_earth_moon().primary("Moon")
        'Earth'
        """
        return next(iter(self.centre(name)), None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the system to a CSV file, which `load` reads and a spreadsheet opens.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Examples
        --------
        >>> from nbsim import load, systems
        >>> systems.comet().save("comet.csv")
        >>> load("comet.csv").names
        ['Sun', 'Earth', 'Comet']
        """
        _ = to_system(self).positions, self.velocities  # these reject what `load` would reject
        save_system(path, self._bodies, self.settings, self.si)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, System) and [*self, self.settings] == [*other, other.settings]

    def __repr__(self) -> str:
        names = ", ".join(self.names[:12]) + (f" and {len(self) - 12} more" * (len(self) > 12))
        return f"<{self.title or 'System'}: {names}>"


def _remove_burns(burns: Iterable[Burn], removed_names: set[str]) -> list[Burn]:
    return [
        replace(burn, around=None) if burn.around in removed_names else burn
        for burn in burns
        if burn.body not in removed_names
    ]


def make_subsystem(system: System, bodies: list[Body]) -> System:
    """Return a system of `bodies`, with the settings of `system` and the burns that still apply."""
    result = System(bodies, **system.settings)
    result.burns = _remove_burns(system.burns, set(system.names) - set(result.names))
    return result


def build_config(system: System) -> SimulationConfig:
    """Return the system as plain data. It shares the `Body` objects, which must not change."""
    masses, radii, is_free, pull_factors = np.array(
        [(body.mass, body.radius, not body.fixed, body.pull) for body in system]
    ).T.copy()
    velocities = np.where(is_free[:, None], system.velocities, 0.0)
    start = State(system.positions, velocities, masses, radii, np.ones(len(system), bool))
    for array in start:
        array.flags.writeable = False
    return SimulationConfig(
        tuple(system),
        system.names,
        is_free,
        pull_factors,
        start,
        si=system.si,
        G=system.G,
        force=system.force,
        extra_force=system.extra_force,
        burns=tuple(sorted(system.burns, key=lambda burn: burn.time)),
        method=system.method,
        dt=system.dt,
        duration=system.duration or 0.0,
        collisions=system.collisions,
        walls=system.walls,
    )


def to_system(bodies: Iterable[Body] | Body) -> System:
    """Return `bodies` if it is a valid, non-empty `System`, or else one with default settings."""
    system = bodies if isinstance(bodies, System) else System(bodies)
    if not _validate_bodies(system):
        raise NbsimError("There are no bodies. Put at least one in the list, such as [sun, earth].")
    return system


def _validate_bodies(value: Any, burns: Iterable[Burn] = ()) -> list[Body]:
    """Return `value` as a list of bodies with distinct names and equal dimensions."""
    if isinstance(value, str) or not isinstance(value, Iterable | Body):
        fix = "Add brackets to call it." if callable(value) else "Give a list like [sun, earth]."
        description = getattr(value, "__name__", reprlib.repr(value))
        raise NbsimError(f"{description} is not a list of bodies. {fix}")
    bodies_by_name: dict[str, Body] = {}
    for body in [value] if isinstance(value, Body) else value:
        if not isinstance(body, Body):
            raise NbsimError(
                f"The list of bodies holds {reprlib.repr(body)}, which is not a Body. "
                "Write it like [sun, earth], with no quotes and no list inside the list."
            )
        if body.name in bodies_by_name:
            raise NbsimError(
                f"Two bodies are called {body.name!r}. Give each its own name. "
                "(Did a cell that adds it run twice? Run the cell that makes the list again.)"
            )
        if len(bodies_by_name) == MAX_BODIES:
            raise NbsimError(f"There are more than {MAX_BODIES:,} bodies, the limit. Use fewer.")
        bodies_by_name[body.name] = body
    bodies = list(bodies_by_name.values())
    # Three components in one vector may come from a decimal comma. In a moving body's position and
    # velocity they are intended, and two-dimensional bodies are then placed at z = 0. So they
    # are if a burn will leave the plane.
    if any(burn.normal for burn in burns) or any(map(_is_moving_in_3d, bodies)):
        bodies = [
            _PaddedBody(body) if len(body.position) == len(body.velocity) == 2 else body
            for body in bodies
        ]
    _check_dimensions(bodies)
    return bodies


def _is_moving_in_3d(body: Body) -> bool:
    return len(body.position) == len(body.velocity) == 3 and bool(body.velocity.any())


def _check_dimensions(bodies: list[Body]) -> None:
    expected = len(bodies[0].position) if bodies else 0
    for body in bodies:
        for attribute, count in ("position", len(body.position)), ("velocity", len(body.velocity)):
            if count != expected:
                raise NbsimError(
                    f"The {attribute} of {body.name} has {count} components, but the position of "
                    f"{bodies[0].name} has {expected}. Use (x, y) for all, or (x, y, z) for all."
                )
