"""Find the turns of a conversation that come before each pair's post."""

import numpy as np

from sociolect.arrays import Ints
from sociolect.style.replies import Replies

_PAIRS_PER_BATCH = 50_000
_NO_ROW = -1


def previous_pair_rows(replies: Replies) -> Ints:
    """For each post-reply pair, return the index of the pair whose reply is its post, or -1.

    Rows are matched by speaker and text, and not by position, so this works in a thread too.
    """
    n_rows = len(replies.conversation)
    previous_rows = np.full(n_rows, _NO_ROW)
    if replies.settings.turns == "first":
        return previous_rows

    row_of_reply: dict[tuple[int, str], int] = {}  # by speaker and text, within one conversation
    current_conversation = None
    for start in range(0, n_rows, _PAIRS_PER_BATCH):
        rows = np.arange(start, min(start + _PAIRS_PER_BATCH, n_rows))
        batch = zip(
            rows,
            replies.conversation[rows].tolist(),
            replies.speaker[rows].tolist(),
            replies.listener[rows].tolist(),
            replies.text(rows, "post"),
            replies.text(rows, "reply"),
            strict=True,
        )
        for row, conversation, speaker, listener, post, reply in batch:
            if conversation != current_conversation:
                current_conversation = conversation
                row_of_reply = {}
            previous_rows[row] = row_of_reply.get((listener, post), _NO_ROW)
            row_of_reply[speaker, reply] = row
    return previous_rows


def earlier_turns(
    replies: Replies, previous_rows: Ints, rows: Ints, max_turns: int
) -> list[list[str]]:
    """Return the conversation history of each post-reply pair in `rows`, oldest turn first.

    A history has up to `max_turns` turns from before the post. `previous_rows` has the row of the
    pair that precedes each pair, or -1.
    """
    turns: list[list[str]] = [[] for _ in rows]
    active = np.arange(len(rows))  # the entries of `turns` that may have a still earlier turn
    current_rows = rows
    for _ in range(max_turns):
        current_rows = previous_rows[current_rows]
        has_turn = current_rows != _NO_ROW
        if not has_turn.any():
            break
        active = active[has_turn]
        current_rows = current_rows[has_turn]
        for index, post in zip(active.tolist(), replies.text(current_rows, "post"), strict=True):
            turns[index].insert(0, post)
    return turns
