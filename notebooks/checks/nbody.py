# The checks for 06_n_body.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, length
from nbsim.constants import AU, DAY, JUPITER_MASS, KM, SUN_MASS, SUN_RADIUS, G
sun = Body("Sun", mass=SUN_MASS, radius=SUN_RADIUS, color="orange")  # not fixed
jupiter = Body("Jupiter", mass=JUPITER_MASS, position=(5.2 * AU, 0), velocity=(0, 13.07 * KM))


sun_guess = "more"


from nbsim.checks import Prediction, define_check

define_check(
    "nbody.free_sun",
    Prediction(
        sun_guess,
        replies={
            "none": "Jupiter pulls the Sun as hard as the Sun pulls Jupiter, and nothing holds "
            "the Sun in place. It moves several times its own width.",
            "little": "It moves about a thousandth as far as Jupiter, but Jupiter goes a very "
            "long way. That comes to several times the Sun's width.",
            "more": "The Sun makes one hop for each orbit of Jupiter.",
        },
    ),
)


def gravity(body, other):
    arrow = other.position - body.position
    distance = length(arrow)
    size = G * body.mass * other.mass / distance**2
    return size * arrow / distance


def total_force(body, bodies):
    """The sum of the pulls on body from all the others."""
    total = np.zeros(2)  # the arrow (0, 0)
    for other in bodies:
        ### BEGIN SOLUTION
        if other is not body:
            total = total + gravity(body, other)
        ### END SOLUTION
    return total


from nbsim.checks import Function, define_check

_STARS = [
    Body("A", 2 * SUN_MASS, (-AU, 0), (3 * KM, -5 * KM)),
    Body("B", SUN_MASS, (AU, 0.5 * AU), (0, 16 * KM)),
    Body("C", 3 * SUN_MASS, (0, 2 * AU), (-20 * KM, KM)),
]

def _others(body, bodies):
    return [other for other in bodies if other is not body]

define_check(
    "nbody.total_force",
    Function(
        total_force,
        cases=[(_STARS[0], _STARS), (_STARS[1], _STARS), (_STARS[1], _STARS[:2])],
        mistakes={
            "Only the last pull is kept. Add each one to total.": (
                lambda body, bodies: gravity(body, _others(body, bodies)[-1])
            ),
            "Only the first pull is counted, as when return is inside the loop and not after "
            "the loop.": (lambda body, bodies: gravity(body, _others(body, bodies)[0])),
            "That points the opposite way: it is the pull of body on the others.": (
                lambda body, bodies: -total_force(body, bodies)
            ),
        },
        instead={"divides_by_zero": "That divides by zero, as the pull of a body on itself does."},
        hint="Every other body pulls once, and a body does not pull itself.",
    ),
)


force_on = total_force


def total_momentum(bodies):
    """The sum of mass times velocity, as an arrow."""
    ### BEGIN SOLUTION
    total = np.zeros(2)
    for body in bodies:
        total = total + body.mass * body.velocity
    return total
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "nbody.momentum",
    Function(
        total_momentum,
        cases=[(_STARS,), (_STARS[:2],), (_STARS[2:],)],
        mistakes={
            "The masses are missing.": lambda bodies: sum(body.velocity for body in bodies),
            "Only the last body is counted. Add each one to the total.": (
                lambda bodies: total_momentum(bodies[-1:])
            ),
            "Only the first body is counted, as when return is inside the loop and not after "
            "the loop.": (lambda bodies: total_momentum(bodies[:1])),
        },
        hint="Each body has a momentum of mass times velocity, and each counts once.",
    ),
)


momentum_guess = "steady"


from nbsim.checks import Prediction, define_check

define_check(
    "nbody.steady",
    Prediction(
        momentum_guess,
        replies={
            "steady": "Their pulls are equal and opposite, so one gains what the other loses.",
            "grows": "Each star gains momentum, but in opposite directions. Their pulls are equal "
            "and opposite, so the gains cancel and the total is steady.",
            "shrinks": "Nothing outside takes any away. Whatever one star loses, the other gains, "
            "because their pulls are equal and opposite. The total is steady.",
        },
    ),
)


sun_velocity = -jupiter.mass * jupiter.velocity / sun.mass


from nbsim.checks import Value, define_check

define_check(
    "nbody.no_drift",
    Value(
        sun_velocity,
        tolerance=0.045,  # admits 12 and 13, but not Jupiter's own 13.07
        mistakes={
            "That doubles the drift. The Sun must go the other way.": -sun_velocity,
            "It is the momentum that must be opposite, not the velocity.": -jupiter.velocity,
            "That is Jupiter's speed in km/s. Find the Sun's own, in m/s.": -jupiter.velocity / KM,
            "That is the Sun's momentum. Now find its velocity.": sun_velocity * sun.mass,
        },
        hint="The two momentum vectors must add up to (0, 0).",
        praise="About the speed of a fast sprinter is enough.",
    ),
    marks=2,
)


def pairs(n):
    """How many different pairs n bodies make."""
    ### BEGIN SOLUTION
    return n * (n - 1) // 2
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "nbody.pairs",
    Function(
        pairs,
        cases=[(10,), (3,), (4,), (5,), (301,)],
        mistakes={
            "That counts each pair twice: A with B, and B with A.": lambda n: n * (n - 1),
            "That pairs each star with itself, and counts the others twice.": lambda n: n**2,
            "That pairs each star with itself too.": lambda n: n * (n + 1) / 2,
            "A star has one partner fewer than there are stars.": lambda n: n**2 / 2,
        },
        hint="Test your formula: 4 stars make 6 pairs.",
    ),
)


time_guess = "100"


from nbsim.checks import Prediction, define_check

define_check(
    "nbody.time",
    Prediction(
        time_guess,
        replies={
            "10": "There are 10 times as many stars, and each also has about 10 times as many "
            "partners. That makes about 100 times the work.",
            "100": "10 times the stars, each with about 10 times the partners.",
            "1000": "Not so bad as that. The work follows the number of pairs, which grows about "
            "100 times.",
        },
    ),
)


def careful_step(bodies, dt):
    """Move all the bodies on by a time dt."""
    ### BEGIN SOLUTION
    for body in bodies:
        body.velocity = body.velocity + force_on(body, bodies) / body.mass * dt
    for body in bodies:
        body.position = body.position + body.velocity * dt
    ### END SOLUTION


from nbsim.checks import Custom, Value, Wrong, close, define_check

def _changes(step, dt):
    """How one step changes each star's velocity, and its position."""
    stars = [star.copy() for star in _STARS]
    step(stars, dt)
    both = list(zip(stars, _STARS, strict=True))
    kicks = np.array([now.velocity - was.velocity for now, was in both])
    return kicks, np.array([now.position - was.position for now, was in both])

def _hasty_step(bodies, dt):
    for body in bodies:
        body.velocity = body.velocity + total_force(body, bodies) / body.mass * dt
        body.position = body.position + body.velocity * dt

def _test_step(step):
    # All sound steps agree when they are short, whichever velocity they move with.
    for dt in (60, 7):
        got, expected = _changes(step, dt), _changes(careful_step, dt)
        for what, mine, right in zip(("velocity", "position"), got, expected, strict=True):
            for star, change, needed in zip(_STARS, mine, right, strict=True):
                if not (feedback := Value(needed, tolerance=0.001).mark(change)):
                    raise Wrong(
                        f"I took one step of {dt} s with three stars, and looked at the change "
                        f"in the {what} of {star.name}. {feedback.text}"
                    )
    kicks, moves = _changes(step, 30 * DAY)
    if close((kicks, moves), _changes(_hasty_step, 30 * DAY), 1e-6):
        raise Wrong("A body still moves before the force on the next one is known.")
    masses = np.array([star.mass for star in _STARS])
    if not close(masses[:2] @ kicks[:2], -masses[2] * kicks[2], 1e-6):
        raise Wrong("In a step of 30 days, the total momentum still changes.")

define_check(
    "nbody.step",
    Custom(
        careful_step,
        test=_test_step,
        praise="Now both forces in each pair are found from the same positions, so they cancel.",
    ),
    marks=2,
)
