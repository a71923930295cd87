"""The stored CSV format: its markers, its protection against spreadsheets, and its writers."""

import ast
import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import orjson

from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn
from nbsim.physics.vectors import Array
from nbsim.runtime.files import save_user_file
from nbsim.runtime.progress import make_progress_bar

FORMAT_MARKER = "nbsim system"
# Version 2 adds burns, and version 3 their column "normal". A system is saved in the earliest
# version that holds it, so that an older nbsim opens it.
FORMAT_VERSIONS = ("1", "2", "3")
# Written as a row if no name starts with #, so that the user can comment out a body.
COMMENTS_ENABLED_MARKER = "# switches a row off"

CLAMP_KEYS = ("clamp_low", "clamp_high")
WALL_KEYS = ("wall_left", "wall_right", "wall_bottom", "wall_top")
# The columns of the table of burns, and the quantity that each measures.
BURN_QUANTITIES = {
    "burn by": "",
    "time": "time",
    "forward": "speed",
    "outward": "speed",
    "normal": "speed",
    "round": "",
    "exact": "",
}

MAX_BURNS = 9_000
MAX_RUN_VALUES = 20_000_000
MAX_TEXT_LENGTH = 32_000  # about the capacity of a spreadsheet cell

_SI_UNITS = {
    **dict.fromkeys(["x", "y", "z", "radius"], "m"),
    **dict.fromkeys(["vx", "vy", "vz", "forward", "outward", "normal"], "m/s"),
    "mass": "kg",
    "size": "px",
    "time": "s",
    "total energy": "J",
}
# The settings that may be user functions, and the source code of each one's default.
_CALLBACK_DEFAULTS = {"force": "Gravity()", "method": "'accurate'", "extra_force": "None"}
# Text that a spreadsheet would evaluate, trim, or convert to a number, a date or a boolean.
_UNSAFE_TEXT_PATTERN = re.compile(
    r"[^\w#{<]|\d|.*\s\Z|(true|false)\Z|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\D*\d",
    re.IGNORECASE | re.DOTALL,
)
_EXCEL_SCIENTIFIC_PATTERN = re.compile(r"-?\d[.,]\d\dE[+-]\d+")


def _escape_text(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would otherwise change it."""
    return f"'{text}" if _UNSAFE_TEXT_PATTERN.match(text) else text


def unescape_text(cell: str) -> str:
    """Invert `_escape_text`."""
    return cell[1:] if _escape_text(cell[1:]) == cell else cell.strip()


def _add_exact_cell(values: dict[str, Any]) -> dict[str, Any]:
    """Return `values` with an "exact" entry: its floats as text, which no spreadsheet rounds.

    Floats with at most three significant digits survive rounding, and are omitted.
    """
    return values | {
        "exact": " ".join(
            f"{field}={value!r}"
            for field, value in values.items()
            if isinstance(value, float) and value != float(f"{value:.3g}")
        )
    }


def parse_exact_cell(cell: str) -> dict[str, str]:
    """Return the text of each field's number in an "exact" cell."""
    return dict(re.findall(r"(\w+)=(-?\d+\.?\d*(?:e[+-]\d{1,3})?)(?!\S)", cell))


def is_spreadsheet_rounding(cell: str, value: Decimal, exact_value: Decimal) -> bool:
    """Return whether `cell`, parsed as `value`, could be `exact_value` rounded but not edited.

    Excel saves what it displays: 5.97E+24, or 1.49598E+11, or up to eleven characters.
    """
    general_digit_count = 6 if "E" in cell or abs(exact_value) < 1 else 10
    digit_count = 3 if _EXCEL_SCIENTIFIC_PATTERN.fullmatch(cell) else general_digit_count
    last_exponent = min(int(value.as_tuple().exponent), exact_value.adjusted() + 1 - digit_count)
    if "E" not in cell and abs(exact_value) < 1:
        last_exponent = min(last_exponent, -9)
    truncation_error = abs(exact_value).scaleb(-14)  # Excel keeps 15 significant digits
    return abs(value - exact_value) <= Decimal("0.5").scaleb(last_exponent) + truncation_error


@contextmanager
def _open_csv(atomic_write: AbstractContextManager[Path]) -> Iterator[TextIO]:
    """Open the temporary path that `atomic_write` yields."""
    with atomic_write as temporary_path:
        if temporary_path.suffix.lower() != ".csv":
            raise NbsimError(
                "This saves a table, so end the name with .csv, such as "
                f"'{temporary_path.stem}.csv'. "
                "For a picture or a film, use draw(...).save or animate(...).save."
            )
        # Without the byte-order mark, Excel decodes non-ASCII characters wrongly.
        with temporary_path.open("w", encoding="utf-8-sig", newline="") as file:
            yield file


def _format_heading(field: str, si: bool) -> str:
    return f"{field} ({_SI_UNITS[field]})" if si and field in _SI_UNITS else field


def _format_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) and len(value) > MAX_TEXT_LENGTH:
        raise NbsimError(f"'{value[:30]}...' is over {MAX_TEXT_LENGTH:,} characters. Shorten it.")
    return _escape_text(value) if isinstance(value, str) else value


def _write_row(file: TextIO, values: Iterable[Any]) -> None:
    cells = [_format_cell(value) for value in values]
    # Some spreadsheets also split at unquoted semicolons and tabs.
    needs_quotes = any(";" in cell or "\t" in cell for cell in cells if isinstance(cell, str))
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC if needs_quotes else csv.QUOTE_MINIMAL)
    writer.writerow(cells)


def _write_table(file: TextIO, records: list[dict[str, Any]], si: bool) -> None:
    _write_row(file, [])
    _write_row(file, [*(_format_heading(field, si) for field in records[0]), "exact"])
    for record in records:
        _write_row(file, _add_exact_cell(record).values())


def _serialize_view(view: dict[str, Any]) -> str:
    with np.printoptions(legacy="1.25"):  # 1.5, not np.float64(1.5)
        text = repr(view)
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        raise NbsimError(
            "A file can hold only numbers, text and lists in system.view. Take out the rest."
        ) from None
    return text


def _serialize_settings(settings: dict[str, Any]) -> dict[str, Any]:
    for key, default_source in _CALLBACK_DEFAULTS.items():
        if callable(settings[key]):
            raise NbsimError(
                f"A file cannot hold your own {key} function. "
                f"Save system.copy({key}={default_source}), "
                f"and after loading give {key}= to simulate again."
            )
    force = settings["force"]
    return {
        **{
            key: value
            for key, value in settings.items()
            if key not in ("force", "extra_force", "burns", "walls")
        },
        "view": _serialize_view(settings["view"]),
        "power": force.power,
        "softening": force.softening,
        **dict(zip(CLAMP_KEYS, force.clamp or (), strict=False)),
        **dict(zip(WALL_KEYS, settings["walls"] or (), strict=False)),
    }


def _serialize_body(body: Body) -> dict[str, Any]:
    return {
        "name": body.name,
        "mass": body.mass,
        **dict(zip(("x", "y", "z"), body.position.tolist(), strict=False)),
        **dict(zip(("vx", "vy", "vz"), body.velocity.tolist(), strict=False)),
        "radius": body.radius,
        "color": body.color,
        "fixed": body.fixed,
        "pull": body.pull,
        "size": body.size,
        "shape": body.shape,
    }


def _serialize_burn(burn: Burn, version: int) -> dict[str, Any]:
    return {
        "burn by": burn.body,
        "time": burn.time,
        "forward": burn.forward,
        "outward": burn.outward,
        **({"normal": burn.normal} if version >= 3 else {}),
        "round": burn.around,
    }


def save_system(
    path: str | os.PathLike[str],
    bodies: list[Body],
    settings: dict[str, Any],
    si: bool,
    atomic_writer: Callable[..., AbstractContextManager[Path]] = save_user_file,
) -> None:
    """Write `settings`, `bodies` and any burns, so that `load` returns an equal system.

    Headings have units if `si` is true. `atomic_writer(path)` yields a temporary path.
    """
    burns = settings["burns"]
    if len(burns) > MAX_BURNS:
        raise NbsimError(f"A file holds at most {MAX_BURNS:,} burns. Use fewer.")
    names = [*(body.name for body in bodies), *(burn.body for burn in burns)]
    version = 3 if any(burn.normal for burn in burns) else 2 if burns else 1
    with _open_csv(atomic_writer(path)) as file:
        _write_row(file, [FORMAT_MARKER, version])
        for row in _add_exact_cell(_serialize_settings(settings)).items():
            _write_row(file, row)
        if not any(name.startswith("#") for name in names):
            _write_row(file, [COMMENTS_ENABLED_MARKER])
        _write_table(file, [_serialize_body(body) for body in bodies], si)
        if burns:
            _write_table(file, [_serialize_burn(burn, version) for burn in burns], si)


def _encode_rows(table: Array) -> bytes:
    """Encode `table` as CSV rows, with an empty cell for each non-finite value.

    orjson produces the same digits as `repr`, twenty times as fast.
    """
    lines = [
        orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        for row in np.ascontiguousarray(table)
    ]
    return b"\r\n".join([*lines, b""]).replace(b"null", b"")


def make_run_headings(names: Sequence[str], dimension_count: int, si: bool) -> list[str]:
    """Return the headings for the time, each body's position, velocity and mass, and the energy."""
    fields = [*["x", "y", "z"][:dimension_count], *["vx", "vy", "vz"][:dimension_count], "mass"]
    return [
        _format_heading("time", si),
        *(f"{name} {_format_heading(field, si)}" for name in names for field in fields),
        _format_heading("total energy", si),
    ]


def save_run(
    path: str | os.PathLike[str],
    headings: list[str],
    sample_count: int,
    compute_table: Callable[[], Array],
) -> None:
    """Write `headings` and a row for each sample.

    `compute_table` is slow for many bodies, so it is called only after the size check.
    """
    if (value_count := sample_count * len(headings)) > MAX_RUN_VALUES:
        raise NbsimError(
            f"That is {value_count:,} numbers, and the limit is {MAX_RUN_VALUES:,}. "
            f"Simulate it again with samples={min(1000, MAX_RUN_VALUES // len(headings))}."
        )
    with (
        _open_csv(save_user_file(path)) as file,
        make_progress_bar(sample_count, "Saving") as progress_bar,
    ):
        rows = compute_table()
        _write_row(file, headings)
        file.flush()
        chunk_size = 1 + 100_000 // len(headings)
        for start in range(0, sample_count, chunk_size):
            table = rows[start : start + chunk_size]
            file.buffer.write(_encode_rows(table))
            progress_bar.update(len(table))
