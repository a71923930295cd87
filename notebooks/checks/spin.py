# The checks for 10_spin.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import length
from nbsim.constants import EARTH_MASS, MOON_MASS, G


def game_spin(spin, acceleration_x):
    """The spin after one step."""
    ### BEGIN SOLUTION
    return min(max(spin + acceleration_x / 10, -0.1), 0.1)
    ### END SOLUTION


from nbsim.checks import Function, define_check

def _clamped(spin):
    return min(max(spin, -0.1), 0.1)

define_check(
    "spin.game",
    Function(
        game_spin,
        cases=[(0.02, 0.3), (0.09, 0.5), (-0.08, -0.6), (-0.05, 0.1), (0.15, -0.8), (0.0, -30.0)],
        mistakes={
            "The adding is right. Now clamp the result.": lambda spin, a: spin + a / 10,
            "It can still spin too fast clockwise. "
            "The negative side needs its limit too.": lambda spin, a: min(spin + a / 10, 0.1),
            "That forgets the old spin. Add to it.": lambda spin, a: _clamped(a / 10),
            "Add only a tenth of the acceleration.": lambda spin, a: _clamped(spin + a),
            "You clamp before you add, so the result can pass the limit.": lambda spin, a: (
                _clamped(spin) + a / 10
            ),
        },
        hint="The result must never be below -0.1 or above 0.1.",
        praise="That is the game's whole rule.",
    ),
)


drop_guess = "left"


from nbsim.checks import Prediction, define_check

define_check(
    "spin.drop",
    Prediction(
        drop_guess,
        replies={
            "left": "The rule looks only at the acceleration along x, and the square from above "
            "has none.",
            "above": "The rule looks only at the acceleration along x. The square from above has "
            "none, so it is the other that spins.",
            "both": "The two falls are alike, so they should match. But the rule looks only at the "
            "acceleration along x, and the square from above has none.",
            "neither": "That is what nature would do. But the rule turns any acceleration along x "
            "into spin, so the square from the left spins.",
        },
    ),
)


def torque(arm, force):
    x, y = arm
    fx, fy = force
    ### BEGIN SOLUTION
    total = x * fy - y * fx
    ### END SOLUTION
    return total


from nbsim.checks import Function, define_check

def _arrows(*cases):
    return [tuple(np.array(case, dtype=float)) for case in cases]

define_check(
    "spin.torque",
    Function(
        torque,
        cases=_arrows(((3, 2), (5, 7)), ((-1, 4), (2, -3)), ((2, 0), (0, 6))),
        mistakes={
            "That counts clockwise as positive. Swap the signs.": lambda r, f: -torque(r, f),
            "In the picture, fx and fy turn the body opposite ways. One needs a minus sign.": (
                lambda r, f: r[0] * f[1] + r[1] * f[0]
            ),
            "That is the torque of fy alone. Include fx.": lambda r, f: r[0] * f[1],
            "The line of fx is not a distance x from the centre. Look at the picture.": (
                lambda r, f: r @ f
            ),
            "That works only for a force at right angles to the arm.": lambda r, f: (
                length(r) * length(f)
            ),
        },
        hint="A force along the arm has no torque, and anticlockwise is positive.",
        praise="A force along the arm gives zero, as when you push a door towards its hinge.",
    ),
)


face_guess = "once"


from nbsim.checks import Prediction, define_check

define_check(
    "spin.face",
    Prediction(
        face_guess,
        replies={
            "never": "Watch the spot on the moon that never turns. The Earth sees every side of "
            "it. To hide its far side, a moon must turn once in each orbit.",
            "once": "The spot on the turning moon always faces the Earth. The other moon shows "
            "the Earth every side.",
            "twice": "Once is enough: the spot on the turning moon always faces the Earth.",
        },
    ),
)


torque_of = torque

def pull_at(place):
    """The Earth's pull, as a vector, on a lump at this place."""
    return -G * EARTH_MASS * (MOON_MASS / 2) * place / length(place) ** 3


def tidal_torque(centre, arm):
    one_end = torque_of(arm, pull_at(centre + arm))
    ### BEGIN SOLUTION
    other_end = torque_of(-arm, pull_at(centre - arm))
    ### END SOLUTION
    return one_end + other_end


from nbsim.checks import Function, define_check

define_check(
    "spin.tidal",
    Function(
        tidal_torque,
        cases=_arrows(((-3.8e8, 0), (8e7, 6e7)), ((1e8, 3e8), (-8e5, 6e5))),
        mistakes={
            "The other end's torque has the wrong sign, as when its arm is not the opposite "
            "of the first.": lambda c, r: torque(r, pull_at(c + r) + pull_at(c - r)),
            "Your two ends cancel exactly. The other end is in a different place, so it feels a "
            "different pull.": lambda c, r: 0,
            "That counts the same end twice.": lambda c, r: 2 * torque(r, pull_at(c + r)),
            "The other end is not at the centre. It is on the far side of it.": lambda c, r: torque(
                r, pull_at(c + r) - pull_at(c)
            ),
        },
        hint="The other end has its own place and its own arm.",
        praise="The two torques nearly cancel, but the near end wins.",
    ),
)


def turn_step(angle, spin, torque, inertia, dt):
    ### BEGIN SOLUTION
    new_spin = spin + torque / inertia * dt
    new_angle = angle + new_spin * dt
    ### END SOLUTION
    return new_angle, new_spin


from nbsim.checks import Function, define_check

define_check(
    "spin.step",
    Function(
        turn_step,
        cases=[(1, 0.5, 6, 4, 0.2), (-2, 3, -5, 0.5, 2)],
        mistakes={
            "That uses the old spin to change the angle. Use the new one.": lambda a, s, t, i, dt: (
                a + s * dt,
                s + t / i * dt,
            ),
            "The inertia is missing. It does the job of the mass.": lambda a, s, t, i, dt: (
                turn_step(a, s, t, 1, dt)
            ),
            "More inertia should make it harder to turn. Divide by it.": lambda a, s, t, i, dt: (
                turn_step(a, s, t, 1 / i, dt)
            ),
            "dt is missing. Each change is a rate times a time.": lambda a, s, t, i, dt: turn_step(
                a, s, t, i, 1
            ),
        },
        hint="Each new value is the old one, plus its rate of change times dt.",
        praise="Turning follows the same pattern as moving.",
    ),
)


tilt_guess = "rock"


from nbsim.checks import Prediction, define_check

define_check(
    "spin.rock",
    Prediction(
        tilt_guess,
        replies={
            "rock": "The torque turns it towards the Earth, and it overshoots, like a pendulum.",
            "stay": "The near end is pulled harder, which turns it towards the Earth. It "
            "overshoots, and swings like a pendulum.",
            "settle": "It does turn towards the Earth, but nothing stops it there. It overshoots, "
            "and swings like a pendulum.",
        },
    ),
)


friction_guess = "swings"


from nbsim.checks import Prediction, define_check

define_check(
    "spin.lock",
    Prediction(
        friction_guess,
        replies={
            "zero": "A moon with no spin would still turn compared with the line to the Earth, so "
            "it would still rub. The rubbing ends at one turn per orbit.",
            "smooth": "Friction alone would do that. But the tidal torque catches the moon and "
            "rocks it, until friction has taken that energy too.",
            "swings": "The tidal torque catches the moon and rocks it. Friction shrinks the "
            "rocking, until at one turn per orbit nothing rubs.",
        },
    ),
)
