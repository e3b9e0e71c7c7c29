"""Write and read the tier of language tags that `tag` adds to ELAN and CHAT files.

Each word has its tag and, if a model gave that, a confidence: `my/eng/0.99 casa/spa`.
"""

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
_TAGGED_WORD = re.compile(r"(.+)/([^/\d][^/]*)(?:/([01](?:\.\d+)?))?")


class TagConflictError(Exception):
    """A word's manual language tag in the transcript conflicts with its manual tag in a tier.

    The tier is the one that the `tag` command adds to CHAT and ELAN files.
    """


class _TaggedWord(NamedTuple):
    """A word with its language tag and any model's confidence, written as `my/eng/0.99`."""

    word: str
    tag: str
    confidence: float | None  # None for a person's tag


def tier_text(utterance: Utterance) -> str:
    """Format an utterance's language tags for a CHAT or ELAN tier, as `my/eng/0.99 casa/spa`.

    Each word has its tag and, if a model gave the tag, the model's confidence.
    """
    confidences = utterance.confidences or (None,) * len(utterance.words)
    entries = []
    for word, tag, confidence in zip(
        utterance.words, utterance.languages, confidences, strict=True
    ):
        entries.append(f"{word}/{tag}" if confidence is None else f"{word}/{tag}/{confidence:g}")
    return " ".join(entries)


def has_tier_entries(text: str) -> bool:
    """Return whether a text has at least one tagged word, such as `casa/spa`."""
    return bool(_parse_tier(text))


def is_tier_of_tags(text: str, words: Sequence[str]) -> bool:
    """Return whether a tier's text holds the `tag` command's language tags for these words.

    The tier's name isn't enough, because a user's own tier may have the same one.
    """
    entries = _parse_tier(text)
    if any(entry.confidence is not None for entry in entries):
        return True
    tagged_words = [entry.word for entry in entries]
    if not set(tagged_words).isdisjoint(words):
        return True
    return bool(entries) and letters(tagged_words) == letters(words)


def apply_tag_tier(utterance: Utterance, text: str, reading: Reading) -> Utterance:
    """Return an utterance with the language tags that the `tag` command stored in a tier.

    A word that was edited after tagging gets no tag from the tier.

    Args:
        utterance: It has only the tags that the transcript marks. Those override a model's.
        text: The tier's text.
        reading: It counts the words that have changed.

    Raises:
        TagConflictError: If a person's tag in the tier contradicts the transcript.
    """
    entries = _parse_tier(text)
    marked_tags: Sequence[str] = utterance.languages
    if letters(entry.word for entry in entries) == letters(utterance.words):
        marked_tags = _transcript_tags_by_letter(utterance, entries)
    else:
        entries = _align_with_words(entries, utterance.words)

    tags = []
    confidences = []
    for entry, marked_tag in zip(entries, marked_tags, strict=True):
        are_both_manual = marked_tag and entry.confidence is None
        if are_both_manual and _language_codes(marked_tag) != _language_codes(entry.tag):
            raise TagConflictError(
                f'"{entry.word}" is marked as {marked_tag}, but the tier of tags below it says '
                f"{entry.tag}. Correct one of them."
            )
        tags.append(marked_tag or entry.tag)
        confidences.append(None if marked_tag else entry.confidence)
    reading.skipped["word that is new since its file was tagged (left untagged)"] += tags.count("")
    has_model_tags = any(confidence is not None for confidence in confidences)
    has_same_word_count = len(entries) == len(utterance.words)
    return replace(
        utterance,
        words=tuple(entry.word for entry in entries),
        languages=tuple(tags),
        confidences=tuple(confidences) if has_model_tags else (),
        word_annotations=utterance.word_annotations if has_same_word_count else {},
    )


def _parse_tier(text: str) -> list[_TaggedWord]:
    """Parse the word/language/confidence entries in a tier's text, and ignore anything else."""
    entries = []
    for match in filter(None, map(_TAGGED_WORD.fullmatch, text.split())):
        word, tag_text, confidence_text = match.groups()
        tag = language_tag(tag_text)
        confidence = float(confidence_text) if confidence_text else None
        if letters(word) and tag:
            entries.append(_TaggedWord(word, tag, confidence))
    return entries


def _transcript_tags_by_letter(utterance: Utterance, entries: Sequence[_TaggedWord]) -> list[str]:
    """Return the transcript's own language tag for each word in `entries`, the tagger's output.

    The tagger may have split words, so each entry is matched by letter offset to the transcript's
    word in which it starts.
    """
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


def _align_with_words(entries: Sequence[_TaggedWord], words: Sequence[str]) -> list[_TaggedWord]:
    """Align stored language tags with an utterance's edited words, giving one entry a word.

    A new word has an empty tag with confidence 0, since no person gave it.
    """
    aligned = [_TaggedWord(word, "", 0.0) for word in words]
    old_words = [letters(entry.word).casefold() for entry in entries]
    new_words = [letters(word).casefold() for word in words]
    matcher = SequenceMatcher(None, old_words, new_words)
    for old_start, new_start, length in matcher.get_matching_blocks():
        for offset in range(length):
            entry = entries[old_start + offset]
            aligned[new_start + offset] = entry._replace(word=words[new_start + offset])
    return aligned


def _language_codes(tag: str) -> set[str]:
    """Return the code of each language in a tag, which may name two, as `eng&spa` does."""
    return set(map(language_code, re.split("[&+]", tag)))
