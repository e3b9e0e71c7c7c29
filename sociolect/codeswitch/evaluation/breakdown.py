"""Scores for each kind of boundary, with intervals from a bootstrap over conversations."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sociolect.arrays import Floats
from sociolect.bootstrap import draw_copies
from sociolect.codeswitch.data.boundaries import Boundary, Follows, surroundings
from sociolect.evidence import FEWEST_FOR_AN_INTERVAL

if TYPE_CHECKING:  # it imports torch, which `compare` has no need of
    from sociolect.codeswitch.data.task import SwitchTask

Mask = NDArray[np.bool_]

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


def subsets(task: "SwitchTask", examples: Sequence[Boundary]) -> dict[str, Mask]:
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
    examples: Sequence[Boundary],
    models: Mapping[str, Guesses],
    kinds: Mapping[str, Mask],
    originals: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """By kind: its size, and each model's scores as [score, low, high] for a 95% interval.

    Every model gets the same resamples. The copies of one of the `originals` are drawn together. An
    undefined score is NaN, as is the interval of a kind that too few conversations have.
    """
    switch = np.array([bool(boundary.switch) for boundary in examples])
    talk, copies = _resamples(examples, originals or {})
    results = {}
    for kind, mask in kinds.items():
        talks = len(np.unique(talk[mask]))
        own = copies if talks >= FEWEST_FOR_AN_INTERVAL else copies[:1]
        results[kind] = {
            "examples": int(mask.sum()),
            "switches": int(switch[mask].sum()),
            "conversations": talks,
        } | {
            name: _scores(switch[mask], Guesses(probability[mask], said[mask]), talk[mask], own)
            for name, (probability, said) in models.items()
        }
    return results


def losses(
    examples: Sequence[Boundary],
    probability: Floats,
    others: Mapping[str, Floats],
    originals: Mapping[str, str],
) -> dict[str, Any]:
    """What is lost when each of some other probabilities takes the place of a model's.

    Each has the fall in average precision as [fall, low, high], and the mean size of the change in
    probability. The 95% intervals are as in `break_down`.
    """
    switch = np.array([bool(boundary.switch) for boundary in examples])
    talk, copies = _resamples(examples, originals)
    copies = copies if copies.shape[1] >= FEWEST_FOR_AN_INTERVAL else copies[:1]

    def precision(own: Floats) -> Floats:
        return resampled_scores(switch, Guesses(own, own > 0.5), talk, copies)["average_precision"]

    whole, found = precision(probability), {}
    for name, own in others.items():
        fall, change = whole - precision(own), float(np.abs(own - probability).mean())
        found[name] = {"fall": [float(fall[0]), *_interval(fall[1:])], "change": change}
    return found


def _resamples(
    examples: Sequence[Boundary], originals: Mapping[str, str]
) -> tuple[NDArray[np.intp], Floats]:
    """Each example's conversation; and how often the data, and then each resample, holds each."""
    names, talk = np.unique(
        [originals.get(b.conversation, b.conversation) for b in examples], return_inverse=True
    )
    draws = draw_copies(len(names), _RESAMPLES, np.random.default_rng(0))
    return talk, np.vstack([np.ones(len(names)), draws])


def _scores(
    switch: Mask, guesses: Guesses, talk: NDArray[np.intp], copies: Floats
) -> dict[str, list[float]]:
    scores = resampled_scores(switch, guesses, talk, copies)
    return {name: [float(found[0]), *_interval(found[1:])] for name, found in scores.items()}


def resampled_scores(
    switch: Mask, guesses: Guesses, talk: NDArray[np.intp], copies: Floats
) -> dict[str, Floats]:
    """Each score in each resample.

    Args:
        switch: Each example's label.
        guesses: A model's predictions for them.
        talk: Each example's conversation, as a column of `copies`.
        copies: How often each resample holds each conversation.
    """

    def count(mask: Mask) -> Floats:
        return copies @ np.bincount(talk[mask], minlength=copies.shape[1])

    said, true, hits = map(count, (guesses.predicted, switch, guesses.predicted & switch))
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": count(guesses.predicted == switch) / count(np.ones_like(switch)),
            "precision": hits / said,
            "recall": hits / true,
            "f1": np.where(true > 0, 2 * hits / (said + true), np.nan),
            "average_precision": _precision_sums(switch, guesses.probability, talk, copies) / true,
        }


def _precision_sums(
    switch: Mask, probability: Floats, talk: NDArray[np.intp], copies: Floats
) -> Floats:
    """For each resample, the sum over switches of the precision at their probability."""
    cuts, own = np.unique(probability[switch], return_inverse=True)
    step = np.searchsorted(cuts, probability, "right")  # how many cuts an example reaches

    def from_the_highest_cut(steps: NDArray[np.intp], talks: NDArray[np.intp]) -> Any:
        shape = len(cuts) + 1, copies.shape[1]
        return (csr_array((np.ones(len(steps)), (steps, talks)), shape) @ copies.T)[:0:-1]

    every, switches = from_the_highest_cut(step, talk), from_the_highest_cut(own + 1, talk[switch])
    precision = switches.cumsum(axis=0) / np.maximum(every.cumsum(axis=0), 1)
    sums: Floats = (switches * precision).sum(axis=0)
    return sums


def _interval(resampled: Floats) -> list[float]:
    defined = resampled[~np.isnan(resampled)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else [np.nan, np.nan]
