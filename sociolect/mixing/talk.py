"""A tagged corpus as columns, with the attributes of its speakers and conversations."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from pandas import DataFrame, Series

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.corpora.languages import language_among
from sociolect.corpora.people import participants
from sociolect.corpora.values import group_values, is_quantity, read_numbers

KINDS = ("inside", "own", "across", "gap")
NONE = -1  # in place of an index
_SHARED = re.compile(r"both|amb(ig(uous)?)?")
_GROUPS = 4  # of a quantity


class Talk:
    """A corpus's speakers, utterances and words, each numbered from 0 in the order spoken.

    A *role* is one speaker in one conversation. A *clear* word has exactly one of the languages.

    Attributes:
        conversations, languages: As given.
        utterances: Every utterance.
        words: Every word.
        roles: For each role, its `conversation`, its `code` in the transcript, and as its
            `speaker`, who she is across the corpus.
        speakers: Each role's `Speaker`.
        said: For each utterance, its `conversation` and `role` as numbers; the place of its `first`
            word; the utterance `before` it, or that it replies to; and its `partner`'s role.
            `own_gap` and `heard_gap` say whose untranscribed turn, if any, is just before it.
        utterance, language, shared: For each word, its utterance, its language or `NONE`, and
            whether its tag names several of the languages.
        clear: For each clear word, its `place` among the words, `utterance`, `role` and `language`;
            the `previous` clear word's language; and the `kind` of the step from that word, as an
            index of `KINDS`. Both are `NONE` where a conversation starts, or after untagged talk.
    """

    def __init__(self, conversations: Iterable[Conversation], languages: Sequence[str]) -> None:
        self.conversations, self.languages = list(conversations), tuple(languages)
        self.utterances = [said for talk in self.conversations for said in talk.utterances]
        self.words = list(chain.from_iterable(said.words for said in self.utterances))
        self._find_roles()
        lengths = np.array([len(said.words) for said in self.utterances])
        self.said["first"] = np.cumsum(lengths) - lengths
        self.utterance = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        tags = chain.from_iterable(said.languages for said in self.utterances)
        codes = np.fromiter(map(cache(self._code), tags), np.int8, len(self.words))
        self.shared = codes == len(self.languages)
        self.language = np.where(self.shared, NONE, codes).astype(np.int8)
        self.said["own_gap"] = [said.gap[-1:] == [said.speaker] for said in self.utterances]
        self.said["heard_gap"] = [bool({*said.gap} - {said.speaker}) for said in self.utterances]
        self.clear = self._clear_words()

    @property
    def bystanders(self) -> int:
        """How many of the speakers are participants of none of their conversations."""
        taking_part = set[str]().union(*map(participants, self.conversations))
        return len({*self.roles["speaker"]} - taking_part)

    def words_by_language(self) -> Ints:
        """Each utterance's clear words, as (utterances, languages)."""
        size = len(self.languages)
        cells = self.clear["utterance"].to_numpy() * size + self.clear["language"].to_numpy()
        return np.bincount(cells, minlength=len(self.utterances) * size).reshape(-1, size)

    def _code(self, tag: str) -> int:
        """A tag's language; one past the last for a shared word; or `NONE`."""
        if language := language_among(tag, self.languages):
            return self.languages.index(language)
        named = {language_among(part, self.languages) for part in re.split("[&/]", tag)} - {None}
        return len(self.languages) if len(named) > 1 or _SHARED.fullmatch(tag) else NONE

    def _find_roles(self) -> None:
        roles: list[tuple[str, str, str]] = []
        rows: list[tuple[int, int, int, int]] = []
        self.speakers = []
        for number, talk in enumerate(self.conversations):
            codes = dict.fromkeys(said.speaker for said in talk.utterances)
            role = {code: len(roles) + place for place, code in enumerate(codes)}
            for code in codes:
                self.speakers.append(talk.speakers[code])
                roles.append((talk.id, code, talk.person(code)))
            rows += _links(talk, number, role, len(rows))
        self.roles = DataFrame(roles, columns=["conversation", "code", "speaker"])
        self.said = DataFrame(rows, columns=["conversation", "role", "before", "partner"])

    def _clear_words(self) -> DataFrame:
        place = np.flatnonzero(self.language != NONE)
        utterance, language = self.utterance[place], self.language[place]
        role = self.said["role"].to_numpy(np.int32)[utterance]
        untagged = np.array([not any(said.languages) for said in self.utterances])
        stretch = (self.said["conversation"].to_numpy() + np.cumsum(untagged))[utterance]
        starts = np.diff(stretch, prepend=NONE) != 0
        kind = (utterance != np.roll(utterance, 1)).astype(np.int8) + (role != np.roll(role, 1))
        gaps = np.cumsum(self.said["heard_gap"].to_numpy())[utterance]
        kind[gaps != np.roll(gaps, 1)] = KINDS.index("gap")
        return DataFrame(
            {"place": place, "utterance": utterance, "role": role, "language": language}
            | {"previous": np.where(starts, NONE, np.roll(language, 1))}
            | {"kind": np.where(starts, NONE, kind)}
        )


def _links(
    talk: Conversation, number: int, role: dict[str, int], first: int
) -> list[tuple[int, int, int, int]]:
    """The rows of `Talk.said` for one conversation, whose utterances start at `first`.

    The partner is whoever is replied to; else the latest other speaker; else the next.
    """
    places = {said.number: place for place, said in enumerate(talk.utterances)}
    speakers = [role[said.speaker] for said in talk.utterances]
    other = next((speaker for speaker in speakers if speaker != speakers[0]), NONE)
    rows = []
    for place, (said, speaker) in enumerate(zip(talk.utterances, speakers, strict=True)):
        if place and speakers[place - 1] != speaker:
            other = speakers[place - 1]
        if unheard := [code for code in said.gap if code != said.speaker]:
            other = role.get(unheard[-1], NONE)
        before = place - 1 if said.reply_to is None else places.get(said.reply_to, NONE)
        before = NONE if said.gap and said.reply_to is None else before
        partner = other if before == NONE or speakers[before] == speaker else speakers[before]
        rows.append((number, speaker, NONE if before == NONE else first + before, partner))
    return rows


@dataclass(frozen=True)
class Attributes:
    """The attributes of each role of a `Talk`.

    Attributes:
        table: A row for each role. A quantity's column has numbers, and any other has text.
        personal: The columns about the speaker. The others are about the conversation.
        skipped: Counts of the values that had to be left out.
    """

    table: DataFrame
    personal: Sequence[str]
    skipped: Counter[str]

    def groups(self, name: str) -> Series:
        """Each role's group: its value, or the quarter of a quantity's roles that it is in."""
        column = self.table[name]
        if column.dtype != float or column.isna().all():
            return column
        counts = column.value_counts().sort_index()
        written = [np.format_float_positional(number, trim="-") for number in counts.index]
        numbers = dict(zip(written, counts.index, strict=True))
        names, group = group_values(written, counts.to_numpy(), _GROUPS, numbers)
        return column.map(dict(zip(counts.index, np.array(names)[group].tolist(), strict=True)))


def attributes_of(talk: Talk, taken: Collection[str]) -> Attributes:
    """The attributes in a corpus. One with a name that is `taken` gets another."""
    occasions = {one.id: one.attributes for one in talk.conversations}
    of_roles = [occasions[name] for name in talk.roles["conversation"]]
    about_occasions = {name for facts in occasions.values() for name in facts}
    facts = [{**own.attributes, **of} for own, of in zip(talk.speakers, of_roles, strict=True)]
    names = list(dict.fromkeys(name for own in facts for name in own))
    skipped = Counter[str]()
    table = DataFrame({name: _column(name, facts, skipped) for name in names}, talk.roles.index)
    table = renamed(table, {*taken, *(f"partner_{name}" for name in names)})
    personal = [own for name, own in zip(names, table, strict=True) if name not in about_occasions]
    return Attributes(table, personal, +skipped)


def renamed(facts: DataFrame, taken: Collection[str]) -> DataFrame:
    """Some attributes, with `attribute_` before each name that another column has."""
    names = {}
    for name in facts:
        names[name] = name
        while name in taken and (names[name] in taken or names[name] in facts):
            names[name] = f"attribute_{names[name]}"
    return facts.rename(columns=names)


def _column(name: str, facts: Sequence[Mapping[str, str]], skipped: Counter[str]) -> Series:
    """A quantity's numbers, or else its values, each in its commonest letter case."""
    written = Series([own.get(name) for own in facts], dtype=object)
    counts = written.value_counts()
    if is_quantity(name, counts.index):
        numbers = written.map(read_numbers(name, counts.index)).astype(float)
        if numbers.count() > written.count() / 2:
            lost = int(written.count() - numbers.count())
            skipped[f"{name} that is no number, taken as unknown"] = lost
            return numbers
    spellings = {value.casefold(): value for value in reversed(counts.index)}
    return written.map(lambda value: spellings[value.casefold()], na_action="ignore").astype(object)
