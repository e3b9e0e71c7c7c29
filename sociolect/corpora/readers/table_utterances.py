"""Build a conversation's utterances from its turns in a table."""

from collections.abc import Mapping, Sequence
from sys import intern
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import NO_ANNOTATIONS, Utterance, build_utterance, with_gaps
from sociolect.corpora.files import Reading
from sociolect.corpora.notes import is_untranscribed, without_jefferson_marks, without_notes
from sociolect.corpora.readers.column_roles import ANNOTATION_PREFIX, ColumnRoles
from sociolect.corpora.readers.parsed_table import ParsedTable
from sociolect.corpora.readers.table_order import in_spoken_order, utterance_numbers
from sociolect.corpora.readers.table_rows import (
    CustomCells,
    TableConversation,
    TableTurn,
    TableWord,
)
from sociolect.corpora.readers.text import has_letter_or_digit


class _UtteranceContent(NamedTuple):
    """The fields of an `Utterance` that come from a turn's text or from its words' rows."""

    words: Sequence[str]
    gloss: str
    annotations: dict[str, str]
    tags: Sequence[str] = ()
    confidences: tuple[float | None, ...] = ()
    word_annotations: Mapping[str, tuple[str, ...]] = NO_ANNOTATIONS


def utterances_from_tokens(
    table: ParsedTable, conversation: TableConversation, roles: ColumnRoles
) -> tuple[Utterance, ...]:
    """Build an utterance from each row of a table of isolated tokens of a linguistic variable.

    Each is numbered as its row is.

    An utterance needs a word, so a token without one is given its number, as "[12]".
    """
    utterances = []
    for turn in conversation.turns:
        words = turn.text.split()
        if not has_letter_or_digit(turn.text):
            words.append(f"[{turn.written_number}]")
        utterance = build_utterance(
            table.path,
            turn.line,
            number=int(turn.written_number),
            speaker=turn.speaker,
            words=words,
            start=turn.start,
            end=turn.end,
            annotations=_row_annotations(turn.custom_cells, roles),
        )
        utterances.append(utterance)
    return tuple(utterances)


def utterances_from_turns(
    table: ParsedTable,
    conversation: TableConversation,
    roles: ColumnRoles,
    is_speech: bool,
    reading: Reading,
) -> tuple[Utterance, ...]:
    """Build a conversation's utterances from an utterance table or a word table, in spoken order.

    Args:
        table: The table.
        conversation: The rows of one of its conversations.
        roles: Which custom columns are annotations.
        is_speech: Whether the text is transcribed speech, whose notes and marks are removed.
        reading: It counts what is left out.
    """
    turns = in_spoken_order(table.path, conversation.turns, reading)
    numbers = utterance_numbers(turns)
    reply_targets = _resolve_replies(turns, numbers, reading)
    utterances_and_gaps: list[Utterance | str] = []  # a gap is given by its speaker's id
    for turn, number, reply_to in zip(turns, numbers, reply_targets, strict=True):
        if turn.words:
            content = _content_from_words(turn, roles, is_speech, conversation.is_checked, reading)
        else:
            content = _content_from_text(turn, roles, is_speech, reading)
        if not content.words:
            reading.skipped["utterance without a word"] += 1
            original_text = " ".join([turn.text] + [word.text for word in turn.words])
            if is_untranscribed(original_text):
                utterances_and_gaps.append(turn.speaker)
            continue
        if turn.label and turn.label.removesuffix(".0").lstrip("0") != str(number):
            content.annotations.setdefault("original_utterance", turn.label)
        utterance = build_utterance(
            table.path,
            turn.line,
            number=number,
            speaker=turn.speaker,
            words=content.words,
            tags=content.tags,
            start=turn.start,
            end=turn.end,
            reply_to=reply_to,
            confidences=content.confidences,
            translation=turn.translation,
            gloss=content.gloss,
            annotations=content.annotations,
            word_annotations=content.word_annotations,
        )
        utterances_and_gaps.append(utterance)
    utterances = with_gaps(utterances_and_gaps)
    if is_speech:
        return without_jefferson_marks(utterances, reading)
    return utterances


def _content_from_text(
    turn: TableTurn, roles: ColumnRoles, is_speech: bool, reading: Reading
) -> _UtteranceContent:
    """Return an utterance's words, gloss and annotations from its row in an utterance table."""
    text = without_notes(turn.text, reading) if is_speech else turn.text
    if text != turn.text and not has_letter_or_digit(text):  # it was only notes and punctuation
        text = ""
    return _UtteranceContent(
        words=tuple(map(intern, text.split())),
        gloss=turn.gloss,
        annotations=_row_annotations(turn.custom_cells, roles),
    )


def _content_from_words(
    turn: TableTurn, roles: ColumnRoles, is_speech: bool, is_checked: bool, reading: Reading
) -> _UtteranceContent:
    """Return an utterance's words, tags, gloss and annotations from a table with a row per word.

    `roles` says which columns annotate words, and which annotate utterances. If `is_checked`, a
    person has checked the language tags, so the tagger's confidences are dropped.
    """
    words = _without_punctuation_and_notes(turn.words, is_speech, reading)
    rows = [dict(word.custom_cells) for word in words] if roles.annotations else []
    annotations = {}
    word_annotations = {}
    for name in roles.annotations:
        values = tuple([row.get(name, "") for row in rows])
        if not any(values):
            continue
        if name in roles.word_annotations:
            word_annotations[name] = values
        else:
            annotations[name] = next(value for value in values if value)
    confidences = tuple([word.confidence for word in words])
    if is_checked or confidences.count(None) == len(confidences):
        confidences = ()
    return _UtteranceContent(
        words=[word.text for word in words],
        gloss=" ".join([word.gloss for word in turn.words if word.gloss]),
        annotations=annotations,
        tags=[word.tag for word in words],
        confidences=confidences,
        word_annotations=word_annotations,
    )


def _without_punctuation_and_notes(
    words: Sequence[TableWord], is_speech: bool, reading: Reading
) -> list[TableWord]:
    """Drop the words that are only punctuation and, in speech, remove the transcriber's notes."""
    clean_words = []
    for word in words:
        if word.text.isalnum():
            clean_words.append(word)
        elif not has_letter_or_digit(word.text):
            reading.skipped["word without a letter or a digit"] += 1
        elif not is_speech:
            clean_words.append(word)
        else:
            text = "".join(without_notes(word.text, reading).split())
            if text:
                clean_words.append(word._replace(text=text))
    return clean_words


def _row_annotations(cells: CustomCells, roles: ColumnRoles) -> dict[str, str]:
    """Return, by column name, those of a row's user-defined cells that are annotations."""
    return {
        name.removeprefix(ANNOTATION_PREFIX): value
        for name, value in cells
        if name in roles.annotations
    }


def _resolve_replies(
    turns: Sequence[TableTurn], numbers: Sequence[int], reading: Reading
) -> Sequence[int | None]:
    """Return the number of the utterance that each turn replies to, or 0 if it replies to none.

    A `reply_to` cell holds a row's id, or a speaker, which stands for her latest row. Without that
    column, every result is None.
    """
    if all(turn.reply_to is None for turn in turns):
        return [None] * len(turns)
    reading.choices["conversation whose listeners are those of its reply_to column"] += 1
    number_by_id = {
        turn.id or turn.label: number for turn, number in zip(turns, numbers, strict=True)
    }
    number_by_id.pop("", None)
    latest_number_by_speaker: dict[str, int] = {}
    target_numbers = []
    for turn, number in zip(turns, numbers, strict=True):
        target = turn.reply_to or ""
        target_number = (
            number_by_id.get(target)
            or number_by_id.get(target.removesuffix(".0"))
            or latest_number_by_speaker.get(speaker_id(target), 0)
        )
        if not target_number and turn.is_reply:
            reading.skipped["reply_to that names nothing in its conversation"] += 1
        latest_number_by_speaker[turn.speaker] = number
        target_numbers.append(0 if target_number == number else target_number)
    return target_numbers
