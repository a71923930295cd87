# The checks for 03_initial_velocity.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, length
from nbsim.constants import AU, EARTH_MASS, KM, SUN_MASS, G


throw_guess = "loops"


from nbsim.checks import Prediction, define_check

define_check(
    "launch.sideways",
    Prediction(
        throw_guess,
        replies={
            "hits": "It does fall towards the Sun, but it also moves sideways, and so it misses.",
            "spirals": "A spiral needs something to take energy away, as air does. Space is "
            "empty, so the planet climbs all the way back to where it began.",
            "loops": "It falls, misses the Sun, and climbs back to where it began.",
        },
    ),
)


off_guess = "straight"


from nbsim.checks import Prediction, define_check

define_check(
    "launch.gravity_off",
    Prediction(
        off_guess,
        replies={
            "straight": "With no force, its velocity cannot change. That is Newton's first law.",
            "outwards": "Nothing was pushing it outwards, so nothing throws it that way. It goes "
            "straight on, along the velocity that it had.",
            "curves": "A planet does not remember its curve. Only a force can bend a path, so "
            "with no force the path is straight at once.",
        },
    ),
)


def gravity(body, other):
    """The force on body, as an arrow, in newtons."""
    ### BEGIN SOLUTION
    arrow = other.position - body.position
    distance = length(arrow)
    return G * body.mass * other.mass * arrow / distance**3
    ### END SOLUTION


from nbsim.checks import Function, define_check

def _to_the_power(power):
    return lambda a, b: gravity(a, b) * length(b.position - a.position) ** (2 - power)

define_check(
    "launch.law",
    Function(
        gravity,
        cases=[
            (Body("Planet", 6e24, (1.5e11, 0)), Body("Star", 2e30)),
            (Body("Moon", 7e22, (1e8, -2e8)), Body("Planet", 6e24, (-2e8, 2e8))),
            (Body("Ball", 5, (1, 2)), Body("Rock", 900, (1, 9))),
        ],
        mistakes={
            "Your force weakens as 1/r. Keep that for later, and use 1/r².": _to_the_power(1),
            "Your force weakens as 1/r³, and not as 1/r².": _to_the_power(3),
        },
        instead={"sign": "Your force pushes the bodies apart. It must point from body to other."},
        hint="The force has the size that Newton's law gives, and points from body to other.",
        praise="Next, this very function will move a planet.",
    ),
)


speed_at_2_au = 21.1 * KM


from nbsim.checks import Value, define_check

define_check(
    "launch.by_slider",
    Value(
        speed_at_2_au,
        tolerance=0.025,
        mistakes={
            "That is the speed for 1 au. Move the distance slider to 2.": 29.78 * KM,
            "Twice as far does not mean half the speed. Try it.": 29.78 * KM / 2,
        },
        instead={"sign": "A speed is a size, with no direction, so it is never negative."},
        hint="Change the speed until the nearest and farthest distances are both about 2 au.",
        praise="Farther out the pull is weaker, so a slower planet stays on its circle.",
    ),
)


power_guess = "flower"


from nbsim.checks import Prediction, define_check

define_check(
    "launch.broken",
    Prediction(
        power_guess,
        replies={
            "oval": "With 1/r the planet is back at its farthest before it has gone all the way "
            "round. So each loop points a new way, like the petals of a flower.",
            "flower": "It is back at its farthest before it has gone all the way round, so each "
            "loop points a new way.",
            "spirals": "With 1/r it still misses the Sun, and climbs back out along a new loop "
            "each time. It takes a far steeper law, such as 1/r³, to make it spiral in.",
        },
    ),
)


def circular_speed(star_mass, distance):
    """The speed, in m/s, that keeps a planet on a circle."""
    ### BEGIN SOLUTION
    return (G * star_mass / distance) ** 0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "launch.speed",
    Function(
        circular_speed,
        cases=[(2e30, 1.5e11), (6e24, 7e6), (4e31, 3e12)],
        mistakes={
            "That is v squared. You need its square root.": lambda m, r: G * m / r,
            "That is half of v squared, as x**1/2 or x*0.5 gives. "
            "A square root is x**0.5.": lambda m, r: G * m / r / 2,
            "That has r squared under the root. One r cancels.": lambda m, r: (G * m / r**2) ** 0.5,
            "G is missing.": lambda m, r: (m / r) ** 0.5,
            "In that result, only the distance is under the square root. Brackets decide what "
            "is.": lambda m, r: G * m / r**0.5,
            "That is always our Sun. Use star_mass.": lambda m, r: circular_speed(SUN_MASS, r),
        },
        hint="At the right speed, the two sides of the equation above are equal.",
        praise="The planet's own mass is not in the formula.",
    ),
)


formula = circular_speed


way_guess = "opposite"


from nbsim.checks import Prediction, define_check

define_check(
    "launch.ways",
    Prediction(
        way_guess,
        replies={
            "opposite": "Mercury and Venus go anticlockwise, and the Earth and Mars clockwise. "
            "Gravity allows either.",
            "together": "Up the screen is anticlockwise on the right of the Sun, but clockwise on "
            "the left. So two go each way, and gravity allows either.",
            "fall": "Gravity has no wrong way. It depends only on where a planet is, so a "
            "clockwise orbit lasts as well as an anticlockwise one.",
        },
    ),
)


def circular_velocity(star, planet):
    """The velocity, in m/s, for an anticlockwise circle."""
    x, y = planet.position - star.position
    distance = length((x, y))
    ### BEGIN SOLUTION
    velocity = formula(star.mass, distance) * np.array([-y, x]) / distance
    ### END SOLUTION
    return velocity


from nbsim.checks import Function, define_check
_SUN = Body("Sun", SUN_MASS)

define_check(
    "launch.velocity",
    Function(
        circular_velocity,
        cases=[
            (_SUN, Body("Planet", EARTH_MASS, (AU, 0))),
            (_SUN, Body("Planet", EARTH_MASS, (-1.5 * AU, 0))),
            (Body("Star", 3 * SUN_MASS, (AU, AU)), Body("Planet", EARTH_MASS, (4 * AU, -3 * AU))),
        ],
        mistakes={
            "That goes clockwise. Turn the vector the other way.": lambda s, p: (
                -circular_velocity(s, p)
            ),
            "That always points up the screen. It must depend on where the planet is.": (
                lambda s, p: (0, length(circular_velocity(s, p)))
            ),
            "The direction is right, but the vector is far too long. Divide by the distance.": (
                lambda s, p: circular_velocity(s, p) * length(p.position - s.position)
            ),
            "That is always our Sun's mass. Use star.mass.": lambda s, p: circular_velocity(
                s.copy(mass=SUN_MASS), p
            ),
            "The star is not always at (0, 0). Start from the vector from star to planet.": (
                lambda s, p: circular_velocity(s.copy(position=(0, 0)), p)
            ),
        },
        hint="It must be at right angles to the vector from the star, with the circular speed.",
        praise="That works wherever the planet starts.",
    ),
    marks=2,
)
