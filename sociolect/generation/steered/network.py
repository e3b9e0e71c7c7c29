"""A frozen causal language model, with optional adapters that are told a style."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sociolect.generation.pretrained import logits_only_at
from sociolect.generation.reply_model import padded

Tokens = Sequence[Sequence[int]]


@dataclass
class Past:
    """The cache of the text that a batch has read so far.

    Attributes:
        mask: Which positions hold a token, as (batch, length).
        cache: The attention layers' keys and values.
        inputs: In place of a cache, for a model with other layers, the embeddings to read again.
    """

    mask: Tensor
    cache: Any = None
    inputs: Tensor | None = None

    def keep(self, rows: Tensor) -> None:
        """Keep only some rows, in that order. A row may be named twice."""
        self.mask = self.mask[rows]
        if self.inputs is None:
            self.cache.reorder_cache(rows)
        else:
            self.inputs = self.inputs[rows]

    def copy(self, rows: Tensor) -> "Past":
        """Some rows, to go on from while this stays as it is."""
        (other := deepcopy(self)).keep(rows)
        return other


class StyledModel(nn.Module):
    """Gives the logits of a reply's tokens. Its `state_dict` leaves out the frozen weights.

    A style is an embedding that is added to the input from the prompt's last token on. So the
    turns are read once for all the styles, and in any language or template.

    Args:
        base: A causal language model from transformers.
        styles: How many there are.
        rank: That of the LoRA adapters on every linear layer. With 0, there are none.

    Attributes:
        no_style: The style number after the real ones. Its embedding stays zero.
    """

    def __init__(self, base: Any, styles: int, rank: int) -> None:
        super().__init__()
        self.base, self.no_style, self.adapted = base, styles, rank > 0
        table = base.get_input_embeddings()
        self.styles = nn.Embedding(styles + 1, table.weight.shape[1], padding_idx=styles)
        nn.init.zeros_(self.styles.weight)
        some = table(torch.arange(min(len(table.weight), 4096)))
        self.register_buffer("scale", some.float().std())  # so that one learning rate suits all
        for module in base.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        if rank:
            _add_adapters(base, rank)
        self._adapters = [one for one in base.modules() if hasattr(one, "cast_input_dtype_enabled")]
        self._accepts = inspect.signature(base.forward).parameters
        # transformers renamed it during version 5.
        self._cache_name = "cache" if "cache" in self._accepts else "past_key_values"
        self.register_state_dict_post_hook(_drop_frozen)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_post_hook(_excuse_frozen)  # type: ignore[no-untyped-call]
        self.train()

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return self.styles.weight.device

    def forward(self, prompts: Tokens, replies: Tokens, styles: Tensor) -> Tensor:
        """The logits of each token of each reply in turn, as (reply tokens, tokens)."""
        whole = [[*prompt, *reply[:-1]] for prompt, reply in zip(prompts, replies, strict=True)]
        tokens, mask = self.padded(whole)
        starts = torch.tensor([len(prompt) - 1 for prompt in prompts], device=self.device)
        wanted = mask & (torch.arange(mask.shape[1], device=self.device) >= starts[:, None])
        inputs = self._embed(tokens, torch.where(wanted, styles[:, None], self.no_style))
        return self._run(inputs, mask, wanted, use_cache=False).logits[0].float()  # type: ignore[no-any-return]

    def read(self, prompts: Tokens) -> Past:
        """Read all but the last token of each prompt, which is the first input of `extend`."""
        tokens, mask = self.padded([prompt[:-1] for prompt in prompts], left=True)
        inputs = self._embed(tokens, torch.full_like(tokens, self.no_style))
        if self._cache_name in self._accepts:
            output = self._run(inputs, mask, mask[:, -1:], use_cache=True)
            if _holds_only_attention(cache := output.get(self._cache_name)):
                return Past(mask, cache)
        return Past(mask, inputs=inputs)

    def extend(self, past: Past, tokens: Tensor, mask: Tensor, styles: Tensor) -> Tensor:
        """Add (batch, length) tokens to a past, and give the logits after those in the mask."""
        inputs = self._embed(tokens, styles[:, None])
        past.mask = torch.cat([past.mask, mask], dim=1)
        if past.inputs is None:
            options = {self._cache_name: past.cache, "use_cache": True}
        else:
            inputs = past.inputs = torch.cat([past.inputs, inputs], dim=1)
            options = {"use_cache": False}
        return self._run(inputs, past.mask, mask, **options).logits[0].float()  # type: ignore[no-any-return]

    def padded(self, sequences: Tokens, left: bool = False) -> tuple[Tensor, Tensor]:
        """Some sequences as (batch, longest) tokens, and a mask of the real ones."""
        tokens = padded(sequences, self.device, left)
        return tokens.clamp(min=0), tokens >= 0

    def _embed(self, tokens: Tensor, styles: Tensor) -> Tensor:
        inputs: Tensor = self.base.get_input_embeddings()(tokens)
        return inputs + (self.scale * self.styles(styles)).to(inputs.dtype)  # type: ignore[no-any-return]

    def _run(self, inputs: Tensor, mask: Tensor, wanted: Tensor, **options: Any) -> Any:
        if "position_ids" in self._accepts:
            options["position_ids"] = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
        for adapter in self._adapters:  # mixed precision would only cast their inputs back
            adapter.cast_input_dtype_enabled = not torch.is_autocast_enabled(self.device.type)
        with logits_only_at(self.base, wanted):
            return self.base(inputs_embeds=inputs, attention_mask=mask.long(), **options)


def _add_adapters(base: Any, rank: int) -> None:
    """Give every linear layer an adapter, in full precision whatever the base's."""
    from peft import LoraConfig, inject_adapter_in_model  # slow to import
    from transformers.pytorch_utils import Conv1D

    if not torch.cuda.is_available():  # on a CPU, fused attention's gradient is slow
        base.set_attn_implementation("eager")
    transposed = any(isinstance(module, Conv1D) for module in base.modules())  # as in GPT-2
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed
    )
    for weights in inject_adapter_in_model(config, base).parameters():
        if weights.requires_grad:
            weights.data = weights.data.float()


def _holds_only_attention(cache: Any) -> bool:
    """A recurrent layer's cache can take only one token at a time, and knows no padding."""
    layers = getattr(cache, "layers", ())
    return bool(layers) and all(
        hasattr(layer, "keys") and not hasattr(layer, "conv_states") for layer in layers
    )


def _is_frozen(key: str) -> bool:
    return "base." in key and ".lora_" not in key


def _drop_frozen(_: nn.Module, state: dict[str, Any], prefix: str, __: Any) -> None:
    for key in [key for key in state if key.startswith(prefix) and _is_frozen(key)]:
        del state[key]


def _excuse_frozen(_: nn.Module, keys: Any) -> None:
    keys.missing_keys[:] = [key for key in keys.missing_keys if not _is_frozen(key)]
