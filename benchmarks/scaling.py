"""How the CPU time of each operation grows with ten times the bodies, mergers or samples."""

import pickle
import tempfile
import time
from pathlib import Path

import numpy as np

import nbsim
from timing import print_machine
from nbsim import Body, System, draw, simulate


def make_belt(body_count):
    """Return a star with massless bodies on circles."""
    rng = np.random.default_rng(0)
    rocks = [
        Body(f"Rock {k}", 0, r * np.array([np.cos(a), np.sin(a)]), (-np.sin(a), np.cos(a)) / r**0.5)
        for k, (r, a) in enumerate(rng.uniform([1, 0], [3, 2 * np.pi], (body_count - 1, 2)))
    ]
    star = Body("Star", 1, radius=0.3)
    return System([star, *rocks], G=1, duration=1, method="leapfrog", dt=0.01)


def make_infall(merger_count):
    """Return 1,000 bodies, of which `merger_count` fall onto the star."""
    system = make_belt(1000).copy(duration=6, dt=0.06)
    for body in system[1 : merger_count + 1]:
        body.velocity = (0, 0)
    return system


def add_bodies(system):
    result = System()
    for body in system:
        result.add(body)


def save_and_load(system):
    with tempfile.TemporaryDirectory() as directory:
        system.save(Path(directory) / "system.csv")
        nbsim.load(Path(directory) / "system.csv")


def save_output(output, name):
    with tempfile.TemporaryDirectory() as directory:
        output.save(Path(directory) / name)


SYSTEM_OPERATIONS = {
    "add, for each body": add_bodies,
    "system[name], for each": lambda system: [system[name] for name in system.names],
    "copy, centred, a slice": lambda system: (system.copy(), system.centred(), system[1:]),
    "forces, centre": lambda system: (system.forces(), system.centre("Rock 0")),
    "field_at, potential_at": lambda system: (system.field_at((4, 0)), system.potential_at((4, 0))),
    "save, load": save_and_load,
}
RUN_OPERATIONS = {
    "run[name], for each": lambda run: [run[name] for name in run.names],
    "masses, momentum": lambda run: (run.masses, run.momentum, run.angular_momentum),
    "forces, accelerations": lambda run: (run.forces, run.accelerations),
    "energy": lambda run: run.energy,
    "at": lambda run: run.at(run.times),
    "seen_from": lambda run: run.seen_from("centre of mass").positions,
    "state_at, forces_at, 10 times": lambda run: [
        (run.state_at(time), run.forces_at(time)) for time in np.linspace(0.001, 0.99, 10)
    ],
    "system_at": lambda run: run.system_at(run.duration),
    "orbit, nearest, swept_area": lambda run: [
        measure(run.names[-1], "Star") for measure in (run.orbit, run.nearest, run.swept_area)
    ],
    "verdict, 10 bodies": lambda run: [run.verdict(name) for name in run.names[-10:]],
    "summary, spoiled": lambda run: (run.summary, run.spoiled),
    "pickle": pickle.dumps,
    "save": lambda run: save_output(run, "run.csv"),
    "draw": lambda run: save_output(draw(run), "still.png"),
}


def measure_cpu_time(operation, make_argument):
    """Return the least time of two, each with a new argument so that nothing is cached."""
    durations = []
    for _ in range(2):
        argument, start_time = make_argument(), time.process_time()
        operation(argument)
        durations.append(time.process_time() - start_time)
    return min(durations)


def print_row(title, operation, factories):
    times = [[measure_cpu_time(operation, factory) for factory in pair] for pair in factories]
    cells = [f"{large * 1e3:>10.1f} ms {large / small:>5.1f}x" for small, large in times]
    print(f"{title:<32}{''.join(cells)}", flush=True)


def make_run_factory(system, samples):
    data = pickle.dumps(simulate(system, samples=samples))
    return lambda: pickle.loads(data)


def main():
    print_machine()
    titles = "9,000 bodies", "900 mergers", "10,000 samples"
    print(f"{'Against a tenth as many':<32}{''.join(f'{title:>20}' for title in titles)}")
    cases = [
        [(make_belt(count), 20) for count in (900, 9000)],
        [(make_infall(count), 20) for count in (90, 900)],
        [(make_belt(20), count) for count in (1000, 10_000)],
    ]
    for title, operation in SYSTEM_OPERATIONS.items():
        print_row(title, operation, [[system.copy for system, _ in cases[0]]])
    print_row(
        "simulate",
        lambda case: simulate(case[0], samples=case[1]),
        [[list(case).copy for case in pair] for pair in cases],
    )
    factories = [[make_run_factory(*case) for case in pair] for pair in cases]
    for title, operation in RUN_OPERATIONS.items():
        print_row(title, operation, factories)


if __name__ == "__main__":
    main()
