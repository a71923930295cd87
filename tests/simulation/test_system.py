"""`System` as a list of bodies, and the one force law that all its methods use."""

import numpy as np
import pytest

from nbsim import Body, Burn, NbsimError, System, in_orbit, length, simulate
from nbsim.constants import AU, EARTH_MASS, EARTH_RADIUS, SUN_MASS, YEAR


@pytest.mark.parametrize("inclination", [0, 10])
def test_system_shares_bodies_with_caller(inclination):
    sun = Body("Sun", SUN_MASS)
    system = System([sun])
    system.add(in_orbit(Body("Comet", 1), sun, AU, inclination=inclination))
    copy = system.copy()
    sun.mass, sun.velocity = 5, (1, 2)
    system["Sun"].position[0] = 3
    sun.position[1] = 4
    assert (system.masses[0], sun.position.tolist()) == (5, [3, 4])
    assert system.positions[0].tolist() == [3, 4, 0][: 3 if inclination else 2]
    assert system["Sun"].velocity.tolist() == [1, 2, 0][: 3 if inclination else 2]
    assert copy["Sun"].mass == SUN_MASS
    assert not copy["Sun"].position.any()


def test_lookup_by_name_matches_list_after_random_edits():
    rng, system, bodies = np.random.default_rng(0), System(), []
    for _ in range(600):
        name, names = f"B{rng.integers(12)}", [body.name for body in bodies]
        assert (name in system) == (name in names)
        if name in names:
            assert system.index(name) == names.index(name)
            with pytest.raises(NbsimError, match="Two bodies"):
                system.add(Body(name, 1))
            system.remove(name)
            del bodies[names.index(name)]
        elif bodies and rng.random() < 0.3:
            bodies[rng.integers(len(bodies))].name = name
        else:
            bodies.append(Body(name, 1, velocity=np.ones(rng.choice([2, 2, 2, 3]))))
            system.add(bodies[-1])
        assert system.names == [body.name for body in bodies]
        assert len({len(body.position) for body in system}) <= 1


def test_sum_of_systems_has_burns_of_both():
    first, second = (System([Body(name, 1)], burns=[Burn(name, 1, 2)]) for name in "AB")
    assert (first + second).burns == (*first.burns, *second.burns)


def test_centred_keeps_orbit_round_fixed_star():
    star = Body("Star", SUN_MASS, fixed=True)
    system = System([star, in_orbit(Body("Partner", SUN_MASS / 2), star, AU)]).centred()
    assert simulate(system, YEAR).orbit("Partner").eccentricity < 1e-12
    assert length(system.masses @ system.positions) < 1e-12 * SUN_MASS * AU


def test_field_inside_body_matches_run_that_ignores_collisions():
    earth, point = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS), (EARTH_RADIUS / 2, 0)
    run = simulate([earth, Body("Stone", 0, point)], 1, collisions="ignore")
    field = System([earth], collisions="ignore").field_at(point)
    assert field == pytest.approx(run["Stone"].acceleration[0])
