"""A side task that adapts the encoder to the transcripts: which word comes next?"""

from collections import Counter
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

_COMMON = 1500  # tokens that are told apart
_START = 0.3  # of a token's embedding, as the start of its weights


class NextWords(nn.Module):
    """Predicts the next word's first token, among the commonest. All the others are one class."""

    common: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("common", torch.full((_COMMON,), -1))
        self.head = nn.Linear(width, 1 + _COMMON)

    @torch.no_grad()
    def choose(self, tokens: Iterable[int], embeddings: Tensor) -> None:
        """Take the training words' commonest first tokens, and start from their embeddings."""
        common = [token for token, _ in Counter(t for t in tokens if t >= 0).most_common(_COMMON)]
        self.common[: len(common)] = torch.tensor(common)
        if embeddings.shape[1] == self.head.in_features:  # ALBERT's and ELECTRA's may be narrower
            self.head.weight[1 : 1 + len(common)] = _START * embeddings[common]

    def forward(self, states: Tensor, following: Tensor) -> Tensor:
        """The mean loss over some words' states. A word that -1 follows adds none."""
        matches = following[:, None] == self.common
        classes = torch.where(matches.any(dim=1), 1 + matches.byte().argmax(dim=1), 0)
        losses = functional.cross_entropy(self.head(states).float(), classes, reduction="none")
        return (losses * (following >= 0)).mean()
