"""Read a typed transcript: `SPEAKER: words` on each line, with or without a time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import (
    UNKNOWN,
    Conversation,
    Speaker,
    Utterance,
    utterance_at,
    with_gaps,
)
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.notes import is_untranscribed, without_marks, without_notes
from sociolect.corpora.readers.headed_turns import headed_turns
from sociolect.corpora.readers.speech import looks_like_a_name
from sociolect.corpora.values import CLOCK, seconds
from sociolect.corpora.words import bare_words, is_unspaced
from sociolect.errors import SociolectError

_TIMES = rf"[\[(#]?({CLOCK})(?:\s?(?:-->|[-–])\s?({CLOCK}))?[\])#]?"
_FIRST = re.compile(rf"{_TIMES}[\s|:–-]*")
_NAME = re.compile(
    rf"\*?(?!\d+:\d\d)(\w[^:：\t]{{0,39}}?)(?:[\s,@-]*(?<!\w){_TIMES})?\s?[:：](?!\d\d\b|//)"
)
_NUMBER_FIRST = re.compile(r"\*?(\w[^:：\t]{0,39})()()(?<!\d)[:：](?!//)")
_TABBED = re.compile(r"(\w[^:：\t]{0,39})()()\t")
_AFTER = re.compile(rf"\s*(?=[\[(#]){_TIMES}")
_HEADING = re.compile(
    r"(title|date|time|location|place|setting|duration|length|file( ?name)?|recording|participants"
    r"|speakers|languages?|transcriber|transcribed by|project|topic|notes?|título|fecha|lugar)\s?:",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d ?[./年-] ?\d\d? ?[./月-] ?\d|\d\d?(?:\.? \w+\.?|,) \d{4}")
_TABLE_HEADER = re.compile(r'(?:[^:]*[,;\t|])?"?speaker"?(?: ?[,;\t|][^:]*)?', re.IGNORECASE)
_LONGEST_HEADER = 15  # lines
_HOW = 'a line starts with its speaker, as "ABC: hello".'


class _Line(NamedTuple):
    number: int
    name: str
    text: str
    times: dict[str, float | None]


def is_plain(path: Path, reading: Reading) -> bool:
    """Whether a text file may be a typed transcript: any may, unless it starts as a table does."""
    first_line = next(filter(str.strip, read_lines(path, reading.encoding)), "")
    return not _TABLE_HEADER.fullmatch(first_line.strip())


def read_plain(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. Punctuation and notes go, as they do from CHAT."""
    lines = _lines(path, reading)
    unspaced = is_unspaced(line.text for line in lines)
    turns: list[Utterance | str] = []
    for number, line in enumerate(lines, start=1):
        code = speaker_id(line.name)
        words = without_notes(line.text, reading).split()
        if any(map(str.isalnum, "".join(words))):
            turns.append(utterance_at(path, line.number, number, code, words, (), **line.times))
            continue
        reading.skipped["utterance without a word"] += 1
        if code and is_untranscribed(line.text):
            turns.append(code)
    cut = (_cut(utterance, unspaced) for utterance in without_marks(with_gaps(turns), reading))
    codes = (speaker_id(line.name) for line in lines if line.name)
    return Conversation(stem(path), tuple(cut), {code: Speaker(code) for code in codes})


def _lines(path: Path, reading: Reading) -> list[_Line]:
    """Find each turn: a line that starts with its speaker, or the lines below her name and time."""
    texts = [text.strip() for text in read_lines(path, reading.encoding)]
    headed = headed_turns(texts)
    header_length = headed[0].line - 1 if headed else _header_length(texts)
    header_lines = sum(map(bool, texts[:header_length]))
    reading.skipped["line of a header, such as a title or a date"] += header_lines
    if headed:
        return [
            _Line(turn.line, turn.name or UNKNOWN, " ".join(turn.texts), {"start": turn.start})
            for turn in headed
        ]
    numbered = enumerate(texts[header_length:], start=header_length + 1)
    lines = [_line(path, number, text) for number, text in numbered if text]
    _check_names(path, lines)
    return lines


def _cut(said: Utterance, unspaced: bool) -> Utterance:
    words = tuple(bare_words(" ".join(said.words), unspaced))
    return replace(said, words=words, languages=("",) * len(words))


def _header_length(texts: Sequence[str]) -> int:
    """How many lines at the top are headings, such as `Date: 5 March`, or stand among those."""
    headings = len(list(takewhile(lambda text: not text or _HEADING.match(text), texts)))
    block = list(takewhile(bool, texts[: _LONGEST_HEADER + 1]))
    mostly = sum(bool(_HEADING.match(text)) for text in block) > len(block) / 2
    apart = len(block) <= _LONGEST_HEADER and any(texts[len(block) :])
    return max(headings, len(block) * (mostly and apart))


def _line(path: Path, number: int, text: str) -> _Line:
    clocks: tuple[str | None, ...] = (None, None)
    if first := _FIRST.match(text):
        clocks, text = first.groups(), text[first.end() :]
    if not (name := _NAME.match(text) or _NUMBER_FIRST.match(text) or _TABBED.match(text)):
        if re.fullmatch(r"[(\[<{].*[)\]>}]", text) and not without_notes(text, Reading()).strip():
            return _Line(number, "", text, {})  # a note on a line of its own
        raise SociolectError.at(path, number, f"{_HOW} Join a wrapped line to the one above.")
    clocks, text = name.groups()[1:] if name[2] else clocks, text[name.end() :]
    if after := _AFTER.match(text):
        clocks, text = after.groups(), text[after.end() :]
    start, end = (seconds(clock or "") for clock in clocks)
    return _Line(number, name[1].strip(), text, {"start": start, "end": end})


def _check_names(path: Path, lines: Sequence[_Line]) -> None:
    """Refuse a speaker who may only be a date, or the start of a wrapped line, as `mira: no`."""
    for line in lines:
        if _DATE.search(line.name):
            raise SociolectError.at(
                path,
                line.number,
                f'"{line.name}" is a date, and {_HOW} In a WhatsApp export, the stamp must be like '
                '"03/02/2024, 18:05 - " or "[03/02/2024, 18:05:11] ".',
            )
    if sum(looks_like_a_name(line.name) for line in lines if line.name) < len(lines) / 2:
        return
    uses = Counter(speaker_id(line.name) for line in lines)
    for line in lines:
        if line.name and uses[speaker_id(line.name)] == 1 and not looks_like_a_name(line.name):
            raise SociolectError.at(
                path,
                line.number,
                f'"{line.name}" could be a speaker, or talk. Write a name in capitals, or join the '
                "line to the one above.",
            )
