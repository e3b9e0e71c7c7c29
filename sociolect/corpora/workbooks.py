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
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from sociolect.errors import SociolectError
from sociolect.outputs import replacing

if TYPE_CHECKING:
    from openpyxl.cell import Cell

Sheets = dict[str, list[list[str]]]

_MAX_UNPACKED_BYTES = 10**9  # a sheet that is full of utterances has about a third as many
MAX_ROWS = 2**20 - 1  # below a sheet's header
_MAX_CELL_CHARACTERS = 2**15 - 1
_NOT_XML = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ud800-\\udfff\\ufffe\\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_EMPTY_SHEET_DATA = re.compile(rb"<sheetData ?/>|<sheetData></sheetData>")
_COLUMN_WIDTH = 14  # characters
_WIDE_COLUMN_WIDTH = 70
_HIGHLIGHT_COLOUR = "FFF2CC"  # pale yellow


class _MergedRange(NamedTuple):
    """The first column and the rows of a merged cell, numbered from 1."""

    column: int
    first_row: int
    last_row: int


def read_sheets(path: Path) -> Sheets:
    """Read a workbook, and return each sheet's rows of text by the sheet's name."""
    try:
        return _cached_sheets(path, path.stat().st_mtime_ns)
    except (SociolectError, FileNotFoundError):
        raise
    except Exception as error:  # zip, XML and openpyxl each raise their own
        raise SociolectError(f"{path}: can't be read as an xlsx workbook: {error}.") from error


@lru_cache(1)  # a workbook is slow to read, and its header is looked at first
def _cached_sheets(path: Path, modified_time: int) -> Sheets:
    """Read a workbook's sheets. Its time is only there to make a changed file miss the cache."""
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise SociolectError(f"{path} unpacks to over 1 GB. Save it as CSV.")
    sheets: Sheets = {}
    has_formulas = False
    for name, row in _workbook_rows(path, formula_results=False):
        sheets.setdefault(name, []).append([_displayed_text(cell) for cell in row])
        has_formulas = has_formulas or any(cell.data_type == "f" for cell in row)
    if has_formulas:
        _replace_formulas_by_results(path, sheets)
    for name, ranges in _merged_ranges(path):
        _fill_merged_cells(sheets.get(name, []), ranges)
    return sheets


def _replace_formulas_by_results(path: Path, sheets: Sheets) -> None:
    """Replace each formula in `sheets`, in place, with its result as saved in the workbook.

    A formula with no saved result, or whose result is an error, stays as typed.
    """
    text_rows = chain.from_iterable(sheets.values())
    result_rows = _workbook_rows(path, formula_results=True)
    for texts, (_, cells) in zip(text_rows, result_rows, strict=True):
        for index, cell in enumerate(cells):
            is_error = cell.data_type == "e"
            has_result = cell.value is not None or cell.data_type == "str"  # it may be empty text
            if has_result and not is_error:
                texts[index] = _displayed_text(cell)


def _merged_ranges(path: Path) -> Iterator[tuple[str, list[_MergedRange]]]:
    """Yield each sheet's name and its merged cells.

    They are taken from the XML, because openpyxl's read-only sheets don't report them.
    """
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import column_index_from_string

    reader = ExcelReader(path, read_only=True)
    with reader.archive as archive:
        reader.read_manifest()
        with warnings.catch_warnings(action="ignore"):
            reader.read_workbook()
        for sheet, part in reader.parser.find_sheets():
            ranges = []
            for letters, first_row, last_row in _MERGED_RANGE.findall(archive.read(part.target)):
                column = column_index_from_string(letters.decode())
                ranges.append(_MergedRange(column, int(first_row), int(last_row)))
            yield sheet.name, ranges


def _fill_merged_cells(rows: list[list[str]], ranges: list[_MergedRange]) -> None:
    """Repeat a vertically merged cell's text in each row that it spans, except in blank rows."""
    last_filled = (0, 0)  # a column and a row
    for column, first_row, last_row in sorted(ranges):
        overlaps_previous = (column, first_row) <= last_filled
        if overlaps_previous or first_row > len(rows) or column > len(rows[first_row - 1]):
            continue
        text = rows[first_row - 1][column - 1]
        for cells in filter(any, rows[first_row:last_row]):
            cells += [""] * (column - len(cells))
            cells[column - 1] = text
        last_filled = (column, last_row)


def _workbook_rows(path: Path, formula_results: bool) -> Iterator[tuple[str, Sequence["Cell"]]]:
    """Yield every row of a workbook with its sheet's name, with formulas or with their results."""
    from openpyxl import load_workbook  # slow to import

    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions that it skips
        closing(load_workbook(path, read_only=True, data_only=formula_results)) as book,
    ):
        sheets: Any = book.worksheets  # openpyxl's types don't know that they are read-only
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            for row in sheet.rows:
                yield sheet.title, row


def _displayed_text(cell: "Cell") -> str:
    """Return a cell's value as the text that a spreadsheet shows for it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        digits = str(int(value))
        if set(cell.number_format) == {"0"}:  # 7 that is shown as 007
            return digits.zfill(len(cell.number_format))
        return digits
    return normalize("NFC", _unescape(str(value)))


def _unescape(text: str) -> str:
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
    highlight_column: str,
    wide_columns: Collection[str],
) -> None:
    """Write a workbook of one sheet, in which text stays text even if it looks like a formula.

    Args:
        path: The file.
        columns: The header, which stays in view and has filters.
        rows: The rows below it.
        highlight_column: If the table has this column, each row with something in it is
            highlighted.
        wide_columns: The columns of long texts.
    """
    from openpyxl import Workbook
    from openpyxl.formatting.rule import Rule
    from openpyxl.styles import PatternFill
    from openpyxl.styles.differential import DifferentialStyle
    from openpyxl.utils import get_column_letter

    rows = list(islice(rows, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise SociolectError(f"{path}: a sheet holds only {MAX_ROWS:,} rows. Write CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("words")
    letters = [get_column_letter(index + 1) for index in range(len(columns))]
    table_range = f"A1:{letters[-1]}{len(rows) + 1}"
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = table_range
    for name, letter in zip(columns, letters, strict=True):
        width = _WIDE_COLUMN_WIDTH if name in wide_columns else _COLUMN_WIDTH
        sheet.column_dimensions[letter].width = width
    if highlight_column in columns:
        style = DifferentialStyle(fill=PatternFill(bgColor=_HIGHLIGHT_COLOUR))
        condition = f'AND(ROW()>1,${letters[columns.index(highlight_column)]}1<>"")'
        rule = Rule("expression", dxf=style, formula=[condition])
        sheet.conditional_formatting.add(table_range, rule)

    with replacing(path) as draft:
        empty_book = BytesIO()
        try:
            book.save(empty_book)
        finally:  # openpyxl would try again when it is collected, and print a traceback
            with suppress(Exception):
                sheet.close()
        numbered_rows = enumerate([columns, *rows], start=1)
        xml_rows = (_row_xml(number, letters, row) for number, row in numbered_rows)
        _copy_with_rows(empty_book, xml_rows, draft)


def _copy_with_rows(empty_book: BytesIO, xml_rows: Iterable[str], path: Path) -> None:
    """Copy a workbook, and insert rows of XML into its one empty sheet.

    openpyxl takes ten times as long to write the rows.
    """
    with ZipFile(empty_book) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name in source.namelist():
            content = source.read(name)
            sheet_data = _EMPTY_SHEET_DATA.search(content)
            with book.open(name, "w") as part:
                if sheet_data is None:
                    part.write(content)
                    continue
                part.write(content[: sheet_data.start()] + b"<sheetData>")
                part.writelines(row.encode() for row in xml_rows)
                part.write(b"</sheetData>" + content[sheet_data.end() :])


def _row_xml(number: int, column_letters: Iterable[str], values: Iterable[object]) -> str:
    """Return a row's XML. Text is written as an inline string, which is never run as a formula."""
    cells = []
    for letter, value in zip(column_letters, values, strict=True):
        if value is None or value != value or value == "":  # NaN differs from itself
            continue
        if isinstance(value, str):
            cells.append(f'<c r="{letter}{number}" t="inlineStr">{_inline_string_xml(value)}</c>')
        else:
            numeric_value = int(value) if isinstance(value, bool) else value
            cells.append(f'<c r="{letter}{number}"><v>{numeric_value}</v></c>')
    return f'<row r="{number}">{"".join(cells)}</row>'


@lru_cache(2**14)
def _inline_string_xml(text: str) -> str:
    """Return a text cell's XML, cut to Excel's limit and with what XML or Excel reserve escaped."""
    text = _NOT_XML.sub("\ufffd", text[:_MAX_CELL_CHARACTERS])
    text = _LIKE_AN_ESCAPE.sub("_x005F_", text)
    escaped = escape(text, {"\r": "&#13;"})
    return f'<is><t xml:space="preserve">{escaped}</t></is>'
