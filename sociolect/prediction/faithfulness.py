"""Measure how well the phrase-relevance head (LIL) estimates the effect of removing phrases.

The baseline ranks a window's phrases by their distance from the boundary alone.
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from sociolect.arrays import Floats, Ints
from sociolect.prediction.removal import PhraseAblation
from sociolect.prediction.windows import PointT, WindowEncoder, Windows, deterministic_sample
from sociolect.statistics.intervals import bootstrap

MIN_FAITHFULNESS_EXAMPLES = 20  # that the mean correlations need
_MIN_PHRASES = 3  # that one window's correlation needs


class FaithfulnessCheck(NamedTuple):
    """Hold how well estimated phrase effects match those of really removing one input's phrases.

    The estimates come from the phrase-relevance head (LIL), and from a baseline that ranks phrases
    by nearness to the point of prediction.

    Attributes:
        lil: The rank correlation between the sizes of the estimated and the real changes.
        distance: The rank correlation between nearness to that point and the real sizes.
        direction: The share of the phrases for which LIL has the sign of the real change.
        conversation: The id of the input's conversation.
    """

    lil: float
    distance: float
    direction: float
    conversation: str

    @classmethod
    def of(cls, removed: PhraseAblation) -> "FaithfulnessCheck":
        """Compare the estimated and real effects of removing each phrase of one input.

        The effects are on the likeliest class's probability. `removed` has the class probabilities
        for the whole input, and both the real and the estimated ones without each phrase.
        """
        predicted_class = removed.full.argmax()
        full_probability = removed.full[predicted_class]
        real_changes = removed.real[:, predicted_class] - full_probability
        estimated_changes = removed.estimated[:, predicted_class] - full_probability
        nearness = np.arange(len(real_changes))  # the phrases are in the order of the text
        same_sign = np.sign(real_changes) == np.sign(estimated_changes)
        conversation_id, _, _ = removed.window.boundary.place
        return cls(
            lil=_rank_correlation(abs(real_changes), abs(estimated_changes)),
            distance=_rank_correlation(abs(real_changes), nearness),
            direction=float(np.mean(same_sign)),
            conversation=conversation_id,
        )


def _rank_correlation(first: Floats, second: Floats | Ints) -> float:
    """Compute Spearman's correlation, or 0 where a constant ranking leaves it undefined."""
    with warnings.catch_warnings(action="ignore"):
        correlation = spearmanr(first, second).statistic
    return float(np.nan_to_num(correlation))


def boundaries_to_check(
    examples: Iterable[PointT], windows: Windows, encoder: WindowEncoder, count: int
) -> set[PointT]:
    """Sample up to `count` examples on which to test the faithfulness of phrase relevance scores.

    The test compares each phrase's estimated relevance with the effect of deleting it. An example
    is a position in a conversation, and needs at least three phrases in its model input, which
    `windows` builds and `encoder` tokenises. The sample doesn't depend on the run's seed.
    """

    def has_enough_phrases(boundary: PointT) -> bool:
        encoded = encoder.encode(windows[boundary])
        return len(encoded.spans) >= _MIN_PHRASES

    shuffled = deterministic_sample(set(examples))
    eligible = filter(has_enough_phrases, shuffled)
    return set(islice(eligible, count))


def faithfulness_scores(checks: Sequence[FaithfulnessCheck]) -> dict[str, float]:
    """Average over examples how well estimated phrase effects correlate with real removals.

    `lil_correlation` is for the phrase-relevance head (LIL), `distance_correlation` for a baseline
    that ranks phrases by nearness, and `lil_advantage` is their difference. Each has a standard
    error under `NAME_error`, from a bootstrap over conversations. `lil_direction` is the proportion
    of signs that LIL gets right, and `lil_examples` counts the checks. With too few, the result is
    empty.
    """
    if len(checks) < MIN_FAITHFULNESS_EXAMPLES:
        return {}
    lil_correlations = np.array([check.lil for check in checks])
    distance_correlations = np.array([check.distance for check in checks])
    directions = np.array([check.direction for check in checks])
    values_by_score = {
        "lil_correlation": lil_correlations,
        "distance_correlation": distance_correlations,
        "lil_advantage": lil_correlations - distance_correlations,
    }
    conversation_ids = [check.conversation for check in checks]
    _, conversation_indices = np.unique(conversation_ids, return_inverse=True)
    checks_per_conversation = np.bincount(conversation_indices)

    def resampled_means(copies: Floats) -> dict[str, Floats]:
        """Average each score, given how many copies of each conversation each resample has."""
        n_checks = copies @ checks_per_conversation
        means = {}
        for name, values in values_by_score.items():
            conversation_sums = np.bincount(conversation_indices, weights=values)
            means[name] = copies @ conversation_sums / n_checks
        return means

    scores = {"lil_direction": float(directions.mean()), "lil_examples": len(checks)}
    for name, estimate in bootstrap(resampled_means, checks_per_conversation).items():
        scores[name] = estimate.value
        scores[f"{name}_error"] = estimate.error
    return scores
