"""Read a table of talk, with one utterance a row, or one word and its language."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from sys import intern
from unicodedata import normalize

from sociolect.corpora.conversation import Conversation, Speaker, Utterance, utterance_at
from sociolect.corpora.files import Reading
from sociolect.corpora.parts import part_name, part_of_file
from sociolect.corpora.speakers import clean_attributes, speaker_id
from sociolect.corpora.tables import MissingColumnError, Row, read_table, whole_number
from sociolect.errors import SociolectError, where

log = logging.getLogger(__name__)

UTTERANCES = ("conversation", "speaker", "text")
WORDS = ("conversation", "speaker", "word", "language")
_CPED = {"conversation": "dialogue_id", "text": "utterance"}
# A column that changes within more than this share of speakers describes utterances, not people.
_CHANGING = 0.2


@dataclass(slots=True)
class _Turn:
    """An utterance's rows so far: its first line, its name in the table, and its last position."""

    line: int
    speaker: str
    name: str = ""
    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    position: int = -1


@dataclass(slots=True)
class _Draft:
    """A conversation's rows so far. A speaker's attributes are the first values given."""

    name: str
    part: str = ""
    turns: list[_Turn] = field(default_factory=list)
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)


def layout(path: Path, reading: Reading) -> tuple[Sequence[str], Mapping[str, str] | None]:
    """The columns that a table's rows are read by, and its own names for them.

    Raises:
        MissingColumnError: If it holds no talk.
    """
    problems: dict[Sequence[str], MissingColumnError] = {}
    own = reading.columns
    for columns, names in ((WORDS, own), (UTTERANCES, own), (UTTERANCES, own or _CPED)):
        try:
            first = list(islice(read_table(path, columns, Reading(names, reading.encoding)), 1))
        except MissingColumnError as error:
            problems.setdefault(columns, error)
            continue
        # In other tables than CPED's, the utterance column may hold numbers.
        if not (names is _CPED and any(row["text"].isdecimal() for _, row in first)):
            return columns, names
    of_words = 'no column "language"' in str(problems[WORDS])
    raise MissingColumnError(
        f"{problems[WORDS if of_words else UTTERANCES]}\nIf it has another name, give that in "
        "data.columns, or as --columns text=Said. A table of words has word and language for text."
    )


def read_utterances(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Read a table's conversations, whose rows may be interleaved.

    Its columns besides those of its layout and `split` are speaker attributes.
    """
    (columns, names), skipped = layout(path, reading), reading.skipped
    drafts: dict[str, _Draft] = {}
    changes: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)  # column: speaker: line
    for line, row in _attributed(path, columns, replace(reading, columns=names)):
        name, code = row.pop("conversation"), intern(speaker_id(row.pop("speaker")))
        draft = drafts.setdefault(key := name.casefold(), _Draft(name))
        part = part_name(row.pop("split", "")) or draft.part
        if draft.part and part != draft.part:
            raise SociolectError.at(path, line, f'"{name}" is in both {draft.part} and {part}.')
        draft.part = part
        if columns is WORDS:
            _add_word(
                path,
                draft.turns,
                _Turn(line, code, normalize("NFKC", row.pop("utterance", ""))),
                row,
                skipped,
            )
        else:
            draft.turns.append(_Turn(line, code, "", [*map(intern, row.pop("text").split())]))
        known = draft.attributes.setdefault(code, {})
        for column, value in clean_attributes(row).items():
            if known.setdefault(column, value).casefold() != value.casefold():
                changes[column].setdefault((key, code), line)
    _drop_changing(path, drafts, changes, skipped)

    default_part = part_of_file(path)
    for draft in drafts.values():
        utterances = tuple(_utterances(path, draft.turns, skipped))
        draft.turns.clear()
        speakers = {code: Speaker(code, a, shared=True) for code, a in draft.attributes.items()}
        yield Conversation(draft.name, utterances, speakers, draft.part or default_part)


def _attributed(path: Path, columns: Sequence[str], reading: Reading) -> Iterator[tuple[int, Row]]:
    """The rows that say who speaks and where. The others are counted, unless they are most."""
    lines, kept = [], 0
    for line, row in read_table(path, columns, reading):
        if blank := [name for name in ("conversation", "speaker") if not row[name]]:
            reading.skipped[f"row without a {blank[0]}"] += 1
            lines.append((line, blank[0]))
        else:
            kept += 1
            yield line, row
    if len(lines) > kept:
        line, name = lines[0]
        problem = f"most rows have no {name}, as with merged cells. Fill it in on every row."
        raise SociolectError.at(path, line, problem)


def _add_word(path: Path, turns: list[_Turn], new: _Turn, row: Row, skipped: Counter[str]) -> None:
    """Another speaker starts an utterance, and so does another value in the `utterance` column."""
    position = whole_number(path, new.line, row, "position") if row.get("position") else None
    same = turns and turns[-1].speaker == new.speaker and new.name in ("", turns[-1].name)
    if same and position is not None and position <= turns[-1].position:
        if new.name:
            raise SociolectError.at(path, new.line, "out of order. Sort the rows as spoken.")
        same = False
    if not same:
        turns.append(new)
    turn, tag = turns[-1], normalize("NFKC", row.pop("language")).lower().rstrip(".")
    turn.position = turn.position if position is None else position
    for word in row.pop("word").split() or [""]:
        if any(map(str.isalnum, word)):
            turn.words.append(intern(word))
            turn.tags.append(intern(tag))
        else:
            skipped["word without a letter or a digit"] += 1
    for column in ("position", "switch"):  # `corpus --words` writes them
        row.pop(column, None)


def _utterances(path: Path, turns: Sequence[_Turn], skipped: Counter[str]) -> Iterator[Utterance]:
    """A conversation's utterances, with the table's numbers if those rise from 1 up."""
    seen = set()
    for turn in (turn for turn in turns if turn.name):
        if (turn.speaker, turn.name) in seen:
            problem = f'utterance "{turn.name}" is in two places. Sort the rows as spoken.'
            raise SociolectError.at(path, turn.line, problem)
        seen.add((turn.speaker, turn.name))
    own = [int(turn.name) if re.fullmatch(r"\d{1,9}", turn.name) else 0 for turn in turns]
    numbers = own if all(a < b for a, b in pairwise([0, *own])) else range(1, len(turns) + 1)
    for number, turn in zip(numbers, turns, strict=True):
        if turn.words:
            yield utterance_at(path, turn.line, number, turn.speaker, turn.words, turn.tags)
        else:
            skipped["utterance without a word"] += 1


def _drop_changing(
    path: Path,
    drafts: Mapping[str, _Draft],
    changes: Mapping[str, Mapping[tuple[str, str], int]],
    skipped: Counter[str],
) -> None:
    """Remove the columns that describe utterances, and a speaker's values that disagree."""
    everyone = [attributes for draft in drafts.values() for attributes in draft.attributes.values()]
    for column, lines in changes.items():
        if len(lines) > _CHANGING * len(everyone):
            skipped[f'column "{column}", which changes between one speaker\'s rows'] += 1
            for attributes in everyone:
                attributes.pop(column, None)
            continue
        (_, code), line = next(iter(lines.items()))
        log.warning(
            f'{where(path, line)}: "{code}" has a second {column}, so it counts as unknown.'
        )
        skipped[f"{column} of a speaker whose rows disagree on it"] += len(lines)
        for name, code in lines:
            del drafts[name].attributes[code][column]
