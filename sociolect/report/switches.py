"""A switch model's scores, its baselines, and the checks of its explanations, as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from sociolect.codeswitch.explain.facts import FAMILIES
from sociolect.report.tables import Cell, Table

_MODELS = ("majority", "trees", "model")
_SCORES = {
    **{"f1": "F1", "precision": "precision", "recall": "recall", "accuracy": "accuracy"},
    **{"average_precision": "average precision", "threshold": "threshold"},
}


def score_table(scores: Mapping[str, Any]) -> Table:
    """The scores on the examples and, if those are only some of the boundaries, on all of them."""
    sets = {"those scored": ""}
    if scores.get("every_examples", 0) > scores["examples"]:
        sets["running speech"] = "every_"
    known = [score for score in _SCORES if score in scores]
    rows: list[tuple[Cell, ...]] = [
        (name, int(scores[f"{prefix}examples"]), *(scores[prefix + score] for score in known))
        for name, prefix in sets.items()
    ]
    columns = ("boundaries", "count", *map(_SCORES.__getitem__, known))
    return Table("scores", "How well the model predicts a switch", columns, rows)


def switch_tables(results: Mapping[str, Any]) -> Iterator[Table]:
    """The baselines' table and the table by kind of boundary, from `breakdown.json`."""
    whole = results["all"]
    models = {name: whole[name] for name in _MODELS if name in whole}
    rows: list[tuple[Cell, ...]] = [
        (name, own["accuracy"][0], *own["f1"], *own["average_precision"])
        for name, own in models.items()
    ]
    title = f"The model and its baselines on {whole['examples']:,} boundaries, with 95% intervals"
    columns = ("predictor", "accuracy", "F1", "F1 low", "F1 high", "AP", "AP low", "AP high")
    yield Table("baselines", title, columns, rows)

    trees, rows = ["trees"] * ("trees" in whole), []
    for kind, found in results.items():
        scores = [*found["model"]["f1"], *(found[name]["f1"][0] for name in trees)]
        rows.append((kind, found["switches"], *(s if found["switches"] else None for s in scores)))
    title = "F1 by kind of boundary, with 95% intervals"
    yield Table("breakdown", title, ("boundaries", "switches", "F1", "low", "high", *trees), rows)


def families_table(results: Mapping[str, Any]) -> Table:
    """What is lost without each family of history features, from `families.json`."""
    ranked = sorted(results, key=lambda name: -(results[name]["fall"][0] or 0))
    rows = [(name, *results[name]["fall"], results[name]["change"]) for name in ranked]
    title = "The fall in average precision without each family of the history, with 95% intervals"
    return Table("families", title, ("family", "fall", "low", "high", "change in chance"), rows)


def families_key() -> str:
    """What each family of the history holds."""
    return " ".join(f"{name.capitalize()}: {about}." for name, about in FAMILIES.items())


def faithfulness_table(scores: Mapping[str, Any]) -> Table:
    """How well LIL, and distance alone, rank phrases by what really removing them changes."""
    rankings = {
        "LIL": "lil_correlation",
        "baseline: the nearest first": "distance_correlation",
        "LIL less the baseline": "lil_advantage",
    }
    rows = [(name, scores[key], scores[f"{key}_error"]) for name, key in rankings.items()]
    title = f"Phrase scores against real removal, at {scores['lil_examples']:,.0f} boundaries"
    return Table("faithfulness", title, ("ranking", "rank correlation", "standard error"), rows)
