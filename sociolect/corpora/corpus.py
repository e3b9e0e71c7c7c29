"""A corpus that has been read, and its words, utterances and speakers as tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal

from sociolect.corpora.conversation import RENDERINGS, Conversation
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.languages import choose_languages, language_counts, switch_labels
from sociolect.corpora.people import Headcount
from sociolect.corpora.values import has_leading_zeros, read_numbers
from sociolect.corpora.words import as_spoken
from sociolect.errors import SociolectError

if TYPE_CHECKING:
    from pandas import DataFrame

WORD_COLUMNS = (
    *("conversation", "utterance", "position", "speaker"),
    *("word", "language", "switch", "start", "end", "person"),
)
_UTTERANCE_COLUMNS = ("conversation", "utterance", "speaker", "text")
_IF_KNOWN = {
    "start": "float",
    "end": "float",
    "reply_to": "Int64",
    **dict.fromkeys(RENDERINGS, object),
}


@dataclass(frozen=True, slots=True, repr=False)
class Corpus:
    """A corpus in memory.

    Attributes:
        conversations: Each by its id.
        skipped: Counts by reason of what was read but not used as it stood.
        choices: Counts of what the reader decided by itself, such as the tiers that it took.
    """

    conversations: Mapping[str, Conversation]
    skipped: Counter[str]
    choices: Counter[str] = field(default_factory=Counter)

    def to_pandas(
        self,
        rows: Literal["words", "utterances", "speakers", "conversations"] = "utterances",
        languages: Sequence[str] | None = None,
    ) -> "DataFrame":
        """The corpus as a table, which `read_corpus` takes back.

        Args:
            rows: What a row is. A speaker has a row in each of her conversations, with her
                attributes. Each row has its `person`. Words and utterances have their annotations,
                and a `split` column if the corpus comes divided.
                Words are those of the switch task, and utterances keep their punctuation.
            languages: The pair that a word's `switch` is about; by default, the two most used.

        Example:
            >>> corpus.to_pandas("words")[["speaker", "word", "language", "switch"]].head(3)
              speaker    word language  switch
            0     SP2      él      spa       0
            1     SP2  perdió      spa       1
            2     SP2     the      eng       0
        """
        from pandas import DataFrame  # slow to import

        talks = self.conversations.values()
        if rows == "speakers":
            return _attributes(
                (
                    {"conversation": talk.id, "speaker": code, "person": talk.person(code)},
                    speaker.exact_attributes,
                )
                for talk in talks
                for code, speaker in talk.speakers.items()
            )
        if rows == "conversations":
            return _attributes(({"conversation": talk.id}, talk.attributes) for talk in talks)
        if rows == "words":
            pair = choose_languages(language_counts(talks), languages, "languages")
            bare = list(map(as_spoken, talks))
            table = DataFrame(word_rows(bare, pair), columns=WORD_COLUMNS)
            table = table.astype({"switch": "Int64", "start": float, "end": float})
            if Doubts(talks).guessed:
                table["confidence"], table["guess"] = zip(*guesses(bare), strict=True)
            names = annotation_names(bare)
            table[headings(names, table)] = DataFrame(annotation_rows(bare, names), columns=names)
        elif rows == "utterances":
            said = (
                (
                    *(t.id, u.number, u.speaker, " ".join(u.words), u.start, u.end, u.reply_to),
                    *(u.translation or None, u.gloss or None),
                )
                for t in talks
                for u in t.utterances
            )
            table = DataFrame(said, columns=[*_UTTERANCE_COLUMNS, *_IF_KNOWN]).astype(_IF_KNOWN)
            table = table.drop(columns=[name for name in _IF_KNOWN if table[name].isna().all()])
            table["person"] = [t.person(u.speaker) for t in talks for u in t.utterances]
            notes = DataFrame(u.annotations for t in talks for u in t.utterances)
            table[headings(list(notes), table)] = notes.fillna("")
        else:
            raise SociolectError(
                f'to_pandas gives words, utterances, speakers or conversations, not "{rows}".'
            )
        if any(talk.part for talk in talks):
            table["split"] = table["conversation"].map({talk.id: talk.part for talk in talks})
        return table

    def __repr__(self) -> str:
        return f"<Corpus: {', '.join(f'{n:,} {name}' for name, n in self._totals().items())}>"

    def _repr_html_(self) -> str:
        from pandas import Series

        counts = self._totals() | dict(self.choices.most_common())
        counts |= {f"skipped: {why}": n for why, n in self.skipped.most_common()}
        return str(Series(counts, name="count").to_frame().to_html())

    def _totals(self) -> dict[str, int]:
        talks = self.conversations.values()
        heads = Headcount(talks)
        return {
            "conversations": len(talks),
            "speakers": heads.people,
            **({"bystanders": heads.bystanders} if heads.bystanders else {}),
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
            person = talk.person(said.speaker)
            for position, (word, tag) in enumerate(zip(said.words, said.languages, strict=True), 1):
                label = next(labels)
                switch = None if label is None or not languages else int(label)
                yield (
                    talk.id,
                    said.number,
                    position,
                    said.speaker,
                    word,
                    tag,
                    switch,
                    said.start,
                    said.end,
                    person,
                )


def guesses(conversations: Iterable[Conversation]) -> Iterator[tuple[float, str]]:
    """Each word's `confidence` and `guess`. A tag that a person gave has 1, and no guess."""
    for said in (said for talk in conversations for said in talk.utterances):
        for tag, own in zip_longest(said.languages, said.confidences):
            yield (1.0, "") if own is None else (own, tag)


def annotation_names(conversations: Iterable[Conversation]) -> list[str]:
    """The names of the annotations of words and of utterances, in the order met."""
    said = (one for talk in conversations for one in talk.utterances)
    return list({name: 0 for one in said for name in (*one.word_annotations, *one.annotations)})


def annotation_rows(
    conversations: Iterable[Conversation], names: Sequence[str]
) -> Iterator[tuple[str, ...]]:
    """Each word's value of some annotations. An utterance's holds for all its words."""
    for said in (said for talk in conversations for said in talk.utterances):
        own, whole = said.word_annotations, said.annotations
        for place in range(len(said.words)):
            yield tuple((own[n][place] if n in own else "") or whole.get(n, "") for n in names)


def headings(names: Iterable[str], taken: Collection[str]) -> list[str]:
    """Columns for some names, with `original_` before each that a table has another use for."""
    return [f"original_{name}" if name in taken else name for name in names]


def _attributes(rows: Iterable[tuple[dict[str, str], Mapping[str, str]]]) -> "DataFrame":
    """A table of some ids, with the attributes of the speaker or the conversation beside each."""
    from pandas import DataFrame

    table = DataFrame({**ids, **attributes} | ids for ids, attributes in rows)
    for attribute in table.columns.difference(["conversation", "speaker", "person"]):
        cells = set(table[attribute].dropna().map(str))
        numbers = read_numbers(attribute, cells)
        if len(numbers) == len(cells) and not has_leading_zeros(cells):
            table[attribute] = table[attribute].map(lambda cell, of=numbers: of.get(str(cell)))
            if table[attribute].notna().all() and all(map(float.is_integer, numbers.values())):
                table[attribute] = table[attribute].astype(int)
    return table
