"""Load a Hugging Face encoder and its tokenizer, by name or from a checkpoint."""

import json
import logging
from collections.abc import Mapping
from typing import Any, cast

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import (
    AddedToken,
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
)

from sociolect.errors import reporting_load_errors
from sociolect.packaged import locate
from sociolect.prediction.phrases import END_OF_TURN, END_OF_UTTERANCE

log = logging.getLogger(__name__)

_RESERVED_POSITIONS = 2  # RoBERTa's positions start at 2
_EMBEDDING_SAMPLE_SIZE = 10_000  # the rows whose mean and standard deviation a new marker gets


def load_encoder(
    name: str, *, pretrained: bool = True, layers: int | None = None, drop_attention: bool = True
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load an encoder, in float32 and training mode, and its tokenizer.

    The end-of-utterance and end-of-turn tokens are added to the vocabulary.

    Args:
        name: A model on the hub, or a folder.
        pretrained: Load its weights; otherwise they are random.
        layers: Keep only this many of its first layers.
        drop_attention: Whether to apply its attention dropout, which rules out the fused kernel on
            a CPU.
    """
    path = locate(name)
    source = str(path) if path.exists() else name
    with reporting_load_errors(name, "model.encoder"):
        config = AutoConfig.from_pretrained(source)
        if config.is_encoder_decoder:
            raise ValueError("it is an encoder-decoder model, and an encoder is needed")
        if layers is not None:
            if not 1 <= layers <= config.num_hidden_layers:
                raise ValueError(
                    f"it has {config.num_hidden_layers} layers; model.layers is {layers}"
                )
            config.num_hidden_layers = layers
        if not drop_attention:
            # Architectures differ in their name for this setting.
            config.attention_probs_dropout_prob = 0.0
            config.attention_dropout = 0.0
        tokenizer = AutoTokenizer.from_pretrained(source)
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer that gives character offsets")
        encoder = _pretrained_encoder(source, config) if pretrained else _random_encoder(config)
    _add_markers(encoder, tokenizer)
    if hasattr(config, "max_position_embeddings"):
        usable_positions = config.max_position_embeddings - _RESERVED_POSITIONS
        tokenizer.model_max_length = min(tokenizer.model_max_length, usable_positions)
    _prepare_for_training(encoder)
    return encoder, tokenizer


def serialise_encoder(
    encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> dict[str, Any]:
    """Serialise an encoder's config and tokenizer, without its weights, for a checkpoint.

    The keys are `config` and `tokenizer`, which are JSON texts, `special_tokens` and `max_tokens`.
    """
    config = json.loads(encoder.config.to_json_string(use_diff=False))
    config.pop("_name_or_path", None)  # it may be a local folder
    tokenizer.backend_tokenizer.no_truncation()  # which the latest call may have left on
    special_tokens = {name: str(token) for name, token in tokenizer.special_tokens_map.items()}
    return {
        "config": json.dumps(config),
        "tokenizer": tokenizer.backend_tokenizer.to_str(),
        "special_tokens": special_tokens,
        "max_tokens": tokenizer.model_max_length,
    }


def restore_encoder(
    description: Mapping[str, Any],
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Rebuild an encoder, with random weights, and its tokenizer from `serialise_encoder`."""
    config = AutoConfig.for_model(**json.loads(description["config"]))
    encoder = _random_encoder(config)
    _prepare_for_training(encoder)
    return encoder, restore_tokenizer(description)


def restore_tokenizer(description: Mapping[str, Any], **options: Any) -> PreTrainedTokenizerBase:
    """Rebuild only the tokenizer from `serialise_encoder`, with any other options of its class."""
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(description["tokenizer"]),
        model_max_length=description["max_tokens"],
        **description["special_tokens"],
        **options,
    )


def reads_token_types(config: PreTrainedConfig) -> bool:
    """Return whether an encoder takes `token_type_ids` to tell a pair's texts apart, like BERT."""
    return getattr(config, "type_vocab_size", 0) > 1


def identity_pooler_weights(encoder: PreTrainedModel) -> dict[str, torch.Tensor]:
    """Return state-dict entries that make an encoder's pooler layer an identity before its tanh.

    The pooler is removed for training. On loading an export, `AutoModel` would otherwise fill it
    with random weights, which could pass for trained.
    """
    with torch.device("meta"):
        all_weights = _random_encoder(encoder.config).state_dict()
    removed_names = all_weights.keys() - encoder.state_dict().keys()
    pooler_weights = {}
    for name, weight in all_weights.items():
        if name in removed_names:
            is_matrix = weight.dim() == 2
            pooler_weights[name] = (
                torch.eye(*weight.shape) if is_matrix else torch.zeros(weight.shape)
            )
    return pooler_weights


def _prepare_for_training(encoder: PreTrainedModel) -> None:
    """Remove the encoder's pooler, and put the encoder in training mode."""
    if getattr(encoder, "pooler", None) is not None:
        # The pooler is unused, and a parameter without a gradient stops DDP.
        encoder.pooler = None  # type: ignore[assignment]
    encoder.train()


def _pretrained_encoder(source: str, config: PreTrainedConfig) -> PreTrainedModel:
    """Load an encoder with its weights, and warn if any are missing."""
    encoder: PreTrainedModel
    encoder, loading_info = AutoModel.from_pretrained(
        source, config=config, dtype=torch.float32, output_loading_info=True
    )
    missing = sorted(key for key in loading_info["missing_keys"] if "pooler" not in key)
    if missing:
        log.warning(
            "%s lacks %d weights, such as %s: they are random.", source, len(missing), missing[0]
        )
    return encoder


def _random_encoder(config: PreTrainedConfig) -> PreTrainedModel:
    encoder: PreTrainedModel = AutoModel.from_config(config, dtype=torch.float32)
    return encoder


def _add_markers(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """Add the end-of-utterance and end-of-turn tokens to a tokenizer and its encoder.

    Each gets a random embedding, distributed like the existing ones.
    """
    added_vocabulary = tokenizer.get_added_vocab()
    new_markers = [
        marker for marker in (END_OF_UTTERANCE, END_OF_TURN) if marker not in added_vocabulary
    ]
    tokenizer.add_tokens(
        [AddedToken(marker, lstrip=True, normalized=False) for marker in new_markers]
    )
    if len(tokenizer) > _word_embeddings(encoder).num_embeddings:
        encoder.resize_token_embeddings(len(tokenizer), mean_resizing=False)

    weight = _word_embeddings(encoder).weight.detach()
    standard_deviation, mean = torch.std_mean(weight[:_EMBEDDING_SAMPLE_SIZE], dim=0)
    for marker in new_markers:
        token_id = tokenizer.convert_tokens_to_ids(marker)
        weight[token_id] = torch.normal(mean, standard_deviation)


def _word_embeddings(encoder: PreTrainedModel) -> nn.Embedding:
    """Return the encoder's input embedding layer, which transformers types only as a module."""
    return cast(nn.Embedding, encoder.get_input_embeddings())
