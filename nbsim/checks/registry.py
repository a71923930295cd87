"""Find and load the exercise for an id.

"launch.speed" is in the course's `checks/launch.py`. "Tides/height" is in `Tides.checks.py`, which
`nbsim handout` put in the working directory. So no lesson's ids can shadow another's.
"""

import ast
import contextlib
import functools
import io
import unicodedata
from pathlib import Path
from typing import Any

from nbsim.checks.dependencies import find_dependencies, parse_check_definition, split_import
from nbsim.checks.exercises import Exercise
from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY
from nbsim.validation import make_unknown_name_error

CHECKS_FILE_SUFFIX = ".checks.py"
# Filled by `define_check`, while a teacher runs a source notebook.
DEFINED_EXERCISES: dict[str, Exercise] = {}


def find_exercise(id: str | Exercise) -> Exercise:
    """Return the exercise with this id, or `id` itself if it is an exercise."""
    if isinstance(id, Exercise):
        return id
    if not isinstance(id, str):
        raise NbsimError('Put the name of the exercise first, as in check("gravity.force", ...).')
    return DEFINED_EXERCISES[id] if id in DEFINED_EXERCISES else load_check(id)[0]


def load_check(id: str) -> tuple[Exercise, dict[str, Any]]:
    """Return the exercise with this id in a checks file, and the namespace that defines it."""
    path, local_id = _locate_check(id)
    # A new handout changes the directory's mtime, so a check also rereads any new data files.
    return _execute_check(path, path.read_bytes(), local_id, path.parent.stat().st_mtime_ns)


def list_course_ids() -> list[str]:
    """Return the id of every exercise and prediction in the course."""
    return [id for path in _find_course_files().values() for id in _read_ids(path)]


@functools.cache
def _find_course_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(NOTEBOOKS_DIRECTORY.glob("checks/[!.]*.py"))}


def _find_handout_files() -> dict[str, Path]:
    # macOS may store a file name with decomposed accents.
    return {
        unicodedata.normalize("NFC", path.name.removesuffix(CHECKS_FILE_SUFFIX)): path
        for path in sorted(Path.cwd().glob(f"[!.]*{CHECKS_FILE_SUFFIX}"))
    }


def _locate_check(id: str) -> tuple[Path, str]:
    """Return the file that defines a check, and its id within that file."""
    lesson, slash, local_id = id.partition("/")
    if slash:
        if (path := _find_handout_files().get(unicodedata.normalize("NFC", lesson))) is None:
            raise NbsimError(
                f"This lesson's checks are in the file '{lesson}{CHECKS_FILE_SUFFIX}', "
                "which came with it. "
                f"Put that file in the directory '{Path.cwd()}', and run this cell again."
            )
        if local_id not in (known_ids := _read_ids(path)):
            raise make_unknown_name_error("exercise", id, [f"{lesson}/{key}" for key in known_ids])
        return path, local_id
    if (path := _find_course_files().get(id.partition(".")[0])) and id in _read_ids(path):
        return path, id
    # The lesson's name may be omitted if only one handout in the directory has that id.
    locations = {
        f"{lesson}/{local_id}": (path, local_id)
        for lesson, path in _find_handout_files().items()
        for local_id in _read_ids(path)
    }
    matches = [full_id for full_id, (_, local_id) in locations.items() if local_id == id]
    if len(matches) == 1:
        return locations[matches[0]]
    raise make_unknown_name_error(
        "exercise", id, matches or [*DEFINED_EXERCISES, *locations, *list_course_ids()]
    )


def _read_ids(path: Path) -> list[str]:
    return list(_parse_file(path, path.read_bytes())[1])


@functools.lru_cache(maxsize=64)
def _parse_file(
    path: Path, content: bytes
) -> tuple[list[ast.stmt], dict[str, tuple[int, ast.expr]]]:
    """Return a file's statements and, by id, each check's statement index and expression."""
    try:
        statements = [part for node in ast.parse(content).body for part in split_import(node)]
    except (SyntaxError, ValueError) as error:
        raise NbsimError(f"'{path.name}' is damaged: {error}. Get a new copy of it.") from error
    return statements, {
        definition.id: (index, definition.exercise)
        for index, definition in enumerate(map(parse_check_definition, statements))
        if definition
    }


@functools.lru_cache(maxsize=256)
def _execute_check(
    path: Path, content: bytes, id: str, directory_mtime_ns: int
) -> tuple[Exercise, dict[str, Any]]:
    """Run only this check's dependencies, so that no other check can slow or affect it."""
    statements, checks = _parse_file(path, content)
    index, expression = checks[id]
    module = ast.Module([statements[i] for i in find_dependencies(index, statements)], [])
    namespace = {"__name__": __package__}  # so that its frames do not count as the user's
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(module, path, "exec"), namespace)
            return eval(compile(ast.Expression(expression), path, "eval"), namespace), namespace
    except Exception as error:
        raise NbsimError(
            f"The check {id!r} in '{path.name}' stops with {type(error).__name__}: {error}"
        ) from error
