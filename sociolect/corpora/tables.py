"""Read tables as people save them, and write our own."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from sociolect.corpora.delimited import Cells, piped_rows, quoted_rows, tabbed_rows
from sociolect.corpora.files import Reading, ids_are_people, read_lines, suffix
from sociolect.corpora.json_files import is_json_lines, read_document, read_records
from sociolect.corpora.workbooks import read_sheets
from sociolect.errors import SociolectError, listed
from sociolect.outputs import replacing

Row = dict[str, str]

_HEADER_WITHIN = 20  # lines of title and notes that may stand above a header
_OF_RECORDS = (".parquet", ".json", ".jsonl")
_DELIMITERS = ",;\t|"
_WHOLE = re.compile(r"(\d{1,9})(?:[.,]0{1,2})?")
FORMULA_STARTS = tuple("-=+@\t\r")


class MissingColumnError(SociolectError):
    """A table lacks a column that its reader needs."""


def column_name(header: str) -> str:
    """One spelling for a column: `Age Group` is `age_group`."""
    return re.sub(r"[\s_]+", "_", header.strip().lower())


def read_table(
    path: Path,
    required: Sequence[str],
    reading: Reading,
    quoting: bool = True,
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells by column of each row that isn't empty.

    In text and in a workbook, the header is the first line that names the required columns.
    Without `quoting`, quotation marks are text, unless the header has some.
    """
    renamed = _renamed(reading)
    if suffix(path) in _OF_RECORDS:
        rows = _from_records(path, _records(path, reading), required, renamed)
    else:
        cells = _cells(path, required, renamed, reading, quoting)
        rows = _from_cells(path, cells, required, renamed)
    return ((line, row) for line, row in rows if any(row.values()))


def written_headers(path: Path, required: Sequence[str], reading: Reading) -> dict[str, str]:
    """Give the headers as a table has them, by the names that `read_table` gives its columns."""
    renamed = _renamed(reading)
    if suffix(path) in _OF_RECORDS:
        headers = list({name: None for _, record in _records(path, reading) for name in record})
    else:
        _, headers = next(_cells(path, required, renamed, reading.afresh(), quoting=True))
    return dict(zip(_names(headers, renamed), map(str.strip, headers), strict=True))


def _renamed(reading: Reading) -> dict[str, str]:
    """Give our name for each column that the user has named."""
    columns = {column_name(ours): str(theirs) for ours, theirs in (reading.columns or {}).items()}
    if ids_are_people(reading):  # the column stays the speakers'
        columns.pop("person", None)
    return {column_name(theirs): ours for ours, theirs in columns.items()}


def _records(path: Path, reading: Reading) -> Iterable[tuple[int, Mapping[str, Any]]]:
    if suffix(path) == ".parquet":
        return _parquet_records(path)
    return _json_records(path, reading.encoding)


def _cells(
    path: Path, required: Sequence[str], renamed: Mapping[str, str], reading: Reading, quoting: bool
) -> Cells:
    if suffix(path) == ".xlsx":
        return _sheet(path, required, renamed, reading)
    return _delimited(path, required, renamed, reading.encoding, quoting)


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
    quoting: bool,
) -> Cells:
    """Yield a text file's rows from its header down. The header shows what parts the cells."""
    lines = read_lines(path, encoding)
    top = list(islice(lines, _HEADER_WITHIN))

    def split(text: str, delimiter: str) -> list[str]:
        return _names((cell.strip().strip('"') for cell in text.split(delimiter)), renamed)

    candidates = (
        (line, split(text, delimiter))
        for line, text in enumerate(top, start=1)
        for delimiter in _DELIMITERS
    )
    header_line, names = _find_header(path, candidates, required)
    header = top[header_line - 1]
    table_lines = chain(top[header_line - 1 :], lines)
    delimiter = next(sign for sign in _DELIMITERS if split(header, sign) == names)
    if '"' in header or (quoting and delimiter in ",;"):
        yield from quoted_rows(path, table_lines, header_line, delimiter)
    elif delimiter == "\t":
        yield from tabbed_rows(table_lines, header_line, quoting)
    elif delimiter == "|":
        yield from piped_rows(table_lines, header_line, quoting)
    else:
        yield from enumerate((text.split(delimiter) for text in table_lines), start=header_line)


def _sheet(
    path: Path, required: Sequence[str], renamed: Mapping[str, str], reading: Reading
) -> Cells:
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
    path: Path, lines: Cells, required: Sequence[str], renamed: Mapping[str, str]
) -> Iterator[tuple[int, Row]]:
    """A row that ends early has empty cells."""
    line, header = next(lines)
    columns = _names(header, renamed)
    if absent := [name for name in required if name not in columns]:
        raise MissingColumnError.at(path, line, f'no column "{absent[0]}" outside quotes.')
    if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise SociolectError.at(path, line, f'two columns are named "{repeated[0]}".')
    numbered = not columns[0]  # pandas and R put row numbers under an empty header
    named = all(columns)
    for line, cells in lines:
        if cells == header:  # files that were pasted together
            continue
        if named and len(cells) == len(columns):
            yield line, dict(zip(columns, map(str.strip, cells), strict=True))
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
        values = dict(zip(_names(record, renamed), record.values(), strict=True))
        if isinstance(speakers := values.get("speaker"), list) and len(speakers) > 1:
            problem = "a row holds a list of speakers. Give each utterance a row of its own."
            raise SociolectError.at(path, line, problem)
        row = {name: cell_text(value) for name, value in values.items()}
        if absent := [column for column in required if column not in row]:
            kind = SociolectError if index else MissingColumnError
            raise kind.at(path, line, f'no column "{absent[0]}". Found: {listed(record, 20)}.')
        yield line, row


def cell_text(value: Any) -> str:
    """A value as a cell shows it. pandas writes NaN for none, and then 12 as 12.0 beside it."""
    if isinstance(value, str):
        return normalize("NFC", value).strip()
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        return " ".join(map(cell_text, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _json_records(path: Path, encoding: str) -> Iterable[tuple[int, Mapping[str, Any]]]:
    """The rows of JSON Lines, of an array, or of a table in one of the forms that pandas writes."""
    match None if is_json_lines(path, encoding) else read_document(path, encoding):
        case {"columns": [*names], "data": [*rows]} if all(isinstance(r, list) for r in rows):
            records = [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case {"data": [dict(), *_] as rows} if all(isinstance(row, dict) for row in rows):
            records = rows
        case dict(columns) if columns and all(isinstance(c, dict) for c in columns.values()):
            by_row: dict[str, dict[str, Any]] = {}
            for name, column in columns.items():
                for key, value in column.items():
                    by_row.setdefault(key, {})[name] = value
            by_index = all(map(str.isdecimal, columns))
            records = list((columns if by_index else by_row).values())
        case _:
            return read_records(path, encoding)
    return enumerate(records, start=1)


def _parquet_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    import pyarrow.parquet  # slow to import

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches()
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
    except (OSError, pyarrow.ArrowException) as error:
        raise SociolectError(f"{path}: can't be read as Parquet: {error}") from error


def whole_number(path: Path, line: int, row: Row, column: str) -> int:
    """A cell that must hold a count. Spreadsheets and pandas may write 12 as `12.0`."""
    if match := _WHOLE.fullmatch(row[column]):
        return int(match[1])
    raise SociolectError.at(path, line, f'{column} is "{row[column]}", not a whole number.')


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_guarded(path, columns, (map(guarded, row) for row in rows))


def write_guarded(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV from cells that are `guarded` already."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guarded, columns))
        writer.writerows(rows)


def read_written(path: Path) -> list[Row]:
    """The rows of a table that `write_table` wrote, with their text as it was."""
    reader, rows = csv.reader(read_lines(path), strict=True), []
    try:
        columns = list(map(unguarded, next(reader, [])))
        for cells in filter(None, reader):
            rows.append(dict(zip(columns, map(unguarded, cells), strict=True)))
    except (csv.Error, ValueError) as error:
        problem = "the row is cut short or has other columns, so the file is damaged."
        raise SociolectError.at(path, reader.line_num, problem) from error
    return rows


def unguarded(cell: str) -> str:
    """A cell that `write_table` wrote, as it was."""
    return cell[1:] if cell[:1] == "'" and cell.startswith(FORMULA_STARTS, 1) else cell


def guarded(cell: object) -> object:
    """A cell that no spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
