"""Join a sheet that sociolect wrote, and that a user has coded, to the words that it is about."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import conversation_key, loose
from sociolect.corpora.conversation import Conversation, Utterance
from sociolect.corpora.files import UTF8, Reading
from sociolect.corpora.model_labels import is_mark
from sociolect.corpora.tables import Row, read_table, unguarded, whole_number
from sociolect.corpora.words import as_spoken
from sociolect.errors import SociolectError

_PLACE = ("conversation", "utterance", "position", "speaker", "person", "partner", "start", "end")
TOKEN_COLUMNS = (
    *(*_PLACE, "left", "word", "right", "word_before", "word_after"),
    *("own_last", "partner_last", "partner_habit"),
)
# Our own columns in each kind of table. In another kind, such a name is the user's.
_OURS = {
    "words": "word language switch split text confidence doubtful context checked guess reply_to "
    "local_id translation gloss",
    "switches": "kind direction left right word_before word span span_in_utterance "
    "previous_speaker translation gloss",
    "stretches": "host language length place left words right word pos after_pause after_retrace",
    "utterances": "words clear language mixed shared own_mixed heard_mixed own_shared heard_shared "
    "continues own_recent_mixed heard_recent_mixed text",
    "tokens": " ".join(TOKEN_COLUMNS[len(_PLACE) :]),
}
_OF_PREDICTIONS = (
    *_PLACE,
    "text",
    "left",
    "word",
    "right",
    "label",
    "predicted",
    "confidence",
    "probability",
    "cluster",
)
_CHOICES = ("", "partner_", "last_", "own_recent_", "heard_recent_")
_RENAMED = ("attribute_", "original_")
_FOR_R = {"NA": "", "'NA": "NA"}
_Rows = list[tuple[int, Row]]


def join_codes(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Add a sheet's own columns as annotations. Its places count bare words, so all become bare.

    Args:
        conversations: The corpus.
        path: A table with `conversation` and `utterance`, and `position` and `word` or else `text`.
        reading: It counts the rows.
        partial: Whether the sheet may be about other conversations too.
    """
    sheet: dict[str, _Rows] = defaultdict(list)
    for line, row in _read(path, reading):
        row.update({name: unguarded(cell) for name, cell in row.items()})
        if "clear" in row and "text" in row:  # the utterances are written for R
            row.update({name: _FOR_R[cell] for name, cell in row.items() if cell in _FOR_R})
        if not ({"position", "word"} <= row.keys() or "text" in row):
            problem = "codes need position and word, or text, so that their places can be checked."
            raise SociolectError.at(path, line, problem)
        sheet[conversation_key(row["conversation"])].append((line, row))
    for talk in map(as_spoken, conversations):
        key = conversation_key(talk.id)
        rows = sheet.pop(key, None) or (sheet.pop(loose(key), []) if key.isdecimal() else [])
        reading.choices["row of codes"] += len(rows)
        yield _coded(talk, rows, path) if rows else talk
    if sheet and not partial:
        line, row = next(iter(sheet.values()))[0]
        raise SociolectError.at(path, line, f'the corpus has no "{row["conversation"]}".')


def token_sheet_columns(path: Path, reading: Reading) -> list[str]:
    """The columns of some codes, if they are a variable's tokens with their variants; else none."""
    _, row = next(_read(path, reading), (0, {}))
    are_tokens = "variant" in row and (_kind_of(row) == "tokens" or "language" not in row)
    return list(row) if are_tokens else []


def is_a_column_of_predictions(name: str) -> bool:
    """Whether a label model's sheet has a use of its own for a name."""
    return name in _OF_PREDICTIONS


def _read(path: Path, reading: Reading) -> Iterator[tuple[int, Row]]:
    plain = Reading(encoding=reading.speakers_encoding or UTF8)
    return read_table(path, ("conversation", "utterance"), plain)


def _coded(talk: Conversation, rows: _Rows, path: Path) -> Conversation:
    utterances = {said.number: said for said in talk.utterances}
    columns = _coded_columns(rows[0][1], talk)
    codes: dict[int, dict[tuple[str, int | None], str]] = defaultdict(dict)
    for line, row in rows:
        said = utterances.get(whole_number(path, line, row, "utterance"))
        place = whole_number(path, line, row, "position") - 1 if "position" in row else None
        if not said or not _is_about(row, said, place):
            raise SociolectError.at(
                path,
                line,
                f'"{talk.id}" doesn\'t have "{row.get("word", row.get("text", ""))[:40]}" there, '
                "so it has changed since this sheet was written. Give the corpus as it was then.",
            )
        for name in filter(row.get, columns):
            if codes[said.number].setdefault((name, place), row[name]) != row[name]:
                raise SociolectError.at(path, line, f"an earlier row gives this another {name}.")
    coded = (_with_codes(said, codes.get(said.number, {})) for said in talk.utterances)
    return replace(talk, utterances=tuple(coded))


def _kind_of(columns: Collection[str]) -> str:
    """Which of our tables a sheet was: the one that it has most columns of."""
    return max(_OURS, key=lambda kind: len({*_OURS[kind].split()} & {*columns}))


def _coded_columns(row: Row, talk: Conversation) -> list[str]:
    """The columns that are neither ours nor the corpus's attributes."""
    facts = {name for speaker in talk.speakers.values() for name in speaker.attributes}
    facts |= {name for name in row if f"partner_{name}" in row}
    by_a_model = "predicted" in row and any(map(is_mark, row))
    ours = _OF_PREDICTIONS if by_a_model else _OURS[_kind_of(row)].split()
    known = {*_PLACE, *ours, *talk.attributes, *facts}
    known |= {f"partner_{name}" for name in facts}
    tags = (name.removeprefix("last_in_") for name in row if name.startswith("last_in_"))
    known |= {f"{start}in_{tag}" for tag in tags for start in _CHOICES}
    return [name for name in row if name not in known and not name.startswith(_RENAMED)]


def _is_about(row: Row, said: Utterance, place: int | None) -> bool:
    if place is None:
        return _same(row["text"], " ".join(said.words))
    if not 0 <= place < len(said.words):
        return False
    phrase = " ".join(said.words[place : place + 1 + row["word"].count(" ")])
    if not (_same(row["word"], said.words[place]) or _same(row["word"], phrase)):
        return False
    before = row.get("word_before") if place else None
    return not before or _same(before, said.words[place - 1])


def _same(cell: str, text: str) -> bool:
    """Whether a cell has some text, which a spreadsheet may have taken for a number or a truth."""
    return loose(cell.casefold().removesuffix(".0")) == loose(text.casefold())


def _with_codes(said: Utterance, codes: Mapping[tuple[str, int | None], str]) -> Utterance:
    whole, words = dict(said.annotations), dict(said.word_annotations)
    for (name, place), code in codes.items():
        if place is None:
            whole[name] = code
        elif whole.get(name) != code:
            own = words.get(name, ("",) * len(said.words))
            words[name] = (*own[:place], code, *own[place + 1 :])
    return replace(said, annotations=whole, word_annotations=words) if codes else said
