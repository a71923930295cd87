"""Every public name has a complete docstring whose example runs, and api.md matches them."""

import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

generator = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "docs" / "generate_api.py"))
)
PUBLIC_OBJECTS = dict(
    member
    for objects in generator.list_sections().values()
    for item in objects.items()
    for member in generator.iter_members(*item)
)
every_public_name = pytest.mark.parametrize("name", PUBLIC_OBJECTS)


def test_reference_is_current():
    actual = generator.OUTPUT_PATH.read_text(encoding="utf-8")
    is_current = actual == generator.render_reference()
    assert is_current, "run python docs/generate_api.py"


@every_public_name
def test_docstring_describes_exactly_its_parameters(name):
    _, sections = generator.parse_docstring(PUBLIC_OBJECTS[name])
    fields = generator.parse_fields(sections.get("Parameters", ""))
    documented = {word for names, _, _ in fields for word in re.findall(r"\w+", names)}
    parameters = generator.list_parameters(PUBLIC_OBJECTS[name]) or []
    assert documented == {parameter.name for parameter in parameters}
    assert not re.search(r"numpy\._typing|_Supports", "".join(map(str, parameters)))


@every_public_name
def test_docstring_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = inspect.getdoc(PUBLIC_OBJECTS[name])
    test = doctest.DocTestParser().get_doctest(docstring, {"__name__": "__main__"}, name, name, 0)
    assert test.examples
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


def test_tab_completes_options(tmp_path):
    prefixes = ["draw(run, swept_", "animate(run, slow_", "lab(system, turn_", "Body('A', 1, rad"]
    script = f"""
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r})
shell.run_cell("from nbsim import *")
for prefix in {prefixes!r}:
    with provisionalcompleter():
        print(*(match.text for match in shell.Completer.completions(prefix, len(prefix))))
"""
    completions = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"swept_areas=", "slow_motion=", "turn_with=", "radius="} <= set(completions)
