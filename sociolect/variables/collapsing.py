"""Collapse several levels of a factor into one, without editing the user's data."""

from collections.abc import Mapping, Sequence

from pandas import DataFrame

from sociolect.corpora.tables import cell_text
from sociolect.errors import SociolectError, format_list
from sociolect.statistics.formulas import find_column
from sociolect.statistics.regression import model_label_column

Collapse = Mapping[str, Mapping[str, Sequence[str]]]
"""For each column to collapse, each new level and the old levels that it replaces."""


def collapse_levels(rows: DataFrame, collapse: Collapse) -> tuple[DataFrame, list[str]]:
    """Merge factor levels, and return the recoded rows and a sentence defining each new level.

    `collapse` maps each column to its new levels, and each new level to those that it replaces.
    """
    sentences = []
    for requested_column, new_levels in collapse.items():
        column = find_column(requested_column, list(rows), "collapse")
        existing_levels = set(rows[column].dropna().map(cell_text))
        recoding = _build_recoding(column, new_levels, existing_levels)
        rows = _recode(rows, column, recoding)

        # A label counts as a model's only while it equals its `_by_model` column, so recode both.
        by_model_column = model_label_column(column, rows)
        if by_model_column:
            rows = _recode(rows, by_model_column, recoding)

        for new_level in new_levels:
            old_levels = [f"“{old}”" for old, new in recoding.items() if new == new_level]
            sentences.append(f"In “{column}”, “{new_level}” stands for {' and '.join(old_levels)}.")
    return rows, sentences


def _recode(rows: DataFrame, column: str, recoding: Mapping[str, str]) -> DataFrame:
    """Return the rows with a column as text, and each value in `recoding` replaced."""
    values = rows[column].map(cell_text, na_action="ignore").astype(object)
    return rows.assign(**{column: values.map(recoding).fillna(values).astype(object)})


def _build_recoding(
    column: str, new_levels: Mapping[str, Sequence[str]], existing_levels: set[str]
) -> dict[str, str]:
    """Return a map from each of a factor's old levels to the new level that it is merged into.

    `new_levels` lists the old levels under each new one. Raise if an old level is not among
    `existing_levels`, or is listed under two new levels.
    """
    recoding: dict[str, str] = {}
    for new_level, old_levels in new_levels.items():
        if isinstance(old_levels, str):
            old_levels = [old_levels]
        for old_level in map(cell_text, old_levels):
            if old_level not in existing_levels:
                raise SociolectError(
                    f'collapse: "{column}" has no level "{old_level}". Its levels are: '
                    f"{format_list(sorted(existing_levels), limit=20)}."
                )
            if recoding.get(old_level, new_level) != new_level:
                raise SociolectError(
                    f'collapse: "{old_level}" is in both "{recoding[old_level]}" and '
                    f'"{new_level}". Remove it from one of them.'
                )
            recoding[old_level] = new_level
    return recoding
