"""Clean attribute values, and join speaker tables and conversation tables to a corpus."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from sociolect.corpora.conversation import UNKNOWN, Conversation, Speaker
from sociolect.corpora.files import UTF8, Reading, part_name
from sociolect.corpora.tables import Row, cell_text, column_name, read_table
from sociolect.corpora.values import MISSING, age_in_years
from sociolect.errors import SociolectError, format_list, format_location

log = logging.getLogger(__name__)

_ROW_REMEDY = "Correct the row, or remove it."
_ADULT_AGE = 18  # years
_UNKNOWN_VALUES = {"?", "unknown"}
_NO_AGE_OR_GENDER = {"na", "n/a", "nan", "-"}  # in any letter case, since these can't be codes
_GENDERS = {
    **dict.fromkeys(["f", "female", "woman", "女", "女性"], "female"),
    **dict.fromkeys(["m", "male", "man", "男", "男性"], "male"),
}


@lru_cache(2**12)
def speaker_id(text: str) -> str:
    """Normalise a speaker's id to capitals and single spaces. A question mark becomes `UNKNOWN`."""
    code = " ".join(normalize("NFKC", text).split()).upper()
    return UNKNOWN if code in ("?", "SPEAKER ?") else code


def clean_attributes(cells: Mapping[str, str]) -> dict[str, str]:
    """Drop missing attribute values, standardise genders, and round ages down to whole years.

    `sex` is renamed `gender`, unless there are both.
    """
    attributes = {}
    for name, cell in cells.items():
        value = " ".join(normalize("NFKC", cell).split())
        if value in MISSING or value.lower() in _UNKNOWN_VALUES:
            continue
        if name in ("age", "gender", "sex") and value.lower() in _NO_AGE_OR_GENDER:
            continue
        if name in ("gender", "sex"):
            value = _GENDERS.get(value.lower().rstrip("."), value.lower())
        elif name == "age":
            value = re.sub(r"^(\d+)(;[\d.]*|[.,]\d*)$", r"\1", value)  # CHAT has years;months.days
        if name == "sex" and "gender" not in cells:
            name = "gender"
        attributes[name] = value
    return attributes


def exact_age(cell: str) -> str:
    """Return a child's age in decimal years, as "2.5" for "2;06".

    The result is empty for an adult, and for an age in whole years.
    """
    cell = normalize("NFKC", cell).strip()
    years = age_in_years(cell)
    if re.fullmatch(r"\d+[.,]\d+", cell):
        years = float(cell.replace(",", "."))
    if years and years < _ADULT_AGE and not years.is_integer():
        return str(years)
    return ""


def with_checked_genders(conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Yield the conversations, and raise if the gender "M" is ambiguous.

    Beside "H" (hombre) or "V" (varón), it may stand for mujer and not for male.
    """
    genders: set[str | None] = set()
    for conversation in conversations:
        speakers = conversation.speakers.values()
        genders.update(speaker.attributes.get("gender") for speaker in speakers)
        spanish_codes = genders & {"h", "v"}
        if "male" in genders and spanish_codes:
            raise SociolectError(
                f"gender has {str(spanish_codes.pop()).upper()} and M, so M could be male or "
                "mujer. Write female and male."
            )
        yield conversation


def clean_python_attributes(attributes: Mapping[str, object]) -> dict[str, str]:
    """Clean attributes that were passed from Python, as if they had been read from a table."""
    cells = {column_name(str(name)): cell_text(value) for name, value in attributes.items()}
    return clean_attributes(cells)


def attribute_rows(path: Path, id_column: str, reading: Reading) -> Iterator[tuple[int, Row]]:
    """Yield the line number and cells of each row of a speaker or conversation table.

    The table is read in `reading.speakers_encoding`, and must have the column `id_column`.
    """
    encoding = reading.speakers_encoding or UTF8
    return read_table(path, (id_column,), replace(reading, encoding=encoding))


def conversation_key(name: str) -> str:
    """Normalise a conversation's name for matching: lower case, and no file extension."""
    return re.sub(r"\.(cha|eaf|textgrid|vtt|srt|txt|csv|json|wav|mp[34])$", "", name.casefold())


def loose_spelling(name: str) -> str:
    """Return a name without punctuation or leading zeros, so "herring_01" matches "herring1"."""
    parts = re.findall(r"\d+|[^\W\d_]+", name)
    return " ".join(part.lstrip("0") or "0" for part in parts)


class _ConversationNames:
    """The names of a corpus's conversations, for spotting a table row that misspells one."""

    def __init__(self) -> None:
        self.by_key: dict[str, str] = {}

    def add(self, name: str) -> str:
        """Record a conversation's name, and return it in lower case without a file extension."""
        key = conversation_key(name)
        self.by_key[key] = name
        return key

    def by_loose_spelling(self) -> dict[str, str]:
        """Map each name's spelling without punctuation or leading zeros to the name."""
        return {loose_spelling(key): name for key, name in self.by_key.items()}

    def warn_if_table_matches_none(self, path: Path, table_keys: Collection[str]) -> None:
        """Warn if a table names conversations, but none of this corpus's."""
        if table_keys and self.by_key.keys().isdisjoint(table_keys):
            log.warning(
                f"{format_location(path)} is about none of these conversations. It names "
                f"{format_list(table_keys, 3)}, and the corpus has "
                f"{format_list(self.by_key.values(), 3)}."
            )


class _SpeakerRow(NamedTuple):
    """One row of a speaker table."""

    line: int
    conversation: str | None  # as written; None in a table without that column
    attributes: dict[str, str]
    exact_age: str


class _SpeakerTable:
    """A speaker table that is being joined to a corpus. It tracks which rows have matched.

    Rows are keyed by conversation key and speaker id. In a table without a `conversation` column,
    every conversation key is None.
    """

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path = path
        self._reading = reading
        self.rows = _read_speaker_rows(path, reading)
        self._unmatched_rows = dict(self.rows)
        self._table_keys = {key for key, _ in self.rows}
        self._names = _ConversationNames()
        # By conversation key: the ids that have no row, under the form a spreadsheet gives them.
        self._ids_without_row: dict[str | None, dict[str, str]] = defaultdict(dict)
        self._speaker_ids: dict[str | None, list[str]] = {}

    def join(self, conversation: Conversation) -> Conversation:
        """Return the conversation with each speaker's attributes updated from the speaker table."""
        if None in self._table_keys:
            key = None
            self._reading.ids_are_assumed = False  # the table says that an id is one person
            speakers = {
                code: _with_corpus_wide_id(self._path, speaker)
                for code, speaker in conversation.speakers.items()
            }
        else:
            key = self._names.add(conversation.id)
            speakers = dict(conversation.speakers)

        for code, speaker in speakers.items():
            row = self.rows.get((key, speaker_id(code)))
            if row:
                self._unmatched_rows.pop((key, speaker_id(code)), None)
                attributes = {**speaker.attributes, **row.attributes}
                age = row.exact_age if "age" in row.attributes else speaker.exact_age
                speakers[code] = replace(speaker, attributes=attributes, exact_age=age)
            elif key in self._table_keys:
                self._ids_without_row[key][_as_spreadsheet_number(code)] = code
                self._speaker_ids[key] = list(speakers)
        return replace(conversation, speakers=speakers)

    def check_unmatched_rows(self, partial: bool) -> None:
        """Check the rows of the speaker table that matched no speaker in the corpus.

        A row that looks like a typo raises an error, and the others are counted as skipped.

        Args:
            partial: Whether the table may have been made for another corpus.
        """
        similar_names = {} if partial else self._names.by_loose_spelling()
        for (key, code), row in self._unmatched_rows.items():
            if key is None:
                hint = self._id_typo_hint(code, partial)
            else:
                hint = self._conversation_typo_hint(key, similar_names)
            if hint:
                of_conversation = f' of "{row.conversation}"' if key else ""
                problem = f'speaker "{code}"{of_conversation} is in no transcript{hint}'
                raise SociolectError.at(self._path, row.line, problem)
            if key is None or key in self._names.by_key:
                self._reading.skipped["speaker row about someone who doesn't speak"] += 1
            else:
                self._reading.skipped["speaker row about another conversation"] += 1
        if not partial:
            table_keys = sorted(filter(None, self._table_keys))
            self._names.warn_if_table_matches_none(self._path, table_keys)

    def _id_typo_hint(self, code: str, partial: bool) -> str | None:
        """Explain a speaker table's id that is in no transcript, as the end of an error message.

        Return None if the id may be no mistake. `partial` says that the table may have been made
        for another corpus.
        """
        ids_without_row = self._ids_without_row[None]
        number = _as_spreadsheet_number(code)
        if number in ids_without_row:
            return (
                f', but "{ids_without_row[number]}" is. A spreadsheet may have taken the '
                "id for a number. Spell it alike in both files."
            )
        if not partial and len(self._unmatched_rows) == len(self.rows):
            return ", and nor is any other here."
        return None

    def _conversation_typo_hint(self, key: str, similar_names: Mapping[str, str]) -> str | None:
        """Explain a speaker table's row that matched nobody, as the end of an error message.

        The hint lists the speakers of the row's conversation, `key`, or names a similarly spelt
        conversation from `similar_names`. Return None if nothing suggests a typo.
        """
        if key in self._ids_without_row:
            return f".\nIts speakers: {format_list(self._speaker_ids[key])}. {_ROW_REMEDY}"
        if key not in self._names.by_key and loose_spelling(key) in similar_names:
            return f'.\nClosest conversation: "{similar_names[loose_spelling(key)]}". {_ROW_REMEDY}'
        return None


def join_speakers(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Add a speaker table's columns to the speakers' attributes, overriding the transcript's.

    A row about nobody in the corpus is counted as skipped, unless it looks like a typo.

    Args:
        conversations: The corpus.
        path: A table with a `speaker` column and one for each attribute. It needs `conversation`
            too, unless speaker ids hold across the corpus.
        reading: It counts the rows that aren't used.
        partial: Whether the table may have been made for another corpus.
    """
    table = _SpeakerTable(path, reading)
    reading.described_speakers = {code for (_, code), row in table.rows.items() if row.attributes}
    for conversation in conversations:
        yield table.join(conversation)
    table.check_unmatched_rows(partial)


def _with_corpus_wide_id(path: Path, speaker: Speaker) -> Speaker:
    """Return the speaker, marked as the same person in every conversation with that id.

    Raise an error about the speaker table at `path` if the corpus reuses ids for different people.
    """
    if speaker.shared is False:
        problem = 'no column "conversation", and this corpus reuses its speaker codes.'
        raise SociolectError.at(path, 1, problem)
    if speaker.shared or speaker.id == UNKNOWN:
        return speaker
    return replace(speaker, shared=True, person="")


def _as_spreadsheet_number(code: str) -> str:
    """Undo what a spreadsheet may do to a numeric id, so that "007", "7" and "7.0" match."""
    return code.lstrip("0").removesuffix(".0")


def _read_speaker_rows(path: Path, reading: Reading) -> dict[tuple[str | None, str], _SpeakerRow]:
    """Read a speaker table into a dict keyed by (normalised conversation name, speaker id).

    The name is None if the table has no `conversation` column.
    """
    rows: dict[tuple[str | None, str], _SpeakerRow] = {}
    for line, cells in attribute_rows(path, "speaker", reading):
        conversation = cells.pop("conversation", None)
        code = speaker_id(cells.pop("speaker"))
        if not code:
            reading.skipped["speaker row without a speaker"] += 1
            continue
        key = None if conversation is None else conversation_key(conversation)
        row = _SpeakerRow(
            line=line,
            conversation=conversation,
            attributes=clean_attributes(cells),
            exact_age=exact_age(cells.get("age", "")),
        )
        first_row = rows.setdefault((key, code), row)
        if first_row.attributes != row.attributes:
            of_conversation = f' of "{conversation}"' if conversation else ""
            problem = (
                f'speaker "{code}"{of_conversation} has other values on line {first_row.line}.'
            )
            raise SociolectError.at(path, line, problem)
        if first_row is not row:
            reading.skipped["repeated speaker row"] += 1
    return rows


class _ConversationRow(NamedTuple):
    """One row of a conversation table."""

    line: int
    attributes: dict[str, str]


def join_conversations(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Yield the conversations with attributes added from the conversation table at `path`.

    The table needs a `conversation` column. A `split` column assigns conversations to train,
    validation or test. `reading` counts the unused rows, and `partial` says that the table may have
    been made for another corpus.
    """
    rows = _read_conversation_rows(path, reading)
    names = _ConversationNames()
    for conversation in conversations:
        key = names.add(conversation.id)
        if key not in rows:
            reading.skipped["attributes of a conversation that has no row"] += 1
            yield conversation
            continue
        attributes = {**conversation.attributes, **rows[key].attributes}
        part = part_name(attributes.pop("split", conversation.part))
        yield replace(conversation, attributes=attributes, part=part)

    similar_names = {} if partial else names.by_loose_spelling()
    for key, row in rows.items():
        if key in names.by_key:
            continue
        if loose_spelling(key) in similar_names:
            closest = similar_names[loose_spelling(key)]
            problem = f'no conversation is named "{key}". Closest: "{closest}".'
            raise SociolectError.at(path, row.line, f"{problem} {_ROW_REMEDY}")
        reading.skipped["conversation row about another conversation"] += 1
    if not partial:
        names.warn_if_table_matches_none(path, rows)


def _read_conversation_rows(path: Path, reading: Reading) -> dict[str, _ConversationRow]:
    """Read a table of conversation attributes, keyed by normalised conversation name."""
    rows: dict[str, _ConversationRow] = {}
    for line, cells in attribute_rows(path, "conversation", reading):
        name = cells.pop("conversation")
        if not name:
            reading.skipped["conversation row without a conversation"] += 1
            continue
        row = _ConversationRow(line, clean_attributes(cells))
        first_row = rows.setdefault(conversation_key(name), row)
        if first_row.attributes != row.attributes:
            problem = f'"{name}" has other values on line {first_row.line}.'
            raise SociolectError.at(path, line, problem)
        if first_row is not row:
            reading.skipped["repeated conversation row"] += 1
    return rows
