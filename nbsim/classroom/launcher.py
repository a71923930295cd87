"""Check the Jupyter installation, and launch JupyterLab on a copy of the course."""

import itertools
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbsim
from nbsim.classroom.course import GRADING_DIRECTORY_NAME
from nbsim.diagnostics import format_pip_command
from nbsim.errors import NbsimError
from nbsim.physics.vectors import Array
from nbsim.runtime.files import is_writable_directory

KERNEL_ENCRYPTION = "auto"  # other users may share this computer
_KERNEL_TIMEOUT_SECONDS = 120
# JupyterLab 4 renders the widgets of ipywidgets 7 as an error, so both must be recent.
_MIN_MAJOR_VERSIONS = {"jupyterlab": 4, "ipywidgets": 8}
_JUPYTER_FILES_DIRECTORY = Path(__file__).with_name("jupyter")

# The JupyterLab options whose number of values `nbsim start` knows.
_FLAG_OPTIONS = {"--no-browser", "--allow-root"}
_VALUE_OPTIONS = {"--port", "--ip"}

# Environment variables for directories that default to a location under the home directory.
_HOME_DIRECTORY_VARIABLES = [
    "IPYTHONDIR",
    "JUPYTER_DATA_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
    "MPLCONFIGDIR",
    "NUMBA_CACHE_DIR",
]


def split_start_arguments(arguments: list[str]) -> tuple[str | None, list[str]]:
    """Return the DIRECTORY of `nbsim start`, if there is one, and the options for JupyterLab."""
    directories, options = [], []
    for previous, argument in itertools.pairwise(["", *arguments]):
        if argument.startswith("-") or previous in _VALUE_OPTIONS:
            options.append(argument)
        elif previous.startswith("-") and "=" not in previous and previous not in _FLAG_OPTIONS:
            raise NbsimError(
                f"{argument!r} is ambiguous after {previous}. If it is that option's value, type "
                f"{previous}={argument}. If it is DIRECTORY, put it before the options."
            )
        else:
            directories.append(argument)
    if len(directories) > 1:
        raise NbsimError(
            f'Give one DIRECTORY. If its name has spaces, quote it: "{" ".join(directories)}"'
        )
    return (directories[0] if directories else None), options


def launch_jupyterlab(directory: Path, options: list[str], *, teacher: bool = False) -> None:
    """Serve `directory` until JupyterLab shuts down, compiling the simulator in the background."""
    from jupyterlab.labapp import LabApp

    os.environ.update(build_jupyter_environment(os.environ))
    if teacher:  # the Formgrader searches this path for nbgrader_config.py
        _prepend_search_path("JUPYTER_CONFIG_PATH", directory / GRADING_DIRECTORY_NAME)
        add_scripts_to_path()
    start_page = "teachers_guide/index.ipynb" if teacher else "index.ipynb"
    course_options = [
        f"--ServerApp.root_dir={directory}",
        f"--LabApp.default_url=/lab/tree/{start_page}",
        f"--MappingKernelManager.transport_encryption={KERNEL_ENCRYPTION}",
    ]
    # A separate process releases the compiler's memory on exit. Its output is discarded, since
    # any failure recurs in a lesson, where it can be explained.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "nbsim", "warm"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as compiler_process:
        try:
            LabApp.launch_instance([*course_options, *options])
        finally:
            compiler_process.terminate()


def build_jupyter_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that configure a Jupyter server for the course, given `inherited`.

    Using the environment leaves the user's configuration files untouched.
    """
    startup_script = str(_JUPYTER_FILES_DIRECTORY / "kernel_start.py")
    user_script = inherited.get("PYTHONSTARTUP", "")
    data_paths = [inherited.get("JUPYTER_PATH"), str(_JUPYTER_FILES_DIRECTORY)]
    return {
        # Otherwise a kernelspec from another Python, such as Anaconda's, can shadow ours.
        "JUPYTER_PREFER_ENV_PATH": "1",
        # JupyterLab finds the extensions in jupyter/labextensions here.
        "JUPYTER_PATH": os.pathsep.join(filter(None, data_paths)),
        # Shows hints for errors even before nbsim is imported, then runs the user's own script.
        "PYTHONSTARTUP": startup_script,
        "NBSIM_OWN_STARTUP": "" if user_script == startup_script else user_script,
    }


def add_scripts_to_path() -> None:
    """Let nbgrader run alembic by name, even if the virtual environment is not activated."""
    _prepend_search_path("PATH", Path(sysconfig.get_path("scripts")))


def _prepend_search_path(variable: str, directory: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(directory), os.environ.get(variable)]))


@contextmanager
def ensure_writable_home() -> Iterator[None]:
    """Redirect Jupyter's files to a temporary directory if the home directory is read-only.

    Jupyter cannot start otherwise. Enter this before importing JupyterLab, which resolves its
    directories on import.
    """
    if is_writable_directory(Path.home()):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="nbsim-", ignore_cleanup_errors=True) as temporary_home:
        for variable in _HOME_DIRECTORY_VARIABLES:
            # Do not create them: if IPYTHONDIR exists, Jupyter writes to the home directory.
            os.environ.setdefault(variable, str(Path(temporary_home, variable)))
        yield


def warm_cache() -> None:
    """Call each compiled function once, so that numba caches it on disk for later kernels."""
    star = nbsim.Body("Star", mass=1, radius=0.1)
    planet = nbsim.Body("Planet", mass=1e-3, position=(1, 0), velocity=(0, 0.1))  # it collides
    system = nbsim.System([star, planet], G=1, duration=2)

    def step_euler(x: Array, v: Array, acceleration: Callable[[Array], Array], dt: float) -> Any:
        return x + v * dt, v + acceleration(x) * dt

    for method, dt in ("accurate", None), (step_euler, 0.01):
        run = nbsim.simulate(system, method=method, dt=dt, samples=3)
        _ = run.summary, run.spoiled, run.forces, run.energy
    system.copy(extra_force=lambda body, time: 0 * body.velocity).forces()
    # The first picture also builds matplotlib's font cache.
    nbsim.draw(system, field=True)._repr_mimebundle_()


def require_jupyterlab() -> None:
    """Raise unless JupyterLab and ipywidgets are installed and recent enough."""
    requirements = " ".join(f'"{name}>={major}"' for name, major in _MIN_MAJOR_VERSIONS.items())
    for name, major in _MIN_MAJOR_VERSIONS.items():
        if not find_spec(name) or int(version(name).partition(".")[0]) < major:
            raise NbsimError(
                f"This needs {name} {major} or newer, from nbsim's 'jupyterlab' extra. "
                f"In a terminal, run:\n    {format_pip_command(requirements)}"
            )


def check_kernel() -> None:
    """Raise unless the lessons' kernel, python3, can import nbsim. Another Python may own it."""
    from jupyter_client.kernelspec import KernelSpecManager

    kernel_spec = KernelSpecManager().get_kernel_spec("python3")
    try:
        _import_nbsim_in_kernel()
    except (OSError, RuntimeError) as error:
        executable = kernel_spec.argv[0]
        if executable in ("python", "python3", sys.executable):  # all mean Jupyter's own Python
            raise
        raise NbsimError(
            f"Jupyter would run the lessons with {executable}, which cannot import nbsim.\n"
            "  Open the course with `nbsim start`, or delete the directory that selects that "
            f"Python:\n    {kernel_spec.resource_dir}"
        ) from error


def _import_nbsim_in_kernel() -> None:
    """Start a kernel as `nbsim start` does, in a directory that cannot itself supply nbsim."""
    from jupyter_client.manager import run_kernel

    client: Any  # jupyter-client's annotations omit what its blocking client adds
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_directory,
        run_kernel(
            kernel_name="python3",
            transport_encryption=KERNEL_ENCRYPTION,
            cwd=empty_directory,
            stderr=subprocess.DEVNULL,
        ) as client,
    ):
        reply = client.execute("import nbsim", reply=True, timeout=_KERNEL_TIMEOUT_SECONDS)
    if reply["content"]["status"] != "ok":
        raise RuntimeError(reply["content"]["evalue"])


# Only for `nbsim doctor`: a notebook that calls `doctor()` has already passed both.
JUPYTER_CHECKS = {"JupyterLab": require_jupyterlab, "Kernel": check_kernel}
