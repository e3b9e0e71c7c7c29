"""Windows of dialogue, with or without a speaker prompt, for the window model."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any

from transformers import PreTrainedTokenizerBase

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.switch_data import SwitchData
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.protocols import balance, sample
from sociolect.codeswitch.window.windows import WindowBatch, WindowEncoder, Windows
from sociolect.corpora import Conversation
from sociolect.errors import check_at_least


class SwitchWindows(SwitchData):
    """One window of dialogue for each boundary to score. It uses the model's tokenizer.

    Args:
        context: How many earlier utterances a window holds.
        resample: Draw new non-switches for each training epoch of the sampled protocol.
        max_tokens: The longest input, if the encoder allows as many.
        batch_size: Windows in a batch.
    """

    context: int

    def __init__(
        self,
        context: int = 1,
        resample: bool = False,
        max_tokens: int = 512,
        batch_size: int = 16,
        **corpus: Any,
    ) -> None:
        super().__init__(**corpus)
        check_at_least("data.context", context, 0)
        check_at_least("data.max_tokens", max_tokens, 32)
        check_at_least("data.batch_size", batch_size, 1)
        self.context = context
        self.resample = resample
        self.max_tokens = max_tokens
        self.batch_size = batch_size

    def windows(
        self, tokenizer: PreTrainedTokenizerBase, conversations: Mapping[str, Conversation]
    ) -> tuple[Windows, WindowEncoder]:
        """Make the cutter of some conversations' windows, and their encoder."""
        encoder = WindowEncoder(tokenizer, min(self.max_tokens, tokenizer.model_max_length))
        # A word is at least a token, so more words than that would only be truncated again.
        return Windows(conversations, self.context, self.prompter, encoder.max_tokens), encoder

    def train_dataloader(self) -> TrainingBatches[Boundary]:
        """Every training boundary, or a sample of which half are switches."""
        every = self.examples["train"]

        def draw(seed: int, epoch: int) -> list[Boundary]:
            if self.protocol == "every":
                return every
            random = Random(f"sample {seed} {epoch}" if self.resample else 0)
            return balance(sample(every, random, self.per_utterance), random)

        length, collate = self._encoding()
        return TrainingBatches(self.trainer, draw, length, self.batch_size, collate)

    def val_dataloader(self) -> EvaluationBatches[Boundary]:
        """While fitting under the sampled protocol, these are thinned to half switches too."""
        examples = self.examples["val"]
        if self._stage == "fit" and self.protocol == "sampled":
            examples = balance(examples, Random(0))
        return self._loader(examples)

    def test_dataloader(self) -> EvaluationBatches[Boundary]:
        """The test boundaries."""
        return self._loader(self.examples["test"])

    def predict_dataloader(self) -> EvaluationBatches[Boundary]:
        """Every boundary of the corpus."""
        return self._loader(self._all_boundaries())

    def _loader(self, examples: Sequence[Boundary]) -> EvaluationBatches[Boundary]:
        length, collate = self._encoding()
        batches = by_length(examples, length, self.batch_size)
        return EvaluationBatches(self.trainer, batches, collate)

    def _encoding(
        self,
    ) -> tuple[Callable[[Boundary], int], Callable[[list[Boundary]], WindowBatch]]:
        """Make the functions that count a boundary's tokens, and that batch some boundaries."""
        windows, encoder = self.windows(self.tokenizer, self.conversations)
        return (
            cache(lambda boundary: len(encoder.encode(windows[boundary]).tokens)),
            lambda batch: encoder.collate([windows[boundary] for boundary in batch]),
        )
