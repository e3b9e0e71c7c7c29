"""A frozen causal language model, with optional adapters that are told a style."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sociolect.errors import SociolectError
from sociolect.generation.pretrained import logits_only_at
from sociolect.generation.reply_model import padded
from sociolect.generation.steered.adapters import add_adapters

Tokens = Sequence[Sequence[int]]
_ROUNDING, _HALF_ROUNDING = 1e-3, 0.2  # the mean error of logits, in their standard deviations


@dataclass
class Past:
    """The text that a batch has read so far. Each tensor is (batch, length).

    Attributes:
        mask: Which positions hold a token.
        styles: The style that was added at each.
        cache: The attention layers' keys and values. Without them, the tokens are read again.
    """

    tokens: Tensor
    mask: Tensor
    styles: Tensor
    cache: Any = None

    def keep(self, rows: Tensor) -> None:
        """Keep only some rows, in that order. A row may be named twice."""
        self.tokens, self.mask, self.styles = self.tokens[rows], self.mask[rows], self.styles[rows]
        if self.cache is not None:
            self.cache.reorder_cache(rows)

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
        rank: That of the LoRA adapters on its linear layers. With 0, there are none.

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
        self._accepts = inspect.signature(base.forward).parameters
        # transformers renamed it during version 5.
        self._cache_name = "cache" if "cache" in self._accepts else "past_key_values"
        self._adapters: list[Any] = []
        self._choose_a_way_to_read()
        if rank:
            add_adapters(base, rank)
        self._adapters = [one for one in base.modules() if hasattr(one, "cast_input_dtype_enabled")]
        self.register_state_dict_post_hook(_drop_frozen)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_post_hook(_excuse_frozen)  # type: ignore[no-untyped-call]
        self.train()

    @torch.no_grad()
    def _choose_a_way_to_read(self) -> None:
        """Use a cache if a padded batch then gives the plain model's logits; or else, none.

        Raises:
            SociolectError: If the batch gives other logits either way.
        """
        prompts, replies = [[5, 9, 4, 8, 7, 6, 9], [7, 4]], [[6, 8, 5], [9, 5, 7]]
        styles, problem = torch.full((2,), self.no_style), "gives other logits"
        rows = (
            torch.tensor([prompt + reply[:-1]])
            for prompt, reply in zip(prompts, replies, strict=True)
        )
        plain = torch.stack(
            [self.base.eval()(input_ids=row, use_cache=False).logits[0, -3:] for row in rows]
        )
        tokens = torch.tensor(
            [[prompt[-1], *reply[:-1]] for prompt, reply in zip(prompts, replies, strict=True)]
        )
        allowed = plain.float().std() * (
            _ROUNDING if plain.dtype == torch.float32 else _HALF_ROUNDING
        )
        for caches in (True, False) if self._cache_name in self._accepts else (False,):
            self._caches = caches
            try:
                past = self.read(prompts).copy(torch.arange(2))
                steps = [
                    self.extend(past, own, own >= 0, styles) for own in tokens.split([2, 1], dim=1)
                ]
                stepped = torch.cat([own.unflatten(0, (2, -1)) for own in steps], dim=1)
                whole = self(prompts, replies, styles).unflatten(0, (2, -1))
            except Exception as error:  # each architecture fails in its own way
                problem = f"fails ({str(error).strip().splitlines()[0]})"
                continue
            if max((own - plain).abs().mean(dim=-1).max() for own in (stepped, whole)) <= allowed:
                return
        raise SociolectError(
            f"model.pretrained: in a padded batch, this {self.base.config.model_type} model "
            f"{problem}, so it can't be used. Llama, Qwen, Gemma, GPT-2 and most others can."
        )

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
        told = torch.where(wanted, styles[:, None], self.no_style)
        return self._run(tokens, told, mask, wanted, use_cache=False).logits[0].float()  # type: ignore[no-any-return]

    def read(self, prompts: Tokens) -> Past:
        """Read all but the last token of each prompt, which is the first input of `extend`."""
        tokens, mask = self.padded([prompt[:-1] for prompt in prompts], left=True)
        past = Past(tokens, mask, torch.full_like(tokens, self.no_style))
        if self._caches:
            output = self._run(tokens, past.styles, mask, mask[:, -1:], use_cache=True)
            past.cache = (
                cache if _holds_only_attention(cache := output.get(self._cache_name)) else None
            )
            self._caches = past.cache is not None
        return past

    def extend(self, past: Past, tokens: Tensor, mask: Tensor, styles: Tensor) -> Tensor:
        """Add (batch, length) tokens to a past, and give the logits after those in the mask."""
        told, wanted = (
            styles[:, None].expand_as(tokens),
            torch.cat([past.mask & False, mask], dim=1),
        )
        past.tokens, past.mask, past.styles = (
            torch.cat(both, dim=1)
            for both in ((past.tokens, tokens), (past.mask, mask), (past.styles, told))
        )
        if past.cache is not None:
            options = {self._cache_name: past.cache, "use_cache": True}
            return self._run(tokens, told, past.mask, mask, **options).logits[0].float()  # type: ignore[no-any-return]
        # A recurrent layer would read padding that came first, so it goes last.
        order = (~past.mask).argsort(dim=1, stable=True)
        whole = (own.gather(1, order) for own in (past.tokens, past.styles, past.mask, wanted))
        return self._run(*whole, use_cache=False).logits[0].float()  # type: ignore[no-any-return]

    def padded(self, sequences: Tokens, left: bool = False) -> tuple[Tensor, Tensor]:
        """Some sequences as (batch, longest) tokens, and a mask of the real ones."""
        tokens = padded(sequences, self.device, left)
        return tokens.clamp(min=0), tokens >= 0

    def _run(
        self, tokens: Tensor, styles: Tensor, mask: Tensor, wanted: Tensor, **options: Any
    ) -> Any:
        """Run the base on some tokens, which are the last of those in the `mask`.

        A hook adds the styles: given embeddings in place of tokens, some models skip a step.
        """
        if "position_ids" in self._accepts:
            options["position_ids"] = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        if "token_type_ids" in self._accepts and hasattr(self.base.config, "vision_config"):
            options["token_type_ids"] = torch.zeros_like(mask, dtype=torch.long)  # no picture
        for adapter in self._adapters:  # mixed precision would only cast their inputs back
            adapter.cast_input_dtype_enabled = not torch.is_autocast_enabled(self.device.type)

        def with_styles(_: nn.Module, __: Any, embedded: Tensor) -> Tensor:
            return embedded + (self.scale * self.styles(styles)).to(embedded.dtype)  # type: ignore[no-any-return]

        hook = self.base.get_input_embeddings().register_forward_hook(with_styles)
        with hook, logits_only_at(self.base, wanted):
            return self.base(input_ids=tokens, attention_mask=mask.long(), **options)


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
