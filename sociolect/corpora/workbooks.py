"""Read an Excel workbook's cells as the text that they show, and write one sheet."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import lru_cache
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from sociolect.errors import SociolectError
from sociolect.outputs import replacing

Sheets = dict[str, list[list[str]]]

MAX_UNPACKED = 10**9  # bytes; a sheet that is full of utterances has about a third as many
MAX_ROWS = 2**20 - 1  # below a sheet's header
_LONGEST_CELL = 2**15 - 1
_NOT_XML = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ud800-\\udfff\\ufffe\\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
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
    return "" if value is None else normalize("NFC", _unescaped(str(value)))


def _unescaped(text: str) -> str:
    """Undo Excel's escapes, such as `_x000D_` for a carriage return, which openpyxl leaves in."""
    if "_x" not in text:
        return text
    from openpyxl.utils.escape import unescape

    utf16 = unescape(text).encode("utf-16", "surrogatepass")  # an emoji is escaped in two halves
    return utf16.decode("utf-16", "replace")


def write_sheet(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[Iterable[object]],
    marked_by: str,
    wide: Collection[str],
) -> None:
    """Write a workbook in which text stays text, even if it looks like a formula.

    Args:
        path: The file.
        columns: The header, which stays in view and has filters.
        rows: The rows below it.
        marked_by: A row with something in this column, if there is such, is coloured.
        wide: The columns of long texts.
    """
    from openpyxl import Workbook
    from openpyxl.formatting.rule import Rule
    from openpyxl.styles import PatternFill
    from openpyxl.styles.differential import DifferentialStyle
    from openpyxl.utils import get_column_letter

    if (size := len(rows := list(islice(rows, MAX_ROWS + 1)))) > MAX_ROWS:
        raise SociolectError(f"{path}: a sheet holds only {MAX_ROWS:,} rows. Write CSV.")
    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet("words")
    letters = [get_column_letter(place + 1) for place in range(len(columns))]
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = cells = f"A1:{letters[-1]}{size + 1}"
    for name, letter in zip(columns, letters, strict=True):
        sheet.column_dimensions[letter].width = 70 if name in wide else 14
    if marked_by in columns:
        colour = DifferentialStyle(fill=PatternFill(bgColor="FFF2CC"))
        marked = f'AND(ROW()>1,${letters[columns.index(marked_by)]}1<>"")'
        sheet.conditional_formatting.add(cells, Rule("expression", dxf=colour, formula=[marked]))
    with replacing(path) as draft:
        try:
            book.save(empty := BytesIO())
        finally:  # openpyxl would try again when it is collected, and print a traceback
            with suppress(Exception):
                sheet.close()
        lines = (_row(n, letters, row) for n, row in enumerate((columns, *rows), 1))
        _fill(empty, lines, draft)


def _fill(empty: BytesIO, rows: Iterable[str], path: Path) -> None:
    """Copy a workbook, with some rows in its one empty sheet. openpyxl takes ten times as long."""
    with ZipFile(empty) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name in source.namelist():
            top, *rest = re.split(rb"<sheetData ?/>|<sheetData></sheetData>", source.read(name))
            with book.open(name, "w") as part:
                part.write(top)
                if rest:
                    pieces = chain(["<sheetData>"], rows, ["</sheetData>"])
                    part.writelines(piece.encode() for piece in pieces)
                    part.write(rest[0])


def _row(number: int, letters: Iterable[str], values: Iterable[object]) -> str:
    """A row's XML. An inline text is never taken for a formula."""
    cells = (
        f'<c r="{letter}{number}" t="inlineStr">{_inline(own)}</c>'
        if isinstance(own, str)
        else f'<c r="{letter}{number}"><v>{int(own) if isinstance(own, bool) else own}</v></c>'
        for letter, own in zip(letters, values, strict=True)
        if own is not None and own == own and own != ""
    )
    return f'<row r="{number}">{"".join(cells)}</row>'


@lru_cache(2**14)
def _inline(text: str) -> str:
    text = _NOT_XML.sub("\ufffd", text[:_LONGEST_CELL])
    safe = escape(_LIKE_AN_ESCAPE.sub("_x005F_", text), {"\r": "&#13;"})
    return f'<is><t xml:space="preserve">{safe}</t></is>'
