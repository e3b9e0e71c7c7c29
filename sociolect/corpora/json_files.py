"""Read JSON Lines, and files that are one JSON document."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from sociolect.corpora.files import MAX_LINE, UTF8, Lines, read_lines, read_text, suffix
from sociolect.errors import SociolectError

_ONE_A_LINE = "Each line must hold one whole record, as {…}."


def read_records(
    path: Path, encoding: str = UTF8, wanted: Lines | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object of a file with its line; in an array, with its place from 1.

    Of JSON Lines, only those that are `wanted` are read.
    """
    values = (
        _lines(path, encoding, wanted) if is_json_lines(path, encoding) else _items(path, encoding)
    )
    for line, value in values:
        if not isinstance(value, dict):
            raise SociolectError.at(path, line, f"not a JSON object. {_ONE_A_LINE}")
        yield line, value


def is_json_lines(path: Path, encoding: str) -> bool:
    """Whether a file has a record on each line. Many such files are named `.json`."""
    if suffix(path) == ".jsonl":
        return True
    first, _, rest = read_text(path, encoding, MAX_LINE).lstrip().partition("\n")
    if not first:
        return True
    return first.startswith("{") and (
        rest.lstrip("\n").startswith("{") or (first.rstrip().endswith("}") and bool(rest.strip()))
    )


def read_document(path: Path, encoding: str = UTF8) -> Any:
    """The value that a whole file holds. A caller must not change it."""
    return _document(path, encoding, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(1)  # several formats look at a file before one reads it
def _document(path: Path, encoding: str, modified: int, size: int) -> Any:
    try:
        return _parse(read_text(path, encoding))
    except (ValueError, RecursionError) as error:
        raise _broken(path, getattr(error, "lineno", 1), error) from error


def _items(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    document = read_document(path, encoding)
    return enumerate(document if isinstance(document, list) else [document], start=1)


def _lines(path: Path, encoding: str, wanted: Lines | None) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(read_lines(path, encoding, wanted), start=1):
        if text.isspace():
            continue
        try:
            yield line, _parse(text)
        except (ValueError, RecursionError) as error:
            raise _broken(path, line, error, _ONE_A_LINE) from error


def _parse(text: str) -> Any:
    value = json.loads(text)
    if "\\ud" in text or "\\uD" in text:  # half an emoji is valid JSON, but isn't text
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _broken(path: Path, line: int, error: Exception, remedy: str = "") -> SociolectError:
    cause = getattr(error, "msg", "it is too large")
    return SociolectError.at(path, line, f"broken JSON: {cause}. {remedy}".strip())
