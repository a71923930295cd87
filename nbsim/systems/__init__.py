"""Presets: functions that each return a new `System`, such as `inner_planets()`.

Each system has a `title`, a `note` on what to look for, a `duration`, and a `view` that frames it.
A preset with a `seed` parameter has a random initial state, which is the same for the same seed.

Attributes
----------
PRESETS : dict of str to callable
    Each preset by name, in the order of the lab's menu. All can be called with no arguments.

Examples
--------
>>> from nbsim import systems
>>> systems.PRESETS["comet"]()
<A comet: Sun, Earth, Comet>
"""

from collections.abc import Callable
from typing import NoReturn

from nbsim.errors import NbsimError
from nbsim.simulation.system import System
from nbsim.systems.ephemeris import jpl_solar_system, solar_system
from nbsim.systems.solar_presets import (
    belt,
    comet,
    flyby,
    halley,
    inner_planets,
    jupiter_moons,
    planets_in_a_row,
    slingshot,
    space_station,
    sun_earth_moon,
    trojans,
)
from nbsim.systems.stellar_presets import (
    binary_stars,
    binary_with_planet,
    four_stars,
    galaxies,
    star_cluster,
    trappist_1,
)
from nbsim.systems.toy_presets import (
    butterfly,
    clamped_pair,
    clamped_trio,
    drifting_pair,
    figure_eight,
    moth,
    mouse_swarm,
    pythagorean,
    ring,
    squares,
    swarm,
    swarm_in_a_box,
    toy_planet,
    whirl,
)
from nbsim.validation import make_unknown_name_error

_MENU_ORDER: list[Callable[[], System]] = [
    *(inner_planets, solar_system, sun_earth_moon, space_station, jupiter_moons),
    *(comet, halley, flyby, slingshot, trojans, belt),
    *(binary_stars, binary_with_planet, four_stars, trappist_1),
    *(figure_eight, butterfly, moth, pythagorean),
    *(star_cluster, galaxies),
    *(planets_in_a_row, toy_planet, drifting_pair),
    *(clamped_pair, clamped_trio, swarm, mouse_swarm, swarm_in_a_box, whirl, ring, squares),
]


class _PresetRegistry(dict[str, Callable[[], System]]):
    def __missing__(self, name: str) -> NoReturn:
        raise make_unknown_name_error("ready-made system", name, self)


class _UnknownPresetError(NbsimError, AttributeError):
    """An `NbsimError` that is also the `AttributeError` that `hasattr` and `import` expect."""


PRESETS = _PresetRegistry({preset.__name__: preset for preset in _MENU_ORDER})
__all__ = [*PRESETS, "PRESETS", jpl_solar_system.__name__]


def __getattr__(name: str) -> NoReturn:
    raise _UnknownPresetError(str(make_unknown_name_error("ready-made system", name, __all__)))


def __dir__() -> list[str]:
    return __all__
