"""The tier in which `tag` gives its tags back to ELAN and CHAT, as `my/eng/0.99 casa/spa`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from sociolect.corpora.conversation import Utterance
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_code, language_tag
from sociolect.corpora.words import letters

ELAN_TYPE = "sociolect-languages"
# Our tier in CHAT is %xlang or, in a file whose user has a tier of that name, %xlang2 and so on.
CHAT_TIER = "%xlang"
CHAT_TIERS = re.compile(rf"{CHAT_TIER}\d*")
_ENTRY = re.compile(r"(.+)/([^/\d][^/]*)(?:/([01](?:\.\d+)?))?")


class TagConflictError(Exception):
    """A person has given a word one language in the transcript, and another in our tier."""


class _Entry(NamedTuple):
    word: str
    tag: str
    confidence: float | None  # None for a person's tag


def tier_text(utterance: Utterance) -> str:
    """Write each word with its tag and, if that is a model's, its confidence."""
    confidences = utterance.confidences or (None,) * len(utterance.words)
    entries = []
    for word, tag, confidence in zip(
        utterance.words, utterance.languages, confidences, strict=True
    ):
        entries.append(f"{word}/{tag}" if confidence is None else f"{word}/{tag}/{confidence:g}")
    return " ".join(entries)


def has_tier_entries(text: str) -> bool:
    """Whether a text has a word with its tag, in our notation."""
    return bool(_entries(text))


def is_tier_of_tags(text: str, words: Sequence[str]) -> bool:
    """Whether a tier under some words is in our notation. A user's own may have the same name."""
    entries = _entries(text)
    if any(entry.confidence is not None for entry in entries):
        return True
    tagged_words = [entry.word for entry in entries]
    if not set(tagged_words).isdisjoint(words):
        return True
    return bool(entries) and letters(tagged_words) == letters(words)


def with_tier(utterance: Utterance, text: str, reading: Reading) -> Utterance:
    """Give an utterance a tier's tags. A word that has changed since is left without one.

    Args:
        utterance: With only the tags that the transcript itself marks. Those win over a model's.
        text: The tier.
        reading: It counts the words that have changed.

    Raises:
        TagConflictError: If a person's tag in the tier contradicts the transcript.
    """
    entries = _entries(text)
    marked_tags: Sequence[str] = utterance.languages
    if letters(entry.word for entry in entries) == letters(utterance.words):
        marked_tags = _tags_of_pieces(utterance, entries)
    else:
        entries = _aligned(entries, utterance.words)

    tags = []
    confidences = []
    for entry, marked_tag in zip(entries, marked_tags, strict=True):
        if marked_tag and entry.confidence is None and _codes(marked_tag) != _codes(entry.tag):
            raise TagConflictError(
                f'"{entry.word}" is marked as {marked_tag}, but the tier of tags below it says '
                f"{entry.tag}. Correct one of them."
            )
        tags.append(marked_tag or entry.tag)
        confidences.append(None if marked_tag else entry.confidence)
    reading.skipped["word that is new since its file was tagged (left untagged)"] += tags.count("")
    is_cut_alike = len(entries) == len(utterance.words)
    return replace(
        utterance,
        words=tuple(entry.word for entry in entries),
        languages=tuple(tags),
        confidences=tuple(confidences) if confidences.count(None) < len(confidences) else (),
        word_annotations=utterance.word_annotations if is_cut_alike else {},
    )


def _entries(text: str) -> list[_Entry]:
    entries = []
    for match in filter(None, map(_ENTRY.fullmatch, text.split())):
        word, tag, confidence = match.groups()
        if letters(word) and language_tag(tag):
            entries.append(
                _Entry(word, language_tag(tag), float(confidence) if confidence else None)
            )
    return entries


def _tags_of_pieces(utterance: Utterance, entries: Sequence[_Entry]) -> list[str]:
    """Give each entry the tag of the word that it starts in. The tagger may have cut words up."""
    tag_of_letter = [
        tag
        for word, tag in zip(utterance.words, utterance.languages, strict=True)
        for _ in letters(word)
    ]
    tags = []
    offset = 0
    for entry in entries:
        tags.append(tag_of_letter[offset])
        offset += len(letters(entry.word))
    return tags


def _aligned(entries: Sequence[_Entry], words: Sequence[str]) -> list[_Entry]:
    """Find each word's entry. A new word has no tag, and no confidence in one: nobody gave it."""
    aligned = [_Entry(word, "", 0.0) for word in words]
    before = [letters(entry.word).casefold() for entry in entries]
    now = [letters(word).casefold() for word in words]
    for block in SequenceMatcher(None, before, now).get_matching_blocks():
        for step in range(block.size):
            aligned[block.b + step] = entries[block.a + step]._replace(word=words[block.b + step])
    return aligned


def _codes(tag: str) -> set[str]:
    return set(map(language_code, re.split("[&+]", tag)))
