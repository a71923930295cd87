# The checks for 11_keplers_laws.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import length
from nbsim.constants import AU, DAY, KM, G


def string_length(pencil, pin_1, pin_2):
    """The length of a tight string from one pin to the pencil to the other pin."""
    ### BEGIN SOLUTION
    return length(pencil - pin_1) + length(pencil - pin_2)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "kepler.string",
    Function(
        string_length,
        cases=[
            tuple(np.array([(3.0, 4), (0, 0), (3, 0)])),
            tuple(np.array([(-1.0, 2), (2, -2), (4, 14)]) * AU),
        ],
        mistakes={
            "That is only one piece. The string goes on to the other pin.": (
                lambda pencil, a, b: length(pencil - a)
            ),
            "Measure each piece first, then add. You added the vectors, which partly cancel.": (
                lambda pencil, a, b: length(2 * pencil - a - b)
            ),
            "The string does not run from pin to pin. Leave that piece out.": (
                lambda pencil, a, b: string_length(pencil, a, b) + length(a - b)
            ),
        },
        hint="The string has two straight pieces, which meet at the pencil.",
    ),
)


focus_au = 3.0


from nbsim.checks import Value, define_check

define_check(
    "kepler.focus",
    Value(
        focus_au,
        tolerance=0.02,
        mistakes={
            "That is the centre of the ellipse. The string still stretches there.": 1.5,
            "That is how far the pin is from one end of the orbit. Read the slider.": 1.0,
            "That is the length of the string. Give the place of the pin.": 5.0,
        },
        hint="Move the pin until the shortest and longest strings are the same.",
        praise="One string fits all the way round, so the path is a true ellipse. "
        "There is nothing at that focus: it is just a point in space.",
    ),
)


area_guess = "same"


def triangle_area(today, tomorrow):
    """The area of the triangle between the Sun, at (0, 0), and two positions."""
    x1, y1 = today
    x2, y2 = tomorrow
    ### BEGIN SOLUTION
    area = abs(x1 * y2 - x2 * y1) / 2
    ### END SOLUTION
    return area


from nbsim.checks import Function, define_check

def _signed_area(today, tomorrow):
    return (today[0] * tomorrow[1] - tomorrow[0] * today[1]) / 2

define_check(
    "kepler.triangle",
    Function(
        triangle_area,
        cases=[
            tuple(np.array([(4.0, 1), (3, 2)])),
            tuple(np.array([(-1.0, 2), (3, 5)])),
            tuple(np.array([(2.0, -3), (2.5, -1)])),
        ],
        mistakes={
            "An area cannot be negative. Use abs.": _signed_area,
            "That is twice the area. The half is missing.": lambda a, b: 2 * triangle_area(a, b),
            "Subtract the two products. Do not add them.": (
                lambda a, b: abs(a[0] * b[1] + b[0] * a[1]) / 2
            ),
            "Each product takes x from one position, and y from the other.": (
                lambda a, b: abs(a[0] * a[1] - b[0] * b[1]) / 2
            ),
        },
        hint="Compare your line with the formula, one symbol at a time.",
    ),
)


from nbsim.checks import Prediction, define_check

define_check(
    "kepler.areas",
    Prediction(
        area_guess,
        replies={
            "near": "It does move much farther there, but the line is shorter by just enough "
            "to make the areas equal.",
            "far": "The line is longer there, but the comet is slower by just enough to make "
            "the areas equal.",
            "same": "A short, wide slice has the same area as a long, thin one.",
        },
    ),
)


def nearest_speed(farthest_speed, farthest, nearest):
    """The speed at the nearest point, from the speed at the farthest and the two distances."""
    ### BEGIN SOLUTION
    return farthest_speed * farthest / nearest
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "kepler.speed",
    Function(
        nearest_speed,
        cases=[(900.0, 35 * AU, 0.6 * AU), (29.3, 1.017, 0.983), (4.0, 9.0, 2.0)],
        mistakes={
            "That is slower near the Sun. The ratio is upside down.": (
                lambda v, far, near: v * near / far
            ),
            "The force goes with a square, but a triangle's area is just half of base times "
            "height.": lambda v, far, near: v * (far / near) ** 2,
            "A square root compares two different circles. This is one ellipse, so use its "
            "areas.": lambda v, far, near: v * (far / near) ** 0.5,
        },
        hint="One second's triangle must have the same area at both ends of the orbit.",
        praise="Distance times speed is the same at both ends.",
    ),
    marks=2,
)


period_guess = "8"


def period_in_years(a):
    """The period of an orbit round the Sun whose size is a, in au."""
    ### BEGIN SOLUTION
    return a**1.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "kepler.rule",
    Function(
        period_in_years,
        cases=[(9.5,), (0.39,), (5.2,)],
        tolerance=0.025,  # a power within 0.01 of the right one: all that the graph can show
        mistakes={
            "With a power of 1, the line passes below the outer planets.": lambda a: a,
            "With a power of 2, the line passes above the outer planets.": lambda a: a**2,
            "Python does the power before the division. Put brackets round a fraction.": (
                lambda a: a**3 / 2
            ),
            "That finds the size from the period. Turn it round.": lambda a: a ** (2 / 3),
        },
        hint="Change n until the line goes through the middle of Saturn's dot.",
        praise="The power is 3/2. Square both sides, and T² = a³.",
    ),
)


from nbsim.checks import Prediction, define_check

define_check(
    "kepler.four_times",
    Prediction(
        period_guess,
        replies={
            "4": "The path is 4 times as long, but the planet also moves at half the speed. "
            "So it takes 8 times as long.",
            "8": "The path is 4 times as long, and the planet moves at half the speed.",
            "16": "The pull is 16 times weaker, but that only halves the speed. With a path 4 "
            "times as long, it takes 8 times as long.",
        },
    ),
)


def central_mass(a, T):
    """The mass, in kg, that holds a body in an orbit of size a and period T."""
    ### BEGIN SOLUTION
    return 4 * np.pi**2 * a**3 / (G * T**2)
    ### END SOLUTION


import math
from nbsim.checks import Function, define_check

define_check(
    "kepler.mass",
    Function(
        central_mass,
        cases=[(1.5e11, 3.2e7), (3.8e8, 2.4e6), (7e6, 5800.0)],
        tolerance=0.003,  # admits 3.14
        mistakes={
            "That is 2π times too small, as when the 2π in the bracket is not squared.": (
                lambda a, T: central_mass(a, T) / math.tau
            ),
            "That is half of the mass, as when the 2 in the bracket is not squared.": (
                lambda a, T: central_mass(a, T) / 2
            ),
            "One a is missing: there is another on the right of the equation.": (
                lambda a, T: central_mass(a, T) / a
            ),
            "That is G times the mass.": lambda a, T: central_mass(a, T) * G,
            "That multiplies by T squared, as when there are no brackets round all that you "
            "divide by.": (lambda a, T: central_mass(a, T) * T**4),
        },
        hint="With the right mass, the two sides of the equation above are equal.",
    ),
)


weigh = central_mass


jupiter_mass = weigh(1_880_000 * KM, 16.7 * DAY)


from nbsim.checks import Value, define_check

define_check(
    "kepler.jupiter",
    Value(
        jupiter_mass,
        tolerance=0.1,
        mistakes={
            "The distance is still in km. Change it to metres.": jupiter_mass / KM**3,
            "The period is still in days. Change it to seconds.": jupiter_mass * DAY**2,
            "Change the distance to metres, and the period to seconds.": (
                jupiter_mass * DAY**2 / KM**3
            ),
            "That is four times too large, as when only half of an orbit is timed.": jupiter_mass
            * 4,
        },
        hint="Any one moon's distance and period give the same mass.",
        praise="That is about a thousandth of the Sun's mass, or over 300 Earths.",
    ),
    marks=2,
)
