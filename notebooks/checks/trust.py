# The checks for 12_trusting_the_computer.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


from nbsim.constants import HOUR


def euler(positions, velocities, acceleration, dt):
    a = acceleration(positions)
    ### BEGIN SOLUTION
    new_positions = positions + velocities * dt
    ### END SOLUTION
    ### BEGIN SOLUTION
    new_velocities = velocities + a * dt
    ### END SOLUTION
    return new_positions, new_velocities


import numpy as np
from nbsim.checks import Function, define_check

def _spring(positions):
    """gives -positions"""
    return -positions

def _cubic(positions):
    """gives 2 - positions**3 / 9"""
    return 2 - positions**3 / 9

def _stepper(right, mistakes, praise=""):
    common = {
        "Return the positions first, then the velocities.": (
            lambda x, v, a, dt: right(x, v, a, dt)[::-1]
        ),
        "The change in velocity needs dt.": (lambda x, v, a, dt: (right(x, v, a, dt)[0], v + a(x))),
        "Both changes need dt.": lambda x, v, a, dt: right(x, v, a, 1),
    }
    return Function(
        right,
        cases=[
            (np.array([[2.0, 1], [-1, 3]]), np.array([[1.0, -2], [0.5, 1]]), _spring, 0.6),
            (np.array([[3.0, -2]]), np.array([[-1.0, 4]]), _cubic, 1.5),
        ],
        may_change_inputs=True,
        mistakes=common | mistakes,
        hint="Compare each line with the description above.",
        praise=praise,
    )

define_check(
    "trust.euler",
    _stepper(
        euler,
        {
            "That moves with the new velocities, as in lesson 2. Euler uses the old ones.": (
                lambda x, v, a, dt: (x + (v + a(x) * dt) * dt, v + a(x) * dt)
            ),
            "The change in position needs dt.": lambda x, v, a, dt: (x + v, v + a(x) * dt),
        },
    ),
)


euler_guess = "outwards"


from nbsim.checks import Prediction, define_check

define_check(
    "trust.spiral",
    Prediction(
        euler_guess,
        replies={
            "outwards": "Each step goes straight ahead, and lands a little outside the circle.",
            "circles": "The real Earth does. But each step goes straight ahead, "
            "which leads outside the circle, and the errors add up.",
            "inwards": "Each step goes straight ahead, before the pull can bend the "
            "path. So it always lands a little outside the circle.",
        },
    ),
)


def percent_gained(energies):
    ### BEGIN SOLUTION
    return 100 * (energies[-1] - energies[0]) / abs(energies[0])
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "trust.gain",
    Function(
        percent_gained,
        cases=[([-8.0, -7.0, -6.0],), ([-2e33, -1e33, -3e33, -2.5e33],), ([50.0, 40.0, 55.0],)],
        mistakes={
            "When the energy is negative, your gain comes out as a loss. Divide by its size.": (
                lambda e: 100 * (e[-1] - e[0]) / e[0]
            ),
            "That is a fraction. Make it a percentage.": lambda e: percent_gained(e) / 100,
            "A loss must come out negative. Use abs only on what you divide by.": (
                lambda e: abs(percent_gained(e))
            ),
            "Divide by the first energy, not the last.": (
                lambda e: 100 * (e[-1] - e[0]) / abs(e[-1])
            ),
            "energies[1] is the second energy. You need the last.": lambda e: percent_gained(e[:2]),
        },
        hint="From -200 to -190 is a gain of 5%.",
    ),
)


def euler_cromer(positions, velocities, acceleration, dt):
    a = acceleration(positions)
    ### BEGIN SOLUTION
    new_velocities = velocities + a * dt
    ### END SOLUTION
    ### BEGIN SOLUTION
    new_positions = positions + new_velocities * dt
    ### END SOLUTION
    return new_positions, new_velocities


from nbsim.checks import define_check

define_check(
    "trust.cromer",
    _stepper(
        euler_cromer,
        {"That is still Euler's method. Move with the new velocities.": euler},
    ),
)


def textbook(positions, velocities, acceleration, dt):
    a = acceleration(positions)
    ### BEGIN SOLUTION
    new_positions = positions + velocities * dt + a * dt**2 / 2
    ### END SOLUTION
    new_velocities = velocities + a * dt
    return new_positions, new_velocities


from nbsim.checks import define_check

def _plus(extra):
    """Euler's step, with `extra(a, dt)` added to the positions."""
    return lambda x, v, a, dt: (x + v * dt + extra(a(x), dt), v + a(x) * dt)

define_check(
    "trust.textbook",
    _stepper(
        textbook,
        {
            "That is Euler's method. The last term is missing.": euler,
            "The half is missing from the last term.": _plus(lambda a, dt: a * dt**2),
            "dt must be squared in the last term.": _plus(lambda a, dt: a * dt / 2),
            "Only dt is squared.": _plus(lambda a, dt: (a * dt) ** 2 / 2),
            "Move with the old velocities.": _plus(lambda a, dt: 1.5 * a * dt**2),
        },
    ),
)


textbook_guess = "between"


from nbsim.checks import Prediction, define_check

define_check(
    "trust.looks_exact",
    Prediction(
        textbook_guess,
        replies={
            "best": "The formula is exact only while the acceleration is constant. In an orbit "
            "the acceleration keeps turning, and this step spirals outwards too.",
            "between": "The extra term removes only half of Euler's gain in each step, as the "
            "acceleration turns during the step.",
            "worst": "The extra term does help, but it only halves the gain in each step.",
        },
    ),
)


def leapfrog(positions, velocities, acceleration, dt):
    ### BEGIN SOLUTION
    halfway = positions + velocities * dt / 2
    ### END SOLUTION
    ### BEGIN SOLUTION
    new_velocities = velocities + acceleration(halfway) * dt
    ### END SOLUTION
    ### BEGIN SOLUTION
    new_positions = halfway + new_velocities * dt / 2
    ### END SOLUTION
    return new_positions, new_velocities


from nbsim.checks import define_check

define_check(
    "trust.leapfrog",
    _stepper(
        leapfrog,
        {
            "Find the acceleration at the halfway point, not at the start.": textbook,
            "The velocity changes for the whole step, not half of it.": (
                lambda x, v, a, dt: leapfrog(x, v, lambda at: a(at) / 2, dt)
            ),
            "The second move starts from the halfway point.": lambda x, v, a, dt: (
                leapfrog(x, v, a, dt)[0] - v * dt / 2,
                leapfrog(x, v, a, dt)[1],
            ),
            "The second move uses the new velocities.": (
                lambda x, v, a, dt: (x + v * dt, leapfrog(x, v, a, dt)[1])
            ),
            "The second move is twice too long. Each of the two moves lasts half of the step.": (
                lambda x, v, a, dt: euler_cromer(x + v * dt / 2, v, a, dt)
            ),
        },
        praise="It needs just one acceleration for each step, as Euler's method does.",
    ),
    marks=2,
)


orders = [1, 1, 2, 4]


from nbsim.checks import Value, define_check

define_check(
    "trust.orders",
    Value(
        tuple(orders),
        tolerance=0.1,
        mistakes={
            "Those are the factors by which the errors fall. Write each as a power of 2.": (
                (2, 2, 4, 16)
            ),
            "Euler-Cromer keeps energy better than Euler, but look at how its error falls.": (
                (1, 2, 2, 4)
            ),
        },
        hint="If halving the step divides the error by 8, the order is 3.",
        praise="That is where the 4 in RK4 comes from.",
    ),
)


longest_step_hours = 24 / (6330 / 100) ** 0.5


from nbsim.checks import Value, define_check

define_check(
    "trust.step",
    Value(
        longest_step_hours,
        tolerance=0.04,
        mistakes={
            "That step is safe, but far shorter than it need be. Leapfrog's error falls faster "
            "than its step does.": longest_step_hours**2 / 24,
            "That is in days. Give it in hours.": longest_step_hours / 24,
            "That is in seconds. Give it in hours.": longest_step_hours * HOUR,
        },
        hint="In error_km, the right step gives close to 100 km.",
        praise="Euler's method would need steps of about 4 seconds.",
    ),
    marks=2,
)


long_guess = "leapfrog"


from nbsim.checks import Prediction, define_check

define_check(
    "trust.long_run",
    Prediction(
        long_guess,
        replies={
            "rk4": "RK4 loses only a tiny bit of energy in each step, but it always loses. "
            "Leapfrog's errors in energy cancel out round each orbit, so it wins in the end.",
            "leapfrog": "Its errors in energy cancel out round each orbit. RK4's are smaller, "
            "but they add up.",
        },
    ),
)
