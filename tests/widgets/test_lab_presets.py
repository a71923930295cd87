"""Every preset against every control of the lab. All but a few are slow."""

import contextlib
import io
import re

import av
import ipywidgets
import numpy as np
import pytest
from panel_harness import PanelHarness, make_sun_and_planet

from nbsim import lab, length, systems
from nbsim.plotting.animation import encoders
from nbsim.plotting.options import GRAPH_KINDS
from nbsim.plotting.rendering import Painter
from nbsim.text_parsing import parse_number

FAST_PRESETS = ("sun_earth_moon", "space_station", "whirl")
SIZES = [(592, 356), (516, 440)]  # at 1024 x 768 and 1280 x 720, with the file browser open


class PresetLab:
    """A lab with all its controls and a preset loaded. Each action asserts that no error shows."""

    def __init__(self, name, monkeypatch):
        self.lab = lab(make_sun_and_planet(), "all", seconds=0.2)
        self.harness, self._monkeypatch = PanelHarness(self.lab), monkeypatch
        self.player, self.model = self.lab._player, self.lab._model
        self.preset = systems.PRESETS[name]()
        self.set_control("system", name)
        self.player.timeout_seconds = 600  # so that a loaded machine does not fail the test
        self.harness.size = SIZES[1]
        self.harness.send_request()

    def set_control(self, label, value):
        self.harness.find_widget(label).value = value
        assert self.harness.error_message == "", (label, value)

    def click_button(self, label):
        self.harness.find_widget(label).click()
        assert self.harness.error_message == "", label

    def sample_body_names(self):
        """Return the selected body, the heaviest, and a sample from across the dropdown."""
        names = [name for name, _ in self.harness.find_widget("body").options]
        heaviest = self.preset.names[self.preset.masses.argmax()]
        sampled_names = names if len(names) <= 11 else names[:: len(names) // 3]
        return dict.fromkeys([self.model.selected_name, *sampled_names, *{heaviest} & {*names}])

    def record_painting(self, fraction=0):
        """Return the strings that a frame paints, and the colour of each arrow."""
        texts, arrow_colors, paint_text, paint_arrow = [], [], Painter.draw_text, Painter.draw_arrow

        def record_text(*args, **kwargs):
            texts.append(args[1])
            paint_text(*args, **kwargs)

        def record_arrow(*args):
            arrow_colors.append(args[3])
            paint_arrow(*args)

        with self._monkeypatch.context() as patch:
            patch.setattr(Painter, "draw_text", record_text)
            patch.setattr(Painter, "draw_arrow", record_arrow)
            self.player.scene.set_data(self.player.scene.panel_data)  # so that all of it is painted
            self.harness.send_request(fraction=fraction)
        assert self.harness.error_message == ""
        return texts, arrow_colors

    def is_in_view(self, name):
        left, right, bottom, top = self.player.scene.limits
        x, y = self.player.scene.panel_data[0].paths[0, self.model.system.index(name)]
        return left < x < right and bottom < y < top


@pytest.fixture(
    params=[
        pytest.param(name, marks=[] if name in FAST_PRESETS else [pytest.mark.slow])
        for name in systems.PRESETS
    ]
)
def preset_lab(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    yield (preset_lab := PresetLab(request.param, monkeypatch))
    preset_lab.lab.close()


def test_graph_has_finite_curves_for_selected_body(preset_lab):
    for graph in GRAPH_KINDS:
        preset_lab.set_control("graph", graph)
        for name in preset_lab.sample_body_names():
            preset_lab.set_control("body", name)
            curves = preset_lab.player.scene.panels[0].graph.curves
            assert curves and all(np.isfinite(curve.values).all() for curve in curves)
            assert any(curve.values.any() for curve in curves), (graph, name)
            body, masses = preset_lab.preset[name], preset_lab.preset.masses
            is_central = (
                body.fixed
                or body.mass > masses.sum() / 2
                or name == preset_lab.preset.view.get("follow")
            )
            if graph in ("distance", "speed") and not is_central:
                # A body that changes its primary has a curve for each.
                assert {curve.name.split(" from ")[0] for curve in curves} == {name}, graph


def test_legend_matches_arrows_and_selected_body_has_handles(preset_lab):
    preset_lab.set_control("forces", True)
    theme = preset_lab.player.scene.panel_data[0].theme
    for name in preset_lab.sample_body_names():
        preset_lab.set_control("body", name)
        for fraction in (0.5, 0):
            texts, arrow_colors = preset_lab.record_painting(fraction)
            for legend, color in [("velocity scale", theme.velocity), ("force scale", theme.force)]:
                has_legend = any(text.startswith(legend) for text in texts)
                arrow_count = arrow_colors.count(color)
                assert arrow_count > 1 if has_legend else arrow_count == 0, (name, legend)
        index, scene_data = preset_lab.preset.index(name), preset_lab.player.scene.panel_data[0]
        handles = {
            handle["part"]: (handle["x"], handle["y"])
            for handle in preset_lab.harness.state["handles"]
            if handle["index"] == index
        }
        if preset_lab.is_in_view(name) and not preset_lab.preset[name].fixed:
            assert theme.force in arrow_colors and handles.keys() == {"body", "tip"}, name
            speeds = length(scene_data.get_snapshot(0).velocities)
            if speeds[index] > np.median(speeds) / 3 and not scene_data.styles.is_central(index):
                assert length(np.subtract(handles["tip"], handles["body"])) > 10, name


def test_text_is_not_truncated_with_or_without_graph(preset_lab):
    for preset_lab.harness.size in SIZES:
        for graph in (False, *GRAPH_KINDS):
            preset_lab.set_control("graph", graph)
            texts, _ = preset_lab.record_painting()
            assert preset_lab.preset.title in texts
            assert [text for text in texts if text.endswith("…")] == [], graph


def test_film_matches_canvas_with_every_overlay(preset_lab, monkeypatch):
    harness = preset_lab.harness
    for checkbox in harness.widgets:
        if isinstance(checkbox, ipywidgets.Checkbox):
            for value in (not checkbox.value, True):
                preset_lab.set_control(checkbox.description, value)
    preset_lab.set_control("graph", "speed")
    preset_lab.set_control("body", list(preset_lab.sample_body_names())[-1])
    for follow in ("centre of mass", preset_lab.model.selected_name, False):
        preset_lab.set_control("follow", follow)
    preset_lab.set_control("tilt", 45)
    preset_lab.set_control("turn with", harness.find_widget("turn with").options[-1][1])
    harness.send_request({"kind": "zoom", "factor": 1.5})
    # A film also slides its labels and lifts its verdict. All else must match.
    monkeypatch.setattr(
        type(preset_lab.player.scene), "attach_playbacks", lambda *_: contextlib.nullcontext()
    )
    frames, write_mp4 = [], encoders.write_mp4  # before H.264 quantizes them

    def record_and_write(file, new_frames, *args):
        frames.extend(new_frames)
        write_mp4(file, frames, *args)

    monkeypatch.setattr(encoders, "write_mp4", record_and_write)
    preset_lab.click_button("Film")
    preset_lab.click_button("MP4")
    with av.open(io.BytesIO(harness.film_bytes)) as film:
        shapes = [(frame.height, frame.width, 4) for frame in film.decode(video=0)]
    assert shapes == [frames[0].shape] * 6
    duration = preset_lab.player.scene.duration
    for number in (2, 5):
        time = np.linspace(0, duration, 6)[number]  # as the film rounds it
        harness.send_request({"kind": "seek"}, fraction=time / duration, ratio=2)
        assert np.abs(frames[number][..., :3] - harness.pixels).max() <= 2


def test_added_body_is_in_view_and_survives(preset_lab):
    for number in (1, 2, 3):
        limits = preset_lab.player.scene.limits
        preset_lab.click_button("Add")
        name, run = f"Body {number}", preset_lab.lab.run
        assert preset_lab.is_in_view(name) and preset_lab.player.scene.limits == limits
        assert run.present[-1, -1] and run.verdict(name).kind != "crashes"


@pytest.mark.parametrize("turning", [False, True])
def test_dragged_body_stays_under_pointer_when_tilted(preset_lab, turning):
    player, name = preset_lab.player, preset_lab.model.selected_name
    preset_lab.set_control("follow", False)
    index = preset_lab.preset.index(name)
    turn_with = preset_lab.harness.find_widget("turn with").options[-1][1]
    preset_lab.set_control("turn with", turning and turn_with)
    if (frame := player.scene.panel_data[0].rotating_frame) and index in frame.members:
        preset_lab.set_control("turn with", False)  # the axes would turn to follow the drag
    preset_lab.set_control("tilt", 60)
    preset_lab.harness.send_request({"kind": "seek"}, fraction=0)
    initial_position = player.scene.get_handles(0).bodies[index]
    preset_lab.harness.drag_handle("body", index, (3, -2))
    displacement = player.scene.get_handles(0).bodies[index] - initial_position
    assert displacement == pytest.approx((3, -2), abs=0.3)


def test_probe_reads_field_at_its_position(preset_lab):
    preset_lab.set_control("follow", False)
    preset_lab.set_control("turn with", False)
    preset_lab.set_control("probe", True)
    preset_lab.harness.drag_handle("probe", 0, (17, 9))
    preset_lab.harness.send_request({"kind": "seek"}, fraction=0.3)
    (point,) = preset_lab.model.instruments["probe"]
    system = preset_lab.lab.run.system_at(preset_lab.player.time)
    field_text, potential_text = re.search(
        "g = (.*), V = (.*)[.]$", preset_lab.harness.state["description"]
    ).groups()
    assert parse_number(field_text.replace(",", ""), "N/kg") == pytest.approx(
        length(system.field_at(point)), rel=6e-3
    )
    assert parse_number(potential_text.replace(",", ""), "J/kg") == pytest.approx(
        system.potential_at(point), rel=6e-3
    )
    assert ("J/kg" in potential_text) == ("N/kg" in field_text) == system.si


def test_burn_changes_velocity_at_its_time(preset_lab):
    harness, name, old_run = preset_lab.harness, preset_lab.model.selected_name, preset_lab.lab.run
    harness.send_request({"kind": "seek"}, fraction=0.02)
    preset_lab.click_button("Add burn")
    direction = preset_lab.model.selected_burn_event.velocity[:2] * (1, -1)
    preset_lab.set_control("tilt", 0)
    harness.drag_handle("knob", 0, 20 * direction / length(direction))
    burn, new_run = preset_lab.lab.system.burns[-1], preset_lab.lab.run
    assert burn.body == name and burn.forward and "Total change of speed" in harness.notes
    old_body, new_body = (run.system_at(burn.time)[name] for run in (old_run, new_run))
    assert length(new_body.velocity - old_body.velocity) == pytest.approx(
        abs(burn.forward), rel=0.01
    )
    preset_lab.click_button("Remove burn")
    assert preset_lab.lab.system.burns == preset_lab.preset.burns


def test_each_edit_is_applied_saved_and_undone(preset_lab):
    harness, widget = preset_lab.harness, preset_lab.lab
    index = preset_lab.preset.index(preset_lab.model.selected_name)
    edits = [
        lambda: preset_lab.set_control("mass", harness.find_widget("mass").value + 3),
        lambda: preset_lab.set_control("speed", harness.find_widget("speed").value + 3),
        lambda: preset_lab.set_control(
            "direction", (harness.find_widget("direction").value + 3) % 360
        ),
        lambda: preset_lab.set_control("duration", harness.find_widget("duration").value - 60),
        lambda: harness.drag_handle("body", index, (2, 2)),
        lambda: harness.drag_handle("tip", index, (2, 2)),
        lambda: preset_lab.click_button("Remove"),
    ]
    history = []
    for apply_edit in edits:
        history.append(widget.system)
        apply_edit()
        assert widget.system != history[-1] and harness.error_message == ""
    preset_lab.click_button("Code")
    exec(harness.state["code"], namespace := {})
    assert namespace["system"] == widget.system
    preset_lab.click_button("Save")
    preset_lab.click_button("Undo")
    assert widget.system == history[-1]
    preset_lab.click_button("Reset")
    assert widget.system == preset_lab.preset
    preset_lab.click_button("Open")
    preset_lab.set_control("file", "my_system_1.csv")
    assert widget.system == namespace["system"]
