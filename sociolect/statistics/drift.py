"""Compute control variables for topic drift, which makes all nearby rows alike.

To tell priming from drift, a model asks whether the previous row predicts more than its neighbours
do. The controls are sums over earlier rows: the last three, and longer windows weighted by recency.
A missing value counts as the mean, so that it doesn't matter which outcome is coded as 1.
"""

from collections.abc import Iterator

import numpy as np

from sociolect.arrays import Floats, Ints, Mask

# The two windows, in rows, over which an earlier row's weight falls linearly to 0.
NEAR_WINDOW = 5
FAR_WINDOW = 20
_N_RECENT = 3  # known values in a "recent" sum
_MAX_LOOKBACK = 40  # rows that are searched for those values
_DECIMALS = 6  # sums are rounded to keep the output files short


def control_names(series: str) -> list[str]:
    """Return the column names of the six predictors that control for topic drift in `series`.

    `series` names a binary variable, such as `mixed`. The predictors sum its earlier values over
    three spans, separately for the speaker (`own`) and for other people (`heard`).
    """
    spans = ("recent", "near", "far")
    return [f"{whose}_{span}_{series}" for span in spans for whose in ("own", "heard")]


class Neighbours:
    """Computes sums over each row's neighbours in its conversation, split by who spoke.

    Args:
        earlier: For each row, the one before it in its conversation, or -1.
        speaker: A number for each row's speaker.
    """

    def __init__(self, earlier: Ints, speaker: Ints) -> None:
        self._earlier = np.append(earlier, -1)  # so that a step back from -1 stays at -1
        self._speaker = speaker

    def controls(self, series: str, values: Floats) -> dict[str, Floats]:
        """Return six predictors that control for topic drift in a binary variable, by column name.

        They sum the variable's earlier `values` (0, 1 or NaN) over three spans, separately for the
        speaker and for other people. `series` is the variable's name.
        """
        sums = [
            *self.recent_sums(values),
            *self.decayed_past_sums(values, NEAR_WINDOW),
            *self.decayed_past_sums(values, FAR_WINDOW),
        ]
        return dict(zip(control_names(series), sums, strict=True))

    def recent_sums(self, values: Floats) -> tuple[Floats, Floats]:
        """Sum the last three non-missing values before each row of a conversation.

        The first array sums the same speaker's values, and the second those of other speakers.
        """
        is_known = ~np.isnan(values)
        sums = np.zeros((2, len(values)))
        n_seen = np.zeros((2, len(values)), np.int8)
        for rows, speaker_masks in self._lagged_rows(_MAX_LOOKBACK):
            is_counted = speaker_masks & (n_seen < _N_RECENT) & is_known[rows]
            n_seen += is_counted
            sums += is_counted & (values[rows] > 0)
        sums += (_N_RECENT - n_seen) * _mean_of_known(values)
        speaker_sums, others_sums = np.round(sums, _DECIMALS)
        return speaker_sums, others_sums

    def decayed_past_sums(self, values: Floats, span: int) -> tuple[Floats, Floats]:
        """Sum the mean-centred values of the `span` rows before each row, weighted by recency.

        The first array sums the same speaker's values, and the second those of other speakers.
        """
        centred = np.nan_to_num(values - _mean_of_known(values))
        sums = np.zeros((2, len(values)))
        for distance, (rows, speaker_masks) in enumerate(self._lagged_rows(span)):
            sums += speaker_masks * ((1 - distance / span) * centred[rows])
        speaker_sums, others_sums = np.round(sums, _DECIMALS)
        return speaker_sums, others_sums

    def decayed_future_sums(self, values: Floats, span: int) -> Floats:
        """Sum the mean-centred values of `span` rows from each row on, with decaying weights."""
        centred = values - _mean_of_known(values)
        sums = centred.copy()
        for distance, (rows, speaker_masks) in enumerate(self._lagged_rows(span - 1), start=1):
            exists = speaker_masks.any(axis=0)
            sums += (1 - distance / span) * np.bincount(rows[exists], centred[exists], len(values))
        return np.round(sums, _DECIMALS)

    def _lagged_rows(self, n_steps: int) -> Iterator[tuple[Ints, Mask]]:
        """For each lag from 1 to `n_steps`, yield the row that lies that far before every row.

        With it comes a (2, rows) mask: whether that row is the same speaker's, and whether it is
        another speaker's. Both are false before the start of the conversation.
        """
        rows = np.arange(len(self._speaker))
        for _ in range(n_steps):
            rows = self._earlier[rows]
            is_same_speaker = self._speaker[rows] == self._speaker
            yield rows, np.stack([is_same_speaker, ~is_same_speaker]) & (rows >= 0)


def _mean_of_known(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else 0.0
