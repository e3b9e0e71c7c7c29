"""A corpus as columns, with its attributes and annotations, for the jobs that count."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from pandas import DataFrame, Series, concat, factorize

from sociolect.arrays import Ints, Mask
from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.people import participants
from sociolect.corpora.values import (
    LONGEST_CODE,
    MISSING,
    group_values,
    is_quantity,
    names_a_quantity,
    read_numbers,
)

NONE = -1  # in place of an index
CONTEXT = 12  # words on each side
_GROUPS = 4  # of a quantity


class Talk:
    """A corpus's speakers, utterances and words, each numbered from 0 in the order spoken.

    A *role* is one speaker in one conversation.

    Attributes:
        conversations, utterances, words: Every one of each.
        roles: For each role, its `conversation`, its `code` in the transcript, and as its
            `speaker`, who she is across the corpus.
        speakers: Each role's `Speaker`.
        said: For each utterance, its `conversation`, `role` and `partner`'s role, and the utterance
            `earlier` than it, or that it replies to. That is also the one `before` it, unless an
            untranscribed turn stands between them; `own_gap` and `heard_gap` say whose.
        edges: The place of each utterance's first word, and then the number of words.
        utterance: Each word's utterance.
        is_chosen: For each utterance, whether it is counted. The others are only its context.
    """

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self.conversations = list(conversations)
        self.utterances = [said for talk in self.conversations for said in talk.utterances]
        self.words = list(chain.from_iterable(said.words for said in self.utterances))
        lengths = np.array([len(said.words) for said in self.utterances], np.int64)
        self.edges = np.append(0, np.cumsum(lengths))
        self.utterance: np.ndarray = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self.is_chosen: Mask = np.ones(len(lengths), bool)

        roles: list[tuple[str, str, str]] = []
        rows: list[tuple[int, ...]] = []
        self.speakers = []
        for number, talk in enumerate(self.conversations):
            codes = dict.fromkeys(said.speaker for said in talk.utterances)
            role = {code: len(roles) + place for place, code in enumerate(codes)}
            for code in codes:
                self.speakers.append(talk.speakers[code])
                roles.append((talk.id, code, talk.person(code)))
            rows += _links(talk, number, role, len(rows))
        self.roles = DataFrame(roles, columns=["conversation", "code", "speaker"])
        self.said = DataFrame(
            rows, columns=["conversation", "role", "partner", "before", "earlier"]
        )
        self.said["own_gap"] = [said.gap[-1:] == [said.speaker] for said in self.utterances]
        self.said["heard_gap"] = [bool({*said.gap} - {said.speaker}) for said in self.utterances]

    @cached_property
    def people(self) -> Series:
        """Each role's person. Talk that its source gives to nobody has none."""
        return self.roles["speaker"].where(self.roles["code"] != UNKNOWN)

    @property
    def bystanders(self) -> int:
        """How many of the people are participants of none of their conversations."""
        taking_part = set[str]().union(*map(participants, self.conversations))
        return len({*self.people[self.has_chosen_talk].dropna()} - taking_part)

    @property
    def has_chosen_talk(self) -> Mask:
        """For each role, whether any of its utterances is counted."""
        return np.isin(self.roles.index, self.said["role"][self.is_chosen])

    def chosen(self, places: Ints) -> Ints:
        """Keep those of some words that are in a chosen utterance."""
        return np.asarray(places[self.is_chosen[self.utterance[places]]])

    def people_named(self, name: str) -> set[str]:
        """Find who has a code such as `CHI`, or is a person such as `day1/CHI`."""
        ids = self.roles[["code", "speaker"]].map(speaker_id)
        return set(self.people[(ids == speaker_id(name)).any(axis=1)].dropna())

    def who(self, utterances: Ints) -> DataFrame:
        """The `conversation`, number, `speaker` and `partner` of some utterances."""
        role, partner = (self.said[name].to_numpy()[utterances] for name in ("role", "partner"))
        return DataFrame(
            {
                "conversation": self.roles["conversation"].to_numpy()[role],
                "utterance": np.array([self.utterances[n].number for n in utterances], np.int64),
                "speaker": self.people.to_numpy()[role],
                "partner": self.people.reindex(partner).to_numpy(),
            }
        )

    def where(self, places: Ints) -> DataFrame:
        """As `who`, for some words, with each one's `position` in its utterance, from 1."""
        table = self.who(utterances := self.utterance[places])
        table.insert(2, "position", places - self.edges[utterances] + 1)
        return table

    def times(self, utterances: Ints) -> DataFrame:
        """The `start` and the `end` of some utterances, in seconds."""
        said = map(self.utterances.__getitem__, utterances)
        return DataFrame([(u.start, u.end) for u in said], columns=["start", "end"], dtype=float)

    def folded(self, places: Ints) -> tuple[Ints, np.ndarray]:
        """Number some words, whatever their letter case, and give each number's word."""
        written, spellings = factorize(np.array([self.words[n] for n in places.tolist()], object))
        numbers, words = factorize(np.array([word.casefold() for word in spellings], object))
        return numbers[written], words

    def text(self, start: int, stop: int) -> str:
        """The words from one place up to another. A slash follows each utterance that ends."""
        words = self.words[start:stop]
        if words and self.utterance[start] != self.utterance[min(stop, len(self.words) - 1)]:
            for place in np.flatnonzero(np.diff(self.utterance[start : stop + 1])).tolist():
                words[place] += " /"
        return " ".join(words)

    def left(self, start: int, place: int) -> str:
        """The words before a place, as far back as `start`."""
        return "… " * int(place - start > CONTEXT) + self.text(max(start, place - CONTEXT), place)

    def right(self, place: int, stop: int) -> str:
        """The words from a place, as far as `stop`."""
        shown = self.text(place, min(stop, place + CONTEXT)).removesuffix(" /")
        return shown + " …" * int(stop - place > CONTEXT)


def _links(
    talk: Conversation, number: int, role: dict[str, int], first: int
) -> list[tuple[int, ...]]:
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
        earlier = place - 1 if said.reply_to is None else places.get(said.reply_to, NONE)
        before = NONE if said.gap and said.reply_to is None else earlier
        partner = other if before == NONE or speakers[before] == speaker else speakers[before]
        links = (NONE if link == NONE else first + link for link in (before, earlier))
        rows.append((number, speaker, partner, *links))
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

    def of(self, talk: Talk, utterances: Ints) -> DataFrame:
        """The attributes behind some utterances: the speaker's, the talk's and the partner's."""
        role, partner = (talk.said[name].to_numpy()[utterances] for name in ("role", "partner"))
        theirs = self.table[list(self.personal)].add_prefix("partner_")
        parts = (self.table.reindex(role), theirs.reindex(partner))
        return concat([part.reset_index(drop=True) for part in parts], axis=1)

    def groups(self, name: str) -> Series:
        """Each role's group: its value, or the quarter of a quantity's roles that it is in."""
        return quarters(self.table[name])


def quarters(column: Series) -> Series:
    """Name the quarter of a quantity that each value is in. Any other column stays as it is."""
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
    facts = [
        {**own.exact_attributes, **of} for own, of in zip(talk.speakers, of_roles, strict=True)
    ]
    names = list(dict.fromkeys(name for own in facts for name in own))
    skipped = Counter[str]()
    table = DataFrame(
        {name: _attribute(name, [row.get(name) for row in facts], skipped) for name in names},
        talk.roles.index,
    )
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


def typed(name: str, cells: Iterable[str | None]) -> Series:
    """Make a column of numbers if every value is one and they are no codes; else keep the text."""
    column = Series([None if cell in MISSING else cell for cell in cells], dtype=object)
    values = column.dropna().unique()
    if is_quantity(name, values):
        numbers = read_numbers(name, values)
        if len(numbers) == len(values):
            return column.map(numbers).astype(float)
    return column


def _attribute(name: str, cells: Iterable[str | None], skipped: Counter[str]) -> Series:
    """Type an attribute. An age, or the like, stays a quantity though a few values are words."""
    column = typed(name, cells)
    if column.dtype == float:
        return column
    counts = column.value_counts()
    if names_a_quantity(name) and is_quantity(name, counts.index):
        numbers = column.map(read_numbers(name, counts.index)).astype(float)
        if numbers.count() > column.count() / 2:
            lost_count = int(column.count() - numbers.count())
            skipped[f"{name} that is no number, taken as unknown"] = lost_count
            return numbers
    # An answer such as "Often" gets its commonest letter case. A code such as S or s keeps its own.
    commonest: dict[str, str] = {}
    spellings = {}
    for value in counts.index:
        key = value if len(value) <= LONGEST_CODE else value.casefold()
        spellings[value] = commonest.setdefault(key, value)
    return column.map(spellings).astype(object)
