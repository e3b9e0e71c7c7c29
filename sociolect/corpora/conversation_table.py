"""The table that adds attributes, such as a topic and a date, to a corpus's conversations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attribute_tables import Names, attribute_rows, conversation_key, loose
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.parts import part_name
from sociolect.corpora.speakers import clean_attributes
from sociolect.errors import SociolectError


def join_conversations(
    conversations: Iterable[Conversation], path: Path, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Add a table's columns to its conversations. One named `split` gives their parts.

    The arguments are as for `join_speakers`, and the table needs a `conversation` column.
    """
    entries, names = _read_entries(path, reading), Names()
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


def _read_entries(path: Path, reading: Reading) -> dict[str, tuple[int, dict[str, str]]]:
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
