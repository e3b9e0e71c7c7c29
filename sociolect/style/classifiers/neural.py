"""The paper's TextCNN and LSTM, with the vocabulary that they read by."""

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

PAD, UNKNOWN = 0, 1
MAX_WORDS = 2_000  # of a document; 20 Switchboard replies have about 330
_MOST_TYPES, _LEAST_COUNT, _BATCH = 30_000, 3, 32


class TextCNN(nn.Module):
    """Kim's (2014) network: filters over a few words, each pooled to its maximum."""

    def __init__(self, words: int, styles: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = _embedding(words, width)
        self.filters = nn.ModuleList(nn.Conv1d(width, width, n, padding=n - 1) for n in (1, 2, 3))
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(len(self.filters) * width, styles)

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, words), padded at the end → (batch, styles) logits."""
        embedded = self.embedding(tokens).transpose(1, 2)
        # A filter's output at a position ends with that position's word.
        states = [f(embedded)[..., : tokens.shape[1]].transpose(1, 2) for f in self.filters]
        pooled = torch.cat([_max_pool(state, tokens) for state in states], dim=1)
        logits: Tensor = self.head(self.dropout(functional.relu(pooled)))
        return logits


class MaxPooledLSTM(nn.Module):
    """An LSTM whose states are pooled to their maximum."""

    def __init__(self, words: int, styles: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = _embedding(words, width)
        self.lstm = nn.LSTM(width, 2 * width, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(2 * width, styles)

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, words), padded at the end → (batch, styles) logits."""
        # On a CPU without half precision of its own, an LSTM fails under autocast.
        with torch.autocast("cpu", enabled=False):
            states, _ = self.lstm(self.embedding(tokens))
        logits: Tensor = self.head(self.dropout(_max_pool(states, tokens)))
        return logits


NETWORKS: dict[NetworkName, type[TextCNN | MaxPooledLSTM]] = {
    "textcnn": TextCNN,
    "lstm": MaxPooledLSTM,
}


def _embedding(words: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(words, width, padding_idx=PAD)
    with torch.no_grad():
        embedding.weight *= 0.1  # or a rare word's random start would win the pooling
    return embedding


def _max_pool(states: Tensor, tokens: Tensor) -> Tensor:
    padding = (tokens == PAD).unsqueeze(-1)
    return states.masked_fill(padding, torch.finfo(states.dtype).min).max(dim=1).values


def build_vocabulary(texts: Iterable[str]) -> list[str]:
    """The commonest words. Ties go by spelling, as the order of first use would quote the texts."""
    counts = Counter(word for text in texts for word in text.split())
    common = sorted(word for word, count in counts.items() if count >= _LEAST_COUNT)
    return sorted(common, key=lambda word: -counts[word])[:_MOST_TYPES]


class NeuralClassifier(nn.Module):
    """Scores documents with one of `NETWORKS`."""

    def __init__(
        self, network: NetworkName, vocabulary: list[str], styles: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.shape: dict[str, object] = {
            "network": network,
            "vocabulary": vocabulary,
            "styles": styles,
            "width": width,
            "dropout": dropout,
        }
        self._ids = {word: id for id, word in enumerate(vocabulary, start=UNKNOWN + 1)}
        self.network = NETWORKS[network](UNKNOWN + 1 + len(vocabulary), styles, width, dropout)

    def forward(self, documents: Sequence[str]) -> Tensor:
        """Logits, (documents, styles)."""
        ids = [
            torch.tensor([self._ids.get(word, UNKNOWN) for word in words] or [UNKNOWN])
            for words in (document.split()[:MAX_WORDS] for document in documents)
        ]
        tokens = pad_sequence(ids, batch_first=True, padding_value=PAD)
        logits: Tensor = self.network(tokens.to(next(self.parameters()).device))
        return logits

    @torch.inference_mode()
    def predict(self, documents: Sequence[str]) -> Ints:
        """Each document's likeliest style. This turns dropout off."""
        self.eval()
        order = np.argsort([len(document) for document in documents])
        predicted = np.empty(len(documents), np.int64)
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            predicted[batch] = self([documents[index] for index in batch]).argmax(dim=1).tolist()
        return predicted

    def save(self, folder: Path, name: str) -> None:
        """Write the shape and the weights."""
        (folder / f"{name}.json").write_text(json.dumps(self.shape), encoding="utf-8")
        weights = {key: value.clone() for key, value in self.state_dict().items()}
        save_file(weights, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Read what `save` wrote."""
        classifier = cls(**json.loads((folder / f"{name}.json").read_bytes()))
        classifier.load_state_dict(load_file(folder / f"{name}.safetensors"))
        return classifier
