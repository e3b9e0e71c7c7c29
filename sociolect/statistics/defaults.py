"""Choose the attributes and the random effects that a default model's rows can support."""

from collections.abc import Mapping, Sequence

from pandas import DataFrame

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP, USUAL
from sociolect.errors import listed
from sociolect.statistics import FEWEST_PEOPLE
from sociolect.statistics.design import FEWEST_APART
from sociolect.statistics.formulas import is_coded, quoted

_FIRST = (*USUAL, "birth_year")
_KNOWN = 0.8  # of the rows
_PEOPLE_A_TERM = 5


def usable_attributes(
    table: DataFrame, attributes: Sequence[str], whose: str = "speaker"
) -> tuple[list[str], dict[str, list[str]]]:
    """Choose age and gender; and all the other attributes, if there are people enough, or none.

    Args:
        table: The model's rows.
        attributes: The names of the speakers' attributes.
        whose: `speaker`, or `partner` for the columns that start with `partner_`.

    Returns:
        The chosen columns, and those that are left out by the reason for it.
    """
    start, people = "partner_" * (whose == "partner"), table[whose].nunique()
    left: dict[str, list[str]] = {}
    terms = {}
    for name in (start + n for n in sorted(attributes, key=lambda n: (*_FIRST, n).index(n))):
        values = table[name].nunique()
        terms[name] = 1 if table[name].dtype == float else values - 1
        if people < FEWEST_PEOPLE:
            why = f"it takes {FEWEST_PEOPLE} {whose}s to compare them"
        elif table[name].notna().mean() < _KNOWN:
            why = f"unknown for over {1 - _KNOWN:.0%} of the rows"
        elif values < 2:
            why = "constant, with one value throughout"
        elif terms[name] > people / _PEOPLE_A_TERM:
            why = f"too many values for these {whose}s"
        else:
            continue
        left.setdefault(why, []).append(name)
        del terms[name]
    others = [name for name in terms if name.removeprefix(start) not in _FIRST]
    if others and (needed := sum(terms.values())) > people / _PEOPLE_A_TERM:
        left[f"{needed} terms are too many for {people} {whose}s; choose in a formula"] = others
    elif others and table[list(terms)].notna().all(axis=1).mean() < _KNOWN:
        left[f"too few {whose}s have them all; choose in a formula"] = others
    elif others := [name for name in others if _has_a_tiny_group(table, name, whose)]:
        left[f"under {FEWEST_IN_A_GROUP} {whose}s have one of the values"] = others
    return [name for name in terms if name not in others], left


def left_out_notes(left: Mapping[str, Sequence[str]]) -> list[str]:
    """A sentence for each reason why some terms are left out."""
    return [f"The default models leave out {listed(own, 20)}: {why}." for why, own in left.items()]


def column_terms(table: DataFrame, columns: Sequence[str]) -> list[str]:
    """Some columns as terms. R would take codes such as 1, 2 and 3 for a quantity."""
    return [f"factor({quoted(n)})" if is_coded(table[n]) else quoted(n) for n in columns]


def default_terms(
    table: DataFrame, columns: Sequence[str], *more: str, partners: bool = False
) -> str:
    """A formula's right side: some columns, any `more` terms, and the distinct random intercepts.

    Those are the speaker's and the conversation's and, with `partners`, the partner's.
    """
    terms = column_terms(table, columns)
    groups = ["speaker"]
    for name in ("partner", "conversation") if partners else ("conversation",):
        count = table[name].nunique()
        repeats = (
            len(table[[name, other]].drop_duplicates()) == count == table[other].nunique()
            for other in groups
        )
        if count >= FEWEST_APART and not any(repeats) and table[name].notna().mean() >= _KNOWN:
            groups.append(name)
    return " + ".join([*terms, *more, *(f"(1 | {name})" for name in groups)])


def _has_a_tiny_group(table: DataFrame, name: str, whose: str) -> bool:
    people = table.groupby(name)[whose].nunique()
    return table[name].dtype != float and bool(people.min() < FEWEST_IN_A_GROUP)
