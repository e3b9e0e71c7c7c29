"""Turn chunks into padded tensors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sociolect.codeswitch.data.boundaries import Boundary, Surroundings, surroundings
from sociolect.codeswitch.data.history import FEATURES, Features
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.codeswitch.stream.streams import Chunk, Stream, StreamReader, spoken
from sociolect.corpora.conversation import Conversation
from sociolect.errors import SociolectError


class Chunks(NamedTuple):
    """Chunks as tensors, padded at the end. Their words are numbered through the batch.

    Attributes:
        tokens: (chunks, tokens).
        ends: The place of each word's last token in the flattened `tokens`, (words,).
        scored: The words whose boundaries are scored, (boundaries,).
        features: (words, FEATURES).
        prompts: The distinct prompts' tokens, with -1 for padding, (prompts, tokens).
        people: Each word's speaker and partner: 0 for no prompt, else one more than its place.
    """

    tokens: Tensor
    ends: Tensor
    scored: Tensor
    features: Tensor
    prompts: Tensor
    people: Tensor

    @classmethod
    def of(cls, chunks: Sequence[Chunk], reader: StreamReader) -> Self:
        """Pad some chunks."""
        start = reader.start
        rows = [[start, *(t for word in chunk.words for t in word.tokens)] for chunk in chunks]
        width = max(map(len, rows))
        ends: list[int] = []
        scored: list[int] = []
        for row, chunk in enumerate(chunks):
            ends += [row * width + n for n in accumulate(len(word.tokens) for word in chunk.words)]
            scored += range(len(ends) - chunk.scored, len(ends))
        words = [word for chunk in chunks for word in chunk.words]
        texts = dict.fromkeys(["", *(text for word in words for text in word.prompts)])
        places = {text: place for place, text in enumerate(texts)}
        prompts = [torch.tensor([start, *reader.tokens(text)]) for text in texts if text]
        if (longest := max(map(len, prompts), default=0)) > reader.longest:
            raise SociolectError(
                f"a speaker's prompt has {longest} tokens, more than the encoder allows. "
                "Use data.leave_out."
            )
        return cls(
            pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=start),
            torch.tensor(ends),
            torch.tensor(scored),
            torch.from_numpy(np.array([word.features for word in words])),
            pad_sequence(prompts, batch_first=True, padding_value=-1) if prompts else torch.ones(0),
            torch.tensor([[places[text] for text in word.prompts] for word in words]),
        )

    def to(self, device: torch.device) -> Self:
        """Move the tensors."""
        return type(self)(*(tensor.to(device) for tensor in self))

    def averaged(self, columns: Sequence[int], mean: Tensor) -> Self:
        """The same chunks, with some history features at their mean after every word."""
        if not columns:
            return self
        features = self.features.clone()
        features[:, list(columns)] = mean[list(columns)].to(features)
        return self._replace(features=features)


class Labelled(NamedTuple):
    """A chunk and, for each boundary that it scores, the truth, a weight, and its examples."""

    chunk: Chunk
    around: list[Surroundings]
    weights: list[float]
    examples: list[list[Boundary]]


def labelled_chunks(
    reader: StreamReader,
    talks: Iterable[Conversation],
    lexicon_for: Callable[[str], Lexicon | None],
    languages: Sequence[str],
    chances: Sequence[float],
    examples: Iterable[Boundary] = (),
    slide: bool = True,
) -> Iterator[Labelled]:
    """Read some conversations into chunks, and label each boundary.

    Args:
        reader: Turns words into chunks.
        talks: The conversations.
        lexicon_for: Gives the lexicon for a conversation's history, by its name.
        languages: The pair.
        chances: In proportion to each boundary's chance of being sampled.
        examples: The boundaries that the protocol scores.
        slide: As for `Stream`.
    """
    wanted = defaultdict(list)
    for example in examples:
        wanted[example.place].append(example)
    weights = iter((torch.tensor(chances) / fmean(chances)).tolist())
    for talk in talks:
        around = iter(surroundings(talk, languages))
        stream = Stream(reader, lexicon_for(talk.id), talk.speakers, slide)
        for chunk in stream.read(spoken(talk.utterances)):
            own = list(islice(around, chunk.scored))
            found = [wanted.get(here.boundary.place, []) for here in own]
            yield Labelled(chunk, own, list(islice(weights, len(own))), found)


class Rows(NamedTuple):
    """Each scored boundary's history features, label and weight, as the trees learn from them."""

    features: Features
    switch: NDArray[np.bool_]
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, chunks: Iterable[Labelled], boundaries: int) -> Self:
        """The rows of some chunks, which score so many boundaries. No chunk is kept."""
        features = np.empty((boundaries, FEATURES), np.float32)
        switch: list[bool] = []
        weights: list[float] = []
        for one in chunks:
            scored = [word.features for word in one.chunk.words[-one.chunk.scored :]]
            features[len(switch) : len(switch) + len(scored)] = scored
            switch += [here.switch for here in one.around]
            weights += one.weights
        return cls(features, np.array(switch), np.array(weights))


class StreamBatch(NamedTuple):
    """Chunks with their labels. Each tensor has a row for each boundary, but for `rows`.

    Attributes:
        switch: Each boundary's label.
        mixed: Whether the prefix already mixes languages.
        weight: In proportion to the chance of being sampled; 1 on average over a split.
        side: The word's language, the next word's, and what follows, (boundaries, 3).
        examples: The boundaries that the protocol scores. Their labels may be a table's.
        rows: Their places among the boundaries.
        following: The next word's first token, or -1 at a chunk's end.
    """

    chunks: Chunks
    switch: Tensor
    mixed: Tensor
    weight: Tensor
    side: Tensor
    examples: list[Boundary]
    rows: Tensor
    following: Tensor

    @classmethod
    def of(cls, reader: StreamReader, batch: Sequence[Labelled]) -> Self:
        """Pad some labelled chunks into a batch."""
        around = [here for one in batch for here in one.around]
        examples = [found for one in batch for found in one.examples]
        return cls(
            Chunks.of([one.chunk for one in batch], reader),
            torch.tensor([here.switch for here in around]),
            torch.tensor([here.boundary.mixed for here in around]),
            torch.tensor([weight for one in batch for weight in one.weights]),
            torch.tensor([(here.language, here.following, here.follows) for here in around]),
            [example for found in examples for example in found],
            torch.tensor([row for row, found in enumerate(examples) for _ in found]).long(),
            torch.tensor([token for one in batch for token in following_tokens(one.chunk, reader)]),
        )


def following_tokens(chunk: Chunk, reader: StreamReader) -> list[int]:
    """For each scored word of a chunk, the next word's first token, or -1 for the last."""
    later = chunk.words[len(chunk.words) - chunk.scored + 1 :]
    return [*(word.tokens[word.tokens[0] in reader.markers] for word in later), -1]
