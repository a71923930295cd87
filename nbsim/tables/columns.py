"""Map a table's headings to fields and units, and check that unused columns are safe to ignore.

A field is an attribute of a body, a component of its state, or an orbital element.
"""

import difflib
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from nbsim import constants
from nbsim.errors import NbsimError
from nbsim.physics.orbits import SIZE_ELEMENTS
from nbsim.text_parsing import is_numeric, normalize_text

# Each key lists the aliases of one unit, and its value is the unit's scale in SI.
_LENGTH_UNITS = {
    "m metre meter": 1.0,
    "cm centimetre centimeter": 0.01,
    "km kilometre kilometer": constants.KM,
    "au astronomicalunit": constants.AU,
    "ly lightyear": constants.LIGHT_YEAR,
    "earthradius earthradii rearth": constants.EARTH_RADIUS,
    "equatorialearthradius equatorialearthradii": 6378.1 * constants.KM,
    "solarradius solarradii rsun": constants.SUN_RADIUS,
    "jupiterradius jupiterradii rjupiter rjup rj": 71_492 * constants.KM,  # equatorial
}
_TIME_UNITS = {
    "s sec second": 1.0,
    "min minute": constants.MINUTE,
    "h hr hour": constants.HOUR,
    "d day earthday": constants.DAY,
    "y yr year earthyear": constants.YEAR,
}


def _expand_aliases(units: dict[str, float]) -> dict[str, float]:
    """Return the scale of each alias, and of its plural if it is longer than a symbol."""
    scales = {alias: scale for aliases, scale in units.items() for alias in aliases.split()}
    return scales | {f"{alias}s": scale for alias, scale in scales.items() if len(alias) > 2}


_SCALES_BY_QUANTITY = {
    "mass": _expand_aliases(
        {
            "kg kilogram": 1.0,
            "g gram": 0.001,
            "t tonne": 1000.0,
            "earth earthmass earthmasses mearth": constants.EARTH_MASS,
            "jupiter jupitermass jupitermasses mjupiter mjup mj": constants.JUPITER_MASS,
            "sun solar solarmass solarmasses sunmass sunmasses msun": constants.SUN_MASS,
            "km3s2": constants.KM**3 / constants.G,  # G times the mass
        }
    ),
    "length": _expand_aliases(_LENGTH_UNITS),
    "radius": _expand_aliases(
        _LENGTH_UNITS | {"earth": constants.EARTH_RADIUS, "sun": constants.SUN_RADIUS}
    ),
    "diameter": _expand_aliases(
        _LENGTH_UNITS | {"earth": 2 * constants.EARTH_RADIUS, "sun": 2 * constants.SUN_RADIUS}
    ),
    "time": _expand_aliases(_TIME_UNITS),
    "speed": {
        f"{length_unit}{time_unit}{exponent}": metres / seconds
        for length_unit, metres in _expand_aliases(_LENGTH_UNITS).items()
        for time_unit, seconds in _expand_aliases(_TIME_UNITS).items()
        for exponent in ("", "1")  # km/s and km s⁻¹, with the punctuation removed
    },
    "pixels": _expand_aliases({"px pixel": 1.0}),
    "angle": _expand_aliases({"° deg degree": 1.0, "rad radian": math.degrees(1)}),
    "G": _expand_aliases({"si m3kgs2 m3kg1s2 m3s2kg m3s2kg1 nm2kg2": 1.0}),
}
UNIT_HINTS = {
    "mass": "kg, Earths, Jupiters or Suns",
    "length": "m, km or au",
    "radius": "m, km or Earths",
    "diameter": "m, km or Earths",
    "speed": "m/s or km/s",
    "time": "s, days or years",
    "angle": "degrees or radians",
    "G": "SI",
    "pixels": "px (a real size goes under 'radius')",
}
_MULTIPLIER_PATTERN = re.compile(
    r"(?:[x×*] ?)?(?:10 ?(?:\^|\*\*) ?|1e)([+-]?\d\d?)|(million)|(billion)"
)

# field -> (the quantity that it measures, its aliases in headings)
STATE_FIELDS = {
    **{
        axis: (
            "length",
            f"{axis}, {axis} 0, {axis} position, position {axis}, {axis} pos, pos {axis}",
        )
        for axis in "xyz"
    },
    **{
        f"v{axis}": (
            "speed",
            f"v{axis}, v {axis}, v{axis} 0, {axis} velocity, velocity {axis}, {axis} vel, "
            f"vel {axis}, {axis} speed, speed {axis}",
        )
        for axis in "xyz"
    },
}
ORBIT_FIELDS = {
    "semi_major_axis": (
        "length",
        "a, sma, semi major axis, semimajor axis, semi major, semimajor, orbit radius, "
        "orbital radius, radius orbit, mean distance, average distance, orbital distance, "
        "distance from sun, distance from star, mean distance from sun, average distance from sun",
    ),
    "period": ("time", "p, t, period, orbit period, orbital period, sidereal period"),
    "periapsis": ("length", "q, qr, periapsis, periapsis distance"),
    "apoapsis": ("length", "Q, apoapsis, apoapsis distance"),
    "eccentricity": ("", "e, ec, ecc, eccentricity, orbit eccentricity, orbital eccentricity"),
    "inclination": (
        "angle",
        "i, in, inc, incl, inclination, orbit inclination, orbital inclination",
    ),
    "node": (
        "angle",
        "Ω, Omega, om, lan, raan, node, long node, ascending node, longitude node, "
        "longitude ascending node, long asc node, asc node, ra asc node, ra ascending node, "
        "right ascension ascending node",
    ),
    "periapsis_angle": (
        "angle",
        "ω, omega, w, peri, Peri, periapsis angle, periapsis argument, argument periapsis, "
        "arg periapsis, argp, aop",
    ),
    "periapsis_longitude": (
        "angle",
        "π, varpi, pomega, omega bar, periapsis longitude, longitude periapsis, long periapsis",
    ),
    "mean_anomaly": ("angle", "ma, mean anomaly"),
    "true_anomaly": ("angle", "ν, nu, ta, true anomaly"),
    "mean_longitude": ("angle", "l, mean longitude"),
    "around": (
        "",
        "around, goes round, orbits, orbiting, parent, parent body, primary, host, host star, "
        "central body, satellite to",
    ),
}
BODY_FIELDS = {
    "name": (
        "",
        "name, names, full name, designation, body, body name, object, object name, planet, "
        "planet name",
    ),
    "mass": ("mass", "mass, masses, m"),
    "radius": ("radius", "radius"),
    "diameter": ("diameter", "diameter"),
    "color": ("", "color, colour"),
    "fixed": ("", "fixed"),
    "pull": ("", "pull"),
    "size": ("pixels", "size, dot size"),
    "shape": ("", "shape"),
    "exact": ("", "exact"),
}
_FIELDS = BODY_FIELDS | STATE_FIELDS | ORBIT_FIELDS
QUANTITY_BY_FIELD = {field: quantity for field, (quantity, _) in _FIELDS.items()}
_FIELD_BY_ALIAS = {
    alias: field for field, (_, aliases) in _FIELDS.items() for alias in aliases.split(", ")
}
_SYNONYMS = {
    **dict.fromkeys(
        ["peri", "perihelion", "perigee", "periastron", "pericentre", "pericenter"], "periapsis"
    ),
    **dict.fromkeys(["aphelion", "apogee", "apastron", "apocentre", "apocenter"], "apoapsis"),
}
_PHASE_FIELDS = ("mean_anomaly", "true_anomaly", "mean_longitude")
# The fields that can give each element, and a pattern for other headings that may give it.
_ELEMENT_PATTERNS = {
    ("eccentricity", "periapsis", "apoapsis"): r"e[cx]c",
    ("inclination",): r"in[ck]l",
    ("node",): r"node|\basc|raan|omega|Ω",
    ("periapsis_angle", "periapsis_longitude"): r"\barg|\blong|peri(?!od)|omega|ω",
    _PHASE_FIELDS: r"anom|phase|angle|\blong|passage|transit|^(tp|t0|f|θ|theta|λ|lambda)\b",
}

EXAMPLE_STATE_HEADER = "name, mass (kg), x (au), y (au), vx (km/s), vy (km/s)"
EXAMPLE_ORBIT_HEADER = "name, mass (kg), semi-major axis (au), eccentricity"

_QUALIFIER_PATTERN = re.compile(
    r"^((planet|body|object|mean|average|equatorial|volumetric|\d+)[\W_]+)+", re.IGNORECASE
)
# "M" may be the mass or the mean anomaly, and "Planet" the name or the central body.
_AMBIGUOUS_PATTERN = re.compile(r"M(?![a-zA-Z])|(?i:planet|body|object)")
_EXPONENT_HEADING_PATTERN = re.compile(
    r"exp(?![a-z])|exponent|magnitude|power|10 ?(\^|\*\*|$)|^e?$", re.IGNORECASE
)


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    quantity: str  # empty for text and for dimensionless numbers
    unit: str


@lru_cache(maxsize=256)
def get_unit_scale(quantity: str, unit: str) -> float | None:
    """Return the scale of a `unit` such as "km/s" or "10^24 kg", in SI or in degrees.

    The scale is 1 for an empty `unit`, and None if `unit` does not measure `quantity`.
    """
    unit, multiplier = normalize_text(unit).lower().replace("_", " "), 1.0
    if quantity and (match := _MULTIPLIER_PATTERN.search(unit)):
        multiplier = float(f"1e{match[1] or (6 if match[2] else 9)}")
        unit = unit.replace(match[0], " ", 1)
    alias = re.sub(
        r"\b(in|per)\b|(?<=earth) ?= ?1\b|(?<=sun) ?= ?1\b|[\s()\[\]/^.,:·?*-]", "", unit
    )
    scale = _SCALES_BY_QUANTITY.get(quantity, {}).get(alias) if alias else 1.0
    return scale and scale * multiplier


@lru_cache(maxsize=4096)  # header detection tries each of the first rows with each delimiter
def split_heading(heading: str) -> tuple[str, str]:
    """Return the field that `heading` starts with and the remaining text, or else ("", "")."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize_text(heading[:100]))
    matches = [
        match
        for match in re.finditer(r"[^\W\d_]+|\d+", heading)
        if match[0].lower() not in ("of", "the")
        and (match.start() or match[0].lower() not in ("initial", "starting", "start"))
    ][:4]
    for token_count in range(len(matches), 0, -1):
        tokens = [match[0] for match in matches[:token_count]]
        normalized_alias = " ".join(_SYNONYMS.get(token, token) for token in map(str.lower, tokens))
        # The case-sensitive lookup comes first, since Ω is not ω.
        if field := _FIELD_BY_ALIAS.get(" ".join(tokens)) or _FIELD_BY_ALIAS.get(normalized_alias):
            suffix = heading[matches[token_count - 1].end() :].strip()
            symbol = re.match(r"\W*(\w+)\)?", suffix)  # the a of "Semi-major axis, a (au)"
            if symbol and field in ORBIT_FIELDS and _FIELD_BY_ALIAS.get(symbol[1].lower()) == field:
                suffix = suffix[symbol.end() :].strip()
            return field, suffix
    return "", ""


def parse_heading(heading: str) -> tuple[str, str]:
    """Return the field and the unit of `heading` if both are valid, or else ("", "")."""
    field, unit = split_heading(heading)
    return (field, unit) if field and get_unit_scale(QUANTITY_BY_FIELD[field], unit) else ("", "")


def has_position_or_orbit(fields: Collection[str]) -> bool:
    """Return whether `fields` locate a body, by a coordinate or by the size of an orbit."""
    return any(field in fields for field in ("x", "y", *SIZE_ELEMENTS))


def map_columns(headings: list[str], cells: list[list[str]]) -> tuple[dict[str, Column], list[str]]:
    """Return the column of each field, and notices of unused and missing columns.

    `cells[i]` holds the cells under `headings[i]`.
    """
    leading_fields = {split_heading(heading)[0] for heading in headings}
    is_orbit_table = not leading_fields & {"x", "y"} and has_position_or_orbit(leading_fields)
    allowed_fields = {*BODY_FIELDS, *(ORBIT_FIELDS if is_orbit_table else STATE_FIELDS)}
    columns: dict[str, Column] = {}
    unused_indices = []
    # Headings with a qualifier, and ambiguous ones, go last: they get a field that is still free.
    for index, heading in sorted(
        enumerate(headings),
        key=lambda item: (not parse_heading(item[1])[0], bool(_AMBIGUOUS_PATTERN.match(item[1]))),
    ):
        _reject_altitude(heading, allowed_fields)
        is_exact = bool(parse_heading(heading)[0])
        field, unit = parse_heading(heading if is_exact else _QUALIFIER_PATTERN.sub("", heading))
        anomaly = parse_heading(re.sub(r"^M(?![a-zA-Z])[_0]*", "mean anomaly ", heading))
        if is_orbit_table and "mass" in columns and anomaly[0] == "mean_anomaly":
            field, unit = anomaly
        elif is_orbit_table and heading.lower() == "planet" and "name" in columns:
            field = "around"
        elif not field and index == 0 and _is_name_column(cells[0]):
            field = "name"
        if field in allowed_fields and field not in columns:
            columns[field] = Column(index, heading, QUANTITY_BY_FIELD[field], unit)
        elif is_exact and field in columns and field not in ("name", "around"):
            raise NbsimError(
                f"The columns {columns[field].heading!r} and {heading!r} both give the {field}. "
                "Delete one."
            )
        elif heading or any(map(str.strip, cells[index])):
            unused_indices.append(index)
    for index in unused_indices:
        _reject_near_match(headings[index], allowed_fields - columns.keys())
        _validate_unused_column(index, headings[index], cells[index], columns)
    _validate_required_columns(columns)
    labels = [repr(headings[index] or f"column {index + 1}") for index in sorted(unused_indices)]
    notices = {
        f"Columns not used: {', '.join(labels)}.": bool(labels),
        "There is no column for vx or vy, so every body starts at rest. "
        "For orbits, head the distances 'semi-major axis' in place of x.": (
            not is_orbit_table and columns.keys().isdisjoint(["vx", "vy", "vz"])
        ),
    }
    return columns, [text for text, applies in notices.items() if applies]


def _is_name_column(cells: list[str]) -> bool:
    """Return whether `cells` are filled, unique and not all numbers. "2020 E1" may be a name."""
    return len(set(filter(str.strip, cells))) == len(cells) and any(
        re.search(r"[^\W\deE]|[eE]{2}", cell) for cell in cells
    )


def _reject_altitude(heading: str, allowed_fields: set[str]) -> None:
    """Satellite catalogues measure a perigee from the surface, and almanacs from the centre."""
    if (
        (field := split_heading(heading)[0]) in ("periapsis", "apoapsis")
        and field in allowed_fields
        and re.search(r"gee(?!.*distance)|height|altitude", heading, re.IGNORECASE)
    ):
        raise NbsimError(
            f"The column {heading!r} may hold heights above the surface. If so, add the radius "
            f"of the planet to each (6,371 km for the Earth). Then rename it '{field} (km)', "
            "or whatever its unit is, to show that it is measured from the centre."
        )


def _reject_near_match(heading: str, missing_fields: Collection[str]) -> None:
    """Reject an unused `heading` that is one of `missing_fields` with a bad unit or spelling."""
    field, unit = split_heading(_QUALIFIER_PATTERN.sub("", heading))
    if field in missing_fields and (quantity := QUANTITY_BY_FIELD[field]):
        power_match = re.search(r"\b10(\d\d?)(?!\d)", unit)  # 10²⁴ copied from HTML becomes 1024
        hint = (
            f"If {power_match[0]} stands for a power of ten, type it as 10^{power_match[1]}."
            if power_match
            else f"Use {UNIT_HINTS[quantity]}. If the column is something else, rename it."
        )
        raise NbsimError(
            f"In the column {heading!r}, {unit!r} is no unit that nbsim knows for {field}. {hint}"
        )
    first_token = heading.lower().replace("_", " ").replace("(", " ").partition(" ")[0]
    aliases = [
        alias for alias in (*_FIELDS, "colour") if _FIELD_BY_ALIAS.get(alias) in missing_fields
    ]
    if suggestions := difflib.get_close_matches(first_token, aliases, n=1, cutoff=0.8):
        raise NbsimError(
            f"The column {heading!r} is not one that nbsim knows. Did you mean {suggestions[0]!r}? "
            "If it is something else, rename it."
        )


def _validate_required_columns(columns: dict[str, Column]) -> None:
    if "mass" not in columns:
        raise NbsimError(
            "There is no column for mass. Add one, such as 'mass (kg)' or 'mass (Earths)'. "
            "A body too light to attract the others can have 0."
        )
    if (
        (heading := columns["mass"].heading) in ("M", "m")
        and has_position_or_orbit(columns.keys() - {"x", "y"})
        and columns.keys().isdisjoint(_PHASE_FIELDS)
        and (heading == "M" or columns.keys() & {"node", "periapsis_angle"})
    ):
        raise NbsimError(
            f"The column {heading!r} may be the mass or the mean anomaly. If it is the mass, "
            "rename it 'mass (kg)'. If not, rename it 'mean anomaly', and add a column 'mass (kg)' "
            "with the star's mass, and 0 for each body that is too light to attract the others."
        )
    if not has_position_or_orbit(columns):
        raise NbsimError(
            "There is no column for x, or for the size of an orbit. If a column gives each "
            f"body's distance from what it orbits, use headings such as: {EXAMPLE_ORBIT_HEADER}. "
            f"For positions and velocities, use: {EXAMPLE_STATE_HEADER}."
        )


def _validate_unused_column(
    index: int, heading: str, cells: list[str], columns: dict[str, Column]
) -> None:
    """Reject an unused column that may hold another column's exponents, or a missing field."""
    if (
        _EXPONENT_HEADING_PATTERN.search(normalize_text(heading))
        and (heading or any(c.index == index - 1 and c.quantity for c in columns.values()))
        and all(re.fullmatch(r"[+-]?\d\d?", normalize_text(cell)) for cell in cells)
        and {cell.strip() for cell in cells} != {"0"}
    ):
        raise NbsimError(
            f"Column {index + 1}, {heading!r}, seems to hold powers of ten. Put each with its "
            "number, as in 1.988e30, and delete the column. If it is something else, rename it."
        )
    if columns.keys() & {"x", "y"}:
        missing_fields = [field for field in ("x", "y", "vx", "vy") if field not in columns]
    else:  # a table with a node is meant to have all six elements, under whatever headings
        missing_fields = [
            fields[0].replace("_", " ")
            for fields, pattern in _ELEMENT_PATTERNS.items()
            if columns.keys().isdisjoint(fields)
            and ("node" in columns or re.search(pattern, heading.replace("_", " "), re.IGNORECASE))
        ]
    if missing_fields and any(map(is_numeric, cells)):
        raise NbsimError(
            f"There is no column for {', '.join(missing_fields)}, and column {index + 1}, "
            f"{heading!r}, holds unrecognised numbers. If it is one of those, rename it. If not, "
            "delete it, or add the missing columns. A table of orbits has a 'semi-major axis' in "
            "place of x."
        )
