"""The paper's two neural text classifiers."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

NetworkName = Literal["textcnn", "lstm"]

PAD, UNKNOWN = 0, 1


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
