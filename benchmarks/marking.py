"""`nbsim mark` against `nbgrader autograde`, on the same thirty submissions of lesson 3.

It needs the marking extra, and bubblewrap. Each command is timed once, end to end, which takes
several minutes. An argument sets another number of submissions.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook

from timing import measure_seconds, print_comparison, print_machine
from nbsim.classroom.grading.sandbox import find_sandbox_problem
from nbsim.classroom.launcher import warm_cache
from support.synthetic_class import LESSON_NAME, SPEED_ID, SQUARED_SPEED, make_notebook

STUDENT_COUNT = int(sys.argv[1]) if sys.argv[1:] else 30
# nbgrader's defaults, except that a busy machine must cause no timeout.
PLAIN_CONFIG = "c = get_config()\nc.Execute.timeout = 600\n"
BASELINE_CONFIGS = {
    "plain nbgrader": PLAIN_CONFIG,
    "nbgrader without films": PLAIN_CONFIG
    + 'c.Execute.extra_arguments = ["--InteractiveShell.ast_node_interactivity=none"]\n',
}


def run_module(directory, *arguments):
    subprocess.run(
        [sys.executable, "-m", *arguments], cwd=directory, check=True, capture_output=True
    )


def run_benchmark(directory):
    (directory / "in").mkdir()
    for index in range(STUDENT_COUNT):
        notebook = make_notebook({SPEED_ID: SQUARED_SPEED} if index % 3 == 0 else {})
        nbformat.write(notebook, directory / "in" / f"student{index:02} - {LESSON_NAME}.ipynb")
    warm_cache()
    mark_seconds = measure_seconds(lambda: run_module(directory, "nbsim", "mark", "in"))
    with (directory / "grades.csv").open(encoding="utf-8-sig") as file:
        scores = {row["student"]: float(row["score"]) for row in csv.DictReader(file)}

    root = directory / "my-course" / "marking"
    for title, config in BASELINE_CONFIGS.items():
        (root / "nbgrader_config.py").write_text(config, encoding="utf-8")
        baseline_seconds = measure_seconds(
            lambda: run_module(root, "nbgrader", "autograde", LESSON_NAME, "--force")
        )
        with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
            assert scores == {student.id: student.score for student in gradebook.students}
        print_comparison(f"mark {STUDENT_COUNT}, against {title}", mark_seconds, baseline_seconds)


if __name__ == "__main__":
    print_machine()
    if problem := find_sandbox_problem():
        sys.exit(problem)
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(temporary_directory))
