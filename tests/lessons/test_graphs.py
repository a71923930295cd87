"""The lessons' own pyplot graphs can be read without colour, and without sight."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from lesson_files import SOLUTIONS, run_solution
from nbsim.classroom.alt_text import describe_figure

LESSONS = [path.stem for path in SOLUTIONS if "plt.show()" in path.read_text(encoding="utf-8")]


@pytest.mark.slow
@pytest.mark.parametrize("lesson", LESSONS)
def test_graphs_have_alt_text_and_distinct_line_styles(lesson):
    figures = run_solution(lesson)["shown_figures"]
    assert figures
    for figure in figures:
        alt_text = describe_figure(figure)
        assert "y against x" not in alt_text, "label the axes, or the figure"
        for axes in figure.axes:
            lines = [line for line in axes.lines if not line.get_label().startswith("_")]
            assert all(line.get_label() in alt_text for line in lines)
            assert len({(line.get_linestyle(), line.get_marker()) for line in lines}) == len(lines)


def test_alt_text_gives_axes_and_course_of_each_line():
    top, bottom = Figure().subplots(2, sharex=True)
    top.plot([0, 1, 2, 3], [100, 99.9641, np.nan, 100])
    top.set_ylabel("Brightness (%)")
    bottom.plot([0, 3], [-1e-13, 2500.4], label="Star")
    bottom.plot(2, 1000, "o", label="Transit")
    bottom.axhline(500, label="Limit")
    bottom.axvline(1)
    bottom.plot([], [], label="Empty")
    bottom.set(xlabel="Time (days)", ylabel="Velocity\n(m/s)")
    assert describe_figure(top.figure) == (
        "Graph of Brightness (%) against Time (days). "
        "Data: starts at 100, ends at 100, and ranges from 99.964 to 100. "
        "Graph of Velocity (m/s) against Time (days). Star: starts at 0, ends at 2,500. "
        "Transit: a point at (2, 1,000). Limit: level at 500."
    )


@pytest.mark.parametrize("method", ["bar", "barh"])
def test_alt_text_gives_value_of_each_bar(method):
    axes = Figure().subplots()
    getattr(axes, method)(["Water", "Earth"], [1000, 5513])
    assert describe_figure(axes.figure).endswith("Water: 1,000. Earth: 5,500.")
