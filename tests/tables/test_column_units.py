"""Unit inference: a number with no unit is converted correctly, or the table is rejected."""

import itertools

import pytest

from nbsim import NbsimError
from nbsim.constants import AU, DAY, EARTH_MASS, KM, SUN_MASS, YEAR, G

MASS_SCALES = {"kg": 1, "Earths": EARTH_MASS, "Suns": SUN_MASS}
LENGTH_SCALES = {"m": 1, "km": KM, "au": AU}
TIME_SCALES = {"s": 1, "day": DAY, "yr": YEAR}
ASTRONOMICAL_UNITS_TABLE = "mass (Suns),x (au),vy (au/yr)\n1,0,0\n0,1,6.28\n"


def make_sun_earth_table(mass_unit, length_unit, time_unit, unitless_field=None):
    kilograms, metres, seconds = (
        MASS_SCALES[mass_unit],
        LENGTH_SCALES[length_unit],
        TIME_SCALES[time_unit],
    )
    units = {
        "mass": mass_unit,
        "x": length_unit,
        "y": length_unit,
        "vy": f"{length_unit}/{time_unit}",
        "radius": length_unit,
    }
    return (
        ",".join(
            field if field == unitless_field else f"{field} ({unit})"
            for field, unit in units.items()
        )
        + f"\n{SUN_MASS / kilograms},0,0,0,{7e8 / metres}"
        + f"\n0,{0.6 * AU / metres},{0.8 * AU / metres},{29_780 * seconds / metres},0"
    )


def assert_si_values(system):
    sun, earth = system
    actual = [system.G, sun.mass, sun.radius, *earth.position, earth.velocity[1]]
    assert actual == pytest.approx([G, SUN_MASS, 7e8, 0.6 * AU, 0.8 * AU, 29_780], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "mass_unit, length_unit, time_unit",
    list(itertools.product(MASS_SCALES, LENGTH_SCALES, TIME_SCALES)),
)
def test_g_is_accepted_in_si_or_column_units(load_table, mass_unit, length_unit, time_unit):
    g_in_column_units = (
        G * MASS_SCALES[mass_unit] * TIME_SCALES[time_unit] ** 2 / LENGTH_SCALES[length_unit] ** 3
    )
    for g_value in (G, g_in_column_units):
        assert_si_values(
            load_table(f"G,{g_value}\n" + make_sun_earth_table(mass_unit, length_unit, time_unit))
        )


@pytest.mark.parametrize("unitless_field", ["mass", "x", "y", "vy", "radius"])
def test_unitless_heading_is_inferred_or_rejected(load_table, unitless_field):
    for mass_unit, length_unit, time_unit in itertools.product(
        MASS_SCALES, LENGTH_SCALES, TIME_SCALES
    ):
        unit = {"mass": mass_unit, "vy": f"{length_unit}/{time_unit}"}.get(
            unitless_field, length_unit
        )
        text = make_sun_earth_table(mass_unit, length_unit, time_unit, unitless_field)
        if unitless_field in ("x", "y") or unit in ("kg", "m", "m/s"):
            assert_si_values(load_table(text))
        elif (
            length_unit != "m"
            or {"mass": time_unit != "s", "vy": mass_unit != "kg"}[unitless_field]
        ):
            with pytest.raises(NbsimError, match=f"no unit for '{unitless_field}'"):
                load_table(text)


@pytest.mark.parametrize(
    "line, metres, seconds",
    [("Output units : KM-S", KM, 1), ("# Units: AU-D", AU, DAY), ("Units,kg,km,km/s", KM, 1)],
)
def test_unit_declaration_applies_to_unitless_columns(load_table, line, metres, seconds):
    system = load_table(f"{line}\nmass,x,vy\n2e30,0,0\n0,{AU / metres},{29_780 * seconds / metres}")
    assert (system[1].position[0], system[1].velocity[1]) == pytest.approx((AU, 29_780))
    assert not system.title


@pytest.mark.parametrize(
    "line, factor", [("G,1.33486e-10", 2), ("G (SI),1", 1 / G), ("Gravitational constant: 0", 0)]
)
def test_modified_g_is_preserved(load_table, line, factor):
    table = make_sun_earth_table("Earths", "km", "s")
    assert pytest.approx(factor * G, abs=0) == load_table(f"{line}\n{table}").G


@pytest.mark.parametrize(
    "text, message",
    [
        ("G,1e9\n" + ASTRONOMICAL_UNITS_TABLE, r"Row 1.*unit of G is ambiguous.*G \(SI\)"),
        ("dt,0.001\n" + ASTRONOMICAL_UNITS_TABLE, "Row 1.*add this value's unit"),
        ("softening,0.1\n" + ASTRONOMICAL_UNITS_TABLE, "Row 1.*add this value's unit"),
        ("mass,x\n2e30,0\n0,1 au\n0,1.5", "no unit for 'x'"),
        ("mass,x (au),y (km),z\n1,2,3,4", "no unit for 'z'"),
        ("mass,x,vy\n2e30,0,0\n0,1,0.017", "faster than light"),
        ("All in km and km/s\nmass,x,vy\n2e30,0,0\n0,1.5e8,30", "no unit for"),
        ("Note: all in km\nmass,x,vy\n2e30,0,0\n0,1.5e8,30", "no unit for"),
        ("mass,x,vy\n2e30,0,0\n0,1.5e8,30\n# distances are in km", "no unit for"),
    ],
)
def test_ambiguous_units_raise_with_cause(load_table, text, message):
    with pytest.raises(NbsimError, match=message):
        load_table(text)
