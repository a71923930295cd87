"""Every file type is saved atomically, and keeps the permissions of the file that it replaces."""

import os
import stat
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from nbsim import NbsimError, animate, draw, simulate, systems

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Requires POSIX permissions")
FILE_NAMES = [
    *(f"film.{suffix}" for suffix in ("mp4", "gif", "html")),
    *(f"still.{suffix}" for suffix in ("png", "svg", "pdf")),
]
FILE_NAMES += ["run.csv", "system.csv"]


@pytest.fixture(scope="module")
def run():
    return simulate(systems.flyby())


@pytest.fixture(params=FILE_NAMES)
def path(request, tmp_path):
    return tmp_path / request.param


def save_output(run, path):
    options = {"size": (100, 100), "axes": False}
    animation, picture = animate(run, 0.1, **options), draw(run, **options)
    {"film": animation, "still": picture, "run": run, "system": run.system}[path.stem].save(path)


@contextmanager
def limit_file_size(max_bytes):
    """Make any write fail that would grow a file beyond `max_bytes`."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_save_uses_default_permissions_or_keeps_existing(run, path):
    (reference_path := path.with_name("ordinary")).touch()
    save_output(run, path)
    assert path.stat().st_mode == reference_path.stat().st_mode
    path.chmod(0o620)
    os.utime(path, (0, 0))
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    old_stat = path.stat()
    save_output(run, path)
    new_stat = path.stat()
    assert stat.S_IMODE(new_stat.st_mode) == 0o620 and new_stat.st_mtime > 0
    assert (new_stat.st_uid, new_stat.st_gid) == (old_stat.st_uid, old_stat.st_gid)


def test_save_rejects_read_only_file(run, path):
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(NbsimError, match="is read-only"):
        save_output(run, path)
    assert path.read_bytes() == b"old"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fraction", [0, 0.5, 0.99])
def test_full_disk_is_reported_and_old_file_is_intact(run, path, fraction):
    save_output(run, path)
    old_content = path.read_bytes()
    with (
        pytest.raises(NbsimError, match="disk is full"),
        limit_file_size(int(fraction * len(old_content))),
    ):
        save_output(run, path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == old_content


def test_unwritable_directory_is_tried_once(run, tmp_path, monkeypatch):
    attempts = []

    def deny_mkdir(directory, *_):
        attempts.append(directory)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "mkdir", deny_mkdir)
    with pytest.raises(NbsimError, match="Access is denied"):
        run.save(tmp_path / "run.csv")
    assert len(attempts) == 1
