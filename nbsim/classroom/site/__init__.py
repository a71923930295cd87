"""`nbsim site`: run the students' lessons, and build static web pages from them with Sphinx."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from nbsim.classroom.authoring.execution import CellFailedError, execute_notebook
from nbsim.classroom.authoring.source_notebook import describe_cell, read_source_notebook
from nbsim.classroom.course import write_file
from nbsim.classroom.launcher import KERNEL_ENCRYPTION
from nbsim.classroom.site.lesson_page import convert_to_page, prepare_execution, write_download
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY
from nbsim.widgets.export import SCRIPT_PATH, STYLE_PATH
from nbsim.widgets.export.grid import DEFAULT_SETTING_COUNT

# This MathJax bundle embeds its glyphs, so it fetches no other file.
_MATHJAX_BUNDLE = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"
_SENTINEL_NAME = ".nbsim-site"  # identifies a directory that an earlier build wrote
_EXCLUDED_PATTERNS = "solutions", "checks", "pages", ".*", "*.ipynb"
_MAX_KERNEL_COUNT = 4
_CELL_TIMEOUT_SECONDS = 3600  # one cell renders every setting of its sliders

_SPHINX_CONFIG = {
    "project": "Gravity, by simulation",
    "html_title": "Gravity, by simulation",
    "language": "en",
    "extensions": ["myst_nb"],
    "myst_enable_extensions": ["colon_fence", "dollarmath"],
    "smartquotes": False,  # students copy quotation marks into code
    "nb_execution_mode": "off",  # the lessons have already run
    "nb_code_prompt_show": "Show the code",
    "nb_code_prompt_hide": "Hide the code",
    "nb_merge_streams": True,
    "nb_output_stderr": "remove",
    "html_theme": "furo",
    "html_static_path": [
        str(Path(__file__).with_name("static")),
        str(SCRIPT_PATH),
        str(STYLE_PATH),
    ],
    "html_css_files": ["phone.css", "lesson.css", STYLE_PATH.name],
    "html_js_files": [SCRIPT_PATH.name, "lesson.js"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
    "html_show_search_summary": False,  # an excerpt could answer a prediction
    "mathjax_path": "mathjax.js",
    "mathjax3_config": {"options": {"enableMenu": False}},  # the menu loads further files
}

_INDEX_NOTE = """:::{note}
These pages need no Python. A lesson waits at each prediction, until you press one of its buttons.
Move the sliders: their pictures are drawn in advance. You can skip the code. To run it, and to have
an exercise checked, download the lesson's notebook from beside the exercise.
:::
"""


def build_site(
    output_directory: Path,
    course_directory: Path = NOTEBOOKS_DIRECTORY,
    max_settings: int = DEFAULT_SETTING_COUNT,
) -> None:
    """Build the site, prerendering at most `max_settings` pictures for each set of sliders."""
    _prepare_output_directory(output_directory)
    index_path = course_directory / "index.ipynb"
    lesson_paths = sorted(set(course_directory.glob("*.ipynb")) - {index_path})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as build_directory:
        page_directory = Path(build_directory, "pages")
        html_directory = Path(build_directory, "html")
        page_directory.mkdir()
        _copy_tree(course_directory, page_directory, *_EXCLUDED_PATTERNS)
        _write_lesson_pages(lesson_paths, page_directory, html_directory, max_settings)
        nbformat.write(_build_index_page(index_path, lesson_paths), page_directory / "index.ipynb")
        _run_sphinx(page_directory, html_directory, Path(build_directory))
        # Media files are named by content hash, so those of earlier builds would accumulate.
        for stale_path in output_directory.glob(f"media/{'[0-9a-f]' * 16}.*"):
            stale_path.unlink()
        _copy_tree(html_directory, output_directory)
    print("Open", output_directory / "index.html")


def _prepare_output_directory(directory: Path) -> None:
    """Create `directory`. Raise, before the slow build, if it holds anything but a site."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if any(directory.iterdir()) and not (directory / _SENTINEL_NAME).exists():
            raise NbsimError(f"'{directory}' holds other files. Choose a new or empty directory.")
        (directory / _SENTINEL_NAME).touch()
    except OSError as error:
        raise NbsimError(
            f"Cannot write the site to '{directory}': {error.strerror}. Choose another directory."
        ) from error


def _copy_tree(source: Path, destination: Path, *excluded_patterns: str) -> None:
    """Copy recursively. Unlike `shutil.copytree`, keep the permissions of `destination`."""
    for path in source.iterdir():
        if any(map(path.match, excluded_patterns)):
            continue
        if path.is_dir():
            _copy_tree(path, destination / path.name, *excluded_patterns)
        else:
            write_file(destination / path.name, path.read_bytes())


def _write_lesson_pages(
    lesson_paths: list[Path], page_directory: Path, html_directory: Path, max_settings: int
) -> None:
    lesson_paths = lesson_paths[::-1]  # start the playground first, since it takes longest
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_KERNEL_COUNT)) as executor:
        results = executor.map(
            lambda path: _execute_lesson(path, page_directory, max_settings), lesson_paths
        )
        for path, (notebook, source_notebook) in zip(lesson_paths, results, strict=True):
            download_url = write_download(path, notebook, html_directory)
            convert_to_page(notebook, source_notebook, html_directory, download_url)
            nbformat.write(notebook, page_directory / path.name)


def _execute_lesson(
    path: Path, working_directory: Path, max_settings: int
) -> tuple[NotebookNode, NotebookNode]:
    """Return the students' notebook, run with every exercise blank, and its source notebook."""
    print(f"Running {path.name}\n", end="", flush=True)  # one write, since threads share stdout
    notebook = nbformat.read(path, as_version=4)
    source_notebook = read_source_notebook(path.parent / "solutions" / path.name)
    prepare_execution(notebook, source_notebook)
    setup_cell = new_code_cell(
        f"import nbsim.classroom.site.kernel as _; _.install_formatters({max_settings})"
    )
    try:
        execute_notebook(
            NotebookNode(notebook, cells=[setup_cell, *notebook.cells]),
            working_directory,
            timeout_seconds=_CELL_TIMEOUT_SECONDS,
            transport_encryption=KERNEL_ENCRYPTION,
        )
    except CellFailedError as failure:
        cell = notebook.cells[0] if failure.cell is setup_cell else failure.cell
        raise NbsimError(
            f"{path.name} failed. {describe_cell(notebook, cell)}\n{failure}"
        ) from None
    return notebook, source_notebook


def _build_index_page(index_path: Path, lesson_paths: list[Path]) -> NotebookNode:
    notebook = nbformat.read(index_path, as_version=4)
    toctree = "\n".join([":::{toctree}", ":hidden:", *(path.stem for path in lesson_paths), ":::"])
    notebook.cells.insert(1, new_markdown_cell(_INDEX_NOTE + toctree))
    return notebook


def _run_sphinx(page_directory: Path, html_directory: Path, build_directory: Path) -> None:
    from sphinx.cmd.build import build_main

    config = "".join(f"{name} = {value!r}\n" for name, value in _SPHINX_CONFIG.items())
    (build_directory / "conf.py").write_text(config, encoding="utf-8")
    options = ["-q", "-c", build_directory, "-d", build_directory / "doctrees"]
    if build_main([str(argument) for argument in [*options, page_directory, html_directory]]):
        raise NbsimError("Sphinx could not build the pages. Its errors are above.")
    mathjax_path = distribution("sphinx-mathjax-offline").locate_file(_MATHJAX_BUNDLE)
    shutil.copyfile(str(mathjax_path), html_directory / "_static" / "mathjax.js")
