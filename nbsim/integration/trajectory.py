"""The output of an integration: its samples and events, and the path between the samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nbsim.integration.config import State
from nbsim.physics.vectors import Array, Indices, cross, length

Endpoints = tuple[Array, Array, Array, Array]  # x0, v0, x1, v1: the two ends of each interval


class Event(NamedTuple):
    """A collision or a burn, as listed in `Run.events`.

    Attributes
    ----------
    time : float
        In s from the start of the run.
    kind : {"merge", "bounce", "wall", "burn"}
        What happened. "wall" is a bounce off a wall.
    bodies : tuple of str
        The names of the bodies involved. In a merge, the survivor comes first.

    Examples
    --------
    >>> from nbsim import Body, Burn, simulate
    >>> ship = Body("Ship", mass=1, velocity=(1, 0))
    >>> simulate([ship], 10, burns=[Burn("Ship", time=4, forward=1)]).events
    [Event(time=4.0, kind='burn', bodies=('Ship',))]
    """

    time: float
    kind: str
    bodies: tuple[str, ...]


class BurnRecord(Event):
    """A "burn" event that also holds the state which the driver applied the burn to.

    It compares, unpacks and prints as a plain `Event`.
    """

    burn_index: int  # in the config's burns
    centre: tuple[str, ...]  # empty if the body orbits nothing
    position: Array  # (D,), relative to the centre
    velocity: Array  # likewise, just before the burn

    def __repr__(self) -> str:
        return repr(Event(*self))


class Merger(NamedTuple):
    """A merge, by the bodies' indices, with the survivor's new mass and radius."""

    time: float
    survivor: int
    absorbed: int
    mass: float
    radius: float


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The samples of a run. `times` is (T,), and the vectors are (T, N, D)."""

    start: State
    times: Array
    positions: Array
    positions_low: Any  # float32: the low-order part that rounding dropped from the positions
    velocities: Array
    # Recorded only under a user force, which is never called again to recompute them.
    accelerations: Array | None = None
    events: tuple[Event, ...] = ()
    mergers: tuple[Merger, ...] = ()
    stride: int = 1  # to save memory, only one in this many of the method's own times was kept

    def __post_init__(self) -> None:
        for array in (self.times, self.positions, self.positions_low, self.velocities):
            array.flags.writeable = False

    @property
    def is_thinned(self) -> bool:
        return self.stride > 1

    @cached_property
    def _merger_table(self) -> Any:
        """The mergers as a structured array."""
        return np.array(list(self.mergers), list(Merger.__annotations__.items()))

    def _count_mergers(self, times: Array | float) -> Any:
        return self._merger_table["time"].searchsorted(times, side="right")

    def _apply_mergers(self, merger_count: int) -> list[Any]:
        """Return the masses, radii and presence, each (N,), after the first mergers."""
        masses, radii, present = (initial.copy() for initial in self.start[2:])
        table = self._merger_table[:merger_count]
        np.maximum.at(masses, table["survivor"], table["mass"])  # a survivor only grows
        np.maximum.at(radii, table["survivor"], table["radius"])
        present[table["absorbed"]] = False
        return [masses * present, radii * present, present]

    def get_body_properties(self, times: Array) -> list[Any]:
        """Return the masses, radii and presence at `times`, each (T, N)."""
        if not self.mergers:
            return [np.broadcast_to(row, (len(times), len(row))) for row in self.start[2:]]
        counts, rows = np.unique(self._count_mergers(times), return_inverse=True)
        return [
            np.array(table)[rows] for table in zip(*map(self._apply_mergers, counts), strict=True)
        ]

    def find_survivors(self, time: float) -> Indices:
        """Return, for each body, the index of the body that contains it at `time`."""
        table = self._merger_table[: self._count_mergers(time)]
        survivors = np.arange(len(self.start.masses))
        survivors[table["absorbed"]] = table["survivor"]
        for _ in range(len(table).bit_length()):  # pointer jumping: a survivor may be absorbed too
            survivors = survivors[survivors]
        return survivors

    def make_state(self, time: float, positions: Array, velocities: Array) -> State:
        """Return a state with these vectors, and the masses, radii and presence at `time`."""
        if not self.mergers:
            return State(positions, velocities, *self.start[2:])
        return State(positions, velocities, *self._apply_mergers(self._count_mergers(time)))

    def get_state(self, row: int) -> State:
        """Return the state at one sample."""
        return self.make_state(self.times[row], self.positions[row], self.velocities[row])

    def select_rows(self, rows: Indices) -> "Trajectory":
        """Return a trajectory of only these samples, without accelerations."""
        return replace(
            self,
            times=self.times[rows],
            positions=self.positions[rows],
            positions_low=self.positions_low[rows],
            velocities=self.velocities[rows],
            accelerations=None,
        )

    def get_evenly_spaced_rows(self, max_count: int) -> Indices:
        """Return up to `max_count` evenly spaced rows, from the first to the last."""
        return np.linspace(0, len(self.times) - 1, min(max_count, len(self.times))).astype(np.intp)


class Distance(float):
    """A distance in m, as `Run.nearest` and `Run.farthest` return it: a float with a `time`.

    Attributes
    ----------
    time : float
        When the distance is reached, in s from the start of the run.

    Examples
    --------
    >>> from nbsim import Body, simulate
    >>> bodies = [Body("Post", mass=1), Body("Ball", mass=1, position=(-4, 3), velocity=(2, 0))]
    >>> distance = simulate(bodies, 5, G=0).nearest("Ball", "Post")
    >>> round(distance, 6), round(distance.time, 6)
    (3.0, 2.0)
    """

    time: float

    def __new__(cls, distance: float, time: float = 0.0) -> Self:
        self = super().__new__(cls, distance)
        self.time = float(time)
        return self


def _interpolate_interval(
    endpoints: Endpoints, h: Array | float, s: Array | float, is_linear: bool
) -> tuple[Array, Array]:
    """Return the position and velocity at the fraction `s` of an interval of `h` seconds.

    The path is linear, or else the cubic Hermite polynomial with the endpoints' velocities.
    """
    x0, v0, x1, v1 = endpoints
    if is_linear:
        return x0 + s * (x1 - x0), v0 + s * (v1 - v0)
    chord = x1 - x0
    d0, d1 = v0 * h - chord, v1 * h - chord  # each tangent's deviation from the chord
    position = x0 + s * (chord + (1 - s) * ((1 - s) * d0 - s * d1))
    return position, (chord + (1 - s) * (1 - 3 * s) * d0 + s * (3 * s - 2) * d1) / h


def _interpolate_quintic(
    endpoints: Endpoints, a0: Array, a1: Array, h: Array, s: Array
) -> tuple[Array, Array, Array]:
    """Return the position, velocity and acceleration on the quintic Hermite polynomial.

    It is the cubic plus s² u² (u c0 + s c1), with u = 1 - s. That term leaves the positions and
    velocities at the ends unchanged, and c0 and c1 make the accelerations there `a0` and `a1`.
    """
    x0, v0, x1, v1 = endpoints
    d0, d1 = v0 * h - (x1 - x0), v1 * h - (x1 - x0)
    c0, c1 = a0 * h**2 / 2 + 2 * d0 + d1, a1 * h**2 / 2 - d0 - 2 * d1
    x, v = _interpolate_interval(endpoints, h, s, is_linear=False)
    u = 1 - s
    return (
        x + (s * u) ** 2 * (u * c0 + s * c1),
        v + s * u * (u * (2 - 5 * s) * c0 + s * (3 - 5 * s) * c1) / h,
        u * a0 + s * a1 + 4 * s * u * ((5 * s - 4) * c0 + (1 - 5 * s) * c1) / h**2,
    )


def _interpolate_fixed_step(endpoints: Endpoints, h: Array, s: Array) -> tuple[Array, Array]:
    """Return the position and velocity that a partial step would give, or close to them.

    A partial step of a first-order method is exactly the quadratic that starts with v0. For a
    method of higher order the chord is nearly the mean of the tangents, and the cubic is closer.
    """
    x0, v0, x1, v1 = endpoints
    d0, d1 = v0 * h - (x1 - x0), v1 * h - (x1 - x0)
    is_first_order = (2 * length(d0 + d1) >= length(d1 - d0))[..., None]
    x, v = _interpolate_interval(endpoints, h, s, is_linear=False)
    return (
        np.where(is_first_order, x0 + s * (v0 * h - s * d0), x),
        np.where(is_first_order, v0 + s * (v1 - v0), v),
    )


def interpolate_path(
    path: Trajectory, times: Array, *, accurate: bool
) -> tuple[Array, Array, Array | None]:
    """Return the positions, velocities and any recorded accelerations at `times`, each (T, N, D).

    `path` must not be thinned. `accurate` is whether it comes from the accurate method.
    """
    row = np.clip(path.times.searchsorted(times, side="right") - 1, 0, len(path.times) - 2)
    h = (path.times[row + 1] - path.times[row])[:, None, None]
    s = (times - path.times[row])[:, None, None] / h
    endpoints = (
        path.positions[row],
        path.velocities[row],
        path.positions[row + 1],
        path.velocities[row + 1],
    )
    is_sample, sample_row = (s == 0) | (s == 1), row + (s[:, 0, 0] == 1)
    recorded = path.accelerations
    a: Any = None if recorded is None else recorded[row]
    with np.errstate(all="ignore"):  # the two sides of an event are almost no time apart
        if not accurate:
            x, v = _interpolate_fixed_step(endpoints, h, s)
        elif recorded is None:
            x, v = _interpolate_interval(endpoints, h, s, is_linear=False)
        else:
            x, v, a = _interpolate_quintic(endpoints, a, recorded[row + 1], h, s)
    return (
        np.where(is_sample, path.positions[sample_row], x),
        np.where(is_sample, path.velocities[sample_row], v),
        None if recorded is None else np.where(is_sample, recorded[sample_row], a),
    )


def _get_relative_intervals(
    chunk: Trajectory, i: int, weights: Array, is_linear: bool
) -> tuple[Endpoints, Array]:
    """Return the endpoints and durations of body i's intervals, relative to a weighted centre."""
    (centre,) = weights.nonzero()
    x, x_low, v = (
        weights[centre] @ (vectors[:, [i]] - vectors[:, centre])
        for vectors in (chunk.positions, chunk.positions_low, chunk.velocities)
    )
    x, h = x + x_low, np.diff(chunk.times)[:, None]
    if is_linear:
        mean_v = np.diff(x, axis=0) / h
        return (x[:-1], mean_v, x[1:], mean_v), h
    return (x[:-1], v[:-1], x[1:], v[1:]), h


def find_extreme_distance(
    chunks: Iterable[Trajectory],
    i: int,
    weights: Array,
    is_linear: bool,
    sign: int,
    end_time: float,
) -> Distance:
    """Return the least (`sign` 1) or greatest (-1) distance of body i before `end_time`.

    It is measured from the centre that `weights` (N,) define. Between samples, an extremum is a
    root of r · v, which is nearly linear over one interval, so the false position method finds it.
    """
    extremum = Distance(sign * np.inf)
    for chunk in chunks:
        (x0, v0, x1, v1), h = _get_relative_intervals(chunk, i, weights, is_linear)
        rows = np.flatnonzero((sign * np.vecdot(x0, v0) < 0) & (sign * np.vecdot(x1, v1) > 0))
        endpoints, h = (x0[rows], v0[rows], x1[rows], v1[rows]), h[rows]
        low, high = np.zeros_like(h), np.ones_like(h)
        rate_low, rate_high = (np.vecdot(*end)[:, None] for end in (endpoints[:2], endpoints[2:]))
        for _ in range(5):
            s = (low * rate_high - high * rate_low) / (rate_high - rate_low)
            x, v = _interpolate_interval(endpoints, h, s, is_linear)
            rate = np.vecdot(x, v)[:, None]
            is_before = sign * rate < 0
            low, rate_low = np.where(is_before, s, low), np.where(is_before, rate, rate_low)
            high, rate_high = np.where(is_before, high, s), np.where(is_before, rate_high, rate)
        times = np.concatenate([chunk.times, chunk.times[rows] + (s * h)[:, 0]])
        distances = length(np.concatenate([x0, x1[-1:], x]))
        objective = np.where((times < end_time) | (times == 0), sign * distances, np.inf)
        if objective.min() < sign * extremum:
            extremum = Distance(distances[objective.argmin()], times[objective.argmin()])
    return extremum


def integrate_swept_area(
    chunks: Iterable[Trajectory],
    i: int,
    weights: Array,
    is_linear: bool,
    start_time: float,
    end_time: float,
) -> float:
    """Return the integral of |r × v| / 2 (m²), by two-point Gauss quadrature on each interval."""
    area = 0.0
    for chunk in chunks:
        endpoints, h = _get_relative_intervals(chunk, i, weights, is_linear)
        low, high = (
            np.clip((t - chunk.times[:-1, None]) / h, 0, 1) for t in (start_time, end_time)
        )
        for node in (0.5 - 0.5 / 3**0.5, 0.5 + 0.5 / 3**0.5):
            x, v = _interpolate_interval(endpoints, h, low + node * (high - low), is_linear)
            areal_speeds = length(cross(x, v).reshape(len(x), -1)) / 2
            area += float(areal_speeds @ ((high - low) * h)[:, 0]) / 2
    return area
