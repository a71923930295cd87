"""Calls from the kernels to a user's force, extra force or step, and errors that explain them."""

import ctypes
import inspect
import math
import reprlib
from collections.abc import Callable, Generator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from nbsim.errors import NbsimError
from nbsim.hints import explain_error
from nbsim.integration.config import SimulationConfig
from nbsim.integration.kernels.dense_output import (
    DenseOutput,
    IntegratorState,
    V,
    X,
    make_integrator_state,
)
from nbsim.integration.kernels.fixed_step import (
    TRIAL_V,
    TRIAL_X,
    A,
    Forces,
    compute_trial_acceleration,
)
from nbsim.integration.kernels.forces import (
    NO_SOURCE,
    CallbackData,
    evaluate_user_forces,
    make_callback_data,
)
from nbsim.integration.kernels.simd import LANES
from nbsim.integration.traced_time import make_traced_time
from nbsim.physics.bodies import Body
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, Indices, length
from nbsim.runtime.progress import SimulationTimeoutError, is_past_deadline

MAX_PAIRS = 100_000
MAX_RECORDED_CALLS = 400_000
_MAX_PENDING_BYTES = 4_000_000
_CALLBACK_TYPE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_double)


class ForceRecord:
    """Every call of a user's pair force, reduced to the distance r and the strength F r² / (m₁ m₂).

    `is_central` becomes False once the force is seen not to be a function of r along the line
    between the two bodies. `table` is then incomplete.
    """

    def __init__(self) -> None:
        self.is_central, self.table = True, np.empty((2, 0))
        self._states, self._forces = bytearray(), bytearray()

    def set_layout(self, data: CallbackData, mass_products: Array) -> None:
        """Describe the calls that follow. The pairs are the first of `data.pairs`."""
        self.flush()
        self._data, self._mass_products = data, mass_products

    def append(self, states: memoryview, forces: memoryview) -> None:
        """Add some rows of `data.states` and `data.forces`."""
        self._states += states
        self._forces += forces
        if len(self._states) + len(self._forces) > _MAX_PENDING_BYTES:
            self.flush()

    @np.errstate(all="ignore")
    def flush(self) -> None:
        """Move the pending calls into `table`."""
        states, forces = np.frombuffer(self._states), np.frombuffer(self._forces)
        self._states, self._forces = bytearray(), bytearray()
        if not (len(states) and self.is_central):
            return
        data, pair_count = self._data, len(self._mass_products)
        x = states.reshape(-1, *data.states.shape[1:])[:, :, 0]
        forces = forces.reshape(-1, *data.forces.shape[1:])[:, :pair_count]
        targets, sources = data.pairs[:pair_count].T
        attractions, is_central = project_force(forces, x[:, sources] - x[:, targets])
        r = length(x[:, sources] - x[:, targets])
        is_used = np.isfinite(attractions)  # otherwise the step was retried
        rows = np.array([r, attractions * r**2 / self._mass_products])[:, is_used]
        self.table, self.is_central = np.hstack([self.table, rows]), is_central[is_used].all()
        if self.table.shape[1] > MAX_RECORDED_CALLS:
            # Drop every other call that its neighbours in r predict. Any outlier is kept.
            r, strengths = table = self.table[:, self.table[0].argsort()]
            is_kept = ~np.isclose(strengths, np.interp(r, r[::2], strengths[::2]), 1e-7, 0)
            is_kept[::2] = True
            self.table, self.is_central = (
                table[:, is_kept],
                self.is_central and is_kept.mean() < 0.75,
            )


def project_force(forces: Array, displacements: Array) -> tuple[Any, Any]:
    """Return the component of `forces` along `displacements`, and whether it is the only one."""
    directions = displacements / np.expand_dims(length(displacements), -1)
    components = np.vecdot(forces, directions)
    return components, length(forces - components[..., None] * directions) <= 1e-9 * abs(components)


class ReadOnlyBody(Body):
    """A body as a user force receives it."""

    def __setattr__(self, attribute: str, value: Any) -> None:
        raise NbsimError(
            f"A force must not change the bodies, and yours sets {self.name}'s {attribute}. "
            "Only work out the force, and return it."
        )

    def copy(self, **changes: Any) -> Any:
        writable_body = object.__new__(Body)
        vars(writable_body).update(vars(self))
        return writable_body.copy(**changes)


def make_read_only_view(body: Body, **changes: Any) -> ReadOnlyBody:
    """Return a read-only view of `body`, with `changes` applied without validation."""
    view = object.__new__(ReadOnlyBody)
    vars(view).update(vars(body), **changes)
    return view


def _describe_function(function: Any) -> str:
    return f"Your function {getattr(function, '__name__', 'given')}"


def _describe_call(body: Body, other: Body | None = None) -> str:
    return f"for {body.name} and {other.name}" if other else f"for {body.name}"


def validate_signatures(config: SimulationConfig) -> None:
    """Raise `NbsimError` if a user function cannot take the arguments that it will be passed."""
    for function, parameters in [
        (config.force, ("body", "other")),
        (config.extra_force, ("body", "time")),
        (config.method, ("positions", "velocities", "acceleration", "dt")),
    ]:
        try:
            if callable(function):
                inspect.signature(function).bind(*parameters)
        except (TypeError, ValueError):
            raise NbsimError(
                f"{_describe_function(function)} must take {len(parameters)} arguments: "
                f"({', '.join(parameters)})."
            ) from None


def _validate_result(function: Any, result: Any, shape: tuple[int, ...], expected: str) -> Array:
    """Return `result` as a float array of this `shape`. `expected` describes it for a message."""
    if result is None or result is ...:
        raise NbsimError(
            f"{_describe_function(function)} gives nothing back. End it with: return {expected}"
        )
    try:
        array = np.array(result, dtype=float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != shape:
        if array.shape == (2,) and shape == (3,) and not array.any():  # (0, 0) means no force
            return np.zeros(3)
        actual = "one number, with no direction" if not array.ndim else reprlib.repr(result)
        raise NbsimError(
            f"{_describe_function(function)} gives back {actual}. It must return {expected}, "
            f"with {shape[-1]} components to a vector, like a position."
        )
    return array


def _make_call_error(function: Any, context: str, cause: Exception) -> NbsimError:
    return NbsimError(f"{_describe_function(function)} failed {context}.\n{explain_error(cause)}")


def _make_non_finite_error(function: Any, context: str) -> NbsimError:
    return NbsimError(
        f"{_describe_function(function)} gives back a number that is infinite or NaN {context}. "
        "Look for a division by zero, or the root of a negative number."
    )


class Callback:
    """Exposes `handler(number)` to kernels at a C `address`. It fails by raising or with False."""

    def __init__(self, handler: Callable[[float], bool]) -> None:
        self.errors: list[BaseException] = []
        coroutine = _serve_calls(handler, self.errors)
        next(coroutine)
        self._c_function = _CALLBACK_TYPE(coroutine.send)
        self.address = ctypes.cast(self._c_function, ctypes.c_void_p).value or 0


def _serve_calls(
    handler: Callable[[float], bool], errors: list[BaseException]
) -> Generator[bool, float]:
    # ctypes would swallow a KeyboardInterrupt raised on entry to a function, before its `try`.
    # A generator resumes inside its `try`.
    succeeded = False
    while True:
        try:
            while True:
                succeeded = bool(handler((yield succeeded)))
        except GeneratorExit:
            return
        except BaseException as error:
            succeeded = False
            errors.append(error)


class UserForces:
    """Calls `force(body, other)` and `extra_force(body, time)`. `bodies` are in kernel order.

    An integration passes its `record`. Without one, `force` is evaluated for fixed bodies too.
    """

    def __init__(
        self,
        config: SimulationConfig,
        bodies: Sequence[Body],
        integrator: IntegratorState,
        record: ForceRecord | None = None,
    ) -> None:
        self.integrator = integrator
        free_indices = [i for i, body in enumerate(bodies) if not body.fixed]
        has_pair_force = not isinstance(config.force, Gravity)
        sources = [j for j, body in enumerate(bodies) if has_pair_force and body.mass and body.pull]
        targets = free_indices if record else range(len(bodies))
        if len(targets) * len(sources) > MAX_PAIRS:
            raise NbsimError(
                f"Your own force takes up to {MAX_PAIRS:,} pairs of bodies. "
                "Use fewer, or the built-in force, which is far faster than Python."
            )
        pairs = [(i, j) for i in targets for j in sources if i != j]
        pairs += [(i, NO_SOURCE) for i in free_indices if config.extra_force]
        # Force over mass is 0/0 for a massless body, so it is given a mass of 1 kg.
        views = [make_read_only_view(body, mass=body.mass or 1.0) for body in bodies]
        weights = [(1 if j == NO_SOURCE else bodies[j].pull) / views[i].mass for i, j in pairs]
        self._calls = [
            (config.extra_force, views[i], None)
            if j == NO_SOURCE
            else (config.force, views[i], views[j])
            for i, j in pairs
        ]
        self.callback = Callback(self._evaluate_forces)
        self.data = make_callback_data(
            self.callback.address if pairs else 0,
            pairs,
            weights,
            len(bodies),
            integrator.dimensions,
        )
        mass_products = [views[i].mass * views[j].mass for i, j in pairs if j != NO_SOURCE]
        self._record = record if mass_products else None
        if record:
            record.set_layout(self.data, np.array(mass_products))

        # Precompute all that the hot loop needs for each of the eight stages.
        used_indices, stages = set(chain(*pairs)) - {NO_SOURCE}, []
        for k, outputs in enumerate(self.data.forces):
            rows = {i: 2 * (k * len(bodies) + i) for i in used_indices}
            bindings = [(vars(views[i]), row, row + 1) for i, row in rows.items()]
            calls = [(*call, out) for call, out in zip(self._calls, outputs, strict=True)]
            stages.append((k, bindings, calls))
        self._shape, self._checks_deadline = (int(integrator.dimensions),), len(pairs) > 100
        self._batches: dict[float, Any] = {
            count: (
                self.data.states[:count].reshape(-1, *self._shape),
                stages[:count],
                (self.data.states[:count].data, self.data.forces[:count].data),
            )
            for count in (1, 2, LANES)
        }
        self._times: Any = self.data.times.data  # a memoryview gives plain floats, and faster
        self._traces_time = config.is_accurate and config.extra_force
        self.switch_time = math.inf  # the next time at which the extra force switches
        self._min_switch_time, self._is_step_valid = 0.0, True

    def _schedule_switch(self, time: float) -> None:
        """Make the integrator stop at `time`, if that is the earliest switch still to come."""
        if self._min_switch_time < time < self.switch_time * (1 - 1e-12):
            self._min_switch_time = self.integrator.time * (1 + 1e-12)
            if time > self._min_switch_time:
                self.switch_time = time
                self._is_step_valid = time >= self.integrator.stop_time
                self.integrator.stop_time = min(self.integrator.stop_time, time)

    def _evaluate_forces(self, time_count: float) -> bool:
        """Fill `data.forces`: the hot loop. False means retry the step, up to a new `stop_time`."""
        shared_states, stages, buffers = self._batches[time_count]
        states, self._is_step_valid = shared_states.copy(), True  # the user may keep references
        states.setflags(write=False)
        for k, bindings, calls in stages:
            for attributes, x_row, v_row in bindings:
                attributes["position"], attributes["velocity"] = states[x_row], states[v_row]
            time = self._times[k]
            if self._traces_time:
                time = make_traced_time(time, time, 1.0, self._schedule_switch)
            for function, body, other, out in calls:
                try:
                    force = function(body, time if other is None else other)
                except Exception as error:
                    raise _make_call_error(function, _describe_call(body, other), error) from error
                if type(force) is not np.ndarray or force.shape != self._shape:
                    force = _validate_result(function, force, self._shape, "the force")
                out[...] = force
        if self._record:
            self._record.append(*buffers)
        if self._checks_deadline and is_past_deadline():  # one step alone may take too long
            raise SimulationTimeoutError("This takes too long. Try a shorter time or fewer bodies.")
        return self._is_step_valid

    def pop_error(self) -> BaseException | None:
        """Return why the last evaluation failed, or None if the step only needs truncating."""
        if self.callback.errors:
            return self.callback.errors.pop()
        non_finite = np.argwhere(~np.isfinite(self.data.forces))
        self.data.forces[:] = 0
        if not len(non_finite):
            return None
        function, body, other = self._calls[non_finite[0, 1]]
        return _make_non_finite_error(function, _describe_call(body, other))


def compute_initial_user_accelerations(config: SimulationConfig) -> Array:
    """Return the user forces per unit mass (N, D) at time 0. Fixed bodies get no extra force."""
    validate_signatures(config)
    integrator = make_integrator_state(dimensions=config.start.positions.shape[1])
    forces = UserForces(config, config.bodies, integrator)
    forces.data.states[0] = np.stack(config.start[:2], axis=1)
    if forces.data.force_address:
        with np.errstate(all="ignore"):
            evaluate_user_forces(forces.data, 1, integrator)
    if error := forces.pop_error():
        raise error
    return forces.data.accelerations[0]


def evaluate_pair_force(
    config: SimulationConfig, pair: Sequence[int], x: Array, v: Array, masses: Any, radii: Any
) -> Array:
    """Call the user force once, for the two bodies with the indices `pair`.

    `x` and `v` (2, D) are their positions and velocities. `masses` and `radii` are (N,).
    """
    force: Any = config.force
    state = np.array([x, v])
    state.setflags(write=False)
    views = [
        make_read_only_view(
            config.bodies[i],
            mass=masses[i] or 1.0,
            radius=radii[i],
            position=state[0, k],
            velocity=state[1, k],
        )
        for k, i in enumerate(pair)
    ]
    try:
        with np.errstate(all="ignore"):
            result = force(*views)
    except Exception as error:
        raise _make_call_error(force, _describe_call(*views), error) from error
    vector = _validate_result(force, result, state.shape[2:], "the force")
    if not np.abs(vector).max() < 1e150:
        raise _make_non_finite_error(force, _describe_call(*views))
    return vector


class UserStep:
    """Calls `step(positions, velocities, acceleration, dt)` for the bodies that are present.

    `columns` are their columns in the kernels' arrays, in the user's order.
    """

    def __init__(
        self,
        function: Any,
        columns: Indices,
        dense: DenseOutput,
        integrator: IntegratorState,
        forces: Forces,
        workspace: Array,
    ) -> None:
        self._function, self._workspace = function, workspace
        self._integrator, self._forces = integrator, forces
        is_sorted = (np.diff(columns) > 0).all()  # a slice is much faster than an index array
        self._index = slice(None) if is_sorted else columns, slice(integrator.dimensions)
        self._x, self._v = dense.end[X].T, dense.end[V].T
        self._trial_x, self._trial_v, self._a = (workspace[row].T for row in (TRIAL_X, TRIAL_V, A))
        self._shape = len(columns), int(integrator.dimensions)
        self.callback = Callback(self._take_step)

    def _compute_acceleration(self, positions: Any, velocities: Any = None) -> Array:
        if np.shape(positions) != self._shape:
            raise NbsimError("acceleration() needs the positions of all the bodies at once.")
        self._trial_x[self._index] = positions
        self._trial_v[self._index] = self._v[self._index] if velocities is None else velocities
        compute_trial_acceleration(self._integrator, self._forces, self._workspace)
        return self._a[self._index].copy()

    def _take_step(self, dt: float) -> bool:
        x, v = self._x[self._index].copy(), self._v[self._index].copy()
        try:
            result = self._function(x, v, self._compute_acceleration, dt)
        except NbsimError:
            raise
        except Exception as error:
            raise _make_call_error(self._function, "to take a step", error) from error
        expected = "the new positions, the new velocities"
        new_state = _validate_result(self._function, result, (2, *self._shape), expected)
        if not np.isfinite(new_state).all():
            raise _make_non_finite_error(self._function, "in a step")
        self._x[self._index], self._v[self._index] = new_state
        return True
