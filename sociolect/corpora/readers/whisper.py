"""Read the JSON of Whisper, WhisperX and whisper.cpp: timed segments, which may have speakers."""

from collections.abc import Mapping
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.json_files import is_json_lines, read_document
from sociolect.corpora.readers.speech import TaggedText, Turn, conversation_from_turns
from sociolect.corpora.tables import cell_text
from sociolect.corpora.values import parse_seconds
from sociolect.errors import SociolectError


def is_whisper(path: Path, reading: Reading) -> bool:
    """Return whether a JSON file is one object with a list of transcribed segments."""
    return not is_json_lines(path, reading.encoding) and _read_segments(path, reading) is not None


def read_whisper(path: Path, reading: Reading) -> Conversation:
    """Read a Whisper transcript as one conversation, with an utterance for each segment."""
    segments = _read_segments(path, reading)
    if segments is None:
        raise SociolectError(f'{path}: no list of "segments", as Whisper writes.')
    turns = []
    for number, segment in enumerate(segments, start=1):
        if not (isinstance(segment, dict) and isinstance(segment.get("text"), str)):
            raise SociolectError(f'{path}: segment {number} has no "text".')
        turn = Turn(
            speaker=_segment_speaker(segment, reading),
            pieces=[TaggedText(cell_text(segment["text"]))],
            start=parse_seconds(cell_text(segment.get("start"))),
            end=parse_seconds(cell_text(segment.get("end"))),
        )
        turns.append(turn)
    return conversation_from_turns(path, turns, reading)


def _read_segments(path: Path, reading: Reading) -> list[object] | None:
    """Return a JSON file's segments in Whisper's form, or None if it has no list of them."""
    match read_document(path, reading.encoding):
        case {"segments": list(segments)}:
            return segments
        case {"transcription": list(segments)}:
            return [_convert_whisper_cpp_segment(segment) for segment in segments]
    return None


def _convert_whisper_cpp_segment(segment: object) -> object:
    """Convert a segment of whisper.cpp, whose times are in milliseconds, to Whisper's form."""
    match segment:
        case {"offsets": {"from": int(start), "to": int(end)}, **fields}:
            speaker_number = cell_text(fields.get("speaker"))
            speaker = f"speaker {speaker_number}" if speaker_number else None
            return fields | {"start": start / 1000, "end": end / 1000, "speaker": speaker}
    return segment


def _segment_speaker(segment: Mapping[str, object], reading: Reading) -> str:
    """Return a segment's speaker or, if it names none, the speaker of most of its words.

    WhisperX also names a speaker for each word. The number of words whose own speaker is overridden
    by the segment's is added to `reading.choices`, to be reported to the user.
    """
    words = segment.get("words")
    word_speakers = []
    if isinstance(words, list):
        for word in words:
            if isinstance(word, dict) and word.get("speaker") is not None:
                word_speakers.append(cell_text(word["speaker"]))
    speaker = cell_text(segment.get("speaker"))
    if not speaker:
        speaker = max(dict.fromkeys(word_speakers), key=word_speakers.count, default="")
    reassigned_count = len(word_speakers) - word_speakers.count(speaker)
    reading.choices["word given to its segment's speaker, and not to its own"] += reassigned_count
    return speaker
