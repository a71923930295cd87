"""`simulate` against REBOUND, on the same bodies and with the same samples recorded."""

import numpy as np
import rebound

from timing import measure_best_times, print_comparison, print_machine
from nbsim import Body, Gravity, System, simulate, systems
from nbsim.constants import YEAR
from nbsim.physics.orbits import compute_state_vectors


def make_planets(count, seed=1):
    """A star with light planets on tilted, slightly oval orbits, which cross if there are many."""
    rng = np.random.default_rng(seed)
    bodies = [Body("Star", 1, (0, 0, 0))]
    for k in range(1, count):
        shape = rng.uniform([1, 0, 0], [5, 0.2, 10])
        state = compute_state_vectors(1, *shape, *rng.uniform(0, 360, 3))
        bodies.append(Body(f"Planet {k}", 1e-7, *state))
    return System(bodies, G=1)


def make_cluster(count, seed=1):
    rng = np.random.default_rng(seed)
    bodies = [
        Body(f"Star {k}", 1 / count, rng.normal(size=3), rng.normal(size=3) / 3)
        for k in range(count)
    ]
    return System(bodies, G=1, force=Gravity(softening=0.05), method="leapfrog", dt=0.01)


def make_rebound_simulation(system):
    simulation = rebound.Simulation()
    simulation.G = system.G
    for body in system:
        (x, y, z), (vx, vy, vz) = [*body.position, 0][:3], [*body.velocity, 0][:3]
        simulation.add(m=body.mass, r=body.radius, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    if system.method == "leapfrog":
        simulation.integrator = "leapfrog"
        simulation.dt, simulation.softening = system.dt, system.force.softening
    return simulation


def run_rebound(simulation, duration, samples):
    """Positions and velocities at each sample, through REBOUND's fastest way of copying them."""
    positions, velocities = np.empty((2, samples, simulation.N, 3))
    for row, time in enumerate(np.linspace(0, duration, samples)):
        simulation.integrate(time)
        simulation.serialize_particle_data(xyz=positions[row], vxvyvz=velocities[row])
    return positions


def compare_with_rebound(title, system, duration, samples, repeats=5):
    def run_nbsim():
        return simulate(system, duration, samples=samples).positions

    def run_baseline():
        return run_rebound(make_rebound_simulation(system), duration, samples)

    positions = run_nbsim()
    relative_error = (
        np.abs(positions - run_baseline()[..., : positions.shape[2]]).max()
        / np.abs(positions).max()
    )
    print_comparison(
        f"{title} (apart by {relative_error:.0e})",
        *measure_best_times(repeats, run_nbsim, run_baseline),
    )


def main():
    print_machine()
    print(f"Against REBOUND {rebound.__version__}: IAS15, and then its leapfrog")
    compare_with_rebound(
        "Inner planets, 2 years", systems.inner_planets(), 2 * YEAR, 730, repeats=20
    )
    compare_with_rebound(
        "Solar system, 100 years", systems.solar_system(), 100 * YEAR, 3000, repeats=3
    )
    compare_with_rebound("Pythagorean problem", systems.pythagorean(), 70, 1000)
    compare_with_rebound("2 bodies", make_planets(2), 100, 100, repeats=20)
    compare_with_rebound("30 bodies", make_planets(30), 100, 100)
    compare_with_rebound("300 bodies", make_planets(300), 20, 100, repeats=2)
    compare_with_rebound("Leapfrog, 1,000 bodies, 200 steps", make_cluster(1000), 2, 11)
    compare_with_rebound("Leapfrog, 5,000 bodies, 40 steps", make_cluster(5000), 0.4, 5, repeats=2)


if __name__ == "__main__":
    main()
