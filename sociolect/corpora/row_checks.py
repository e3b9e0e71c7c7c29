"""Check that a row of a coded sheet still points at the word that it was written for.

Text is compared in *pieces*, which are runs of letters or of digits, since no spreadsheet changes
those.
"""

from collections.abc import Collection
from functools import cached_property, lru_cache
from itertools import accumulate

from sociolect.corpora.attributes import loose_spelling, speaker_id
from sociolect.corpora.conversation import Conversation, Utterance
from sociolect.corpora.tables import Row
from sociolect.corpora.values import MISSING, parse_seconds

_LONG_CONTEXT = 8  # words; among so many, one may have been corrected since
_TIME_TOLERANCE = 0.5  # seconds


class SheetRowCheck:
    """Checks that a coding spreadsheet's rows still match the conversation they came from.

    The conversation's words must have no punctuation.

    Args:
        conversation: The conversation as it is now.
        our_columns: The sheet's columns that sociolect wrote.
    """

    def __init__(self, conversation: Conversation, our_columns: Collection[str]) -> None:
        self._conversation = conversation
        self._our_columns = our_columns

    def mismatch(self, row: Row, utterance: Utterance, index: int | None) -> str | None:
        """Return the name of a spreadsheet row's column that contradicts the conversation, or None.

        Two columns that are checked together are both named, as "start and end".

        Args:
            row: The sheet's row.
            utterance: The utterance that the row points at.
            index: The index of the row's word in it; None if the row is about the whole utterance.
        """
        cells = {name: row[name] for name in self._our_columns if row.get(name, "") not in MISSING}
        if index is None:
            if not _is_same_text(row.get("text", ""), " ".join(utterance.words)):
                return "text"
        elif not _matches_word(row["word"], cells.get("word_before"), utterance, index):
            return "word"
        speaker = cells.get("speaker")
        if speaker and not is_name_of_speaker(speaker, self._conversation, utterance.speaker):
            return "speaker"
        if not _overlaps_in_time(cells, utterance):
            return "start and end"
        if "context" in cells and not _is_in_utterance(cells["context"], utterance):
            return "context"
        if index is not None and not self._matches_left_and_right(cells, utterance, index):
            return "left and right"
        return None

    def _matches_left_and_right(self, cells: Row, utterance: Utterance, index: int) -> bool:
        """Return whether a spreadsheet row's `left` and `right` context match the transcript.

        The row is about the word at `index` in `utterance`. A long context may differ in one word.
        """
        left = _text_pieces(cells.get("left", ""))
        right = _text_pieces(cells.get("right", ""))
        if not (left or right):
            return True
        first_word = self._first_word_indices[utterance.number]
        word_index = first_word + index
        offset = self._piece_offsets[word_index]
        actual_left = self._all_pieces[max(0, offset - len(left)) : offset]
        differences = _count_differences(left, actual_left)

        # The right side starts at a switch's own word, after a token or after a whole utterance.
        phrase = cells.get("words") or cells.get("word", "")
        utterance_end = first_word + len(utterance.words)
        phrase_end = word_index + max(len(phrase.split()), 1)
        if "direction" in cells:
            right_starts = {word_index}
        else:
            right_starts = {min(phrase_end, utterance_end), utterance_end}
        right_offsets = [self._piece_offsets[right_start] for right_start in right_starts]
        differences += min(
            _count_differences(right, self._all_pieces[start : start + len(right)])
            for start in right_offsets
        )
        allowed = 1 if len(left) + len(right) >= _LONG_CONTEXT else 0
        return differences <= allowed

    @cached_property
    def _words(self) -> list[str]:
        return [word for utterance in self._conversation.utterances for word in utterance.words]

    @cached_property
    def _first_word_indices(self) -> dict[int, int]:
        """The index of each utterance's first word in the conversation, by utterance number."""
        utterances = self._conversation.utterances
        numbers = (utterance.number for utterance in utterances)
        indices = accumulate((len(utterance.words) for utterance in utterances), initial=0)
        return dict(zip(numbers, indices, strict=False))

    @cached_property
    def _all_pieces(self) -> list[str]:
        return [piece for word in self._words for piece in _word_pieces(word)]

    @cached_property
    def _piece_offsets(self) -> list[int]:
        """For each word, how many runs of letters or digits precede it in the conversation.

        A last item gives the total. Text is compared in such runs, which spreadsheets don't alter.
        """
        return list(accumulate((len(_word_pieces(word)) for word in self._words), initial=0))


def is_name_of_speaker(cell: str, conversation: Conversation, code: str) -> bool:
    """Return whether a spreadsheet cell names the speaker whose id is `code`.

    The cell may hold that id, or a corpus-wide name such as `talk1/ANA`.
    """
    if _is_same_text(cell, conversation.person(code)):
        return True
    return any(_is_same_text(speaker_id(name), code) for name in (cell, cell.rpartition("/")[2]))


def _matches_word(word: str, word_before: str | None, utterance: Utterance, index: int) -> bool:
    """Return whether an utterance has a spreadsheet row's word or phrase at `index`.

    If `word_before` is given, the preceding word in the utterance must match it too.
    """
    if not 0 <= index < len(utterance.words):
        return False
    phrase = " ".join(utterance.words[index : index + 1 + word.count(" ")])
    if not (_is_same_text(word, utterance.words[index]) or _is_same_text(word, phrase)):
        return False
    if not word_before or index == 0:
        return True
    return _is_same_text(word_before, utterance.words[index - 1])


def _overlaps_in_time(cells: Row, utterance: Utterance) -> bool:
    """Return whether a row's times overlap an utterance's, or either has none.

    They needn't be equal, because the user may have adjusted them.
    """
    start = parse_seconds(cells.get("start", ""))
    if start is None or utterance.start is None:
        return True
    end = parse_seconds(cells.get("end", ""))
    if end is None or utterance.end is None or end <= start:
        return abs(start - utterance.start) <= _TIME_TOLERANCE
    return start < utterance.end and utterance.start < end


def _is_in_utterance(context: str, utterance: Utterance) -> bool:
    utterance_pieces = _text_pieces(" ".join(utterance.words))
    return " ".join(_text_pieces(context)) in " ".join(utterance_pieces)


def _is_same_text(cell: str, text: str) -> bool:
    """Return whether a cell equals `text`, allowing for a spreadsheet's reformatting.

    The spreadsheet may have turned the text into a number, or into TRUE.
    """
    if cell == text:
        return True
    return _text_pieces(text) in (_text_pieces(cell), _text_pieces(cell.removesuffix(".0")))


def _count_differences(expected: list[str], actual: list[str]) -> int:
    """Count the positions at which two lists differ; `len(expected)` if their lengths differ."""
    if expected == actual:
        return 0
    if len(expected) != len(actual):
        return len(expected)
    return sum(piece != other for piece, other in zip(expected, actual, strict=True))


def _text_pieces(text: str) -> list[str]:
    return [piece for word in text.split() for piece in _word_pieces(word)]


@lru_cache(2**16)
def _word_pieces(word: str) -> list[str]:
    """Split a word into runs of lower-case letters, or of digits without leading zeros."""
    return loose_spelling(word.casefold()).split()
