"""A real JupyterHub on loopback, from docs/jupyterhub_config.py, and scripted clients for it.

The hub signs students in with the operating system's accounts. So this needs root, on Linux,
and a Python that other users may run. It makes throwaway accounts, and removes them afterwards.
"""

import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import psutil
import requests
import websocket
from jupyter_client.session import Session
from jupyter_server.services.kernels.connection.base import deserialize_binary_message

CONFIG_PATH = Path(__file__).parents[2] / "docs" / "jupyterhub_config.py"
TIMEOUT_SECONDS = 600  # only a failure waits this long
HOST = "hub.localhost"

CONFIG_TEMPLATE = """
load_subconfig({config!r})
c.JupyterHub.bind_url = "{scheme}://127.0.0.1:{ports[0]}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{ports[1]}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"
c.JupyterHub.services[0]["url"] = "http://127.0.0.1:{ports[3]}"
if not {share_cache}:
    c.Spawner.environment["SHARED_CACHE"] = "/nonexistent"
"""


def run_command(*command, **options):
    return subprocess.run(command, check=True, text=True, **options)


def find_free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def wait_until(condition, message):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(message)
        time.sleep(1)


class Hub:
    def __init__(self, stack, directory):
        self._stack, self.directory = stack, directory
        self.group = f"nbsim{secrets.token_hex(3)}"
        self.url = self.certificate = None
        self._log_path = directory / "log"
        self._log_path.touch(0o600)
        for group in self.group, f"{self.group}-teachers":
            run_command("groupadd", group)
            stack.callback(run_command, "groupdel", group)

    def create_user(self, name, is_member=True, is_teacher=False):
        name, password = f"{self.group}-{name}", secrets.token_hex(16)
        home = self.directory / name
        groups = ["--groups", self.group + "-teachers" * is_teacher] if is_member else []
        run_command(
            "useradd", "--create-home", "--home-dir", home, "--key", "HOME_MODE=0700", *groups, name
        )
        self._stack.callback(run_command, "userdel", "--force", name)
        client = HubClient(self, name, password)
        self._stack.callback(client.kill_processes)
        run_command("chpasswd", input=f"{name}:{password}")
        return client

    def read_log(self):
        return self._log_path.read_text(encoding="utf-8")

    def start_server(self, https=False, share_cache=True, **variables):
        """Start the hub. Nothing is compiled yet, unless `variables` name a warm cache."""
        config_directory = self.directory / "hub"
        ports, scheme = find_free_ports(4), "https" if https else "http"
        config_directory.mkdir(mode=0o700)
        self.url = f"{scheme}://{HOST}:{ports[0]}"
        if https:
            self.certificate = str(config_directory / "certificate.pem")
            openssl_command = (
                "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test "
                f"-addext subjectAltName=DNS:{HOST},DNS:*.{HOST} "
                "-keyout key.pem -out certificate.pem"
            )
            run_command(*openssl_command.split(), cwd=config_directory, capture_output=True)
        template_values = {"config": str(CONFIG_PATH), "share_cache": share_cache, "ports": ports}
        config_text = CONFIG_TEMPLATE.format(scheme=scheme, **template_values)
        (config_directory / "jupyterhub_config.py").write_text(config_text, encoding="utf-8")
        log_file = self._stack.enter_context(self._log_path.open("ab"))
        command = [sys.executable, "-m", "jupyterhub"]
        environment = {
            **os.environ,
            "NBSIM_ADDRESS": self.url,
            "NBSIM_GROUP": self.group,
            "NBSIM_SHARED_CACHE": str(self.directory / "cache"),
            **variables,
        }
        process = subprocess.Popen(
            command, cwd=config_directory, env=environment, stdout=log_file, stderr=log_file
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate)

        def is_running():
            if process.poll() is not None:
                raise RuntimeError("The hub stopped")
            return "JupyterHub is now running" in self.read_log()

        wait_until(is_running, "The hub did not start")


@contextmanager
def create_hub():
    if not shutil.which("configurable-http-proxy") or os.geteuid():
        sys.exit("This needs root, and npm's configurable-http-proxy on the PATH.")
    try:  # otherwise each student's server would time out
        run_command(sys.executable, "-Ic", "import nbsim", user="nobody", group="nogroup", cwd="/")
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"Other users must be able to run {sys.executable}, and import nbsim in it.")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        directory.chmod(0o755)
        hub = Hub(stack, directory)
        try:
            yield hub
        except Exception:
            print(hub.read_log()[-6000:], file=sys.stderr)
            raise


class LoopbackAdapter(requests.adapters.HTTPAdapter):
    """Treats *.localhost as a browser does: one address, but separate cookies for each host."""

    def __init__(self, cookie_jar):
        super().__init__()
        self.cookie_jar = cookie_jar

    def build_connection_pool_key_attributes(self, *arguments):
        host_options, pool_options = super().build_connection_pool_key_attributes(*arguments)
        pool_options = pool_options | {"server_hostname": host_options["host"]}
        return host_options | {"host": "127.0.0.1"}, pool_options

    def make_headers(self, url):
        url = urlsplit(url)
        cookies = {
            cookie.name: cookie.value
            for cookie in self.cookie_jar
            if (cookie.domain_specified or cookie.domain == url.hostname)
            and url.path.startswith(cookie.path)
        }
        return {
            "Host": url.netloc,
            "Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()),
            # The hub and the student's server each have their own XSRF cookie.
            "X-XSRFToken": cookies.get("__Host-_xsrf") or cookies.get("_xsrf", ""),
        }

    def send(self, request, **options):
        request = request.copy()
        request.headers.update(self.make_headers(request.url))
        return super().send(request, **options)


def send_keepalives(connection):
    """A browser answers the server's pings at any time, but this library only while it reads."""
    with suppress(OSError, websocket.WebSocketException):
        while True:
            time.sleep(5)
            connection.pong()


class HubClient:
    """Sends the requests that a user's browser would, without the cost of rendering the page."""

    def __init__(self, hub, name, password):
        self.hub, self.name, self.password = hub, name, password
        self.http_session, self.session = requests.Session(), Session()
        self.http_session.trust_env = False  # no proxy
        self.adapter = LoopbackAdapter(self.http_session.cookies)
        self.http_session.mount("http://", self.adapter)
        self.http_session.mount("https://", self.adapter)
        self.widget_states = {}  # by comm id
        self.received_bytes = 0  # from the kernel
        self.home = hub.directory / name

    @property
    def url(self):
        """The URL of the user's own server."""
        return f"{self.hub.url.replace('//', f'//{self.name}.')}/user/{self.name}"

    def list_processes(self):
        all_processes = psutil.process_iter(["username", "status"])
        live_processes = (
            process for process in all_processes if process.info["status"] != "zombie"
        )
        return [process for process in live_processes if process.info["username"] == self.name]

    def kill_processes(self):
        for process in self.list_processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def send_request(self, method, url, **options):
        """Send an HTTP request. A relative `url` is resolved against the hub's."""
        options |= {"timeout": TIMEOUT_SECONDS, "verify": self.hub.certificate or True}
        return self.http_session.request(method, urljoin(self.hub.url, url), **options)

    def sign_in(self, password=None):
        """Return whether the hub accepts the password."""
        self.send_request("GET", "/hub/login")
        form = {"username": self.name, "password": password or self.password}
        return self.send_request("POST", "/hub/login", data=form, allow_redirects=False).is_redirect

    def spawn_server(self):
        """Spawn the user's server, and return the URL of its landing page."""
        self.send_request("GET", "/hub/spawn")
        with self.send_request(
            "GET", f"/hub/api/users/{self.name}/server/progress", stream=True
        ) as event_stream:
            for event_line in event_stream.iter_lines():
                event = json.loads(event_line.removeprefix(b"data:") or "{}")
                if event.get("failed"):
                    raise RuntimeError(event["message"])
                if event.get("ready"):
                    break
        return self.send_request("GET", f"{self.url}/").url

    def call_api(self, method, path, **options):
        response = self.send_request(method, f"{self.url}/api/{path}", **options)
        response.raise_for_status()
        return response.json()

    def start_kernel(self):
        url = f"{self.url}/api/kernels/{self.call_api('POST', 'kernels')['id']}/channels"
        url_parts = urlsplit(url)
        connection = socket.create_connection(("127.0.0.1", url_parts.port), TIMEOUT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if self.hub.certificate:
            ssl_context = ssl.create_default_context(cafile=self.hub.certificate)
            connection = ssl_context.wrap_socket(connection, server_hostname=url_parts.hostname)
        self.socket = websocket.create_connection(
            url.replace("http", "ws", 1),
            socket=connection,
            cookie=self.adapter.make_headers(url)["Cookie"],
            timeout=TIMEOUT_SECONDS,
            skip_utf8_validation=True,
        )
        threading.Thread(target=send_keepalives, args=[self.socket], daemon=True).start()

    def send_message(self, message_type, content):
        """Yield the kernel's replies to a shell message, until it is idle again."""
        request = self.session.msg(message_type, content) | {"channel": "shell"}
        self.socket.send(json.dumps(request, default=str))
        while True:
            data = self.socket.recv()
            self.received_bytes += len(data)
            message = (
                deserialize_binary_message(data) if isinstance(data, bytes) else json.loads(data)
            )
            message_type, content = message["msg_type"], message["content"]
            if message_type == "error":
                raise RuntimeError(f"{content['ename']}: {content['evalue']}")
            if message_type == "comm_open":
                self.widget_states[content["comm_id"]] = content["data"]["state"]
            if content.get("execution_state") == "restarting":
                raise RuntimeError("The kernel died")
            if message["parent_header"].get("msg_id") == request["msg_id"]:
                if content.get("execution_state") == "idle":
                    return
                yield message

    def execute_code(self, code):
        """Execute `code` in the kernel, and return its stream output."""
        messages = self.send_message("execute_request", {"code": code, "silent": False})
        return "".join(
            message["content"]["text"] for message in messages if message["msg_type"] == "stream"
        )

    def run_lesson(self, name):
        for cell in self.call_api("GET", f"contents/{name}")["content"]["cells"]:
            if cell["cell_type"] == "code":
                self.execute_code(cell["source"])
