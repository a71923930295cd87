"""The README's requirements resolve to pinned, final releases with wheels on every platform."""

import runpy
from pathlib import Path

import pytest
from packaging.version import Version

pytest.importorskip("uv", reason="needs the `lint` extra and the network")

CI_DIRECTORY = Path(__file__).parents[2] / ".ci"
SCRIPT = runpy.run_path(str(CI_DIRECTORY / "update_constraints.py"))


@pytest.mark.slow
@pytest.mark.parametrize(("platform", "python"), SCRIPT["ENVIRONMENTS"])
def test_requirements_resolve_to_pinned_releases(platform, python):
    arguments = ["requirements.txt", "pyproject.toml", "--extra=test"]
    versions = SCRIPT["resolve_versions"](arguments, platform, python)
    assert {"av", "jupyterlab", "numba"} <= set(versions)
    assert [name for name, version in versions.items() if Version(version).is_prerelease] == []
    constraints = (CI_DIRECTORY / "constraints.txt").read_text(encoding="utf-8")
    pins = {line.partition(";")[0] for line in constraints.splitlines()}
    assert {f"{name}=={version}" for name, version in versions.items()} <= pins
