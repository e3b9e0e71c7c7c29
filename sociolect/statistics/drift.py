"""Tell a reaction to the last thing said from a topic's drift, which makes all neighbours alike.

A model asks whether the last row predicts more than its neighbours do. So it has sums over the
earlier rows as controls: over the last three, and over more of them, weighted by their nearness.
A value that is unknown counts as the mean, so that it doesn't matter which outcome is called 1.
"""

from collections.abc import Iterator

import numpy as np

from sociolect.arrays import Floats, Ints, Mask

NEAR = 5  # rows, over which a neighbour's weight falls evenly to nothing
FAR = 20
_RECENT = 3  # rows
_REACH = 40  # rows, within which those are looked for
_DECIMALS = 6  # of a sum, so that its file is short


def control_names(series: str) -> list[str]:
    """Name the controls for some series, such as `mixed`, in the order of `Neighbours.controls`."""
    spans = ("recent", "near", "far")
    return [f"{whose}_{span}_{series}" for span in spans for whose in ("own", "heard")]


class Neighbours:
    """The rows before each of some rows, and whose they are.

    Args:
        earlier: For each row, the one before it in its conversation, or -1.
        speaker: A number for each row's speaker.
    """

    def __init__(self, earlier: Ints, speaker: Ints) -> None:
        self._earlier = np.append(earlier, -1)
        self._speaker = speaker

    def controls(self, series: str, values: Floats) -> dict[str, Floats]:
        """Compute each control for a series of 0, 1 and NaN, under its name."""
        sums = [*self.recent(values), *self.fading(values, NEAR), *self.fading(values, FAR)]
        return dict(zip(control_names(series), sums, strict=True))

    def recent(self, values: Floats) -> tuple[Floats, Floats]:
        """Sum the speaker's last three known values, and the others' last three."""
        is_known = ~np.isnan(values)
        sums = np.zeros((2, len(values)))
        n_seen = np.zeros((2, len(values)), np.int8)
        for rows, whose in self._steps_back(_REACH):
            is_counted = whose & (n_seen < _RECENT) & is_known[rows]
            n_seen += is_counted
            sums += is_counted & (values[rows] > 0)
        of_speaker, of_others = np.round(sums + (_RECENT - n_seen) * _mean(values), _DECIMALS)
        return of_speaker, of_others

    def fading(self, values: Floats, span: int) -> tuple[Floats, Floats]:
        """Sum the speaker's earlier values, and the others', centred and weighted by nearness."""
        centred = np.nan_to_num(values - _mean(values))
        sums = np.zeros((2, len(values)))
        for distance, (rows, whose) in enumerate(self._steps_back(span)):
            sums += whose * ((1 - distance / span) * centred[rows])
        of_speaker, of_others = np.round(sums, _DECIMALS)
        return of_speaker, of_others

    def coming(self, values: Floats, span: int) -> Floats:
        """Sum each row's value and those that follow it, centred and weighted by nearness."""
        centred = values - _mean(values)
        sums = centred.copy()
        for distance, (rows, whose) in enumerate(self._steps_back(span - 1), start=1):
            exists = whose.any(axis=0)
            sums += (1 - distance / span) * np.bincount(rows[exists], centred[exists], len(values))
        return np.round(sums, _DECIMALS)

    def _steps_back(self, n_steps: int) -> Iterator[tuple[Ints, Mask]]:
        """Step back from every row, and yield the rows that are reached.

        With them come two masks: whether that row is the same speaker's, and another speaker's.
        """
        rows = np.arange(len(self._speaker))
        for _ in range(n_steps):
            rows = self._earlier[rows]
            is_same_speaker = self._speaker[rows] == self._speaker
            yield rows, np.stack([is_same_speaker, ~is_same_speaker]) & (rows >= 0)


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else 0.0
