"""Read the figures that a lesson states, so that tests hold its prose to its runs.

A template quotes the text around a figure, with a placeholder for the figure:

    lesson.assert_figures("with an acceleration of # m/s²", earth_acceleration)

`#` must be right to its last printed digit. `~` is a round number, whose trailing zeros are not
significant: "~ km" accepts 44,260 for "44,000 km". An ordinal stands for its denominator, so
"a twentieth" is 20. Leave out Markdown's `$`, `**` and backticks.
"""

import ast
import re
import unicodedata
from decimal import Decimal

import pytest

from lesson_files import NOTEBOOKS, read_notebook, run_solution

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_WORD_VALUES = {word: value for value, word in enumerate(_NUMBER_WORDS.split())}
_WORD_VALUES |= {
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "hundred": 100,
    "thousand": 1000,
    "twice": 2,
}
_WORD_VALUES |= {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10, "twentieth": 20}
_WORD_VALUES |= {"thousandth": 1000}

_DIGITS = r"[-−]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_POWER = r" ?(?:\\times|×) ?10(?:\^\d|\^\{-?\d+\}|[⁻⁰¹²³⁴-⁹]+)|e-?\d+"
FIGURE = rf"(?<![\w.])(?:{_DIGITS}(?:{_POWER})?|(?i:{'|'.join(_WORD_VALUES)})\b)(?!\d|[.,]\d)"


def parse_figure(figure):
    """Return a printed figure as a Decimal, which keeps its precision."""
    if figure.lower() in _WORD_VALUES:
        return Decimal(_WORD_VALUES[figure.lower()])
    figure = re.sub(r" ?(\\times|×) ?10", "e", figure)
    return Decimal(re.sub(r"[,^{}]", "", unicodedata.normalize("NFKC", figure)).replace("−", "-"))


def strip_markup(text):
    return " ".join(re.sub(r"\x1b\[[\d;]*m|\*\*|[$`]", "", text).split())


class LessonText:
    def __init__(self, text):
        self.text = strip_markup(text)

    def _find_matches(self, template):
        pattern = f"({FIGURE})".join(map(re.escape, re.split("[#~]", template)))
        matches = list(re.finditer(pattern, self.text))
        assert matches, f"The lesson no longer says: {template}"
        return matches

    def assert_figures(self, template, *values):
        """Assert that every match of `template` states `values`, to the printed precision."""
        __tracebackhide__ = True
        placeholders = re.findall("[#~]", template)
        for match in self._find_matches(template):
            for placeholder, figure, value in zip(
                placeholders, match.groups(), values, strict=True
            ):
                stated = (
                    parse_figure(figure).normalize() if placeholder == "~" else parse_figure(figure)
                )
                tolerance = 0.5 * 10.0 ** stated.as_tuple().exponent
                assert abs(float(value) - float(stated)) <= tolerance * (1 + 1e-9), (
                    f'"{match[0]}" has {figure} where the test finds {value:.6g}'
                )

    def read_figures(self, template):
        """Return the figure, or the tuple of figures, that every match of `template` states."""
        stated = {
            tuple(float(parse_figure(f)) for f in match.groups())
            for match in self._find_matches(template)
        }
        assert len(stated) == 1, f"The lesson gives different figures for: {template}"
        (figures,) = stated
        return figures if len(figures) > 1 else figures[0]


def _extract_text(cell):
    if cell.cell_type != "code":
        return cell.source
    constants = (node for node in ast.walk(ast.parse(cell.source)) if type(node) is ast.Constant)
    return "\n".join(node.value for node in constants if isinstance(node.value, str))


class Lesson(LessonText):
    """A solution's Markdown, teacher's notes and checks' replies. Its variables are attributes."""

    def __init__(self, name):
        cells = read_notebook(NOTEBOOKS / "solutions" / f"{name}.ipynb").cells
        super().__init__("\n".join(map(_extract_text, cells)))
        self._variables = run_solution(name)

    def __getattr__(self, name):
        return self._variables[name]


def make_lesson_fixture(name):
    """Return a fixture that provides the `Lesson` for the solution called `name`."""
    return pytest.fixture(scope="module")(lambda: Lesson(name))


def get_outcome(picture):
    return picture.run.verdict("Planet").kind


def find_threshold(predicate, low, high):
    """Bisect for the value at which `predicate` becomes true, to 0.1% of the interval."""
    assert predicate(high) and not predicate(low)
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (low, middle) if predicate(middle) else (middle, high)
    return (low + high) / 2
