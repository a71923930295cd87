"""The public simulation API: `simulate` takes a `System` and returns a `Run`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from nbsim.errors import NbsimError
from nbsim.integration import limits
from nbsim.integration.config import ExtraForce, Force, Method, Walls
from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn
from nbsim.runtime.progress import suspend_deadline
from nbsim.simulation.run import Run
from nbsim.simulation.system import System, build_config, to_system
from nbsim.validation import reject_unknown_keywords, validate_number


@reject_unknown_keywords
def simulate(
    bodies: System | Iterable[Body],
    duration: float | None = None,
    *,
    G: float | None = None,
    force: Force | None = None,
    extra_force: ExtraForce | None = None,
    burns: Iterable[Burn] | None = None,
    method: Method | None = None,
    dt: float | None = None,
    samples: int | None = None,
    collisions: str | None = None,
    walls: Walls | None = None,
) -> Run:
    """Simulate the motion of `bodies` for `duration` seconds, and return the result.

    An option that is omitted takes its value from `bodies`, if that is a `System`, and otherwise
    has the default given below.

    Parameters
    ----------
    bodies : System or list of Body
        The initial state. It is not modified.
    duration : float, optional
        The time to simulate, in s. Required unless the `System` has a duration.
    G : float, default 6.6743e-11
        The gravitational constant, in N m²/kg². `G=1` gives a toy universe without units, 0 turns
        gravity off, and a negative value repels.
    force : Gravity or callable, default Gravity()
        The force between each pair: `Gravity(...)`, or a function `force(body, other)` that
        returns the force vector on `body`, in N.
    extra_force : callable, optional
        A function `extra_force(body, time)` that returns an additional force vector, in N, which
        is not between a pair, such as drag or thrust.
    burns : list of Burn, optional
        Instantaneous changes of velocity.
    method : str or callable, default "accurate"
        The integration method. `"accurate"` chooses its own steps. The others need `dt`:
        `"euler"`, `"euler_cromer"` (velocity first), `"constant_acceleration"` (s = ut + at²/2),
        `"leapfrog"` (drift, kick, drift), `"rk4"`, or a function
        `step(positions, velocities, acceleration, dt)` that returns the new positions and
        velocities.
    dt : float, optional
        The time step of a fixed-step method, in s. The last step is shortened to end at
        `duration`. A state within a step is computed by a partial step, and a collision as if the
        bodies moved in straight lines.
    samples : int, optional
        The number of evenly spaced times to record, including both ends. By default a fixed-step
        method records every step, and `"accurate"` 1,001 times or more, as the motion needs. A
        long run keeps every second, fourth or eighth step, and so on, to stay within 200,000 times,
        or 2 million for times multiplied by bodies.
    collisions : {"merge", "bounce", "ignore"}, default "merge"
        What bodies do when they touch. A bounce is elastic.
    walls : (left, right, bottom, top), optional
        The edges of a box that bodies bounce off, in m.

    Returns
    -------
    Run
        The recorded arrays, with measurements and verdicts.

    Raises
    ------
    NbsimError
        If an argument is invalid or exceeds a limit. The message says what to type instead.

    Examples
    --------
    >>> from nbsim import Body, simulate
    >>> from nbsim.constants import AU, DAY, EARTH_MASS, KM, SUN_MASS, YEAR
    >>> sun = Body("Sun", mass=SUN_MASS, fixed=True)
    >>> earth = Body("Earth", mass=EARTH_MASS, position=(AU, 0), velocity=(0, 29.785 * KM))
    >>> print(simulate([sun, earth], YEAR).summary)
    Earth orbits every 365 days
    >>> simulate([sun, earth], 10 * DAY, method="euler", dt=DAY).positions.shape
    (11, 2, 2)
    """
    options: dict[str, object] = {
        "duration": duration,
        "G": G,
        "force": force,
        "extra_force": extra_force,
        "burns": burns,
        "method": method,
        "dt": dt,
        "collisions": collisions,
        "walls": walls,
    }
    overrides = {name: value for name, value in options.items() if value is not None}
    if method == "accurate":  # discard the System's dt
        overrides["dt"] = dt
    system = to_system(bodies).copy(**overrides)
    for body in system:
        if body.fixed:
            body.velocity[:] = 0
    config = build_config(system)
    limits.validate_config(config)

    times = None
    if samples is not None:
        count = validate_number("samples", samples, at_least=2)
        if not count.is_integer():
            raise NbsimError(f"samples is {count:g}. Use a whole number, such as {round(count)}.")
        limits.check_sample_count(int(count), len(system))
        times = np.linspace(0, config.duration, int(count))

    with suspend_deadline():  # numba is slow to import, and the first lessons do not need it
        from nbsim.analysis.solution import solve_system
    return Run(system, *solve_system(config, times))
