"""The stored format that `System.save` writes, and its round trip through `load`."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbsim import Body, Burn, Gravity, NbsimError, System, load, systems

VERSION_1_PATH = Path(__file__).with_name("version_1.csv")
SPECIAL_NAMES = [
    *("=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "007", "1/2", "1e5", "50%", "$x$", "TRUE", "Mar 3"),
    *("'Oumuamua", "'=1", " padded ", 'say "hi"', "a,b;c\td", "two\nlines", "<script>", "_x"),
    *("Jörð", "地球", "#1", "name", "Total", "nan", "# off", "$$SOE", "---"),
]


def make_non_default_system():
    """Return a system in which no attribute has its default value."""
    bodies = [
        Body("Jörð", 5.972168410669883e24, (0.1 + 0.2, -1 / 3, 149597870700.5), (1e-300, 2.5, -3)),
        Body("=1+1", 0, (1, 2, 3), radius=1.524, color="0.5", fixed=True),
        Body("地球, 2", 8, (4, 5, 6), color="#e37804", pull=-1, size=12.25, shape="square"),
    ]
    return System(
        bodies,
        G=6.67408e-11,
        force=Gravity(power=2.015625, clamp=(5, 25.125)),
        method="leapfrog",
        dt=86400.5,
        duration=31557600,
        collisions="bounce",
        walls=(-1e12, 1.23456789e12, -2e12, 2e12),
        title="-1: all; of it",
        note='A "note", on\ntwo lines',
        view={"follow": "Jörð", "extent": (0, 1.5, 0, 2), "circles": [1, 2], "names": False},
    )


def make_special_name_system():
    return System([Body(name, 1 / 7, (i / 3, 0)) for i, name in enumerate(SPECIAL_NAMES)], G=1)


def make_many_burn_system():
    """Return a system with every special name, and more burns than `HEADER_SEARCH_ROWS`."""
    system = make_special_name_system() + [
        Body(name, 1, (0, i)) for i, name in enumerate(("burn by", "none"), 1)
    ]
    names = system.names * 4
    burns = [
        Burn(name, i / 7, 2946.123456789 * i, -i / 3, names[i - 1]) for i, name in enumerate(names)
    ]
    return system.copy(burns=[*burns, Burn("007", 1e9 / 3, outward=1.524)])


def make_single_burn_system():
    return systems.comet().copy(burns=[Burn("Comet", 259 * 86400, forward=2650.5)])


def make_normal_burn_system():
    burns = [Burn("Jörð", 0, 2946.125), Burn("=1+1", 1e7 / 3, around="地球, 2", normal=-1.524)]
    return make_non_default_system().copy(burns=burns)


def read_rows(csv_path):
    with csv_path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def csv_path(tmp_path):
    return tmp_path / "mine.csv"


@pytest.mark.parametrize(
    "make_system",
    [
        *systems.PRESETS.values(),
        make_non_default_system,
        make_special_name_system,
        make_many_burn_system,
        make_single_burn_system,
        make_normal_burn_system,
    ],
)
def test_save_and_load_round_trip(make_system, csv_path):
    make_system().save(csv_path)
    assert load(csv_path) == make_system()


def test_version_1_file_loads():
    assert load(VERSION_1_PATH) == make_non_default_system()


def test_system_is_saved_in_earliest_version_that_holds_it(csv_path):
    factories = (make_non_default_system, make_single_burn_system, make_normal_burn_system)
    for version, make_system in enumerate(factories, 1):
        make_system().save(csv_path)
        assert read_rows(csv_path)[0] == ["nbsim system", str(version)]
        assert (b"normal" in csv_path.read_bytes()) == (version == 3)


def test_version_3_file_loads():
    assert load(VERSION_1_PATH.with_name("version_3.csv")) == make_normal_burn_system()


def test_version_2_file_loads():
    burns = [Burn("Jörð", 0, 2946.125), Burn("=1+1", 1e7 / 3, -1.524, 2, around="地球, 2")]
    assert load(VERSION_1_PATH.with_name("version_2.csv")) == make_non_default_system().copy(
        burns=burns
    )


def test_edited_burn_rows_load(csv_path):
    make_single_burn_system().save(csv_path)
    csv_path.write_bytes(csv_path.read_bytes() + b"Earth,172800,,-1500 m/s\n# Earth,0,1\n")
    assert list(load(csv_path).burns) == [
        *make_single_burn_system().burns,
        Burn("Earth", 172_800, outward=-1500),
    ]
    csv_path.write_bytes(csv_path.read_bytes().replace(b"forward (m/s)", b"foward (m/s)"))
    with pytest.raises(NbsimError, match="no column called 'foward"):
        load(csv_path)


def test_later_format_version_is_rejected(csv_path):
    csv_path.write_bytes(VERSION_1_PATH.read_bytes().replace(b"nbsim system,1", b"nbsim system,4"))
    with pytest.raises(NbsimError, match="version '4'.*Upgrade"):
        load(csv_path)


def test_hash_prefix_is_comment_only_with_marker(csv_path):
    systems.comet().save(csv_path)
    csv_path.write_bytes(csv_path.read_bytes().replace(b"\nEarth,", b"\n# Earth,"))
    assert load(csv_path).names == ["Sun", "Comet"]
    csv_path.write_bytes(VERSION_1_PATH.read_bytes().replace(b"\n'=1+1,", b"\n# Earth,"))
    assert "# Earth" in load(csv_path)


def test_misspelt_setting_raises_with_suggestion(csv_path):
    csv_path.write_bytes(VERSION_1_PATH.read_bytes().replace(b"\ndt,", b"\ndtt,"))
    with pytest.raises(NbsimError, match="Row 4.*Did you mean 'dt'"):
        load(csv_path)


text_strategy = st.text(st.characters(codec="utf-8"))
float_strategy = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(text_strategy.filter(str.strip), text_strategy, float_strategy, float_strategy)
def test_arbitrary_text_and_floats_round_trip(tmp_path_factory, name, title, x, softening):
    csv_path = tmp_path_factory.getbasetemp() / "any.csv"
    body = Body(name, abs(x), (x, 0), color=name)
    system = System([body], force=Gravity(softening=abs(softening)), title=title, note=name)
    system.save(csv_path)
    assert load(csv_path) == system


def test_formula_prefixes_are_escaped(csv_path):
    make_special_name_system().copy(title="=cmd()", note="@x").save(csv_path)
    cells = [cell for row in read_rows(csv_path) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def format_like_excel(cell):
    """Apply Excel's default format: three digits if `cell` has an exponent, else 11 characters."""
    if not re.fullmatch(r"-?\d[\d.e+-]*", cell):
        return cell
    value = float(cell)
    if "e" in cell:
        return f"{value:.2E}"
    if abs(value) >= 1e11:
        return f"{value:.5E}"
    decimal_count = max(0, 10 - len(str(int(abs(value)))))
    return np.format_float_positional(value, decimal_count, trim="-")


def resave_like_excel(csv_path, delimiter=",", decimal_mark=".", edit_cell=lambda cell: cell):
    rows = read_rows(csv_path)
    with csv_path.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            cells = [format_like_excel(cell) for cell in row]
            cells = [re.sub(r"^(-?\d+)\.", rf"\1{decimal_mark}", cell) for cell in cells]
            padding = [""] * (max(map(len, rows)) - len(row))
            csv.writer(file, delimiter=delimiter).writerow([*map(edit_cell, cells), *padding])


@pytest.mark.parametrize("delimiter, decimal_mark", [",.", ";,", "\t,", ",,"])
@pytest.mark.parametrize(
    "make_system",
    [
        make_non_default_system,
        make_special_name_system,
        make_many_burn_system,
        make_normal_burn_system,
        systems.solar_system,
        systems.swarm,
    ],
)
def test_exact_column_restores_rounded_digits(make_system, delimiter, decimal_mark, csv_path):
    make_system().save(csv_path)
    resave_like_excel(csv_path, delimiter, decimal_mark)
    assert load(csv_path) == make_system()


@pytest.mark.parametrize(
    "saved_value, edited_text",
    [
        (5.972e24, "6.00E+24"),
        (5.972e24, "6e24"),
        (5.972e24, "5.97e24"),
        (29784.9, "29785"),
        (0.97000436, "0.97000437"),
        (1.0000001, "1"),
        (1.234e-12, "0"),
    ],
)
def test_edited_cell_overrides_exact_column(saved_value, edited_text, csv_path):
    System([Body("A", 7, (saved_value, 0))]).save(csv_path)
    resave_like_excel(
        csv_path,
        edit_cell=lambda cell: (
            edited_text if cell == format_like_excel(repr(saved_value)) else cell
        ),
    )
    assert load(csv_path)["A"].position[0] == float(edited_text)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_round_trip_is_lossless(tmp_path):
    factories = [
        make_non_default_system,
        make_special_name_system,
        make_many_burn_system,
        systems.solar_system,
    ]
    paths = [tmp_path / f"{make_system.__name__}.csv" for make_system in factories]
    for make_system, csv_path in zip(factories, paths, strict=True):
        make_system().save(csv_path)
    options = (
        "34,76,1,,1033,false,true"  # quotes, UTF-8, and detection of dates and special numbers
    )
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += [f"--infilter=CSV:44/59/9,{options}"]  # split at commas, semicolons and tabs
    command += ["--convert-to", f"csv:Text - txt - csv (StarCalc):44,{options},true"]
    command += ["--outdir", tmp_path / "resaved", *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    for make_system, csv_path in zip(factories, paths, strict=True):
        resaved_path = tmp_path / "resaved" / csv_path.name
        assert read_rows(resaved_path) != read_rows(csv_path)
        assert load(resaved_path) == make_system()


def test_view_with_numpy_scalar_round_trips(csv_path):
    system = systems.comet().copy(view={"extent": np.float64(1.5)})
    system.save(csv_path)
    assert load(csv_path) == system


@pytest.mark.parametrize(
    "changes, file_name, message",
    [
        ({"force": lambda body, other: 0}, "mine.csv", r"own force function.*force=Gravity\(\)"),
        ({"extra_force": lambda body, time: 0}, "mine.csv", "own extra_force.*extra_force=None"),
        ({"method": lambda *_: 0}, "mine.csv", "own method function"),
        ({"view": {"angles": np.zeros(3)}}, "mine.csv", "system.view"),
        ({"note": "x" * 40_000}, "mine.csv", "over 32,000 characters"),
        ({}, "mine.xlsx", "'mine.csv'"),
    ],
)
def test_failed_save_raises_and_preserves_existing_file(changes, file_name, message, tmp_path):
    (tmp_path / file_name).write_bytes(b"old")
    with pytest.raises(NbsimError, match=message):
        systems.comet().copy(**changes).save(tmp_path / file_name)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
