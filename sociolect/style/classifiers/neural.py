"""Classify styles with a TextCNN or an LSTM, as Chen, Zheng and Du (2020) do."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sociolect.arrays import Ints

NetworkName = Literal["textcnn", "lstm"]

_PAD_ID = 0
_UNKNOWN_ID = 1
_FIRST_WORD_ID = 2
_MAX_DOCUMENT_WORDS = 2_000  # 20 Switchboard replies have about 330
_MAX_VOCABULARY = 30_000
_MIN_WORD_COUNT = 3
_BATCH_SIZE = 32
_KERNEL_SIZES = (1, 2, 3)


class TextCNN(nn.Module):
    """Kim's (2014) text classifier: convolutions over 1 to 3 words, followed by max pooling."""

    def __init__(self, vocabulary_size: int, n_styles: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = _word_embedding(vocabulary_size, width)
        self.filters = nn.ModuleList(
            nn.Conv1d(width, width, size, padding=size - 1) for size in _KERNEL_SIZES
        )
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(len(self.filters) * width, n_styles)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return (batch, styles) logits for right-padded word ids of shape (batch, length)."""
        embedded = self.embedding(tokens).transpose(1, 2)  # (batch, width, length)
        pooled = []
        for convolution in self.filters:
            # After this cut, the output at each position ends with that position's word.
            states = convolution(embedded)[..., : tokens.shape[1]]
            pooled.append(_max_pool(states.transpose(1, 2), tokens))
        features = functional.relu(torch.cat(pooled, dim=1))  # (batch, filters × width)
        logits: Tensor = self.head(self.dropout(features))
        return logits


class MaxPooledLSTM(nn.Module):
    """A text classifier that max-pools the states of an LSTM."""

    def __init__(self, vocabulary_size: int, n_styles: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = _word_embedding(vocabulary_size, width)
        self.lstm = nn.LSTM(width, 2 * width, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(2 * width, n_styles)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return (batch, styles) logits for right-padded word ids of shape (batch, length)."""
        # On a CPU without native half precision, an LSTM fails under autocast.
        with torch.autocast("cpu", enabled=False):
            states, _ = self.lstm(self.embedding(tokens))  # (batch, length, 2 × width)
        logits: Tensor = self.head(self.dropout(_max_pool(states, tokens)))
        return logits


NETWORKS: dict[NetworkName, type[TextCNN | MaxPooledLSTM]] = {
    "textcnn": TextCNN,
    "lstm": MaxPooledLSTM,
}


def _word_embedding(vocabulary_size: int, width: int) -> nn.Embedding:
    """Create word embeddings with small initial weights.

    With the default ones, a rare word's random vector would win the max pooling.
    """
    embedding = nn.Embedding(vocabulary_size, width, padding_idx=_PAD_ID)
    with torch.no_grad():
        embedding.weight *= 0.1
    return embedding


def _max_pool(states: Tensor, tokens: Tensor) -> Tensor:
    """Max-pool (batch, length, width) states to (batch, width), ignoring the padding tokens."""
    is_padding = (tokens == _PAD_ID).unsqueeze(-1)
    return states.masked_fill(is_padding, torch.finfo(states.dtype).min).max(dim=1).values


def build_vocabulary(texts: Iterable[str]) -> list[str]:
    """Return the most frequent words of the texts, from the most frequent.

    Ties are in alphabetical order, because the order of first use would reveal passages of the
    texts.
    """
    counts = Counter(word for text in texts for word in text.split())
    words = [word for word, count in counts.items() if count >= _MIN_WORD_COUNT]
    words.sort(key=lambda word: (-counts[word], word))
    return words[:_MAX_VOCABULARY]


class NeuralClassifier(nn.Module):
    """A style classifier that turns documents into word ids, and runs a TextCNN or an LSTM.

    Args:
        network: Which of the two to use.
        vocabulary: The words that get an embedding of their own.
        styles: The number of styles.
        width: The size of a word's embedding.
        dropout: The dropout rate before the output layer.

    Attributes:
        init_arguments: These arguments, from which a saved classifier is rebuilt.
    """

    def __init__(
        self, network: NetworkName, vocabulary: list[str], styles: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.init_arguments: dict[str, object] = {
            "network": network,
            "vocabulary": vocabulary,
            "styles": styles,
            "width": width,
            "dropout": dropout,
        }
        self._word_ids = {word: id for id, word in enumerate(vocabulary, start=_FIRST_WORD_ID)}
        self.network = NETWORKS[network](_FIRST_WORD_ID + len(vocabulary), styles, width, dropout)

    def forward(self, documents: Sequence[str]) -> Tensor:
        """Return the logits of each style for each document, as (documents, styles)."""
        sequences = [self._encode(document) for document in documents]
        tokens = pad_sequence(sequences, batch_first=True, padding_value=_PAD_ID)
        device = next(self.parameters()).device
        logits: Tensor = self.network(tokens.to(device))
        return logits

    def _encode(self, document: str) -> Tensor:
        """Return the ids of a document's first words. An empty document is one unknown word."""
        words = document.split()[:_MAX_DOCUMENT_WORDS]
        ids = [self._word_ids.get(word, _UNKNOWN_ID) for word in words]
        return torch.tensor(ids or [_UNKNOWN_ID])

    @torch.inference_mode()
    def predict(self, documents: Sequence[str]) -> Ints:
        """Return the label of each document's most likely style. This sets evaluation mode."""
        self.eval()
        by_length = np.argsort([len(document) for document in documents])
        predicted = np.empty(len(documents), np.int64)
        for start in range(0, len(by_length), _BATCH_SIZE):
            batch = by_length[start : start + _BATCH_SIZE]
            logits = self([documents[index] for index in batch])
            predicted[batch] = logits.argmax(dim=1).tolist()
        return predicted

    def save(self, folder: Path, name: str) -> None:
        """Write the constructor's arguments to `name.json`, and weights to `name.safetensors`."""
        (folder / f"{name}.json").write_text(json.dumps(self.init_arguments), encoding="utf-8")
        weights = {key: value.clone() for key, value in self.state_dict().items()}
        save_file(weights, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Load a classifier from the files that `save` wrote."""
        classifier = cls(**json.loads((folder / f"{name}.json").read_bytes()))
        classifier.load_state_dict(load_file(folder / f"{name}.safetensors"))
        return classifier
