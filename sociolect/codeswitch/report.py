"""A switch model's scores, its baselines, and the checks of its explanations, as tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from sociolect.codeswitch.evaluation.breakdown import (
    Ablation,
    KindScores,
    read_breakdown,
    read_families,
)
from sociolect.prediction.report import faithfulness_table
from sociolect.results.scores import find_score
from sociolect.results.tables import Cell, Table

_SHOWN = ("f1", "precision", "recall", "accuracy", "average_precision", "threshold")
_UNIT = "Scores run from 0 to 1."


def score_table(scores: Mapping[str, float]) -> Table:
    """The scores on the examples and, if those are only some of the boundaries, on all of them."""
    sets = {"those scored": ""}
    if scores.get("every_examples", 0) > scores["examples"]:
        sets["running speech"] = "every_"
    known = [find_score(key, "switch") for key in _SHOWN if key in scores]
    rows: list[tuple[Cell, ...]] = [
        (name, int(scores[f"{prefix}examples"]), *(scores[prefix + score.key] for score in known))
        for name, prefix in sets.items()
    ]
    columns = ("boundaries", "count", *(score.title for score in known))
    return Table("scores", "How well the model predicts a switch", columns, rows, notes=[_UNIT])


def switch_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Lay out one evaluation's scores, and whatever its callbacks wrote into its folder."""
    if "examples" in scores:  # a subclass may log scores of its own instead
        yield score_table(scores)
    if breakdown := read_breakdown(folder):
        yield from (baselines_table(breakdown["all"]), breakdown_table(breakdown))
    if families := read_families(folder):
        yield families_table(families)
    if scores.get("lil_examples"):
        yield faithfulness_table(scores, "boundaries")


def always_f1(share: float) -> float:
    """The F1 of always guessing a switch, where some share of the examples are switches."""
    return 2 * share / (1 + share)


def baselines_table(whole: KindScores) -> Table:
    """The model beside its baselines, on all the examples."""
    rows: list[tuple[Cell, ...]] = [
        (name, own["accuracy"].value, *own["f1"][:3], *own["average_precision"][:3])
        for name, own in whole.models.items()
    ]
    share = whole.switches / max(whole.examples, 1)
    rows.insert(1, ("always", share, always_f1(share), None, None, share, None, None))
    title = f"The model and its baselines on {whole.examples:,} boundaries, with 95% intervals"
    columns = ("predictor", "accuracy", "F1", "F1 low", "F1 high", "AP", "AP low", "AP high")
    return Table("baselines", title, columns, rows, notes=[f"{_UNIT} AP is average precision."])


def breakdown_table(results: Mapping[str, KindScores]) -> Table:
    """F1 for each kind of boundary, with the trees' if they are a baseline."""
    trees = ["trees"] if "trees" in results["all"].models else []
    rows: list[tuple[Cell, ...]] = []
    for kind, own in results.items():
        scores = [*own.models["model"]["f1"][:3], *(own.models[n]["f1"].value for n in trees)]
        rows.append((kind, own.switches, *(score if own.switches else None for score in scores)))
    title = "F1 from 0 to 1, by kind of boundary, with 95% intervals"
    return Table("breakdown", title, ("boundaries", "switches", "F1", "low", "high", *trees), rows)


def families_table(results: Mapping[str, Ablation]) -> Table:
    """The fall in average precision without each family of history features."""
    rows = [(name, *own.fall[:3], own.change) for name, own in results.items()]
    title = "The fall in average precision without each family of the history, with 95% intervals"
    columns = ("family", "fall", "low", "high", "change in chance")
    note = f"{_UNIT} The last column is the mean size of the change in the chance of a switch."
    return Table("families", title, columns, rows, notes=[note])
