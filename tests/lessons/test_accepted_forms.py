"""Every lesson runs to its end with each form of each answer that its check accepts."""

import importlib
import inspect
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest

import nbsim
from lesson_files import NOTEBOOKS, SOLUTIONS, find_check_calls, read_notebook
from nbsim import System
from nbsim.checks import Custom, Function, Prediction, find_exercise
from nbsim.checks.dependencies import find_assigned_names, find_free_names
from nbsim.classroom.authoring.source_notebook import get_code_cells, parse_cell
from nbsim.plotting.animation import Film
from short_films import patch_animation_and_interact

CONTAINER_TYPES = tuple, list, np.ndarray, System
# The conversions of a container and of a number. np.array(1.0) has no dimensions, as from np.where.
FORMS = [(tuple, float), (list, np.float64), (np.array, np.array)]
LESSONS = [path.name for path in SOLUTIONS if path.name[0].isdigit()]


def convert_recursively(value, convert_container, convert_number):
    if isinstance(value, CONTAINER_TYPES) and getattr(value, "ndim", 1):
        items = [convert_recursively(item, convert_container, convert_number) for item in value]
        return convert_container(items)
    return convert_number(value) if isinstance(value, int | float | np.number) else value


def convert_model_answer(exercise, convert_container, convert_number):
    """Return the model answer, with other types for its value or its result."""
    model = exercise.model_answer
    if not inspect.isfunction(model):
        return convert_recursively(model, convert_container, convert_number)

    def answer(*arguments):  # no keywords, since a student may rename the parameters
        if isinstance(exercise, Function):
            assert_checked_types(arguments, exercise.cases)
        return convert_recursively(model(*arguments), convert_container, convert_number)

    return answer


def assert_checked_types(arguments, cases):
    """A right answer may call `list.index`, or subtract arrays, if every case allows it."""
    for argument, checked_arguments in zip(arguments, zip(*cases, strict=True), strict=True):
        if isinstance(argument, CONTAINER_TYPES):
            assert type(argument) in set(map(type, checked_arguments))


def list_accepted_answers(check_id):
    """Return the model answer in each of `FORMS` that is Right, then `CORRECT_ANSWERS`."""
    exercise = find_exercise(check_id)
    module = importlib.import_module(f"answers_{check_id.partition('.')[0]}")
    answers = [convert_model_answer(exercise, *form) for form in FORMS]
    if isinstance(exercise, Custom):  # it may require a list, or a function that returns nothing
        answers = list(filter(exercise.mark, answers))
    return [*answers, *module.CORRECT_ANSWERS[check_id]]


class LessonRunner:
    """Runs a students' notebook many times, repeating only the cells that depend on an answer."""

    def __init__(self, lesson):
        self.notebook = read_notebook(NOTEBOOKS / lesson)
        self.cells = get_code_cells(self.notebook)
        self.exercises_by_cell = {
            cell.id: {
                check_id: name
                for check_id, name in find_check_calls(cell.source)
                if not isinstance(find_exercise(check_id), Prediction)
            }
            for cell in self.cells
        }
        self._namespace = {}  # reused, since the functions of skipped cells refer to it
        self._bindings_by_cell = {}

    def run(self, answers_by_id):
        self._namespace.clear()
        self._namespace["__name__"] = "__main__"
        dependent_names = set()
        for cell in self.cells:
            statements = parse_cell(self.notebook, cell).body
            if exercises := self.exercises_by_cell[cell.id]:
                exec(cell.source.rpartition("\ncheck(")[0], self._namespace)
                self._namespace |= {name: answers_by_id[id] for id, name in exercises.items()}
                dependent_names |= set(exercises.values())
            elif dependent_names & find_free_names(*statements):
                exec(cell.source, self._namespace)
                dependent_names |= find_assigned_names(*statements)
            else:
                self._run_once(cell)
                dependent_names -= find_assigned_names(*statements)

    def _run_once(self, cell):
        if cell.id not in self._bindings_by_cell:
            before = dict(self._namespace)
            exec(cell.source, self._namespace)
            self._bindings_by_cell[cell.id] = {
                name: value
                for name, value in self._namespace.items()
                if name not in before or before[name] is not value
            }
        self._namespace |= self._bindings_by_cell[cell.id]


@pytest.fixture(autouse=True)
def suppress_rendering(tmp_path, monkeypatch):
    """nbval renders the same pictures, from the model answers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(nbsim, "sliders", lambda function, **ranges: function())
    monkeypatch.setattr(nbsim, "doctor", lambda: None)
    monkeypatch.setattr(Film, "save", lambda film, path: None)
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    plt.switch_backend("agg")
    with patch_animation_and_interact():
        yield


@pytest.mark.slow
@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_completes_with_each_accepted_form(lesson, capsys):
    runner = LessonRunner(lesson)
    check_ids = list(itertools.chain(*runner.exercises_by_cell.values()))
    accepted_answers = {check_id: list_accepted_answers(check_id) for check_id in check_ids}
    for index in range(max(map(len, accepted_answers.values()))):
        runner.run({id: answers[index % len(answers)] for id, answers in accepted_answers.items()})
        assert "Built-in version" not in capsys.readouterr().out
