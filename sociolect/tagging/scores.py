"""Score the tagger on tagged talk that it hasn't learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.tagging.confidence import TAUGHT, Confidence
from sociolect.tagging.encoding import UNTAGGED, encode
from sociolect.tagging.frequencies import Frequencies
from sociolect.tagging.owners import untagged
from sociolect.tagging.tagger import Tagger

_FOLDS = 5
_FEW_SWITCHES = 100  # with fewer, the F1's 95% interval is wider than about 8 points each way


def agreement(
    key: Sequence[Conversation], guessed: Sequence[Conversation], languages: Sequence[str]
) -> dict[str, float]:
    """Compare two taggings of the same words.

    Returns:
        `accuracy` over the `words` that the key gives exactly one of the languages, if any;
        and `switch_f1` against the key's `switches`, if any.
    """
    return _agreement(key, encode(guessed, languages).labels, languages)


def _agreement(
    key: Sequence[Conversation], guess: Ints, languages: Sequence[str]
) -> dict[str, float]:
    right = encode(key, languages).labels
    guess[right == UNTAGGED] = UNTAGGED
    sizes = [sum(len(said.words) for said in talk.utterances) for talk in key]
    talks = np.repeat(np.arange(len(key)), sizes)
    true, found = (_switches(labels, talks, len(languages)) for labels in (right, guess))
    clear = (right != UNTAGGED) & (right < len(languages))
    scores: dict[str, float] = {"conversations": len(key), "words": int(clear.sum())}
    scores["switches"] = len(true)
    if clear.any():
        scores["accuracy"] = float((right == guess)[clear].mean())
    if len(true):
        scores["switch_f1"] = 2 * len(np.intersect1d(true, found)) / (len(true) + len(found))
    return scores


def _switches(labels: Ints, talks: Ints, languages: int) -> Ints:
    """The places of the words whose language differs from that of the last word with one."""
    at = np.flatnonzero((labels != UNTAGGED) & (labels < languages))
    before, after = at[:-1], at[1:]
    found: Ints = after[(labels[before] != labels[after]) & (talks[before] == talks[after])]
    return found


def cross_validate(
    languages: Sequence[str],
    known: Mapping[str, Sequence[Frequencies]],
    tagged: Sequence[Conversation],
) -> tuple[dict[str, float], list[str], Confidence]:
    """Tag each fifth of the conversations after learning from the rest.

    A lone conversation is cut into five stretches.

    Returns:
        The scores of `agreement`, any warnings, and the calibration that fits those guesses.
    """
    units, warnings = list(tagged), []
    if len(tagged) == 1:
        said, step = tagged[0].utterances, -(-len(tagged[0].utterances) // _FOLDS)
        units = [
            replace(tagged[0], utterances=said[n : n + step]) for n in range(0, len(said), step)
        ]
        warnings.append("The scores come from one conversation, and may not hold for other people.")
    if len(units) < 2:
        return {}, ["One tagged utterance is too little to score the tagger on."], TAUGHT
    folds = min(_FOLDS, len(units))
    key, guessed = list[Conversation](), []
    for fold in range(folds):
        rest = [talk for place, talk in enumerate(units) if place % folds != fold]
        key += units[fold::folds]
        held_out = encode(map(untagged, units[fold::folds]), languages)
        guessed.append(Tagger(languages, known, rest).guess(held_out))
    labels, signs = (np.concatenate(own) for own in zip(*guessed, strict=True))
    right = encode(key, languages).labels
    calibration = TAUGHT.fitted(signs[right != UNTAGGED], (labels != right)[right != UNTAGGED])
    scores = _agreement(key, labels, languages) | {"conversations": len(tagged)}
    if scores["switches"] < _FEW_SWITCHES:
        few = f"The tagged talk has {scores['switches']} switches"
        warnings.append(f"{few}, too few to say well how many the tagger finds.")
    return scores, warnings, calibration
