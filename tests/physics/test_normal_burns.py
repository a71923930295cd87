"""`Burn(normal=)`, which changes an orbit's plane."""

import math

import pytest

from nbsim import Body, Burn, NbsimError, in_orbit, simulate
from nbsim.physics.burns import list_remaining_burns

STAR = Body("Star", 4, (0, 0, 0), fixed=True)


@pytest.mark.parametrize("inclination", [0, 50, 140])
@pytest.mark.parametrize("normal", [0.5, -0.2])
def test_normal_burn_at_node_adds_arctangent_to_inclination(inclination, normal):
    probe = in_orbit(Body("Probe", 0), STAR, 1, inclination=inclination, node=70, G=1)
    run = simulate([STAR, probe], 1, G=1, burns=[Burn("Probe", 0, normal=normal)])
    expected = abs(inclination + math.degrees(math.atan(normal / 2)))
    assert run.orbit("Probe", at=1).inclination == pytest.approx(expected)


@pytest.mark.parametrize("velocity", [(0, 0, 0), (0.3, 0.3, 0.3)])
def test_normal_burn_needs_orbital_plane(velocity):
    probe = Body("Probe", 0, (1, 1, 1), velocity)
    with pytest.raises(NbsimError, match="no orbital plane"):
        simulate([STAR, probe], 0.1, G=1, burns=[Burn("Probe", 0, normal=1, around="Star")])


def test_normal_is_keyword_only_and_survives_copies():
    (burn,) = list_remaining_burns([Burn("Probe", 5, 1, 2, "Star", normal=3)], 1)
    assert repr(burn) == (
        "Burn('Probe', time=4.0, forward=1.0, outward=2.0, normal=3.0, around='Star')"
    )


def test_normal_burn_makes_flat_system_three_dimensional():
    bodies = [Body("Star", 4, fixed=True), Body("Probe", 0, (1, 0), (0, 2))]
    run = simulate(bodies, 1, G=1, burns=[Burn("Probe", 0, normal=0.5)])
    assert run["Probe"].velocity[0] == pytest.approx([0, 2, 0.5])
