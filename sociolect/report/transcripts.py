"""A transcript coloured by the chance of a switch, and the phrases behind one boundary."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from rich.text import Text

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.explain.removal import Removal
from sociolect.corpora import Conversation
from sociolect.errors import printable
from sociolect.report.tables import Cell, Table

LEGEND = (
    "The deeper a word's colour, the likelier a switch after it. From {threshold:.0%}, one is "
    "predicted,\nand the figure is given. | marks a switch in the transcript's tags, and < the "
    "boundary explained."
)
_SHOWN = 8  # phrases of each kind
_SHADES = ((1.0, "black on #fd8d3c"), (0.5, "black on #fdbe85"), (0.25, "black on #feedde"))


def coloured(
    talk: Conversation, probability: Mapping[Boundary, float], threshold: float, chosen: Boundary
) -> Iterator[Text]:
    """A line for each utterance that has probabilities. It reads without its colours too."""
    utterances = {utterance.number: utterance for utterance in talk.utterances}
    for number, own in groupby(probability, lambda boundary: boundary.utterance):
        utterance = utterances[number]
        line = Text.assemble((f"{number:5} {printable(utterance.speaker)}:", "dim"))
        for boundary in own:
            chance = probability[boundary]
            shade = next((style for share, style in _SHADES if chance >= share * threshold), "")
            line.append(" ").append(printable(utterance.words[boundary.words - 1]), shade)
            line.append(f" [{chance:.0%}]" if chance >= threshold else "", "dim")
            line.append(" <" * (boundary == chosen) + " |" * bool(boundary.switch), "bold")
        yield line


def removal_tables(removals: Sequence[Removal], probability: float) -> Iterator[Table]:
    """The phrases, and then the attributes, whose removal changes the probability most."""
    ranked = sorted(removals, key=lambda removal: -abs(removal.probability - probability))
    lil = ["LIL"] * any(removal.estimate is not None for removal in removals)
    for name, source, title in (
        ("phrases", "utterance", "The phrases that matter most"),
        ("attributes", "attribute", "The speaker attributes that matter most"),
    ):
        rows: list[list[Cell]] = [
            [r.text, r.speaker, r.attribute or r.utterance, r.probability, added, r.estimate]
            for r in ranked
            for added in [probability - r.probability]
            if getattr(r, source)
        ]
        if rows:
            columns = ("text", "speaker", source, "without it", "it adds", *lil)
            yield Table(name, title, columns, [row[: len(columns)] for row in rows[:_SHOWN]])
