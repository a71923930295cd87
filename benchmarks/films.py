"""Films against the same scene written the usual way, and how they scale.

`python benchmarks/films.py` compares MP4s of seeded random systems at random sizes, and reports the
worst ratios. For the other parts, name some of `BENCHMARKS`, or `all`. The baseline needs ffmpeg
on the PATH.
"""

import multiprocessing
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import psutil
from matplotlib.animation import FuncAnimation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from timing import measure_best_times, measure_seconds, print_comparison, print_machine
from nbsim import Body, Gravity, System, animate, draw, in_orbit, simulate, systems
from nbsim.constants import AU, EARTH_MASS, SUN_MASS, YEAR
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import build_panel_data

FRAMES, FPS, SIDE = 150, 30, 720
FIXED_SEEDS, CAMERA_SEEDS = range(4), range(100, 103)


def simulate_planets():
    return simulate(systems.inner_planets(), 2 * YEAR)


def simulate_disc(count):
    """A disc of stars round a heavy centre."""
    rng = np.random.default_rng(1)
    radii, angles = rng.uniform(0.2, 1, count - 1), rng.uniform(0, 2 * np.pi, count - 1)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    stars = [
        Body(f"Star {n}", 1e-6, r * direction, direction[::-1] * (-1, 1) / r**0.5, pull=0)
        for n, (r, direction) in enumerate(zip(radii, directions, strict=True))
    ]
    settings = {"G": 1, "force": Gravity(softening=0.01), "method": "leapfrog", "dt": 0.02}
    return simulate(System([Body("Centre", 1), *stars], collisions="ignore", **settings), 6)


def make_random_scene(seed, is_camera_moving=False):
    """Return a run of a star and 1 to 7 planets on eccentric orbits, and options for its film."""
    rng, star = np.random.default_rng(seed), Body("Star", SUN_MASS)
    planets = [
        in_orbit(
            Body(f"Planet {letter}", EARTH_MASS),
            star,
            rng.uniform(0.5, 2.5) * AU,
            eccentricity=rng.uniform(0, 0.6),
            mean_anomaly=rng.uniform(0, 360),
        )
        for letter in "bcdefgh"[: rng.integers(1, 8)]
    ]
    width = 2 * int(rng.integers(320, 641))
    options = {
        "size": (width, 2 * round(width * rng.uniform(9 / 16, 3 / 4) / 2)),
        "distances": bool(rng.integers(2)),
    }
    if is_camera_moving:
        options |= {"keep_in_view": ["Star", "Planet b"], "slow_motion": bool(rng.integers(2))}
    return simulate([star, *planets], rng.uniform(1, 4) * YEAR), options


def make_film(run, frames=FRAMES, size=(SIDE, SIDE), **options):
    return animate(run, frames / FPS, FPS, size=size, **({"distances": True} | options))


def make_func_animation(run, film, distances=True):
    """The times and views of our `film`, drawn as matplotlib's tutorials do it."""
    (sequence,) = film.build_sequences(".mp4")
    run = run.at(sequence.times)
    positions = run.positions[..., :2] / AU
    figure = Figure(np.divide(film.size, 100), dpi=100, facecolor="#141a29")
    FigureCanvasAgg(figure)
    ax = figure.add_axes(sequence.scene.panels[0].ax.get_position())
    ax.axis(np.divide(sequence.scene.limits, AU))
    ax.set_facecolor("#090d18")
    ax.set_title(run.system.title, color="white", loc="left")
    if sequence.views is None:
        ax.set_xlabel("x (au)", color="white")
        ax.set_ylabel("y (au)", color="white")
        ax.tick_params(colors="white")
    else:
        ax.tick_params(length=0, labelbottom=False, labelleft=False)
        ax.grid(color="#242c41")
        (bar,) = ax.plot([], [], color="white", transform=ax.transAxes)
        scale_label = ax.text(0.02, 0.05, "", color="white", transform=ax.transAxes)
    colors = sequence.scene.panel_data[0].styles.colors
    trails = [ax.plot([], [], color=color)[0] for color in colors]
    markers = [ax.plot([], [], "o", color=color, markersize=9)[0] for color in colors]
    label_offset = {"xytext": (6, 6), "textcoords": "offset points"}
    labels = [ax.annotate("", (0, 0), color=color, **label_offset) for color in colors]
    clock = ax.text(1, 1.01, "", color="white", ha="right", transform=ax.transAxes)

    def update(frame):
        for n, name in enumerate(run.names):
            path = positions[: frame + 1, n]
            trails[n].set_data(*path.T)
            markers[n].set_data(*path[-1:].T)
            distance = np.linalg.norm(path[-1] - positions[frame, 0])
            labels[n].xy = path[-1]
            labels[n].set_text(f"{name}\n{distance:.3f} au" if n and distances else name)
        clock.set_text(f"t = {run.times[frame] / YEAR:.2f} years")
        if sequence.views is not None:
            left, right, _, _ = ax.axis(sequence.views[frame] / AU)
            length = 10 ** np.floor(np.log10((right - left) / 3))
            bar.set_data([0.02, 0.02 + length / (right - left)], [0.03, 0.03])
            scale_label.set_text(f"{length:g} au")
        return [*trails, *markers, *labels, clock]

    is_blitting = sequence.views is None
    return FuncAnimation(figure, update, len(positions), interval=1000 / FPS, blit=is_blitting)


def compare_sizes(nbsim_bytes, baseline_bytes):
    sizes = f"{nbsim_bytes / 1e6:>10.3f} MB against {baseline_bytes / 1e6:>10.3f} MB"
    print(f"{'  size':<52}{sizes} {nbsim_bytes / baseline_bytes:>6.3f}x")


def time_pair(nbsim_job, baseline_job):
    """Return nbsim's median of three times, taken before and after the baseline's one."""
    before, baseline_seconds, after = (
        measure_seconds(nbsim_job),
        measure_seconds(baseline_job),
        [measure_seconds(nbsim_job), measure_seconds(nbsim_job)],
    )
    return float(np.median([before, *after])), baseline_seconds


def compare_saving(directory, title, run, suffix=".mp4", **options):
    """Print and return the speed ratio and the file size ratio."""
    nbsim_path, baseline_path = directory / f"nbsim{suffix}", directory / f"baseline{suffix}"
    writer = {".mp4": "ffmpeg", ".gif": "pillow"}[suffix]
    baseline = make_func_animation(run, make_film(run, **options), options.get("distances", True))
    nbsim_seconds, baseline_seconds = time_pair(
        lambda: make_film(run, **options).save(nbsim_path),
        lambda: baseline.save(baseline_path, writer),
    )
    nbsim_bytes, baseline_bytes = nbsim_path.stat().st_size, baseline_path.stat().st_size
    print_comparison(f"{title}, {suffix}", nbsim_seconds, baseline_seconds)
    compare_sizes(nbsim_bytes, baseline_bytes)
    return baseline_seconds / nbsim_seconds, nbsim_bytes / baseline_bytes


def compare_random_scenes(directory, seeds, is_camera_moving):
    ratios = []
    for seed in seeds:
        run, options = make_random_scene(seed, is_camera_moving)
        title = "{} bodies, {} x {}".format(len(run.names), *options["size"])
        title += ", distances" * options["distances"]
        ratios.append(compare_saving(directory, title, run, **options))
    speed_ratios, size_ratios = zip(*ratios, strict=True)
    print(
        f"Worst of {len(ratios)} with a {'moving' if is_camera_moving else 'fixed'} camera: "
        f"{min(speed_ratios):.1f}x as fast as ffmpeg, {max(size_ratios):.2f} times the bytes"
    )


def benchmark_writer(directory):
    """The same FuncAnimation, saved by the writer "nbsim" and by matplotlib's own."""
    run = simulate_planets()
    for suffix, writer in (".mp4", "ffmpeg"), (".gif", "pillow"):
        animation = make_func_animation(run, make_film(run, FRAMES // 4))
        paths = directory / f"nbsim{suffix}", directory / f"baseline{suffix}"
        jobs = partial(animation.save, paths[0], "nbsim"), partial(animation.save, paths[1], writer)
        print_comparison(f'writer="nbsim" against {writer}', *measure_best_times(2, *jobs))
        compare_sizes(*(path.stat().st_size for path in paths))


def benchmark_cell_output(directory):
    run, pages = simulate_planets(), {}
    baseline = make_func_animation(run, make_film(run))
    with matplotlib.rc_context({"animation.embed_limit": 1000}):  # or it drops frames
        times = time_pair(
            lambda: pages.update(ours=make_film(run)._repr_html_()),
            lambda: pages.update(theirs=baseline.to_jshtml()),
        )
    print_comparison("Playing in the cell against to_jshtml", *times)
    compare_sizes(len(pages["ours"]), len(pages["theirs"]))


def measure_time_and_memory(path, frames):
    """Seconds to save, and the process's greatest resident memory meanwhile."""
    film, process, done = make_film(simulate_planets(), frames), psutil.Process(), threading.Event()
    make_film(simulate_planets(), 2).save(path)
    readings = []

    def sample_memory():
        while not done.wait(0.02):
            readings.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    elapsed = measure_seconds(lambda: film.save(path))
    done.set()
    sampler.join()
    return elapsed, max(readings)


def benchmark_scaling(directory):
    for suffix in (".mp4", ".gif"):
        results = []
        for frames in (FRAMES, 10 * FRAMES):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
                results.append(
                    executor.submit(
                        measure_time_and_memory, directory / f"f{suffix}", frames
                    ).result()
                )
        (short_seconds, short_memory), (long_seconds, long_memory) = results
        print(
            f"{suffix}, {10 * FRAMES:,} frames: {long_seconds:.1f} s "
            f"({long_seconds / short_seconds:.1f}x), "
            f"{long_memory / 1e6:.0f} MB of memory ({long_memory / short_memory:.2f}x)"
        )
    films = {
        "1080p": make_film(simulate_planets(), size=(1920, 1080)),
        "1,000 bodies": animate(simulate_disc(1000), FRAMES / FPS, FPS, size=(SIDE, SIDE)),
        "5,000 bodies": animate(simulate_disc(5000), FRAMES / FPS, FPS, size=(SIDE, SIDE)),
    }
    for name, film in films.items():
        elapsed = measure_seconds(lambda film=film: film.save(directory / "f.mp4"))
        print(f".mp4, {FRAMES} frames, {name}: {elapsed:.2f} s")


def benchmark_frames(directory):
    """What sliders and the lab wait for."""
    runs = {
        "inner planets": simulate_planets(),
        "1,000 bodies": simulate_disc(1000),
        "5,000 bodies": simulate_disc(5000),
    }
    for name, run in runs.items():
        scene, times = Scene(build_panel_data(run, {})), np.linspace(0, run.duration, 100)
        frame_seconds, swap_seconds, still_seconds = measure_best_times(
            5,
            lambda scene=scene, times=times: [scene.render_frame(time) is None for time in times],
            lambda scene=scene, run=run: (
                scene.set_data(build_panel_data(run, {}), scene.panel_data[0]),
                scene.render_frame(0, True),
            ),
            lambda run=run: draw(run)._repr_mimebundle_(),
        )
        print(
            f"{name}: a frame {frame_seconds * 10:.1f} ms, a new run with its whole path "
            f"{swap_seconds * 1e3:.1f} ms, a still in the cell {still_seconds * 1e3:.0f} ms"
        )


BENCHMARKS = {
    "mp4": partial(compare_random_scenes, seeds=FIXED_SEEDS, is_camera_moving=False),
    "camera": partial(compare_random_scenes, seeds=CAMERA_SEEDS, is_camera_moving=True),
    "writer": benchmark_writer,
    "gif": lambda directory: compare_saving(directory, "Five bodies", simulate_planets(), ".gif"),
    "cell": benchmark_cell_output,
    "scaling": benchmark_scaling,
    "frames": benchmark_frames,
}


def main(parts):
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        for part in parts:
            BENCHMARKS[part](Path(directory))


if __name__ == "__main__":
    main(BENCHMARKS if sys.argv[1:] == ["all"] else sys.argv[1:] or ["mp4", "camera"])
