"""Attributes, and the tables that add them to a corpus's speakers and conversations."""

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
from sociolect.errors import SociolectError, listed, where

log = logging.getLogger(__name__)

_MEND = "Correct the row, or remove it."
_ADULT = 18  # years
_UNKNOWN_VALUES = {"?", "unknown"}
_NO_AGE_OR_GENDER = {"na", "n/a", "nan", "-"}  # in any letter case, since these can be no code
_GENDERS = {
    **dict.fromkeys(["f", "female", "woman", "女", "女性"], "female"),
    **dict.fromkeys(["m", "male", "man", "男", "男性"], "male"),
}


@lru_cache(2**12)
def speaker_id(written: str) -> str:
    """One spelling for an id, whatever its letter case and spaces. A question mark is nobody's."""
    code = " ".join(normalize("NFKC", written).split()).upper()
    return UNKNOWN if code in ("?", "SPEAKER ?") else code


def clean_attributes(cells: Mapping[str, str]) -> dict[str, str]:
    """Drop missing values, and give age and gender one spelling each.

    `sex` is named `gender`, unless there are both.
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


def exact_age(written: str) -> str:
    """Write a child's age in years with decimals, if it says more than her whole years do."""
    written = normalize("NFKC", written).strip()
    years = age_in_years(written)
    if re.fullmatch(r"\d+[.,]\d+", written):
        years = float(written.replace(",", "."))
    return str(years) if years and years < _ADULT and not years.is_integer() else ""


def with_clear_genders(conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Refuse M beside H or V, as it may stand for mujer, and not for male."""
    seen: set[str | None] = set()
    for talk in conversations:
        seen.update(speaker.attributes.get("gender") for speaker in talk.speakers.values())
        if "male" in seen and (other := seen & {"h", "v"}):
            raise SociolectError(
                f"gender has {str(other.pop()).upper()} and M, so M could be male or mujer. "
                "Write female and male."
            )
        yield talk


def given_attributes(facts: Mapping[str, object]) -> dict[str, str]:
    """Attributes that a program gave, as a table's would be read."""
    return clean_attributes({column_name(str(n)): cell_text(value) for n, value in facts.items()})


class _Entry(NamedTuple):
    line: int
    conversation: str | None  # as written; None in a table without that column
    attributes: dict[str, str]
    exact_age: str


def join_speakers(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Add a table's columns to its speakers. Its values win over a transcript's.

    A row about nobody in the corpus is counted, unless it looks like a slip for someone who is.

    Args:
        conversations: The corpus.
        path: A table with a `speaker` column and one for each attribute. It needs `conversation`
            too, unless speaker ids hold across the corpus.
        reading: It counts the rows that aren't used.
        partial: Whether the table may have been made for another corpus.
    """
    entries = _read_speakers(path, reading)
    reading.described_speakers = {code for (_, code), entry in entries.items() if entry.attributes}
    listed_conversations = {key for key, _ in entries}
    goes_by_ids = None in listed_conversations
    unused = dict(entries)
    names = Names()
    rowless: dict[str | None, dict[str, str]] = defaultdict(dict)  # as a spreadsheet shows each id
    codes: dict[str | None, list[str]] = {}
    for conversation in conversations:
        key = None if goes_by_ids else names.add(conversation.id)
        speakers = dict(conversation.speakers)
        if goes_by_ids:
            reading.ids_are_assumed = False  # the table says that an id is one person
            speakers = {code: _as_shared(path, speaker) for code, speaker in speakers.items()}
        for code, speaker in speakers.items():
            entry = entries.get((key, speaker_id(code)))
            if entry:
                unused.pop((key, speaker_id(code)), None)
                attributes = {**speaker.attributes, **entry.attributes}
                age = entry.exact_age if "age" in entry.attributes else speaker.exact_age
                speakers[code] = replace(speaker, attributes=attributes, exact_age=age)
            elif key in listed_conversations:
                rowless[key][_as_number(code)] = code
                codes[key] = list(speakers)
        yield replace(conversation, speakers=speakers)

    near = {} if partial else names.by_loose_spelling()
    for (key, code), entry in unused.items():
        whose = f' of "{entry.conversation}"' if key else ""
        problem = f'speaker "{code}"{whose} is in no transcript'
        if key is None and _as_number(code) in rowless[None]:
            problem += (
                f', but "{rowless[None][_as_number(code)]}" is. A spreadsheet may have taken the '
                "id for a number. Spell it alike in both files."
            )
        elif key is None and not partial and len(unused) == len(entries):
            problem += ", and nor is any other here."
        elif key is not None and key in rowless:
            problem += f".\nIts speakers: {listed(codes[key])}. {_MEND}"
        elif key is not None and key not in names.by_key and loose(key) in near:
            problem += f'.\nClosest conversation: "{near[loose(key)]}". {_MEND}'
        else:
            is_here = key is None or key in names.by_key
            subject = "someone who doesn't speak" if is_here else "another conversation"
            reading.skipped[f"speaker row about {subject}"] += 1
            continue
        raise SociolectError.at(path, entry.line, problem)
    if not partial:
        names.warn_if_none_is_in(path, sorted(filter(None, listed_conversations)))


def _as_shared(path: Path, speaker: Speaker) -> Speaker:
    """Make a speaker's id name one person everywhere, for a table that goes by ids alone."""
    if speaker.shared is False:
        problem = 'no column "conversation", and this corpus reuses its speaker codes.'
        raise SociolectError.at(path, 1, problem)
    if speaker.shared or speaker.id == UNKNOWN:
        return speaker
    return replace(speaker, shared=True, person="")


def _as_number(code: str) -> str:
    return code.lstrip("0").removesuffix(".0")


def _read_speakers(path: Path, reading: Reading) -> dict[tuple[str | None, str], _Entry]:
    entries: dict[tuple[str | None, str], _Entry] = {}
    for line, row in attribute_rows(path, "speaker", reading):
        written, code = row.pop("conversation", None), speaker_id(row.pop("speaker"))
        if not code:
            reading.skipped["speaker row without a speaker"] += 1
            continue
        name = written and conversation_key(written)
        entry = _Entry(line, written, clean_attributes(row), exact_age(row.get("age", "")))
        earlier = entries.setdefault((name, code), entry)
        if earlier.attributes != entry.attributes:
            whose = f' of "{written}"' if written else ""
            raise SociolectError.at(
                path, line, f'speaker "{code}"{whose} has other values on line {earlier.line}.'
            )
        if earlier is not entry:
            reading.skipped["repeated speaker row"] += 1
    return entries


def attribute_rows(path: Path, key: str, reading: Reading) -> Iterator[tuple[int, Row]]:
    """Read the rows of a speaker or conversation table, which has an encoding of its own."""
    return read_table(path, (key,), replace(reading, encoding=reading.speakers_encoding or UTF8))


def conversation_key(name: str) -> str:
    """One spelling for a conversation's name, whatever its letter case and its file's ending."""
    return re.sub(r"\.(cha|eaf|textgrid|vtt|srt|txt|csv|json|wav|mp[34])$", "", name.casefold())


class Names:
    """The conversations of a corpus, to tell a row that misspells one from a row about another."""

    def __init__(self) -> None:
        self.by_key: dict[str, str] = {}

    def add(self, name: str) -> str:
        """Note a conversation, and return its key."""
        self.by_key[key := conversation_key(name)] = name
        return key

    def by_loose_spelling(self) -> dict[str, str]:
        """The conversations' names, by how `loose` spells them."""
        return {loose(key): name for key, name in self.by_key.items()}

    def warn_if_none_is_in(self, path: Path, named: Collection[str]) -> None:
        """Say so if a table is about none of them."""
        if named and self.by_key.keys().isdisjoint(named):
            log.warning(
                f"{where(path)} is about none of these conversations. It names {listed(named, 3)}, "
                f"and the corpus has {listed(self.by_key.values(), 3)}."
            )


def loose(key: str) -> str:
    """A name without its punctuation and its numbers' leading zeros."""
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", key))


def join_conversations(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Add a table's columns to its conversations. One named `split` gives their parts.

    The arguments are as for `join_speakers`, and the table needs a `conversation` column.
    """
    entries, names = _read_conversations(path, reading), Names()
    for talk in conversations:
        if (key := names.add(talk.id)) not in entries:
            reading.skipped["attributes of a conversation that has no row"] += 1
            yield talk
            continue
        attributes = {**talk.attributes, **entries[key][1]}
        part = part_name(attributes.pop("split", talk.part))
        yield replace(talk, attributes=attributes, part=part)

    near = {} if partial else names.by_loose_spelling()
    for key, (line, _) in entries.items():
        if key not in names.by_key and loose(key) in near:
            problem = f'no conversation is named "{key}". Closest: "{near[loose(key)]}".'
            raise SociolectError.at(path, line, f"{problem} Correct the row, or remove it.")
        reading.skipped["conversation row about another conversation"] += key not in names.by_key
    if not partial:
        names.warn_if_none_is_in(path, entries)


def _read_conversations(path: Path, reading: Reading) -> dict[str, tuple[int, dict[str, str]]]:
    """Each conversation's line and attributes, by its key."""
    entries: dict[str, tuple[int, dict[str, str]]] = {}
    for line, row in attribute_rows(path, "conversation", reading):
        if not (name := row.pop("conversation")):
            reading.skipped["conversation row without a conversation"] += 1
            continue
        attributes = clean_attributes(row)
        first, earlier = entries.setdefault(conversation_key(name), (line, attributes))
        if earlier != attributes:
            raise SociolectError.at(path, line, f'"{name}" has other values on line {first}.')
        reading.skipped["repeated conversation row"] += first != line
    return entries
