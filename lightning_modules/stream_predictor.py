"""The stream model: every boundary in one pass."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from datamodules import SwitchStreams
from lightning_modules.history_predictor import HistoryPredictor
from lightning_modules.optimizers import adamw
from sociolect.codeswitch.data.history import FEATURES
from sociolect.codeswitch.stream.batches import Chunks, StreamBatch
from sociolect.codeswitch.stream.network import StreamNetwork, stream_loss
from sociolect.errors import check_at_least, check_share


class StreamPredictor(HistoryPredictor[SwitchStreams]):
    """Predicts a switch after every word, with a probability for each protocol.

    Each validation during `fit` calibrates both, and chooses their thresholds.

    Args:
        encoder: A Hugging Face encoder, by name or folder.
        pretrained: Start from its weights, not from random ones.
        layers: Keep only this many of its first layers, for speed.
        freeze_embeddings: Leave the word embeddings as they are, for speed and memory.
        dropout: On the history and in the heads. The encoder has its own.
        side_weight: The weight of the side tasks: this word's language, the next one's, and
            whether the utterance or the turn ends.
        learning_rate: AdamW's peak rate for the encoder.
        head_learning_rate: AdamW's peak rate for the new layers.
        weight_decay: AdamW's decay.
        threshold: Predict a switch from this probability up, whatever the checkpoint holds.
        gradient_checkpointing: Save memory by running each layer again for its gradients.
    """

    data_class = SwitchStreams
    drop_attention = False

    def __init__(
        self,
        encoder: str = "FacebookAI/xlm-roberta-base",
        pretrained: bool = True,
        layers: int | None = None,
        freeze_embeddings: bool = True,
        dropout: float = 0.1,
        side_weight: float = 1.0,
        learning_rate: float = 1e-4,
        head_learning_rate: float = 2e-3,
        weight_decay: float = 0.01,
        threshold: float | None = None,
        gradient_checkpointing: bool = False,
    ) -> None:
        super().__init__(threshold, gradient_checkpointing)
        self.save_hyperparameters(ignore=["threshold", "gradient_checkpointing"])
        for name in ("side_weight", "learning_rate", "head_learning_rate", "weight_decay"):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        check_share("model.dropout", dropout)
        self._features = FEATURES

    def build(self, encoder: Any) -> StreamNetwork:
        """Make the causal network around an encoder."""
        return StreamNetwork(encoder, self.hparams["dropout"], self._features)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with a rate of their own for the new layers."""
        network, settings = self.network, self.hparams
        new = [p for name, p in network.named_parameters() if not name.startswith("encoder.")]
        groups = [
            {"params": [p for p in network.encoder.parameters() if p.requires_grad]},
            {"params": new, "lr": settings["head_learning_rate"]},
        ]
        return adamw(self.trainer, groups, settings["learning_rate"], settings["weight_decay"])

    def on_train_start(self) -> None:
        """Scale the history features, unless training is resumed."""
        if not self.global_step:
            loader: Any = self.trainer.train_dataloader
            features = [w.features for one in loader.draw(loader.seed, 0) for w in one.chunk.words]
            self.network.standardise(torch.from_numpy(np.stack(features)))

    def logits(self, chunks: Chunks) -> Tensor:
        """The mean of the heads' log odds."""
        switch: Tensor = self.network(chunks).switch
        return switch

    def loss(self, batch: StreamBatch) -> Tensor:
        """The loss of both protocols' switch logits, and of the side tasks."""
        logits, side_weight = self.network(batch.chunks), self.hparams["side_weight"]
        return stream_loss(logits, batch.switch, batch.weight, batch.side, side_weight)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Read as many history features as there were when the checkpoint was trained."""
        self._features = len(checkpoint["state_dict"]["network.mean"])
        super().on_load_checkpoint(checkpoint)
        if len(self.network.mean) != self._features:  # a plain Trainer builds the network first
            self.network = self.build(self.network.encoder)
