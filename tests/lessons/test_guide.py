"""The syllabus table, the routes and the index lead to questions and lessons that exist."""

import functools
import re
from typing import NamedTuple

import pytest

from lesson_files import NOTEBOOKS, SOLUTIONS
from nbsim.classroom.authoring.source_notebook import find_questions, read_source_notebook

GUIDE = (NOTEBOOKS / "pages" / "routes.md").read_text(encoding="utf-8")
INDEX = (NOTEBOOKS / "pages" / "index.md").read_text(encoding="utf-8")
LINK = r"\[(\d+)[^]]*\]\((?:\.\./)?(\w+\.ipynb)\)"
ID = r"`(\w+\.\w+)`"


class QuestionLocation(NamedTuple):
    lesson: str
    part: int
    exercise: str  # its number, or nothing for a prediction


@functools.cache
def locate_questions():
    locations = {}
    for path in SOLUTIONS:
        source_notebook = read_source_notebook(path)
        for question in find_questions(source_notebook):
            preceding_text = "\n".join(
                cell.source
                for cell in source_notebook.cells[
                    : source_notebook.cells.index(question.answer_cell)
                ]
            )
            numbers = (
                [] if question.is_prediction else re.findall(r"### Exercise (\d+)", preceding_text)
            )
            part = 1 + preceding_text.count("**A good place to stop.**")
            locations[question.id] = QuestionLocation(path.name, part, "".join(numbers[-1:]))
    return locations


def read_table_rows(heading):
    """Return the cells of each row in the table under a heading of the guide."""
    section = GUIDE.split(f"## {heading}")[1].split("\n## ")[0]
    lines = re.findall(r"^\|(.*)\|$", section, re.M)[2:]
    return [[cell.strip() for cell in line.split("|")] for line in lines]


def find_lesson_links(text):
    return {name for _, name in re.findall(LINK, text)}


POINTS = {int(row[0]): row[2:5] for row in read_table_rows("The exam syllabus")}


@pytest.mark.parametrize("point", range(1, 17))
def test_syllabus_point_locates_its_questions(point):
    lessons, exercises, predictions = POINTS[point]
    references = re.findall(rf"(\d*)(?:&nbsp;)?{ID}", f"{exercises}, {predictions}")
    assert references
    assert [(locate_questions()[id].exercise, id) for _, id in references] == references
    assert {locate_questions()[id].lesson for _, id in references} == find_lesson_links(lessons)


def test_two_week_route_covers_every_point():
    periods, covered_points = read_table_rows("Two weeks"), set()
    for _, lesson, _, points in periods:
        (name,), part = find_lesson_links(lesson), int(lesson[-1])
        for point in map(int, re.findall(r"\d+", points)):
            ids = re.findall(ID, " ".join(POINTS[point]))
            assert (name, part) in [locate_questions()[id][:2] for id in ids], point
            covered_points.add(point)
    assert len(periods) == 10 and covered_points == set(POINTS)


@pytest.mark.parametrize(
    "route", ["One period", "Three periods", "Nine periods", "Two weeks", "Seven periods"]
)
def test_route_lessons_are_links(route):
    for _, lesson, *_ in read_table_rows(route):
        assert find_lesson_links(lesson) and not re.search(
            r"\d", re.sub(rf"{LINK}|part \d", "", lesson)
        )


def test_link_text_matches_target():
    for number, name in re.findall(LINK, GUIDE + INDEX):
        assert int(name[:2]) == int(number) and (NOTEBOOKS / name).exists()
    for title, name in re.findall(r"\[([^]]+)\]\((\w+\.ipynb)\)", INDEX):
        assert (
            read_source_notebook(NOTEBOOKS / "solutions" / name)
            .cells[0]
            .source.startswith(f"# {title}\n")
        )


def test_index_lists_every_later_lesson():
    later_lessons = {path.name for path in SOLUTIONS if "07" < path.name < "99"}
    assert find_lesson_links(INDEX.split("## After the core")[1]) == later_lessons
