"""`lab`: a system to drag, edit and measure.

`Controls` and the tools change one `LabModel`, which shows its run in a player.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from nbsim.errors import NbsimError
from nbsim.integration.config import ExtraForce, Force, Method, Walls
from nbsim.physics.bodies import Body
from nbsim.physics.burns import Burn
from nbsim.plotting.options import OPTION_NAMES, add_view_options, parse_view_options
from nbsim.plotting.scene_data import build_panel_data
from nbsim.simulation import simulate
from nbsim.simulation.run import Run
from nbsim.simulation.system import System, to_system
from nbsim.validation import make_unknown_name_error, validate_choice, validate_number
from nbsim.widgets import CellOutput
from nbsim.widgets.export.lab_sliders import make_lab_source
from nbsim.widgets.export.prerendering import PageSource
from nbsim.widgets.lab.controls import ALL_CONTROLS, LIVE_CONTROLS, Controls
from nbsim.widgets.lab.model import NO_RUN_OPTIONS
from nbsim.widgets.lab.players import LabPlayer, LivePlayer
from nbsim.widgets.lab.systems import choose_body_name, estimate_duration, generate_code
from nbsim.widgets.panel import Panel
from nbsim.widgets.player import LOCK

_NON_LIVE_OPTIONS = ("follow", "turn_with", "graph", "foci", "swept_areas")


class _FromSystem:
    """The default of a setting. It is not None, since `walls=None` removes a system's walls."""

    def __repr__(self) -> str:
        return "<from system>"


_FROM_SYSTEM: Any = _FromSystem()


class Lab(CellOutput):
    """An interactive lab, as returned by `lab`. It shows as the last line of a cell.

    Examples
    --------
    >>> from nbsim import lab, systems
    >>> my_lab = lab(systems.toy_planet())
    >>> my_lab.system == systems.toy_planet()
    True
    """

    _css_classes = "nbsim-full-notes"

    def __init__(
        self, player: LabPlayer | LivePlayer, control_names: tuple[str, ...] | None
    ) -> None:
        super().__init__(player)
        self._model, self._control_names = player.model, control_names
        player.build_first_scene()

    @property
    def system(self) -> System:
        """A copy of the system, with every change made so far. In the live mode, its current state.

        Examples
        --------
        >>> from nbsim import lab, systems
        >>> lab(systems.sun_earth_moon()).system.names
        ['Sun', 'Earth', 'Moon']
        """
        return self._model.system.copy()

    @property
    def run(self) -> Run:
        """The run that starts from `system`.

        Examples
        --------
        >>> from nbsim import lab, systems
        >>> print(lab(systems.toy_planet(), duration=100).run.duration)
        100.0
        """
        displayed_run = None if self._player.is_live else self._model.run
        return displayed_run or simulate(self.system)

    def code(self) -> str:
        """Return Python source that rebuilds `system` exactly, to be printed.

        Returns
        -------
        str
            Statements that define `system`. Your own functions appear by name.

        Examples
        --------
        >>> from nbsim import lab, systems
        >>> print(lab(systems.toy_planet()).code().splitlines()[0])
        from nbsim import Body, Burn, Gravity, System
        """
        return generate_code(self._model.system)

    def to_page_source(self, including: Mapping[str, Any] | None = None) -> PageSource:
        """Return the sliders that replace this lab on the site. For internal use."""
        return make_lab_source(self._model, self._control_names or (), including)

    def close(self) -> None:
        with LOCK:
            super().close()
            self._model.release_memory()

    def _build_controls(self, panel: Panel) -> list[Any]:
        return Controls(panel, self._model, self._control_names).build_widgets()

    def __repr__(self) -> str:
        return f"<Lab of {repr(self._model.system)[1:]}"


def _parse_controls(controls: Any, is_live: bool) -> tuple[str, ...] | None:
    """Return the names of the controls, or None for the defaults and a More button."""
    valid_names = LIVE_CONTROLS if is_live else ALL_CONTROLS
    if controls is None:
        return ("mass", "reset", "zoom") if is_live else None
    if isinstance(controls, str):
        controls = valid_names if controls == "all" else [controls]
    if not isinstance(controls, Iterable):
        raise NbsimError(
            f'controls is {controls!r}. Give a list such as ["speed", "drag"], or "all".'
        )
    label = "live control" if is_live else "control"
    return tuple(validate_choice(label, name, valid_names) for name in controls)


@add_view_options(exclude=["angles"])
def lab(
    system: System | Iterable[Body] | Run,
    controls: Iterable[str] | None = None,
    *,
    body: str | None = None,
    pointer: str | None = None,
    seconds: float | None = None,
    duration: float | None = _FROM_SYSTEM,
    G: float = _FROM_SYSTEM,
    force: Force = _FROM_SYSTEM,
    extra_force: ExtraForce | None = _FROM_SYSTEM,
    burns: Iterable[Burn] = _FROM_SYSTEM,
    method: Method = _FROM_SYSTEM,
    dt: float | None = _FROM_SYSTEM,
    collisions: str = _FROM_SYSTEM,
    walls: Walls | None = _FROM_SYSTEM,
    **options: Any,
) -> Lab:
    """Open a panel in which to drag bodies, change their masses and speeds, and see the orbits.

    Parameters
    ----------
    system : System, list of Body, or Run
        The initial state. The lab works on a copy. A run gives the system that it started from.
    controls : list of str or "all", optional
        The controls to show. The default is those of the first four items, and a More button for
        the rest.

        - `"mass"`, `"speed"`, `"direction"`: a slider for the selected body's initial state, and a
          dropdown of the first 100 bodies. Direction is in degrees anticlockwise from the x axis.
          While the camera follows a body, speed and direction are relative to it.
        - `"drag"`: dragging of bodies and of the tips of their velocity arrows, by mouse or touch.
          A drag in mid-run makes that moment the start: burns still to come keep their moments, and
          the time given to `extra_force` continues from there. Of more than 100 bodies, only the
          selected one and the heaviest few can be dragged.
        - `"undo"`, `"reset"`: one change back, up to 100 times; back to the start of the system
          that was passed, chosen or opened.
        - `"zoom"`: zoom in, zoom out and fit. A body out of view has an arrowhead at the edge,
          unless there are over 100.
        - `"duration"`: a slider for the length of the run.
        - `"add"`, `"remove"`: add a light body in view, on a circle round the followed body or else
          round the rest (up to 12 positions are tried, to find one where it survives); remove the
          selected body, with its burns.
        - `"burn"`: buttons that add and remove the selected body's burns, and a dropdown of them.
        - `"preset"`: a dropdown of `nbsim.systems`. Your own `force` stays on for those with
          Newton's law and your `G`. Checkboxes carry over, unless the system's view sets them.
        - `"follow"`: a dropdown of what the camera follows.
        - `"turn_with"`: a dropdown of the bodies whose orbit the view can turn with.
        - `"tilt"`: a dropdown of tilts, and tilting from 0 to 90 degrees by dragging the background
          up or down. A finger does that only once the view is tilted, so that it can scroll the
          page. Bodies and arrows are then dragged parallel to the x-y plane, and only sideways when
          that is edge on.
        - `"graph"`: a dropdown of graphs: the selected body's energy, distance or speed, and the
          total energy. For the Sun, or another body that the rest orbit, the distances are theirs.
          A function that was passed as `graph` is among them.
        - `"trails"`, `"names"`, `"distances"`, `"velocities"`, `"forces"`, `"centre_of_mass"`,
          `"grid"`, `"true_scale"`, `"foci"`, `"swept_areas"`: a checkbox for that view option.
        - `"field"`, `"potential"`: a checkbox for field lines or equipotentials, which follow a
          dragged body. Your own `force` has neither.
        - `"tape"`: a checkbox for a measuring tape, whose ends can be dragged. It lies in the x-y
          plane, and gives true lengths there at any tilt.
        - `"probe"`: a checkbox for a cross in that plane, which reads g and V wherever it is
          dragged. It reads gravity alone, unless field lines or equipotentials are drawn on turning
          axes: then it reads what they show, and says so.
        - `"code"`: the code that rebuilds the system, with a Copy button.
        - `"film"`: a download of what Play shows, as an MP4 or a GIF, with the same view,
          checkboxes and playback speed. As in any film, the verdict is at the top.
        - `"save"`, `"open"`: write `my_system_1.csv`, or the next free number, beside the notebook;
          a dropdown of the `.csv` files there. A file cannot hold your own functions, so an opened
          one takes the lab's, if it has Newton's law and your `G`.
    body : str, optional
        The name of the body that is selected at first. Graphs, arrows and swept areas are those of
        the selected body.
    pointer : str, optional
        The name of a body that follows the mouse, while the others respond live. The controls can
        then be `mass`, `reset` and `zoom` (the defaults), `code`, `trails`, `names`, `distances`,
        `velocities`, `forces`, `field`, `potential`, `centre_of_mass` and `grid`. The options
        `follow`, `turn_with`, `graph`, `foci` and `swept_areas` are not available.
    seconds : float, optional
        How many real seconds `duration` takes to play at normal speed. The default is 8; in the
        live mode with a `dt`, it is 60 steps a second.
    duration : float, optional
        The length of the run, in seconds. If the system has none either, the outermost body has
        time for about two orbits.
    G, force, extra_force, burns, method, dt, collisions, walls : optional
        As in `simulate`. Each replaces the system's own setting. For your own law: `force=gravity`.
    **options

    Returns
    -------
    Lab
        It shows when it is the last line of a cell. Keep it to read `system`, `run` and `code()`.

    Examples
    --------
    >>> from nbsim import lab, systems
    >>> my_lab = lab(systems.sun_earth_moon(), ["speed", "drag", "reset"], body="Moon")
    >>> print(my_lab.run.verdict("Moon").kind)
    orbits
    """
    settings = {
        "duration": duration,
        "G": G,
        "force": force,
        "extra_force": extra_force,
        "burns": burns,
        "method": method,
        "dt": dt,
        "collisions": collisions,
        "walls": walls,
    }
    control_names = _parse_controls(controls, is_live=pointer is not None)
    for option in options.keys() - OPTION_NAMES:
        valid_names = [*OPTION_NAMES, *settings, "controls", "pointer", "seconds"]
        raise make_unknown_name_error("option of lab", option, valid_names)
    for option in ("angles", *(_NON_LIVE_OPTIONS if pointer else ())):
        if options.get(option) is not None:
            raise NbsimError(f"{option} does not work in this lab. Leave it out, or use animate.")
    overrides = {name: value for name, value in settings.items() if value is not _FROM_SYSTEM}
    if method == "accurate":  # as in `simulate`, the system's dt was for its own method
        overrides.setdefault("dt", None)
    system = to_system(system.system if isinstance(system, Run) else system).copy(**overrides)
    system.duration = system.duration or estimate_duration(system)
    # This also validates the options that need a run.
    if isinstance(parse_view_options(options, system.names).color_by, tuple):
        raise NbsimError("color_by is an array, but a lab's bodies change. Use 'speed' or 'mass'.")
    size = build_panel_data(system, options | NO_RUN_OPTIONS)[0].options.size
    body_name = system[body or pointer or choose_body_name(system)].name

    available_names = ALL_CONTROLS if control_names is None else control_names
    player = (
        LabPlayer(system, body_name, options, available_names)
        if pointer is None
        else LivePlayer(system, body_name, options, system[pointer].name)
    )
    player.size = size or player.size
    player.can_zoom = "zoom" in available_names
    if seconds is not None:
        player.playback_seconds = validate_number("seconds", seconds, above=0)
    return Lab(player, control_names)
