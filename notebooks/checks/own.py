# The checks for 19_your_own_simulator.ipynb. They hold its answers.
# nbsim wrote this file from the teacher's notebook, so make any change there.


import numpy as np
G = 6.6743e-11  # N m²/kg²
AU = 1.496e11  # m
DAY = 24 * 60 * 60  # s


def wipe(ax):
    ax.clear()
    ax.set(xlim=(-2, 2), ylim=(-2, 2), aspect="equal")  # in au
    ax.axis("off")


class Planet:
    def __init__(self, name, mass, x_au, color, size):
        self.name, self.mass = name, mass
        self.color, self.size = color, size
        self.position = np.array([x_au * AU, 0.0])  # m
        self.velocity = np.zeros(2)  # m/s
        self.path = [self.position]  # every position so far

    def move(self, dt):
        self.position = self.position + self.velocity * dt
        self.path.append(self.position)


def draw(self, ax):
    """Put a dot for this planet on ax."""
    ### BEGIN SOLUTION
    x, y = self.position / AU
    ax.plot(x, y, "o", color=self.color, markersize=self.size)
    ### END SOLUTION


from matplotlib.colors import same_color
from matplotlib.figure import Figure
from nbsim.checks import Custom, Wrong, close, define_check
_AXES = Figure().subplots()

def _clear_axes():
    for artist in [*_AXES.lines, *_AXES.collections, *_AXES.texts, *_AXES.patches]:
        artist.remove()
    return _AXES

def _make_stars(star_class=Planet):
    """Return three bodies that differ in every attribute."""
    stars = []
    for name, mass, position, velocity, color, size in [
        ("A", 2e30, (-1.0, 0.2), (3e3, -5e3), "gold", 21),
        ("B", 1e30, (1.5, 0.7), (-1e3, 16e3), "pink", 7),
        ("C", 3e30, (0.4, -1.8), (-20e3, 2e3), "teal", 12),
    ]:
        star = star_class(name, mass, 0, color, size)
        star.position, star.velocity = np.array(position) * AU, np.array(velocity)
        star.path = [star.position]
        stars.append(star)
    return stars

def _read_dots(ax):
    """Return the points, color and size of each plot or scatter on `ax`."""
    lines = [(a.get_xydata(), a.get_markerfacecolor(), a.get_markersize()) for a in ax.lines]
    return lines + [
        (np.array(a.get_offsets()), a.get_facecolor()[0], a.get_sizes()[0] ** 0.5)
        for a in ax.collections
    ]

def _test_draw(method):
    ax = _clear_axes()
    for count, star in enumerate(_make_stars(), 1):
        position = star.position.copy()
        method(star, ax)
        dots = _read_dots(ax)
        if not np.array_equal(star.position, position):
            raise Wrong("Drawing must not change self.position. Give the result a new name.")
        if not dots:
            raise Wrong("Nothing is drawn on ax. Use ax.plot, and not plt.plot or a new sky.")
        if len(dots) < count:
            raise Wrong("That wipes away the other planets. Only add a dot.")
        points, color, size = dots[-1]
        if len(dots) > count or len(points) != 1:
            raise Wrong("That draws more than one point. Give ax.plot one x, and then one y.")
        if close(points[0], position, 0.001):
            raise Wrong("The dot is far outside the picture: its position is still in metres.")
        if not close(points[0], position / AU, 0.001):
            raise Wrong(
                "I tried a planet at ({:g}, {:g}) au. Its dot is at ({:g}, {:g}).".format(
                    *position / AU, *points[0]
                )
            )
        if any(line.get_marker() in ("None", "", " ") for line in ax.lines):
            raise Wrong('A line with one point cannot be seen. Ask for a dot, with "o".')
        if not same_color(color, star.color):
            raise Wrong("The dot is in the right place. Now give it the planet's own colour.")
        if not close(size, star.size, 0.001):
            raise Wrong("The place and the colour are right. Now give it the planet's own size.")

define_check("own.draw", Custom(draw, test=_test_draw, praise="One method serves every planet."))


Planet.draw = draw


def attraction(self, other):
    """The force on this planet from the other, as an arrow, in newtons."""
    ### BEGIN SOLUTION
    arrow = other.position - self.position
    distance = np.linalg.norm(arrow)
    return G * self.mass * other.mass / distance**2 * arrow / distance
    ### END SOLUTION


from nbsim.checks import Function, define_check

class _CasePlanet(Planet):
    """A planet that feedback can quote, and whose copy can be compared with it."""

    attraction = attraction

    def __repr__(self):
        x, y = self.position / AU
        return f"a planet of {self.mass:g} kg at ({x:g}, {y:g}) au".replace("e+", "e")

    def __eq__(self, other):
        return all(np.array_equal(value, vars(self)[name]) for name, value in vars(other).items())

def _get_distance(first, second):
    return np.linalg.norm(first.position - second.position)

_A, _B, _C = _make_stars(_CasePlanet)

define_check(
    "own.attraction",
    Function(
        attraction,
        cases=[(_A, _B), (_B, _C), (_C, _A)],
        tolerance=1e-9,  # part 2 compares orbits with nbsim's, to a metre
        mistakes={
            "That falls as 1/r. Is the distance squared, and the arrow divided by its length?": (
                lambda a, b: attraction(a, b) * _get_distance(a, b)
            ),
            "That falls as 1/r³. You divide by the distance once too often.": (
                lambda a, b: attraction(a, b) / _get_distance(a, b)
            ),
            "That is the acceleration. The force needs both masses.": (
                lambda a, b: attraction(a, b) / a.mass
            ),
            "The other planet's mass is missing.": lambda a, b: attraction(a, b) / b.mass,
        },
        instead={"sign": "That pushes the planets apart. The arrow must go from self to other."},
        hint="The force is its size, multiplied by a direction of length 1.",
    ),
)


def circle_velocity(self, sun):
    """The velocity that takes this planet round the sun in a circle."""
    x, y = self.position - sun.position
    distance = np.linalg.norm([x, y])
    ### BEGIN SOLUTION
    speed = np.sqrt(G * sun.mass / distance)
    ### END SOLUTION
    return speed * np.array([-y, x]) / distance


from nbsim.checks import Function, define_check

define_check(
    "own.velocity",
    Function(
        circle_velocity,
        cases=[(_A, _B), (_B, _C), (_C, _A)],
        mistakes={
            "That is the speed squared. Take its square root.": (
                lambda a, b: circle_velocity(a, b) * np.linalg.norm(circle_velocity(a, b))
            ),
            "That uses the planet's own mass. It is the Sun's mass that sets the speed.": (
                lambda a, b: circle_velocity(a, b) * np.sqrt(a.mass / b.mass)
            ),
            "The distance is not squared in this formula, and it is inside the root.": (
                lambda a, b: circle_velocity(a, b) / np.sqrt(_get_distance(a, b))
            ),
        },
        hint="All of G, the Sun's mass and the distance are inside the root.",
    ),
)


Planet.attraction = attraction
Planet.circle_velocity = circle_velocity


dots_guess = "six"


from nbsim.checks import Prediction, define_check

define_check(
    "own.dots",
    Prediction(
        dots_guess,
        replies={
            "six": "Each call adds a new dot, and no dot ever moves.",
            "one": "The numbers in earth.position changed, but a dot is only paint. It stays "
            "where it was drawn, and each call adds another.",
            "streak": "The Earth took 30 steps between one call and the next, but a step draws "
            "nothing. Only draw does, and it adds one dot each time.",
        },
    ),
)


def update(frame, bodies, step, ax):
    """Make the picture for this frame number."""
    ### BEGIN SOLUTION
    for _ in range(5):
        step(bodies, DAY)
    wipe(ax)
    for body in bodies:
        body.draw(ax)
    ### END SOLUTION
    ax.text(-1.9, 1.8, f"Frame {frame}", color="white")


from nbsim.checks import Custom, Wrong, close, define_check

def _test_update(function):
    stars, step_lengths, ax = _make_stars(), [], _clear_axes()
    initial_points = [star.position / AU for star in stars]

    def record_step(bodies, dt):
        if not isinstance(bodies, list) or bodies != stars:
            raise Wrong("Give step the whole list of bodies, and then the length of the step.")
        step_lengths.append(dt)
        for star in stars:
            star.move(DAY)

    (old_dot,) = ax.plot(9, 9, "o")
    ax.axis("on")
    function(7, stars, record_step, ax)
    if not step_lengths:
        raise Wrong("Your function never calls step, so nothing will move.")
    if step_lengths == [5 * DAY]:
        raise Wrong("That is one step of five days. Five steps of one day are more accurate.")
    if len(step_lengths) != 5:
        raise Wrong(f"I counted the calls of step in one frame: {len(step_lengths)}, and not 5.")
    if step_lengths != [DAY] * 5:
        raise Wrong("Each step must last one DAY, which is in seconds.")
    if old_dot in ax.lines:
        raise Wrong("The dots of the last frame are still there. Wipe the picture.")
    if ax.axison or ax.get_xlim() != (-2, 2):
        raise Wrong("ax.clear() also forgets the edges of the picture. Use wipe.")
    points = sorted(tuple(points[0]) for points, _, _ in _read_dots(ax))
    if len(points) != len(stars):
        raise Wrong(
            f"I gave it 3 bodies, and counted the dots at the end: {len(points)}. "
            "Wipe first, and then draw each body once."
        )
    # To draw before the steps makes as good a film.
    final_points = [star.position / AU for star in stars]
    if not any(close(points, sorted(map(tuple, p)), 1e-6) for p in (initial_points, final_points)):
        raise Wrong("The dots are not where the bodies are. Draw each body, after the last step.")

define_check(
    "own.update",
    Custom(update, test=_test_update, praise="Step, wipe, draw: most games run on this loop."),
    marks=2,
)


def draw_trail(self, ax):
    """Draw a line through every position that this planet has had."""
    points = np.array(self.path) / AU  # a table, with one row (x, y) for each position
    ### BEGIN SOLUTION
    ax.plot(points[:, 0], points[:, 1], color=self.color)
    ### END SOLUTION


from nbsim.checks import Custom, Wrong, close, define_check

def _test_trail(method):
    for move_count, star in enumerate(_make_stars(), 3):
        for _ in range(move_count):
            star.move(30 * DAY)
            star.velocity = star.velocity[::-1] * [-1.2, 0.9]
        expected, ax = np.array(star.path) / AU, _clear_axes()
        method(star, ax)
        if not ax.lines:
            raise Wrong("No line is drawn on ax. Use ax.plot, and not plt.plot or a new sky.")
        if len(ax.lines) > 1:
            raise Wrong("That makes several lines. Call ax.plot once, with x values and y values.")
        points = ax.lines[0].get_xydata()
        if len(points) != len(expected):
            raise Wrong(
                f"I tried a path of {len(expected)} positions, but your line has {len(points)}. "
                "It needs a whole column for x, and a whole column for y."
            )
        if close(points[:, ::-1], expected, 0.001):
            raise Wrong("x and y are the wrong way round.")
        if not close(points, expected, 0.001):
            raise Wrong("The line is not on the path. It needs the x values, then the y, in au.")
        if not same_color(ax.lines[0].get_color(), star.color):
            raise Wrong("The line is in the right place. Now give it the planet's own colour.")

define_check("own.trail", Custom(draw_trail, test=_test_trail))


Planet.draw_trail = draw_trail


def free_step(bodies, dt):
    """Move all the bodies on by a time dt."""
    ### BEGIN SOLUTION
    for body in bodies:
        for other in bodies:
            if other is not body:
                body.velocity = body.velocity + body.attraction(other) / body.mass * dt
    for body in bodies:
        body.move(dt)
    ### END SOLUTION


from nbsim.checks import Custom, Value, Wrong, close, define_check

def _measure_changes(function, dt):
    """Return the stars after one step, and the changes in their velocities and positions."""
    stars = _make_stars()
    function(stars, dt)
    pairs = list(zip(stars, _make_stars(), strict=True))
    kicks = np.array([after.velocity - before.velocity for after, before in pairs])
    return stars, kicks, np.array([after.position - before.position for after, before in pairs])

def _step_one_by_one(bodies, dt):
    for body in bodies:
        force = sum(body.attraction(other) for other in bodies if other is not body)
        body.velocity = body.velocity + force / body.mass * dt
        body.move(dt)

def _test_step(function):
    for days in (30, 7):
        stars, kicks, moves = _measure_changes(function, days * DAY)
        _, expected_kicks, expected_moves = _measure_changes(free_step, days * DAY)
        if not np.isfinite(kicks).all():
            raise Wrong("That divides by zero, as the pull of a body on itself does.")
        if kicks[1:].any() and not kicks[0].any():
            raise Wrong("The first body is still pinned. It must be pulled, like the others.")
        if close(kicks, _measure_changes(_step_one_by_one, days * DAY)[1], 1e-6):
            raise Wrong("A body moves before the force on the next one is known.")
        old_moves = [star.velocity * days * DAY for star in _make_stars()]
        if kicks.any() and close(moves, old_moves, 1e-6):
            raise Wrong("That moves with the old velocities. Change them first, and then move.")
        for name, actual, expected in [
            ("velocity", kicks, expected_kicks),
            ("position", moves, expected_moves),
        ]:
            for star, change, expected_change in zip(stars, actual, expected, strict=True):
                if not (feedback := Value(expected_change, tolerance=1e-9).mark(change)):
                    raise Wrong(
                        f"I took one step of {days} days with three stars, and looked at the "
                        f"change in the {name} of {star.name}. {feedback.text}"
                    )
        if any(len(star.path) != 2 for star in stars):
            raise Wrong("The physics is right. Use the move method, so that the trails grow too.")

define_check(
    "own.step",
    Custom(free_step, test=_test_step, praise="Now the Sun is a body like any other."),
    marks=2,
)


gap_guess = "together"


from nbsim.checks import Prediction, define_check

define_check(
    "own.library",
    Prediction(
        gap_guess,
        replies={
            "far": "The library knows no physics that you do not. The same law and the same "
            "step give the same orbit, to less than a metre.",
            "near": "Closer still: less than a metre. Both programs do the same sums, and only "
            "the rounding of the last digits differs.",
            "together": "The same law and the same step give the same orbit, whoever types them.",
        },
    ),
)


error_guess = "same"


from nbsim.checks import Prediction, define_check

define_check(
    "own.frames",
    Prediction(
        error_guess,
        replies={
            "smaller": "It looks better, but both films take the very same 180 steps. "
            "In the third line dt is shorter, and only then does the error fall.",
            "same": "Both films take the very same 180 steps. In the third line dt is shorter, "
            "and only then does the error fall.",
            "larger": "A frame only looks at the planets, and adds no error. Both films take the "
            "very same 180 steps. Only a change of dt, in the third line, changes the error.",
        },
    ),
)


steps_in_each_frame = round(687 * 24 / 6 / (10 * 25))


from nbsim.checks import Value, define_check

define_check(
    "own.plan",
    Value(
        steps_in_each_frame,
        mistakes={
            "That is the number of steps in the whole film. Share them among the frames.": 2748,
            "That is the number of frames. How many steps must each one take?": 250,
            "That is the number of steps in each second of film, which is 25 frames.": 274.8,
            "That is the number of days in each frame. A step is shorter than a day.": 2.748,
            "That is the number of hours in each frame. A step lasts 6 of them.": 66,
        },
        hint="Divide the number of steps by the number of frames.",
        praise="The physics sets the step, and the screen sets the frames.",
    ),
)
