"""`explain`: where a transcript may switch, and the phrases behind one prediction."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence

from rich.console import Console

from datamodules.switch_data import read_conversations
from sociolect.codeswitch.boundaries import Boundary, boundaries
from sociolect.commands.options import add_reading_options, reading_of
from sociolect.commands.quiet import quiet_libraries
from sociolect.corpora import Conversation
from sociolect.errors import SociolectError, listed
from sociolect.inference.switches import open_switch_run
from sociolect.report.transcripts import LEGEND, coloured, removal_tables

_AROUND = 10  # utterances shown on each side of a chosen boundary


def run(command: str, options: Sequence[str]) -> None:
    """Print a transcript, and explain a chosen boundary or else the likeliest switch."""
    parser = ArgumentParser(f"sociolect {command}", description="Explain a model's switches.")
    parser.add_argument("run", metavar="RUN", help="a switch model's run folder")
    parser.add_argument("transcript", metavar="TRANSCRIPT", help="it needs no language tags")
    add_reading_options(parser)
    parser.add_argument("--conversation", metavar="NAME", help="which, if the file has several")
    parser.add_argument(
        "--at",
        metavar="U[:W]",
        help="explain the boundary after word W of utterance U, or U's likeliest switch, and show "
        "only the utterances around it; by default, the transcript's likeliest switch",
    )
    given = parser.parse_args(options)

    talks = read_conversations(given.transcript, given.speakers, reading_of(given), partial=True)
    wanted = given.conversation and given.conversation.casefold()
    found = [talk for name, talk in talks.items() if wanted in (None, name.casefold())]
    if len(found) != 1:
        raise SociolectError(
            f"{given.transcript} holds {'several' if found else 'other'} conversations: "
            f"{listed(talks)}. Name one with --conversation."
        )
    (talk,) = found
    with quiet_libraries():
        model = open_switch_run(given.run)
    shown = candidates = boundaries(talk, model.data.languages or ())
    if given.at is not None:
        candidates = _chosen(talk, shown, given.at)
        shown = [b for b in shown if abs(b.utterance - candidates[0].utterance) <= _AROUND]
    probability = dict(zip(shown, model.probabilities(talk, shown), strict=True))
    chosen = max(candidates, key=probability.__getitem__)

    console = Console(highlight=False)
    for line in coloured(talk, probability, model.threshold, chosen):
        console.print(line)
    print(f"\n{LEGEND.format(threshold=model.threshold)}")
    print(f"\nAt {chosen.utterance}:{chosen.words}, the chance of a switch is", end=" ")
    print(f"{probability[chosen]:.1%}.")
    for table in removal_tables(model.removals(talk, chosen), probability[chosen]):
        table.show(console)


def _chosen(talk: Conversation, every: Sequence[Boundary], at: str) -> list[Boundary]:
    if not (match := re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", at.strip())):
        raise SociolectError(f'--at is "{at}". Give an utterance, as 12, or a word in it, as 12:3.')
    if not (found := [boundary for boundary in every if boundary.utterance == int(match[1])]):
        raise SociolectError(
            f'--at: "{talk.id}" has no words in utterance {match[1]}. '
            f"Its last is {every[-1].utterance}."
        )
    if match[2] and not 1 <= int(match[2]) <= len(found):
        raise SociolectError(f"--at: utterance {match[1]} has words 1 to {len(found)}.")
    return [found[int(match[2]) - 1]] if match[2] else found
