"""Count who uses which language, or which variant, along each conversation."""

from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Ints
from sociolect.corpora.word_table import WordTable

MAX_TIMELINES = 1000
_MAX_BINS = 120
_MAX_SPEAKER_ROWS = 8
_MIN_TIMED_SHARE = 0.9  # of the utterances need a start time, for the axis to be in minutes


class Timeline(NamedTuple):
    """One conversation's word counts by speaker and category, in equal bins from start to end.

    Attributes:
        speakers: Each row's speaker code. If there are many, the quietest share the last row.
        words: The word counts, with the shape (speakers, bins, categories).
        length: From its first word to its last, in the `unit`: minutes or words.
    """

    speakers: list[str]
    words: Ints
    length: float
    unit: str


def build_timelines(
    word_table: WordTable, word_indices: Ints, categories: Ints, n_categories: int
) -> dict[str, Timeline]:
    """Build a timeline of some words for each conversation that has any, by conversation id.

    If there are over `MAX_TIMELINES` conversations, those with the most such words are kept.

    Args:
        word_table: The corpus.
        word_indices: The words to count, in ascending order.
        categories: Each of those words' category number, such as its language or variant.
        n_categories: How many categories there are.
    """
    utterances = word_table.utterance_table.iloc[word_table.utterance_of_word[word_indices]]
    words = DataFrame({"word": word_indices, "category": categories, "utterance": utterances.index})
    words["role"] = utterances["role"].to_numpy()
    n_conversations = len(word_table.conversations)
    starts = np.searchsorted(utterances["conversation"], np.arange(n_conversations + 1))
    largest = np.argsort(-np.diff(starts), kind="stable")[:MAX_TIMELINES]

    timeline_by_id = {}
    for index in np.sort(largest):
        if starts[index] < starts[index + 1]:
            conversation_words = words.iloc[starts[index] : starts[index + 1]]
            conversation_id = word_table.conversations[index].id
            timeline_by_id[conversation_id] = _timeline(
                word_table, conversation_words, n_categories
            )
    return timeline_by_id


def _timeline(word_table: WordTable, words: DataFrame, n_categories: int) -> Timeline:
    """Build one conversation's timeline: its word counts by speaker, bin and category.

    The bins are equal spans of time if the utterances have times, and otherwise of words.
    """
    conversation_of_utterance = word_table.utterance_table["conversation"].to_numpy()
    conversation = conversation_of_utterance[words["utterance"].iloc[0]]
    first, stop = conversation_of_utterance.searchsorted([conversation, conversation + 1])
    n_words = word_table.utterance_starts[stop] - word_table.utterance_starts[first]

    seconds = np.array([utterance.start for utterance in word_table.utterances[first:stop]], float)
    timed = np.flatnonzero(~np.isnan(seconds))
    if len(timed) >= _MIN_TIMED_SHARE * len(seconds) and np.ptp(seconds[timed]) > 0:
        seconds = np.interp(np.arange(len(seconds)), timed, seconds[timed])
        minutes = (seconds - seconds.min()) / 60
        positions = minutes[words["utterance"].to_numpy() - first]
        length = minutes.max()
        unit = "minutes"
    else:
        positions = words["word"].to_numpy() - word_table.utterance_starts[first]
        length = n_words
        unit = "words"
    n_bins = min(_MAX_BINS, n_words)
    bin_of_word = np.minimum(positions * n_bins / length, n_bins - 1).astype(int)

    speakers, row_of_word = _speaker_rows(word_table, words)
    counts = np.zeros((len(speakers), n_bins, n_categories), np.int64)
    np.add.at(counts, (row_of_word, bin_of_word, words["category"].to_numpy()), 1)
    return Timeline(speakers, counts, float(length), unit)


def _speaker_rows(word_table: WordTable, words: DataFrame) -> tuple[list[str], Ints]:
    """Return a timeline's row labels, from the most talkative speaker, and each word's row."""
    roles, role_of_word, n_words = np.unique(words["role"], return_inverse=True, return_counts=True)
    order = np.argsort(-n_words, kind="stable")
    labels = word_table.roles["code"].to_numpy()[roles[order]].tolist()
    if len(labels) > _MAX_SPEAKER_ROWS:
        n_named = _MAX_SPEAKER_ROWS - 1
        labels[n_named:] = [f"{len(labels) - n_named} others"]
    row_of_role = np.minimum(np.argsort(order), len(labels) - 1)
    return labels, row_of_role[role_of_word]
