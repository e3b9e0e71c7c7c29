"""The tagger's hidden Markov model, whose transitions depend on the boundary before each word.

A state is a pair: the matrix language, which the conversation is in at that point, and the word's
label. A label is one of the languages or, last, "shared". So a word can be inserted from another
language while the matrix language stays the same.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sociolect.arrays import Floats, Ints

# The kinds of boundary before a word.
WITHIN_UTTERANCE = 0
SAME_SPEAKER = 1  # a new utterance by the same speaker
NEW_SPEAKER = 2
START = 3  # the start of a sequence: nothing is known of the words before it
_N_BOUNDARY_KINDS = 4


class _SwitchRates(NamedTuple):
    """The HMM's default probabilities of a language switch at one kind of position.

    A position is inside an utterance, at a speaker's next utterance, or at a change of speaker. The
    matrix language may change there, or an insertion from another language may start or continue.
    """

    matrix_change: float
    insertion_start: float
    insertion_continuation: float


_DEFAULT_RATES = {
    WITHIN_UTTERANCE: _SwitchRates(0.01, 0.03, 0.3),
    SAME_SPEAKER: _SwitchRates(0.06, 0.02, 0.02),
    NEW_SPEAKER: _SwitchRates(0.15, 0.02, 0.02),
}
_SHARED_RATE = 0.03  # the default probability that a word belongs to no one language


class Posterior(NamedTuple):
    """The result of the forward-backward algorithm.

    A boundary kind says whether a word continues an utterance, or starts an utterance or a turn.

    Attributes:
        state_probabilities: Given the words on both sides, as [word, state].
        transition_counts: How often each transition is expected to have been taken, as
            [boundary kind, from state, to state].
    """

    state_probabilities: Floats
    transition_counts: Floats


def default_transitions(n_languages: int) -> Floats:
    """Return the untrained HMM transition probabilities, as [boundary kind, from state, to state].

    A boundary kind says whether a word continues an utterance, or starts an utterance, a turn or a
    sequence. A state is a pair of the matrix language and the word's own language label.
    """
    n_labels = n_languages + 1
    same_language = np.eye(n_languages)
    other_language = (1 - same_language) / (n_languages - 1)
    transitions = np.zeros((_N_BOUNDARY_KINDS, n_languages, n_labels, n_languages, n_labels))

    for boundary, (change, insertion, continuation) in _DEFAULT_RATES.items():
        next_matrix = (1 - change) * same_language + change * other_language
        word_language = (1 - insertion) * same_language + insertion * other_language
        label_given_matrix = np.column_stack(
            [(1 - _SHARED_RATE) * word_language, np.full(n_languages, _SHARED_RATE)]
        )
        transitions[boundary] = next_matrix[:, None, :, None] * label_given_matrix
        # An inserted word may be followed by another word of the same insertion.
        for matrix, label in zip(*np.nonzero(other_language), strict=True):
            transitions[boundary, matrix, label] *= 1 - continuation
            transitions[boundary, matrix, label, matrix, label] += continuation

    transitions[START] = transitions[NEW_SPEAKER].mean(axis=(0, 1))
    n_states = n_languages * n_labels
    return transitions.reshape(_N_BOUNDARY_KINDS, n_states, n_states)


def forward_backward(likelihoods: Floats, boundaries: Ints, transitions: Floats) -> Posterior:
    """Run the forward-backward algorithm on many sequences at once. Each begins at a START.

    Args:
        likelihoods: As [word, state]. Each word's row may be scaled by any factor.
        boundaries: Whether each word continues an utterance, or starts an utterance, a turn or a
            sequence. It selects the transition matrix. The first is START.
        transitions: As [boundary kind, from state, to state].
    """
    first_words, *later_steps = _word_indices_by_step(boundaries)

    forward = np.empty_like(likelihoods)
    initial_probabilities = transitions[START, 0]  # the same from every state
    forward[first_words] = _normalise(initial_probabilities * likelihoods[first_words])
    for words in later_steps:
        predicted = np.einsum("wi,wij->wj", forward[words - 1], transitions[boundaries[words]])
        forward[words] = _normalise(predicted * likelihoods[words])

    backward = np.ones_like(likelihoods)
    for words in reversed(later_steps):
        evidence = likelihoods[words] * backward[words]
        message = np.einsum("wij,wj->wi", transitions[boundaries[words]], evidence)
        backward[words - 1] = _normalise(message)

    transition_counts = np.zeros_like(transitions)
    for boundary in (WITHIN_UTTERANCE, SAME_SPEAKER, NEW_SPEAKER):
        words = np.flatnonzero(boundaries == boundary)
        before = forward[words - 1]
        after = likelihoods[words] * backward[words]
        after /= ((before @ transitions[boundary]) * after).sum(axis=1, keepdims=True)
        transition_counts[boundary] = transitions[boundary] * (before.T @ after)
    return Posterior(_normalise(forward * backward), transition_counts)


def _word_indices_by_step(boundaries: Ints) -> Iterator[Ints]:
    """Yield the indices of every sequence's first word, then of every second word, and so on."""
    continues_sequence = np.append(boundaries != START, False)
    indices = np.flatnonzero(boundaries == START)
    while len(indices):
        yield indices
        indices = indices[continues_sequence[indices + 1]] + 1


def _normalise(rows: Floats) -> Floats:
    """Scale each row so that it sums to 1."""
    probabilities: Floats = rows / rows.sum(axis=-1, keepdims=True)
    return probabilities
