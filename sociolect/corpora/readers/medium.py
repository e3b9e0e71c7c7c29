"""Guess whether a corpus's tables hold transcribed speech or written chat.

A transcriber's notes are removed only from speech, and `init` keeps the punctuation only of
writing. Tables with no sign of either therefore keep their brackets, and lose no text.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Literal

import regex

from sociolect.corpora.files import Reading
from sociolect.corpora.readers.parsed_table import ParsedTable
from sociolect.corpora.readers.table_rows import TableConversation

Medium = Literal["spoken", "written", "unknown"]

# An emoji, a link, or the start of "@ana", "#topic" or ":-)".
_CHAT_MARKER = regex.compile(
    r"\p{Emoji_Presentation}|https?://|(?<!\S)(?:[@#]\w|[:;]-?[()DP](?!\w))"
)
_MIN_NOTE_ROW_SHARE = 1 / 1000  # of rows with a transcriber's note, in speech
_MIN_CHAT_MARKER_SHARE = 1 / 200  # of words, in writing

# The size of the sample in which signs of writing are looked for.
_SAMPLED_CONVERSATIONS = 200
_TURNS_PER_CONVERSATION = 100
_WORDS_PER_TURN = 50


def guess_medium(tables: Sequence[ParsedTable], reading: Reading) -> Medium:
    """Return whether some tables are spoken or written: as `--format` says, or by their content."""
    if reading.format == "spoken":
        return "spoken"
    if reading.format == "written":
        return "written"
    if _has_signs_of_speech(tables):
        return "spoken"
    if _has_signs_of_writing(tables):
        return "written"
    return "unknown"


def _has_signs_of_speech(tables: Sequence[ParsedTable]) -> bool:
    """Return whether some tables have end times, or enough notes that only transcribers write."""
    if any(table.has_end_times for table in tables):
        return True
    note_row_count = sum(table.note_row_count for table in tables)
    return note_row_count >= _MIN_NOTE_ROW_SHARE * sum(table.row_count for table in tables)


def _has_signs_of_writing(tables: Sequence[ParsedTable]) -> bool:
    """Return whether a sample of some tables has a reply, or enough emoji, links and the like."""
    conversations = (conversation for table in tables for conversation in table.conversations)
    words = []
    for conversation in islice(conversations, _SAMPLED_CONVERSATIONS):
        if any(turn.is_reply for turn in conversation.turns):
            return True
        words += _sample_words(conversation)
    marker_count = len(_CHAT_MARKER.findall(" ".join(words)))
    return marker_count > _MIN_CHAT_MARKER_SHARE * len(words)


def _sample_words(conversation: TableConversation) -> list[str]:
    """Return the first words of evenly spaced turns of a conversation."""
    step = len(conversation.turns) // _TURNS_PER_CONVERSATION + 1
    sample = []
    for turn in conversation.turns[::step]:
        words = turn.text.split() or [word.text for word in turn.words]
        sample += words[:_WORDS_PER_TURN]
    return sample
