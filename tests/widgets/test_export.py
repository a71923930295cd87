"""Saving sliders as a page: which settings are drawn, and what is rejected."""

import itertools
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbsim import Body, NbsimError, draw, simulate, sliders
from nbsim.constants import AU, KM, SUN_MASS, YEAR
from nbsim.widgets.export import prerendering
from nbsim.widgets.export.grid import (
    DEFAULT_SETTING_COUNT,
    PageSlider,
    add_required_values,
    plan_settings,
)
from nbsim.widgets.sliders import parse_range
from support.page_driver import render_pixels


def make_slider(initial, *bounds):
    return PageSlider("x", parse_range("x", bounds)._replace(is_integer=False), initial)


@st.composite
def draw_slider(draw):
    low = draw(st.sampled_from([-80, -0.3, 0, 1e-9, 0.123, 1, 7000, 6e24]))
    width = max(abs(low), 1) * draw(st.sampled_from([0.01, 1, 4.7, 1e4, 1e30]))
    step = draw(st.sampled_from([(), (width,), (width / 7,), (width / 1e5,)]))
    return make_slider(low + width * draw(st.sampled_from([0, 0.37, 1])), low, low + width, *step)


@settings(max_examples=40, deadline=None)
@given(st.lists(draw_slider(), min_size=1, max_size=4), st.integers(81, 2000))
def test_plan_is_within_budget_and_has_every_reachable_setting(page_sliders, budget):
    coarse_values, fine_values, planned_settings = plan_settings(page_sliders, budget)
    initial = tuple(slider.initial_value for slider in page_sliders)
    assert len(set(planned_settings)) == len(planned_settings) <= budget
    assert set(itertools.product(*coarse_values)) <= set(planned_settings)
    for k, slider in enumerate(page_sliders):
        assert (
            {slider.scale.low, slider.initial_value, slider.scale.high}
            <= set(coarse_values[k])
            <= set(fine_values[k])
        )
        assert (fine_values[k][0], fine_values[k][-1]) == slider.scale[:2]
        assert {(*initial[:k], value, *initial[k + 1 :]) for value in fine_values[k]} <= set(
            planned_settings
        )


def test_planned_values_are_round():
    coarse_values, fine_values, _ = plan_settings(
        [make_slider(29.78, 3, 47), make_slider(1, 0.01, 100)], 100
    )
    assert coarse_values == [
        [3, 5, 10, 15, 20, 25, 29.78, 30, 35, 40, 45, 47],
        [0.01, 0.1, 1, 10, 100],
    ]
    assert fine_values[1][:4] == [0.01, 0.015, 0.02, 0.03]


def test_every_step_is_planned_within_budget():
    assert (
        len(plan_settings([make_slider(1, 1, 9, 2), make_slider(0, 0, 199, 1)], 1000).settings)
        == 1000
    )


@settings(max_examples=40, deadline=None)
@given(st.lists(draw_slider(), min_size=1, max_size=3), st.floats(0, 1))
def test_required_values_are_in_every_combination(page_sliders, fraction):
    page_sliders = [slider._replace(keyword=str(k)) for k, slider in enumerate(page_sliders)]
    required_values = [
        float(f"{slider.scale.low + fraction * np.ptp(slider.scale[:2]):.6g}")
        for slider in page_sliders
    ]
    required_values = [
        float(np.clip(x, *slider.scale[:2]))
        for x, slider in zip(required_values, page_sliders, strict=True)
    ]
    page_sliders = add_required_values(
        page_sliders, {str(k): [value] for k, value in enumerate(required_values)}
    )
    planned_settings = plan_settings(page_sliders, 300).settings
    assert len(planned_settings) <= 300
    assert any(
        setting == pytest.approx(required_values, rel=1e-11, abs=0) for setting in planned_settings
    )


def draw_dots(count=2):
    print(count)
    return draw([Body(f"B{k}", 1, (k, 0)) for k in range(count)], extent=5, size=(200, 150))


def test_page_passes_integers_and_starts_at_default(tmp_path):
    counts = []
    widget = sliders(lambda count=2: counts.append(count) or draw_dots(count), count=(1, 4, 1))
    widget._set_value("count", 4, None)
    widget.save(tmp_path / "dots.html")
    page = (tmp_path / "dots.html").read_text(encoding="utf-8")
    [slider_data] = json.loads(re.search(r'\("main"\), (.*)\);</script>', page)[1])["sliders"]
    assert (slider_data["values"], slider_data["start"]) == (["1", "2", "3", "4"], 1)
    assert {type(count) for count in counts} == {int}
    assert widget.values == {"count": 4}


@pytest.mark.parametrize(
    ("file_name", "keywords", "budget", "expected_message"),
    [
        ("a.png", "a", 10, "End the name with .html"),
        ("missing/a.html", "a", 10, "There is no directory"),
        ("a.html", "a", 10_001, "at most 10,000"),
        ("a.html", "a", "many", "settings is the text"),
        ("a.html", "abcdefg", 1000, "Add settings=2187"),
        ("a.html", "abcdefghijklmnopqrst", 1000, "Use fewer sliders"),
    ],
)
def test_invalid_save_arguments_raise_before_rendering(
    tmp_path, file_name, keywords, budget, expected_message
):
    calls = []
    widget = sliders(lambda **values: calls.append(values), **dict.fromkeys(keywords, (0, 1)))
    with pytest.raises(NbsimError, match=expected_message):
        widget.save(tmp_path / file_name, settings=budget)
    assert (len(calls), list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize(
    ("including", "expected_message"),
    [
        ([3], "including names sliders and values"),
        ({"cuont": [3]}, "Did you mean 'count'"),
        ({"count": [3, 12]}, "is 12, but its slider takes whole numbers from 1 to 9"),
        ({"count": 2.5}, "takes whole numbers"),
        ({"count": "3"}, "is the text"),
    ],
)
def test_invalid_including_raises(tmp_path, including, expected_message):
    with pytest.raises(NbsimError, match=expected_message):
        sliders(draw_dots, count=(1, 9, 1)).save(tmp_path / "page.html", including=including)


def test_failing_function_leaves_existing_file(tmp_path):
    (file := tmp_path / "a.html").write_text("old", encoding="utf-8")
    with pytest.raises(NbsimError, match="returns nothing"):
        sliders(lambda x: None, x=(0, 1)).save(file)
    assert file.read_text(encoding="utf-8") == "old"


def test_time_limit_raises_after_few_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(prerendering, "MAX_MINUTES", 1e-6)
    calls = []
    with pytest.raises(NbsimError, match="ask for fewer"):
        sliders(lambda x: calls.append(x) or draw_dots(), x=(0, 1)).save(tmp_path / "a.html")
    assert len(calls) == 3


@pytest.mark.slow
@pytest.mark.parametrize("extent", [None, 3 * AU])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"time": YEAR / 3, "distances": True, "foci": True},
        {"graph": "energy", "swept_areas": 6},
        {"follow": "Planet", "theme": "light"},
        {"tilt": 60},
        {"turn_with": "Planet"},
        {"field": True},
        {"potential": True},
        {"axes": False, "theme": "print"},
        {"two_runs": True},
        {"marked": True},
    ],
    ids=str,
)
def test_prerendered_image_matches_draw_in_any_order(options, extent, tmp_path):
    def draw_picture(speed, solar_masses):
        sun = Body("Sun", solar_masses * SUN_MASS)
        run = simulate([sun, Body("Planet", 1e28, (AU, 0), (0, speed * KM))], YEAR)
        view = options | {"extent": extent, "size": (640, 400)}
        has_two_runs, is_marked = view.pop("two_runs", False), view.pop("marked", False)
        picture = draw([run, run.seen_from("Planet")] if has_two_runs else run, **view)
        if is_marked:
            picture.ax.plot([-AU, -AU], [0.9 * AU, speed / 30 * AU])
        return picture

    renderer = prerendering.SettingRenderer(prerendering.PageSource(draw_picture, []))
    solar_masses = 1 if "potential" in options else 2  # equipotentials keep their initial levels
    for setting in (20, 1), (45, 1), (31, solar_masses), (20, 1):
        pixels, texts = renderer.render_setting(setting)
        assert "error" not in texts
        rgb = pixels.view(np.uint8).reshape(400, 640, 4)[..., :3]
        assert np.array_equal(rgb, render_pixels(draw_picture(*setting), tmp_path))


@pytest.mark.parametrize(
    "definitions",
    [
        [(0, 0, 1000, 1)],
        [(2e5, 2e5, 2e6, 2000), (1, -1, 1, 2)],
        [(0.05, 0.02, 0.4, 0.001), (1, 0.1, 3), (1, 0.5, 2)],
        [(1, 1, 5000)],
    ],
)
def test_finest_slider_gets_every_step_within_budget(definitions):
    page_sliders = [make_slider(*definition) for definition in definitions]
    scale, plan = page_sliders[0].scale, plan_settings(page_sliders, DEFAULT_SETTING_COUNT)
    assert set(map(scale.get_value, range(scale.step_count + 1))) <= set(plan.fine_values[0])
    assert len(plan.settings) <= DEFAULT_SETTING_COUNT
