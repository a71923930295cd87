"""A film of 3,000 bodies with a histogram against `FuncAnimation`, and the cost of `color_by`.

The targets are 3x, and at most 1.25 times the time (0.8x). The baseline needs ffmpeg on the PATH.
"""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from timing import measure_best_times, print_comparison, print_machine
from crowds import make_belt
from nbsim import animate, simulate
from nbsim.constants import AU, YEAR

FRAME_COUNT, FPS = 75, 25


def plot_distances(ax, run, time):
    """Its y axis is autoscaled, so the ticks can change in any frame."""
    distances = np.linalg.norm(run.positions[run.times.searchsorted(time - 1)], axis=1)
    ax.hist(distances / AU, bins=60, range=(1.5, 4))
    ax.set(xlabel="distance (au)", ylabel="asteroids")


def make_film(run, frame_count=FRAME_COUNT, **options):
    return animate(run, frame_count / FPS, FPS, **options)


def save_func_animation(run, path):
    """Save the same scene at the same size, drawn as matplotlib's tutorials do it."""
    figure = Figure((9.4, 4.6), dpi=100)
    FigureCanvasAgg(figure)
    ax, graph_ax = figure.subplots(1, 2, width_ratios=(3, 2))
    ax.set(xlim=(-7, 7), ylim=(-5.5, 5.5), xlabel="x (au)", ylabel="y (au)")
    positions = run.positions[..., :2] / AU
    (asteroids,) = ax.plot([], [], ".", markersize=3)
    (major_bodies,) = ax.plot([], [], "o", markersize=10)
    clock = ax.set_title("")

    def update_frame(frame):
        asteroids.set_data(*positions[frame, 2:].T)
        major_bodies.set_data(*positions[frame, :2].T)
        clock.set_text(f"t = {run.times[frame] / YEAR:.1f} years")
        graph_ax.clear()
        plot_distances(graph_ax, run, run.times[frame])

    FuncAnimation(figure, update_frame, FRAME_COUNT).save(path, "ffmpeg", FPS)


def compare_color_by(run, path, title, color_by):
    times = measure_best_times(
        3,
        lambda: make_film(run, 240, color_by=color_by).save(path),
        lambda: make_film(run, 240).save(path),
    )
    print_comparison(f"color_by {title}, against none", *times)


if __name__ == "__main__":
    print_machine()
    run = simulate(make_belt(3000), 3 * YEAR, samples=FRAME_COUNT)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "film.mp4")
        times = measure_best_times(
            2,
            lambda: make_film(run, graph=plot_distances).save(path),
            lambda: save_func_animation(run, path),
        )
        print_comparison("3,000 bodies and a histogram, against FuncAnimation", *times)
        compare_color_by(run, path, "speed", "speed")
        compare_color_by(run, path, "a (T, N) array", run.positions[..., 2])
