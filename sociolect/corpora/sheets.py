"""Recognise the tables that sociolect writes, and tell our columns in them from a user's."""

from collections.abc import Collection

from sociolect.corpora.model_labels import CLASS_PROBABILITY, is_prediction_annotation

_LOCATION_COLUMNS = (
    "conversation",
    "utterance",
    "position",
    "speaker",
    "person",
    "partner",
    "start",
    "end",
)
_TOKEN_CONTEXT_COLUMNS = (
    "left",
    "word",
    "right",
    "word_before",
    "word_after",
    "own_last",
    "partner_last",
    "partner_habit",
)
TOKEN_COLUMNS = _LOCATION_COLUMNS + _TOKEN_CONTEXT_COLUMNS
_PREDICTION_COLUMNS = (
    *_LOCATION_COLUMNS,
    "text",
    "left",
    "word",
    "right",
    "label",
    "predicted",
    "confidence",
    "probability",
    "cluster",
)
CORPUS_SHEET_KINDS = ("words", "tags")  # the kinds of table that can be read as a corpus too

# The columns by which each kind of table is known. In another kind, such a name is the user's.
_TYPICAL_COLUMNS = {
    "words": "word language switch",
    "tags": "word language switch confidence doubtful context checked guess",
    "switches": "kind direction left right word_before word span span_in_utterance "
    "previous_speaker translation gloss",
    "stretches": "host language length place left words right word pos after_pause after_retrace",
    "mixed words": "host uses people",
    "utterances": "words clear language mixed shared own_mixed heard_mixed own_shared heard_shared "
    "continues own_recent_mixed heard_recent_mixed text",
    "tokens": " ".join(_TOKEN_CONTEXT_COLUMNS),
}
# The other columns that sociolect may write into each kind.
_OPTIONAL_COLUMNS = {
    "words": "split",
    "tags": "split reply_to local_id translation gloss",
    "switches": "partner",
    "stretches": "partner",
    "mixed words": "partner pos",
    "utterances": "partner",
    "tokens": "partner",
}
# A table of utterances has a column such as `last_in_spa` with each of these prefixes.
_LANGUAGE_COLUMN_PREFIXES = ("", "partner_", "last_", "own_recent_", "heard_recent_")


def sheet_kind(columns: Collection[str]) -> str | None:
    """Return which of sociolect's output tables has these columns, such as `words`; else None.

    A user may have edited the sheet, so it needs only most of that table's typical columns.
    """
    if "predicted" in columns and any(map(is_prediction_annotation, columns)):
        return "predictions"
    best_kind = None
    best_count = 0
    for kind, typical in _TYPICAL_COLUMNS.items():
        names = set(typical.split())
        count = len(names.intersection(columns))
        if count > max(best_count, len(names) / 2):
            best_kind = kind
            best_count = count
    return best_kind


def generated_columns(columns: Collection[str]) -> set[str]:
    """Return the columns of a sheet that sociolect wrote, as against those that a user added."""
    kind = sheet_kind(columns)
    names = {"conversation", "utterance", "speaker", "start", "end"}
    if is_about_words(columns):
        names |= {"position", "word"}
    else:
        names |= {"text", "split", "reply_to", "translation", "gloss"}
    if "left" in columns and "right" in columns:
        names |= {"left", "right"}
    if "confidence" in columns and "guess" in columns:
        names |= {"confidence", "guess"}
    if kind == "predictions":
        names.update(filter(is_prediction_column, columns))
    elif kind:
        names.update(_TYPICAL_COLUMNS[kind].split(), _OPTIONAL_COLUMNS[kind].split())
    for name in columns:
        if name.startswith("last_in_"):
            language = name.removeprefix("last_in_")
            names.update(f"{prefix}in_{language}" for prefix in _LANGUAGE_COLUMN_PREFIXES)
    return names.intersection(columns)


def is_prediction_column(name: str) -> bool:
    """Return whether sociolect writes a column of this name in a table of predicted labels."""
    return name in _PREDICTION_COLUMNS or name.startswith(CLASS_PROBABILITY)


def is_about_words(columns: Collection[str]) -> bool:
    """Return whether each row of a sheet is about a word, and not about a whole utterance."""
    return "position" in columns and "word" in columns
