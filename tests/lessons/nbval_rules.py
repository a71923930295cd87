"""A pytest plugin that fits nbval to the lessons. pyproject.toml loads it."""

import gc
import os
import sys

import nbval.kernel
import pytest
from nbval.plugin import IPyNbCell

from forked_kernels import ForkedKernelManager
from lesson_files import GC_THRESHOLD, find_widget_errors, join_stream_outputs, make_setup_code
from nbsim.checks.feedback import STATE_LABELS
from nbsim.classroom.publish import filter_text_outputs


def pytest_configure(config):
    os.environ["NBSIM_PROGRESS"] = "0"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # spare ones spin, on cores that other tests need
    # A lesson that runs with no kernel does not display the value of a cell.
    config.addinivalue_line("filterwarnings", "ignore:Animation was deleted without rendering")
    gc.set_threshold(GC_THRESHOLD)
    if sys.platform == "linux":  # Windows cannot fork, and macOS cannot safely
        nbval.kernel.KernelManager = ForkedKernelManager
    if config.getoption("dist", "no") == "load":  # with -n, a notebook's cells need one kernel
        config.option.dist = "loadfile"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not isinstance(item, IPyNbCell):
        return (yield)
    if item.cell_num == 0:
        _prepare_kernel(item)
    compare = item.compare_outputs
    item.compare_outputs = lambda new, stored: compare(filter_text_outputs(new), stored)
    result = yield
    if problems := find_widget_errors(item.test_outputs):
        item.raise_cell_error("The function behind the sliders failed", problems[0])
    if item.path.parent.name != "solutions":
        output_text = join_stream_outputs(item.test_outputs)
        if STATE_LABELS["right"] in output_text or STATE_LABELS["wrong"] in output_text:
            item.raise_cell_error("A blank exercise must count as not tried", output_text)
    return result


def _prepare_kernel(item):
    directory = item.config._tmp_path_factory.mktemp("lesson")
    kernel = item.parent.kernel
    kernel.await_reply(kernel.execute_cell_input(make_setup_code(directory)), timeout=60)
