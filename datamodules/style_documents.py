"""The DataModule of the neural style classifiers. A document is several replies of one style."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.sharded import scored_split_name
from datamodules.style_data import StyleData
from sociolect.arrays import Ints
from sociolect.errors import SociolectError, check_at_least
from sociolect.style.documents import Documents, ReplySample
from sociolect.style.replies import TEST, TRAIN
from sociolect.style.settings import PairSettings, SchemeName


class Document(NamedTuple):
    """A style classifier's example: several replies of one style, joined into one text.

    `number` identifies the document, and `style` is its class index.
    """

    number: int
    text: str
    style: int


class DocumentBatch(NamedTuple):
    """A style classifier's batch: each document's id number, text and class index.

    A document is several replies of one style, joined into one text.
    """

    numbers: list[int]
    texts: list[str]
    styles: Tensor


class StyleDocuments(StyleData):
    """Loads a style classifier's examples: documents that each join several replies of one style.

    The training documents are drawn anew in each epoch, with equally many of each style. It
    validates on a tenth of the training conversations, and leaves the corpus's validation split to
    the reply generator.

    Args:
        scheme: The set of styles that the classifier tells apart, such as `4-way`: a style for each
            pairing of the speaker's and the listener's gender or other two-valued attribute.
        batch_size: The number of documents in a batch.
    """

    def __init__(
        self, scheme: SchemeName = "4-way", batch_size: int = 16, **pair_options: Any
    ) -> None:
        super().__init__(PairSettings(**pair_options), scheme)
        check_at_least("data.batch_size", batch_size, 1)
        self.batch_size = batch_size
        self.samples: dict[str, ReplySample] = {}

    def setup(self, stage: str) -> None:
        """Read the replies and split them into train, val and test, once. Raise for `predict`."""
        if stage == "predict":
            raise SociolectError(
                "a style classifier describes groups, and makes no guess about a person. Use test."
            )
        if not self.samples:
            self.read_replies()

    def read_replies(self) -> None:
        """Read the replies, and hold out a tenth of the training split for validation."""
        super().read_replies()
        train_and_val = ReplySample.from_split(self.replies, self.scheme, TRAIN).split_for_tuning()
        if not train_and_val:
            raise SociolectError(
                f"too few replies for {self.scheme.name} to hold out a tenth for validation. "
                "Lower data.pool, or use the styles command."
            )
        train, val = train_and_val
        test = ReplySample.from_split(self.replies, self.scheme, TEST)
        self.samples = {"train": train, "val": val, "test": test}

    def scored_rows(self, stage: str) -> Ints:
        """Return the row numbers of the post-reply pairs that `validate` or `test` classifies."""
        return self.samples[scored_split_name(stage)].rows

    def train_dataloader(self) -> TrainingBatches[Document]:
        """Return batches of training documents, with equally many of each style class in an epoch.

        A document is several replies of one style, joined into one text.
        """

        def draw(seed: int, epoch: int) -> list[Document]:
            random = np.random.default_rng([seed, epoch])
            return _number_documents(self.samples["train"].balanced_documents(random))

        return TrainingBatches(self.trainer, draw, _count_spaces, self.batch_size, _collate)

    def val_dataloader(self) -> EvaluationBatches[Document]:
        """Return batches of validation documents, from a held-out tenth of the training split.

        A document is several replies of one style, joined into one text.
        """
        return self._evaluation_loader("val")

    def test_dataloader(self) -> EvaluationBatches[Document]:
        """Return batches of test documents, each of which joins several replies of one style.

        The command `sociolect styles` scores its classifiers on the same documents.
        """
        return self._evaluation_loader("test")

    def _evaluation_loader(self, part: str) -> EvaluationBatches[Document]:
        documents = _number_documents(self.samples[part].scoring_documents)
        batches = by_length(documents, _count_spaces, self.batch_size)
        return EvaluationBatches(self.trainer, batches, _collate)


def _collate(documents: Sequence[Document]) -> DocumentBatch:
    return DocumentBatch(
        numbers=[document.number for document in documents],
        texts=[document.text for document in documents],
        styles=torch.tensor([document.style for document in documents]),
    )


def _number_documents(documents: Documents) -> list[Document]:
    """Convert parallel texts and style labels to a list of `Document`s, numbered from 1."""
    texts_and_styles = zip(documents.texts, documents.labels.tolist(), strict=True)
    return [
        Document(number, text, style)
        for number, (text, style) in enumerate(texts_and_styles, start=1)
    ]


def _count_spaces(document: Document) -> int:
    """Count a document's spaces, as a cheap measure of its length in words."""
    return document.text.count(" ")
