"""The site, built from one lesson, and opened in each browser with no network."""

import functools
import re
import shutil
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from selenium.webdriver import Keys

from lesson_files import NOTEBOOKS
from nbsim import Body, NbsimError, in_orbit, lab, simulate
from nbsim.classroom.authoring.source_notebook import (
    SOLUTION_PATTERN,
    apply_site_markers,
    find_questions,
    parse_site_values,
    partition_at_value,
    read_source_notebook,
    strip_site_markers,
)
from nbsim.classroom.site.kernel import PHONE_SIZE
from nbsim.constants import DAY, EARTH_MASS, EARTH_RADIUS, KM
from nbsim.widgets.export.lab_sliders import make_burn_parameters
from support.browsers import BROWSERS, open_browser, wait_until
from support.page_driver import (
    OVERFLOW_SCRIPT,
    PageSliders,
    emulate_phone,
    is_same_image,
    load_first_sliders,
    render_pixels,
)

pytest.importorskip("myst_nb", reason="needs the extra called site")

from nbsim.classroom.site import build_site  # noqa: E402
from nbsim.classroom.site.lesson_page import prepare_execution  # noqa: E402

LESSON = "03_initial_velocity"
LOW_FPS_CELL = "import functools, nbsim; nbsim.animate = functools.partial(nbsim.animate, fps=2)"
# Features of other lessons that this one lacks.
LAB_CELL = r"""
### SITE VALUES speed=[12.345]
open("moons.csv").read()
print("name    period    distance    speed    eccentricity    inclination\n" * 2)
from nbsim import lab
lab([sun, planet.copy(name="<u>P</u>")], controls=["speed"], duration=YEAR, extent=2 * AU)
"""
GROUP_WRITABLE_MODE = 0o770
SITE_VALUES_CELL = """### SITE VALUES far=[1, 2 * 2]
far = 3
print(f"It is {far} away")
"""
GRAPH_CELL = "import matplotlib.pyplot as plt; plt.plot([far, 1]); print('Still', far); plt.show()"
VOTE_SCRIPT = "document.querySelectorAll('.nbsim-prediction button').forEach(e => e.click())"
WIDE_FORMULA = rf"$${' + '.join(['abc'] * 12)} = z$$"


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    course_directory, site_directory = (
        tmp_path_factory.mktemp("source"),
        tmp_path_factory.mktemp("site"),
    )
    shutil.copytree(NOTEBOOKS / "solutions", course_directory / "solutions")
    shutil.copy(NOTEBOOKS / "index.ipynb", course_directory)
    (course_directory / "moons.csv").write_text("Io", encoding="utf-8")
    lesson = nbformat.read(NOTEBOOKS / f"{LESSON}.ipynb", as_version=4)
    lesson.cells.insert(1, new_code_cell(LOW_FPS_CELL))
    lesson.cells += map(
        new_code_cell, [SITE_VALUES_CELL, GRAPH_CELL, "### NOTEBOOK ONLY\nprint('Left ' + 'out')"]
    )
    lesson.cells += [new_code_cell(LAB_CELL), nbformat.v4.new_markdown_cell(WIDE_FORMULA)]
    nbformat.write(lesson, course_directory / f"{LESSON}.ipynb")
    site_directory.chmod(GROUP_WRITABLE_MODE)
    build_site(site_directory, course_directory, max_settings=40)
    return site_directory


@pytest.fixture(scope="module")
def web_server(site_directory):
    """Serve the site, and yield its base URL and the list of requested paths."""
    requested_paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requested_paths.append(self.path)

    handler = functools.partial(Handler, directory=site_directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requested_paths
        server.shutdown()


def scroll_to_element(browser, selector, index=0):
    element = browser.find_elements("css selector", selector)[index]
    browser.execute_script(
        "arguments[0].scrollIntoView({behavior: 'instant', block: 'center'})", element
    )
    return element


def get_article_text(browser):
    return browser.find_element("tag name", "article").text


def test_build_rejects_directory_with_other_files(tmp_path):
    (tmp_path / "index.html").write_text("mine", encoding="utf-8")
    with pytest.raises(NbsimError, match="holds other files"):
        build_site(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


@pytest.mark.slow
def test_build_preserves_directory_permissions(site_directory):
    assert site_directory.stat().st_mode & 0o777 == GROUP_WRITABLE_MODE


@pytest.mark.slow
def test_site_contains_no_exercise_answer(site_directory):
    # The downloads are not compressed, so they are searched too.
    site_content = b"".join(
        path.read_bytes() for path in site_directory.rglob("*") if path.is_file()
    )
    source_notebook = read_source_notebook(NOTEBOOKS / "solutions" / f"{LESSON}.ipynb")
    cells = [
        question.answer_cell
        for question in find_questions(source_notebook)
        if not question.is_prediction
    ]
    answers = [
        SOLUTION_PATTERN.search(cell.source)["answer"].strip().splitlines()[-1] for cell in cells
    ]
    assert len(answers) >= 3
    assert b"Exam-style question" in site_content
    for forbidden_text in (
        *answers,
        "SOLUTION",
        "nothing balances it",
        "Leaving question",
        "Not tried yet",
    ):
        assert forbidden_text.encode() not in site_content


@pytest.mark.slow
def test_exercises_link_to_archive_with_data_files(site_directory):
    page = (site_directory / f"{LESSON}.html").read_text(encoding="utf-8")
    assert "Show the code" in page
    assert "A good place to stop." in page
    assert "Run All Above" not in page
    assert "and save a film" not in page and "Left out" not in page
    assert page.count(f'href="downloads/{LESSON}.zip"') >= 3
    with zipfile.ZipFile(site_directory / "downloads" / f"{LESSON}.zip") as download:
        assert set(download.namelist()) == {f"{LESSON}.ipynb", "README.txt", "moons.csv"}
        notebook = nbformat.reads(download.read(f"{LESSON}.ipynb").decode(), as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)


@pytest.mark.slow
@pytest.mark.parametrize("browser_name", BROWSERS)
def test_page_is_interactive_over_file_and_http(browser_name, site_directory, web_server, tmp_path):
    sliders, namespace = load_first_sliders(NOTEBOOKS / f"{LESSON}.ipynb")
    max_values = [scale.high for scale in sliders._ranges.values()]
    namespace["draw"] = functools.partial(namespace["draw"], size=PHONE_SIZE)
    with open_browser(browser_name) as browser:
        for base_url in site_directory.as_uri(), web_server[0]:
            browser.get(f"{base_url}/{LESSON}.html")
            video = browser.find_element("css selector", "video")
            replies = browser.find_element("css selector", ".nbsim-replies")
            assert (video.is_displayed(), video.get_property("src")) == (False, "")
            assert "fall that misses" not in get_article_text(browser)
            scroll_to_element(browser, ".nbsim-prediction button").click()
            assert "fall that misses" in get_article_text(browser)
            assert 'A surprise! You said "hits"' in replies.text
            assert scroll_to_element(browser, "video").is_displayed()
            wait_until(browser, "arguments[0].currentTime > 0.2", video)
            assert not scroll_to_element(
                browser, "video", 1
            ).is_displayed()  # it has a prediction of its own

            browser.execute_script(VOTE_SCRIPT)
            page = PageSliders(browser, scroll_to_element(browser, ".nbsim-sliders"))
            page.expect(*sliders.values.values())
            page.range(0).send_keys(Keys.END)
            page.range(1).send_keys(Keys.END)
            page.expect(*max_values)
            assert is_same_image(
                page.pixels, render_pixels(namespace["launch"](*max_values), tmp_path)
            )

            lab_sliders = PageSliders(browser, scroll_to_element(browser, ".nbsim-sliders", -1))
            lab_sliders.expect(15)
            lab_sliders.type(0, "12.345")
            lab_sliders.expect(12.345)
            lab_sliders.range(0).send_keys(Keys.HOME)
            lab_sliders.expect(0)
            assert "<u>P</u> hits " in lab_sliders.text("verdict")
            assert not browser.find_elements("tag name", "u")

            for button_index, expected_value in (None, 3), (2, 4), (1, 1), (0, 3):
                if button_index is not None:
                    scroll_to_element(browser, ".nbsim-values button", button_index).click()
                text = get_article_text(browser)
                assert re.findall(r"(?:It is|Still) (\d)", text) == [str(expected_value), "3"]


@pytest.mark.slow
def test_page_ends_at_unanswered_prediction_and_keeps_votes(web_server):
    page_ending = "where it began.\nhits\nspirals\nloops"
    with open_browser("chromium") as browser:
        browser.get(f"{web_server[0]}/{LESSON}.html")
        assert get_article_text(browser).endswith(page_ending)
        scroll_to_element(browser, ".nbsim-prediction button", 1).click()
        browser.refresh()
        text = get_article_text(browser)
        assert 'You said "spirals"' in text and text.endswith("straight\noutwards\ncurves")
        assert "Predict first" not in text

        browser.execute_script("document.querySelector('.toc-tree [href$=key-points]').click()")
        wait_until(browser, "Math.abs(window['key-points'].getBoundingClientRect().top - 50) < 49")
        assert get_article_text(browser).count("You said") == 1

        clear_button = scroll_to_element(browser, ".nbsim-restored button")
        clear_button.click()
        wait_until(browser, "!location.hash && document.querySelector('.nbsim-pending')")
        assert get_article_text(browser).endswith(page_ending)


@pytest.mark.slow
def test_search_shows_no_text_from_lesson(web_server):
    with open_browser("chromium") as browser:
        browser.get(f"{web_server[0]}/search.html?q=spiral")
        wait_until(browser, "document.body.textContent.includes('Search finished')")
        results = browser.find_elements("css selector", "#search-results li")
        assert [result.text for result in results] == ["3. Initial velocity"]
        # Sphinx would fetch the page, and add an excerpt later.
        assert not browser.execute_script("return DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY")


@pytest.mark.slow
def test_every_image_has_descriptive_alt_text(site_directory):
    page = (site_directory / f"{LESSON}.html").read_text(encoding="utf-8")
    still_text, *_, graph_text = re.findall(r'<img [^>]*alt="([^"]*)"', page)
    assert "Sun" in still_text
    assert graph_text == "Graph of y against x. Data: starts at 3, ends at 1."


@pytest.mark.slow
def test_phone_layout_has_no_overflow_and_loads_lazily(web_server):
    base_url, requested_paths = web_server
    requested_paths.clear()
    with open_browser("chromium") as browser:
        emulate_phone(browser)
        browser.get(f"{base_url}/{LESSON}.html")
        wait_until(browser, "document.querySelector('mjx-container[display] svg')")
        browser.execute_script(VOTE_SCRIPT)
        assert [path for path in requested_paths if re.search("media/.*js", path)] == []
        PageSliders(browser, scroll_to_element(browser, ".nbsim-sliders"))
        assert len([path for path in requested_paths if re.search("media/.*js", path)]) == 1
        assert browser.find_elements("css selector", ".nbsim-columns")
        assert browser.execute_script(OVERFLOW_SCRIPT) == []
        resource_urls_script = (
            "return performance.getEntriesByType('resource').map(entry => entry.name)"
        )
        assert all(url.startswith(base_url) for url in browser.execute_script(resource_urls_script))


@pytest.mark.slow
def test_phone_layout_keeps_media_above_80_percent_scale(site_directory):
    with open_browser("chromium") as browser:
        emulate_phone(browser)
        browser.get(f"{site_directory.as_uri()}/{LESSON}.html")
        browser.execute_script(VOTE_SCRIPT)
        for tag_name, width_property in ("img", "naturalWidth"), ("video", "videoWidth"):
            elements = browser.find_elements("css selector", f".cell_output {tag_name}")
            assert len(elements) >= 2
            for index in range(len(elements)):
                element = scroll_to_element(browser, f".cell_output {tag_name}", index)
                wait_until(browser, f"arguments[0].{width_property}", element)
                assert element.get_property("clientWidth") > 0.8 * element.get_property(
                    width_property
                )


@pytest.mark.slow
def test_video_pauses_when_scrolled_out_before_first_frame(site_directory):
    with open_browser("chromium") as browser:
        browser.get(f"{site_directory.as_uri()}/{LESSON}.html")
        video = browser.find_element("css selector", "video")
        browser.execute_script(
            """const video = arguments[0];
            video.addEventListener("play", () => {
                Object.defineProperty(video, "played", { value: [] });  // as on a slow phone
                scrollTo({ top: 1e6, behavior: "instant" });
            });""",
            video,
        )
        browser.execute_script(
            VOTE_SCRIPT + "; arguments[0].scrollIntoView({behavior: 'instant'})", video
        )
        wait_until(browser, "arguments[0].paused && scrollY > 3000", video)


def test_site_markers_select_text_for_notebook_and_site():
    markdown = (
        '1. <span class="notebook">Drag **it**.</span><!-- site: Use the *slider*. --> Why?\n'
        "2. <SPAN class='notebook'>Press +.</SPAN>\n"
        "3. <span>Look.</span><!-- a remark -->"
    )
    unmarked_line = "3. <span>Look.</span><!-- a remark -->"
    assert strip_site_markers(markdown) == f"1. Drag **it**. Why?\n2. Press +.\n{unmarked_line}"
    assert apply_site_markers(markdown) == f"1. Use the *slider*. Why?\n{unmarked_line}"
    code = "### Notebook only\n### SITE VALUES: x=[1, 2 * AU]  # why\nf('é', x=3 * AU)\n"
    assert strip_site_markers(code) == "f('é', x=3 * AU)\n"
    assert parse_site_values(code) == {"x": ["1", "2 * AU"]}
    assert partition_at_value(strip_site_markers(code), "x") == ("f('é', x=", "3 * AU", ")\n")


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("x=1, 2", "Cannot read"),
        ("x=(1, 2)", "Cannot read"),
        ("", "Cannot read"),
        ("z=[1]", "give z a value exactly once"),
        ("y=[1]", "give y a value exactly once"),
        ("x=[1], y=[2]", "only one name"),
    ],
)
def test_invalid_site_values_error_identifies_cell(line, expected_text):
    cell = new_code_cell(f"### SITE VALUES {line}\nx = 1\ny = f(y=2)")
    lesson = nbformat.v4.new_notebook(cells=[cell])
    with pytest.raises(NbsimError, match=f"(?s)Cell 1, .*{expected_text}"):
        prepare_execution(lesson, lesson)


def test_burn_sliders_can_reach_hohmann_transfer():
    earth = Body("Earth", EARTH_MASS, radius=EARTH_RADIUS, fixed=True)
    ship = in_orbit(Body("Ship", 0), earth, EARTH_RADIUS + 420 * KM)
    burn_lab = lab([earth, ship], ["burn"], body="Ship", duration=DAY)
    system = burn_lab.system
    for (slider, apply_burn), delta_v in zip(
        make_burn_parameters(system, "Ship"), (2390, 1460), strict=True
    ):
        assert slider.scale.low < delta_v < slider.scale.high
        apply_burn(system, delta_v)
    burn_lab.close()
    orbit = simulate(system).orbit("Ship", at=DAY)
    assert [orbit.periapsis, orbit.apoapsis] == pytest.approx([42_164 * KM] * 2, rel=0.02)
