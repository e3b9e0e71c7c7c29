"""Documents of pooled replies, labelled by style, for the neural classifiers."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.style_data import StyleData
from sociolect.arrays import Ints
from sociolect.errors import SociolectError, check_at_least
from sociolect.style.documents import Documents, Sample
from sociolect.style.replies import TEST, TRAIN
from sociolect.style.settings import PairSettings, SchemeName

Document = tuple[int, str, int]  # its number, its text and its style


class DocumentBatch(NamedTuple):
    """Some documents' numbers, their texts, and their styles' places in the scheme."""

    numbers: list[int]
    texts: list[str]
    styles: Tensor


class StyleDocuments(StyleData):
    """Balanced training documents, pooled afresh each epoch.

    It validates on a tenth of the training conversations, and leaves the split's validation part
    to the generator.

    Args:
        scheme: What to tell apart.
        batch_size: Documents in a batch.
    """

    def __init__(self, scheme: SchemeName = "4-way", batch_size: int = 16, **pairs: Any) -> None:
        super().__init__(PairSettings(**pairs), scheme)
        check_at_least("data.batch_size", batch_size, 1)
        self.batch_size = batch_size
        self.samples: dict[str, Sample] = {}

    def setup(self, stage: str) -> None:
        """Read the corpus, or its cache, and divide it."""
        if stage == "predict":
            raise SociolectError(
                "a style classifier describes groups, and makes no guess about a person. Use test."
            )
        if not self.samples:
            self.read_replies()

    def read_replies(self) -> None:
        """Read the replies, and hold out a tenth of the training part."""
        super().read_replies()
        if not (divided := Sample.of(self.replies, self.scheme, TRAIN).hold_out()):
            raise SociolectError(
                f"too few replies for {self.scheme.name} to hold out a tenth for validation. "
                "Lower data.pool, or use the styles command."
            )
        test = Sample.of(self.replies, self.scheme, TEST)
        self.samples = {"train": divided[0], "val": divided[1], "test": test}

    def scored_rows(self, stage: str) -> Ints:
        """The pairs in the documents that `validate` or `test` scores."""
        return self.samples["val" if stage == "validate" else "test"].rows

    def train_dataloader(self) -> TrainingBatches[Document]:
        """Equally many documents of each style."""

        def draw(seed: int, epoch: int) -> list[Document]:
            return _numbered(self.samples["train"].balanced(np.random.default_rng([seed, epoch])))

        return TrainingBatches(self.trainer, draw, _length, self.batch_size, _collate)

    def val_dataloader(self) -> EvaluationBatches[Document]:
        """The documents of the held-out tenth."""
        return self._loader("val")

    def test_dataloader(self) -> EvaluationBatches[Document]:
        """The documents that the styles command scores too."""
        return self._loader("test")

    def _loader(self, part: str) -> EvaluationBatches[Document]:
        documents = _numbered(self.samples[part].for_scoring)
        batches = by_length(documents, _length, self.batch_size)
        return EvaluationBatches(self.trainer, batches, _collate)


def _collate(documents: Sequence[Document]) -> DocumentBatch:
    numbers, texts, styles = map(list, zip(*documents, strict=True))
    return DocumentBatch(numbers, texts, torch.tensor(styles))


def _numbered(documents: Documents) -> list[Document]:
    return list(zip(count(1), documents.texts, documents.labels.tolist()))


def _length(document: Document) -> int:
    return document[1].count(" ")
