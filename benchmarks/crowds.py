"""Thousands of bodies through `simulate`, with default collisions, against REBOUND's leapfrog.

REBOUND's time excludes adding its particles. nbsim's includes validating and copying the bodies.
"""

import numpy as np
import rebound

from timing import measure_best_times, print_comparison, print_machine
from nbsim import Body, System, simulate
from nbsim.constants import AU, DAY, KM, SUN_MASS, G
from nbsim.physics.orbits import compute_state_vectors
from physics import make_cluster, make_rebound_simulation, run_rebound

SAMPLE_COUNT = 11


def make_belt(count, seed=1):
    """The Sun, Jupiter and massless asteroids on tilted orbits."""
    rng, mu = np.random.default_rng(seed), G * SUN_MASS
    jupiter_state = compute_state_vectors(mu, 5.2 * AU, 0.05, 1, 0, 0, 0)
    bodies = [
        Body("Sun", SUN_MASS, (0, 0, 0), radius=695_700 * KM),
        Body("Jupiter", 1.898e27, *jupiter_state, radius=69_911 * KM),
    ]
    for k in range(count):
        shape = rng.uniform([2.1 * AU, 0, 0], [3.3 * AU, 0.2, 15])
        state = compute_state_vectors(mu, *shape, *rng.uniform(0, 360, 3))
        bodies.append(Body(f"Asteroid {k}", 0, *state))
    return System(bodies, method="leapfrog", dt=15 * DAY)


def make_ring(count, seed=1):
    """Saturn, Mimas and massless particles on circles, in two dimensions."""
    rng, saturn = np.random.default_rng(seed), Body("Saturn", 5.683e26, radius=58_232 * KM)

    def make_satellite(name, mass, distance, radius=0):
        angle, speed = rng.uniform(0, 2 * np.pi), (G * saturn.mass / distance) ** 0.5
        x, y = np.cos(angle), np.sin(angle)
        return Body(
            name, mass, (distance * x, distance * y), (-speed * y, speed * x), radius=radius
        )

    distances = rng.uniform(75_000 * KM, 137_000 * KM, count)
    particles = [make_satellite(f"Particle {k}", 0, r) for k, r in enumerate(distances)]
    mimas = make_satellite("Mimas", 3.75e19, 185_540 * KM, 198 * KM)
    return System([saturn, mimas, *particles], method="leapfrog", dt=300)


def make_planetesimals(count, seed=1):
    """A star with a disc of bodies that are large enough to merge within a few orbits."""
    rng = np.random.default_rng(seed)
    bodies = [Body("Star", 1, (0, 0, 0), radius=0.05)]
    for k in range(1, count):
        shape = rng.uniform([1, 0, 0], [2, 0.1, 2])
        state = compute_state_vectors(1, *shape, *rng.uniform(0, 360, 3))
        bodies.append(Body(f"Planetesimal {k}", 1e-7, *state, radius=0.005))
    return System(bodies, G=1, method="leapfrog", dt=0.05)


def compare_crowd(title, system, step_count, repeats, **rebound_settings):
    """Print the times, and then the difference in position or the counts of surviving bodies."""
    duration, template, results = step_count * system.dt, make_rebound_simulation(system), {}

    def run_nbsim():
        results["run"] = simulate(system, duration, samples=SAMPLE_COUNT)

    def run_baseline():
        simulation = template.copy()
        for name, value in rebound_settings.items():
            setattr(simulation, name, value)
        results["positions"] = run_rebound(simulation, duration, SAMPLE_COUNT)
        results["count"] = simulation.N

    simulate(system, system.dt, samples=2)  # loads the kernels
    print_comparison(title, *measure_best_times(repeats, run_nbsim, run_baseline))
    positions, count = results["run"].positions[-1], results["run"].present[-1].sum()
    if count == results["count"] == len(system):
        differences = positions - results["positions"][-1, :, : positions.shape[1]]
        error = np.median(np.abs(differences)) / np.median(np.abs(positions))
        print(f"  The median coordinate is apart by {error:.0e}")
    else:
        print(f"  {count:,} bodies remain, against {results['count']:,}")


def main():
    print_machine()
    for search in "direct", "none":
        print(f"Against REBOUND {rebound.__version__}, with collision={search!r}")
        settings = {
            "N_active": 2,
            "N_targets": 2,
            "collision": search,
            "collision_resolve": "merge",
        }
        for name, make_system in ("Belt", make_belt), ("Ring", make_ring):
            for count in 1000, 3000, 9000:
                title = f"{name} of {count:,} test particles, 10,000 steps"
                compare_crowd(title, make_system(count), 10_000, 1 + 3000 // count, **settings)
    print("Against its tree code, with an opening angle of 0.5")
    tree_settings = {"root_size": 100, "gravity": "tree", "opening_angle2": 0.5**2}
    for step_count in 10, 100:
        title, repeats = f"10,000 softened stars, {step_count} steps", 1 + 20 // step_count
        compare_crowd(title, make_cluster(10_000), step_count, repeats, **tree_settings)
    print("Against its direct sum and line collision search")
    merge_settings = {"collision": "line", "collision_resolve": "merge"}
    compare_crowd(
        "2,000 merging bodies, 200 steps", make_planetesimals(2000), 200, 1, **merge_settings
    )


if __name__ == "__main__":
    main()
