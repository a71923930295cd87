"""Lesson 3's sliders on a student's own law: processor time from a move to its finished frame."""

import contextlib
import io
import itertools
import time
from pathlib import Path

import nbformat
import numpy as np

from timing import print_machine
from nbsim import length
from nbsim.constants import AU, G
from nbsim.widgets.frame_stream import FrameStream
from nbsim.widgets.sliders import FunctionPlayer, parse_range

LESSON = Path(__file__).parents[1] / "notebooks" / "solutions" / "03_initial_velocity.ipynb"
STREAM = FrameStream()
TARGET_SECONDS = 0.150


def compute_force_by_angle(body, other):
    dx, dy = other.position - body.position
    magnitude, angle = G * body.mass * other.mass / (dx**2 + dy**2), np.arctan2(dy, dx)
    return magnitude * np.cos(angle), magnitude * np.sin(angle)


def make_power_law(power, strength=1):
    def compute_force(body, other):
        displacement = other.position - body.position
        distance = length(displacement)
        return strength * G * body.mass * other.mass * displacement / distance ** (power + 1)

    return compute_force


# The lesson gives a wrong law no slider, but a student can, by typing `law = gravity`.
LAWS = {
    "The model answer": None,
    "Right, by sines and cosines": compute_force_by_angle,
    "1/r, as strong at 1 au": make_power_law(1, 1 / AU),
    "Wrong: pushes": make_power_law(2, -1),
    "Wrong: 1/r³": make_power_law(3),
    "Wrong: twice as strong": make_power_law(2, 2),
    "Wrong: 1/r, with the same G": make_power_law(1),
}


def run_lesson():
    """The lesson's variables, and each function that it gives to `sliders`, with its ranges."""
    namespace, slider_calls = {}, []
    with contextlib.redirect_stdout(io.StringIO()):
        for cell in nbformat.read(LESSON, as_version=4).cells:
            if cell.cell_type == "code":
                exec(cell.source, namespace)
                namespace["sliders"] = lambda function, **ranges: slider_calls.append(
                    (function, ranges)
                )
    return namespace, slider_calls


def sample_slider(keyword, bounds, max_count):
    """Spread over a slider, and closest at the low end, where a planet skims the Sun."""
    scale = parse_range(keyword, bounds)
    step_indices = np.unique(np.round(np.linspace(0, 1, max_count) ** 2 * scale.step_count))
    return [scale.get_value(int(step_index)) for step_index in step_indices]


def time_change(player, setting):
    start = time.process_time()
    player.values.update(setting)
    player.run_action(player.rebuild_scene)
    STREAM.encode_packet([player.render_frame()])
    return time.process_time() - start


def sweep_settings(title, function, ranges, speed_count, other_count):
    values = [
        sample_slider(*item, speed_count if "speed" in item[0] else other_count)
        for item in ranges.items()
    ]
    settings = [dict(zip(ranges, item, strict=True)) for item in itertools.product(*values)]
    player, times, error_count = FunctionPlayer(function, settings[-1].copy()), [], 0
    STREAM.encode_packet([player.render_frame()])
    for setting in settings:
        elapsed = time_change(player, setting)
        times.append(
            min(elapsed, time_change(player, setting))
            if TARGET_SECONDS / 2 < elapsed < 1
            else elapsed
        )
        error_count += bool(player.error_message)
    worst = ", ".join(f"{value:g}" for value in settings[np.argmax(times)].values())
    print(
        f"{title:<30}{len(times):4} settings: median {np.median(times) * 1e3:4.0f} ms, "
        f"most {max(times) * 1e3:4.0f} ms at ({worst}); "
        f"{np.sum(np.array(times) > TARGET_SECONDS)} over {TARGET_SECONDS * 1e3:.0f} ms, "
        f"{error_count} refused",
        flush=True,
    )


def main():
    print_machine()
    namespace, (launch, break_the_law) = run_lesson()
    sweep_settings("Break the law", *break_the_law, speed_count=20, other_count=15)
    for title, law in LAWS.items():
        namespace["law"] = law or namespace["gravity"]
        sweep_settings(title, *launch, speed_count=30, other_count=3)


if __name__ == "__main__":
    main()
