"""Every public feature, on a small and a large input, from a script and from a notebook.

A notebook's time is the whole cell: sending it, running it, and receiving what it shows.
"""

import contextlib
import io
import subprocess
import sys
import tempfile

from jupyter_client.manager import start_new_kernel

from timing import measure_best_times, measure_seconds, print_machine

SETUP = """
import numpy as np
from nbsim import *

def gravity(body, other):
    displacement = other.position - body.position
    return system.G * body.mass * other.mass * displacement / length(displacement) ** 3

def step(positions, velocities, acceleration, dt):
    velocities = velocities + acceleration(positions) * dt
    return positions + velocities * dt, velocities

def scaled(strength=1):
    return simulate(system, G=strength * system.G)
"""
# `few` is for a student's own force, which is plain Python for every pair.
INPUTS = {
    "small": "system = systems.jupiter_moons(); few = system[:2]",
    "large": "system = systems.star_cluster(1000, seed=7); few = system[:20]",
}
PREPARE = """
run = simulate(system)
a, b = run.names[:2]
system.save('system.csv')
def copy_run():  # with no cached results
    return run.seen_from("centre of mass").seen_from(None)
"""
FEATURES = {
    "Body, System": "System([Body(b.name, b.mass, b.position, b.velocity) for b in system])",
    "systems.solar_system(date)": "systems.solar_system('1987-03-14')",
    "simulate": "simulate(system)",
    "simulate, own force, 1/10 as long": "simulate(few, run.duration / 10, force=gravity)",
    "simulate, own step, 500 steps": "simulate(system, method=step, dt=run.duration / 500)",
    "run.energy": "copy_run().energy[-1]",
    "run.forces": "copy_run().forces[-1, 0]",
    "run.nearest": "copy_run().nearest(*run.names[:2])",
    "run.swept_area": "copy_run().swept_area(b, a)",
    "run.summary, spoiled": "r = copy_run(); r.summary, r.spoiled",
    "run.at, 100 times": "copy_run().at(np.linspace(0, run.duration, 100))",
    "run.seen_from": "copy_run().seen_from('centre of mass').positions[-1, 0]",
    "draw, shown": "draw(copy_run())",
    "draw, PNG": "draw(copy_run()).save('still.png')",
    "draw, SVG": "draw(copy_run()).save('still.svg')",
    "draw, PDF": "draw(copy_run()).save('still.pdf')",
    "draw, energy graph": "draw(copy_run(), graph='energy').save('still.png')",
    "animate, shown": "animate(copy_run())",
    "animate, MP4": "animate(copy_run()).save('film.mp4')",
    "animate, GIF": "animate(copy_run()).save('film.gif')",
    "animate, HTML": "animate(copy_run()).save('film.html')",
    "sliders, shown": "sliders(scaled, strength=(0.5, 2))",
    "lab, shown": "lab(system)",
    "system.save": "system.save('again.csv')",
    "load": "load('system.csv')",
    "run.save": "run.save('run.csv')",
    "check": "check('gravity.force', gravity)",
    "doctor": "doctor()",
}
COLD_STARTS = {
    "first picture": "from nbsim import *\ndraw(systems.comet())",
    "first run": "from nbsim import *\nsimulate(systems.comet())",
}


@contextlib.contextmanager
def open_kernel(directory):
    """Start a kernel, and yield a function that runs one cell in it."""
    manager, client = start_new_kernel(cwd=directory, stderr=subprocess.DEVNULL)

    def run_cell(code):
        reply = client.execute_interactive(code, output_hook=lambda message: None)["content"]
        assert reply["status"] == "ok", (code, reply.get("evalue"))

    try:
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@contextlib.contextmanager
def open_script(directory):
    namespace = {}

    def run_code(code):
        with contextlib.chdir(directory), contextlib.redirect_stdout(io.StringIO()):
            exec(code, namespace)

    yield run_code


def time_features(run, size, has_display):
    run(SETUP + INPUTS[size] + PREPARE)
    return {
        name: measure_best_times(2, lambda code=code: run(code))[0]
        for name, code in FEATURES.items()
        if has_display or "shown" not in name
    }


def time_cold_start(code, directory):
    with open_kernel(directory) as run:
        in_notebook = measure_seconds(lambda: run(code))
    script_source = code + (".save('first.png')" if "draw" in code else "")
    command = [sys.executable, "-c", script_source]
    return measure_seconds(lambda: subprocess.run(command, cwd=directory, check=True)), in_notebook


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        columns = {}
        for size in INPUTS:
            for label, interface in ("script", open_script), ("notebook", open_kernel):
                with interface(directory) as run:
                    times = time_features(run, size, has_display=interface is open_kernel)
                columns[f"{size}, {label}"] = times
        print(f"{'Milliseconds':<36}" + "".join(f"{title:>18}" for title in columns))
        for name in FEATURES:
            cells = [
                f"{column[name] * 1e3:,.1f}" if name in column else ""
                for column in columns.values()
            ]
            print(f"{name:<36}" + "".join(f"{cell:>18}" for cell in cells))
        for name, code in COLD_STARTS.items():
            in_script, in_notebook = time_cold_start(code, directory)
            print(f"To the {name}: {in_script:.2f} s in a script, {in_notebook:.2f} s in a kernel")


if __name__ == "__main__":
    main()
