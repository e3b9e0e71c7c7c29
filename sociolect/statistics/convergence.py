"""Whether two partners grow more alike in a conversation than two people who never met."""

from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Floats, Ints
from sociolect.corpora.word_table import WordTable
from sociolect.statistics.intervals import Estimate, bootstrap

FEWEST_IN_A_HALF = 5  # tokens, for each of a pair
_STRANGERS = 100  # that each speaker is set beside
_SHARES = ("first_early", "first_late", "second_early", "second_late")
COLUMNS = ("conversation", "first", "second", *_SHARES, "gap_early", "gap_late")


class Convergence(NamedTuple):
    """The gaps between two speakers' shares, in the early and the late half of a conversation.

    Attributes:
        pairs: Each conversation's two main speakers, with their shares and their gaps.
        strangers: The mean gaps, early and late, between those speakers and people they never met.
        closing: How much more the partners' gap closes than the strangers' does.
    """

    pairs: DataFrame
    strangers: tuple[float, float]
    closing: Estimate


NO_CONVERGENCE = Convergence(DataFrame(columns=COLUMNS), (np.nan, np.nan), Estimate(np.nan))


def convergence(talk: WordTable, utterances: Ints, hits: Floats, totals: Floats) -> Convergence:
    """Measure it from the hits among some total of tokens, in each of some utterances."""
    pairs = _pairs(talk, utterances, hits, totals)
    shares = pairs[list(_SHARES)].to_numpy(float).reshape(-1, 2)  # a row for each speaker
    names = pairs[["first", "second"]].to_numpy().ravel()
    people = talk.roles.assign(speaker=talk.people).groupby("speaker")["conversation"].agg(set)
    talks = people[names].to_list()
    random = np.random.default_rng(0)
    apart = np.full_like(shares, np.nan)
    for place, own in enumerate(talks):
        drawn = random.choice(len(names), min(_STRANGERS, len(names)), replace=False)
        if strangers := [other for other in drawn if own.isdisjoint(talks[other])]:
            apart[place] = np.abs(shares[strangers] - shares[place]).mean(axis=0)
    apart = apart.reshape(-1, 2, 2).mean(axis=1)
    if not (known := ~np.isnan(apart[:, 0])).any():
        return Convergence(pairs, (np.nan, np.nan), Estimate(np.nan))
    gaps, apart = pairs[["gap_early", "gap_late"]].to_numpy()[known], apart[known]
    # Each speaker is also a stranger to the others, so she sways the strangers' mean twice over.
    closing = (gaps - 2 * apart + apart.mean(axis=0)) @ np.array([1, -1])
    found = bootstrap(lambda n: {"": n @ closing / n.sum(axis=1)}, np.ones(len(closing)))[""]
    return Convergence(pairs, (apart[:, 0].mean(), apart[:, 1].mean()), found)


def _pairs(talk: WordTable, utterances: Ints, hits: Floats, totals: Floats) -> DataFrame:
    """Each conversation's two speakers with the most tokens, if they have enough in each half."""
    turns = talk.utterance_table.groupby("conversation")["role"]
    late = (2 * turns.cumcount() >= turns.transform("size")).to_numpy()[utterances]
    role, size = talk.utterance_table["role"].to_numpy()[utterances], 2 * len(talk.roles)
    ones, all_ = (np.bincount(2 * role + late, own, size).reshape(-1, 2) for own in (hits, totals))
    shares = ones / np.maximum(all_, 1)
    roles = talk.roles.assign(early=shares[:, 0], late=shares[:, 1], tokens=all_.sum(axis=1))
    roles = roles[(all_.min(axis=1) >= FEWEST_IN_A_HALF) & talk.people.notna()]
    roles = roles.sort_values("tokens", ascending=False, kind="stable")
    roles = roles.drop_duplicates(["conversation", "speaker"]).groupby("conversation")
    first, second = (
        roles.nth(place).sort_index().set_index("conversation")[["speaker", "early", "late"]]
        for place in range(2)
    )
    table = first.add_prefix("first_").join(second.add_prefix("second_"), how="inner")
    table = table.rename(columns={"first_speaker": "first", "second_speaker": "second"})
    for half in ("early", "late"):
        table[f"gap_{half}"] = (table[f"first_{half}"] - table[f"second_{half}"]).abs()
    return table.reset_index()[list(COLUMNS)]
