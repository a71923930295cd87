"""Convert a lesson to a page that needs no kernel. `static/lesson.js` makes it interactive."""

import base64
import hashlib
import re
import zipfile
from html import escape
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from nbsim.checks.dependencies import find_free_names
from nbsim.checks.exercises import Prediction
from nbsim.checks.registry import find_exercise
from nbsim.classroom.authoring.handout import read_referenced_files
from nbsim.classroom.authoring.source_notebook import (
    apply_site_markers,
    find_check_ids,
    find_questions,
    get_cell_role,
    is_notebook_only,
    make_cell_error,
    parse_cell,
    parse_site_values,
    partition_at_value,
)
from nbsim.classroom.course import write_file
from nbsim.classroom.site.kernel import PHONE_MEDIA_TYPE
from nbsim.widgets.export import SLIDERS_MEDIA_TYPE, to_script_json

_WIDGET_VIEW_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
_CHECK_CALL = re.compile(r"check\(.*\)")
# The page hides all that follows an unanswered prediction, so this text needs no fold.
_SPOILER = re.compile(r"<details><summary>Predict first.*?</summary>(.*?)</details>", re.DOTALL)
# "A good place to stop", between two horizontal rules. Its plain text is about the kernel.
_STOPPING_POINT = re.compile(r"^(---\s+\*\*[^*]+\*\*).*(\s+---)$", re.MULTILINE)
_DOWNLOAD_README = """This lesson is a Jupyter notebook. Keep the files of this folder together.

It needs Python, with the nbsim package, which also holds the checks of your answers. Your teacher
will tell you where that is: on a school server, in Colab, or installed on your own computer.
Put these files there, and open {name}.
"""
_LAB_NOTE = '<p class="nbsim-note">In the notebook this is a lab, with more tools.</p>'
_PHONE_MEDIA_QUERY = "(max-width: 600px)"  # must match lesson.js


def write_download(lesson_path: Path, notebook: NotebookNode, html_directory: Path) -> str:
    """Zip the students' notebook with its data files, and return the archive's relative URL."""
    files = {
        lesson_path.name: lesson_path.read_bytes(),
        "README.txt": _DOWNLOAD_README.format(name=lesson_path.name).encode(),
        **read_referenced_files(notebook.cells, lesson_path.parent),
    }
    (html_directory / "downloads").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(html_directory / "downloads" / f"{lesson_path.stem}.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return f"downloads/{quote(lesson_path.stem)}.zip"


def prepare_execution(notebook: NotebookNode, source_notebook: NotebookNode) -> None:
    """Apply the site markers of `source_notebook` to `notebook`, in place.

    A cell that must run but not appear on the page gets the metadata "omit_from_page".
    """
    source_cells = {
        cell.id: cell for cell in source_notebook.cells if get_cell_role(cell) == "shared"
    }
    cells = []
    for cell in notebook.cells:
        marked_source = source_cells.get(cell.id, cell).source
        if cell.cell_type == "markdown":
            cell.source = apply_site_markers(marked_source)
        if is_notebook_only(marked_source) or not cell.source:
            cell.metadata["omit_from_page"] = True
        elif cell.cell_type == "code":
            try:
                cells += _expand_site_values(notebook, cell, parse_site_values(marked_source))
            except ValueError as error:
                raise make_cell_error(notebook, cell, str(error)) from None
        cells.append(cell)
    notebook.cells = cells


def _expand_site_values(
    notebook: NotebookNode, cell: NotebookNode, values_by_name: dict[str, list[str]]
) -> list[NotebookNode]:
    """Return the cells to insert before `cell`, which runs last since later cells depend on it."""
    if not values_by_name:
        return []
    if {"sliders", "lab"} & find_free_names(*parse_cell(notebook, cell).body):
        keywords = (f"{name}=[{', '.join(values)}]" for name, values in values_by_name.items())
        code = (
            f"import nbsim.classroom.site.kernel as _; _.set_required_values({', '.join(keywords)})"
        )
        return [new_code_cell(code, metadata={"omit_from_page": True})]
    if len(values_by_name) > 1:
        raise ValueError("With no sliders in the cell, SITE VALUES takes only one name.")
    ((name, values),) = values_by_name.items()
    prefix, default, suffix = partition_at_value(cell.source, name)
    variant_cells = {
        value: new_code_cell(
            prefix + value + suffix, metadata={"tags": [f"value-{cell.id}", "other-value"]}
        )
        for value in values
        if value != default
    }
    _add_tags(cell, f"value-{cell.id}")
    cell_order = [*variant_cells, default]
    buttons = "".join(
        f'<button aria-pressed="{str(value == default).lower()}" value="{cell_order.index(value)}">'
        f"{escape(name)} = {escape(value)}</button>"
        for value in dict.fromkeys(values if default in values else [default, *values])
    )
    row = f'<div class="nbsim-values" role="group" data-cells="tag_value-{cell.id}">{buttons}</div>'
    return [_make_html_cell(row), *variant_cells.values()]


def convert_to_page(
    notebook: NotebookNode, source_notebook: NotebookNode, html_directory: Path, download_url: str
) -> None:
    """Rewrite the executed `notebook` in place, and move its media to `html_directory`."""
    prediction_ids = {
        question.answer_cell.id: question.id
        for question in find_questions(source_notebook)
        if question.is_prediction
    }
    cells: list[NotebookNode] = []
    for cell in (cell for cell in notebook.cells if not cell.metadata.get("omit_from_page")):
        is_answer = cell.metadata.get("nbgrader", {}).get("solution")
        if check_id := prediction_ids.get(cell.id):
            cells.append(_make_prediction_buttons(check_id))
        elif cell.cell_type != "code":
            cell.source = _SPOILER.sub(r"\1", _STOPPING_POINT.sub(r"\1\2", cell.source))
            cells.append(_make_note_cell("Write your answer on paper.") if is_answer else cell)
        else:
            _extract_media(cell, html_directory)
            if not is_answer and any(map(_is_graphical, cell.outputs)):
                _add_tags(cell, "hide-input")
            if not _CHECK_CALL.fullmatch(cell.source):
                cells.append(cell)
            if is_answer:
                cells.append(
                    _make_note_cell(
                        "To type and check an answer, you need the notebook. "
                        f'<a href="{download_url}" download>Download it</a>.'
                    )
                )
            elif "mine_or_built_in" in find_free_names(
                *parse_cell(notebook, cell).body
            ) and find_check_ids(cell):
                cells.append(
                    _make_note_cell("In the notebook this runs your code. Here it runs nbsim's.")
                )
            checked_ids = find_check_ids(cell).intersection(prediction_ids.values())
            cells += map(_make_prediction_replies, sorted(checked_ids))
    notebook.cells = cells


def _add_tags(cell: NotebookNode, *tags: str) -> None:
    """myst-nb turns each tag into the CSS class `tag_NAME`."""
    cell.metadata["tags"] = [*cell.metadata.get("tags", []), *tags]


def _is_graphical(output: NotebookNode) -> bool:
    """Return whether `output` is a picture, a film or sliders."""
    data = output.get("data", {})
    return "image/png" in data or bool(re.search("data-media=|<picture", data.get("text/html", "")))


def _make_html_cell(html: str) -> NotebookNode:
    # In Markdown, an HTML block ends at the first blank line.
    return new_markdown_cell(html.replace("\n", "&#10;"))


def _make_note_cell(html: str) -> NotebookNode:
    return _make_html_cell(f'<p class="nbsim-note">{html}</p>')


def _make_prediction_buttons(check_id: str) -> NotebookNode:
    buttons = "".join(
        f'<button aria-pressed="false">{escape(choice)}</button>'
        for choice in cast(Prediction, find_exercise(check_id)).replies
    )
    return _make_html_cell(
        f'<div class="nbsim-prediction" id="prediction-{escape(check_id)}" role="group" '
        f'aria-label="Your prediction">{buttons}</div>'
    )


def _make_prediction_replies(check_id: str) -> NotebookNode:
    prediction = cast(Prediction, find_exercise(check_id))
    paragraphs = "".join(
        f'<p class="nbsim-{feedback.state}" hidden><b>{escape(feedback.label)}</b> '
        f"{escape(feedback.text)}</p>"
        for feedback in map(prediction.mark, prediction.replies)
    )
    return _make_html_cell(
        f'<div class="nbsim-replies" id="prediction-{escape(check_id)}-replies" '
        f'aria-live="polite">{paragraphs}</div>'
    )


def _extract_media(cell: NotebookNode, html_directory: Path) -> None:
    """Drop the cell's live widgets, and replace its media by elements that load them from files."""
    cell.outputs = [
        output for output in cell.outputs if _WIDGET_VIEW_MIME_TYPE not in output.get("data", {})
    ]
    for output in cell.outputs:
        data = output.get("data", {})
        phone_variant = data.pop(PHONE_MEDIA_TYPE, None)
        if sliders := data.pop(SLIDERS_MEDIA_TYPE, None):
            (width, height), slider_count = sliders["size"], len(sliders["sliders"])
            style = f"--shape: {width / height}; --sliders: {slider_count}; max-width: {width}px"
            html = f'<div class="nbsim-sliders" style="{style}"></div>' + _LAB_NOTE * sliders["lab"]
            fragment = BeautifulSoup(html, "html.parser")
            _link_media(fragment.select("div")[0], sliders, phone_variant, html_directory)
            data["text/html"] = str(fragment)
        elif phone_variant and "image/png" in data:
            desktop_url, phone_url = (
                _write_media(base64.b64decode(png), "png", html_directory)
                for png in (data.pop("image/png"), phone_variant["content"])
            )
            metadata = phone_variant.get("metadata", {}) | output.metadata.pop("image/png", {})
            attributes = (f'{key}="{escape(str(value))}"' for key, value in metadata.items())
            data["text/html"] = (
                f'<picture><source media="{_PHONE_MEDIA_QUERY}" srcset="{phone_url} 2x">'
                f'<img src="{desktop_url}" {" ".join(attributes)}></picture>'
            )
        elif "text/html" in data:
            fragment = BeautifulSoup(data["text/html"], "html.parser")
            for video in fragment.select("video[src^='data:']"):
                _link_media(video, video.attrs.pop("src"), phone_variant, html_directory)
                del video["autoplay"]
            data["text/html"] = str(fragment)


def _link_media(
    element: Tag, content: Any, phone_variant: dict[str, Any] | None, html_directory: Path
) -> None:
    """Write `content` and its phone variant to files, and store their URLs on `element`."""
    element["data-media"] = _write_script(content, html_directory)
    if phone_variant:
        element["data-phone"] = _write_script(phone_variant["content"], html_directory)
        width, height = phone_variant["size"]
        element["style"] = f"{element['style']}; --phone-shape: {width / height}"


def _write_script(content: Any, html_directory: Path) -> str:
    """Write `content` as a script, since a page opened from file:// cannot fetch other data.

    Films are stored this way too, so that Safari needs no server that supports range requests.
    """
    script = f"document.currentScript.content = {to_script_json(content)};"
    return _write_media(script.encode(), "js", html_directory)


def _write_media(content: bytes, suffix: str, html_directory: Path) -> str:
    """Write a file that is named by its content hash, and return its relative URL."""
    url = f"media/{hashlib.sha256(content).hexdigest()[:16]}.{suffix}"
    write_file(html_directory / url, content)
    return url
