"""How natural some replies read to a language model that didn't write them."""

from collections.abc import Sequence
from math import exp, nan

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sociolect.arrays import in_batches
from sociolect.generation.pretrained import load_causal, logits_only_at
from sociolect.generation.reply_model import tidy

MOST_TOKENS = 36  # of a reply
_BATCH = 16


class Fluency:
    """A pretrained model that rates each reply alone, from the start of a text.

    Raises:
        SociolectError: If the model can't be loaded.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        model, self._tokenizer = load_causal(name, None, "float32", "data.fluency_model")
        self._model, self._device = model.to(device).eval(), device
        starts = (
            self._tokenizer.bos_token_id,
            self._tokenizer.cls_token_id,
            self._tokenizer.eos_token_id,
        )
        self._start = [token for token in starts if token is not None][:1]
        self._rated: dict[str, tuple[float, int]] = {}

    def perplexity(self, replies: Sequence[str]) -> float:
        """Compute the perplexity of a token, over the replies' first `MOST_TOKENS`; or NaN."""
        texts = list(map(tidy, replies))
        new = sorted(set(texts) - self._rated.keys(), key=lambda text: (len(text), text))
        for batch in in_batches(new, _BATCH):
            self._rate(batch)
        loss, tokens = (sum(self._rated[text][n] for text in texts) for n in (0, 1))
        return exp(loss / tokens) if tokens else nan

    @torch.inference_mode()
    def _rate(self, texts: Sequence[str]) -> None:
        options = {"add_special_tokens": False, "split_special_tokens": True}
        encoded = self._tokenizer(list(texts), **options)["input_ids"]
        rows = [torch.tensor([*self._start, *own[:MOST_TOKENS], -1]) for own in encoded]
        tokens = pad_sequence(rows, batch_first=True, padding_value=-1).to(self._device)
        wanted = tokens[:, 1:] >= 0
        losses = torch.zeros(wanted.shape, device=self._device)
        if wanted.any():
            with logits_only_at(self._model, wanted):
                logits = self._model(tokens[:, :-1].clamp(min=0), use_cache=False).logits[0]
            losses[wanted] = functional.cross_entropy(
                logits, tokens[:, 1:][wanted], reduction="none"
            )
        sums = zip(losses.sum(dim=1).tolist(), wanted.sum(dim=1).tolist(), strict=True)
        self._rated |= dict(zip(texts, sums, strict=True))
