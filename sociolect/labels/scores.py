"""The scores of a label model."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from sociolect.arrays import Ints
from sociolect.prediction.scores import PredictionTable, Score
from sociolect.statistics.intervals import Scorer

if TYPE_CHECKING:
    from pandas import DataFrame


def label_scores(table: PredictionTable) -> dict[str, Score]:
    """The scores that some predictions have: accuracy, both F1s and, of two classes, the AUC."""
    scores: dict[str, Score] = {
        "accuracy": PredictionTable.accuracy,
        "f1": PredictionTable.macro_f1,
        "weighted_f1": PredictionTable.weighted_f1,
    }
    if table.positive is not None:
        scores["auc"] = PredictionTable.auc
    return scores


def label_scorer(table: PredictionTable) -> Scorer:
    """Make the function that gives those scores in any resample."""
    return table.scorer(label_scores(table))


def headline(score_names: Collection[str]) -> str:
    """Name the score that counts most: the AUC of two classes, or else the accuracy."""
    return "auc" if "auc" in score_names else "accuracy"


def stored_scorer(rows: "DataFrame", folder: Path) -> tuple[Scorer, Ints]:
    """Make a scorer of the rows of a `predictions.csv`, and count each cluster's."""
    label = rows["label"].to_numpy(str)
    predicted = rows["predicted"].to_numpy(str)
    positive = None
    if "probability" in rows:  # which is the first class's, whose name the file doesn't give
        probability = rows["probability"].to_numpy(float)
        first_class = [*predicted[probability > 0.5], *label[label != predicted[0]], ""]
        positive = first_class[0]
    table = PredictionTable(
        label=label,
        predicted=predicted,
        cluster=rows["cluster"].to_numpy(str),
        positive=positive,
        probability=rows.get("probability", ()),
    )
    return label_scorer(table), table.count()
