"""pyproject.toml declares every library that is imported, and the core works without extras."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

# The extra that each package may import from. The innermost package applies.
EXTRA_BY_PACKAGE = {
    "classroom": "jupyterlab",  # for the launcher
    "classroom/authoring": "classroom",
    "classroom/grading": "marking",
    "classroom/hub": "hub",
    "classroom/report": "classroom",
    "classroom/site": "site",
    "classroom/submissions": "classroom",
}
PROVIDED_MODULES = {"nbsim", "pyodide", "pyodide_js"}  # Pyodide's runtime has the last two
OPTIONAL_MODULES = ["jinja2", "jupyterlab", "myst_nb", "nbclient", "nbformat", "nbgrader"]


def find_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def resolve_distributions(extra):
    """Return the distributions that `nbsim[extra]` declares, following references to extras."""
    distributions = set()
    for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(extra, []):
        requirement = Requirement(line)
        distributions.add(canonicalize_name(requirement.name))
        if requirement.name == "nbsim":
            distributions.update(*map(resolve_distributions, requirement.extras))
    return distributions


def run_without_extras(arguments, directory):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL_MODULES}))\n"
        "from nbsim.cli import main; main()"
    )
    command = [sys.executable, "-c", script, *arguments.split()]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_every_imported_library_is_declared():
    distributions_by_module, undeclared_imports = packages_distributions(), []
    for path in (ROOT / "nbsim").rglob("*.py"):
        relative_path = path.relative_to(ROOT / "nbsim")
        extras = (EXTRA_BY_PACKAGE.get(package.as_posix()) for package in relative_path.parents)
        declared = resolve_distributions(next(filter(None, extras), None))
        for module in set(find_imported_modules(path)) - sys.stdlib_module_names - PROVIDED_MODULES:
            providers = distributions_by_module.get(module, [module])
            if declared.isdisjoint(map(canonicalize_name, providers)):
                undeclared_imports.append(f"{relative_path} imports {module}")
    assert not undeclared_imports


@pytest.mark.parametrize("extra", ["jupyterlab", "test", "marking", "site", "hub"])
def test_extra_includes_classroom_extra(extra):
    assert resolve_distributions(extra) >= resolve_distributions("classroom")


@pytest.mark.parametrize("arguments", ["--help", "copy", "warm"])
def test_core_command_runs_without_extras(arguments, tmp_path):
    process = run_without_extras(arguments, tmp_path)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("start", "jupyterlab"),
        ("copy --teacher", "classroom"),
        ("new Tides", "classroom"),
        ("handout Tides.ipynb handout", "classroom"),
        ("report submissions", "classroom"),
        ("mark submissions", "marking"),
        ("site", "site"),
    ],
)
def test_command_names_its_missing_extra(arguments, extra, tmp_path):
    process = run_without_extras(arguments, tmp_path)
    assert process.returncode == 1
    assert f"'{extra}' extra" in process.stderr and "-m pip install" in process.stderr
    assert not list(tmp_path.iterdir())
