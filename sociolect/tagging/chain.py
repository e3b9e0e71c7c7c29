"""A hidden Markov chain over words, whose steps depend on the gap between two words.

A state is a pair: the language that the talk is in, and the word's own label. A label is one of
the languages or, last, "shared". So a word can be inserted from another language, and the talk
still go on in its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sociolect.arrays import Floats, Ints

# What lies before a word. At START, nothing is known of the words before.
GAPS = INSIDE, OWN_UTTERANCE, OTHER_SPEAKER, START = range(4)


class _Habits(NamedTuple):
    """The chances that the talk changes language, and that an insertion starts or goes on."""

    change: float
    insert: float
    go_on: float


_HABITS = {
    INSIDE: _Habits(0.01, 0.03, 0.3),
    OWN_UTTERANCE: _Habits(0.06, 0.02, 0.02),
    OTHER_SPEAKER: _Habits(0.15, 0.02, 0.02),
}
_SHARED = 0.03


def usual_steps(languages: int) -> Floats:
    """The chance of each step, as [gap, from state, to state], before anything is learnt."""
    same = np.eye(languages)
    others = (1 - same) / (languages - 1)
    steps = np.zeros((len(GAPS), languages, languages + 1, languages, languages + 1))
    for gap, (change, insert, go_on) in _HABITS.items():
        labels = (1 - insert) * same + insert * others
        labels = np.column_stack([(1 - _SHARED) * labels, np.full(languages, _SHARED)])
        talks = (1 - change) * same + change * others
        steps[gap] = talks[:, None, :, None] * labels
        for talk, label in zip(*np.nonzero(others), strict=True):
            steps[gap, talk, label] *= 1 - go_on
            steps[gap, talk, label, talk, label] += go_on
    steps[START] = steps[OTHER_SPEAKER].mean(axis=(0, 1))
    return steps.reshape(len(GAPS), languages * (languages + 1), -1)


def smooth(likelihoods: Floats, gaps: Ints, steps: Floats) -> tuple[Floats, Floats]:
    """Run the forward-backward algorithm on all stretches from one START to the next at once.

    Args:
        likelihoods: Each word's, up to a factor, in each state.
        gaps: What lies before each word. The first is START.
        steps: As from `usual_steps`.

    Returns:
        Each word's chance of each state, given the words on both sides; and how often each of the
        steps is expected to have been taken.
    """
    forward, backward = np.empty_like(likelihoods), np.ones_like(likelihoods)
    columns = list(_columns(gaps))
    forward[columns[0]] = _normalised(steps[START, 0] * likelihoods[columns[0]])
    for at in columns[1:]:
        reached = np.einsum("wi,wij->wj", forward[at - 1], steps[gaps[at]])
        forward[at] = _normalised(reached * likelihoods[at])
    for at in reversed(columns[1:]):
        ahead = np.einsum("wij,wj->wi", steps[gaps[at]], likelihoods[at] * backward[at])
        backward[at - 1] = _normalised(ahead)

    taken = np.zeros_like(steps)
    for gap in (INSIDE, OWN_UTTERANCE, OTHER_SPEAKER):
        at = np.flatnonzero(gaps == gap)
        before, after = forward[at - 1], likelihoods[at] * backward[at]
        after /= ((before @ steps[gap]) * after).sum(axis=1, keepdims=True)
        taken[gap] = steps[gap] * (before.T @ after)
    return _normalised(forward * backward), taken


def _columns(gaps: Ints) -> Iterator[Ints]:
    """The places of every stretch's first word, then of every second word, and so on."""
    at, goes_on = np.flatnonzero(gaps == START), np.append(gaps != START, False)
    while len(at):
        yield at
        at = at[goes_on[at + 1]] + 1


def _normalised(rows: Floats) -> Floats:
    shares: Floats = rows / rows.sum(axis=-1, keepdims=True)
    return shares
