# The checks for 09_swarms.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


G = 1


def game_pull(mass, other_mass, distance):
    """The size of the pull in the game."""
    ### BEGIN SOLUTION
    r = min(max(distance, 5), 25)
    ### END SOLUTION
    return G * mass * other_mass / r**2


from nbsim.checks import Function, define_check

def _pull_at(clamped):
    return lambda mass, other_mass, distance: mass * other_mass / clamped(distance) ** 2

define_check(
    "swarms.clamp",
    Function(
        game_pull,
        cases=[(8, 8, 160), (2, 3, 1), (5, 0.5, 12.5), (1, 4, 5), (1, 4, 25)],
        mistakes={
            "That is Newton's law, with no clamp.": _pull_at(lambda r: r),
            "Short distances are right, but the long ones are not clamped.": _pull_at(
                lambda r: max(r, 5)
            ),
            "Long distances are right, but the short ones are not clamped.": _pull_at(
                lambda r: min(r, 25)
            ),
            "Your r acts as if it were always 5, "
            "as when min and max are the wrong way round.": _pull_at(lambda r: 5),
            "Your r acts as if it were always 25, as when min and max are the wrong way "
            "round.": _pull_at(lambda r: 25),
        },
        hint="Between 5 and 25, r is just the distance.",
        praise="The pull now has a strongest and a weakest value.",
    ),
)


times_stronger = (160 / 25) ** 2


from nbsim.checks import Value, define_check

define_check(
    "swarms.stronger",
    Value(
        times_stronger,
        tolerance=0.025,
        mistakes={
            "That compares the distances. The pull depends on their squares.": 160 / 25,
            "That is upside down: it is Newton's pull divided by the game's.": (25 / 160) ** 2,
            "That is the game's pull. Compare it with Newton's.": game_pull(8, 8, 160),
            "At 160, the game uses its far limit, not its near one.": (160 / 5) ** 2,
        },
        hint="Your answer times Newton's pull at 160 should give the game's pull there.",
        praise="And the farther apart they are, the bigger the cheat.",
    ),
)


law_guess = "game"


from nbsim.checks import Prediction, define_check

define_check(
    "swarms.law",
    Prediction(
        law_guess,
        replies={
            "newton": "It is the other way round. Newton's pull fades as they part, but the "
            "game's never does.",
            "game": "Newton's pull fades as they part, but the game's never does.",
            "both": "Newton's pull is far too weak for these speeds, and it fades as they part. "
            "Only the game holds them.",
            "neither": "They do escape from Newton's pull. But the game's never fades, so it "
            "always brings them back.",
        },
    ),
)


def stopping_distance(speed, fixed_mass):
    """How far beyond 25 the dot gets."""
    ### BEGIN SOLUTION
    slowing = G * fixed_mass / 25**2
    return speed**2 / (2 * slowing)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "swarms.stop",
    Function(
        stopping_distance,
        cases=[(1, 8), (15, 500), (3, 20)],
        mistakes={
            "That is measured from the fixed mass. How much farther than 25 is it?": (
                lambda v, m: stopping_distance(v, m) + 25
            ),
            "That is twice too far. Look for a lost 2.": lambda v, m: 2 * stopping_distance(v, m),
            "That equals the time that it takes to stop, not the distance.": lambda v, m: (
                v / game_pull(1, m, 25)
            ),
            "The 25 in the pull must be squared.": lambda v, m: stopping_distance(v, m) / 25,
        },
        hint="The acceleration is the same all the way.",
        praise="That is a finite distance for every speed, so nothing ever escapes.",
    ),
    marks=2,
)


def bounce(x, velocity, width):
    """The place and the velocity, along one axis, after any bounce."""
    if x < 0:
        return -x, -velocity
    if x > width:
        ### BEGIN SOLUTION
        return 2 * width - x, -velocity
        ### END SOLUTION
    return x, velocity


from nbsim.checks import Function, define_check

def _far_wall(rule):
    return lambda x, v, width: (rule if x > width else bounce)(x, v, width)

define_check(
    "swarms.bounce",
    Function(
        bounce,
        cases=[(643, 5, 640), (364.5, 7, 360), (-2, -3, 640), (100, 4, 640), (359, 2, 360)],
        mistakes={
            "The place is right, but the dot is still moving outwards.": _far_wall(
                lambda x, v, width: (2 * width - x, v)
            ),
            "The velocity is right, but the dot is still outside.": _far_wall(
                lambda x, v, width: (x, -v)
            ),
            "That puts the dot on the wall. Put it as far inside as it was outside.": _far_wall(
                lambda x, v, width: (width, -v)
            ),
            "That mirrors the dot in the wall at 0. Use the wall at width.": _far_wall(
                lambda x, v, width: (-x, -v)
            ),
            "That sends the dot to the other side of the box.": _far_wall(
                lambda x, v, width: (width - x, -v)
            ),
        },
        hint="The dot ends as far inside the wall as it was outside, whatever the width.",
        praise="The dot keeps its speed, so the bounce loses no kinetic energy.",
    ),
)


whirl_guess = "none"


from nbsim.checks import Prediction, define_check

define_check(
    "swarms.whirl",
    Prediction(
        whirl_guess,
        replies={
            "all": "Each distance needs its own speed, and 15 is too fast for all of these. Every "
            "dot swings outwards, then falls back.",
            "some": "One distance does suit a speed of 15, but it is beyond 200. Every dot here "
            "swings outwards, then falls back.",
            "none": "A speed of 15 is too fast for all of them. Every dot swings outwards, then "
            "falls back.",
        },
    ),
)


GM = 500

def ring_speed(r):
    """The speed for a circle of radius r, in the game."""
    ### BEGIN SOLUTION
    return (GM / 25**2 * r) ** 0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "swarms.ring",
    Function(
        ring_speed,
        cases=[(50,), (125,), (200,)],
        mistakes={
            "That is for Newton's law. The game's pull uses 25 in place of r.": lambda r: (
                (500 / r) ** 0.5
            ),
            "That is v squared. You need its square root.": lambda r: ring_speed(r) ** 2,
            "Clamp only the distance in the pull. The circle keeps its real radius.": lambda r: (
                ring_speed(25)
            ),
            "That is half of v squared, as x**1/2 or x*0.5 gives. "
            "A square root is x**0.5.": lambda r: ring_speed(r) ** 2 / 2,
            "The 25 in the pull must be squared.": lambda r: 5 * ring_speed(r),
        },
        hint="On a circle, v²/r equals the acceleration that the game gives.",
        praise="In the game, a wider circle needs a higher speed.",
    ),
)


ring_guess = "inner"


from nbsim.checks import Prediction, define_check

define_check(
    "swarms.faster",
    Prediction(
        ring_guess,
        replies={
            "inner": "Newton's pull is stronger near the centre, so a dot there must move faster "
            "to keep missing it. The game has this backwards.",
            "outer": "That is true only in the game. Newton's pull is stronger near the centre, "
            "so a dot there must move faster to keep missing it.",
            "same": "Newton's pull is stronger near the centre, so a dot there must move faster "
            "to keep missing it.",
        },
    ),
)
