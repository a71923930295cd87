# The checks for 02_gravity.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


from nbsim import Body, length
from nbsim.constants import AU, DAY, EARTH_MASS, SUN_MASS, SUN_RADIUS, G


def force_size(mass_1, mass_2, distance):
    """The pull, in newtons, between two masses."""
    ### BEGIN SOLUTION
    return G * mass_1 * mass_2 / distance**2
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "gravity.size",
    Function(
        force_size,
        cases=[(2.0, 6e24, 7e6), (2e30, 3e23, 5e10), (50.0, 70.0, 3.0)],
        mistakes={
            "The distance must be squared.": lambda a, b, r: G * a * b / r,
            "That divides by twice the distance, as distance*2 does. "
            "A power needs two stars.": lambda a, b, r: G * a * b / (r * 2),
            "That is twice the force that 1/r gives, as *2 makes it. "
            "A power needs two stars.": lambda a, b, r: G * a * b / r * 2,
            "G is missing.": lambda a, b, r: a * b / r**2,
            "Multiply the masses. Do not add them.": lambda a, b, r: G * (a + b) / r**2,
            "Your force grows with distance. It should weaken.": lambda a, b, r: G * a * b * r**2,
            "The distance makes no difference, as in / r * r with no brackets.": (
                lambda a, b, r: G * a * b
            ),
            "That squares the whole formula. Only the distance is squared.": lambda a, b, r: (
                (G * a * b / r) ** 2
            ),
        },
        hint="Compare your line with the formula, one symbol at a time.",
    ),
)


station_guess = "most"


from nbsim.checks import Prediction, define_check

define_check(
    "gravity.station",
    Prediction(
        station_guess,
        replies={
            "most": "Astronauts float because they and the station are falling together.",
            "half": "The distance counts from the Earth's centre, 6,371 km down, so 420 km more "
            "changes little. Astronauts float because they and the station fall together.",
            "none": "Gravity is nearly as strong there. Astronauts float because they and the "
            "station are falling together, so the floor does not push on them.",
        },
    ),
)


def gravity(body, other):
    """The force on body, as an arrow, in newtons."""
    ### BEGIN SOLUTION
    arrow = other.position - body.position
    distance = length(arrow)
    size = G * body.mass * other.mass / distance**2
    return size * arrow / distance
    ### END SOLUTION


from nbsim.checks import Function, define_check

def _gap(body, other):
    return length(other.position - body.position)

define_check(
    "gravity.force",
    Function(
        gravity,
        cases=[
            (Body("Planet", 6e24, (1.5e11, 0)), Body("Star", 2e30)),
            (Body("Moon", 7e22, (1e8, -2e8)), Body("Planet", 6e24, (-2e8, 2e8))),
            (Body("Ball", 5, (1, 2)), Body("Rock", 900, (1, 9))),
        ],
        mistakes={
            "Your force pushes the bodies apart. It must point from body to other.": (
                lambda a, b: -gravity(a, b)
            ),
            "Your force weakens as 1/r, and not as 1/r². Remember that the vector has a length "
            "of its own.": lambda a, b: gravity(a, b) * _gap(a, b),
            "Your force does not weaken with distance.": (
                lambda a, b: gravity(a, b) * _gap(a, b) ** 2
            ),
            "Your force weakens as 1/r³, and not as 1/r².": lambda a, b: gravity(a, b) / _gap(a, b),
            "The mass of body is missing.": lambda a, b: gravity(a, b) / a.mass,
            "The mass of other is missing.": lambda a, b: gravity(a, b) / b.mass,
            "G is missing.": lambda a, b: gravity(a, b) / G,
            "The size is missing. Multiply the direction by it.": (
                lambda a, b: (b.position - a.position) / _gap(a, b)
            ),
        },
        instead={
            "divides_by_zero": "That gives nan or inf, as when you divide by the vector and not by "
            "its length. One part of a vector can be zero."
        },
        hint="The force has the size that Newton's law gives, and points from body to other.",
        praise="That one function is all the physics of gravity in this course.",
    ),
    marks=2,
)


pull_guess = "equal"


law = gravity
sun = Body("Sun", mass=SUN_MASS, radius=SUN_RADIUS, color="orange")
earth = Body("Earth", mass=EARTH_MASS, position=(AU, 0), color="royalblue")


from nbsim.checks import Prediction, define_check

define_check(
    "gravity.stronger",
    Prediction(
        pull_guess,
        replies={
            "sun": "They are equal. The formula multiplies the two masses, so it gives the same "
            "answer either way round. That is Newton's third law.",
            "equal": "The pulls are equal and opposite. That is Newton's third law.",
            "earth": "They are equal. Swap the masses in the formula, and nothing changes. That "
            "is Newton's third law.",
        },
    ),
)


sun_acceleration = length(law(sun, earth)) / sun.mass


from nbsim.checks import Value, define_check
_PULL = sun_acceleration * SUN_MASS

define_check(
    "gravity.sun_acceleration",
    Value(
        sun_acceleration,
        tolerance=0.02,
        mistakes={
            "That is the Earth's acceleration. Use the Sun's mass.": _PULL / EARTH_MASS,
            "That is the force. Now use F = ma.": _PULL,
            "Rearrange F = ma again: you have multiplied by the mass.": _PULL * SUN_MASS,
        },
        hint="The force on the Sun equals the Sun's mass times its acceleration.",
        praise="The Earth's acceleration is 333,000 times as large.",
    ),
)


new_velocity = 0 + 0.00593 * DAY
metres_moved = new_velocity * DAY


from nbsim.checks import Value, define_check

define_check(
    "gravity.by_hand",
    Value(
        metres_moved,
        mistakes={
            "That is the size of the new velocity. "
            "How far does it go in a day at that speed?": new_velocity,
            "That is a t²/2, which is good physics. But our simpler step uses the new velocity "
            "for the whole day.": metres_moved / 2,
            "That is how far it moves in a step of one second. A day is DAY seconds.": 0.00593,
            "The Earth does move. It is the new velocity that moves it, not the old one.": 0,
            "That is its new distance from the Sun. How far did it move?": AU,
        },
        hint="The two equations apply in turn, and here dt is one day.",
        praise="That is 44,000 km on the first day, and it only gets faster.",
    ),
)


def step(positions, velocities, acceleration, dt):
    """Where the bodies are, and how they are moving, a time dt later."""
    a = acceleration(positions)
    ### BEGIN SOLUTION
    new_velocities = velocities + a * dt
    ### END SOLUTION
    ### BEGIN SOLUTION
    new_positions = positions + new_velocities * dt
    ### END SOLUTION
    return new_positions, new_velocities


import numpy as np
from nbsim.checks import Function, define_check

def _spring(positions):
    """gives -positions"""
    return -positions

def _stiffer(positions):
    """gives 1 - 2 * positions"""
    return 1 - 2 * positions

define_check(
    "gravity.step",
    Function(
        step,
        cases=[
            (np.array([[1.0, 2], [-3, 1]]), np.array([[0.5, -1], [2, 0]]), _spring, 0.5),
            (np.array([[4.0, -1]]), np.array([[1.0, 3]]), _stiffer, 3.0),
        ],
        may_change_inputs=True,
        mistakes={
            "You moved with the old velocities. Use the new ones.": (
                lambda x, v, a, dt: (x + v * dt, v + a(x) * dt)
            ),
            "Return the positions first, then the velocities.": (
                lambda x, v, a, dt: step(x, v, a, dt)[::-1]
            ),
            "The change in velocity needs dt.": lambda x, v, a, dt: (x + (v + a(x)) * dt, v + a(x)),
            "The change in position needs dt.": (
                lambda x, v, a, dt: (x + v + a(x) * dt, v + a(x) * dt)
            ),
            "The old velocities are lost. Add the change to them.": (
                lambda x, v, a, dt: step(x, 0 * v, a, dt)
            ),
            "The old positions are lost. Add the change to them.": (
                lambda x, v, a, dt: ((v + a(x) * dt) * dt, v + a(x) * dt)
            ),
        },
        instead={"function_as_number": "acceleration is a function. Its result is called a."},
        hint="Compare each line with its equation.",
    ),
)


stepper = step
sun.fixed = True

def towards_sun(position):
    """The Earth's acceleration when it is at this position."""
    return law(earth.copy(position=position), sun) / earth.mass


def distance_after(days):
    """The Earth's distance from the Sun, in metres, after it has fallen for some days."""
    start = earth.copy()
    position, velocity = start.position, start.velocity
    for _ in range(days):  # repeat once for each day
        ### BEGIN SOLUTION
        position, velocity = stepper(position, velocity, towards_sun, DAY)
        ### END SOLUTION
    return length(position)


from nbsim.checks import Function, define_check

define_check(
    "gravity.loop",
    Function(
        distance_after,
        cases=[(40,), (10,), (55,)],
        mistakes={
            "The Earth hardly moves, if at all. Each step should last a DAY, and start from "
            "the position and velocity that the last one gave.": lambda days: AU,
        },
        hint="Each step must start from the position and velocity that the last one gave.",
    ),
    marks=2,
)


race_guess = "tie"


from nbsim.checks import Prediction, define_check

define_check(
    "gravity.race",
    Prediction(
        race_guess,
        replies={
            "earth": "It is a tie. The Earth is pulled far harder, but it is harder to speed up "
            "by just the same factor. Its mass cancels in a = F/m.",
            "sugar": "It is a tie. The sugar is far easier to speed up, but it is pulled more "
            "weakly by just the same factor. Its mass cancels in a = F/m.",
            "tie": "More mass means more force, but also more to move. It cancels in a = F/m.",
        },
    ),
)


lift_guess = "zero"


from nbsim.checks import Prediction, define_check

define_check(
    "gravity.lift",
    Prediction(
        lift_guess,
        replies={
            "zero": "Gravity still pulls, but the two fall alike, so neither pushes on the other. "
            "That is all that weightless means, in a lift or in the station.",
            "same": "The pull on the dummy is the same, but scales measure a push. They fall "
            "away just as fast as the dummy falls, so they read zero. So would the station's.",
            "more": "They read zero. Scales measure a push, and these fall away just as fast as "
            "the dummy falls. The big push comes only when the lift lands.",
        },
    ),
)


jump_guess = "fly"


from nbsim.checks import Prediction, define_check

define_check(
    "gravity.no_rule",
    Prediction(
        jump_guess,
        replies={
            "stop": "Nothing in the step can stop them: they are fastest at the centre. The "
            "computer flings them far beyond Neptune, which nature would never do.",
            "fly": "But nature would never do that. Nothing that falls from rest can climb "
            "higher than it began.",
            "swing": "That is better physics than the computer's! Nothing that falls from rest "
            "can climb higher than it began, yet these end far beyond Neptune.",
        },
    ),
)
