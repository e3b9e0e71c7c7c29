"""Show where a model expects switches in a conversation, and explain one of its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from rich.text import Text

from sociolect.codeswitch.data.boundaries import Boundary, boundaries_to_predict
from sociolect.codeswitch.explain.explainers import Explainer
from sociolect.codeswitch.explain.removal import Removal, switch_attributions
from sociolect.corpora import Conversation, Utterance
from sociolect.errors import SociolectError, printable
from sociolect.prediction.explanation import Attribution, Explanation
from sociolect.prediction.windows import parse_utterance_and_word
from sociolect.results.tables import Table

if TYPE_CHECKING:
    from pandas import DataFrame

_NEARBY_UTTERANCES = 10  # that are shown on each side of a boundary that the user chose
_LEGEND = (
    "The deeper a word's colour, the likelier a switch after it. From {threshold:.0%}, a switch is "
    "predicted,\nand its probability is shown. | marks a switch in the transcript's tags, and < "
    "the boundary explained."
)
# Each colour is for words whose probability is at least this share of the threshold.
_SHADES = ((1.0, "black on #fd8d3c"), (0.5, "black on #fdbe85"), (0.25, "black on #feedde"))


@dataclass(frozen=True, repr=False)
class SwitchExplanation(Explanation):
    """This `Explanation` says what the probability of a switch at one boundary depends on.

    Attributes:
        conversation: The conversation that the boundary is in.
        boundary: The boundary that is explained.
        probabilities: The probability of a switch at it, and at each boundary around it.
        threshold: The probability from which a switch is predicted.
        removals: Each phrase, speaker attribute and set of conversation-history features, and the
            probability without it.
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
        """Return the probability of a switch at the boundary that is explained."""
        return self.probabilities[self.boundary]

    @property
    def attributions(self) -> list[Attribution]:
        """List what each input adds to the probability of a switch, from the largest effect.

        An input is a phrase, a speaker attribute, or a set of features of the conversation so far.
        Its effect is the probability with it, less the probability without it in `removals`.
        """
        return switch_attributions(self.removals, self.probability, self.threshold)

    @property
    def read(self) -> list[str]:
        """Return the utterance up to the explained word, as ["speaker: words …"], for display."""
        utterance = self._utterances[self.boundary.utterance]
        text = " ".join(utterance.words[: self.boundary.words])
        return [f"{utterance.speaker}: {text} …"]

    @property
    def history(self) -> "DataFrame":
        """Tabulate what each fact about the conversation so far adds to the switch probability.

        A fact is a set of conversation-history features that measure one thing, such as the
        speaker's recent switches. Each row names the fact's broader family too. The table is empty
        for a model that reads only a window of text, and no such features.
        """
        facts = [attribution for attribution in self.attributions if attribution.family]
        return self._to_frame(facts, ("text", "family"))

    @property
    def words(self) -> "DataFrame":
        """Tabulate the words around the boundary, with the probability of a switch after each."""
        utterances = self._utterances
        rows = []
        for boundary, probability in self.probabilities.items():
            utterance = utterances[boundary.utterance]
            word = utterance.words[boundary.words - 1]
            row = (
                utterance.number,
                boundary.words,
                utterance.speaker,
                word,
                probability,
                boundary.switch,
            )
            rows.append(row)
        columns = ("utterance", "words", "speaker", "word", "probability", "label")
        return Table("words", "", columns, rows).to_pandas().astype({"label": "Int64"})

    def terminal_lines(self) -> list[Text]:
        """Return the transcript's lines, with each word coloured by the probability of a switch.

        A legend and the explanation follow the transcript. It is readable without colours too.
        """
        utterances = self._utterances
        lines = []
        for number, boundaries in groupby(self.probabilities, lambda boundary: boundary.utterance):
            utterance = utterances[number]
            line = Text.assemble((f"{number:5} {printable(utterance.speaker)}:", "dim"))
            for boundary in boundaries:
                line.append(" ")
                line.append(self._colour_word(utterance.words[boundary.words - 1], boundary))
            lines.append(line)
        legend = _LEGEND.format(threshold=self.threshold)
        return [*lines, Text(f"\n{legend}\n\n{self!r}")]

    def _colour_word(self, word: str, boundary: Boundary) -> Text:
        """Colour a word by the probability of a switch after it, and add the legend's marks.

        They show a probability that reaches the threshold, the explained boundary (<), and a real
        switch (|).
        """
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
        place = f"{self.boundary.utterance}:{self.boundary.words}"
        return f"At {place}, the chance of a switch is {self.probability:.1%}."


def explain(
    explainer: Explainer, conversation: Conversation, languages: Sequence[str], at: str | None
) -> SwitchExplanation:
    """Explain the probability of a switch at one boundary of a conversation.

    Args:
        explainer: The model.
        conversation: The conversation.
        languages: The model's two languages.
        at: `U:W` for the boundary after word W of utterance U; `U` for that utterance's likeliest
            switch; or None for the whole conversation's.
    """
    all_boundaries = boundaries_to_predict([conversation], languages)
    if at is None:
        candidates = all_boundaries
        shown_boundaries = all_boundaries
    else:
        candidates = _boundaries_at(conversation, all_boundaries, at)
        shown_boundaries = [
            boundary
            for boundary in all_boundaries
            if abs(boundary.utterance - candidates[0].utterance) <= _NEARBY_UTTERANCES
        ]
    shown_probabilities = explainer.probabilities(conversation, shown_boundaries)
    probabilities = dict(zip(shown_boundaries, shown_probabilities, strict=True))
    likeliest_switch = max(candidates, key=lambda boundary: probabilities[boundary])
    return SwitchExplanation(
        conversation=conversation,
        boundary=likeliest_switch,
        probabilities=probabilities,
        threshold=explainer.threshold,
        removals=explainer.removals(conversation, likeliest_switch),
    )


def _boundaries_at(
    conversation: Conversation, boundaries: Sequence[Boundary], at: str
) -> list[Boundary]:
    """Return the word boundaries that `at` selects.

    `U:W` selects the one after word W of utterance U, and `U` all those of that utterance.
    """
    utterance, word = parse_utterance_and_word(at)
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
