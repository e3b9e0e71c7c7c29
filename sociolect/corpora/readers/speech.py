"""Make a conversation of the turns that a reader found in transcribed speech."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import RENDERINGS, UNKNOWN, Conversation, Speaker, utterance_at
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.words import without_notes


class Turn(NamedTuple):
    """One utterance as its file has it.

    Attributes:
        speaker: The speaker's name; empty if the file gives none.
        pieces: Its text, in pieces that each have one language tag, which may be empty.
        start, end: Its times in seconds.
        line: Where it is in the file, if the format's library tells.
        translation, gloss: Those of other tiers.
    """

    speaker: str
    pieces: Sequence[tuple[str, str]]
    start: float | None
    end: float | None
    line: int | None = None
    translation: str = ""
    gloss: str = ""


def speech(path: Path, turns: Iterable[Turn], reading: Reading) -> Conversation:
    """A file's conversation, with its turns in the order given and without their notes."""
    utterances = []
    speakers: dict[str, Speaker] = {}
    for number, turn in enumerate(turns, start=1):
        words, tags = _words(turn.pieces, reading)
        if not words:
            reading.skipped["utterance without a word"] += 1
            continue
        code = speaker_id(turn.speaker) or UNKNOWN
        reading.choices[f"utterance without a speaker, given to {UNKNOWN}"] += not turn.speaker
        speakers.setdefault(code, Speaker(code, shared=None))
        details = {name: getattr(turn, name) for name in ("start", "end", *RENDERINGS)}
        utterances.append(utterance_at(path, turn.line, number, code, words, tags, **details))
    return Conversation(stem(path), tuple(utterances), speakers)


def _words(pieces: Iterable[tuple[str, str]], reading: Reading) -> tuple[list[str], list[str]]:
    """Words and their tags. Lone punctuation joins the word before it, or else the first."""
    words: list[list[str]] = []
    opening: list[str] = []
    tags = []
    for text, tag in pieces:
        for token in without_notes(text, reading.skipped).split():
            if any(map(str.isalnum, token)):
                words.append([token] if words else [*opening, token])
                tags.append(tag)
            else:
                (words[-1] if words else opening).append(token)
    return ["".join(word) for word in words], tags
