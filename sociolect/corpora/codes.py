"""Join a sheet that sociolect wrote, and that a user has coded, to the words that it is about."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import conversation_key, loose_spelling
from sociolect.corpora.conversation import (
    AFTER_PAUSE,
    AFTER_RETRACE,
    POS,
    Conversation,
    Utterance,
)
from sociolect.corpora.corpus import annotation_names
from sociolect.corpora.files import UTF8, Reading
from sociolect.corpora.people import PERSON
from sociolect.corpora.row_checks import SheetRowCheck, is_name_of_speaker
from sociolect.corpora.sheets import (
    generated_columns,
    is_about_words,
    sheet_kind,
)
from sociolect.corpora.tables import Row, read_table, unescape_formula, whole_number
from sociolect.corpora.values import MISSING
from sociolect.corpora.words import split_words, strip_punctuation
from sociolect.errors import SociolectError

_ALWAYS_OF_WORDS = (POS, AFTER_PAUSE, AFTER_RETRACE, "lemma", "csid")
_RENAMED = re.compile("^(attribute_|original_)+")  # as a table does if it needs the name itself
_Rows = list[tuple[int, Row]]
_Codes = dict[tuple[str, int | None], str]  # by their column and their word's index, if any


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
    sheet = _rows_by_conversation(path, reading)
    matched: list[tuple[Conversation, _Rows]] = []
    for conversation in map(strip_punctuation, conversations):
        key = conversation_key(conversation.id)
        if key not in sheet and key.isdecimal():  # a spreadsheet may have dropped its zeros
            key = loose_spelling(key)
        matched.append((conversation, sheet.pop(key, [])))
    if sheet and not partial:
        line, row = next(iter(sheet.values()))[0]
        raise SociolectError.at(path, line, f'the corpus has no "{row["conversation"]}".')
    reading.choices["row of codes"] += sum(len(rows) for _, rows in matched)

    columns = list({name: None for _, rows in matched for _, row in rows for name in row})
    ours = generated_columns(columns)
    repeated = _repeated_columns(path, columns, matched)
    code_columns = [name for name in columns if name not in ours and name not in repeated]
    coded = [_coded(path, conversation, rows, code_columns, ours) for conversation, rows in matched]
    whole = _utterance_codes(coded, code_columns)
    for conversation in coded:
        yield _with_utterance_codes(conversation, whole) if whole else conversation


def token_sheet_columns(path: Path, reading: Reading) -> list[str]:
    """List the columns of some codes, if they are a variable's tokens with their variants."""
    _, row = next(_read(path, reading), (0, {}))
    are_tokens = "variant" in row and (sheet_kind(row) == "tokens" or "language" not in row)
    return list(row) if are_tokens else []


def _read(path: Path, reading: Reading) -> Iterator[tuple[int, Row]]:
    plain = Reading(encoding=reading.speakers_encoding or UTF8)
    return read_table(path, ("conversation", "utterance"), plain)


def _rows_by_conversation(path: Path, reading: Reading) -> dict[str, _Rows]:
    sheet: dict[str, _Rows] = defaultdict(list)
    for line, row in _read(path, reading):
        if not (is_about_words(row) or "text" in row):
            problem = "codes need position and word, or text, so that their places can be checked."
            raise SociolectError.at(path, line, problem)
        if not is_about_words(row) and row["text"] and not split_words(row["text"]):
            reading.skipped["row of codes for an utterance without a word"] += 1
            continue
        cells = {name: unescape_formula(cell) for name, cell in row.items()}
        sheet[conversation_key(cells["conversation"])].append((line, cells))
    return sheet


def _repeated_columns(
    path: Path, columns: Sequence[str], matched: Sequence[tuple[Conversation, _Rows]]
) -> set[str]:
    """Find the columns that only repeat what the corpus says. A name alone doesn't show that."""
    conversations = [conversation for conversation, _ in matched]
    attributes: set[str] = set()
    for conversation in conversations:
        attributes.update(conversation.attributes)
        for speaker in conversation.speakers.values():
            attributes.update(speaker.attributes)
    annotations = annotation_names(conversations)

    repeated = {f"original_{name}" for name in annotations}
    for name in columns:
        attribute = _RENAMED.sub("", name)
        if name == PERSON:
            is_repeated = _names_people(path, matched)
        elif attribute in attributes:
            is_repeated = not _varies_within_a_speaker(path, name, matched)
        else:
            partners = _RENAMED.sub("", attribute.removeprefix("partner_"))
            is_repeated = attribute.startswith("partner_") and partners in attributes
        if is_repeated:
            repeated.add(name)
    return repeated


def _cells_by_speaker(
    path: Path, column: str, conversation: Conversation, rows: _Rows
) -> dict[str, set[str]]:
    speaker_of = {utterance.number: utterance.speaker for utterance in conversation.utterances}
    cells = defaultdict(set)
    for line, row in rows:
        speaker = speaker_of.get(whole_number(path, line, row, "utterance"))
        if speaker and row.get(column, "") not in MISSING:
            cells[speaker].add(row[column])
    return cells


def _varies_within_a_speaker(
    path: Path, column: str, matched: Sequence[tuple[Conversation, _Rows]]
) -> bool:
    for conversation, rows in matched:
        cells = _cells_by_speaker(path, column, conversation, rows)
        if any(len(values) > 1 for values in cells.values()):
            return True
    return False


def _names_people(path: Path, matched: Sequence[tuple[Conversation, _Rows]]) -> bool:
    """Whether a sheet's `person` column names its rows' speakers, and isn't the grammar's."""
    for conversation, rows in matched:
        for speaker, values in _cells_by_speaker(path, PERSON, conversation, rows).items():
            if not all(is_name_of_speaker(value, conversation, speaker) for value in values):
                return False
    return True


def _coded(
    path: Path,
    conversation: Conversation,
    rows: _Rows,
    code_columns: Sequence[str],
    ours: Collection[str],
) -> Conversation:
    """Put each row's codes on its word or its utterance, once its place is checked."""
    if not rows:
        return conversation
    utterances = {utterance.number: utterance for utterance in conversation.utterances}
    check = SheetRowCheck(conversation, ours)
    codes: dict[int, _Codes] = defaultdict(dict)
    for line, row in rows:
        number = whole_number(path, line, row, "utterance")
        index = whole_number(path, line, row, "position") - 1 if is_about_words(row) else None
        mismatch = "utterance"
        if number in utterances:
            mismatch = check.mismatch(row, utterances[number], index) or ""
        if mismatch:
            shown = row["text" if index is None else "word"][:40]
            raise SociolectError.at(
                path,
                line,
                f'utterance {number} of "{conversation.id}" doesn\'t fit the {mismatch} of this '
                f'row, "{shown}", so the corpus has changed since this sheet was written. Give the '
                "corpus and its speaker table as they were then, or correct the row.",
            )
        for name in code_columns:
            code = row.get(name, "")
            if code not in MISSING and codes[number].setdefault((name, index), code) != code:
                raise SociolectError.at(path, line, f"an earlier row gives this another {name}.")
    coded = (_with_codes(utterance, codes[number]) for number, utterance in utterances.items())
    return replace(conversation, utterances=tuple(coded))


def _with_codes(utterance: Utterance, codes: Mapping[tuple[str, int | None], str]) -> Utterance:
    if not codes:
        return utterance
    annotations = dict(utterance.annotations)
    word_annotations = dict(utterance.word_annotations)
    for (name, index), code in codes.items():
        if index is None:
            annotations[name] = code
        elif annotations.get(name) != code:
            values = list(word_annotations.get(name, [""] * len(utterance.words)))
            values[index] = code
            word_annotations[name] = tuple(values)
    return replace(utterance, annotations=annotations, word_annotations=word_annotations)


def _utterance_codes(conversations: Sequence[Conversation], columns: Sequence[str]) -> set[str]:
    """Find the codes that a sheet gives to every word of an utterance alike, wherever they are."""
    names = set(columns).difference(_ALWAYS_OF_WORDS)
    for conversation in conversations:
        for utterance in conversation.utterances:
            for name in names.intersection(utterance.word_annotations):
                inherited = utterance.annotations.get(name, "")
                if len({value or inherited for value in utterance.word_annotations[name]}) > 1:
                    names.remove(name)
    return names


def _with_utterance_codes(conversation: Conversation, names: set[str]) -> Conversation:
    utterances = []
    for utterance in conversation.utterances:
        if names.isdisjoint(utterance.word_annotations):
            utterances.append(utterance)
            continue
        annotations = dict(utterance.annotations)
        word_annotations = {}
        for name, values in utterance.word_annotations.items():
            if name not in names:
                word_annotations[name] = values
            elif values[0]:
                annotations[name] = values[0]
        utterances.append(
            replace(utterance, annotations=annotations, word_annotations=word_annotations)
        )
    return replace(conversation, utterances=tuple(utterances))
