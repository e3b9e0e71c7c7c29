"""The base class of the window model's DataModules, for switches and for any other label."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from transformers import PreTrainedTokenizerBase

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length
from datamodules.prompted_data import PromptedData
from sociolect.arrays import in_batches
from sociolect.corpora import Conversation
from sociolect.errors import check_at_least
from sociolect.prediction.windows import Point, PointT, WindowBatch, WindowEncoder, Windows

_WINDOWS_PER_TOKENIZER_CALL = 1000  # when they are measured; this limits the memory used


class WindowData(PromptedData):
    """The base class of DataModules whose examples are short stretches of dialogue, or windows.

    A window is the model's input for one example: words of the current utterance, some earlier
    utterances, and any prompt that describes the speakers. It is tokenized with the model's
    tokenizer.

    Args:
        context: How many earlier utterances the model reads before the current one.
        max_tokens: The most tokens in the model's input. The encoder's own limit applies too.
        batch_size: The number of windows in a batch.
    """

    context: int
    examples: dict[str, list[Any]]  # by part; each subclass has its own kind of `Point`

    def __init__(
        self, context: int = 1, max_tokens: int = 512, batch_size: int = 16, **corpus_options: Any
    ) -> None:
        super().__init__(**corpus_options)
        check_at_least("data.context", context, 0)
        check_at_least("data.max_tokens", max_tokens, 32)
        check_at_least("data.batch_size", batch_size, 1)
        self.context = context
        self.max_tokens = max_tokens
        self.batch_size = batch_size

    def make_windows_and_encoder(
        self, tokenizer: PreTrainedTokenizerBase, conversations: Mapping[str, Conversation]
    ) -> tuple[Windows, WindowEncoder]:
        """Return a lookup from each example to its input text, and the encoder that tokenizes it.

        The input, or window, is the dialogue leading up to the example, with any prompt about the
        speakers.
        """
        encoder = self.window_encoder(tokenizer)
        # A word is at least one token, so any more words would only be truncated.
        return self._make_windows(conversations, max_words=encoder.max_tokens), encoder

    def window_encoder(self, tokenizer: PreTrainedTokenizerBase) -> WindowEncoder:
        """Return the `WindowEncoder` that tokenizes examples' dialogue and pads it into batches."""
        return self._encoder_class()(tokenizer, min(self.max_tokens, tokenizer.model_max_length))

    def _encoder_class(self) -> type[WindowEncoder]:
        return WindowEncoder

    def _make_windows(self, conversations: Mapping[str, Conversation], max_words: int) -> Windows:
        return Windows(conversations, self.context, self.prompter, max_words)

    def test_dataloader(self) -> EvaluationBatches[Point]:
        """Return batches of the test examples."""
        return self._evaluation_loader(self.examples["test"])

    def _training_loader(
        self, draw: Callable[[int, int], Sequence[PointT]]
    ) -> TrainingBatches[PointT]:
        """Return a training loader whose examples for each epoch come from `draw(seed, epoch)`."""
        batcher = _WindowBatcher(*self.make_windows_and_encoder(self.tokenizer, self.conversations))

        def draw_and_measure(seed: int, epoch: int) -> Sequence[PointT]:
            examples = draw(seed, epoch)
            batcher.cache_lengths(examples)
            return examples

        return TrainingBatches(
            self.trainer, draw_and_measure, batcher.length, self.batch_size, batcher.collate
        )

    def _evaluation_loader(self, examples: Sequence[PointT]) -> EvaluationBatches[PointT]:
        """Return batches of the given examples, grouped by length."""
        batcher = _WindowBatcher(*self.make_windows_and_encoder(self.tokenizer, self.conversations))
        batcher.cache_lengths(examples)
        batches = by_length(examples, batcher.length, self.batch_size)
        return EvaluationBatches(self.trainer, batches, batcher.collate)


class _WindowBatcher:
    """Counts the tokens in each example's input text, and collates examples into padded batches."""

    def __init__(self, windows: Windows, encoder: WindowEncoder) -> None:
        self._windows = windows
        self._encoder = encoder
        self._lengths: dict[Point, int] = {}  # kept, since every epoch sorts by length again

    def cache_lengths(self, examples: Sequence[Point]) -> None:
        """Count and cache the input tokens of any examples that haven't been counted yet.

        Tokenizing many at once is faster than one at a time.
        """
        new_examples = [example for example in examples if example not in self._lengths]
        for batch in in_batches(new_examples, _WINDOWS_PER_TOKENIZER_CALL):
            lengths = self._encoder.count_tokens([self._windows[example] for example in batch])
            self._lengths.update(zip(batch, lengths, strict=True))

    def length(self, example: Point) -> int:
        """Return the number of tokens in an example's input, which must already be cached."""
        return self._lengths[example]

    def collate(self, examples: Sequence[Point]) -> WindowBatch:
        """Tokenize some examples' input texts, and pad them into a batch."""
        return self._encoder.collate([self._windows[example] for example in examples])
