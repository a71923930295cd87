"""`animate`, `Film` and matplotlib's writer "nbsim": films in the cell and in files."""

from __future__ import annotations

import html
import io
import os
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.animation import AbstractMovieWriter, FuncAnimation, writers
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from nbsim.errors import NbsimError
from nbsim.plotting.animation import encoders
from nbsim.plotting.animation.clip import Clip, FrameSequence, count_frames
from nbsim.plotting.options import Size, add_view_options
from nbsim.plotting.picture import FILM_SUFFIXES, open_output, reject_unlisted_source
from nbsim.plotting.rendering.blitting import Pixels
from nbsim.plotting.scene import Scene
from nbsim.runtime.files import make_data_url, new_name, write_atomically
from nbsim.runtime.progress import make_progress_bar
from nbsim.simulation.run import Run
from nbsim.validation import validate_number

DEFAULT_PLAYBACK_SECONDS, DEFAULT_FPS = 8, 30
MAX_FPS, MAX_FRAME_COUNT = 120, 36_000
MAX_GIF_FPS = 50  # viewers lengthen any delay under 20 ms
FIGURE_DPI = 128  # a power of two, so that a size in inches converts to pixels exactly

# JupyterLab does not lay out offscreen cells. After Run All each would keep the height that it had
# without its output, and shift the page when it was scrolled into view.
STABLE_LAYOUT_STYLE = """<style class="nbsim-steady">
.jp-Notebook:has(.nbsim-steady) .jp-Cell { content-visibility: visible !important }
</style>"""

_PAGE_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; media-src data:; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
body {{ margin: 0; height: 100vh; display: grid; place-items: center; background: {color}; }}
video, img {{ max-height: 100vh; }}
</style>
{video}
</html>
"""


def _render_with_progress(sequences: list[FrameSequence]) -> Generator[Pixels, None, None]:
    frame_count = sum(len(sequence.times) for sequence in sequences)
    with make_progress_bar(frame_count, "Making the film") as progress_bar:
        for sequence in sequences:
            for frame in sequence.render_frames():
                yield frame
                progress_bar.update()


def _write_video(path: Path, sequences: list[FrameSequence], suffix: str) -> None:
    scene, fps = sequences[0].scene, sequences[0].fps
    # Closing the generator detaches the scene's playbacks after a failure too.
    with closing(_render_with_progress(sequences)) as frames:
        if suffix == ".gif":
            samples = (frame for item in sequences for frame in item.render_palette_samples())
            encoders.write_gif(path, frames, samples, fps)
        else:
            width, height = (round(side * scene.pixel_ratio) for side in scene.size)
            encoders.write_mp4(path, frames, (width, height), fps)


def _encode_video(sequences: list[FrameSequence], suffix: str) -> bytes:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        path = Path(directory, f"film{suffix}")
        with write_atomically(path) as temporary_path:  # for its explanation of an OSError
            _write_video(temporary_path, sequences, suffix)
        return path.read_bytes()


def choose_film_path(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """Return `path` or, for an MP4 that this browser cannot encode, an unused name for a GIF."""
    if not str(path).lower().endswith(".mp4") or encoders.can_write_mp4():
        return path
    gif_path = Path(path).expanduser().with_suffix(".gif")
    gif_path = Path(new_name(gif_path)) if gif_path.exists() else gif_path
    print(f"This browser cannot encode an MP4, so the film is a GIF: {gif_path.name}")
    return gif_path


def encode_scene(scene: Scene, seconds: float, suffix: str = ".mp4") -> bytes:
    """Encode `scene` from start to end as ".gif", or as ".mp4" if its sides are even."""
    times = np.linspace(0, scene.duration, count_frames(seconds, DEFAULT_FPS))
    return _encode_video([FrameSequence(scene, DEFAULT_FPS, times)], suffix)


class Film:
    """An animation, as returned by `animate`.

    It plays when it is the last line of a cell. Nothing is drawn until it is displayed or saved.
    `film + other` plays one after the other, at the larger size and the higher `fps`.

    Attributes
    ----------
    seconds : float
        The playing time (s).
    fps : float
        Frames per second.
    size : (int, int)
        Width and height in pixels.

    Examples
    --------
    >>> from nbsim import animate, simulate, systems
    >>> run = simulate(systems.comet())
    >>> film = animate(run, seconds=2) + animate(run, seconds=3, follow="Comet")
    >>> print(film.seconds, film.fps, film.size)
    5.0 30.0 (720, 460)
    """

    def __init__(self, clips: list[tuple[Clip, float]], fps: float) -> None:
        self.seconds, self.fps = sum(seconds for _, seconds in clips), fps
        if fps > MAX_FPS:
            raise NbsimError(f"fps is {fps:g}. Use {MAX_FPS} frames a second or fewer.")
        if self.seconds * fps > MAX_FRAME_COUNT:
            raise NbsimError(
                f"{self.seconds:g} seconds at {fps:g} frames a second is past the limit of "
                f"{MAX_FRAME_COUNT:,} frames. seconds is how long the film plays, such as "
                "seconds=10."
            )
        self._clip_fractions = [(clip, seconds / self.seconds) for clip, seconds in clips]
        self._panel_data = [scene_data for clip, _ in clips for scene_data in clip.panel_data]
        widths, heights = zip(*(clip.size for clip, _ in clips), strict=True)
        self.size: Size = max(widths), max(heights)

    @property
    def clips(self) -> list[tuple[Clip, float]]:
        """Each clip with its playing time, which scales with `seconds`."""
        return [(clip, fraction * self.seconds) for clip, fraction in self._clip_fractions]

    def __add__(self, other: Film) -> Film:
        if not isinstance(other, Film):
            raise NbsimError("Only a film can be added to a film: animate(run) + animate(other).")
        return Film(self.clips + other.clips, max(self.fps, other.fps))

    def build_sequences(self, suffix: str) -> list[FrameSequence]:
        """Return each clip's frame sequence, within the limits of the file format."""
        (width, height), fps = self.size, self.fps
        if suffix == ".gif":
            fps = min(fps, MAX_GIF_FPS)
        else:  # yuv420p requires even sizes
            width, height = width + width % 2, height + height % 2
        return [clip.build_sequence((width, height), seconds, fps) for clip, seconds in self.clips]

    def mp4(self) -> bytes:
        """Encode the film in memory.

        Returns
        -------
        bytes
            The contents of an MP4 file.

        Examples
        --------
        >>> from nbsim import animate, simulate, systems
        >>> content = animate(simulate(systems.comet()), seconds=0.1).mp4()
        >>> content[4:8]
        b'ftyp'
        """
        return _encode_video(self.build_sequences(".mp4"), ".mp4")

    @cached_property
    def _video_element(self) -> str:
        summaries = dict.fromkeys(data.run.summary for data in self._panel_data if data.run)
        label = html.escape(f"A film of {self._panel_data[0].styles}. {' '.join(summaries)}")
        # The height attribute reserves its space before it loads, so that the page does not shift.
        size = 'width="{}" height="{}" style="max-width: 100%; height: auto"'.format(*self.size)
        if not encoders.can_write_mp4():
            url = make_data_url("image/gif", _encode_video(self.build_sequences(".gif"), ".gif"))
            return f'<img src="{url}" {size} alt="{label}">'
        return (
            f'<video src="{make_data_url("video/mp4", self.mp4())}" {size} '
            f'aria-label="{label}" autoplay muted loop controls playsinline></video>'
        )

    def _render_page(self) -> str:
        scene_data = self._panel_data[0]
        title = scene_data.options.title or scene_data.system.title or str(scene_data.styles)
        return _PAGE_TEMPLATE.format(
            title=html.escape(title if isinstance(title, str) else " and ".join(title)),
            color=to_hex(scene_data.theme.figure_background),
            video=self._video_element,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the film to a file. In a notebook, also show a download link.

        Parameters
        ----------
        path : str or path-like
            Ends in `.mp4`, `.gif`, or `.html` for a self-contained web page. An existing file is
            replaced only once the new one is complete.

        Examples
        --------
        >>> from nbsim import animate, simulate, systems
        >>> animate(simulate(systems.comet()), seconds=0.1).save("comet.mp4")
        """
        with open_output(choose_film_path(path), FILM_SUFFIXES) as (temporary_path, suffix):
            if suffix == ".html":
                temporary_path.write_text(self._render_page(), encoding="utf-8", errors="replace")
            else:
                _write_video(temporary_path, self.build_sequences(suffix), suffix)

    def to_animation(self, ax: Axes | None = None) -> FuncAnimation:
        """Return a matplotlib animation of the same frames, for any of matplotlib's writers.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Show the frames as an image in this Axes, as `plt.show()` requires. By default they
            fill a new figure of the film's `size`.

        Returns
        -------
        matplotlib.animation.FuncAnimation
            Each frame is drawn when matplotlib requests it.

        Examples
        --------
        >>> from nbsim import animate, simulate, systems
        >>> animation = animate(simulate(systems.comet()), seconds=0.1).to_animation()
        >>> animation.save("comet.webp", writer="pillow")
        """
        if not isinstance(ax, Axes | None):
            raise NbsimError("ax must be one matplotlib Axes, as from fig, ax = plt.subplots().")
        sequences = self.build_sequences(".mp4")
        width, height = sequences[0].scene.size
        ax = ax or Figure((width / FIGURE_DPI, height / FIGURE_DPI), FIGURE_DPI).add_axes(
            (0, 0, 1, 1)
        )
        ax.set_axis_off()
        image = ax.imshow(np.zeros((height, width, 4), np.uint8), interpolation="antialiased")

        def iter_frames() -> Iterator[Pixels]:
            # Matplotlib keeps several iterators open, so each needs its own scenes.
            for sequence in self.build_sequences(".mp4"):
                yield from sequence.render_frames()

        return FuncAnimation(
            ax.get_figure(root=True),  # type: ignore[arg-type]
            image.set_data,
            iter_frames,  # type: ignore[arg-type]
            save_count=sum(len(sequence.times) for sequence in sequences),
            cache_frame_data=False,
            interval=1000 / self.fps,
        )

    def _repr_html_(self) -> str:
        return STABLE_LAYOUT_STYLE + self._video_element

    def __repr__(self) -> str:
        return f"<Film of {self._panel_data[0].styles}: {self.seconds:g} s>"


@writers.register("nbsim")
class AnimationWriter(AbstractMovieWriter):
    """Saves any matplotlib animation as an MP4 or a GIF, with no ffmpeg program.

    Frames are kept compressed until the last, because a GIF's palette depends on them all.
    """

    @classmethod
    def isAvailable(cls) -> bool:
        return True

    def setup(self, fig: Figure, outfile: str | Path, dpi: float | None = None) -> None:
        if Path(outfile).suffix.lower() not in (".mp4", ".gif"):
            raise NbsimError(f"Cannot save as '{outfile}'. End the name with .mp4 or .gif.")
        validate_number("fps", self.fps, at_least=0.01)
        super().setup(fig, Path(outfile).expanduser(), dpi)
        self._size_inches, self._size = tuple(fig.get_size_inches()), self.frame_size
        self._frames: list[bytes] = []

    @contextmanager
    def saving(self, fig: Figure, outfile: str | Path, dpi: float | None) -> Any:
        """Unlike the inherited method, this writes nothing if the block raises an exception."""
        self.setup(fig, outfile, dpi)
        # Animation.save requests a redraw before each frame, which would double the time.
        vars(fig.canvas)["draw_idle"] = lambda: None
        try:
            yield self
        finally:
            del vars(fig.canvas)["draw_idle"]
        self.finish()

    def grab_frame(self, **savefig_kwargs: Any) -> None:
        if len(self._frames) == MAX_FRAME_COUNT:
            raise NbsimError(
                f"The animation has over {MAX_FRAME_COUNT:,} frames. "
                "Pass FuncAnimation a smaller number, such as frames=200."
            )
        self.fig.set_size_inches(self._size_inches)  # every frame must have the same size
        with rc_context({"savefig.bbox": None}), io.BytesIO() as buffer:
            self.fig.savefig(buffer, format="rgba", dpi=self.dpi, **savefig_kwargs)
            self._frames.append(zlib.compress(buffer.getvalue(), 1))

    def _decompress_frames(self, indices: Iterable[int]) -> Iterator[Pixels]:
        for index in indices:
            content = zlib.decompress(self._frames[index])
            yield np.frombuffer(content, np.uint8).reshape(*self._size[::-1], 4)

    def finish(self) -> None:
        if not (frame_count := len(self._frames)):
            raise NbsimError("The animation has no frames. Pass a number, such as frames=200.")
        with open_output(choose_film_path(self.outfile), FILM_SUFFIXES) as (path, suffix):
            if suffix == ".gif":
                fps = min(self.fps, MAX_GIF_FPS)  # dropping frames preserves the duration
                gif_frame_count = max(1, round(frame_count * fps / self.fps))
                indices = np.linspace(0, frame_count - 1, gif_frame_count).round().astype(int)
                frames, samples = self._decompress_frames(indices), self._decompress_frames(indices)
                encoders.write_gif(path, frames, samples, fps)
            else:  # yuv420p requires even sizes
                width, height = self._size
                padding = (0, height % 2), (0, width % 2), (0, 0)
                frames = self._decompress_frames(range(frame_count))
                padded_frames = (np.pad(frame, padding, "edge") for frame in frames)
                size = width + width % 2, height + height % 2
                encoders.write_mp4(path, padded_frames, size, self.fps)


@add_view_options()
def animate(
    run: Run | Sequence[Run],
    seconds: float = DEFAULT_PLAYBACK_SECONDS,
    fps: float = DEFAULT_FPS,
    *,
    start: float | None = None,
    end: float | None = None,
    slow_motion: bool = False,
    keep_in_view: bool | str | Sequence[str] | None = None,
    **options: Any,
) -> Film:
    """Make a film of a run, or of two runs side by side.

    Lengths and times are in the run's units: metres and seconds, unless it has its own `G`.
    Any option that you leave out comes from the system's `view`, if it is set there.

    Parameters
    ----------
    run : Run, or a list of two runs
        What to show. Two runs share one view, one clock and one scale for arrows and graphs.
    seconds : float, default 8
        How long the film plays (s). It can have at most 36,000 frames.
    fps : float, default 30
        Frames per second, from 1 to 120.
    start, end : float, optional
        The part of the run to show (s). By default all of it. Trails and graphs still begin at
        the start of the run, and the clock gains the digits that it needs.
    slow_motion : bool, default False
        Slow down smoothly during close encounters, and show by how much. The film still lasts
        `seconds`. Otherwise frames are evenly spaced in time.
    keep_in_view : bool, str or list of str, optional
        The bodies that the camera pans and zooms to keep in view; True is all of them. A scale
        bar replaces the axes, and `extent` is then the minimum size of the view.
    **options

    Returns
    -------
    Film
        It plays when it is the last line of a cell. It has `save`, and `+` joins two.

    Examples
    --------
    >>> from nbsim import animate, simulate, systems
    >>> run = simulate(systems.slingshot())
    >>> film = animate(run, seconds=5, slow_motion=True, keep_in_view=["Probe", "Jupiter"])
    >>> print(film.seconds)
    5.0
    """
    reject_unlisted_source(seconds)
    clip = Clip(run, options, start, end, slow_motion, keep_in_view)
    return Film(
        [(clip, validate_number("seconds", seconds, above=0))],
        validate_number("fps", fps, at_least=1),
    )
