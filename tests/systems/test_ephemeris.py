"""The solar system on a date, against reference values from JPL and from REBOUND."""

import datetime

import pytest

from nbsim import NbsimError, length, simulate, systems
from nbsim.constants import AU, KM, YEAR
from nbsim.systems.ephemeris import J2000

# In metres: DE421's bodies at J2000, propagated for ten years by REBOUND 5.2.5 with IAS15.
REBOUND_POSITIONS = {
    "Sun": (-560564956.072, 437814801.466, 664965.683),
    "Mercury": (7052997660.293, 45717660444.777, 3001531562.637),
    "Venus": (7420731559.331, -108045627896.481, -1945540560.372),
    "Earth": (-26893053520.4, 145161751682.622, -2609524.083),
    "Moon": (-26974285728.726, 145511786787.083, 1974426.631),
    "Mars": (-109718149956.442, 217995744619.438, 7239692811.73),
    "Jupiter": (673985894761.396, -323663140498.321, -13748790590.245),
    "Saturn": (-1416393476828.491, 39136522247.574, 55682543794.222),
    "Uranus": (2996875116383.265, -228854913390.469, -39677427157.11),
    "Neptune": (3712033221094.503, -2527404371070.955, -33500030617.567),
    "Pluto": (242949977972.297, -4724981898518.178, 435325653681.913),
}
# In kilometres: read from DE421 with jplephem.
DE421_POSITIONS = {
    "1900-01-01": {
        "Mercury": (-57474706, -23380402, 3334004),
        "Earth": (-28977649, 145067849, 16488),
        "Moon": (-28953184, 144700340, 23531),
        "Neptune": (227095472, 4462796545, -97121742),
    },
    "1969-07-20 20:17": {
        "Mercury": (-15098485, 44398301, 5053242),
        "Earth": (72830261, -133645339, -17717),
        "Moon": (72444969, -133701497, -26985),
        "Neptune": (-2392761338, -3851128065, 134422842),
    },
    "2010-05-17": {
        "Mercury": (-803557, -68836474, -5630567),
        "Earth": (-85507186, -124887530, 4938),
        "Moon": (-85529710, -124515173, 10259),
        "Neptune": (3747177357, -2473981829, -35410109),
    },
    "2100-12-31": {
        "Mercury": (54990003, -9524640, -5796476),
        "Earth": (-19228405, 146284628, -69321),
        "Moon": (-19178295, 145924992, -94346),
        "Neptune": (-4390401301, 1067936407, 79195517),
    },
}
TOLERANCE_KM = {"Mercury": 310, "Earth": 32, "Moon": 43, "Neptune": 1}


def test_ten_year_run_matches_rebound_within_one_metre():
    run = simulate(systems.solar_system(), 10 * YEAR, samples=2)
    assert run.names == list(REBOUND_POSITIONS)
    assert length(run.positions[-1] - list(REBOUND_POSITIONS.values())).max() < 1


@pytest.mark.parametrize(
    "years, mercury_km, earth_km", [(1, 57.66, 60.96), (10, 1823, 612), (50, 8291, 3052)]
)
def test_deviation_from_jpl_matches_rebound(years, mercury_km, earth_km):
    run = simulate(systems.solar_system(), years * YEAR, samples=2)
    deviations = run.positions[-1] - systems.jpl_solar_system(years).positions
    assert length(deviations[[1, 3]] - deviations[0]) / KM == pytest.approx(
        [mercury_km, earth_km], rel=1e-3
    )


@pytest.mark.parametrize("date", DE421_POSITIONS)
def test_positions_on_date_match_de421(date):
    system = systems.solar_system(date)
    for name, position in DE421_POSITIONS[date].items():
        assert length(system[name].position / KM - position) < TOLERANCE_KM[name]


def test_backward_propagation_is_reversible():
    run = simulate(systems.solar_system("1999-10-01 12:00"), 92 * 86400, samples=2)
    assert length(run.positions[-1] - systems.solar_system().positions).max() < 1


def test_halley_perihelion_is_on_28_july_2061():
    perihelion = simulate(systems.halley()).nearest("Halley", "Sun")
    assert (J2000 + datetime.timedelta(seconds=perihelion.time)).date() == datetime.date(
        2061, 7, 28
    )
    assert perihelion / AU == pytest.approx(0.59278, abs=1e-4)


@pytest.mark.parametrize(
    "date",
    [
        *(" 2010-5-17 ", "2010/05/17", "17 May 2010", "17th may 2010", "May 17, 2010"),
        *("2010-05-17 00:00", "2010-05-17T02:00+02:00"),
        *(datetime.date(2010, 5, 17), datetime.datetime(2010, 5, 17)),
    ],
)
def test_date_formats_give_same_system(date):
    assert systems.solar_system(date) == systems.solar_system("2010-05-17")


@pytest.mark.parametrize(
    "date, message",
    [
        *[
            (f"17 May 2010 {time}", "is not a time")
            for time in ("18.5", "18,30", "06-10", "18:30.5", "25:00", "13 pm", "18:30 EST", "+2")
        ],
        ("2010-05-17+02:00", "year-month-day"),
        ("05/06/2010 18:30", "day first"),
        ("17 May 10", "four digits"),
        ("05/06/2010", "day first.*year-month-day"),
        ("2010-02-30", "year-month-day"),
        (2010 - 5 - 17, "in quotes"),
        ("1899-12-31", "from 1900 to 2100"),
        ("2101-01-01", "from 1900 to 2100"),
    ],
)
def test_invalid_date_raises_with_hint(date, message):
    with pytest.raises(NbsimError, match=message):
        systems.solar_system(date)


@pytest.mark.parametrize("years", [0.5, 2010, 10 * YEAR])
def test_jpl_solar_system_rejects_invalid_years(years):
    with pytest.raises(NbsimError, match="whole number from -100 to 101"):
        systems.jpl_solar_system(years)
