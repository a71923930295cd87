"""A run or a system, projected into view coordinates, with the derived data that layers draw."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nbsim.analysis.reference_frames import compute_origin
from nbsim.errors import NbsimError
from nbsim.integration.config import SimulationConfig
from nbsim.physics.orbits import ROUNDING_TOLERANCE
from nbsim.physics.vectors import (
    Array,
    Indices,
    Mask,
    compute_centre_of_mass,
    cross,
    length,
    make_rotation_matrix,
    pad_to_3d,
)
from nbsim.plotting.options import (
    RUN_OPTIONS,
    BodySelection,
    Options,
    merge_view_options,
    parse_view_options,
)
from nbsim.plotting.projection import Camera, RotatingFrame
from nbsim.plotting.styles import LARGE_SYSTEM_THRESHOLD, BodyStyles, ColorScale
from nbsim.plotting.theme import THEMES, Theme
from nbsim.simulation.run import BurnEvent, Run, get_burn_events
from nbsim.simulation.system import System, build_config, to_system
from nbsim.units import NO_UNIT, Unit, choose_unit, describe

if TYPE_CHECKING:
    from nbsim.analysis.fields import Field
    from nbsim.integration.hierarchy import OrbitHierarchy

# The final fraction of a film that states the outcome. In a loop, one frame would be unreadable.
OUTCOME_FRACTION = 0.15
# In radians. If a path turns by more between two samples, their chord visibly leaves it.
MAX_CHORD_ANGLE = 0.3
MAX_COLOR_SAMPLES = 100_000  # times bodies, from which a colour bar takes its range
# The label of a burn that is only forward, outward or normal: if positive, and if negative.
_BURN_TEMPLATES = [("+{}", "−{}"), ("{} outward", "{} inward"), ("{} normal", "{} anti-normal")]


class Snapshot(NamedTuple):
    """The bodies at one time."""

    time: float
    positions: Array  # (N, 2), in view coordinates
    velocities: Array
    masses: Array
    radii: Array
    present: Mask
    camera: Camera
    view_positions: Array  # (N, D): the positions, with any depth component
    view_velocities: Array
    world_positions: Array


class BurnMarker(NamedTuple):
    time: float
    body_index: int
    view_position: Array  # with any depth component
    direction: Array  # the unit vector of the delta-v, projected to (2,)
    label: str


class SceneData:
    """Everything that one panel draws, independent of the view limits and the picture size."""

    def __init__(self, source: Run | System, options: Options, theme: Theme) -> None:
        self.source, self.options, self.theme = source, options, theme
        self.run = source if isinstance(source, Run) else None
        self.system = source.system if isinstance(source, Run) else source
        self.names, self.si = self.system.names, self.system.si
        self.duration = self.run.duration if self.run else 0.0
        final_masses = self.run.masses[-1] if self.run and options.size_by_mass else 0
        self.styles = BodyStyles(self.system, options, theme, final_masses)
        self.body_index = None if options.body is None else self.system.index(options.body)
        self.selected_indices = [] if self.body_index is None else [self.body_index]
        self._primaries_cache: dict[int, tuple[int, ...]] = {}
        for option in RUN_OPTIONS:
            if getattr(options, option) and not self.run:
                raise NbsimError(f"{option} needs a run. Draw simulate(bodies, duration).")
        self.angles = {} if options.angles is None else self._parse_angles(options.angles)
        self._tilt_matrix = make_rotation_matrix(-options.tilt, "x")
        self.rotating_frame = (
            self._make_rotating_frame(options.turn_with) if options.turn_with else None
        )
        self.color_scale: ColorScale | None = None  # shared by two runs, so set from outside
        self.scale_reference: SceneData | None = None  # for the second of two runs, the first
        if options.has_field_map:
            from nbsim.analysis.fields import get_builtin_law

            get_builtin_law(self.config)  # rejects a user's force, before anything is drawn

    @cached_property
    def config(self) -> SimulationConfig:
        return build_config(self.system)

    def _make_rotating_frame(self, name: str) -> RotatingFrame:
        index = self.system.index(name)
        others = [k for k in np.argsort(-self.styles.masses, kind="stable").tolist() if k != index]
        if not others:
            raise NbsimError(f"{name} is the only body, so it has no orbit. Leave out turn_with.")
        trajectory = self.run.smooth.positions if self.run else self.system.positions[None]
        primaries = self.get_primaries(index) or (others[0],)
        return RotatingFrame(self.system, index, primaries, trajectory)

    def _parse_angles(self, angles: Any) -> dict[int, Array]:
        row_count = len(self.run.times) if self.run else 1
        message = (
            f"angles needs a number for each of the {row_count} run.times: give "
            f"{{'Moon': angles}}, or a table of {row_count} rows with a column for each body."
        )
        is_dict = isinstance(angles, Mapping)
        indices = [self.system.index(key) for key in angles] if is_dict else range(len(self.system))
        try:
            table = np.array(list(angles.values()), float).T if is_dict else np.array(angles, float)
        except (TypeError, ValueError):
            raise NbsimError(message) from None
        table = np.atleast_2d(table)
        if indices and (table.shape != (row_count, len(indices)) or not np.isfinite(table).all()):
            raise NbsimError(message)
        return dict(zip(indices, table.T, strict=False))

    def make_camera(self, positions: Array, velocities: Array, masses: Array) -> Camera:
        """Return the camera for the bodies' state at one time, or at many."""
        follow, frame, tilt = self.options.follow, self.rotating_frame, self._tilt_matrix
        origin, velocity = (
            frame.compute_pivot(vectors, masses)
            if frame and not follow
            else compute_origin(follow, self.names, vectors, masses)
            for vectors in (positions, velocities)
        )
        if not frame:
            return Camera(origin, velocity, tilt, tilt if self.options.tilt else None)
        axes, angular_velocity = frame.compute_axes(positions, velocities)
        return Camera(origin, velocity, tilt, tilt @ axes, angular_velocity)

    def get_snapshot(self, time: float) -> Snapshot:
        """Return the snapshot at `time`, which is clamped to the run."""
        time = min(max(time, 0.0), self.duration)
        state = self.run.state_at(time, exact=False) if self.run else self.config.start
        positions, velocities, masses, radii, present = state
        camera = self.make_camera(positions, velocities, masses)
        view_positions = camera.project_positions(positions)
        view_velocities = camera.project_velocities(positions, velocities)
        return Snapshot(
            time,
            view_positions[:, :2],
            view_velocities[:, :2],
            masses,
            radii,
            present,
            camera,
            view_positions,
            view_velocities,
            positions,
        )

    def get_angle(self, index: int, snapshot: Snapshot) -> float:
        """Return a body's orientation in view coordinates, in radians."""
        if index not in self.angles:
            return 0.0
        angle = np.interp(snapshot.time, self.run.times if self.run else [0], self.angles[index])
        x, y = snapshot.camera.project_vectors(np.array([[np.cos(angle), np.sin(angle)]]))[0, :2]
        return float(np.arctan2(y, x))

    def _get_color_values(self, snapshot: Snapshot) -> Array:
        """Return each body's value of `color_by`. A speed is in the view's frame."""
        color_by = self.options.color_by
        if not isinstance(color_by, tuple):
            return snapshot.masses if color_by == "mass" else length(snapshot.view_velocities)
        table = np.atleast_2d(color_by[1])
        times = self.run.times if self.run and len(table) > 1 else [0]
        row, fraction = divmod(np.interp(snapshot.time, times, range(len(times))), 1)
        first, second = table[int(row)], table[int(row) + bool(fraction)]
        return (1 - fraction) * first + fraction * second if fraction else first

    def sample_color_values(self) -> Array:
        """Return the values of `color_by` that its colour bar must cover."""
        color_by, count = self.options.color_by, len(self.system)
        if isinstance(color_by, tuple):
            row_count = len(self.run.times) if self.run else 1
            if color_by[1].shape not in [(count,), (row_count, count)]:
                raise NbsimError(
                    f"color_by has shape {color_by[1].shape}. Give a number for each body, "
                    f"({count},), or a row of them for each of the run.times, {row_count, count}."
                )
            return color_by[1].ravel()
        state: Any = self.samples if self.run else self.config.start
        step = 1 + len(self.times) * count // MAX_COLOR_SAMPLES
        rows = np.r_[: len(self.times) : step, -1] if self.run else slice(None)
        positions, velocities, masses, present = (
            array[rows]
            for array in (state.positions, state.velocities, state.masses, state.present)
        )
        if color_by == "mass":
            return masses[present]
        camera = self.make_camera(positions, velocities, masses)
        speeds = length(camera.project_velocities(positions, velocities))[present]
        # In a crowd, a few close passes would leave all the rest with one colour.
        return np.quantile(speeds, [0.01, 0.99]) if self.styles.is_large_system else speeds

    def get_color_levels(self, snapshot: Snapshot) -> Indices:
        """Return each body's index in the colours of `color_scale`; 0 if there is none."""
        if not self.color_scale:
            return np.zeros(len(self.system), np.intp)
        return self.color_scale.get_levels(self._get_color_values(snapshot))

    @cached_property
    def _initial_forces(self) -> Array:
        return self.system.forces()

    def get_forces(self, time: float) -> Array:
        """Return the net forces (N, 2) in view coordinates."""
        forces = self.run.forces_at(time) if self.run else self._initial_forces
        # Forces that cancel leave rounding error. A real one is significant either among the
        # forces (it has a reaction) or among the accelerations.
        magnitudes = length(forces)
        accelerations = magnitudes / np.where(self.styles.masses, self.styles.masses, np.inf)
        is_significant = magnitudes > ROUNDING_TOLERANCE * magnitudes.max()
        is_significant |= accelerations > ROUNDING_TOLERANCE * accelerations.max()
        forces = forces * is_significant[:, None]
        if self.rotating_frame or self.options.tilt:
            forces = self.get_snapshot(time).camera.project_vectors(forces)
        return forces[:, :2]

    def compute_field(self, snapshot: Snapshot) -> "Field":
        """Return the field in frame coordinates. A rotating map has only the frame's members."""
        from nbsim.analysis.fields import add_centrifugal_term, build_field, get_builtin_law

        positions = pad_to_3d(snapshot.view_positions) @ snapshot.camera.tilt
        source_masses = snapshot.masses * self.config.pull_factors
        frame = self.rotating_frame if self.options.has_field_map else None
        rows: Any = frame.members if frame else slice(None)
        radii = snapshot.radii * (self.system.collisions != "ignore")  # or they are point masses
        field = build_field(
            get_builtin_law(self.config), positions[rows], source_masses[rows], radii[rows]
        )
        if not (frame and snapshot.camera.angular_velocity):
            return field
        return add_centrifugal_term(
            field,
            source_masses[rows[:-1]].sum(),
            frame.compute_pivot(positions, snapshot.masses),
            positions[frame.index],
            frame.compute_separation(positions),
        )

    @cached_property
    def burn_markers(self) -> list[BurnMarker]:
        """The executed burns. Simultaneous burns of one body share a marker."""
        if not (self.run and self.system.burns):
            return []
        groups: dict[tuple[float, str], list[BurnEvent]] = {}
        for event in get_burn_events(self.run).values():
            groups.setdefault((event.burn.time, event.burn.body), []).append(event)
        markers = []
        for (time, name), events in sorted(groups.items()):
            snapshot, index = self.get_snapshot(time), self.system.index(name)
            delta_v = np.sum([event.delta_v for event in events], axis=0)
            parts = np.sum(
                [(burn.forward, burn.outward, burn.normal) for burn, *_ in events], axis=0
            )
            templates = [_BURN_TEMPLATES[k][int(parts[k] < 0)] for k in np.flatnonzero(parts)]
            label = (templates[0] if len(templates) == 1 else "{}").format(
                describe("speed", length(delta_v), self.si)
            )
            direction = snapshot.camera.project_vectors(delta_v)[:2] / (length(delta_v) or 1)
            markers.append(
                BurnMarker(time, index, snapshot.view_positions[index], direction, label)
            )
        return markers

    def _find_gaps(self, run: Run) -> Mask:
        """Return whether each chord (T - 1, N) between the samples of `run` leaves the path."""
        camera = self.make_camera(run.positions, run.velocities, run.masses)
        x = camera.project_positions(run.positions)
        v = camera.project_velocities(run.positions, run.velocities)
        chords, h = np.diff(x, axis=0), np.diff(run.times)[:, None, None]
        # On an arc this is its length times its angle. It is large after a whole turn too.
        errors = length(v[:-1] * h - chords) + length(v[1:] * h - chords)
        # The last two terms excuse a start from rest, and rounding error.
        scales = length(chords) + length(chords).mean(axis=0) / 20 + 1e-6 * length(x[1:])
        return errors > MAX_CHORD_ANGLE * scales

    @cached_property
    def is_undersampled(self) -> bool:
        """Whether the run has dropped so many samples that a path which is drawn has gaps."""
        if not (self.run and self.run.is_thinned):
            return False
        options, styles = self.options, self.styles
        has_curves = isinstance(options.graph, str)
        has_all = options.trails or has_curves or options.swept_areas or not styles.is_large_system
        return bool(
            self._find_gaps(self.run.smooth)[
                :, slice(None) if has_all else styles.major_indices
            ].any()
        )

    @cached_property
    def samples(self) -> Run:
        """The run at the times that are drawn."""
        assert self.run
        if not self.is_undersampled:
            return self.run.smooth
        # Regular samples would beat against an orbit's period, so each moves within its interval.
        times = self.run.smooth.times.copy()
        times[1:-1] += np.diff(times)[1:] * np.random.default_rng(0).random(len(times) - 2)
        return self.run.at(times)

    @cached_property
    def gaps(self) -> Mask:
        """Whether each interval (T, N) after a sample is too long to draw as a line."""
        if not self.is_undersampled:
            return np.broadcast_to(False, self.paths.shape[:2])
        return np.pad(self._find_gaps(self.samples), [(0, 1), (0, 0)])

    @cached_property
    def times(self) -> Array:
        return self.samples.times if self.run else np.zeros(1)

    @cached_property
    def trajectories(self) -> Array:
        """View positions (T, N, D) at `times`, with any depth component."""
        if not self.run:
            return self.get_snapshot(0).view_positions[None]
        run = self.samples
        if not any(self.options.viewpoint):
            return run.positions
        camera = self.make_camera(run.positions, run.velocities, run.masses)
        return camera.project_positions(run.positions)

    @cached_property
    def paths(self) -> Array:
        """`trajectories` without depth, (T, N, 2)."""
        return self.trajectories[..., :2]

    @cached_property
    def bounding_boxes(self) -> tuple[Array, Array]:
        """The lower and upper corners (B, N, D) of each 16 segments of `trajectories`."""
        starts = np.arange(0, len(self.times), 16)
        end_points = self.trajectories[np.minimum(starts + 16, len(self.times) - 1)]
        return (
            np.minimum(np.minimum.reduceat(self.trajectories, starts), end_points),
            np.maximum(np.maximum.reduceat(self.trajectories, starts), end_points),
        )

    @cached_property
    def has_depth(self) -> bool:
        return bool(self.trajectories[..., 2:].any() or self.options.tilt)

    def interpolate_positions(self, time: float) -> Array:
        """Interpolate `trajectories` at `time`, or NaN in a gap. It is cheaper than a snapshot."""
        row = min(max(int(self.times.searchsorted(time)), 1), len(self.times) - 1)
        start, end = self.times[row - 1 : row + 1]
        fraction = (time - start) / (end - start or 1.0)
        positions = (1 - fraction) * self.trajectories[row - 1] + fraction * self.trajectories[row]
        return np.where(self.gaps[row - 1, :, None], np.nan, positions)

    @cached_property
    def is_clockwise(self) -> Mask:
        """For each body, whether its path mostly curves clockwise."""
        paths, stride = self.paths, len(self.times) // 40 + 1
        points = paths[1:-1:stride]
        cross_products = cross(points - paths[:-2:stride], paths[2::stride] - points)
        return np.sign(cross_products).sum(axis=0) < -len(cross_products) / 4

    @cached_property
    def median_speed(self) -> float:
        times = np.linspace(0, self.duration, 5)
        return float(np.median([length(self.get_snapshot(time).velocities) for time in times]))

    @cached_property
    def sample_counts(self) -> Array:
        """For each body, the number of samples in its path, which ends where it is absorbed."""
        if not self.run or self.samples.present[-1].all():
            return np.full(len(self.system), len(self.times))
        return np.minimum(self.samples.present.sum(axis=0) + 1, len(self.times))

    @cached_property
    def _outcome_time(self) -> float:
        event_times = [event.time for event in self.run.events] if self.run else []
        return max([(1 - OUTCOME_FRACTION) * self.duration, *event_times])

    def get_notices(self, time: float) -> tuple[str, str]:
        """Return the verdict and the integration error warning that are due by `time`, if any.

        The verdict lists the events so far or, near the end of the run, each body's outcome.
        """
        if not (run := self.run):
            return "", ""
        verdict = self.options.verdict and (
            run.summary if time >= self._outcome_time else run.summary_at(time)
        )
        is_error_visible = time >= min(run.spoiled_since or 0, self._outcome_time)
        return verdict or "", (run.spoiled or "") if is_error_visible else ""

    def resolve_body_indices(
        self, selection: BodySelection, max_count: int = LARGE_SYSTEM_THRESHOLD
    ) -> list[int]:
        """Return the indices in `selection`. Unless it is empty, `options.body` is appended."""
        indices = self.styles.resolve_selection(selection, max_count)
        return indices + [k for k in self.selected_indices if selection and k not in indices]

    def _build_hierarchy(self, time: float) -> "OrbitHierarchy":
        from nbsim.integration.hierarchy import OrbitHierarchy  # imports numba

        assert self.run
        return OrbitHierarchy(self.config, self.run.state_at(time, exact=False))

    @cached_property
    def captures(self) -> dict[int, tuple[int, ...]]:
        """The final primaries of each major or selected body that ends in orbit round new ones."""
        if not self.run:
            return {}
        hierarchy = self._build_hierarchy(self.duration)
        return {
            index: centre
            for index in self.styles.major_indices + self.selected_indices
            if (centre := hierarchy.find_centre(index))
            and centre[0] not in self.get_primaries(index)
            and self.run.verdict(self.names[index]).kind == "orbits"
        }

    def get_primaries(self, index: int, time: float = 0) -> tuple[int, ...]:
        """Return the bodies whose centre of mass this body orbits. Only a capture changes them."""
        if index not in self._primaries_cache:
            names = self.source.centre(self.names[index])
            self._primaries_cache[index] = tuple(map(self.system.index, names))
        centre = time and index in self.captures and self._build_hierarchy(time).find_centre(index)
        return centre or self._primaries_cache[index]

    def compute_barycentre(self, indices: tuple[int, ...], positions: Array) -> Array:
        """Return the centre of mass of the bodies at `indices`, from the `positions` of all."""
        if len(indices) == 1:
            return positions[..., indices[0], :]
        return compute_centre_of_mass(positions[..., indices, :], self.styles.masses[list(indices)])

    def is_distance_origin(self, index: int) -> bool:
        """Return whether the other bodies' distances are measured from this one."""
        if isinstance(self.options.distances, str):
            return self.names[index] == self.options.distances
        return self.styles.bodies[index].fixed or self.styles.is_central(index)

    def get_distance_origin(self, index: int, time: float = 0) -> tuple[int, ...]:
        """Return the bodies from whose centre of mass this body's distance is measured."""
        origin_name = self.options.distances
        if not isinstance(origin_name, str):
            return self.get_primaries(index, time)
        return () if self.is_distance_origin(index) else (self.system.index(origin_name),)

    @cached_property
    def distance_origins(self) -> dict[int, tuple[int, ...]]:
        """The distance origin of each body that `distances` or the distance graph covers."""
        origins: dict[int, tuple[int, ...]] = {}
        names = self.options.names
        for index in reversed(
            self.resolve_body_indices(names or True, LARGE_SYSTEM_THRESHOLD if names else 0)
        ):
            origin = self.get_distance_origin(index)
            if origin and origins.get(origin[0]) != (index,):  # a pair has one distance
                origins[index] = origin
        if not origins and len(self.system) == 2:
            return {1: (0,)}
        return dict(reversed(origins.items()))

    def list_distances(self, snapshot: Snapshot) -> list[tuple[int, tuple[int, ...]]]:
        """Return each body whose distance is shown in `snapshot`, with its origin."""
        pairs = (
            (index, self.get_distance_origin(index, snapshot.time) or origin)
            for index, origin in (self.distance_origins if self.options.distances else {}).items()
        )
        return [(k, origin) for k, origin in pairs if snapshot.present[[k, *origin]].all()]


def _parse_sources(argument: Any) -> list[Run | System]:
    """Return the one or two runs or systems in the first argument of `draw` or `animate`."""
    if isinstance(argument, Run):
        return [argument]
    if isinstance(argument, tuple | list) and any(isinstance(x, Run | System) for x in argument):
        if len(argument) > 2 or not all(isinstance(item, Run | System) for item in argument):
            raise NbsimError("A picture can show one run, or two side by side: [run, other].")
        return [source for item in argument for source in _parse_sources(item)]
    return [to_system(argument).copy()]  # pictures are lazy, so later edits must not reach them


def list_shared_names(systems: Sequence[System]) -> Collection[str]:
    """Return the body names that occur in both of two `systems`, or all those of one.

    They are in order, and a test of membership takes constant time.
    """
    last_names = set(systems[-1].names)
    return dict.fromkeys(name for name in systems[0].names if name in last_names)


def _build_color_scale(panel_data: list[SceneData]) -> ColorScale:
    color_by, si = panel_data[0].options.color_by, panel_data[0].si
    samples = np.concatenate([scene_data.sample_color_values() for scene_data in panel_data])
    if isinstance(color_by, tuple):
        label, unit = color_by[0], NO_UNIT
    elif color_by == "mass":
        label, unit = "mass", Unit(1, "kg" * si)
    else:
        label, unit = "speed", choose_unit("speed", samples.max(), si)
    return ColorScale(label, unit, samples, color_by == "mass", panel_data[0].theme)


def build_panel_data(
    argument: Any, overrides: Mapping[str, Any], default_theme: Theme = THEMES["dark"]
) -> list[SceneData]:
    """Return the data for each panel. The options are the first system's view and `overrides`."""
    sources = _parse_sources(argument)
    systems = [source.system if isinstance(source, Run) else source for source in sources]
    names = list_shared_names(systems)
    view = systems[0].view
    if not all(isinstance(source, Run) for source in sources):
        view = view | dict.fromkeys(RUN_OPTIONS)
    options = parse_view_options(merge_view_options(view, overrides, names), names)
    theme = THEMES.get(options.theme or "", default_theme)
    panel_data = [SceneData(source, options, theme) for source in sources]
    panel_data[-1].scale_reference = panel_data[0] if len(panel_data) > 1 else None
    if options.color_by:
        panel_data[0].color_scale = panel_data[-1].color_scale = _build_color_scale(panel_data)
    return panel_data
