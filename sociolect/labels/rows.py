"""Predict for a list of texts or a DataFrame, with one row out for each row in."""

from collections.abc import Iterable, Mapping
from os import PathLike

from pandas import DataFrame

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.readers.layouts import has_column
from sociolect.corpora.reading import CorpusSettings, stream_corpus
from sociolect.corpora.snapshots import Source, is_data
from sociolect.corpora.tables import column_name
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
    if isinstance(source, DataFrame):
        table = source
    elif isinstance(source, str | PathLike) or is_data(source):
        return source, dict(columns) if columns else None
    else:
        table = _table_of_texts(source)
    headers = {column_name(str(name)) for name in (*table.columns, *table.index.names)}
    present = {
        ours: theirs for ours, theirs in (columns or {}).items() if column_name(theirs) in headers
    }
    if not has_column(headers, "conversation", present) and not has_column(
        headers, "word", present
    ):
        table = table.assign(conversation=range(len(table)))
    if not has_column(headers, "speaker", present):
        table = table.assign(speaker=UNKNOWN)
    return table, present or None


def _table_of_texts(source: object) -> DataFrame:
    texts = list(source) if isinstance(source, Iterable) else [source]
    if not (texts and all(isinstance(text, str) for text in texts)):
        raise SociolectError(
            "a label model predicts from a list of texts, a DataFrame, a Corpus or a file."
        )
    index = getattr(source, "index", None)  # a Series keeps its own
    return DataFrame({"text": texts}, index=None if callable(index) else index)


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
