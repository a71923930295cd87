import os

import pytest

from support.jupyterlab_driver import CHROMIUM, JupyterLab
from support.panel_driver import PRELUDE


@pytest.fixture(scope="session")
def chromium():
    if not CHROMIUM:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The browser tests need Chromium: there is no `chromium` on the PATH.")


# One for each module, since playwright keeps an event loop running that other tests would meet.
@pytest.fixture(scope="module")
def jupyterlab(chromium, tmp_path_factory):
    with JupyterLab(tmp_path_factory.mktemp("notebooks")) as server:
        yield server


@pytest.fixture(scope="module")
def new_notebook(jupyterlab):
    """Opens a notebook with the prelude run, and two empty cells."""

    def open_one(**options):
        notebook = jupyterlab.new(PRELUDE, "", "", **options)
        notebook.run_cell(0)
        return notebook

    return open_one


@pytest.fixture(scope="module")
def notebook(new_notebook):
    with new_notebook() as opened:
        yield opened
