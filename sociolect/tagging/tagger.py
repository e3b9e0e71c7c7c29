"""The tagger: how likely each word is in each language, smoothed along the conversation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.corpora import Conversation, Utterance
from sociolect.tagging.chain import START, smooth, usual_steps
from sociolect.tagging.confidence import TAUGHT, UNTAUGHT, signs
from sociolect.tagging.encoding import UNTAGGED, Encoded, encode
from sociolect.tagging.frequencies import Frequencies, plain_form
from sociolect.tagging.likelihoods import Likelihoods
from sociolect.tagging.scripts import scripts_of

_ROUNDS = 3  # of expectation-maximisation
_TRUST = 100  # how many steps from each state the usual ones are worth
_AT_ONCE = 2_000_000  # words times states, which bounds the memory


class Tagger:
    """Guesses the language of each word that has no tag.

    Args:
        languages: Two or more, in lower case.
        known: For each language, any frequencies of its words.
        taught: Tagged conversations, from which it learns more words and how people mix.

    Attributes:
        calibration: What makes its confidences.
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
        self._likelihoods = Likelihoods(languages, own, talk.forms, self._learn(talk))
        self.calibration = TAUGHT if taught else UNTAUGHT

    def chances(self, talk: Encoded) -> Floats:
        """For each word, the chance of each language and, last, that they share it."""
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

    def guess(self, talk: Encoded) -> tuple[Ints, Floats]:
        """Each word's label, and the `signs` that it may be wrong."""
        chances = self.chances(talk)
        labels = np.where(chances[:, -1] > 0.5, self._size, chances[:, :-1].argmax(axis=1))
        shares = self._likelihoods.shares([form.text for form in talk.forms])
        return labels, signs(talk, chances, labels, shares)

    def tag(self, conversations: Sequence[Conversation]) -> list[Conversation]:
        """The conversations with a tag on every word. The tags that they have stay."""
        labels, doubts = self.guess(talk := encode(conversations, self.languages))
        names = np.array([*self.languages, "&".join(self.languages)], object)
        mixed = np.array([self._mixture(form.text) for form in talk.forms], object)
        tags = np.where((mixed == "")[talk.words], names[labels], mixed[talk.words])
        confidences = self.calibration.confidence(doubts).round(3)
        guesses = zip(tags.tolist(), confidences.tolist(), strict=True)
        return [
            replace(
                one, utterances=tuple(_filled(u, guesses) for u in one.utterances), unmarked=False
            )
            for one in conversations
        ]

    def _mixture(self, word: str) -> str:
        """The tag of a word whose parts are in different languages' scripts, as `eng+kor`."""
        if word.isascii():
            return ""
        owners = dict.fromkeys(map(self._likelihoods.owner, scripts_of(word)))
        found = [self.languages[label] for label in owners if label is not None]
        return "+".join(found) if len(found) > 1 else ""

    @property
    def scripts(self) -> dict[str, Set[str]]:
        """Each language's scripts."""
        return dict(zip(self.languages, self._likelihoods.scripts, strict=True))

    def unknown_share(self, counts: Counter[str], rarest: float = 0) -> float:
        """The share of some words that no tagged talk holds, and no frequencies above `rarest`.

        A word of any but the Latin script is known by that alone, if only one language has it.
        """
        known, texts = self._likelihoods, list(map(plain_form, counts))
        listed = known.shares(texts).max(axis=1) > max(rarest, 1e-12)

        def is_new(text: str) -> bool:
            told = any(s != "Latn" and known.owner(s) is not None for s in scripts_of(text))
            return not (told or known.was_taught(text))

        new = zip(counts.values(), texts, listed, strict=True)
        return sum(n for n, text, found in new if not found and is_new(text)) / counts.total()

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
        kept = said.start, said.end, said.reply_to, confidences, said.translation, said.gloss
        notes = said.annotations, said.word_annotations  # `replace` would be slower
        return Utterance(said.number, said.speaker, said.words, tags, *kept, *notes)
    earlier = said.confidences or (None,) * len(said.words)
    own = zip(said.languages, earlier, guesses, strict=False)
    tags, confidences = zip(*((tag, c) if tag else guess for tag, c, guess in own), strict=True)
    guessed = confidences.count(None) < len(confidences)
    return replace(said, languages=tags, confidences=confidences if guessed else ())
