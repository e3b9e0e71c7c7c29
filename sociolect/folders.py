"""What run folders and style kits are both made with."""

import json
from collections.abc import Mapping
from contextlib import suppress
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
    """Replace a file only once the new one is whole. NaN, which JSON lacks, becomes null."""
    content = json.loads(json.dumps(content), parse_constant=lambda _: None)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(path)
