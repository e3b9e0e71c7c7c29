"""Find the code-switching paper's evaluation points in the Miami transcripts.

Usage: python benchmarks/locate_points.py MODEL_OUTPUTS data/miami/chat data/miami/published

MODEL_OUTPUTS is the folder of that name in the authors' repository, ostapen/Switch-and-Explain on
GitHub, at commit 4350a28e58cc61bee72ea57d69831ba07b7138a1. This writes val.csv and test.csv.
"""

import re
import unicodedata
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from sociolect import Conversation, SociolectError, read_corpus
from sociolect.corpora.files import read_lines
from sociolect.corpora.tables import write_table

CONTEXTS = (5, 3, 2, 1)  # utterances to match, from the most
FEWEST_LETTERS = 15
NOWHERE = (None, None, None)


def letters(text: str) -> str:
    """What the authors' text and ours have in common: unaccented lower-case letters."""
    return re.sub("[^a-z]", "", unicodedata.normalize("NFD", text.lower()))


class Locator:
    """Indexes each utterance by the letters of those before it."""

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self.after: dict[tuple[str, ...], list[tuple[str, int, list[str]]]] = defaultdict(list)
        for talk in conversations:
            spelt = [(u.number, list(map(letters, u.words))) for u in talk.utterances]
            spelt = [(number, words) for number, words in spelt if any(words)]
            whole = ["".join(words) for _, words in spelt]
            for index, (number, words) in enumerate(spelt):
                for size in CONTEXTS:
                    if index >= size:
                        key = tuple(whole[index - size : index])
                        self.after[key].append((talk.id, number, words))

    def locate(self, line: str) -> tuple[str, int, int] | tuple[None, None, None]:
        """The one boundary that an input line ends at, if it is at the end of a word."""
        *earlier, prefix = map(letters, re.split(r"\[EO[UT]\]", line))
        for size in CONTEXTS:
            key = tuple(filter(None, earlier))[-size:]
            places = [p for p in self.after.get(key, []) if "".join(p[2]).startswith(prefix)]
            if len(places) == 1 and len("".join(key) + prefix) >= FEWEST_LETTERS:
                name, number, words = places[0]
                ends = list(accumulate(map(len, words)))
                found = prefix and len(prefix) in ends
                return (name, number, ends.index(len(prefix)) + 1) if found else NOWHERE
        return NOWHERE


def write_points(outputs: Path, chat: Path, out: Path) -> None:
    """Write a row for each of the authors', with an empty place if it can't be found."""
    locator = Locator(read_corpus(chat).conversations.values())
    for ours, theirs in (("val", "valid"), ("test", "test")):
        lines = read_lines(outputs / theirs / "baseline/ctx_5/inputs/input_file.conll")
        labels = read_lines(outputs / theirs / f"{theirs}_reference.conll")
        rows = [
            (*locator.locate(line), int(float(label)))
            for line, label in zip(lines, labels, strict=True)
        ]
        write_table(out / f"{ours}.csv", ("conversation", "utterance", "words", "label"), rows)
        print(f"{ours}: located {sum(row[0] is not None for row in rows):,} of {len(rows):,}")


if __name__ == "__main__":
    parser = ArgumentParser(description="Locate the paper's evaluation points.")
    for argument in ("outputs", "chat", "out"):
        parser.add_argument(argument, type=Path)
    try:
        write_points(**vars(parser.parse_args()))
    except SociolectError as error:
        raise SystemExit(f"error: {error}") from error
