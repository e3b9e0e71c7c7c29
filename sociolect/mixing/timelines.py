"""Who speaks which language, along each conversation."""

from typing import NamedTuple

import numpy as np

from sociolect.arrays import Ints
from sociolect.mixing.talk import TaggedTalk

MOST_TIMELINES = 1000
_STEPS, _MOST_SPEAKERS = 120, 8
_TIMED = 0.9  # of the utterances, for the line to run in minutes


class Timeline(NamedTuple):
    """A conversation, cut into equal steps.

    Attributes:
        speakers: Their codes. Where there are many, those who say least share the last row.
        words: The clear words, as (speakers, steps, languages).
        length: From its first word to its last, in the `unit`: minutes or words.
    """

    speakers: list[str]
    words: Ints
    length: float
    unit: str


def timelines(talk: TaggedTalk) -> dict[str, Timeline]:
    """The timeline of each conversation with a clear word, or of the longest if there are many."""
    conversation = talk.said["conversation"].to_numpy()[talk.clear["utterance"].to_numpy()]
    edges = np.searchsorted(conversation, np.arange(len(talk.conversations) + 1))
    longest = np.argsort(-np.diff(edges), kind="stable")[:MOST_TIMELINES]
    return {
        talk.conversations[number].id: _timeline(talk, slice(*edges[number : number + 2]))
        for number in np.sort(longest)
        if edges[number] < edges[number + 1]
    }


def _timeline(talk: TaggedTalk, own: slice) -> Timeline:
    clear = talk.clear.iloc[own]
    utterances, which = np.unique(clear["utterance"], return_inverse=True)
    starts = np.array([talk.utterances[number].start for number in utterances], float)
    timed = np.flatnonzero(~np.isnan(starts))
    if len(timed) >= _TIMED * len(starts) and np.ptp(starts[timed]) > 0:
        starts = np.interp(np.arange(len(starts)), timed, starts[timed])
        at, unit = (starts - starts.min())[which] / 60, "minutes"
        length = at.max()
    else:
        at, unit = clear["place"].to_numpy() - clear["place"].iloc[0], "words"
        length = at.max() + 1
    steps = min(_STEPS, len(at))
    step = np.minimum(at * steps / length, steps - 1).astype(int)

    roles, role, sizes = np.unique(clear["role"], return_inverse=True, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    names = talk.roles["code"].to_numpy()[roles[order]].tolist()
    if len(names) > _MOST_SPEAKERS:
        names[_MOST_SPEAKERS - 1 :] = [f"{len(names) - _MOST_SPEAKERS + 1} others"]
    words = np.zeros((len(names), steps, len(talk.languages)), np.int64)
    row = np.minimum(np.argsort(order), len(names) - 1)[role]
    np.add.at(words, (row, step, clear["language"].to_numpy()), 1)
    return Timeline(names, words, float(length), unit)
