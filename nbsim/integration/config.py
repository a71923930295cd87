"""The input of an integration, as immutable plain data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn, list_remaining_burns
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, Indices, Mask

FIXED_STEP_METHODS = ("euler", "euler_cromer", "leapfrog", "constant_acceleration", "rk4")

Force = Gravity | Callable[[Body, Body], Any]
ExtraForce = Callable[[Body, float], Any]
Method = str | Callable[..., Any]
Walls = tuple[float, float, float, float]  # left, right, bottom, top


class State(NamedTuple):
    """All N bodies at one time, in D dimensions, as `Run.state_at` returns them.

    Attributes
    ----------
    positions, velocities : ndarray, shape (N, D)
        In m and m/s.
    masses, radii : ndarray, shape (N,)
        In kg and m. Both are 0 for an absorbed body.
    present : ndarray of bool, shape (N,)
        False once a body has been absorbed.

    Examples
    --------
    >>> from nbsim import Body, simulate
    >>> state = simulate([Body("Ball", mass=1, velocity=(2, 0))], 10).state_at(3)
    >>> state.positions.round(6).tolist()
    [[6.0, 0.0]]
    """

    positions: Array
    velocities: Array
    masses: Array
    radii: Array
    present: Mask


@dataclass(frozen=True, eq=False)
class SimulationConfig:
    """The initial state, and the options of `simulate` under their own names."""

    bodies: tuple[Body, ...]  # only for attributes that never change; the rest are in `start`
    names: list[str]
    free_mask: Array  # (N,): 1 for a body that can move, 0 for a fixed one
    pull_factors: Array  # (N,): each body's `pull`
    start: State
    si: bool
    G: float
    force: Force
    extra_force: ExtraForce | None
    burns: tuple[Burn, ...]  # stably sorted by time
    method: Method
    dt: float | None
    duration: float
    collisions: str
    walls: Walls | None

    @property
    def is_accurate(self) -> bool:
        return self.method == "accurate"

    @property
    def has_user_force(self) -> bool:
        return self.extra_force is not None or not isinstance(self.force, Gravity)

    @property
    def has_user_code(self) -> bool:
        return self.has_user_force or callable(self.method)

    def restrict_to_bodies(self, indices: Indices) -> "SimulationConfig":
        """Return the config of only these bodies, with the burns that involve no other."""
        names = [self.names[i] for i in indices]
        return replace(
            self,
            bodies=tuple(self.bodies[i] for i in indices),
            names=names,
            free_mask=self.free_mask[indices],
            pull_factors=self.pull_factors[indices],
            start=State._make(array[indices] for array in self.start),
            burns=tuple(burn for burn in self.burns if {burn.body, burn.around} <= {*names, None}),
        )

    def make_restart(self, state: State, time: float) -> "SimulationConfig":
        """Return the config for the rest of this run, from its `state` at `time`."""
        burns = list_remaining_burns(self.burns, time)
        return replace(self, start=state, duration=self.duration - time, burns=burns)

    def make_continuation(self, state: State, duration: float) -> "SimulationConfig":
        """Return a config that starts from `state`, with the accurate method and no burns."""
        return replace(self, start=state, duration=duration, method="accurate", dt=None, burns=())
