"""Kernels that start from a process which has loaded nbsim and its libraries already.

Each is still a new process. Loading them again in each would take longer than its lesson.
"""

import contextlib
import functools
import multiprocessing.forkserver
import os
import queue
import signal
import sys
import threading
from pathlib import Path
from unittest import mock

import matplotlib
from ipykernel.kernelapp import IPKernelApp
from jupyter_client import AsyncKernelClient, AsyncKernelManager, KernelManager
from jupyter_core.utils import ensure_async, run_sync

_NO_HISTORY = "--HistoryManager.enabled=False"


def _stop_with_pytest():
    multiprocessing.parent_process().join()
    os._exit(1)


@functools.cache
def start_fork_server():
    """Start the server once. That changes os.environ briefly, so call it before any thread does."""
    multiprocessing.set_forkserver_preload(["warmed_up"])
    # Python 3.11's fork server does not take over this process's sys.path.
    directories = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, directories))):
        multiprocessing.forkserver.ensure_running()


def _serve_kernel(connection_file, directory, options):
    os.chdir(directory)
    # ipykernel chooses this through the environment, which matplotlib has read by now.
    matplotlib.rcParams["backend"] = "module://matplotlib_inline.backend_inline"
    threading.Thread(target=_stop_with_pytest, daemon=True).start()
    hook_option = "--IPKernelApp.exec_lines=__import__('nbsim').hints.register_cell_hook()"
    IPKernelApp.launch_instance(
        ["-f", connection_file, "--quiet", hook_option, _NO_HISTORY, *options]
    )


class ForkedKernelManager(KernelManager):
    """As much of a manager as nbval and nbclient use."""

    kernel_options = ()

    def start_kernel(self, cwd=".", **_):
        context = multiprocessing.get_context("forkserver")
        start_fork_server()
        self.write_connection_file()
        self.process = context.Process(
            target=_serve_kernel, args=[self.connection_file, cwd, self.kernel_options], daemon=True
        )
        self.process.start()

    def client(self, **settings):
        client = super().client(**settings)

        async def wait_for_ready(timeout):
            """jupyter_client then waits for silence too, which takes as long as a short lesson."""
            while True:
                await ensure_async(client.kernel_info(reply=True, timeout=timeout))
                with contextlib.suppress(queue.Empty):  # until its outputs can be heard too
                    return await ensure_async(client.get_iopub_msg(timeout=0.02))

        is_async = isinstance(client, AsyncKernelClient)
        client.wait_for_ready = wait_for_ready if is_async else run_sync(wait_for_ready)
        return client

    def is_alive(self):
        return self.process.is_alive()

    async def _async_is_alive(self):  # what a client asks
        return self.is_alive()

    def interrupt_kernel(self):
        os.kill(self.process.pid, signal.SIGINT)

    def shutdown_kernel(self, **_):
        self.process.kill()
        self.process.join()
        self.cleanup_connection_file()


def make_kernel_manager(**settings):
    if sys.platform != "linux":  # Windows cannot fork, and macOS cannot safely
        return AsyncKernelManager(**settings)
    client = "jupyter_client.asynchronous.AsyncKernelClient"
    return ForkedKernelManager(client_class=client, **settings)
