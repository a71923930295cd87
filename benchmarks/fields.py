"""Equipotentials: what they add to a drag in the lab, and a film against matplotlib's `contour`.

The baseline needs ffmpeg on the PATH.
"""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from timing import measure_best_times, print_comparison, print_machine
from nbsim import Body, Gravity, System, animate, lab, simulate, systems
from nbsim.widgets.frame_stream import FrameStream

FRAMES, FPS, SIZE, MOVES = 100, 25, (720, 460), 20


def make_five_stars():
    rng = np.random.default_rng(2)
    states = zip(rng.uniform(1, 3, 5), *rng.normal(size=(2, 5, 2)), strict=True)
    stars = [Body(f"Star {n}", m, x, v / 2) for n, (m, x, v) in enumerate(states)]
    return System(stars, G=1, force=Gravity(softening=0.1), duration=2).centred()


def make_drag_job(system, **options):
    """Return a job that does the kernel's work for a drag, up to the encoded frames."""
    player, stream = lab(system, **options)._player, FrameStream()

    def send_event(event):
        request = {
            "seekCount": player.seek_count,
            "fraction": 0,
            "size": SIZE,
            "ratio": 1,
            "events": [event],
        }
        player.apply_request(request)
        state, picture = player.render_frame()
        stream.encode_packet([(state, picture)])
        assert picture is not None and not state["error"]

    def drag_body():
        send_event({"kind": "grab", "part": "body", "index": 3})
        for angle in np.linspace(0, 2 * np.pi, MOVES):
            send_event(
                {"kind": "drag", "offset": 10 * np.array([np.sin(angle), np.cos(angle) - 1])}
            )

    return drag_body


def save_matplotlib_film(run, path):
    """Bodies, trails, names and labelled contours, on a grid as fine as ours."""
    run = run.at(np.linspace(0, run.duration, FRAMES))
    positions, masses = run.positions[..., :2], run.masses[0]
    half_width = 1.2 * np.abs(positions).max()
    x, y = np.meshgrid(
        np.linspace(-1.6, 1.6, 160) * half_width, np.linspace(-1, 1, 100) * half_width
    )
    figure = Figure(np.divide(SIZE, 100), dpi=100)
    FigureCanvasAgg(figure)
    ax = figure.add_subplot(aspect=1, xlabel="x", ylabel="y")
    trails = [ax.plot([], [], "-o", markevery=[-1])[0] for _ in masses]
    names = [ax.text(0, 0, name) for name in run.names]
    levels, contour_sets = -run.system.G * masses.sum() / half_width * np.linspace(3, 0.5, 15), []

    def update(frame):
        pairs = zip(masses, positions[frame], strict=True)
        potential = sum(-run.system.G * m / np.hypot(x - a, y - b) for m, (a, b) in pairs)
        if contour_sets:
            contour_sets.pop().remove()
        contour_sets.append(ax.contour(x, y, potential, levels))
        ax.clabel(contour_sets[0], fontsize=8)
        for n, (trail, name) in enumerate(zip(trails, names, strict=True)):
            trail.set_data(*positions[: frame + 1, n].T)
            name.set_position(positions[frame, n])

    FuncAnimation(figure, update, FRAMES).save(path, fps=FPS)


def main(directory):
    print_machine()
    for name, system in (
        ("inner planets", systems.inner_planets()),
        ("five stars", make_five_stars()),
    ):
        enabled_seconds, disabled_seconds = measure_best_times(
            5, make_drag_job(system, potential=True), make_drag_job(system)
        )
        print_comparison(
            f"A move, equipotentials on against off: {name}",
            enabled_seconds / MOVES,
            disabled_seconds / MOVES,
        )
        run, film = simulate(system), {"seconds": FRAMES / FPS, "fps": FPS, "size": SIZE}
        nbsim_seconds, baseline_seconds = measure_best_times(
            2,
            lambda run=run, film=film: animate(run, potential=True, **film).save(
                directory / "a.mp4"
            ),
            lambda run=run: save_matplotlib_film(run, directory / "b.mp4"),
        )
        print_comparison(f"Film against contour: {name}", nbsim_seconds, baseline_seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
