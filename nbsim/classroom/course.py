"""Copy the course, or a handout, into a user's directory without overwriting their work.

A manifest stores the hash of each file as it was installed. That distinguishes an outdated file,
which is safe to update, from one that the user has modified.
"""

import hashlib
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Literal

from nbsim.errors import NbsimError
from nbsim.runtime.environment import NOTEBOOKS_DIRECTORY
from nbsim.runtime.files import write_atomically

MANIFEST_NAME = ".nbsim-copied.json"
GRADING_DIRECTORY_NAME = "marking"  # nbgrader's course root
NBGRADER_CONFIG_NAME = "nbgrader_config.py"

InstallAction = Literal["added", "updated", "kept"]


def copy_course(
    directory: Path, source_directory: Path = NOTEBOOKS_DIRECTORY, *, teacher: bool = False
) -> None:
    """Install the lessons in `directory`. `teacher` adds the solutions, guide and grading setup."""
    files = {
        path.name: path.read_bytes()
        for path in sorted(source_directory.glob("[!.]*"))
        if path.is_file()
    }
    if teacher:
        from nbsim.classroom.authoring import build_teacher_files  # needs an extra

        files |= build_teacher_files(source_directory) | _read_grading_files()
    names = install_files(files, directory, MANIFEST_NAME)
    print(
        f"The course is in {directory}: "
        f"{len(names['added'])} added, {len(names['updated'])} brought up to date."
    )
    for name in names["kept"]:
        print(f"Kept your {name}. To get the newer one too, rename yours and run this again.")


def find_course_directory() -> Path | None:
    """Return the copy of the course that contains the working directory, if there is one."""
    candidates = [Path.cwd(), *Path.cwd().parents]
    return next((path for path in candidates if (path / MANIFEST_NAME).exists()), None)


def prepare_grading_directory(course_directory: Path, submissions_path: Path) -> Path:
    """Return nbgrader's course root in `course_directory`, creating it if necessary."""
    grading_directory = course_directory / GRADING_DIRECTORY_NAME
    if submissions_path.is_relative_to(grading_directory):
        raise NbsimError(
            f"Move the students' work out of '{grading_directory}', since `nbsim mark` "
            "overwrites files there."
        )
    install_files(_read_grading_files(), course_directory, MANIFEST_NAME)
    return grading_directory


def _read_grading_files() -> dict[str, bytes]:
    config_path = NOTEBOOKS_DIRECTORY / "pages" / NBGRADER_CONFIG_NAME
    return {f"{GRADING_DIRECTORY_NAME}/{NBGRADER_CONFIG_NAME}": config_path.read_bytes()}


def install_files(
    files: dict[str, bytes], directory: Path, manifest_name: str
) -> dict[InstallAction, list[str]]:
    """Add the missing `files` to `directory`, and update those that the user has not modified.

    Return the file names by action. A file is "kept" if it is both modified and outdated.
    """
    names: dict[InstallAction, list[str]] = defaultdict(list)
    try:
        manifest = _read_manifest(directory / manifest_name)
        new_manifest = dict(manifest)
        for name, content in files.items():
            path, new_hash = directory / name, _hash_content(content)
            if not os.path.lexists(path):
                write_file(path, content)
                names["added"].append(name)
            elif manifest.get(name) != new_hash:
                current_hash = _hash_file(path)
                if current_hash == manifest.get(name):
                    write_file(path, content)
                    names["updated"].append(name)
                elif current_hash != new_hash:
                    names["kept"].append(name)
                    continue
            new_manifest[name] = new_hash
        if new_manifest != manifest:
            write_file(directory / manifest_name, json.dumps(new_manifest, indent=1).encode())
    except OSError as error:
        raise NbsimError(
            f"Cannot write to '{directory}': {error.strerror}. Choose a writable directory."
        ) from error
    return names


def reject_conflicts(files: dict[str, bytes], directory: Path, manifest_name: str) -> None:
    """Raise if `directory` has a different file, not in the manifest, under a name in `files`."""
    manifest = _read_manifest(directory / manifest_name)
    for name, content in files.items():
        is_untracked = name not in manifest and os.path.lexists(directory / name)
        if is_untracked and _hash_file(directory / name) != _hash_content(content):
            raise NbsimError(
                f"'{directory}' already holds a different {name}, which did not come from this "
                "lesson. Rename one of the two, or choose another directory."
            )


def has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def write_file(path: Path, content: bytes) -> None:
    """Write `content` atomically, creating any missing parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def _hash_file(path: Path) -> str:
    """Return "", which matches no manifest entry, for anything but a regular file."""
    return _hash_content(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""


def _hash_content(content: bytes) -> str:
    """Hash only the cells of a notebook, since Jupyter rewrites its metadata on opening it."""
    try:
        cells = [
            (cell["cell_type"], "".join(cell["source"]), cell.get("outputs"))
            for cell in json.loads(content)["cells"]
        ]
    except (ValueError, LookupError, TypeError):  # not a notebook, or a corrupt one
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha256(json.dumps(cells, sort_keys=True).encode()).hexdigest()


def _read_manifest(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}  # without a manifest, no existing file is replaced
