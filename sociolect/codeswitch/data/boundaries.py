"""List a conversation's word boundaries, and label those where the language switches."""

import logging
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from sociolect.corpora import Conversation
from sociolect.corpora.languages import (
    absent_languages,
    language_counts,
    languages_used,
    match_language,
    switch_labels,
)
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

NEITHER = 2  # in place of a language's index, for an ambiguous word or for no word


class Boundary(NamedTuple):
    """A boundary is the point after a word, where the language may switch.

    Attributes:
        conversation: The conversation's id.
        utterance: The utterance's number.
        words: How many of the utterance's words come before it.
        switch: Whether the next word changes language, or None if the tags can't show that.
        mixed: Whether the utterance has used both languages before it.
    """

    conversation: str
    utterance: int
    words: int
    switch: bool | None
    mixed: bool

    @property
    def place(self) -> tuple[str, int, int]:
        """Return (conversation id, utterance number, word count), which identifies the boundary.

        The count is of the utterance's words before the boundary. These keys sort in the corpus's
        order.
        """
        return self.conversation, self.utterance, self.words

    @property
    def label(self) -> int | None:
        """Return 1 for a switch, 0 for a non-switch, and None if the boundary has no label."""
        if self.switch not in (None, 0, 1):
            raise SociolectError(
                f"a switch is 0 or 1, not {self.switch}. For other labels, start from "
                "configs/labels/sample.yaml, and name yours as data.label."
            )
        return None if self.switch is None else int(self.switch)


def boundaries(conversation: Conversation, languages: Sequence[str]) -> list[Boundary]:
    """Return the boundary after each word, labelled with whether the language switches there.

    The labels come from `switch_labels`. Only switches between the two `languages` count.
    """
    pair = tuple(languages)
    labels = iter(switch_labels(conversation, pair))
    all_boundaries = []
    for utterance in conversation.utterances:
        languages_so_far = set()
        for n_words, tag in enumerate(utterance.languages, start=1):
            language = match_language(tag, pair)
            if language is not None:
                languages_so_far.add(language)
            switch = next(labels)
            mixed = len(languages_so_far) > 1
            all_boundaries.append(
                Boundary(conversation.id, utterance.number, n_words, switch, mixed)
            )
    return all_boundaries


def boundaries_to_predict(
    conversations: Sequence[Conversation], languages: Sequence[str]
) -> list[Boundary]:
    """Return every boundary of new conversations, with no label where tags can't show a switch.

    The words' language tags can't show one in a corpus that lacks one of the two languages, nor in
    a conversation whose words all have the same tag: CHAT gives its default language to words that
    nobody has tagged.
    """
    tag_counts = language_counts(conversations)
    missing_languages = absent_languages(tag_counts, languages)
    if missing_languages:
        pair = tuple(languages)
        other_tags = [tag for tag in languages_used(tag_counts) if not match_language(tag, pair)]
        if other_tags:
            log.warning(
                f"The model knows {' and '.join(languages)}, but no word is tagged "
                f'"{missing_languages[0]}", and some are tagged "{other_tags[0]}". So the '
                "predictions have no labels."
            )

    all_boundaries = []
    for conversation in conversations:
        labelled = boundaries(conversation, languages)
        if not missing_languages and _tags_can_show_switches(conversation, languages):
            all_boundaries += labelled
        else:
            all_boundaries += [boundary._replace(switch=None) for boundary in labelled]
    return all_boundaries


def _tags_can_show_switches(conversation: Conversation, languages: Sequence[str]) -> bool:
    """Check that a conversation has several different tags, and at least one of the languages."""
    tag_counts = language_counts([conversation])
    return len(tag_counts) > 1 and len(absent_languages(tag_counts, languages)) < 2


class Follows(IntEnum):
    """What comes after a word: more of its utterance, a new utterance, or a new speaker's turn."""

    WORD = 0  # of the same utterance
    UTTERANCE = 1  # of the same speaker, or the end of the conversation
    TURN = 2


class Surroundings(NamedTuple):
    """Hold a word boundary, the languages on both sides of it, and whether an utterance ends there.

    It is for training and scoring. It includes what comes next, so it must never be a model's
    input. Each language is an index into the model's two languages, or `NEITHER`.

    Attributes:
        language: The language of the word before the boundary.
        current_language: The language of the last unambiguous word.
        next_language: The language of the next word.
    """

    boundary: Boundary
    language: int
    current_language: int
    next_language: int
    follows: Follows

    @property
    def switch(self) -> bool:
        """Return whether the boundary is a switch. One without a label is not."""
        return bool(self.boundary.switch)


def surroundings(conversation: Conversation, languages: Sequence[str]) -> list[Surroundings]:
    """Describe each word boundary: the languages on both sides, and what follows it.

    What follows is a word of the same utterance, a new utterance, or another speaker's turn.
    """
    pair = tuple(languages)
    index_of_language = {None: NEITHER} | {language: index for index, language in enumerate(pair)}
    words = [
        (utterance, index_of_language[match_language(tag, pair)])
        for utterance in conversation.utterances
        for tag in utterance.languages
    ]

    all_surroundings = []
    current_language = NEITHER
    for index, boundary in enumerate(boundaries(conversation, languages)):
        utterance, language = words[index]
        if language != NEITHER:
            current_language = language
        if index + 1 < len(words):
            next_utterance, next_language = words[index + 1]
        else:
            next_utterance = utterance
            next_language = NEITHER

        if boundary.words < len(utterance.words):
            follows = Follows.WORD
        elif next_utterance.speaker == utterance.speaker:
            follows = Follows.UTTERANCE
        else:
            follows = Follows.TURN
        all_surroundings.append(
            Surroundings(boundary, language, current_language, next_language, follows)
        )
    return all_surroundings
