"""Documents of pooled replies, labelled by style, for the neural classifiers."""

from collections.abc import Sequence
from itertools import count
from typing import Any, Self

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from sociolect.errors import SociolectError, check_at_least
from sociolect.style.documents import Documents, Sample
from sociolect.style.replies import Replies
from sociolect.style.schemes import build_scheme, kind_of
from sociolect.style.settings import PairSettings, SchemeName
from sociolect.style.splits import TEST, TRAIN

_Example = tuple[int, str, int]  # a document's number, text and style


class StyleDocuments(LightningDataModule):
    """Balanced training documents, pooled afresh each epoch.

    It validates on a tenth of the training conversations, and leaves the split's validation part
    to the generator.

    Args:
        scheme: What to tell apart.
        batch_size: Documents in a batch.
    """

    def __init__(self, scheme: SchemeName = "4-way", batch_size: int = 16, **pairs: Any) -> None:
        super().__init__()
        check_at_least("data.batch_size", batch_size, 1)
        self.settings = PairSettings(**pairs)
        self.kind = kind_of(scheme)
        self.batch_size = batch_size
        self.samples: dict[str, Sample] = {}

    @classmethod
    def of(cls, train: Sample, val: Sample | None = None) -> Self:
        """Serve replies that have been read and divided already."""
        module = cls(train.scheme.kind, **vars(train.replies.settings))
        module.samples = {"train": train} | ({"val": val} if val else {})
        return module

    def setup(self, stage: str) -> None:
        """Read the corpus, or its cache, and divide it."""
        if stage == "predict":
            raise SociolectError(
                "a style classifier describes groups, and makes no guess about a person. Use test."
            )
        if self.samples:
            return
        replies = Replies(self.settings)
        scheme = build_scheme(replies, self.kind)
        if not (divided := Sample.of(replies, scheme, TRAIN).hold_out()):
            raise SociolectError(
                f"too few replies for {scheme.name} to hold out a tenth for validation. "
                "Lower data.pool, or use the styles command."
            )
        test = Sample.of(replies, scheme, TEST)
        self.samples = {"train": divided[0], "val": divided[1], "test": test}

    def state_dict(self) -> dict[str, Any]:
        """Which corpus this is, and which of its replies were held out for test."""
        return self.samples["train"].replies.identity()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Refuse another split of the corpus that a checkpoint was trained on."""
        self.samples["train"].replies.check_identity(state_dict)

    @property
    def fingerprint(self) -> str:
        """Of the files' content, and of how they are read."""
        return self.samples["train"].replies.fingerprint

    def train_dataloader(self) -> TrainingBatches[_Example]:
        """Equally many documents of each style."""

        def draw(seed: int, epoch: int) -> list[_Example]:
            return _numbered(self.samples["train"].balanced(np.random.default_rng([seed, epoch])))

        return TrainingBatches(self.trainer, draw, _words, self.batch_size, _collate)

    def val_dataloader(self) -> EvaluationBatches[_Example]:
        """The held-out tenth."""
        return self._loader("val")

    def test_dataloader(self) -> EvaluationBatches[_Example]:
        """The documents that the styles command scores too."""
        return self._loader("test")

    def _loader(self, part: str) -> EvaluationBatches[_Example]:
        batches = by_length(_numbered(self.samples[part].for_scoring), _words, self.batch_size)
        return EvaluationBatches(self.trainer, batches, _collate)


def _numbered(documents: Documents) -> list[_Example]:
    texts, labels = documents
    return list(zip(count(1), texts, labels.tolist()))


def _words(example: _Example) -> int:
    return example[1].count(" ")


def _collate(examples: Sequence[_Example]) -> tuple[list[int], list[str], Tensor]:
    numbers, texts, labels = map(list, zip(*examples, strict=True))
    return numbers, texts, torch.tensor(labels)
