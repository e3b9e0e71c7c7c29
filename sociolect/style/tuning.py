"""Tune a classifier on a held-out tenth of the training replies, and then fit it on all."""

from collections.abc import Callable, Sequence
from itertools import count

from sociolect.style.classifiers import Classifier, Tuned, Tuner, macro_f1
from sociolect.style.classifiers.bow import DEFAULT_C, BagOfWords
from sociolect.style.classifiers.fast import FastText
from sociolect.style.documents import Documents, Sample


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

        best = max(values, key=lambda value: macro_f1(fit(rest, value), held))
    return Tuned(fit(train, best), {name: best})


# The networks are trained by Lightning, so `training/styles.py` adds their tuners to these.
TUNERS: dict[str, Tuner] = {"bow": tune_bow, "fasttext": tune_fasttext}
