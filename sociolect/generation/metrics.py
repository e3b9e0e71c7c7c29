"""Formulas that score replies: BLEU, DIST, and the listener-identity paper's ACC, PWP and PWR.

A reply is a list of words, and an undefined score is NaN.
"""

from collections import Counter
from collections.abc import Sequence, Set
from functools import partial
from itertools import pairwise
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import hypergeom

from sociolect.arrays import Floats
from sociolect.corpora.tables import read_written
from sociolect.errors import SociolectError
from sociolect.runs.folder import BLEU_FILE
from sociolect.statistics.intervals import Scorer
from sociolect.style.classifiers import Classifier
from sociolect.style.documents import pool

Words = Sequence[str]

COUNTS = ("replies", "words", "human_words", "shared_words", "pairs", "shared_pairs")
_POOLINGS = 10  # averages out the luck of one


def bleu_counts(words: Words, human: Words) -> tuple[int, ...]:
    """Take the `COUNTS` of one reply beside the person's. A pair is two neighbouring words."""
    shared = (Counter(words) & Counter(human)).total()
    pairs = Counter(pairwise(words))
    shared_pairs = (pairs & Counter(pairwise(human))).total()
    return 1, len(words), len(human), shared, pairs.total(), shared_pairs


def bleu_and_length(counts: Floats, copies: Floats) -> dict[str, Floats]:
    """Compute corpus BLEU over 1- and 2-grams, from 0 to 100, and the mean length.

    Args:
        counts: The `COUNTS` of each reply, or their sums for each conversation.
        copies: How often each resample holds each of those.
    """
    replies, words, human, shared, pairs, shared_pairs = (copies @ counts).T
    precisions = shared / np.maximum(words, 1) * shared_pairs / np.maximum(pairs, 1)
    brevity = np.exp(np.minimum(0, 1 - human / np.maximum(words, 1)))
    return {"bleu": 100 * brevity * np.sqrt(precisions), "length": _ratio(words, replies)}


def distinct_share(replies: Sequence[Words], n: int) -> float:
    """Compute DIST-n: distinct n-grams over all n-grams. It falls as the text grows."""
    grams = [tuple(words[at : at + n]) for words in replies for at in range(len(words) - n + 1)]
    return len(set(grams)) / len(grams) if grams else nan


def style_accuracy(
    classifier: Classifier, replies: Sequence[Words], labels: Sequence[int], styles: int, size: int
) -> float:
    """Compute ACC: the share of documents, of `size` replies in one style, that are recognised.

    It is undefined unless each of the `styles` has that many replies. Their order doesn't matter.
    """
    ordered = sorted(zip(map(" ".join, replies), labels, strict=True))
    true = np.array([label for _, label in ordered], np.int64)
    if np.count_nonzero(np.bincount(true) >= size) < styles:
        return nan
    random, right = np.random.default_rng(0), []
    for _ in range(_POOLINGS):
        groups = pool(true, size, random)
        documents = [" ".join(ordered[index][0] for index in group) for group in groups]
        right.append(classifier.predict(documents) == true[groups[:, 0]])
    return float(np.mean(right))


class PivotScores(NamedTuple):
    """PWP and PWR, pooled; and for each style its PWP, and its PWR of each set of pivots."""

    precision: float
    recall: float
    style_precision: Floats
    cross_recall: Floats


def pivot_scores(
    replies: Sequence[Words], labels: Sequence[int], styles: int, pivots: Sequence[Set[str]]
) -> PivotScores:
    """Compute the paper's equations 4 and 5. The first sets of `pivots` are the styles' own."""
    uses = [Counter[str]() for _ in range(styles)]
    for words, label in zip(replies, labels, strict=True):
        uses[label].update(words)
    own = np.array([sum(map(said.__getitem__, pivots[n])) for n, said in enumerate(uses)], float)
    found = np.array([[len(said.keys() & words) for words in pivots] for said in uses], float)
    lengths, sizes = np.array([said.total() for said in uses]), np.array(list(map(len, pivots)))
    has_pivots = sizes[:styles] > 0
    return PivotScores(
        float(_ratio(own.sum(), lengths.sum() * has_pivots.any())),
        float(_ratio(found.trace(), sizes[:styles].sum())),
        _ratio(own, lengths * has_pivots),
        _ratio(found, sizes),
    )


def expected_recall(
    replies: Sequence[Words],
    labels: Sequence[int],
    styles: int,
    pivots: Sequence[Set[str]],
    size: int,
) -> Floats:
    """The mean PWR over all draws of `size` of a style's replies, as (styles, sets of pivots).

    It is NaN for a style with fewer replies, and for a set with no pivot.
    """
    every = set().union(*pivots)
    using = [Counter[str]() for _ in range(styles)]
    for words, label in zip(replies, labels, strict=True):
        using[label].update(every.intersection(words))
    found = np.full((styles, len(pivots)), np.nan)
    for style, count in enumerate(np.bincount(np.array(labels, int), minlength=styles)):
        for place, own in enumerate(pivots):
            if own and count >= size:
                holding = np.array([using[style][word] for word in sorted(own)])
                found[style, place] = 1 - hypergeom.pmf(0, count, holding, size).mean()
    return found


def _ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    return np.asarray(np.divide(part, np.where(whole, whole, nan)))


def stored_scorer(rows: object, folder: Path) -> tuple[Scorer, Floats]:
    """Make a scorer from an evaluation's BLEU counts, and count each cluster's replies."""
    path = folder / BLEU_FILE
    if not path.exists():
        raise SociolectError(f"{folder} has no BLEU counts. Score it with callbacks.ReplyScores.")
    counts = np.array([[float(row[name]) for name in COUNTS] for row in read_written(path)])
    return partial(bleu_and_length, counts), counts[:, COUNTS.index("replies")]
