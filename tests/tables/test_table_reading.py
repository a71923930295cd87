"""Loading tables of positions and velocities, typed by users or exported by spreadsheets."""

import pytest

from nbsim import Body, NbsimError, load
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, KM, SUN_MASS, YEAR
from nbsim.tables import EXAMPLE

HEADER = "name,mass,x,y,vx,vy\n"
BASE_TABLE = HEADER + "Sun,2e30,0,0,0,0\nJörð,5.972e24,-1500.5,0,0,29780\n"
EXPECTED_BODIES = [Body("Sun", 2e30), Body("Jörð", 5.972e24, (-1500.5, 0), (0, 29780))]
DECIMAL_COMMA_TABLE = BASE_TABLE.replace(",", ";").replace(".", ",")


def test_example_table_has_circular_orbits():
    system = load(EXAMPLE)
    sun, *planets = system
    assert system.title == "The Sun and the giant planets"
    assert sun.fixed and len(planets) == 4
    for planet in planets:
        circular_speed_squared = system.G * sun.mass / sum(planet.position**2) ** 0.5
        assert sum(planet.velocity**2) == pytest.approx(circular_speed_squared, rel=0.003)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_are_equivalent(load_table, encoding, line_ending):
    assert list(load_table(BASE_TABLE.replace("\n", line_ending), encoding)) == EXPECTED_BODIES


@pytest.mark.parametrize(
    "text",
    [
        DECIMAL_COMMA_TABLE,
        "sep=;\n" + DECIMAL_COMMA_TABLE,
        DECIMAL_COMMA_TABLE.replace("29780", "29.780"),
        DECIMAL_COMMA_TABLE.replace(";", "\t"),
        BASE_TABLE.replace(",", "\t"),
        BASE_TABLE.replace(",", ";"),
        BASE_TABLE.replace(",", " , "),
        BASE_TABLE.replace("\n", ",,\n,,,\n\n"),
        BASE_TABLE.replace("29780", '"29,780"'),
        BASE_TABLE.replace("29780", "29\u00a0780"),
        BASE_TABLE.replace("29780", "29.78 km/s"),
        BASE_TABLE.replace("-", "−"),
        BASE_TABLE.replace("e24", " × 10²⁴"),
        BASE_TABLE.replace("e24", "*10**24"),
        BASE_TABLE.replace("e24", "x10^24 kg"),
        BASE_TABLE.replace("vy\n", "vy\n,kg,m,m,m/s,m/s\n"),
        BASE_TABLE.replace("mass,", "mass (kg),").replace("vy\n", "vy\n-,kg,-,-,-,-\n"),
        BASE_TABLE.replace("Jörð", HEADER + "Jörð"),
        BASE_TABLE.replace("\n", ",7,text\n").replace("7,text", "Moons,Mass source", 1),
        BASE_TABLE + "# from a textbook, page 4\n",
        "Mass, position and velocity\nClass 12; autumn\n\n" + BASE_TABLE,
        BASE_TABLE.replace(
            "Jörð", "# Jupiter,2e27,8e11,0,0,13000\n#Mars,6e23,2e11,0,0,24000\nJörð"
        ),
        *(BASE_TABLE.replace("name", heading) for heading in ("10 Name", "", "Nom", "#name")),
        BASE_TABLE.replace("mass", "Planet mass (kg)"),
        BASE_TABLE.replace("\n", ",1,2\n").replace("1,2", "a,Period (moons)", 1),
        BASE_TABLE.replace("vy\n", "vy\n---,---,---\n"),
        *(BASE_TABLE.replace(",", delimiter) for delimiter in (" ", "    ", "\t\t", " \t")),
        DECIMAL_COMMA_TABLE.replace(";", " "),
        "A planet with a mass\n\n# " + BASE_TABLE.replace(",", " ").replace("\nJ", " \n  J"),
        BASE_TABLE.replace(",", " ").replace("mass", "mass (10^0 kg)").replace("vy", "vy [m / s]"),
        BASE_TABLE.replace(",", "   ").replace("vy", "y velocity").replace("29780", "29 780"),
        "VY,Mass,X,Body\n0,2E+30,0,Sun\n29780,5.972E+24,-1500.5,Jörð",
    ],
)
def test_equivalent_table_formats_give_same_bodies(load_table, text):
    assert list(load_table(text)) == EXPECTED_BODIES


@pytest.mark.parametrize(
    "heading, kilograms",
    [
        *[(heading, 1) for heading in ("Mass (kg)", "mass_kg", "MASS/KG", "massKg", "m [kg]")],
        *[(f"Mass {unit}", EARTH_MASS) for unit in ("in Earths", "(M⊕)", "(Earth = 1)")],
        *[(f"Mass ({unit})", SUN_MASS) for unit in ("Suns", "solar masses", "M_sun", "M☉")],
        *[(f"Mass ({unit} kg)", 1e24) for unit in ("10^24", "×10²⁴", "1e24")],
    ],
)
def test_mass_heading_units_are_converted(load_table, heading, kilograms):
    assert load_table(f"{heading},x\n2,0")[0].mass == 2 * kilograms


@pytest.mark.parametrize(
    "heading, scale",
    [
        *[(heading, KM) for heading in ("X Position (km)", "pos_x_km", "Initial x / kilometres")],
        *[(heading, AU) for heading in ("x [au]", "x0 (AU)", "x_in_astronomical_units")],
        ("x (million km)", 1e9),
        *[(heading, KM) for heading in ("vx (km/s)", "vx_km_s", "V_x / km s⁻¹", "vx_km_per_s")],
        ("Velocity X (au/day)", AU / DAY),
        ("vx (m s^-1)", 1),
    ],
)
def test_length_and_speed_heading_units_are_converted(load_table, heading, scale):
    (body,) = load_table(f"mass,y,{heading}\n1,0,2")
    assert [body.position[0], body.velocity[0]][heading[0] in "vV"] == 2 * scale


@pytest.mark.parametrize("heading", ["Radius (Earths)", "Diameter (Earth = 1)"])
def test_radius_and_diameter_in_earths_are_converted(load_table, heading):
    assert load_table(f"mass,x,{heading}\n1,0,2")[0].radius == 2 * EARTH_RADIUS


def test_z_and_optional_columns_are_loaded(load_table):
    system = load_table(
        "Mass,x,z,Diameter (km),Colour,Fixed?,Shape\n1,2,3,4,red,Yes,Square\n5,6,7,,,,"
    )
    assert list(system) == [
        Body("Body 1", 1, (2, 0, 3), radius=2000, color="red", fixed=True, shape="square"),
        Body("Body 2", 5, (6, 0, 7)),
    ]


def test_preamble_gives_title_and_settings(load_table):
    system = load_table(
        "My own system\nG = 1\nDuration (years),2\nMethod,Euler-Cromer\ndt,1 day\n" + BASE_TABLE
    )
    assert (system.title, system.G, system.duration) == ("My own system", 1, 2 * YEAR)
    assert (system.method, system.dt) == ("euler_cromer", DAY)


@pytest.mark.parametrize("heading", ["Equatorial radius (km)", "Volumetric mean radius (km)"])
def test_qualified_radius_heading_is_mapped(load_table, heading):
    assert load_table(f"mass,x,{heading}\n1,0,2")[0].radius == 2 * KM


def test_whitespace_delimited_table_loads_settings_and_quoted_names(load_table):
    system = load_table('Two of them\nG 1\nmethod euler\nname mass x vy\n"Big one" 2 0 0\nB 1 3 4')
    assert (system.title, system.G, system.method) == ("Two of them", 1, "euler")
    assert list(system) == [Body("Big one", 2), Body("B", 1, (3, 0), (0, 4))]
    assert load_table("name     mass  x\nBig one  2     0").names == ["Big one"]


def test_unused_columns_and_missing_velocities_are_reported(load_table, capsys):
    system = load_table("name,mass,x,y,vx,vy,Orbital radius (km),Moons\nA,1,2,3,4,5,6,7")
    assert system.note == "Columns not used: 'Orbital radius (km)', 'Moons'."
    assert capsys.readouterr().out.strip() == system.note and not system[0].radius
    assert "every body starts at rest" in load_table("mass,x\n1,2").note
    assert not load_table(BASE_TABLE).note


def test_typed_names_are_not_unescaped(load_table):
    assert load_table("name,mass,x\n'Oumuamua,1,0\n=1+1,1,1\n#3,1 kg,2 m").names == [
        "'Oumuamua",
        "=1+1",
        "#3",
    ]


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ("Student,Mark\nAda,7", "no table of bodies"),
        (HEADER, "no bodies under row 1"),
        ("name,x,y\nA,1,2", "no column for mass"),
        ("name,mass,distance\nA,1,2", "no column for x"),
        ("name,mass,x,y,speed\nA,1,2,3,4", "no column for vx, vy.*column 5, 'speed'"),
        ("mass (lb),x\n1,2", r"Row 1.*'mass \(lb\)'.*no unit.*Earths"),
        ("mass,x (Earth = 1)\n1,2", "no unit.*m, km or au"),
        ("mass,x,vx (km)\n1,2,3", r"'vx \(km\)'.*m/s or km/s"),
        ("mass,x,y,vx,vy,raduis\n1,2,3,4,5,6", "'raduis'.*Did you mean 'radius'"),
        ("mass (kg),mass (Suns),x\n1,2,3", "both give the mass"),
        ("mass,x (km)\n1,2 au", r"Row 2, 'x \(km\)', holds '2 au'.*not the unit in the heading"),
        ("mass,x (km)\n,kg,\n1,2", "Row 2"),
        ("mass,x (km)\nkg,au\n1,2", "no unit"),
        (HEADER + "\nA,heavy,0,0,0,0", "Row 3, 'mass', holds 'heavy'.*not a number"),
        (HEADER + "A,nan,0,0,0,0", "Row 2, 'mass'.*not a number"),
        (HEADER + "A,1e999,0,0,0,0", "Row 2.*mass of A is inf"),
        (HEADER + "A,-1,0,0,0,0", "Row 2.*mass of A is -1"),
        (HEADER + "A,1,2 3,0,0,0", "Row 2, 'x'.*not a number"),
        (HEADER + "A,1,01.05.2024,0,0,0", "Row 2, 'x'.*not a number"),
        (HEADER + "A,1,1-2,0,0,0", "Row 2, 'x'.*just a number"),
        (HEADER + "A,1,0,0,0", "Row 2, 'vy', is empty"),
        (HEADER + "A,1,0,0,0,29,780", "Row 2 has more cells"),
        (HEADER + 'A,1,0,0,0,"29,780"', "Row 2, 'vy'.*29,7800 for the one, or 29780"),
        ("mass;x\n1;1.524", "Row 2, 'x'.*decimal mark or a thousands mark"),
        ("mass;x\n1.5;1,524", "decimal mark or a thousands mark"),
        (HEADER + '"A,1,0,0,0,0\nB,1,1,0,0,0', "Row 2 has a quotation mark"),
        (HEADER + "A,1,0,0,0,0\nA,1,1,0,0,0", "Rows 2 and 3 are both called 'A'"),
        (BASE_TABLE + "Total,2e30,-1500.5,0,0,29780", "Row 4: Is this a body"),
        ("mass,x,fixed\n1,2,maybe", "Row 2, 'fixed'.*yes or no"),
        ("clamp_low,5\n" + BASE_TABLE, "all of clamp_low, clamp_high"),
        ("view,open('x')\n" + BASE_TABLE, "Row 1, 'view'"),
        ("name,Sun,Earth\nmass,2e30,6e24\nx,0,1.5e11", "Each body has a column"),
        ("mass,exponent,x,y,vx,vy\n1.988,30,0,0,0,0", "Column 2, 'exponent'.*powers of ten"),
        ("mass,,x,y,vx,vy\n1.988,30,0,0,0,0", "Column 2.*powers of ten"),
        ("mass,x,y,vx,vy,Mass_Magnitude\n1.988,0,0,0,0,30", "powers of ten"),
        ("name mass x y radius\nA 1 2 3", "Row 2 has 4 cells for 5 headings"),
        ("name mass x y\nPlanet 9 1 2 3", "Row 2 has more cells.*a space"),
        ("PK\x03\x04", "workbook.*CSV UTF-8"),
        pytest.param("mass,x\n" + "1,2\n" * 10_001, "more than 10,000 bodies", id="many rows"),
        pytest.param("mass,x" + ",a" * 500 + "\n1,2", "more than 500 columns", id="many columns"),
        pytest.param("," * 10_000_001, "over 10 MB", id="large"),
    ],
)
def test_invalid_table_raises_with_cause(load_table, text, message):
    with pytest.raises(NbsimError, match=message):
        load_table(text)


def test_invalid_path_raises_with_hint(tmp_path):
    (tmp_path / "planets.csv").touch()
    with pytest.raises(NbsimError, match="Did you mean 'planets.csv'"):
        load(tmp_path / "planet.csv")
    with pytest.raises(NbsimError, match="is a directory"):
        load(tmp_path)
    with pytest.raises(NbsimError, match="in quotes"):
        load(3)


def test_tilde_prefixed_file_name_is_not_expanded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~mine.csv").write_text("name,mass,x\nA,1,0")
    assert load("~mine.csv").names == ["A"]


def test_markdown_fence_is_ignored(load_table):
    assert load_table("```\nname,mass,x\nA,1,0\n```").names == ["A"]
