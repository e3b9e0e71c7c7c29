"""Read WebVTT and SRT captions, whose speakers are voice tags or names before a colon."""

import html
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.files import Reading, read_text
from sociolect.corpora.readers.speech import TaggedText, Turn, conversation_from_turns
from sociolect.corpora.readers.text import looks_like_a_name
from sociolect.errors import SociolectError

# "<v Ana>" or "<v.loud Ana>". The group is the name.
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,200})>")
_MARKUP = re.compile(
    r"</?(?:[biucv]|lang|ruby|rt|font)\b[^<>]{0,200}>"  # a tag, as "<i>" or "</font>"
    r"|<[\d:.]{5,15}>"  # a word's time, as "<00:00:01.500>"
    r"|\{\\\w{1,9}\}"  # SRT's positioning, as "{\an8}"
)
_SPEAKER_LABEL = re.compile(
    r"(?:>>+|-)?\s*"
    r"(?:\[(?P<bracketed>[^\[\]]{1,60})\]"  # "[SPEAKER_00]:"
    r"|(?P<bare>\+?[^\W_][^:：?!\"]{0,59}))"  # "Ana:" or "+44 7700 900123:"
    r"(?::(?!\S)|：)"
)
# Broadcasters write ">>" where another speaker starts. This is the point before one.
_BEFORE_CHEVRONS = re.compile(r"(?<!\S)(?=>>)(?![^<]*<<)")
# The start of ">> Yes" or "- Yes", but not of the quotation ">>ja<<" or the number "-5".
_SPEAKER_CHANGE_MARK = re.compile(r"(?:>>+(?![^<]*<<)|[-–](?!\d))\s*")
# "(speaker 0)" or "(speaker ?)".
_WHISPER_CPP_SPEAKER = re.compile(r"^\s*\((speaker [\d?]+)\)")
# "<00:00:01.500><c>", which YouTube's rolling captions have before each new word.
_ROLLING_WORD_TIME = re.compile(r"<[\d:.]{5,15}><c>")
# The first word of a block that is no cue, as in "NOTE checked twice".
_NON_CUE_BLOCK_START = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")

_EXAMPLE_TIMING = "00:00:01.000 --> 00:00:02.500"
_MAX_LINES_BEFORE_SIGNATURE = 20  # "WEBVTT" may follow some blank lines
_MIN_PHONE_NUMBER_LENGTH = 5  # a shorter number is a name only if it opens several cues
# Shares of the cues that start with a speaker label.
_MIN_SHARE_FOR_NAMES = 0.2  # below this, a colon is punctuation, unless the first cue has a label
_MIN_SHARE_FOR_LOWER_CASE_NAMES = 0.8


class _Cue(NamedTuple):
    """A caption: the line number of its timing, its times in seconds, and its text with markup."""

    line: int
    start: float
    end: float
    payload: str


class _SpeakerText(NamedTuple):
    """One speaker's text within a caption. `speaker` is empty if no change is marked."""

    speaker: str
    text: str


def read_captions(path: Path, reading: Reading) -> Conversation:
    """Read a WebVTT or SRT file. A cue without a speaker or ">>" continues the previous speaker."""
    cues = _read_cues(path, reading)
    payloads = _without_repeated_lines([cue.payload for cue in cues], reading)
    parts_by_cue = _split_by_speaker(payloads)
    turns: list[Turn] = []
    speaker = ""
    for cue, payload, parts in zip(cues, payloads, parts_by_cue, strict=True):
        only_repeats_previous_cue = bool(cue.payload.strip()) and not payload
        if turns and only_repeats_previous_cue:
            turns[-1] = turns[-1]._replace(end=cue.end)
            continue
        for part in parts or [_SpeakerText("", "")]:
            if part.speaker:
                speaker = "" if part.speaker == UNKNOWN else part.speaker
            elif speaker and part.text:
                reading.choices["cue without a speaker, given to the one before"] += 1
            turns.append(Turn(speaker, [TaggedText(part.text)], cue.start, cue.end, cue.line))
    turns.sort(key=lambda turn: turn.start or 0)
    return conversation_from_turns(path, turns, reading)


def _read_cues(path: Path, reading: Reading) -> list[_Cue]:
    """Read a file's cues one at a time, since the webvtt library skips malformed ones silently."""
    raw_lines = read_text(path, reading.encoding).split("\n")
    lines = [line.strip() for line in raw_lines]
    timing_indices = [
        index for index, line in enumerate(lines) if "-->" in line and line[0].isdecimal()
    ]
    has_signature = "".join(lines[:_MAX_LINES_BEFORE_SIGNATURE]).startswith("WEBVTT")
    if not timing_indices and any(lines) and not has_signature:
        raise SociolectError(f"{path}: no cue. Each caption needs a line like {_EXAMPLE_TIMING}.")

    cues = []
    indices_in_cues: set[int] = set()
    past_the_end = len(lines) + 1
    for timing, next_timing in pairwise([*timing_indices, past_the_end]):
        text_start = timing + 1
        if text_start < len(lines) and raw_lines[text_start] == " ":  # YouTube's empty top line
            text_start += 1
        text_end = text_start
        while text_end < min(next_timing, len(lines)) and lines[text_end]:
            text_end += 1
        if text_end == next_timing and lines[text_end - 1].isdecimal():  # the next cue's number
            text_end -= 1
        indices_in_cues.update(range(timing - 1, text_end))
        cues.append(_parse_cue(path, timing + 1, lines[timing], lines[text_start:text_end]))
    _count_stray_lines(lines, indices_in_cues, reading)
    return cues


def _count_stray_lines(lines: Sequence[str], indices_in_cues: set[int], reading: Reading) -> None:
    """Count as skipped the lines that are in no cue, header, comment or style block."""
    is_in_non_cue_block = False
    for index, line in enumerate(lines):
        if not line:
            is_in_non_cue_block = False
        elif _NON_CUE_BLOCK_START.match(line):
            is_in_non_cue_block = True
        elif not is_in_non_cue_block and index not in indices_in_cues:
            reading.skipped["line outside any cue"] += 1


def _parse_cue(path: Path, line: int, timing: str, text_lines: Sequence[str]) -> _Cue:
    """Parse one cue as WebVTT, from which SRT differs only in the comma before the milliseconds."""
    import webvtt

    payload = "\n".join(text_lines).replace("-->", "--")
    document = io.StringIO(f"WEBVTT\n\n{timing.replace(',', '.')}\n{payload}\n")
    try:
        caption = webvtt.from_buffer(document).captions[0]
    except (IndexError, webvtt.errors.MalformedCaptionError) as error:
        problem = f"\"{timing[:60]}\" isn't a cue's times. Write them as {_EXAMPLE_TIMING}."
        raise SociolectError.at(path, line, problem) from error
    return _Cue(
        line=line,
        start=caption.start_time.in_milliseconds() / 1000,
        end=caption.end_time.in_milliseconds() / 1000,
        payload=caption.raw_text,
    )


def _without_repeated_lines(payloads: list[str], reading: Reading) -> list[str]:
    """Remove from each cue's text the lines that only repeat the previous cue.

    Rolling captions start with the previous cue's last line. Others repeat a whole cue, to
    underline each word in turn.
    """
    is_rolling = any(map(_ROLLING_WORD_TIME.search, payloads))
    new_payloads = payloads[:1]
    for previous, payload in pairwise(payloads):
        previous_text = _lines_without_markup(previous)
        text = _lines_without_markup(payload)
        lines = payload.splitlines()
        only_underline_moves = (
            text == previous_text and payload != previous and "<u>" in previous + payload
        )
        starts_with_previous_line = bool(text) and text[:1] == previous_text[-1:]
        if only_underline_moves:
            lines = []
        elif is_rolling and starts_with_previous_line and not _ROLLING_WORD_TIME.search(lines[0]):
            lines = lines[1:]
        reading.skipped["line of a caption that repeats the one before"] += len(text) - len(lines)
        new_payloads.append("\n".join(lines))
    return new_payloads


def _lines_without_markup(payload: str) -> list[str]:
    return [_MARKUP.sub("", line).strip() for line in payload.splitlines()]


def _split_by_speaker(payloads: Sequence[str]) -> list[list[_SpeakerText]]:
    """Split each caption's text by speaker.

    WebVTT voice tags are used if the file has any, and otherwise labels such as "Ana:".
    """
    parts_by_cue = [_split_at_voice_tags(payload) for payload in payloads]
    if any(part.speaker for parts in parts_by_cue for part in parts):
        return parts_by_cue
    texts = [parts[0].text if parts else "" for parts in parts_by_cue]
    is_name = _name_recogniser(texts)
    return [_split_at_labels(text, is_name) for text in texts]


def _split_at_voice_tags(payload: str) -> list[_SpeakerText]:
    """Split a cue's text at each voice tag, such as "<v Ana>", and remove its markup."""
    payload = _WHISPER_CPP_SPEAKER.sub(r"<v \1>", payload)
    voices_and_texts = ["", *_VOICE_TAG.split(payload)]  # text before the first tag has no voice
    parts = []
    for voice, marked_text in zip(voices_and_texts[::2], voices_and_texts[1::2], strict=True):
        text = html.unescape(_MARKUP.sub("", marked_text)).strip()
        if text or voice:
            parts.append(_SpeakerText(html.unescape(voice).strip(), text))
    return parts


def _name_recogniser(cue_texts: Sequence[str]) -> Callable[[str, bool], bool]:
    """Return a test of whether the words before a colon are a speaker's name, in these cues.

    The test takes the words, and whether they are at the start of their cue. The more of the cues
    start with a label, the more it accepts.
    """
    matches = [_SPEAKER_LABEL.match(text) for text in cue_texts if text]
    label_counts = Counter(_label_text(match) for match in matches if match)
    labelled_share = label_counts.total() / max(len(matches), 1)
    is_first_cue_labelled = any(matches[:1])
    file_has_names = labelled_share >= _MIN_SHARE_FOR_NAMES or is_first_cue_labelled

    def is_name(label: str, starts_cue: bool) -> bool:
        if not (file_has_names and label):
            return False
        is_short_number = len(label) < _MIN_PHONE_NUMBER_LENGTH and not any(map(str.isalpha, label))
        if looks_like_a_name(label) and not is_short_number:
            return True
        if not starts_cue or labelled_share <= _MIN_SHARE_FOR_LOWER_CASE_NAMES:
            return False
        return label_counts[label] > 1 or (label.islower() and label[0].isalpha())

    return is_name


def _split_at_labels(cue_text: str, is_name: Callable[[str, bool], bool]) -> list[_SpeakerText]:
    """Split a cue's text at each speaker's name, at each ">>", and at the dashes of a dialogue.

    A new speaker who isn't named is `UNKNOWN`.
    """
    lines = []
    for line in cue_text.splitlines():
        lines += [piece.strip() for piece in _BEFORE_CHEVRONS.split(line) if piece.strip()]
    # A lone dash at a cue's start may only say that a sentence goes on.
    is_dialogue = any(map(_SPEAKER_CHANGE_MARK.match, lines[1:]))

    speakers: list[str] = []
    lines_by_part: list[list[str]] = []
    for line in lines:
        label = _SPEAKER_LABEL.match(line)
        change_mark = _SPEAKER_CHANGE_MARK.match(line)
        starts_cue = not speakers
        if label and is_name(_label_text(label), starts_cue):
            speakers.append(_label_text(label))
            lines_by_part.append([line[label.end() :]])
        elif change_mark and (is_dialogue or line.startswith(">")):
            speakers.append(UNKNOWN)
            lines_by_part.append([line[change_mark.end() :]])
        elif starts_cue:
            speakers.append("")
            lines_by_part.append([line])
        else:
            lines_by_part[-1].append(line)
    return [
        _SpeakerText(speaker, " ".join(part_lines))
        for speaker, part_lines in zip(speakers, lines_by_part, strict=True)
    ]


def _label_text(label: re.Match[str]) -> str:
    return (label["bracketed"] or label["bare"]).strip()
