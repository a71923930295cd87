"""`nbsim copy` and `nbsim start` never overwrite modified files. Only --teacher adds answers."""

import re
import stat

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from lesson_files import NOTEBOOKS, SOLUTIONS, read_notebook
from nbsim import NbsimError
from nbsim.classroom.course import MANIFEST_NAME, copy_course
from nbsim.cli import main


def write_notebook(path, code):
    nbformat.write(new_notebook(cells=[new_code_cell(code)]), path)


def read_first_cell(path):
    return read_notebook(path).cells[0].source


@pytest.fixture
def source_directory(tmp_path):
    (tmp_path / "source").mkdir()
    write_notebook(tmp_path / "source" / "lesson.ipynb", "old")
    return tmp_path / "source"


@pytest.fixture
def course_directory(tmp_path, source_directory):
    copy_course(tmp_path / "mes leçons", source_directory)
    return tmp_path / "mes leçons"


def upgrade_course(source_directory, course_directory):
    write_notebook(source_directory / "lesson.ipynb", "new")
    copy_course(course_directory, source_directory)


def test_copy_installs_every_lesson_and_no_solutions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["copy"])
    copied_names = {path.name for path in (tmp_path / "my-course").iterdir()}
    assert copied_names == {MANIFEST_NAME, "index.ipynb", *(path.name for path in SOLUTIONS)}


def test_copy_restores_deleted_lesson(source_directory, course_directory):
    (course_directory / "lesson.ipynb").unlink()
    copy_course(course_directory, source_directory)
    assert read_first_cell(course_directory / "lesson.ipynb") == "old"


def test_upgrade_adds_new_lesson_and_updates_unmodified_one(source_directory, course_directory):
    opened_notebook = read_notebook(course_directory / "lesson.ipynb")
    opened_notebook.metadata.language_info = {"name": "python", "version": "3.14"}
    nbformat.write(opened_notebook, course_directory / "lesson.ipynb")
    write_notebook(source_directory / "extra.ipynb", "extra")
    upgrade_course(source_directory, course_directory)
    assert [
        read_first_cell(course_directory / name) for name in ("lesson.ipynb", "extra.ipynb")
    ] == ["new", "extra"]


@pytest.mark.parametrize(
    "modify_cells",
    [
        lambda cells: cells[0].update(source="my answer"),
        lambda cells: cells.append(new_markdown_cell("my notes")),
        lambda cells: cells[0].outputs.append(new_output("stream", text="my result")),
    ],
)
def test_upgrade_keeps_and_reports_modified_lesson(
    source_directory, course_directory, modify_cells, capsys
):
    notebook = read_notebook(course_directory / "lesson.ipynb")
    modify_cells(notebook.cells)
    nbformat.write(notebook, course_directory / "lesson.ipynb")
    copy_course(course_directory, source_directory)
    assert "Kept" not in capsys.readouterr().out
    upgrade_course(source_directory, course_directory)
    copy_course(course_directory, source_directory)
    assert read_notebook(course_directory / "lesson.ipynb") == notebook
    assert "Kept your lesson.ipynb" in capsys.readouterr().out


@pytest.mark.parametrize("content", [b"", b'{"cells": [{"sou', b"\xff\xfe", b"[1]"])
def test_upgrade_keeps_corrupt_notebook(source_directory, course_directory, content):
    (course_directory / "lesson.ipynb").write_bytes(content)
    upgrade_course(source_directory, course_directory)
    assert (course_directory / "lesson.ipynb").read_bytes() == content


@pytest.mark.parametrize("manifest", [b"", b"[1]", b"{}"])
def test_upgrade_replaces_nothing_without_manifest(source_directory, course_directory, manifest):
    (course_directory / MANIFEST_NAME).write_bytes(manifest)
    upgrade_course(source_directory, course_directory)
    assert read_first_cell(course_directory / "lesson.ipynb") == "old"


def test_copy_of_read_only_source_is_writable(source_directory, tmp_path):
    (source_directory / "lesson.ipynb").chmod(0o444)
    copy_course(tmp_path / "copy", source_directory)
    assert (tmp_path / "copy" / "lesson.ipynb").stat().st_mode & stat.S_IWUSR


def test_copy_rejects_file_as_directory(source_directory):
    with pytest.raises(NbsimError, match="Choose a writable directory"):
        copy_course(source_directory / "lesson.ipynb", source_directory)


def test_teacher_copy_has_solutions_and_guide_with_valid_links(tmp_path):
    main(["copy", str(tmp_path), "--teacher"])
    guide_directory = tmp_path / "teachers_guide"
    for solution in SOLUTIONS:
        warning_cell, *cells = read_notebook(
            tmp_path / "solutions" / f"ANSWERS_{solution.name}"
        ).cells
        normalized_sources = [
            cell.source.replace("ANSWERS_", "").replace("](../", "](") for cell in cells
        ]
        assert normalized_sources == [cell.source for cell in read_notebook(solution).cells]
        assert f"](NOTES_{solution.name})" in read_first_cell(guide_directory / "index.ipynb")
        first_cell, page = (
            cell.source for cell in read_notebook(guide_directory / f"NOTES_{solution.name}").cells
        )
        assert "has the answers" in first_cell and first_cell == warning_cell.source
        assert "### Aims" in page and "### Leaving question" in page
    for path in [*guide_directory.iterdir(), *tmp_path.glob("solutions/*")]:
        nbformat.validate(read_notebook(path))
        for link in re.findall(r"\]\((\S+\.ipynb)\)", str(read_notebook(path).cells)):
            assert (path.parent / link).is_file(), f"{path.name} links to {link}"


def test_copy_into_source_directory_changes_nothing(tmp_path):
    (tmp_path / "index.ipynb").write_bytes(
        index_content := (NOTEBOOKS / "index.ipynb").read_bytes()
    )
    copy_course(tmp_path, tmp_path)
    assert (tmp_path / "index.ipynb").read_bytes() == index_content
