"""The table of utterances that the regressions are fitted to, and their default formulas."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import listed
from sociolect.mixing.talk import NONE, Attributes, Talk
from sociolect.statistics import FEWEST_PEOPLE
from sociolect.statistics.design import FEWEST_APART
from sociolect.statistics.formulas import is_coded, quoted

_COLUMNS = (
    *("conversation", "utterance", "speaker", "partner", "start", "end", "words", "clear"),
    *("language", "mixed", "shared", "own_mixed", "heard_mixed", "own_shared", "heard_shared"),
    "text",
)
_USUAL = ("age", "gender")
_CONTEXT = ("own_mixed", "heard_mixed", "shared", "own_shared", "heard_shared")
_KNOWN = 0.8  # of the utterances
_SPEAKERS_A_TERM = 5


def choice_columns(language: str) -> tuple[str, str, str]:
    """The columns that say whether a language is an utterance's, the partner's, and her last."""
    return f"in_{language}", f"partner_in_{language}", f"last_in_{language}"


def own_columns(languages: Sequence[str]) -> list[str]:
    """The table's columns, besides those of attributes."""
    choices = [name for language in languages for name in choice_columns(language)]
    return [*_COLUMNS, *choices]


def utterance_rows(talk: Talk, attributes: Attributes) -> DataFrame:
    """A row for each utterance with two clear words or more, since a shorter one can't mix."""
    counts = talk.words_by_language()
    role, before, partner = (talk.said[name].to_numpy() for name in ("role", "before", "partner"))
    clear, main = counts.sum(axis=1), _main_languages(talk, counts)
    flags = {
        "mixed": counts.max(axis=1) < clear,
        "shared": np.bincount(talk.utterance[talk.shared], minlength=len(role)) > 0,
    }
    own, heard = (
        (before != NONE) & (role[before] == role),
        (before != NONE) & (role[before] != role),
    )
    for name in ("mixed", "shared"):
        flags[f"own_{name}"] = own & flags[name][before]
        flags[f"heard_{name}"] = heard & flags[name][before]

    last_gap = talk.said["own_gap"].to_numpy()
    unknown = {"own": last_gap, "heard": talk.said["heard_gap"].to_numpy() & ~last_gap}

    language = Series(main).where(main != NONE)
    partners = Series(language.to_numpy()[before]).where(heard)
    last = language.groupby(role).ffill().groupby(role).shift()
    choices = {
        name: (column == number).astype("Int64").where(column.notna())
        for number, tag in enumerate(talk.languages)
        for name, column in zip(choice_columns(tag), (language, partners, last), strict=True)
    }

    kept = np.flatnonzero(clear >= 2)
    said, role, partner = [talk.utterances[n] for n in kept], role[kept], partner[kept]
    table = DataFrame(
        {
            "conversation": talk.roles["conversation"].to_numpy()[role],
            "utterance": [one.number for one in said],
            "speaker": talk.roles["speaker"].to_numpy()[role],
            "partner": talk.roles["speaker"].reindex(partner).to_numpy(),
            "start": np.array([one.start for one in said], float),
            "end": np.array([one.end for one in said], float),
            "words": [len(one.words) for one in said],
            "clear": clear[kept],
            "language": np.array(talk.languages, object)[main[kept]],
            **{name: flag[kept].astype(int) for name, flag in flags.items()},
            **{name: column.array[kept] for name, column in choices.items()},
        }
    )
    for whose, name in product(unknown, ("mixed", "shared")):
        if (unheard := unknown[whose][kept]).any():
            table[f"{whose}_{name}"] = table[f"{whose}_{name}"].astype("Int64").mask(unheard)
    theirs = attributes.table[list(attributes.personal)].add_prefix("partner_")
    facts = (attributes.table.reindex(role), theirs.reindex(partner))
    table = concat([table, *(part.reset_index(drop=True) for part in facts)], axis=1)
    return table.assign(text=[" ".join(one.words) for one in said])


def _main_languages(talk: Talk, counts: np.ndarray) -> np.ndarray:
    """Each utterance's commonest language, or `NONE`. In a tie it is the one that comes first."""
    utterance, language = (talk.clear[name].to_numpy() for name in ("utterance", "language"))
    top = counts[utterance, language] == counts.max(axis=1)[utterance]
    owners, firsts = np.unique(utterance[top], return_index=True)
    main = np.full(len(counts), NONE)
    main[owners] = language[top][firsts]
    return main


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
    length = ["log(clear)"] if table["clear"].nunique() > 1 else []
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
    elif others := [name for name in others if _has_a_tiny_group(table, name)]:
        left[f"under {FEWEST_IN_A_GROUP} speakers have one of the values"] = others
    notes = [f"The default models leave out {listed(own, 20)}: {why}." for why, own in left.items()]
    return [name for name in terms if name not in others], notes


def _has_a_tiny_group(table: DataFrame, name: str) -> bool:
    people = table.groupby(name)["speaker"].nunique()
    return table[name].dtype != float and bool(people.min() < FEWEST_IN_A_GROUP)


def _term(table: DataFrame, name: str) -> str:
    """An attribute's term. R would take codes such as 1, 2 and 3 for a quantity."""
    return f"factor({quoted(name)})" if is_coded(table[name]) else quoted(name)
