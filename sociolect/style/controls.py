"""Each pair's values of the attributes that the listener contrast holds fixed."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from sociolect.arrays import Floats, Ints
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.reading import stream_corpus
from sociolect.corpora.tables import column_name
from sociolect.corpora.values import as_number, is_quantity
from sociolect.errors import SociolectError, listed
from sociolect.style.pairs import pairs
from sociolect.style.settings import PairSettings

log = logging.getLogger(__name__)

MAX_LEVELS = 2000  # of all the controls together


def read_controls(
    settings: PairSettings, given: Sequence[str]
) -> tuple[list[Ints | Floats], list[str]]:
    """Columns for `FixedEffects`, with an entry for each pair in the cache, and any warnings.

    A quantity has a linear effect, and any other control has one for each value. An unknown value
    counts as one more.
    """
    names = list(dict.fromkeys(map(_name, given)))
    if settings.attribute in (name.removeprefix("listener_") for name in names):
        raise SociolectError(
            f"controls: {settings.attribute} is what the contrast tests. Remove it."
        )
    columns: list[Ints | Floats] = []
    warnings, levels = [], 0
    for name, (written, places) in (_read(settings, names) if names else {}).items():
        if (unknown := places == 0).mean() > 0.05:
            warnings.append(
                f"The control {name} is unknown for {unknown.mean():.0%} of the replies, so it is "
                "held fixed only in part."
            )
        numbers = np.array(list(map(as_number, written)), float)[places]
        if is_quantity(name, written) and np.isnan(numbers).mean() - unknown.mean() < 0.5:
            columns.append(np.nan_to_num(numbers, nan=float(np.nanmean(numbers))))
            columns.append(np.where(np.isnan(numbers), places, -1))
        else:
            columns.append(places)
        if (levels := levels + len(np.unique(columns[-1]))) > MAX_LEVELS:
            problem = f"with {name}, they have {levels:,} values, and the most is {MAX_LEVELS:,}"
            raise SociolectError(f"controls: {problem}. Group its values.")
    return columns, warnings


def _name(written: str) -> str:
    name = column_name(written.replace(".", "_"))
    return {"sex": "gender", "listener_sex": "listener_gender"}.get(name, name)


def _read(settings: PairSettings, names: Sequence[str]) -> dict[str, tuple[list[str], Ints]]:
    """For each control, its values from the unknown one, and each pair's place among them."""
    values = {name: defaultdict(count(1).__next__, {"": 0}) for name in names}
    places: dict[str, list[int]] = {name: [] for name in names}
    known: set[str] = set()
    for talk in stream_corpus(settings.corpus, settings.speakers, settings.reading()):
        for pair in pairs(talk, settings.attribute, settings.turns, Counter()):
            known.update(talk.attributes, pair.listener.attributes)
            for name in names:
                places[name].append(values[name][_value(name, talk, pair.listener).casefold()])
    if absent := [name for name in names if len(values[name]) == 1]:
        raise SociolectError(
            f'controls: no conversation or listener has "{absent[0]}". They have: '
            f"{listed(sorted(known), 20)}. A table in data.conversations adds more."
        )
    return {name: (list(values[name]), np.array(places[name])) for name in names}


def _value(name: str, talk: Conversation, listener: Speaker) -> str:
    theirs: Mapping[str, str] = listener.attributes
    return (
        talk.attributes.get(name)
        or theirs.get(name)
        or theirs.get(name.removeprefix("listener_"), "")
    )
