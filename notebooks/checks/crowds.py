# The checks for 20_crowds.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, in_orbit, length, simulate
from nbsim.constants import AU, DAY, KM, PARSEC, SUN_MASS, G


stretch_guess = "middle"


sun = Body("Sun", mass=SUN_MASS, color="orange")


from nbsim.checks import Prediction, define_check

define_check(
    "crowds.stirred",
    Prediction(
        stretch_guess,
        replies={
            "inner": "It gets the weakest pulls, and stays nearly a circle. But the strongest "
            "pulls do not win either. Something is special about 3.3 au.",
            "middle": "The outer one is pulled harder, yet it changes less. Something is special "
            "about 3.3 au.",
            "outer": "It is pulled hardest, yet the middle one changes more. Something is "
            "special about 3.3 au.",
        },
    ),
)


def matching_size(laps, planet_laps, planet_size):
    """The size of the asteroid's orbit, in the same unit as planet_size."""
    ### BEGIN SOLUTION
    return planet_size * (planet_laps / laps) ** (2 / 3)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "crowds.resonance",
    Function(
        matching_size,
        cases=[(3, 1, 5.2), (5, 2, 9.6), (2, 3, 30.1)],
        mistakes={
            "The fraction is upside down. More laps means a shorter period, and a smaller orbit.": (
                lambda laps, planet_laps, size: matching_size(planet_laps, laps, size)
            ),
            "That is the ratio of the periods. The sizes are not in the same ratio.": (
                lambda laps, planet_laps, size: size * planet_laps / laps
            ),
            "The powers are swapped. The period is squared, and the size is cubed.": (
                lambda laps, planet_laps, size: size * (planet_laps / laps) ** 1.5
            ),
            "That is the size as a fraction of the planet's. Now use planet_size.": (
                lambda laps, planet_laps, size: matching_size(laps, planet_laps, 1)
            ),
        },
        hint="Find the ratio of the periods first. Then turn it into the ratio of the sizes.",
    ),
)


def make_asteroid(number, size):
    """An asteroid on a circle of this size, in metres."""
    angle = np.random.default_rng(number).uniform(0, 360)  # the same number gets the same angle
    asteroid = Body(f"Asteroid {number}", mass=0, color="silver", size=3)
    return in_orbit(asteroid, sun, size, mean_anomaly=angle)


def make_belt(count, inner, outer):
    """A list of count asteroids. inner and outer are in metres."""
    ### BEGIN SOLUTION
    asteroids = []
    for number, size in enumerate(np.linspace(inner, outer, count)):
        asteroids.append(make_asteroid(number, size))
    return asteroids
    ### END SOLUTION


from nbsim.checks import Custom, Wrong, call, close, define_check

def _test_belt(function):
    for count, inner, outer in [(5, 2 * AU, 3 * AU), (8, 1.3 * AU, 4.1 * AU)]:
        belt = call(function, count, inner, outer)
        if isinstance(belt, Body):
            raise Wrong("That is one asteroid. Collect them all in a list, and return the list.")
        if not hasattr(belt, "__len__") or not all(isinstance(item, Body) for item in belt):
            raise Wrong("Return a list of the asteroids that make_asteroid gives.")
        if len(belt) != count:
            raise Wrong(f"I asked for {count} asteroids, and your list has {len(belt)}.")
        if len({asteroid.name for asteroid in belt}) < count:
            raise Wrong("Some asteroids have the same name. Give each one its own number.")
        if any(asteroid.mass for asteroid in belt):
            raise Wrong("These asteroids have mass. Use the ones that make_asteroid gives.")
        sizes = sorted(
            1 / (2 / length(asteroid.position) - length(asteroid.velocity) ** 2 / (G * SUN_MASS))
            for asteroid in belt
        )
        if close(sizes[0], inner * AU, 0.001):
            raise Wrong("inner and outer are in metres already. Do not multiply them by AU.")
        if not all(map(close, sizes, np.linspace(inner, outer, count), [0.001] * count)):
            found = ", ".join(f"{size / AU:.3g}" for size in sizes)
            raise Wrong(
                f"I asked for even steps from {inner / AU:g} au to {outer / AU:g} au. "
                f"Your sizes are {found} au."
            )

define_check("crowds.belt", Custom(make_belt, test=_test_belt))


def plot_sizes(ax, run, time):
    """Draw on ax. There is nothing to return."""
    ax.set(xlabel="Size of orbit (au)", ylabel="Number of asteroids")
    ### BEGIN SOLUTION
    sizes = run.get_orbits(around="Sun", at=time).semi_major_axis / AU
    ax.hist(sizes, bins=60, range=(2.1, 3.6), histtype="stepfilled")
    ### END SOLUTION


from matplotlib.figure import Figure
from nbsim import Burn
from nbsim.checks import Custom, Wrong, define_check

def _read_heights(ax, centres):
    """The top of what is drawn at each of centres, whether as bars or as an outline."""
    heights = np.zeros(len(centres))
    for patch in ax.patches:
        for outline in patch.get_path().to_polygons(patch.get_patch_transform(), closed_only=False):
            for (x0, y0), (x1, y1) in zip(outline, outline[1:], strict=False):
                is_under = (min(x0, x1) < centres) & (centres < max(x0, x1))
                heights[is_under] = np.maximum(heights[is_under], min(y0, y1))
    return heights

def _test_histogram(function):
    if not callable(function):
        raise Wrong("Give check the function itself: its name, with no brackets after it.")
    sizes = np.array([1.71, 2.11, 2.31, 2.315, 2.34, 2.66, 2.96, 3.222, 3.59, 3.81]) * AU
    bodies = [make_asteroid(number, size) for number, size in enumerate(sizes)]
    burns = [Burn("Asteroid 5", day * DAY, forward=dv) for day, dv in [(1, 200), (900, 600)]]
    run = simulate([sun, *bodies], 1000 * DAY, burns=burns)

    def count_bins(values):
        return np.histogram(values / AU, bins=60, range=(2.1, 3.6))[0]

    def count_sizes(time):
        return count_bins(run.get_orbits("Sun", at=time).semi_major_axis)

    time, ax = 800 * DAY, Figure().subplots()
    function(ax, run, time)
    if not ax.patches:
        raise Wrong("There is no histogram on ax yet. Draw it with ax, and not with plt.")
    heights = _read_heights(ax, np.linspace(2.1125, 3.5875, 60))
    if np.array_equal(heights, count_sizes(time)):
        return
    if any(np.array_equal(heights, count_sizes(other)) for other in (0, run.duration)):
        raise Wrong("That is the histogram at another time. Use the time that you are given.")
    if np.array_equal(heights, count_bins(length(run.state_at(time).positions))):
        raise Wrong("Those are distances from the Sun. Count the sizes of the orbits.")
    if not heights.any():
        raise Wrong("Nothing is counted from 2.1 to 3.6. Are you counting sizes, and in au?")
    raise Wrong("The counts are not right. Use the sizes at one time, and 60 bins from 2.1 to 3.6.")

define_check("crowds.histogram", Custom(plot_sizes, test=_test_histogram), marks=2)


picture_guess = "blur"


from nbsim.checks import Prediction, define_check

define_check(
    "crowds.picture",
    Prediction(
        picture_guess,
        replies={
            "blur": "The gaps are in the sizes of the orbits, and not in space.",
            "rings": "That would need the orbits to stay circles. Jupiter stretches them, so "
            "asteroids cross each gap all the time.",
            "slices": "Each asteroid has its own period, so an empty slice would soon fill up. "
            "The gaps are in the sizes of the orbits, and not in space.",
        },
    ),
)


outer_guess = "same"


def orbit_speed(mass_suns, radius_kpc):
    """The speed on a circle, in km/s, with this many Suns of mass inside it."""
    ### BEGIN SOLUTION
    mass = mass_suns * SUN_MASS
    radius = radius_kpc * 1000 * PARSEC
    return (G * mass / radius) ** 0.5 / KM
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "crowds.speed",
    Function(
        orbit_speed,
        cases=[(9e10, 8.0), (2e9, 1.5), (6e11, 70.0)],
        tolerance=0.003,
        mistakes={
            "That is in m/s. Give it in km/s.": lambda M, r: orbit_speed(M, r) * KM,
            "The radius is in kiloparsecs, and PARSEC is only one parsec.": (
                lambda M, r: orbit_speed(M, r / 1000)
            ),
            "The mass is still in Suns. Change it to kilograms.": (
                lambda M, r: orbit_speed(M / SUN_MASS, r)
            ),
            "The radius is still in kiloparsecs. Change it to metres.": (
                lambda M, r: orbit_speed(M, r / (1000 * PARSEC))
            ),
            "That comes from v squared. Take the square root, before you change the unit.": (
                lambda M, r: orbit_speed(M, r) ** 2 * KM
            ),
        },
        hint="Change both inputs to SI units first, each on a line of its own.",
    ),
)


from nbsim.checks import Prediction, define_check

define_check(
    "crowds.outer",
    Prediction(
        outer_guess,
        replies={
            "slower": "Outer planets are slower, and the visible mass predicts that here too. "
            "But the speed hardly changes: 153 km/s, and then 149 km/s.",
            "same": "The visible mass cannot explain it. At 44 kpc, the gas moves more than "
            "twice as fast as it should.",
            "faster": "The rim of a wheel is faster, but a galaxy is not solid. The speed "
            "hardly changes: 153 km/s, and then 149 km/s.",
        },
    ),
)


def halo_inside(radius, halo_mass, edge):
    """The part of halo_mass that is inside this radius. radius and edge have the same unit."""
    ### BEGIN SOLUTION
    if radius > edge:
        return halo_mass
    return halo_mass * radius / edge
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "crowds.halo",
    Function(
        halo_inside,
        cases=[
            (2.0, 8e10, 40.0),
            (27.0, 3e11, 30.0),
            (70.0, 6e11, 120.0),
            (52.0, 5e10, 50.0),
            (9.0, 2e11, 2.5),
        ],
        mistakes={
            "Your halo goes on growing beyond its edge.": lambda r, M, edge: M * r / edge,
            "That ball is equally dense everywhere. In it, outer orbits are faster.": (
                lambda r, M, edge: M * min(r / edge, 1) ** 3
            ),
            "Your mass grows with the radius squared. Then outer orbits are faster.": (
                lambda r, M, edge: M * min(r / edge, 1) ** 2
            ),
            "That puts all the mass at the centre. Then outer orbits are slower.": (
                lambda r, M, edge: M
            ),
            "An orbit beyond the edge still has the halo inside it.": (
                lambda r, M, edge: M * r / edge * (r <= edge)
            ),
        },
        hint="M divided by r must be the same at every radius, up to the edge.",
    ),
    marks=2,
)


times_heavier = 1.8e11 / 42.9e9


from nbsim.checks import Value, define_check

define_check(
    "crowds.halo_mass",
    Value(
        times_heavier,
        tolerance=0.125,
        mistakes={
            "That is the halo's mass. Compare it with the visible mass.": 1.8e11,
            "That is upside down. Divide the halo's mass by the visible mass.": 1 / times_heavier,
        },
        hint="Fit the last few points. Then divide the halo's mass by the visible mass, in Suns.",
        praise="About four fifths of this galaxy's mass is dark, and the halo may go further.",
    ),
)


spin_guess = "with"


from nbsim.checks import Prediction, define_check

define_check(
    "crowds.spin",
    Prediction(
        spin_guess,
        replies={
            "with": "Their outer stars keep pace with the other galaxy, so its pull adds up.",
            "against": "That sounds more violent. But those stars rush past the other galaxy, "
            "so its pull has no time to add up.",
            "equal": "The pull is as strong in both. But it adds up only on stars that keep "
            "pace with the other galaxy.",
        },
    ),
)


hits_guess = "billion"


from nbsim.checks import Prediction, define_check

define_check(
    "crowds.hits",
    Prediction(
        hits_guess,
        replies={
            "most": "Hardly any do. A galaxy looks solid only because each star's light is "
            "blurred. It is almost all empty space.",
            "thousand": "Far fewer: about 1 in 500 billion. A galaxy is almost all empty space.",
            "billion": "It is about 1 in 500 billion. Gravity reshapes the galaxies, with "
            "hardly a star touching another.",
        },
    ),
)
