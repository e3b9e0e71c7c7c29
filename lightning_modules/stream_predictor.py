"""The stream model: every boundary in one pass."""

from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from datamodules import SwitchStreams
from lightning_modules.optimizers import adamw
from lightning_modules.results import PREDICTIONS, ResultName, Results
from lightning_modules.switch_predictor import SwitchPredictor
from sociolect.codeswitch.data.phrases import Passage
from sociolect.codeswitch.evaluation.calibration import Calibration
from sociolect.codeswitch.evaluation.metrics import switch_scores
from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.codeswitch.explain.explainers import StreamExplainer
from sociolect.codeswitch.stream.batches import StreamBatch
from sociolect.codeswitch.stream.network import PROTOCOLS, StreamNetwork, stream_loss
from sociolect.codeswitch.window.windows import Window
from sociolect.errors import check_at_least, check_share
from sociolect.private_names import attached_trainer


class _Boundaries(NamedTuple):
    logits: Tensor  # (boundaries, protocols)
    switch: Tensor
    mixed: Tensor
    weight: Tensor


_EVERY, _EXAMPLES = ResultName[_Boundaries]("every"), ResultName[_Boundaries]("examples")


class StreamPredictor(SwitchPredictor[StreamBatch, SwitchStreams]):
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
        self.calibrations = dict.fromkeys(PROTOCOLS, Calibration())

    def build(self, encoder: Any) -> StreamNetwork:
        """Make the causal network around an encoder."""
        return StreamNetwork(encoder, self.hparams["dropout"])

    def explainer(self, data: SwitchStreams) -> StreamExplainer:
        """What scores and explains any conversation, with the probabilities of running speech."""
        reader = data.reader(self.tokenizer)
        return StreamExplainer(
            lambda chunks: self.probability(self.network(chunks).switch, "every"),
            reader,
            data.lexicon,
            self.threshold("every"),
        )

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

    def probability(self, logits: Tensor, protocol: str) -> Tensor:
        """The calibrated chance of a switch, from the network's two switch logits."""
        return self.calibrations[protocol](logits[:, PROTOCOLS.index(protocol)])

    def threshold(self, protocol: str) -> float:
        """The probability from which a switch is predicted."""
        if self.given_threshold is not None and protocol == self._protocol:
            return self.given_threshold
        return self.calibrations[protocol].threshold

    def loss(self, batch: StreamBatch) -> Tensor:
        """The loss of both protocols' switch logits, and of the side tasks."""
        logits, side_weight = self.network(batch.chunks), self.hparams["side_weight"]
        return stream_loss(logits, batch.switch, batch.weight, batch.side, side_weight)

    def evaluate(self, batch: StreamBatch) -> Results:
        """Under `PREDICTIONS`, each example's probability and decision.

        The logits are kept too, since they can only be scored once they are calibrated.
        """
        logits = self.network(batch.chunks).switch
        every = [tensor.cpu() for tensor in (logits, batch.switch, batch.mixed, batch.weight)]
        examples = [tensor[batch.rows.cpu()] for tensor in every]
        examples[1] = torch.tensor([bool(example.switch) for example in batch.examples]).bool()
        probability = self.probability(examples[0], self._protocol)
        predicted = probability >= self.threshold(self._protocol)
        windows = [Window(boundary, Passage(), Passage()) for boundary in batch.examples]
        found = zip(windows, probability.tolist(), predicted.tolist(), strict=True)
        predictions = [Prediction(*one) for one in found]
        return {
            PREDICTIONS: predictions,
            _EVERY: [_Boundaries(*every)],
            _EXAMPLES: [_Boundaries(*examples)],
        }

    def on_validation_epoch_end(self) -> None:
        """Log the scores of the protocol's examples, and of every boundary.

        The mean of the two average precisions picks the best checkpoint.
        """
        every, examples = (
            _Boundaries(*map(torch.cat, zip(*self.gathered(name), strict=True)))
            for name in (_EVERY, _EXAMPLES)
        )
        if self.trainer.sanity_checking or not len(examples.switch):
            return
        if self.fitting:
            weights = (every.weight, torch.ones_like(every.weight))
            for protocol, logits, weight in zip(PROTOCOLS, every.logits.T, weights, strict=True):
                self.calibrations[protocol] = Calibration.fit(logits, every.switch, weight)
        precisions = []
        for prefix, found, protocol in (("", examples, self._protocol), ("every_", every, "every")):
            probability, labels = self.probability(found.logits, protocol), found.switch.long()
            scores = switch_scores(probability, labels, found.mixed, self.threshold(protocol))
            self.log_scores({prefix + name: score for name, score in scores.items()})
            precisions.append(scores["average_precision"])
        if self.fitting:
            self.log_scores({"score": sum(precisions) / 2})

    on_test_epoch_end = on_validation_epoch_end

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the calibrations with the weights that they were fitted for."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["calibrations"] = {name: c._asdict() for name, c in self.calibrations.items()}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the calibrations."""
        super().on_load_checkpoint(checkpoint)
        self.calibrations = {n: Calibration(**c) for n, c in checkpoint["calibrations"].items()}

    @property
    def _protocol(self) -> str:
        """`predict` scores running speech, whatever the protocol."""
        trainer = attached_trainer(self)
        return "every" if trainer is None or trainer.predicting else self.datamodule.protocol
