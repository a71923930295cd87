"""Display formatters for a kernel that runs a lesson for the site.

Sliders and labs are prerendered. Pictures, films and graphs are rendered a second time at about a
phone's width, where their text need not shrink. Graphs get alt text. Checks print nothing.
A matplotlib animation becomes a video, and `ipywidgets.interact` makes prerendered sliders.
"""

import base64
import copy
import functools
import io
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import av
import ipywidgets
from IPython import get_ipython
from IPython.core.formatters import JSONFormatter
from IPython.display import display
from IPython.utils.capture import capture_output
from matplotlib import pyplot
from matplotlib.animation import Animation
from matplotlib.figure import Figure, FigureBase

from nbsim.checks.feedback import FEEDBACK_MUTED
from nbsim.classroom.alt_text import describe_figure
from nbsim.errors import NbsimError
from nbsim.plotting.animation import Film
from nbsim.plotting.layout import choose_picture_size
from nbsim.plotting.options import Size
from nbsim.plotting.picture import PIXEL_RATIO, Picture
from nbsim.plotting.scene_data import SceneData
from nbsim.runtime.files import make_data_url
from nbsim.widgets.export import SLIDERS_MEDIA_TYPE
from nbsim.widgets.export.prerendering import prerender_page
from nbsim.widgets.lab import Lab
from nbsim.widgets.player import WIDE_SIZE
from nbsim.widgets.sliders import Sliders

PHONE_MEDIA_TYPE = "application/vnd.nbsim.phone+json"
PHONE_SIZE = 480, 440
_PHONE_STACKED_SIZE = 480, 660  # for two runs, or a run and a graph

_required_values: dict[str, Any] = {}


def install_formatters(setting_count: int) -> None:
    """Install the formatters. Each widget is prerendered at up to `setting_count` settings."""
    display_formatter = get_ipython().display_formatter
    for widget_class in Sliders, Lab:
        display_formatter.ipython_display_formatter.for_type(
            widget_class, lambda widget: _display_prerendered(widget, setting_count)
        )
    phone_formatter = JSONFormatter(format_type=PHONE_MEDIA_TYPE, print_method="_repr_for_phone_")
    phone_formatter.for_type(Picture, _render_phone_picture)
    phone_formatter.for_type(Film, _render_phone_film)
    # Not `Figure`, which IPython removes from every formatter when pyplot starts.
    phone_formatter.for_type(FigureBase, _render_phone_figure)
    display_formatter.formatters[PHONE_MEDIA_TYPE] = phone_formatter
    display_formatter.formatters["text/html"].for_type(Animation, _render_animation)
    ipywidgets.interact = _display_as_sliders
    # A reader cannot answer on a web page, so every check would print "Not tried yet".
    FEEDBACK_MUTED.set()


def set_required_values(**values: Any) -> None:
    """Set the values that the next sliders or lab must offer, by keyword."""
    _required_values.update(values)


def _render_animation(animation: Animation) -> str:
    """Return a video element. matplotlib's own player would request a style sheet from a CDN."""
    with tempfile.TemporaryDirectory() as directory, capture_output():  # hides the download link
        animation.save(path := Path(directory, "film.mp4"), writer="nbsim")
        url = make_data_url("video/mp4", path.read_bytes())
        with av.open(path) as container:
            codec = container.streams.video[0].codec_context
            size = f'width="{codec.width}" height="{codec.height}"'  # reserves its space
    return (
        f'<video src="{url}" {size} style="max-width: 100%; height: auto" '
        'aria-label="The film that this code makes" muted loop controls playsinline></video>'
    )


def _display_as_sliders(function: Callable | None = None, /, **ranges: Any) -> Callable:
    """Replace `ipywidgets.interact`, also as a decorator, for a function that draws with pyplot."""
    if function is None:
        return functools.partial(_display_as_sliders, **ranges)

    @functools.wraps(function)
    def draw_figure(**values: Any) -> Figure:
        with mock.patch.object(pyplot, "show"):
            function(**values)
        return pyplot.gcf()

    display(Sliders(draw_figure, ranges))
    return function


def _display_prerendered(widget: Sliders | Lab, setting_count: int) -> None:
    if error_message := widget.get_error():
        raise NbsimError(error_message)
    source = widget.to_page_source(_required_values)
    # One size serves every screen where it can, since a second rendering would double the site.
    page_data = prerender_page(
        source, setting_count, lambda picture: picture.choose_size(PHONE_SIZE, WIDE_SIZE)
    )
    bundle = {SLIDERS_MEDIA_TYPE: page_data | {"lab": source.is_lab}}
    if page_data["size"][0] > PHONE_SIZE[0]:
        phone_data = prerender_page(
            source, setting_count, lambda picture: _get_phone_size(picture.panel_data)
        )
        bundle[PHONE_MEDIA_TYPE] = {"size": phone_data["size"], "content": phone_data}
    _required_values.clear()
    display(bundle, raw=True)


def _get_phone_size(scene_data: list[SceneData]) -> Size:
    options = replace(scene_data[0].options, size=None)
    return choose_picture_size(options, len(scene_data), PHONE_SIZE, _PHONE_STACKED_SIZE)


def _render_phone_picture(picture: Picture) -> dict[str, Any] | None:
    if picture.user_axes:  # it is displayed as part of the caller's figure
        return None
    scene, original_size = picture.scene, picture.scene.size
    scene.resize(size := _get_phone_size(picture.panel_data), 1)
    png = picture.render_bytes("png", PIXEL_RATIO)
    scene.resize(original_size, 1)
    return {"size": size, "content": base64.b64encode(png).decode()}


def _render_phone_film(film: Film) -> dict[str, Any]:
    film = copy.copy(film)
    film.size = max(_get_phone_size(clip.panel_data) for clip, _ in film.clips)
    return {"size": film.size, "content": make_data_url("video/mp4", film.mp4())}


def _render_phone_figure(figure: Figure) -> dict[str, Any]:
    original_inches, png = figure.get_size_inches(), io.BytesIO()
    inches = PHONE_SIZE[0] / figure.dpi, max(original_inches[1] * 0.8, 3)
    figure.set_size_inches(inches)
    figure.savefig(png, format="png", dpi=figure.dpi * PIXEL_RATIO, bbox_inches="tight")
    figure.set_size_inches(*original_inches)
    size = [round(side * figure.dpi) for side in inches]
    content = base64.b64encode(png.getvalue()).decode()
    return {"size": size, "content": content, "metadata": {"alt": describe_figure(figure)}}
