"""Drive a real JupyterLab in headless Chromium.

To look at a lesson as a projector shows it, one 1366 x 768 page at a time:

    python tests/support/jupyterlab_driver.py notebooks/solutions/03_initial_velocity.ipynb pages/
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SCREEN = {"width": 1366, "height": 768}
TIMEOUT_SECONDS = 90  # only a failure waits this long
DEFAULT_SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False}
}
PANEL = "jupyterapp.shell.currentWidget"
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
EVALUATE_SCRIPT = f"""async value => {{
    const request = {{code: "", silent: true, user_expressions: {{value}}}};
    return (await {KERNEL}.requestExecute(request).done).content.user_expressions.value;
}}"""


def evaluate_in_kernel(expression, send_request):
    text = f"__import__('json').dumps(({expression}), default=lambda array: array.tolist())"
    reply = send_request(f"__import__('IPython').display.Pretty({text})")
    if reply["status"] != "ok":
        raise RuntimeError(f"{expression} raised {reply['ename']}: {reply['evalue']}")
    return json.loads(reply["data"]["text/plain"])


class Server:
    """JupyterLab's server for `directory`, on loopback. Use it in a `with` block."""

    def __init__(self, directory, program=("jupyterlab",)):
        self.directory, self._program = Path(directory), program
        self._token = secrets.token_hex(16)

    def __enter__(self):
        with ExitStack() as stack:
            self._home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.url = self._start_server(stack)
            self._start_browser(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def _start_browser(self, stack):
        pass

    def _start_server(self, stack):
        directory_variables = [
            "JUPYTER_CONFIG_DIR",
            "JUPYTER_DATA_DIR",
            "JUPYTER_RUNTIME_DIR",
            "IPYTHONDIR",
        ]
        environment = os.environ | {name: str(self._home / name) for name in directory_variables}
        environment["JUPYTER_TOKEN"] = self._token
        environment.pop("MPLBACKEND", None)
        log = self._home / "server.log"
        server = self.server = subprocess.Popen(
            [sys.executable, "-m", *self._program, "--no-browser", "--allow-root"]
            + ["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
            + ["--LabApp.extension_manager=readonly"],
            cwd=self.directory,
            env=environment,
            stdout=stack.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(server.wait)
        stack.callback(server.terminate)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            # The server writes the page that opens it just after the file with its address.
            for page in self._home.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html"):
                info_path = page.with_name(page.name.replace("-open.html", ".json"))
                return json.loads(info_path.read_text(encoding="utf-8"))["url"]
            time.sleep(0.05)
        raise RuntimeError(f"JupyterLab did not start:\n{log.read_text(encoding='utf-8')}")

    def write(self, *cells):
        """Save a new notebook of these code cells, and return its name."""
        name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.directory / name)
        return name

    def make_url(self, name, settings=None):
        """Return a notebook's URL in a new workspace. `settings` are JupyterLab's, by plugin."""
        directory = self._home / "JUPYTER_CONFIG_DIR" / "lab" / "user-settings"
        shutil.rmtree(directory, ignore_errors=True)
        for plugin, values in (DEFAULT_SETTINGS | (settings or {})).items():
            file = directory / f"{plugin.replace(':', '/')}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values), encoding="utf-8")
        workspace = secrets.token_hex(4)
        return f"{self.url}lab/workspaces/{workspace}/tree/{name}?token={self._token}"


class JupyterLab(Server):
    """A server, and Chromium."""

    def _start_browser(self, stack):
        playwright = stack.enter_context(sync_playwright())
        self.browser = playwright.chromium.launch(executable_path=CHROMIUM)
        stack.callback(self.browser.close)

    def new(self, *cells, **options):
        """Open a new notebook of these code cells."""
        return self.open(self.write(*cells), **options)

    def open(self, name, settings=None, **screen):
        """Open a notebook in a new window.

        `screen` goes to playwright's `new_context`: `device_scale_factor=2`, `has_touch=True`.
        """
        page = self.browser.new_context(**{"viewport": SCREEN} | screen).new_page()
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.goto(self.make_url(name, settings))
        return Notebook(page)


class Notebook:
    """An open notebook. `page` is playwright's. As a `with` block it ends with `close`."""

    def __init__(self, page):
        self.page = page
        self.wait_for_kernel()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.page.evaluate(f"{PANEL}.sessionContext.shutdown()")
        self.page.context.close()

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{KERNEL}?.connectionStatus == 'connected'")
        self.page.evaluate(f"Promise.all([jupyterapp.restored, {KERNEL}.info]).then(() => null)")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")
        # JupyterLab puts the later cells on the page when the browser is idle. A Run All before
        # then scrolls to the end only when the last one comes, which may be seconds afterwards.
        self.page.wait_for_function(f"{PANEL}.content.widgets.every(c => c.node.isConnected)")

    def run_command(self, name, **arguments):
        """Run one of JupyterLab's commands, and wait for it to finish."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self):
        self.run_command("notebook:run-all-cells")

    def run_cell(self, index, source=None):
        """Run one cell, with new `source` if that is given."""
        self.select(index, source)
        self.run_command("notebook:run-cell")

    def select(self, index, source=None):
        script = f"""([index, source]) => {{
            const notebook = {PANEL}.content;
            notebook.deselectAll();
            notebook.activeCellIndex = index;
            if (source !== null) notebook.activeCell.model.sharedModel.setSource(source);
        }}"""
        self.page.evaluate(script, [index, source])

    def cell(self, index):
        return self.page.locator(f'.jp-Notebook .jp-Cell[data-windowed-list-index="{index}"]')

    def get_errors(self):
        """Return the exceptions that the cells show."""
        cells = self.page.evaluate(f"{PANEL}.model.toJSON().cells")
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        return [f"{o['ename']}: {o['evalue']}" for o in outputs if o["output_type"] == "error"]

    def evaluate_python(self, expression):
        """Evaluate `expression` in the kernel, and return its value through JSON."""
        return evaluate_in_kernel(
            expression, lambda text: self.page.evaluate(EVALUATE_SCRIPT, text)
        )

    def save_screenshots(self, directory, stem="page"):
        """Save the whole notebook, top to bottom, one screen to a file. Returns the files."""
        Path(directory).mkdir(parents=True, exist_ok=True)
        scroller = self.page.locator(".jp-NotebookPanel .jp-WindowedPanel-outer")
        scroller.evaluate("e => e.scrollTop = 0")
        files = []
        while True:
            self.page.wait_for_timeout(700)  # cells and widgets draw as they come into view
            files.append(Path(directory) / f"{stem}-{len(files) + 1:02}.png")
            self.page.screenshot(path=files[-1])
            is_at_end_script = """e => [...e.querySelectorAll(".jp-Cell")].at(-1)
                .getBoundingClientRect().bottom <= e.getBoundingClientRect().bottom + 1"""
            if scroller.evaluate(is_at_end_script):
                return files
            scroller.evaluate("e => e.scrollTop += e.clientHeight - 60")


def main():
    parser = argparse.ArgumentParser(description="Run a copy of a notebook, and photograph it.")
    parser.add_argument("notebook", type=Path)
    parser.add_argument("pages", type=Path, help="the directory for the screenshots")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(arguments.notebook.parent, directory, dirs_exist_ok=True)
        with JupyterLab(directory) as lab, lab.open(arguments.notebook.name) as notebook:
            notebook.run_all()
            print(*notebook.save_screenshots(arguments.pages, arguments.notebook.stem), sep="\n")
            for error in notebook.get_errors():
                print("A cell failed:", error)


if __name__ == "__main__":
    main()
