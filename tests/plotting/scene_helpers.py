"""Runs, scenes and image inspection shared by the plotting tests."""

import io

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from nbsim import Body, simulate
from nbsim.constants import AU, EARTH_MASS, KM, SUN_MASS, SUN_RADIUS, YEAR
from nbsim.plotting.animation import Film
from nbsim.plotting.animation.clip import FrameSequence
from nbsim.plotting.rendering import Painter, measure_text_width
from nbsim.plotting.scene import Scene
from nbsim.plotting.scene_data import build_panel_data

# Bright enough that neither theme changes them.
SUN_COLOR, PLANET_COLOR = "#ff9900", "#00ccff"


def make_sun_and_planet(speed_km_s=29.78, name="Planet", **planet_style):
    sun = Body("Sun", SUN_MASS, radius=SUN_RADIUS, color=SUN_COLOR, fixed=True)
    style = {"color": PLANET_COLOR, "size": 14} | planet_style
    return [sun, Body(name, EARTH_MASS, (AU, 0), (0, speed_km_s * KM), **style)]


def simulate_planet(speed_km_s=29.78, years=1, **settings):
    return simulate(make_sun_and_planet(speed_km_s), years * YEAR, **settings)


def make_scene(source, options=None, pixel_ratio=1, **kwargs) -> Scene:
    return Scene(build_panel_data(source, options or {}), pixel_ratio=pixel_ratio, **kwargs)


def build_sequence(film: Film) -> FrameSequence:
    """Return the scene, times and views of a film of one clip."""
    (sequence,) = film.build_sequences(".mp4")
    return sequence


def find_pixels(pixels, color, tolerance=12):
    """Return the pixels of `color`, as (x, y) from the top left."""
    errors = np.abs(pixels[..., :3] - 255 * np.array(to_rgb(color))).max(axis=-1)
    return np.argwhere(errors <= tolerance)[:, ::-1] + 0.5


def locate_color(pixels, color, tolerance=12):
    return np.median(find_pixels(pixels, color, tolerance), axis=0)


def read_pixels(file):
    with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
        return np.array(image.convert("RGBA"))


def render_without_blitting(scene: Scene, time, whole_path=False):
    """Return the frame as `Figure.savefig` draws it."""
    scene.set_time(time, whole_path)
    scene.figure.savefig(file := io.BytesIO(), format="png", dpi=scene.figure.dpi)
    return read_pixels(file.getvalue())


def capture_text_boxes(scene, time, monkeypatch):
    """Return each line of text in a frame, with its box in layout pixels."""
    boxes, draw_text = {}, Painter.draw_text

    def record_call(painter, text, position, font_size, color, align=0, bold=False):
        width = measure_text_width(text, font_size, bold)
        left = position[0] - align * width
        boxes[text] = left, left + width, position[1] - font_size / 2, position[1] + font_size / 2
        draw_text(painter, text, position, font_size, color, align, bold)

    with monkeypatch.context() as patch:
        patch.setattr(Painter, draw_text.__name__, record_call)
        render_without_blitting(scene, time)
    return boxes
