"""`color_by`, a body's `color`, and `size_by_mass` in a crowd."""

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_hex
from scene_helpers import capture_text_boxes, find_pixels, make_scene, simulate_planet

from nbsim import Body, NbsimError, System, draw, load, simulate
from nbsim.constants import KM
from nbsim.plotting.theme import THEMES, compute_contrast

RUN = simulate_planet(20)
MARKERS_ONLY = {"names": False, "trails": False, "verdict": False}


def make_grid(count, seed=1):
    """Return free bodies, clear of each other."""
    rng = np.random.default_rng(seed)
    bodies = [
        Body(f"B{k}", rng.uniform(1, 9), (k % 20, k // 20), rng.normal(size=2), size=7)
        for k in range(count)
    ]
    return System(bodies, G=0, collisions="ignore", view={"extent": (-2, 22, -10, 12)})


def read_values(scene, time):
    """Return each body's value as a reader would: from its colour's position along the bar."""
    frame, scale = scene.render_frame(time), scene.panel_data[0].color_scale
    x, y = scene.get_handles(time).bodies.astype(int).T
    errors = np.abs(frame[y, x, None, :3] - 255 * np.array(scale.colors[:-1])).max(axis=2)
    assert errors.min(axis=1).max() < 2
    fractions = (errors.argmin(axis=1) + 0.5) / errors.shape[1]
    return np.interp(fractions, [0, 1], scale.limits), np.ptp(scale.limits) / errors.shape[1] / 1.99


@pytest.mark.parametrize("count, theme", [(5, "print"), (40, "light"), (200, "dark")])
def test_color_of_each_body_gives_its_value(count, theme):
    run = simulate(make_grid(count), 0.02, samples=3)
    table = np.random.default_rng(2).normal(size=(3, count))
    speeds = np.linalg.norm(run.velocities[0], axis=1)
    cases = [(table[0], table[0]), (table, table[1:].mean(axis=0))]
    cases += [("speed", speeds), ("mass", np.log10(run.masses[0]))]
    for color_by, expected in cases:
        scene = make_scene(run, {"color_by": color_by, "theme": theme, **MARKERS_ONLY})
        actual, tolerance = read_values(scene, 0.015)
        if expected is speeds and count > 100:
            expected = speeds.clip(*np.quantile(speeds, [0.01, 0.99]))
        assert actual == pytest.approx(expected, abs=1.3 * tolerance)


def test_bar_has_title_and_ticks_at_their_colors(monkeypatch):
    scene = make_scene(RUN, {"color_by": "speed"})
    boxes, scale = capture_text_boxes(scene, 0, monkeypatch), scene.panel_data[0].color_scale
    assert scale.unit.name == "km/s" and "Colour shows speed" in scene.describe_frame()
    assert scale.limits == pytest.approx((0, RUN["Planet"].speed.max() / KM), rel=0.01)
    frame, (left, _, bottom, top) = scene.render_frame(0), boxes["40"]
    pixel = frame[round(scene.size[1] - (bottom + top) / 2), round(left - 12), :3]
    assert pixel == pytest.approx(
        255 * np.array(scale.colors[int(16 * 40 / scale.limits[1])]), abs=2
    )
    first, second = (
        make_scene(RUN, {"color_by": {label: [1, 2]}}).render_frame(0) for label in ("a $", "b $")
    )
    assert (first != second).any(axis=(0, 2)).argmax() > left


@pytest.mark.parametrize("theme", THEMES)
def test_lightness_is_monotonic_and_visible(theme):
    colors = draw(RUN, color_by="speed", theme=theme).panel_data[0].color_scale.colors[:-1]
    assert (np.diff([compute_contrast(color, (0, 0, 0)) for color in colors]) > 0).all()
    assert min(compute_contrast(color, THEMES[theme].background) for color in colors) > 1.8


def test_two_runs_share_scale_and_speed_is_relative_to_followed_body():
    first, second = draw([simulate_planet(30), RUN], color_by="speed").panel_data
    assert first.color_scale is second.color_scale and first.color_scale.limits[1] > 60
    scene = make_scene(RUN, {"color_by": "speed", "follow": "Planet", **MARKERS_ONLY})
    actual, tolerance = read_values(scene, 0)
    assert actual == pytest.approx([20, 0], abs=tolerance)


def test_any_range_of_values_draws():
    rng, system = np.random.default_rng(3), make_grid(3)
    tables = [[0, 0, 0], [-2, -2, -2], [np.nan] * 3, [1, np.inf, -np.inf], [1, 1 + 1e-12, 1]]
    tables += [
        10 ** rng.uniform(-30, 30) * (rng.normal() + 10 ** rng.uniform(-8, 1, 3)) for _ in range(8)
    ]
    for table in tables:
        make_scene(system, {"color_by": table}).render_frame(0)
    for decades in (0, 1, 2, 3, 7, 30):
        system["B0"].mass, system["B1"].mass = 0, 5 * 10.0**decades
        frame = make_scene(system, {"color_by": "mass"}).render_frame(0)
        assert len(find_pixels(frame, (0.55, 0.55, 0.55), 1)) > 10  # no mass has no logarithm


@pytest.mark.parametrize(
    "value, message",
    [
        ("sped", "Did you mean 'speed'"),
        ([1, 2, 3], r"shape \(3,\).*\(2,\)"),
        (np.ones((5, 2)), "run.times"),
        (True, "shape"),
        (["red", "blue"], "array of numbers"),
        ({"a": [1, 2], "b": [1, 2]}, "'label'"),
    ],
)
def test_invalid_color_by_raises_with_fix(value, message):
    with pytest.raises(NbsimError, match=message):
        draw(RUN, color_by=value)


@pytest.mark.parametrize(
    "color",
    [(1, 0.6, 0), [0, 1, 0, 0.5], colormaps["plasma"](0.9), np.ones(3), ("cyan", 0.5), "0.8", "C1"],
)
def test_matplotlib_color_is_drawn_saved_and_loaded(color, tmp_path):
    system = System([Body("A", 1, color=color)], G=1)
    system.save(tmp_path / "system.csv")
    assert load(tmp_path / "system.csv") == system
    assert len(find_pixels(make_scene(system).render_frame(0), to_hex(color), 1)) > 100


@pytest.mark.parametrize("color", [(255, 0, 0), (1, 0), 3, 0.5, object(), np.ones((2, 3))])
def test_invalid_color_raises_with_fix(color):
    with pytest.raises(NbsimError, match="from 0 to 1"):
        Body("A", 1, color=color)


@pytest.mark.parametrize("count", [20, 300])
def test_size_by_mass_tells_planets_apart_beside_star(count):
    system = make_grid(count)
    for body in system:
        body.size = None
    system["B0"].mass = 1e7
    radii = make_scene(system, {"size_by_mass": True}).get_handles(0).radii
    densities = system.masses[1:] / radii[1:] ** 2
    assert np.ptp(densities) < 0.1 * densities.mean() and radii[0] > 1.5 * radii[1:].max()


def test_merged_planet_grows_and_caption_counts_survivors():
    planets = [Body(f"P{k}", 1, radius=0.01) for k in range(60)]
    for k, planet in enumerate(planets[:4]):  # only these meet
        planet.position, planet.velocity = (-1, k / 10), (0, -k / 10)
    for k, planet in enumerate(planets[4:]):
        planet.position = k, 5
    run = simulate(System([Body("Star", 1e6, (0, -9)), *planets], G=0), 2)
    scene = make_scene(run, {"size_by_mass": True})
    radii = scene.get_handles(2).radii[run.present[-1]]
    assert radii[1] == pytest.approx(2 * radii[2])
    assert run.summary == "Collisions leave 58 of 61 bodies"
