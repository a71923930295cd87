"""Mutation tests over cells: no hint blames unchanged code, and every suggested edit helps.

`NBSIM_CELL_MUTANTS=10 pytest -m slow -s tests/lessons/test_cell_mutants.py` tries about ten
mutants of each kind in each lesson, and prints the counts.
"""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from cell_mutants import CellMutant
from lesson_files import LESSON_TESTS_DIRECTORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It forks, with threads running.")

MUTANTS_PER_KIND = os.environ.get("NBSIM_CELL_MUTANTS", "0.7")  # in each lesson
MIN_USEFUL_SHARE = 0.8


def run_sweep(*arguments):
    command = [sys.executable, LESSON_TESTS_DIRECTORY / "cell_sweep.py", *arguments]
    return [*map(json.loads, subprocess.check_output(command).splitlines())]


def assert_hints_are_sound(records):
    assert not [record for record in records if record["faults"]]
    outcomes = Counter(record["outcome"] for record in records)
    assert outcomes["useful"] > MIN_USEFUL_SHARE * (len(records) - outcomes["no symptom"])


def test_hints_for_sampled_cell_mutants():
    assert_hints_are_sound(run_sweep("3", "02"))


@pytest.mark.slow
def test_hints_for_cell_mutants_of_every_lesson():
    records = run_sweep(MUTANTS_PER_KIND)
    counts = Counter((record["kind"], record["outcome"]) for record in records)
    print("".join(f"\n{count:6} {': '.join(key)}" for key, count in sorted(counts.items())))
    assert_hints_are_sound(records)


@pytest.mark.parametrize(
    "message",
    [
        "TypeError\nin step: a = acceleration(positions)",
        "Look at the spaces at the start of line 1.",
        "`return b` is inside `if a:`.",
        "f uses your force_size, which is not right yet.",
        "body is not made until a later cell",
        "First mend the cell that starts with this line:\n    a = 1",
    ],
)
def test_oracle_detects_false_blame(message):
    from cell_sweep import find_false_blame  # loads IPython and pyplot

    source = "def f(a):\n    b = A\n    return b"
    assert list(find_false_blame(message, message, CellMutant("case", (source,), 2), source))
