"""Choose the scores of a label model, and compute them from a table or from `predictions.csv`."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sociolect.arrays import Floats, Ints
from sociolect.prediction.scores import PredictionTable, Score
from sociolect.statistics.intervals import Scorer

if TYPE_CHECKING:
    from pandas import DataFrame


def label_metric_functions(table: PredictionTable) -> dict[str, Score]:
    """Return the metric functions for a table of predictions, by name.

    They are accuracy, macro F1 (`f1`) and weighted F1, and with two classes also AUC.
    """
    scores: dict[str, Score] = {
        "accuracy": PredictionTable.accuracy,
        "f1": PredictionTable.macro_f1,
        "weighted_f1": PredictionTable.weighted_f1,
    }
    if table.positive is not None:
        scores["auc"] = PredictionTable.auc
    return scores


def label_scorer(table: PredictionTable) -> Scorer:
    """Return a function that computes accuracy, F1 and any AUC in a table's bootstrap resamples."""
    return table.scorer(label_metric_functions(table))


def main_score_name(score_names: Collection[str]) -> str:
    """Return the name of the main score: the AUC if there is one, or else the accuracy."""
    return "auc" if "auc" in score_names else "accuracy"


def stored_scorer(rows: "DataFrame", folder: Path) -> tuple[Scorer, Ints]:
    """Return (bootstrap scoring function, row count of each cluster) for saved predictions.

    `rows` is the content of a `predictions.csv`. A cluster is a group of rows that the bootstrap
    resamples together, such as a conversation's. Every task's scorer is given the run's `folder`,
    which this one doesn't need.
    """
    label = rows["label"].to_numpy(str)
    predicted = rows["predicted"].to_numpy(str)
    positive = None
    if "probability" in rows:
        positive = _infer_positive_class(label, predicted, rows["probability"].to_numpy(float))
    table = PredictionTable(
        label=label,
        predicted=predicted,
        cluster=rows["cluster"].to_numpy(str),
        positive=positive,
        probability=rows.get("probability", ()),
    )
    return label_scorer(table), table.count()


def _infer_positive_class(
    label: NDArray[np.str_], predicted: NDArray[np.str_], probability: Floats
) -> str:
    """Find which of two classes the `probability` column is of, since the file doesn't say."""
    positive_predictions = predicted[probability > 0.5]
    if len(positive_predictions):
        return str(positive_predictions[0])
    negative_class = predicted[0]  # as is every other prediction
    positive_labels = label[label != negative_class]
    return str(positive_labels[0]) if len(positive_labels) else ""
