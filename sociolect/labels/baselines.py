"""Two predictors that a label model should beat: the commonest class, and a linear model."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from sociolect.labels.items import Item
from sociolect.labels.predictions import item_table
from sociolect.labels.scores import headline, label_scores
from sociolect.labels.task import LabelTask
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import Windows

COMMONEST, LINEAR = "commonest", "linear"
_TOKEN = re.compile(r"\w[\w'-]*|[^\w\s]")
_COSTS = (0.01, 0.1, 1.0)  # of an error; validation chooses one


def baselines(
    task: LabelTask, windows: Windows, scored: Sequence[Item]
) -> dict[str, PredictionTable]:
    """Fit both on the training labels, and tabulate their predictions for some items.

    The linear model reads the words of the same windows, and no prompt.
    """
    training = task.any_in("train")
    validation = task.any_in("val") or training
    labels = np.array([task.classes.name(item) for item in training])
    if len(set(labels)) < 2:
        return {}
    counter = CountVectorizer(analyzer=partial(_features, windows), binary=True, dtype=np.float64)
    training_counts = counter.fit_transform(training)
    validation_counts = counter.transform(validation)

    def linear_table(
        model: LinearSVC, items: Sequence[Item], counts: csr_matrix
    ) -> PredictionTable:
        margins = model.decision_function(counts)
        if margins.ndim == 1:  # it is towards the second class, in alphabetical order
            margins = np.stack([-margins, margins], axis=1)
        first_class = np.argmax(model.classes_ == task.classes.names[0])
        predicted = model.classes_[margins.argmax(axis=1)]
        return item_table(items, predicted, margins[:, first_class], task.classes, task.cluster)

    def validation_score(model: LinearSVC) -> float:
        table = linear_table(model, validation, validation_counts)
        scores = table.scores(label_scores(table))
        return scores[headline(scores)]

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        models = (
            LinearSVC(C=cost, tol=1e-2, dual=True, max_iter=100, random_state=0) for cost in _COSTS
        )
        best = max((model.fit(training_counts, labels) for model in models), key=validation_score)
    ((commonest, _),) = Counter(labels).most_common(1)
    always_commonest = [commonest] * len(scored)
    no_ranking = np.zeros(len(scored))
    return {
        COMMONEST: item_table(scored, always_commonest, no_ranking, task.classes, task.cluster),
        LINEAR: linear_table(best, scored, counter.transform(scored)),
    }


def _features(windows: Windows, item: Item) -> Iterator[str]:
    """Each word by how many utterances back it is, who said each of those, and the last word."""
    for back, (said, kept) in enumerate(reversed(windows.shown(item))):
        tokens = _TOKEN.findall(" ".join(said.words[kept.start : kept.stop]).lower())
        yield f"{back} by {'the same' if said.speaker == item.speaker else 'another'} speaker"
        yield f"{back} ends with {tokens[-1:]}"
        yield from (f"{back} {token}" for token in tokens)
