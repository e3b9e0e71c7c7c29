"""The four classifiers, and what they have in common."""

from collections.abc import Callable, Sequence
from math import nan
from pathlib import Path
from typing import NamedTuple, Protocol

from sklearn.metrics import f1_score

from sociolect.arrays import Ints
from sociolect.style.documents import Documents, Sample


class Classifier(Protocol):
    """Tells styles apart. A document is words between single spaces."""

    def predict(self, documents: Sequence[str]) -> Ints:
        """Each document's likeliest style, as a place in the scheme."""

    def save(self, folder: Path, name: str) -> None:
        """Write files that start with `name`, without pickle. The class's `load` reads them."""


def macro_f1(classifier: Classifier, documents: Documents) -> float:
    """Score a classifier by the mean F1 of the styles that are true or predicted."""
    if not documents.texts:
        return nan
    return float(f1_score(documents.labels, classifier.predict(documents.texts), average="macro"))


class Tuned(NamedTuple):
    """A classifier fitted on all the training replies, and the settings chosen for it."""

    classifier: Classifier
    settings: dict[str, float]


Tuner = Callable[[Sample], Tuned]
