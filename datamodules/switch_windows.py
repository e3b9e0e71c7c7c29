"""Windows of dialogue, with or without a speaker prompt, for the window model."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any

import torch
from torch.utils.data import DataLoader

from datamodules.length_batches import LengthBatches
from datamodules.switch_data import SwitchData
from sociolect.codeswitch.batches import WindowEncoder
from sociolect.codeswitch.boundaries import Boundary
from sociolect.codeswitch.sampling import balance, sample
from sociolect.codeswitch.windows import Windows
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
        self, tokenizer: Any, conversations: Mapping[str, Conversation]
    ) -> tuple[Windows, WindowEncoder]:
        """What cuts windows from some conversations, and what tokenises them."""
        encoder = WindowEncoder(tokenizer, min(self.max_tokens, tokenizer.model_max_length))
        # A word is at least a token, so more words than that would only be truncated again.
        return Windows(conversations, self.context, self.prompter, encoder.max_tokens), encoder

    def train_dataloader(self) -> DataLoader[Any]:
        """Every training boundary, or a sample of which half are switches."""
        every, seed = self.examples["train"], torch.initial_seed()

        def draw(epoch: int) -> list[Boundary]:
            if self.protocol == "every":
                return every
            random = Random(f"sample {seed} {epoch}" if self.resample else 0)
            return balance(sample(every, random, self.per_utterance), random)

        return self._loader(draw, seed)

    def val_dataloader(self) -> DataLoader[Any]:
        """While fitting under the sampled protocol, these are thinned to half switches too."""
        examples = self._held_out("val")
        if self._stage == "fit" and self.protocol == "sampled":
            examples = balance(examples, Random(0))
        return self._loader(lambda _: examples)

    def test_dataloader(self) -> DataLoader[Any]:
        """The test boundaries."""
        return self._loader(lambda _: self._held_out("test"))

    def predict_dataloader(self) -> DataLoader[Any]:
        """Every boundary of the corpus."""
        examples = self._all_boundaries()
        return self._loader(lambda _: examples)

    def _loader(
        self, examples: Callable[[int], Sequence[Boundary]], seed: int | None = None
    ) -> DataLoader[Any]:
        assert self.trainer is not None
        windows: Any
        windows, encoder = self.windows(self.trainer.lightning_module.tokenizer, self.conversations)

        @cache
        def length(boundary: Boundary) -> int:
            return len(encoder.encode(windows[boundary]).tokens)

        batches: Any = LengthBatches(examples, length, self.batch_size, seed)
        return DataLoader(windows, batch_sampler=batches, collate_fn=encoder.collate)
