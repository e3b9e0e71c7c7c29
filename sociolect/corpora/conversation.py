"""Define conversations, utterances and speakers, as every reader yields them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Never

from sociolect.errors import SociolectError

MAX_WORDS = 10_000  # of an utterance
MAX_CHARACTERS = 100_000  # of an utterance
UNKNOWN = "UNKNOWN"  # the speaker of words that their source attributes to nobody
TRANSLATION_FIELDS = ("translation", "gloss")

# The names of the annotations that transcripts supply.
GAP = "gap"
POS = "pos"
AFTER_PAUSE = "after_pause"
AFTER_RETRACE = "after_retrace"

# The reason under which readers count parts of speech that they can't match to words.
UNALIGNED_POS_REASON = "parts of speech of an utterance that has another number of words"

_OPTIONAL_UTTERANCE_FIELDS = (
    "start",
    "end",
    "reply_to",
    "confidences",
    *TRANSLATION_FIELDS,
    "annotations",
    "word_annotations",
)


class _NoAnnotations(dict[str, Never]):
    """An empty, read-only mapping that all utterances share, to save time and memory."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def __setitem__(self, name: str, value: object) -> None:
        raise TypeError("an utterance can't be changed. Use dataclasses.replace.")


NO_ANNOTATIONS = _NoAnnotations()


@dataclass(frozen=True, slots=True)
class Speaker:
    """A participant of one conversation.

    Attributes:
        id: The speaker's code or name.
        attributes: Values by name, such as `age`. An attribute with no value is absent.
        shared: Whether the id names the same person in the corpus's other conversations. None
            means that the source doesn't say: it then does if a speaker table has no
            `conversation` column.
        person: Who this is across the corpus, where the id doesn't tell. Read it through
            `Conversation.person`.
        clues: Details of the transcript that help to recognise the same person in other
            transcripts: `name`, `role` and the recording's `date`. They are removed once the corpus
            has been read.
        exact_age: A child's age to the month, as `2.5`. The `age` attribute has whole years, for
            prompts.
    """

    id: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    shared: bool | None = False
    person: str = ""
    clues: tuple[tuple[str, str], ...] = ()
    exact_age: str = ""

    @property
    def exact_attributes(self) -> Mapping[str, str]:
        """The speaker's attributes, with a child's age to the month, for tables and regressions."""
        years = self.attributes.get("age", "")
        if self.exact_age and years.isdecimal() and int(years) == int(float(self.exact_age)):
            return {**self.attributes, "age": self.exact_age}
        return self.attributes


@dataclass(frozen=True, slots=True)
class Utterance:
    """One or more words from one speaker.

    Attributes:
        number: Its position in the source, from 1. Utterances without a word use up a number too.
        speaker: The id of a speaker of the conversation.
        words: What was said, without transcription marks.
        languages: A language tag for each word, in lower case; empty where the source gives none.
        start, end: Its times in seconds, where the source has them.
        reply_to: The number of the utterance that it answers, or 0 for none. None if the source
            doesn't say, and then it answers the turn before it.
        confidences: For each word, a model's confidence in its tag, or None if a person gave the
            tag. It is empty if no tag came from a model.
        translation, gloss: As in the source, where it has them. No model reads them.
        annotations: Values for the whole utterance, by name, such as its dialogue act. `gap` lists
            the speakers of any untranscribed turns just before it.
        word_annotations: A value for each word, by name, such as `pos`. A word without one has an
            empty string.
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
        """The speakers of the untranscribed turns just before this utterance."""
        speakers = self.annotations.get(GAP)
        return speakers.split("; ") if speakers else []


@dataclass(frozen=True, slots=True)
class Conversation:
    """The utterances and speakers of one recording, chat or thread.

    Attributes:
        id: Its name, which is unique in the corpus.
        utterances: In the order spoken.
        speakers: The participants, by their ids.
        part: `train`, `val`, `test` or another name, where the corpus comes with a split.
        posted: Whether each utterance is a whole written message. In speech, several utterances
            can make one turn.
        attributes: Facts about the whole conversation, such as its topic, by name.
        unmarked: Whether no word is marked for language, so its tags only repeat the header's.
        guessed_notes: Each bracketed text that was left out as a transcriber's note, though it may
            have been speech.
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
        """Return the corpus-wide identifier of the person who has the speaker id `code` here.

        Every count, data split and statistical test that involves people uses this identifier.
        """
        speaker = self.speakers[code]
        if speaker.person:
            return speaker.person
        return code if speaker.shared else f"{self.id}/{code}"


def with_gaps(turns: Iterable[Utterance | str]) -> tuple[Utterance, ...]:
    """Return the utterances, each noting who spoke in any untranscribed turns just before it.

    Those speakers' ids are stored in the utterance's `gap` annotation.

    Args:
        turns: The utterances in order, with a speaker's id in place of each untranscribed turn.
    """
    utterances: list[Utterance] = []
    gap_speakers: dict[str, None] = {}  # an ordered set
    for turn in turns:
        if isinstance(turn, str):
            gap_speakers[turn] = None
        elif gap_speakers:
            annotations = {**turn.annotations, GAP: "; ".join(gap_speakers)}
            utterances.append(replace(turn, annotations=annotations))
            gap_speakers = {}
        else:
            utterances.append(turn)
    return tuple(utterances)


def build_utterance(
    path: Path,
    line: int | None,
    number: int,
    speaker: str,
    words: Sequence[str],
    tags: Sequence[str] = (),
    **other_fields: Any,
) -> Utterance:
    """Build an utterance, or raise an error that names its file and line if it is too long."""
    if len(words) > MAX_WORDS or len("".join(words)) > MAX_CHARACTERS:
        limits = f"{MAX_WORDS:,} words and {MAX_CHARACTERS:,} characters"
        raise SociolectError.at(path, line, f"an utterance may have up to {limits}. Divide it.")
    languages = tuple(tags) or ("",) * len(words)
    return Utterance(number, speaker, tuple(words), languages, **other_fields)


def conversation_as_json(conversation: Conversation) -> dict[str, Any]:
    """Convert a conversation to a dict for JSON. Empty optional fields are left out."""
    speakers = conversation.speakers
    record: dict[str, object] = {
        "id": conversation.id,
        "utterances": [_utterance_as_json(utterance) for utterance in conversation.utterances],
        "speakers": {code: _speaker_as_json(speaker) for code, speaker in speakers.items()},
    }
    if conversation.attributes:
        record["attributes"] = dict(conversation.attributes)
    if conversation.unmarked:
        record["unmarked"] = conversation.unmarked
    if conversation.guessed_notes:
        record["guessed_notes"] = conversation.guessed_notes
    record["part"] = conversation.part
    record["posted"] = conversation.posted
    return record


def _utterance_as_json(utterance: Utterance) -> dict[str, object]:
    record: dict[str, object] = {
        "number": utterance.number,
        "speaker": utterance.speaker,
        "words": utterance.words,
        "languages": utterance.languages,
    }
    for name in _OPTIONAL_UTTERANCE_FIELDS:
        value = getattr(utterance, name)
        if value or value == 0:  # a time or a reply_to of 0 is a value
            record[name] = value
    return record


def _speaker_as_json(speaker: Speaker) -> dict[str, object]:
    record: dict[str, object] = {
        "id": speaker.id,
        "attributes": dict(speaker.attributes),
        "shared": speaker.shared,
    }
    if speaker.person:
        record["person"] = speaker.person
    if speaker.exact_age:
        record["exact_age"] = speaker.exact_age
    return record


def conversation_from_json(record: Mapping[str, Any]) -> Conversation:
    """Rebuild a conversation from the dict that `conversation_as_json` gave."""
    fields = _lists_to_tuples(record)
    fields["utterances"] = tuple(map(_utterance_from_json, record["utterances"]))
    fields["speakers"] = {code: Speaker(**speaker) for code, speaker in record["speakers"].items()}
    return Conversation(**fields)


def _utterance_from_json(record: Mapping[str, Any]) -> Utterance:
    word_annotations = record.get("word_annotations")
    return Utterance(
        number=record["number"],
        speaker=record["speaker"],
        words=tuple(record["words"]),
        languages=tuple(record["languages"]),
        start=record.get("start"),
        end=record.get("end"),
        reply_to=record.get("reply_to"),
        confidences=tuple(record.get("confidences", ())),
        translation=record.get("translation", ""),
        gloss=record.get("gloss", ""),
        annotations=record.get("annotations", NO_ANNOTATIONS),
        word_annotations=_lists_to_tuples(word_annotations) if word_annotations else NO_ANNOTATIONS,
    )


def _lists_to_tuples(record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in record.items()
    }
