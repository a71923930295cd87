"""Validation of a simulation's input, and the limits on its running time."""

import _thread
import signal
import threading

import numpy as np
import pytest

from nbsim import Body, Gravity, NbsimError, System, in_orbit, simulate, systems
from nbsim.constants import AU, SUN_MASS, YEAR
from nbsim.integration import limits
from nbsim.runtime.progress import SimulationTimeoutError, limit_simulation_time

SUN = Body("Sun", SUN_MASS)
EARTH = Body("Earth", 6e24, (AU, 0), (0, 3e4))
SUN_AND_EARTH = [SUN, EARTH]


def simulate_with_nan_position():
    earth = EARTH.copy()
    earth.position[1] = np.nan
    simulate([SUN, earth], YEAR)


def make_cluster(body_count):
    rng = np.random.default_rng(0)
    return System([Body(f"{k}", 1, rng.normal(size=2)) for k in range(body_count)], G=1)


INVALID_CALLS = {
    "mass of Earth is -5. Use 0 or more": lambda: Body("Earth", -5),
    "mass of Earth is -1": lambda: setattr(EARTH.copy(), "mass", -1),
    "mass of Earth is nan": lambda: Body("Earth", float("nan")),
    "mass of Earth is inf": lambda: Body("Earth", 10**400),
    "mass of Earth is the text '6e24'": lambda: Body("Earth", "6e24"),
    "Earth has no mass": lambda: Body("Earth"),
    "name of a body is 5": lambda: Body(5, 5),
    "position of Earth is 5. Give its x and y": lambda: Body("Earth", 1, 5),
    "velocity of Earth along y is the text": lambda: Body("Earth", 1, velocity=(0, "3")),
    "position of Earth along y is nan": simulate_with_nan_position,
    "'colour'. Did you mean 'color'": lambda: Body("Earth", 1, colour="red"),
    "Did you mean 'velocity'": lambda: setattr(EARTH.copy(), "velocty", (0, 1)),
    "Type True or False": lambda: Body("Earth", 1, fixed="no"),
    "Sun and Twin are both at": lambda: simulate([SUN, Body("Twin", 1)], 1),
    "Two bodies are called 'Earth'": lambda: simulate([*SUN_AND_EARTH, EARTH], 1),
    "position of Mars has 3 components": lambda: simulate([SUN, Body("Mars", 1, (1, 2, 3))], 1),
    "velocity of A has 3 components": lambda: simulate([Body("A", 1, (1, 2), (1, 2, 3))], 1),
    "no bodies": lambda: simulate([], 1),
    "'Sun', which is not a Body": lambda: simulate(["Sun"], 1),
    "Add brackets to call it": lambda: simulate(systems.comet),
    "how long to run for": lambda: simulate(SUN_AND_EARTH),
    "duration is -1": lambda: simulate(SUN_AND_EARTH, -1),
    "Did you mean 'duration'": lambda: simulate(SUN_AND_EARTH, duraton=1),
    "Did you mean 'euler_cromer'": lambda: simulate(SUN_AND_EARTH, 1, method="Euler-Cromer", dt=1),
    "Did you mean 'bounce'": lambda: simulate(SUN_AND_EARTH, 1, collisions="bouncing"),
    "Did you mean 'Earth'": lambda: simulate(SUN_AND_EARTH, 1)["earth"],
    "Did you mean 'centre of mass'": lambda: simulate(SUN_AND_EARTH, 1).seen_from(
        "centre of gravity"
    ),
    "dt=60 needs a method": lambda: simulate(SUN_AND_EARTH, YEAR, dt=60),
    "needs the length of its step": lambda: simulate(SUN_AND_EARTH, YEAR, method="euler"),
    "samples is 2.5": lambda: simulate(SUN_AND_EARTH, 1, samples=2.5),
    "outside this run": lambda: simulate(SUN_AND_EARTH, 1).at([2]),
    "force is 'gravity'": lambda: simulate(SUN_AND_EARTH, 1, force="gravity"),
    "Did you mean 'softening'": lambda: Gravity(soften=1),
    "high end of clamp is 5": lambda: Gravity(clamp=(25, 5)),
    "Earth is only 1 m from the Sun.*units": lambda: simulate([SUN, Body("Earth", 1, (1, 0))], 1),
    "faster than light.*units": lambda: simulate([SUN, EARTH.copy(velocity=(0, AU))], 1),
    "powers of ten": lambda: simulate([Body("Huge", 1e200)], 1, G=1),
    "not inside the walls": lambda: simulate(SUN_AND_EARTH, 1, walls=(-1, 1, -1, 1)),
    "Earth starts inside the Sun": lambda: simulate(
        [SUN.copy(radius=2 * AU), EARTH], 1, collisions="bounce"
    ),
    "Use a longer dt": lambda: simulate(SUN_AND_EARTH, YEAR, method="euler", dt=1e-6),
    "too much memory": lambda: simulate(SUN_AND_EARTH, YEAR, samples=10**9),
    "up to 2,000 bodies.*softening": lambda: simulate(make_cluster(2001), 1),
    "more than 10,000 bodies": lambda: System(Body(f"{k}", 1) for k in range(10**9)),
    "grow too large": lambda: simulate(
        make_cluster(2), 1e4, force=Gravity(-1), method="euler", dt=1
    ),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input_raises_specific_error(message):
    with pytest.raises(NbsimError, match=message):
        INVALID_CALLS[message]()


def test_integer_arguments_are_accepted():
    bodies = [Body("Sun", 2 * 10**30), Body("Earth", 6 * 10**24, (15 * 10**10, 0), [0, 30000])]
    assert simulate(bodies, 10**7, samples=np.int64(3)).verdict("Earth").kind == "orbits"


def test_simulate_arguments_override_system_settings():
    system = System(SUN_AND_EARTH, G=1e-10, method="euler", dt=5, duration=20) + [
        Body("Dust", 0, (0, AU))
    ]
    assert simulate(system).times.tolist() == [0, 5, 10, 15, 20]
    assert simulate(system, 10, dt=10).times.tolist() == [0, 10]
    assert simulate(system, method="accurate").system.dt is None
    assert system[1:].G == 1e-10


def test_point_mass_cluster_timeout_suggests_softening(monkeypatch):
    monkeypatch.setattr(limits, "FORECAST_INTERVAL_SECONDS", 0.2)
    with pytest.raises(SimulationTimeoutError, match="more than 10 minutes.*softening"):
        simulate(make_cluster(300), 1000)


def test_deadline_stops_run():
    with limit_simulation_time(0.05), pytest.raises(SimulationTimeoutError):
        simulate(SUN_AND_EARTH, 1e9 * YEAR)


def test_keyboard_interrupt_stops_long_run():
    simulate(SUN_AND_EARTH, YEAR)
    # A background job starts with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        simulate(SUN_AND_EARTH, 1e9 * YEAR)
    signal.signal(signal.SIGINT, previous_handler)


def test_long_run_shows_progress_bar(monkeypatch, capsys):
    monkeypatch.delenv("NBSIM_PROGRESS")
    monkeypatch.setattr("nbsim.runtime.progress.BAR_DELAY_SECONDS", 0.05)
    monkeypatch.setattr(limits, "FORECAST_INTERVAL_SECONDS", 0.4)
    with pytest.raises(SimulationTimeoutError):
        simulate(SUN_AND_EARTH, 1e9 * YEAR)
    assert "Simulating:" in capsys.readouterr().out


@pytest.mark.parametrize("radius", [0, 6.957e8])
@pytest.mark.parametrize(
    ("distance_km", "speed"), [(57.9e6, 47e3), (149.6e6, 3e4), (149.6e6, 0), (228e6, 24)]
)
def test_position_in_km_is_rejected(distance_km, speed, radius):
    with pytest.raises(NbsimError, match="Is its position in km"):
        simulate(
            [SUN.copy(radius=radius), Body("Planet", 6e24, (distance_km, 0), (0, speed))], YEAR
        )


def test_valid_orbit_around_compact_star_is_accepted():
    assert not simulate([SUN, Body("Planet", 6e24, (149.6e6, 0), (0, 9e5))], 3600).events


def test_2d_bodies_get_zero_z_beside_inclined_orbit():
    mars = in_orbit(Body("Mars", 6.417e23), SUN, 1.524 * AU, inclination=1.85)
    run = simulate([SUN, EARTH, mars], YEAR)
    assert run.orbit("Mars").inclination == pytest.approx(1.85)
    assert run.positions[0, 1].tolist() == [AU, 0, 0]
    assert len(EARTH.position) == 2
