"""`corpus`: say what was read, and what was skipped and why."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import add_reading_options, as_text, reading_of
from sociolect.corpora.summary import Summary, summarise_corpus


def run(command: str, options: Sequence[str]) -> None:
    """Read a corpus and print its counts."""
    parser = ArgumentParser(f"sociolect {command}", description="Say what a corpus holds.")
    parser.add_argument("path", help="a transcript or a table, a folder, or sample/chat")
    add_reading_options(parser)
    parser.add_argument(
        "--languages", nargs=2, metavar="TAG", help="the pair to count switches between"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--words", type=Path, metavar="FILE", help="a row for each word: .csv or .xlsx"
    )
    given = parser.parse_args(options)

    summary = summarise_corpus(
        given.path, given.speakers, reading_of(given), given.languages, given.words
    )
    print(
        json.dumps(vars(summary), indent=2, ensure_ascii=False) if given.json else _as_text(summary)
    )


def _as_text(summary: Summary) -> str:
    totals = {
        "conversations": summary.conversations,
        "speakers": summary.people,
        **({"bystanders, who hardly speak": summary.bystanders} if summary.bystanders else {}),
        "utterances": summary.utterances,
        "words": summary.words,
    }
    if len(summary.languages) == 2 and summary.switch_points is not None:
        totals[f"switches between {' and '.join(summary.languages)}"] = summary.switch_points
    sections = {
        "Read": totals,
        "Words by language tag": summary.tags,
        "Speakers with each attribute": summary.attributes,
        "Conversations with each attribute": summary.conversation_attributes,
        "Utterances with each annotation": summary.annotations,
        "First replies, where both genders are known (speaker>listener)": summary.pairs,
        "Taken": summary.choices,
        "Skipped": summary.skipped,
    }
    return "\n\n".join([as_text(sections), *summary.warnings])
