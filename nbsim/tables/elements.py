"""Convert the rows of a table of orbital elements to positions and velocities."""

import graphlib
import math
import re
from typing import Any, NamedTuple

from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.physics.orbits import Orbit, compute_kepler_mass, compute_orbit, in_orbit
from nbsim.tables.layout import prefix_errors
from nbsim.units import describe
from nbsim.validation import validate_choice

MAX_PERIOD_RATIO = 1.2  # a catalogue's distance and period often come from different papers


class BodyRecord(NamedTuple):
    """One parsed row of a table."""

    row_number: int
    body: Body
    elements: dict[str, Any]  # by field, without the empty cells

    @property
    def size_field(self) -> str:
        """The first field that gives the size of the orbit, or "" if there is no orbit."""
        return next(filter(self.elements.get, ("semi_major_axis", "periapsis", "period")), "")


def place_bodies_in_orbit(records: list[BodyRecord], G: float) -> list[Body]:
    """Return the bodies in table order. The one with no orbit is at rest at the origin."""
    records_by_name = {record.body.name: record for record in records}
    most_massive = max(records, key=lambda record: record.body.mass)
    root = _find_root(records, most_massive)
    names_by_alias = {
        **{name.lower(): name for name in records_by_name},
        **{name: name for name in records_by_name},  # an exact match takes precedence
    }
    primary_names = {
        record.body.name: _resolve_primary_names(record, most_massive.body.name, names_by_alias)
        for record in records
        if record is not root
    }
    bodies = {root.body.name: root.body}
    try:
        for name in graphlib.TopologicalSorter(primary_names).static_order():
            if name not in bodies:
                with prefix_errors(f"Row {records_by_name[name].row_number}:"):
                    primaries = [bodies[primary_name] for primary_name in primary_names[name]]
                    bodies[name] = _place_body(records_by_name[name], primaries, G)
    except graphlib.CycleError as error:
        raise NbsimError(
            f"The orbits form a cycle: {' orbits '.join(reversed(error.args[1]))}. "
            "In a column 'around', name what each body really orbits."
        ) from None
    return [bodies[name] for name in records_by_name]


def _find_root(records: list[BodyRecord], most_massive: BodyRecord) -> BodyRecord:
    """Return the most massive record with no orbit, which is normally the star's."""
    candidates = [record for record in records if not record.size_field]
    if not candidates or (most_massive.size_field and "around" not in most_massive.elements):
        raise NbsimError(
            f"Even the heaviest body, {most_massive.body.name}, has an orbit, so the star is "
            "missing. Add a row with the star's name and mass, and leave its orbit empty. (The "
            f"Sun is 1.988e30 kg, or 332946 Earths.) If {most_massive.body.name} is the star, "
            "empty its orbit."
        )
    return max(candidates, key=lambda record: record.body.mass)


def _resolve_primary_names(
    record: BodyRecord, default_name: str, names_by_alias: dict[str, str]
) -> list[str]:
    """Return the names of the bodies that `record` orbits: one, or several, as in "A + B"."""
    around = record.elements.get("around", default_name)
    aliases = [around] if around.lower() in names_by_alias else re.split(r"\s*\+\s*", around)
    with prefix_errors(f"Row {record.row_number}: {record.body.name} orbits a body with no row."):
        return [
            names_by_alias.get(alias)
            or names_by_alias.get(alias.lower())
            or validate_choice("body", alias, names_by_alias.values())
            for alias in aliases
        ]


def _place_body(record: BodyRecord, primaries: list[Body], G: float) -> Body:
    elements = record.elements
    if not record.size_field:
        raise NbsimError(
            f"{record.body.name} has no orbit, and only the central body can do without one. Give "
            "it a semi-major axis or a period, or delete the row."
        )
    if elements.get("period", 0) < 0 and elements.get("inclination", 0) > 90:
        elements["period"] *= -1  # moon catalogues also mark a retrograde orbit by this sign
    size_and_shape = {record.size_field: elements[record.size_field], **_select_shape(elements)}
    # A test particle on the same orbit gives the elements that the table omits.
    centre = Body(primaries[0].name, max(compute_kepler_mass(record.body, primaries), 0))
    particle = in_orbit(Body(record.body.name, 0), centre, **size_and_shape, G=G)
    orbit = compute_orbit(G * centre.mass, particle.position, particle.velocity)
    if (period := elements.get("period")) and not (
        1 / MAX_PERIOD_RATIO < period / orbit.period < MAX_PERIOD_RATIO
    ):
        raise NbsimError(
            f"At that distance from {centre.name}, {particle.name} would orbit in "
            f"{describe('time', orbit.period) if orbit.bound else 'an infinite time'}, not "
            f"{describe('time', period)}. If it orbits something else, name that in a column "
            "'around'. If not, check the units, and that the column is a period."
        )
    angles = _compute_angles(elements, orbit, G * centre.mass)
    return in_orbit(record.body, primaries, **size_and_shape, **angles, G=G)


def _select_shape(elements: dict[str, Any]) -> dict[str, Any]:
    """Return one argument of `in_orbit` for the shape, since it rejects redundant elements."""
    a, periapsis, apoapsis = map(elements.get, ("semi_major_axis", "periapsis", "apoapsis"))
    if "eccentricity" in elements:
        return {"eccentricity": elements["eccentricity"]}
    if a:  # periapsis = a (1 - e), and apoapsis = a (1 + e)
        return {"eccentricity": 1 - periapsis / a if periapsis else (apoapsis or a) / a - 1}
    return {"apoapsis": apoapsis or None}


def _compute_angles(elements: dict[str, Any], orbit: Orbit, mu: float) -> dict[str, Any]:
    """Return the angles for `in_orbit`, converting longitudes by ϖ = Ω + ω and L = ϖ + M.

    `orbit` has the right size and shape. The body advances along it by any "elapsed_time".
    """
    node, e = elements.get("node", 0), orbit.eccentricity
    periapsis_angle = elements.get(
        "periapsis_angle", elements.get("periapsis_longitude", node) - node
    )
    if "mean_longitude" in elements:
        elements.setdefault("mean_anomaly", elements["mean_longitude"] - node - periapsis_angle)
    elif "mean_anomaly" not in elements and (true_anomaly := elements.get("true_anomaly")):
        if not orbit.bound:
            raise NbsimError("With an eccentricity of 1 or more, give the mean anomaly.")
        E = 2 * math.atan(math.sqrt((1 - e) / (1 + e)) * math.tan(math.radians(true_anomaly) / 2))
        elements["mean_anomaly"] = math.degrees(E - e * math.sin(E))  # Kepler's equation
    cube = 2 * orbit.periapsis**3 if e == 1 else abs(orbit.semi_major_axis) ** 3
    advance = math.degrees(math.sqrt(mu / cube)) * elements.get("elapsed_time", 0)
    return {
        "inclination": elements.get("inclination", 0),
        "node": node,
        "periapsis_angle": periapsis_angle,
        "mean_anomaly": elements.get("mean_anomaly", 0) + advance,
    }
