"""Find what a table's rows are, and which of its columns hold what."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sociolect.corpora.files import Reading
from sociolect.corpora.tables import MissingColumnError, Row, column_name, read_table

# The columns that make a table a corpus, in the order in which they are looked for.
_WORDS, _TEXT = ("speaker", "word", "language"), ("speaker", "text")
_SCRIPT, _UNTAGGED = ("speaker", "utterance"), ("speaker", "word")
_OTHER_NAMES = {
    "conversation": ("conversation_id", "dialogue_id", "dialog_id", "conv_id"),
    "language": ("lang", "langid", "lid"),
    "id": ("utterance_id",),
    "reply_to": ("reply-to", "replyto", "in_reply_to"),
    "start": ("start_time", "starttime", "begin", "begin_time"),
    "end": ("end_time", "endtime"),
}


@dataclass(frozen=True)
class Layout:
    """How a table is read.

    Attributes:
        required: The columns that every row has.
        names: The table's own names for columns, by ours.
        columns: All its columns, by our names.
    """

    required: tuple[str, ...]
    names: Mapping[str, str]
    columns: frozenset[str]

    @property
    def of_words(self) -> bool:
        """Whether a row is a word, and not an utterance."""
        return "word" in self.required


def layout(path: Path, reading: Reading) -> Layout:
    """A table's layout.

    Raises:
        MissingColumnError: If it holds no talk.
    """
    given = {column_name(ours): str(own) for ours, own in (reading.columns or {}).items()}
    also = ("conversation",) if "conversation" in given else ()
    problems = []
    for required in (_WORDS, _TEXT, _SCRIPT, _UNTAGGED):
        try:
            rows = read_table(path, also + required, reading.afresh())
            first = next((row for _, row in islice(rows, 1)), dict.fromkeys(also + required, ""))
        except MissingColumnError as error:
            problems.append(str(error))  # the error itself would keep the file open
            continue
        if required == _SCRIPT and (first["utterance"].isdecimal() or "word" in first):
            continue  # it numbers the utterances
        names = _other_names(first) | ({"text": "utterance"} if required == _SCRIPT else {})
        if "reply_to" not in first.keys() | names.keys():
            names.pop("id", None)
        if "word" not in required:
            names.pop("language", None)
        columns = (first.keys() - names.values()) | names.keys()
        ours = _TEXT if required == _SCRIPT else required
        return Layout(
            (("conversation",) if "conversation" in columns else ()) + ours,
            names | given,
            frozenset(columns),
        )
    of_words = "word" in given or "language" in given
    raise MissingColumnError(
        f"{problems[0 if of_words else 1]}\nIf it has another name, give that in data.columns, or "
        "as --columns text=Said. A table of words has word and language for text. With no "
        "header, number the columns, as --columns word=1 language=2."
    )


def _other_names(row: Row) -> dict[str, str]:
    """The columns that a table has under a name other than ours."""
    return {
        ours: own
        for ours, others in _OTHER_NAMES.items()
        if ours not in row and (own := next((name for name in others if name in row), None))
    }
