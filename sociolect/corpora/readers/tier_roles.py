"""The tiers of ELAN and Praat: what each one's name says it holds, and the languages on some."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sociolect.corpora.conversation import POS
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag
from sociolect.corpora.notes import without_notes

# The first role with a word of a tier's name is that tier's. One with no role is a speaker.
_ROLES = {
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
_PATTERNS = {
    role: re.compile(rf"(?<![^\W\d_])(?:{'|'.join(words.split())})(?![^\W\d_])", re.IGNORECASE)
    for role, words in _ROLES.items()
}
_NOBODY = ("", "[none]", "none", "unknown", "unspecified", "***")
_MOSTLY = 0.8  # of an utterance must lie under one tag, for that to be the tag of all its words
Pieces = list[tuple[str, str]]


class Span(NamedTuple):
    """An annotation, with its times in seconds. If it isn't `timed`, they only give its order.

    In ELAN it has an `id`, and perhaps the `tags` that `tag` gave back.
    """

    start: float
    end: float
    text: str
    timed: bool = True
    id: str = ""
    tags: str = ""


@dataclass(frozen=True, eq=False)
class Tier:
    """A named line of annotations.

    Attributes:
        name: Its name in the file.
        spans: Its annotations, in order of time.
        participant: Whose it is, if the file says.
        parent: The name of the tier that it depends on.
        points: Whether it marks moments, where others mark stretches.
        language: The language that the file gives for all of it.
    """

    name: str
    spans: list[Span]
    participant: str = ""
    parent: str = ""
    points: bool = False
    language: str = ""

    @cached_property
    def role(self) -> str:
        """The tier's content, such as `words` or `notes`; nothing if its name doesn't tell."""
        if self.points:
            return "points"
        if len(self.name) <= 3 and self.name.isupper():  # a speaker's initials
            return ""
        return next((role for role, words in _PATTERNS.items() if words.search(self.name)), "")

    @cached_property
    def speaker(self) -> str:
        """Its participant, or else what its name holds besides its role: `A` of `A - words`."""
        if self.participant.strip().lower() not in _NOBODY:
            return self.participant.strip()
        name = self.name
        for words in _PATTERNS.values() if self.role else ():
            name = words.sub("", name)
        return name.strip(" -_@.:()[]/")


class LanguageTiers:
    """The tiers of language tags in one file.

    Args:
        languages: Those tiers. Each is a speaker's or, if it names none, everyone's.
        tiers: All the file's tiers, among which are any with the words' times.
        speakers: The speakers of the tiers of talk.
        reading: It counts the utterances that can't be tagged.
    """

    def __init__(
        self, languages: Sequence[Tier], tiers: Sequence[Tier], speakers: Set[str], reading: Reading
    ) -> None:
        by_name, self._reading = {tier.name: tier for tier in tiers}, reading
        self._tags = {owner_of(tier, by_name, speakers): tier for tier in languages}
        self._words = {owner_of(t, by_name, speakers): t for t in tiers if t.role == "words"}
        for owner, tier in self._tags.items():
            if (parent := by_name.get(tier.parent)) and parent.parent:
                self._words[owner] = parent

    def pieces(self, tier: Tier, said: Span) -> Pieces:
        """An utterance's text, in pieces with a tag each. The tag is empty if it can't be told."""
        if not (own := self._tags.get(tier.speaker) or self._tags.get("")):
            return [(said.text, "")]
        if not without_notes(said.text, Reading()).strip():
            return [(said.text, "")]
        text = without_notes(said.text, self._reading)
        tokens, labels = text.split(), during(own.spans, said) or _around(own.spans, said)
        words = [token for token in tokens if any(map(str.isalnum, token))]
        tags = [language_tag(tag) for label in labels for tag in label.text.split()]
        if len(tags) == len(words):
            each = iter(tags)
            return [(t, next(each) if any(map(str.isalnum, t)) else "") for t in tokens]
        if (
            tags
            and (timed := self._words.get(tier.speaker))
            and (spans := during(timed.spans, said))
        ):
            found = ((word, _around(own.spans, word)) for word in spans)
            return [(word.text, language_tag(at[0].text) if at else "") for word, at in found]
        if len(tags) == len(tokens):
            return list(zip(tokens, tags, strict=True))
        covered = sum(min(label.end, said.end) - max(label.start, said.start) for label in labels)
        if len(set(tags)) == 1 and covered >= _MOSTLY * (said.end - said.start):
            return [(text, tags[0])]
        partly, unequal = len(set(tags)) == 1, len(set(tags)) > 1
        self._reading.skipped["tag that covers only part of an utterance"] += partly
        self._reading.skipped["tags of an utterance that has another number of words"] += unequal
        return [(text, "")]


def owner_of(tier: Tier, by_name: Mapping[str, Tier], speakers: Set[str]) -> str:
    """The speaker of a tier, or of the nearest above it that has talk."""
    for _ in by_name:
        if tier.speaker in speakers or tier.parent not in by_name:
            break
        tier = by_name[tier.parent]
    return tier.speaker


def _middle(span: Span) -> float:
    return (span.start + span.end) / 2


def during(spans: Sequence[Span], whole: Span) -> list[Span]:
    """The spans whose middles lie within another."""
    first, last = (bisect_left(spans, time, key=_middle) for time in (whole.start, whole.end))
    return list(spans[first:last])


def _around(spans: Sequence[Span], part: Span) -> list[Span]:
    """The span, if any, that another's middle lies within."""
    place = bisect_right(spans, _middle(part), key=lambda span: span.start)
    return [span for span in spans[max(place - 1, 0) : place] if _middle(part) <= span.end]
