"""Read JSON and YAML files, and create and lock folders safely beside other processes."""

import atexit
import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache, lru_cache
from glob import escape
from io import StringIO
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from sociolect.errors import SociolectError

REPORT = "report.html"
REPORT_WITHOUT_TEXT = "report-no-talk.html"  # the report that quotes nothing from the corpus
_PERMISSION_CODES = (errno.EACCES, errno.EPERM, errno.EROFS)
_NO_LOCKING_CODES = (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


@contextmanager
def reporting_permission_errors(path: Path) -> Iterator[None]:
    """Turn a permission error in writing `path` into a SociolectError that names the path.

    The error may be about the path, a file inside it, a folder above it, or a temporary file
    beside it. An error about any other file is raised as it is.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in _PERMISSION_CODES or not isinstance(error.filename, str | Path):
            raise
        denied = Path(error.filename).absolute()
        target = path.absolute()
        is_draft = denied.parent == target.parent and denied.name.startswith(".")
        if not (is_draft or denied.is_relative_to(target) or target.is_relative_to(denied)):
            raise
        raise _permission_error(path, error) from error


def _permission_error(path: Path, error: OSError) -> SociolectError:
    return SociolectError(
        f"{path} can't be written: {error.strerror}. Use a folder that you may write to."
    )


def create_numbered_folder(parent: Path, stem: str) -> Path:
    """Create and return `parent/stem_N`, with N higher than that of any existing folder.

    Processes that call this at the same time each get a different folder.
    """
    with reporting_permission_errors(parent):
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
    """Read a JSON object from a file that sociolect wrote."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    """Read a YAML file of settings, with its interpolations unresolved.

    With `as_text` every value stays as it was typed, so that `12:00:00` and `no` aren't numbers.
    """
    import yaml  # these are slow to import
    from omegaconf.errors import OmegaConfBaseException

    try:
        if as_text:
            content = deepcopy(_parse_yaml_as_text(path.read_bytes()))
        else:
            content = deepcopy(_parse_yaml(path.read_text("utf-8")))
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", error)
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else 1
        raise SociolectError.at(path, line, f"not valid YAML: {problem}.") from error
    except (OSError, UnicodeError, OmegaConfBaseException) as error:
        first_line = str(error).splitlines()[0]
        raise SociolectError(f"{path} can't be read: {first_line}.") from error
    if not (content and isinstance(content, dict)):
        raise SociolectError(
            f"{path}: holds no settings. A config has keys such as data: and model:."
        )
    return {str(key): value for key, value in content.items()}


@lru_cache(64)  # a study reads the same recipes for each of its runs
def _parse_yaml_as_text(content: bytes) -> object:
    import yaml

    return yaml.load(content, yaml.BaseLoader)


@lru_cache(64)  # OmegaConf is slow, and a command looks at a run's settings several times
def _parse_yaml(text: str) -> object:
    from omegaconf import OmegaConf

    return OmegaConf.to_container(OmegaConf.load(StringIO(text)))


@contextmanager
def locked(lock: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a lock file, which is released even if the process is killed.

    If another process holds it, wait; or, if `refusal` is given, raise an error with that message.
    """
    from filelock import FileLock, Timeout  # slow to import, and `corpus` imports this module

    try:
        acquired_lock = FileLock(lock).acquire(blocking=refusal is None)
    except Timeout as error:
        raise SociolectError(refusal) from error
    except OSError as error:
        if error.errno in _NO_LOCKING_CODES:
            raise SociolectError(
                f"{lock.parent} is on a disk that can't lock files ({error.strerror}), as some "
                "network disks can't. Write to another disk, or have its locking turned on."
            ) from error
        if error.errno in _PERMISSION_CODES:
            raise _permission_error(lock.parent, error) from error
        raise
    with acquired_lock:
        yield


@cache
def temporary_folder() -> Path:
    """Return this process's temporary folder, which is deleted when the process ends."""
    folder = mkdtemp(prefix="sociolect-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
