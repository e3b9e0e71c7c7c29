"""Check and read conversations that a user's code built: by a custom reader, or as a Corpus."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import clean_python_attributes, exact_age
from sociolect.corpora.conversation import Conversation, Speaker, Utterance, conversation_from_json
from sociolect.corpora.files import Reader, Reading, part_name
from sociolect.errors import SociolectError, format_location
from sociolect.formats import SNAPSHOT


def read_snapshot(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield the conversations in a snapshot: the file that stores a Corpus given in memory."""
    try:
        with path.open("rb") as file:
            header = SNAPSHOT.up_to_date(json.loads(next(file)), path)
            reading.skipped.update(header["skipped"])
            for line in file:
                conversation = conversation_from_json(json.loads(line))
                yield _check_and_normalise(conversation, path, reading)
    except (ValueError, KeyError, TypeError, StopIteration) as error:
        raise SociolectError(f"{path} is damaged: {error}.") from error


def read_with_user_reader(reader: Reader, path: Path, reading: Reading) -> Iterator[Conversation]:
    """Call a user's reader on a file, and yield its conversations, checked and normalised."""
    result = reader(path, reading)
    conversations = [result] if isinstance(result, Conversation | None) else result
    names = set()
    for conversation in conversations:
        if not isinstance(conversation, Conversation):
            raise SociolectError(
                f"{path}: the reader gave {conversation!r:.40}, not a Conversation."
            )
        if conversation.id in names:
            raise SociolectError(
                f'{path}: the reader gave two conversations named "{conversation.id}".'
            )
        names.add(conversation.id)
        yield _check_and_normalise(conversation, path, reading)


def _check_and_normalise(conversation: Conversation, path: Path, reading: Reading) -> Conversation:
    """Return a user's conversation as a built-in reader would give it, or raise if it is invalid.

    The user may leave out the language tags and the speakers, which are filled in here.
    """
    utterances = []
    speakers = dict(conversation.speakers)
    previous_number = 0
    for utterance in conversation.utterances:
        problem = _find_problem(utterance, previous_number)
        if problem:
            raise SociolectError(
                f'{format_location(path)}: utterance {utterance.number} of "{conversation.id}" '
                f"{problem}."
            )
        previous_number = utterance.number
        speakers.setdefault(utterance.speaker, Speaker(utterance.speaker))
        if utterance.words:
            utterances.append(_normalise_utterance(utterance))
        else:
            reading.skipped["utterance without a word"] += 1
    return replace(
        conversation,
        id=str(conversation.id),
        utterances=tuple(utterances),
        speakers={code: _normalise_speaker(speaker) for code, speaker in speakers.items()},
        part=part_name(conversation.part),
        attributes=clean_python_attributes(conversation.attributes),
    )


def _find_problem(utterance: Utterance, previous_number: int) -> str | None:
    """Return what is wrong with a user's utterance, as the end of a sentence about it, or None."""
    if isinstance(utterance.words, str):
        return "has text for its words. Give a tuple of them"
    word_count = len(utterance.words)
    if utterance.languages and len(utterance.languages) != word_count:
        return f"has {word_count} words and {len(utterance.languages)} language tags"
    if utterance.confidences and len(utterance.confidences) != word_count:
        return f"has {word_count} words and {len(utterance.confidences)} confidences"
    if any(len(values) != word_count for values in utterance.word_annotations.values()):
        return f"has {word_count} words, and a word annotation of another length"
    if utterance.number <= previous_number:
        return f"follows number {previous_number}. The numbers must rise, from 1 up"
    return None


def _normalise_utterance(utterance: Utterance) -> Utterance:
    """Return an utterance with a tuple of words, and a lower-case or empty tag for each."""
    tags = tuple([(tag or "").lower() for tag in utterance.languages])
    if not tags:
        tags = ("",) * len(utterance.words)
    if utterance.languages == tags and isinstance(utterance.words, tuple):
        return utterance  # copying every utterance would be slow
    return replace(utterance, words=tuple(utterance.words), languages=tags)


def _normalise_speaker(speaker: Speaker) -> Speaker:
    """Return a speaker whose attributes are cleaned as those of a speaker table are."""
    age = speaker.exact_age or exact_age(str(speaker.attributes.get("age", "")))
    return replace(speaker, attributes=clean_python_attributes(speaker.attributes), exact_age=age)
