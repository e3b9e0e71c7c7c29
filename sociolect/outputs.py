"""The one writer of every output. It replaces only what sociolect wrote and nobody has changed.

Each folder has a hidden list of the files that were written there, with their SHA-256. Any other
file is someone's work: it is moved aside or, if the user named it herself, refused.
"""

import errno
import json
import logging
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from sociolect.errors import SociolectError
from sociolect.folders import locked, needing_permission, next_folder

log = logging.getLogger(__name__)

WRITTEN, EARLIER = ".sociolect-written", ".earlier_"


_NO_ROOM = {
    words: os.strerror(code)
    for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    for words in (os.strerror(code), f"IO_{errno.errorcode[code]}")  # the second are lxml's
}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` once it is whole and on the disk.

    What was there is moved aside if it is someone's work, or if it arrived in the meantime.
    """
    before = _state(path)
    with _draft(path, uuid4().hex[:8]) as draft:
        yield draft
        digest = _digest(draft)
        taken = _state(path) != before or not _is_ours(path)
        if os.path.lexists(path) and taken and (path.is_symlink() or _digest(path) != digest):
            _move_aside(path)
        # A colleague's list may be closed to us. The file then counts as someone's work.
        with suppress(PermissionError), path.with_name(WRITTEN).open("ab") as written:
            written.write(_entry(path, digest))


def replacing_checkpoint(path: Path) -> AbstractContextManager[Path]:
    """As `replacing`, for a file that only the fit that locks its run writes. It isn't hashed."""
    return _draft(path, "next")  # the same name each time, so that a killed fit leaves only one


def check_free(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that a user names for an output, if it is an input or holds her work."""
    if path.exists() and any(path.samefile(file) for file in inputs if file.exists()):
        raise SociolectError(f"{path} is being read, so it can't be written. Name another file.")
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise SociolectError(f"{path} is a link, a folder or a device. Name a file.")
    if path.exists() and path.stat().st_size and not _is_ours(path):
        raise SociolectError(
            f"{path} would be lost: sociolect didn't write it, or it has been changed since. "
            "Name another file, or delete that one."
        )


def discard(path: Path) -> None:
    """Delete an output that is out of date or, if it is someone's work, move it aside."""
    if _is_ours(path):
        path.unlink()
    elif os.path.lexists(path):
        _move_aside(path)


def write_text(path: Path, text: str) -> None:
    """Replace a file with some UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write an object as indented JSON. NaN, which JSON lacks, becomes null."""
    content = json.loads(json.dumps(content), parse_constant=lambda _: None)
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def lack_of_room(error: BaseException | None) -> str | None:
    """The system's words for a full disk, if that is behind an error.

    torch, safetensors and Arrow each wrap the system's error in one of their own.
    """
    while error and not isinstance(error, SociolectError):
        if reason := next((own for words, own in _NO_ROOM.items() if words in str(error)), None):
            return reason
        error = error.__cause__ or error.__context__
    return None


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into an error that names what is being written."""
    try:
        with needing_permission(path):
            yield
    except Exception as error:
        reason = lack_of_room(error)
        if not reason:
            raise
        raise SociolectError(
            f"{path} can't be written: {reason}. Make room on that disk, or use another."
        ) from error


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty place beside `folder` to build it in, to one process at a time.

    The others wait, and should then look whether it is built. What a killed builder left is
    cleared away.
    """
    scratch = folder.with_name(f".{folder.name}.draft")
    with writing_to(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.with_name(f".{folder.name}.lock")):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)


def build_folder(
    folder: Path, fill: Callable[[Path], object], *, marker: str, keep: bool, refusal: str
) -> None:
    """Have `fill` write a folder, which appears in its place only once it is whole.

    Args:
        folder: Where the finished folder goes.
        fill: Writes into an empty folder.
        marker: A file that every folder of this kind holds.
        keep: Build nothing if such a folder is there. Otherwise that one is moved aside.
        refusal: The error if something else is there.
    """
    folder = folder.resolve()
    with scratch_folder(folder) as scratch:
        occupied = folder.exists() and (folder.is_file() or any(folder.iterdir()))
        if occupied and not (folder / marker).exists():
            raise SociolectError(refusal)
        if occupied and keep:
            return
        draft = scratch / "new"
        draft.mkdir()
        if folder.exists():
            scratch.chmod(0o700)  # the results may be private until they have their permissions
        fill(draft)
        for path in [*draft.rglob("*"), draft]:
            _copy_permissions(folder / path.relative_to(draft), path)
        draft.chmod(draft.stat().st_mode | stat.S_IRWXU)  # or it couldn't be moved into its place
        if occupied:
            earlier = next_folder(folder.parent, f"{folder.name}.earlier")
            earlier.rmdir()
            log.info(f"What was in {folder.name} is now in {folder.rename(earlier)}.")
        elif folder.exists():
            folder.rmdir()
        draft.rename(folder)


@contextmanager
def _draft(path: Path, mark: str) -> Iterator[Path]:
    """Yield a hidden file that then replaces `path`, and has the permissions that it had."""
    draft = path.with_name(f".{path.name}.{mark}.draft")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if path.is_file() and not path.is_symlink():
                draft.touch(mode=0o600)  # it may be private, even while it is being written
            yield draft
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            _copy_permissions(path, draft)
            draft.replace(path)
        finally:
            with suppress(OSError):  # on a read-only disk, this would hide the first error
                draft.unlink()


def _copy_permissions(earlier: Path, replacement: Path) -> None:
    """Give a new file or folder the mode and the group of the one that it replaces, if any."""
    if earlier.is_symlink() or not earlier.exists() or earlier.is_dir() != replacement.is_dir():
        return
    with suppress(OSError, AttributeError):  # some disks and systems have no groups
        os.chown(replacement, -1, earlier.stat().st_gid)
    with suppress(OSError):  # and some no modes
        shutil.copymode(earlier, replacement)


def _state(path: Path) -> tuple[int, int] | None:
    """Something that changes whenever a file is written or replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None


def _digest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _entry(path: Path, digest: str) -> bytes:
    return os.fsencode(f"{digest}  {path.name}\n")


def _is_ours(path: Path) -> bool:
    written = path.with_name(WRITTEN)
    if path.is_symlink() or not (path.is_file() and written.exists()):
        return False
    return _entry(path, _digest(path)) in written.read_bytes()


def _move_aside(path: Path) -> None:
    names = (path.with_name(f"{path.stem}{EARLIER}{n}{path.suffix}") for n in count())
    aside = next(name for name in names if not os.path.lexists(name))
    with suppress(FileNotFoundError):  # another writer has just done so
        path.rename(aside)
        log.warning(f"{path} may hold someone's work, so it is kept as {aside.name}.")
