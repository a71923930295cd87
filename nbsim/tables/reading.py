"""Convert the cells of a table to bodies and settings, in SI.

A number with no unit is in SI, unless the rest of the table states or implies otherwise.
"""

import ast
import math
import re
from collections import defaultdict
from decimal import Decimal
from typing import Any

import numpy as np

from nbsim import constants
from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import length, pad_to_3d
from nbsim.tables.catalogues import CATALOGUE_TEXT_FIELDS, Values, parse_date, select_system
from nbsim.tables.columns import (
    BODY_FIELDS,
    ORBIT_FIELDS,
    QUANTITY_BY_FIELD,
    STATE_FIELDS,
    UNIT_HINTS,
    Column,
    get_unit_scale,
)
from nbsim.tables.elements import BodyRecord, place_bodies_in_orbit
from nbsim.tables.layout import (
    CHOICE_SETTINGS,
    TEXT_SETTINGS,
    CellsByField,
    Row,
    TableLayout,
    prefix_errors,
    split_label,
)
from nbsim.tables.saving import (
    BURN_QUANTITIES,
    CLAMP_KEYS,
    FORMAT_MARKER,
    WALL_KEYS,
    is_spreadsheet_rounding,
    parse_exact_cell,
    unescape_text,
)
from nbsim.text_parsing import infer_decimal_marks, normalize_text, parse_quantity
from nbsim.validation import validate_choice

_TEXT_FIELDS = {
    "name",
    "color",
    "burn by",
    "round",
    "around",
    *TEXT_SETTINGS,
    *CATALOGUE_TEXT_FIELDS,
}
_CHOICE_FIELDS = {"shape", *CHOICE_SETTINGS}
_NON_NUMERIC_FIELDS = _TEXT_FIELDS | _CHOICE_FIELDS | {"fixed", "view", "exact", FORMAT_MARKER}
_MISSING_VALUES = {"-", "--", "—", "n/a", "na", "none"}
_BOOLEANS = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
}
_DYNAMICAL_QUANTITIES = ("mass", "length", "speed", "time")
_DECLARATION_PATTERN = re.compile(r"\W*(?:output )?units?\s*[:=,](.*)", re.IGNORECASE)
_NON_SI_PATTERN = re.compile(
    r"\b(km|kilomet|au\b|astronomical unit|cgs|(solar|earth|jupiter) mass)", re.IGNORECASE
)


class TableReader:
    """Reader of the table in `text`. Call `read_system` once."""

    def __init__(self, text: str) -> None:
        self._layout = layout = TableLayout(text)
        self._is_saved_file = FORMAT_MARKER in layout.settings
        setting_texts = {key: row.cells[0] for key, (row, _) in layout.settings.items()}
        numeric_columns = [
            column
            for field, column in layout.columns.items()
            if field not in _NON_NUMERIC_FIELDS and column.unit != "date"
        ]
        self._decimal_marks = infer_decimal_marks(
            [row.get_cell(column.index) for row in layout.body_rows for column in numeric_columns]
            + [cell for row in layout.burn_rows for cell in row.cells[1:4]]
            + [cell for key, cell in setting_texts.items() if key not in _NON_NUMERIC_FIELDS]
        )
        notes = [
            *layout.comments.values(),
            *layout.titles,
            *(cell for key, cell in setting_texts.items() if key in TEXT_SETTINGS),
        ]
        self._units = UnitInference(
            [(column.quantity, column.unit) for column in layout.columns.values()],
            [] if self._is_saved_file else notes,
        )

    def read_system(self, star: str | None) -> tuple[list[Body], dict[str, Any], list[str]]:
        """Return the bodies, the keyword arguments for their `System`, and notices for the user.

        `star` selects one host in a table of exoplanets.
        """
        layout = self._layout
        rows = {row.number: self._parse_row(row, layout.columns) for row in layout.body_rows}
        rows = select_system(rows, star)
        self._units.validate_unitless_columns()
        rows, notes = layout.catalogue.complete_rows(rows) if layout.catalogue else (rows, [])
        records = self._make_records(rows)
        settings = self._read_settings()  # after the rows, whose units it depends on
        bodies, G = [record.body for record in records], settings.get("G", constants.G)
        if is_orbit_table := layout.columns.keys().isdisjoint(STATE_FIELDS):
            self._reject_unlabelled_radians(records)
            bodies = place_bodies_in_orbit(records, G)
        if settings["force"].power == 2 and not self._is_saved_file:
            self._units.validate_plausibility(bodies, G, is_orbit_table)
        return bodies, settings, notes + layout.notices

    def _make_records(self, rows: dict[int, Values]) -> list[BodyRecord]:
        axes = "xyz" if self._layout.columns.keys() & {"z", "vz"} else "xy"
        records: dict[str, BodyRecord] = {}
        for body_number, (row_number, values) in enumerate(rows.items(), 1):
            name = values.pop(
                "name", "" if "name" in self._layout.columns else f"Body {body_number}"
            )
            if name in records:
                raise NbsimError(
                    f"Rows {records[name].row_number} and {row_number} are both called {name!r}.",
                    "The Exoplanet Archive has a row for each paper. Keep one, or download the "
                    "column default_flag too."
                    if "host" in values
                    else "Give each its own name.",
                )
            values.setdefault("radius", values.pop("diameter", 0.0) / 2)
            with prefix_errors(f"Row {row_number}:"):
                if not name or (name.lower() == "total" and not self._is_saved_file):
                    raise NbsimError("Is this a body? Give it a name, or delete the row.")
                body = Body(
                    name,
                    position=[values.get(axis, 0.0) for axis in axes],
                    velocity=[values.get(f"v{axis}", 0.0) for axis in axes],
                    **{field: value for field, value in values.items() if field in BODY_FIELDS},
                )
            records[name] = BodyRecord(row_number, body, values)
        return list(records.values())

    def _read_settings(self) -> dict[str, Any]:
        layout = self._layout
        settings = self._parse_cells(
            {key: cell for key, cell in layout.settings.items() if key != FORMAT_MARKER}
        )
        titles = [title for title in layout.titles if not _parse_unit_declaration(title)]
        if (layout.catalogue or titles) and not self._is_saved_file:
            settings.setdefault("title", layout.catalogue.title if layout.catalogue else titles[0])
        settings.update(
            force=Gravity(
                settings.pop("power", 2),
                settings.pop("softening", 0),
                _pop_group(settings, CLAMP_KEYS),
            ),
            walls=_pop_group(settings, WALL_KEYS),
            burns=self._read_burns(*layout.burn_rows) if layout.burn_rows else [],
        )
        return settings

    def _read_burns(self, header: Row, *rows: Row) -> list[Burn]:
        labels = [split_label(normalize_text(cell)) for cell in header.cells]
        with prefix_errors(f"Row {header.number}:"):
            columns = {
                validate_choice("column", field, BURN_QUANTITIES): Column(
                    index, header.cells[index], BURN_QUANTITIES[field], unit
                )
                for index, (field, unit) in enumerate(labels)
                if field or unit
            }
        return [self._read_burn(row, columns) for row in rows]

    def _read_burn(self, row: Row, columns: dict[str, Column]) -> Burn:
        values = self._parse_row(row, columns)
        body_name, around = values.pop("burn by", None), values.pop("round", None)
        with prefix_errors(f"Row {row.number}:"):
            return Burn(body_name, values.pop("time", None), **values, around=around)

    def _parse_row(self, row: Row, columns: dict[str, Column]) -> Values:
        return self._parse_cells({field: (row, column) for field, column in columns.items()})

    def _parse_cells(self, cells: CellsByField) -> Values:
        """Return the value of each field, omitting optional fields whose cell is empty."""
        texts = {field: row.get_cell(column.index) for field, (row, column) in cells.items()}
        exact_texts = parse_exact_cell(texts.pop("exact", ""))
        values = {}
        for field, text in texts.items():
            row, column = cells[field]
            description = f"holds {text.strip()[:60]!r}" if text.strip() else "is empty"
            with prefix_errors(f"Row {row.number}, {column.heading!r}, {description}."):
                if text.strip() and not (
                    field in ORBIT_FIELDS and normalize_text(text).lower() in _MISSING_VALUES
                ):
                    values[field] = self._parse_cell(field, text, column, exact_texts.get(field))
                elif field in ("mass", *STATE_FIELDS, "time") and not self._layout.catalogue:
                    raise NbsimError("Type a number, even if it is 0, or delete the row.")
        return values

    def _parse_cell(self, field: str, text: str, column: Column, exact_text: str | None) -> Any:
        if field in _TEXT_FIELDS:
            return unescape_text(text) if self._is_saved_file else text.strip()
        if column.unit == "date":
            return parse_date(text)
        if field in _CHOICE_FIELDS:
            return re.sub("[ -]", "_", normalize_text(text).lower())
        if field == "fixed":
            if (flag := _BOOLEANS.get(normalize_text(text).lower())) is None:
                raise NbsimError("Type yes or no.")
            return flag
        if field == "view":
            return _parse_view(text)
        return self._parse_number(field, text, column, exact_text)

    def _parse_number(self, field: str, text: str, column: Column, exact_text: str | None) -> float:
        """Return the cell's value in SI. `exact_text` is its copy in the `exact` column, if any."""
        value, unit = (
            (Decimal(text), "")  # an unedited cell of a saved file
            if text == exact_text
            else parse_quantity(text, self._decimal_marks, self._layout.default_decimal_mark)
        )
        if (
            exact_text
            and text != exact_text
            and is_spreadsheet_rounding(text.strip(), value, Decimal(exact_text))
        ):
            value = Decimal(exact_text)
        quantity = column.quantity
        scale = get_unit_scale(quantity, unit or column.unit)
        if not scale or re.match(r"[^\w°]|\d|in\b", unit):
            unit_hint = f", in {UNIT_HINTS[quantity]}" if quantity else ""
            raise NbsimError(f"Type just a number, such as 6e24{unit_hint}.")
        if column.unit and scale != get_unit_scale(quantity, column.unit):
            raise NbsimError("That is not the unit in the heading. Use the heading's, or drop it.")
        if field in QUANTITY_BY_FIELD:
            return self._units.convert_cell(column, float(value), unit)
        if value and not (unit or column.unit or self._is_saved_file):
            return self._units.convert_unitless_setting(quantity, float(value))
        return float(value) * scale

    def _reject_unlabelled_radians(self, records: list[BodyRecord]) -> None:
        """Reject three or more unitless angles with a range of 360° if all are within 2π."""
        angles = [
            abs(value)
            for record in records
            for field, value in record.elements.items()
            if value and QUANTITY_BY_FIELD.get(field) == "angle" and field != "inclination"
        ]
        if len(angles) > 2 and max(angles) <= math.tau and not self._units.scales["angle"]:
            raise NbsimError(
                "The angles have no unit, and are small enough to be radians. "
                "Add (radians) or (degrees) to their headings."
            )


def _parse_unit_declaration(line: str) -> dict[str, str]:
    """Return the unit of each quantity in a `line` such as "Output units : KM-S", or else {}."""
    match = _DECLARATION_PATTERN.match(line[:200])
    tokens = re.split(r"-(?!\d)|[,;]|\band\b", match[1]) if match else []
    units = {
        quantity: token
        for token in filter(str.strip, tokens)
        for quantity in _DYNAMICAL_QUANTITIES
        if get_unit_scale(quantity, token)
    }
    if "length" in units and "time" in units:
        units.setdefault("speed", f"{units['length']}/{units['time']}")
    return units


class UnitInference:
    """Track the units of one table, and reject it if an omitted unit is ambiguous.

    `heading_units` has a (quantity, unit) pair for each column, and `notes` has the table's titles
    and comments.
    """

    def __init__(self, heading_units: list[tuple[str, str]], notes: list[str]) -> None:
        self._default_units = {
            quantity: unit
            for note in notes
            for quantity, unit in _parse_unit_declaration(note).items()
        }
        for quantity in UNIT_HINTS:
            units = [unit for candidate, unit in heading_units if candidate == quantity and unit]
            if len({get_unit_scale(quantity, unit) for unit in units}) == 1:
                self._default_units.setdefault(quantity, units[0])  # y inherits the unit of x
        self._has_non_si_units = any(map(_NON_SI_PATTERN.search, notes)) or any(
            get_unit_scale(quantity, self._default_units.get(quantity, "")) != 1
            for quantity in _DYNAMICAL_QUANTITIES
        )
        self.scales: dict[str, set[float]] = defaultdict(set)  # of the units seen, by quantity
        self._unitless_columns: dict[str, str] = {}  # heading -> quantity

    def convert_cell(self, column: Column, value: float, cell_unit: str) -> float:
        """Convert a `value` in a body's row to SI, and record its unit or the lack of one."""
        unit = cell_unit or column.unit or self._default_units.get(column.quantity, "")
        scale = get_unit_scale(column.quantity, unit) or 1
        if unit:
            self.scales[column.quantity].add(scale)
        elif value and column.quantity in (*_DYNAMICAL_QUANTITIES, "radius", "diameter"):
            self._unitless_columns[column.heading] = column.quantity
        return value * scale

    def validate_unitless_columns(self) -> None:
        """Reject numbers with no unit if others of the same quantity have a non-SI unit.

        Beside orbits in au or in days, a size is more often in km than in m.
        """
        for heading, quantity in self._unitless_columns.items():
            related_quantities = ("length", "time") if quantity in ("radius", "diameter") else ()
            if any(self.scales[other] - {1} for other in (quantity, *related_quantities)):
                raise NbsimError(
                    f"There is no unit for {heading!r}, and other numbers in the table are not in "
                    f"SI. Put one in the heading, or after each number: {UNIT_HINTS[quantity]}."
                )

    def convert_unitless_setting(self, quantity: str, value: float) -> float:
        """Return the SI value of a setting with no unit, or reject it if it is ambiguous."""
        if self.scales[quantity] - {1} or (
            quantity == "time" and self.scales["speed"] - {1, constants.KM}
        ):
            raise NbsimError(
                f"The columns are not in SI, so add this value's unit: {UNIT_HINTS[quantity]}."
            )
        return self._convert_gravitational_constant(value) if quantity == "G" else value

    def _convert_gravitational_constant(self, value: float) -> float:
        """Interpret `value` in SI or in the columns' units, whichever is close to the real G."""
        kilograms, metres, speed_scale, time_scale = (
            max(self.scales[quantity], default=0) for quantity in _DYNAMICAL_QUANTITIES
        )
        if not value or {kilograms, metres, speed_scale, time_scale} <= {0, 1}:
            return value
        column_seconds = (metres or 1) / speed_scale if speed_scale else time_scale or 1
        candidates = [value] + [
            value * (metres or 1) ** 3 / ((kilograms or 1) * seconds**2)
            for seconds in (column_seconds, 1, constants.DAY, constants.YEAR)
        ]
        # Any common time unit may give the real G. A modified G must be in SI or the columns' own.
        for values, max_ratio in ((candidates, 1.01), (candidates[:2], 1000)):
            matches = {G for G in values if 1 / max_ratio < abs(G) / constants.G < max_ratio}
            if matches and math.isclose(min(matches), max(matches)):
                return min(matches)
        raise NbsimError(
            "The columns are not in SI, and the unit of G is ambiguous. Delete this row for the "
            "real G, or give it in SI and call it 'G (SI)'. For a toy universe, take the units "
            "out of the headings."
        )

    @np.errstate(all="ignore")
    def validate_plausibility(self, bodies: list[Body], G: float, is_orbit_table: bool) -> None:
        """Reject `bodies` if reading the unitless columns as SI made them unphysical."""
        primary = max(bodies, key=lambda body: body.mass)
        if not (self._unitless_columns and primary.mass and 0 < G < 1000 * constants.G):
            return
        distances, speeds = length(
            [
                [pad_to_3d(body.position) - pad_to_3d(primary.position) for body in bodies],
                [pad_to_3d(body.velocity) - pad_to_3d(primary.velocity) for body in bodies],
            ]
        )
        distances[distances == 0] = np.inf
        circular_speeds = np.sqrt(G * sum(body.mass for body in bodies) / distances)
        speed_ratios = (speeds / circular_speeds)[speeds * circular_speeds > 0]
        symptoms = {
            "an orbit would be faster than light": circular_speeds.max() > constants.LIGHT_SPEED,
            "an orbit would take only minutes": (
                is_orbit_table
                and (math.tau * distances / circular_speeds).min() < 30 * constants.MINUTE
            ),
            f"{primary.name} would have a mass of only {primary.mass:g} kg": (
                is_orbit_table and primary.mass < 1e9
            ),
            "the speeds would be far from orbital speeds": (
                self._has_non_si_units
                and speed_ratios.size
                and not 0.1 < np.median(speed_ratios) < 10
            ),
            f"{primary.name} would be far denser than any planet": (
                self._has_non_si_units
                and {"radius", "diameter"} & set(self._unitless_columns.values())
                and 0 < primary.radius < (primary.mass / 1e7) ** (1 / 3)
            ),
        }
        if symptom := next(filter(symptoms.get, symptoms), ""):
            raise NbsimError(
                f"There is no unit for {', '.join(map(repr, self._unitless_columns))}, and in SI "
                f"{symptom}. Add the unit to each heading, as in 'mass (Suns)', 'x (au)', "
                "'vy (m/s)' or 'period (days)', even where it is SI. For a toy universe, add a "
                "row 'G,1' at the top."
            )


def _pop_group(settings: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """Remove `keys` from `settings` and return their values, or None if all are absent."""
    values = tuple(settings.pop(key) for key in keys if key in settings)
    if 0 < len(values) < len(keys):
        raise NbsimError(f"Give all of {', '.join(keys)}, or none.")
    return values or None


def _parse_view(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        raise NbsimError(
            "Give view options such as {'follow': 'Earth'}, or leave it empty."
        ) from None
