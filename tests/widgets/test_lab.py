"""The lab's arguments, controls and live mode, without a browser."""

import numpy as np
import pytest
from panel_harness import PanelHarness, make_sun_and_planet

from nbsim import Body, Burn, Gravity, NbsimError, System, draw, lab, length, simulate, systems
from nbsim.constants import AU, KM, YEAR, G
from nbsim.widgets.lab.controls import ALL_CONTROLS, LIVE_CONTROLS


def compute_gravity(body, other):
    displacement = other.position - body.position
    return G * body.mass * other.mass * displacement / length(displacement) ** 3


@pytest.mark.parametrize(
    "arguments, expected_message",
    [
        ({"controls": ["sped"]}, "Did you mean 'speed'"),
        ({"controls": 3}, "Give a list"),
        ({"controls": ["drag"], "pointer": "Sun"}, "no live control called 'drag'"),
        ({"body": "Planit"}, "Did you mean 'Planet'"),
        ({"follow": "Planit"}, "Did you mean 'Planet'"),
        ({"pointer": "Mouse"}, "no body called 'Mouse'"),
        ({"trail": True}, "Did you mean 'trails'"),
        ({"graph": "energie"}, "Did you mean 'energy'"),
        ({"graph": "energy", "pointer": "Sun"}, "does not work in this lab"),
        ({"seconds": 0}, "above 0"),
    ],
)
def test_invalid_arguments_raise_with_fix(arguments, expected_message):
    with pytest.raises(NbsimError, match=expected_message):
        lab(make_sun_and_planet(), **arguments)


def test_each_control_works_alone():
    for name in ALL_CONTROLS:
        assert PanelHarness(lab(make_sun_and_planet(), [name])).error_message == "", name
    for name in LIVE_CONTROLS:
        assert (
            PanelHarness(lab(make_sun_and_planet(), [name], pointer="Sun")).error_message == ""
        ), name


@pytest.mark.parametrize("name", systems.PRESETS)
def test_preset_can_be_loaded_edited_and_rebuilt_from_code(name, monkeypatch):
    preset = systems.PRESETS[name]()
    preset.duration /= 50
    monkeypatch.setitem(systems.PRESETS, name, lambda: preset)
    widget = lab(make_sun_and_planet(), "all", follow="Planet", distances="Sun")
    harness = PanelHarness(widget)
    harness.find_widget("system").value = name
    assert widget.system == preset and harness.error_message == ""
    harness.find_widget("speed").value += 3
    harness.find_widget("Add").click()
    assert harness.error_message == "" and len(widget.system) == len(preset) + 1
    exec(widget.code(), namespace := {})
    assert namespace["system"] == widget.system
    widget.close()


def test_lab_copies_system_in_and_out():
    initial_system = make_sun_and_planet()
    widget = lab(initial_system)
    PanelHarness(widget).drag_handle("body", 1, (30, 0))
    widget.system["Planet"].mass = 1
    assert (
        initial_system == make_sun_and_planet()
        and widget.system["Planet"].mass == initial_system["Planet"].mass
    )


def test_default_duration_is_two_orbits_and_run_supplies_its_system():
    assert lab(list(make_sun_and_planet())).run.duration == pytest.approx(2 * YEAR, rel=0.01)
    assert lab(simulate(make_sun_and_planet(), YEAR / 3)).run.duration == YEAR / 3


def test_drag_in_mid_run_makes_current_state_initial():
    widget = lab(make_sun_and_planet())
    harness, midpoint_body = PanelHarness(widget), widget.run.system_at(YEAR / 2)["Planet"]
    harness.send_request(fraction=0.5)
    harness.drag_handle("body", 1, (0, -10))
    moved_body = widget.system["Planet"]
    assert (
        moved_body.position[0] == midpoint_body.position[0]
        and moved_body.position[1] > midpoint_body.position[1]
    )
    assert harness.state["fraction"] == 0 and "now starts from t = 183 days" in harness.notes
    harness.find_widget("Undo").click()
    assert widget.system == make_sun_and_planet()


def test_repeated_drag_offset_of_followed_body_is_idempotent():
    widget = lab(make_sun_and_planet(), follow="Planet")
    harness = PanelHarness(widget)
    harness.drag_handle("body", 1, (20, 0))
    dragged_system = widget.system
    harness.send_request({"kind": "drag", "offset": (20, 0)})
    assert widget.system == dragged_system != make_sun_and_planet()


def test_speed_is_relative_to_followed_body():
    widget = lab(systems.sun_earth_moon(), body="Moon", follow="Earth")
    PanelHarness(widget).type_text("relative speed", "0.5")
    earth, moon = widget.system["Earth"], widget.system["Moon"]
    assert length(moon.velocity - earth.velocity) == pytest.approx(0.5 * KM)


def test_speed_slider_spans_rest_to_escape():
    for system in (make_sun_and_planet(), systems.toy_planet(), systems.space_station()):
        widget = lab(system)
        slider, name = PanelHarness(widget).find_widget("speed"), system[1].name
        for step_index, outcome in [(0, "crashes"), (slider.max, "escapes")]:
            slider.value = step_index
            assert widget.run.verdict(name).kind == outcome


def test_rejected_value_leaves_system_unchanged():
    widget = lab(make_sun_and_planet(), "all")
    harness = PanelHarness(widget)
    for name, text in [("mass", "-1"), ("speed", "-1"), ("duration", "0")]:
        harness.type_text(name, text)
        assert harness.error_message and widget.system == make_sun_and_planet()
    assert harness.find_widget("Undo").disabled


def test_failed_run_does_not_return_previous_run():
    widget = lab(make_sun_and_planet(), graph="energy")
    harness = PanelHarness(widget)
    harness.type_text("speed", "4e5")
    assert "faster than light" in harness.error_message and harness.state["handles"]
    with pytest.raises(NbsimError, match="faster than light"):
        _ = widget.run


def test_remove_drops_body_from_view_options():
    widget = lab(make_sun_and_planet().copy(view={"follow": "Planet", "names": ["Planet"]}), "all")
    harness = PanelHarness(widget)
    harness.find_widget("Remove").click()
    assert harness.error_message == "" and harness.find_widget("Remove").disabled
    assert repr(draw(widget.system)) == "<Picture of Sun>"


def test_user_force_carries_over_to_compatible_presets():
    widget = lab(make_sun_and_planet(), "all", force=compute_gravity)
    harness = PanelHarness(widget)
    assert "force=compute_gravity," in widget.code()
    harness.find_widget("system").value = "space_station"
    assert widget.system.force is compute_gravity
    harness.find_widget("system").value = "toy_planet"
    assert widget.system.force == Gravity() and "your force is not used" in harness.notes


def test_user_force_disables_field_and_probe():
    harness = PanelHarness(lab(make_sun_and_planet(), "all", force=compute_gravity))
    harness.find_widget("probe").value = True
    assert harness.find_widget("field").disabled and "no reading" in harness.state["description"]
    harness.find_widget("system").value = "figure_eight"  # which has its own G
    harness.find_widget("potential").value = True
    harness.find_widget("system").value = "comet"
    assert harness.error_message == "" and not harness.find_widget("potential").value


def test_remove_clears_turn_with():
    for name in ("Sun", "Planet"):
        harness = PanelHarness(lab(make_sun_and_planet(), "all", turn_with="Planet", body=name))
        harness.find_widget("Remove").click()
        assert harness.error_message == "" and harness.find_widget("turn with").label == "nothing"


def test_live_body_stays_under_pointer_when_tilted():
    harness = PanelHarness(widget := lab(make_sun_and_planet(), pointer="Sun", tilt=60))
    harness.send_request({"kind": "point", "at": (250, 150)})
    assert widget._player.scene.get_handles(0).bodies[0] == pytest.approx((250, 150))


def test_moon_distance_graph_is_relative_to_earth():
    PanelHarness(widget := lab(systems.sun_earth_moon(), body="Moon", graph="distance"))
    (curve,) = widget._player.scene.panels[0].graph.curves
    assert 0.1 < np.ptp(curve.values) / curve.values.mean() < 0.16


def test_run_is_readable_after_close():
    widget = lab(make_sun_and_planet())
    PanelHarness(widget).type_text("speed", "20")
    widget.close()
    assert widget.run["Planet"].speed[0] == 20 * KM


def test_pixel_ratio_change_preserves_zoom():
    harness = PanelHarness(lab(make_sun_and_planet()))
    harness.send_request({"kind": "zoom", "factor": 0.5})
    initial_x = harness.state["handles"][1]["x"]
    harness.send_request(ratio=2)
    assert harness.pixels.shape[1] == 1240 and harness.state["handles"][1]["x"] == pytest.approx(
        initial_x
    )


@pytest.mark.parametrize("frame_count", [7, 60])
def test_live_steps_are_independent_of_frame_rate(frame_count):
    swarm = systems.mouse_swarm()
    widget = lab(swarm, pointer="Mouse")
    harness = PanelHarness(widget)
    for _ in range(frame_count):
        harness.send_request(fraction=60 / swarm.duration / frame_count)
    assert widget.system.positions == pytest.approx(simulate(swarm, 60).positions[-1], rel=1e-9)
    assert harness.error_message == ""


def test_live_mode_handles_merges_and_walls():
    bodies = [Body("Hand", 50, radius=1), Body("A", 1, (3, 0)), Body("B", 1, (0, 9), (2, 0))]
    widget = lab(
        System(bodies, G=1, duration=10, walls=(-10, 10, -10, 10)), pointer="Hand", body="A"
    )
    harness = PanelHarness(widget)
    for _ in range(3):
        harness.send_request(fraction=0.04)
    harness.send_request({"kind": "point", "at": (0, 0)}, fraction=0.01)
    assert harness.error_message == "" and widget.system.names == ["Hand", "B"]
    assert np.abs(widget.system["Hand"].position) == pytest.approx([9, 9], abs=0.1)


def test_edits_preserve_z_components():
    star, planet = Body("Sun", 2e30, (0, 0, 0)), Body("P", 1e24, (AU, 0, 1e9), (0, 3e4, 1e3))
    widget = lab([star, planet])
    harness = PanelHarness(widget)
    harness.drag_handle("body", 1, (5, 5))
    harness.type_text("direction", "45")
    assert (widget.system["P"].position[2], widget.system["P"].velocity[2]) == (1e9, 1e3)


def test_overlay_checkbox_restores_initial_value():
    harness = PanelHarness(lab(make_sun_and_planet(), ["trails"], trails=YEAR / 10))
    harness.send_request({"kind": "seek"}, fraction=0.5)
    short_trail_pixels = harness.pixels
    harness.find_widget("trails").value = False
    assert not np.array_equal(harness.pixels, short_trail_pixels)
    harness.find_widget("trails").value = True
    assert np.array_equal(harness.pixels, short_trail_pixels)


def test_verdict_false_hides_verdict():
    assert "orbits" in PanelHarness(lab(make_sun_and_planet())).notes
    assert PanelHarness(lab(make_sun_and_planet(), verdict=False)).notes == ""


def test_reset_restores_preset_and_dropdown_restores_initial_system():
    widget = lab(make_sun_and_planet(), "all")
    harness = PanelHarness(widget)
    harness.find_widget("system").value = "comet"
    harness.type_text("speed", "9")
    harness.find_widget("Reset").click()
    assert widget.system == systems.comet() and harness.find_widget("system").value == "comet"
    harness.find_widget("system").value = ""
    assert widget.system == make_sun_and_planet()
    harness.find_widget("Undo").click()
    assert widget.system == systems.comet() and harness.find_widget("system").value == "comet"


def test_checkbox_carries_over_unless_preset_view_sets_it():
    harness = PanelHarness(lab(make_sun_and_planet(), "all"))
    for label, value in [("names", False), ("names", True), ("grid", True)]:
        harness.find_widget(label).value = value
    harness.find_widget("system").value = "whirl"
    assert (harness.find_widget("names").value, harness.find_widget("grid").value) == (False, True)


def test_note_is_hidden_after_bodies_change():
    harness, note = PanelHarness(lab(systems.comet(), "all")), systems.comet().note
    assert harness.notes.startswith("Comet orbits")
    harness.type_text("duration", "3")
    assert note in harness.notes
    harness.find_widget("Remove").click()
    assert "omet" not in harness.notes
    harness.find_widget("Undo").click()
    assert note in harness.notes


def test_frame_is_rendered_at_requested_size():
    widget = lab(make_sun_and_planet())
    harness = PanelHarness(widget)
    harness.send_request(size=(401, 300))
    assert harness.pixels.shape[:2] == (300, 400)
    handle = next(
        handle
        for handle in harness.state["handles"]
        if (handle["part"], handle["index"]) == ("body", 0)
    )
    assert harness.pixels[round(handle["y"]), round(handle["x"])].max() > 200


def test_add_widens_view_that_has_no_free_position():
    widget = lab(systems.space_station(), "all", extent=100 * KM)
    harness = PanelHarness(widget)
    harness.find_widget("Add").click()
    assert widget.run.verdict("Body 1").kind == "orbits"
    left, right, bottom, top = widget._player.scene.limits
    x, y = widget.system["Body 1"].position[:2]
    assert left < x < right and bottom < y < top


def test_live_mode_marks_offscreen_bodies_and_fit_shows_them():
    widget = lab(systems.mouse_swarm(), pointer="Mouse", extent=(5000, 6000, 0, 500))
    harness, scene = PanelHarness(widget), widget._player.scene
    marked_frame = scene.render_frame(0)
    scene.paint_lab_overlay = None
    assert (scene.render_frame(0) != marked_frame).any(axis=-1).sum() > 50
    harness.send_request({"kind": "fit"}, fraction=0.01)
    harness.send_request(fraction=0.001)
    left, right, bottom, top = scene.limits
    assert ((left, bottom) < widget.system.positions).all()
    assert (widget.system.positions < (right, top)).all()


def test_verdict_is_hidden_during_playback():
    harness = PanelHarness(lab(make_sun_and_planet()))
    for fraction, is_shown in [(0.3, False), (1, True)]:
        harness.send_request({"kind": "seek"}, fraction=fraction)
        assert ("orbits" in harness.notes) == is_shown
        assert ("orbits" in harness.state["description"]) == is_shown


@pytest.mark.parametrize(
    "make_system, label, text, expected_message",
    [
        (make_sun_and_planet, "speed", "4e5", "faster than light"),
        (make_sun_and_planet, "mass", "1e40", "Not even light"),
        (make_sun_and_planet, "mass", "1e70", "beyond"),
        (make_sun_and_planet, "duration", "1e12", "too long"),
        (systems.toy_planet, "duration", "1e15", "steps"),
    ],
)
def test_error_for_typed_value_has_no_code_hint(make_system, label, text, expected_message):
    widget = lab(make_system(), "all")
    harness = PanelHarness(widget)
    widget._player.timeout_seconds = 0.3 if expected_message == "too long" else 60
    harness.type_text(label, text)
    error_message = harness.error_message
    assert expected_message in error_message and error_message.endswith(
        "Change it back, or try something else."
    )
    assert not set(error_message) & set("=*(")


def test_accurate_method_replaces_fixed_steps_of_system():
    widget = lab(systems.toy_planet(), method="accurate")
    assert widget.get_error() == "" and widget.run.system.dt is None


@pytest.mark.parametrize("convert", [np.float64, np.float32, np.int64])
def test_code_runs_alone_whatever_numpy_types_were_given(convert):
    one, box = convert(1), convert([-9, 9, -9, 9])
    bodies = [Body(np.str_("A"), one, radius=one, fixed=np.True_), Body("B", one, (5, 0), (0, one))]
    view = {"extent": tuple(box), "circles": box[1::2], "names": [np.str_("A")], "grid": np.True_}
    system = System(bodies, G=one, walls=box, duration=one, burns=[Burn("B", one, one)], view=view)
    exec(lab(system).code(), namespace := {})
    assert namespace["system"] == system.copy(view=view | {"circles": [9, 9]})


def test_frame_reports_outcome_for_screen_readers():
    harness = PanelHarness(lab(make_sun_and_planet()))
    harness.type_text("speed", "50")
    assert harness.state["outcomes"] == ["Planet escapes"]


def test_graph_function_stays_in_dropdown_and_follows_edits():
    speeds = []

    def plot_speed(ax, run, time):
        speeds.append(run["Planet"].speed[0])

    widget = lab(make_sun_and_planet(), ["speed", "graph"], graph=plot_speed, color_by="speed")
    harness = PanelHarness(widget)
    assert harness.find_widget("graph").label == "plot_speed"
    harness.find_widget("graph").label = "none"
    harness.type_text("initial speed", "20")
    assert speeds[-1] == pytest.approx(30_000)
    harness.find_widget("graph").label = "plot_speed"
    assert speeds[-1] == pytest.approx(20_000) and harness.error_message == ""
    with pytest.raises(NbsimError, match="color_by is an array"):
        lab(make_sun_and_planet(), color_by=[1, 2])
