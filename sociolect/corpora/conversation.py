"""What every reader yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError

MAX_WORDS, MAX_CHARACTERS = 10_000, 100_000  # of an utterance


@dataclass(frozen=True, slots=True)
class Speaker:
    """A participant of one conversation.

    Attributes:
        id: Its code or name.
        attributes: Values by name. An attribute with no value is absent.
        shared: Whether the id names the same person in the corpus's other conversations.
    """

    id: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    shared: bool = False


@dataclass(frozen=True, slots=True)
class Utterance:
    """One or more words from one speaker.

    Attributes:
        number: Its place in the source, from 1. Utterances without a word use up a number too.
        speaker: The id of a speaker of the conversation.
        words: What was said, without transcription marks.
        languages: One tag a word, in lower case; empty where the source gives none.
    """

    number: int
    speaker: str
    words: tuple[str, ...]
    languages: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Conversation:
    """What some people said to each other.

    Attributes:
        id: Its name, which no other in the corpus has.
        utterances: In the order spoken.
        speakers: The participants, by their ids.
        part: `train`, `val`, `test` or another name, where the corpus comes divided.
        posted: Whether each utterance is a whole message, where in speech several make a turn.
    """

    id: str
    utterances: tuple[Utterance, ...]
    speakers: Mapping[str, Speaker]
    part: str = ""
    posted: bool = False


def utterance_at(
    path: Path, line: int, number: int, speaker: str, words: Sequence[str], tags: Sequence[str] = ()
) -> Utterance:
    """The utterance on a file's line, unless it is too long to be one."""
    if len(words) > MAX_WORDS or sum(map(len, words)) > MAX_CHARACTERS:
        limits = f"{MAX_WORDS:,} words and {MAX_CHARACTERS:,} characters"
        raise SociolectError.at(path, line, f"an utterance may have up to {limits}. Divide it.")
    return Utterance(number, speaker, tuple(words), tuple(tags) or ("",) * len(words))


def conversation_as_json(talk: Conversation) -> dict[str, Any]:
    """A conversation in the types that JSON has."""
    utterances = [
        {"number": u.number, "speaker": u.speaker, "words": u.words, "languages": u.languages}
        for u in talk.utterances
    ]
    speakers = {
        code: {"id": speaker.id, "attributes": dict(speaker.attributes), "shared": speaker.shared}
        for code, speaker in talk.speakers.items()
    }
    whole = {"id": talk.id, "utterances": utterances, "speakers": speakers}
    return whole | {"part": talk.part, "posted": talk.posted}


def conversation_from_json(stored: Mapping[str, Any]) -> Conversation:
    """The conversation that `conversation_as_json` described."""
    utterances = tuple(
        Utterance(u["number"], u["speaker"], tuple(u["words"]), tuple(u["languages"]))
        for u in stored["utterances"]
    )
    speakers = {code: Speaker(**speaker) for code, speaker in stored["speakers"].items()}
    return Conversation(stored["id"], utterances, speakers, stored["part"], stored["posted"])
