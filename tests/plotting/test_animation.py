"""`animate`: decodes each format, and checks its frames, duration and contents."""

import base64
import io
from html.parser import HTMLParser
from types import SimpleNamespace
from unittest.mock import Mock

import av
import IPython
import IPython.display
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence
from scene_helpers import (
    PLANET_COLOR,
    SUN_COLOR,
    build_sequence,
    locate_color,
    make_scene,
    make_sun_and_planet,
    simulate_planet,
)

from nbsim import Body, NbsimError, animate, draw, simulate
from nbsim.constants import YEAR
from nbsim.plotting import scene_data
from nbsim.plotting.animation import encode_scene
from nbsim.plotting.scene import Scene
from nbsim.runtime import files


class ParsedPage(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += data


def decode_data_url(url):
    return base64.b64decode(url.partition(";base64,")[2], validate=True)


def decode_film(path):
    """Return the frames of a film, and the time at which each ends."""
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            frames_and_delays = [
                (np.array(frame.convert("RGB")), frame.info["duration"] / 1000)
                for frame in ImageSequence.Iterator(gif)
            ]
        return [frame for frame, _ in frames_and_delays], np.cumsum(
            [delay for _, delay in frames_and_delays]
        )
    content = path.read_bytes()
    if path.suffix == ".html":
        content = decode_data_url(ParsedPage(content.decode("utf-8")).tags["video"]["src"])
    with av.open(io.BytesIO(content)) as film:
        codec = film.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        frames = list(film.decode(video=0))
        end_times = [frame.time for frame in frames[1:]] + [film.duration / av.time_base]
    return [frame.to_ndarray(format="rgb24") for frame in frames], np.array(end_times)


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".html"])
@pytest.mark.parametrize("samples", [None, 3])
def test_frames_show_body_at_uniform_times(suffix, samples, tmp_path):
    run = simulate_planet(20, samples=samples)  # an ellipse, so its samples are far from uniform
    options = {"names": False, "trails": False, "size": (480, 360)}
    animate(run, seconds=2, fps=15, **options).save(path := tmp_path / f"film{suffix}")
    frames, end_times = decode_film(path)
    assert len(frames) == 30
    assert end_times == pytest.approx(np.arange(1, 31) / 15, abs=0.011)
    expected_positions = run.at(np.linspace(0, YEAR, 30))["Planet"].position
    for frame, position in zip(
        frames, make_scene(run, options).to_pixels(expected_positions), strict=True
    ):
        assert locate_color(frame, PLANET_COLOR, 50) == pytest.approx(position, abs=1.5)


@pytest.mark.parametrize(
    ("suffix", "max_mean_error"), [(".mp4", 3), (".gif", 0.3)]
)  # YUV adds 2/255
@pytest.mark.parametrize("theme", ["dark", "light"])
def test_decoded_frames_match_rendered_frames(suffix, max_mean_error, theme, tmp_path):
    run = simulate_planet(35, 3)
    options = {"theme": theme, "graph": "energy", "forces": True, "swept_areas": True}
    (film := animate(run, seconds=1, fps=10, **options)).save(path := tmp_path / f"film{suffix}")
    frames, _ = decode_film(path)
    for frame, expected_frame in zip(frames, build_sequence(film).render_frames(), strict=True):
        errors = np.abs(frame.astype(int) - expected_frame[..., :3])
        assert errors.mean() < max_mean_error
        assert (errors.max(axis=-1) > 100).mean() < 2e-4


@pytest.mark.parametrize("fps", [1, 7, 24, 29.97, 30, 50, 60, 120])
def test_gif_preserves_duration_with_delays_of_at_least_20_ms(fps, tmp_path):
    animate(simulate_planet(), seconds=3, fps=fps, size=(120, 100)).save(
        path := tmp_path / "film.gif"
    )
    frames, end_times = decode_film(path)
    assert len(frames) == round(3 * min(fps, 50))
    assert end_times[-1] == pytest.approx(3, abs=0.011)
    assert np.diff(end_times, prepend=0).min() > 0.0199
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0


@pytest.mark.parametrize(
    ("name", "size", "expected_size"),
    [
        ("odd.gif", (333, 201), (333, 201)),
        ("odd.mp4", (333, 201), (334, 202)),
        ("4K film ö.MP4", (3840, 2160), (3840, 2160)),
    ],
)
def test_saved_size_is_padded_to_even_only_for_mp4(name, size, expected_size, tmp_path):
    animate(simulate_planet(), seconds=0.2, fps=10, size=size).save(tmp_path / name)
    frames, _ = decode_film(tmp_path / name)
    assert [frame.shape[1::-1] for frame in frames] == [expected_size] * 2


def test_two_runs_share_one_clock(tmp_path):
    film = animate(
        [simulate_planet(years=0.5), simulate_planet()], seconds=1, fps=5, names=False, trails=False
    )
    film.save(tmp_path / "two.gif")
    frames, _ = decode_film(tmp_path / "two.gif")

    def get_planet_sides(frame):
        halves = np.split(frame, 2, axis=1)
        return [
            np.sign(locate_color(half, PLANET_COLOR) - locate_color(half, SUN_COLOR))[0]
            for half in halves
        ]

    assert [get_planet_sides(frames[n]) for n in (0, 2, 4)] == [[1, 1], [-1, -1], [-1, 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
def test_film_builds_scene_data_once_without_warnings(suffix, tmp_path, monkeypatch):
    spies = {
        name: Mock(wraps=getattr(scene_data, name)) for name in ("SceneData", "parse_view_options")
    }
    for name, spy in spies.items():
        monkeypatch.setattr(scene_data, name, spy)
    animate(simulate_planet(), seconds=0.2, follow="centre_of_mass").save(
        tmp_path / f"film{suffix}"
    )
    assert [spy.call_count for spy in spies.values()] == [1, 1]


@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
def test_concatenated_films_keep_order_and_durations(suffix, tmp_path):
    run, options = simulate_planet(), {"names": False, "trails": False}
    first = animate(run, 0.6, 5, end=YEAR / 4, size=(300, 200), **options)
    second = animate(run, 0.4, 10, start=YEAR / 2, end=0.75 * YEAR, size=(240, 260), **options)
    (first + second).save(path := tmp_path / f"film{suffix}")
    frames, end_times = decode_film(path)
    assert frames[0].shape == (260, 300, 3) and end_times[-1] == pytest.approx(1, abs=0.011)
    separations = [
        locate_color(frame, PLANET_COLOR, 50) - locate_color(frame, SUN_COLOR, 50)
        for frame in frames
    ]
    angles = [np.degrees(np.arctan2(-y, x) + 0.5) % 360 - np.degrees(0.5) for x, y in separations]
    assert angles == pytest.approx([0, 18, 36, 54, 72, 90, 180, 210, 240, 270], abs=2)
    assert (first.seconds, second.seconds) == (0.6, 0.4)
    with pytest.raises(NbsimError, match="Only a film"):
        first + draw(run)
    with pytest.raises(NbsimError, match="past the limit"):
        animate(run, 700) + animate(run, 700)


@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
def test_encoding_scene_restores_its_state(suffix, tmp_path):
    scene = make_scene(simulate_planet(45), {"size": (200, 160)}, pixel_ratio=2)
    before = scene.render_frame(YEAR)
    (path := tmp_path / f"film{suffix}").write_bytes(encode_scene(scene, 0.2, suffix))
    assert [frame.shape for frame in decode_film(path)[0]] == [(320, 400, 3)] * 6
    assert np.array_equal(scene.render_frame(YEAR), before)


def test_mp4_has_colour_tags_and_preserves_colours():
    colors = ["#ff0000", "#00ff00", "#0000ff", "#ffff00", "#ff00ff", "#808080", "#202020"]
    bodies = [Body(color, 0, (3 * k, 0), radius=1, color=color) for k, color in enumerate(colors)]
    run, options = simulate(bodies, 1, G=1), {"theme": "light", "names": False}
    with av.open(io.BytesIO(animate(run, 0.1, **options).mp4())) as film:
        codec, frame = film.streams.video[0].codec_context, next(film.decode(video=0))
        assert (codec.colorspace, codec.color_primaries, codec.color_range) == (1, 1, 1)  # BT.709
        assert codec.color_trc == 13  # sRGB
    planes = [np.reshape(memoryview(plane), (-1, plane.line_size)) for plane in frame.planes]
    positions = make_scene(run, options).to_pixels(run.positions[0]).astype(int)
    for color, (x, y) in zip(colors, positions, strict=True):
        # Convert with the BT.709 formula, independently of the encoding library.
        luma = (int(planes[0][y, x]) - 16) / 219
        blue, red = ((int(plane[y // 2, x // 2]) - 128) / 224 for plane in planes[1:])
        red, blue = luma + 1.5748 * red, luma + 1.8556 * blue
        green = (luma - 0.2126 * red - 0.0722 * blue) / 0.7152
        assert (red, green, blue) == pytest.approx(to_rgb(color), abs=4 / 255)


def test_html_repr_embeds_video_and_repr_is_stable():
    film = animate(simulate_planet(), seconds=0.5)
    video = ParsedPage(film._repr_html_()).tags["video"]
    assert {"autoplay", "muted", "loop", "controls"} <= set(video)
    assert decode_data_url(video["src"])[4:8] == b"ftyp"
    assert repr(film) == "<Film of Sun, Planet: 0.5 s>"


def test_html_page_is_self_contained_and_escapes_text(tmp_path):
    markup_text = '</title>"><script>alert(1)</script> ð $x$ {0}'
    run = simulate(make_sun_and_planet(name=markup_text), YEAR)
    animate(run, seconds=0.2, title=markup_text).save(tmp_path / "page.html")
    page = ParsedPage((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert set(page.tags) == {"html", "meta", "link", "title", "style", "video"}
    assert page.tags["video"]["src"].startswith("data:") and page.tags["link"]["href"] == "data:,"
    assert "default-src 'none'" in page.tags["meta"]["content"]
    assert markup_text in page.text and run.names[1] in page.tags["video"]["aria-label"]


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".html"])
@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, RuntimeError])
def test_failed_save_preserves_existing_file(suffix, exception_type, tmp_path, monkeypatch):
    render_frame, frame_times = Scene.render_frame, []

    def render_or_raise(scene, time):
        frame_times.append(time)
        if len(frame_times) == 20:
            raise exception_type
        return render_frame(scene, time)

    monkeypatch.setattr(Scene, render_frame.__name__, render_or_raise)
    (path := tmp_path / f"film{suffix}").write_bytes(b"old")
    with pytest.raises(exception_type):
        animate(simulate_planet(), size=(200, 200)).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("plot_function", "name", "message"),
    [
        (animate, "film.avi", r"End the name with \.mp4, \.gif or \.html"),
        (animate, "film", "End the name with"),
        (animate, "film.png", r"use draw\(run\)"),
        (animate, "missing/film.mp4", "There is no directory"),
        (animate, "", "is a directory"),
        (draw, "still.mp4", r"use animate\(run\)"),
    ],
)
def test_invalid_path_raises_before_rendering(plot_function, name, message, tmp_path, monkeypatch):
    monkeypatch.delattr(Scene, "__init__")
    with pytest.raises(NbsimError, match=message):
        plot_function(simulate_planet()).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": YEAR}, "seconds is how long the film plays"),
        ({"seconds": 0}, "above 0"),
        ({"fps": "30"}, "with no quotes"),
        ({"fps": 1000}, "120 frames a second or fewer"),
        ({"start": 2 * YEAR}, "the run lasts 365 days"),
        ({"start": YEAR}, "Choose an earlier time"),
        ({"end": 2 * YEAR}, "the run lasts 365 days"),
        ({"start": 5, "end": 5}, "must come after start"),
        ({"start": -1}, "0 or more"),
        ({"slow_motion": 4}, "True or False"),
        ({"keep_in_view": ["Sun", "planet"]}, "Did you mean 'Planet'"),
        ({"keep_in_view": 3}, "body name in keep_in_view is 3.*in quotes"),
        ({"keep_in_view": True, "axes": True}, "scale bar in place of axes"),
        ({"slowmotion": True}, "Did you mean 'slow_motion'"),
        ({"distance": True}, "Did you mean 'distances'"),
    ],
)
def test_invalid_argument_raises_immediately(options, message):
    with pytest.raises(NbsimError, match=message):
        animate(simulate_planet(), **options)


def test_animate_requires_run():
    with pytest.raises(NbsimError, match=r"animate\(simulate"):
        animate(make_sun_and_planet())


def test_save_in_notebook_displays_download_link(tmp_path, monkeypatch):
    outputs = []
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=None))
    monkeypatch.setattr(IPython.display, "display", lambda data, raw: outputs.append(data))
    monkeypatch.chdir(tmp_path)
    film, name = animate(simulate_planet(), seconds=0.2), "Tom's & Ö #1.mp4"
    film.save(name)
    monkeypatch.setattr(files, "MAX_EMBEDDED_BYTES", 10)
    film.save(name)
    embedded_link, file_link = (
        ParsedPage(data["text/html"].partition("</a>")[0]).tags["a"] for data in outputs
    )
    assert outputs[0]["text/plain"] == f"Saved {name}"
    assert (
        embedded_link["download"] == name
        and decode_data_url(embedded_link["href"]) == (tmp_path / name).read_bytes()
    )
    assert file_link["href"] == "Tom%27s%20%26%20%C3%96%20%231.mp4"
