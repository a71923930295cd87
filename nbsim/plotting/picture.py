"""`draw` and `Picture`, and the argument checks that `animate` shares with them."""

from __future__ import annotations

import base64
import html
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from nbsim.errors import NbsimError
from nbsim.physics.bodies import Body
from nbsim.plotting.layout import choose_picture_size
from nbsim.plotting.options import Size, add_view_options
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import SceneData, build_panel_data
from nbsim.plotting.theme import THEMES, choose_theme
from nbsim.runtime.files import save_user_file
from nbsim.simulation.run import Run
from nbsim.simulation.system import System
from nbsim.units import describe
from nbsim.validation import validate_number

PIXEL_RATIO = 2  # image pixels per CSS pixel, for HiDPI displays
PICTURE_SUFFIXES, FILM_SUFFIXES = (".png", ".svg", ".pdf"), (".mp4", ".gif", ".html")


@contextmanager
def open_output(
    path: str | os.PathLike[str], suffixes: Sequence[str]
) -> Iterator[tuple[Path, str]]:
    """Validate `path`, then yield the temporary file that will replace it, and its suffix."""
    with save_user_file(path) as temporary_path:
        suffix = Path(path).suffix.lower()
        if suffix not in suffixes:
            fix = f"End the name with {', '.join(suffixes[:-1])} or {suffixes[-1]}."
            if suffix in PICTURE_SUFFIXES + FILM_SUFFIXES:
                function_name = "draw" if suffix in PICTURE_SUFFIXES else "animate"
                fix += f" For {suffix}, use {function_name}(run).save(...)."
            raise NbsimError(f"Cannot save as '{Path(path).name}'. {fix}")
        yield temporary_path, suffix


def reject_unlisted_source(second_argument: Any) -> None:
    """Raise a specific error for `draw(sun, earth)` and `animate(run, other)`."""
    if isinstance(second_argument, Body | Run | System):
        raise NbsimError("Put what you want to see in one list: [sun, earth], or [run, other].")


def make_time_range_error(parameter: str, time: float, duration: float, si: bool) -> NbsimError:
    return NbsimError(
        f"{parameter} is {time:g}, but the run lasts {describe('time', duration, si)}. "
        "Choose an earlier time."
        if duration
        else f"{parameter} needs a run. Draw simulate(bodies, duration)."
    )


def make_image_bundle(png: bytes, alt_text: str, width: int, height: int) -> dict[str, str]:
    """Return a PNG's MIME bundle. JupyterLab shows alt text only in HTML, which a PDF omits."""
    encoded = base64.b64encode(png).decode("ascii")
    tag = (
        f'<img src="data:image/png;base64,{encoded}" alt="{html.escape(alt_text)}" '
        f'width="{width}" height="{height}" style="margin: 0; max-width: 100%; height: auto">'
    )
    return {"image/png": encoded, "text/html": tag}


class Picture:
    """A still image, as returned by `draw`.

    It is displayed when it is the last line of a cell. Nothing is drawn until it is displayed or
    saved, or its `ax` is used.

    Attributes
    ----------
    ax : matplotlib.axes.Axes
        The Axes, for further plotting.
    run : Run or System
        What it shows: the run (the left one, of two), or the system if nothing was simulated.
    time : float or None
        The time that it shows (s), or None for the end of the run.

    Examples
    --------
    >>> from nbsim import Body, draw
    >>> picture = draw([Body("Sun", mass=2e30), Body("Earth", mass=6e24, position=(1.5e11, 0))])
    >>> picture
    <Picture of Sun, Earth>
    >>> print(*picture.run.names)
    Sun Earth
    """

    def __init__(self, bodies: Any, time: float | None, ax: Any, options: dict[str, Any]) -> None:
        if not isinstance(ax, Axes | None):
            raise NbsimError("ax must be one matplotlib Axes, as from fig, ax = plt.subplots().")
        self.time, self.user_axes, self._has_user_artists = time, ax, False
        theme = choose_theme(ax.get_facecolor()) if ax else THEMES["dark"]
        self.panel_data = build_panel_data(bodies, options, theme)
        self.run = self.panel_data[0].source
        self._duration = max(scene_data.duration for scene_data in self.panel_data)
        max_time = self._duration * (1 + 1e-9)
        if time is not None and validate_number("time", time, at_least=0) > max_time:
            raise make_time_range_error("time", time, self._duration, self.panel_data[0].si)
        if ax is not None:
            if len(self.panel_data) > 1 or self.panel_data[0].options.graph:
                raise NbsimError("One ax cannot hold a graph or a second run. Leave out ax=.")
            _ = self.scene  # draw into the user's figure immediately

    @cached_property
    def scene(self) -> Scene:
        time_range = (self.time, self.time) if self.time else None
        scene = Scene(self.panel_data, ax=self.user_axes, time_range=time_range)
        scene.set_time(self._duration if self.time is None else self.time, is_still=True)
        return scene

    @property
    def ax(self) -> Axes:
        """The matplotlib Axes (the left one, of two runs), for further plotting.

        Its data coordinates are the run's units (m), whatever unit the ticks show.

        Examples
        --------
        >>> from nbsim import draw, systems
        >>> from nbsim.constants import AU
        >>> picture = draw(systems.inner_planets())
        >>> lines = picture.ax.plot([0, AU], [0, AU], color="white")
        >>> print(picture.ax.get_xlabel())
        x (au)
        """
        self._has_user_artists = self.scene.has_user_artists = True
        return self.scene.panels[0].ax

    def choose_size(self, default: Size, wide: Size) -> Size:
        """Return the `size` option, or else `wide` for a graph or two runs, or else `default`."""
        return choose_picture_size(self.panel_data[0].options, len(self.panel_data), default, wide)

    def get_widget_scene(
        self,
        previous_scene: Scene | None,
        previous_run: SceneData | None,
        size: Size,
        pixel_ratio: float,
    ) -> Scene:
        """Return a scene for a widget. If possible it is `previous_scene`, with the same view."""
        if self.user_axes:
            raise NbsimError("Sliders make their own figure. Leave out ax=, and use picture.ax.")
        if self._has_user_artists:  # they exist only in this picture's figure
            self.scene.resize(size, pixel_ratio)
            return self.scene
        if previous_scene is None or previous_scene.has_user_artists:
            return Scene(self.panel_data, size, pixel_ratio, fit_circular_orbits=True)
        previous_scene.set_data(self.panel_data, previous_run)
        return previous_scene

    def render_bytes(self, file_format: str, pixel_ratio: float) -> bytes:
        """Render in memory, since matplotlib's PDF writer reports a full disk as a zlib error."""
        figure: Any = self.scene.panels[0].ax.get_figure(root=True)
        # Explicit values override the user's rcParams for savefig.
        settings = {"bbox_inches": figure.bbox_inches, "transparent": False, "facecolor": "auto"}
        buffer, dpi = io.BytesIO(), figure.dpi * pixel_ratio
        figure.savefig(buffer, format=file_format, dpi=dpi, **({} if self.user_axes else settings))
        return buffer.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file. In a notebook, also show a download link.

        Parameters
        ----------
        path : str or path-like
            Ends in `.png`, `.svg` or `.pdf`. A PNG has `size` pixels, or twice the default size
            if `size` was not given. An existing file is replaced only once the new one is
            complete.

        Examples
        --------
        >>> from nbsim import draw, systems
        >>> draw(systems.inner_planets(), size=(400, 300)).save("planets.png")
        """
        with open_output(path, PICTURE_SUFFIXES) as (temporary_path, suffix):
            pixel_ratio = 1 if self.panel_data[0].options.size else PIXEL_RATIO
            temporary_path.write_bytes(self.render_bytes(suffix[1:], pixel_ratio))

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        if self.user_axes:  # the user displays their own figure
            return {}
        width, height = self.scene.size
        png = self.render_bytes("png", PIXEL_RATIO if width * height < 1e6 else 1)
        alt_text = self.scene.describe_frame()
        metadata = {"width": width, "height": height, "alt": alt_text}
        return make_image_bundle(png, alt_text, width, height), {"image/png": metadata}

    def __repr__(self) -> str:
        return f"<Picture of {self.panel_data[0].styles}>"


@add_view_options()
def draw(
    bodies: Body | System | Run | Iterable[Body | System | Run],
    time: float | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Picture:
    """Draw a still picture of bodies, of a run, or of two runs side by side.

    Lengths and times are in the run's units: metres and seconds, unless it has its own `G`.
    Any option that you leave out comes from the system's `view`, if it is set there.

    Parameters
    ----------
    bodies : Body, list of Body, System, Run, or a list of two runs or systems
        What to draw. Two runs share one view, one clock and one scale for arrows and graphs.
    time : float, optional
        The time to show (s). By default the end of the run.
    ax : matplotlib.axes.Axes, optional
        Draw immediately into this Axes, in the theme that suits its background. It cannot hold
        a graph or a second run.
    **options

    Returns
    -------
    Picture
        It is displayed when it is the last line of a cell. It has `save` and `ax`.

    Examples
    --------
    >>> from nbsim import draw, simulate, systems
    >>> from nbsim.constants import DAY, YEAR
    >>> planets = systems.inner_planets()
    >>> picture = draw(planets, forces=True)
    >>> run = simulate(planets, duration=YEAR)
    >>> picture = draw(run, time=100 * DAY, follow="Earth", distances=True)
    """
    reject_unlisted_source(time)
    return Picture(bodies, time, ax, options)
