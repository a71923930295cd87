"""What `simulate` adds to the calls of a student's function: a run, against those calls alone."""

from queue import SimpleQueue

from timing import measure_best_times, print_machine
from nbsim import Body, length, simulate, systems
from nbsim.constants import AU, DAY, EARTH_MASS, KM, SUN_MASS, SUN_RADIUS, YEAR, G

SUN = Body("Sun", SUN_MASS, radius=SUN_RADIUS, fixed=True)
TWO_BODIES = [SUN, Body("Planet", EARTH_MASS, (AU, 0), (0, 10 * KM))]


def compute_gravity(body, other):
    displacement = other.position - body.position
    distance = length(displacement)
    return G * body.mass * other.mass / distance**2 * displacement / distance


def compute_drag(body, time):
    return -1e-7 * body.mass * body.velocity


def take_step(positions, velocities, acceleration, dt):
    velocities = velocities + acceleration(positions) * dt
    return positions + velocities * dt, velocities


def measure_overhead(title, option, function, bodies, duration, **options):
    queue = SimpleQueue()  # a list would mark the function as one that keeps count

    def record_call(*arguments):
        queue.put(arguments)
        return function(*arguments)

    simulate(bodies, duration, **{option: record_call}, **options)
    calls = [queue.get() for _ in range(queue.qsize())]
    arguments = calls[len(calls) // 2]

    def call_directly():
        for _ in calls:
            function(*arguments)

    run_seconds, direct_seconds = measure_best_times(
        7, lambda: simulate(bodies, duration, **{option: function}, **options), call_directly
    )
    times = f"{run_seconds * 1e3:7.1f} ms for {len(calls):6,} calls "
    times += f"that take {direct_seconds * 1e3:6.1f} ms"
    print(f"{title:<44}{times} {run_seconds / direct_seconds:4.1f}x")


def main():
    print_machine()
    station, planets = systems.space_station(), systems.inner_planets()
    measure_overhead(
        "A force: 10 km/s from 1 au, 4 years", "force", compute_gravity, TWO_BODIES, 4 * YEAR
    )
    measure_overhead("A force: the inner planets", "force", compute_gravity, planets, YEAR)
    measure_overhead(
        "A force, with Euler-Cromer",
        "force",
        compute_gravity,
        TWO_BODIES,
        YEAR,
        method="euler_cromer",
        dt=3600,
    )
    measure_overhead("Drag on a station for a day", "extra_force", compute_drag, station, DAY)
    measure_overhead(
        "Drag, with RK4", "extra_force", compute_drag, station, DAY, method="rk4", dt=30
    )
    measure_overhead("A step: the inner planets", "method", take_step, planets, 10 * YEAR, dt=DAY)


if __name__ == "__main__":
    main()
