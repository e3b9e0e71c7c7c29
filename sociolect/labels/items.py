"""The utterances or words that have a label, and the classes that those labels make."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pandas import Series

from sociolect.corpora import Conversation
from sociolect.corpora.annotations import Annotations, places_by_model
from sociolect.corpora.attributes import loose
from sociolect.corpora.model_labels import is_mark
from sociolect.corpora.tables import cell_text
from sociolect.corpora.talk import Talk
from sociolect.errors import SociolectError, counted, listed
from sociolect.variables.patterns import find_tokens, read_variants
from sociolect.variables.tokens import VARIANT, exclusions, tokens_of

log = logging.getLogger(__name__)

OTHER = "(other)"  # the class of all the rare ones
_MOST_FORMS = 100  # a label that is on more different words than this is taken to be for any word


class Item(NamedTuple):
    """An utterance or a word to label.

    Attributes:
        conversation: The conversation's id.
        utterance: The utterance's number.
        words: How many of the utterance's words the model reads: all, or those before the word.
        speaker: Who said it.
        value: Its label as the corpus has it; empty for none.
        label: That label's place among the classes, if it is in one.
        untold: An attribute that its prompt leaves out, in training.
    """

    conversation: str
    utterance: int
    words: int
    speaker: str
    value: str = ""
    label: int | None = None
    untold: str = ""

    @property
    def place(self) -> tuple[str, int, int]:
        """The item's identity. Sorting by it gives the corpus's order."""
        return self.conversation, self.utterance, self.words


@dataclass(frozen=True)
class Classes:
    """The label that a model predicts, as training fixed it.

    Attributes:
        label: The annotation's name.
        of_words: Whether it is a word's, and not an utterance's.
        names: The classes, from the commonest or in the variants' order. The last may be `OTHER`.
        forms: The words that had the label, unless there were many different ones.
        case_matters: Whether any two of its values differed only in letter case.
    """

    label: str
    of_words: bool
    names: Sequence[str]
    forms: Sequence[str] = ()
    case_matters: bool = False

    @property
    def unit(self) -> str:
        """The kind of thing that has a label."""
        return "word" if self.of_words else "utterance"

    def number(self, value: str) -> int | None:
        """The class of a label. One that is no class as written may be one in another case."""
        if not value:
            return None
        if value in self._numbers:
            return self._numbers[value]
        return self._caseless_numbers.get(value.casefold(), self._numbers.get(OTHER))

    def name(self, item: Item) -> str:
        """An item's class; or its label, if the model has no class for that."""
        return item.value if item.label is None else self.names[item.label]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _caseless_numbers(self) -> dict[str, int]:
        """Empty if the letter case tells any of the labels apart, as with T and t."""
        numbers = {name.casefold(): number for number, name in enumerate(self.names)}
        return {} if self.case_matters else numbers


@dataclass(frozen=True)
class Labels:
    """One label's values in a corpus.

    Attributes:
        talk: The corpus, in bare words.
        name: The label's.
        of_words: Whether it is a word's, and not an utterance's.
        values: Each label, by the place of its word or of its utterance's first.
        by_model: Those of the places where a model gave it.
        variants: The names of the variants, if the labels are words of the talk.
    """

    talk: Talk
    name: str
    of_words: bool
    values: Series
    by_model: Collection[int] = ()
    variants: Sequence[str] = ()

    @classmethod
    def find(
        cls, talk: Talk, name: str, variants: Sequence[str] | None, sheet: Collection[str]
    ) -> Self:
        """Find an annotation, or some variants. `sheet` is as for `tokens_of`."""
        notes = Annotations(talk, Counter())
        if variants:
            tokens = tokens_of(talk, notes, variants, None, sheet)
            for sentence in tokens.warnings:
                log.warning(sentence)
            said = np.array(tokens.variants, object)[tokens.used[VARIANT]]
            return cls(talk, name, True, Series(said, tokens.used["place"]), (), tokens.variants)
        if name not in notes.names:
            raise _no_such_label(talk, name, [own for own in notes.names if not is_mark(own)])
        values, of_words = notes.values(name).map(cell_text), name in notes.of_words
        if sheet and name == VARIANT:  # a token may be all of its utterance, and is still a word
            values, of_words = values.drop(exclusions(notes).index, errors="ignore"), True
        return cls(talk, name, of_words, values, places_by_model(talk, name) & {*values.index})

    @classmethod
    def to_predict(cls, talk: Talk, classes: Classes, variants: Sequence[str] | None) -> Self:
        """Find all that a model could label. What no person has labelled has an empty value."""
        if variants:
            named = read_variants(variants)
            tokens = find_tokens(talk, named)
            said = [named[number].name for number in tokens[VARIANT]]
            return cls(talk, classes.label, True, Series(said, tokens["place"], object))
        places, forms = talk.edges[:-1].tolist(), set(classes.forms)
        if classes.of_words:
            places = [n for n, word in enumerate(talk.words) if not forms or word.lower() in forms]
        known = Series(dtype=object)
        if any(classes.label in (*u.annotations, *u.word_annotations) for u in talk.utterances):
            known = cls.find(talk, classes.label, None, ()).by_people().values
        values = known.reindex(known.index.union(places) if classes.of_words else places)
        return cls(talk, classes.label, classes.of_words, values.fillna(""))

    def by_people(self) -> Self:
        """The labels without those that a model gave."""
        return replace(self, values=self.values.drop(list(self.by_model)), by_model=())

    def classes(self, fewest: int) -> Classes:
        """Make a class of each value with `fewest` labels, and one of all the others."""
        counts = Counter(self.values)
        order = self.variants or sorted(counts, key=lambda value: (-counts[value], value))
        names = [value for value in order if counts[value] >= fewest and value != OTHER]
        names += [OTHER] * (len(names) < len(counts))
        if len(names) < 2:
            seen = listed(f"{value} ({count:,})" for value, count in counts.most_common())
            raise SociolectError(
                f"data.label: a model needs two classes, and {self.name} has: {seen}. Those with "
                f"under {fewest} labels count as one. Label more, or lower data.min_count."
            )
        words = {self.talk.words[n].lower() for n in self.values.index if self.of_words}
        return Classes(
            label=self.name,
            of_words=self.of_words,
            names=names,
            forms=sorted(words) if len(words) <= _MOST_FORMS else [],
            case_matters=len({value.casefold() for value in counts}) < len(counts),
        )

    def items(self, classes: Classes, read: Mapping[str, Conversation]) -> list[Item]:
        """The items, in the order spoken. `read` is the corpus as the model reads it."""
        if self.of_words != classes.of_words:
            raise SociolectError(
                f"the model labels {classes.unit}s, and here {self.name} isn't given by the "
                f"{classes.unit}."
            )
        talk, places = self.talk, self.values.index.to_numpy(int)
        every = [(one.id, said) for one in talk.conversations for said in read[one.id].utterances]
        numbers = talk.utterance[places]
        found = []
        for number, before, value in zip(
            numbers.tolist(), (places - talk.edges[numbers]).tolist(), self.values, strict=True
        ):
            name, said = every[number]
            words = before if self.of_words else len(said.words)
            found.append(Item(name, said.number, words, said.speaker, value, classes.number(value)))
        return found


def with_wordless(
    spoken: Mapping[str, Conversation], written: Mapping[str, Conversation]
) -> dict[str, Conversation]:
    """Put back the utterances that are all punctuation, such as "!!!", which have labels too."""
    conversations = {}
    for name in sorted(written):
        conversation = spoken.get(name, written[name])
        with_words = {utterance.number: utterance for utterance in conversation.utterances}
        utterances = (with_words.get(said.number, said) for said in written[name].utterances)
        conversations[name] = replace(conversation, utterances=tuple(utterances))
    return conversations


def as_written(
    talks: Mapping[str, Conversation], written: Mapping[str, Conversation]
) -> dict[str, Conversation]:
    """Give utterances their punctuation back, where that is all that they lost."""
    found = {}
    for name, talk in talks.items():
        words = {said.number: said.words for said in written[name].utterances}
        utterances = (
            replace(said, words=own, languages=("",) * len(own), word_annotations={})
            if (own := words[said.number]) != said.words
            and loose(" ".join(own)) == loose(" ".join(said.words))
            else said
            for said in talk.utterances
        )
        found[name] = replace(talk, utterances=tuple(utterances))
    return found


def _no_such_label(talk: Talk, name: str, annotations: Sequence[str]) -> SociolectError:
    if any(name.removeprefix("partner_") in speaker.attributes for speaker in talk.speakers):
        return _about_people(name)
    if name in ("speaker", "person", "partner"):
        return _about_people(name)
    has = listed(annotations, 20) or "none. Give your own with data.codes"
    return SociolectError(f'data.label: no annotation is named "{name}". The corpus has: {has}.')


def _about_people(name: str) -> SociolectError:
    return SociolectError(
        f"data.label: {name} is a fact about a person, and sociolect trains no model to guess one "
        "from her talk. To ask how groups differ, use sociolect variable or sociolect styles."
    )


def refuse_a_persons_label(
    name: str, items: Sequence[Item], talks: Mapping[str, Conversation], told: Collection[str]
) -> None:
    """Refuse a label that never varies within a person, as an attribute by another name wouldn't.

    It is let through if it follows one of the attributes that the model is `told`, since the model
    then guesses nothing.
    """
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        values[talks[item.conversation].person(item.speaker)][item.value] += 1
    repeats = sum(own.total() - 1 for own in values.values())
    if any(len(own) > 1 for own in values.values()) or repeats < len(values):
        return
    for attribute in told:
        pairs = {
            (talks[item.conversation].speakers[item.speaker].attributes.get(attribute), item.value)
            for item in items
        }
        if len(dict(pairs)) == len(pairs) < len(values):
            return
    raise _about_people(f"{name}, which each of {counted(len(values), 'speaker')} has one of,")
