# The checks for 18_other_worlds.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, in_orbit, simulate
from nbsim.constants import DAY, EARTH_MASS, EARTH_RADIUS, SUN_MASS, SUN_RADIUS, G


star = Body("Star", mass=0.81 * SUN_MASS, radius=0.778 * SUN_RADIUS, color="orange")


def planet_from(name, mass_earths, radius_earths, period_days, eccentricity):
    """The planet in one row of the table, on its orbit round the star."""
    planet = Body(name, mass=mass_earths * EARTH_MASS, radius=radius_earths * EARTH_RADIUS)
    ### BEGIN SOLUTION
    placed = in_orbit(planet, star, period=period_days * DAY, eccentricity=eccentricity)
    ### END SOLUTION
    return placed


from nbsim.checks import Custom, Wrong, call, close, define_check

def _test_planet(function):
    for row in [("x", 3.0, 1.2, 20_000.0, 0.3), ("y", 12.0, 2.5, 30_000.0, 0.1)]:
        planet, right = call(function, *row), planet_from(*row)
        if not isinstance(planet, Body) or not close(planet.mass, right.mass, 0.001):
            raise Wrong("Return the planet that in_orbit gives. The planet goes before the star.")
        if not planet.position.any():
            raise Wrong("The planet has not moved. in_orbit gives back a copy: return that.")
        orbit = simulate([star, planet], duration=1).orbit(planet.name, around="Star")
        if close(orbit.period, row[3], 0.001):
            raise Wrong("The period is still in days. Change it to seconds.")
        if not close(orbit.period, row[3] * DAY, 0.001):
            raise Wrong(f"I asked for {row[3]:g} days, and the orbit takes {orbit.period / DAY:g}.")
        if not close(orbit.eccentricity, row[4], 0.001):
            raise Wrong(
                f"I asked for an eccentricity of {row[4]}, and found {orbit.eccentricity:.2f}."
            )
        if planet.name != right.name or not close(planet.radius, right.radius, 0.001):
            raise Wrong("Keep the planet's name and radius, as in the first line that I gave you.")

define_check("worlds.build", Custom(planet_from, test=_test_planet))


picture_guess = "star"


from nbsim.checks import Prediction, define_check

define_check(
    "worlds.seen",
    Prediction(
        picture_guess,
        replies={
            "discs": "Pictures like that are artists' work. These planets are lost in the "
            "star's blur, and are far fainter. Nobody has seen them.",
            "dots": "A few giant planets, far from their stars, do show as dots. These four are "
            "lost in the star's blur, and are far fainter. Nobody has seen them.",
            "star": "The planets are lost in its blur, and are far fainter. Nobody has seen them.",
        },
    ),
)


share_guess = "few"


least_tilt = 84.6


from nbsim.checks import Value, define_check

define_check(
    "worlds.tilt",
    Value(
        least_tilt,
        tolerance=0.012,
        mistakes={
            "There b crosses the very middle of the star. Less tilt is enough.": 90,
            "There b is already well onto the star. Watch the inner path.": 86.8,
            "There is still a small gap. Press + to see it.": 82.7,
        },
        hint="Start at 90, and lower the tilt until the inner path is about to leave the star.",
        praise="We are lucky: from the Earth, the tilt of b's orbit is 85.05°.",
    ),
)


from nbsim.checks import Prediction, define_check

define_check(
    "worlds.share",
    Prediction(
        share_guess,
        replies={
            "few": "The wider the orbit, the fewer. Most planets never transit for us.",
            "half": "It is not enough to be on the right side. You must see the orbit almost "
            "from its edge, so most planets never transit for us.",
            "all": "Only those who see the orbit almost from its edge. For the rest, b passes "
            "above or below the star. Most planets never transit for us.",
        },
    ),
)


def brightness(gap, in_front, planet_radius, star_radius):
    """The fraction of the star's light that reaches us. in_front is True or False."""
    ### BEGIN SOLUTION
    if in_front and gap < star_radius:
        return 1 - (planet_radius / star_radius) ** 2
    return 1
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "worlds.dip",
    Function(
        brightness,
        cases=[
            (1.0, True, 3.0, 10.0),
            (9.5, True, 2.0, 10.0),
            (2.0, False, 3.0, 10.0),
            (10.5, True, 3.0, 10.0),
            (30.0, False, 3.0, 10.0),
            (4e8, True, 1e8, 7e8),
        ],
        mistakes={
            "The light that is blocked goes with the area, not with the radius.": (
                lambda gap, front, r, R: 1 - r / R * (front and gap < R)
            ),
            "Your planet blocks light even when it is behind the star.": (
                lambda gap, front, r, R: brightness(gap, True, r, R)
            ),
            "Your planet blocks light even when it is off to one side.": (
                lambda gap, front, r, R: brightness(0, front, r, R)
            ),
            "In a transit you give the light that is blocked. Give the light that is left.": (
                lambda gap, front, r, R: (r / R) ** 2 if front and gap < R else 1
            ),
            "That is the light that is blocked. Give the light that is left.": (
                lambda *given: 1 - brightness(*given)
            ),
        },
        hint="There are two cases: in a transit, and not. Each needs a return.",
    ),
    marks=2,
)


dip_guess = "4"


from nbsim.checks import Prediction, define_check

define_check(
    "worlds.small_star",
    Prediction(
        dip_guess,
        replies={
            "0.5": "The dip is a fraction of the star's light. This star has a quarter of the "
            "area, so the planet covers 4 times as much of it.",
            "1": "The planet is the same, but the dip compares it with its star. This star has "
            "a quarter of the area, so the planet covers 4 times as much of it.",
            "2": "Half the width is a quarter of the area, so the planet covers 4 times as much.",
            "4": "The star has a quarter of the area. Small planets are easiest to find round "
            "small stars.",
        },
    ),
)


def radius_from_dip(dip, star_radius):
    """The radius of a planet that blocks this fraction of its star's light."""
    ### BEGIN SOLUTION
    return star_radius * dip**0.5
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "worlds.radius",
    Function(
        radius_from_dip,
        cases=[(0.01, 7e8), (0.0004, 5e8), (0.09, 20.0)],
        mistakes={
            "The dip compares areas, so it is not the ratio of the radii.": lambda d, R: R * d,
            "To undo a square, take the square root.": lambda d, R: R * d**2,
            "Only the dip goes under the square root.": lambda d, R: (R * d) ** 0.5,
            "That is larger than the star. The ratio is upside down.": lambda d, R: R / d**0.5,
        },
        hint="Write the dip as a ratio of areas, and get the planet's radius alone on one side.",
    ),
)


def orbit_radius(period, star_mass):
    """The radius, in metres, of a circular orbit with this period, in seconds."""
    ### BEGIN SOLUTION
    return (G * star_mass * period**2 / (4 * np.pi**2)) ** (1 / 3)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "worlds.orbit",
    Function(
        orbit_radius,
        cases=[(3.2e7, 2e30), (3e5, 1.6e30), (5800.0, 6e24)],
        mistakes={
            "That is r cubed. Take the cube root.": lambda T, M: orbit_radius(T, M) ** 3,
            "Python does a power before a division. Put brackets round 1 / 3.": (
                lambda T, M: orbit_radius(T, M) ** 3 / 3
            ),
            "That is a square root, but the equation has r cubed.": (
                lambda T, M: orbit_radius(T, M) ** 1.5
            ),
            "The 2π is squared too.": lambda T, M: orbit_radius(T, M) * (2 * np.pi) ** (1 / 3),
            "You multiply by π squared. Put brackets round all that you divide by.": (
                lambda T, M: orbit_radius(T, M) * np.pi ** (4 / 3)
            ),
        },
        hint="Find r cubed on a line of its own. Then take its cube root.",
    ),
)


made_guess = "rock"


def planet_density(star_mass, star_speed, planet_speed, planet_radius):
    """The planet's density, in kg/m³. All inputs are in SI units."""
    ### BEGIN SOLUTION
    mass = star_mass * star_speed / planet_speed
    volume = 4 / 3 * np.pi * planet_radius**3
    return mass / volume
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "worlds.density",
    Function(
        planet_density,
        cases=[(2e30, 0.09, 3e4, 6.4e6), (1e30, 80.0, 1.5e5, 9e7)],
        mistakes={
            "That is the planet's mass. Now divide by its volume.": lambda M, u, v, R: M * u / v,
            "That makes the planet heavier than the star. The faster body is the lighter one.": (
                lambda M, u, v, R: planet_density(M, v, u, R)
            ),
            "You multiply by the radius cubed. Put brackets round all of the volume.": (
                lambda M, u, v, R: M * u / v / 4 / 3 * np.pi * R**3
            ),
            "A volume needs the radius cubed.": lambda M, u, v, R: planet_density(M, u, v, R) * R,
            "That is volume over mass. Turn it over.": lambda *given: 1 / planet_density(*given),
        },
        hint="Find the mass first, then the volume. Density is mass divided by volume.",
    ),
    marks=2,
)


from nbsim.checks import Prediction, define_check

define_check(
    "worlds.made_of",
    Prediction(
        made_guess,
        replies={
            "water": "It is about six times as dense as water, much like the Earth. So it is "
            "probably rock and iron.",
            "rock": "It is about as dense as the Earth. But its size and place could not have "
            "told you that. It takes both the dip and the wobble.",
            "gas": "Some planets this near to their stars are gas giants. But b is about as "
            "dense as the Earth, so it is probably rock and iron.",
        },
    ),
)
