"""Calibrate the HMM's overconfident probabilities into the probability that a tag is right.

The HMM knows nothing of a corpus's conventions, such as tagging *oh* and *ok* as shared. A logistic
regression adds features of the words that annotators treat in their own way.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sociolect.arrays import Floats, Ints
from sociolect.tagging.encoding import EncodedWords
from sociolect.tagging.hmm import WITHIN_UTTERANCE

_SHARE_FLOOR = 1e-8  # a relative frequency below any in the lists, which keeps its log finite
_MIN_PROBABILITY = 1e-6  # keeps the HMM's log odds finite
_MIN_EXAMPLES = 100  # of wrong tags, and of right ones, to fit new weights


class Calibration(NamedTuple):
    """A logistic regression that predicts a wrong tag, with a weight for each error feature."""

    weights: tuple[float, ...]

    def confidence(self, features: Floats) -> Floats:
        """Return the probability that each tag is right, from its row of `error_features`."""
        return np.asarray(expit(-features @ self.weights))

    def refitted_to(self, features: Floats, is_wrong: NDArray[np.bool_]) -> "Calibration":
        """Fit a new calibration to held-out predictions, or return this one if they are too few.

        `features` has a row for each predicted language tag, and `is_wrong` says which were wrong.
        """
        from sklearn.linear_model import LogisticRegression  # slow to import

        if min(is_wrong.sum(), (~is_wrong).sum()) < _MIN_EXAMPLES:
            return self
        model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        model.fit(features, is_wrong)
        return Calibration(tuple(model.coef_[0]))


# `benchmarks/tagging.py` fits both of these again.
# For a tagger with no tagged conversations. It was fitted to Miami's training conversations.
UNTRAINED_CALIBRATION = Calibration((1.949, 0.465, 0.016, -3.611, 1.72, 0.35, -0.228, 2.523, 0.552))
# For a tagger with some. It was fitted to Miami's and Siarad's conversations, as they were tagged
# by a tagger that had been trained on two others.
TRAINED_CALIBRATION = Calibration((0.74, 0.485, 0.34, -0.336, 0.109, -0.038, -0.035, 0.604, -0.076))


def error_features(
    words: EncodedWords, label_probabilities: Floats, labels: Ints, listed_shares: Floats
) -> Floats:
    """Compute the features that predict whether a word's tag is wrong, as [word, feature].

    Args:
        words: The words that were tagged.
        label_probabilities: The HMM's probabilities, as [word, label].
        labels: The label that was chosen for each word.
        listed_shares: The relative frequency of each of `words.forms`, as [form, language].
    """
    form_ids = words.form_ids
    n_words = len(labels)
    n_languages = listed_shares.shape[1]
    form_counts = np.bincount(form_ids)

    probability = label_probabilities[np.arange(n_words), labels]
    probability = probability.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    error_log_odds = np.log((1 - probability) / probability)
    mean_error_by_form = np.bincount(form_ids, weights=1 - probability) / form_counts

    sorted_log_shares = np.log(np.sort(listed_shares, axis=1) + _SHARE_FLOOR)
    highest_log_share = sorted_log_shares[form_ids, -1]
    second_log_share = sorted_log_shares[form_ids, -2]

    is_shared = labels == n_languages
    looks_like_name = np.array([form.is_capitalised and len(form.text) > 1 for form in words.forms])

    # Words such as oh and ok are often a whole utterance, and annotators give them no one language.
    starts_utterance = words.boundaries != WITHIN_UTTERANCE
    is_whole_utterance = starts_utterance & np.roll(starts_utterance, -1)
    alone_rate_by_form = np.bincount(form_ids, weights=is_whole_utterance) / (form_counts + 2)

    return np.column_stack(
        [
            np.ones(n_words),  # the intercept
            error_log_odds,
            np.log(mean_error_by_form[form_ids]),
            is_shared,
            looks_like_name[form_ids],
            second_log_share - highest_log_share,  # near 0 if it is as common in two languages
            highest_log_share - np.log(_SHARE_FLOOR),
            np.sqrt(alone_rate_by_form[form_ids]),
            starts_utterance,
        ]
    )
