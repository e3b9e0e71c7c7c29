"""Count the values of a user's own codes, and filter rows by them."""

from collections.abc import Mapping, Sequence

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.annotations import Annotations, model_labelled_indices
from sociolect.corpora.model_labels import BY_MODEL, is_prediction_annotation
from sociolect.corpora.tables import cell_text, column_name
from sociolect.errors import SociolectError, closest_match, format_list
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.results.level_order import in_reading_order

_COLUMNS = ("code", "value", "switches", "stretches", "utterances", "people")
_MAX_VALUES = 100  # A code with more values, such as a comment, gets no table.

FilterValues = str | Sequence[str] | None
"""The value that a filter accepts, or several. None accepts every row."""


def count_annotation_values(word_table: TaggedWordTable, annotations: Annotations) -> DataFrame:
    """Count the switches, stretches, utterances and people with each value of each user code.

    A code is a column of the user's own annotations, and a stretch is a run of words outside its
    utterance's main language. If a model gave any labels, `model_labelled` counts the utterances
    that have one of those.
    """
    word_indices = word_table.unambiguous["word_index"].to_numpy()
    switch_codes = annotations.for_words(word_indices[word_table.switch_rows()])
    stretch_codes = annotations.for_words(word_indices[word_table.find_stretches()["first_row"]])
    columns = list(_COLUMNS)
    if any(map(is_prediction_annotation, annotations.codes)):
        columns.append("model_labelled")

    tables = []
    for code in annotations.codes:
        values = annotations.values(code)  # indexed by word
        values = values[word_table.is_selected[word_table.utterance_of_word[values.index]]]
        if is_prediction_annotation(code) or not 0 < values.nunique() <= _MAX_VALUES:
            continue
        is_model_labelled = np.zeros(len(values), bool)
        if code + BY_MODEL in annotations.codes:
            is_model_labelled = values.index.isin(model_labelled_indices(word_table, code))
        utterance_indices = word_table.utterance_of_word[values.index]
        roles = word_table.utterance_roles(utterance_indices)
        coded_words = DataFrame(
            {
                "utterances": utterance_indices,
                "people": word_table.people.to_numpy()[roles],
                "model_labelled": np.where(is_model_labelled, utterance_indices, np.nan),
            }
        )
        table = coded_words.groupby(values.to_numpy()).nunique()
        table = table.assign(
            switches=switch_codes[code].value_counts(), stretches=stretch_codes[code].value_counts()
        )
        table = table.fillna(0).astype(int).rename(cell_text)
        table = table.loc[in_reading_order(table.index)].reset_index(names="value")
        tables.append(table.assign(code=code))
    if not tables:
        return DataFrame(columns=columns)
    return concat(tables, ignore_index=True)[columns]


def filter_rows(
    tables: Mapping[str, DataFrame], where: Mapping[str, FilterValues]
) -> dict[str, DataFrame]:
    """Return each table's rows that have one of the given values in every column of `where`.

    A table that lacks one of those columns is left out.

    Raises:
        SociolectError: If no table has a column, or no row has a value.
    """
    filters = {column_name(name): as_list(values) for name, values in where.items() if values}
    for column, values in filters.items():
        _check_filter(column, values, list(tables.values()))

    filtered = {}
    for name, table in tables.items():
        if filters.keys() <= set(table):
            is_match = np.ones(len(table), bool)
            for column, values in filters.items():
                is_match &= _as_text(table[column]).isin(map(cell_text, values)).to_numpy()
            filtered[name] = table[is_match]
    return filtered


def _check_filter(column: str, values: Sequence[str], tables: Sequence[DataFrame]) -> None:
    """Raise if no table has the column `column`, or if one of `values` never occurs in it."""
    all_columns = {name for table in tables for name in table}
    if column not in all_columns:
        raise SociolectError(
            f'no code is named "{column}". The closest is "{closest_match(column, all_columns)}".'
        )
    known_values = concat(_as_text(table[column]) for table in tables if column in table).unique()
    for value in values:
        if cell_text(value) not in known_values:
            choices = format_list(sorted(filter(None, known_values)))
            raise SociolectError(f'no {column} is "{value}". There are: {choices}.')


def _as_text(column: Series) -> Series:
    """Return a column's cells as text, with "" for a missing value."""
    return Series([cell_text(cell) for cell in column.to_numpy(object, na_value=None)])


def as_list(values: FilterValues) -> list[str]:
    """Return a filter's value, or its several values, as a list."""
    if isinstance(values, list | tuple | set):
        return list(values)
    return [values]  # type: ignore[list-item]
