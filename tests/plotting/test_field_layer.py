"""The drawing of field lines, equipotentials, Lagrange points and burns."""

import numpy as np
import pytest
from scene_helpers import capture_text_boxes, make_scene

from nbsim import Body, Burn, Gravity, NbsimError, System, draw, length, simulate, systems
from nbsim.constants import AU, EARTH_MASS, EARTH_RADIUS, SUN_MASS, G
from nbsim.plotting.layers.fields import FieldMap
from nbsim.plotting.scene_data import build_panel_data

FIELD_OPTIONS = {"field": True, "potential": True}
EARTH = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS)


def compute_field_map(source, **options) -> FieldMap:
    scene = make_scene(source, options)
    scene.render_frame(0)
    return scene.panels[0].field_map


def list_field_lines(field_map):
    return [line[~np.isnan(line[:, 0])] for line in field_map.field_lines]


def make_random_system(seed, **settings):
    rng = np.random.default_rng(seed)
    count = 1 + seed % 5
    positions, masses = rng.uniform(-1, 1, (count, 2)), rng.uniform(1, 9, count)
    return System([Body(f"{k}", masses[k], positions[k]) for k in range(count)], G=1, **settings)


@pytest.mark.parametrize(
    "seed", [1, 4, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 45))]
)
def test_field_lines_end_on_bodies_and_are_normal_to_equipotentials(seed):
    system = make_random_system(seed, force=Gravity(power=(2, 2, 1, 3)[seed % 4]))
    field_map = compute_field_map(system, extent=2, **FIELD_OPTIONS)
    levels = np.array(list(field_map.contours.lines))
    assert np.diff(levels) == pytest.approx(field_map.contour_step)
    assert f"{field_map.contour_step:e}"[:5] in ("1.000", "2.000", "5.000")
    contour_points = np.vstack(list(field_map.contours.lines.values()))
    segment_starts, segments = contour_points[:-1], np.diff(contour_points, axis=0)
    cosines = []
    for line in list_field_lines(field_map):
        assert length(system.positions - line[-1]).min() == 0
        assert (np.diff(system.potential_at(line[:-1])) < 0).all()
        for start, step in zip(line[:-2:3], np.diff(line, axis=0)[:-1:3], strict=True):
            if length(system.positions - start).min() < 0.2:
                continue  # within 20 pixels, a contour is a coarse polygon
            with np.errstate(all="ignore"):
                (x, y), (u, v) = (segment_starts - start).T, segments.T
                determinant = step[0] * v - step[1] * u
                fractions = np.array([x * v - y * u, x * step[1] - y * step[0]]) / determinant
            crossed_segments = segments[((fractions >= 0) & (fractions <= 1)).all(axis=0)]
            cosines += list(
                np.abs(crossed_segments @ step) / length(crossed_segments) / length(step)
            )
    assert len(cosines) > 20
    assert np.degrees(np.arcsin(np.quantile(cosines, 0.9))) < 4


def test_single_body_has_radial_lines_and_circular_contours():
    field_map = compute_field_map([EARTH], **FIELD_OPTIONS)
    for level, contour in field_map.contours.lines.items():
        radii = length(contour[~np.isnan(contour[:, 0])])
        assert radii == pytest.approx(-G * EARTH_MASS / level, rel=2e-3)
    angles = np.sort([np.arctan2(*line[0]) for line in list_field_lines(field_map)])
    assert np.diff(angles) == pytest.approx(2 * np.pi / len(angles))


def test_field_is_uniform_near_surface():
    field_map = compute_field_map(
        [EARTH], extent=(-50, 50, EARTH_RADIUS, EARTH_RADIUS + 60), **FIELD_OPTIONS
    )
    heights = [contour[0, 1] for contour in field_map.contours.lines.values()]
    assert len(heights) > 5 and np.diff(heights) == pytest.approx(
        field_map.contour_step / 9.82, rel=1e-3
    )
    start_points, end_points = (
        np.array([line[end] for line in list_field_lines(field_map)]) for end in (0, -1)
    )
    assert (start_points - end_points)[:, 1].min() > 59 and np.abs(start_points - end_points)[
        :, 0
    ].max() < 1e-3
    spacings = np.diff(np.sort(end_points[:, 0]))
    assert len(spacings) > 5 and spacings == pytest.approx(spacings[0], rel=1e-3)


@pytest.mark.parametrize("count, pull", [(1, -1), (20, -1), (20, 1)])
def test_edge_seeded_lines_descend_potential(count, pull):
    positions = np.random.default_rng(0).normal(size=(count, 2))
    system = System([Body(f"{k}", 1, x, pull=pull) for k, x in enumerate(positions)], G=1)
    lines = list_field_lines(compute_field_map(system, field=True, extent=4))
    assert len(lines) > 15
    assert all((np.diff(system.potential_at(line[1:-1])) < 0).all() for line in lines)


def test_negligible_body_has_no_field_lines():
    moon, satellite = Body("Moon", 7.342e22, (3.844e8, 0)), Body("Satellite", 1e3, (0, 1e8))
    end_points = {
        tuple(line[-1])
        for line in list_field_lines(compute_field_map([EARTH, moon, satellite], **FIELD_OPTIONS))
    }
    assert end_points == {(0, 0), (3.844e8, 0)}


def test_contour_step_changes_only_on_zoom():
    system = make_random_system(4, force=Gravity(softening=0.1))
    scene = make_scene(simulate(system, 1), {"potential": True})
    steps = set()
    for time in (0.7, 0, 0.3):
        scene.render_frame(time)
        steps.add(scene.panels[0].field_map.contour_step)
        system[0].mass *= 2
        scene.set_data(build_panel_data(simulate(system, 1), {"potential": True}))
    assert len(steps) == 1
    scene.zoom_view(0.1)
    scene.render_frame(0)
    assert scene.panels[0].field_map.contour_step not in steps


@pytest.mark.parametrize("mu, direction", [(0.5, 1), (0.01215, -1), (1e-3, 1), (3e-6, 1)])
def test_particle_at_lagrange_point_is_stationary(mu, direction):
    primary, secondary = (
        Body("A", 1 - mu, (-mu, 0), (0, -direction * mu)),
        Body("B", mu, (1 - mu, 0)),
    )
    secondary.velocity = 0, direction * (1 - mu)
    points = compute_field_map(
        System([primary, secondary], G=1), turn_with="B", potential=True
    ).lagrange_positions
    x = {name: point[0] for name, point in points.items()}
    assert x["L3"] < -mu < x["L1"] < 1 - mu < x["L2"]
    assert points["L4"][1] * direction > 0 > points["L5"][1] * direction
    probes = [
        Body(name, 0, (x, y), (-direction * y, direction * x)) for name, (x, y) in points.items()
    ]
    paths = build_panel_data(
        simulate(System([primary, secondary, *probes], G=1), 1), {"turn_with": "B"}
    )[0].paths
    assert np.abs(paths - paths[0]).max() < 1e-7


def test_lagrange_points_are_relative_to_followed_body():
    bodies = [Body("Sun", SUN_MASS, fixed=True), Body("Earth", EARTH_MASS, (0, AU), (-29785, 0))]
    points = compute_field_map(
        bodies, turn_with="Earth", follow="Earth", extent=2e9, potential=True
    ).lagrange_positions
    assert list(points) == ["L1", "L2", "L3"]
    assert [points["L1"][0], points["L2"][0]] == pytest.approx([-1.4915e9, 1.5015e9], rel=1e-3)


def test_occluded_burn_is_not_labelled(monkeypatch):
    bodies = [Body("Globe", 1, radius=0.8, fixed=True), Body("Probe", 0, (0, 1), (-1, 0))]
    run = simulate(System(bodies, G=1), 1, burns=[Burn("Probe", 0, 0.125)])
    is_labelled = [
        "+0.125" in capture_text_boxes(make_scene(run, {"tilt": tilt}), 1, monkeypatch)
        for tilt in (80, -80)
    ]
    assert is_labelled == [False, True]


def test_covered_lagrange_points_are_listed_in_legend(monkeypatch):
    scene = make_scene(systems.inner_planets(), {"turn_with": "Earth", "potential": True})
    texts = capture_text_boxes(scene, 0, monkeypatch)
    assert {"L3", "L4", "L5", "zoom in to see L1 and L2"} <= set(texts) and "L1" not in texts


def test_field_of_custom_force_raises():
    with pytest.raises(NbsimError, match="your own force is not known"):
        draw(make_random_system(1, force=lambda body, second: (0, 0)), field=True)


@pytest.mark.parametrize("method", [{}, {"method": "leapfrog", "dt": 0.01}])
def test_burn_is_labelled_with_delta_v_after_execution(method, monkeypatch):
    bodies = [Body("Star", 1, fixed=True), Body("Probe", 0, (1, 0), (0, 1))]
    burns = [Burn("Probe", 0, 0.125), Burn("Probe", 2, -0.25), Burn("Probe", 3, outward=0.1)]
    run = simulate(System(bodies, G=1), 4, burns=burns, **method)
    scene = make_scene(run, {"tilt": 40})
    burn_labels = {"+0.125", "−0.25", "0.1 outward"}
    assert burn_labels & set(capture_text_boxes(scene, 1.9, monkeypatch)) == {"+0.125"}
    assert burn_labels <= set(capture_text_boxes(scene, 3, monkeypatch))
    for burn in scene.panel_data[0].burn_markers:
        assert burn.view_position == pytest.approx(
            scene.panel_data[0].get_snapshot(burn.time).view_positions[1]
        )
    first, _, last = scene.panel_data[0].burn_markers
    assert last.direction == pytest.approx(last.view_position[:2] / length(last.view_position))
    assert first.direction == pytest.approx((0, np.cos(np.radians(40))))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", systems.PRESETS)
def test_presets_support_every_viewpoint_with_fields(name):
    system = systems.PRESETS[name]()
    run = simulate(system, system.duration / 10)
    overlays = dict.fromkeys(["velocities", "forces", "distances", "foci", "swept_areas"], True)
    rotating_view = {"turn_with": system.names[1]}
    for viewpoint in (
        {},
        {"tilt": 60},
        {"tilt": 90},
        rotating_view,
        rotating_view | {"tilt": -130},
    ):
        scene = make_scene(run, FIELD_OPTIONS | overlays | viewpoint)
        assert (scene.render_frame(0, True) != scene.render_frame(run.duration)).any()
        field_map = scene.panels[0].field_map
        assert (field_map.contours is None) == (viewpoint.get("tilt") == 90)
        assert "nan" not in scene.describe_frame()


@pytest.mark.parametrize("angle", [0, 1, 4])
def test_field_lines_lead_from_null_point_to_both_bodies(angle):
    direction = np.array([np.cos(angle), np.sin(angle)])
    system = System([Body("Heavy", 81), Body("Light", 1, direction)], G=1)
    lines = list_field_lines(compute_field_map(system, extent=1.2, field=True))
    end_points = [line[-1] for line in lines if length(line - 0.9 * direction).min() < 0.02]
    assert all((length(end_points - position) == 0).any() for position in system.positions)


@pytest.mark.parametrize(("size", "has_entry"), [((420, 400), False), ((720, 460), True)])
def test_legend_mentions_shading_only_if_visible(size, has_entry, monkeypatch):
    options = {"extent": 4 * EARTH_RADIUS, "size": size, **FIELD_OPTIONS}
    texts = capture_text_boxes(make_scene([EARTH], options), 0, monkeypatch)
    assert any("shaded" in text for text in texts) == has_entry


def test_label_of_body_inside_disc_stays_adjacent(monkeypatch):
    scene = make_scene([EARTH, Body("Stone", 1, (0, EARTH_RADIUS / 4))], {})
    texts = capture_text_boxes(scene, 0, monkeypatch)
    stone, earth = (np.reshape(texts[name], (2, 2)).mean(axis=1) for name in ("Stone", "Earth"))
    assert 14 < length(stone - earth) < 80
