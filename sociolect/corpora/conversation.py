"""Conversations, with their utterances and speakers, as every reader yields them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError

MAX_WORDS, MAX_CHARACTERS = 10_000, 100_000  # of an utterance
UNKNOWN = "UNKNOWN"  # the speaker of words that their source gives to nobody
RENDERINGS = ("translation", "gloss")
GAP, POS, AFTER_PAUSE, AFTER_RETRACE = "gap", "pos", "after_pause", "after_retrace"
UNALIGNED = "parts of speech of an utterance that has another number of words"
_DETAILS = (
    "start",
    "end",
    "reply_to",
    "confidences",
    *RENDERINGS,
    "annotations",
    "word_annotations",
)


class _NoAnnotations(dict[str, Any]):
    """One empty mapping for all utterances. Two new ones for each would cost time and memory."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def __setitem__(self, name: str, value: Any) -> None:
        raise TypeError("an utterance can't be changed. Use dataclasses.replace.")


NO_ANNOTATIONS = _NoAnnotations()


@dataclass(frozen=True, slots=True)
class Speaker:
    """A participant of one conversation.

    Attributes:
        id: Its code or name.
        attributes: Values by name. An attribute with no value is absent.
        shared: Whether the id names the same person in the corpus's other conversations. None
            means that the source doesn't say: it does if a speaker table goes by ids alone.
        person: Who she is across the corpus, where her id doesn't tell. Ask `Conversation.person`.
        clues: What else a transcript says of her, by which she is recognised in others: her `name`,
            her `role` and the recording's `date`. A corpus that has been read keeps none.
        exact_age: A child's age to the month, as `2.5`. Her attribute has whole years, for prompts.
    """

    id: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    shared: bool | None = False
    person: str = ""
    clues: tuple[tuple[str, str], ...] = ()
    exact_age: str = ""

    @property
    def exact_attributes(self) -> Mapping[str, str]:
        """Her attributes for tables and regressions, in which a child's age is to the month."""
        years = self.attributes.get("age", "")
        if self.exact_age and years.isdecimal() and int(years) == int(float(self.exact_age)):
            return {**self.attributes, "age": self.exact_age}
        return self.attributes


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
        annotations: What the source says of it, by name, such as its dialogue act. `gap` lists the
            speakers of any untranscribed turns just before it.
        word_annotations: A value for each word, by name, such as `pos`. It is empty for none.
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
    annotations: Mapping[str, str] = field(default=NO_ANNOTATIONS, hash=False)
    word_annotations: Mapping[str, tuple[str, ...]] = field(default=NO_ANNOTATIONS, hash=False)

    @property
    def gap(self) -> list[str]:
        """The speakers of the untranscribed turns just before it."""
        return own.split("; ") if (own := self.annotations.get(GAP)) else []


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
        guessed_notes: Each bracket that was left out as a note, though it may have been talk.
    """

    id: str
    utterances: tuple[Utterance, ...]
    speakers: Mapping[str, Speaker]
    part: str = ""
    posted: bool = False
    attributes: Mapping[str, str] = field(default_factory=dict)
    unmarked: bool = False
    guessed_notes: tuple[str, ...] = ()

    def person(self, code: str) -> str:
        """Who a speaker is. Every count, split and test of people goes by this."""
        speaker = self.speakers[code]
        return speaker.person or (code if speaker.shared else f"{self.id}/{code}")


def with_gaps(turns: Iterable[Utterance | str]) -> tuple[Utterance, ...]:
    """Utterances that each tell of the untranscribed turns before them, given by their speakers."""
    utterances: list[Utterance] = []
    unheard: dict[str, None] = {}
    for turn in turns:
        if isinstance(turn, str):
            unheard[turn] = None
        elif unheard:
            gap, unheard = {GAP: "; ".join(unheard)}, {}
            utterances.append(replace(turn, annotations={**turn.annotations, **gap}))
        else:
            utterances.append(turn)
    return tuple(utterances)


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
    if len(words) > MAX_WORDS or len("".join(words)) > MAX_CHARACTERS:
        limits = f"{MAX_WORDS:,} words and {MAX_CHARACTERS:,} characters"
        raise SociolectError.at(path, line, f"an utterance may have up to {limits}. Divide it.")
    return Utterance(number, speaker, tuple(words), tuple(tags) or ("",) * len(words), **details)


def conversation_as_json(talk: Conversation) -> dict[str, Any]:
    """A conversation in the types that JSON has."""
    utterances = [
        {"number": u.number, "speaker": u.speaker, "words": u.words, "languages": u.languages}
        | {name: value for name in _DETAILS if (value := getattr(u, name)) or value == 0}
        for u in talk.utterances
    ]
    speakers = {
        code: {"id": speaker.id, "attributes": dict(speaker.attributes), "shared": speaker.shared}
        | ({"person": speaker.person} if speaker.person else {})
        | ({"exact_age": speaker.exact_age} if speaker.exact_age else {})
        for code, speaker in talk.speakers.items()
    }
    whole: dict[str, Any] = {"id": talk.id, "utterances": utterances, "speakers": speakers}
    later: dict[str, object] = {"attributes": dict(talk.attributes), "unmarked": talk.unmarked}
    later["guessed_notes"] = talk.guessed_notes
    whole |= {name: value for name, value in later.items() if value}
    return whole | {"part": talk.part, "posted": talk.posted}


def conversation_from_json(stored: Mapping[str, Any]) -> Conversation:
    """The conversation that `conversation_as_json` described."""
    made: dict[str, Any] = {
        "utterances": tuple(map(_utterance_from_json, stored["utterances"])),
        "speakers": {code: Speaker(**speaker) for code, speaker in stored["speakers"].items()},
    }
    return Conversation(**_with_tuples(stored) | made)


def _utterance_from_json(stored: Mapping[str, Any]) -> Utterance:
    own = stored.get
    return Utterance(
        *(stored["number"], stored["speaker"], tuple(stored["words"]), tuple(stored["languages"])),
        *(own("start"), own("end"), own("reply_to"), tuple(own("confidences", ()))),
        *(own("translation", ""), own("gloss", ""), own("annotations", NO_ANNOTATIONS)),
        _with_tuples(notes) if (notes := own("word_annotations")) else NO_ANNOTATIONS,
    )


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(own) if isinstance(own, list) else own for name, own in stored.items()}
