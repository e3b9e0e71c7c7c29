"""Label the chunks of a stream, and pad them into batches of tensors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sociolect.codeswitch.data.boundaries import Boundary, Surroundings, surroundings
from sociolect.codeswitch.data.history import N_HISTORY_FEATURES, Features
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.codeswitch.stream.streams import Chunk, Stream, StreamReader, spoken_words
from sociolect.corpora.conversation import Conversation
from sociolect.errors import SociolectError

NO_TOKEN = -1  # pads a prompt, and follows the last word of a chunk


class ChunkTensors(NamedTuple):
    """Hold several chunks as tensors, padded at the end. Words are numbered across the chunks.

    A chunk is a run of words that are encoded together. The model predicts a switch after its
    scored words, and the others are only context.

    Attributes:
        tokens: Token ids, (chunks, tokens).
        ends: The index of each word's last token in the flattened `tokens`, (words,).
        scored: The indices of the words whose boundaries are scored, (boundaries,).
        features: The history features after each word, (words, features).
        prompts: The tokens of each distinct prompt (a speaker's description), padded with
            `NO_TOKEN`, (prompts, tokens).
        people: The prompts about each word's speaker and the previous speaker, (words, 2). Each is
            a row of `prompts`, counted from 1, or else 0 for no prompt.
    """

    tokens: Tensor
    ends: Tensor
    scored: Tensor
    features: Tensor
    prompts: Tensor
    people: Tensor

    @classmethod
    def of(cls, chunks: Sequence[Chunk], reader: StreamReader) -> Self:
        """Convert some chunks (runs of words that are encoded together) to padded tensors."""
        token_rows = []
        for chunk in chunks:
            tokens = [token for word in chunk.words for token in word.tokens]
            token_rows.append(torch.tensor([reader.start_token, *tokens]))
        padded_tokens = pad_sequence(token_rows, batch_first=True, padding_value=reader.start_token)
        _, row_length = padded_tokens.shape

        word_ends: list[int] = []
        scored_words: list[int] = []
        for row, chunk in enumerate(chunks):
            token_index = row * row_length  # that of the start token
            for word in chunk.words:
                token_index += len(word.tokens)
                word_ends.append(token_index)
            scored_words += range(len(word_ends) - chunk.scored, len(word_ends))

        words = [word for chunk in chunks for word in chunk.words]
        distinct_prompts = dict.fromkeys(text for word in words for text in word.prompts)
        prompts = [text for text in distinct_prompts if text]
        prompt_numbers = {text: number for number, text in enumerate(["", *prompts])}
        return cls(
            tokens=padded_tokens,
            ends=torch.tensor(word_ends),
            scored=torch.tensor(scored_words),
            features=torch.from_numpy(np.array([word.features for word in words])),
            prompts=_pad_prompts(prompts, reader),
            people=torch.tensor(
                [[prompt_numbers[text] for text in word.prompts] for word in words]
            ),
        )

    def to(self, device: torch.device) -> Self:
        """Move the tensors to a device."""
        return type(self)(*(tensor.to(device) for tensor in self))

    def with_columns_at_mean(self, columns: Sequence[int], mean: Tensor) -> Self:
        """Return a copy in which some conversation-history features are ablated to their means.

        `columns` has those features' indices, and `mean` has every feature's mean in training.
        """
        if not columns:
            return self
        features = self.features.clone()
        features[:, list(columns)] = mean[list(columns)].to(features)
        return self._replace(features=features)


def _pad_prompts(prompts: Sequence[str], reader: StreamReader) -> Tensor:
    """Tokenise and pad speaker descriptions, and raise an error if one is too long to encode."""
    if not prompts:
        return torch.ones(0)
    token_rows = [torch.tensor([reader.start_token, *reader.tokens(text)]) for text in prompts]
    max_length = max(map(len, token_rows))
    if max_length > reader.max_encoder_tokens:
        raise SociolectError(
            f"a speaker's prompt has {max_length} tokens, more than the encoder allows. "
            "Use data.leave_out."
        )
    return pad_sequence(token_rows, batch_first=True, padding_value=NO_TOKEN)


class LabelledChunk(NamedTuple):
    """Hold a chunk (a run of input words) with its training targets.

    Each list has an entry for each word boundary at which the chunk predicts a switch.

    Attributes:
        surroundings: What the transcript shows around the boundary, including its label.
        weights: Its weight, in proportion to its probability of being sampled as an example.
        examples: The evaluation examples at it: none, one, or more if a table repeats it.
    """

    chunk: Chunk
    surroundings: list[Surroundings]
    weights: list[float]
    examples: list[list[Boundary]]


def labelled_chunks(
    reader: StreamReader,
    conversations: Iterable[Conversation],
    lexicon_for: Callable[[str], Lexicon | None],
    languages: Sequence[str],
    chances: Sequence[float],
    examples: Iterable[Boundary] = (),
    slide: bool = True,
) -> Iterator[LabelledChunk]:
    """Cut conversations into chunks of words for the encoder, and label each word boundary.

    Args:
        reader: Turns words into chunks.
        conversations: The conversations, in the order of `chances`.
        lexicon_for: Returns the training word counts for a conversation's features, given its name.
        languages: The model's two languages.
        chances: For each boundary, a number in proportion to its probability of being sampled.
        examples: The boundaries that are evaluated.
        slide: With a limit on context, give each utterance the most earlier utterances allowed.
            Otherwise the context is emptied whenever it reaches the limit.
    """
    examples_at = defaultdict(list)
    for example in examples:
        examples_at[example.place].append(example)
    remaining_weights = iter((torch.tensor(chances) / fmean(chances)).tolist())
    for conversation in conversations:
        remaining_surroundings = iter(surroundings(conversation, languages))
        stream = Stream(reader, lexicon_for(conversation.id), conversation.speakers, slide)
        for chunk in stream.read(spoken_words(conversation.utterances)):
            targets = list(islice(remaining_surroundings, chunk.scored))
            yield LabelledChunk(
                chunk=chunk,
                surroundings=targets,
                weights=list(islice(remaining_weights, len(targets))),
                examples=[examples_at.get(target.boundary.place, []) for target in targets],
            )


class FeatureRows(NamedTuple):
    """Hold the training data of the gradient-boosted trees, with a row for each word boundary.

    A row has the conversation-history features, the switch label, and a weight in proportion to the
    boundary's probability of being sampled.
    """

    features: Features
    switch: NDArray[np.bool_]
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, chunks: Iterable[LabelledChunk], boundaries: int) -> Self:
        """Collect each word boundary's features, label and weight from labelled runs of words.

        The runs (chunks) are read one at a time, which saves memory.

        Args:
            chunks: The labelled chunks.
            boundaries: The total number of word boundaries at which they predict a switch, which
                is the result's number of rows.
        """
        features = np.empty((boundaries, N_HISTORY_FEATURES), np.float32)
        switches: list[bool] = []
        weights: list[float] = []
        for labelled in chunks:
            start = len(switches)
            stop = start + labelled.chunk.scored
            features[start:stop] = [word.features for word in labelled.chunk.scored_words]
            switches += [target.switch for target in labelled.surroundings]
            weights += labelled.weights
        return cls(features, np.array(switches), np.array(weights))


class StreamBatch(NamedTuple):
    """Hold a batch of padded chunks (runs of input words), with their labels.

    Each tensor but `rows` has a row for each word boundary at which a switch is predicted.

    Attributes:
        switch: Each boundary's label.
        mixed: Whether the utterance already mixes languages.
        weight: In proportion to the probability of being sampled; 1 on average over the train, val
            or test split.
        side: The classes of the auxiliary tasks, (boundaries, 3): the word's language, the next
            word's language, and what follows the boundary.
        examples: The boundaries that are evaluated. Their labels may come from a table.
        rows: Each example's row among the boundaries.
        next_tokens: The next word's first token, or `NO_TOKEN` at a chunk's end.
    """

    chunks: ChunkTensors
    switch: Tensor
    mixed: Tensor
    weight: Tensor
    side: Tensor
    examples: list[Boundary]
    rows: Tensor
    next_tokens: Tensor

    @classmethod
    def of(cls, reader: StreamReader, batch: Sequence[LabelledChunk]) -> Self:
        """Pad chunks (runs of input words) into a batch, with their training labels.

        The labels are for the switch, the auxiliary tasks and the next token. `reader` supplies the
        tokenizer.
        """
        targets = []
        weights = []
        examples_by_row = []
        next_tokens = []
        for labelled in batch:
            targets += labelled.surroundings
            weights += labelled.weights
            examples_by_row += labelled.examples
            next_tokens += next_token_targets(labelled.chunk, reader)
        example_rows = [row for row, examples in enumerate(examples_by_row) for _ in examples]
        auxiliary_labels = [
            (target.language, target.next_language, target.follows) for target in targets
        ]
        return cls(
            chunks=ChunkTensors.of([labelled.chunk for labelled in batch], reader),
            switch=torch.tensor([target.switch for target in targets]),
            mixed=torch.tensor([target.boundary.mixed for target in targets]),
            weight=torch.tensor(weights),
            side=torch.tensor(auxiliary_labels),
            examples=[example for examples in examples_by_row for example in examples],
            rows=torch.tensor(example_rows).long(),
            next_tokens=torch.tensor(next_tokens),
        )


def next_token_targets(chunk: Chunk, reader: StreamReader) -> list[int]:
    """Return next-word prediction targets: the first token of the word after each scored word.

    A chunk is a run of words that are encoded together. The model predicts a switch after its
    scored words, and the others are only context. The last word's target is `NO_TOKEN`.
    """
    tokens = []
    for next_word in chunk.scored_words[1:]:
        starts_with_marker = next_word.tokens[0] in reader.markers
        tokens.append(next_word.tokens[1] if starts_with_marker else next_word.tokens[0])
    return [*tokens, NO_TOKEN]
