"""Initialise the routed GPT from a pretrained OpenAI-GPT or GPT-2 checkpoint."""

from collections.abc import Mapping

import torch
from torch import Tensor
from transformers import GPT2Model, OpenAIGPTModel, PreTrainedConfig, PreTrainedModel

from sociolect.errors import reporting_load_errors
from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.vocabulary import Vocabulary

_MODEL_CLASSES: dict[str, type[PreTrainedModel]] = {"gpt2": GPT2Model, "openai-gpt": OpenAIGPTModel}
# The settings that match what the routed blocks compute. The first value is transformers' default.
_SUPPORTED_SETTINGS = {
    "activation_function": ("gelu_new", "gelu_fast", "gelu_pytorch_tanh"),
    "afn": ("gelu",),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "tie_word_embeddings": (True,),
}
# The name in transformers of each layer of a `RoutedBlock`, but for the query, keys and values.
_PRETRAINED_LAYER_NAMES = {
    "output": "attn.c_proj",
    "expand": "mlp.c_fc",
    "contract": "mlp.c_proj",
    "attention_norm": "ln_1",
    "feed_norm": "ln_2",
}


def load_gpt(name: str, styles: int, dropout: float = 0.1) -> RoutedGPT:
    """Build a routed GPT with a pretrained model's weights in float32, and zero style embeddings.

    Args:
        name: A model on the Hugging Face hub, or a folder.
        styles: The number of styles to embed.
        dropout: The dropout rate for training.
    """
    pretrained = _load_supported_model(name)
    config = pretrained.config
    is_gpt2 = isinstance(pretrained, GPT2Model)
    shape = GPTConfig(
        tokens=config.vocab_size,
        positions=config.n_positions,
        width=config.n_embd,
        layers=config.n_layer,
        heads=config.n_head,
        pre_norm=is_gpt2,
        epsilon=config.layer_norm_epsilon,
    )
    network = RoutedGPT(shape, styles, dropout)

    weights = pretrained.state_dict()
    state: dict[str, Tensor] = {"styles.weight": network.styles.weight}
    if is_gpt2:
        state["tokens.weight"] = weights["wte.weight"]
        state["positions.weight"] = weights["wpe.weight"]
        state["norm.weight"] = weights["ln_f.weight"]
        state["norm.bias"] = weights["ln_f.bias"]
    else:
        state["tokens.weight"] = weights["tokens_embed.weight"]
        state["positions.weight"] = weights["positions_embed.weight"]
    for layer in range(shape.layers):
        for key, tensor in _block_weights(weights, layer).items():
            state[f"blocks.{layer}.{key}"] = tensor
    network.load_state_dict(state)
    return network


def load_vocabulary(name: str, n_embeddings: int) -> Vocabulary:
    """Load a pretrained model's tokenizer, and raise if it has more tokens than are embedded."""
    with reporting_load_errors(name):
        vocabulary = Vocabulary.load(name)
        if vocabulary.size > n_embeddings:
            raise ValueError(
                f"its tokenizer has {vocabulary.size} tokens, and it embeds {n_embeddings}"
            )
    return vocabulary


def _load_supported_model(name: str) -> PreTrainedModel:
    """Load an OpenAI-GPT or a GPT-2, and raise if the routed GPT can't reproduce its output."""
    with reporting_load_errors(name):
        settings, _ = PreTrainedConfig.get_config_dict(name)
        # CDial-GPT's config may not name its type. Only OpenAI-GPT has the setting "afn".
        model_type = settings.get("model_type", "openai-gpt" if "afn" in settings else "gpt2")
        if model_type not in _MODEL_CLASSES:
            raise ValueError(f"it is a {model_type} model, and not an OpenAI-GPT or a GPT-2")
        for key, supported in _SUPPORTED_SETTINGS.items():
            if key in settings and settings[key] not in supported:
                raise ValueError(f"its {key} is {settings[key]}, and only {supported[0]} works")
        if settings.get("n_inner") not in (None, 4 * settings["n_embd"]):
            raise ValueError("its n_inner is not four times its width")
        model, loading_info = _MODEL_CLASSES[model_type].from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
        if loading_info["missing_keys"]:
            raise ValueError(f"it lacks the weights {min(loading_info['missing_keys'])}")
    pretrained: PreTrainedModel = model
    return pretrained


def _block_weights(weights: Mapping[str, Tensor], layer: int) -> dict[str, Tensor]:
    """Convert one layer of a transformers GPT's weights to the state dict of a `RoutedBlock`."""
    state = {}
    for parameter in ("weight", "bias"):
        # transformers stores a GPT's matrices transposed. Transposing leaves a vector as it is.
        for name, pretrained_name in _PRETRAINED_LAYER_NAMES.items():
            state[f"{name}.{parameter}"] = weights[f"h.{layer}.{pretrained_name}.{parameter}"].t()
        query_key_value = weights[f"h.{layer}.attn.c_attn.{parameter}"].t()
        width = len(query_key_value) // 3
        state[f"query.{parameter}"] = query_key_value[:width]
        state[f"key_value.{parameter}"] = query_key_value[width:]
    return state
