"""Burns, drag and thrust, against formulas."""

from dataclasses import replace

import numpy as np
import pytest

from nbsim import Body, Burn, NbsimError, System, in_orbit, length, simulate
from nbsim.constants import AU, DAY, EARTH_MASS, EARTH_RADIUS, HOUR, KM, SUN_MASS, YEAR, G
from nbsim.integration.config import FIXED_STEP_METHODS
from nbsim.simulation.run import get_burn_events

EARTH = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
SATELLITE = in_orbit(Body("Satellite", 1000), EARTH, EARTH_RADIUS + 420 * KM)
SUN = Body("Sun", SUN_MASS)


def apply_drag(body, time):
    return -1e-7 * body.mass * body.velocity


def step_euler_cromer(positions, velocities, acceleration, dt):
    velocities = velocities + acceleration(positions) * dt
    return positions + velocities * dt, velocities


parametrize_methods = pytest.mark.parametrize(
    "method_options",
    [{}, *({"method": method, "dt": 0.07} for method in [*FIXED_STEP_METHODS, step_euler_cromer])],
)


def test_drag_lowers_orbit_and_increases_speed():
    run = simulate([EARTH, SATELLITE], DAY, extra_force=apply_drag)
    altitudes = (run.distance("Satellite", "Earth") - EARTH_RADIUS) / KM
    assert altitudes[[0, -1]] == pytest.approx([420, 302.5], abs=0.05)
    assert run["Satellite"].speed[[0, -1]] == pytest.approx([7661, 7729], abs=0.5)
    power = -1e-7 * 1000 * run["Satellite"].speed ** 2
    assert run.energy[-1] - run.energy[0] == pytest.approx(np.trapezoid(power, run.times), rel=1e-6)
    angular_momentum = run["Satellite"].angular_momentum
    assert angular_momentum == pytest.approx(
        angular_momentum[0] * np.exp(-1e-7 * run.times), rel=1e-8
    )


@pytest.mark.parametrize(
    ("centre", "start_radius", "end_radius", "first_delta_v", "second_delta_v", "time"),
    [
        (EARTH, EARTH_RADIUS + 420 * KM, 42_164 * KM, 2394, 1455, 5.29 * HOUR),
        (SUN, AU, 1.524 * AU, 2946, 2650, 258.9 * DAY),
    ],
)
def test_hohmann_transfer_reaches_target_orbit(
    centre, start_radius, end_radius, first_delta_v, second_delta_v, time
):
    probe = in_orbit(Body("Probe", 1000), centre, start_radius)
    burns = [
        Burn("Probe", time, forward=second_delta_v),
        Burn(probe, time=0, forward=first_delta_v),
    ]
    run = simulate([centre, probe], 2 * time, burns=burns)
    assert run.events == [(0, "burn", ("Probe",)), (time, "burn", ("Probe",))]
    assert run.orbit("Probe").apoapsis == pytest.approx(end_radius, rel=1e-3)
    final_orbit = run.orbit("Probe", at=2 * time)
    assert final_orbit.semi_major_axis == pytest.approx(end_radius, rel=1e-3)
    assert final_orbit.eccentricity < 2e-3  # the time has three digits


def test_burn_direction_is_relative_to_centre():
    earth = in_orbit(EARTH.copy(fixed=False), SUN, AU)
    ship = in_orbit(Body("Ship", 1), earth, 1e7)
    ship.velocity = earth.velocity + (6000, 0)
    for burn, delta_v in [
        (Burn("Ship", 0, forward=10), (10, 0)),
        (Burn("Ship", 0, outward=-10), (-10, 0)),
        (Burn("Ship", 0, 10, around="Sun"), 10 * ship.velocity / length(ship.velocity)),
    ]:
        run = simulate([SUN, earth, ship], 1, burns=burn)
        assert run["Ship"].velocity[0] - ship.velocity == pytest.approx(delta_v, abs=1e-6)


@parametrize_methods
@pytest.mark.parametrize("samples", [None, 11])
def test_burn_is_applied_at_exact_time_with_every_method(method_options, samples):
    burns = [Burn("Ship", 0.3, 2), Burn("Ship", 0.61, -1), Burn("Ship", 1, 5), Burn("Ship", 9, 5)]
    run = simulate(
        [Body("Ship", 1, (0, 0), (1, 0))], 1, G=1, burns=burns, samples=samples, **method_options
    )
    t = run.times
    x = t + 2 * np.maximum(t - 0.3, 0) - np.maximum(t - 0.61, 0)
    assert run["Ship"].position[:, 0] == pytest.approx(x, abs=1e-12)
    assert run["Ship"].speed == pytest.approx(1 + 2 * (t >= 0.3) - (t >= 0.61) + 5 * (t >= 1))
    assert run.system_at(0.5).burns == tuple(
        replace(burn, time=burn.time - 0.5) for burn in burns[1:]
    )
    assert run.at([0.299, 0.3])["Ship"].speed == pytest.approx([1, 3])


@parametrize_methods
@pytest.mark.parametrize("samples", [None, 2])
def test_burn_events_hold_state_before_each_applied_burn(method_options, samples):
    bodies = [Body("Buoy", 0, (0, 0), (0, 1)), Body("Ship", 1, (1, 0), (1, 1))]
    schedule = [(0.5, 2), (9, 1), (0.5, 2), (0, 1)]
    burns = [Burn("Ship", time, forward, around="Buoy") for time, forward in schedule]
    run = simulate(bodies, 1, G=0, burns=burns, samples=samples, **method_options)
    for view in (run, run.at([0]).seen_from("Ship")):
        events = get_burn_events(view)
        assert [(index, event.burn) for index, event in events.items()] == [
            (index, burns[index]) for index in (0, 2, 3)
        ]
        assert {event.centre for event in events.values()} == {("Buoy",)}
        states = np.array([[*event.position, *event.velocity] for event in events.values()])
        assert states == pytest.approx(np.array([[2, 0, 2, 0], [2, 0, 4, 0], [1, 0, 1, 0]]))
    assert repr(run.events[0]) == "Event(time=0.0, kind='burn', bodies=('Ship',))"


def test_burns_are_dropped_with_removed_or_absorbed_body():
    system = System(
        [EARTH, SATELLITE], burns=[Burn("Satellite", 0, -3000), Burn("Satellite", DAY, 1)]
    )
    assert [event.kind for event in simulate(system, 2 * DAY).events] == ["burn", "merge"]
    assert system[:1].burns == ()
    system.remove("Satellite")
    assert system.burns == ()


@pytest.mark.parametrize(
    ("method", "order"), list(zip(FIXED_STEP_METHODS, [1, 1, 2, 1, 4], strict=True))
)
@pytest.mark.parametrize("drag_in_pair_force", [False, True])
def test_fixed_step_method_keeps_order_under_drag(method, order, drag_in_pair_force):
    def compute_extra_force(body, time):
        return -0.3 * body.velocity * length(body.velocity) + np.array([0.1 * np.sin(3 * time), 0])

    def compute_pair_force(body, other):
        return -body.position / length(body.position) ** 3 + compute_extra_force(body, 0)

    bodies = [Body("Star", 1, fixed=True), Body("Planet", 1, (1, 0), (0, 1.1))]
    system = System(bodies, G=1, duration=1, burns=[Burn("Planet", 0.333, 0.1)])
    system = (
        system.copy(force=compute_pair_force)
        if drag_in_pair_force
        else system.copy(extra_force=compute_extra_force)
    )
    reference = simulate(system).positions[-1]
    coarse_error, fine_error = (
        length(simulate(system, method=method, dt=dt).positions[-1] - reference).max()
        for dt in (0.01, 0.005)
    )
    assert np.log2(coarse_error / fine_error) == pytest.approx(order, abs=0.15)


THRUST_START = 100.3 * DAY
ONE_MINUTE_CONDITIONS = [
    lambda time: THRUST_START < time < THRUST_START + 60,
    lambda time: np.float64(THRUST_START) <= time and np.float64(THRUST_START + 60) > time,
    lambda time: 0 < (time - THRUST_START) / 60 <= 1,
    lambda time: abs(THRUST_START + 30 - time) < 30,
    lambda time: time % (100 * DAY) < 15,
    lambda time: np.int64(THRUST_START) < time < np.int64(THRUST_START) + 60,
    lambda time: -THRUST_START - 60 < -time < -THRUST_START,
    lambda time: np.abs(np.int32(THRUST_START) - time) < np.int16(30),
    lambda time: ((np.array([5e6, 2e7]) < time) & (time < np.array([5e6, 2e7]) + 30)).any(),
    lambda time: time + 60 > 2 * time - THRUST_START > time,
    lambda time: -time % (100 * DAY) < 20,
    lambda time: time // (10 * DAY) == 9 and time < 90 * DAY + 60,
    lambda time: int(time / (10 * DAY)) == 9 and time < 90 * DAY + 60,
]


@pytest.mark.parametrize("is_thrusting", ONE_MINUTE_CONDITIONS)
def test_adaptive_step_resolves_brief_thrust(is_thrusting):
    def apply_thrust(body, time):
        return (2, 0) if is_thrusting(time) else (0, 0)

    run = simulate([Body("Ship", 4, (0, 0), (0, 1))], YEAR, extra_force=apply_thrust)
    assert run.velocities[-1, 0] == pytest.approx([30, 1], rel=1e-8)
    assert run.forces_at(50 * DAY)[0] == pytest.approx([0, 0], abs=1e-9)


def test_traced_time_behaves_as_float():
    def compute_periodic_force(body, time):
        return np.array([1, 0]) * np.cos(time) + time * np.array([0, 2]) + 0 * round(time**2 - time)

    run = simulate([Body("Ship", 1)], 3, G=1, extra_force=compute_periodic_force)
    assert run.velocities[:, 0] == pytest.approx(np.c_[np.sin(run.times), run.times**2], abs=1e-8)
    assert run.forces[:, 0] == pytest.approx(np.c_[np.cos(run.times), 2 * run.times], abs=1e-6)


def test_body_energies_match_circular_orbit():
    run = simulate([EARTH, SATELLITE], HOUR, samples=5)
    binding_energy = G * EARTH_MASS * 1000 / (EARTH_RADIUS + 420 * KM) / 2
    track = run["Satellite"]
    assert track.kinetic_energy == pytest.approx(binding_energy)
    assert track.potential_energy == pytest.approx(-2 * binding_energy)
    assert track.energy == pytest.approx(run.energy)
    assert track.angular_momentum == pytest.approx(run.angular_momentum)


INVALID_OPTIONS = {
    "Did you mean 'Satellite'": lambda: {"burns": [Burn("satellite", 0, 1)]},
    "Earth is fixed": lambda: {"burns": [Burn("Earth", 0, 1)]},
    "time of a burn is -1": lambda: {"burns": [Burn("Satellite", -1, 1)]},
    "Did you mean 'forward'": lambda: {"burns": [Burn("Satellite", 0, forwards=1)]},
    "cannot go round itself": lambda: {"burns": [Burn("Satellite", 0, 1, around=SATELLITE)]},
    "impossibly fast": lambda: {"burns": [Burn("Satellite", 0, AU)]},
    "no way is forward": lambda: {
        "burns": [Burn("Satellite", 0, -SATELLITE.velocity[1]), Burn("Satellite", 0, 1)]
    },
    "Give a list like": lambda: {"burns": [("Satellite", 0, 1)]},
    "no brackets or quotes": lambda: {"extra_force": (1, 0)},
    r"must take 2 arguments: \(body, time\)": lambda: {"extra_force": lambda body: 0},
    "one number, with no direction": lambda: {"extra_force": lambda body, time: 5},
    "gives nothing back": lambda: {"extra_force": lambda body, time: (0, 0) if time < 9 else None},
    "must not change the bodies": lambda: {"extra_force": lambda body, _: setattr(body, "mass", 1)},
}


@pytest.mark.parametrize("message", INVALID_OPTIONS)
def test_invalid_option_raises_specific_error(message):
    with pytest.raises(NbsimError, match=message):
        simulate([EARTH, SATELLITE], HOUR, **INVALID_OPTIONS[message]())


@pytest.mark.parametrize("get_hour", [lambda time: time // HOUR, lambda time: int(time / HOUR)])
def test_adaptive_step_resolves_thrust_in_one_whole_hour(get_hour):
    def apply_thrust(body, time):
        return (1 * (get_hour(time) == 77), 0)

    run = simulate([Body("Ship", 1, (0, 0), (0, 1))], 40 * DAY, extra_force=apply_thrust)
    assert run.velocities[-1, 0] == pytest.approx([HOUR, 1], rel=1e-8)


@parametrize_methods
def test_continued_run_keeps_clock_of_extra_force(method_options):
    def apply_thrust(body, time):
        return (1 if 0.3 < time < 0.9 else 0, 0)

    system = System([Body("Ship", 1)], G=1, extra_force=apply_thrust, **method_options)
    expected = simulate(system, 1.4).system_at(1.4)
    for _ in range(5):
        system = simulate(system, 0.28).system_at(0.28)
    assert system.positions == pytest.approx(expected.positions)
    assert system.extra_force.function is apply_thrust


def test_zero_force_has_two_components_in_three_dimensions():
    bodies = [Body("Ship", 1, (0, 0, 0), (0, 0, 1))]
    run = simulate(bodies, 2, extra_force=lambda body, time: (0, 0))
    assert run.positions[-1, 0] == pytest.approx([0, 0, 2])
    with pytest.raises(NbsimError, match="3 components"):
        simulate(bodies, 2, extra_force=lambda body, time: (1, 0))
