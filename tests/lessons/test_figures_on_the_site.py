"""The site prerenders only some settings. Those must answer the questions beside the sliders."""

import ast
import functools
import itertools
import math

import pytest
from pytest import approx

from lesson_files import NOTEBOOKS, SOLUTIONS, read_notebook, run_solution
from nbsim import check, length
from nbsim.classroom.authoring.source_notebook import (
    SOLUTION_PATTERN,
    find_questions,
    parse_site_values,
)
from nbsim.constants import AU, DAY, KM
from nbsim.widgets.export.grid import DEFAULT_SETTING_COUNT, plan_settings

pytestmark = pytest.mark.slow


class SitePage:
    """One set of sliders, or one lab, as prerendered for the site."""

    def __init__(self, call, source, variables):
        including = {
            name: list(map(ast.literal_eval, literals))
            for name, literals in parse_site_values(source).items()
        }
        widget = eval(ast.unparse(call), variables)
        self._draw_picture, self.sliders, _ = widget.to_page_source(including)
        self.settings = plan_settings(self.sliders, DEFAULT_SETTING_COUNT).settings

    def __call__(self, *setting):
        """Return a picture that must be on the page. Omitted sliders keep their initial value."""
        setting += tuple(slider.initial_value for slider in self.sliders[len(setting) :])
        assert setting in self.settings, "Add a ### SITE VALUES line to its cell"
        return self._draw_picture(*setting)

    def has_every_step(self):
        return len(self.settings) >= math.prod(
            slider.scale.step_count + 1 for slider in self.sliders
        )


@functools.cache
def load_pages(lesson):
    """Return the lesson's pages, keyed by the name of the sliders' function or by "lab"."""
    pages = {}
    for cell in read_notebook(NOTEBOOKS / "solutions" / f"{lesson}.ipynb").cells:
        for node in ast.walk(ast.parse(cell.source if cell.cell_type == "code" else "")):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("sliders", "lab"):
                name = "lab" if node.func.id == "lab" else node.args[0].id
                pages[name] = SitePage(node, cell.source, run_solution(lesson))
    return pages


QUESTION_CHECKS = {}


def register_check(lesson, name):
    return lambda function: QUESTION_CHECKS.setdefault((lesson, name), function)


def get_caption(picture):
    return picture.options["caption"]


def get_orbit(picture, name="Planet", **options):
    return picture.run.orbit(name, **options)


@register_check("02_gravity", "two_pulls")
def check_gravity_two_pulls(page):
    assert get_caption(page(2)) == get_caption(page(1, 0.5, 0.5)) != get_caption(page(1, 0.5))


@register_check("02_gravity", "drop")
def check_gravity_drop(page):
    assert get_caption(page(0.01)) == get_caption(page(100))
    default_time, heavy_time, far_time = (
        page(*setting).run.events[0].time for setting in [(1,), (1, 4), (1, 1, 2)]
    )
    assert (heavy_time, far_time) == approx((default_time / 2, default_time * 8), rel=0.01)


@register_check("03_initial_velocity", "launch")
def check_initial_velocity_launch(page):
    assert page(2.8).run.events and not page(3).run.events
    assert get_orbit(page(29.8)).eccentricity < 0.005
    assert get_orbit(page(21, 2)).eccentricity < 0.01
    assert check("launch.by_slider", 21 * KM)


@register_check("03_initial_velocity", "break_the_law")
def check_initial_velocity_break_the_law(page):
    assert page(1, 45).run.farthest("Planet", "Sun") < 10 * AU
    assert page(3).run.events


@register_check("04_orbits", "launch")
def check_orbits_launch(page):
    assert get_orbit(page(29.8, 100)).period == approx(get_orbit(page()).period)
    assert get_orbit(page(42.1)).eccentricity < 1 < get_orbit(page(42.2)).eccentricity
    assert page(36.7) and check("orbits.three_years", 36.7 * KM)


@register_check("05_distances", "lab")
def check_distances_lab(page):
    assert get_orbit(page(29.8)).eccentricity < 0.005
    assert [get_orbit(page(speed)).eccentricity for speed in (21, 36.5)] == approx(
        [0.5] * 2, abs=0.01
    )
    assert get_orbit(page(33, 60)).period == approx(get_orbit(page()).period, rel=1e-4)


@register_check("06_n_body", "lab")
def check_n_body_lab(page):
    perturbed_run, low_mass_run = page(10.9).run, page(page.sliders[0].initial_value, 2e27).run
    assert length(perturbed_run["C"].position[-1] - page().run["C"].position[-1]) > AU
    assert low_mass_run.system["C"].mass == 2e27


@register_check("08_two_bodies", "binary")
def check_two_bodies_binary(page):
    for masses, ratio in ((1, 1), 1), ((1.8, 0.6), 3), ((1, 0.01), 100):
        run = page(*masses).run
        assert run["Blue"].speed[0] / run["Orange"].speed[0] == approx(ratio)


@register_check("08_two_bodies", "hunt")
def check_two_bodies_hunt(page):
    picture = page(0.051, 0.445)
    assert get_caption(picture) == "The star moves at 56 m/s"
    assert get_orbit(picture, picture.run.names[1]).period / DAY == approx(4.23, abs=0.03)


@register_check("09_swarms", "throw")
def check_swarms_throw(page):
    assert page(2.5) and page(0.1, 155)  # the fastest throw, and the last limit that gives petals
    assert page(0.1, 160).run.farthest("A", "B") == approx(160, rel=0.01)


@register_check("09_swarms", "lab")
def check_swarms_lab(page):
    assert page().run.duration  # the question is about the initial setting, which has a film


@register_check("10_spin", "start")
def check_spin_start(page):
    assert "Largest tilt: 0°" in get_caption(page(0, 1))
    assert "caught" in get_caption(page(0, 2.7)) and "tumbles" in get_caption(page(0, 2.8))


@register_check("12_trusting_the_computer", "close_pass")
def check_trusting_the_computer_close_pass(page):
    assert page(10).run.spoiled and not page(10, 2).run.spoiled


@register_check("15_fields", "let_go")
def check_fields_let_go(page):
    assert get_caption(page(346_000, 5)).endswith("Earth") and get_caption(
        page(347_000, 5)
    ).endswith("Moon")


@register_check("15_fields", "probe")
def check_fields_probe(page):
    assert get_caption(page(20_000, 100)) == get_caption(page()) != get_caption(page(10_000, 100))


@register_check("16_satellites", "cannon")
def check_satellites_cannon(page):
    assert page(7.05).run.events and not page(7.1).run.events
    assert get_orbit(page(7.35), "Ball").eccentricity < 0.002
    assert page(7.9, 0).run.events and not page(7.91, 0).run.events


@register_check("17_missions", "lab")
def check_missions_lab(page):
    final_orbit = get_orbit(page(2390, 1460), "Ship", at=DAY)
    assert (final_orbit.periapsis, final_orbit.apoapsis) == approx([42_164 * KM] * 2, rel=0.02)


@register_check("17_missions", "park")
def check_missions_park(page):
    for picture in page(1_498_000), page(1_508_000, 1):
        actual_acceleration, required_acceleration = (
            float(word) for word in get_caption(picture).split() if word[0].isdigit()
        )
        assert actual_acceleration == approx(required_acceleration, abs=0.0011)


@register_check("18_other_worlds", "cover")
def check_other_worlds_cover(page):
    assert get_caption(page(11)) == get_caption(page(5.5, 0.5))
    assert get_caption(page(11)).startswith("The dip is 1.0")
    assert get_caption(page(11, 0.5)).startswith("The dip is 4.0") and page(1)


@register_check("playground", "lab")
def check_playground_lab(page):
    speed, direction, _ = (slider.initial_value for slider in page.sliders)
    assert page(speed, direction, 2e29).run.system["Venus"].mass == 2e29


@pytest.mark.parametrize("lesson", [path.stem for path in SOLUTIONS])
def test_page_has_every_step_or_settings_that_questions_need(lesson):
    project_names = set(load_projects()) if lesson == "playground" else set()
    for name, page in load_pages(lesson).items():
        if (lesson, name) in QUESTION_CHECKS:
            QUESTION_CHECKS[lesson, name](page)
        elif name not in project_names:
            assert page.has_every_step(), f"Show above that {name} can answer its questions"


def load_projects():
    """Map the name of each project's function to its check's id and its model answer."""
    projects = {}
    for question in find_questions(read_notebook(NOTEBOOKS / "solutions" / "playground.ipynb")):
        call = (
            ast.parse(SOLUTION_PATTERN.search(question.answer_cell.source)["answer"]).body[-1].value
        )
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        projects[call.func.id] = question.id, list(map(ast.literal_eval, values))
    return projects


@pytest.mark.parametrize("name", load_projects())
def test_playground_goal_is_reachable_on_page(name):
    page, (check_id, answer) = load_pages("playground")[name], load_projects()[name]

    def get_distance(setting):
        components = zip(page.sliders, setting, answer, strict=False)
        return sum(
            abs(value - target) / (slider.scale.high - slider.scale.low)
            for slider, value, target in components
        )

    nearest_settings = itertools.islice(sorted(page.settings, key=get_distance), 12)
    assert any(check(check_id, page(*setting)) for setting in nearest_settings)
