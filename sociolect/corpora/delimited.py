"""Split the lines of CSV, TSV and Markdown tables into cells, allowing for stray quotation marks.

Transcribed speech often starts with a quotation mark that isn't meant to quote the cell.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from sociolect.errors import SociolectError

NumberedRows = Iterator[tuple[int, list[str]]]  # line numbers and cells, from the header down

_MAX_CELL_LINES = 200  # of a quoted cell between tabs or bars
_MARKDOWN_RULE = re.compile(r"\s*:?-{2,}:?\s*")  # a cell of the line under a table's header


def quoted_rows(path: Path, lines: Iterator[str], first_line: int, delimiter: str) -> NumberedRows:
    """Yield the rows of standard CSV, in which a quotation mark at a cell's start quotes it."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    column_count = 0
    try:
        for cells in reader:
            column_count = column_count or len(cells)
            next_line = first_line + reader.line_num
            if next_line > line + 1 and _has_swallowed_row(cells, delimiter, column_count):
                raise csv.Error("a quoted cell takes in the rows below it")
            yield line, cells
            line = next_line
    except csv.Error as error:
        problem = str(error).replace("field larger than field limit", "a cell is over the limit")
        raise SociolectError.at(path, line, f"{problem}. Check the quotation marks.") from error


def _has_swallowed_row(cells: list[str], delimiter: str, column_count: int) -> bool:
    """Return whether a cell of several lines seems to hold another row, after an unclosed quote.

    Such a line starts with one of the row's earlier cells, and has cells up to this column.
    """
    for column, cell in enumerate(cells[:column_count]):
        for line in cell.split("\n")[1:]:
            first_cell = line.partition(delimiter)[0]
            if line.count(delimiter) >= column and first_cell in cells[:column]:
                return True
    return False


def tabbed_rows(
    lines: Iterator[str], first_line: int, quoting: bool, delimiter: str = "\t"
) -> NumberedRows:
    """Yield the rows of tab-separated text, whose cells spreadsheets quote and most programs don't.

    With `quoting`, a quotation mark quotes a cell only if it is properly closed and the cell takes
    in no other row. Otherwise it is text.
    """
    lookahead: deque[str] = deque()
    line = first_line
    column_count = 0
    while True:
        text = lookahead.popleft() if lookahead else next(lines, "")
        if not text:
            return
        cells = text.removesuffix("\n").split(delimiter)
        line_count = 1
        column_count = column_count or len(cells)
        if quoting and '"' in text and any(cell.lstrip().startswith('"') for cell in cells):
            quoted_row = _parse_quoted_row(text, lookahead, lines, column_count, delimiter)
            if quoted_row:
                cells, line_count = quoted_row
        yield line, cells
        line += line_count
        for _ in range(line_count - 1):
            lookahead.popleft()


def piped_rows(lines: Iterator[str], first_line: int, quoting: bool) -> NumberedRows:
    """Yield the rows of text with `|` between its cells, without a Markdown table's ruled line."""
    for line, cells in tabbed_rows(lines, first_line, quoting, delimiter="|"):
        filled_cells = filter(str.strip, cells)
        is_rule = line == first_line + 1 and all(map(_MARKDOWN_RULE.fullmatch, filled_cells))
        if not is_rule:
            yield line, cells


def _parse_quoted_row(
    text: str, lookahead: deque[str], lines: Iterator[str], column_count: int, delimiter: str
) -> tuple[list[str], int] | None:
    """Parse a row with quoted cells, and return its cells and how many lines it takes.

    Args:
        text: The row's first line.
        lookahead: The later lines that have been read already. Any more that are read are added.
        lines: The lines after those.
        column_count: How many cells the header has.
        delimiter: The character between cells.

    Returns:
        None if the quotation marks are only text.
    """

    def row_lines() -> Iterator[str]:
        yield text
        delimiter_count = text.count(delimiter)
        for index in range(_MAX_CELL_LINES):
            if index == len(lookahead):
                lookahead.append(next(lines, ""))
            delimiter_count += lookahead[index].count(delimiter)
            if delimiter_count >= column_count or not lookahead[index]:
                return
            yield lookahead[index]

    reader = csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    is_whole_without_quoting = text.count(delimiter) + 1 == column_count
    if is_whole_without_quoting and len(cells) < column_count:
        return None
    return cells, reader.line_num
