"""Windows of dialogue, with or without a speaker prompt, for the window model."""

from random import Random
from typing import Any

from datamodules.batches import EvaluationBatches, TrainingBatches
from datamodules.switch_data import SwitchData
from datamodules.window_data import WindowData
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.protocols import balance, sample


class SwitchWindows(WindowData, SwitchData):
    """One window of dialogue for each boundary to score. It uses the model's tokenizer.

    Args:
        context: How many earlier utterances a window holds.
        resample: Draw new non-switches for each training epoch of the sampled protocol.
        max_tokens: The longest input, if the encoder allows as many.
        batch_size: Windows in a batch.
    """

    def __init__(
        self,
        context: int = 1,
        resample: bool = False,
        max_tokens: int = 512,
        batch_size: int = 16,
        **corpus: Any,
    ) -> None:
        super().__init__(context, max_tokens, batch_size, **corpus)
        self.resample = resample

    def train_dataloader(self) -> TrainingBatches[Boundary]:
        """Every training boundary, or a sample of which half are switches."""
        every = self.examples["train"]

        def draw(seed: int, epoch: int) -> list[Boundary]:
            if self.protocol == "every":
                return every
            random = Random(f"sample {seed} {epoch}" if self.resample else 0)
            return balance(sample(every, random, self.per_utterance), random)

        return self._training_loader(draw)

    def val_dataloader(self) -> EvaluationBatches[Boundary]:
        """While fitting under the sampled protocol, these are thinned to half switches too."""
        examples = self.examples["val"]
        if self._stage == "fit" and self.protocol == "sampled":
            examples = balance(examples, Random(0))
        return self._loader(examples)

    def predict_dataloader(self) -> EvaluationBatches[Boundary]:
        """Every boundary of the corpus."""
        return self._loader(self._all_boundaries())
