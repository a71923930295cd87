"""Progress bars, CPU-time deadlines and background calls for long jobs."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

from nbsim.errors import NbsimError

HAS_THREADS = sys.platform != "emscripten"
BAR_DELAY_SECONDS = 1.5  # before a progress bar appears
_deadline = ContextVar("deadline", default=math.inf)  # a value of time.thread_time()


class SimulationTimeoutError(NbsimError):
    """A simulation has exceeded its time limit."""


@contextmanager
def limit_simulation_time(timeout_seconds: float) -> Iterator[None]:
    """Make simulations in this block raise `SimulationTimeoutError` after `timeout_seconds`.

    The limit is in CPU time, so that a busy server rejects nothing that an idle one would finish.
    """
    token = _deadline.set(time.thread_time() + timeout_seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_past_deadline() -> bool:
    """Return whether the enclosing `limit_simulation_time` has expired."""
    deadline = _deadline.get()
    return deadline < math.inf and time.thread_time() > deadline


@contextmanager
def suspend_deadline() -> Iterator[None]:
    """Exclude one-off work, such as an import, from the time limit."""
    start_time = time.thread_time()
    yield
    _deadline.set(_deadline.get() + time.thread_time() - start_time)


def start_call(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Call `function` on a new thread. There is no pool for threads or forked processes to share.

    A `KeyboardInterrupt` ends a wait for the result but not the call, so it leaves no library half
    initialised. Deadlines and forecasts measure the caller's thread, so they exclude the call.
    """
    future: Future[Any] = Future()

    def set_outcome() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=set_outcome)
    (thread.start if HAS_THREADS else thread.run)()
    return future


def make_progress_bar(total: float, description: str) -> tqdm:
    """Return a progress bar that appears only for a long job with no deadline.

    It is text and not a widget, so it outlives the kernel.
    """
    return tqdm(
        total=total,
        desc=description,
        delay=BAR_DELAY_SECONDS,
        leave=False,
        file=sys.stdout,
        bar_format="{desc}: {percentage:3.0f}% |{bar:30}| {remaining} left",
        disable=os.environ.get("NBSIM_PROGRESS") == "0" or _deadline.get() < math.inf,
    )
