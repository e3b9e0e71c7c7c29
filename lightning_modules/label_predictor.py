"""The window model for any label of an utterance or a word."""

import logging
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from datamodules import LabelWindows
from lightning_modules.sharded import LOSSES, ResultName, Results
from lightning_modules.window_model import WindowModel
from sociolect.corpora import Conversation
from sociolect.errors import SociolectError, format_list
from sociolect.formats import CHECKPOINT, IN_A_CHECKPOINT
from sociolect.labels.card import example_conversation, pipeline_usage_section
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
from sociolect.labels.scores import label_metric_functions, main_score_name
from sociolect.labels.windows import ItemWindows, with_shuffled_attribute
from sociolect.prediction.encoders import (
    identity_pooler_weights,
    reads_token_types,
    restore_tokenizer,
    serialise_encoder,
)
from sociolect.prediction.faithful import FaithfulNetwork
from sociolect.prediction.lil import WindowNetwork
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import WindowBatch, Windows, deterministic_sample
from sociolect.private_names import attached_trainer
from sociolect.runs.checkpoints import LibraryWeights
from sociolect.runs.tasks import LABEL
from sociolect.statistics.chance import accuracy_p_value, agreement_p_value, ranking_p_value

log = logging.getLogger(__name__)


class ShuffledPrediction(NamedTuple):
    """Holds a prediction made with one attribute, such as age, shuffled among the speakers."""

    attribute: str
    prediction: LabelPrediction


LABELS = ResultName[LabelPrediction]("labels")  # from a label model, for each item
SHUFFLED = ResultName[ShuffledPrediction]("shuffled")  # for each attribute, on a sample of items
_SHUFFLED_WINDOWS_IN_TOTAL = 15_000
_MIN_SHUFFLED_WINDOWS_PER_ATTRIBUTE = 1000


class LabelPredictor(WindowModel[LabelWindows]):
    """Classifies an utterance or a word from its dialogue, and estimates each phrase's influence.

    Args:
        encoder: The Hugging Face encoder, as a name on the hub or a local folder.
        pretrained: Whether to start from the encoder's pretrained weights, or from random ones.
        layers: Keep only this many of the encoder's first layers, for speed. Null keeps all.
        freeze_embeddings: Don't train the encoder's token embeddings, which saves time and memory.
        lil_weight: The weight of LIL's loss beside the prediction's. LIL is the layer that
            estimates how much each phrase matters to a prediction.
        learning_rate: The learning rate of AdamW.
        weight_decay: The weight decay of AdamW.
        schedule: `constant` keeps the learning rate. `linear` warms it up briefly, and then lowers
            it to zero.
        gradient_checkpointing: Save memory by recomputing each layer in the backward pass.
        faithful: Train LIL to predict the real effect of removing a phrase, in place of the
            code-switching paper's loss.
        compile: Train with `torch.compile`, which takes a minute to start.
        lil_examples: In `validate` and `test`, check LIL's estimates on this many examples, by
            really removing each phrase. 0 skips the check.
        monitor: The validation score that picks the best checkpoint, and that reports lead with.
            `f1` is macro F1. By default, it is the AUC for two classes, and otherwise the accuracy.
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
        # The head is that of a transformers sequence classifier, unless a checkpoint's model
        # classified the mean of its encoder's states.
        self.standard_head = True
        self._class_weights: Tensor | None = None
        self._shuffled_windows: dict[str, Windows] = {}  # by the attribute that is shuffled
        self._items_to_shuffle: set[Item] = set()

    def build(self, encoder: PreTrainedModel) -> nn.Module:
        """Return the network: an encoder, a classification head and a phrase-relevance head."""
        is_faithful = self.hparams["faithful"]
        if self.standard_head and is_faithful:
            return FaithfulClassifierNetwork(encoder, self.class_names)
        if self.standard_head:
            return ClassifierNetwork(encoder, self.class_names)
        if is_faithful:
            return FaithfulNetwork(encoder, len(self.class_names), reads_words=True)
        return WindowNetwork(encoder, len(self.class_names))

    @property
    def classes(self) -> Classes:
        """Return the classes of the label in the trainer's data."""
        assert self.datamodule.classes is not None
        return self.datamodule.classes

    def prepare(self, data: LabelWindows, checkpoint: dict[str, Any] | None) -> None:
        """Load the encoder, and give it a head for the checkpoint's classes or else the data's."""
        self._set_class_names(data.classes.names if data.classes else ())
        super().prepare(data, checkpoint)

    def _set_class_names(self, names: Sequence[str]) -> None:
        """Set the class names, and raise if `monitor` is the AUC but there are over two classes."""
        if self.hparams["monitor"] == "auc" and len(names) > 2:
            raise SociolectError(
                f"model.monitor is auc, which needs two classes, and there are {len(names)}. "
                "Choose accuracy, f1 or weighted_f1."
            )
        self.class_names = names

    def configure_model(self) -> None:
        """Build the network, once the classes are known."""
        if not self.class_names and attached_trainer(self) and self.datamodule.classes:
            self._set_class_names(self.classes.names)
        if self.class_names:
            super().configure_model()

    def start_from(self, data: LabelWindows, checkpoint: dict[str, Any]) -> None:
        """Load another label model's weights for a new fit, matching its classes by name."""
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
            log.warning(f"These classes are new, and start untrained: {format_list(new_names)}.")
        lost_names = [name for name in old_names if name not in self.class_names]
        if lost_names:
            log.warning(
                f"These classes of the source model are dropped: {format_list(lost_names)}."
            )

    def on_fit_start(self) -> None:
        """Compute balanced class weights from the training labels, if `class_weight` is set."""
        super().on_fit_start()
        if self.hparams["class_weight"]:
            labels = torch.tensor([item.label for item in self.datamodule.examples["train"]])
            counts = torch.bincount(labels, minlength=len(self.class_names))
            self._class_weights = len(labels) / (counts.count_nonzero() * counts.clamp(min=1))

    def loss_weights(self) -> Tensor | None:
        """Return each class's weight, scaled to a mean of 1 over the training items, or None."""
        return None if self._class_weights is None else self._class_weights.to(self.device)

    def on_test_start(self) -> None:
        """Choose the examples to predict again with each speaker attribute in the prompts shuffled.

        The drop in their score shows how much the model relies on that attribute.
        """
        super().on_test_start()
        data = self.datamodule
        self._shuffled_windows = {}
        self._items_to_shuffle = set()
        if self.fitting or not data.prompt or not data.cuts:
            return
        for attribute in data.cuts:
            windows, _ = data.make_windows_and_encoder(
                self.tokenizer, with_shuffled_attribute(data.conversations, attribute)
            )
            self._shuffled_windows[attribute] = windows
        sample_size = max(
            _SHUFFLED_WINDOWS_IN_TOTAL // len(data.cuts), _MIN_SHUFFLED_WINDOWS_PER_ATTRIBUTE
        )
        items = data.examples["test" if self.trainer.testing else "val"]
        self._items_to_shuffle = set(deterministic_sample(items, sample_size))

    on_validation_start = on_test_start

    def evaluate(self, batch: WindowBatch) -> Results:
        """Return each example's likeliest class and most influential phrases, under `LABELS`."""
        logits = self(batch)
        results = self._losses_and_removals(batch, logits)
        results[LABELS] = label_predictions(batch, logits)
        results[SHUFFLED] = [] if self.trainer.predicting else self._predict_shuffled(batch)
        return results

    def _predict_shuffled(self, batch: WindowBatch) -> list[ShuffledPrediction]:
        """Predict a batch's sampled examples again, with each speaker attribute shuffled.

        The attributes are shuffled among the speakers one at a time, to measure permutation
        importance.
        """
        items = [
            window.boundary for window in batch.windows if window.boundary in self._items_to_shuffle
        ]
        if not items:
            return []
        encoder = self.datamodule.window_encoder(self.tokenizer)
        predictions = []
        for attribute, windows in self._shuffled_windows.items():
            shuffled_batch = encoder.collate([windows[item] for item in items])
            logits = self.compute_logits(shuffled_batch)
            for prediction in label_predictions(shuffled_batch, logits):
                predictions.append(ShuffledPrediction(attribute, prediction))
        return predictions

    def explain(
        self, data: LabelWindows, spoken: Conversation, written: Conversation, at: str | None
    ) -> LabelExplanation:
        """Explain the label predicted for one utterance or word, by removing parts of the input.

        Args:
            data: The DataModule with the model's settings and training state.
            spoken: The conversation without its punctuation.
            written: The same conversation with its punctuation.
            at: The utterance or the word, as `--at` takes it. With None, the most confident
                prediction.
        """
        assert data.classes is not None
        conversations, items = data.prediction_inputs({written.id: written}, {spoken.id: spoken})
        windows_and_encoder = data.make_windows_and_encoder(self.tokenizer, conversations)
        return explain_item(self.compute_logits, windows_and_encoder, items, data.classes, at)

    def phrase_record_builder(self) -> Callable[[LabelPrediction], dict[str, Any]]:
        """Return a function that converts a prediction to its JSON record in `phrases.jsonl`.

        The record has the model's input and the phrases that most influenced the prediction.
        """
        return partial(label_record, self.classes)

    def on_validation_epoch_end(self) -> None:
        """Log the classification scores and, in a fit, the score that picks the best checkpoint."""
        if self.trainer.sanity_checking:
            return
        predictions = self.gathered(LABELS)
        table = prediction_table(predictions, self.classes, self.datamodule.task.cluster)
        scores = table.scores(label_metric_functions(table))
        if self.fitting:
            self._log_monitored_score(table, scores)
        self.log_scores(scores | {"examples": len(predictions)})
        self.log_mean("loss", LOSSES)
        self._log_lil_scores()

    on_test_epoch_end = on_validation_epoch_end

    def _log_monitored_score(self, table: PredictionTable, scores: Mapping[str, float]) -> None:
        """Log the score that picks the best checkpoint, with its p-value against chance."""
        monitor = self.hparams["monitor"] or main_score_name(scores)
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
        """Store the class names, and whether the head is transformers' standard classifier."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["classes"] = list(self.class_names)
        checkpoint["standard_head"] = self.standard_head

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Build the network for the checkpoint's classes and its kind of head."""
        checkpoint = CHECKPOINT.up_to_date(checkpoint, IN_A_CHECKPOINT)
        is_same_head = (
            list(self.class_names) == list(checkpoint["classes"])
            and self.standard_head == checkpoint["standard_head"]
        )
        self.class_names = list(checkpoint["classes"])
        self.standard_head = checkpoint["standard_head"]
        if hasattr(self, "network") and not is_same_head:
            del self.network  # a plain Trainer has built one for its data already
        super().on_load_checkpoint(checkpoint)

    def write_library_files(self, folder: Path) -> LibraryWeights:
        """Write the config and the tokenizer, so that transformers can open the classifier."""
        if not self.standard_head:
            return super().write_library_files(folder)
        encoder = self.network.encoder
        encoder.config.save_pretrained(folder)
        input_names = ["input_ids", "attention_mask"]
        if reads_token_types(encoder.config):
            input_names.append("token_type_ids")
        description = serialise_encoder(encoder, self.tokenizer)
        tokenizer = restore_tokenizer(
            description, truncation_side="left", model_input_names=input_names
        )
        tokenizer.save_pretrained(folder)
        prefix = self.network.classifier.base_model_prefix
        pooler = {
            f"{prefix}.{name}": weight for name, weight in identity_pooler_weights(encoder).items()
        }
        return LibraryWeights("network.classifier.", pooler)

    def library_usage_markdown(self, data: LabelWindows) -> str:
        """Return model-card Markdown that runs a transformers pipeline on an invented dialogue."""
        if not self.standard_head:
            return super().library_usage_markdown(data)
        assert data.classes is not None
        exchange = example_conversation(data.cuts, data.allowed_values or {})
        windows, encoder = data.make_windows_and_encoder(self.tokenizer, {exchange.id: exchange})
        assert isinstance(windows, ItemWindows)
        return pipeline_usage_section(windows, data.classes, encoder.max_tokens)
