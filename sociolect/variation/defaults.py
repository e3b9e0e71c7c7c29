"""The formulas that are fitted unless a user gives her own."""

from collections.abc import Sequence
from typing import NamedTuple

from pandas import DataFrame

from sociolect.errors import listed
from sociolect.evidence import FEWEST_PEOPLE
from sociolect.variation.formulas import is_coded, quoted
from sociolect.variation.identification import FEWEST_APART
from sociolect.variation.rows import choice_columns

_USUAL = ("age", "gender")
_CONTEXT = ("own_mixed", "heard_mixed", "shared", "own_shared", "heard_shared")
_KNOWN = 0.8  # of the utterances
_SPEAKERS_A_TERM = 5


class Defaults(NamedTuple):
    """The formulas of mixing and of the choice of language, and a note on all that they omit."""

    mixing: str
    choice: str
    notes: list[str]


def default_formulas(table: DataFrame, attributes: Sequence[str], language: str) -> Defaults:
    """The formulas for a table of utterances, with the speaker attributes that it can support."""
    names, notes = _attributes(table, attributes)
    facts = [_term(table, name) for name in names]
    context = [name for name in _CONTEXT if table[name].nunique() > 1]
    if constant := [name for name in _CONTEXT if name not in context]:
        notes.append(f"The default model leaves out what never varies: {listed(constant)}.")
    length = ["log(clear)"] * (table["clear"].nunique() > 1)
    random = ["(1 | speaker)"]
    meetings = len(table[["speaker", "conversation"]].drop_duplicates())
    conversations = table["conversation"].nunique()
    if (
        conversations >= FEWEST_APART
        and not meetings == conversations == table["speaker"].nunique()
    ):
        random.append("(1 | conversation)")
    chosen, *before = map(quoted, choice_columns(language))
    return Defaults(
        f"mixed ~ {' + '.join([*facts, *context, *length, *random])}",
        f"{chosen} ~ {' + '.join([*before, *facts, *random])}",
        notes,
    )


def _attributes(table: DataFrame, attributes: Sequence[str]) -> tuple[list[str], list[str]]:
    """Age and gender; and all the other attributes, if there are speakers enough, or else none."""
    speakers = table["speaker"].nunique()
    left: dict[str, list[str]] = {}
    terms = {}
    for name in sorted(attributes, key=lambda name: (*_USUAL, name).index(name)):
        values = table[name].nunique()
        terms[name] = 1 if table[name].dtype == float else values - 1
        if speakers < FEWEST_PEOPLE:
            why = f"it takes {FEWEST_PEOPLE} speakers to compare them"
        elif table[name].notna().mean() < _KNOWN:
            why = f"unknown for over {1 - _KNOWN:.0%} of the utterances"
        elif values < 2:
            why = "constant, with one value throughout"
        elif terms[name] > speakers / _SPEAKERS_A_TERM:
            why = "too many values for these speakers"
        else:
            continue
        left.setdefault(why, []).append(name)
        del terms[name]
    others = [name for name in terms if name not in _USUAL]
    if others and (needed := sum(terms.values())) > speakers / _SPEAKERS_A_TERM:
        left[f"{needed} terms are too many for {speakers} speakers; choose in a formula"] = others
    elif others and table[list(terms)].notna().all(axis=1).mean() < _KNOWN:
        left["too few speakers have them all; choose in a formula"] = others
    else:
        others = []
    notes = [f"The default models leave out {listed(own, 20)}: {why}." for why, own in left.items()]
    return [name for name in terms if name not in others], notes


def _term(table: DataFrame, name: str) -> str:
    """An attribute's term. R would take codes such as 1, 2 and 3 for a quantity."""
    return f"factor({quoted(name)})" if is_coded(table[name]) else quoted(name)
