"""Put unintelligible and untranscribed speech back into the text that a report quotes.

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


def with_unintelligible_speech(
    word_table: AnyWordTable, source: Source, encoding: str
) -> AnyWordTable:
    """Return a copy of a word table with CHAT's marks of unintelligible speech (`xxx`) restored.

    The marks are read again from the files at `source`, and joined to the adjacent word's text.
    Every word keeps its index, so the copy is only for quoting examples.
    """
    words = list(word_table.words)
    tiers = _marked_tiers(source, encoding)
    conversation_indices = word_table.utterance_table["conversation"].tolist()
    for index, utterance in enumerate(word_table.utterances):
        conversation = word_table.conversations[conversation_indices[index]]
        tokens = tiers.get((conversation.id, utterance.number), [])
        if tuple(token for token in tokens if token not in _MARKS) == utterance.words:
            start = word_table.utterance_starts[index]
            stop = word_table.utterance_starts[index + 1]
            words[start:stop] = _attach_marks_to_words(tokens)
    quoted = copy(word_table)
    quoted.words = words
    return quoted


def with_untranscribed_turns(word_table: AnyWordTable) -> AnyWordTable:
    """Return a copy of a word table that shows where untranscribed turns were, for quoting.

    The word before each such turn gets `/ xxx` appended.
    """
    words = list(word_table.words)
    has_previous_utterance = word_table.utterance_table["conversation"].diff() == 0
    for start, utterance, has_previous in zip(
        word_table.utterance_starts, word_table.utterances, has_previous_utterance, strict=False
    ):
        if utterance.gap and has_previous:
            words[start - 1] += f" / {UNTRANSCRIBED}"
    quoted = copy(word_table)
    quoted.words = words
    return quoted


def _marked_tiers(source: Source, encoding: str) -> dict[tuple[str, int], list[str]]:
    """Read the tokens of each CHAT utterance with unintelligible or untranscribed speech.

    The keys are (conversation id, utterance number). Markers such as `xxx` are kept as tokens.
    """
    if not isinstance(source, str | PathLike):
        return {}
    tiers = {}
    for path in corpus_files(resolve_source_path(fspath(source))):
        if suffix(path) == ".cha":
            for number, words in _marked_tiers_in(path, encoding).items():
                tiers[stem(path), number] = words
    return tiers


def _marked_tiers_in(path: Path, encoding: str) -> dict[int, list[str]]:
    """Map utterance numbers to words, for a CHAT file's utterances with a marker such as `xxx`.

    The markers, which the corpus reader drops, are kept as words.
    """
    text = "\n".join(line.rstrip("\r\n") for line in read_lines(path, encoding))
    tiers = {}
    for number, tier in enumerate(_MAIN_TIER.findall(text), start=1):
        as_words, n_marks = _MARK.subn(r"\1@u", tier)  # the parser keeps words with @u
        if not n_marks:
            continue
        try:
            tiers[number] = parse_main_tier(as_words, (), Counter()).words
        except UnpairedBracketError:  # the corpus's reader has skipped this file too
            continue
    return tiers


def _attach_marks_to_words(tokens: list[str]) -> list[str]:
    """Join each CHAT marker of unintelligible speech, such as `xxx`, to the word before it.

    Markers at the start are joined to the first word.
    """
    words: list[str] = []
    leading_marks = ""
    for token in tokens:
        if token not in _MARKS:
            words.append(token)
        elif words:
            words[-1] += f" {token}"
        else:
            leading_marks += f"{token} "
    return [leading_marks + words[0], *words[1:]]
