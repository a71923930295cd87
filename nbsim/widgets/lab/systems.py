"""What the lab derives from a `System`: defaults, a new body, source code, files and backups."""

import hashlib
import itertools
import math
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nbsim.errors import NbsimError
from nbsim.loading import load
from nbsim.physics.bodies import Body
from nbsim.physics.gravity import Gravity
from nbsim.physics.vectors import Array, compute_centre_of_mass, length
from nbsim.plotting.options import Box, remove_missing_bodies, to_bounds
from nbsim.runtime.files import write_atomically
from nbsim.simulation import simulate
from nbsim.simulation.system import ShiftedForce, System
from nbsim.tables.saving import save_system

MAX_CANDIDATE_COUNT = 12  # positions that are simulated for a new body
BACKUP_DIRECTORY = ".ipynb_checkpoints"  # Jupyter's own, which its file browser hides
MAX_BACKUP_COUNT = 10  # per cell
_DEBOUNCE_SECONDS = 0.3  # so that a drag is not written at every move


# Defaults


def _get_heaviest_body(system: System) -> Body:
    return system[int(system.masses.argmax())]


def choose_body_name(system: System, preferred_name: str | None = None) -> str:
    """Return `preferred_name` if it is in `system`, or else the body most likely to be edited."""
    if preferred_name and preferred_name in system:
        return preferred_name
    if name := remove_missing_bodies(system.view, system.names).get("body"):
        return system[name].name
    if system.burns:
        return system.burns[0].body
    heaviest, followed_name = _get_heaviest_body(system), system.view.get("follow")
    return min(
        system, key=lambda body: (body.fixed, body is heaviest, body.name == followed_name)
    ).name


def estimate_duration(system: System) -> float:
    """Return two periods of a circular orbit at the distance of the outermost body."""
    radius = length(system.positions - _get_heaviest_body(system).position).max() or 1.0
    mu = abs(system.G) * system.masses.sum()
    speed = math.sqrt(mu / radius) or length(system.velocities).max() or 1.0
    return float(f"{2 * math.tau * radius / speed:.3g}")


# A new body


def create_body(
    system: System, limits: Box, followed_name: str | None, camera_position: Array
) -> Body:
    """Return a body in view on a circular orbit.

    It is the first candidate that stays in orbit when simulated, or else one that survives.
    """
    corners = to_bounds(limits) + camera_position
    if system.walls:
        walls = to_bounds(system.walls)
        corners = np.array([np.maximum(corners[0], walls[0]), np.minimum(corners[1], walls[1])])
    candidates = list(
        itertools.islice(_generate_candidates(system, corners, followed_name), MAX_CANDIDATE_COUNT)
    )
    if system.collisions == "ignore":
        return candidates[0]
    survivors = []
    for body in candidates:
        run = simulate(system + body)
        outcome = run.verdict(body.name).kind
        if outcome == "orbits":
            return body
        if outcome != "crashes" and run.present[-1, -1]:
            survivors.append(body)
    return (survivors or candidates)[0]


def _select_primaries(system: System, followed_name: str | None) -> list[Body]:
    """Return what the new body orbits: the followed body, a dominant body, or all the bodies."""
    if followed_name in system:
        return [system[followed_name]]
    heaviest = _get_heaviest_body(system)
    return [heaviest] if heaviest.fixed or heaviest.mass > 0.9 * system.masses.sum() else [*system]


def _generate_candidates(
    system: System, corners: Array, followed_name: str | None
) -> Iterator[Body]:
    """Yield bodies between `corners`, those whose orbits have the most clearance first."""
    primaries = System(_select_primaries(system, followed_name), G=system.G, force=system.force)
    is_moving = np.array([[not body.fixed] for body in primaries])
    centre = compute_centre_of_mass(primaries.positions, primaries.masses)
    centre_velocity = compute_centre_of_mass(primaries.velocities * is_moving, primaries.masses)

    # A grid over the view, without the points that are inside a body.
    fractions = list(itertools.product(np.linspace(0.06, 0.94, 23), repeat=2))
    positions = np.tile(centre, (len(fractions), 1))
    positions[:, :2] = corners[0] + (corners[1] - corners[0]) * fractions
    orbit_radii = length(positions - centre)
    body_radii = np.array([body.radius for body in system])
    distances = length(positions[:, None] - system.positions)
    is_free = (distances > 1.02 * body_radii).all(axis=1) & (orbit_radii > 0)
    if not is_free.any():  # a body fills the view, so search a region three times as wide
        yield from _generate_candidates(system, corners + (corners - corners[::-1]), followed_name)
        return

    # The clearance of an orbit from the nearest body's, or from the edge of the view.
    gaps = np.abs(orbit_radii[:, None] - length(system.positions - centre)) - body_radii
    edge_gaps = np.abs(corners - centre[:2]).min() - orbit_radii
    clearances = np.minimum(gaps.min(axis=1), 2 * edge_gaps)
    if len(primaries) > 1:  # round comparable masses, only a wide orbit is stable
        outer_radius = length(primaries.positions - centre).max()
        clearances = np.minimum(clearances, orbit_radii - outer_radius)
    name = next(name for k in itertools.count(1) if (name := f"Body {k}") not in system)
    masses = system.masses[system.masses > 0]
    mass = min(masses.min(), primaries.masses.max() / 1000 or math.inf) if len(masses) else 1
    for index in np.flatnonzero(is_free)[np.argsort(-clearances[is_free], kind="stable")][::4]:
        body, radius = Body(name, mass, positions[index]), orbit_radii[index]
        radial = (positions[index] - centre) / radius
        tangent = np.array([-radial[1], radial[0], 0][: len(radial)])
        acceleration = -(primaries + body).forces()[-1] @ radial / mass  # centripetal: v² / r
        speed = math.sqrt(max(acceleration, 0) * radius)
        yield body.copy(velocity=centre_velocity + tangent * speed)


# Source code and files


def get_user_functions(system: System) -> dict[str, Any]:
    """Return the settings that are the user's own functions, which a file cannot store."""
    return {
        setting: value
        for setting, value in system.settings.items()
        if callable(value) and not isinstance(value, Gravity)
    }


def _to_builtin(value: Any) -> Any:
    """Replace NumPy's arrays and scalars in `value`, since their reprs need imports."""
    if isinstance(value, dict):
        return {key: _to_builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_to_builtin, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def generate_code(system: System) -> str:
    """Return Python source that rebuilds `system` exactly."""
    defaults, user_functions = System().settings, get_user_functions(system)
    lines = ["from nbsim import Body, Burn, Gravity, System", "", "system = System(", "    ["]
    lines += [f"        {body!r}," for body in system] + ["    ],"]
    for setting, value in system.settings.items():
        if setting in user_functions:
            name = getattr(value, "__name__", "")
            name = name if name.isidentifier() else f"my_{setting}"
            if isinstance(value, ShiftedForce):
                name = f"lambda body, time: {name}(body, time + {value.offset!r})"
            lines.append(f"    {setting}={name},")
        elif setting == "burns" and value:
            lines += ["    burns=[", *(f"        {burn!r}," for burn in value), "    ],"]
        elif value != defaults[setting]:
            lines.append(f"    {setting}={_to_builtin(value)!r},")
    return "\n".join([*lines, ")"])


def write_system(system: System, path: Path) -> None:
    """Write `system` as CSV, with substitutes for the user's own functions."""
    # The user's step function becomes a fixed-step method, so that dt keeps its meaning.
    substitutes = System().settings | {"method": "euler_cromer"}
    settings = system.settings | {key: substitutes[key] for key in get_user_functions(system)}
    save_system(path, list(system), settings, system.si, atomic_writer=write_atomically)


class BackupStore:
    """The latest state of each system that has been edited in one cell's labs.

    A file is named lab-CELL-TIMESTAMP.csv, with the keys of any user functions after the timestamp.
    """

    def __init__(self, cell_id: str) -> None:
        self._directory = Path.cwd() / BACKUP_DIRECTORY
        self._prefix = f"lab-{hashlib.sha256(cell_id.encode(errors='replace')).hexdigest()[:12]}"
        self._paths: dict[object, Path] = {}  # of the files that have been written, by baseline
        self._pending: dict[object, tuple[int, System]] = {}  # with the timestamp of each
        self._lock = threading.Lock()
        self.has_failed = False

    def _list_files(self) -> list[Path]:
        return sorted(self._directory.glob(f"{self._prefix}-*.csv"))

    def load_systems(self, user_functions: dict[str, Any]) -> Iterator[System]:
        """Yield the backups, oldest first, each with those `user_functions` that it had."""
        for path in self._list_files():
            keys = user_functions.keys() & path.stem.split("-")[3:]
            with suppress(NbsimError):  # a corrupt file must not stop the lab from opening
                yield load(path).copy(**{key: user_functions[key] for key in keys})

    def schedule_write(self, system: System, baseline: object) -> None:
        """Write `system` shortly as the newest backup, to replace the last one of `baseline`."""
        with self._lock:
            if not self._pending:
                threading.Timer(_DEBOUNCE_SECONDS, self.flush).start()
            self._pending[baseline] = time.time_ns(), system

    def flush(self) -> None:
        with self._lock:
            while self._pending:
                baseline, (timestamp, system) = self._pending.popitem()
                stem = "-".join([self._prefix, str(timestamp), *get_user_functions(system)])
                path = self._directory / f"{stem}.csv"
                try:
                    self._directory.mkdir(exist_ok=True)
                    write_system(system, path)
                    if self._paths.get(baseline, path) != path:
                        self._paths[baseline].unlink(missing_ok=True)
                    self._paths[baseline] = path
                    for expired_path in self._list_files()[:-MAX_BACKUP_COUNT]:
                        expired_path.unlink()
                    self.has_failed = False
                except (NbsimError, OSError):
                    self.has_failed = True
