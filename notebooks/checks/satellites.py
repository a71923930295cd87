# The checks for 16_satellites.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
from nbsim import Body, length
from nbsim.constants import EARTH_MASS, EARTH_RADIUS, HOUR, KM, MINUTE, G


def orbit_period(radius):
    """The time, in seconds, for one circle round the Earth."""
    ### BEGIN SOLUTION
    speed = (G * EARTH_MASS / radius) ** 0.5
    return 2 * np.pi * radius / speed
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "satellites.period",
    Function(
        orbit_period,
        cases=[(7e6,), (2e7,), (3.8e8,)],
        tolerance=0.003,  # admits 3.14, and constants of three digits
        mistakes={
            "That is the speed. How long does one circle take at that speed?": (
                lambda r: (G * EARTH_MASS / r) ** 0.5
            ),
            "That is the time to travel one radius. How far is it round a circle?": (
                lambda r: orbit_period(r) / (2 * np.pi)
            ),
            "That is the time for half of the circle.": lambda r: orbit_period(r) / 2,
            "You divide by v squared. Take the square root first.": (
                lambda r: 2 * np.pi * r / (G * EARTH_MASS / r)
            ),
            "That is upside down. Time is distance divided by speed.": (
                lambda r: 1 / orbit_period(r)
            ),
            "The radius already counts from the Earth's centre. Add nothing to it.": (
                lambda r: orbit_period(r + EARTH_RADIUS)
            ),
            "That is in minutes. Leave it in seconds.": lambda r: orbit_period(r) / MINUTE,
        },
        hint="Find the speed first. Then divide the length of the circle by it.",
        praise="A higher satellite has farther to go, and is slower too.",
    ),
)


def orbit_radius(period):
    """The radius, in metres, of the circle round the Earth that takes this many seconds."""
    ### BEGIN SOLUTION
    return (G * EARTH_MASS * period**2 / (4 * np.pi**2)) ** (1 / 3)
    ### END SOLUTION


from nbsim.checks import Function, define_check

define_check(
    "satellites.radius",
    Function(
        orbit_radius,
        cases=[(6000.0,), (5e4,), (2.4e6,)],
        tolerance=0.003,
        mistakes={
            "That is r cubed. Take the cube root.": lambda T: orbit_radius(T) ** 3,
            "That is a third of r cubed: x**1/3 means (x**1)/3. Put brackets round the 1/3.": (
                lambda T: orbit_radius(T) ** 3 / 3
            ),
            "That is the square root of r cubed. You need the cube root.": (
                lambda T: orbit_radius(T) ** 1.5
            ),
            "The 2π is inside the bracket, so it is squared too.": (
                lambda T: orbit_radius(T) * (2 * np.pi) ** (1 / 3)
            ),
            "The 2 is inside the bracket, so it is squared too.": (
                lambda T: orbit_radius(T) * 2 ** (1 / 3)
            ),
            "The period is inside the bracket, so it is squared too.": (
                lambda T: orbit_radius(T**0.5)
            ),
            "You multiply by π squared. Put brackets round all that you divide by.": (
                lambda T: orbit_radius(T) * np.pi ** (4 / 3)
            ),
            "That is the height above the ground. Give the distance from the centre.": (
                lambda T: orbit_radius(T) - EARTH_RADIUS
            ),
        },
        hint="Get r cubed alone on one side, then take the cube root of all of the other side.",
        praise="Each period has just one radius, whatever the satellite's mass.",
    ),
    marks=2,
)


london_guess = "south"


from nbsim.checks import Prediction, define_check

define_check(
    "satellites.london",
    Prediction(
        london_guess,
        replies={
            "south": "Gravity pulls towards the Earth's centre, so the orbit must go round it.",
            "stays": "London circles a point on the Earth's axis, far north of the centre. "
            "Gravity pulls towards the centre, so it pulls the satellite south, off that circle.",
            "west": "Its period is right, so it is back over London after each turn. But gravity "
            "pulls towards the Earth's centre, and that takes it south in between.",
        },
    ),
)


mars_orbit = (G * 6.42e23 * (24.6 * HOUR) ** 2 / (4 * np.pi**2)) ** (1 / 3)
mars_height = mars_orbit - 3390 * KM


from nbsim.checks import Value, define_check
_ROUND_THE_EARTH = mars_orbit * (EARTH_MASS / 6.42e23) ** (1 / 3)

define_check(
    "satellites.mars",
    Value(
        mars_height,
        mistakes={
            "That is about the distance from the centre of Mars. Did you take away its radius? "
            "That must be in metres too: 3390 * KM, since 3390 alone is only 3,390 m.": mars_orbit,
            "The height is less than the orbit's radius, not more.": mars_orbit + 3390 * KM,
            "That takes away the Earth's radius. Use that of Mars.": mars_orbit - EARTH_RADIUS,
            "That orbit is for the Earth's mass. Use the mass of Mars.": (
                _ROUND_THE_EARTH - 3390 * KM
            ),
            "That is the radius of an orbit round the Earth. Use the mass of Mars.": (
                _ROUND_THE_EARTH
            ),
            "The period is still in hours. Change it to seconds.": (
                mars_orbit / HOUR ** (2 / 3) - 3390 * KM
            ),
        },
        hint="Find the orbit's radius first, with everything in kg, metres and seconds.",
        praise="Mars turns about as fast as the Earth, but pulls less, so the orbit is lower.",
    ),
    marks=2,
)


energy_guess = "high"


def energies(mass, radius):
    """The kinetic and potential energy, in joules, on a circle round the Earth."""
    ### BEGIN SOLUTION
    kinetic = G * EARTH_MASS * mass / (2 * radius)
    potential = -G * EARTH_MASS * mass / radius
    ### END SOLUTION
    return kinetic, potential


from nbsim.checks import Function, define_check

def _scaled(kinetic, potential):
    return lambda m, r: (kinetic(m, r) * energies(m, r)[0], potential(m, r) * energies(m, r)[1])

def _right(m, r):
    return 1

define_check(
    "satellites.energies",
    Function(
        energies,
        cases=[(500.0, 7e6), (3.0, 4e7), (4e5, 1.2e7)],
        tolerance=0.003,
        mistakes={
            "The potential energy must be negative.": _scaled(_right, lambda m, r: -1),
            "Kinetic energy is never negative.": _scaled(lambda m, r: -1, _right),
            "The half is missing from the kinetic energy.": _scaled(lambda m, r: 2, _right),
            "The kinetic energy needs v squared, and you have v.": _scaled(
                lambda m, r: (G * EARTH_MASS / r) ** -0.5, _right
            ),
            "GM/r is already v squared. Do not square it again.": _scaled(
                lambda m, r: G * EARTH_MASS / r, _right
            ),
            "The kinetic energy multiplies by the radius. Put brackets round all that you "
            "divide by.": _scaled(lambda m, r: r**2, _right),
            "The potential energy has r on the bottom, not r squared.": _scaled(
                _right, lambda m, r: 1 / r
            ),
            "The satellite's mass is missing from the potential energy.": _scaled(
                _right, lambda m, r: 1 / m
            ),
        },
        hint="Put the circle's v squared into the kinetic energy. M is EARTH_MASS.",
    ),
    marks=2,
)


energies_of = energies


from nbsim.checks import Prediction, define_check

define_check(
    "satellites.more_energy",
    Prediction(
        energy_guess,
        replies={
            "low": "It has more kinetic energy, but far less potential energy. Going higher, a "
            "satellite gains two joules of potential for each joule of kinetic that it loses.",
            "high": "Going higher, a satellite gains two joules of potential energy for each "
            "joule of kinetic energy that it loses.",
            "same": "The total is steady along one orbit, but these are different orbits. It "
            "takes a rocket to get from one to the other, and the high one has more.",
        },
    ),
)


def angular_momentum(body):
    """The angular momentum round (0, 0), in kg m²/s."""
    x, y = body.position
    vx, vy = body.velocity
    ### BEGIN SOLUTION
    result = body.mass * (x * vy - y * vx)
    ### END SOLUTION
    return result


from nbsim.checks import Function, define_check

def _products(body):
    return body.position[0] * body.velocity[1], body.position[1] * body.velocity[0]

define_check(
    "satellites.angular_momentum",
    Function(
        angular_momentum,
        cases=[
            (Body("Satellite", 500, (7e6, 2e6), (-3000, 6000)),),
            (Body("Satellite", 20, (-1e7, 3e7), (2500, 1000)),),
            (Body("Satellite", 3000, (4e6, -9e6), (5000, -2000)),),
        ],
        mistakes={
            "The mass is missing.": lambda b: angular_momentum(b) / b.mass,
            "The mass multiplies both products. Add brackets.": (
                lambda b: b.mass * _products(b)[0] - _products(b)[1]
            ),
            "Subtract the two products. Do not add them.": lambda b: b.mass * sum(_products(b)),
            "That uses the whole speed. Only the part at right angles counts.": (
                lambda b: b.mass * length(b.position) * length(b.velocity)
            ),
            "Keep the sign: clockwise motion is negative.": lambda b: abs(angular_momentum(b)),
            "x goes with vy, and y goes with vx.": (
                lambda b: b.mass * np.subtract(*(b.position * b.velocity))
            ),
        },
        instead={"sign": "The two products are the wrong way round."},
        hint="Compare your line with the formula, one symbol at a time.",
    ),
)


momentum_guess = "same"


from nbsim.checks import Prediction, define_check

define_check(
    "satellites.steady",
    Prediction(
        momentum_guess,
        replies={
            "near": "It is faster there, but its distance is less by just as much. A pull "
            "straight towards the centre has no turning effect, so it cannot change L.",
            "far": "Its distance is greater there, but it is slower by just as much. A pull "
            "straight towards the centre has no turning effect, so it cannot change L.",
            "same": "A pull straight towards the centre has no turning effect, so it cannot "
            "change L. Kepler's law of equal areas says the same thing.",
        },
    ),
)


def drag(body, time):
    """The force of the air on body, as an arrow, in newtons."""
    k = 1e-7  # per second
    ### BEGIN SOLUTION
    force = -k * body.mass * body.velocity
    ### END SOLUTION
    return force


from nbsim.checks import Function, define_check

define_check(
    "satellites.drag",
    Function(
        drag,
        cases=[
            (Body("Satellite", 500, (7e6, 2e6), (-3000, 6000)), 40.0),
            (Body("Satellite", 20, (-1e7, 3e7), (2500, -1000)), 9000.0),
        ],
        mistakes={
            "That is the acceleration. A force needs the mass too.": (
                lambda b, t: drag(b, t) / b.mass
            ),
            "k is missing.": lambda b, t: -b.mass * b.velocity,
            "That uses the position, so it points at the Earth. Drag acts against the motion.": (
                lambda b, t: -1e-7 * b.mass * b.position
            ),
            "This force does not grow with time. Leave time out.": lambda b, t: drag(b, t) * t,
            "Real drag does grow as the speed squared, but our model is simpler.": (
                lambda b, t: drag(b, t) * length(b.velocity)
            ),
        },
        instead={
            "sign": "That pushes the satellite along, as an engine does. Drag acts against it.",
            "shape": "A force is a vector. Use the whole velocity, which is a vector too.",
        },
        hint="Multiply three things together, and turn the vector round.",
    ),
)


drag_guess = "faster"


from nbsim.checks import Prediction, define_check

define_check(
    "satellites.after_drag",
    Prediction(
        drag_guess,
        replies={
            "faster": "It sinks, so it is going downhill, and gravity speeds it up twice as much "
            "as the air slows it down.",
            "slower": "That would be true on a level road. But the satellite sinks, so it is "
            "going downhill, and gravity speeds it up twice as much as the air slows it down.",
            "same": "It sinks, and a lower circle is a faster one. Going downhill, gravity speeds "
            "it up twice as much as the air slows it down.",
        },
    ),
)


before = energies_of(1000, EARTH_RADIUS + 420 * KM)
after = energies_of(1000, EARTH_RADIUS + 302.5 * KM)
heat = sum(before) - sum(after)


from nbsim.checks import Value, define_check

define_check(
    "satellites.heat",
    Value(
        heat,
        tolerance=0.02,  # admits the table's speeds, and the run's own energies
        mistakes={
            "That is the potential energy that it lost. Did all of that become heat?": 2 * heat,
            "That counts the change in kinetic energy as a loss. Did it go down?": 3 * heat,
            "Those are heights. Measure each radius from the Earth's centre.": (
                sum(energies_of(1000, 420 * KM)) - sum(energies_of(1000, 302.5 * KM))
            ),
            "That is 1,000 times too small. Is it for one kilogram, or in kJ?": heat / 1000,
        },
        instead={"sign": "That is the change in its energy. The amount that it lost is positive."},
        hint="Find the total energy on each circle, and subtract.",
        praise="Half of the potential energy that it lost became heat, and half kinetic energy.",
    ),
    marks=2,
)
