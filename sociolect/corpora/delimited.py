"""Cut the lines of CSV and TSV into cells, whatever quotation marks their talk holds."""

import csv
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from sociolect.errors import SociolectError

Cells = Iterator[tuple[int, list[str]]]  # rows with their line numbers, from the header down

_LONGEST_CELL = 200  # lines, of a quoted cell between tabs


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


def tabbed_rows(lines: Iterator[str], first: int, quoting: bool) -> Cells:
    """The rows of text with tabs. Spreadsheets quote such cells, and most other programs don't.

    With `quoting`, a mark quotes a cell only if it closes as it should, and takes in no other row.
    """
    ahead: deque[str] = deque()
    line, width = first, 0
    while text := ahead.popleft() if ahead else next(lines, ""):
        cells, taken = text.removesuffix("\n").split("\t"), 1
        width = width or len(cells)
        if quoting and '"' in text and any(cell.lstrip().startswith('"') for cell in cells):
            cells, taken = _unquoted(text, ahead, lines, width) or (cells, 1)
        yield line, cells
        line += taken
        for _ in range(taken - 1):
            ahead.popleft()


def _unquoted(
    text: str, ahead: deque[str], lines: Iterator[str], width: int
) -> tuple[list[str], int] | None:
    """The quoted row that starts with a text, and its number of lines; None if it isn't one."""

    def row_lines() -> Iterator[str]:
        yield text
        tabs = text.count("\t")
        for place in range(_LONGEST_CELL):
            if place == len(ahead):
                ahead.append(next(lines, ""))
            tabs += ahead[place].count("\t")
            if tabs >= width or not ahead[place]:
                return
            yield ahead[place]

    reader = csv.reader(row_lines(), delimiter="\t", skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return None if len(cells) < text.count("\t") + 1 == width else (cells, reader.line_num)
