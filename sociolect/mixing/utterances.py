"""The table of utterances that the regressions are fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Floats
from sociolect.corpora.talk import NONE, Attributes
from sociolect.mixing.talk import TaggedTalk
from sociolect.statistics.drift import Neighbours

_COLUMNS = (
    *("conversation", "utterance", "speaker", "partner", "start", "end", "words", "clear"),
    *("language", "mixed", "shared", "own_mixed", "heard_mixed", "own_shared", "heard_shared"),
    *("continues", "own_recent_mixed", "heard_recent_mixed", "text"),
)


class ChoiceColumns(NamedTuple):
    """The columns about one language: whether it is an utterance's, and those before it."""

    chosen: str
    partner: str
    last: str
    own_recent: str
    heard_recent: str

    @classmethod
    def of(cls, language: str) -> "ChoiceColumns":
        """Name the columns of a language."""
        starts = ("", "partner_", "last_", "own_recent_", "heard_recent_")
        return cls(*(f"{start}in_{language}" for start in starts))


def own_columns(languages: Sequence[str]) -> list[str]:
    """The table's columns, besides those of attributes and codes."""
    return [*_COLUMNS, *(name for language in languages for name in ChoiceColumns.of(language))]


class Utterances:
    """What goes with each utterance of a corpus.

    Attributes:
        kept: The utterances with two clear words or more, since a shorter one can't mix.
        table: A row for each of those.
        neighbours: Of all the utterances.
        series: For all the utterances, `mixed`, `shared` and each language's `in_…`.
    """

    def __init__(self, talk: TaggedTalk, attributes: Attributes) -> None:
        role, clear = talk.said["role"].to_numpy(), talk.counts.sum(axis=1)
        self.kept = kept = np.flatnonzero(clear >= 2)
        self.neighbours = Neighbours(talk.said["earlier"].to_numpy(), role)
        self.series: dict[str, Floats] = {
            "mixed": talk.mixed_utterances.astype(float),
            "shared": np.isin(np.arange(len(role)), talk.utterance[talk.shared]).astype(float),
        }
        for number, language in enumerate(talk.languages):
            chosen = np.where(talk.main == NONE, np.nan, talk.main == number)
            self.series[ChoiceColumns.of(language).chosen] = chosen
        measures = {
            "words": np.diff(talk.edges)[kept],
            "clear": clear[kept],
            "language": np.array(talk.languages, object)[talk.main[kept]],
            **{
                name: Series(own[kept]).astype("Int64") for name, own in self._context(talk).items()
            },
        }
        parts = (talk.who(kept), talk.times(kept), DataFrame(measures), attributes.of(talk, kept))
        self.table = concat(parts, axis=1)
        self.table["text"] = [" ".join(talk.utterances[number].words) for number in kept]

    def _context(self, talk: TaggedTalk) -> dict[str, np.ndarray]:
        """Each series, and its values in the utterances before. NaN is unknown."""
        role, before = (talk.said[name].to_numpy() for name in ("role", "before"))
        own = (before != NONE) & (role[before] == role)
        heard = (before != NONE) & ~own
        own_gap = talk.said["own_gap"].to_numpy()
        heard_gap = talk.said["heard_gap"].to_numpy() & ~own_gap

        columns: dict[str, np.ndarray] = {name: self.series[name] for name in ("mixed", "shared")}
        for name in ("mixed", "shared"):
            columns[f"own_{name}"] = np.where(own_gap, np.nan, own * columns[name][before])
            columns[f"heard_{name}"] = np.where(heard_gap, np.nan, heard * columns[name][before])
        columns["continues"] = own | own_gap
        recent = self.neighbours.recent(columns["mixed"])
        columns["own_recent_mixed"], columns["heard_recent_mixed"] = recent
        for names in map(ChoiceColumns.of, talk.languages):
            chosen = self.series[names.chosen]
            last = Series(chosen).groupby(role).ffill().groupby(role).shift().to_numpy()
            partners = np.where(heard, chosen[before], np.nan)
            values = (chosen, partners, last, *self.neighbours.recent(chosen))
            columns.update(zip(names, values, strict=True))
        return columns
