"""Read an Excel workbook's cells as the text that they show, and write one sheet."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import lru_cache
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zipfile import ZipFile

from sociolect.errors import SociolectError
from sociolect.outputs import replacing

Sheets = dict[str, list[list[str]]]

MAX_UNPACKED = 10**9  # bytes; a sheet that is full of utterances has about a third as many
MAX_ROWS = 2**20 - 1  # below a sheet's header
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')


def read_sheets(path: Path) -> Sheets:
    """Each sheet's rows, by its name."""
    try:
        return _read(path, path.stat().st_mtime_ns)
    except (SociolectError, FileNotFoundError):
        raise
    except Exception as error:  # zip, XML and openpyxl each raise their own
        raise SociolectError(f"{path}: can't be read as an xlsx workbook: {error}.") from error


@lru_cache(1)  # a workbook is slow to read, and its header is looked at first
def _read(path: Path, modified: int) -> Sheets:
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise SociolectError(f"{path} unpacks to over 1 GB. Save it as CSV.")
    sheets: Sheets = {}
    formulas = False
    for name, row in _rows(path, results=False):
        sheets.setdefault(name, []).append([_shown(cell) for cell in row])
        formulas = formulas or any(cell.data_type == "f" for cell in row)
    if formulas:  # one without a result, or with an error, stays as it was typed
        typed = (cells for rows in sheets.values() for cells in rows)
        for cells, (_, row) in zip(typed, _rows(path, results=True), strict=True):
            for place, cell in enumerate(row):
                if cell.data_type != "e" and (cell.value is not None or cell.data_type == "str"):
                    cells[place] = _shown(cell)
    for name, merged in _merged(path):
        _fill_down(sheets.get(name, []), merged)
    return sheets


def _merged(path: Path) -> Iterator[tuple[str, list[tuple[int, int, int]]]]:
    """For each sheet, the column and the first and last rows of its merged cells, from 1."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import column_index_from_string

    reader = ExcelReader(path, read_only=True)  # in which mode, sheets don't tell of merging
    with reader.archive as archive:
        reader.read_manifest()
        with warnings.catch_warnings(action="ignore"):
            reader.read_workbook()
        for sheet, part in reader.parser.find_sheets():
            found = _MERGED.findall(archive.read(part.target))
            ranges = [(column_index_from_string(c.decode()), int(a), int(b)) for c, a, b in found]
            yield sheet.name, ranges


def _fill_down(rows: list[list[str]], merged: list[tuple[int, int, int]]) -> None:
    """Give a merged cell's text to each of its rows that holds anything."""
    done = (0, 0)
    for column, first, last in sorted(merged):
        if (column, first) > done and first <= len(rows) and column <= len(rows[first - 1]):
            for cells in filter(any, rows[first:last]):
                cells += [""] * (column - len(cells))
                cells[column - 1] = rows[first - 1][column - 1]
            done = column, last


def _rows(path: Path, results: bool) -> Iterator[tuple[str, Any]]:
    from openpyxl import load_workbook  # slow to import

    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions that it skips
        closing(load_workbook(path, read_only=True, data_only=results)) as book,
    ):
        sheets: Any = book.worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            yield from ((sheet.title, row) for row in sheet.rows)


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        padded = set(cell.number_format) == {"0"}  # 7 that is shown as 007
        return str(int(value)).zfill(len(cell.number_format) * padded)
    return "" if value is None else normalize("NFC", str(value))


def write_sheet(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[Iterable[object]],
    marked_by: str,
    wide: str,
) -> None:
    """Write a workbook in which text stays text, even if it looks like a formula.

    Args:
        path: The file.
        columns: The header, which stays in view and has filters.
        rows: The rows below it.
        marked_by: A row with something in this column, if there is such, is coloured.
        wide: A column of long texts.
    """
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.formatting.rule import Rule
    from openpyxl.styles import PatternFill
    from openpyxl.styles.differential import DifferentialStyle
    from openpyxl.utils import get_column_letter

    def as_text(value: object) -> object:
        if not isinstance(value, str):
            return value
        if not (text := ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)).startswith(("=", "#")):
            return text or None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    if (size := len(rows := list(islice(rows, MAX_ROWS + 1)))) > MAX_ROWS:
        raise SociolectError(f"{path}: a sheet holds only {MAX_ROWS:,} rows. Write CSV.")
    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet("words")
    letters = {name: get_column_letter(place) for place, name in enumerate(columns, start=1)}
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = cells = f"A1:{letters[columns[-1]]}{size + 1}"
    for name, letter in letters.items():
        sheet.column_dimensions[letter].width = 70 if name == wide else 14
    if marked_by in letters:
        colour = DifferentialStyle(fill=PatternFill(bgColor="FFF2CC"))
        marked = f'AND(ROW()>1,${letters[marked_by]}1<>"")'
        sheet.conditional_formatting.add(cells, Rule("expression", dxf=colour, formula=[marked]))
    with replacing(path) as draft:
        try:
            for row in (columns, *rows):
                sheet.append(list(map(as_text, row)))
            book.save(packed := BytesIO())
        finally:  # openpyxl would try again when it is collected, and print a traceback
            with suppress(Exception):
                sheet.close()
        draft.write_bytes(packed.getvalue())
