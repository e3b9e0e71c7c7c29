"""Compute BLEU, DIST, and the style metrics of Chen, Zheng and Du (2020): ACC, PWP and PWR.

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
from sociolect.corpora.tables import read_output_table
from sociolect.errors import SociolectError
from sociolect.runs.folder import BLEU_FILE
from sociolect.statistics.intervals import Scorer
from sociolect.style.classifiers import Classifier
from sociolect.style.documents import pool_replies

Words = Sequence[str]

# The columns of `bleu_counts.csv`: the counts from which BLEU is computed. "Pairs" are bigrams, and
# "shared" ones occur in the human reply too.
BLEU_COUNT_COLUMNS = ("replies", "words", "human_words", "shared_words", "pairs", "shared_pairs")
_N_POOLINGS = 10  # averages out the luck of one


def bleu_counts(words: Words, reference: Words) -> tuple[int, ...]:
    """Return the counts from which BLEU is computed, for one reply and its reference.

    In the order of `BLEU_COUNT_COLUMNS`, they are: 1 (the number of replies), the reply's words,
    the reference's words, the matching words, the reply's bigrams and the matching bigrams.
    """
    matched_words = Counter(words) & Counter(reference)
    bigrams = Counter(pairwise(words))
    matched_bigrams = bigrams & Counter(pairwise(reference))
    return (
        1,
        len(words),
        len(reference),
        matched_words.total(),
        bigrams.total(),
        matched_bigrams.total(),
    )


def bleu_and_length(counts: Floats, weights: Floats) -> dict[str, Floats]:
    """Compute corpus BLEU over 1- and 2-grams, from 0 to 100, and the mean reply length.

    Args:
        counts: Shape (rows, `BLEU_COUNT_COLUMNS`). A row is a reply's counts, or their sum for a
            conversation.
        weights: Shape (resamples, rows): how often each resample holds each row.

    Returns:
        `bleu` and `length`, each with one value for each resample.
    """
    totals = weights @ counts
    replies, words, reference_words, matched_words, bigrams, matched_bigrams = totals.T
    word_precision = matched_words / np.maximum(words, 1)
    precision_product = word_precision * matched_bigrams / np.maximum(bigrams, 1)
    brevity_penalty = np.exp(np.minimum(0, 1 - reference_words / np.maximum(words, 1)))
    return {
        "bleu": 100 * brevity_penalty * np.sqrt(precision_product),
        "length": _divide_or_nan(words, replies),
    }


def distinct_ngram_ratio(replies: Sequence[Words], n: int) -> float:
    """Compute DIST-n: the share of all n-grams that are distinct. It falls as the text grows."""
    ngrams = [
        tuple(words[start : start + n]) for words in replies for start in range(len(words) - n + 1)
    ]
    return len(set(ngrams)) / len(ngrams) if ngrams else nan


def style_accuracy(
    classifier: Classifier,
    replies: Sequence[Words],
    labels: Sequence[int],
    n_styles: int,
    replies_per_document: int,
) -> float:
    """Compute ACC: a classifier's accuracy on documents pooled from replies with the same label.

    It is NaN unless every style has enough replies for a document. Their order doesn't matter.
    """
    labelled_texts = sorted(zip(map(" ".join, replies), labels, strict=True))
    texts = [text for text, _ in labelled_texts]
    true_labels = np.array([label for _, label in labelled_texts], np.int64)
    if np.count_nonzero(np.bincount(true_labels) >= replies_per_document) < n_styles:
        return nan
    random = np.random.default_rng(0)
    is_correct = []
    for _ in range(_N_POOLINGS):
        groups = pool_replies(true_labels, replies_per_document, random)
        documents = [" ".join(texts[index] for index in group) for group in groups]
        is_correct.append(classifier.predict(documents) == true_labels[groups[:, 0]])
    return float(np.mean(is_correct))


class PivotScores(NamedTuple):
    """Pivot word precision (PWP) and recall (PWR) of a set of replies.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.

    Attributes:
        precision: The share of all words that are pivots of their reply's style.
        recall: The share of all pivots that are used in a reply of their style.
        style_precision: The precision of each style's replies.
        cross_recall: Shape (styles, pivot sets): the share of each set that a style's replies use.
    """

    precision: float
    recall: float
    style_precision: Floats
    cross_recall: Floats


def pivot_scores(
    replies: Sequence[Words], labels: Sequence[int], n_styles: int, pivot_sets: Sequence[Set[str]]
) -> PivotScores:
    """Compute pivot word precision and recall: how much replies use their style's key words.

    These are equations 4 and 5 of Chen, Zheng and Du (2020). The first `n_styles` of `pivot_sets`
    are the styles' own pivot words, in the order of their labels.
    """
    word_counts = [Counter[str]() for _ in range(n_styles)]
    for words, label in zip(replies, labels, strict=True):
        word_counts[label].update(words)

    pivot_tokens = np.zeros(n_styles)
    pivot_types = np.zeros((n_styles, len(pivot_sets)))
    for label, counts in enumerate(word_counts):
        pivot_tokens[label] = sum(counts[word] for word in pivot_sets[label])
        pivot_types[label] = [len(counts.keys() & pivots) for pivots in pivot_sets]

    n_words = np.array([counts.total() for counts in word_counts])
    n_pivots = np.array([len(pivots) for pivots in pivot_sets])
    has_pivots = n_pivots[:n_styles] > 0
    precision = _divide_or_nan(pivot_tokens.sum(), n_words.sum()) if has_pivots.any() else nan
    return PivotScores(
        precision=float(precision),
        recall=float(_divide_or_nan(pivot_types.trace(), n_pivots[:n_styles].sum())),
        style_precision=np.where(has_pivots, _divide_or_nan(pivot_tokens, n_words), nan),
        cross_recall=_divide_or_nan(pivot_types, n_pivots),
    )


def expected_recall(
    replies: Sequence[Words],
    labels: Sequence[int],
    n_styles: int,
    pivot_sets: Sequence[Set[str]],
    sample_size: int,
) -> Floats:
    """Compute the expected fraction of a word set that occurs in `sample_size` replies of a style.

    The replies are drawn at random from those with the style's label. The result has shape (styles,
    word sets), with a column for each of `pivot_sets`. It is NaN for a style with fewer than
    `sample_size` replies, and for an empty set.
    """
    all_pivots = set().union(*pivot_sets)
    replies_with_word = [Counter[str]() for _ in range(n_styles)]
    for words, label in zip(replies, labels, strict=True):
        replies_with_word[label].update(all_pivots.intersection(words))

    recalls = np.full((n_styles, len(pivot_sets)), np.nan)
    replies_per_style = np.bincount(np.array(labels, int), minlength=n_styles)
    for label, n_replies in enumerate(replies_per_style):
        for column, pivots in enumerate(pivot_sets):
            if pivots and n_replies >= sample_size:
                n_with_word = np.array([replies_with_word[label][word] for word in sorted(pivots)])
                chance_of_missing = hypergeom.pmf(0, n_replies, n_with_word, sample_size)
                recalls[label, column] = 1 - chance_of_missing.mean()
    return recalls


def _divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide elementwise, with NaN where the denominator is zero."""
    return np.asarray(np.divide(numerator, np.where(denominator, denominator, nan)))


def stored_scorer(rows: object, folder: Path) -> tuple[Scorer, Floats]:
    """Return a function that computes BLEU and mean length on bootstrap resamples of a saved run.

    Also return the number of replies in each cluster that is resampled. The counts are read from
    `bleu_counts.csv` in `folder`. `rows` is unused, and is there because every task's scorer has
    this signature.
    """
    path = folder / BLEU_FILE
    if not path.exists():
        raise SociolectError(f"{folder} has no BLEU counts. Score it with callbacks.ReplyScores.")
    counts = np.array(
        [[float(row[name]) for name in BLEU_COUNT_COLUMNS] for row in read_output_table(path)]
    )
    return partial(bleu_and_length, counts), counts[:, BLEU_COUNT_COLUMNS.index("replies")]
