"""`nbsim report` against `nbsim mark` on thirty submissions, and against itself on 300.

It needs the marking extra. Both commands are timed end to end, in a new process.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from timing import measure_best_times, measure_seconds, print_comparison, print_machine
from support.synthetic_class import write_class

FILM_OUTPUT = {
    "output_type": "display_data",
    "metadata": {},
    "data": {"text/html": "A" * 2_000_000},
}


def make_runner(directory, *arguments):
    command = [sys.executable, "-m", "nbsim", *arguments]
    return lambda: subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)


def add_films(directory):
    """Real notebooks are mostly films, so each gets 2 MB of output."""
    for path in directory.glob("*/*.ipynb"):
        try:
            notebook, status = json.loads(path.read_bytes()), path.stat()
        except ValueError:
            continue  # the truncated notebook
        next(cell for cell in notebook["cells"] if "outputs" in cell)["outputs"].append(FILM_OUTPUT)
        path.write_text(json.dumps(notebook), encoding="utf-8")
        os.utime(path, (status.st_atime, status.st_mtime))


def run_benchmark(directory):
    write_class(directory / "30")
    add_films(directory / "30")
    for index in range(10):
        for student_directory in (directory / "30").iterdir():
            shutil.copytree(
                student_directory, directory / "300" / f"{student_directory.name}-{index}"
            )
    seconds_for_30, seconds_for_300 = measure_best_times(
        3, make_runner(directory, "report", "30"), make_runner(directory, "report", "300")
    )
    print_comparison("report on 300, against ten times 30", seconds_for_300, 10 * seconds_for_30)
    if find_spec("nbgrader"):
        print_comparison(
            "report on 30, against marking",
            seconds_for_30,
            measure_seconds(make_runner(directory, "mark", "30")),
        )
    else:
        print("To compare it with marking, install the extra called marking.")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(temporary_directory))
