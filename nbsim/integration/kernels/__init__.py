"""The compiled loops that move the bodies. numba is imported here and nowhere else.

Quantities are in SI, or have no units in a toy universe. For N bodies, vectors have shape (3, N):
all the x components, then y, then z, which suits SIMD. In two dimensions z is 0. The kernels
allocate nothing, so the caller passes every output and workspace array.
"""

from importlib import import_module

from nbsim.runtime.progress import start_call

# The first use of `njit` initialises the compiler, which, like the import, must not be interrupted.
start_call(lambda: import_module("numba").njit(lambda: None)).result()
