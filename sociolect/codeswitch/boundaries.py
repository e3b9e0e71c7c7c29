"""Word boundaries, and which of them are switches."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from sociolect.corpora import Conversation
from sociolect.errors import SociolectError

NEITHER = 2  # in place of a language: an ambiguous word, or none
_NO_LANGUAGE = re.compile(
    r".*[&+/].*|\W*|other|both|mixed|amb(ig(uous)?)?|unk(nown)?|none|na|punct"
)


class Boundary(NamedTuple):
    """The place after a word.

    Attributes:
        conversation: The conversation's id.
        utterance: The utterance's number.
        words: How many of the utterance's words come before it.
        switch: Whether the next word changes language; None where the tags don't tell.
        mixed: Whether the utterance has used both languages by here.
    """

    conversation: str
    utterance: int
    words: int
    switch: bool | None
    mixed: bool

    @property
    def place(self) -> tuple[str, int, int]:
        """What identifies the boundary; sorting by it gives the corpus's order."""
        return self.conversation, self.utterance, self.words


def boundaries(conversation: Conversation, languages: Sequence[str]) -> list[Boundary]:
    """The boundary after each word.

    A word is unambiguous if its tag is exactly one of the two languages. A boundary is a switch
    if the next word is unambiguous and differs in language from the last unambiguous word so far,
    across utterances and speakers.
    """
    found: list[Boundary] = []
    current = None
    for utterance in conversation.utterances:
        used = set()
        for words, language in enumerate(utterance.languages, start=1):
            if language in languages:
                if current not in (None, language):
                    found[-1] = found[-1]._replace(switch=True)
                current = language
                used.add(language)
            found.append(Boundary(conversation.id, utterance.number, words, False, len(used) > 1))
    return found


class Follows(IntEnum):
    """What comes after a boundary."""

    WORD = 0  # of the same utterance
    UTTERANCE = 1  # of the same speaker, or nothing
    TURN = 2


class Surroundings(NamedTuple):
    """What the transcript shows around a boundary: for training and scoring, never for input.

    A language is its place in the pair, or `NEITHER`.

    Attributes:
        language: The word's.
        current: The last unambiguous word's.
        following: The next word's.
    """

    boundary: Boundary
    language: int
    current: int
    following: int
    follows: Follows

    @property
    def switch(self) -> bool:
        """The boundary's label."""
        return bool(self.boundary.switch)


def surroundings(conversation: Conversation, languages: Sequence[str]) -> list[Surroundings]:
    """Those of the boundary after each word."""
    places = {language: place for place, language in enumerate(languages)}
    words = [(u, places.get(tag, NEITHER)) for u in conversation.utterances for tag in u.languages]
    found, current = [], NEITHER
    for index, boundary in enumerate(boundaries(conversation, languages)):
        utterance, language = words[index]
        after, following = words[index + 1] if index + 1 < len(words) else (utterance, NEITHER)
        current = current if language == NEITHER else language
        follows = Follows.UTTERANCE if after.speaker == utterance.speaker else Follows.TURN
        follows = Follows.WORD if boundary.words < len(utterance.words) else follows
        found.append(Surroundings(boundary, language, current, following, follows))
    return found


def language_counts(conversations: Iterable[Conversation]) -> Counter[str]:
    """Words by language tag, for words that have one."""
    return Counter(tag for c in conversations for u in c.utterances for tag in u.languages if tag)


def choose_languages(counts: Counter[str], given: Sequence[str] | None, setting: str) -> list[str]:
    """The two given languages, checked, or else the two most used. Fewer if there are fewer."""
    used = [tag for tag, _ in counts.most_common() if not _NO_LANGUAGE.fullmatch(tag)]
    if given is None:
        return used[:2]
    languages = [language.lower() for language in given]
    if len(languages) != 2 or languages[0] == languages[1]:
        raise SociolectError(f"{setting} needs two different languages, not {list(given)}.")
    for language in languages:
        if language not in counts:
            raise SociolectError(
                f'{setting}: no word is tagged "{language}". '
                f"The corpus has: {', '.join(used[:10]) or 'no language tags'}."
            )
    return languages
