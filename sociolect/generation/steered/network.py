"""Run a frozen causal language model with a style embedding and optional LoRA adapters."""

import inspect
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from sociolect.errors import SociolectError
from sociolect.generation.pretrained import logits_only_at
from sociolect.generation.reply_model import TokenSequences, pad_tokens
from sociolect.generation.steered.adapters import add_adapters

if TYPE_CHECKING:
    from transformers import Cache, PreTrainedModel
    from transformers.utils.generic import ModelOutput

# The mean error that rounding can explain, in standard deviations of the logits.
_FLOAT32_TOLERANCE = 1e-3
_HALF_PRECISION_TOLERANCE = 0.2
# A batch for testing a model. The prompts differ in length, so that one of them is padded.
_TEST_PROMPTS = ([5, 9, 4, 8, 7, 6, 9], [7, 4])
_TEST_REPLIES = ([6, 8, 5], [9, 5, 7])
_EMBEDDINGS_FOR_SCALE = 4096  # how many tokens' embeddings set the scale of the style embeddings


@dataclass
class Prefix:
    """The tokens that a model has read so far for a batch. Each tensor has shape (batch, length).

    Attributes:
        mask: False at padding.
        styles: The label of the style embedding that was added at each position.
        cache: The attention layers' keys and values. Without them, the tokens are read again.
    """

    tokens: Tensor
    mask: Tensor
    styles: Tensor
    cache: "Cache | None" = None

    def keep_rows(self, rows: Tensor) -> None:
        """Reduce the batch, in place, to these rows in this order. A row may be repeated."""
        self.tokens = self.tokens[rows]
        self.mask = self.mask[rows]
        self.styles = self.styles[rows]
        if self.cache is not None:
            self.cache.reorder_cache(rows)  # type: ignore[arg-type]  # it asks for a LongTensor

    def copy_rows(self, rows: Tensor) -> "Prefix":
        """Return a copy of some rows, which can be extended without changing this prefix."""
        copy = deepcopy(self)
        copy.keep_rows(rows)
        return copy


class StyledModel(nn.Module):
    """A frozen language model that predicts a reply's tokens, given a prompt and a style.

    A style is an embedding that is added to the input from the prompt's last token on. So a prompt
    is read once for all the styles, and can be in any language or template. The `state_dict` leaves
    out the frozen weights.

    Args:
        base: A causal language model from transformers.
        n_styles: The number of styles.
        rank: The rank of the LoRA adapters on its linear layers. With 0, there are none.

    Attributes:
        no_style: The label that means no style, which follows the real ones. Its embedding is zero.
        has_adapters: Whether the model has adapters.
        scale: The standard deviation of the token embeddings. It multiplies the style embeddings,
            so that one learning rate suits every model.
    """

    scale: Tensor

    def __init__(self, base: "PreTrainedModel", n_styles: int, rank: int) -> None:
        super().__init__()
        self.base: Any = base  # its methods and layers differ between architectures
        self.no_style = n_styles
        self.has_adapters = rank > 0
        token_embedding = base.get_input_embeddings()
        assert isinstance(token_embedding.weight, Tensor)
        vocabulary_size, width = token_embedding.weight.shape
        self.styles = nn.Embedding(n_styles + 1, width, padding_idx=self.no_style)
        nn.init.zeros_(self.styles.weight)
        embeddings = token_embedding(torch.arange(min(vocabulary_size, _EMBEDDINGS_FOR_SCALE)))
        self.register_buffer("scale", embeddings.float().std())
        for module in base.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0

        self._base_arguments = inspect.signature(base.forward).parameters
        # transformers renamed this argument during version 5.
        self._cache_argument = "cache" if "cache" in self._base_arguments else "past_key_values"
        self._adapters: list[Any] = []  # peft's LoRA layers
        self._choose_whether_to_cache()
        if self.has_adapters:
            add_adapters(base, rank)
        self._adapters = [
            module for module in base.modules() if hasattr(module, "cast_input_dtype_enabled")
        ]
        self.register_state_dict_post_hook(_drop_frozen_weights)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_post_hook(_allow_missing_frozen_weights)  # type: ignore[no-untyped-call]
        self.train()

    @torch.no_grad()
    def _choose_whether_to_cache(self) -> None:
        """Use the key-value cache if a padded test batch then gives the base model's own logits.

        Raises:
            SociolectError: If the batch fails or gives other logits, even without the cache.
        """
        self.base.eval()
        unbatched_logits = []
        for prompt, reply in zip(_TEST_PROMPTS, _TEST_REPLIES, strict=True):
            output = self.base(input_ids=torch.tensor([prompt + reply[:-1]]), use_cache=False)
            unbatched_logits.append(output.logits[0, -len(reply) :])
        expected = torch.stack(unbatched_logits)  # (batch, reply length, vocabulary)
        is_float32 = expected.dtype == torch.float32
        tolerance = _FLOAT32_TOLERANCE if is_float32 else _HALF_PRECISION_TOLERANCE
        max_error = expected.float().std() * tolerance

        problem = "gives other logits"
        options = (True, False) if self._cache_argument in self._base_arguments else (False,)
        for use_cache in options:
            self._uses_cache = use_cache
            try:
                results = self._run_test_batch()
            except Exception as error:  # each architecture fails in its own way
                problem = f"fails ({str(error).strip().splitlines()[0]})"
                continue
            if max((logits - expected).abs().mean(dim=-1).max() for logits in results) <= max_error:
                return
        raise SociolectError(
            f"model.pretrained: in a padded batch, this {self.base.config.model_type} model "
            f"{problem}, so it can't be used. Llama, Qwen, Gemma, GPT-2 and most others can."
        )

    def _run_test_batch(self) -> tuple[Tensor, Tensor]:
        """Run a small fixed batch through the model, as a self-check of padding and caching.

        Return its logits as computed step by step in generation, and in one pass in training. Both
        have shape (batch, reply length, vocabulary).
        """
        batch_size = len(_TEST_PROMPTS)
        styles = torch.full((batch_size,), self.no_style)
        pairs = zip(_TEST_PROMPTS, _TEST_REPLIES, strict=True)
        inputs = torch.tensor([[prompt[-1], *reply[:-1]] for prompt, reply in pairs])
        prefix = self.read_prompts(_TEST_PROMPTS).copy_rows(torch.arange(batch_size))
        steps = []
        for tokens in inputs.split([2, 1], dim=1):  # several tokens at once, and then a single one
            logits = self.extend(prefix, tokens, torch.ones_like(tokens, dtype=torch.bool), styles)
            steps.append(torch.unflatten(logits, 0, (batch_size, -1)))
        in_one_pass = self(_TEST_PROMPTS, _TEST_REPLIES, styles).unflatten(0, (batch_size, -1))
        return torch.cat(steps, dim=1), in_one_pass

    @property
    def device(self) -> torch.device:
        """Return the device that the weights are on."""
        return self.styles.weight.device

    def forward(self, prompts: TokenSequences, replies: TokenSequences, styles: Tensor) -> Tensor:
        """Return the logits that predict each reply token, as (all reply tokens, vocabulary).

        `styles` has each reply's label, with shape (batch,).
        """
        inputs = [[*prompt, *reply[:-1]] for prompt, reply in zip(prompts, replies, strict=True)]
        tokens, mask = self.pad_sequences(inputs)  # (batch, length)
        prompt_ends = torch.tensor([len(prompt) - 1 for prompt in prompts], device=self.device)
        positions = torch.arange(mask.shape[1], device=self.device)
        predicts_reply = mask & (positions >= prompt_ends[:, None])
        token_styles = torch.where(predicts_reply, styles[:, None], self.no_style)
        output = self._run_base(tokens, token_styles, mask, predicts_reply, use_cache=False)
        return _flat_logits(output)

    def read_prompts(self, prompts: TokenSequences) -> Prefix:
        """Read all but the last token of each prompt, and return a prefix that `extend` continues.

        The last token is left for `extend`, because it is the first to get the style's embedding.
        """
        tokens, mask = self.pad_sequences([prompt[:-1] for prompt in prompts], left=True)
        prefix = Prefix(tokens, mask, styles=torch.full_like(tokens, self.no_style))
        if self._uses_cache:
            output = self._run_base(tokens, prefix.styles, mask, mask[:, -1:], use_cache=True)
            cache = output.get(self._cache_argument)
            self._uses_cache = _is_attention_only_cache(cache)
            if self._uses_cache:
                prefix.cache = cache
        return prefix

    def extend(self, prefix: Prefix, tokens: Tensor, mask: Tensor, styles: Tensor) -> Tensor:
        """Append tokens to a prefix, and return the logits after each, as (tokens, vocabulary).

        Args:
            prefix: What has been read so far. It is changed in place.
            tokens: Shape (batch, length).
            mask: Shape (batch, length), and false at padding, which gets no logits.
            styles: Each row's label, with shape (batch,).
        """
        token_styles = styles[:, None].expand_as(tokens)
        is_new_token = torch.cat([torch.zeros_like(prefix.mask), mask], dim=1)
        prefix.tokens = torch.cat([prefix.tokens, tokens], dim=1)
        prefix.mask = torch.cat([prefix.mask, mask], dim=1)
        prefix.styles = torch.cat([prefix.styles, token_styles], dim=1)
        if prefix.cache is not None:
            options = {self._cache_argument: prefix.cache, "use_cache": True}
            return _flat_logits(self._run_base(tokens, token_styles, prefix.mask, mask, **options))

        # A recurrent layer would read any padding that came first, so move the padding to the end.
        order = (~prefix.mask).argsort(dim=1, stable=True)
        output = self._run_base(
            tokens=prefix.tokens.gather(1, order),
            styles=prefix.styles.gather(1, order),
            attention_mask=prefix.mask.gather(1, order),
            output_mask=is_new_token.gather(1, order),
            use_cache=False,
        )
        return _flat_logits(output)

    def pad_sequences(self, sequences: TokenSequences, left: bool = False) -> tuple[Tensor, Tensor]:
        """Pad token sequences to (batch, length) on this device, and return them with a mask."""
        return pad_tokens(sequences, self.device, left)

    def _run_base(
        self,
        tokens: Tensor,
        styles: Tensor,
        attention_mask: Tensor,
        output_mask: Tensor,
        **options: object,
    ) -> "ModelOutput":
        """Run the base model on some tokens, with a style embedding added to each.

        Args:
            tokens: Shape (batch, length).
            styles: Each token's label, with shape (batch, length).
            attention_mask: False at padding. It covers any cached tokens, and then `tokens`.
            output_mask: Where to compute logits, as for `logits_only_at`.
            options: Further arguments for the base model.
        """
        if "position_ids" in self._base_arguments:
            positions = (attention_mask.cumsum(dim=1) - 1).clamp(min=0)
            options["position_ids"] = positions[:, -tokens.shape[1] :]
        if "token_type_ids" in self._base_arguments and hasattr(self.base.config, "vision_config"):
            # Zero means that a token is text, and not part of an image.
            options["token_type_ids"] = torch.zeros_like(attention_mask, dtype=torch.long)
        for adapter in self._adapters:  # mixed precision would only cast their inputs back
            adapter.cast_input_dtype_enabled = not torch.is_autocast_enabled(self.device.type)

        def add_styles(_layer: nn.Module, _inputs: object, embedded: Tensor) -> Tensor:
            style_embeddings: Tensor = self.scale * self.styles(styles)
            return embedded + style_embeddings.to(embedded.dtype)

        # A hook adds the styles, because some models skip a step if they are given embeddings.
        hook = self.base.get_input_embeddings().register_forward_hook(add_styles)
        with hook, logits_only_at(self.base, output_mask):
            output: ModelOutput = self.base(
                input_ids=tokens, attention_mask=attention_mask.long(), **options
            )
        return output


def _flat_logits(output: "ModelOutput") -> Tensor:
    """Return a model output's logits in float32, as (positions, vocabulary).

    The model must have run inside `logits_only_at`, which puts all positions in a batch of one.
    """
    logits: Tensor = output["logits"]
    return logits[0].float()


def _is_attention_only_cache(cache: object) -> bool:
    """Return whether a cache holds attention keys and values, and no recurrent layer's state.

    A recurrent layer's cache can take only one token at a time, and knows nothing of padding.
    """
    layers = getattr(cache, "layers", ())
    return bool(layers) and all(
        hasattr(layer, "keys") and not hasattr(layer, "conv_states") for layer in layers
    )


def _is_frozen(key: str) -> bool:
    """Return whether a state-dict key names a weight of the base model, and not of an adapter."""
    return "base." in key and ".lora_" not in key


def _drop_frozen_weights(
    _module: nn.Module, state: dict[str, Tensor], key_prefix: str, _metadata: object
) -> None:
    """Remove the base model's weights from a state dict, so that checkpoints stay small."""
    for key in list(state):
        if key.startswith(key_prefix) and _is_frozen(key):
            del state[key]


def _allow_missing_frozen_weights(_module: nn.Module, result: Any) -> None:
    """Stop `load_state_dict` from reporting the base model's weights as missing."""
    result.missing_keys[:] = [key for key in result.missing_keys if not _is_frozen(key)]
