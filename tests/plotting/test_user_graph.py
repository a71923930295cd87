"""`graph=function`: the user's matplotlib code, drawn in each frame."""

import matplotlib
import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from scene_helpers import (
    build_sequence,
    find_pixels,
    make_scene,
    render_without_blitting,
    simulate_planet,
)

from nbsim import NbsimError, animate, draw
from nbsim.constants import YEAR
from nbsim.plotting.layers import graph
from nbsim.plotting.theme import THEMES, compute_contrast

RUN = simulate_planet(20)
MAGENTA = "#ff00ff"
SETTINGS = {
    "limits": lambda ax: ax.set_ylim(-5, 50),
    "labels": lambda ax: ax.set(title="Title", xlabel="$a^3$", ylabel="count"),
    "legend": lambda ax: ax.legend(),
    "log": lambda ax: ax.set_yscale("log"),
    "twin": lambda ax: ax.twinx().plot([0, 1], [5, 3]),
    "secondary": lambda ax: ax.secondary_xaxis("top"),
    "grid": lambda ax: ax.grid(),
    "ticks": lambda ax: ax.tick_params(labelrotation=45, labelcolor="red"),
    "spines": lambda ax: ax.spines["top"].set_visible(False),
    "facecolor": lambda ax: ax.set_facecolor("navy"),
    "colorbar": lambda ax: ax.figure.colorbar(ax.scatter([0, 1], [1, 2], c=[1, 2]), ax=ax),
}


def get_graph_pixels(scene, time):
    return scene.render_frame(time)[:, round(0.6 * scene.size[0]) + 12 :]


@pytest.mark.slow
@pytest.mark.parametrize("name", SETTINGS)
def test_setting_shows_only_in_frames_that_make_it(name):
    is_set = False

    def plot(ax, run, time):
        ax.plot([0, 1], [1, 2], label="line")
        if is_set:
            SETTINGS[name](ax)

    scene = make_scene(RUN, {"graph": plot})
    before = get_graph_pixels(scene, 0)
    is_set = True
    during = get_graph_pixels(scene, 0)
    assert (before != during).any()
    assert np.array_equal(during, get_graph_pixels(make_scene(RUN, {"graph": plot}), 0))
    is_set, margins = False, scene.panels[0].graph._margins
    new_scene = make_scene(RUN, {"graph": plot})
    new_scene.panels[0].graph._margins = margins  # only they carry over
    assert np.array_equal(get_graph_pixels(scene, 0), get_graph_pixels(new_scene, 0))


def test_function_gets_empty_axes_and_each_run_at_frame_times():
    calls, short_run = [], simulate_planet(years=0.5)

    def plot(ax, run, time):
        calls.append((run, time, ax.has_data()))
        ax.plot([0, time])

    list(build_sequence(animate([RUN, short_run], 1, 3, graph=plot)).render_frames())
    assert calls == [
        (run, min(time, run.duration), False)
        for time in (0, YEAR / 2, YEAR)
        for run in (RUN, short_run)
    ]


def test_shortcuts_give_the_pixels_of_plain_matplotlib(monkeypatch):
    def plot(ax, run, seed):
        rng = np.random.default_rng(int(seed))
        style = {"orientation": rng.choice(["vertical", "horizontal"]), "log": seed % 2}
        ax.hist(rng.normal(size=(99, 2)), 4, stacked=seed % 3, edgecolor="red", **style)
        ax.bar([0, 1], [-2, 3], angle=rng.choice([0, 9]), yerr=1, tick_label=["a", "b\nc"])
        ax.set_xlim(0.3, None)
        ax.tick_params(labelsize=rng.choice([7, 12]), labelrotation=rng.choice([0, 60]))

    def render_frames():
        graph._build_template.cache_clear()
        return np.array(list(map(make_scene(RUN, {"graph": plot}).render_frame, range(6))), int)

    with monkeypatch.context() as patch:
        patch.setattr(graph, "_GraphAxes", Axes)
        patch.setattr(graph, "_TickLabel", matplotlib.text.Text)
        expected = render_frames()
    assert np.count_nonzero(render_frames() - expected, axis=(1, 2, 3)).tolist() == [0] * 6


def test_bar_limits_equal_those_of_matplotlib():
    rng = np.random.default_rng(1)
    for _ in range(6):
        x, heights = rng.normal(size=(2, 4)) * rng.integers(0, 2, (2, 4))
        angle, scale = rng.choice([0, 30]), rng.choice(["linear", "log"])
        limits = []
        for axes_class in (Axes, graph._GraphAxes):
            ax = matplotlib.figure.Figure().add_subplot(axes_class=axes_class, yscale=scale)
            ax.bar([*x, 0], [*heights, 1])
            ax.barh(x, heights)
            ax.axvspan(*x[:2])
            ax.add_patch(Rectangle(x[:2], *heights[:2], angle=angle))
            limits.append([*ax.get_xlim(), *ax.get_ylim()])
        assert limits[1] == pytest.approx(limits[0])


@pytest.mark.parametrize("theme", THEMES)
def test_default_text_is_legible_and_inside_picture(theme):
    texts, rc_before = [], matplotlib.rcParams["text.color"]

    def plot(ax, run, time):
        assert matplotlib.rcParams["text.color"] == rc_before  # another thread may be plotting
        ax.plot([0, 1], [0, 123_456], label="line")
        twin = ax.twinx()
        texts[:] = [ax.set_title("Title"), ax.set_xlabel("x"), ax.set_ylabel("count")]
        texts.extend([twin.set_ylabel("other"), ax.text(0, 0, "note"), *ax.legend().texts])
        texts.append(twin.get_yticklabels()[1])

    scene = make_scene(RUN, {"graph": plot, "theme": theme})
    scene.render_frame(0)
    for text in texts:
        color, box = matplotlib.colors.to_rgb(text.get_color()), text.get_window_extent()
        assert compute_contrast(color, THEMES[theme].background) > 4.5
        assert scene.panels[0].ax.bbox.x1 < box.x0 < box.x1 < scene.size[0]


def test_still_and_vector_files_have_the_graph(tmp_path):
    def plot(ax, run, time):
        ax.bar([0], [time / YEAR], color=MAGENTA)
        ax.set_ylim(0, 1)

    scene = make_scene(RUN, {"graph": plot})
    half, whole = (len(find_pixels(scene.render_frame(t), MAGENTA)) for t in (YEAR / 2, YEAR))
    assert whole == pytest.approx(2 * half, rel=0.02) and half > 10_000
    assert np.array_equal(render_without_blitting(scene, YEAR), scene.render_frame(YEAR))
    for suffix in ("pdf", "svg"):
        draw(RUN, graph=plot).save(tmp_path / f"graph.{suffix}")
    svg = (tmp_path / "graph.svg").read_text(encoding="utf-8")
    assert MAGENTA in svg and "<image" not in svg


def test_error_has_time_line_and_hint(tmp_path):
    def plot(ax, run, time):
        if time > YEAR / 2:
            ax.plot(run.times, run.times ^ 2)

    with pytest.raises(NbsimError, match=r"(?s)t = 365 days.*TypeError.*in plot: ax.plot.*\*\*"):
        animate(RUN, 1, 2, graph=plot).save(tmp_path / "film.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("value", [lambda ax: None, lambda a, b, c, d: None, 3, True, ["speed"]])
def test_invalid_graph_is_rejected_at_once(value):
    with pytest.raises(NbsimError, match=r"def plot\(ax, run, time\)"):
        draw(RUN, graph=value)
