"""Verdicts, overlays and graphs agree with the run, and report no event before it occurs."""

import re

import numpy as np
import pytest
from scene_helpers import (
    build_sequence,
    capture_text_boxes,
    make_scene,
    make_sun_and_planet,
    simulate_planet,
)

from nbsim import Body, Burn, System, animate, draw, in_orbit, length, simulate, systems
from nbsim.constants import AU, DAY, KM, YEAR, G
from nbsim.plotting.layers import overlays
from nbsim.plotting.rendering import Painter, measure_text_width, wrap_text
from nbsim.plotting.scene import Scene


def capture_text(scene, time, monkeypatch):
    return " ".join(capture_text_boxes(scene, time, monkeypatch))


@pytest.mark.parametrize("speed, outcome", [(45, "Planet escapes"), (30, "Planet orbits")])
def test_outcome_is_reported_only_near_end(speed, outcome, monkeypatch):
    scene = make_scene(simulate_planet(speed))
    is_reported = [
        outcome in capture_text(scene, fraction * YEAR, monkeypatch)
        for fraction in (0, 0.5, 0.8, 0.875, 1)
    ]
    assert is_reported == [False, False, False, True, True]
    scene.set_time(0)
    assert outcome not in scene.describe_frame()
    scene.set_time(0, whole_path=True)
    assert outcome in scene.describe_frame()
    assert (
        outcome in draw(simulate_planet(speed), time=0)._repr_mimebundle_()[1]["image/png"]["alt"]
    )


@pytest.mark.parametrize("days", [365, 66])
def test_collision_is_reported_at_event_time(days, monkeypatch):
    run = simulate(make_sun_and_planet(0), days * DAY)
    scene, collision_time = make_scene(run), run.events[0].time
    assert "hits" not in capture_text(scene, collision_time * 0.999, monkeypatch)
    assert "Planet hits the Sun" in capture_text(scene, collision_time * 1.001, monkeypatch)


def test_integration_warning_appears_at_onset(monkeypatch):
    run = simulate_planet(years=3, method="euler", dt=5 * DAY)
    scene, onset_time = make_scene(run), run.spoiled_since
    assert run.spoiled not in capture_text(scene, onset_time * 0.99, monkeypatch)
    assert run.spoiled in capture_text(scene, onset_time * 1.01, monkeypatch)


def capture_focal_lines(scene: Scene, time, monkeypatch):
    """Return each dotted line from focus to body to focus, in view coordinates."""
    lines, draw_line = [], Painter.draw_line

    def record_call(painter, points, color, width, dashes=(), **kwargs):
        if dashes == (1, 4):
            lines.append(scene.panels[0].ax.transData.inverted().transform(points))
        draw_line(painter, points, color, width, dashes, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Painter, draw_line.__name__, record_call)
        scene.render_frame(time)
    return lines


def make_unequal_binary():
    primary, secondary = (
        Body("A", 3e30, (0, 0), (0, -4 * KM)),
        Body("B", 1e30, (2 * AU, 0), (3 * KM, 14 * KM)),
    )
    return systems.binary_stars().copy(duration=4 * YEAR)[:0] + [primary, secondary]


@pytest.mark.parametrize(
    "factory, name, follow, orbiting_name, tolerance",
    [
        (systems.binary_stars, "Light", None, "Light", 1e-4),
        (systems.binary_stars, "Heavy", None, "Heavy", 1e-4),
        (systems.binary_stars, "Light", "Heavy", "Light", 1e-4),
        (systems.binary_stars, "Light", "Light", "Heavy", 1e-4),
        (make_unequal_binary, "B", "centre of mass", "B", 1e-4),
        (systems.comet, "Comet", None, "Comet", 1e-3),
        (systems.binary_with_planet, "Planet", None, "Planet", 0.1),  # perturbed by the binary
    ],
)
def test_foci_and_sectors_match_drawn_ellipse(
    factory, name, follow, orbiting_name, tolerance, monkeypatch
):
    run = simulate(factory())
    scene = make_scene(run, {"foci": name, "swept_areas": name, "follow": follow})
    path = run.smooth.seen_from(follow)[orbiting_name].position[:, :2]
    for fraction in (0, 0.37, 0.8):
        ((focus, body, empty_focus),) = capture_focal_lines(
            scene, fraction * run.duration, monkeypatch
        )
        focal_sum = length(path - focus) + length(path - empty_focus)
        assert focal_sum == pytest.approx(
            length(body - focus) + length(body - empty_focus), rel=tolerance
        )
    swept_areas = overlays.make_swept_areas(scene.panel_data[0])
    orbit_points = swept_areas.compute_focus(
        scene.panel_data[0].paths[0]
    ) + swept_areas.compute_radius_vector(scene.panel_data[0].paths)
    assert np.abs(orbit_points - path).max() < 1e-3 * np.ptp(path)
    assert swept_areas.boundary_times[-1] == pytest.approx(
        min(run.orbit(name).period, run.duration)
    )


def test_sectors_and_energy_graph_use_selected_body():
    run = simulate(systems.comet()).smooth
    scene = make_scene(run, {"graph": "energy", "swept_areas": True})
    assert run.names[overlays.make_swept_areas(scene.panel_data[0]).index] == "Comet"
    kinetic, potential, total = (curve.values for curve in scene.panels[0].graph.curves)
    assert kinetic.max() / kinetic.min() == pytest.approx(19**2, rel=0.01)
    assert total == pytest.approx(run["Comet"].energy, rel=1e-3)
    earth_scene = make_scene(run, {"graph": "total energy", "swept_areas": "Earth"})
    assert run.names[overlays.make_swept_areas(earth_scene.panel_data[0]).index] == "Earth"
    assert earth_scene.panels[0].graph.curves[2].values == pytest.approx(run.energy)


def test_distance_is_measured_from_primaries_barycentre(monkeypatch):
    run = simulate(systems.binary_with_planet()).smooth
    scene = make_scene(run, {"graph": "distance", "body": "Planet", "distances": True})
    barycentre = np.average(run.positions[:, :2], axis=1, weights=run.masses[0, :2])
    distances = length(run["Planet"].position - barycentre)
    assert scene.panels[0].graph.curves[0].values == pytest.approx(distances)
    assert f"{distances[-1] / AU:#.3g} au" in capture_text_boxes(scene, run.duration, monkeypatch)


def test_energy_graph_reports_force_without_potential(monkeypatch):
    def compute_damped_gravity(body, earth_scene):
        displacement = earth_scene.position - body.position
        gravity = G * body.mass * earth_scene.mass * displacement / length(displacement) ** 3
        return gravity - 1e-9 * body.mass * body.velocity

    scene = make_scene(
        simulate_planet(years=0.2, force=compute_damped_gravity), {"graph": "energy"}
    )
    assert "extra_force" in capture_text(scene, DAY, monkeypatch)
    assert not scene.panels[0].graph.curves


@pytest.mark.parametrize("graph", ["energy", "total energy", "distance", "speed"])
def test_graphs_and_overlays_support_burns_and_drag(graph):
    def compute_drag(body, time):
        return -1e-9 * body.mass * body.velocity

    run = simulate_planet(
        extra_force=compute_drag, burns=[Burn("Planet", YEAR / 2, forward=5 * KM)]
    )
    overlay_names = ["distances", "velocities", "forces", "centre_of_mass", "foci", "swept_areas"]
    scene = make_scene(run, dict.fromkeys(overlay_names, True) | {"graph": graph, "body": "Planet"})
    assert not np.array_equal(scene.render_frame(0.49 * YEAR), scene.render_frame(0.51 * YEAR))
    values = scene.panels[0].graph.curves[-1].values
    if graph != "distance":
        assert run.smooth.times[np.diff(values).argmax()] == pytest.approx(YEAR / 2, rel=0.01)


def test_body_entering_view_gets_arrow():
    bodies = [Body("Still", 1, fixed=True), Body("Visitor", 0, (-10, 1), (1, 0))]
    run = simulate(bodies, 12, G=0.01)
    all_scene, named_scene = (
        make_scene(run, {"extent": 2, "velocities": selection}) for selection in (True, "Visitor")
    )
    assert np.array_equal(all_scene.render_frame(10), named_scene.render_frame(10))


def test_energy_graph_reports_massless_body():
    run = simulate([Body("Star", 1, fixed=True), Body("Dust", 0, (1, 0), (0, 1))], 1, G=1)
    graph = make_scene(run, {"graph": "energy", "body": "Dust"}).panels[0].graph
    assert graph.error_message.startswith("Dust has no mass")


def test_tidally_locked_angle_is_constant_in_rotating_frame():
    run = simulate([Body("Planet", 1, fixed=True), Body("Moon", 0, (1, 0), (0, 1))], 5, G=1)
    (scene_data,) = make_scene(
        run, {"turn_with": "Moon", "angles": {"Moon": run.times + 3}}
    ).panel_data
    assert [
        scene_data.get_angle(1, scene_data.get_snapshot(time)) for time in range(5)
    ] == pytest.approx([3] * 5)


def test_clustered_burns_are_labelled_with_count(monkeypatch):
    burns = [Burn("Planet", day * DAY / 10, forward=1) for day in range(12)]
    run = simulate_planet(burns=[*burns, Burn("Planet", YEAR / 2, forward=500)])
    text = capture_text(make_scene(run), YEAR, monkeypatch)
    assert "12 burns" in text and "500 m/s" in text and "1 m/s" not in text


def test_velocity_scale_adapts_to_time_range():
    run = simulate([Body("Star", 1, fixed=True), Body("Comet", 1, (0.01, 0), (0, 14.1))], 6, G=1)
    still_scene = draw(run, time=5, velocities="Comet").scene
    film_scene = build_sequence(animate(run, start=4, velocities="Comet")).scene
    for scene in still_scene, film_scene:
        assert 12 < scene.panels[0].arrow_scales["velocities"] * run["Comet"].speed[-1] < 100


def test_force_scale_avoids_truncation_in_close_encounter():
    run = simulate([Body("Star", 1, fixed=True), Body("Comet", 1, (1, 0), (0, 0.4))], 2.1, G=1)
    nearest = run.nearest("Comet", "Star")
    film = animate(run, start=nearest.time - 0.02, end=nearest.time + 0.02, forces="Comet")
    assert 12 < build_sequence(film).scene.panels[0].arrow_scales["forces"] / nearest**2 < 100


@pytest.mark.parametrize("count", [3, 5, 7])
@pytest.mark.parametrize("mass", [1e-20, 1, 1e6])
def test_rounding_error_is_zeroed_but_weak_force_is_kept(count, mass):
    angles = 0.3 + np.arange(count) * 2 * np.pi / count
    ring_stars = [Body(f"Star {angle:.1f}", 1, (np.cos(angle), np.sin(angle))) for angle in angles]
    bodies = [Body("Middle", mass), Body("Speck", 1e-30, (3, 0)), *ring_stars]
    (scene_data,) = make_scene(System(bodies, G=1), {"forces": True}).panel_data
    assert scene_data.get_forces(0).any(axis=1).tolist() == [False] + [True] * (count + 1)


@pytest.mark.parametrize("seed", range(12))
def test_energy_of_either_body_of_pair_is_conserved_and_agrees_with_verdict(seed):
    rng = np.random.default_rng(seed)
    masses, drift, ratio = 10 ** rng.uniform(-1, 1, 2), rng.normal(size=2), rng.uniform(0.7, 1.3)
    velocity = drift + (0, ratio * np.sqrt(2 * masses.sum()))  # `ratio` of the escape speed
    bodies = [Body("A", masses[0], (0, 0), drift), Body("B", masses[1], (1, 0), velocity)]
    run = simulate(bodies, 5, G=1)
    for name in "AB":
        total = make_scene(run, {"graph": "energy", "body": name}).panels[0].graph.curves[-1].values
        assert total == pytest.approx(masses.prod() * (ratio**2 - 1))
    assert (run.verdict("AB"[masses.argmin()]).kind == "escapes") == (total[-1] > 0)


def test_energy_of_escaping_galaxy_is_positive(monkeypatch):
    run = simulate(systems.galaxies(stars=20))
    scene = make_scene(run, {"graph": "energy", "body": "Galaxy B"})
    assert run.verdict("Galaxy B").kind == "escapes"
    assert (scene.panels[0].graph.curves[-1].values > 0).all()
    assert "Energy of Galaxy B relative to the rest" in capture_text(scene, 0, monkeypatch)


def test_captured_body_has_its_distance_from_new_primary(monkeypatch):
    sun = Body("Sun", 1, fixed=True)
    mars = in_orbit(Body("Mars", 1e-3), sun, 1, G=1)
    craft = Body("Craft", 1e-12, mars.position + (0, -0.2), mars.velocity + (0.03, 0.5))
    approach = simulate([sun, mars, craft], 1, G=1)
    nearest = approach.nearest("Craft", "Mars")
    velocities = approach.state_at(nearest.time).velocities
    delta_v = np.sqrt(1e-3 / nearest) - length(velocities[2] - velocities[1])
    burn = Burn("Craft", nearest.time, delta_v, around="Mars")
    run = simulate(approach.system, 3, burns=[burn])
    assert run.verdict("Craft").text.startswith("now orbits Mars")
    scene = make_scene(run, {"distances": True, "graph": "distance", "body": "Craft"})
    for time, name, phrase in [(0, "Sun", "the Sun"), (3, "Mars", "Mars")]:
        distance = run.at(time).distance("Craft", name)[0]
        assert f"{distance:#.3g} from {phrase}" in capture_text_boxes(scene, time, monkeypatch)
    curves = {curve.name: curve.values for curve in scene.panels[0].graph.curves}
    assert curves.keys() == {"Craft from the Sun", "Craft from Mars"}
    assert curves["Craft from Mars"] == pytest.approx(run.smooth.distance("Craft", "Mars"))


def test_verdict_gives_time_as_clock_does(monkeypatch):
    sun, planet = make_sun_and_planet(0)
    run = simulate([sun, planet.copy(position=(0.19 * AU, 0))], 6 * DAY)
    text = capture_text(make_scene(run), run.events[0].time, monkeypatch)
    clock, verdict = (float(re.search(f"{word} (.*?) days", text)[1]) for word in ("t =", "after"))
    assert clock == verdict


@pytest.mark.parametrize("graph", ["energy", "distance", "speed"])
def test_graph_curves_differ_in_more_than_colour(graph):
    scene = make_scene(simulate(systems.inner_planets(), 10 * DAY), {"graph": graph})
    curves = scene.panels[0].graph.curves
    assert len({curve.dashes for curve in curves}) == len(curves) > 2


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_only_velocity_arrowhead_is_hollow(theme):
    scene = make_scene(make_sun_and_planet(), {"velocities": True, "theme": theme}, 4)
    x, y = (4 * (scene.get_handles(0).tips[1] + (0, 6))).astype(int)
    expected = 255 * np.array(scene.panel_data[0].theme.background)
    assert scene.render_frame(0)[y, x, :3] == pytest.approx(expected, abs=2)


def test_offscreen_indicator_avoids_all_text(monkeypatch):
    run, tips, fill_path = (
        simulate_planet(years=3, method="euler", dt=5 * DAY),
        [],
        Painter.fill_path,
    )

    def record_tip(painter, path, origin, scale, *args, **kwargs):
        tips.extend([origin] * (tuple(scale) == (13, 13)))
        fill_path(painter, path, origin, scale, *args, **kwargs)

    monkeypatch.setattr(Painter, "fill_path", record_tip)
    scene = make_scene(run, {"extent": 0.3 * AU, "axes": False, "true_scale": True})
    for time in np.linspace(run.spoiled_since, run.duration, 40):
        texts, (x, y) = capture_text_boxes(scene, time, monkeypatch), tips[-1]
        assert any("⚠" in text for text in texts)
        assert not any(a < x < b and c - 3 < y < d + 3 for a, b, c, d in texts.values())
        tips.clear()


@pytest.mark.filterwarnings("ignore:No font")
@pytest.mark.parametrize(
    "text",
    [
        "地球绕太阳一周需要一年，这是引力作用的结果。" * 2,
        "Earth 绕太阳一周需要一年，这是引力作用的结果。它的速度是 30 km/s",
        "ก" * 40,
    ],
)
def test_text_without_spaces_wraps_whole(text, monkeypatch):
    for max_width in (90, 200, 310):
        lines = wrap_text(text, 12, max_width)
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert all(measure_text_width(line, 12) < max_width + 1 for line in lines)
        assert not any(line.startswith(("，", "。")) for line in lines)
    scene = make_scene(simulate_planet(), {"caption": text, "size": (440, 400)})
    assert "…" not in capture_text(scene, 0, monkeypatch)
