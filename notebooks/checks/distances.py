# The checks for 05_distances.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


from nbsim import length
from nbsim.constants import AU


month_guess = "january"


def distance_au(body, other):
    """The distance between two bodies, in au."""
    ### BEGIN SOLUTION
    return length(other.position - body.position) / AU
    ### END SOLUTION


from nbsim import Body
from nbsim.checks import Function, define_check

def _at(x_au, y_au):
    return Body("Body", 1e24, (x_au * AU, y_au * AU))

define_check(
    "distances.between",
    Function(
        distance_au,
        cases=[(_at(3, 4), _at(0, 0)), (_at(-1, 0.5), _at(1, -2)), (_at(0.2, 0.1), _at(0.3, 0.7))],
        mistakes={
            "That is in metres. Change it to au.": lambda a, b: distance_au(a, b) * AU,
            "The square root is missing.": lambda a, b: distance_au(a, b) ** 2 * AU,
            "That is the square of the distance.": lambda a, b: distance_au(a, b) ** 2,
            "That is the distance from (0, 0). Use both bodies.": lambda a, b: (
                length(a.position) / AU
            ),
            "Subtract the positions first, and then take the length.": (
                lambda a, b: (length(a.position) - length(b.position)) / AU
            ),
            "That is the length of the two positions added. The vector between them is their "
            "difference.": (lambda a, b: length(a.position + b.position) / AU),
        },
        hint="A body at (3 au, 4 au) is 5 au from one at (0, 0).",
    ),
)


def eccentricity(distances):
    """How far from round an orbit is, from a list of distances all round it."""
    ### BEGIN SOLUTION
    nearest, farthest = min(distances), max(distances)
    return (farthest - nearest) / (farthest + nearest)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "distances.eccentricity",
    Function(
        eccentricity,
        cases=[([2.0, 3.0, 2.5, 1.0, 1.5],), ([0.9, 0.7, 1.1, 1.0],), ([5e10, 9e10, 4e10, 6e10],)],
        mistakes={
            "That has the wrong sign, "
            "as when nearest and farthest are the wrong way round.": lambda r: -eccentricity(r),
            "Python divides before it adds or subtracts. Add brackets.": (
                lambda r: max(r) - min(r) / max(r) + min(r)
            ),
            "The bottom of the fraction needs brackets too.": (
                lambda r: (max(r) - min(r)) / max(r) + min(r)
            ),
            "The fraction is upside down.": lambda r: 1 / eccentricity(r),
            "The first and last in the list need not be the nearest and farthest.": (
                lambda r: (r[-1] - r[0]) / (r[-1] + r[0])
            ),
        },
        may_change_inputs=True,  # sorting the list is a fair way to find its ends
        hint="A circle has an eccentricity of 0, and a very long ellipse has nearly 1.",
    ),
)


from nbsim.checks import Prediction, define_check

define_check(
    "distances.month",
    Prediction(
        month_guess,
        replies={
            "january": "We are about 3% nearer then than in July.",
            "july": "July is summer in the north, but that is when we are farthest away.",
            "never": "It looks like a circle, but the distance changes by about 3%. We are "
            "nearest in January.",
        },
    ),
)


halley_farthest = 0.586 * (1 + 0.967) / (1 - 0.967)


from nbsim.checks import Value, define_check

define_check(
    "distances.halley",
    Value(
        halley_farthest,
        tolerance=0.02,
        mistakes={
            "That is half-way between the nearest and the farthest.": 0.586 / 0.033,
            "That is less than the nearest. Is a fraction upside down?": 0.586 * 0.033 / 1.967,
        },
        hint="Put your answer back into the formula for e. Do you get 0.967?",
        praise="That is beyond Neptune.",
    ),
    marks=2,
)
