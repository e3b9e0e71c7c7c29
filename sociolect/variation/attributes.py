"""What is known of each speaker and conversation, as columns of numbers or of categories."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame, Series

from sociolect.corpora.values import as_number, group_values, is_quantity
from sociolect.variation.talk import Talk

_GROUPS = 4  # of a quantity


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
        names, group = group_values(written, counts.to_numpy(), _GROUPS, quantity=True)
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
    numbers = written.map(as_number, na_action="ignore").astype(float)
    if is_quantity(name, list(counts.index)) and numbers.count() > written.count() / 2:
        lost = int(written.count() - numbers.count())
        skipped[f"{name} that is no number, taken as unknown"] = lost
        return numbers
    spellings = {value.casefold(): value for value in reversed(counts.index)}
    return written.map(lambda value: spellings[value.casefold()], na_action="ignore").astype(object)
