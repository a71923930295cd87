# The checks for 14_real_solar_system.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import length, simulate, systems
from nbsim.constants import MINUTE, YEAR


def light_minutes(here, there):
    """How long light takes between two positions, in minutes."""
    ### BEGIN SOLUTION
    return length(there - here) / 3.00e8 / MINUTE
    ### END SOLUTION


from nbsim.checks import Function, define_check
_ORIGIN = np.zeros(3)

_PLACES = [
    tuple(np.array([(15, 0, 0), (30, 45, 6)]) * 1e10),
    tuple(np.array([(9, 12, 0), (-60, -30, -13)]) * 1e10),
    tuple(np.array([(-15, 3, 0), (5, -3, 2)]) * 1e10),
]

define_check(
    "sky.light",
    Function(
        light_minutes,
        cases=_PLACES,
        mistakes={
            "That is in seconds. Change it to minutes.": lambda a, b: light_minutes(a, b) * MINUTE,
            "To change seconds to minutes, divide.": lambda a, b: light_minutes(a, b) * MINUTE**2,
            "That is the time from the Sun. Start from here.": (
                lambda a, b: light_minutes(_ORIGIN, b)
            ),
        },
        hint="Light takes about 8.3 minutes to go 1 au.",
    ),
)


mars_guess = "reverses"


def direction(here, there):
    """The direction in which to look, in degrees from 0 to 360."""
    x, y, z = there - here
    ### BEGIN SOLUTION
    angle = np.degrees(np.arctan2(y, x)) % 360
    ### END SOLUTION
    return angle


import math
from nbsim.checks import Function, define_check

def _radians(arrow):
    return math.atan2(arrow[1], arrow[0])

define_check(
    "sky.direction",
    Function(
        direction,
        cases=_PLACES,
        mistakes={
            "Some of your angles are negative. Bring them into the range 0 to 360.": (
                lambda a, b: math.degrees(_radians(b - a))
            ),
            "That is in radians. Use np.degrees.": lambda a, b: _radians(b - a) % 360,
            "In arctan2, y comes first.": lambda a, b: (90 - direction(a, b)) % 360,
            "That is the direction from there to here.": lambda a, b: direction(b, a),
        },
        hint="Along the y axis is 90 degrees, and against it is 270.",
    ),
)


look = direction


from nbsim.checks import Prediction, define_check

define_check(
    "sky.mars",
    Prediction(
        mars_guess,
        replies={
            "reverses": "Astronomers call this retrograde motion.",
            "uneven": "It slows so much that it stops, and for some weeks it goes backwards.",
            "steady": "Seen from the Sun, that is nearly true. But we watch from a moving "
            "planet, and for some weeks Mars seems to go backwards.",
        },
    ),
)


def days_backwards(directions):
    ### BEGIN SOLUTION
    count = 0
    for day in range(1, len(directions)):
        if directions[day] < directions[day - 1]:
            count += 1
    return count
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "sky.backwards",
    Function(
        days_backwards,
        cases=[
            ([10.0, 12.0, 13.0, 12.5, 11.0, 11.5, 14.0, 16.0],),
            ([90.0, 89.0, 91.0, 93.0, 92.0, 91.5, 91.0],),
        ],
        mistakes={
            "That counts the days on which it goes forwards.": lambda d: days_backwards(d[::-1]),
            "Day 0 has no day before it: directions[-1] is the last day. Start from day 1.": (
                lambda d: days_backwards([d[-1], *d])
            ),
            "Your count is always 1, as when return is inside the loop and not after the "
            "loop.": lambda d: 1,
        },
        hint="In [5, 4, 6, 3], two days have a smaller angle than the day before.",
    ),
    marks=2,
)


def day_of_nearest(distances):
    ### BEGIN SOLUTION
    return distances.index(min(distances))
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "sky.nearest",
    Function(
        day_of_nearest,
        cases=[([9.0, 6.5, 2.5, 0.6, 3.5, 8.0],), ([4.5, 7.0, 3.5, 5.0, 6.0, 1.5, 2.5],)],
        mistakes={
            "That is the smallest distance. Return the day on which it happens.": min,
            "That is the day on which it is farthest.": lambda d: d.index(max(d)),
            "The list starts at day 0.": lambda d: day_of_nearest(d) + 1,
        },
        hint="In [5, 2, 7], the nearest is on day 1.",
    ),
)


halley_guess = "months"


from nbsim.checks import Prediction, define_check

define_check(
    "sky.halley",
    Prediction(
        halley_guess,
        replies={
            "hours": "Their pulls are small, but they act for over 60 years. They change the "
            "date by about five months.",
            "months": "Small pulls add up over 60 years, to about five months.",
            "decades": "The Sun is still in charge. The planets change the date by about five "
            "months in over 60 years.",
        },
    ),
)


miss_guess = "hundreds of km"


from nbsim.checks import Prediction, define_check

define_check(
    "sky.miss",
    Prediction(
        miss_guess,
        replies={
            "metres": "The arithmetic is that good, but something in our model is not. The miss "
            "is about a twentieth of the Earth's own width.",
            "hundreds of km": "That is about a twentieth of the Earth's own width.",
            "millions of km": "Newton does far better than that. The miss is about a twentieth "
            "of the Earth's own width.",
        },
    ),
)


def run_without(name):
    """Ten years from JPL's start in 2000, with one body left out."""
    system = systems.jpl_solar_system(0)
    ### BEGIN SOLUTION
    system.remove(name)
    ### END SOLUTION
    ### BEGIN SOLUTION
    run = simulate(system, duration=10 * YEAR, samples=2)
    ### END SOLUTION
    return run


import math
from nbsim import Run
from nbsim.checks import Custom, Wrong, call, define_check

def _leaves_one_out(function):
    for name in ("Moon", "Saturn"):
        run = call(function, name)
        if not isinstance(run, Run):
            raise Wrong("Return the run that simulate gives you.")
        if name in run.names and run.system[name].mass:
            raise Wrong(f"I asked for a run without {name}, but it is still there. Use name.")
        if set(systems.jpl_solar_system(0).names) - set(run.names) - {name}:
            raise Wrong(f"I asked for a run without {name}, but another body is missing too.")
        if not math.isclose(run.duration, 10 * YEAR):
            raise Wrong(f"Your run lasts {run.duration / YEAR:.4g} years. Use YEAR, for ten years.")

define_check("sky.without", Custom(run_without, test=_leaves_one_out))


def arcseconds_turned(arrow_1, arrow_2):
    origin = np.zeros(3)
    ### BEGIN SOLUTION
    turned = 3600 * (look(origin, arrow_2) - look(origin, arrow_1))
    ### END SOLUTION
    return turned


from nbsim.checks import Function, define_check

define_check(
    "sky.arcseconds",
    Function(
        arcseconds_turned,
        cases=[
            tuple(np.array([(0.05, 0.2, 0), (0.0499, 0.2, 0)])),
            tuple(np.array([(-3.0, 4, 0), (-5.99, 8.01, 0)])),
        ],
        mistakes={
            "That is in degrees.": lambda a, b: arcseconds_turned(a, b) / 3600,
            "An arcsecond is smaller than a degree, so there are more of them. Multiply.": (
                lambda a, b: arcseconds_turned(a, b) / 3600**2
            ),
            "That looks from one vector's tip to the other's. Look from origin to each.": (
                lambda a, b: 3600 * direction(a, b)
            ),
            "That is in arcminutes.": lambda a, b: arcseconds_turned(a, b) / 60,
        },
        hint="A turn of one degree anticlockwise is 3,600 arcseconds.",
    ),
    marks=2,
)
