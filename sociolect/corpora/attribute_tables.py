"""What the tables about speakers and about conversations share: their rows, and their names."""

import logging
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.files import UTF8, EncodingError, Reading
from sociolect.corpora.tables import Row, read_table
from sociolect.errors import listed, where

log = logging.getLogger(__name__)


def attribute_rows(path: Path, key: str, reading: Reading) -> list[tuple[int, Row]]:
    """The rows of a speaker or conversation table, which has an encoding of its own.

    If none is named, it is in UTF-8 or else, as released recipes expect, in the corpus's.
    """

    def rows(encoding: str) -> list[tuple[int, Row]]:
        return list(read_table(path, (key,), replace(reading, encoding=encoding)))

    try:
        return rows(reading.speakers_encoding or UTF8)
    except EncodingError:
        return rows(reading.speakers_encoding or reading.encoding)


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
