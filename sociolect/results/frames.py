"""Write a DataFrame as CSV, or give its cells for a sheet."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pandas import DataFrame, Series, factorize

from sociolect.corpora.tables import escape_formula, write_escaped_table

_ROWS_AT_ONCE = 60_000


def cells(
    table: DataFrame, convert: Callable[[object], object] = lambda value: value
) -> Iterator[tuple[object, ...]]:
    """Yield a table's rows, with None for a missing value. Each value is converted only once."""

    def column_cells(column: Series) -> list[object]:
        places, values = factorize(column)
        converted = [convert(_whole_as_int(value)) for value in values.tolist()]
        return list(np.array([*converted, convert(None)], object)[places].tolist())

    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table[start : start + _ROWS_AT_ONCE]
        yield from zip(*(column_cells(column) for _, column in rows.items()), strict=True)


def write_frame(path: Path, table: DataFrame, for_r: bool = False) -> None:
    """Write CSV. For R, a missing value is NA, so the text NA gets an apostrophe."""

    def cell(value: object) -> str:
        if value is None:
            return "NA" if for_r else ""
        return "'NA" if for_r and value == "NA" else str(escape_formula(value))

    write_escaped_table(path, list(table), cells(table, cell))


def _whole_as_int(value: object) -> object:
    return int(value) if type(value) is float and value.is_integer() else value
