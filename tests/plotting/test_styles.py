"""The patterns of `theme="print"`, with every pixel thresholded to black or white."""

import itertools

import numpy as np
import pytest
from scene_helpers import make_scene, render_without_blitting, simulate_planet

from nbsim import Body, in_orbit, simulate, systems
from nbsim.plotting.rendering import Painter
from nbsim.plotting.scene import Scene

PRINT_OPTIONS = {"theme": "print", "names": False}


def render_bitmap(scene: Scene, time=0):
    frame = scene.render_frame(time)[..., :3]
    assert np.ptp(frame, axis=-1).max() == 0  # no colour
    return frame[..., 0] < 128


def sample_bitmap(bitmap, scene: Scene, points):
    x, y = (scene.to_pixels(points) * scene.pixel_ratio).astype(int).T
    return bitmap[y, x]


@pytest.fixture(scope="module")
def concentric_orbits():
    """Six planets of one colour, which complete from one orbit to many."""
    sun = Body("Sun", 1, fixed=True)
    planets = [
        in_orbit(Body(f"Planet {k}", 0, color="red"), sun, k, mean_anomaly=50 * k, G=1)
        for k in range(1, 7)
    ]
    return simulate([sun, *planets], 100, G=1)


def test_same_colour_bodies_have_distinct_fill_patterns(concentric_orbits):
    scene = make_scene(concentric_orbits.system, PRINT_OPTIONS, 3)
    bitmap, positions = render_bitmap(scene), (3 * scene.get_handles(0).bodies).round().astype(int)
    marker_bitmaps = [bitmap[y - 18 : y + 18, x - 18 : x + 18] for x, y in positions]
    assert (
        min((first != second).mean() for first, second in itertools.combinations(marker_bitmaps, 2))
        > 0.1
    )


def test_trails_keep_distinct_dashes_over_many_orbits(concentric_orbits):
    scene = make_scene(concentric_orbits, PRINT_OPTIONS, 3)
    bitmap, angles = render_bitmap(scene, 100), np.linspace(0, 2 * np.pi, 4000)
    dash_quantiles = []
    for radius in range(1, 7):
        is_black = sample_bitmap(
            bitmap, scene, radius * np.column_stack([np.cos(angles), np.sin(angles)])
        )
        circumference = 2 * np.pi * np.ptp(scene.to_pixels([(0, 0), (radius, 0)])[:, 0])
        dashes = [
            len(list(group)) * circumference / len(angles)
            for is_set, group in itertools.groupby(is_black)
            if is_set
        ]
        dash_quantiles.append(
            np.quantile(dashes, [0.3, 0.7])
        )  # in pixels: the short ones, and the long
        assert is_black.mean() > 0.98 if radius == 1 else is_black.mean() < 0.9
    assert (
        min(
            np.abs(first - second).max()
            for first, second in itertools.combinations(dash_quantiles, 2)
        )
        > 2
    )


def test_energy_curves_are_dashed_and_velocity_arrowheads_hollow():
    scene = make_scene(simulate_planet(), PRINT_OPTIONS | {"graph": "energy"}, 2)
    left, right, bottom, top = (round(2 * edge) for edge in scene.panels[0].graph.box)
    rows = render_bitmap(scene)[920 - top + 50 : 920 - bottom - 4, left + 20 : right - 20].mean(
        axis=1
    )
    # On a circle each energy is a horizontal line: dashed, solid and dotted, from the top.
    line_coverages = [
        np.median(list(group)) for is_set, group in itertools.groupby(rows, bool) if is_set
    ]
    assert [round(fraction, 1) for fraction in line_coverages if fraction < 0.95] == pytest.approx(
        [0.7, 0.4], abs=0.11
    )
    scene = make_scene(simulate_planet(), PRINT_OPTIONS | {"velocities": True}, 4)
    x, y = (4 * (scene.get_handles(0).tips[1] + (0, 6))).astype(int)
    arrowhead_row = render_bitmap(scene)[y]
    assert (
        not arrowhead_row[x] and arrowhead_row[x - 20 : x].any() and arrowhead_row[x : x + 20].any()
    )


@pytest.mark.parametrize(("option", "is_dashed"), [("field", False), ("potential", True)])
def test_field_lines_are_solid_and_equipotentials_dashed(option, is_dashed, monkeypatch):
    strokes, draw_line = [], Painter.draw_line

    def record_call(painter, points, color, width, dashes=(), **kwargs):
        if np.size(getattr(points, "vertices", points)) > 500:
            strokes.append((color, bool(dashes)))
        draw_line(painter, points, color, width, dashes, **kwargs)

    monkeypatch.setattr(Painter, draw_line.__name__, record_call)
    render_bitmap(make_scene(simulate_planet().system, PRINT_OPTIONS | {option: True}))
    assert set(strokes) == {((0, 0, 0), is_dashed)}


@pytest.mark.parametrize(
    "name",
    [
        name if name == "trojans" else pytest.param(name, marks=pytest.mark.slow)
        for name in systems.PRESETS
    ],
)
def test_presets_render_in_monochrome_with_all_overlays(name):
    system = systems.PRESETS[name]()
    run = simulate(system, system.duration / 8)
    options = dict.fromkeys(["distances", "velocities", "forces", "foci", "swept_areas"], True)
    scene = make_scene(run, options | {"theme": "print", "graph": "distance", "grid": True})
    assert 0.01 < render_bitmap(scene, run.duration).mean() < 0.3
    assert np.array_equal(
        scene.render_frame(run.duration), render_without_blitting(scene, run.duration)
    )
