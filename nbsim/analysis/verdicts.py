"""Formatting of outcomes as sentences: one body's verdict, and the summary of a run."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nbsim.analysis.outcomes import Outcome
from nbsim.integration.config import State
from nbsim.integration.hierarchy import OrbitHierarchy
from nbsim.physics.vectors import Mask, compute_centre_of_mass, length
from nbsim.units import add_article, describe, describe_time, join_names


class Verdict(NamedTuple):
    """The outcome of one body, as returned by `Run.verdict`. It prints as a sentence.

    Attributes
    ----------
    name : str
        The body's name.
    kind : str
        One of:

        - `"crashes"`: it was absorbed, or will be.
        - `"bounces"`: it has bounced off another body, or will.
        - `"escapes"`: with any moons, it leaves all other bodies permanently.
        - `"orbits"`: it orbits a body or a group. A period in `text` is that of the final orbit,
          and is given only if it is stable. If the primary has changed, `text` names the new one.
        - `"stays"`: it is fixed, at rest with no force on it, or by far the heaviest.
        - `"wanders"`: no single body dominates its motion, or its outcome is unknown, in which
          case `text` says where it ends.
    text : str
        The sentence without the name.

    Examples
    --------
    >>> from nbsim import simulate, systems
    >>> verdict = simulate(systems.sun_earth_moon()).verdict("Moon")
    >>> verdict.kind
    'orbits'
    >>> print(verdict)
    Moon orbits every 27.3 days
    """

    name: str
    kind: str
    text: str

    def __str__(self) -> str:
        return f"{self.name} {self.text}"


class _Template(NamedTuple):
    verdict_kind: str
    singular: str
    plural: str = ""


# Keyed by the outcome's (kind, is_predicted).
_TEMPLATES = {
    ("fixed", False): _Template("stays", "is fixed"),
    ("heaviest", False): _Template("stays", "is the heaviest"),
    ("isolated", False): _Template("stays", "has nothing to pull it"),
    ("at_rest", False): _Template("stays", "stays where it is"),
    ("absorbs", True): _Template("stays", "will be hit by {partners}"),
    ("confined", False): _Template("wanders", "stays inside the walls", "stay inside the walls"),
    ("absorbed", False): _Template("crashes", "hits {partners} {time}", "crash"),
    ("absorbed", True): _Template("crashes", "will hit {partners}", "will crash"),
    ("bounces", False): _Template("bounces", "bounces off {partners} {time}", "bounce"),
    ("bounces", True): _Template("bounces", "will bounce off {partners}", "will bounce"),
    ("escapes", False): _Template("escapes", "escapes", "escape"),
    ("escapes", True): _Template("escapes", "will escape in the end", "will escape"),
    ("orbits", False): _Template("orbits", "orbits {partners}", "orbit"),
    ("orbits", True): _Template("orbits", "will settle in orbit round {partners}", "will orbit"),
    ("perturbed", False): _Template(
        "wanders", "is pulled about by several bodies", "are pulled about by the others"
    ),
    ("unknown", False): _Template("wanders", "ends {distance} from {partners}"),
}


def make_verdict(start: OrbitHierarchy, end: State, i: int, outcome: Outcome) -> Verdict:
    """Return the verdict of body `i`, from its outcome and the run's first and last states."""
    config, partners = start.config, list(outcome.partners)
    template, si = _TEMPLATES[outcome.kind, outcome.is_predicted], config.si
    text = template.singular
    if outcome.period:
        has_new_primary = len(end.masses) > 2 and start.find_primary(i) not in partners
        text = "now orbits {partners}, every " if has_new_primary else "orbits every "
        text += describe("time", outcome.period, si) + ("" if si else " units of time")
    if partners:
        centre = compute_centre_of_mass(end.positions[partners], end.masses[partners])
        distance = length(end.positions[i] - centre)
        names = [add_article(config.names[k]) for k in partners]
        is_near_surface = len(partners) == 1 and distance < 20 * end.radii[partners[0]]
        if outcome.kind == "unknown" and is_near_surface:  # or it could be read as an altitude
            names = [f"the centre of {names[0]}"]
        text = text.format(
            partners=join_names(names) if len(names) <= 3 else f"{names[0]} and its neighbours",
            time=describe_time(outcome.contact_time or 0, si),
            distance=describe("length", distance, si),
        )
    elif outcome.kind == "unknown":
        distance = length(end.positions[i] - config.start.positions[i])
        text = f"ends {describe('length', distance, si)} from where it began"
    # Without its time, a collision in the distant future would seem imminent.
    if outcome.predicted_time and outcome.predicted_time > 2 * config.duration:
        text += f" {describe_time(outcome.predicted_time, si)}"
    return Verdict(config.names[i], template.verdict_kind, text)


def format_summary(start: OrbitHierarchy, end: State, outcomes: dict[int, Outcome]) -> str:
    """Return one line that groups equal outcomes, and omits verdicts of the kind "stays"."""
    reported = {
        i: outcome
        for i, outcome in outcomes.items()
        if _TEMPLATES[outcome.kind, outcome.is_predicted].verdict_kind != "stays"
    }
    if len(reported) == 2:  # report a mutual outcome once
        (i, first), (j, second) = reported.items()
        is_mutual = (first.partners, second.partners) == ((j,), (i,))
        if is_mutual and first.kind == second.kind and first.kind in ("bounces", "unknown"):
            del reported[i]
    verdicts = [make_verdict(start, end, i, outcome) for i, outcome in reported.items()]
    if len(verdicts) == 2 and verdicts[0].text == verdicts[1].text:
        return f"{join_names([verdict.name for verdict in verdicts])}: each {verdicts[0].text}"
    if len(verdicts) <= 2:
        return "; ".join(map(str, verdicts))
    if all(outcome.kind == "perturbed" for outcome in reported.values()):
        return _format_group(verdicts, "pull each other about", len(verdicts))
    groups = defaultdict(list)
    for verdict, outcome in zip(verdicts, reported.values(), strict=True):
        groups[_TEMPLATES[outcome.kind, outcome.is_predicted].plural].append(verdict)
    clauses = [_format_group(group, plural, len(verdicts)) for plural, group in groups.items()]
    return "; ".join(filter(None, clauses))


def _format_group(group: list[Verdict], plural: str, total_count: int) -> str:
    if len(group) == 1:
        return str(group[0])
    if not plural:  # their outcomes are unknown
        return ""
    if len(group) > 4:
        return f"{'All ' * (len(group) == total_count)}{len(group)} {plural}"
    return f"{join_names([verdict.name for verdict in group])} {plural}"


def format_body_count(present: Mask) -> str:
    """Return the summary of a run that has too many bodies to list."""
    if present.all():
        return f"{len(present):,} bodies"
    return f"Collisions leave {np.count_nonzero(present):,} of {len(present):,} bodies"
