"""The paper's model, for any label."""

import logging
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from datamodules import LabelWindows
from lightning_modules.sharded import LOSSES, ResultName, Results
from lightning_modules.window_model import WindowModel
from sociolect.corpora import Conversation
from sociolect.errors import SociolectError, listed
from sociolect.formats import CHECKPOINT, IN_A_CHECKPOINT
from sociolect.labels.card import made_up_exchange, pipeline_usage
from sociolect.labels.explanation import LabelExplanation, explain_item
from sociolect.labels.items import Classes, Item
from sociolect.labels.network import (
    ClassifierNetwork,
    FaithfulClassifierNetwork,
    copy_known_classes,
)
from sociolect.labels.predictions import (
    LabelPrediction,
    label_predictions,
    label_record,
    prediction_table,
)
from sociolect.labels.scores import headline, label_scores
from sociolect.labels.windows import ItemWindows, with_shuffled
from sociolect.prediction.encoders import (
    describe_encoder,
    identity_pooler,
    reads_token_types,
    restore_tokenizer,
)
from sociolect.prediction.faithful import FaithfulNetwork
from sociolect.prediction.lil import WindowNetwork
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import WindowBatch, Windows, fair_sample
from sociolect.private_names import attached_trainer
from sociolect.runs.checkpoints import LibraryWeights
from sociolect.runs.tasks import LABEL
from sociolect.statistics.chance import accuracy_p_value, agreement_p_value, ranking_p_value

log = logging.getLogger(__name__)

LABELS = ResultName[LabelPrediction]("labels")  # a label model's, one for each item
# With one attribute shuffled among the people, for a sample of the items.
SHUFFLED = ResultName[tuple[str, LabelPrediction]]("shuffled")
_MOST_SHUFFLED, _FEWEST_SHUFFLED = 15_000, 1000  # windows for all the attributes, and for each


class LabelPredictor(WindowModel[LabelWindows]):
    """Predicts an utterance's or a word's label, and scores the window's phrases with LIL.

    Args:
        encoder: A Hugging Face encoder, by name or folder.
        pretrained: Start from its weights, not from random ones.
        layers: Keep only this many of its first layers, for speed.
        freeze_embeddings: Leave the word embeddings as they are, for speed and memory.
        lil_weight: The weight of the LIL loss.
        learning_rate: AdamW's rate.
        weight_decay: AdamW's decay.
        schedule: A constant rate, or a short warm-up and a linear decay to zero.
        gradient_checkpointing: Save memory by running each layer again for its gradients.
        faithful: Teach LIL what really removing a phrase does, in place of the paper's loss.
        compile: Train with `torch.compile`, which takes a minute to start.
        lil_examples: In `validate` and `test`, check LIL by really removing each phrase of this
            many examples. 0 skips the check.
        monitor: The validation score that picks the best checkpoint, and that reports lead with.
            `f1` is macro F1. By default, the AUC of two classes, or else the accuracy.
        class_weight: With `balanced`, each class counts equally in the loss, however rare it is.
    """

    data_class = LabelWindows
    task = LABEL
    drop_attention = False

    def __init__(
        self,
        encoder: str = "FacebookAI/xlm-roberta-base",
        pretrained: bool = True,
        layers: int | None = None,
        freeze_embeddings: bool = False,
        lil_weight: float = 0.1,
        learning_rate: float = 5e-5,
        weight_decay: float = 1e-3,
        schedule: Literal["constant", "linear"] = "linear",
        gradient_checkpointing: bool = False,
        faithful: bool = False,
        compile: bool = False,
        lil_examples: int = 200,
        monitor: Literal["accuracy", "f1", "weighted_f1", "auc"] | None = None,
        class_weight: Literal["balanced"] | None = None,
    ) -> None:
        super().__init__(gradient_checkpointing)
        self.compiles = compile
        self.lil_examples = lil_examples
        self.save_hyperparameters(ignore=["gradient_checkpointing", "compile", "lil_examples"])
        self._check_settings()
        self.class_names: Sequence[str] = ()
        self.standard_head = True  # a checkpoint may say otherwise
        self._shuffled: dict[str, Windows] = {}
        self._class_weights: Tensor | None = None
        self._sampled: set[Item] = set()

    def build(self, encoder: PreTrainedModel) -> nn.Module:
        """Make a head for the classes, and the LIL head, around an encoder."""
        faithful = self.hparams["faithful"]
        if self.standard_head and faithful:
            return FaithfulClassifierNetwork(encoder, self.class_names)
        if self.standard_head:
            return ClassifierNetwork(encoder, self.class_names)
        if faithful:
            return FaithfulNetwork(encoder, len(self.class_names), reads_words=True)
        return WindowNetwork(encoder, len(self.class_names))

    @property
    def classes(self) -> Classes:
        """The label that the trainer's data has."""
        assert self.datamodule.classes is not None
        return self.datamodule.classes

    def prepare(self, data: LabelWindows, checkpoint: dict[str, Any] | None) -> None:
        """Load the encoder, and give it a head for the checkpoint's classes or else the data's."""
        self._set_classes(data.classes.names if data.classes else ())
        super().prepare(data, checkpoint)

    def _set_classes(self, names: Sequence[str]) -> None:
        if self.hparams["monitor"] == "auc" and len(names) > 2:
            raise SociolectError(
                f"model.monitor is auc, which needs two classes, and there are {len(names)}. "
                "Choose accuracy, f1 or weighted_f1."
            )
        self.class_names = names

    def configure_model(self) -> None:
        """Build the network, once the classes are known."""
        if not self.class_names and attached_trainer(self) and self.datamodule.classes:
            self._set_classes(self.classes.names)
        if self.class_names:
            super().configure_model()

    def start_from(self, data: LabelWindows, checkpoint: dict[str, Any]) -> None:
        """Take another label model's weights, with its classes matched by name."""
        super().start_from(data, checkpoint)
        assert data.classes is not None
        old_network = self.network
        old_names = list(self.class_names)
        self.class_names = list(data.classes.names)
        if self.class_names == old_names:
            return
        self.network = self.build(deepcopy(old_network.encoder))
        copy_known_classes(old_network, old_names, self.network, self.class_names)
        new_names = [name for name in self.class_names if name not in old_names]
        if new_names:
            log.warning(f"These classes are new, and start untrained: {listed(new_names)}.")
        lost_names = [name for name in old_names if name not in self.class_names]
        if lost_names:
            log.warning(f"These classes of the source model are dropped: {listed(lost_names)}.")

    def on_fit_start(self) -> None:
        """Weigh the classes, if that is asked for."""
        super().on_fit_start()
        if self.hparams["class_weight"]:
            labels = torch.tensor([item.label for item in self.datamodule.examples["train"]])
            counts = torch.bincount(labels, minlength=len(self.class_names))
            self._class_weights = len(labels) / (counts.count_nonzero() * counts.clamp(min=1))

    def loss_weights(self) -> Tensor | None:
        """Each class's weight, by which the mean weight of the training examples is 1."""
        return None if self._class_weights is None else self._class_weights.to(self.device)

    def on_test_start(self) -> None:
        """Choose the items that are predicted again with each attribute shuffled."""
        super().on_test_start()
        data = self.datamodule
        told = list(data.cuts) if data.prompt and not self.fitting else []
        self._shuffled = {
            name: data.windows(self.tokenizer, with_shuffled(data.conversations, name))[0]
            for name in told
        }
        size = max(_MOST_SHUFFLED // len(told), _FEWEST_SHUFFLED) if told else 0
        self._sampled = {
            *fair_sample(data.examples["test" if self.trainer.testing else "val"], size)
        }

    on_validation_start = on_test_start

    def evaluate(self, batch: WindowBatch) -> Results:
        """Under `LABELS`, each window's likeliest class and top phrases."""
        logits, found = self._judge(batch)
        _, encoder = self.datamodule.windows(self.tokenizer, {})
        items = [one.boundary for one in batch.windows if one.boundary in self._sampled]
        shuffled = []
        for name, windows in (
            self._shuffled.items() if items and not self.trainer.predicting else ()
        ):
            again = encoder.collate([windows[item] for item in items])
            shuffled += [(name, one) for one in label_predictions(again, self.read(again))]
        return found | {LABELS: label_predictions(batch, logits), SHUFFLED: shuffled}

    def explain(
        self, data: LabelWindows, spoken: Conversation, written: Conversation, at: str | None
    ) -> LabelExplanation:
        """Explain one prediction in a conversation, given without and with its punctuation."""
        assert data.classes is not None
        conversations, items = data.to_predict({written.id: written}, {spoken.id: spoken})
        windows = data.windows(self.tokenizer, conversations)
        return explain_item(self.read, windows, items, data.classes, at)

    def phrase_records(self) -> Callable[[LabelPrediction], dict[str, Any]]:
        """Make the function that describes a prediction."""
        return partial(label_record, self.classes)

    def on_validation_epoch_end(self) -> None:
        """Log the scores, and in a fit the one that picks the best checkpoint."""
        if self.trainer.sanity_checking:
            return
        predictions = self.gathered(LABELS)
        table = prediction_table(predictions, self.classes, self.datamodule.task.cluster)
        scores = table.scores(label_scores(table))
        if self.fitting:
            self._log_fit_score(table, scores)
        self.log_scores(scores | {"examples": len(predictions)})
        self.log_mean("loss", LOSSES)
        self._log_lil()

    on_test_epoch_end = on_validation_epoch_end

    def _log_fit_score(self, table: PredictionTable, scores: Mapping[str, float]) -> None:
        monitor = self.hparams["monitor"] or headline(scores)
        if isnan(scores[monitor]):  # the AUC of a part that has only one class
            monitor = "accuracy"
        if monitor == "auc":
            p_value = ranking_p_value(table.is_positive, table.probability)
        elif monitor == "accuracy" and not self.hparams["class_weight"]:
            p_value = accuracy_p_value(table.label, table.predicted)
        else:
            p_value = agreement_p_value(table.label, table.predicted)
        self.log_fit_score(scores[monitor], p_value)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the classes with the head that tells them apart."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["classes"] = list(self.class_names)
        checkpoint["standard_head"] = self.standard_head

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's classes, and its kind of head."""
        checkpoint = CHECKPOINT.up_to_date(checkpoint, IN_A_CHECKPOINT)
        head_before = list(self.class_names), self.standard_head
        self.class_names = list(checkpoint["classes"])
        self.standard_head = checkpoint["standard_head"]
        if hasattr(self, "network") and head_before != (self.class_names, self.standard_head):
            del self.network  # a plain Trainer has built one for its data already
        super().on_load_checkpoint(checkpoint)

    def export_beside(self, folder: Path) -> LibraryWeights:
        """Write the config and the tokenizer by which transformers opens the whole classifier."""
        if not self.standard_head:
            return super().export_beside(folder)
        encoder = self.network.encoder
        encoder.config.save_pretrained(folder)
        input_names = ["input_ids", "attention_mask"]
        if reads_token_types(encoder.config):
            input_names.append("token_type_ids")
        described = describe_encoder(encoder, self.tokenizer)
        tokenizer = restore_tokenizer(
            described, truncation_side="left", model_input_names=input_names
        )
        tokenizer.save_pretrained(folder)
        base = self.network.classifier.base_model_prefix
        pooler = {f"{base}.{name}": weight for name, weight in identity_pooler(encoder).items()}
        return LibraryWeights("network.classifier.", pooler)

    def use_without_sociolect(self, data: LabelWindows) -> str:
        """Show how to call the model through a plain pipeline, on a made-up exchange."""
        if not self.standard_head:
            return super().use_without_sociolect(data)
        assert data.classes is not None
        exchange = made_up_exchange(data.cuts, data.told or {})
        windows, encoder = data.windows(self.tokenizer, {exchange.id: exchange})
        assert isinstance(windows, ItemWindows)
        return pipeline_usage(windows, data.classes, encoder.max_tokens)
