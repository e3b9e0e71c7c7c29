"""Tiny random language models of several families, with a tokenizer learnt from the sample."""

from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from tests.builders import rows

CHAT = (
    "{% for m in messages %}{% if loop.first and m.role != 'user' %}{{ raise_exception('no') }}"
    "{% endif %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
_ATTENTION = {"num_attention_heads": 4, "max_position_embeddings": 256}
_GROUPED = {**_ATTENTION, "num_key_value_heads": 2, "intermediate_size": 48}
_HEADS = {**_GROUPED, "head_dim": 8}
_WINDOW = {**_HEADS, "sliding_window": 6}
_MAMBA = {"mamba_d_state": 4, "mamba_n_heads": 4, "mamba_d_head": 8, "mamba_chunk_size": 4}
_EYES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
FAMILIES = {
    **dict.fromkeys(["llama", "qwen2", "olmo2", "phi3", "granite"], _GROUPED),
    **dict.fromkeys(["gpt2", "gpt_neox", "bloom", "falcon"], _ATTENTION),
    **dict.fromkeys(["mistral", "gemma3_text"], _WINDOW),
    "qwen3": _HEADS,
    "mixtral": {**_GROUPED, "num_local_experts": 4},
    "gemma2": {**_WINDOW, "final_logit_softcapping": 3.0},
    "gemma3": {
        "vision_config": {**_EYES, "image_size": 8, "patch_size": 4},
        "mm_tokens_per_image": 4,
    },
    "gemma4_text": {
        **_WINDOW,
        "global_head_dim": 8,
        "hidden_size_per_layer_input": 4,
        "vocab_size_per_layer_input": 603,
    },
    "mamba": {"state_size": 4},
    "falcon_h1": {**_HEADS, **_MAMBA, "mamba_d_ssm": 32, "embedding_multiplier": 5.0},
    "rwkv": {"attention_hidden_size": 32, "intermediate_size": 48},
    "recurrent_gemma": {
        **_HEADS,
        "lru_width": 32,
        "attention_window_size": 16,
        "block_types": ["recurrent", "attention"],
    },
}


@cache
def _tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<|stop|>", "<|start|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [row["text"] for row in rows("sample/replies.csv")]
    tokenizer.train_from_iterator([*texts, *(f" {text}" for text in texts)], trainer)
    return tokenizer


def save_language_model(folder, family="llama", chat=False, seed=0, **sizes):
    """Write a model and its tokenizer, which has no pad token, and return the folder's name."""
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=_tokenizer(), eos_token="<|stop|>")
    tokenizer.chat_template = CHAT if chat else None
    tokenizer.save_pretrained(folder)
    language_model(family, seed, vocab_size=len(tokenizer) + 3, **sizes).save_pretrained(folder)
    return str(folder)


def language_model(family, seed=0, **sizes):
    sizes = {"vocab_size": 100, "bos_token_id": 0, "eos_token_id": 0, **_SIZES} | sizes
    if family == "gemma3":
        config = AutoConfig.for_model(family, text_config=sizes | _WINDOW, **FAMILIES[family])
    else:
        padding = {"pad_token_id": 0} if family == "phi3" else {}
        config = AutoConfig.for_model(family, **FAMILIES[family] | padding | sizes)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return AutoModelForCausalLM.from_config(config)
