"""Encode conversations as the integer arrays that the tagger works on."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.corpora.languages import base_code, match_language
from sociolect.tagging.frequencies import casefold_word
from sociolect.tagging.hmm import NEW_SPEAKER, SAME_SPEAKER, START, WITHIN_UTTERANCE

UNTAGGED = -1  # the label of a word that has no tag
_SEQUENCE_LENGTH = 1000  # after this many words, the next utterance starts a new sequence


class WordForm(NamedTuple):
    """A word type, as the tagger counts it.

    Attributes:
        text: The word, as `casefold_word` spells it.
        is_capitalised: Whether it has a capital that the start of a sentence doesn't explain.
    """

    text: str
    is_capitalised: bool


class EncodedWords(NamedTuple):
    """The words of some conversations, in order. Each array has an entry for each word.

    Attributes:
        forms: The distinct word forms.
        form_ids: Each word's index in `forms`.
        boundaries: Whether each word continues an utterance, or starts an utterance, a turn or a
            sequence, as `hmm` numbers those cases.
        labels: Each word's tag, as `label_for_tag` numbers it.
    """

    forms: list[WordForm]
    form_ids: Ints
    boundaries: Ints
    labels: Ints


@cache
def label_for_tag(tag: str, languages: tuple[str, ...]) -> int:
    """Return the index in `languages` of the language that a tag names.

    Any other tag gets `len(languages)`, the label for a word of no single language. An empty tag
    gets `UNTAGGED`.
    """
    if not tag:
        return UNTAGGED
    base_codes = tuple(base_code(language) for language in languages)
    for names in (languages, base_codes):
        name = match_language(tag, names)
        if name:
            return names.index(name)
    return len(languages)


def encode(conversations: Iterable[Conversation], languages: Sequence[str]) -> EncodedWords:
    """Encode conversations' words and language tags as integer arrays, concatenated in order."""
    spellings: dict[str, int] = {}  # an id for each word, exactly as it is written
    spelling_ids: list[int] = []
    labels: list[int] = []
    utterance_boundaries: dict[int, int] = {}  # by the index of the utterance's first word
    conversation_starts = []
    label_for = cache(lambda tag: label_for_tag(tag, tuple(languages)))  # a cheaper cache key

    for conversation in conversations:
        sequence_start = len(spelling_ids)
        conversation_starts.append(sequence_start)
        previous_speaker = None
        for utterance in conversation.utterances:
            first_word = len(spelling_ids)
            if previous_speaker is None or first_word - sequence_start > _SEQUENCE_LENGTH:
                utterance_boundaries[first_word] = START
                sequence_start = first_word
            elif utterance.speaker == previous_speaker:
                utterance_boundaries[first_word] = SAME_SPEAKER
            else:
                utterance_boundaries[first_word] = NEW_SPEAKER
            previous_speaker = utterance.speaker
            spelling_ids += [spellings.setdefault(word, len(spellings)) for word in utterance.words]
            labels += map(label_for, utterance.languages)

    boundaries = np.full(len(spelling_ids), WITHIN_UTTERANCE)
    boundaries[list(utterance_boundaries)] = list(utterance_boundaries.values())
    is_capitalised = np.array([word[0].isupper() for word in spellings], bool)[spelling_ids]
    for start, end in pairwise([*conversation_starts, len(spelling_ids)]):
        first_words = start + np.flatnonzero(boundaries[start:end] != WITHIN_UTTERANCE)
        # If the transcriber starts most utterances with a capital, those capitals mark no names.
        if is_capitalised[first_words].sum() > len(first_words) / 2:
            is_capitalised[first_words] = False

    forms, form_ids = _index_forms(list(spellings), np.array(spelling_ids, int), is_capitalised)
    return EncodedWords(forms, form_ids, boundaries, np.array(labels, int))


def _index_forms(
    spellings: Sequence[str], spelling_ids: Ints, is_capitalised: NDArray[np.bool_]
) -> tuple[list[WordForm], Ints]:
    """Return the distinct word forms, and each word's index among them.

    Spellings that differ only in case, such as `Casa` and `CASA`, become one form.
    """
    # One integer stands for each pair of a spelling and a capital, so that NumPy can group them.
    pair_codes, pair_ids = np.unique(2 * spelling_ids + is_capitalised, return_inverse=True)
    texts = [casefold_word(spelling) for spelling in spellings]
    forms: dict[WordForm, int] = {}
    form_id_by_pair = []
    for pair_code in pair_codes.tolist():
        spelling_id, capital = divmod(pair_code, 2)
        form = WordForm(texts[spelling_id], is_capitalised=bool(capital))
        form_id_by_pair.append(forms.setdefault(form, len(forms)))
    return list(forms), np.array(form_id_by_pair, int)[pair_ids]
