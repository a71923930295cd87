"""A saved page of sliders, opened as a file in each browser."""

import itertools

import pytest
from matplotlib.figure import Figure
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from nbsim import Body, NbsimError, draw, simulate, sliders
from nbsim.constants import AU, KM, SUN_MASS, SUN_RADIUS, YEAR
from nbsim.text_parsing import parse_number
from support.browsers import BROWSERS, open_browser, wait_until
from support.page_driver import PageSliders, emulate_phone, is_same_image, render_pixels

NAME = "<b>P</b> & é"
TITLE = "</title></script><!--<i>$x$"


def launch(speed_km_s=20.5, distance_au=1):
    print(f"<u>{speed_km_s:g}</u>")
    if speed_km_s == 50:
        raise ValueError("<s>too fast</s>")
    sun = Body("Sun", SUN_MASS, radius=SUN_RADIUS, fixed=True)
    planet = Body(NAME, 1e24, (distance_au * AU, 0), (0, speed_km_s * KM))
    run = simulate([sun, planet], 2 * YEAR)
    return draw(
        run, title=TITLE, caption=f"From {distance_au:g} au", extent=3 * AU, size=(500, 400)
    )


@pytest.fixture(scope="module")
def page_path(tmp_path_factory):
    page_path = tmp_path_factory.mktemp("page") / "launch.html"
    sliders(launch, speed_km_s=(0, 50), distance_au=(0.5, 2, 0.5)).save(page_path, settings=100)
    return page_path


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with open_browser(request.param) as opened:
        yield opened


@pytest.fixture
def page(browser, page_path):
    browser.get(page_path.as_uri())
    return PageSliders(browser, browser.find_element("tag name", "main"))


def test_every_input_method_matches_draw(page, tmp_path):
    def assert_setting(*setting):
        page.expect(*setting)
        picture = launch(*setting)
        assert is_same_image(page.pixels, render_pixels(picture, tmp_path))
        assert page.text("verdict") == f"{picture.run.summary}\nFrom {setting[1]:g} au"
        assert page.text("printed") == f"<u>{setting[0]:g}</u>"

    assert_setting(20.5, 1)
    page.range(0).send_keys(Keys.RIGHT)
    assert_setting(21, 1)
    assert not is_same_image(page.pixels, render_pixels(launch(22, 1), tmp_path))
    page.range(0).send_keys(Keys.HOME)
    assert_setting(0, 1)
    page.type(0, "43")
    assert_setting(43, 1)
    page.button("Raise distance (au)").click()
    assert_setting(45, 1.5)
    assert "speed (km/s) moved to 45" in page.text("remark")
    page.button("Lower speed (km/s)").click()
    assert_setting(40, 1.5)
    page.type(0, "11,2 km/s")
    assert_setting(10, 1.5)
    assert "nearest to 11.2" in page.text("remark")
    mouse = ActionChains(page.browser).click_and_hold(page.range(1))
    mouse.move_by_offset(page.range(1).rect["width"] / 2 - 2, 0).release().perform()
    assert_setting(10, 2)
    page.button("Reset").click()
    assert_setting(20.5, 1)


def test_failed_setting_shows_error_without_picture(page):
    page.range(0).send_keys(Keys.END)
    page.expect(50, 1)
    assert "<s>too fast</s>" in page.text("problem")
    assert (page.text("printed"), page.text("verdict")) == ("<u>50</u>", "")
    assert not page.find("canvas").is_displayed()
    page.range(0).send_keys(Keys.LEFT)
    page.expect(49, 1)
    assert page.find("canvas").is_displayed()
    assert not page.find(".nbsim-problem").is_displayed()


def test_number_parser_matches_python(page):
    def parse_or_none(text):
        try:
            return parse_number(text, "km/s")
        except NbsimError:
            return None

    digits = [
        "",
        "10,87",
        "29.8",
        "1,500",
        "1.500",
        "0,500",
        "1 500,5",
        "1,234.5",
        "1.234.567",
        ",5",
        "5.",
        "1,2,3",
        "6",
        "ten",
    ]
    powers = "", "e24", "E-3", " x 10^24", "×10⁻²", "*10**3", "10^3", "e", "e999"
    texts = list(
        map("".join, itertools.product(["", "-", "− "], digits, powers, ["", " km/s", "m"]))
    )
    script = (
        "return arguments[0].map(t => nbsimNumber(t, 'km/s')).map(n => isFinite(n) ? `${n}` : '')"
    )
    actual = [float(n) if n else None for n in page.browser.execute_script(script, texts)]
    assert dict(zip(texts, actual, strict=True)) == {text: parse_or_none(text) for text in texts}
    page.type(0, "1,500")
    wait_until(
        page.browser, "arguments[0].textContent.includes('1,500')", page.find(".nbsim-remark")
    )
    page.expect(20.5, 1)


def test_names_and_titles_are_escaped(page):
    assert page.browser.title == TITLE
    assert NAME in page.text("verdict")
    assert NAME in page.find("canvas").get_attribute("aria-label")
    assert not page.browser.find_elements("css selector", "b, i, u, s")


def test_only_initial_setting_has_playback(page):
    initial_pixels = page.pixels
    page.button("Play").click()
    wait_until(page.browser, "arguments[0].value > 5", page.range(2))
    assert not is_same_image(page.pixels, initial_pixels)
    page.range(0).send_keys(Keys.RIGHT)
    page.expect(21, 1)
    assert not page.button("Play").is_displayed()


def test_touch_input_on_phone_viewport(page_path):
    with open_browser("chromium") as browser:
        emulate_phone(browser)
        browser.get(page_path.as_uri())
        page = PageSliders(browser, browser.find_element("tag name", "main"))
        box = page.range(0).rect
        for kind, fraction in ("touchStart", 0.41), ("touchMove", 0.2), ("touchMove", 0):
            point = {"x": box["x"] + fraction * box["width"], "y": box["y"] + box["height"] / 2}
            touch = {"type": kind, "touchPoints": [point]}
            browser.execute_cdp_cmd("Input.dispatchTouchEvent", touch)
        page.expect(0, 1)
        size = "const page = document.documentElement; return [page.scrollWidth, page.scrollHeight]"
        assert browser.execute_script(size) == [390, 750]


def test_dropdown_and_checkbox_select_figure(browser, tmp_path):
    def plot(color="lime", is_tall=False, width=1):
        figure = Figure((3, 2))
        figure.add_subplot(xlim=(-1, 1), ylim=(0, 2)).bar([0], [1 + is_tall], width, color=color)
        print(color, is_tall, width)
        return figure

    colors = {"<b>blue</b>": "blue", "green": "lime"}
    sliders(plot, color=colors, is_tall=False, width=(1, 2, 1)).save(tmp_path / "figure.html")
    browser.get((tmp_path / "figure.html").as_uri())
    page = PageSliders(browser, browser.find_element("tag name", "main"))

    def count_pixels(printed, color):
        condition = "arguments[0].textContent == arguments[1]"
        wait_until(browser, condition, page.find(".nbsim-printed"), printed)
        return (page.pixels == color).all(axis=2).sum()

    short_count = count_pixels("lime False 1", (0, 255, 0))
    Select(page.find("select")).select_by_visible_text("<b>blue</b>")
    page.find("[type=checkbox]").click()
    assert count_pixels("blue True 1", (0, 0, 255)) == pytest.approx(2 * short_count, rel=0.05)
    page.button("Reset").click()
    assert count_pixels("lime False 1", (0, 255, 0)) == short_count > 1000
    assert not page.find("[type=checkbox]").is_selected()
    assert page.find("select").get_property("selectedIndex") == 1
