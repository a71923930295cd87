"""An IPython extension that gives each film a few frames, spread from its start to its end.

No test watches a lesson's films, and drawing them whole would be most of the tests' time. Each is
still checked, built, drawn and encoded. tests/plotting and tests/browser make whole ones.
A `FuncAnimation` may compute each frame from the one before, so it keeps its first frames instead.
"""

import contextlib
import functools
import itertools
from unittest import mock

from matplotlib.animation import FuncAnimation

import nbsim.plotting.picture

FRAME_COUNT = 4


def limit_frame_count(animate):
    @functools.wraps(animate)
    def animate_few_frames(*arguments, **options):
        film = animate(*arguments, **options)
        film.seconds = FRAME_COUNT / film.fps
        return film

    return animate_few_frames


def _list_first_frames(animation):
    return itertools.islice(animation.new_frame_seq(), FRAME_COUNT)


def _call_once(**ranges):
    """Replace the decorator `interact`, which would catch the function's errors."""

    def decorate(function):
        function()
        return function

    return decorate


@contextlib.contextmanager
def patch_animation_and_interact():
    """Shorten each `FuncAnimation` and replace `interact`, for a lesson run with no kernel."""
    with (
        mock.patch.object(FuncAnimation, "new_saved_frame_seq", _list_first_frames),
        mock.patch("ipywidgets.interact", _call_once),
    ):
        yield


def load_ipython_extension(shell):
    FuncAnimation.new_saved_frame_seq = _list_first_frames
    nbsim.animate = limit_frame_count(nbsim.animate)
    nbsim.plotting.picture.PIXEL_RATIO = 1  # nor does any look at its stills
