"""The view options appear in `help`, in signatures and in IPython's Tab completion."""

import inspect
import re
from dataclasses import fields

import pytest
from IPython.core.completer import IPCompleter, provisionalcompleter

from nbsim import animate, draw
from nbsim.plotting.options import OPTION_NAMES, Options, add_view_options, parse_view_options


def list_documented_parameters(function):
    section = function.__doc__.partition("Parameters\n")[2].partition("Returns\n")[0]
    entries = re.findall(r"(?m)^([\w, ]+) : .+\n    \S", section)
    return [name for entry in entries for name in entry.split(", ")]


@pytest.mark.parametrize("function", [draw, animate])
def test_signature_and_docstring_list_every_option(function):
    parameters = inspect.signature(function).parameters
    assert list_documented_parameters(function) == list(parameters)
    assert {parameters[name].kind for name in OPTION_NAMES} == {inspect.Parameter.KEYWORD_ONLY}


def test_signature_defaults_parse_to_default_options():
    defaults = {name: inspect.signature(draw).parameters[name].default for name in OPTION_NAMES}
    assert vars(parse_view_options(defaults, ["Sun"])) == vars(Options())
    assert set(defaults) == {option.name for option in fields(Options)}


@pytest.mark.parametrize("use_jedi", [True, False])
@pytest.mark.parametrize("name", ["draw", "animate"])
def test_ipython_completes_option_names(name, use_jedi):
    completer = IPCompleter(namespace={"draw": draw, "animate": animate}, use_jedi=use_jedi)
    source = f"{name}([], swe"
    with provisionalcompleter():
        completions = [item.text for item in completer.completions(source, len(source))]
    assert "swept_areas=" in completions


def test_decorator_omits_excluded_and_declared_options():
    @add_view_options(exclude=["angles"])
    def collect_options(body=None, **options):
        """Return `options`.

        Parameters
        ----------
        body : str
            A declared option.
        **options

        Returns
        -------
        dict
        """
        return options

    names = list(inspect.signature(collect_options).parameters)
    assert list_documented_parameters(collect_options) == names
    assert sorted(names) == sorted(set(OPTION_NAMES) - {"angles"})
    assert collect_options(grid=True) == {"grid": True}
