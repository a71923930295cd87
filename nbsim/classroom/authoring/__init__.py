"""Lesson authoring: from one source notebook to the files for students, teachers and nbgrader.

This module fills the templates in `notebooks/pages`: the index, the teacher's pack, a new lesson.
"""

import os
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from nbsim.classroom.authoring.derivation import NOTEBOOK_METADATA
from nbsim.classroom.authoring.source_notebook import (
    find_questions,
    get_cell_role,
    list_source_paths,
    read_source_notebook,
    replace_check_ids,
    serialize_notebook,
    strip_role_heading,
)
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY, format_python_command, quote_argument
from nbsim.runtime.files import write_atomically
from nbsim.validation import validate_choice

# These mark a file with answers. They are prefixes, since a tab truncates the end of a name.
_PREFIX_BY_DIRECTORY = {"solutions": "ANSWERS_", "teachers_guide": "NOTES_"}
# The heading keeps this cell out of any handout that is derived from the notebook.
_ANSWERS_WARNING = """### TEACHER ONLY

<div class="alert alert-danger" style="font-size: 200%; padding: 1em">
<b>This page has the answers.</b><br><br>For the projector, open <a href="../{name}">the lesson</a>.
</div>"""
_NOTEBOOK_LINK = re.compile(r"\]\((?P<directory>\.\./solutions/)?(?P<name>\w+\.ipynb)")


def read_template(name: str) -> str:
    """Return the Markdown of a file in `notebooks/pages`."""
    return (NOTEBOOKS_DIRECTORY / "pages" / name).read_text(encoding="utf-8")


def convert_to_notebook(markdown: str) -> NotebookNode:
    """Split `markdown` into cells at each --- line. A lone ```python block becomes a code cell."""
    cells = []
    for cell_number, text in enumerate(re.split(r"\n+---\n+", markdown.strip()), 1):
        code_block = re.fullmatch(r"```python\n(.*)\n```", text, re.DOTALL)
        make_cell = new_code_cell if code_block else new_markdown_cell
        cells.append(make_cell(code_block[1] if code_block else text, id=f"cell-{cell_number}"))
    return new_notebook(cells=cells, metadata=NOTEBOOK_METADATA)


def build_course_index(source_paths: list[Path]) -> bytes:
    """Return `index.md` as a notebook, with each `{section}` replaced by its lessons' rows."""
    text = read_template("index.md")
    rows: dict[str, list[str]] = {name: [] for name in re.findall(r"^\{(\w+)\}$", text, re.M)}
    for path in source_paths:
        notebook = read_source_notebook(path)
        table = next(
            (cell.source for cell in notebook.cells if get_cell_role(cell) == "index"), None
        )
        if table is None:
            raise NbsimError(f"{path.name} needs an ### INDEX ROW cell. Copy another lesson's.")
        section, _, columns = table.strip().splitlines()[-1].strip("| ").partition("|")
        row = f"| [{_get_title(notebook)}]({path.name}) | {columns.strip()} |"
        rows[validate_choice("section", section.strip(), rows)].append(row)
    for section, section_rows in rows.items():
        text = text.replace(f"{{{section}}}", "\n".join(section_rows))
    return serialize_notebook(convert_to_notebook(text))


def build_teacher_files(course_directory: Path) -> dict[str, bytes]:
    """Return the solutions and the teacher's guide, by their paths in a copy of the course."""
    source_paths = sorted(course_directory.glob("solutions/[!.]*.ipynb"))
    solutions = {path.name: nbformat.read(path, as_version=4) for path in source_paths}
    guide = _build_guide(source_paths)
    files = {}
    for directory, notebooks in ("solutions", solutions), ("teachers_guide", guide):
        for name, notebook in notebooks.items():
            _rewrite_links(notebook, directory, set(solutions))
            if name in solutions:
                warning = _ANSWERS_WARNING.format(name=name)
                notebook.cells.insert(0, new_markdown_cell(warning, id="has-the-answers"))
                name = _PREFIX_BY_DIRECTORY[directory] + name
            files[f"{directory}/{name}"] = serialize_notebook(notebook)
    return files


def _build_guide(source_paths: list[Path]) -> dict[str, NotebookNode]:
    """Return each page as a notebook, since JupyterLab opens a Markdown file in its editor."""
    pages = {"index.ipynb": read_template("routes.md")}
    for path in source_paths:
        notebook = read_source_notebook(path)
        links = (
            f"[The lesson](../{path.name}) | [Its solution](../solutions/{path.name}) | "
            "[The guide](index.ipynb)"
        )
        notes = [
            strip_role_heading(cell)
            for cell in notebook.cells
            if cell.cell_type == "markdown" and get_cell_role(cell) == "teacher"
        ]
        pages[path.name] = "\n\n".join([f"# {_get_title(notebook)}", links, *notes])
        pages["index.ipynb"] += f"\n- [{_get_title(notebook)}]({path.name})"
    return {
        name: new_notebook(
            cells=[new_markdown_cell(markdown, id="page")], metadata=NOTEBOOK_METADATA
        )
        for name, markdown in pages.items()
    }


def _rewrite_links(notebook: NotebookNode, directory: str, lesson_files: set[str]) -> None:
    """Point the links of a notebook in `directory` at the prefixed file names."""

    def rewrite_link(link: re.Match) -> str:
        if link["name"] not in lesson_files:
            return f"](../{link['name']}" if directory == "solutions" else link[0]
        prefix = _PREFIX_BY_DIRECTORY["solutions" if link["directory"] else directory]
        return f"]({link['directory'] or ''}{prefix}{link['name']}"

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _NOTEBOOK_LINK.sub(rewrite_link, cell.source)


def _get_title(notebook: NotebookNode) -> str:
    return notebook.cells[0].source.splitlines()[0].removeprefix("# ")


# `nbsim new`: a source notebook for a teacher to edit.

# A handout comes without the rest of the course.
_NAVIGATION_LINE = re.compile(r"^(\*\*Next:\*\*|Back to \[).*\.ipynb\).*\n*", re.MULTILINE)
_LESSON_LINK = re.compile(r"\[([^][]+)\]\(\w+\.ipynb(#[^)]*)?\)")


def create_lesson(path: Path, base_lesson: str | None = None) -> None:
    """Write a source notebook to `path`. `base_lesson` is a course lesson's number or name."""
    if os.path.lexists(path):
        raise NbsimError(f"There is already a '{path.name}' here. Choose another name.")
    if base_lesson is None:
        notebook = convert_to_notebook(read_template("new_lesson.md"))
    else:
        notebook = _copy_course_lesson(base_lesson)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(serialize_notebook(notebook))
    display_path = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
    command = format_python_command(f"nbsim handout {quote_argument(display_path)} handout")
    print(f"Made {display_path}. Edit it in JupyterLab, and then run:\n  {command}")


def _copy_course_lesson(name: str) -> NotebookNode:
    """Return a course lesson without its index row, id prefix or links, and with checks shown."""
    path_by_key = {_get_lesson_key(path): path for path in list_source_paths()}
    key = validate_choice("lesson", _get_lesson_key(Path(name)), path_by_key)
    notebook = read_source_notebook(path_by_key[key])
    short_ids = {
        question.id: question.id.partition(".")[2] for question in find_questions(notebook)
    }
    notebook.cells = [cell for cell in notebook.cells if get_cell_role(cell) != "index"]
    for cell in notebook.cells:
        cell.source = replace_check_ids(cell.source, short_ids)
        if cell.cell_type == "markdown":
            cell.source = _LESSON_LINK.sub(r"\1", _NAVIGATION_LINE.sub("", cell.source)).rstrip()
        if get_cell_role(cell) == "check":
            cell.metadata.pop("jupyter", None)
    notebook.cells = [cell for cell in notebook.cells if cell.source]
    return notebook


def _get_lesson_key(path: Path) -> str:
    """Return a lesson's number, or its name if it has no number."""
    digits = re.match(r"\d+", path.stem)
    return str(int(digits[0])) if digits else path.stem.lower()
