"""The table of utterances that the regressions are fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Floats
from sociolect.corpora.word_table import NO_INDEX, RoleAttributes
from sociolect.mixing.talk import TaggedTalk
from sociolect.statistics.drift import FAR, NEAR, Neighbours, control_names

SHARED_BEFORE = ("near_shared", "far_shared")
SHARED_FROM_HERE = ("coming_near_shared", "coming_far_shared")
_COLUMNS = (
    *("conversation", "utterance", "speaker", "partner", "start", "end", "words", "clear"),
    *("language", "mixed", "shared", "own_mixed", "heard_mixed", "own_shared", "heard_shared"),
    *("continues", "text"),
)
_LONGEST = 30  # unambiguous words. Longer utterances are too few to have a mean of their own


class ChoiceColumns(NamedTuple):
    """The columns about choosing one language.

    Attributes:
        chosen: Whether the utterance is mainly in it.
        partner: Whether the utterance that it answers is.
        last: Whether the speaker's last utterance was.
    """

    chosen: str
    partner: str
    last: str

    @classmethod
    def of(cls, language: str) -> "ChoiceColumns":
        """Name the columns of a language."""
        return cls(f"in_{language}", f"partner_in_{language}", f"last_in_{language}")


def all_controls(languages: Sequence[str]) -> list[str]:
    """Name every column that is a control for drift."""
    outcomes = ["mixed", *(ChoiceColumns.of(language).chosen for language in languages)]
    names = [name for outcome in outcomes for name in control_names(outcome)]
    return [*names, *SHARED_BEFORE, *SHARED_FROM_HERE]


def reserved_columns(languages: Sequence[str]) -> list[str]:
    """Name the table's columns, besides those of attributes and codes."""
    choices = [name for language in languages for name in ChoiceColumns.of(language)]
    return [*_COLUMNS, *choices, *all_controls(languages)]


class Utterances:
    """What goes with each utterance of a corpus.

    Attributes:
        kept: The utterances with two unambiguous words or more, since a shorter one can't mix.
        table: A row for each of those.
        weighted_sums: For the same rows, the controls that only the models use.
    """

    def __init__(self, talk: TaggedTalk, attributes: RoleAttributes) -> None:
        self._talk = talk
        self._role = talk.utterance_table["role"].to_numpy()
        self._before = talk.utterance_table["before"].to_numpy()
        self._follows_own = (self._before != NO_INDEX) & (self._role[self._before] == self._role)
        self._follows_other = (self._before != NO_INDEX) & ~self._follows_own
        self._neighbours = Neighbours(talk.utterance_table["earlier"].to_numpy(), self._role)
        lengths = talk.counts.sum(axis=1)
        self.kept = np.flatnonzero(lengths >= 2)

        mixed = talk.mixed_utterances.astype(float)
        shared = np.isin(np.arange(len(lengths)), talk.utterance_of_word[talk.shared]).astype(float)
        columns = self._context(mixed, shared) | self._neighbours.controls("mixed", mixed)
        for number, language in enumerate(talk.languages):
            columns |= self._choice(number, ChoiceColumns.of(language))
        columns |= self._shared_controls(shared, lengths)

        context = DataFrame({name: values[self.kept] for name, values in columns.items()})
        controls = all_controls(talk.languages)
        weighted_sums = [name for name in controls if "_recent_" not in name]
        self.weighted_sums = context[weighted_sums]
        context = context.drop(columns=weighted_sums)
        context = context.astype({name: "Int64" for name in context if name not in controls})
        measures = {
            "words": np.diff(talk.utterance_starts)[self.kept],
            "clear": lengths[self.kept],
            "language": np.array(talk.languages, object)[talk.main[self.kept]],
        }
        parts = [
            talk.utterance_locations(self.kept),
            talk.times(self.kept),
            DataFrame(measures),
            context,
        ]
        self.table = concat([*parts, attributes.for_utterances(talk, self.kept)], axis=1)
        self.table["text"] = [" ".join(talk.utterances[number].words) for number in self.kept]

    def _context(self, mixed: Floats, shared: Floats) -> dict[str, Floats]:
        """Give each series, and its value in the utterance before. NaN is unknown."""
        own_gap = self._talk.utterance_table["own_gap"].to_numpy()
        heard_gap = self._talk.utterance_table["heard_gap"].to_numpy() & ~own_gap
        columns = {"mixed": mixed, "shared": shared}
        for name in ("mixed", "shared"):
            previous = columns[name][self._before]
            columns[f"own_{name}"] = np.where(own_gap, np.nan, self._follows_own * previous)
            columns[f"heard_{name}"] = np.where(heard_gap, np.nan, self._follows_other * previous)
        columns["continues"] = (self._follows_own | own_gap).astype(float)
        return columns

    def _choice(self, language: int, names: ChoiceColumns) -> dict[str, Floats]:
        """Give the columns about choosing one language, with their controls."""
        chosen = np.where(self._talk.main == NO_INDEX, np.nan, self._talk.main == language)
        latest_known = Series(chosen).groupby(self._role).ffill()
        return {
            names.chosen: chosen,
            names.partner: np.where(self._follows_other, chosen[self._before], np.nan),
            names.last: latest_known.groupby(self._role).shift().to_numpy(),
            **self._neighbours.controls(names.chosen, chosen),
        }

    def _shared_controls(self, shared: Floats, lengths: Floats) -> dict[str, Floats]:
        """Sum the shared words on both sides of each utterance, whoever says them.

        A long utterance is likelier to have one whatever its topic, so each counts by its excess
        over the utterances of its length. Otherwise the sums would make an effect of length.
        """
        usual = Series(shared).groupby(np.minimum(lengths, _LONGEST)).transform("mean")
        excess = shared - usual.to_numpy()
        columns = {}
        for span, before, after in zip((NEAR, FAR), SHARED_BEFORE, SHARED_FROM_HERE, strict=True):
            of_speaker, of_others = self._neighbours.fading(excess, span)
            columns[before] = np.round(of_speaker + of_others, 6)
            columns[after] = self._neighbours.coming(excess, span)
        return columns
