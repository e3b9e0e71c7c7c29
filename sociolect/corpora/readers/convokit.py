"""Read a ConvoKit corpus: `utterances.jsonl`, with the speakers and conversations beside it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from sociolect.corpora.attributes import given_attributes, speaker_id
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, part_name, stem
from sociolect.corpora.json_files import read_document, read_records
from sociolect.corpora.readers.column_roles import ANNOTATION
from sociolect.corpora.readers.drafts import TableDraft
from sociolect.corpora.readers.layouts import Layout
from sociolect.corpora.readers.utterances import table_conversations
from sociolect.corpora.tables import Row, cell_text, column_name
from sociolect.corpora.values import seconds
from sociolect.errors import SociolectError

_BESIDE = ("speakers.json", "users.json", "conversations.json", "corpus.json", "index.json")
# Our columns, and ConvoKit's names for each, now and before its version 2.3.
_FIELDS = {
    "conversation": ("conversation_id", "root"),
    "speaker": ("speaker", "user"),
    "text": ("text",),
    "id": ("id",),
    "reply_to": ("reply-to", "reply_to"),
}
_LAYOUT = Layout(row_kind="utterance", required=(), renamed={}, columns=frozenset(_FIELDS))


def convokit_files(path: Path) -> list[Path]:
    """The files that would belong with a file of ConvoKit's utterances."""
    beside = map(path.with_name, _BESIDE if stem(path) == "utterances" else ())
    return [file for file in beside if file.is_file()]


def is_convokit(path: Path, reading: Reading) -> bool:
    """Whether a file has ConvoKit's name, and its first record ConvoKit's fields."""
    first = islice(read_records(path, reading.encoding), stem(path) == "utterances")
    return any(
        not record.keys().isdisjoint(_FIELDS["conversation"])
        and ("meta" in record or "reply-to" in record or bool(convokit_files(path)))
        for _, record in first
    )


def read_convokit(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Read a corpus. The `meta` of its speakers and its conversations gives their attributes."""
    by_name = _facts(path, ("speakers.json", "users.json"), reading)
    speaker_attributes = {speaker_id(name): values for name, values in by_name.items()}
    conversation_attributes = _facts(path, ("conversations.json",), reading)
    table = TableDraft(path, _LAYOUT, _rows(path, reading), reading)
    for _, conversation in table_conversations([table], reading):
        attributes = dict(conversation_attributes.get(conversation.id, {}))
        part = part_name(attributes.pop("split", ""))
        speakers = {
            code: replace(speaker, attributes=speaker_attributes.get(code, {}))
            for code, speaker in conversation.speakers.items()
        }
        utterances = conversation.utterances
        if not any(utterance.reply_to for utterance in utterances):  # it has no reply structure
            utterances = tuple(replace(utterance, reply_to=None) for utterance in utterances)
        yield replace(
            conversation, utterances=utterances, speakers=speakers, part=part, attributes=attributes
        )


def _rows(path: Path, reading: Reading) -> Iterator[tuple[int, Row]]:
    for line, record in read_records(path, reading.encoding):
        values = {
            ours: next((record[n] for n in own if n in record), None)
            for ours, own in _FIELDS.items()
        }
        if isinstance(values["speaker"], dict):
            values["speaker"] = values["speaker"].get("id")
        row = {name: cell_text(value) for name, value in values.items()}
        stamp = cell_text(record.get("timestamp"))
        meta = record["meta"] if isinstance(record.get("meta"), dict) else {}
        plain = {name: own for name, own in meta.items() if not isinstance(own, dict | list)}
        reading.skipped["list or object in an utterance's metadata"] += len(meta) - len(plain)
        row |= {ANNOTATION + column_name(name): cell_text(own) for name, own in plain.items()}
        yield line, row | {"start": stamp if seconds(stamp) is not None else ""}


def _facts(path: Path, names: tuple[str, ...], reading: Reading) -> dict[str, dict[str, str]]:
    """The attributes by id in the first of some files that is there."""
    if not (file := next((f for f in map(path.with_name, names) if f.is_file()), None)):
        return {}
    if not isinstance(document := read_document(file, reading.speakers_encoding or "utf-8"), dict):
        raise SociolectError(
            f"{file}: not an object with an entry for each id, as ConvoKit writes."
        )
    facts = {}
    for name, entry in document.items():
        meta: Any = entry.get("meta", entry) if isinstance(entry, dict) else None
        values = meta if isinstance(meta, dict) else {}
        plain = {key: value for key, value in values.items() if not isinstance(value, dict | list)}
        reading.skipped[f"list or object in {file.name}"] += len(values) - len(plain)
        facts[cell_text(name)] = given_attributes(plain)
    return facts
