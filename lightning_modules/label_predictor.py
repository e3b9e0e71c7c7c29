"""The paper's model, for any label."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import isnan, nan
from typing import Any, Literal

from transformers import PreTrainedModel

from datamodules import LabelWindows
from lightning_modules.sharded import LOSSES, ResultName, Results
from lightning_modules.window_model import WindowModel
from sociolect.corpora import Conversation
from sociolect.labels.explanation import LabelExplanation, explain_item
from sociolect.labels.items import Classes, Item
from sociolect.labels.predictions import (
    LabelPrediction,
    label_predictions,
    label_record,
    prediction_table,
)
from sociolect.labels.scores import label_scores
from sociolect.labels.windows import with_shuffled
from sociolect.prediction.faithful import FaithfulNetwork
from sociolect.prediction.lil import WindowNetwork
from sociolect.prediction.windows import WindowBatch, Windows, fair_sample
from sociolect.private_names import attached_trainer
from sociolect.runs.tasks import LABEL
from sociolect.statistics.chance import accuracy_p_value, ranking_p_value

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
    ) -> None:
        super().__init__(gradient_checkpointing)
        self.compiles = compile
        self.lil_examples = lil_examples
        self.save_hyperparameters(ignore=["gradient_checkpointing", "compile", "lil_examples"])
        self._check_settings()
        self.class_names: Sequence[str] = ()
        self._shuffled: dict[str, Windows] = {}
        self._sampled: set[Item] = set()

    def build(self, encoder: PreTrainedModel) -> WindowNetwork | FaithfulNetwork:
        """Make a head for the classes, and the LIL head, around an encoder."""
        if self.hparams["faithful"]:
            return FaithfulNetwork(encoder, len(self.class_names), reads_words=True)
        return WindowNetwork(encoder, len(self.class_names))

    @property
    def classes(self) -> Classes:
        """The label that the trainer's data has."""
        assert self.datamodule.classes is not None
        return self.datamodule.classes

    def prepare(self, data: LabelWindows, checkpoint: dict[str, Any] | None) -> None:
        """Load the encoder, and give it a head for the checkpoint's classes or else the data's."""
        self.class_names = data.classes.names if data.classes else ()
        super().prepare(data, checkpoint)

    def configure_model(self) -> None:
        """Build the network, once the classes are known."""
        if not self.class_names and attached_trainer(self) and self.datamodule.classes:
            self.class_names = self.classes.names
        if self.class_names:
            super().configure_model()

    def start_from(self, data: LabelWindows, checkpoint: dict[str, Any]) -> None:
        """Take another label model's weights. For other classes, take only its encoder's."""
        super().start_from(data, checkpoint)
        if data.classes and list(data.classes.names) != list(self.class_names):
            self.class_names = data.classes.names
            self.network = self.build(self.network.encoder)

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
        """Log the scores. The AUC of two classes picks the best checkpoint, or else accuracy."""
        if self.trainer.sanity_checking:
            return
        predictions = self.gathered(LABELS)
        table = prediction_table(predictions, self.classes, self.datamodule.task.cluster)
        scores = table.scores(label_scores(table))
        if self.fitting:
            self._log_fit_score(predictions, scores)
        self.log_scores(scores | {"examples": len(predictions)})
        self.log_mean("loss", LOSSES)
        self._log_lil()

    on_test_epoch_end = on_validation_epoch_end

    def _log_fit_score(
        self, predictions: Sequence[LabelPrediction], scores: Mapping[str, float]
    ) -> None:
        if isnan(scores.get("auc", nan)):  # there are many classes, or this part has only one
            labels = [self.classes.name(prediction.item) for prediction in predictions]
            predicted = [self.classes.names[prediction.predicted] for prediction in predictions]
            self.log_fit_score(scores["accuracy"], accuracy_p_value(labels, predicted))
        else:
            is_first_class = [prediction.item.label == 0 for prediction in predictions]
            probabilities = [prediction.probability for prediction in predictions]
            self.log_fit_score(scores["auc"], ranking_p_value(is_first_class, probabilities))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Keep the classes with the head that tells them apart."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["classes"] = list(self.class_names)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the checkpoint's classes."""
        had, self.class_names = len(self.class_names), checkpoint["classes"]
        if hasattr(self, "network") and had != len(self.class_names):
            self.network = self.build(self.network.encoder)
        super().on_load_checkpoint(checkpoint)
