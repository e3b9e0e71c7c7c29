"""Classify styles with a bag of words: a logistic regression on word counts."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from sociolect.arrays import Floats, Ints
from sociolect.style.documents import Documents

DEFAULT_C = 0.02
_MAX_VOCABULARY = 100_000
_MAX_WEIGHTS = 2_000_000  # words × styles
_SMOOTHING = 0.3  # added to each word's mean count, so that rare words aren't scaled up without end


@dataclass(frozen=True)
class BagOfWords:
    """A linear style classifier, whose logits are `word counts @ weights + bias`.

    Attributes:
        weights: Shape (words, styles).
        bias: Shape (styles,).
    """

    vocabulary: list[str]
    weights: Floats
    bias: Floats

    @classmethod
    def fit(cls, documents: Documents, c: float = DEFAULT_C) -> Self:
        """Fit a logistic regression with the inverse regularisation strength `c`.

        Each word's counts are divided by roughly their standard deviation, because frequent words
        would otherwise escape the penalty. That scale is then folded into the weights, so the model
        stays linear in the raw counts.
        """
        n_styles = int(documents.labels.max()) + 1
        max_words = min(_MAX_VOCABULARY, _MAX_WEIGHTS // n_styles)
        vectorizer = CountVectorizer(analyzer=str.split, max_features=max_words)
        counts = vectorizer.fit_transform(documents.texts)
        mean_counts = np.asarray(counts.mean(axis=0)).ravel()
        scale = (mean_counts + _SMOOTHING) ** -0.5
        # One thread is quicker on sparse counts. The last digits of the weights don't matter.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            model = LogisticRegression(C=c, max_iter=300)
            model.fit(counts.multiply(scale).tocsr(), documents.labels)

        weights = model.coef_.T * scale[:, None]
        bias = model.intercept_
        if len(bias) == 1:  # for two styles, scikit-learn keeps only the difference of the logits
            weights = weights * [-0.5, 0.5]
            bias = bias * [-0.5, 0.5]
        vocabulary = vectorizer.get_feature_names_out().tolist()
        return cls(vocabulary, np.ascontiguousarray(weights), bias)

    @cached_property
    def _vectorizer(self) -> CountVectorizer:
        return CountVectorizer(analyzer=str.split, vocabulary=self.vocabulary)

    def counts(self, documents: Sequence[str]) -> csr_matrix:
        """Count each word of the vocabulary in each document, as (documents, words)."""
        return self._vectorizer.transform(documents)

    def logits(self, counts: csr_matrix) -> Floats:
        """Turn word counts of shape (documents, words) into logits of shape (documents, styles)."""
        return np.asarray(counts @ self.weights + self.bias)

    def predict(self, documents: Sequence[str]) -> Ints:
        """Return the label of each document's most likely style."""
        return np.asarray(self.logits(self.counts(documents)).argmax(axis=1))

    def save(self, folder: Path, name: str) -> None:
        """Write the vocabulary to `name.json`, and the weights to `name.safetensors`."""
        (folder / f"{name}.json").write_text(json.dumps(self.vocabulary), encoding="utf-8")
        save_file({"weights": self.weights, "bias": self.bias}, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Load a classifier from the files that `save` wrote."""
        vocabulary = json.loads((folder / f"{name}.json").read_bytes())
        return cls(vocabulary, **load_file(folder / f"{name}.safetensors"))
