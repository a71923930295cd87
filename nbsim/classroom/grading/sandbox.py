"""Execute a student's notebook in a kernel that bubblewrap confines.

The kernel has no network, and sees no other process. Of the teacher's files it can read only
Python's environment, without the solutions. It can write only to storage that is then discarded.
"""

import functools
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numba
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from nbgrader.preprocessors import Execute
from traitlets import Bool, Float

import nbsim
from nbsim.classroom.grading.preprocessors import WITHHELD_ID_KEY
from nbsim.classroom.launcher import warm_cache
from nbsim.errors import NbsimError
from nbsim.integration.kernels import jit
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY

_PACKAGE_DIRECTORY = Path(nbsim.__file__).parent
_SYSTEM_PATHS = ["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/usr/share"]
# Not a whole prefix, since `python -m venv .` puts an environment among the teacher's files.
_PREFIX_ENTRIES = ["bin", "lib", "lib64", "pyvenv.cfg"]
# Those that locate libraries and caches. Any other may hold a secret.
_INHERITED_VARIABLES = ["HOME", "LD_LIBRARY_PATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"]
_KERNEL_VARIABLES = {
    "NBGRADER_EXECUTION": "autograde",
    "NBSIM_PROGRESS": "0",
    "OPENBLAS_NUM_THREADS": "1",  # each thread's buffer counts against the memory limit
}
# The Formgrader would run a script in any other type of output, with the teacher's rights.
_INERT_MIME_TYPES = "text/plain", "image/png", "image/jpeg"
_MAX_CELL_OUTPUT_LENGTH = 2_000_000

warm_cache_once = functools.cache(warm_cache)


@functools.cache
def find_sandbox_problem() -> str:
    """Return why students' code cannot be confined on this computer, or "" if it can."""
    if sys.platform != "linux":
        return "The sandbox needs Linux."
    if not shutil.which("bwrap"):
        return "The sandbox needs the package bubblewrap: sudo apt install bubblewrap"
    with _make_scratch_directory() as directory:
        command, environment = _prepare_sandbox(directory)
        probe = subprocess.run(
            [*command, sys.executable, "-c", "import ipykernel_launcher"],
            env=environment,
            capture_output=True,
            errors="replace",
        )
    return f"The sandbox does not start: {probe.stderr.strip()}" if probe.returncode else ""


@contextmanager
def _make_scratch_directory() -> Iterator[Path]:
    """Avoid `TemporaryDirectory`, whose cleanup follows symlinks before Python 3.11.8."""
    directory = Path(tempfile.mkdtemp(prefix="nbsim-"))
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _prepare_sandbox(directory: Path) -> tuple[list[str], dict[str, str]]:
    """Return the command prefix and environment of a sandbox that shares only `directory`."""
    # numba and matplotlib ignore a cache that they cannot write to, so each kernel gets a copy.
    numba_cache = str(numba.njit(cache=True)(jit.compile_kernel).stats.cache_path)
    shutil.copytree(numba_cache, directory / "numba")
    (directory / "matplotlib").mkdir()
    for font_list in Path(matplotlib.get_cachedir()).glob("fontlist*.json"):
        shutil.copy(font_list, directory / "matplotlib")

    command: list[Any] = [shutil.which("bwrap"), "--unshare-all", "--die-with-parent"]
    command += ["--new-session", "--cap-drop", "ALL"]  # root could otherwise remount for writing
    command += [
        "--unsetenv",
        "JPY_PARENT_PID",
    ]  # the kernel would exit, as it cannot see that process
    command += ["--dev", "/dev", "--proc", "/proc", "--dir", "/tmp", "--dir", Path.home()]
    prefixes = "/", "/usr", sys.prefix, sys.base_prefix, Path(sys.executable).resolve().parents[1]
    for path in sorted({Path(prefix, name) for prefix in prefixes for name in _PREFIX_ENTRIES}):
        # Binding a symlink, such as lib64, would expose its target under a second path.
        source = ["--symlink", path.readlink()] if path.is_symlink() else ["--ro-bind-try", path]
        command += [*source, path]
    for readable_path in *_SYSTEM_PATHS, site.getusersitepackages(), _PACKAGE_DIRECTORY:
        command += ["--ro-bind-try", readable_path, readable_path]
    for hidden_path in {NOTEBOOKS_DIRECTORY, NOTEBOOKS_DIRECTORY.resolve()}:
        command += ["--tmpfs", hidden_path]
    command += ["--ro-bind", NOTEBOOKS_DIRECTORY / "checks", NOTEBOOKS_DIRECTORY / "checks"]
    command += ["--bind", directory / "numba", numba_cache, "--bind", directory, directory]

    environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    return list(map(str, command)), environment | {
        "LANG": "C.UTF-8",
        "MPLCONFIGDIR": str(directory / "matplotlib"),
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.defpath,
        "PIP_NO_INDEX": "1",  # otherwise pip retries the missing network
        "PYTHONPATH": str(_PACKAGE_DIRECTORY.parent),
    }


class CappedExecute(Execute):
    """nbgrader's Execute preprocessor, confined. Configuration files use its name."""

    memory_gb = Float(2, min=0, help="The memory limit for one notebook, in GiB.").tag(config=True)
    use_sandbox = Bool(True, help="If false, students' code runs as you.").tag(config=True)

    def preprocess(self, notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        """Execute `notebook` beside copies of its directory's files, other than notebooks."""
        if self.use_sandbox and (problem := find_sandbox_problem()):
            raise NbsimError(f"No code was run. Use `nbsim mark` instead. {problem}")
        warm_cache_once()  # otherwise every kernel compiles, within a cell's timeout
        self._withheld_ids: list[str] | None = None
        with _make_scratch_directory() as self._directory:
            shutil.copytree(
                resources["metadata"]["path"],
                self._directory / "work",
                ignore=shutil.ignore_patterns("*.ipynb"),
            )
            return super().preprocess(notebook, resources)

    def on_comm_open_jupyter_widget(self, msg: dict[str, Any]) -> None:
        """Imitate no Output widget, since nbclient's fails without `store_widget_state`."""

    def create_kernel_manager(self) -> AsyncKernelManager:
        # With no kernel directories, Jupyter starts this interpreter.
        manager = AsyncKernelManager(
            config=self.config,
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(self._directory / "kernel.json"),
        )
        self._environment = dict(os.environ)
        if self.use_sandbox and (kernel_spec := manager.kernel_spec):
            command, self._environment = _prepare_sandbox(self._directory)
            kernel_spec.argv = [*command, sys.executable, *kernel_spec.argv[1:]]
            kernel_spec.interrupt_mode = "message"  # a signal would stop bubblewrap itself
            manager.transport, manager.ip = "ipc", str(self._directory / "socket")
        return manager

    def start_new_kernel(self, **_: Any) -> None:
        super().start_new_kernel(
            cwd=str(self._directory / "work"),
            env=self._environment | _KERNEL_VARIABLES,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def on_notebook_start(self, **_: Any) -> None:
        self._call_in_kernel(f"limit_kernel({int(self.memory_gb * 2**30)})")

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> Any:
        withheld_ids = [
            later_cell.metadata[WITHHELD_ID_KEY]
            for later_cell in self.nb.cells[index:]
            if WITHHELD_ID_KEY in later_cell.metadata
        ]
        if withheld_ids != self._withheld_ids:
            self._withheld_ids = withheld_ids
            self._call_in_kernel(f"withhold_model_answers({withheld_ids!r})")
        self._output_length = 0
        return super().preprocess_cell(cell, resources, index)

    def output(self, outputs: list[NotebookNode], message: dict, *arguments: Any) -> Any:
        """Store an output's inert part, up to the cell's limit. Errors are always stored."""
        content = message["content"]
        if message["msg_type"] == "stream":
            content["name"] = "stdout"  # nbgrader gives 0 to a test that writes to stderr
        elif "data" in content:
            data = {
                key: content["data"][key] for key in _INERT_MIME_TYPES if key in content["data"]
            }
            content.update(data=data, metadata={})
        self._output_length += len(str(content))
        is_stored = content.get("data") != {} and self._output_length < _MAX_CELL_OUTPUT_LENGTH
        if is_stored or message["msg_type"] == "error":
            return super().output(outputs, message, *arguments)
        return None

    def _call_in_kernel(self, call: str) -> None:
        """Execute `call`, of a function in this package, without binding any name."""
        code = f"__import__('importlib').import_module({__package__!r}).{call}"
        self.kc.execute(code, silent=True, store_history=False, stop_on_error=False)
