# The checks for 00_setup.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


from nbsim import Body
from nbsim.constants import AU, KM
sun = Body("Sun", mass=1.989e30, radius=695_700 * KM, color="orange", size=30)


moon_mass = 7e22


from nbsim.checks import Value, define_check

define_check(
    "setup.moon_mass",
    Value(
        moon_mass,
        tolerance=0.06,  # admits the more exact 7.35e22
        mistakes={
            "In Python, ^ does not mean a power. Use e, as in 6e24.": 7 * 10 ^ 22,
            "That is ten times too large, as when you type 10e. The e already includes the ten.": 7
            * 10e22,
            "That is 7 to the power 22. The ten is missing: use e, as in 6e24.": 7.0**22,
        },
        hint="Write it in the same way as 6e24.",
        praise="You have run your first check.",
    ),
)


earth_position = (-AU, 0)


from nbsim.checks import Value, define_check

define_check(
    "setup.earth_position",
    Value(
        list(earth_position),
        mistakes={
            "That is to the right of the Sun. To the left, x is negative.": [AU, 0],
            "That is below the Sun. Put x first, then y.": [0, -AU],
            "That is above the Sun. Put x first, then y.": [0, AU],
            "That is one metre from the Sun's centre. Multiply by AU.": [-1, 0],
        },
        hint="A position is (x, y), in metres, and the Sun is at (0, 0).",
    ),
)


size_guess = "less"


from nbsim.checks import Prediction, define_check

define_check(
    "setup.true_scale",
    Prediction(
        size_guess,
        replies={
            "less": "Nearly 12,000 Earths would fit in a row between here and the Sun.",
            "one": "It is far smaller still. Nearly 12,000 Earths would fit in a row between "
            "here and the Sun, and that gap is only a few hundred pixels.",
            "few": "Even the Sun is only a few pixels wide, and it is 109 times as wide as the "
            "Earth. The Earth is far smaller than one pixel.",
        },
    ),
)


model_distance = AU * 0.11 / sun.radius


from nbsim.checks import Value, define_check
from nbsim.constants import SUN_RADIUS

define_check(
    "setup.model",
    Value(
        model_distance,
        tolerance=0.02,
        mistakes={
            "That is the distance in Sun radii. How long is each in the model?": AU / SUN_RADIUS,
            "That is half of the distance, "
            "as when a radius is compared with a width.": model_distance / 2,
        },
        hint="How many times does the Sun's radius fit into 1 au?",
        praise="At that scale the Earth is 2 mm wide, and there is almost nothing in between.",
    ),
)
