"""`draw`: output in cells, in files and on the user's Axes; text; invalid options."""

import base64
import re
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath
from scene_helpers import (
    PLANET_COLOR,
    capture_text_boxes,
    find_pixels,
    locate_color,
    make_scene,
    make_sun_and_planet,
    read_pixels,
    render_without_blitting,
    simulate_planet,
)

from nbsim import Body, NbsimError, System, draw, simulate
from nbsim.constants import AU, DAY, YEAR
from nbsim.plotting import rendering


def test_picture_is_lazy_and_copies_bodies(monkeypatch):
    bodies = make_sun_and_planet()
    with monkeypatch.context() as patch:
        patch.delattr(Figure, "__init__")
        picture = draw(bodies, grid=True)
    bodies[1].position = (5 * AU, 0)
    assert repr(picture) == "<Picture of Sun, Planet>"
    assert picture.ax.get_xlim()[1] < 2 * AU


def test_mimebundle_has_hidpi_png_and_alt_text():
    data, metadata = draw(simulate_planet())._repr_mimebundle_()
    assert read_pixels(base64.b64decode(data["image/png"])).shape == (920, 1440, 4)
    assert metadata["image/png"]["width"] == 720
    assert "Planet orbits every" in metadata["image/png"]["alt"]


def test_alt_text_is_escaped_in_html():
    data, metadata = draw(make_sun_and_planet(name='"><b>&amp;'))._repr_mimebundle_()
    (image,) = ElementTree.fromstring(f"{data['text/html']}</img>").iter()
    assert image.get("alt") == metadata["image/png"]["alt"] and '"><b>&amp;' in image.get("alt")


@pytest.mark.parametrize("size", [(720, 720), (333, 101), (1001, 777), (3840, 2160)])
def test_png_has_requested_size_and_body_position(size, tmp_path):
    run = simulate_planet(33)
    picture = draw(run, time=70 * DAY, size=size, names=False, trails=False)
    with matplotlib.rc_context({"savefig.bbox": "tight", "savefig.dpi": 33}):
        picture.save(tmp_path / "Orbit.PNG")
    pixels = read_pixels(tmp_path / "Orbit.PNG")
    x, y = picture.ax.transData.transform(run.at([70 * DAY])["Planet"].position[0])
    assert pixels.shape[1::-1] == size
    assert locate_color(pixels, PLANET_COLOR) == pytest.approx((x, size[1] - y), abs=1)


def test_svg_and_pdf_are_vector_graphics_with_correct_body_position(tmp_path):
    run = simulate_planet(33)
    picture = draw(run, time=70 * DAY, names=False, title="<script>", size=(720, 460))
    picture.save(tmp_path / "orbit.svg")
    position = picture.ax.transData.transform(run.at([70 * DAY])["Planet"].position[0]) * 0.72

    elements = list(ElementTree.parse(tmp_path / "orbit.svg").iter())
    assert not any(element.tag.endswith(("image", "script")) for element in elements)
    (marker,) = (
        element for element in elements if f"fill: {PLANET_COLOR}" in element.get("style", "")
    )
    vertices = np.array(re.findall(r"[\d.]+", marker.get("d")), float).reshape(-1, 2)
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    assert centre == pytest.approx((position[0], 460 * 0.72 - position[1]), abs=0.1)

    with matplotlib.rc_context({"pdf.compression": 0}):
        picture.save(tmp_path / "orbit.pdf")
    pdf_text = (tmp_path / "orbit.pdf").read_bytes().decode("latin-1")
    assert pdf_text.startswith("%PDF") and "/Subtype /Image" not in pdf_text
    bottom = re.search(r"0\s0\.8\s1\srg\s.*?([\d.]+) ([\d.]+) m", pdf_text, re.DOTALL).groups()
    assert np.array(bottom, float) == pytest.approx(position - (0, 7.6 * 0.72), abs=0.1)


def test_axes_use_metres_and_label_ticks_in_au(tmp_path):
    picture = draw(simulate_planet(), size=(720, 460))
    picture.ax.plot([0.5 * AU], [0.25 * AU], "s", color="#00ff00")
    picture.save(tmp_path / "marked.png")
    x, y = picture.ax.transData.transform((0.5 * AU, 0.25 * AU))
    marker_centre = locate_color(read_pixels(tmp_path / "marked.png"), "#00ff00")
    assert marker_centre == pytest.approx((x, 460 - y), abs=1.5)
    assert picture.ax.get_xlabel() == "x (au)"
    ticks = {label.get_text(): label.get_position()[0] for label in picture.ax.get_xticklabels()}
    assert (ticks["−1"], ticks["0.5"]) == pytest.approx((-AU, AU / 2))
    assert draw(System([Body("Toy", 1)], G=1)).ax.get_xlabel() == "x"


def test_user_axes_get_equal_aspect(tmp_path):
    figure = Figure((9, 3), layout="constrained")
    _, right = figure.subplots(1, 2)
    picture = draw(simulate_planet(), ax=right, names=False)
    figure.savefig(tmp_path / "own.png")
    assert picture.ax is right
    assert picture._repr_mimebundle_() == {}
    x_pixels, y_pixels = np.diff(right.transData.transform([(0, 0), (AU, AU)]), axis=0)[0]
    assert x_pixels == pytest.approx(y_pixels)
    x, y = right.transData.transform(simulate_planet()["Planet"].position[-1])
    assert locate_color(read_pixels(tmp_path / "own.png"), PLANET_COLOR) == pytest.approx(
        (x, 300 - y), abs=1
    )


def test_two_runs_share_view_limits():
    left, right = make_scene([simulate_planet(20), simulate_planet(36, 3)]).panels
    assert left.ax.get_ylim() == pytest.approx(right.ax.get_ylim())
    assert left.ax.get_xlim()[0] < -2.7 * AU


@pytest.mark.parametrize("text", ["$5 and $x^2$", "<script>", "_x", "=1+1", r"\frac{", "Jörð"])
def test_text_is_rendered_literally(text, monkeypatch):
    scene = make_scene(
        simulate(make_sun_and_planet(name=text), YEAR), {"title": f"{text}!", "graph": "speed"}
    )
    assert {text, f"{text}!"} <= set(capture_text_boxes(scene, 0, monkeypatch))
    expected_path = TextPath(
        (0, 0), text.replace("$", r"\$"), 1, FontProperties(fname=rendering.REGULAR_FONT)
    )
    assert rendering.build_outline(text).path.vertices == pytest.approx(
        expected_path.vertices, abs=0.03
    )


def test_combining_accent_is_normalised():
    assert rendering.build_outline("Jo\u0308r\tð").width == rendering.build_outline("Jör ð").width


def test_chinese_text_uses_fallback_font():
    if rendering.find_font("地", rendering.REGULAR_FONT) is None:
        pytest.skip("this machine has no font for Chinese")
    with warnings.catch_warnings(action="error"):
        frames = [
            make_scene(make_sun_and_planet(name=name)).render_frame(0) for name in ("地球", "火星")
        ]
    assert not np.array_equal(*frames)  # two rows of empty boxes would be equal


def test_missing_glyph_warns_once():
    run = simulate(
        make_sun_and_planet(name="Planet \U000effee"), YEAR
    )  # not a character in any script
    with pytest.warns(UserWarning, match="No font on this computer can draw") as caught_warnings:
        scene = make_scene(run, {"graph": "speed"})
        frames = [scene.render_frame(time) for time in (0, DAY, YEAR)]
    assert len(caught_warnings) == 1
    assert len(find_pixels(frames[0], PLANET_COLOR)) > 100


def test_long_text_is_truncated_to_picture(monkeypatch):
    scene = make_scene(
        simulate(make_sun_and_planet(name="W" * 5000), YEAR), {"title": "long " * 5000}
    )
    boxes = capture_text_boxes(scene, 0, monkeypatch).values()
    assert all(0 <= left <= right <= 720 for left, right, _, _ in boxes)


@pytest.mark.parametrize(
    ("variant", "canonical"),
    [
        ({"follow": "Center of Mass"}, {"follow": "centre of mass"}),
        (
            {"follow": make_sun_and_planet()[1], "names": "Sun"},
            {"follow": "Planet", "names": ["Sun"]},
        ),
        ({"circles": np.array([AU]), "grid": np.True_}, {"circles": AU, "grid": True}),
        ({"size": [500.0, 400], "title": False}, {"size": (500, 400), "title": ""}),
    ],
)
def test_option_variants_match_canonical_form(variant, canonical):
    run = simulate_planet()
    assert np.array_equal(
        render_without_blitting(make_scene(run, variant), DAY),
        render_without_blitting(make_scene(run, canonical), DAY),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": True}, "Did you mean 'trails'"),
        ({"center_of_mass": True}, "Did you mean 'centre_of_mass'"),
        ({"follow": "planet"}, "Did you mean 'Planet'"),
        ({"follow": True}, "body name in follow is True.*in quotes"),
        ({"distances": "Son"}, "Did you mean 'Sun'"),
        ({"graph": "Energy"}, "Did you mean 'energy'"),
        ({"grid": "yes"}, "Type True or False"),
        ({"trails": -1}, "Use 0 or more"),
        ({"extent": (0, 1)}, r"\(left, right, bottom, top\)"),
        ({"extent": (1, 0, 0, 1)}, "The right edge of extent is 0"),
        ({"size": (7, 5)}, "Use 100 to 4096 pixels"),
        ({"size": (8000, 8000)}, "Use 100 to 4096 pixels"),
        ({"swept_areas": 2.5}, "whole number of slices"),
        ({"angles": {"Planet": [1, 2]}}, "a number for each of the"),
        ({"time": 2 * YEAR}, "the run lasts 365 days"),
        ({"ax": [1, 2]}, "one matplotlib Axes"),
    ],
)
def test_invalid_option_raises_immediately(options, message):
    with pytest.raises(NbsimError, match=message):
        draw(simulate_planet(), **options)


@pytest.mark.parametrize(
    ("draw_call", "message"),
    [
        (lambda: draw([]), "There are no bodies"),
        (lambda: draw(*make_sun_and_planet()), "one list"),
        (lambda: draw([simulate_planet()] * 3), "two side by side"),
        (lambda: draw(make_sun_and_planet(), graph="speed"), "graph needs a run"),
        (lambda: draw(make_sun_and_planet(color="bleu")), "Did you mean 'blue'"),
    ],
)
def test_invalid_source_raises_immediately(draw_call, message):
    with pytest.raises(NbsimError, match=message):
        draw_call()
