"""`Scene`: blitting, framing, labels, and the methods that widgets call."""

import itertools
import threading

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scene_helpers import (
    PLANET_COLOR,
    SUN_COLOR,
    capture_text_boxes,
    find_pixels,
    locate_color,
    make_scene,
    make_sun_and_planet,
    render_without_blitting,
    simulate_planet,
)

from nbsim import Body, Gravity, System, simulate, systems
from nbsim.constants import AU, DAY, KM, YEAR
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import build_panel_data
from nbsim.plotting.theme import THEMES, compute_contrast, ensure_contrast, parse_color

ALL_OVERLAYS = dict.fromkeys(
    ["distances", "velocities", "forces", "centre_of_mass", "grid", "foci", "swept_areas"], True
) | {"graph": "energy", "circles": AU, "title": "All", "caption": "of it"}
MARKERS_ONLY = {"names": False, "trails": False}


def is_in_view(scene: Scene, points):
    (left, right), (bottom, top) = scene.panels[0].ax.get_xlim(), scene.panels[0].ax.get_ylim()
    x, y = np.transpose(points)[:2]
    return (left < x) & (x < right) & (bottom < y) & (y < top)


@pytest.mark.parametrize(
    ("factory", "options"),
    [
        (lambda: simulate_planet(35, 9), ALL_OVERLAYS),
        (
            lambda: simulate_planet(35, 9),
            {"trails": 90 * DAY, "theme": "light", "size": (1001, 633)},
        ),
        (
            lambda: [simulate_planet(25, 3), simulate_planet(35, 6)],
            {"title": "Two", "graph": "distance"},
        ),
        (lambda: simulate(systems.inner_planets()), {"follow": "Earth", "graph": "speed"}),
        (lambda: simulate(systems.star_cluster()), {}),
    ],
)
def test_blitted_frames_match_full_render_in_any_order(factory, options):
    run = factory()
    blitted_scene, reference_scene = make_scene(run, options), make_scene(run, options)
    for fraction, whole_path in [(0, 0), (0.3, 0), (0.9, 0), (0.5, 0), (0.5, 1), (1, 0)]:
        time = fraction * blitted_scene.duration
        frame = blitted_scene.render_frame(time, bool(whole_path))
        assert np.array_equal(
            frame, render_without_blitting(reference_scene, time, bool(whole_path))
        )


@pytest.mark.parametrize("pixel_ratio", [1, 1.25, 2])
def test_body_handle_matches_marker_position(pixel_ratio):
    run = simulate_planet(35)
    scene = make_scene(run, MARKERS_ONLY, pixel_ratio)
    frame = scene.render_frame(100 * DAY)
    assert frame.shape == (460 * pixel_ratio, 720 * pixel_ratio, 4)
    handle = scene.get_handles(100 * DAY).bodies[1]
    assert locate_color(frame, PLANET_COLOR) / pixel_ratio == pytest.approx(handle, abs=0.8)
    assert scene.to_data(handle) == pytest.approx(run.at([100 * DAY]).positions[0, 1], rel=1e-5)


@pytest.mark.parametrize("follow", [None, "Heavy", "centre of mass"])
def test_arrow_tip_converts_to_velocity_in_run_frame(follow):
    system = systems.drifting_pair()
    scene = make_scene(simulate(system), {"velocities": True, "follow": follow})
    handles, light_index = scene.get_handles(0), system.index("Light")
    velocity = scene.to_velocity(handles.tips[light_index] - handles.bodies[light_index])
    frame_velocity = scene.panel_data[0].get_snapshot(0).camera.velocity
    assert velocity + frame_velocity == pytest.approx(system[light_index].velocity, abs=1e-9)


def test_arrows_point_along_velocity_and_force():
    scene = make_scene(make_sun_and_planet(), {"velocities": True, "forces": True, **MARKERS_ONLY})
    frame, handles = scene.render_frame(0), scene.get_handles(0)
    x, y = handles.bodies[1]
    velocity_pixels, force_pixels = (
        find_pixels(frame, THEMES["dark"].velocity, 60),
        find_pixels(frame, THEMES["dark"].force),
    )
    assert velocity_pixels[:, 1].min() == pytest.approx(handles.tips[1, 1], abs=3)
    assert handles.tips[1, 0] == pytest.approx(x) and handles.tips[1, 1] < y - 30
    row = np.unique(force_pixels[np.abs(force_pixels[:, 1] - y) < 2, 0])
    sun_arrow_x, planet_arrow_x = row[row < row.mean()], row[row > row.mean()]
    assert handles.bodies[0, 0] < sun_arrow_x.min() and planet_arrow_x.max() < x
    assert len(sun_arrow_x) == pytest.approx(len(planet_arrow_x), abs=1)  # equal and opposite


def test_new_run_keeps_view_and_arrow_scale_until_fit():
    scene = make_scene(simulate_planet(15), {"velocities": True}, fit_circular_orbits=True)
    assert is_in_view(scene, simulate_planet(29.78)["Planet"].position).all()
    before = scene.get_handles(0)
    scene.set_data(build_panel_data(simulate_planet(37.5, 4), {"velocities": True}))
    after = scene.get_handles(0)
    assert np.array_equal(after.bodies, before.bodies)
    assert (after.tips - after.bodies)[1] == pytest.approx(2.5 * (before.tips - before.bodies)[1])
    assert not is_in_view(scene, simulate_planet(37.5, 4)["Planet"].position).all()
    scene.fit_view()
    assert is_in_view(scene, simulate_planet(37.5, 4)["Planet"].position).all()


def test_updated_scene_matches_new_scene():
    options = {"extent": 2 * AU, "distances": True, "graph": "speed", "theme": "light"}
    scene = make_scene(simulate(systems.inner_planets()), {"grid": True})
    scene.render_frame(YEAR)
    scene.set_data(
        build_panel_data(simulate_planet(33), {"grid": True}),
        previous_run=build_panel_data(simulate_planet(20), {})[0],
    )
    scene.render_frame(0, True)
    scene.resize((940, 460), 2)
    scene.set_data(build_panel_data(simulate_planet(33), options))
    assert np.array_equal(
        scene.render_frame(99 * DAY),
        make_scene(simulate_planet(33), options, 2).render_frame(99 * DAY),
    )


def test_previous_run_is_drawn_along_its_path():
    previous_run, scene = simulate_planet(20), make_scene(simulate_planet(), {"names": False})
    reference_frame = scene.render_frame(0, True)
    scene.set_data(scene.panel_data, previous_run=build_panel_data(previous_run, {})[0])
    changed_pixels = np.argwhere((scene.render_frame(0, True) != reference_frame).any(axis=-1))[
        :, ::-1
    ]
    path = scene.to_pixels(previous_run.at(np.linspace(0, YEAR, 4000))["Planet"].position)
    assert len(changed_pixels) > 400
    assert np.linalg.norm(changed_pixels[:, None] - path, axis=-1).min(axis=1).max() < 3


def test_zoom_with_follow_centres_on_selected_body():
    scene = make_scene(simulate_planet(), {"follow": "Sun", "body": "Planet"})
    before = scene.get_handles(0).bodies[1]
    scene.zoom_view(8)
    assert scene.get_handles(0).bodies[1] == pytest.approx(before, abs=15)


def test_zoom_scales_pixel_distances():
    scene = make_scene(simulate_planet())
    before = np.diff(scene.get_handles(0).bodies, axis=0)
    scene.zoom_view(0.5)
    assert np.diff(scene.get_handles(0).bodies, axis=0) == pytest.approx(before / 2)


def test_view_excludes_distant_part_of_escape():
    rocket = Body("Rocket", 1, (0, -AU), (60 * KM, 0))
    run = simulate([*make_sun_and_planet(), rocket], 30 * YEAR)
    scene = make_scene(run)
    assert is_in_view(scene, run["Planet"].position).all()
    assert np.ptp(scene.panels[0].ax.get_ylim()) < 6 * AU


def test_view_contains_eccentric_orbit():
    run = simulate_planet(41.5, 80)
    assert is_in_view(make_scene(run), run["Planet"].position).all()


@pytest.mark.parametrize(
    ("preset", "extent"),
    [("inner_planets", None), ("inner_planets", AU), ("solar_system", 35 * AU)],
)
def test_labels_stay_inside_axes_without_overlap(preset, extent, monkeypatch):
    run = simulate(systems.PRESETS[preset](), 2 * YEAR)
    scene = make_scene(run, {"distances": True, "extent": extent, "verdict": False})
    left, bottom, right, top = scene.panels[0].ax.bbox.extents
    for time in np.linspace(0, run.duration, 12):
        texts = capture_text_boxes(scene, time, monkeypatch)
        labels = [box for text, box in texts.items() if text in run.names or text.endswith(" au")]
        assert set(run.names) <= set(texts)
        assert all(left < x0 < x1 < right and bottom < y0 < y1 < top for x0, x1, y0, y1 in labels)
        for first, second in itertools.combinations(labels, 2):
            overlaps_x = first[0] < second[1] and second[0] < first[1]
            assert not (overlaps_x and first[2] < second[3] and second[2] < first[3])


def test_text_reports_verdict_clock_and_distance(monkeypatch):
    texts = capture_text_boxes(
        make_scene(simulate_planet(45, 2), {"distances": True}), 2 * YEAR, monkeypatch
    )
    distance = simulate_planet(45, 2).distance("Sun", "Planet")[-1] / AU
    assert {"Planet escapes", "t = 2.00 years", "Planet", f"{distance:#.3g} au"} <= set(texts)
    (initial_scene := make_scene(simulate_planet(45))).set_time(0)
    assert "Planet is at x = 1 au, y = 0 m, moving at 45 km/s" in initial_scene.describe_frame()


def test_integration_warning_cannot_be_hidden(monkeypatch):
    run = simulate_planet(years=3, method="euler", dt=5 * DAY)
    texts = capture_text_boxes(
        make_scene(run, {"verdict": False, "clock": False}), 3 * YEAR, monkeypatch
    )
    assert run.spoiled in " ".join(texts)


def test_absorbed_body_is_not_drawn():
    scene = make_scene(simulate_planet(0), {"trails": False})
    assert len(find_pixels(scene.render_frame(60 * DAY), PLANET_COLOR)) > 50
    assert len(find_pixels(scene.render_frame(70 * DAY), PLANET_COLOR)) == 0
    assert np.isnan(scene.get_handles(70 * DAY).bodies[1]).all()


@pytest.mark.parametrize(("trails", "orbit_fraction"), [(True, 0.75), (YEAR / 4, 0.25), (False, 0)])
def test_trail_length_matches_option(trails, orbit_fraction):
    scene = make_scene(simulate_planet(), {"names": False, "trails": trails})
    frame, fractions = scene.render_frame(0.75 * YEAR), np.arange(0.025, 1, 0.05)
    orbit_points = AU * np.column_stack(
        [np.cos(2 * np.pi * fractions), np.sin(2 * np.pi * fractions)]
    )
    x, y = scene.to_pixels(orbit_points).astype(int).T
    is_drawn = frame[y, x, 2] > 255 * THEMES["dark"].background[2] + 10
    assert np.array_equal(is_drawn, (0.75 - orbit_fraction < fractions) & (fractions < 0.75))


def test_followed_body_is_stationary():
    scene = make_scene(simulate_planet(), {"follow": "Planet", **MARKERS_ONLY})
    first_frame, later_frame = scene.render_frame(0), scene.render_frame(YEAR / 2)
    assert locate_color(first_frame, PLANET_COLOR) == pytest.approx(
        locate_color(later_frame, PLANET_COLOR)
    )
    assert (
        locate_color(first_frame, SUN_COLOR)[0]
        < locate_color(first_frame, PLANET_COLOR)[0] - 100
        < locate_color(later_frame, SUN_COLOR)[0]
    )


def test_true_scale_and_size_by_mass_set_marker_area():
    bodies = [
        Body("A", 4, (-30, 0), radius=10, color=SUN_COLOR),
        Body("B", 1, (30, 0), color=PLANET_COLOR),
    ]
    system = System(bodies, G=1)
    scene = make_scene(system, {"true_scale": True, "names": False})
    frame, radius = scene.render_frame(0), np.ptp(scene.to_pixels([(0, 0), (10, 0)])[:, 0])
    assert len(find_pixels(frame, SUN_COLOR)) == pytest.approx(np.pi * radius**2, rel=0.05)
    assert len(find_pixels(frame, PLANET_COLOR)) == 0
    system["A"].radius = 0
    frame = make_scene(system, {"size_by_mass": True, "names": False}).render_frame(0)
    assert len(find_pixels(frame, SUN_COLOR)) / len(
        find_pixels(frame, PLANET_COLOR)
    ) == pytest.approx(4, rel=0.12)


def test_angles_rotate_marker_anticlockwise():
    run = simulate(make_sun_and_planet(shape="ellipse", size=60), YEAR)
    scene = make_scene(run, {"angles": {"Planet": 2 * np.pi * run.times / YEAR}, **MARKERS_ONLY})
    for degrees in (0, 30, 90, 135):
        x, y = find_pixels(scene.render_frame(degrees / 360 * YEAR), PLANET_COLOR).T
        covariance = np.cov(x, -y)
        long_axis = (
            np.degrees(np.arctan2(2 * covariance[0, 1], covariance[0, 0] - covariance[1, 1])) / 2
        )
        assert (long_axis - degrees + 90) % 180 == pytest.approx(90, abs=3)


def test_walls_are_drawn():
    system = System([Body("Ball", 1, (1, 1), (1, 2))], G=1, walls=(0, 8, 0, 5))
    scene = make_scene(simulate(system, 10), MARKERS_ONLY)
    frame = scene.render_frame(0)
    for x, y in scene.to_pixels([(0, 2), (8, 2), (4, 0), (4, 5)]).astype(int):
        assert frame[y, x, :3] == pytest.approx(255 * np.array(THEMES["dark"].muted), abs=2)


def test_swept_sectors_have_equal_areas_and_focus_is_marked():
    run = simulate_planet(36, 3)
    options = {"names": False, "trails": False, "extent": 3 * AU}
    reference_scene, swept_scene = (
        make_scene(run, options),
        make_scene(run, options | {"swept_areas": 6}),
    )
    period, areas = run.orbit("Planet").period, []
    for time in np.arange(7) * period / 6:
        areas.append(
            (swept_scene.render_frame(time) != reference_scene.render_frame(time))
            .any(axis=-1)
            .sum()
        )
    assert np.diff(areas) == pytest.approx(np.diff(areas).mean(), rel=0.12)
    scene = make_scene(run, options | {"foci": True})
    x, y = scene.to_pixels((AU - run.orbit("Planet").apoapsis, 0)).astype(int)
    assert scene.render_frame(period / 4)[y, x, :3] == pytest.approx((0, 204, 255), abs=30)


def test_graph_cursor_tracks_time():
    run = simulate_planet(20)
    scene = make_scene(run, {"graph": "distance", **MARKERS_ONLY})
    graph = scene.panels[0].graph
    assert graph.curves[0].values == pytest.approx(run.smooth.distance("Sun", "Planet"))
    left, right, bottom, _ = graph.box
    for fraction in (0.25, 0.6):
        row = scene.render_frame(fraction * YEAR)[
            460 - round(bottom) - 9, round(left) + 3 : round(right) - 3
        ]
        assert 3 + row[:, 0].argmax() == pytest.approx(fraction * (right - left), abs=1.5)


def test_large_system_draws_every_body():
    positions = [(x, y) for x in range(50) for y in range(30)]
    system = System([Body(f"{position}", 1, position) for position in positions], G=1)
    scene = make_scene(system)
    x, y = scene.to_pixels(positions).astype(int).T
    assert (scene.render_frame(0)[y, x, 2] > 100).all()


@pytest.mark.parametrize("name", systems.PRESETS)
def test_preset_view_contains_most_bodies(name):
    system = systems.PRESETS[name]()
    run = simulate(system, system.duration / 20)
    scene = make_scene(run)
    assert is_in_view(scene, scene.to_data(scene.get_handles(0).bodies)).mean() > 0.5
    assert not np.array_equal(scene.render_frame(0), scene.render_frame(run.duration))


def test_system_view_is_dropped_on_override_or_missing_body():
    system = systems.sun_earth_moon()
    assert make_scene(system).options.follow == "Earth"
    assert is_in_view(make_scene(system, {"follow": None}), system.positions).all()
    system.remove("Earth")
    assert is_in_view(make_scene(system), system.positions).all()


@pytest.mark.parametrize("theme", THEMES.values())
@pytest.mark.parametrize("color", ["blue", "black", "yellow", "white", "Dark Red"])
def test_ensure_contrast_reaches_minimum_ratio(theme, color):
    assert (
        compute_contrast(ensure_contrast(parse_color(color), theme.is_dark, 4.5), theme.background)
        >= 4.5
    )


def test_rendering_ignores_and_preserves_rc_params():
    expected = make_scene(simulate_planet(), {"grid": True}).render_frame(DAY)
    rc_params = {"font.size": 30, "font.family": "serif", "text.usetex": True, "axes.linewidth": 4}
    with matplotlib.rc_context(
        rc_params | {"figure.autolayout": True, "xtick.minor.visible": True}
    ):
        settings = dict(matplotlib.rcParams)
        assert np.array_equal(
            make_scene(simulate_planet(), {"grid": True}).render_frame(DAY), expected
        )
        assert dict(matplotlib.rcParams) == settings


def test_rendering_is_unaffected_by_plotting_in_another_thread(tmp_path):
    run, frames = simulate_planet(), []
    expected = make_scene(run, ALL_OVERLAYS).render_frame(DAY)
    worker = threading.Thread(
        target=lambda: frames.extend(
            make_scene(run, ALL_OVERLAYS).render_frame(DAY) for _ in range(6)
        )
    )
    worker.start()
    while worker.is_alive():
        figure = Figure()
        figure.add_subplot(title="$x^2$").plot([1, 2])
        figure.savefig(tmp_path / "other.png")
    assert len(frames) == 6
    assert all(np.array_equal(frame, expected) for frame in frames)


@pytest.mark.parametrize("half_width", [30, 1e-3])
def test_huge_body_is_drawn_as_flat_horizon(half_width):
    earth = Body("Earth", 6e24, (0, -6371 * KM), radius=6371 * KM, color=PLANET_COLOR)
    scene = make_scene(earth, {"extent": half_width, "names": False})
    ground_pixels = find_pixels(scene.render_frame(0), PLANET_COLOR)
    box = scene.panels[0].ax.bbox
    assert ground_pixels[:, 1].min() == pytest.approx(scene.to_pixels((0, 0))[1], abs=1.5)
    assert len(ground_pixels) == pytest.approx(box.width * box.height / 2, rel=0.02)


def test_non_inverse_square_law_has_sectors_but_no_foci(monkeypatch):
    bodies = [Body("Sun", 1, fixed=True), Body("Planet", 0.1, (1, 0), (0, 0.7))]
    run = simulate(bodies, 6, G=1, force=Gravity(power=1))
    texts = capture_text_boxes(make_scene(run, {"foci": True, "swept_areas": 3}), 5, monkeypatch)
    assert {"no ellipse, so no empty focus", "each slice takes 2"} <= set(texts)
