"""`corpus`: count what a corpus holds, and what was skipped in reading it."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import add_reading_options, format_counts, parse_reading
from sociolect.corpora.summary import Summary, summarise_corpus


def run(command: str, options: Sequence[str]) -> None:
    """Read a corpus and print its counts."""
    parser = ArgumentParser(f"sociolect {command}", description="Count what a corpus holds.")
    parser.add_argument("path", help="a transcript or a table, a folder, or sample/chat")
    add_reading_options(parser)
    parser.add_argument(
        "--languages", nargs=2, metavar="TAG", help="the two languages to count switches between"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--words",
        type=Path,
        metavar="FILE",
        help="also write a .csv or .xlsx table, with a row for each word",
    )
    arguments = parser.parse_args(options)

    summary = summarise_corpus(
        arguments.path,
        arguments.speakers,
        parse_reading(arguments),
        arguments.languages,
        arguments.words,
    )
    if arguments.json:
        print(json.dumps(vars(summary), indent=2, ensure_ascii=False))
    else:
        print(_format_summary(summary))


def _format_summary(summary: Summary) -> str:
    """Format a corpus's counts in sections, followed by any warnings."""
    totals = {"conversations": summary.conversations, "speakers": summary.people}
    if summary.bystanders:
        totals["bystanders, who hardly speak"] = summary.bystanders
    totals["utterances"] = summary.utterances
    totals["words"] = summary.words
    if len(summary.languages) == 2 and summary.switch_points is not None:
        totals[f"switches between {' and '.join(summary.languages)}"] = summary.switch_points
    sections = {
        "Read": totals,
        "Words by language tag": summary.tags,
        "Speakers with each attribute": summary.attributes,
        "Conversations with each attribute": summary.conversation_attributes,
        "Utterances with each annotation": summary.annotations,
        "First replies, where both genders are known (speaker>listener)": summary.pairs,
        "Choices made in reading": summary.choices,
        "Skipped": summary.skipped,
    }
    return "\n\n".join([format_counts(sections), *summary.warnings])
