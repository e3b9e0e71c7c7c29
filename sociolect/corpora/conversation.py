"""What every reader yields."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
        speakers: By id.
        part: `train`, `val`, `test` or another name, where the corpus comes divided.
        posted: Whether each utterance is a whole message, where in speech several make a turn.
    """

    id: str
    utterances: tuple[Utterance, ...]
    speakers: Mapping[str, Speaker]
    part: str = ""
    posted: bool = False


@dataclass(frozen=True, slots=True)
class Corpus:
    """Conversations by id, and counts by reason of what was read but not used as it stood."""

    conversations: Mapping[str, Conversation]
    skipped: Counter[str]


def utterance_at(
    path: Path, line: int, number: int, speaker: str, words: Sequence[str], tags: Sequence[str] = ()
) -> Utterance:
    """The utterance on a file's line, unless it is too long to be one."""
    if len(words) > MAX_WORDS or sum(map(len, words)) > MAX_CHARACTERS:
        limits = f"{MAX_WORDS:,} words and {MAX_CHARACTERS:,} characters"
        raise SociolectError.at(path, line, f"an utterance may have up to {limits}. Divide it.")
    return Utterance(number, speaker, tuple(words), tuple(tags) or ("",) * len(words))
