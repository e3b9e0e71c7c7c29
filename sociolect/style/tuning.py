"""Tune a classifier on a held-out tenth of the training replies, and then fit it on all of them."""

from collections.abc import Callable, Sequence
from itertools import count

from sociolect.style.classifiers import Classifier, Tuned, Tuner, macro_f1
from sociolect.style.classifiers.bow import DEFAULT_C, BagOfWords
from sociolect.style.classifiers.fast import FastText
from sociolect.style.documents import Documents, ReplySample


def training_documents(sample: ReplySample, pooling: int = 0) -> Documents:
    """Join a sample's replies at random into equally many training documents of each style.

    `pooling` is the seed of the grouping, so each number gives different documents. Seed 0 gives
    those on which the bag-of-words classifier is trained and each style's key words are found.
    """
    return sample.balanced_documents(sample.replies.random("training", sample.scheme.kind, pooling))


def tune_bow(train: ReplySample) -> Tuned:
    """Fit the bag-of-words classifier with the best of three regularisation strengths."""

    def fit(sample: ReplySample, c: float) -> Classifier:
        return BagOfWords.fit(training_documents(sample), c)

    return _tune(fit, "c", (DEFAULT_C, DEFAULT_C / 5, DEFAULT_C * 5), train)


def tune_fasttext(train: ReplySample) -> Tuned:
    """Fit the fastText classifier with the better of two learning rates."""

    def fit(sample: ReplySample, rate: float) -> Classifier:
        poolings = (training_documents(sample, pooling) for pooling in count())
        return FastText.fit(poolings, rate)

    return _tune(fit, "rate", (0.5, 1.0), train)


def _tune(
    fit: Callable[[ReplySample, float], Classifier],
    hyperparameter: str,
    candidates: Sequence[float],
    train: ReplySample,
) -> Tuned:
    """Tune one hyperparameter by held-out macro F1, and refit the classifier on all of `train`.

    If the sample is too small to hold anything out, the first candidate is used.

    `fit` trains a classifier on a sample with one of the `candidates`. Return the classifier and
    the chosen value.
    """
    best = candidates[0]
    tuning_split = train.split_for_tuning()
    if tuning_split is not None:
        tuning_train, val = tuning_split
        documents = val.scoring_documents
        best = max(candidates, key=lambda value: macro_f1(fit(tuning_train, value), documents))
    return Tuned(fit(train, best), {hyperparameter: best})


# The networks are trained by Lightning, so `training/styles.py` adds their tuners to these.
TUNERS: dict[str, Tuner] = {"bow": tune_bow, "fasttext": tune_fasttext}
