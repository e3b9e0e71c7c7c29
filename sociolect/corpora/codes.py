"""Add the codes that a user entered in one of sociolect's sheets to the corpus's words."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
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

_WORD_LEVEL_COLUMNS = (POS, AFTER_PAUSE, AFTER_RETRACE, "lemma", "csid")
# sociolect's tables add these prefixes to a column whose name they need for one of their own.
_RENAMING_PREFIX = re.compile("^(attribute_|original_)+")
_NumberedRows = list[tuple[int, Row]]  # each row with its line number
_Codes = dict[tuple[str, int | None], str]  # by column, and by word index or None


def join_codes(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Yield the conversations, annotated with the columns that a user added to a spreadsheet.

    The sheet is a table of words or utterances that sociolect exported for manual coding. Its
    positions count words without punctuation, so the conversations lose their punctuation.

    Args:
        conversations: The corpus.
        path: A table with `conversation` and `utterance`, and `position` and `word` or else `text`.
        reading: The reading options, in which the joined and skipped rows are counted.
        partial: Whether the sheet may be about other conversations too.
    """
    sheet = _rows_by_conversation(path, reading)
    matched: list[tuple[Conversation, _NumberedRows]] = []
    for conversation in map(strip_punctuation, conversations):
        key = conversation_key(conversation.id)
        if key not in sheet and key.isdecimal():  # a spreadsheet may have dropped its zeros
            key = loose_spelling(key)
        matched.append((conversation, sheet.pop(key, [])))
    if sheet and not partial:
        line, row = next(iter(sheet.values()))[0]
        problem = (
            f'the corpus has no conversation "{row["conversation"]}". '
            "Correct the row, or remove it."
        )
        raise SociolectError.at(path, line, problem)
    reading.choices["row of codes"] += sum(len(rows) for _, rows in matched)

    matched_rows = (row for _, rows in matched for _, row in rows)
    columns = list(dict.fromkeys(name for row in matched_rows for name in row))
    generated = generated_columns(columns)
    repeated = _repeated_columns(path, columns, matched)
    code_columns = [name for name in columns if name not in generated and name not in repeated]
    coded_conversations = [
        _apply_rows(path, conversation, rows, code_columns, generated)
        for conversation, rows in matched
    ]
    utterance_columns = _utterance_level_columns(coded_conversations, code_columns)
    for conversation in coded_conversations:
        if utterance_columns:
            yield _move_codes_to_utterances(conversation, utterance_columns)
        else:
            yield conversation


def token_sheet_columns(path: Path, reading: Reading) -> list[str]:
    """List a coding spreadsheet's columns if each row is a token of a linguistic variable.

    Return [] for any other kind of spreadsheet.
    """
    _, row = next(_read_sheet(path, reading), (0, {}))
    are_tokens = "variant" in row and (sheet_kind(row) == "tokens" or "language" not in row)
    return list(row) if are_tokens else []


def _read_sheet(path: Path, reading: Reading) -> Iterator[tuple[int, Row]]:
    sheet_reading = Reading(encoding=reading.speakers_encoding or UTF8)
    return read_table(path, ("conversation", "utterance"), sheet_reading)


def _rows_by_conversation(path: Path, reading: Reading) -> dict[str, _NumberedRows]:
    """Read a coding spreadsheet, and group its (line number, row) pairs by conversation.

    Rows about utterances without a word are counted as skipped.
    """
    sheet: dict[str, _NumberedRows] = defaultdict(list)
    for line, row in _read_sheet(path, reading):
        if not (is_about_words(row) or "text" in row):
            problem = (
                'codes need the columns "position" and "word", or "text", so that each row can be '
                "checked against the corpus."
            )
            raise SociolectError.at(path, line, problem)
        if not is_about_words(row) and row["text"] and not split_words(row["text"]):
            reading.skipped["row of codes for an utterance without a word"] += 1
            continue
        cells = {name: unescape_formula(cell) for name, cell in row.items()}
        sheet[conversation_key(cells["conversation"])].append((line, cells))
    return sheet


def _repeated_columns(
    path: Path, columns: Sequence[str], matched: Sequence[tuple[Conversation, _NumberedRows]]
) -> set[str]:
    """Find the columns of a coding spreadsheet that only repeat the corpus's attributes.

    They are judged by name and by values. `matched` pairs each conversation with its sheet rows.
    """
    conversations = [conversation for conversation, _ in matched]
    attributes: set[str] = set()
    for conversation in conversations:
        attributes.update(conversation.attributes)
        for speaker in conversation.speakers.values():
            attributes.update(speaker.attributes)
    annotations = annotation_names(conversations)

    repeated = {f"original_{name}" for name in annotations}
    for name in columns:
        attribute = _RENAMING_PREFIX.sub("", name)
        if name == PERSON:
            is_repeated = _person_column_names_speakers(path, matched)
        elif attribute in attributes:
            is_repeated = not _varies_within_a_speaker(path, name, matched)
        else:
            partner_attribute = _RENAMING_PREFIX.sub("", attribute.removeprefix("partner_"))
            is_repeated = attribute.startswith("partner_") and partner_attribute in attributes
        if is_repeated:
            repeated.add(name)
    return repeated


def _cells_by_speaker(
    path: Path, column: str, conversation: Conversation, rows: _NumberedRows
) -> dict[str, set[str]]:
    """Map each speaker of a conversation to the distinct values in a spreadsheet column."""
    speaker_of = {utterance.number: utterance.speaker for utterance in conversation.utterances}
    cells = defaultdict(set)
    for line, row in rows:
        speaker = speaker_of.get(whole_number(path, line, row, "utterance"))
        if speaker and row.get(column, "") not in MISSING:
            cells[speaker].add(row[column])
    return cells


def _varies_within_a_speaker(
    path: Path, column: str, matched: Sequence[tuple[Conversation, _NumberedRows]]
) -> bool:
    """Return whether a spreadsheet column has several values for one speaker in a conversation.

    `matched` pairs each conversation with its rows of the spreadsheet.
    """
    for conversation, rows in matched:
        cells = _cells_by_speaker(path, column, conversation, rows)
        if any(len(values) > 1 for values in cells.values()):
            return True
    return False


def _person_column_names_speakers(
    path: Path, matched: Sequence[tuple[Conversation, _NumberedRows]]
) -> bool:
    """Tell whether a sheet's `person` column names speakers, rather than grammatical person."""
    for conversation, rows in matched:
        for speaker, values in _cells_by_speaker(path, PERSON, conversation, rows).items():
            if not all(is_name_of_speaker(value, conversation, speaker) for value in values):
                return False
    return True


def _apply_rows(
    path: Path,
    conversation: Conversation,
    rows: _NumberedRows,
    code_columns: Sequence[str],
    generated: Collection[str],
) -> Conversation:
    """Return the conversation with a coding spreadsheet's values added as annotations.

    Each row's values in `code_columns` go on its word or utterance. Raise if a row's `generated`
    columns, which sociolect exported, no longer match the corpus.
    """
    if not rows:
        return conversation
    utterances = {utterance.number: utterance for utterance in conversation.utterances}
    check = SheetRowCheck(conversation, generated)
    codes: dict[int, _Codes] = defaultdict(dict)
    for line, row in rows:
        number = whole_number(path, line, row, "utterance")
        index = whole_number(path, line, row, "position") - 1 if is_about_words(row) else None
        mismatch = "utterance"
        if number in utterances:
            mismatch = check.mismatch(row, utterances[number], index) or ""
        if mismatch:
            excerpt = row["text" if index is None else "word"][:40]
            raise SociolectError.at(
                path,
                line,
                f'utterance {number} of "{conversation.id}" doesn\'t fit the {mismatch} of this '
                f'row, "{excerpt}", so the corpus has changed since this sheet was written. Give '
                "the corpus and its speaker table as they were then, or correct the row.",
            )
        for name in code_columns:
            code = row.get(name, "")
            if code in MISSING:
                continue
            first_code = codes[number].setdefault((name, index), code)
            if code != first_code:
                raise SociolectError.at(
                    path,
                    line,
                    f'"{name}" is "{code}" here, but "{first_code}" in an earlier row for the same '
                    "word or utterance. Make the two rows agree.",
                )
    coded_utterances = (
        _with_codes(utterance, codes[number]) for number, utterance in utterances.items()
    )
    return replace(conversation, utterances=tuple(coded_utterances))


def _with_codes(utterance: Utterance, codes: _Codes) -> Utterance:
    """Return an utterance with a user's manual codes added as annotations.

    `codes` maps (column name, word index) to a value. An index of None means the whole utterance.
    """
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


def _utterance_level_columns(
    conversations: Sequence[Conversation], columns: Sequence[str]
) -> set[str]:
    """Find the user-coded columns whose value never differs between an utterance's words."""
    names = set(columns).difference(_WORD_LEVEL_COLUMNS)
    for conversation in conversations:
        for utterance in conversation.utterances:
            for name in names.intersection(utterance.word_annotations):
                inherited = utterance.annotations.get(name, "")
                if len({value or inherited for value in utterance.word_annotations[name]}) > 1:
                    names.remove(name)
    return names


def _move_codes_to_utterances(conversation: Conversation, names: set[str]) -> Conversation:
    """Turn the named word annotations into annotations of their utterances."""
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
