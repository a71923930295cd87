"""Parse the first state vector of a JPL Horizons vector table, in SI and in the ecliptic frame."""

import datetime
import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from nbsim.constants import AU, DAY, KM
from nbsim.errors import NbsimError
from nbsim.physics.vectors import Array, make_rotation_matrix

J2000 = datetime.datetime(2000, 1, 1, 12)
_J2000_JULIAN_DAY = 2451545
_OBLIQUITY = 84381.448 / 3600  # degrees from the equator to the ecliptic, as used by Horizons

_START_MARKER, _END_MARKER = "$$SOE", "$$EOE"
_UNIT_SCALES = {"KM-S": (KM, 1.0), "KM-D": (KM, DAY), "AU-D": (AU, DAY)}
# By "Reference frame" and, in older files, "Coordinate systm" (sic).
_OBLIQUITY_BY_FRAME = {
    ("Ecliptic of J2000.0", ""): 0.0,
    ("ICRF", ""): _OBLIQUITY,
    ("ICRF/J2000.0", "Ecliptic and Mean Equinox of Reference Epoch"): 0.0,
    ("ICRF/J2000.0", "Earth Mean Equator and Equinox of Reference Epoch"): _OBLIQUITY,
}
_JULIAN_DAY_PATTERN = re.compile(r"(?<![\d.])(\d{7}\.\d+)")
_COMPONENT_PATTERN = re.compile(r"-?\d\.\d{9,20}E[+-]\d\d")  # not yet rounded by a spreadsheet


class HorizonsBody(NamedTuple):
    name: str
    code: int | None  # planets, moons and spacecraft have one: 399 is the Earth


class StateVector(NamedTuple):
    """The `state` of `target` relative to `centre`: position and velocity, with shape (2, 3)."""

    target: HorizonsBody
    centre: HorizonsBody
    epoch: datetime.datetime
    state: Array


def parse_state_vectors(text: str) -> list[StateVector]:
    """Return a state vector for each Horizons table in `text`: several if files were joined."""
    return [
        _parse_table(*section.split(_START_MARKER, 1))
        for section in text.split(_END_MARKER)
        if _START_MARKER in section
    ]


def _parse_table(header: str, table: str) -> StateVector:
    matches = re.finditer(
        r"^[ \t\"]*([A-Z][\w -]{0,20}):([^{,;\t\n]*)", header.replace("\r", "\n"), re.MULTILINE
    )
    metadata = {match[1].strip(): " ".join(match[2].strip(' "').split()) for match in matches}
    frame = metadata.get("Reference frame", ""), metadata.get("Coordinate systm", "")
    _validate_header(header, metadata, frame)
    _, julian_day, first_row, *_ = [*_JULIAN_DAY_PATTERN.split(table, maxsplit=2), "", ""]
    components = _COMPONENT_PATTERN.findall(first_row)[:6]
    if len(components) < 6:
        raise NbsimError(
            f"The first row after {_START_MARKER} is incomplete. A spreadsheet may have rounded "
            "it. Download the file again, and load it unedited."
        )
    days_after_j2000 = float(Decimal(julian_day) - _J2000_JULIAN_DAY)
    if abs(days_after_j2000) > 102 * 365:
        raise NbsimError("In Horizons, choose a start from 1900 to 2100 under Time Specification.")
    metres, seconds = _UNIT_SCALES[metadata["Output units"]]
    rotation = make_rotation_matrix(-_OBLIQUITY_BY_FRAME[frame], "x")
    position, velocity = metres * np.array(components, float).reshape(2, 3) @ rotation.T
    return StateVector(
        target=_parse_body(metadata["Target body name"]),
        centre=_parse_body(metadata["Center body name"]),
        epoch=J2000 + datetime.timedelta(days_after_j2000),
        state=np.array([position, velocity / seconds]),
    )


def _validate_header(header: str, metadata: dict[str, str], frame: tuple[str, str]) -> None:
    """Reject a table that does not give geometric state vectors in a supported `frame`."""
    output_type = metadata.get("Output type", "")
    requirements = [
        (
            {"Target body name", "Center body name"} <= metadata.keys(),
            "The top of this Horizons file, which names the body and the units, is missing",
            "download it again, and keep all of it",
        ),
        (
            "cartesian" in output_type,
            "This Horizons file is not a vector table",
            "set Ephemeris Type to Vector Table",
        ),
        (
            re.search(r"\bX\W+Y\W+Z\W+VX\W+VY\W+VZ\b", header),
            "This Horizons file does not give both positions and velocities",
            "choose the state vector under Table Settings",
        ),
        (
            output_type.startswith("GEOMETRIC"),
            "This Horizons file gives where the body is seen, not where it is",
            "choose geometric states, with no correction, under Table Settings",
        ),
        (
            metadata.get("Center-site name") in ("BODY CENTER", "BODYCENTRIC", "GEOCENTRIC"),
            "This Horizons file measures from a site on the ground",
            "set Coordinate Center to @sun",
        ),
        (
            frame in _OBLIQUITY_BY_FRAME,
            "The reference frame of this Horizons file is not supported",
            "choose the ICRF frame and the ecliptic plane under Table Settings",
        ),
        (
            metadata.get("Output units") in _UNIT_SCALES,
            "This Horizons file does not give its units",
            "download it again, and keep all of it",
        ),
        (
            re.search(r"\bJD(TDB|TT|CT)\b", header),
            "The times in this Horizons file are not in the TDB time scale",
            "choose TDB under Time Specification",
        ),
    ]
    for is_satisfied, problem, fix in requirements:
        if not is_satisfied:
            raise NbsimError(f"{problem}. In Horizons, {fix}.")


def _parse_body(text: str) -> HorizonsBody:
    """Parse a name such as "Mars (499)", "99942 Apophis (2004 MN4)" or "(2024 YR4)"."""
    code_match = re.search(r"\((-?\d{1,12})\)$", text)
    name = next(filter(None, map(str.strip, re.split("[()]", text))), "Object")
    return HorizonsBody(name, int(code_match[1]) if code_match else None)
