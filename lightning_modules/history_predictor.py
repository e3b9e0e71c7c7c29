"""The trees, and the base class that they share with the stream model."""

import logging
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn

from datamodules import SwitchHistories, SwitchStreams
from datamodules.batches import TrainingBatches
from lightning_modules.sharded import PREDICTIONS, ResultName, Results
from lightning_modules.switch_predictor import SwitchPredictor
from sociolect.codeswitch.data.history import FEATURES, NAMES
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.evaluation.metrics import Calibration, switch_scores
from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.codeswitch.explain.explainers import StreamExplainer
from sociolect.codeswitch.stream.batches import ChunkTensors, LabelledChunk, StreamBatch
from sociolect.codeswitch.trees import TREES, Forest
from sociolect.errors import SociolectError, check_at_least
from sociolect.prediction.phrases import Passage
from sociolect.prediction.windows import Window
from sociolect.private_names import attached_trainer
from sociolect.statistics.chance import ranking_p_value

log = logging.getLogger(__name__)

Data = TypeVar("Data", bound=SwitchStreams)


class _Boundaries(NamedTuple):
    logits: Tensor  # (boundaries, protocols)
    switch: Tensor
    mixed: Tensor
    weight: Tensor


_EVERY, _EXAMPLES = ResultName[_Boundaries]("every"), ResultName[_Boundaries]("examples")


class HistoryPredictor(SwitchPredictor[StreamBatch, Data]):
    """Predicts a switch after every word, with a probability for each protocol.

    Each validation during `fit` calibrates both, and chooses their thresholds. A subclass gives
    `logits`, and its network has the `mean` of each history feature that it reads.
    """

    def __init__(self, threshold: float | None, gradient_checkpointing: bool = False) -> None:
        super().__init__(threshold, gradient_checkpointing)
        self.calibrations = dict.fromkeys(PROTOCOLS, Calibration())

    def logits(self, chunks: ChunkTensors) -> Tensor:
        """The log odds of a switch after each scored word, (boundaries, protocols)."""
        raise NotImplementedError

    def explainer(self, data: Data) -> StreamExplainer:
        """Make an explainer for any conversation, with the probabilities of running speech."""
        return StreamExplainer(
            lambda chunks: self.probability(self.logits(chunks.to(self.device)), "every"),
            data.reader(self.tokenizer),
            data.lexicon,
            self.threshold("every"),
            self.network.mean,
            data.languages or (),
        )

    def probability(self, logits: Tensor, protocol: str) -> Tensor:
        """The calibrated chance of a switch, from the network's two switch logits."""
        return self.calibrations[protocol](logits[:, PROTOCOLS.index(protocol)])

    def threshold(self, protocol: str) -> float:
        """The probability from which a switch is predicted."""
        if self.threshold_override is not None and protocol == self.protocol:
            return self.threshold_override
        return self.calibrations[protocol].threshold

    def evaluate(self, batch: StreamBatch) -> Results:
        """Under `PREDICTIONS`, each example's probability and decision.

        The logits are kept too, since they can only be scored once they are calibrated.
        """
        logits = self.logits(batch.chunks)
        every = [tensor.cpu() for tensor in (logits, batch.switch, batch.mixed, batch.weight)]
        examples = [tensor[batch.rows.cpu()] for tensor in every]
        examples[1] = torch.tensor([bool(example.switch) for example in batch.examples]).bool()
        probability = self.probability(examples[0], self.protocol)
        predicted = probability >= self.threshold(self.protocol)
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
        for prefix, found, protocol in (("", examples, self.protocol), ("every_", every, "every")):
            probability, labels = self.probability(found.logits, protocol), found.switch.long()
            scores = switch_scores(probability, labels, found.mixed, self.threshold(protocol))
            self.log_scores({prefix + name: score for name, score in scores.items()})
            precisions.append(scores["average_precision"])
        if self.fitting:
            probability = self.probability(examples.logits, self.protocol)
            self.log_fit_score(sum(precisions) / 2, ranking_p_value(examples.switch, probability))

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
    def training_batches(self) -> TrainingBatches[LabelledChunk]:
        """The loader of the fit that is under way."""
        return cast("TrainingBatches[LabelledChunk]", self.trainer.train_dataloader)

    @property
    def protocol(self) -> str:
        """The protocol that is being scored. `predict` scores running speech."""
        trainer = attached_trainer(self)
        return "every" if trainer is None or trainer.predicting else self.datamodule.protocol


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

    def start_from(self, data: SwitchHistories, checkpoint: dict[str, Any]) -> None:
        """Refuse, since trees have no weights to train on."""
        raise SociolectError(
            "--init_from: trees are grown afresh, and gain little from another corpus's. "
            "Fit the recipe without it."
        )

    def on_train_start(self) -> None:
        """Grow the trees, unless training is resumed. Every process grows the same."""
        if not self.global_step:
            log.info("Growing the trees.")
            self.network.grow(self.datamodule.training_rows(), self.training_batches.seed)

    def loss(self, batch: object) -> Tensor:
        """Zero: nothing is left to learn by gradient."""
        return 0 * self.idle

    def describe_input(self, batch: object) -> str:
        """The history of the first training chunk's last word, a feature a line."""
        features = self.datamodule.example_features()
        return "\n".join(
            f"{name}: {value:.3g}" for name, value in zip(NAMES, features, strict=True)
        )

    def logits(self, chunks: ChunkTensors) -> Tensor:
        """The sum of the leaves that each scored word's history reaches."""
        found: Tensor = self.network(chunks.features[chunks.scored])
        return found

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Read as many history features as there were when the trees were grown."""
        super().on_load_checkpoint(checkpoint)
        features = len(checkpoint["state_dict"]["network.mean"])
        self.network = Forest(features, self.hparams["trees"])
