"""Small inputs that several test files need."""

import csv
import json

import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from transformers import OpenAIGPTConfig, OpenAIGPTLMHeadModel

from sociolect import Conversation, Speaker, Utterance
from sociolect.codeswitch.data.history import History
from sociolect.codeswitch.data.lexicon import build_out_of_fold_lexicons
from sociolect.packaged import locate

LANGUAGES = ("eng", "spa")
_TAGS = {"e": "eng", "s": "spa", "?": "eng&spa"}


def long(*values):
    """A test's case that only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.long)


def conversation(*lines, id="talk"):
    """Build from lines such as "A: one two/s three/?". A word is English unless marked."""
    utterances = []
    for number, line in enumerate(lines, start=1):
        speaker, text = line.split(": ")
        parts = [token.partition("/") for token in text.split()]
        words = tuple(word for word, _, _ in parts)
        tags = tuple(_TAGS[tag or "e"] for _, _, tag in parts)
        utterances.append(Utterance(number, speaker, words, tags))
    return Conversation(id, tuple(utterances), {u.speaker: Speaker(u.speaker) for u in utterances})


_token = st.tuples(st.sampled_from(["the", "bread", "café", "hoy", "I'm"]), st.sampled_from("es?"))
_line = st.tuples(st.sampled_from(["SP1", "SP2", "SP3"]), st.lists(_token, min_size=1, max_size=9))
lines = st.lists(
    _line.map(lambda line: f"{line[0]}: {' '.join(map('/'.join, line[1]))}"), min_size=1, max_size=8
)


def said(corpus):
    """A corpus's utterances, as "A: one two"."""
    talks = corpus.conversations.values()
    return [f"{u.speaker}: {' '.join(u.words)}" for talk in talks for u in talk.utterances]


def rows(path):
    with locate(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def table(folder, rows):
    """Write rows as a corpus, and return its path."""
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(folder / "table.csv")


def save_as_cdial(model, folder):
    """CDial-GPT's layout: a pickled state with attention buffers, and a config with no type."""
    names = ("vocab_size", "n_positions", "n_embd", "n_layer", "n_head")
    sizes, n = {name: getattr(model.config, name) for name in names}, model.config.n_positions
    mask = torch.ones(1, 1, n, n).tril()
    buffers = {f"transformer.h.{layer}.attn.bias": mask for layer in range(sizes["n_layer"])}
    torch.save(model.state_dict() | buffers, folder / "pytorch_model.bin")
    (folder / "config.json").write_text(json.dumps(sizes | {"afn": "gelu", "n_ctx": n}))


def save_cdial(folder, characters):
    """A tiny CDial-GPT with its kind of vocabulary, whose size is returned."""
    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[speaker1]", "[speaker2]", *characters]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    torch.manual_seed(0)
    config = OpenAIGPTConfig(
        vocab_size=len(tokens), n_positions=513, n_embd=32, n_layer=1, n_head=2
    )
    save_as_cdial(OpenAIGPTLMHeadModel(config), folder)
    return len(tokens)


def history_features(conversation, lexicon):
    """(boundaries, FEATURES) for a whole conversation."""
    history = History(lexicon)
    return np.stack(
        [
            history.add(utterance.speaker, word, opens=not index)
            for utterance in conversation.utterances
            for index, word in enumerate(utterance.words)
        ]
    )


def lexicon_of(talks, languages):
    return build_out_of_fold_lexicons(talks, languages)[0]
