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
    build_utterance,
    with_gaps,
)
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.notes import is_untranscribed, without_jefferson_marks, without_notes
from sociolect.corpora.readers.headed_turns import MAX_HEADER_LINES, find_headed_turns
from sociolect.corpora.readers.text import has_letter_or_digit, looks_like_a_name
from sociolect.corpora.values import CLOCK, parse_seconds
from sociolect.corpora.words import is_unsegmented_chinese, split_words
from sociolect.errors import SociolectError

# A start and perhaps an end, as "[00:01:04]", "#1:04#" or "1:04 - 1:09".
_TIMES = rf"[\[(#]?(?P<start>{CLOCK})(?:\s?(?:-->|[-–])\s?(?P<end>{CLOCK}))?[\])#]?"
# The "[00:01:04] " of "[00:01:04] Ana: hello".
_TIMES_BEFORE_LABEL = re.compile(rf"{_TIMES}[\s|:–-]*")
# The " [00:01:04]" of "Ana: [00:01:04] hello". Without brackets, it may have been spoken.
_TIMES_AFTER_LABEL = re.compile(rf"\s*(?=[\[(#]){_TIMES}")
# "Ana:", "*ANA:" or "Ana (1:04):". The colon of a time or of "http://" ends no label.
_LABEL_WITH_COLON = re.compile(
    rf"\*?(?!\d+:\d\d)(?P<name>\w[^:：\t]{{0,39}}?)(?:[\s,@-]*(?<!\w){_TIMES})?"
    r"\s?[:：](?!\d\d\b|//)"
)
# The "Ana:" of "Ana:20 euros", whose colon the pattern above takes for that of a time.
_LABEL_BEFORE_NUMBER = re.compile(r"\*?(?P<name>\w[^:：\t]{0,39})(?<!\d)[:：](?!//)")
# "Ana" and a tab.
_LABEL_WITH_TAB = re.compile(r"(?P<name>\w[^:：\t]{0,39})\t")
# A whole line in brackets, as "(phone rings)".
_BRACKETED_LINE = re.compile(r"[(\[<{].*[)\]>}]")
# The start of a line about the transcript, as in "Date: 5 March".
_HEADER_FIELD = re.compile(
    r"(title|date|time|location|place|setting|duration|length|file( ?name)?|recording|participants"
    r"|speakers|languages?|transcriber|transcribed by|project|topic|notes?|título|fecha|lugar)\s?:",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\d ?[./年-] ?\d\d? ?[./月-] ?\d"  # "03/02/2024" or "2024年2月3"
    r"|\d\d?(?:\.? \w+\.?|,) \d{4}"  # "3 February 2024", or the end of "February 3, 2024"
)
# A table's first line with a speaker column, as "id,speaker,text".
_TABLE_HEADER = re.compile(r'(?:[^:]*[,;\t|])?"?speaker"?(?: ?[,;\t|][^:]*)?', re.IGNORECASE)

_LINE_FORMAT_HINT = 'a line starts with its speaker, as "ABC: hello".'


class _TypedTurn(NamedTuple):
    """A turn's line number, speaker, text and times. A note on a line by itself has no speaker."""

    line: int
    name: str
    text: str
    start: float | None = None
    end: float | None = None


def is_typed_transcript(path: Path, reading: Reading) -> bool:
    """Return whether a text file may be a transcript of `SPEAKER: words` lines.

    This only checks that its first non-blank line isn't a table's header.
    """
    first_line = next(filter(str.strip, read_lines(path, reading.encoding)), "")
    return not _TABLE_HEADER.fullmatch(first_line.strip())


def read_typed_transcript(path: Path, reading: Reading) -> Conversation:
    """Read a typed transcript as one conversation, without its punctuation and notes."""
    turns = _read_turns(path, reading)
    utterances_and_gaps: list[Utterance | str] = []  # a gap is given by its speaker's id
    speakers = {}
    for number, turn in enumerate(turns, start=1):
        speaker = speaker_id(turn.name)
        if turn.name:
            speakers[speaker] = Speaker(speaker)
        text = without_notes(turn.text, reading)
        if not has_letter_or_digit(text):
            reading.skipped["utterance without a word"] += 1
            if speaker and is_untranscribed(turn.text):
                utterances_and_gaps.append(speaker)
            continue
        utterance = build_utterance(
            path,
            turn.line,
            number=number,
            speaker=speaker,
            words=text.split(),
            start=turn.start,
            end=turn.end,
        )
        utterances_and_gaps.append(utterance)

    needs_segmentation = is_unsegmented_chinese(turn.text for turn in turns)
    utterances = tuple(
        _with_bare_words(utterance, needs_segmentation)
        for utterance in without_jefferson_marks(with_gaps(utterances_and_gaps), reading)
    )
    return Conversation(stem(path), utterances, speakers)


def _with_bare_words(utterance: Utterance, needs_segmentation: bool) -> Utterance:
    """Remove an utterance's punctuation, and segment it into words if its script has no spaces."""
    words = tuple(split_words(" ".join(utterance.words), needs_segmentation))
    return replace(utterance, words=words, languages=("",) * len(words))


def _read_turns(path: Path, reading: Reading) -> list[_TypedTurn]:
    """Read each turn: a line that starts with its speaker, or the lines below a name and a time."""
    lines = [text.strip() for text in read_lines(path, reading.encoding)]
    headed_turns = find_headed_turns(lines)
    header_length = headed_turns[0].line - 1 if headed_turns else _header_length(lines)
    skipped_count = sum(1 for text in lines[:header_length] if text)
    reading.skipped["line of a header, such as a title or a date"] += skipped_count
    if headed_turns:
        return [
            _TypedTurn(turn.line, turn.name or UNKNOWN, " ".join(turn.texts), turn.start)
            for turn in headed_turns
        ]
    numbered_lines = enumerate(lines[header_length:], start=header_length + 1)
    turns = [_parse_line(path, line, text) for line, text in numbered_lines if text]
    _check_no_name_is_a_date(path, turns)
    _check_no_name_is_a_wrapped_line(path, turns)
    return turns


def _header_length(lines: Sequence[str]) -> int:
    """Count the lines at the top of a transcript that describe it, such as "Date: 5 March".

    A short first paragraph that is mostly such fields counts whole, since it may have a title.
    """
    leading_fields = list(takewhile(lambda text: not text or _HEADER_FIELD.match(text), lines))
    paragraph = list(takewhile(bool, lines[: MAX_HEADER_LINES + 1]))
    field_count = sum(1 for text in paragraph if _HEADER_FIELD.match(text))
    is_mostly_fields = field_count > len(paragraph) / 2
    is_set_apart = len(paragraph) <= MAX_HEADER_LINES and any(lines[len(paragraph) :])
    if is_mostly_fields and is_set_apart:
        return max(len(leading_fields), len(paragraph))
    return len(leading_fields)


def _parse_line(path: Path, line: int, text: str) -> _TypedTurn:
    """Split a line into its speaker, its text, and any times before, in or after the label."""
    times = _TIMES_BEFORE_LABEL.match(text)
    if times:
        text = text[times.end() :]

    label = (
        _LABEL_WITH_COLON.match(text)
        or _LABEL_BEFORE_NUMBER.match(text)
        or _LABEL_WITH_TAB.match(text)
    )
    if not label:
        is_note = _BRACKETED_LINE.fullmatch(text) and not without_notes(text, Reading()).strip()
        if is_note:
            return _TypedTurn(line, "", text)
        problem = f"{_LINE_FORMAT_HINT} Join a wrapped line to the one above."
        raise SociolectError.at(path, line, problem)
    text = text[label.end() :]
    if label.groupdict().get("start"):
        times = label

    times_after_label = _TIMES_AFTER_LABEL.match(text)
    if times_after_label:
        times = times_after_label
        text = text[times.end() :]

    name = label["name"].strip()
    if not times:
        return _TypedTurn(line, name, text)
    return _TypedTurn(
        line, name, text, parse_seconds(times["start"]), parse_seconds(times["end"] or "")
    )


def _check_no_name_is_a_date(path: Path, turns: Sequence[_TypedTurn]) -> None:
    """Raise if a speaker's name holds a date, as in a WhatsApp export that wasn't recognised."""
    for turn in turns:
        if _DATE.search(turn.name):
            raise SociolectError.at(
                path,
                turn.line,
                f'"{turn.name}" is a date, and {_LINE_FORMAT_HINT} In a WhatsApp export, the stamp '
                'must be like "03/02/2024, 18:05 - " or "[03/02/2024, 18:05:11] ".',
            )


def _check_no_name_is_a_wrapped_line(path: Path, turns: Sequence[_TypedTurn]) -> None:
    """Raise if a supposed speaker label looks like the start of a wrapped line of speech.

    That is a lower-case name that occurs once among capitalised names, as "mira" in "mira: no".
    """
    capitalised_count = sum(looks_like_a_name(turn.name) for turn in turns if turn.name)
    if capitalised_count < len(turns) / 2:
        return
    turn_counts = Counter(speaker_id(turn.name) for turn in turns)
    for turn in turns:
        occurs_once = turn_counts[speaker_id(turn.name)] == 1
        if turn.name and occurs_once and not looks_like_a_name(turn.name):
            raise SociolectError.at(
                path,
                turn.line,
                f'"{turn.name}" could be a speaker, or the start of a wrapped line. Write a name '
                "in capitals, or join the line to the one above.",
            )
