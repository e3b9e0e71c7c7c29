"""Fit the two baselines that a label model should beat: the commonest class, and a linear SVM."""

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
from sociolect.labels.scores import label_metric_functions, main_score_name
from sociolect.labels.task import LabelTask
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import Windows

COMMONEST = "commonest"
LINEAR = "linear"
_TOKEN = re.compile(r"\w[\w'-]*|[^\w\s]")  # a word, or a punctuation mark
_SVM_COSTS = (0.01, 0.1, 1.0)  # the values of `C` that validation chooses from


class Examples(NamedTuple):
    """Hold some utterances or words to classify, with their task and their input windows.

    A window is the model's input for one prediction: the recent dialogue, and any prompt that
    describes its speakers.
    """

    task: LabelTask
    windows: Windows
    items: Sequence[Item]

    def features(self) -> Iterator[Iterator[str]]:
        """Yield the SVM baseline's string features for each utterance or word to classify."""
        for item in self.items:
            yield _item_features(self.windows, item)

    def to_prediction_table(self, predicted: ArrayLike, ranking: ArrayLike) -> PredictionTable:
        """Put a baseline's predicted classes beside the true ones, in a table for scoring.

        `predicted` has a class name for each of `items`. `ranking` has a score for each, which is
        higher the likelier the first class is, and stands in for a probability in the AUC.
        """
        return item_table(self.items, predicted, ranking, self.task.classes, self.task.cluster)


def fit_baselines(
    task: LabelTask, windows: Windows, scored: Examples
) -> dict[str, PredictionTable]:
    """Fit the majority-class and linear SVM baselines, and return their predictions by name.

    The linear model reads the same windows of dialogue as the label model, and no description of
    the speakers. If the training split has only one class, there are no baselines.

    Args:
        task: The task that the label model was trained on.
        windows: The windows of that task's corpus.
        scored: The examples to predict, which may come from another corpus.
    """
    training = Examples(task, windows, task.items_in("train"))
    validation = Examples(task, windows, task.items_in("val") or training.items)
    labels = np.array([task.classes.name(item) for item in training.items])
    if len(set(labels)) < 2:
        return {}
    vectorizer = CountVectorizer(analyzer=list, binary=True, dtype=np.float64)
    training_matrix = vectorizer.fit_transform(training.features())
    validation_matrix = vectorizer.transform(validation.features())

    def predict(svm: LinearSVC, examples: Examples, matrix: csr_matrix) -> PredictionTable:
        margins = svm.decision_function(matrix)
        if margins.ndim == 1:  # it is towards the second of two classes, in alphabetical order
            margins = np.stack([-margins, margins], axis=1)
        first_class_column = np.argmax(svm.classes_ == task.classes.names[0])
        predicted = svm.classes_[margins.argmax(axis=1)]
        return examples.to_prediction_table(predicted, ranking=margins[:, first_class_column])

    def validation_score(svm: LinearSVC) -> float:
        table = predict(svm, validation, validation_matrix)
        scores = table.scores(label_metric_functions(table))
        return scores[main_score_name(scores)]

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svms = (_make_svm(cost).fit(training_matrix, labels) for cost in _SVM_COSTS)
        best_svm = max(svms, key=validation_score)
    commonest_class, _ = Counter(labels).most_common(1)[0]
    n_scored = len(scored.items)
    return {
        COMMONEST: scored.to_prediction_table(
            [commonest_class] * n_scored, ranking=np.zeros(n_scored)
        ),
        LINEAR: predict(best_svm, scored, vectorizer.transform(scored.features())),
    }


def _make_svm(cost: float) -> LinearSVC:
    return LinearSVC(C=cost, tol=1e-2, dual=True, max_iter=100, random_state=0)


def _item_features(windows: Windows, item: Item) -> Iterator[str]:
    """Yield the linear baseline's string features for one utterance or word to classify.

    For each utterance that the model reads, they give its tokens, its last token, and whether it
    has the item's speaker. Each feature starts with how many utterances back it is from.
    """
    newest_first = reversed(windows.visible_words(item))
    for distance, (utterance, word_indices) in enumerate(newest_first):
        text = " ".join(utterance.words[word_indices.start : word_indices.stop])
        tokens = _TOKEN.findall(text.lower())
        speaker = "the same" if utterance.speaker == item.speaker else "another"
        yield f"{distance} by {speaker} speaker"
        yield f"{distance} ends with {tokens[-1:]}"
        for token in tokens:
            yield f"{distance} {token}"
