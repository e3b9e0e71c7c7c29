"""Detect a fit whose model learnt nothing, from its best validation scores."""

from collections.abc import Mapping

_SIGNIFICANCE_LEVEL = 0.01  # and not 0.05, because the best of several validations is tested
FAILED_FIT = (
    "The fit failed: on the validation data, its best checkpoint is not significantly better than "
    "always guessing the majority class. Train for longer, with a lower learning rate or with "
    "another seed. If every fit fails, the input may not predict the label."
)


def failed_to_beat_majority(fit_scores: Mapping[str, float | None]) -> bool:
    """Return whether a trained classifier failed to beat always guessing the majority class.

    It failed if the p-value `majority_p` among its best validation scores isn't significant. A text
    generator has no such score, and nor does a run from before version 0.3, so they give False.
    """
    p_value = fit_scores.get("majority_p")
    return p_value is not None and p_value >= _SIGNIFICANCE_LEVEL
