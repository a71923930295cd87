"""Thirty synthetic submissions of lesson 3, each with its expected results and score.

Their saved outputs come from a real kernel. The expectations are literals, not derived from nbsim.
"""

import copy
import json
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

ROOT = Path(__file__).parents[2]
LESSON_NAME = "03_initial_velocity"
# They are worth 1, 1, 1 and 2 points.
EXERCISE_IDS = ["launch.law", "launch.by_slider", "launch.speed", "launch.velocity"]
RESULT_LABELS = {
    "R": "right",
    "W": "wrong",
    "-": "not yet there",
    "?": "not checked",
    "x": "no cell",
}
CODE_STUB = "...  # your code here"

# The ids of the lesson's cells.
SETUP_ID, VOTE_ID, FORMULA_ID, WRITTEN_ID = "c4e2b09c", "7667b3b7", "8e97dd4d", "5f18dc8f"
LAW_ID, SLIDER_ID, SPEED_ID, VELOCITY_ID = "law-answer", "fbbfb455", "234e739a", "1c42de74"
PLACEHOLDERS = {
    LAW_ID: CODE_STUB,
    SLIDER_ID: "...",
    SPEED_ID: CODE_STUB,
    VELOCITY_ID: "...",
    VOTE_ID: '"..."',
}
FORCE_EXPRESSION = "G * body.mass * other.mass * displacement / length(displacement)**3"
CORRECT_ANSWERS = {
    LAW_ID: f"displacement = other.position - body.position\n    return {FORCE_EXPRESSION}",
    SLIDER_ID: "21.1 * KM",
    SPEED_ID: "return (G * star_mass / distance) ** 0.5",
    VELOCITY_ID: "formula(star.mass, distance) * np.array([-y, x]) / distance",
    VOTE_ID: '"loops"',
    WRITTEN_ID: "Its direction keeps changing, so it accelerates. That needs a resultant force.",
}
SQUARED_SPEED = "return G * star_mass / distance"
PIXEL_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
INJECTION_TEXT = '=2**2*2**2 <script>document.title = "ran"</script><img src=x>'


@dataclass
class Expected:
    results: str | None  # a key of RESULT_LABELS for each exercise; None if the file is excluded
    vote: str = "loops"
    score: float | None = 5  # None if it cannot be graded


def make_notebook(overrides=None, defaults=CORRECT_ANSWERS):
    """Return the student notebook, with answers filled in by cell id."""
    notebook = nbformat.read(ROOT / "notebooks" / f"{LESSON_NAME}.ipynb", 4)
    for cell_id, answer in (defaults | (overrides or {})).items():
        cell = get_cell(notebook, cell_id)
        # A written answer replaces the whole cell.
        cell.source = cell.source.replace(PLACEHOLDERS.get(cell_id, cell.source), answer)
    return notebook


def get_cell(notebook, cell_id):
    return next(cell for cell in notebook.cells if cell.id == cell_id)


def insert_cell(notebook, previous_id, cell):
    notebook.cells.insert(notebook.cells.index(get_cell(notebook, previous_id)) + 1, cell)
    return notebook


def duplicate_cell(notebook, cell_id, source=None):
    duplicate = copy.deepcopy(get_cell(notebook, cell_id))
    duplicate.id, duplicate.source = f"{cell_id}-pasted", source or duplicate.source
    return insert_cell(notebook, cell_id, duplicate)


def delete_cells(notebook, *cell_ids):
    notebook.cells = [cell for cell in notebook.cells if cell.id not in cell_ids]
    return notebook


def to_colab_bytes(notebook):
    document = json.loads(json.dumps(notebook)) | {"nbformat_minor": 0}
    for cell in document["cells"]:
        cell["metadata"] = {"id": cell.pop("id")}
    return json.dumps(document).encode()


def _execute_notebook(client, notebook):
    """Execute the cells in a fresh namespace, except those that only draw or never finish."""
    client.execute_cell(new_code_cell("%reset -f"), 0, store_history=False)
    setup_source = get_cell(make_notebook(), SETUP_ID).source.partition("draw([")[0]
    client.execute_cell(new_code_cell(setup_source), 0)
    for cell in notebook.cells:
        is_slow = any(marker in cell.source for marker in ("draw(", "animate(", "while True"))
        if cell.cell_type == "code" and not is_slow:
            client.execute_cell(cell, 0)
    return notebook


def _generate_submissions(execute):
    """Yield each student's files, by name and oldest first, and the expected results."""
    name = f"{LESSON_NAME}.ipynb"
    correct, blank = execute(make_notebook()), make_notebook(defaults={})
    squared = execute(make_notebook({SPEED_ID: SQUARED_SPEED, VOTE_ID: '"spirals"'}))
    legacy_bytes = (ROOT / "tests/classroom/lesson_3_from_version_0.1.json").read_bytes()
    correct_bytes = nbformat.writes(correct).encode()
    correct_speed = get_cell(correct, SPEED_ID).source

    yield {name: correct}, Expected("RRRR")
    yield {name: blank}, Expected("----", "", 0)
    yield {name: execute(make_notebook(defaults={}))}, Expected("----", "", 0)
    yield {name: squared}, Expected("RRWR", "spirals", 4)
    notebook = make_notebook({SPEED_ID: SQUARED_SPEED, SLIDER_ID: "29.8 * KM", VOTE_ID: "'Hits '"})
    yield {name: execute(notebook)}, Expected("RWWR", "hits", 3)
    yield {name: execute(duplicate_cell(make_notebook(), SPEED_ID))}, Expected("RRRR")
    notebook = duplicate_cell(make_notebook(), SPEED_ID, get_cell(blank, SPEED_ID).source)
    yield {name: execute(notebook)}, Expected("RRRR")
    notebook = duplicate_cell(make_notebook({SPEED_ID: SQUARED_SPEED}), SPEED_ID, correct_speed)
    yield {name: execute(notebook)}, Expected("RRRR")
    yield {f"{LESSON_NAME} (1).ipynb": correct}, Expected("RRRR")
    bytes_with_bom = b"\xef\xbb\xbf" + correct_bytes
    yield {"homework.ipynb.txt": bytes_with_bom, "film.mp4": b"film"}, Expected("RRRR")

    syntax_error = "return (G * star_mass / distance ** 0.5"
    notebook = execute(make_notebook({SPEED_ID: syntax_error, VOTE_ID: "spirals"}))
    get_cell(notebook, VELOCITY_ID).outputs = []
    yield {name: notebook}, Expected("RRW?", "spirals", 4)
    yield {name: execute(delete_cells(make_notebook(), SLIDER_ID))}, Expected("RxRR", score=4)
    yield {name: delete_cells(copy.deepcopy(correct), SETUP_ID, FORMULA_ID)}, Expected("RRRR")
    notebook = copy.deepcopy(correct)
    notebook.cells.reverse()
    yield {name: notebook}, Expected("RRRR")
    notebook = make_notebook({SLIDER_ID: "1\nwhile True:\n    pass"})
    yield {name: execute(notebook)}, Expected("R?RR", score=4)
    notebook = make_notebook({SPEED_ID: "while distance:\n        pass"})
    yield {name: execute(notebook)}, Expected("RRWR", score=4)
    yield {name: correct_bytes[: len(correct_bytes) // 2]}, Expected(None, score=None)
    yield {"essay.pdf": b"%PDF-1.7"}, Expected(None, score=None)
    yield {name: new_notebook(cells=[new_code_cell("print(1)")])}, Expected(None, score=None)
    yield {name: legacy_bytes}, Expected("xRWR", "spirals", 3)

    colab_bytes = to_colab_bytes(nbformat.reads(legacy_bytes.decode(), 4))
    yield {name: colab_bytes}, Expected("xRWR", "spirals", 3)
    yield {name: squared, f"{LESSON_NAME} (1).ipynb": correct}, Expected("RRRR")
    yield {"mine.ipynb": correct, name: blank}, Expected("RRRR")
    notebook = copy.deepcopy(correct)  # edited after its check
    get_cell(notebook, SPEED_ID).source = get_cell(squared, SPEED_ID).source
    yield {name: notebook}, Expected("RR?R", score=4)
    yield {name: make_notebook({VOTE_ID: "“spirals”"})}, Expected("????", "spirals")
    helper_cell = new_code_cell("import math\ndef root(x):\n    return math.sqrt(x)")
    notebook = make_notebook({SPEED_ID: "return root(G * star_mass / distance)"})
    insert_cell(notebook, "72a7326e", helper_cell)
    insert_cell(notebook, SLIDER_ID, new_code_cell("speed_at_2_au = 0  # what if?"))
    yield {name: execute(notebook)}, Expected("RRRR")
    notebook = insert_cell(make_notebook(), SPEED_ID, new_code_cell(correct_speed))
    insert_cell(notebook, WRITTEN_ID, new_markdown_cell("Gravity is not balanced."))
    yield {name: execute(delete_cells(notebook, SPEED_ID, WRITTEN_ID))}, Expected("RRRR")
    notebook = make_notebook({VOTE_ID: repr(INJECTION_TEXT), WRITTEN_ID: INJECTION_TEXT})
    yield {name: execute(notebook)}, Expected("RRRR", INJECTION_TEXT.lower())
    exit_cell = new_code_cell("import os\nos._exit(0)")
    notebook = insert_cell(copy.deepcopy(correct), SETUP_ID, exit_cell)
    yield {name: notebook}, Expected("RRRR", score=None)
    notebook = copy.deepcopy(squared)
    get_cell(notebook, SETUP_ID).source += "oops("
    files = {f"work/{name}": notebook, f".ipynb_checkpoints/{name}": correct}
    yield files, Expected("RRWR", "spirals", 4)


def write_class(output_directory):
    """Write a directory for each student. Return the expected results, by student."""
    client = NotebookClient(new_notebook(cells=[new_code_cell()]), allow_errors=True)
    client.reset_execution_trackers()
    expected_by_student = {}
    with client.setup_kernel():
        submissions = _generate_submissions(partial(_execute_notebook, client))
        for number, (files, expected) in enumerate(submissions, 1):
            student = f"student{number:02}"
            expected_by_student[student] = expected
            for minute, (name, content) in enumerate(files.items()):
                path = output_directory / student / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(
                    content if isinstance(content, bytes) else nbformat.writes(content).encode()
                )
                os.utime(path, (1.7e9, 1.7e9 + 60 * minute))
    return expected_by_student
