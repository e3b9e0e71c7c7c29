"""Define the interface and the score that the four style classifiers share."""

from collections.abc import Callable, Sequence
from math import nan
from pathlib import Path
from typing import NamedTuple, Protocol

from sklearn.metrics import f1_score

from sociolect.arrays import Ints
from sociolect.style.documents import Documents, ReplySample


class Classifier(Protocol):
    """Predicts the style of a document, which is a string of words separated by single spaces."""

    def predict(self, documents: Sequence[str]) -> Ints:
        """Return the label (an index into the styles) of each document's likeliest style."""

    def save(self, folder: Path, name: str) -> None:
        """Save the model, without pickle, in files named after `name`, which `load` reads."""


def macro_f1(classifier: Classifier, documents: Documents) -> float:
    """Return the mean F1 over the styles that are true or predicted; NaN with no documents."""
    if not documents.texts:
        return nan
    predicted = classifier.predict(documents.texts)
    return float(f1_score(documents.labels, predicted, average="macro"))


class Tuned(NamedTuple):
    """A classifier fitted on all the training replies, and the hyperparameters chosen for it."""

    classifier: Classifier
    hyperparameters: dict[str, float]


Tuner = Callable[[ReplySample], Tuned]  # tunes and fits one kind of classifier on training replies
