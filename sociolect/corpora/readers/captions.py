"""Read WebVTT and SRT captions, whose speakers are voices or names before a colon."""

import html
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, read_text
from sociolect.corpora.readers.speech import Turn, looks_like_a_name, speech
from sociolect.errors import SociolectError

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,200})>")
_MARKUP = re.compile(
    r"</?(?:[biucv]|lang|ruby|rt|font)\b[^<>]{0,200}>|<[\d:.]{5,15}>|\{\\\w{1,9}\}"
)
_NAME = re.compile(
    r"(?:>>|-)?\s*(?:\[([^\[\]]{1,60})\]|([^\W\d_][^:：?!\"]{0,59}|\+?\d{5,15}))(?::(?!\S)|：)"
)
_WHISPER_CPP = re.compile(r"^\s*\((speaker [\d?]+)\)")
_ROLLING = re.compile(r"<[\d:.]{5,15}><c>")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")
_MOSTLY = 0.8  # with more named cues, a name in lower case is one too
_NAMED = 0.2  # in a file with fewer named cues, and none at its start, a colon is punctuation


def read_captions(path: Path, reading: Reading) -> Conversation:
    """Read one file. A cue without a speaker goes on with the one before."""
    cues = _cues(path, reading)
    payloads = _without_repeats([cue.raw_text for _, cue in cues], reading)
    parts = [list(_by_voice(_WHISPER_CPP.sub(r"<v \1>", payload))) for payload in payloads]
    if not any(voice for cue in parts for voice, _ in cue):
        parts = _by_name([cue[0][1] if cue else "" for cue in parts])
    turns, speaker = list[Turn](), ""
    for (line, cue), payload, own in zip(cues, payloads, parts, strict=True):
        start, end = (time.in_milliseconds() / 1000 for time in (cue.start_time, cue.end_time))
        if turns and cue.raw_text.strip() and not payload:  # it only goes on showing the last
            turns[-1] = turns[-1]._replace(end=end)
            continue
        for name, text in own or [("", "")]:
            reading.choices["cue without a speaker, given to the one before"] += bool(
                speaker and text and not name
            )
            speaker = name or speaker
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
    """Divide each cue where a line starts with a name and a colon."""
    opening = [bool(_NAME.match(cue)) for cue in cues if cue]
    share = sum(opening) / max(len(opening), 1)
    if share < _NAMED and not any(opening[:1]):
        return [[("", cue)] for cue in cues]
    uses = Counter((own[1] or own[2]).strip() for own in map(_NAME.match, cues) if own)
    found = []
    for cue in cues:
        parts: list[tuple[str, list[str]]] = []
        for line in cue.splitlines():
            match = _NAME.match(line)
            name = (match[1] or match[2]).strip() if match else ""
            usual = share > _MOSTLY and not parts and (name.islower() or uses[name] > 1)
            if match and name and (looks_like_a_name(name) or usual):
                parts.append((name, [line[match.end() :]]))
            elif parts:
                parts[-1][1].append(line)
            else:
                parts.append(("", [line]))
        found.append([(name, " ".join(lines)) for name, lines in parts])
    return found
