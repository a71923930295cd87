"""Importing this loads all that a lesson's kernel would spend its first seconds on."""

import gc
import inspect
import io

import av  # noqa: F401
import ipykernel.debugger  # noqa: F401
import ipykernel.kernelapp  # noqa: F401
import matplotlib.pyplot  # noqa: F401
import numba
import pytest  # noqa: F401 (multiprocessing runs pytest's script again in each new process)

import nbsim.checks
import nbsim.plotting.animation.encoders
import nbsim.widgets.lab
import nbsim.widgets.sliders
from nbsim.classroom.launcher import warm_cache


def _refuse_to_compile(dispatcher, signature):
    raise AssertionError(f"`nbsim warm` leaves {dispatcher.__name__}{signature} to each kernel.")


warm_cache()
numba.core.dispatcher.Dispatcher.compile = _refuse_to_compile
nbsim.draw(nbsim.systems.inner_planets()).ax.figure.savefig(io.BytesIO())
inspect.getmodule(compile("", "cell", "exec"))  # as a first traceback does, it lists every module
gc.freeze()
