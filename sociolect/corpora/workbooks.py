"""Read an Excel workbook's cells as the text that they show."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from sociolect.errors import SociolectError

Sheets = dict[str, list[list[str]]]

MAX_UNPACKED = 10**9  # bytes; a sheet that is full of utterances has about a third as many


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
    return sheets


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
    return "" if value is None else str(value)
