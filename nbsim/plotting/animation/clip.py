"""One continuous part of a film: the time and the view of each frame.

The whole clip is known in advance, so slow motion and camera moves are smoothed in both
directions of time, and start before they are needed.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nbsim.errors import NbsimError
from nbsim.physics.vectors import Array, length
from nbsim.plotting.layout import choose_picture_size
from nbsim.plotting.options import Size, parse_body_selection
from nbsim.plotting.picture import make_time_range_error
from nbsim.plotting.rendering.blitting import Pixels
from nbsim.plotting.rendering.context import Playback
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import (
    OUTCOME_FRACTION,
    SceneData,
    build_panel_data,
    list_shared_names,
)
from nbsim.plotting.styles import MAX_MAJOR_BODIES
from nbsim.validation import validate_choice, validate_flag, validate_number

SMOOTHING_SECONDS = 0.6  # the half-width of the smoothing window

MAX_SLOWDOWN = 10_000
TANGENTIAL_WEIGHT = 3  # of tangential speed, relative to radial speed
RESOLUTION_FRACTION = 1 / 30  # of the view size; a closer encounter looks no closer

VIEW_MARGIN_FACTOR = 1.6  # the size of the view, relative to the tracked bodies' bounding box
BODY_MARGIN_RADII = 2  # kept in view around the centre of a tracked body
MAX_ZOOM_RATE = 2.0  # the change in log(view size) per second
MIN_VIEW_FRACTION = 1e-5  # of the largest view


def count_frames(seconds: float, fps: float) -> int:
    return max(2, round(seconds * fps))


class FrameSequence(NamedTuple):
    """A scene, with the time of each frame and, if the camera moves, its view."""

    scene: Scene
    fps: float
    times: Array
    views: Array | None = None

    def render_frames(self, indices: Iterable[int] | None = None) -> Iterator[Pixels]:
        """Yield the frames at `indices`, or all of them."""
        scene, times = self.scene, self.times
        time_steps = np.gradient(times).clip(1e-15 * scene.duration)
        slowdowns = time_steps.max() / time_steps
        is_uniform = times[0] == 0 and times[-1] == scene.duration and slowdowns.max() < 1.001
        clock_step = 0 if is_uniform else time_steps.min()
        events = [event.time for data in scene.panel_data if data.run for event in data.run.events]
        outcome_time = max([times[round((1 - OUTCOME_FRACTION) * (len(times) - 1))], *events])
        if times[-1] < scene.duration * (1 - 1e-9):
            outcome_time = np.inf
        playbacks = [Playback(self.fps, clock_step, self.views is not None) for _ in scene.panels]
        with scene.attach_playbacks(playbacks):
            for index in range(len(times)) if indices is None else indices:
                for playback in playbacks:
                    playback.slowdown = slowdowns[index]
                    playback.is_outcome_revealed = times[index] >= outcome_time
                if self.views is not None:
                    scene.move_camera(tuple(self.views[index]))
                yield scene.render_frame(float(times[index]))

    def render_palette_samples(self) -> list[Pixels]:
        """Return a few frames that together contain the colours of the film."""
        last, slowest = len(self.times) - 1, int(np.diff(self.times).argmin())
        return list(self.render_frames(sorted({0, round(0.4 * last), slowest, last})))


class Clip:
    """The validated arguments of one call to `animate`."""

    def __init__(
        self,
        run: Any,
        options: dict[str, Any],
        start: Any,
        end: Any,
        slow_motion: Any,
        keep_in_view: Any,
    ) -> None:
        tracked = keep_in_view is not None and parse_body_selection("keep_in_view", keep_in_view)
        if tracked:
            if options.get("axes"):
                raise NbsimError("keep_in_view has a scale bar in place of axes. Leave out axes=.")
            # The system's extent is for a fixed camera. Without a grid, bodies would seem to stop.
            has_grid = not (options.get("field") or options.get("potential"))
            options = {"extent": None, "grid": has_grid} | options | {"axes": False}
        self.panel_data = panel_data = build_panel_data(run, options)
        if not all(scene_data.run for scene_data in panel_data):
            raise NbsimError("A film needs a run. Type animate(simulate(bodies, duration)).")
        self.size = choose_picture_size(panel_data[0].options, len(panel_data))
        self._start, self._end = self._validate_time_range(start, end)
        self._slow_motion = slow_motion is not None and validate_flag("slow_motion", slow_motion)
        names = list_shared_names([scene_data.system for scene_data in panel_data])
        self._tracked_names = (
            list(names)
            if tracked is True
            else [validate_choice("body", name, names) for name in dict.fromkeys(tracked or ())]
        )

    def _validate_time_range(self, start: Any, end: Any) -> tuple[float, float]:
        duration = max(scene_data.duration for scene_data in self.panel_data)
        start = 0.0 if start is None else validate_number("start", start, at_least=0)
        end = duration if end is None else validate_number("end", end, above=0)
        for parameter, time, max_fraction in (("start", start, 1 - 1e-9), ("end", end, 1 + 1e-9)):
            if time > duration * max_fraction:
                raise make_time_range_error(parameter, time, duration, self.panel_data[0].si)
        if end <= start:
            raise NbsimError(f"end ({end:g}) must come after start ({start:g}).")
        return start, min(end, duration)

    def build_sequence(self, size: Size, seconds: float, fps: float) -> FrameSequence:
        panel_data, names = self.panel_data, self._tracked_names
        time_range = (self._start, self._end) if self._start else None
        scene = Scene(panel_data, size, time_range=time_range)
        view_size = np.ptp(np.reshape(scene.limits, (2, 2)), axis=1)
        times = np.linspace(self._start, self._end, count_frames(seconds, fps))
        if self._slow_motion:
            times = _apply_slow_motion(panel_data, names, times, fps, view_size.min())
        views = _compute_camera_views(panel_data, names, times, fps, view_size) if names else None
        return FrameSequence(scene, fps, times, views)


def _get_smoothing_radius(frame_count: int, fps: float) -> int:
    """Return `SMOOTHING_SECONDS` in frames, or less in a short film."""
    return min(round(SMOOTHING_SECONDS * fps), frame_count // 6)


def _smooth_series(values: Array, radius: int) -> Array:
    """Apply a Hann window along axis 0. Odd reflection preserves end points and straight lines."""
    weights = np.hanning(2 * radius + 3)[1:-1]
    pad_widths = [(radius, radius)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, pad_widths, "reflect", reflect_type="odd")
    return sliding_window_view(padded, len(weights), axis=0) @ (weights / weights.sum())


def _compute_smooth_envelope(values: Array, radius: int) -> Array:
    """Return a smooth series that is nowhere below `values`."""
    smoothed = _smooth_series(values, radius)
    residuals = np.pad(values - smoothed, 2 * radius, "edge")
    # Each average is over running maxima that all include the residual at its centre.
    offsets = _smooth_series(sliding_window_view(residuals, 2 * radius + 1).max(axis=1), radius)
    return smoothed + offsets[radius : radius + len(values)]


def _compute_rate_limited_envelope(values: Array, max_step: float) -> Array:
    """Return the least upper envelope of `values` that changes by at most `max_step` per item."""
    ramp = max_step * np.arange(len(values))
    forward = np.maximum.accumulate(values + ramp) - ramp
    backward = np.maximum.accumulate((values - ramp)[::-1])[::-1] + ramp
    return np.maximum(forward, backward)


def _compute_tracked_bounds(
    panel_data: Sequence[SceneData], tracked_names: Sequence[str], times: Array
) -> tuple[Array, Array]:
    """Return the lower and upper corners, (T, 2) each, of the tracked bodies' bounding box."""
    lower, upper = np.full((len(times), 2), np.inf), np.full((len(times), 2), -np.inf)
    for scene_data in panel_data:
        indices = np.array([scene_data.system.index(name) for name in tracked_names])
        for row, snapshot in enumerate(map(scene_data.get_snapshot, times.tolist())):
            centres = snapshot.positions[indices]
            margins = BODY_MARGIN_RADII * snapshot.radii[indices, None]
            lower[row] = np.minimum(lower[row], (centres - margins).min(axis=0))
            upper[row] = np.maximum(upper[row], (centres + margins).max(axis=0))
    return lower, upper


def _compute_camera_views(
    panel_data: Sequence[SceneData],
    tracked_names: Sequence[str],
    times: Array,
    fps: float,
    view_size: Array,
) -> Array:
    """Return the view (T, 4) at `times`. `view_size` is a fixed camera's width and height."""
    lower, upper = _compute_tracked_bounds(panel_data, tracked_names, times)
    radius, aspect = _get_smoothing_radius(len(times), fps), view_size / view_size[1]
    targets = (lower + upper) / 2
    centres = _smooth_series(targets, radius)
    centres += _smooth_series(targets - centres, radius)  # restores the curvature lost by smoothing
    half_extents = np.maximum(upper - centres, centres - lower)
    half_heights = VIEW_MARGIN_FACTOR * (half_extents / aspect).max(axis=1)
    if panel_data[0].options.extent:
        min_half_height = view_size[1] / 2
    elif len(tracked_names) == 1:  # one body defines no scale
        min_half_height = view_size[1] / 4
    else:
        min_half_height = MIN_VIEW_FRACTION * (half_heights.max() or view_size[1])
    log_sizes = np.log(np.maximum(half_heights, min_half_height))
    log_sizes = _compute_rate_limited_envelope(log_sizes, MAX_ZOOM_RATE / fps)
    half_sizes = np.exp(_compute_smooth_envelope(log_sizes, radius))[:, None] * aspect
    return np.stack([centres - half_sizes, centres + half_sizes], axis=2).reshape(-1, 4)


def _compute_dispersion(vectors: Array) -> Array:
    """Return the root mean square distance of `vectors` (T, N, D) from their mean, (T,)."""
    offsets = vectors - vectors.mean(axis=1, keepdims=True)
    return np.sqrt((offsets**2).sum(axis=2).mean(axis=1))


def _divide_or_zero(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def _compute_encounter_rate(
    scene_data: SceneData, tracked_names: Sequence[str], view_size: float
) -> Array:
    """Return relative speed over distance at `scene_data.times`. It is constant on a circle."""
    run, major_indices = scene_data.samples, scene_data.styles.major_indices
    x, v, present = run.positions, run.velocities, run.present
    tracked = [scene_data.system.index(name) for name in tracked_names]
    softening = np.full(len(x), RESOLUTION_FRACTION * view_size)
    rates = [np.zeros(len(x))]
    if len(tracked) > 1:  # the camera zooms in on them, so the whole image changes at their rate
        group_size = _compute_dispersion(x[:, tracked])
        softening = 2 * RESOLUTION_FRACTION * group_size
        rates.append(_divide_or_zero(_compute_dispersion(v[:, tracked]), group_size))
    if len(major_indices) < 2:  # many bodies with no dominant pair
        system_size = np.hypot(_compute_dispersion(x), softening)
        rates.append(_divide_or_zero(_compute_dispersion(v), system_size))
    for index in (tracked or scene_data.selected_indices or major_indices)[:MAX_MAJOR_BODIES]:
        others = [k for k in major_indices if k != index]
        dx, dv = x[:, others] - x[:, [index]], v[:, others] - v[:, [index]]
        distances = np.hypot(length(dx), softening[:, None])
        radial_speeds = _divide_or_zero((dx * dv).sum(axis=2), length(dx))
        tangential_speeds = np.sqrt((length(dv) ** 2 - radial_speeds**2).clip(0))
        speeds = np.hypot(radial_speeds, TANGENTIAL_WEIGHT * tangential_speeds)
        # Weight by acceleration, so that a pass between two light bodies is no encounter.
        weights = _divide_or_zero(run.masses[:, others] * present[:, others], distances**2)
        weighted_sum = (_divide_or_zero(speeds, distances) * weights).sum(axis=1)
        rates.append(present[:, index] * _divide_or_zero(weighted_sum, weights.sum(axis=1)))
    return np.max(rates, axis=0)


def _apply_slow_motion(
    panel_data: Sequence[SceneData],
    tracked_names: Sequence[str],
    frame_times: Array,
    fps: float,
    view_size: float,
) -> Array:
    """Redistribute the uniform `frame_times` in proportion to the encounter rate.

    The rate is clipped at half its mean, so that quiet intervals do not play too fast.
    """
    start, end = frame_times[0], frame_times[-1]
    times = np.concatenate([np.linspace(start, end, 1000), *(data.times for data in panel_data)])
    times = np.unique(times.clip(start, end))
    panel_rates = [
        np.interp(
            times, data.times, _compute_encounter_rate(data, tracked_names, view_size), right=0
        )
        for data in panel_data
    ]
    rates = np.max(panel_rates, axis=0)
    base_rate = np.trapezoid(rates, times) / (end - start) / 2
    if not base_rate:
        return frame_times
    slowdowns = (rates / base_rate).clip(1, MAX_SLOWDOWN)
    playback_times = np.append(0, np.cumsum(np.diff(times) * (slowdowns[1:] + slowdowns[:-1]) / 2))
    frame_count = len(frame_times)
    frame_times = np.interp(np.linspace(0, playback_times[-1], frame_count), playback_times, times)
    return _smooth_series(frame_times, _get_smoothing_radius(frame_count, fps)).clip(start, end)
