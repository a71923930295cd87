"""Downloads from public catalogues. The layouts are theirs, and the names and numbers made up."""

import csv
import io
import math
import re

import numpy as np
import pytest

from nbsim import Body, NbsimError, length, load, simulate, systems
from nbsim.constants import AU, DAY, EARTH_MASS, KM, SUN_MASS, SUN_RADIUS, G

SMALL_BODIES = """"spkid","full_name","name","diameter","GM","H","M1","e","a","q","i","om","w","ma","epoch","tp"
20090001," 90001 Pebble (1988 RK)",Pebble,6.2,2.5,13.6,,0.7000,1.400,0.420,12.00,80.00,35.00,170.00,2461000.5,2460714.78
1009001,"     C/2025 E1",,,,,9.5,1.0000,,0.850,130.00,20.00,300.00,,2461000.5,2461100.25
1009002,"     C/2019 Z9",,,,,7.1,1.0000,25000,1.250,45.00,200.00,10.00,0.00,2458800.5,2458700.75
"""  # noqa: E501
SATELLITES = """OBJECT_NAME,OBJECT_ID,EPOCH,MEAN_MOTION,ECCENTRICITY,INCLINATION,RA_OF_ASC_NODE,ARG_OF_PERICENTER,MEAN_ANOMALY,NORAD_CAT_ID,BSTAR
RELAY,2030-001A,2030-01-02T06:00:00.000000,2.00612345,.72,63.4,115,270,20,900001,0
RELAY DEB,2030-001B,2030-01-01T18:00:00.500000,15.5,.001,51.6,10,20,340,900002,.17E-3
RELAY DEB,2030-001C,2030-01-02T09:00:00.000000,14.2,.002,98.7,200,90,270,900003,.2E-4
"""  # noqa: E501
EXOPLANETS = """# This file was produced by the NASA Exoplanet Archive
# COLUMN pl_orbper:      Orbital Period [days]
#
pl_name,hostname,default_flag,sy_snum,pl_orbper,pl_orbsmax,pl_rade,pl_bmasse,pl_bmassprov,pl_bmasselim,pl_orbeccen,st_rad,st_mass
XY 12 b,XY 12,0,2,380.0,,,,,,,,1.5
XY 12 b,XY 12,1,2,385.0,1.3,12.1,420.0,Msini,0,0.05,0.92,0.90
XY 12 c,XY 12,1,2,,3.0,,,,,,,
"""  # noqa: E501
OTHER_STAR_ROW = "L 9-9 b,L 9-9,1,1,2.5,0.02,1.1,3.0,Mass,1,0,0.3,0.25\n"


def compute_reference_state(mass, elapsed_time, degrees, **elements):
    """Return REBOUND's position and velocity, `elapsed_time` after it had these elements.

    With no mean anomaly in `degrees`, the body starts at its periapsis.
    """
    reference = pytest.importorskip("rebound").Simulation()
    reference.G = G
    reference.add(m=mass)
    radians = dict(zip(("inc", "Omega", "omega", "M"), np.radians(degrees), strict=False))
    reference.add(**elements, **radians)
    reference.integrate(elapsed_time)
    return reference.particles[1].xyz, reference.particles[1].vxyz


def assert_state(body, position, velocity, tolerance=1e-8):
    assert length(body.position - position) < tolerance * length(position)
    assert length(body.velocity - velocity) < tolerance * length(velocity)


def test_small_bodies_match_rebound_at_one_time(load_table):
    system = load_table(SMALL_BODIES)
    sun, pebble, parabola, comet = system
    assert (sun.name, sun.mass, sun.radius) == ("Sun", SUN_MASS, SUN_RADIUS)
    assert (pebble.name, pebble.radius) == ("90001 Pebble (1988 RK)", 3.1 * KM)
    assert pebble.mass == pytest.approx(2.5e9 / G) and not comet.mass
    assert_state(
        pebble, *compute_reference_state(SUN_MASS, 0, (12, 80, 35, 170), a=1.4 * AU, e=0.7)
    )
    for body, days, angles, periapsis, e in (
        (parabola, -99.75, (130, 20, 300), 0.85, 1 - 1e-8),
        (comet, 2299.75, (45, 200, 10), 1.25, 1 - 1.25 / 25000),
    ):
        a = periapsis * AU / (1 - e)
        assert_state(body, *compute_reference_state(SUN_MASS, days * DAY, angles, a=a, e=e), 1e-6)
    assert re.search("2025-11-21T00:00:00.*epochs differ[^.]*: C/2019 Z9\\.", system.note)


def test_calendar_dates_equal_julian_days(load_table):
    template = "full_name,e,q,i,om,w,{}\nA,1,0.4,71,33,26,{}\nB,0.9,1,9,8,7,{}\nC,1,1,9,8,7,{}"
    actual = load_table(template.format("tp_cal", "-043-05-25.0", "2000-01-01.5", "2001-01-01.25"))
    expected = load_table(template.format("tp", 1705498.5, 2451545, 2451910.75))
    assert actual.positions == pytest.approx(expected.positions)


def test_satellites_match_rebound_at_median_epoch(load_table):
    system = load_table(SATELLITES)
    assert system.names == ["Earth", "RELAY", "RELAY DEB (900002)", "RELAY DEB (900003)"]
    rows = list(csv.reader(io.StringIO(SATELLITES)))[1:]
    for body, row, seconds in zip(system[1:], rows, (0, 43199.5, -10800), strict=True):
        revolutions, e, *angles = map(float, row[3:9])
        state = compute_reference_state(EARTH_MASS, seconds, angles, P=DAY / revolutions, e=e)
        assert_state(body, *state)
    assert "mean elements" in system.note and "epochs differ" in system.note


def test_exoplanets_use_default_rows_and_periods(load_table):
    system = load_table(EXOPLANETS)
    assert system.masses == pytest.approx([0.9 * SUN_MASS, 420 * EARTH_MASS, 0])
    assert [body.radius for body in system] == pytest.approx([0.92 * SUN_RADIUS, 77175.01e3, 0])
    run = simulate(system, 1)
    assert run.orbit("XY 12 b", "XY 12").period == pytest.approx(385 * DAY)
    assert length(system["XY 12 c"].position) == pytest.approx(3 * AU)
    for text in ("M sin i: XY 12 b.", "No mass is given, so it is taken as 0: XY 12 c.", "Other"):
        assert text in system.note


def test_exoplanets_transit_in_one_direction_at_their_times(load_table):
    system = load_table(
        "pl_name,hostname,st_mass,pl_orbper,pl_orbeccen,pl_orblper,pl_orbincl,pl_tranmid\n"
        "b,A,1,10,0.3,200,89.5,2459000.0\nc,A,1,23,0.5,40,,2459004.0\nd,A,1,50,,,88,2459031.0"
    )
    run = simulate(system, 30 * DAY)
    for name, days in (("b", 6), ("c", 23), ("d", 27)):
        position = run.at([days * DAY])[name].position[0]
        assert math.atan2(position[1], position[0]) == pytest.approx(math.pi / 2)


def test_star_selects_one_host(tmp_path):
    path = tmp_path / "archive.csv"
    path.write_text("# COLUMN st_age: Age [Gyr]\n" * 300 + EXOPLANETS + OTHER_STAR_ROW)
    system = load(path, star="L 9-9")
    assert system.names == ["L 9-9", "L 9-9 b"] and "only a limit: L 9-9 b" in system.note
    with pytest.raises(NbsimError, match="planets of 2 stars.*star='XY 12'"):
        load(path)
    with pytest.raises(NbsimError, match="Did you mean 'XY 12'"):
        load(path, star="XY12")
    path.write_text(SATELLITES)
    with pytest.raises(NbsimError, match="Remove star='Sun'"):
        load(path, star="Sun")


@pytest.mark.parametrize("text", [SMALL_BODIES, SATELLITES, EXOPLANETS], ids=["JPL", "GP", "PS"])
@pytest.mark.parametrize("delimiter, decimal_mark", [",.", ";,", "\t,"])
def test_spreadsheet_copy_gives_same_system(load_table, text, delimiter, decimal_mark):
    rows, file = list(csv.reader(io.StringIO(text))), io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(
        [cell.replace(".", decimal_mark) for cell in row] + [""] * (20 - len(row)) for row in rows
    )
    assert load_table(file.getvalue(), "utf-8-sig") == load_table(text)


def test_catalogue_with_mass_column_is_typed_table(load_table):
    system = load_table("full_name,mass (kg),a (km),e\nPlanet,6e24,,\nMoon,0,4e5,0")
    assert system[0] == Body("Planet", 6e24) and not system.note


@pytest.mark.parametrize(
    "text, message",
    [
        ("full_name,diameter\nA,5", "Small-Body Database has a column 'a' or 'q'"),
        (EXOPLANETS.replace("hostname", "star"), "'hostname'"),
        (EXOPLANETS.replace("0.90", ""), "no mass under 'st_mass'"),
        (EXOPLANETS.replace("default_flag", "other"), "Rows 5 and 6.*default_flag"),
        (EXOPLANETS.replace("3.0", ""), "Row 7: XY 12 c has no orbit"),
        *(
            (SATELLITES.replace("2030-01-02T06:00:00.000000", date), "Row 2, 'EPOCH'.*spreadsheet")
            for date in ("02/01/2030 06:00", "47485.25", "00:00.0", "2030-01-02")
        ),
        (
            "RELAY\n1 99001U 30001A   30002.25000000  .00000000  00000-0  00000-0 0  9990\n"
            "2 99001  63.4000 115.0000 7200000 270.0000  20.0000  2.00612345    10\n",
            "two-line elements.*FORMAT=csv",
        ),
        (
            "90001   13.60  0.15 K25BL 170.00000   35.00000   80.00000   12.00000  0.7000000",
            "Minor Planet Center.*sbdb_query",
        ),
        (
            "    CK25E010  2026 02 28.7500  0.850000  1.000000  300.0000   20.0000  130.0000",
            "Minor Planet Center.*sbdb_query",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_unusable_download_raises_with_cause(load_table, text, message):
    with pytest.raises(NbsimError, match=message):
        load_table(text)


@pytest.mark.parametrize("make_system", [systems.comet, systems.figure_eight, systems.toy_planet])
def test_saved_run_is_named(tmp_path, make_system):
    simulate(make_system(), samples=3).save(tmp_path / "run.csv")
    with pytest.raises(NbsimError, match="It is a run, written by run.save"):
        load(tmp_path / "run.csv")
