# The checks for 08_two_bodies.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body
from nbsim.constants import AU, DAY


def textbook_step(positions, velocities, acceleration, dt):
    a = acceleration(positions)
    ### BEGIN SOLUTION
    new_positions = positions + (velocities + a * dt / 2) * dt
    new_velocities = velocities + a * dt
    ### END SOLUTION
    return new_positions, new_velocities


from nbsim.checks import Function, define_check

def _spring(positions):
    """gives -2 * positions"""
    return -2 * positions

def _weaker(positions):
    """gives 1 - positions"""
    return 1 - positions

def _moving_by(distance):
    """A step with the right velocities, that moves by `distance(u, a, t)`."""
    return lambda x, u, a, t: (x + distance(u, a(x), t), u + a(x) * t)

_X, _V = np.array([[1.0, 2.0], [-3.0, 0.5]]), np.array([[0.5, -1.0], [2.0, 1.5]])

define_check(
    "binary.step",
    Function(
        textbook_step,
        cases=[(_X, _V, _spring, 0.3), (_V, _X, _weaker, 3.0)],
        mistakes={
            "The half is missing from the change in position.": _moving_by(
                lambda u, a, t: u * t + a * t**2
            ),
            "The change in position needs its acceleration term too.": _moving_by(
                lambda u, a, t: u * t
            ),
            "The acceleration term needs dt squared.": _moving_by(
                lambda u, a, t: u * t + a * t / 2
            ),
            "u is the velocity at the start of the step, but you have used the new one.": (
                _moving_by(lambda u, a, t: (u + a * t) * t + a * t**2 / 2)
            ),
            "That is s, the change in position. Add it to the old positions.": lambda x, u, a, t: (
                u * t + a(x) * t**2 / 2,
                u + a(x) * t,
            ),
        },
        hint="In the equations, u is velocities and t is dt.",
        praise="That step is exact when the acceleration is constant.",
    ),
)


pair_guess = "drifts"


from nbsim.checks import Prediction, define_check

define_check(
    "binary.pair",
    Prediction(
        pair_guess,
        replies={
            "drifts": "Both began with momentum to the right, and their pulls on each other "
            "cannot change the total.",
            "stays": "Light does orbit. But both began with momentum to the right, and their "
            "pulls on each other cannot change the total.",
            "leaves": "Light is too slow to escape, so it swings round Heavy. Both began with "
            "momentum to the right, and so the pair drifts that way.",
        },
    ),
)


def drift_velocity(a, b):
    """The velocity of the centre of mass, as an arrow."""
    ### BEGIN SOLUTION
    return (a.mass * a.velocity + b.mass * b.velocity) / (a.mass + b.mass)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "binary.drift",
    Function(
        drift_velocity,
        cases=[
            (Body("A", 1e14, velocity=(0.2, 0)), Body("B", 1e12, velocity=(2.2, 0))),
            (Body("A", 2, velocity=(3, -1)), Body("B", 5, velocity=(-4, 2))),
        ],
        mistakes={
            "That is the total momentum. Turn it into a velocity.": lambda a, b: (
                drift_velocity(a, b) * (a.mass + b.mass)
            ),
            "That treats both alike, but the heavier body should count for more.": lambda a, b: (
                (a.velocity + b.velocity) / 2
            ),
            "Only one body's momentum is being divided. Add brackets.": lambda a, b: (
                a.mass * a.velocity + b.mass * b.velocity / (a.mass + b.mass)
            ),
            "You have divided by only one of the masses.": lambda a, b: (
                drift_velocity(a, b) * (a.mass + b.mass) / a.mass
            ),
        },
        hint="The total mass times this velocity equals the total momentum.",
        praise="Now see whether it changes as they orbit.",
    ),
)


heavy_guess = "ellipse"


from nbsim.checks import Prediction, define_check

define_check(
    "binary.heavy",
    Prediction(
        heavy_guess,
        replies={
            "still": "Light pulls on Heavy too. Heavy's path is Light's ellipse, turned round and "
            "100 times smaller.",
            "circle": "Heavy must always balance Light. So its path is Light's ellipse, turned "
            "round and 100 times smaller.",
            "ellipse": "It is Light's ellipse, turned round and 100 times smaller.",
        },
    ),
)


def distance_from_centre(mass, other_mass, apart):
    """How far the first body is from the centre of mass."""
    ### BEGIN SOLUTION
    return apart * other_mass / (mass + other_mass)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "binary.balance",
    Function(
        distance_from_centre,
        cases=[(3, 1, 8), (1e14, 1e12, 400), (2, 5, 10)],
        mistakes={
            "That is the other body's distance. The heavier one sits nearer to the middle.": (
                lambda mass, other, apart: distance_from_centre(other, mass, apart)
            ),
            "That puts the other body the whole distance from the balance point.": (
                lambda mass, other, apart: apart * other / mass
            ),
            "Halfway is right only for equal masses.": lambda mass, other, apart: apart / 2,
        },
        hint="The two distances from the balance point must add up to apart.",
        praise="For Heavy at the start it gives 3.96 m. Find that in the last picture.",
    ),
)


wobble_guess = "near"


from nbsim.checks import Prediction, define_check

define_check(
    "binary.wobble",
    Prediction(
        wobble_guess,
        replies={
            "near": "A near planet is faster, so it has more momentum for the star to balance.",
            "far": "A far planet gives the star a wider circle, but a much slower one. A near "
            "planet is faster, so it has more momentum for the star to balance.",
            "same": "The mass is the same, but a near planet is faster. So it has more momentum "
            "for the star to balance.",
        },
    ),
)


planet_distance = 0.051 * AU


from nbsim.checks import Value, define_check

define_check(
    "binary.distance",
    Value(
        planet_distance,
        tolerance=0.03,
        mistakes={"That is where the slider began. Move it until the period matches.": 0.3 * AU},
        hint="With a star of 1 Sun, move the distance until the wobble repeats every 4.23 days.",
        praise="That is about a twentieth of the Earth's distance from the Sun.",
    ),
)


def planet_mass(star_mass, star_speed, distance, period):
    """The mass, in kg, of the planet that makes a star wobble. All inputs are in SI units."""
    ### BEGIN SOLUTION
    planet_speed = 2 * np.pi * distance / period
    return star_mass * star_speed / planet_speed
    ### END SOLUTION


import math
from nbsim.checks import Function, define_check

define_check(
    "binary.weigh",
    Function(
        planet_mass,
        cases=[(2e30, 56, 7.6e9, 3.65e5), (1e30, 12, 8e11, 5e8)],
        mistakes={
            "The planet travels right round the circle, not along its radius.": lambda *given: (
                planet_mass(*given) * math.tau
            ),
            "That is twice too large. Check the distance round a circle.": lambda *given: (
                planet_mass(*given) * 2
            ),
            "That is heavier than the star. The faster body must be the lighter one.": (
                lambda mass, *rest: mass**2 / planet_mass(mass, *rest)
            ),
            "That is the planet's speed. Now use momentum to find its mass.": (
                lambda mass, speed, distance, period: math.tau * distance / period
            ),
            "That is too large by a factor of DAY. "
            "The period is already in seconds.": lambda *given: planet_mass(*given) * DAY,
        },
        hint="Mass times speed is the same for the star and for the planet.",
        praise="You can now weigh a planet without seeing it.",
    ),
    marks=2,
)
