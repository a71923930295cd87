"""The JupyterHub service that limits each account's total memory. It runs as root.

    python -m nbsim.classroom.hub.memory_monitor KILOBYTES GROUP...

An rlimit alone is not enough. It applies per process, and a kernel that reaches it can hang, with
no memory in which to report the error. Jupyter restarts a kernel that is killed.
"""

import grp
import os
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_POLL_SECONDS = 1.0
_PRIVATE_MEMORY_FIELDS = "RssAnon", "RssShmem", "VmSwap"  # not RssFile: libraries are shared


def measure_memory(group_ids: set[str]) -> dict[str, dict[int, int]]:
    """Return kilobytes by user id and then process id, for the members of `group_ids`."""
    usage_by_user: dict[str, dict[int, int]] = defaultdict(dict)
    for process_directory in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the process has exited
            text = (process_directory / "status").read_bytes().decode(errors="replace")
            fields = (line.partition(":") for line in text.split("\n"))
            status = {key: value.split() for key, _, value in fields}
            user_id = status["Uid"][0]
            if user_id != "0" and group_ids.intersection(status["Groups"]):
                usage_by_user[user_id][int(process_directory.name)] = sum(
                    int(status[key][0]) for key in _PRIVATE_MEMORY_FIELDS if key in status
                )
    return usage_by_user


def enforce_limit(limit_kilobytes: int, group_names: list[str]) -> None:
    """Poll indefinitely, and kill the largest process of any user over `limit_kilobytes`."""
    group_ids = {str(grp.getgrnam(name).gr_gid) for name in group_names}
    while True:
        for user_id, usage_by_pid in measure_memory(group_ids).items():
            if sum(usage_by_pid.values()) > limit_kilobytes:
                pid = max(usage_by_pid, key=usage_by_pid.__getitem__)
                print(
                    f"User {user_id} is over {limit_kilobytes} kB. Stopping process {pid}.",
                    flush=True,
                )
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    enforce_limit(int(sys.argv[1]), sys.argv[2:])
