"""BLEU from counts that add up over replies, so that a bootstrap can resample conversations."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sociolect.arrays import Floats

COUNTS = ("replies", "words", "human_words", "shared_words", "pairs", "shared_pairs")


def bleu_counts(words: Sequence[str], human: Sequence[str]) -> tuple[int, ...]:
    """The `COUNTS` of one reply beside the person's. A pair is two neighbouring words."""
    shared = (Counter(words) & Counter(human)).total()
    pairs = Counter(pairwise(words))
    shared_pairs = (pairs & Counter(pairwise(human))).total()
    return 1, len(words), len(human), shared, pairs.total(), shared_pairs


def resampled_scores(counts: Floats, copies: Floats) -> dict[str, Floats]:
    """BLEU and the mean length in each resample, from each conversation's row of `COUNTS`."""
    replies, words, human, shared, pairs, shared_pairs = (copies @ counts).T
    precisions = shared / np.maximum(words, 1) * shared_pairs / np.maximum(pairs, 1)
    brevity = np.exp(np.minimum(0, 1 - human / np.maximum(words, 1)))
    return {"bleu": 100 * brevity * np.sqrt(precisions), "length": words / replies}
