"""Physics overlays: walls, circles, distances, arrows, burns, foci and swept areas."""

import itertools
import math

import numpy as np
from matplotlib.path import Path

from nbsim.errors import NbsimError
from nbsim.physics.orbits import Orbit
from nbsim.physics.vectors import Array, compute_centre_of_mass, length, pad_to_3d
from nbsim.plotting.layers.annotations import Legend
from nbsim.plotting.layers.bodies import Sphere, clip_to_sphere, find_occluded_points
from nbsim.plotting.layers.labels import draw_point_label
from nbsim.plotting.options import DEFAULT_SECTOR_COUNT, BodySelection, Box
from nbsim.plotting.rendering import Point
from nbsim.plotting.rendering.context import DrawContext
from nbsim.plotting.scene_data import BurnMarker, SceneData
from nbsim.plotting.theme import Color

# In layout pixels.
MAX_FORCE_LENGTH = 130  # a longer arrow is truncated, and dashed to show that
MIN_FORCE_LENGTH = 6  # so that a weak force still shows its direction
VELOCITY_WIDTH, FORCE_WIDTH = 2.0, 3.4
BURN_MARKER_RADIUS, BURN_ARROW_LENGTH = 8, 32
BURN_CLUSTER_RADIUS = 20  # three or more burns within it are labelled with their count

MAX_BURN_LABELS = 8  # for the latest burns
MAX_SECTOR_SAMPLES = 5000

_ANGLES = np.linspace(0, 2 * np.pi, 361)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_BURN_MARKER = Path(_UNIT_CIRCLE[::45] * np.resize([1, 0.4], 9)[:, None], closed=True)
_CROSS = np.array([(-1, -1), (1, 1), (np.nan, np.nan), (-1, 1), (1, -1)])


def make_box_outline(box: Box) -> Array:
    """Return the corners (5, 2) of `box`, anticlockwise and with the first repeated."""
    return np.array(box)[[(0, 2), (1, 2), (1, 3), (0, 3), (0, 2)],]


def draw_circles(context: DrawContext, sphere: Sphere | None = None) -> None:
    for radius in context.options.circles:
        points = clip_to_sphere(
            context.snapshot.camera.project_plane_points(radius * _UNIT_CIRCLE), sphere
        )
        if sphere:  # separate segments cannot be dashed, so omit alternate pairs
            points[np.arange(len(points)) // 6 % 2 == 1] = np.nan
        context.painter.draw_line(
            points, context.theme.muted, 1.2, (5, 6), origin=context.origin, scale=context.scale
        )


def draw_walls(context: DrawContext) -> None:
    if walls := context.scene_data.system.walls:
        corners = pad_to_3d(make_box_outline(walls))[:, : context.snapshot.world_positions.shape[1]]
        points = context.to_layout(context.snapshot.camera.project_positions(corners)[:, :2])
        context.painter.draw_line(points, context.theme.muted, 2.5)


def draw_distance_lines(context: DrawContext, sphere: Sphere | None = None) -> None:
    scene_data, snapshot = context.scene_data, context.snapshot
    for index, origin in scene_data.list_distances(snapshot):
        color = context.fade_color(context.styles.get_line_color(index), 0.55)
        barycentre = scene_data.compute_barycentre(origin, snapshot.view_positions)
        line = clip_to_sphere(np.array([barycentre, snapshot.view_positions[index]]), sphere)
        context.painter.draw_line(context.to_layout(line), color, 1)


def draw_cross(context: DrawContext, centre: Point, color: Color) -> None:
    for stroke_color, width in ((context.theme.background, 4.5), (color, 2)):
        context.painter.draw_line(_CROSS, stroke_color, width, origin=centre, scale=(4.5, 4.5))
    context.reserve_square(centre, 6)


def draw_centre_of_mass(context: DrawContext) -> None:
    position = compute_centre_of_mass(context.snapshot.positions, context.snapshot.masses)
    draw_cross(context, context.to_layout(position), context.theme.foreground)


def _select_arrow_bodies(context: DrawContext, selection: BodySelection) -> list[int]:
    indices = context.scene_data.resolve_body_indices(selection)
    # An arrow on an occluded body would make it appear to be in front.
    is_occluded = find_occluded_points(context, context.snapshot.view_positions[indices])
    return [
        index
        for index in itertools.compress(indices, ~is_occluded)
        if context.snapshot.present[index] and context.is_in_view(context.marker_positions[index])
    ]


def draw_velocity_arrows(context: DrawContext, scale: float, legend: Legend) -> None:
    """They are thin, with hollow heads, so that colour is not needed to tell them from forces."""
    theme, vectors = context.theme, context.snapshot.velocities * scale * np.sign(context.scale)
    indices = [
        index
        for index in _select_arrow_bodies(context, context.options.velocities)
        if length(vectors[index]) > 1.5 and not context.styles.bodies[index].fixed
    ]
    if indices:
        legend.add_arrow(
            "velocity scale", "speed", scale, theme.velocity, VELOCITY_WIDTH, theme.background
        )
    width = VELOCITY_WIDTH * context.styles.arrow_weight
    for tail, vector in zip(context.marker_positions[indices], vectors[indices], strict=True):
        context.draw_arrow(tail, tail + vector, theme.velocity, width, (), theme.background)


def draw_force_arrows(context: DrawContext, scale: float, legend: Legend) -> None:
    vectors = context.scene_data.get_forces(context.snapshot.time) * scale * np.sign(context.scale)
    color, lengths = context.theme.force, length(vectors)
    indices = [k for k in _select_arrow_bodies(context, context.options.forces) if lengths[k] > 0]
    if indices:
        legend.add_arrow("force scale", "force", scale, color, FORCE_WIDTH, None)
    for index in indices:
        direction = vectors[index] / lengths[index]
        # Start at the marker's edge, so that equal forces on unequal markers look equal.
        tail = context.marker_positions[index] + direction * min(context.marker_radii[index], 16)
        tip = tail + direction * min(max(lengths[index], MIN_FORCE_LENGTH), MAX_FORCE_LENGTH)
        dashes = (3, 6) if lengths[index] > MAX_FORCE_LENGTH else ()
        context.draw_arrow(tail, tip, color, FORCE_WIDTH * context.styles.arrow_weight, dashes)


def _draw_burn_marker(context: DrawContext, centre: Point) -> None:
    scale, theme = (BURN_MARKER_RADIUS, BURN_MARKER_RADIUS), context.theme
    context.painter.fill_path(_BURN_MARKER, centre, scale, theme.warning, edge=theme.background)
    context.reserve_square(centre, 7)


def draw_burns(context: DrawContext, legend: Legend) -> None:
    """Mark each executed burn, with its delta-v and direction."""
    burns = [] if context.options.trails is False else context.scene_data.burn_markers
    burns = [burn for burn in burns if context.has_whole_paths or burn.time <= context.time]
    is_occluded = find_occluded_points(context, np.array([burn.view_position for burn in burns]))
    visible = [
        (burn, centre)
        for burn in itertools.compress(burns, ~is_occluded)
        if context.is_in_view(centre := context.to_layout(burn.view_position[:2]))
    ]
    for burn, centre in visible:
        body_distance = math.dist(context.marker_positions[burn.body_index], centre)
        if not (context.snapshot.present[burn.body_index] and body_distance < BURN_MARKER_RADIUS):
            _draw_burn_marker(context, centre)  # only where it would not hide the body
    unlabelled, labels = visible, list[tuple[BurnMarker, str, Array]]()
    while unlabelled and len(labels) < MAX_BURN_LABELS:
        burn, centre = unlabelled[-1]
        distant = [item for item in unlabelled if math.dist(item[1], centre) > BURN_CLUSTER_RADIUS]
        if (cluster_size := len(unlabelled) - len(distant)) > 2:
            text, unlabelled = f"{cluster_size} burns", distant
        else:
            text, unlabelled = burn.label, unlabelled[:-1]
            if (
                length(direction := burn.direction * np.sign(context.scale)) > 0.1
            ):  # or it is end on
                tail, tip = centre + np.outer([BURN_MARKER_RADIUS, BURN_ARROW_LENGTH], direction)
                context.draw_arrow(tail, tip, context.theme.warning, 1.6)
        labels.append((burn, text, centre))
    for burn, text, centre in labels:  # after all the arrows, so that the labels avoid them
        draw_point_label(context, (burn.time, burn.body_index), text, centre)
    if visible:
        _draw_burn_marker(context, legend.add_symbol_row("burn", context.theme.warning))


class ApparentOrbit:
    """A body's orbit as it is drawn: its orbit relative to its primaries, times `scale`."""

    def __init__(self, scene_data: SceneData, index: int, time: float = 0) -> None:
        self.scene_data, self.index = scene_data, index
        self.primaries = scene_data.get_primaries(index, time)
        self.scale = self._compute_scale()

    def _compute_scale(self) -> float:
        follow = self.scene_data.options.follow
        body, *primaries = (self.scene_data.styles.bodies[k] for k in (self.index, *self.primaries))
        if follow == body.name:  # the primary appears to orbit the body
            return -1
        if [follow] == [p.name for p in primaries] or any(p.fixed for p in primaries):
            return 1
        # Both orbit the centre of mass, and the body is M / (M + m) of the separation from it.
        primary_mass = sum(primary.mass * primary.pull for primary in primaries)
        return primary_mass / (primary_mass + body.mass * body.pull or 1)

    def compute_radius_vector(self, positions: Array) -> Array:
        """Return the vector from the occupied focus to whatever appears to orbit it."""
        barycentre = self.scene_data.compute_barycentre(self.primaries, positions)
        return self.scale * (positions[..., self.index, :] - barycentre)

    def compute_focus(self, positions: Array) -> Array:
        offset = 0 if self.scale == -1 else self.compute_radius_vector(positions)
        return positions[self.index] - offset

    def compute_elements(self, time: float) -> Orbit | None:
        """Return None if the body was absorbed, has new primaries, or is not on a conic."""
        scene_data, names = self.scene_data, self.scene_data.names
        primary_name = names[self.primaries[0]] if len(self.primaries) == 1 else None
        try:
            orbit = scene_data.samples.orbit(names[self.index], primary_name, time)
        except NbsimError:
            return None
        if primary_name or orbit.empty_focus is None:
            return orbit
        # A group has no name to pass, so check that the focal distances from it sum to 2a.
        separation = (
            self.compute_radius_vector(scene_data.get_snapshot(time).world_positions) / self.scale
        )
        focal_sum = length(separation) + length(separation - orbit.empty_focus)
        return orbit if math.isclose(focal_sum, 2 * orbit.semi_major_axis, rel_tol=0.01) else None


def draw_foci(context: DrawContext) -> bool:
    """Draw each empty focus, and the lines from the body to both foci. Return True if any."""
    has_foci, scene_data, snapshot = False, context.scene_data, context.snapshot
    for index in filter(
        scene_data.get_primaries, scene_data.resolve_body_indices(context.options.foci, 0)
    ):
        apparent_orbit = ApparentOrbit(scene_data, index, snapshot.time)
        orbit = apparent_orbit.compute_elements(snapshot.time)
        if orbit and orbit.empty_focus is not None:
            radius_vector = apparent_orbit.compute_radius_vector(snapshot.world_positions)
            offsets = np.array([radius_vector, apparent_orbit.scale * orbit.empty_focus])
            offsets = np.vstack([(0, 0), snapshot.camera.project_vectors(offsets)[:, :2]])
            points = context.to_layout(apparent_orbit.compute_focus(snapshot.positions) + offsets)
            color, has_foci = context.styles.get_line_color(index), True
            context.painter.draw_line(points, color, 1.2, (1, 4))
            draw_cross(context, points[-1], color)
    return has_foci


class SweptAreas(ApparentOrbit):
    """One revolution, divided into sectors of equal duration (Kepler's second law)."""

    def __init__(self, scene_data: SceneData, index: int, sector_count: int) -> None:
        super().__init__(scene_data, index)
        run, end_time = scene_data.samples, scene_data.times[scene_data.sample_counts[index] - 1]
        orbit = self.compute_elements(0)  # other force laws sweep equal areas with no period
        end_time = min(end_time, orbit.period if orbit else math.inf)
        if scene_data.is_undersampled:  # with no period, show about one of the many turns
            radius, speed = length(self.compute_radius_vector(np.array(run.state_at(0)[:2])))
            end_time = end_time if orbit or not speed else min(end_time, math.tau * radius / speed)
            run = run.at(np.linspace(0, end_time, min(len(run.times), MAX_SECTOR_SAMPLES)))
        self.boundary_times = np.linspace(0, end_time, sector_count + 1)
        self._boundary_vectors = [
            self.compute_radius_vector(scene_data.get_snapshot(time).world_positions)
            for time in self.boundary_times
        ]
        self._times, self._sample_vectors = run.times, self.compute_radius_vector(run.positions)

    def draw_sectors(self, context: DrawContext) -> None:
        snapshot, color = context.snapshot, context.styles.get_line_color(self.index)
        edge = color if context.theme.is_monochrome else context.fade_color(color, 0.5)
        max_time = np.inf if context.has_whole_paths else snapshot.time
        focus = context.to_layout(self.compute_focus(snapshot.positions))
        for k in np.flatnonzero(self.boundary_times[:-1] < max_time):
            start_time, end_time = self.boundary_times[k : k + 2]
            start, end = self._times.searchsorted([start_time, min(end_time, max_time)])
            end_vector = (
                self._boundary_vectors[k + 1]
                if end_time <= max_time
                else self.compute_radius_vector(snapshot.world_positions)
            )
            arc = np.vstack(
                [self._boundary_vectors[k], self._sample_vectors[start:end], end_vector]
            )
            vertices = np.vstack([(0, 0), snapshot.camera.project_vectors(arc)[:, :2], (0, 0)])
            path, alpha = Path(vertices, closed=True), 0.14 if k % 2 else 0.42
            context.painter.fill_path(path, focus, context.scale, color, alpha, edge=edge)


def make_swept_areas(scene_data: SceneData) -> SweptAreas | None:
    """Return the sectors of the named body, or else of the first candidate that has an orbit."""
    option = scene_data.options.swept_areas
    if isinstance(option, str):
        candidates, sector_count = [scene_data.system.index(option)], DEFAULT_SECTOR_COUNT
    else:
        candidates = scene_data.selected_indices + scene_data.styles.major_indices
        sector_count = option
    index = next(filter(scene_data.get_primaries, candidates), None) if option else None
    return None if index is None else SweptAreas(scene_data, index, sector_count)
