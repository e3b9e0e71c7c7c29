"""The words that a bag-of-words classifier's decisions rest on."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.metrics import recall_score

from sociolect.arrays import Ints
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.documents import Documents
from sociolect.style.settings import PivotSettings

_LOGITS_AT_ONCE = 2_000_000
_READABLE = 8  # words in an ideal example


class Pivot(NamedTuple):
    """A word, the number of a style's documents that rest on it, and a reply that has it."""

    word: str
    documents: int
    example: str


def find_pivots(
    model: BagOfWords, documents: Documents, settings: PivotSettings
) -> list[dict[str, int]]:
    """For each style, its pivot words with their counts, from the highest."""
    counts = model.counts(documents.texts)
    styles = len(model.bias)
    found = np.zeros((styles, len(model.vocabulary)), np.int64)
    step = max(1, _LOGITS_AT_ONCE // (styles * max(1, int(np.diff(counts.indptr).max()))))
    for start in range(0, counts.shape[0], step):
        chunk = slice(start, start + step)
        np.add.at(found, _candidates(model, counts[chunk], documents.labels[chunk], settings), 1)
    return [
        {
            model.vocabulary[word]: int(row[word])
            for word in sorted(np.flatnonzero(row > settings.min_count), key=lambda w: -row[w])
        }
        for row in found
    ]


def _candidates(
    model: BagOfWords, counts: csr_matrix, labels: Ints, settings: PivotSettings
) -> tuple[Ints, Ints]:
    """The style and the word of each candidate in each correctly classified document.

    The model is linear in counts, so removing a word is one subtraction from the logits.
    """
    logits = model.logits(counts)
    correct = logits.argmax(axis=1) == labels
    logits, labels, entries = logits[correct], labels[correct], counts[correct].tocoo()
    document, word, style = entries.row, entries.col, labels[entries.row]
    without = logits[document] - entries.data[:, None] * model.weights[word]  # (entries, styles)
    before = softmax(logits, axis=1)[document, style]
    after = softmax(without, axis=1)[np.arange(len(word)), style]
    decisive = (without.argmax(axis=1) != style) | (before - after > settings.min_drop)
    return style[decisive], word[decisive]


def examples(words: Collection[str], replies: Iterable[str]) -> dict[str, int]:
    """For each word, the place of a reply that has it and is of a readable length."""
    best: dict[str, tuple[int, int]] = {}
    wanted = set(words)
    for place, reply in enumerate(map(str.split, replies)):
        rank = abs(len(reply) - _READABLE), place
        for word in wanted.intersection(reply):
            best[word] = min(best.get(word, rank), rank)
    return {word: place for word, (_, place) in best.items()}


def pivot_free_recalls(
    model: BagOfWords, documents: Documents, removals: Sequence[Collection[str]]
) -> list[list[float]]:
    """For each set of words, each style's recall once those words are removed from every text."""
    counts, styles = model.counts(documents.texts), len(model.bias)
    logits, by_word = model.logits(counts), counts.tocsc()
    places = {word: place for place, word in enumerate(model.vocabulary)}
    results = []
    for words in removals:
        removed = [places[word] for word in words if word in places]
        predicted = (logits - by_word[:, removed] @ model.weights[removed]).argmax(axis=1)
        recalls = recall_score(
            documents.labels, predicted, labels=range(styles), average=None, zero_division=np.nan
        )
        results.append(recalls.tolist())
    return results
