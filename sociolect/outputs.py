"""Write every output atomically, and replace only what sociolect wrote and nobody has changed.

Each folder has a hidden manifest of the files that were written there, with their SHA-256. Any
other file is a user's work: it is moved aside or, if the user named it as the output, refused.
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
from pathlib import Path
from typing import Any
from uuid import uuid4

from sociolect.errors import SociolectError
from sociolect.folders import create_numbered_folder, locked, reporting_permission_errors

log = logging.getLogger(__name__)

BACKUP_INFIX = ".earlier_"  # in the name of a file that was moved aside, before its number
_MANIFEST = ".sociolect-written"
_FULL_DISK_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write a file atomically: yield a temporary path, which replaces `path` once it is on disk.

    The existing file is renamed and kept if a user made or edited it, or if it was written in the
    meantime.
    """
    initial_version = _file_version(path)
    with _draft(path, suffix=uuid4().hex[:8]) as draft:
        yield draft
        digest = _digest(draft)
        is_protected = _file_version(path) != initial_version or not _is_unchanged_output(path)
        if is_protected and os.path.lexists(path):
            is_identical = not path.is_symlink() and _digest(path) == digest
            if not is_identical:
                _move_aside(path)
        # A colleague's manifest may be read-only. The new file then counts as a user's work.
        with suppress(PermissionError), path.with_name(_MANIFEST).open("ab") as manifest:
            manifest.write(_manifest_line(path, digest))


def replacing_checkpoint(path: Path) -> AbstractContextManager[Path]:
    """Write a checkpoint atomically: yield a temporary path, which replaces it once on disk.

    Unlike `replacing`, it doesn't check whether a user edited the old file: only the fit that
    holds the run's lock writes there.
    """
    return _draft(path, suffix="next")  # a fixed name, so that killed fits leave at most one draft


def check_safe_to_write(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise an error if writing to `path` would overwrite an input or a user's work."""
    if path.exists() and any(path.samefile(file) for file in inputs if file.exists()):
        raise SociolectError(f"{path} is being read, so it can't be written. Name another file.")
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise SociolectError(f"{path} is a link, a folder or a device. Name a file.")
    if path.exists() and path.stat().st_size and not _is_unchanged_output(path):
        raise SociolectError(
            f"{path} would be lost: sociolect didn't write it, or it has been changed since. "
            "Name another file, or delete that one."
        )


def discard(path: Path) -> None:
    """Delete an outdated output file, or move it aside if a user created or edited it."""
    if _is_unchanged_output(path):
        path.unlink()
    elif os.path.lexists(path):
        _move_aside(path)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 text file atomically, keeping any old one that a user made or edited."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write an object as indented JSON. NaN and infinity, which JSON lacks, become null."""
    without_nan = json.loads(json.dumps(content), parse_constant=lambda _: None)
    write_text(path, json.dumps(without_nan, indent=2, ensure_ascii=False) + "\n")


def full_disk_reason(error: BaseException | None) -> str | None:
    """Return the system's message if a full disk or a quota caused an error, and otherwise None.

    The whole chain of causes is searched, because torch raises a RuntimeError over the OSError.
    """
    while error and not isinstance(error, SociolectError):
        for code in _FULL_DISK_CODES:
            if _has_error_code(error, code):
                return os.strerror(code)
        error = error.__cause__ or error.__context__
    return None


def _has_error_code(error: BaseException, code: int) -> bool:
    """Return whether an error reports the given `errno` code."""
    if isinstance(error, OSError) and error.errno is not None:
        return error.errno == code
    # safetensors and lxml write files in native code, and their errors have no errno and no cause.
    # Only the text has the reason: "No space left on device", or lxml's "IO_ENOSPC".
    text = str(error)
    return os.strerror(code) in text or f"IO_{errno.errorcode[code]}" in text


@contextmanager
def reporting_write_errors(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into an error that names what is being written."""
    try:
        with reporting_permission_errors(path):
            yield
    except Exception as error:
        reason = full_disk_reason(error)
        if not reason:
            raise
        raise SociolectError(
            f"{path} can't be written: {reason}. Make room on that disk, or use another."
        ) from error


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty temporary folder beside `folder`, to one process at a time.

    The other processes wait, and should then check whether `folder` has been built. Anything that
    a killed process left there is deleted first.
    """
    scratch = folder.with_name(f".{folder.name}.draft")
    with reporting_write_errors(folder):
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
    """Build a folder of outputs, which appears at its path only once it is complete.

    Args:
        folder: Where the finished folder goes.
        fill: Writes the outputs into an empty folder.
        marker: The name of a file that every folder of this kind holds.
        keep: Build nothing if such a folder is there already. Otherwise it is moved aside.
        refusal: The error message if something else is there.
    """
    folder = folder.resolve()
    with scratch_folder(folder) as scratch:
        is_occupied = folder.exists() and (folder.is_file() or any(folder.iterdir()))
        if is_occupied and not (folder / marker).exists():
            raise SociolectError(refusal)
        if is_occupied and keep:
            return

        draft = scratch / "new"
        draft.mkdir()
        if folder.exists():
            scratch.chmod(0o700)  # the results may be private until they have their permissions
        fill(draft)
        for path in [*draft.rglob("*"), draft]:
            _copy_permissions(folder / path.relative_to(draft), path)
        draft.chmod(draft.stat().st_mode | stat.S_IRWXU)  # or it couldn't be moved into its place

        if is_occupied:
            backup = create_numbered_folder(folder.parent, f"{folder.name}.earlier")
            backup.rmdir()  # only its unused name is needed
            folder.rename(backup)
            log.info(f"What was in {folder.name} is now in {backup}.")
        elif folder.exists():
            folder.rmdir()
        draft.rename(folder)


@contextmanager
def _draft(path: Path, suffix: str) -> Iterator[Path]:
    """Yield a hidden file to write, then rename it to `path`, keeping the old permissions."""
    draft = path.with_name(f".{path.name}.{suffix}.draft")
    with reporting_write_errors(path):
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


def _copy_permissions(original: Path, replacement: Path) -> None:
    """Give a new file or folder the mode and the group of the one that it replaces, if any."""
    if original.is_symlink() or not original.exists() or original.is_dir() != replacement.is_dir():
        return
    with suppress(OSError, AttributeError):  # some disks and systems have no groups
        os.chown(replacement, uid=-1, gid=original.stat().st_gid)
    with suppress(OSError):  # some disks have no modes
        shutil.copymode(original, replacement)


def _file_version(path: Path) -> tuple[int, int] | None:
    """Return a file's inode and modification time, one of which changes at every write."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _digest(path: Path) -> str:
    """Return a file's SHA-256, or "" if the path isn't a file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _manifest_line(path: Path, digest: str) -> bytes:
    return os.fsencode(f"{digest}  {path.name}\n")


def _is_unchanged_output(path: Path) -> bool:
    """Return whether sociolect wrote a file and nobody has edited it, by its folder's manifest."""
    manifest = path.with_name(_MANIFEST)
    if path.is_symlink() or not (path.is_file() and manifest.exists()):
        return False
    return _manifest_line(path, _digest(path)) in manifest.read_bytes()


def _move_aside(path: Path) -> None:
    """Rename a file to the first unused `NAME.earlier_N.EXT`, and warn the user."""
    number = 0
    while os.path.lexists(
        backup := path.with_name(f"{path.stem}{BACKUP_INFIX}{number}{path.suffix}")
    ):
        number += 1
    with suppress(FileNotFoundError):  # another writer has just moved it
        path.rename(backup)
        log.warning(f"{path} may hold someone's work, so it is kept as {backup.name}.")
