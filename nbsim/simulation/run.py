"""`Run`, the result of a simulation, and `Track`, one body's part of it.

Most of `analysis` is imported on first use, since it loads numba, which is slow to import.
"""

from __future__ import annotations

import os
import reprlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial, wraps
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nbsim.analysis.reference_frames import compute_origin, resolve_frame
from nbsim.errors import NbsimError
from nbsim.integration import limits
from nbsim.integration.config import State
from nbsim.integration.trajectory import BurnRecord, Distance, Event, Trajectory
from nbsim.physics.burns import Burn, list_remaining_burns
from nbsim.physics.orbits import Orbit
from nbsim.physics.vectors import Array, Mask, compute_centre_of_mass, cross, length
from nbsim.simulation.system import ShiftedForce, System, build_config, make_subsystem
from nbsim.tables.saving import make_run_headings, save_run
from nbsim.units import describe
from nbsim.validation import validate_number

if TYPE_CHECKING:
    from nbsim.analysis.error_detection import RunAssessment
    from nbsim.analysis.measurements import Measurements
    from nbsim.analysis.solution import Solution
    from nbsim.analysis.verdicts import Verdict


def _cached_array(method: Callable[[Any], Any]) -> cached_property[Any]:
    """Like `cached_property`, for an array that is made read-only."""

    @wraps(method)
    def compute_array(self: Any) -> Any:
        array = method(self)
        array.flags.writeable = False
        return array

    return cached_property(compute_array)


class Run:
    """The immutable result of `simulate`. It is not constructed directly.

    Its arrays are read-only, and have T times, N bodies and D components, where D is 2 or 3.
    `run["Earth"]` or `run[1]` returns one body's `Track`. An absorbed body moves with the body that
    absorbed it, with mass 0. Units are SI, unless the system is a toy universe.

    Measurements and verdicts, such as `orbit`, `nearest` and `summary`, use the integrator's own
    steps, so they do not depend on `samples`.

    Examples
    --------
    >>> from nbsim import simulate, systems
    >>> run = simulate(systems.sun_earth_moon(), samples=100)
    >>> run.positions.shape
    (100, 3, 2)
    >>> print(run.verdict("Moon"))
    Moon orbits every 27.3 days
    """

    def __init__(
        self,
        system: System,
        solution: Solution,
        samples: Trajectory | None,
        frame: str | None = None,
    ) -> None:
        self._system, self._solution, self._frame = system, solution, frame
        self._requested_samples = samples

    @property
    def _samples(self) -> Trajectory:
        # The default samples may need a replay, which a run that is only drawn never asks for.
        return self._requested_samples or self._solution.default_samples

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self._system, self._solution, self._requested_samples, self._frame)

    @classmethod
    def from_samples(cls, system: System, times: Array, positions: Array, velocities: Array) -> Run:
        """Return a run for drawing, from states that were computed elsewhere.

        The arrays are copied, and are not validated.

        Parameters
        ----------
        system : System
            The bodies and settings. Its `duration` and `burns` are not used.
        times : ndarray, shape (T,)
            Two or more increasing times in s, starting at 0.
        positions, velocities : ndarray, shape (T, N, D)
            In m and m/s.

        Returns
        -------
        Run

        Examples
        --------
        >>> from nbsim import Run, simulate, systems
        >>> run = simulate(systems.comet(), samples=50)
        >>> Run.from_samples(run.system, run.times, run.positions, run.velocities)
        <Run of 3 bodies, lasting 5.2 years>
        """
        from nbsim.analysis.solution import build_sampled_solution

        system = system.copy(duration=times[-1], burns=())
        solution = build_sampled_solution(
            build_config(system), times.copy(), positions.copy(), velocities.copy()
        )
        return cls(system, solution, solution.trajectory)

    def __repr__(self) -> str:
        duration = describe("time", self.duration, self._system.si)
        noun = "body" if len(self.names) == 1 else "bodies"
        return f"<Run of {len(self.names)} {noun}, lasting {duration}>"

    def __getitem__(self, name: str | int) -> Track:
        index = self._system.index(name)
        compute_energy = partial(self._solution.compute_potential_energy, self._samples, index)
        return Track(self, index, self._system[index].name, compute_energy)

    @property
    def system(self) -> System:
        """A copy of the initial `System`, with the settings that were used.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), collisions="ignore").system.collisions
        'ignore'
        """
        return self._system.copy()

    @property
    def names(self) -> list[str]:
        """The names of the N bodies, as a list.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet()).names
        ['Sun', 'Earth', 'Comet']
        """
        return list(self._solution.config.names)

    @property
    def duration(self) -> float:
        """The simulated time, in s.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), 3600).duration
        3600.0
        """
        return self._solution.config.duration

    @property
    def events(self) -> list[Event]:
        """Every merger, bounce, wall contact and burn, as a list of `Event` in order of time.

        Examples
        --------
        >>> from nbsim import Body, simulate
        >>> bodies = [Body("A", 2, radius=1), Body("B", 1, position=(3, 0))]
        >>> [(event.kind, event.bodies) for event in simulate(bodies, 10, G=1).events]
        [('merge', ('A', 'B'))]
        """
        return list((self._requested_samples or self._solution.trajectory).events)

    # Arrays, with one row for each time

    @_cached_array
    def times(self) -> Array:
        """The recorded times in s, shape (T,), evenly spaced from 0 to `duration`.

        Without `samples`, a fixed-step method records its steps, of which the last may be shorter.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), 60, samples=3).times.tolist()
        [0.0, 30.0, 60.0]
        """
        return self._samples.times if self._requested_samples else self._solution.default_times

    @_cached_array
    def masses(self) -> Array:
        """The masses in kg, shape (T, N). They change only in a merger.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.pythagorean(), 1).masses[-1].tolist()
        [3.0, 4.0, 5.0]
        """
        return self._samples.get_body_properties(self.times)[0]

    @_cached_array
    def radii(self) -> Array:
        """The radii in m, shape (T, N). They change only in a merger.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).radii.shape
        (10, 3)
        """
        return self._samples.get_body_properties(self.times)[1]

    @_cached_array
    def present(self) -> Mask:
        """Booleans of shape (T, N), which are False once a body has been absorbed.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet()).present[-1].tolist()
        [True, True, True]
        """
        return self._samples.get_body_properties(self.times)[2]

    def _transform_to_frame(self, vectors: Array, masses: Array) -> Array:
        """Return positions or their derivatives (..., N, D) relative to this run's origin."""
        if self._frame is None:
            return vectors
        return vectors - compute_origin(self._frame, self.names, vectors, masses)[..., None, :]

    @_cached_array
    def positions(self) -> Array:
        """The positions in m, shape (T, N, D).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).positions.shape
        (10, 3, 2)
        """
        return self._transform_to_frame(self._samples.positions, self.masses)

    @_cached_array
    def velocities(self) -> Array:
        """The velocities in m/s, shape (T, N, D).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).velocities.shape
        (10, 3, 2)
        """
        return self._transform_to_frame(self._samples.velocities, self.masses)

    @_cached_array
    def _specific_forces(self) -> Array:
        return self._solution.compute_specific_forces(
            self.times, self._samples.positions, self.masses, self.present
        )

    @_cached_array
    def forces(self) -> Array:
        """The total force on each body in N, shape (T, N, D), the same in every frame.

        A fixed body has one too, unless a `force` function depends on more than masses and
        distance: it is then 0, since the function is not called for that body.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).forces.shape
        (10, 3, 2)
        """
        return self._specific_forces * self.masses[..., None]

    @_cached_array
    def accelerations(self) -> Array:
        """The accelerations in m/s², shape (T, N, D). That of a fixed body is 0.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).accelerations.shape
        (10, 3, 2)
        """
        accelerations = self._specific_forces * self._solution.config.free_mask[:, None]
        merger_rows = np.flatnonzero(np.diff(self.present.sum(axis=1), prepend=len(self.names)))
        for start, stop in pairwise([*merger_rows, len(self.times)]):  # merged bodies move as one
            survivors = self._samples.find_survivors(self.times[start])
            accelerations[start:stop] = accelerations[start:stop, survivors]
        return self._transform_to_frame(accelerations, self.masses)

    @_cached_array
    def kinetic_energy(self) -> Array:
        """The total kinetic energy in J, shape (T,).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.pythagorean(), 1).kinetic_energy[0])
        0.0
        """
        return np.vecdot(self.masses, np.vecdot(self.velocities, self.velocities)) / 2

    @_cached_array
    def potential_energy(self) -> Array:
        """The total potential energy in J, shape (T,), with each pair counted once.

        Raises `NbsimError` if a `force` function depends on more than masses and distance.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.pythagorean(), 1).potential_energy[0].round(3))
        -12.817
        """
        return self._solution.compute_potential_energy(self._samples)

    @_cached_array
    def energy(self) -> Array:
        """Kinetic plus potential energy in J, shape (T,). Drag reduces it, and a burn changes it.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.pythagorean(), 1, samples=3).energy.round(3).tolist()
        [-12.817, -12.817, -12.817]
        """
        return self.kinetic_energy + self.potential_energy

    @_cached_array
    def momentum(self) -> Array:
        """The total momentum in kg m/s, shape (T, D).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).momentum.shape
        (10, 2)
        """
        return np.einsum("tn,tnd->td", self.masses, self.velocities)

    @_cached_array
    def angular_momentum(self) -> Array:
        """The total angular momentum about the origin in kg m²/s: shape (T,), or (T, 3) in 3D.

        In two dimensions, anticlockwise is positive.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).angular_momentum.shape
        (10,)
        """
        return np.einsum("tn,tn...->t...", self.masses, cross(self.positions, self.velocities))

    @_cached_array
    def centre_of_mass(self) -> Array:
        """The position of the centre of mass in m, shape (T, D).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).centre_of_mass.shape
        (10, 2)
        """
        return compute_centre_of_mass(self.positions, self.masses)

    def distance(self, a: str, b: str) -> Array:
        """Return the distance between the centres of two bodies at each of `times`.

        Parameters
        ----------
        a, b : str
            The bodies' names.

        Returns
        -------
        ndarray, shape (T,)
            In m.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.pythagorean(), 1).distance("Mass 3", "Mass 4")[0])
        5.0
        """
        return length(self[a].position - self[b].position)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV file with a row for each time: positions, velocities, masses and energy.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10).save("comet_run.csv")
        """
        save_run(path, self._make_headings(), len(self.times), self._compute_table)

    def to_dict(self) -> dict[str, Array]:
        """Return the columns that `save` writes, as for `pandas.DataFrame(run.to_dict())`.

        Returns
        -------
        dict of str to ndarray of shape (T,)
            New arrays, by heading: the time, each body's position, velocity and mass, and the
            total energy. An absorbed body's values are NaN, as is an energy that is not known.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> columns = simulate(systems.comet(), 60, samples=3).to_dict()
        >>> list(columns)[:4]
        ['time (s)', 'Sun x (m)', 'Sun y (m)', 'Sun vx (m/s)']
        >>> columns["time (s)"].tolist()
        [0.0, 30.0, 60.0]
        """
        return dict(zip(self._make_headings(), self._compute_table().T, strict=True))

    def _make_headings(self) -> list[str]:
        return make_run_headings(self.names, self.positions.shape[-1], self._system.si)

    def _compute_table(self) -> Array:
        """Return a row for each time, with a column for each of `_make_headings`."""
        states = np.dstack([self.positions, self.velocities, self.masses])
        states[~self.present] = np.nan
        energy = self.energy if self._solution.has_energy else np.full(len(states), np.nan)
        return np.column_stack([self.times, states.reshape(len(states), -1), energy])

    # The same run, at other times or in another frame

    def _validate_time(self, value: float) -> float:
        time = validate_number("The time", value)
        if not -1e-9 <= time / self.duration <= 1 + 1e-9:
            raise NbsimError(f"The time {time:g} is outside this run. Use 0 to {self.duration:g}.")
        return min(max(time, 0.0), self.duration)

    def at(self, times: ArrayLike) -> Run:
        """Return the same run, recorded at other times.

        Parameters
        ----------
        times : float or array_like
            One or more times in s, in increasing order, from 0 to `duration`.

        Returns
        -------
        Run

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet()).at([0, 3600]).positions.shape
        (2, 3, 2)
        """
        limits.check_sample_count(np.size(times), len(self.names))
        sample_times = np.ravel(times)
        is_numeric = sample_times.dtype.kind in "fiu" and len(sample_times)
        for time in (
            (sample_times.min(), sample_times.max()) if is_numeric else sample_times.tolist()
        ):
            self._validate_time(time)
        sample_times = np.clip(sample_times.astype(float), 0, self.duration)
        if not len(sample_times) or (np.diff(sample_times) < 0).any():
            raise NbsimError(
                f"times is {reprlib.repr(sample_times.tolist())}. "
                "Give one or more times, from the earliest to the latest."
            )
        # A replay stops at its last sample, so the events are taken from the whole run.
        samples = replace(self._solution.sample_trajectory(sample_times), events=tuple(self.events))
        return Run(self._system, self._solution, samples, self._frame)

    @cached_property
    def _smooth_run(self) -> Run:
        return Run(self._system, self._solution, self._solution.trajectory, self._frame)

    @property
    def smooth(self) -> Run:
        """The same run, at the integrator's own times, which are densest where a path bends.

        Use it to draw a path, but not for an average or an animation.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> len(simulate(systems.comet(), samples=2).smooth.times) > 100
        True
        """
        # `self` is not cached, since that reference cycle would delay freeing the arrays.
        return self if self._requested_samples is self._solution.trajectory else self._smooth_run

    @property
    def is_thinned(self) -> bool:
        """Whether `smooth` lacks some of the integrator's times, as it does in a very long run.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet()).is_thinned
        False
        """
        return self._solution.trajectory.is_thinned

    def seen_from(self, origin: str | None) -> Run:
        """Return the same run, with positions, velocities and accelerations relative to an origin.

        Parameters
        ----------
        origin : str or None
            A body's name, `"centre of mass"`, or None for the original frame.

        Returns
        -------
        Run

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.sun_earth_moon()).seen_from("Earth")["Earth"].position[-1].tolist()
        [0.0, 0.0]
        """
        frame = resolve_frame(origin, self.names)
        if frame == self._frame:
            return self
        return Run(self._system, self._solution, self._requested_samples, frame)

    # A single time

    def state_at(self, time: float, *, exact: bool = True) -> State:
        """Return the state of all bodies at any time, as `at` gives it.

        Parameters
        ----------
        time : float
            In s, from 0 to `duration`.
        exact : bool, default True
            False allows interpolation within a step, which is faster. That is good to about 7
            digits with the accurate method, and to the error of one step with any other.

        Returns
        -------
        State
            A named tuple of `positions` and `velocities`, each of shape (N, D), and `masses`,
            `radii` and `present`, each of shape (N,).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet()).state_at(3600).positions.shape
        (3, 2)
        """
        state = self._solution.compute_state(self._validate_time(time), exact)
        return state._replace(
            positions=self._transform_to_frame(state.positions, state.masses),
            velocities=self._transform_to_frame(state.velocities, state.masses),
        )

    def forces_at(self, time: float) -> Array:
        """Return the total force on each body at any time, as `at` gives it.

        Parameters
        ----------
        time : float
            In s, from 0 to `duration`.

        Returns
        -------
        ndarray, shape (N, D)
            In N.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet()).forces_at(3600).shape
        (3, 2)
        """
        time = self._validate_time(time)
        positions, _, masses, _, present = self._solution.compute_state(time)
        specific_forces = self._solution.compute_specific_forces(
            np.array([time]), positions[None], masses[None], present[None]
        )
        return specific_forces[0] * masses[:, None]

    def system_at(self, time: float) -> System:
        """Return a `System` from which to continue the simulation.

        Parameters
        ----------
        time : float
            In s, from 0 to `duration`.

        Returns
        -------
        System
            The bodies that are present at `time`, in the original frame, with the remaining burns.
            An `extra_force` continues from `time` on its clock, so that it does not fire again.
            After time 0 it has no `title` or `note`, since those describe the start.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(simulate(systems.comet()).system_at(3600), 60)
        <Run of 3 bodies, lasting 60 s>
        """
        time = self._validate_time(time)
        bodies = [
            body.copy(position=position, velocity=velocity, mass=mass, radius=radius)
            for body, position, velocity, mass, radius, is_present in zip(
                self._system, *self._solution.compute_state(time), strict=True
            )
            if is_present
        ]
        system = make_subsystem(self._system, bodies)
        system.burns = list_remaining_burns(system.burns, time)
        if time and system.extra_force:
            system.extra_force = ShiftedForce(system.extra_force, time)
        if time:  # they may contain the start's date
            system.title = system.note = ""
        return system

    # Verdicts

    @cached_property
    def _assessment(self) -> RunAssessment:
        from nbsim.analysis.error_detection import RunAssessment

        return RunAssessment(self._solution)

    def verdict(self, name: str) -> Verdict:
        """Return whether a body orbits, escapes or crashes, even if that is after the run's end.

        Parameters
        ----------
        name : str
            The body's name.

        Returns
        -------
        Verdict
            Its `kind` is one word, and its `text` describes the outcome.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.space_station()).verdict("Station"))
        Station orbits every 92.8 minutes
        """
        return self._assessment.get_verdict(self._system.index(name))

    @property
    def summary(self) -> str:
        """The verdicts in one line, apart from bodies that stay. Over 50 bodies are only counted.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.inner_planets()).summary
        'Mercury, Venus, Earth and Mars orbit'
        """
        return self._assessment.summary

    def summary_at(self, time: float) -> str:
        """Return the collisions that have happened by `time`; at the end, the whole `summary`.

        Parameters
        ----------
        time : float
            In s, from 0 to `duration`.

        Returns
        -------
        str
            Empty if there is nothing to report.

        Examples
        --------
        >>> from nbsim import Body, simulate
        >>> run = simulate([Body("A", 2, radius=1), Body("B", 1, position=(3, 0))], 10, G=1)
        >>> run.summary_at(1), run.summary_at(5)
        ('', 'B hits A at time 3.03')
        """
        return self._assessment.get_summary_at(self._validate_time(time))

    @property
    def spoiled(self) -> str | None:
        """A sentence that says how a fixed-step method's error has spoiled the run, or None.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.space_station(), method="euler", dt=60).spoiled)
        Computer error, not nature: the steps have changed the path of Station.
        """
        return error.message if (error := self._assessment.detected_error) else None

    @property
    def spoiled_since(self) -> float | None:
        """The time in s by which the error in `spoiled` is visible, or None.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.space_station(), method="euler", dt=60).spoiled_since
        900.0
        """
        return error.time if (error := self._assessment.detected_error) else None

    # Measurements

    @cached_property
    def _measurements(self) -> Measurements:
        from nbsim.analysis.measurements import Measurements

        return Measurements(self._solution)

    def centre(self, name: str) -> tuple[str, ...]:
        """Return the names of the bodies whose centre of mass a body orbits at the start.

        Parameters
        ----------
        name : str
            The body's name.

        Returns
        -------
        tuple of str
            The heaviest first. Empty if the body orbits nothing.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.binary_with_planet()).centre("Planet")
        ('Star A', 'Star B')
        """
        indices = self._measurements.initial_hierarchy.find_centre(self._system.index(name))
        return tuple(self._solution.config.names[k] for k in indices)

    def primary(self, name: str) -> str | None:
        """Return the name of the heaviest body in `centre(name)`.

        Parameters
        ----------
        name : str
            The body's name.

        Returns
        -------
        str or None
            None if the body orbits nothing.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.sun_earth_moon()).primary("Moon")
        'Earth'
        """
        return next(iter(self.centre(name)), None)

    def _resolve_around(self, around: str | None) -> str | None:
        """Return the frame that `around` names or indexes."""
        if isinstance(around, int | np.integer):
            return self._system[around].name
        return resolve_frame(around, self.names)

    def _resolve_pair(self, name: str, around: str | None) -> tuple[int, str | None]:
        return self._system.index(name), self._resolve_around(around)

    def orbit(self, name: str, around: str | None = None, at: float = 0) -> Orbit:
        """Return the osculating orbit: the one that a body would follow if alone with its centre.

        The force must be an inverse square, with negligible softening.

        Parameters
        ----------
        name : str
            The body's name.
        around : str, optional
            A body's name or `"centre of mass"`. By default, whatever the body orbits at that time.
        at : float, default 0
            The time in s.

        Returns
        -------
        Orbit
            Its elements, such as `semi_major_axis`, `eccentricity` and `period`.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(f"{simulate(systems.binary_stars()).orbit('Light').eccentricity:.2f}")
        0.50
        """
        pair = self._resolve_pair(name, around)
        return self._measurements.measure_orbit(*pair, self._validate_time(at))

    def get_orbits(self, around: str | None = None, at: float | None = None) -> Orbit:
        """Return the osculating orbits of all bodies, as one `Orbit` of arrays.

        The force must be an inverse square.

        Parameters
        ----------
        around : str, optional
            A body's name or `"centre of mass"`. By default, whatever each body orbits at the start.
        at : float, optional
            The time in s. By default, each of `times`.

        Returns
        -------
        Orbit
            Each element has shape (T, N), or (N,) with `at`. It is NaN, and `bound` is False,
            where a body has no orbit: it is the centre, it or its centre has been absorbed,
            nothing pulls the two together, or softening is not negligible.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> from nbsim.constants import AU
        >>> run = simulate(systems.inner_planets(), samples=10)
        >>> (run.get_orbits(around="Sun", at=0).semi_major_axis / AU).round(2).tolist()
        [nan, 0.39, 0.72, 1.0, 1.52]
        >>> run.get_orbits().eccentricity.shape
        (10, 5)
        """
        if at is None:
            state = State(self.positions, self.velocities, self.masses, self.radii, self.present)
        else:
            state = self.state_at(at)
        return self._measurements.measure_orbits(self._resolve_around(around), state)

    def nearest(self, a: str, b: str) -> Distance:
        """Return the minimum distance between two centres, over the whole path up to any merger.

        Parameters
        ----------
        a : str
            A body's name.
        b : str
            Another body's name, or `"centre of mass"`.

        Returns
        -------
        Distance
            A float in m, whose attribute `time` is when it occurs, in s.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> from nbsim.constants import AU
        >>> print(f"{simulate(systems.binary_stars()).nearest('Light', 'Heavy') / AU:.2f}")
        1.50
        """
        return self._measurements.measure_extreme_distance(*self._resolve_pair(a, b), sign=1)

    def farthest(self, a: str, b: str) -> Distance:
        """Return the maximum distance between two centres, over the whole path up to any merger.

        Parameters
        ----------
        a : str
            A body's name.
        b : str
            Another body's name, or `"centre of mass"`.

        Returns
        -------
        Distance
            A float in m, whose attribute `time` is when it occurs, in s.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> from nbsim.constants import AU
        >>> print(f"{simulate(systems.binary_stars()).farthest('Light', 'Heavy') / AU:.2f}")
        4.50
        """
        return self._measurements.measure_extreme_distance(*self._resolve_pair(a, b), sign=-1)

    def swept_area(
        self, name: str, around: str | None = None, start: float = 0, end: float | None = None
    ) -> float:
        """Return the area swept by the line from a centre to a body, as in Kepler's second law.

        Parameters
        ----------
        name : str
            The body's name.
        around : str, optional
            A body's name or `"centre of mass"`. By default, whatever the body orbits at the start.
        start, end : float, optional
            The interval, in s. By default, the whole run.

        Returns
        -------
        float
            In m².

        Examples
        --------
        >>> from nbsim import Body, simulate
        >>> bodies = [Body("Star", 1, fixed=True), Body("Planet", 0, (1, 0), (0, 1))]
        >>> round(simulate(bodies, 10, G=1).swept_area("Planet", start=2, end=5), 3)
        1.5
        """
        start = self._validate_time(start)
        end = self._validate_time(self.duration if end is None else end)
        if end < start:
            raise NbsimError(f"end={end:g} is before start={start:g}. Swap them.")
        return self._measurements.measure_swept_area(*self._resolve_pair(name, around), start, end)


class Track:
    """One body's part of a `Run`, as returned by `run[name]`, with a row for each of `run.times`.

    Attributes
    ----------
    name : str
        The body's name.
    position : ndarray, shape (T, D)
        In m.
    velocity : ndarray, shape (T, D)
        In m/s.
    mass : ndarray, shape (T,)
        In kg. It is 0 once the body has been absorbed.

    Examples
    --------
    >>> from nbsim import simulate, systems
    >>> simulate(systems.comet(), samples=10)["Comet"].position.shape
    (10, 2)
    """

    def __init__(
        self, run: Run, index: int, name: str, compute_potential_energy: Callable[[], Array]
    ) -> None:
        self._run, self._index = run, index
        self._compute_potential_energy = compute_potential_energy
        self.name = name
        self.position: Array = run.positions[:, index]
        self.velocity: Array = run.velocities[:, index]
        self.mass: Array = run.masses[:, index]

    @property
    def speed(self) -> Array:
        """The speed in m/s, shape (T,).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(f"{simulate(systems.space_station())['Station'].speed[0]:.0f}")
        7661
        """
        return length(self.velocity)

    @property
    def acceleration(self) -> Array:
        """The acceleration in m/s², shape (T, D). That of a fixed body is 0.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10)["Comet"].acceleration.shape
        (10, 2)
        """
        return self._run.accelerations[:, self._index]

    @property
    def force(self) -> Array:
        """The total force on the body in N, shape (T, D).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10)["Comet"].force.shape
        (10, 2)
        """
        return self._run.forces[:, self._index]

    @property
    def kinetic_energy(self) -> Array:
        """The kinetic energy in J, shape (T,).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.pythagorean(), 1)["Mass 3"].kinetic_energy[0])
        0.0
        """
        return self.mass * self.speed**2 / 2

    @property
    def potential_energy(self) -> Array:
        """The potential energy in the field of all other bodies in J, shape (T,).

        Each body of a pair is given the whole of the pair's energy, so these do not sum to
        `Run.potential_energy`.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.pythagorean(), 1)["Mass 3"].potential_energy[0].round(3))
        -6.15
        """
        return self._compute_potential_energy()

    @property
    def energy(self) -> Array:
        """Kinetic plus potential energy in J, shape (T,).

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> print(simulate(systems.comet())["Comet"].energy[0] < 0)
        True
        """
        return self.kinetic_energy + self.potential_energy

    @property
    def angular_momentum(self) -> Array:
        """The angular momentum about the origin in kg m²/s: shape (T,), or (T, 3) in 3D.

        Examples
        --------
        >>> from nbsim import simulate, systems
        >>> simulate(systems.comet(), samples=10)["Comet"].angular_momentum.shape
        (10,)
        """
        return cross(self.position, self.mass[:, None] * self.velocity)

    def __repr__(self) -> str:
        return f"<The path of {self.name}: try .position, .velocity, .speed or .energy>"


class BurnEvent(NamedTuple):
    """An applied burn, with the body's position and velocity relative to its centre just before."""

    burn: Burn
    centre: tuple[str, ...]
    position: Array
    velocity: Array
    duration: float  # of the run

    @property
    def delta_v(self) -> Array:
        """The burn's Δv (D,), in m/s."""
        return self.burn.compute_delta_v(self.position, self.velocity)

    @property
    def delta_v_scale(self) -> float:
        """A Δv, in m/s, that is large enough to stop the body or to make it escape."""
        return float(length(self.velocity)) or float(length(self.position)) / self.duration or 1


def get_burn_events(run: Run) -> dict[int, BurnEvent]:
    """Return the applied burns, keyed by their index in `run.system.burns`.

    A burn after the end of the run, or after its body is absorbed, is not applied.
    """
    burns = run.system.burns
    indices_by_time = sorted(range(len(burns)), key=lambda index: burns[index].time)
    records = {
        indices_by_time[event.burn_index]: event
        for event in run.events
        if isinstance(event, BurnRecord)
    }
    return {
        index: BurnEvent(
            burns[index], record.centre, record.position, record.velocity, run.duration
        )
        for index, record in sorted(records.items())
    }
