"""The language tagger: each word's likelihood in each language, smoothed along the conversation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.corpora import Conversation, Utterance
from sociolect.tagging.confidence import TRAINED_CALIBRATION, UNTRAINED_CALIBRATION, error_features
from sociolect.tagging.encoding import UNTAGGED, EncodedWords, encode
from sociolect.tagging.frequencies import Frequencies, casefold_word
from sociolect.tagging.hmm import START, default_transitions, forward_backward
from sociolect.tagging.likelihoods import EmissionModel
from sociolect.tagging.scripts import LATIN, word_scripts

_EM_ITERATIONS = 3
_TRANSITION_PRIOR_WEIGHT = 100  # how many transitions from each state the defaults are worth
_MAX_BATCH_CELLS = 2_000_000  # words times states, which bounds the memory
_MIN_LISTED_SHARE = 1e-12  # below any share in a list, and above any in the wrong script


class Guesses(NamedTuple):
    """The language that the tagger predicts for each word, and the features for its confidence."""

    labels: Ints
    error_features: Floats


class Tagger:
    """A hidden Markov model that guesses the language of each word that has no tag.

    Args:
        languages: Two or more language tags, in lower case.
        frequencies: For each language, its word frequencies from any number of sources.
        training_conversations: Tagged conversations, from which it learns more words, and how
            often people switch.

    Attributes:
        calibration: The model that gives its confidences.
    """

    def __init__(
        self,
        languages: Sequence[str],
        frequencies: Mapping[str, Sequence[Frequencies]],
        training_conversations: Sequence[Conversation] = (),
    ) -> None:
        self.languages = tuple(languages)
        self._n_languages = len(languages)
        # A word's label is one of the languages or, last, "shared": of no single language.
        self._n_labels = self._n_languages + 1
        # An HMM state is a pair of the conversation's matrix language and the word's label.
        self._n_states = self._n_languages * self._n_labels

        training_words = encode(training_conversations, languages)
        self._transitions, state_counts = self._train(training_words)
        self._emissions = EmissionModel(
            languages=languages,
            frequencies=[frequencies.get(language, ()) for language in languages],
            training_forms=training_words.forms,
            counts=state_counts.reshape(-1, self._n_languages, self._n_labels),
        )
        self.calibration = TRAINED_CALIBRATION if training_conversations else UNTRAINED_CALIBRATION

    @property
    def scripts(self) -> dict[str, Set[str]]:
        """Return the scripts in which the tagger knows each language."""
        return dict(zip(self.languages, self._emissions.scripts, strict=True))

    def tag(self, conversations: Sequence[Conversation]) -> list[Conversation]:
        """Return the conversations with a tag on every word. Existing tags are kept."""
        words = encode(conversations, self.languages)
        guesses = self.guess(words)
        confidences = self.calibration.confidence(guesses.error_features).round(3)

        tag_by_label = np.array([*self.languages, "&".join(self.languages)], object)
        mixed_tags = np.array([self._mixed_script_tag(form.text) for form in words.forms], object)
        is_mixed = (mixed_tags != "")[words.form_ids]
        tags = np.where(is_mixed, mixed_tags[words.form_ids], tag_by_label[guesses.labels])

        remaining_guesses = zip(tags.tolist(), confidences.tolist(), strict=True)
        tagged_conversations = []
        for conversation in conversations:
            utterances = tuple(
                _fill_missing_tags(utterance, remaining_guesses)
                for utterance in conversation.utterances
            )
            tagged_conversations.append(
                replace(conversation, utterances=utterances, unmarked=False)
            )
        return tagged_conversations

    def guess(self, words: EncodedWords) -> Guesses:
        """Predict each word's language, and return it with the features for its confidence.

        A word gets the label "shared", for no single language, if that has a probability over 0.5.
        """
        probabilities = self._label_probabilities(words)
        shared_label = self._n_languages
        likeliest_language = probabilities[:, :shared_label].argmax(axis=1)
        labels = np.where(probabilities[:, shared_label] > 0.5, shared_label, likeliest_language)
        listed_shares = self._emissions.listed_shares([form.text for form in words.forms])
        return Guesses(labels, error_features(words, probabilities, labels, listed_shares))

    def unknown_word_rate(
        self, word_counts: Counter[str], min_share: float = _MIN_LISTED_SHARE
    ) -> float:
        """Return the share of some word tokens that the tagger doesn't know.

        It knows a word that is in its training conversations, has a relative frequency above
        `min_share`, or is in a non-Latin script that only one of the languages uses.
        """
        texts = [casefold_word(word) for word in word_counts]
        highest_shares = self._emissions.listed_shares(texts).max(axis=1)
        n_unknown = 0
        for text, count, share in zip(texts, word_counts.values(), highest_shares, strict=True):
            is_known = (
                share > min_share
                or self._emissions.is_training_word(text)
                or self._has_distinctive_script(text)
            )
            if not is_known:
                n_unknown += count
        return n_unknown / word_counts.total()

    def _has_distinctive_script(self, word: str) -> bool:
        """Return whether a word has a non-Latin script that only one of the languages uses."""
        return any(
            script != LATIN and self._emissions.only_language_in(script) is not None
            for script in word_scripts(word)
        )

    def _mixed_script_tag(self, word: str) -> str:
        """Return a tag such as `eng+kor` for a word in two languages' scripts, or else ""."""
        if word.isascii():
            return ""
        labels = dict.fromkeys(map(self._emissions.only_language_in, word_scripts(word)))
        languages = [self.languages[label] for label in labels if label is not None]
        return "+".join(languages) if len(languages) > 1 else ""

    def _label_probabilities(self, words: EncodedWords) -> Floats:
        """Return each word's posterior probability of each language, as [word, label].

        The last label is for a word that the languages share.
        """
        form_likelihoods = self._emissions.likelihoods(words.forms).reshape(-1, self._n_states)
        form_likelihoods /= form_likelihoods.max(axis=1, keepdims=True)
        by_batch = []
        for batch in self._batches(words):
            allowed_states = self._allowed_states(words.labels[batch])
            likelihoods = form_likelihoods[words.form_ids[batch]] * allowed_states
            posterior = forward_backward(likelihoods, words.boundaries[batch], self._transitions)
            by_batch.append(posterior.state_probabilities)
        by_state = np.concatenate(by_batch).reshape(-1, self._n_languages, self._n_labels)
        by_label: Floats = by_state.sum(axis=1)
        return by_label

    def _train(self, words: EncodedWords) -> tuple[Floats, Floats]:
        """Fit the transitions to tagged words by expectation-maximisation.

        Tags show each word's label, so only the matrix language is hidden.

        Returns:
            The transition probabilities, and each form's expected count as [form, state].
        """
        prior_transitions = default_transitions(self._n_languages)
        transitions = prior_transitions
        state_counts = np.zeros((len(words.forms), self._n_states))
        if not words.forms:
            return transitions, state_counts

        for _ in range(_EM_ITERATIONS):
            transition_counts = _TRANSITION_PRIOR_WEIGHT * prior_transitions
            state_counts = np.zeros_like(state_counts)
            for batch in self._batches(words):
                labels = words.labels[batch]
                allowed_states = self._allowed_states(labels)
                posterior = forward_backward(allowed_states, words.boundaries[batch], transitions)
                transition_counts += posterior.transition_counts
                is_tagged = labels != UNTAGGED
                word_counts = posterior.state_probabilities * is_tagged[:, None]
                np.add.at(state_counts, words.form_ids[batch], word_counts)
            transitions = transition_counts / transition_counts.sum(axis=-1, keepdims=True)
        return transitions, state_counts

    def _allowed_states(self, labels: Ints) -> Floats:
        """Return a [word, HMM state] mask that is 1 where the state fits the word's language tag.

        An untagged word allows every state.
        """
        any_label = np.ones(self._n_labels)  # the last row, which `UNTAGGED` selects
        allowed_labels = np.vstack([np.eye(self._n_labels), any_label])
        return np.tile(allowed_labels, self._n_languages)[labels]

    def _batches(self, words: EncodedWords) -> list[slice]:
        """Divide the words into batches of whole sequences, to bound the memory that is used."""
        sequence_starts = np.flatnonzero(words.boundaries == START)
        batch_numbers = sequence_starts * self._n_states // _MAX_BATCH_CELLS
        _, first_sequences = np.unique(batch_numbers, return_index=True)
        edges = [*sequence_starts[first_sequences], len(words.boundaries)]
        return [slice(start, end) for start, end in pairwise(edges)]


def _fill_missing_tags(utterance: Utterance, guesses: Iterator[tuple[str, float]]) -> Utterance:
    """Give each untagged word of an utterance its guessed tag and confidence.

    One pair of a tag and a confidence is taken from `guesses` for every word, tagged or not.
    """
    guessed_tags, guessed_confidences = zip(*islice(guesses, len(utterance.words)), strict=True)
    if not any(utterance.languages):
        return Utterance(  # this is the usual case, and `replace` would be slower
            number=utterance.number,
            speaker=utterance.speaker,
            words=utterance.words,
            languages=guessed_tags,
            start=utterance.start,
            end=utterance.end,
            reply_to=utterance.reply_to,
            confidences=guessed_confidences,
            translation=utterance.translation,
            gloss=utterance.gloss,
            annotations=utterance.annotations,
            word_annotations=utterance.word_annotations,
        )

    tags = list(utterance.languages)
    confidences: list[float | None] = list(utterance.confidences or [None] * len(tags))
    for index, tag in enumerate(utterance.languages):
        if not tag:
            tags[index] = guessed_tags[index]
            confidences[index] = guessed_confidences[index]
    if all(confidence is None for confidence in confidences):  # a person gave every tag
        confidences = []
    return replace(utterance, languages=tuple(tags), confidences=tuple(confidences))
