"""What a model says about one boundary."""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.phrases import Phrase
from sociolect.codeswitch.window.windows import Window

if TYPE_CHECKING:
    from sociolect.codeswitch.window.batches import WindowBatch
    from sociolect.codeswitch.window.lil import Logits

TOP_PHRASES = 10


class Prediction(NamedTuple):
    """A window's switch probability, the decision, and its top phrases with their relevance."""

    window: Window
    probability: float
    predicted: bool
    phrases: Sequence[tuple[Phrase, float]] = ()

    @property
    def boundary(self) -> Boundary:
        """The place after a word that the prediction is for, with its label."""
        return self.window.boundary

    def text(self, phrase: Phrase) -> str:
        """The words of one of the phrases."""
        passage = self.window.prompt if phrase.attribute else self.window.dialogue
        return passage.text[phrase.start : phrase.end]


def window_predictions(
    batch: "WindowBatch", logits: "Logits", threshold: float
) -> list[Prediction]:
    """The prediction for each window of a batch, with its top phrases by LIL's relevance."""
    probability = logits.full.softmax(dim=-1)[:, 1]
    phrases = map(top_phrases, batch.phrases, logits.relevance().tolist())
    predicted = (probability >= threshold).tolist()
    return list(map(Prediction, batch.windows, probability.tolist(), predicted, phrases))


def top_phrases(phrases: Sequence[Phrase], scores: Sequence[float]) -> list[tuple[Phrase, float]]:
    """The dialogue's top ten and the prompt's, so that a prompt crowds out no dialogue.

    First come those whose removal flips the prediction; each kind from the largest change.
    """
    scored = zip(phrases, scores[: len(phrases)], strict=True)
    ranked, places = sorted(scored, key=_rank), (count(), count())
    return [pair for pair in ranked if next(places[bool(pair[0].attribute)]) < TOP_PHRASES]


def _rank(scored: tuple[Phrase, float]) -> tuple[bool, float]:
    return scored[1] >= 0, -abs(scored[1])
