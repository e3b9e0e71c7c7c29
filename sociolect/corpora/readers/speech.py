"""Build a conversation from turns of transcribed speech, for ELAN, Praat, Whisper and captions."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import (
    POS,
    UNALIGNED_POS_REASON,
    UNKNOWN,
    Conversation,
    Speaker,
    Utterance,
    build_utterance,
    with_gaps,
)
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.notes import is_untranscribed, without_jefferson_marks, without_notes
from sociolect.corpora.readers.text import has_letter_or_digit
from sociolect.corpora.tag_tiers import TagConflictError, apply_tag_tier
from sociolect.errors import SociolectError


class TaggedText(NamedTuple):
    """A stretch of text in one language. Its language tag is empty if the file gives none."""

    text: str
    tag: str = ""


class Turn(NamedTuple):
    """One utterance as its file has it, before its notes are removed and its words are split.

    Attributes:
        speaker: The speaker's name; empty if the file gives none.
        pieces: Its text, in pieces that each have one language tag.
        start, end: Its times in seconds.
        line: Its line in the file, where that is known.
        translation, gloss: The text of the speaker's translation and gloss tiers.
        tier_texts: The annotations that the speaker's other tiers have during it, by name.
        id: The id of its annotation in ELAN.
        stored_tags: Its entry in the tier of language tags that the `tag` command wrote.
    """

    speaker: str
    pieces: Sequence[TaggedText]
    start: float | None
    end: float | None
    line: int | None = None
    translation: str = ""
    gloss: str = ""
    tier_texts: Mapping[str, Sequence[str]] = {}
    id: str = ""
    stored_tags: str = ""


def conversation_from_turns(path: Path, turns: Iterable[Turn], reading: Reading) -> Conversation:
    """Build a file's conversation from its ordered turns, without the transcriber's notes."""
    utterances_and_gaps: list[Utterance | str] = []  # a gap is given by its speaker's id
    speakers: dict[str, Speaker] = {}
    for number, turn in enumerate(turns, start=1):
        words, tags = _words_and_tags(turn.pieces, reading)
        speaker = speaker_id(turn.speaker) or UNKNOWN
        if not words:
            reading.skipped["utterance without a word"] += 1
            if any(is_untranscribed(piece.text) for piece in turn.pieces):
                utterances_and_gaps.append(speaker)
            continue
        if not turn.speaker:
            reading.choices[f"utterance without a speaker, given to {UNKNOWN}"] += 1
        speakers.setdefault(speaker, Speaker(speaker, shared=None))
        annotations, word_annotations = _split_annotations(turn.tier_texts, len(words), reading)
        utterance = build_utterance(
            path,
            turn.line,
            number=number,
            speaker=speaker,
            words=words,
            tags=tags,
            start=turn.start,
            end=turn.end,
            translation=turn.translation,
            gloss=turn.gloss,
            annotations=annotations,
            word_annotations=word_annotations,
        )
        if turn.stored_tags:
            try:
                utterance = apply_tag_tier(utterance, turn.stored_tags, reading)
            except TagConflictError as error:
                location = f"{path}, utterance {number}, by {speaker}"
                raise SociolectError(f"{location}: {error}") from error
        utterances_and_gaps.append(utterance)
    utterances = without_jefferson_marks(with_gaps(utterances_and_gaps), reading)
    return Conversation(stem(path), utterances, speakers)


def _split_annotations(
    tier_texts: Mapping[str, Sequence[str]], word_count: int, reading: Reading
) -> tuple[dict[str, str], dict[str, tuple[str, ...]]]:
    """Return a turn's annotations of the whole utterance, and those of its words.

    A tier annotates the words if it has one annotation for each of two or more words. Parts of
    speech always annotate words, so they are skipped and counted if their number differs.
    """
    annotations = {}
    word_annotations = {}
    for name, texts in tier_texts.items():
        if name == POS:
            parts_of_speech = " ".join(texts).split()
            if len(parts_of_speech) == word_count:
                word_annotations[name] = tuple(parts_of_speech)
            else:
                reading.skipped[UNALIGNED_POS_REASON] += 1
        elif word_count > 1 and len(texts) == word_count:
            word_annotations[name] = tuple(texts)
        else:
            annotations[name] = " ".join(texts)
    return annotations, word_annotations


def _words_and_tags(pieces: Iterable[TaggedText], reading: Reading) -> tuple[list[str], list[str]]:
    """Return a turn's words without the transcriber's notes, and each word's language tag.

    Punctuation that stands alone joins the word before it, or else the first word.
    """
    tokens_by_word: list[list[str]] = []
    leading_punctuation: list[str] = []
    tags = []
    for text, tag in pieces:
        for token in without_notes(text, reading).split():
            if has_letter_or_digit(token):
                tokens_by_word.append([token] if tokens_by_word else [*leading_punctuation, token])
                tags.append(tag)
            elif tokens_by_word:
                tokens_by_word[-1].append(token)
            else:
                leading_punctuation.append(token)
    return ["".join(tokens) for tokens in tokens_by_word], tags
