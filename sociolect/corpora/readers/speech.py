"""Make a conversation of the turns that a reader found in transcribed speech."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import (
    POS,
    UNALIGNED,
    UNKNOWN,
    Conversation,
    Speaker,
    Utterance,
    utterance_at,
    with_gaps,
)
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.notes import is_untranscribed, without_marks, without_notes
from sociolect.corpora.tag_tiers import TagConflictError, with_tier
from sociolect.errors import SociolectError

_PARTICLE = re.compile("de|del|della|di|d[ao]s?|du|l[aeo]s?|v[ao]n|de[nr]|te[nr]|bin|al|el|y|e")
_DEVICE = re.compile(r"\b(?:iPhone|iPad|Galaxy|Android)\b|\(\w+/\w+\)$")  # or pronouns


class Turn(NamedTuple):
    """One utterance as its file has it.

    Attributes:
        speaker: The speaker's name; empty if the file gives none.
        pieces: Its text, in pieces that each have one language tag, which may be empty.
        start, end: Its times in seconds.
        line: Where it is in the file, if the format's library tells.
        translation, gloss: Those of other tiers.
        tiers: What the speaker's other tiers say of it, by name: each annotation's text.
        id, tags: As a `Span` has them.
    """

    speaker: str
    pieces: Sequence[tuple[str, str]]
    start: float | None
    end: float | None
    line: int | None = None
    translation: str = ""
    gloss: str = ""
    tiers: Mapping[str, Sequence[str]] = {}
    id: str = ""
    tags: str = ""


def looks_like_a_name(label: str) -> bool:
    """Whether the words before a colon are written as a name is, or a caller's number or phone."""
    first, *rest = label.split()
    capitals = not first[0].islower() and all(
        not word[0].islower() or _PARTICLE.fullmatch(word) for word in rest
    )
    return capitals or bool(_DEVICE.search(label))


def speech(path: Path, turns: Iterable[Turn], reading: Reading) -> Conversation:
    """Make a file's conversation, with its turns in the order given and without their notes."""
    utterances: list[Utterance | str] = []
    speakers: dict[str, Speaker] = {}
    for number, turn in enumerate(turns, start=1):
        words, tags = _words(turn.pieces, reading)
        code = speaker_id(turn.speaker) or UNKNOWN
        if not words:
            reading.skipped["utterance without a word"] += 1
            if any(is_untranscribed(text) for text, _ in turn.pieces):
                utterances.append(code)
            continue
        if not turn.speaker:
            reading.choices[f"utterance without a speaker, given to {UNKNOWN}"] += 1
        speakers.setdefault(code, Speaker(code, shared=None))
        utterance = utterance_at(
            path,
            turn.line,
            number=number,
            speaker=code,
            words=words,
            tags=tags,
            start=turn.start,
            end=turn.end,
            translation=turn.translation,
            gloss=turn.gloss,
            **_annotations(turn.tiers, len(words), reading),
        )
        try:
            utterances.append(with_tier(utterance, turn.tags, reading) if turn.tags else utterance)
        except TagConflictError as error:
            raise SociolectError(f"{path}, utterance {number}, by {code}: {error}") from error
    return Conversation(stem(path), without_marks(with_gaps(utterances), reading), speakers)


def _annotations(
    tiers: Mapping[str, Sequence[str]], words: int, reading: Reading
) -> dict[str, Any]:
    """A tier is about the words if it has as many annotations, and else about the utterance."""
    whole, each = {}, {}
    for name, texts in tiers.items():
        values = " ".join(texts).split() if name == POS else texts
        if len(values) == words and (words > 1 or name == POS):
            each[name] = tuple(values)
        elif name == POS:
            reading.skipped[UNALIGNED] += 1
        else:
            whole[name] = " ".join(texts)
    return {"annotations": whole, "word_annotations": each}


def _words(pieces: Iterable[tuple[str, str]], reading: Reading) -> tuple[list[str], list[str]]:
    """Words and their tags. Lone punctuation joins the word before it, or else the first."""
    words: list[list[str]] = []
    opening: list[str] = []
    tags = []
    for text, tag in pieces:
        for token in without_notes(text, reading).split():
            if any(map(str.isalnum, token)):
                words.append([token] if words else [*opening, token])
                tags.append(tag)
            else:
                (words[-1] if words else opening).append(token)
    return ["".join(word) for word in words], tags
