"""Burns and an extra force, in the lab."""

import numpy as np
import pytest
from panel_harness import PanelHarness, make_sun_and_planet

from nbsim import Body, Burn, System, in_orbit, lab, length, load, simulate
from nbsim.constants import AU, DAY, KM, YEAR
from nbsim.widgets.lab.tools import compute_dragged_delta_v, locate_knob

BURNS = [Burn("Planet", YEAR / 4, forward=KM), Burn("Planet", 0.75 * YEAR, 0, KM, around="Sun")]


def compute_drag(body, time):
    return -1e-9 * body.mass * body.velocity


@pytest.fixture
def burn_lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lab(make_sun_and_planet(), "all", extra_force=compute_drag, burns=BURNS)


def get_burn_times(run):
    return [event.time for event in run.events if event.kind == "burn"]


def test_burns_and_extra_force_survive_edits_and_code(burn_lab):
    harness = PanelHarness(widget := burn_lab)
    harness.type_text("speed", "25")
    harness.find_widget("Add").click()
    assert harness.error_message == "" and get_burn_times(widget.run) == [YEAR / 4, 0.75 * YEAR]
    exec(widget.code(), namespace := {"compute_drag": compute_drag})
    assert namespace["system"] == widget.system and widget.system.extra_force is compute_drag


@pytest.mark.parametrize("name, remaining_count", [("Planet", 0), ("Sun", 2)])
def test_remove_body_updates_burns_that_refer_to_it(burn_lab, name, remaining_count):
    harness = PanelHarness(widget := burn_lab)
    harness.find_widget("Add").click()
    harness.find_widget("body").value = name
    harness.find_widget("Remove").click()
    assert len(widget.system.burns) == remaining_count and "Sun" not in repr(widget.system.burns)
    assert remaining_count or harness.error_message == ""
    harness.find_widget("Undo").click()
    assert list(widget.system.burns) == BURNS


def test_drag_in_mid_run_keeps_only_future_burns(burn_lab):
    harness = PanelHarness(widget := burn_lab)
    harness.send_request(fraction=0.5)
    harness.drag_handle("body", 1, (0, -3))
    assert get_burn_times(widget.run) == pytest.approx([YEAR / 4])
    assert f"compute_drag(body, time + {YEAR / 2})" in widget.code()


@pytest.mark.parametrize("settings", [{}, {"method": "rk4", "dt": 0.01}])
def test_live_mode_uses_one_clock_for_burns_and_extra_force(settings):
    def compute_ramp_force(body, time):
        return np.array([0, 0.1 * time])

    bodies = [Body("Hand", 1, fixed=True), Body("A", 1, (3, 0), (0, 0.5))]
    burns = [Burn("A", time, forward=0.1) for time in (0, 1, 1.37)]
    system = System(
        bodies, G=1, duration=10, extra_force=compute_ramp_force, burns=burns, **settings
    )
    widget = lab(system, pointer="Hand", forces=True)
    harness = PanelHarness(widget)
    for _ in range(2):  # Reset starts the clock again
        for _ in range(4):
            harness.send_request(fraction=0.05)
        assert harness.error_message == "" and widget.system.extra_force is compute_ramp_force
        assert widget.system.positions == pytest.approx(simulate(system, 2).positions[-1], rel=1e-6)
        harness.find_widget("Reset").click()


def add_burn(harness, fraction, **components):
    harness.send_request({"kind": "seek"}, fraction=fraction)
    harness.find_widget("Add burn").click()
    for direction, delta_v in components.items():
        harness.type_text(f"burn {direction}", str(delta_v))


def test_two_burns_reach_stable_orbit_round_mars():
    sun = make_sun_and_planet()["Sun"]
    mars = in_orbit(Body("Mars", 6.417e23), sun, semi_major_axis=1.524 * AU, mean_anomaly=44.4)
    probe = in_orbit(Body("Probe", 1000), sun, semi_major_axis=AU)
    widget = lab([sun, mars, probe], ["burn"], body="Probe", duration=2 * YEAR)
    add_burn(harness := PanelHarness(widget), 0, forward=2950)
    approach = widget.run.nearest("Probe", "Mars")
    assert (
        f"Mars: {round(approach / KM, -3):,.0f} km, at t = {approach.time / DAY:.2f}"
        in harness.notes
    )
    assert "in orbit round" not in harness.notes
    add_burn(harness, 0.3, forward=-2400)
    harness.type_text("time of burn", "257")
    assert widget.system.burns == (Burn("Probe", 0, 2950), Burn("Probe", 257 * DAY, -2400))
    assert "in orbit round Mars. Total change of speed: 5,350 m/s, in 2 burns" in harness.notes
    long_run = simulate(widget.system, 20 * YEAR)
    assert long_run.distance("Probe", "Mars")[long_run.times > YEAR].max() < 300_000 * KM


@pytest.mark.parametrize("seed", range(4))
def test_total_delta_v_is_sum_of_velocity_changes(seed):
    rng = np.random.default_rng(seed)
    times = rng.choice([0, 0.2, 0.2, 0.7, 1.5], 5) * YEAR  # equal times, and past the end
    burns = [Burn("Planet", time, *rng.normal(0, 2 * KM, 2)) for time in times]
    expected_total, sorted_burns = (
        0,
        sorted((burn for burn in burns if burn.time < YEAR), key=lambda burn: burn.time),
    )
    for k, burn in enumerate(sorted_burns):
        before, after = (
            simulate(make_sun_and_planet(), burns=sorted_burns[:n]).system_at(burn.time)["Planet"]
            for n in (k, k + 1)
        )
        expected_total += length(after.velocity - before.velocity)
    notes = PanelHarness(lab(make_sun_and_planet(), ["burn"], burns=burns)).notes
    assert f"speed: {float(f'{expected_total:.4g}'):,.0f} m/s, in {len(sorted_burns)} burn" in notes


def test_undo_save_code_and_reset_include_burns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    harness = PanelHarness(widget := lab(make_sun_and_planet(), "all"))
    add_burn(harness, 0.5, forward=900, outward=-40)
    add_burn(harness, 0.25, forward=-300)
    add_burn(harness, 0.5)  # selects the existing burn
    assert (
        harness.find_widget("burn").label == "2"
        and harness.find_text_box("burn outward").value == "-40"
    )
    expected_system = widget.system
    assert [(burn.forward, burn.outward) for burn in expected_system.burns] == [
        (900, -40),
        (-300, 0),
    ]
    exec(widget.code(), namespace := {})
    harness.find_widget("Save").click()
    assert namespace["system"] == load("my_system_1.csv") == expected_system
    for label, expected_burns in [("Remove burn", expected_system.burns[1:]), ("Reset", ())]:
        harness.find_widget(label).click()
        assert widget.system.burns == expected_burns and harness.find_text_box("mass").value
        harness.find_widget("Undo").click()
        assert widget.system == expected_system


def test_invalid_burn_reports_reason():
    harness = PanelHarness(widget := lab(make_sun_and_planet(), "all"))
    add_burn(harness, 0.5)
    harness.type_text("time of burn", "-1")
    assert "before the start" in harness.error_message and widget.system.burns[0].time > 0
    harness.type_text("time of burn", "400")
    assert "in 0 burns. This one never happens" in harness.notes
    harness.find_widget("Reset").click()
    harness.type_text("speed", "0")
    add_burn(harness, 0, outward=100)
    assert harness.find_widget("burn forward").disabled and harness.error_message == ""
    add_burn(harness, 0.9)
    assert "has crashed" in harness.error_message and len(widget.system.burns) == 1
    harness.find_widget("body").value = "Sun"
    assert harness.find_widget("Add burn").disabled


def test_notes_give_angle_and_sum_of_burn_components():
    bodies = [Body("Sun", 1, fixed=True), Body("Probe", 0, (1, 0), (0.5, 0.75**0.5))]
    harness = PanelHarness(lab(System(bodies, G=1, duration=1), ["burn"]))
    add_burn(harness, 0, forward=0.1, outward=-0.1)  # two sides of an equilateral triangle
    assert "are 60° apart here, so its parts add up to 0.1." in harness.notes


@pytest.mark.parametrize("fraction", [0.1, 0.35, 0.6, 0.85])
@pytest.mark.parametrize("forward", [-25_000, 25_000])
def test_knob_stays_in_view_and_under_pointer(fraction, forward):
    harness = PanelHarness(widget := lab(make_sun_and_planet(), ["burn"], extent=1.1 * AU))
    add_burn(harness, fraction, forward=forward)
    scene, event = widget._player.scene, widget._model.selected_burn_event
    (x, y), (left, right, bottom, top) = scene.to_data(locate_knob(scene, event)), scene.limits
    assert left < x < right and bottom < y < top
    target_event = event._replace(burn=Burn("Planet", event.burn.time, -forward / 5))
    offset = locate_knob(scene, target_event) - locate_knob(scene, event)
    assert compute_dragged_delta_v(scene, event, offset) == pytest.approx(-forward / 5)


def test_open_keeps_selection_or_selects_body_with_burns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ship = in_orbit(Body("Ship", 1), make_sun_and_planet()["Sun"], 2 * AU)
    saving_harness = PanelHarness(
        lab([*make_sun_and_planet(), ship], "all", body="Ship", duration=YEAR)
    )
    saving_harness.find_widget("Save").click()
    add_burn(saving_harness, 0.5, forward=100)
    saving_harness.find_widget("Save").click()
    other_harness = PanelHarness(
        lab([Body("A", 1, fixed=True), Body("B", 0, (1, 0))], "all", duration=1)
    )
    for harness, name in (saving_harness, "my_system_1.csv"), (other_harness, "my_system_2.csv"):
        harness.find_widget("Open").click()
        harness.find_widget("file").value = name
        assert harness.find_widget("body").value == "Ship"
