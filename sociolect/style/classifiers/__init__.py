"""The four classifiers, and what they have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sociolect.arrays import Ints
from sociolect.style.documents import Sample


class Classifier(Protocol):
    """Tells styles apart. A document is words between single spaces."""

    def predict(self, documents: Sequence[str]) -> Ints:
        """Each document's likeliest style, as a place in the scheme."""

    def save(self, folder: Path, name: str) -> None:
        """Write files that start with `name`, without pickle. The class's `load` reads them."""


class Tuned(NamedTuple):
    """A classifier fitted on all the training replies, and the settings chosen for it."""

    classifier: Classifier
    settings: dict[str, float]


Tuner = Callable[[Sample], Tuned]
