"""Every lesson runs to the end when all of its answers are wrong."""

import matplotlib.pyplot as plt
import pytest

import nbsim
from lesson_files import NOTEBOOKS, SOLUTIONS, find_check_calls, read_notebook
from nbsim.checks import Prediction, find_exercise
from nbsim.checks.feedback import STATE_LABELS
from nbsim.widgets import CellOutput
from short_films import limit_frame_count, patch_animation_and_interact


@pytest.fixture(autouse=True)
def suppress_rendering(tmp_path, monkeypatch):
    """nbval already renders the same pictures and animations, from the blank copy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(nbsim, "animate", limit_frame_count(nbsim.animate))
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    plt.switch_backend("agg")
    with patch_animation_and_interact():
        yield


@pytest.fixture
def players(monkeypatch):
    """The player of each set of sliders, which stores an error instead of raising it."""
    created_players, original_init = [], CellOutput.__init__
    monkeypatch.setattr(
        CellOutput,
        "__init__",
        lambda *arguments: created_players.append(arguments[1]) or original_init(*arguments),
    )
    return created_players


@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
def test_lesson_completes_with_wrong_answers(path, players, capsys):
    """Each exercise gets the first of its wrong answers, and each prediction a wrong choice."""
    namespace = {"__name__": "__main__"}
    cells = read_notebook(NOTEBOOKS / path.name).cells
    for source in (cell.source for cell in cells if cell.cell_type == "code"):
        is_answered = False
        for id, name in find_check_calls(source):
            exercise, check_call = find_exercise(id), f'check("{id}", {name})'
            if isinstance(exercise, Prediction):
                wrong_choice = next(
                    choice for choice in exercise.replies if choice != exercise.model_answer
                )
                assignment = f"{name} = {wrong_choice!r}"
            else:
                module = f"__import__('answers_{id.split('.')[0]}')"
                assignment = f"{name} = {module}.INCORRECT_ANSWERS[{id!r}][0][0]"
                is_answered = True
            source = source.replace(check_call, f"{assignment}; {check_call}")
        exec(source, namespace)
        assert not [player.error_message for player in players if player.error_message], source
        output = capsys.readouterr().out
        assert STATE_LABELS["wrong"] in output or not is_answered, source


def test_players_fixture_captures_slider_error(players):
    nbsim.sliders(lambda a=1: a / 0, a=(0, 2))
    assert "ZeroDivisionError" in players[0].error_message
