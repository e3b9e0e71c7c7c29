"""Cut the lines of CSV and TSV into cells, whatever quotation marks their talk holds."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from sociolect.errors import SociolectError

Cells = Iterator[tuple[int, list[str]]]  # rows with their line numbers, from the header down

_LONGEST_CELL = 200  # lines, of a quoted cell between tabs or bars
_RULE = re.compile(r"\s*:?-{2,}:?\s*")  # a cell of the line under a Markdown table's header


def quoted_rows(path: Path, lines: Iterator[str], first: int, delimiter: str) -> Cells:
    """The rows of text in which a quotation mark at a cell's start quotes that cell."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, width = first, 0
    try:
        for cells in reader:
            width = width or len(cells)
            if first + reader.line_num > line + 1 and _holds_a_row(cells, delimiter, width):
                raise csv.Error("a quoted cell takes in the rows below it")
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        problem = str(error).replace("field larger than field limit", "a cell is over the limit")
        raise SociolectError.at(path, line, f"{problem}. Check the quotation marks.") from error


def _holds_a_row(cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a line inside a cell starts as its row does, and has cells up to that one."""
    return any(
        line.count(delimiter) >= max(place, 1) and line.partition(delimiter)[0] in cells[:place]
        for place, cell in enumerate(cells[:width])
        for line in cell.split("\n")[1:]
    )


def tabbed_rows(lines: Iterator[str], first: int, quoting: bool, delimiter: str = "\t") -> Cells:
    """Cut text with tabs into rows. Spreadsheets quote such cells, and most other programs don't.

    With `quoting`, a mark quotes a cell only if it closes as it should, and takes in no other row.
    """
    ahead: deque[str] = deque()
    line = first
    width = 0
    while True:
        text = ahead.popleft() if ahead else next(lines, "")
        if not text:
            return
        cells = text.removesuffix("\n").split(delimiter)
        line_count = 1
        width = width or len(cells)
        if quoting and '"' in text and any(cell.lstrip().startswith('"') for cell in cells):
            cells, line_count = _unquoted(text, ahead, lines, width, delimiter) or (cells, 1)
        yield line, cells
        line += line_count
        for _ in range(line_count - 1):
            ahead.popleft()


def piped_rows(lines: Iterator[str], first: int, quoting: bool) -> Cells:
    """Cut text with `|` between its cells into rows. It may be a Markdown table."""
    for line, cells in tabbed_rows(lines, first, quoting, delimiter="|"):
        is_rule = line == first + 1 and all(map(_RULE.fullmatch, filter(str.strip, cells)))
        if not is_rule:
            yield line, cells


def _unquoted(
    text: str, ahead: deque[str], lines: Iterator[str], width: int, delimiter: str
) -> tuple[list[str], int] | None:
    """Read the quoted row that starts with a text, and count its lines; None if it isn't one."""

    def row_lines() -> Iterator[str]:
        yield text
        delimiter_count = text.count(delimiter)
        for index in range(_LONGEST_CELL):
            if index == len(ahead):
                ahead.append(next(lines, ""))
            delimiter_count += ahead[index].count(delimiter)
            if delimiter_count >= width or not ahead[index]:
                return
            yield ahead[index]

    reader = csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    if len(cells) < width == text.count(delimiter) + 1:  # the line is a whole row without quoting
        return None
    return cells, reader.line_num
