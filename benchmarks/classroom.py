"""A class on one JupyterHub: all sign in at once, run lesson 3, move a slider, then press Play.

    python benchmarks/classroom.py [--students 30] [--each-compiles]

The cache starts cold. The hub fills it once as it starts, unless --each-compiles is given.
tests/support/school_server.py lists the requirements. A delay runs from sending the slider's value
to receiving the image.
"""

import argparse
import json
import random
import re
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from timing import measure_seconds, print_comparison, print_machine
from support.school_server import create_hub

LESSON_FILE = "03_initial_velocity.ipynb"
MOVE_INTERVAL_SECONDS = 2
LAB_CODE = "from nbsim import lab, systems\nlab(systems.inner_planets())"
LOOKAHEAD_SECONDS, BATCH_SECONDS = 0.3, 0.15  # as in frame_queue.js

# The lesson's slider as it is usually written, on the same physics.
INTERACT_CODE = """
import ipywidgets, matplotlib.pyplot as plt

@ipywidgets.interact(speed_km_s=ipywidgets.IntSlider(20, 0, 50))
def usual(speed_km_s):
    run = simulate([sun, planet.copy(velocity=(0, speed_km_s * KM))], duration=4 * YEAR)
    nearest, farthest = run.nearest("Planet", "Sun") / AU, run.farthest("Planet", "Sun") / AU
    figure, ax = plt.subplots(figsize=(6.2, 4.4))
    for name in run.names:
        x, y = run[name].position.T / AU
        ax.plot(x, y, marker="o", markevery=[0])
        ax.text(x[0], y[0], name)
    ax.add_patch(plt.Circle((0, 0), 1, fill=False, linestyle="--"))
    ax.set(xlim=(-2.6, 2.6), ylim=(-2.6, 2.6), aspect="equal", xlabel="au", title=run.summary)
    ax.text(-2.5, -2.5, f"Nearest {nearest:.2f} au, farthest {farthest:.2f} au")
    plt.show()
"""


def start_session(student):
    if not student.sign_in():
        raise RuntimeError("The hub refused the password")
    student.spawn_server()
    student.start_kernel()


def run_lesson(student):
    student.run_lesson(LESSON_FILE)


def measure_memory(student):
    """Return the kernel's peak megabytes, with and without shared libraries."""
    status = student.execute_code("print(open('/proc/self/status').read())")
    sizes = {
        name: int(kilobytes) * 1024 / 1e6
        for name, kilobytes in re.findall(r"(\w+):\s+(\d+) kB", status)
    }
    return sizes["VmHWM"], sizes["VmHWM"] - sizes["RssFile"]


def move_slider(student, move_count):
    """Return the delay of each move of the student's first slider."""
    sliders = [
        item for item in student.widget_states.items() if item[1]["_model_name"] == "IntSliderModel"
    ]
    comm_id, state = sliders[0]
    rng = random.Random(student.name.partition("-")[2])
    due_time, delays = time.perf_counter() + rng.uniform(0, MOVE_INTERVAL_SECONDS), []
    step_indices = {round(speed / 50 * state["max"]) for speed in range(5, 51)} - {state["value"]}
    for step_index in rng.sample(sorted(step_indices), move_count):
        time.sleep(max(0, due_time - time.perf_counter()))
        due_time += MOVE_INTERVAL_SECONDS
        update = {"method": "update", "state": {"value": step_index}}
        start_time = time.perf_counter()
        replies = student.send_message("comm_msg", {"comm_id": comm_id, "data": update})
        image_delays = [time.perf_counter() - start_time for reply in replies if has_image(reply)]
        if not image_delays:
            raise RuntimeError("The slider moved, and no picture came")
        delays.append(image_delays[0])
    return delays


def parse_frame_states(reply):
    """Yield the state of each frame in a widget's reply."""
    for packet in reply.get("buffers", []):
        for frame in json.loads(zlib.decompress(packet).partition(b"\n")[0])["frames"]:
            if frame["state"]["error"]:
                raise RuntimeError(frame["state"]["error"])
            yield frame["state"]


def has_image(reply):
    return "image/png" in reply["content"].get("data", {}) or bool(list(parse_frame_states(reply)))


def open_lab(student):
    student.widget_states.clear()
    student.execute_code(LAB_CODE)
    configs = (
        state["view_config"] for state in student.widget_states.values() if "view_config" in state
    )
    student.lab_config = next(configs)


def request_frames(student, pixel_ratio, **request):
    defaults = {
        "viewId": 1,
        "generation": 0,
        "seekCount": 0,
        "fraction": 0,
        "prefetch": [],
        "events": [],
    }
    defaults |= {
        "size": student.lab_config["size"],
        "ratio": pixel_ratio,
        "needsKeyFrame": False,
        "playing": False,
    }
    data = {"method": "custom", "content": defaults | request}
    replies = student.send_message(
        "comm_msg", {"comm_id": student.lab_config["channel"], "data": data}
    )
    return [state for reply in replies for state in parse_frame_states(reply)]


def seek_to_start(student, pixel_ratio):
    (state,) = request_frames(student, pixel_ratio, events=[{"kind": "seek"}])
    student.playback_seconds = state["seconds"]


def play_run(student, pixel_ratio):
    """Request frames as the browser does, to the end of the run. Return frames/s and bits/s."""
    start_time, initial_bytes = time.perf_counter(), student.received_bytes
    frame_count, requested_seconds, frame_interval = 0, 0, 1 / 60
    while requested_seconds < student.playback_seconds:
        time.sleep(max(0, start_time + requested_seconds - LOOKAHEAD_SECONDS - time.perf_counter()))
        request_time = time.perf_counter()
        batch_size = max(round(BATCH_SECONDS / frame_interval), 1)
        batch_start = max(requested_seconds, request_time - start_time)
        times = batch_start + frame_interval * np.arange(1, batch_size + 1)
        fractions = np.minimum(times / student.playback_seconds, 1).tolist()
        frame_count += len(
            request_frames(
                student, pixel_ratio, playing=True, prefetch=fractions, frameInterval=frame_interval
            )
        )
        requested_seconds = times[-1]
        frame_interval = max(1 / 60, 1.1 * (time.perf_counter() - request_time) / batch_size)
    bit_count = 8 * (student.received_bytes - initial_bytes)
    return frame_count / requested_seconds, bit_count / requested_seconds


def measure_playback(pool, students, pixel_ratio):
    list(pool.map(partial(seek_to_start, pixel_ratio=pixel_ratio), students))
    results = list(pool.map(partial(play_run, pixel_ratio=pixel_ratio), students))
    frame_rates, bit_rates = np.transpose(results)
    label = f"{len(students)} playing the inner planets, pixel ratio {pixel_ratio}"
    print(
        f"{label:<52}{bit_rates.sum() / 1e6:>10.1f} Mbit/s in all, "
        f"{frame_rates.mean():.0f} frames a second each",
        flush=True,
    )


def print_row(label, value, unit):
    print(f"{label:<52}{value:>10.0f} {unit}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--moves", type=int, default=5, choices=range(1, 41), metavar="1-40")
    parser.add_argument("--each-compiles", action="store_true", help="share no compiled code")
    arguments = parser.parse_args()
    print_machine()
    with ThreadPoolExecutor(arguments.students) as pool, create_hub() as hub:
        students = [hub.create_user(f"s{index}") for index in range(arguments.students)]
        compiler = "each student" if arguments.each_compiles else "the hub"
        print(f"{arguments.students} students and a cold cache, which {compiler} fills")
        print_row(
            "Until the hub is open",
            measure_seconds(lambda: hub.start_server(share_cache=not arguments.each_compiles)),
            "s",
        )

        def map_students(function):
            """Any student's failure ends the benchmark."""
            return list(pool.map(function, students))

        print_row(
            "Until all have signed in and have a kernel",
            measure_seconds(lambda: map_students(start_session)),
            "s",
        )
        print_row(
            "Until all have run lesson 3", measure_seconds(lambda: map_students(run_lesson)), "s"
        )
        nbsim_delays = map_students(lambda student: move_slider(student, arguments.moves))
        map_students(open_lab)
        for pixel_ratio in 1, 2:
            measure_playback(pool, students[:1], pixel_ratio)
            measure_playback(pool, students, pixel_ratio)
        peak_megabytes, private_megabytes = np.max(map_students(measure_memory), axis=0)
        print_row("Peak memory of a kernel", peak_megabytes, "MB")
        print_row("  less the libraries that all kernels share", private_megabytes, "MB")
        map_students(
            lambda student: student.widget_states.clear() or student.execute_code(INTERACT_CODE)
        )
        interact_delays = map_students(lambda student: move_slider(student, arguments.moves))
    print_comparison(
        "Slider against interact, median", np.median(nbsim_delays), np.median(interact_delays)
    )
    print_comparison(
        "Slider against interact, 95th percentile",
        *np.percentile([nbsim_delays, interact_delays], 95, (1, 2)),
    )
    print("No failure.")


if __name__ == "__main__":
    main()
