"""The films that tests shorten are still made, so that a broken one fails its lesson."""

import av
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from lesson_files import execute_cells, make_setup_code
from short_films import FRAME_COUNT

NBSIM_FILM = "from nbsim import *\nanimate(simulate(systems.comet()), seconds=9).save('film.mp4')"
MATPLOTLIB_FILM = """
import matplotlib.pyplot as plt, nbsim
from matplotlib.animation import FuncAnimation
FuncAnimation(plt.figure(), plt.axvline, frames=90).save("film.mp4", writer="nbsim")
"""


@pytest.mark.parametrize("film", [NBSIM_FILM, MATPLOTLIB_FILM], ids=["nbsim", "matplotlib"])
def test_shortened_film_has_distinct_frames(film, tmp_path):
    cells = [new_code_cell(make_setup_code(tmp_path)), new_code_cell(film)]
    execute_cells(new_notebook(cells=cells), tmp_path)
    with av.open(tmp_path / "film.mp4") as container:
        frames = [frame.to_ndarray(format="gray").tobytes() for frame in container.decode(video=0)]
    assert len(set(frames)) == len(frames) == FRAME_COUNT
