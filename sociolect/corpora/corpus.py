"""A corpus that has been read, and its words, utterances and speakers as tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.languages import choose_languages, language_counts, switch_labels
from sociolect.errors import SociolectError

if TYPE_CHECKING:
    from pandas import DataFrame

WORD_COLUMNS = ("conversation", "utterance", "position", "speaker", "word", "language", "switch")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")  # 007 is a code, and stays text


@dataclass(frozen=True, slots=True, repr=False)
class Corpus:
    """Conversations by id, and counts by reason of what was read but not used as it stood."""

    conversations: Mapping[str, Conversation]
    skipped: Counter[str]

    def to_pandas(
        self,
        rows: Literal["words", "utterances", "speakers"] = "utterances",
        languages: Sequence[str] | None = None,
    ) -> "DataFrame":
        """The corpus as a table, which `read_corpus` takes back.

        Args:
            rows: What a row is. A speaker has a row in each of her conversations, with her
                attributes. Words and utterances get a `split` column if the corpus comes divided.
            languages: The pair that a word's `switch` is about; by default, the two most used.
        """
        from pandas import DataFrame  # slow to import

        talks = self.conversations.values()
        if rows == "speakers":
            return _speakers(talks)
        if rows == "words":
            pair = choose_languages(language_counts(talks), languages, "languages")
            table = DataFrame(word_rows(talks, pair), columns=WORD_COLUMNS)
            table = table.astype({"switch": "Int64"})
        elif rows == "utterances":
            said = (
                (t.id, u.number, u.speaker, " ".join(u.words)) for t in talks for u in t.utterances
            )
            table = DataFrame(said, columns=["conversation", "utterance", "speaker", "text"])
        else:
            raise SociolectError(f'to_pandas gives words, utterances or speakers, not "{rows}".')
        if any(talk.part for talk in talks):
            table["split"] = table["conversation"].map({talk.id: talk.part for talk in talks})
        return table

    def __repr__(self) -> str:
        return f"<Corpus: {', '.join(f'{n:,} {name}' for name, n in self._totals().items())}>"

    def _repr_html_(self) -> str:
        from pandas import Series

        counts = self._totals() | {f"skipped: {why}": n for why, n in self.skipped.most_common()}
        return str(Series(counts, name="count").to_frame().to_html())

    def _totals(self) -> dict[str, int]:
        talks = self.conversations.values()
        people = {("" if s.shared else t.id, s.id) for t in talks for s in t.speakers.values()}
        return {
            "conversations": len(talks),
            "speakers": len(people),
            "utterances": sum(len(talk.utterances) for talk in talks),
            "words": sum(len(utterance.words) for talk in talks for utterance in talk.utterances),
        }


def word_rows(
    conversations: Iterable[Conversation], languages: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """The cells of `WORD_COLUMNS` for each word. `switch` is None where the tags don't tell."""
    for talk in conversations:
        labels = iter(switch_labels(talk, languages))
        for said in talk.utterances:
            for position, (word, tag) in enumerate(zip(said.words, said.languages, strict=True), 1):
                label = next(labels)
                switch = None if label is None or not languages else int(label)
                yield talk.id, said.number, position, said.speaker, word, tag, switch


def _speakers(conversations: Iterable[Conversation]) -> "DataFrame":
    from pandas import DataFrame, to_numeric

    table = DataFrame(
        {"conversation": talk.id, "speaker": speaker.id, **speaker.attributes}
        for talk in conversations
        for speaker in talk.speakers.values()
    )
    for attribute in table.columns[2:]:
        if all(_NUMBER.fullmatch(str(value)) for value in table[attribute].dropna()):
            table[attribute] = to_numeric(table[attribute])
    return table
