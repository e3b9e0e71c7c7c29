"""Read tables as people save them, and write our own."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from sociolect.corpora.files import Reading, read_lines, read_records, suffix
from sociolect.corpora.workbooks import read_sheets
from sociolect.errors import SociolectError, listed
from sociolect.folders import replacing

Row = dict[str, str]
_Cells = Iterator[tuple[int, Sequence[str]]]  # from the header down, with line numbers

_HEADER_WITHIN = 20  # lines of title and notes that may stand above a header
_GUARDED = re.compile(r"'[-=+@\t\r]")


class MissingColumnError(SociolectError):
    """A table lacks a column that its reader needs."""


def column_name(header: str) -> str:
    """One spelling for a column: `Age Group` is `age_group`."""
    return re.sub(r"[\s_]+", "_", header.strip().lower())


def read_table(
    path: Path,
    required: Sequence[str],
    reading: Reading,
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL,
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells by column of each row that isn't empty.

    In text and in a workbook, the header is the first line that names the required columns.
    """
    renamed = {column_name(own): column_name(ours) for ours, own in (reading.columns or {}).items()}
    match suffix(path):
        case ".parquet":
            rows = _from_records(path, _parquet_records(path), required, renamed)
        case ".json" | ".jsonl":
            rows = _from_records(path, read_records(path, reading.encoding), required, renamed)
        case ".xlsx":
            rows = _from_cells(path, _sheet(path, required, renamed, reading), required, renamed)
        case _:
            cells = _delimited(path, required, renamed, reading.encoding, quoting)
            rows = _from_cells(path, cells, required, renamed)
    return ((line, row) for line, row in rows if any(row.values()))


def _names(headers: Iterable[str], renamed: Mapping[str, str]) -> list[str]:
    """Our names for a table's columns. One whose name another takes gets the prefix `original_`."""
    names = list(map(column_name, headers))
    taken = {renamed[name] for name in names if name in renamed}
    return [renamed.get(name, f"original_{name}" if name in taken else name) for name in names]


def _find_header(
    path: Path, lines: Iterable[tuple[int, list[str]]], required: Sequence[str]
) -> tuple[int, list[str]]:
    """The first of some numbered lines, each given as column names, that has those required."""
    nearest: tuple[int, list[str]] = (1, [])
    for line, names in lines:
        if not (absent := set(required).difference(names)):
            return line, names
        if len(absent) < len(set(required).difference(nearest[1])):
            nearest = line, names
    missing = next(name for name in required if name not in nearest[1])
    raise MissingColumnError.at(
        path, nearest[0], f'no column "{missing}". The header must name {", ".join(required)}.'
    )


def _delimited(
    path: Path,
    required: Sequence[str],
    renamed: Mapping[str, str],
    encoding: str,
    quoting: Literal[0, 3],
) -> _Cells:
    lines = read_lines(path, encoding)
    top = list(islice(lines, _HEADER_WITHIN))

    def split(text: str, delimiter: str) -> list[str]:
        return _names((cell.strip().strip('"') for cell in text.split(delimiter)), renamed)

    ways = ((n, split(text, sign)) for n, text in enumerate(top, start=1) for sign in ",;\t")
    first, names = _find_header(path, ways, required)
    header, line = top[first - 1], first
    reader = csv.reader(
        chain(top[first - 1 :], lines),
        delimiter=next(sign for sign in ",;\t" if split(header, sign) == names),
        quoting=csv.QUOTE_MINIMAL if '"' in header else quoting,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        problem = str(error).replace("field larger than field limit", "a cell is over the limit")
        raise SociolectError.at(path, line, f"{problem}. Check the quotation marks.") from error


def _sheet(
    path: Path, required: Sequence[str], renamed: Mapping[str, str], reading: Reading
) -> _Cells:
    """The one sheet with these columns. If talk isn't wanted, one that holds talk comes last."""
    sheets, found, problems = read_sheets(path), {}, []
    for name, rows in sheets.items():
        top = ((n, _names(cells, renamed)) for n, cells in enumerate(rows[:_HEADER_WITHIN], 1))
        try:
            found[name] = _find_header(path, top, required)
        except MissingColumnError as error:
            problems.append(error)
    talk = {"text", "word"} - set(required)
    found = {name: header for name, header in found.items() if talk.isdisjoint(header[1])} or found
    if not found:
        raise next(iter(problems), MissingColumnError(f"{path} is empty."))
    if len(found) > 1:
        raise SociolectError(
            f"{path}: the sheets {listed(found)} all have the columns {', '.join(required)}. "
            "Join them into one, or save each as a file."
        )
    ((name, (first, _)),) = found.items()
    for other in sheets.keys() - {name}:
        reading.skipped[f'sheet "{other}", while reading "{name}"'] += any(map(any, sheets[other]))
    yield from enumerate(sheets[name][first - 1 :], start=first)


def _from_cells(
    path: Path, lines: _Cells, required: Sequence[str], renamed: Mapping[str, str]
) -> Iterator[tuple[int, Row]]:
    """A row that ends early has empty cells."""
    line, header = next(lines)
    columns = _names(header, renamed)
    if absent := [name for name in required if name not in columns]:
        raise MissingColumnError.at(path, line, f'no column "{absent[0]}" outside quotes.')
    if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise SociolectError.at(path, line, f'two columns are named "{repeated[0]}".')
    numbered = not columns[0]  # pandas and R put row numbers under an empty header
    for line, cells in lines:
        if cells == header:  # files that were pasted together
            continue
        row = dict.fromkeys(filter(None, columns), "")
        for index, cell in enumerate(map(str.strip, cells)):
            if index < len(columns) and columns[index]:
                row[columns[index]] = cell
            elif cell and not (numbered and not index and cell.isdecimal()):
                problem = f'"{cell[:40]}" is in column {index + 1}, which has no header.'
                raise SociolectError.at(path, line, problem)
        yield line, row


def _from_records(
    path: Path,
    records: Iterable[tuple[int, Mapping[str, Any]]],
    required: Sequence[str],
    renamed: Mapping[str, str],
) -> Iterator[tuple[int, Row]]:
    for index, (line, record) in enumerate(records):
        row = dict(zip(_names(record, renamed), map(_cell, record.values()), strict=True))
        if absent := [column for column in required if column not in row]:
            kind = SociolectError if index else MissingColumnError
            raise kind.at(path, line, f'no column "{absent[0]}". Found: {", ".join(record)}.')
        yield line, row


def _cell(value: Any) -> str:
    """pandas writes NaN for a missing value, and then 12 as 12.0 in the same column."""
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _parquet_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    import pyarrow.parquet  # slow to import

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches()
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
    except (OSError, pyarrow.ArrowException) as error:
        raise SociolectError(f"{path}: can't be read as Parquet: {error}") from error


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
