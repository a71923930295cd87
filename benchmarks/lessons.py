"""How long a student waits: each lesson's slowest cells, pictures and films included.

python benchmarks/lessons.py [PART OF A NAME ...]
"""

import sys
import tempfile
from datetime import datetime
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from timing import print_machine

SOLUTIONS = Path(__file__).parents[1] / "notebooks" / "solutions"


def time_cells(path):
    """Seconds, number and last line of each code cell, run in a fresh kernel."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as directory:
        NotebookClient(notebook, resources={"metadata": {"path": directory}}).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            start, end = (
                datetime.fromisoformat(cell.metadata.execution[f"iopub.status.{state}"])
                for state in ("busy", "idle")
            )
            yield (end - start).total_seconds(), cell.execution_count, cell.source.splitlines()[-1]


def main():
    print_machine()
    for path in sorted(SOLUTIONS.glob("*.ipynb")):
        if any(part in path.stem for part in sys.argv[1:] or [""]):
            times = sorted(time_cells(path), reverse=True)
            print(f"{path.stem}: {sum(seconds for seconds, *_ in times):.1f} s in all")
            for seconds, execution_count, line in times[:3]:
                print(f"  {seconds:5.2f} s  [{execution_count}] {line.strip()[:70]}", flush=True)


if __name__ == "__main__":
    main()
