"""Read JSON Lines, and files that are one JSON document."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from sociolect.corpora.files import MAX_LINE, UTF8, LineFilter, read_lines, read_text, suffix
from sociolect.errors import SociolectError

_ONE_RECORD_A_LINE = "Each line must hold one whole record, as {…}."


def read_records(
    path: Path, encoding: str = UTF8, wanted: LineFilter | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each JSON object of a file with its line number or, in an array, its position from 1.

    In JSON Lines, only the lines whose number `wanted` accepts are parsed.
    """
    if is_json_lines(path, encoding):
        values = _line_values(path, encoding, wanted)
    else:
        values = _array_items(path, encoding)
    for line, value in values:
        if not isinstance(value, dict):
            raise SociolectError.at(path, line, f"not a JSON object. {_ONE_RECORD_A_LINE}")
        yield line, value


def is_json_lines(path: Path, encoding: str) -> bool:
    """Return whether a file has a JSON record on each line. Many such files are named `.json`."""
    if suffix(path) == ".jsonl":
        return True
    first_line, _, rest = read_text(path, encoding, MAX_LINE).lstrip().partition("\n")
    if not first_line:
        return True
    if not first_line.startswith("{"):
        return False
    if rest.lstrip("\n").startswith("{"):
        return True
    return first_line.rstrip().endswith("}") and bool(rest.strip())


def read_document(path: Path, encoding: str = UTF8) -> Any:
    """Parse a whole file as JSON. The result is cached, so a caller must not change it."""
    status = path.stat()
    return _cached_document(path, encoding, status.st_mtime_ns, status.st_size)


@lru_cache(1)  # several formats look at a file before one reads it
def _cached_document(path: Path, encoding: str, modified_time: int, size: int) -> Any:
    """Parse a JSON file. Its time and size are only there to make a changed file miss the cache."""
    try:
        return _parse_json(read_text(path, encoding))
    except (ValueError, RecursionError) as error:
        raise _json_error(path, getattr(error, "lineno", 1), error) from error


def _array_items(path: Path, encoding: str) -> Iterator[tuple[int, object]]:
    """Number the items of a JSON file's array from 1. Any other document is a single item."""
    document = read_document(path, encoding)
    items = document if isinstance(document, list) else [document]
    return enumerate(items, start=1)


def _line_values(
    path: Path, encoding: str, wanted: LineFilter | None
) -> Iterator[tuple[int, object]]:
    """Yield the line number and the parsed JSON of each line that isn't blank."""
    for line, text in enumerate(read_lines(path, encoding, wanted), start=1):
        if text.isspace():
            continue
        try:
            yield line, _parse_json(text)
        except (ValueError, RecursionError) as error:
            raise _json_error(path, line, error, _ONE_RECORD_A_LINE) from error


def _parse_json(text: str) -> Any:
    """Parse JSON, with "?" for each lone surrogate: half an emoji is valid JSON, but isn't text."""
    value = json.loads(text)
    if "\\ud" in text or "\\uD" in text:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _json_error(path: Path, line: int, error: Exception, remedy: str = "") -> SociolectError:
    cause = getattr(error, "msg", "it is too large")
    return SociolectError.at(path, line, f"broken JSON: {cause}. {remedy}".strip())
