"""Hold a corpus and its attributes as arrays and tables, for the analyses that count words."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, Series, concat, factorize

from sociolect.arrays import Ints, Mask
from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.people import participants
from sociolect.corpora.values import (
    MAX_CODE_LENGTH,
    MISSING,
    group_values,
    is_quantity,
    names_a_quantity,
    read_numbers,
)

NO_INDEX = -1  # in place of an index
CONTEXT_WORDS = 12  # words on each side
_QUARTILE_COUNT = 4


class _UtteranceLinks(NamedTuple):
    """The indices that link an utterance to the rest of the corpus; -1 where there is none.

    A role is one speaker in one conversation, and indexes `WordTable.roles`.

    Attributes:
        conversation: Its conversation.
        role: The role of its speaker.
        partner: The role of whoever is replied to; else the latest other speaker; else the next.
        before: The same as `earlier`, unless an untranscribed turn stands between them.
        earlier: The utterance that it replies to, or else the previous one.
    """

    conversation: int
    role: int
    partner: int
    before: int
    earlier: int


class WordTable:
    """A corpus as flat tables of speakers, utterances and words, each indexed from 0 in order.

    A *role* is one speaker in one conversation.

    Attributes:
        conversations, utterances, words: A list of each, across the whole corpus.
        roles: A row for each role, with its `conversation`, its `code` in the transcript and, as
            `speaker`, the person across the corpus.
        speakers: Each role's `Speaker`.
        utterance_table: A row for each utterance, with the columns of `_UtteranceLinks`. `own_gap`
            says whether the last untranscribed turn just before it was its speaker's, and
            `heard_gap` whether any was someone else's.
        utterance_starts: The index of each utterance's first word, and then the number of words.
        utterance_of_word: The index of each word's utterance.
        is_selected: For each utterance, whether it is counted. The others are only context.
    """

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self.conversations = list(conversations)
        self.utterances = [
            utterance
            for conversation in self.conversations
            for utterance in conversation.utterances
        ]
        self.words = list(chain.from_iterable(utterance.words for utterance in self.utterances))
        lengths = np.array([len(utterance.words) for utterance in self.utterances], np.int64)
        self.utterance_starts = np.append(0, np.cumsum(lengths))
        self.utterance_of_word: np.ndarray = np.repeat(
            np.arange(len(lengths), dtype=np.int32), lengths
        )
        self.is_selected: Mask = np.ones(len(lengths), bool)

        roles: list[tuple[str, str, str]] = []
        links: list[_UtteranceLinks] = []
        self.speakers = []
        for conversation_index, conversation in enumerate(self.conversations):
            role_indices = {}
            for code in dict.fromkeys(utterance.speaker for utterance in conversation.utterances):
                role_indices[code] = len(roles)
                roles.append((conversation.id, code, conversation.person(code)))
                self.speakers.append(conversation.speakers[code])
            links += _link_utterances(conversation, conversation_index, role_indices, len(links))
        self.roles = DataFrame(roles, columns=["conversation", "code", "speaker"])
        self.utterance_table = DataFrame(links, columns=list(_UtteranceLinks._fields))
        self.utterance_table["own_gap"] = [
            utterance.gap[-1:] == [utterance.speaker] for utterance in self.utterances
        ]
        self.utterance_table["heard_gap"] = [
            bool(set(utterance.gap) - {utterance.speaker}) for utterance in self.utterances
        ]

    @cached_property
    def people(self) -> Series:
        """The corpus-wide identity of each speaker of each conversation; missing for `UNKNOWN`."""
        return self.roles["speaker"].where(self.roles["code"] != UNKNOWN)

    @property
    def bystander_count(self) -> int:
        """How many people have an utterance selected for analysis, but hardly speak anywhere."""
        people = set(self.people[self.has_selected_utterance].dropna())
        for conversation in self.conversations:
            people -= participants(conversation)
        return len(people)

    @property
    def has_selected_utterance(self) -> Mask:
        """For each speaker of each conversation, whether any utterance is selected for analysis."""
        return np.isin(self.roles.index, self.utterance_table["role"][self.is_selected])

    def selected_words(self, word_indices: Ints) -> Ints:
        """Return those of the word indices whose utterances are selected for analysis."""
        is_counted = self.is_selected[self.utterance_of_word[word_indices]]
        return np.asarray(word_indices[is_counted])

    def people_named(self, name: str) -> set[str]:
        """Return the people who match a speaker id (`CHI`) or a corpus-wide name (`day1/CHI`)."""
        ids = self.roles[["code", "speaker"]].map(speaker_id)
        is_match = (ids == speaker_id(name)).any(axis=1)
        return set(self.people[is_match].dropna())

    def utterance_locations(self, utterance_indices: Ints) -> DataFrame:
        """Return a table of each utterance's conversation, number, speaker and addressee.

        The columns are `conversation`, `utterance`, `speaker` and `partner`.
        """
        roles = self.utterance_table["role"].to_numpy()[utterance_indices]
        partner_roles = self.utterance_table["partner"].to_numpy()[utterance_indices]
        numbers = [self.utterances[index].number for index in utterance_indices]
        return DataFrame(
            {
                "conversation": self.roles["conversation"].to_numpy()[roles],
                "utterance": np.array(numbers, np.int64),
                "speaker": self.people.to_numpy()[roles],
                "partner": self.people.reindex(partner_roles).to_numpy(),
            }
        )

    def word_locations(self, word_indices: Ints) -> DataFrame:
        """Return a table of each word's conversation, utterance, position, speaker and addressee.

        The addressee's column is `partner`. The position is within the utterance, and starts at 1.
        """
        utterance_indices = self.utterance_of_word[word_indices]
        table = self.utterance_locations(utterance_indices)
        table.insert(2, "position", word_indices - self.utterance_starts[utterance_indices] + 1)
        return table

    def times(self, utterance_indices: Ints) -> DataFrame:
        """Return the `start` and the `end` of each of these utterances, in seconds."""
        utterances = (self.utterances[index] for index in utterance_indices)
        times = [(utterance.start, utterance.end) for utterance in utterances]
        return DataFrame(times, columns=["start", "end"], dtype=float)

    def word_types(self, word_indices: Ints) -> tuple[Ints, np.ndarray]:
        """Return a type id for each of these words, ignoring letter case, and each type's text."""
        words = np.array([self.words[index] for index in word_indices.tolist()], object)
        spelling_ids, spellings = factorize(words)
        type_ids, types = factorize(np.array([word.casefold() for word in spellings], object))
        return type_ids[spelling_ids], types

    def text(self, start: int, stop: int) -> str:
        """Join the words from one index up to another, with a slash after each utterance's end."""
        words = self.words[start:stop]
        if (
            words
            and self.utterance_of_word[start]
            != self.utterance_of_word[min(stop, len(self.words) - 1)]
        ):
            utterance_ends = np.flatnonzero(np.diff(self.utterance_of_word[start : stop + 1]))
            for index in utterance_ends.tolist():
                words[index] += " /"
        return " ".join(words)

    def left_context(self, start: int, word_index: int) -> str:
        """Return a word's left context: up to 12 words before it, and none before `start`."""
        text = self.text(max(start, word_index - CONTEXT_WORDS), word_index)
        return f"… {text}" if word_index - start > CONTEXT_WORDS else text

    def right_context(self, word_index: int, stop: int) -> str:
        """Return the text of up to 12 words from `word_index` on, ending before index `stop`."""
        text = self.text(word_index, min(stop, word_index + CONTEXT_WORDS)).removesuffix(" /")
        return f"{text} …" if stop - word_index > CONTEXT_WORDS else text


def _link_utterances(
    conversation: Conversation,
    conversation_index: int,
    role_indices: Mapping[str, int],
    first_index: int,
) -> Iterator[_UtteranceLinks]:
    """Yield the indices of each utterance's speaker, addressee and preceding utterance.

    Args:
        conversation: The conversation.
        conversation_index: Its index in the corpus.
        role_indices: Maps each of its speaker ids to that speaker's row in `WordTable.roles`.
        first_index: The index of its first utterance in the corpus.
    """
    utterances = conversation.utterances
    index_of_number = {utterance.number: index for index, utterance in enumerate(utterances)}
    roles = [role_indices[utterance.speaker] for utterance in utterances]
    other_role = next((role for role in roles if role != roles[0]), NO_INDEX)
    for index, (utterance, role) in enumerate(zip(utterances, roles, strict=True)):
        if index > 0 and roles[index - 1] != role:
            other_role = roles[index - 1]
        for code in utterance.gap:
            if code != utterance.speaker:
                other_role = role_indices.get(code, NO_INDEX)

        if utterance.reply_to is None:
            earlier = index - 1 if index > 0 else NO_INDEX
            before = NO_INDEX if utterance.gap else earlier
        else:
            earlier = index_of_number.get(utterance.reply_to, NO_INDEX)
            before = earlier
        answers_another_speaker = before != NO_INDEX and roles[before] != role
        yield _UtteranceLinks(
            conversation=conversation_index,
            role=role,
            partner=roles[before] if answers_another_speaker else other_role,
            before=NO_INDEX if before == NO_INDEX else first_index + before,
            earlier=NO_INDEX if earlier == NO_INDEX else first_index + earlier,
        )


@dataclass(frozen=True)
class RoleAttributes:
    """The speaker and conversation attributes of each role, which is a speaker in a conversation.

    Attributes:
        table: A row for each role. A quantity's column has numbers, and any other has text.
        speaker_columns: The columns about the speaker. The others are about the conversation.
        skipped: Counts of the values that had to be left out.
    """

    table: DataFrame
    speaker_columns: Sequence[str]
    skipped: Counter[str]

    def for_utterances(self, word_table: WordTable, utterance_indices: Ints) -> DataFrame:
        """Return a row for each utterance, with its speaker's and its conversation's attributes.

        The addressee's attributes follow, in columns that start with `partner_`.
        """
        roles = word_table.utterance_table["role"].to_numpy()[utterance_indices]
        partner_roles = word_table.utterance_table["partner"].to_numpy()[utterance_indices]
        partner_table = self.table[list(self.speaker_columns)].add_prefix("partner_")
        speaker_rows = self.table.reindex(roles).reset_index(drop=True)
        partner_rows = partner_table.reindex(partner_roles).reset_index(drop=True)
        return concat([speaker_rows, partner_rows], axis=1)

    def groups(self, name: str) -> Series:
        """Return an attribute's value for each speaker of each conversation, for grouping.

        A numeric value is replaced by its quartile's range.
        """
        return quartile_groups(self.table[name])


def quartile_groups(column: Series) -> Series:
    """Replace each number by its quartile's range, as `18..25`. A text column stays as it is."""
    if column.dtype != float or column.isna().all():
        return column
    counts = column.value_counts().sort_index()
    values = [np.format_float_positional(number, trim="-") for number in counts.index]
    numbers = dict(zip(values, counts.index, strict=True))
    names, group_indices = group_values(values, counts.to_numpy(), _QUARTILE_COUNT, numbers)
    quartile_names = [names[index] for index in group_indices]
    return column.map(dict(zip(counts.index, quartile_names, strict=True)))


def build_role_attributes(word_table: WordTable, reserved: Collection[str]) -> RoleAttributes:
    """Build a table of attributes with a row for each speaker of each conversation.

    It has both speaker and conversation attributes. A name in `reserved` is prefixed `attribute_`.
    """
    by_conversation = {
        conversation.id: conversation.attributes for conversation in word_table.conversations
    }
    conversation_columns = set(chain.from_iterable(by_conversation.values()))
    role_conversations = word_table.roles["conversation"]
    rows = [
        {**speaker.exact_attributes, **by_conversation[conversation_id]}
        for speaker, conversation_id in zip(word_table.speakers, role_conversations, strict=True)
    ]
    names = list(dict.fromkeys(chain.from_iterable(rows)))

    skipped: Counter[str] = Counter()
    columns = {}
    for name in names:
        columns[name] = _attribute_column(name, [row.get(name) for row in rows], skipped)
    table = DataFrame(columns, index=word_table.roles.index)
    partner_names = [f"partner_{name}" for name in names]
    table = prefix_reserved_columns(table, {*reserved, *partner_names})
    speaker_columns = [
        column
        for name, column in zip(names, table, strict=True)
        if name not in conversation_columns
    ]
    return RoleAttributes(table, speaker_columns, +skipped)


def prefix_reserved_columns(attributes: DataFrame, reserved: Collection[str]) -> DataFrame:
    """Put `attribute_` before each column name that is reserved, until that name is unique."""
    new_names = {}
    for name in attributes:
        if name in reserved:
            new_name = f"attribute_{name}"
            while new_name in reserved or new_name in attributes:
                new_name = f"attribute_{new_name}"
            new_names[name] = new_name
    return attributes.rename(columns=new_names)


def typed_column(name: str, cells: Iterable[str | None]) -> Series:
    """Convert cells to a Series of floats if all are numeric measurements, or else of text.

    Numbers that are category codes stay text. The column's `name` helps to tell which they are.
    """
    column = Series([None if cell in MISSING else cell for cell in cells], dtype=object)
    values = column.dropna().unique()
    if is_quantity(name, values):
        numbers = read_numbers(name, values)
        if len(numbers) == len(values):
            return column.map(numbers).astype(float)
    return column


def _attribute_column(name: str, cells: Iterable[str | None], skipped: Counter[str]) -> Series:
    """Return an attribute's column as numbers or as text.

    An age, or the like, stays numeric though a few values are words. Those are counted as skipped.
    """
    column = typed_column(name, cells)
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
        key = value if len(value) <= MAX_CODE_LENGTH else value.casefold()
        spellings[value] = commonest.setdefault(key, value)
    return column.map(spellings).astype(object)
