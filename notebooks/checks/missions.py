# The checks for 17_missions.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, in_orbit
from nbsim.constants import AU, EARTH_MASS, EARTH_RADIUS, KM, MOON_MASS, SUN_MASS, G


burn_guess = "returns"


from nbsim.checks import Prediction, define_check

define_check(
    "missions.one_burn",
    Prediction(
        burn_guess,
        replies={
            "returns": "It trades speed for height, as a thrown ball does. A burn raises the "
            "opposite side of the orbit.",
            "circles": "It needs no engine to climb. It is now too fast for its circle, so it "
            "rises, as a ball does after it leaves your hand. Then it falls back.",
            "spirals": "A spiral needs more energy on every turn, and the engine is off. The "
            "new orbit is an ellipse, which goes through the place of the burn.",
        },
    ),
)


def orbit_speed(M, r, a):
    """The speed, in m/s, at a distance r from a mass M, on an orbit of size a."""
    ### BEGIN SOLUTION
    return (G * M * (2 / r - 1 / a)) ** 0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "missions.speed",
    Function(
        orbit_speed,
        cases=[(6e24, 7e6, 2e7), (2e30, 2.2e11, 1.9e11), (6e23, 9e6, 1.2e7)],
        mistakes={
            "That is v squared. Take the square root.": lambda M, r, a: orbit_speed(M, r, a) ** 2,
            "That is the root of half of v squared. Double both sides first.": (
                lambda M, r, a: orbit_speed(M, r, a) / 2**0.5
            ),
            "That adds the two terms. The total energy is negative, so keep its minus sign.": (
                lambda M, r, a: (G * M * (2 / r + 1 / a)) ** 0.5
            ),
            "That is the speed on a circle. On an ellipse it depends on both r and a.": (
                lambda M, r, a: (G * M / r) ** 0.5
            ),
            "That is always the Earth's mass. Use M.": (
                lambda M, r, a: orbit_speed(EARTH_MASS, r, a)
            ),
        },
        hint="Get v squared alone on one side. Put brackets round all that you divide by.",
        praise="On a circle a equals r, and it becomes the formula from lesson 3.",
    ),
)


speed = orbit_speed


def transfer(M, inner, outer):
    """The two burns, in m/s, from a circle of radius inner to one of radius outer."""
    ### BEGIN SOLUTION
    a = (inner + outer) / 2
    first = speed(M, inner, a) - speed(M, inner, inner)
    second = speed(M, outer, outer) - speed(M, outer, a)
    ### END SOLUTION
    return first, second


from nbsim.checks import Function, define_check

def _burns(combine, size=lambda inner, outer: (inner + outer) / 2):
    """`combine` gets the four speeds, in the order in which the ship has them."""

    def burns(M, inner, outer):
        a = size(inner, outer)
        places = (inner, inner), (inner, a), (outer, a), (outer, outer)
        return combine(*(speed(M, *place) for place in places))

    return burns

define_check(
    "missions.transfer",
    Function(
        transfer,
        cases=[(6e24, 7e6, 3e7), (2e30, 1e11, 1.6e11), (6e23, 4e6, 9e6)],
        mistakes={
            "Those are the speeds after each burn. Take away the speed that you had.": _burns(
                lambda low, leaves, arrives, high: (leaves, high)
            ),
            "Those are the speeds on the ellipse. A burn is a change of speed.": _burns(
                lambda low, leaves, arrives, high: (leaves, arrives)
            ),
            "Your second burn slows the ship. It arrives too slow for the circle.": _burns(
                lambda low, leaves, arrives, high: (leaves - low, arrives - high)
            ),
            "The ship slows as it climbs. The second burn starts from its speed at the top.": (
                _burns(lambda low, leaves, arrives, high: (leaves - low, high - leaves))
            ),
            "Your a is the whole width of the ellipse. It should be half of that.": _burns(
                lambda low, leaves, arrives, high: (leaves - low, high - arrives),
                size=lambda inner, outer: inner + outer,
            ),
            "Your a halves only one distance. Put brackets round inner + outer.": _burns(
                lambda low, leaves, arrives, high: (leaves - low, high - arrives),
                size=lambda inner, outer: inner + outer / 2,
            ),
        },
        instead={"sign": "Both burns are backwards. Take the speed before from the speed after."},
        hint="Check a first: it is the average of inner and outer. Then each burn is the speed "
        "just after it, minus the speed just before.",
        praise="Both burns speed the ship up, and yet it ends slower than it began.",
    ),
    marks=2,
)


aim_guess = "forward"


sun = Body("Sun", mass=SUN_MASS, color="orange", fixed=True)
home = in_orbit(Body("Earth", mass=0, color="royalblue"), sun, AU)


from nbsim.checks import Prediction, define_check

define_check(
    "missions.aim",
    Prediction(
        aim_guess,
        replies={
            "aimed": "It keeps the Earth's 30 km/s sideways, so it does not go where it points. "
            "It gets only 1.11 au from the Sun. The forward probe gets all the way out.",
            "forward": "A burn along the motion adds the most speed, and so the most energy. "
            "The aimed probe gets only 1.11 au from the Sun.",
            "both": "A burn at right angles to the motion hardly changes the speed, so it adds "
            "little energy. The aimed probe gets only 1.11 au from the Sun.",
        },
    ),
)


def head_start(trip_time, target_period):
    """The angle, in degrees, by which the target must be ahead when you leave."""
    ### BEGIN SOLUTION
    return 180 - 360 * trip_time / target_period
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "missions.window",
    Function(
        head_start,
        cases=[(2e7, 6e7), (8.6e7, 3.7e8), (1.9e4, 8.6e4)],
        mistakes={
            "That is how far the target moves during the trip. Where must it start?": (
                lambda trip, period: 360 * trip / period
            ),
            "The target moves on during the trip, so it starts less than 180° ahead.": (
                lambda trip, period: 180 + 360 * trip / period
            ),
            "In one period the target turns through 360°, not 180°.": (
                lambda trip, period: 180 - 180 * trip / period
            ),
            "They meet half way round, not all the way round.": (
                lambda trip, period: 360 - 360 * trip / period
            ),
            "That is in radians. Give it in degrees.": (
                lambda trip, period: np.radians(head_start(trip, period))
            ),
        },
        hint="Find the fraction of its orbit that the target covers during the trip.",
        praise="You aim at the place where the target will be.",
    ),
    marks=2,
)


chase_guess = "farther"


from nbsim.checks import Prediction, define_check

define_check(
    "missions.chase",
    Prediction(
        chase_guess,
        replies={
            "nearer": "That works on a road, and here for a few minutes. But the burn makes your "
            "orbit larger, and a larger orbit takes longer. You fall behind.",
            "same": "You do come back to the place of the burn. But your larger orbit takes "
            "longer, so the station has gone farther on.",
            "farther": "The burn makes your orbit larger, and a larger orbit takes longer.",
        },
    ),
)


park_guess = "earth"


planet = home.copy(mass=EARTH_MASS + MOON_MASS, radius=EARTH_RADIUS)


from nbsim.checks import Prediction, define_check

define_check(
    "missions.cancel",
    Prediction(
        park_guess,
        replies={
            "earth": "With no force it goes straight on, while the Earth's path curves towards it.",
            "stay": "With no force, it goes in a straight line. But the Earth's path curves "
            "towards the Sun, so the gap closes. Then the Earth's pull wins.",
            "sun": "Nothing pulls it that way at first, so it goes in a straight line. The "
            "Earth's path curves towards the Sun, so the gap closes. Then the Earth's pull wins.",
        },
    ),
)


def circle_needs(radius, period):
    """The acceleration, in m/s², that keeps a body on a circle."""
    ### BEGIN SOLUTION
    v = 2 * np.pi * radius / period
    return v**2 / radius
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "missions.needed",
    Function(
        circle_needs,
        cases=[(1.5e11, 3.2e7), (7e6, 5800.0), (3.0, 2.0)],
        tolerance=1e-5,  # the parking places depend on a small difference
        mistakes={
            "That is the speed. Now find the acceleration.": lambda r, T: 2 * np.pi * r / T,
            "That is v squared. Divide it by the radius.": lambda r, T: circle_needs(r, T) * r,
            "That is v / r. Square the speed.": lambda r, T: 2 * np.pi / T,
            "The distance round a circle is 2π times its radius.": lambda r, T: r / T**2,
            "That is 4 times too small. Is the 2 of 2π missing?": lambda r, T: (
                circle_needs(r, T) / 4
            ),
            "Nearly. This lesson needs more digits than 3.14 has, so use np.pi.": (
                lambda r, T: circle_needs(r, T) * (3.14 / np.pi) ** 2
            ),
        },
        hint="Find the speed first, with np.pi for π.",
        praise="It is never zero: going round always needs a pull towards the centre.",
    ),
)


def gravity_gives(d, side):
    """The acceleration towards the Sun, in m/s², that the Sun and the Earth give together."""
    from_sun = AU + side * d
    ### BEGIN SOLUTION
    total = G * SUN_MASS / from_sun**2 + side * G * planet.mass / d**2
    ### END SOLUTION
    return total


from nbsim.checks import Function, define_check

def _with_earths(share):
    return lambda d, side: (
        G * SUN_MASS / (AU + side * d) ** 2 + share(side) * G * planet.mass / d**2
    )

define_check(
    "missions.given",
    Function(
        gravity_gives,
        cases=[(4e8, -1), (2e8, 1), (2e9, -1), (3e9, 1)],
        tolerance=1e-5,  # the parking places depend on a small difference
        mistakes={
            "That is the Sun's field alone. Add the Earth's.": _with_earths(lambda side: 0),
            "On the Sun's side, the Earth pulls away from the Sun.": _with_earths(lambda side: 1),
            "On the far side, the Earth pulls the same way as the Sun.": (
                _with_earths(lambda side: -1)
            ),
            "The Earth's field points the wrong way, on both sides.": (
                _with_earths(lambda side: -side)
            ),
            "Nearly. That leaves out the Moon, so use planet.mass.": (
                _with_earths(lambda side: side * EARTH_MASS / planet.mass)
            ),
            "The telescope is not 1 au from the Sun. Use from_sun.": (
                lambda d, side: G * SUN_MASS / AU**2 + side * G * planet.mass / d**2
            ),
        },
        hint="Each field uses the distance from its own body. Use the name G, with all its digits.",
    ),
    marks=2,
)


l1_km = 1_498_000
l2_km = 1_508_000
places_km = l1_km, l2_km


from nbsim.checks import Value, define_check

define_check(
    "missions.lagrange",
    Value(
        places_km,
        tolerance=0.003,
        mistakes={
            "Those are the wrong way round. L1 is on the Sun's side.": (l2_km, l1_km),
            "L1 is right, but L2 is not quite as near. Set side to 1.": (l1_km, l1_km),
            "L2 is right, but L1 is not quite as far. Set side to -1.": (l2_km, l2_km),
            "Give both as distances, with no minus sign.": (-l1_km, l2_km),
            "Those are in millions of km. Give them in km.": (l1_km / 1e6, l2_km / 1e6),
            "Those are in metres. Give the slider's numbers, in km.": (l1_km * KM, l2_km * KM),
        },
        hint="On each side, move the distance until the two accelerations agree.",
        praise="Both are nearly 6 times as far as the place where the pulls cancel.",
    ),
)


drift_guess = "grow"


from nbsim.checks import Prediction, define_check

define_check(
    "missions.drift",
    Prediction(
        drift_guess,
        replies={
            "shrink": "Nothing is at L2 to pull it back. Farther out, gravity gives less and the "
            "circle needs more, so the error grows faster and faster.",
            "grow": "Farther out, gravity gives less and the circle needs more.",
            "same": "The balance is exact at only one distance. Farther out, gravity gives less "
            "and the circle needs more, so the error grows faster and faster.",
        },
    ),
)


def correction(error, drift, wait):
    """The outward burn, in m/s. It is error metres too far out, and moves out at drift m/s."""
    ### BEGIN SOLUTION
    return -error / wait - drift
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "missions.hold",
    Function(
        correction,
        cases=[(600.0, 2.0, 100.0), (-2e6, 0.5, 1e6), (3e6, -4.0, 2e6)],
        mistakes={
            "That stops the drift, but leaves the error.": lambda e, drift, wait: -drift,
            "That is the velocity that you want. The telescope is already drifting.": (
                lambda e, drift, wait: -e / wait
            ),
            "That doubles the drift. Cancel it.": lambda e, drift, wait: -e / wait + drift,
            "That stops the drift, but then moves it farther from L2.": (
                lambda e, drift, wait: e / wait - drift
            ),
            "A speed is a distance divided by a time.": lambda e, drift, wait: -e * wait - drift,
        },
        instead={"sign": "That pushes it away from L2. If it is too far out, burn inwards."},
        hint="Find the velocity that would undo the error, and take away the one that it has.",
    ),
    marks=2,
)
