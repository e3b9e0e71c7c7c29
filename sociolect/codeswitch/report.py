"""Put a switch model's scores, baselines and explanation checks into tables and a summary."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from sociolect.codeswitch.evaluation.breakdown import (
    Ablation,
    KindScores,
    read_breakdown,
    read_feature_ablations,
)
from sociolect.prediction.report import faithfulness_table
from sociolect.results.scores import find_score
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table
from sociolect.statistics.intervals import Estimate

_MAIN_SCORES = ("f1", "precision", "recall", "accuracy", "average_precision", "threshold")
_QUESTION = "How well can a model predict a switch of language?"
_UNIT_NOTE = "Scores run from 0 to 1."


def switch_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Yield the report tables of a switch model's test or validation.

    They cover the main scores, the baselines, the kinds of word boundary, the feature ablations,
    and the faithfulness of phrase explanations. Each is left out unless `scores` or the
    evaluation's `folder` has its results.
    """
    if "examples" in scores:  # a subclass may log scores of its own instead
        yield _score_table(scores)
    breakdown = read_breakdown(folder)
    if breakdown:
        yield _baselines_table(breakdown["all"])
        yield breakdown_table(breakdown)
    ablations = read_feature_ablations(folder)
    if ablations:
        yield feature_ablation_table(ablations)
    if scores.get("lil_examples"):
        yield faithfulness_table(scores, "boundaries")


def switch_summary(folder: Path, scores: Mapping[str, float]) -> Summary:
    """Summarise a switch predictor's F1, how it compares with baselines, and its top features."""
    lines = [f"The model has an F1 of {scores['f1']:.3f}, where 1 is perfect."]
    overall = read_breakdown(folder).get("all")
    if overall:
        lines += _baseline_verdicts(overall)
    if has_all_boundary_scores(scores):
        lines.append(
            f"On running speech, where switches are rarer, its F1 is {scores['every_f1']:.3f}."
        )
    family = most_important_family(read_feature_ablations(folder))
    if family:
        lines.append(f"Of the history, it rests most on {family}.")
    return Summary(_QUESTION, lines)


def most_important_family(ablations: Mapping[str, Ablation]) -> str | None:
    """Return the feature family whose removal hurts most, or None if that isn't significant.

    A family is a group of related features of the conversation so far, such as recent switches or
    turn-taking. `ablations` must be sorted from the most important.
    """
    family = next(iter(ablations), None)
    if family is not None and ablations[family].fall.low > 0:
        return family
    return None


def _baseline_verdicts(overall: KindScores) -> Iterator[str]:
    """Yield a sentence for each baseline on whether the switch model's F1 beats it.

    `overall` has each model's scores with intervals on all the examples. A sentence has a caveat if
    the intervals overlap.
    """
    model = overall.models["model"]["f1"]
    always = always_switch_f1(overall.switches / overall.examples)
    baselines = {"always guessing a switch": Estimate(value=always, low=always, high=always)}
    if "trees" in overall.models:
        baselines["the trees, a quick baseline"] = overall.models["trees"]["f1"]
    for name, baseline in baselines.items():
        verb = "beats" if model.value > baseline.value else "loses to"
        caveat = ""
        if round(model.value, 3) == round(baseline.value, 3):
            verb = "ties with"
        elif model.low <= baseline.high and baseline.low <= model.high:
            caveat = ", but that may be chance"
        yield f"It {verb} {name} (F1 {baseline.value:.3f}){caveat}."


def has_all_boundary_scores(scores: Mapping[str, float]) -> bool:
    """Return whether there are scores on all word boundaries, besides those on a sample."""
    return scores.get("every_examples", 0) > scores["examples"]


def always_switch_f1(switch_rate: float) -> float:
    """Return the F1 of always predicting a switch, given the proportion of true switches."""
    return 2 * switch_rate / (1 + switch_rate)


def _score_table(scores: Mapping[str, float]) -> Table:
    """Tabulate a switch model's F1 and other main scores on the evaluation examples.

    If those are a sample of the word boundaries, a second row has the scores on all of them.
    """
    prefixes = {"those scored": ""}
    if has_all_boundary_scores(scores):
        prefixes["running speech"] = "every_"
    main_scores = [find_score(key, "switch") for key in _MAIN_SCORES if key in scores]
    rows: list[list[Cell]] = []
    for name, prefix in prefixes.items():
        values = [scores[prefix + score.key] for score in main_scores]
        rows.append([name, int(scores[f"{prefix}examples"]), *values])
    columns = ("boundaries", "count", *(score.title for score in main_scores))
    title = "How well the model predicts a switch"
    return Table("scores", title, columns, rows, notes=[_UNIT_NOTE])


def _interval_cells(estimate: Estimate) -> list[Cell]:
    """Return an estimate's value, and the low and high ends of its interval."""
    return [estimate.value, estimate.low, estimate.high]


def _baselines_table(overall: KindScores) -> Table:
    """Tabulate the scores of the model and of each baseline on all the examples."""
    rows: list[list[Cell]] = []
    for predictor, estimates in overall.models.items():
        f1 = _interval_cells(estimates["f1"])
        average_precision = _interval_cells(estimates["average_precision"])
        rows.append([predictor, estimates["accuracy"].value, *f1, *average_precision])
    # Always predicting a switch has the switch rate as its accuracy and its average precision.
    switch_rate = overall.switches / max(overall.examples, 1)
    f1_of_always = always_switch_f1(switch_rate)
    always: list[Cell] = ["always", switch_rate, f1_of_always, None, None, switch_rate, None, None]
    return Table(
        name="baselines",
        title=f"The model and its baselines on {overall.examples:,} boundaries, with 95% intervals",
        columns=("predictor", "accuracy", "F1", "F1 low", "F1 high", "AP", "AP low", "AP high"),
        rows=[rows[0], always, *rows[1:]],
        notes=[f"{_UNIT_NOTE} AP is average precision."],
    )


def breakdown_table(breakdown: Mapping[str, KindScores]) -> Table:
    """Tabulate the model's F1 for each kind of word boundary, such as "between speakers".

    The F1 of the gradient-boosted baseline is added, if there is one.
    """
    has_trees = "trees" in breakdown["all"].models
    columns = ["boundaries", "switches", "F1", "low", "high"]
    if has_trees:
        columns.append("trees")
    rows: list[tuple[Cell, ...]] = []
    for kind, scores in breakdown.items():
        cells = _interval_cells(scores.models["model"]["f1"])
        if has_trees:
            cells.append(scores.models["trees"]["f1"].value)
        if not scores.switches:  # F1 is undefined
            cells = [None] * len(cells)
        rows.append((kind, scores.switches, *cells))
    title = "F1 from 0 to 1, by kind of boundary, with 95% intervals"
    return Table("breakdown", title, columns, rows)


def feature_ablation_table(ablations: Mapping[str, Ablation]) -> Table:
    """Tabulate the drop in average precision when each family of history features is removed.

    A family is a group of related features of the conversation so far, such as recent switches or
    turn-taking.
    """
    rows = [
        (family, *_interval_cells(ablation.fall), ablation.change)
        for family, ablation in ablations.items()
    ]
    title = "The fall in average precision without each family of the history, with 95% intervals"
    columns = ("family", "fall", "low", "high", "change in chance")
    note = (
        f"{_UNIT_NOTE} The last column is the mean absolute change in the probability of a switch."
    )
    return Table("families", title, columns, rows, notes=[note])
