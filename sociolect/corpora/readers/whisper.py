"""Read the JSON of Whisper, WhisperX and whisper.cpp: timed segments, which may have speakers."""

from pathlib import Path
from typing import Any

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.json_files import is_json_lines, read_document
from sociolect.corpora.readers.speech import Turn, speech
from sociolect.corpora.tables import cell_text
from sociolect.corpora.values import seconds
from sociolect.errors import SociolectError


def is_whisper(path: Path, reading: Reading) -> bool:
    """Whether a JSON file is one object with segments."""
    return not is_json_lines(path, reading.encoding) and _segments(path, reading) is not None


def read_whisper(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. A segment's speaker holds for all its words."""
    if (segments := _segments(path, reading)) is None:
        raise SociolectError(f'{path}: no list of "segments", as Whisper writes.')
    turns = []
    for number, segment in enumerate(segments, start=1):
        if not (isinstance(segment, dict) and isinstance(segment.get("text"), str)):
            raise SociolectError(f'{path}: segment {number} has no "text".')
        speaker, words = cell_text(segment.get("speaker")), segment.get("words")
        own = [cell_text(w.get("speaker")) for w in _objects(words) if w.get("speaker") is not None]
        speaker = speaker or max(dict.fromkeys(own), key=own.count, default="")
        differing = sum(name != speaker for name in own)
        reading.choices["word given to its segment's speaker, and not to its own"] += differing
        start, end = (seconds(cell_text(segment.get(key))) for key in ("start", "end"))
        turns.append(Turn(speaker, [(cell_text(segment["text"]), "")], start, end))
    return speech(path, turns, reading)


def _segments(path: Path, reading: Reading) -> list[Any] | None:
    match read_document(path, reading.encoding):
        case {"segments": list(segments)}:
            return segments
        case {"transcription": list(segments)}:
            return list(map(_from_cpp, segments))
    return None


def _from_cpp(segment: Any) -> Any:
    """A segment of whisper.cpp, whose times are in milliseconds, as Whisper would give it."""
    match segment:
        case {"offsets": {"from": int(start), "to": int(end)}}:
            speaker = f"speaker {own}" if (own := cell_text(segment.get("speaker"))) else None
            return segment | {"start": start / 1000, "end": end / 1000, "speaker": speaker}
    return segment


def _objects(words: Any) -> list[dict[str, Any]]:
    return [word for word in words if isinstance(word, dict)] if isinstance(words, list) else []
