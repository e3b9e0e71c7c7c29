"""Choose the attributes and the random effects that a default model's rows can support."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pandas import DataFrame, Series

from sociolect.corpora.privacy import DEFAULT_ATTRIBUTES, MIN_PEOPLE_PER_VALUE
from sociolect.errors import format_list
from sociolect.statistics import MIN_PEOPLE_FOR_FINDING
from sociolect.statistics.clusters import MIN_CLUSTERS
from sociolect.statistics.expressions import has_numeric_codes, quote_column_name

_CORE_ATTRIBUTES = (*DEFAULT_ATTRIBUTES, "birth_year")
MIN_KNOWN_SHARE = 0.8  # the minimum share of rows in which a default column must have a value
MIN_PEOPLE_PER_TERM = 5  # the minimum number of people for each coefficient of their attributes


@dataclass(frozen=True)
class DefaultAttributes:
    """The speaker attributes chosen as predictors when the user gives no regression formula.

    Attributes:
        columns: The chosen columns.
        left_out: The other columns, grouped by the reason for leaving them out.
        rows: The table, in which any value held by fewer than three people is set to missing,
            except for gender.
        with_rare_values: The chosen columns that had such a value.
    """

    columns: Sequence[str]
    left_out: Mapping[str, Sequence[str]]
    rows: DataFrame
    with_rare_values: Sequence[str]

    @property
    def notes(self) -> list[str]:
        """A sentence for each reason why the default regression omits some attributes or rows."""
        notes = [
            f"The default models leave out {_quoted_list(names)}: {reason}."
            for reason, names in self.left_out.items()
        ]
        if self.with_rare_values:
            notes.append(
                f"The default models leave out the rows with a value of "
                f"{_quoted_list(self.with_rare_values)} that under {MIN_PEOPLE_PER_VALUE} people "
                "have."
            )
        return notes

    def restricted_to(self, names_to_keep: Collection[str], reason: str) -> "DefaultAttributes":
        """Return a copy that keeps only the named columns, and records why the others go."""
        others = [name for name in self.columns if name not in names_to_keep]
        return DefaultAttributes(
            columns=[name for name in self.columns if name in names_to_keep],
            left_out={**self.left_out, reason: others} if others else self.left_out,
            rows=self.rows,
            with_rare_values=[name for name in self.with_rare_values if name in names_to_keep],
        )


def choose_attributes(
    table: DataFrame, attributes: Sequence[str], whose: str = "speaker"
) -> DefaultAttributes:
    """Choose the speaker attributes to use as predictors when the user gives no formula.

    Only those that there are enough people to estimate are chosen. Age and gender come first. The
    other attributes are added all together, or not at all. With a single speaker only her age is
    chosen, if it changes between her conversations.

    Args:
        table: The model's rows.
        attributes: The names of the speakers' attributes.
        whose: `speaker`, or `partner` for the columns that start with `partner_`.
    """
    prefix = "partner_" if whose == "partner" else ""
    core_columns = [prefix + name for name in _CORE_ATTRIBUTES if name in attributes]
    other_columns = [prefix + name for name in attributes if name not in _CORE_ATTRIBUTES]
    n_people = table[whose].nunique()
    max_terms = n_people / MIN_PEOPLE_PER_TERM

    left_out: dict[str, list[str]] = {}
    usable = {}
    n_terms = 0
    for name in core_columns + other_columns:
        values = table[name]
        is_numeric = values.dtype == float
        n_coefficients = 1 if is_numeric else values.nunique() - 1
        if name in other_columns and not is_numeric:
            values = _without_rare_values(values, table[whose])
        if n_people == 1 and name == "age" and is_numeric and values.nunique() > 1:
            usable[name] = values
            continue
        reason = _reason_to_leave_out(values, n_coefficients, n_people, whose)
        if reason:
            left_out.setdefault(reason, []).append(name)
        else:
            usable[name] = values
            n_terms += n_coefficients

    with_rare_values = [name for name in usable if usable[name].count() < table[name].count()]
    rows = table.assign(**{name: usable[name] for name in with_rare_values})
    chosen = DefaultAttributes(list(usable), left_out, rows, with_rare_values)
    if n_terms > max_terms:
        reason = f"{n_terms} terms are too many for {n_people} {whose}s"
    elif rows[list(usable)].notna().all(axis=1).mean() < MIN_KNOWN_SHARE:
        reason = f"too few {whose}s have them all"
    else:
        return chosen
    return chosen.restricted_to(core_columns, f"{reason}; choose in a formula")


def _reason_to_leave_out(
    values: Series, n_coefficients: int, n_people: int, whose: str
) -> str | None:
    """Return why a speaker attribute can't be a predictor in the default regression, or None."""
    if n_people < MIN_PEOPLE_FOR_FINDING:
        return f"it takes {MIN_PEOPLE_FOR_FINDING} {whose}s to compare them"
    if n_coefficients > n_people / MIN_PEOPLE_PER_TERM:
        return f"too many values for these {whose}s"
    if values.notna().mean() < MIN_KNOWN_SHARE:
        return f"unknown, or a rare value, for over {1 - MIN_KNOWN_SHARE:.0%} of the rows"
    if values.nunique() < 2:
        return "nearly everyone has the same value"
    return None


def _without_rare_values(values: Series, people: Series) -> Series:
    """Set to missing each value that too few people have."""
    n_people = people.groupby(values).nunique()
    return values.mask(values.isin(n_people.index[n_people < MIN_PEOPLE_PER_VALUE]))


def _quoted_list(columns: Sequence[str]) -> str:
    return format_list((f"“{name}”" for name in columns), 20)


def column_terms(table: DataFrame, columns: Sequence[str]) -> list[str]:
    """Return a formula term for each column, with `factor()` around numeric category codes."""
    return [
        f"factor({quote_column_name(name)})"
        if has_numeric_codes(table[name])
        else quote_column_name(name)
        for name in columns
    ]


def random_intercepts(table: DataFrame, partners: bool = False) -> list[str]:
    """Return the random intercepts, such as `(1 | speaker)`, for a default regression formula.

    They are for speakers and conversations, and with `partners` also for partners. In that case
    each speaker gets her own intercept in each conversation. An intercept shared by both partners
    would absorb their accommodation to each other, and understate the standard errors of their
    attributes and their usual rates of the outcome.
    """
    groupings = [["speaker"]]
    if partners and _is_useful_grouping(table, ["partner"], groupings):
        groupings.append(["partner"])
    speaker_in_conversation = ["speaker", "conversation"]
    if partners and _is_useful_grouping(
        table, speaker_in_conversation, [*groupings, ["conversation"]]
    ):
        groupings.append(speaker_in_conversation)
    elif _is_useful_grouping(table, ["conversation"], groupings):
        groupings.append(["conversation"])
    if table["speaker"].nunique() == 1 and len(groupings) > 1:
        groupings.remove(["speaker"])
    return [f"(1 | {':'.join(columns)})" for columns in groupings]


def _is_useful_grouping(table: DataFrame, columns: list[str], others: Sequence[list[str]]) -> bool:
    """Return whether grouping the rows by `columns` is worth a random intercept.

    It is if the group is known for most rows, there are enough groups, and none of `others` divides
    the rows in the same way.
    """

    def n_groups(names: list[str]) -> int:
        return int(table.groupby(list(dict.fromkeys(names)), sort=False).ngroups)

    count = n_groups(columns)
    if count < MIN_CLUSTERS or table[columns].notna().all(axis=1).mean() < MIN_KNOWN_SHARE:
        return False
    return not any(count == n_groups(other) == n_groups(columns + other) for other in others)
