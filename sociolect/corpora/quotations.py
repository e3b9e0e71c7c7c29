"""Put unintelligible and untranscribed speech back into the talk that a report quotes.

No count includes such speech, so a corpus holds none of it. A quotation without it would join
words that were never said together.
"""

import re
from collections import Counter
from copy import copy
from os import PathLike, fspath
from pathlib import Path
from typing import TypeVar

from sociolect.corpora.files import read_lines, stem, suffix
from sociolect.corpora.readers.chat_words import UnpairedBracketError, parse_main_tier
from sociolect.corpora.reading import corpus_files, resolve_source_path
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_table import WordTable

UNTRANSCRIBED = "xxx"
_MARKS = ("xxx", "yyy", "www")  # CHAT's, for unintelligible and untranscribed speech
_MARK = re.compile(rf"(?<![\w&=])({'|'.join(_MARKS)})(?![\w@])")
_MAIN_TIER = re.compile(r"^\*[^:\n]*:(.*(?:\n[ \t].*)*)", re.MULTILINE)

AnyWordTable = TypeVar("AnyWordTable", bound=WordTable)


def with_unintelligible_speech(word_table: AnyWordTable, source: Source, encoding: str) -> AnyWordTable:
    """Return a copy of some talk in which each word carries any `xxx` beside it.

    Every word keeps its place, so the copy is for quoting only.
    """
    words = list(word_table.words)
    tiers = _marked_tiers(source, encoding)
    names = [
        word_table.conversations[number].id for number in word_table.utterance_table["conversation"]
    ]
    for index, (name, utterance) in enumerate(zip(names, word_table.utterances, strict=True)):
        marked = tiers.get((name, utterance.number), [])
        if tuple(word for word in marked if word not in _MARKS) == utterance.words:
            words[word_table.utterance_starts[index] : word_table.utterance_starts[index + 1]] = (
                _attached_to_words(marked)
            )
    quoted = copy(word_table)
    quoted.words = words
    return quoted


def with_untranscribed_turns(word_table: AnyWordTable) -> AnyWordTable:
    """Return a copy of some talk in which the word before an untranscribed turn carries `/ xxx`."""
    words = list(word_table.words)
    earlier = word_table.utterance_table["conversation"].diff() == 0
    for start, utterance, follows in zip(
        word_table.utterance_starts, word_table.utterances, earlier, strict=False
    ):
        if utterance.gap and follows:
            words[start - 1] += f" / {UNTRANSCRIBED}"
    quoted = copy(word_table)
    quoted.words = words
    return quoted


def _marked_tiers(source: Source, encoding: str) -> dict[tuple[str, int], list[str]]:
    """Read the CHAT utterances that have a mark, by their conversation and their number."""
    if not isinstance(source, str | PathLike):
        return {}
    tiers = {}
    for path in corpus_files(resolve_source_path(fspath(source))):
        if suffix(path) == ".cha":
            for number, words in _marked_tiers_in(path, encoding).items():
                tiers[stem(path), number] = words
    return tiers


def _marked_tiers_in(path: Path, encoding: str) -> dict[int, list[str]]:
    text = "\n".join(line.rstrip("\r\n") for line in read_lines(path, encoding))
    tiers = {}
    for number, tier in enumerate(_MAIN_TIER.findall(text), start=1):
        as_words, n_marks = _MARK.subn(r"\1@u", tier)  # with a marker, the reader keeps it
        if not n_marks:
            continue
        try:
            tiers[number] = parse_main_tier(as_words, (), Counter()).words
        except UnpairedBracketError:  # the corpus's reader has passed over this file
            continue
    return tiers


def _attached_to_words(marked: list[str]) -> list[str]:
    """Join each mark to the word before it, or to the first word."""
    words: list[str] = []
    opening = ""
    for token in marked:
        if token not in _MARKS:
            words.append(token)
        elif words:
            words[-1] += f" {token}"
        else:
            opening += f"{token} "
    return [opening + words[0], *words[1:]]
