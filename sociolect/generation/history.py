"""The turns before each pair's post."""

import numpy as np

from sociolect.arrays import Ints
from sociolect.style.replies import Replies

_AT_ONCE = 50_000  # pairs


def earlier_pairs(replies: Replies) -> Ints:
    """For each pair, the one whose reply is its post, or -1. That holds in a thread too."""
    found = np.full(len(replies.conversation), -1)
    if replies.settings.turns == "first":
        return found
    said: dict[tuple[int, str], int] = {}
    conversation = -1
    for start in range(0, len(found), _AT_ONCE):
        rows = np.arange(start, min(start + _AT_ONCE, len(found)))
        numbers = (
            own[rows].tolist() for own in (replies.conversation, replies.speaker, replies.listener)
        )
        texts = (replies.text(rows, column) for column in ("post", "reply"))
        for row, talk, speaker, listener, post, reply in zip(rows, *numbers, *texts, strict=True):
            if talk != conversation:
                said, conversation = {}, talk
            found[row] = said.get((listener, post), -1)
            said[speaker, reply] = row
    return found


def earlier_turns(replies: Replies, earlier: Ints, rows: Ints, most: int) -> list[list[str]]:
    """Up to `most` turns before each of some pairs' posts, from the oldest."""
    turns: list[list[str]] = [[] for _ in rows]
    places, current = np.arange(len(rows)), rows
    for _ in range(most):
        before = earlier[current]
        if not (known := before >= 0).any():
            break
        places, current = places[known], before[known]
        for place, text in zip(places.tolist(), replies.text(current, "post"), strict=True):
            turns[place].insert(0, text)
    return turns
