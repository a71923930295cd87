"""The CSV file that `Run.save` writes, and its columns from `Run.to_dict`."""

import csv

import numpy as np
import pytest

from nbsim import Body, NbsimError, simulate, systems
from nbsim.tables import saving
from support.random_systems import generate_random_system


def save_and_read_columns(run, directory):
    run.save(directory / "run.csv")
    with (directory / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def test_run_save_writes_exact_samples_with_units(tmp_path):
    run = simulate(systems.solar_system(), 1e7, samples=3000)
    columns = save_and_read_columns(run, tmp_path)
    for heading, expected in {
        "time (s)": run.times,
        "Sun x (m)": run["Sun"].position[:, 0],
        "Moon z (m)": run["Moon"].position[:, 2],
        "Pluto vy (m/s)": run["Pluto"].velocity[:, 1],
        "Mars mass (kg)": run["Mars"].mass,
        "total energy (J)": run.energy,
    }.items():
        assert np.array_equal(np.array(columns[heading], float), expected)


def test_run_save_omits_toy_units_and_absorbed_body_cells(tmp_path):
    bodies = [Body("Banana", 2, radius=0.1), Body("=1+1", 1, (1, 0))]
    columns = save_and_read_columns(simulate(bodies, 2, G=1, samples=3), tmp_path)
    assert columns["Banana mass"] == ("2.0", "3.0", "3.0")
    assert columns["'=1+1 x"] == ("1.0", "", "")


@pytest.mark.parametrize("seed", range(14))
def test_to_dict_has_columns_of_saved_file(seed, tmp_path):
    run = simulate(generate_random_system(seed), samples=5)
    saved_columns, columns = save_and_read_columns(run, tmp_path), run.to_dict()
    assert list(columns) == list(saved_columns)
    for heading, cells in saved_columns.items():
        np.testing.assert_array_equal(columns[heading], [float(cell or "nan") for cell in cells])


def test_to_dict_has_literal_names_and_new_arrays():
    run = simulate([Body("Banana", 2, radius=0.1), Body("=1+1", 1, (1, 0))], 2, G=1, samples=3)
    np.testing.assert_array_equal(run.to_dict()["=1+1 x"], [1, np.nan, np.nan])
    run.to_dict()["time"][:] = 0
    assert run.to_dict()["time"].tolist() == [0, 1, 2]


def test_run_save_rejects_too_many_values(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MAX_RUN_VALUES", 1700)
    with pytest.raises(NbsimError, match="samples=100"):
        simulate(systems.figure_eight(), samples=101).save(tmp_path / "run.csv")
    assert not list(tmp_path.iterdir())
