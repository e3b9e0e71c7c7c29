"""Scores for each kind of boundary, with intervals from a bootstrap over conversations."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sociolect.arrays import Floats, Ints, Mask
from sociolect.codeswitch.data.boundaries import Boundary, Follows, surroundings
from sociolect.folders import read_json
from sociolect.formats import ESTIMATES, Stored
from sociolect.outputs import write_json
from sociolect.prediction.scores import PredictionTable, Score
from sociolect.runs.folder import BREAKDOWN_FILE, FAMILIES_FILE
from sociolect.splits.groups import name_groups
from sociolect.statistics.intervals import Estimate, Scorer, bootstrap, difference

if TYPE_CHECKING:  # these are slow to import, and `compare` has no need of torch
    from pandas import DataFrame

    from sociolect.codeswitch.data.task import SwitchTask

SWITCH_SCORES: dict[str, Score] = {
    "accuracy": PredictionTable.accuracy,
    "precision": PredictionTable.precision,
    "recall": PredictionTable.recall,
    "f1": PredictionTable.f1,
    "average_precision": PredictionTable.average_precision,
}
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
        found[f"{source} to {target}"] = np.array([a.current_language == place for a in around])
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
        chosen = list(compress(examples, mask))
        estimates = {}
        for name, guesses in models.items():
            chosen_guesses = Guesses(guesses.probability[mask], guesses.predicted[mask])
            table = switch_table(chosen, chosen_guesses, originals)
            switch_counts = table.count(table.is_positive)
            estimates[name] = bootstrap(table.scorer(SWITCH_SCORES), switch_counts, shares=True)
        results[kind] = KindScores(
            examples=len(chosen),
            switches=int(switch_counts.sum()),
            conversations=len(switch_counts),
            models=estimates,
        )
    return results


def ablations(
    examples: Sequence[Boundary],
    probability: Floats,
    others: Mapping[str, Floats],
    originals: Mapping[str, str],
) -> dict[str, Ablation]:
    """Measure the fall in average precision for each ablation, given its probabilities."""
    no_decisions = np.zeros(len(examples), bool)
    ranking_score = {"average_precision": PredictionTable.average_precision}
    whole = switch_table(examples, Guesses(probability, no_decisions), originals)
    results = {}
    for name, ablated_probability in others.items():
        ablated = switch_table(examples, Guesses(ablated_probability, no_decisions), originals)
        fall = difference(whole.scorer(ranking_score), ablated.scorer(ranking_score))
        results[name] = Ablation(
            fall=bootstrap(fall, whole.count(whole.is_positive))["average_precision"],
            change=float(np.abs(ablated_probability - probability).mean()),
        )
    return results


def switch_table(
    examples: Sequence[Boundary], guesses: Guesses, originals: Mapping[str, str]
) -> PredictionTable:
    """Tabulate a model's guesses. A conversation and its copies are one cluster."""
    names = [boundary.conversation for boundary in examples]
    cluster_of = name_groups(set(names), {name: originals.get(name, name) for name in names})
    return PredictionTable(
        label=np.array([bool(boundary.switch) for boundary in examples], bool),
        predicted=guesses.predicted,
        cluster=[cluster_of[name] for name in names],
        positive=True,
        probability=guesses.probability,
    )


def stored_scorer(rows: "DataFrame", folder: Path) -> tuple[Scorer, Ints]:
    """Make a scorer of the rows of a `predictions.csv`, and count each cluster's switches."""
    table = PredictionTable(
        label=rows["label"].to_numpy(bool),
        predicted=rows["predicted"].to_numpy(bool),
        cluster=rows["cluster"].to_numpy(str),
        positive=True,
        probability=rows["probability"].to_numpy(),
    )
    return table.scorer(SWITCH_SCORES), table.count(table.is_positive)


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
        yield name, ESTIMATES.up_to_date(entry, path)


def _estimate(stored: Sequence[float | None]) -> Estimate:
    return Estimate(*np.array(stored, float).tolist())
