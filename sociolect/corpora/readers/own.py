"""Read conversations that a user's code made: her own reader's, and a Corpus's snapshot."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import exact_age, given_attributes
from sociolect.corpora.conversation import Conversation, Speaker, conversation_from_json
from sociolect.corpora.files import Reader, Reading, part_name
from sociolect.errors import SociolectError, where
from sociolect.formats import SNAPSHOT


def read_snapshot(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield the conversations of a Corpus that was given in memory."""
    try:
        with path.open("rb") as file:
            head = SNAPSHOT.up_to_date(json.loads(next(file)), path)
            reading.skipped.update(head["skipped"])
            for line in file:
                yield _checked(conversation_from_json(json.loads(line)), path, reading)
    except (ValueError, KeyError, TypeError, StopIteration) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error


def read_with(reader: Reader, path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield what a user's reader gives for a file, once it is checked."""
    found, names = reader(path, reading), set()
    for talk in [found] if isinstance(found, Conversation | None) else found:
        if not isinstance(talk, Conversation):
            raise SociolectError(f"{path}: the reader gave {talk!r:.40}, not a Conversation.")
        if talk.id in names:
            raise SociolectError(f'{path}: the reader gave two conversations named "{talk.id}".')
        names.add(talk.id)
        yield _checked(talk, path, reading)


def _checked(talk: Conversation, path: Path, reading: Reading) -> Conversation:
    """A conversation as our own readers would give it. Its tags and speakers may be left out."""
    utterances, previous, speakers = [], 0, dict(talk.speakers)
    for said in talk.utterances:
        problem = None
        if isinstance(said.words, str):
            problem = "has text for its words. Give a tuple of them"
        elif said.languages and len(said.languages) != len(said.words):
            problem = f"has {len(said.words)} words and {len(said.languages)} language tags"
        elif said.confidences and len(said.confidences) != len(said.words):
            problem = f"has {len(said.words)} words and {len(said.confidences)} confidences"
        elif any(len(own) != len(said.words) for own in said.word_annotations.values()):
            problem = f"has {len(said.words)} words, and an annotation with another number"
        elif said.number <= previous:
            problem = f"follows number {previous}. The numbers must rise, from 1 up"
        if problem:
            raise SociolectError(
                f'{where(path)}: utterance {said.number} of "{talk.id}" {problem}.'
            )
        previous = said.number
        speakers.setdefault(said.speaker, Speaker(said.speaker))
        tags = tuple([(tag or "").lower() for tag in said.languages]) or ("",) * len(said.words)
        if said.words and said.languages == tags and isinstance(said.words, tuple):
            utterances.append(said)
        elif said.words:
            utterances.append(replace(said, words=tuple(said.words), languages=tags))
        else:
            reading.skipped["utterance without a word"] += 1
    for code, speaker in speakers.items():
        age = speaker.exact_age or exact_age(str(speaker.attributes.get("age", "")))
        attributes = given_attributes(speaker.attributes)
        speakers[code] = replace(speaker, attributes=attributes, exact_age=age)
    return replace(
        talk,
        id=str(talk.id),
        utterances=tuple(utterances),
        speakers=speakers,
        part=part_name(talk.part),
        attributes=given_attributes(talk.attributes),
    )
