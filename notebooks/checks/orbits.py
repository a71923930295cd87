# The checks for 04_orbits.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


from nbsim import Body, simulate
from nbsim.constants import AU, DAY, EARTH_MASS, KM, SUN_MASS, SUN_RADIUS, YEAR
sun = Body("Sun", mass=SUN_MASS, radius=SUN_RADIUS, color="orange", fixed=True)


def next_day(planet):
    """A copy of the planet, one day later."""
    run = simulate([sun, planet], duration=DAY)
    return run.system_at(DAY)[planet.name]


def trail(planet, days):
    """A list of the planet's positions: at the start, and after each day."""
    places = [planet.position]
    for _ in range(days):
        ### BEGIN SOLUTION
        planet = next_day(planet)
        places.append(planet.position)
        ### END SOLUTION
    return places


from nbsim.checks import Function, define_check

define_check(
    "orbits.trail",
    Function(
        trail,
        cases=[
            (Body("Planet", EARTH_MASS, (AU, 0), (0, 25 * KM)), 5),
            (Body("Planet", EARTH_MASS, (0, -0.5 * AU), (40 * KM, 0)), 8),
        ],
        mistakes={
            "Every position is the same. Keep what next_day gives back, and append its position.": (
                lambda planet, days: [planet.position] * (days + 1)
            ),
            "The start is in the list twice. Move the planet first, then append.": (
                lambda planet, days: [planet.position, *trail(planet, days)[:-1]]
            ),
            "The planet never gets past day 1. Each day must start from the last.": (
                lambda planet, days: [planet.position] + trail(planet, 1)[1:] * days
            ),
        },
        instead={"whole_body": "That appends the whole planet. Append only its position."},
        hint="The list has the start, and then one position for each day.",
    ),
)


def day_of_return(places):
    """The first day on which the planet has been all the way round."""
    for day in range(1, len(places)):
        y_yesterday, y_today = places[day - 1][1], places[day][1]
        ### BEGIN SOLUTION
        crossed = y_yesterday < 0 and y_today >= 0
        ### END SOLUTION
        if crossed:
            return day


import numpy as np
from nbsim.checks import Function, define_check

def _circle(period):
    angles = 2 * np.pi * np.arange(2 * period) / period
    return list(AU * np.column_stack([np.cos(angles), np.sin(angles)]))

def _first_day_below(places):
    return next(day for day, (_, y) in enumerate(places) if y < 0)

define_check(
    "orbits.year",
    Function(
        day_of_return,
        cases=[(_circle(5.5),), (_circle(20.5),), (_circle(87.3),), (_circle(365.25),)],
        mistakes={
            "That is half an orbit, when y turns negative. Look for y rising through zero.": (
                _first_day_below
            ),
            "That is true on the very first day, when y starts at zero and rises. The planet "
            "has not been round yet.": lambda places: 1,
        },
        hint="On the right day, y has just risen through zero.",
    ),
)


fast_guess = "later"


from nbsim.checks import Prediction, define_check

define_check(
    "orbits.faster",
    Prediction(
        fast_guess,
        replies={
            "sooner": "That would be true on a fixed track. But the extra speed carries it "
            "farther out, where it slows down, and it has a longer way to go. It is back later.",
            "later": "It climbs farther out, slows down there, and has a longer way to go.",
            "same": "The longer path and the extra speed do not cancel, because it loses that "
            "speed as it climbs. It is back later.",
        },
    ),
)


heavy_guess = "same"


from nbsim.checks import Prediction, define_check

define_check(
    "orbits.heavier",
    Prediction(
        heavy_guess,
        replies={
            "shorter": "It is pulled 100 times as hard, but it is also 100 times as hard to turn. "
            "Its year is the same. Only the star's mass changes the orbit.",
            "longer": "It is 100 times as hard to turn, but it is also pulled 100 times as hard. "
            "Its year is the same. Only the star's mass changes the orbit.",
            "same": "The planet's mass cancels, as it did in the fall. The star's does not.",
        },
    ),
)


probe_speed = 36.7 * KM


import math
from nbsim.checks import Custom, Wrong, as_numbers, define_check
from nbsim.constants import G

def _test_three_years(answer):
    speed = float(as_numbers(answer, 1.0))
    if speed < 0:
        raise Wrong("A speed is a size, with no direction, so it is never negative.")
    if 0 < speed < KM:
        raise Wrong("That looks like km/s. Multiply it by KM to get m/s.")
    mu = G * SUN_MASS
    if speed >= math.sqrt(2 * mu / AU):
        raise Wrong("At that speed the probe escapes, and never comes back.")
    semi_major_axis = 1 / (2 / AU - speed**2 / mu)
    years = 2 * math.pi * math.sqrt(semi_major_axis**3 / mu) / YEAR
    if abs(years - 3) > 0.1:
        way = "faster" if years < 3 else "slower"
        raise Wrong(f"Round a star of 1 Sun, that orbit takes {years:.2f} years. Go {way}.")

define_check(
    "orbits.three_years",
    Custom(
        probe_speed,
        test=_test_three_years,
        praise="Under a quarter more speed than the Earth's makes the year three times as long.",
    ),
)
