"""The writer "nbsim" and `Film.to_animation`, against the frames that matplotlib itself draws."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.animation import ArtistAnimation, FuncAnimation, writers
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageSequence
from scene_helpers import read_pixels, simulate_planet
from test_animation import decode_film

from nbsim import NbsimError, animate
from nbsim.plotting import animation as animation_module
from nbsim.plotting.animation import encoders

SEED_COUNT = 4
both_formats = pytest.mark.parametrize("suffix", [".mp4", ".gif"])


def make_moving_dot(size_inches=(1.5, 1), colors=("red",), **figure_options):
    """Return a figure and its update function. Frame `index` has the colour `colors[index]`."""
    figure = Figure(size_inches, **figure_options)
    FigureCanvasAgg(figure)
    ax = figure.add_axes((0.1, 0.1, 0.8, 0.8), xlim=(-1.5, 1.5), ylim=(-1.5, 1.5))
    ax.set(xticks=[], yticks=[])
    (dot,) = ax.plot([], [], "o", markersize=15)

    def update(index):
        dot.set(data=([np.cos(index)], [np.sin(index)]), color=colors[index % len(colors)])
        return [dot]

    return figure, update


@both_formats
@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_saved_frames_match_savefig_at_random_size_dpi_and_fps(suffix, seed, tmp_path):
    rng = np.random.default_rng(seed)
    dpi, fps, frame_count = rng.uniform(60, 150), rng.uniform(0.5, 50), int(rng.integers(1, 9))
    figure, update = make_moving_dot(rng.uniform(1, 3, 2), rng.random((frame_count, 3)))
    path = tmp_path / f"film{suffix}"
    FuncAnimation(figure, update, frame_count, blit=seed % 2).save(path, "nbsim", fps, dpi)
    frames, end_times = decode_film(path)
    assert end_times == pytest.approx(np.arange(1, frame_count + 1) / fps, abs=0.006)
    for index, frame in enumerate(frames):
        update(index)[0].set_animated(False)
        figure.savefig(png := io.BytesIO(), dpi=dpi)
        expected = read_pixels(png.getvalue())[..., :3]
        height, width = expected.shape[:2]
        padding = (height % 2, width % 2) if suffix == ".mp4" else (0, 0)
        assert frame.shape == (height + padding[0], width + padding[1], 3)
        errors = np.abs(frame[:height, :width].astype(int) - expected)
        assert errors.mean() < (3 if suffix == ".mp4" else 0.3)
        assert (errors.max(axis=-1) > 100).mean() < 1e-3


def test_gif_palette_includes_colour_of_single_frame(tmp_path):
    figure = Figure((1, 1))
    values = np.random.default_rng(0).random((40, 100, 100))
    artists = [[figure.figimage(image, cmap="viridis")] for image in values]
    artists[17].append(figure.text(0.5, 0.5, "■", color="red", size=10, ha="center", va="center"))
    ArtistAnimation(figure, artists).save(tmp_path / "film.gif", "nbsim")
    assert decode_film(tmp_path / "film.gif")[0][17][50, 50] == pytest.approx((255, 0, 0), abs=20)


@pytest.mark.parametrize(("suffix", "expected_count"), [(".mp4", 20), (".gif", 5)])
def test_short_interval_preserves_duration(suffix, expected_count, tmp_path):
    FuncAnimation(*make_moving_dot(), 20, interval=5).save(tmp_path / f"film{suffix}", "nbsim")
    frames, end_times = decode_film(tmp_path / f"film{suffix}")
    assert (len(frames), end_times[-1]) == (expected_count, pytest.approx(0.1))


@both_formats
def test_rcparams_and_resizing_do_not_change_frames(suffix, tmp_path):
    figure, update = make_moving_dot(facecolor="none")
    animation = FuncAnimation(figure, lambda index: figure.set_size_inches(1.5 + index, 1), 3)
    with matplotlib.rc_context({"savefig.bbox": "tight", "savefig.transparent": True}):
        animation.save(tmp_path / f"film{suffix}", "nbsim")
    frames, _ = decode_film(tmp_path / f"film{suffix}")
    assert [frame.shape for frame in frames] == [(100, 150, 3)] * 3
    assert frames[-1][0, 0].min() > 250


def test_writer_grabs_frames_without_animation(tmp_path):
    (figure, update), writer = make_moving_dot(), writers["nbsim"](fps=10)
    with writer.saving(figure, tmp_path / "film.mp4", 100):
        for index in range(3):
            update(index)
            writer.grab_frame()
    assert decode_film(tmp_path / "film.mp4")[1] == pytest.approx([0.1, 0.2, 0.3])


@both_formats
@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, FileNotFoundError])
def test_error_in_update_propagates_and_preserves_existing_file(suffix, exception_type, tmp_path):
    def update(index):
        if index == 2:
            raise exception_type

    (path := tmp_path / f"film{suffix}").write_bytes(b"old")
    figure, _ = make_moving_dot()
    with pytest.raises(exception_type):
        FuncAnimation(figure, update, 5).save(path, "nbsim")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
    assert "draw_idle" not in vars(figure.canvas)


@pytest.mark.filterwarnings("ignore:Can not start iterating")
@pytest.mark.parametrize(
    ("name", "frames", "fps", "message"),
    [
        ("film.avi", 2, 10, r"End the name with \.mp4 or \.gif"),
        ("film.mp4", 2, 0, "fps"),
        ("film.gif", 0, 10, "no frames"),
        ("film.mp4", None, 10, "over 5 frames.*frames=200"),
    ],
)
def test_invalid_animation_raises_and_leaves_no_file(
    name, frames, fps, message, tmp_path, monkeypatch
):
    monkeypatch.setattr(animation_module, "MAX_FRAME_COUNT", 5)
    animation = FuncAnimation(*make_moving_dot(), frames, cache_frame_data=False)
    with pytest.raises(NbsimError, match=message):
        animation.save(tmp_path / name, "nbsim", fps)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "imports",
    [
        "import nbsim; assert 'matplotlib' not in sys.modules; import matplotlib.animation",
        "import matplotlib.animation, nbsim",
        "from nbsim import draw; import matplotlib.animation",
    ],
)
def test_import_registers_writer_in_any_order(imports):
    code = (
        f"import sys; {imports}; matplotlib.animation.writers['nbsim']; print('av' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert process.stdout.strip() == b"False", process.stderr


@pytest.mark.parametrize("size", [(232, 116), (331, 201)])
def test_to_animation_has_same_frames_each_time(size, tmp_path):
    run = simulate_planet()
    film = animate(run, 0.3, 10, size=size) + animate(run, 0.2, 10, size=size, keep_in_view=True)
    expected = [frame for item in film.build_sequences(".mp4") for frame in item.render_frames()]
    animation = film.to_animation()
    for _ in range(2):
        animation.save(tmp_path / "film.apng", "pillow")
        with Image.open(tmp_path / "film.apng") as image:
            frames = [np.array(frame.convert("RGBA")) for frame in ImageSequence.Iterator(image)]
            assert image.info["duration"] == 100
        assert np.array_equal(frames, expected)


def test_to_animation_draws_in_given_axes(tmp_path):
    film, figure = animate(simulate_planet(), 0.2, 10, size=(200, 200)), Figure((4, 2))
    film.to_animation(figure.subplots(1, 2)[1]).save(tmp_path / "film.gif", "nbsim")
    frames, _ = decode_film(tmp_path / "film.gif")
    assert [(frame[100, 100].min(), frame[50, 250].max() < 100) for frame in frames] == [
        (255, 1)
    ] * 2
    with pytest.raises(NbsimError, match="ax must be one matplotlib Axes"):
        film.to_animation(figure)


def test_without_mp4_encoder_films_are_gifs_that_overwrite_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(encoders, "IS_BROWSER", True)  # so no thread is used
    monkeypatch.setattr(encoders, "can_write_mp4", lambda: False)
    film = animate(simulate_planet(), 0.2, 10, size=(200, 200))
    film.save(tmp_path / "film.mp4")
    FuncAnimation(*make_moving_dot(), 3).save(tmp_path / "film.MP4", "nbsim")
    frame_counts = {path.name: len(decode_film(path)[0]) for path in tmp_path.iterdir()}
    assert frame_counts == {"film.gif": 2, "film_1.gif": 3}
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == [
        "film.gif",
        "film_1.gif",
    ]
    assert '<img src="data:image/gif;base64,' in film._repr_html_()
