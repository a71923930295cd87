"""Split a table's text into its sections: settings, titles, header, bodies, burns and comments."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from nbsim.errors import NbsimError
from nbsim.physics.bodies import MAX_BODIES
from nbsim.tables.catalogues import find_catalogue
from nbsim.tables.columns import (
    EXAMPLE_ORBIT_HEADER,
    EXAMPLE_STATE_HEADER,
    QUANTITY_BY_FIELD,
    Column,
    get_unit_scale,
    has_position_or_orbit,
    map_columns,
    parse_heading,
    split_heading,
)
from nbsim.tables.saving import (
    CLAMP_KEYS,
    COMMENTS_ENABLED_MARKER,
    FORMAT_MARKER,
    FORMAT_VERSIONS,
    WALL_KEYS,
)
from nbsim.text_parsing import is_numeric, normalize_text
from nbsim.validation import make_unknown_name_error

MAX_COLUMNS = 500
HEADER_SEARCH_ROWS = 100

# Each supported delimiter, and the decimal mark that it implies.
_DECIMAL_MARK_BY_DELIMITER = {",": ".", ";": ",", "|": "", "\t": "", " ": ".", "  ": "."}
# Whitespace delimits cells, except in quotes or before a unit. "  " needs two spaces or a tab.
_UNSPLITTABLE_TEXT = r'("[^"]*"| ?[(\[][^)\]]{0,40}[)\]])'
_WHITESPACE_PATTERNS = {
    " ": re.compile(rf"{_UNSPLITTABLE_TEXT}|\s+"),
    "  ": re.compile(rf"{_UNSPLITTABLE_TEXT}|\s\s+|\t"),
}

TEXT_SETTINGS = ("title", "note")
CHOICE_SETTINGS = ("method", "collisions")
_QUANTITY_BY_SETTING = {
    **dict.fromkeys([FORMAT_MARKER, *TEXT_SETTINGS, *CHOICE_SETTINGS, "view", "exact"], ""),
    "G": "G",
    "power": "",
    **dict.fromkeys(["dt", "duration"], "time"),
    **dict.fromkeys(["softening", *CLAMP_KEYS, *WALL_KEYS], "length"),
}


class Row(NamedTuple):
    number: int  # from 1, as in a spreadsheet
    cells: list[str]

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


CellsByField = dict[str, tuple[Row, Column]]


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Start the message of any `NbsimError` with `prefix`, such as "Row 3:"."""
    try:
        yield
    except NbsimError as error:
        raise NbsimError(f"{prefix} {error}") from None


class TableLayout:
    """The sections of `text`, and the field of each column. No cell is converted."""

    def __init__(self, text: str) -> None:
        delimiter, header = _find_header(text[:1_000_000])
        self.default_decimal_mark = _DECIMAL_MARK_BY_DELIMITER[delimiter]
        self.catalogue = find_catalogue(header.cells)
        all_rows = list(islice(_iterate_rows(text, delimiter), 2 * MAX_BODIES))
        preamble = [row for row in all_rows if row.number < header.number]
        if "".join(header.cells[MAX_COLUMNS:]).strip():
            raise NbsimError(f"There are more than {MAX_COLUMNS} columns, the limit. Delete some.")
        headings = [cell.strip() for cell in header.cells[:MAX_COLUMNS]]

        # In a saved file a name may start with #, unless the file has the marker for comments.
        labels = {row.cells[0].strip() for row in preamble}
        is_hash_literal = FORMAT_MARKER in labels and COMMENTS_ENABLED_MARKER not in labels
        rows = [row for row in all_rows[len(preamble) :] if row.cells != header.cells]
        self.comments = {
            row.number: ",".join(row.cells)
            for row in rows
            if _is_comment(row, parse_heading(headings[0])[0], is_hash_literal)
        }
        rows = [row for row in rows if row.number not in self.comments]
        burns_start = next(
            (
                index
                for index, row in enumerate(rows)
                if row.cells[0].strip() == "burn by" and not any(map(is_numeric, row.cells))
            ),
            len(rows),
        )
        self.body_rows, self.burn_rows = rows[:burns_start], rows[burns_start:]

        if delimiter in _WHITESPACE_PATTERNS:
            preamble = [Row(row.number, [" ".join(row.cells)]) for row in preamble]
            headings = headings[1:] if headings[0] == "#" else headings
        _validate_row_lengths(headings, self.body_rows, delimiter)
        if self.body_rows and _is_unit_row(self.body_rows[0], headings):
            units = self.body_rows.pop(0)
            headings = [_add_unit(heading, units.get_cell(i)) for i, heading in enumerate(headings)]
        if not self.body_rows:
            raise NbsimError(f"There are no bodies under row {header.number}. Give each one a row.")
        if len(self.body_rows) > MAX_BODIES or len(all_rows) == 2 * MAX_BODIES:
            raise NbsimError(f"There are more than {MAX_BODIES:,} bodies, the limit. Use fewer.")
        with prefix_errors(f"Row {header.number}:"):
            self.columns, self.notices = (
                self.catalogue.map_columns(headings)
                if self.catalogue
                else map_columns(
                    headings,
                    [[row.get_cell(i) for row in self.body_rows] for i in range(len(headings))],
                )
            )
        self.settings, self.titles = _parse_preamble(preamble)


def _iterate_rows(text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows of `text`, except blank rows, horizontal rules and Markdown fences."""
    lines: Iterator[str] = io.StringIO(text, newline="")
    if pattern := _WHITESPACE_PATTERNS.get(delimiter):
        lines = (pattern.sub(lambda match: match[1] or "\t", line.strip()) for line in lines)
    reader = csv.reader(
        lines, delimiter="\t" if pattern else delimiter, skipinitialspace=True, strict=True
    )
    row_number = 0
    try:
        for row_number, cells in enumerate(reader, 1):
            if "".join(cells).strip().strip("-=_*+:` "):
                yield Row(row_number, cells)
    except csv.Error:
        raise NbsimError(
            f'Row {row_number + 1} has a quotation mark (") out of place, or a cell that is far '
            "too long. Put quotes round the whole of a cell, or leave them out."
        ) from None


# Header detection


def _find_header(text: str) -> tuple[str, Row]:
    """Return the delimiter and the header."""
    # The Exoplanet Archive describes each column in a comment above the header.
    search_row_count = HEADER_SEARCH_ROWS + min(text.count("# COLUMN "), MAX_COLUMNS)
    first_rows: dict[str, list[Row]] = {delimiter: [] for delimiter in _DECIMAL_MARK_BY_DELIMITER}
    for delimiter, rows in first_rows.items():
        with suppress(NbsimError):  # a wrong delimiter can cause quoting errors
            rows.extend(islice(_iterate_rows(text, delimiter), search_row_count))
    (is_complete, *_, score), header, delimiter = max(
        ((*_select_header(rows, delimiter), delimiter) for delimiter, rows in first_rows.items()),
        key=lambda candidate: candidate[0],
    )
    if not is_complete and any(
        _score_headings([row.cells[0] for row in rows])[0] for rows in first_rows.values()
    ):
        raise NbsimError(
            "Each body has a column here, and nbsim needs each to have a row. In a spreadsheet, "
            "copy the table, and paste it into a new sheet with Paste Special and Transpose."
        )
    if not is_complete and score < 3:
        raise NbsimError(
            f"This is no table of bodies: none of its first {HEADER_SEARCH_ROWS} rows names "
            f"the columns. Add a row such as: {EXAMPLE_STATE_HEADER}. "
            f"Or, for orbits: {EXAMPLE_ORBIT_HEADER}."
        )
    return delimiter, header


def _score_headings(cells: list[str]) -> tuple[bool, int]:
    """Return whether `cells` include the required headings, and their score as a header.

    Each distinct field scores 1, or 2 if its unit is also valid. A catalogue's header always wins.
    """
    fields = {cell: field for cell in cells[:MAX_COLUMNS] if (field := split_heading(cell)[0])}
    valid_fields = {field for cell, field in fields.items() if parse_heading(cell)[0]}
    is_complete = "mass" in fields.values() and has_position_or_orbit(fields.values())
    score = len({*fields.values()}) + len(valid_fields)
    return (True, 2 * MAX_COLUMNS) if find_catalogue(cells) else (is_complete, score)


def _select_header(rows: list[Row], delimiter: str) -> tuple[tuple[int, ...], Row]:
    """Return the rank of the likeliest header in `rows`, and that row.

    A rank compares, in order: completeness; a visible delimiter, since whitespace also splits any
    title; the number of rows of equal width; and the score.
    """
    header = max(rows, key=lambda row: _score_headings(row.cells), default=Row(0, []))
    is_complete, score = _score_headings(header.cells)
    if not is_complete:  # most sentences match a few aliases when they are split at spaces
        return (False, score // 2 if delimiter == " " else score), header
    width = len(header.cells) - (delimiter in _WHITESPACE_PATTERNS and header.cells[0] == "#")
    row_count = sum(len(row.cells) == width for row in rows if row.number > header.number)
    return (True, not delimiter.isspace(), row_count, score), header


# Rows below the header


def _is_comment(row: Row, first_field: str, is_hash_literal: bool) -> bool:
    first_cell = row.cells[0].strip()
    value_pattern = {"name": r"#\d+", "color": r"#[\da-fA-F]{3,8}"}.get(first_field, "")
    is_value = is_hash_literal or re.fullmatch(value_pattern, first_cell)
    return first_cell.startswith("#") and not (is_value and any(map(is_numeric, row.cells)))


def _is_unit_row(row: Row, headings: list[str]) -> bool:
    """Return whether `row` is a second header row that gives the units."""
    units = [
        (quantity, cell)
        for heading, cell in zip(headings, row.cells, strict=False)
        if (quantity := QUANTITY_BY_FIELD.get(parse_heading(heading)[0])) and cell.strip()
    ]
    return all(get_unit_scale(quantity, unit) for quantity, unit in units) and any(
        not is_numeric(unit) or unit.startswith("10^") for _, unit in units
    )


def _add_unit(heading: str, unit: str) -> str:
    """Append a `unit` from the row of units to its `heading`, unless it is redundant there."""
    field, heading_unit = split_heading(heading)
    quantity, unit = QUANTITY_BY_FIELD.get(field, ""), unit.strip(" -")
    is_redundant = (field and not quantity) or (
        heading_unit and get_unit_scale(quantity, heading_unit) == get_unit_scale(quantity, unit)
    )
    return heading if is_redundant or not heading else f"{heading} {unit}".strip()


def _validate_row_lengths(headings: list[str], rows: list[Row], delimiter: str) -> None:
    header_width = max(number for number, heading in enumerate(headings, 1) if heading)
    for row in rows:
        # Whitespace cannot show an empty cell, so only a star's name and mass may be a short row.
        if (
            delimiter in _WHITESPACE_PATTERNS
            and len(row.cells) < len(headings)
            and sum(map(is_numeric, row.cells)) != 1
        ):
            raise NbsimError(
                f"Row {row.number} has {len(row.cells)} cells for {len(headings)} headings, and "
                "spaces do not show which is missing. Fill every cell, and put quotes round a "
                "heading of two words. Or separate the cells with commas."
            )
        if "".join(row.cells[len(headings) :]).strip() or is_numeric(row.get_cell(header_width)):
            raise NbsimError(
                f"Row {row.number} has more cells than there are headings. Give each column a "
                "heading. If a name or a number holds a comma or a space, put it in quotes."
            )


# Rows above the header


def _parse_preamble(rows: list[Row]) -> tuple[CellsByField, list[str]]:
    """Return the settings in `rows`, and the text of the other rows, which are titles."""
    settings: CellsByField = {}
    titles = []
    for row in rows:
        cells = [cell for cell in row.cells if cell.strip()]
        label, *values = cells if len(cells) > 1 else _split_setting(cells[0])
        label = normalize_text(label).rstrip(":= ")
        key, unit = split_label(label)
        # Only G is case-sensitive, since g is a different quantity.
        key = "G" if key == "G" or key.lower() == "gravitational constant" else key.lower()
        if key not in _QUANTITY_BY_SETTING:
            if FORMAT_MARKER in settings and values and not label.startswith("#"):
                raise NbsimError(
                    f"Row {row.number}: "
                    f"{make_unknown_name_error('setting', label, _QUANTITY_BY_SETTING)}"
                )
            if label != "sep":  # Excel's declaration of the delimiter
                titles.append(", ".join(cell.strip() for cell in cells).lstrip("# "))
            continue
        if (key in settings or len(values) > 1) and key not in TEXT_SETTINGS:
            raise NbsimError(
                f"Row {row.number} gives {key} a second value. Keep one row and one value for it."
            )
        value = ", ".join(values)
        # A spreadsheet may rewrite the version as 1.0 or 1,00.
        if (
            key == FORMAT_MARKER
            and re.sub(r"[.,]0*$", "", normalize_text(value)) not in FORMAT_VERSIONS
        ):
            raise NbsimError(
                f"It is in version {value!r} of nbsim's format, and this nbsim reads up to "
                f"version {FORMAT_VERSIONS[-1]}. Upgrade nbsim."
            )
        settings[key] = Row(row.number, [value]), Column(0, label, _QUANTITY_BY_SETTING[key], unit)
    return settings, titles


def split_label(label: str) -> tuple[str, str]:
    """Split a `label` such as "duration (years)" into its key and its optional unit."""
    return re.findall(r"^(.*?) *(?:[(\[](.*)[)\]])?$|", label[:100])[0]


def _split_setting(line: str) -> list[str]:
    """Split "G = 1", "G 1", "method euler" or "duration 2 years". Return a title unsplit."""
    match = re.fullmatch(r"(\w+(?: ?[(\[].*[)\]])?)[\s,;]+([^=:]+)", line.strip()[:200])
    if match and (
        is_numeric(match[2]) or (match[1].lower() in CHOICE_SETTINGS and " " not in match[2])
    ):
        return [match[1], match[2]]
    return re.split("[=:]", line, maxsplit=1)
