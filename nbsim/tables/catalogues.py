"""The CSV downloads of public catalogues: their headings, units and central body, as data."""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, SUN_MASS, SUN_RADIUS
from nbsim.errors import NbsimError
from nbsim.tables.columns import QUANTITY_BY_FIELD, Column, parse_heading
from nbsim.validation import make_unknown_name_error

Values = dict[str, Any]  # one row's values by field, in SI and degrees, without its empty cells

CATALOGUE_TEXT_FIELDS = ("id", "host", "mass_source")
_TIME_FIELDS = ("epoch", "transit_time", "periapsis_time")  # in s from Julian day 0
_QUANTITY_BY_FIELD = {
    **QUANTITY_BY_FIELD,
    **dict.fromkeys(_TIME_FIELDS, "time"),
    **dict.fromkeys(["host_mass", "minimum_mass"], "mass"),
    "host_radius": "radius",
}
_JULIAN_DAY_0 = np.datetime64("-4713-11-24T12:00:00")


class Catalogue(NamedTuple):
    title: str
    signature: set[str]  # any one of these headings identifies the catalogue
    required: list[set[str]]  # the file needs one heading from each set
    columns: dict[str, tuple[str, str]]  # heading -> (field, unit). A field's first heading wins
    centre: Values  # empty if the rows give their host star
    note: str
    assumptions: dict[str, Callable[[Values], Any]]  # text -> whether it applies to a row

    def map_columns(self, headings: list[str]) -> tuple[dict[str, Column], list[str]]:
        """Return the column of each field, and a notice. An angle may have any known heading."""
        for alternatives in self.required:
            if alternatives.isdisjoint(headings):
                raise NbsimError(
                    f"{self.title} has a column {' or '.join(map(repr, sorted(alternatives)))}, "
                    "which nbsim needs and this file lacks. Download it again with that column."
                )
        other_angles = [
            (heading, (field, unit))
            for heading, (field, unit) in zip(headings, map(parse_heading, headings), strict=True)
            if QUANTITY_BY_FIELD.get(field) == "angle"
        ]
        columns = {
            field: Column(headings.index(heading), heading, _QUANTITY_BY_FIELD.get(field, ""), unit)
            for heading, (field, unit) in reversed([*self.columns.items(), *other_angles])
            if heading in headings
        }
        used_headings = [column.heading for column in reversed(columns.values())]
        return columns, [f"Columns used: {', '.join(used_headings)}."]

    def complete_rows(self, rows: dict[int, Values]) -> tuple[dict[int, Values], list[str]]:
        """Return `rows` at one time, after a row 0 for the centre, and notes of the assumptions.

        That time is the median epoch, which moves the bodies least.
        """
        times = [row["epoch"] for row in rows.values() if "epoch" in row] or [
            row[field] for row in rows.values() for field in _TIME_FIELDS if field in row
        ]
        start, notes = statistics.median_high(times or [0.0]), [self.note]
        if times:
            notes.append(f"The start is at {_JULIAN_DAY_0 + np.timedelta64(round(start), 's')}.")
        assumptions = self.assumptions | {
            "The epochs differ, so these were moved along their own orbits to the start": (
                lambda row: row.get("epoch", start) != start
            )
        }
        for text, applies_to in assumptions.items():
            if names := [row.get("name", "?") for row in rows.values() if applies_to(row)]:
                others = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
                notes.append(f"{text}: {', '.join(names[:3])}{others}.")
        name_counts = Counter(row.get("name") for row in rows.values())
        for row in rows.values():
            if name_counts[row.get("name")] > 1 and {"name", "id"} <= row.keys():
                row["name"] += f" ({row['id']})"  # all the debris of a satellite has one name
            _select_elements(row)
            row["elapsed_time"] = start - row.get("epoch", start)
        return {0: dict(self.centre or _make_host_row(list(rows.values()))), **rows}, notes


_NO_PHASE = "No phase is given, so it is taken as 0"
_NO_MASS = "No mass is given, so it is taken as 0"

CATALOGUES = (
    # ssd-api.jpl.nasa.gov/doc/sbdb.html. Some downloads write tp_cal as tp.cal.
    Catalogue(
        title="JPL's Small-Body Database",
        signature={"full_name", "pdes", "spkid"},
        required=[{"a", "q"}, {"e"}],
        columns={
            **dict.fromkeys(["full_name", "pdes", "spkid"], ("name", "")),
            "GM": ("mass", "km^3/s^2"),
            "diameter": ("diameter", "km"),
            "a": ("semi_major_axis", "au"),
            "q": ("periapsis", "au"),
            "e": ("eccentricity", ""),
            "i": ("inclination", "deg"),
            "om": ("node", "deg"),
            "w": ("periapsis_angle", "deg"),
            **dict.fromkeys(["ma", "M"], ("mean_anomaly", "deg")),
            "epoch": ("epoch", "days"),
            **dict.fromkeys(["epoch_cal", "epoch.cal"], ("epoch", "date")),
            "tp": ("periapsis_time", "days"),
            **dict.fromkeys(["tp_cal", "tp.cal"], ("periapsis_time", "date")),
        },
        centre={"name": "Sun", "mass": SUN_MASS, "radius": SUN_RADIUS, "color": "#e37804"},
        note="The Sun was added, but not the planets. The x-y plane is the ecliptic.",
        assumptions={
            _NO_MASS: lambda row: "mass" not in row,
            "One of i, om and w is not given, so it is taken as 0": lambda row: (
                not {"inclination", "node", "periapsis_angle"} <= row.keys()
            ),
            _NO_PHASE: lambda row: row.keys().isdisjoint(["mean_anomaly", "periapsis_time"]),
            "No epoch is given, so these may be of different epochs": lambda row: (
                "mean_anomaly" in row and "epoch" not in row
            ),
        },
    ),
    # The archive defines each column in a comment at the top of a download. Its inclinations are
    # to the sky, and it has no nodes, so they do not give the angle between two orbits.
    Catalogue(
        title="The NASA Exoplanet Archive",
        signature={"pl_name", "pl_orbper", "pl_orbsmax"},
        required=[{"pl_name"}, {"hostname", "pl_hostname"}, {"pl_orbper", "pl_orbsmax"}],
        columns={
            "pl_name": ("name", ""),
            **dict.fromkeys(["hostname", "pl_hostname"], ("host", "")),
            "default_flag": ("is_default", ""),
            "sy_snum": ("star_count", ""),
            "st_mass": ("host_mass", "Suns"),
            "st_rad": ("host_radius", "Suns"),
            "pl_bmasse": ("mass", "Earths"),
            "pl_bmassj": ("mass", "Jupiters"),
            "pl_masse": ("mass", "Earths"),
            "pl_massj": ("mass", "Jupiters"),
            "pl_msinie": ("minimum_mass", "Earths"),
            "pl_msinij": ("minimum_mass", "Jupiters"),
            "pl_bmassprov": ("mass_source", ""),
            **dict.fromkeys(["pl_bmasselim", "pl_bmassjlim"], ("mass_limit", "")),
            "pl_rade": ("radius", "equatorial Earth radii"),
            "pl_radj": ("radius", "Jupiter radii"),
            "pl_orbper": ("period", "days"),
            "pl_orbperlim": ("period_limit", ""),
            "pl_orbsmax": ("semi_major_axis", "au"),
            "pl_orbeccen": ("eccentricity", ""),
            "pl_orbeccenlim": ("eccentricity_limit", ""),
            "pl_orblper": ("periapsis_angle", "deg"),
            "pl_tranmid": ("transit_time", "days"),
            "pl_orbtper": ("periapsis_time", "days"),
        },
        centre={},
        note=(
            "The star was added, with the median of its masses in these rows. All orbits were put "
            "in one plane, and each size follows from the period, if there is one."
        ),
        assumptions={
            "Only the archive's default row was used": lambda row: row.get("is_default"),
            "Other stars of the system are left out": lambda row: row.get("star_count", 1) > 1,
            _NO_MASS: lambda row: row.keys().isdisjoint(["mass", "minimum_mass"]),
            "The mass is a minimum, M sin i": lambda row: (
                row.get("mass_source") == "Msini" or ("minimum_mass" in row and "mass" not in row)
            ),
            "The mass is estimated from the radius": lambda row: (
                row.get("mass_source") == "M-R relationship"
            ),
            "The mass is only a limit": lambda row: row.get("mass_limit"),
            "The period is only a limit": lambda row: row.get("period_limit"),
            "The eccentricity is only a limit": lambda row: row.get("eccentricity_limit"),
            "No eccentricity is given, so it is taken as 0": lambda row: "eccentricity" not in row,
            "No direction of periapsis is given, so it is along x": lambda row: (
                row.get("eccentricity") and "periapsis_angle" not in row
            ),
            _NO_PHASE: lambda row: row.keys().isdisjoint(_TIME_FIELDS),
        },
    ),
    # celestrak.org/NORAD/documentation/gp-data-formats.php
    Catalogue(
        title="CelesTrak",
        signature={"MEAN_MOTION"},
        required=[
            *({"OBJECT_NAME"}, {"EPOCH"}, {"ECCENTRICITY"}, {"INCLINATION"}),
            *({"RA_OF_ASC_NODE"}, {"ARG_OF_PERICENTER"}, {"MEAN_ANOMALY"}),
        ],
        columns={
            "OBJECT_NAME": ("name", ""),
            "NORAD_CAT_ID": ("id", ""),
            "EPOCH": ("epoch", "date"),
            "MEAN_MOTION": ("revolutions_per_day", ""),
            "ECCENTRICITY": ("eccentricity", ""),
            "INCLINATION": ("inclination", "deg"),
            "RA_OF_ASC_NODE": ("node", "deg"),
            "ARG_OF_PERICENTER": ("periapsis_angle", "deg"),
            "MEAN_ANOMALY": ("mean_anomaly", "deg"),
        },
        centre={"name": "Earth", "mass": EARTH_MASS, "radius": EARTH_RADIUS, "color": "#4d66dd"},
        note=(
            "The Earth was added, and the satellites have no mass. The x-y plane is the equator. "
            "These are mean elements, used here as exact ellipses. A low satellite is about 10 km "
            "from its real position at its epoch, and hundreds of km a day later."
        ),
        assumptions={},
    ),
)


def find_catalogue(cells: list[str]) -> Catalogue | None:
    """Return the catalogue whose header is `cells`. With a column for mass, a table is typed."""
    headings = {cell.strip() for cell in cells}
    return next(
        (
            catalogue
            for catalogue in CATALOGUES
            if headings & catalogue.signature
            and "mass" not in {parse_heading(other)[0] for other in headings - {*catalogue.columns}}
        ),
        None,
    )


def parse_date(text: str) -> float:
    """Return the seconds from Julian day 0 to "2026-11-14T07:43:27.17" or "1986-02-09.46"."""
    pattern = r"(-?\d{1,4}-\d\d-\d\d)(?:(\.\d+)|[T ](\d\d:\d\d:\d\d\.?\d*)Z?)"
    try:
        ((date, day_fraction, time),) = re.findall(f"^{pattern}$", text.strip().replace(",", "."))
        elapsed = np.datetime64(f"{date}T{time or '00'}", "us") - _JULIAN_DAY_0
    except ValueError:
        raise NbsimError(
            "A spreadsheet may have changed this date. Download the file again, and load it "
            "unedited."
        ) from None
    return float(elapsed / np.timedelta64(1, "s")) + float(day_fraction or 0) * DAY


def select_system(rows: dict[int, Values], star: str | None) -> dict[int, Values]:
    """Return the rows whose host is `star`, or the only host. A planet's default row wins."""
    hosts = Counter(row["host"] for row in rows.values() if "host" in row)
    if star is None and len(hosts) > 1:
        raise NbsimError(
            f"It has the planets of {len(hosts):,} stars. Choose one by its hostname, as in "
            f"load(..., star={hosts.most_common(1)[0][0]!r})."
        )
    if star is not None and star not in list(hosts):
        raise (
            make_unknown_name_error("star", star, hosts)
            if hosts
            else NbsimError(f"Remove star={star!r}, which is for the Exoplanet Archive's files.")
        )
    default_names = {row.get("name") for row in rows.values() if row.get("is_default")}
    return {
        number: row
        for number, row in rows.items()
        if star in (None, row.get("host"))
        and (row.get("is_default") or row.get("name") not in default_names)
    }


def _make_host_row(rows: list[Values]) -> Values:
    mass, radius = (
        statistics.median([row[field] for row in rows if field in row] or [0.0])
        for field in ("host_mass", "host_radius")
    )
    if not mass:
        raise NbsimError(
            "The star has no mass under 'st_mass'. Download that column, from the table Planetary "
            "Systems Composite Parameters, or type the mass in Suns there."
        )
    return {"name": rows[0].get("host", "Star"), "mass": mass, "radius": radius}


def _select_elements(row: Values) -> None:
    """Where `row` gives a value in two ways, keep the more precise, and date its phase."""
    row.setdefault("mass", row.get("minimum_mass", 0.0))
    if row.get("revolutions_per_day"):
        row["period"] = DAY / row["revolutions_per_day"]
    elif "period" in row:
        row.pop("semi_major_axis", None)
    # A comet's 1 - e and mean anomaly are so small that rounding leaves few of their digits.
    elif abs(row.get("semi_major_axis", 0)) > 10 * max(row.get("periapsis") or np.inf, AU):
        row["eccentricity"] = 1 - row["periapsis"] / row["semi_major_axis"]
    if "transit_time" in row:  # the observer is 90° from the direction that angles count from
        row.update(true_anomaly=90 - row.get("periapsis_angle", 0), epoch=row["transit_time"])
    elif "periapsis_time" in row and (
        "mean_anomaly" not in row or ("epoch" in row and row.get("eccentricity", 0) > 0.9)
    ):
        row.update(mean_anomaly=0, epoch=row["periapsis_time"])
