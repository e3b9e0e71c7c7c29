"""Check that a row of a coded sheet still points at the word that it was written for."""

from collections.abc import Collection
from functools import cached_property, lru_cache
from itertools import accumulate

from sociolect.corpora.attributes import loose, speaker_id
from sociolect.corpora.conversation import Conversation, Utterance
from sociolect.corpora.tables import Row
from sociolect.corpora.values import MISSING, seconds

_LONG_CONTEXT = 8  # words; among so many, one may have been corrected since
_TIME_SLACK = 0.5  # seconds


class PlaceCheck:
    """Compares what a sheet's rows hold with one conversation, in bare words.

    Args:
        conversation: The conversation as it is now.
        our_columns: The sheet's columns that sociolect wrote.
    """

    def __init__(self, conversation: Conversation, our_columns: Collection[str]) -> None:
        self._conversation = conversation
        self._our_columns = our_columns

    def mismatch(self, row: Row, utterance: Utterance, index: int | None) -> str | None:
        """Name the columns that don't fit a word or, with no `index`, an utterance; else None."""
        cells = {name: row[name] for name in self._our_columns if row.get(name, "") not in MISSING}
        if index is None:
            if not _is_same_text(row.get("text", ""), " ".join(utterance.words)):
                return "text"
        elif not _has_word(row["word"], cells.get("word_before"), utterance, index):
            return "word"
        if "speaker" in cells and not names_speaker(
            cells["speaker"], self._conversation, utterance.speaker
        ):
            return "speaker"
        if not _overlaps_in_time(cells, utterance):
            return "start and end"
        if "context" in cells and not _is_part_of(cells["context"], utterance):
            return "context"
        if index is not None and not self._has_sides(cells, utterance, index):
            return "left and right"
        return None

    def _has_sides(self, cells: Row, utterance: Utterance, index: int) -> bool:
        """Whether the talk on each side of a word is what the row shows, but for one correction."""
        left = _pieces(cells.get("left", ""))
        right = _pieces(cells.get("right", ""))
        if not (left or right):
            return True
        first_word = self._first_words[utterance.number]
        place = first_word + index
        offset = self._offsets[place]
        differences = _differences(left, self._all_pieces[max(0, offset - len(left)) : offset])

        # The right side starts at a switch's own word, after a token or after a whole utterance.
        phrase = cells.get("words") or cells.get("word", "")
        last_place = first_word + len(utterance.words)
        right_places = {min(place + len(phrase.split() or [""]), last_place), last_place}
        if "direction" in cells:
            right_places = {place}
        right_offsets = [self._offsets[right_place] for right_place in right_places]
        differences += min(
            _differences(right, self._all_pieces[start : start + len(right)])
            for start in right_offsets
        )
        allowed = 1 if len(left) + len(right) >= _LONG_CONTEXT else 0
        return differences <= allowed

    @cached_property
    def _words(self) -> list[str]:
        return [word for utterance in self._conversation.utterances for word in utterance.words]

    @cached_property
    def _first_words(self) -> dict[int, int]:
        """The place of each utterance's first word among all the words, by its number."""
        utterances = self._conversation.utterances
        places = accumulate((len(utterance.words) for utterance in utterances), initial=0)
        return dict(zip((utterance.number for utterance in utterances), places, strict=False))

    @cached_property
    def _all_pieces(self) -> list[str]:
        return [piece for word in self._words for piece in _word_pieces(word)]

    @cached_property
    def _offsets(self) -> list[int]:
        """The place of each word's first piece among all the pieces, and then their number."""
        return list(accumulate((len(_word_pieces(word)) for word in self._words), initial=0))


def names_speaker(cell: str, conversation: Conversation, code: str) -> bool:
    """Whether a cell names a speaker: by her id, or as a person such as `talk1/ANA`."""
    if _is_same_text(cell, conversation.person(code)):
        return True
    return any(_is_same_text(speaker_id(name), code) for name in (cell, cell.rpartition("/")[2]))


def _has_word(word: str, word_before: str | None, utterance: Utterance, index: int) -> bool:
    if not 0 <= index < len(utterance.words):
        return False
    phrase = " ".join(utterance.words[index : index + 1 + word.count(" ")])
    if not (_is_same_text(word, utterance.words[index]) or _is_same_text(word, phrase)):
        return False
    return not (word_before and index) or _is_same_text(word_before, utterance.words[index - 1])


def _overlaps_in_time(cells: Row, utterance: Utterance) -> bool:
    """Whether a row's times overlap an utterance's, where both have some. They may be adjusted."""
    start = seconds(cells.get("start", ""))
    if start is None or utterance.start is None:
        return True
    end = seconds(cells.get("end", ""))
    if end is None or utterance.end is None or end <= start:
        return abs(start - utterance.start) <= _TIME_SLACK
    return start < utterance.end and utterance.start < end


def _is_part_of(context: str, utterance: Utterance) -> bool:
    return " ".join(_pieces(context)) in " ".join(_pieces(" ".join(utterance.words)))


def _is_same_text(cell: str, text: str) -> bool:
    """Whether a cell has some text, which a spreadsheet may have taken for a number or a truth."""
    if cell == text:
        return True
    return _pieces(cell) == _pieces(text) or _pieces(cell.removesuffix(".0")) == _pieces(text)


def _differences(expected: list[str], actual: list[str]) -> int:
    if expected == actual:
        return 0
    if len(expected) != len(actual):
        return len(expected)
    return sum(piece != other for piece, other in zip(expected, actual, strict=True))


def _pieces(text: str) -> list[str]:
    return [piece for word in text.split() for piece in _word_pieces(word)]


@lru_cache(2**16)
def _word_pieces(word: str) -> list[str]:
    """Cut a word into runs of letters or digits, which no spreadsheet changes."""
    return loose(word.casefold()).split()
