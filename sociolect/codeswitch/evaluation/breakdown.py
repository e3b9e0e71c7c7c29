"""Scores for each kind of boundary, with intervals from a bootstrap over conversations."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sociolect.arrays import Floats, Ints, Mask
from sociolect.codeswitch.data.boundaries import Boundary, Follows, surroundings
from sociolect.folders import read_json
from sociolect.formats import ESTIMATES, Stored
from sociolect.outputs import write_json
from sociolect.runs.folder import BREAKDOWN_FILE, FAMILIES_FILE
from sociolect.statistics.intervals import Estimate, bootstrap

if TYPE_CHECKING:  # it imports torch, which `compare` has no need of
    from sociolect.codeswitch.data.task import SwitchTask


_PLACES = {
    Follows.WORD: "inside an utterance",
    Follows.UTTERANCE: "between one speaker's utterances",
    Follows.TURN: "between speakers",
}


class KindScores(NamedTuple):
    """The size of one kind of boundary, and each model's scores on it."""

    examples: int
    switches: int
    conversations: int
    models: dict[str, dict[str, Estimate]]


class Ablation(NamedTuple):
    """The fall in average precision without something, and the mean change in probability."""

    fall: Estimate
    change: float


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
    originals: Mapping[str, str],
) -> dict[str, KindScores]:
    """Score each model on each kind of boundary. The copies of one conversation count as one."""
    results = {}
    for kind, mask in kinds.items():
        switch, talk = _labels_and_talks(list(compress(examples, mask)), originals)
        sizes, found = switches_in_each(switch, talk), {}
        for name, (probability, said) in models.items():
            scorer = partial(resampled_scores, switch, Guesses(probability[mask], said[mask]), talk)
            found[name] = bootstrap(scorer, sizes, shares=True)
        results[kind] = KindScores(len(switch), int(switch.sum()), len(sizes), found)
    return results


def ablations(
    examples: Sequence[Boundary],
    probability: Floats,
    others: Mapping[str, Floats],
    originals: Mapping[str, str],
) -> dict[str, Ablation]:
    """Measure the fall in average precision for each ablation, given its probabilities."""
    switch, talk = _labels_and_talks(examples, originals)

    def falls(copies: Floats) -> dict[str, Floats]:
        whole = _average_precision(switch, probability, talk, copies)
        return {
            n: whole - _average_precision(switch, own, talk, copies) for n, own in others.items()
        }

    return {
        name: Ablation(fall, float(np.abs(others[name] - probability).mean()))
        for name, fall in bootstrap(falls, switches_in_each(switch, talk)).items()
    }


def switches_in_each(switch: Mask, talk: Ints) -> Ints:
    """Count each conversation's switches, which is how much it weighs in a score."""
    return np.bincount(talk[switch], minlength=talk.max(initial=-1) + 1)


def _labels_and_talks(
    examples: Sequence[Boundary], originals: Mapping[str, str]
) -> tuple[Mask, Ints]:
    names = [originals.get(boundary.conversation, boundary.conversation) for boundary in examples]
    switch = np.array([bool(boundary.switch) for boundary in examples], bool)
    return switch, np.unique(names, return_inverse=True)[1]


def resampled_scores(
    switch: Mask, guesses: Guesses, talk: Ints, copies: Floats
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
            "average_precision": _average_precision(switch, guesses.probability, talk, copies),
        }


def _average_precision(switch: Mask, probability: Floats, talk: Ints, copies: Floats) -> Floats:
    """For each resample, the mean over switches of the precision at their probability."""
    cuts, own = np.unique(probability[switch], return_inverse=True)
    step = np.searchsorted(cuts, probability, "right")  # how many cuts an example reaches

    def from_the_highest_cut(steps: Ints, talks: Ints) -> Floats:
        shape = len(cuts) + 1, copies.shape[1]
        counts: Floats = csr_array((np.ones(len(steps)), (steps, talks)), shape) @ copies.T
        return counts[:0:-1]

    every, switches = from_the_highest_cut(step, talk), from_the_highest_cut(own + 1, talk[switch])
    precision = switches.cumsum(axis=0) / np.maximum(every.cumsum(axis=0), 1)
    with np.errstate(invalid="ignore"):
        return np.asarray((switches * precision).sum(axis=0) / switches.sum(axis=0))


def write_breakdown(folder: Path, results: Mapping[str, KindScores]) -> None:
    """Write each kind's size, and each model's scores as [score, low, high]."""
    entries = {}
    for kind, found in results.items():
        sizes = found._asdict()
        models = {m: {n: s[:3] for n, s in own.items()} for m, own in sizes.pop("models").items()}
        entries[kind] = ESTIMATES.stamped(sizes | models)
    write_json(folder / BREAKDOWN_FILE, entries)


def read_breakdown(folder: Path) -> dict[str, KindScores]:
    """Read what `write_breakdown` wrote, if it did."""
    results = {}
    for kind, entry in _entries(folder / BREAKDOWN_FILE):
        models = {
            model: {name: _estimate(stored) for name, stored in own.items()}
            for model, own in entry.items()
            if isinstance(own, dict)
        }
        talks = entry.get("conversations", 0)
        results[kind] = KindScores(entry["examples"], entry["switches"], talks, models)
    return results


def write_families(folder: Path, results: Mapping[str, Ablation]) -> None:
    """Write each family's fall as [fall, low, high], and its change."""
    entries = {name: {"fall": own.fall[:3], "change": own.change} for name, own in results.items()}
    write_json(folder / FAMILIES_FILE, {n: ESTIMATES.stamped(own) for n, own in entries.items()})


def read_families(folder: Path) -> dict[str, Ablation]:
    """Read what `write_families` wrote, if it did, from the family that matters most."""
    found = {
        n: Ablation(_estimate(e["fall"]), e["change"]) for n, e in _entries(folder / FAMILIES_FILE)
    }
    return dict(sorted(found.items(), key=lambda one: -np.nan_to_num(one[1].fall.value)))


def _entries(path: Path) -> Iterator[tuple[str, Stored]]:
    for name, entry in (read_json(path) if path.exists() else {}).items():
        yield name, ESTIMATES.up_to_date({"format": 1} | entry, path)


def _estimate(stored: Sequence[float | None]) -> Estimate:
    return Estimate(*np.array(stored, float).tolist())
