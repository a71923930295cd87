# The checks for 07_toy_universe.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


G = 1


def force_components(x, y, sun_mass, planet_mass):
    r = (x**2 + y**2) ** 0.5
    size = G * sun_mass * planet_mass / r**2
    ### BEGIN SOLUTION
    fx = -size * x / r
    fy = -size * y / r
    ### END SOLUTION
    return fx, fy


import functools
import numpy as np
from nbsim.checks import Function, define_check

def _as_arrow(function):
    """The two components are judged together, as one vector."""
    return functools.wraps(function)(lambda *given: np.array(function(*given)))

_force = _as_arrow(force_components)

define_check(
    "toy.components",
    Function(
        _as_arrow(force_components),
        cases=[(30, 40, 2, 0.001), (-5, 12, 3, 0.5), (0, -20, 7, 2)],
        mistakes={
            "That pushes the planet away from the Sun. Look at the signs.": lambda *given: (
                -_force(*given)
            ),
            "fx is right, but fy has the wrong sign.": lambda *given: _force(*given) * (1, -1),
            "fy is right, but fx has the wrong sign.": lambda *given: _force(*given) * (-1, 1),
            "You have swapped x and y.": lambda *given: _force(*given)[::-1],
            "Both are r times too large. Each needs a fraction of the size.": lambda x, y, *m: (
                _force(x, y, *m) * np.hypot(x, y)
            ),
            "Those are only the fractions. Use the size of the pull too.": lambda x, y, *m: (
                -np.array([x, y]) / np.hypot(x, y)
            ),
        },
        hint="Each component is a fraction of the size, and points back towards the Sun.",
        praise="Those are the two parts of the force vector.",
    ),
)


mass_guess = "same"


from nbsim.checks import Prediction, define_check

define_check(
    "toy.mass",
    Prediction(
        mass_guess,
        replies={
            "tighter": "The pull is 2,000 times stronger, but it has 2,000 times the mass to move. "
            "In a = F/m, the planet's mass cancels.",
            "same": "F contains the planet's mass m, and a = F/m divides by it again.",
            "wider": "There is 2,000 times the mass to move, but the pull is 2,000 times stronger. "
            "In a = F/m, the planet's mass cancels.",
        },
    ),
)


fate_guess = "return"


from nbsim.checks import Prediction, define_check

define_check(
    "toy.fate",
    Prediction(
        fate_guess,
        replies={
            "escape": "It very nearly does. But the pull never quite ends, and this planet is a "
            "little too slow to beat it.",
            "crash": "It does fall back, but it still has some sideways speed. So it misses the "
            "Sun, and returns to its start.",
            "return": "The pull never quite ends, and this planet is a little too slow to beat it.",
        },
    ),
)


def total_energy(speed, r, sun_mass, planet_mass):
    """The planet's kinetic energy plus its potential energy."""
    ### BEGIN SOLUTION
    return planet_mass * speed**2 / 2 - G * sun_mass * planet_mass / r
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "toy.energy",
    Function(
        total_energy,
        cases=[(0.273, 50, 2, 0.001), (3, 4, 5, 2), (0.5, 10, 7, 3)],
        mistakes={
            "The potential energy must be negative.": lambda v, r, sun, m: (
                m * v**2 / 2 + sun * m / r
            ),
            "The potential energy has r on the bottom, not r squared.": lambda v, r, sun, m: (
                m * v**2 / 2 - sun * m / r**2
            ),
            "The kinetic energy has lost its half.": lambda v, r, sun, m: m * v**2 - sun * m / r,
            "The kinetic energy needs the speed squared.": lambda v, r, sun, m: (
                m * v / 2 - sun * m / r
            ),
            "It is the planet that moves, so the kinetic energy uses its mass.": (
                lambda v, r, sun, m: sun * v**2 / 2 - sun * m / r
            ),
            "That is only the kinetic energy.": lambda v, r, sun, m: m * v**2 / 2,
        },
        hint="The kinetic energy is never negative, and the potential energy always is.",
        praise="Now see whether it changes along the orbit.",
    ),
)


def escape_speed(sun_mass, r):
    """The lowest speed that escapes, from a distance r."""
    ### BEGIN SOLUTION
    return (2 * G * sun_mass / r) ** 0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check
_SQUARED = "That is the speed squared. You need its square root."
_HALVED = "That is half of the speed squared, as x**1/2 or x*0.5 gives. A square root is x**0.5."

define_check(
    "toy.escape",
    Function(
        escape_speed,
        cases=[(2, 50), (9, 2), (500, 30)],
        mistakes={
            "That is the speed for a circle. "
            "Escape needs more: look for a lost factor.": lambda m, r: (m / r) ** 0.5,
            _SQUARED: lambda m, r: 2 * m / r,
            _HALVED: lambda m, r: m / r,
            "You divided by 2. How do you undo a half?": lambda m, r: (m / r / 2) ** 0.5,
            "That is √2 times too large, as when the 2 is outside the square root.": lambda m, r: (
                2 * (m / r) ** 0.5
            ),
        },
        hint="A planet that only just escapes has a total energy of zero.",
        praise="From a distance of 50 that is 0.2828. Our planet had only 0.273.",
    ),
)


def speed_to_reach(sun_mass, r1, r2):
    """The sideways speed at r1 that puts the other end of the orbit at r2."""
    ### BEGIN SOLUTION
    return (2 * G * sun_mass * r2 / (r1 * (r1 + r2))) ** 0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "toy.reach",
    Function(
        speed_to_reach,
        cases=[(2, 50, 681), (2, 50, 14), (9, 2, 5)],
        mistakes={
            "That is v2, the speed at the other end.": lambda m, r1, r2: speed_to_reach(m, r2, r1),
            _SQUARED: lambda *given: speed_to_reach(*given) ** 2,
            _HALVED: lambda *given: speed_to_reach(*given) ** 2 / 2,
            "A factor of 2 is missing under the square root.": lambda *given: (
                speed_to_reach(*given) / 2**0.5
            ),
        },
        hint="The total energy is the same at both ends, with some kinetic energy at each.",
        praise="Space agencies use this formula to move from one orbit to another.",
    ),
    marks=2,
)
