"""Hold a corpus in memory, and give its words, utterances and speakers as tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal

from sociolect.corpora.conversation import Conversation, Utterance
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.languages import choose_languages, language_counts, switch_labels
from sociolect.corpora.people import Headcount
from sociolect.corpora.values import has_leading_zeros, read_numbers
from sociolect.corpora.words import strip_punctuation
from sociolect.errors import SociolectError

if TYPE_CHECKING:
    from pandas import DataFrame

WORD_COLUMNS = (
    "conversation",
    "utterance",
    "position",
    "speaker",
    "word",
    "language",
    "switch",
    "start",
    "end",
    "person",
)
_UTTERANCE_COLUMNS = ("conversation", "utterance", "speaker", "text")
# The columns that a table of utterances has only if some row has a value, with their dtypes.
_OPTIONAL_UTTERANCE_COLUMNS = {
    "start": "float",
    "end": "float",
    "reply_to": "Int64",
    "translation": "object",
    "gloss": "object",
}


@dataclass(frozen=True, slots=True, repr=False)
class Corpus:
    """A corpus in memory.

    Attributes:
        conversations: The conversations, by id.
        skipped: Counts, by reason, of what was read but not used as it stood.
        choices: Counts of what the reader decided by itself, such as which tiers hold speech.
    """

    conversations: Mapping[str, Conversation]
    skipped: Counter[str]
    choices: Counter[str] = field(default_factory=Counter)

    def to_pandas(
        self,
        rows: Literal["words", "utterances", "speakers", "conversations"] = "utterances",
        languages: Sequence[str] | None = None,
    ) -> "DataFrame":
        """Return the corpus as a DataFrame, which `read_corpus` can read back.

        Args:
            rows: What a row is. A speaker has a row in each of her conversations, with her
                attributes. Each row has its `person`. Words and utterances have their annotations,
                and a `split` column if the corpus comes with a split. Words have no punctuation,
                as in the switch task, and utterances keep theirs.
            languages: The pair that a word's `switch` is about; by default, the two most used.

        Example:
            >>> corpus.to_pandas("words")[["speaker", "word", "language", "switch"]].head(3)
              speaker    word language  switch
            0     SP2      él      spa       0
            1     SP2  perdió      spa       1
            2     SP2     the      eng       0
        """
        conversations = self.conversations.values()
        if rows == "speakers":
            return _speaker_frame(conversations)
        if rows == "conversations":
            return _conversation_frame(conversations)
        if rows == "words":
            table = _word_frame(conversations, languages)
        elif rows == "utterances":
            table = _utterance_frame(conversations)
        else:
            raise SociolectError(
                f'to_pandas gives words, utterances, speakers or conversations, not "{rows}".'
            )
        parts = {conversation.id: conversation.part for conversation in conversations}
        if any(parts.values()):
            table["split"] = table["conversation"].map(parts)
        return table

    def __repr__(self) -> str:
        totals = ", ".join(f"{count:,} {name}" for name, count in self._totals().items())
        return f"<Corpus: {totals}>"

    def _repr_html_(self) -> str:
        """Return the table of counts that a notebook shows for a corpus."""
        from pandas import Series  # slow to import

        counts = self._totals() | dict(self.choices.most_common())
        counts |= {f"skipped: {reason}": count for reason, count in self.skipped.most_common()}
        return str(Series(counts, name="count").to_frame().to_html())

    def _totals(self) -> dict[str, int]:
        """Count the conversations, speakers, utterances and words, by name.

        People who hardly speak are counted apart, as `bystanders`, if there are any.
        """
        conversations = self.conversations.values()
        headcount = Headcount(conversations)
        totals = {"conversations": len(conversations), "speakers": headcount.participant_count}
        if headcount.bystander_count:
            totals["bystanders"] = headcount.bystander_count
        totals["utterances"] = sum(len(conversation.utterances) for conversation in conversations)
        totals["words"] = sum(len(utterance.words) for utterance in _utterances(conversations))
        return totals


def word_rows(
    conversations: Iterable[Conversation], languages: Sequence[str]
) -> Iterator[tuple[object, ...]]:
    """Yield a table row for each word, with its location, speaker, language and times.

    The columns are `WORD_COLUMNS`. `switch` is 1 if a switch between the two `languages` follows
    the word, 0 if none does, and None if the language tags don't tell.
    """
    for conversation in conversations:
        labels = iter(switch_labels(conversation, languages))
        for utterance in conversation.utterances:
            person = conversation.person(utterance.speaker)
            tagged_words = zip(utterance.words, utterance.languages, strict=True)
            for position, (word, tag) in enumerate(tagged_words, start=1):
                label = next(labels)
                switch = None if label is None or not languages else int(label)
                yield (
                    conversation.id,
                    utterance.number,
                    position,
                    utterance.speaker,
                    word,
                    tag,
                    switch,
                    utterance.start,
                    utterance.end,
                    person,
                )


def confidences_and_guesses(conversations: Iterable[Conversation]) -> Iterator[tuple[float, str]]:
    """Yield the language tagger's confidence and predicted tag for each word.

    They fill the `confidence` and `guess` columns. A word that a person tagged gives (1.0, "").
    """
    for utterance in _utterances(conversations):
        for tag, confidence in zip_longest(utterance.languages, utterance.confidences):
            yield (1.0, "") if confidence is None else (confidence, tag)


def annotation_names(conversations: Iterable[Conversation]) -> list[str]:
    """List the names of all annotations of words and of utterances, in order of first use."""
    names: dict[str, None] = {}  # an ordered set
    for utterance in _utterances(conversations):
        for name in (*utterance.word_annotations, *utterance.annotations):
            names[name] = None
    return list(names)


def annotation_rows(
    conversations: Iterable[Conversation], names: Sequence[str]
) -> Iterator[tuple[str, ...]]:
    """Yield, for each word, a tuple of its values for the named annotations.

    A word with no value of its own takes its utterance's.
    """
    for utterance in _utterances(conversations):
        for index in range(len(utterance.words)):
            yield tuple(_annotation_value(utterance, name, index) for name in names)


def _annotation_value(utterance: Utterance, name: str, word_index: int) -> str:
    values = utterance.word_annotations.get(name)
    if values and values[word_index]:
        return values[word_index]
    return utterance.annotations.get(name, "")


def unique_headers(names: Iterable[str], reserved: Collection[str]) -> list[str]:
    """Return a column header for each name, with the prefix `original_` if the name is reserved."""
    return [f"original_{name}" if name in reserved else name for name in names]


def _utterances(conversations: Iterable[Conversation]) -> Iterator[Utterance]:
    for conversation in conversations:
        yield from conversation.utterances


def _word_frame(
    conversations: Collection[Conversation], languages: Sequence[str] | None
) -> "DataFrame":
    """Build a table with a row for each word, without punctuation, and with its annotations."""
    from pandas import DataFrame  # slow to import

    language_pair = choose_languages(language_counts(conversations), languages, "languages")
    unpunctuated = list(map(strip_punctuation, conversations))
    table = DataFrame(word_rows(unpunctuated, language_pair), columns=WORD_COLUMNS)
    table = table.astype({"switch": "Int64", "start": float, "end": float})
    if CorpusWarnings(conversations).model_tag_count:
        table["confidence"], table["guess"] = zip(
            *confidences_and_guesses(unpunctuated), strict=True
        )
    names = annotation_names(unpunctuated)
    annotations = DataFrame(annotation_rows(unpunctuated, names), columns=names)
    table[unique_headers(names, table)] = annotations
    return table


def _utterance_frame(conversations: Collection[Conversation]) -> "DataFrame":
    """Build a table with a row for each utterance, with its person and its annotations."""
    from pandas import DataFrame  # slow to import

    rows = []
    people = []
    for conversation in conversations:
        for utterance in conversation.utterances:
            row = (
                conversation.id,
                utterance.number,
                utterance.speaker,
                " ".join(utterance.words),
                utterance.start,
                utterance.end,
                utterance.reply_to,
                utterance.translation or None,
                utterance.gloss or None,
            )
            rows.append(row)
            people.append(conversation.person(utterance.speaker))
    table = DataFrame(rows, columns=[*_UTTERANCE_COLUMNS, *_OPTIONAL_UTTERANCE_COLUMNS])
    table = table.astype(_OPTIONAL_UTTERANCE_COLUMNS)
    empty_columns = [name for name in _OPTIONAL_UTTERANCE_COLUMNS if table[name].isna().all()]
    table = table.drop(columns=empty_columns)
    table["person"] = people
    annotations = DataFrame(utterance.annotations for utterance in _utterances(conversations))
    table[unique_headers(list(annotations), table)] = annotations.fillna("")
    return table


def _speaker_frame(conversations: Iterable[Conversation]) -> "DataFrame":
    """Build a table with a row for each speaker of each conversation, with her attributes."""
    rows = []
    for conversation in conversations:
        for code, speaker in conversation.speakers.items():
            person = conversation.person(code)
            ids = {"conversation": conversation.id, "speaker": code, "person": person}
            rows.append(_attribute_row(ids, speaker.exact_attributes))
    return _attribute_frame(rows)


def _conversation_frame(conversations: Iterable[Conversation]) -> "DataFrame":
    """Build a table with a row for each conversation, with its attributes."""
    rows = [
        _attribute_row({"conversation": conversation.id}, conversation.attributes)
        for conversation in conversations
    ]
    return _attribute_frame(rows)


def _attribute_row(ids: Mapping[str, str], attributes: Mapping[str, str]) -> dict[str, str]:
    """Merge id columns and attributes into one table row, with the ids first.

    An attribute with the same name as an id column is dropped.
    """
    return {**ids, **{name: value for name, value in attributes.items() if name not in ids}}


def _attribute_frame(rows: Sequence[Mapping[str, str]]) -> "DataFrame":
    """Build a table in which each attribute whose values are all numbers is a numeric column."""
    from pandas import DataFrame  # slow to import

    table = DataFrame(rows)
    for name in table.columns.difference(["conversation", "speaker", "person"]):
        cells = set(table[name].dropna().map(str))
        numbers = read_numbers(name, cells)
        if len(numbers) < len(cells) or has_leading_zeros(cells):
            continue
        table[name] = table[name].map(str).map(numbers.get)
        if table[name].notna().all() and all(map(float.is_integer, numbers.values())):
            table[name] = table[name].astype(int)
    return table
