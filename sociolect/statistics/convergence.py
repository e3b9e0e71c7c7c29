"""Measure convergence: whether partners grow more alike than people who never met do."""

from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Floats, Ints
from sociolect.corpora.word_table import WordTable
from sociolect.statistics.intervals import Estimate, bootstrap

MIN_TOKENS_PER_HALF = 5  # the tokens that each partner needs in each half of a conversation
_MAX_STRANGERS = 100  # the size of the sample with which each speaker is compared
_SHARE_COLUMNS = ("first_early", "first_late", "second_early", "second_late")
COLUMNS = ("conversation", "first", "second", *_SHARE_COLUMNS, "gap_early", "gap_late")


class Convergence(NamedTuple):
    """The result of testing whether conversation partners grow alike in their use of a variant.

    A gap is the absolute difference between two speakers' rates of the variant. It is measured in
    the first (early) and second (late) half of a conversation.

    Attributes:
        pairs: Each conversation's two main speakers, with their rates and their gaps.
        stranger_gaps: The mean gaps, early and late, between those speakers and people they never
            met.
        closing: How much more the partners' gap closes than the strangers' does.
    """

    pairs: DataFrame
    stranger_gaps: tuple[float, float]
    closing: Estimate


NO_CONVERGENCE = Convergence(DataFrame(columns=COLUMNS), (np.nan, np.nan), Estimate(np.nan))


def measure_convergence(
    word_table: WordTable, utterances: Ints, hits: Floats, totals: Floats
) -> Convergence:
    """Estimate how much more partners converge than strangers, as a difference in differences.

    Args:
        word_table: The corpus.
        utterances: The positions of the utterances to count.
        hits: For each of those, how many of its tokens have the variant.
        totals: For each of those, how many tokens it has.
    """
    pairs = _partner_pairs(word_table, utterances, hits, totals)
    stranger_gaps = _stranger_gaps(word_table, pairs)
    has_strangers = ~np.isnan(stranger_gaps[:, 0])
    if not has_strangers.any():
        return Convergence(pairs, (np.nan, np.nan), Estimate(np.nan))

    partner_gaps = pairs[["gap_early", "gap_late"]].to_numpy()[has_strangers]
    stranger_gaps = stranger_gaps[has_strangers]
    # Each speaker is also a stranger to the others, so she affects the strangers' mean twice.
    excess_gaps = partner_gaps - 2 * stranger_gaps + stranger_gaps.mean(axis=0)
    closing = excess_gaps[:, 0] - excess_gaps[:, 1]

    def mean_closing(counts: Floats) -> dict[str, Floats]:
        return {"closing": counts @ closing / counts.sum(axis=1)}

    return Convergence(
        pairs=pairs,
        stranger_gaps=(stranger_gaps[:, 0].mean(), stranger_gaps[:, 1].mean()),
        closing=bootstrap(mean_closing, np.ones(len(closing)))["closing"],
    )


def _stranger_gaps(word_table: WordTable, pairs: DataFrame) -> Floats:
    """Return how far each pair of partners' rates of a variant are from those of strangers.

    Strangers are sampled speakers whom they never met. The result holds mean absolute differences,
    with a row for each pair and a column for each half of the conversation. A pair's gaps are NaN
    if either partner has met everyone in her sample.
    """
    shares = pairs[list(_SHARE_COLUMNS)].to_numpy(float).reshape(-1, 2)  # a row for each speaker
    speakers = pairs[["first", "second"]].to_numpy().ravel()
    roles = word_table.roles.assign(speaker=word_table.people)
    conversation_sets = roles.groupby("speaker")["conversation"].agg(set)[speakers].to_list()

    random = np.random.default_rng(0)
    gaps = np.full_like(shares, np.nan)
    for index, conversations in enumerate(conversation_sets):
        sample = random.choice(len(speakers), min(_MAX_STRANGERS, len(speakers)), replace=False)
        strangers = [
            other for other in sample if conversations.isdisjoint(conversation_sets[other])
        ]
        if strangers:
            gaps[index] = np.abs(shares[strangers] - shares[index]).mean(axis=0)
    pair_gaps: Floats = gaps.reshape(-1, 2, 2).mean(axis=1)
    return pair_gaps


def _partner_pairs(
    word_table: WordTable, utterances: Ints, hits: Floats, totals: Floats
) -> DataFrame:
    """Tabulate each conversation's two main speakers, with their rates of a variant by half.

    The main speakers are those with the most tokens. `hits` and `totals` give the variant's count
    and the token count of each of `utterances`. A speaker needs `MIN_TOKENS_PER_HALF` tokens in
    each half of the conversation.
    """
    by_conversation = word_table.utterance_table.groupby("conversation")["role"]
    is_late = 2 * by_conversation.cumcount() >= by_conversation.transform("size")
    role_codes = word_table.utterance_table["role"].to_numpy()[utterances]
    half_codes = 2 * role_codes + is_late.to_numpy()[utterances]
    n_halves = 2 * len(word_table.roles)
    n_hits = np.bincount(half_codes, hits, n_halves).reshape(-1, 2)
    n_tokens = np.bincount(half_codes, totals, n_halves).reshape(-1, 2)
    shares = n_hits / np.maximum(n_tokens, 1)

    roles = word_table.roles.assign(
        early=shares[:, 0], late=shares[:, 1], tokens=n_tokens.sum(axis=1)
    )
    roles = roles[(n_tokens.min(axis=1) >= MIN_TOKENS_PER_HALF) & word_table.people.notna()]
    roles = roles.sort_values("tokens", ascending=False, kind="stable")
    ranked = roles.drop_duplicates(["conversation", "speaker"]).groupby("conversation")
    columns = ["speaker", "early", "late"]
    first = ranked.nth(0).sort_index().set_index("conversation")[columns]
    second = ranked.nth(1).sort_index().set_index("conversation")[columns]

    pairs = first.add_prefix("first_").join(second.add_prefix("second_"), how="inner")
    pairs = pairs.rename(columns={"first_speaker": "first", "second_speaker": "second"})
    for half in ("early", "late"):
        pairs[f"gap_{half}"] = (pairs[f"first_{half}"] - pairs[f"second_{half}"]).abs()
    return pairs.reset_index()[list(COLUMNS)]
