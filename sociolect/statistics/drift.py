"""Tell a reaction to the last thing said from a topic's drift, which makes all neighbours alike.

A model asks whether the last row predicts more than the last three do. Short topics leave some
excess even so. So the model is fitted again, with the earlier rows weighted by their nearness, and
an effect is clear only if both fits find it.
"""

from collections.abc import Collection, Iterator

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Floats, Ints, Mask
from sociolect.statistics.model import Model
from sociolect.statistics.regression import regress

NEAR, FAR = 5, 20  # rows, over which a neighbour's weight falls evenly to nothing
_RECENT, _REACH = 3, 40  # rows


class Neighbours:
    """The rows before each of some rows, and whose they are.

    Args:
        earlier: For each row, the one before it in its conversation, or -1.
        speaker: A number for each row's speaker.
    """

    def __init__(self, earlier: Ints, speaker: Ints) -> None:
        self._earlier, self._speaker = np.append(earlier, -1), speaker

    def recent(self, values: Floats) -> tuple[Ints, Ints]:
        """Sum the speaker's own last three values, and the others'. NaN is passed over."""
        sums, seen = np.zeros((2, 2, len(values)), np.int64)
        for place, whose in self._steps(_REACH):
            counts = whose & (seen < _RECENT) & ~np.isnan(values[place])
            seen += counts
            sums += counts & (values[place] > 0)
        return sums[0], sums[1]

    def fading(self, values: Floats, *spans: int) -> list[Floats]:
        """For each span, the weighted sum of the speaker's own earlier values, and the others'."""
        centred = np.nan_to_num(values - np.nanmean(values))
        sums = np.zeros((len(spans), 2, len(values)))
        for step, (place, whose) in enumerate(self._steps(max(spans))):
            weights = np.maximum(1 - step / np.array(spans), 0)
            sums += weights[:, None, None] * (whose * centred[place])
        return list(sums.reshape(-1, len(values)))

    def coming(self, values: Floats, span: int) -> Floats:
        """The weighted sum of each row's own value and those that follow it."""
        centred = values - values.mean()
        sums: Floats = centred.copy()
        for step, (place, whose) in enumerate(self._steps(span - 1), 1):
            there = whose.any(axis=0)
            sums += (1 - step / span) * np.bincount(place[there], centred[there], len(values))
        return sums

    def _steps(self, steps: int) -> Iterator[tuple[Ints, Mask]]:
        """Step back from every row. Yield the row reached, and whether it is own or another's."""
        place = np.arange(len(self._speaker))
        for _ in range(steps):
            place = self._earlier[place]
            own = self._speaker[place] == self._speaker
            yield place, np.stack([own, ~own]) & (place >= 0)


def stricter(model: Model, table: DataFrame, sums: Collection[Floats], more: str = "") -> Model:
    """Fit a model again, with some weighted sums of the neighbours, and any `more` of a formula."""
    columns = {f"neighbours_{number}": own for number, own in enumerate(sums)}
    formula = " + ".join([model.formula, *columns, *filter(None, [more])])
    return regress(formula, table.assign(**columns), model.unit)
