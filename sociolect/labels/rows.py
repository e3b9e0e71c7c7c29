"""Predict for a list of texts or a DataFrame, with one row out for each row in."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, cast

from pandas import DataFrame, Series

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.readers.layouts import find_column
from sociolect.corpora.reading import CorpusSettings, stream_corpus
from sociolect.corpora.snapshots import Source, dataset_rows, is_data
from sociolect.errors import SociolectError

Columns = dict[str, str]  # a table's names for columns, by ours
_ROW = "@row_of_input"  # the first sign makes it an annotation, whatever its values


def as_corpus(
    source: Source | Iterable[str], columns: Mapping[str, str] | None
) -> tuple[Source, Columns | None]:
    """Make some texts or rows a corpus. Without a `conversation`, each row stands alone.

    Args:
        source: What the user gave. Anything but texts or a DataFrame is left as it is.
        columns: The names of the columns in the model's own corpus.

    Returns:
        The corpus, and those of `columns` that apply to it.
    """
    table = _as_table(source)
    if table is None:
        return cast(Source, source), dict(columns) if columns else None
    headers = [str(name) for name in (*table.columns, *table.index.names) if name is not None]
    present = {
        ours: theirs
        for ours, theirs in (columns or {}).items()
        if find_column(headers, ours, {ours: theirs})
    }
    conversation = find_column(headers, "conversation", present)
    has_text = find_column(headers, "text", present) or not find_column(headers, "word", present)
    digits = len(str(len(table)))  # so that the names sort as the rows do
    row_names = [f"row {number:0{digits}}" for number in range(len(table))]
    if has_text and not conversation:
        table = table.assign(conversation=row_names)
    elif has_text and conversation and conversation in table:
        names = table[conversation].convert_dtypes().astype(object)
        table = table.assign(**{conversation: names.where(names.notna() & names.ne(""), row_names)})
    if not find_column(headers, "speaker", present):
        table = table.assign(speaker=UNKNOWN)
    return table, present or None


def _as_table(source: Any) -> DataFrame | None:
    """Make a DataFrame of texts or of rows. A file or a corpus gives None."""
    if isinstance(source, DataFrame):
        return source
    if hasattr(source, "features"):  # a Dataset
        return DataFrame(dataset_rows(source))
    if isinstance(source, str | PathLike) or is_data(source):
        return None
    is_sequence = isinstance(source, Iterable) and not isinstance(source, Mapping)
    texts = source if isinstance(source, Series) else Series(list(source) if is_sequence else [])
    if texts.dropna().empty or not all(isinstance(text, str) for text in texts.dropna()):
        raise SociolectError(
            "a label model predicts from a list of texts, a table, a Corpus or a file."
        )
    return texts.to_frame("text")


def in_input_order(predictions: DataFrame, corpus: Source, settings: CorpusSettings) -> DataFrame:
    """Give each row of a DataFrame its utterance's prediction, under the row's own index.

    A row without any text gets missing values. Predictions for words are left as they are.
    """
    if not isinstance(corpus, DataFrame) or "position" in predictions:
        return predictions
    numbered = corpus.assign(**{_ROW: range(len(corpus))})
    reading = settings.afresh(codes=None, conversations=None)
    place_of_row = {}
    for conversation in stream_corpus(numbered, None, reading, partial=True):
        for utterance in conversation.utterances:
            row = utterance.annotations.get(_ROW.removeprefix("@"))
            if row is None:  # the rows are an utterance's words
                return predictions
            place_of_row[int(row)] = conversation.id, utterance.number
    by_place = predictions.set_index(["conversation", "utterance"], drop=False)
    rows = by_place.reindex([place_of_row.get(row, ("", 0)) for row in range(len(corpus))])
    return rows.set_axis(corpus.index)
