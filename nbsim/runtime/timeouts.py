"""Interrupt a user's function that does not terminate.

Wrap the whole job, and call the user's function directly inside it. `simulate` does so when
`force`, `method` or `extra_force` is the user's:

    with limit_call_time():
        ...  # the whole integration, with its thousands of calls of force(body, other)

There is no cost per call. A watchdog thread samples the stack and times each call of a user's
function separately, so a job of any length continues while those calls keep returning. If one does
not, the block raises `FunctionTimeoutError`, which names it. Entering the block starts one thread,
which takes about 0.1 ms. Blocks may be nested, and work on any thread.
"""

import ctypes
import gc
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from nbsim.errors import NbsimError
from nbsim.runtime.environment import format_source_line, is_user_frame

CALL_TIMEOUT_SECONDS = 5.0  # CPU time, for one call
_SAMPLE_INTERVAL_SECONDS = 0.02
# A frame is charged at most this fraction of the timeout for any one call that it makes. So one
# long simulation, import or compilation is tolerated, but an infinite loop of them is not.
_MAX_CALLEE_FRACTION = 0.1
_MAX_OVERDUE_SAMPLES = 25  # to wait for a user frame to be innermost, before interrupting a library
_SAMPLING_LOCK = threading.Lock()


class FunctionTimeoutError(NbsimError):
    """One call of a user's function has exceeded its timeout."""


class _Interrupt(BaseException):
    """Unwinds the monitored thread. A user's `except Exception` cannot catch it."""


@contextmanager
def limit_call_time(timeout_seconds: float = CALL_TIMEOUT_SECONDS) -> Iterator[None]:
    """Raise `FunctionTimeoutError` if one call of a user's function exceeds `timeout_seconds`."""
    watchdog = _Watchdog(timeout_seconds)
    try:
        watchdog.start()
        yield
    except _Interrupt:
        if not watchdog.message:
            raise  # it belongs to an enclosing block
    finally:
        watchdog.finished.set()
    if watchdog.message:  # even if a bare `except:` caught the interrupt, and the function returned
        raise FunctionTimeoutError(watchdog.message)


class _Watchdog(threading.Thread):
    """Samples the stack of the thread that created it, and interrupts a call that times out."""

    def __init__(self, timeout_seconds: float) -> None:
        super().__init__(daemon=True)
        self.timeout_seconds, self.thread_id = timeout_seconds, threading.get_ident()
        self.enclosing_frames = set(_walk_stack(sys._getframe()))
        self.finished = threading.Event()
        self.message = ""

    def run(self) -> None:
        timeout = self.timeout_seconds
        frame_ages: dict[FrameType, float] = {}
        charged_times: dict[FrameType, float] = {}
        previous_time, overdue_samples = time.process_time(), 0
        while not self.finished.wait(_SAMPLE_INTERVAL_SECONDS):
            # CPU time, so that a busy machine causes no timeout. It has a lower bound, because an
            # infinite loop may spend its time asleep.
            current_time = time.process_time()
            elapsed = max(current_time - previous_time, _SAMPLE_INTERVAL_SECONDS / 10)
            elapsed, previous_time = min(elapsed, 2 * _SAMPLE_INTERVAL_SECONDS), current_time
            stack = self._sample_stack()
            # A frame starts at age 0, because it may have only just been entered.
            frame_ages = {frame: frame_ages.get(frame, -elapsed) + elapsed for frame in stack}
            charged_times = {
                frame: charged_times.get(frame, 0)
                + (elapsed if callee_age < _MAX_CALLEE_FRACTION * timeout else 0)
                for frame, callee_age in zip(stack, [0, *frame_ages.values()], strict=False)
                if is_user_frame(frame)
            }
            overdue_frames = [frame for frame in charged_times if charged_times[frame] > timeout]
            overdue_samples = overdue_samples + 1 if overdue_frames else 0
            if overdue_frames and _can_interrupt(stack, overdue_samples):
                self._interrupt_call(overdue_frames[0])
                overdue_samples = 0

    def _sample_stack(self) -> list[FrameType]:
        """Return the monitored thread's frames inside the block, innermost first."""
        # Python 3.11 can deadlock or crash if it collects garbage while it lists those frames.
        with _SAMPLING_LOCK:
            was_gc_enabled = gc.isenabled()
            gc.disable()
            stack = list(_walk_stack(sys._current_frames().get(self.thread_id)))
            if was_gc_enabled:
                gc.enable()
        return [frame for frame in stack if frame not in self.enclosing_frames]

    def _interrupt_call(self, frame: FrameType) -> None:
        name = frame.f_code.co_name
        subject = f"Your function {name}" if name.isidentifier() else "Your function"
        self.message = self.message or (
            f"{subject} takes too long, so it was stopped. Look for a loop that never ends.\n"
            f"{format_source_line(frame, frame.f_lineno)}"
        ).rstrip("\n")
        if not self.finished.is_set():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self.thread_id), ctypes.py_object(_Interrupt)
            )


def _walk_stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _can_interrupt(stack: list[FrameType], overdue_samples: int) -> bool:
    """Prefer the user's code. An interrupted import or compilation may leave corrupt state."""
    modules = (str(frame.f_globals.get("__name__")) for frame in stack)
    return is_user_frame(stack[0]) or (
        overdue_samples > _MAX_OVERDUE_SAMPLES
        and not any(module.startswith(("numba.", "importlib.")) for module in modules)
    )
