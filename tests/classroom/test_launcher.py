"""`nbsim start`, run from a wheel, outside the project and without a writable home directory."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import zipfile
from types import SimpleNamespace

import psutil
import pytest

from lesson_files import NOTEBOOKS
from nbsim import NbsimError
from nbsim.classroom.launcher import split_start_arguments

pytest.importorskip("jupyterlab")
requests = pytest.importorskip("requests")

PROJECT_DIRECTORY = NOTEBOOKS.parent


@pytest.mark.parametrize(
    ("command_line", "directory", "options"),
    [
        ("", None, ""),
        ("mine --no-browser", "mine", "--no-browser"),
        ("--no-browser mine", "mine", "--no-browser"),
        ("--allow-root mine", "mine", "--allow-root"),
        ("--port 8899", None, "--port 8899"),
        ("--port 8899 mine --ip=127.0.0.1", "mine", "--port 8899 --ip=127.0.0.1"),
        ("--port=8899 mine", "mine", "--port=8899"),
        ("mine --debug --browser=firefox", "mine", "--debug --browser=firefox"),
    ],
)
def test_start_arguments_split_into_directory_and_options(command_line, directory, options):
    assert split_start_arguments(command_line.split()) == (directory, options.split())


def test_unquoted_directory_with_spaces_is_rejected():
    with pytest.raises(NbsimError, match='"my course"'):
        split_start_arguments(["my", "course"])


@pytest.mark.parametrize(("option", "argument"), [("--browser", "firefox"), ("--debug", "mine")])
def test_argument_after_unknown_option_is_rejected(option, argument):
    with pytest.raises(NbsimError, match=f"{option}={argument}.*before the options"):
        split_start_arguments([option, argument])


@pytest.fixture(scope="module")
def installed_wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory]
    subprocess.run(build_command, cwd=PROJECT_DIRECTORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(directory.glob("*.whl"))) as wheel:
        wheel.extractall(directory / "installed")
    return directory / "installed"


def list_files(directory):
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {
        path for path in paths if not any(part.startswith((".", "__pyc")) for part in path.parts)
    }


def test_wheel_contains_package_and_lessons(installed_wheel):
    assert list_files(installed_wheel / "nbsim") >= list_files(PROJECT_DIRECTORY / "nbsim")
    assert list_files(installed_wheel / "nbsim" / "notebooks") == list_files(NOTEBOOKS)


def wait_until(get_result):
    deadline = time.monotonic() + 180
    while not (result := get_result()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


@contextlib.contextmanager
def run_start_command(installed_wheel, working_directory):
    pytest.importorskip("ipywidgets", "8")  # `nbsim start` rejects Colab's version
    (working_directory / "file").touch()
    (working_directory / "temporary").mkdir()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("JUPYTER", "XDG"))
    }
    environment |= {
        "PYTHONPATH": str(installed_wheel),
        "TMPDIR": str(working_directory / "temporary"),
    }
    environment |= {"NUMBA_CACHE_DIR": str(working_directory / "cache")}
    environment["HOME"] = str(
        working_directory / "file" / "home"
    )  # which not even root can write to
    command = [sys.executable, "-m", "nbsim", "start", "--no-browser", "Año 2 física"]
    command += ["--allow-root", "--ip", "127.0.0.1", "--port", "0"]
    with (working_directory / "log").open("wb") as log:
        server = subprocess.Popen(
            command, cwd=working_directory, env=environment, stdout=log, stderr=log
        )

    def parse_server_url():
        log_text = (working_directory / "log").read_text(encoding="utf-8", errors="replace")
        assert server.poll() is None, log_text
        return re.search(r"(http://127.0.0.1:\d+)(\S+)\?token=(\w+)\s", log_text)

    def is_listening():  # Jupyter logs its URL shortly before it accepts connections
        with contextlib.suppress(requests.ConnectionError):
            return requests.get(f"{url}/api").ok

    try:
        url, page, token = wait_until(parse_server_url).groups()
        wait_until(is_listening)
        yield SimpleNamespace(
            url=url,
            page=page,
            token=token,
            directory=working_directory,
            env=environment,
            pid=server.pid,
        )
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def running_server(installed_wheel, tmp_path_factory):
    with run_start_command(installed_wheel, tmp_path_factory.mktemp("start")) as server:
        server.child_commands = []
        for child in filter(is_running, psutil.Process(server.pid).children()):
            server.child_commands.append(child.cmdline()[-3:])
            child.kill()  # these tests do not wait for it to compile
        yield server


def test_start_compiles_in_background_process(running_server):
    """The lesson tests verify that the warm-up covers everything that the lessons compile."""
    assert ["-m", "nbsim", "warm"] in running_server.child_commands or any(
        running_server.directory.rglob("*.nbc")
    )


def test_start_opens_index_and_requires_token(running_server):
    index_url = f"{running_server.url}/api/contents/index.ipynb"
    assert running_server.page == "/lab/tree/index.ipynb"
    assert requests.get(index_url).status_code == 403
    assert requests.get(index_url, params={"token": running_server.token}).json()["writable"]
    assert (running_server.directory / "Año 2 física" / "index.ipynb").is_file()


def test_jupyterlab_saves_workspace(running_server):
    layout = {"data": {}, "metadata": {"id": "default"}}
    workspace_url = f"{running_server.url}/lab/api/workspaces/default?token={running_server.token}"
    assert requests.put(workspace_url, json=layout).ok


def test_jupyterlab_starts_kernel(running_server):
    kernels_url, token = f"{running_server.url}/api/kernels", {"token": running_server.token}
    response = requests.post(kernels_url, params=token, json={"name": "python3"})
    assert response.ok, response.text
    assert requests.delete(f"{kernels_url}/{response.json()['id']}", params=token).ok


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture
def compiling_server(installed_wheel, tmp_path):
    with run_start_command(installed_wheel, tmp_path) as server:
        yield server


@pytest.mark.slow
def test_lesson_3_compiles_nothing_after_warm_up(compiling_server):
    cache_directory = compiling_server.directory / "cache"
    server_process = psutil.Process(compiling_server.pid)
    wait_until(lambda: not any(map(is_running, server_process.children())))
    compiled_files = set(cache_directory.rglob("*.nbc"))
    cells = json.loads((NOTEBOOKS / "solutions" / "03_initial_velocity.ipynb").read_bytes())[
        "cells"
    ]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    code += "\nanimate(throw, seconds=0.2).save('film.mp4')"
    script_command = [sys.executable, "-X", "utf8", "-c", code]
    subprocess.run(
        script_command,
        cwd=compiling_server.directory,
        env=compiling_server.env,
        check=True,
        capture_output=True,
    )
    assert (compiling_server.directory / "film.mp4").stat().st_size > 1000
    assert set(cache_directory.rglob("*.nbc")) == compiled_files
