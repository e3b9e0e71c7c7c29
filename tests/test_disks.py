"""Outputs keep their permissions, and a disk or a pipe that fails gives a message or silence."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from sociolect import SociolectError
from sociolect.folders import create_numbered_folder, locked
from sociolect.outputs import build_folder, replacing, replacing_checkpoint, write_text


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def build(folder):
    def fill(draft):
        write_text(draft / "tables/tokens.csv", "talk")
        write_text(draft / "marker", "")

    build_folder(folder, fill, marker="marker", keep=False, refusal="taken")


@pytest.mark.parametrize("writer", [replacing, replacing_checkpoint])
@pytest.mark.parametrize("permissions", [0o600, 0o664, 0o400])
def test_a_rewritten_file_keeps_its_mode_and_is_never_more_open(tmp_path, writer, permissions):
    path = tmp_path / "words.csv"
    write_text(path, "old")
    path.chmod(permissions)
    with writer(path) as draft:
        draft.write_text("new")
        assert mode(draft) == 0o600
    assert (path.read_text(), mode(path)) == ("new", permissions)


def test_a_rebuilt_folder_and_its_files_keep_their_modes(tmp_path):
    folder = tmp_path / "results"
    modes = {folder: 0o700, folder / "tables": 0o750, folder / "tables/tokens.csv": 0o600}
    build(folder)
    for path, permissions in modes.items():
        path.chmod(permissions)
    build(folder)
    assert {path: mode(path) for path in modes} == modes


def failing(code):
    def fail(target, *_, **__):
        filename = None if isinstance(target, int) else str(target)
        raise OSError(code, os.strerror(code), filename)

    return fail


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOTSUP])
def test_a_disk_without_locks_is_named(tmp_path, monkeypatch, code):
    with locked(tmp_path / "first.lock"):  # the library is imported while locks work
        pass
    monkeypatch.setattr("fcntl.flock", failing(code))
    with pytest.raises(SociolectError, match=f"{tmp_path} is on a disk that can't lock files"):
        build(tmp_path / "results")


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS])
@pytest.mark.parametrize(
    "write",
    [
        build,
        lambda path: write_text(path, "a"),
        lambda path: create_numbered_folder(path, "version"),
    ],
)
def test_a_read_only_folder_is_named(tmp_path, monkeypatch, code, write):
    monkeypatch.setattr(Path, "mkdir", failing(code))  # root could write there in spite of its mode
    with pytest.raises(
        SociolectError, match=r"out can't be written: .* a folder that you may write"
    ):
        write(tmp_path / "closed/out")


def test_a_closed_pipe_ends_a_command_quietly():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "sociolect", "corpus", "sample/chat/madeup01.cha"]
    result = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert (result.returncode, result.stderr) == (141, "")
