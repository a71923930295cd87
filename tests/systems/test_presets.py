"""Properties that every preset must have."""

import inspect

import numpy as np
import pytest

from nbsim import NbsimError, draw, length, simulate, systems

SEEDED_PRESET_NAMES = [
    name
    for name, preset in systems.PRESETS.items()
    if "seed" in inspect.signature(preset).parameters
]
parametrize_presets = pytest.mark.parametrize("name", systems.PRESETS)


@parametrize_presets
def test_preset_has_metadata_and_docstring(name):
    system = systems.PRESETS[name]()
    assert getattr(systems, name) is systems.PRESETS[name]
    assert system.title and system.duration and 0 < len(system.note) <= 90
    docstring = inspect.getdoc(systems.PRESETS[name])
    assert f"systems.{name}(" in docstring.partition("\nExamples\n")[2]
    for parameter in inspect.signature(systems.PRESETS[name]).parameters:
        assert f"\n{parameter} : " in docstring


@parametrize_presets
def test_preset_returns_independent_system(name):
    modified = systems.PRESETS[name]()
    expected = modified.copy()
    modified.view["grid"] = True
    for body in modified:
        body.position[0] += 1e9
    assert systems.PRESETS[name]() == expected


@parametrize_presets
def test_preset_runs_without_errors_or_collisions_and_draws(name, tmp_path, monkeypatch):
    monkeypatch.setattr("nbsim.plotting.picture.PIXEL_RATIO", 1)
    run = simulate(systems.PRESETS[name]())
    assert run.spoiled is None
    assert {event.kind for event in run.events} <= {"wall"}
    draw(run).save(tmp_path / "picture.png")


@pytest.mark.parametrize("name", [name for name in systems.PRESETS if name != "drifting_pair"])
def test_preset_does_not_drift(name):
    run = simulate(systems.PRESETS[name](), samples=20)
    if run.system.walls or any(body.fixed for body in run.system):
        assert np.ptp(run.positions) < 3 * max(np.ptp(run.positions[0]), 400)
    else:
        drift = length(run.centre_of_mass - run.centre_of_mass[0]).max()
        assert drift < 1e-5 * np.ptp(run.positions[0])


@pytest.mark.parametrize("name", SEEDED_PRESET_NAMES)
def test_seed_changes_initial_state(name):
    assert systems.PRESETS[name](seed=2) != systems.PRESETS[name](seed=3)


def test_many_body_presets_disclose_softened_leapfrog():
    for system in (systems.star_cluster(), systems.galaxies()):
        assert system.method == "leapfrog" and system.force.softening
        assert "Softened" in system.note and "leapfrog" in system.note


def test_star_count_accepts_integers_within_limits():
    assert len(systems.star_cluster(10.0)) == 10
    assert len(systems.galaxies(11)) == 13
    with pytest.raises(NbsimError, match="whole number from 2 to 10,000"):
        systems.star_cluster(10**9)


def test_misspelt_preset_name_raises_with_suggestion():
    with pytest.raises(NbsimError, match="Did you mean 'figure_eight'"):
        systems.figure_8()
    with pytest.raises(NbsimError, match="Did you mean 'halley'"):
        systems.PRESETS["Haley"]
    assert not hasattr(systems, "figure_8")
