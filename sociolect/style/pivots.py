"""Find pivot words: those that a bag-of-words classifier needs in order to recognise a style."""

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

_MAX_LOGITS_PER_BATCH = 2_000_000
_IDEAL_EXAMPLE_LENGTH = 8  # words


class Pivot(NamedTuple):
    """A word that the bag-of-words classifier needs in order to recognise a style.

    `documents` counts the training documents in which removing the word changes the prediction or
    much lowers its probability. `example` is a reply that contains the word.
    """

    word: str
    documents: int
    example: str


def find_pivots(
    model: BagOfWords, documents: Documents, settings: PivotSettings
) -> list[dict[str, int]]:
    """Find each style's pivot words: those that the classifier needs in order to recognise it.

    Return a dict for each style, in label order, from each word to the number of documents in which
    it is decisive, highest first. A word is decisive if removing it changes the predicted style, or
    lowers the true style's probability by more than `settings.min_drop`.
    """
    counts = model.counts(documents.texts)
    n_styles = len(model.bias)
    max_word_types = max(1, int(np.diff(counts.indptr).max()))  # in one document
    batch_size = max(1, _MAX_LOGITS_PER_BATCH // (n_styles * max_word_types))
    decisive_counts = np.zeros((n_styles, len(model.vocabulary)), np.int64)
    for start in range(0, counts.shape[0], batch_size):
        batch = slice(start, start + batch_size)
        styles, words = _decisive_words(model, counts[batch], documents.labels[batch], settings)
        np.add.at(decisive_counts, (styles, words), 1)

    pivots = []
    for word_counts in decisive_counts:
        words = np.flatnonzero(word_counts > settings.min_count)
        ranked = words[np.argsort(-word_counts[words], kind="stable")]
        pivots.append({model.vocabulary[word]: int(word_counts[word]) for word in ranked})
    return pivots


def _decisive_words(
    model: BagOfWords, counts: csr_matrix, labels: Ints, settings: PivotSettings
) -> tuple[Ints, Ints]:
    """Find the words whose removal flips or weakens the correct classification of a document.

    Return parallel arrays of the document's style and the word's id. To weaken is to lower the true
    style's probability by more than `settings.min_drop`. The model is linear in the counts, so
    removing a word is one subtraction from the logits.
    """
    logits = model.logits(counts)  # (documents, styles)
    is_correct = logits.argmax(axis=1) == labels
    logits = logits[is_correct]
    labels = labels[is_correct]

    entries = counts[is_correct].tocoo()  # one for each distinct word of each document
    document = entries.row
    word = entries.col
    style = labels[document]
    contribution = entries.data[:, None] * model.weights[word]  # (entries, styles)
    logits_without_word = logits[document] - contribution
    probability_with = softmax(logits, axis=1)[document, style]
    probability_without = softmax(logits_without_word, axis=1)[np.arange(len(word)), style]
    changes_prediction = logits_without_word.argmax(axis=1) != style
    is_decisive = changes_prediction | (probability_with - probability_without > settings.min_drop)
    return style[is_decisive], word[is_decisive]


def choose_examples(words: Collection[str], replies: Iterable[str]) -> dict[str, int]:
    """For each word, return the index of the reply that has it and is closest to 8 words long."""
    word_set = set(words)
    best: dict[str, tuple[int, int]] = {}
    for index, reply in enumerate(replies):
        reply_words = reply.split()
        candidate = (abs(len(reply_words) - _IDEAL_EXAMPLE_LENGTH), index)
        for word in word_set.intersection(reply_words):
            best[word] = min(best.get(word, candidate), candidate)
    return {word: index for word, (_, index) in best.items()}


def recalls_without_words(
    model: BagOfWords, documents: Documents, word_sets: Sequence[Collection[str]]
) -> list[list[float]]:
    """Return the classifier's recall of each style after deleting a set of words from the texts.

    Each of `word_sets` is deleted in turn. The result is indexed by word set, and then by style.
    """
    counts = model.counts(documents.texts)
    logits = model.logits(counts)
    counts_by_column = counts.tocsc()
    column_of_word = {word: column for column, word in enumerate(model.vocabulary)}
    styles = range(len(model.bias))
    results = []
    for words in word_sets:
        columns = [column_of_word[word] for word in words if word in column_of_word]
        contribution = counts_by_column[:, columns] @ model.weights[columns]
        predicted = (logits - contribution).argmax(axis=1)
        recalls = recall_score(
            documents.labels, predicted, labels=styles, average=None, zero_division=np.nan
        )
        results.append(recalls.tolist())
    return results
