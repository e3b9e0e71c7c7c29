"""Speaker attributes, and the table that adds them to a corpus."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.tables import read_table
from sociolect.errors import SociolectError, closest

_MISSING = {"", "?", "unknown", "#n/a", "#value!", "#ref!", "#div/0!", "#name?"}
_NO_ANSWER = {"na", "n/a", "nan", "-"}  # for age and gender; elsewhere, NA may be a place or a code
_GENDERS = {
    **dict.fromkeys(["f", "female", "woman", "女", "女性"], "female"),
    **dict.fromkeys(["m", "male", "man", "男", "男性"], "male"),
}


def speaker_id(written: str) -> str:
    """One spelling for an id, whatever its letter case and spaces."""
    return " ".join(normalize("NFC", written).split()).upper()


def clean_attributes(given: Mapping[str, str]) -> dict[str, str]:
    """Drop missing values, and give age and gender one spelling each."""
    attributes = {}
    for name, raw in given.items():
        value = " ".join(normalize("NFKC", raw).split())
        if value.lower() in _MISSING | (_NO_ANSWER if name in ("age", "gender", "sex") else set()):
            continue
        if name in ("gender", "sex"):
            name, value = "gender", _GENDERS.get(value.lower().rstrip("."), value.lower())
        elif name == "age" and (years := re.fullmatch(r"(\d+)(;[\d.]*|[.,]\d*)", value)):
            value = years[1]  # CHAT writes years;months.days
        attributes[name] = value
    return attributes


class _Entry(NamedTuple):
    line: int
    conversation: str | None  # as written; None in a table without that column
    attributes: dict[str, str]


def join_speakers(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Add a table's columns to its speakers. Its values win over a transcript's.

    Args:
        conversations: The corpus.
        path: A table with a `speaker` column and one for each attribute. It needs `conversation`
            too, unless speaker ids hold across the corpus.
        reading: It counts the rows that aren't used.
        partial: Count rows about other conversations, where they would otherwise be an error.
    """
    entries, skipped = _read_entries(path, reading), reading.skipped
    rowless: dict[str, str] = {}  # ids without a row, by what a spreadsheet would make of them
    named = {name for name, _ in entries}
    unused = dict(entries)
    codes: dict[str, list[str]] = {}
    for conversation in conversations:
        name = None if None in named else conversation.id.casefold()
        speakers = dict(conversation.speakers)
        codes[conversation.id] = list(speakers) if name in named else []
        for code, speaker in speakers.items():
            if name is None and not speaker.shared:
                raise SociolectError.at(
                    path, 1, 'no column "conversation", and this corpus reuses its speaker codes.'
                )
            if entry := entries.get(key := (name, speaker_id(code))):
                unused.pop(key, None)
                speakers[code] = replace(
                    speaker, attributes={**speaker.attributes, **entry.attributes}
                )
            elif name is None:
                rowless[_as_number(code)] = code
        yield replace(conversation, speakers=speakers)

    spelt = {name.casefold(): name for name in codes}
    for (name, code), (line, written, _) in unused.items():
        if name is None and (other := rowless.get(_as_number(code))):
            raise SociolectError.at(
                path,
                line,
                f'speaker "{code}" is in no transcript, but "{other}" is. A spreadsheet may have '
                "taken the id for a number. Spell it alike in both files.",
            )
        if name is None and (partial or len(unused) < len(entries)):
            skipped["speaker row about someone who doesn't speak"] += 1
        elif partial and name not in spelt:
            skipped["speaker row about another conversation"] += 1
        elif name is None or written is None:
            raise SociolectError.at(
                path, line, f'speaker "{code}" is in no transcript, and nor is any other here.'
            )
        else:
            hint = (
                f"Its speakers: {', '.join(codes[spelt[name]])}"
                if name in spelt
                else f'Closest conversation: "{closest(written, codes)}"'
            )
            raise SociolectError.at(
                path,
                line,
                f'speaker "{code}" of "{written}" is in no transcript.\n'
                f"{hint}. Correct the row, or remove it.",
            )


def _as_number(code: str) -> str:
    return code.lstrip("0").removesuffix(".0")


def _read_entries(path: Path, reading: Reading) -> dict[tuple[str | None, str], _Entry]:
    entries: dict[tuple[str | None, str], _Entry] = {}
    for line, row in read_table(path, ("speaker",), reading):
        written, code = row.pop("conversation", None), speaker_id(row.pop("speaker"))
        if not code:
            reading.skipped["speaker row without a speaker"] += 1
            continue
        name = written and written.casefold().removesuffix(".cha")
        entry = _Entry(line, written, clean_attributes(row))
        earlier = entries.setdefault((name, code), entry)
        if earlier.attributes != entry.attributes:
            whose = f' of "{written}"' if written else ""
            raise SociolectError.at(
                path, line, f'speaker "{code}"{whose} has other values on line {earlier.line}.'
            )
        if earlier is not entry:
            reading.skipped["repeated speaker row"] += 1
    return entries
