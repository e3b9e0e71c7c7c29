"""The DataModule of the window model for code-switching."""

from random import Random
from typing import Any

from datamodules.batches import EvaluationBatches, TrainingBatches
from datamodules.switch_data import SwitchData
from datamodules.window_data import WindowData
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.protocols import balance_switches, sample_boundaries


class SwitchWindows(WindowData, SwitchData):
    """Loads each word boundary with the dialogue before it, for code-switch prediction.

    That stretch of dialogue is called a window. It is tokenized with the model's tokenizer.

    Args:
        context: How many earlier utterances the model reads before the current one.
        resample: With `protocol: sampled`, which trains on a sample of the non-switches, draw a new
            sample in each epoch.
        max_tokens: The most tokens in the model's input. The encoder's own limit applies too.
        batch_size: The number of windows in a batch.
    """

    def __init__(
        self,
        context: int = 1,
        resample: bool = False,
        max_tokens: int = 512,
        batch_size: int = 16,
        **corpus_options: Any,
    ) -> None:
        super().__init__(context, max_tokens, batch_size, **corpus_options)
        self.resample = resample

    def train_dataloader(self) -> TrainingBatches[Boundary]:
        """Return batches of training word boundaries: all, or a sample of which half are switches.

        The sample is used if `data.protocol` is `sampled`.
        """
        boundaries = self.examples["train"]

        def draw(seed: int, epoch: int) -> list[Boundary]:
            if self.protocol == "every":
                return boundaries
            random = Random(f"sample {seed} {epoch}" if self.resample else 0)
            sampled_boundaries = sample_boundaries(boundaries, random, self.per_utterance)
            return balance_switches(sampled_boundaries, random)

        return self._training_loader(draw)

    def val_dataloader(self) -> EvaluationBatches[Boundary]:
        """Return batches of the word boundaries that are scored in validation.

        During a fit with `protocol: sampled`, non-switches are dropped until half of the examples
        are code-switches, as in training.
        """
        boundaries = self.examples["val"]
        if self._stage == "fit" and self.protocol == "sampled":
            boundaries = balance_switches(boundaries, Random(0))
        return self._evaluation_loader(boundaries)

    def predict_dataloader(self) -> EvaluationBatches[Boundary]:
        """Return batches of every word boundary in the corpus, each with the dialogue before it."""
        return self._evaluation_loader(self._boundaries_to_predict())
