"""Find the code-switching paper's evaluation points in the Miami transcripts.

Usage: python -m benchmarks.locate_points MODEL_OUTPUTS data/miami/chat data/miami/published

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
from typing import NamedTuple

from sociolect import Conversation, SociolectError, read_corpus
from sociolect.corpora.files import read_lines
from sociolect.corpora.tables import write_table

CONTEXT_SIZES = (5, 3, 2, 1)  # how many earlier utterances to match, in the order of trying
MIN_MATCHED_LETTERS = 15
AUTHORS_PART_NAMES = {"val": "valid", "test": "test"}


class Point(NamedTuple):
    """A boundary: its conversation, its utterance's number, and the number of words before it."""

    conversation: str
    utterance: int
    words: int


class _Candidate(NamedTuple):
    """An utterance in which a point may lie, with each word reduced to its plain letters."""

    conversation: str
    utterance: int
    words: list[str]


def plain_letters(text: str) -> str:
    """Reduce a text to unaccented lower-case letters, on which the authors' text and ours agree."""
    return re.sub("[^a-z]", "", unicodedata.normalize("NFD", text.lower()))


class PointLocator:
    """An index of a corpus's utterances, by the letters of the utterances before each."""

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self._candidates_after: dict[tuple[str, ...], list[_Candidate]] = defaultdict(list)
        for conversation in conversations:
            self._add_to_index(conversation)

    def _add_to_index(self, conversation: Conversation) -> None:
        earlier_texts: list[str] = []
        for utterance in conversation.utterances:
            words = [plain_letters(word) for word in utterance.words]
            if not any(words):
                continue
            candidate = _Candidate(conversation.id, utterance.number, words)
            for size in CONTEXT_SIZES:
                if len(earlier_texts) >= size:
                    self._candidates_after[tuple(earlier_texts[-size:])].append(candidate)
            earlier_texts.append("".join(words))

    def locate(self, line: str) -> Point | None:
        """Return the boundary at which one of the authors' input lines ends.

        Return None if no single utterance matches, or if the line ends inside a word.
        """
        *earlier_texts, prefix = map(plain_letters, re.split(r"\[EO[UT]\]", line))
        earlier_texts = [text for text in earlier_texts if text]
        for size in CONTEXT_SIZES:
            context = tuple(earlier_texts[-size:])
            matches = [
                candidate
                for candidate in self._candidates_after.get(context, [])
                if "".join(candidate.words).startswith(prefix)
            ]
            n_letters = len("".join(context) + prefix)
            if len(matches) == 1 and n_letters >= MIN_MATCHED_LETTERS:
                return _point_after(prefix, matches[0])
        return None


def _point_after(prefix: str, candidate: _Candidate) -> Point | None:
    """Return the boundary after an utterance's first letters, or None if no word ends there."""
    word_ends = list(accumulate(len(word) for word in candidate.words))
    if not prefix or len(prefix) not in word_ends:
        return None
    n_words = word_ends.index(len(prefix)) + 1
    return Point(candidate.conversation, candidate.utterance, n_words)


def write_points(model_outputs: Path, transcripts: Path, out: Path) -> None:
    """Write val.csv and test.csv, with the place and label of each of the authors' points.

    The place is left empty where it can't be found.
    """
    locator = PointLocator(read_corpus(transcripts).conversations.values())
    empty_place = (None, None, None)
    for part, authors_part in AUTHORS_PART_NAMES.items():
        folder = model_outputs / authors_part
        lines = read_lines(folder / "baseline/ctx_5/inputs/input_file.conll")
        labels = read_lines(folder / f"{authors_part}_reference.conll")
        points = [locator.locate(line) for line in lines]
        rows = []
        for point, label in zip(points, labels, strict=True):
            place = point or empty_place
            rows.append((*place, int(float(label))))
        write_table(out / f"{part}.csv", ("conversation", "utterance", "words", "label"), rows)
        n_located = sum(point is not None for point in points)
        print(f"{part}: located {n_located:,} of {len(rows):,}")


def main() -> None:
    """Write the points into the folder that the command line names."""
    parser = ArgumentParser(description="Locate the paper's evaluation points.")
    parser.add_argument("model_outputs", type=Path)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    try:
        write_points(options.model_outputs, options.transcripts, options.out)
    except SociolectError as error:
        raise SystemExit(f"error: {error}") from error


if __name__ == "__main__":
    main()
