"""Read a typed transcript: `SPEAKER: words` on each line, with or without a time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Conversation, Speaker, Utterance, utterance_at, with_gaps
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.notes import is_untranscribed, without_marks, without_notes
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
_LONGEST_HEADER = 15  # lines
_HOW = 'a line starts with its speaker, as "ABC: hello".'


class _Line(NamedTuple):
    number: int
    name: str
    text: str
    times: dict[str, float | None]


def read_plain(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. Punctuation and notes go, as they do from CHAT."""
    texts = [text.strip() for text in read_lines(path, reading.encoding)]
    start = _header_length(texts)
    reading.skipped["line of a header, such as a title or a date"] += sum(map(bool, texts[:start]))
    lines = [_line(path, n, text) for n, text in enumerate(texts[start:], start + 1) if text]
    _check_names(path, lines)
    unspaced = is_unspaced(line.text for line in lines)
    turns: list[Utterance | str] = []
    for number, line in enumerate(lines, start=1):
        code, words = speaker_id(line.name), without_notes(line.text, reading).split()
        if any(map(str.isalnum, "".join(words))):
            turns.append(utterance_at(path, line.number, number, code, words, (), **line.times))
        else:
            reading.skipped["utterance without a word"] += 1
            turns += [code] * bool(code and is_untranscribed(line.text))
    cut = (_cut(said, unspaced) for said in without_marks(with_gaps(turns), reading))
    codes = (speaker_id(line.name) for line in lines if line.name)
    return Conversation(stem(path), tuple(cut), {code: Speaker(code) for code in codes})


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
    """Refuse a speaker who may only be the start of a wrapped line, as in `mira: no hay`."""
    uses = Counter(speaker_id(line.name) for line in lines)
    if sum(looks_like_a_name(line.name) for line in lines if line.name) < len(lines) / 2:
        return
    for line in lines:
        if line.name and uses[speaker_id(line.name)] == 1 and not looks_like_a_name(line.name):
            raise SociolectError.at(
                path,
                line.number,
                f'"{line.name}" could be a speaker, or talk. Write a name in capitals, or join the '
                "line to the one above.",
            )
