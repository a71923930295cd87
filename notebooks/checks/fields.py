# The checks for 15_fields.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, length
from nbsim.constants import EARTH_MASS, EARTH_RADIUS, KM, MOON_MASS, G


empty_guess = "same"


def field_of(source, point):
    """The field of one body at a point outside it, as an arrow, in N/kg."""
    arrow = source.position - point
    r = length(arrow)
    ### BEGIN SOLUTION
    g = G * source.mass / r**2 * arrow / r
    ### END SOLUTION
    return g


from nbsim.checks import Function, define_check

def _gap(source, point):
    return length(source.position - point)

define_check(
    "fields.strength",
    Function(
        field_of,
        cases=[
            (Body("Planet", 6e24), np.array([7e6, 0])),
            (Body("Moon", 7e22, (1e8, -2e8)), np.array([-2e8, 2e8])),
            (Body("Rock", 900, (1, 9)), np.array([1.0, 2])),
        ],
        mistakes={
            "Your field points away from the source. Which way is a stone pulled?": (
                lambda s, p: -field_of(s, p)
            ),
            "Your field weakens as 1/r. The vector has a length of its own: did you divide by it, "
            "and square the distance too?": lambda s, p: field_of(s, p) * _gap(s, p),
            "You divide by r once too often.": lambda s, p: field_of(s, p) / _gap(s, p),
            "The source's mass is missing. It is the stone's mass that cancels.": (
                lambda s, p: field_of(s, p) / s.mass
            ),
            "G is missing.": lambda s, p: field_of(s, p) / G,
        },
        hint="Find the size first, on a line of its own. Then give it a direction.",
    ),
)


field = field_of


from nbsim.checks import Prediction, define_check

define_check(
    "fields.empty",
    Prediction(
        empty_guess,
        replies={
            "vanish": "The force vanishes, but the force for each kilogram never changes. A "
            "force needs two masses. A field needs only the one that makes it.",
            "same": "A force needs two masses. A field needs only the one that makes it.",
            "grow": "We divide by a smaller mass, but the force is smaller by just the same "
            "factor. The field belongs to the Earth, and is there with or without a stone.",
        },
    ),
)


lines_guess = "parallel"


from nbsim.checks import Prediction, define_check

define_check(
    "fields.lines",
    Prediction(
        lines_guess,
        replies={
            "parallel": "Parallel lines with equal gaps show a uniform field: the same g "
            "everywhere.",
            "spread": "They do spread, but too little to see, since the centre is 6,371 km "
            "away. Parallel lines with equal gaps show a uniform field: the same g everywhere.",
            "curve": "A line shows the way that a stone is pulled, which is straight down. "
            "Parallel lines with equal gaps show a uniform field: the same g everywhere.",
        },
    ),
)


def total_field(bodies, point):
    """The field of all the bodies together, as an arrow, in N/kg."""
    total = np.zeros(2)  # an arrow of no length
    for body in bodies:
        ### BEGIN SOLUTION
        total = total + field(body, point)
        ### END SOLUTION
    return total


from nbsim.checks import Function, define_check
_PAIR = [Body("A", 6e24), Body("B", 2e24, (4e8, 0))]
_TRIO = [Body("A", 5e3, (1, 2)), Body("B", 9e3, (-4, 1)), Body("C", 2e3, (3, -3))]

define_check(
    "fields.add",
    Function(
        total_field,
        cases=[(_PAIR, np.array([3e8, 1e8])), (_TRIO, np.array([-1.0, -1]))],
        mistakes={
            "Only the last body counts. Add each field to the total so far.": (
                lambda bodies, point: field(bodies[-1], point)
            ),
            "You add the sizes. Add the vectors, so that opposite fields can cancel.": (
                lambda bodies, point: np.zeros(2) + sum(length(field(b, point)) for b in bodies)
            ),
        },
        hint="The loop needs one line, which changes total.",
    ),
)


balance_guess = "moon"


balance_distance = 384_400 * KM / (1 + (MOON_MASS / EARTH_MASS) ** 0.5)


from nbsim.checks import Value, define_check
_APART = 384_400 * KM

define_check(
    "fields.balance",
    Value(
        balance_distance,
        mistakes={
            "That is half way, where the Earth's field is far the stronger.": _APART / 2,
            "That is the distance from the Moon.": _APART - balance_distance,
            "That shares out the distance by mass. But each field weakens as the square of "
            "the distance.": _APART / (1 + MOON_MASS / EARTH_MASS),
        },
        hint="Find where the caption changes from the Earth to the Moon.",
        praise="Algebra gives 346,024 km.",
    ),
)


from nbsim.checks import Prediction, define_check

define_check(
    "fields.where",
    Prediction(
        balance_guess,
        replies={
            "earth": "The centre of mass is near the Earth. But the weaker body's field can "
            "only win close to it, so the point is 9 times as far from the Earth as from the Moon.",
            "half way": "Half way, the Earth's field is 81 times the Moon's. To make up for "
            "that, the point must be 9 times as far from the Earth as from the Moon.",
            "moon": "It is 9 times as far from the Earth as from the Moon, since 9 squared is 81.",
        },
    ),
)


inside_guess = "ground"


from nbsim.checks import Prediction, define_check

define_check(
    "fields.strongest",
    Prediction(
        inside_guess,
        replies={
            "ground": "At the centre the rock pulls equally in every direction, so g is zero.",
            "half way": "Half way down you are nearer the centre, but much of the rock is above "
            "you, and g is half as strong.",
            "centre": "At the centre the rock pulls equally in every direction, so g is zero. "
            "GM/r², with the whole mass, holds only outside the Earth.",
        },
    ),
)


def strength_inside(mass, radius, r):
    """The size of g, at a distance r from the centre of a planet of this mass and radius."""
    ### BEGIN SOLUTION
    inner_mass = mass * (r / radius) ** 3
    return G * inner_mass / r**2
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "fields.inside",
    Function(
        strength_inside,
        cases=[(6e24, 6.4e6, 2e6), (7e22, 1.7e6, 1.5e6), (5e3, 4.0, 0.5)],
        mistakes={
            "That uses the whole mass. Only the inner ball counts.": lambda m, R, r: G * m / r**2,
            "That is g at the ground, whatever the depth.": lambda m, R, r: G * m / R**2,
            "The inner ball's mass goes as its volume, not as its radius.": (
                lambda m, R, r: G * m / (R * r)
            ),
            "You are a distance r from the inner ball's centre, not the planet's radius.": (
                lambda m, R, r: G * m * r**3 / R**5
            ),
            "That is the inner ball's mass. Now find its field.": lambda m, R, r: m * (r / R) ** 3,
        },
        hint="Find the inner ball's mass on a line of its own. Then use it in GM/r².",
        praise="It comes down to a constant times r: the straight line in the graph.",
    ),
    marks=2,
)


def work_to_lift(start, end):
    """The work, in joules, to move 1 kg between two distances from the Earth's centre."""
    marks = np.geomspace(start, end, 1001)  # the steps are shortest near the Earth
    work = 0
    for n in range(1000):
        r = (marks[n] + marks[n + 1]) / 2
        step = marks[n + 1] - marks[n]
        ### BEGIN SOLUTION
        step_work = G * EARTH_MASS / r**2 * step
        ### END SOLUTION
        work = work + step_work
    return work


from nbsim.checks import Function, define_check

define_check(
    "fields.lift",
    Function(
        work_to_lift,
        cases=[(7e6, 9e6), (6.4e6, 4e7), (2e7, 8e6)],
        tolerance=0.002,
        mistakes={
            "That is mgh, with g as it is at the ground. Use g at the distance r.": (
                lambda a, b: G * EARTH_MASS / EARTH_RADIUS**2 * (b - a)
            ),
            "The distance must be squared.": lambda a, b: G * EARTH_MASS * np.log(b / a),
        },
        instead={"sign": "The sign is wrong. You pull the way that you move, so lifting is work."},
        hint="The work for one step is force times distance.",
    ),
)


ground_guess = "negative"


from nbsim.checks import Prediction, define_check

define_check(
    "fields.ground",
    Prediction(
        ground_guess,
        replies={
            "positive": "Gravity pulls the mass in, and you must hold it back. It gives energy "
            "to you, so the work that you do is negative.",
            "zero": "With mgh we choose zero at the ground. But each planet has its own ground, "
            "so here zero is far from them all. Coming in, you hold the mass back: negative work.",
            "negative": "You hold the mass back all the way in, so it gives energy to you.",
        },
    ),
)


def total_potential(bodies, point):
    """The potential at a point outside the bodies, in J/kg."""
    ### BEGIN SOLUTION
    result = 0
    for body in bodies:
        result = result - G * body.mass / length(body.position - point)
    return result
    ### END SOLUTION


from nbsim.checks import Function, define_check
_TWO = [Body("A", 6e24), Body("B", 2e24, (4e8, 0))]
_THREE = [Body("A", 5e3, (1, 2)), Body("B", 9e3, (-4, 1)), Body("C", 2e3, (3, -3))]

define_check(
    "fields.potential",
    Function(
        total_potential,
        cases=[(_TWO, np.array([3e8, 1e8])), (_THREE, np.array([-1.0, -1]))],
        mistakes={
            "The field has r squared, but the potential does not.": lambda bodies, p: sum(
                -G * b.mass / length(b.position - p) ** 2 for b in bodies
            ),
            "Only the last body counts. Add each potential to the total so far.": (
                lambda bodies, p: total_potential(bodies[-1:], p)
            ),
            "G is missing.": lambda bodies, p: total_potential(bodies, p) / G,
        },
        instead={"sign": "The sign is wrong. Each body's potential is below zero."},
        hint="Find each body's distance from the point, and add its potential to a total.",
    ),
)


hill_guess = "negative"


from nbsim.checks import Prediction, define_check

define_check(
    "fields.hill",
    Prediction(
        hill_guess,
        replies={
            "positive": "It is the top of a hill, but the whole hill is below zero. Each body "
            "adds a negative number.",
            "zero": "Two opposite vectors can cancel, but two negative numbers cannot. Where the "
            "field is zero, the graph of V is level.",
            "negative": "Two negative numbers cannot cancel. Where the field is zero, the graph "
            "of V is level.",
        },
    ),
)


def field_from_slope(r1, V1, r2, V2):
    """The field, in N/kg, between two nearby distances with these potentials."""
    ### BEGIN SOLUTION
    return -(V2 - V1) / (r2 - r1)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "fields.slope",
    Function(
        field_from_slope,
        cases=[(4.0, -30.0, 6.0, -20.0), (3.7e8, -1.42e6, 3.71e8, -1.44e6), (9.0, -5.0, 8.5, -6.0)],
        mistakes={
            "That is the slope itself, which points uphill. The field points downhill.": (
                lambda *points: -field_from_slope(*points)
            ),
            "That is upside down. The change in potential goes on top.": (
                lambda *points: 1 / field_from_slope(*points)
            ),
        },
        hint="Divide the change in V by the change in r, and take care with the sign.",
    ),
)


route_guess = "same"


from nbsim.checks import Prediction, define_check

define_check(
    "fields.route",
    Prediction(
        route_guess,
        replies={
            "less": "The spiral is a gentler climb, but it is longer by just enough. Both "
            "routes cross the same equipotentials.",
            "same": "Moving along an equipotential takes no work, and both routes cross the "
            "same ones.",
            "more": "The spiral is longer, but moving along an equipotential takes no work. "
            "Both routes cross the same ones.",
        },
    ),
)


def speed_to_climb(start_potential, end_potential):
    """The least speed, in m/s, that takes a stone from one potential to a higher one."""
    ### BEGIN SOLUTION
    return (2 * (end_potential - start_potential)) ** 0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "fields.escape",
    Function(
        speed_to_climb,
        cases=[(-50.0, -18.0), (-6e7, 0.0), (-3e6, -1e6)],
        mistakes={
            "That is the speed squared.": lambda a, b: 2 * (b - a),
            "The half in the kinetic energy is missing.": lambda a, b: (b - a) ** 0.5,
            "To undo a half, multiply by 2.": lambda a, b: ((b - a) / 2) ** 0.5,
            "That always goes as far as V = 0. Use the change in potential.": (
                lambda a, b: (-2 * a) ** 0.5
            ),
        },
        hint="The change in potential is the end minus the start.",
    ),
    marks=2,
)
