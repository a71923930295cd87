"""Tilt, occlusion and the rotating frame, compared with analytic geometry."""

import numpy as np
import pytest
from scene_helpers import PLANET_COLOR, SUN_COLOR, find_pixels, make_scene

from nbsim import Body, NbsimError, System, draw, in_orbit, length, simulate, systems
from nbsim.plotting.layers.bodies import Sphere, clip_to_sphere
from nbsim.plotting.scene_data import SceneData, build_panel_data


def make_scene_data(source, **options) -> SceneData:
    return build_panel_data(source, options)[0]


def simulate_moon(**elements):
    planet = Body("Globe", 1, (0, 0, 0), (0, 0, 0), radius=1, color=SUN_COLOR, fixed=True)
    moon = Body("Moon", 0, color=PLANET_COLOR, size=14)
    return simulate(System([planet, in_orbit(moon, planet, 1.5, G=1, **elements)], G=1), 11.6)


def make_restricted_system(mu, *probes, inclination=0):
    """Return a pair 1 apart at 1 rad/s. Each probe is (x, y, vx, vy) in the rotating frame."""
    cos, sin = np.cos(inclination), np.sin(inclination)
    plane = np.array([(cos, 0, sin), (0, 1, 0)]) if inclination else np.eye(2)
    states = [(-mu, 0, 0, 0), (1 - mu, 0, 0, 0), *probes]
    masses = [1 - mu, mu] + [0] * len(probes)
    bodies = [
        Body("ABCDEFG"[k], masses[k], (x, y) @ plane + 3, (vx - y, vy + x) @ plane + 0.2)
        for k, (x, y, vx, vy) in enumerate(states)
    ]
    return System(bodies, G=1)


@pytest.mark.parametrize("seed", range(4))
def test_moon_is_occluded_only_behind_planet(seed):
    rng = np.random.default_rng(seed)
    tilt, inclination = [(90, 0), (0, 80), (-60, 20), (120, 35)][seed]
    run = simulate_moon(inclination=inclination, mean_anomaly=rng.uniform(0, 360))
    scene = make_scene(run, {"tilt": tilt, "trails": False, "names": False})
    view_direction = np.array([0, -np.sin(np.radians(tilt)), np.cos(np.radians(tilt))])
    visibility = []
    for time in np.linspace(0, run.duration, 16):
        position = run.state_at(time).positions[1]
        projected_distance = length(np.cross(position, view_direction))
        if abs(projected_distance - 1) > 0.1:
            visibility.append(len(find_pixels(scene.render_frame(time), PLANET_COLOR)) > 50)
            assert visibility[-1] == (projected_distance > 1 or position @ view_direction > 0)
    assert any(visibility) and not all(visibility)


@pytest.mark.parametrize("trails, whole_path", [(True, False), (True, True), (20, False)])
def test_only_near_side_of_trail_is_drawn_over_sphere(trails, whole_path):
    scene = make_scene(simulate_moon(), {"tilt": 70, "trails": trails, "names": False})
    pixels = scene.render_frame(11.6, whole_path)
    is_covered = [
        pixels[int(y), int(x), 0] < 200
        for y_sign in (-1, 1)
        for x, y in [scene.to_pixels((0, y_sign * 1.5 * np.cos(np.radians(70))))]
    ]
    assert is_covered == [True, False]


def test_clip_to_sphere_matches_sampled_visibility():
    rng = np.random.default_rng(0)
    for endpoints in rng.normal(size=(200, 2, 3)):
        points = np.linspace(*endpoints, 4001)
        is_visible = (length(points[:, :2]) < 1) & (points[:, 2] > 0) & (length(points) > 1)
        segments = clip_to_sphere(endpoints * 2 + 5, Sphere(np.full(3, 5.0), 2))
        drawn_length = length(segments[1::3] - segments[::3]).sum() / 2
        assert drawn_length / length(np.diff(endpoints[:, :2], axis=0)) == pytest.approx(
            is_visible.mean(), abs=1e-3
        )


@pytest.mark.parametrize("inclination", [0, 0.7])
def test_body_at_l4_is_stationary_in_rotating_frame(inclination):
    run = simulate(
        make_restricted_system(0.01, (0.49, 3**0.5 / 2, 0, 0), inclination=inclination), 30
    )
    scene_data = make_scene_data(run, turn_with="B")
    assert np.abs(scene_data.paths - [(-0.01, 0), (0.99, 0), (0.49, 3**0.5 / 2)]).max() < 1e-9
    assert np.abs(scene_data.get_snapshot(17.3).velocities).max() < 1e-5  # between samples


@pytest.mark.parametrize("seed", range(3))
def test_jacobi_constant_is_conserved(seed):
    rng = np.random.default_rng(seed)
    mu, probe = rng.uniform(0.001, 0.4), rng.uniform(0.3, 0.6, 4)
    scene_data = make_scene_data(
        simulate(make_restricted_system(mu, probe, inclination=seed / 2), 6), turn_with="B"
    )
    constants = []
    for snapshot in map(scene_data.get_snapshot, scene_data.times[::10]):
        primary, secondary, position = snapshot.positions
        potential = (
            -(1 - mu) / length(position - primary)
            - mu / length(position - secondary)
            - position @ position / 2
        )
        constants.append(potential + length(snapshot.velocities[2]) ** 2 / 2)
    assert constants == pytest.approx([constants[0]] * len(constants), rel=1e-7)


@pytest.mark.parametrize("tilt", [0, 50])
@pytest.mark.parametrize("turn_with, follow", [(None, None), ("Mars", None), ("Earth", "Venus")])
def test_view_velocity_is_position_derivative_and_unprojection_round_trips(turn_with, follow, tilt):
    run = simulate(systems.solar_system(), 1e7)
    scene_data = make_scene_data(run, tilt=tilt, turn_with=turn_with, follow=follow)
    before, snapshot, after = (
        scene_data.get_snapshot(5e6 + time_offset) for time_offset in (-100, 0, 100)
    )
    assert snapshot.velocities == pytest.approx((after.positions - before.positions) / 200, abs=0.1)
    assert length(snapshot.view_positions - snapshot.view_positions[0]) == pytest.approx(
        length(snapshot.world_positions - snapshot.world_positions[0])
    )
    point = snapshot.camera.unproject_point((2e11, -1e11))
    assert snapshot.camera.project_positions(point[None])[0, :2] == pytest.approx((2e11, -1e11))


def test_rotating_frame_is_continuous_through_merger():
    bodies = [Body("A", 1, radius=0.2), Body("B", 0.1, (1, 0), (0, 0.3)), Body("C", 0, (0, 9))]
    run = simulate(System(bodies, G=1), 3)
    assert run.events[0].kind == "merge"
    path = make_scene_data(run, turn_with="B").paths[:, 2]
    assert length(np.diff(path, axis=0)).max() < 1


@pytest.mark.parametrize(
    "options, message",
    [
        ({"tilt": True}, "Give degrees"),
        ({"tilt": 400}, "Give degrees"),
        ({"tilt": "edge on"}, "tilt"),
        ({"turn_with": True}, "body name in turn_with is True.*in quotes"),
        ({"turn_with": "Jupitre"}, "Jupiter"),
    ],
)
def test_invalid_viewpoint_raises(options, message):
    with pytest.raises(NbsimError, match=message):
        draw(systems.trojans(), **options)
