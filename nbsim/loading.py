"""Load a `System` from a CSV table or from a JPL Horizons file."""

import difflib
import os
import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from nbsim.errors import NbsimError
from nbsim.simulation.system import System
from nbsim.systems.ephemeris import build_horizons_system
from nbsim.tables.columns import EXAMPLE_STATE_HEADER
from nbsim.tables.horizons import parse_state_vectors
from nbsim.tables.layout import prefix_errors
from nbsim.tables.reading import TableReader
from nbsim.tables.saving import FORMAT_MARKER

MAX_FILE_BYTES = 10_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
# A pattern for each format that `load` recognises but does not read, and its error message.
_UNSUPPORTED_FORMATS = {
    r'\A"?time( \(s\))?"?[,;\t]"?(?P<body>[^\n]{1,200}?) x\b.{1,500}(?P=body) vx\b': (
        "It is a run, written by run.save, with a row for each time. Open it in a spreadsheet. "
        'To save a system that load can read, use run.system_at(time).save("mine.csv").'
    ),
    r'^"?1 [\w ]{5}[A-Z] .{55,70}\s+"?2 [\w ]{5} ': (
        "It holds two-line elements (TLE). Download the same satellites from celestrak.org as "
        "CSV: in the address, change FORMAT=tle to FORMAT=csv."
    ),
    # Minor planets have a packed epoch, such as K25BL. Comets have the date of perihelion.
    r"^.{19,20} [I-K]\d\d[1-9A-C][1-9A-V] +\d+\.\d{5} "
    r'|^"?.{4}[ACDIPX].{7}  \d{4} \d\d .\d\.\d{4} ': (
        "It holds lines in the Minor Planet Center's format. Download the same bodies as CSV from "
        "JPL's Small-Body Database Query, at ssd.jpl.nasa.gov/tools/sbdb_query.html, with the "
        "columns full_name, epoch, e, a, q, i, om, w, ma and tp."
    ),
}


def load(path: str | os.PathLike[str], *, star: str | None = None) -> System:
    """Read a system from a table with a row for each body, a catalogue, or a JPL Horizons file.

    A table needs a column such as `mass (kg)`. It also needs either positions and velocities,
    such as `x (au)` and `vy (km/s)`, or orbits: `semi-major axis (au)`, `periapsis (au)` or
    `period (days)`, with any other elements. The headings of unused columns are printed, and added
    to the system's `note`. The manual's `tables.md` lists every column and unit, and `horizons.md`
    says how to download a vector table.

    A CSV download from JPL's Small-Body Database Query, the NASA Exoplanet Archive or CelesTrak
    loads unedited. Its central body is added, and what was assumed is printed and put in `note`.

    Parameters
    ----------
    path : str or path-like
        A table that was typed, exported from a spreadsheet as CSV, downloaded from a catalogue or
        written by `System.save`, or a vector table from JPL Horizons. A leading `~` is the home
        directory. The limits are 10 MB, 10,000 bodies and 500 columns.
    star : str, optional
        The `hostname` whose planets to load, if a file from the Exoplanet Archive has several.

    Returns
    -------
    System
        The table's bodies in row order, converted to SI, with its settings and burns. For a
        Horizons file, the solar system at the file's first time. A target that is not already in
        it is added at the end, with no mass.

    Raises
    ------
    NbsimError
        If the file cannot be read, or is invalid or ambiguous. The message gives the cause and
        the fix.

    Examples
    --------
    >>> from nbsim import load
    >>> with open("planets.csv", "w") as file:
    ...     print("name, mass (Earths), x (au), vy (km/s)", file=file)
    ...     print("Sun, 332946, 0, 0", file=file)
    ...     print("Earth, 1, 1, 29.78", file=file)
    >>> system = load("planets.csv")
    >>> system.names
    ['Sun', 'Earth']
    >>> round(system["Earth"].velocity[1])
    29780
    """
    if not isinstance(path, str | os.PathLike):
        raise NbsimError(f'{path!r} is not a file name. Type one in quotes, such as "mine.csv".')
    with prefix_errors(f"Cannot load '{path}'."):
        # Path.expanduser raises an error for a file name such as "~mine.csv".
        text = _read_text(Path(os.path.expanduser(path)))  # noqa: PTH111
        if not text.lstrip('"').startswith(FORMAT_MARKER):  # a saved note may hold any text
            if state_vectors := parse_state_vectors(text):
                return build_horizons_system(state_vectors)
            for pattern, message in _UNSUPPORTED_FORMATS.items():
                if re.search(pattern, text[:10_000], re.MULTILINE):
                    raise NbsimError(message)
        bodies, settings, notices = TableReader(text).read_system(star)
        system = System(bodies, **settings)
    for notice in notices:
        print(notice)
        system.note = f"{system.note} {notice}".strip()
    return system


def _read_text(path: Path) -> str:
    try:
        if path.is_dir():
            raise NbsimError("That is a directory. Add the name of a CSV file in it.")
        if not path.is_file():
            file_names = [sibling.name for sibling in path.parent.glob("*.*")]
            matches = difflib.get_close_matches(path.name, file_names, n=1)
            hint = f"Did you mean {matches[0]!r}?" if matches else "Check the name and directory."
            raise NbsimError(f"There is no such file in '{path.absolute().parent}'. {hint}")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise NbsimError(
                f"It is over {MAX_FILE_BYTES // 10**6} MB, the limit. Keep fewer rows."
            )
        content = path.read_bytes()
    except OSError as error:
        raise NbsimError(f"{error.strerror}. Close it in any other program.") from None
    if not content:
        raise NbsimError(f"It is empty. Start it with a row such as: {EXAMPLE_STATE_HEADER}.")
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise NbsimError(
            'It is a workbook. In the spreadsheet, use Save As and choose "CSV UTF-8".'
        )
    # A byte-order mark, as in UTF-16, takes precedence over these encodings. Statistical
    # detection misreads names as short as Jörð.
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
