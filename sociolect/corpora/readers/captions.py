"""Read WebVTT and SRT captions, whose speakers are voices or names before a colon."""

import html
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.files import Reading, read_text
from sociolect.corpora.readers.speech import Turn, looks_like_a_name, speech
from sociolect.errors import SociolectError

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,200})>")
_MARKUP = re.compile(
    r"</?(?:[biucv]|lang|ruby|rt|font)\b[^<>]{0,200}>|<[\d:.]{5,15}>|\{\\\w{1,9}\}"
)
_NAME = re.compile(
    r"(?:>>+|-)?\s*(?:\[([^\[\]]{1,60})\]|(\+?[^\W_][^:：?!\"]{0,59}))(?::(?!\S)|：)"
)
_CHEVRONS = re.compile(r"(?<!\S)(?=>>)(?![^<]*<<)")  # another speaker starts, as broadcasters write
_NEW_SPEAKER = re.compile(r"(?:>>+(?![^<]*<<)|[-–](?!\d))\s*")
_WHISPER_CPP = re.compile(r"^\s*\((speaker [\d?]+)\)")
_ROLLING = re.compile(r"<[\d:.]{5,15}><c>")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")
_PHONE_DIGITS = 5  # at least; a shorter number is a name only if it opens several cues
_MOSTLY = 0.8  # with more named cues, a name in lower case is one too
_NAMED = 0.2  # in a file with fewer named cues, and none at its start, a colon is punctuation


def read_captions(path: Path, reading: Reading) -> Conversation:
    """Read one file. A cue without a speaker goes on with the one before, unless it has `>>`."""
    cues = _cues(path, reading)
    payloads = _without_repeats([cue.raw_text for _, cue in cues], reading)
    divided = [list(_by_voice(_WHISPER_CPP.sub(r"<v \1>", payload))) for payload in payloads]
    if not any(voice for parts in divided for voice, _ in parts):
        divided = _by_name([parts[0][1] if parts else "" for parts in divided])
    turns: list[Turn] = []
    speaker = ""
    for (line, cue), payload, parts in zip(cues, payloads, divided, strict=True):
        start = cue.start_time.in_milliseconds() / 1000
        end = cue.end_time.in_milliseconds() / 1000
        if turns and cue.raw_text.strip() and not payload:  # it only goes on showing the last
            turns[-1] = turns[-1]._replace(end=end)
            continue
        for name, text in parts or [("", "")]:
            if name:
                speaker = "" if name == UNKNOWN else name
            elif speaker and text:
                reading.choices["cue without a speaker, given to the one before"] += 1
            turns.append(Turn(speaker, [(text, "")], start, end, line))
    return speech(path, sorted(turns, key=lambda turn: turn.start or 0), reading)


def _without_repeats(payloads: list[str], reading: Reading) -> list[str]:
    """Each cue's new lines, where captions roll up, or repeat a line to highlight each word."""
    rolling = any(map(_ROLLING.search, payloads))
    plain = [[_MARKUP.sub("", line).strip() for line in own.splitlines()] for own in payloads]
    kept = payloads[:1]
    for (before, shown), (payload, now) in pairwise(zip(payloads, plain, strict=True)):
        lines = payload.splitlines()
        if shown == now and before != payload and "<u>" in before + payload:
            lines = []
        elif rolling and now and shown[-1:] == now[:1] and not _ROLLING.search(lines[0]):
            lines = lines[1:]
        reading.skipped["line of a caption that repeats the one before"] += len(now) - len(lines)
        kept.append("\n".join(lines))
    return kept


def _cues(path: Path, reading: Reading) -> list[tuple[int, Any]]:
    """Each cue with the line of its times. The library would pass over one that is malformed."""
    raw = read_text(path, reading.encoding).split("\n")
    lines = [line.strip() for line in raw]
    timings = [n for n, line in enumerate(lines) if "-->" in line and re.match(r"\d", line)]
    if not timings and any(lines) and not "".join(lines[:20]).startswith("WEBVTT"):
        raise SociolectError(f"{path}: no cue. Each has times, as 00:00:01.000 --> 00:00:02.500.")
    cues = []
    used: set[int] = set()
    for place, following in zip(timings, [*timings[1:], len(lines) + 1], strict=False):
        last = first = place + 1 + (raw[place + 1 : place + 2] == [" "])  # as YouTube writes
        while last < min(following, len(lines)) and lines[last]:
            last += 1
        last -= last == following and lines[last - 1].isdecimal()  # the next cue's number
        used.update(range(place - 1, last))
        cues.append((place + 1, _cue(path, place + 1, lines[place], lines[first:last])))
    commented = False
    for place, line in enumerate(lines):
        commented = bool(line) and (commented or bool(_NO_CUE.match(line)))
        reading.skipped["line outside any cue"] += bool(
            line and not commented and place not in used
        )
    return cues


def _cue(path: Path, line: int, times: str, text: Sequence[str]) -> Any:
    """One cue. SRT differs from WebVTT in the comma before the milliseconds."""
    import webvtt

    payload = "\n".join(text).replace("-->", "--")
    block = io.StringIO(f"WEBVTT\n\n{times.replace(',', '.')}\n{payload}\n")
    try:
        return webvtt.from_buffer(block).captions[0]
    except (IndexError, webvtt.errors.MalformedCaptionError) as error:
        problem = f"\"{times[:60]}\" isn't a cue's times, as 00:00:01.000 --> 00:00:02.500."
        raise SociolectError.at(path, line, problem) from error


def _by_voice(payload: str) -> Iterator[tuple[str, str]]:
    """Each voice of a cue and its plain text."""
    pieces = ["", *_VOICE.split(payload)]
    for voice, marked in zip(pieces[::2], pieces[1::2], strict=True):
        if (text := html.unescape(_MARKUP.sub("", marked)).strip()) or voice:
            yield html.unescape(voice).strip(), text


def _by_name(cues: Sequence[str]) -> list[list[tuple[str, str]]]:
    """Divide each cue among its speakers. Whoever starts without being named is `UNKNOWN`."""
    openings = [_NAME.match(cue) for cue in cues if cue]
    named_share = sum(map(bool, openings)) / max(len(openings), 1)
    has_names = named_share >= _NAMED or any(openings[:1])
    uses = Counter(_label(opening) for opening in openings if opening)

    def is_name(label: str, opens_the_cue: bool) -> bool:
        if not (has_names and label):
            return False
        is_short_number = len(label) < _PHONE_DIGITS and not any(map(str.isalpha, label))
        if looks_like_a_name(label) and not is_short_number:
            return True
        is_usual = named_share > _MOSTLY and opens_the_cue
        return is_usual and (uses[label] > 1 or (label.islower() and label[0].isalpha()))

    return [_divided(cue, is_name) for cue in cues]


def _divided(cue: str, is_name: Callable[[str, bool], bool]) -> list[tuple[str, str]]:
    """Divide a cue at each name, at each `>>`, and at the dashes of a dialogue."""
    lines = [piece.strip() for line in cue.splitlines() for piece in _CHEVRONS.split(line)]
    lines = list(filter(None, lines))
    # A lone dash at a cue's start may only say that a sentence goes on.
    is_dialogue = any(map(_NEW_SPEAKER.match, lines[1:]))
    parts: list[tuple[str, list[str]]] = []
    for line in lines:
        name = _NAME.match(line)
        new_speaker = _NEW_SPEAKER.match(line)
        if name and is_name(_label(name), not parts):
            parts.append((_label(name), [line[name.end() :]]))
        elif new_speaker and (is_dialogue or line.startswith(">")):
            parts.append((UNKNOWN, [line[new_speaker.end() :]]))
        elif parts:
            parts[-1][1].append(line)
        else:
            parts.append(("", [line]))
    return [(speaker, " ".join(texts)) for speaker, texts in parts]


def _label(name: re.Match[str]) -> str:
    return (name[1] or name[2]).strip()
