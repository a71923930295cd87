"""A written answer, typed as the lesson's placeholder says, is kept and read by the report."""

import nbformat
import pytest
from playwright.sync_api import expect

from lesson_files import NOTEBOOKS
from nbsim.classroom.authoring.derivation import RELEASED_TEXT_STUB, TEXT_STUB
from nbsim.classroom.submissions.answers import StudentNotebook, parse_cells
from nbsim.classroom.submissions.lessons import Lesson
from support.jupyterlab_driver import PANEL, JupyterLab
from support.synthetic_class import PIXEL_PNG

LESSON = "00_setup.ipynb"
# In command mode, most of these letters would add, cut or convert cells.
ANSWER = "About 8.3 minutes, by dividing and adding up: 500 s exactly."
PLAIN_JUPYTERLAB, NBSIM_START = ("jupyterlab",), ("nbsim", "start", ".")


@pytest.fixture(scope="module")
def server(request, chromium, tmp_path_factory):
    with JupyterLab(tmp_path_factory.mktemp("course"), request.param) as server:
        yield server


@pytest.mark.parametrize(
    ("server", "placeholder", "keys", "has_extensions"),
    [
        pytest.param(PLAIN_JUPYTERLAB, TEXT_STUB, ["Enter"], False, id="jupyter lab"),
        pytest.param(NBSIM_START, TEXT_STUB, ["Enter"], True, id="nbsim start"),
        pytest.param(NBSIM_START, RELEASED_TEXT_STUB, [], True, id="released notebook"),
    ],
    indirect=["server"],
)
def test_written_answer_survives_reload(server, placeholder, keys, has_extensions):
    assert placeholder.startswith("*Double-click") and ("press Enter" in placeholder) == bool(keys)
    original = nbformat.read(NOTEBOOKS / LESSON, as_version=4)
    index = [cell.source for cell in original.cells].index(TEXT_STUB)
    original.cells[index].source = placeholder
    path = server.directory / server.write()
    nbformat.write(original, path)

    with server.open(path.name) as notebook:
        page = notebook.page
        notebook.select(index)
        notebook.cell(index).get_by_text("Double-click here").last.dblclick()
        for key in keys:
            page.keyboard.press(key)
        page.keyboard.type(ANSWER)
        if not has_extensions:  # as lesson 0 says
            page.keyboard.press("Control+s")
        page.wait_for_function(f"!{PANEL}.model.dirty")
        page.reload()
        notebook.wait_for_kernel()
        sources = page.evaluate(f"{PANEL}.model.toJSON().cells.map(cell => cell.source)")

    leftover = sources.pop(index).replace(ANSWER, "").strip()
    assert leftover == ("" if has_extensions else placeholder)
    assert sources == [cell.source for cell in original.cells if cell.source != placeholder]
    lesson = Lesson(NOTEBOOKS / "solutions" / LESSON, is_custom=False)
    answers = StudentNotebook(parse_cells(path.read_bytes()), lesson).answers
    assert answers[original.cells[index].id].text == ANSWER


@pytest.mark.parametrize("server", [NBSIM_START], indirect=True)
def test_written_answer_is_shown_as_typed(server):
    stored_text = "590/2**2 = G*M*m/r**2, so a<b and c>d\n- 5 &lt; ~6~ _m_ \\* `x`\n\n# 1"
    original = nbformat.read(NOTEBOOKS / LESSON, as_version=4)
    index = [cell.source for cell in original.cells].index(TEXT_STUB)
    original.cells[index].source = f"{stored_text}![sketch](attachment:a.png)"
    original.cells[index].attachments = {"a.png": {"image/png": PIXEL_PNG}}
    nbformat.write(original, path := server.directory / server.write())

    with server.open(path.name) as notebook:
        notebook.cell(0).locator("h1").wait_for()  # the lesson's text is still Markdown
        notebook.select(index)
        rendered = notebook.cell(index).locator(".jp-RenderedMarkdown")
        expect(rendered).to_contain_text("590/2**2", timeout=60_000)
        assert rendered.text_content() == stored_text
        expect(rendered.locator("p")).to_have_css("white-space", "pre-wrap")
        rendered.dblclick(position={"x": 30, "y": 10})
        notebook.page.keyboard.press("Control+a")
        notebook.page.keyboard.insert_text("2*3*4 is $v^2$ ![sketch](attachment:a.png)")
        notebook.page.keyboard.press("Control+Enter")
        expect(rendered).to_contain_text("2*3*4 is", timeout=60_000)
        expect(rendered.locator("mjx-container")).to_be_visible(timeout=60_000)
        expect(rendered.get_by_alt_text("sketch")).to_have_js_property(
            "naturalWidth", 1, timeout=60_000
        )
