"""Read and write the text files and tables that people edit."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from tqdm import tqdm

from sociolect.errors import SociolectError
from sociolect.folders import replacing

Row = dict[str, str]

_HEADER_WITHIN = 20  # lines of title and notes that may stand above a header
_ONE_A_LINE = "Each line must hold one whole record, as {…}."
_GUARDED = re.compile(r"'[-=+@\t\r]")
_BAR: dict[str, Any] = {"unit": "B", "unit_scale": True, "delay": 5, "mininterval": 1}


class MissingColumnError(SociolectError):
    """A table lacks a column that its reader needs."""


def read_lines(path: Path) -> Iterator[str]:
    """Stream the lines of a UTF-8 file, plain or `.gz`. A slow read gets a progress bar."""
    line = 0
    try:
        with (
            path.open("rb") as raw,
            tqdm(desc=path.name, total=path.stat().st_size, **_BAR) as bar,
        ):
            unpacked = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
            for line, text in enumerate(io.TextIOWrapper(unpacked, "utf-8-sig"), start=1):
                if line % 1000 == 0:
                    bar.update(raw.tell() - bar.n)
                yield text
            bar.update(path.stat().st_size - bar.n)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SociolectError(
            f"{path}: the gzip file is truncated or damaged after line {line}. Fetch it again."
        ) from error
    except OSError as error:
        raise SociolectError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start) + 1
        raise SociolectError.at(path, line, "not UTF-8 text. Save the file as UTF-8.") from error


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and the object of each line of a JSON Lines file that isn't empty."""
    for line, text in enumerate(read_lines(path), start=1):
        if text.isspace():
            continue
        try:
            record = json.loads(text)
            if "\\ud" in text or "\\uD" in text:  # half an emoji is valid JSON, but isn't text
                record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large")
            raise SociolectError.at(path, line, f"broken JSON: {cause}. {_ONE_A_LINE}") from error
        if not isinstance(record, dict):
            raise SociolectError.at(path, line, f"not a JSON object. {_ONE_A_LINE}")
        yield line, record


def suffix(path: Path) -> str:
    """The ending that tells a file's format: `.csv` for `Talks.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """A file's name without that ending."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def column_name(header: str) -> str:
    """One spelling for a column: `Age Group` is `age_group`."""
    return re.sub(r"[\s_]+", "_", header.strip().lower())


def column_names(headers: Iterable[str], renamed: Mapping[str, str]) -> list[str]:
    """Our names for a table's columns. `renamed` gives some, by the table's own.

    A column whose name another takes gets the prefix `original_`.
    """
    names = list(map(column_name, headers))
    taken = {renamed[name] for name in names if name in renamed}
    return [renamed.get(name, f"original_{name}" if name in taken else name) for name in names]


def read_table(
    path: Path,
    required: Sequence[str],
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL,
    renamed: Mapping[str, str] | None = None,
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells by column of each row that isn't empty.

    The header is the first line that names the required columns, split by commas, semicolons or
    tabs. A row that ends early has empty cells. `renamed` is as for `column_names`.
    """
    lines = read_lines(path)
    top = list(islice(lines, _HEADER_WITHIN))
    above, delimiter = _find_header(path, top, required, renamed or {})
    reader = csv.reader(
        chain(top[above:], lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if '"' in top[above] else quoting,
        skipinitialspace=True,
        strict=True,
    )
    line = above + 1
    try:
        columns = column_names(next(reader), renamed or {})
        if absent := [name for name in required if name not in columns]:
            raise MissingColumnError.at(path, line, f'no column "{absent[0]}" outside quotes.')
        if repeated := [name for name in columns if name and columns.count(name) > 1]:
            raise SociolectError.at(path, line, f'two columns are named "{repeated[0]}".')
        while True:
            line = above + reader.line_num + 1
            if (cells := next(reader, None)) is None:
                return
            row = dict.fromkeys(filter(None, columns), "")
            for index, cell in enumerate(map(str.strip, cells)):
                if index < len(columns) and columns[index]:
                    row[columns[index]] = cell
                elif cell:
                    raise SociolectError.at(
                        path, line, f'"{cell}" is in column {index + 1}, which has no header.'
                    )
            if any(row.values()):
                yield line, row
    except csv.Error as error:
        raise SociolectError.at(path, line, f"{error}. Check the quotation marks.") from error


def _find_header(
    path: Path, lines: Sequence[str], required: Sequence[str], renamed: Mapping[str, str]
) -> tuple[int, str]:
    missing, nearest = list(required), 1
    for index, line in enumerate(lines):
        for delimiter in ",;\t":
            names = column_names((c.strip().strip('"') for c in line.split(delimiter)), renamed)
            absent = [name for name in required if name not in names]
            if not absent:
                return index, delimiter
            if len(absent) < len(missing):
                missing, nearest = absent, index + 1
    raise MissingColumnError.at(
        path, nearest, f'no column "{missing[0]}". The header must name {", ".join(required)}.'
    )


def whole_number(path: Path, line: int, row: Row, column: str) -> int:
    """A cell that must hold a count. Spreadsheets and pandas may write 12 as `12.0`."""
    if match := re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", row[column]):
        return int(match[1])
    raise SociolectError.at(path, line, f'{column} is "{row[column]}", not a whole number.')


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(map(_as_text, row) for row in rows)


def read_written(path: Path) -> list[Row]:
    """The rows of a table that `write_table` wrote, with their text as it was."""
    return [
        {name: cell[1:] if _GUARDED.match(cell) else cell for name, cell in row.items()}
        for row in csv.DictReader(read_lines(path), restval="")
    ]


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _GUARDED.match(f"'{cell}") else cell
