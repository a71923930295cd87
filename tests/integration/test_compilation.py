"""Compilation and its cache cannot break a simulation, or count as its running time."""

import errno
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

from nbsim import Body, simulate
from nbsim.integration import limits
from nbsim.integration.kernels.jit import compile_kernel
from nbsim.runtime.progress import is_past_deadline, limit_simulation_time

# Interrupts the first `simulate` at every tenth module that it imports, on whichever thread.
INTERRUPTED_SCRIPT = """
import _thread, itertools, signal, sys
from nbsim import Body, simulate

signal.signal(signal.SIGINT, signal.default_int_handler)
import_counter, interrupt_count, is_armed = itertools.count(), 0, False

def interrupt_import(event, arguments):
    global is_armed
    if event == "import" and next(import_counter) % 10 == 9 and is_armed:
        is_armed = False
        _thread.interrupt_main()

sys.addaudithook(interrupt_import)
while True:
    try:
        is_armed = True
        run = simulate([Body("Ball", 1, velocity=(2, 0))], 3)
        is_armed = False
        break
    except KeyboardInterrupt:
        interrupt_count += 1
print(interrupt_count, round(run.positions[-1, 0, 0], 9))
"""


def consume_cpu(seconds):
    end_time = time.thread_time() + seconds
    while time.thread_time() < end_time:
        pass


@pytest.fixture
def load_kernel(tmp_path):
    """Return a function that gives a kernel as a new process would have it: not yet loaded."""
    (path := tmp_path / "example.py").write_text("def double(x):\n    return 2 * x\n")
    return lambda: compile_kernel()(runpy.run_path(str(path), run_name="__main__")["double"])


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_truncated_cache_file_is_replaced(load_kernel, suffix, kept_fraction):
    (kernel := load_kernel())(1)
    [path] = Path(kernel.stats.cache_path).glob(f"*.{suffix}")
    os.truncate(path, int(path.stat().st_size * kept_fraction))
    for expected_hit_count in 0, 1:
        assert (kernel := load_kernel())(4) == 8
        assert len(kernel.stats.cache_hits) == expected_hit_count


@pytest.mark.parametrize("failing_suffixes", [(".nbi", ".nbc"), (".nbc",)])
def test_full_disk_only_prevents_caching(load_kernel, monkeypatch, failing_suffixes):
    def replace_unless_full(source, target, replace=os.replace):
        if target.endswith(failing_suffixes):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_full)
    assert [load_kernel()(4), load_kernel()(0.25)] == [8, 0.5]


def test_compilation_does_not_count_towards_deadline(load_kernel, monkeypatch):
    def compile_slowly(dispatcher, signature, compile_signature=Dispatcher.compile):
        consume_cpu(0.6)
        return compile_signature(dispatcher, signature)

    kernel = load_kernel()
    monkeypatch.setattr(Dispatcher, "compile", compile_slowly)
    with limit_simulation_time(0.5):
        assert kernel(4) == 8
        assert not is_past_deadline()


def test_slow_first_call_of_user_function_does_not_count_in_forecast(monkeypatch):
    delays = iter([0.5])

    def step_euler(x, v, acceleration, dt):
        consume_cpu(next(delays, 0))
        return x + v * dt, v + acceleration(x) * dt

    monkeypatch.setattr(limits, "FORECAST_INTERVAL_SECONDS", 0.4)
    run = simulate([Body("Ball", 1, velocity=(1, 0))], 2000, method=step_euler, dt=1)
    assert run.positions[-1, 0, 0] == 2000


def test_simulate_works_after_interrupts_while_loading():
    process = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_SCRIPT], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    interrupt_count, position = map(float, process.stdout.split())
    assert interrupt_count > 1 and position == 6
