"""Facts about the running process: its IPython shell, its user's code and its installation."""

import linecache
import re
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any

# A wheel has the notebooks inside the package. A clone has them beside it.
NOTEBOOKS_DIRECTORY = Path(__file__).parents[1] / "notebooks"
if not NOTEBOOKS_DIRECTORY.is_dir():
    NOTEBOOKS_DIRECTORY = Path(__file__).parents[2] / "notebooks"

_LIBRARY_PACKAGES = {*sys.stdlib_module_names, "nbsim", "numpy"}


def get_shell() -> Any:
    """Return the IPython shell, or None in a script. Never imports IPython, which is slow."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def import_after(library_name: str, plugin_name: str) -> None:
    """Import the module `plugin_name` as soon as anything imports the module `library_name`."""

    def find_spec(name: str, path: Any, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == library_name else None
        if spec:
            execute_library = spec.loader.exec_module

            def execute_both(module: ModuleType) -> None:
                execute_library(module)
                import_module(plugin_name)

            spec.loader.exec_module = execute_both
        return spec

    if library_name in sys.modules:
        import_module(plugin_name)
    else:
        sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))


def is_user_module(module_name: object, file_name: str) -> bool:
    """Return whether a module is the user's code, as opposed to a library."""
    package = str(module_name).partition(".")[0]
    return package not in _LIBRARY_PACKAGES and "-packages" not in file_name


def is_user_frame(frame: FrameType) -> bool:
    """Return whether `frame` executes the user's code, as opposed to a library's."""
    return is_user_module(frame.f_globals.get("__name__"), frame.f_code.co_filename)


def format_source_line(frame: FrameType, line_number: int) -> str:
    """Return a source line with its function's name, or "" if the source is unavailable."""
    line = linecache.getline(frame.f_code.co_filename, line_number).strip()
    name = frame.f_code.co_name
    return line and (f"in {name}: {line}" if name.isidentifier() else f"in the line: {line}")


def quote_argument(argument: str) -> str:
    """Quote a command-line argument for sh, PowerShell and the Command Prompt alike."""
    return argument if re.fullmatch(r"[\w.:/\\-]+", argument) else f'"{argument}"'


def format_python_command(arguments: str) -> str:
    """Return a `python -m` command for this interpreter, whichever one is on the PATH."""
    command = f"{quote_argument(sys.executable)} -m {arguments}"
    # PowerShell parses a leading quote as a string literal. It would accept quotes around only the
    # directory that has a space, but a virtual environment's python.exe misparses those.
    if command.startswith('"') and sys.platform == "win32":
        return (
            f"& {command}\n  That is for PowerShell. In the Command Prompt, leave out the first &."
        )
    return command
