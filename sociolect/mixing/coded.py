"""Count a user's own codes, and choose rows by them."""

from collections.abc import Mapping, Sequence

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.annotations import Annotations, model_labelled_indices
from sociolect.corpora.model_labels import BY_MODEL, is_prediction_annotation
from sociolect.corpora.tables import cell_text, column_name
from sociolect.errors import SociolectError, closest_match, format_list
from sociolect.mixing.talk import TaggedTalk
from sociolect.results.level_order import in_reading_order

COLUMNS = ("code", "value", "switches", "stretches", "utterances", "people")
_MOST_VALUES = 100  # a code with more, such as a comment, has no table

Wanted = str | Sequence[str] | None


def code_counts(talk: TaggedTalk, annotations: Annotations) -> DataFrame:
    """Count the switches, stretches, utterances and people that have each value of each code.

    If a model gave any labels, `model_labelled` counts the utterances that have one of those.
    """
    clear = talk.clear["place"].to_numpy()
    kinds = {"switches": clear[talk.switches()], "stretches": clear[talk.stretches()["start"]]}
    coded = {kind: annotations.for_words(places) for kind, places in kinds.items()}
    people = talk.people.to_numpy()[talk.utterance_table["role"]]
    has_marks = any(map(is_prediction_annotation, annotations.codes))
    columns = [*COLUMNS, "model_labelled"] if has_marks else list(COLUMNS)
    tables = []
    for name in annotations.codes:
        values = annotations.values(name)
        values = values[talk.is_selected[talk.utterance_of_word[values.index]]]
        if is_prediction_annotation(name) or not 0 < values.nunique() <= _MOST_VALUES:
            continue
        utterances = talk.utterance_of_word[values.index]
        by_model = (
            model_labelled_indices(talk, name) if name + BY_MODEL in annotations.codes else set()
        )
        behind = {
            "utterances": utterances,
            "people": people[utterances],
            "model_labelled": np.where(values.index.isin(by_model), utterances, np.nan),
        }
        table = DataFrame(behind).groupby(values.to_numpy()).nunique()
        table = table.assign(**{kind: rows[name].value_counts() for kind, rows in coded.items()})
        table = table.fillna(0).astype(int).rename(cell_text)
        table = table.loc[in_reading_order(table.index)].reset_index(names="value")
        tables.append(table.assign(code=name))
    return concat(tables, ignore_index=True)[columns] if tables else DataFrame(columns=columns)


def rows_where(
    tables: Mapping[str, DataFrame], where: Mapping[str, Wanted]
) -> dict[str, DataFrame]:
    """The rows with one of the wanted values in each column, of each table that has the columns."""
    wanted = {column_name(name): as_list(values) for name, values in where.items() if values}
    every = {name for table in tables.values() for name in table}
    for name, values in wanted.items():
        if name not in every:
            raise SociolectError(
                f'no code is named "{name}". The closest is {closest_match(name, every)}.'
            )
        known = concat(_texts(own[name]) for own in tables.values() if name in own).unique()
        if absent := [value for value in values if cell_text(value) not in known]:
            some = format_list(sorted(filter(None, known)))
            raise SociolectError(f'no {name} is "{absent[0]}". There are: {some}.')

    def chosen(table: DataFrame) -> DataFrame:
        keep = np.ones(len(table), bool)
        for name, values in wanted.items():
            keep &= _texts(table[name]).isin([cell_text(v) for v in values]).to_numpy()
        return table[keep]

    return {name: chosen(own) for name, own in tables.items() if wanted.keys() <= {*own}}


def _texts(column: Series) -> Series:
    return Series([cell_text(own) for own in column.to_numpy(object, na_value=None)])


def as_list(wanted: object) -> list[str]:
    """One value or several, as a list."""
    return list(wanted) if isinstance(wanted, list | tuple | set) else [wanted]  # type: ignore[list-item]
