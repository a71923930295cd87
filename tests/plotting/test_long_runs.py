"""Pictures of runs whose samples have been thinned, and of many bodies and mergers."""

import sys

import numpy as np
import pytest
from scene_helpers import capture_text_boxes, make_scene

from nbsim import Body, System, animate, in_orbit, length, simulate
from nbsim.integration import sample_buffer
from nbsim.plotting.layers import overlays
from nbsim.plotting.scene_data import build_panel_data

STAR = Body("Star", 1, fixed=True)
PERIOD = 2 * np.pi  # at a semi-major axis of 1
NOTICE = "dots: too many orbits to trace"


@pytest.fixture(autouse=True)
def thin_early(monkeypatch):
    monkeypatch.setattr(sample_buffer, "MAX_PATH_SAMPLES", 2048)


def simulate_orbits(orbit_count, eccentricity=0.0, **settings):
    planet = in_orbit(Body("Planet", 1e-9), STAR, 1, eccentricity=eccentricity, G=1)
    return simulate([STAR, planet], orbit_count * PERIOD, G=1, **settings)


def find_trail_radii(run, options, fraction=1, whole_path=False):
    """Return the distance from the star of each pixel that `options` add to a bare picture."""
    bare_options = {"trails": False, "names": False, "verdict": False, "extent": 1.4}
    bare_scene, scene = (make_scene(run, bare_options | extra) for extra in ({}, options))
    frames = [
        item.render_frame(fraction * run.duration, whole_path) for item in (bare_scene, scene)
    ]
    points = scene.to_data(np.argwhere((frames[0] != frames[1]).any(axis=-1))[:, ::-1] + 0.5)
    return length(points[np.abs(points).max(axis=1) < 1.1])  # without the legend


# With 64 steps in each orbit, the thinned samples all fall at nearly one phase.
METHODS = [{}, {"method": "leapfrog", "dt": PERIOD / 64}, {"method": "rk4", "dt": 0.07}]


@pytest.mark.parametrize("settings", METHODS)
def test_trails_lie_on_orbit_and_cover_it(settings):
    run, options = simulate_orbits(1500, **settings), {"trails": True}
    for fraction, whole_path in [(1, False), (0.6, False), (0, True)]:
        radii = find_trail_radii(run, options, fraction, whole_path)
        assert len(radii) > 1200 and np.abs(radii - 1).max() < 0.03


def test_fading_and_previous_trails_have_no_chords():
    run = simulate_orbits(1500)
    radii = find_trail_radii(run, {"trails": 40 * PERIOD}, 0.5)
    assert len(radii) > 20 and np.abs(radii - 1).max() < 0.03
    scene = make_scene(simulate_orbits(0.01), {"extent": 1.4})
    bare_frame = scene.render_frame(0)
    scene.set_data(scene.panel_data, build_panel_data(run, {})[0])
    pixels = np.argwhere((scene.render_frame(0) != bare_frame).any(axis=-1))[:, ::-1] + 0.5
    assert np.abs(length(scene.to_data(pixels)) - 1).max() < 0.03


@pytest.mark.parametrize(
    "orbit_count, settings, has_notice",
    [
        (1500, {}, True),
        (2, {"method": "leapfrog", "dt": 1e-3}, False),  # thinned, but still dense
        (5, {"method": "leapfrog", "dt": 0.5}, False),  # the chords are the method's own steps
    ],
)
def test_only_undersampled_run_is_dotted(orbit_count, settings, has_notice, monkeypatch):
    scene = make_scene(simulate_orbits(orbit_count, **settings))
    assert (NOTICE in capture_text_boxes(scene, 0, monkeypatch)) == has_notice
    assert scene.panel_data[0].gaps.any() == has_notice


@pytest.mark.parametrize("settings", [{}, {"method": "rk4", "dt": PERIOD / 256}])
def test_graph_and_view_span_whole_orbit_throughout(settings):
    scene = make_scene(simulate_orbits(1500, 0.3, **settings), {"graph": "distance"})
    (curve,) = scene.panels[0].graph.curves
    for values in np.array_split(curve.values, 20):  # a beat would narrow some of these
        assert (values.min(), values.max()) == pytest.approx((0.7, 1.3), abs=0.06)
    assert scene.limits[0] < -1.3 and scene.limits[1] > 0.7


def test_swept_sectors_cover_ellipse():
    run = simulate_orbits(1500, 0.6)
    scene = make_scene(run, {"swept_areas": 4, "trails": False, "names": False})
    bare_scene = make_scene(run, {"trails": False, "names": False})
    pixels = np.argwhere((scene.render_frame(9) != bare_scene.render_frame(9)).any(axis=-1))
    points = scene.to_data(pixels[:, ::-1] + 0.5)
    is_inside = length(points) + length(points - (-1.2, 0)) < 2
    pixel_area = np.ptp(scene.to_data([(0, 0), (1, 0)])[:, 0]) ** 2
    assert is_inside.sum() * pixel_area == pytest.approx(np.pi * 0.8, rel=0.02)
    assert overlays.make_swept_areas(scene.panel_data[0]).boundary_times[-1] == pytest.approx(
        PERIOD
    )


def count_drawing_lines(action):
    """Return the number of lines of `plotting/` and `widgets/` that `action` executes."""
    count = 0

    def count_line(frame, event, argument):
        nonlocal count
        count += 1
        return count_line

    def trace_call(frame, event, argument):
        is_counted = frame.f_globals.get("__name__", "").startswith(("nbsim.plot", "nbsim.widg"))
        return count_line if is_counted else None

    previous_tracer = sys.gettrace()
    sys.settrace(trace_call)
    try:
        action()
    finally:
        sys.settrace(previous_tracer)
    return count


def test_work_is_linear_in_bodies_and_mergers():
    def count_film_lines(pair_count):
        bodies = [
            Body(f"{k} {side}", 1, (side * (0.4 + k / pair_count), 9 * k), (-side, 0), radius=0.3)
            for k in range(pair_count)
            for side in (-1, 1)
        ]
        run = simulate(System(bodies, G=1e-5, method="leapfrog", dt=0.25), 1.5)
        assert len(run.events) == pair_count
        options = {"trails": True, "velocities": run.names, "forces": True, "graph": "distance"}
        film = animate(run, 0.1, keep_in_view=True, slow_motion=True, tilt=30, **options)
        return count_drawing_lines(lambda: list(film.build_sequences(".mp4")[0].render_frames()))

    small_count, large_count = map(count_film_lines, (100, 400))
    assert large_count < 4 * small_count
