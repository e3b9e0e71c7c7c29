"""Conversations as the arrays that the tagger works on."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.corpora.languages import base_code, language_among
from sociolect.tagging.chain import INSIDE, OTHER_SPEAKER, OWN_UTTERANCE, START
from sociolect.tagging.frequencies import plain_form

UNTAGGED = -1
_STRETCH = 1000  # words, after which the chain starts afresh at the next utterance


class Form(NamedTuple):
    """A word as `plain_form` spells it, and whether it has a capital that no rule demands."""

    text: str
    capital: bool


class Encoded(NamedTuple):
    """Some talk, with an entry in each array for each word.

    Attributes:
        forms: Its different words.
        words: Places in `forms`.
        gaps: What lies before the word, as in `chain`.
        labels: Its tag, as `label_of` gives it.
    """

    forms: list[Form]
    words: Ints
    gaps: Ints
    labels: Ints


@cache
def label_of(tag: str, languages: tuple[str, ...]) -> int:
    """A tag's place among some languages; one more if it names none of them; or `UNTAGGED`."""
    for names in (languages, tuple(map(base_code, languages))):
        if found := tag and language_among(tag, names):
            return names.index(found)
    return len(languages) if tag else UNTAGGED


def encode(conversations: Iterable[Conversation], languages: Sequence[str]) -> Encoded:
    """The arrays of some conversations, one after another."""
    spellings: dict[str, int] = {}
    words: list[int] = []
    labels: list[int] = []
    openings: dict[int, int] = {}
    names, firsts = tuple(languages), []
    label = cache(lambda tag: label_of(tag, names))
    for talk in conversations:
        speaker, started = None, 0
        firsts.append(len(words))
        for said in talk.utterances:
            if speaker is None or len(words) - started > _STRETCH:
                openings[started := len(words)] = START
            else:
                openings[len(words)] = OWN_UTTERANCE if said.speaker == speaker else OTHER_SPEAKER
            speaker = said.speaker
            words += [spellings.setdefault(word, len(spellings)) for word in said.words]
            labels += map(label, said.languages)

    gaps = np.full(len(words), INSIDE)
    gaps[list(openings)] = list(openings.values())
    capital = np.array([word[0].isupper() for word in spellings], bool)[words]
    for first, last in pairwise([*firsts, len(words)]):
        own = first + np.flatnonzero(gaps[first:last] != INSIDE)
        if capital[own].sum() > len(own) / 2:  # its transcriber starts sentences with a capital
            capital[own] = False
    used, places = np.unique(2 * np.array(words, int) + capital, return_inverse=True)
    texts = list(map(plain_form, spellings))
    forms: dict[Form, int] = {}
    merged = [forms.setdefault(Form(texts[n // 2], n % 2 == 1), len(forms)) for n in used.tolist()]
    return Encoded(list(forms), np.array(merged, int)[places], gaps, np.array(labels, int))
