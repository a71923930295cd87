"""Loading vector tables in the layouts of JPL Horizons. The data are synthetic."""

import datetime
import itertools
import math

import numpy as np
import pytest

from nbsim import NbsimError, length, simulate, systems
from nbsim.constants import AU, DAY, KM

SOLAR_SYSTEM = systems.solar_system(datetime.datetime(2029, 4, 13, 6))
ASTEROID_STATE = np.array([[0.9 * AU, -1.2 * AU, 0.3 * AU], [17 * KM, 11 * KM, -4 * KM]])
SEPARATOR_LINE = "*" * 79


def compute_barycentre_state(*names):
    states = [(SOLAR_SYSTEM[name].position, SOLAR_SYSTEM[name].velocity) for name in names]
    return np.average(states, axis=0, weights=[SOLAR_SYSTEM[name].mass for name in names])


CENTRE_STATES = {
    "Sun (10)": compute_barycentre_state("Sun"),
    "Solar System Barycenter (0)": np.zeros((2, 3)),
    "Earth (399)": compute_barycentre_state("Earth"),
    "Earth-Moon Barycenter (3)": compute_barycentre_state("Earth", "Moon"),
    "Moon (301)": compute_barycentre_state("Moon"),
    "Mars (499)": compute_barycentre_state("Mars"),
    "Jupiter Barycenter (5)": compute_barycentre_state("Jupiter"),
}
UNIT_SCALES = {"KM-S": (KM, 1), "KM-D": (KM, DAY), "AU-D": (AU, DAY)}
LEGACY_FRAME_TEMPLATE = "ICRF/J2000.0   \nCoordinate systm: {} Equinox of Reference Epoch   "
OBLIQUITY_BY_FRAME = {
    "Ecliptic of J2000.0": 0,
    "ICRF": 23.4392911111111,
    LEGACY_FRAME_TEMPLATE.format("Ecliptic and Mean"): 0,
    LEGACY_FRAME_TEMPLATE.format("Earth Mean Equator and"): 23.4392911111111,
}
ROW_TEMPLATES = {
    "JDTDB\n   X     Y     Z\n   VX    VY    VZ\n   LT    RG    RR": (
        "{0} = A.D. 2029-Apr-13 06:00:00.0000 TDB \n X ={1} Y ={2} Z ={3}\n"
        " VX={4} VY={5} VZ={6}\n LT={1} RG={1} RR={1}"
    ),
    "JDTDB\n   X     Y     Z\n   VX    VY    VZ": (
        "{0} = A.D. 2029-Apr-13 06:00:00.0000 TDB [del_T=     69.185600 s]\n"
        "  {1} {2} {3}\n  {4} {5} {6}"
    ),
    "  JDTDB,  Calendar Date (TDB),  delta-T,  X,  Y,  Z,  VX,  VY,  VZ,": (
        "{0}, A.D. 2029-Apr-13 06:00:00.0000,  69.185600, {1}, {2}, {3}, {4}, {5}, {6},"
    ),
}


def make_table(state=ASTEROID_STATE, target="4242 Rock (2001 AB1)", *settings):
    centre, units, frame, layout = settings or (
        next(iter(options))
        for options in (CENTRE_STATES, UNIT_SCALES, OBLIQUITY_BY_FRAME, ROW_TEMPLATES)
    )
    metres, seconds = UNIT_SCALES[units]
    x, y, z = ((state - CENTRE_STATES[centre]) / [[metres], [metres / seconds]]).T
    cos, sin = (
        math.cos(math.radians(OBLIQUITY_BY_FRAME[frame])),
        math.sin(math.radians(OBLIQUITY_BY_FRAME[frame])),
    )
    components = np.transpose([x, y * cos - z * sin, y * sin + z * cos]).ravel()
    rows = [
        ROW_TEMPLATES[layout].format(
            f"{2462239.75 + day:.9f}", *(f"{value + day: .15E}" for value in components)
        )
        for day in (0, 1)
    ]
    return "\n".join(
        [
            *(SEPARATOR_LINE, " Mass x10^23 (kg) = 1.0     Radius (km) = 1.0", SEPARATOR_LINE),
            f"Target body name: {target:34}{{source: made up}}",
            f"Center body name: {centre:34}{{source: made up}}",
            *("Center-site name: BODY CENTER", SEPARATOR_LINE, f"Output units    : {units}   "),
            *(
                "Output type     : GEOMETRIC cartesian states",
                f"Reference frame : {frame}",
                SEPARATOR_LINE,
            ),
            "   X= 1.000000000000000E+00  Y= 2.000000000000000E+00  Z= 3.000000000000000E+00",
            "  VX= 4.000000000000000E-03 VY= 5.000000000000000E-03 VZ= 6.000000000000000E-03",
            *(SEPARATOR_LINE, layout, SEPARATOR_LINE, "$$SOE", *rows, "$$EOE", SEPARATOR_LINE, ""),
        ]
    )


def test_state_is_independent_of_layout_units_frame_and_centre(load_table):
    expected = load_table(make_table())
    for settings in itertools.product(
        CENTRE_STATES, UNIT_SCALES, OBLIQUITY_BY_FRAME, ROW_TEMPLATES
    ):
        system = load_table(make_table(ASTEROID_STATE, "4242 Rock (2001 AB1)", *settings))
        *planets, asteroid = system
        assert planets == list(SOLAR_SYSTEM) and system.settings == expected.settings
        assert (asteroid.name, asteroid.mass) == ("4242 Rock", 0)
        assert np.allclose(
            [asteroid.position, asteroid.velocity], ASTEROID_STATE, rtol=1e-13, atol=0
        )
    assert expected.title == "The solar system from 13 April 2029"


@pytest.mark.parametrize("line_ending", ["\r\n", "\r"])
def test_line_endings_are_equivalent(load_table, line_ending):
    assert load_table(make_table().replace("\n", line_ending)) == load_table(make_table())


@pytest.mark.parametrize(
    "target, name",
    [
        ("(2024 YR4)", "2024 YR4"),
        ("399 Persephone (A895 DD)", "399 Persephone"),
        ("Voyager 1 (spacecraft) (-31)", "Voyager 1"),
        ("Io (501)", "Io"),
    ],
)
def test_target_name_is_parsed(load_table, target, name):
    assert load_table(make_table(ASTEROID_STATE, target)).names == [*SOLAR_SYSTEM.names, name]


def test_existing_target_keeps_mass_and_moon_moves_with_earth(load_table):
    offset = np.array([[30 * KM, 0, 0], [0, 0.01, 0]])
    system = load_table(make_table(compute_barycentre_state("Earth") + offset, "Earth (399)"))
    assert system.names == SOLAR_SYSTEM.names and list(system.masses) == list(SOLAR_SYSTEM.masses)
    for name in ("Earth", "Moon"):
        assert system[name].position - SOLAR_SYSTEM[name].position == pytest.approx(
            offset[0], abs=1e-3
        )


def test_reflex_motion_of_pluto_is_ignored(load_table):
    perturbed_state = compute_barycentre_state("Pluto") + [[2100 * KM, 0, 0], [0, 24, 0]]
    assert list(load_table(make_table(perturbed_state, "Pluto (999)"))) == list(SOLAR_SYSTEM)


def test_satellite_view_follows_planet_and_orbit_is_stable(load_table):
    system = load_table(
        make_table(
            compute_barycentre_state("Earth") + [[7000 * KM, 0, 0], [0, 7546, 0]], "Sat (-1)"
        )
    )
    assert system.view["follow"] == "Earth" and system.duration < DAY
    run = simulate(system)
    distances = length(run["Sat"].position - run["Earth"].position)
    assert distances == pytest.approx(7000 * KM, rel=1e-3)


def test_concatenated_files_load_all_targets(load_table):
    second_table = make_table(2 * ASTEROID_STATE, "Other (C/2030 A1)")
    assert load_table(make_table() + second_table).names[-2:] == ["4242 Rock", "Other"]
    with pytest.raises(NbsimError, match="different times"):
        load_table(make_table() + second_table.replace("2462239", "2462238"))


@pytest.mark.parametrize(
    "original, replacement, message",
    [
        ("Target body name", "", "top of this Horizons file"),
        ("cartesian states", "osculating elements", "Vector Table"),
        ("   VX    VY    VZ\n", "", "state vector"),
        ("GEOMETRIC", "LT CORRECTED", "geometric"),
        ("BODY CENTER", "Greenwich", "on the ground"),
        ("Ecliptic of J2000.0", "FK4", "ICRF"),
        ("KM-S", "", "units"),
        ("JDTDB", "JDUT", "choose TDB"),
        ("Sun (10)", "Titan (606)", "from Titan.*@sun"),
        ("2462239", "2362239", "1900 to 2100"),
        ("E+0", "e", "is incomplete"),
    ],
)
def test_unsupported_table_raises_with_horizons_setting(load_table, original, replacement, message):
    with pytest.raises(NbsimError, match=message):
        load_table(make_table().replace(original, replacement))
