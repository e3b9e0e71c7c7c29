"""Turn the chain's chances, which are too sure of themselves, into the chance that a tag is right.

The chain knows nothing of a corpus's habits, such as calling *oh* and *ok* shared. A logistic
regression adds the signs of a word that annotators treat in their own way.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sociolect.arrays import Floats, Ints
from sociolect.tagging.chain import INSIDE
from sociolect.tagging.encoding import Encoded

_RARE = 1e-8  # a share below any in the lists
_FEWEST_ERRORS = 100  # in checked talk, to fit weights of its own


class Confidence(NamedTuple):
    """A weight for each of `signs`. They give the log odds that a tag is wrong."""

    weights: tuple[float, ...]

    def confidence(self, signs: Floats) -> Floats:
        """Each tag's chance of being right."""
        return np.asarray(expit(-signs @ self.weights))

    def fitted(self, signs: Floats, wrong: NDArray[np.bool_]) -> "Confidence":
        """The calibration for some held-out guesses, or this one if they have too few errors."""
        from sklearn.linear_model import LogisticRegression  # slow to import

        if min(wrong.sum(), (~wrong).sum()) < _FEWEST_ERRORS:
            return self
        model = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(signs, wrong)
        return Confidence(tuple(model.coef_[0]))


# Fitted to Miami's training conversations, with no training; and to Miami's and Siarad's, held out
# from a tagger that had learnt from two others. `benchmarks/tagging.py` fits them again.
UNTAUGHT = Confidence((1.949, 0.465, 0.016, -3.611, 1.72, 0.35, -0.228, 2.523, 0.552))
TAUGHT = Confidence((0.74, 0.485, 0.34, -0.336, 0.109, -0.038, -0.035, 0.604, -0.076))


def signs(talk: Encoded, chances: Floats, labels: Ints, shares: Floats) -> Floats:
    """Measure the signs of a wrong tag, as (words, signs).

    Args:
        talk: The words.
        chances: Each word's chance of each label.
        labels: The label that each was given.
        shares: Each of `talk.forms`'s share in each language's frequencies.
    """
    sure = chances[np.arange(len(labels)), labels].clip(1e-6, 1 - 1e-6)
    doubt = np.log((1 - sure) / sure)
    second, first = np.log(np.sort(shares, axis=1)[:, -2:] + _RARE).T[:, talk.words]
    capital = np.array([form.capital and len(form.text) > 1 for form in talk.forms])[talk.words]
    opens = talk.gaps != INSIDE
    alone = opens & np.roll(opens, -1)
    # Words such as oh and ok often stand alone, and annotators give them no one language.
    uses = np.bincount(talk.words)
    lone = (np.bincount(talk.words, alone) / (uses + 2))[talk.words]
    usual_doubt = (np.bincount(talk.words, 1 - sure) / uses)[talk.words]
    shared = labels == shares.shape[1]
    columns = [np.ones(len(labels)), doubt, np.log(usual_doubt), shared, capital, second - first]
    return np.column_stack([*columns, first - np.log(_RARE), np.sqrt(lone), opens])
