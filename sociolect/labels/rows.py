"""Read a list of texts or a DataFrame as a corpus, and return one prediction for each row."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import cast

from pandas import DataFrame, Series

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.readers.layouts import find_standard_column
from sociolect.corpora.reading import CorpusSettings, stream_corpus
from sociolect.corpora.snapshots import Source, dataset_rows, is_in_memory_data
from sociolect.corpora.values import MISSING
from sociolect.errors import SociolectError

Columns = dict[str, str]  # maps our name for a column to the user's
_ROW_NUMBER_COLUMN = "@row_of_input"  # the @ makes it an annotation, whatever its values
_NO_UTTERANCE = ("", 0)  # the place of a row without text, which matches no prediction


def as_corpus(
    source: Source | Iterable[str], columns: Mapping[str, str] | None
) -> tuple[Source, Columns | None]:
    """Add the columns that some texts or a DataFrame lack in order to be read as a corpus.

    A row that names no conversation becomes one of its own, so that it is no other row's context.

    Args:
        source: What the user gave. Anything but texts or a DataFrame is left as it is.
        columns: The `data.columns` setting that the model was trained with, which says which column
            holds the text, the speaker and so on.

    Returns:
        The corpus, and those of `columns` that apply to it.
    """
    table = _as_table(source)
    if table is None:
        return cast(Source, source), dict(columns) if columns else None
    headers = [str(name) for name in (*table.columns, *table.index.names) if name is not None]
    present_columns = {
        our_name: header
        for our_name, header in (columns or {}).items()
        if find_standard_column(headers, our_name, {our_name: header})
    }
    has_text_column = find_standard_column(headers, "text", present_columns)
    if has_text_column or not find_standard_column(
        headers, "word", present_columns
    ):  # a row is an utterance
        table = _name_conversations(
            table, find_standard_column(headers, "conversation", present_columns)
        )
    if not find_standard_column(headers, "speaker", present_columns):
        table = table.assign(speaker=UNKNOWN)
    return table, present_columns or None


def _name_conversations(table: DataFrame, column: str | None) -> DataFrame:
    """Fill in missing conversation ids with `row N`, making each such row its own conversation."""
    n_digits = len(str(len(table)))  # so that the names sort as the rows do
    row_names = [f"row {number:0{n_digits}}" for number in range(len(table))]
    if not column:
        return table.assign(conversation=row_names)
    if column not in table:  # it is in the index
        return table
    names = table[column].convert_dtypes().astype(object)
    has_name = names.notna() & ~names.isin(MISSING)
    return table.assign(**{column: names.where(has_name, row_names)})


def _as_table(source: object) -> DataFrame | None:
    """Convert texts or a Dataset to a DataFrame. Return None for a path or a corpus."""
    if isinstance(source, DataFrame):
        return source
    if hasattr(source, "features"):  # a Dataset
        return DataFrame(dataset_rows(source))
    if isinstance(source, str | PathLike) or is_in_memory_data(source):
        return None
    if isinstance(source, Series):
        texts = source
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        texts = Series(list(source))
    else:
        texts = Series([])
    if texts.dropna().empty or not all(isinstance(text, str) for text in texts.dropna()):
        raise SociolectError(
            "a label model predicts from a list of texts, a table, a Corpus or a file."
        )
    return texts.to_frame("text")


def in_input_order(predictions: DataFrame, corpus: Source, settings: CorpusSettings) -> DataFrame:
    """Reorder predictions so that each row of the user's DataFrame has one, under its own index.

    A row without any text gets missing values. Predictions for words are left as they are. `corpus`
    is that DataFrame, and `settings` say how it was read.
    """
    if not isinstance(corpus, DataFrame) or "position" in predictions:
        return predictions
    numbered_rows = corpus.assign(**{_ROW_NUMBER_COLUMN: range(len(corpus))})
    reading = settings.afresh(codes=None, conversations=None)
    place_of_row = {}
    for conversation in stream_corpus(numbered_rows, None, reading, partial=True):
        for utterance in conversation.utterances:
            row = utterance.annotations.get(_ROW_NUMBER_COLUMN.removeprefix("@"))
            if row is None:  # the rows are an utterance's words
                return predictions
            place_of_row[int(row)] = conversation.id, utterance.number
    by_place = predictions.set_index(["conversation", "utterance"], drop=False)
    rows = by_place.reindex([place_of_row.get(row, _NO_UTTERANCE) for row in range(len(corpus))])
    return rows.set_axis(corpus.index)
