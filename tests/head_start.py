"""A pytest plugin that saves seconds at the start and the end. pyproject.toml loads it first."""

import gc
import os
import subprocess
import sys

import pytest

# jsonschema builds this parser as it is imported, for a format that no notebook uses.
sys.modules.setdefault("rfc3987_syntax", None)

# Compile once, while the workers start and collect the tests, or else each would do so for itself.
_WARM_SCRIPT = "import gc; gc.disable(); from nbsim.cli import main; main(['warm']); gc.freeze()"
_warm_process = None
if "-n" in sys.argv and "PYTEST_XDIST_WORKER" not in os.environ:
    _warm_process = subprocess.Popen([sys.executable, "-c", _WARM_SCRIPT])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished():
    if _warm_process:
        _warm_process.wait()


def pytest_sessionfinish():
    gc.freeze()  # pytest and Python would each search all that is left for garbage, several times
