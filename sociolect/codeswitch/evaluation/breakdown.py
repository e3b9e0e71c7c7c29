"""Score switch models on each kind of boundary, with a bootstrap over conversations."""

from collections.abc import Mapping, Sequence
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
from sociolect.statistics.intervals import Estimate, Scorer, bootstrap, difference_scorer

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
_KIND_BY_WHAT_FOLLOWS = {
    Follows.WORD: "inside an utterance",
    Follows.UTTERANCE: "between one speaker's utterances",
    Follows.TURN: "between speakers",
}


class KindScores(NamedTuple):
    """Hold the counts and each model's scores for one kind of word boundary.

    An example of a kind is "between speakers".

    Attributes:
        conversations: How many conversations have a boundary of this kind. A conversation and its
            duplicates count as one.
        models: Each score with its confidence interval, by the model's name and then the score's.
    """

    examples: int
    switches: int
    conversations: int
    models: dict[str, dict[str, Estimate]]


class Ablation(NamedTuple):
    """An ablation measures how a model's predictions change when some of its input is removed.

    Attributes:
        fall: The decrease in average precision.
        change: The mean absolute change in the probability of a switch.
    """

    fall: Estimate
    change: float


class SwitchPredictions(NamedTuple):
    """Holds one model's probability of a switch, and its decision, for each example."""

    probability: Floats
    predicted: Mask


def boundary_kind_masks(task: "SwitchTask", examples: Sequence[Boundary]) -> dict[str, Mask]:
    """Map each kind of word boundary to a Boolean mask of the examples that are of that kind.

    The kinds go by what follows (such as "between speakers"), by the direction of a switch, and by
    whether the utterance already mixes languages. The kind "all" has every example.
    """
    surroundings_by_place = {}
    for name in {example.conversation for example in examples}:
        for context in surroundings(task.conversations[name], task.languages):
            surroundings_by_place[context.boundary.place] = context
    contexts = [surroundings_by_place[example.place] for example in examples]

    is_mixed = np.array([example.mixed for example in examples])
    masks = {
        "all": np.ones(len(examples), bool),
        "without the shortcut": ~is_mixed,
        "after a mixed prefix": is_mixed,
    }
    for follows, kind in _KIND_BY_WHAT_FOLLOWS.items():
        masks[kind] = np.array([context.follows == follows for context in contexts])
    first, second = task.languages
    current_language = np.array([context.current_language for context in contexts])
    masks[f"{first} to {second}"] = current_language == 0
    masks[f"{second} to {first}"] = current_language == 1
    return masks


def score_by_boundary_kind(
    examples: Sequence[Boundary],
    models: Mapping[str, SwitchPredictions],
    kinds: Mapping[str, Mask],
    originals: Mapping[str, str],
) -> dict[str, KindScores]:
    """Score each model on each kind of word boundary, such as a turn's end, with 95% intervals.

    Args:
        examples: The scored boundaries.
        models: Each model's predictions for them, by its name.
        kinds: A mask of the examples for each kind of boundary.
        originals: The conversation that each one duplicates. Duplicates are resampled together.
    """
    results = {}
    for kind, mask in kinds.items():
        kind_examples = list(compress(examples, mask))
        estimates = {}
        for model, guesses in models.items():
            kind_guesses = SwitchPredictions(guesses.probability[mask], guesses.predicted[mask])
            table = switch_prediction_table(kind_examples, kind_guesses, originals)
            switch_counts = table.count(table.is_positive)  # by cluster; the same for any model
            estimates[model] = bootstrap(table.scorer(SWITCH_SCORES), switch_counts, shares=True)
        results[kind] = KindScores(
            examples=len(kind_examples),
            switches=int(switch_counts.sum()),
            conversations=len(switch_counts),
            models=estimates,
        )
    return results


def score_ablations(
    examples: Sequence[Boundary],
    probability: Floats,
    others: Mapping[str, Floats],
    originals: Mapping[str, str],
) -> dict[str, Ablation]:
    """Measure how much each ablation lowers average precision, and changes the probabilities.

    Args:
        examples: The scored boundaries.
        probability: The model's probabilities for them, with its whole input.
        others: Its probabilities under each ablation, by the ablation's name.
        originals: Maps each conversation to the one that it duplicates, so that the bootstrap
            resamples duplicates together.
    """
    no_decisions = np.zeros(len(examples), bool)  # average precision needs only probabilities
    scores = {"average_precision": PredictionTable.average_precision}
    full_table = switch_prediction_table(
        examples, SwitchPredictions(probability, no_decisions), originals
    )
    switch_counts = full_table.count(full_table.is_positive)
    results = {}
    for name, ablated_probability in others.items():
        ablated_guesses = SwitchPredictions(ablated_probability, no_decisions)
        ablated_table = switch_prediction_table(examples, ablated_guesses, originals)
        decrease = difference_scorer(full_table.scorer(scores), ablated_table.scorer(scores))
        results[name] = Ablation(
            fall=bootstrap(decrease, switch_counts)["average_precision"],
            change=float(np.abs(ablated_probability - probability).mean()),
        )
    return results


def switch_prediction_table(
    examples: Sequence[Boundary], guesses: SwitchPredictions, originals: Mapping[str, str]
) -> PredictionTable:
    """Put a model's switch predictions and their labels in a table for bootstrap scoring.

    `originals` maps each conversation to the one that it duplicates. A conversation and its
    duplicates are resampled as one cluster.
    """
    conversation_ids = [example.conversation for example in examples]
    original_ids = {name: originals.get(name, name) for name in conversation_ids}
    cluster_of = name_groups(set(conversation_ids), original_ids)
    return PredictionTable(
        label=np.array([bool(example.switch) for example in examples], bool),
        predicted=guesses.predicted,
        cluster=[cluster_of[name] for name in conversation_ids],
        positive=True,
        probability=guesses.probability,
    )


def stored_scorer(rows: "DataFrame", folder: Path) -> tuple[Scorer, Ints]:
    """Return a function that scores bootstrap resamples of the rows of a saved `predictions.csv`.

    Also return the number of true switches in each cluster: a group of rows that are resampled
    together, such as a conversation's. `folder` is unused, and is there because every task's scorer
    has this signature.
    """
    table = PredictionTable(
        label=rows["label"].to_numpy(bool),
        predicted=rows["predicted"].to_numpy(bool),
        cluster=rows["cluster"].to_numpy(str),
        positive=True,
        probability=rows["probability"].to_numpy(),
    )
    return table.scorer(SWITCH_SCORES), table.count(table.is_positive)


def write_breakdown(folder: Path, results: Mapping[str, KindScores]) -> None:
    """Write `breakdown.json`: the counts and each model's scores, by kind of word boundary.

    An example of a kind is "between speakers".
    """
    entries = {}
    for kind, scores in results.items():
        entry: Stored = {
            "examples": scores.examples,
            "switches": scores.switches,
            "conversations": scores.conversations,
        }
        for model, estimates in scores.models.items():
            entry[model] = {name: _to_stored(estimate) for name, estimate in estimates.items()}
        entries[kind] = ESTIMATES.stamped(entry)
    write_json(folder / BREAKDOWN_FILE, entries)


def read_breakdown(folder: Path) -> dict[str, KindScores]:
    """Read the switch models' scores by kind of word boundary from a folder's `breakdown.json`.

    The keys are kinds such as "all" and "between speakers". Without the file, the result is empty.
    """
    results = {}
    for kind, entry in _read_entries(folder / BREAKDOWN_FILE).items():
        models = {}
        for model, scores in entry.items():
            if isinstance(scores, dict):  # the other values are the sizes and the format
                models[model] = {name: _from_stored(stored) for name, stored in scores.items()}
        results[kind] = KindScores(
            examples=entry["examples"],
            switches=entry["switches"],
            conversations=entry["conversations"],
            models=models,
        )
    return results


def write_feature_ablations(folder: Path, results: Mapping[str, Ablation]) -> None:
    """Write `families.json`, with the effect of removing each family of history features.

    A family is a group of related features of the conversation so far, such as recent switches or
    turn-taking.
    """
    entries = {
        family: ESTIMATES.stamped({"fall": _to_stored(ablation.fall), "change": ablation.change})
        for family, ablation in results.items()
    }
    write_json(folder / FAMILIES_FILE, entries)


def read_feature_ablations(folder: Path) -> dict[str, Ablation]:
    """Read the feature ablations in a folder's `families.json`, from the most important.

    Each removes one family of related conversation-history features. Without the file, the result
    is empty.
    """
    results = {
        family: Ablation(fall=_from_stored(entry["fall"]), change=entry["change"])
        for family, entry in _read_entries(folder / FAMILIES_FILE).items()
    }
    families = sorted(results, key=lambda family: -np.nan_to_num(results[family].fall.value))
    return {family: results[family] for family in families}


def _read_entries(path: Path) -> dict[str, Stored]:
    """Read a JSON file of score estimates, upgraded to the current format; {} if it is missing."""
    if not path.exists():
        return {}
    return {name: ESTIMATES.up_to_date(entry, path) for name, entry in read_json(path).items()}


def _to_stored(estimate: Estimate) -> tuple[float, float, float]:
    """Convert an estimate to (value, low, high), the form in which the JSON score files keep it."""
    return estimate.value, estimate.low, estimate.high


def _from_stored(stored: Sequence[float | None]) -> Estimate:
    """Make an estimate from a stored [value, low, high], with NaN for each null."""
    value, low, high = np.array(stored, float).tolist()
    return Estimate(value, low, high)
