"""Scores for each kind of boundary, with intervals from a bootstrap over conversations."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sociolect.codeswitch.boundaries import Boundary, Follows, surroundings
from sociolect.codeswitch.task import SwitchTask

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

_RESAMPLES = 500
_PLACES = {
    Follows.WORD: "inside an utterance",
    Follows.UTTERANCE: "between one speaker's utterances",
    Follows.TURN: "between speakers",
}


class Guesses(NamedTuple):
    """One model's probability and decision for each example."""

    probability: Floats
    predicted: Mask


def subsets(task: SwitchTask, examples: Sequence[Boundary]) -> dict[str, Mask]:
    """The kinds of example, by what the transcript shows around them."""
    known = {
        here.boundary.place: here
        for name in {boundary.conversation for boundary in examples}
        for here in surroundings(task.conversations[name], task.languages)
    }
    around = [known[boundary.place] for boundary in examples]
    mixed = np.array([boundary.mixed for boundary in examples])
    found = {"all": np.ones(len(examples), bool)}
    found |= {"without the shortcut": ~mixed, "after a mixed prefix": mixed}
    found |= {name: np.array([a.follows == f for a in around]) for f, name in _PLACES.items()}
    for place, (source, target) in enumerate([task.languages, task.languages[::-1]]):
        found[f"{source} to {target}"] = np.array([a.current == place for a in around])
    return found


def break_down(
    examples: Sequence[Boundary], models: Mapping[str, Guesses], kinds: Mapping[str, Mask]
) -> dict[str, Any]:
    """By kind: its size, and each model's scores as [score, low, high] for a 95% interval.

    Every model gets the same resamples. An undefined score is NaN, as is one conversation's
    interval.
    """
    switch = np.array([bool(boundary.switch) for boundary in examples])
    names, talk = np.unique([boundary.conversation for boundary in examples], return_inverse=True)
    draws = np.random.default_rng(0).multinomial(
        len(names), np.full(len(names), 1 / len(names)), _RESAMPLES if len(names) > 1 else 0
    )
    copies = np.vstack([np.ones(len(names)), draws])  # (1 + resamples, conversations)
    results = {}
    for kind, mask in kinds.items():
        results[kind] = {"examples": int(mask.sum()), "switches": int(switch[mask].sum())} | {
            name: _scores(switch[mask], Guesses(probability[mask], said[mask]), talk[mask], copies)
            for name, (probability, said) in models.items()
        }
    return results


def _scores(
    switch: Mask, guesses: Guesses, talk: NDArray[np.intp], copies: Floats
) -> dict[str, list[float]]:
    def count(mask: Mask) -> Floats:
        return copies @ np.bincount(talk[mask], minlength=copies.shape[1])

    said, true, hits = map(count, (guesses.predicted, switch, guesses.predicted & switch))
    with np.errstate(invalid="ignore"):
        scores = {
            "accuracy": count(guesses.predicted == switch) / count(np.ones_like(switch)),
            "precision": hits / said,
            "recall": hits / true,
            "f1": 2 * hits / (said + true),
            "average_precision": _precision_sums(switch, guesses.probability, talk, copies) / true,
        }
    return {name: [float(found[0]), *_interval(found[1:])] for name, found in scores.items()}


def _precision_sums(
    switch: Mask, probability: Floats, talk: NDArray[np.intp], copies: Floats
) -> Floats:
    """For each resample, the sum over switches of the precision at their probability."""
    cuts, own = np.unique(probability[switch], return_inverse=True)
    step = np.searchsorted(cuts, probability, "right")  # how many cuts an example reaches
    every, switches = np.zeros((2, len(cuts) + 1, copies.shape[1]))
    np.add.at(every, (step, talk), 1)
    np.add.at(switches, (own + 1, talk[switch]), 1)
    every, switches = every[:0:-1] @ copies.T, switches[:0:-1] @ copies.T  # from the highest cut
    precision = switches.cumsum(axis=0) / np.maximum(every.cumsum(axis=0), 1)
    sums: Floats = (switches * precision).sum(axis=0)
    return sums


def _interval(resampled: Floats) -> list[float]:
    defined = resampled[~np.isnan(resampled)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else [np.nan, np.nan]
