"""`nbsim doctor` and `nbsim.doctor()` report which component fails, and how to fix it."""

import json
import os
import subprocess
import sys
import venv

import pytest
from jupyter_client import KernelManager, version_info
from nbformat.v4 import new_code_cell, new_notebook

from lesson_files import execute_cells
from nbsim import diagnostics
from nbsim.classroom import launcher
from nbsim.cli import main

SUCCESS_OUTPUT = "Simulation: OK\nPictures: OK\nSliders: OK\nFilms: OK\nEverything works.\n"

# The kernel check fails with an older one, as on Colab, because `nbsim start` would fail too.
needs_encryption = pytest.mark.skipif(version_info < (8, 10), reason="needs jupyter-client 8.10")


def test_doctor_prints_five_lines_and_leaves_no_file(tmp_path):
    notebook = new_notebook(cells=[new_code_cell("from nbsim import doctor\ndoctor()")])
    execute_cells(notebook, tmp_path)
    assert [output.get("text") for output in notebook.cells[0].outputs] == [SUCCESS_OUTPUT]
    assert not list(tmp_path.iterdir())


def test_missing_library_fails_only_its_check():
    script = "import sys, nbsim; sys.modules['av'] = None; nbsim.doctor()"
    stdout = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Films: FAILED. ModuleNotFoundError" in stdout and "-m pip install" in stdout
    assert stdout.count(": OK") == 3 and "Everything works" not in stdout


def test_sliders_check_fails_on_displayed_error(monkeypatch):
    monkeypatch.setattr(diagnostics, "_simulate_orbit", lambda speed: 1 / 0)
    with pytest.raises(RuntimeError):
        diagnostics.check_sliders()


@pytest.fixture
def install_kernel_spec(tmp_path, monkeypatch):
    def install_spec(executable):
        spec_directory = tmp_path / "kernels" / "python3"
        spec_directory.mkdir(parents=True)
        argv = [str(executable), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        kernel_spec = {"argv": argv, "display_name": "Other", "language": "python"}
        (spec_directory / "kernel.json").write_text(json.dumps(kernel_spec), encoding="utf-8")
        monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
        monkeypatch.setattr(diagnostics, "SMOKE_TESTS", {})
        return spec_directory

    return install_spec


@pytest.mark.parametrize("executable_exists", [True, False])
@needs_encryption
def test_kernel_check_names_foreign_executable(
    install_kernel_spec, tmp_path, capsys, executable_exists
):
    if executable_exists:
        venv.create(tmp_path / "other", symlinks=os.name != "nt")
    executable = tmp_path / "other" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    spec_directory = install_kernel_spec(executable)
    with pytest.raises(SystemExit) as exit_info:
        main(["doctor"])
    stdout = capsys.readouterr().out
    assert exit_info.value.code == 1
    assert f"Kernel: FAILED. Jupyter would run the lessons with {executable}" in stdout
    assert str(spec_directory) in stdout


@needs_encryption
def test_kernel_check_passes_with_nbsim(install_kernel_spec):
    install_kernel_spec(sys.executable)
    assert diagnostics.run_smoke_tests({"Kernel": launcher.check_kernel})


@needs_encryption
def test_kernel_check_fails_on_import_error(tmp_path, monkeypatch, capsys):
    (tmp_path / "numpy.py").write_text("raise ImportError('numpy is damaged')", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert not diagnostics.run_smoke_tests({"Kernel": launcher.check_kernel})
    stdout = capsys.readouterr().out
    assert "numpy is damaged" in stdout and "-m pip install" in stdout


def test_kernel_check_fails_without_encryption_support(monkeypatch, capsys):
    """Before 8.9, jupyter-client forwards the option to Popen, like any unknown option."""
    pre_start_kernel = KernelManager._async_pre_start_kernel

    async def pre_start_like_version_8_6(self, **options):
        command, popen_options = await pre_start_kernel(self, **options)
        return command, options | popen_options

    monkeypatch.setattr(KernelManager, "_async_pre_start_kernel", pre_start_like_version_8_6)
    assert not diagnostics.run_smoke_tests({"Kernel": launcher.check_kernel})
    stdout = capsys.readouterr().out
    assert "transport_encryption" in stdout and "-m pip install" in stdout


def test_start_without_jupyterlab_prints_install_command(monkeypatch):
    monkeypatch.setattr(launcher, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match='pip install "jupyterlab>=4"'):
        main(["start"])
