"""Derive the course from its source notebooks, as `nbsim handout` does for a teacher's lesson.

python -m nbsim.classroom.publish [--no-run] [SOLUTION ...]
"""

import argparse
import sys
from pathlib import Path

from nbformat import NotebookNode

from nbsim.classroom.authoring import build_course_index
from nbsim.classroom.authoring.derivation import (
    NOTEBOOK_METADATA,
    generate_checks_file,
    make_student_copy,
)
from nbsim.classroom.authoring.handout import build_verified_handout
from nbsim.classroom.authoring.source_notebook import (
    find_questions,
    get_cell_role,
    list_source_paths,
    read_source_notebook,
    serialize_notebook,
)
from nbsim.classroom.course import has_content
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY

# Append-only, since students' notebooks refer to these ids.
PUBLISHED_IDS_FILE = "checks/published_ids.txt"


def derive_course_files(course_directory: Path = NOTEBOOKS_DIRECTORY) -> dict[str, bytes]:
    """Return every derived file's content by its path in `course_directory`. No cell is run."""
    source_paths = list_source_paths(course_directory)
    files, course_ids = {"index.ipynb": build_course_index(source_paths)}, set()
    for path in source_paths:
        source_notebook = read_source_notebook(path)
        lesson_ids = {question.id for question in find_questions(source_notebook)}
        prefix, *other_prefixes = {check_id.partition(".")[0] for check_id in lesson_ids} or {""}
        if other_prefixes or not prefix.isidentifier() or f"checks/{prefix}.py" in files:
            raise NbsimError(
                f"The check ids in {path.name} must share one prefix that no other lesson uses, "
                'as in "launch.speed".'
            )
        files[path.name] = serialize_notebook(make_student_copy(source_notebook))
        files[f"checks/{prefix}.py"] = generate_checks_file(source_notebook, path.name).encode()
        course_ids |= lesson_ids
    published_ids = (course_directory / PUBLISHED_IDS_FILE).read_text(encoding="utf-8").split()
    if missing_ids := set(published_ids) - course_ids:
        raise NbsimError(
            f"Students' notebooks refer to these check ids, so put them back: {sorted(missing_ids)}"
        )
    id_lines = "".join(f"{check_id}\n" for check_id in sorted(course_ids))
    return files | {PUBLISHED_IDS_FILE: id_lines.encode()}


def refresh_outputs(path: Path) -> None:
    """Verify a source notebook as a handout, and store its text outputs for nbval to compare."""
    source_notebook = read_source_notebook(path)
    build_verified_handout(source_notebook, path.stem, path.parent)
    source_notebook.metadata = NotebookNode(NOTEBOOK_METADATA)
    for cell in source_notebook.cells:
        cell.metadata.pop("execution", None)
        if cell.cell_type == "code":
            is_ignored = "nbval-ignore-output" in cell.metadata.get("tags", [])
            cell.outputs = [] if is_ignored else filter_text_outputs(cell.outputs)
        if get_cell_role(cell) == "check":
            cell.metadata["jupyter"] = {"source_hidden": True}
    path.write_bytes(serialize_notebook(source_notebook))


def filter_text_outputs(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Return the streams and plain-text results, without pictures, films or widgets."""
    return [output for output in outputs if set(output.get("data", [])) <= {"text/plain"}]


def main() -> None:
    parser = argparse.ArgumentParser(description="Derive the course from notebooks/solutions.")
    parser.add_argument("solutions", nargs="*", type=Path, help="notebooks to run; default: all")
    parser.add_argument("--no-run", action="store_true", help="enough if only Markdown changed")
    arguments = parser.parse_args()
    source_paths = list_source_paths()
    for path in arguments.solutions:
        if path.resolve() not in map(Path.resolve, source_paths):
            parser.error(
                f"{path} is not in {NOTEBOOKS_DIRECTORY / 'solutions'}. Use nbsim handout for it."
            )
    try:
        for path in [] if arguments.no_run else arguments.solutions or source_paths:
            print(path.name)
            refresh_outputs(path)
        for name, content in derive_course_files().items():
            if not has_content(NOTEBOOKS_DIRECTORY / name, content):
                (NOTEBOOKS_DIRECTORY / name).write_bytes(content)
                print("Wrote", name)
    except NbsimError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
