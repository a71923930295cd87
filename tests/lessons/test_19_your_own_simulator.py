"""The figures in lesson 19 match its runs, and its final script stands alone."""

import ast
import inspect
import io
import os
import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from nbformat.v4 import new_code_cell
from PIL import Image

from figures import make_lesson_fixture
from lesson_files import NOTEBOOKS, execute_cells, make_setup_code, read_notebook
from nbsim import Body, length, simulate
from nbsim.classroom.authoring.derivation import insert_model_answer
from nbsim.constants import DAY, HOUR, JUPITER_MASS, KM, SUN_MASS, G
from nbsim.widgets.export import SLIDERS_MEDIA_TYPE

NAME = "19_your_own_simulator"
lesson = make_lesson_fixture(NAME)

# Runs planets.py where only the standard library, NumPy, matplotlib and its requirements import.
ISOLATED_RUNNER = """
import runpy, sys

ALLOWED = sys.stdlib_module_names | set(
    "numpy matplotlib mpl_toolkits PIL contourpy cycler dateutil fontTools kiwisolver packaging "
    "pyparsing six".split()
)

class ImportBlocker:
    def find_spec(self, name, path, target=None):
        if path is None and name not in ALLOWED and not name.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"{name} is blocked", name=name)

sys.meta_path.insert(0, ImportBlocker())
bodies = runpy.run_path("planets.py", run_name="__main__")["bodies"]
sys.modules["numpy"].save("paths.npy", [body.path for body in bodies])
"""


def run_isolated(script, directory):
    (directory / "planets.py").write_text(script, encoding="utf-8")
    return subprocess.run(
        [sys.executable, "-c", ISOLATED_RUNNER],
        cwd=directory,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=200,
    )


def read_cell_sources(directory):
    return {cell.id: cell.source for cell in read_notebook(directory / f"{NAME}.ipynb").cells}


def extract_script(markdown):
    return re.search(r"(?s)```python\n(.*)```", markdown)[1]


def assemble_student_script():
    """Fill each gap in the students' script with the body of the exercise that it names."""
    sources = list(read_cell_sources(NOTEBOOKS / "solutions").values())

    def fill_gap(gap):
        index = next(i for i, text in enumerate(sources) if f"### Exercise {gap[2]}" in text)
        _, _, *body_lines = insert_model_answer(sources[index + 1]).splitlines()
        return textwrap.indent(textwrap.dedent("\n".join(body_lines)), gap[1])

    template = extract_script(read_cell_sources(NOTEBOOKS)["script"])
    return re.sub(r"(?m)^( +)\.\.\.  # exercise (\d)$", fill_gap, template)


def copy_bodies(planets):
    return [Body(planet.name, planet.mass, planet.position, planet.velocity) for planet in planets]


@pytest.mark.slow
def test_script_needs_only_numpy_and_matplotlib_and_matches_simulate(lesson, tmp_path):
    result = run_isolated(assemble_student_script(), tmp_path)
    assert result.returncode == 0, result.stderr
    paths = np.load(tmp_path / "paths.npy").swapaxes(0, 1)
    assert len(paths) > 365
    run = simulate(
        copy_bodies(lesson.start()), (len(paths) - 1) * DAY, method="euler_cromer", dt=DAY
    )
    assert length(paths - run.positions).max() < 1  # m, for every body at every step
    with Image.open(tmp_path / "my_planets.gif") as gif:
        assert gif.n_frames == 73  # Pillow would merge identical frames


def test_isolated_runner_blocks_nbsim(tmp_path):
    assert "nbsim is blocked" in run_isolated("import nbsim", tmp_path).stderr


def test_teacher_script_is_the_completed_student_script():
    markdown = read_cell_sources(NOTEBOOKS / "solutions")["teacher-script"]
    assert extract_script(markdown) == assemble_student_script()


def test_lesson_uses_nbsim_only_to_check_name_and_compare():
    imported_names = {
        alias.name
        for cell in read_notebook(NOTEBOOKS / f"{NAME}.ipynb").cells
        if cell.cell_type == "code"
        for node in ast.walk(ast.parse(cell.source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("nbsim")
        for alias in node.names
    }
    assert imported_names == {"check", "mine_or_built_in", "new_name", "Body", "simulate"}


@pytest.mark.slow
def test_site_gets_videos_and_prerendered_sliders(tmp_path):
    notebook = read_notebook(NOTEBOOKS / f"{NAME}.ipynb")
    site_code = "import nbsim.classroom.site.kernel as _; _.install_formatters(27)"
    notebook.cells[:0] = map(new_code_cell, [make_setup_code(tmp_path), site_code])
    execute_cells(notebook, tmp_path)
    bundles = {
        cell.id: [output.data for output in cell.get("outputs", []) if "data" in output]
        for cell in notebook.cells
    }
    for cell_id in "film", "labels":
        (bundle,) = bundles[cell_id]
        assert bundle["text/html"].startswith('<video src="data:video/mp4')
        assert 'width="450" height="450"' in bundle["text/html"]
    (page,) = (
        bundle[SLIDERS_MEDIA_TYPE] for bundle in bundles["sliders"] if SLIDERS_MEDIA_TYPE in bundle
    )
    assert len(page["sliders"]) == 3 and len(page["settings"]) > 8
    assert not any("image/png" in bundle for bundle in bundles["sliders"])


def test_dots_accumulate(lesson):
    _, *earth_dots = lesson.shown_figures[2].axes[0].lines
    lesson.assert_figures('"six": # Earths', len({tuple(*dot.get_xydata()) for dot in earth_dots}))


def test_film_reaches_perihelion_of_slowed_mars(lesson):
    bodies, ax, labels = lesson.start(), lesson.new_sky(), []
    film = lesson.make_film(lesson.update, bodies, lesson.pinned_step)
    bodies[4].velocity *= 0.6
    for frame in film.new_frame_seq():
        lesson.next_frame_with_trails(frame, bodies, lesson.pinned_step, ax)
        labels.append(float(ax.texts[-1].get_text().split()[1]))
    lesson.plt.close(ax.figure)
    assert min(labels) < length(lesson.start()[1].position) / lesson.AU < labels[-1]
    lesson.assert_figures("Mars comes to # au", min(labels))
    assert max(lesson.start(), key=lambda body: length(body.velocity)).name == "Mercury"


def test_slider_questions(lesson, capsys, monkeypatch):
    def is_bound(*setting):
        lesson.launch(*setting)
        return "stays in orbit" in capsys.readouterr().out

    monkeypatch.setattr(lesson.plt, "show", lesson.plt.close)
    circular_speed = (G * SUN_MASS / lesson.AU) ** 0.5 / KM
    lesson.assert_figures("The circle is at # km/s", circular_speed)
    speed = lesson.read_figures("lowest setting that escapes is # km/s")
    assert speed - 2 < 2**0.5 * circular_speed < speed
    assert is_bound(1, 1, speed - 2) and not is_bound(1, 1, speed)
    jupiter_count = lesson.read_figures("A planet of # Jupiters")
    assert is_bound(1, jupiter_count, speed)
    pair = lesson.make_pair(SUN_MASS, jupiter_count * JUPITER_MASS, speed * KM)
    assert simulate(copy_bodies(pair), DAY).orbit("Planet", around="Sun").eccentricity < 1
    assert inspect.signature(lesson.launch).parameters["speed_km_s"].default not in (30, speed)


def test_slider_step_resolves_closest_pass(lesson):
    """The heaviest and slowest setting has the closest periapsis."""
    pair = lesson.make_pair(1.5 * SUN_MASS, 501 * JUPITER_MASS, 20 * KM)
    orbit = simulate(copy_bodies(pair), DAY).orbit("Planet", around="Sun")
    for _ in range(4 * 365):
        lesson.step(pair, DAY / 4)
    distances = length(np.subtract(pair[0].path, pair[1].path))
    assert [distances.min(), distances[-600:].max()] == pytest.approx(
        [orbit.periapsis, orbit.apoapsis], rel=0.02
    )


def test_error_depends_on_step_and_not_on_frames(lesson, monkeypatch):
    monkeypatch.setattr(sys, "stdout", output := io.StringIO())
    day_count, frame_count, step_count = lesson.read_figures(
        "Your first film shows # days in # frames, with # steps"
    )
    assert day_count == frame_count * step_count == lesson.library.duration / DAY
    lesson.measure_error(int(frame_count), int(step_count), DAY)
    lesson.measure_error(int(day_count), 1, DAY)
    lesson.measure_error(int(frame_count), 4 * int(step_count), DAY / 4)
    first, smooth, short = (
        float(text.replace(",", "")) for text in re.findall(r"(\S+) km", output.getvalue())
    )
    assert first == smooth
    lesson.assert_figures("A # of the step gives about a # of the error", 4, first / short)


def test_film_plan(lesson):
    period_days, seconds, fps = lesson.read_figures(
        "Mars, # days, in a film that lasts # seconds at # frames"
    )
    lesson.assert_figures("Mars, # days", lesson.library.orbit("Mars").period / DAY)
    step_count = period_days * DAY / (lesson.read_figures("Each step must last # hours") * HOUR)
    lesson.assert_figures("Exercise 7: # steps", step_count / (seconds * fps))
    assert lesson.steps_in_each_frame == round(step_count / (seconds * fps))


def test_exam_question(lesson):
    step_count, hours, fps = lesson.read_figures(
        "takes # steps of # hours for each frame, and shows # frames"
    )
    period_days = lesson.library.orbit("Mercury", at=0).period / DAY
    lesson.assert_figures("Mercury's orbit takes # days", period_days)
    frame_count = period_days * 24 / (step_count * hours)
    lesson.assert_figures("which last # / # = # s", frame_count, fps, frame_count / fps)
    assert np.prod(lesson.read_figures("such as # steps of # hours")) == step_count * hours
