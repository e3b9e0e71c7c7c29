"""The table of style classifiers. Each is tuned on a held-out tenth, and then fit on all."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sociolect.style.classifiers import Classifier, Tuned, Tuner
from sociolect.style.classifiers.bow import DEFAULT_C, BagOfWords
from sociolect.style.classifiers.fast import FastText
from sociolect.style.classifiers.neural import NeuralClassifier
from sociolect.style.classifiers.training import tune_network
from sociolect.style.documents import Documents, Sample
from sociolect.style.scores import confusion, macro_f1


def training_documents(sample: Sample, pooling: int = 0) -> Documents:
    """Balanced documents. The first pooling is the one for bag of words and its pivots."""
    return sample.balanced(sample.replies.random("training", sample.scheme.kind, pooling))


def tune_bow(train: Sample) -> Tuned:
    """Fit bag of words with the best of three regularisations."""

    def fit(sample: Sample, c: float) -> Classifier:
        return BagOfWords.fit(training_documents(sample), c)

    return _tune(fit, "c", (DEFAULT_C, DEFAULT_C / 5, DEFAULT_C * 5), train)


def tune_fasttext(train: Sample) -> Tuned:
    """Fit fastText with the better of two learning rates."""

    def fit(sample: Sample, rate: float) -> Classifier:
        return FastText.fit((training_documents(sample, n) for n in count()), rate)

    return _tune(fit, "rate", (0.5, 1.0), train)


def _tune(
    fit: Callable[[Sample, float], Classifier], name: str, values: Sequence[float], train: Sample
) -> Tuned:
    """Use the value with the best held-out macro F1; the first, if too little can be held out."""
    best = values[0]
    if divided := train.hold_out():
        rest, held = divided[0], divided[1].for_scoring

        def score(value: float) -> float:
            predicted = fit(rest, value).predict(held.texts)
            return macro_f1(confusion(held.labels, predicted, len(train.scheme.styles)))

        best = max(values, key=score)
    return Tuned(fit(train, best), {name: best})


class ClassifierKind(NamedTuple):
    """How to train one kind of classifier, and how to load it from a folder by its name."""

    tune: Tuner
    load: Callable[[Path, str], Classifier]


CLASSIFIERS = {
    "bow": ClassifierKind(tune_bow, BagOfWords.load),
    "fasttext": ClassifierKind(tune_fasttext, FastText.load),
    "textcnn": ClassifierKind(partial(tune_network, "textcnn"), NeuralClassifier.load),
    "lstm": ClassifierKind(partial(tune_network, "lstm"), NeuralClassifier.load),
}
