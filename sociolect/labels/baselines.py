"""Two predictors that a label model should beat: the commonest class, and a linear model."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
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


class Examples(NamedTuple):
    """Some items, with their corpus's task and the cutter of their windows."""

    task: LabelTask
    windows: Windows
    items: Sequence[Item]

    def features(self) -> Iterator[Iterator[str]]:
        """Give each item's features."""
        return (_features(self.windows, item) for item in self.items)

    def table(self, predicted: ArrayLike, ranking: ArrayLike) -> PredictionTable:
        """Tabulate some predictions for the items."""
        return item_table(self.items, predicted, ranking, self.task.classes, self.task.cluster)


def baselines(task: LabelTask, windows: Windows, scored: Examples) -> dict[str, PredictionTable]:
    """Fit both on a task's training labels, and tabulate their predictions for some examples.

    The linear model reads the words of the same windows as the model, and no prompt.
    """
    training = Examples(task, windows, task.any_in("train"))
    validation = Examples(task, windows, task.any_in("val") or training.items)
    labels = np.array([task.classes.name(item) for item in training.items])
    if len(set(labels)) < 2:
        return {}
    counter = CountVectorizer(analyzer=list, binary=True, dtype=np.float64)
    training_counts = counter.fit_transform(training.features())
    validation_counts = counter.transform(validation.features())

    def linear_table(model: LinearSVC, examples: Examples, counts: csr_matrix) -> PredictionTable:
        margins = model.decision_function(counts)
        if margins.ndim == 1:  # it is towards the second class, in alphabetical order
            margins = np.stack([-margins, margins], axis=1)
        first_class = np.argmax(model.classes_ == task.classes.names[0])
        predicted = model.classes_[margins.argmax(axis=1)]
        return examples.table(predicted, margins[:, first_class])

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
    count = len(scored.items)
    return {
        COMMONEST: scored.table([commonest] * count, ranking=np.zeros(count)),
        LINEAR: linear_table(best, scored, counter.transform(scored.features())),
    }


def _features(windows: Windows, item: Item) -> Iterator[str]:
    """Each word by how many utterances back it is, who said each of those, and the last word."""
    for back, (said, kept) in enumerate(reversed(windows.shown(item))):
        tokens = _TOKEN.findall(" ".join(said.words[kept.start : kept.stop]).lower())
        yield f"{back} by {'the same' if said.speaker == item.speaker else 'another'} speaker"
        yield f"{back} ends with {tokens[-1:]}"
        yield from (f"{back} {token}" for token in tokens)
