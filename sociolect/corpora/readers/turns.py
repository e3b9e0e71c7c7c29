"""Make a conversation's utterances from its turns in a table."""

from collections.abc import Sequence
from sys import intern
from typing import Any

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import Utterance, utterance_at, with_gaps
from sociolect.corpora.files import Reading
from sociolect.corpora.notes import is_untranscribed, without_marks, without_notes
from sociolect.corpora.readers.column_roles import ANNOTATION, ColumnRoles
from sociolect.corpora.readers.drafts import TableDraft
from sociolect.corpora.readers.ordering import in_spoken_order, utterance_numbers
from sociolect.corpora.readers.table_rows import Cells, ConversationDraft, TableTurn, TableWord

_NO_POST = ("", "none", "null", "na", "-", "-1", "0")


def token_utterances(
    table: TableDraft, draft: ConversationDraft, roles: ColumnRoles
) -> tuple[Utterance, ...]:
    """Make an utterance of each token, numbered by its row. No token answers another.

    An utterance needs a word, so a token without one is given its number, as `[12]`.
    """
    utterances = []
    for turn in draft.turns:
        words = turn.text.split()
        if not any(map(str.isalnum, turn.text)):
            words.append(f"[{turn.rank}]")
        utterance = utterance_at(
            table.path,
            turn.line,
            number=int(turn.rank),
            speaker=turn.speaker,
            words=words,
            start=turn.start,
            end=turn.end,
            annotations=_annotations(turn.cells, roles),
        )
        utterances.append(utterance)
    return tuple(utterances)


def talk_utterances(
    table: TableDraft,
    draft: ConversationDraft,
    roles: ColumnRoles,
    is_speech: bool,
    reading: Reading,
) -> tuple[Utterance, ...]:
    """Make the utterances of a table of utterances or of running words, in the order spoken.

    Args:
        table: The table.
        draft: One of its conversations.
        roles: Which columns are annotations.
        is_speech: Whether the text is transcribed speech, from which notes go.
        reading: It counts what is left out.
    """
    turns = in_spoken_order(table.path, draft.turns, reading)
    numbers = utterance_numbers(turns)
    replies = _replies(turns, numbers, reading)
    utterances: list[Utterance | str] = []
    for turn, number, reply_to in zip(turns, numbers, replies, strict=True):
        if turn.words:
            fields = _word_fields(turn, roles, is_speech, draft.is_checked, reading)
        else:
            fields = _text_fields(turn, roles, is_speech, reading)
        if not fields["words"]:
            reading.skipped["utterance without a word"] += 1
            if is_untranscribed(" ".join([turn.text, *(word.text for word in turn.words)])):
                utterances.append(turn.speaker)
            continue
        if turn.label and turn.label.removesuffix(".0").lstrip("0") != str(number):
            fields["annotations"].setdefault("original_utterance", turn.label)
        utterance = utterance_at(
            table.path,
            turn.line,
            number=number,
            speaker=turn.speaker,
            start=turn.start,
            end=turn.end,
            reply_to=reply_to,
            translation=turn.translation,
            **fields,
        )
        utterances.append(utterance)
    if is_speech:
        return without_marks(with_gaps(utterances), reading)
    return with_gaps(utterances)


def _text_fields(
    turn: TableTurn, roles: ColumnRoles, is_speech: bool, reading: Reading
) -> dict[str, Any]:
    """Work out an utterance's words, gloss and annotations from its one row."""
    text = without_notes(turn.text, reading) if is_speech else turn.text
    if text != turn.text and not any(map(str.isalnum, text)):
        text = ""
    return {
        "words": tuple(map(intern, text.split())),
        "gloss": turn.gloss,
        "annotations": _annotations(turn.cells, roles),
    }


def _word_fields(
    turn: TableTurn, roles: ColumnRoles, is_speech: bool, is_checked: bool, reading: Reading
) -> dict[str, Any]:
    """Work out an utterance's words, tags, gloss and annotations from its words' rows."""
    words = _spoken_words(turn.words, is_speech, reading)
    rows = [dict(word.cells) for word in words] if roles.annotations else []
    annotations = {}
    word_annotations = {}
    for name in roles.annotations:
        values = tuple([row.get(name, "") for row in rows])
        if not any(values):
            continue
        if name in roles.word_annotations:
            word_annotations[name] = values
        else:
            annotations[name] = next(filter(None, values))
    confidences = tuple([word.confidence for word in words])
    if is_checked or confidences.count(None) == len(confidences):
        confidences = ()
    return {
        "words": [word.text for word in words],
        "tags": [word.tag for word in words],
        "confidences": confidences,
        "gloss": " ".join([word.gloss for word in turn.words if word.gloss]),
        "annotations": annotations,
        "word_annotations": word_annotations,
    }


def _spoken_words(words: Sequence[TableWord], is_speech: bool, reading: Reading) -> list[TableWord]:
    """Leave out the rows that hold only punctuation or, in speech, a note."""
    kept = []
    for word in words:
        if word.text.isalnum():
            kept.append(word)
        elif not any(map(str.isalnum, word.text)):
            reading.skipped["word without a letter or a digit"] += 1
        elif not is_speech:
            kept.append(word)
        else:
            text = "".join(without_notes(word.text, reading).split())
            if text:
                kept.append(word._replace(text=text))
    return kept


def _annotations(cells: Cells, roles: ColumnRoles) -> dict[str, str]:
    return {
        name.removeprefix(ANNOTATION): value for name, value in cells if name in roles.annotations
    }


def _replies(
    turns: Sequence[TableTurn], numbers: Sequence[int], reading: Reading
) -> Sequence[int | None]:
    """Find the number of what each turn answers: the row with that id, or that speaker's latest."""
    if all(turn.reply_to is None for turn in turns):
        return [None] * len(turns)
    reading.choices["conversation whose listeners are those of its reply_to column"] += 1
    by_id = {turn.id or turn.label: number for turn, number in zip(turns, numbers, strict=True)}
    by_id.pop("", None)
    latest: dict[str, int] = {}
    replies = []
    for turn, number in zip(turns, numbers, strict=True):
        target = turn.reply_to or ""
        answered = by_id.get(target) or by_id.get(target.removesuffix(".0"))
        answered = answered or latest.get(speaker_id(target), 0)
        if not answered and target.lower() not in _NO_POST:
            reading.skipped["reply_to that names nothing in its conversation"] += 1
        latest[turn.speaker] = number
        replies.append(0 if answered == number else answered)
    return replies
