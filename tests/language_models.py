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
_FAMILIES = {
    "llama": _GROUPED,
    "gpt2": _ATTENTION,
    "gemma2": {**_GROUPED, "head_dim": 8, "sliding_window": 6, "final_logit_softcapping": 3.0},
    "mamba": {"state_size": 4},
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
    tokens = {"vocab_size": len(tokenizer) + 3, "bos_token_id": 0, "eos_token_id": 0}
    config = AutoConfig.for_model(family, **tokens, **_SIZES | _FAMILIES[family] | sizes)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)
