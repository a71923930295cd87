"""The decorators that compile the kernels with numba and cache the result on disk."""

import contextlib
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from nbsim.physics import newton
from nbsim.runtime.progress import start_call

Decorator = Callable[[Any], Any]

# numba checks only a function's own file for changes, not the files of the functions that it calls.
# A hash of all the sources in each cache entry's name keeps the cache from going stale.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(newton.__file__)]
_SOURCE_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",  # 1 / 0 is inf, which the kernels detect; exceptions would prevent SIMD
    "_nrt": False,  # the kernels allocate nothing, and reference counting would dominate their cost
    "no_cfunc_wrapper": True,
}

if sys.platform != "win32":  # a child that is forked during compilation could never take this lock
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@contextlib.contextmanager
def _limit_tempfile_retries() -> Iterator[None]:
    """Keep numba's search for a writable cache directory from hanging on Windows.

    numba probes each directory with a temporary file. If Windows denies access, `tempfile` retries
    with two billion other names (CPython issue 66305). Pythons with the fix stop at 20.
    """
    original_limit = tempfile.TMP_MAX
    if sys.platform == "win32" and original_limit > 20:
        tempfile.TMP_MAX = 20
    try:
        yield
    finally:
        tempfile.TMP_MAX = original_limit  # type: ignore[misc]


class _OptionalCache(FunctionCache):
    """A disk cache whose failures, such as a truncated file or a full disk, are cache misses."""

    @contextlib.contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:  # numba wraps each load and save
        try:
            yield
        except Exception:  # unpickling a corrupt file can raise anything
            with contextlib.suppress(OSError):
                self.flush()  # empties the index, which may be corrupt or name an unwritten file


def compile_kernel(*, reorder_sums: bool = False) -> Decorator:
    """Return a decorator for an entry point that Python calls: compiled on first use, and cached.

    `reorder_sums` lets the compiler reassociate floating-point sums, so that loops vectorise.
    """

    def decorate(function: Any) -> Any:
        function.__qualname__ += f"_{_SOURCE_HASH}"
        fastmath = {"reassoc", "contract", "nsz"} if reorder_sums else False
        dispatcher = numba.njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)
        # RuntimeError means that no directory is writable. Each process then compiles for itself.
        with contextlib.suppress(RuntimeError), _limit_tempfile_retries():
            dispatcher._cache = _OptionalCache(function)
        # numba calls this method when it has no code for the types of the arguments.
        compile_for_arguments = dispatcher._compile_for_args
        dispatcher._compile_for_args = lambda *arguments: start_call(
            compile_for_arguments, *arguments
        ).result()
        return dispatcher

    return decorate


# Plain Python when Python calls it, and compiled into any kernel that calls it.
compile_helper: Decorator = register_jitable(fastmath=False, **_OPTIONS)

# Like `compile_helper`, but the compiler may reorder sums, and combine two slow divisions.
compile_formula: Decorator = register_jitable(fastmath={"reassoc", "arcp", "contract"}, **_OPTIONS)

# For a function with one caller. Compiled separately, all that it calls would be optimised twice.
compile_inline: Decorator = numba.njit(inline="always")
