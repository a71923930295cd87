"""Test oracles for the equivalence of two answers, independent of the checks' own comparisons."""

import copy
import functools
import math

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from nbsim import Body, length, simulate, systems
from nbsim.checks import find_exercise
from nbsim.checks.registry import load_check
from nbsim.constants import AU, DAY, KM, SUN_MASS, SUN_RADIUS, YEAR, G

RANDOM_CASE_COUNT = 60


def make_similar_value(value, rng, memo):
    """Return a random value of the same type and order of magnitude, in any direction."""
    if callable(value):
        stiffness, offset = rng.uniform(0.2, 3, 2)
        return lambda positions: offset - stiffness * positions**3
    if isinstance(value, Body):
        position = make_similar_value(
            np.full(2, np.abs(value.position).max() or memo.get("size", 1)), rng, {}
        )
        memo["size"] = np.abs(position).max()
        velocity = make_similar_value(np.full(2, np.abs(value.velocity).max() or 1), rng, {})
        new_body = value.copy(
            mass=make_similar_value(float(value.mass), rng, {}),
            position=position,
            velocity=velocity,
        )
        return memo.setdefault(id(value), new_body)
    if isinstance(value, np.ndarray):
        return rng.normal(size=value.shape) * (np.abs(value).max() or 1)
    if isinstance(value, list | tuple):
        return type(value)(make_similar_value(item, rng, memo) for item in value)
    return (value or 1) * 3 ** rng.uniform(-1, 1)


def _make_circle_case(rng):
    angles = 2 * np.pi * np.arange(90) / rng.uniform(5, 80)
    return (list(rng.uniform(0.5, 2) * AU * np.c_[np.cos(angles), np.sin(angles)]),)


def _make_forecast_case(rng):
    separations = [*rng.uniform(0, 10, 7), 11]
    return list(np.cumsum(rng.uniform(1, 9, 8))), separations, rng.uniform(0.5, 9)


def _make_launch_case(rng):
    planet = make_similar_value(Body("Planet", 6e24, (AU, AU), (2e4, 2e4)), rng, {})
    return planet, int(rng.integers(1, 5))


def _make_nearby_vectors_case(rng):
    angles = rng.uniform(0.1, 6.1) + rng.uniform(-0.01, 0.01, 2)
    return tuple(rng.uniform(0.1, 5, (2, 1)) * np.c_[np.cos(angles), np.sin(angles), [0, 0]])


def _make_planets(rng, count):
    """Return random objects of lesson 19's class, with all of its methods."""
    planets = []
    for color in ["red", "green", "blue", "black"][:count]:
        mass, size = rng.uniform((1e29, 5), (3e30, 25))
        planet = load_check("own.step")[1]["Planet"](color, mass, rng.uniform(-1, 1), color, size)
        for _ in range(4):
            planet.velocity = rng.normal(size=2) * 10 * KM
            planet.move(30 * DAY)
        planets.append(planet)
    return planets


# For the exercises whose arguments must be integers, or consistent with each other.
CASE_GENERATORS = {
    "gravity.loop": lambda rng: (int(rng.integers(1, 60)),),
    "orbits.trail": _make_launch_case,
    "orbits.year": _make_circle_case,
    "nbody.pairs": lambda rng: (int(rng.integers(2, 500)),),
    "swarms.bounce": lambda rng: (rng.uniform(-90, 700), rng.uniform(1, 9), rng.uniform(400, 640)),
    "spin.game": lambda rng: (rng.uniform(-0.15, 0.15), rng.uniform(-2, 2)),
    "three.forecast": _make_forecast_case,
    "sky.backwards": lambda rng: (list(rng.uniform(0, 360, rng.integers(2, 30))),),
    "sky.nearest": lambda rng: (list(rng.uniform(0.1, 40, rng.integers(2, 30))),),
    "sky.arcseconds": _make_nearby_vectors_case,
    "missions.speed": lambda rng: (10 ** rng.uniform(23, 30), *rng.uniform(1e9, 2e9, 2)),
    "missions.transfer": lambda rng: (
        10 ** rng.uniform(23, 30),
        *np.sort(rng.uniform(1e7, 1e9, 2)),
    ),
    "missions.given": lambda rng: (rng.uniform(1e8, 3e9), int(rng.choice([-1, 1]))),
    "own.attraction": lambda rng: _make_planets(rng, 2),
    "own.velocity": lambda rng: _make_planets(rng, 2),
    "fields.escape": lambda rng: tuple(np.sort(rng.uniform(-7e7, 0, 2))),
    "worlds.dip": lambda rng: (
        rng.uniform(0, 15),
        rng.random() < 0.7,
        *rng.uniform((1, 7), (5, 12)),
    ),
}


@functools.cache
def generate_cases(id):
    rng, cases = np.random.default_rng(7), find_exercise(id).cases
    count = 12 if id in ("gravity.loop", "orbits.trail") else RANDOM_CASE_COUNT  # these simulate
    make_case = CASE_GENERATORS.get(
        id, lambda rng: make_similar_value(cases[rng.integers(len(cases))], rng, {})
    )
    return [make_case(rng) for _ in range(count)]


def compute_results(id, function):
    """Yield the result for each random case as a flat array, or None if it is not numeric."""
    for case in generate_cases(id):
        try:
            with np.errstate(all="ignore"):
                result = function(*copy.deepcopy(case))
                yield None if result is None else np.array(result, dtype=float).ravel()
        except Exception:
            yield None


def is_close(actual, expected, tolerance=0.01):
    if actual is None or expected is None or np.shape(actual) != np.shape(expected):
        return actual is expected
    return bool(np.abs(np.subtract(actual, expected)).max() <= tolerance * np.abs(expected).max())


def is_same_function(id, function, reference, scale=1, tolerance=0.01):
    pairs = zip(compute_results(id, function), compute_results(id, reference), strict=True)
    return all(
        is_close(actual, None if expected is None else scale * expected, tolerance)
        for actual, expected in pairs
    )


def _has_same_bodies(answer, model_answer):
    answer, model_answer = (
        [bodies] if isinstance(bodies, Body) else bodies for bodies in (answer, model_answer)
    )
    submitted, reference = (
        {body.name: body for body in bodies} for bodies in (answer, model_answer)
    )
    return submitted.keys() == reference.keys() and all(
        is_close(submitted[name].mass, body.mass)
        and is_close(submitted[name].position, body.position)
        for name, body in reference.items()
    )


def _is_planet_at_2_5_au(answer, model_answer):
    return answer.mass > 1e10 and math.isclose(math.hypot(*answer.position), 2.5 * AU, rel_tol=0.01)


def _has_three_year_period(speed, model_answer):
    semi_major_axis = 1 / (2 / AU - speed**2 / (G * SUN_MASS))
    return (
        semi_major_axis > 0
        and abs(2 * math.pi * math.sqrt(semi_major_axis**3 / (G * SUN_MASS)) / YEAR - 3) <= 0.1
    )


def _is_equivalent_step(step, model_answer):
    """Compare with the model over many short steps, from a state that no check uses."""
    rng = np.random.default_rng(7)
    initial_stars = [
        make_similar_value(Body(name, SUN_MASS, (9 * AU, 0), (9e3, 0)), rng, {}) for name in "ABCD"
    ]
    outcomes = []
    for function in step, model_answer:
        stars = copy.deepcopy(initial_stars)
        for _ in range(200):
            function(stars, DAY)
        displacements = [
            star.position - initial_star.position
            for star, initial_star in zip(stars, initial_stars, strict=True)
        ]
        outcomes.append((displacements, sum(star.mass * star.velocity for star in stars)))
    return is_close(outcomes[0][0], outcomes[1][0]) and is_close(
        outcomes[0][1], outcomes[1][1], 1e-9
    )


def _compare_drawings(call_answer):
    """Return a test that two answers give the same pixels, and leave the same positions."""

    def render(function):
        planets, figure = _make_planets(np.random.default_rng(7), 4), Figure((2, 2))
        ax = figure.add_axes((0, 0, 1, 1), xlim=(-2, 2), ylim=(-2, 2))
        ax.axis("off")
        call_answer(function, planets, ax)
        pixels, _ = FigureCanvasAgg(figure).print_to_buffer()
        return pixels, [planet.position.tolist() for planet in planets]

    return lambda answer, model_answer: render(answer) == render(model_answer)


def _call_on_each(method, planets, ax):
    for planet in planets:
        method(planet, ax)


def _call_for_two_frames(update, planets, ax):
    for frame in range(2):
        update(frame, planets, lambda bodies, dt: [body.move(dt) for body in bodies], ax)


def _has_same_paths(step, model_answer):
    paths = []
    for function in step, model_answer:
        planets = _make_planets(np.random.default_rng(7), 4)
        for _ in range(20):
            function(planets, DAY)
        paths.append([planet.path for planet in planets])
    return is_close(*paths, 1e-9)


def _is_same_run(function, model_answer):
    submitted, reference = function("Venus"), model_answer("Venus")
    return submitted.names == reference.names and is_close(
        submitted.positions[-1], reference.positions[-1], 1e-6
    )


def _is_same_planet(function, model_answer):
    submitted, reference = (
        build_planet("p", 5.0, 1.5, 12.0, 0.2) for build_planet in (function, model_answer)
    )
    return _has_same_bodies(submitted, reference) and is_close(
        submitted.velocity, reference.velocity
    )


def _is_same_belt(function, model_answer):
    submitted, reference = (
        sorted(length(body.position) for body in make_belt(11, 0.7 * AU, 2.9 * AU))
        for make_belt in (function, model_answer)
    )
    return is_close(submitted, reference)


def _is_same_histogram(function, model_answer):
    """Compare the cumulative filled area, which a value that crosses a bin edge hardly changes."""
    run, areas = simulate(systems.belt(100), 40 * YEAR), []
    for plot_histogram in function, model_answer:
        canvas = FigureCanvasAgg(Figure(figsize=(3, 2)))
        plot_histogram(ax := canvas.figure.subplots(), run, 30 * YEAR)
        ax.set(xlim=(2, 4), ylim=(0, 5))
        ax.set_axis_off()
        canvas.draw()
        is_filled = np.asarray(canvas.buffer_rgba())[..., 0] < 128
        areas.append(is_filled.sum(axis=0).cumsum())
    return is_close(*areas, 0.05)


def _sample_path(picture, name, around=None):
    run = picture.run.at(np.linspace(0, picture.run.duration, 20_001))
    return run[name].position - (run[around].position if around else 0)


def _is_within_radii(path, min_radius, max_radius):
    return bool(np.all((length(path) > min_radius) & (length(path) < max_radius)))


def _is_geostationary(picture, model_answer):
    x, y = _sample_path(picture, "Satellite").T
    longitude = np.unwrap(np.arctan2(y, x)) - np.linspace(0, 2 * DAY, len(x)) * math.tau / 86_164
    return np.ptp(longitude) < 0.15


def _is_76_year_comet(picture, model_answer):
    comet = picture.run.system["Comet"]
    distance = length(comet.position)
    semi_major_axis = 1 / (2 / distance - length(comet.velocity) ** 2 / (G * SUN_MASS))
    return (
        abs((semi_major_axis / AU) ** 1.5 - 76) < 2
        and SUN_RADIUS < 2 * semi_major_axis - distance < AU
    )


def _is_mars_encounter(picture, model_answer):
    launch_delta_v = length(picture.run.system["Probe"].velocity - (0, 29.8 * KM))
    return (
        launch_delta_v <= 3.2 * KM
        and length(_sample_path(picture, "Probe", "Mars")).min() < 1e6 * KM
    )


def _is_mars_capture(picture, model_answer):
    total_delta_v = sum(abs(burn.forward) for burn in picture.run.system.burns)
    final_path = _sample_path(picture, "Probe", "Mars")[-3500:]
    return (
        total_delta_v <= 2300
        and _is_mars_encounter(picture, model_answer)
        and _is_within_radii(final_path, 3400 * KM, 5e8)
    )


def _is_plane_change(submitted, _):
    path = _sample_path(submitted, "Probe")[-5000:]
    is_flat = abs(path[:, 2] / length(path)).max() < math.sin(math.radians(1))
    return is_flat and abs(submitted.run.system.burns[0].normal) <= 4000


def _is_free_return(picture, model_answer):
    closest_approach = length(_sample_path(picture, "Ship", "Moon")).min()
    final_position = _sample_path(picture, "Ship")[-1]
    return closest_approach < 10_000 * KM and length(final_position) < 6400 * KM


# For the exercises with a custom test. A project's goal has many right answers.
EQUIVALENCE_TESTS = {
    "planets.venus": _has_same_bodies,
    "planets.list": _has_same_bodies,
    "planets.own": _is_planet_at_2_5_au,
    "orbits.three_years": _has_three_year_period,
    "own.draw": _compare_drawings(_call_on_each),
    "own.trail": _compare_drawings(_call_on_each),
    "own.update": _compare_drawings(_call_for_two_frames),
    "own.step": _has_same_paths,
    "nbody.step": _is_equivalent_step,
    "sky.without": _is_same_run,
    "worlds.build": _is_same_planet,
    "crowds.belt": _is_same_belt,
    "crowds.histogram": _is_same_histogram,
    "project.asteroid": _is_plane_change,
    "project.satellite": _is_geostationary,
    "project.comet": _is_76_year_comet,
    "project.mars": _is_mars_encounter,
    "project.mars_orbit": _is_mars_capture,
    "project.two_suns": lambda submitted, _: _is_within_radii(
        _sample_path(submitted, "Planet"), AU, 2.5 * AU
    ),
    "project.free_return": _is_free_return,
    "project.far_moon": lambda submitted, _: _is_within_radii(
        _sample_path(submitted, "Moon", "Earth"), 6.5e8, 2e9
    ),
    "project.ring": lambda submitted, _: _is_within_radii(
        _sample_path(submitted, "A"), 0.99 * AU, 1.01 * AU
    ),
}


def is_equivalent_answer(id, answer, model_answer):
    if id in EQUIVALENCE_TESTS:
        return EQUIVALENCE_TESTS[id](answer, model_answer)
    if hasattr(find_exercise(id), "cases"):
        return is_same_function(id, answer, model_answer)
    return is_close(np.array(answer, dtype=float), np.array(model_answer, dtype=float), 0.02)
