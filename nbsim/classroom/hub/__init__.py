"""Configure JupyterHub for one class on one Linux server, with this package's two services."""

from __future__ import annotations

import grp
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from traitlets.config import Config

from nbsim.classroom.launcher import build_jupyter_environment

_TRIAL_URL = "http://hub.localhost:8000"  # browsers resolve every *.localhost name to loopback

# The spawner runs this as the student. The ulimits apply per process, and cannot be raised.
# -d rejects an allocation that would exhaust memory before the memory monitor next polls.
# -t ends an infinite loop that prints, which is never idle.
# numba reads only a cache that it can write to, and a world-writable one would let one student
# run code as another, so each gets a copy.
_SPAWN_SCRIPT = """
chmod 700 ~
ulimit -d {data_kilobytes} && ulimit -t {cpu_seconds} || exit
mkdir -p ~/.cache && cp -Ru "$SHARED_CACHE/numba" "$SHARED_CACHE/matplotlib" ~/.cache
nbsim copy ~/my-course
export JUPYTERLAB_SETTINGS_DIR="$HOME/.jupyter/lab/user-settings"
export JUPYTERLAB_WORKSPACES_DIR="$HOME/.jupyter/lab/workspaces"
exec jupyterhub-singleuser "$@"
"""


def configure(config: Config) -> None:
    """Configure JupyterHub as a school server. Call it from `jupyterhub_config.py`.

    It sets up sign-in with the server's accounts, a subdomain and a copy of the course for each
    student, resource limits, and the teachers' live report. It also compiles the simulator into
    a shared cache. It needs Linux, root and the `hub` extra.

    Parameters
    ----------
    config : traitlets.config.Config
        The result of `get_config()`, which is modified in place. Assignments after the call
        override it.

    Raises
    ------
    SystemExit
        If the teachers' group does not exist, or if `NBSIM_ADDRESS` is not an HTTPS URL and the
        hub is not a trial on localhost.

    Notes
    -----
    The options are environment variables. `NBSIM_ADDRESS` is the hub's public URL, by default
    `http://hub.localhost:8000`. `NBSIM_GROUP` is the students' Unix group, by default `nbsim`; the
    teachers' group has the suffix `-teachers`. `NBSIM_SHARED_CACHE` is the cache directory, by
    default `cache` in the Python environment. docs/school-server.md describes the limits:
    `NBSIM_SIGN_IN_HOURS`, `NBSIM_IDLE_MINUTES` and `NBSIM_MEMORY_GB`.

    If the working directory holds `certificate.pem` and `key.pem`, the hub serves port 443.
    Otherwise it listens only on `127.0.0.1:8000`.

    Examples
    --------
    A `jupyterhub_config.py` that also limits the number of running servers:

    >>> from nbsim.classroom.hub import configure
    >>> c = get_config()  # doctest: +SKIP
    >>> configure(c)  # doctest: +SKIP
    >>> c.JupyterHub.active_server_limit = 35  # doctest: +SKIP
    """
    url = os.environ.get("NBSIM_ADDRESS", _TRIAL_URL).strip().rstrip("/").lower()
    student_group = os.environ.get("NBSIM_GROUP", "nbsim")
    groups = student_group, f"{student_group}-teachers"
    session_seconds = round(float(os.environ.get("NBSIM_SIGN_IN_HOURS", 8)) * 3600)
    idle_seconds = round(float(os.environ.get("NBSIM_IDLE_MINUTES", 60)) * 60)
    memory_kilobytes = round(float(os.environ.get("NBSIM_MEMORY_GB", 2)) * 2**20)
    cache_directory = Path(os.environ.get("NBSIM_SHARED_CACHE", Path(sys.prefix, "cache")))

    _configure_network(config, url)
    _configure_authentication(config, *groups, session_seconds)
    _configure_services(config, url, groups, memory_kilobytes)
    _warm_shared_cache(cache_directory)
    _configure_spawner(config, cache_directory, memory_kilobytes, idle_seconds)


def _configure_network(config: Config, url: str) -> None:
    # Passwords must not cross the network in plain text, so with no certificate the hub
    # listens only on loopback.
    has_certificate, is_https = Path("certificate.pem").exists(), url.startswith("https://")
    if not is_https and (has_certificate or ".localhost:" not in url):
        sys.exit(
            "Set NBSIM_ADDRESS to the hub's HTTPS address, such as https://gravity.example.org"
        )
    if has_certificate:
        config.JupyterHub.ssl_cert, config.JupyterHub.ssl_key = "certificate.pem", "key.pem"
    config.JupyterHub.bind_url = "https://:443" if has_certificate else "http://127.0.0.1:8000"

    # Browsers isolate pages only by host name. So each student gets a subdomain, and cookies
    # that no other host can set.
    config.JupyterHub.subdomain_host = url
    config.JupyterHub.cookie_host_prefix_enabled = is_https


def _configure_authentication(
    config: Config, student_group: str, teacher_group: str, session_seconds: int
) -> None:
    try:
        grp.getgrnam(teacher_group)
    except KeyError:
        sys.exit(f"The teachers need a group. Make it with: groupadd {teacher_group}")

    def assign_groups(authenticator: Any, handler: Any, user: dict[str, Any]) -> dict[str, Any]:
        is_teacher = user["name"] in grp.getgrnam(teacher_group).gr_mem
        return user | {"groups": ["teachers"] if is_teacher else []}

    config.JupyterHub.authenticator_class = "pam"
    config.PAMAuthenticator.allowed_groups = {student_group, teacher_group}
    config.Authenticator.post_auth_hook = assign_groups
    config.Authenticator.manage_groups = True
    # Only teachers may open the live report. They get no other scope, on the hub or a server.
    config.JupyterHub.load_roles = [
        {"name": "teacher", "groups": ["teachers"], "scopes": ["access:services!service=class"]}
    ]

    # School computers are shared, so a session ends when the browser closes, or with the day.
    config.JupyterHub.tornado_settings = {"cookie_options": {"expires_days": None}}
    config.JupyterHub.cookie_max_age_days = session_seconds / 86400
    config.JupyterHub.token_expires_in_max_seconds = session_seconds


def _configure_services(
    config: Config, url: str, groups: tuple[str, str], memory_kilobytes: int
) -> None:
    def render_report_link(user: Any) -> str:
        report_url = f"{url.replace('//', '//class--service.')}/services/class/"
        is_teacher = user and any(group.name == "teachers" for group in user.groups)
        return f'<a href="{report_url}">The class at a glance</a>' if is_teacher else ""

    config.JupyterHub.template_vars = {"announcement_home": render_report_link}
    config.JupyterHub.services = [
        {
            "name": "class",
            "command": _make_command("nbsim.classroom.hub.live_report", *groups),
            "url": "http://127.0.0.1:981",  # a privileged port, which no student can bind
            "display": False,  # the link in the hub's menu would omit a trial's port
            "oauth_no_confirm": True,
            "environment": {
                "JUPYTERHUB_COOKIE_HOST_PREFIX_ENABLED": str(int(url.startswith("https://"))),
                "OPENBLAS_NUM_THREADS": "1",
            },
        },
        {
            "name": "memory",
            "command": _make_command(
                "nbsim.classroom.hub.memory_monitor", str(memory_kilobytes), *groups
            ),
        },
    ]


def _make_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]


def _warm_shared_cache(cache_directory: Path) -> None:
    """Compile the simulator once, or every student would do so in their first cell."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(cache_directory / "numba"),
        "MPLCONFIGDIR": str(cache_directory / "matplotlib"),
    }
    subprocess.run(_make_command("nbsim", "warm"), env=environment, umask=0o022, check=True)


def _configure_spawner(
    config: Config, cache_directory: Path, memory_kilobytes: int, idle_seconds: int
) -> None:
    # A student's server must read no configuration of theirs. disable_user_config alone would
    # follow a symlink at ~/.jupyter, so the server gets a directory that only root can modify.
    config.Spawner.disable_user_config = True
    config_directory = cache_directory / "no-settings"
    # Without this file, Jupyter would try to migrate old settings from ~/.ipython.
    marker_path = config_directory / "migrated"
    subprocess.run(["install", "-D", "-m", "644", os.devnull, marker_path], check=True)

    script = _SPAWN_SCRIPT.format(data_kilobytes=2 * memory_kilobytes, cpu_seconds=2 * idle_seconds)
    config.Spawner.cmd = ["/bin/sh", "-c", script, "sign-in"]
    config.Spawner.environment = {
        **build_jupyter_environment({}),  # enables autosave and error hints
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "SHARED_CACHE": str(cache_directory),
        "JUPYTER_CONFIG_DIR": str(config_directory),
        "OPENBLAS_NUM_THREADS": "1",  # the students already keep every core busy
        "MALLOC_ARENA_MAX": "1",  # each thread would otherwise retain its own free memory
    }
    config.Spawner.notebook_dir = "~/my-course"
    config.Spawner.default_url = "/lab/tree/index.ipynb"
    config.Spawner.args = [
        # Otherwise any local user could subscribe to another student's kernel.
        "--MappingKernelManager.transport_encryption=required",
        "--HubAuth.cache_max_age=10",  # seconds until it detects that a session has ended
        # Idle kernels and terminals are culled first. The server stops only once no page sends
        # it requests either, so that an open page can always save.
        f"--MappingKernelManager.cull_idle_timeout={idle_seconds}",
        f"--MappingKernelManager.cull_interval={idle_seconds // 10}",
        "--MappingKernelManager.cull_connected=True",
        "--MappingKernelManager.cull_busy=True",
        f"--TerminalManager.cull_inactive_timeout={idle_seconds}",
        f"--TerminalManager.cull_interval={idle_seconds // 10}",
        f"--ServerApp.shutdown_no_activity_timeout={idle_seconds}",
    ]
    # A whole class signs in within the same minute.
    config.Spawner.http_timeout = config.Spawner.start_timeout = 300
