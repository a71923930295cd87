"""Regenerate nbsim/systems/de421_yearly.npy from DE421, and measure solar_system() against it.

Needs `pip install jplephem de421`, which nbsim itself does not.
"""

import datetime

import de421
import numpy as np
from jplephem import Ephemeris

from nbsim import length
from nbsim.constants import DAY, KM, YEAR
from nbsim.systems import ephemeris

J2000_JULIAN_DAY = 2451545.0
OBLIQUITY = np.radians(84381.448 / 3600)  # from the equator, DE421's plane, to the ecliptic
ECLIPTIC_ROTATION = np.array(
    [
        [1, 0, 0],
        [0, np.cos(OBLIQUITY), np.sin(OBLIQUITY)],
        [0, -np.sin(OBLIQUITY), np.cos(OBLIQUITY)],
    ]
)
DE421_EPHEMERIS = Ephemeris(de421)
BODY_NAMES = ephemeris.solar_system().names


def compute_de421_states(days):
    """Return each body's x, y, z, vx, vy and vz in SI, `days` after J2000."""

    def compute_state(name):
        position, velocity = DE421_EPHEMERIS.position_and_velocity(name, J2000_JULIAN_DAY, days)
        return KM * np.append(ECLIPTIC_ROTATION @ position, ECLIPTIC_ROTATION @ velocity / DAY)

    # JPL gives the Moon relative to the Earth.
    barycentre, moon = compute_state("earthmoon"), compute_state("moon")
    earth = barycentre - DE421_EPHEMERIS.earth_share * moon
    derived_states = {"Earth": earth, "Moon": earth + moon}
    return np.array(
        [
            derived_states[name] if name in derived_states else compute_state(name.lower())
            for name in BODY_NAMES
        ]
    )


def print_max_errors():
    """Print each body's largest error midway between two table rows, or on 2,000 random dates."""
    last_day = (datetime.datetime(2100, 12, 31) - ephemeris.J2000).days
    midpoint_days = (np.array(ephemeris.TABULATED_YEARS[:-1]) + 0.5) * YEAR / DAY
    errors = []
    for days in [
        *midpoint_days,
        *np.random.default_rng(0).uniform(midpoint_days[0] - 182, last_day, 2000),
    ]:
        system = ephemeris.solar_system(ephemeris.J2000 + datetime.timedelta(days))
        errors.append(length(system.positions - compute_de421_states(days)[:, :3]) / KM)
    for name, max_error in zip(BODY_NAMES, np.max(errors, axis=0), strict=True):
        print(f"{name:8} {max_error:6.1f} km")


if __name__ == "__main__":
    table = [compute_de421_states(years * YEAR / DAY) for years in ephemeris.TABULATED_YEARS]
    np.save(ephemeris.YEARLY_STATES_PATH, table)
    print_max_errors()
