"""A tier of ELAN or Praat, and what its name says that it holds."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

# The first role with a word of a tier's name is that tier's. One with no role is a speaker.
_ROLES = {
    "notes": (
        "notes? notas? comments? comentarios? commentaires? noises? events? pos lemmas? "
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


class Span(NamedTuple):
    """An annotation, with its times in seconds."""

    start: float
    end: float
    text: str


@dataclass(frozen=True, eq=False)
class Tier:
    """A named line of annotations.

    Attributes:
        name: Its name in the file.
        spans: Its annotations, in order of time.
        participant: Whose it is, if the file says.
        parent: The name of the tier that it depends on.
        points: Whether it marks moments, where others mark stretches.
    """

    name: str
    spans: list[Span]
    participant: str = ""
    parent: str = ""
    points: bool = False

    @cached_property
    def role(self) -> str:
        """What it holds, such as `words` or `notes`; nothing if its name doesn't tell."""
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
