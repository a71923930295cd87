"""Every preset over zooms, follows and tilts: its tick labels, and the lab's instruments."""

import itertools
import re
import zlib

import numpy as np
import pytest
from panel_harness import PanelHarness, make_sun_and_planet

from nbsim import lab, systems
from nbsim.constants import AU, KM, LIGHT_YEAR
from nbsim.plotting.layers import labels
from nbsim.plotting.rendering import Painter, measure_text_width

VIEW_COUNT = 12  # random changes of view for each preset
FAST_PRESETS = ("flyby", "sun_earth_moon")
SIZES = [(620, 440), (592, 356), (516, 440), (1000, 700)]
UNIT_SIZES = {"": 1, "m": 1, "km": KM, "million km": 1e6 * KM, "au": AU, "light-years": LIGHT_YEAR}
TO_PYTHON = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")


def check_ticks(scene):
    ax, renderer = scene.panels[0].ax, scene.figure.canvas.get_renderer()
    for axis, min_count in ((ax.xaxis, 1), (ax.yaxis, 2)):
        unit_size = UNIT_SIZES["".join(re.findall(r"\((.*)\)", axis.label.get_text()))]
        lower, upper = axis.get_view_interval()
        texts = [axis.label]
        for value, text in zip(axis.get_majorticklocs(), axis.get_ticklabels(), strict=True):
            if text.get_text() and lower <= value <= upper:
                number = float(text.get_text().replace("×10", "e").translate(TO_PYTHON))
                assert number * unit_size == pytest.approx(value, rel=0, abs=(upper - lower) / 1e4)
                texts.append(text)
        assert len(texts) > min_count
        boxes = [text.get_window_extent(renderer) for text in texts]
        assert all(scene.figure.bbox.contains(*xy) for box in boxes for xy in box.get_points())
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def record_text_boxes(harness, monkeypatch):
    """Return each line of text in a frame, with its box and whether it is a reading."""
    records, readings, draw_text, draw_lines = [], [], Painter.draw_text, labels._draw_lines

    def record_text(painter, text, position, font_size, color, align=0, bold=False):
        width, (x, y) = measure_text_width(text, font_size, bold), position
        records.append((text, (x - align * width, x + (1 - align) * width, y - 6, y + 6)))
        draw_text(painter, text, position, font_size, color, align, bold)

    def record_reading(context, lines, box, font_size, color, bold):
        readings.extend(lines * (bold and font_size == labels.POINT_FONT_SIZE))
        draw_lines(context, lines, box, font_size, color, bold)

    with monkeypatch.context() as patch:
        patch.setattr(Painter, "draw_text", record_text)
        patch.setattr(labels, "_draw_lines", record_reading)
        harness.send_request()
    return [(text, box, text in readings) for text, box in records if text]


def check_instruments(harness, scene, monkeypatch):
    records = record_text_boxes(harness, monkeypatch)
    readings = [text for text, _, is_reading in records if is_reading]
    for (text, a, is_reading), (other_text, b, _) in itertools.permutations(records, 2):
        is_overlapping = a[0] < b[1] and b[0] < a[1] and a[2] < b[3] and b[2] < a[3]
        assert not (is_reading and is_overlapping), (text, other_text)
    left, right, bottom, top = scene.limits
    if scene.options.tilt == 90 and not bottom < 0 < top:
        assert ["out of view" in text for text in readings] == [True, True]
        return
    assert len(readings) >= 3 and not any("out of view" in text for text in readings)
    pixels = {"tape": [], "probe": [], "body": [], "tip": [], "burn": []}
    for handle in harness.state["handles"]:
        pixels[handle["part"]].append((handle["x"], handle["y"]))
    x, y = scene.to_data(pixels["tape"] + pixels["probe"]).T
    assert len(x) == 3 and ((left < x) & (x < right) & (bottom < y) & (y < top)).all()
    assert np.hypot(*np.subtract(*pixels["tape"])) > 10


def open_lab(system, **options):
    widget = lab(system, "all", **options)
    harness = PanelHarness(widget)
    widget._player.timeout_seconds = 600  # so that a loaded machine does not fail the test
    for name in ("tape", "probe"):
        harness.find_widget(name).value = True
    return widget, harness


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in FAST_PRESETS else [pytest.mark.slow])
        for name in systems.PRESETS
    ],
)
def test_ticks_and_instruments_are_legible_in_any_view(name, monkeypatch):
    widget, harness = open_lab(systems.PRESETS[name]())
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    for _ in range(VIEW_COUNT):
        if control := rng.choice(["", "", "follow", "tilt", "turn with", "graph"]):
            dropdown = harness.find_widget(control)
            dropdown.index = int(rng.integers(min(len(dropdown.options), 8)))
        else:
            harness.size = SIZES[rng.integers(len(SIZES))]
            harness.send_request({"kind": "zoom", "factor": 1.5 ** int(rng.integers(-9, 10))})
        assert harness.error_message == ""
        check_ticks(widget._player.scene)
        check_instruments(harness, widget._player.scene, monkeypatch)


@pytest.mark.parametrize("name", FAST_PRESETS)
def test_ticks_are_legible_at_each_press_of_zoom_out(name):
    widget, harness = open_lab(systems.PRESETS[name]())
    for _ in range(8):
        harness.send_request({"kind": "zoom", "factor": 1 / 1.5})
        check_ticks(widget._player.scene)


def test_ticks_keep_their_digits_far_from_origin():
    widget, _ = open_lab(make_sun_and_planet(), extent=(AU, AU + 9, AU, AU + 9))
    check_ticks(widget._player.scene)


def test_instruments_stay_where_they_were_put_while_they_are_usable():
    widget, harness = open_lab(make_sun_and_planet())
    harness.drag_handle("tape", 0, (-20, -60))
    expected = {name: points.tolist() for name, points in widget._model.instruments.items()}
    harness.send_request({"kind": "zoom", "factor": 1 / 1.5})
    harness.find_widget("tilt").value = 60
    assert {name: points.tolist() for name, points in widget._model.instruments.items()} == expected


def test_reset_of_tape_is_reported_until_it_is_moved():
    widget, harness = open_lab(make_sun_and_planet())
    widget._model.status_message = "Saved."
    harness.drag_handle("tape", 0, (-20, -60))
    assert "reset" not in harness.state["notes"]
    for _ in range(2):
        harness.send_request({"kind": "zoom", "factor": 5})
        assert harness.state["notes"].count("The tape did not fit") == 1
    harness.drag_handle("tape", 0, (-20, -60))
    assert "The tape" not in harness.state["notes"] and "Saved." in harness.state["notes"]


def test_instrument_cannot_be_dragged_out_of_view(monkeypatch):
    widget, harness = open_lab(make_sun_and_planet())
    harness.drag_handle("probe", 0, (-900, -900))
    harness.drag_handle("tape", 1, (900, 900))
    check_instruments(harness, widget._player.scene, monkeypatch)
