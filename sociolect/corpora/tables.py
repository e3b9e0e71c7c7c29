"""Read tables in CSV, TSV, Excel, JSON and Parquet as people save them, and write CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from sociolect.corpora.delimited import NumberedRows, piped_rows, quoted_rows, tabbed_rows
from sociolect.corpora.files import Reading, ids_are_people, read_lines, suffix
from sociolect.corpora.json_files import is_json_lines, read_document, read_records
from sociolect.corpora.workbooks import read_sheets
from sociolect.errors import SociolectError, format_list
from sociolect.outputs import replacing

Row = dict[str, str]
_NumberedRecords = Iterable[tuple[int, Mapping[str, object]]]

_MAX_HEADER_LINE = 20  # a title and notes may stand above a header
_RECORD_SUFFIXES = (".parquet", ".json", ".jsonl")  # formats in which each row names its columns
_DELIMITERS = ",;\t|"
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0{1,2})?")
FORMULA_STARTS = tuple("-=+@\t\r")


class MissingColumnError(SociolectError):
    """A table lacks a column that its reader needs."""


class _Header(NamedTuple):
    """A candidate header line of a table: its line number, and its normalised column names."""

    line: int
    columns: list[str]


def column_name(header: str) -> str:
    """Normalise a column's header to lower case and underscores: `age_group` for `Age Group`."""
    return re.sub(r"[\s_]+", "_", header.strip().lower())


def read_table(
    path: Path,
    required: Sequence[str],
    reading: Reading,
    quoting: bool = True,
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells by column name of each row of a table that isn't empty.

    Args:
        path: A table in any supported format.
        required: The columns that it must have. In text and in a workbook, the header is the first
            line that names them.
        reading: It gives the encoding, and the user's names for columns.
        quoting: Whether quotation marks quote cells. If not, they are text, unless the header has
            some.
    """
    renames = _column_renames(reading)
    if suffix(path) in _RECORD_SUFFIXES:
        rows = _rows_from_records(path, _read_records(path, reading), required, renames)
    else:
        cells = _read_cells(path, required, renames, reading, quoting)
        rows = _rows_from_cells(path, cells, required, renames)
    return ((line, row) for line, row in rows if any(row.values()))


def written_headers(path: Path, required: Sequence[str], reading: Reading) -> dict[str, str]:
    """Map the name that `read_table` gives each column to its header as the file spells it."""
    renames = _column_renames(reading)
    if suffix(path) in _RECORD_SUFFIXES:
        records = _read_records(path, reading)
        headers = list(dict.fromkeys(name for _, record in records for name in record))
    else:
        _, headers = next(_read_cells(path, required, renames, reading.afresh(), quoting=True))
    return dict(zip(_column_names(headers, renames), map(str.strip, headers), strict=True))


def _column_renames(reading: Reading) -> dict[str, str]:
    """Map each header that the user gave in the `columns` option to its standard column name."""
    columns = reading.columns or {}
    headers = {column_name(name): str(header) for name, header in columns.items()}
    if ids_are_people(reading):  # the column stays the speakers'
        headers.pop("person", None)
    return {column_name(header): name for name, header in headers.items()}


def _read_records(path: Path, reading: Reading) -> _NumberedRecords:
    if suffix(path) == ".parquet":
        return _parquet_records(path)
    return _json_records(path, reading.encoding)


def _read_cells(
    path: Path, required: Sequence[str], renames: Mapping[str, str], reading: Reading, quoting: bool
) -> NumberedRows:
    """Yield the line number and cells of each row of a workbook or text file, from its header."""
    if suffix(path) == ".xlsx":
        return _workbook_cells(path, required, renames, reading)
    return _text_cells(path, required, renames, reading.encoding, quoting)


def _column_names(headers: Iterable[str], renames: Mapping[str, str]) -> list[str]:
    """Normalise a table's headers to column names, and apply `renames`.

    A column whose name is taken over by a renamed one gets the prefix `original_`.
    """
    names = list(map(column_name, headers))
    new_names = {renames[name] for name in names if name in renames}
    return [renames.get(name, f"original_{name}" if name in new_names else name) for name in names]


def _find_header(path: Path, candidates: Iterable[_Header], required: Sequence[str]) -> _Header:
    """Return the first candidate header line that has all the required columns.

    If none has, raise an error about the line that lacks the fewest.
    """
    closest_line = 1
    fewest_missing = list(required)
    for header in candidates:
        missing = [name for name in required if name not in header.columns]
        if not missing:
            return header
        if len(missing) < len(fewest_missing):
            closest_line = header.line
            fewest_missing = missing
    problem = f'no column "{fewest_missing[0]}". The header must name {", ".join(required)}.'
    raise MissingColumnError.at(path, closest_line, problem)


def _text_cells(
    path: Path,
    required: Sequence[str],
    renames: Mapping[str, str],
    encoding: str,
    quoting: bool,
) -> NumberedRows:
    """Yield a text file's rows from its header down. The delimiter is detected from the header."""
    lines = read_lines(path, encoding)
    top_lines = list(islice(lines, _MAX_HEADER_LINE))

    def columns_in(text: str, delimiter: str) -> list[str]:
        return _column_names((cell.strip().strip('"') for cell in text.split(delimiter)), renames)

    candidates = (
        _Header(line, columns_in(text, delimiter))
        for line, text in enumerate(top_lines, start=1)
        for delimiter in _DELIMITERS
    )
    header = _find_header(path, candidates, required)
    header_text = top_lines[header.line - 1]
    table_lines = chain(top_lines[header.line - 1 :], lines)
    delimiter = next(
        delimiter
        for delimiter in _DELIMITERS
        if columns_in(header_text, delimiter) == header.columns
    )
    if '"' in header_text or (quoting and delimiter in ",;"):
        yield from quoted_rows(path, table_lines, header.line, delimiter)
    elif delimiter == "\t":
        yield from tabbed_rows(table_lines, header.line, quoting)
    elif delimiter == "|":
        yield from piped_rows(table_lines, header.line, quoting)
    else:
        yield from enumerate((text.split(delimiter) for text in table_lines), start=header.line)


def _workbook_cells(
    path: Path, required: Sequence[str], renames: Mapping[str, str], reading: Reading
) -> NumberedRows:
    """Yield the rows of a workbook's one sheet with the required columns, from its header down."""
    sheets = read_sheets(path)
    headers = _sheet_headers(path, sheets, required, renames)
    if len(headers) > 1:
        raise SociolectError(
            f"{path}: the sheets {format_list(headers)} all have the columns "
            f"{', '.join(required)}. Join them into one, or save each as a file."
        )
    name, header = headers.popitem()
    for other_name, rows in sheets.items():
        if other_name != name and any(map(any, rows)):
            reading.skipped[f'sheet "{other_name}", while reading "{name}"'] += 1
    yield from enumerate(sheets[name][header.line - 1 :], start=header.line)


def _sheet_headers(
    path: Path,
    sheets: Mapping[str, list[list[str]]],
    required: Sequence[str],
    renames: Mapping[str, str],
) -> dict[str, _Header]:
    """Return the header of each sheet that has the required columns, and raise if none has.

    A sheet of utterances has a `speaker` column too. So unless `text` or `word` is required, sheets
    with such a column count only if there is no other.
    """
    headers = {}
    errors = []
    for name, rows in sheets.items():
        candidates = (
            _Header(line, _column_names(cells, renames))
            for line, cells in enumerate(rows[:_MAX_HEADER_LINE], start=1)
        )
        try:
            headers[name] = _find_header(path, candidates, required)
        except MissingColumnError as error:
            errors.append(error)
    if not headers:
        raise errors[0] if errors else MissingColumnError(f"{path} is empty.")
    unwanted = {"text", "word"} - set(required)
    preferred = {
        name: header for name, header in headers.items() if unwanted.isdisjoint(header.columns)
    }
    return preferred or headers


def _rows_from_cells(
    path: Path, lines: NumberedRows, required: Sequence[str], renames: Mapping[str, str]
) -> Iterator[tuple[int, Row]]:
    """Yield each data row's line number and its cells by column name.

    The first of `lines` is the header. A short row is padded with empty cells.
    """
    header_line, header = next(lines)
    columns = _column_names(header, renames)
    missing = [name for name in required if name not in columns]
    if missing:
        raise MissingColumnError.at(path, header_line, f'no column "{missing[0]}" outside quotes.')
    repeated = [name for name, count in Counter(columns).items() if name and count > 1]
    if repeated:
        raise SociolectError.at(path, header_line, f'two columns are named "{repeated[0]}".')

    are_all_named = all(columns)
    for line, cells in lines:
        if cells == header:  # files that were pasted together
            continue
        if are_all_named and len(cells) == len(columns):
            yield line, dict(zip(columns, map(str.strip, cells), strict=True))
        else:
            yield line, _irregular_row(path, line, columns, cells)


def _irregular_row(path: Path, line: int, columns: Sequence[str], cells: Sequence[str]) -> Row:
    """Return a row's cells by column name, where the cells and headers don't pair up exactly.

    Missing cells become empty. Raise if text stands in a column without a header.
    """
    row = dict.fromkeys(filter(None, columns), "")
    for index, cell in enumerate(map(str.strip, cells)):
        if index < len(columns) and columns[index]:
            row[columns[index]] = cell
            continue
        is_row_number = index == 0 and cell.isdecimal()  # pandas and R give these no header
        if cell and not is_row_number:
            problem = f'"{cell[:40]}" is in column {index + 1}, which has no header.'
            raise SociolectError.at(path, line, problem)
    return row


def _rows_from_records(
    path: Path, records: _NumberedRecords, required: Sequence[str], renames: Mapping[str, str]
) -> Iterator[tuple[int, Row]]:
    """Convert JSON or Parquet records to rows of text, and check each for the required columns."""
    for index, (line, record) in enumerate(records):
        values = dict(zip(_column_names(record, renames), record.values(), strict=True))
        speaker = values.get("speaker")
        if isinstance(speaker, list) and len(speaker) > 1:
            problem = "a row holds a list of speakers. Give each utterance a row of its own."
            raise SociolectError.at(path, line, problem)
        row = {name: cell_text(value) for name, value in values.items()}
        missing = [name for name in required if name not in row]
        if missing:
            # If the first record lacks it, this is another kind of table, and not a broken one.
            error_class = MissingColumnError if index == 0 else SociolectError
            problem = f'no column "{missing[0]}". Found: {format_list(record, 20)}.'
            raise error_class.at(path, line, problem)
        yield line, row


def cell_text(value: object) -> str:
    """Convert any value to the text that a table's cell would show. None and NaN are empty.

    12.0 becomes "12", because pandas makes floats of a column of integers with a missing value.
    """
    if isinstance(value, str):
        return normalize("NFC", value).strip()
    if value is None or value != value:  # NaN differs from itself
        return ""
    if isinstance(value, list):
        return " ".join(map(cell_text, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _json_records(path: Path, encoding: str) -> _NumberedRecords:
    """Read the rows of JSON Lines, of a JSON array, or of any layout of pandas's `to_json`."""
    if is_json_lines(path, encoding):
        return read_records(path, encoding)
    match read_document(path, encoding):
        # orient="split"
        case {"columns": [*names], "data": [*rows]} if all(isinstance(row, list) for row in rows):
            records = [dict(zip(map(str, names), row, strict=False)) for row in rows]
        # orient="table"
        case {"data": [dict(), *_] as rows} if all(isinstance(row, dict) for row in rows):
            records = rows
        # orient="index" or "columns"
        case dict(table) if table and all(isinstance(cells, dict) for cells in table.values()):
            is_keyed_by_row = all(map(str.isdecimal, table))
            records = list(table.values()) if is_keyed_by_row else _columns_to_records(table)
        case _:
            return read_records(path, encoding)
    return enumerate(records, start=1)


def _columns_to_records(columns: Mapping[str, Mapping[str, object]]) -> list[dict[str, object]]:
    """Convert a table stored as {column: {row: value}} to a list with a dict for each row."""
    records: dict[str, dict[str, object]] = {}
    for name, column in columns.items():
        for row_key, value in column.items():
            records.setdefault(row_key, {})[name] = value
    return list(records.values())


def _parquet_records(path: Path) -> _NumberedRecords:
    import pyarrow.parquet  # slow to import

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches()
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
    except (OSError, pyarrow.ArrowException) as error:
        raise SociolectError(f"{path}: can't be read as Parquet: {error}") from error


def whole_number(path: Path, line: int, row: Row, column: str) -> int:
    """Parse a row's cell as a whole number, or raise. Spreadsheets may write 12 as `12.0`."""
    match = _WHOLE_NUMBER.fullmatch(row[column])
    if not match:
        raise SociolectError.at(path, line, f'{column} is "{row[column]}", not a whole number.')
    return int(match[1])


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_escaped_table(path, columns, (map(escape_formula, row) for row in rows))


def write_escaped_table(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write CSV from rows that are already escaped against spreadsheet formula injection.

    Only the header is escaped here.
    """
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(escape_formula, columns))
        writer.writerows(rows)


def read_output_table(path: Path) -> list[Row]:
    """Read back a CSV file that `write_table` wrote, without the apostrophes that it added."""
    reader = csv.reader(read_lines(path), strict=True)
    rows = []
    try:
        columns = list(map(unescape_formula, next(reader, [])))
        for cells in filter(None, reader):
            rows.append(dict(zip(columns, map(unescape_formula, cells), strict=True)))
    except (csv.Error, ValueError) as error:
        problem = "the row is cut short or has other columns, so the file is damaged."
        raise SociolectError.at(path, reader.line_num, problem) from error
    return rows


def escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that was put before text so that no spreadsheet would run it."""
    if cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1):
        return cell[1:]
    return cell
