# The checks for 13_three_bodies.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, length


def balancing_velocity(a, b, c):
    """The velocity that c needs, so that the total momentum of the three is zero."""
    ### BEGIN SOLUTION
    return -(a.mass * a.velocity + b.mass * b.velocity) / c.mass
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "three.balance",
    Function(
        balancing_velocity,
        cases=[
            (Body("A", 2, (1, 0), (1, 3)), Body("B", 3, (0, 1), (-2, 1)), Body("C", 5)),
            (Body("A", 1, (1, 0), (4, 0)), Body("B", 7, (0, 1), (1, -1)), Body("C", 2)),
        ],
        mistakes={
            "That works only for equal masses. Momentum is mass times velocity.": (
                lambda a, b, c: -(a.velocity + b.velocity)
            ),
            "That is the momentum that c needs. Find its velocity.": (
                lambda a, b, c: balancing_velocity(a, b, c) * c.mass
            ),
            "That adds to the momentum of the others. It must cancel it.": (
                lambda a, b, c: -balancing_velocity(a, b, c)
            ),
        },
        hint="The three momenta must add up to zero.",
    ),
)


ending_guess = "lightest"


from nbsim.checks import Prediction, define_check

define_check(
    "three.ending",
    Prediction(
        ending_guess,
        replies={
            "repeats": "With no friction, nothing makes them settle. They trade energy at each "
            "close pass, until the lightest has enough to leave for ever.",
            "lightest": "The other two end as a tight pair. Falling closer together gave up the "
            "energy that threw it out.",
            "heaviest": "That can happen, but it is rare: the same push gives a lighter star "
            "more speed. Here the lightest leaves, and the other two go off as a pair.",
        },
    ),
)


def gaps_between(path_1, path_2):
    gaps = []
    for place_1, place_2 in zip(path_1, path_2, strict=True):  # both lists, side by side
        ### BEGIN SOLUTION
        gaps.append(length(place_2 - place_1))
        ### END SOLUTION
    return gaps


from nbsim.checks import Function, define_check

define_check(
    "three.gaps",
    Function(
        gaps_between,
        cases=[
            (
                np.array([(1.0, 0), (0, 2), (-3, 1), (2, 2)]),
                np.array([(1.0, 1), (3, 6), (2, -1), (-2, 2)]),
            ),
            (np.array([(5.0, 0)]), np.array([(0.0, 5)])),
        ],
        mistakes={
            "Subtract the places first, and then take the length.": (
                lambda a, b: length(b) - length(a)
            ),
            "The vector between two places is their difference, not their sum.": (
                lambda a, b: length(a + b)
            ),
        },
        hint="Each gap is the length of the vector from one place to the other.",
    ),
)


forecast_guess = "2"


def forecast_ends(times, gaps, limit):
    ### BEGIN SOLUTION
    for time, gap in zip(times, gaps, strict=True):
        if gap > limit:
            return time
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "three.forecast",
    Function(
        forecast_ends,
        cases=[
            ([0.0, 10.0, 20.0, 30.0, 40.0], [0.1, 0.4, 3.0, 0.5, 7.0], 1.0),
            ([2.0, 4.0, 6.0, 8.0], [1.5, 6.0, 8.0, 9.0], 5.0),
            ([1.0, 3.0, 5.0, 7.0], [2.0, 2.9, 3.1, 2.5], 3.0),
            ([5.0, 6.0, 7.0], [0.3, 0.1, 0.9], 0.2),
        ],
        mistakes={
            "That is the gap. Return the time.": lambda t, g, limit: forecast_ends(g, g, limit),
            "That is the place in the list. Return the time at that place.": (
                lambda t, g, limit: forecast_ends(range(len(g)), g, limit)
            ),
            "That is always the last time in the list, whatever the gaps are.": (
                lambda t, g, limit: t[-1]
            ),
            "That is always the first time in the list, whatever the gaps are.": (
                lambda t, g, limit: t[0]
            ),
        },
        hint="The forecast ends at the first gap that is greater than limit, even if a later "
        "one is not.",
    ),
    marks=2,
)


from nbsim.checks import Prediction, define_check

define_check(
    "three.telescope",
    Prediction(
        forecast_guess,
        replies={
            "2": "It is not even twice as long. Each time we divide the error by 100, we only "
            "add about the same amount of time.",
            "100": "It is not even twice as long. The error multiplies, so each time we divide "
            "it by 100, we only add about the same amount of time.",
            "10000": "That would be true if the error grew by adding. But it multiplies, so it "
            "soon makes up the difference. The forecast is not even twice as long.",
        },
    ),
)


def degrees_ahead(asteroid_place, planet_place):
    x1, y1 = asteroid_place
    x2, y2 = planet_place
    ### BEGIN SOLUTION
    angle = np.degrees(np.arctan2(y1, x1) - np.arctan2(y2, x2)) % 360
    ### END SOLUTION
    return angle


import math
from nbsim.checks import Function, define_check

def _radians_ahead(asteroid, planet):
    return math.atan2(asteroid[1], asteroid[0]) - math.atan2(planet[1], planet[0])

define_check(
    "three.ahead",
    Function(
        degrees_ahead,
        cases=[
            tuple(np.array([(1.0, 2), (3, 1)])),
            tuple(np.array([(-2.0, -1), (-1, 3)])),
            tuple(np.array([(4.0, -1), (1, 1)])),
            tuple(np.array([(-1.0, 1), (2, 0.5)])),  # on opposite sides, which arctan cannot see
            tuple(np.array([(1.0, -3), (-2, -1)])),
        ],
        mistakes={
            "Some of your angles are negative. Bring them into the range 0 to 360.": (
                lambda a, p: math.degrees(_radians_ahead(a, p))
            ),
            "That is how far it is behind, as when the subtraction is the wrong way round. It "
            "also happens unless y comes first in arctan2.": lambda a, p: degrees_ahead(p, a),
            "That is in radians. Use np.degrees.": lambda a, p: _radians_ahead(a, p) % 360,
        },
        hint="An asteroid at (0, 1) is 90 degrees ahead of a planet at (1, 0).",
    ),
)


steady_degrees = 60


import math
from nbsim.checks import Value, define_check

define_check(
    "three.trojan",
    Value(
        steady_degrees,
        tolerance=0.05,
        mistakes={
            "The far side is balanced, as a pencil on its point is. The asteroid drifts off.": 180,
            "That is in radians. Give it in degrees.": math.pi / 3,
        },
        hint="Look for the start where the blue shape shrinks to a point.",
        praise="The Sun, Jupiter and the asteroid make a triangle with three equal sides.",
    ),
)


probe_guess = "faster"


from nbsim.checks import Prediction, define_check

define_check(
    "three.slingshot",
    Prediction(
        probe_guess,
        replies={
            "slower": "That happens if it passes in front. Passing behind, it is pulled along "
            "the way that Jupiter is going, and leaves faster.",
            "same": "That is true as seen from Jupiter. But Jupiter is moving, and it turns the "
            "probe its own way. Seen from the Sun, the probe leaves faster.",
            "faster": "Jupiter turns it towards the way that Jupiter itself is going.",
        },
    ),
)


def speed_after(probe_speed, planet_speed):
    ### BEGIN SOLUTION
    seen_from_planet = probe_speed + planet_speed
    return seen_from_planet + planet_speed
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "three.bounce",
    Function(
        speed_after,
        cases=[(10.0, 13.0), (4000.0, 30_000.0), (25.0, 5.0)],
        mistakes={
            "That is its speed as seen from the planet. The planet is moving too.": (
                lambda probe, planet: probe + planet
            ),
            "That would be true if the planet stood still.": lambda probe, planet: probe,
            "They move towards each other, so the planet sees the two speeds added.": (
                lambda probe, planet: probe - 2 * planet
            ),
        },
        hint="Seen from the planet, the probe leaves as fast as it came.",
        praise="It gains twice the planet's speed, and burns no fuel.",
    ),
    marks=2,
)
