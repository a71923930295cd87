"""Alt text for a matplotlib figure, from its axes and their data."""

import html
import math

import numpy as np
from IPython import get_ipython
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D


def format_figure_html(figure: Figure) -> str | None:
    """Return IPython's PNG of `figure` as an <img> tag, since JupyterLab shows alt text only there.

    Return None if figures are displayed in another format.
    """
    result = get_ipython().display_formatter.formatters["image/png"](figure)
    encoded, size = result if isinstance(result, tuple) else (result, {})  # "retina" has a size
    width = f' width="{size["width"]}"' if size else ""
    alt_text = html.escape(describe_figure(figure))
    return encoded and f'<img src="data:image/png;base64,{encoded}" alt="{alt_text}"{width}>'


def describe_figure(figure: Figure) -> str:
    """Return alt text: the figure's label if it has one, or else its axes and their data."""
    return str(figure.get_label()) or " ".join(map(_describe_axes, figure.axes))


def _describe_axes(axes: Axes) -> str:
    # Axes that share their x axis have its label only once.
    x_labels = (sibling.get_xlabel() for sibling in axes.get_shared_x_axes().get_siblings(axes))
    quantities = filter(None, [axes.get_ylabel(), max(x_labels)])
    sentences = [axes.get_title(), f"Graph of {' against '.join(quantities) or 'y against x'}"]
    vertical_transform = axes.get_xaxis_transform()  # that of axvline, whose y is not data
    sentences += (
        _describe_line(line, axes)
        for line in axes.lines
        if line.get_transform() is not vertical_transform
    )
    for bars in (container for container in axes.containers if isinstance(container, BarContainer)):
        is_vertical = bars.orientation == "vertical"
        name_axis, value_axis = (axes.xaxis, axes.yaxis)[:: 1 if is_vertical else -1]
        values = np.asarray(bars.datavalues)
        if len(names := name_axis.get_ticklabels()) == len(values) and name_axis.have_units():
            sentences += (
                f"{name.get_text()}: {_format_coordinate(value, value_axis)}"
                for name, value in zip(names, values, strict=True)
            )
    return " ".join(" ".join(f"{sentence}." for sentence in sentences if sentence).split())


def _describe_line(line: Line2D, axes: Axes) -> str:
    points = np.asarray(line.get_xydata())
    if not len(points := points[np.isfinite(points).all(axis=1)]):
        return ""
    x, y = points.T
    first, last, low, high = (
        _format_coordinate(value, axes.yaxis) for value in (y[0], y[-1], y.min(), y.max())
    )
    label = str(line.get_label())
    name = "Data" if label.startswith("_") else label  # matplotlib's default starts with "_"
    if len(points) == 1:
        return f"{name}: a point at ({_format_coordinate(x[0], axes.xaxis)}, {first})"
    if low == high:
        return f"{name}: level at {low}"
    extremes = "" if {low, high} == {first, last} else f", and ranges from {low} to {high}"
    return f"{name}: starts at {first}, ends at {last}{extremes}"


def _format_coordinate(value: float, axis: Axis) -> str:
    """Format `value` to about the precision with which it can be read from `axis`."""
    if axis.get_scale() != "linear":
        return f"{value:.2g}"
    decimal_count = 2 - round(math.log10(np.ptp(axis.get_view_interval())))
    return f"{round(value, decimal_count):z,g}"
