"""Round numbers, number formats and descriptive text for pictures."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nbsim.analysis.reference_frames import CENTRE_OF_MASS
from nbsim.plotting.options import Options
from nbsim.plotting.scene_data import SceneData
from nbsim.units import (
    add_article,
    choose_unit,
    describe,
    floor_to_power_of_ten,
    join_names,
    rounded,
)


def list_round_numbers(
    value: float, mantissas: Sequence[float] = (0.5, 1, 2, 5, 10)
) -> list[float]:
    """Return the terms of the 1-2-5 series that surround the positive `value`, ascending."""
    return [mantissa * floor_to_power_of_ten(value) for mantissa in mantissas]


def _count_decimals(value: float, significant_digits: int = 3) -> int:
    exponent = int(f"{value:.{significant_digits - 1}e}".split("e")[1])
    return max(0, significant_digits - 1 - exponent)


def format_distance(distance: float, si: bool) -> str:
    """Format `distance` with trailing zeros (1.00 au), so that its width is stable in a film."""
    unit = choose_unit("length", distance, si)
    value = distance / unit.size
    if not 1e-3 <= abs(value) < 1000:
        return describe("length", distance, si)
    return f"{value:.{_count_decimals(value)}f} {unit.name}".strip()


def format_clock(time: float, duration: float, si: bool, time_step: float = 0) -> str:
    """Format `time` with a unit and precision set by `duration`, resolving 10 * `time_step`."""
    unit = choose_unit("time", duration, si)
    if not 1e-3 <= duration / unit.size < 1e7:
        return f"t = {rounded(time / unit.size)} {unit.name}".strip()
    step_decimals = min(_count_decimals(10 * time_step / unit.size, 1), 12)
    decimals = max(_count_decimals(duration / unit.size), step_decimals)
    return f"t = {time / unit.size:,.{decimals}f} {unit.name}".strip()


def format_tick(value: float, step: float) -> str:
    """Format `value` with enough digits to distinguish it from `value + step`."""
    if abs(value) < step * 1e-6:
        return "0"
    digits = max(1, math.floor(math.log10(abs(value))) - math.floor(math.log10(step)) + 2)
    return rounded(value, digits).replace("-", "−")


def compute_ticks(lower: float, upper: float, bin_count: float) -> list[tuple[float, str]]:
    """Return round values from `lower` to `upper`, each with its label."""
    values = MaxNLocator(max(2, int(bin_count)), steps=[1, 2, 5, 10]).tick_values(lower, upper)
    step = values[1] - values[0]
    return [(value, format_tick(value, step)) for value in values if lower <= value <= upper]


def format_potential(value: float, step: float, max_level: float, si: bool) -> tuple[str, ...]:
    """Return a contour level and, in SI, a unit that keeps `max_level` and `step` short."""
    if not si:
        return (format_tick(value, step),)
    prefixes = {1e6: "M", 1e3: "k"}
    factor = next((size for size in prefixes if size <= min(max_level, 1e3 * step)), 1)
    return format_tick(value / factor, step / factor), f"{prefixes.get(factor, '')}J/kg"


def format_centre(names: Sequence[str]) -> str:
    """Name the bodies, heaviest first, whose centre of mass something orbits."""
    names = [add_article(name) for name in names]
    return join_names(names) if len(names) <= 3 else f"{names[0]} and its neighbours"


def format_axis_label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def get_axis_names(options: Options) -> tuple[str, str]:
    x, y, z = (f"turning {name}" if options.turn_with else name for name in "xyz")
    return x, {0.0: y, 90.0: z}.get(options.tilt, "up the picture")


def describe_viewpoint(scene_data: SceneData) -> list[str]:
    """Return a phrase for each of `follow`, `turn_with` and `tilt` that is set."""
    options, phrases = scene_data.options, []
    if follow := options.follow:
        phrases.append(f"seen from {'the ' * (follow == CENTRE_OF_MASS)}{follow}")
    if frame := scene_data.rotating_frame:
        primary_name = scene_data.names[frame.primaries[0]]
        phrases.append(f"axes turn with the {primary_name}–{options.turn_with} line")
    if options.tilt:
        phrases.append(f"tilted {rounded(options.tilt)}° from above".replace("-", "−"))
    return phrases


def describe_figure(figure: Figure) -> str:
    """Return the alt text of the user's `figure`: its titles and axis labels."""
    labels = [
        text for ax in figure.axes for text in (ax.get_title(), ax.get_ylabel(), ax.get_xlabel())
    ]
    return ". ".join(filter(None, ["A graph", figure.get_suptitle(), *labels])) + "."


def make_alt_text(scene_data: SceneData, time: float, reveal_time: float) -> str:
    """Return the alt text of the picture at `time`, with the events up to `reveal_time`."""
    options, snapshot, si = scene_data.options, scene_data.get_snapshot(time), scene_data.si
    body_count = int(snapshot.present.sum())
    heading = f"{body_count:,} {'body' if body_count == 1 else 'bodies'}"
    if scene_data.run:
        heading += f" at {format_clock(snapshot.time, scene_data.duration, si)}"
    sentences = [", ".join([heading, *describe_viewpoint(scene_data)]) + "."]
    frame_positions = (
        snapshot.view_positions @ snapshot.camera.tilt if options.tilt else snapshot.view_positions
    )
    for index in (index for index in scene_data.styles.major_indices if snapshot.present[index]):
        coordinates = ", ".join(
            f"{axis} = {describe('length', value, si)}"
            for axis, value in zip(
                "xyz" if options.tilt else "xy", frame_positions[index], strict=False
            )
        )
        speed = math.hypot(*snapshot.view_velocities[index])
        motion = f"moving at {describe('speed', speed, si)}" if speed else "at rest"
        sentences.append(f"{scene_data.names[index]} is at {coordinates}, {motion}.")
    sentences += [
        f"A burn of {burn.label} at {format_clock(burn.time, scene_data.duration, si)}."
        for burn in scene_data.burn_markers
        if burn.time <= reveal_time
    ]
    overlays = {"Field lines": options.field, "Equipotentials": options.potential}
    sentences += [f"{name} are shown." for name, is_enabled in overlays.items() if is_enabled]
    if scene_data.color_scale:
        sentences.append(f"Colour shows {scene_data.color_scale.name}.")
    verdict, warning = scene_data.get_notices(reveal_time)
    return " ".join(filter(None, [*sentences, verdict and f"{verdict}.", warning]))
