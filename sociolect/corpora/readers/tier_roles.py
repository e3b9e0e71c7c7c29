"""Represent the tiers of ELAN and Praat, and tell from a tier's name what it holds and whose."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sociolect.corpora.conversation import POS

# Each role, with patterns for the words that give it to a tier, parted by spaces. A tier has the
# first role that matches a word of its name. A tier with no role is named after its speaker.
_WORDS_BY_ROLE = {
    POS: "u?pos",
    "notes": (
        "notes? notas? comments? comentarios? commentaires? noises? events? titles? lemmas? "
        "morph(?:emes?|ology)? gestures? gaze topics? pitch tones? prosody stress laughter "
        "background nonverbal actions? remarks? situation context misc codes? coding"
    ),
    "translations": "translations? transl traducci[oó]n traduction ft",
    "glosses": "gloss(?:es|ing)? gls",
    "phones": "phones? phonemes? phon segments? syllables? syll ipa",
    "languages": "languages? lang langid lid idioma lengua langue",
    "words": "words? wrd wd tokens? palabras? mots? w[oö]rter",
    "numbers": "ref segnum",
    "text": (
        "text txt tx transcripts? transcriptions? utterances? utt sentences? phrases? speech "
        "orthography ortho? default"
    ),
}
_LETTER = r"[^\W\d_]"
# One of a role's words with no letter beside it: the "words" of "A_words", but not of "swords".
_ROLE_WORD_PATTERNS = {
    role: re.compile(rf"(?<!{_LETTER})(?:{'|'.join(words.split())})(?!{_LETTER})", re.IGNORECASE)
    for role, words in _WORDS_BY_ROLE.items()
}
_NO_PARTICIPANT = ("", "[none]", "none", "unknown", "unspecified", "***")
_MAX_INITIALS = 3  # a name in capitals that is no longer, such as "FT", is a speaker's


class Span(NamedTuple):
    """One annotation of an ELAN or Praat tier.

    Attributes:
        start, end: Its times in seconds.
        text: Its text, which isn't empty.
        is_timed: False if the file has no times for it, so that these only give its order.
        id: Its id in ELAN.
        stored_tags: Its entry in the tier of language tags that the `tag` command wrote.
    """

    start: float
    end: float
    text: str
    is_timed: bool = True
    id: str = ""
    stored_tags: str = ""


@dataclass(frozen=True, eq=False)
class Tier:
    """A named series of annotations in an ELAN or Praat file.

    Attributes:
        name: Its name in the file.
        spans: Its annotations, in order of time.
        participant: Whose it is, if the file says.
        parent: The name of the tier that it depends on.
        is_point_tier: Whether it marks moments, and not intervals.
        language: The language that the file gives for all of it.
    """

    name: str
    spans: list[Span]
    participant: str = ""
    parent: str = ""
    is_point_tier: bool = False
    language: str = ""

    @cached_property
    def role(self) -> str:
        """What the tier holds, such as "words" or "notes". It is empty if its name doesn't tell."""
        if self.is_point_tier:
            return "points"
        if len(self.name) <= _MAX_INITIALS and self.name.isupper():
            return ""
        for role, pattern in _ROLE_WORD_PATTERNS.items():
            if pattern.search(self.name):
                return role
        return ""

    @cached_property
    def speaker(self) -> str:
        """The tier's participant, or else its name without words for its content type.

        For example, the speaker of a tier named "A - words" is "A".
        """
        if self.participant.strip().lower() not in _NO_PARTICIPANT:
            return self.participant.strip()
        name = self.name
        if self.role:
            for pattern in _ROLE_WORD_PATTERNS.values():
                name = pattern.sub("", name)
        return name.strip(" -_@.:()[]/")


def tier_owner(tier: Tier, tiers_by_name: Mapping[str, Tier], speakers: Set[str]) -> str:
    """Return the speaker a tier belongs to, looking up its parents until one is in `speakers`."""
    for _ in range(len(tiers_by_name)):  # bounded, since a damaged file's parents may form a cycle
        if tier.speaker in speakers or tier.parent not in tiers_by_name:
            break
        tier = tiers_by_name[tier.parent]
    return tier.speaker


def spans_within(spans: Sequence[Span], outer: Span) -> list[Span]:
    """Return the time-ordered annotations in `spans` whose midpoints lie within `outer`."""
    first = bisect_left(spans, outer.start, key=_midpoint)
    last = bisect_left(spans, outer.end, key=_midpoint)
    return list(spans[first:last])


def span_around(spans: Sequence[Span], inner: Span) -> Span | None:
    """Return the annotation in time-ordered `spans` that covers `inner`'s midpoint, or None."""
    index = bisect_right(spans, _midpoint(inner), key=lambda span: span.start) - 1
    if index >= 0 and _midpoint(inner) <= spans[index].end:
        return spans[index]
    return None


def _midpoint(span: Span) -> float:
    return (span.start + span.end) / 2
