"""What a model says about one boundary."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from sociolect.codeswitch.phrases import Phrase
from sociolect.codeswitch.windows import Window

TOP_PHRASES = 10


class Prediction(NamedTuple):
    """A window's switch probability, the decision, and its top phrases with their relevance."""

    window: Window
    probability: float
    predicted: bool
    phrases: list[tuple[Phrase, float]]

    def text(self, phrase: Phrase) -> str:
        """The words of one of the phrases."""
        passage = self.window.prompt if phrase.attribute else self.window.dialogue
        return passage.text[phrase.start : phrase.end]


def top_phrases(phrases: Sequence[Phrase], scores: Sequence[float]) -> list[tuple[Phrase, float]]:
    """The dialogue's top ten and the prompt's, so that a prompt crowds out no dialogue.

    First come those whose removal flips the prediction; each kind from the largest change.
    """
    scored = zip(phrases, scores[: len(phrases)], strict=True)
    ranked, places = sorted(scored, key=_rank), (count(), count())
    return [pair for pair in ranked if next(places[bool(pair[0].attribute)]) < TOP_PHRASES]


def _rank(scored: tuple[Phrase, float]) -> tuple[bool, float]:
    return scored[1] >= 0, -abs(scored[1])
