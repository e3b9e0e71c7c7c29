"""fastText, with bigrams."""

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

_LABEL = "__label__"
# It averages its inputs and so learns slowly: the library's 5 epochs at rate 0.1 score chance.
_STEPS, _EPOCHS, _FEWEST_POOLINGS, _MOST_POOLINGS = 100_000, 4, 2, 30


@dataclass(frozen=True)
class FastText:
    """The library's supervised model."""

    model: Any

    @classmethod
    def fit(cls, poolings: Iterator[Documents], rate: float) -> Self:
        """Fit on as many poolings of the same replies as it takes to learn.

        It runs on one thread: with more, no two runs agree.
        """
        first = next(poolings)
        wanted = np.clip(_STEPS // (_EPOCHS * len(first.texts)), _FEWEST_POOLINGS, _MOST_POOLINGS)
        words = sum(text.count(" ") + 1 for text in first.texts)
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "train.txt")
            with path.open("w", encoding="utf-8") as file:
                for documents in chain([first], islice(poolings, wanted - 1)):
                    for text, label in zip(*documents, strict=True):
                        file.write(f"{_LABEL}{label} {_as_words(text)}\n")
            try:
                model = fasttext.train_supervised(
                    str(path),
                    lr=rate,
                    epoch=_EPOCHS,
                    minCount=int(wanted) + 1,  # more than once among the replies
                    dim=8,
                    wordNgrams=2,
                    bucket=min(max(words // 4, 1_000), 2_000_000),
                    thread=1,
                    verbose=0,
                )
            except RuntimeError as error:
                raise SociolectError(f"fastText failed: {error} Try another data.seed.") from error
        return cls(model)

    def predict(self, documents: Sequence[str]) -> Ints:
        """Each document's likeliest style."""
        labels, _ = self.model.predict(list(map(_as_words, documents)))
        return np.array([int(best.removeprefix(_LABEL)) for (best,) in labels], np.int64)

    def save(self, folder: Path, name: str) -> None:
        """Write fastText's own format."""
        self.model.save_model(str(folder / f"{name}.bin"))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Read what `save` wrote."""
        return cls(fasttext.load_model(str(folder / f"{name}.bin")))


def _as_words(text: str) -> str:
    """Respell what fastText would take for a label, or for the end of a document."""
    return text.replace(_LABEL, _LABEL.upper()).replace("</s>", "</S>").replace("\n", " ")
