"""Start the routed network from an OpenAI-GPT or a GPT-2 checkpoint."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import GPT2Model, OpenAIGPTModel, PreTrainedConfig

from sociolect.errors import loading
from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.vocabulary import Vocabulary

_MODELS: dict[str, Any] = {"gpt2": GPT2Model, "openai-gpt": OpenAIGPTModel}
# What the routed blocks compute. A checkpoint that lacks one of these settings has the first value.
_SUPPORTED = {
    "activation_function": ("gelu_new", "gelu_fast", "gelu_pytorch_tanh"),
    "afn": ("gelu",),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "tie_word_embeddings": (True,),
}
_LINEAR = {"output": "attn.c_proj", "expand": "mlp.c_fc", "contract": "mlp.c_proj"}
_NORMS = {"attention_norm": "ln_1", "feed_norm": "ln_2"}


def load_gpt(name: str, styles: int, dropout: float = 0.1) -> RoutedGPT:
    """A network with a checkpoint's weights, in float32, and with every style at zero.

    Args:
        name: A model on the Hugging Face hub, or a folder.
        styles: How many styles to embed.
        dropout: The rate for training.
    """
    source = _load(name)
    config, weights = source.config, source.state_dict()
    pre_norm = isinstance(source, GPT2Model)
    sizes = (config.vocab_size, config.n_positions, config.n_embd, config.n_layer, config.n_head)
    network = RoutedGPT(GPTConfig(*sizes, pre_norm, config.layer_norm_epsilon), styles, dropout)
    tokens, positions = ("wte", "wpe") if pre_norm else ("tokens_embed", "positions_embed")
    ours = {
        "tokens.weight": weights[f"{tokens}.weight"],
        "positions.weight": weights[f"{positions}.weight"],
        "styles.weight": network.styles.weight,
    }
    if pre_norm:
        ours |= {f"norm.{kind}": weights[f"ln_f.{kind}"] for kind in ("weight", "bias")}
    for layer in range(config.n_layer):
        ours |= {f"blocks.{layer}.{key}": value for key, value in _block(weights, layer).items()}
    network.load_state_dict(ours)
    return network


def load_vocabulary(name: str, tokens: int) -> Vocabulary:
    """The tokenizer of a checkpoint that embeds this many tokens."""
    with loading(name):
        vocabulary = Vocabulary.load(name)
        if vocabulary.size > tokens:
            raise ValueError(f"its tokenizer has {vocabulary.size} tokens, and it embeds {tokens}")
    return vocabulary


def _load(name: str) -> Any:
    with loading(name):
        settings, _ = PreTrainedConfig.get_config_dict(name)
        # CDial-GPT's config may not name its type.
        kind = settings.get("model_type", "openai-gpt" if "afn" in settings else "gpt2")
        if kind not in _MODELS:
            raise ValueError(f"it is a {kind} model, and not an OpenAI-GPT or a GPT-2")
        for key, allowed in _SUPPORTED.items():
            if settings.get(key, allowed[0]) not in allowed:
                raise ValueError(f"its {key} is {settings[key]}, and only {allowed[0]} works")
        if settings.get("n_inner") not in (None, 4 * settings["n_embd"]):
            raise ValueError("its n_inner is not four times its width")
        model, report = _MODELS[kind].from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"it lacks the weights {min(report['missing_keys'])}")
    return model


def _block(weights: Mapping[str, Tensor], layer: int) -> dict[str, Tensor]:
    """One block's weights under our names. transformers stores a GPT's matrices transposed."""
    block = {}
    for kind in ("weight", "bias"):
        for ours, theirs in (_LINEAR | _NORMS).items():
            block[f"{ours}.{kind}"] = weights[f"h.{layer}.{theirs}.{kind}"].t()
        joined = weights[f"h.{layer}.attn.c_attn.{kind}"].t()
        block[f"query.{kind}"], block[f"key_value.{kind}"] = joined.tensor_split([len(joined) // 3])
    return block
