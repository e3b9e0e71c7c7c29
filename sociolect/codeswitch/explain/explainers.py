"""Score and explain any conversation with a trained switch model, outside a trainer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, NamedTuple, Protocol

import torch
from torch import Tensor

from sociolect.arrays import in_batches
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.codeswitch.explain.removal import (
    Removal,
    stream_removals,
    word_positions_in_utterances,
)
from sociolect.codeswitch.stream.batches import ChunkTensors
from sociolect.codeswitch.stream.streams import Chunk, Stream, StreamReader, spoken_words
from sociolect.corpora import Conversation, Speaker
from sociolect.prediction.lil import SWITCH_CLASS
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.removal import (
    BATCH_SIZE,
    LogitsFunction,
    predict_probabilities,
    remove_each_phrase,
)
from sociolect.prediction.windows import Window, WindowBatch, WindowEncoder, Windows, phrase_text


class BoundaryRemovals(NamedTuple):
    """Hold the probability of a switch after one word, with and without each model input.

    An input is a phrase, a speaker attribute, or a set of features of the conversation so far.
    """

    probability: float
    removals: list[Removal]


class Explainer(Protocol):
    """An explainer is the interface through which `explain` and the report use a switch model.

    Attributes:
        threshold: The probability from which a switch is predicted.
        removes_phrases: Whether `removal_effects` really removes each phrase, or only estimates the
            effect.
    """

    threshold: float
    removes_phrases: ClassVar[bool]

    def probabilities(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[float]:
        """Predict the probability of a switch at each of some boundaries of a conversation."""

    def removals(self, conversation: Conversation, boundary: Boundary) -> list[Removal]:
        """Return the probability of a switch at a word boundary with each input removed in turn.

        An input is a phrase, a speaker attribute, or a set of features of the conversation so far.
        """

    def removal_effects(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[BoundaryRemovals]:
        """Return each boundary's switch probability, and its probability without each input.

        The word boundaries must be consecutive. The model uses its quickest method, which may
        estimate the effect of a removal without running again.
        """


@dataclass
class StreamExplainer:
    """Score and explain the switch predictions of a model that reads a conversation in order.

    That is the causal encoder (the stream model) or the gradient-boosted trees. A chunk is a run of
    consecutive words that are encoded together.

    Attributes:
        model: Returns the probability of a switch after each scored word of some chunks.
        reader: Turns words into chunks as the model was trained to read them.
        lexicon: The training counts behind the history features, if the model has those.
        threshold: The probability from which a switch is predicted.
        mean: The mean in training of each history feature that the model reads.
        languages: The model's two languages.
    """

    model: Callable[[ChunkTensors], Tensor]
    reader: StreamReader
    lexicon: Lexicon | None
    threshold: float
    mean: Tensor
    languages: Sequence[str]
    removes_phrases: ClassVar[bool] = True

    def stream(self, speakers: Mapping[str, Speaker]) -> Stream:
        """Return an empty `Stream`, which turns a new conversation's words into model inputs.

        `speakers` maps each speaker's id to the attributes from which the model's description of
        them is written.
        """
        return Stream(self.reader, self.lexicon, speakers)

    def probabilities(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[float]:
        """Predict the probability of a switch at each of some boundaries of a conversation."""
        last_utterance = max(boundary.utterance for boundary in boundaries)
        utterances = [
            utterance for utterance in conversation.utterances if utterance.number <= last_utterance
        ]
        requested_places = [(boundary.utterance, boundary.words) for boundary in boundaries]
        distinct_requested_places = set(requested_places)

        # The history needs every word, but only the chunks with a requested boundary are scored.
        remaining_places = word_positions_in_utterances(utterances)
        scored_chunks = []
        scored_places = []
        for chunk in self.stream(conversation.speakers).read(spoken_words(utterances)):
            chunk_places = list(islice(remaining_places, chunk.scored))
            if not distinct_requested_places.isdisjoint(chunk_places):
                scored_chunks.append(chunk)
                scored_places += chunk_places
        probability_at = dict(zip(scored_places, self._predict_chunks(scored_chunks), strict=True))
        return [probability_at[place] for place in requested_places]

    def removals(self, conversation: Conversation, boundary: Boundary) -> list[Removal]:
        """Predict a switch at one word boundary again, with each input removed in turn.

        The inputs are the recent phrases, the speakers' attributes, and the sets of
        conversation-history features.
        """
        return self._removals_by_boundary(conversation, [boundary])[0]

    def removal_effects(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[BoundaryRemovals]:
        """Return each boundary's switch probability, and its probability without each input.

        The word boundaries must be consecutive. Each input is really removed, and the model run
        again.
        """
        probabilities = self.probabilities(conversation, boundaries)
        removals = self._removals_by_boundary(conversation, boundaries)
        return list(map(BoundaryRemovals, probabilities, removals))

    def probability_after(self, chunk: Chunk) -> float:
        """Return the probability of a switch after the last of a run of input words (a chunk)."""
        return self._predict_chunks([Chunk(chunk.words, scored=1)])[0]

    def _removals_by_boundary(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[list[Removal]]:
        return stream_removals(
            stream=self.stream(conversation.speakers),
            conversation=conversation,
            boundaries=boundaries,
            score=self._predict_chunks,
            n_features=len(self.mean) if self.lexicon else 0,
            languages=self.languages,
        )

    @torch.inference_mode()
    def _predict_chunks(
        self, chunks: Sequence[Chunk], columns_at_mean: Sequence[int] = ()
    ) -> list[float]:
        """Return the probability of a switch after each scored word of some chunks.

        A chunk is a run of words that are encoded together. The model predicts a switch after its
        scored words, and the others are only context. The conversation-history features in
        `columns_at_mean` are set to their training mean.
        """
        probabilities = []
        for batch in in_batches(chunks, BATCH_SIZE):
            tensors = ChunkTensors.of(batch, self.reader).with_columns_at_mean(
                columns_at_mean, self.mean
            )
            probabilities += self.model(tensors).tolist()
        return probabilities


@dataclass
class WindowExplainer:
    """Score and explain the switch predictions of a model that reads one window per prediction.

    A window is the model's input for one prediction: the recent dialogue, and any prompt that
    describes its speakers.

    Attributes:
        model: Returns a batch's logits.
        make_windows: Returns the windows of some conversations, and their tokeniser.
        threshold: The probability from which a switch is predicted.
    """

    model: LogitsFunction
    make_windows: Callable[[Mapping[str, Conversation]], tuple[Windows, WindowEncoder]]
    threshold: float
    removes_phrases: ClassVar[bool] = False

    def probabilities(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[float]:
        """Predict the probability of a switch at each of some boundaries of a conversation."""
        windows, encoder = self.make_windows({conversation.id: conversation})
        boundary_windows = [windows[boundary] for boundary in boundaries]
        class_probabilities = predict_probabilities(self.model, boundary_windows, encoder)
        return [float(row[SWITCH_CLASS]) for row in class_probabilities]

    def removals(self, conversation: Conversation, boundary: Boundary) -> list[Removal]:
        """Predict a switch at one word boundary again, with each input phrase removed in turn.

        Each result also has the estimate of that probability by the phrase-relevance head (LIL).
        """
        windows, encoder = self.make_windows({conversation.id: conversation})
        ablation = remove_each_phrase(self.model, windows[boundary], encoder)
        return _phrase_removals(
            ablation.window,
            ablation.phrases,
            probabilities=ablation.real[:, SWITCH_CLASS].tolist(),
            estimates=ablation.estimated[:, SWITCH_CLASS].tolist(),
        )

    def removal_effects(
        self, conversation: Conversation, boundaries: Sequence[Boundary]
    ) -> list[BoundaryRemovals]:
        """Return each boundary's switch probability, and an estimate of it without each phrase.

        The estimates come from the phrase-relevance head (LIL). No phrase is really removed.
        """
        windows, encoder = self.make_windows({conversation.id: conversation})
        reasons = []
        for batch in in_batches(boundaries, BATCH_SIZE):
            batch_windows = [windows[boundary] for boundary in batch]
            reasons += self._estimate_removal_effects(encoder.collate(batch_windows))
        return reasons

    @torch.inference_mode()
    def _estimate_removal_effects(self, batch: WindowBatch) -> list[BoundaryRemovals]:
        """Return each input's switch probability, and an estimate of it without each phrase.

        The estimates come from the phrase-relevance head (LIL), in one forward pass over the batch.
        """
        probabilities, lil_estimates = self.model(batch).switch_probabilities()
        reasons = []
        for window, phrases, probability, estimates in zip(
            batch.windows,
            batch.phrases,
            probabilities.tolist(),
            lil_estimates.tolist(),
            strict=True,
        ):
            removals = _phrase_removals(
                window, phrases, probabilities=estimates, estimates=estimates
            )
            reasons.append(BoundaryRemovals(probability, removals))
        return reasons


def _phrase_removals(
    window: Window[Boundary],
    phrases: Sequence[Phrase],
    probabilities: Sequence[float],
    estimates: Sequence[float],
) -> list[Removal]:
    """Pair each phrase of a model's input with the probability of a switch without that phrase.

    `estimates` are the phrase-relevance head's (LIL's) estimates of `probabilities`. Any padding
    past the last phrase is ignored.
    """
    return [
        Removal(
            text=phrase_text(window, phrase),
            probability=probability,
            speaker=phrase.speaker,
            attribute=phrase.attribute,
            utterance=phrase.utterance,
            estimate=estimate,
        )
        for phrase, probability, estimate in zip(phrases, probabilities, estimates, strict=False)
    ]
