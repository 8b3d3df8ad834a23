"""A user's files are written whole or not at all."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.files import output_folder, replacing, write_atomically


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".confseg")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def run_into(folder, files, *, interrupted=False):
    with output_folder(folder, "label", "video") as staging:
        for name, text in files.items():
            write_atomically(staging / name, text)
        if interrupted:
            raise KeyboardInterrupt


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def write():
        with replacing(tmp_path / "a") as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    write_atomically(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt):
        write()
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize(
    "ending",
    [
        "os.kill(os.getpid(), 9)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)); new.write_bytes(bytes(99))",
    ],
    ids=["killed", "no room"],
)
def test_a_process_that_dies_while_writing_leaves_the_old_file(tmp_path, ending):
    path = tmp_path / "a"
    path.write_text("old")
    script = (
        "import os, pathlib, resource, sys\n"
        "from confseg_ros.files import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as new:\n"
        f"    new.write_text('half'); print('writing', flush=True); {ending}\n"
    )
    result = subprocess.run([sys.executable, "-c", script, path], check=False, capture_output=True)
    assert (result.stdout, result.returncode != 0) == (b"writing\n", True)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    "write",
    [lambda path: write_atomically(path, "new"), lambda path: run_into(path, {"label/1": "new"})],
    ids=["file", "folder"],
)
def test_a_full_disk_names_the_users_path(tmp_path, monkeypatch, write):
    write_bytes = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda _, data: write_bytes(Path("/dev/full"), data))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OSError, match=r"No space left on device: 'out'$"):
        write(Path("out"))


def test_a_failure_to_read_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(OSError, match=r"Bad input$"), replacing(tmp_path / "out"):
        raise OSError(errno.EIO, "Bad input")


def test_writing_keeps_a_link_and_the_permissions(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_new_run_replaces_the_old_one_and_leaves_other_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    run_into(tmp_path, {"label/1": "old", "label/2": "old", "video": "old"})
    run_into(tmp_path, {"label/1": "new"})
    assert contents(tmp_path) == {"notes": "mine", "label/1": "new"}


def test_an_interrupted_run_leaves_the_old_one(tmp_path):
    run_into(tmp_path, {"label/1": "old"})
    with pytest.raises(KeyboardInterrupt):
        run_into(tmp_path, {"label/1": "new", "label/2": "new"}, interrupted=True)
    assert contents(tmp_path) == {"label/1": "old"}


@pytest.mark.parametrize("name", ["label/1", "label/added", "video"])
def test_a_file_that_the_user_edited_or_added_is_never_replaced(tmp_path, name):
    run_into(tmp_path, {"label/1": "old"})
    path = tmp_path / name
    path.write_text("mine")
    os.utime(path, (0, path.stat().st_mtime + 1))
    with pytest.raises(ConfsegError, match=name):
        run_into(tmp_path, {"label/1": "new"})
    assert path.read_text() == "mine"
