"""`sliders`: ranges, labels, typed values and errors, without a browser."""

import sys

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from panel_harness import PanelHarness, make_sun_and_planet

from nbsim import NbsimError, animate, draw, simulate, sliders
from nbsim.constants import AU, KM, YEAR
from nbsim.text_parsing import parse_number
from nbsim.widgets.panel import format_literal
from nbsim.widgets.sliders import parse_label, parse_range


def launch_planet(speed_km_s=15):
    system = make_sun_and_planet()
    system["Planet"].velocity = (0, speed_km_s * KM)
    print("at", speed_km_s)
    return simulate(system)


@pytest.mark.parametrize(
    "keyword, label",
    [
        ("speed_km_s", ("speed", "km/s")),
        ("speed_m_s", ("speed", "m/s")),
        ("sun_mass_suns", ("sun mass", "Suns")),
        ("distance_in_AU", ("distance", "au")),
        ("step_days", ("step", "days")),
        ("days", ("days", "")),
        ("number_of_moons", ("number of moons", "")),
        ("steps_per_day", ("steps per day", "")),
    ],
)
def test_parse_label_splits_name_and_unit(keyword, label):
    assert parse_label(keyword) == label


@pytest.mark.parametrize(
    "bounds, second_value",
    [((0, 45), 0.1), ((0, 1), 0.01), ((-3, 3, 0.5), -2.5), ((1, 999), 2), ((0.01, 10), 0.0108)],
)
def test_scale_has_round_steps_and_reaches_both_ends(bounds, second_value):
    scale = parse_range("x", bounds)
    values = [scale.get_value(step_index) for step_index in range(scale.step_count + 1)]
    assert (values[0], values[1], values[-1]) == (bounds[0], second_value, bounds[1])
    assert [scale.get_index(value) for value in values] == list(range(len(values)))


@pytest.mark.parametrize(
    "text, value",
    [
        *[(" 29.8 ", 29.8), ("29,8", 29.8), ("0,125", 0.125), ("30 km/s", 30), ("−5", -5)],
        *[("6E24", 6e24), ("6 x 10^24", 6e24), ("6*10**-3", 6e-3), ("10^3", 1000)],
        *[("1,500,000", 1.5e6), ("1,500.5", 1500.5), ("384 000", 384_000)],
    ],
)
def test_parse_number_accepts_common_notations(text, value):
    assert parse_number(text, "km/s") == value
    assert parse_number(format_literal(value)) == value


@pytest.mark.parametrize("text", ["", "fast", "nan", "1e999", "30 m/s", "1,500", "1.2.3"])
def test_ambiguous_number_is_rejected_without_change(text):
    widget = sliders(launch_planet, speed_km_s=(0, 4500))
    harness = PanelHarness(widget)
    harness.type_text("speed", text)
    assert repr(text) in harness.error_message
    assert widget.values == {"speed_km_s": 15} and harness.find_text_box("speed").value == "15"


@pytest.mark.parametrize(
    "function, ranges, expected_message",
    [
        (launch_planet, {"speed": (0, 45)}, "Did you mean 'speed_km_s'"),
        (launch_planet, {"speed_km_s": 45}, "two ends"),
        (launch_planet, {"speed_km_s": [45]}, "two or more choices"),
        (launch_planet, {"speed_km_s": (45, 0)}, "above 45"),
        (launch_planet, {"speed_km_s": (0, 45, 0)}, "The step"),
        (launch_planet, {"speed_km_s": ("0", 45)}, "no quotes"),
        (launch_planet, {"speed_km_s": (20, 45)}, "default of speed_km_s is 15"),
        (launch_planet, {}, "Name a slider"),
        (make_sun_and_planet(), {"speed_km_s": (0, 45)}, "no brackets"),
        (make_sun_and_planet, {"speed_km_s": (0, 45)}, "takes no arguments"),
        (lambda mass, speed: None, {"mass": (0, 1)}, "needs speed"),
    ],
)
def test_invalid_arguments_raise_with_fix(function, ranges, expected_message):
    with pytest.raises(NbsimError, match=expected_message):
        sliders(function, **ranges)


def test_integer_range_passes_ints_and_rejects_other_text():
    widget = sliders(
        lambda count=3: [make_sun_and_planet()[0] for _ in range(count)][:1], count=(1, 9, 1)
    )
    harness = PanelHarness(widget)
    harness.find_widget("count").value = 6
    assert widget.values == {"count": 7} and harness.error_message == ""
    for text in ("2.5", "10"):
        harness.type_text("count", text)
        assert "whole numbers from 1 to 9" in harness.error_message
    assert harness.state["seconds"] == 0  # bodies stand still, so there is nothing to play


@pytest.mark.parametrize("result", [None, 3, animate(simulate(make_sun_and_planet()))])
def test_function_that_fails_initially_can_recover(result):
    widget = sliders(lambda x=0: launch_planet(x) if x else result, x=(0, 45))
    assert "Problem: <lambda> returns" in widget._render_still("name")["text/plain"]
    harness = PanelHarness(widget)
    harness.type_text("x", "30")
    assert harness.error_message == "" and "orbits" in harness.state["description"]


def test_stdout_is_truncated_and_restored():
    stdout = sys.stdout
    widget = sliders(lambda x=1: print("<b>" * 10**5) or make_sun_and_planet(), x=(0, 2))
    assert sys.stdout is stdout and len(PanelHarness(widget).notes) < 5000
    assert "<b>" not in widget._render_still("name")["text/html"]


def test_plain_text_output_is_stable():
    still = sliders(launch_planet, speed_km_s=(0, 45))._render_still("name")
    assert still["text/plain"] == "<Sliders for launch_planet(speed_km_s=15)>"


def test_picture_keeps_time_and_user_artists():
    def draw_with_line(x=1):
        picture = draw(launch_planet(30), time=YEAR / 2, extent=2 * AU)
        picture.ax.plot([-x * AU, x * AU], [1.5 * AU] * 2, color="#00ff00", linewidth=5)
        return picture

    harness = PanelHarness(sliders(draw_with_line, x=(0, 2)))
    assert harness.state["fraction"] == 0.5

    def count_green_pixels():
        return (np.abs(harness.pixels - (0, 255, 0)).max(axis=2) < 60).sum()

    short_line_count = count_green_pixels()
    harness.type_text("x", "2")
    assert short_line_count > 100 and count_green_pixels() == pytest.approx(
        2 * short_line_count, rel=0.1
    )


def test_picture_in_user_axes_reports_error():
    widget = sliders(lambda x=1: draw(make_sun_and_planet(), ax=Figure().subplots()), x=(0, 2))
    assert "Leave out ax=" in PanelHarness(widget).error_message


def test_two_runs_use_wide_size():
    harness = PanelHarness(
        sliders(lambda x=20: draw([launch_planet(x), launch_planet(30)]), x=(0, 45))
    )
    harness.type_text("x", "25")
    assert harness.pixels.shape[1] == 920 and harness.error_message == ""


def test_previous_run_is_from_before_gesture():
    widget = sliders(launch_planet, speed_km_s=(0, 45))
    harness = PanelHarness(widget)

    def get_previous_speed():
        return widget._player.scene.panels[0].previous_run.system["Planet"].velocity[1] / KM

    for step_index in (200, 210, 220):
        harness.find_widget("speed").value = step_index
    assert get_previous_speed() == 15
    harness.panel.handle_request({})  # the slider is pressed again
    harness.find_widget("speed").value = 230
    assert get_previous_speed() == 22


def test_list_is_dropdown_and_bool_is_checkbox():
    calls = []

    def launch(method="rk4", speed_km_s=20, trails=False, start=None):
        calls.append((method, speed_km_s, trails, start))
        return make_sun_and_planet()

    starts = {"near": np.zeros(2), "far": np.ones(2)}
    widget = sliders(
        launch, method=["euler", "rk4"], speed_km_s=[10, 20.0], trails=True, start=starts
    )
    harness = PanelHarness(widget)
    assert calls == [("rk4", 20, True, starts["near"])] and "method='rk4'" in repr(widget)
    harness.find_widget("method").label = "euler"
    harness.find_widget("speed (km/s)").label = "10"
    harness.find_widget("trails").value = False
    harness.find_widget("start").label = "far"
    assert calls[-1] == ("euler", 10, False, starts["far"]) and harness.error_message == ""
    assert PanelHarness(widget).find_widget("start").label == "far"  # displayed again


def plot_bar(height=1, label="a label"):
    figure, ax = pyplot.subplots(figsize=(5, 3))
    ax.bar([0], [height], color="#00ff00")
    ax.set(ylim=(0, 2), xlabel=label)
    ax.text(1.2, 0.5, "beyond the edge", color="#ff00ff", weight="bold", transform=ax.transAxes)
    return figure


def test_figure_is_shown_whole_at_canvas_size_and_closed():
    open_figures = pyplot.get_fignums()
    harness = PanelHarness(sliders(plot_bar, height=(0, 2), label=["a label", r"$\oops$"]))

    def count_pixels(color):
        return (np.abs(harness.pixels - color).max(axis=2) < 60).sum()

    short_count = count_pixels((0, 255, 0))
    assert harness.pixels.shape[:2] == (300, 500) and count_pixels((255, 0, 255)) > 30
    assert harness.state["seconds"] == 0 and "a label" in harness.state["description"]
    harness.type_text("height", "2")
    assert count_pixels((0, 255, 0)) == pytest.approx(2 * short_count, rel=0.05)
    harness.send_request(size=(334, 250), ratio=1.5)
    assert harness.pixels.shape[:2] == (375, 501)
    harness.find_widget("label").index = 1
    assert "oops" in harness.error_message and harness.state["stale"]
    assert pyplot.get_fignums() == open_figures


def test_graph_function_plays_and_explains_its_error():
    def plot(ax, run, time):
        ax.bar([0], [1 / (YEAR - time)], color="#00ff00")

    widget = sliders(lambda x=20: draw(launch_planet(x), graph=plot), x=(0, 45))
    harness = PanelHarness(widget)
    assert (harness.pixels == (0, 255, 0)).all(axis=2).sum() > 10_000
    harness.send_request(fraction=1)
    assert "ZeroDivisionError" in harness.error_message and "in plot: " in harness.error_message
    harness.send_request(fraction=0.5)
    assert harness.error_message == ""
