"""Chromium, Firefox and WebKit through WebDriver, with no network beyond this computer.

    with open_browser("webkit") as browser:  # a Selenium driver
        browser.get(page.as_uri())

Each browser and its driver must be on the PATH, as `.ci/run` arranges. Nothing is downloaded.
"""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest
from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy
from selenium.webdriver.remote.client_config import ClientConfig
from selenium.webdriver.support.wait import WebDriverWait
from urllib3.exceptions import ReadTimeoutError

PROGRAMS = {
    "chromium": ("chromedriver", "chromium"),
    "firefox": ("geckodriver", "firefox-esr"),
    "webkit": ("WebKitWebDriver", "Xvfb"),
}
BROWSERS = list(PROGRAMS)
TIMEOUT_SECONDS = 90  # only a failure waits this long
WEBKIT_START_TIMEOUT_SECONDS = 30
WEBKIT_START_ATTEMPTS = 4


@contextmanager
def open_browser(name, size=(1100, 900)):
    """Skips the test if a program is missing, unless `CI` is set."""
    paths = [shutil.which(program) for program in PROGRAMS[name]]
    if not all(paths):
        abort = pytest.fail if os.environ.get("CI") else pytest.skip
        abort(f"This needs {' and '.join(PROGRAMS[name])} on the PATH.")
    with ExitStack() as stack:
        # The proxy is a port that we hold and never listen on, so every request through it fails.
        unused_socket = stack.enter_context(socket.socket())
        unused_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused_socket.getsockname()[1]}"
        proxy = Proxy({"httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]})
        start = {"chromium": _start_chromium, "firefox": _start_firefox, "webkit": _start_webkit}[
            name
        ]
        browser = stack.enter_context(start(*paths, proxy, stack))
        browser.set_script_timeout(TIMEOUT_SECONDS)
        browser.set_window_size(*size)
        yield browser


def wait_until(browser, script, *arguments):
    """Return the first truthy value of a JavaScript expression."""
    wait = WebDriverWait(browser, TIMEOUT_SECONDS, poll_frequency=0.05)
    return wait.until(lambda _: browser.execute_script(f"return {script}", *arguments), script)


def _start_chromium(driver, program, proxy, stack):
    options = webdriver.ChromeOptions()
    options.binary_location, options.proxy = program, proxy
    for flag in "--headless", "--no-sandbox", "--disable-dev-shm-usage":
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def _start_firefox(driver, program, proxy, stack):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.proxy = program, proxy
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def _start_webkit(driver, xvfb, proxy, stack):
    """WebKitGTK has no headless mode, so it gets a screen of its own."""
    command = [xvfb, "-displayfd", "1", "-screen", "0", "1400x1100x24", "-nolisten", "tcp"]
    display = stack.enter_context(
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    )
    stack.callback(display.terminate)
    environment = os.environ | {"DISPLAY": f":{display.stdout.readline().strip()}"}
    options = webdriver.WebKitGTKOptions()
    options.proxy = proxy
    # About one request in forty for a session gets no reply, and the driver must be restarted.
    for _ in range(WEBKIT_START_ATTEMPTS):
        service = webdriver.WebKitGTKService(driver, env=environment)
        service.start()
        stack.callback(service.stop)
        # `webdriver.WebKitGTK` would wait for each reply with no timeout.
        config = ClientConfig(service.service_url, timeout=WEBKIT_START_TIMEOUT_SECONDS)
        with suppress(ReadTimeoutError):
            browser = webdriver.Remote(service.service_url, options=options, client_config=config)
            config.timeout = 2 * TIMEOUT_SECONDS
            return browser
    raise TimeoutError(f"WebKit did not start in {WEBKIT_START_ATTEMPTS} attempts.")
