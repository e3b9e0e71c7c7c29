"""A transcript coloured by the chance of a switch, and the phrases behind one boundary."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from rich.text import Text

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.explain.removal import Removal
from sociolect.corpora import Conversation
from sociolect.errors import printable
from sociolect.report.tables import Cell, Table, figure

LEGEND = (
    "The deeper a word's colour, the likelier a switch after it. From {threshold:.0%}, one is "
    "predicted,\nand the figure is given. | marks a switch in the transcript's tags, and < the "
    "boundary explained."
)
SIGNS = (
    "Plus is towards a switch, and minus away from one. Without a row marked *, the model would "
    "decide otherwise."
)
_SHOWN = 8  # of each kind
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


def ranked(removals: Iterable[Removal], probability: float) -> list[Removal]:
    """Some removals, from the one that changes a probability most."""
    return sorted(removals, key=lambda removal: -abs(removal.probability - probability))


def removal_tables(
    removals: Sequence[Removal], probability: float, threshold: float
) -> Iterator[Table]:
    """The facts of the history, the phrases, and the attributes, whose removal changes most."""
    lil = ["by LIL"] * any(removal.estimate is not None for removal in removals)
    for name, source, title in (
        ("history", "family", "What in the history matters most"),
        ("phrases", "utterance", "The phrases that matter most"),
        ("attributes", "attribute", "The speaker attributes that matter most"),
    ):
        own = [one for one in ranked(removals, probability) if getattr(one, source)][:_SHOWN]
        who = ["speaker"] * (name != "history")
        rows: list[list[Cell]] = [
            [
                one.text + " *" * one.flips(probability, threshold),
                *(getattr(one, column) for column in (*who, source)),
                one.probability,
                figure(probability - one.probability, "+.3f"),
                *(figure(probability - (one.estimate or 0), "+.3f") for _ in lil),
            ]
            for one in own
        ]
        if rows:
            yield Table(name, title, ("text", *who, source, "without it", "it adds", *lil), rows)
