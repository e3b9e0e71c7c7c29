"""Classify styles with fastText, on words and bigrams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import fasttext
import numpy as np

from sociolect.arrays import Ints
from sociolect.errors import SociolectError
from sociolect.style.documents import Documents

_LABEL_PREFIX = "__label__"
# fastText averages its inputs, and so learns slowly: its default 5 epochs at rate 0.1 score chance.
_TARGET_STEPS = 100_000
_EPOCHS = 4
_MIN_POOLINGS = 2
_MAX_POOLINGS = 30
_MIN_BUCKETS = 1_000  # of the hash table of bigrams
_MAX_BUCKETS = 2_000_000


@dataclass(frozen=True)
class FastText:
    """A style classifier that wraps a supervised fastText model."""

    model: Any  # fastText has no public name for the class of its models

    @classmethod
    def fit(cls, poolings: Iterator[Documents], rate: float) -> Self:
        """Train a fastText style classifier, on one thread so that the result is reproducible.

        Args:
            poolings: An endless supply of training sets, each a new random grouping of the same
                replies into documents. Enough are used to reach about `_TARGET_STEPS` updates.
            rate: The learning rate.
        """
        first_pooling = next(poolings)
        steps_per_pooling = _EPOCHS * len(first_pooling.texts)
        n_poolings = int(np.clip(_TARGET_STEPS // steps_per_pooling, _MIN_POOLINGS, _MAX_POOLINGS))
        n_words = sum(text.count(" ") + 1 for text in first_pooling.texts)
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "train.txt")
            with path.open("w", encoding="utf-8") as file:
                for documents in chain([first_pooling], islice(poolings, n_poolings - 1)):
                    for text, label in zip(documents.texts, documents.labels, strict=True):
                        file.write(f"{_LABEL_PREFIX}{label} {_escape(text)}\n")
            try:
                model = fasttext.train_supervised(
                    str(path),
                    lr=rate,
                    epoch=_EPOCHS,
                    minCount=n_poolings + 1,  # that is, more than once among the replies
                    dim=8,
                    wordNgrams=2,
                    bucket=min(max(n_words // 4, _MIN_BUCKETS), _MAX_BUCKETS),
                    thread=1,
                    verbose=0,
                )
            except RuntimeError as error:
                raise SociolectError(f"fastText failed: {error} Try another data.seed.") from error
        return cls(model)

    def predict(self, documents: Sequence[str]) -> Ints:
        """Return the label of each document's most likely style."""
        labels, _ = self.model.predict([_escape(document) for document in documents])
        return np.array([int(best.removeprefix(_LABEL_PREFIX)) for (best,) in labels], np.int64)

    def save(self, folder: Path, name: str) -> None:
        """Write the model to `name.bin`, in fastText's own format."""
        self.model.save_model(str(folder / f"{name}.bin"))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Load a classifier from the file that `save` wrote."""
        return cls(fasttext.load_model(str(folder / f"{name}.bin")))


def _escape(text: str) -> str:
    """Respell any text that fastText would take for a label, or for the end of a document."""
    text = text.replace(_LABEL_PREFIX, _LABEL_PREFIX.upper())
    return text.replace("</s>", "</S>").replace("\n", " ")
