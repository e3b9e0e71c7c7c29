"""Read a typed transcript: `SPEAKER: words` on each line, with or without a time."""

import re
from pathlib import Path

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Conversation, Speaker, utterance_at
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.values import CLOCK, seconds
from sociolect.corpora.words import bare_words, is_unspaced, without_notes
from sociolect.errors import SociolectError

_TIMES = rf"[\[(#]?({CLOCK})(?:\s?(?:-->|[-–])\s?({CLOCK}))?[\])#]?"
_FIRST = re.compile(rf"{_TIMES}[\s|:–-]*")
_NAME = re.compile(
    rf"\*?(?!\d+:\d\d)(\w[^:：]{{0,39}}?)(?:[\s,@-]*(?<!\w){_TIMES})?\s?[:：](?!\d\d\b)"
)
_ANY_NAME = re.compile(r"\*?(\w[^:：]{0,39})()()[:：]")
_AFTER = re.compile(rf"\s*(?=[\[(#]){_TIMES}")


def read_plain(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. Punctuation and notes go, as they do from CHAT."""
    lines = (one for one in enumerate(read_lines(path, reading.encoding), 1) if one[1].strip())
    turns = [(line, *_turn(path, line, text.strip(), reading)) for line, text in lines]
    unspaced = is_unspaced(text for _, _, text, _ in turns)
    utterances = []
    for number, (line, code, text, times) in enumerate(turns, start=1):
        if words := bare_words(text, unspaced):
            utterances.append(utterance_at(path, line, number, code, words, (), **times))
        else:
            reading.skipped["utterance without a word"] += 1
    speakers = {code: Speaker(code) for _, code, _, _ in turns if code}
    return Conversation(stem(path), tuple(utterances), speakers)


def _turn(
    path: Path, line: int, text: str, reading: Reading
) -> tuple[str, str, dict[str, float | None]]:
    """A line's speaker, its text without notes, and its times."""
    clocks: tuple[str | None, ...] = (None, None)
    if first := _FIRST.match(text):
        clocks, text = first.groups(), text[first.end() :]
    if not (name := _NAME.match(text) or _ANY_NAME.match(text)):
        if not without_notes(text, reading.skipped).strip():  # a note on a line of its own
            return "", "", {}
        raise SociolectError.at(path, line, 'a line starts with its speaker, as "ABC: hello".')
    clocks, text = name.groups()[1:] if name[2] else clocks, text[name.end() :]
    if after := _AFTER.match(text):
        clocks, text = after.groups(), text[after.end() :]
    start, end = (seconds(clock or "") for clock in clocks)
    return speaker_id(name[1]), without_notes(text, reading.skipped), {"start": start, "end": end}
