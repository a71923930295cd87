"""Learn gravity by simulating it.

Make each `Body`, or take a preset from `systems`. `simulate` returns a `Run` to measure, `draw`
or `animate`, and `sliders` and `lab` make it interactive. All quantities are SI floats, and
`nbsim.constants` has the units. Newton's law itself is in physics/newton.py.

>>> from nbsim import draw, simulate, systems
>>> run = simulate(systems.inner_planets())
>>> picture = draw(run, velocities=True)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nbsim import hints
from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn
from nbsim.physics.gravity import Gravity
from nbsim.physics.orbits import in_orbit
from nbsim.physics.vectors import length
from nbsim.runtime.environment import import_after
from nbsim.runtime.files import new_name
from nbsim.simulation import simulate
from nbsim.simulation.run import Run
from nbsim.simulation.system import System

if TYPE_CHECKING:
    from nbsim import systems
    from nbsim.checks import check
    from nbsim.diagnostics import doctor
    from nbsim.loading import load
    from nbsim.plotting import animate, draw
    from nbsim.widgets.lab import lab
    from nbsim.widgets.sliders import sliders

__all__ = [
    "Body",
    "Burn",
    "Gravity",
    "NbsimError",
    "Run",
    "System",
    "animate",
    "check",
    "doctor",
    "draw",
    "in_orbit",
    "lab",
    "length",
    "load",
    "new_name",
    "simulate",
    "sliders",
    "systems",
]

# Imported on first use, so that a script which only simulates never loads matplotlib.
_LAZY_MODULES = {
    "animate": "plotting",
    "check": "checks",
    "doctor": "diagnostics",
    "draw": "plotting",
    "lab": "widgets.lab",
    "load": "loading",
    "sliders": "widgets.sliders",
}


def __getattr__(name: str) -> Any:
    if name == "systems":
        return import_module("nbsim.systems")
    if name in _LAZY_MODULES:
        return getattr(import_module(f"nbsim.{_LAZY_MODULES[name]}"), name)
    raise AttributeError(f"module 'nbsim' has no attribute {name!r}", name=name)


def __dir__() -> list[str]:
    return __all__


hints.register_cell_hook()
import_after("matplotlib.animation", "nbsim.plotting.animation")  # registers the writer "nbsim"
