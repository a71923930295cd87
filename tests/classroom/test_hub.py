"""docs/jupyterhub_config.py on a real hub. It makes system accounts, so it runs only if asked."""

import os
import pwd
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import nbformat
import psutil
import pytest

if os.environ.get("NBSIM_TEST_HUB") != "1":
    pytest.skip("set NBSIM_TEST_HUB=1, as docs/school-server.md says", allow_module_level=True)

from playwright.sync_api import sync_playwright  # noqa: E402

from support.jupyterlab_driver import CHROMIUM, TIMEOUT_SECONDS
from support.school_server import (  # noqa: E402
    CONFIG_PATH,
    create_hub,
    wait_until,
)


@pytest.fixture(scope="module")
def hub():
    with create_hub() as hub:
        hub.start_server(https=True, NBSIM_MEMORY_GB="1")
        yield hub


@pytest.fixture(scope="module")
def student(hub):
    student = hub.create_user("first")
    assert student.sign_in()
    assert student.spawn_server() == f"{student.url}/lab/tree/index.ipynb"
    student.start_kernel()
    return student


@pytest.fixture(scope="module")
def classmate(hub):
    classmate = hub.create_user("second")
    assert classmate.sign_in() and classmate.spawn_server()
    return classmate


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium


def launch_browser(chromium):
    return closing(chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"]))


@pytest.fixture
def browser(chromium):
    with launch_browser(chromium) as browser:
        yield browser


@pytest.fixture(scope="module")
def idle_session(hub, chromium):
    """A student who has left a tab open, on a second hub with short limits.

    Its server takes minutes to stop. So the first test starts it, and a late one awaits the result.
    """
    with (
        ThreadPoolExecutor(1) as pool,
        create_hub() as trial_hub,
        launch_browser(chromium) as browser,
    ):
        cache = str(hub.directory / "cache")
        trial_hub.start_server(
            NBSIM_SHARED_CACHE=cache, NBSIM_IDLE_MINUTES="0.4", NBSIM_SIGN_IN_HOURS="0.025"
        )
        open_live_page(browser, trial_hub.create_user("teacher", is_teacher=True)).close()
        student = trial_hub.create_user("idle")
        assert student.sign_in()
        expiry = time.monotonic() + 0.025 * 3600
        student.spawn_server()
        student.call_api("POST", "terminals")
        page = open_notebook(browser, student)
        page.keyboard.insert_text("while True: pass")
        page.keyboard.press("Control+Enter")
        wait_until(lambda: not student.call_api("GET", "kernels"), "The kernel was not stopped")
        page.keyboard.press("Enter")
        page.keyboard.insert_text("  # oops")

        def measure_stop_time():
            # The tab is left open. The server must detect the inactivity by itself.
            wait_until(lambda: not student.list_processes(), "The server was not stopped")
            return time.monotonic()

        yield SimpleNamespace(
            student=student, expiry=expiry, stop_time=pool.submit(measure_stop_time)
        )


def open_page(browser, user, url):
    page = browser.new_page(ignore_https_errors=True)  # the certificate is self-signed
    page.set_default_timeout(TIMEOUT_SECONDS * 1000)
    page.goto(url)
    page.fill("#username_input", user.name)
    page.fill("#password_input", user.password)
    page.click("#login_submit")
    return page


def open_notebook(browser, student, source=""):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    student.call_api("PUT", "contents/mine.ipynb", json={"type": "notebook", "content": notebook})
    page = open_page(browser, student, f"{student.url}/lab/tree/mine.ipynb")
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-CodeCell .cm-content").click()
    return page


def open_live_page(browser, teacher):
    live_page = open_page(browser, teacher, f"{teacher.hub.url}/hub/home")
    live_page.get_by_role("link", name="The class at a glance").click()
    live_page.get_by_text("Live. Nobody has answered anything yet.").wait_for()
    return live_page


def read_saved_source(student):
    return nbformat.read(student.home / "my-course" / "mine.ipynb", 4).cells[0].source


def test_server_outlives_its_idle_kernel(idle_session):
    assert idle_session.student.list_processes()


def test_login_rejects_wrong_password(hub):
    assert not hub.create_user("mistyped").sign_in("not my password")


def test_login_rejects_account_outside_groups(hub):
    assert not hub.create_user("outsider", is_member=False).sign_in()


def test_kernel_runs_as_student_and_reuses_shared_cache(hub, student):
    student.run_lesson("03_initial_velocity.ipynb")
    user = student.execute_code("import os, pwd; print(pwd.getpwuid(os.getuid()).pw_name)")
    assert user.strip() == student.name
    shared_cache, student_cache = hub.directory / "cache", student.home / ".cache" / "numba"
    assert {path.name for path in student_cache.rglob("*.nbc")} == {
        path.name for path in shared_cache.rglob("*.nbc")
    }


def test_student_copy_omits_solutions(student):
    names = [item["name"] for item in student.call_api("GET", "contents")["content"]]
    assert "index.ipynb" in names and "solutions" not in names


def test_server_forbids_other_students(student, classmate):
    assert student.send_request("GET", f"{student.url}/files/index.ipynb").status_code == 200
    assert classmate.send_request("GET", f"{student.url}/files/index.ipynb").status_code == 403


def test_student_origin_is_isolated_from_hub_and_other_servers(hub, student, classmate, browser):
    page = open_page(browser, student, f"{student.url}/lab")
    page.wait_for_selector("#jp-main-dock-panel")
    fetch_script = "url => fetch(url, {credentials: 'include'}).then(() => true, () => false)"
    assert page.evaluate(fetch_script, f"{student.url}/api")
    assert not page.evaluate(fetch_script, f"{hub.url}/hub/home")
    assert not page.evaluate(fetch_script, f"{classmate.url}/api")
    cookies = page.context.cookies()
    unprefixed_names = {
        cookie["name"] for cookie in cookies if not cookie["name"].startswith("__Host-")
    }
    assert unprefixed_names == {"jupyterhub-session-id", "_xsrf"}  # neither authenticates
    assert {
        cookie["name"] for cookie in cookies if cookie["httpOnly"] and cookie["expires"] != -1
    } == set()

    page.goto(f"{hub.url}/hub/logout")
    page.goto(f"{student.url}/files/index.ipynb")
    assert urlsplit(page.url).path == "/hub/login"


def test_token_lifetime_is_limited_and_url_token_is_rejected(hub, student):
    student.send_request("GET", "/hub/token")
    tokens_path = f"/hub/api/users/{student.name}/tokens"
    assert student.send_request("POST", tokens_path, json={"expires_in": 86400}).status_code == 400
    token = student.send_request("POST", tokens_path, json={"expires_in": 600}).json()["token"]
    non_member = hub.create_user("stranger", is_member=False)
    response = non_member.send_request("GET", f"{student.url}/lab?token={token}")
    assert urlsplit(response.url).path == "/hub/login"
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("is_symlinked", [False, True])
def test_server_ignores_user_config(hub, is_symlinked):
    student = hub.create_user(f"config{is_symlinked:d}")
    config_directory = hub.directory / "elsewhere" if is_symlinked else student.home / ".jupyter"
    config_directory.mkdir()
    if is_symlinked:
        (student.home / ".jupyter").symlink_to(config_directory)
    (student.home / ".ipython").mkdir()
    for file in (
        config_directory / "jupyter_server_config.py",
        student.home / "jupyter_server_config.py",
    ):
        file.write_text("c.ServerApp.allow_origin = '*'", encoding="utf-8")
    subprocess.run(["chown", "-R", student.name, student.home, config_directory], check=True)
    student.home.chmod(0o755)
    assert student.sign_in() and student.spawn_server()
    response = student.send_request("GET", f"{student.url}/api")
    assert "Access-Control-Allow-Origin" not in response.headers
    assert student.home.stat().st_mode & 0o777 == 0o700
    theme_path = "/lab/api/settings/@jupyterlab/apputils-extension:themes"
    dark_settings = {"raw": '{"theme": "JupyterLab Dark"}'}
    # The student can still choose a theme.
    assert student.send_request("PUT", student.url + theme_path, json=dark_settings).ok
    student.kill_processes()


def test_memory_limit_kills_only_offending_kernel(hub, student, classmate):
    other_processes = student.list_processes()
    classmate.start_kernel()
    limits_code = (
        "from resource import *; print(getrlimit(RLIMIT_DATA)[1], getrlimit(RLIMIT_CPU)[1])"
    )
    assert classmate.execute_code(limits_code).split() == [str(2 * 2**30), str(2 * 3600)]
    with pytest.raises(RuntimeError, match="The kernel died"):
        # It ends at about 4 GB, so that a missing limit cannot exhaust the machine's memory.
        classmate.execute_code("xs = []\nwhile len(xs) < 1e8: xs.append(len(xs) * 0.5)")
    assert "Stopping process" in hub.read_log()
    assert other_processes and all(process.is_running() for process in other_processes)
    classmate.start_kernel()
    with pytest.raises(RuntimeError, match="MemoryError"):
        classmate.execute_code("bytes(3 * 10**9)")
    classmate.kill_processes()


def test_new_kernel_shows_hints_and_autosave_survives_server_kill(hub, browser):
    student, source = hub.create_user("third"), "moon_mass = 7x10^22"
    assert student.sign_in() and student.spawn_server()
    page = open_notebook(browser, student)
    page.keyboard.insert_text(source)
    page.keyboard.press("Control+Enter")
    page.get_by_text("moon_mass = 7e22").wait_for()
    page.wait_for_timeout(10_000)
    student.kill_processes()
    assert read_saved_source(student) == source


def test_live_report_updates_for_teacher_and_forbids_students(hub, student, browser, tmp_path):
    teacher, lesson = hub.create_user("teacher", is_teacher=True), "03_initial_velocity.ipynb"
    live_page = open_live_page(browser, teacher)
    report = live_page.frame_locator("iframe")

    page = open_page(browser, student, f"{student.url}/lab/tree/{lesson}")
    page.get_by_text("| Idle").wait_for()
    prediction_cell = page.locator(".jp-CodeCell .cm-content", has_text="throw_guess = ")

    def enter_vote(choice):
        prediction_cell.click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(f'throw_guess = "{choice}"')
        page.keyboard.press("Control+Enter")
        return time.monotonic()

    markup = "<img src=x onerror=alert(1)><b>hi</b>"
    enter_vote(markup)
    projector = report.locator("main.projector")
    projector.get_by_text("Not one of the choices: 1.").wait_for()
    assert student.name not in report.locator("html").inner_html()
    first_prediction = projector.locator("section.prediction").first
    first_prediction.get_by_text("Show the answer").click()
    choice = first_prediction.locator(".vote.correct span b").text_content()
    teacher_page = open_page(browser, teacher, live_page.url)
    teacher_page.get_by_text("Teacher: names and answers").click()
    report = teacher_page.frame_locator("iframe")
    report.get_by_text(f"{student.name}: {markup}").wait_for()
    assert not report.locator("img").count()

    # A symlink, a FIFO and an oversized file must not delay the update.
    course_directory = student.home / "my-course"
    (course_directory / "link.ipynb").symlink_to(course_directory / lesson)
    os.mkfifo(course_directory / "pipe.ipynb")
    (course_directory / "huge.ipynb").touch()
    os.truncate(course_directory / "huge.ipynb", 10**11)
    shutil.chown(course_directory / "huge.ipynb", student.name)
    vote_time = enter_vote(choice)
    report.locator("tr", has_text=student.name).locator("td.is-prediction.right").wait_for()
    print(f"The vote showed after {time.monotonic() - vote_time:.1f} s")
    assert time.monotonic() - vote_time < 15  # as documented; mostly two timers
    excluded_text = report.locator(".excluded").text_content()
    assert all(f"{name}.ipynb" in excluded_text for name in ("link", "pipe", "huge"))
    excluded_count = report.locator(".excluded dt").count()  # other tests leave notebooks too
    projector.get_by_text(f"Files left out: {excluded_count}.").wait_for()
    assert projector.locator("section details[open]").count() == 1  # as the teacher left it
    live_page.screenshot(path=tmp_path / "live.png")

    for url in live_page.url, f"{live_page.url}report", f"{live_page.url}report?view=teacher":
        assert page.goto(url).status == 403
        assert student.send_request("GET", url).status_code == 403
    assert "The class at a glance" not in student.send_request("GET", "/hub/home").text
    non_member = hub.create_user("nobody", is_member=False)
    response = non_member.send_request("GET", f"{live_page.url}report")
    assert urlsplit(response.url).path == "/hub/login"
    assert teacher.sign_in()
    assert teacher.send_request("GET", f"{student.url}/files/{lesson}").status_code == 403

    live_page.context.clear_cookies()
    live_page.get_by_text("This page is no longer up to date").wait_for()


def test_live_report_parses_and_serves_without_privileges(hub):
    def find_processes():
        arguments = ["nbsim.classroom.hub.live_report", hub.group]
        return {
            process.uids()[:3]: process
            for process in psutil.Process().children(recursive=True)
            if process.status() != "zombie" and process.cmdline()[3:5] == arguments
        }

    nobody = pwd.getpwnam("nobody")
    wait_until(lambda: (nobody.pw_uid,) * 3 in find_processes(), "The report kept its privileges")
    server, reader = (find_processes()[(uid,) * 3] for uid in (nobody.pw_uid, 0))
    assert server.gids()[:3] == (nobody.pw_gid,) * 3
    assert server.net_connections("tcp") and not reader.net_connections("tcp")


def test_idle_server_saves_and_stops_and_session_expires(idle_session):
    student = idle_session.student
    stop_time = idle_session.stop_time.result()  # wait_until has a timeout
    assert "seconds; shutting down" in student.hub.read_log()
    assert "  # oops" in read_saved_source(student)
    assert stop_time > idle_session.expiry
    assert urlsplit(student.send_request("GET", "/hub/home").url).path == "/hub/login"


@pytest.mark.parametrize("address", [None, "http://gravity.example.org"])
def test_configure_requires_https_address(tmp_path, address):
    if not address:
        (tmp_path / "certificate.pem").touch()
    command = [sys.executable, "-m", "jupyterhub", "-f", CONFIG_PATH]
    environment = os.environ | ({"NBSIM_ADDRESS": address} if address else {})
    result = subprocess.run(
        command,
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode and "Set NBSIM_ADDRESS" in result.stderr
