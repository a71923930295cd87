"""Under `nbsim start`: edits are saved within ten seconds, and one click resumes a lesson."""

import contextlib
import json

import psutil
import pytest

from support.jupyterlab_driver import PANEL, JupyterLab

ANSWER = "moon_mass = 7.35e22"
CONTENTS_URL_PATTERN = "**/api/contents/*.ipynb*"


def start_jupyterlab(directory):
    return JupyterLab(directory, program=("nbsim", "start", "."))


def get_notebook_path(notebook):
    return notebook.page.evaluate(f"{PANEL}.context.path")


def read_saved_sources(directory, name):
    return [
        "".join(cell["source"]) for cell in json.loads((directory / name).read_bytes())["cells"]
    ]


def type_in_cell(notebook, index, text):
    notebook.cell(index).locator(".cm-content").click()
    notebook.page.keyboard.insert_text(text)


def wait_until_saved(notebook):
    notebook.page.wait_for_function(f"!{PANEL}.model.dirty")


def wait_for_autosave_deadline(notebook):
    """Wait ten seconds, and then until any save in progress completes."""
    script = f"""async () => {{
        const context = {PANEL}.context;
        let isSaving = false;
        context.saveState.connect((_, state) => (isSaving = state === "started"));
        await new Promise(resolve => setTimeout(resolve, 10_000));
        while (isSaving) await new Promise(resolve => setTimeout(resolve, 50));
    }}"""
    notebook.page.evaluate(script)


def shut_down_server(jupyterlab_server, notebook):
    notebook.page.locator(".lm-MenuBar-itemLabel", has_text="File").click()
    notebook.page.locator('.lm-Menu-item[data-command="filemenu:shutdown"]').click()
    notebook.page.locator(".jp-Dialog .jp-mod-warn").click()
    notebook.page.get_by_text("Server stopped").wait_for()
    jupyterlab_server.server.wait()


@pytest.mark.usefixtures("chromium")
class TestTermination:
    @pytest.mark.parametrize("termination", ["shut down", "closed tab", "killed server"])
    def test_edit_is_saved_within_ten_seconds(self, tmp_path, termination):
        with start_jupyterlab(tmp_path) as jupyterlab_server:
            notebook = jupyterlab_server.new("")
            name = get_notebook_path(notebook)
            type_in_cell(notebook, 0, ANSWER)
            wait_for_autosave_deadline(notebook)
            if termination == "shut down":
                shut_down_server(jupyterlab_server, notebook)
            elif termination == "closed tab":
                notebook.page.close()
            else:
                children = psutil.Process(jupyterlab_server.server.pid).children(recursive=True)
                jupyterlab_server.server.kill()
                for child in children:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        child.kill()
            assert read_saved_sources(tmp_path, name) == [ANSWER]


@pytest.mark.usefixtures("chromium")
class TestSharedServer:
    @pytest.fixture(scope="class")
    @classmethod
    def jupyterlab_server(cls, tmp_path_factory):
        with start_jupyterlab(tmp_path_factory.mktemp("course")) as server:
            yield server

    def test_slow_save_causes_no_backoff_or_conflict_with_manual_save(self, jupyterlab_server):
        with jupyterlab_server.new("") as notebook:
            delayed_saves = []

            def delay_first_save(route):
                if route.request.method == "PUT" and not delayed_saves:
                    delayed_saves.append((route, route.fetch()))
                else:
                    route.fallback()

            notebook.page.route(CONTENTS_URL_PATTERN, delay_first_save)
            type_in_cell(notebook, 0, "# one")
            while not delayed_saves:
                notebook.page.wait_for_timeout(100)
            notebook.page.keyboard.press("Control+s")
            notebook.page.wait_for_timeout(3000)  # JupyterLab alone would now wait thirty seconds
            delayed_saves[0][0].fulfill(response=delayed_saves[0][1])
            wait_until_saved(notebook)
            notebook.page.wait_for_timeout(1000)
            assert notebook.page.locator(".jp-Dialog").count() == 0
            notebook.page.keyboard.insert_text(", two")
            wait_for_autosave_deadline(notebook)
            assert read_saved_sources(jupyterlab_server.directory, get_notebook_path(notebook)) == [
                "# one, two"
            ]

    def test_unmodified_tab_reloads_edits_from_other_tab(self, jupyterlab_server):
        with jupyterlab_server.new("", "") as first_tab:
            wait_until_saved(first_tab)
            second_tab = jupyterlab_server.open(get_notebook_path(first_tab))
            type_in_cell(first_tab, 0, "# first")
            second_tab.cell(0).get_by_text("# first").wait_for()
            type_in_cell(second_tab, 1, "# second")
            first_tab.cell(1).get_by_text("# second").wait_for()
            assert read_saved_sources(
                jupyterlab_server.directory, get_notebook_path(first_tab)
            ) == [
                "# first",
                "# second",
            ]
            assert not any(
                tab.page.locator(".jp-Dialog").count() for tab in (first_tab, second_tab)
            )
            second_tab.page.context.close()

    def test_resume_button_runs_preceding_cells_after_reopening(self, jupyterlab_server):
        cells = [
            "from nbsim import Body, draw, sliders\nfrom nbsim.constants import AU",
            "sun = Body('Sun', 2e30)",
            "sliders(lambda size=1: draw([sun], extent=size * AU), size=(1, 3))",
            "later = 2 * AU",
            "spoiler = 1",
        ]
        with jupyterlab_server.new(*cells) as notebook:
            notebook.run_all()
            notebook.page.locator(".nbsim-alive").wait_for()
            wait_until_saved(notebook)
            name = get_notebook_path(notebook)
        with jupyterlab_server.open(name) as notebook:
            notebook.cell(2).get_by_role("button", name="run this cell and all above it").click()
            notebook.page.locator(".nbsim-alive").wait_for()
            assert notebook.evaluate_python("['sun' in globals(), 'later' in globals()]") == [
                True,
                False,
            ]
            wait_until_saved(notebook)
        with jupyterlab_server.open(name) as notebook:
            notebook.run_cell(3)
            assert notebook.get_errors() == ["NameError: name 'AU' is not defined"]
            notebook.select(0)
            notebook.cell(3).get_by_role("button", name="run this cell and all above it").click()
            notebook.page.locator(".nbsim-alive").wait_for()
            notebook.cell(3).locator(".nbsim-advice").wait_for(state="detached")
            assert notebook.evaluate_python("['later' in globals(), 'spoiler' in globals()]") == [
                True,
                False,
            ]
