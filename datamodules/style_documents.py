"""Documents of pooled replies, labelled by style, for the neural classifiers."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from datamodules.length_batches import LengthBatches
from sociolect.errors import SociolectError, check_at_least
from sociolect.style.documents import Documents, Sample
from sociolect.style.replies import Replies
from sociolect.style.schemes import build_scheme, kind_of
from sociolect.style.settings import PairSettings, SchemeName
from sociolect.style.splits import TEST, TRAIN

_Example = tuple[str, int]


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

    def train_dataloader(self) -> DataLoader[Any]:
        """Equally many documents of each style."""
        sample, seed = self.samples["train"], torch.initial_seed()
        return self._loader(lambda n: sample.balanced(np.random.default_rng([seed, n])), seed)

    def val_dataloader(self) -> DataLoader[Any]:
        """The held-out tenth."""
        return self._loader(lambda _: self.samples["val"].for_scoring)

    def test_dataloader(self) -> DataLoader[Any]:
        """The documents that the styles command scores too."""
        return self._loader(lambda _: self.samples["test"].for_scoring)

    def _loader(self, draw: Callable[[int], Documents], seed: int | None = None) -> DataLoader[Any]:
        def examples(epoch: int) -> list[_Example]:
            texts, labels = draw(epoch)
            return list(zip(texts, labels.tolist(), strict=True))

        batches: Any = LengthBatches(examples, lambda e: e[0].count(" "), self.batch_size, seed)
        return DataLoader(_Given(), batch_sampler=batches, collate_fn=_collate)


class _Given(Dataset[_Example]):
    """The sampler pools the documents, so each is its own key."""

    def __getitem__(self, example: _Example) -> _Example:
        return example


def _collate(examples: Sequence[_Example]) -> tuple[list[str], Tensor]:
    return [text for text, _ in examples], torch.tensor([label for _, label in examples])
