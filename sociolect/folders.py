"""Make folders and files safely, though a process be killed or others start with it."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError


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


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """NaN, which JSON lacks, becomes null."""
    content = json.loads(json.dumps(content), parse_constant=lambda _: None)
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces `path` once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def workshop(folder: Path) -> Iterator[Path]:
    """Yield an empty place beside `folder` to build it in, to one process at a time.

    The others wait, and should then look whether it is built. A killed builder's lock is released,
    and its leavings are cleared.
    """
    from filelock import FileLock  # slow to import, and `corpus` imports this module

    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = folder.with_name(f".{folder.name}.draft")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
