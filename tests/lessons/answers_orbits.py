"""Right and wrong answers to lesson 4, as students might write them."""

from nbsim import Body, simulate
from nbsim.constants import DAY, KM, SUN_MASS


def advance_one_day(planet):
    return simulate([Body("Sun", SUN_MASS, fixed=True), planet], DAY).system_at(DAY)[planet.name]


def record_trail_as_tuples(planet, days):
    positions = [tuple(planet.position)]
    for _ in range(days):
        planet = advance_one_day(planet)
        positions += [tuple(planet.position)]
    return positions


def record_trail_without_advancing(planet, days):
    positions = [planet.position]
    for _ in range(days):
        advance_one_day(planet)
        positions.append(planet.position)
    return positions


def make_crossing_finder(has_crossed):
    def find_crossing_day(positions):
        return next(
            day
            for day in range(1, len(positions))
            if has_crossed(positions[day - 1][1], positions[day][1])
        )

    return find_crossing_day


CORRECT_ANSWERS = {
    "orbits.trail": [record_trail_as_tuples],
    "orbits.year": [
        make_crossing_finder(lambda previous_y, current_y: previous_y < 0 <= current_y),
        make_crossing_finder(lambda previous_y, current_y: previous_y < 0 and not current_y < 0),
        make_crossing_finder(lambda previous_y, current_y: previous_y < 0 < current_y),
    ],
    "orbits.three_years": [36.7 * KM, 36_600, 36.8e3],
}

INCORRECT_ANSWERS = {
    "orbits.trail": [
        (record_trail_without_advancing, "Keep what next_day gives back"),
        (lambda planet, days: record_trail_as_tuples(planet, days)[:1], "rows"),
        (lambda planet, days: [planet.position] + [planet] * days, "only its position"),
    ],
    "orbits.year": [
        (
            make_crossing_finder(lambda previous_y, current_y: previous_y >= 0 > current_y),
            "half an orbit",
        ),
        (
            make_crossing_finder(lambda previous_y, current_y: previous_y < 0 or current_y >= 0),
            "very first day",
        ),
    ],
    "orbits.three_years": [
        (36.7, "km/s"),
        (-36.7 * KM, "never negative"),
        (45 * KM, "escapes"),
        (35 * KM, "2.05 years"),
    ],
}
