"""The tagger: how likely each word is in each language, smoothed along the conversation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.corpora import Conversation, Utterance
from sociolect.tagging.chain import START, smooth, usual_steps
from sociolect.tagging.encoding import UNTAGGED, Encoded, encode
from sociolect.tagging.frequencies import Frequencies, plain_form
from sociolect.tagging.likelihoods import Likelihoods

_ROUNDS = 3  # of expectation-maximisation
_TRUST = 100  # how many steps from each state the usual ones are worth
_AT_ONCE = 2_000_000  # words times states, which bounds the memory


class Tagger:
    """Guesses the language of each word that has no tag.

    Args:
        languages: Two or more, in lower case.
        known: For each language, any frequencies of its words.
        taught: Tagged conversations, from which it learns more words and how people mix.
    """

    def __init__(
        self,
        languages: Sequence[str],
        known: Mapping[str, Sequence[Frequencies]],
        taught: Sequence[Conversation] = (),
    ) -> None:
        self.languages, self._size = tuple(languages), len(languages)
        self._steps = usual_steps(self._size)
        talk = encode(taught, languages)
        own = [known.get(language, ()) for language in languages]
        self._likelihoods = Likelihoods(own, talk.forms, self._learn(talk))

    def chances(self, conversations: Sequence[Conversation]) -> Floats:
        """For each word, the chance of each language and, last, that they share it."""
        talk = encode(conversations, self.languages)
        by_form = self._likelihoods.of(talk.forms).reshape(len(talk.forms), -1)
        by_form /= by_form.max(axis=1, keepdims=True)
        found = [
            smooth(
                by_form[talk.words[at]] * self._allowed(talk.labels[at]), talk.gaps[at], self._steps
            )[0]
            for at in self._batches(talk)
        ]
        chances: Floats = np.concatenate(found).reshape(-1, self._size, self._size + 1).sum(axis=1)
        return chances

    def tag(self, conversations: Sequence[Conversation]) -> list[Conversation]:
        """The conversations with a tag on every word. The tags that they have stay."""
        chances = self.chances(conversations)
        labels = np.where(chances[:, -1] > 0.5, self._size, chances[:, :-1].argmax(axis=1))
        names = np.array([*self.languages, "&".join(self.languages)], object)
        confidences = chances[np.arange(len(labels)), labels].round(3)
        guesses = zip(names[labels].tolist(), confidences.tolist(), strict=True)
        return [
            replace(
                talk, utterances=tuple(_filled(u, guesses) for u in talk.utterances), unmarked=False
            )
            for talk in conversations
        ]

    def unknown_share(self, conversations: Sequence[Conversation]) -> float:
        """The share of the words that no frequencies and no tagged talk hold."""
        counts = Counter(chain.from_iterable(u.words for t in conversations for u in t.utterances))
        new = (n for word, n in counts.items() if not self._likelihoods.knows(plain_form(word)))
        return sum(new) / counts.total()

    def _learn(self, talk: Encoded) -> Floats:
        """Fit the chain's steps to some tags. Returns each form's expected count in each state."""
        usual, states = self._steps, len(self._steps[0])
        counts = np.zeros((len(talk.forms), states))
        for _ in range(_ROUNDS if len(talk.words) else 0):
            taken, counts = _TRUST * usual, np.zeros_like(counts)
            for at in self._batches(talk):
                chances, own = smooth(self._allowed(talk.labels[at]), talk.gaps[at], self._steps)
                taken += own
                np.add.at(counts, talk.words[at], chances * (talk.labels[at] != UNTAGGED)[:, None])
            self._steps = taken / taken.sum(axis=-1, keepdims=True)
        return counts.reshape(-1, self._size, self._size + 1)

    def _allowed(self, labels: Ints) -> Floats:
        """For each word, 1 in the states that its tag allows, and else 0."""
        by_label = np.vstack([np.eye(self._size + 1), np.ones(self._size + 1)])
        return np.tile(by_label, self._size)[labels]

    def _batches(self, talk: Encoded) -> Iterator[slice]:
        """Cut some talk into runs of whole stretches."""
        starts = np.flatnonzero(talk.gaps == START)
        firsts = np.unique(starts * len(self._steps[0]) // _AT_ONCE, return_index=True)[1]
        return (slice(a, b) for a, b in pairwise([*starts[firsts], len(talk.gaps)]))


def _filled(said: Utterance, guesses: Iterator[tuple[str, float]]) -> Utterance:
    """An utterance with a guess for each of its missing tags. It uses up one for every word."""
    if not any(said.languages):
        tags, confidences = zip(*islice(guesses, len(said.words)), strict=True)
        return replace(said, languages=tags, confidences=confidences)
    earlier = said.confidences or (None,) * len(said.words)
    own = zip(said.languages, earlier, guesses, strict=False)
    tags, confidences = zip(*((tag, c) if tag else guess for tag, c, guess in own), strict=True)
    guessed = confidences.count(None) < len(confidences)
    return replace(said, languages=tags, confidences=confidences if guessed else ())
