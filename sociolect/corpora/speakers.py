"""Speaker attributes, and the table that adds them to a corpus."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from sociolect.corpora.attribute_tables import Names, attribute_rows, conversation_key, loose
from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.tables import cell_text, column_name
from sociolect.errors import SociolectError, listed

_MEND = "Correct the row, or remove it."
_MISSING = {"", "?", "unknown", "#n/a", "#value!", "#ref!", "#div/0!", "#name?"}
_NO_ANSWER = {"na", "n/a", "nan", "-"}  # for age and gender; elsewhere, NA may be a place or a code
_GENDERS = {
    **dict.fromkeys(["f", "female", "woman", "女", "女性"], "female"),
    **dict.fromkeys(["m", "male", "man", "男", "男性"], "male"),
}


@lru_cache(2**12)
def speaker_id(written: str) -> str:
    """One spelling for an id, whatever its letter case and spaces."""
    return " ".join(normalize("NFKC", written).split()).upper()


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


def given_attributes(facts: Mapping[str, object]) -> dict[str, str]:
    """Attributes that a program gave, as a table's would be read."""
    return clean_attributes({column_name(str(n)): cell_text(value) for n, value in facts.items()})


class _Entry(NamedTuple):
    line: int
    conversation: str | None  # as written; None in a table without that column
    attributes: dict[str, str]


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
    entries, skipped = _read_entries(path, reading), reading.skipped
    unused, named, names = dict(entries), {name for name, _ in entries}, Names()
    rowless: dict[str | None, dict[str, str]] = defaultdict(dict)  # as a spreadsheet shows each id
    codes: dict[str | None, list[str]] = {}
    for conversation in conversations:
        name = None if None in named else names.add(conversation.id)
        speakers = dict(conversation.speakers)
        for code, speaker in speakers.items():
            if name is None and speaker.shared is False:
                raise SociolectError.at(
                    path, 1, 'no column "conversation", and this corpus reuses its speaker codes.'
                )
            if name is None and not speaker.shared and code != UNKNOWN:
                speakers[code] = speaker = replace(speaker, shared=True)
            if entry := entries.get(key := (name, speaker_id(code))):
                unused.pop(key, None)
                attributes = {**speaker.attributes, **entry.attributes}
                speakers[code] = replace(speaker, attributes=attributes)
            elif name in named:
                rowless[name][_as_number(code)] = code
                codes[name] = list(speakers)
        yield replace(conversation, speakers=speakers)

    near = {} if partial else names.by_loose_spelling()
    for (name, code), (line, written, _) in unused.items():
        problem = f'speaker "{code}"' + f' of "{written}"' * bool(name) + " is in no transcript"
        if name is None and (other := rowless[None].get(_as_number(code))):
            problem += (
                f', but "{other}" is. A spreadsheet may have taken the id for a number. '
                "Spell it alike in both files."
            )
        elif name is None and not partial and len(unused) == len(entries):
            problem += ", and nor is any other here."
        elif name is not None and name in rowless:
            problem += f".\nIts speakers: {listed(codes[name])}. {_MEND}"
        elif name is not None and name not in names.by_key and loose(name) in near:
            problem += f'.\nClosest conversation: "{near[loose(name)]}". {_MEND}'
        else:
            here = name is None or name in names.by_key
            about = "someone who doesn't speak" if here else "another conversation"
            skipped[f"speaker row about {about}"] += 1
            continue
        raise SociolectError.at(path, line, problem)
    if not partial:
        names.warn_if_none_is_in(path, sorted(filter(None, named)))


def _as_number(code: str) -> str:
    return code.lstrip("0").removesuffix(".0")


def _read_entries(path: Path, reading: Reading) -> dict[tuple[str | None, str], _Entry]:
    entries: dict[tuple[str | None, str], _Entry] = {}
    for line, row in attribute_rows(path, "speaker", reading):
        written, code = row.pop("conversation", None), speaker_id(row.pop("speaker"))
        if not code:
            reading.skipped["speaker row without a speaker"] += 1
            continue
        name = written and conversation_key(written)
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
