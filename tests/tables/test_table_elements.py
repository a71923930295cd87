"""Loading tables of orbital elements."""

import numpy as np
import pytest

from nbsim import Body, NbsimError, in_orbit, simulate
from nbsim.constants import AU, DAY, EARTH_MASS, KM, SUN_MASS

SUN = Body("Sun", SUN_MASS, (0, 0, 0))
MARS = in_orbit(
    Body("Mars", 0),
    SUN,
    1.5 * AU,
    eccentricity=0.1,
    inclination=2,
    node=50,
    periapsis_angle=280,
    mean_anomaly=20,
)
MARS_ELEMENTS = "1.5,0.1,2,50,280,20"


def assert_same_state(actual, expected):
    assert actual.position == pytest.approx(expected.position, rel=1e-9)
    assert actual.velocity == pytest.approx(expected.velocity, rel=1e-9)


@pytest.mark.parametrize(
    "headings, cells",
    [
        (
            "semi_major_axis (au),eccentricity,inclination,node,periapsis_angle,mean_anomaly",
            MARS_ELEMENTS,
        ),
        ("a (au),e,i,Ω,ω,M", MARS_ELEMENTS),
        ("a [AU],e,i [deg],Omega [deg],omega [deg],M0 [deg]", MARS_ELEMENTS),
        ("A (au),EC,IN,OM,W,MA", MARS_ELEMENTS),
        (
            "Semi-major axis a (au),Eccentricity (e),Inclination (°),"
            "Longitude of the ascending node,Argument of perihelion,Mean anomaly",
            MARS_ELEMENTS,
        ),
        ("semiMajorAxis (au),ecc,inc,raan,argPeriapsis,meanAnomaly", "1.5,0.1,2°,50°,280°,20°"),
        ("a (au),e,i,node,Longitude of perihelion,Mean longitude", "1.5,0.1,2,50,330,350"),
        ("a (au),ECCENTRICITY,INCLINATION,RA_OF_ASC_NODE,ARG_OF_PERICENTER,MA", MARS_ELEMENTS),
        ("a (au),e,i,Right ascension of the ascending node,Arg. of perigee,M", MARS_ELEMENTS),
        ("a (au),e,i,Ω,ϖ,L", "1.5,0.1,2,50,-30,-10"),
        ("q (au),e,i,Ω,ω,M", "1.35,0.1,2,50,280,20"),
        ("Perihelion (au),Aphelion,i,Ω,ω,M", "1.35,1.65,2,50,280,20"),
        ("a (au),Q (au),i,Ω,ω,M", "1.5,1.65,2,50,280,20"),
        ("a (au),e,i,Ω,ω,M,period (days)", MARS_ELEMENTS + ",671"),
        (
            "a (au),e,i (rad),Ω,ω,M",
            "1.5,0.1," + ",".join(map(str, np.radians([2, 50, 280, 20]))),
        ),
    ],
)
@pytest.mark.parametrize("star_row", ["Sun,1", "Sun,1,0,0,0,0,0,0", "Sun,1,-,n/a,,—"])
def test_equivalent_element_headings_give_same_state(load_table, headings, cells, star_row):
    system = load_table(f"name,mass (Suns),{headings}\nMars,0,{cells}\n{star_row}")
    assert system["Sun"] == SUN and not system.note
    assert_same_state(system["Mars"], MARS)


def test_satellite_rows_may_precede_their_primaries(load_table):
    system = load_table(
        "Name,Mass (Earths),Period (days),e,Goes round\n"
        "Probe,0,0.1,,moon\nMoon,0.0123,27.3,0.05,Earth\nEarth,1,365.25,0.02,\nSun,332946,,,"
    )
    assert system.names == ["Probe", "Moon", "Earth", "Sun"] and system.positions.shape == (4, 2)
    run = simulate(system, 1)
    for name, primary, period_days in zip(
        system.names, system.names[1:], (0.1, 27.3, 365.25), strict=False
    ):
        assert run.orbit(name, around=primary).period == pytest.approx(period_days * DAY)


def test_around_accepts_barycentre_of_two_bodies(load_table):
    system = load_table("G,1\nname,mass,a,around\nA,3,,\nB,1,4,A\nPlanet,0,100,A + B")
    assert [*system["Planet"].position, *system["Planet"].velocity] == pytest.approx(
        [101, 0, 0, 0.25 + 0.2]
    )


def test_hyperbola_loads_from_periapsis_and_eccentricity(load_table):
    system = load_table("name,mass (kg),perihelion (au),e\nSun,2e30\nVisitor,0,0.25,1.2")
    orbit = simulate(system, 1).orbit("Visitor", around="Sun")
    assert (orbit.periapsis, orbit.eccentricity) == pytest.approx((0.25 * AU, 1.2))


def test_unitless_orbit_table_defaults_to_si(load_table):
    assert load_table("name,mass,a\nSun,2e30\nEarth,6e24,1.5e11")["Earth"].position[0] == 1.5e11


def test_error_hints_convert_fact_sheet_to_valid_table(load_table):
    rows = [
        ["", "EARTH", "MOON", "JUPITER"],
        ["Mass (1024kg)", "5.97", "0.073", "1898"],
        ["Diameter (km)", "12,756", "3475", "142,984"],
        ["Rotation Period (hours)", "23.9", "655.7", "9.9"],
        ["Distance from Sun (10^6 km)", "149.6", "0.384", "778.5"],
        ["Orbital Period (days)", "365.2", "27.3", "4331"],
        ["Orbital Eccentricity", "0.017", "0.055", "0.049"],
    ]

    def load_rows():
        return load_table("\n".join("\t".join(row) for row in rows))

    with pytest.raises(NbsimError, match="Each body has a column.*Transpose"):
        load_rows()
    rows = [list(row) for row in zip(*rows, strict=True)]
    with pytest.raises(NbsimError, match=r"type it as 10\^24"):
        load_rows()
    rows[0][1] = "Mass (10^24kg)"
    with pytest.raises(NbsimError, match="the star is missing"):
        load_rows()
    rows.append(["Sun", "1.988e6"])
    with pytest.raises(NbsimError, match="MOON would orbit in .* not 27.3 days.*'around'"):
        load_rows()
    for row, cell in zip(rows, ["around", "", "EARTH"], strict=False):
        row.append(cell)
    system = load_rows()
    assert system["EARTH"].radius == 6378 * KM
    assert system["EARTH"].mass == pytest.approx(EARTH_MASS, rel=1e-3)
    assert system.note == "Columns not used: 'Rotation Period (hours)'."
    orbit = simulate(system, 1).orbit("MOON", around="EARTH")
    assert orbit.period == pytest.approx(27.3 * DAY, rel=0.01)


HEADER_AND_SUN = "name,mass (Suns),a (au),e,around\nSun,1\n"


@pytest.mark.parametrize(
    "text, message",
    [
        ("name,mass (Earths),a (au)\nEarth,1,1\nMars,0.1,1.5", "Earth, has an orbit.*star"),
        ("name,mass (Earths),a (au)\nEarth,1,1\nMars,0.1,", "Earth, has an orbit.*star"),
        (HEADER_AND_SUN + "Mars,0,,0.1", "Row 3: Mars has no orbit"),
        (HEADER_AND_SUN + "Mars,0,1.5,9.3", "Row 3: The eccentricity of Mars is 9.3"),
        (HEADER_AND_SUN + "Mars,0,1.5,0,Snu", "Row 3.*Did you mean 'Sun'"),
        (HEADER_AND_SUN + "A,0,1,0,B\nB,0,1,0,A", "cycle: . orbits . orbits"),
        ("name,mass,a\nSun,2e30\nEarth,6e24,1", "no unit for 'mass', 'a'.*faster than light"),
        ("name,mass (kg),a\nSun,2e30\nEarth,6e24,1.496e8", "no unit for 'a'.*minutes"),
        ("name,mass (kg),period\nSun,2e30\nEarth,6e24,365", "no unit for 'period'"),
        ("name,mass,a (au)\nSun,1\nEarth,3e-6,1", "no unit for 'mass'.*only 1 kg"),
        ("name,mass (Suns),a (au),node,w,M\nSun,1\nMars,0,1,0.9,5.0,0.3", "radians"),
        ("name,mass (Suns),T (years),Q (au)\nSun,1\nA,0,76,35", "Row 3.*give a periapsis"),
        ("name,mass (Suns),q (au),Q (au)\nSun,1\nA,0,2,1", "Row 3: The apoapsis of A"),
        ("name,mass (Suns),q (au),Q (au),T (years)\nSun,1\nA,0,1,7,1", "in 8.* years, not"),
        ("name,a (au),e,node,peri,M\nSun,,,,,2e30\nA,1,0.5,80,35,170", "'M' may be the mass or"),
        ("name,a (au),e,node,peri,m\nSun,,,,,2e30\nA,1,0.5,80,35,170", "'m' may be the mass or"),
        ("name,mass (Suns),a (au),diameter\nSun,1\nA,0,2,6.2", "no unit for 'diameter'"),
        ("name,mass (Suns),q (au),e,tp\nSun,1\nA,0,1,0.5,2461000.5", "mean anomaly.*'tp'"),
        ("name,mass (Suns),a (au),Eccentric anomaly\nSun,1\nA,0,1,40", "'Eccentric anomaly'"),
        ("name,mass (Suns),a (au),e,i,node,M,Winkel\nSun,1\nA,0,1,0,9,8,7,60", "periapsis angle"),
        ("name,mass (Suns),q (au),e,T (days)\nSun,1\nA,0,1,1,2461000.5", "column is a period"),
        ("name,mass (Suns),q (au),e,true anomaly\nSun,1\nA,0,1,2,40", "give the mean anomaly"),
        ("name,a (au),e\nSun\nMars,1.5,0.1", "no column for mass"),
        ("name,mass (kg),Perigee (km)\nEarth,6e24\nGPS,0,20180", "may hold heights"),
        ("name,mass (kg),q (km),apoapsis altitude (km)\nEarth,6e24\nA,0,7e3,8e3", "heights"),
    ],
)
def test_invalid_orbit_table_raises_with_cause(load_table, text, message):
    with pytest.raises(NbsimError, match=message):
        load_table(text)


def test_catalogue_heading_aliases_and_negative_retrograde_period(load_table):
    expected = load_table(
        "name,mass (Jupiters),q (au),periapsis angle,node,i\nA,900\nB,0,1,30,40,170"
    )
    actual = load_table(
        "name,Mass (MJ),perigee distance (au),peri,Long. asc. node,i\nA,900\nB,0,1,30,40,170"
    )
    assert_same_state(actual["B"], expected["B"])
    retrograde_template = "name,mass (Suns),period (days),i\nA,1\nB,0,{}500,170"
    assert_same_state(
        load_table(retrograde_template.format("-"))["B"],
        load_table(retrograde_template.format(""))["B"],
    )


@pytest.mark.parametrize("degrees", [-170, 10, 90, 180, 300])
def test_true_anomaly_is_angle_from_periapsis(load_table, degrees):
    system = load_table(f"G,1\nname,mass,a,e,true anomaly\nA,1\nB,0,2,0.6,{degrees}")
    expected = 1.28 / (1 + 0.6 * np.cos(np.radians(degrees))) * np.exp(1j * np.radians(degrees))
    assert complex(*system["B"].position) == pytest.approx(expected)


def test_parabola_loads_at_escape_speed(load_table):
    comet = load_table("G,1\nname,mass,q,e,mean anomaly\nA,8\nB,0,1,1,-76.394373")["B"]
    assert [*comet.position, *comet.velocity] == pytest.approx([0, -2, 2, 2], abs=1e-6)


def test_designation_in_e_notation_is_a_name(load_table):
    system = load_table("Label,mass (Suns),a (au)\nSun,1\n2020 E1,0,1\n2005 EE,0,2")
    assert system.names == ["Sun", "2020 E1", "2005 EE"]
