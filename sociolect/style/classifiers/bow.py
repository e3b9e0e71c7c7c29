"""Logistic regression on word counts."""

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
_MOST_WORDS, _MOST_WEIGHTS = 100_000, 2_000_000
_DAMPING = 0.3  # a word with a lower mean count than this is scaled about as if it had this


@dataclass(frozen=True)
class BagOfWords:
    """A document's logits are its counts times `weights`, (words, styles), plus `bias`."""

    vocabulary: list[str]
    weights: Floats
    bias: Floats

    @classmethod
    def fit(cls, documents: Documents, c: float = DEFAULT_C) -> Self:
        """Fit with inverse regularisation strength `c`.

        Counts are divided by about their deviation, which frequent words would otherwise exploit.
        The scale is folded into the weights, so the model stays linear in counts.
        """
        most = min(_MOST_WORDS, _MOST_WEIGHTS // (int(documents.labels.max()) + 1))
        counter = CountVectorizer(analyzer=str.split, max_features=most)
        counts = counter.fit_transform(documents.texts)
        scale = (np.asarray(counts.mean(axis=0)).ravel() + _DAMPING) ** -0.5
        # One thread is quicker on sparse counts. The last digits of the weights don't matter.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            model = LogisticRegression(C=c, max_iter=300)
            model.fit(counts.multiply(scale).tocsr(), documents.labels)
        weights, bias = model.coef_.T * scale[:, None], model.intercept_
        if len(bias) == 1:  # scikit-learn keeps only the difference of two styles' logits
            weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
        return cls(counter.get_feature_names_out().tolist(), np.ascontiguousarray(weights), bias)

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(analyzer=str.split, vocabulary=self.vocabulary)

    def counts(self, documents: Sequence[str]) -> csr_matrix:
        """How often each document has each word of the vocabulary."""
        return self._counter.transform(documents)

    def logits(self, counts: csr_matrix) -> Floats:
        """(documents, words) → (documents, styles)."""
        return np.asarray(counts @ self.weights + self.bias)

    def predict(self, documents: Sequence[str]) -> Ints:
        """Each document's likeliest style."""
        return np.asarray(self.logits(self.counts(documents)).argmax(axis=1))

    def save(self, folder: Path, name: str) -> None:
        """Write the vocabulary and the weights."""
        (folder / f"{name}.json").write_text(json.dumps(self.vocabulary), encoding="utf-8")
        save_file({"weights": self.weights, "bias": self.bias}, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Read what `save` wrote."""
        vocabulary = json.loads((folder / f"{name}.json").read_bytes())
        return cls(vocabulary, **load_file(folder / f"{name}.safetensors"))
