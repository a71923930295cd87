"""Windows-specific behaviour, simulated so that it is tested on every platform."""

import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from nbsim import NbsimError, systems
from nbsim.classroom.launcher import ensure_writable_home
from nbsim.cli import main
from nbsim.diagnostics import format_pip_command
from nbsim.runtime.environment import format_python_command

# An access control list denies new files in the package directory, but os.access reports success.
READ_ONLY_PACKAGE_SCRIPT = """
import itertools, os, sys, tempfile, types
import nbsim, numba

attempts = itertools.count()

def open_without_privileges(path, *arguments):
    if path.startswith(nbsim.__path__[0]):
        assert next(attempts) < 10_000, "tempfile retries without limit"
        raise PermissionError(13, "Access is denied")
    return os.open(path, *arguments)

overrides = {"name": "nt", "open": open_without_privileges, "access": lambda *_: True}
tempfile._os = types.SimpleNamespace(**vars(os) | overrides)
tempfile._O_TMPFILE_WORKS, tempfile.TMP_MAX = False, 2**31 - 1
sys.platform = "win32"

from nbsim.integration.kernels import fixed_step
assert tempfile.TMP_MAX == 2**31 - 1, "TMP_MAX was not restored"
print(*{value.stats.cache_path for value in vars(fixed_step).values() if hasattr(value, "stats")})
"""


def test_kernel_cache_falls_back_to_user_directory_if_package_is_read_only():
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    command = [sys.executable, "-c", READ_ONLY_PACKAGE_SCRIPT]
    cache_paths = subprocess.check_output(command, env=environment, text=True)
    assert "numba" in cache_paths and "__pycache__" not in cache_paths


def raise_permission_error(*_):
    raise PermissionError(13, "Access is denied")


def test_read_only_home_directory_is_not_used(monkeypatch):
    environment = {name: value for name, value in os.environ.items() if name != "IPYTHONDIR"}
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(os, "access", lambda *_: True)
    monkeypatch.setattr(Path, "mkdir", raise_permission_error)
    with ensure_writable_home():
        assert "nbsim-" in os.environ["IPYTHONDIR"]


def test_save_retries_while_file_is_locked(tmp_path, monkeypatch):
    replace_outcomes = iter([raise_permission_error, raise_permission_error, Path.replace])
    monkeypatch.setattr(Path, "replace", lambda *paths: next(replace_outcomes)(*paths))
    systems.flyby().save(tmp_path / "flyby.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["flyby.csv"]


def test_save_leaves_permanently_locked_file_intact(tmp_path, monkeypatch):
    (path := tmp_path / "flyby.csv").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", raise_permission_error)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(NbsimError, match="Close it in any other program"):
        systems.flyby().save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_output_directories_are_created_with_default_permissions(tmp_path, monkeypatch):
    """On Windows a file takes its permissions permanently from the directory it is created in."""
    modes, real_mkdir = [], os.mkdir
    monkeypatch.setattr(
        os, "mkdir", lambda path, mode=0o777: (modes.append(mode), real_mkdir(path))
    )
    monkeypatch.chdir(tmp_path)
    for command in "copy", "new Tides", "report my-course":
        main(command.split())
    systems.flyby().save("flyby.csv")
    assert set(modes) == {0o777}


def test_path_outside_code_page_does_not_fail_command(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    main(["copy", str(tmp_path / "Łódź")])
    assert (tmp_path / "Łódź" / "index.ipynb").exists()


def test_path_with_escape_characters_suggests_forward_slashes(tmp_path):
    with pytest.raises(NbsimError, match="type / for each"):
        systems.flyby().save(f"{tmp_path}\new\table.csv")


def test_trailing_quote_from_powershell_completion_is_stripped(tmp_path):
    main(["copy", f'{tmp_path / "my course"}"'])
    assert [path.name for path in tmp_path.iterdir()] == ["my course"]


@pytest.mark.parametrize("name", ["con", "Aux.ipynb", "COM1", "nul.old"])
def test_reserved_device_name_is_rejected_as_lesson_name(name, tmp_path):
    with pytest.raises(SystemExit, match="Windows keeps the name"):
        main(["new", str(tmp_path / name)])


@pytest.mark.parametrize(
    ("executable", "expected"),
    [
        (r"C:\Año\python.exe", r"C:\Año\python.exe"),
        (r"C:\Program Files\python.exe", r'& "C:\Program Files\python.exe"'),
        (r"C:\Users\O'Brien\python.exe", '& "C:\\Users\\O\'Brien\\python.exe"'),
    ],
)
def test_pip_command_is_quoted_for_powershell(executable, expected, monkeypatch):
    monkeypatch.setattr(sys, "executable", executable)
    monkeypatch.setattr(sys, "platform", "win32")
    assert format_pip_command("av").splitlines()[0] == f"{expected} -m pip install av"


@pytest.mark.skipif(sys.platform == "win32", reason="Only administrators may make links there")
@pytest.mark.parametrize("shell", list(filter(shutil.which, ["sh", "pwsh"])))
def test_python_command_runs_in_shell(shell, tmp_path, monkeypatch):
    (directory := tmp_path / "O'Brien & son (año 2)").symlink_to(Path(sys.executable).parent)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(directory / Path(sys.executable).name))
        patch.setattr(sys, "platform", {"sh": "linux", "pwsh": "win32"}[shell])
        command = format_python_command("calendar 2000 1").splitlines()[0]
    assert b"2000" in subprocess.check_output([shell, "-c", command])
