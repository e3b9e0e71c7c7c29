"""Write a DataFrame as CSV, or convert its rows to cells for a spreadsheet."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pandas import DataFrame, Series, factorize

from sociolect.corpora.tables import escape_formula, write_escaped_table

_ROWS_PER_CHUNK = 60_000


def frame_cells(
    table: DataFrame, convert: Callable[[object], object] = lambda value: value
) -> Iterator[tuple[object, ...]]:
    """Yield a DataFrame's rows as tuples, with `convert` applied to each cell.

    A missing value is passed to `convert` as None. For speed, a column's repeated values are
    converted once per chunk of rows.
    """

    def column_cells(column: Series) -> list[object]:
        codes, distinct_values = factorize(column)
        converted = [convert(_whole_as_int(value)) for value in distinct_values.tolist()]
        converted.append(convert(None))  # a missing value has the code -1
        return list(np.array(converted, object)[codes].tolist())

    for start in range(0, len(table), _ROWS_PER_CHUNK):
        rows = table[start : start + _ROWS_PER_CHUNK]
        yield from zip(*(column_cells(column) for _, column in rows.items()), strict=True)


def write_frame(path: Path, table: DataFrame, for_r: bool = False) -> None:
    """Write a DataFrame as CSV, with text escaped so that no spreadsheet runs it as a formula.

    With `for_r`, missing values are written as NA, so the literal text NA gets an apostrophe.
    """

    def cell(value: object) -> str:
        if value is None:
            return "NA" if for_r else ""
        if for_r and value == "NA":
            return "'NA"
        return str(escape_formula(value))

    write_escaped_table(path, list(table), frame_cells(table, cell))


def _whole_as_int(value: object) -> object:
    return int(value) if type(value) is float and value.is_integer() else value
