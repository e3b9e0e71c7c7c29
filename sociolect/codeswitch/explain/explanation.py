"""Where a switch model expects switches in one conversation, and the phrases behind one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from rich.text import Text

from sociolect.codeswitch.data.boundaries import Boundary, boundaries_to_predict
from sociolect.codeswitch.explain.explainers import Explainer
from sociolect.codeswitch.explain.removal import Removal, attributions_of
from sociolect.corpora import Conversation, Utterance
from sociolect.errors import SociolectError, printable
from sociolect.prediction.explanation import Attribution, Explanation
from sociolect.prediction.windows import utterance_and_word
from sociolect.results.tables import Table

if TYPE_CHECKING:
    from pandas import DataFrame

_AROUND = 10  # utterances scored on each side of a chosen boundary
_LEGEND = (
    "The deeper a word's colour, the likelier a switch after it. From {threshold:.0%}, one is "
    "predicted,\nand the figure is given. | marks a switch in the transcript's tags, and < the "
    "boundary explained."
)
# From what share of the threshold a word gets each colour.
_SHADES = ((1.0, "black on #fd8d3c"), (0.5, "black on #fdbe85"), (0.25, "black on #feedde"))


@dataclass(frozen=True, repr=False)
class SwitchExplanation(Explanation):
    """The `Explanation` of one boundary's probability of a switch.

    Attributes:
        conversation: The conversation.
        boundary: The boundary that is explained.
        probabilities: The probability of a switch at it, and at each boundary around it.
        threshold: The probability from which a switch is predicted.
        removals: Each phrase, attribute and fact of the history, and the probability without it.
    """

    key = (
        "Plus is towards a switch, and minus away from one. Without a row marked *, the model "
        "would decide otherwise."
    )
    conversation: Conversation
    boundary: Boundary
    probabilities: Mapping[Boundary, float]
    threshold: float
    removals: Sequence[Removal]

    @property
    def probability(self) -> float:
        """The probability of a switch at the boundary that is explained."""
        return self.probabilities[self.boundary]

    @property
    def attributions(self) -> list[Attribution]:
        """What each of the `removals` adds to the probability of a switch."""
        return attributions_of(self.removals, self.probability, self.threshold)

    @property
    def read(self) -> list[str]:
        """The utterance, as far as the boundary."""
        utterance = self._utterances[self.boundary.utterance]
        return [f"{utterance.speaker}: {' '.join(utterance.words[: self.boundary.words])} …"]

    @property
    def history(self) -> "DataFrame":
        """Each fact of the talk so far, in words, and what it adds. A window model has none."""
        facts = [attribution for attribution in self.attributions if attribution.family]
        return self._frame(facts, ("text", "family"))

    @property
    def words(self) -> "DataFrame":
        """Each word around the boundary, with the probability of a switch after it."""
        utterances = self._utterances
        rows = []
        for boundary, probability in self.probabilities.items():
            utterance = utterances[boundary.utterance]
            word = utterance.words[boundary.words - 1]
            place = boundary.utterance, boundary.words
            rows.append((*place, utterance.speaker, word, probability, boundary.switch))
        columns = ("utterance", "words", "speaker", "word", "probability", "label")
        return Table("words", "", columns, rows).to_pandas().astype({"label": "Int64"})

    def terminal_lines(self) -> list[Text]:
        """The transcript, coloured by the probabilities. It reads without its colours too."""
        utterances = self._utterances
        lines = []
        for number, boundaries in groupby(self.probabilities, lambda boundary: boundary.utterance):
            utterance = utterances[number]
            line = Text.assemble((f"{number:5} {printable(utterance.speaker)}:", "dim"))
            for boundary in boundaries:
                line.append(" ")
                line.append(self._coloured(utterance.words[boundary.words - 1], boundary))
            lines.append(line)
        legend = _LEGEND.format(threshold=self.threshold)
        return [*lines, Text(f"\n{legend}\n\n{self!r}")]

    def _coloured(self, word: str, boundary: Boundary) -> Text:
        probability = self.probabilities[boundary]
        shades = (style for share, style in _SHADES if probability >= share * self.threshold)
        text = Text().append(printable(word), next(shades, ""))
        if probability >= self.threshold:
            text.append(f" [{probability:.0%}]", "dim")
        if boundary == self.boundary:
            text.append(" <", "bold")
        if boundary.switch:
            text.append(" |", "bold")
        return text

    @property
    def _utterances(self) -> dict[int, Utterance]:
        return {utterance.number: utterance for utterance in self.conversation.utterances}

    def __repr__(self) -> str:
        _, utterance, words = self.boundary.place
        return f"At {utterance}:{words}, the chance of a switch is {self.probability:.1%}."


def explain(
    explainer: Explainer, conversation: Conversation, languages: Sequence[str], at: str | None
) -> SwitchExplanation:
    """Explain the boundary at `U:W`, the likeliest switch of utterance `U`, or that of all."""
    shown = candidates = boundaries_to_predict([conversation], languages)
    if at is not None:
        candidates = _boundaries_at(conversation, shown, at)
        centre = candidates[0].utterance
        shown = [boundary for boundary in shown if abs(boundary.utterance - centre) <= _AROUND]
    probabilities = dict(zip(shown, explainer.probabilities(conversation, shown), strict=True))
    chosen = max(candidates, key=probabilities.__getitem__)
    return SwitchExplanation(
        conversation=conversation,
        boundary=chosen,
        probabilities=probabilities,
        threshold=explainer.threshold,
        removals=explainer.removals(conversation, chosen),
    )


def _boundaries_at(
    conversation: Conversation, boundaries: Sequence[Boundary], at: str
) -> list[Boundary]:
    utterance, word = utterance_and_word(at)
    in_utterance = [boundary for boundary in boundaries if boundary.utterance == utterance]
    if not in_utterance:
        raise SociolectError(
            f'--at: "{conversation.id}" has no words in utterance {utterance}. '
            f"Its last is {boundaries[-1].utterance}."
        )
    if word is None:
        return in_utterance
    if not 1 <= word <= len(in_utterance):
        raise SociolectError(f"--at: utterance {utterance} has words 1 to {len(in_utterance)}.")
    return [in_utterance[word - 1]]
