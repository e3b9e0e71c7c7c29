"""`corpus`: say what was read, and what was skipped and why."""

import json
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sociolect.codeswitch.boundaries import boundaries, choose_languages, language_counts
from sociolect.commands.options import add_reading_options, reading_of
from sociolect.corpora import Conversation
from sociolect.corpora.reading import stream_corpus
from sociolect.corpora.tables import write_table
from sociolect.errors import printable
from sociolect.style.pairs import pairs

_WORD_COLUMNS = ("conversation", "utterance", "position", "speaker", "word", "language", "switch")


def run(command: str, options: Sequence[str]) -> None:
    """Read a corpus and print its counts."""
    parser = ArgumentParser(f"sociolect {command}", description="Say what a corpus holds.")
    parser.add_argument("path", help="a transcript or a table, a folder, or sample/chat")
    add_reading_options(parser)
    parser.add_argument(
        "--languages", nargs=2, metavar="TAG", help="the pair to count switches between"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--words", type=Path, metavar="OUT.csv", help="write a row for each word")
    given = parser.parse_args(options)

    reading = reading_of(given)
    summary = _summarise(stream_corpus(given.path, given.speakers, reading), given.languages)
    summary["skipped"] = dict((+reading.skipped).most_common())
    if given.words:
        again = stream_corpus(given.path, given.speakers, reading)
        write_table(given.words, _WORD_COLUMNS, _word_rows(again, summary["languages"]))
    print(json.dumps(summary, indent=2, ensure_ascii=False) if given.json else _as_text(summary))


def _summarise(corpus: Iterable[Conversation], chosen: Sequence[str] | None) -> dict[str, Any]:
    """Count in one pass. Only conversations with language tags are kept in memory."""
    totals = dict.fromkeys(("conversations", "speakers", "utterances", "words"), 0)
    attributes: Counter[str] = Counter()
    first_pairs: Counter[str] = Counter()
    people, tagged = set(), []
    for conversation in corpus:
        totals["conversations"] += 1
        totals["utterances"] += len(conversation.utterances)
        totals["words"] += sum(len(utterance.words) for utterance in conversation.utterances)
        for speaker in conversation.speakers.values():
            if not (speaker.shared and speaker.id in people):
                totals["speakers"] += 1
                attributes.update(speaker.attributes.keys())
            if speaker.shared:
                people.add(speaker.id)
        for speaker, listener, _, _ in pairs(conversation, "gender", "first", Counter()):
            first_pairs[f"{speaker.attributes['gender']}>{listener.attributes['gender']}"] += 1
        if any(any(utterance.languages) for utterance in conversation.utterances):
            tagged.append(conversation)
    tags = language_counts(tagged)
    languages = choose_languages(tags, chosen, "--languages")
    switches = sum(bool(b.switch) for c in tagged for b in boundaries(c, languages))
    return {
        **totals,
        "languages": languages,
        "switch_points": switches if tags else None,
        "tags": dict(tags.most_common()),
        "attributes": dict(attributes),
        "pairs": dict(sorted(first_pairs.items())),
    }


def _as_text(summary: dict[str, Any]) -> str:
    totals = {name: summary[name] for name in ("conversations", "speakers", "utterances", "words")}
    if len(summary["languages"]) == 2:
        totals[f"switches between {' and '.join(summary['languages'])}"] = summary["switch_points"]
    sections = {
        "Read": totals,
        "Words by language tag": summary["tags"],
        "Speakers with each attribute": summary["attributes"],
        "First replies, where both genders are known (speaker>listener)": summary["pairs"],
        "Skipped": summary["skipped"],
    }
    return "\n\n".join(
        "\n".join([title, *(f"{count:>11,}  {printable(name)}" for name, count in counts.items())])
        for title, counts in sections.items()
        if counts
    )


def _word_rows(
    corpus: Iterable[Conversation], languages: Sequence[str]
) -> Iterator[tuple[object, ...]]:
    for conversation in corpus:
        words = (
            (utterance.speaker, word, tag)
            for utterance in conversation.utterances
            for word, tag in zip(utterance.words, utterance.languages, strict=True)
        )
        for boundary, word in zip(boundaries(conversation, languages), words, strict=True):
            yield (*boundary.place, *word, int(bool(boundary.switch)) if languages else None)
