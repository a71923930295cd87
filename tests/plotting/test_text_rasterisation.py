"""Text from cached images, against the same outline filled by Agg."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from nbsim.plotting.rendering import CAP_HEIGHT, Painter, build_outline


@pytest.mark.parametrize("seed", range(20))
def test_cached_text_matches_filled_outline(seed):
    rng = np.random.default_rng(seed)
    text = "".join(rng.choice(list("Wjgfy iÅ 0147.,=×−_⚠ж"), rng.integers(1, 12)))
    font_size, bold, zoom = rng.uniform(10, 18), bool(seed % 2), rng.uniform(0.7, 3)
    color, background = map(tuple, rng.random((2, 3)))
    x, y = rng.integers(20, 40, 2) / zoom
    renderers = [RendererAgg(400, 100, 100 * zoom) for _ in range(2)]
    actual, expected = map(Painter, renderers)
    box = 25 / zoom, 200 / zoom, 0, 50 / zoom  # it cuts some of the text
    for painter in (actual, expected):
        painter.fill_box((0, 1000, 0, 1000), background)
    with actual.clip_to_box(box), expected.clip_to_box(box):
        actual.draw_text(text, (x, y + CAP_HEIGHT * font_size / 2), font_size, color, bold=bold)
        expected.fill_path(build_outline(text, bold).path, (x, y), (font_size, font_size), color)
    errors = np.subtract(*(np.asarray(item.buffer_rgba(), int) for item in renderers))
    errors[:, 200] = 0  # Agg clips an image one pixel further right than a path
    # A token moves by at most an eighth of a pixel, and rounding adds a few levels.
    assert np.abs(errors).max() <= 255 * np.abs(np.subtract(color, background)).max() / 8 + 5
