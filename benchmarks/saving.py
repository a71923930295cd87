"""`run.save` of 1,000 bodies by 1,000 samples, against writing the same table with `repr`."""

import copy
import tempfile
from pathlib import Path

import numpy as np

from timing import measure_best_times, print_comparison, print_machine
from nbsim import simulate, systems


def save_with_repr(run, path):
    states = np.dstack([run.positions, run.velocities, run.masses])
    table = np.column_stack([run.times, states.reshape(len(states), -1), run.energy])
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(",".join(map(repr, row.tolist())) + "\r\n" for row in table)


def compare_saving(title, system, path):
    """Each takes a copy of the run, so that each has to find the energy too."""
    run = simulate(system, 50 * system.dt, samples=1000)
    jobs = (lambda: copy.copy(run).save(path), lambda: save_with_repr(copy.copy(run), path))
    print_comparison(title, *measure_best_times(3, *jobs))


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        compare_saving(
            "run.save, three components", systems.star_cluster(1000), Path(directory, "run.csv")
        )
        compare_saving(
            "run.save, two components", systems.galaxies(998), Path(directory, "run.csv")
        )
