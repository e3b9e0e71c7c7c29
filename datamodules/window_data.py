"""The batches of the window model, for switches and for any other label."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from transformers import PreTrainedTokenizerBase

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.prompted_data import PromptedData
from sociolect.corpora import Conversation
from sociolect.errors import check_at_least
from sociolect.prediction.windows import At, Point, WindowBatch, WindowEncoder, Windows


class WindowData(PromptedData):
    """One window of dialogue for each example. It uses the model's tokenizer.

    Args:
        context: How many earlier utterances a window holds.
        max_tokens: The longest input, if the encoder allows as many.
        batch_size: Windows in a batch.
    """

    context: int
    examples: dict[str, list[Any]]

    def __init__(
        self, context: int = 1, max_tokens: int = 512, batch_size: int = 16, **corpus: Any
    ) -> None:
        super().__init__(**corpus)
        check_at_least("data.context", context, 0)
        check_at_least("data.max_tokens", max_tokens, 32)
        check_at_least("data.batch_size", batch_size, 1)
        self.context = context
        self.max_tokens = max_tokens
        self.batch_size = batch_size

    def windows(
        self, tokenizer: PreTrainedTokenizerBase, conversations: Mapping[str, Conversation]
    ) -> tuple[Windows, WindowEncoder]:
        """Make the cutter of some conversations' windows, and their encoder."""
        encoder = self._encoder(tokenizer, min(self.max_tokens, tokenizer.model_max_length))
        # A word is at least a token, so more words than that would only be truncated again.
        return self._cutter(conversations, encoder.max_tokens), encoder

    def _encoder(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int) -> WindowEncoder:
        return WindowEncoder(tokenizer, max_tokens)

    def _cutter(self, conversations: Mapping[str, Conversation], max_words: int) -> Windows:
        return Windows(conversations, self.context, self.prompter, max_words)

    def test_dataloader(self) -> EvaluationBatches[Any]:
        """The test examples."""
        return self._loader(self.examples["test"])

    def _training_loader(self, draw: Callable[[int, int], Sequence[At]]) -> TrainingBatches[At]:
        length, collate = self._encoding()
        return TrainingBatches(self.trainer, draw, length, self.batch_size, collate)

    def _loader(self, examples: Sequence[At]) -> EvaluationBatches[At]:
        length, collate = self._encoding()
        batches = by_length(examples, length, self.batch_size)
        return EvaluationBatches(self.trainer, batches, collate)

    def _encoding(self) -> tuple[Callable[[Point], int], Callable[[Sequence[Point]], WindowBatch]]:
        """Make the functions that count an example's tokens, and that batch some examples."""
        windows, encoder = self.windows(self.tokenizer, self.conversations)
        length: Callable[[Any], int] = cache(lambda one: len(encoder.encode(windows[one]).tokens))
        return length, lambda batch: encoder.collate([windows[one] for one in batch])
