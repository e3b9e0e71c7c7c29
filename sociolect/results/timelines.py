"""Who uses which language, or which variant, along each conversation."""

from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Ints
from sociolect.corpora.word_table import WordTable

MOST_TIMELINES = 1000
_STEPS, _MOST_SPEAKERS = 120, 8
_TIMED = 0.9  # of the utterances, for the line to run in minutes


class Timeline(NamedTuple):
    """A conversation, cut into equal steps.

    Attributes:
        speakers: Their codes. Where there are many, those who say least share the last row.
        words: The counted words, as (speakers, steps, kinds).
        length: From its first word to its last, in the `unit`: minutes or words.
    """

    speakers: list[str]
    words: Ints
    length: float
    unit: str


def timelines(talk: WordTable, places: Ints, kinds: Ints, size: int) -> dict[str, Timeline]:
    """The timeline of each conversation that has some of some words, or of those with the most.

    Each word is of one of `size` kinds, such as its language.
    """
    said = talk.utterance_table.iloc[talk.utterance_of_word[places]]
    words = DataFrame({"place": places, "kind": kinds, "utterance": said.index})
    words["role"] = said["role"].to_numpy()
    edges = np.searchsorted(said["conversation"], np.arange(len(talk.conversations) + 1))
    longest = np.argsort(-np.diff(edges), kind="stable")[:MOST_TIMELINES]
    return {
        talk.conversations[n].id: _timeline(talk, words.iloc[edges[n] : edges[n + 1]], size)
        for n in np.sort(longest)
        if edges[n] < edges[n + 1]
    }


def _timeline(talk: WordTable, marked: DataFrame, size: int) -> Timeline:
    """Place some words along their whole conversation, in minutes if it is timed."""
    conversations = talk.utterance_table["conversation"].to_numpy()
    conversation = conversations[marked["utterance"].iloc[0]]
    first, stop = conversations.searchsorted([conversation, conversation + 1])
    starts = np.array([utterance.start for utterance in talk.utterances[first:stop]], float)
    timed = np.flatnonzero(~np.isnan(starts))
    if len(timed) >= _TIMED * len(starts) and np.ptp(starts[timed]) > 0:
        starts = np.interp(np.arange(len(starts)), timed, starts[timed])
        minutes = (starts - starts.min()) / 60
        at = minutes[marked["utterance"].to_numpy() - first]
        length = minutes.max()
        unit = "minutes"
    else:
        at = marked["place"].to_numpy() - talk.utterance_starts[first]
        length = talk.utterance_starts[stop] - talk.utterance_starts[first]
        unit = "words"
    steps = min(_STEPS, talk.utterance_starts[stop] - talk.utterance_starts[first])
    step = np.minimum(at * steps / length, steps - 1).astype(int)

    roles, role, sizes = np.unique(marked["role"], return_inverse=True, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    names = talk.roles["code"].to_numpy()[roles[order]].tolist()
    if len(names) > _MOST_SPEAKERS:
        names[_MOST_SPEAKERS - 1 :] = [f"{len(names) - _MOST_SPEAKERS + 1} others"]
    words = np.zeros((len(names), steps, size), np.int64)
    row = np.minimum(np.argsort(order), len(names) - 1)[role]
    np.add.at(words, (row, step, marked["kind"].to_numpy()), 1)
    return Timeline(names, words, float(length), unit)
