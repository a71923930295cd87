"""Timeouts interrupt and name a function that does not terminate, and affect no other."""

import builtins
import gc
import itertools
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from nbsim import Body, simulate
from nbsim.checks.calling import call
from nbsim.checks.feedback import Wrong
from nbsim.runtime.progress import is_past_deadline, limit_simulation_time
from nbsim.runtime.timeouts import FunctionTimeoutError, limit_call_time

BODIES = [Body("Star", 1), Body("Planet", 1e-3, (1, 0), (0, 1))]
TIMEOUT_SECONDS = 0.2


def loop_forever():
    while True:
        pass


def count_forever():
    return [i for i in itertools.count() if i < 0]


def sleep_forever():
    while True:
        time.sleep(0.001)


def print_forever():
    while True:
        print(end="")


def simulate_forever():
    while True:
        simulate(BODIES, 100, G=1)


def invert_forever():
    while True:
        np.linalg.inv(np.eye(100))


def catch_forever():
    while True:
        try:
            sum(i for i in range(1000))
        except Exception:
            continue


def call_helper_forever():
    while True:
        consume_cpu(0.001)


def consume_cpu(seconds):
    end_time = time.thread_time() + seconds
    while time.thread_time() < end_time:
        pass


def call_with_timeout(function, seconds=TIMEOUT_SECONDS):
    with limit_call_time(seconds):
        return function()


@pytest.mark.parametrize(
    "function",
    [
        loop_forever,
        sleep_forever,
        print_forever,
        simulate_forever,
        invert_forever,
        catch_forever,
        call_helper_forever,
    ],
)
def test_infinite_loop_is_interrupted_and_named(function):
    with pytest.raises(FunctionTimeoutError, match=f"Your function {function.__name__} "):
        call_with_timeout(function, TIMEOUT_SECONDS / 4)


def test_timeout_message_shows_infinite_comprehension():
    with pytest.raises(FunctionTimeoutError, match="itertools.count"):
        call_with_timeout(count_forever)


def test_timeout_names_helper_that_loops():
    def call_looping_helper():
        return loop_forever()

    with pytest.raises(FunctionTimeoutError, match="function loop_forever "):
        call_with_timeout(call_looping_helper)


def test_timeout_works_nested_and_in_worker_thread():
    with ThreadPoolExecutor(1) as pool:
        for inner_timeout, outer_timeout in (TIMEOUT_SECONDS, 100), (100, TIMEOUT_SECONDS):
            future = pool.submit(
                call_with_timeout,
                lambda inner_timeout=inner_timeout: call_with_timeout(loop_forever, inner_timeout),
                outer_timeout,
            )
            assert isinstance(future.exception(), FunctionTimeoutError)
        assert pool.submit(call_with_timeout, lambda: 1).result() == 1


def test_timeout_applies_per_call():
    with limit_call_time(TIMEOUT_SECONDS):
        for _ in range(300):
            consume_cpu(TIMEOUT_SECONDS / 100)


def test_long_library_call_does_not_time_out():
    def compute_slow_force(body, other):
        consume_cpu(0.001)
        return other.position - body.position

    def compile_and_call():
        return numba.njit(lambda values: np.sort(values).sum())(np.ones(3))

    assert call_with_timeout(
        lambda: simulate(BODIES, 3, force=compute_slow_force, method="euler", dt=0.01)
    )
    assert call_with_timeout(compile_and_call) == 3


def test_gc_is_disabled_while_sampling_frames():
    """A finalizer could let that thread return from them, and Python 3.11 would then crash."""
    collecting_functions, thresholds = set(), gc.get_threshold()

    def recurse_and_sleep(depth):
        return recurse_and_sleep(depth - 1) if depth else time.sleep(TIMEOUT_SECONDS / 2)

    def record_collection(*_):
        if threading.current_thread() is not threading.main_thread():
            collecting_functions.add(sys._getframe(1).f_code.co_name)

    gc.callbacks.append(record_collection)
    gc.set_threshold(1, 10**9)
    try:
        call_with_timeout(lambda: recurse_and_sleep(100))
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
    assert collecting_functions and "_walk_stack" not in collecting_functions


def test_timeout_excludes_idle_time():
    call_with_timeout(lambda: time.sleep(2 * TIMEOUT_SECONDS))


@pytest.mark.parametrize(
    ("function", "expected_text"),
    [(lambda: sys.exit(), "close Python"), (lambda: float(input()), "Take out input")],
)
def test_call_rejects_exit_and_input(function, expected_text):
    original_streams = builtins.input, sys.stdin, sys.stdout
    with pytest.raises(Wrong, match=expected_text):
        call(function)
    assert (builtins.input, sys.stdin, sys.stdout) == original_streams


def test_check_survives_exit_on_cp1252_console():
    code = "from nbsim import check; check('launch.speed', lambda m, r: exit()); print(input())"
    process = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        input=b"still here",
        capture_output=True,
    )
    assert b"Not yet" in process.stdout and b"still here" in process.stdout, process.stderr


def test_simulation_deadline_counts_cpu_time_only():
    with limit_simulation_time(TIMEOUT_SECONDS):
        time.sleep(2 * TIMEOUT_SECONDS)
        assert not is_past_deadline()
        consume_cpu(2 * TIMEOUT_SECONDS)
        assert is_past_deadline()
