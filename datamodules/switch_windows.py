"""The DataModule of the window model for code-switching."""

from random import Random
from typing import Any

from datamodules.batches import EvaluationBatches, TrainingBatches
from datamodules.switch_data import SwitchData
from datamodules.window_data import WindowData
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.protocols import balance_switches, sample_boundaries


class SwitchWindows(WindowData, SwitchData):
    """Gives a window of dialogue for each word boundary to score, using the model's tokenizer.

    Args:
        context: How many earlier utterances the model reads before the current one.
        resample: Under the sampled protocol, draw new non-switches in each training epoch.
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
        """Return batches of every training boundary, or of a sample that is half switches."""
        boundaries = self.examples["train"]

        def draw(seed: int, epoch: int) -> list[Boundary]:
            if self.protocol == "every":
                return boundaries
            random = Random(f"sample {seed} {epoch}" if self.resample else 0)
            sampled_boundaries = sample_boundaries(boundaries, random, self.per_utterance)
            return balance_switches(sampled_boundaries, random)

        return self._training_loader(draw)

    def val_dataloader(self) -> EvaluationBatches[Boundary]:
        """Return batches of the validation boundaries.

        During a fit under the sampled protocol, half of them are switches, as in training.
        """
        boundaries = self.examples["val"]
        if self._stage == "fit" and self.protocol == "sampled":
            boundaries = balance_switches(boundaries, Random(0))
        return self._evaluation_loader(boundaries)

    def predict_dataloader(self) -> EvaluationBatches[Boundary]:
        """Return batches of every boundary in the corpus."""
        return self._evaluation_loader(self._boundaries_to_predict())
