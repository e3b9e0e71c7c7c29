"""Every score of one set of replies, and the strength at which they match the people's."""

from collections.abc import Sequence
from math import isnan, nan
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from sklearn.isotonic import isotonic_regression
from torchmetrics import Metric

from sociolect.generation.examples import Answer
from sociolect.generation.fluency import Fluency
from sociolect.generation.metrics import Bleu, Distinct
from sociolect.style.classifiers import Classifier
from sociolect.style.judge import Judge
from sociolect.style.metrics import PivotUse, StyleAccuracy, expected_recall
from sociolect.style.segmentation import segment, segment_generated

FIXED_REPLIES = 20  # of each style, for `pwr_20`
FLUENCY_REPLIES = 1000


class Reply(NamedTuple):
    """A reply to score, with the words of the person's reply to the same post."""

    id: int
    text: str
    words: list[str]
    reference: list[str]
    style: int

    @classmethod
    def of(cls, answer: Answer, judge: Judge) -> Self:
        """A generated reply."""
        way, example = (judge.segmentation, judge.punctuation), answer.example
        words, reference = segment_generated(answer.text, *way), segment(example.reply, *way)
        return cls(example.id, answer.text, words, reference, answer.style)

    @classmethod
    def human(cls, answer: Answer, judge: Judge) -> Self:
        """The person's reply to the post that was answered."""
        example = answer.example
        words = segment(example.reply, judge.segmentation, judge.punctuation)
        return cls(example.id, example.reply, words, words, example.style)


def score(
    replies: Sequence[Reply], judge: Judge, fluency: Fluency | None, thorough: bool
) -> tuple[dict[str, float], dict[str, Any]]:
    """One set's scores, and those of each style. Only a `thorough` one asks the second judge."""
    words, styles = [reply.words for reply in replies], [reply.style for reply in replies]
    count = len(judge.styles)

    def accuracy(classifier: Classifier | None, labels: Sequence[int]) -> float:
        if classifier is None:
            return nan
        metric = StyleAccuracy(classifier, len(set(labels)), judge.pool)
        return float(_over(metric, words, [labels[style] for style in styles]))

    pivots = _over(PivotUse(judge.pivots), words, styles)
    sources = list(judge.sources.values())
    fixed = expected_recall(words, styles, count, sources, FIXED_REPLIES)
    own = [list(judge.sources).index(style.code) for style in judge.styles]
    sizes = np.array([len(pivots) for pivots in judge.pivots])
    found = (fixed[range(count), own] * sizes)[sizes > 0].sum()
    rated = sorted(replies, key=lambda r: (crc32(b"%d" % r.id), r.id, r.style))[:FLUENCY_REPLIES]
    scores = {
        "bleu": _over(Bleu(), words, [reply.reference for reply in replies]),
        "dist_1": _over(Distinct(1), words),
        "dist_2": _over(Distinct(2), words),
        "acc": accuracy(judge.classifier, range(count)),
        "acc_2": accuracy(judge.speaker_classifier, judge.speakers),
        "acc_second": accuracy(judge.second if thorough else None, range(count)),
        "pwp": pivots.precision,
        "pwr": pivots.recall,
        f"pwr_{FIXED_REPLIES}": found / sizes.sum() if sizes.any() else nan,
        "fluency": fluency.perplexity([reply.text for reply in rated]) if fluency else nan,
        "unseen": np.mean([not judge.known.issuperset(own) for own in words]) if words else nan,
        "length": pivots.words.sum() / pivots.replies.sum(),
        "replies": pivots.replies.sum(),
    }
    by_style = {
        "replies": pivots.replies.tolist(),
        "pwp": pivots.style_precision.tolist(),
        "length": (pivots.words / pivots.replies).tolist(),
        "cross_pwr": _over(PivotUse(sources), words, styles).cross_recall[:count].tolist(),
        f"cross_pwr_{FIXED_REPLIES}": fixed.tolist(),
    }
    return {name: float(value) for name, value in scores.items()}, by_style


def natural_strength(
    strengths: Sequence[float], accuracies: Sequence[float], people: float
) -> float:
    """Where ACC meets the people's, on the rising line that fits it best; NaN if it never does."""
    if not strengths or isnan(people + sum(accuracies)):
        return nan
    rising = isotonic_regression(np.array(accuracies))
    if rising[-1] < people or (rising[0] > people and strengths[0] > 0):
        return nan
    if not (above := int(np.argmax(rising >= people))):
        return strengths[0]
    around = slice(above - 1, above + 1)
    return float(np.interp(people, rising[around], strengths[around]))


def _over(metric: Metric, *everything: Any) -> Any:
    metric.update(*everything)
    return metric.compute()
