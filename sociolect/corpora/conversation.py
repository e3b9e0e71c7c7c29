"""Conversations, with their utterances and speakers, as every reader yields them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError

MAX_WORDS, MAX_CHARACTERS = 10_000, 100_000  # of an utterance
UNKNOWN = "UNKNOWN"  # the speaker of words that their source gives to nobody
RENDERINGS = ("translation", "gloss")
_DETAILS = ("start", "end", "reply_to", "confidences", *RENDERINGS)


@dataclass(frozen=True, slots=True)
class Speaker:
    """A participant of one conversation.

    Attributes:
        id: Its code or name.
        attributes: Values by name. An attribute with no value is absent.
        shared: Whether the id names the same person in the corpus's other conversations. None
            means that the source doesn't say: it does if a speaker table goes by ids alone.
    """

    id: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    shared: bool | None = False


@dataclass(frozen=True, slots=True)
class Utterance:
    """One or more words from one speaker.

    Attributes:
        number: Its place in the source, from 1. Utterances without a word use up a number too.
        speaker: The id of a speaker of the conversation.
        words: What was said, without transcription marks.
        languages: One tag a word, in lower case; empty where the source gives none.
        start, end: Its times in seconds, where the source has them.
        reply_to: The number of the utterance that it answers, or 0 for none. None if the source
            doesn't say, and then it answers the turn before it.
        confidences: For each word, a model's confidence in its tag, or None if a person gave the
            tag. It is empty if a model gave none.
        translation, gloss: The source's own, where it has them. No model reads them.
    """

    number: int
    speaker: str
    words: tuple[str, ...]
    languages: tuple[str, ...]
    start: float | None = None
    end: float | None = None
    reply_to: int | None = None
    confidences: tuple[float | None, ...] = ()
    translation: str = ""
    gloss: str = ""


@dataclass(frozen=True, slots=True)
class Conversation:
    """Some people's talk with each other.

    Attributes:
        id: Its name, which no other in the corpus has.
        utterances: In the order spoken.
        speakers: The participants, by their ids.
        part: `train`, `val`, `test` or another name, where the corpus comes divided.
        posted: Whether each utterance is a whole message, where in speech several make a turn.
        attributes: Facts about the whole conversation, such as its topic, by name.
        unmarked: Whether its tags only repeat a header's language, as no word is marked.
    """

    id: str
    utterances: tuple[Utterance, ...]
    speakers: Mapping[str, Speaker]
    part: str = ""
    posted: bool = False
    attributes: Mapping[str, str] = field(default_factory=dict)
    unmarked: bool = False


def utterance_at(
    path: Path,
    line: int | None,
    number: int,
    speaker: str,
    words: Sequence[str],
    tags: Sequence[str] = (),
    **details: Any,
) -> Utterance:
    """The utterance on a file's line, unless it is too long. `details` are its other fields."""
    if len(words) > MAX_WORDS or sum(map(len, words)) > MAX_CHARACTERS:
        limits = f"{MAX_WORDS:,} words and {MAX_CHARACTERS:,} characters"
        raise SociolectError.at(path, line, f"an utterance may have up to {limits}. Divide it.")
    return Utterance(number, speaker, tuple(words), tuple(tags) or ("",) * len(words), **details)


def conversation_as_json(talk: Conversation) -> dict[str, Any]:
    """A conversation in the types that JSON has."""
    utterances = [
        {"number": u.number, "speaker": u.speaker, "words": u.words, "languages": u.languages}
        | {name: value for name in _DETAILS if (value := getattr(u, name)) not in (None, (), "")}
        for u in talk.utterances
    ]
    speakers = {
        code: {"id": speaker.id, "attributes": dict(speaker.attributes), "shared": speaker.shared}
        for code, speaker in talk.speakers.items()
    }
    whole: dict[str, Any] = {"id": talk.id, "utterances": utterances, "speakers": speakers}
    later = {"attributes": dict(talk.attributes), "unmarked": talk.unmarked}
    whole |= {name: value for name, value in later.items() if value}
    return whole | {"part": talk.part, "posted": talk.posted}


def conversation_from_json(stored: Mapping[str, Any]) -> Conversation:
    """The conversation that `conversation_as_json` described."""
    utterances = tuple(
        Utterance(
            *(u["number"], u["speaker"], tuple(u["words"]), tuple(u["languages"])),
            *(u.get("start"), u.get("end"), u.get("reply_to"), tuple(u.get("confidences", ()))),
            *(u.get(name, "") for name in RENDERINGS),
        )
        for u in stored["utterances"]
    )
    speakers = {code: Speaker(**speaker) for code, speaker in stored["speakers"].items()}
    return Conversation(**{**stored, "utterances": utterances, "speakers": speakers})
