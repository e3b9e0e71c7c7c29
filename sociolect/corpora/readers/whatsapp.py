"""Read a chat that WhatsApp has exported, from Android or from iOS."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Conversation, Speaker, Utterance, utterance_at, with_gaps
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.errors import SociolectError

_STAMP = re.compile(
    r"[\s\u200e]{0,9}\[?(\d{1,4})[./-](\d\d?)[./-](\d{1,4})\s?,?\s+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?"
    r"(?:\s?([ap])\.?\s?m\.?)?(?:\]|\s+[-–])\s+",
    re.IGNORECASE,
)
# A notice, such as `Ana changed the subject to "a: b"`, has no sender.
_SENDER = re.compile(r'([^:"“”\s]+(?: [^:"“”\s]+){0,5}):(?: |$)')
# iOS starts with U+200E whatever it has written itself, in any language.
_PLACEHOLDER = re.compile(
    r"\u200e.*|<[^<>]+>|null|\S+\.\w{3,4} \([^()]+\)"
    r"|(this message was|you) deleted( this message)?",
    re.IGNORECASE | re.DOTALL,
)
_EDITED = re.compile(r"\u200e?<[^<>]*edit[^<>]*>$|\u200e<[^<>]*>$")


@dataclass
class _Message:
    line: int
    stamp: re.Match[str]
    lines: list[str]


def is_whatsapp(path: Path, reading: Reading) -> bool:
    """Whether a file starts with a date and a time, as WhatsApp writes them."""
    lines = filter(str.strip, islice(read_lines(path, reading.encoding), 20))
    return bool(_STAMP.match(next(lines, "")))


def read_whatsapp(path: Path, reading: Reading) -> Conversation:
    """Read one chat, in the file's order. A picture or a deleted message leaves a gap."""
    messages = _messages(path, reading)
    turns: list[Utterance | str] = []
    speakers: dict[str, Speaker] = {}
    for message, time in zip(messages, _times(path, messages, reading), strict=True):
        text = " ".join(" ".join(message.lines).split())
        if not (sender := _SENDER.match(text)):
            reading.skipped["notice from WhatsApp"] += 1
            continue
        code, text = (
            speaker_id(sender[1].strip("~\u200e\u202a\u202c")),
            text[sender.end() :].strip(),
        )
        if not text or _PLACEHOLDER.fullmatch(text):
            reading.skipped["placeholder for a picture, a file or a notice"] += 1
            turns += [code] * bool(turns)  # an export opens with a notice in the group's name
            continue
        speakers.setdefault(code, Speaker(code, shared=None))
        words = _EDITED.sub("", text).split()
        turns.append(utterance_at(path, message.line, len(turns) + 1, code, words, start=time))
    return Conversation(stem(path), with_gaps(turns), speakers)


def _messages(path: Path, reading: Reading) -> list[_Message]:
    messages: list[_Message] = []
    for line, text in enumerate(read_lines(path, reading.encoding), start=1):
        if stamp := _STAMP.match(text):
            messages.append(_Message(line, stamp, [text[stamp.end() :].rstrip()]))
        elif messages:
            messages[-1].lines.append(text.strip())
        elif text.strip():
            problem = 'a message starts as "03/02/2024, 18:05 - Ana: hello".'
            raise SociolectError.at(path, line, problem)
    return messages


def _times(path: Path, messages: Sequence[_Message], reading: Reading) -> Sequence[float | None]:
    """Each message's time, if only the day first or only the month first makes sense of all."""
    readings = []
    for day_first in (True, False):
        with suppress(ValueError):
            readings.append([_time(message.stamp, day_first) for message in messages])
    in_order = [times for times in readings if times == sorted(times)] or readings
    if not in_order:
        raise SociolectError(f"{path}: its dates can't be read with the day or the month first.")
    reading.choices["chat whose dates could start with the month, read as the day"] += (
        in_order[0] != in_order[-1]
    )
    return in_order[0]


def _time(stamp: re.Match[str], day_first: bool) -> float:
    first, second, third, hour, minute, seconds = (int(part or 0) for part in stamp.groups()[:6])
    if len(stamp[1]) == 4:
        year, month, day = first, second, third
    else:
        year, month, day = (third, second, first) if day_first else (third, first, second)
    if half := stamp[7]:
        hour = hour % 12 + 12 * (half.lower() == "p")
    return datetime(
        year + 2000 * (year < 100), month, day, hour, minute, seconds, 0, UTC
    ).timestamp()
