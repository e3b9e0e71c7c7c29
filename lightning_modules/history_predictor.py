"""The tree model of switches, and the base class that it shares with the stream model."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypeVar, cast

import torch
from torch import Tensor, nn

from datamodules import SwitchHistories, SwitchStreams
from datamodules.batches import TrainingBatches
from lightning_modules.sharded import PREDICTIONS, ResultName, Results
from lightning_modules.switch_predictor import SwitchPredictor
from sociolect.codeswitch.data.history import HISTORY_FEATURE_NAMES, N_HISTORY_FEATURES
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.evaluation.metrics import Calibration, switch_scores
from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.codeswitch.explain.explainers import StreamExplainer
from sociolect.codeswitch.stream.batches import ChunkTensors, LabelledChunk, StreamBatch
from sociolect.codeswitch.trees import DEFAULT_N_TREES, Forest
from sociolect.errors import SociolectError, check_at_least
from sociolect.prediction.phrases import Passage
from sociolect.prediction.windows import Window
from sociolect.private_names import attached_trainer
from sociolect.statistics.chance import ranking_p_value

log = logging.getLogger(__name__)

Data = TypeVar("Data", bound=SwitchStreams)


class _ScoredBoundaries(NamedTuple):
    """Holds the uncalibrated code-switch logits of some word boundaries, with their labels.

    There is a logit for each evaluation protocol: `sampled` (a sample of boundaries that is rich in
    switches) and `every` (all boundaries).

    Attributes:
        logits: The log odds of a switch, (boundaries, protocols).
        switch: Each boundary's label.
        mixed: Whether its utterance already mixes languages.
        weight: How often it is expected in the `sampled` protocol's sample.
    """

    logits: Tensor
    switch: Tensor
    mixed: Tensor
    weight: Tensor

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Concatenate several batches' logits, labels and weights into one record."""
        return cls(
            logits=torch.cat([batch.logits for batch in batches]),
            switch=torch.cat([batch.switch for batch in batches]),
            mixed=torch.cat([batch.mixed for batch in batches]),
            weight=torch.cat([batch.weight for batch in batches]),
        )


_ALL_BOUNDARIES = ResultName[_ScoredBoundaries]("every")
_EXAMPLES = ResultName[_ScoredBoundaries]("examples")  # the boundaries that the protocol scores


class HistoryPredictor(SwitchPredictor[StreamBatch, Data]):
    """The base class of models that predict a code-switch after every word of a conversation.

    It gives two probabilities: one for a sample that is rich in switches (the `sampled` protocol),
    and one for all word boundaries (`every`). Each validation during `fit` calibrates both, and
    chooses their thresholds.

    A subclass defines `logits`. Its network holds the `mean` of each history feature that it reads,
    which are numeric features of the conversation so far.
    """

    def __init__(self, threshold: float | None, gradient_checkpointing: bool = False) -> None:
        super().__init__(threshold, gradient_checkpointing)
        self.calibrations = dict.fromkeys(PROTOCOLS, Calibration())

    def logits(self, chunks: ChunkTensors) -> Tensor:
        """Return the log odds of a code-switch after each scored word, shaped (words, 2).

        The first column is for a sample of word boundaries that is rich in switches (`sampled`),
        and the second for all boundaries (`every`).
        """
        raise NotImplementedError

    def explainer(self, data: Data) -> StreamExplainer:
        """Return an object that predicts and explains code-switches in any conversation.

        Its probabilities are calibrated for all word boundaries, and not for a sample that is rich
        in switches.
        """

        def predict(chunks: ChunkTensors) -> Tensor:
            return self.probability(self.logits(chunks.to(self.device)), "every")

        return StreamExplainer(
            model=predict,
            reader=data.make_stream_reader(self.tokenizer),
            lexicon=data.lexicon,
            threshold=self.threshold("every"),
            mean=self.network.mean,
            languages=data.languages or (),
        )

    def probability(self, logits: Tensor, protocol: str) -> Tensor:
        """Convert the output of `logits` to calibrated probabilities of a code-switch.

        `protocol` says which word boundaries are being scored: `sampled` for a sample that is rich
        in switches, or `every` for all of them.
        """
        return self.calibrations[protocol](logits[:, PROTOCOLS.index(protocol)])

    def threshold(self, protocol: str) -> float:
        """Return the probability at or above which a code-switch is predicted.

        `protocol` says which word boundaries are being scored: `sampled` for a sample that is rich
        in switches, or `every` for all of them.
        """
        if self.threshold_override is not None and protocol == self.protocol:
            return self.threshold_override
        return self.calibrations[protocol].threshold

    def evaluate(self, batch: StreamBatch) -> Results:
        """Return each example's code-switch probability and yes/no prediction, under `PREDICTIONS`.

        The logits are returned too, since they can be scored only after they are calibrated.
        """
        all_boundaries = _ScoredBoundaries(
            logits=self.logits(batch.chunks).cpu(),
            switch=batch.switch.cpu(),
            mixed=batch.mixed.cpu(),
            weight=batch.weight.cpu(),
        )
        rows = batch.rows.cpu()
        # Examples that were read from a file of listed boundaries have that file's labels, which
        # may differ from the transcript's.
        labels = [bool(example.switch) for example in batch.examples]
        examples = _ScoredBoundaries(
            logits=all_boundaries.logits[rows],
            switch=torch.tensor(labels, dtype=torch.bool),
            mixed=all_boundaries.mixed[rows],
            weight=all_boundaries.weight[rows],
        )
        probabilities = self.probability(examples.logits, self.protocol)
        decisions = probabilities >= self.threshold(self.protocol)
        predictions = []
        for boundary, probability, predicted in zip(
            batch.examples, probabilities.tolist(), decisions.tolist(), strict=True
        ):
            empty_window = Window(boundary, prompt=Passage(), dialogue=Passage())
            predictions.append(Prediction(empty_window, probability, predicted))
        return {PREDICTIONS: predictions, _ALL_BOUNDARIES: [all_boundaries], _EXAMPLES: [examples]}

    def on_validation_epoch_end(self) -> None:
        """Log the code-switch scores on the word boundaries chosen for scoring, and on all of them.

        A fit first calibrates the probabilities. The mean of the two average precisions picks its
        best checkpoint.
        """
        all_boundaries = _ScoredBoundaries.concatenate(self.gathered(_ALL_BOUNDARIES))
        examples = _ScoredBoundaries.concatenate(self.gathered(_EXAMPLES))
        if self.trainer.sanity_checking or not len(examples.switch):
            return
        if self.fitting:
            self._calibrate(all_boundaries)
        example_precision = self._log_switch_scores(examples, self.protocol, prefix="")
        overall_precision = self._log_switch_scores(all_boundaries, "every", prefix="every_")
        if self.fitting:
            probabilities = self.probability(examples.logits, self.protocol)
            p_value = ranking_p_value(examples.switch, probabilities)
            self.log_fit_score((example_precision + overall_precision) / 2, p_value)

    on_test_epoch_end = on_validation_epoch_end

    def _calibrate(self, boundaries: _ScoredBoundaries) -> None:
        """Fit probability calibrations and decision thresholds on all validation word boundaries.

        One of each is fitted with the boundaries weighted as in the switch-rich evaluation sample
        (`sampled`), and one with equal weights (`every`).
        """
        weights = {"sampled": boundaries.weight, "every": torch.ones_like(boundaries.weight)}
        for protocol, logits in zip(PROTOCOLS, boundaries.logits.T, strict=True):
            calibration = Calibration.fit(logits, boundaries.switch, weights[protocol])
            self.calibrations[protocol] = calibration

    def _log_switch_scores(
        self, boundaries: _ScoredBoundaries, protocol: str, prefix: str
    ) -> Tensor:
        """Log code-switch scores with `prefix` on their names, and return the average precision.

        `protocol` says which word boundaries are being scored: `sampled` for a sample that is rich
        in switches, or `every` for all of them.
        """
        probabilities = self.probability(boundaries.logits, protocol)
        labels = boundaries.switch.long()
        scores = switch_scores(probabilities, labels, boundaries.mixed, self.threshold(protocol))
        self.log_scores({prefix + name: score for name, score in scores.items()})
        return scores["average_precision"]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store the probability calibrations and decision thresholds in the checkpoint.

        They are kept with the weights that they were fitted for.
        """
        super().on_save_checkpoint(checkpoint)
        checkpoint["calibrations"] = {
            protocol: calibration._asdict() for protocol, calibration in self.calibrations.items()
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the probability calibrations and decision thresholds from a checkpoint."""
        super().on_load_checkpoint(checkpoint)
        self.calibrations = {
            protocol: Calibration(**fields)
            for protocol, fields in checkpoint["calibrations"].items()
        }

    @property
    def training_batches(self) -> TrainingBatches[LabelledChunk]:
        """Return the training loader of the current fit."""
        return cast("TrainingBatches[LabelledChunk]", self.trainer.train_dataloader)

    @property
    def protocol(self) -> str:
        """Return which word boundaries are being scored: a sample (`sampled`) or all (`every`).

        It is `every` in `predict` and `explain`.
        """
        trainer = attached_trainer(self)
        if trainer is None or trainer.predicting:
            return "every"
        return self.datamodule.protocol


class TreePredictor(HistoryPredictor[SwitchHistories]):
    """Predicts a code-switch after every word with gradient-boosted trees. It downloads nothing.

    The trees read only numeric features of the conversation so far, and no text. They are grown
    when the fit starts, and its validation calibrates them.

    Args:
        trees: How many are grown for each value of `data.protocol` (sampled word boundaries, or all
            of them). With more, the learning rate is lower.
        threshold: Predict a switch at or above this probability. With null, the checkpoint's
            threshold is used.
    """

    data_class = SwitchHistories

    def __init__(self, trees: int = DEFAULT_N_TREES, threshold: float | None = None) -> None:
        super().__init__(threshold)
        check_at_least("model.trees", trees, 1)
        self.save_hyperparameters(ignore=["threshold"])
        self.tokenizer = None
        self.network = Forest(N_HISTORY_FEATURES, trees)
        self.idle = nn.Parameter(torch.zeros(()))  # unused, but an optimizer and DDP need one

    def start_from(self, data: SwitchHistories, checkpoint: dict[str, Any]) -> None:
        """Raise an error for `--init_from`, since trees have no weights to train further."""
        raise SociolectError(
            "--init_from: trees are grown afresh, and gain little from another corpus's. "
            "Fit the recipe without it."
        )

    def on_train_start(self) -> None:
        """Grow the trees, unless training is resumed. Every process grows the same ones."""
        if not self.global_step:
            log.info("Growing the trees.")
            self.network.fit_trees(self.datamodule.training_rows(), self.training_batches.seed)

    def loss(self, batch: object) -> Tensor:
        """Return a loss of zero, since the trees learn nothing by gradient descent."""
        return 0 * self.idle

    def describe_input(self, batch: object) -> str:
        """Return one training word's feature names and values as text, for TensorBoard.

        The word is the last in the first chunk of the training conversations.
        """
        features = self.datamodule.example_features()
        return "\n".join(
            f"{name}: {value:.3g}"
            for name, value in zip(HISTORY_FEATURE_NAMES, features, strict=True)
        )

    def logits(self, chunks: ChunkTensors) -> Tensor:
        """Return the trees' log odds of a switch after each scored word."""
        log_odds: Tensor = self.network(chunks.features[chunks.scored])
        return log_odds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the calibrations, and size the trees for the checkpoint's number of features."""
        super().on_load_checkpoint(checkpoint)
        n_features = len(checkpoint["state_dict"]["network.mean"])
        self.network = Forest(n_features, self.hparams["trees"])
