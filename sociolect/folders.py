"""Read and write our own files safely, though a process be killed or others start with it."""

import atexit
import errno
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache, lru_cache
from glob import escape
from io import StringIO
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


def next_folder(parent: Path, stem: str) -> Path:
    """Create `parent/stem_N`, with N above any that is there, even if others do so at once."""
    parent.mkdir(parents=True, exist_ok=True)
    suffixes = (path.name.rpartition("_")[2] for path in parent.glob(f"{escape(stem)}_*"))
    number = max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=-1)
    while True:
        number += 1
        folder = parent / f"{stem}_{number}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file that sociolect wrote."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    """Read a file of settings, with its interpolations unresolved.

    With `as_text` every value stays as it was typed, so that `12:00:00` and `no` aren't numbers.
    """
    import yaml  # these are slow to import
    from omegaconf.errors import OmegaConfBaseException

    try:
        if as_text:
            content = yaml.load(path.read_bytes(), yaml.BaseLoader)
        else:
            content = deepcopy(_parsed(path.read_text("utf-8")))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = mark.line + 1 if mark else 1
        raise SociolectError.at(path, line, f"not valid YAML: {problem}.") from error
    except (OSError, UnicodeError, OmegaConfBaseException) as error:
        raise SociolectError(f"{path} can't be read: {str(error).splitlines()[0]}.") from error
    if not (content and isinstance(content, dict)):
        raise SociolectError(
            f"{path}: holds no settings. A config has keys such as data: and model:."
        )
    return {str(key): value for key, value in content.items()}


@lru_cache(64)  # OmegaConf is slow, and a command looks at a run's settings several times
def _parsed(text: str) -> object:
    from omegaconf import OmegaConf

    return OmegaConf.to_container(OmegaConf.load(StringIO(text)))


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write an object as indented JSON. NaN, which JSON lacks, becomes null."""
    content = json.loads(json.dumps(content), parse_constant=lambda _: None)
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def lack_of_room(error: BaseException | None) -> str | None:
    """The system's words for a full disk, if that is behind an error.

    torch, safetensors and Arrow each wrap the system's error in one of their own.
    """
    while error and not isinstance(error, SociolectError):
        if reason := next((text for text in _NO_ROOM if text in str(error)), None):
            return reason
        error = error.__cause__ or error.__context__
    return None


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a full disk into an error that names the file or folder being written."""
    try:
        yield
    except Exception as error:
        if not (reason := lack_of_room(error)):
            raise
        raise SociolectError(
            f"{path} can't be written: {reason}. Make room on that disk, or use another."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces `path` once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.draft")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file with some UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="\n")


@contextmanager
def locked(lock: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a lock file, which a killed process releases. Wait for it, unless given a refusal."""
    from filelock import FileLock, Timeout  # slow to import, and `corpus` imports this module

    try:
        held = FileLock(lock).acquire(blocking=refusal is None)
    except Timeout as error:
        raise SociolectError(refusal) from error
    with held:
        yield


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
        (draft := scratch / "new").mkdir()
        fill(draft)
        if occupied:
            earlier = next_folder(folder.parent, f"{folder.name}.earlier")
            earlier.rmdir()
            log.info(f"What was in {folder.name} is now in {folder.rename(earlier)}.")
        elif folder.exists():
            folder.rmdir()
        draft.rename(folder)


@cache
def temporary_folder() -> Path:
    """A folder of this process's own, which is deleted when the process ends."""
    folder = mkdtemp(prefix="sociolect-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
