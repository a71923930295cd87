"""Feedback that depends on the source of an answer, for cells that are easy to misdiagnose."""

import pytest

from mutants import Mutant
from nbsim.checks import calling, find_exercise

RETURN_IN_LOOP_CELLS = {
    "nbody.total_force": """
def total_force(body, bodies):
    total = np.zeros(2)
    for other in bodies:
        if other is not body:
            total = total + gravity(body, other)
            return total
""",
    "orbits.trail": """
def trail(planet, days):
    places = [planet.position]
    for _ in range(days):
        planet = next_day(planet)
        places.append(planet.position)
        return places
    return places
""",
    "gravity.loop": """
def distance_after(days):
    x, v = AU, 0
    for _ in range(days):
        v -= G * SUN_MASS / x**2 * DAY
        x += v * DAY
        return x
""",
}
UNREACHABLE_RETURN_CELL = """
def day_of_return(places):
    for day in range(1, len(places)):
        if places[day][1] < 0 and places[day][1] > 0:
            return day
"""
CODE_AFTER_PLACEHOLDER_CELL = """
def circular_speed(star_mass, distance):
    ...
    return (G * star_mass / distance) ** 0.5
"""
CODE_AFTER_RETURN_CELL = CODE_AFTER_PLACEHOLDER_CELL.replace("...", "return ...")
BLANK_HELPER_CELL = """
def force_size(mass_1, mass_2, distance):
    ...

def gravity(body, other):
    arrow = other.position - body.position
    return force_size(body.mass, other.mass, length(arrow)) * arrow / length(arrow)
"""
LONG_SIMULATION_CELL = """
def run_without(name):
    return simulate(systems.jpl_solar_system(0), duration=100_000 * YEAR, samples=2)
"""

ESCAPE_PREFIX = "def speed_to_climb(start, end):\n    return "
SLOPE_PREFIX = "def field_from_slope(r1, V1, r2, V2):\n    return "
RADIUS_PREFIX = "def radius_from_dip(dip, star_radius):\n    return "
ORBIT_PREFIX = "def orbit_radius(T, M):\n    return "
BRIGHTNESS_PREFIX = (
    "def brightness(gap, front, r, R):\n    if not front or gap > R:\n        return 1\n    return "
)
FIELD_PREFIX = "def field_of(source, point):\n    arrow = source.position - point\n    return "
TOTAL_FIELD_TEMPLATE = """
def total_field(bodies, point):
    total = np.zeros(2)
    for body in bodies:
        {}
    return total
"""
TRAIL_CELL = RETURN_IN_LOOP_CELLS["orbits.trail"].replace("        return places\n", "")
RETURN_DAY_TEMPLATE = """
def day_of_return(places):
    for day in range(1, len(places)):
        y_yesterday, y_today = places[day - 1][1], places[day][1]
        crossed = {}
        if crossed:
            return day
"""
FALL_CELL = """
def distance_after(days):
    position, velocity = earth.position, earth.velocity
    for _ in range(days):
        position, velocity = stepper(position, velocity, towards_sun(position), DAY)
    return length(position)
"""
FORCE_SIZE_CELL = """
def force_size(mass_1, mass_2, distance):
    return G * mass_1 * mass_2 / distance**2
"""
WHOLE_BODY_CELL = """
def gravity(body, other):
    arrow = other.position - body.position
    return force_size(body, other.mass, length(arrow)) * arrow / length(arrow)
"""
GLOBALS_TEMPLATE = """
here, there = Body("Here", 1, (1, 1)), Body("There", 1, (4, 5))
here_to_there = there.position - here.position

def gravity(body, other):
    arrow = {}
    return G * {} * arrow / length(arrow) ** 3
"""
MISTAKES = [
    (
        "gravity.force",
        GLOBALS_TEMPLATE.format("here_to_there", "body.mass * other.mass"),
        "never uses other.position or body.position.\nIt uses here_to_there from outside",
    ),
    (
        "gravity.force",
        GLOBALS_TEMPLATE.format("there.position - here.position", "body.mass * other.mass"),
        "It uses there.position and here.position from outside",
    ),
    (
        "gravity.force",
        GLOBALS_TEMPLATE.format("here_to_there", "here.mass * there.mass"),
        "never uses body or other.\nIt uses here_to_there and ",
    ),
    (
        "gravity.force",
        GLOBALS_TEMPLATE.format("other.position - body.position", "SUN_MASS * EARTH_MASS"),
        "SUN_MASS from outside",
    ),
    (
        "orbits.trail",
        TRAIL_CELL.replace("    places.append", "places.append"),
        "`places.append(planet.position)` is outside `for _ in",
    ),
    ("orbits.year", RETURN_DAY_TEMPLATE.format("y_yesterday < 0 & y_today >= 0"), "in place of &"),
    ("gravity.loop", FALL_CELL, "towards_sun(position), DAY)\nstep itself is right."),
    ("gravity.loop", FALL_CELL, "acceleration must be a function: pass its name"),
    ("gravity.size", f"G = 9.81\n{FORCE_SIZE_CELL}", "is right, but G has been replaced"),
    (
        "swarms.clamp",
        "def game_pull(mass, other_mass, distance):\n    r = min(max(distance, 5), 25), 0\n"
        "    return G * mass * other_mass / r**2",
        "A given line cannot use the values that your code makes",
    ),
    ("fields.escape", ESCAPE_PREFIX + "(2*(end-start))**1/2", "brackets round 1 / 2."),
    ("worlds.radius", RADIUS_PREFIX + "star_radius*dip**1/2", "brackets round 1 / 2."),
    ("fields.slope", SLOPE_PREFIX + "-V2-V1/r2-r1", "round V2 - V1, and round r2 - r1."),
    ("fields.slope", SLOPE_PREFIX + "V2-V1/r2-r1", "round V2 - V1, and round r2 - r1."),
    ("fields.slope", SLOPE_PREFIX + "V1-V2/(r2-r1)", "round V1 - V2."),
    ("worlds.dip", BRIGHTNESS_PREFIX + "1 - np.pi*r**2/np.pi*R**2", "round np.pi * R ** 2."),
    (
        "worlds.orbit",
        ORBIT_PREFIX + "(G*M*T**2/4*np.pi**2)**1/3",
        "round 1 / 3. Python divides only",
    ),
    (
        "fields.strength",
        FIELD_PREFIX + "G*EARTH_MASS*arrow/length(arrow)**3",
        "always uses EARTH_MASS",
    ),
    ("fields.add", TOTAL_FIELD_TEMPLATE.format("total + field(body, point)"), "throws it away"),
    ("fields.add", TOTAL_FIELD_TEMPLATE.format("field(body, point)"), "should not be all zeros"),
    (
        "fields.add",
        TOTAL_FIELD_TEMPLATE.format("total += field(body, point) * (1, 0)"),
        "Its y part",
    ),
]


def mark_cell(id, cell):
    return find_exercise(id).mark(Mutant(id, "typed", cell).execute_cell())


@pytest.mark.parametrize("id", RETURN_IN_LOOP_CELLS)
def test_return_inside_loop_is_reported(id):
    text = mark_cell(id, RETURN_IN_LOOP_CELLS[id]).text
    assert "return is inside the loop" in text or "return inside your loop" in text


@pytest.mark.parametrize(("id", "cell", "expected_text"), MISTAKES)
def test_root_cause_is_reported(id, cell, expected_text):
    assert (
        expected_text
        in mark_cell(id, f"from nbsim.constants import *\nimport numpy as np\n{cell}").text
    )


def test_passed_helper_is_not_blamed_for_its_arguments():
    assert mark_cell("gravity.size", FORCE_SIZE_CELL)
    text = mark_cell("gravity.force", FORCE_SIZE_CELL + WHOLE_BODY_CELL).text
    assert "in gravity: return force_size(body," in text and "mass_1 is a whole body" in text
    assert "in force_size" not in text


def test_replaced_global_is_left_unchanged():
    answer = Mutant("gravity.size", "typed", f"G = 9.81\n{FORCE_SIZE_CELL}").execute_cell()
    assert not find_exercise("gravity.size").mark(answer) and answer(1, 1, 1) == 9.81


def test_ineffective_parentheses_are_not_suggested():
    assert (
        "brackets" not in mark_cell("worlds.radius", RADIUS_PREFIX + "star_radius + dip**1/2").text
    )


@pytest.mark.parametrize(
    "choice", ["4%", "4 %", "4 per cent", 4, 4.0, "4.", "４％", "“４。”", "…4"]
)
def test_numeric_prediction_accepts_any_format(choice):
    assert find_exercise("worlds.small_star").mark(choice)


def test_unreachable_return_is_not_reported_as_missing():
    feedback = mark_cell("orbits.year", UNREACHABLE_RETURN_CELL)
    assert "a condition is never true" in feedback.text and "End it with" not in feedback.text


def test_code_after_placeholder_counts_as_attempt():
    assert mark_cell("launch.speed", CODE_AFTER_PLACEHOLDER_CELL)
    feedback = mark_cell("launch.speed", CODE_AFTER_RETURN_CELL)
    assert feedback.state == "wrong" and "still in the way: return ..." in feedback.text


@pytest.mark.parametrize("line", ["if ...:", "for body in ...:", "total.fill(...)"])
def test_placeholder_in_condition_or_call_is_reported(line):
    cell = TOTAL_FIELD_TEMPLATE.format(
        f"total = total + 1\n        {line}" + " continue" * line.endswith(":")
    )
    assert f"still in the way: {line}" in mark_cell("fields.add", cell).text


def test_unused_placeholder_does_not_hide_mistake():
    assert (
        "sign"
        in mark_cell(
            "launch.speed", CODE_AFTER_PLACEHOLDER_CELL.replace("return ", "return -")
        ).text
    )


def test_blank_helper_is_reported_as_cause():
    feedback = mark_cell("gravity.force", BLANK_HELPER_CELL)
    assert "uses your force_size, which is not right yet" in feedback.text


def test_long_simulation_times_out(monkeypatch):
    monkeypatch.setattr(calling, "CALL_TIMEOUT_SECONDS", 0.05)
    assert "simulation that takes too long" in mark_cell("sky.without", LONG_SIMULATION_CELL).text
