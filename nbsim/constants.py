"""Units and physical constants, as plain floats in SI.

Multiply by a unit to convert to SI, and divide to convert back.

Attributes
----------
G : float
    The gravitational constant, 6.6743e-11 m³ / (kg s²).
KM, AU, LIGHT_YEAR, PARSEC : float
    A kilometre, an astronomical unit, a light-year and a parsec (3.26 light-years), in m.
MINUTE, HOUR, DAY, YEAR : float
    Units of time, in s. `YEAR` is the Julian year of 365.25 days.
LIGHT_SPEED : float
    The speed of light, in m/s.
SUN_MASS, EARTH_MASS, MOON_MASS, JUPITER_MASS : float
    Masses, in kg. Jupiter's includes its moons.
SUN_RADIUS, EARTH_RADIUS, MOON_RADIUS : float
    Mean radii, in m.

Examples
--------
>>> from nbsim.constants import AU, KM
>>> round(0.387 * AU / KM)
57894376
"""

G = 6.6743e-11  # m³ / (kg s²), CODATA 2018

KM = 1000.0
AU = 149_597_870_700.0  # exact, IAU 2012
PARSEC = 3.085677581491367e16  # 648,000 / π au: from there, 1 au spans one arcsecond

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 365.25 * DAY  # the Julian year of astronomy

LIGHT_SPEED = 299_792_458.0  # m/s, exact
LIGHT_YEAR = LIGHT_SPEED * YEAR

# Astronomers measure G times a mass far better than either alone. These are JPL's DE421 values.
SUN_MASS = 1.32712440040945e20 / G
EARTH_MASS = 3.98600436233340e14 / G
MOON_MASS = 4.90280007622775e12 / G
JUPITER_MASS = 1.267127648e17 / G  # with its moons

# Mean radii, from JPL's and NAIF's tables.
SUN_RADIUS = 695_700 * KM
EARTH_RADIUS = 6371.0084 * KM
MOON_RADIUS = 1737.4 * KM
