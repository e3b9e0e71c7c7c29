"""Gradient-boosted trees as a switch model."""

import logging
from typing import Any

import torch
from torch import Tensor, nn

from datamodules import SwitchHistories
from lightning_modules.history_predictor import HistoryPredictor
from sociolect.codeswitch.data.history import FEATURES
from sociolect.codeswitch.stream.batches import Chunks
from sociolect.codeswitch.trees import TREES, Forest
from sociolect.errors import check_at_least

log = logging.getLogger(__name__)


class TreePredictor(HistoryPredictor[SwitchHistories]):
    """Predicts a switch after every word from the history alone. It downloads nothing.

    The trees are grown when the fit starts, and its validation calibrates them.

    Args:
        trees: How many are grown for each protocol. More learn in smaller steps.
        threshold: Predict a switch from this probability up, whatever the checkpoint holds.
    """

    data_class = SwitchHistories

    def __init__(self, trees: int = TREES, threshold: float | None = None) -> None:
        super().__init__(threshold)
        check_at_least("model.trees", trees, 1)
        self.save_hyperparameters(ignore=["threshold"])
        self.tokenizer = None
        self.network = Forest(FEATURES, trees)
        self.idle = nn.Parameter(torch.zeros(()))  # an optimizer, and DDP, need a weight

    def on_train_start(self) -> None:
        """Grow the trees, unless training is resumed. Every process grows the same."""
        if not self.global_step:
            log.info("Growing the trees.")
            self.network.grow(self.datamodule.training_rows(), self.training_batches.seed)

    def loss(self, batch: object) -> Tensor:
        """Zero: nothing is left to learn by gradient."""
        return 0 * self.idle

    def logits(self, chunks: Chunks) -> Tensor:
        """The sum of the leaves that each scored word's history reaches."""
        found: Tensor = self.network(chunks.features[chunks.scored])
        return found

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Read as many history features as there were when the trees were grown."""
        super().on_load_checkpoint(checkpoint)
        features = len(checkpoint["state_dict"]["network.mean"])
        self.network = Forest(features, self.hparams["trees"])
