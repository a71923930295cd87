"""Save, Open, and the backups that Undo restores after the lab's cell has run again."""

import random

import pytest
from panel_harness import PanelHarness, make_sun_and_planet

from nbsim import lab, length, load, systems
from nbsim.constants import DAY, KM, G
from nbsim.widgets.lab.systems import BACKUP_DIRECTORY, MAX_BACKUP_COUNT


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def compute_gravity(body, other_widget):
    displacement = other_widget.position - body.position
    return G * body.mass * other_widget.mass * displacement / length(displacement) ** 3


def step_euler_cromer(positions, velocities, acceleration, dt):
    velocities = velocities + acceleration(positions) * dt
    return positions + velocities * dt, velocities


def run_lab_cell(cell_id, speed, controls=None, **settings):
    """Run a cell, type a speed, and return the resulting system."""
    widget = lab(make_sun_and_planet(), controls, **settings)
    harness = PanelHarness(widget, cell_id)
    if speed:
        harness.type_text("speed", str(speed))
    widget.close()
    return widget.system


def test_save_uses_new_name_and_open_restores_system(working_directory):
    widget = lab(make_sun_and_planet(), "all")
    harness, saved_systems = PanelHarness(widget), []
    for speed in ("20", "25"):
        harness.type_text("speed", speed)
        harness.find_widget("Save").click()
        saved_systems.append(widget.system)
    assert "Saved as my_system_2.csv" in harness.notes
    assert [load(file) for file in sorted(working_directory.iterdir())] == saved_systems

    other_widget = lab(systems.toy_planet(), "all")
    harness = PanelHarness(other_widget)
    harness.find_widget("Open").click()
    harness.find_widget("file").value = "my_system_1.csv"
    assert other_widget.system == saved_systems[0]
    harness.type_text("speed", "1")
    assert "Opened from my_system_1.csv" in harness.notes
    harness.find_widget("Reset").click()
    assert other_widget.system == saved_systems[0]


@pytest.mark.parametrize(
    "text, expected_message",
    [
        (None, "no .csv file"),
        ("marks,of\nmy,class", "Cannot load 'it.csv'"),
        ("name,mass (kg),x (m),y (m),color\nA,1,0,0,bleu", "Did you mean 'blue'"),
    ],
)
def test_failed_open_leaves_system_unchanged(text, expected_message, working_directory):
    widget = lab(make_sun_and_planet(), ["open"])
    harness = PanelHarness(widget)
    if text:
        (working_directory / "it.csv").write_text(text)
    harness.find_widget("Open").click()
    if text:
        harness.find_widget("file").value = "it.csv"
    assert expected_message in harness.error_message and widget.system == make_sun_and_planet()


def test_opened_table_gets_default_duration(working_directory):
    table = "name,mass (kg),x (au),y (au),vx (km/s),vy (km/s)\nSun,2e30,0,0,0,0\nP,1e24,1,0,0,30"
    (working_directory / "typed.CSV").write_text(table)
    widget = lab(make_sun_and_planet(), ["open"])
    harness = PanelHarness(widget)
    harness.find_widget("Open").click()
    harness.find_widget("file").value = "typed.CSV"
    assert harness.error_message == "" and "P orbits" in harness.notes


@pytest.mark.parametrize(
    "settings", [{}, {"force": compute_gravity}, {"method": step_euler_cromer, "dt": DAY}]
)
def test_undo_restores_each_backup_even_without_undo_control(settings):
    first_system, _, second_system, _ = (
        run_lab_cell("cell", speed, ["speed"], **settings) for speed in (20, 0, 25, 0)
    )
    run_lab_cell("another cell", 10)
    widget = lab(make_sun_and_planet(), ["speed", "reset"], **settings)
    harness = PanelHarness(widget, "cell")
    assert widget.system == make_sun_and_planet().copy(**settings) and "Press Undo" in harness.notes
    for expected_system in (second_system, first_system):
        harness.find_widget("Undo").click()
        assert widget.system == expected_system and harness.error_message == ""
    assert harness.find_widget("Undo").disabled
    harness.find_widget("Reset").click()
    assert widget.system == make_sun_and_planet().copy(**settings)


def test_loading_presets_does_not_overwrite_backup():
    widget = lab(make_sun_and_planet(), "all")
    harness = PanelHarness(widget, "cell")
    harness.find_widget("system").value = "toy_planet"
    harness.find_widget("Add").click()
    edited_system = widget.system
    harness.find_widget("Reset").click()
    harness.find_widget("system").value = "comet"
    widget.close()
    reopened_widget = lab(make_sun_and_planet(), "all")
    PanelHarness(reopened_widget, "cell").find_widget("Undo").click()
    assert reopened_widget.system == edited_system


@pytest.mark.parametrize("seed", range(4))
def test_first_undo_restores_last_edited_system(seed):
    rng, widget = random.Random(seed), lab(make_sun_and_planet(), "all")
    harness = PanelHarness(widget, "cell")
    for preset_name in ["", "comet", *rng.choices(["", "comet", "binary_stars"], k=2), ""]:
        harness.find_widget("system").value = preset_name
        harness.type_text("speed", str(rng.randint(10, 30)))
        if rng.random() < 0.5:
            widget._model.backups.flush()
    widget.close()
    reopened_widget = lab(make_sun_and_planet(), "all")
    PanelHarness(reopened_widget, "cell").find_widget("Undo").click()
    assert reopened_widget.system == widget.system


def test_backups_are_limited_and_corrupt_one_is_skipped(working_directory):
    run_lab_cell("cell", 0)
    assert not list(working_directory.iterdir())
    for speed in range(10, 12 + MAX_BACKUP_COUNT):
        run_lab_cell("cell", speed)
    files = sorted((working_directory / BACKUP_DIRECTORY).iterdir())
    assert len(files) == MAX_BACKUP_COUNT
    files[-1].write_bytes(b"\0\1")
    widget = lab(make_sun_and_planet())
    PanelHarness(widget, "cell").find_widget("Undo").click()
    assert widget.run["Planet"].speed[0] == (10 + MAX_BACKUP_COUNT) * KM


def test_unwritable_backup_directory_is_reported(working_directory):
    (working_directory / BACKUP_DIRECTORY).touch()
    widget = lab(make_sun_and_planet())
    harness = PanelHarness(widget, "cell")
    harness.type_text("speed", "20")
    widget._model.backups.flush()
    harness.send_request()
    assert "No backup can be written" in harness.notes and harness.error_message == ""
