"""Read and write CSV tables as plain data: bodies, settings and arrays.

Attributes
----------
EXAMPLE : pathlib.Path
    An example table of the Sun and the giant planets, for `load`. `shutil.copy(EXAMPLE, ".")`
    makes a copy to edit.
"""

# Reading: `layout` splits the text into sections, `columns` maps headings to fields and units, and
# `reading` converts the cells. `catalogues` describes public downloads, and `elements` places the
# bodies of a table of orbits.

from pathlib import Path

EXAMPLE = Path(__file__).with_name("example.csv")
