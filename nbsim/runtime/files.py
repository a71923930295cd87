"""Save files atomically, back up those that a notebook overwrites, and link to the result."""

from __future__ import annotations

import base64
import errno
import filecmp
import html
import itertools
import mimetypes
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from nbsim.errors import NbsimError
from nbsim.runtime.environment import get_shell

MAX_EMBEDDED_BYTES = 8_000_000  # a larger data URL would bloat the notebook
BACKUP_DIRECTORY = "earlier"  # for files that a notebook has overwritten
# Windows reserves these names, with any suffix.
WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?", re.IGNORECASE)
_DISK_FULL_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_RETRY_DELAYS_SECONDS = 0.01, 0.1, 0.3, 0.6
# Jupyter strips download links and style sheets from an untrusted notebook. So the style sheet
# shows the download link and hides a plain link, which is the fallback when the sheet is stripped.
_LINKS_HTML = """ <style class="nbsim-trusted">
.nbsim-trusted + a {{ display: inline !important }} .nbsim-trusted + a + span {{ display: none }}
</style><a download="{name}" href="{url}" style="display: none">Download it</a>
<span>{fallback_link}</span>"""

_last_execution_counts: dict[Path, int] = {}  # of the cell that last saved each file


def new_name(path: str | os.PathLike[str]) -> str:
    """Return a numbered file name that is not in use, so that saving overwrites nothing.

    Parameters
    ----------
    path : str or path-like
        The name to number, such as `"film.mp4"`. It may include a directory, and start with `~`.

    Returns
    -------
    str
        `path` with the first free number before its suffix: `"film_1.mp4"`, then `"film_2.mp4"`.
        No file is created.

    Examples
    --------
    >>> from pathlib import Path
    >>> from nbsim import new_name
    >>> new_name("film.mp4")
    'film_1.mp4'
    >>> Path("film_1.mp4").touch()
    >>> new_name("film.mp4")
    'film_2.mp4'
    """
    base = Path(path).expanduser()
    paths = (base.parent / f"{base.stem}_{number}{base.suffix}" for number in itertools.count(1))
    return str(next(candidate for candidate in paths if not candidate.exists()))


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block succeeds."""
    if not isinstance(path, str | os.PathLike):
        raise NbsimError(f"{path!r} is not a file name. Type the name in quotes.")
    if re.search(r"[\0-\x1f]", str(path)):  # such as the \n and \t of "C:\new\table.csv"
        raise NbsimError(f"Cannot save {str(path)!r}. In a file's path, type / for each \\.")
    try:
        target = Path(path).expanduser().resolve()
        _validate_target(target, path)
        with _make_temporary_directory(target.parent) as directory:
            temporary_path = directory / target.name
            temporary_path.touch()  # so that an invalid name fails before any work is done
            if target.exists():
                _copy_permissions(target, temporary_path)
            yield temporary_path
            _replace_with_retries(temporary_path, target)
    except OSError as error:
        raise NbsimError(
            f"Cannot save '{path}': the disk is full. Free some space, or save elsewhere."
            if error.errno in _DISK_FULL_ERRNOS
            else f"Cannot save '{path}': {error.strerror or error}. "
            "Close it in any other program, or choose another name or directory."
        ) from error


@contextmanager
def save_user_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Like `write_atomically`. In a kernel, also back up the old file and link to the new one.

    Cells get rerun, often with the default bodies instead of those that the student had built.
    """
    shell = get_shell()
    execution_count = getattr(shell, "execution_count", 0) if hasattr(shell, "kernel") else None
    with write_atomically(path) as temporary_path:
        yield temporary_path
        target, backup = Path(path).expanduser().resolve(), None
        # One backup per cell execution, even if it saves in a loop.
        if execution_count is not None and _last_execution_counts.get(target) != execution_count:
            backup = back_up_file(target, temporary_path)
    if execution_count is not None:
        _last_execution_counts[target] = execution_count
        _show_download_link(target, backup)


def back_up_file(path: Path, replacement: Path) -> Path | None:
    """Copy `path` into `BACKUP_DIRECTORY`, unless it is missing or identical to `replacement`."""
    if not path.is_file() or filecmp.cmp(path, replacement, shallow=False):
        return None
    directory = path.with_name(BACKUP_DIRECTORY)
    directory.mkdir(exist_ok=True)
    backup = next(
        candidate
        for candidate in (directory / f"{path.stem}-{i}{path.suffix}" for i in itertools.count(1))
        if not candidate.exists() or filecmp.cmp(path, candidate, shallow=False)
    )
    if not backup.exists():
        with write_atomically(backup) as temporary_path:  # a full disk must leave no partial copy
            _copy_permissions(path, temporary_path)
            shutil.copy2(path, temporary_path)
    return backup


def is_writable_directory(directory: Path) -> bool:
    """Test by writing, because on Windows `os.access` is true for every directory."""
    with suppress(OSError), _make_temporary_directory(directory):
        return True
    return False


def make_data_url(mime_type: str, content: bytes) -> str:
    """Return `content` as a base64 data URL."""
    return f"data:{mime_type};base64,{base64.b64encode(content).decode('ascii')}"


def _validate_target(target: Path, path: str | os.PathLike[str]) -> None:
    """Raise unless `target` can be written. Messages quote `path`, as the user typed it."""
    if target.is_dir():
        raise NbsimError(f"'{path}' is a directory. Add a file name to it.")
    if not target.parent.is_dir():
        raise NbsimError(
            f"There is no directory '{Path(path).parent}'. Make it first, or save somewhere else."
        )
    if not target.exists():
        return
    if not target.is_file():
        raise NbsimError(f"'{path}' is not an ordinary file. Choose another name.")
    if not target.stat().st_mode & 0o222:
        raise NbsimError(f"'{path}' is read-only. Choose another name, or allow writing to it.")
    target.open("ab").close()  # a rename would check only the directory's permissions


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy owner, group and mode where possible. A USB drive's file system may have none."""
    source_stat = source.stat()
    if sys.platform != "win32":
        for user_id, group_id in (-1, source_stat.st_gid), (source_stat.st_uid, -1):
            with suppress(OSError):
                os.chown(target, user_id, group_id)
    with suppress(OSError):
        shutil.copystat(source, target)  # includes Linux ACLs; writing then updates the mtime


@contextmanager
def _make_temporary_directory(parent: Path) -> Iterator[Path]:
    """Avoid `tempfile`, which has two faults on Windows.

    Files created in its directories stay private to their owner, and it retries indefinitely where
    writing is forbidden.
    """
    directory = parent / f".saving-{secrets.token_hex(6)}"
    directory.mkdir()
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _replace_with_retries(source: Path, target: Path) -> None:
    """Windows refuses while either file is open, if only briefly, as in a virus scan or backup."""
    for delay in _RETRY_DELAYS_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(delay)
    source.replace(target)


def _show_download_link(path: Path, backup: Path | None) -> None:
    """Display a link to `path`, because the kernel may be on a remote server."""
    from IPython.display import display

    size, name = path.stat().st_size, html.escape(path.name)
    working_directory = Path.cwd().resolve()  # like `path`: a Windows network drive has two names
    fallback_link = url = ""
    if path.is_relative_to(working_directory):
        url = quote(path.relative_to(working_directory).as_posix())  # Jupyter serves it
        fallback_link = f'<a href="{url}">Open it</a>, then choose File → Download.'
    if size <= MAX_EMBEDDED_BYTES:
        mime_type = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        url = make_data_url(mime_type, path.read_bytes())
    links = url and _LINKS_HTML.format(name=name, url=url, fallback_link=fallback_link)
    size_text = f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{max(1, round(size / 1e3))} kB"
    note = f" The file that it replaces is now {BACKUP_DIRECTORY}/{backup.name}." if backup else ""
    # The classes stop MathJax from typesetting a name with two dollar signs.
    markup = (
        '<span class="tex2jax_ignore mathjax_ignore">'
        f"Saved {name} ({size_text}).{html.escape(note)}{links}</span>"
    )
    display({"text/plain": f"Saved {path.name}", "text/html": markup}, raw=True)
