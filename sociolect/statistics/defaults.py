"""Choose the attributes and the random effects that a default model's rows can support."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pandas import DataFrame, Series

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP, USUAL
from sociolect.errors import format_list
from sociolect.statistics import FEWEST_PEOPLE
from sociolect.statistics.expressions import is_coded, quoted
from sociolect.statistics.support import FEWEST_UNITS

_FIRST = (*USUAL, "birth_year")
LEAST_KNOWN = 0.8  # of the rows
PEOPLE_A_TERM = 5


@dataclass(frozen=True)
class DefaultAttributes:
    """The attributes for a default model.

    Attributes:
        columns: Those that are chosen.
        left_out: The others, by the reason for it.
        rows: The table, in which a value is unknown if under three people have it. Gender's stay.
        with_rare_values: The chosen columns that had such a value.
    """

    columns: Sequence[str]
    left_out: Mapping[str, Sequence[str]]
    rows: DataFrame
    with_rare_values: Sequence[str]

    @property
    def notes(self) -> list[str]:
        """A sentence for each reason why some attributes or rows are left out."""
        notes = [
            f"The default models leave out {_named(names)}: {reason}."
            for reason, names in self.left_out.items()
        ]
        if self.with_rare_values:
            notes.append(
                f"The default models leave out the rows with a value of "
                f"{_named(self.with_rare_values)} that under {FEWEST_IN_A_GROUP} people have."
            )
        return notes

    def only(self, kept: Collection[str], reason: str) -> "DefaultAttributes":
        """Leave out all but some of the chosen columns."""
        others = [name for name in self.columns if name not in kept]
        return DefaultAttributes(
            columns=[name for name in self.columns if name in kept],
            left_out={**self.left_out, reason: others} if others else self.left_out,
            rows=self.rows,
            with_rare_values=[name for name in self.with_rare_values if name in kept],
        )


def choose_attributes(
    table: DataFrame, attributes: Sequence[str], whose: str = "speaker"
) -> DefaultAttributes:
    """Choose age and gender; and all the other attributes, if there are people enough, or none.

    Of one speaker alone, only her age is chosen, if it changes between her conversations.

    Args:
        table: The model's rows.
        attributes: The names of the speakers' attributes.
        whose: `speaker`, or `partner` for the columns that start with `partner_`.
    """
    prefix = "partner_" if whose == "partner" else ""
    first = [prefix + name for name in _FIRST if name in attributes]
    others = [prefix + name for name in attributes if name not in _FIRST]
    n_people = table[whose].nunique()
    most_terms = n_people / PEOPLE_A_TERM

    left_out: dict[str, list[str]] = {}
    usable = {}
    n_terms = 0
    for name in first + others:
        values = table[name]
        is_quantity = values.dtype == float
        width = 1 if is_quantity else values.nunique() - 1
        if name in others and not is_quantity:
            values = _without_rare_values(values, table[whose])
        if n_people == 1 and name == "age" and is_quantity and values.nunique() > 1:
            usable[name] = values
            continue
        if n_people < FEWEST_PEOPLE:
            reason = f"it takes {FEWEST_PEOPLE} {whose}s to compare them"
        elif width > most_terms:
            reason = f"too many values for these {whose}s"
        elif values.notna().mean() < LEAST_KNOWN:
            reason = f"unknown, or a rare value, for over {1 - LEAST_KNOWN:.0%} of the rows"
        elif values.nunique() < 2:
            reason = "nearly everyone has the same value"
        else:
            usable[name] = values
            n_terms += width
            continue
        left_out.setdefault(reason, []).append(name)

    with_rare_values = [name for name in usable if usable[name].count() < table[name].count()]
    rows = table.assign(**{name: usable[name] for name in with_rare_values})
    chosen = DefaultAttributes(list(usable), left_out, rows, with_rare_values)
    if n_terms > most_terms:
        reason = f"{n_terms} terms are too many for {n_people} {whose}s"
    elif rows[list(usable)].notna().all(axis=1).mean() < LEAST_KNOWN:
        reason = f"too few {whose}s have them all"
    else:
        return chosen
    return chosen.only(first, f"{reason}; choose in a formula")


def _without_rare_values(values: Series, people: Series) -> Series:
    n_people = people.groupby(values).nunique()
    return values.mask(values.isin(n_people.index[n_people < FEWEST_IN_A_GROUP]))


def _named(columns: Sequence[str]) -> str:
    return format_list((f"“{name}”" for name in columns), 20)


def column_terms(table: DataFrame, columns: Sequence[str]) -> list[str]:
    """Write some columns as terms. R would take codes such as 1, 2 and 3 for a quantity."""
    return [
        f"factor({quoted(name)})" if is_coded(table[name]) else quoted(name) for name in columns
    ]


def random_intercepts(table: DataFrame, partners: bool = False) -> list[str]:
    """Write the random intercepts of speakers and conversations, and perhaps of `partners`.

    With partners, each speaker gets her own intercept in each conversation. One that two partners
    shared would take up their matching, and make their attributes and habits seem surer.
    """
    groupings = [["speaker"]]
    if partners and _is_a_new_grouping(table, ["partner"], groupings):
        groupings.append(["partner"])
    sides = ["speaker", "conversation"]
    if partners and _is_a_new_grouping(table, sides, [*groupings, ["conversation"]]):
        groupings.append(sides)
    elif _is_a_new_grouping(table, ["conversation"], groupings):
        groupings.append(["conversation"])
    if table["speaker"].nunique() == 1 and len(groupings) > 1:
        groupings.remove(["speaker"])
    return [f"(1 | {':'.join(columns)})" for columns in groupings]


def _is_a_new_grouping(table: DataFrame, columns: list[str], others: Sequence[list[str]]) -> bool:
    """Tell whether some columns are known, make enough groups, and differ from other groupings."""

    def n_groups(names: list[str]) -> int:
        return int(table.groupby(list(dict.fromkeys(names)), sort=False).ngroups)

    count = n_groups(columns)
    if count < FEWEST_UNITS or table[columns].notna().all(axis=1).mean() < LEAST_KNOWN:
        return False
    return not any(count == n_groups(other) == n_groups(columns + other) for other in others)
